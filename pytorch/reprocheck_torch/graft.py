"""Carries out the orders of `reprocheck compare`: see replay/graft.h and replay/graft_plan.h.

The program goes on as it was recorded. In one run, planned values are saved. In the other, the planned
operators are repeated beside the program, on the saved values.
"""

import collections
import ctypes
import functools
import json
import math
import os
import queue
import threading
from collections.abc import Callable
from concurrent.futures import Future
from pathlib import Path
from typing import Any, NamedTuple

import torch

from reprocheck_torch import dynamo, facts, guest, patches, rerun, shadows
from reprocheck_torch.binding import Binding
from reprocheck_torch.shadows import TRIALS, View

FAR = 1e9  # stands for the gap between a number and one that is not finite

ROW_WORK = 10**8  # subtractions for one result; past that, only some of its rows are looked for

Task = dict[str, Any]


class Shadow(NamedTuple):
    """What a value would be on the other run's inputs."""

    trials: list[Any]
    moved: float  # from the program's own value, as a share of that
    gain: float  # of the operator behind it that enlarged a difference most
    amplifier: int  # that operator's result


def _numbers(tensor: Any) -> Any:
    return (torch.view_as_real(tensor) if tensor.is_complex() else tensor).double().flatten()


def _norm(tensor: Any) -> float:
    return float(_numbers(tensor).nan_to_num(0, 0, 0).norm())


def _gap(a: Any, b: Any, norm: float) -> float:
    x, y = _numbers(a), _numbers(b.to(a.device))
    distance = float((x - y).where((x != y) & ~(x.isnan() & y.isnan()), 0).norm())
    return distance and (distance / norm if distance < FAR * norm else FAR)


def _gap_by_rows(small: Any, large: Any) -> float:
    """Between each row of the first, and the nearest row of the second."""
    rows, others = (
        _numbers(tensor).nan_to_num(0, 0, 0).view(math.prod(tensor.shape[:-1]), -1)
        for tensor in (small, large)
    )
    rows = rows[:: 1 + len(rows) * others.numel() // ROW_WORK]
    nearest = others[torch.cdist(rows, others, compute_mode="donot_use_mm_for_euclid_dist").argmin(1)]
    return _gap(rows, nearest, max(_norm(rows), _norm(nearest)))


class _Graft:
    def __init__(self, folder: Path) -> None:
        orders = json.loads((folder / "orders.json").read_text())
        self.folder, self.computes, self.layouts = folder, orders["computes"], orders.get("layouts", [])
        self.calls = {(str(call["rank"]), int(call["key"])): call["tasks"] for call in orders["calls"]}
        tasks = [task for call in self.calls.values() for task in call]
        self.uses = collections.Counter(value for task in tasks for _, value in task.get("inputs", []))
        self.shadows: dict[int, Shadow] = {}
        self.has_strayed = False  # from the recorded run, so that a later value could match only by chance
        self.open = threading.local()  # the tasks and reads of this thread's call, and what was made for it
        self.workers: dict[int, queue.SimpleQueue[Any]] = {}  # by process

    def aside(self, work: Callable[[], Any]) -> Any:
        """Works on a thread that has none of this one's autocast, autograd or dispatch modes."""

        def serve(jobs: queue.SimpleQueue[Any]) -> None:
            with guest.paused(), torch.no_grad():
                for job, outcome in iter(jobs.get, None):
                    try:
                        outcome.set_result(job())
                    except Exception as error:
                        self.fail(error)
                        outcome.set_result(None)
                    job = outcome = None

        def finish() -> Any:
            try:
                return work()
            finally:
                _wait_for_device()

        if os.getpid() not in self.workers:
            jobs = self.workers[os.getpid()] = queue.SimpleQueue()
            threading.Thread(target=serve, args=(jobs,), name="reprocheck-graft", daemon=True).start()
            patches.on_undo(lambda: jobs.put(None))
        _wait_for_device()
        outcome: Future[Any] = Future()
        self.workers[os.getpid()].put((finish, outcome))
        return outcome.result()

    def report(self, **line: object) -> None:
        with open(self.folder / "results", "a") as file:
            file.write(json.dumps(line) + "\n")

    def fail(self, error: Exception) -> None:
        self.report(failure=f"an operator could not be run again ({rerun.describe_error(error)})")

    def saved(self, value: int) -> Any:
        """None if the other run did not make it again."""
        path = self.folder / f"value-{value}"
        return torch.load(path, weights_only=True) if path.exists() else None

    def overlays(self, tasks: list[Task], reads: list[View]) -> tuple[list[shadows.Overlay], Shadow] | None:
        """With what is known of the inputs, as one. None if one of them is missing."""
        overlays, behind = [], [Shadow([], max(task["noise"] for task in tasks), 0, 0)]
        for slot, value in sorted(
            {(slot, value) for task in tasks for slot, value in task["inputs"]},
            key=lambda pair: self.layouts[pair[1]]["order"],
        ):
            layout = self.layouts[value]
            dtype = getattr(torch, shadows.DTYPES[layout["dtype"]])
            view = reads[slot]._replace(
                offset=layout["offset"], dtype=dtype, sizes=layout["sizes"], strides=layout["strides"]
            )
            if layout["grafted"]:
                saved = self.saved(value)
                shadow = None if saved is None else Shadow([saved] * TRIALS, layout["gap"], 0, 0)
            else:
                shadow = (
                    self.shadows.get(value) if layout["computed"] else Shadow([view.copy()] * TRIALS, 0, 0, 0)
                )
            if shadow is None:
                return None
            behind.append(shadow)
            if all(stride or size == 1 for size, stride in zip(view.sizes, view.strides, strict=True)):
                overlays.append((view, shadow.trials))
        for _, value in (pair for task in tasks for pair in task["inputs"]):
            self.uses[value] -= 1
            if not self.uses[value]:
                self.shadows.pop(value, None)
        return overlays, max(behind, key=lambda one: one.gain)._replace(
            moved=max(one.moved for one in behind)
        )

    def settle(self, task: Task, real: Any, trials: list[Any], behind: Shadow) -> None:
        value, norm = task["value"], _norm(real)
        movement = max(_gap(trial, trials[0], norm) for trial in trials[1:])
        moved = max(movement, _gap(trials[0], real, norm))
        gain = min(moved, 1) / behind.moved
        shadow = Shadow(
            trials,
            min(moved, 1),
            *max((gain, value), (behind.gain, behind.amplifier) if behind.gain else (0, value)),
        )
        if self.uses[value] and not self.layouts[value]["grafted"]:
            self.shadows[value] = shadow
        if task["target"] and (other := self.saved(value)) is not None:
            larger = max(norm, _norm(other))
            actual, residual = _gap(real, other, larger), _gap(trials[0], other, larger)
            movement = max(_gap(trial, trials[0], larger) for trial in trials[1:])
            # Behind an amplifier, a race moves a rerun's norm as far as rounding does.
            strayed = max(abs(norm - task["norm"]), abs(_norm(other) - task["other_norm"]))
            if strayed > (task["slack"] + 4 * movement) * larger:
                self.has_strayed = True
                return
            self.report(
                value=value,
                actual=actual,
                residual=residual,
                movement=movement,
                drift=_gap(trials[0], real, larger),
                amplifier=shadow.amplifier,
            )

    def take(self, task: Task, view: View, made: Any) -> None:
        """`made` is what `shadow` gave for this call."""
        real = view.copy()
        if not task["target"] and abs(_norm(real) - task["norm"]) > task["slack"] * task["norm"]:
            self.has_strayed = True
        if self.has_strayed:
            return
        if not self.computes:
            torch.save(real.cpu(), self.folder / f"value-{task['value']}")
        elif task["rows"]:
            if (other := self.saved(task["value"])) is not None:
                gap = _gap_by_rows(*sorted((real.cpu(), other), key=torch.numel))
                self.report(value=task["value"], actual=gap, residual=gap, movement=0, drift=0, amplifier=0)
        elif task["written"] and made:
            self.settle(task, real, [outputs[task["output"]] for outputs in made[0]], made[1])
        elif not task["written"] and (found := self.overlays([task], [view] * (task["slot"] + 1))):
            trials = [shadows.copies([view], found[0], task["noise"], trial)[0] for trial in range(TRIALS)]
            self.settle(task, real, trials, found[1])

    def visit(self, call: int, written: bool, tensors: Any, count: int) -> None:
        views = [View.of_described(tensors[index]) for index in range(count)]
        if not written:
            self.open.tasks, self.open.reads, self.open.made = (
                self.calls.get((facts.rank(), call), []),
                views,
                None,
            )
        for task in self.open.tasks:
            if task["written"] == written and task["slot"] < count:
                self.aside(functools.partial(self.take, task, views[task["slot"]], self.open.made))

    def shadow(self, call: Callable[[Any], list[Any]], arguments: Any) -> None:
        tasks, reads = (
            [task for task in self.open.tasks if task["written"] and not task["rows"]],
            self.open.reads,
        )

        if not (self.computes and tasks):
            return
        try:
            views = shadows.replace_all(arguments, torch.Tensor, View.of_tensor)
        except (TypeError, RuntimeError) as error:
            self.fail(error)
            return

        def work() -> Any:
            found = self.overlays(tasks, reads)
            noise = max(task["noise"] for task in tasks)
            return found and (shadows.run(call, views, found[0], noise), found[1])

        self.open.made = self.aside(work)


def _wait_for_device() -> None:
    if torch.cuda.is_initialized():
        torch.cuda.synchronize()


_graft: _Graft


def _untag(value: Any) -> Any:
    """From the binding's form of an argument."""
    if isinstance(value, list):
        return [_untag(item) for item in value]
    if not isinstance(value, tuple):
        return value
    tag, content = value
    return (
        content if tag == "tensor" else torch.device(content) if tag == "device" else _Unusual(tag, content)
    )


class _Unusual:
    def __init__(self, tag: str, content: Any) -> None:
        self.tag, self.content = tag, content

    def make(self) -> Any:
        if self.tag != "generator":
            raise TypeError(f"it takes an argument of the type {self.content}")
        return torch.Generator().set_state(self.content)


@dynamo.hidden
def _shadow_operator(name: str, overload: str, arguments: list[Any], roles: str, results: str) -> None:
    def call(given: list[Any]) -> list[Any]:
        values = [value.make() if isinstance(value, _Unusual) else value for value in given]
        return rerun.call_operator(rerun.find_operator(f"{name}.{overload}"), values, roles, results)

    _graft.shadow(call, _untag(arguments))


@dynamo.hidden
def shadow_generated(roles: str, function: Callable[..., Any], arguments: tuple[Any, ...]) -> None:
    """`roles` are those of a kernels.Kernel, whose scope is open."""

    def call(given: list[Any]) -> list[Any]:
        function(*given)
        pairs = zip(given, roles, strict=False)
        return [value for value, role in pairs if role not in "r-" and isinstance(value, torch.Tensor)]

    _graft.shadow(call, arguments)


@dynamo.hidden
def _visit(call: int, written: bool, tensors: Any, count: int) -> None:
    _graft.visit(call, written, tensors, count)


_visitor = ctypes.CFUNCTYPE(
    None, ctypes.c_uint64, ctypes.c_bool, ctypes.POINTER(shadows.Described), ctypes.c_size_t
)(_visit)


def watch(hook: Binding) -> None:
    global _graft
    _graft = _Graft(Path(os.environ["REPROCHECK_GRAFT"]))
    hook.on_capture(_shadow_operator)
    guest.set_graft_visitor(_visitor)
