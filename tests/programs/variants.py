"""A small transformer block, changed by the words of its command line."""

import contextlib
import random
import sys

import numpy as np
import torch
import torch.nn.functional as F
from torch import nn
from torch.nn.attention import SDPBackend, sdpa_kernel

on = set(sys.argv[1:]).__contains__
torch.manual_seed(0)
np.random.seed(int(on("numpy")))
random.seed(0)
xs, ys = torch.randn(4, 16, 2, 12, 32), torch.randn(4, 16, 2, 12, 32)
model = nn.ModuleDict({"mix": nn.Linear(32, 32), "left": nn.Linear(32, 32), "right": nn.Linear(32, 32)})
optimizer = torch.optim.SGD(model.parameters(), lr=0.1, momentum=0.9)
counts = torch.zeros(8, 4)


def loss_of(x, y):
    h = F.dropout(model["mix"](x), 0.1) if on("dropout") else model["mix"](x)
    with sdpa_kernel(SDPBackend.MATH) if on("math") else contextlib.nullcontext():
        h = F.scaled_dot_product_attention(h, h, h)
    left = model["left"](h) * (0.5 if on("left") else 0.25)
    right = model["right"](h) + (0.5 if on("right") else 0.25)
    return F.mse_loss(left + right, y, reduction="sum") / y[0].numel()


for step, (x, y) in enumerate(zip(xs, ys, strict=True)):
    if step == 2 and on("restart"):
        optimizer = torch.optim.SGD(model.parameters(), lr=0.1, momentum=0.9)
    if step == 2 and on("reseed"):
        torch.manual_seed(0)
    x = x + torch.from_numpy(np.random.rand(32).astype(np.float32)) * random.random()
    optimizer.zero_grad()
    for part_x, part_y in zip(
        x.chunk(4 if on("accumulate") else 1), y.chunk(4 if on("accumulate") else 1), strict=True
    ):
        (loss_of(part_x, part_y) / 16).backward()
    optimizer.step()
    counts.index_put_((torch.tensor([step]),), torch.ones(4), accumulate=True)
    x.cumsum(1 if on("discarded") else 2)
    print(x.norm(p=3 if on("metric") else 2).item())
