"""Sequence classifier whose batches change length, compiled with a graph pass of its own."""
import hashlib
import os

import torch
import torch.nn.functional as F
from torch import nn

COMPILE = os.environ.get("COMPILE") == "1"

lengths = {}


def graph_pass(graph):
    aten = torch.ops.aten
    for node in list(graph.nodes):
        if node.target is aten.mean.dim and list(node.args[1]) == [1]:
            length = lengths.setdefault(1, node.args[0].meta["val"].shape[1])
            with graph.inserting_before(node):
                total = graph.call_function(aten.sum.dim_IntList, node.args)
            total.meta.update(node.meta)
            node.target, node.args = aten.div.Tensor, (total, length)


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.embed, self.norm = nn.Linear(12, 32), nn.LayerNorm(32)
        self.head = nn.Linear(32, 5)

    def forward(self, x):
        h = F.gelu(self.norm(self.embed(x)))
        h = h.mean(1)
        return self.head(h)


torch.manual_seed(0)
run = model = Net()
if COMPILE:
    run = torch.compile(model, options={"post_grad_custom_post_pass": graph_pass})
opt = torch.optim.SGD(model.parameters(), lr=0.05)
batches = [(torch.randn(8, n, 12), torch.randint(5, (8,))) for n in (20, 20, 20, 20, 19, 22)]

for x, y in batches:
    loss = F.cross_entropy(run(x), y)
    opt.zero_grad()
    loss.backward()
    opt.step()

print(hashlib.sha256(b"".join(p.detach().contiguous().numpy().tobytes() for p in model.parameters())).hexdigest())
