"""Records what a process ends with: its weights once more, and the tensors that are still alive."""

import gc
from collections.abc import Iterator
from typing import Any

from reprocheck_torch import guest, optimizers
from reprocheck_torch.binding import Binding
from reprocheck_torch.module_tree import named_modules, plain_name


def _named_weights(torch: Any, modules: list[Any]) -> Iterator[tuple[str, Any]]:
    """Which graphs a compiler still holds depends on its cache, so they name nothing."""
    modules = [module for module in modules if "_modules" in vars(module)]
    children = {id(child) for module in modules for child in module._modules.values()}
    for root in (module for module in modules if id(module) not in children):
        for prefix, module in named_modules(root, "", set()):
            if not issubclass(type(module), torch.fx.GraphModule):
                for name, tensor in (*module._parameters.items(), *module._buffers.items()):
                    yield plain_name(prefix + name), tensor


def _plain_weights(torch: Any, modules: list[Any]) -> Iterator[tuple[bytes, Any]]:
    """In the order of their names, so that a weight with several is always known by the same."""
    for name, weight in sorted(_named_weights(torch, modules), key=lambda pair: pair[0]):
        for _, tensor in optimizers.unwrap((name, name), weight):
            if isinstance(tensor, torch.Tensor) and not isinstance(tensor, torch._subclasses.FakeTensor):
                is_blocked = type(tensor) in (torch.Tensor, torch.nn.Parameter) and tensor.is_mkldnn
                yield name.encode(errors="backslashreplace"), tensor.to_dense() if is_blocked else tensor


def record(torch: Any, hook: Binding, is_copy: bool, in_process: bool) -> None:
    """A process that `is_copy` is forked or a pool's. Unless it has trained, its weights are its parent's.

    A recording `in_process` leaves out what it has not used, such as the models of a notebook's other cells.
    """
    has_own_ending = not is_copy or optimizers.has_stepped()
    if has_own_ending:
        hook.return_lent()
    hook.sweep()
    if has_own_ending:
        with guest.guarded("the weights at the end"):
            if not is_copy:
                gc.collect()  # as Python is about to, and so that no garbage passes for alive
            if not in_process:
                gc.unfreeze()  # or it would not list what gc.freeze() has put aside
            modules, tensors = hook.instances(torch.nn.Module, torch.Tensor)
            with guest.paused():
                weights = list(_plain_weights(torch, modules))
            hook.last_values(weights, tensors, in_process)
            guest.set_fact("process.weights", "inspected")
    hook.watch_freed(False)
