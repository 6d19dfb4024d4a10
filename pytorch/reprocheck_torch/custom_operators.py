"""Sends the operators of torch.library.custom_op through the C++ dispatcher, where they can be observed.

Recent versions dispatch them in Python, which tells no observer. What an extension wrote inside one would
then be blamed on its next reader.
"""

import sys
from typing import Any

from reprocheck_torch import patches


def watch(torch: Any) -> None:
    overload = torch._ops.OpOverload
    if not hasattr(overload, "_can_enable_pyobj_dispatch"):
        return
    definitions = sys.modules["torch._library.custom_ops"].OPDEFS

    def allow_shortcut(is_allowed: bool) -> None:
        for operator in [definition._opoverload for definition in definitions.values()]:
            operator._enable_pyobj_dispatch(is_allowed)

    patches.on_undo(lambda: allow_shortcut(True))
    patches.replace(overload, "_can_enable_pyobj_dispatch", lambda _: False)
    allow_shortcut(False)
