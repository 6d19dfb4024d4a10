"""Programs whose two sides differ, or agree, in a known way. Their names say which: model-labelled."""

import json
import re

import pytest
from support.shell import ROOT

pytestmark = pytest.mark.warm

SCRIPT = ROOT / "tests" / "programs" / "scenarios.py"

# Sides that differ must never pass. These are the ones in which nothing that was compared differs.
OPEN = {
    "differ_metric_rewritten": "no counterpart",
    "differ_logged_in_other_steps": "in different steps",
    "differ_iterations_without_optimizer": None,
    "differ_sampled_until_the_end_token": None,
}


def names(kind):
    return re.findall(rf"^def ({kind}_\w+)", SCRIPT.read_text(), re.MULTILINE)


def record(shell, name, run, side):
    level = ("--level", "step") if name.endswith("_at_level_step") else ()
    return shell.record(run, "python", SCRIPT, name, side, options=level, env={"OMP_NUM_THREADS": "1"}).stdout


@pytest.mark.parametrize("name", names("differ"))
def test_sides_that_differ_never_pass(shell, name):
    assert record(shell, name, "a", "a") != record(shell, name, "b", "b")
    answer = shell.diff()
    assert answer["verdict"] in (("diverged", "inconclusive") if name in OPEN else ("diverged",))
    assert not OPEN.get(name) or OPEN[name] in answer["doubts"][0]
    assert shell.run("reprocheck", "certify", "a", "b", "-o", "wrong.json", status=None).returncode in (
        1,
        125,
    )

    record(shell, name, "again", "a")
    shell.run("reprocheck", "certify", "a", "again", "-o", "right.json")
    verified = json.loads(shell.run("reprocheck", "verify", "right.json", "again", "--json").stdout)
    assert verified["compared"] == shell.diff("a", "again")["compared"]
    assert shell.run("reprocheck", "verify", "right.json", "b", status=None).returncode in (1, 125)


@pytest.mark.parametrize("name", names("agree"))
def test_sides_that_agree_are_identical(shell, name):
    assert record(shell, name, "a", "a") == record(shell, name, "b", "b")
    assert shell.diff()["verdict"] == shell.diff("b", "a")["verdict"] == "identical"
    shell.run("reprocheck", "certify", "a", "b", "-o", "c.json")
    for run in "ab":
        shell.run("reprocheck", "verify", "c.json", run)
