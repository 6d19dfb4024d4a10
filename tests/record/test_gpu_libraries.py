"""What libraries do on a GPU, as far as stand-ins on the CPU can show it."""

import json

import pytest
from support.shell import ROOT

pytestmark = pytest.mark.warm


def record(shell, name, sides="ab"):
    for side in sides:
        shell.record(side, "python", ROOT / "tests" / "programs" / "gpu_libraries.py", name, side)


def events(shell):
    return {event["name"]: event for event in shell.show("a", "--step", "0")["events"]}


@pytest.mark.parametrize("name", ["user_kernel", "template", "descriptor"])
def test_a_fault_before_a_triton_kernel_is_found_through_it(shell, name):
    pytest.importorskip("triton")
    record(shell, name)
    first = shell.diff()["first"]
    assert (first["a"]["kernel"], first["cause"]) == ("aten::div", "argument")


def test_flash_attentions_backward_is_blamed_for_itself(shell):
    record(shell, "flash_attention")
    first = shell.diff()["first"]
    assert (first["a"]["kernel"], first["cause"]) == ("flash_attn::_flash_attn_backward", "unknown")


def test_a_custom_operators_draws_are_recorded(shell):
    record(shell, "custom_dropout")
    first = shell.diff()["first"]
    assert (first["a"]["kernel"], first["cause"]) == ("library::dropout", "rng-state")


def test_the_narrowest_types_have_their_names(shell):
    record(shell, "narrow_types", "a")
    shown = json.dumps(shell.show("a", "--step", "0"))
    assert "float8_e8m0" in shown and "float4_e2m1_x2" in shown


def test_collectives_outside_c10d_are_digested_by_their_readers(shell):
    record(shell, "collectives", "a")
    for name in "_dtensor::shard_dim_alltoall", "symm_mem::one_shot_all_reduce":
        assert events(shell)[name]["writes"][0]["digest"] is None
