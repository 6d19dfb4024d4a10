"""PyTorch's own test samples, in one form: those of its operators, its foreach operators and its modules."""

import contextlib
import dataclasses
import functools
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch.testing._internal import common_methods_invocations as operators

Call = Callable[..., Any]


@dataclasses.dataclass
class Sample:
    function: Call
    arguments: tuple[Any, ...]
    keywords: dict[str, Any]
    parameters: tuple[Any, ...] = ()
    buffers: tuple[Any, ...] = ()
    differentiable_part: Call = lambda result: result
    takes_out: bool = False
    in_place: Call | None = None


@dataclasses.dataclass
class Subject:
    name: str
    dtypes: set[Any]
    samples: Callable[
        [Call, Any], Iterator[Sample]
    ]  # of a dtype; whatever runs kernels goes through the Call
    undefined: bool = False  # its result is whatever the memory held


def is_inexact(dtype: Any) -> bool:
    return bool(dtype.is_floating_point or dtype.is_complex)


def operator_samples(op: Any, call: Call, dtype: Any) -> Iterator[Sample]:
    is_foreach = isinstance(op, operators.ForeachFuncInfo)
    has_gradient = op.supports_autograd and is_inexact(dtype) and dtype in op.supported_backward_dtypes("cpu")
    # A foreach operator without `out` exists only in place.
    has_gradient = has_gradient and (op.supports_out or not is_foreach)
    options = {"num_input_tensors": [3]} if is_foreach else {}
    inputs = call(list, call(op.sample_inputs_func, op, "cpu", dtype, has_gradient, **options))
    for layout in (torch.sparse_coo, torch.sparse_csr):
        with contextlib.suppress(Exception):  # most operators have none
            inputs += call(list, call(op.sample_inputs_sparse, layout, "cpu", dtype, has_gradient))
    takes_out = op.supports_out and not is_foreach and not isinstance(op.op, torch._ops.OpOverloadPacket)
    for given in inputs:
        yield Sample(
            op.op,
            (given.input, *given.args),
            given.kwargs,
            differentiable_part=given.output_process_fn_grad,
            takes_out=takes_out,
            in_place=None if given.broadcasts_input else op.inplace_variant,
        )


def module_samples(info: Any, call: Call, dtype: Any) -> Iterator[Sample]:
    for training in (True, False) if info.train_and_eval_differ else (True,):
        for given in call(info.module_inputs_func, info, "cpu", dtype, is_inexact(dtype), training):
            if not (made := given.constructor_input) or not (called := given.forward_input):
                continue
            module = call(call(info.module_cls, *made.args, **made.kwargs).to, dtype).train(training)
            if info.is_lazy:
                call(module, *called.args, **called.kwargs)
            # Some modules have a faster path for inference.
            function = module if training else torch.no_grad()(module)
            yield Sample(function, called.args, called.kwargs, (*module.parameters(),), (*module.buffers(),))


def subjects(collection: str) -> list[Subject]:
    if collection == "modules":
        from torch.testing._internal.common_modules import module_db

        return [
            Subject(info.name, set(info.supported_dtypes("cpu")), functools.partial(module_samples, info))
            for info in module_db
        ]
    return [
        Subject(
            op.full_name,
            op.supported_dtypes("cpu"),
            functools.partial(operator_samples, op),
            op.has_nondeterministic_output,
        )
        for op in (operators.foreach_op_db if collection == "foreach" else operators.op_db)
    ]
