"""Runs an operator on copies of its inputs, some of which are replaced, and rounded at random."""

import ctypes
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import torch

TRIALS = 9  # the first as it is, and then pairs that round the same numbers in opposite directions
ALIGNMENT = 64  # kept, because vector code may take another path for another alignment

# In the order of enum rc_dtype.
DTYPES = (
    *("uint8", "bool", "uint8", "int8", "uint16", "int16", "uint32", "int32", "uint64", "int64"),
    *("float8_e4m3fn", "float8_e5m2", "float16", "bfloat16", "float32", "float64"),
    *("complex32", "complex64", "complex128", "uint8", "uint8"),
)
BITS = {2: torch.int16, 4: torch.int32, 8: torch.int64}


class Described(ctypes.Structure):
    """An rc_tensor."""

    _fields_ = (
        ("name", ctypes.c_char_p),
        ("label", ctypes.c_char_p),
        ("data", ctypes.c_void_p),
        ("dtype", ctypes.c_int),
        ("rank", ctypes.c_uint32),
        ("sizes", ctypes.POINTER(ctypes.c_int64)),
        ("strides", ctypes.POINTER(ctypes.c_int64)),
        ("device", ctypes.c_uint32),
        ("flags", ctypes.c_uint32),
        ("buffer", ctypes.c_uint64),
        ("offset", ctypes.c_uint64),
        ("reserved", ctypes.c_uint64 * 2),
    )


class View(NamedTuple):
    """Where a tensor's elements lie. It holds neither the tensor nor its storage.

    Autograd adds in place to a gradient that nothing else holds, so a reference would change the kernels.
    """

    storage: int  # the address of that
    offset: int  # in bytes
    dtype: Any
    sizes: list[int]
    strides: list[int]
    device: Any

    @classmethod
    def of_described(cls, tensor: Described) -> "View":
        sizes = tensor.sizes[: tensor.rank]
        strides = tensor.strides[: tensor.rank] if tensor.strides else [1] * tensor.rank
        device = torch.device("cuda", tensor.device - 1) if tensor.device else torch.device("cpu")
        dtype = getattr(torch, DTYPES[tensor.dtype])
        return cls((tensor.data or 0) - tensor.offset, tensor.offset, dtype, sizes, strides, device)

    @classmethod
    def of_tensor(cls, tensor: Any) -> "View":
        if tensor.layout != torch.strided or tensor.is_quantized or tensor.is_conj() or tensor.is_neg():
            raise TypeError("one of its tensors is sparse, quantized or conjugated")
        offset = tensor.storage_offset() * tensor.element_size()
        sizes, strides = list(tensor.shape), list(tensor.stride())
        return cls(tensor.data_ptr() - offset, offset, tensor.dtype, sizes, strides, tensor.device)

    @property
    def end(self) -> int:
        reach = sum((size - 1) * stride for size, stride in zip(self.sizes, self.strides, strict=True))
        return int(self.offset + (reach + 1) * self.dtype.itemsize) if all(self.sizes) else self.offset

    def within(self, memory: Any, start: int) -> Any:
        """`memory` has the bytes of the storage from `start` on."""
        tensor = torch.empty(0, dtype=self.dtype, device=memory.device)
        offset = (self.offset - start) // self.dtype.itemsize
        return tensor.set_(memory.untyped_storage(), offset, self.sizes, self.strides)

    def copy_bytes(self, start: int, end: int) -> Any:
        memory = torch._C._construct_storage_from_data_pointer(self.storage + start, self.device, end - start)
        return torch.empty(0, dtype=torch.uint8, device=self.device).set_(memory).clone()

    def copy(self) -> Any:
        return self.within(self.copy_bytes(self.offset, self.end), self.offset).contiguous()


def round_at_random(values: Any, noise: float, trial: int) -> None:
    """Moves each finite number to one of its two neighbours on a coarser grid, in place.

    The number's own bits choose which, and the grid has zero and all short numbers. So ties stay ties, as a
    maximum's gradient needs, and an index that was computed in floats keeps its value.
    """
    if not values.is_floating_point() or values.element_size() not in BITS:
        return
    spacing = 1 << max(round(math.log2(noise / torch.finfo(values.dtype).eps)), 1)
    bits = values.view(BITS[values.element_size()])
    mixed = (bits.long() + (trial + 1) // 2 * 0x632BE5AB) * 0x2545F4914F6CDD1D
    up = ((mixed ^ mixed >> 29) * 0x2545F4914F6CDD1D < 0) ^ bool(trial % 2)
    rounded = ((bits + up.to(bits.dtype) * (spacing - 1)) & -spacing).view(values.dtype)
    values.copy_(rounded.where(rounded.isfinite() & values.isfinite(), values))


Overlay = tuple[View, list[Any]]  # what takes the place of a view's elements, in each trial


def copies(views: list[View], overlays: list[Overlay], noise: float, trial: int) -> list[Any]:
    """A tensor for each view. Those of one storage still overlap."""
    memories = {}
    for storage in {view.storage for view in views if all(view.sizes)}:
        own = [view for view in views if view.storage == storage and all(view.sizes)]
        laid = [(view, values[trial]) for view, values in overlays if view.storage == storage]
        spanned = own + [view for view, _ in laid]
        start = min(view.offset for view in spanned) // ALIGNMENT * ALIGNMENT
        memory = own[0].copy_bytes(start, max(view.end for view in spanned))
        for view, value in laid:
            view.within(memory, start).copy_(value.reshape(view.sizes))
        if trial and len({view.dtype for view in spanned}) == 1:
            round_at_random(memory.view(own[0].dtype), noise, trial)
        memories[storage] = memory, start
    return [
        view.within(*memories[view.storage])
        if all(view.sizes)
        else torch.empty(view.sizes, dtype=view.dtype, device=view.device)
        for view in views
    ]


def replace_all(value: Any, kind: type, replace: Callable[[Any], Any]) -> Any:
    if isinstance(value, kind):
        return replace(value)
    return [replace_all(item, kind, replace) for item in value] if isinstance(value, list | tuple) else value


def _fill_in(arguments: Any, made: dict[int, Any]) -> Any:
    return replace_all(arguments, View, lambda view: made[id(view)])


def run(
    call: Callable[[Any], list[Any]], arguments: Any, overlays: list[Overlay], noise: float
) -> list[list[Any]]:
    """The outputs of each trial. `call` takes these arguments, with a tensor for each View."""
    views: list[View] = []
    replace_all(arguments, View, views.append)
    devices = {view.device.index for view in views if view.device.type == "cuda"}
    outputs: list[list[Any]] = []
    for trial in range(TRIALS):
        made = dict(zip(map(id, views), copies(views, overlays, noise, trial), strict=True))
        try:
            with torch.random.fork_rng(devices, device_type="cuda" if devices else "cpu"):
                outputs.append(call(_fill_in(arguments, made)))
        except (RuntimeError, IndexError):
            if not trial:
                raise
            outputs.append(outputs[0])  # an operator checks its input's range
    return outputs
