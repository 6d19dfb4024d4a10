"""The pairs of runs in cases/, whose first divergence is known. Their answers are model-labelled."""

import importlib.util
import json
import re

import pytest

from support.evidence import check_evidence
from support.shell import ROOT, lines_in

CASES = sorted(path.parent for path in (ROOT / "tests" / "cases").glob("*/case.json"))
RACE_TRIES = 4  # two racing runs can agree by luck

# Beyond what case.json asks: words of the evidence or remedy, and further lines.
EXPLANATIONS = {
    "argument_batchnorm_momentum": (["momentum is 0.1 in a and 0.2 in b"], []),
    "argument_delayed_partial_write": (["1.25 in a and 1.5 in b"], []),
    "atomic_index_backward": (["2 threads", "use_deterministic_algorithms"], [29]),
    "data_numpy_inplace": (["last exported at train.py:12", ".copy()"], [12]),
    "data_swapped_batches": (["the same values here, in another order"], []),
    "data_worker_rng": (["made without a seed at train.py:19"], [20]),
    "fma_cpu_capability": (["ATEN_CPU_CAPABILITY"], []),
    "fma_inductor_contract": (["source is the same", "0 fused multiply-adds in a", "CONTRACT_FLAG=off"], []),
    "kernel_extra_clipping": (["Only b runs"], []),
    "kernel_fused_optimizer": (["aten::_fused_adamw_", "foreach="], []),
    "precision_bf16_autocast": (["bfloat16", "autocast"], []),
    "reduction_eager_vs_compiled": (["aten::mul, aten::sum where b runs cpp_fused"], []),
    "reduction_thread_count": (["1 thread in a and on 2 in b", "OMP_NUM_THREADS"], []),
    "resume_missing_optimizer": (["In b", "step, exp_avg, exp_avg_sq", "optimizer.state_dict()"], []),
    "rng_eval_pass": (["b made 1 random draw that a did not", "train.py:21"], []),
    "rng_hf_generate_warmup": (["b made 2 random draws"], []),
    "rng_unseeded": (["has the seed", "manual_seed"], []),
    "uninit_empty_parameter": (["aten::empty at train.py:12"], [16]),
}


def parameter(folder):
    """Other libraries take long to import, and a case that sets Inductor up needs a cold start."""
    case = json.loads((folder / "case.json").read_text())
    marks = [pytest.mark.long] if case.get("needs") or "TORCHINDUCTOR_" in str([case["a"], case["b"]]) else []
    if case["expect"].get("cause") == ["atomic-order"]:
        marks.append(pytest.mark.races)
    return pytest.param(folder, id=folder.name, marks=marks)


def skip_without(packages):
    for package in packages:
        if not importlib.util.find_spec(package):
            pytest.skip(f"needs {package}")


def train(shell, folder, name, env):
    """The digest of the final parameters, which every case prints last."""
    command = ["python", folder / "train.py"]
    done = shell.record(name, *command, env=env) if name else shell.run(*command, env=env)
    return done.stdout.strip().splitlines()[-1]


def is_late_race(shell, expect):
    """A race may happen to give the same bits in its first step, and show only in the next."""
    return expect["cause"] == ["atomic-order"] and shell.diff()["first"]["step"] > expect["step"]


def check_origin(first, expect, folder):
    script = folder / "train.py"
    assert all(re.search(expect["kernel"], first[side]["kernel"]) for side in "ab")
    assert first["step"] == expect["step"]
    assert first["cause"] in expect["cause"]
    assert first["evidence"] and first["remedy"] and len(first["sources"]) <= 3
    words, lines = EXPLANATIONS.get(folder.name, ([], []))
    assert set(lines + ([expect["line"]] if "line" in expect else [])) <= set(lines_in(first, script))
    for phrase in words:
        assert phrase in " ".join([*first["evidence"], first["remedy"]])


def check_case(shell, folder):
    case = json.loads((folder / "case.json").read_text())
    expect = case["expect"]
    skip_without(case.get("needs", []))
    a = train(shell, folder, "a", case["a"])
    for _ in range(RACE_TRIES):
        agreed = train(shell, folder, "b", case["b"]) == a
        if expect["verdict"] == "identical" or not (agreed or is_late_race(shell, expect)):
            break
    assert agreed == (expect["verdict"] == "identical")

    answer, swapped = shell.diff(), shell.diff("b", "a")
    assert answer["verdict"] == swapped["verdict"] == expect["verdict"]
    assert shell.diff("b", "b", "--strict")["verdict"] == "identical"
    assert answer["coverage"]["a"]["unseen"] == answer["coverage"]["b"]["unseen"] == 0
    if agreed:
        assert answer["first"] is None
        assert train(shell, folder, None, case["a"]) == a, "recording changed the result"
        return
    first, mirrored = answer["first"], swapped["first"]
    check_origin(first, expect, folder)
    check_evidence(shell, first)
    assert (first["a"], first["b"], first["step"]) == (mirrored["b"], mirrored["a"], mirrored["step"])
    assert first["cause"] == mirrored["cause"]
