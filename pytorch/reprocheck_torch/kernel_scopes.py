"""Wraps each call of a generated kernel in an operator scope.

Only a replay captures kernels, so `capture` and `graft` are imported when they are asked for.
"""

import functools
from collections.abc import Callable
from typing import Any

from reprocheck_torch import guest, patches, triton_kernels
from reprocheck_torch.binding import Binding
from reprocheck_torch.kernels import Kernel


def _shadow(kernel: Kernel, function: Callable[..., Any], arguments: tuple[Any, ...]) -> None:
    from reprocheck_torch import graft

    graft.shadow_generated(kernel.roles, function, arguments)


def scoped(hook: Binding, kernel: Kernel, function: Callable[..., Any]) -> Callable[..., Any]:
    def run(*arguments: Any) -> Any:
        if not hook.begin(kernel, arguments):
            return function(*arguments)
        results = None
        try:
            if guest.CAPTURING and guest.capture_folder():
                from reprocheck_torch import capture

                capture.capture_generated(kernel, function, arguments)
            if guest.GRAFTING and guest.is_grafting():
                _shadow(kernel, function, arguments)
            returned = function(*arguments)
            results = ()
            return returned
        finally:
            hook.end(results)

    vars(run)["kernel"] = kernel
    return run


def watch_triton(hook: Binding, heuristics: Any) -> None:
    original = heuristics.CachingAutotuner.run

    @functools.wraps(original)
    def run(self: Any, *arguments: Any, **options: Any) -> Any:
        if (kernel := triton_kernels.described.get(self)) is None:
            with guest.guarded("a Triton kernel"):
                kernel = triton_kernels.kernel_of(self)
        operands = triton_kernels.with_tensors(arguments) if kernel and "c" in kernel.roles else arguments
        if kernel is None or not hook.begin(kernel, operands):
            return original(self, *arguments, **options)
        results = None
        try:
            if guest.CAPTURING and guest.capture_folder():
                from reprocheck_torch import capture

                capture.capture_triton(kernel, self, arguments, options)
            if guest.GRAFTING and guest.is_grafting():
                _shadow(kernel, functools.partial(original, self, **options), arguments)
            returned = original(self, *arguments, **options)
            results = ()
            with guest.guarded("an autotuner's choice", cosmetic=True):
                guest.set_variant(triton_kernels.winner(self))  # the first call decides it
            return returned
        finally:
            hook.end(results)

    patches.replace(heuristics.CachingAutotuner, "run", run)
    patches.on_undo(triton_kernels.described.clear)
