"""Two DDP ranks train a classifier, eager or compiled."""
import os
import tempfile

import torch
import torch.distributed as dist
import torch.nn.functional as F
from torch import nn


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.embed, self.norm, self.head = nn.Linear(20, 48), nn.LayerNorm(48), nn.Linear(48, 5)

    def forward(self, x):
        return self.head(F.silu(self.norm(self.embed(x))))


def train(rank, store):
    os.environ.update(RANK=str(rank), WORLD_SIZE="2", GLOO_SOCKET_IFNAME="lo")
    torch.set_num_threads(1)
    dist.init_process_group("gloo", init_method=f"file://{store}", rank=rank, world_size=2)
    torch.manual_seed(0)
    net = Net()
    model = nn.parallel.DistributedDataParallel(net)
    if os.environ.get("COMPILE") == "1":
        model = torch.compile(model)
    opt = torch.optim.AdamW(net.parameters(), lr=3e-3)
    torch.manual_seed(1 + rank)
    for step in range(8):
        x, y = torch.randn(16, 20), torch.randint(5, (16,))
        loss = F.cross_entropy(model(x), y)
        loss.backward()
        opt.step()
        opt.zero_grad()
        logged = loss.detach().clone()
        dist.all_reduce(logged)
        if rank == 0:
            print(step, logged.item() / 2, flush=True)
    dist.destroy_process_group()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        torch.multiprocessing.start_processes(train, (f"{folder}/store",), 2, start_method="fork")
