"""Finds a C++ compiler for the binding. A cluster's default is often too old, with a newer one beside it."""

import glob
import os
import shlex
import shutil
import subprocess
from collections.abc import Iterator

NAMES = ("c++", "g++", "clang++")
# Conda's, and Debian's other versions, on PATH. Then Red Hat's toolsets, which seldom are.
PATTERNS_ON_PATH = ("*-conda-linux-gnu-g++", "g++-[0-9][0-9]", "clang++-[0-9][0-9]")
PATTERNS = ("/opt/rh/gcc-toolset-*/root/usr/bin/g++",)
STANDARD = "-std=c++2a"


def _ask(command: list[str], *words: str, text: bytes = b"") -> bytes:
    try:
        return subprocess.run([*command, *words], input=text, capture_output=True).stdout.strip()
    except OSError:
        return b""


def _candidates() -> Iterator[list[str]]:
    if chosen := shlex.split(os.environ.get("CXX", "")):
        if shutil.which(chosen[0]):
            yield chosen
        return
    yield from ([name] for name in NAMES if shutil.which(name))
    folders = [glob.escape(folder) for folder in os.get_exec_path() if os.path.isabs(folder)]
    for pattern in [*(f"{folder}/{name}" for name in PATTERNS_ON_PATH for folder in folders), *PATTERNS]:
        yield from ([path] for path in sorted(glob.glob(pattern), reverse=True))


def is_modern(command: list[str]) -> bool:
    year = _ask(command, STANDARD, "-x", "c++", "-E", "-P", "-", text=b"__cplusplus\n").rstrip(b"L")
    return year.isdigit() and int(year) >= 202002


def choose() -> list[str] | None:
    """CXX, or the first that knows C++20, or else any, which an older PyTorch may accept."""
    return next(filter(is_modern, _candidates()), None) or next(_candidates(), None)


def has_static_library(command: list[str]) -> bool:
    return os.path.isabs(_ask(command, "-print-file-name=libstdc++.a"))
