"""Keeps Dynamo from compiling the recorder's own functions when compiled code calls them."""

from collections.abc import Callable
from types import CodeType
from typing import Any, TypeVar

from reprocheck_torch import guest, imports

Function = TypeVar("Function", bound=Callable[..., Any])


_unhidden: set[CodeType] = set()


def _hide(frames: Any) -> None:
    with guest.guarded("the recorder's hooks under torch.compile"):
        skip = frames.FrameExecStrategy(frames.FrameAction.SKIP, frames.FrameAction.SKIP)
        while _unhidden:
            frames.set_code_exec_strategy(_unhidden.pop(), skip)


def hidden(function: Function) -> Function:
    """What the function calls is hidden too."""
    _unhidden.add(function.__code__)
    imports.after_import("torch._dynamo.eval_frame", _hide)
    return function
