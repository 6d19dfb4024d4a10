"""Trains a small network in one of two ways that round differently. FAULT plants a fault in the second."""

import os

import torch
from torch import nn

SECOND, FAULT = os.environ.get("WAY") == "second", os.environ.get("FAULT")
STEPS, RATE = int(os.environ.get("STEPS", "3")), float(os.environ.get("RATE", "0.05"))


class Halved(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        return x.clone()

    @staticmethod
    def backward(ctx, gradient):
        return gradient / 2


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.embed, self.norm, self.head = nn.Linear(16, 32), nn.BatchNorm1d(32), nn.Linear(32, 4)

    def forward(self, x):
        h = self.norm(self.embed(x))
        h = h / (1 + (-h).exp()) if SECOND else nn.functional.silu(h)
        if SECOND and FAULT == "gradient":
            h = Halved.apply(h)
        if SECOND and FAULT == "evaluation" and not self.training:
            h = h.clamp(min=0)
        return self.head(h)


torch.manual_seed(0)
model, data = Net(), torch.randn(STEPS, 64, 16)
if SECOND and FAULT == "data":
    data = torch.from_numpy(data.numpy() * 1.001)
average = model.head.weight.detach().clone()
optimizer = (torch.optim.Adam if "ADAM" in os.environ else torch.optim.SGD)(model.parameters(), lr=RATE)
for batch in data:
    loss = (model(batch) - batch[:, :4]).abs().mean()
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
    average.lerp_(model.head.weight.detach(), 0.2 if SECOND and FAULT == "average" else 0.1)
    print(loss.item())
with torch.no_grad():
    print(model.eval()(data[0]).tolist()[0], average.tolist()[0])
