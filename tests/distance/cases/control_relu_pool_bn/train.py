"""Convolutional classifier with batch norm, ReLU and max pooling."""
import hashlib
import os

import torch
import torch.nn.functional as F
from torch import nn

COMPILE = os.environ.get("COMPILE") == "1"

torch.manual_seed(0)
model = nn.Sequential(
    nn.Conv2d(3, 16, 3, padding=1), nn.BatchNorm2d(16), nn.ReLU(), nn.MaxPool2d(3, 2, 1),
    nn.Conv2d(16, 16, 3, padding=1), nn.BatchNorm2d(16), nn.ReLU(), nn.MaxPool2d(2),
    nn.Flatten(), nn.Linear(16 * 8 * 8, 10),
)
run = torch.compile(model) if COMPILE else model
opt = torch.optim.SGD(model.parameters(), lr=0.02, momentum=0.9)
xs, ys = torch.randn(30, 16, 3, 32, 32), torch.randint(10, (30, 16))

for x, y in zip(xs, ys):
    loss = F.cross_entropy(run(x), y)
    opt.zero_grad()
    loss.backward()
    opt.step()

print(hashlib.sha256(b"".join(p.detach().contiguous().numpy().tobytes() for p in model.parameters())).hexdigest())
