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

    def install(
        self,
        tensor: type,
        torch: bytes,
        own: list[bytes],
        standard: list[bytes],
        parameter: type,
        module: type,
        in_process: bool,
        /,
    ) -> bool:
        """Starts recording. The paths are the folders of PyTorch, reprocheck and Python."""

    def uninstall(self) -> None:
        """Takes its hooks out again, and forgets every tensor."""

    def describe_cell(self, file: bytes, name: bytes, lines: list[bytes], /) -> None:
        """Gives the name and the text of a notebook's cell, whose file does not exist."""

    def returned(self, label: bytes, value: Any, place: int, /) -> None:
        """Records a tensor or a number that a function has returned."""

    def on_source(self, function: Callable[[str], None], /) -> None:
        """Has `function` called with the file of each piece of code that is about to be executed."""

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

    def save(self, value: Any, is_timing: bool, /) -> None:
        """Records that a tensor, or the StorageImpl at an address, is being written to a file."""

    def save_numbers(self, label: bytes, numbers: bytes, is_timing: bool, /) -> None:
        """Likewise for plain numbers."""

    def end_save(self, path: bytes | None, content: memoryview | bytes | None, /) -> None:
        """Says where those went: to a file, into memory, or to neither that is known."""

    def export(self, tensor: Any, /) -> None:
        """Records that a tensor leaves through DLPack."""

    def overflow(self, found_inf: Any, /) -> None:
        """Records the tensor that tells a fused optimizer to skip the step that is about to be marked."""

    def before_graph(self) -> None:
        """Notes the CUDA generator's state for the graph that this thread is about to launch."""

    def return_lent(self) -> None:
        """Takes a last look at the memory that NumPy or DLPack has borrowed, and lets go of it."""

    def watch_freed(self, on: bool, /) -> None:
        """Whether the last value of a weight is recorded when it is freed. A step turns this on."""

    def last_values(self, weights: list[tuple[bytes, Any]], tensors: list[Any], only_known: bool, /) -> None:
        """Records what the process ends with: the modules' weights, with their names, and all tensors.

        With `only_known`, it leaves out those that nothing recorded has used.
        """

    def on_capture(self, function: Callable[[str, str, list[Any], str, str], None], /) -> None:
        """Has `function` called before an operator that `replay` is waiting for.

        It gets the name, the overload, the arguments, and a letter for each argument and for each result: "w"
        where that is an output. Tensors, generators and devices come as (tag, content).
        """

    def is_inside_operator(self) -> bool:
        """Whether this thread is."""

    def sweep(self) -> None:
        """Reports the storages that have been freed, and none after that."""

    def instances(self, *kinds: type) -> list[list[Any]]:
        """Every live object of each type."""

    def recurring_instances(self, *kinds: type) -> list[list[Any]]:
        """Likewise, in no order. It is quick to ask for the same types again."""

    def action(self, *arguments: Any) -> None:
        """Takes an action's name, subject and detail as bytes, its two numbers, and its place."""

    def place(self) -> int | None:
        """A handle for the place of this thread."""

    def place_at(self, file: bytes, line: int, function: bytes, /) -> int | None:
        """One for a line of the user's."""

    def on_listing(self, function: Callable[[Any], None], /) -> None:
        """Has `function` called with each folder that the program is about to list."""


def load(path: Path) -> Binding:
    loader = importlib.machinery.ExtensionFileLoader(MODULE, str(path))
    spec = importlib.machinery.ModuleSpec(MODULE, loader, origin=str(path))
    try:
        return cast(Binding, importlib.util.module_from_spec(spec))
    except ImportError as error:
        reason = str(error).removeprefix(f"{path}: ")
        raise BuildError(f"the binding does not load ({reason}). To build it again, remove {path}") from error
