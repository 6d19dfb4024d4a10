"""A large saved container is taken by columns, and must give the bytes that it gives item by item."""

import pytest

pytestmark = pytest.mark.warm

PROPERTY = """
import random, sys, time, torch
from reprocheck_torch import contents

KEYS = ["loss", "step", "time", "epoch_time", "name", "duration", "x", 3]
LEAVES = [random.random, lambda: random.randrange(9), time.time, str, lambda: None, complex, lambda: 10**400]

def shape(depth):
    kind = random.choice(["leaf", "leaf", "either", "dict", "tuple", "list", "same"] if depth else ["leaf"])
    if kind == "leaf":
        return random.choice(LEAVES)
    parts = {key: shape(depth - 1) for key in random.sample(KEYS, random.randint(1, 4))}
    makers, gaps = list(parts.values()), random.choice([0, 0, 0.3])
    same = makers[0]()
    return {
        "either": lambda: random.choice(makers)(),
        "dict": lambda: {key: make() for key, make in parts.items() if random.random() >= gaps},
        "tuple": lambda: tuple(make() for make in makers),
        "list": lambda: [makers[0]() for _ in range(random.randrange(3))],
        "same": lambda: same,
    }[kind]

def found(saved, many):
    contents.MANY = many
    return [(label, b"".join(parts)) for label, parts in contents.Contents(saved).numbers.items()]

random.seed(0)
taken, columns = [], contents.Contents._columns
contents.Contents._columns = lambda *arguments: taken.append(columns(*arguments)) or taken[-1]
for _ in range(1500):
    make = shape(3)
    rows = [make() for _ in range(24)]
    if random.random() < 0.1:
        rows.append(rows)
    table = {f"{random.choice(KEYS)} {i}": row for i, row in enumerate(rows)}
    saved = random.choice([rows, table, {random.choice(KEYS): rows}, {"history": table}])
    assert found(saved, 20) == found(saved, sys.maxsize), saved
print(sum(map(bool, taken)))
"""


def test_columns_give_the_bytes_of_their_rows(shell):
    assert int(shell.record("a", "python", shell.write("columns.py", PROPERTY)).stdout) > 300
