"""Describes Inductor's Triton kernels, masks their autotuning and finds its winner.

A user's own Triton kernel, called outside torch.compile, is seen by the CUDA recorder as a bare launch.
"""

import functools
import inspect
import re
import weakref
from collections.abc import Callable
from typing import Any

from reprocheck_torch import guest, kernels, patches

# How often these run a kernel depends on timing. By module, then class.
BENCHMARKS = {
    "torch._inductor.runtime.triton_heuristics": {
        "CachingAutotuner": ["bench", "autotune_to_one_config", "coordinate_descent_tuning"]
    },
    "torch._inductor.codegen.multi_kernel": {"MultiKernelCall": ["benchmark_sub_kernels"]},
    "torch._inductor.runtime.benchmarking": {"Benchmarker": ["benchmark"]},
    "triton.runtime.autotuner": {"Autotuner": ["_bench"]},
}

# An autotuner's later passes: what asks for each, the mark that it leaves, and its method.
REFINEMENTS = (
    ("combo_tuning_groups", "found_by_combo_autotune", "_combo_sequential_autotune"),
    ("coordinate_descent_tuning", "found_by_coordesc", "coordinate_descent_tuning"),
)

_REDUCTION = re.compile(r"tl\.(sum|dot|cumsum|reduce|associative_scan)\(|welford|online_softmax")
described: weakref.WeakKeyDictionary[Any, kernels.Kernel] = weakref.WeakKeyDictionary()


def mask_benchmarks(module: Any) -> None:
    def masked(method: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(method)
        def paused(*args: Any, **kwargs: Any) -> Any:
            with guest.paused():
                return method(*args, **kwargs)

        return paused

    for name, methods in BENCHMARKS[module.__name__].items():
        owner = getattr(module, name)
        for method in methods:
            patches.replace(owner, method, masked(getattr(owner, method)))


def _role(name: str, body: str, tuner: Any) -> str:
    """Only the kernels that Inductor writes in full say what they store to."""
    kind, mutated = tuner.heuristic_type.name, tuner.mutated_arg_names
    if kind == "USER_AUTOTUNE" or tuner.custom_kernel:
        return "c"
    keeps_sums = "RSPLIT_SIZE" in tuner.inductor_meta
    if name == "ws_ptr" and keeps_sums:  # an operator adds them up afterwards
        return "w"
    if re.fullmatch(r"(ws|sem)_ptr\w*|semaphores\w*", name):
        return "-"
    if not (name in mutated or name.startswith(("out_ptr", "in_out_ptr"))):
        return "c" if kind == "TEMPLATE" and not name.startswith("in_ptr") else "r"
    first_use = re.search(rf"^.*\b{name}\b.*$", body, re.MULTILINE)
    store = first_use and re.search(rf"tl\.store\({name} \+ (.*?), ", first_use[0])
    # A computed index writes only some of the elements.
    return "w" if store and "tmp" not in store[1] else "s"


def _describe(tuner: Any) -> kernels.Kernel:
    types: dict[str, str] = tuner.triton_meta["signature"]
    source: str = getattr(tuner.fn, "src", "") or inspect.getsource(tuner.fn.fn)  # under TRITON_INTERPRET
    body = source[source.index("def ") :].partition("):\n")[2]
    flags = guest.GENERATED | (guest.REDUCTION if _REDUCTION.search(body) else 0)
    if any(
        "fp" in types.get(name, "") or "bf" in types.get(name, "")
        for name in re.findall(r"atomic_add\((\w+)", body)
    ):
        flags |= guest.ATOMIC
    # The call leaves these out, wherever they stand in the signature.
    constants = tuner.inductor_meta.get("declared_constexpr_names", ())
    parameters = tuple(name for name in types if name not in constants)
    return kernels.Kernel(
        name=tuner.inductor_meta.get("kernel_name") or tuner.fn.__name__,
        variant="",
        origins="",
        flags=flags,
        code=0,  # the CUDA recorder keeps the cubin, with the launch
        source=guest.add_code(body.encode()),
        parallel=True,
        parameters=parameters,
        roles="".join(_role(name, body, tuner) for name in parameters),
    )


def kernel_of(tuner: Any) -> kernels.Kernel:
    if (kernel := described.get(tuner)) is None:
        kernel = described[tuner] = _describe(tuner)
    return kernel


def with_tensors(arguments: tuple[Any, ...]) -> list[Any]:
    """A descriptor, through which a kernel uses the GPU's copy engine, stands for its tensor."""
    return [value.base if type(value).__name__ == "TensorDescriptor" else value for value in arguments]


def settle(tuner: Any, arguments: tuple[Any, ...]) -> Any:
    """The configuration that a call will use, tuned now if it is the first."""
    if tuner.triton_interpret:
        return tuner.configs[0]
    if not tuner.launchers:
        tuner.precompile()
    if len(tuner.launchers) > 1:
        tuner.autotune_to_one_config(*arguments)
    for switch, done, method in REFINEMENTS:
        if tuner.inductor_meta.get(switch) and not getattr(tuner.launchers[0].config, done, False):
            tuner.launchers = [getattr(tuner, method)(tuner.launchers[0], *arguments)]
    return tuner.launchers[0].config


def winner(tuner: Any) -> str:
    if len(tuner.launchers) != 1:
        return ""
    config = tuner.launchers[0].config
    choices = {**config.kwargs, "num_warps": config.num_warps, "num_stages": config.num_stages}
    return ", ".join(f"{name}={value}" for name, value in choices.items())
