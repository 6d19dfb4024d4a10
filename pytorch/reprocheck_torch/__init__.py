"""The PyTorch front end. Every Python process under `reprocheck record` imports this, so it stays light."""

import os
import sys
from importlib.machinery import FileFinder, SourceFileLoader

TYPE_CHECKING = False  # importing `typing` would slow the start of every process
if TYPE_CHECKING:
    from collections.abc import Callable
    from types import ModuleType

FOLDER = __path__[0]


class _Loader(SourceFileLoader):
    """coverage.py leaves out a module whose `__file__` is no real name. Tracebacks do not go by that."""

    def exec_module(self, module: "ModuleType") -> None:
        module.__file__ = f"<reprocheck>/{os.path.basename(self.path)}"
        super().exec_module(module)


__file__ = "<reprocheck>/__init__.py"
sys.path_importer_cache[FOLDER] = FileFinder(FOLDER, (_Loader, [".py"]))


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


def _before_torch() -> None:
    """A process that has PyTorch's libraries without the guest counts as unrecorded."""
    from reprocheck_torch import early_files, guest  # noqa: F401

    early_files.stop()


def watch_libraries() -> None:
    from reprocheck_torch import children, imports

    children.keep_variables()
    imports.after_import("subprocess", children.watch)
    imports.after_import("safetensors.torch", _watch_safetensors)  # now, since it may be what imports torch
    imports.after_import("random", _watch_later("generators", "watch_python"))
    imports.after_import("numpy.random", _watch_later("generators", "watch_numpy"))
    imports.after_import("concurrent.futures", _watch_later("orders", "watch_futures"))
    imports.after_import("multiprocessing.pool", _watch_later("orders", "watch_pools"))


def start() -> None:
    from reprocheck_torch import imports

    if sys.hexversion < 0x030A0000:
        from reprocheck_torch import old_python

        return imports.after_import("torch", old_python.refuse)
    watch_libraries()
    if "REPROCHECK_REMEDY" in os.environ:
        from reprocheck_torch import remedies

        remedies.apply_early()
    if "torch" not in sys.modules:
        from reprocheck_torch import early_files

        early_files.start()
    imports.before_import("torch", _before_torch)
    imports.after_import("torch", _attach)
