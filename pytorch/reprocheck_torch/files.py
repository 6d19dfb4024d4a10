"""What is written to a checkpoint is an outcome, though no operator reads it back."""

import functools
import io
import os
import tempfile
import threading
from collections.abc import Callable
from typing import Any

from reprocheck_torch import dynamo, guest, patches
from reprocheck_torch.binding import Binding
from reprocheck_torch.contents import Contents

Save = Callable[..., Any]
_hook: Binding | None = None
_saving = threading.local()  # `recorded` holds the storages whose tensors were found


def _with_contents(save: Save) -> Save:
    """Digests the tensors themselves: a storage also holds their layout, and the padding around a slice."""

    @functools.wraps(save)
    def save_contents(*args: Any, **kwargs: Any) -> Any:
        _saving.recorded = set()
        if _hook and (args or "tensors" in kwargs):
            with guest.guarded("what was saved"):
                contents = Contents(args[0] if args else kwargs["tensors"])
                for tensor, is_timing in contents.tensors:
                    _hook.save(tensor, is_timing)
                    _saving.recorded.add(tensor.untyped_storage()._cdata)
                for (label, is_timing), numbers in contents.numbers.items():
                    _hook.save_numbers(label.encode(errors="backslashreplace"), b"".join(numbers), is_timing)
        return save(*args, **kwargs)

    return dynamo.hidden(save_contents)


def _path_of(target: Any) -> bytes | None:
    """torch.save has flushed an open file. One from tempfile is wrapped, or known only by its descriptor."""
    if isinstance(target, tempfile._TemporaryFileWrapper):
        target = target.file
    if isinstance(target, io.BufferedWriter | io.BufferedRandom | io.FileIO):
        target = os.readlink(f"/proc/self/fd/{target.fileno()}")
    return os.fsencode(target) if isinstance(target, str | bytes | os.PathLike) else None


def _end_save(hook: Binding, target: Any) -> None:
    if isinstance(target, io.BytesIO):
        with target.getbuffer() as content:
            hook.end_save(None, content)
    else:
        hook.end_save(_path_of(target), None)


def _with_destination(save: Save, keyword: str) -> Save:
    """Its second argument, or `keyword`, says where to. Without one it returns the bytes."""

    @functools.wraps(save)
    def save_to(*args: Any, **kwargs: Any) -> Any:
        returned = save(*args, **kwargs)
        if _hook:
            with guest.guarded("the file of a checkpoint"):
                if isinstance(returned, bytes):
                    _hook.end_save(None, returned)
                else:
                    _end_save(_hook, args[1] if len(args) > 1 else kwargs.get(keyword))
        return returned

    return dynamo.hidden(save_to)


def _tag(storage: Any) -> None:
    """Catches the storages of tensors inside other objects."""
    with guest.guarded("a storage that torch.save wrote"):
        address = getattr(storage, "_untyped_storage", storage)._cdata
        if _hook and address not in getattr(_saving, "recorded", ()):
            _hook.save(address, False)


def watch_safetensors(module: Any) -> None:
    with guest.guarded("tensors that safetensors wrote"):
        patches.replace(module, "save", _with_destination(_with_contents(module.save), ""))
        patches.replace(module, "save_file", _with_destination(_with_contents(module.save_file), "filename"))


def _stop(registry: list[Any]) -> None:
    global _hook
    _hook = None
    registry[:] = [entry for entry in registry if entry[1] is not _tag]


def watch(torch: Any, hook: Binding) -> None:
    global _hook
    _hook = hook
    serialization = torch.serialization
    patches.replace(serialization, "_save", _with_contents(serialization._save))
    patches.replace(serialization, "_legacy_save", _with_contents(serialization._legacy_save))
    patches.replace(serialization, "save", _with_destination(serialization.save, "f"))
    patches.replace(torch, "save", serialization.save)
    # torch.save asks each registered tagger where a storage lives. This one comes first, and gives no answer.
    serialization.register_package(-7001, _tag, lambda storage, location: None)
    patches.on_undo(lambda: _stop(serialization._package_registry))
