"""Things that real scripts do, and that must not mislead. FAULT plants one difference among them."""

import io
import os
import time

import numpy as np
import torch
from torch import nn
from torch.utils.data import DataLoader

fault = os.environ.get("FAULT", "")
torch.manual_seed(0)
experts = nn.ModuleList([nn.Linear(8, 8), nn.Linear(8, 8)])
named = dict(experts.named_parameters())
optimizer = torch.optim.Adam([named[name] for name in sorted(named, reverse=bool(fault))])
dataset = torch.from_numpy(np.full((1 << 19, 8), 2 if fault == "dataset" else 1, np.float32))
times = []

for _ in range(3):
    start = time.perf_counter()
    x = dataset[torch.randint(len(dataset), (64,))] + torch.randn(64, 8)
    y = torch.empty_like(x)
    y[x[:, 0] < 1] = experts[0](x[x[:, 0] < 1])
    y[x[:, 0] >= 1] = experts[1](x[x[:, 0] >= 1]) * (2 if fault == "expert" else 1)
    y.square().mean().backward()
    optimizer.step()
    times.append(time.perf_counter() - start)
    print(torch.tensor(times).median().item())

validation = experts[0](torch.ones(8)).mul(3 if fault == "validation" else 1).sum()
if fault:
    print("validation", validation.item())
else:
    print("val", validation.item())

history = torch.empty(64, 4)
history[:3] = 1
picture = torch.arange(48.0).view(1, 3, 4, 4)
picture = picture.contiguous(memory_format=torch.channels_last if fault else torch.contiguous_format)
torch.save({"history": history[:3], "picture": picture}, io.BytesIO())


def shifted(rows):
    return torch.stack(rows) + (2 if fault == "worker" else 1)


for batch in DataLoader(
    torch.ones(4, 2), 2, num_workers=1, collate_fn=shifted, multiprocessing_context="fork"
):
    batch.numpy()
