"""Holds the claims of an origin against what `show --step` lists of the two runs."""

import re


def kernels(shell, run, origin, side):
    """Every call in the origin's step that could be the one named. A resumed run may count from 0."""
    steps = {origin["step"], 0}
    events = [event for step in steps for event in list_step(shell, run, step)]
    return [event for event in events if event["name"] == origin[side]["kernel"]]


def list_step(shell, run, step):
    return shell.show(run, "--step", step)["events"] if step <= shell.show(run)["steps"] else []


def digests(operands, name=None):
    return [operand["digest"] for operand in operands if name in (None, operand["name"])]


def count_draws(shell, run, steps, name):
    return sum(event["name"] == name for step in range(steps + 1) for event in list_step(shell, run, step))


def check_evidence(shell, origin):
    a, b = kernels(shell, "a", origin, "a"), kernels(shell, "b", origin, "b")
    pairs = [(x, y) for x in a for y in b]
    # Were these the same call for call, the origin would be a kernel whose inputs and results agree.
    values = [[(x["line"], digests(x["reads"]), digests(x["writes"])) for x in side] for side in (a, b)]
    assert values[0] != values[1] or not a
    for sentence in origin["evidence"]:
        if (claim := re.match(r"Its input '(.*)', .*, differs", sentence)) and pairs:
            read = [[digests(event["reads"], claim[1]) for event in side] for side in (a, b)]
            assert read[0] != read[1], sentence
        elif re.search(r"identical, and the result", sentence) and pairs:
            assert (
                any(
                    digests(x["reads"]) == digests(y["reads"])
                    and digests(x["writes"]) != digests(y["writes"])
                    for x, y in pairs
                )
                or shell.show("a")["steps"] != shell.show("b")["steps"]
            ), sentence
        elif claim := re.match(r"(a|b) made .* that (a|b) did not, starting with (\S+)", sentence):
            more, fewer = (count_draws(shell, run, origin["step"], claim[3]) for run in claim.group(1, 2))
            assert more > fewer, sentence
        elif "the same tensors, in another order" in sentence:
            assert any(
                sorted(digests(x["reads"])) == sorted(digests(y["reads"]))
                and digests(x["reads"]) != digests(y["reads"])
                for x, y in pairs
            ), sentence
