"""`check`: what it varies, when it stops, the remedies that it tries, and `git bisect`."""

import os
import signal
import subprocess

import pytest
from support.replay import ask, isolate, leftovers
from support.shell import ROOT, line_of, lines_in

SCRIPT = ROOT / "tests" / "programs" / "replayed.py"


def from_run(number, trainer, **settings):
    """A command that has these settings from its `number`-th start on. Without them it takes 30 steps."""
    words = " ".join(f"{key.upper()}={value}" for key, value in settings.items())
    script = f"echo >> starts; [ $(wc -l < starts) -lt {number} ] || export {words}; exec {trainer.program}"
    return ["env", "STEPS=30", "sh", "-c", script]


@pytest.mark.races
def test_a_race_is_confirmed_and_its_remedy_tried(shell):
    answer = ask(isolate(shell), "check", "--try-remedy", "--", "python", SCRIPT, "race")
    first = answer["first"]
    assert (first["cause"], first["confidence"]) == ("atomic-order", "confirmed")
    assert line_of(SCRIPT, "index_put_") in lines_in(first, SCRIPT)
    (trial,) = answer["check"]["remedies"]
    assert trial["worked"] and "use_deterministic_algorithms" in trial["remedy"]
    assert not leftovers(shell) and not list((shell.folder / "state/reprocheck/runs").iterdir())


@pytest.mark.parametrize("seed", [None, "7"])
def test_what_must_not_matter_is_varied_and_said(trainer, seed):
    shell = isolate(trainer.shell)
    shell.env = {key: value for key, value in shell.env.items() if key != "PYTHONHASHSEED"}
    script = f"""
        echo $PYTHONHASHSEED $MALLOC_PERTURB_ $TORCHINDUCTOR_CACHE_DIR $TRITON_CACHE_DIR | tee -a seen
        mkdir -p "$TORCHINDUCTOR_CACHE_DIR/.." && {trainer.program}
    """
    answer = ask(
        shell, "check", "-o", "kept", "--", "sh", "-c", script, env=seed and {"PYTHONHASHSEED": seed}
    )
    assert (answer["verdict"], answer["check"]["kept"]) == ("identical", [f"kept/run-{n}" for n in (1, 2, 3)])
    seeds, *others = zip(
        *(line.split() for line in (shell.folder / "seen").read_text().splitlines()), strict=True
    )
    assert [len(set(values)) for values in others] == [3, 3, 3]
    assert set(seeds) == {"7"} if seed else len(set(seeds)) == 3
    varied = ["compile caches", "heap fill", *([] if seed else ["hash seed"])]
    assert answer["check"]["varied"] == varied
    shell.run("reprocheck", "certify", *answer["check"]["kept"], "-o", "certificate")
    assert ", ".join(varied) in (shell.folder / "certificate").read_text()


def test_the_last_run_counts_too(trainer):
    answer = ask(isolate(trainer.shell), "check", "-n", 4, "--", *from_run(4, trainer, fault="kernel", at=9))
    assert (answer["first"]["step"], answer["first"]["a"]["kernel"], answer["check"]["runs"]) == (
        9,
        "gradient",
        4,
    )


def test_a_run_that_has_diverged_is_stopped(shell):
    program = isolate(shell).compile_c(
        "endless",
        """
        #include <reprocheck.h>
        #include <stdio.h>
        #include <unistd.h>
        int main(void)
        {
            bool again = access("finished", F_OK) == 0;
            for (int step = 0; step < 100000; step++) {
                int value = step + (again && step >= 3);
                rc_tensor state = {.name = "weight", .data = &value, .dtype = RC_INT32};
                rc_step_mark("step", 1, &state, 1, NULL);
                rc_scope_begin(&(rc_operator){.name = "work"});
                rc_scope_end(NULL);
                if (again)
                    usleep(2000);
            }
            return !fopen(again ? "finished again" : "finished", "w");
        }
        """,
    )
    answer = ask(shell, "check", "--", program)
    assert (answer["verdict"], answer["first"]["step"]) == ("diverged", 3)
    assert (answer["check"]["runs"], answer["check"]["stopped_early"]) == (2, True)
    assert not (shell.folder / "finished again").exists() and not leftovers(shell)


def test_level_step_zooms_in_on_the_kernel(trainer):
    script = f"[ $MALLOC_PERTURB_ = 194 ] || export FAULT=kernel AT=11; exec {trainer.program}"
    answer = ask(isolate(trainer.shell), "check", "--level", "step", "--", "sh", "-c", script)
    assert (answer["first"]["step"], answer["first"]["a"]["kernel"]) == (11, "gradient")
    assert answer["coverage"]["a"]["kernels"] < 40 and not leftovers(trainer.shell)


@pytest.mark.parametrize("number, runs", [(1, 1), (2, 2)])
def test_a_command_that_fails_is_inconclusive(trainer, number, runs):
    answer = ask(isolate(trainer.shell), "check", "--", *from_run(number, trainer, status=3))
    assert (answer["verdict"], answer["check"]["runs"]) == ("inconclusive", runs)


def test_a_command_that_records_nothing_is_inconclusive(shell):
    assert (
        "Nothing was recorded" in isolate(shell).run("reprocheck", "check", "--", "true", status=125).stdout
    )


def test_git_bisect_finds_the_commit_that_changed_the_numbers(trainer):
    shell = isolate(trainer.shell)
    shell.env |= {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
    git = ["git", "-c", "user.name=Test", "-c", "user.email=test@example.invalid"]
    shell.run(*git, "init", "-q")
    for number in range(10):
        settings = f"NOTE={number} EXTRA_LOG=1" if number else ""
        fault = "FAULT=kernel AT=5" if number >= 7 else "STATUS=1" if number == 4 else ""
        shell.write("train.sh", f"{settings} {fault} exec {trainer.program}\n")
        shell.run(*git, "add", "train.sh")
        shell.run(*git, "commit", "-qm", f"change {number}")
        if not number:
            shell.record("good", "sh", "train.sh")
    shell.run(*git, "bisect", "start", "HEAD", "HEAD~9")
    shell.run(*git, "bisect", "run", "reprocheck", "check", "--against", "good", "--", "sh", "train.sh")
    assert shell.run(*git, "log", "-1", "--format=%s", "refs/bisect/bad").stdout == "change 7\n"
    assert "skip: " in shell.run(*git, "bisect", "log").stdout


@pytest.mark.parametrize("send", [os.killpg, os.kill])
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_leaves_no_process_and_no_file(shell, send, number):
    stubborn = "trap '' INT TERM; (setsid sleep 600 &); echo started; sleep 600"
    check = isolate(shell).start(
        "reprocheck",
        "check",
        "--",
        "sh",
        "-c",
        stubborn,
        stdout=subprocess.PIPE,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    assert check.stdout.readline() == "started\n"
    assert len(leftovers(shell)) > 3
    send(check.pid, number)
    assert check.wait(60) == -number
    assert not leftovers(shell)


@pytest.mark.parametrize(
    "words, message",
    [
        (["-n", "1", "--", "true"], "2 or more"),
        (["--", "./missing"], "cannot run"),
        (["--against", "missing", "--", "true"], "cannot open the run"),
        (["--against", "a", "--try-remedy", "--", "true"], "cannot be used"),
        (["--level", "all", "--", "true"], "step, kernel or launch"),
        (["-o", ".", "--", "true"], "left alone"),
    ],
)
def test_wrong_calls(shell, words, message):
    assert message in isolate(shell).run("reprocheck", "check", *words, status=2).stderr
    assert not leftovers(shell)
