"""What earlier releases stored still opens. The runs in formats/ are from programs/steps.c."""

import json

from cuda_support import needs_simulator
from replay_support import ask
from support import BUILD, ROOT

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


def test_a_capsule_of_format_1_with_two_operators(shell):
    """It holds x / 3 and x * (1 / 3) for the numbers 1 to 64, which every processor rounds alike."""
    capsule = FIRST / "operator.capsule"
    assert "aten::div.Tensor" in shell.run("reprocheck", "replay", capsule, status=2).stderr
    answer = ask(shell, "replay", capsule, "--trust", "--repeat", 2)
    first, replay = answer["first"], answer["replay"]
    assert (first["a"]["kernel"], first["b"]["kernel"]) == ("aten::div", "aten::mul")
    assert (first["cause"], first["confidence"]) == ("different-kernel", "confirmed")
    assert (replay["differing"], replay["max_ulp"], replay["judgement"]) == (20, 1, "rounding")


@needs_simulator
def test_a_capsule_of_format_1_with_a_cuda_launch(shell):
    """It holds `axpy` of samples/cuda/fma_pair.cu, on 64 elements, and runs on the simulated driver."""
    simulator = {"LD_LIBRARY_PATH": str(BUILD / "sim")}
    answer = ask(shell, "replay", FIRST / "launch.capsule", "--trust", "--repeat", 2, env=simulator)
    first, replay = answer["first"], answer["replay"]
    assert first["a"]["launch"].startswith("axpy")
    assert (first["cause"], first["confidence"]) == ("fma-contraction", "confirmed")
    assert (replay["elements"], replay["differing"]) == (64, 9)
