"""Marks a step each time an optimizer has taken one, with the state that it leaves behind."""

import functools
import hashlib
import itertools
import os
import sys
import weakref
from collections.abc import Iterator
from typing import Any

from reprocheck_torch import actions, dynamo, facts, generators, guest, model_state, patches
from reprocheck_torch.binding import Binding
from reprocheck_torch.module_tree import named_modules, plain_name

Slot = tuple[str, str]  # the name that pairs it with the other run's, and what a person calls it


class _Model:
    """What belongs to one optimizer: its parameters' names, and the modules whose buffers it trains."""

    def __init__(self, parameters: list[Any], modules: list[Any]) -> None:
        self.order = list(range(len(parameters)))  # the optimizer's index of the parameter in each slot
        self.labels = [f"parameter {index}" for index in range(len(parameters))]
        self.holders: list[tuple[str, weakref.ref[Any]]] = []
        self.keys: list[tuple[Any, ...]] = []  # of each of its tables, when the slots were last named
        self.slots: list[Slot] = []
        self.named: list[Slot] | None = None  # those that `texts` stands for
        self.texts = b""

        index_of = {id(parameter): index for index, parameter in enumerate(parameters)}
        modules = [module for module in modules if "_modules" in vars(module)]
        children = {id(child) for module in modules for child in module._modules.values()}
        roots = []
        for root in (module for module in modules if id(module) not in children):
            named = list(named_modules(root, "", set()))
            owned = {
                index_of[id(parameter)]: plain_name(prefix + name)
                for prefix, module in named
                for name, parameter in module._parameters.items()
                if id(parameter) in index_of
            }
            if owned:
                roots.append((min(owned), -len(owned), owned, named))
        claimed: set[int] = set()
        for first, _, owned, named in sorted(roots, key=lambda root: root[:2]):
            if owned.keys() - claimed:
                # In the model's order, since groups that were built from a set have none of their own.
                fresh = [index for index in owned if index not in claimed]
                for slot, index in zip(sorted(fresh), fresh, strict=True):
                    self.order[slot], self.labels[slot] = index, owned[index]
                claimed |= owned.keys()
                actions.attempt(model_state.note_ties, named)
                self.holders += [
                    (f"{first}/{plain_name(at)}", weakref.ref(m)) for at, m in named if m._buffers
                ]
        shapes = repr([tuple(parameters[index].shape) for index in self.order])
        self.signature = int.from_bytes(hashlib.sha256(shapes.encode()).digest()[:8], "little")

    def _buffers(self) -> list[Any]:
        tables: list[Any] = [
            {} if (module := held()) is None else module._buffers for _, held in self.holders
        ]
        return [table if isinstance(table, dict) else dict(table.items()) for table in tables]  # TorchScript

    def _name_slots(self) -> None:
        self.slots = []
        for index, (label, keys) in enumerate(zip(self.labels, self.keys, strict=False)):
            self.slots += [(f"{index}", label), *((f"{index}.{key}", f"{key} of {label}") for key in keys)]
        for (prefix, _), keys in zip(self.holders, self.keys[len(self.labels) :], strict=True):
            self.slots += [(prefix + name, (prefix + name).partition("/")[2]) for name in keys]

    def state(self, hook: Binding, optimizer: Any, parameters: list[Any]) -> list[Any]:
        """A value for each of `slots`. This runs after every step, so they are named only if they change."""
        parameters = list(map(parameters.__getitem__, self.order))
        buffers = self._buffers() if self.holders else []
        is_plain = type(optimizer.state).get is dict.get
        if is_plain and (found := hook.gather(parameters, optimizer.state, buffers, self.keys)) is not None:
            return found
        tables = [table if isinstance(table, dict) else {} for table in map(optimizer.state.get, parameters)]
        keys = list(map(tuple, tables + buffers))
        is_renamed, self.keys = keys != self.keys, keys
        if is_renamed:
            self._name_slots()
        values = []
        for parameter, table in zip(parameters, tables, strict=True):
            values += [parameter, *table.values()]
        return values + [buffer for table in buffers for buffer in table.values()]

    def names(self, hook: Binding, optimizer: Any, slots: list[Slot]) -> bytes:
        if slots is not self.named and slots != self.named:
            self.texts = hook.names([f"{type(optimizer).__name__}.step", *itertools.chain(*slots)])
        self.named = slots
        return self.texts


def unwrap(slot: Slot, tensor: Any) -> Iterator[tuple[Slot, Any]]:
    """A sharded or quantized subclass keeps its data in plain tensors inside it."""
    if hasattr(type(tensor), "__tensor_flatten__"):
        for name in tensor.__tensor_flatten__()[0]:
            yield from unwrap((f"{slot[0]}.{name}", slot[1]), getattr(tensor, name))
    else:
        yield slot, tensor


class _Steps:
    def __init__(self, torch: Any, hook: Binding) -> None:
        self.torch = torch
        self.hook = hook
        self.models: dict[int, _Model] = {}
        self.process = 0  # that took the last step, which may be a forked child's parent
        self.plain = {torch.Tensor, torch.nn.Parameter, type(None), int, float}

    def _model(self, optimizer: Any, parameters: list[Any]) -> _Model:
        model = self.models.get(id(optimizer))
        if model is None:
            weakref.finalize(optimizer, self.models.pop, id(optimizer), None).atexit = False
        if not self.models:
            facts.note_first_step(self.torch)
            actions.attempt(generators.report_unseeded)
        if model is None or len(model.labels) != len(parameters):
            kinds = self.torch.nn.Module, self.torch.optim.lr_scheduler.LRScheduler
            modules, schedulers = self.hook.recurring_instances(*kinds)
            model = self.models[id(optimizer)] = _Model(parameters, modules)
            labelled = [(label, parameters[i]) for label, i in zip(model.labels, model.order, strict=True)]
            actions.attempt(model_state.note_first_step, optimizer, labelled, schedulers)
        return model

    def mark(self, optimizer: Any) -> None:
        self.process = os.getpid()
        parameters = [parameter for group in optimizer.param_groups for parameter in group["params"]]
        model = self._model(optimizer, parameters)
        state = model.state(self.hook, optimizer, parameters)
        slots = model.slots
        if not self.plain.issuperset(map(type, state)):
            inner = [part for slot, value in zip(slots, state, strict=True) for part in unwrap(slot, value)]
            slots, state = [slot for slot, _ in inner], [tensor for _, tensor in inner]
        if (found_inf := vars(optimizer).get("found_inf")) is not None:  # from a GradScaler
            self.hook.overflow(found_inf)
        self.hook.step(model.signature, model.names(self.hook, optimizer, slots), state)


_steps: _Steps


class _Traced:
    """Marks a step that Dynamo has traced, without breaking its graph.

    Dynamo calls nothing of ours from compiled code, but it does replay assignments once the graph has run. So
    the traced hook leaves the optimizer here and drops the trigger, whose finaliser marks the step.
    """

    def __init__(self) -> None:
        self.optimizer: Any = None
        self.trigger: _Trigger | None = _Trigger()


class _Trigger:
    def __del__(self) -> None:
        if _traced is not None and (optimizer := _traced.optimizer) is not None:
            _traced.optimizer, _traced.trigger = None, _Trigger()
            _after_step(optimizer, None, None)


_traced = _Traced()


def _after_step(optimizer: Any, args: object, kwargs: object) -> None:
    if _steps.torch.compiler.is_dynamo_compiling():
        _traced.optimizer = optimizer
        _traced.trigger = None
        return
    with guest.guarded("an optimizer's state"):
        if not _steps.hook.is_step_nested():
            _steps.mark(optimizer)


def has_stepped() -> bool:
    return _steps.process == os.getpid()


def _note_optimizers(optimizer_type: Any) -> None:
    original = optimizer_type._patch_step_function

    @functools.wraps(original)
    def patch_step_function(self: Any) -> None:
        guest.set_fact("process.optimizer", "made")
        original(self)

    patches.replace(optimizer_type, "_patch_step_function", dynamo.hidden(patch_step_function))


def watch(torch: Any, hook: Binding) -> None:
    global _steps
    _steps = _Steps(torch, hook)
    dynamo.hidden(_Trigger.__del__)  # a compiled optimizer calls these two with Dynamo watching
    register = sys.modules["torch.optim.optimizer"].register_optimizer_step_post_hook
    patches.on_undo(register(dynamo.hidden(_after_step)).remove)
    with guest.guarded("whether an optimizer was made", cosmetic=True):
        _note_optimizers(torch.optim.Optimizer)
