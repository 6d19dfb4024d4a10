"""Keeps the files that a program runs and reads before it imports PyTorch, when nothing is recorded yet.
A process that never imports it, such as a step of preprocessing, leaves its list for the collector."""

import atexit
import os
import sys

# `functools` would slow the start of every process.
from _functools import partial  # type: ignore[import-not-found]
from _operator import is_

from reprocheck_torch import FOLDER

LIMIT = 1 << 16
GENERATED = ("TORCHINDUCTOR_CACHE_DIR", "TRITON_CACHE_DIR")

found: dict[tuple[str, bool], None] = {}  # each path, with whether it is a source
_installed: dict[str, set[str]] = {}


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
            if "-packages/" not in name and name[:1] != "<" and not name.endswith(".pyc"):
                found[os.path.abspath(name), is_source or name.endswith(".py")] = None
        except (OSError, TypeError, ValueError):
            pass  # a wrong call, of which `open` has more to say


_hook = partial(_note)


def _installed_in(folder: str) -> set[str]:
    """The files that pip has put there, as with --target."""
    if folder not in _installed:
        _installed[folder] = set()
        try:
            for name in os.listdir(folder):
                if name.endswith(".dist-info"):
                    with open(os.path.join(folder, name, "RECORD"), errors="replace") as record:
                        _installed[folder] |= {
                            os.path.join(folder, line.partition(",")[0]) for line in record
                        }
        except OSError:
            pass
    return _installed[folder]


def is_the_users(source: str) -> bool:
    """A library's commands lie beside Python."""
    if "-packages/" in source or "/torchinductor_" in source:
        return False
    folders = [os.path.dirname(path) for path in (sys.executable, os.__file__, FOLDER)]
    folders += filter(None, map(os.environ.get, GENERATED))
    others = tuple(os.path.join(os.path.abspath(folder), "") for folder in folders)
    path = (os.path.abspath(folder) for folder in sys.path if isinstance(folder, str))
    return not source.startswith(("<", *others)) and not any(
        source in _installed_in(folder) for folder in path if source.startswith(folder)
    )


def _leave_list(path: str) -> None:
    """See RC_RING_INPUTS_FILE in trace/ring.h."""
    stop()
    lines = [
        f"{'s' if is_source else 'd'}{file}\n"
        for file, is_source in found
        if "\n" not in file and (not is_source or is_the_users(file))
    ]
    try:
        with open(path, "ab", buffering=0) as shared:
            shared.write(os.fsencode("".join(lines)))
    except OSError:
        pass  # the recording is over


def start() -> None:
    sys.addaudithook(_hook)
    if "REPROCHECK_COMPILING" not in os.environ:
        atexit.register(_leave_list, os.path.join(os.environ["REPROCHECK_RINGS"], "inputs"))


def stop() -> None:
    """An audit hook cannot be removed. So it becomes a native function that does nothing: Dynamo would trace
    one that is written in Python."""
    _hook.__setstate__((is_, (), None, None))
    atexit.unregister(_leave_list)
