"""The verdict for each command in tests/cases."""

import pytest
from support import CASES, SCENES, Scene


@pytest.fixture(scope="module")
def scenes(tmp_path_factory):
    return {name: Scene(tmp_path_factory.mktemp(name), name) for name in SCENES}


@pytest.mark.parametrize(("name", "verdict", "command"), CASES)
def test_case(scenes, monkeypatch, name, verdict, command):
    monkeypatch.setenv("HOME", str(scenes[name].home))
    assert scenes[name].verdict(command) == verdict
