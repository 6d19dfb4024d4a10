"""`record` as a wrapper of any command, through a C program on the public header."""

import os
import pty
import signal
import subprocess
import termios

import pytest
from support.shell import BUILD, ROOT, Shell, line_of

PIPES = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}


@pytest.fixture(scope="module")
def steps(shared_shell):
    return shared_shell.compile_c("steps")


def test_a_c_program_is_recorded_and_its_fault_named(shell, steps):
    assert shell.record("a", steps, 9).stdout == shell.run(steps, 9).stdout
    shell.record("b", steps, 9, 4, "scale")
    shown = shell.show("a")
    assert (shown["schema"], shown["complete"], shown["kernels"], shown["steps"]) == (1, True, 9, 9)
    first = shell.diff()["first"]
    assert (first["step"], first["a"]["kernel"], first["cause"]) == (4, "scale", "argument")
    assert first["sources"][0]["line"] == line_of(ROOT / "tests/programs/steps.c", "__LINE__")
    assert "The argument factor is 0.999 in a and 0.25 in b." in first["evidence"]


def test_input_output_and_status_are_the_commands(shell):
    done = shell.record("a", "sh", "-c", "cat; echo err >&2; exit 7", input="in\n", status=7)
    assert done.stdout == "in\n"
    assert done.stderr.startswith("err\n")
    shell.record("a", "sh", "-c", "kill -TERM $$", status=128 + signal.SIGTERM)


def test_the_command_inherits_no_descriptor_and_no_signal_state(shell):
    probe = ["sh", "-c", "ls /proc/self/fd; grep '^Sig[BI]' /proc/self/status"]
    assert shell.record("a", *probe).stdout == shell.run(*probe).stdout


def test_a_command_that_cannot_start_costs_no_run(shell, steps):
    shell.record("a", steps, 3)
    shell.write("plain", "")
    assert "no-such-program" in shell.record("a", "no-such-program", status=127).stderr
    assert "Permission denied" in shell.record("a", "./plain", status=126).stderr
    assert shell.show("a")["steps"] == 3


def test_nothing_is_overwritten(shell, steps):
    shell.record("a", steps, 3)
    assert "--force" in shell.run("reprocheck", "record", "-o", "a", "--", "touch", "ran", status=125).stderr
    (shell.folder / "thesis").mkdir()
    shell.write("thesis/part-1.mdb", "precious")
    shell.write("file", "precious")
    assert "not a run" in shell.record("thesis", "touch", "ran", status=125).stderr
    assert "Not a directory" in shell.record("file", "touch", "ran", status=125).stderr
    assert (
        (shell.folder / "thesis/part-1.mdb").read_text() == (shell.folder / "file").read_text() == "precious"
    )
    assert not (shell.folder / "ran").exists()
    shell.write("a/notes.txt", "precious")
    shell.record("a", steps, 5)
    assert shell.show("a")["steps"] == 5
    assert (shell.folder / "a/notes.txt").read_text() == "precious"


def test_runs_get_a_free_name_by_default(shell, steps):
    for count in (2, 3):
        shell.run("reprocheck", "record", steps, count)
    assert [shell.show(name)["steps"] for name in ("run-1", "run-2")] == [2, 3]


def test_a_killed_run_holds_its_finished_steps(shell, steps):
    shell.record("a", steps, 30000)
    shell.record("b", steps, 30000, 20000, "kill", status=137)
    shown = shell.show("b")
    assert (shown["complete"], shown["steps"]) == (False, 20000)
    assert shown["processes"][0]["in_flight"][0].startswith("scale at steps.c:")
    assert shell.diff()["verdict"] == shell.diff("b", "b")["verdict"] == "inconclusive"
    shell.record("c", steps, 30000, 7, "scale")
    assert shell.diff("b", "c")["first"]["step"] == 7


@pytest.mark.parametrize("script", ["{} 9 4 kill; true", "{} 9 4 exit", "{} 9; false", "{} 8", "true"])
def test_a_run_that_falls_short_is_inconclusive(shell, steps, script):
    shell.record("a", steps, 9)
    shell.record("b", "sh", "-c", script.format(steps), status=None)
    answer = shell.diff()
    assert (answer["verdict"], answer["first"]) == ("inconclusive", None)
    assert any("b" in doubt.replace(".", "").split() for doubt in answer["doubts"])


def test_two_runs_of_nothing_are_inconclusive(shell):
    assert "nothing was recorded" in shell.record("a", "true").stderr
    shell.record("b", "true")
    assert shell.diff()["verdict"] == "inconclusive"


def test_threads_and_fork_lose_no_kernel(shell, steps):
    shell.record("a", steps, 5, 2, "threads")
    shell.record("b", steps, 5, 2, "fork")
    assert [shell.show(name)["kernels"] for name in "ab"] == [60005, 80005]
    assert shell.diff()["verdict"] == "identical"


@pytest.mark.parametrize("send", [os.kill, os.killpg])
@pytest.mark.parametrize("number", [signal.SIGUSR1, signal.SIGXCPU, signal.SIGRTMIN])
def test_a_signal_reaches_the_command_once(shell, send, number):
    counter = f"""if True:
        import signal
        signal.pthread_sigmask(signal.SIG_BLOCK, [{number:d}])
        print(flush=True)
        signal.sigwait([{number:d}])
        print("twice" if signal.sigtimedwait([{number:d}], 1) else "once")"""
    command = ["reprocheck", "record", "--", "python", "-c", counter]
    with shell.start(*command, **PIPES, start_new_session=True) as recorder:
        recorder.stdout.readline()
        send(recorder.pid, number)
        assert recorder.communicate()[0] == "once\n"
        assert recorder.returncode == 0


def test_the_environment_is_noted_without_secrets(shell, steps):
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.org"]
    shell.write("train.txt", "one")
    for words in (["init"], ["add", "train.txt"], ["commit", "-m", "one"]):
        shell.run(*git, *words)
    secrets = {"HF_TOKEN": "hush", "OMP_API_KEY": "hush", "TORCHINDUCTOR_CACHE_DIR": "/home/hush"}
    shell.record("a", steps, 1, env=secrets | {"OMP_NUM_THREADS": "3"})
    shell.write("train.txt", "two")
    shell.record("b", steps, 1, env={"OMP_NUM_THREADS": "4"})
    facts = shell.show("a")["environment"]
    assert "hush" not in str(facts)
    assert facts["git.commit"] == shell.run("git", "rev-parse", "HEAD").stdout.strip()
    changes = {change["key"]: (change["a"], change["b"][:8]) for change in shell.diff()["environment"]}
    assert changes == {"env.OMP_NUM_THREADS": ("3", "4"), "git.state": ("clean", "modified")}


def test_progress_shows_only_on_a_terminal(tmp_path):
    shell = Shell(tmp_path)
    assert "\033" not in shell.record("a", "sleep", "1", env={"TERM": "xterm"}).stderr
    ours, theirs = pty.openpty()
    shell.run("stty", "rows", "24", "cols", "80", stdin=theirs)

    def take_terminal():
        import fcntl

        fcntl.ioctl(2, termios.TIOCSCTTY, 0)

    command = ["reprocheck", "record", "-o", "b", "--", "sleep", "1"]
    options = {"stderr": theirs, "start_new_session": True, "preexec_fn": take_terminal}
    assert shell.start(*command, env={"TERM": "xterm"}, **options).wait() == 0
    seen = os.read(ours, 1 << 16).decode()
    os.close(ours)
    os.close(theirs)
    assert "recording step 0, 0 kernels" in seen
    assert seen.rindex("\033[r") > seen.rindex("\033[1;23r"), "the scrolling region is given back"


def test_the_guest_exports_only_its_own_names(shell):
    library = BUILD / "lib" / "libreprocheck.so"
    names = shell.run("nm", "-D", "--defined-only", "--format=just-symbols", library).stdout.split()
    assert "rc_scope_begin@@REPROCHECK_1" in names
    assert all(name.startswith(("rc_", "REPROCHECK_")) for name in names)
    needed = shell.run("objdump", "-p", library).stdout
    assert not any(name in needed for name in ("lmdb", "cjson", "xxhash", "zstd"))
