"""Records a stretch of a process that `reprocheck record` did not start, for the package `reprocheck`."""

import contextlib
import ctypes
import functools
import os
import types
from collections.abc import Callable, Iterator
from typing import Any

import reprocheck_torch
from reprocheck_torch import attach, binding, build, guest, inductor, patches, returned, sources

BuildError = build.BuildError


@functools.cache
def prepare() -> binding.Binding:
    import torch

    return binding.load(build.ensure(torch))


def _set_variable(name: str, value: str) -> None:
    """Child processes get them too, and so are recorded."""
    before = os.environ.get(name)
    os.environ[name] = value
    patches.on_undo(
        lambda: os.environ.pop(name, None) if before is None else os.environ.update({name: before})
    )


def _reach_cuda() -> None:
    """The driver loads the CUDA recorder when it starts, which may have been long ago."""
    try:
        has_started = not ctypes.CDLL("libcuda.so.1", os.RTLD_NOLOAD).cuDeviceGetCount(
            ctypes.byref(ctypes.c_int())
        )
    except OSError:
        return
    if has_started and (recorder := os.environ.get("CUDA_INJECTION64_PATH")):
        ctypes.CDLL(recorder).InitializeInjection()


@contextlib.contextmanager
def recording(variables: dict[str, str]) -> Iterator[Callable[[Any, types.FrameType], None]]:
    """`variables` are the collector's. Gives the function that records a returned value."""
    import torch

    hook = prepare()
    try:
        for name, value in variables.items():
            _set_variable(name, value)
        patches.on_undo(guest.stop)
        if not guest.start():
            raise BuildError("there is no room for the recorder in /dev/shm")
        _reach_cuda()
        reprocheck_torch.watch_libraries()
        attach.warn_if_untested(torch)
        finish = attach.install(torch, hook, in_process=True)
        patches.on_undo(finish)
        sources.add_loaded(hook)
        inductor.adopt_compiled(hook)
        yield functools.partial(returned.record, torch, hook)
    finally:
        patches.undo()
