"""Notices a greenlet that yields inside an operator, as gevent's do on any input or output.

The recorder keeps its state by thread, so what the other greenlets then run would pass for that operator's.
"""

from typing import Any

from reprocheck_torch import guest, patches
from reprocheck_torch.binding import Binding


def watch(hook: Binding, greenlet: Any) -> None:
    def on_switch(event: str, greenlets: object) -> None:
        if hook.is_inside_operator():
            guest.refuse(
                "a greenlet yielded inside an operator",
                "what other greenlets ran while one was inside an operator",
            )
        if earlier:
            earlier(event, greenlets)

    earlier = greenlet.settrace(on_switch)
    patches.on_undo(lambda: greenlet.gettrace() is on_switch and greenlet.settrace(earlier))
