"""python reused_buffers.py eager|compile: a sound model whose fused kernels write what they then read.

Inductor renames such a buffer before the call, and fills the parts of a concatenation inside the kernel that
reads the whole. It also copies the convolutions' operands into another layout.
"""

import sys

import torch
import torch.nn.functional as F
from torch import nn


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.stem = nn.Sequential(
            *(nn.Conv2d(3, 8, 3, 2, bias=False), nn.BatchNorm2d(8), nn.Hardswish()),
            *(nn.Conv2d(8, 16, 3, 2, bias=False), nn.BatchNorm2d(16), nn.Hardswish()),
        )
        self.token = nn.Parameter(torch.randn(1, 1, 16))
        self.norm, self.side = nn.LayerNorm(16), nn.Linear(16, 16)
        self.head = nn.Sequential(nn.LayerNorm(32), nn.Linear(32, 10))

    def forward(self, images):
        patches = self.stem(images).flatten(2).transpose(1, 2)
        pooled = self.norm(torch.cat([self.token.expand(4, -1, -1), patches], 1)).mean(1)
        return self.head(torch.cat([self.side(pooled), pooled.tanh()], 1))


torch.manual_seed(0)
model = Net()
run = torch.compile(model) if sys.argv[1] == "compile" else model
optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
F.cross_entropy(run(torch.randn(4, 3, 32, 32)), torch.randint(10, (4,))).backward()
optimizer.step()
