"""Pairs of runs that differ by rounding alone, or by a fault behind it. Their answers are model-labelled."""

import importlib.util
import json
import re
from pathlib import Path

import pytest
from support.distance import compare, two_commands
from support.shell import lines_in

pytestmark = pytest.mark.warm

CASES = sorted(path.parent for path in (Path(__file__).parent / "cases").glob("*/case.json"))
QUICK = {
    *("backward_avg_pool_ceil", "pass_noop_alias", "port_wrong_scale", "control_port"),
    *("ranks_summed_loss", "control_ranks", "accum_unequal_tokens", "control_accum_token_weighted"),
    *("kv_cache_position", "control_fold_bn", "control_hand_adamw_ema", "control_bf16_autocast"),
}
UNDECIDED = {"bf16_rotary_phase", "bf16_rope_positions"}  # the fault is itself a rounding, of positions
MISPLACED = {"llama_port_rope_layout"}  # the line named is the library's, and the port's are not among three


@pytest.mark.parametrize(
    "folder",
    [
        pytest.param(case, id=case.name, marks=[] if case.name in QUICK else pytest.mark.long)
        for case in CASES
    ],
)
def test_the_known_judgement_is_given(shell, folder):
    case, script = json.loads((folder / "case.json").read_text()), folder / "train.py"
    for package in re.findall(r"^(?:from|import) (timm|transformers)", script.read_text(), re.MULTILINE):
        if not importlib.util.find_spec(package):
            pytest.skip(f"needs {package}")
    expect, answer = case["expect"], compare(shell, *two_commands(script, case["a"], case["b"]))
    judgement = "unknown" if folder.name in UNDECIDED else expect["judgement"]
    assert answer["judgement"] == judgement, answer["fault"] or answer["doubts"]
    if fault := answer["fault"]:
        assert fault["step"] == expect["step"]
        assert fault["gap_out"] > 8 * fault["gap_in"] and fault["evidence"] and fault["remedy"]
        assert set(lines_in(fault, script)) & set(expect["lines"]) or folder.name in MISPLACED
