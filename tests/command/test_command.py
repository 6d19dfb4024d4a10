"""Help, bad input, and text from a run."""

import json
import re
import shutil

import pytest


@pytest.fixture(scope="module")
def runs(shared_shell):
    steps = shared_shell.compile_c("steps")
    name = {"KERNEL_NAME": "sc\033[2Jale\n\udcff\u009b"}
    shared_shell.record("run é 1", steps, 2000, env=name)
    shared_shell.record("run é 2", steps, 2000, 3, "scale", env=name)
    return shared_shell


def test_every_command_has_help_with_an_example(shell):
    overview = shell.run("reprocheck", "--help").stdout
    commands = re.findall(r"^  (\w+) {2,}[A-Z]", overview, re.MULTILINE)
    assert {"record", "diff", "show"} <= set(commands)
    for command in commands:
        text = shell.run("reprocheck", command, "--help").stdout
        assert text.startswith(f"usage: reprocheck {command} ")
        assert f"reprocheck {command}" in text.partition("example:\n")[2]
    assert re.match(r"reprocheck \d+\.\d+\.\d+ ", shell.run("reprocheck", "--version").stdout)


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        ([], 2, "usage"),
        (["dif"], 2, "no command 'dif'"),
        (["diff", "a"], 2, "too few"),
        (["diff", "a", "b", "c"], 2, "too many"),
        (["diff", "--fast", "a", "b"], 2, "no option --fast"),
        (["diff", "a", "b", "--accept"], 2, "--accept needs a value"),
        (["diff", "a", "b", "--accept", "gone.txt"], 2, "'gone.txt': No such file"),
        (["show", "run é 1", "--step", "-1"], 2, "whole number"),
        (["show", "run é 1", "--step", "2001"], 2, "no step 2001"),
        (["record", "-o", "x"], 125, "needs a command"),
        (["record", "--level", "all", "--", "true"], 125, "not 'all'"),
    ],
)
def test_a_wrong_call_names_its_mistake(runs, words, status, message):
    done = runs.run("reprocheck", *words, status=status)
    assert message in done.stderr
    assert done.stdout == ""


def cut_short(path):
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (shutil.rmtree, "No such file"),
        (lambda run: (shutil.rmtree(run), run.write_text("text")), "it is a file"),
        (lambda run: (run / "reprocheck-run").unlink(), "is not a run"),
        (lambda run: (run / "reprocheck-run").write_text("reprocheck run, format 99\n"), "newer format 99"),
        (lambda run: (run / "part-0.mdb").unlink(), "file is missing"),
        (lambda run: (run / "part-0.mdb").write_bytes(b""), "it is empty"),
        (lambda run: (run / "part-0.mdb").write_bytes(b"x" * 9999), "damaged"),
        (lambda run: cut_short(run / "part-0.mdb"), "truncated"),
    ],
)
def test_a_run_that_cannot_be_read_says_why(runs, tmp_path, spoil, message):
    run = tmp_path / "copy"
    shutil.copytree(runs.folder / "run é 1", run)
    spoil(run)
    for words in (["show", run], ["diff", "run é 1", run, "--json"]):
        done = runs.run("reprocheck", *words, status=2)
        assert message in done.stderr and "copy" in done.stderr
        assert done.stdout == ""


def test_reading_a_run_writes_nothing_to_it(runs):
    def state():
        return {path: path.stat().st_mtime_ns for path in runs.folder.glob("run é */**/*")}

    before = state()
    runs.diff("run é 1", "run é 2")
    assert before and state() == before


def test_text_from_a_run_stays_text(runs):
    text = runs.run("reprocheck", "diff", "run é 1", "run é 2", status=1).stdout
    assert text.startswith("diverged at step 3\n")
    assert r"sc\x1b[2Jale\x0a\xff\x9b" in text and "run é 2" in text
    listing = runs.run("reprocheck", "show", "run é 1", "--step", "0").stdout
    document = runs.run("reprocheck", "diff", "run é 1", "run é 2", "--json", status=1).stdout
    assert json.loads(document)["first"]["a"]["kernel"] == "sc\033[2Jale\n\ufffd\u009b"
    assert not re.search("[\033\u009b\ufffd]", text + listing + document)
