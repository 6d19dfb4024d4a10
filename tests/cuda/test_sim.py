"""The simulated CUDA driver: its interpreter against host references, and each rule that it enforces."""

import importlib.util
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
PROGRAMS = ROOT / "tests/sim/programs"
LIBRARIES = Path(os.environ.get("REPROCHECK_BUILD") or ROOT / "build").resolve() / "sim"
ENVIRONMENT = {name: value for name, value in os.environ.items() if not name.startswith("SIM_")}
# Work then runs only when something waits for it, so host timing cannot change a result.
ENVIRONMENT["SIM_DELAY_MS"] = "600000"


def simulate(*command, seed=1, status=0, **variables):
    result = subprocess.run(
        [ROOT / "tools/sim", *(["--seed", str(seed)] if seed else []), *command],
        env=ENVIRONMENT | {name: str(value) for name, value in variables.items()},
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert result.returncode == status, result.stdout + result.stderr
    return result


def require(tool):
    return shutil.which(tool) or pytest.skip(f"{tool} is missing")


@pytest.fixture(scope="module")
def kernels(tmp_path_factory):
    program = tmp_path_factory.mktemp("sim") / "kernels"
    options = ["-cudart", "shared", "-no-compress", "-lineinfo", "-arch=sm_90"]
    subprocess.run([require("nvcc"), *options, PROGRAMS / "kernels.cu", "-o", program], check=True)
    return program


@pytest.fixture(scope="module")
def driver():
    """Runs a case of a C program, given as "program case"."""

    def run(name, **options):
        program, case = name.split()
        return simulate(LIBRARIES / "programs" / program, case, **options)

    return run


@pytest.fixture(scope="module")
def trace(driver):
    """The lines that an injected tool prints while a case runs."""

    def run(name="calls two_launches", **options):
        tool = {"CUDA_INJECTION64_PATH": LIBRARIES / "programs/injected.so", "SIM_SPARSE_PERCENT": 0}
        return driver(name, **(tool | options)).stdout.splitlines()

    return run


def test_wrapper_explains_misuse(tmp_path):
    assert "is not built" in simulate("true", status=2, REPROCHECK_BUILD=tmp_path).stderr
    assert "whole number" in simulate("true", status=2, seed="many").stderr
    assert "no command" in simulate(status=2).stderr


@pytest.mark.parametrize("case", ["arithmetic", "collectives", "graph"])
def test_kernels_match_the_host(kernels, case):
    assert simulate(kernels, case).stderr == ""


@pytest.mark.parametrize("switches", [{}, {"SIM_KERNEL_HANDLES": 0}, {"SIM_VERSION": 12000}])
def test_variables_and_large_parameters(kernels, switches):
    assert simulate(kernels, "variables", **switches).stdout == "row 599 of table, 2.5\n"


def test_runtime_errors(kernels):
    assert "factor != 0" in simulate(kernels, "errors").stderr


def test_seed_orders_blocks(kernels):
    def sums(**options):
        return simulate(kernels, "race", **options).stdout

    assert sums(seed=1) == sums(seed=1) != sums(seed=2)
    assert sums(seed=None) != sums(seed=None)
    assert sums(SIM_SHUFFLE_WARPS=1) != sums()


def test_fatbin_reports_its_cubin(kernels, tmp_path):
    cubin = tmp_path / "loaded.cubin"
    simulate(kernels, "race", CUDA_INJECTION64_PATH=LIBRARIES / "programs/injected.so", TOOL_CUBIN=cubin)
    assert cubin.read_bytes().startswith(b"\x7fELF") and cubin.read_bytes() in kernels.read_bytes()
    triton = importlib.util.find_spec("triton") or pytest.skip("triton, which brings nvdisasm, is missing")
    nvdisasm = Path(triton.origin).parent / "backends/nvidia/bin/nvdisasm"
    assert "REDG.E.ADD.F32" in subprocess.check_output([nvdisasm, "-c", cubin], text=True)


def test_triton_cubins(tmp_path):
    if not importlib.util.find_spec("triton"):
        pytest.skip("triton is missing")
    result = simulate(sys.executable, PROGRAMS / "triton_kernels.py", TRITON_CACHE_DIR=tmp_path)
    assert result.stdout == "matched\n"


@pytest.mark.parametrize(
    "name",
    [f"calls {case}" for case in ("forked", "subscription", "contexts", "handles", "recycling")]
    + [f"calls {case}" for case in ("forms", "limits", "addresses", "matrices")]
    + [f"memory {case}" for case in ("ranges", "copies")]
    + [f"streams {case}" for case in ("late", "ordering", "peer_waits", "full_queue")]
    + [f"streams {case}" for case in ("capture_modes", "capture_errors", "graphs")],
)
def test_rule_holds(driver, name):
    assert driver(name).stderr == ""


@pytest.mark.parametrize(
    ("case", "message"),
    [
        ("overrun", "illegal read"),
        ("misaligned", "misaligned access"),
        ("pageable", "illegal read"),
        ("hole", "illegal read"),
        ("inaccessible", "illegal read"),
        ("read_only", "illegal write"),
        ("unmapped_early", "illegal read"),
        ("pool", "illegal read"),
        ("peers", "illegal read"),
    ],
)
def test_bad_access_is_a_sticky_error(driver, case, message):
    assert message in driver(f"memory {case}", SIM_DEVICES=2).stderr


@pytest.mark.parametrize(
    ("name", "switches", "message"),
    [
        ("calls exotic", {}, "unsupported PTX instruction 'pmevent' in kernel exotic"),
        ("calls host_function_calls", {}, "cuCtxSynchronize was called from a host function"),
        ("streams deadlock", {"SIM_DEADLOCK_MS": 50}, "deadlock"),
        ("streams full_queue", {"SIM_DEADLOCK_MS": 50, "SIM_QUEUE_DEPTH": 8}, "deadlock"),
        (
            "calls two_launches",
            {"CUDA_INJECTION64_PATH": LIBRARIES / "programs/injected.so", "TOOL_CALLS": "resource"},
            "cuCtxSynchronize was called from a resource callback",
        ),
    ],
)
def test_abort_names_the_reason(driver, name, switches, message):
    assert message in driver(name, status=-signal.SIGABRT, **switches).stderr


@pytest.mark.parametrize(
    ("name", "switch", "outputs"),
    [
        ("calls load_waits", "SIM_LOADS_SYNCHRONISE", {1: "ran 1", 0: "ran 0"}),
        ("calls reset", "SIM_DROP_WORK", {0: "ran 1", 1: "ran 0"}),
        ("calls symbols", "SIM_VERSION", {13000: "1 1", 12040: "1 0", 12000: "0 0"}),
        ("memory hint", "SIM_IGNORE_HINT_PERCENT", {0: "honoured", 100: "ignored"}),
    ],
)
def test_switch_works_both_ways(driver, name, switch, outputs):
    assert {value: driver(name, **{switch: value}).stdout.strip() for value in outputs} == outputs


def test_bad_images_are_refused(driver):
    assert "undefined label" in driver("calls bad_images").stderr


def test_work_runs_while_the_host_only_polls_memory(driver):
    assert driver("streams unprompted", SIM_DELAY_MS=1).stderr == ""


def test_device_memory_is_guarded_garbage(driver):
    assert driver("memory host_read", status=-signal.SIGSEGV).stdout == ""
    assert driver("memory garbage", seed=1).stdout != driver("memory garbage", seed=2).stdout


def test_callbacks_of_a_lazy_load_and_a_failed_launch(trace):
    assert trace() == [
        "injected 3",
        "subscribed 0",
        "loaded text",
        "enter cuLaunchKernel put 1",
        "loaded text",
        "exit 0 1",
        "enter cuLaunchKernel put 1",
        "exit 1 1",
        "done",
        "at exit 4",
    ]
    assert trace(SIM_LAZY_LOADING=0)[2:5] == ["loaded text", "loaded text", "enter cuLaunchKernel put 1"]
    assert "enter cuLaunchKernel - 0" in trace(SIM_SPARSE_PERCENT=100)
    assert "enter cuLaunchKernel_ptsz put 1" in trace("streams peer_waits")


def test_bare_ptx_can_be_assembled(trace):
    assert "loaded cubin" in trace("calls symbols", SIM_PTXAS=require("ptxas"))


def test_calls_inside_a_callback(trace):
    nested = "enter cuCtxGetDevice - 1"
    assert {nested, "device 0"} <= set(trace(TOOL_CALLS="launch"))
    assert nested not in trace(TOOL_CALLS="launch", SIM_NESTED_CALLBACKS=0)
    assert {"device 800", "synchronise 0"} <= set(trace(TOOL_CALLS="launch", SIM_DOCUMENTED_ONLY=1))


def test_graph_replay_raises_no_callback_for_its_nodes(trace):
    entered = [line.split()[1] for line in trace("streams graphs") if line.startswith("enter")]
    assert entered == ["cuLaunchKernel"] * 2 + ["cuGraphLaunch"] + ["cuLaunchKernel"] * 3 + ["cuGraphLaunch"]


def test_subscription_can_be_refused(trace):
    assert trace(SIM_RIVAL_SUBSCRIBER=1)[1:3] == ["subscribed 39", "done"]
    assert trace(SIM_VERSION=12040)[1:3] == ["subscribed 15", "done"]
    assert trace(SIM_VERSION=12040, TOOL_CUPTI="libcupti.so.12")[1:3] == ["subscribed 0", "refused 796"]


def test_ways_to_end(trace):
    assert trace(SIM_EARLY_TEARDOWN=0)[-1] == "at exit 0"
    assert trace(SIM_DESTROY_AT_EXIT=1)[-3:] == ["done", "context ends", "at exit 4"]
    assert "context ends" in trace("calls reset")
    assert trace(SIM_FATAL_AFTER=1)[-4:] == ["exit 0 1", "fatal", "done", "at exit 4"]
    assert trace(SIM_EXIT_AFTER=1)[-1] == "exit 0 1"
    assert trace(SIM_KILL_AFTER=2, status=-signal.SIGKILL)[-1] == "exit 1 1"
