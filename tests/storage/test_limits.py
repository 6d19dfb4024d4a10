"""Files past a limit are refused by its name, under a cap on memory. Forged runs are in unit/."""

import hashlib
import json
import os
import resource
import shutil
import struct

import pytest
from support.shell import ROOT

FIRST = ROOT / "tests" / "formats" / "1"
MIB = 1 << 20
BLOCK = 1 << 17  # the most that one block of zstd holds


def capped(shell, *words, status=2, memory=128 * MIB, files=256):
    def limit():
        resource.setrlimit(resource.RLIMIT_AS, (memory, memory))
        resource.setrlimit(resource.RLIMIT_NOFILE, (files, files))
        resource.setrlimit(resource.RLIMIT_FSIZE, (32 * MIB, 32 * MIB))
        resource.setrlimit(resource.RLIMIT_CPU, (20, 20))

    return shell.run("reprocheck", *words, status=status, preexec_fn=limit)


def refuses(shell, limit, *words):
    assert f"past the limit of {limit}" in capped(shell, *words).stderr
    assert f"| {limit} |" in (ROOT / "docs" / "damaged-input.md").read_text()


def frame(content=b"", zeros=0):
    """A zstd frame of bytes as they are, and then of as many blocks of zeros, four bytes each."""
    blocks = [
        (len(piece) << 3).to_bytes(3, "little") + piece
        for piece in (content[at : at + BLOCK] for at in range(0, len(content), BLOCK))
    ]
    repeat = (BLOCK << 3 | 2).to_bytes(3, "little") + b"\0"
    return b"\x28\xb5\x2f\xfd\x00\x58" + b"".join(blocks) + repeat * zeros + b"\x01\0\0"


def member(name, content=b"", zeros=0, size=None):
    size = len(content) + zeros * BLOCK if size is None else size
    return name.encode() + b"\0" + struct.pack("<Q", size) + frame(content, zeros)


def write_capsule(shell, *members, manifest=b'{"finding": {"first": {}}}', count=None):
    kernels = [member(f"{side}/kernel.json", b'{"front_end": "pytorch"}') for side in "ab"]
    members = [*([member("capsule.json", manifest)] if manifest else []), *kernels, *members]
    body = b"reprocheck capsule\n" + struct.pack("<QQ", 1, count or len(members)) + b"".join(members)
    (shell.folder / "k.capsule").write_bytes(body + hashlib.sha256(body).digest())


JSON_PAST = {
    "256 levels of nesting in JSON": lambda: "[" * 100_000,
    "16,384 members in a JSON object": lambda: json.dumps(dict.fromkeys(range(16_385))),
    "1,048,576 values in a JSON document": lambda: json.dumps([[0] * 1024] * 1024),
}


@pytest.mark.parametrize("limit", JSON_PAST)
def test_json_that_is_too_deep_or_too_wide(shell, limit):
    text = JSON_PAST[limit]()
    refuses(shell, limit, "verify", shell.write("c.json", text), FIRST / "plain")
    write_capsule(shell, manifest=text.encode())
    refuses(shell, limit, "replay", "k.capsule")


def test_brackets_in_strings_are_no_nesting(shell):
    write_capsule(shell, manifest=json.dumps({"finding": {"first": {"remedy": '\\"[,' * 2000}}}).encode())
    assert "--trust" in capped(shell, "replay", "k.capsule").stderr


def test_a_certificate_without_end_or_with_a_long_list(shell):
    refuses(shell, "16 MiB for a JSON document", "verify", "/dev/zero", FIRST / "plain")
    path = shell.write("c.json", json.dumps({"could_race": [{}] * 1025}))
    refuses(shell, "1,024 items in a certificate's list", "verify", path, FIRST / "plain")


def test_a_certificate_that_was_pasted_with_its_surroundings(shell):
    text = (FIRST / "certificate.json").read_text()
    for pasted in (f"```json\n{text}```\n", f"{text}\nRegards"):
        done = capped(shell, "verify", shell.write("c.json", pasted), FIRST / "plain")
        assert "Keep only the text from its first { to its last }" in done.stderr


def test_a_capsule_that_declares_too_much(shell):
    write_capsule(shell, count=1 << 60)
    refuses(shell, "1,048,576 files in a capsule", "replay", "k.capsule")
    for sizes in ([(1 << 64) - 1], [1 << 39, 1 << 39]):
        write_capsule(shell, *(member(f"a/buffer-{i}", size=size) for i, size in enumerate(sizes)))
        refuses(shell, "1 TiB for an unpacked capsule", "replay", "k.capsule", "--trust")
    write_capsule(shell, member("capsule.json", zeros=1000), manifest=None)
    refuses(shell, "16 MiB for a JSON document", "replay", "k.capsule")


def test_a_strangers_capsule_is_refused_before_its_buffers_are_unpacked(shell):
    write_capsule(shell, member("a/buffer-0", zeros=1 << 16))
    assert "--trust" in capped(shell, "replay", "k.capsule").stderr


def test_a_file_that_unpacks_to_more_than_it_declares(shell):
    write_capsule(shell, member("a/buffer-0", zeros=1 << 16, size=1000))
    assert "cannot be decompressed" in capped(shell, "replay", "k.capsule", "--trust").stderr


def test_huge_files_are_not_read_whole(shell):
    size = 1 << 36
    run = shutil.copytree(FIRST / "scaled", shell.folder / "run")
    for path, start in (("k.capsule", b"reprocheck capsule\n"), ("run/part-0.mdb", b"")):
        (shell.folder / path).write_bytes(start)
        os.truncate(shell.folder / path, size)
    assert "damaged" in capped(shell, "replay", "k.capsule", memory=2 * size).stderr
    assert "damaged" in capped(shell, "show", run).stderr
    shutil.copy(FIRST / "scaled" / "part-0.mdb", run)
    os.truncate(run / "part-0.mdb", size)
    capped(shell, "diff", FIRST / "plain", run, status=1)
    assert "ulimit -v" in capped(shell, "replay", "k.capsule").stderr


def test_accept_lists(shell):
    words = ("diff", FIRST / "plain", FIRST / "scaled", "--accept")
    refuses(shell, "10,000 entries in an accept list", *words, shell.write("list", "mm\n" * 10_001))
    assert "1 MiB" in capped(shell, *words, "/dev/zero").stderr
    (shell.folder / "list").write_text("\N{NO-BREAK SPACE}" * 500_000 + "scale")
    capped(shell, *words, "list", status=125)


def test_more_parts_than_a_process_may_open_files(shell):
    for name, sample in (("a", "plain"), ("b", "scaled")):
        run = shutil.copytree(FIRST / sample, shell.folder / name)
        for part in range(1, 1000):
            os.link(run / "part-0.mdb", run / f"part-{part}.mdb")
    answer = json.loads(capped(shell, "diff", "a", "b", "--json", status=1, files=100).stdout)
    assert (answer["first"]["step"], answer["coverage"]["b"]["kernels"]) == (4, 9000)
