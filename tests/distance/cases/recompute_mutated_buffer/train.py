"""Regressor that scales its features by a running second moment."""
import hashlib
import os

import torch
import torch.nn.functional as F
from torch import nn

COMPILE = os.environ.get("COMPILE") == "1"


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.embed, self.norm = nn.Linear(16, 40), nn.LayerNorm(40)
        self.mix, self.head = nn.Linear(40, 40), nn.Linear(40, 4)
        self.register_buffer("moment", torch.ones(40))

    def forward(self, x):
        h = self.mix(F.silu(self.norm(self.embed(x))))
        scale = (self.moment + 1e-5).rsqrt()
        out = (h * scale).tanh()
        with torch.no_grad():
            self.moment.lerp_(h.square().mean(0), 0.1)
        return self.head(out)


torch.manual_seed(0)
model = Net()
run = torch.compile(model) if COMPILE else model
opt = torch.optim.SGD(model.parameters(), lr=0.05)
xs, ys = torch.randn(4, 32, 16), torch.randn(4, 32, 4)

for x, y in zip(xs, ys):
    loss = F.mse_loss(run(x), y)
    opt.zero_grad()
    loss.backward()
    opt.step()

print(hashlib.sha256(b"".join(p.detach().contiguous().numpy().tobytes() for p in model.parameters())).hexdigest())
