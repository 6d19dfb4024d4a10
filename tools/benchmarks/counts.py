"""Figures that no machine changes: the bytes digested in a step, and the calls of a simulated driver."""

import ctypes
import importlib
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).parents[2]
BUILD = ROOT / "build"
WARM_UP, STEPS = 3, 32  # enough for the share that is read anyway to settle


def print_bytes(workload: str, mode: str) -> None:
    """Runs under `reprocheck record`."""
    sys.path.insert(0, str(ROOT / "tests" / "workloads"))
    digested = ctypes.CDLL(str(BUILD / "lib" / "libreprocheck.so.1")).rc_digested_bytes
    digested.restype = ctypes.c_uint64
    _, step = importlib.import_module(workload).build(compile=mode == "compiled")
    for _ in range(WARM_UP):
        step()
    before = digested()
    for _ in range(STEPS):
        step()
    print((digested() - before) / STEPS)


def recorded(*command: object, options: tuple[str, ...], prefix: tuple[object, ...] = ()) -> str:
    with tempfile.TemporaryDirectory() as run:
        words = [*prefix, "reprocheck", "record", "-o", run, *options, "--", *command]
        return subprocess.run(
            list(map(str, words)), capture_output=True, text=True, check=True
        ).stdout.strip()


def main() -> None:
    print("digested in a step      --reread    by default")
    for workload, mode in ("gpt", "eager"), ("gpt", "compiled"), ("cnn", "eager"):
        afresh, inherited = (
            float(recorded(sys.executable, __file__, workload, mode, options=options)) / 1e6
            for options in (("--reread",), ())
        )
        print(
            f"{workload:4} {mode:16} {afresh:6.0f} MB {inherited:6.0f} MB  {inherited / afresh:.0%}",
            flush=True,
        )
    sys.path.insert(0, str(ROOT / "tests"))
    cuda = importlib.import_module("support.cuda")
    if not cuda.NVCC:
        print("on the simulated driver: skipped, since nvcc is not installed")
        return
    for stream in "default", "own":
        for options in ("--reread",), ():
            program = cuda.program(cuda.PROGRAMS / "chain.cu")
            counts = recorded(program, stream, options=options, prefix=(cuda.SIM,))
            print(f"simulated, {stream:7} stream {''.join(options):8}  {counts}")


if __name__ == "__main__":
    print_bytes(*sys.argv[1:]) if sys.argv[1:] else main()
