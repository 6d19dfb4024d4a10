"""Assertions for any test runner, which fail with the report."""

from __future__ import annotations

import reprocheck
from reprocheck import Function, Result

__all__ = ["assert_agree", "assert_repeatable"]


def assert_repeatable(function: Function, runs: int = 3) -> Result:
    """Fails unless the calls of `function` are identical, bit for bit."""
    __tracebackhide__ = True
    if not (result := reprocheck.check(function, runs)):
        raise AssertionError(str(result))
    return result


def assert_agree(first: Function, second: Function) -> Result:
    """Fails unless the functions are identical, or differ by rounding alone."""
    __tracebackhide__ = True
    if not (result := reprocheck.compare(first, second)):
        raise AssertionError(str(result))
    return result
