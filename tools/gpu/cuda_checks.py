"""Checks on CUDA programs without PyTorch's operators: the samples, and the simulator's test scenarios."""

import functools
import shutil
import threading
from collections import defaultdict
from pathlib import Path
from typing import Any

from checker import PYTHON, ROOT, Check, Checker, Failed, Skipped, origin_of

SAMPLES = ROOT / "samples" / "cuda"
Blame = tuple[str, str] | None

# The source, the second run's compiler options, and the kernel and cause to blame if the runs differ.
CUDA_SAMPLES: list[tuple[str, list[str], Blame]] = [
    ("atomic_reduction", [], ("sum_gradient", "atomic-order")),
    ("fma_pair", ["-fmad=false"], ("axpy", "fma-contraction")),
    ("pooled_training", [], ("embedding_backward", "atomic-order")),
    ("two_streams", [], None),
    ("graph", [], None),
]

# Those that need one GPU and no managed memory, which a shared machine may not allow.
SCENARIOS = (
    *("leftovers", "padding", "pointer_table", "stored_pointer", "mapped", "pitched", "packed_arguments"),
    *("cooperative", "threads", "batch", "reserved_range", "reset", "forking", "never_copied", "paused"),
    *("located_blocks", "pipeline", "growing_pool"),
)

# Those of graphs.cu. The second lot falls back to the whole graph.
OPENED_GRAPHS = (
    "plain",
    "forked",
    "two_streams",
    "cloned",
    "recaptured",
    "host_function",
    "pointer_table",
    "after_a_failed_capture",
)
WHOLE_GRAPHS = ("updated", "edited", "freed", "conditional", "child", "allocating")

_building: dict[Path, threading.Lock] = defaultdict(threading.Lock)


def build(checker: Checker, source: Path, *flags: str) -> Path:
    nvcc = shutil.which("nvcc") or shutil.which("nvcc", path="/usr/local/cuda/bin")
    if not nvcc:
        raise Skipped("nvcc is not installed")
    header, library = (next(checker.prefix.rglob(name)) for name in ("reprocheck.h", "libreprocheck.so.1*"))
    links = [f"-I{header.parent}", "-Xlinker", f"--as-needed,{library},-rpath,{library.parent}", "-lcuda"]
    program = checker.folder / "".join([source.stem, *flags])
    with _building[program]:
        if not program.exists():
            checker.run(nvcc, "-arch=native", "-lineinfo", source, "-o", program, *flags, *links)
    return program


def pair(checker: Checker, name: str, commands: list[list[Any]], blame: Blame, replay: bool = True) -> str:
    """A GPU need not race when it could, so the verdict is judged by what the runs printed."""
    outputs = [checker.record(f"{name}.{side}", *words) for side, words in zip("ab", commands, strict=True)]
    answer = checker.diff(name)
    if answer["verdict"] == "identical" and outputs[0] == outputs[1]:
        if blame and blame[1] != "atomic-order":
            raise Failed("the two builds gave the same bits")
        return "identical" + (": it did not race this time" if blame else "")
    found = answer["first"] and origin_of(answer)
    if not blame or found != blame:
        raise Failed(f"{answer['verdict']} at {found}, where {blame or 'identical'} was expected")
    return f"diverged in {found[0]}: {found[1]}" + (f"; {checker.replay(name, blame[1])}" if replay else "")


def sample(checker: Checker, name: str, flags: list[str], blame: Blame) -> str:
    source = SAMPLES / f"{name}.cu"
    return pair(checker, name, [[build(checker, source)], [build(checker, source, *flags)]], blame)


def triton_sample(checker: Checker) -> str:
    if checker.run(PYTHON, "-c", "import importlib.util as u; print(u.find_spec('triton'))") == "None\n":
        raise Skipped("Triton is not installed")
    commands = [[PYTHON, SAMPLES / "triton_fusion.py", fusion] for fusion in ("on", "off")]
    return pair(checker, "triton", commands, ("axpy", "fma-contraction"))


def scenario(checker: Checker, name: str) -> str:
    """The seed varies what must not matter."""
    program = build(checker, ROOT / "tests/programs/cuda/scenarios.cu")
    commands = [["env", f"SIM_SEED={seed}", program, name] for seed in (1, 2)]
    try:
        checker.run(*commands[0])
    except Failed as reason:
        raise Skipped(f"it fails unrecorded on this driver: {str(reason).strip().splitlines()[-1]}") from None
    steady = pair(checker, name, commands, None)
    racing = pair(
        checker,
        f"{name}-race",
        [[*words, "race"] for words in commands],
        ("total", "atomic-order"),
        replay=False,
    )
    return f"{steady}; with a race, {racing}"


def graph(checker: Checker, name: str) -> str:
    program = build(checker, ROOT / "tests/programs/cuda/graphs.cu")
    commands = [["env", f"SIM_SEED={seed}", program, name] for seed in (1, 2)]
    if checker.run(*commands[0]) != checker.record(f"graph-{name}.a", *commands[0]):
        raise Failed("recording changed its bits")
    steady = pair(checker, f"graph-{name}", commands, None)
    unseen = checker.diff(f"graph-{name}")["coverage"]["a"]["unseen"]
    if bool(unseen) != (name in WHOLE_GRAPHS):
        raise Failed(f"{unseen} of its launches were unseen")
    if unseen:
        return f"{steady}, as a whole"
    racing = [[*words, "race"] for words in commands]
    blame = ("total", "atomic-order")
    return f"{steady}; with a race, {pair(checker, f'graph-{name}-race', racing, blame, name == 'forked')}"


def graphed_training(checker: Checker, mode: str) -> str:
    program = build(checker, ROOT / "tests/programs/cuda/graphed_training.cu")
    return pair(checker, f"training-{mode}", [[program, "eager"], [program, mode]], None) + " to eager"


def graphs(checker: Checker) -> list[Check]:
    checks: list[Check] = [
        (f"graph {name}", functools.partial(graph, checker, name)) for name in OPENED_GRAPHS + WHOLE_GRAPHS
    ]
    return checks + [
        (f"{m} step", functools.partial(graphed_training, checker, m)) for m in ("graph", "trees")
    ]


def samples(checker: Checker) -> list[Check]:
    checks: list[Check] = [(row[0], functools.partial(sample, checker, *row)) for row in CUDA_SAMPLES]
    return [*checks, ("triton_fusion", functools.partial(triton_sample, checker))]


def scenarios(checker: Checker) -> list[Check]:
    return [(name, functools.partial(scenario, checker, name)) for name in SCENARIOS]
