"""Has Inductor write Triton kernels for the CPU, which Triton's interpreter then runs.

Given -c, it stands in for Python, so that a capsule can be run in the same way.
"""

import os
import sys

os.environ["TRITON_INTERPRET"] = "1"

import torch._inductor.scheduler
import torch.utils._triton
import triton.language
from torch._inductor import config
from torch._inductor.runtime import triton_helpers

config.cpu_backend = "triton"
torch._inductor.scheduler.has_triton = lambda: True
torch.utils._triton.triton_hash_with_backend = lambda: "interpreted"
triton_helpers.set_driver_to_cpu = lambda: None
triton_helpers.libdevice = triton.language


def activate(values, scale):
    return torch.relu(torch.nn.functional.layer_norm(values, (64,)) @ scale)


if sys.argv[1] == "-c":
    program, sys.argv = sys.argv[2], sys.argv[2:]
    exec(program)
else:
    if sys.argv[1] == "compile":
        activate = torch.compile(activate, options={"triton.inject_relu_bug_TESTING_ONLY": "accuracy"})
    torch.manual_seed(0)
    print(activate(torch.randn(16, 64), torch.randn(64, 8)).tolist())
