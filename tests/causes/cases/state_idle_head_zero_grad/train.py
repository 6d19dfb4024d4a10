"""Two tasks take turns on a shared trunk."""
import hashlib
import os

import torch
import torch.nn.functional as F
from torch import nn

torch.manual_seed(0)
xs, ys = torch.randn(6, 16, 8), torch.randn(6, 16, 1)
model = nn.ModuleDict({"trunk": nn.Linear(8, 16), "price": nn.Linear(16, 1), "demand": nn.Linear(16, 1)})
opt = torch.optim.AdamW(model.parameters(), lr=1e-2)
for x, y, task in zip(xs, ys, ["price", "price", "demand", "demand", "price", "demand"]):
    loss = F.mse_loss(model[task](model.trunk(x).relu()), y)
    opt.zero_grad(set_to_none=os.environ["SET_TO_NONE"] == "1")
    loss.backward()
    opt.step()

print(hashlib.sha256(b"".join(t.detach().float().contiguous().numpy().tobytes() for t in model.state_dict().values())).hexdigest())
