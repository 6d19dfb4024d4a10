"""What reaches a terminal."""

import contextlib
import fcntl
import os
import pty
import re
import shlex
import struct
import termios

import pytest
from support.pages import record_layers

HOSTILE = "\033]0;title\a\033[2J\r\b\x7f\x9b\u202e\u2066\u200f\u061c\udc9b\udcff"
CONTROLS = re.compile("[\0-\t\v-\x1f\x7f-\x9f\u061c\u200e\u200f\u202a-\u202e\u2066-\u2069]")
COLOUR = re.compile(r"\033\[(?:0|1|2|1;3[123])m")
PROGRESS = re.compile(r"\033[78DM]|\033\[(?:1;\d+r|r|\d+;1H|2K)")
A, B = f"a{HOSTILE}", f"b{HOSTILE}"
LONG_NAME = "void at::native::reduce_kernel<512, 1, ReduceOp<float, sum_functor<float>>>(float*, int)"


def on_terminal(shell, *words, columns=100, **variables):
    """All that the command writes to its controlling terminal, which must be UTF-8."""
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 24, columns, 0, 0))
    process = shell.start(
        "reprocheck",
        *words,
        env={"TERM": "xterm", "NO_COLOR": ""} | variables,
        stdin=theirs,
        stdout=theirs,
        stderr=theirs,
        start_new_session=True,
        preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),
    )
    os.close(theirs)
    written = b""
    with contextlib.suppress(OSError):
        while piece := os.read(ours, 1 << 16):
            written += piece
    os.close(ours)
    process.wait()
    return written.decode().replace("\r\n", "\n")


@pytest.fixture(scope="module")
def runs(shared_shell):
    program = shared_shell.compile_c("layers")
    record_layers(shared_shell, program, A, "--time", text=HOSTILE, facts=2)
    record_layers(shared_shell, program, B, "--time", text=HOSTILE, facts=2, at=3)
    record_layers(shared_shell, program, f"again{HOSTILE}", text=HOSTILE, facts=2, at=99)
    shared_shell.run("reprocheck", "certify", A, f"again{HOSTILE}", "-o", "certificate.json")
    return shared_shell


@pytest.mark.parametrize(
    "words",
    [
        ["diff", A, B, "--all", "--html", f"{A}.html"],
        ["diff", A, A],
        ["diff", A, B, "--time"],
        ["diff", A, B, "--json", "--time"],
        ["show", A],
        ["show", A, "--step", "1"],
        ["show", A, "--json", "--step", "1"],
        ["replay", A, B],
        ["check", "--", "env", f"TEXT={HOSTILE}", "FACTS=1", "./layers"],
        ["certify", A, f"again{HOSTILE}", "-o", f"{A}.json"],
        ["certify", A, B, "-o", "never.json"],
        ["verify", "certificate.json", B],
        ["record", "-o", f"new{HOSTILE}", "--", "./layers"],
        ["record", "-o", "other", "--", f"missing{HOSTILE}"],
        ["diff", A, f"missing{HOSTILE}"],
        ["diff", A, B, "--html", f"{HOSTILE}/report.html"],
        ["diff", f"--{HOSTILE}"],
        [HOSTILE],
    ],
    ids=lambda words: re.sub(r"[^ -~]", "", " ".join(words).replace(HOSTILE, "")),
)
def test_text_from_outside_is_never_a_control_code(runs, words):
    text = PROGRESS.sub("", COLOUR.sub("", on_terminal(runs, *words)))
    assert "]0;title" in text
    assert not CONTROLS.findall(text.replace("\t", "") if "--json" in words else text)


def test_colour_only_on_a_terminal_that_wants_it(runs):
    plain = runs.run("reprocheck", "diff", A, B, status=1, env={"TERM": "xterm"}).stdout
    coloured = on_terminal(runs, "diff", A, B)
    assert coloured.startswith("\033[1;31mdiverged\033[0m") and "\033" not in plain
    assert COLOUR.sub("", coloured) == plain
    assert (
        on_terminal(runs, "diff", A, B, NO_COLOR="1") == on_terminal(runs, "diff", A, B, TERM="dumb") == plain
    )


def test_a_narrow_terminal_and_the_next_step(runs):
    for name, planted in (("-a", {}), ("run b", {"at": 3})):
        record_layers(runs, "./layers", f"./{name}", **planted)
    lines = on_terminal(runs, "diff", "--", "-a", "run b", columns=50, NO_COLOR="1").splitlines()
    assert lines[0] == "diverged at step 3, in the forward pass" and max(map(len, lines)) <= 50
    (command,) = (line.removeprefix("  next") for line in lines if line.startswith("  next"))
    assert shlex.split(command) == ["reprocheck", "replay", "--", "-a", "run b"]


def test_long_names_are_short_in_text_and_whole_in_json(shell):
    steps, named = shell.compile_c("steps"), {"KERNEL_NAME": LONG_NAME}
    shell.record("a", steps, 5, env=named, options=["--time"])
    shell.record("b", steps, 5, 3, "scale", env=named, options=["--time"])
    shell.record("killed", steps, 5, 3, "kill", env=named, status=None)
    for words in (
        ["diff", "a", "b", "--time"],
        ["show", "a"],
        ["show", "a", "--step", "1"],
        ["show", "killed"],
    ):
        text = shell.run("reprocheck", *words, status=None).stdout
        assert "at::native::reduce_kernel<...>(...)" in text and "sum_functor" not in text
        assert LONG_NAME in shell.run("reprocheck", *words, "--json", status=None).stdout
