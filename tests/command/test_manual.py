"""The manual pages and the completions, in the real programs, against --help."""

import os
import pty
import re
import select
import shlex
import shutil
import subprocess

import pytest
from support.shell import BUILD

SHARE = BUILD / "share"
COMMAND = "zz-train"  # the only one that starts with zz-

# What is typed before the Tab key, and the last word afterwards.
TYPING = [
    ("rec", "record"),
    ("--vers", "--version"),
    ("help cert", "certify"),
    ("record --fir", "--first-step"),
    ("record --level la", "launch"),
    ("record --level=la", "--level=launch"),
    ("record --steps 3:4 --fo", "--force"),
    ("record --part kn", "kn"),
    ("record -o ru", "run one"),
    ("record -o a -- zz-", COMMAND),
    ("record -o a -- zz-train kn", "known.txt"),
    ("record -- zz-train --forc", "--forc"),
    ("verify c.json -- zz-", COMMAND),
    ("diff run", "run one"),
    ("diff a b --accept kn", "known.txt"),
    ("diff a b --stri", "--strict"),
    ("completion fi", "fish"),
]


def needs(program):
    if not shutil.which(program):
        pytest.skip(f"{program} is not installed")


@pytest.fixture(scope="module")
def helps(shared_shell):
    overview = shared_shell.run("reprocheck", "--help").stdout
    names = re.findall(r"^  (\w+) {2,}[A-Z]", overview, re.MULTILINE)
    assert len(names) >= 10
    return {name: shared_shell.run("reprocheck", name, "--help").stdout for name in names}


@pytest.fixture
def home(shell):
    (shell.folder / "run one").mkdir()
    (shell.folder / "rules").touch()  # no folder, so no run
    (shell.folder / "known.txt").touch()
    (shell.folder / ".bin").mkdir()
    shell.write(f".bin/{COMMAND}", "#!/bin/sh\n").chmod(0o755)
    path = f"{shell.folder / '.bin'}:{BUILD / 'bin'}:{os.defpath}"
    shell.env = {"PATH": path, "HOME": str(shell.folder), "TERM": "dumb", "LANG": "C.UTF-8"}
    return shell


class Terminal:
    """An interactive shell, in which `reprocheck` only says what its last argument was."""

    def __init__(self, home, command, setup):
        self.keys, screen = pty.openpty()
        streams = {"stdin": screen, "stdout": screen, "stderr": screen}
        self.child = home.start("setsid", "--ctty", "--wait", *command, **streams)
        os.close(screen)
        self.enter(f"""{setup}; reprocheck() {{ printf '<<%s>>\\n' "${{@: -1}}"; }}; PS1='ready''>'""")

    def enter(self, line):
        os.write(self.keys, f"{line}\n".encode())
        seen = b""
        while b"ready>" not in seen.rpartition(b">>")[2] or ("\t" in line and b">>" not in seen):
            assert select.select([self.keys], [], [], 300)[0], seen
            seen += os.read(self.keys, 4096)
        return seen.decode()

    def last_word(self, typed):
        return re.findall("<<(.*)>>", self.enter(f"reprocheck {typed}\t"))[-1].rstrip("/=")

    def close(self):
        os.close(self.keys)
        try:
            self.child.wait(60)
        except subprocess.TimeoutExpired:
            self.child.kill()


BASH, ZSH = ["bash", "--norc", "--noprofile", "-i"], ["zsh", "-f", "-i"]
FRAMEWORK = "/usr/share/bash-completion/bash_completion"
FUNCTIONS = shlex.quote(str(SHARE / "zsh" / "site-functions"))


@pytest.mark.parametrize(
    ("command", "setup"),
    [
        pytest.param(BASH, 'eval "$(reprocheck completion bash)"', id="bash"),
        pytest.param(BASH, f"XDG_DATA_DIRS={shlex.quote(str(SHARE))}; . {FRAMEWORK}", id="bash-completion"),
        pytest.param(ZSH, 'eval "$(reprocheck completion zsh)"', id="zsh"),
        pytest.param(ZSH, f"fpath+=({FUNCTIONS}); autoload -Uz compinit; compinit -u", id="zsh-fpath"),
    ],
)
def test_the_tab_key_completes(home, command, setup):
    needs(command[0])
    if FRAMEWORK in setup and not os.path.exists(FRAMEWORK):
        pytest.skip("bash-completion is not installed")
    terminal = Terminal(home, command, setup)
    try:
        assert [(typed, terminal.last_word(typed)) for typed, _ in TYPING] == TYPING
    finally:
        terminal.close()


def offers_of_fish(home, lines):
    script = 'reprocheck completion fish | source; for line in $argv; complete -C "$line"; echo @@; end'
    done = home.run("fish", "--no-config", "-c", script, "--", *(f"reprocheck {line}" for line in lines))
    assert done.stderr == ""
    answers = done.stdout.split("@@\n")[:-1]
    return [[line.split("\t")[0].rstrip("/") for line in answer.splitlines()] for answer in answers]


def test_fish_completes(home, helps):
    needs("fish")
    for (typed, word), offers in zip(TYPING, offers_of_fish(home, dict(TYPING)), strict=True):
        assert offers[:1] == ([] if typed.endswith(f" {word}") else [word]), typed
    for text, offers in zip(helps.values(), offers_of_fish(home, [f"{n} --" for n in helps]), strict=True):
        assert set(offers) == set(re.findall(r"^  (?:-\w, )?(--[\w-]+)", text, re.MULTILINE))


def test_each_page_says_all_that_its_help_says(shell, helps):
    needs("groff")
    needs("man")
    env = {"LC_ALL": "C", "MANWIDTH": "4000", "MANPATH": str(SHARE / "man")}
    overview = shell.run("man", "--warnings=w", "reprocheck", env=env)
    assert overview.stderr == ""
    for name, text in helps.items():
        assert f"reprocheck-{name}(1)" in overview.stdout
        page = shell.run("man", "--warnings=w", "reprocheck", name, env=env)
        assert page.stderr == ""
        for line in re.sub(r"^(usage|options|example):|`", "", text, flags=re.MULTILINE).splitlines():
            assert " ".join(line.split()) in " ".join(page.stdout.split())


def test_a_wrong_shell_or_folder_is_named(shell):
    assert "not for 'csh'" in shell.run("reprocheck", "completion", "csh", status=2).stderr
    shell.write("file", "")
    assert "file/pages" in shell.run("reprocheck", "manual", "file/pages", status=2).stderr
