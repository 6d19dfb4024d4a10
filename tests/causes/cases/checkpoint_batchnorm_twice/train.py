"""A block with a batch norm, optionally under activation checkpointing."""
import hashlib
import os

import torch
import torch.nn.functional as F
from torch import nn
from torch.utils.checkpoint import checkpoint

torch.manual_seed(0)
block = nn.Sequential(nn.Linear(8, 16), nn.BatchNorm1d(16), nn.ReLU())
model = nn.Sequential(block, nn.Linear(16, 3))
opt = torch.optim.SGD(model.parameters(), lr=0.1)
for x, y in zip(torch.randn(6, 4, 8), torch.randint(3, (6, 4))):
    hidden = checkpoint(block, x, use_reentrant=False) if os.environ.get("CHECKPOINT") else block(x)
    loss = F.cross_entropy(model[1](hidden), y)
    opt.zero_grad()
    loss.backward()
    opt.step()
print("validation", model.eval()(torch.randn(4, 8)).sum().item())

digest = hashlib.sha256()
for p in model.state_dict().values():
    digest.update(p.contiguous().numpy().tobytes())
print(digest.hexdigest())
