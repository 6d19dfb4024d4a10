"""What `show` tells about a run."""

import pytest
from support.cuda import SAMPLES, needs_simulator, record
from support.cuda import program as cuda_program
from support.pages import record_layers
from support.shell import line_of


@pytest.fixture(scope="module")
def program(shared_shell):
    return shared_shell.compile_c("layers")


def test_a_pytorch_run(shell):
    script = shell.write(
        "train.py",
        """
        import torch
        from torch import nn

        torch.set_num_threads(1)
        torch.use_deterministic_algorithms(True)
        model = nn.Sequential(nn.Linear(5, 16), nn.BatchNorm1d(16), nn.Linear(16, 3))
        model[0].requires_grad_(False)
        optimizer = torch.optim.SGD(model[1:].parameters(), lr=0.1, momentum=0.9)
        data = torch.utils.data.TensorDataset(torch.randn(44, 5), torch.randint(3, (44,)))
        for step, (x, y) in enumerate(torch.utils.data.DataLoader(data, batch_size=8, shuffle=True)):
            loss = nn.functional.cross_entropy(model(x), y)
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            print(loss.item(), loss.item())
            if step % 3 == 0:
                print(loss.tolist())
        """,
    )
    shell.record("a", "python", script)
    shown = shell.show("a")
    sample = shown["sample"]
    assert (sample["mode"], sample["first_step"], sample["steps"], sample["threads"]) == ("eager", 1, 5, 1)
    assert [*sample["devices"]] == ["cpu"] and [*sample["types"]][0] == "float32"
    assert sample["settings"] == ["deterministic=on"]
    assert [(item["dtype"], item["least_sizes"], item["sizes"]) for item in sample["batch"]] == [
        ("float32", [4, 5], [8, 5]),
        ("int64", [4], [8]),
    ]
    phases = [event["phase"] for event in shell.show("a", "--step", 2)["events"] if event["kind"] == "kernel"]
    assert sample["per_step"]["kernels"] == len(phases)
    for phase in ("forward", "backward", "optimizer"):
        assert sample["per_step"]["phases"][phase] == phases.count(phase) > 0
    (optimizer,) = shown["optimizers"]
    assert (optimizer["parameters"], optimizer["tensors"], optimizer["buffers"]) == (83, 4, 3)
    assert (optimizer["name"], optimizer["state"]) == ("SGD.step", ["momentum_buffer"])
    assert [
        (item["line"], item["count"], item["steps"], item["on_device"]) for item in shown["readbacks"]
    ] == [
        (line_of(script, "loss.item()"), 12, 6, False),
        (line_of(script, "loss.tolist()"), 2, 6, False),
    ]
    text = shell.run("reprocheck", "show", "a").stdout
    for words in (
        "eager, on cpu, with 1 thread",
        "float32[4 to 8, 5] into aten::addmm",
        "83 parameters in 4 tensors",
        "2 a step       train.py:15  print(loss.item(), loss.item())",
    ):
        assert words in text


def test_a_long_run_is_sampled_but_rare_read_backs_are_counted(shell, program):
    record_layers(shell, program, "a", steps=6000, every=2000, lengths=4)
    shown = shell.show("a")
    assert shown["sample"]["steps"] == 1000
    assert (shown["sample"]["per_step"]["kernels"], shown["sample"]["per_step"]["phases"]["forward"]) == (
        6,
        3,
    )
    assert [(item["least_sizes"], item["sizes"]) for item in shown["sample"]["batch"]] == [([2, 1], [2, 4])]
    assert [(item["line"], item["per_step"]) for item in shown["readbacks"]] == [(22, 0.001)]


def test_steps_without_kernels_still_have_a_model_and_read_backs(shell, program):
    record_layers(shell, program, "a", "--level", "step", reads=3)
    shown = shell.show("a")
    assert (shown["sample"], shown["optimizers"][0]["parameters"], shown["readbacks"][0]["per_step"]) == (
        None,
        3,
        6,
    )
    assert "need a step at level kernel" in shell.run("reprocheck", "show", "a").stdout
    record_layers(shell, program, "b", "--steps", "5:8")
    sample = shell.show("b")["sample"]
    assert (sample["first_step"], sample["steps"]) == (5, 3)


def test_runs_without_steps_or_without_anything(shell, program):
    record_layers(shell, program, "a", no_optimizer=1)
    shown = shell.show("a")
    assert (shown["sample"]["per_step"]["kernels"], shown["optimizers"]) == (shown["kernels"], [])
    shell.record("b", "true")
    assert [shell.show("b")[key] for key in ("sample", "optimizers", "readbacks")] == [None, [], []]


@needs_simulator
def test_a_copy_from_the_gpu_is_a_synchronisation(shell):
    record(shell, "a", cuda_program(SAMPLES / "atomic_reduction.cu"), 6)
    shown = shell.show("a")
    assert (shown["sample"]["mode"], [*shown["sample"]["devices"]]) == ("native", ["cuda:0"])
    assert [(item["count"], item["on_device"]) for item in shown["readbacks"]] == [(6, True)]
    assert "make the host wait for the GPU" in shell.run("reprocheck", "show", "a").stdout
