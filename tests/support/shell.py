"""Runs reprocheck as a user would, in a test's own folder."""

import json
import os
import subprocess
import sys
import textwrap
from pathlib import Path

ROOT = Path(__file__).parents[2]
BUILD = Path(os.environ.get("REPROCHECK_BUILD", ROOT / "build")).absolute()
REPROCHECK = BUILD / "bin" / "reprocheck"
STATUS = {"identical": 0, "diverged": 1, "inconclusive": 125}


class Shell:
    def __init__(self, folder):
        self.folder = folder
        self.env = os.environ | {
            "PATH": os.pathsep.join(
                [str(REPROCHECK.parent), os.path.dirname(sys.executable), os.environ["PATH"]]
            ),
            "XDG_STATE_HOME": str(folder.parent / f"{folder.name}-state"),
        }

    def write(self, name, text):
        path = self.folder / name
        path.write_text(textwrap.dedent(text).lstrip("\n"))
        return path

    def run(self, *command, env=None, status=0, **options):
        """`status` is the one expected, or None for any."""
        done = subprocess.run(
            [str(word) for word in command],
            cwd=self.folder,
            env=self.env | (env or {}),
            capture_output=True,
            text=True,
            errors="replace",
            timeout=900,
            **options,
        )
        assert status is None or done.returncode == status, f"{command}\n{done.stdout}\n{done.stderr}"
        return done

    def start(self, *command, env=None, **options):
        words = [str(word) for word in command]
        return subprocess.Popen(words, cwd=self.folder, env=self.env | (env or {}), text=True, **options)

    def record(self, name, *command, options=(), **keywords):
        return self.run("reprocheck", "record", "--force", "-o", name, *options, "--", *command, **keywords)

    def diff(self, a="a", b="b", *options):
        """The JSON answer, whose verdict must fit the exit status."""
        done = self.run("reprocheck", "diff", a, b, "--json", *options, status=None)
        assert done.returncode in STATUS.values(), done.stderr
        answer = json.loads(done.stdout)
        assert done.returncode == STATUS[answer["verdict"]]
        return answer

    def show(self, name, *options):
        return json.loads(self.run("reprocheck", "show", name, "--json", *options).stdout)

    def compile_c(self, name, source=None):
        """Builds a C program that uses the public header, from tests/programs unless `source` is given."""
        path = self.write(f"{name}.c", source) if source else ROOT / "tests" / "programs" / f"{name}.c"
        library = BUILD / "lib"
        flags = [
            f"-I{BUILD / 'include'}",
            f"-L{library}",
            f"-Wl,-rpath,{library}",
            "-lreprocheck",
            "-pthread",
        ]
        self.run("cc", "-Wall", "-Wextra", "-Werror", path, "-o", name, *flags)
        return self.folder / name


def line_of(path, text):
    """The number of the one line of a file that holds `text`."""
    numbers = [number for number, line in enumerate(Path(path).read_text().splitlines(), 1) if text in line]
    assert len(numbers) == 1, numbers
    return numbers[0]


def lines_in(origin, path):
    return [source["line"] for source in origin["sources"] if Path(source["file"]).name == Path(path).name]
