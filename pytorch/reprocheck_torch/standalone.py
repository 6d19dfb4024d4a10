"""The main program of a script from `reprocheck replay --script`, in which it follows rerun.py."""

import base64
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import torch

from reprocheck_torch.rerun import main

REPEATS, PATIENCE = "20", "2"


def _load(path: Path, dtype: str) -> Any:
    content = bytearray(path.read_bytes())
    return torch.frombuffer(content, dtype=getattr(torch, dtype)).double() if content else torch.empty(0)


def _run_side(folder: Path) -> tuple[int, list[Any]]:
    """In a process of its own, because some of the environment counts only at the start."""
    described = json.loads((folder / "kernel.json").read_text())
    environment = {k: v for k, v in (os.environ | described["environment"]).items() if v is not None}
    subprocess.run([sys.executable, __file__, "--side", str(folder)], env=environment, check=True)
    if (folder / "failure").exists():
        raise RuntimeError((folder / "failure").read_text())
    results = folder / "results"
    summary = json.loads((results / "results.json").read_text())
    print(
        f"{folder.name}: {described['name']}, threads: {described['settings']['threads']}, captured under "
        f"PyTorch {described['torch']}: {summary['distinct']} distinct in {summary['repeats']} repeats"
    )
    outputs = [_load(results / f"result-0-{index}", dtype) for index, dtype in enumerate(summary["outputs"])]
    for index, output in enumerate(outputs):
        if (reference := results / f"reference-{index}").exists():
            error = (output - _load(reference, "float64")).square().nanmean().sqrt().item()
            print(f"   output {index}: RMSE against float64 {error:.3g}")
    return summary["distinct"], outputs


def report(files: dict[str, str], pairs: list[tuple[int, int]]) -> int:
    """Returns 1 if results differ, between repeats or between the sides."""
    if sys.argv[1:2] == ["--side"]:
        main(sys.argv[2], REPEATS, PATIENCE)
        return 0
    with tempfile.TemporaryDirectory() as scratch:
        for name, content in files.items():
            Path(scratch, name).parent.mkdir(exist_ok=True)
            Path(scratch, name).write_bytes(base64.b64decode(content))
        (distinct_a, a), (distinct_b, b) = (_run_side(Path(scratch, side)) for side in "ab")
    differ = distinct_a > 1 or distinct_b > 1
    for i, j in pairs:
        unequal = (a[i] != b[j]) & ~(a[i].isnan() & b[j].isnan())
        if count := int(unequal.sum()):
            largest = (a[i] - b[j])[unequal].abs().max().item()
            print(f"output {i}: {count} of {a[i].numel()} elements differ, by up to {largest:.3g}")
            differ = True
    if not pairs:
        print("the kernels compute different quantities, so the sides were not compared")
    print("the results differ" if differ else "no difference was seen")
    return int(differ)
