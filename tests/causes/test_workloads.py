"""Real models, eager and compiled: recording leaves their bits alone, and the first fused kernel is named."""

import pytest
from support.shell import ROOT

pytestmark = pytest.mark.warm


@pytest.mark.parametrize(
    ("name", "operator"),
    [
        pytest.param("gpt", "native_layer_norm", marks=pytest.mark.long),
        pytest.param("cnn", "native_batch_norm", marks=pytest.mark.long),
        ("mlp", None),
    ],
)
def test_workload(shell, name, operator):
    command = ["python", ROOT / "tests" / "workloads" / f"{name}.py", "--steps", "2"]
    for run, options in [("eager", []), ("compiled", ["--compile"])]:
        assert shell.record(run, *command, *options).stdout == shell.run(*command, *options).stdout
        shown = shell.show(run)
        assert (shown["complete"], shown["steps"], shown["unseen"]) == (True, 2, 0)
    kernels = [event["name"] for event in shell.show("compiled", "--step", "1")["events"]]
    assert any(kernel.startswith("cpp_fused") for kernel in kernels)
    if operator:
        first = shell.diff("eager", "compiled")["first"]
        assert first["step"] == 0
        assert first["a"]["kernel"] == f"aten::{operator}"
        assert first["a"]["module"] == {"gpt": "blocks.0.ln1", "cnn": "1"}[name]
        assert first["b"]["kernel"] == next(kernel for kernel in kernels if operator in kernel)
        assert first["a"]["kernel"] in first["a"]["region"]
