"""Builds the binding against the PyTorch and Python in use, once, and caches it.

`python -m reprocheck_torch.build` does it ahead of time, for nodes without a compiler.
"""

import contextlib
import fcntl
import hashlib
import os
import re
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path
from typing import Any

from reprocheck_torch import compiler, guest, trial

SOURCES = guest.PACKAGE.parents[1] / "binding"
HEADER = guest.PREFIX / "include" / "reprocheck.h"
OLDEST_TORCH, NEWEST_TESTED_TORCH = (2, 11), (2, 16)
UNTRUSTED = b"unseen in the trial: "  # starts a line of the log
GET_A_COMPILER = "Load GCC 11 or later, or run `conda install -c conda-forge gxx`"
# Not tempfile.gettempdir(), which would fix its answer before the program has set TMPDIR.
SHARED_FOLDER = Path(os.environ.get("TMPDIR") or "/tmp")


class BuildError(Exception):
    """Says why there is no binding, and what to try."""


def _loaded_libraries(*names: str) -> list[str]:
    """Where PyTorch's libraries are differs between pip and conda, so the process is asked."""
    maps = os.fsdecode(Path("/proc/self/maps").read_bytes()).splitlines()
    paths = {line.split(maxsplit=5)[-1] for line in maps}
    return sorted(path for path in paths if os.path.basename(path).startswith(names) and os.path.exists(path))


def _file_name(torch: Any) -> str:
    key = hashlib.sha256()
    for fact in (
        torch.__version__,
        torch.version.git_version,
        torch._C._GLIBCXX_USE_CXX11_ABI,
        os.stat(torch._C.__file__).st_size,
        sys.version,
        sys.abiflags,
        os.uname().machine,
        os.confstr("CS_GNU_LIBC_VERSION"),  # a home folder may be shared by unlike systems
    ):
        key.update(f"{fact}\0".encode())
    for source in [HEADER, *sorted(SOURCES.iterdir())]:
        key.update(source.read_bytes())
    return f"binding-{key.hexdigest()[:24]}.so"


def _cache_folders() -> list[Path]:
    if chosen := os.environ.get("REPROCHECK_CACHE"):
        return [Path(chosen).absolute()]
    home = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    return [Path(home) / "reprocheck", SHARED_FOLDER / f"reprocheck-cache-{os.getuid()}"]


def _is_safe(folder: Path) -> bool:
    """Code is loaded from it, so one in a shared folder must be ours."""
    with contextlib.suppress(OSError):
        return folder.parent != SHARED_FOLDER or folder.lstat().st_uid == os.getuid()
    return False


def _compiler() -> list[str]:
    if command := compiler.choose():
        return command
    chosen = os.environ.get("CXX", "").strip()
    raise BuildError(
        f"there is no C++ compiler ({f'CXX is {chosen}' if chosen else 'none on PATH'}). {GET_A_COMPILER}, "
        "or run `reprocheck doctor --prepare` once on a node that has one and shares your home folder"
    )


def _python_headers() -> list[str]:
    folders = [sysconfig.get_path("include"), sysconfig.get_path("platinclude")]
    if not (Path(folders[0]) / "Python.h").exists():
        raise BuildError(
            f"Python's headers are not in {folders[0]}. Install them (python3-dev on Debian and Ubuntu), "
            "or use a Python from conda or uv, which includes them"
        )
    return folders


def _link_options(command: list[str]) -> list[str]:
    # A symbol that is missing must stop the binding from loading, and not stop the program later.
    options = [
        "-shared",
        "-Wl,-z,now",
        str(guest.LIBRARY),
        *_loaded_libraries("libc10.so", "libtorch_cpu.so"),
    ]
    # The process's C++ library, often conda's, may be older than the compiler's. What it lacks is linked in.
    if (standard := _loaded_libraries("libstdc++.so")) and compiler.has_static_library(command):
        options += [*standard, "-static-libstdc++", "-Wl,--exclude-libs,ALL"]
    return [*options, "-ldl", "-lpthread"]


def _failure(torch: Any, command: list[str], log: Path) -> BuildError:
    if found := re.search(b"^" + UNTRUSTED + b"(.*)", log.read_bytes(), re.MULTILINE):
        return BuildError(
            f"the recorder cannot be trusted with PyTorch {torch.__version__}: in a trial, "
            f"{found[1].decode()} went unseen. Use a PyTorch that it was tested with. "
            f"The trial's messages are in {log}"
        )
    advice = "" if compiler.is_modern(command) else f", which does not know C++20. {GET_A_COMPILER}"
    return BuildError(
        f"the binding does not compile against PyTorch {torch.__version__} with {command[0]}{advice}. "
        f"The compiler's messages are in {log}"
    )


def _compile(torch: Any, target: Path) -> None:
    command, log = _compiler(), target.with_suffix(".log")
    # A recording tries once, or else each of its ranks and workers would wait for the same failure.
    recording = os.environ.get("REPROCHECK_RINGS")
    title = os.fsencode(f"{command} in the recording {recording}\n" if recording else "")
    if title and log.exists() and log.read_bytes().startswith(title):
        raise _failure(torch, command, log)
    headers = [*_python_headers(), str(Path(torch.__file__).parent / "include")]
    common = [
        *command,
        "-O3",
        "-fPIC",
        "-fno-plt",
        "-DNDEBUG",
        "-fvisibility=hidden",
        "-w",
        f"-I{HEADER.parent}",
    ]
    common += [word for folder in headers for word in ("-isystem", folder)]
    guest.say("building the PyTorch binding; this happens once for each PyTorch")
    with tempfile.TemporaryDirectory(prefix="build-", dir=target.parent) as scratch:
        # One translation unit, because nearly all the time goes into PyTorch's headers.
        names = ["python.hpp", *sorted(source.name for source in SOURCES.glob("*.cpp"))]
        Path(scratch, "all.cpp").write_text("".join(f'#include "{name}"\n' for name in names))
        abi = f"-D_GLIBCXX_USE_CXX11_ABI={int(torch._C._GLIBCXX_USE_CXX11_ABI)}"
        links = _link_options(command)
        for words in (
            ["-x", "c", "-std=gnu11", "-c", str(SOURCES / "frames.c"), "-o", "frames.o"],
            [compiler.STANDARD, abi, f"-I{SOURCES}", "all.cpp", "frames.o", *links, "-o", "out.so"],
        ):
            done = subprocess.run(
                [*common, *words], cwd=scratch, stdin=subprocess.DEVNULL, capture_output=True
            )
            if done.returncode:
                log.write_bytes(title + done.stdout + done.stderr)
                raise _failure(torch, command, log)
        lacking, messages = trial.run(Path(scratch, "out.so"))
        if lacking:
            log.write_bytes(title + UNTRUSTED + f"{lacking}\n".encode() + messages)
            raise _failure(torch, command, log)
        with open(Path(scratch, "out.so"), "rb+") as built:
            os.fsync(built.fileno())  # loading one that a crash had cut short would kill the program
        os.replace(built.name, target)


def check_tools() -> None:
    """Raises BuildError if something that a build needs is missing."""
    _compiler()
    _python_headers()


def _version(torch: Any) -> tuple[int, ...]:
    return tuple(int(part) for part in re.findall(r"\d+", str(torch.__version__))[:2])


def untested(torch: Any) -> str:
    """A warning, or "" for a PyTorch that is no newer than those that were tested."""
    if _version(torch) <= NEWEST_TESTED_TORCH:
        return ""
    newest = ".".join(map(str, NEWEST_TESTED_TORCH))
    return f"PyTorch {torch.__version__} is newer than {newest}, the newest that reprocheck was tested with."


def find(torch: Any) -> Path | None:
    """The path of the binding, if it has been built."""
    if _version(torch) < OLDEST_TORCH:
        raise BuildError(f"PyTorch {torch.__version__} is older than 2.11, the first that can be hooked")
    if "t" in sys.abiflags:
        raise BuildError("this Python is free-threaded, and the binding would turn its interpreter lock on")
    name = _file_name(torch)
    for folder in _cache_folders():
        if _is_safe(folder) and os.path.exists(folder / name):
            return folder / name
    return None


def ensure(torch: Any) -> Path:
    """The path of the binding. Of ranks that start together, one builds it and the others wait."""
    if built := find(torch):
        return built
    name, folders = _file_name(torch), _cache_folders()
    for folder in folders:
        with contextlib.suppress(OSError):
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        if not (_is_safe(folder) and os.access(folder, os.W_OK)):
            continue
        with open(folder / f"{name}.lock", "w") as lock:
            with contextlib.suppress(OSError):  # without locks each rank builds its own, which is still safe
                fcntl.flock(lock, fcntl.LOCK_EX)
            if not (folder / name).exists():
                _compile(torch, folder / name)
        return folder / name
    raise BuildError(f"{folders[0]} is not writable. Set REPROCHECK_CACHE to a folder that is")


def main() -> int:
    import torch

    try:
        print(ensure(torch))
    except BuildError as error:
        guest.say(str(error))
        return 2
    return 0


if __name__ == "__main__":
    sys.exit(main())
