"""One Triton kernel, compiled with and without fused multiply-adds, and launched through the driver API.

    reprocheck record -o a -- python triton_fusion.py on
    reprocheck record -o b -- python triton_fusion.py off
    reprocheck diff a b                                  # fma-contraction, in axpy

Both variants are loaded in each run, as an autotuner would load them, and they have the same name.
"""

import ctypes
import math
import sys
from typing import Any

import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource

COUNT, BLOCK, WARPS = 1024, 256, 4
COMPUTE_CAPABILITY = (75, 76)  # the attributes with its major and minor number

driver = ctypes.CDLL("libcuda.so.1")


@triton.jit
def axpy(x, y, a, n, BLOCK: tl.constexpr):  # noqa: ANN001, ANN201
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    inside = at < n
    tl.store(y + at, a * tl.load(x + at, inside) + tl.load(y + at, inside), inside)


def call(name: str, *arguments: Any) -> None:
    if status := getattr(driver, name)(*arguments):
        sys.exit(f"{name} failed with error {status}")


def ask(name: str, *arguments: Any) -> ctypes.c_void_p:
    answer = ctypes.c_void_p()
    call(name, ctypes.byref(answer), *arguments)
    return answer


def load(fusion: bool) -> ctypes.c_void_p:
    major, minor = (ask("cuDeviceGetAttribute", attribute, 0).value or 0 for attribute in COMPUTE_CAPABILITY)
    signature = {"x": "*fp32", "y": "*fp32", "a": "fp32", "n": "i32", "BLOCK": "constexpr"}
    kernel = triton.compile(
        ASTSource(axpy, signature, constexprs={"BLOCK": BLOCK}),
        target=GPUTarget("cuda", 10 * major + minor, 32),
        options={"enable_fp_fusion": fusion, "num_warps": WARPS},
    )
    return ask("cuModuleGetFunction", ask("cuModuleLoadData", kernel.asm["cubin"]), b"axpy")


def main() -> None:
    call("cuInit", 0)
    call("cuCtxSetCurrent", ask("cuDevicePrimaryCtxRetain", 0))
    variants = {"on": load(True), "off": load(False)}
    values = (ctypes.c_float * COUNT)(*map(math.sin, range(COUNT)))
    size = ctypes.c_size_t(ctypes.sizeof(values))
    x, y = ask("cuMemAlloc_v2", size), ask("cuMemAlloc_v2", size)
    call("cuMemcpyHtoD_v2", x, values, size)
    call("cuMemcpyHtoD_v2", y, values, size)

    scratch = ctypes.c_void_p()  # Triton appends two pointers of its own
    arguments = [x, y, ctypes.c_float(-0.3), ctypes.c_int(COUNT), scratch, scratch]
    addresses = (ctypes.c_void_p * len(arguments))(*map(ctypes.addressof, arguments))
    function = variants[sys.argv[1] if len(sys.argv) > 1 else "on"]
    call("cuLaunchKernel", function, COUNT // BLOCK, 1, 1, 32 * WARPS, 1, 1, 0, None, addresses, None)
    call("cuMemcpyDtoH_v2", values, y, size)
    print(f"sum {sum(values):.12g}")


if __name__ == "__main__":
    main()
