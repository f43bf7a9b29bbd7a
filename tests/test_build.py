"""The scripts match the modules, and the build refuses what one namespace cannot hold."""

import ast
import shutil
import subprocess

import build
import pytest
from support import PYTHON, ROOT, environment, write

DOCSTRING = '"""A job."""\n\n'


def test_no_script_is_stale():
    assert build.main(["--check"]) is None


def test_no_module_is_long():
    assert [
        path.name for path in (ROOT / "src").rglob("*.py") if path.read_bytes().count(b"\n") > 500
    ] == []


@pytest.fixture
def clone(home):
    shutil.copytree(ROOT / "src", home / "src")
    shutil.copytree(ROOT / "agents", home / "agents")
    assert build.main([], home) is None
    return home


def test_an_edit_makes_a_script_stale_until_it_is_built(clone):
    write(
        clone / "src/advisor_gate", {"base/extra.py": DOCSTRING + "# The reason.\nEXTRA: int = 1\n"}
    )
    assert "gate.py is stale" in build.main(["--check"], clone)
    assert build.main([], clone) is build.main(["--check"], clone) is None
    assert "# The reason.\nEXTRA: int = 1\n" in (clone / "gate.py").read_text("utf-8")


@pytest.mark.parametrize(
    ("modules", "cause"),
    [
        (
            {
                "base/a": "from advisor_gate.base.b import B",
                "base/b": "from advisor_gate.base.a import A",
            },
            "each other",
        ),
        ({"base/a": "from advisor_gate.hook.main import main"}, "not in an earlier folder"),
        ({"stats/a": "from advisor_gate.installer.check import Check"}, "not in an earlier folder"),
        ({"base/a": "def f():\n    from advisor_gate.base.text import encode"}, "at its top"),
        ({"base/a": "from advisor_gate.base.text import encode as e"}, "at its top"),
        ({"base/a": "def encode(): pass"}, "twice: encode"),
        ({"hook/a": "MAX_DEPTH = 1"}, "twice: MAX_DEPTH"),
        ({"stats/a": "def masked_line(): pass"}, "twice: masked_line"),
        ({"base/a": "import time as clock"}, "no `as`"),
        ({"base/a": "for nth in (): pass"}, "twice: nth"),
        ({"base/a": "type nth = str"}, "twice: nth"),
        ({"base/a": "import json"}, "imports json on every call"),
        (
            {"base/a": "A = 1\ntry:\n    from re import sub\nexcept ImportError:\n    pass"},
            "imports re on every call",
        ),
    ],
)
def test_what_the_build_refuses(clone, modules, cause):
    write(
        clone / "src/advisor_gate",
        {name + ".py": DOCSTRING + text for name, text in modules.items()},
    )
    assert cause in build.main([], clone)


@pytest.mark.parametrize(("folder", "script"), [("base", "gate.py"), ("stats", "gate_stats.py")])
def test_lazy_imports_stay_lazy(clone, folder, script):
    module = DOCSTRING + "lazy import zlib\nlazy from bz2 import compress\n\ntype Packed = bytes\n"
    write(clone / "src/advisor_gate", {folder + "/extra.py": module})
    assert build.main([], clone) is None
    lines = (clone / script).read_text("utf-8").splitlines()
    assert {"lazy import zlib", "lazy from bz2 import compress", "type Packed = bytes"} <= set(
        lines
    )


def test_an_included_file_keeps_its_text(clone):
    text = 'A \\n, a \\d and """four"""" quotes, é and {braces}"\n'
    write(clone, {"agents/advisor-gate-reviewer.md": text})
    assert build.main([], clone) is None
    (value,) = [
        node.value.value
        for node in ast.parse((clone / "install.py").read_text("utf-8")).body
        if isinstance(node, ast.Assign) and ast.unparse(node.targets[0]) == "REVIEWER_TEXT"
    ]
    assert value == text


def test_the_launcher_cannot_end_its_own_string(clone):
    write(clone, {"src/advisor_gate/hook/launcher.sh": 'echo """"\n'})
    assert "launcher.sh goes into a Python string" in build.main([], clone)


@pytest.mark.parametrize("script", ["gate_stats.py", "install.py"])
def test_a_script_beside_a_gate_of_another_version(home, script):
    shutil.copy(ROOT / script, home)
    write(home, {"gate.py": (ROOT / "gate.py").read_text("utf-8") + "del masked_line"})
    done = subprocess.run(
        [PYTHON, home / script], capture_output=True, text=True, env=environment(home)
    )
    assert (
        done.returncode == 1
        and "is of another version" in done.stderr
        and done.stderr.count("\n") == 1
    )
