"""What can befall a recording. Training keeps its bits, the verdict is honest, and no shared memory stays."""

import contextlib
import fcntl
import os
import pty
import resource
import signal
import subprocess
import termios
import time
from pathlib import Path

import pytest
from support.mounts import mount_shell
from support.shell import BUILD, ROOT

PIPES = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
LONG = 30000  # steps whose records fill a ring several times
TELL_RINGS = ("sh", "-c", 'echo "$REPROCHECK_RINGS" >>rings; exec "$@"', "sh")


@pytest.fixture(scope="module")
def program(shared_shell):
    return shared_shell.compile_c("mishaps")


@pytest.fixture(scope="module")
def whole(shared_shell, program):
    """A recording of LONG steps that nothing befell."""
    shared_shell.record("whole", program, LONG)
    return shared_shell.folder / "whole"


@pytest.fixture(scope="module")
def weights(shared_shell, program):
    """What the program prints last when it is not recorded."""
    return lambda count=LONG: shared_shell.run(program, count).stdout


@pytest.fixture
def mounts(tmp_path):
    with mount_shell(tmp_path) as shell:
        yield shell
        eventually(lambda: not list(shell.seen("/dev/shm").glob("reprocheck*")))
        assert os.statvfs(shell.seen("/dev/shm")).f_bfree == os.statvfs(shell.seen("/dev/shm")).f_blocks


@pytest.fixture(autouse=True)
def no_ring_folder_is_left(tmp_path):
    yield
    told = tmp_path / "rings"
    for folder in told.read_text().split() if told.exists() else []:
        eventually(lambda folder=folder: not os.path.exists(folder))


def eventually(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def state_of(pid):
    with contextlib.suppress(OSError):
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0]
    return "Z"


def child_named(parent, name):
    for path in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            head, _, tail = (path / "stat").read_text(errors="replace").rpartition(")")
            if head.endswith(f"({name}") and int(tail.split()[1]) == parent:
                return int(path.name)
    raise LookupError(name)


def record(shell, name, *command, **options):
    return shell.record(name, *TELL_RINGS, *command, **options)


@contextlib.contextmanager
def waiting(shell, *command, name="a", **options):
    """The recorder, and the id of its command, which has said that it is waiting."""
    words = ["reprocheck", "record", "-o", name, "--", *TELL_RINGS, *command]
    with shell.start(*words, **PIPES | options, start_new_session=True) as recorder:
        try:
            said, pid = recorder.stdout.readline().split()
            assert said == "waiting"
            yield recorder, int(pid)
        finally:
            if recorder.returncode is None:
                os.killpg(recorder.pid, signal.SIGKILL)


def resume(recorder):
    recorder.stdin.write("\n")
    recorder.stdin.flush()
    assert recorder.stdout.readline().startswith("resumed")


def finish(recorder):
    """What is left of the standard output, and the standard error."""
    out, err = recorder.stdout.read(), recorder.stderr.read()
    recorder.wait()
    return out, err


def fill_the_ring(recorder, pid):
    recorder.send_signal(signal.SIGSTOP)
    eventually(lambda: state_of(recorder.pid) == "T")
    resume(recorder)
    eventually(lambda: state_of(pid) == "S")


def assert_incomplete(shell, run, whole, reason):
    assert shell.show(run)["complete"] is False
    for other in (whole, run):
        answer = shell.diff(run, other)
        assert answer["verdict"] == "inconclusive"
        assert any(reason in doubt for doubt in answer["doubts"]), answer["doubts"]


def limit(kind, value):
    return lambda: resource.setrlimit(kind, (value, value))


# Full and read-only disks


def assert_refused(shell, run, reason, **options):
    done = shell.record(run, "touch", "ran", env={"LC_ALL": "C"}, status=125, **options)
    assert reason in done.stderr
    assert not (shell.folder / "ran").exists()


def assert_unrecorded(shell, run, reason, **options):
    done = shell.record(run, "sh", "-c", "echo ran; exit 3", env={"LC_ALL": "C"}, status=3, **options)
    assert done.stdout == "ran\n"
    assert reason in done.stderr and "runs without being recorded" in done.stderr
    shell.run("reprocheck", "show", run, status=2)


def test_a_read_only_disk_is_refused_before_the_command_starts(mounts):
    mounts.mount_tmpfs("disk", "ro")
    assert_refused(mounts, "disk/a", "Read-only")


@pytest.mark.parametrize(
    "options", ["size=4k", "size=8k", "size=12k", "nr_inodes=1", "nr_inodes=2", "nr_inodes=3"]
)
def test_a_disk_that_takes_no_run_costs_only_the_recording(mounts, options):
    mounts.mount_tmpfs("disk", options)
    assert_unrecorded(mounts, "disk/a", "'disk/a")
    assert not os.listdir(mounts.seen("disk"))


def test_a_disk_that_is_full_at_the_start_is_named(mounts):
    mounts.mount_tmpfs("disk", "size=64k")
    mounts.fill("disk")
    assert_unrecorded(mounts, "disk/a", "No space left")
    assert os.listdir(mounts.seen("disk")) == ["filler"]


def test_a_limit_on_file_size_is_no_signal_and_leaves_no_older_run(shell):
    shell.record("a", "true")
    assert_unrecorded(shell, "a", "'a/part-0.mdb'", preexec_fn=limit(resource.RLIMIT_FSIZE, 1024))


def test_training_outlives_a_disk_that_fills_midway(mounts, program, weights, whole):
    mounts.mount_tmpfs("disk", "size=8m")
    with waiting(mounts, program, LONG, 5, "wait", name="disk/a") as (recorder, _):
        mounts.fill("disk")
        resume(recorder)
        out, err = finish(recorder)
    assert (out, recorder.returncode) == (weights(), 0)
    assert ("cannot write" in err or "nearly full" in err) and "incomplete" in err
    assert_incomplete(mounts, "disk/a", whole, "the recorder stopped")


def test_a_disk_that_fills_at_the_last_commit(mounts, program, weights, whole):
    """The collector sleeps through the whole of the training, and wakes when the command has ended."""
    mounts.mount_tmpfs("disk", "size=1m")
    with waiting(mounts, program, 1000, 0, "wait", name="disk/a") as (recorder, pid):
        recorder.send_signal(signal.SIGSTOP)
        eventually(lambda: state_of(recorder.pid) == "T")
        mounts.fill("disk")
        resume(recorder)
        eventually(lambda: state_of(pid) == "Z")
        recorder.send_signal(signal.SIGCONT)
        out, err = finish(recorder)
    assert (out, recorder.returncode) == (weights(1000), 0)
    assert ("cannot write" in err or "nearly full" in err) and "incomplete" in err
    assert_incomplete(mounts, "disk/a", whole, "the recorder stopped")


def test_a_recording_leaves_room_for_the_checkpoint(mounts, program, weights, whole):
    mounts.mount_tmpfs("disk", "size=8m")
    script = f"{program} 600000 && head -c 1000000 /dev/zero >disk/checkpoint"
    done = mounts.record("disk/a", "sh", "-c", script)
    assert done.stdout == weights(600000)
    assert "nearly full" in done.stderr
    assert_incomplete(mounts, "disk/a", whole, "the recorder stopped")


def test_training_outlives_a_limit_on_file_size(shell, program, weights, whole):
    done = record(shell, "a", program, LONG, preexec_fn=limit(resource.RLIMIT_FSIZE, 1 << 17))
    assert done.stdout == weights()
    assert "cannot write" in done.stderr
    assert_incomplete(shell, "a", whole, "the recorder stopped")


def test_read_only_runs_can_be_read_and_not_replaced(mounts, program):
    for name, count in (("a", 9), ("b", 9), ("c", 8)):
        mounts.record(f"kept/{name}", program, count)
    mounts.make_read_only("kept")
    assert_refused(mounts, "kept/a", "Read-only")
    assert mounts.show("kept/a", "--step", "3")["events"][0]["name"] == "update"
    assert [mounts.diff("kept/a", f"kept/{name}")["verdict"] for name in "bc"] == [
        "identical",
        "inconclusive",
    ]
    mounts.run("reprocheck", "certify", "kept/a", "kept/b", "-o", "certificate.json")
    mounts.run("reprocheck", "verify", "certificate.json", "kept/b")


def test_a_read_only_home_costs_no_recording(mounts, program, weights, whole):
    mounts.mount_tmpfs("home", "ro")
    home = {"HOME": str(mounts.folder / "home"), "XDG_STATE_HOME": ""}
    assert mounts.record("a", program, LONG, env=home).stdout == weights()
    assert mounts.diff("a", whole)["verdict"] == "identical"


# Shared memory


@pytest.mark.parametrize("options", ["size=4k", "size=16m", "nr_inodes=1", "ro"])
def test_small_shared_memory_is_left_to_the_command(mounts, program, weights, whole, options):
    mounts.mount_tmpfs("/dev/shm", options)
    done = mounts.record(
        "a", "sh", "-c", f"{program} {LONG} && ls -A /dev/shm", env={"TMPDIR": str(mounts.folder)}
    )
    assert done.stdout == weights()
    assert mounts.diff("a", whole)["verdict"] == "identical"
    assert not list(mounts.folder.glob("reprocheck-*"))


def test_a_small_ring_does_where_there_is_no_other_place(mounts, program, weights, whole):
    mounts.mount_tmpfs("/dev/shm", "size=48k")
    mounts.leave_only_shared_memory()
    assert mounts.record("a", program, LONG).stdout == weights()
    assert mounts.diff("a", whole)["verdict"] == "identical"


def test_no_place_for_rings_costs_no_earlier_run(mounts, program):
    mounts.record("a", program, 3)
    mounts.mount_tmpfs("/dev/shm", "size=4k")
    mounts.leave_only_shared_memory()
    assert_refused(mounts, "a", "Set TMPDIR")
    assert mounts.show("a")["steps"] == 3


@pytest.mark.parametrize(
    ("options", "exhaust"),
    [
        ("size=40m", "cp /dev/zero /dev/shm/filler"),
        ("size=40m,nr_inodes=16", "for i in $(seq 16); do touch /dev/shm/filler$i; done"),
        ("size=40m", "rm -r /dev/shm/*"),
    ],
)
def test_a_process_that_gets_no_ring_is_missed(mounts, program, weights, whole, options, exhaust):
    """What the first process recorded must not pass for all."""
    mounts.mount_tmpfs("/dev/shm", options)
    # The first ring keeps its room until the collector lets go of it, and the second could then take that.
    script = f"""
        room() {{ stat -f -c '%f %d' /dev/shm; }}
        before=$(room)
        {program} {LONG}
        deadline=$(($(date +%s) + 120))
        until [ "$(room)" = "$before" ]; do [ "$(date +%s)" -lt $deadline ] || exit 1; sleep 0.01; done
        {exhaust}; {program} 9; rm -f /dev/shm/filler*
    """
    assert mounts.record("a", "sh", "-c", script).stdout == weights() + weights(9)
    assert_incomplete(mounts, "a", whole, "shared memory")


def test_a_worker_without_descriptors_is_missed(shell, program, weights, whole):
    assert record(shell, "a", program, LONG, 5, "starve").stdout == weights()
    assert_incomplete(shell, "a", whole, "shared memory")


def test_more_workers_than_the_collector_has_descriptors(shell, program, weights, whole):
    done = record(shell, "a", program, LONG, 5, "crowd", preexec_fn=limit(resource.RLIMIT_NOFILE, 32))
    assert done.stdout == weights()
    assert_incomplete(shell, "a", whole, "shared memory")


def test_the_folder_of_the_rings_goes_with_the_recording(shell):
    folder = shell.record(
        "a", "sh", "-c", "test -d $REPROCHECK_RINGS && echo $REPROCHECK_RINGS"
    ).stdout.strip()
    assert folder and not os.path.exists(folder)


# Killed processes


@pytest.mark.parametrize("ring_is_full", [False, True])
def test_training_outlives_a_killed_collector(shell, program, weights, whole, ring_is_full):
    with waiting(shell, "sh", "-c", f"{program} {LONG} 5 wait; {program} 9") as (recorder, pid):
        if ring_is_full:
            fill_the_ring(recorder, pid)
        recorder.kill()
        if not ring_is_full:
            resume(recorder)
        assert finish(recorder) == (weights() + weights(9), "")
    assert_incomplete(shell, "a", whole, "the recorder stopped")


def test_sigkill_of_the_whole_group_leaves_no_shared_memory(mounts, program, whole):
    """The collector has not yet seen the ring, which is therefore still a file."""
    script = f"echo waiting $$; read line; exec {program} {LONG} 5 wait"
    with waiting(mounts, "sh", "-c", script) as (recorder, _):
        recorder.send_signal(signal.SIGSTOP)
        eventually(lambda: state_of(recorder.pid) == "T")
        print(file=recorder.stdin, flush=True)
        assert recorder.stdout.readline().startswith("waiting")
        assert list(mounts.seen("/dev/shm").glob("*/*.ring"))
        os.killpg(recorder.pid, signal.SIGKILL)
        finish(recorder)
    eventually(lambda: not os.listdir(mounts.seen("/dev/shm")))
    assert_incomplete(mounts, "a", whole, "the recorder stopped")


def test_what_a_scheduler_leaves_is_removed_by_the_next_recording(mounts, program):
    with waiting(mounts, program, 9, 5, "wait") as (recorder, _):
        janitor = child_named(recorder.pid, "ring-janitor")
        os.kill(janitor, signal.SIGKILL)
        eventually(lambda: state_of(janitor) == "Z")
        (folder,) = mounts.seen("/dev/shm").iterdir()
        os.utime(folder, (0, 0))
        mounts.record("b", program, 9)
        assert folder.exists(), "its collector still lives"
        os.killpg(recorder.pid, signal.SIGKILL)
        finish(recorder)
    os.utime(folder, (0, 0))
    mounts.record("b", program, 9)
    assert not folder.exists()


def test_a_command_that_is_killed_within_a_record(shell, program, whole):
    with waiting(shell, program, LONG, 5, "wait") as (recorder, pid):
        fill_the_ring(recorder, pid)
        os.kill(pid, signal.SIGKILL)
        recorder.send_signal(signal.SIGCONT)
        assert recorder.wait() == 128 + signal.SIGKILL
    assert 5 < shell.show("a")["steps"] < LONG
    assert_incomplete(shell, "a", whole, "killed by signal 9")


def test_a_killed_worker_that_trained_makes_the_run_incomplete(shell, program, weights, whole):
    assert record(shell, "a", program, LONG, 5, "trainer").stdout == weights()
    assert_incomplete(shell, "a", whole, "did not reach its end")


def test_a_killed_helper_does_not_since_pools_end_theirs_so(shell, program, weights, whole):
    assert record(shell, "a", program, LONG, 5, "helper").stdout == weights()
    assert shell.show("a")["kernels"] == LONG + 10
    assert shell.diff("a", whole)["verdict"] == "identical"


def test_a_cancelled_thread_keeps_no_lock(shell, program, weights, whole):
    assert record(shell, "a", program, LONG, 5, "cancel").stdout == weights()
    assert shell.diff("a", whole)["verdict"] == "identical"


# Ctrl-C


@contextlib.contextmanager
def terminal():
    """A function that types Ctrl-C, and the options that start a process in the terminal's foreground."""
    ours, theirs = pty.openpty()

    def take_terminal():
        fcntl.ioctl(theirs, termios.TIOCSCTTY, 0)
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    try:
        yield lambda: os.write(ours, b"\x03"), {"preexec_fn": take_terminal}
    finally:
        os.close(ours)
        os.close(theirs)


def test_ctrl_c_ends_the_command_and_keeps_its_steps(shell, program, whole):
    with terminal() as (press, options), waiting(shell, program, LONG, 5, "wait", **options) as (recorder, _):
        press()
        assert "incomplete" in finish(recorder)[1]
    assert recorder.returncode == 128 + signal.SIGINT
    assert shell.show("a")["steps"] == 5
    assert_incomplete(shell, "a", whole, "killed by signal 2")


def test_a_command_that_handles_ctrl_c_gets_it_once_and_is_recorded_to_its_end(
    shell, program, weights, whole
):
    with (
        terminal() as (press, options),
        waiting(shell, program, LONG, 5, "outlast", **options) as (recorder, _),
    ):
        press()
        assert (finish(recorder)[0], recorder.returncode) == (weights(), 0)
    assert shell.diff("a", whole)["verdict"] == "identical"


def test_a_handler_may_call_exit_while_its_thread_is_in_the_recorder(shell, program, whole):
    with (
        terminal() as (press, options),
        waiting(shell, program, LONG, 5, "exit", **options) as (recorder, pid),
    ):
        fill_the_ring(recorder, pid)
        press()
        eventually(lambda: state_of(pid) == "Z")
        recorder.send_signal(signal.SIGCONT)
        assert recorder.wait() == signal.SIGINT
    assert_incomplete(shell, "a", whole, "were lost")


def test_the_status_is_the_commands_when_the_reader_of_its_output_has_gone(shell):
    with waiting(shell, "sh", "-c", "echo waiting $$; read line; exit 7") as (recorder, _):
        recorder.stderr.close()
        recorder.stdin.close()
        assert recorder.wait() == 7


def test_ctrl_c_before_the_command_starts_costs_no_earlier_run(shell, program):
    shell.record("a", program, 3)
    shell.write("git", "#!/bin/sh\nkill -INT $PPID\n").chmod(0o755)
    options = {"env": {"PATH": f"{shell.folder}:{shell.env['PATH']}"}, "status": -signal.SIGINT}
    shell.record("a", program, 9, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL), **options)
    assert shell.show("a")["steps"] == 3


# Forks, and recordings at once


def test_forks_among_recording_threads_lose_no_kernel(shell, program, weights, whole):
    done = record(shell, "a", program, LONG, 5, "fork")
    assert done.stdout == weights()
    shown = shell.show("a")
    assert (shown["complete"], shown["kernels"]) == (True, LONG + int(done.stderr.split()[1]))
    assert shell.diff("a", whole)["verdict"] == "identical"


def test_two_recordings_at_once_stay_apart(shell, program, weights, whole):
    with waiting(shell, program, LONG, 5, "wait") as (recorder, _):
        record(shell, "b", program, 7)
        assert "still being recorded" in shell.run("reprocheck", "show", "a", status=2).stderr
        assert_refused(shell, "a", "being recorded right now")
        resume(recorder)
        assert finish(recorder)[0] == weights()
    assert shell.show("b")["steps"] == 7
    assert shell.diff("a", whole)["verdict"] == "identical"


@pytest.mark.parametrize("force", [[], ["--force"]])
def test_of_recordings_that_start_together_in_one_folder_one_wins(shell, program, weights, force):
    for name in map(str, range(6)):
        if force:
            shell.record(name, program, 1)
        words = ["reprocheck", "record", *force, "-o", name, "--", *TELL_RINGS, program]
        with contextlib.ExitStack() as stack:
            rivals = {n: stack.enter_context(shell.start(*words, n, 1, "wait", **PIPES)) for n in range(2, 7)}
            (count,) = [n for n, rival in rivals.items() if rival.stdout.readline()]
            resume(rivals[count])
            assert finish(rivals[count])[0] == weights(count)
        assert sorted(rival.returncode for rival in rivals.values()) == [0, 125, 125, 125, 125]
        assert (shell.show(name)["complete"], shell.show(name)["steps"]) == (True, count)


def test_recordings_that_start_together_get_a_name_each(shell, program):
    words = ["reprocheck", "record", "--", *TELL_RINGS, program]
    with contextlib.ExitStack() as stack:
        recorders = [stack.enter_context(shell.start(*words, count, **PIPES)) for count in range(1, 9)]
        assert [recorder.wait() for recorder in recorders] == 8 * [0]
    assert sorted(shell.show(f"run-{number}")["steps"] for number in range(1, 9)) == list(range(1, 9))
    shell.run("reprocheck", "record", "--", "no-such-program", status=127)
    assert not (shell.folder / "run-9").exists()


def test_a_recording_inside_a_recording_is_a_gap_in_the_outer(shell, program, weights, whole):
    inner = ["reprocheck", "record", "-o", "inner", "--", *TELL_RINGS, program, LONG]
    done = record(shell, "outer", "sh", "-c", f'{program} {LONG}; "$@"', "sh", *inner)
    assert done.stdout == 2 * weights()
    assert shell.diff("inner", whole)["verdict"] == "identical"
    assert_incomplete(shell, "outer", whole, "a recording of its own")


# The same with PyTorch

SCRIPT = ROOT / "tests" / "programs" / "mishaps.py"


@pytest.fixture(scope="module")
def torch_weights(shared_shell):
    return shared_shell.run("python", SCRIPT).stdout


@pytest.fixture(scope="module")
def torch_whole(shared_shell, torch_weights):
    """A recording that went on to its end through Ctrl-C, and through forks among threads."""
    command = ("python", SCRIPT, "wait", "fork")
    with (
        terminal() as (press, options),
        waiting(shared_shell, *command, name="torch", **options) as (recorder, _),
    ):
        press()
        assert (finish(recorder)[0], recorder.returncode) == (f"resumed\n{torch_weights}", 0)
    return shared_shell.folder / "torch"


def test_pytorch_through_ctrl_c_and_forks_among_threads(shell, torch_whole):
    shown = shell.show(torch_whole)
    assert (shown["complete"], shown["steps"]) == (True, 300)


def test_pytorch_outlives_a_killed_collector(shell, torch_weights, torch_whole):
    with waiting(shell, "python", SCRIPT, "wait", "fork") as (recorder, _):
        recorder.kill()
        resume(recorder)
        assert finish(recorder)[0] == torch_weights
    assert_incomplete(shell, "a", torch_whole, "the recorder stopped")


def test_a_killed_worker_of_a_data_loader_fails_the_run(shell, torch_whole):
    assert "DataLoader worker" in record(shell, "a", "python", SCRIPT, "worker", status=1).stderr
    answer = shell.diff("a", torch_whole)
    assert answer["verdict"] == "inconclusive"
    assert any("status 1" in doubt for doubt in answer["doubts"])


# The rings under ThreadSanitizer


def test_the_rings_have_no_data_race(shell):
    program = BUILD / "tests" / "rings" / "rings"
    if not program.exists():
        pytest.skip("this build has no ThreadSanitizer")
    for launcher in ([], ["setarch", "--addr-no-randomize"]):
        done = shell.run("env", *launcher, program, "a", status=None)
        if done.stdout.startswith("started\n"):
            assert (done.returncode, done.stderr) == (0, "")
            shown = shell.show("a")
            assert (shown["complete"], shown["kernels"]) == (True, int(done.stdout.split()[1]))
            planted = shell.run("env", *launcher, program, "b", "race", status=66)
            assert (
                "data race" in planted.stderr
                and "rc_rings_drain" in planted.stderr
                and "write_unasked" in planted.stderr
            )
            return
    pytest.skip(f"ThreadSanitizer cannot start with this kernel's address layout: {done.stderr.strip()}")
