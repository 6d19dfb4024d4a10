"""Runs docs/walkthrough.md: its program, each of its commands, and the output that it shows."""

import json
import re

import pytest
from support.shell import ROOT

RACE_TRIES = 4
GIT_USER = {
    f"GIT_{role}_{key}": value
    for role in ("AUTHOR", "COMMITTER")
    for key, value in (("NAME", "Student"), ("EMAIL", "student@example.org"))
}


def run_block(shell, block):
    """The output of the last command, or None if one that was to find a difference found none."""
    for line in block.splitlines():
        expected = int(found[1]) if (found := re.search(r"# exits with (\d+)", line)) else 0
        done = shell.run("bash", "-c", line, env=GIT_USER, status=None)
        if expected and not done.returncode:
            return None
        assert done.returncode == expected, f"{line}\n{done.stdout}\n{done.stderr}"
    return done.stdout


@pytest.mark.long
@pytest.mark.races
def test_the_walkthrough(shell):
    blocks = re.findall(r"^```(\w+)\n(.*?)^```", (ROOT / "docs" / "walkthrough.md").read_text(), re.M | re.S)
    for kind, block in blocks:
        if kind == "python":
            shell.write("train.py", block)
        elif kind == "sh":
            output = run_block(shell, block)
            for _ in range(RACE_TRIES if "record -o b" in block else 0):
                output = output or run_block(shell, block.replace(" record ", " record --force "))
            assert output is not None, block
        else:
            for line in block.splitlines():
                assert re.search(".*".join(map(re.escape, line.split("..."))), output), f"{line}\n{output}"
    certificate = json.loads((shell.folder / "certificate.json").read_text())
    assert (certificate["code"]["state"], certificate["coverage"]["kernels_compared"]) == ("clean", "all")
    assert certificate["could_race"] == []
