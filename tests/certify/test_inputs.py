"""What a run and its certificate say was run, and on what."""

import json
import os
import shutil
import time

import pytest
from support.pages import read_page

pytestmark = pytest.mark.warm

GIT = ("git", "-c", "user.name=t", "-c", "user.email=t@example.org", "-c", "commit.gpgsign=false")
TRAINING = """
    import csv
    import sys

    import torch
    import layers

    rows = torch.tensor([[float(cell) for cell in row] for row in csv.reader(open("data.csv"))])
    open(".env").read(), open("hf_token.txt").read()
    torch.manual_seed(0)
    model = layers.make()
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
    for step in range(2):
        model(rows).square().mean().backward()
        optimizer.step()
"""
READER = """
    #include <reprocheck.h>
    #include <stdio.h>

    int main(int count, char **words)
    {
        double sum = 0;
        for (int i = 1; i < count; i++) {
            rc_file_add(words[i], false);
            FILE *file = fopen(words[i], "r");
            sum += fgetc(file);
            fclose(file);
        }
        rc_tensor weight = {.name = "w", .data = &sum, .dtype = RC_FLOAT64, .buffer = rc_buffer_new()};
        rc_scope_begin(&(rc_operator){.name = "sum"});
        rc_scope_end(&(rc_result){.writes = &weight, .write_count = 1});
        rc_step_mark("step", 1, &weight, 1, NULL);
        return 0;
    }
"""


def inputs_of(document, kind):
    return {item["name"]: item for item in document["inputs"] if item["kind"] == kind}


def certify(shell, *options):
    shell.run("reprocheck", "certify", "a", "b", "--force", "-o", "c.json", *options)
    return json.loads((shell.folder / "c.json").read_text())


def verify(shell, *command, status=1):
    return " ".join(shell.run("reprocheck", "verify", "c.json", *command, status=status).stdout.split())


def compile_latex(shell):
    if not shutil.which("pdflatex"):
        pytest.skip("pdflatex is not installed")
    shell.write("thesis.tex", r"\documentclass{article}\begin{document}\input{c}\end{document}")
    log = shell.run("pdflatex", "-interaction=nonstopmode", "-no-shell-escape", "thesis.tex").stdout
    assert "Output written on thesis.pdf" in log
    assert "Overfull" not in log and "too large" not in log and "Missing character" not in log


@pytest.fixture(scope="module")
def thesis(shared_shell):
    """Two runs of a script that is not in the commit."""
    shell = shared_shell
    shell.write("layers.py", "from torch import nn\nimport sizes\n\nmake = lambda: nn.Linear(2, sizes.OUT)\n")
    shell.write("sizes.py", "OUT = 1\n")
    shell.write("unused.py", "")
    for words in ["init", "-q"], ["add", "."], ["commit", "-qm", "first"]:
        shell.run(*GIT, *words)
    shell.write("train.py", TRAINING)
    shell.write("data.csv", "1,2\n3,4\n")
    shell.write(".env", "KEY=1")
    shell.write("hf_token.txt", "1")
    for name in "ab":
        shell.record(
            name, "python", "train.py", "--name", f"{os.path.expanduser('~')}/x", "--token", "hunter2"
        )
    return shell


@pytest.fixture
def reader(shell):
    return shell.compile_c("reader", READER)


def test_the_certificate_names_the_code_data_and_packages(thesis):
    certificate = certify(thesis, "--markdown", "c.md", "--latex", "c.tex", "--whole-command")
    states = {name: item["git"] for name, item in inputs_of(certificate, "source").items()}
    assert states == {"train.py": "untracked", "layers.py": "committed", "sizes.py": "committed"}
    assert certificate["code"]["state"] != "clean" and "code" in certificate["limits"]
    assert set(inputs_of(certificate, "data")) == {"data.csv"}
    assert (
        inputs_of(certificate, "package")["numpy"]["version"] == certificate["environment"]["package.numpy"]
    )
    assert "optuna" not in inputs_of(certificate, "package")
    assert certificate["command"] == "python train.py --name ~/x --token '***'"
    markdown = (thesis.folder / "c.md").read_text()
    assert "but train.py is not in it" in markdown and "| Data files | data.csv (checksum " in markdown
    day = time.strptime(certificate["date"], "%Y-%m-%d")
    assert f"| Certified on | {day.tm_mday} {time.strftime('%B %Y', day)} |" in markdown
    compile_latex(thesis)
    assert certify(thesis)["command"] is None


def test_a_changed_cell_and_a_changed_module_come_first(thesis):
    certify(thesis)
    thesis.write("data.csv", "1,2\n3,5\n")
    thesis.write("sizes.py", "OUT = 1  # one\n")
    report = verify(thesis, "-o", "v", "--", "python", "train.py")
    assert report.startswith(
        "diverged at step 0 inputs The data file data.csv differs. The source file sizes.py"
    )
    assert "Use the certified data file data.csv" in report and "where the certificate was made" not in report
    assert inputs_of(thesis.show("v"), "source")["sizes.py"]["git"] == "changed"
    thesis.record("w", "python", "train.py")
    answer = thesis.diff("a", "w")
    assert [item["name"] for item in answer["inputs"]] == ["data.csv", "sizes.py"]
    assert answer["first"]["remedy"] == "Give both runs the same data file data.csv."
    assert "data.csv differs" in read_page(thesis, "a", "w").one("#inputs").text


def test_a_secret_is_in_no_run_report_or_page_but_stays_in_the_private_recipe(thesis):
    assert thesis.show("a")["command"][-2:] == ["--token", "***"]
    assert "hunter2" not in read_page(thesis, "a", "b", verdict="identical").text
    (recipe,) = (thesis.folder.parent / f"{thesis.folder.name}-state").glob(f"**/{thesis.show('a')['id']}")
    assert b"hunter2" in recipe.read_bytes()


@pytest.mark.cold
def test_what_comes_before_pytorch_counts_and_the_programs_own_files_do_not(shell):
    site = shell.folder / "target"
    (site / "Tiny_Tool-1.0.dist-info").mkdir(parents=True)
    shell.write("target/tiny.py", "")
    shell.write("target/Tiny_Tool-1.0.dist-info/RECORD", "tiny.py,,\n")
    shell.write("target/Tiny_Tool-1.0.dist-info/METADATA", "Name: tiny-tool\nVersion: 1.0\n")
    shell.write("settings.py", "import json\nimport tiny\n\nSIZE = json.load(open('size.json'))\n")
    shell.write("size.json", "3")
    snapshot = shell.folder / ".hub" / "models--me--tiny-net" / "snapshots" / ("ab" * 20)
    snapshot.mkdir(parents=True)
    (snapshot / "config.json").write_text("{}")
    (shell.folder / "hub" / "models--me--tiny-net" / "refs").mkdir(parents=True)
    shell.write("hub/models--me--tiny-net/refs/main", "ab" * 20)
    shell.write(
        "train.py",
        f"""
        import settings
        import torch
        import safetensors.torch

        open("{snapshot}/config.json").close()
        open("hub/models--me--tiny-net/refs/main").close()
        safetensors.torch.save_file({{"w": torch.ones(settings.SIZE)}}, "made.safetensors")
        print(safetensors.torch.load_file("made.safetensors")["w"].sum().item())
        """,
    )
    shell.record("a", "python", "train.py", env={"PYTHONPATH": str(site)})
    shown = shell.show("a")
    assert set(inputs_of(shown, "source")) == {"train.py", "settings.py"}
    assert set(inputs_of(shown, "data")) == {"size.json"}
    assert inputs_of(shown, "model")["me/tiny-net"]["version"] == "ab" * 20
    assert inputs_of(shown, "package")["tiny-tool"]["version"] == "1.0"
    named = {name for name, item in inputs_of(shown, "package").items() if item.get("given")}
    assert named == {"tiny-tool", "torch", "safetensors"}


@pytest.mark.cold
def test_code_that_runs_in_other_ways_is_held_against_the_commit(shell):
    (shell.folder / "kit").mkdir()
    for name in "kit/tool.py", "kit/edited.py", "job.sh":
        shell.write(name, "")
    for folder in "kit", ".":
        for words in ["init", "-q"], ["add", "."], ["commit", "-qm", "first"]:
            shell.run(*GIT, "-C", folder, *words)
    shell.write("kit/edited.py", "SIZE = 1")
    shell.write("raw.csv", "1")
    shell.write("prepare.py", "import kit.tool, kit.edited\nopen('raw.csv').read()")
    shell.write("early.py", "")
    shell.write("late.py", "")
    shell.write("train.py", "exec(open('early.py').read())\nimport torch\nexec(open('late.py').read())")
    shell.write("job.sh", "python prepare.py && python train.py")
    shell.record("a", "sh", "job.sh")
    shown = shell.show("a")
    assert {name: item["git"] for name, item in inputs_of(shown, "source").items()} == {
        "kit/tool.py": "committed",
        **dict.fromkeys(["kit/edited.py", "job.sh"], "changed"),
        **dict.fromkeys(["prepare.py", "train.py", "early.py", "late.py"], "untracked"),
    }
    assert set(inputs_of(shown, "data")) == {"raw.csv"}


def test_namesakes_outside_the_folder_are_told_apart(shell, reader, tmp_path_factory):
    def files_with(*contents):
        root = tmp_path_factory.mktemp("set")
        for part, content in zip(("train", "val"), contents, strict=True):
            (root / part).mkdir()
            (root / part / "cat.txt").write_text(content)
        return sorted(root.glob("*/*"))

    mine = files_with("1", "2")
    for name in "ab":
        shell.record(name, reader, *mine)
    assert set(inputs_of(certify(shell), "data")) == {"train/cat.txt", "val/cat.txt"}
    assert "val/cat.txt differs" in verify(shell, "--", reader, *files_with("2", "1"), status=0)


def test_a_shell_script_is_a_source_and_a_change_to_it_decides_nothing(shell, reader):
    job = shell.write("job.sh", f"{reader} job.sh\n")
    shell.record("a", "sh", "job.sh")
    before = inputs_of(shell.show("a"), "source")["job.sh"]["version"]
    job.write_text(f"{reader} job.sh\n# later\n")
    shell.record("b", "sh", "job.sh")
    assert inputs_of(shell.show("b"), "source")["job.sh"]["version"] != before
    answer = shell.diff()
    assert (answer["verdict"], [item["name"] for item in answer["inputs"]]) == ("identical", ["job.sh"])
    assert "did not all have the same code" in certify(shell, "--markdown", "c.md")["limits"]["varied"]
    assert "| Varied between runs | the source file job.sh |" in (shell.folder / "c.md").read_text()


def test_a_folder_stands_for_many_files_and_may_lie_elsewhere(shell, reader, tmp_path_factory):
    def files_in(root, first="1"):
        paths = [root / "set" / part / f"{number}.txt" for part in ("train", "val") for number in range(40)]
        for path in paths:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(first if path == paths[0] else "1")
        return paths

    mine, theirs = tmp_path_factory.mktemp("mine"), tmp_path_factory.mktemp("theirs")
    paths = [*files_in(mine), shell.write("config.yaml", "x")]
    shell.record("a", reader, *paths)
    shell.record("b", reader, *paths)
    listed = inputs_of(certify(shell), "data")
    assert {name: item.get("files") for name, item in listed.items()} == {
        "train": 40,
        "val": 40,
        "config.yaml": None,
    }
    assert "inputs" not in verify(shell, "--", reader, *files_in(theirs), "config.yaml", status=0)
    report = verify(shell, "--", reader, *files_in(theirs, first="2"), "config.yaml")
    assert "inputs The data folder train differs. seen" in report


def test_data_that_native_code_reads_is_named_with_an_option(shell, trainer):
    assert (
        "cannot read the data 'set'"
        in shell.record("a", "true", options=["--data", "set"], status=125).stderr
    )
    (shell.folder / "set").mkdir()
    shell.write("set/one.bin", "1")
    for name in "ab":
        trainer.record(name, "--data", "set/")
    assert inputs_of(certify(shell), "data")["set"]["given"]
    shell.write("set/two.bin", "2")
    assert "The data folder set differs" in verify(shell, "--", *trainer.command(), status=0)
    trainer.record("v")
    assert "data folder set was not compared" in verify(shell, "v", status=0)
    shell.run("reprocheck", "check", "-n", "2", "-o", "runs", "--data", "set", "--", trainer.program)
    assert inputs_of(shell.show("runs/run-2"), "data")["set"]["files"] == 2


def test_many_awkward_names_fit_a_certificate_and_a_page_of_a_thesis(shell, reader):
    paths = []
    for number in range(8):
        (shell.folder / f"d{number}").mkdir()
        for index in range(33 if number else 20):
            (shell.folder / f"d{number}" / f"{index}").mkdir()
            paths.append(shell.write(f"d{number}/{index}/a_b&c%d#e$f{{g}}~^\\é文[{index}].csv", "1"))
    for name in "ab":
        shell.record(name, reader, *paths)
    certify(shell, "--latex", "c.tex")
    assert "more in the certificate" in (shell.folder / "c.tex").read_text()
    compile_latex(shell)
