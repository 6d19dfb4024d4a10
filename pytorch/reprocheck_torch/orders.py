"""Notes what can hand a program the same things in another order."""

from __future__ import annotations

import itertools
import os
import sys

from reprocheck_torch import actions, patches

TYPE_CHECKING = False  # importing `typing` would slow the start of every process
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from typing import Any

LISTINGS_FOR_A_PLACE = 4
LISTED_NAMES = 4096  # a longer folder is not read a second time
SOURCE_BYTES = 1 << 18  # parsed as the process ends, in about a tenth of a second
SET_LINES = 8
IGNORE_ORDER = frozenset(("sorted", "len", "min", "max", "any", "all", "bool"))

_listings: dict[actions.Place, int] = {}
_unordered: set[actions.Place] = set()


def _note_unordered(subject: str) -> Callable[..., None]:
    def note(*arguments: object, **keywords: object) -> None:
        if (place := actions.here()) not in _unordered:
            _unordered.add(place)
            actions.add("unordered", subject, place=place)

    return note


def watch_futures(module: Any) -> None:
    actions.watch(module, "as_completed", _note_unordered("as_completed"))


def watch_pools(module: Any) -> None:
    actions.watch(module.Pool, "imap_unordered", _note_unordered("imap_unordered"))


def watch_loaders(torch: Any) -> None:
    unordered = _note_unordered("in_order=False")

    def note(loader: Any) -> None:
        actions.add("workers", "", value=loader.num_workers, other=int(loader.persistent_workers))
        if loader.num_workers > 1 and not loader.in_order:
            unordered()

    actions.watch(torch.utils.data.DataLoader, "_get_iterator", note)
    patches.on_undo(_listings.clear, _unordered.clear)


def _digest_names(names: list[bytes]) -> int:
    import zlib

    return zlib.crc32(b"/".join(names))


def note_listing(folder: Any) -> None:
    """The program is about to list a folder. This lists it too, to learn its order."""
    lister = sys._getframe(2).f_globals
    if lister is globals() or lister["__name__"].startswith(("importlib", "_frozen_importlib", "shutil")):
        return
    place = actions.here()
    _listings[place] = _listings.get(place, 0) + 1
    if _listings[place] <= LISTINGS_FOR_A_PLACE and not actions.is_in_library(os.fsdecode(folder or ".")):
        with os.scandir(os.fsencode(folder or ".")) as entries:
            names = [entry.name for entry in itertools.islice(entries, LISTED_NAMES + 1)]
        if 1 < len(names) <= LISTED_NAMES:
            actions.add("listed", "", "", _digest_names(names), _digest_names(sorted(names)), place)


def _lines_with_sets(source: bytes) -> Iterator[int]:
    """Where a set is built or hash() is called, unless what takes the result ignores its order."""
    import ast

    def visit(node: Any, matters: bool) -> Iterator[int]:
        called = getattr(node.func, "id", "") if isinstance(node, ast.Call) else ""
        if called == "hash" or (
            matters and (called in ("set", "frozenset") or isinstance(node, ast.Set | ast.SetComp))
        ):
            yield node.lineno
        matters = matters and called not in IGNORE_ORDER and not isinstance(node, ast.Compare)
        for child in ast.iter_child_nodes(node):
            yield from visit(child, matters)

    return visit(ast.parse(source), True)


def report_sets() -> None:
    """Nothing shows that a set was gone through, so this reads the user's own modules."""
    import warnings

    from reprocheck_torch import guest

    left, found = SOURCE_BYTES, []
    for module in list(sys.modules.values()):
        # The script's own __file__ is gone by now.
        file = getattr(vars(module).get("__loader__"), "path", None) if type(module) is type(sys) else None
        if not isinstance(file, str) or not file.endswith(".py") or actions.is_in_library(file):
            continue
        if os.path.isfile(file) and (size := os.path.getsize(file)) <= left:
            left -= size
            with guest.paused(), open(file, "rb") as source, warnings.catch_warnings():
                warnings.simplefilter("ignore")
                found += [(file, line, "") for line in _lines_with_sets(source.read())]
    for place in list(dict.fromkeys(found))[:SET_LINES]:
        actions.add("set", "", place=place)
