"""Runs with several trainings: listing them, naming one, and finding the one that a retraining repeats."""

import json

import pytest
from support.shell import ROOT

pytestmark = pytest.mark.warm

PROGRAM = ROOT / "tests" / "programs" / "sweeps.py"
EACH = {"SEED_EACH": "1"}


def record(shell, name, *words, env=None, options=()):
    shell.record(name, "python", PROGRAM, *words, env=env, options=options)


def trial_of(answer):
    return answer["coverage"]["b"]["training"]


@pytest.fixture(scope="module")
def seeded(shared_shell):
    record(shared_shell, "sweep", "rates", env=EACH, options=["--measure"])
    record(shared_shell, "one", "rates", 1, env=EACH, options=["--measure"])
    return shared_shell


def test_show_lists_them_and_each_has_its_own_nan(seeded):
    listed = seeded.show("sweep")["trainings"]
    assert [(one["steps"], one["parameters"], one["settings"], one["finite"]) for one in listed] == [
        (3, 49, "lr=0.1", True),
        (3, 49, "lr=0.03", True),
        (3, 49, "lr=1e+30", False),
        (3, 49, "lr=0.01", True),
    ]
    assert "4 trainings. sweep@N" in seeded.run("reprocheck", "show", "sweep").stdout
    shown = [seeded.show(f"sweep@{number}") for number in (1, 2, 3, 4)]
    assert [one["non_finite"] is not None for one in shown] == [False, False, True, False]
    assert shown[2]["non_finite"]["step"] <= 2 and shown[1]["steps"] == 3
    assert sum(one["kernels"] for one in shown) == seeded.show("sweep")["kernels"]


def test_a_trial_is_found_compared_and_certified(seeded):
    answer = seeded.diff("one", "sweep", "--strict")
    assert (answer["verdict"], trial_of(answer), answer["compared"]["steps"]) == ("identical", 2, 3)
    assert seeded.diff("sweep", "one")["coverage"]["a"]["training"] == 2
    first = seeded.diff("one", "sweep@4")["first"]
    assert (first["step"], first["cause"]) == (0, "argument")
    assert seeded.diff("sweep@1", "sweep@2")["verdict"] == "diverged"
    assert seeded.run("reprocheck", "compare", "one", "sweep@2").stdout.startswith("identical")
    assert seeded.run("reprocheck", "compare", "one", "sweep@4", status=1).stdout.startswith(
        "beyond rounding"
    )
    seeded.run("reprocheck", "certify", "one", "sweep@2", "-o", "c.json")
    assert "training" in json.loads((seeded.folder / "c.json").read_text())["limits"]
    seeded.run("reprocheck", "verify", "c.json", "sweep")
    seeded.run("reprocheck", "verify", "c.json", "sweep@4", status=1)


def test_a_weight_that_no_optimizer_owns_belongs_to_its_trial(seeded):
    record(seeded, "blended", "rates", env=EACH | {"BLEND": "0.25"}, options=["--level", "step"])
    answer = seeded.diff("one", "blended")
    assert (answer["verdict"], trial_of(answer)) == ("diverged", 2)
    assert "--steps 5:7" in answer["first"]["zoom"]["commands"][0]
    assert answer["first"]["zoom"]["commands"][-1] == "reprocheck diff one blended-zoom@2"


def test_a_wrong_number_is_refused_and_a_folder_keeps_its_name(seeded):
    for name in "sweep@5", "sweep@0":
        assert "it has 4 trainings" in seeded.run("reprocheck", "diff", "one", name, status=2).stderr
    older = ROOT / "tests" / "formats" / "1" / "plain@1"
    assert "an older reprocheck" in seeded.run("reprocheck", "show", older, status=2).stderr
    assert "same id" in seeded.run("reprocheck", "certify", "one", "one@1", "-o", "d.json", status=2).stderr
    (seeded.folder / "sweep@7").symlink_to("one")
    assert seeded.diff("one", "sweep@7")["verdict"] == "identical"


@pytest.mark.parametrize(
    ("kind", "env", "cause", "generator"),
    [
        ("dropouts", {}, "rng-state", "PyTorch's generator"),
        ("folds", {}, "rng-state", "PyTorch's generator"),
        ("rates", EACH | {"NUMPY": "1"}, "input-data", "NumPy's global generator"),
    ],
)
def test_a_retraining_differs_by_what_earlier_trials_left(shell, kind, env, cause, generator):
    record(shell, "sweep", kind, env=env)
    record(shell, "one", kind, 3, env=env)
    answer = shell.diff("one", "sweep")
    assert (trial_of(answer), answer["first"]["step"], answer["first"]["cause"]) == (4, 0, cause)
    assert any(generator in line and "earlier trainings" in line for line in answer["first"]["evidence"])
    assert answer["first"]["remedy"].startswith("Seed at the start of each trial")


@pytest.mark.parametrize("index", [0, 1])
def test_a_test_of_a_reloaded_checkpoint_belongs_to_its_training(shell, index):
    record(shell, "sweep", "reloads", index, 1 - index)
    record(shell, "other", "reloads", index, 1 - index, env={"SCALE": "2"})
    record(shell, "one", "reloads", 1 - index)
    assert shell.diff("sweep@1", "other@1")["verdict"] == "diverged"
    answer = shell.diff("one", "sweep", "--strict")
    assert (answer["verdict"], trial_of(answer)) == ("identical", 2)
    assert not any("only" in note for note in answer["notes"]), answer["notes"]


@pytest.mark.parametrize(
    ("shared", "remedy"),
    [
        ("torch", "Make that generator anew"),
        ("numpy", "Make that generator anew"),
        ("data", "Give each trial"),
        ("biases", ""),
    ],
)
def test_what_the_trainings_share_is_named(shell, shared, remedy):
    record(shell, "sweep", "shares", 0, 1, env={"SHARED": shared})
    record(shell, "one", "shares", 1, env={"SHARED": shared})
    answer = shell.diff("one", "sweep")
    assert (answer["verdict"], trial_of(answer)) == ("diverged", 2)
    assert answer["first"]["remedy"].startswith(remedy)
    assert any("earlier training" in line for line in answer["first"]["evidence"]), answer["first"]


def test_a_score_after_the_loop_counts_for_its_training_or_is_left_open(shell):
    scaled = {"SCALE": "2"}
    for name, words, env in (
        ("sweep", (0, 1), {}),
        ("one", (0,), {}),
        ("other", (0,), scaled),
        ("last", (1,), {}),
    ):
        record(shell, name, "scored_later", *words, env=env, options=["--measure"])
    assert [shell.diff(name, "sweep")["verdict"] for name in ("one", "last")] == ["identical"] * 2
    assert shell.diff("other", "sweep")["first"]["cause"] == "argument"
    assert shell.run("reprocheck", "compare", "other", "sweep@1", status=125).stdout.startswith("unknown")
    record(shell, "reloaded", "scored_later", 0, 1, env={"RELOAD": "1"})
    answer = shell.diff("other", "reloaded")
    assert answer["verdict"] == "inconclusive" and "nothing ties" in " ".join(answer["doubts"])


def test_two_models_that_take_turns_are_one_training(shell):
    record(shell, "a", "rivals", 0, 1)
    assert [one["steps"] for one in shell.show("a")["trainings"]] == [4, 4]


def test_trainings_in_several_processes(shell, trainer):
    words = [" ".join(map(str, trainer.command(fault="kernel", at=at))) for at in (3, 5)]
    shell.record("both", "sh", "-c", "; ".join(words))
    trainer.record("one", fault="kernel", at=5)
    assert [one["steps"] for one in shell.show("both")["trainings"]] == [20, 20]
    assert shell.diff("one", "both@2")["verdict"] == "identical"
    assert shell.diff("one", "both@1")["first"]["step"] == 3


@pytest.mark.long
def test_hydras_multirun(shell):
    shell.write(
        "train.py",
        """
        import hydra
        import torch

        torch.manual_seed(0)

        @hydra.main(version_base=None)
        def main(config):
            model = torch.nn.Linear(4, config.width)
            optimizer = torch.optim.AdamW(model.parameters(), lr=config.lr)
            for step in range(3):
                model(torch.ones(4)).square().sum().backward()
                optimizer.step()

        main()
        """,
    )
    shell.record("sweep", "python", "train.py", "--multirun", "+lr=0.1,0.2", "+width=2,3")
    shell.record("one", "python", "train.py", "+lr=0.2", "+width=2")
    answer = shell.diff("one", "sweep")
    assert (trial_of(answer), answer["first"]["cause"]) == (3, "rng-state")
