import pytest

pytest.register_assert_rewrite("support")

from support.shell import Shell  # noqa: E402
from support.training import Trainer  # noqa: E402


@pytest.fixture
def shell(tmp_path):
    return Shell(tmp_path)


@pytest.fixture(scope="module")
def shared_shell(tmp_path_factory):
    """For runs that several tests of one file read."""
    return Shell(tmp_path_factory.mktemp("shared"))


@pytest.fixture(scope="session")
def trainer_program(tmp_path_factory):
    return Shell(tmp_path_factory.mktemp("trainer")).compile_c("trainer")


@pytest.fixture
def trainer(shell, trainer_program):
    return Trainer(shell, trainer_program)
