"""How the times of `diff --all` and `compare` grow, for an eager and a compiled run.

The baseline is the same comparison of runs with a tenth of the steps, so a ratio of 10 is linear.
"""

import argparse
import sys
import tempfile
from pathlib import Path

from measure import Timer, alternate, seconds_of

TRAINING = [sys.executable, str(Path(__file__).with_name("long_training.py"))]


COMMANDS = {"diff --all": 1, "compare": 0}  # with their exit statuses


def record_pair(folder: Path, steps: int) -> list[Path]:
    runs = {folder / f"eager-{steps}": [], folder / f"compiled-{steps}": ["--compile"]}
    for run, options in runs.items():
        training = [*TRAINING, str(steps), "--normalise", *options]
        seconds_of(["reprocheck", "record", "--measure", "-o", run, "--", *training])
    return list(runs)


def comparison(command: str, runs: list[Path]) -> Timer:
    return lambda: seconds_of(["reprocheck", *command.split(), *runs], status=COMMANDS[command])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=300, help="of the shorter runs")
    steps = parser.parse_args().steps
    with tempfile.TemporaryDirectory() as name:
        short, long = (record_pair(Path(name), count) for count in (steps, 10 * steps))
        for command in COMMANDS:
            ratio = alternate(comparison(command, short), comparison(command, long), turns=7, warm_up=1)
            print(f"{command}, {10 * steps:,} steps against {steps:,}  {ratio}")


if __name__ == "__main__":
    main()
