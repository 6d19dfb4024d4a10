"""Train on the scenes that are not held out."""
import hashlib
import os

import torch
import torch.nn.functional as F
from torch import nn

torch.manual_seed(0)
scenes = {f"scene_{i:03}": (torch.randn(8), torch.randn(1)) for i in range(40)}
held_out = [name for name in scenes if name.endswith(("0", "5"))]
train = [scenes[name] for name in set(scenes) - set(held_out)]
loader = torch.utils.data.DataLoader(train, batch_size=8, shuffle=True, generator=torch.Generator().manual_seed(0))

model = nn.Sequential(nn.Linear(8, 16), nn.ReLU(), nn.Linear(16, 1))
opt = torch.optim.Adam(model.parameters(), lr=1e-2)
for epoch in range(2):
    for x, y in loader:
        loss = F.mse_loss(model(x), y)
        opt.zero_grad()
        loss.backward()
        opt.step()

print(hashlib.sha256(b"".join(t.detach().float().contiguous().numpy().tobytes() for t in model.state_dict().values())).hexdigest())
