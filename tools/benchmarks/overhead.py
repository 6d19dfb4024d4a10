"""Step time under `reprocheck record`, as a ratio to the same step without it.

Two processes train the same model, and take turns of a few steps in a shuffled order. Where a process
happens to lie in memory changes its speed by a few percent, so several pairs of them are launched.
"""

import argparse
import itertools
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

from measure import Pairs, ratio_of, take_turns

TRAINER = Path(__file__).with_name("trainer.py")
STEPS_A_TURN = {"gpt": 1, "cnn": 2, "mlp": 40}
DEBUG_MODE_TURNS = 5


def take_turn(trainer: subprocess.Popen[str]) -> float:
    assert trainer.stdin and trainer.stdout
    time.sleep(0.03)  # lets the other's OpenMP threads stop spinning
    print(file=trainer.stdin, flush=True)
    return float(trainer.stdout.readline())


def compare(baseline: list[str], subject: list[str], turns: int) -> Pairs:
    pipes: dict[str, Any] = {
        "stdin": subprocess.PIPE,
        "stdout": subprocess.PIPE,
        "stderr": subprocess.DEVNULL,
    }
    with (
        subprocess.Popen(baseline, text=True, **pipes) as plain,
        subprocess.Popen(subject, text=True, **pipes) as watched,
    ):
        return take_turns(lambda: take_turn(plain), lambda: take_turn(watched), turns, warm_up=2)


def compare_with_recorded(trainer: list[str], level: str, turns: int) -> Pairs:
    with tempfile.TemporaryDirectory() as run:
        pairs = compare(trainer, ["reprocheck", "record", "--level", level, "-o", run, "--", *trainer], turns)
        # A program that nothing attached to runs at full speed.
        subprocess.run(["reprocheck", "diff", run, run], stdout=subprocess.DEVNULL, check=True)
    return pairs


def measure(watcher: str, workload: str, mode: str, threads: str, turns: int) -> Pairs:
    trainer = [sys.executable, str(TRAINER), workload, mode, threads, str(STEPS_A_TURN[workload])]
    if watcher == "debugmode":
        return compare(trainer, [*trainer, watcher], DEBUG_MODE_TURNS)
    if watcher == "measure":
        with tempfile.TemporaryDirectory() as run:
            plain, measured = (["reprocheck", "record", "-o", f"{run}/{name}"] for name in "ab")
            return compare([*plain, "--", *trainer], [*measured, "--measure", "--", *trainer], turns)
    if watcher == "nothing":
        return compare(trainer, trainer, turns)
    return compare_with_recorded(trainer, watcher, turns)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--watchers",
        nargs="+",
        default=["kernel", "step", "measure", "debugmode"],
        help="a level of recording; 'measure', beside a recording without it; PyTorch's DebugMode; or "
        "'nothing' to see the noise",
    )
    parser.add_argument("--workloads", nargs="+", default=list(STEPS_A_TURN))
    parser.add_argument("--modes", nargs="+", default=["eager", "compiled"])
    parser.add_argument("--threads", nargs="+", default=["1", "2"])
    parser.add_argument("--turns", type=int, default=20, help="for each launch")
    parser.add_argument("--launches", type=int, default=3)
    options = parser.parse_args()
    print("watcher   workload mode      threads   plain step  ratio   (quartiles)")
    for row in itertools.product(options.watchers, options.workloads, options.modes, options.threads):
        watcher, workload, mode, threads = row
        if watcher != "debugmode" or (mode, threads) == ("eager", options.threads[0]):
            launches = [
                measure(watcher, workload, mode, threads, options.turns) for _ in range(options.launches)
            ]
            ratio = ratio_of(list(itertools.chain(*launches)))
            print(f"{watcher:9} {workload:8} {mode:9} {threads:7}  {ratio}", flush=True)


if __name__ == "__main__":
    main()
