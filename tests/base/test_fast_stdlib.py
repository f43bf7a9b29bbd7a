"""A private module that changes or vanishes may cost speed, never the gate."""

import errno
import hashlib
import json

import pytest
from support import PYTHON, REVIEW, ROOT, write

import gate

# The public modules load first, as they would in a Python that had moved what lies beneath them.
SPOIL = """import sys, types, json, hashlib, signal
def changed(*args, **kwargs): raise TypeError("it takes other arguments now")
for name in ("_json", "_signal", "_sha2", "_sha256"):
    sys.modules[name] = {}
sys.path.append(sys.argv[1])
import gate
gate.installed_main()"""


@pytest.mark.parametrize(
    "stand_in",
    [
        "None",
        "types.ModuleType(name)",
        "types.SimpleNamespace("
        "make_scanner=changed, encode_basestring_ascii=changed, sha256=changed)",
    ],
    ids=["gone", "emptied", "changed"],
)
def test_without_the_private_modules(scene, stand_in):
    argv = [PYTHON, "-IBS", "-c", SPOIL.format(stand_in), str(ROOT)]
    assert scene.run(scene.payload("ls"), argv).raw == b""
    assert scene.run(scene.payload("git reset --hard"), argv).reason.startswith("BLOCKED:")
    first = scene.run(scene.payload("git push"), argv)
    assert first.is_block and not first.notice
    assert scene.call(
        "git push", fields={"description": REVIEW}
    ).passed  # the same marker, by either road


def test_a_digest_is_sha256():
    assert gate.digest("a", "é") == hashlib.sha256(b"('a', '\\xe9')").hexdigest()


def test_json_is_read_and_written_as_the_library_does():
    value = {"a": {"é\n": 1.5}, "b": "\ud800"}
    assert gate.to_json(value) == json.dumps(value) and gate.from_json(
        json.dumps([value, None])
    ) == [value, None]


def test_a_git_that_cannot_be_signalled_is_only_a_timeout(scene, monkeypatch):
    def refuse(*_):
        raise PermissionError(errno.EPERM, "Operation not permitted")

    write(scene.home, {"bin/git": "#!/bin/sh\nexec /bin/sleep 0.3\n"})
    monkeypatch.setenv("PATH", str(scene.home / "bin"))
    monkeypatch.setattr(gate, "GIT_SECONDS", 0.05)
    monkeypatch.setattr(gate.posix, "killpg", refuse)
    reply = scene.call("git push")
    assert reply.subjects == ["commits"] and not reply.notice
