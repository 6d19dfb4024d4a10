import shutil

import pytest
from support.distance import compare, two_commands
from support.pages import Page
from support.shell import ROOT, line_of, lines_in

pytestmark = pytest.mark.warm

PROGRAM = ROOT / "tests" / "programs" / "two_ways.py"
FOLDING = ROOT / "samples" / "fold_batch_norm.py"
GATE = ROOT / "tests" / "distance" / "cases" / "control_sigmoid_gate" / "train.py"


def two_ways(**settings):
    settings = {key.upper(): value for key, value in settings.items()}
    return two_commands(PROGRAM, settings, settings | {"WAY": "second"})


@pytest.fixture(scope="module")
def sound(shared_shell):
    return compare(shared_shell, "-o", "sound", *two_ways())


@pytest.fixture(scope="module")
def faulty(shared_shell):
    return compare(shared_shell, "-o", "faulty", "--html", "faulty.html", *two_ways(fault="gradient"))


def test_a_gradient_that_cancels_is_an_amplifier(sound):
    assert (sound["verdict"], sound["judgement"], sound["doubts"]) == ("diverged", "rounding", [])
    assert 0 < sound["distance"]["weights"] < 1e-5 and sound["could_hide"]["first_step"] < 1e-5
    steepest = sound["amplifiers"][0]
    assert steepest["factor"] > 1e5 and steepest["gap_out"] > 0.1
    assert steepest["a"]["phase"] == "backward" and steepest["a"]["module"] in ("embed", "norm")


def test_either_run_may_come_first(shared_shell, sound, faulty):
    assert compare(shared_shell, "sound/b", "sound/a")["judgement"] == "rounding"
    fault = compare(shared_shell, "faulty/b", "faulty/a")["fault"]
    assert (fault["step"], fault["phase"]) == (faulty["fault"]["step"], "backward")


def test_a_wrong_gradient_is_named_with_its_factor(faulty):
    fault = faulty["fault"]
    assert (fault["step"], fault["phase"], fault["confidence"]) == (0, "backward", "confirmed")
    assert fault["gap_in"] < 1e-6 and fault["gap_out"] == pytest.approx(0.5, abs=1e-4)
    assert any("0.5 times" in sentence for sentence in fault["evidence"])
    assert {line_of(PROGRAM, "Halved.apply"), line_of(PROGRAM, "gradient / 2")} & set(
        lines_in(fault, PROGRAM)
    )


def test_the_terminal_gives_the_answer_first(shared_shell, faulty):
    text = shared_shell.run("reprocheck", "compare", "faulty/a", "faulty/b", status=1).stdout
    assert text.startswith("beyond rounding from step 0, in the backward pass\n")
    assert "and its result by 0.5\n" in text and "  before  " in text


def test_the_page_draws_the_gap_by_step_and_by_layer(shared_shell, faulty):
    page = Page(shared_shell.folder / "faulty.html").root
    assert page.one("h1").text == "The runs are beyond rounding from step 0"
    assert len(page.all("#gaps .chart")) == 2
    rows = {row.one("th").text: row.all("td") for row in page.all("#layers tr")[1:]}
    assert float(rows["head"][2].text) < 1e-5 < 0.1 < float(rows["embed"][2].text)


def test_a_step_too_small_to_show_a_wrong_gradient_does_not_hide_it(shell):
    answer = compare(shell, *two_ways(fault="gradient", rate=1e-8))
    assert answer["distance"]["weights"] < 1e-6 and answer["fault"]["step"] == 0


def test_a_wrong_average_is_found_in_the_step_that_made_it(shell):
    fault = compare(shell, *two_ways(fault="average"))["fault"]
    assert (fault["step"], fault["cause"]) == (1, "argument")
    assert lines_in(fault, PROGRAM)[0] == line_of(PROGRAM, "average.lerp_")


def test_other_data_is_not_rounding(shell):
    assert compare(shell, *two_ways(fault="data"))["fault"]["step"] == 0


@pytest.mark.parametrize("fault", ["", "evaluation"])
def test_new_kernels_are_checked_after_rounding_has_grown(shell, fault):
    answer = compare(shell, *two_ways(fault=fault, adam=1, rate=0.3, steps=300))
    assert answer["could_hide"]["last_step"] > 0.1
    assert answer["judgement"] == ("beyond-rounding" if fault else "rounding")
    assert not fault or answer["fault"]["step"] == 300


def test_folding_a_batch_norm_is_amplified_as_the_manual_says(shell):
    answer = compare(shell, "--", "python", FOLDING, ":::", "python", FOLDING, "--fold")
    (amplifier,) = answer["amplifiers"]
    assert (answer["judgement"], amplifier["a"]["kernel"]) == ("rounding", "aten::native_batch_norm")
    assert amplifier["a"]["module"] == "1" and 1e3 < amplifier["factor"] < 3e4


def test_a_sample_in_a_batch_is_followed_by_its_rows(shell):
    script = shell.write(
        "rows.py",
        """
        import sys, torch
        torch.manual_seed(0)
        layers = torch.nn.Linear(256, 256), torch.nn.Softmax(int(sys.argv[2])), torch.nn.Linear(256, 9)
        batch = torch.randn(8, 256)[: int(sys.argv[1])]
        with torch.no_grad():
            logits = torch.nn.Sequential(*layers)(batch)
        print(logits[0].argmax().item())
        """,
    )
    answer = compare(shell, "--", "python", script, 1, 0, ":::", "python", script, 8, 0)
    assert answer["fault"]["a"]["kernel"] == "aten::_softmax" and answer["distance"]["scores"] > 0.1
    answer = compare(shell, "--", "python", script, 1, 1, ":::", "python", script, 8, 1)
    assert answer["judgement"] in ("identical", "rounding") and 0 <= answer["distance"]["scores"] < 1e-6


def test_a_strangers_command_is_not_run_to_settle_a_jump(shared_shell, faulty):
    elsewhere = {"XDG_STATE_HOME": str(shared_shell.folder / "elsewhere")}
    answer = compare(shared_shell, "faulty/a", "faulty/b", env=elsewhere)
    assert answer["judgement"] == "unknown" and "--trust" in answer["doubts"][0]
    assert compare(shared_shell, "--trust", "faulty/a", "faulty/b", env=elsewhere)["fault"]


def test_a_script_that_changed_settles_nothing(shell):
    script = shutil.copy(PROGRAM, shell.folder / "train.py")
    for name, way in (("a", "first"), ("b", "second")):
        shell.record(name, "python", script, options=["--measure"], env={"WAY": way, "FAULT": "gradient"})
    script.write_text(script.read_text().replace("manual_seed(0)", "manual_seed(1)"))
    answer = compare(shell, "a", "b")
    assert answer["judgement"] == "unknown" and "did not compute the same again" in answer["doubts"][0]


def test_eager_against_compiled_tries_the_settings(shell):
    answer = compare(shell, "--eager", "--try-remedy", "--", "env", "COMPILE=1", "python", GATE)
    assert answer["judgement"] == "rounding"
    assert (
        answer["settings"][-1].startswith("TORCHINDUCTOR_LITE_MODE=1")
        and "then agree" in answer["settings"][-1]
    )


@pytest.mark.long
def test_the_bisector_command_finds_the_stage(shell):
    script = GATE.parents[1] / "decomp_nearest_scale" / "train.py"
    (command,) = compare(shell, "--eager", "--", "env", "COMPILE=1", "python", script)["fault"]["commands"]
    caches = {"TORCHINDUCTOR_CACHE_DIR": str(shell.folder / "cache")}
    assert "backend='aot_eager'" in shell.run("sh", "-c", command, env=caches).stdout


def test_a_run_without_sketches_says_how_to_record_it(shell):
    shell.record("a", shell.compile_c("steps"), 3)
    assert "record --measure" in shell.run("reprocheck", "compare", "a", "a", status=2).stderr


def test_a_jump_outside_pytorch_stays_unknown(shell):
    steps = shell.compile_c("steps")
    assert compare(shell, "--", steps, 9, ":::", steps, 9)["judgement"] == "identical"
    assert "only PyTorch's" in compare(shell, "--", steps, 9, ":::", steps, 9, 4, "scale")["doubts"][0]
    assert "goes on" in compare(shell, "--", steps, 9, ":::", steps, 5)["doubts"][0]
    assert "failed" in " ".join(compare(shell, "--", steps, 9, ":::", "false")["doubts"])


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        ("a", "two runs"),
        ("--eager a b", "--eager needs a command"),
        ("-- true", ":::"),
        ("-- true :::", ":::"),
        ("-- ::: true", ":::"),
        ("-- true ::: true ::: true", ":::"),
        ("a -- true ::: true", "either runs or commands"),
        ("--result r a b", "--result needs commands"),
        ("-- true ::: no-such-program", "no-such-program"),
    ],
)
def test_a_wrong_call_is_refused(shell, words, complaint):
    assert complaint in shell.run("reprocheck", "compare", *words.split(), status=2).stderr
