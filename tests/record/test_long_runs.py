"""Runs of days: level step, zooming in, resuming, and being killed."""

import contextlib
import os
import signal
import subprocess
import sys
import time

import pytest

STEP = ("--level", "step")


def size_of(run):
    return sum(file.stat().st_size for file in run.iterdir())


def blamed(answer):
    first = answer["first"]
    return first["step"], first["a"] and first["a"]["kernel"]


@pytest.mark.parametrize("settings", [{"layers": 200}, {"reads": 50, "growing": 1}])
def test_level_step_takes_at_most_200_bytes_a_step(trainer, settings):
    trainer.record("a", *STEP, steps=4000, **settings)
    assert size_of(trainer.shell.folder / "a") <= 200 * 4000
    shown = trainer.shell.show("a")
    assert (shown["complete"], shown["steps"], shown["kernels"]) == (True, 4000, 0)


def test_level_step_has_flat_memory(trainer):
    """The command reports the peak of its parent, the collector, when it has trained."""
    peaks = []
    for steps in (10_000, 100_000):
        command = " ".join(map(str, trainer.command(steps=steps, growing=1)))
        done = trainer.shell.record(
            "a", "sh", "-c", f"{command}; grep RssAnon /proc/$PPID/status", options=STEP
        )
        peaks.append(int(done.stdout.split()[1]))
    assert peaks[1] - peaks[0] < 4096, "kB; keeping 50 bytes a step would be more"


@pytest.mark.parametrize("other", [STEP, (), ("--steps", "3:6")])
def test_runs_of_any_level_agree(trainer, other):
    trainer.record("a", *STEP, reads=3)
    trainer.record("b", *other, reads=3)
    for pair in ("ab", "ba"):
        answer = trainer.shell.diff(*pair)
        assert (answer["verdict"], answer["compared"]["steps"]) == ("identical", 20)
        assert answer["outcomes"] == {"weights": "identical", "metrics": "identical"}
        assert "a has only outcomes" in " ".join(answer["notes"])
        assert answer["could_race"] == ["gradient at train.py:8"]


@pytest.mark.parametrize("other", [STEP, (), ("--steps", "2:5"), ("--steps", "12:15")])
def test_diff_gives_the_step_the_parameter_and_the_commands_that_zoom_in(trainer, other):
    trainer.record("a", *STEP)
    trainer.record("b", *other, fault="kernel", at=7)
    answer = trainer.shell.diff()
    first = answer["first"]
    assert (first["step"], first["a"], first["b"], first["sources"]) == (7, None, None, [])
    assert first["evidence"][0].endswith(": layer1.weight.")
    assert "--steps 7:8" in first["remedy"]
    assert first["zoom"]["commands"][0] in trainer.shell.run("reprocheck", "diff", "a", "b", status=1).stdout
    assert blamed(trainer.zoom(answer)) == (7, "gradient")


def test_a_large_model_narrows_down_to_a_few_parameters(trainer):
    trainer.record("a", *STEP, layers=200)
    trainer.record("b", *STEP, layers=200, fault="kernel", at=3)
    assert "some from layer0.weight to layer4.weight." in trainer.shell.diff()["first"]["evidence"][0]


@pytest.mark.parametrize("reads", [1, 4])
def test_a_value_that_differs_alone_is_found(trainer, reads):
    trainer.record("a", reads=reads)
    trainer.record("b", *STEP, reads=reads, fault="metric", at=11)
    answer = trainer.shell.diff()
    assert answer["outcomes"] == {"weights": "identical", "metrics": "diverged"}
    assert blamed(answer) == (11, None)
    assert blamed(trainer.zoom(answer)) == (11, "loss")


@pytest.mark.parametrize("level", [STEP, ()])
def test_no_kernel_is_blamed_for_a_write_before_the_window(trainer, level):
    """The average differs from step 11 on, and reaches the weights in step 14."""
    trainer.record("a", *level)
    trainer.record("b", *STEP, fault="carried", at=11)
    answers = [trainer.shell.diff()]
    while answers[-1]["first"]["a"] is None and len(answers) < 6:
        answers.append(trainer.zoom(answers[-1]))
    assert [blamed(answer) for answer in answers[:2]] == [(14, None), (13, None)]
    assert "written in step 12" in answers[1]["first"]["evidence"][0]
    assert blamed(answers[-1]) == (11, "average")


def test_no_kernel_is_blamed_for_what_an_unrecorded_worker_made(trainer):
    trainer.record("a", worker=1)
    trainer.record("b", "--steps", "7:8", worker=1, fault="batch", at=7)
    answer = trainer.shell.diff()
    assert blamed(answer) == (7, None)
    assert blamed(trainer.zoom(answer)) == (7, "augment")


@pytest.mark.parametrize(
    ("both", "only_b"),
    [
        ({"manual": 1}, {"fault": "manual", "at": 3}),
        ({"no_optimizer": 1}, {"fault": "kernel", "at": 3}),
        ({}, {"reads": 2}),
        ({}, {"layers": 4}),
        ({}, {"steps": 19}),
    ],
)
def test_what_level_step_cannot_compare_is_not_identical(trainer, both, only_b):
    trainer.record("a", *STEP, **both)
    trainer.record("b", *STEP, **both, **only_b)
    assert trainer.shell.diff()["verdict"] == "inconclusive"


@pytest.mark.parametrize("level", [STEP, ()])
def test_a_resumed_job_is_compared_where_it_overlaps(trainer, level):
    trainer.record("a", *level)
    trainer.record("b", *level, "--first-step", 8, first=8)
    answer = trainer.shell.diff()
    assert (answer["verdict"], answer["compared"]["first_step"], answer["compared"]["steps"]) == (
        "identical",
        8,
        12,
    )
    assert "The runs overlap in steps 8 to 19." in " ".join(answer["notes"])

    trainer.record("b", *level, "--first-step", 8, first=8, fault="kernel", at=13)
    answer = trainer.shell.diff()
    assert blamed(trainer.zoom(answer) if level else answer) == (13, "gradient")


def test_runs_that_share_no_step_are_inconclusive(trainer):
    trainer.record("a", steps=8)
    trainer.record("b", "--first-step", 8, first=8)
    answer = trainer.shell.diff()
    assert answer["verdict"] == "inconclusive"
    assert "do not overlap" in answer["doubts"][0]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (("--steps", "5"), "two whole numbers"),
        (("--steps", "-1:4"), "two whole numbers"),
        (("--steps", "5:5"), "TO is excluded"),
        (("--steps", "1:3", "--first-step", "3"), "ends before"),
        (("--first-step", "x"), "whole number"),
        (("--level", "epoch"), "step, kernel or launch"),
        (("--part", "../up"), "letters, digits"),
    ],
)
def test_wrong_options_are_named(trainer, options, cause):
    assert cause in trainer.record("a", *options, exits=125).stderr
    assert not (trainer.shell.folder / "a").exists()


RESUMABLE = """
import os, sys, torch
torch.manual_seed(0)
model = torch.nn.Sequential(torch.nn.Linear(4, 8), torch.nn.BatchNorm1d(8), torch.nn.Linear(8, 1))
optimizer = torch.optim.AdamW(model.parameters())
data, first = torch.randn(8, 16, 4), int(sys.argv[1])
if first:
    saved = torch.load("checkpoint.pt")
    model.load_state_dict(saved["model"])
    optimizer.load_state_dict(saved["optimizer"])
for step in range(first, 8):
    loss = model(data[step]).square().mean()
    optimizer.zero_grad()
    loss.backward()
    if step == 6:
        model[2].bias.grad.mul_(float(sys.argv[2]))
    optimizer.step()
    print(loss.item())
    if step == 3:
        torch.save({"model": model.state_dict(), "optimizer": optimizer.state_dict()}, "checkpoint.pt")
"""


@pytest.mark.warm
def test_pytorch_resumed_and_zoomed(shell):
    shell.write("train.py", RESUMABLE)
    shell.record("a", sys.executable, "train.py", 0, 1)
    shell.record("b", sys.executable, "train.py", 4, 1, options=(*STEP, "--first-step", 4))
    answer = shell.diff()
    assert (answer["verdict"], answer["compared"]["steps"]) == ("identical", 4)

    shell.record("c", sys.executable, "train.py", 4, 3, options=("--steps", "6:7", "--first-step", 4))
    outline = shell.diff("b", "c")["first"]
    assert (outline["step"], outline["a"]) == (6, None)
    assert outline["evidence"][0].endswith(": 2.bias.")
    zoomed = shell.diff("a", "c")
    assert (*blamed(zoomed), zoomed["first"]["cause"]) == (6, "aten::mul_", "argument")


@contextlib.contextmanager
def hanging(trainer, *options, wrapper=()):
    """Yields the collector and the trainer's id, while that is inside a kernel of step 7."""
    command = [*wrapper, *trainer.command(fault="hang", at=7)]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "start_new_session": True}
    with trainer.shell.start(
        "reprocheck", "record", "-o", "a", *options, "--", *command, **pipes
    ) as collector:
        yield collector, int(collector.stdout.readline())


def assert_stopped_in_step_7(shell):
    shown = shell.show("a")
    assert (shown["complete"], shown["steps"]) == (False, 7)
    assert shown["processes"][0]["in_flight"] == ["gradient at train.py:8"]
    assert "gradient at train.py:8, in step 7 on rank 0" in shell.run("reprocheck", "show", "a").stdout


@pytest.mark.parametrize("level", [STEP, ()])
def test_show_names_the_kernel_that_crashed(trainer, level):
    trainer.record("a", *level, fault="crash", at=7, exits=128 + signal.SIGKILL)
    assert_stopped_in_step_7(trainer.shell)


@pytest.mark.parametrize("send", [os.kill, os.killpg])
def test_show_names_the_kernel_that_hung_until_sigterm(trainer, send):
    with hanging(trainer, *STEP) as (collector, _):
        send(collector.pid, signal.SIGTERM)
        assert collector.wait() == 128 + signal.SIGTERM
    assert_stopped_in_step_7(trainer.shell)


@pytest.mark.parametrize("send", [os.kill, os.killpg])
def test_the_collector_outlives_sigterm_which_arrives_once(trainer, send):
    """The command waits for the signal, trains on as if to save a checkpoint, and counts what came since."""
    script = f"""
import os, signal, subprocess
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])
print("ready", flush=True)
signal.sigwait([signal.SIGTERM])
subprocess.run([{str(trainer.program)!r}])
print(signal.sigtimedwait([signal.SIGTERM], 0.5))
"""
    command = ("reprocheck", "record", "-o", "a", "--", sys.executable, "-c", script)
    with trainer.shell.start(*command, stdout=subprocess.PIPE, start_new_session=True) as collector:
        assert collector.stdout.readline() == "ready\n"
        send(collector.pid, signal.SIGTERM)
        assert (collector.stdout.read(), collector.wait()) == ("None\n", 0)
    shown = trainer.shell.show("a")
    assert (shown["complete"], shown["steps"]) == (True, 20)


def test_a_killed_collector_leaves_what_it_committed_and_training_goes_on(trainer):
    with hanging(trainer, *STEP, wrapper=("sh", "-c", '"$@"; echo "status $?"', "sh")) as (collector, _):
        # Of the commits that follow, the first may have begun earlier, and the last may be under way.
        part, commits = trainer.shell.folder / "a" / "part-0.mdb", set()
        while len(commits) < 4:
            commits.add(part.read_bytes()[:8192])
            time.sleep(0.05)
        collector.kill()
        collector.stdin.close()
        assert collector.stdout.read() == "status 0\n"
    assert_stopped_in_step_7(trainer.shell)
    trainer.record("b", *STEP)
    answer = trainer.shell.diff()
    assert (answer["verdict"], answer["compared"]["steps"]) == ("inconclusive", 7)
