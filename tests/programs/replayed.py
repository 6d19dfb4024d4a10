"""Three steps of training, with the faults that its arguments name. At its end it leaves a file."""

import os
import sys
from pathlib import Path

import torch
import torch.nn.functional as F

faults = set(sys.argv[1:])
torch.manual_seed(0)
torch.set_num_threads(2 if faults & {"race", "threads"} else 1)

library = torch.library.Library("planted", "DEF")
library.define("halve(Tensor x, *, float by) -> Tensor")
library.impl("halve", lambda x, *, by: x / (by + (1e-3 if "wrong" in faults else 0)), "CPU")


def mix(value, gate, skip):
    return value * gate + skip


def activate(hidden, scale):
    normal = F.layer_norm(hidden, (64,))
    return torch.relu(normal @ scale)


if "compile" in faults:
    os.environ["TORCHINDUCTOR_CPP_ENABLE_FLOATING_POINT_CONTRACT_FLAG"] = "fast"
    mix = torch.compile(mix)
    activate = torch.compile(activate, options={"cpp.inject_relu_bug_TESTING_ONLY": "accuracy"})

data = torch.randn(3, 4096, 64) + float(Path("shift").read_text() if Path("shift").exists() else 0)
rows, scale = torch.randint(8, (4096,)), torch.randn(64, 64)
weight = torch.randn(64)
for step, batch in enumerate(data):
    mixed = mix(batch, weight, batch.flip(0))
    print(mixed[0].tolist())
    hidden = activate(mixed, scale)
    if "race" in faults:
        hidden = hidden + torch.zeros(8, 64).index_put_((rows,), hidden, accumulate=True)[rows]
    halves = torch.ops.planted.halve(hidden.t(), by=2.0) if step else hidden.t()
    totals = [(halves - offset).sum().item() for offset in range(16 if step == 2 else 0)]
    weight = weight - halves.amax(1) / 1000
    print(totals, halves[:, :8].tolist()[0][0], weight.tolist())
Path("finished").touch()
