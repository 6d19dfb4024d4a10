"""Sketches of operands on a device: from the kernel alone, and through `record --measure`."""

import math
import re
from typing import NamedTuple

import pytest
from support.cuda import PROGRAMS, needs_simulator, program, simulate
from support.shell import BUILD

pytestmark = needs_simulator

PROBE = BUILD / "lib" / "reprocheck" / "reprocheck-probe"
READER = BUILD / "tests" / "programs" / "cuda" / "read_sketches"


class Operand(NamedTuple):
    name: str
    digest: str
    sketch: list[float]  # the NaNs, the infinities, the squared norm and the sums; or nothing


def measure(shell, *command, options=("--measure",), **keywords):
    """The operands of the program's own operators, and what the recording printed."""
    recorder = ["reprocheck", "record", "--force", "-o", "run", *options, "--"]
    done = simulate(shell, *recorder, *command, **keywords)
    rows = [line.split("\t") for line in shell.run(READER, "run").stdout.splitlines()]
    operands = [
        Operand(f"{kernel}.{name}", digest, [float(number) for number in sketch])
        for kernel, name, digest, *sketch in rows
        if "copy" not in kernel.lower()
    ]
    return operands, done.stderr


def scenario(shell, side, name, **keywords):
    return measure(shell, program(PROGRAMS / "measured.c"), side, name, **keywords)[0]


def assert_near(device, host):
    """Both have been rounded to float32 for the store, and the processor also adds in float32."""
    assert [operand[:2] for operand in device] == [operand[:2] for operand in host]
    for found, expected in zip(device, host, strict=True):
        assert found.sketch[:2] == expected.sketch[:2], found.name
        if found.sketch != expected.sketch:
            assert found.sketch[2] == pytest.approx(expected.sketch[2], rel=1e-6), found.name
            distance = math.dist(found.sketch[3:], expected.sketch[3:])
            assert distance <= 3e-7 * math.sqrt(expected.sketch[2]), found.name


@pytest.mark.parametrize("views", [2, 3])
def test_sketches_are_as_defined_in_any_order_of_blocks(shell, views):
    """The probe draws values and layouts of every type from its own seed, and prints a hash of all bits."""
    outputs = {
        simulate(shell, PROBE, "sketch", views, seed=order, env={"SIM_SHUFFLE_WARPS": str(order % 2)}).stdout
        for order in (1, 2, 3)
    }
    assert len(outputs) == 1, outputs
    passed = re.fullmatch(r"passed\t1\d\d sketches, with a gap of at most (\S+) and the hash \w+\n", *outputs)
    assert passed and float(passed[1]) < 1e-13, outputs


def test_the_same_operands_get_the_same_sketches_on_either_side(shell):
    device = scenario(shell, "device", "roles")
    assert_near(device, scenario(shell, "host", "roles"))
    sketches = {operand.name: operand.sketch for operand in device}
    assert len(sketches) == 11
    assert {name for name, sketch in sketches.items() if not sketch} == {"second.result", "second.bytes"}
    assert sketches["second.special"][:3] == [1, 2, 9]
    assert sketches["print.result"] == sketches["first.result"] != sketches["first.input"]
    assert scenario(shell, "device", "roles", seed=2) == device


def test_without_measure_there_are_the_same_digests_and_no_sketches(shell):
    plain = scenario(shell, "device", "roles", options=())
    assert plain == [operand._replace(sketch=[]) for operand in scenario(shell, "device", "roles")]
    assert plain


@pytest.mark.parametrize("seed", [1, 2])
def test_the_host_runs_ahead_of_streams_that_then_overlap(shell, seed):
    device = scenario(shell, "device", "ahead", seed=seed)
    assert len(device) == 13 and all(operand.sketch for operand in device)
    assert_near(device, scenario(shell, "host", "ahead"))


@pytest.mark.long
def test_results_with_more_blocks_than_one_launch_can_add_up(shell):
    device = scenario(shell, "device", "much")
    assert len({operand.sketch[2] for operand in device}) == 28
    assert_near(device, scenario(shell, "host", "much"))


def test_thousands_of_tensors_go_round_the_arena(shell):
    many = program(PROGRAMS / "many_tensors.c")
    device, host = (measure(shell, many, side)[0] for side in ("device", "host"))
    assert len(device) == 10400 and all(operand.sketch for operand in device)
    assert_near(device, host)


def test_a_full_device_costs_sketches_and_no_digest(shell):
    command = [program(PROGRAMS / "measured.c"), "device", "full"]
    operands, messages = measure(shell, *command, env={"SIM_MEMORY_MB": "32"})
    assert {operand.name: bool(operand.sketch) for operand in operands} == {
        "before.small": True,
        "full.large": False,
        "full.small": True,
    }
    assert "has no memory left for --measure" in messages
