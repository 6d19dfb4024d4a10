"""How near `record --time` comes to an unrecorded step, with short operators and with longer ones."""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

REPROCHECK = Path(os.environ.get("REPROCHECK_BUILD", Path(__file__).parents[2] / "build")) / "bin/reprocheck"


def train(width: int, steps: int) -> None:
    """Prints the median step in milliseconds."""
    import torch

    torch.set_num_threads(1)
    model = torch.nn.Sequential(torch.nn.Linear(width, width), torch.nn.ReLU(), torch.nn.Linear(width, width))
    batch, durations = torch.randn(width, width), []
    for _ in range(steps):
        start = time.perf_counter()
        model(batch).square().mean().backward()
        model.zero_grad()
        durations.append(time.perf_counter() - start)
    print(statistics.median(durations) * 1000)


def output(*command: object) -> str:
    return subprocess.run([str(word) for word in command], capture_output=True, text=True).stdout


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=1000)
    parser.add_argument("--train", type=int, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.train:
        train(options.train, options.steps)
        return
    print("width  unrecorded  level   on the wall  with --time  reported")
    for width in (8, 128):
        command = [sys.executable, __file__, "--train", width, "--steps", options.steps]
        plain = float(output(*command))
        for level in ("kernel", "step"):
            with tempfile.TemporaryDirectory() as run:
                record = [REPROCHECK, "record", "--force", "-o", run, "--level", level]
                walls = [float(output(*record, *more, "--", *command)) for more in ([], ["--time"])]
                step = json.loads(output(REPROCHECK, "diff", run, run, "--time", "--json"))["time"]["step"]
            ratios = "".join(f"{value / plain:12.2f}x" for value in (*walls, step["a_median_ms"]))
            print(f"{width:5}  {plain:7.3f} ms  {level:6}{ratios}", flush=True)


if __name__ == "__main__":
    main()
