"""Attaches the recorder to a process that has just imported PyTorch."""

import atexit
import functools
import multiprocessing.util
import os
import sys
from collections.abc import Callable
from typing import Any

from reprocheck_torch import (
    binding,
    build,
    custom_operators,
    facts,
    files,
    greenlets,
    guest,
    imports,
    inductor,
    optimizers,
    remedies,
    timing,
)


def _folder(file: object) -> bytes:
    return os.fsencode(os.path.join(os.path.dirname(str(file)), ""))


def _at_exit(finish: Callable[[], None]) -> None:
    """Also in multiprocessing's children, which leave through os._exit."""

    def finish_child() -> None:
        finish()
        guest.end_process()

    def in_child(_: object = None) -> None:
        guest.set_fact("process.role", "helper")
        multiprocessing.util.Finalize(None, finish_child, exitpriority=-1000)

    atexit.register(finish)
    multiprocessing.util.register_after_fork(guest, in_child)
    started_by = " ".join(sys.orig_argv[:6])
    if multiprocessing.parent_process() or "from multiprocessing." in started_by:
        in_child()


def _install(torch: Any) -> None:
    hook = binding.load(build.ensure(torch))

    def finish() -> None:
        facts.note_end(torch)
        hook.sweep()

    facts.note_start(torch)
    facts.watch_rank(torch)
    optimizers.watch(torch, hook)
    files.watch(torch, hook)
    inductor.watch(hook)
    with guest.guarded("the operators of torch.library.custom_op"):
        custom_operators.watch(torch)
    timing.watch(torch)
    imports.after_import("torch._dynamo.eval_frame", optimizers.hide_from_dynamo)
    imports.after_import("greenlet", functools.partial(greenlets.watch, hook))
    _at_exit(finish)
    if guest.CAPTURING:
        from reprocheck_torch import capture

        capture.watch(hook)
    remedies.apply(torch)
    hook.install(torch._C.TensorBase, _folder(torch.__file__), _folder(__file__), [_folder(os.__file__)])


def attach(torch: Any) -> None:
    if "compile_worker" in " ".join(sys.orig_argv[:2]):
        return
    try:
        _install(torch)
    except Exception as error:
        reason = str(error) if isinstance(error, build.BuildError) else f"{type(error).__name__}: {error}"
        guest.say(f"PyTorch cannot be recorded, so the program runs on without it: {reason}")
        guest.refuse(reason, "a process that could not attach")
