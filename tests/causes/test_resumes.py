"""A resumed run is lined up by its weights, and the remedy for a broken resume mends it."""

import json
import shutil

import pytest
from support.known_cases import skip_without
from support.shell import ROOT

pytestmark = pytest.mark.warm

TRAINERS = ROOT / "tests" / "programs" / "resumed_trainers.py"
TWO_OPTIMIZERS = """
    import os, sys
    import torch

    torch.manual_seed(int(os.environ.get("SEED", 0)))
    nets = [torch.nn.Linear(4, 4), torch.nn.Linear(4, 1)]
    optimizers = [torch.optim.Adam(net.parameters()) for net in nets]
    first = 3 if "resume" in sys.argv and os.path.exists("last.pt") else 0
    for part, state in zip(nets + optimizers, torch.load("last.pt") if first else []):
        part.load_state_dict(state)
    for step in range(first, 6):
        for optimizer in optimizers:
            optimizer.zero_grad()
            loss = nets[1](nets[0](torch.full((2, 4), step + 1.0))).square().mean()
            loss.backward()
            optimizer.step()
        print(loss.item() * (2 if step == 4 and "other" in sys.argv else 1))
        if step == 2:
            torch.save([part.state_dict() for part in nets + optimizers], "last.pt")
"""


@pytest.mark.parametrize("level", ["kernel", "step"])
def test_a_resumed_run_is_lined_up(shell, level):
    script = shell.write("train.py", TWO_OPTIMIZERS)
    shell.record("a", "python", script, options=["--level", level])
    shell.record("b", "python", script, "resume", options=["--level", level])
    for answer in (shell.diff(), shell.diff("b", "a")):
        assert answer["verdict"] == "identical"
        assert (answer["compared"]["first_step"], answer["compared"]["steps"]) == (6, 6)
        assert "b was resumed: it starts from the weights that a had after 6 steps" in answer["notes"][0]


def test_other_weights_are_not_lined_up(shell):
    script = shell.write("train.py", TWO_OPTIMIZERS)
    shell.record("a", "python", script)
    shell.run("python", script, env={"SEED": "1"})
    shell.record("b", "python", script, "resume")
    answer = shell.diff()
    assert (answer["verdict"], answer["first"]["step"]) == ("diverged", 0)


def test_check_does_not_pass_a_command_that_resumes_from_its_last_run(shell):
    script = shell.write("train.py", TWO_OPTIMIZERS)
    done = shell.run("reprocheck", "check", "--json", "--", "python", script, "resume", status=1)
    assert json.loads(done.stdout)["verdict"] == "diverged"


def resume(shell, library, stop_at, words):
    for job in ("whole", "stopped", "resumed"):
        shutil.rmtree(shell.folder / job, ignore_errors=True)
    shell.run("python", TRAINERS, library, "stopped", stop_at, *words)
    shell.record("a", "python", TRAINERS, library, "whole", stop_at, *words)
    shell.record("b", "python", TRAINERS, library, "resumed", stop_at, *words)
    return shell.diff()


@pytest.mark.long
@pytest.mark.parametrize(
    ("library", "attempts"),
    [
        (
            "transformers",
            [
                (6, ["save_only_model"], "save_only_model=False"),
                (5, ["ignore_data_skip"], "ignore_data_skip=False"),
                (5, [], "a multiple of logging_steps"),
                (6, [], None),
            ],
        ),
        (
            "lightning",
            [
                (8, ["load_from_checkpoint"], "trainer.fit(ckpt_path="),
                (8, [], "on_save_checkpoint"),
                (8, ["hooks"], None),
            ],
        ),
        (
            "accelerate",
            [
                (6, [], "generator=torch.Generator()"),
                (6, ["generator"], "register_for_checkpointing"),
                (6, ["generator", "register"], None),
            ],
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_following_the_remedies_mends_a_resume(shell, library, attempts):
    skip_without([library])
    for stop_at, words, remedy in attempts:
        answer = resume(shell, library, stop_at, words)
        assert remedy in answer["first"]["remedy"] if remedy else answer["verdict"] == "identical", answer
