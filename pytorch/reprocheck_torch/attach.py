"""Attaches the recorder to a process that has just imported PyTorch."""

import atexit
import functools
import multiprocessing.util
import os
import re
import sys
from collections.abc import Callable
from typing import Any

from reprocheck_torch import (
    actions,
    binding,
    build,
    custom_operators,
    distributions,
    dlpack,
    dynamo,
    endings,
    facts,
    files,
    generators,
    greenlets,
    guest,
    imports,
    inductor,
    model_state,
    optimizers,
    orders,
    patches,
    remedies,
    sources,
    timing,
)


def _folder(file: object) -> bytes:
    return os.fsencode(os.path.join(os.path.dirname(str(file)), ""))


def _at_exit(finish: Callable[[bool], None], in_process: bool) -> Callable[[], None]:
    """Also in multiprocessing's children, which leave through os._exit. `finish` is told if it is in one."""
    process = os.getpid()
    is_helper = has_finished = False

    def finish_once() -> None:
        nonlocal has_finished
        if not has_finished:
            has_finished = True
            finish(is_helper or os.getpid() != process)

    def finish_early(_: object = None) -> None:
        finish_once()
        guest.end_process()

    def in_child(_: object = None) -> None:
        nonlocal is_helper
        is_helper = True
        guest.set_fact("process.role", "helper")
        # The lowest priority runs last, so this comes after the program's own finalisers.
        multiprocessing.util.Finalize(None, finish_early, exitpriority=-1000)

    atexit.register(finish_once)
    multiprocessing.util.register_after_fork(finish_once, lambda _: in_child())
    registry = multiprocessing.util._afterfork_registry  # type: ignore[attr-defined]
    patches.on_undo(lambda: atexit.unregister(finish_once), functools.partial(registry.pop, max(registry)))
    if in_process:
        return finish_once
    # A spawned child has its -c among the first words, after the interpreter's own flags.
    started_by = " ".join(sys.orig_argv[:6])
    if multiprocessing.parent_process() or "from multiprocessing." in started_by:
        in_child()
    # Jupyter asks its kernel to leave, and kills it if that takes more than a moment.
    elif getattr(shell := sources.shell(), "kernel", None):
        shell.observe(finish_early, "exit_now")
    return finish_once


def _watch_actions(torch: Any, hook: binding.Binding) -> None:
    dynamo.hidden(actions.wrap(print, None))  # all wrappers share their code
    dynamo.hidden(actions.attempt)
    actions.attach(torch, hook)
    generators.watch_torch(torch)
    model_state.watch(torch)
    orders.watch_loaders(torch)
    hook.on_listing(functools.partial(actions.attempt, orders.note_listing))


def install(torch: Any, hook: binding.Binding, in_process: bool = False) -> Callable[[], None]:
    """A hook that cannot be installed raises. Returns what records the end, which also runs at exit."""

    def finish(is_child: bool) -> None:
        facts.note_end(torch, in_process)
        actions.attempt(generators.report_unseeded)
        if not is_child or optimizers.has_stepped():
            with guest.guarded("the versions of the packages", cosmetic=True), guest.paused():
                distributions.note()
            if not in_process:
                actions.attempt(orders.report_sets)
        endings.record(torch, hook, is_child, in_process)

    facts.note_start(torch)
    facts.watch_rank(torch)
    optimizers.watch(torch, hook)
    files.watch(torch, hook)
    dlpack.watch(torch, hook)
    inductor.watch(torch, hook)
    with guest.guarded("the operators of torch.library.custom_op"):
        custom_operators.watch(torch)
    timing.watch(torch)
    imports.after_import("greenlet", functools.partial(greenlets.watch, hook))
    if guest.CAPTURING:
        from reprocheck_torch import capture

        capture.watch(hook)
    if guest.GRAFTING:
        from reprocheck_torch import graft

        graft.watch(hook)
    remedies.apply(torch)
    own = [os.fsencode(actions.OWN_FOLDER)]
    own += [_folder(sys.modules["reprocheck"].__file__)] if in_process else []
    folders = _folder(torch.__file__), own, [_folder(os.__file__)]
    patches.on_undo(hook.uninstall)
    if not hook.install(torch._C.TensorBase, *folders, torch.nn.Parameter, torch.nn.Module, in_process):
        raise build.BuildError("its operators could not be hooked")
    with guest.guarded("what the program did besides computing", cosmetic=True):
        _watch_actions(torch, hook)
    with guest.guarded("the source files", cosmetic=True):
        sources.watch(torch, hook)
    return _at_exit(finish, in_process)


def warn_if_untested(torch: Any) -> None:
    if warning := build.untested(torch):
        guest.set_fact("process.caution", warning)
        if not multiprocessing.parent_process():
            guest.say(warning)


def attach(torch: Any) -> None:
    if re.search(r"torch[./]_inductor[./](compile_worker|__autotune_main__)", " ".join(sys.orig_argv[:3])):
        return
    try:
        warn_if_untested(torch)
        install(torch, binding.load(build.ensure(torch)))
    except Exception as error:
        reason = str(error) if isinstance(error, build.BuildError) else f"{type(error).__name__}: {error}"
        guest.say(f"PyTorch cannot be recorded, so the program runs on without it: {reason}")
        guest.refuse(reason, "a process that could not attach")
