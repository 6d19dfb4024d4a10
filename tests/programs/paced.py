"""A training loop with things that can be made slow. Usage: paced.py [NAME=NUMBER]..."""

import os
import sys
import time

import torch
import torch.distributed as dist

options = {"steps": 12, "sleep": 0, "workers": 0, "size": 8, "optimizer": 0, "straggler": 0}
options |= {name: int(value) for name, value in (word.split("=") for word in sys.argv[1:])}
rank = int(os.environ.get("RANK", 0))


class Samples(torch.utils.data.Dataset):
    def __len__(self):
        return options["steps"]

    def __getitem__(self, index):
        if options["sleep"] and rank == options["straggler"]:
            time.sleep(options["sleep"] / 1000)
        return torch.full((4,), index / 10)


class Model(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.layer = torch.nn.Linear(4, 1)
        self.noise = torch.rand(options["size"])

    def forward(self, batch):
        return self.layer(batch).tanh() + self.noise.sort().values[0]


torch.manual_seed(0)
torch.set_num_threads(1)
model = Model()
if "RANK" in os.environ:
    dist.init_process_group("gloo", f"file://{os.environ['MEETING']}", rank=rank, world_size=2)
    model = torch.nn.parallel.DistributedDataParallel(model, broadcast_buffers=False)
optimizer = torch.optim.SGD(model.parameters(), lr=0.1) if options["optimizer"] else None
for batch in torch.utils.data.DataLoader(Samples(), num_workers=options["workers"]):
    model(batch).square().mean().backward()
    if optimizer:
        optimizer.step()
    else:
        with torch.no_grad():
            for parameter in model.parameters():
                parameter -= 0.1 * parameter.grad
    model.zero_grad()
if dist.is_initialized():
    dist.destroy_process_group()
