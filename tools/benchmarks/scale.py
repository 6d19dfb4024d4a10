"""Disk, memory and the time of `diff`, for real runs of some size and of ten times that size.

Each pair of runs parts two steps before its end. The baseline of `diff` is `cksum` on the files of both.
"""

import argparse
import concurrent.futures
import contextlib
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from measure import alternate, peak_megabytes, seconds_of, size_of

TRAINING = [sys.executable, str(Path(__file__).with_name("long_training.py"))]
SAMPLE_STEPS = 200

# The options of each run. Those that end in --bend get the step at which to part.
RUNS = {
    "adam": [],
    "adam-bent": ["--bend"],
    "compiled-bent": ["--compile", "--bend"],
    "by-hand": ["--no-optimizer"],
    "by-hand-bent": ["--no-optimizer", "--bend"],
}
PAIRS = {
    "with an optimizer": ("adam", "adam-bent"),
    "eager against compiled": ("adam", "compiled-bent"),
    "with no optimizer": ("by-hand", "by-hand-bent"),
}


def kernels_of(run: Path) -> int:
    shown = subprocess.run(["reprocheck", "show", run, "--json"], capture_output=True, check=True)
    return int(json.loads(shown.stdout)["kernels"])


def kernels_a_step(folder: Path, options: list[str]) -> int:
    sample = ["reprocheck", "record", "--force", "-o", str(folder / "sample"), "--"]
    seconds_of([*sample, *TRAINING, str(SAMPLE_STEPS), *options])
    return kernels_of(folder / "sample") // SAMPLE_STEPS  # the remainder came before the first step


def record(run: Path, steps: int) -> str:
    options = RUNS[run.name] + [str(steps - 2)] * ("--bend" in RUNS[run.name])
    command = ["reprocheck", "record", "--force", "-o", str(run), "--", *TRAINING, str(steps), *options]
    collector = 0.0
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as process:
        while process.poll() is None:
            collector = max(collector, peak_megabytes(process.pid))
            time.sleep(0.2)
        seconds, guest = map(float, process.communicate()[0].split())
    kernels = kernels_of(run)
    return (
        f"{run.name:14} {kernels:11,} {seconds / kernels * 1e6:9.1f} us {size_of(run) / kernels:9.1f} B"
        f" {guest:7.0f} MB {collector:7.0f} MB"
    )


def compare(a: Path, b: Path) -> str:
    diff = ["reprocheck", "diff", str(a), str(b)]
    cksum = ["cksum", *map(str, [*a.iterdir(), *b.iterdir()])]
    ratio = alternate(lambda: seconds_of(cksum), lambda: seconds_of(diff, status=1), turns=21, warm_up=1)
    timed = subprocess.run(["time", "--format=%M", *diff, "--json"], capture_output=True, text=True)
    first = json.loads(timed.stdout)["first"]
    megabytes = int(timed.stderr.split()[-1]) / 1024
    return f"{ratio}  {megabytes:4.0f} MB  {first['b']['kernel']} at step {first['step']}"


def measure(folder: Path, kernels: int, rates: dict[bool, int], jobs: int) -> None:
    folder.mkdir(exist_ok=True)
    steps = [round(kernels / rates["--no-optimizer" in options]) for options in RUNS.values()]
    print("run                kernels  time a kernel  disk each   training  collector")
    with concurrent.futures.ThreadPoolExecutor(jobs) as pool:
        for line in pool.map(record, [folder / name for name in RUNS], steps):
            print(line, flush=True)
    print("diff                         cksum     ratio   (quartiles)   memory")
    for title, (a, b) in PAIRS.items():
        print(f"{title:24} {compare(folder / a, folder / b)}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kernels", type=int, nargs="+", default=[1_000_000, 10_000_000])
    parser.add_argument("--jobs", type=int, default=2, help="runs to record at once")
    parser.add_argument("--keep", type=Path, help="a folder in which to leave the runs")
    options = parser.parse_args()
    with contextlib.nullcontext(options.keep) if options.keep else tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        folder.mkdir(exist_ok=True)
        rates = {bare: kernels_a_step(folder, ["--no-optimizer"] * bare) for bare in (False, True)}
        for kernels in options.kernels:
            measure(folder / str(kernels), kernels, rates, options.jobs)


if __name__ == "__main__":
    main()
