"""Names the modules of a model."""

from collections.abc import Iterator
from typing import Any


def plain_name(name: str) -> str:
    """Without the prefixes that torch.compile and DistributedDataParallel add."""
    return name.replace("_orig_mod.", "").removeprefix("module.")


def named_modules(module: Any, prefix: str, seen: set[int]) -> Iterator[tuple[str, Any]]:
    """As Module.named_modules, which a subclass may have overridden."""
    if module is not None and id(module) not in seen and "_buffers" in vars(module):
        seen.add(id(module))
        yield prefix, module
        for name, child in module._modules.items():
            yield from named_modules(child, f"{prefix}{name}.", seen)
