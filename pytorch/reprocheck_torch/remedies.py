"""Applies a remedy from outside the program, for `reprocheck check --try-remedy`."""

import os
import random
from typing import Any

from reprocheck_torch import imports


def _be_deterministic(torch: Any) -> None:
    torch.use_deterministic_algorithms(True)


def _seed(torch: Any) -> None:
    torch.manual_seed(0)
    random.seed(0)
    imports.after_import("numpy.random", lambda module: module.seed(0))


REMEDIES = {"deterministic": _be_deterministic, "seed": _seed}


def apply(torch: Any) -> None:
    if remedy := REMEDIES.get(os.environ.get("REPROCHECK_REMEDY", "")):
        remedy(torch)
