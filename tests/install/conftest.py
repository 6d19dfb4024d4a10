import shutil

import pytest
from support.shell import ROOT


@pytest.fixture(scope="module")
def wheel(shared_shell):
    if not shutil.which("apt-get"):
        pytest.skip("tools/wheel needs Debian or Ubuntu")
    printed = shared_shell.run(ROOT / "tools" / "wheel", "my wheels").stdout
    (built,) = (shared_shell.folder / "my wheels").iterdir()
    assert printed == f"{built}\n"
    return built
