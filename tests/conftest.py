import pytest

pytest.register_assert_rewrite("support", "known_cases")

from support import Shell  # noqa: E402


@pytest.fixture
def shell(tmp_path):
    return Shell(tmp_path)


@pytest.fixture(scope="module")
def shared_shell(tmp_path_factory):
    """For runs that several tests of one file read."""
    return Shell(tmp_path_factory.mktemp("shared"))
