"""Makes and drops the things that the binding remembers by address, so that Python reuses the addresses."""

import gc
import types

import torch
from torch import nn

x = torch.ones(3)


def draw(function):
    return function(3)


for i in range(20):
    types.FunctionType(draw.__code__.replace(co_name=f"made{i}", co_filename=f"/made{i}.py"), {})(torch.rand)

for i in range(20):
    holder = type(f"Holder{i}", (nn.Module,), {"forward": lambda self, x: x.sin()})()
    holder(x)
    holder(x)
    del holder

shared = nn.Tanh()
for name in ("first", "second"):
    outer = nn.Sequential()
    outer.add_module(name, shared)
    outer.add_module("fresh", nn.Sigmoid())
    outer(x)

for i in range(20):
    library = torch.library.Library("turnover", "DEF")
    library.define(f"op{i}(Tensor x) -> Tensor")
    library.impl(f"op{i}", lambda x: x + 1, "CPU")
    getattr(torch.ops.turnover, f"op{i}")(x)
    library._destroy()
    gc.collect(0)

with torch.profiler.profile(record_shapes=True) as profile:
    nn.functional.linear(x, torch.ones(2, 3))
print(sorted({event.name for event in profile.events()}))

weight = nn.Parameter(x.clone())
optimizer = torch.optim.SGD([weight], lr=0.1)


class Table:
    """Holds a module's buffers without being a dict, as TorchScript does."""

    def items(self):
        return [("running", x)]


scripted = nn.ParameterList([weight])
vars(scripted)["_buffers"] = Table()
for step in range(3):
    weight.grad = x
    if step:
        optimizer.state[weight] = {f"kept{step}": x * step}
    optimizer.step()
