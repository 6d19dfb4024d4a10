"""A tensor that leaves through DLPack is an outcome, though no operator reads it."""

import functools
from collections.abc import Callable
from typing import Any

from reprocheck_torch import dynamo, patches
from reprocheck_torch.binding import Binding


def watch(torch: Any, hook: Binding) -> None:
    def watched(export: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(export)
        def watched_export(*args: Any, **kwargs: Any) -> Any:
            capsule = export(*args, **kwargs)
            hook.export(args[0] if args else kwargs.get("data"))
            return capsule

        return dynamo.hidden(watched_export)

    plain = watched(torch._C._to_dlpack)
    for owner, name in (torch._C, "_to_dlpack"), (torch, "to_dlpack"), (torch.utils.dlpack, "to_dlpack"):
        patches.replace(owner, name, plain)
    patches.replace(torch._C, "_to_dlpack_versioned", watched(torch._C._to_dlpack_versioned))
