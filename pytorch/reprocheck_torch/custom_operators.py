"""Sends the operators of torch.library.custom_op through the C++ dispatcher, where they can be observed.

Recent versions dispatch them in Python, which tells no observer. What an extension wrote inside one would
then be blamed on its next reader.
"""

import sys
from typing import Any


def watch(torch: Any) -> None:
    overload = torch._ops.OpOverload
    if not hasattr(overload, "_can_enable_pyobj_dispatch"):
        return
    overload._can_enable_pyobj_dispatch = lambda _: False
    for definition in list(sys.modules["torch._library.custom_ops"].OPDEFS.values()):
        definition._opoverload._enable_pyobj_dispatch(False)
