"""If the results of two runs differ, no command passes them. If nothing changed, all do.

With --all, SEEDS=FROM:TO tries other programs.
"""

import json
import os

import pytest
from support.random_programs import CHANGES, build
from support.replay import isolate

pytestmark = pytest.mark.warm

SEEDS = range(*map(int, os.environ.get("SEEDS", f"0:{len(CHANGES)}").split(":")))
QUICK = 2  # `check` varies how Python starts, so each program takes several cold starts

# Both sides without reprocheck, for the price of one import.
TRUTH = """
    import os, runpy, sys
    import torch._dynamo

    for knob in ("", sys.argv[1]):
        if not os.fork():
            os.environ["KNOB"] = knob
            runpy.run_path("train.py")
            sys.stdout.flush()
            os._exit(0)
        assert os.wait()[1] == 0
"""


def ask(shell, command, *words, knob=""):
    done = shell.run("reprocheck", command, "--json", *words, env={"KNOB": knob}, status=None)
    assert done.returncode in (0, 1, 125), done.stderr
    return json.loads(done.stdout)


@pytest.mark.parametrize(
    "seed", [*SEEDS[:QUICK], *(pytest.param(seed, marks=pytest.mark.long) for seed in SEEDS[QUICK:])]
)
def test_a_random_program_with_one_change(shell, seed):
    program, knob = build(seed)
    isolate(shell).env["OMP_NUM_THREADS"] = "1"
    command = ["--", "python", shell.write("train.py", program)]
    before, after = shell.run("python", shell.write("truth.py", TRUTH), knob).stdout.splitlines()

    level = "step" if seed % 3 == 1 else "kernel"
    checked = ask(shell, "check", "-n", 2, "--level", level, "-o", "same", *command)
    shell.run("reprocheck", "certify", "same/run-1", "same/run-2", "-o", "c.json")
    same = [
        checked,
        ask(shell, "diff", "same/run-1", "same/run-2"),
        ask(shell, "verify", "c.json", "same/run-2"),
    ]
    assert [answer["verdict"] for answer in same] == ["identical"] * 3, same
    coverage = json.loads((shell.folder / "c.json").read_text())["coverage"]
    counts = {"first_step": 0} | {key: coverage[key] for key in ("steps", "values", "weights", "files")}
    assert [answer["compared"] for answer in same] == [counts] * 3

    changed = [
        ask(shell, "check", "--against", "same/run-1", "-o", "other", *command, knob=knob),
        ask(shell, "diff", "other/run-1", "same/run-2"),
        ask(shell, "verify", "c.json", *command, knob=knob),
    ]
    certified = shell.run("reprocheck", "certify", "same/run-1", "other/run-1", "-o", "no.json", status=None)
    if before != after:
        assert "identical" not in [answer["verdict"] for answer in changed], changed
        assert certified.returncode in (1, 125)
