"""Training with timm's cosine schedule, stepped once an epoch."""
import hashlib
import os

import torch
import torch.nn.functional as F
from torch import nn
from timm.scheduler import CosineLRScheduler

torch.manual_seed(0)
model = nn.Sequential(nn.Linear(12, 24), nn.ReLU(), nn.Linear(24, 3))
opt = torch.optim.AdamW(model.parameters(), lr=0.02, fused=True)
schedule = CosineLRScheduler(opt, t_initial=5, warmup_t=1, warmup_lr_init=1e-3)
xs, ys = torch.randn(3, 8, 12), torch.randint(3, (3, 8))
start = 0
if os.environ.get("RESUME"):
    saved = torch.load("last.pt")
    model.load_state_dict(saved["model"])
    opt.load_state_dict(saved["opt"])
    schedule.load_state_dict(saved["schedule"])
    start = saved["epoch"] + 1
for epoch in range(start, 5):
    for x, y in zip(xs, ys):
        opt.zero_grad()
        F.cross_entropy(model(x), y).backward()
        opt.step()
    if epoch + 1 == int(os.environ.get("STOP_AT", "0")):
        torch.save({"model": model.state_dict(), "opt": opt.state_dict(), "schedule": schedule.state_dict(), "epoch": epoch}, "last.pt")
        break
    schedule.step(epoch + 1)

print(hashlib.sha256(b"".join(t.numpy().tobytes() for t in model.state_dict().values())).hexdigest())
