"""The median step that `diff --time` reports, as a ratio to that of an unrecorded run."""

import argparse
import functools
import json
import statistics
import subprocess
import sys
import tempfile
import time

from measure import alternate

STEPS = {8: 2000, 512: 40}  # by the width of the model


def train(width: int) -> None:
    """Prints the median step in seconds."""
    import torch

    torch.set_num_threads(1)
    model = torch.nn.Sequential(torch.nn.Linear(width, width), torch.nn.ReLU(), torch.nn.Linear(width, width))
    batch, durations = torch.randn(width, width), []
    for _ in range(STEPS[width]):
        start = time.perf_counter()
        model(batch).square().mean().backward()
        model.zero_grad()
        durations.append(time.perf_counter() - start)
    print(statistics.median(durations))


def output(*command: str) -> str:
    return subprocess.run(command, capture_output=True, text=True).stdout


def unrecorded(training: list[str]) -> float:
    return float(output(*training))


def reported(training: list[str]) -> float:
    with tempfile.TemporaryDirectory() as run:
        output("reprocheck", "record", "--time", "-o", run, "--", *training)
        answer = json.loads(output("reprocheck", "diff", run, run, "--time", "--json"))
    return float(answer["time"]["step"]["a_median_ms"]) / 1e3


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--train", type=int, help=argparse.SUPPRESS)
    if width := parser.parse_args().train:
        train(width)
        return
    for width in STEPS:
        training = [sys.executable, __file__, "--train", str(width)]
        turns = functools.partial(unrecorded, training), functools.partial(reported, training)
        print(f"--time, width {width:3}  {alternate(*turns, turns=7, warm_up=0)}", flush=True)


if __name__ == "__main__":
    main()
