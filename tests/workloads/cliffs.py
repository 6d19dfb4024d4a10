"""Loops that touch a little of something large. Each function returns one turn of its loop."""

import io
import tempfile

import torch
from torch import nn


def trained(model, batch, optimizer=torch.optim.SGD):
    opt = optimizer(model.parameters(), lr=0.1)

    def turn(_):
        opt.zero_grad()
        model(batch()).square().sum().backward()
        opt.step()

    return turn


def replay_buffer():
    buffer = torch.zeros(250_000, 128)

    def turn(i):
        buffer[torch.arange(8) + 8 * i] = torch.randn(8, 128)
        buffer[torch.randint(250_000, (64,))].sum().item()

    return turn


def key_cache():
    keys = torch.zeros(1, 16, 8192, 128)

    def turn(i):
        keys.index_copy_(2, torch.tensor([i]), torch.randn(1, 16, 1, 128))
        (torch.randn(1, 16, 1, 128) @ keys[:, :, : i + 1].transpose(2, 3)).sum().item()

    return turn


def sparse_adam():
    table = nn.Embedding(1_000_000, 32, sparse=True)
    return trained(table, lambda: torch.randint(1_000_000, (256,)), torch.optim.SparseAdam)


def frozen_table():
    model = nn.Sequential(nn.Embedding(1_000_000, 32).requires_grad_(False), nn.Linear(32, 32))
    return trained(model, lambda: torch.randint(1_000_000, (256,)))


def embedding_bag():
    table = nn.EmbeddingBag(1_000_000, 32).requires_grad_(False)
    return lambda _: table(torch.randint(1_000_000, (64, 8))).sum().item()


def sorted_search():
    edges = torch.arange(20_000_000.0)
    return lambda _: torch.searchsorted(edges, torch.rand(64) * 1e6).sum().item()


def optimizer_each_turn():
    records = [{"id": i, "x": [i]} for i in range(1_000_000)]
    model = nn.Linear(64, 64)
    return lambda i: trained(model, lambda: torch.randn(64, 64))(records[i])


def shared_replay_buffer():
    buffer = torch.zeros(250_000, 128).share_memory_()
    buffer.numpy()

    def turn(i):
        buffer[torch.arange(8) + 8 * i] = torch.randn(8, 128)
        buffer[torch.randint(250_000, (64,))].sum().item()

    return turn


def queue_in_a_model():
    model = nn.Linear(128, 128)
    model.register_buffer("queue", torch.zeros(250_000, 128))
    step = trained(model, lambda: torch.randn(64, 128))

    def turn(i):
        model.queue[8 * i : 8 * i + 8] = torch.randn(8, 128)
        step(i)

    return turn


def mapped_table():
    with tempfile.NamedTemporaryFile() as file:
        torch.save(torch.randn(1_000_000, 32), file.name)
        table = nn.Embedding.from_pretrained(torch.load(file.name, mmap=True))
    return trained(nn.Sequential(table, nn.Linear(32, 32)), lambda: torch.randint(1_000_000, (256,)))


def repeated_numpy():
    table = torch.randn(250_000, 128)

    def turn(i):
        table[torch.arange(8) + 8 * i] = torch.randn(8, 128)
        torch.from_numpy(table.numpy()[8 * i : 8 * i + 64]).square().sum().item()

    return turn


def saved_history():
    history = {
        "records": [
            {"step": i, "loss": 1 / (i + 1), "name": f"run {i}", "top": [i, 0.5]} for i in range(2000)
        ],
        "vocabulary": {f"word{i}": i for i in range(2000)},
        "weights": torch.randn(64, 64),
    }
    return lambda _: torch.save(history, io.BytesIO())


LOOPS = [
    *(replay_buffer, key_cache, sparse_adam, frozen_table, embedding_bag, sorted_search, optimizer_each_turn),
    *(shared_replay_buffer, queue_in_a_model, mapped_table, repeated_numpy, saved_history),
]
