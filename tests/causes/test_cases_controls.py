import pytest
from support.known_cases import CASES, check_case


@pytest.mark.parametrize(
    "folder", [case for case in CASES if "control" in case.name], ids=lambda path: path.name
)
def test_harmless_differences_raise_no_alarm(shell, folder):
    check_case(shell, folder)
