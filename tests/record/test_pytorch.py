"""What the PyTorch front end sees, and how it gets in."""

import sys

import pytest
from support.shell import BUILD, ROOT, line_of, lines_in

pytestmark = pytest.mark.warm

EVERYTHING = ROOT / "tests" / "programs" / "everything.py"


def test_odd_tensors_are_recorded_or_counted_and_never_change_a_result(shell):
    plain = shell.run("python", EVERYTHING).stdout
    for name, fill in (("a", "17"), ("b", "171")):
        assert shell.record(name, "python", EVERYTHING, env={"MALLOC_PERTURB_": fill}).stdout == plain
    answer = shell.diff("a", "b", "--strict")
    assert answer["verdict"] == "identical"
    assert {reason["reason"] for reason in answer["coverage"]["a"]["unseen_reasons"]} == {
        "a nested tensor",
        "a tensor subclass",
        "a tensor in oneDNN's layout",
        "a tensor without plain memory",
    }
    events = {event["name"]: event for event in shell.show("a", "--step", "0")["events"]}
    assert events["aten::erfinv"]["thread"] != events["aten::cos"]["thread"]
    assert events["aten::erfinv"]["line"] == line_of(EVERYTHING, "torch.erfinv")
    assert all(read["digest"] for read in events["aten::_sparse_addmm"]["reads"])
    assert events["aten::_ctc_loss_backward"]["phase"] == "backward"
    assert "saved to a file" in events


LOADER = """
    import os
    import torch
    from torch.utils.data import DataLoader, Dataset

    class Noisy(Dataset):
        def __init__(self):
            self.rows = torch.arange(32.0).view(8, 4) * float(os.environ.get("BASE", 1))

        def __len__(self):
            return 8

        def __getitem__(self, i):
            return self.rows[i] + float(os.environ.get("SHIFT", 1) if i == 5 else 1)

    if __name__ == "__main__":
        torch.manual_seed(0)
        model = torch.nn.Linear(4, 1)
        optimizer = torch.optim.SGD(model.parameters(), lr=1e-3)
        for batch in DataLoader(Noisy(), 2, num_workers=1, multiprocessing_context=os.environ["START"]):
            model(batch).sum().backward()
            optimizer.step()
"""


@pytest.fixture(scope="module")
def loader(shared_shell):
    shared_shell.write("loader.py", LOADER)
    shared_shell.record("forked", "python", "loader.py", env={"START": "fork"})
    return shared_shell


@pytest.mark.parametrize("start", ["fork", "spawn", "forkserver"])
def test_a_fault_inside_a_worker_is_named_there(loader, start):
    loader.record(start, "python", "loader.py", env={"START": start, "SHIFT": "2"})
    shown = loader.show(start)
    assert shown["complete"]
    assert [process["role"] for process in shown["processes"] if process["kernels"]] == ["main", "loader"]
    first = loader.diff("forked", start)["first"]
    assert (first["a"]["kernel"], first["cause"], first["step"], first["phase"]) == (
        "aten::add",
        "argument",
        2,
        "data",
    )
    assert line_of(loader.folder / "loader.py", "SHIFT") in lines_in(first, "loader.py")


def test_a_workers_dataset_is_followed_back_to_its_parent(loader):
    loader.record("base", "python", "loader.py", env={"START": "fork", "BASE": "2"})
    first = loader.diff("forked", "base")["first"]
    assert (first["a"]["kernel"], first["cause"], first["step"]) == ("aten::mul", "argument", 0)


@pytest.mark.cold
def test_steps_are_counted_once_and_survive_sigkill(shell):
    shell.write(
        "train.py",
        """
        import os, signal, sys
        import torch

        class Wrapped(torch.optim.SGD):
            def step(self, closure=None):
                return super().step(closure)

        torch.manual_seed(0)
        model = torch.nn.Linear(4, 1)
        torch.optim.SGD(model.parameters())
        optimizer = Wrapped(model.parameters(), lr=0.1)

        def closure():
            model(torch.ones(4)).sum().backward()

        for step in range(9):
            optimizer.step(closure)
            if str(step) in sys.argv:
                os.kill(os.getpid(), signal.SIGKILL)
        """,
    )
    shell.record("a", "python", "train.py")
    shell.record("b", "python", "train.py", "5", status=137)
    assert [(shown["steps"], shown["complete"]) for shown in map(shell.show, "ab")] == [(9, True), (6, False)]
    assert "incomplete" in shell.run("reprocheck", "show", "b").stdout
    assert shell.diff()["verdict"] == "inconclusive"
    phases = {event["name"]: event["phase"] for event in shell.show("b", "--step", "5")["events"]}
    assert (phases["aten::ones"], phases["aten::addmm"], phases["aten::mm"]) == (
        "other",
        "forward",
        "backward",
    )
    assert shell.show("a", "--step", "5")["events"][-2]["phase"] == "optimizer"


def test_an_exception_that_a_wrapper_hides_is_still_a_failure(shell):
    script = shell.write("é train.py", "import torch\nprint(torch.ones(2).sum().item())\nraise KeyError\n")
    shell.record("a", "sh", "-c", 'python "$0"; true', script)
    assert shell.show("a", "--step", "0")["events"][0]["file"] == str(script)
    assert any("KeyError" in doubt for doubt in shell.diff("a", "a")["doubts"])


@pytest.mark.cold
def test_the_sites_own_sitecustomize_runs_and_the_path_is_unchanged(shell):
    (shell.folder / "site").mkdir()
    shell.write("site/sitecustomize.py", "print('site')")
    command = ["python", "-c", "import sys, sitecustomize; print(sys.path, sitecustomize.__file__)"]
    env = {"PYTHONPATH": str(shell.folder / "site")}
    assert shell.record("a", *command, env=env).stdout == shell.run(*command, env=env).stdout


def test_an_isolated_python_runs_and_is_explained(shell):
    done = shell.record("a", "python", "-uI", "-c", "print('ran')")
    assert done.stdout == "ran\n"
    assert "nothing attached: with -I" in done.stderr


SUM = "import torch; print(torch.ones(2).sum().item())"


@pytest.mark.cold
def test_without_a_compiler_the_program_runs_and_is_told_why(shell):
    env = {"REPROCHECK_CACHE": str(shell.folder / "cache"), "CXX": "no-such-compiler"}
    done = shell.record("a", "python", "-c", SUM, env=env)
    assert done.stdout == "2.0\n"
    assert "nothing attached: there is no C++ compiler" in done.stderr
    assert shell.diff("a", "a")["verdict"] == "inconclusive"


@pytest.mark.long
@pytest.mark.cold
def test_ranks_that_start_together_build_one_binding_from_any_path(shell):
    prefix = shell.folder / "opt é 1"
    shell.run("cmake", "--install", BUILD, "--prefix", prefix)
    env = {"REPROCHECK_CACHE": str(shell.folder / "cache é")}
    both = f'{sys.executable} -c "{SUM}" & {sys.executable} -c "{SUM}"; wait'
    done = shell.run(prefix / "bin" / "reprocheck", "record", "-o", "a", "--", "sh", "-c", both, env=env)
    assert done.stderr.count("building the PyTorch binding") == 1
    assert [process["kernels"] for process in shell.show("a")["processes"]] == [2, 2]
    assert "building" not in shell.record("b", "python", "-c", SUM, env=env | {"CXX": "false"}).stderr
    assert shell.show("b")["kernels"] == 2

    (prefix / "lib" / "libreprocheck.so.1").write_text("built for another system")
    done = shell.run(prefix / "bin" / "reprocheck", "record", "-o", "c", "--", "python", "-c", SUM, env=env)
    assert done.stdout == "2.0\n"
    assert "torch cannot be recorded" in done.stderr


def test_nothing_is_remembered_of_code_modules_or_operators_that_have_gone(shell):
    program = ROOT / "tests" / "programs" / "turnover.py"
    assert shell.record("a", "python", program).stdout == shell.run("python", program).stdout
    steps = [shell.show("a", "--step", step)["events"] for step in range(3)]

    def seen(prefix, field):
        return [event[field] for event in steps[0] if event["name"].startswith(prefix)]

    assert seen("aten::rand", "file") == [f"/made{i}.py" for i in range(20)]
    assert seen("aten::sin", "module") == [f"Holder{i // 2}" for i in range(40)]
    assert seen("aten::tanh", "module")[0] == "first"
    assert seen("turnover::", "name") == [f"turnover::op{i}" for i in range(20)]
    states = [[read["name"] for read in events[-1]["reads"]] for events in steps]
    assert [names[1:] for names in states] == [
        ["running"],
        ["kept1 of 0", "running"],
        ["kept2 of 0", "running"],
    ]


def test_thousands_of_live_tensors_are_never_taken_for_one_another(shell):
    script = shell.write(
        "train.py",
        """
        import torch
        kept = []
        for i in range(12000):
            kept.append(torch.full((1 + i // 3000 * 40,), float(i)).cos_())
        """,
    )
    for name in "ab":
        shell.record(name, "python", script)
    assert "12,000 computed values" in shell.run("reprocheck", "diff", "a", "b").stdout
