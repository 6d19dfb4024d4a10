"""Trains with DDP for 4 steps, then with sharded parameters. The argument scales four things on rank 1."""

import os
import sys
import time
from pathlib import Path

import torch
import torch.distributed as dist
from torch import nn
from torch.distributed.fsdp import fully_shard

dist.init_process_group("gloo")
rank, scale = dist.get_rank(), float(sys.argv[1])
data = torch.randn(4, 32, 8, generator=torch.Generator().manual_seed(rank))


def make_model(seed):
    torch.manual_seed(seed)
    return nn.Sequential(nn.Linear(8, 16), nn.Tanh(), nn.Linear(16, 4))


def train(model, tamper):
    optimizer = torch.optim.Adam(model.parameters(), lr=0.01)
    for step in range(4):
        loss = tamper(model(data[step]), scale if (rank, step) == (1, 2) else 1.0).square().mean()
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        total = loss.detach().clone()
        dist.all_reduce(total)
        if rank == 0:
            print(total.item())


def wait_for_gloo():
    """Gloo's threads take the interpreter lock to drop a finished call's tensors. If Python is exiting by
    then, the process aborts, recorded or not (pytorch/pytorch#190489)."""
    idle = 0
    while idle < 3:
        time.sleep(0.05)
        stats = [stat.read_text() for stat in Path("/proc/self/task").glob("*/stat")]
        idle = 0 if any("gloo" in stat and ") S " not in stat for stat in stats) else idle + 1


replicated = nn.parallel.DistributedDataParallel(make_model(rank * os.getpid()))  # takes rank 0's weights
train(replicated, lambda output, factor: output * factor)

sharded = make_model(0)
mesh = dist.device_mesh.init_device_mesh("cpu", (dist.get_world_size(),))
for module in (sharded[0], sharded[2], sharded):
    fully_shard(module, mesh=mesh)
train(sharded, lambda output, factor: output - factor)

# Rank 0 alone reads these back, so they can be traced only through the other rank's calls.
if rank == 1:
    dist.send(data[0].add(scale), dst=0)
    dist.broadcast(data[1].div(scale), src=1)
else:
    received, overwritten = torch.empty(32, 8), torch.full((32, 8), float(os.getpid()))
    dist.recv(received, src=1)
    dist.broadcast(overwritten, src=1)
    print(received.sum().item())
    print(overwritten.mean().item())
wait_for_gloo()
dist.destroy_process_group()
