"""Encodes a kernel's arguments as JSON, and saves the memory that they span."""

from pathlib import Path
from typing import Any

import torch

from reprocheck_torch import rerun

ALIGNMENT = 64  # kept, because vector code may take another path for another alignment


class Snapshot:
    """Tensors that share a storage share a buffer, so they still overlap when they are restored."""

    def __init__(self) -> None:
        self._storages: dict[int, tuple[Any, list[dict[str, Any]]]] = {}

    def view(self, tensor: Any) -> dict[str, Any]:
        """`save` completes it."""
        if tensor.layout != torch.strided or tensor.is_quantized or tensor.is_nested or tensor.is_meta:
            raise TypeError("one of its tensors is sparse, nested, quantized or without plain memory")
        storage = tensor.untyped_storage()
        view = {
            "dtype": str(tensor.dtype).removeprefix("torch."),
            "sizes": list(tensor.shape),
            "strides": list(tensor.stride()),
            "offset": tensor.storage_offset() if tensor.numel() else 0,
        }
        view |= {"conjugated": True} if tensor.is_conj() else {}
        view |= {"negated": True} if tensor.is_neg() else {}
        self._storages.setdefault(storage._cdata, (storage, []))[1].append(view)
        return view

    def encode(self, value: Any) -> Any:
        if value is None or isinstance(value, bool | int | str):
            return value
        if isinstance(value, list | tuple):
            return [self.encode(item) for item in value]
        if isinstance(value, torch.Tensor):
            return {"tensor": self.view(value)}
        if isinstance(value, torch.dtype | torch.layout | torch.memory_format):
            return {"torch": str(value).removeprefix("torch.")}
        if isinstance(value, float | complex | torch.device):
            return {type(value).__name__: str(value)}
        raise TypeError(f"an argument of the type {type(value).__name__} cannot be saved")

    def save(self, folder: Path) -> list[str]:
        """Writes the buffers, and returns the device of each. A batch's whole data set is left out."""
        for index, (storage, views) in enumerate(self._storages.values()):
            spans = [_span(view) for view in views if all(view["sizes"])]
            start = min((first for first, _ in spans), default=0) // ALIGNMENT * ALIGNMENT
            end = max((last for _, last in spans), default=0)
            if end > storage.nbytes():
                raise TypeError("one of its tensors is larger than its storage")
            whole = torch.empty(0, dtype=torch.uint8, device=storage.device).set_(storage)
            memory = whole[start:end].cpu()
            (folder / f"buffer-{index}").write_bytes(rerun.memory_of(memory))
            for view in views:
                view["buffer"] = index
                view["offset"] = max(0, view["offset"] - start // _item_size(view))
        return [str(storage.device) for storage, _ in self._storages.values()]


def _item_size(view: dict[str, Any]) -> int:
    return int(getattr(torch, view["dtype"]).itemsize)


def _span(view: dict[str, Any]) -> tuple[int, int]:
    reach = sum((size - 1) * stride for size, stride in zip(view["sizes"], view["strides"], strict=True))
    return view["offset"] * _item_size(view), (view["offset"] + reach + 1) * _item_size(view)
