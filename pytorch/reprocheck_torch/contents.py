"""Finds the tensors and the plain numbers in what a program saves."""

import functools
import itertools
import marshal
import operator
import sys
from collections import deque
from typing import Any, NamedTuple

from reprocheck_torch import saved_timings

NUMBERS = frozenset((bool, int, float, complex))
REAL_NUMBERS_OR_NOTHING = frozenset((bool, int, float, type(None)))
TEXT_OR_NOTHING = frozenset((str, bytes, type(None)))
LIST_HEADER = 5  # bytes that marshal puts before the items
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


_Column = tuple[_Context, list[Any]]  # with one entry for each row, or None
_is_present = functools.partial(operator.is_not, None)


def _first_row(column: list[Any]) -> int:
    return operator.indexOf(map(_is_present, column), True)


def _split_tables(rows: list[Any], within: _Context) -> list[_Column] | None:
    keys = set().union(*rows)
    is_label_fixed = within.label or len(keys) <= LABEL_LIMIT or min(map(len, rows)) > LABEL_LIMIT
    if len(keys) >= MANY or not is_label_fixed:
        return None
    return [
        (_inside(within, key, len(keys)), list(map(dict.get, rows, itertools.repeat(key))))
        for key in sorted(keys, key=str)
    ]


def _split_sequences(rows: list[Any], within: _Context) -> list[_Column] | None:
    """A row of numbers alone is encoded as a whole, so some column must have none."""
    if len(set(map(len, rows))) > 1:
        return None
    columns = [(within, list(column)) for column in zip(*rows, strict=True)]
    return columns if any(NUMBERS.isdisjoint(map(type, column)) for _, column in columns) else None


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
        if len(keys) < MANY:
            for key in keys:
                self._add(dict.__getitem__(table, key), _inside(within, key, len(table)))
            return
        telling = saved_timings.keys_that_may_tell(keys)
        for may_tell, group in itertools.groupby(keys, telling.__contains__):
            if may_tell:
                for key in group:
                    self._add(dict.__getitem__(table, key), _inside(within, key, MANY))
            else:
                values = list(map(dict.__getitem__, itertools.repeat(table), group))
                self._add_all(values, _inside(within, None, MANY))

    def _add_all(self, values: Any, within: _Context) -> None:
        """Many values of one shape are taken by columns, which spares Python the work for each. The bytes are
        the same either way."""
        met: set[int] = set()
        columns = self._columns(list(values), within, met) if len(values) >= MANY else None
        if columns is None:
            for value in values:
                self._add(value, within)
            return
        self._seen |= met
        for context, _ in sorted(columns, key=lambda column: _first_row(column[1])):
            if context.has_numbers:
                self.numbers.setdefault(context[:2], [])
        for label, context in {context[:2]: context for context, _ in columns}.items():
            rows = zip(*(column for own, column in columns if own[:2] == label), strict=True)
            numbers = list(filter(_is_present, itertools.chain.from_iterable(rows)))
            self._add_numbers(marshal.dumps(numbers, WITHOUT_REFERENCES)[LIST_HEADER:], context)

    def _columns(self, values: list[Any], within: _Context, met: set[int]) -> list[_Column] | None:
        """None if the values differ in shape, or hold anything but numbers, text and plain containers."""
        kinds = set(map(type, values))
        if kinds <= TEXT_OR_NOTHING:
            return []
        if kinds <= REAL_NUMBERS_OR_NOTHING:
            is_timing = within.is_timing or saved_timings.are_from_the_clock(
                list(filter(_is_present, values)), self._clock
            )
            return None if is_timing is None else [(within._replace(is_timing=is_timing), values)]
        if kinds <= {list, tuple}:
            inner = set(map(type, itertools.chain.from_iterable(values)))
            if inner <= TEXT_OR_NOTHING:
                return []
            if inner <= NUMBERS:
                return [(within, [list(value) or None for value in values])]
            parts = _split_sequences(values, within)
        else:
            parts = _split_tables(values, within) if kinds == {dict} else None
        known = len(met)
        met.update(map(id, values))
        if parts is None or len(met) - known < len(values) or not self._seen.isdisjoint(map(id, values)):
            return None  # one that is met again counts once, and may hold itself
        columns: list[_Column] = []
        for context, part in parts:
            if (found := self._columns(part, context, met)) is None:
                return None
            columns += found
        return columns

    def _add_container(self, value: Any, within: _Context) -> None:
        module = self._torch.nn.Module
        self._seen.add(id(value))
        if isinstance(value, dict):
            self._add_items(value, within)
        elif isinstance(value, module):
            saves_all = type(value).__getstate__ is module.__getstate__
            self._add_items(vars(value), within._replace(has_numbers=within.has_numbers and saves_all))
        elif isinstance(value, SEQUENCES):
            self._add_all(value, within._replace(has_tensors=False) if isinstance(value, deque) else within)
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
