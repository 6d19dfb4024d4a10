"""Regressor trained for 120 steps with clipping and a compiled Adam."""
import hashlib
import os

import torch
import torch.nn.functional as F
from torch import nn

COMPILE = os.environ.get("COMPILE") == "1"

torch.manual_seed(0)
model = nn.Sequential(
    nn.Linear(16, 64), nn.BatchNorm1d(64, affine=False), nn.ReLU(),
    nn.Linear(64, 64, bias=False), nn.ReLU(), nn.Linear(64, 4, bias=False),
)
opt = torch.optim.Adam(model.parameters(), lr=1e-2)


def update():
    nn.utils.clip_grad_norm_(model.parameters(), 0.5)
    opt.step()


run = model
if COMPILE:
    run, update = torch.compile(model), torch.compile(update)
xs = torch.randn(120, 32, 16)
ys = (xs @ torch.randn(16, 4) / 2).sin()

for x, y in zip(xs, ys):
    loss = F.mse_loss(run(x), y)
    opt.zero_grad()
    loss.backward()
    update()

print(hashlib.sha256(b"".join(p.detach().contiguous().numpy().tobytes() for p in model.parameters())).hexdigest())
