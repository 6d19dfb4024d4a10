"""A regressor trained on whole batches or by accumulation, at a rate that holds and then decays."""
import hashlib
import os
import math

import torch
import torch.nn.functional as F
from torch import nn

torch.manual_seed(0)
parts = int(os.environ.get("ACCUMULATE", 1))
xs, ys = torch.randn(8, 32, 16), torch.randn(8, 32, 4)
model = nn.Sequential(nn.Linear(16, 32), nn.LayerNorm(32), nn.GELU(), nn.Linear(32, 4))
opt = torch.optim.AdamW(model.parameters(), lr=3e-3)
schedule = torch.optim.lr_scheduler.LambdaLR(opt, lambda t: 1.0 if t < 12 else 0.5 + 0.5 * math.cos(math.pi * (t - 11) / 20))
for x, y in zip(xs, ys):
    for i, (xi, yi) in enumerate(zip(x.chunk(parts), y.chunk(parts))):
        (F.mse_loss(model(xi), yi) / parts).backward()
        if i == parts - 1:
            opt.step()
            opt.zero_grad()
        schedule.step()

print(hashlib.sha256(b"".join(t.detach().float().contiguous().numpy().tobytes() for t in model.state_dict().values())).hexdigest())
