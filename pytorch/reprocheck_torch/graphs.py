"""Records a compiled graph as one kernel, where its own kernels are called from C++ or by the GPU."""

import functools
import re
from collections.abc import Callable, Iterable
from typing import Any

from reprocheck_torch import dynamo, guest, kernels, patches
from reprocheck_torch.binding import Binding

Graph = Callable[[list[Any]], Any]


def _scoped(hook: Binding, call: Graph, kind: str, mutated: Iterable[int], source: str) -> Graph:
    kernel = kernels.Kernel(
        name=f"compiled graph ({kind})",
        variant="",
        origins=", ".join(dict.fromkeys(re.findall(r"\b(?:cpp|triton)_\w*fused_\w+", source))),
        flags=guest.GENERATED | guest.GRAPH | (guest.ATOMIC if "atomic_add" in source else 0),
        code=0,
        source=0,
        parallel=True,
        parameters=(),
        roles="",
    )
    written = set(mutated)

    def run(inputs: list[Any]) -> Any:
        names = tuple(f"input{index}" for index in range(len(inputs)))
        roles = "".join("b" if index in written else "r" for index in range(len(inputs)))
        # A graph returns the weights that it saves for its gradient. It frees other inputs, whose ids recur.
        weights = {id(value) for value in inputs if getattr(value, "requires_grad", False) and value.is_leaf}
        if not hook.begin(kernel._replace(parameters=names, roles=roles), inputs):
            return call(inputs)
        results = None
        try:
            returned = call(inputs)
            results = [value for value in returned or () if id(value) not in weights]
            return returned
        finally:
            hook.end(results)
            guest.add_unseen(f"the kernels inside a compiled graph ({kind}), which was recorded as one")

    return run


def scope_cpp_wrapper(hook: Binding, graph: Any) -> None:
    """`graph` is a CompiledFxGraph, which is left alone unless it was compiled with cpp_wrapper."""
    if "CppWrapperCodeCache" in graph.source_code:
        call = graph.current_callable
        graph.current_callable = _scoped(
            hook, call, "cpp_wrapper", graph.mutated_input_idxs, graph.source_code
        )


def watch_cuda_graphs(hook: Binding, compile_fx: Any) -> None:
    """Where a graph's kernels cannot be seen, its warm-up, capture and replay all happen inside one scope."""
    original = compile_fx.cudagraphify

    @functools.wraps(original)
    def cudagraphify(model: Graph, *args: Any, **kwargs: Any) -> Graph:
        graph: Graph = original(model, *args, **kwargs)
        whole = _scoped(hook, graph, "CUDA graph", kwargs.get("mutated_input_idxs", ()), "")
        # A rerun has to call the kernel that it is after, with its tensors at hand.
        opened = model if guest.CAPTURING or guest.GRAFTING else graph
        return lambda inputs: (opened if guest.sees_inside_graphs() else whole)(inputs)

    patches.replace(compile_fx, "cudagraphify", cudagraphify)


def watch_replays(hook: Binding, graph_type: Any) -> None:
    original = graph_type.replay

    @functools.wraps(original)
    def replay(self: Any) -> Any:
        hook.before_graph()
        return original(self)

    patches.replace(graph_type, "replay", dynamo.hidden(replay))


def watch_ahead_of_time(hook: Binding, aoti: Any) -> None:
    """`aoti` is the module with the C++ classes that load and run what AOTInductor has compiled."""

    def scoped(method: Callable[..., Any]) -> Callable[..., Any]:
        def run(self: Any, inputs: list[Any], *args: Any, **kwargs: Any) -> Any:
            return _scoped(hook, lambda given: method(self, given, *args, **kwargs), "AOTInductor", (), "")(
                inputs
            )

        return run

    for runner in vars(aoti).values():
        for name in ("run", "boxed_run"):
            if isinstance(runner, type) and name in vars(runner):
                patches.replace(runner, name, scoped(getattr(runner, name)))
