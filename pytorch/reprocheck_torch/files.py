"""A tensor that is written to a file is an outcome, though no operator reads it back."""

import functools
from collections.abc import Callable
from typing import Any

from reprocheck_torch import guest, imports
from reprocheck_torch.binding import Binding


def _watch_safetensors(hook: Binding, module: Any) -> None:
    def watched(save: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(save)
        def watched_save(*args: Any, **kwargs: Any) -> Any:
            with guest.guarded("tensors that safetensors wrote"):
                tensors = args[0] if args else kwargs["tensors"]
                for name in sorted(tensors):
                    hook.save(tensors[name].untyped_storage()._cdata)
            return save(*args, **kwargs)

        return watched_save

    with guest.guarded("tensors that safetensors wrote"):
        module.save, module.save_file = watched(module.save), watched(module.save_file)


def watch(torch: Any, hook: Binding) -> None:
    def tag(storage: Any) -> None:
        with guest.guarded("a storage that torch.save wrote"):
            hook.save(getattr(storage, "_untyped_storage", storage)._cdata)

    # torch.save asks each registered tagger where a storage lives. This one comes first, and gives no answer.
    torch.serialization.register_package(-7001, tag, lambda storage, location: None)
    imports.after_import("safetensors.torch", functools.partial(_watch_safetensors, hook))
