"""Pairs of runs whose report must lead to the fault. Their answers are model-labelled."""

import json
import re
from pathlib import Path

import pytest
from support.evidence import check_evidence
from support.known_cases import skip_without
from support.shell import lines_in

pytestmark = pytest.mark.warm

CASES = sorted(path.parent for path in (Path(__file__).parent / "cases").glob("*/case.json"))
QUICK = {
    *(
        "argument_behind_unwritten_rows",
        "data_labels_loss_unread",
        "order_set_clip_norm",
        "restore_other_snapshot",
    ),
    *("control_resume_grad_scaler", "resume_grad_scaler", "resume_ema_counter", "resume_process_scheduler"),
    *("load_unregistered_tensor", "load_untied_weights", "mode_eval_left_on", "checkpoint_reentrant_frozen"),
    *("rng_library_reseeds", "shape_batch_size"),
}
REMEDY_LIMIT = 300  # characters: a list of everything that might help is no remedy


@pytest.mark.parametrize(
    "folder",
    [
        pytest.param(case, id=case.name, marks=[] if case.name in QUICK else pytest.mark.long)
        for case in CASES
    ],
)
def test_the_root_cause_is_named(shell, folder):
    case, script = json.loads((folder / "case.json").read_text()), folder / "train.py"
    expect = case["expect"]
    skip_without(case.get("needs", []))
    if "before" in case:
        shell.run("python", script, env=case["before"])
    for side in "ab":
        shell.record(side, "python", script, env=case[side])
    answer, swapped = shell.diff(), shell.diff("b", "a")
    assert answer["verdict"] == swapped["verdict"] == expect["verdict"]
    if not (first := answer["first"]):
        return
    assert first["step"] == expect["step"] and first["cause"] in expect["cause"]
    assert all(re.search(expect.get("kernel", "."), first[side]["kernel"]) for side in "ab")
    assert "line" not in expect or expect["line"] in lines_in(first, script)
    for pattern in expect.get("mentions", []):
        assert re.search(pattern, " ".join([*first["evidence"], first["remedy"]]))
    assert len(first["remedy"]) <= REMEDY_LIMIT
    assert (swapped["first"]["step"], swapped["first"]["remedy"]) == (first["step"], first["remedy"])
    check_evidence(shell, first)
