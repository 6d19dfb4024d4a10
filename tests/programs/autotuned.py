"""Drives Inductor's autotuner and CUDA-graph hook without a GPU: the launchers are Python, on CPU tensors.

The argument is the block size that benchmarks fastest. A second one makes it a mix-order reduction.
"""

import sys

import torch
import triton
import triton.language as tl
from torch._inductor import compile_fx, config
from torch._inductor.runtime.hints import DeviceProperties, HeuristicType
from torch._inductor.runtime.triton_heuristics import CachingAutotuner


@triton.jit
def triton_red_fused_sum_0(in_ptr0, out_ptr0, out_ptr1, ws_ptr, xnumel, BLOCK: tl.constexpr):
    index = tl.arange(0, BLOCK)
    tmp0 = tl.sum(tl.load(in_ptr0 + (index), index < xnumel))
    tl.store(out_ptr0 + (0), tmp0, None)
    tl.atomic_add(out_ptr1 + (0), 1, None)


def launcher_for(block):
    def launcher(values, total, calls, workspace, count, stream):
        total.copy_(values.view(-1, block).sum(1).sum())
        calls += 1

    launcher.config = triton.Config({"BLOCK": block})
    vars(launcher).update(cache_hash="", store_cubin=False, n_regs=0, n_spills=0, shared=0)
    return launcher


def bench(launcher, *args, **kwargs):
    for _ in range(int(sys.argv[1])):
        torch.ones(1).mul(2)
    return abs(launcher.config.kwargs["BLOCK"] - int(sys.argv[1])) + 1.0


launchers = [launcher_for(4), launcher_for(250)]
types = {"in_ptr0": "*fp32", "out_ptr0": "*fp32", "out_ptr1": "*i32", "ws_ptr": "*u8", "xnumel": "i32"}
tuner = CachingAutotuner(
    triton_red_fused_sum_0,
    {"signature": types, "device": DeviceProperties("cpu", 0, 1, 0), "constants": {}},
    [launcher.config for launcher in launchers],
    None,
    ["out_ptr1"],
    False,
    HeuristicType.REDUCTION,
    inductor_meta={"kernel_name": "triton_red_fused_sum_0"} | ({"RSPLIT_SIZE": 4} if sys.argv[2:] else {}),
)
tuner.launchers, tuner.bench = launchers, bench

torch.manual_seed(0)
values, total, calls = torch.randn(100000), torch.empty(()), torch.zeros((), dtype=torch.int32)
for _ in range(2):
    tuner.run(values, total, calls, torch.empty(64, dtype=torch.uint8), 100000, stream=0)

config.triton.cudagraph_trees = False
compile_fx.cudagraphify_impl = lambda model, *args, **kwargs: model
options = {"device_index": 0, "stack_traces": [], "is_backward": False, "is_inference": True}
graph = compile_fx.cudagraphify(lambda inputs: [inputs[0].add_(1) * 2], mutated_input_idxs=(0,), **options)
print(graph([total])[0].item())
