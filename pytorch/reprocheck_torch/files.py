"""A tensor that is written to a file is an outcome, though no operator reads it back."""

import functools
import sys
import threading
from collections.abc import Callable, Iterator
from typing import Any

from reprocheck_torch import guest
from reprocheck_torch.binding import Binding

_hook: Binding | None = None
_saving = threading.local()  # `recorded` holds the storages whose tensors were found


def _tensors(value: Any, seen: set[int]) -> Iterator[Any]:
    """The plain tensors in nested containers and modules."""
    torch = sys.modules["torch"]
    if id(value) in seen:
        return
    if type(value) in (torch.Tensor, torch.nn.Parameter):
        if value.layout == torch.strided and not value.is_nested:
            yield value
    elif isinstance(value, dict | list | tuple | torch.nn.Module):
        seen.add(id(value))
        inside = vars(value) if isinstance(value, torch.nn.Module) else value
        if isinstance(inside, dict):  # by name, as the order of a set's items varies
            inside = [item for _, item in sorted(dict.items(inside), key=lambda pair: str(pair[0]))]
        for item in inside:
            yield from _tensors(item, seen)


def _watched(save: Callable[..., Any]) -> Callable[..., Any]:
    """Digests the tensors themselves: a storage also holds their layout, and the padding around a slice."""

    @functools.wraps(save)
    def watched_save(*args: Any, **kwargs: Any) -> Any:
        _saving.recorded = set()
        with guest.guarded("tensors that were saved"):
            for tensor in _tensors(args[0] if args else kwargs["tensors"], set()):
                if _hook:
                    _hook.save(tensor)
                    _saving.recorded.add(tensor.untyped_storage()._cdata)
        return save(*args, **kwargs)

    return watched_save


def _tag(storage: Any) -> None:
    """Catches the storages of tensors inside other objects."""
    with guest.guarded("a storage that torch.save wrote"):
        address = getattr(storage, "_untyped_storage", storage)._cdata
        if _hook and address not in getattr(_saving, "recorded", ()):
            _hook.save(address)


def watch_safetensors(module: Any) -> None:
    with guest.guarded("tensors that safetensors wrote"):
        module.save, module.save_file = _watched(module.save), _watched(module.save_file)


def watch(torch: Any, hook: Binding) -> None:
    global _hook
    _hook = hook
    serialization = torch.serialization
    serialization._save = _watched(serialization._save)
    serialization._legacy_save = _watched(serialization._legacy_save)
    # torch.save asks each registered tagger where a storage lives. This one comes first, and gives no answer.
    serialization.register_package(-7001, _tag, lambda storage, location: None)
