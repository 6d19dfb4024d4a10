"""Records what a function has returned: its tensors, its numbers, and the shape of the whole."""

import dataclasses
import hashlib
import numbers
import os
import sys
import types
from collections.abc import Iterator, Mapping
from typing import Any

from reprocheck_torch import guest, optimizers
from reprocheck_torch.binding import Binding

SHAPE = "the shapes, keys and texts of the result"


def _parts(torch: Any, value: Any) -> list[tuple[str, Any]] | None:
    """Each with what its name adds to that of the whole. The items of a sequence add nothing."""
    if isinstance(value, torch.nn.Module | torch.optim.Optimizer):
        value = {str(key).replace("_orig_mod.", ""): item for key, item in value.state_dict().items()}
    elif isinstance(value, types.SimpleNamespace):
        value = vars(value)
    elif dataclasses.is_dataclass(value) and not isinstance(value, Mapping | type):
        value = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if isinstance(value, Mapping):
        return sorted(((f"[{key!r}]", item) for key, item in value.items()), key=lambda part: part[0])
    if isinstance(value, set | frozenset):
        value = sorted(value, key=repr)
    return [("", item) for item in value] if isinstance(value, list | tuple) else None


def _from_array(torch: Any, value: Any) -> Any:
    """One that numpy() gave is still its tensor, which leads back to the kernels."""
    array = sys.modules["numpy"].asarray(value)
    if array.dtype.kind not in "biufc" or not array.ndim:
        return array.tolist()
    base = array.base
    is_whole = isinstance(base, torch.Tensor) and (tuple(base.shape), base.data_ptr()) == (
        array.shape,
        array.ctypes.data,
    )
    return base if is_whole else torch.from_numpy(array.astype(array.dtype.newbyteorder("="), order="C"))


def _leaves(torch: Any, label: str, value: Any, above: tuple[int, ...] = ()) -> Iterator[tuple[str, Any]]:
    if not isinstance(value, torch.Tensor | type) and hasattr(value, "__array__"):
        value = _from_array(torch, value)
    if isinstance(value, torch.Tensor):
        yield from ((label, tensor) for _, tensor in optimizers.unwrap(("", ""), value))
    elif isinstance(value, numbers.Integral):
        yield label, int(value) if abs(int(value)) < 1 << 63 else hex(value)
    elif isinstance(value, numbers.Real):
        yield label, float(value)
    elif isinstance(value, complex):
        yield from ((label, value.real), (label, value.imag))
    elif isinstance(value, str | bytes | os.PathLike):
        yield label, repr(value)
    elif (parts := _parts(torch, value)) is not None:
        for suffix, item in parts if id(value) not in above else ():
            yield from _leaves(torch, label + suffix, item, (*above, id(value)))
    elif value is not None:
        raise TypeError(f"{label} has the type {type(value).__name__}, which cannot be compared")


def record(torch: Any, hook: Binding, value: Any, caller: types.FrameType) -> None:
    """Raises TypeError for what it cannot take apart."""
    with guest.paused():
        leaves = list(_leaves(torch, "result", value))
    if not leaves:
        return
    code = caller.f_code
    place = hook.place_at(os.fsencode(code.co_filename), caller.f_lineno, code.co_name.encode()) or 0
    outline = [
        (label, leaf if isinstance(leaf, str) else tuple(getattr(leaf, "shape", "-")))
        for label, leaf in leaves
    ]
    shape = int.from_bytes(hashlib.sha256(ascii(outline).encode()).digest()[:6], "little")
    for label, leaf in [(SHAPE, shape), *leaves]:
        if isinstance(leaf, torch.Tensor) and (leaf.is_conj() or leaf.is_neg()):
            leaf = leaf.detach().clone()  # as a recorded kernel, which a report can name
        if not isinstance(leaf, str):
            hook.returned(label.encode(errors="backslashreplace"), leaf, place)
