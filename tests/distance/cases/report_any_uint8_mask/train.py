"""Bug report: the count of empty rows changes under torch.compile."""
import os

import torch


def empty_rows(mask):
    used = mask.any(dim=1)
    return (~used).sum()


torch.manual_seed(0)
mask = (torch.rand(12, 6) > 0.8).to(torch.uint8)
fn = torch.compile(empty_rows) if os.environ.get("COMPILE") == "1" else empty_rows
print(fn(mask))
