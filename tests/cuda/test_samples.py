"""Each program in samples/cuda gets its verdict, kernel and cause on the simulated driver."""

import importlib.util
import sys

import pytest
from support.cuda import (
    SAMPLES,
    compare,
    needs_nvdisasm,
    needs_simulator,
    origin_of,
    program,
    record,
    simulate,
)
from support.shell import line_of, lines_in

pytestmark = needs_simulator

REDUCTION = SAMPLES / "atomic_reduction.cu"
POOLED = SAMPLES / "pooled_training.cu"


def assert_identical(answer, kernels, unseen=0):
    assert answer["verdict"] == "identical", answer
    for side in "ab":
        assert (answer["coverage"][side]["kernels"], answer["coverage"][side]["unseen"]) == (kernels, unseen)


@needs_nvdisasm
def test_atomic_reduction_is_blamed_at_its_line(shell):
    answer = compare(shell, [program(REDUCTION)])
    assert origin_of(answer) == ("sum_gradient", "atomic-order")
    assert answer["first"]["a"]["kernel"] == "sum_gradient(float*, float const*)"
    assert lines_in(answer["first"], REDUCTION)[0] == line_of(REDUCTION, "atomicAdd(gradient")


def test_atomic_reduction_is_identical_before_it_races(shell):
    assert_identical(compare(shell, [program(REDUCTION), 6]), kernels=1 + 6 * 4)


def test_recording_changes_no_bit(shell):
    plain = simulate(shell, program(REDUCTION), seed=5)
    assert record(shell, "a", program(REDUCTION), seed=5).stdout == plain.stdout
    assert simulate(shell, program(REDUCTION), seed=6).stdout != plain.stdout


@needs_nvdisasm
def test_fma_pair(shell):
    source = SAMPLES / "fma_pair.cu"
    answer = compare(shell, [program(source)], [program(source, "-fmad=false")])
    assert origin_of(answer) == ("axpy", "fma-contraction")
    assert lines_in(answer["first"], source)[0] == line_of(source, "a * x[i] + y[i]")
    assert any("-fmad false" in line for line in answer["first"]["evidence"])


@needs_nvdisasm
@pytest.mark.skipif(not importlib.util.find_spec("triton"), reason="Triton is not installed")
def test_triton_with_and_without_fusion(shell):
    command = [sys.executable, SAMPLES / "triton_fusion.py"]
    cache = {"TRITON_CACHE_DIR": str(shell.folder / "triton")}
    answer = compare(shell, [*command, "on"], [*command, "off"], env=cache)
    assert origin_of(answer) == ("axpy", "fma-contraction")


@needs_nvdisasm
@pytest.mark.parametrize(
    "level, switches",
    [
        ("kernel", {}),
        ("launch", {}),
        ("kernel", {"SIM_DOCUMENTED_ONLY": "1"}),
        ("kernel", {"REPROCHECK_CUDA": "scopes"}),
    ],
)
def test_pooled_training_is_blamed_in_its_backward_pass(shell, level, switches):
    answer = compare(shell, [program(POOLED)], level=level, env=switches)
    assert origin_of(answer) == ("embedding_backward", "atomic-order")
    first = answer["first"]
    assert first["step"] == 3
    assert [name.split("(")[0] for name in first["a"]["launches"]] == ["clear", "scatter_add"]
    assert first["a"]["launch"].startswith("scatter_add")
    assert line_of(POOLED, "atomicAdd(&table") in lines_in(first, POOLED)


def test_level_launch_finds_the_launch_without_a_disassembler(shell):
    for seed, name in enumerate("ab"):
        record(shell, name, program(POOLED), level="launch", seed=seed)
    shell.env |= {
        "PATH": str(shell.write("nvdisasm", "#!/bin/sh\nexit 1\n").parent) + ":" + shell.env["PATH"]
    }
    (shell.folder / "nvdisasm").chmod(0o755)
    first = shell.diff()["first"]
    assert first["cause"] != "atomic-order"
    assert first["a"]["launch"].startswith("scatter_add")


@pytest.mark.parametrize("level", ["kernel", "launch"])
def test_pooled_training_is_identical_before_rows_repeat(shell, level):
    assert_identical(compare(shell, [program(POOLED), 3], level=level), kernels=3 * 4)


def test_two_streams_are_identical(shell):
    assert_identical(compare(shell, [program(SAMPLES / "two_streams.cu")]), kernels=9)


def test_graph_is_identical_and_the_program_finds_only_its_own_nodes(shell):
    graph = program(SAMPLES / "graph.cu")
    assert_identical(compare(shell, [graph]), kernels=5 * 3)
    assert record(shell, "c", graph).stdout == simulate(shell, graph).stdout


@needs_nvdisasm
def test_race_inside_a_graph(shell):
    answer = compare(shell, [program(SAMPLES / "graph.cu"), "atomic"])
    assert origin_of(answer) == ("sum_atomically", "atomic-order")
