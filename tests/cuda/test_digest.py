"""The digest kernel: its results, and the PTX that is committed for it."""

import hashlib
import re
import subprocess

import pytest
from support.cuda import NVCC, PROGRAMS, TRITON_TOOLS, needs_simulator, program, record, simulate
from support.shell import BUILD, ROOT

FOLDER = ROOT / "cupti" / "digest"
PTX = FOLDER / "kernel.ptx"


@needs_simulator
@pytest.mark.parametrize("seed", [2, 3, 4])
def test_device_digest_equals_the_processors(shell, seed):
    """The probe draws sizes, types, offsets and strides from its seed."""
    probe = BUILD / "lib" / "reprocheck" / "reprocheck-probe"
    done = simulate(shell, probe, "digest", seed, seed=seed, env={"SIM_SHUFFLE_WARPS": str(seed % 2)})
    assert re.fullmatch(r"passed\t1\d\d views\n", done.stdout), done.stdout + done.stderr


def test_ptx_was_made_from_these_sources():
    names = ("job.h", "hash.cuh", "loads.cuh", "kernel.cu")
    sources = b"".join((FOLDER / name).read_bytes() for name in names)
    assert hashlib.sha256(sources).hexdigest() in PTX.read_text(), "run cupti/digest/generate-ptx"


@pytest.mark.skipif(not NVCC, reason="nvcc is not installed")
def test_ptx_is_what_the_compiler_makes(shell):
    release = re.search(r"Cuda compilation tools.*", PTX.read_text())[0]
    if release not in shell.run(NVCC, "--version").stdout:
        pytest.skip(f"the PTX is from {release}")
    shell.run(FOLDER / "generate-ptx", "again.ptx")
    assert (shell.folder / "again.ptx").read_text() == PTX.read_text()


def test_ptx_assembles_for_volta_with_cuda_12(shell):
    ptxas = TRITON_TOOLS / "ptxas"
    if not ptxas.exists() or b"release 12" not in subprocess.check_output([ptxas, "--version"]):
        pytest.skip("there is no ptxas from CUDA 12")
    assert ".version 7.0\n.target sm_70\n" in PTX.read_text()
    shell.run(ptxas, "-arch", "sm_70", "--warn-on-spills", "-Werror", PTX, "-o", "digest.cubin")
    assert (shell.folder / "digest.cubin").read_bytes().startswith(b"\x7fELF")


@needs_simulator
def test_thousands_of_tensors_have_the_same_digests_on_either_side(shell):
    """No context is current, as on a thread that has only just started."""
    many = program(PROGRAMS / "many_tensors.c")
    record(shell, "a", many, "host", status=None)
    record(shell, "b", many, "device", status=None)
    answer = shell.diff()
    assert answer["outcomes"]["weights"] == "identical"
    assert answer["coverage"]["b"]["unseen"] == 0
