"""How the time of `diff --all` grows, for an eager and a compiled run that differ from their first step.

The baseline is the same comparison of runs with a tenth of the steps, so a ratio of 10 is linear.
"""

import argparse
import sys
import tempfile
from pathlib import Path

from measure import Timer, alternate, seconds_of

TRAINING = [sys.executable, str(Path(__file__).with_name("long_training.py"))]


def comparison(folder: Path, steps: int) -> Timer:
    runs = {folder / f"eager-{steps}": [], folder / f"compiled-{steps}": ["--compile"]}
    for run, options in runs.items():
        seconds_of(["reprocheck", "record", "-o", run, "--", *TRAINING, str(steps), "--normalise", *options])
    return lambda: seconds_of(["reprocheck", "diff", "--all", *runs], status=1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=300, help="of the shorter runs")
    steps = parser.parse_args().steps
    with tempfile.TemporaryDirectory() as name:
        short, long = (comparison(Path(name), count) for count in (steps, 10 * steps))
        ratio = alternate(short, long, turns=7, warm_up=1)
    print(f"diff --all, {10 * steps:,} steps against {steps:,}  {ratio}")


if __name__ == "__main__":
    main()
