"""The PyTorch front end. Every Python process under `reprocheck record` imports this, so it stays light."""

import os
import sys

from reprocheck_torch import children, imports

TYPE_CHECKING = False  # importing `typing` would slow the start of every process
if TYPE_CHECKING:
    from collections.abc import Callable


def _attach(torch: object) -> None:
    from reprocheck_torch import attach

    attach.attach(torch)


def _watch_safetensors(module: object) -> None:
    from reprocheck_torch import files

    files.watch_safetensors(module)


def _watch_later(module: str, function: str) -> "Callable[[object], None]":
    def watch(imported: object) -> None:
        getattr(__import__(f"reprocheck_torch.{module}", fromlist=[function]), function)(imported)

    return watch


def _load_guest() -> None:
    """Before PyTorch's own libraries: a process that has those without this one counts as unrecorded."""
    from reprocheck_torch import guest  # noqa: F401


def start() -> None:
    if sys.hexversion < 0x030A0000:
        from reprocheck_torch import old_python

        return imports.after_import("torch", old_python.refuse)
    imports.after_import("subprocess", children.watch)
    imports.after_import("safetensors.torch", _watch_safetensors)  # now, since it may be what imports torch
    imports.after_import("random", _watch_later("generators", "watch_python"))
    imports.after_import("numpy.random", _watch_later("generators", "watch_numpy"))
    imports.after_import("concurrent.futures", _watch_later("orders", "watch_futures"))
    imports.after_import("multiprocessing.pool", _watch_later("orders", "watch_pools"))
    if "REPROCHECK_REMEDY" in os.environ:
        from reprocheck_torch import remedies

        remedies.apply_early()
    imports.before_import("torch", _load_guest)
    imports.after_import("torch", _attach)
