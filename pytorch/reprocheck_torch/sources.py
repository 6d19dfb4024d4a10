"""Reports the source files that the program runs, and the cells if it is a notebook."""

import functools
import linecache
import os
import sys
from typing import Any

from reprocheck_torch import actions, early_files, guest, patches
from reprocheck_torch.binding import Binding

LINE_LIMIT = 400  # as in record/collect/sources.c

cells: set[str] = set()  # by the names of their files, which do not exist


def shell() -> Any:
    """IPython's, if the program runs in one."""
    return getattr(sys.modules.get("IPython"), "get_ipython", lambda: None)()


def _add_cell(hook: Binding, file: str) -> bool:
    compiler = getattr(shell(), "compile", None)
    if not (name := getattr(compiler, "format_code_name", lambda _: None)(file)):
        return False
    lines = [line.strip()[:LINE_LIMIT].encode(errors="backslashreplace") for line in linecache.getlines(file)]
    hook.describe_cell(os.fsencode(file), " ".join(name).encode(), lines)
    cells.add(file)
    return True


def _add(hook: Binding, file: str) -> None:
    if "-packages/" in file or _add_cell(hook, file):
        return
    with guest.paused():
        is_the_users = early_files.is_the_users(file)
    if is_the_users:
        guest.add_source(file)


def add_loaded(hook: Binding) -> None:
    """For a recording that begins in the middle of a program."""
    files = [
        vars(module).get("__file__") for module in list(sys.modules.values()) if type(module) is type(sys)
    ]
    for file in files:
        if isinstance(file, str) and file.endswith(".py"):
            _add(hook, file)


def watch(torch: Any, hook: Binding) -> None:
    hook.on_source(functools.partial(actions.attempt, _add, hook))
    for file in list(linecache.cache):
        _add_cell(hook, file)
    while early_files.found:
        (file, is_source), _ = early_files.found.popitem()
        _add(hook, file) if is_source else guest.add_read(file)
    # safetensors opens its files in native code, and then has PyTorch map them.
    original = torch.UntypedStorage.from_file
    noted = actions.wrap(original, lambda filename, *_, **__: guest.add_read(filename))
    patches.replace(torch.UntypedStorage, "from_file", staticmethod(noted))
