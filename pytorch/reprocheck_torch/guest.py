"""The functions of reprocheck.h that Python calls directly."""

import contextlib
import ctypes
import os
from collections.abc import Iterator
from pathlib import Path

import reprocheck_torch

PACKAGE = Path(reprocheck_torch.FOLDER).absolute()
PREFIX = PACKAGE.parents[3]  # of lib/reprocheck/python/reprocheck_torch
LIBRARY = PREFIX / "lib" / "libreprocheck.so.1"

CAPTURING = "REPROCHECK_REPEATS" in os.environ  # under `reprocheck replay`
GRAFTING = "REPROCHECK_GRAFT" in os.environ  # under `reprocheck compare`, as it runs a command again
TIMED = os.environ.get("REPROCHECK_TIME") == "1"  # under `record --time`

GENERATED, REDUCTION, ATOMIC, GRAPH = 1 << 0, 1 << 1, 1 << 2, 1 << 7  # of enum rc_operator_flag

_library = ctypes.CDLL(str(LIBRARY))
_library.rc_capture_folder.restype = ctypes.c_char_p
_library.rc_recording_start.restype = ctypes.c_bool
_library.rc_graft_is_open.restype = ctypes.c_bool
_library.rc_device_sees_inside_graphs.restype = ctypes.c_bool
_library.rc_code_add.restype = ctypes.c_uint64
_library.rc_code_add.argtypes = [ctypes.c_char_p, ctypes.c_size_t]


def _encode(text: str) -> bytes:
    return text.encode(errors="backslashreplace")


def start() -> bool:
    """For a recording inside a process, once the collector's variables are set."""
    global GRAFTING
    GRAFTING = "REPROCHECK_GRAFT" in os.environ
    return bool(_library.rc_recording_start())


def stop() -> None:
    global GRAFTING
    GRAFTING = False
    _library.rc_recording_stop()


def add_source(path: str) -> None:
    _library.rc_source_add(os.fsencode(path))


def add_read(path: str) -> None:
    _library.rc_file_add(os.fsencode(path), False)


def set_fact(key: str, value: object) -> None:
    _library.rc_fact_set(_encode(key), _encode(str(value)))


def add_unseen(reason: str) -> None:
    _library.rc_unseen_add(_encode(reason))


def refuse(reason: str, unseen: str) -> None:
    """Marks this process as not recorded, so that its run is never identical."""
    set_fact("process.refusal", reason)
    add_unseen(unseen)


def set_variant(variant: str) -> None:
    _library.rc_scope_set_variant(_encode(variant))


def add_code(code: bytes) -> int:
    return int(_library.rc_code_add(code, len(code)))


def capture_folder() -> str:
    """Empty unless `replay` is waiting for the kernel of this thread's open scope."""
    return os.fsdecode(_library.rc_capture_folder() or b"")


def set_graft_visitor(visitor: object) -> None:
    _library.rc_graft_set_visitor(visitor)


def is_grafting() -> bool:
    """Whether `compare` has planned the call of this thread's open scope."""
    return bool(_library.rc_graft_is_open())


def sees_inside_graphs() -> bool:
    """Whether the kernels of a CUDA graph are recorded at each of its replays."""
    return bool(_library.rc_device_sees_inside_graphs())


def end_process() -> None:
    _library.rc_process_end()


def say(message: str) -> None:
    with contextlib.suppress(OSError):
        os.write(2, _encode(f"reprocheck: {message}\n"))


@contextlib.contextmanager
def paused() -> Iterator[None]:
    _library.rc_pause()
    try:
        yield
    finally:
        _library.rc_resume()


class guarded:
    """Turns a failure of the recorder into a gap in coverage, so that the program never sees it.

    Unless `what` is `cosmetic`, outcomes may be missing then, and the run is never identical. Every step
    enters one, and a generator would cost several times as much.
    """

    def __init__(self, what: str, cosmetic: bool = False) -> None:
        self.what = what
        self.cosmetic = cosmetic

    def __enter__(self) -> None:
        if TIMED:
            _library.rc_timer_stop()

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> bool:
        if failed := isinstance(error, Exception):
            reason = f"{self.what} ({type(error).__name__}: {str(error)[:120]})"
            if not self.cosmetic:
                set_fact("process.missed", reason)
            add_unseen(reason)
        if TIMED:
            _library.rc_timer_start()
        return failed
