"""Keeps the recorder's changes to other code, so that a recording inside a process can take them back."""

from __future__ import annotations

TYPE_CHECKING = False  # importing `typing` would slow the start of every process
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

_ABSENT = object()
_undoings: list[Callable[[], object]] = []


def on_undo(*undoings: Callable[[], object]) -> None:
    _undoings.extend(undoings)


def replace(owner: Any, name: str, value: Any) -> None:
    """What other code has put over ours since is left in place, and ours under it records nothing."""
    before = vars(owner).get(name, _ABSENT)

    def put_back() -> None:
        if vars(owner).get(name) is value:
            delattr(owner, name) if before is _ABSENT else setattr(owner, name, before)

    setattr(owner, name, value)
    on_undo(put_back)


def undo() -> None:
    while _undoings:
        _undoings.pop()()
