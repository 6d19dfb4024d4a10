"""How far apart `diff` says that two runs' metrics are."""

import pytest

pytestmark = pytest.mark.warm

# The loss is 1, 2, 3, 4, and in the second run off by these amounts. The timing always differs.
SCRIPT = """
    import sys, time, torch
    weight = torch.nn.Parameter(torch.zeros(1, dtype=torch.float64))
    optimizer = torch.optim.SGD([weight], lr=1)
    for step, error in enumerate(sys.argv[1:]):
        loss = (step + 1 + float(error)) - weight * 0
        print(loss.item())
        print(torch.tensor(time.perf_counter_ns() % 997 * 1e9 ** step, dtype=torch.float64).item())
        loss.backward()
        optimizer.step()
"""


def test_the_first_gap_and_the_widest(shell):
    shell.write("train.py", SCRIPT)
    shell.record("a", "python", "train.py", 0, 0, 0, 0)
    shell.record("b", "python", "train.py", 0, 2e-6, 1, 0.1)
    shell.record("nan", "python", "train.py", 0, 0, 0, "nan")

    gaps = shell.diff()["metric_gaps"]
    assert [gaps["first"][key] for key in ("step", "line", "a", "b")] == [1, 6, 2, 2.000002]
    assert [gaps["widest"][key] for key in ("step", "a", "b", "gap")] == [2, 3, 4, 0.25]
    printed = shell.run("reprocheck", "diff", "a", "b", status=1).stdout
    assert "2 and 2.000002 in step 1 at train.py:6, a relative gap of 1e-06" in printed
    assert "3 and 4 in step 2 at train.py:6, a relative gap of 0.25" in printed

    assert (
        "4 and NaN in step 3 at train.py:6\n" in shell.run("reprocheck", "diff", "a", "nan", status=1).stdout
    )
    assert shell.diff("a", "nan")["metric_gaps"]["widest"]["gap"] is None
    assert shell.diff("a", "a")["metric_gaps"] is None
