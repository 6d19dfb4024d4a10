"""A shell whose commands run in a mount namespace of their own, where a test can make a disk small."""

import contextlib
import subprocess
from pathlib import Path

import pytest

from support.shell import Shell

# The second needs no privilege where user namespaces are allowed.
WAYS = [
    (["--mount"], ["--mount"]),
    (["--map-root-user", "--mount"], ["--user", "--preserve-credentials", "--mount"]),
]


class MountShell(Shell):
    """It starts with an empty /dev/shm. Nothing that it mounts is seen outside."""

    def __init__(self, folder, holder, entering):
        super().__init__(folder)
        self.prefix = ["nsenter", f"--target={holder}", *entering, "env", f"--chdir={folder}"]
        self.root = Path(f"/proc/{holder}/root")

    def run(self, *command, **options):
        return super().run(*self.prefix, *command, **options)

    def start(self, *command, **options):
        return super().start(*self.prefix, *command, **options)

    def seen(self, path):
        """How this process reaches a path of the namespace."""
        return self.root / (self.folder / path).relative_to("/")

    def mount_tmpfs(self, path, options):
        (self.folder / path).mkdir(exist_ok=True)
        self.run("mount", "-t", "tmpfs", "-o", options, "tmpfs", path)

    def make_read_only(self, path):
        self.run("mount", "--rbind", path, path)
        self.run("mount", "-o", "remount,bind,ro", path)

    def fill(self, path):
        assert (
            "No space" in self.run("cp", "/dev/zero", f"{path}/filler", env={"LC_ALL": "C"}, status=1).stderr
        )

    def leave_only_shared_memory(self):
        """Takes away the other places for rings."""
        self.env.pop("TMPDIR", None)
        self.run("mount", "--bind", self.folder, self.folder)
        self.make_read_only("/tmp")


@contextlib.contextmanager
def mount_shell(folder):
    hold = "mount -t tmpfs -o size=256m tmpfs /dev/shm && echo ready && exec cat"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    for making, entering in WAYS:
        with subprocess.Popen(["env", "unshare", *making, "sh", "-c", hold], **pipes) as holder:
            shell = MountShell(folder, holder.pid, entering)
            if holder.stdout.readline() and shell.run("test", "-d", folder, status=None).returncode == 0:
                yield shell
                return
    pytest.skip("mounting in a private namespace is not permitted here")
