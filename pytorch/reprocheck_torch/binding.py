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

    def names(self, texts: list[str], /) -> bytes:
        """Keeps texts for `step`, until the process ends."""

    def gather(
        self, parameters: list[Any], state: Any, buffers: list[Any], keys: list[tuple[Any, ...]], /
    ) -> list[Any] | None:
        """Each parameter and the values of its table in `state`, then the values of each table of buffers.

        None unless `state` is a dictionary and `keys` holds the very keys of each of those tables.
        """

    def step(self, signature: int, names: bytes, state: list[Any], /) -> None:
        """Marks a step. `names` are the optimizer's, then for each tensor one to pair it by and a label."""

    def is_step_nested(self) -> bool:
        """Whether this thread's step is part of another's, as with a wrapper or super().step()."""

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
