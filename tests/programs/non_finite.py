"""Trains for six steps, with the NaN or the infinity that the first argument names.

What goes wrong does so in step 3, on the line whose comment is that name. With `quiet`, no loss is read back.
"""

import ctypes
import math
import sys

import numpy as np
import torch
from torch import nn

CASE, QUIET, STEP = sys.argv[1], "quiet" in sys.argv[2:], 3


class Attention(nn.Module):
    def __init__(self):
        super().__init__()
        self.project = nn.Linear(4, 4)
        self.register_buffer("mask", torch.full((4, 4), -math.inf).triu(1))
        self.register_buffer("best", torch.tensor(math.inf))

    def forward(self, x, padding):
        scores = torch.addmm(self.mask, self.project(x), x.T).masked_fill(padding, -math.inf)
        return scores.softmax(-1) @ x, scores  # masked_row


class Samples(torch.utils.data.Dataset):
    def __len__(self):
        return 6

    def __getitem__(self, index):
        return torch.full((4, 4), -1.0 if index == STEP else 1.0).log()  # worker


def spoil(y):
    if CASE == "root":
        return (y - 100).sqrt()  # root
    if CASE == "division":
        ratio = y / torch.zeros(4)  # division
        return ratio - ratio.mean()
    if CASE == "overflow":
        return (y.abs() + 100).exp()  # overflow
    if CASE == "gradient":
        return y + (y * 0).sqrt()  # gradient
    if CASE == "data":
        return y + torch.from_numpy(np.full(4, np.nan, np.float32))  # data
    if CASE == "unfilled":
        return y + leftovers()  # unfilled
    if CASE == "masked_target":
        scores = y.masked_fill(torch.eye(4).bool(), -math.inf)
        return nn.functional.cross_entropy(scores, torch.arange(4))  # masked_target
    if CASE == "cleaned":
        return y + (y.detach() / 0 * 0).nan_to_num()
    return y


def leftovers():
    """Memory that is full of NaNs before the recorder sees it allocated."""
    for _ in range(100):
        junk = [torch.full((64, 4), math.nan) for _ in range(8)]
        del junk
        blank = torch.empty(64, 4)
        if all(map(math.isnan, (ctypes.c_float * 256).from_address(blank.data_ptr())[128:144])):
            return blank[32:36]
    raise SystemExit("the allocator gave no memory back")


def main():
    torch.manual_seed(0)
    model = Attention()
    forward = torch.compile(model) if "compiled" in sys.argv[2:] else model
    optimizer = torch.optim.Adam(model.parameters(), fused=CASE == "fused_scaler" or None)
    scaler = torch.amp.GradScaler("cpu", init_scale=2.0**127, enabled=CASE.endswith("scaler"))
    batches = torch.randn(6, 4, 4)
    if CASE == "worker":
        batches = torch.utils.data.DataLoader(Samples(), batch_size=None, num_workers=1)
    best, norms = torch.tensor(math.inf), []
    for step, x in enumerate(batches):
        padding = torch.full((4,), CASE == "masked_row" and step == STEP)
        y, scores = forward(x, padding)
        loss = (spoil(y) if step == STEP else y).square().mean() * 100
        optimizer.zero_grad()
        scaler.scale(loss).backward()
        if scaler.is_enabled():
            norms.append(model.project.weight.grad.norm().item())
            scaler.unscale_(optimizer)
            norms.append(nn.utils.clip_grad_norm_(model.parameters(), 1).item())
        scaler.step(optimizer)
        scaler.update()
        if not QUIET:
            loss.item()
        if CASE == "constants":
            scores.tolist(), best.item(), (best - loss).item(), model.best.item()
            best = torch.minimum(best, loss.detach())
        if CASE == "tensor" and step == STEP:
            (y.detach() / 0).numpy()  # tensor
        if CASE == "saved" and step == STEP:
            torch.save((y.detach() - 100).log(), "scores.pt")  # saved
    if CASE == "leftovers":
        results = leftovers()
        results[0] = 1
        assert math.isnan(results.tolist()[1][0])
    assert not norms or not all(map(math.isfinite, norms))
    return model, (y.detach() - 100).log() if CASE == "left" else None  # left


kept = main()
