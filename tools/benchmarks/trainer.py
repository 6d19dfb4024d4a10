"""Runs some training steps of a workload for each line of input, and prints the seconds that one took."""

import contextlib
import importlib
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import torch

sys.path.insert(0, str(Path(__file__).parents[2] / "tests" / "workloads"))


@contextlib.contextmanager
def debug_mode() -> Iterator[None]:
    from torch.utils._debug_mode import DebugMode

    with DebugMode(), DebugMode.log_tensor_hashes(hash_inputs=True):
        yield


def main(workload: str, mode: str, threads: str, steps: str, watcher: str = "") -> None:
    torch.set_num_threads(int(threads))
    _, step = importlib.import_module(workload).build(compile=mode == "compiled")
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
