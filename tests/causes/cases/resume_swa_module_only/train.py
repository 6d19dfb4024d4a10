"""Stochastic weight averaging, in a job that can be resumed."""
import hashlib
import os

import torch
import torch.nn.functional as F
from torch import nn
from torch.optim.swa_utils import SWALR, AveragedModel

torch.manual_seed(0)
model = nn.Sequential(nn.Linear(10, 20), nn.Tanh(), nn.Linear(20, 1))
swa = AveragedModel(model)
opt = torch.optim.SGD(model.parameters(), lr=0.1, momentum=0.9, foreach=True)
schedule = SWALR(opt, swa_lr=0.02, anneal_epochs=4)
xs, ys = torch.randn(2, 8, 10), torch.randn(2, 8, 1)
parts = {"model": model, "swa": swa.module, "opt": opt, "schedule": schedule}
start = 0
if os.environ.get("RESUME"):
    saved = torch.load("last.pt")
    for name, part in parts.items():
        part.load_state_dict(saved[name])
    start = saved["epoch"] + 1
for epoch in range(start, 6):
    for x, y in zip(xs, ys):
        opt.zero_grad()
        F.mse_loss(model(x), y).backward()
        opt.step()
    swa.update_parameters(model)
    schedule.step()
    if epoch + 1 == int(os.environ.get("STOP_AT", "0")):
        torch.save({name: part.state_dict() for name, part in parts.items()} | {"epoch": epoch}, "last.pt")
        break

print(hashlib.sha256(b"".join(t.numpy().tobytes() for t in swa.module.state_dict().values())).hexdigest())
