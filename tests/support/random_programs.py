"""Builds random training programs from pieces, each of which has a knob that changes what it does.

A program prints its results, which it finds without an operator. So running it is the truth about it.
"""

import random
import textwrap

HEAD = """
import copy, ctypes, hashlib, os, subprocess, sys
from pathlib import Path
import numpy as np
import torch
import torch.nn.functional as F
from torch import nn

def knob(name):
    return int(os.environ.get("KNOB") == name)

def bits(*tensors):
    return hashlib.md5(b"".join(ctypes.string_at(t.data_ptr(), t.nbytes) for t in tensors)).hexdigest()

def file_bits(name):
    return hashlib.md5(Path(name).read_bytes()).hexdigest()
"""

SET_UP = """
torch.manual_seed(0)
results, X, Y = [], torch.randn(32, 4), torch.randint(3, (32,))
model = nn.Sequential(nn.Linear(4, 8), {middle}, nn.Linear(8, 3))
optimizer = {optimizer}
"""
MIDDLES = ["nn.Tanh()", "nn.BatchNorm1d(8)", "nn.Dropout(0.2)"]
OPTIMIZERS = [
    "torch.optim.SGD(model.parameters(), lr=0.1, momentum=0.9)",
    "torch.optim.AdamW(model.parameters(), lr=0.01)",
    "None",
]
STEP = """
model.zero_grad()
loss = F.cross_entropy(model(X), Y, label_smoothing=0.1 * knob("training") * (step == {at}))
loss.backward()
if optimizer:
    optimizer.step()
else:
    with torch.no_grad():
        for weight in model.parameters():
            weight -= 0.1 * weight.grad
"""

# Each has what comes before the training, in each of its steps, and after it. K is its knob.
PIECES = {
    "logged value": ("", "results.append((loss * (1 + K * (step == 3))).item())", ""),
    "logged steps": ("", "if step % 2 == K:\n    results.append((loss + step).item())", ""),
    "evaluation": (
        "",
        "",
        """
        with torch.no_grad():
            if K:
                results.append((model(X[:20]).argmax(1) == Y[:20]).sum().item() / 20)
            else:
                results.append(F.cross_entropy(model(X), Y).item())
        """,
    ),
    "batches": ("", "", "results.append(sum(model(x).mean().item() for x in X.split(8)[: 4 - K]))"),
    "size": ("", "", "results.append(len(X[X[:, 0] > K]))"),
    "best checkpoint": (
        "",
        "if step <= 1 + 2 * K:\n    torch.save(model.state_dict(), 'best.pt')",
        "results.append(file_bits('best.pt'))",
    ),
    "renamed checkpoint": (
        "",
        """
        with os.fdopen(os.open('last.tmp', os.O_WRONLY | os.O_CREAT), 'wb') as file:
            torch.save({'model': model.state_dict(), 'patience': [step, K * (step == 4)]}, file)
        os.replace('last.tmp', 'last.pt')
        """,
        "results.append(file_bits('last.pt'))",
    ),
    "restore": (
        "snapshots = []",
        "snapshots.append(copy.deepcopy(model.state_dict()))",
        "model.load_state_dict(snapshots[1 + K])",
    ),
    "pruning": ("", "", "if K:\n    model[0].weight.data[0] = 0"),
    "average": (
        "average = copy.deepcopy(model)",
        """
        for mine, theirs in zip(average.parameters(), model.parameters()):
            mine.data.lerp_(theirs.data, 0.1 + 0.1 * K)
        """,
        "results.append(bits(*average.parameters()))",
    ),
    "second phase": (
        "",
        "",
        """
        tuner = torch.optim.SGD(model[2].parameters(), lr=0.1)
        for _ in range(2 * K):
            model(X).square().mean().backward()
            tuner.step()
        """,
    ),
    "into numpy": (
        "",
        "",
        """
        out = np.zeros((32, 3), np.float32)
        torch.from_numpy(out).copy_(model(X + K).detach())
        results.append(out.tolist())
        """,
    ),
    "numpy into a weight": ("", "", "model[2].bias.detach().numpy()[0] += K"),
    "numpy into a result": (
        "",
        "",
        "scores = model(X).detach().numpy()\nscores[0] += K\nresults.append(scores.tolist())\ndel scores",
    ),
    "array file": (
        "",
        "",
        "np.save('scores.npy', np.random.default_rng(K).random(5))\nresults.append(file_bits('scores.npy'))",
    ),
    "dlpack": ("", "", "results.append(np.from_dlpack(model(X).detach() * (1 + K)).tolist())"),
    "child": (
        "",
        "",
        """
        code = f"import torch; print(torch.ones(3).mul({2 + K}).sum().item())"
        line = f'PYTHONPATH=. {sys.executable} -c "{code}"'
        results.append(subprocess.check_output(line, shell=True))
        """,
    ),
    "clock": (
        "import time",
        "print(torch.tensor([time.perf_counter(), 0.0]).mean().item(), file=open('times.log', 'a'))",
        "",
    ),
}
CHANGES = ["training", *(name for name, parts in PIECES.items() if "K" in "".join(parts))]


def block(text, depth):
    return textwrap.indent(textwrap.dedent(text).strip("\n"), "    " * depth) + "\n"


def build(seed):
    """Returns a program, and the knob to turn. Consecutive seeds go through every knob."""
    choice = random.Random(seed)
    changed = CHANGES[seed % len(CHANGES)]
    names = {*choice.sample(sorted(PIECES.keys() - {"child"}), 4), changed} - {"training"}
    pieces = [
        [part.replace("K", f"knob({name!r})") for part in PIECES[name]]
        for name in choice.sample(sorted(names), len(names))
    ]
    depth = choice.randrange(2)  # in a function, the models are gone before the program ends
    text = HEAD + ("def main():\n" if depth else "")
    text += block(SET_UP.format(middle=choice.choice(MIDDLES), optimizer=choice.choice(OPTIMIZERS)), depth)
    text += "".join(block(before, depth) for before, _, _ in pieces)
    text += block("for step in range(5):", depth) + block(STEP.format(at=choice.randrange(5)), depth + 1)
    text += "".join(block(during, depth + 1) for _, during, _ in pieces)
    text += "".join(block(after, depth) for _, _, after in pieces)
    text += block("print(results, bits(*model.parameters(), *model.buffers()))", depth)
    return text + ("main()\n" if depth else ""), changed
