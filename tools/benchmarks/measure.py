"""Runs commands, and says what they cost."""

import dataclasses
import os
import random
import statistics
import subprocess
import time
from collections.abc import Callable, Sequence
from pathlib import Path

Command = Sequence[str | Path]
Timer = Callable[[], float]
Pairs = list[tuple[float, float]]  # the seconds of a baseline's turn and of its subject's


@dataclasses.dataclass
class Ratio:
    baseline: float  # its median, in seconds
    low: float
    median: float
    high: float

    def __str__(self) -> str:
        return f"{self.baseline * 1e3:8.2f} ms  {self.median:5.2f}x  ({self.low:.2f} to {self.high:.2f})"


def take_turns(baseline: Timer, subject: Timer, turns: int, warm_up: int) -> Pairs:
    order = random.Random(0)
    pairs = []
    for _ in range(warm_up + turns):
        seconds = {turn: turn() for turn in order.sample([baseline, subject], 2)}
        pairs.append((seconds[baseline], seconds[subject]))
    return pairs[warm_up:]


def ratio_of(pairs: Pairs) -> Ratio:
    """Takes the ratios of neighbouring turns, so that a change in the machine's load cancels out."""
    return Ratio(statistics.median(a for a, _ in pairs), *statistics.quantiles(b / a for a, b in pairs))


def alternate(baseline: Timer, subject: Timer, turns: int, warm_up: int) -> Ratio:
    return ratio_of(take_turns(baseline, subject, turns, warm_up))


def seconds_of(command: Command, status: int = 0) -> float:
    start = time.perf_counter()
    done = subprocess.run(command, capture_output=True, text=True)
    seconds = time.perf_counter() - start
    if done.returncode != status:
        raise RuntimeError(f"{command} exited with {done.returncode}:\n{done.stdout}{done.stderr}")
    return seconds


def peak_megabytes(pid: int) -> float:
    """Of a live process alone. What `wait` reports would include its children and its parent's fork."""
    fields = dict(line.split(":", 1) for line in Path(f"/proc/{pid}/status").read_text().splitlines())
    return int(fields.get("VmHWM", "0").split()[0]) / 1024


def size_of(run: Path) -> int:
    return sum(os.path.getsize(file) for file in run.iterdir())
