"""Finds the tensors and the plain numbers in what a program saves."""

import itertools
import marshal
import sys
from collections import deque
from typing import Any, NamedTuple

from reprocheck_torch import saved_timings

NUMBERS = frozenset((bool, int, float, complex))
REAL_NUMBERS = NUMBERS - {complex}
TEXT_OR_NOTHING = frozenset((str, bytes, type(None)))
MANY = 1024  # items of a container, from which they are taken by columns
PICKLING_METHODS = ("__reduce_ex__", "__reduce__", "__getstate__")
SEQUENCES = (list, tuple, deque)
LABEL_LIMIT = 16  # each label is an outcome of its own
UNLABELLED = "numbers"  # as the binding names the operand
WITHOUT_REFERENCES = 2  # the last version of marshal in which equal values give equal bytes


def _pickles_its_attributes(value: Any) -> bool:
    kind = type(value)
    return (
        bool(kind.__dictoffset__)
        and kind.__module__ != "builtins"
        and not isinstance(value, type)
        and all(getattr(kind, name, None) is getattr(object, name, None) for name in PICKLING_METHODS)
    )


class _Context(NamedTuple):
    """What is known of a value from the containers around it."""

    label: str = ""  # the outermost key, and then the one that names a timing
    is_timing: bool = False
    is_result: bool = False
    has_tensors: bool = True  # in other objects, they are left for the storages that torch.save comes across
    has_numbers: bool = True  # not in a module that chooses for itself what to save


def _inside(within: _Context, key: Any, keys: int) -> _Context:
    """The context of the value under a key, in a table that has so many."""
    label = within.label or (str(key) if keys <= LABEL_LIMIT else UNLABELLED)
    words = saved_timings.words_of(key)
    is_result = within.is_result or saved_timings.names_a_result(words)
    is_timing = not is_result and (within.is_timing or saved_timings.names_a_timing(words))
    if is_timing and not within.is_timing and label != key:
        label = "_".join(words) if label == UNLABELLED else f"{label}.{'_'.join(words)}"
    return _Context(label, is_timing, is_result, within.has_tensors, within.has_numbers)


class Contents:
    """Text is left out, since it holds paths and dates. Keys only give the order, for the same reason."""

    def __init__(self, saved: Any) -> None:
        self.tensors: list[tuple[Any, bool]] = []  # each with whether it is a timing
        self.numbers: dict[tuple[str, bool], list[bytes]] = {}  # by the outermost key, and likewise
        self._torch = sys.modules["torch"]
        self._numpy: Any = sys.modules.get("numpy")
        self._clock = saved_timings.clock_ranges()
        self._seen: set[int] = set()
        self._holds_a_tensor = False
        self._add(saved, _Context())
        # An object without a tensor in it holds settings, such as how often to log.
        if not (self._holds_a_tensor or isinstance(saved, dict | list | tuple)) and hasattr(
            saved, "__dict__"
        ):
            self.numbers = {}

    def _add_numbers(self, encoded: bytes, within: _Context) -> None:
        if within.has_numbers:
            self.numbers.setdefault((within.label, within.is_timing), []).append(encoded)

    def _add_tensor(self, tensor: Any, within: _Context) -> None:
        torch = self._torch
        self._holds_a_tensor = True
        is_plain = type(tensor) in (torch.Tensor, torch.nn.Parameter)
        if within.has_tensors and is_plain and tensor.layout == torch.strided and not tensor.is_nested:
            # One number can be a timing. "time_embedding.weight" is none.
            self.tensors.append((tensor, within.is_timing and tensor.dim() == 0))

    def _add_items(self, table: dict[Any, Any], within: _Context) -> None:
        # By name, as the order of a set's items varies.
        keys = sorted(dict.keys(table), key=str)
        if len(keys) >= MANY:
            telling = saved_timings.keys_that_may_tell(keys)
            others = list(itertools.filterfalse(telling.__contains__, keys))
            self._add_column(
                list(map(dict.__getitem__, itertools.repeat(table), others)), _inside(within, None, MANY)
            )
            keys = sorted(telling, key=str)
        for key in keys:
            self._add(dict.__getitem__(table, key), _inside(within, key, len(table)))

    def _add_column(self, values: list[Any], within: _Context) -> None:
        """Takes many values of one kind together, so that the work for each is not done in Python."""
        kinds = set(map(type, values))
        if kinds <= TEXT_OR_NOTHING:
            return
        if kinds <= REAL_NUMBERS and not saved_timings.any_from_the_clock(values, self._clock):
            self._add_numbers(marshal.dumps(values, WITHOUT_REFERENCES), within)
        elif (kinds == {dict} or kinds <= {list, tuple}) and self._are_new(values):
            self._add_rows(values, within)
        else:
            for value in values:
                self._add(value, within)

    def _are_new(self, containers: list[Any]) -> bool:
        """One that is met again may hold itself."""
        if len(containers) < MANY or not self._seen.isdisjoint(map(id, filter(None, containers))):
            return False
        self._seen.update(map(id, containers))
        return True

    def _add_rows(self, rows: list[Any], within: _Context) -> None:
        if type(rows[0]) is not dict:
            items = list(itertools.chain.from_iterable(rows))
            if not NUMBERS.isdisjoint(map(type, items)):
                self._add_numbers(marshal.dumps(list(map(len, rows)), WITHOUT_REFERENCES), within)
            self._add_column(items, within)
            return
        keys = set().union(*rows)
        if len(keys) >= MANY:
            for row in rows:
                self._add_items(row, within)
            return
        for key in sorted(keys, key=str):
            column = list(map(dict.get, rows, itertools.repeat(key)))
            self._add_column(column, _inside(within, key, len(keys)))

    def _add_container(self, value: Any, within: _Context) -> None:
        module = self._torch.nn.Module
        self._seen.add(id(value))
        if isinstance(value, dict):
            self._add_items(value, within)
        elif isinstance(value, module):
            saves_all = type(value).__getstate__ is module.__getstate__
            self._add_items(vars(value), within._replace(has_numbers=within.has_numbers and saves_all))
        elif isinstance(value, SEQUENCES):
            inside = within._replace(has_tensors=False) if isinstance(value, deque) else within
            if len(value) >= MANY:
                self._add_column(list(value), inside)
                return
            for item in value:
                self._add(item, inside)
        elif within.has_numbers and _pickles_its_attributes(value):
            self._add_items(vars(value), within._replace(has_tensors=False))

    def _add(self, value: Any, within: _Context) -> None:
        kind = type(value)
        if kind in NUMBERS:
            if saved_timings.is_from_the_clock(value, self._clock):
                within = within._replace(is_timing=True)
            self._add_numbers(marshal.dumps(value, WITHOUT_REFERENCES), within)
        elif issubclass(kind, SEQUENCES) and NUMBERS.issuperset(map(type, value)):
            if value:
                self._add_numbers(marshal.dumps(list(value), WITHOUT_REFERENCES), within)
        elif issubclass(kind, self._torch.Tensor):
            self._add_tensor(value, within)
        elif self._numpy and issubclass(kind, self._numpy.ndarray | self._numpy.generic):
            if value.dtype.kind in "biufc":
                self._add_numbers(self._numpy.asarray(value).tobytes(), within)
        elif kind is not str and id(value) not in self._seen:
            self._add_container(value, within)
