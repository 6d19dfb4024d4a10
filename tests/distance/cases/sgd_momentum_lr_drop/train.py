"""Regression with momentum and a step schedule, by torch.optim.SGD or our own optimizer."""
import os

import torch
import torch.nn.functional as F
from torch import nn


class Momentum(torch.optim.Optimizer):
    def __init__(self, params, lr, momentum):
        super().__init__(params, dict(lr=lr, momentum=momentum))

    @torch.no_grad()
    def step(self):
        for group in self.param_groups:
            for p in group["params"]:
                if "velocity" not in self.state[p]:
                    self.state[p]["velocity"] = torch.zeros_like(p)
                velocity = self.state[p]["velocity"]
                velocity.mul_(group["momentum"]).sub_(group["lr"] * p.grad)
                p.add_(velocity)


torch.manual_seed(11)
x = torch.randn(352, 12)
y = torch.sin(x @ torch.randn(12, 2) / 3)
model = nn.Sequential(nn.Linear(12, 40), nn.Tanh(), nn.Linear(40, 40), nn.Tanh(), nn.Linear(40, 2))
Optimizer = Momentum if os.environ["OPTIMIZER"] == "ours" else torch.optim.SGD
opt = Optimizer(model.parameters(), lr=0.05, momentum=0.9)
schedule = torch.optim.lr_scheduler.MultiStepLR(opt, [6], gamma=0.5)

for step in range(10):
    rows = slice(32 * step, 32 * step + 32)
    loss = F.mse_loss(model(x[rows]), y[rows])
    opt.zero_grad()
    loss.backward()
    opt.step()
    print(f"step {step} lr {schedule.get_last_lr()[0]:.3f} loss {loss.item():.6f}")
    schedule.step()

with torch.no_grad():
    prediction = model(x[320:])
print(f"test error {F.mse_loss(prediction, y[320:]).item():.6f}")
