"""The rules about instructions, on code from real compilers."""

import random
import re
import shutil

import pytest
from support.cuda import NVDISASM, PROGRAMS, needs_nvdisasm, nvcc
from support.shell import BUILD, line_of

READER = BUILD / "tests" / "programs" / "cuda" / "read_code"
SOURCE = PROGRAMS / "instructions.cu"
KERNELS = re.findall(r"^KERNEL (\w+)", SOURCE.read_text(), re.M)
ARCHITECTURES = ["sm_80", "sm_90", "sm_100"]


def read(shell, path, *symbols, **options):
    lines = shell.run(READER, path, *symbols, **options).stdout.splitlines()
    facts = [dict(field.split("=", 1) for field in line.split("\t")) for line in lines]
    numbered = [
        {key: int(value) if value.isdigit() else value for key, value in each.items()} for each in facts
    ]
    return dict(zip(symbols, numbered, strict=True))


def cubin(architecture, *flags):
    return nvcc(SOURCE, "-cubin", "-lineinfo", f"-arch={architecture}", *flags)


def read_every_kernel(shell, path):
    """From one listing, since nvdisasm is slow to start."""
    sections = re.split(r"^\.text\.(\w+):$", shell.run(NVDISASM, "-c", "-gi", path).stdout, flags=re.M)
    for name, listing in zip(sections[1::2], sections[2::2], strict=True):
        (shell.folder / name).write_text(listing)
    return read(shell, "--sass", *KERNELS)


def arithmetic(facts):
    return facts["fused"], facts["multiplies"], facts["additions"]


@needs_nvdisasm
@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_sass_rules(shell, architecture):
    facts = read_every_kernel(shell, cubin(architecture))
    alone = read(shell, cubin(architecture), "atomic_loop")["atomic_loop"]
    assert alone == facts["atomic_loop"] | {"options": alone["options"]}
    assert f"-arch {architecture}" in alone["options"]
    racing = {name for name in KERNELS if facts[name]["float_atomics"]}
    assert racing == {name for name in KERNELS if name.startswith("atomic_")}
    assert facts["atomic_float"]["atomic_line"] == f"{SOURCE}:{line_of(SOURCE, 'line: atomic')}"
    assert facts["axpy"]["fused_line"] == f"{SOURCE}:{line_of(SOURCE, 'line: axpy')}"

    # HFMA2 also loads constants, adds and multiplies.
    assert arithmetic(facts["innocent_integers"]) == (0, 0, 0)
    assert arithmetic(facts["axpy"]) == arithmetic(facts["axpy_double"]) == (1, 0, 0)
    assert arithmetic(facts["add_half2"]) == (0, 0, 1)
    assert arithmetic(facts["multiply_bfloat2"]) == (0, 1, 0)
    assert facts["axpy"]["coarse"] == facts["atomic_float"]["coarse"] == 0
    assert "TF32" in facts["multiply_tf32"]["coarse_example"]


@needs_nvdisasm
def test_only_a_difference_in_counts_tells_compiler_options_apart(shell):
    kernels = ["axpy", "divide", "exponential"]
    usual, unfused, fast = (
        read_every_kernel(shell, cubin("sm_90", *flags))
        for flags in ([], ["-fmad=false"], ["--use_fast_math"])
    )
    assert arithmetic(unfused["axpy"]) == (0, 1, 1)
    assert unfused["divide"]["fused"] == usual["divide"]["fused"] > 0
    for name in kernels:
        assert usual[name]["coarse"] == unfused[name]["coarse"] != fast[name]["coarse"]


@pytest.mark.parametrize(
    "compiler",
    [
        "g++ -mfma -fopenmp",
        "clang++ --target=x86_64-linux-gnu -mfma -fuse-ld=lld",
        "clang++ --target=aarch64-linux-gnu -fuse-ld=lld",
        "clang++ --target=aarch64-linux-gnu -march=armv8.2-a -fuse-ld=lld",
    ],
)
def test_host_rules(shell, compiler):
    def facts_with(*flags):
        common = ["-O2", "-shared", "-fPIC", "-nostdlib", PROGRAMS / "inductor_like.cpp", "-o", "kernel.so"]
        shell.run(*compiler.split(), *common, *flags)
        return read(shell, "kernel.so", "cpp_fused_add_0")["cpp_fused_add_0"]

    tools = ["clang++", "ld.lld", "llvm-objdump"] if "clang" in compiler else ["x86_64-linux-gnu-g++"]
    if not all(map(shutil.which, tools)) or (
        "g++ -m" in compiler and shell.run("uname", "-m").stdout != "x86_64\n"
    ):
        pytest.skip(f"needs {', '.join(tools)}")
    fused = facts_with("-ffp-contract=fast")
    assert (*arithmetic(fused), fused["float_atomics"]) == (1, 0, 0, 0)
    assert arithmetic(facts_with("-ffp-contract=off")) == (0, 1, 1)
    assert facts_with("-DFLOAT_ATOMIC")["float_atomics"] > 0


def test_missing_disassembler_is_named(shell):
    shell.run("c++", "-shared", "-fPIC", PROGRAMS / "inductor_like.cpp", "-o", "kernel.so")
    assert "binutils" in read(shell, "kernel.so", "kernel", env={"PATH": "/nonexistent"})["kernel"]["missing"]


def test_damaged_code_is_refused_without_a_crash(shell):
    """The symbol is absent, so every outcome is a refusal, and no disassembler is given the damaged file."""
    whole, draw = cubin("sm_90").read_bytes(), random.Random(1)
    for _ in range(150):
        damaged = bytearray(whole[: draw.choice([len(whole), len(whole), draw.randrange(len(whole))])])
        for _ in range(20 if len(damaged) == len(whole) else 0):
            damaged[draw.choice([draw.randrange(20, 64), -draw.randrange(1, 8000)])] = draw.choice(
                [0, 1, 127, 255]
            )
        (shell.folder / "damaged").write_bytes(damaged)
        assert re.search("no ELF file|has no function", read(shell, "damaged", "absent")["absent"]["missing"])
