"""The wheel, a git URL and `cmake --install` each give a command that works outside the checkout."""

import json
import os
import re
import shutil
import subprocess
import sys
import zipfile

import pytest
from support.cuda import needs_simulator, simulate
from support.shell import BUILD, ROOT, Shell, line_of, lines_in

WORK = ROOT / "build-wheel"
FORMATS = ROOT / "tests" / "formats" / "1"
GLIBC = {"libc", "libm", "libdl", "libpthread", "librt", f"ld-linux-{os.uname().machine.replace('_', '-')}"}
OFFLINE = ["--quiet", "--no-index", "--no-compile", "--no-cache-dir"]
TRAINING = """
    import sys
    import torch

    torch.manual_seed(0)
    model = torch.nn.Linear(4, 4)
    for step in range(3):
        loss = model(torch.ones(4)).sum() * (float(sys.argv[1]) if step == 2 else 1)
        print(loss.item())
"""


@pytest.fixture(scope="module")
def installed(shared_shell, wheel):
    """The prefix of an environment that holds nothing else, as pipx makes one."""
    prefix = shared_shell.folder / "tool env é"
    shared_shell.run(sys.executable, "-m", "venv", "--without-pip", prefix)
    pip(shared_shell, "--python", prefix / "bin" / "python", "install", *OFFLINE, wheel)
    return prefix


def pip(shell, *words, **options):
    return shell.run(sys.executable, "-m", "pip", *words, **options)


def use(shell, prefix):
    """Puts a link to the installed command first on PATH, in the place of the build's."""
    links = shell.folder / "links"
    links.mkdir()
    (links / "reprocheck").symlink_to(prefix / "bin" / "reprocheck")
    shell.env["PATH"] = shell.env["PATH"].replace(str(BUILD / "bin"), str(links), 1)


def check_files(shell, prefix):
    done = shell.run(prefix / "bin" / "reprocheck", "doctor", "--json", env={"PATH": "/nonexistent"})
    checks = {check["name"]: check["detail"] for check in json.loads(done.stdout)["checks"]}
    assert checks["files"].startswith(str(prefix))
    assert (prefix / "share" / "man" / "man1" / "reprocheck-diff.1").exists()
    assert (prefix / "share" / "bash-completion" / "completions" / "reprocheck").exists()
    return checks


def check_main_job(shell, prefix):
    use(shell, prefix)
    script = shell.write("train.py", TRAINING)
    shell.record("a", "python", script, 2)
    shell.record("b", "python", script, 3)
    first = shell.diff()["first"]
    assert (first["a"]["kernel"], first["cause"]) == ("aten::mul", "argument")
    assert lines_in(first, script) == [line_of(script, "loss =")]


def test_the_wheel_records_the_pytorch_of_another_environment(shell, installed):
    assert "No module" in shell.run(installed / "bin" / "python", "-c", "import torch", status=1).stderr
    check_files(shell, installed)
    check_main_job(shell, installed)
    Shell(shell.folder).record("built", "python", "train.py", 2)
    assert shell.diff("a", "built", "--strict")["verdict"] == "identical"
    assert shell.diff(FORMATS / "plain", FORMATS / "scaled")["first"]["step"] == 4


def test_the_wheel_needs_nothing_but_an_old_glibc(shell, wheel):
    assert re.fullmatch(r"reprocheck-[\d.]+-py3-none-manylinux_2_28_\w+\.whl", wheel.name)
    zipfile.ZipFile(wheel).extractall(shell.folder)
    (about,) = shell.folder.glob("*.dist-info")
    assert "Requires-Dist" not in (about / "METADATA").read_text()
    assert {"LICENSE", "cjson", "gcc", "libzstd", "lmdb", "xxhash"} <= set(os.listdir(about / "licenses"))
    files = [path for path in shell.folder.rglob("*") if path.is_file()]
    programs = {path.name: path for path in files if path.read_bytes().startswith(b"\x7fELF")}
    assert {"reprocheck", "libreprocheck.so.1", "libreprocheck-cuda.so", "reprocheck-rerun"} <= set(programs)
    for name, path in programs.items():
        text = shell.run("readelf", "--wide", "--dynamic", "--dyn-syms", "--relocs", path).stdout
        assert set(re.findall(r"Shared library: \[(.*?)\.so", text)) <= GLIBC | {"libreprocheck"}, name
        assert max(int(minor) for minor in re.findall(r"GLIBC_2\.(\d+)", text)) <= 28, name
        assert set(re.findall(r"Library r(?:un)?path: \[(.*)]", text)) <= {"$ORIGIN/.."}, name
        assert "_COPY" not in text, name
    for guest in ("libreprocheck.so.1", "libreprocheck-cuda.so"):
        assert b"MDB_NOTFOUND" not in programs[guest].read_bytes(), guest
    assert b"MDB_NOTFOUND" in programs["reprocheck"].read_bytes()


def test_the_installed_command_leaves_signals_and_variables_alone(shell, installed):
    show = ["sh", "-c", "grep -E '^Sig(Ign|Blk)' /proc/self/status; env"]
    shell.env = {"PATH": os.defpath, "LANG": "C", "XDG_STATE_HOME": shell.env["XDG_STATE_HOME"]}
    plain = set(shell.run(*show).stdout.splitlines())
    recorded = set(shell.run(installed / "bin" / "reprocheck", "record", "--", *show).stdout.splitlines())
    assert plain <= recorded
    assert all(re.match("REPROCHECK_|PYTHONPATH=|CUDA_INJECTION64_PATH=", line) for line in recorded - plain)


@pytest.mark.parametrize("option", ["--prefix", "--target", "--user"])
def test_the_wheel_works_in_each_of_pips_layouts(shell, wheel, option):
    prefix = shell.folder / "some where"
    words, env = [option, prefix], {}
    if option == "--user":
        # pip allows it in no environment that hides the user's packages.
        shell.run(sys.executable, "-m", "venv", "--without-pip", "--system-site-packages", "open")
        words, env = [option], {"PYTHONUSERBASE": str(prefix)}
    python = ["--python", "open/bin/python"] if env else []
    pip(shell, *python, "install", *OFFLINE, "--ignore-installed", *words, wheel, env=env)
    check_files(shell, prefix)
    (package,) = prefix.glob("**/reprocheck/py.typed")
    code = (
        f"import reprocheck; print(reprocheck.diff({str(FORMATS / 'plain')!r}, {str(FORMATS / 'scaled')!r}))"
    )
    done = shell.run(sys.executable, "-S", "-c", code, env={"PYTHONPATH": str(package.parents[1])})
    assert done.stdout.startswith("diverged at step 4")


@needs_simulator
def test_gpu_check_takes_the_wheel_on_the_simulator(shell, wheel):
    lines = simulate(shell, ROOT / "tools" / "gpu-check", wheel, "--only", "doctor").stdout.splitlines()
    assert lines[0] == f"Checking {wheel}"
    assert {"cupti", "digest", "recording"} <= {line.split()[1] for line in lines if line.startswith("ok")}


@pytest.mark.long
def test_pip_builds_it_from_a_git_url(shell, wheel):
    """With the packages that tools/wheel keeps in the place of an index, and unoptimised, to save time."""
    listed = subprocess.check_output(["git", "ls-files", "-zco", "--exclude-standard"], cwd=ROOT, text=True)
    for name in listed.split("\0"):
        if (ROOT / name).is_file():
            (shell.folder / "origin" / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, shell.folder / "origin" / name)
    git = ["git", "-C", "origin", "-c", "user.name=test", "-c", "user.email=", "-c", "commit.gpgsign=false"]
    for words in (["init"], ["add", "."], ["commit", "-m", "All"]):
        shell.run(*git, *words)
    prefix, url = shell.folder / "from git", f"git+{(shell.folder / 'origin').as_uri()}"
    options = ["--find-links", WORK / "downloads", "-C", "cmake.define.CMAKE_C_FLAGS_RELEASE=-DNDEBUG"]
    pip(shell, "install", *OFFLINE, *options, "--ignore-installed", "--prefix", prefix, url)
    shutil.rmtree(shell.folder / "origin")
    assert "without its CUDA recorder" not in check_files(shell, prefix)["gpu"]
    check_main_job(shell, prefix)


def test_a_build_names_every_library_that_is_missing(shell):
    nowhere = [f"-DCMAKE_FIND_ROOT_PATH={shell.folder}", "-DCMAKE_FIND_ROOT_PATH_MODE_INCLUDE=ONLY"]
    done = shell.run("cmake", "-G", "Ninja", "-S", ROOT, "-B", "build", *nowhere, status=1)
    assert "apt-get install libxxhash-dev liblmdb-dev libcjson-dev libzstd-dev" in done.stderr
    assert "RC_LIBRARY_SOURCES" in done.stderr


def test_cmake_installs_a_folder_that_can_be_moved(shell):
    shell.run("cmake", "--install", BUILD, "--prefix", shell.folder / "first")
    prefix = (shell.folder / "first").rename(shell.folder / "moved here")
    check_files(shell, prefix)
    check_main_job(shell, prefix)

    (prefix / "include" / "reprocheck.h").unlink()
    done = shell.run(prefix / "bin" / "reprocheck", "doctor", env={"PATH": "/nonexistent"}, status=1)
    assert "include/reprocheck.h is missing" in done.stdout
    prefix = prefix.rename(shell.folder / "a:b")
    done = shell.run(prefix / "bin" / "reprocheck", "record", "--", "true", status=125)
    assert "because of its colon" in done.stderr
