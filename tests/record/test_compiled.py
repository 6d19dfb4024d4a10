"""torch.compile beyond the plain case."""

import pytest
from support.replay import ask
from support.shell import ROOT, line_of, lines_in

pytestmark = pytest.mark.warm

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
    forward = torch.compile(forward) if on("compile") else forward
    for _ in range(3):
        forward(weight).square().sum().backward()
        optimizer.step()
    print(weight.sum().item())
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


def test_compiled_optimizers_keep_their_graphs_and_their_steps(shell):
    shell.write(
        "optimizers.py",
        """
        import torch

        class Own(torch.optim.Optimizer):
            def step(self):
                with torch.no_grad():
                    weight.sub_(weight.grad * 0.1)

        weight = torch.nn.Parameter(torch.arange(8.0))
        usual, own = torch.optim.SGD([weight], lr=0.1, momentum=0.5), Own([weight], {})

        @torch.compile(backend="eager", fullgraph=True)
        def in_one_graph():
            own.step()
            return weight * 2

        @torch.compile(backend="eager")
        def whole_step():
            (weight * weight).sum().backward()
            usual.step()

        alone = torch.compile(usual.step, backend="eager")
        for _ in range(3):
            whole_step(), in_one_graph(), alone()
        print(weight.sum().item(), dict(torch._dynamo.utils.counters["stats"]))
        """,
    )
    assert shell.record("a", "python", "optimizers.py").stdout == shell.run("python", "optimizers.py").stdout
    assert [shell.show("a")[key] for key in ("steps", "unseen")] == [9, 0]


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


@pytest.mark.long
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


@pytest.mark.long
def test_triton_autotuning_is_masked_and_its_winner_is_the_cause(shell):
    pytest.importorskip("triton")
    for name, block in (("a", 4), ("b", 250)):
        shell.record(name, "python", ROOT / "tests" / "programs" / "autotuned.py", block)
    a, b = (shell.show(name, "--step", "0")["events"] for name in "ab")
    assert [event["name"] for event in a] == [event["name"] for event in b]
    kernels = [event for event in a if event["kind"] == "kernel"][2:]
    assert [event["name"] for event in kernels] == ["triton_red_fused_sum_0"] * 2 + [
        "compiled graph (CUDA graph)"
    ]
    roles = [
        [[operand["name"] for operand in event[part]] for part in ("reads", "writes")] for event in kernels
    ]
    assert roles[0] == [["in_ptr0", "out_ptr1"], ["out_ptr0", "out_ptr1"]]
    assert roles[2] == [["input0"], ["input0", "result"]]
    first = shell.diff()["first"]
    assert (first["a"]["kernel"], first["cause"]) == ("triton_red_fused_sum_0", "reduction-order")
    assert any("is BLOCK=4, num_warps=4" in line and "BLOCK=250" in line for line in first["evidence"])
    assert shell.diff("a", "a")["could_race"] == []

    # The rerun must know the kernel before its autotuner has chosen. These launchers cannot be saved.
    unsaved = ask(shell, "replay", "a", "b")["not_replayed"]
    assert "no longer repeats" not in unsaved and "PathLike" in unsaved, unsaved

    shell.record("mixed", "python", ROOT / "tests" / "programs" / "autotuned.py", 4, "mix-order")
    mixed = next(e for e in shell.show("mixed", "--step", "0")["events"] if e["name"].startswith("triton_"))
    assert [operand["name"] for operand in mixed["writes"]] == ["out_ptr0", "out_ptr1", "ws_ptr"]
