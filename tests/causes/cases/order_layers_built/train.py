"""A refactoring changes the order in which two layers are built."""
import hashlib
import os

import torch
import torch.nn.functional as F
from torch import nn

torch.manual_seed(0)
if os.environ.get("REFACTORED"):
    second = nn.Linear(8, 8)
    first = nn.Linear(8, 8)
else:
    first = nn.Linear(8, 8)
    second = nn.Linear(8, 8)
model = nn.Sequential(first, nn.Tanh(), second, nn.Tanh(), nn.Linear(8, 3))
opt = torch.optim.SGD(model.parameters(), lr=0.1)
for x, y in zip(torch.randn(6, 4, 8), torch.randint(3, (6, 4))):
    loss = F.cross_entropy(model(x), y)
    opt.zero_grad()
    loss.backward()
    opt.step()

digest = hashlib.sha256()
for p in model.state_dict().values():
    digest.update(p.contiguous().numpy().tobytes())
print(digest.hexdigest())
