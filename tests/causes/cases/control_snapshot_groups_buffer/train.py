"""Training with accumulation and a best snapshot, before and after a tidy-up."""
import copy
import hashlib
import os

import numpy as np
import torch
import torch.nn.functional as F
from torch import nn

tidy = os.environ.get("TIDY") == "1"
torch.manual_seed(0)
rng = np.random.default_rng(0)
model = nn.Sequential(nn.Linear(10, 16), nn.LayerNorm(16), nn.Tanh(), nn.Linear(16, 1))
groups = [
    {"params": [p for p in model.parameters() if p.ndim > 1], "weight_decay": 0.1},
    {"params": [p for p in model.parameters() if p.ndim == 1], "weight_decay": 0.0},
]
opt = torch.optim.AdamW(groups[::-1] if tidy else groups, lr=0.05, fused=True)
best = float("inf")
for step in range(6):
    for _ in range(2):
        batch = torch.empty(8, 11)
        rng.standard_normal(dtype=np.float32, out=batch.numpy())
        out = model(batch[:, :10])
        error, penalty = F.mse_loss(out, batch[:, 10:]), 0.01 * out.abs().mean()
        loss = penalty + error if tidy else error + penalty
        (loss / 2).backward()
    opt.step()
    opt.zero_grad()
    if loss.item() < best:
        best = loss.item()
        state = model.state_dict()
        snapshot = copy.deepcopy(state) if tidy else {k: v.clone() for k, v in state.items()}
model.load_state_dict(snapshot)

print(hashlib.sha256(b"".join(t.numpy().tobytes() for t in model.state_dict().values())).hexdigest())
