"""Records what a program does besides computing, such as seeding a generator. See docs/causes.md.

Actions are never compared for the verdict. They let `diff` tell causes apart, so a failure here is ignored.
Every Python process imports this, and it keeps what comes before PyTorch until the recorder attaches.
"""

from __future__ import annotations

import functools
import os
import sys

from reprocheck_torch import FOLDER, patches

TYPE_CHECKING = False  # importing `typing` would slow the start of every process
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from reprocheck_torch.binding import Binding

    Place = int | tuple[str, int, str]  # a handle of the binding's, or a file, a line and a function

EARLY_LIMIT = 256
TEXT_LIMIT = 200
WORD = (1 << 64) - 1
OWN_FOLDER = os.path.dirname(os.path.dirname(FOLDER)) + os.sep

_hook: Binding | None = None
_torch: Any = None
_early: list[tuple[Any, ...]] = []


def is_in_library(file: str) -> bool:
    """Python's own library counts, and so does this package."""
    standard = os.path.dirname(os.__file__) + os.sep
    return (
        file.startswith(("<", OWN_FOLDER, standard)) or "/site-packages/" in file or "/dist-packages/" in file
    )


def _users_frame() -> tuple[Any, bool]:
    """With whether it is importing the library that is running now."""
    frame: Any = sys._getframe()
    is_importing = False
    while frame.f_back and is_in_library(frame.f_code.co_filename):
        is_importing |= frame.f_code.co_filename.startswith("<frozen importlib")
        frame = frame.f_back
    return frame, is_importing


def is_importing_library() -> bool:
    """What a library sets up for itself as it loads is hardly ever meant for the training."""
    return _users_frame()[1]


def here() -> Place:
    if _hook:
        return _hook.place() or 0
    frame = _users_frame()[0]
    return frame.f_code.co_filename, frame.f_lineno, frame.f_code.co_name


def add(
    name: str, subject: str, detail: str = "", value: Any = 0, other: int = 0, place: Place | None = None
) -> None:
    """`value` is a number, or a tensor that stands for its buffer."""
    place = here() if place is None else place
    if not _hook:
        if _torch is None and len(_early) < EARLY_LIMIT:
            _early.append((name, subject, detail, value, other, place))
        return
    if isinstance(place, tuple):
        place = _hook.place_at(os.fsencode(place[0]), place[1], place[2].encode(errors="replace")) or 0
    texts = [text[:TEXT_LIMIT].encode(errors="backslashreplace") for text in (name, subject, detail)]
    _hook.action(*texts, value & WORD if isinstance(value, int) else value, other & WORD, place)


def attempt(note: Callable[..., None], /, *arguments: Any, **keywords: Any) -> None:
    try:  # noqa: SIM105, since contextlib would be one more import for every process
        note(*arguments, **keywords)
    except Exception:
        pass


def wrap(
    original: Any, before: Callable[..., None] | None, after: Callable[..., None] | None = None
) -> Callable[..., Any]:
    """`before` gets the arguments of each call, and `after` its result and those that have no keyword."""

    @functools.wraps(original)
    def noted(*arguments: Any, **keywords: Any) -> Any:
        if _torch is not None and _torch.compiler.is_dynamo_compiling():
            return original(*arguments, **keywords)
        if before:
            attempt(before, *arguments, **keywords)
        result = original(*arguments, **keywords)
        if after:
            attempt(after, result, *arguments)
        return result

    return noted


def watch(
    owner: Any, name: str, before: Callable[..., None] | None, after: Callable[..., None] | None = None
) -> None:
    """Replaces a function of a module or a class, if it has that."""
    if original := getattr(owner, name, None):
        noted = wrap(original, before, after)
        if not isinstance(owner, type):  # so that pickle finds it
            noted.__module__, noted.__qualname__ = owner.__name__, name
        patches.replace(owner, name, noted)


def caller() -> Any:
    """From a function that `wrap` was given: the frame that called what it watches."""
    return sys._getframe(4)


def _detach() -> None:
    global _hook
    _hook = None


def attach(torch: Any, hook: Binding) -> None:
    global _hook, _torch
    _hook, _torch = hook, torch
    patches.on_undo(_detach)
    while _early:
        add(*_early.pop(0))
