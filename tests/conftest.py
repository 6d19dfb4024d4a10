import os
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

pytest.register_assert_rewrite("support")

from support.shell import ROOT, Shell  # noqa: E402
from support.training import Trainer  # noqa: E402
from support.warm_call import startup_variables  # noqa: E402

OLDEST = ROOT / ".venv-oldest" / "bin"
SUPPORT = ROOT / "tests" / "support"


def pytest_addoption(parser):
    parser.addoption("--all", action="store_true", help="add the long tests, and start every Python afresh")


def pytest_collection_modifyitems(config, items):
    if not config.getoption("all"):
        config.hook.pytest_deselected(items=[item for item in items if item.get_closest_marker("long")])
        items[:] = [item for item in items if not item.get_closest_marker("long")]


@pytest.fixture(scope="session")
def warm_python():
    """A folder with a `python` that has imported PyTorch: see support/warm_python.py."""
    with tempfile.TemporaryDirectory() as folder:  # a socket's path must be short
        path, python = f"{folder}/socket", Path(folder, "python")
        call = [sys.executable, "-IS", str(SUPPORT / "warm_call.py"), path, startup_variables(os.environ)]
        python.write_text(f'#!/bin/sh\nexec {shlex.join(call)} "$@"\n')
        python.chmod(0o755)
        serve = [sys.executable, SUPPORT / "warm_python.py", path]
        with subprocess.Popen(serve, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE) as server:
            assert server.stdout.readline() == b"ready\n"
            yield folder
            server.kill()


def shell_for(request, folder):
    shell = Shell(folder)
    is_warm = request.node.get_closest_marker("warm") and not request.node.get_closest_marker("cold")
    if is_warm and not request.config.getoption("all"):
        shell.env["PATH"] = os.pathsep.join([request.getfixturevalue("warm_python"), shell.env["PATH"]])
    return shell


@pytest.fixture
def shell(request, tmp_path):
    return shell_for(request, tmp_path)


@pytest.fixture(scope="module")
def shared_shell(request, tmp_path_factory):
    """For runs that several tests of one file read."""
    return shell_for(request, tmp_path_factory.mktemp("shared"))


@pytest.fixture
def oldest(shell):
    """A shell with the oldest PyTorch that can be recorded."""
    if not (OLDEST / "python").exists():
        pytest.skip("tools/setup-oldest has not been run")
    shell.env["PATH"] = f"{OLDEST}:{shell.env['PATH']}"
    return shell


@pytest.fixture(scope="session")
def trainer_program(tmp_path_factory):
    return Shell(tmp_path_factory.mktemp("trainer")).compile_c("trainer")


@pytest.fixture
def trainer(shell, trainer_program):
    return Trainer(shell, trainer_program)
