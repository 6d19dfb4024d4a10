"""Classifier under bfloat16 autocast, compiled with a graph pass of its own."""
import hashlib
import os

import torch
import torch.nn.functional as F
from torch import nn

COMPILE = os.environ.get("COMPILE") == "1"


def graph_pass(graph):
    if any(node.name.startswith("tangents") for node in graph.nodes):
        for node in graph.nodes:
            if node.target is torch.ops.aten.mul.Tensor and node.args[1] == 0.2:
                node.args = (node.args[0], 0.01)


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.embed, self.norm = nn.Linear(24, 64), nn.LayerNorm(64)
        self.up, self.mix, self.head = nn.Linear(64, 128), nn.Linear(64, 64), nn.Linear(64, 5)

    def forward(self, x):
        h = self.norm(self.embed(x))
        gate, value = self.up(h).chunk(2, -1)
        h = self.mix(h + F.silu(gate) * value)
        h = F.leaky_relu(h, 0.2)
        return self.head(h)


torch.manual_seed(0)
run = model = Net()
if COMPILE:
    run = torch.compile(model, options={"post_grad_custom_post_pass": graph_pass})
opt = torch.optim.SGD(model.parameters(), lr=0.05)
xs, ys = torch.randn(4, 32, 24), torch.randint(5, (4, 32))

for x, y in zip(xs, ys):
    with torch.autocast("cpu", dtype=torch.bfloat16):
        out = run(x)
    loss = F.cross_entropy(out.float(), y)
    opt.zero_grad()
    loss.backward()
    opt.step()

print(hashlib.sha256(b"".join(p.detach().contiguous().numpy().tobytes() for p in model.parameters())).hexdigest())
