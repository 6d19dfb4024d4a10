"""A slice of tools/sweep: operators that have needed a rule, and some drawn from a seed."""

import json

import pytest
from support.shell import BUILD, ROOT, line_of, lines_in

NEED_RULES = [
    "empty_like",
    "native_batch_norm",
    "nn.functional.ctc_loss",
    "nn.functional.pad.circular",
    "nn.functional.rrelu",
    "nonzero",
    "_foreach_copy",
    "nn.LSTM",
]


@pytest.mark.long
def test_recording_changes_no_sample_and_diff_is_right_about_each(shell):
    pytest.importorskip("expecttest")
    command = ["python", ROOT / "tools" / "sweep", "--json", "--jobs", 1, "--draw", 8, "--only", *NEED_RULES]
    done = shell.run(*command, env={"REPROCHECK_BUILD": str(BUILD)}, status=None)
    assert done.stdout, done.stderr
    report = json.loads(done.stdout)
    assert {fault: lines for fault, lines in report["faults"].items() if lines} == {}
    counts = report["counts"]
    assert all(counts[f"samples, {name}"] for name in ("opinfo", "foreach", "modules"))
    assert all(counts[f"calls, {form}"] for form in ("forward", "backward", "out", "in place"))
    assert counts["samples undefined by contract that diverged"], "the heap fills reach PyTorch's tensors"
    assert counts["bits flipped that changed a result"] >= 10


def test_a_number_that_any_operator_returns_is_an_outcome(shell):
    script = shell.write(
        "train.py",
        """
        import sys
        import torch

        library = torch.library.Library("mine", "DEF")
        library.define("largest(Tensor x) -> float")
        library.impl("largest", lambda x: x.max().item(), "CPU")

        def main(given):
            print(torch.ones(2).sum().item())
            print(torch.allclose(torch.ones(2) * torch.tensor(given), torch.ones(2)))
            print(torch.ops.mine.largest(torch.ones(2) + torch.tensor([given])))
            print(torch.ones(1, dtype=torch.complex64).mul(given).item())

        main(float(sys.argv[1]))
        """,
    )
    shell.record("a", "python", script, 1)
    shell.record("b", "python", script, 2)
    answer = shell.diff("a", "b", "--all")
    assert (answer["verdict"], answer["compared"]["values"]) == ("diverged", 1)
    assert lines_in(answer["first"], script)[0] == line_of(script, "allclose")
    assert [lines_in(origin, script)[0] for origin in answer["origins"]] == [10, 11, 12]
    assert "Python may have computed that" in answer["origins"][2]["evidence"][-1]
    reads = [
        event["name"] for event in shell.show("a", "--step", "0")["events"] if event["kind"] == "readback"
    ]
    assert reads == [
        "aten::_local_scalar_dense",
        "aten::allclose",
        "mine::largest",
        "aten::_local_scalar_dense",
    ]
