"""How the recorder gets into an unmodified program: `reprocheck record` puts this folder on PYTHONPATH.

It waits for `import torch`, then leaves sys.path, and the site's own sitecustomize, as they would have been.
"""

import os
import sys


def _start() -> None:
    is_wanted = os.environ.get("REPROCHECK_RINGS") and not os.environ.get("REPROCHECK_TRIAL")
    if is_wanted and sys.version_info >= (3, 8):  # any Python may find this file
        import reprocheck_torch

        reprocheck_torch.start()
    here = os.path.dirname(os.path.abspath(__file__))
    sys.path[:] = [folder for folder in sys.path if os.path.abspath(folder) != here]
    this = sys.modules.pop("sitecustomize")
    try:
        import sitecustomize  # noqa: F401
    except ImportError as error:
        if error.name != "sitecustomize":
            raise
    finally:
        sys.modules.setdefault("sitecustomize", this)


_start()
