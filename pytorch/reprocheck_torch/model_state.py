"""Notes the state of a model that no tensor holds: its mode, its ties, and what a restore left as it was."""

import functools
import inspect
import itertools
import sys
from collections.abc import Iterator
from typing import Any

from reprocheck_torch import actions, imports, patches
from reprocheck_torch.module_tree import named_modules, plain_name

SURVEYED_RESTORES = 16  # a target network may be restored in every step
LISTED = 64  # tensors or parameters, of one restore or one optimizer
LISTED_NUMBERS = 4  # of one class
TRAINERS = ("transformers", "lightning", "pytorch_lightning", "accelerate")

_evaluating: set[int] = set()
_restores = itertools.count()
_torch: Any


def _note_mode(module: Any, mode: bool = True) -> None:
    if mode and id(module) in _evaluating:
        _evaluating.remove(id(module))
    elif not mode and module.training and not _is_switched_by_parent(actions.caller()):
        _evaluating.add(id(module))
    else:
        return
    actions.add("mode", type(module).__name__, value=int(mode), other=id(module))


def _is_switched_by_parent(frame: Any) -> bool:
    return frame.f_code is _torch.nn.Module.train.__wrapped__.__code__


def _unsaved_tensors(root: Any, missing: set[str]) -> Iterator[tuple[str, str, Any]]:
    for prefix, module in named_modules(root, "", set()):
        for name, value in vars(module).items():
            if isinstance(value, _torch.Tensor):
                yield f"{type(module).__name__}.{name}", "attribute", value
        for name, value in [*module._parameters.items(), *module._buffers.items()]:
            if prefix + name in missing:
                yield prefix + name, "missing", value
            elif name in module._non_persistent_buffers_set:
                yield f"{type(module).__name__}.{name}", "transient", value


def _note_numbers(root: Any) -> None:
    """A counter that has started again is small, so the smallest come first."""
    for kind, module in {type(module): module for _, module in named_modules(root, "", set())}.items():
        numbers = [(abs(value), name) for name, value in vars(module).items() if type(value) in (int, float)]
        if numbers and not kind.__module__.startswith("torch.nn."):
            names = ", ".join(name for _, name in sorted(numbers)[:LISTED_NUMBERS])
            actions.add("numbers", kind.__name__, names)


def _note_model_restored(result: Any, root: Any, *arguments: object) -> None:
    actions.add("restored", "model", type(root).__name__)
    if next(_restores) < SURVEYED_RESTORES:
        for name, why, tensor in itertools.islice(_unsaved_tensors(root, set(result.missing_keys)), LISTED):
            if type(tensor) in (_torch.Tensor, _torch.nn.Parameter):
                actions.add("left out", name, why, tensor)
        _note_numbers(root)


def _note_optimizer_restored(result: object, optimizer: Any, *arguments: object) -> None:
    actions.add("restored", "optimizer", type(optimizer).__name__)


def _note_restoring(*arguments: object, **keywords: object) -> None:
    actions.add("restoring", "")


def _watch_reentrant_checkpoints(function: Any) -> None:
    is_noted = False

    def note(context: object, *arguments: object) -> None:
        nonlocal is_noted
        if not is_noted and not any(isinstance(x, _torch.Tensor) and x.requires_grad for x in arguments):
            is_noted = True
            actions.add("reentrant", "")

    patches.replace(function, "forward", staticmethod(actions.wrap(function.forward, note)))


def note_ties(named: list[tuple[str, Any]]) -> None:
    """`named` are the modules of one model."""
    names: dict[int, list[str]] = {}
    for prefix, module in named:
        for name, parameter in module._parameters.items():
            if parameter is not None:
                names.setdefault(id(parameter), []).append(plain_name(prefix + name))
    for tied in itertools.islice((tied for tied in names.values() if len(tied) > 1), LISTED):
        actions.add("tied", " and ".join(tied))


def _find_trainer() -> str:
    """The outermost package on the stack that runs a training loop."""
    frame: Any = sys._getframe()
    found = ""
    while frame:
        package = str(frame.f_globals.get("__name__")).partition(".")[0]
        found, frame = package if package in TRAINERS else found, frame.f_back
    return found


@functools.cache
def _defaults(kind: type) -> dict[str, Any]:
    return {name: one.default for name, one in inspect.signature(kind).parameters.items()}


def _describe_settings(optimizer: Any) -> str:
    """The learning rates, and the other numbers that are not the defaults of its class."""
    kind: type = type(optimizer)
    defaults, items = _defaults(kind), []
    for group in optimizer.param_groups:
        for name, value in {**group, "lr": group.get("initial_lr", group.get("lr"))}.items():
            numbers = value if isinstance(value, tuple) else (value,)
            is_plain = all(isinstance(one, int | float) and not isinstance(one, bool) for one in numbers)
            if is_plain and (name in ("lr", "max_lr") or (name in defaults and value != defaults[name])):
                items.append(f"{name}={'/'.join(f'{one:.9g}' for one in numbers)}")
    return ", ".join(dict.fromkeys(items))


def note_first_step(optimizer: Any, labelled: list[tuple[str, Any]], schedulers: list[Any]) -> None:
    actions.add("first step", type(optimizer).__name__, _find_trainer())
    for scheduler in schedulers:
        # It may have been given a wrapper of the optimizer.
        if getattr(vars(scheduler).get("optimizer"), "param_groups", None) is optimizer.param_groups:
            actions.add("schedule", type(scheduler).__name__, value=max(int(scheduler.last_epoch), 0))
    idle = ((label, one) for label, one in labelled if one.is_leaf and one.grad is None)
    for label, parameter in itertools.islice(idle, LISTED):
        actions.add("no gradient", label, value=int(parameter.requires_grad))
    actions.add("settings", type(optimizer).__name__, _describe_settings(optimizer))


def watch(torch: Any) -> None:
    global _torch, _restores
    _torch, _restores = torch, itertools.count()
    _evaluating.clear()
    actions.watch(torch.nn.Module, "train", _note_mode)
    actions.watch(torch.nn.Module, "load_state_dict", _note_restoring, _note_model_restored)
    actions.watch(torch.optim.Optimizer, "load_state_dict", _note_restoring, _note_optimizer_restored)
    imports.after_import(
        "torch.utils.checkpoint", lambda module: _watch_reentrant_checkpoints(module.CheckpointFunction)
    )
