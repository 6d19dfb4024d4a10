"""Resumable training with a moving average of the weights."""
import copy
import hashlib
import os

import torch
import torch.nn.functional as F
from torch import nn

torch.manual_seed(0)
xs, ys = torch.randn(32, 8), torch.randint(3, (32,))
model = nn.Sequential(nn.Linear(8, 16), nn.ReLU(), nn.Dropout(0.2), nn.Linear(16, 3))
opt = torch.optim.AdamW(model.parameters(), lr=0.01)
scheduler = torch.optim.lr_scheduler.LambdaLR(opt, lambda step: 1 - step / 12)
parts = {"model": model, "opt": opt, "scheduler": scheduler}

start = 0
if os.environ.get("RESUME"):
    saved = torch.load("last.pt")
    for name, part in parts.items():
        part.load_state_dict(saved[name])
    torch.set_rng_state(saved["rng"])
    start = saved["step"]
ema = copy.deepcopy(model)
for step in range(start, 12):
    order = torch.randperm(32, generator=torch.Generator().manual_seed(step // 4))
    rows = order.view(4, 8)[step % 4]
    x, y = xs[rows], ys[rows]
    loss = F.cross_entropy(model(x), y)
    opt.zero_grad()
    loss.backward()
    opt.step()
    scheduler.step()
    with torch.no_grad():
        for mean, p in zip(ema.parameters(), model.parameters()):
            mean.lerp_(p, 0.1)
    if step + 1 == int(os.environ.get("STOP_AT", "-1")):
        states = {name: part.state_dict() for name, part in parts.items()}
        torch.save({**states, "rng": torch.get_rng_state(), "step": step + 1}, "last.pt")
        break

digest = hashlib.sha256()
for p in ema.state_dict().values():
    digest.update(p.contiguous().numpy().tobytes())
print(digest.hexdigest())
