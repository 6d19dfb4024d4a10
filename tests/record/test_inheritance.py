"""An inherited digest is the one that reading gives, and a write that no operator made is still caught."""

import json
from pathlib import Path

import pytest
from support.shell import ROOT, line_of, lines_in

pytestmark = pytest.mark.warm

PROGRAMS = ROOT / "tests" / "programs"
TRAINING = """
import ctypes, os, random, numpy, torch

def in_a_child(tensor, value):
    if not (child := os.fork()):
        ctypes.c_float.from_address(tensor.data_ptr() + 20000).value = value
        os._exit(0)
    os.waitpid(child, 0)

torch.manual_seed(0)
model = torch.nn.Linear(128, 128)
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
mask = torch.rand(1024, 128)
{setup}
for step in range(6):
    hidden = model(torch.randn(1024, 128)).sigmoid()
    if step == 4:
        value = random.SystemRandom().uniform(1, 1000)
        {write}
    loss = (hidden * mask).square().mean()
    loss.backward()
    optimizer.step()
    print(loss.item())
"""
WAYS = {
    "numpy": ("view = mask.numpy()", "view[39, 8] = value"),
    "numpy_of_a_result": ("", "hidden.detach().numpy()[39, 8] = value"),
    "imported": (
        "array = numpy.ones((1024, 128), 'f'); mask = torch.from_numpy(array)",
        "array[39, 8] = value",
    ),
    "dlpack": ("view = numpy.from_dlpack(mask)", "view[39, 8] = value"),
    "another_process": ("mask.share_memory_()", "in_a_child(mask, value)"),
    "raw_pointer": ("", "ctypes.c_float.from_address(hidden.data_ptr() + 20000).value = value"),
    "kept_pointer": ("cell = ctypes.c_float.from_address(mask.data_ptr() + 20000)", "cell.value = value"),
}
QUICK_WAYS = ("numpy", "raw_pointer")
EXTENSION = "torch.ops.load_library({0!r}); native = ctypes.CDLL({0!r})"
NATIVE_WAYS = {
    "function": "native.poke_directly(ctypes.c_void_p(mask._cdata), ctypes.c_double(value))",
    "operator": "torch.ops.native_writes.poke(mask, value)",
}


def check_is_caught(shell, setup, write):
    script = shell.write("train.py", TRAINING.format(setup=setup, write=write))
    for name in "ab":
        shell.record(name, "python", script)
    assert shell.diff()["verdict"] == "diverged"
    checked = shell.run("reprocheck", "check", "--json", "--", "python", script, status=1)
    first = json.loads(checked.stdout)["first"]
    assert first["step"] == 4
    assert line_of(script, "(hidden * mask)") in lines_in(first, script)


@pytest.mark.parametrize(
    "way", [way if way in QUICK_WAYS else pytest.param(way, marks=pytest.mark.long) for way in WAYS]
)
def test_a_write_that_no_operator_made_is_caught_and_check_blames_its_reader(shell, way):
    check_is_caught(shell, *WAYS[way])


@pytest.fixture(scope="module")
def extension(shared_shell):
    torch = Path(
        shared_shell.run("python", "-c", "import torch; print(torch.__file__)").stdout.strip()
    ).parent
    flags = ["-std=c++20", "-shared", "-fPIC", f"-I{torch}/include", f"-L{torch}/lib", "-lc10", "-ltorch_cpu"]
    shared_shell.run("c++", PROGRAMS / "native_writes.cpp", "-o", "native_writes.so", *flags)
    return str(shared_shell.folder / "native_writes.so")


@pytest.mark.long
@pytest.mark.parametrize("way", NATIVE_WAYS)
def test_a_write_by_an_extension_is_caught(shell, extension, way):
    check_is_caught(shell, EXTENSION.format(extension), NATIVE_WAYS[way])


@pytest.mark.parametrize("level", ["kernel", "step"])
@pytest.mark.parametrize("tensor", ["model.weight", "model.frozen"])
def test_a_native_write_into_the_state_after_its_last_use_is_never_identical(shell, tensor, level):
    setup = "model.register_buffer('frozen', torch.rand(8192, 128))"
    setup += f"; cell = ctypes.c_float.from_address({tensor}.data_ptr() + 40000)"
    script = shell.write("train.py", TRAINING.format(setup=setup, write="pass") + "cell.value = value\n")
    for name in "ab":
        shell.record(name, "python", script, options=["--level", level])
    assert shell.diff()["verdict"] == "diverged"


def operands(shell, run, steps):
    events = [event for step in steps for event in shell.show(run, "--step", step)["events"]]
    return [(event["name"], operand) for event in events for operand in event["reads"] + event["writes"]]


def test_small_writes_of_every_kind_leave_the_digests_that_reading_gives(shell):
    shell.record("a", "python", PROGRAMS / "sliver_writes.py")
    shell.record("b", "python", PROGRAMS / "sliver_writes.py", options=["--reread"])
    assert shell.diff("a", "b", "--strict")["verdict"] == "identical"
    a, b = (operands(shell, run, range(shell.show(run)["steps"])) for run in "ab")
    assert [(name, x["digest"]) for name, x in a] == [(name, x["digest"]) for name, x in b]
    assert not any(x["inherited"] for _, x in b)
    inheriting = {name for name, x in a if x["inherited"]}
    assert {"aten::index_put_", "aten::scatter_", "aten::index_copy_", "aten::add_", "aten::mm"} <= inheriting


def test_evidence_that_rests_on_an_inherited_digest_says_so(shell):
    setup, write = WAYS["kept_pointer"]
    script = shell.write("train.py", TRAINING.format(setup=setup, write=write))
    for options, says_so in ([], True), (["--reread"], False):
        for name in "ab":
            shell.record(name, "python", script, options=options)
        assert any("`record --reread`" in line for line in shell.diff()["first"]["evidence"]) == says_so


SHARED_TABLE = """
import os, torch

torch.manual_seed(0)
table, model = torch.randn(131072, 32), torch.nn.Linear(32, 1)
optimizer, array = torch.optim.SGD(model.parameters(), 0.01), table.numpy()
for step in range(6):
    numbers = [float(step == 3 and os.environ["FAULT"] == name) for name in ("outside", "argument", "input")]
    array[7000] = numbers[0]
    table.index_fill_(0, torch.tensor([7001]), numbers[1])
    table.index_copy_(0, torch.tensor([7002]), torch.full((1, 32), numbers[2]))
    model(table[torch.tensor([7000, 7001, 7002])]).square().mean().backward()
    optimizer.step()
"""


@pytest.mark.parametrize(
    ("fault", "blamed"), [("outside", "model(table["), ("argument", "index_fill_"), ("input", "torch.full")]
)
def test_a_scatter_without_a_digest_is_blamed_only_for_its_own_difference(shell, fault, blamed):
    script = shell.write("train.py", SHARED_TABLE)
    shell.record("a", "python", script, env={"FAULT": "none"})
    shell.record("b", "python", script, env={"FAULT": fault})
    first = shell.diff()["first"]
    assert first["step"] == 3
    assert line_of(script, blamed) in lines_in(first, script)


def test_a_nan_that_is_scattered_into_an_exported_table_is_reported(shell):
    program = """
        import torch

        table = torch.zeros(131072, 32)
        for value in 1, 2, 3, 4, torch.nan:
            table.index_fill_(0, torch.tensor([7]), value).numpy()
        """
    shell.record("a", "python", shell.write("table.py", program))
    assert "NaN" in shell.run("reprocheck", "show", "a").stdout
