"""Notes the version of each installed distribution that the program has imported a module of."""

import functools
import sys
from typing import NamedTuple

from reprocheck_torch import guest


class _Installed(NamedTuple):
    name: str
    version: str
    modules: frozenset[str]


def _module_of(path: str) -> str:
    return path.partition(".")[0].removesuffix("/__init__").replace("/", ".")


@functools.cache
def _installed(path: tuple[str, ...]) -> list[_Installed]:
    """Several may share a namespace, such as `google`, so each is known by its own modules."""
    from importlib import metadata

    found = []
    for one in metadata.distributions(path=list(path)):
        files = (line.partition(",")[0] for line in (one.read_text("RECORD") or "").splitlines())
        modules = {
            _module_of(file) for file in files if file.endswith((".py", ".so")) and file.count("/") <= 2
        }
        modules = modules or set((one.read_text("top_level.txt") or "").split())
        if (about := one.metadata) and about["Name"] and about["Version"]:
            found.append(_Installed(about["Name"], about["Version"], frozenset(modules)))
    return found


def note() -> None:
    imported = {name for name, module in list(sys.modules.items()) if module is not None}
    # Of two with one name, the first on the path is the one that was imported.
    for one in reversed(
        _installed(tuple(folder for folder in sys.path if str(folder).endswith("-packages")))
    ):
        if one.modules & imported:
            guest.set_fact(f"process.distribution.{one.name}", one.version)
