"""Saves the kernel that `reprocheck replay` is waiting for, and repeats it in the program's own process.

There it has the program's libraries and its own operators. The folder's format is in docs/replay.md.
"""

import json
import os
import shutil
import sys
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch

from reprocheck_torch import fused, guest, imports, rerun, triton_kernels
from reprocheck_torch.binding import Binding
from reprocheck_torch.snapshot import Snapshot

# These choose an operator's code when the process starts.
VARIABLES = (
    *("ATEN_CPU_CAPABILITY", "OMP_NUM_THREADS", "OMP_DYNAMIC", "OMP_SCHEDULE", "OPENBLAS_CORETYPE"),
    *("MKL_NUM_THREADS", "MKL_DYNAMIC", "MKL_CBWR", "MKL_ENABLE_INSTRUCTIONS"),
    *("ONEDNN_MAX_CPU_ISA", "DNNL_MAX_CPU_ISA", "ONEDNN_DEFAULT_FPMATH_MODE", "DNNL_DEFAULT_FPMATH_MODE"),
    *("CUBLAS_WORKSPACE_CONFIG", "CUBLASLT_WORKSPACE_SIZE", "NVIDIA_TF32_OVERRIDE", "TRITON_INTERPRET"),
)
TRITON_TOOLS = ("TRITON_PTXAS_PATH", "TRITON_LIBDEVICE_PATH")  # files that another machine may lack


def _capture(folder: Path, describe: Callable[[Snapshot], dict[str, Any]]) -> None:
    """Works on a new thread, which has none of this one's autocast, autograd or dispatch modes."""
    settings = rerun.current_settings()
    if torch.cuda.is_initialized():
        torch.cuda.synchronize()

    def work() -> None:
        with guest.paused():
            try:
                snapshot = Snapshot()
                described = describe(snapshot) | {
                    "front_end": "pytorch",
                    "python": sys.executable,
                    "torch": torch.__version__,
                    "environment": {name: os.environ.get(name) for name in VARIABLES},
                    "settings": settings,
                    "buffers": snapshot.save(folder),
                }
                (folder / "kernel.json").write_text(json.dumps(described, indent=1))
            except Exception as error:
                (folder / "failure").write_text(rerun.describe_error(error), errors="replace")
                return
            rerun.main(str(folder), *os.environ["REPROCHECK_REPEATS"].split())

    thread = threading.Thread(target=work, name="reprocheck-capture")
    thread.start()
    thread.join()


def _untag(value: Any, snapshot: Snapshot, devices: list[Any]) -> Any:
    if isinstance(value, list):
        return [_untag(item, snapshot, devices) for item in value]
    if not isinstance(value, tuple):
        return snapshot.encode(value)
    tag, content = value
    if tag == "other":
        raise TypeError(f"an argument of the type {content} cannot be saved")
    if tag == "generator":
        return {tag: snapshot.view(content)}
    devices.append(torch.device(content) if tag == "device" else content.device)
    return snapshot.encode(devices[-1] if tag == "device" else content)


def _capture_operator(name: str, overload: str, arguments: list[Any], roles: str, results: str) -> None:
    def describe(snapshot: Snapshot) -> dict[str, Any]:
        target, devices = f"{name}.{overload or 'default'}", [torch.device("cpu")]
        encoded = _untag(arguments, snapshot, devices)
        device = max(devices, key=lambda device: bool(device.type == "cuda"))
        described = {"name": name, "target": target, "arguments": encoded, "device": str(device)}
        if torch.Tag.nondeterministic_seeded in rerun.find_operator(target).tags:
            state = torch.cuda.get_rng_state(device) if device.type == "cuda" else torch.get_rng_state()
            described["generator"] = snapshot.view(state)
        return described | {"roles": roles, "results": results}

    _capture(Path(guest.capture_folder()), describe)


def capture_generated(kernel: Any, function: Any, arguments: tuple[Any, ...]) -> None:
    """`kernel` is a kernels.Kernel, whose scope is open."""
    folder, wrapper = Path(guest.capture_folder()), fused.calling_wrapper()

    def describe(snapshot: Snapshot) -> dict[str, Any]:
        binary = getattr(getattr(function, "__self__", None), "__file__", None)
        if not binary:
            raise TypeError("it is no C++ kernel of Inductor's, so its code cannot be saved")
        shutil.copyfile(binary, folder / "code.so")
        if (source := Path(binary).with_suffix(".cpp")).exists():
            shutil.copyfile(source, folder / "source.cpp")
        described = {"name": kernel.name, "arguments": snapshot.encode(arguments), "device": "cpu"}
        return described | fused.describe(wrapper, kernel.roles, arguments, snapshot)

    _capture(folder, describe)


def capture_triton(kernel: Any, tuner: Any, arguments: tuple[Any, ...], options: dict[str, Any]) -> None:
    """If this fails, the CUDA recorder's capture of the launch is replayed, without a reference."""
    from torch._inductor.runtime.triton_heuristics import config_to_dict

    folder, wrapper = Path(guest.capture_folder()), fused.calling_wrapper()

    def describe(snapshot: Snapshot) -> dict[str, Any]:
        if options.keys() - {"stream"} or tuner.custom_kernel:
            raise TypeError("it is a Triton kernel that Inductor did not write")
        shutil.copyfile(tuner.filename, folder / "source.py")
        tools = {name: os.environ[name] for name in TRITON_TOOLS if name in os.environ}
        triton = {"function": tuner.fn.__name__, "config": config_to_dict(config), "tools": tools}
        device = next(str(value.device) for value in arguments if isinstance(value, torch.Tensor))
        described = {"name": kernel.name, "arguments": snapshot.encode(arguments), "device": device}
        return described | {"triton": triton} | fused.describe(wrapper, kernel.roles, arguments, snapshot)

    with guest.paused():
        config = triton_kernels.settle(tuner, arguments)
    _capture(folder, describe)


def watch(hook: Binding) -> None:
    hook.on_capture(_capture_operator)
    imports.after_import("torch._inductor.graph", fused.watch_lowering)
