"""Finds the command and the PyTorch front end that were installed with this package."""

from __future__ import annotations

import functools
import importlib
import importlib.util
import sys
from pathlib import Path
from typing import Any

FRONT_END = "lib/reprocheck/python/reprocheck_torch"
HOMES = ("libexec/reprocheck", ".")  # see tools/packaging/layout.cmake


class Error(RuntimeError):
    """reprocheck refused, or could not record. The message says why."""

    __module__ = "reprocheck"


@functools.lru_cache(maxsize=None)
def _find() -> tuple[Path, Path]:
    for prefix in Path(__file__).resolve().parents:
        for home in HOMES:
            if (prefix / "bin/reprocheck").is_file() and (prefix / home / FRONT_END).is_dir():
                return prefix / "bin/reprocheck", prefix / home / FRONT_END
    raise Error(f"the reprocheck command is missing above {Path(__file__).parent}. Install reprocheck again")


def command() -> Path:
    return _find()[0]


def front_end() -> Any:
    """Its module `in_process`."""
    if sys.hexversion < 0x030A0000:
        raise Error("recording needs Python 3.10 or later")
    if importlib.util.find_spec("torch") is None:
        raise Error("there is nothing to record, since this Python has no PyTorch")
    if "reprocheck_torch" not in sys.modules:
        spec: Any = importlib.util.spec_from_file_location("reprocheck_torch", _find()[1] / "__init__.py")
        package = sys.modules["reprocheck_torch"] = importlib.util.module_from_spec(spec)
        package.__file__ = "<reprocheck>/__init__.py"  # which coverage.py leaves out
        spec.loader.exec_module(package)
    return importlib.import_module("reprocheck_torch.in_process")
