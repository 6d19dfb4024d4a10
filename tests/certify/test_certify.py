"""Certificates: when one is refused, what it holds, and checking runs against it."""

import json
import re
import shutil
from pathlib import Path

import pytest
from support.shell import ROOT, STATUS

STEP = ("--level", "step")


def certify(trainer, *arguments, status=0):
    runs = arguments or ("a", "b")
    done = trainer.shell.run("reprocheck", "certify", "-o", "c.json", *runs, status=status)
    path = trainer.shell.folder / "c.json"
    assert path.exists() == (status == 0)
    assert not list(trainer.shell.folder.glob("*.partial"))
    return json.loads(path.read_text()) if status == 0 else done.stdout + done.stderr


def certify_two(trainer, *options, **settings):
    trainer.record("a", *options, **settings)
    trainer.record("b", *options, **settings)
    return certify(trainer)


def verify(trainer, *arguments, **keywords):
    done = trainer.shell.run(
        "reprocheck", "verify", "c.json", "--json", *(arguments or ["v"]), status=None, **keywords
    )
    answer = json.loads(done.stdout)
    assert done.returncode == STATUS[answer["verdict"]]
    return answer


@pytest.mark.parametrize(
    ("options", "settings", "status", "cause"),
    [
        ((), {"fault": "kernel", "at": 7}, 1, "diverge at step 7"),
        (STEP, {"fault": "metric", "at": 7}, 1, "diverge at step 7"),
        (
            (),
            {"fault": "dying", "at": 7},
            1,
            "statistics at train.py:10 gave different results from equal inputs",
        ),
        ((), {"fault": "crash", "at": 7, "exits": 137}, 125, "killed by signal 9"),
        ((), {"status": 3, "exits": 3}, 125, "exited with status 3"),
        ((), {"steps": 19}, 125, "stops after 19 steps"),
        (("--first-step", 5), {"first": 5}, 2, "not a whole run"),
    ],
)
def test_one_bad_run_among_three_is_refused(trainer, options, settings, status, cause):
    trainer.record("a")
    trainer.record("b")
    trainer.record("x", *options, **settings)
    assert cause in " ".join(certify(trainer, "a", "b", "x", status=status).split())


def test_kernels_are_compared_even_if_the_first_run_has_none(trainer):
    trainer.record("a", *STEP)
    trainer.record("b", fault="clock", at=3)
    trainer.record("x", fault="dying", at=7)
    assert "from equal inputs" in certify(trainer, "a", "b", "x", status=1)


def test_a_run_is_not_certified_against_itself_or_short_of_a_rank(trainer):
    trainer.record("a")
    shutil.copytree(trainer.shell.folder / "a", trainer.shell.folder / "b")
    assert "same id" in certify(trainer, status=2)
    assert "too few" in certify(trainer, "a", status=2)
    for name in "xy":
        trainer.record_ranks(name, ranks=(0, 1))
    assert "rank 2 of 3 is missing" in certify(trainer, "x", "y", status=125)


def test_no_file_is_replaced_unasked_or_written_alone(trainer):
    trainer.record("a")
    trainer.record("b")
    thesis = trainer.shell.write("thesis.tex", "years of work")
    assert "already exists" in certify(trainer, "a", "b", "--latex", "thesis.tex", status=2)
    assert "cannot write" in certify(trainer, "a", "b", "--markdown", "absent/c.md", status=2)
    assert thesis.read_text() == "years of work"
    certify(trainer, "a", "b", "--latex", "thesis.tex", "--force")
    assert "tabular" in thesis.read_text()


def test_what_a_certificate_holds(trainer):
    git = ("git", "-c", "user.name=t", "-c", "user.email=t@example.org")
    trainer.shell.run(*git, "init", "-q")
    trainer.shell.run(*git, "commit", "-q", "--allow-empty", "-m", "first")
    trainer.record("a", env={"OMP_NUM_THREADS": "1", "MKL_CBWR": "AVX2"})
    trainer.record("b", env={"OMP_NUM_THREADS": "2", "MKL_CBWR": "AVX2"}, extra_log=1, fault="clock", at=3)
    certificate = certify(trainer)
    assert certificate["code"] == {
        "commit": trainer.shell.run(*git, "rev-parse", "HEAD").stdout.strip(),
        "state": "clean",
    }
    assert certificate["environment"]["env.MKL_CBWR"] == "AVX2"
    assert certificate["varied"]["env.OMP_NUM_THREADS"] == [{"value": "1"}, {"value": "2"}]
    assert certificate["could_race"] == [{"kernel": "gradient at train.py:8"}]
    assert certificate["harmless"] == [{"kernel": "throughput at train.py:10"}]
    coverage = certificate["coverage"]
    assert [coverage[key] for key in ("steps", "values", "places_left_out", "kernels_compared")] == [
        20,
        20,
        1,
        "all",
    ]
    assert set(certificate["limits"]) == {"scope", "could_race", "values", "harmless"}
    assert list(certificate["digests"]["by_step"]) == [str(step) for step in range(21)]

    manual = (ROOT / "docs" / "certificates.md").read_text()
    names = {
        *certificate,
        *coverage,
        *certificate["digests"],
        *certificate["runs"][0],
        *certificate["digests"]["values"][0],
    }
    assert [name for name in names if not re.search(rf"[`.]{name}`", manual)] == []


def test_it_states_what_check_varied(trainer):
    trainer.shell.run("reprocheck", "check", "-o", "runs", "--", trainer.program)
    certificate = certify(trainer, "runs/run-1", "runs/run-2", "runs/run-3", "--markdown", "c.md")
    assert all("heap fill" in run["varied"] for run in certificate["runs"])
    assert "varied" not in certificate["limits"]
    assert "| Varied between runs | compile caches, heap fill" in (trainer.shell.folder / "c.md").read_text()


@pytest.mark.parametrize(("options", "compared"), [(STEP, "none"), (("--steps", "3:6"), "steps 3 to 5")])
def test_it_claims_only_the_kernels_that_were_compared(trainer, options, compared):
    trainer.record("a")
    trainer.record("b", *options)
    certificate = certify(trainer)
    assert certificate["coverage"]["kernels_compared"] == compared
    assert {"kernels", "varied", "code"} <= set(certificate["limits"])


def test_it_holds_no_secret_home_path_or_data(trainer):
    private = {"HF_TOKEN": "hunter2", "TRITON_API_KEY": "hunter2", "TRITON_REMOTE": "me:hunter2@cache"}
    words = [
        "--token",
        "hunter2",
        "--key=hunter2",
        "hunter2",
        "-phunter2",
        "--password",
        "734211",
        "--lr",
        "0.1",
    ]
    words += [
        f"--data={Path.home()}/hunter2",
        "/home/student/thesis/train.py",
        "https://me:hunter2@host/run.py",
    ]
    for name in "ab":
        command = trainer.command(note="cache in /home/student/.cache or ~/hunter2", wandb="hunter2")
        trainer.shell.record(name, *command, *words, env=private)
    certificate = certify(trainer, "a", "b", "--markdown", "c.md", "--latex", "c.tex")
    assert "--lr 0.1 --data=... train.py" in certificate["environment"]["command"]
    for name in ("c.json", "c.md", "c.tex"):
        text = (trainer.shell.folder / name).read_text()
        for forbidden in (
            "hunter2",
            "734211",
            "student",
            f"{Path.home()}/",
            str(trainer.shell.folder),
            "item()",
        ):
            assert forbidden not in text


def test_the_users_text_stays_text_in_a_thesis(trainer):
    source = "a|b_*c*<i>`d`\\input{e}$&#%^~[f](g)\x1b\u202e\u6587\xe9.py"
    trainer.record("a", source=source)
    trainer.record("b", source=source)
    certify(trainer, "a", "b", "--markdown", "c.md", "--latex", "c.tex")
    markdown, latex = ((trainer.shell.folder / name).read_text() for name in ("c.md", "c.tex"))
    assert "2 runs agreed bit for bit" in markdown.splitlines()[0]
    assert "2 runs agreed bit for bit" in latex.splitlines()[0]
    assert (
        r"| Operations that can vary | gradient at a\|b\_\*c\*\<i\>\`d\`\\input\{e\}\$\&\#%\^\~\[f\](g)??"
        "\u6587\xe9.py:8 |"
    ) in markdown.splitlines()
    assert (
        r"Operations that can vary & \raggedright gradient at a\textbar{}b\_\allowbreak{}*c*"
        r"\textless{}i\textgreater{}"
        r"\textasciigrave{}d\textasciigrave{}"
        r"\textbackslash{}input\{e\}\$\&\#\%\textasciicircum{}"
        r"\textasciitilde{}\allowbreak{}{[}f{]}(g)??(U+6587)é.py:8"
        r" \tabularnewline"
    ) in latex.splitlines()


@pytest.mark.parametrize("made", [STEP, ()])
@pytest.mark.parametrize("checked", [STEP, (), ("--steps", "3:6")])
def test_verify_needs_only_the_certificate_and_a_run_of_any_level(trainer, made, checked):
    certify_two(trainer, *made, reads=3)
    shutil.rmtree(trainer.shell.folder / "a")
    shutil.rmtree(trainer.shell.folder / "b")
    trainer.record("v", *checked, reads=3, extra_log=1)
    answer = verify(trainer)
    assert (answer["verdict"], answer["compared"]["steps"], answer["compared"]["values"]) == (
        "identical",
        20,
        60,
    )


@pytest.mark.parametrize(
    ("options", "settings", "outcomes"),
    [
        ((), {"fault": "kernel", "at": 7}, ("diverged", "identical")),
        (STEP, {"fault": "kernel", "at": 19}, ("diverged", "identical")),
        (STEP, {"fault": "metric", "at": 0}, ("identical", "diverged")),
        (STEP, {"fault": "metric", "at": 7, "steps": 9}, ("inconclusive", "diverged")),
        (("--first-step", 5), {"fault": "kernel", "at": 7, "first": 5}, ("diverged", "inconclusive")),
    ],
)
def test_a_mismatch_gives_the_step_and_the_environment(trainer, options, settings, outcomes):
    certify_two(trainer, reads=2)
    trainer.record("v", *options, reads=2, env={"MKL_CBWR": "AVX2"}, **settings)
    answer = verify(trainer)
    assert (answer["first"]["step"], answer["first"]["a"], answer["first"]["b"]) == (
        settings["at"],
        None,
        None,
    )
    assert tuple(answer["outcomes"].values()) == outcomes
    assert {"key": "env.MKL_CBWR", "a": "", "b": "AVX2"} in answer["environment"]
    text = trainer.shell.run("reprocheck", "verify", "c.json", "v", status=1).stdout
    assert f"diverged at step {settings['at']}\n" in text
    assert "env.MKL_CBWR: (unset) -> AVX2" in text


@pytest.mark.parametrize(
    ("options", "settings", "cause"),
    [
        ((), {"steps": 19}, "stops after 19 steps"),
        ((), {"steps": 21}, "stops after 21 steps"),
        ((), {"steps": 0}, "Nothing was recorded"),
        ((), {"reads": 0}, "lacks the certified values"),
        ((), {"reads": 2}, "as many as"),
        ((), {"status": 1, "exits": 1}, "exited with status 1"),
        ((), {"fault": "crash", "at": 9, "exits": 137}, "incomplete"),
        (("--first-step", 5), {"first": 5}, "starts at step 5"),
    ],
)
def test_less_than_a_whole_run_is_never_identical(trainer, options, settings, cause):
    certify_two(trainer)
    trainer.record("v", *options, **settings)
    answer = verify(trainer)
    assert answer["verdict"] == "inconclusive"
    assert cause in answer["doubts"][0]


def test_ranks_are_certified_together(trainer):
    for name in "abv":
        trainer.record_ranks(name, *STEP)
    assert certify(trainer)["coverage"]["ranks"] == 3
    assert verify(trainer)["verdict"] == "identical"
    trainer.record_ranks("v", ranks=[2], fault="metric", at=4)
    assert verify(trainer)["first"]["step"] == 4
    (trainer.shell.folder / "v" / "part-2.mdb").unlink()
    assert verify(trainer)["verdict"] == "inconclusive"


@pytest.mark.parametrize(("settings", "fault"), [({"no_optimizer": 1}, "kernel"), ({"manual": 1}, "manual")])
def test_results_that_only_kernels_show_are_certified_too(trainer, settings, fault):
    certify_two(trainer, **settings)
    assert verify(trainer, "--", *trainer.command(**settings))["verdict"] == "identical"
    trainer.record("v", **settings, fault=fault, at=3)
    assert verify(trainer)["verdict"] == "diverged"
    trainer.record("v", *STEP, **settings, fault=fault, at=3)
    assert verify(trainer)["verdict"] == "inconclusive"


@pytest.mark.parametrize(("steps", "stride"), [(14_999, 1), (149_999, 10)])
def test_it_stays_under_a_megabyte(trainer, steps, stride):
    certificate = certify_two(trainer, *STEP, steps=steps, layers=2)
    assert (certificate["digests"]["stride"], len(certificate["digests"]["by_step"])) == (stride, 15_000)
    path = trainer.shell.folder / "c.json"
    assert path.stat().st_size < 1_000_000
    assert max(map(len, path.read_bytes().splitlines())) < 998, "mail breaks longer lines"
    trainer.record("v", *STEP, steps=13_000, layers=2, fault="kernel", at=12_345)
    first = verify(trainer)["first"]
    assert first["step"] == 12_345 // stride * stride
    assert ("steps 12340 to 12349" in first["evidence"][0]) == (stride > 1)


def test_verify_runs_the_given_command_and_never_the_certified_one(trainer):
    shell, marker = trainer.shell, trainer.shell.folder / "ran"
    shell.write("job.sh", f"touch ran; {trainer.program}")
    shell.record("a", "sh", "job.sh")
    shell.record("b", "sh", "job.sh")
    assert certify(trainer)["environment"]["command"] == "sh job.sh"
    marker.unlink()
    scratch = shell.folder / "scratch"
    scratch.mkdir()
    assert "either a run, or a command" in shell.run("reprocheck", "verify", "c.json", status=2).stderr
    talkative = ("--", "sh", "-c", f"echo not JSON; {trainer.program}")
    assert verify(trainer, *talkative, env={"TMPDIR": str(scratch)})["verdict"] == "identical"
    assert list(scratch.iterdir()) == []
    faulty = trainer.command(fault="kernel", at=7)
    assert verify(trainer, "--", *faulty, env={"TMPDIR": str(scratch)})["first"]["step"] == 7
    assert [shell.show(kept)["steps"] for kept in scratch.iterdir()] == [20]
    assert not marker.exists()


def reordered(value):
    if isinstance(value, dict):
        return {key: reordered(value[key]) for key in reversed(value)}
    return [reordered(item) for item in value] if isinstance(value, list) else value


REWRITES = {
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "reindented": lambda text: json.dumps(json.loads(text), indent=7).encode() + b"\n\n",
    "one line": lambda text: json.dumps(json.loads(text), separators=(",", ":")).encode(),
    "reordered": lambda text: json.dumps(reordered(json.loads(text))).encode(),
    "sorted": lambda text: json.dumps(json.loads(text), sort_keys=True).encode(),
    "real numbers": lambda text: json.dumps(json.loads(text, parse_int=float)).encode(),
}


def test_a_certificate_survives_mail_and_editors(trainer):
    certify_two(trainer, note="na\xefve \U0001f600")
    path = trainer.shell.folder / "c.json"
    text = path.read_text()
    for name, rewrite in REWRITES.items():
        path.write_bytes(rewrite(text))
        assert verify(trainer, "a")["verdict"] == "identical", name


def test_changed_content_is_refused_with_the_cause(trainer):
    certificate = certify_two(trainer)
    path = trainer.shell.folder / "c.json"
    text, digest = path.read_text(), certificate["digests"]["by_step"]["7"]

    def without(mapping, name):
        return {key: value for key, value in mapping.items() if key != name}

    trimmed = without(certificate, "limits") | {"checksums": without(certificate["checksums"], "limits")}
    for changed, cause in [
        (text.replace(digest, digest[::-1]), "'digests' does not match its checksum"),
        (json.dumps(certificate | {"kind": "other"}), "'kind' does not match its checksum"),
        (text.replace("2 runs", "9 runs"), "'claim' does not match its checksum"),
        (json.dumps(certificate | {"could_race": []}), "'could_race' does not match its checksum"),
        (json.dumps(certificate | {"approved": True}), "'approved' has no checksum"),
        (json.dumps(without(certificate, "limits")), "'limits' is missing"),
        (json.dumps(without(certificate, "checksums")), "'checksums' are missing"),
        (json.dumps(trimmed), "not those that it was made with"),
        (text.rstrip()[:-1] + ', "claim": "More."}', "'claim' does not match its checksum"),
        (json.dumps(certificate | {"claim": certificate["claim"] + "\0 More."}), "not valid JSON"),
        (json.dumps(certificate | {"schema": 2}), "newer schema 2"),
        (text[: len(text) // 2], "cut short"),
        (text + "-- \nSent from my phone", "other text around it, at line"),
        ("", "is empty"),
        ("[1]", "is not a certificate"),
    ]:
        path.write_text(changed)
        done = trainer.shell.run("reprocheck", "verify", "c.json", "--json", "--", "touch", "ran", status=2)
        assert (cause in done.stderr, done.stdout) == (True, ""), done.stderr
    assert not (trainer.shell.folder / "ran").exists()
