"""Runs `reprocheck compare`."""

import json

STATUS = {"identical": 0, "rounding": 0, "beyond-rounding": 1, "unknown": 125}


def compare(shell, *words, **options):
    """The JSON answer, whose judgement must fit the exit status."""
    done = shell.run("reprocheck", "compare", "--json", *words, status=None, **options)
    assert done.returncode in STATUS.values(), done.stderr
    answer = json.loads(done.stdout)
    assert done.returncode == STATUS[answer["judgement"]]
    assert (answer["fault"] is not None) == (answer["judgement"] == "beyond-rounding")
    assert answer["doubts"] or answer["judgement"] != "unknown"
    return answer


def two_commands(script, a, b):
    """For one script under two environments."""
    first, second = (["env", *(f"{key}={value}" for key, value in side.items())] for side in (a, b))
    return ["--", *first, "python", script, ":::", *second, "python", script]
