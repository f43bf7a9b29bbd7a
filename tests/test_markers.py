"""Block once, release once."""

import errno
import json
import os
import shutil
import time

import pytest
from support import PYTHON, REVIEW, ROOT, Reply

import gate


def test_a_marker_belongs_to_one_command_in_one_place(scene):
    assert scene.call("git push").is_block
    assert scene.call("git push ").is_block
    for other in ({"session_id": "other"}, {"agent_id": "a1"}, {"cwd": str(scene.repo / "web")}):
        assert scene.call("git push", **other).is_block
    assert [scene.call("git push").decision for _ in range(3)] == ["pass", "deny", "pass"]


def test_markers_are_private_and_hold_no_text(scene):
    scene.call("git push origin s3cret", fields={"description": "s3cret"}, session_id="../../x")
    (marker,) = scene.state.iterdir()
    assert len(marker.name) == 64 and b"s3cret" not in marker.read_bytes()
    assert (scene.state.stat().st_mode & 0o777, marker.stat().st_mode & 0o777) == (0o700, 0o600)


def test_markers_expire_and_are_swept(scene):
    scene.call("git push")
    (scene.state / "folder").mkdir()
    for index in range(500):
        (scene.state / f"old{index}").touch()
    for path in scene.state.iterdir():
        os.utime(path, (0, time.time() - 2.1 * 3600))
    assert scene.call("git push").is_block
    scene.call("gh pr merge")
    assert len(list(scene.state.iterdir())) == 3


def test_of_racing_retries_one_passes(scene):
    scene.call("git push")
    racers = [scene.start() for _ in range(6)]
    time.sleep(2)  # all are running before the first is answered
    for racer in racers:
        racer.stdin.write(json.dumps(scene.payload("git push")).encode())
        racer.stdin.flush()
    assert sorted(Reply(racer.communicate()[0]).decision for racer in racers) == ["deny"] * 5 + ["pass"]


def test_two_installs_give_one_block_and_one_release(scene):
    copies = [(PYTHON, "-IS", shutil.copy(ROOT / "gate.py", scene.home / name)) for name in ("a.py", "b.py")]
    for wanted in (["deny", "pass"], ["pass", "pass"], ["deny", "pass"]):
        payload = scene.payload("git push")
        assert [scene.run(payload, copy).decision for copy in copies] == wanted


def test_an_unusable_state_folder(scene):
    scene.state.parent.mkdir()
    scene.state.write_text("in the way")
    reply = scene.call("git push")
    assert reply.is_block and "Not a directory" in reply.reason and str(scene.state) in reply.notice
    assert scene.call("git push").decision == "pass"


@pytest.fixture
def full_disk(monkeypatch):
    def refuse(*_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    return lambda: monkeypatch.setattr(gate.posix, "pwrite", refuse)


def test_a_full_disk(session, full_disk):
    full_disk()
    assert "No space left" in session.attempt().reason
    assert session.attempt().decision == "deny"
    assert session.attempt(description=REVIEW).decision == "pass"
    assert session.attempt("gh pr merge").is_block
    session.advisor()
    assert session.attempt("gh pr merge").decision == "pass"
    assert list(session.scene.state.iterdir()) == []


def test_a_disk_that_fills_after_the_block(scene, full_disk):
    scene.call("git push")
    full_disk()
    assert scene.call("git push").decision == "pass"
