"""For tools/gpu-check: runs one of tests/workloads on a GPU, and prints its result and its pace as JSON."""

import argparse
import contextlib
import functools
import hashlib
import importlib
import json
import sys
import time
import types
from pathlib import Path

import torch

# GPT-2's smallest size, which keeps a GPU busy.
GPU_SIZED = {"VOCAB": 50304, "CONTEXT": 1024, "WIDTH": 768, "HEADS": 12, "LAYERS": 12, "BATCH": 8}
WARM_UP = 3


def hashing_by_debug_mode() -> contextlib.ExitStack:
    from torch.utils._debug_mode import DebugMode

    stack = contextlib.ExitStack()
    stack.enter_context(DebugMode())
    stack.enter_context(DebugMode.log_tensor_hashes(hash_inputs=True))
    return stack


def torch_on(device: str, mode: str) -> types.ModuleType:
    """Makes a workload's data on the device. A default device would also put Adam's step counts there, and
    make every parameter's update wait for the GPU."""
    module = types.ModuleType("torch_on_device")
    names = vars(module)
    names |= {name: value for name, value in vars(torch).items() if not name.startswith("__")}
    names |= {name: functools.partial(names[name], device=device) for name in ("randn", "randint", "arange")}
    names["compile"] = functools.partial(torch.compile, mode=mode)
    return module


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workload", choices=["mlp", "cnn", "gpt"])
    parser.add_argument("--mode", choices=["eager", "default", "reduce-overhead"], default="eager")
    parser.add_argument("--steps", type=int, default=3, help="after the warm-up")
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--gpu-sized", action="store_true")
    parser.add_argument("--bfloat16", action="store_true", help="under autocast")
    parser.add_argument(
        "--debug-mode", action="store_true", help="hash every tensor with PyTorch's DebugMode"
    )
    options = parser.parse_args()

    sys.path.insert(0, str(Path(__file__).parents[2] / "tests" / "workloads"))
    workload = importlib.import_module(options.workload)
    if options.gpu_sized:
        vars(workload).update(GPU_SIZED)
        torch.set_float32_matmul_precision("high")
    vars(workload)["torch"] = torch_on(options.device, options.mode)
    with torch.device(options.device):
        model, step = workload.build(options.mode != "eager")

    if options.bfloat16:
        model.forward = torch.autocast(options.device, torch.bfloat16)(model.forward)

    durations = []
    for _ in range(WARM_UP + options.steps):
        start = time.perf_counter()
        with hashing_by_debug_mode() if options.debug_mode else contextlib.nullcontext():
            loss = step()  # it reads the loss back, and so waits for the device
        durations.append(time.perf_counter() - start)
    state = hashlib.sha256()
    for tensor in model.state_dict().values():
        state.update(tensor.cpu().contiguous().numpy().tobytes())
    median = sorted(durations[WARM_UP:])[options.steps // 2]
    print(json.dumps({"result": [loss, state.hexdigest()], "seconds": median}))


if __name__ == "__main__":
    main()
