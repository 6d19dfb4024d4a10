"""Device times, on the simulated driver. Its clock counts instructions, so they never vary with load."""

import functools

import pytest
from support.cuda import PROGRAMS, SAMPLES, needs_simulator, program, simulate

pytestmark = needs_simulator

NEVER = "600000"  # as a delay: work runs only once the host waits for it


@pytest.fixture(scope="module")
def timed(shared_shell):
    """Records paced.cu with these arguments, and gives the run's name."""

    @functools.cache
    def run(rounds=100, words=32, side=0, level="kernel", **switches):
        name = "-".join(map(str, ["run", rounds, words, side, level, *switches]))
        recorder = ["reprocheck", "record", "-o", name, "--time", "--level", level, "--"]
        simulate(shared_shell, *recorder, program(PROGRAMS / "paced.cu"), rounds, words, side, env=switches)
        return name

    return run


def kernel(answer, name):
    return next(item for item in answer["time"]["kernels"] if item["kernel"].startswith(name))


def test_a_slower_kernel_is_named_by_its_time_on_the_device(shared_shell, timed):
    answer = shared_shell.diff(timed(), timed(rounds=10000), "--time")
    first = answer["time"]["kernels"][0]
    assert first["kernel"].startswith("spin")
    assert 32 * 100e-6 < first["a_ms"] < 32 * 100e-5
    assert 32 * 10000e-6 < first["b_ms"] < 32 * 10000e-5
    assert kernel(answer, "update")["a_ms"] == pytest.approx(kernel(answer, "update")["b_ms"], abs=1e-5)


def test_digests_are_in_no_kernels_time(shared_shell, timed):
    for other in (timed(words=16384), timed(level="step")):
        spin = kernel(shared_shell.diff(timed(), other, "--time"), "spin")
        assert spin["a_ms"] == pytest.approx(spin["b_ms"], abs=1e-5)


def test_a_stream_that_waits_for_a_collective(shared_shell, timed):
    phases = shared_shell.diff(timed(), timed(side=10000, SIM_DELAY_MS=NEVER), "--time")["time"]["phases"]
    assert phases["collectives"]["a_ms"] == 0
    assert phases["collectives"]["b_ms"] > 32 * 10000e-6


def test_times_change_no_value_and_add_no_wait(shared_shell, timed):
    """A wait for each kernel would have the first of them finish before the program is killed."""
    paced = program(PROGRAMS / "paced.cu")
    simulate(shared_shell, "reprocheck", "record", "-o", "plain", "--", paced, 100, 32, 0)
    answer = shared_shell.diff("plain", timed())
    assert (answer["verdict"], answer["coverage"]["b"]["unseen"]) == ("identical", 0)

    switches = {"SIM_DELAY_MS": NEVER, "SIM_KILL_AFTER": "2", "SIM_LOADS_SYNCHRONISE": "0"}
    recorder = ["reprocheck", "record", "-o", "killed", "--time", "--"]
    simulate(shared_shell, *recorder, paced, 100, 32, 0, env=switches, status=137)
    assert "fill, on the device" in shared_shell.run("reprocheck", "show", "killed").stdout


def test_without_stamps_a_launch_has_its_time_on_the_host(shared_shell, timed):
    refused = timed(SIM_DOCUMENTED_ONLY="1")
    assert kernel(shared_shell.diff(refused, refused, "--time"), "spin")["a_calls"] == 1


def test_a_capture_gets_no_stamps_and_its_graph_is_timed_as_one(shell):
    graph = program(SAMPLES / "graph.cu")
    outputs = [
        simulate(shell, "reprocheck", "record", "-o", name, *options, "--", graph).stdout
        for name, options in (("a", []), ("b", ["--time"]))
    ]
    assert (outputs[0], shell.diff()["verdict"]) == (outputs[1], "identical")
    assert kernel(shell.diff("b", "b", "--time"), "CUDA graph")["a_ms"] > 0
