"""Keeps Dynamo from compiling the recorder's own functions when compiled code calls them."""

from collections.abc import Callable
from typing import Any, TypeVar

from reprocheck_torch import guest, imports

Function = TypeVar("Function", bound=Callable[..., Any])


def hidden(function: Function) -> Function:
    """What the function calls is hidden too."""

    def hide(frames: Any) -> None:
        with guest.guarded("the recorder's hooks under torch.compile"):
            skip = frames.FrameExecStrategy(frames.FrameAction.SKIP, frames.FrameAction.SKIP)
            frames.set_code_exec_strategy(function.__code__, skip)

    imports.after_import("torch._dynamo.eval_frame", hide)
    return function
