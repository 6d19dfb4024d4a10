"""Trains with DDP or with sharded parameters. The last argument scales rank 1's activations in step 2."""

import os
import sys

import torch
import torch.distributed as dist
from torch import nn

dist.init_process_group("gloo")
rank, strategy, scale = dist.get_rank(), sys.argv[1], float(sys.argv[2])
torch.manual_seed(0 if strategy == "sharded" or rank == 0 else os.getpid())  # DDP broadcasts rank 0's weights
model = nn.Sequential(nn.Linear(8, 16), nn.Tanh(), nn.Linear(16, 4))
if strategy == "sharded":
    from torch.distributed.fsdp import fully_shard

    mesh = dist.device_mesh.init_device_mesh("cpu", (dist.get_world_size(),))
    for module in (model[0], model[2], model):
        fully_shard(module, mesh=mesh)
else:
    model = nn.parallel.DistributedDataParallel(model)
optimizer = torch.optim.Adam(model.parameters(), lr=0.01)
data = torch.randn(4, 32, 8, generator=torch.Generator().manual_seed(rank))

for step in range(4):
    output = model(data[step]) * (scale if (rank, step) == (1, 2) else 1.0)
    loss = output.square().mean()
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
    total = loss.detach().clone()
    dist.all_reduce(total)
    if rank == 0:
        print(total.item())
dist.destroy_process_group()
