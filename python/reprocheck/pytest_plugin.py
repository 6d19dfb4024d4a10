"""The fixture `stored_run`, which holds a function against a run that is kept beside the tests."""

from __future__ import annotations

import hashlib
import re
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path

import pytest

from reprocheck import Function, Result, _command, _functions

UPDATE = "--reprocheck-update"
NAME_LIMIT = 100
# What the program chose. Other causes can come from the hardware alone.
OWN_CAUSES = ("argument", "rng-state", "input-data")


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.getgroup("reprocheck").addoption(
        UPDATE, action="store_true", help="record the runs of the fixture stored_run anew"
    )


def _folder_name(test: str) -> str:
    plain = re.sub(r"[^\w.-]+", "-", test, flags=re.ASCII).strip("-")[:NAME_LIMIT]
    return plain if plain == test else f"{plain}-{hashlib.sha256(ascii(test).encode()).hexdigest()[:8]}"


def _update(fresh: Path, stored: Path) -> None:
    """A run that holds nothing, or is incomplete, is not even identical to itself."""
    __tracebackhide__ = True
    if not (result := _command.report(["diff"], [fresh.name, fresh.name], folder=str(fresh.parent))):
        pytest.fail(
            f"This run is not stored, since no other could be identical to it.\n\n{result}", pytrace=False
        )
    if stored.exists() and not (stored / "reprocheck-run").exists():
        pytest.fail(f"{stored} is no run, so it is not replaced.", pytrace=False)
    shutil.copytree(fresh, stored, dirs_exist_ok=True)


def _judge(result: Result, stored: Path) -> None:
    __tracebackhide__ = True
    advice = f"If the change is meant, run pytest with {UPDATE}."
    if result.json["different_machines"]:
        advice = (
            f"The stored run is from another kind of machine, whose bits may differ. {UPDATE} replaces it."
        )
        if result.verdict == "diverged" and result.json["first"]["cause"] not in OWN_CAUSES:
            pytest.skip(advice)
    pytest.fail(f"{result}\n\nThe stored run is {stored}\n{advice}", pytrace=False)


@pytest.fixture
def stored_run(request: pytest.FixtureRequest) -> Callable[[Function], None]:
    """`stored_run(function)` fails unless a call is identical to the run that is stored for this test."""
    calls = 0

    def hold(function: Function) -> None:
        __tracebackhide__ = True
        nonlocal calls
        calls += 1
        test = request.node.nodeid.partition("::")[2].replace("::", ".") + (f".{calls}" if calls > 1 else "")
        stored = request.path.parent / "stored_runs" / request.path.stem / _folder_name(test)
        _functions.require(function, "stored_run")
        if not (stored.exists() or request.config.getoption(UPDATE)):
            pytest.fail(
                f"There is no stored run at {stored}\nRun pytest with {UPDATE} to make it.", pytrace=False
            )
        with tempfile.TemporaryDirectory(prefix="reprocheck-") as folder:
            _functions.record(function, str(Path(folder, "now")), [])
            if request.config.getoption(UPDATE):
                return _update(Path(folder, "now"), stored)
            Path(folder, "stored").symlink_to(stored)
            if not (result := _command.report(["diff"], ["stored", "now"], folder=folder)):
                _judge(result, stored)

    return hold
