"""CUDA graphs on the simulated driver: their kernels are recorded one by one, or the run says why not."""

import json

import pytest
from support.cuda import (
    PROGRAMS,
    compare,
    needs_nvdisasm,
    needs_simulator,
    origin_of,
    program,
    record,
    simulate,
)

pytestmark = needs_simulator

OPENED = [
    "plain",
    "forked",
    "two_streams",
    "cloned",
    "recaptured",
    "host_function",
    "pointer_table",
    "after_a_failed_capture",
]
WHOLE = {
    "updated": "the program has updated a node of it",
    "edited": "the program has edited a node",
    "freed": "memory that it was captured with has been freed",
    "conditional": "it has a conditional node",
    "child": "it was not made by capturing a stream",
    "allocating": "it allocates or frees memory",
}
OFF = {"REPROCHECK_CUDA_GRAPHS": "whole"}


def scenario(name, *arguments):
    return [program(PROGRAMS / "graphs.cu"), name, *arguments]


def training(mode, *fault):
    return [program(PROGRAMS / "graphed_training.cu"), mode, *fault]


def ask(shell, *words, seed=3):
    return json.loads(simulate(shell, "reprocheck", *words, "--json", seed=seed, status=None).stdout)


@pytest.mark.parametrize("name", [OPENED[0], *(pytest.param(x, marks=pytest.mark.long) for x in OPENED[1:])])
def test_a_sound_graph_is_identical_with_nothing_unseen(shell, name):
    assert record(shell, "c", *scenario(name)).stdout == simulate(shell, *scenario(name)).stdout
    answer = compare(shell, scenario(name))
    assert answer["verdict"] == "identical"
    assert answer["coverage"]["a"]["unseen"] == 0
    assert answer["coverage"]["a"]["kernels"] > 4 * 50
    assert shell.diff("a", "b", "--strict")["verdict"] == "identical"


@needs_nvdisasm
@pytest.mark.parametrize("name", OPENED)
def test_a_race_in_the_middle_is_named_with_its_kernel_and_replay(shell, name):
    answer = compare(shell, scenario(name, "race"))
    assert origin_of(answer) == ("total", "atomic-order")
    assert answer["first"]["a"]["graph_replay"] == answer["first"]["b"]["graph_replay"] == 37
    assert "It ran inside a CUDA graph, in replay 37 of that graph." in answer["first"]["evidence"]


@needs_nvdisasm
def test_a_graphed_run_compares_with_an_ungraphed_one(shell):
    assert compare(shell, scenario("ungraphed"), scenario("plain"))["verdict"] == "identical"
    assert shell.diff("a", "b", "--strict")["verdict"] == "identical"
    answer = compare(shell, scenario("ungraphed", "race"), scenario("plain", "race"))
    assert origin_of(answer) == ("total", "atomic-order")
    assert [answer["first"][side]["graph_replay"] for side in "ab"] == [None, 37]


@pytest.mark.parametrize("name", WHOLE)
def test_a_graph_that_falls_back_says_so_and_is_still_compared(shell, name):
    assert record(shell, "c", *scenario(name)).stdout == simulate(shell, *scenario(name)).stdout
    answer = compare(shell, scenario(name))
    assert answer["verdict"] == "identical"
    assert f"compared as a whole: {WHOLE[name]}" in json.dumps(answer["coverage"])
    assert compare(shell, scenario(name, "race"))["verdict"] == "diverged"


def test_a_graph_with_unknown_buffers_is_the_suspect_for_what_changes_unexplained(shell):
    first = compare(shell, scenario("redirected"), scenario("redirected", "race"))["first"]
    assert first["cause"] == "unknown"
    assert "A CUDA graph ran whose buffers are not all known" in " ".join(first["evidence"])


def test_a_whole_graph_gets_no_advice_to_replay(shell):
    first = compare(shell, scenario("forked", "race"), env=OFF)["first"]
    assert first["a"]["kernel"] == "CUDA graph"
    assert "reprocheck replay" not in shell.run("reprocheck", "diff", "a", "b", status=1).stdout


@needs_nvdisasm
def test_a_variable_keeps_graphs_whole(shell):
    answer = compare(shell, scenario("plain", "race"), env=OFF)
    assert origin_of(answer) == ("CUDA graph", "atomic-order")
    assert "REPROCHECK_CUDA_GRAPHS asks for that" in json.dumps(answer["coverage"])
    assert "works with the nodes" in record(shell, "c", *scenario("updated")).stderr
    assert "works with the nodes" not in record(shell, "c", *scenario("updated"), env=OFF).stderr


@needs_nvdisasm
@pytest.mark.parametrize(
    "switches",
    [
        {"SIM_VERSION": "12000"},
        {"SIM_NESTED_CALLBACKS": "0"},
        {"SIM_QUEUE_DEPTH": "2"},
        {"SIM_DELAY_MS": "200"},
    ],
    ids=str,
)
def test_other_drivers(shell, switches):
    assert origin_of(compare(shell, scenario("forked", "race"), env=switches)) == ("total", "atomic-order")


@pytest.mark.parametrize(
    "switches",
    [
        {"SIM_DOCUMENTED_ONLY": "1"},
        {"REPROCHECK_CUDA": "scopes"},
        {"SIM_RIVAL_SUBSCRIBER": "1"},
        {"SIM_FATAL_AFTER": "20"},
    ],
    ids=str,
)
def test_where_graphs_cannot_be_followed_they_run_on_and_nothing_is_claimed(shell, switches):
    assert compare(shell, training("graph", "race"), env=switches)["verdict"] == "inconclusive"


@pytest.mark.parametrize("mode", ["graph", "trees"])
def test_a_captured_step_is_identical_to_an_eager_one_and_is_certified(shell, mode):
    answer = compare(shell, training("eager"), training(mode))
    assert (answer["verdict"], answer["coverage"]["b"]["unseen"]) == ("identical", 0)
    assert shell.show("b")["steps"] == 8
    assert shell.diff("a", "b", "--strict")["verdict"] == "identical"
    record(shell, "a", *training(mode), seed=3)
    shell.run("reprocheck", "certify", "a", "b", "-o", "certificate.json")


@needs_nvdisasm
@pytest.mark.parametrize("modes", [("graph", "graph"), ("trees", "trees"), ("eager", "trees")])
def test_a_race_in_a_captured_step_has_its_step_and_line(shell, modes):
    answer = compare(shell, *(training(mode, "race") for mode in modes))
    first = answer["first"]
    assert origin_of(answer) == ("spread_backward", "atomic-order")
    assert (first["step"], first["b"]["graph_replay"], first["b"]["phase"]) == (5, 5, "backward")
    assert any('"spread_backward"' in line["text"] for line in first["sources"])


def test_a_fault_in_one_graph_is_found_through_the_next(shell):
    record(shell, "a", *training("trees"), level="kernel")
    record(shell, "b", *training("trees", "draw"))
    assert origin_of(shell.diff()) == ("dropout", "rng-state")


@pytest.mark.parametrize("other", ["eager", "graph"])
def test_draws_inside_a_graph_have_their_generator(shell, other):
    answer = compare(shell, training("graph"), training(other, "draw"))
    assert origin_of(answer) == ("dropout", "rng-state")
    assert answer["first"]["step"] == 5
    assert "dropout(weight, __LINE__);" in [line["text"].strip() for line in answer["first"]["sources"]]


@pytest.mark.parametrize("options", [{"level": "step"}, {"env": OFF}], ids=str)
def test_steps_inside_a_graph_are_compared_without_its_kernels(shell, options):
    assert compare(shell, training("eager"), training("graph"), **options)["verdict"] == "identical"
    answer = compare(shell, training("graph", "race"), **options)
    assert (answer["verdict"], answer["first"]["step"]) == ("diverged", 5)


@needs_nvdisasm
@pytest.mark.parametrize("command", [lambda: scenario("forked", "race"), lambda: training("graph", "race")])
def test_replay_reaches_a_kernel_inside(shell, command):
    compare(shell, command())
    answer = ask(shell, "replay", "a", "b")
    assert (answer["first"]["cause"], answer["first"]["confidence"]) == ("atomic-order", "confirmed"), answer


@needs_nvdisasm
def test_check_finds_a_race_inside(shell):
    fresh_order = 'SIM_SEED=$$ exec "$@"'
    done = simulate(
        shell,
        "reprocheck",
        "check",
        "--json",
        "--",
        "sh",
        "-c",
        fresh_order,
        "sh",
        *training("graph", "race"),
        status=1,
    )
    assert origin_of(json.loads(done.stdout)) == ("spread_backward", "atomic-order")


def test_compare_measures_a_kernel_inside(shell):
    for name, command in ("a", ["eager"]), ("b", ["graph", "rounding"]), ("c", ["graph", "bug"]):
        simulate(shell, "reprocheck", "record", "--measure", "-o", name, "--", *training(*command))
    assert ask(shell, "compare", "a", "b")["judgement"] == "rounding"
    answer = ask(shell, "compare", "a", "c")
    assert answer["judgement"] == "unknown"  # only PyTorch's operators can be convicted
    assert "In step 1 the gap jumps from 1e-07 to 0.3 in affine" in answer["doubts"][0]
