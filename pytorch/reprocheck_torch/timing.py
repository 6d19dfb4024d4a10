"""Under `record --time`, tells the recorder what a thread is doing when it runs no kernel."""

import ctypes
import functools
from collections.abc import Callable
from typing import Any

from reprocheck_torch import guest, imports

DATA, BACKWARD, COLLECTIVE = 1, 2, 3  # of enum rc_span

# It keeps the interpreter lock, which another thread would otherwise take at the cost of this one's time.
_library = ctypes.PyDLL(str(guest.LIBRARY))

_wrappers: list[Callable[..., Any]] = []


def _mark(owner: Any, name: str, span: int) -> None:
    """A PyTorch that lacks the function loses only the name for that time."""
    if (original := getattr(owner, name, None)) is None:
        return

    def marked(self: Any, /, *arguments: Any, **keywords: Any) -> Any:
        before = _library.rc_timer_enter(span)
        try:
            return original(self, *arguments, **keywords)
        finally:
            _library.rc_timer_enter(before)

    # pybind11 knows a subclass's call of super() by the calling function's name, and else calls it back.
    marked.__code__ = marked.__code__.replace(co_name=name)
    _wrappers.append(marked)
    setattr(owner, name, functools.update_wrapper(marked, original))


def _hide_from_dynamo(frames: Any) -> None:
    with guest.guarded("the waits inside a compiled function", cosmetic=True):
        skip = frames.FrameExecStrategy(frames.FrameAction.SKIP, frames.FrameAction.DEFAULT)
        for wrapper in _wrappers:
            frames.set_code_exec_strategy(wrapper.__code__, skip)


def watch(torch: Any) -> None:
    if not guest.TIMED:
        return
    loaders = torch.utils.data.dataloader
    _mark(loaders.DataLoader, "__iter__", DATA)
    _mark(getattr(loaders, "_BaseDataLoaderIter", None), "__next__", DATA)
    _mark(torch.autograd, "_engine_run_backward", BACKWARD)
    _mark(getattr(torch.distributed, "Work", None), "wait", COLLECTIVE)
    imports.after_import("torch._dynamo.eval_frame", _hide_from_dynamo)
