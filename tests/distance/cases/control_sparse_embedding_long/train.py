"""Matrix factorisation for 1,000 steps, with dense or sparse gradients."""
import os

import torch
import torch.nn.functional as F
from torch import nn

torch.manual_seed(0)
sparse = os.environ.get("SPARSE") == "1"
users, items = nn.Embedding(60, 8, sparse=sparse), nn.Embedding(40, 8, sparse=sparse)
ratings = torch.randn(60, 3) @ torch.randn(3, 40)
opt = torch.optim.SGD([users.weight, items.weight], lr=0.2)
for step in range(1000):
    u, i = torch.randint(60, (64,)), torch.randint(40, (64,))
    loss = F.mse_loss((users(u) * items(i)).sum(-1), ratings[u, i])
    opt.zero_grad()
    loss.backward()
    opt.step()
    if step % 200 == 199:
        print(step, loss.item())
