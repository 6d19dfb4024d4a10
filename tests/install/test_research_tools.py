"""Jupyter, pytest and Optuna, driven from the installed wheel and outside the checkout."""

import json
import os
import sys
import sysconfig
import textwrap

import nbformat
import pytest

TRAINING = """
import torch

def train(rate, seed=0):
    if seed is not None:
        torch.manual_seed(seed)
    model = torch.nn.Linear(4, 2)
    for step in range(3):
        loss = model(torch.ones(4)).square().sum() * rate
        loss.backward()
        with torch.no_grad():
            model.weight -= model.weight.grad
    return model
"""


@pytest.fixture(scope="module")
def prefix(shared_shell, wheel):
    """An environment with the wheel, which borrows the tests' other packages."""
    made = shared_shell.folder / "env"
    shared_shell.run(sys.executable, "-m", "venv", "--without-pip", made)
    pip = [sys.executable, "-m", "pip", "--python", made / "bin" / "python"]
    shared_shell.run(*pip, "install", "--quiet", "--no-index", wheel)
    (packages,) = made.glob("lib/python3*/site-packages")
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    return made


@pytest.fixture
def user(shell, prefix):
    shell.env["PATH"] = f"{prefix / 'bin'}:{os.defpath}"
    shell.env |= {name: str(shell.folder / ".jupyter") for name in ("JUPYTER_DATA_DIR", "IPYTHONDIR")}
    return shell


def write_notebook(shell, *cells):
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    cells = [nbformat.v4.new_code_cell(textwrap.dedent(cell).strip()) for cell in cells]
    nbformat.write(
        nbformat.v4.new_notebook(cells=cells, metadata={"kernelspec": kernel}), shell.folder / "in.ipynb"
    )


def test_two_cells_of_a_live_kernel_are_compared_inline(user, prefix):
    write_notebook(
        user,
        TRAINING,
        "import reprocheck\nprint(reprocheck.__file__)",
        "with reprocheck.record('a'):\n    first = train(0.1)",
        "with reprocheck.record('b'):\n    second = train(0.2)",
        "reprocheck.diff('a', 'b')",
    )
    user.run("python", "-m", "papermill", "in.ipynb", "out.ipynb")
    cells = nbformat.read(user.folder / "out.ipynb", 4).cells
    assert cells[1].outputs[0].text.startswith(str(prefix))
    shown = cells[-1].outputs[0].data
    assert (
        "Cell In[1]:8  in train\n        loss = model(torch.ones(4)).square().sum() * rate"
        in shown["text/plain"]
    )
    assert shown["text/html"].startswith("<iframe") and "Cell In[1]" in shown["text/html"]


@pytest.mark.parametrize(
    "runner",
    [
        ["papermill", "in.ipynb", "out.ipynb"],
        pytest.param(["nbconvert", "--execute", "--to", "notebook", "in.ipynb"], marks=pytest.mark.long),
    ],
)
def test_a_notebook_whose_kernel_is_terminated_is_recorded_whole(user, runner):
    """The last cell keeps the kernel from leaving in time, as a large model or a library's thread does."""
    lingering = "import atexit, time\natexit.register(time.sleep, 60)"
    write_notebook(user, TRAINING, "model = train(0.1)", lingering)
    user.record("a", "python", "-m", *runner)
    shown = user.show("a")
    assert (shown["complete"], shown["failures"]) == (True, [])
    assert [item["name"] for item in shown["inputs"] if item["kind"] != "package"] == ["in.ipynb"]
    assert user.diff("a", "a")["compared"]["weights"] == 2
    assert "Cell In[1]:8" in user.run("reprocheck", "show", "a", "--step", "0").stdout


SUITE = """
    import os

    import torch
    from reprocheck.testing import assert_agree, assert_repeatable
    from training import train

    x = torch.linspace(-2, 2, 64)

    def test_repeats():
        assert_repeatable(lambda: train(0.1))

    def test_unseeded():
        assert_repeatable(lambda: train(0.1, seed=None))

    def test_agrees():
        assert_agree(lambda: x.sigmoid(), lambda: 1 / (1 + (-x).exp()))

    def test_disagrees():
        assert_agree(lambda: torch.nn.functional.gelu(x), lambda: x * (1.702 * x).sigmoid())

    def test_stored(stored_run):
        stored_run(lambda: train(float(os.environ.get("RATE", 0.1))))

    def test_wide(stored_run):
        torch.manual_seed(0)
        stored_run(lambda: torch.randn(64, 64).softmax(0))
"""


def run_pytest(user, *options, **keywords):
    return user.run("python", "-m", "pytest", "-p", "no:cacheprovider", "-rA", *options, **keywords).stdout


def outcomes(printed):
    lines = [line.split()[:2] for line in printed.splitlines() if line.startswith(("PASSED ", "FAILED "))]
    return {test.partition("::test_")[2]: outcome for outcome, test in lines}


@pytest.fixture
def suite(user):
    user.write("training.py", TRAINING)
    user.write("test_model.py", SUITE)
    return user


def test_pytest_under_xdist_and_under_coverage(suite):
    printed = run_pytest(suite, "-n", "2", "--reprocheck-update", status=1)
    failed = {name for name, outcome in outcomes(printed).items() if outcome == "FAILED"}
    assert (len(outcomes(printed)), failed) == (6, {"unseeded", "disagrees"})
    assert "rng-state" in printed and "beyond rounding" in printed

    measured = [
        "python",
        "-m",
        "coverage",
        "run",
        "-m",
        "pytest",
        "-rA",
        "-k",
        "stored or wide or test_agrees",
    ]
    printed = suite.run(*measured, env={"RATE": "0.2"}, status=1).stdout
    assert outcomes(printed) == {"stored": "FAILED", "wide": "PASSED", "agrees": "PASSED"}
    assert "training.py:8" in printed and "--reprocheck-update" in printed
    assert counted_files(suite) == {"test_model.py", "training.py"}


def counted_files(user):
    user.run("python", "-m", "coverage", "json")
    counted = json.loads((user.folder / "coverage.json").read_text())["files"]
    return {name for name in counted if not name.startswith(("/tmp/tmp", sysconfig.get_path("purelib")))}


@pytest.mark.long
def test_coverage_does_not_count_the_recorder_of_a_command(user):
    user.write("train.py", f"{TRAINING}\ntrain(0.1)\n")
    user.record("a", "python", "-m", "coverage", "run", "train.py")
    assert counted_files(user) == {"train.py"}


@pytest.mark.long
def test_a_stored_run_that_is_missing_or_from_another_kind_of_machine(suite):
    assert "There is no stored run" in run_pytest(suite, "-k", "stored", status=1)
    run_pytest(suite, "-k", "stored or wide", "--reprocheck-update")
    printed = run_pytest(
        suite, "-k", "stored or wide", env={"ATEN_CPU_CAPABILITY": "default", "RATE": "0.2"}, status=None
    )
    if "another kind of machine" not in printed and "cpu.capability" not in printed:
        pytest.skip("this processor has only one instruction set")
    assert "SKIPPED" in printed and "another kind of machine" in printed


def test_the_best_trial_of_optuna_does_not_retrain(user):
    user.write(
        "study.py",
        """
        import json, sys
        import torch

        def train(rate, width):
            model = torch.nn.Sequential(torch.nn.Linear(4, width), torch.nn.Linear(width, 1))
            optimizer = torch.optim.SGD(model.parameters(), lr=rate)
            for step in range(3):
                optimizer.zero_grad()
                loss = (model(rows) - 1).square().mean()
                loss.backward()
                optimizer.step()
            return loss.item()

        torch.manual_seed(0)
        rows = torch.randn(16, 4)
        if sys.argv[1:]:
            train(**json.loads(sys.argv[1]))
        else:
            import optuna

            study = optuna.create_study(sampler=optuna.samplers.RandomSampler(0))
            study.enqueue_trial({"rate": 1e-3, "width": 2})
            score = lambda t: train(t.suggest_float("rate", 1e-3, 0.2), t.suggest_int("width", 2, 4))
            study.optimize(score, n_trials=6)
            print(json.dumps([study.best_trial.number, study.best_params]))
        """,
    )
    number, best = json.loads(user.record("sweep", "python", "study.py").stdout)
    user.record("again", "python", "study.py", json.dumps(best))
    answer = user.diff("sweep", "again")
    assert number > 0 and answer["coverage"]["a"]["training"] == number + 1
    assert (
        answer["first"]["cause"] == "rng-state"
        and "earlier trainings left" in answer["first"]["evidence"][-1]
    )
