"""`reprocheck doctor` and tools/gpu-check."""

import json
import os

import pytest
from support.cuda import needs_simulator, simulate
from support.shell import BUILD, REPROCHECK, ROOT

has_driver = os.path.exists("/dev/nvidiactl")


def checks_in(done):
    document = json.loads(done.stdout)
    assert document["ok"] == (done.returncode == 0)
    return {check["name"]: check for check in document["checks"]}


def with_status(checks, status):
    return {name for name, check in checks.items() if check["status"] == status}


def examine_gpu(shell, status, **switches):
    """With no Python on PATH, which saves importing PyTorch."""
    command = ["env", "PATH=/nonexistent", REPROCHECK, "doctor", "--gpu", "--json"]
    return checks_in(simulate(shell, *command, env=switches, status=status))


def test_prepare_leaves_a_binding(shell):
    pytest.importorskip("torch")
    checks = checks_in(shell.run("reprocheck", "doctor", "--prepare", "--json", status=None))
    assert {"python", "pytorch", "binding", "objdump"} <= with_status(checks, "ok")
    assert "binding-" in checks["binding"]["detail"]


def test_missing_compiler_is_a_failure_with_a_remedy(shell):
    pytest.importorskip("torch")
    missing = {"REPROCHECK_CACHE": str(shell.folder), "CXX": "no-such-compiler"}
    done = shell.run("reprocheck", "doctor", env=missing, status=1)
    assert "there is no C++ compiler" in done.stdout


@pytest.mark.skipif(has_driver, reason="this machine has a driver")
def test_without_a_gpu_nothing_fails(shell):
    checks = checks_in(shell.run(REPROCHECK, "doctor", "--gpu", "--json", env={"PATH": "/nonexistent"}))
    assert {"gpu", "probes"} <= with_status(checks, "absent")
    assert shell.run(ROOT / "tools" / "gpu-check", env={"REPROCHECK_BUILD": str(BUILD)}).stdout.startswith(
        "skipped"
    )


@needs_simulator
def test_every_probe_passes_on_the_simulator(shell):
    checks = examine_gpu(shell, 0)
    assert with_status(checks, "absent") <= {"python", "objdump", "nvdisasm", "cubin"}
    assert {
        "cupti",
        "order",
        "capture",
        "handles",
        "digest",
        "sketch",
        "bandwidth",
        "layouts",
        "sketch-cost",
        "recording",
    } <= with_status(checks, "ok")


@needs_simulator
def test_probes_notice_a_driver_that_forbids_calls_in_callbacks(shell):
    checks = examine_gpu(shell, 1, SIM_DOCUMENTED_ONLY="1")
    assert with_status(checks, "failed") == {
        "order",
        "full-queue",
        "setup",
        "capture",
        "per-thread",
        "recording",
    }
    assert "cuLaunchKernel gave an error (800)" in checks["order"]["detail"]


@needs_simulator
def test_watchdog_ends_a_probe_that_hangs(shell):
    """This device runs nothing until the host waits for it, which the digest's probe never does."""
    checks = examine_gpu(shell, 1, SIM_DELAY_MS="1000000", REPROCHECK_WATCHDOG="2")
    assert "took too long" in checks["digest"]["detail"]
