"""Says that a Python before 3.10 cannot be recorded. Such a Python cannot import the rest of the package."""

import ctypes
import os
import sys

from reprocheck_torch import FOLDER


def refuse(_torch: object) -> None:
    reason = f"Python {sys.version.split()[0]} is older than 3.10, the first that can be hooked"
    print(
        f"reprocheck: PyTorch cannot be recorded, so the program runs on without it: {reason}",
        file=sys.stderr,
    )
    library = ctypes.CDLL(os.path.join(FOLDER, "../../../libreprocheck.so.1"))
    library.rc_fact_set(b"process.refusal", reason.encode())
    library.rc_unseen_add(b"a process that could not attach")
