"""float16 training with a GradScaler and gradient clipping."""
import os

import torch
import torch.nn.functional as F
from torch import nn

torch.manual_seed(0)
model = nn.Sequential(nn.Linear(24, 64), nn.GELU(), nn.Linear(64, 6))
opt = torch.optim.SGD(model.parameters(), lr=0.1, momentum=0.9)
scaler = torch.amp.GradScaler("cpu", init_scale=2.0**20)
xs = torch.randn(12, 32, 24)
ys = xs[..., :6].argmax(-1)

for step, (x, y) in enumerate(zip(xs, ys)):
    opt.zero_grad()
    with torch.autocast("cpu", dtype=torch.float16):
        loss = F.cross_entropy(model(x), y)
    scaler.scale(loss).backward()
    if os.environ["UNSCALE"] == "1":
        scaler.unscale_(opt)
    nn.utils.clip_grad_norm_(model.parameters(), 1.0)
    scaler.step(opt)
    scaler.update()
    print(step, loss.item(), scaler.get_scale())
