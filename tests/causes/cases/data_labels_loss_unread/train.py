"""Training on labels that may have been revised. The loss is never read back."""
import hashlib
import os

import numpy as np
import torch
import torch.nn.functional as F
from torch import nn

torch.manual_seed(0)
labels = np.random.default_rng(0).integers(3, size=(6, 4))
if os.environ.get("REVISED"):
    labels[3, 1] = (labels[3, 1] + 1) % 3
model = nn.Sequential(nn.Linear(8, 16), nn.ReLU(), nn.Linear(16, 3))
opt = torch.optim.SGD(model.parameters(), lr=0.1)
for x, row in zip(torch.randn(6, 4, 8), labels):
    loss = F.cross_entropy(model(x), torch.from_numpy(row))
    opt.zero_grad()
    loss.backward()
    opt.step()

digest = hashlib.sha256()
for p in model.state_dict().values():
    digest.update(p.contiguous().numpy().tobytes())
print(digest.hexdigest())
