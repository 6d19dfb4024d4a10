"""Seeded small writes of every kind into large tensors, between reads, steps and exports."""

import random

import torch

random.seed(1)
torch.manual_seed(1)
ROWS, WIDTH = 8192, 24


def rows():
    return torch.randperm(ROWS)[:5]


def values(*shape):
    return torch.randn(*shape or (5, WIDTH))


def sparse():
    return torch.sparse_coo_tensor(rows()[None], values(), (ROWS, WIDTH), check_invariants=False)


def through_numpy(table):
    table.numpy()[random.randrange(ROWS)] += 1


WRITES = [
    lambda table: table.index_put_((rows(),), values()),
    lambda table: table.index_put_((rows() - ROWS, torch.tensor([-1])), values(5), accumulate=True),
    lambda table: table.index_put_((rows()[:, None], torch.tensor([0, 7])), values(5, 2)),
    lambda table: table.index_put_((torch.arange(ROWS) == rows()[0],), values(1, WIDTH)),
    lambda table: table.view(4, -1, WIDTH).__setitem__((slice(None), rows() // 4), 1.5),
    lambda table: table.index_add_(0, rows().int(), values()),
    lambda table: table.index_copy_(-2, rows(), values()),
    lambda table: table.index_fill_(1, torch.tensor([3]), random.random()),
    lambda table: table.index_reduce_(0, rows(), values(), "prod"),
    lambda table: table.scatter_(0, rows().view(1, 5), values(1, 5)),
    lambda table: table.scatter_add_(1, torch.tensor([[1], [23]]), values(2, 1)),
    lambda table: table.scatter_reduce_(0, rows()[:, None].expand(5, WIDTH), values(), "sum"),
    lambda table: table.put_(rows() * WIDTH - 1, values(5)),
    lambda table: torch.embedding_renorm_(table, rows(), 0.1, 2),
    lambda table: table.add_(sparse()),
    lambda table: table.sub_(sparse()),
    lambda table: table[100:].index_copy_(0, rows() // 2, values()),
    lambda table: table.t().index_copy_(1, rows(), values().t()),
    lambda table: table[random.randrange(ROWS)].normal_(),
    lambda table: table[::1000, 3].add_(1),
    lambda table: table.data[-2:].mul_(2),
    lambda table: table.view(torch.int32)[41, 3:9].add_(1),
    lambda table: torch.add(values(), 1, out=table[77:82]),
    lambda table: torch._foreach_add_([table[:1], table[-1:]], 1),
    lambda table: table.mul_(0.5),
    through_numpy,
]
READS = [
    lambda table: table[rows()],
    lambda table: table.sum(0),
    lambda table: table.t() @ table[:, :1],
    lambda table: table.numpy().shape,
    lambda table: torch.nn.functional.embedding_bag(rows()[None], table),
]

model = torch.nn.Linear(WIDTH, 64)
model.register_buffer("table", values(ROWS, WIDTH))
optimizer = torch.optim.Adam(model.parameters(), fused=True)
for write in WRITES:
    for table in model.table, values(ROWS, WIDTH):
        for _ in range(4):
            write(table)
            random.choice(READS)(table)
            model(table[rows()]).square().mean().backward()
            optimizer.step()
    model.table = values(ROWS, WIDTH)
print(model.weight.sum().item())
