"""Batches are fetched by a pool of threads."""
import hashlib
import os
import time

import numpy as np
import torch
import torch.nn.functional as F
from torch import nn
from concurrent.futures import ThreadPoolExecutor, as_completed


def fetch(i):
    time.sleep(0.8 if i == int(os.environ["SLOW_SHARD"]) else 0.1 * i)
    rng = np.random.default_rng(i)
    return rng.standard_normal((4, 8), dtype=np.float32), rng.integers(3, size=4)


with ThreadPoolExecutor(5) as pool:
    batches = [job.result() for job in as_completed([pool.submit(fetch, i) for i in range(5)])]

torch.manual_seed(0)
model = nn.Sequential(nn.Linear(8, 16), nn.ReLU(), nn.Linear(16, 3))
opt = torch.optim.SGD(model.parameters(), lr=0.1)
for batch in batches:
    x, y = map(torch.from_numpy, batch)
    loss = F.cross_entropy(model(x), y)
    opt.zero_grad()
    loss.backward()
    opt.step()

digest = hashlib.sha256()
for p in model.state_dict().values():
    digest.update(p.contiguous().numpy().tobytes())
print(digest.hexdigest())
