"""Bug report: torch.equal fails on my float64 statistics under torch.compile."""
import os

import torch


def summarise(x, running):
    missing = x.isnan()
    count = (~missing).sum(0)
    mean = x.masked_fill(missing, 0).sum(0) / count
    centred = x - mean
    z = centred / centred.square().nanmean(0).sqrt()
    running[1:].mul_(0.9).add_(mean[1:], alpha=0.1)
    return z, z.nansum(0), (z.abs() > 2).sum(0)


torch.manual_seed(0)
x = torch.randn(500, 6, dtype=torch.float64) * 3 + 100
x[torch.rand(500, 6) < 0.1] = float("nan")
x[:, 4] = float("nan")
running = torch.zeros(6, dtype=torch.float64)
fn = torch.compile(summarise) if os.environ.get("COMPILE") == "1" else summarise
z, residual, outliers = fn(x, running)
torch.set_printoptions(precision=16)
print(z[:2], residual, outliers, running, sep="\n")
