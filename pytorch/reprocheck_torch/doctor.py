"""For `reprocheck doctor`: says whether this Python's PyTorch can be recorded.

Each line is a name, a state and a detail, separated by tabs. With --prepare, a missing binding is built.
"""

import importlib.util
import platform
import sys
from typing import Any

from reprocheck_torch import binding, build


def _say(name: str, state: str, detail: str) -> None:
    print(name, state, " ".join(detail.split()), sep="\t")


def _check_binding(torch: Any, prepare: bool) -> None:
    try:
        path = build.ensure(torch) if prepare else build.find(torch)
        if path:
            binding.load(path)
            _say("binding", "ok", f"Operators and compiled kernels are recorded, through {path}")
        else:
            build.check_tools()
            _say("binding", "absent", "The first recording builds it, as does `reprocheck doctor --prepare`.")
    except (build.BuildError, OSError) as error:
        _say("binding", "failed", f"PyTorch cannot be recorded: {error}.")


def main() -> None:
    prepare = "--prepare" in sys.argv[1:]
    _say("prefix", "ok", sys.prefix)
    _say("python", "ok", f"{platform.python_version()}, {sys.executable}")
    if not importlib.util.find_spec("torch"):
        _say("pytorch", "failed" if prepare else "absent", "It is not installed for this Python.")
        return
    try:
        import torch
    except Exception as error:
        _say("pytorch", "failed", f"It cannot be imported: {error}")
        return
    _say("pytorch", "ok", build.untested(torch) or str(torch.__version__))
    _check_binding(torch, prepare)
