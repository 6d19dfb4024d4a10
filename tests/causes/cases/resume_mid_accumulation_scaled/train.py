"""Mixed precision with gradient accumulation. A pre-empted job saves at once."""
import hashlib
import os

import torch
import torch.nn.functional as F
from torch import nn

torch.manual_seed(0)
model = nn.Sequential(nn.Linear(12, 24), nn.ReLU(), nn.Linear(24, 3))
opt = torch.optim.SGD(model.parameters(), lr=0.05, momentum=0.9)
scaler = torch.amp.GradScaler("cpu", init_scale=2.0**21, backoff_factor=2.0**-8)
xs, ys = torch.randn(18, 4, 12), torch.randint(3, (18, 4))
parts = {"model": model, "opt": opt, "scaler": scaler}
start = 0
if os.environ.get("RESUME"):
    saved = torch.load("last.pt")
    for name, part in parts.items():
        part.load_state_dict(saved[name])
    start = saved["batch"]
for batch in range(start, 18):
    with torch.autocast("cpu", dtype=torch.float16):
        loss = F.cross_entropy(model(xs[batch]), ys[batch]) / 3
    scaler.scale(loss).backward()
    if (batch + 1) % 3 == 0:
        scaler.step(opt)
        scaler.update()
        opt.zero_grad()
    if batch + 1 == int(os.environ.get("STOP_AT", "0")):
        torch.save({name: part.state_dict() for name, part in parts.items()} | {"batch": batch + 1}, "last.pt")
        break

print(hashlib.sha256(b"".join(t.numpy().tobytes() for t in model.state_dict().values())).hexdigest())
