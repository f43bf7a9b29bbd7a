import os

import pytest
from support import Scene, Session, environment

import gate


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """No test sees the real home folder or the real environment."""
    folder = tmp_path / "home"
    folder.mkdir()
    for name in list(os.environ):
        monkeypatch.delenv(name)
    for name, value in environment(folder).items():
        monkeypatch.setenv(name, value)
    monkeypatch.chdir(folder)
    return folder


@pytest.fixture
def scene(home):
    return Scene(home)


@pytest.fixture
def session(scene, monkeypatch):
    monkeypatch.setattr(gate, "LAG_SECONDS", 0.05)
    return Session(scene)
