"""Processes, threads and hooks: each is recorded, or else the run is never identical."""

import sys

import pytest
from support.shell import lines_in

pytestmark = pytest.mark.warm

SUM = "import torch; print(torch.ones(2).sum().item())"


def record_child(trainer, line):
    trainer.shell.write("child.py", SUM)
    trainer.shell.record("a", "sh", "-c", f"{trainer.program}; {line}")
    return trainer.shell.diff("a", "a")


@pytest.mark.cold
@pytest.mark.parametrize(
    "line",
    [
        "PYTHONPATH=src python child.py",
        "env -u PYTHONPATH python child.py",
        """python -c 'import subprocess, sys; subprocess.run([sys.executable, "child.py"], env={})' """,
    ],
)
def test_a_child_with_an_environment_of_its_own_is_recorded(trainer, line):
    answer = record_child(trainer, line)
    assert (answer["verdict"], answer["compared"]["values"]) == ("identical", 21)


@pytest.mark.cold
@pytest.mark.parametrize(
    "line", ["python -I child.py", f"env -i {sys.executable} child.py", "(python -E child.py &) | cat"]
)
def test_a_child_that_cannot_be_recorded_is_named(trainer, line):
    answer = record_child(trainer, line)
    assert answer["verdict"] == "inconclusive"
    assert "child.py` loaded PyTorch or CUDA, and was not recorded" in answer["doubts"][0]
    assert answer["outcomes"] == {"weights": "inconclusive", "metrics": "inconclusive"}


@pytest.mark.cold
def test_the_children_in_which_inductor_tries_its_libraries_are_harmless(shell):
    script = shell.write(
        "train.py",
        """
        import os, torch
        from torch._inductor.cpu_vec_isa import VecISA

        print(torch.ones(2).sum().item())
        # Inductor's own probe, made slow enough for the collector to see it.
        VecISA._avx_py_load += "import time; time.sleep(1)"
        assert VecISA()._probe_load(os.path.join(os.path.dirname(torch.__file__), "lib", "libtorch_cpu.so"))
        """,
    )
    shell.record("a", "python", script)
    assert shell.diff("a", "a")["verdict"] == "identical"


def test_another_program_gets_just_the_environment_that_it_was_given(shell):
    code = "import subprocess; subprocess.run(['/usr/bin/env'], env={'ONLY': 'this'})"
    assert shell.record("a", "python", "-c", code).stdout == "ONLY=this\n"


def test_no_thread_is_ignored_because_of_its_name(shell):
    script = shell.write(
        "train.py",
        """
        import ctypes, sys, threading, torch

        def work():
            ctypes.CDLL(None).prctl(15, b"pt_gloo_runloop")
            print(torch.ones(2).mul(int(sys.argv[1])).sum().item())

        print(torch.ones(2).sum().item())
        threading.Thread(target=work).start()
        """,
    )
    shell.record("a", "python", script, 1)
    shell.record("b", "python", script, 2)
    assert lines_in(shell.diff()["first"], script) == [5]


def break_after_import(shell, module, statement):
    """Returns the variables under which a module is changed as soon as it has been imported."""
    (shell.folder / "site").mkdir()
    shell.write(
        "site/sitecustomize.py",
        f"""
        import importlib.machinery as machinery

        original = machinery.SourceFileLoader.exec_module

        def exec_module(self, module):
            original(self, module)
            if module.__name__ == {module!r}:
                {statement}

        machinery.SourceFileLoader.exec_module = exec_module
        """,
    )
    return {"PYTHONPATH": str(shell.folder / "site")}


@pytest.mark.cold
@pytest.mark.parametrize(
    ("module", "statement", "then", "words"),
    [
        ("torch.serialization", "del module._legacy_save", "", "could not be recorded"),
        (
            "torch._dynamo.callback",
            "del module.CompilationCallbackHandler",
            "import torch._dynamo.callback",
            "could not be hooked",
        ),
    ],
)
def test_a_hook_that_cannot_be_installed_is_a_refusal(shell, module, statement, then, words):
    env = break_after_import(shell, module, statement)
    assert shell.record("a", "python", "-c", f"{SUM}; {then}", env=env).stdout == "2.0\n"
    answer = shell.diff("a", "a")
    assert answer["verdict"] == "inconclusive"
    assert words in " ".join(answer["doubts"])


@pytest.mark.long
@pytest.mark.cold
def test_a_new_pytorch_is_said_to_be_untested_and_must_pass_a_trial(shell):
    """This one accepts a hook for optimizers' steps, and never calls it."""
    statement = (
        "module.__version__ = '2.99.0'; module.optim.Optimizer.profile_hook_step = staticmethod(lambda f: f)"
    )
    env = break_after_import(shell, "torch", statement) | {"REPROCHECK_CACHE": str(shell.folder / "cache")}
    done = shell.record("a", "python", "-c", SUM, env=env)
    assert done.stdout == "2.0\n"
    assert "PyTorch 2.99.0 is newer than 2.16" in done.stderr
    assert "cannot be trusted with PyTorch 2.99.0: in a trial, an optimizer's step went unseen" in done.stderr
    answer = shell.diff("a", "a")
    assert answer["verdict"] == "inconclusive"
    assert any("newer than 2.16" in note for note in answer["notes"])


@pytest.mark.long
def test_a_graph_of_aot_inductor_is_one_kernel_whose_inside_is_unseen(shell):
    script = shell.write(
        "run.py",
        """
        import sys, torch

        class Model(torch.nn.Module):
            def forward(self, x):
                return x.sin() * 2

        if len(sys.argv) == 1:
            exported = torch.export.export(Model(), (torch.ones(4),))
            torch._inductor.aoti_compile_and_package(exported, package_path="m.pt2")
        else:
            print(torch._inductor.aoti_load_package("m.pt2")(torch.ones(4) * int(sys.argv[1])).tolist())
        """,
    )
    shell.run("python", script)
    shell.record("a", "python", script, 1)
    assert "compiled graph (AOTInductor)" in [
        event["name"] for event in shell.show("a", "--step", 0)["events"]
    ]
    reasons = shell.diff("a", "a")["coverage"]["a"]["unseen_reasons"]
    assert ["AOTInductor" in reason["reason"] for reason in reasons] == [True]


def test_memory_that_was_unmapped_is_not_read_even_if_its_address_is_used_again(shell):
    script = shell.write(
        "train.py",
        """
        import mmap, os, numpy as np, torch

        torch.manual_seed(0)
        model = torch.nn.Linear(2, 2)
        memory = mmap.mmap(-1, 1 << 20)
        model.register_buffer("table", torch.from_numpy(np.ndarray(1 << 20, np.uint8, memory)))
        memory.close()
        other = mmap.mmap(-1, 1 << 20)
        other.write(os.urandom(1 << 20))
        optimizer = torch.optim.SGD(model.parameters())
        model(torch.ones(2)).sum().backward()
        optimizer.step()
        """,
    )
    for name in "ab":
        shell.record(name, "python", script)
    answer = shell.diff()
    assert answer["verdict"] == "identical"
    assert (
        answer["coverage"]["a"]["unseen_reasons"][0]["reason"] == "a tensor whose memory is no longer mapped"
    )
