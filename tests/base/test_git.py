"""The care with which git is asked."""

import os

import pytest
from support import write

import gate


@pytest.fixture
def trap(scene):
    write(scene.home, {"trap": f"#!/bin/sh\ntouch {scene.home}/sprung\ncat\n"})
    yield scene.home / "trap"
    assert not (scene.home / "sprung").exists()


def test_git_runs_nothing_from_the_repository_and_takes_no_lock(scene, trap):
    scene.commit({".gitattributes": "* filter=f diff=d\n", "app.py": "print(0)\n"})
    write(
        scene.repo,
        {f".git/hooks/{name}": trap.read_text() for name in ("pre-push", "reference-transaction")},
    )
    keys = (
        "core.fsmonitor filter.f.clean filter.f.process diff.d.textconv"
        " diff.external gpg.program core.pager"
    )
    scene.sh(f"for k in {keys} core.alternateRefsCommand; do git config $k {trap}; done")
    scene.sh(
        "git config filter.f.required true;"
        " git config log.showSignature true; git config push.gpgSign true"
    )
    scene.sh("echo 'print(2)' > app.py; touch README.md")
    before = {path: path.stat().st_mtime_ns for path in (scene.repo / ".git").rglob("*")}
    assert 'Pending files changed: "app.py"' in scene.call("git commit -am x && git push -f").reason
    assert (
        scene.verdict("git checkout -- .") == scene.verdict("git branch -D main merged") == "review"
    )
    assert {path: path.stat().st_mtime_ns for path in (scene.repo / ".git").rglob("*")} == before


@pytest.mark.parametrize(
    ("setup", "command"),
    [
        ("", "git push --receive-pack=TRAP origin main"),
        ("", "git push --exec TRAP origin main"),
        ("", "git -c remote.origin.receivepack=TRAP push"),
        ("", "git -c core.sshCommand=TRAP push host:repo main"),
        ("", "git push 'ext::TRAP' main"),
        ("", "git push origin -- --receive-pack=TRAP main"),
        ("git config remote.origin.receivepack TRAP", "git push"),
        ("git config --global remote.origin.receivepack TRAP", "git push"),
        ("git config 'remote.origin.receivepack=TRAP #.push' x", "git push"),
        ("git config remote.origin.pushurl host:repo; git config core.sshCommand TRAP", "git push"),
        (
            "git config 'url.ext::TRAP .insteadOf' /; git config protocol.ext.allow always",
            "git push",
        ),
    ],
)
def test_a_push_is_foreseen_without_any_program_that_it_names(scene, trap, setup, command):
    scene.sh(setup.replace("TRAP", str(trap)))
    assert scene.call(command.replace("TRAP", str(trap))).is_block


@pytest.mark.parametrize("remote", ["origin", "../remote.git", "./../remote.git"])
def test_not_even_a_local_remote_is_contacted(scene, remote):
    """Whoever opened the remote's config would wait for ever."""
    (scene.home / "remote.git/config").unlink()
    os.mkfifo(scene.home / "remote.git/config")
    assert "DEFAULT" in scene.call(f"git push {remote} main").reason
    assert not list(scene.home.glob("advisor-gate-*"))


def test_git_has_no_network(scene, trap):
    scene.sh(f"git config core.sshCommand {trap}")
    for remote in ("origin", "host:repo"):
        with pytest.raises(gate.NoAnswer):
            gate.Git(5).ask(str(scene.repo), "ls-remote", remote)


@pytest.mark.parametrize(
    "git", [None, "#!/bin/sh\nexec /bin/sleep 60\n"], ids=["missing", "hanging"]
)
def test_the_block_stands_without_git_and_is_no_trap(scene, monkeypatch, git):
    write(scene.home, {"bin/git": git} if git else {})
    monkeypatch.setenv("PATH", str(scene.home / "bin"))
    monkeypatch.setattr(gate, "GIT_SECONDS", 0.1)
    assert scene.call("git push").subjects == ["commits"]
    assert [scene.verdict(c) for c in ("git push", "git checkout -- .", "git st")] == [
        "review",
        "review",
        "pass",
    ]
    with pytest.raises(ChildProcessError):
        os.waitpid(-1, os.WNOHANG)


def test_a_deleted_working_folder(scene):
    scene.cwd = scene.repo / "gone"
    reply = scene.call("git push")
    assert reply.is_block and "Explain" not in reply.reason
