"""Regressor that standardises a wide layer, compiled with a graph pass of its own."""
import hashlib
import os

import torch
import torch.nn.functional as F
from torch import nn

COMPILE = os.environ.get("COMPILE") == "1"


def graph_pass(graph):
    for node in graph.nodes:
        if node.target is torch.ops.aten.var.correction:
            node.kwargs = {**node.kwargs, "correction": 0}


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.embed, self.norm = nn.Linear(16, 48), nn.LayerNorm(48)
        self.wide, self.head = nn.Linear(48, 768), nn.Linear(768, 4)

    def forward(self, x):
        h = self.wide(F.gelu(self.norm(self.embed(x))))
        variance = h.var(-1, keepdim=True)
        h = h * (variance + 1e-6).rsqrt()
        return self.head(F.silu(h))


torch.manual_seed(0)
run = model = Net()
if COMPILE:
    run = torch.compile(model, options={"post_grad_custom_post_pass": graph_pass})
opt = torch.optim.SGD(model.parameters(), lr=0.01)
xs, ys = torch.randn(4, 32, 16), torch.randn(4, 32, 4)

for x, y in zip(xs, ys):
    loss = F.mse_loss(run(x), y)
    opt.zero_grad()
    loss.backward()
    opt.step()

print(hashlib.sha256(b"".join(p.detach().contiguous().numpy().tobytes() for p in model.parameters())).hexdigest())
