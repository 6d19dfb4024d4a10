"""What `diff --html` says, how large it gets, and what a browser makes of it."""

import json
import os
import platform
import re
import resource
import shutil
import signal

import pytest
from support.browser import PROGRAM, Browser
from support.pages import read_page, record_layers

HOSTILE = (
    "\"'></pre></td></title></svg><script>alert(1)</script><img src=//x onerror=y>&amp;%s\033[2J\u202e\udcff"
)
HOSTILE_AS_TEXT = HOSTILE.replace("\033", r"\x1b").replace("\u202e", r"\u202e").replace("\udcff", r"\xff")


@pytest.fixture(scope="module")
def program(shared_shell):
    return shared_shell.compile_c("layers")


@pytest.fixture
def compare(shell, program):
    """Records two runs with settings in common and settings of their own, and returns their page."""

    def run(a=None, b=None, *, record=(), diff=(), verdict="diverged", **both):
        record_layers(shell, program, "a", *record, **both | (a or {}))
        record_layers(shell, program, "b", *record, **both | (b or {}))
        return read_page(shell, "a", "b", *diff, verdict=verdict)

    return run


def points(path):
    return [tuple(map(float, pair)) for pair in re.findall(r"[ML](\S+?) ([-\d.]+)", path.attributes["d"])]


def hints(page):
    """The values that resting the pointer on the main chart shows, by step."""
    rows = (hint.text.split("\n") for hint in page.all("#curve .hint"))
    return {row[0]: {line[0]: float(line[3:]) for line in row[1:]} for row in rows}


def spread(page):
    """For each module and step, the classes of its three cells."""
    steps = [cell.text for cell in page.all("#spread thead tr")[0].all("td")]
    return {
        row.one("th").text: {
            step: [mark.attributes["class"] for mark in cell.all("i")]
            for step, cell in zip(steps, row.all("td"), strict=True)
        }
        for row in page.all("#spread tbody tr")
    }


def test_a_divergence_with_its_curves_origin_and_spread(compare):
    page = compare(b={"at": 7}, steps=100)
    assert page.one("h1").text == "The runs diverged at step 7"
    assert "scale, at line 10 of model.py" in page.one(".lede").text
    assert page.one("#origin .source.first pre").text == "x = self.scale(x)"
    assert "void kernel()" in page.one("#origin .listing").text

    # The loss is the second of two values on one line.
    assert page.one("#loss h2").text == "Loss"
    assert "first shows here at step 7," in page.one("#loss").text
    assert [title.text for title in page.all("#others h4")] == ["accuracy"]
    values = hints(page)
    assert values["step 0"] == dict.fromkeys("AB", 1.0)
    assert [step for step in range(100) if len(set(values[f"step {step}"].values())) == 1] == [*range(7)]
    assert {mark.attributes["x1"] for mark in page.all("#curve line.mark")} == {"7.00%"}
    gap = points(page.one("#curve path.line.gap"))
    assert [x for x, y in gap if y == 100] == [*range(7)] and len(gap) == 100

    cells = spread(page)
    assert [*cells["layers.0"]][:6] == ["6", "7", "8", "9", "10", "11"] and [*cells["layers.0"]][-1] == "99"
    assert cells["layers.1"]["6"] == ["same", "same", "same"]
    assert [cells[f"layers.{i}"]["7"] for i in range(3)] == [
        ["same", "all", "all"],
        ["all origin", "all", "all"],
        ["all", "all", "all"],
    ]
    assert [y for _, y in points(page.one("#shares path.line"))] == [100] * 7 + [0] * 93
    assert "AT=7" in page.one("#environment table").text
    assert "800" in page.one("#coverage").text


@pytest.mark.skipif(not shutil.which("objdump"), reason="objdump is not installed")
def test_instructions_side_by_side(compare, shell):
    shell.write("kernel.c", "float kernel(float a, float b, float c) { return a * b + c; }\n")
    fusing = ["-mfma"] if platform.machine() == "x86_64" else []
    for mode in ("off", "fast"):
        shell.run("cc", "-O2", "-shared", "-fPIC", *fusing, f"-ffp-contract={mode}", "kernel.c", "-o", mode)
    page = compare({"code": "off"}, {"code": "fast", "at": 2})
    assert "with one rounding" in page.one(".lede").text
    source, instructions = page.all("#origin .code")
    assert "the same in both runs" in source.one("summary").text
    assert {"mul", "add"} <= set(
        re.findall("mul|add", " ".join(line.text for line in instructions.all("td.a")))
    )
    assert re.match("v?fmadd", instructions.one("td.b.notable").text)
    counts = {
        row.one("th").text: [cell.text for cell in row.all("td")] for row in page.all("#origin .differs")
    }
    assert counts["Fused multiply-adds"] == ["0", "1"]
    assert "is no ELF file" in compare({"code": "kernel.c"}, {"at": 2}).one("#origin").text


def test_identical_runs(compare):
    page = compare(verdict="identical")
    assert page.one("h1").text == "The runs are identical"
    assert "each of 20 steps, and in 40 computed values" in page.one(".lede").text
    assert "Equal at all 20 steps" in page.one("#loss").text
    assert not page.all("#origin") and not page.all(".mark")
    assert {mark for row in spread(page).values() for step in row.values() for mark in step} == {
        "same",
        "none",
    }


def test_runs_of_different_lengths_and_logging_intervals(compare):
    page = compare({"steps": 20, "every": 2}, {"steps": 10, "every": 3}, verdict="inconclusive")
    assert "inconclusive" in page.one("h1").text and "b stops after 10 steps" in page.one(".caution").text
    assert [x for x, _ in points(page.one("#curve path.line.a"))] == [*range(0, 100, 10)]
    assert [x for x, _ in points(page.one("#curve path.line.b"))] == [0, 15, 30, 45]
    assert "Equal at all 2 steps for which both" in page.one("#loss").text


def test_a_loss_that_blows_up(compare):
    page = compare(b={"blows_up": 15})
    assert "At step 15, a value is not finite" in page.one("#loss").text
    assert "b ends at NaN" in page.one("#curve .legend").text
    assert len(points(page.one("#curve path.line.b"))) == 15
    wild = page.one("#curve .wild.b").attributes
    assert (wild["x1"], wild["x2"]) == ("75.00%", "95.00%")
    assert not any(
        re.search("nan|inf", value)
        for e in page.all("#curve")
        for shape in e.walk()
        for value in shape.attributes.values()
    )
    assert "Equal at all" in compare(blows_up=0, verdict="identical").one("#loss").text


def test_one_point_and_none(compare):
    assert len(compare(b={"at": 0}, steps=1).all("#curve circle")) == 3
    page = compare(b={"at": 3}, reads=0)
    assert "no curve to draw" in page.one("#loss").text and spread(page)["layers.1"]["3"][0] == "all origin"
    assert "Only run A reads this" in compare(b={"reads": 0}, verdict="identical").one("#loss").text


def test_without_an_optimizer_the_curve_follows_the_readings(compare):
    page = compare(b={"at": 4}, no_optimizer=1)
    assert "first shows here at reading 4," in page.one("#loss").text
    assert len(points(page.one("#curve path.line.a"))) == 20
    assert spread(page)["layers.1"]["0"][0] == "some origin"


@pytest.mark.parametrize("reads", [3, 20])
def test_values_that_one_step_reads_again_and_again_are_averaged(compare, reads):
    page = compare({"reads": reads}, {"reads": 1}, verdict="inconclusive")
    assert "Equal at all 20 steps" in page.one("#loss").text and "mean of one step" in page.one("#loss").text
    assert hints(page)["step 0"] == dict.fromkeys("AB", 1.0)
    assert "a ends at 0.5" in page.one("#others figure").text


def test_under_a_trainer_the_loss_is_found_by_the_librarys_lines(compare, shell):
    page = compare(b={"at": 3}, trainer=1, every=2)
    assert page.one("#loss h2").text == "Loss" and hints(page)["step 0"]["A"] == 1
    assert "trainer/loop.py:22: print(accuracy" in page.one("#curve").text
    text = shell.run("reprocheck", "show", "a").stdout
    assert re.search(r"1 a step +trainer/loop.py:22  print.*\(in 10 of 20 steps\)", text)


def test_a_lone_difference_survives_thousands_of_steps(compare):
    page = compare(b={"blows_up": 4999}, steps=5000, layers=1)
    assert "first shows here at step 4,999" in page.one("#loss").text and page.all("#curve .wild.gap")
    assert len(points(page.one("#curve path.line.a"))) <= 512


def test_level_step(compare):
    page = compare(b={"at": 7}, loss_only=1, record=("--level", "step"))
    assert "not recorded" in page.one(".lede").text and "--steps 6:8" in page.one("#origin").text
    assert "first shows here at step 7," in page.one("#loss").text
    assert [spread(page)["layers.0"][step][2] for step in "67"] == ["same", "all"]
    assert "numbers are not kept" in compare(b={"at": 7}, record=("--level", "step")).one("#loss").text


def test_the_page_follows_the_rank_that_diverged(shell, program):
    for name in "ab":
        for rank in range(3):
            planted = {"at": 5} if (name, rank) == ("b", 1) else {}
            record_layers(shell, program, name, "--part", rank, rank=rank, world=3, **planted)
    page = read_page(shell, "a", "b")
    assert page.one("h1").text == "The runs diverged at step 5 on rank 1"
    assert "on rank 1" in page.one("#curve").text and "first shows here at step 5" in page.one("#loss").text
    assert spread(page)["layers.1"]["5"][0] == "all origin"
    assert {"loss on rank 0", "loss on rank 2", "accuracy on rank 1"} <= {
        h.text for h in page.all("#others h4")
    }


def test_all_origins_and_the_usual_output(compare, shell):
    page = compare(b={"at": 3, "blows_up": 1}, diff=["--all"])
    assert "mse" in page.one(".lede").text and "first of 2 independent origins" in page.one(".lede").text
    assert page.all("#origins summary")[0].text.startswith("2. scale, at step 3")
    done = shell.run("reprocheck", "diff", "a", "b", "--json", "--html", "report.html", status=1)
    assert json.loads(done.stdout) == shell.diff()


def test_times_are_on_the_page_when_asked_for(compare, shell):
    page = compare(record=["--time"], diff=["--time"], verdict="identical")
    step = shell.diff("a", "b", "--time")["time"]["step"]
    shown = re.search(r"([\d.]+) ms in A and ([\d.]+) ms in B", page.one("#time").text)
    assert [float(shown[1]), float(shown[2])] == pytest.approx(
        [step["a_ms"], step["b_ms"]], rel=0.01, abs=0.001
    )


def test_runs_that_hold_nothing(shell):
    shell.record("a", "true")
    assert (
        "Nothing was recorded in a" in read_page(shell, "a", "a", verdict="inconclusive").one(".caution").text
    )


def test_thousands_of_modules_and_long_names_stay_small(compare, shell):
    page = compare(b={"at": 1, "in": 1500}, steps=3, layers=2000, facts=60, text='"' * 900)
    assert (shell.folder / "report.html").stat().st_size < 1_000_000
    rows = page.all("#spread tbody tr")
    assert 24 < len(rows) <= 48
    first, last = re.findall(r"layers\.(\d+)", page.one("#spread th.origin").text)
    assert int(first) <= 1500 <= int(last)


@pytest.mark.parametrize(
    ("path", "message"),
    [
        ("gone/report.html", "No such file"),
        (".", "it is a folder"),
        ("", "needs the name of a file"),
        ("train.py", "is no HTML file"),
        ("train.py/report.html", "Not a directory"),
        ("x" * 300, "too long"),
    ],
)
def test_a_bad_path_is_refused_before_the_runs_are_read(shell, path, message):
    script = shell.write("train.py", "print(1)\n")
    done = shell.run("reprocheck", "diff", "no", "runs", "--html", path, status=2)
    assert message in done.stderr and done.stdout == ""
    assert os.listdir(shell.folder) == ["train.py"] and script.read_text() == "print(1)\n"


def test_an_old_report_is_replaced_whole_or_not_at_all(compare, shell):
    def fill_the_disk():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))

    compare(b={"at": 3})
    report, link = shell.folder / "report.html", shell.folder / "latest"
    report.chmod(0o640)
    link.symlink_to(report.name)
    before = report.read_bytes(), sorted(os.listdir(shell.folder))
    done = shell.run("reprocheck", "diff", "a", "a", "--html", link, status=2, preexec_fn=fill_the_disk)
    assert "File too large" in done.stderr
    assert (report.read_bytes(), sorted(os.listdir(shell.folder))) == before
    read_page(shell, "a", "a", verdict="identical", name=link)
    assert link.is_symlink() and report.stat().st_mode & 0o777 == 0o640 and report.read_bytes() != before[0]


@pytest.fixture(scope="module")
def hostile_page(shared_shell, program):
    names = [f"{side} {HOSTILE}".replace("/", "") for side in "ab"]
    record_layers(shared_shell, program, names[0], text=HOSTILE, facts=4)
    record_layers(shared_shell, program, names[1], text=HOSTILE, facts=4, at=3, blows_up=1)
    return read_page(shared_shell, *names, "--all")


def test_names_from_a_run_stay_text(hostile_page, shared_shell):
    assert not {"script", "img"} & {element.tag for element in hostile_page.walk()}
    for part in ("#verdict", "#loss", "#origin", "#origins .listing", "#spread", "#environment", "#coverage"):
        assert "<script>alert(1)</script>" in hostile_page.one(part).text, part
    assert hostile_page.one(".lede a").text.startswith("mse")
    assert f"x = self.scale(x){HOSTILE_AS_TEXT}" in hostile_page.one("#origins").text
    assert not re.search("[\0-\t\v-\x1f\x7f-\x9f\u202e]", (shared_shell.folder / "report.html").read_text())


@pytest.mark.skipif(not PROGRAM, reason="Chromium is not installed")
def test_a_browser_shows_it_without_fetching_anything(hostile_page, shared_shell, tmp_path):
    report = shared_shell.folder / "report.html"
    browser = Browser(tmp_path)
    try:
        browser.open(report)
        assert browser.evaluate("document.querySelectorAll('*').length") == len([*hostile_page.walk()])
        assert [event["request"]["url"] for event in browser.heard("Network.requestWillBeSent")] == [
            report.as_uri()
        ]
        assert browser.heard("Log.entryAdded") == []
        browser.evaluate("document.querySelectorAll('details').forEach(part => part.open = true)")
        backgrounds = []
        for width, scheme, media in (
            (1400, "light", "screen"),
            (360, "dark", "screen"),
            (720, "dark", "print"),
        ):
            browser.look(width, scheme, media)
            assert browser.evaluate("document.documentElement.scrollWidth") <= width
            assert (
                width / 2
                < browser.evaluate("document.querySelector('#curve .line.a').getBoundingClientRect().width")
                < width
            )
            colour = browser.evaluate("getComputedStyle(document.body).backgroundColor")
            backgrounds.append("light" if int(re.findall(r"\d+", colour)[0]) > 128 else "dark")
        assert backgrounds == ["light", "dark", "light"]
        browser.evaluate(
            "document.body.append(Object.assign(document.createElement('script'), {text: 'window.ran = 1'}))"
        )
        assert browser.evaluate("window.ran") is None
    finally:
        browser.close()


@pytest.mark.warm
def test_the_loss_with_the_most_points_is_charted(shell):
    """As in nanoGPT, whose evaluation reads many values in a few steps."""
    script = """
        import sys, torch

        torch.manual_seed(0)
        model, x = torch.nn.Linear(4, 3), torch.randn(8, 4)
        optimizer = torch.optim.SGD(model.parameters(), lr=float(sys.argv[1]))
        for step in range(21):
            for k in range(30 if step % 10 == 0 else 0):
                losses = torch.nn.functional.cross_entropy(model(x), x[:, :3].argmax(1)).item()
            loss = torch.nn.functional.cross_entropy(model(x), x[:, :3].argmax(1)) / 2
            loss.backward()
            optimizer.step()
            if step % 2 == 0:
                lossf = loss.item() * 2
    """
    shell.write("train.py", script)
    shell.record("a", "python", "train.py", 0.1)
    shell.record("b", "python", "train.py", 0.2)
    assert len(hints(read_page(shell, "a", "b"))) == 11
