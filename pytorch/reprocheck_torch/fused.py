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
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import torch

from reprocheck_torch import triton_kernels
from reprocheck_torch.snapshot import Snapshot

GRAPH = "_reprocheck_graph"  # a global of the wrapper's module

_REUSE = re.compile(r"^\s*(\w+) = (?:reinterpret_tensor\()?(\w+)\b.*# reuse$", re.MULTILINE)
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
    source: str
    holdings: dict[str, list[Holding]] = field(default_factory=dict)  # by buffer, in the graph's order
    mutated: set[str] = field(default_factory=set)
    unstable: set[Any] = field(default_factory=set)  # nodes that are changed behind their users' backs

    @functools.cached_property
    def calls(self) -> list[ast.Call]:
        statements = (item.value for item in ast.walk(ast.parse(self.source)) if isinstance(item, ast.Expr))
        return sorted((call for call in statements if isinstance(call, ast.Call)), key=lambda c: c.lineno)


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


def _survey(ir: Any, lowering: Any, results: dict[Any, Any], source: str) -> Graph:
    graph = Graph(source, mutated=set(lowering.mutated_buffers))
    order = {node: index for index, node in enumerate(results)}
    for node, result in results.items():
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


def watch_lowering(module: Any) -> None:
    """`module` is torch._inductor.graph."""
    lowering = module.GraphLowering
    original_run, original_compile = lowering.run_node, lowering.compile_to_module

    @functools.wraps(original_run)
    def run_node(self: Any, node: Any) -> Any:
        result = vars(self).setdefault(GRAPH, {})[node] = original_run(self, node)
        return result

    @functools.wraps(original_compile)
    def compile_to_module(self: Any) -> Any:
        made = original_compile(self)
        if file := getattr(made, "__file__", None):
            vars(made)[GRAPH] = _survey(module.ir, self, vars(self).get(GRAPH, {}), Path(file).read_text())
        return made

    lowering.run_node, lowering.compile_to_module = run_node, compile_to_module


def calling_wrapper() -> Wrapper | None:
    frame: Any = sys._getframe()
    while frame and not isinstance(frame.f_globals.get(GRAPH), Graph):
        frame = frame.f_back
    return frame and Wrapper(frame.f_globals[GRAPH], frame.f_lineno, frame.f_globals | dict(frame.f_locals))


def _names(call: ast.Call) -> list[str]:
    return [argument.id if isinstance(argument, ast.Name) else "" for argument in call.args]


class _Matcher:
    def __init__(self, wrapper: Wrapper, snapshot: Snapshot) -> None:
        self.wrapper, self.graph, self.snapshot = wrapper, wrapper.graph, snapshot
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

    def writes(self, call: ast.Call, name: str) -> bool:
        function = ast.unparse(call.func)
        callee = self.wrapper.variables.get(function.removesuffix(".run"))
        is_triton = hasattr(callee, "triton_meta")
        if kernel := triton_kernels.kernel_of(callee) if is_triton else getattr(callee, "kernel", None):
            return any(n == name and role != "r" for n, role in zip(_names(call), kernel.roles, strict=False))
        mentioned = (item.id for item in ast.walk(call) if isinstance(item, ast.Name))
        return not function.startswith("assert") and name in mentioned

    def holdings(self, name: str, line: float) -> list[Holding]:
        """What a buffer holds when the wrapper is at this line."""
        holdings = [
            held for held in self.graph.holdings.get(name, []) if held.node not in self.graph.unstable
        ]
        if name not in self.graph.mutated:
            return holdings
        lines = [call.lineno for call in self.graph.calls if self.writes(call, name)]
        if all(written > line for written in lines):
            return [held for held in holdings if held.node.op == "placeholder"]
        if any(written > line for written in lines) or len(holdings) < len(self.graph.holdings.get(name, [])):
            return []
        return [held for held in holdings if not _is_view(held.node)][-1:]

    def give(self, name: str, tensor: Any, written: bool) -> None:
        line = self.wrapper.line
        if written and not any(c.lineno < line and self.writes(c, name) for c in self.graph.calls):
            # Its memory still holds the buffer that it took over, if any. Otherwise it holds nothing yet.
            earlier = dict(_REUSE.findall(self.graph.source)).get(name)
            if not earlier and name not in self.graph.mutated:
                return
            name = earlier or name
        # Half a line earlier is just before this call, and after any other.
        for holding in self.holdings(name, line - 0.5):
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
            if covers and view.numel() == tensor.numel() and holding.node not in self.given:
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
    call = wrapper and next((call for call in wrapper.graph.calls if call.lineno == wrapper.line), None)
    if not wrapper or not call or len(call.args) != len(values):
        return described | {"unmatched": "its graph was not compiled in this process"}
    matcher, names = _Matcher(wrapper, snapshot), _names(call)
    for index, tensor in tensors.items():
        matcher.give(names[index], tensor, roles[index] != "r")
    for index, output in outputs.items():
        try:
            output.update(matcher.match(names[index], tensors[index]))
        except (Unmatched, TypeError) as reason:
            described["unmatched"] = str(reason)
    return described | {"operators": matcher.operators}
