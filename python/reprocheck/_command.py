"""Runs the reprocheck command, which does all the work. To record, this process stands in for the command
that it would have started: see record/collect/caller.h."""

from __future__ import annotations

import contextlib
import json
import os
import re
import socket
import subprocess
import sys
import tempfile
import threading
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, Dict, List

from reprocheck import _installation
from reprocheck._installation import Error as Error
from reprocheck._result import Result

Request = Dict[str, List[str]]  # "command" and "environment"

_recording = threading.Lock()


class Command:
    """It gets no terminal's signals, so that an interrupt reaches only the user's code."""

    def __init__(self, words: list[str], scratch: str, is_caller: bool, folder: str | None = None) -> None:
        self._scratch = Path(scratch)
        self._socket, theirs = socket.socketpair()
        self._socket.settimeout(None)
        self._requests = self._socket.makefile("rb")
        self._owner = os.getpid()
        with theirs, open(self._scratch / "out", "wb") as out, open(self._scratch / "err", "wb") as err:
            self._process = subprocess.Popen(
                [_installation.command(), *words],
                stdin=subprocess.DEVNULL,
                stdout=out,
                stderr=err,
                cwd=folder,
                env={**os.environ, "REPROCHECK_CALLER": str(theirs.fileno()) if is_caller else ""},
                pass_fds=[theirs.fileno()],
                start_new_session=True,
            )

    def next_request(self) -> Request | None:
        line = self._requests.readline()
        return json.loads(os.fsdecode(line)) if line else None

    @contextlib.contextmanager
    def serve(self, request: Request) -> Iterator[Callable[..., None]]:
        """Records the body. Gives the function that records a returned value."""
        front_end, status = _installation.front_end(), 1
        variables = dict(entry.split("=", 1) for entry in request["environment"])
        try:
            with front_end.recording(variables) as record_returned:
                yield record_returned
            status = 0
        except SystemExit as leaving:
            status = int(bool(leaving.code))
            raise
        except front_end.BuildError as error:
            raise Error(f"PyTorch cannot be recorded: {error}") from None
        finally:
            if os.getpid() == self._owner:
                with contextlib.suppress(OSError):
                    self._socket.send(bytes([status]), socket.MSG_NOSIGNAL)

    def close(self) -> None:
        if os.getpid() == self._owner:
            with contextlib.suppress(OSError):
                self._socket.shutdown(socket.SHUT_RDWR)
            self._process.wait()
        self._requests.close()
        self._socket.close()

    def complaint(self) -> str:
        """Its last, in the words of this package."""
        text = (self._scratch / "err").read_text(errors="replace").strip().rpartition("reprocheck: ")[2]
        text = re.sub(r"\. See `reprocheck \w+ --help`$| with -o\b", "", text)
        return text.replace("--force", "force=True").replace("`reprocheck record --measure`", "measure=True")

    def result(self) -> Result:
        if not (printed := (self._scratch / "out").read_bytes()):
            raise Error(self.complaint() or f"the reprocheck command ended with {self._process.returncode}")
        document: dict[str, Any] = json.loads(printed)
        return Result(document, (self._scratch / "page.html").read_text(encoding="utf-8"))


@contextlib.contextmanager
def _as_caller() -> Iterator[None]:
    if not _recording.acquire(blocking=False):
        raise Error("another recording is under way in this process, and they cannot be nested")
    try:
        if os.environ.get("REPROCHECK_RINGS"):
            raise Error(
                "this process is being recorded already, as by `reprocheck record`. Run it without that"
            )
        front_end = _installation.front_end()
        try:
            front_end.prepare()
        except front_end.BuildError as error:
            raise Error(f"PyTorch cannot be recorded: {error}") from None
        yield
    finally:
        _recording.release()


@contextlib.contextmanager
def recording(run: str, options: list[str]) -> Iterator[Callable[..., None]]:
    name = os.path.basename(sys.argv[0] if sys.argv else "") or "python"
    with _as_caller(), tempfile.TemporaryDirectory(prefix="reprocheck-") as scratch:
        words = ["record", f"--output={run}", *options, "--", f"inside {name}"]
        with contextlib.closing(Command(words, scratch, is_caller=True)) as command:
            if request := command.next_request():
                with command.serve(request) as record_returned:
                    yield record_returned
        if not request:
            raise Error(command.complaint())
        if command.complaint():
            warnings.warn(f"reprocheck: {command.complaint()}", stacklevel=2)


def report(
    words: list[str],
    operands: list[str],
    folder: str | None = None,
    serve: Callable[[Command, Request], None] | None = None,
) -> Result:
    """With `serve`, the operands are commands for this process to stand in for."""
    role = _as_caller() if serve else contextlib.nullcontext()
    with role, tempfile.TemporaryDirectory(prefix="reprocheck-") as scratch:
        # After "--", `compare` would take runs for commands.
        runs = [f"./{run}" if run.startswith("-") else run for run in operands]
        words = [*words, "--json", f"--html={scratch}/page.html", *(["--", *operands] if serve else runs)]
        with contextlib.closing(Command(words, scratch, bool(serve), folder)) as command:
            while serve and (request := command.next_request()):
                serve(command, request)
        return command.result()
