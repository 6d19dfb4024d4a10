"""Step time under `reprocheck record`, as a ratio to the same step without it.

Two processes train the same model, and take turns in a shuffled order. Each figure is the median of the
ratios of neighbouring turns, so that a change in the machine's load cancels out.
"""

import argparse
import json
import random
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

TRAINER = Path(__file__).with_name("trainer.py")
STEPS_A_TURN = {"gpt": 2, "cnn": 4, "mlp": 200}
WARM_UP_TURNS = 2


def take_turn(trainer: subprocess.Popen[str]) -> float:
    assert trainer.stdin and trainer.stdout
    time.sleep(0.03)  # lets the other's OpenMP threads stop spinning
    print(file=trainer.stdin, flush=True)
    return float(trainer.stdout.readline())


def compare(baseline: list[str], subject: list[str], turns: int) -> str:
    pipes: dict[str, Any] = {
        "stdin": subprocess.PIPE,
        "stdout": subprocess.PIPE,
        "stderr": subprocess.DEVNULL,
    }
    with (
        subprocess.Popen(baseline, text=True, **pipes) as plain,
        subprocess.Popen(subject, text=True, **pipes) as watched,
    ):
        seconds: dict[subprocess.Popen[str], list[float]] = {plain: [], watched: []}
        order = random.Random(0)
        for _ in range(WARM_UP_TURNS + turns):
            for trainer in order.sample([plain, watched], 2):
                seconds[trainer].append(take_turn(trainer))
    before, after = seconds[plain][WARM_UP_TURNS:], seconds[watched][WARM_UP_TURNS:]
    low, median, high = statistics.quantiles(b / a for a, b in zip(before, after, strict=True))
    return f"{statistics.median(before) * 1e3:7.2f} ms  {median:5.2f}x  ({low:.2f} to {high:.2f})"


def bytes_a_kernel(run: Path) -> float:
    shown = subprocess.run(["reprocheck", "show", run, "--json"], capture_output=True, check=True)
    return sum(file.stat().st_size for file in run.iterdir()) / int(json.loads(shown.stdout)["kernels"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workloads", nargs="+", default=list(STEPS_A_TURN))
    parser.add_argument("--modes", nargs="+", default=["eager", "compiled", "debugmode"])
    parser.add_argument("--threads", nargs="+", default=["1", "2"])
    parser.add_argument("--level", default="kernel")
    parser.add_argument("--turns", type=int, default=21)
    options = parser.parse_args()
    print("workload mode      threads   plain step  ratio   (quartiles)   bytes a kernel")
    for workload in options.workloads:
        for mode in options.modes:
            for threads in options.threads[:1] if mode == "debugmode" else options.threads:
                steps = str(STEPS_A_TURN[workload] // (2 if mode == "debugmode" else 1))
                trainer = [sys.executable, str(TRAINER), workload]
                with tempfile.TemporaryDirectory() as run:
                    if mode == "debugmode":
                        result = compare(
                            [*trainer, "eager", threads, steps], [*trainer, mode, threads, steps], 5
                        )
                    else:
                        plain = [*trainer, mode, threads, steps]
                        record = ["reprocheck", "record", "--level", options.level, "-o", run, "--"]
                        result = compare(plain, [*record, *plain], options.turns)
                        result += f"  {bytes_a_kernel(Path(run)):6.1f}"
                print(f"{workload:8} {mode:9} {threads:7}  {result}", flush=True)


if __name__ == "__main__":
    main()
