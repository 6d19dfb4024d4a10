"""`replay` of PyTorch's kernels, and its refusals."""

import shutil
import sys
from pathlib import Path

import pytest
from support.replay import ask, isolate, leftovers, stranger
from support.shell import ROOT, line_of, lines_in

SCRIPT = ROOT / "tests" / "programs" / "replayed.py"


@pytest.fixture(scope="module")
def runs(shared_shell):
    """Has the run "plain" of the script."""
    shared_shell.record("plain", "python", SCRIPT)
    return shared_shell


def of_the_kernel(replay):
    """A capsule knows nothing of the other kernels, or of the metrics."""
    return {key: value for key, value in replay.items() if key not in ("judgement", "grounds")}


@pytest.mark.races
def test_a_race_is_confirmed_and_its_capsule_outlives_the_program(shell):
    isolate(shell)
    shutil.copy(SCRIPT, shell.folder / "train.py")
    shell.record("a", "python", "train.py", "race", env={"API_TOKEN": "hush-hush"})
    for _ in range(5):  # two racing runs can agree by luck
        shell.record("b", "python", "train.py", "race")
        if shell.diff()["verdict"] == "diverged":
            break
    answer = ask(shell, "replay", "a", "b", "--save", "race.capsule")
    first, replay = answer["first"], answer["replay"]
    assert (first["cause"], first["confidence"]) == ("atomic-order", "confirmed")
    assert line_of(SCRIPT, "index_put_") in lines_in(first, "train.py")
    assert replay["a"]["distinct"] > 1 and replay["judgement"] == "rounding"
    assert 0 < replay["differing"] <= replay["elements"] == 8 * 64
    assert not leftovers(shell)
    assert not any(b"hush-hush" in path.read_bytes() for path in (shell.folder / "a").iterdir())
    assert {path.stat().st_mode & 0o777 for path in (shell.folder / "state/reprocheck/runs").iterdir()} == {
        0o600
    }

    for name in "ab":
        shutil.rmtree(shell.folder / name)
    (shell.folder / "train.py").unlink()
    done = shell.run("reprocheck", "replay", "race.capsule", env=stranger(shell), status=2)
    assert "--trust" in done.stderr and "aten::index_put_" in done.stderr
    again = ask(shell, "replay", "race.capsule", "--trust", env=stranger(shell))
    assert (again["verdict"], again["first"]["confidence"]) == ("diverged", "confirmed")


def test_a_thread_count_is_stable_rounding_until_the_data_changes(runs):
    runs.record("threads", "python", SCRIPT, "threads")
    (runs.folder / "finished").unlink()
    answer = ask(runs, "replay", "plain", "threads", "--repeat", 5, "--script", "report.py")
    first, replay = answer["first"], answer["replay"]
    assert (first["a"]["kernel"], first["cause"], first["confidence"]) == (
        "aten::sum",
        "reduction-order",
        "confirmed",
    )
    assert [(replay[side]["repeats"], replay[side]["distinct"]) for side in "ab"] == [(5, 1), (5, 1)]
    assert (replay["differing"], replay["judgement"]) == (1, "rounding") and replay["max_ulp"] >= 1
    assert not (runs.folder / "finished").exists()

    done = runs.run(sys.executable, "-I", "report.py", status=1)
    assert "1 of 1 elements differ" in done.stdout and "threads: 2" in done.stdout

    shift = runs.write("shift", "0.5")
    try:
        answer = ask(runs, "replay", "plain", "threads")
    finally:
        shift.unlink()
    assert (answer["replay"], answer["first"]["confidence"]) == (None, "suspected")
    assert "plain no longer repeats" in answer["not_replayed"]
    assert f"aten::add at replayed.py:{line_of(SCRIPT, 'data = ')} (argument)" in answer["not_replayed"]


def test_a_wrong_operator_of_the_programs_own_is_beyond_rounding(runs):
    runs.record("wrong", "python", SCRIPT, "wrong")
    answer = ask(runs, "replay", "plain", "wrong")
    assert answer["first"]["a"]["kernel"] == "planted::halve"
    assert answer["replay"]["judgement"] == "beyond-rounding"
    assert answer["replay"]["max_ulp"] > 4000  # a share of 5e-4


def test_an_extra_fma_is_rounding_and_all_finds_the_wrong_kernel_behind_it(runs):
    if "fma" not in Path("/proc/cpuinfo").read_text():
        pytest.skip("this processor has no fused multiply-add")
    runs.record("compile", "python", SCRIPT, "compile")
    answer = ask(runs, "replay", "plain", "compile", "--all", "--save", "fused.capsule")
    first, replay = answer["first"], answer["replay"]
    assert "add" in first["b"]["kernel"] and first["confidence"] == "confirmed"
    assert (replay["kernel_judgement"], replay["judgement"]) == ("rounding", "beyond-rounding")
    assert "relu" in replay["grounds"][-1]
    assert 0 < replay["b"]["rmse"] < replay["b"]["eager_rmse"]  # one rounding in place of two
    worst, *others = answer["fused"]
    assert "relu" in worst["kernel"] and worst["judgement"] == "beyond-rounding"
    assert lines_in(worst, SCRIPT)[0] == line_of(SCRIPT, "torch.relu")
    assert [kernel["judgement"] for kernel in others] == ["rounding", "rounding"]
    again = ask(runs, "replay", "fused.capsule")["replay"]
    assert of_the_kernel(again) == of_the_kernel(replay)
    assert again["judgement"] == "rounding" and "No later kernel was checked." in again["grounds"]


@pytest.mark.long
def test_sound_kernels_that_read_what_they_write_are_checked_in_full(shell):
    script = ROOT / "tests" / "programs" / "reused_buffers.py"
    for name, mode in (("a", "eager"), ("b", "compile")):
        shell.record(name, "python", script, mode)
    fused = ask(shell, "replay", "a", "b", "--all", "--repeat", 2)["fused"]
    assert any("hardswish" in row["kernel"] and "cat" in row["kernel"] for row in fused)
    assert {(row["judgement"], row["unchecked"]) for row in fused} == {("rounding", None)}


@pytest.mark.long
def test_inductors_triton_kernels_are_held_against_float64(shell):
    pytest.importorskip("triton")
    script = ROOT / "tests" / "programs" / "interpreted.py"
    for name, mode in (("a", "eager"), ("b", "compile")):
        shell.record(name, "python", script, mode)
    answer = ask(shell, "replay", "a", "b", "--all", "--repeat", 2, "--save", "triton.capsule")
    first, replay = answer["first"], answer["replay"]
    assert first["b"]["kernel"].startswith("triton_") and "layer_norm" in first["b"]["kernel"]
    assert (first["cause"], first["confidence"]) == ("reduction-order", "confirmed")
    assert replay["kernel_judgement"] == "rounding" and 0 < replay["b"]["rmse"] < 1e-6
    assert answer["coverage"]["b"]["unseen"] == 0
    worst, other = answer["fused"]
    assert "relu" in worst["kernel"]
    assert (worst["judgement"], other["judgement"]) == ("beyond-rounding", "rounding")

    python = shell.write("python", f'#!/bin/sh\nexec "{sys.executable}" "{script}" "$@"\n')
    python.chmod(0o755)
    again = ask(shell, "replay", "triton.capsule", "--repeat", 2, env={"REPROCHECK_PYTHON": str(python)})
    assert of_the_kernel(again["replay"]) == of_the_kernel(replay)


def test_a_cause_in_the_inputs_runs_nothing(shell):
    program = shell.compile_c("scaled", SCALED)
    for name, factor in (("a", "2"), ("b", "3")):
        isolate(shell).record(name, program, factor, "1")
    program.unlink()
    answer = ask(shell, "replay", "a", "b", env=stranger(shell))
    assert answer["first"] == shell.diff()["first"] and answer["first"]["cause"] == "argument"
    assert answer["replay"] is None and "nothing to run" in answer["not_replayed"]
    done = shell.run("reprocheck", "replay", "a", "b", "--save", "none.capsule", status=2)
    assert "was not written" in done.stderr and not (shell.folder / "none.capsule").exists()
    assert ask(shell, "replay", "a", "a")["verdict"] == "identical"


# One kernel that multiplies by its first argument and adds $NOISE. The second is the size of its workspace.
SCALED = """
    #include <reprocheck.h>
    #include <stdlib.h>
    int main(int argc, char **argv)
    {
        double factor = atof(argv[argc - 2]), value = factor + (getenv("NOISE") != NULL);
        int64_t size = atoll(argv[argc - 1]);
        rc_scalar scalar = {.name = "factor", .type = RC_SCALAR_REAL, .value.real = factor};
        rc_tensor writes[] = {
            {.name = "out", .data = &value, .dtype = RC_FLOAT64, .buffer = rc_buffer_new()},
            {.name = "work", .rank = 1, .sizes = &size, .flags = RC_TENSOR_WORKSPACE}};
        rc_scope_begin(&(rc_operator){.name = "scale", .scalars = &scalar, .scalar_count = 1});
        rc_scope_end(&(rc_result){.writes = writes, .write_count = 2});
        rc_step_mark("step", 1, writes, 1, NULL);
    }
"""


def test_a_capture_that_cannot_fit_is_refused_before_anything_runs(shell):
    program = isolate(shell).compile_c("scaled", SCALED)
    shell.record("a", program, 2, 10**16)
    shell.record("b", program, 2, 10**16, env={"NOISE": "1"})
    done = shell.run("reprocheck", "replay", "a", "b", status=2)
    assert "MB free" in done.stderr and "running" not in done.stderr and not leftovers(shell)


def test_someone_elses_run_takes_trust(trainer):
    shell = isolate(trainer.shell)
    counted = ["sh", "-c", 'echo >> started; exec "$@"', "sh"]
    shell.record("a", *counted, *trainer.command())
    shell.record("b", *counted, *trainer.command(fault="kernel", at=4))
    started = shell.folder / "started"
    started.unlink()
    done = shell.run("reprocheck", "replay", "a", "b", env=stranger(shell), status=2)
    assert "--trust" in done.stderr and "echo >> started" in done.stderr and not started.exists()
    answer = ask(shell, "replay", "a", "b", "--trust", env=stranger(shell))
    assert started.read_text() == "\n\n" and "no front end can run it" in answer["not_replayed"]


def test_a_collective_is_refused_with_the_reason(trainer):
    isolate(trainer.shell)
    trainer.record_ranks("a")
    trainer.record_ranks("b", fault="collective", at=2)
    done = trainer.shell.run("reprocheck", "replay", "a", "b", status=2)
    assert "all_reduce is a collective" in done.stderr


@pytest.mark.parametrize(
    "words, message",
    [
        (["a", "b", "--repeat", "1"], "2 or more"),
        (["a", "b", "--save", "notes.txt"], "left alone"),
        (["a", "b", "--script", "notes.txt"], "left alone"),
        (["a", "b", "--save", "missing/x"], "cannot write"),
        (["notes.txt"], "not a capsule"),
        (["notes.txt", "--all"], "two runs"),
        (["."], "name two"),
    ],
)
def test_wrong_calls(shell, words, message):
    notes = isolate(shell).write("notes.txt", "mine")
    assert message in shell.run("reprocheck", "replay", *words, status=2).stderr
    assert notes.read_text() == "mine"
