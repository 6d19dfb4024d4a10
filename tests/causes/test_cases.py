import pytest
from support.known_cases import CASES, check_case, parameter

pytestmark = pytest.mark.warm


@pytest.mark.parametrize("folder", [parameter(case) for case in CASES if "control" in case.name])
def test_harmless_differences_raise_no_alarm(shell, folder):
    check_case(shell, folder)


@pytest.mark.parametrize("folder", [parameter(case) for case in CASES if "control" not in case.name])
def test_the_known_origin_is_named(shell, folder):
    check_case(shell, folder)
