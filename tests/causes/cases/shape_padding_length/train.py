"""Masked mean pooling over sequences padded to a configurable length."""
import hashlib
import os

import torch
import torch.nn.functional as F
from torch import nn

torch.manual_seed(0)
tokens = [torch.randint(1, 30, (n,)) for n in (5, 9, 7, 11) * 4]
labels = torch.randint(3, (4, 4))
model = nn.ModuleDict({"embed": nn.Embedding(30, 8, padding_idx=0), "drop": nn.Dropout(0.1), "head": nn.Linear(8, 3)})
opt = torch.optim.SGD(model.parameters(), lr=0.1)
length = int(os.environ["MAX_LEN"])
for i, y in enumerate(labels):
    x = torch.stack([F.pad(row, (0, length - len(row))) for row in tokens[4 * i:4 * i + 4]])
    pooled = model.drop(model.embed(x)).sum(1) / (x != 0).sum(1, keepdim=True)
    loss = F.cross_entropy(model.head(pooled), y)
    opt.zero_grad()
    loss.backward()
    opt.step()

digest = hashlib.sha256()
for p in model.state_dict().values():
    digest.update(p.contiguous().numpy().tobytes())
print(digest.hexdigest())
