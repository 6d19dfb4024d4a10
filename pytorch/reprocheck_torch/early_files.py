"""Keeps the files that a program runs and reads before it imports PyTorch, when nothing is recorded yet."""

import os
import sys

# `functools` would slow the start of every process.
from _functools import partial  # type: ignore[import-not-found]
from _operator import is_

LIMIT = 1 << 16

found: dict[tuple[str, bool], None] = {}  # each path, with whether it is a source


def _note(event: str, arguments: tuple[object, ...]) -> None:
    if event == "exec":
        path, is_source = getattr(arguments[0], "co_filename", None), True
    elif event == "open" and isinstance(arguments[2], int) and arguments[2] & os.O_ACCMODE == os.O_RDONLY:
        path, is_source = arguments[0], False
    else:
        return
    if isinstance(path, (str, bytes, os.PathLike)) and len(found) < LIMIT:
        try:
            name = os.fsdecode(path)
            if "-packages/" not in name and (
                name[:1] != "<" if is_source else not name.endswith((".py", ".pyc"))
            ):
                found[os.path.abspath(name), is_source] = None
        except (OSError, TypeError, ValueError):
            pass  # a wrong call, of which `open` has more to say


_hook = partial(_note)


def start() -> None:
    sys.addaudithook(_hook)


def stop() -> None:
    """An audit hook cannot be removed. So it becomes a native function that does nothing: Dynamo would trace
    one that is written in Python."""
    _hook.__setstate__((is_, (), None, None))
