"""The verdict for each command in tests/cases."""

import pytest
from support import ROOT, SCENES, Scene


def read_cases(path):
    scene, cases = "clean", []
    for line in path.read_text(encoding="utf-8").split("\n"):
        if line.startswith("|"):
            cases[-1][2] += "\n" + line[1:]
        elif line.startswith("@ "):
            scene = line[2:]
        elif line and not line.startswith("#"):
            cases.append([scene, *line.split(" ", 1)])
    return cases


CASES = [case for path in sorted((ROOT / "tests/cases").glob("*.cases")) for case in read_cases(path)]


@pytest.fixture(scope="module")
def scenes(tmp_path_factory):
    return {name: Scene(tmp_path_factory.mktemp(name), name) for name in SCENES}


@pytest.mark.parametrize(("name", "verdict", "command"), CASES)
def test_case(scenes, monkeypatch, name, verdict, command):
    monkeypatch.setenv("HOME", str(scenes[name].home))
    assert scenes[name].verdict(command) == verdict
