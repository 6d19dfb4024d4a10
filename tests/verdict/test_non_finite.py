"""The first NaN or infinity that reaches an outcome."""

import json

import pytest
from support.shell import ROOT, line_of, lines_in

pytestmark = pytest.mark.warm

PROGRAM = ROOT / "tests" / "programs" / "non_finite.py"
MODES = {"measured": ["--measure"], "plain": [], "outcomes": ["--level", "step"]}


def record(shell, name, *words, options=()):
    shell.record(name, "python", PROGRAM, *words, options=options)
    return shell.show(name)["non_finite"]


@pytest.mark.parametrize(
    ("case", "kernel", "cause", "value"),
    [
        ("root", "aten::sqrt", "non-finite", "nan"),
        ("division", "aten::div", "non-finite", "nan"),
        ("overflow", "aten::exp", "non-finite", "nan"),
        ("gradient", "aten::div", "non-finite", "nan"),
        ("masked_row", "aten::_softmax", "non-finite", "nan"),
        ("masked_target", "aten::nll_loss_forward", "non-finite", "nan"),
        ("data", "aten::add", "input-data", "nan"),
        ("unfilled", "aten::add", "uninitialised-memory", "nan"),
        ("worker", "aten::log", "non-finite", "nan"),
        ("tensor", "aten::div", "non-finite", "infinity"),
        ("saved", "aten::log", "non-finite", "nan"),
    ],
)
def test_sketches_name_the_kernel_that_made_it(shell, case, kernel, cause, value):
    found = record(shell, "a", case, options=["--measure"])
    assert (found["a"]["kernel"], found["cause"], found["value"]) == (kernel, cause, value)
    assert line_of(PROGRAM, f"# {case}") in lines_in(found, PROGRAM)
    # These are computed after the optimizer's step.
    assert found["step"] == 3 + (case in ("tensor", "saved"))
    assert found["step_is_exact"] and found["b"] is None


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("case", ["constants", "cleaned", "scaler", "fused_scaler", "leftovers"])
def test_innocent_ones_are_not_mentioned(shell, case, mode):
    assert record(shell, "a", case, options=MODES[mode]) is None


@pytest.mark.parametrize("mode", ["plain", pytest.param("outcomes", marks=pytest.mark.long)])
@pytest.mark.parametrize(
    ("words", "outcome", "step"),
    [
        (["root"], "the number that is read back", 3),
        (["root", "quiet"], "the last value of", 3),
        (["tensor"], "the tensor that is read back", 4),
        (["saved"], "the tensor that is saved", 4),
        (["left"], "a tensor that is left at the end", 6),
    ],
)
def test_without_sketches_the_step_is_a_bound(shell, words, outcome, step, mode):
    found = record(shell, "a", *words, options=MODES[mode])
    assert found["outcome"].startswith(outcome)
    assert (found["a"], found["b"], found["step"], found["step_is_exact"]) == (None, None, step, False)
    assert "--measure" in found["remedy"]


@pytest.mark.long
def test_a_compiled_mask_is_innocent(shell):
    assert record(shell, "a", "constants", "compiled", options=["--measure"]) is None
    found = record(shell, "b", "masked_row", "compiled", options=["--measure"])
    assert "softmax" in found["a"]["kernel"] and found["step"] == 3


@pytest.mark.parametrize("steps", ["0:2", "4:6"])
def test_outside_the_window_it_says_what_to_record(shell, steps):
    found = record(shell, "a", "root", "quiet", options=["--measure", "--steps", steps])
    assert (found["a"], found["step"]) == (None, 3)
    advised = found["remedy"].removesuffix(".").split()[-3:]
    assert record(shell, "b", "root", "quiet", options=advised)["a"]["kernel"] == "aten::sqrt"


def test_it_is_followed_to_the_rank_that_made_it(shell):
    script = shell.write(
        "ranks.py",
        """
        import os, torch, torch.distributed as dist
        rank = os.fork() == 0
        dist.init_process_group("gloo", f"file://{os.getcwd()}/store", rank=int(rank), world_size=2)
        share = torch.full((4,), -1.0 if rank else 1.0).sqrt()
        dist.reduce(share, 0)
        if not rank:
            share.sum().item()
        share.zero_()
        dist.destroy_process_group()
        rank or os.wait()
        """,
    )
    shell.record("a", "python", script, options=["--measure"], env={"GLOO_SOCKET_IFNAME": "lo"})
    found = shell.show("a")["non_finite"]
    assert (found["a"]["kernel"], found["rank"]) == ("aten::sqrt", 1)


@pytest.fixture(scope="module")
def runs(shared_shell):
    for name, case in [("a", "division"), ("b", "division"), ("healthy", "none")]:
        record(shared_shell, name, case, options=["--measure"])
    return shared_shell


def test_diff_says_it_and_keeps_its_verdict(runs):
    answer = runs.diff("a", "b", "--html", "page.html")
    found = answer["non_finite"]
    assert answer["verdict"] == "identical" and found["runs"] == ["a", "b"]
    assert found["a"] == found["b"] and found["a"]["kernel"] == "aten::div"
    assert "aten::mean" in " ".join(found["evidence"])
    page = (runs.folder / "page.html").read_text()
    assert "A NaN reached an outcome of both runs, from step 3" in page and "torch.zeros(4)" in page
    for command in (["diff", "a", "b"], ["show", "a"]):
        printed = runs.run("reprocheck", *command).stdout
        assert "a NaN reached an outcome" in printed and "ratio = y / torch.zeros(4)" in printed


def test_diff_says_which_run_has_it(runs):
    answer = runs.diff("healthy", "b")
    found = answer["non_finite"]
    assert answer["verdict"] == "diverged"
    assert (found["runs"], found["a"], found["b"]["kernel"]) == (["b"], None, "aten::div")
    assert runs.diff("healthy", "healthy")["non_finite"] is None


def test_compare_says_it(runs):
    printed = runs.run("reprocheck", "compare", "a", "b", "--html", "gaps.html").stdout
    for text in (printed, (runs.folder / "gaps.html").read_text()):
        assert "NaN reached an outcome of both runs" in text


def test_a_certificate_says_it(runs):
    options = ["-o", "c.json", "--markdown", "c.md", "--latex", "c.tex"]
    printed = runs.run("reprocheck", "certify", "a", "b", *options).stdout
    texts = [(runs.folder / name).read_text() for name in ("c.json", "c.md", "c.tex")]
    for text in [printed, *texts]:
        assert "a NaN reached" in " ".join(text.split()) and "aten::div" in text
    assert json.loads(texts[0])["non_finite"]["step"] == 3
    assert str(ROOT) not in texts[0] and "torch.zeros" not in texts[0]
    answer = json.loads(runs.run("reprocheck", "verify", "c.json", "a", "--json").stdout)
    assert answer["verdict"] == "identical" and answer["non_finite"]["b"]["kernel"] == "aten::div"


def test_check_says_it(shell):
    script = shell.write("root.py", "import torch; torch.full((3,), -1.0).sqrt().sum().item()")
    done = shell.run("reprocheck", "check", "-n", 2, "--json", "--", "python", script)
    assert json.loads(done.stdout)["non_finite"]["runs"] == ["a", "b"]
