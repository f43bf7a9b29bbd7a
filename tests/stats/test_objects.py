"""Every row of the list names what its call acted on."""

import shutil

import pytest
from support import REVIEW, write


@pytest.mark.parametrize(
    ("command", "output", "name"),
    [
        ("npm publish --access public", "+ shop@1.2.0", "npm publish --access public shop@1.2.0"),
        ("cd ui && npm publish --otp 123456", "", "npm publish in /home/dev/proj/ui"),
        ("npm publish --tag next", "", "npm publish --tag next in /home/dev/proj"),
        ("cargo publish", "   Uploading shop v0.3.1 (/src)", "cargo publish shop v0.3.1"),
        ("./deploy staging", "", "./deploy staging"),
        ("./scripts/deploy.sh", "", "./scripts/deploy.sh in /home/dev/proj"),
        ("fly deploy --app=shop", "", "fly deploy --app shop"),
        ("kubectl apply -f k8s/ -n shop", "", "kubectl apply -f k8s/ -n shop"),
        ("psql -d shop -c 'DROP TABLE a'", "", "psql -d shop"),
        ("git push", "To x\n * [new branch]      a -> topic", "git push topic"),
        ("git push origin", "", "git push origin work"),
        ("git push --tags", "", "git push --tags in /home/dev/proj"),
        ("git switch other && git push", "", "git push in /home/dev/proj"),
        ("gh pr merge --squash", "", "gh pr merge --squash for work"),
    ],
)
def test_a_call_that_ran(stats, log, command, output, name):
    call = {"type": "tool_use", "id": "toolu_1", "name": "Bash", "input": {"command": command}}
    log.line("assistant", [call], gitBranch="work")
    log.result("toolu_1", output)
    assert f"  {name}: ran" in stats("--list")


def test_a_denial_names_the_package_and_the_deploys_target(stats, session):
    session.scene.commit({"package.json": '{"name": "shop", "version": "1.2.0"}'})
    session.attempt("npm publish")
    session.denied("vercel --prod", 'Advisor gate: this command\nIts target: "a", "b" and 2 more')
    text = stats("--list")
    assert "npm publish shop@1.2.0: dropped" in text and "--prod (a, b, 2 more): dropped" in text


def test_a_mail_names_its_recipients(rows, session):
    session.attempt("echo hi | mail -s Report -c ops@example.com dev@example.com")
    assert "ops@example.com" in rows("target")[0]


def test_a_deleted_branch(stats, session):
    session.scene.sh(
        "git switch -qc spike && git commit -q --allow-empty -m Try && git switch -q -"
    )
    session.attempt("git branch -D spike")
    assert session.attempt("git branch -D spike", REVIEW).passed
    assert "git branch -D spike: ran\n         Discarded: " in stats("--list")


def test_a_discard_names_its_files_and_its_copy(stats, rows, session, home):
    write(session.scene.repo, {"app.py": "mine"})
    session.attempt("git checkout -- app.py")
    assert session.attempt("git checkout -- app.py", REVIEW).passed
    (saved,) = rows("saved")
    with open(f"{saved['folder']}/files{session.scene.repo}/app.py") as copy:
        assert copy.read() == "mine"
    assert [line.strip()[:35] for line in stats("--list").splitlines()[4:7]] == [
        "Discarded: app.py",
        "Saved first: app.py",
        "Copy: ~/.claude/advisor-gate/saved/",
    ]
    shutil.rmtree(saved["folder"])
    assert "Copy: none was found" in stats("--list")


@pytest.mark.parametrize("command", ["ls && rm -rf web", "git status; git rebase --abort"])
def test_a_call_that_saved_and_ran_with_no_pause(stats, rows, session, command):
    write(session.scene.repo, {"web/index.js": "mine"})
    assert session.attempt(command).passed
    text = stats("--list")
    assert " ".join(command.split()[-3:]) + " " in text.replace(":", " ")
    assert "ran after a copy was saved\n         Saved first: web/index.js\n" in text
    assert rows("gate", "needs_you") == [("saved", [])]
