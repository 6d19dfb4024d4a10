"""Runs reprocheck for tools/gpu-check, within its time, and prints how each check went."""

import json
import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, cast

ROOT = Path(__file__).resolve().parents[2]
PYTHON = ROOT / ".venv/bin/python" if (ROOT / ".venv/bin/python").exists() else Path(sys.executable)
COMMAND_SECONDS = 200

Answer = dict[str, Any]
Check = tuple[str, Callable[[], str]]


class Failed(Exception):
    pass


class Skipped(Exception):
    pass


def origin_of(answer: Answer) -> tuple[str, str]:
    """The kernel without its parameters, and the cause."""
    first = answer["first"]
    return (first["a"] or first["b"] or {"kernel": ""})["kernel"].split("(")[0], first["cause"]


def coverage_of(answer: Answer) -> str:
    return "{kernels} kernels, {unseen} unseen".format(**answer["coverage"]["a"])


class Checker:
    def __init__(
        self, folder: Path, wheel: Path | None, seconds: float, wanted: Callable[[str], bool]
    ) -> None:
        self.folder = folder
        self.deadline = time.monotonic() + seconds
        self.wanted = wanted
        self.failures = 0
        self.env = dict(os.environ)
        self.prefix = Path(os.environ.get("REPROCHECK_BUILD", ROOT / "build")).absolute()
        if wheel:
            self.prefix = folder / "installed"
            offline = ["--no-index", "--no-deps", "--ignore-installed"]
            self.run(PYTHON, "-m", "pip", "install", *offline, "--prefix", self.prefix, wheel.absolute())
            if (self.prefix / "local").exists():  # where Debian's own Python puts it
                self.prefix /= "local"
        self.reprocheck = self.prefix / "bin" / "reprocheck"
        if not self.reprocheck.exists():
            raise Failed(f"{self.reprocheck} is missing; run tools/setup, or give a wheel")
        self.env["PATH"] = os.pathsep.join([str(PYTHON.parent), self.env["PATH"]])
        self.env["XDG_STATE_HOME"] = str(folder / "state")
        self.env["VIRTUAL_ENV"] = str(PYTHON.parents[1])

    def run(self, *command: Any, statuses: tuple[int, ...] = (0,)) -> str:
        left = min(self.deadline - time.monotonic(), COMMAND_SECONDS)
        if left < 1:
            raise Failed("there was no time left for it")
        words = [str(word) for word in command]
        pipes: dict[str, Any] = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        start = time.monotonic()
        child = subprocess.Popen(words, cwd=self.folder, env=self.env, start_new_session=True, **pipes)
        try:
            output, errors = child.communicate(timeout=left)
        except (subprocess.TimeoutExpired, KeyboardInterrupt) as reason:
            os.killpg(child.pid, signal.SIGKILL)
            if isinstance(reason, KeyboardInterrupt):
                raise
            raise Failed(f"time ran out in {' '.join(words)}") from None
        with open(self.folder / "commands.log", "a") as log:
            ending = f"status {child.returncode} after {time.monotonic() - start:.1f} s"
            log.write(f"$ {' '.join(words)}\n{output}{errors}{ending}\n\n")
        if child.returncode not in statuses:
            raise Failed(f"{' '.join(words)} exited with {child.returncode}:\n{errors[-1500:]}")
        return cast(str, output)

    def ask(self, *words: Any) -> Answer:
        return cast(Answer, json.loads(self.run(self.reprocheck, *words, "--json", statuses=(0, 1, 125))))

    def record(self, name: str, *command: Any, options: Iterable[str] = (), status: int = 0) -> str:
        recorder = [self.reprocheck, "record", "--force", "-o", name, *options, "--"]
        return self.run(*recorder, *command, statuses=(status,))

    def diff(self, name: str) -> Answer:
        return self.ask("diff", f"{name}.a", f"{name}.b")

    def replay(self, name: str, cause: str, judgement: str = "unknown") -> str:
        """From the runs, and then from their capsule."""
        capsule = f"{name}.capsule"
        for words in ([f"{name}.a", f"{name}.b", "--save", capsule], [capsule]):
            answer = self.ask("replay", *words)
            first = answer["first"] or {}
            if (first.get("cause"), first.get("confidence")) != (cause, "confirmed"):
                found = answer["replay"] or answer["not_replayed"]
                raise Failed(f"replay {words[0]} did not confirm {cause}: {first.get('cause')}, {found}")
            if answer["replay"]["kernel_judgement"] != judgement:
                raise Failed(f"replay {words[0]} did not judge it {judgement}: {first['evidence']}")
        return "confirmed from its capsule, with {distinct} distinct in {repeats} repeats".format(
            **answer["replay"]["a"]
        )

    def say(self, status: str, name: str, detail: str) -> None:
        self.failures += status == "failed"
        print(f"{status:8}{name:32}{detail}\n", end="", flush=True)

    def attempt(self, checks: Iterable[Check], at_once: int = 1) -> None:
        def one(check: Check) -> None:
            try:
                self.say("ok", check[0], check[1]())
            except Skipped as reason:
                self.say("skipped", check[0], str(reason))
            except Failed as reason:
                self.say("failed", check[0], str(reason))

        with ThreadPoolExecutor(at_once) as pool:
            list(pool.map(one, [check for check in checks if self.wanted(check[0])]))
