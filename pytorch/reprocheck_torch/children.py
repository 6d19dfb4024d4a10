"""Lets the recorder into a child that Python starts with an environment of its own."""

from __future__ import annotations

import os
import sys

import reprocheck_torch
from reprocheck_torch import patches

TYPE_CHECKING = False  # importing `typing` would slow the start of every process
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any

FOLDER = os.path.dirname(os.path.abspath(reprocheck_torch.FOLDER))  # holds sitecustomize.py
_ours: dict[str, str] = {}


def _with_recorder(program: Any, given: Mapping[Any, Any]) -> Mapping[Any, Any]:
    """A program that is no Python, and was meant to inherit nothing, still gets just what it was given."""
    variables = {os.fsdecode(name): os.fsdecode(value) for name, value in given.items()}
    if "REPROCHECK_RINGS" not in variables:
        if not os.path.basename(os.fsdecode(program)).startswith("python"):
            return given
        variables = {**_ours, **variables}
    path = variables.get("PYTHONPATH")
    if FOLDER not in (path or "").split(os.pathsep):
        variables["PYTHONPATH"] = FOLDER + os.pathsep + path if path else FOLDER
    return variables


def _is_started_by_inductor() -> bool:
    """Inductor tries a test library out in a child, which loads PyTorch's own and runs no kernel."""
    frame: Any = sys._getframe()
    while frame and frame.f_globals.get("__name__") in (__name__, "subprocess"):
        frame = frame.f_back
    return bool(frame) and str(frame.f_globals.get("__name__")).startswith("torch._inductor.")


def keep_variables() -> None:
    """Before the program can change them."""
    _ours.update(
        item for item in os.environ.items() if item[0].startswith(("REPROCHECK_", "CUDA_INJECTION64_"))
    )
    patches.on_undo(_ours.clear)


def watch(subprocess: Any) -> None:
    original = subprocess.Popen._execute_child
    position = original.__code__.co_varnames.index("env") - 3  # after self, args and executable

    def execute_child(self: Any, args: Any, executable: Any, *rest: Any, **keywords: Any) -> Any:
        try:
            words = [args] if isinstance(args, (str, bytes, os.PathLike)) else args
            given = os.environ if rest[position] is None else rest[position]
            variables = _with_recorder(executable or words[0], given)
            if _is_started_by_inductor():
                variables = {**variables, "REPROCHECK_COMPILING": "1"}  # see trace/ring.h
            if variables != given:
                rest = (*rest[:position], variables, *rest[position + 1 :])
        except (TypeError, LookupError, AttributeError):
            pass  # a wrong call, of which `subprocess` has more to say
        return original(self, args, executable, *rest, **keywords)

    patches.replace(subprocess.Popen, "_execute_child", execute_child)
