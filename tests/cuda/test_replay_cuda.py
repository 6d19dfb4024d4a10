"""`replay` of CUDA launches on the simulated driver, and the capsule's container."""

import hashlib
import itertools
import shutil
import struct

from support.cuda import PROGRAMS, SAMPLES, SIM, needs_nvdisasm, needs_simulator, program, record, simulate
from support.replay import ask, isolate, leftovers, stranger
from support.shell import BUILD

pytestmark = needs_simulator

MAGIC = b"reprocheck capsule\n"
ON_SIMULATOR = {"LD_LIBRARY_PATH": str(BUILD / "sim"), "SIM_DELAY_MS": "2"}


def replay_pair(shell, a, b, seeds=(1, 2)):
    """Saves k.capsule, and returns the answer, which the capsule must repeat once all else is gone."""
    isolate(shell)
    for name, source, seed in zip("ab", (a, b), seeds, strict=True):
        record(shell, name, shutil.copy(source, shell.folder / f"program-{name}"), seed=seed)
    answer = ask(shell, "replay", "a", "b", "--save", "k.capsule")
    for name in "ab":
        shutil.rmtree(shell.folder / name)
        (shell.folder / f"program-{name}").unlink()
    again = ask(shell, "replay", "k.capsule", env=ON_SIMULATOR)
    for key in ("cause", "confidence", "a", "b"):
        assert again["first"][key] == answer["first"][key]
    assert not leftovers(shell)
    return answer


def conclusion(answer):
    first = answer["first"]
    return first["a"]["launch"].split("(")[0], first["cause"], first["confidence"]


@needs_nvdisasm
def test_an_atomic_reduction(shell):
    sample = program(SAMPLES / "atomic_reduction.cu")
    answer = replay_pair(shell, sample, sample)
    assert conclusion(answer) == ("sum_gradient", "atomic-order", "confirmed")
    assert (answer["replay"]["elements"], answer["replay"]["a"]["rmse"]) == (1, None)
    assert 1 <= answer["replay"]["max_ulp"] <= 4


@needs_nvdisasm
def test_the_fma_pair(shell):
    source = SAMPLES / "fma_pair.cu"
    answer = replay_pair(shell, program(source), program(source, "-fmad=false"))
    assert conclusion(answer) == ("axpy", "fma-contraction", "confirmed")
    assert [answer["replay"][side]["distinct"] for side in "ab"] == [1, 1]
    assert 0 < answer["replay"]["differing"] < answer["replay"]["elements"] == 1024
    assert (
        "CUDA launch"
        in shell.run(
            "reprocheck", "replay", "k.capsule", "--script", "k.py", env=ON_SIMULATOR, status=2
        ).stderr
    )


def test_the_guilty_launch_of_an_operator_is_named_without_a_disassembler(shell):
    shell.write("nvdisasm", "#!/bin/sh\nexit 1\n").chmod(0o755)
    shell.env["PATH"] = f"{shell.folder}:{shell.env['PATH']}"
    sample = program(SAMPLES / "pooled_training.cu")
    for seed, name in enumerate("ab"):
        record(shell, name, sample, seed=seed)
    suspected = shell.diff()["first"]
    assert (suspected["a"]["launch"], suspected["cause"]) == (None, "unknown")
    answer = replay_pair(shell, sample, sample)
    assert answer["first"]["a"]["kernel"] == "embedding_backward"
    assert conclusion(answer) == ("scatter_add", "race", "confirmed")


def test_pointers_in_structs_buffers_and_variables_move_with_their_memory(shell):
    source = PROGRAMS / "indirect.cu"
    answer = replay_pair(shell, program(source), program(source, "-fmad=false"), seeds=(1, 1))
    assert answer["first"]["a"]["launch"].startswith("gather")
    assert all(answer["replay"][side]["reproduced"] for side in "ab")


@needs_nvdisasm
def test_a_race_that_fires_earlier_is_captured_there(shell):
    sample = program(PROGRAMS / "shy_race.cu")
    printed = {seed: simulate(shell, sample, seed=seed).stdout.splitlines() for seed in range(1, 13)}

    def parting(x, y):
        return next((step for step in range(12) if printed[x][step] != printed[y][step]), 12)

    a, b = max(itertools.combinations(printed, 2), key=lambda pair: parting(*pair) % 12)
    command = ["sh", "-c", f'exec {SIM} --seed "$(cat seed)" {sample}']
    for name, seed in (("a", a), ("b", b)):
        shell.write("seed", str(seed))
        record(isolate(shell), name, *command)
    shell.write("seed", str(next(seed for seed in printed if parting(a, seed) < parting(a, b))))
    answer = ask(shell, "replay", "a", "b")
    assert conclusion(answer) == ("add", "atomic-order", "confirmed")
    assert any("stands for both runs" in line for line in answer["first"]["evidence"])


def sealed(body):
    return body + hashlib.sha256(body).digest()


def test_a_capsule_that_is_damaged_newer_or_altered_is_not_run(shell):
    source = SAMPLES / "fma_pair.cu"
    replay_pair(shell, program(source), program(source, "-fmad=false"))
    whole = (shell.folder / "k.capsule").read_bytes()
    body = whole[:-32]
    assert whole == sealed(body) and body.startswith(MAGIC + struct.pack("<Q", 1))
    flipped = [
        whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :] for at in range(20, len(whole), len(whole) // 9)
    ]
    for content, message in [
        *((content, "damaged") for content in [*flipped, whole[:-1], whole[:30], MAGIC, whole + b"\0"]),
        (sealed(body[:-9]), "damaged"),
        (sealed(body.replace(b"a/kernel.json", b"../kernel.jso")), "forbidden name"),
        (sealed(MAGIC + struct.pack("<Q", 2) + body[len(MAGIC) + 8 :]), "newer format 2"),
        (sealed(body.replace(b"a/launch-0\0", b"a/launch-1\0")), "--trust"),
    ]:
        (shell.folder / "bad.capsule").write_bytes(content)
        assert message in shell.run("reprocheck", "replay", "bad.capsule", env=ON_SIMULATOR, status=2).stderr
    done = shell.run(
        "reprocheck", "replay", "k.capsule", "--trust", env=ON_SIMULATOR | stranger(shell), status=1
    )
    assert done.stdout.startswith("diverged") and "axpy" in done.stdout
    assert not leftovers(shell)
