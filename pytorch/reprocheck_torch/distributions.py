"""Notes the version of each installed distribution that the program has imported a module of."""

import functools
import sys
from types import FunctionType, ModuleType
from typing import NamedTuple

from reprocheck_torch import early_files, guest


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


def _named_by_the_user() -> set[str]:
    """The modules from which the globals of the user's own come."""
    named = set()
    for module in list(sys.modules.values()):
        values = dict(vars(module)) if type(module) is ModuleType else {}
        file = values.get("__file__")  # which a script has lost by the time it exits
        if values.get("__name__") == "__main__" or (isinstance(file, str) and early_files.is_the_users(file)):
            for value in values.values():
                if type(value) is ModuleType:
                    named.add(value.__name__)
                elif issubclass(type(value), type | FunctionType):
                    named.add(str(value.__module__))
    return {".".join(name.split(".")[:depth]) for name in named for depth in (1, 2)}


def note() -> None:
    imported = {name for name, module in list(sys.modules.items()) if module is not None}
    installed = _installed(tuple(folder for folder in sys.path if isinstance(folder, str)))
    # Of two with one name, the first on the path is the one that was imported.
    for one in reversed(installed):
        if one.modules & imported:
            guest.set_fact(f"process.distribution.{one.name}", one.version)
    named = _named_by_the_user()
    guest.set_fact("process.imports", f" {' '.join(one.name for one in installed if one.modules & named)} ")
