import pytest
from support.known_cases import CASES, check_case

DIVERGING = [
    pytest.param(case, id=case.name, marks=[pytest.mark.races] if "atomic" in case.name else [])
    for case in CASES
    if "control" not in case.name
]


@pytest.mark.parametrize("folder", DIVERGING)
def test_the_known_origin_is_named(shell, folder):
    check_case(shell, folder)
