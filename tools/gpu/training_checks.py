"""Checks on PyTorch: the workloads, and the habits and faults of cases.py."""

import functools
import json
import re
from pathlib import Path
from typing import Any, NamedTuple

from checker import PYTHON, Check, Checker, Failed, Skipped, coverage_of, origin_of

WORKLOAD, CASES = (Path(__file__).with_name(name) for name in ("workload.py", "cases.py"))
RACES = ("atomic-order", "race")


class Case(NamedTuple):
    name: str  # of its function in cases.py, and then perhaps a label
    kernel: str = ""  # a pattern for the one to blame, or none if nothing is planted
    causes: tuple[str, ...] = ()  # with nothing planted, those besides a race that may part the runs
    judgement: str = ""  # what its replay must say, if it is replayed
    options: tuple[str, ...] = ()
    variables: tuple[str, ...] = ()


# The slowest come first.
TABLE = [
    Case("compiled_scatter", "triton_.*", ("atomic-order",), "rounding"),
    Case("compiled_against_eager", ".*layer_norm.*", ("reduction-order", "different-kernel"), "rounding"),
    Case("racing_index_add", "aten::index_add_?", ("atomic-order",), "rounding"),
    Case("tensor_float", "aten::addmm", ("precision",), "beyond-rounding"),
    Case("transformers_model"),
    Case("torchvision_model"),
    Case("own_triton_kernel"),
    Case("extra_draw", "aten::native_dropout", ("rng-state",)),
    Case("other_rate", "aten::_foreach_addcdiv_", ("argument",)),
    Case("unwritten_memory", "aten::add", ("uninitialised-memory",)),
    Case("attention_backends", ".*attention.*", ("different-kernel",)),
    Case("racing_index_add launch", "aten::index_add_?", ("atomic-order",), options=("--level", "launch")),
    *map(Case, ("flash_attention", "efficient_attention", "cudnn_attention", "recurrent", "mixed_precision")),
    *map(Case, ("pinned_loader", "side_stream", "captured_step", "checkpointing", "fused_optimizer")),
    Case("tuned_convolutions", causes=("different-kernel", "reduction-order")),
    *map(Case, ("one_rank", "extra_logging", "resumed")),
    Case("mixed_precision step", options=("--level", "step")),
    Case("mixed_precision launch", options=("--level", "launch")),
    Case("extra_logging segments", variables=("PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True",)),
    Case("extra_logging async", variables=("PYTORCH_CUDA_ALLOC_CONF=backend:cudaMallocAsync",)),
]


def control(
    checker: Checker, name: str, plain: list[Any], results: list[Any], causes: tuple[str, ...] = ()
) -> str:
    """A library's kernel may race, so the verdict is judged by what the runs printed."""
    answer = checker.diff(name)
    if answer["verdict"] != ("identical" if results[0] == results[1] else "diverged"):
        where = origin_of(answer) if answer["first"] else answer["doubts"]
        raise Failed(f"{answer['verdict']}, {where}, but the runs printed {results}; {coverage_of(answer)}")
    if answer["first"]:
        kernel, cause = origin_of(answer)
        if cause not in RACES + causes:
            raise Failed(f"diverged in {kernel}, as {cause} and not as a race")
        return f"diverged in {kernel}: {cause}; {coverage_of(answer)}"
    unrecorded = result_of(checker.run(*plain))
    if unrecorded != results[0] and unrecorded == result_of(checker.run(*plain)):
        raise Failed("recording changed its bits")
    return f"identical; {coverage_of(answer)}"


def result_of(output: str) -> Any:
    printed = json.loads(output.splitlines()[-1])
    if "missing" in printed:
        raise Skipped(f"{printed['missing']} is not installed")
    return printed["result"]


def python(checker: Checker, run: str, *variables: str) -> list[Any]:
    """With a compile cache of the pair's own: another check could overwrite its autotuner's choices."""
    return ["env", f"TORCHINDUCTOR_CACHE_DIR={checker.folder / 'caches' / run}", *variables, PYTHON]


def workload(checker: Checker, name: str, mode: str) -> str:
    run = f"{name}-{mode}"
    command = [*python(checker, run), WORKLOAD, name, "--mode", mode]
    return control(checker, run, command, [result_of(checker.record(f"{run}.{s}", *command)) for s in "ab"])


def case(checker: Checker, row: Case) -> str:
    run = row.name.replace(" ", "-")
    command = [*python(checker, run, *row.variables), CASES, row.name.split()[0]]
    results = [result_of(checker.record(f"{run}.{s}", *command, s, options=row.options)) for s in "ab"]
    if not row.kernel:
        return control(checker, run, [*command, "a"], results, row.causes)
    answer = checker.diff(run)
    kernel, cause = origin_of(answer) if answer["first"] else ("nothing", "")
    if not re.fullmatch(row.kernel, kernel) or cause not in row.causes:
        raise Failed(f"{answer['verdict']} in {kernel}: {cause}, not in {row.kernel}: {row.causes[0]}")
    if not any(Path(source["file"]) == CASES for source in answer["first"]["sources"]):
        raise Failed(f"no line of the script is among {answer['first']['sources']}")
    replayed = f"; {checker.replay(run, cause, row.judgement)}" if row.judgement else ""
    return f"diverged in {kernel}: {cause}{replayed}"


def fused_kernels(checker: Checker) -> str:
    for side in "ab":
        checker.record(f"fused.{side}", *python(checker, "fused"), CASES, "compiled_against_eager", side)
    fused = checker.ask("replay", "fused.a", "fused.b", "--all")["fused"]
    judgements = [kernel["judgement"] for kernel in fused]
    if "rounding" not in judgements or "beyond-rounding" in judgements:
        raise Failed(f"replay --all says {fused}")
    return f"{judgements.count('rounding')} of {len(fused)} were checked in float64, and are within rounding"


def profiled(checker: Checker) -> str:
    """torch.profiler wants CUPTI too. The training must go on, with its own bits."""
    command = [PYTHON, CASES, "profiled", "a"]
    if result_of(checker.run(*command)) != result_of(checker.record("profiled", *command)):
        raise Failed("recording changed its bits")
    answer = checker.ask("diff", "profiled", "profiled")
    return f"{answer['verdict']}; {coverage_of(answer)}"


def crashed(checker: Checker) -> str:
    checker.record("crashed", PYTHON, CASES, "index_out_of_range", "a", status=1)
    if "aten::embedding, on the device" not in json.dumps(shown := checker.ask("show", "crashed")):
        raise Failed(f"show does not name aten::embedding: {shown}")
    return "show names aten::embedding"


def workloads(checker: Checker) -> list[Check]:
    return [
        (f"{name} {mode}", functools.partial(workload, checker, name, mode))
        for mode in ("reduce-overhead", "default", "eager")
        for name in ("gpt", "cnn", "mlp")
    ]


def cases(checker: Checker) -> list[Check]:
    checks: list[Check] = [(row.name, functools.partial(case, checker, row)) for row in TABLE]
    return [(f.__name__, functools.partial(f, checker)) for f in (fused_kernels, profiled, crashed)] + checks
