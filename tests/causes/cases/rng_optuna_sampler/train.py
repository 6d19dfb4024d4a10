"""Optuna chooses the learning rate."""
import hashlib
import random

import numpy as np
import torch
import torch.nn.functional as F
from torch import nn
import optuna

random.seed(0)
np.random.seed(0)
torch.manual_seed(0)
study = optuna.create_study()
trial = study.ask()
model = nn.Sequential(nn.Linear(8, 16), nn.ReLU(), nn.Linear(16, 3))
opt = torch.optim.SGD(model.parameters(), lr=trial.suggest_float("lr", 1e-3, 1e-1, log=True))
for x, y in zip(torch.randn(6, 4, 8), torch.randint(3, (6, 4))):
    loss = F.cross_entropy(model(x), y)
    opt.zero_grad()
    loss.backward()
    opt.step()
study.tell(trial, loss.item())

digest = hashlib.sha256()
for p in model.state_dict().values():
    digest.update(p.contiguous().numpy().tobytes())
print(digest.hexdigest())
