"""Records calls of the user's functions, with what they return as an outcome."""

from __future__ import annotations

import inspect
import os
import random
import sys
from typing import Any, Callable

from reprocheck import _command
from reprocheck._result import Result

Function = Callable[[], object]


def require(function: object, name: str) -> Function:
    advice = f"reprocheck.{name} takes functions without arguments, such as `lambda: model(x)`"
    if not callable(function):
        raise TypeError(f"{advice}, and got {type(function).__name__}")
    if inspect.iscoroutinefunction(function) or inspect.isgeneratorfunction(function):
        raise TypeError(f"{advice}. A call of {_name(function)} would not run its body")
    try:
        inspect.signature(getattr(function, "forward", function)).bind()
    except TypeError as error:
        raise TypeError(f"{advice}. {_name(function)} is {error}") from None
    except ValueError:
        pass  # native code has no signature
    return function


def _name(function: object) -> str:
    return str(getattr(function, "__name__", type(function).__name__))


def _call(function: Function, record_returned: Callable[..., None]) -> None:
    value = function()
    caller: Any = sys._getframe()
    while caller.f_back and os.path.dirname(caller.f_code.co_filename) == os.path.dirname(__file__):
        caller = caller.f_back
    try:
        record_returned(value, caller)
    except TypeError as error:
        advice = "Return tensors (such as output.logits), arrays, numbers, text or modules, also in lists"
        raise TypeError(f"of what {_name(function)} returned, {error}. {advice}") from None


def record(function: Function, run: str, options: list[str]) -> None:
    with _command.recording(run, options) as record_returned:
        _call(function, record_returned)


def _keep_generators() -> Callable[[], None]:
    """Returns what puts the global generators back as they are now."""
    import torch

    states = [(random.setstate, random.getstate()), (torch.set_rng_state, torch.get_rng_state())]
    if torch.cuda.is_initialized():
        states.append((torch.cuda.set_rng_state_all, torch.cuda.get_rng_state_all()))
    if numpy_random := sys.modules.get("numpy.random"):
        states.append((numpy_random.set_state, numpy_random.get_state(legacy=False)))

    def put_back() -> None:
        for restore, state in states:
            restore(state)

    return put_back


def compare(a: Function, b: Function) -> Result:
    put_back: Callable[[], None] | None = None

    def serve(command: _command.Command, request: _command.Request) -> None:
        nonlocal put_back
        put_back = put_back or _keep_generators()
        put_back()
        with command.serve(request) as record_returned:
            _call(a if request["command"][0] == "first" else b, record_returned)

    return _command.report(["compare"], ["first", _name(a), ":::", "second", _name(b)], serve=serve)
