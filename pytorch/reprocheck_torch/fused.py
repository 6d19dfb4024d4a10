"""Finds the operators that one call of a fused kernel stands for.

While Inductor lowers a graph, each node that ends up in memory is noted with its buffer. The generated
wrapper passes buffers by name, so at a call the arguments that are read give the values of some nodes, and
those that are written should hold others. The operators are the nodes between the two. An output is left
unmatched unless that is certain: Inductor's own intermediates have no node, and a buffer that is changed in
place holds different nodes at different times.
"""

import ast
import functools
import math
import operator
import re
import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import torch

from reprocheck_torch import triton_kernels
from reprocheck_torch.snapshot import Snapshot
from reprocheck_torch.wrapper_source import WrapperSource, argument_names, mentions

GRAPH = "_reprocheck_graph"  # a global of the wrapper's module

_NOT_A_FUNCTION_OF_VALUES = re.compile(r"inductor_(rand|seed|lookup)|empty|as_strided|resize|::set_")


class Unmatched(Exception):
    """Says why an output has no operators."""


class Holding(NamedTuple):
    """A node's value is this view of a buffer. Sizes may be symbolic."""

    node: Any
    sizes: list[Any]
    strides: list[Any]
    offset: Any


@dataclass
class Graph:
    source: WrapperSource
    holdings: dict[str, list[Holding]] = field(default_factory=dict)  # by buffer, in the graph's order
    mutated: set[str] = field(default_factory=set)
    unstable: set[Any] = field(default_factory=set)  # nodes that are changed behind their users' backs


class Wrapper(NamedTuple):
    graph: Graph
    line: int
    variables: dict[str, Any]


def _is_view(node: Any) -> bool:
    return node.target is operator.getitem or bool(getattr(node.target, "is_view", False))


def _mutates(node: Any) -> bool:
    return bool(hasattr(node.target, "_schema") and node.target._schema.is_mutable)


def _locate(ir: Any, node: Any, result: Any) -> tuple[str, Holding] | None:
    def unbox(value: Any) -> Any:
        return unbox(value.data) if isinstance(value, ir.MutableBox) else value

    view = buffer = unbox(result)
    if isinstance(view, ir.ReinterpretView):
        buffer = unbox(view.data)
    if not isinstance(buffer, ir.Buffer) or not isinstance(buffer.layout, ir.Layout):
        return None
    plain = isinstance(buffer.layout, ir.FixedLayout | ir.FlexibleLayout)
    if not (plain or (view is buffer and isinstance(buffer.layout, ir.NonOwningLayout))):
        return None
    if not view.get_dtype() == buffer.get_dtype() == getattr(node.meta.get("val"), "dtype", None):
        return None
    offset = 0 if view is buffer else view.layout.offset - buffer.layout.offset
    return buffer.get_name(), Holding(node, list(view.layout.size), list(view.layout.stride), offset)


def _survey(ir: Any, lowering: Any, source: str) -> Graph:
    graph = Graph(WrapperSource(source), mutated=set(lowering.mutated_buffers))
    results = vars(lowering).get(GRAPH, [])
    order = {node: index for index, (node, _) in enumerate(results)}
    for node, result in results:
        if found := _locate(ir, node, result):
            graph.holdings.setdefault(found[0], []).append(found[1])
            if _mutates(node):
                graph.mutated.add(found[0])
        if _mutates(node) and node.args and isinstance(base := node.args[0], torch.fx.Node):
            later = (user for user in base.users if user.op != "output" and order.get(user, 0) > order[node])
            if _is_view(base) or any(later):
                while _is_view(base):
                    graph.unstable.add(base)
                    base = base.args[0]
                graph.unstable.add(base)
    return graph


def _node_being_run(lowering: Any, target: Any, *_: Any) -> Any:
    """None where lowering one operator calls for another."""
    node = lowering.current_node
    return node if node and node.target == target else None


def watch_lowering(module: Any) -> None:
    """`module` is torch._inductor.graph."""
    lowering = module.GraphLowering
    original_compile = lowering.compile_to_module

    def note_results(method: str, node_of: Callable[..., Any]) -> None:
        original = getattr(lowering, method)

        @functools.wraps(original)
        def noting(self: Any, *args: Any, **kwargs: Any) -> Any:
            result = original(self, *args, **kwargs)
            if node := node_of(self, *args):
                vars(self).setdefault(GRAPH, []).append((node, result))
            return result

        setattr(lowering, method, noting)

    @functools.wraps(original_compile)
    def compile_to_module(self: Any) -> Any:
        made = original_compile(self)
        if file := getattr(made, "__file__", None):
            vars(made)[GRAPH] = _survey(module.ir, self, Path(file).read_text())
        return made

    # Running a node can end with a copy into another layout. Then two buffers hold its value.
    note_results("run_node", lambda _, node: node)
    note_results("call_function", _node_being_run)
    note_results("placeholder", _node_being_run)
    lowering.compile_to_module = compile_to_module


def calling_wrapper() -> Wrapper | None:
    frame: Any = sys._getframe()
    while frame and not isinstance(frame.f_globals.get(GRAPH), Graph):
        frame = frame.f_back
    return frame and Wrapper(frame.f_globals[GRAPH], frame.f_lineno, frame.f_globals | dict(frame.f_locals))


class _Matcher:
    def __init__(self, wrapper: Wrapper, snapshot: Snapshot) -> None:
        self.wrapper, self.graph, self.snapshot = wrapper, wrapper.graph, snapshot
        self.source = wrapper.graph.source
        self.given: dict[Any, Any] = {}
        self.operators: dict[str, Any] = {}

    def number(self, expression: Any) -> int:
        symbols = getattr(expression, "free_symbols", ())
        if any(symbol.name not in self.wrapper.variables for symbol in symbols):
            raise Unmatched(f"the size {expression} is not known at the call")
        values = {symbol: self.wrapper.variables[symbol.name] for symbol in symbols}
        return int(expression.subs(values) if values else expression)

    def view(self, tensor: Any, holding: Holding) -> Any:
        sizes, strides = map(self.number, holding.sizes), map(self.number, holding.strides)
        offset = tensor.storage_offset() + self.number(holding.offset)
        return tensor.detach().as_strided(list(sizes), list(strides), offset)

    def roles(self, call: ast.Call, name: str) -> set[str]:
        """The letters of kernels.Kernel. Any other call may read and write all that it names."""
        callee = self.wrapper.variables.get(ast.unparse(call.func).removesuffix(".run"))
        is_triton = hasattr(callee, "triton_meta")
        if kernel := triton_kernels.kernel_of(callee) if is_triton else getattr(callee, "kernel", None):
            return {
                role for given, role in zip(argument_names(call), kernel.roles, strict=False) if given == name
            }
        return {"b"} if mentions(call, name) else set()

    def lines_that_write(self, name: str) -> list[int]:
        return [call.lineno for call in self.source.calls if self.roles(call, name) - {"r"}]

    def is_filled(self, name: str) -> bool:
        """Whether all of a buffer was written before this call."""
        if not self.source.starts_empty(name) or any(
            line < self.wrapper.line for line in self.lines_that_write(name)
        ):
            return True
        parts = self.source.parts(name)
        return bool(parts) and all(map(self.is_filled, parts))

    def is_scratch(self, name: str) -> bool:
        """Whether what this call leaves in a buffer is never read again."""
        if not self.source.starts_empty(name) or name in self.source.whole:
            return False
        later: str | None = name
        while later and not self.source.is_used_after(later, self.wrapper.line):
            later = self.source.successor(later)
        if not later or later == name:
            return not later
        # A later kernel may work on it in place, under the new name.
        call = next((call for call in self.source.calls if self.roles(call, later)), None)
        is_target = call and any(word.arg == "out" and mentions(word, later) for word in call.keywords)
        return bool(call and (is_target or self.roles(call, later) == {"w"}))

    def copied_into(self, name: str) -> list[Holding]:
        """What a part of a concatenation holds. Inductor notes no node for one that it fills with a copy."""
        whole = self.source.whole.get(name, "")
        if not {name, whole} <= self.wrapper.variables.keys() or whole in self.graph.mutated:
            return []
        part, target = self.wrapper.variables[name], self.wrapper.variables[whole]
        for held in self.graph.holdings.get(whole, []):
            if held.node.target is torch.ops.aten.cat.default:
                axis = [*held.node.args, 0][1]
                offset, step = target.storage_offset(), self.number(held.strides[axis])
                for node in held.node.args[0]:
                    value = node.meta["val"]
                    sizes = [
                        self.number(size.node.expr if isinstance(size, torch.SymInt) else size)
                        for size in value.shape
                    ]
                    if (offset, sizes, value.dtype) == (part.storage_offset(), list(part.shape), part.dtype):
                        return [Holding(node, sizes, list(part.stride()), 0)]
                    offset += sizes[axis] * step if math.prod(sizes) else 0
        return []

    def holdings(self, name: str, line: float) -> list[Holding]:
        """What a buffer holds when the wrapper is at this line."""
        noted = self.graph.holdings.get(name) or self.copied_into(name)
        holdings = [held for held in noted if held.node not in self.graph.unstable]
        if name not in self.graph.mutated:
            return holdings
        lines = self.lines_that_write(name)
        if all(written > line for written in lines):
            return [held for held in holdings if held.node.op == "placeholder"]
        if any(written > line for written in lines) or len(holdings) < len(noted):
            return []
        return [held for held in holdings if not _is_view(held.node)][-1:]

    def give(self, name: str, tensor: Any, written: bool) -> None:
        """Notes the nodes whose values an argument holds just before the call."""
        while (written or self.source.parts(name)) and not self.is_filled(name):
            for part in filter(self.is_filled, self.source.parts(name)):
                if part in self.wrapper.variables:
                    self.give(part, self.wrapper.variables[part], written=False)
            # Its memory may still hold a buffer that it took over.
            if self.source.parts(name) or name not in self.source.predecessor:
                return
            name = self.source.predecessor[name]
        # Half a line earlier is just before this call, and after any other.
        for holding in self.holdings(name, self.wrapper.line - 0.5):
            if holding.node.meta["val"].dtype == tensor.dtype:
                self.given[holding.node] = (tensor, holding)

    def encode(self, value: Any) -> Any:
        if isinstance(value, list | tuple):
            return [self.encode(item) for item in value]
        if not isinstance(value, torch.fx.Node):
            return self.snapshot.encode(value)
        if value.name not in self.operators:
            self.operators[value.name] = self.step(value)
        return {"node": value.name}

    def step(self, node: Any) -> dict[str, Any]:
        if node in self.given:
            return {"value": self.snapshot.encode(self.view(*self.given[node]))}
        if isinstance(known := node.meta.get("val"), torch.SymInt):
            return {"value": self.number(known.node.expr)}
        if node.op == "get_attr":
            return {"value": self.snapshot.encode(operator.attrgetter(node.target)(node.graph.owning_module))}
        if node.op != "call_function" or node in self.graph.unstable:
            raise Unmatched("it starts from an intermediate value that no operator has")
        if isinstance(node.target, torch._ops.OpOverload):
            target = f"{node.target._schema.name}.{node.target._overloadname}"
            if (
                _NOT_A_FUNCTION_OF_VALUES.search(target)
                or torch.Tag.nondeterministic_seeded in node.target.tags
            ):
                raise Unmatched(f"{target} gives other values outside the kernel")
        elif getattr(operator, target := getattr(node.target, "__name__", ""), None) is not node.target:
            raise Unmatched(f"Inductor replaced its operators with {target}")
        keywords = {key: self.encode(value) for key, value in node.kwargs.items()}
        return {"target": target, "arguments": self.encode(node.args), "keywords": keywords}

    def match(self, name: str, tensor: Any) -> dict[str, Any]:
        # Half a line later is just after this call, and before any other.
        for holding in self.holdings(name, self.wrapper.line + 0.5):
            view = self.view(tensor, holding)
            covers = view.storage_offset() == tensor.storage_offset() and _extent(view) == _extent(tensor)
            is_old = (
                holding.node in self.given and self.given[holding.node][0].data_ptr() == tensor.data_ptr()
            )
            if covers and view.numel() == tensor.numel() and not is_old:
                layout = {"sizes": list(view.shape), "strides": list(view.stride())}
                return self.encode(holding.node) | {"view": layout}  # type: ignore[no-any-return]
        raise Unmatched("it writes intermediate values that no operator has")


def _extent(tensor: Any) -> tuple[int, int]:
    """How far it reaches, and how many elements it has there."""
    steps = [(size, stride) for size, stride in zip(tensor.shape, tensor.stride(), strict=True) if stride]
    return sum((size - 1) * stride for size, stride in steps), math.prod(size for size, _ in steps)


def describe(
    wrapper: Wrapper | None, roles: str, values: tuple[Any, ...], snapshot: Snapshot
) -> dict[str, Any]:
    """The members "outputs", "operators" and "unmatched" of a generated kernel's kernel.json."""
    tensors = {index: value for index, value in enumerate(values) if isinstance(value, torch.Tensor)}
    outputs = {
        index: {"tensor": snapshot.view(tensors[index])} for index in tensors if roles[index] not in "r-"
    }
    described: dict[str, Any] = {"outputs": list(outputs.values()), "operators": {}, "unmatched": ""}
    call = wrapper and next(
        (call for call in wrapper.graph.source.calls if call.lineno == wrapper.line), None
    )
    if not wrapper or not call or len(call.args) != len(values):
        return described | {"unmatched": "its graph was not compiled in this process"}
    matcher, names = _Matcher(wrapper, snapshot), argument_names(call)
    for index, tensor in tensors.items():
        matcher.give(names[index], tensor, roles[index] != "r")
    for index, output in outputs.items():
        try:
            output.update(matcher.match(names[index], tensors[index]))
        except (Unmatched, TypeError) as reason:
            if not matcher.is_scratch(names[index]):
                described["unmatched"] = str(reason)
    return described | {"operators": matcher.operators}
