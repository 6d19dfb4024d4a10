"""Runs that differ in what they execute, and the options of `diff`."""

import functools

import pytest
from support.shell import ROOT, line_of, lines_in

pytestmark = pytest.mark.warm

SCRIPT = ROOT / "tests" / "programs" / "variants.py"


@pytest.fixture(scope="module")
def variants(shared_shell):
    """Compares two variants of the script, each named by its words."""

    @functools.cache
    def run(words):
        shared_shell.record(f"run-{words}", "python", SCRIPT, *words.split(), env={"OMP_NUM_THREADS": "2"})
        return f"run-{words}"

    return lambda a, b, *options: shared_shell.diff(run(a), run(b), *options)


def explanation(origin):
    return " ".join([*origin["evidence"], origin["remedy"]])


def test_attention_backends(variants):
    first = variants("", "math")["first"]
    assert (first["cause"], first["step"], first["b"]["kernel"]) == ("different-kernel", 0, "aten::bmm")
    assert "flash_attention" in first["a"]["kernel"]
    assert line_of(SCRIPT, "F.scaled_dot") in lines_in(first, SCRIPT)
    assert "sdpa_kernel" in first["remedy"]


def test_accumulation_against_one_large_batch(variants):
    first = variants("", "accumulate")["first"]
    assert (first["cause"], first["step"], first["phase"]) == ("reduction-order", 0, "backward")
    assert "accumulation" in first["remedy"]


def test_the_remedy_names_the_generator_to_seed(variants):
    first = variants("", "numpy")["first"]
    assert (first["cause"], first["step"]) == ("input-data", 0)
    assert "np.random.seed" in first["remedy"] and "and random.seed" not in first["remedy"]
    assert line_of(SCRIPT, "from_numpy") in lines_in(first, SCRIPT)


def test_a_reseeded_generator(variants):
    first = variants("dropout", "dropout reseed")["first"]
    assert (first["cause"], first["step"], first["a"]["kernel"]) == ("rng-state", 2, "aten::bernoulli_")
    assert "run-dropout reseed seeds it again in step 2" in explanation(first)


def test_momentum_that_a_restart_lost(variants):
    first = variants("", "restart")["first"]
    assert (first["cause"], first["step"], first["phase"]) == ("input-data", 2, "optimizer")
    assert "momentum_buffer" in explanation(first)


def test_a_metric_can_drift_while_the_weights_agree(variants):
    answer = variants("", "metric")
    assert answer["outcomes"] == {"weights": "identical", "metrics": "diverged"}
    assert (answer["first"]["a"]["kernel"], answer["first"]["cause"]) == (
        "aten::linalg_vector_norm",
        "argument",
    )
    assert [origin["count"] for origin in variants("", "metric", "--all")["origins"]] == [4]


def test_a_difference_that_dies_out_is_a_note_unless_strict(variants):
    answer = variants("", "discarded")
    assert answer["verdict"] == "identical"
    assert any("aten::cumsum" in note for note in answer["notes"])
    assert variants("", "discarded", "--strict")["first"]["a"]["kernel"] == "aten::cumsum"


def test_an_identical_verdict_lists_what_could_race(variants):
    line = line_of(SCRIPT, "index_put_")
    assert variants("", "discarded")["could_race"] == [f"aten::index_put_ at variants.py:{line}"]


def test_all_lists_independent_origins_and_nothing_inherited(variants):
    origins = variants("", "left right", "--all")["origins"]
    assert [(origin["a"]["kernel"], origin["count"]) for origin in origins] == [
        ("aten::mul", 1),
        ("aten::add", 1),
    ]
    assert len(variants("", "left right")["origins"]) == 1


def test_accepting_an_origin_shows_the_next(variants, shared_shell):
    known = shared_shell.folder / "known.txt"
    left = line_of(SCRIPT, 'on("left")')
    known.write_bytes(f"\ufeff# ours\r\n\r\naten::mul variants.py:{left}\r\nnothing*\r\n".encode())
    answer = variants("", "left right", "--accept", known)
    assert answer["first"]["a"]["kernel"] == "aten::add"
    assert "Line 4 of the accept list matched nothing." in answer["notes"]

    known.write_text("argument\n")
    assert variants("", "left right", "--accept", known)["verdict"] == "inconclusive"
    assert variants("", "metric", "--accept", known)["verdict"] == "identical"

    known.write_text("mul\n\ntrain.py:x\n")
    done = shared_shell.run("reprocheck", "diff", "run-", "run-metric", "--accept", known, status=2)
    assert "line 3: 'train.py:x'" in done.stderr


def test_weights_that_no_optimizer_reports_are_outcomes(shell):
    shell.write(
        "train.py",
        """
        import sys
        import torch

        def main():
            weight = torch.ones(4, requires_grad=True)
            print(weight.sum().item())
            for _ in range(3):
                (weight * weight).sum().backward()
                with torch.no_grad():
                    weight -= float(sys.argv[1]) * weight.grad

        main()
        """,
    )
    shell.record("a", "python", "train.py", "0.1")
    shell.record("b", "python", "train.py", "0.2")
    answer = shell.diff()
    assert answer["outcomes"] == {"weights": "diverged", "metrics": "identical"}
    assert (answer["first"]["cause"], lines_in(answer["first"], "train.py")) == ("argument", [10])


def test_a_result_that_is_only_saved_is_an_outcome_even_after_an_edit(shell):
    script = """
        import safetensors.torch, torch

        def main():
            print(torch.ones(2).sum().item())
            torch.save(torch.ones(3) * {0}, "saved.pt")
            safetensors.torch.save_file(dict(x=torch.ones(3) + {0}), "saved.safetensors")

        main()
    """
    pytest.importorskip("safetensors")
    shell.write("train.py", script.format("len(__doc__ or '')"))
    shell.record("a", "python", "train.py")
    shell.write("train.py", '\n        """Moved."""\n' + script.format("len(__doc__ or '')"))
    shell.record("b", "python", "train.py")
    assert [origin["a"]["kernel"] for origin in shell.diff("a", "b", "--all")["origins"]] == [
        "aten::mul",
        "aten::add",
    ]


def test_a_second_fault_in_the_same_step_is_not_taken_for_inherited(shell):
    script = shell.write(
        "train.py",
        """
        import sys, torch

        on = int(sys.argv[1])
        weight = torch.ones(2, requires_grad=True)
        optimizer = torch.optim.SGD([weight])
        scaled = weight.detach() * (2 + on)
        print(scaled.sum().item())
        print((weight.detach() + (3 + on)).sum().item())
        print((scaled - (4 + 2 * on)).sum().item())
        weight.sum().backward()
        optimizer.step()
        """,
    )
    shell.record("a", "python", script, 0)
    shell.record("b", "python", script, 1)
    origins = shell.diff("a", "b", "--all")["origins"]
    assert [lines_in(origin, script) for origin in origins] == [[6], [8], [9]]
    assert "So do some of its inputs" in origins[2]["evidence"][0]
    for accepted, line in (("train.py:6", [8]), ("train.py:6\ntrain.py:8", [9])):
        answer = shell.diff("a", "b", "--accept", shell.write("known.txt", accepted))
        assert lines_in(answer["first"], script) == line
    everything = shell.write("known.txt", "argument")
    assert shell.diff("a", "b", "--accept", everything)["verdict"] == "identical"
