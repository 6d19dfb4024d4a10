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
    sees_all: bool = False  # nothing may go unseen


SEGMENTS = ("PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True",)

# What has never run on hardware. In both tables the slowest come first.
UNTRIED = [
    Case("graphed_against_compiled", causes=("reduction-order",), sees_all=True),
    Case("before_flex_attention", "aten::div", ("argument",)),
    Case("before_own_triton_kernel", "aten::div", ("argument",)),
    Case("captured_race", "aten::index_add_?", ("atomic-order",), "unknown"),
    Case("captured_draw", "aten::native_dropout", ("rng-state",)),
    *(Case(name, sees_all=True) for name in ("captured_step", "captured_against_eager", "one_rank")),
    Case("captured_step step", options=("--level", "step")),
    Case("captured_step whole", variables=("REPROCHECK_CUDA_GRAPHS=whole",)),
    Case("own_triton_kernel segments", variables=SEGMENTS, sees_all=True),
    Case("deterministic_mode", variables=("CUBLAS_WORKSPACE_CONFIG=:4096:8",), sees_all=True),
    *map(Case, ("flash_attention", "efficient_attention", "cudnn_attention", "recurrent", "mixed_precision")),
    *map(Case, ("offloading", "pinned_loader", "side_stream", "checkpointing", "fused_optimizer")),
    Case("tuned_convolutions", causes=("different-kernel", "reduction-order")),
    *map(Case, ("extra_logging", "resumed")),
    Case("racing_index_add launch", "aten::index_add_?", ("atomic-order",), options=("--level", "launch")),
    Case("mixed_precision step", options=("--level", "step")),
    Case("mixed_precision launch", options=("--level", "launch")),
    Case("extra_logging segments", variables=SEGMENTS),
    Case("extra_logging async", variables=("PYTORCH_CUDA_ALLOC_CONF=backend:cudaMallocAsync",)),
]

TRIED = [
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
    if row.sees_all and (coverage := checker.diff(run)["coverage"])["b"]["unseen"]:
        raise Failed(f"something went unseen: {coverage['b']}")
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


def two_ranks(checker: Checker) -> str:
    launcher = [
        PYTHON,
        "-m",
        "torch.distributed.run",
        "--standalone",
        "--local-addr=127.0.0.1",
        "--nproc-per-node=2",
    ]
    for side in "ab":
        checker.record(f"ranks.{side}", *launcher, CASES, "two_ranks", side)
    if (answer := checker.diff("ranks"))["verdict"] != "identical":
        raise Failed(f"{answer['verdict']}: {answer['first'] or answer['doubts']}")
    return f"identical; {coverage_of(answer)}"


def measured(checker: Checker, name: str, wrong_word: str) -> str:
    """No fault is replayed on a GPU, so `unknown` is allowed."""
    run = f"measured-{name}"
    for side in "ab":
        checker.record(f"{run}.{side}", *python(checker, run), CASES, name, side, options=["--measure"])
    answer = checker.ask("compare", f"{run}.a", f"{run}.b")
    if answer["judgement"] == wrong_word:
        raise Failed(f"compare says {wrong_word}: {answer['fault']}")
    return f"{answer['judgement']}; the weights differ by {answer['distance']['weights']}"


def workloads(checker: Checker, *modes: str) -> list[Check]:
    return [
        (f"{name} {mode}", functools.partial(workload, checker, name, mode))
        for mode in modes
        for name in ("gpt", "cnn", "mlp")
    ]


def _checks(checker: Checker, functions: list[Any], rows: list[Case]) -> list[Check]:
    checks: list[Check] = [
        (function.__name__, functools.partial(function, checker)) for function in functions
    ]
    return checks + [(row.name, functools.partial(case, checker, row)) for row in rows]


def untried(checker: Checker) -> list[Check]:
    wrong_words = {
        "compiled_against_eager": "beyond-rounding",
        "captured_against_eager": "beyond-rounding",
        "wrong_heads": "rounding",
    }
    compared: list[Check] = [
        (f"compare {name}", functools.partial(measured, checker, name, word))
        for name, word in wrong_words.items()
    ]
    return (
        workloads(checker, "reduce-overhead")
        + compared
        + _checks(checker, [two_ranks, fused_kernels], UNTRIED)
    )


def tried(checker: Checker) -> list[Check]:
    return workloads(checker, "default", "eager") + _checks(checker, [profiled, crashed], TRIED)
