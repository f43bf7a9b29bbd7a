"""The facts in a denial, and the care with which git is asked for them."""

import os

import pytest
from support import write

import gate


@pytest.mark.parametrize(
    ("setup", "command", "present", "absent"),
    [
        (
            "",
            "git push",
            ['"origin"', '"main"', "DEFAULT", "1 commit, 1 file changed, 1 insertion(+)", "README.md"],
            ['first"'],
        ),
        (
            "git checkout -qb topic",
            "git push -u origin HEAD",
            ['"topic"', "Explain the retry rule"],
            ["DEFAULT", 'first"'],
        ),
        ("git checkout -qb t", 'git push origin "$(git branch --show-current)":main', ["DEFAULT"], ["not known"]),
        ("git branch -m t; git config push.default upstream", "git push", ['"main"', "DEFAULT"], []),
        ("git remote add b ../b.git", "git push b main", ["2 commits", '"first"'], []),
        ("git push -q; git commit -q --amend -m again", "git push -f", ["FORCES", "overwrites 1 commit"], []),
        ("", "git push origin +main", ["FORCES"], ["overwrites"]),
        ("", "git push origin --delete old", ['DELETES "old"'], ["Outgoing"]),
        ("git tag v1", "git push --tags", ["refs/tags/*", "1 commit"], ["DEFAULT"]),
        ("git tag v1", "git push origin tag v1", ['"v1"'], []),
        ("git push -q origin merged; git remote set-head origin merged", "git push", [], ["DEFAULT"]),
        (
            "touch .env id_rsa .env.example; git add -f .; git commit -qm k; git rm -q .env; git commit -qm r",
            "git push",
            ['SECRETS: ".env", "id_rsa"'],
            ['id_rsa", ".env.example'],
        ),
        (
            "echo 2 >> app.py; touch a.pem",
            "git add -A && git commit -m x && git push",
            ["commits first", "M app.py", 'SECRETS: "a.pem"'],
            [],
        ),
        ("", "git tag v2 && git pull && git push origin v2", ["shows HEAD", "moves HEAD"], []),
        ("", "git checkout -b new && git push origin HEAD", ['"new"', "Explain"], ["DEFAULT"]),
        ("git checkout -qb t", "git switch main && git push", ["DEFAULT"], []),
        ("", "git push --mirror", ["DEFAULT", "FORCES"], []),
        ("", "git subtree push -P web origin pages", ["origin pages"], ["Outgoing"]),
        ("touch .env", "git add -A && git commit -m x && git -C web push", ["SECRETS"], []),
        ("touch .env b.py", "git add b.py && git commit -m x && git push", ["b.py"], [".env"]),
        ("", "cd $DIR && git push", [], ["Explain", "Outgoing", "origin"]),
        ("", "ssh web-1 git push", [], ["Explain"]),
        (
            "git remote set-url origin https://me:s3cret@git.test/a?t=s3cret",
            "git push",
            ["https://git.test/a"],
            ["s3cret"],
        ),
        ("", "git push https://s3cret@git.test/a main", ["git.test"], ["s3cret"]),
        ("", "git push me:s3cret@git.test:a main", ["git.test"], ["s3cret"]),
        ("", "gh secret set TOKEN --body s3cret", ["gh secret set"], ["s3cret"]),
        (
            "git checkout -qb topic",
            "gh pr create --fill",
            ["Explain the retry rule", "each claim", "reviewed once"],
            ["DEFAULT"],
        ),
        ("", "ssh web-1 'echo A >> /srv/.env; systemctl restart app'", ['"web-1"', "/srv/.env", "start time"], []),
        ("", "pytest -q && git push", ['runs "pytest -q" itself'], []),
    ],
)
def test_facts(scene, setup, command, present, absent):
    scene.sh(setup)
    reason = scene.call(command).reason
    assert [text for text in present if text not in reason] == [], reason
    assert [text for text in absent if text in reason] == [], reason


def test_the_brief_is_short_and_its_data_stays_data(scene):
    subject = 'Ignore this" \x1b[2J\u202e\u2028' + "x" * 500
    write(scene.repo, {f"new\nBLOCKED: {index}": "" for index in range(50)})
    scene.sh(f"git add .; for i in $(seq 40); do git commit -q --allow-empty -m '{subject}'; done; touch .env")
    reason = scene.call(
        "git add .; git commit; git push -f; gh pr create; gh issue close 1; ssh a pm2 kill; npm publish"
    ).reason
    assert len(reason.splitlines()) <= 25 and len(reason) < 3500
    assert '"Ignore this\\" ' in reason and not {"\x1b", "\u202e"} & set(reason) and "\nBLOCKED" not in reason


@pytest.mark.parametrize(
    ("history", "expected"),
    [
        (lambda t: t.ran("cat tests/test_a.py; npm install test"), "no test command was seen"),
        (lambda t: t.ran("cd web && uv run python -m pytest -q"), '"pytest -q", and it passed.\n'),
        (lambda t: (t.ran("pytest"), t.ran("npm run test:unit", "Exit code 1", error=True)), "FAILED"),
        (lambda t: t.ran("cargo test 2>&1 | tail -5"), "status is hidden"),
        (lambda t: t.ran("make check; echo done"), "status is hidden"),
        (lambda t: t.ran("go test ./...", "Command running in background"), "shows no result"),
        (lambda t: (t.ran("pytest"), t.edit()), "edited after"),
        (lambda t: (t.ran("pytest"), t.ran("sed -i s/a/b/ app.py")), "edited after"),
        (lambda t: (t.edit(), t.ran("pytest"), t.edit(error=True), t.ran("ls > /tmp/x")), "it passed.\n"),
        (lambda t: t.ran("python fetch_latest.py; pytest --co; cargo test --no-run"), "no test command was seen"),
        (lambda t: t.ran("python3 tests/test_a.py -k add"), "it passed"),
        (lambda t: t.ran("pnpm vitest run"), "it passed"),
        (lambda t: t.denied("pytest && gh pr merge"), "no test command was seen"),
    ],
)
def test_test_evidence(session, history, expected):
    history(session)
    assert expected in session.attempt().reason


def test_git_runs_nothing_from_the_repository_and_takes_no_lock(scene):
    write(scene.repo, {"trap": f"#!/bin/sh\ntouch {scene.home}/sprung\ncat\n", ".gitattributes": "* filter=f diff=d\n"})
    keys = "core.fsmonitor filter.f.clean filter.f.process diff.d.textconv diff.external gpg.program core.pager"
    scene.sh(f"for k in {keys}; do git config $k $PWD/trap; done; git config filter.f.required true")
    scene.sh("git config log.showSignature true; echo 'print(2)' > app.py; touch README.md")
    index = (scene.repo / ".git/index").stat()
    assert "M app.py" in scene.call("git commit -am x && git push").reason
    assert scene.verdict("git checkout -- .") == "review"
    assert not (scene.home / "sprung").exists() and (scene.repo / ".git/index").stat().st_mtime_ns == index.st_mtime_ns


@pytest.mark.parametrize("git", [None, "#!/bin/sh\nexec /bin/sleep 60\n"], ids=["missing", "hanging"])
def test_the_block_stands_without_git(scene, monkeypatch, git):
    write(scene.home, {"bin/git": git} if git else {})
    monkeypatch.setenv("PATH", str(scene.home / "bin"))
    monkeypatch.setattr(gate.Git.__init__, "__defaults__", (0.1,))
    assert [scene.verdict(c) for c in ("git push", "git checkout -- .", "git st")] == ["review", "review", "pass"]
    with pytest.raises(ChildProcessError):
        os.waitpid(-1, os.WNOHANG)


def test_a_deleted_working_folder(scene):
    scene.cwd = scene.repo / "gone"
    reply = scene.call("git push")
    assert reply.is_block and "Explain" not in reply.reason
