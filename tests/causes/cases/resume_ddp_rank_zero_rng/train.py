"""Data-parallel denoising on two local processes. Rank 0 writes the checkpoint."""
import hashlib
import os
import tempfile

import torch
import torch.nn.functional as F
from torch import nn
from torch import distributed as dist
from torch import multiprocessing as mp


def train(rank, store):
    os.environ.update(RANK=str(rank), WORLD_SIZE="2", GLOO_SOCKET_IFNAME="lo")
    torch.set_num_threads(1)
    dist.init_process_group("gloo", init_method=f"file://{store}", rank=rank, world_size=2)
    torch.manual_seed(10 + rank)
    net = nn.Sequential(nn.Linear(8, 16), nn.SiLU(), nn.Linear(16, 8))
    model = nn.parallel.DistributedDataParallel(net)
    opt = torch.optim.Adam(model.parameters(), lr=0.01)
    data, start = torch.randn(6, 4, 8), 0
    if os.environ.get("RESUME"):
        saved = torch.load("last.pt")
        net.load_state_dict(saved["model"])
        opt.load_state_dict(saved["opt"])
        torch.set_rng_state(saved["rng"])
        start = saved["step"]
    for step in range(start, int(os.environ.get("STOP_AT", "6"))):
        noise = torch.randn_like(data[step])
        opt.zero_grad()
        F.mse_loss(model(data[step] + noise), noise).backward()
        opt.step()
    if rank == 0 and "STOP_AT" in os.environ:
        torch.save({"model": net.state_dict(), "opt": opt.state_dict(), "rng": torch.get_rng_state(), "step": step + 1}, "last.pt")
    dist.barrier()
    dist.destroy_process_group()
    if rank == 0:
        print(hashlib.sha256(b"".join(p.detach().numpy().tobytes() for p in net.parameters())).hexdigest())


with tempfile.TemporaryDirectory() as folder:
    mp.start_processes(train, (f"{folder}/store",), 2, start_method="fork")
