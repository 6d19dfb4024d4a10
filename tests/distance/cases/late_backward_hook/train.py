"""Classifier that damps the gradient into its trunk after a warm-up."""
import hashlib
import os

import torch
import torch.nn.functional as F
from torch import nn

COMPILE = os.environ.get("COMPILE") == "1"


def damp(module, grads):
    return (grads[0] * 0.5,)


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.embed, self.norm = nn.Linear(16, 40), nn.LayerNorm(40)
        self.neck, self.head = nn.Linear(40, 40), nn.Linear(40, 5)

    def forward(self, x):
        h = F.gelu(self.norm(self.embed(x)))
        h = self.neck(h)
        return self.head(F.silu(h))


torch.manual_seed(0)
model = Net()
run = torch.compile(model) if COMPILE else model
opt = torch.optim.SGD(model.parameters(), lr=0.05, momentum=0.9)
xs, ys = torch.randn(6, 32, 16), torch.randint(5, (6, 32))

for step, (x, y) in enumerate(zip(xs, ys)):
    if step == 3:
        model.neck.register_full_backward_pre_hook(damp)
    loss = F.cross_entropy(run(x), y)
    opt.zero_grad()
    loss.backward()
    opt.step()

print(hashlib.sha256(b"".join(p.detach().contiguous().numpy().tobytes() for p in model.parameters())).hexdigest())
