"""`record --time` and `diff --time`, end to end. tests/unit/test_timing.c has the statistics.

A sleep never ends early, and each one here is hundreds of times as long as the work around it.
"""

import functools

import pytest
from support.shell import ROOT, line_of

SCRIPT = ROOT / "tests" / "programs" / "paced.py"
SLEEP = 200


def recorder(shell, *program):
    @functools.cache
    def run(words="", *options):
        name = " ".join(["run", str(program[-1]).rpartition("/")[2], words, *options])
        shell.record(name, *program, "steps=7", *words.split(), options=options)
        return name

    return run


@pytest.fixture(scope="module")
def c(shared_shell):
    return recorder(shared_shell, shared_shell.compile_c("paced"))


@pytest.fixture(scope="module")
def python(shared_shell):
    return recorder(shared_shell, "python", SCRIPT)


@pytest.fixture(scope="module")
def times(shared_shell):
    return lambda a, b: shared_shell.diff(a, b, "--time")["time"]


def most_changed(time):
    return max(time["phases"], key=lambda name: time["phases"][name]["b_ms"] - time["phases"][name]["a_ms"])


def test_a_slower_kernel_is_named_beside_what_changed(shared_shell, c, times):
    a, b = c("", "--time"), c(f"matmul={SLEEP}", "--time")
    time = times(a, b)
    assert (time["verdict"], time["phase"], time["kernels"][0]["kernel"]) == ("slower", "forward", "matmul")
    assert time["kernels"][0]["a_ms"] < SLEEP / 2 < SLEEP <= time["kernels"][0]["b_ms"]
    assert SLEEP <= time["step"]["b_median_ms"] <= time["step"]["b_p90_ms"]
    assert times(b, a)["verdict"] == "faster"

    lines = shared_shell.run("reprocheck", "diff", a, b, "--time").stdout.splitlines()
    assert "slower, most of all in matmul" in lines[0]
    assert [line for line in lines if line.startswith("  matmul") and line.endswith("model.c:2")]
    assert sum(line.startswith("  changed") for line in lines) == 1
    assert [line for line in lines if line.startswith("identical")]


def test_the_digests_cost_is_in_no_figure(c, times):
    time = times(c("", "--time"), c(f"digest={SLEEP // 2}", "--time"))
    assert time["b"]["recorder_ms"] >= SLEEP
    assert time["step"]["b_ms"] < SLEEP / 4


def test_time_between_kernels_is_given_a_line(c, times):
    time = times(c("", "--time"), c(f"between={SLEEP}", "--time"))
    assert (time["phase"], time["gaps"][0]["before"], time["gaps"][0]["line"]) == ("other", "update", 4)


def test_a_late_compilation_is_warm_up(c, times):
    time = times(c("", "--time"), c(f"steps=8 compile={SLEEP}", "--time"))
    assert (time["b"]["steps"], time["b"]["warm_up_steps"]) == (5, 3)
    assert time["phases"]["compiling"]["b_p90_ms"] == 0
    assert time["b"]["warm_up_compiling_ms"] >= SLEEP


@pytest.mark.parametrize("options", [("--level", "step"), ("--steps", "3:4")])
def test_every_step_is_timed_whatever_is_digested(c, times, options):
    time = times(c("", "--time", *options), c(f"matmul={SLEEP}", "--time", *options))
    assert (time["b"]["steps"], time["kernels"][0]["kernel"]) == (5, "matmul")
    assert time["kernels"][0]["b_ms"] >= SLEEP


def test_times_and_values_do_not_meet(shared_shell, c):
    plain = shared_shell.diff(c(), c(f"matmul={SLEEP}", "--time"))
    assert (plain["verdict"], plain["notes"], "time" in plain) == ("identical", [], False)
    assert [change["key"] for change in plain["environment"]] == ["command"]

    answer = shared_shell.diff(c("", "--time"), c(f"result=1 data={SLEEP}", "--time"), "--time")
    assert (answer["verdict"], answer["time"]["phase"]) == ("diverged", "data")


def test_a_run_without_times_is_refused(shared_shell, c):
    done = shared_shell.run("reprocheck", "diff", c("", "--time"), c(), "--time", "--json", status=2)
    assert done.stdout == ""
    assert f"'{c()}' has no times" in done.stderr and "record --time" in done.stderr


@pytest.mark.parametrize("workers", [0, 2])
def test_a_slow_data_loader_is_named(python, times, workers):
    """Two workers deliver a batch every half a sleep, or two at once and then none."""
    steps = 26 if workers else 7
    time = times(python("", "--time"), python(f"sleep={SLEEP} workers={workers} steps={steps}", "--time"))
    assert most_changed(time) == "data"
    assert time["phases"]["data"]["b_ms"] > SLEEP / 8


def test_a_slower_operator_is_named_with_its_line(python, times):
    time = times(python("", "--time"), python("size=1000000", "--time"))
    first = time["kernels"][0]
    assert (most_changed(time), first["kernel"], first["b_calls"]) == ("forward", "aten::sort", 1)
    assert first["place"]["line"] == line_of(SCRIPT, ".sort()")


def test_an_update_by_hand_has_steps_and_parts_too(python, times):
    run = python("", "--time")
    time = times(run, run)
    assert (time["unit"], time["a"]["steps"]) == ("backward-pass", 5)
    busy = [name for name, phase in time["phases"].items() if phase["a_ms"]]
    assert busy == ["data", "forward", "backward", "optimizer", "other"]


def test_one_rank_waits_for_data_and_the_other_for_it(shell):
    words = f"steps=7 sleep={SLEEP} straggler=1 optimizer=1"
    ranks = f'for rank in 0 1; do RANK=$rank python "$0" {words} & done; wait'
    env = {"GLOO_SOCKET_IFNAME": "lo", "MEETING": str(shell.folder / "meeting")}
    shell.record("a", "sh", "-c", ranks, SCRIPT, options=["--time"], env=env)
    time = shell.diff("a", "a", "--time")["time"]
    assert (time["unit"], time["phases"]["optimizer"]["a_ms"] > 0) == ("step", True)
    phases = [rank["phases"] for rank in time["ranks"]]
    assert [max(parts, key=lambda name: parts[name]["a_ms"]) for parts in phases] == ["collectives", "data"]
