"""What the recorder knows of a generated kernel."""

from typing import NamedTuple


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
    # A letter for each parameter: r(ead), w(ritten), b(oth), s(cratch: both, if anything has written it),
    # c(hanged: likewise, but written only if it has changed), or - for a workspace.
    roles: str
