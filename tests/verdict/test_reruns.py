"""`check` on a script that does not start afresh."""

import pytest
from support.replay import ask, isolate

SCRIPT = """
    import os, sys
    import torch

    torch.manual_seed(0)
    model = torch.nn.Linear(2, 1)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
    done = 0
    if os.path.exists("last.pt"):
        saved = torch.load("last.pt")
        model.load_state_dict(saved["model"])
        done = saved["done"] if "finish" in sys.argv else 0
    for step in range(done, 3):
        model(torch.ones(2)).square().sum().backward()
        optimizer.step()
        torch.save({"model": model.state_dict(), "done": step + 1}, "last.pt")
    print(model(torch.ones(2)).item())
"""


@pytest.fixture
def resuming(shell):
    shell.write("train.py", SCRIPT)
    return isolate(shell)


def test_a_run_that_resumes_from_what_the_first_left(resuming):
    answer = ask(resuming, "check", "--", "python", "train.py")
    assert answer["verdict"] == "diverged"
    assert answer["check"]["warnings"][0].startswith("run-2 seems to have resumed from last.pt")
    assert "remove last.pt first" in answer["first"]["remedy"]


def test_a_run_that_skips_its_training_and_then_all_that_do(resuming):
    done = resuming.run("reprocheck", "check", "--", "python", "train.py", "finish", status=125)
    assert "run-2 skipped its training: it took no step, where run-1 took 3. It read last.pt" in " ".join(
        done.stdout.split()
    )
    answer = ask(resuming, "check", "--", "python", "train.py", "finish")
    assert answer["verdict"] == "inconclusive"
    assert "skipped its training" in answer["doubts"][0] and "last.pt" in answer["doubts"][0]


def test_a_cache_that_changes_nothing_is_no_warning(resuming):
    resuming.write(
        "cached.py",
        """
        import os, torch

        if not os.path.exists("data.txt"):
            open("data.txt", "w").write("2")
        print(torch.ones(2).mul(int(open("data.txt").read())).sum().item())
        """,
    )
    answer = ask(resuming, "check", "-n", 2, "--", "python", "cached.py")
    assert (answer["verdict"], answer["check"]["warnings"]) == ("identical", [])
