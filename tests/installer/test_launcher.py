"""The launcher finds Python 3.15 wherever the hook runs, and says so where it cannot."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest
from support import PYTHON, ROOT, environment, write

import install as installer

PLUGIN = json.loads((ROOT / "hooks/hooks.json").read_text())["hooks"]["PreToolUse"][0]["hooks"][0]
RESET = json.dumps({"tool_name": "Bash", "tool_input": {"command": "git reset --hard"}})
# Stands for any Python that must not be started.
TRAP = '#!/bin/sh\n: >"$HOME/trapped"\nexit 127\n'
SHELLS = list(filter(None, map(shutil.which, ("dash", "bash", "zsh"))))
SYSTEM_PLACES = ("/opt/homebrew/bin", "/usr/local/opt", "/Library/Frameworks/Python.framework")


@pytest.fixture(scope="module")
def older_python():
    for path in [Path("/usr/bin/python3"), *Path("/usr/bin").glob("python3.*[0-9]")]:
        is_older = "import sys; sys.exit(sys.version_info >= (3, 15))"
        if path.exists() and subprocess.run([path, "-IS", "-c", is_older]).returncode == 0:
            return path.resolve()
    return pytest.skip("this machine has no older Python")


def link_python(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.symlink_to(PYTHON)


def run_hook(home, command=PLUGIN["command"], shell="/bin/sh", root=ROOT, **variables):
    """Ask the hook about a hard reset, with only ~/path on PATH unless told otherwise."""
    variables = {"PATH": f"{home}/path", "CLAUDE_PLUGIN_ROOT": str(root), **variables}
    done = subprocess.run(
        [shell, "-c", command],
        input=RESET,
        env=environment(home, **variables),
        capture_output=True,
        text=True,
    )
    assert (done.returncode, done.stderr) == (0, "") and not (home / "trapped").exists()
    return json.loads(done.stdout)


def assert_blocks(reply):
    assert reply["hookSpecificOutput"]["permissionDecisionReason"].startswith("BLOCKED:")


def assert_is_off(reply, cause):
    assert cause in reply["systemMessage"] and "advisor-gate is OFF" in reply["systemMessage"]
    assert reply["hookSpecificOutput"] == {
        "hookEventName": "PreToolUse",
        "additionalContext": "Tell the user once: " + reply["systemMessage"],
    }


@pytest.fixture
def own_home(home, tmp_path_factory):
    """A home folder that shares its bytecode with the other tests, which saves compiling."""
    cache = tmp_path_factory.getbasetemp() / "launcher-cache"
    cache.mkdir(exist_ok=True)
    (home / ".cache").symlink_to(cache)
    return home


@pytest.mark.parametrize(
    "place",
    [
        "path/python3.15",
        "path/python3.19",
        "path/python3.27",
        "a [b] c/python3.16",
        ".local/bin/python3.15",
        ".pyenv/versions/3.15.2/bin/python3.15",
        ".local/share/uv/python/cpython-3.16.0-linux-x86_64-gnu/bin/python3.16",
        ".local/share/mise/installs/python/3.15.0/bin/python3.15",
        ".asdf/installs/python/3.15.0/bin/python3.15",
        "manager/versions/3.15.0/bin/python3.15",
    ],
)
def test_it_finds_a_real_python_and_starts_no_other(own_home, place):
    link_python(own_home / place)
    traps = ["venv/python3", "venv/python3.14", "venv/python3.9", "venv/python3.15-config"]
    traps += ["manager/shims/python3.15", "relative/python3.15", "python3.15"]
    write(own_home, dict.fromkeys(traps, TRAP) | {"venv/python3.16/folder": ""})
    folders = [f"{own_home}/{name}" for name in ("venv", "manager/shims/", "path", "a [b] c")]
    assert_blocks(run_hook(own_home, PATH=":".join(["relative", "", *folders])))


@pytest.mark.parametrize("shell", SHELLS)
def test_each_shell(own_home, shell):
    link_python(own_home / ".pyenv/versions/3.16.0/bin/python3.16")
    assert_blocks(run_hook(own_home, shell=shell))


def test_the_installers_python_goes_first_and_may_vanish(own_home):
    command = installer.hook_entry(f"'{ROOT}'", '"$HOME"/own')["hooks"][0]["command"]
    link_python(own_home / "own/python3.16")
    write(own_home, {"path/python3.15": TRAP})
    assert_blocks(run_hook(own_home, command))
    (own_home / "own/python3.16").replace(own_home / "path/python3.15")
    assert_blocks(run_hook(own_home, command))


@pytest.mark.skipif(any(map(Path.exists, map(Path, SYSTEM_PLACES))), reason="it may find one")
@pytest.mark.parametrize("shell", SHELLS)
def test_without_python_it_tells_the_user_and_the_model(home, shell):
    write(home, {"path/python3": TRAP, "path/python3.14": TRAP})
    assert_is_off(run_hook(home, shell=shell), "needs Python 3.15")
    done = subprocess.run(
        [ROOT / "gate.py", "--version"],
        env=environment(home, PATH=f"{home}/path"),
        capture_output=True,
        text=True,
    )
    assert (done.returncode, done.stdout) == (1, "") and "needs Python 3.15" in done.stderr
    assert "OFF" not in done.stderr and "or run: " in done.stderr


@pytest.mark.parametrize(
    "gate",
    [
        None,
        b"",
        b'#!/usr/bin/env python3\n"""advisor-gate: an earlier release"""\ndef main(): ...\n',
        (ROOT / "gate.py").read_bytes().replace(b"\n", b"\r\n"),
        b"\xef\xbb\xbf" + (ROOT / "gate.py").read_bytes(),
    ],
    ids=["missing", "empty", "earlier", "CRLF", "BOM"],
)
def test_a_gate_that_cannot_start_is_reported_and_denies_nothing(home, gate):
    if gate is not None:
        write(home, {"gate.py": gate})
    assert_is_off(run_hook(home, root=home), "gate.py is missing")


def test_commands_run_through_the_launcher_too(own_home):
    link_python(own_home / "path/python3.15")
    (own_home / "path/gate").symlink_to(ROOT / "gate.py")
    env = environment(own_home, PATH=f"{own_home}/path:/usr/bin:/bin")

    def run(*args):
        done = subprocess.run(["gate", *args], env=env, capture_output=True, text=True)
        return done.returncode, done.stdout

    status, report = run("explain", "--json", "echo 'é  b'")
    assert status == 0 and json.loads(report)["invocations"][0]["words"] == ["echo", "é  b"]
    assert list((own_home / ".cache/advisor-gate").rglob("gate.*.pyc"))
    assert "No transcripts" in run("stats", "--list")[1]
    assert "advisor-gate" in run("status")[1]
    assert run("nonsense") == (2, "")


@pytest.mark.parametrize("layout", ["copy", "link", "project", "in place", "foreign stats"])
def test_commands_find_the_installers_python_off_path(home, monkeypatch, capsys, layout):
    python = home / "some [where]'s é/python3.15"
    link_python(python)
    monkeypatch.setattr(installer, "base_interpreter", lambda: python)
    write(home, {"app/README": ""})
    if layout == "in place":
        write(home, {".claude/hooks/gate.py": (ROOT / "gate.py").read_bytes()})
        (home / ".claude/hooks/gate.py").chmod(0o644)
    if layout == "foreign stats":
        write(home, {".claude/hooks/gate_stats.py": "theirs"})
    options = {"link": ["--link"], "project": ["--project", f"{home}/app"]}
    assert installer.main(options.get(layout, [])) == 0
    morning = capsys.readouterr().out.rpartition("In the morning:")[2].strip()
    assert morning.endswith("gate.py stats --list") and not morning.startswith("sh ")
    (home / "path").mkdir()
    (home / "path/readlink").symlink_to(shutil.which("readlink"))

    def run(command):
        env = environment(home, PATH=f"{home}/path")
        return subprocess.check_output(["/bin/sh", "-c", command], env=env, text=True)

    assert "No transcripts" in run(morning)
    assert str(python) in run(morning.replace("stats --list", "status"))


def test_the_manual_starts_no_command_with_the_projects_python():
    for page in ("docs/install.md", "docs/config.md"):
        assert "python3 ~/.claude" not in (ROOT / page).read_text()


@pytest.mark.parametrize("script", ["gate.py", "gate_stats.py", "install.py", "tools/build.py"])
def test_an_older_python_says_what_is_needed(home, older_python, script):
    argv = [older_python, ROOT / script, "--version"]
    done = subprocess.run(argv, env=environment(home), capture_output=True, text=True)
    assert done.returncode == 1 and "advisor-gate needs Python 3.15 or later" in done.stderr


def test_under_an_older_virtual_environment(own_home, older_python):
    subprocess.run([older_python, "-m", "venv", "--without-pip", own_home / "venv"], check=True)
    link_python(own_home / "path/python3.15")
    assert_blocks(run_hook(own_home, PATH=f"{own_home}/venv/bin:{own_home}/path"))


@pytest.mark.parametrize("release", ["0.1.0", "0.2.0", "0.3.0"])
@pytest.mark.parametrize("is_named", [True, False])
def test_check_reports_an_entry_with_an_older_python(home, older_python, capsys, release, is_named):
    settings = (ROOT / "tests/releases" / release / "settings.json").read_text()
    if is_named:
        named = f'p={older_python}; [ -x \\"$p\\" ] || p=python3;'
        settings = settings.replace("p=python3;", named)
    (home / "path").mkdir()
    (home / "path/python3").symlink_to(older_python)
    settings = json.loads(settings) | {"env": {"PATH": f"{home}/path:/usr/bin:/bin"}}
    files = {
        "settings.json": json.dumps(settings),
        "hooks/gate.py": (ROOT / "gate.py").read_bytes(),
    }
    write(home / ".claude", files)
    assert installer.main(["--check"]) == 1
    problems = capsys.readouterr().err
    assert "older Python" in problems and (str(older_python) in problems) == is_named
    assert installer.main([]) == 0
    assert "installed_main" not in (home / ".claude/settings.json").read_text()
