"""Wraps a generated kernel in an operator scope."""

from collections.abc import Callable
from typing import Any, NamedTuple

from reprocheck_torch import guest
from reprocheck_torch.binding import Binding


class Kernel(NamedTuple):
    """The binding reads these fields by position. They are those of rc_operator, and then:"""

    name: str
    variant: str
    origins: str
    flags: int
    code: int
    source: int
    parallel: bool  # whether it uses the host's threads
    parameters: tuple[str, ...]
    # A letter for each parameter: r(ead), w(ritten), b(oth), s(cratch: both, if anything has written it), or
    # - for a workspace.
    roles: str


def scoped(hook: Binding, kernel: Kernel, function: Callable[..., Any]) -> Callable[..., Any]:
    def run(*arguments: Any) -> Any:
        if not hook.begin(kernel, arguments):
            return function(*arguments)
        results = None
        try:
            if guest.CAPTURING and guest.capture_folder():
                from reprocheck_torch import capture

                capture.capture_generated(kernel, function, arguments)
            returned = function(*arguments)
            results = ()
            return returned
        finally:
            hook.end(results)

    vars(run)["kernel"] = kernel
    return run
