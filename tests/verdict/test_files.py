"""Files that a program writes: those that decide, those that are only listed, and --result."""

import json
import os

import pytest
from support.replay import ask, isolate

pytestmark = pytest.mark.warm


def job(trainer, script):
    """A sound training, and then whatever the shell does."""
    return ["sh", "-c", f"{trainer.program} && {script}"]


def record(trainer, name, script, *results):
    options = [word for path in results for word in ("--result", path)]
    trainer.shell.record(name, *job(trainer, script), options=options)


def test_a_file_that_differs_is_named_first_and_not_certified(trainer):
    shell = trainer.shell
    record(trainer, "a", "echo 0.81 > f1.txt; echo same > config.txt")
    record(trainer, "b", "echo 0.79 > f1.txt; echo same > config.txt")
    assert shell.run("reprocheck", "diff", "a", "b").stdout.splitlines()[:2] == [
        "identical in 20 steps and 20 computed values, bit for bit",
        "but this file differs: f1.txt",
    ]
    assert shell.diff()["differing_files"] == ["f1.txt"]
    shell.run("reprocheck", "diff", "a", "b", "--html", "page.html")
    assert "f1.txt" in (shell.folder / "page.html").read_text().partition("</header>")[0]

    done = shell.run("reprocheck", "certify", "a", "b", "-o", "c.json", "--markdown", "c.md")
    assert done.stdout.splitlines()[1] == "not certified: f1.txt"
    assert "| Not certified | f1.txt |" in (shell.folder / "c.md").read_text()
    answer = ask(shell, "verify", "c.json", "--", *job(trainer, "echo 1 > f1.txt; echo other > config.txt"))
    assert (answer["verdict"], answer["differing_files"]) == ("identical", ["config.txt"])
    assert answer["not_compared"] == ["f1.txt, which the certificate does not cover."]

    again = job(trainer, "echo 0.81 > f1.txt; echo same > config.txt")
    for result, verdict in (("f1.txt", "inconclusive"), ("config.txt", "identical")):
        assert ask(shell, "verify", "c.json", "--result", result, "--", *again)["verdict"] == verdict


@pytest.mark.parametrize(
    ("path", "other", "verdict"),
    [
        ("out/f1.txt", "echo 1 > out/f1.txt", "identical"),
        ("./out//f1.txt", "echo 2 > out/f1.txt", "diverged"),
        ("out/", "echo 1 > out/f1.txt", "identical"),
        ("out", "echo 1 > out/f1.txt; echo 1 > out/more.txt", "diverged"),
        ("out", "mv out/f1.txt out/f2.txt", "diverged"),
        ("out/f1.txt", "true", "inconclusive"),
        ("out", "rm -r out", "inconclusive"),
    ],
)
def test_a_result_decides_for_every_command(trainer, path, other, verdict):
    shell = isolate(trainer.shell)
    for name in "ab":
        record(trainer, name, "mkdir -p out; echo 1 > out/f1.txt", path)
    assert shell.diff()["compared"]["files"] == 1
    shell.run("reprocheck", "certify", "a", "b", "-o", "c.json")
    kept = (shell.folder / "out" / "f1.txt").read_text()

    for words in (
        ("verify", "c.json"),
        ("check", "--against", "a"),
        ("check", "--against", "a", "--result", path),
    ):
        shell.run("sh", "-c", f"rm -rf out; mkdir out; printf '{kept}' > out/f1.txt")
        answer = ask(shell, *words, "--", *job(trainer, other))
        assert answer["verdict"] == verdict, answer
        assert verdict != "inconclusive" or "did not write its result out" in answer["doubts"][0]
        assert verdict != "diverged" or answer["outcomes"] == {"weights": "identical", "metrics": "diverged"}


def test_results_pair_by_order_where_their_paths_differ(trainer):
    record(trainer, "a", "echo 1 > a.txt", "a.txt")
    record(trainer, "b", "echo 1 > b.txt", "b.txt")
    record(trainer, "c", "echo 2 > c.txt", "c.txt")
    assert trainer.shell.diff()["verdict"] == "identical"
    assert trainer.shell.diff("a", "c")["first"]["evidence"] == ["The result a.txt differs from c.txt."]


def test_a_result_that_only_one_run_was_given(trainer):
    record(trainer, "a", "echo 1 > f1.txt", "f1.txt")
    for script, verdict in (
        ("echo 1 > f1.txt", "identical"),
        ("echo 2 > f1.txt", "diverged"),
        (":", "inconclusive"),
    ):
        record(trainer, "b", script)
        assert trainer.shell.diff()["verdict"] == trainer.shell.diff("b", "a")["verdict"] == verdict


def test_a_certificate_names_no_path_outside_the_folder(trainer, tmp_path_factory):
    path = tmp_path_factory.mktemp("private") / "f1.txt"
    for name in "ab":
        record(trainer, name, f"echo 1 > {path}", path)
    trainer.shell.run("reprocheck", "certify", "a", "b", "-o", "c.json")
    assert "private" not in (trainer.shell.folder / "c.json").read_text()
    command = ["--", *job(trainer, f"echo 1 > {path}")]
    assert "with --result" in ask(trainer.shell, "verify", "c.json", *command)["doubts"][0]
    assert ask(trainer.shell, "verify", "c.json", "--result", path, *command)["verdict"] == "identical"


def test_a_pipe_among_the_files_is_left_alone(trainer):
    (trainer.shell.folder / "out").mkdir()
    os.mkfifo(trainer.shell.folder / "out" / "pipe")
    for name in "ab":
        record(trainer, name, "echo 1 > out/f1.txt; touch out/pipe", "out")
    assert trainer.shell.diff()["verdict"] == "identical"


def test_check_quotes_the_first_printed_lines_that_differ(trainer):
    script = "echo start; echo F1 $MALLOC_PERTURB_; printf '\\033[2J%s\\n' $MALLOC_PERTURB_; echo $$ > f1.txt"
    shell = isolate(trainer.shell)
    answer = ask(shell, "check", "--", *job(trainer, script))
    assert answer["check"]["printed"][:2] == ["run-1: F1 194", "run-2: F1 195"]
    assert (answer["verdict"], answer["differing_files"]) == ("identical", ["f1.txt"])
    printed = shell.run("reprocheck", "check", "--", *job(trainer, script)).stdout
    assert printed.count("start\n") == 3 and "run-1: \\x1b[2J194" in printed


CHECKPOINTS = """
    import dataclasses, io, os, pickle, sys, time
    import numpy as np, torch

    @dataclasses.dataclass
    class Settings:
        log_every: int

    @dataclasses.dataclass
    class State:
        weight: torch.Tensor
        best: float

    def changed(name):
        return int(name in sys.argv)

    torch.manual_seed(0)
    model = torch.nn.Linear(2, 2)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
    folder = f"out-{os.getpid()}"
    os.mkdir(folder)
    for step in range(4):
        model(torch.ones(2)).sum().backward()
        optimizer.step()
        if step <= 1 + changed("memory"):
            torch.save(model.state_dict(), memory := io.BytesIO())
            with open(f"{folder}/best.ckpt", "wb") as file:
                file.write(memory.getvalue())
        if step <= 1 + changed("pickle"):
            with open("best.pkl", "wb") as file:
                pickle.dump(model.state_dict(), file)
    torch.save({"w": model.weight, "folder": folder, "saved_at": time.time()}, "dated.pt")
    timings = {"epoch_secs": time.perf_counter(), "extra": {"previous_training_time": time.perf_counter()}}
    torch.save({"w": model.weight, **timings}, "timed.pt")
    torch.save({"w": model.weight, "val_loss": {"duration": 0.5 + changed("nested")}}, "speech.pt")
    torch.save({"w": model.weight, "mae_delivery_time": 0.5 + changed("metric")}, "scored.pt")
    torch.save(Settings(1 + changed("settings")), "settings.bin")
    torch.save(State(model.weight, 0.5 + changed("object")), "object.pt")
    torch.save({"w": model.weight, "scores": np.ones(3) + changed("array")}, "array.pt")
    print(torch.tensor([1.0, 2.0]).pow(2 + changed("power")).sum().item())
"""


@pytest.fixture(scope="module")
def checkpoints(shared_shell):
    shared_shell.write("train.py", CHECKPOINTS)
    shared_shell.record("plain", "python", "train.py")

    def compare(*changes):
        shared_shell.record("b", "python", "train.py", *changes)
        return shared_shell.diff("plain", "b", "--all")

    return compare


def test_paths_times_and_settings_in_checkpoints_are_listed_and_decide_nothing(checkpoints):
    answer = checkpoints("settings")
    assert answer["verdict"] == "identical"
    assert "dated.pt (outside the values compared)" in answer["differing_files"]
    assert any(name.startswith("settings.bin") for name in answer["differing_files"])
    assert sorted(text.split("'")[1] for text in answer["not_compared"]) == [
        "epoch_secs",
        "extra.previous_training_time",
        "saved_at",
    ]


@pytest.mark.parametrize(("change", "key"), [("metric", "mae_delivery_time"), ("nested", "val_loss")])
def test_a_metric_with_time_in_its_key_is_no_timing(checkpoints, change, key):
    assert checkpoints(change)["first"]["evidence"] == [
        f"The Python numbers that are saved under '{key}' differ."
    ]


def test_a_checkpoint_is_known_by_its_bytes(checkpoints):
    (origin,) = checkpoints("memory")["origins"]
    assert "best.ckpt" in origin["evidence"][0]
    assert origin["evidence"][1] == "It was last saved after 2 steps in plain, and after 3 in b."


def test_a_save_that_reaches_no_known_file_does_not_pass(checkpoints):
    assert checkpoints("pickle")["verdict"] == "inconclusive"


def test_numbers_count_in_objects_and_arrays_and_where_python_gave_the_same(checkpoints):
    evidence = json.dumps(
        [origin["evidence"] for origin in checkpoints("object", "array", "power")["origins"]]
    )
    assert all(words in evidence for words in ("'best'", "'scores'", "exponent is 2 in plain and 3 in b"))
