"""The CUDA recorder, on programs that use CUDA in every way and on drivers that behave in every way."""

import json

import pytest
from support.cuda import (
    PROGRAMS,
    SAMPLES,
    compare,
    needs_nvdisasm,
    needs_simulator,
    origin_of,
    program,
    record,
    simulate,
)
from support.shell import BUILD

pytestmark = needs_simulator

SCENARIOS = [
    "plain",
    "leftovers",
    "padding",
    "pointer_table",
    "stored_pointer",
    "managed",
    "mapped",
    "managed_struct",
    "managed_by_streams",
    "pitched",
    "packed_arguments",
    "cooperative",
    "threads",
    "batch",
    "reserved_range",
    "two_devices",
    "reset",
    "forking",
    "never_copied",
    "paused",
    "located_blocks",
    "pipeline",
    "growing_pool",
]

DRIVERS = [
    {"SIM_VERSION": "12040"},
    {"SIM_VERSION": "12000"},
    {"SIM_VERSION": "12000", "SIM_SPARSE_PERCENT": "100"},
    {"SIM_KERNEL_HANDLES": "0"},
    {"SIM_LAZY_LOADING": "0"},
    {"SIM_NESTED_CALLBACKS": "0"},
    {"SIM_SPARSE_PERCENT": "100"},
    {"SIM_DESTROY_AT_EXIT": "1"},
    {"SIM_EARLY_TEARDOWN": "0"},
    {"SIM_QUEUE_DEPTH": "2"},
]


def scenario(name, *arguments):
    return [program(PROGRAMS / "scenarios.cu"), name, *arguments]


def reduction(*arguments):
    return [program(SAMPLES / "atomic_reduction.cu"), *arguments]


@pytest.mark.parametrize("name", SCENARIOS)
def test_what_means_nothing_is_no_difference(shell, name):
    answer = compare(shell, scenario(name), env={"SIM_DEVICES": "2"})
    assert answer["verdict"] == "identical", answer
    assert answer["coverage"]["a"]["kernels"] == answer["coverage"]["b"]["kernels"] > 0
    assert answer["coverage"]["a"]["unseen"] == (name == "reserved_range")


@needs_nvdisasm
@pytest.mark.parametrize("name", SCENARIOS)
def test_what_means_nothing_is_not_blamed(shell, name):
    answer = compare(shell, scenario(name, "race"), env={"SIM_DEVICES": "2"})
    assert origin_of(answer) == ("total", "atomic-order")


@needs_nvdisasm
def test_module_variables_are_operands(shell):
    variables = program(PROGRAMS / "variables.cu")
    assert compare(shell, [variables])["verdict"] == "identical"
    assert origin_of(compare(shell, [variables, "race"])) == ("total", "atomic-order")


def test_other_code_inside_a_compiled_graph_is_not_judged_by_its_instructions(shell):
    source = PROGRAMS / "compiled_graph.cu"
    answer = compare(shell, [program(source)], [program(source, "-fmad=false")])
    assert origin_of(answer) == ("compiled graph", "different-kernel")
    assert "TORCHINDUCTOR_DETERMINISTIC" in answer["first"]["remedy"]


@pytest.mark.parametrize("name, cause", [("other_input", "input-data"), ("other_argument", "argument")])
def test_value_from_the_host(shell, name, cause):
    record(shell, "a", *scenario(name), env={"VALUE": "1"})
    record(shell, "b", *scenario(name), env={"VALUE": "1.5"})
    answer = shell.diff()
    assert origin_of(answer) == ("scale", cause)
    assert "torch" not in " ".join([*answer["first"]["evidence"], answer["first"]["remedy"]]).lower()


def test_result_that_equals_what_was_there_still_counts(shell):
    record(shell, "a", *scenario("unchanged"), env={"VALUE": "1"})
    record(shell, "b", *scenario("unchanged"), env={"VALUE": "1.5"})
    assert shell.diff()["verdict"] == "diverged"


def test_reading_leftovers_is_not_hidden(shell):
    assert origin_of(compare(shell, scenario("uninitialised")))[0] == "total"


@needs_nvdisasm
@pytest.mark.parametrize("switches", DRIVERS, ids=lambda switches: ",".join(map("=".join, switches.items())))
def test_other_drivers(shell, switches):
    answer = compare(shell, scenario("padding", "race"), env=switches)
    assert origin_of(answer) == ("total", "atomic-order")
    assert answer["coverage"]["a"]["unseen"] == 0


def test_facts_name_the_gpu_and_the_method(shell):
    record(shell, "a", *scenario("plain"), env={"SIM_VERSION": "12040"})
    environment = shell.show("a")["environment"]
    assert environment["cuda.driver"] == "12.4"
    assert "sm_90" in environment["gpu"]
    assert "callbacks" in environment["cuda.digests.launches"]


@pytest.mark.parametrize(
    "switches, words",
    [
        ({"SIM_RIVAL_SUBSCRIBER": "1"}, "a simulated profiler has it"),
        ({"REPROCHECK_CUPTI": "/nonexistent/libcupti.so"}, "pip install nvidia-cuda-cupti"),
        (
            {"SIM_VERSION": "12040", "REPROCHECK_CUPTI": str(BUILD / "sim" / "libcupti.so.13")},
            "newer than the driver",
        ),
        ({"SIM_FATAL_AFTER": "4"}, "fatal error"),
    ],
)
def test_without_callbacks_the_program_runs_on_and_is_never_identical(shell, switches, words):
    expected = simulate(shell, *reduction(3)).stdout
    for name in "ab":
        done = record(shell, name, *reduction(3), env=switches)
        assert done.stdout == expected
        assert words in done.stderr
    answer = shell.diff()
    assert answer["verdict"] == "inconclusive"
    assert answer["coverage"]["a"]["unseen"] > 0


def test_subscription_that_ends_without_a_word_is_noticed(shell):
    for seed, name in enumerate("ab"):
        assert "shut CUPTI down" in record(shell, name, *scenario("finalize"), seed=seed).stderr
    assert shell.diff()["verdict"] == "inconclusive"


def test_host_memory_of_unknown_extent_is_never_identical(shell):
    assert compare(shell, scenario("host_pointer"))["verdict"] == "identical"
    assert (
        compare(shell, scenario("host_pointer"), env={"SIM_CLAIMS_PAGEABLE": "1"})["verdict"]
        == "inconclusive"
    )


def test_a_multicast_address_is_never_read(shell):
    answer = compare(shell, scenario("multicast"))
    assert answer["verdict"] == "identical"
    assert "memory of another GPU or process" in json.dumps(answer["coverage"])


@needs_nvdisasm
def test_a_copy_of_a_newer_driver_is_followed_or_else_counts_as_unseen(shell):
    known, unknown = {"CALL": "cuMemcpyWithAttributesAsync"}, {"CALL": "cuMemcpyOfALaterDriver"}
    assert compare(shell, scenario("later_copy"), env=known)["verdict"] == "identical"
    assert origin_of(compare(shell, scenario("later_copy", "race"), env=known)) == ("total", "atomic-order")
    answer = compare(shell, scenario("later_copy", "race"), env=unknown)
    assert answer["verdict"] == "inconclusive"
    assert "cuMemcpyOfALaterDriver" in json.dumps(answer["coverage"])


def test_what_nccl_wrote_outside_an_operator_is_not_called_uninitialised(shell):
    answer = compare(shell, scenario("bare_collective"))
    assert origin_of(answer) == ("double", "unknown")
    assert "NCCL ran outside any operator" in " ".join(answer["first"]["evidence"])


def test_driver_from_before_cuda_12(shell):
    shell.write("old.c", "int cuInit(unsigned flags) { return flags; }\n")
    shell.run("cc", "-shared", "-Wl,-soname,libcuda.so.1", "old.c", "-o", "libcuda.so.1")
    start = "from ctypes import CDLL; import os; CDLL('./libcuda.so.1'); "
    start += "print(CDLL(os.environ['CUDA_INJECTION64_PATH']).InitializeInjection())"
    for name in "ab":
        done = shell.record(name, "python", "-c", start, status=None)
        assert done.stdout == "1\n"
        assert "Install one for CUDA 12 or later" in done.stderr
    assert shell.diff()["verdict"] == "inconclusive"


def test_scopes_work_without_cupti(shell):
    pooled = program(SAMPLES / "pooled_training.cu")
    answer = compare(shell, [pooled], env={"SIM_RIVAL_SUBSCRIBER": "1"})
    assert origin_of(answer)[0] == "embedding_backward"
    assert answer["first"]["step"] == 3


@pytest.mark.parametrize("switches", [{"SIM_DOCUMENTED_ONLY": "1"}, {"REPROCHECK_CUDA": "scopes"}])
def test_without_calls_in_callbacks_nothing_is_harmed_or_claimed(shell, switches):
    assert (
        record(shell, "a", *scenario("batch"), env=switches).stdout
        == simulate(shell, *scenario("batch")).stdout
    )
    assert record(shell, "a", *reduction(3), env=switches).stdout == simulate(shell, *reduction(3)).stdout
    answer = compare(shell, scenario("managed"), env=switches)
    assert answer["verdict"] == "inconclusive"
    assert answer["coverage"]["a"]["unseen"] > 0
    assert compare(shell, scenario("plain", "race"), env=switches)["verdict"] == "diverged"


def test_killed_run_keeps_what_had_finished(shell):
    record(shell, "a", *reduction(6))
    record(shell, "b", *reduction(6), env={"SIM_KILL_AFTER": "11"}, status=137)
    shown = shell.show("b")
    assert not shown["complete"]
    assert shown["kernels"] == 1 + 3 * 4 + 3
    assert shell.diff()["verdict"] == "inconclusive"


def test_kernel_that_crashes_is_named(shell):
    record(shell, "a", *scenario("crash"), status=7)
    assert "scale(float*, float const*, float), on the device" in json.dumps(shell.show("a"))


def test_only_the_entry_point_is_exported_and_nothing_of_nvidia_is_linked(shell):
    library = BUILD / "lib" / "reprocheck" / "libreprocheck-cuda.so"
    assert shell.run("nm", "-Dj", "--defined-only", library).stdout.split() == ["InitializeInjection"]
    needed = [line for line in shell.run("objdump", "-p", library).stdout.splitlines() if "NEEDED" in line]
    assert not [line for line in needed if "libcu" in line or "stdc++" in line]


@pytest.mark.parametrize("stream", ["default", "own", "graph"])
def test_an_inherited_digest_on_a_device_is_the_one_that_reading_gives(shell, stream):
    command = [program(PROGRAMS / "chain.cu"), stream]
    inheriting = record(shell, "a", *command).stdout
    reading = simulate(shell, "reprocheck", "record", "-o", "b", "--reread", "--", *command).stdout
    assert shell.diff("a", "b", "--strict")["verdict"] == "identical"
    digested = [float(text.split()[-3]) for text in (inheriting, reading)]
    assert stream == "graph" or digested[0] < digested[1] / 2


def test_an_undeclared_write_on_a_device_is_never_identical(shell):
    command = [program(PROGRAMS / "chain.cu"), "own"]
    assert compare(shell, [*command, "1"], [*command, "2"])["verdict"] == "diverged"
