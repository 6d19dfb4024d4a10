"""The oldest PyTorch that is supported, and what happens with one that cannot be hooked."""

import re
import sys
from pathlib import Path

import pytest
from support.known_cases import check_case
from support.shell import REPROCHECK, ROOT

TRAINING = """
    import torch

    torch.manual_seed(0)
    weight = torch.randn(8, requires_grad=True)
    for _ in range(3):
        weight = (weight - torch.autograd.grad(weight.sin().sum(), weight)[0]).detach().requires_grad_()
    print(weight.detach().numpy().tobytes().hex())
"""


@pytest.mark.long
def test_the_oldest_pytorch_names_the_origin_between_eager_and_compiled(oldest):
    check_case(oldest, ROOT / "tests" / "cases" / "reduction_eager_vs_compiled")
    assert oldest.show("a")["environment"]["torch"].startswith("2.11.")


@pytest.mark.long
def test_the_oldest_pytorch_shows_a_sleeping_loader_as_data_wait(oldest):
    script = ROOT / "tests" / "programs" / "paced.py"
    oldest.record("a", "python", script, "steps=7", "sleep=200", options=["--time"])
    assert oldest.show("a")["environment"]["torch"].startswith("2.11.")
    phases = oldest.diff("a", "a", "--time")["time"]["phases"]
    assert phases["data"]["a_ms"] > 100
    assert max(phases, key=lambda name: phases[name]["a_ms"]) == "data"


@pytest.fixture(scope="module")
def sound(shared_shell):
    """The script, what it prints when left alone, and a whole recording of it."""
    script = shared_shell.write("train.py", TRAINING)
    shared_shell.record("sound", "python", script)
    return script, shared_shell.run("python", script).stdout, shared_shell.folder / "sound"


def check_refusal(shell, sound, message, env):
    script, bits, whole = sound
    done = shell.record("a", "python", script, env=env)
    assert done.stdout == bits
    assert "the program runs on" in done.stderr and message in done.stderr
    assert shell.diff("a", "a")["verdict"] == shell.diff("a", whole)["verdict"] == "inconclusive"
    return done.stderr


def fake_compiler(shell, name, year, build):
    """It passes for a compiler of that standard, and runs `build` with its output's name in $out."""
    script = f"""
        #!/bin/sh
        case "$*" in *" -E "*) echo {year}L; exit;; *-print-file-name*) exit;; esac
        for out; do :; done
        {build}
    """
    shell.write(name, script).chmod(0o755)
    return {"REPROCHECK_CACHE": str(shell.folder / "cache"), "CXX": str(shell.folder / name)}


def test_a_pytorch_that_is_too_old(shell, sound):
    shell.write(
        "sitecustomize.py",
        """
        import sys, types

        version = sys.modules["torch.torch_version"] = types.ModuleType("torch.torch_version")
        version.__version__, version.TorchVersion = "2.10.1+cpu", str
        """,
    )
    check_refusal(shell, sound, "PyTorch 2.10.1+cpu is older than 2.11", {"PYTHONPATH": str(shell.folder)})


def test_a_python_that_is_too_old(shell):
    found = [
        *Path("/usr/bin").glob("python3.[89]"),
        *Path.home().glob(".pyenv/versions/3.[89].*/bin/python"),
    ]
    if not found:
        pytest.skip("no Python 3.8 or 3.9 is installed")
    shell.write("torch.py", "")
    both = '"$0" 3; "$1" -c "import torch; print(1)"'
    done = shell.record("a", "sh", "-c", both, shell.compile_c("steps"), min(found))
    assert done.stdout.endswith("1\n") and "is older than 3.10" in done.stderr
    assert shell.diff("a", "a")["verdict"] == "inconclusive"
    env = {"PATH": str(shell.folder)}
    (shell.folder / "python").symlink_to(min(found))
    assert "only 3.10 or later" in shell.run(REPROCHECK, "doctor", env=env, status=1).stdout


def test_a_binding_that_does_not_compile_is_tried_once_and_never_passes_for_recorded(shell, sound):
    env = fake_compiler(shell, "old", 201709, "echo no such member >&2; exit 1")
    message = check_refusal(shell, sound, "does not know C++20", env)
    with open(re.search(r"messages are in (.*\.log)", message)[1]) as log:
        assert "no such member" in log.read()

    # Only the first process is recorded, and it has an outcome that both runs agree in.
    mixed = 'python "$0"; export REPROCHECK_CACHE="$1" CXX="$2"; python "$0"; python "$0"'
    done = shell.record("a", "sh", "-c", mixed, sound[0], *env.values())
    assert done.stdout == sound[1] * 3
    assert done.stderr.count("building the PyTorch binding") == 1
    assert shell.show("a")["kernels"] and shell.diff("a", "a")["verdict"] == "inconclusive"


def test_a_binding_that_does_not_load(shell, sound):
    shell.write("stray.c", "void gone(void); void PyInit__reprocheck_binding(void) { gone(); }")
    env = fake_compiler(shell, "odd", 202002, f'cc -shared -fPIC "{shell.folder}/stray.c" -o "$out"')
    check_refusal(shell, sound, "does not load (undefined symbol: gone)", env)
    assert "does not load" in shell.run("reprocheck", "doctor", env=env, status=1).stdout


def test_a_newer_compiler_beside_an_old_default_is_chosen(shell):
    fake_compiler(shell, "c++", 201709, "")
    fake_compiler(shell, "g++-10", 201709, "")
    asked = "from reprocheck_torch import compiler; print(*compiler.choose())"
    command = [sys.executable, "-c", f"import sys; sys.path.append({str(ROOT / 'pytorch')!r}); {asked}"]
    env = {"PATH": str(shell.folder), "CXX": ""}
    fake_compiler(shell, "g++-13", 202002, "")
    assert shell.run(*command, env=env).stdout == f"{shell.folder}/g++-13\n"
    assert shell.run(*command, env=env | {"CXX": "c++ -m64"}).stdout == "c++ -m64\n"


def test_a_function_that_takes_the_place_of_a_freed_one_keeps_its_own_name(shell):
    script = shell.write(
        "train.py",
        """
        import types
        import torch

        def draw(ones):
            return ones(2)

        for i in range(50):
            types.FunctionType(draw.__code__.replace(co_name=f"n{i}", co_filename=f"/{i}.py"), {})(torch.ones)
        """,
    )
    shell.record("a", "python", script)
    events = shell.show("a", "--step", "0")["events"]
    assert [event["file"] for event in events] == [f"/{i}.py" for i in range(50)]
