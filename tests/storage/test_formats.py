"""What each release stored still opens. The runs in formats/ are from programs/steps.c and exact.py."""

import json
import shutil

import pytest
from support.cuda import needs_simulator
from support.replay import ask
from support.shell import BUILD, ROOT

FORMATS = ROOT / "tests" / "formats"
FIRST = FORMATS / "1"
each_format = pytest.mark.parametrize("stored", sorted(FORMATS.iterdir()), ids=lambda folder: folder.name)


@each_format
def test_stored_runs_open(shell, stored):
    shown = shell.show(stored / "plain", "--step", "8")
    assert (shown["complete"], shown["kernels"], shown["steps"]) == (True, 9, 9)
    assert shown["format"] == int(stored.name)
    assert [event["name"] for event in shown["events"]] == ["scale", "descent"]
    first = shell.diff(stored / "plain", stored / "scaled")["first"]
    assert (first["step"], first["a"]["kernel"], first["cause"]) == (4, "scale", "argument")
    assert shell.diff(stored / "outline", stored / "scaled")["first"]["step"] == 4


@each_format
def test_a_new_run_agrees_with_a_stored_run_and_certificate(shell, stored):
    steps = shell.compile_c("steps")
    shell.record("new", steps, 9)
    assert shell.diff("new", stored / "plain")["verdict"] == "identical"
    for run, status, verdict in (("new", 0, "identical"), (stored / "scaled", 1, "diverged")):
        done = shell.run("reprocheck", "verify", stored / "certificate.json", run, "--json", status=status)
        assert json.loads(done.stdout)["verdict"] == verdict


@pytest.fixture(scope="module")
def exact(shared_shell):
    shutil.copy(ROOT / "tests" / "programs" / "exact.py", shared_shell.folder)
    shared_shell.record("same", "python", "exact.py")
    shared_shell.record("other", "python", "exact.py", "other")
    return shared_shell


@pytest.mark.parametrize(("name", "values", "added"), [("1", 7, 0), ("2", 8, 2)])
def test_a_new_pytorch_run_is_compared_as_far_as_the_format_goes(exact, name, values, added):
    compared = {"first_step": 0, "steps": 4, "values": values, "weights": added, "files": added}
    for command, stored in (("diff", FORMATS / name / "exact"), ("verify", FORMATS / name / "exact.json")):
        answer = ask(exact, command, stored, "same")
        assert (answer["verdict"], answer["compared"]) == ("identical", compared)
        assert ("format 1" in " ".join(answer["notes"])) == (name == "1")
        assert ask(exact, command, stored, "other")["verdict"] == "diverged"


def test_a_stored_sweep_keeps_its_trainings_and_inputs(shell):
    """It is of `steps 3; steps 9`, with --data for a file that holds "1"."""
    stored = FORMATS / "2"
    assert [one["steps"] for one in shell.show(stored / "sweep")["trainings"]] == [3, 9]
    assert shell.diff(stored / "plain", f"{stored}/sweep@2")["verdict"] == "identical"
    shell.write("data.txt", "2")
    shell.record("new", shell.compile_c("steps"), 9, options=["--data", "data.txt"])
    for command, name in ("diff", "sweep@2"), ("verify", "sweep.json"):
        answer = ask(shell, command, stored / name, "new")
        assert (answer["verdict"], [one["name"] for one in answer["inputs"]]) == ("identical", ["data.txt"])


def test_the_newest_format_has_samples(exact):
    assert (FORMATS / str(exact.show("same")["format"])).is_dir()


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
