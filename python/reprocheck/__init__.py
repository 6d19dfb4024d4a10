"""Records and compares PyTorch code inside a running process, such as a notebook's. See docs/python.md."""

from __future__ import annotations

import contextlib
import os
import tempfile
from collections.abc import Iterable, Iterator
from typing import Callable, Union

from reprocheck import _command, _functions
from reprocheck._command import Error
from reprocheck._result import Result

__all__ = ["Error", "Result", "check", "compare", "diff", "record"]

Path = Union[str, "os.PathLike[str]"]
Function = Callable[[], object]


def _repeat(option: str, paths: Path | Iterable[Path]) -> list[str]:
    paths = [paths] if isinstance(paths, (str, os.PathLike)) else paths
    return [f"--{option}={os.fspath(path)}" for path in paths]


def _run_name(run: object, function: str) -> str:
    if not isinstance(run, (str, os.PathLike)):
        raise TypeError(f"reprocheck.{function} takes the folder of a run, and got {type(run).__name__}")
    return str(os.fspath(run))


@contextlib.contextmanager
def record(
    run: Path,
    measure: bool = False,
    *,
    force: bool = False,
    data: Path | Iterable[Path] = (),
    result: Path | Iterable[Path] = (),
) -> Iterator[None]:
    """Records the body of a `with` statement into the folder `run`. The options are those of the command."""
    options = (
        ["--measure"] * measure + ["--force"] * force + _repeat("data", data) + _repeat("result", result)
    )
    with _command.recording(_run_name(run, "record"), options):
        yield


def diff(a: Path, b: Path, *, all: bool = False, strict: bool = False) -> Result:
    """Says whether two runs agree bit for bit, and if not, where they part."""
    options = ["--all"] * all + ["--strict"] * strict
    return _command.report(["diff", *options], [_run_name(a, "diff"), _run_name(b, "diff")])


def check(function: Function, runs: int = 3) -> Result:
    """Calls `function` up to `runs` times, and says whether it repeats. What it returns is an outcome."""
    _functions.require(function, "check")
    if not isinstance(runs, int) or runs < 2:
        raise ValueError(f"reprocheck.check needs 2 or more runs to compare, not {runs!r}")
    with tempfile.TemporaryDirectory(prefix="reprocheck-") as folder:
        for number in range(1, runs + 1):
            _functions.record(function, os.path.join(folder, f"call-{number}"), ["--reread"])
            if number > 1:
                found = _command.report(["diff"], ["call-1", f"call-{number}"], folder=folder)
                if found.verdict != "identical":
                    break
    return found


def compare(a: Function | Path, b: Function | Path) -> Result:
    """Says whether two functions agree up to rounding. It also takes two runs recorded with `measure`.

    What the functions return is an outcome. Each is called once, and again if a replay is needed. Every call
    finds the global random generators in the same state.
    """
    if isinstance(a, (str, os.PathLike)) and isinstance(b, (str, os.PathLike)):
        return _command.report(["compare"], [os.fspath(a), os.fspath(b)])
    return _functions.compare(_functions.require(a, "compare"), _functions.require(b, "compare"))
