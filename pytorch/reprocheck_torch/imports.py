"""Runs a function as soon as the program has imported a module, and never imports it for the program."""

from __future__ import annotations

import sys

from reprocheck_torch import patches

TYPE_CHECKING = False  # importing `typing` would slow the start of every process
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

_waiting: dict[str, list[Callable[[Any], None]]] = {}
_preparing: dict[str, Callable[[], None]] = {}


class _Loader:
    """Stands in for a module's loader until the module is executed."""

    def __init__(self, spec: Any) -> None:
        self._spec = spec
        self._loader = spec.loader

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: Any) -> None:
        self._spec.loader = module.__loader__ = self._loader
        name = self._spec.name
        if name in _preparing:
            _try(name, _preparing.pop(name))
        self._loader.exec_module(module)
        for action in _waiting.pop(name, []):
            _try(name, action, sys.modules.get(name, module))


def _try(name: str, action: Callable[..., None], *arguments: Any) -> None:
    try:
        action(*arguments)
    except Exception as error:  # such as a recorder that was built for another system
        print(f"reprocheck: {name} cannot be recorded: {error}", file=sys.stderr)


class _Finder:
    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        if name not in _waiting:
            return None
        later = sys.meta_path[sys.meta_path.index(self) + 1 :]
        for finder in later:
            if hasattr(finder, "find_spec") and (spec := finder.find_spec(name, path, target)):
                if spec.loader is not None:
                    spec.loader = _Loader(spec)  # type: ignore[assignment]
                return spec
        return None


_finder = _Finder()


def _stop_waiting() -> None:
    _waiting.clear()
    if _finder in sys.meta_path:
        sys.meta_path.remove(_finder)


def before_import(name: str, action: Callable[[], None]) -> None:
    """Only for a module that `after_import` is waiting for."""
    _preparing[name] = action


def after_import(name: str, action: Callable[[Any], None]) -> None:
    if name in sys.modules:
        action(sys.modules[name])
        return
    _waiting.setdefault(name, []).append(action)
    if _finder not in sys.meta_path:
        sys.meta_path.insert(0, _finder)
        patches.on_undo(_stop_waiting)
