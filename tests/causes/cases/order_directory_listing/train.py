"""Training on shards in the order in which the directory lists them."""
import hashlib
import os
import tempfile

import numpy as np
import torch
import torch.nn.functional as F
from torch import nn

shards = np.random.default_rng(0).standard_normal((6, 4, 8), dtype=np.float32)
with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:
    for i in os.environ["COPY_ORDER"]:
        np.save(f"{folder}/shard{i}.npy", shards[int(i)])
    batches = [np.load(f"{folder}/{name}") for name in os.listdir(folder)]

torch.manual_seed(0)
model = nn.Sequential(nn.Linear(8, 16), nn.ReLU(), nn.Linear(16, 3))
opt = torch.optim.SGD(model.parameters(), lr=0.1)
for batch in batches:
    x = torch.from_numpy(batch)
    y = x[:, :3].argmax(1)
    loss = F.cross_entropy(model(x), y)
    opt.zero_grad()
    loss.backward()
    opt.step()

digest = hashlib.sha256()
for p in model.state_dict().values():
    digest.update(p.contiguous().numpy().tobytes())
print(digest.hexdigest())
