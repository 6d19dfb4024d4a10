"""Records torch.compile's generated kernels, and nothing of compiling them.

Kernels are wrapped as their module is loaded, which happens alike from a cold cache and a warm one.
"""

import ast
import contextlib
import functools
import os
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from reprocheck_torch import (
    cpp_source,
    graphs,
    guest,
    imports,
    kernel_scopes,
    kernels,
    patches,
    provenance,
    triton_kernels,
)
from reprocheck_torch.binding import Binding

BASIC_PROVENANCE = 2  # keeps stack traces, without the bookkeeping that level 1 adds to graph passes
MODULES = "torch._inductor.runtime.compile_tasks."  # and a key: the name of each that Inductor has loaded

_with_lines: set[str] = set()  # the files of the wrappers that the binding knows


def _ask_for_provenance(config: Any) -> None:
    if not config.trace.provenance_tracking_level:
        config.trace.provenance_tracking_level = BASIC_PROVENANCE
        patches.on_undo(lambda: setattr(config.trace, "provenance_tracking_level", 0))


def _pause_while_compiling(callback: Any) -> None:
    """Wraps the method, because torch._dynamo.reset() would erase a registered callback."""
    original = callback.CompilationCallbackHandler.install_callbacks

    @contextlib.contextmanager
    def install_callbacks(self: Any, trigger: Any, *args: Any, **kwargs: Any) -> Iterator[None]:
        runs_kernels = getattr(trigger, "name", "") == "CUDAGRAPH_RECORDING"
        pause = contextlib.nullcontext() if runs_kernels else guest.paused()
        with pause, original(self, trigger, *args, **kwargs):
            yield

    patches.replace(callback.CompilationCallbackHandler, "install_callbacks", install_callbacks)


def _describe(name: str, function: Any, types: list[str], source: str) -> kernels.Kernel:
    names, roles = cpp_source.parameters(source, types)
    binary = getattr(getattr(function, "__self__", None), "__file__", None)
    return kernels.Kernel(
        name=name,
        variant="",
        origins="",
        flags=cpp_source.flags(source, names, types),
        code=guest.add_code(Path(binary).read_bytes()) if binary else 0,
        source=guest.add_code(source.encode()),
        parallel=cpp_source.is_parallel(source),
        parameters=names,
        roles=roles,
    )


def _put_in_scope(hook: Binding, scope: dict[str, Any], name: str, types: list[str], source: str) -> None:
    function = scope[name]
    scope[name] = kernel_scopes.scoped(hook, _describe(name, function, types, source), function)
    patches.on_undo(lambda: scope.update({name: function}))


def _watch_cpp_kernels(hook: Binding, async_compile: Any) -> None:
    compiler = async_compile.AsyncCompile
    original_binding, original_wait = compiler.cpp_pybinding, compiler.wait

    @functools.wraps(original_binding)
    def cpp_pybinding(self: Any, argtypes: list[str], source_code: str, *args: Any, **kwargs: Any) -> Any:
        pending = original_binding(self, argtypes, source_code, *args, **kwargs)
        vars(self).setdefault("_reprocheck_kernels", []).append((pending, argtypes, source_code))
        return pending

    @functools.wraps(original_wait)
    def wait(self: Any, scope: dict[str, Any], *args: Any, **kwargs: Any) -> Any:
        made = {id(kernel[0]): kernel for kernel in vars(self).pop("_reprocheck_kernels", [])}
        named = {name: made[id(value)] for name, value in scope.items() if id(value) in made}
        result = original_wait(self, scope, *args, **kwargs)
        for name, (_, types, source) in named.items():
            with guest.guarded("a generated C++ kernel"):
                _put_in_scope(hook, scope, name, types, source)
        return result

    patches.replace(compiler, "cpp_pybinding", cpp_pybinding)
    patches.replace(compiler, "wait", wait)


def _watch_graphs(hook: Binding, output_code: Any) -> None:
    original = output_code.CompiledFxGraph.post_compile

    @functools.wraps(original)
    def post_compile(self: Any, *args: Any, **kwargs: Any) -> Any:
        with guest.guarded("the source lines of a compiled graph", cosmetic=True):
            call = self.current_callable
            lines = provenance.wrapper_lines(self.source_code, self.inductor_provenance_stack_traces_str)
            _with_lines.add(call.__code__.co_filename)
            hook.wrapper_lines(os.fsencode(call.__code__.co_filename), list(lines))
        with guest.guarded("a graph that was compiled with cpp_wrapper"):
            graphs.scope_cpp_wrapper(hook, self)
        return original(self, *args, **kwargs)

    patches.replace(output_code.CompiledFxGraph, "post_compile", post_compile)


def _key_cache_by_source(codecache: Any) -> None:
    """Otherwise a program would get the cached graph, and so the lines, of one that is worded differently.

    Not through cache_key_tag, which would also discard the autotuner's cached choices.
    """
    original = codecache.FxGraphHashDetails.__init__

    @functools.wraps(original)
    def initialise(self: Any, gm: Any, *args: Any, **kwargs: Any) -> None:
        original(self, gm, *args, **kwargs)
        with guest.guarded("the source lines of a compiled graph", cosmetic=True):
            self.source_lines = provenance.fingerprint(gm.graph) if hasattr(gm, "graph") else ""

    patches.replace(codecache.FxGraphHashDetails, "__init__", initialise)


@functools.cache
def _source_of(file: str) -> str:
    """Empty if its cache has been removed, as a test does when it is done with what it compiled."""
    return Path(file).read_text() if os.path.exists(file) else ""


@functools.cache
def _cpp_kernels_in(source: str) -> list[tuple[str, list[str], str]]:
    """A wrapper makes each as `name = async_compile.cpp_pybinding(types, source)`."""
    assignments: list[Any] = [node for node in ast.parse(source).body if isinstance(node, ast.Assign)]
    return [
        (node.targets[0].id, ast.literal_eval(node.value.args[0]), ast.literal_eval(node.value.args[1]))
        for node in assignments
        if isinstance(node.value, ast.Call) and getattr(node.value.func, "attr", "") == "cpp_pybinding"
    ]


def _adopt(hook: Binding, scope: dict[str, Any], name: str, types: list[str], source: str) -> None:
    """Its code goes into the run only if it is called."""
    function = scope[name]

    def call_first(*arguments: Any) -> Any:
        scope[name] = function
        with guest.guarded("a generated C++ kernel"):
            _put_in_scope(hook, scope, name, types, source)
        return scope[name](*arguments)

    scope[name] = call_first
    patches.on_undo(lambda: scope.update({name: function}))


def adopt_compiled(hook: Binding) -> None:
    """For a recording that begins after the program has compiled. Their own source lines are not known."""
    for module in [module for name, module in list(sys.modules.items()) if name.startswith(MODULES)]:
        with guest.guarded("what was compiled before the recording"):
            path = module.__file__ or ""
            source = _source_of(path)
            if "call" in vars(module) and path not in _with_lines:
                _with_lines.add(path)
                hook.wrapper_lines(os.fsencode(path), [])
            if "CppWrapperCodeCache" in source or (
                not source and any("fused" in name for name in vars(module))
            ):
                guest.add_unseen("the calls, if any, of a graph that was compiled before the recording")
            for name, types, code in _cpp_kernels_in(source):
                _adopt(hook, vars(module), name, types, code)


def _after_import(name: str, patch: Callable[[Any], None], cosmetic: bool = False) -> None:
    def guarded_patch(module: Any) -> None:
        with guest.guarded(f"part of torch.compile, since {name} could not be hooked", cosmetic):
            patch(module)

    imports.after_import(name, guarded_patch)


def watch(torch: Any, hook: Binding) -> None:
    with guest.guarded("the graphs of AOTInductor"):
        graphs.watch_ahead_of_time(hook, torch._C._aoti)
    with guest.guarded("the random draws inside CUDA graphs", cosmetic=True):
        graphs.watch_replays(hook, torch.cuda.CUDAGraph)
    _after_import("torch._inductor.config", _ask_for_provenance, cosmetic=True)
    _after_import("torch._dynamo.callback", _pause_while_compiling)
    _after_import("torch._inductor.async_compile", functools.partial(_watch_cpp_kernels, hook))
    _after_import("torch._inductor.output_code", functools.partial(_watch_graphs, hook))
    _after_import("torch._inductor.codecache", _key_cache_by_source, cosmetic=True)
    _after_import("torch._inductor.compile_fx", functools.partial(graphs.watch_cuda_graphs, hook))
    _after_import(
        "torch._inductor.runtime.triton_heuristics", functools.partial(kernel_scopes.watch_triton, hook)
    )
    for name in triton_kernels.BENCHMARKS:
        _after_import(name, triton_kernels.mask_benchmarks)
