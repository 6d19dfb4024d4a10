"""The digest kernel: its results, and the PTX that is committed for it."""

import hashlib
import re
import subprocess

import pytest
from support.cuda import NVCC, PROGRAMS, TRITON_TOOLS, needs_simulator, program, record, simulate
from support.shell import BUILD, ROOT

FOLDER = ROOT / "cupti" / "digest"
PTX = FOLDER / "kernel.ptx"
SKETCHING_PTX = FOLDER / "sketching_kernel.ptx"


@needs_simulator
@pytest.mark.parametrize("seed", [2, 3, 4])
def test_device_digest_equals_the_processors(shell, seed):
    """The probe draws sizes, types, offsets and strides from its seed."""
    probe = BUILD / "lib" / "reprocheck" / "reprocheck-probe"
    done = simulate(shell, probe, "digest", seed, seed=seed, env={"SIM_SHUFFLE_WARPS": str(seed % 2)})
    assert re.fullmatch(r"passed\t1\d\d views\n", done.stdout), done.stdout + done.stderr


def test_ptx_was_made_from_these_sources():
    names = ("job.h", "hash.cuh", "sketch.cuh", "totals.cuh", "loads.cuh", "kernel.cu")
    sources = b"".join((FOLDER / name).read_bytes() for name in names)
    for ptx in (PTX, SKETCHING_PTX):
        assert hashlib.sha256(sources).hexdigest() in ptx.read_text(), "run cupti/digest/generate-ptx"


@pytest.mark.skipif(not NVCC, reason="nvcc is not installed")
def test_ptx_is_what_the_compiler_makes(shell):
    release = re.search(r"Cuda compilation tools.*", PTX.read_text())[0]
    if release not in shell.run(NVCC, "--version").stdout:
        pytest.skip(f"the PTX is from {release}")
    shell.run(FOLDER / "generate-ptx", ".")
    for ptx in (PTX, SKETCHING_PTX):
        assert (shell.folder / ptx.name).read_text() == ptx.read_text()


@pytest.mark.parametrize(
    ("ptx", "gpu", "may_spill"),
    [(PTX, "sm_70", False), (SKETCHING_PTX, "sm_70", True), (SKETCHING_PTX, "sm_90", False)],
)
def test_ptx_assembles_from_volta_on_with_cuda_12(shell, ptx, gpu, may_spill):
    ptxas = TRITON_TOOLS / "ptxas"
    if not ptxas.exists() or b"release 12" not in subprocess.check_output([ptxas, "--version"]):
        pytest.skip("there is no ptxas from CUDA 12")
    assert ".version 7.0\n.target sm_70\n" in ptx.read_text()
    shell.run(
        ptxas,
        "-arch",
        gpu,
        *([] if may_spill else ["--warn-on-spills"]),
        "-Werror",
        ptx,
        "-o",
        "digest.cubin",
    )
    assert (shell.folder / "digest.cubin").read_bytes().startswith(b"\x7fELF")


def test_only_measure_loads_floating_point_code_and_no_atomic_adds_floats():
    assert not re.search(r"\.f(32|64)", PTX.read_text())
    atomics = re.findall(r"\s((?:atom|red)\.\S+)", SKETCHING_PTX.read_text())
    assert atomics and all(re.search(r"\.[ub](32|64)$", atomic) for atomic in atomics)


@needs_simulator
def test_thousands_of_tensors_have_the_same_digests_on_either_side(shell):
    """No context is current, as on a thread that has only just started."""
    many = program(PROGRAMS / "many_tensors.c")
    record(shell, "a", many, "host", status=None)
    record(shell, "b", many, "device", status=None)
    answer = shell.diff()
    assert answer["outcomes"]["weights"] == "identical"
    assert answer["coverage"]["b"]["unseen"] == 0
