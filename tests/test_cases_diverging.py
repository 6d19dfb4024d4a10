import pytest
from known_cases import CASES, check_case


@pytest.mark.parametrize(
    "folder", [case for case in CASES if "control" not in case.name], ids=lambda path: path.name
)
def test_the_known_origin_is_named(shell, folder):
    check_case(shell, folder)
