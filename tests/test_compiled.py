"""torch.compile beyond the plain case."""

import pytest
from support import line_of, lines_in

SCRIPT = """
    import sys
    import torch
    import torch.nn.functional as F

    on = set(sys.argv[1:]).__contains__

    def forward(x):
        if on("dropout"):
            return F.dropout(x, 0.5)
        return (x * x).sum() / 1e5 if on("total") else (x * x).sum(1) / 1e3

    torch.manual_seed(0)
    weight = torch.nn.Parameter(torch.randn(200, 1000))
    optimizer = torch.optim.SGD([weight], lr=0.01, momentum=0.5)
    step = torch.compile(optimizer.step) if on("optimizer") else optimizer.step
    forward = torch.compile(forward) if on("compile") else forward
    for _ in range(3):
        forward(weight).square().sum().backward()
        step()
    print(weight.sum().item(), dict(torch._dynamo.utils.counters["stats"]))
"""


@pytest.fixture
def shell(shell):
    shell.write("train.py", SCRIPT)
    return shell


def test_inductors_own_generator(shell):
    shell.record("a", "python", "train.py", "dropout")
    shell.record("b", "python", "train.py", "dropout", "compile")
    first = shell.diff()["first"]
    assert (first["cause"], first["step"]) == ("different-kernel", 0)
    assert first["b"]["kernel"].startswith("cpp_fused")
    assert "aten::bernoulli_" in first["a"]["region"]
    assert "fallback_random" in first["remedy"]


def test_a_compiled_optimizer_keeps_its_graphs_and_its_steps(shell):
    command = ["python", "train.py", "optimizer"]
    assert shell.record("a", *command).stdout == shell.run(*command).stdout
    assert shell.show("a")["steps"] == 3
    assert any(event["name"].startswith("cpp_fused") for event in shell.show("a", "--step", "2")["events"])


def test_other_source_is_shown_and_cached_lines_follow_an_edit(shell):
    shell.record("a", "python", "train.py", "compile", "total", env={"OMP_NUM_THREADS": "1"})
    script = shell.write("train.py", "\n    # one line more\n" + SCRIPT)
    shell.record("b", "python", "train.py", "compile", "total", env={"OMP_NUM_THREADS": "1"})
    assert shell.diff()["verdict"] == "identical"
    fused = next(event for event in shell.show("b", "--step", "0")["events"] if "fused" in event["name"])
    assert fused["line"] == line_of(script, ".sum(1)")

    shell.record("c", "python", "train.py", "compile", "total", env={"OMP_NUM_THREADS": "2"})
    first = shell.diff("b", "c")["first"]
    assert first["a"]["kernel"] == fused["name"]
    assert (first["cause"], lines_in(first, script)[0]) == ("reduction-order", fused["line"])
    assert any(line.startswith("+ #pragma omp") for line in first["source_diff"])


def test_cpp_wrapper_is_recorded_at_the_graphs_boundary(shell):
    shell.record("a", "python", "train.py")
    done = shell.record("b", "python", "train.py", "compile", env={"TORCHINDUCTOR_CPP_WRAPPER": "1"})
    assert "cpp_wrapper" in done.stderr
    answer = shell.diff()
    assert (answer["first"]["a"]["kernel"], answer["first"]["b"]["kernel"]) == (
        "aten::sum",
        "compiled graph (cpp_wrapper)",
    )
    assert answer["coverage"]["b"]["unseen"] == 6
