"""Tries a new binding out. One that compiles may still see nothing of a PyTorch that has changed inside.

A child process does one thing of each kind. No collector drains its ring, so what it recorded is still there.
"""

import fcntl
import io
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from reprocheck_torch import guest

# The name of each one's site, which is sent with its first event.
EVENTS = {
    "an operator": b"aten::cos",
    "a value that was read back": b"aten::_local_scalar_dense",
    "a tensor that went to NumPy or a list": b"numpy or tolist",
    "a saved tensor": b"saved to a file",
    "an optimizer's step": b"SGD.step",
    "a weight at the end": b"last value of a weight",
}


DOES_NOT_LOAD = 3  # the child's status


def exercise(path: str) -> None:
    import torch

    from reprocheck_torch import attach, binding, build

    try:
        hook = binding.load(Path(path))
    except build.BuildError:
        sys.exit(DOES_NOT_LOAD)
    attach.install(torch, hook)
    weight = torch.nn.Parameter(torch.ones(2))
    loss = weight.cos().sum()
    loss.backward()
    loss.item()
    weight.tolist()
    torch.save(weight, io.BytesIO())
    torch.optim.SGD([weight], lr=1).step()


def run(binding: Path) -> tuple[str, bytes]:
    """Returns what went unseen, or "", and the child's messages. Whether it loads is not its question."""
    code = (
        "import sys; sys.path.append(sys.argv[2]); "
        "from reprocheck_torch import trial; trial.exercise(sys.argv[1])"
    )
    with (
        tempfile.TemporaryDirectory(dir=binding.parent) as rings,
        open(Path(rings, "collector"), "w") as lock,
    ):
        fcntl.flock(lock, fcntl.LOCK_EX)
        own = {name: value for name, value in os.environ.items() if not name.startswith("REPROCHECK_")}
        own |= {"REPROCHECK_RINGS": rings, "REPROCHECK_TRIAL": "1"}
        own["PYTHONPATH"] = os.pathsep.join(filter(None, sys.path))
        done = subprocess.run(
            [sys.executable, "-c", code, binding, guest.PACKAGE.parent],
            env=own,
            cwd=rings,
            stdin=subprocess.DEVNULL,
            capture_output=True,
        )
        recorded = b"".join(ring.read_bytes() for ring in Path(rings).glob("*.ring"))
    if done.returncode == DOES_NOT_LOAD:
        return "", b""
    lacking = [what for what, name in EVENTS.items() if name not in recorded]
    return lacking[
        0
    ] if lacking else "the program's end" if done.returncode else "", done.stdout + done.stderr
