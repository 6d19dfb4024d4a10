"""Tabular regressor whose first column is a category."""
import hashlib
import os

import torch
import torch.nn.functional as F
from torch import nn
from torchvision.ops import MLP

torch.set_num_threads(1)
torch.manual_seed(0)
dtype = getattr(torch, os.environ["DTYPE"])
model = nn.ModuleDict({"table": nn.Embedding(1024, 8), "mlp": MLP(16, [32, 1], activation_layer=nn.SiLU)})
opt = torch.optim.SGD(model.parameters(), lr=0.05)
# New categories turn up as the stream goes on.
limits = [200, 200, 1000, 1000]
batches = [torch.cat([torch.randint(n, (32, 1)).float(), torch.randn(32, 8)], 1) for n in limits]
targets = torch.randn(4, 32, 1)

for rows, y in zip(batches, targets):
    rows = rows.to(dtype)
    category = rows[:, 0].long()
    embedded = model["table"](category)
    with torch.autocast("cpu", torch.bfloat16, enabled=dtype == torch.bfloat16):
        prediction = model["mlp"](torch.cat([embedded, rows[:, 1:]], 1))
    loss = F.mse_loss(prediction.float(), y)
    opt.zero_grad()
    loss.backward()
    opt.step()

result = torch.cat([p.detach().float().flatten() for p in model.parameters()])
print(hashlib.sha256(result.numpy().tobytes()).hexdigest())
