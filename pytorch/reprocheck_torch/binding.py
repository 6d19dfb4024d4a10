"""Loads the compiled half of the front end, and says what it offers."""

import importlib.machinery
import importlib.util
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Protocol, cast

from reprocheck_torch.build import BuildError

MODULE = "_reprocheck_binding"


class Binding(Protocol):
    """None of these raises. A failure is counted as unseen, and returns None."""

    def install(self, tensor_type: type, torch: bytes, own: bytes, standard: list[bytes], /) -> None:
        """Starts recording operators. The paths are the folders of PyTorch, this package and Python."""

    def wrapper_lines(self, file: bytes, lines: list[tuple[int, bytes, int, str]], /) -> None:
        """Gives the source of a generated wrapper's calls: (its line, file, line, function)."""

    def begin(self, kernel: tuple[Any, ...], arguments: Sequence[Any], /) -> bool:
        """Opens the scope of a kernels.Kernel. If this is true, `end` must follow."""

    def end(self, results: Sequence[Any] | None, /) -> None:
        """Closes the scope, with the tensors that the kernel returned, or with None if it failed."""

    def step(self, name: str, signature: int, slots: list[tuple[str, str]], state: list[Any], /) -> None:
        """Marks a step. Each tensor of `state` has a slot: a name to pair it by, and a label."""

    def save(self, value: Any, /) -> None:
        """Records that a tensor, or the StorageImpl at an address, is being written to a file."""

    def on_capture(self, function: Callable[[str, str, list[Any], str, str], None], /) -> None:
        """Has `function` called before an operator that `replay` is waiting for.

        It gets the name, the overload, the arguments, and a letter for each argument and for each result: "w"
        where that is an output. Tensors, generators and devices come as (tag, content).
        """

    def is_inside_operator(self) -> bool:
        """Whether this thread is."""

    def sweep(self) -> None:
        """Reports the storages that have been freed."""

    def instances(self, kind: type, /) -> list[Any]:
        """Every live object of a type."""


def load(path: Path) -> Binding:
    loader = importlib.machinery.ExtensionFileLoader(MODULE, str(path))
    spec = importlib.machinery.ModuleSpec(MODULE, loader, origin=str(path))
    try:
        return cast(Binding, importlib.util.module_from_spec(spec))
    except ImportError as error:
        reason = str(error).removeprefix(f"{path}: ")
        raise BuildError(f"the binding does not load ({reason}). To build it again, remove {path}") from error
