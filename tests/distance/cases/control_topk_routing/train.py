"""A mixture of experts that sends each token to two of sixteen."""
import hashlib
import os

import torch
import torch.nn.functional as F
from torch import nn

COMPILE = os.environ.get("COMPILE") == "1"


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.embed, self.norm = nn.Linear(16, 24), nn.LayerNorm(24)
        self.router, self.head = nn.Linear(24, 16), nn.Linear(24, 4)
        self.experts = nn.Parameter(torch.randn(16, 24, 24) / 5)

    def forward(self, x):
        h = self.norm(self.embed(x))
        probs = self.router(h).softmax(-1)
        top, chosen = probs.topk(2, -1)
        gates = torch.zeros_like(probs).scatter(1, chosen, top / top.sum(-1, keepdim=True))
        outs = F.relu(torch.einsum("td,edf->tef", h, self.experts))
        balance = 16 * ((gates > 0).float().mean(0) * probs.mean(0)).sum()
        return self.head(h + (gates[..., None] * outs).sum(1)), balance


torch.manual_seed(0)
model = Net()
run = torch.compile(model) if COMPILE else model
opt = torch.optim.Adam(model.parameters(), lr=2e-2)
xs = torch.randn(100, 512, 16)
ys = (xs @ torch.randn(16, 4) / 2).sin()

for x, y in zip(xs, ys):
    out, balance = run(x)
    loss = F.mse_loss(out, y) + 0.01 * balance
    opt.zero_grad()
    loss.backward()
    opt.step()

print(hashlib.sha256(b"".join(p.detach().contiguous().numpy().tobytes() for p in model.parameters())).hexdigest())
