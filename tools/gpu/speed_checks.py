"""Measures what recording costs on a GPU. Each figure needs the GPU to itself."""

import functools
import json

from checker import PYTHON, Check, Checker, Failed
from training_checks import WORKLOAD

OVERHEAD_GOAL = 1.3
COMMAND = [PYTHON, WORKLOAD, "gpt", "--gpu-sized", "--steps", 10]


@functools.cache
def unrecorded(checker: Checker, *options: str) -> float:
    return float(json.loads(checker.run(*COMMAND, *options))["seconds"])


def overhead(checker: Checker) -> str:
    plain = unrecorded(checker)
    recorded = json.loads(checker.record("overhead", *COMMAND))["seconds"] / plain
    try:
        debugged = f"{unrecorded(checker, '--debug-mode') / plain:.2f}x"
    except Failed:
        debugged = "failed"
    goal = "within" if recorded <= OVERHEAD_GOAL else "over"
    recording = f"recorded {recorded:.2f}x, {goal} the goal of {OVERHEAD_GOAL}x"
    return f"{plain * 1000:.0f} ms a step; {recording}; DebugMode {debugged}"


def measure(checker: Checker) -> str:
    seconds = json.loads(checker.record("measured", *COMMAND, options=["--measure"]))["seconds"]
    return f"recorded with --measure {seconds / unrecorded(checker):.2f}x"


def times(checker: Checker) -> str:
    plain = unrecorded(checker) * 1000
    checker.record("timed", *COMMAND, options=["--time"])
    ratio = checker.ask("diff", "timed", "timed", "--time")["time"]["step"]["a_median_ms"] / plain
    return f"--time reports {ratio:.2f}x the unrecorded step of {plain:.0f} ms"


def other_model(checker: Checker, name: str, *options: str) -> str:
    command = [PYTHON, WORKLOAD, *options]
    plain = float(json.loads(checker.run(*command))["seconds"])
    recorded = json.loads(checker.record(name, *command))["seconds"]
    return f"{plain * 1000:.2f} ms a step; recorded {recorded / plain:.2f}x"


def bfloat16(checker: Checker) -> str:
    return other_model(checker, "bfloat16", "gpt", "--gpu-sized", "--bfloat16", "--steps=10")


def launch_bound(checker: Checker) -> str:
    return other_model(checker, "launch-bound", "mlp", "--steps=100")


def launch_bound_graphed(checker: Checker) -> str:
    return other_model(checker, "graphed", "mlp", "--steps=100", "--mode=reduce-overhead")


def speed(checker: Checker) -> list[Check]:
    checks = (bfloat16, launch_bound, launch_bound_graphed, measure, overhead, times)
    return [(check.__name__, functools.partial(check, checker)) for check in checks]
