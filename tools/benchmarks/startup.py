"""The time to import PyTorch, run one operator and exit under `reprocheck record`, against without."""

import sys
import tempfile

from measure import alternate, seconds_of

PROGRAM = [sys.executable, "-c", "import torch; torch.ones(1)"]


def main() -> None:
    with tempfile.TemporaryDirectory() as run:
        record = ["reprocheck", "record", "--force", "-o", run, "--", *PROGRAM]
        ratio = alternate(lambda: seconds_of(PROGRAM), lambda: seconds_of(record), turns=21, warm_up=1)
    print(f"start-up and exit, binding already built  {ratio}")


if __name__ == "__main__":
    main()
