"""Trains a narrow network for a given number of steps, so that a run of millions of kernels takes minutes.

With --bend, one activation is scaled from that step on. Without it, eager and compiled runs agree,
unless --normalise adds layer norms, which they round differently.
It prints the processor time of its steps, and its peak memory in megabytes.
"""

import argparse
import os
import time

import torch
from measure import peak_megabytes
from torch import nn

WIDTH, DEPTH, BATCH = 16, 8, 8


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("steps", type=int)
    parser.add_argument("--bend", type=int)
    parser.add_argument("--no-optimizer", action="store_true")
    parser.add_argument("--compile", action="store_true")
    parser.add_argument("--normalise", action="store_true")
    options = parser.parse_args()
    torch.set_num_threads(1)
    torch.manual_seed(0)
    after = [nn.LayerNorm(WIDTH, elementwise_affine=False)] * options.normalise + [nn.ReLU()]
    model = nn.Sequential(*(m for _ in range(DEPTH) for m in (nn.Linear(WIDTH, WIDTH, bias=False), *after)))
    weights = list(model.parameters())
    for weight in weights:
        nn.init.kaiming_normal_(weight)
    optimizer = None if options.no_optimizer else torch.optim.Adam(weights, lr=1e-4)
    forward = torch.compile(model) if options.compile else model
    forward(torch.zeros(BATCH, WIDTH)).sum().backward()  # compiles
    start = time.thread_time()
    for step in range(options.steps):
        x = torch.randn(BATCH, WIDTH)
        scale = 1.001 if options.bend is not None and step >= options.bend else 1.0
        loss = (forward(x) * scale - x).square().mean()
        model.zero_grad()
        loss.backward()
        if optimizer:
            optimizer.step()
        else:
            with torch.no_grad():
                for weight in weights:
                    weight -= 0.01 * weight.grad
        loss.item()
    print(time.thread_time() - start, peak_megabytes(os.getpid()))


if __name__ == "__main__":
    main()
