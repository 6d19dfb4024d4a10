"""Runs some training steps of a workload for each line of input, and prints the seconds that one took."""

import contextlib
import importlib
import itertools
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import cast

import torch

sys.path.insert(0, str(Path(__file__).parents[2] / "tests" / "workloads"))


@contextlib.contextmanager
def debug_mode() -> Iterator[None]:
    from torch.utils._debug_mode import DebugMode

    with DebugMode(), DebugMode.log_tensor_hashes(hash_inputs=True):
        yield


def build(workload: str, mode: str) -> Callable[[], object]:
    """With the mode "cliff", the workload is one of the loops of tests/workloads/cliffs.py."""
    if mode != "cliff":
        return cast(
            Callable[[], object], importlib.import_module(workload).build(compile=mode == "compiled")[1]
        )
    turn, numbers = getattr(importlib.import_module("cliffs"), workload)(), itertools.count()
    return lambda: turn(next(numbers))


def main(workload: str, mode: str, threads: str, steps: str, watcher: str = "") -> None:
    torch.set_num_threads(int(threads))
    step = build(workload, mode)
    watch = debug_mode if watcher == "debugmode" else contextlib.nullcontext
    for _ in sys.stdin:
        with watch():
            step()  # brings the caches back after the other process's turn
        start = time.perf_counter()
        for _ in range(int(steps)):
            with watch():
                step()
        print((time.perf_counter() - start) / int(steps), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
