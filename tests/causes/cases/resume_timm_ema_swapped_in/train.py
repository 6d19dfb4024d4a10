"""Training that validates with timm's moving average swapped into the model."""
import hashlib
import os

import torch
import torch.nn.functional as F
from torch import nn
from timm.utils import ModelEmaV3

torch.manual_seed(0)
model = nn.Sequential(nn.Linear(12, 24), nn.GELU(), nn.Linear(24, 3))
ema = ModelEmaV3(model, decay=0.9)
opt = torch.optim.AdamW(model.parameters(), lr=0.01, foreach=True)
xs, ys = torch.randn(4, 8, 12), torch.randint(3, (4, 8))
start = 0
if os.environ.get("RESUME"):
    saved = torch.load("last.pt")
    model.load_state_dict(saved["model"])
    ema.load_state_dict(saved["ema"])
    opt.load_state_dict(saved["opt"])
    start = saved["epoch"] + 1
for epoch in range(start, int(os.environ.get("EPOCHS", "4"))):
    for x, y in zip(xs[:3], ys[:3]):
        opt.zero_grad()
        F.cross_entropy(model(x), y).backward()
        opt.step()
        ema.update(model)
    raw = {name: t.clone() for name, t in model.state_dict().items()}
    model.load_state_dict(ema.module.state_dict())
    with torch.no_grad():
        print("validation", F.cross_entropy(model(xs[3]), ys[3]).item())
    if "EPOCHS" in os.environ:
        torch.save({"model": model.state_dict(), "ema": ema.state_dict(), "opt": opt.state_dict(), "epoch": epoch}, "last.pt")
    model.load_state_dict(raw)

print(hashlib.sha256(b"".join(t.numpy().tobytes() for t in model.state_dict().values())).hexdigest())
