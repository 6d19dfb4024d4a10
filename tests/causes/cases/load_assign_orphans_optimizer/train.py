"""Train a regressor, with a restart that loads by memory map."""
import hashlib
import os

import torch
import torch.nn.functional as F
from torch import nn

def build():
    model = nn.Sequential(nn.Linear(8, 16), nn.GELU(), nn.Linear(16, 1))
    return model, torch.optim.AdamW(model.parameters(), lr=1e-2)


torch.manual_seed(0)
xs, ys = torch.randn(8, 16, 8), torch.randn(8, 16, 1)
model, opt = build()
for step in range(8):
    if step == int(os.environ.get("RESTART_AT", -1)):
        torch.save({"model": model.state_dict(), "opt": opt.state_dict()}, "last.pt")
        model, opt = build()
        saved = torch.load("last.pt", mmap=True)
        model.load_state_dict(saved["model"], assign=True)
        opt.load_state_dict(saved["opt"])
    loss = F.mse_loss(model(xs[step]), ys[step])
    model.zero_grad()
    loss.backward()
    opt.step()

print(hashlib.sha256(b"".join(t.detach().float().contiguous().numpy().tobytes() for t in model.state_dict().values())).hexdigest())
