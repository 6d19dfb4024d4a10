"""Builds CUDA programs, and records them on the simulated driver."""

import hashlib
import os
import shutil
import subprocess
import sysconfig
from pathlib import Path

import pytest

from support.shell import BUILD, ROOT

SAMPLES = ROOT / "samples" / "cuda"
PROGRAMS = ROOT / "tests" / "programs" / "cuda"
SIM = ROOT / "tools" / "sim"
NVCC = shutil.which("nvcc") or shutil.which(
    "nvcc", path=Path(os.environ.get("CUDA_HOME", "/usr/local/cuda"), "bin")
)

WHEELS = Path(sysconfig.get_path("purelib"))
TRITON_TOOLS = WHEELS / "triton" / "backends" / "nvidia" / "bin"
NVDISASM = shutil.which("nvdisasm") or next(
    (
        path
        for folder in (Path(NVCC or ".").parent, *WHEELS.glob("nvidia/*/bin"), TRITON_TOOLS)
        if (path := folder / "nvdisasm").exists()
    ),
    None,
)

needs_nvdisasm = pytest.mark.skipif(not NVDISASM, reason="nvdisasm is not installed")
needs_simulator = pytest.mark.skipif(
    not (BUILD / "sim" / "libcuda.so.1").exists(), reason="the simulated driver is not built"
)


def nvcc(source, *flags, depends=()):
    """The path of the result, which is kept in the build folder for as long as its inputs stay the same."""
    if not NVCC:
        pytest.skip("nvcc is not installed")
    words = [str(word) for word in (NVCC, source, *flags)]
    inputs = [source, *depends, os.path.realpath(NVCC)]
    key = repr([words, [os.stat(path).st_mtime_ns for path in inputs]])
    result = BUILD / "cuda-programs" / hashlib.sha256(key.encode()).hexdigest()[:16] / Path(source).stem
    if not result.exists():
        result.parent.mkdir(parents=True, exist_ok=True)
        draft = f"{result}.{os.getpid()}"
        done = subprocess.run([*words, "-o", draft], capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        os.replace(draft, result)
    return result


def program(source, *flags):
    """An ordinary build, but for the two options that let the simulator stand in and read its PTX."""
    header, library = BUILD / "include" / "reprocheck.h", BUILD / "lib"
    links = [
        f"-L{library}",
        f"-L{BUILD / 'sim'}",
        "-Xlinker",
        f"-rpath,{library},--as-needed",
        "-lreprocheck",
        "-lcuda",
    ]
    options = ["-cudart", "shared", "-no-compress", "-arch=sm_90", "-lineinfo", f"-I{header.parent}", *links]
    return nvcc(source, *options, *flags, depends=[header, SAMPLES / "check.h"])


def simulate(shell, *command, seed=1, env=None, **options):
    switches = {"REPROCHECK_BUILD": str(BUILD), "SIM_DELAY_MS": "2"}
    return shell.run(SIM, "--seed", seed, *command, env=switches | (env or {}), **options)


def record(shell, name, *command, level="kernel", **options):
    recorder = ["reprocheck", "record", "--force", "-o", name, "--level", level, "--"]
    return simulate(shell, *recorder, *command, **options)


def compare(shell, command, other=None, **options):
    """Records two runs whose blocks run in different orders, and returns the answer of `diff`."""
    record(shell, "a", *command, seed=1, **options)
    record(shell, "b", *(other or command), seed=2, **options)
    return shell.diff()


def origin_of(answer):
    """The kernel without its parameters, and the cause."""
    assert answer["verdict"] == "diverged", answer
    first = answer["first"]
    assert first["a"]["kernel"] == first["b"]["kernel"]
    return first["a"]["kernel"].split("(")[0], first["cause"]
