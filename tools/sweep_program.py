"""The program that tools/sweep records: it runs samples, and writes a line of JSON for each.

An entry is one operator or module in one dtype, and ends with an optimizer step. Each sample is called
through a function and a file named after it, so that `diff` lists it as an origin of its own. Every result is
copied and read back, which makes it an outcome, and is hashed here without the recorder's help.
"""

import argparse
import ctypes
import fnmatch
import functools
import hashlib
import json
import math
import random
import sys
import types
import warnings
from collections.abc import Iterator
from typing import Any, TextIO

import numpy
import torch
from sweep_samples import Call, Sample, Subject, is_inexact, subjects
from torch.utils._pytree import tree_leaves, tree_map_only

# An operator that has none of the default dtypes runs in the first of these that it has.
FALLBACKS = (torch.int64, torch.complex64)
INTEGER_OF_SIZE = {1: torch.int8, 2: torch.int16, 4: torch.int32, 8: torch.int64}


def _call(function: Call, /, *arguments: Any, **keywords: Any) -> Any:
    return function(*arguments, **keywords)


@functools.cache  # kept, so that no two of them ever have the same address
def caller(name: str) -> Call:
    names: dict[str, Any] = {"co_qualname": name} if sys.version_info >= (3, 11) else {}
    code = _call.__code__.replace(co_name=name, co_filename=f"/sample/{name}", **names)
    return types.FunctionType(code, globals())


def tensors_in(value: Any) -> list[Any]:
    return [leaf for leaf in tree_leaves(value) if isinstance(leaf, torch.Tensor)]


def bytes_of(call: Call, value: Any) -> bytes:
    if not isinstance(value, torch.Tensor):
        return repr(value).encode()
    value = call(value.detach().clone if value.layout == torch.strided else value.detach().to_dense)
    bits = value if value.element_size() == 16 else value.view(INTEGER_OF_SIZE[value.element_size()])
    return f"{value.dtype}{value.shape}".encode() + bytes(call(bits.numpy).tobytes())


def digest(call: Call, result: Any) -> str:
    if isinstance(result, Exception):
        return f"raised {type(result).__name__}"
    return hashlib.sha256(b"".join(bytes_of(call, leaf) for leaf in tree_leaves(result))).hexdigest()[:16]


def evaluate(call: Call, sample: Sample) -> dict[str, Any]:
    """The result of each form that the operator has, or the error that it raised."""
    results: dict[str, Any] = {}
    first, others = sample.arguments[:1], sample.arguments[1:]

    def attempt(form: str, function: Call, /, *arguments: Any, **keywords: Any) -> None:
        torch.default_generator.manual_seed(0)
        try:
            results[form] = call(function, *arguments, **keywords)
        except Exception as error:
            results[form] = error

    def each(function: Call, tree: Any) -> Any:
        return tree_map_only(torch.Tensor, functools.partial(call, function), tree)

    attempt("forward", sample.function, *sample.arguments, **sample.keywords)
    if isinstance(forward := results["forward"], Exception):
        return results
    results["forward"] = (forward, sample.buffers)
    inputs = [
        t for t in tensors_in((sample.arguments, sample.keywords, sample.parameters)) if t.requires_grad
    ]
    outputs = tensors_in(call(sample.differentiable_part, forward)) if inputs else []
    if outputs := [tensor for tensor in outputs if tensor.requires_grad]:
        weights = [call(torch.randn_like if t.layout == torch.strided else torch.clone, t) for t in outputs]
        attempt("backward", torch.autograd.grad, outputs, inputs, weights, allow_unused=True)
    with torch.no_grad():
        if sample.takes_out and all(tensor.layout == torch.strided for tensor in tensors_in(forward)):
            keywords = sample.keywords | {"out": each(torch.empty_like, forward)}
            attempt("out", sample.function, *sample.arguments, **keywords)
        if sample.in_place and tensors_in(first):
            copy = each(torch.clone, first)
            attempt("in place", sample.in_place, *copy, *others, **sample.keywords)
            if not isinstance(results["in place"], Exception):
                results["in place"] = copy
    return results


def plantable(sample: Sample) -> list[Any]:
    """Integers may be indices, which one bit could send out of bounds."""
    return [
        tensor
        for tensor in tensors_in((sample.arguments, sample.keywords, sample.parameters, sample.buffers))
        if tensor.layout == torch.strided and not tensor.is_nested and tensor.is_cpu
        if tensor.numel() and is_inexact(tensor.dtype)
    ]


def flip_a_bit(tensor: Any, chance: random.Random) -> None:
    """The highest bit of one element's fraction, through no operator."""
    place = zip(tensor.shape, tensor.stride(), strict=True)
    offset = sum(chance.randrange(size) * stride for size, stride in place) * tensor.element_size()
    bit = round(-math.log2(torch.finfo(tensor.dtype).eps)) - 1
    ctypes.c_uint8.from_address(tensor.data_ptr() + offset + bit // 8).value ^= 1 << bit % 8


def entries(options: argparse.Namespace) -> Iterator[tuple[str, Subject, Any]]:
    found = [(collection, subject) for collection in options.sets for subject in subjects(collection)]
    drawn = random.Random(options.seed).sample(range(len(found)), min(options.draw, len(found)))
    wanted = [getattr(torch, name) for name in options.dtypes or ["float32"]]
    for number, (collection, subject) in enumerate(found):
        is_named = any(fnmatch.fnmatchcase(subject.name, pattern) for pattern in options.only)
        if is_named or number in drawn or not (options.only or options.draw):
            dtypes = [dtype for dtype in wanted if dtype in subject.dtypes]
            fallback = [dtype for dtype in FALLBACKS if dtype in subject.dtypes and not options.dtypes]
            yield from ((collection, subject, dtype) for dtype in dtypes or fallback[:1])


def run_entry(
    entry: str, samples: list[Sample], facts: dict[str, Any], log: TextIO, seed: int | None
) -> None:
    """With a seed, runs only one of the samples, with a bit flipped."""
    numbered = list(enumerate(samples))
    if seed is not None:
        chance = random.Random(f"{seed} {entry}")
        numbered = [pair for pair in numbered if plantable(pair[1])]
        numbered = [chance.choice(numbered)] if numbered else []
        for _, sample in numbered:
            flip_a_bit(chance.choice(plantable(sample)), chance)
    for number, sample in numbered:
        call = caller(name := f"{entry}-{number}")
        print(json.dumps({"begun": name}), file=log)
        forms = {form: digest(call, result) for form, result in evaluate(call, sample).items()}
        print(json.dumps({"name": name, "forms": forms} | facts), file=log)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("settings", type=json.loads, help="the options of tools/sweep")
    parser.add_argument("log", type=argparse.FileType("w", bufsize=1))
    parser.add_argument("--plant", action="store_true", help="run one sample an entry, with a bit flipped")
    given = parser.parse_args()
    options = argparse.Namespace(**given.settings)
    warnings.simplefilter("ignore")
    torch.set_num_threads(options.threads)
    optimizer = torch.optim.SGD([torch.zeros(1, requires_grad=True)])
    for step, (collection, subject, dtype) in enumerate(entries(options)):
        entry = f"{subject.name}-{str(dtype).removeprefix('torch.')}"
        random.seed(0)
        numpy.random.seed(0)
        torch.default_generator.manual_seed(0)
        samples = list(subject.samples(caller(f"{entry}-inputs"), dtype))
        facts = {"set": collection, "subject": subject.name, "undefined": subject.undefined, "step": step}
        run_entry(entry, samples, facts, given.log, options.seed if given.plant else None)
        optimizer.step()


if __name__ == "__main__":
    main()
