"""Stand-ins on the CPU for what libraries do on a GPU: `gpu_libraries.py NAME a|b`.

The second run has the fault that the function describes.
"""

import ctypes
import sys

import torch

SECOND = sys.argv[2] == "b"


def flash_attention():
    """The last bits of the backward pass. A result of the forward pass holds leftovers."""

    @torch.library.custom_op("flash_attn::_flash_attn_forward", mutates_args=())
    def forward(q: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        return q.tanh(), torch.full((2,), int(SECOND))

    @torch.library.custom_op("flash_attn::_flash_attn_backward", mutates_args=("dq",))
    def backward(
        gradient: torch.Tensor, out: torch.Tensor, dq: torch.Tensor, rng_state: torch.Tensor
    ) -> None:
        dq.copy_(gradient * (1 - out * out) * (1 + 2e-7 * SECOND))

    weight = torch.randn(16, 32)
    out, rng_state = forward(weight)
    recycled = torch.empty_like(out)
    ctypes.memset(recycled.data_ptr() + 512, 1 + SECOND, 512)  # in the middle, as an allocator's leftovers
    backward(torch.ones_like(out), out, recycled, rng_state)
    print((weight - recycled).sum(0).tolist())


def custom_dropout():
    """One more draw."""

    @torch.library.custom_op("library::dropout", mutates_args=())
    def dropout(x: torch.Tensor) -> torch.Tensor:
        return x * (torch.rand_like(x) > 0.5)

    x = torch.randn(64)
    if SECOND:
        torch.rand(3)
    print(dropout(x).sum().item())


def triton_kernel(kind, names):
    """Another divisor, before a kernel whose launcher is Python. A constant stands in mid-list."""
    import triton
    import triton.language as tl
    from torch._inductor.runtime.hints import DeviceProperties, HeuristicType
    from torch._inductor.runtime.triton_heuristics import CachingAutotuner

    globals()["tl"] = tl

    @triton.jit
    def double(source, BLOCK: tl.constexpr, target):
        tl.store(target + tl.arange(0, BLOCK), 2 * tl.load(source + tl.arange(0, BLOCK)))

    def launcher(source, target, stream):
        getattr(target, "base", target).copy_(2 * source)

    launcher.config = triton.Config({"BLOCK": 64})
    vars(launcher).update(cache_hash="", store_cubin=False, n_regs=0, n_spills=0, shared=0)
    signature = {names[0]: "*fp32", "BLOCK": "constexpr", names[1]: "*fp32"}
    tuner = CachingAutotuner(
        double,
        {"signature": signature, "device": DeviceProperties("cpu", 0, 1, 0), "constants": {}},
        [launcher.config],
        None,
        [],
        False,
        HeuristicType[kind],
        inductor_meta={"kernel_name": "double_0", "declared_constexpr_names": ["BLOCK"]},
    )
    tuner.launchers = [launcher]
    x = torch.div(torch.randn(64), 2.5 if SECOND else 2.0)
    y = torch._C._dynamo.guards._empty_strided_cpu((64,), (1,), torch.float32)
    if names[1] == "descriptor":
        from triton.tools.tensor_descriptor import TensorDescriptor

        tuner.run(x, TensorDescriptor.from_tensor(y, [64]), stream=0)
    else:
        tuner.run(x, y, stream=0)
    print(y.tanh().sum().item())


def user_kernel():
    triton_kernel("USER_AUTOTUNE", ("out_ptr0", "in_ptr0"))


def descriptor():
    triton_kernel("USER_AUTOTUNE", ("source", "descriptor"))


def template():
    triton_kernel("TEMPLATE", ("arg_Q", "arg_LSE"))


def narrow_types():
    for dtype in torch.float8_e8m0fnu, torch.float4_e2m1fn_x2:
        torch.ones(4, dtype=torch.uint8).view(dtype).clone()


def collectives():
    """None. The operators have kernels only for a GPU, so they get stand-ins here."""
    import torch.distributed._functional_collectives
    import torch.distributed.tensor

    stand_ins = {
        "_dtensor::shard_dim_alltoall": lambda x, *_: x.clone(),
        "symm_mem::one_shot_all_reduce": lambda x, *_: x.clone(),
    }
    for name, function in stand_ins.items():
        torch.library.register_kernel(name, "cpu", function)
    x = torch.ops._dtensor.shard_dim_alltoall(torch.randn(4, 4), 0, 1, "0")
    print(torch.ops.symm_mem.one_shot_all_reduce(x, "sum", "0").sum().item())


torch.manual_seed(0)
globals()[sys.argv[1]]()
