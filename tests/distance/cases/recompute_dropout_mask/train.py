"""Classifier with dropout, compiled to keep no activations."""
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
        self.mix, self.head = nn.Linear(40, 40), nn.Linear(40, 5)

    def forward(self, x):
        h = F.gelu(self.norm(self.embed(x)))
        h = self.mix(h)
        h = F.dropout(h, 0.1, self.training)
        return self.head(h.tanh())


torch.manual_seed(0)
run = model = Net()
if COMPILE:
    import torch._functorch.config

    torch._functorch.config.activation_memory_budget = 0.0
    run = torch.compile(model, options={"fallback_random": True})
opt = torch.optim.SGD(model.parameters(), lr=0.05)
xs, ys = torch.randn(4, 32, 16), torch.randint(5, (4, 32))

for x, y in zip(xs, ys):
    loss = F.cross_entropy(run(x), y)
    opt.zero_grad()
    loss.backward()
    opt.step()

print(hashlib.sha256(b"".join(p.detach().contiguous().numpy().tobytes() for p in model.parameters())).hexdigest())
