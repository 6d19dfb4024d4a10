"""CLIP-style training of two towers, on one process or several."""
import os
import tempfile

import torch
import torch.distributed as dist
import torch.nn.functional as F
from torch import nn

WORLD = int(os.environ["RANKS"])


class Gather(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        parts = [torch.empty_like(x) for _ in range(WORLD)]
        dist.all_gather(parts, x.contiguous())
        return torch.cat(parts)

    @staticmethod
    def backward(ctx, grad):
        grad = grad.contiguous().clone()
        dist.all_reduce(grad)
        return grad.chunk(WORLD)[dist.get_rank()]


class Towers(nn.Module):
    def __init__(self):
        super().__init__()
        self.image = nn.Sequential(nn.Linear(40, 64), nn.GELU(), nn.Linear(64, 16))
        self.text = nn.Sequential(nn.EmbeddingBag(50, 32), nn.Linear(32, 16))
        self.log_scale = nn.Parameter(torch.tensor(2.66))

    def forward(self, images, captions):
        return F.normalize(self.image(images)), F.normalize(self.text(captions)), self.log_scale.exp()


def main(rank, folder):
    torch.set_num_threads(1)
    torch.manual_seed(5)
    net = model = Towers()
    images, captions = torch.randn(6, 24, 40), torch.randint(50, (6, 24, 5))
    if WORLD > 1:
        os.environ.update(RANK=str(rank), WORLD_SIZE=str(WORLD), GLOO_SOCKET_IFNAME="lo")
        dist.init_process_group("gloo", init_method=f"file://{folder}/store", rank=rank, world_size=WORLD)
        net = nn.parallel.DistributedDataParallel(model)
    opt = torch.optim.SGD(model.parameters(), lr=0.05, momentum=0.9)
    mine = torch.arange(24).chunk(WORLD)[rank]
    for step in range(6):
        u, v, scale = net(images[step, mine], captions[step, mine])
        all_u, all_v = (Gather.apply(u), Gather.apply(v)) if WORLD > 1 else (u, v)
        loss = (F.cross_entropy(scale * u @ all_v.T, mine) + F.cross_entropy(scale * v @ all_u.T, mine)) / 2
        opt.zero_grad()
        loss.backward()
        opt.step()
        shown = loss.detach().clone()
        if WORLD > 1:
            dist.all_reduce(shown)
        if rank == 0:
            print(f"step {step} loss {shown.item() / WORLD:.6f}", flush=True)
    if rank == 0:
        torch.save(model.state_dict(), f"{folder}/towers.pt")
    if WORLD > 1:
        dist.destroy_process_group()


with tempfile.TemporaryDirectory() as folder:
    torch.multiprocessing.start_processes(main, (folder,), WORLD, start_method="fork")
    final = torch.load(f"{folder}/towers.pt")
print(f"temperature {1 / final['log_scale'].exp().item():.6f}")
