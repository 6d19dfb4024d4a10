"""Applies a remedy from outside the program, for `reprocheck check --try-remedy`."""

import contextlib
import os
import random
import sys
from typing import Any

from reprocheck_torch import imports


def _be_deterministic(torch: Any) -> None:
    torch.use_deterministic_algorithms(True)


def _seed(torch: Any) -> None:
    torch.manual_seed(0)
    random.seed(0)
    imports.after_import("numpy.random", lambda module: module.seed(0))


def _load_in_order(torch: Any) -> None:
    torch.utils.data.DataLoader.in_order = property(lambda self: True, lambda self, value: None)


REMEDIES = {"deterministic": _be_deterministic, "seed": _seed, "in_order": _load_in_order}


def apply(torch: Any) -> None:
    if remedy := REMEDIES.get(os.environ.get("REPROCHECK_REMEDY", "")):
        remedy(torch)


def _seed_private_generators() -> None:
    """Each gets the next number of a fixed sequence. Python's library keeps its entropy, for tempfile."""
    seeds, seed = random.Random(0), random.Random.seed

    def seed_if_unseeded(self: Any, a: Any = None, version: int = 2) -> None:
        frame: Any = sys._getframe()
        while frame.f_globals is vars(random) or frame.f_globals["__name__"].startswith(__package__):
            frame = frame.f_back
        is_programs = frame.f_globals["__name__"].partition(".")[0] not in sys.stdlib_module_names
        seed(self, seeds.getrandbits(64) if a is None and is_programs else a, version)

    def replace_entropy(module: Any) -> None:
        module.bit_generator.randbits = seeds.getrandbits

    random.Random.seed = seed_if_unseeded  # type: ignore[method-assign]
    imports.after_import("numpy.random", replace_entropy)


class _SortedEntries(contextlib.AbstractContextManager[Any]):
    def __init__(self, entries: Any) -> None:
        with entries:
            self._left = iter(sorted(entries, key=lambda entry: entry.name))

    def __iter__(self) -> Any:
        return self

    def __next__(self) -> Any:
        return next(self._left)

    def __exit__(self, *failure: object) -> None:
        pass

    close = __exit__


def _sort_listings() -> None:
    listdir, scandir = os.listdir, os.scandir
    vars(os).update(
        listdir=lambda path=".": sorted(listdir(path)), scandir=lambda path=".": _SortedEntries(scandir(path))
    )


def _gather_as_submitted() -> None:
    def replace_as_completed(module: Any) -> None:
        module.as_completed = lambda fs, timeout=None: (one for one in list(fs) if module.wait([one]))

    imports.after_import("concurrent.futures", replace_as_completed)
    imports.after_import(
        "multiprocessing.pool", lambda module: setattr(module.Pool, "imap_unordered", module.Pool.imap)
    )


EARLY_REMEDIES = {
    "private": _seed_private_generators,
    "sorted": _sort_listings,
    "submitted": _gather_as_submitted,
}


def apply_early() -> None:
    """Before the program's first line, since it may import these functions before PyTorch."""
    if remedy := EARLY_REMEDIES.get(os.environ["REPROCHECK_REMEDY"]):
        remedy()
