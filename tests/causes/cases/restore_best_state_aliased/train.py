"""Training that keeps its best epoch and goes back to it at the end."""
import hashlib
import os

import torch
import torch.nn.functional as F
from torch import nn

torch.manual_seed(0)
model = nn.Sequential(nn.Linear(10, 32), nn.ReLU(), nn.Linear(32, 3))
opt = torch.optim.Adam(model.parameters(), lr=0.05, fused=True)
xs, ys = torch.randn(3, 16, 10), torch.randint(3, (3, 16))
device = os.environ.get("SNAPSHOT_DEVICE")
best = float("inf")
for epoch in range(4):
    for x, y in zip(xs[:2], ys[:2]):
        opt.zero_grad()
        F.cross_entropy(model(x), y).backward()
        opt.step()
    with torch.no_grad():
        loss = F.cross_entropy(model(xs[2]), ys[2]).item()
    if loss < best:
        best = loss
        snapshot = {k: v.to(device) if device else v.clone() for k, v in model.state_dict().items()}
model.load_state_dict(snapshot)
with torch.no_grad():
    print("best", best, "restored", F.cross_entropy(model(xs[2]), ys[2]).item())

print(hashlib.sha256(b"".join(t.numpy().tobytes() for t in model.state_dict().values())).hexdigest())
