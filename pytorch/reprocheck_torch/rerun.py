"""Runs a captured kernel, and the operators that it stands for, and writes their results to files.

The folder's format is in docs/replay.md. This file needs only PyTorch, because it is also run on its own for
a capsule, and copied into standalone scripts.
"""

import contextlib
import ctypes
import functools
import hashlib
import importlib.util
import json
import math
import operator
import os
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import torch

KEPT_RESULTS = 2  # distinct ones on disk: two show how far a race goes. As in cupti/rerun/main.c
ERROR_LENGTH = 300  # PyTorch's messages can run to pages, and this one goes into a sentence
NUDGE = 2.0**-30  # far below float32's last digit, and far above float64's
FLOAT_TYPE_CODES = {5: 7, 6: 7, 15: 7, 8: 10, 9: 10}  # c10::ScalarType, to its widest relative

# What makes Inductor's autotuner look beyond the configuration that it is given.
RETUNING = (
    "dynamic_scale_rblock",
    "coordinate_descent_tuning",
    "combo_tuning_groups",
    "incremental_autotune",
)

# Switches under torch.backends that choose an operator's code.
BACKEND_SETTINGS = (
    *("mkldnn.enabled", "mkldnn.deterministic", "cudnn.enabled", "cudnn.benchmark", "cudnn.deterministic"),
    *("mkldnn.matmul.fp32_precision", "mkldnn.conv.fp32_precision", "mkldnn.rnn.fp32_precision"),
    *("cuda.matmul.fp32_precision", "cudnn.conv.fp32_precision", "cudnn.rnn.fp32_precision"),
    "cuda.matmul.allow_fp16_accumulation",
)


def _backend(path: str) -> tuple[Any, str]:
    owner, _, name = path.rpartition(".")
    return operator.attrgetter(owner)(torch.backends), name


def current_settings() -> dict[str, Any]:
    """As they are for this thread."""
    return {
        "threads": torch.get_num_threads(),
        "deterministic": torch.are_deterministic_algorithms_enabled(),
        "warn_only": torch.is_deterministic_algorithms_warn_only_enabled(),
        "flush_denormal": sys.float_info.min / 2 == 0,
        "default_dtype": str(torch.get_default_dtype()).removeprefix("torch."),
        "backends": {path: getattr(*_backend(path)) for path in BACKEND_SETTINGS},
    }


def _apply(settings: dict[str, Any]) -> None:
    torch.set_num_threads(settings["threads"])
    torch._C._set_deterministic_algorithms(settings["deterministic"], warn_only=settings["warn_only"])
    torch.set_flush_denormal(settings["flush_denormal"])
    torch.set_default_dtype(getattr(torch, settings["default_dtype"]))
    for path in BACKEND_SETTINGS:
        if getattr(*_backend(path)) != settings["backends"][path]:
            setattr(*_backend(path), settings["backends"][path])


@contextlib.contextmanager
def _plainly(settings: dict[str, Any]) -> Iterator[None]:
    """On one thread, and in full precision."""
    backends = {
        path: "ieee" if value in ("tf32", "bf16") else value for path, value in settings["backends"].items()
    }
    _apply(settings | {"threads": 1, "flush_denormal": False, "backends": backends})
    try:
        yield
    finally:
        _apply(settings)


def memory_of(tensor: Any) -> Any:
    """The bytes of a contiguous tensor on the host, which must outlive them."""
    size = tensor.numel() * tensor.element_size()
    return (ctypes.c_char * size).from_address(tensor.data_ptr()) if size else bytearray()


def _flat(tensor: Any) -> Any:
    plain = tensor.detach().resolve_conj().resolve_neg().cpu()
    return (torch.view_as_real(plain) if plain.is_complex() else plain).contiguous()


def _widen(value: Any) -> Any:
    if isinstance(value, torch.Tensor):
        return value.to(_widen(value.dtype))
    if isinstance(value, torch.dtype):
        return torch.complex128 if value.is_complex else torch.float64 if value.is_floating_point else value
    return value


def _tensors_in(value: Any) -> list[Any]:
    if isinstance(value, list | tuple):
        return [tensor for item in value for tensor in _tensors_in(item)]
    return [value] if isinstance(value, torch.Tensor) else []


def find_operator(target: str) -> Any:
    """From "aten::add.Tensor", or "getitem" for one of Python's."""
    if "::" not in target:
        return getattr(operator, target)
    space, _, rest = target.partition("::")
    name, _, overload = rest.partition(".")
    if space == "prims" and not hasattr(torch.ops.prims, name):
        importlib.import_module("torch._inductor.inductor_prims")
    if not hasattr(getattr(torch.ops, space), name):
        raise LookupError(f"the operator {target} is not part of PyTorch, and nothing here has defined it")
    return getattr(getattr(getattr(torch.ops, space), name), overload or "default")


def call_operator(function: Any, values: list[Any], roles: str, results: str) -> list[Any]:
    """Returns the results, and then the arguments, whose letter is "w"."""
    given = list(zip(function._schema.arguments, values, strict=True))
    keywords = {parameter.name: value for parameter, value in given if parameter.kwarg_only}
    returned = function(*(value for parameter, value in given if not parameter.kwarg_only), **keywords)
    pairs = [
        *zip([returned] if len(results) == 1 else returned or [], results, strict=True),
        *zip(values, roles, strict=True),
    ]
    return _tensors_in([value for value, role in pairs if role == "w"])


class Call:
    """One call's worth of fresh copies of the captured memory. If `wide`, floats become float64.

    With a `nudge`, each float that is given or computed moves by about that share, as if it were rounded.
    """

    def __init__(self, kernel: "Kernel", wide: bool = False, nudge: float = 0) -> None:
        self.described, self.wide, self.nudge = kernel.described, wide, nudge
        self.noise = torch.Generator("cpu").manual_seed(0)
        self.buffers = [
            memory.to(device, copy=True)
            for memory, device in zip(kernel.memory, self.described["buffers"], strict=True)
        ]
        self.nodes: dict[str, Any] = {}

    def tensor(self, view: dict[str, Any]) -> Any:
        buffer = self.buffers[view["buffer"]]
        tensor = torch.empty(0, dtype=getattr(torch, view["dtype"]), device=buffer.device)
        tensor.set_(buffer.untyped_storage(), view["offset"], view["sizes"], view["strides"])
        tensor = tensor.conj() if view.get("conjugated") else tensor
        return torch._neg_view(tensor) if view.get("negated") else tensor

    def nudged(self, value: Any) -> Any:
        if not (self.nudge and isinstance(value, torch.Tensor) and value.is_floating_point()):
            return value
        noise = torch.randn(value.shape, generator=self.noise, dtype=torch.float64, device="cpu")
        return value * (1 + self.nudge * noise.to(value.device))

    def generator(self, view: dict[str, Any]) -> Any:
        generator = torch.Generator(self.described["device"])
        generator.set_state(self.tensor(view).clone())
        return generator

    def node(self, name: str) -> Any:
        if name not in self.nodes:
            step = self.described["operators"][name]
            if "value" in step:
                return self.nodes.setdefault(name, self.value(step["value"]))
            function, arguments = find_operator(step["target"]), self.value(step["arguments"])
            if hasattr(function, "_schema") and function._schema.is_mutable:
                arguments[0] = arguments[0].clone()
            keywords = {key: self.value(item) for key, item in step["keywords"].items()}
            self.nodes[name] = self.nudged(function(*arguments, **keywords))
        return self.nodes[name]

    def value(self, encoded: Any) -> Any:
        if isinstance(encoded, list):
            return [self.value(item) for item in encoded]
        if not isinstance(encoded, dict):
            return encoded
        decoders: dict[str, Callable[[Any], Any]] = {
            "tensor": self.tensor,
            "generator": self.generator,
            "node": self.node,
            "float": float,
            "complex": complex,
            "device": torch.device,
            "torch": lambda name: getattr(torch, name),
        }
        ((tag, content),) = encoded.items()
        value = _widen(decoders[tag](content)) if self.wide else decoders[tag](content)
        return self.nudged(value) if tag == "tensor" else value


class Kernel:
    def __init__(self, folder: Path) -> None:
        self.folder, self.draws = folder, False
        self.described = json.loads((folder / "kernel.json").read_text())
        self.memory = [self._read(f"buffer-{index}") for index in range(len(self.described["buffers"]))]
        self.generated = self._load_code() if "operators" in self.described else None

    def _read(self, name: str) -> Any:
        memory = torch.empty((self.folder / name).stat().st_size, dtype=torch.uint8, device="cpu")
        with open(self.folder / name, "rb") as file:
            file.readinto(memory_of(memory))
        return memory

    def _load_triton(
        self, function: str, config: dict[str, Any], tools: dict[str, str]
    ) -> Callable[..., None]:
        """It is compiled again, with the configuration that the autotuner had chosen."""
        from torch._inductor.runtime.compile_tasks import _set_triton_ptxas_path
        from torch._inductor.runtime.triton_heuristics import config_from_dict

        os.environ.update({variable: path for variable, path in tools.items() if os.path.exists(path)})
        _set_triton_ptxas_path()  # PyTorch's own assembler, which Inductor prefers to Triton's
        path = self.folder / "source.py"
        names: dict[str, Any] = {"__name__": "captured", "__file__": str(path)}
        exec(compile(path.read_text(), path, "exec"), names)  # an import would leave bytecode in the folder
        tuner, device = names[function], torch.device(self.described["device"])
        tuner.configs = [config_from_dict(config)]
        tuner.inductor_meta |= dict.fromkeys(RETUNING)
        if device.type != "cuda":
            return functools.partial(tuner.run, stream=None)
        torch.cuda.set_device(device)
        return functools.partial(tuner.run, stream=torch.cuda.current_stream().cuda_stream)

    def _load_code(self) -> Any:
        if "triton" in self.described:
            return self._load_triton(**self.described["triton"])
        address = torch._C._dynamo.guards._torchinductor_pyobject_tensor_data_ptr
        os.environ["_TORCHINDUCTOR_PYOBJECT_TENSOR_DATA_PTR"] = str(address)
        spec = importlib.util.spec_from_file_location("captured.kernel", self.folder / "code.so")
        assert spec
        return importlib.util.module_from_spec(spec).kernel

    def _call_operator(self, call: Call) -> list[Any]:
        described = self.described
        function = find_operator(described["target"])
        values = call.value(described["arguments"])
        for index, parameter in enumerate(function._schema.arguments):
            if call.wide and "ScalarType" in str(parameter.real_type):
                values[index] = FLOAT_TYPE_CODES.get(values[index], values[index])
        generators = [value for value in values if isinstance(value, torch.Generator)]
        if state := described.get("generator"):
            device = torch.device(described["device"])
            owner = torch.cuda.default_generators[device.index or 0] if device.type == "cuda" else None
            generators.append((owner or torch.default_generator).set_state(call.tensor(state).clone()))
        before = [generator.get_state() for generator in generators]
        outputs = call_operator(function, values, described["roles"], described["results"])
        self.draws = not all(map(torch.equal, before, (generator.get_state() for generator in generators)))
        return outputs

    def run(self) -> list[Any]:
        call = Call(self)
        if not self.generated:
            return self._call_operator(call)
        self.generated(*call.value(self.described["arguments"]))
        return [call.tensor(output["tensor"]) for output in self.described["outputs"]]

    def run_operators(self, wide: bool, nudge: float = 0) -> list[Any]:
        """The same outputs from PyTorch's own operators, or None for one that no operator computes."""
        call = Call(self, wide, nudge)
        if not self.generated:
            return self._call_operator(call)
        return [_arrange(call, output) if "node" in output else None for output in self.described["outputs"]]


def _arrange(call: Call, output: dict[str, Any]) -> Any:
    """A node's value is one view of an output's memory, and the kernel's argument may be another."""
    value, whole, view = call.node(output["node"]), output["tensor"], output["view"]
    extent = 1 + sum((size - 1) * stride for size, stride in zip(view["sizes"], view["strides"], strict=True))
    memory = value.new_zeros(max(extent, 0))
    memory.as_strided(view["sizes"], view["strides"]).copy_(value)
    return memory.as_strided(whole["sizes"], whole["strides"])


def _write(folder: Path, name: str, tensors: list[Any]) -> None:
    for index, tensor in enumerate(tensors):
        if tensor is not None:
            flat = _flat(tensor)
            (folder / f"{name}-{index}").write_bytes(memory_of(flat))


def _repeat(kernel: Kernel, results: Path, repeats: int, patience: float) -> dict[str, Any]:
    seen: set[bytes] = set()
    done, deadline = 0, time.monotonic() + patience
    while done < repeats or (len(seen) == 1 and time.monotonic() < deadline):
        outputs = [_flat(output) for output in kernel.run()]
        digest = hashlib.sha256()
        for output in outputs:
            digest.update(memory_of(output))
        if digest.digest() not in seen and len(seen) < KEPT_RESULTS:
            _write(results, f"result-{len(seen)}", outputs)
        seen.add(digest.digest())
        done += 1
    types = [str(output.dtype).removeprefix("torch.") for output in outputs]
    return {"repeats": done, "distinct": len(seen), "outputs": types}


def _sensitivities(kernel: Kernel, references: list[Any]) -> list[float]:
    """For each output, the RMS of its change, for a relative change of 1 in the numbers behind it.

    A result that cancels to nearly nothing keeps the rounding errors of its terms, and this tells their size.
    """
    try:
        once, twice = (kernel.run_operators(wide=True, nudge=nudge) for nudge in (NUDGE, 2 * NUDGE))
    except (RuntimeError, IndexError):  # an operator checks its input's range
        return []
    found = [0.0] * len(references)
    for index, reference in enumerate(references):
        if reference is not None and reference.numel() and once[index].numel() == reference.numel():
            near, far = (_flat(run[index]).double() - reference for run in (once, twice))
            # A jump, as at a tie, does not double with the nudge. It would excuse any error.
            is_smooth = (far - 2 * near).abs() < near.abs() / 2
            found[index] = near.where(is_smooth, 0).square().mean().sqrt().item() / NUDGE
    return [size if math.isfinite(size) else 0.0 for size in found]


def _write_references(kernel: Kernel, results: Path) -> dict[str, Any]:
    """Returns their members of results.json."""
    if kernel.draws:
        return {"no_reference": "it draws random numbers, which differ in float64"}
    try:
        with _plainly(kernel.described["settings"]):
            eager, wide = kernel.run_operators(wide=False), kernel.run_operators(wide=True)
            references = [None if value is None else _flat(value).double() for value in wide]
            sensitivities = _sensitivities(kernel, references)
    except Exception as error:
        return {"no_reference": f"its operators cannot be run in float64 ({describe_error(error)})"}
    _write(results, "eager", eager)
    _write(results, "reference", references)
    return {
        "no_reference": str(kernel.described.get("unmatched", "")),
        "sensitivities": sensitivities,
        "exact": not _names_a_float([kernel.described["arguments"], kernel.described.get("operators")]),
    }


def _names_a_float(encoded: Any) -> bool:
    """As a tensor's type, a type to convert to, or a number."""
    if isinstance(encoded, list):
        return any(map(_names_a_float, encoded))
    if not isinstance(encoded, dict):
        return False
    words = (encoded.get("dtype"), encoded.get("torch"), *encoded)
    is_float = any(isinstance(word, str) and ("float" in word or "complex" in word) for word in words)
    return is_float or _names_a_float(list(encoded.values()))


def describe_error(error: Exception) -> str:
    return str(error).strip().partition("\n")[0][:ERROR_LENGTH] or type(error).__name__


def run(folder: Path, repeats: int, patience: float) -> None:
    """Repeats for up to `patience` seconds more while every result is the same."""
    results = folder / "results"
    results.mkdir(exist_ok=True)
    kernel = Kernel(folder)
    _apply(kernel.described["settings"])
    with torch.no_grad():
        summary = _repeat(kernel, results, repeats, patience) | _write_references(kernel, results)
    (results / "results.json").write_text(json.dumps(summary))


def main(folder: str, repeats: str, patience: str) -> None:
    try:
        run(Path(folder), int(repeats), float(patience))
    except Exception as error:
        Path(folder, "failure").write_text(describe_error(error), errors="replace")
