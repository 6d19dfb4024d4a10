"""Timers, shuffled parameter groups, half-filled buffers and reworded lines neither alarm nor mislead."""

import pytest
from support.shell import ROOT, line_of, lines_in

pytestmark = pytest.mark.warm

SCRIPT = ROOT / "tests" / "programs" / "habits.py"


@pytest.fixture(scope="module")
def compare(shared_shell):
    shared_shell.record("plain", "python", SCRIPT, env={"MALLOC_PERTURB_": "194"})

    def with_fault(fault):
        shared_shell.record(fault, "python", SCRIPT, env={"FAULT": fault, "MALLOC_PERTURB_": "195"})
        return shared_shell.diff("plain", fault)

    return with_fault


def test_the_habits_alone_raise_no_alarm(compare):
    answer = compare("none")
    assert answer["outcomes"] == {"weights": "identical", "metrics": "identical"}
    assert any("such as timings" in note for note in answer["notes"])


@pytest.mark.parametrize(
    ("fault", "kernel", "cause", "line"),
    [
        ("expert", "aten::mul", "argument", '"expert"'),
        ("validation", "aten::mul", "argument", '"validation" else'),
        ("worker", "aten::add", "argument", '"worker"'),
        ("dataset", "aten::index", "input-data", "from_numpy"),
    ],
)
def test_a_fault_among_them_is_named(compare, fault, kernel, cause, line):
    first = compare(fault)["first"]
    assert (first["a"]["kernel"], first["cause"]) == (kernel, cause)
    assert line_of(SCRIPT, line) in lines_in(first, SCRIPT)
    assert "np.random.seed" not in first["remedy"]


def test_a_gather_leaves_a_large_source_undigested(compare, shared_shell):
    gathers = [
        event
        for event in shared_shell.show("plain", "--step", "1")["events"]
        if event["name"] == "aten::index"
    ]
    assert [bool(event["reads"][0]["digest"]) for event in gathers[:2]] == [False, True]
