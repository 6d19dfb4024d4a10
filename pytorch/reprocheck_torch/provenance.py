"""Finds the source lines behind each call in one of Inductor's generated wrappers."""

import hashlib
import json
import linecache
import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from reprocheck_torch import actions, sources

LINES_PER_KERNEL = 64  # a large fusion has very many, and its site stores each

_HANDLE = re.compile(r"\s*# \[Provenance debug handles\] (\S+)")
_FRAME = re.compile(r'File "(.+?)", line (\d+), in (\S+)\n(?!\s*File ")\s*(.*)')


class Frame(NamedTuple):
    file: str
    line: int
    function: str
    text: str


def _is_library(file: str) -> bool:
    return "/site-packages/" in file or "/dist-packages/" in file


class _Program:
    """The user's files as they are now.

    A cached graph keeps the lines of the program that first compiled it, which may since have been edited,
    or may be another program with the same lines. A line counts only where this program has its text.
    """

    def __init__(self) -> None:
        found = (getattr(module, "__dict__", {}).get("__file__") for module in list(sys.modules.values()))
        skipped = (os.path.dirname(os.__file__), actions.OWN_FOLDER, "<reprocheck>")
        self.files = {
            f: None for f in found if isinstance(f, str) and not (_is_library(f) or f.startswith(skipped))
        }
        frame = sys._getframe()
        while frame := frame.f_back:  # type: ignore[assignment]
            if not (_is_library(file := frame.f_code.co_filename) or file.startswith(skipped)):
                self.files[file] = None
        self.files |= dict.fromkeys(sources.cells)
        self.lines: dict[str, list[str]] = {}

    def _lines(self, file: str) -> list[str]:
        if file not in self.lines:
            readable = file.endswith(".py") and os.path.isfile(file)
            text = Path(file).read_text(errors="replace") if readable else ""
            text = "".join(linecache.getlines(file)) if file in sources.cells else text
            self.lines[file] = [line.strip() for line in text.split("\n")]
        return self.lines[file]

    def locate(self, frame: Frame) -> Frame | None:
        if _is_library(frame.file):
            return frame
        for file in [frame.file] if frame.file in self.files else self.files:
            numbers = [number for number, text in enumerate(self._lines(file), 1) if text == frame.text]
            if numbers:
                return frame._replace(file=file, line=min(numbers, key=lambda n: abs(n - frame.line)))
        return None


def _innermost(trace: str) -> Frame | None:
    """The user's innermost frame, or else a library's other than PyTorch's, or else any."""
    frames = [Frame(file, int(line), name, text.strip()) for file, line, name, text in _FRAME.findall(trace)]
    return max(
        reversed(frames),
        key=lambda frame: (not _is_library(frame.file), "/torch/" not in frame.file),
        default=None,
    )


def wrapper_lines(source: str, stack_traces: str | None) -> Iterator[tuple[int, bytes, int, str]]:
    """As Binding.wrapper_lines takes them. In `source`, a comment before each call names its stack traces."""
    traces: dict[str, list[str]] = json.loads(stack_traces or "{}")
    program = _Program()
    handle = None
    for number, line in enumerate(source.split("\n"), 1):
        if found := _HANDLE.match(line):
            handle = found[1]
        elif handle and handle.rpartition(":")[0].removesuffix(".default") in line and "#" not in line[:12]:
            frames = {_innermost(trace): None for trace in traces.get(handle, [])}
            located = {program.locate(frame): None for frame in frames if frame}
            for frame in [frame for frame in located if frame][::-1][:LINES_PER_KERNEL]:
                yield number, os.fsencode(frame.file), frame.line, frame.function
            handle = None


def fingerprint(graph: Any) -> str:
    """Of the source lines behind an FX graph, wherever they stand."""
    frames = (_innermost(node.meta.get("stack_trace") or "") for node in graph.nodes)
    return hashlib.sha256("\n".join(frame.text for frame in frames if frame).encode()).hexdigest()[:16]
