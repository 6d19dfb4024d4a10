"""Runs `replay` and `check` with a state folder and a temporary folder of the test's own."""

import json
from pathlib import Path

from support.shell import STATUS


def isolate(shell):
    (shell.folder / "tmp").mkdir(exist_ok=True)
    shell.env |= {"XDG_STATE_HOME": str(shell.folder / "state"), "TMPDIR": str(shell.folder / "tmp")}
    return shell


def stranger(shell):
    """The environment of a user who recorded nothing."""
    return {"XDG_STATE_HOME": str(shell.folder / "other-state")}


def ask(shell, command, *words, **options):
    """The JSON answer, whose verdict must fit the exit status."""
    done = shell.run("reprocheck", command, "--json", *words, status=None, **options)
    assert done.returncode in STATUS.values(), done.stderr
    answer = json.loads(done.stdout)
    assert done.returncode == STATUS[answer["verdict"]]
    return answer


def leftovers(shell):
    """The scratch folders, and the processes that were started with this shell's environment."""
    mark = f"XDG_STATE_HOME={shell.env['XDG_STATE_HOME']}\0".encode()
    found = [str(path) for path in (shell.folder / "tmp").glob("reprocheck-??????")]
    for process in Path("/proc").glob("[0-9]*"):
        try:
            if mark in (process / "environ").read_bytes():
                found.append((process / "cmdline").read_text())
        except OSError:
            continue
    return found
