"""Training on a stream of shards that the workers share out."""
import hashlib
import os

import torch
import torch.nn.functional as F
from torch import nn
from torch.utils.data import DataLoader, IterableDataset, get_worker_info


class Shards(IterableDataset):
    def __init__(self, shards):
        self.shards = shards

    def __iter__(self):
        worker = get_worker_info()
        for shard in self.shards[worker.id :: worker.num_workers]:
            for row in shard:
                yield row[:8], row[8:]


torch.manual_seed(0)
loader = DataLoader(Shards(list(torch.randn(4, 16, 9))), batch_size=4, num_workers=int(os.environ["SLURM_CPUS_PER_TASK"]))
model = nn.Sequential(nn.Linear(8, 16), nn.Tanh(), nn.Linear(16, 1))
opt = torch.optim.RMSprop(model.parameters(), lr=0.01, foreach=True)
for x, y in loader:
    opt.zero_grad()
    F.mse_loss(model(x), y).backward()
    opt.step()

print(hashlib.sha256(b"".join(t.numpy().tobytes() for t in model.state_dict().values())).hexdigest())
