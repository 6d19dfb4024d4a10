"""Finds the tensors and the plain numbers in what a program saves."""

import collections
import marshal
import re
import sys
from collections.abc import Iterable
from typing import Any

# The words of a key under which a number says when or how fast, and not what was computed.
TIMING_WORDS = {"time", "times", "timestamp", "elapsed", "duration", "seconds", "runtime", "throughput"}
NUMBERS = frozenset((bool, int, float, complex))
PICKLING_METHODS = ("__reduce_ex__", "__reduce__", "__getstate__")
LABEL_LIMIT = 16


def _names_a_timing(key: object) -> bool:
    return type(key) is str and not TIMING_WORDS.isdisjoint(re.findall(r"[a-z]+", key.lower()))


def _pickles_its_attributes(value: Any) -> bool:
    kind = type(value)
    return (
        bool(kind.__dictoffset__)
        and kind.__module__ != "builtins"
        and not isinstance(value, type)
        and all(getattr(kind, name, None) is getattr(object, name, None) for name in PICKLING_METHODS)
    )


class Contents:
    """Text is left out, since it holds paths and dates. Keys only give the order, for the same reason."""

    def __init__(self, saved: Any) -> None:
        self.tensors: list[tuple[Any, bool]] = []  # each with whether it is a timing
        self.numbers: dict[tuple[str, bool], list[bytes]] = {}  # by the outermost key, and likewise
        self._torch = sys.modules["torch"]
        self._numpy: Any = sys.modules.get("numpy")
        self._seen: set[int] = set()
        self._holds_storage = False
        self._add(saved, "", False, True)
        # An object without a tensor in it holds settings, such as how often to log.
        if (
            not (self.tensors or self._holds_storage)
            and _pickles_its_attributes(saved)
            and not isinstance(saved, dict | list | tuple)
        ):
            self.numbers = {}

    def _add_numbers(self, label: str, is_timing: bool, encoded: bytes) -> None:
        self.numbers.setdefault((label, is_timing), []).append(encoded)

    def _add_items(self, table: dict[Any, Any], label: str, is_timing: bool, is_plain: bool) -> None:
        # By name, as the order of a set's items varies.
        for key, item in sorted(dict.items(table), key=lambda pair: str(pair[0])):
            named = label or (str(key) if len(table) <= LABEL_LIMIT else "numbers")
            self._add(item, named, is_timing or _names_a_timing(key), is_plain)

    def _add_sequence(self, items: Iterable[Any], label: str, is_timing: bool, is_plain: bool) -> None:
        items = list(items)
        if items and NUMBERS.issuperset(map(type, items)):
            self._add_numbers(label, is_timing, marshal.dumps(items, 2))  # the version without references
        else:
            for item in items:
                self._add(item, label, is_timing, is_plain)

    def _add(self, value: Any, label: str, is_timing: bool, is_plain: bool) -> None:
        """Outside plain containers, tensors are left for the storages that torch.save comes across."""
        torch, numpy, kind = self._torch, self._numpy, type(value)
        if kind in NUMBERS:
            self._add_numbers(label, is_timing, marshal.dumps(value, 2))
        elif issubclass(kind, torch.Tensor):
            self._holds_storage = True
            is_simple = kind in (torch.Tensor, torch.nn.Parameter) and value.layout == torch.strided
            if is_plain and is_simple and not value.is_nested:
                # One number can be a timing. "time_embedding.weight" is none.
                self.tensors.append((value, is_timing and value.dim() == 0))
        elif numpy and issubclass(kind, numpy.ndarray | numpy.generic):
            if value.dtype.kind in "biufc":
                self._add_numbers(label, is_timing, numpy.asarray(value).tobytes())
        elif kind is not str and id(value) not in self._seen:
            self._add_container(value, label, is_timing, is_plain)

    def _add_container(self, value: Any, label: str, is_timing: bool, is_plain: bool) -> None:
        self._seen.add(id(value))
        if isinstance(value, dict):
            self._add_items(value, label, is_timing, is_plain)
        elif isinstance(value, self._torch.nn.Module):
            self._add_items(vars(value), label, is_timing, is_plain)
        elif isinstance(value, list | tuple | collections.deque):
            self._add_sequence(value, label, is_timing, is_plain and not isinstance(value, collections.deque))
        elif _pickles_its_attributes(value):
            self._add_items(vars(value), label, is_timing, False)
