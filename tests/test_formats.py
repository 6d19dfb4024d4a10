"""What earlier releases stored still opens. The files in formats/ are from programs/steps.c."""

import json

from support import ROOT

FIRST = ROOT / "tests" / "formats" / "1"


def test_runs_of_format_1(shell):
    shown = shell.show(FIRST / "plain", "--step", "8")
    assert (shown["format"], shown["complete"], shown["kernels"], shown["steps"]) == (1, True, 9, 9)
    assert [event["name"] for event in shown["events"]] == ["scale", "descent"]
    first = shell.diff(FIRST / "plain", FIRST / "scaled")["first"]
    assert (first["step"], first["a"]["kernel"], first["cause"]) == (4, "scale", "argument")
    assert shell.diff(FIRST / "outline", FIRST / "scaled")["first"]["step"] == 4


def test_a_new_run_agrees_with_a_run_and_a_certificate_of_format_1(shell):
    steps = shell.compile_c("steps")
    shell.record("new", steps, 9)
    assert shell.diff("new", FIRST / "plain")["verdict"] == "identical"
    for run, status, verdict in (("new", 0, "identical"), (FIRST / "scaled", 1, "diverged")):
        done = shell.run("reprocheck", "verify", FIRST / "certificate.json", run, "--json", status=status)
        assert json.loads(done.stdout)["verdict"] == verdict
