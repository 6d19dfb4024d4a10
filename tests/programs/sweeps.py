"""Several trainings in one process. The first argument says what kind, and others pick among them."""

import copy
import os
import sys

import numpy as np
import torch
from torch import nn

RATES = [0.1, 0.03, 1e30, 0.01]


def make(dropout=0.25):
    return nn.Sequential(nn.Linear(4, 8), nn.Dropout(dropout), nn.Linear(8, 1))


def fit(model, rate, rows, held_out):
    optimizer = torch.optim.SGD(model.parameters(), lr=rate)
    average = copy.deepcopy(model).requires_grad_(False)
    model.train()
    for _ in range(3):
        optimizer.zero_grad()
        batch = rows[np.random.permutation(len(rows))[:8]] if os.environ.get("NUMPY") else rows
        model(batch).square().mean().backward()
        optimizer.step()
        for mean, weight in zip(average.parameters(), model.parameters(), strict=True):
            mean.lerp_(weight.detach(), float(os.environ.get("BLEND", 0.5)))
    model.eval()
    with torch.no_grad():
        print(model(held_out).square().mean().item())
    kept.append(average)


def seed_if_asked():
    if os.environ.get("SEED_EACH"):
        torch.manual_seed(1)


def rates(index):
    seed_if_asked()
    fit(make(), RATES[index], data, data)


def dropouts(index):
    fit(make(0.1 * (index + 1)), 0.1, data, data)


def folds(index):
    """One model, set up again for each."""
    seed_if_asked()
    is_held = torch.arange(len(data)) % 4 == index
    for layer in shared[0], shared[2]:
        layer.reset_parameters()
    fit(shared, 0.1, data[~is_held], data[is_held])


def reloads(index):
    """Each is tested as its checkpoint has it, in the trained model or in a new one."""
    torch.manual_seed(index)
    model = make()
    fit(model, RATES[index % 2], data, data)
    torch.save(model.state_dict(), f"{index}.pt")
    model = make() if index % 2 else model
    model.load_state_dict(torch.load(f"{index}.pt"))
    with torch.no_grad():
        print((model.eval()(data) * float(os.environ.get("SCALE", 1))).mean().item())


def shares(index):
    """Only the matrices are set up again, and all trainings use one generator and one tensor."""
    torch.manual_seed(0)
    kind = os.environ["SHARED"]
    for layer in shared[0], shared[2]:
        nn.init.normal_(layer.weight)
    rows = data.mul_(0.5) if kind == "data" else data
    rows = rows[torch.randperm(16, generator=generator)[:8]] if kind == "torch" else rows
    rows = rows + torch.from_numpy(private.random(4)).float() if kind == "numpy" else rows
    fit(shared if kind == "biases" else make(), 0.01 * (index + 1), rows, rows)


def scored_later(index):
    torch.manual_seed(index)
    trained.append(model := make())
    fit(model, RATES[index % 2], data, data)
    torch.save(model.state_dict(), f"{len(trained)}.pt")
    print(data[torch.arange(2) + index].tolist())


def score_all():
    for number, model in enumerate(trained, 1):
        if os.environ.get("RELOAD"):
            model.load_state_dict(torch.load(f"{number}.pt"))
        with torch.no_grad():
            print((model(data) * float(os.environ.get("SCALE", 1))).sum().item())


def rivals(index):
    models = [make(), make()]
    optimizers = [torch.optim.SGD(model.parameters(), lr=0.1) for model in models]
    for _ in range(2):
        for model, optimizer in zip(models, optimizers, strict=True):
            model(data).square().mean().backward()
            optimizer.step()


torch.manual_seed(0)
np.random.seed(0)
data, shared, kept, trained = torch.randn(16, 4), make(), [], []
generator, private = torch.Generator().manual_seed(1), np.random.default_rng(1)
print(data[0].tolist())
for number in map(int, sys.argv[2:] or range(4)):
    globals()[sys.argv[1]](number)
score_all()
