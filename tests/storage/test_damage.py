"""Runs that really diverge, and only at their very end, are damaged at random. No answer may be wrong."""

import json
import os
import random
import shutil
import struct

import pytest

PAGE = os.sysconf("SC_PAGESIZE")
TRANSACTION = 144  # where a meta page of LMDB has its number
STEPS = 2100  # enough for several blocks of each kind
ROUNDS = 6

# The options of each part, and the fault.
KINDS = {
    "weights": ([((), {})], {"fault": "kernel"}),
    "metric": ([((), {"worker": 1})], {"fault": "metric"}),
    "outline": ([(("--level", "step"), {})], {"fault": "kernel"}),
    "one-rank": (
        [(("--part", rank), {"rank": rank, "world": 3}) for rank in range(3)],
        {"fault": "metric", "on": 2},
    ),
}


def pages(data):
    return range(0, len(data), PAGE)


def patch(data, at, new):
    return (data[:at] + new + data[at + len(new) :])[: len(data)]


def metas_by_age(data):
    return sorted((0, PAGE), key=lambda at: struct.unpack_from("<Q", data, at + TRANSACTION))


def truncate(data, other, dice):
    return data[: dice.choice([dice.randrange(len(data)), dice.choice(pages(data))])]


def zero_the_end(data, other, dice):
    """What a copy that reserved its room first leaves when it is cut short."""
    return patch(data, dice.choice(pages(data)), bytes(len(data)))


def zero_a_page(data, other, dice):
    return patch(data, dice.choice(pages(data)), bytes(PAGE))


def overwrite_a_page(data, other, dice):
    return patch(data, dice.choice(pages(data)), dice.randbytes(PAGE))


def overwrite_bytes(data, other, dice):
    for _ in range(dice.randint(1, 20)):
        data = patch(data, dice.randrange(len(data)), dice.randbytes(dice.randint(1, 8)))
    return data


def flip_bits_of_headers(data, other, dice):
    for page in dice.sample(pages(data), 3):
        at = page + dice.randrange(16, TRANSACTION + 8) if page < 2 * PAGE else page + dice.randrange(32)
        data = patch(data, at, bytes([data[at] ^ 1 << dice.randrange(8)]))
    return data


def misplace_a_page(data, other, dice):
    source, target = dice.sample(pages(data), 2)
    return patch(data, target, data[source : source + PAGE])


def take_pages_of_the_other_run(data, other, dice):
    """What an interrupted `rsync --inplace` leaves."""
    first = dice.choice(pages(data))
    return patch(data, first, other[first : first + PAGE * dice.choice([1, 2, 4, len(data)])])


def lose_the_last_meta_page(data, other, dice):
    older, newer = metas_by_age(data)
    if dice.randrange(2):
        return patch(data, newer + 16, data[older + 16 : older + PAGE])
    return patch(data, older + TRANSACTION, struct.pack("<Q", 1 << dice.randrange(20, 64)))


def change_the_file(change):
    def damage(part, other, dice):
        part.write_bytes(change(part.read_bytes(), other.read_bytes(), dice))

    damage.__name__ = change.__name__
    return damage


def replace_the_part(part, other, dice):
    part.unlink()
    siblings = sorted(part.parent.glob("part-*"))
    dice.choice(
        [
            lambda: None,
            lambda: os.mkfifo(part),
            lambda: part.mkdir(),
            lambda: part.symlink_to("/dev/zero"),
            lambda: part.symlink_to(part.name),
            lambda: shutil.copy(siblings[0] if siblings else other, part),
            lambda: shutil.copy(other, part),
        ]
    )()


def replace_the_marker(part, other, dice):
    marker = part.with_name("reprocheck-run")
    marker.unlink()
    dice.choice([os.mkfifo, os.mkdir, lambda path: path.write_bytes(dice.randbytes(25))])(marker)


DAMAGES = [
    *map(change_the_file, (truncate, zero_the_end, zero_a_page, overwrite_a_page, overwrite_bytes)),
    *map(change_the_file, (flip_bits_of_headers, misplace_a_page, take_pages_of_the_other_run)),
    change_the_file(lose_the_last_meta_page),
    replace_the_part,
    replace_the_marker,
]


def record_pair(trainer, kind):
    parts, fault = KINDS[kind]
    for options, settings in parts:
        trainer.record("a", *options, steps=STEPS, **settings)
        trainer.record("b", *options, steps=STEPS, at=STEPS - 1, **settings, **fault)
    answer = trainer.shell.diff()
    assert (answer["verdict"], answer["first"]["step"]) == ("diverged", STEPS - 1)


def fresh_copy(shell):
    shutil.rmtree(shell.folder / "damaged", ignore_errors=True)
    return shutil.copytree(shell.folder / "b", shell.folder / "damaged")


def judge(shell, *runs):
    """The status of `diff`, whose answer must be a refusal, a doubt or the truth."""
    done = shell.run("reprocheck", "diff", *runs, "--json", status=None)
    if done.returncode == 2:
        assert not done.stdout and done.stderr.count("\n") == 1 and "'damaged" in done.stderr
        return 2
    answer = json.loads(done.stdout)
    if done.returncode == 0:  # all that was read is the other run's, and it says so
        assert any("one recording" in note for note in answer["notes"])
    elif done.returncode == 1:
        assert answer["first"]["step"] == STEPS - 1
    else:
        assert done.returncode == 125 and answer["doubts"]
    return done.returncode


@pytest.mark.parametrize("kind", KINDS)
def test_damage_is_refused_or_leaves_a_true_answer(trainer, kind):
    shell, dice, statuses = trainer.shell, random.Random(kind), set()
    record_pair(trainer, kind)
    for damage in DAMAGES:
        for turn in range(ROUNDS):
            print(damage.__name__, turn)
            part = sorted(fresh_copy(shell).glob("part-*"))[-1]
            damage(part, shell.folder / "a" / part.name, dice)
            statuses.add(judge(shell, *dice.sample(["a", "damaged"], 2)))
            if turn % 4 == 0:
                shown = shell.run("reprocheck", "show", "damaged", "--step", 0, status=None)
                assert shown.returncode in (0, 2)
                certified = shell.run("reprocheck", "certify", "a", "damaged", "-o", "c.json", status=None)
                assert certified.returncode in (1, 2, 125)
    assert statuses > {2}


@pytest.mark.parametrize("kind", ["weights", "metric"])
def test_no_page_of_the_other_run_passes_for_its_own(trainer, kind):
    shell = trainer.shell
    record_pair(trainer, kind)
    other, own = ((shell.folder / name / "part-0.mdb").read_bytes() for name in "ab")
    part = fresh_copy(shell) / "part-0.mdb"
    for at in pages(own):
        for length in (1, 8):
            part.write_bytes(patch(own, at, other[at : at + length * PAGE]))
            judge(shell, "a", "damaged")


def test_a_part_that_is_missing_or_the_other_runs_is_named(trainer):
    shell = trainer.shell
    record_pair(trainer, "one-rank")
    shutil.copy(shell.folder / "a/part-2.mdb", shell.folder / "b")
    assert "copies of one part, '2'" in shell.diff()["doubts"][0]
    for name in "cd":
        trainer.record(name, "--part", "train")
    trainer.record("c", "--part", "evaluate", no_optimizer=1, steps=0)
    assert shell.diff("c", "d")["doubts"] == [
        "c has 2 parts and d has 1, so one may be missing. Gather the parts of every node."
    ]
