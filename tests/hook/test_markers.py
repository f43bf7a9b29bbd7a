"""Block once, release once."""

import errno
import hashlib
import json
import os
import shutil
import subprocess
import time

import pytest
from support import PYTHON, REVIEW, ROOT, Reply, write

import gate


def test_a_marker_belongs_to_one_command_in_one_place(scene):
    assert scene.call("git push").is_block
    assert scene.call("git push ").is_block
    for other in ({"session_id": "other"}, {"agent_id": "a1"}, {"cwd": str(scene.repo / "web")}):
        assert scene.call("git push", **other).is_block
    assert [scene.retry("npm publish").decision for _ in range(4)] == [
        "deny",
        "pass",
        "deny",
        "pass",
    ]


def test_markers_are_private_hold_no_text_and_are_hidden_from_git(scene):
    scene.sh("git init -q ..")
    scene.call("git push origin s3cret", fields={"description": "s3cret"}, session_id="../../x")
    assert scene.state.stat().st_mode & 0o777 == 0o700 and b".claude" not in scene.sh(
        "git -C .. status -s -uall"
    )
    for marker in scene.state.iterdir():
        assert b"s3cret" not in marker.read_bytes() and marker.stat().st_mode & 0o777 == 0o600


def test_a_marker_is_never_a_symlink(scene):
    scene.call("git push")
    victim = scene.home / "victim"
    for marker in scene.state.glob("*.[0-9a-f]*"):
        victim.write_bytes(marker.read_bytes())
        marker.unlink()
        marker.symlink_to(victim)
    before = victim.read_bytes()
    assert scene.retry("git push").is_block
    with pytest.raises(OSError):
        gate.write_text(str(marker), "x")
    assert victim.read_bytes() == before


def test_the_lock_is_never_a_symlink(scene):
    scene.call("git push")
    write(scene.home, {"victim": "kept"})
    (lock,) = scene.state.glob("*.lock")
    lock.unlink()
    lock.symlink_to(scene.home / "victim")
    assert "cannot keep its markers" in scene.call("git push").notice
    assert (scene.home / "victim").read_text() == "kept"


def test_another_users_folder_is_not_used(scene, monkeypatch):
    scene.state.mkdir(parents=True)
    monkeypatch.setattr(gate.posix, "getuid", lambda: scene.state.stat().st_uid + 1)
    assert "another user" in scene.call("git push").notice and list(scene.state.iterdir()) == []


def test_markers_are_locked_while_in_use(scene):
    attempt = (
        "import fcntl, sys; fcntl.lockf(open(sys.argv[1], 'w'), fcntl.LOCK_EX | fcntl.LOCK_NB)"
    )
    with gate.Markers(str(scene.state), gate.Request("Bash", {}, "/")) as markers:
        argv = [PYTHON, "-c", attempt, markers.path("lock")]
        assert subprocess.run(argv, capture_output=True).returncode == 1
    assert subprocess.run(argv).returncode == 0


def test_markers_expire_and_are_swept(scene):
    scene.call("git push")
    (scene.state / "folder").mkdir()
    for index in range(500):
        (scene.state / f"old{index}").touch()
    for path in scene.state.iterdir():
        os.utime(path, (0, time.time() - 2.1 * 3600))
    assert scene.call("git push").is_block
    scene.call("gh pr merge")
    assert (
        len(list(scene.state.iterdir())) == 7
    )  # the folder, .gitignore, the lock, and two markers for each pause


def test_of_racing_retries_one_passes(scene):
    scene.call("git push")
    racers = [scene.start() for _ in range(6)]
    time.sleep(2)  # all are running before the first is answered
    for racer in racers:
        racer.stdin.write(
            json.dumps(scene.payload("git push", fields={"description": REVIEW})).encode()
        )
        racer.stdin.flush()
    assert sorted(Reply(racer.communicate()[0]).decision for racer in racers) == ["deny"] * 5 + [
        "pass"
    ]


def test_two_installs_give_one_block_and_one_release(scene):
    copies = [
        (PYTHON, "-IS", shutil.copy(ROOT / "gate.py", scene.home / name))
        for name in ("a.py", "b.py")
    ]
    for wanted in (["deny", "pass"], ["pass", "pass"], ["deny", "pass"]):
        payload = scene.payload("npm publish", fields={"description": REVIEW})
        assert [scene.run(payload, copy).decision for copy in copies] == wanted


def test_an_unusable_state_folder(scene):
    scene.state.parent.mkdir()
    scene.state.write_text("in the way")
    reply = scene.call("git push")
    assert reply.is_block and "Not a directory" in reply.notice and str(scene.state) in reply.notice
    assert scene.call("git push").is_refusal and scene.retry("git push").passed


@pytest.fixture
def full_disk(monkeypatch):
    def refuse(*_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    return lambda: monkeypatch.setattr(gate, "write_text", refuse)


def test_a_full_disk(scene, full_disk):
    full_disk()
    scene.commit({".env": "A=1"})
    reply = scene.call("git push")
    assert "No space left" in reply.notice and not scene.call("git push").passed
    assert not scene.retry("git push").passed and scene.retry("git push", reply.review()).passed


def test_a_disk_that_fills_after_the_block(scene, full_disk):
    scene.call("npm publish")
    full_disk()
    scene.echo()
    assert scene.retry("npm publish").passed


def test_a_marker_is_named_by_sha256(scene):
    scene.call("git push")
    conversation, command = (
        hashlib.sha256(ascii(fields).encode()).hexdigest()
        for fields in ((scene.session, ""), (str(scene.repo), "git push"))
    )
    assert (scene.state / f"{conversation}.{command}").is_file()


def test_a_marker_lasts_two_hours(scene):
    scene.call("git push")
    for path in scene.state.iterdir():
        os.utime(path, (0, time.time() - 1.9 * 3600))
    assert scene.retry("git push").passed


def test_a_second_install_is_believed_only_for_a_moment(scene, monkeypatch):
    payload = scene.payload("git push")
    assert scene.run(
        payload, (PYTHON, "-IS", shutil.copy(ROOT / "gate.py", scene.home / "a.py"))
    ).is_block
    monkeypatch.setattr(time, "time", lambda now=time.time: now() + 11)
    assert Reply(gate.reply_to(payload, time.time())).is_refusal


def test_a_scratch_folder_that_a_killed_call_left_is_removed(scene):
    names = [f"advisor-gate-{digit * 16}" for digit in "abc"]
    write(scene.home, {f"{names[0]}/there/HEAD": "", f"{names[1]}/HEAD": "", "kept/file": ""})
    (scene.home / names[2]).symlink_to("kept")
    for name in (names[0], "kept"):
        os.utime(scene.home / name, (0, time.time() - 120))
    scene.call("npm publish")
    assert sorted(path.name for path in scene.home.glob("advisor-gate-*")) == names[1:]
    assert (scene.home / "kept/file").exists()
