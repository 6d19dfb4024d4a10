"""1,000 steps with a cosine schedule, optionally resumed from a checkpoint."""
import io
import os

import torch
import torch.nn.functional as F
from torch import nn

RESUME_AT = int(os.environ.get("RESUME_AT", "-1"))


def optimizers(model):
    opt = torch.optim.AdamW(model.parameters(), lr=2e-3, fused=os.environ.get("FUSED") == "1")
    return opt, torch.optim.lr_scheduler.CosineAnnealingLR(opt, 1000)


torch.manual_seed(0)
model = nn.Sequential(nn.Linear(8, 24), nn.Tanh(), nn.Linear(24, 1))
opt, schedule = optimizers(model)
total = 0.0
for step in range(1000):
    if step == RESUME_AT:
        file = io.BytesIO()
        torch.save({"model": model.state_dict(), "opt": opt.state_dict()}, file)
        file.seek(0)
        saved = torch.load(file)
        opt, schedule = optimizers(model)
        model.load_state_dict(saved["model"])
        opt.load_state_dict(saved["opt"])
    x = torch.randn(32, 8)
    loss = F.mse_loss(model(x), x[:, :1].sin() + 0.3 * torch.randn(32, 1))
    opt.zero_grad()
    loss.backward()
    opt.step()
    schedule.step()
    total += loss.item()
    if step % 100 == 99:
        print(step, total / 100)
        total = 0.0
