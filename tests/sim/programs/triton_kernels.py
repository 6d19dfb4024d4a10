"""Compiles Triton kernels for sm_90, runs their cubins through libcuda, and checks them against NumPy."""

import ctypes

import numpy as np
import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource

COUNT, BLOCK = 1000, 512
cuda = ctypes.CDLL("libcuda.so.1")


@triton.jit
def square_add(x, y, count, BLOCK: tl.constexpr):
    index = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    value = tl.load(x + index, index < count, eviction_policy="evict_last")
    tl.store(y + index, value * value + 0.1, index < count)


@triton.jit
def softmax_and_total(x, y, count, BLOCK: tl.constexpr):
    index = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    value = tl.load(x + index, index < count, other=-float("inf"))
    weight = tl.exp(value - tl.max(value, 0))
    share = weight / tl.sum(weight, 0)
    tl.store(y + index, share.to(tl.bfloat16).to(tl.float32), index < count)
    tl.atomic_add(y + count, tl.sum(share, 0))


@triton.jit
def transpose(x, y, count, BLOCK: tl.constexpr):
    index = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tile = tl.load(x + index, index < count, other=0).to(tl.float16).reshape(16, 32)
    tl.store(y + index, tl.trans(tile).reshape(BLOCK).to(tl.float32), index < count)


def call(name, *arguments):
    assert getattr(cuda, name)(*arguments) == 0, name


def create(name, *arguments):
    result = ctypes.c_void_p()
    call(name, ctypes.byref(result), *arguments)
    return result


def run(kernel, x, fused=True):
    signature = {"x": "*fp32", "y": "*fp32", "count": "i32", "BLOCK": "constexpr"}
    source = ASTSource(kernel, signature, constexprs={"BLOCK": BLOCK})
    compiled = triton.compile(source, target=GPUTarget("cuda", 90, 32), options={"enable_fp_fusion": fused})
    module = create("cuModuleLoadData", compiled.asm["cubin"])
    function = create("cuModuleGetFunction", module, compiled.name.encode())
    y = np.zeros(COUNT + 1, np.float32)
    buffers = [create("cuMemAlloc_v2", ctypes.c_size_t(array.nbytes)) for array in (x, y)]
    for buffer, array in zip(buffers, (x, y), strict=True):
        call("cuMemcpyHtoD_v2", buffer, array.ctypes, ctypes.c_size_t(array.nbytes))
    values = [*buffers, ctypes.c_int(COUNT), ctypes.c_void_p(), ctypes.c_void_p()]
    parameters = (ctypes.c_void_p * len(values))(*map(ctypes.addressof, values))
    call("cuLaunchKernel", function, 2, 1, 1, 128, 1, 1, compiled.metadata.shared, None, parameters, None)
    call("cuMemcpyDtoH_v2", y.ctypes, buffers[1], ctypes.c_size_t(y.nbytes))
    return y[:COUNT], y[COUNT]


call("cuInit", 0)
call("cuCtxSetCurrent", create("cuDevicePrimaryCtxRetain", 0))
data = np.random.default_rng(0).standard_normal(COUNT, np.float32)

rounded_once = (data.astype(np.float64) ** 2 + np.float32(0.1)).astype(np.float32)
rounded_twice = data * data + np.float32(0.1)
assert (rounded_once != rounded_twice).any()
assert (run(square_add, data)[0] == rounded_once).all()
assert (run(square_add, data, fused=False)[0] == rounded_twice).all()

shares, total = run(softmax_and_total, data)
expected = np.concatenate([np.exp(row) / np.exp(row).sum() for row in (data[:BLOCK], data[BLOCK:])])
assert np.allclose(shares, expected, rtol=2**-8, atol=0) and abs(total - 2) < 1e-5

tiles = np.pad(data, (0, 2 * BLOCK - COUNT)).astype(np.float16).reshape(2, 16, 32)
assert (run(transpose, data)[0] == tiles.transpose(0, 2, 1).ravel()[:COUNT]).all()
print("matched")
