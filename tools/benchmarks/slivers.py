"""What recording costs the loops that touch a little of something large, as a ratio."""

import argparse
import importlib
import sys
from pathlib import Path

from measure import ratio_of
from overhead import TRAINER, compare, compare_with_recorded

sys.path.insert(0, str(Path(__file__).parents[2] / "tests" / "workloads"))

LOOPS_A_TURN = "20"
DEBUG_MODE_TURNS = 3


def measure(loop: str, watcher: str, turns: int) -> str:
    trainer = [sys.executable, str(TRAINER), loop, "cliff", "1"]
    if watcher == "debugmode":
        try:
            pairs = compare([*trainer, "1"], [*trainer, "1", watcher], DEBUG_MODE_TURNS)
        except (ValueError, BrokenPipeError):
            return "it does not run"
    else:
        pairs = compare_with_recorded([*trainer, LOOPS_A_TURN], watcher, turns)
    return str(ratio_of(pairs))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--loops", nargs="+")
    parser.add_argument("--watchers", nargs="+", default=["kernel", "step", "debugmode"])
    parser.add_argument("--turns", type=int, default=15)
    options = parser.parse_args()
    print("loop                  watcher     plain turn  ratio   (quartiles)")
    for loop in options.loops or [loop.__name__ for loop in importlib.import_module("cliffs").LOOPS]:
        for watcher in options.watchers:
            print(f"{loop:21} {watcher:9}  {measure(loop, watcher, options.turns)}", flush=True)


if __name__ == "__main__":
    main()
