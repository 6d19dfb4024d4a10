"""Tells a timing in a checkpoint from a result, by its key or by its value."""

import functools
import operator
import re
import time
from typing import Any

# A key names a timing if it has one of these words, and its others only say what was timed. So "epoch_time"
# does, and "mae_delivery_time" does not.
TIMING_WORDS = {
    *("time", "times", "timing", "timings", "timestamp", "elapsed", "duration", "runtime", "throughput"),
    *("wall", "walltime", "second", "seconds", "sec", "secs", "ms", "minutes", "hours", "dt"),
}
ALLOWED_WORDS = TIMING_WORDS | {
    *("train", "training", "val", "valid", "validation", "eval", "test", "forward", "backward"),
    *("run", "epoch", "step", "steps", "iter", "iteration", "batch", "samples", "tokens", "data"),
    *("start", "end", "total", "avg", "average", "last", "best", "clock", "taken", "spent", "per", "in", "s"),
    *("previous", "prev", "this", "current", "cumulative", "since", "restore", "cpu", "gpu", "load", "save"),
}
# Inside a key with one of these, no key names a timing: a speech model has a "duration" among its losses.
RESULT_WORDS = {
    *("loss", "losses", "error", "errors", "mae", "mse", "rmse"),
    *("acc", "accuracy", "score", "scores"),
}
CLOCK_UNITS = (1, 10**3, 10**9)  # in a second
OLDEST_READING = 30 * 86400  # seconds: a run may save when it started


def words_of(key: object) -> list[str]:
    return re.findall(r"[^\W\d_]+", key.lower()) if type(key) is str else []


def names_a_timing(words: list[str]) -> bool:
    return not TIMING_WORDS.isdisjoint(words) and ALLOWED_WORDS.issuperset(words)


def names_a_result(words: list[str]) -> bool:
    return not RESULT_WORDS.isdisjoint(words)


def clock_ranges() -> list[tuple[int, int]]:
    """In each unit, a reading of the clock lies above the first number and at most at the second."""
    now = time.time_ns() // 10**9 + 1
    return [((now - OLDEST_READING) * unit, now * unit) for unit in CLOCK_UNITS]


def is_from_the_clock(number: Any, ranges: list[tuple[int, int]]) -> bool:
    return type(number) in (int, float) and any(oldest < number <= newest for oldest, newest in ranges)


def are_from_the_clock(numbers: list[Any], ranges: list[tuple[int, int]]) -> bool | None:
    """None if only some are."""
    large = filter(functools.partial(operator.lt, ranges[0][0]), numbers)
    count = sum(is_from_the_clock(number, ranges) for number in large)
    return count > 0 if count in (0, len(numbers)) else None


def keys_that_may_tell(keys: list[Any]) -> set[Any]:
    """Those of many keys that may name a timing or a result."""
    texts = keys if set(map(type, keys)) == {str} else [key for key in keys if type(key) is str]
    words = set(re.findall(r"[^\W\d_]+", " ".join(texts).lower())) & (TIMING_WORDS | RESULT_WORDS)
    pattern = re.compile(rf"(?<![^\W\d_])({'|'.join(sorted(words))})(?![^\W\d_])", re.IGNORECASE)
    return set(filter(pattern.search, texts)) if words else set()
