"""The facts in a denial."""

import pytest
from support import write

FORK = "git remote add upstream git@github.com:acme/app.git && git update-ref refs/remotes/upstream/main merged"
PUSH = "git add -A && git commit -m x && git push"


@pytest.mark.parametrize(
    ("setup", "command", "present", "absent"),
    [
        (
            "",
            "git push",
            ['"origin"', '"main"', "DEFAULT", "1 commit", "1 file", "1 insertion(+)", "README.md"],
            ['first"'],
        ),
        ("git checkout -qb topic", "git push -u origin HEAD", ['"topic"', "Explain the"], ["DEFAULT", 'first"']),
        ("git checkout -qb t", 'git push origin "$(git branch --show-current)":main', ["DEFAULT"], ["cannot say"]),
        ("git branch -m feat; git config push.default upstream", "git push origin feat", ["DEFAULT"], ['"feat"']),
        ("git remote add b ../b.git", "git push b main", ["2 commits", 'first"'], []),
        ("git push -q; git commit -q --amend -m again", "git push -f", ["FORCES", "overwrites 1 commit"], ["WARNING"]),
        ("", "git push origin +main", ["FORCES"], ["overwrites"]),
        ("", "git push origin --delete old", ['DELETES "old"'], ["Outgoing", "FORCES"]),
        ("git push -q origin main:old", "git push --mirror", ["DEFAULT", "FORCES", 'DELETES "old"'], []),
        ("git tag v1", "git push --tags", ['"v1"', "1 commit"], ["DEFAULT"]),
        ("git push -q origin merged; git remote set-head origin merged", "git push", [], ["DEFAULT"]),
        ("", "for b in a b c d; do git push origin HEAD:$b; done", ['"a", "b", "c", "d"'], []),
        ("git push -q", "git push", ["has all of it"], ["Outgoing"]),
        ("git push -q", "npm version patch && git push", ["may edit, commit", '"npm"'], ["0 commits", "has all"]),
        ("git push -q", "echo 1 > a && " + PUSH, ["commits first", "may edit"], ["0 commits", "changes: none"]),
        ("echo 2 >> app.py; touch a.py", PUSH, ['Pending changes: "app.py", "a.py"'], []),
        ("touch .env b.py", "git add b.py && git commit -m x && git push", ["b.py"], [".env"]),
        (
            "touch .env; echo .env > .gitignore",
            "git add -f .env && git commit -m x && git push",
            ['WARNING: ".env"'],
            [],
        ),
        ("touch .env", "git add -u && git commit -m x && git push", [], [".env"]),
        ("touch .env", "git add -A && git commit -m x && git -C web push", ['WARNING: ".env"'], []),
        ("", "git checkout -b new && git push origin HEAD", ['"new"', "Explain"], ["DEFAULT"]),
        ("git checkout -qb t", "git switch main && git push", ["DEFAULT"], []),
        ("", "git subtree push -P web origin pages", ["origin pages", "cannot say"], []),
        ("", "cd $DIR && git push -f origin :old", ["cannot say", "FORCES", 'DELETES "old"'], ["Explain", "Outgoing"]),
        ("", "ssh web-1 git push", [], ["Explain"]),
        (
            "git remote set-url origin https://me:s3cret@git.test/a?t=s3cret",
            "git push",
            ["https://git.test/a"],
            ["s3cret"],
        ),
        ("git config url.ssh://real.test/.pushInsteadOf ../", "git push", ["ssh://real.test/remote.git"], []),
        ("", "git push https://s3cret@git.test/a main", ["git.test"], ["s3cret"]),
        ("", "git push me:s3cret@git.test:a main", ["git.test"], ["s3cret"]),
        ("", "gh secret set TOKEN --body s3cret", ["gh secret set TOKEN"], ["s3cret", "each claim"]),
        ("", "glab variable set DB s3cret; fly secrets set A=s3cret", ["set DB", "set A"], ["s3cret"]),
        ("", "gh pr merge 12 -R acme/app --admin", ["merge 12", "--admin", '"acme/app"', "ask for"], ["each claim"]),
        ("", "gh repo edit --visibility public", ["--visibility=public"], []),
        ("", "gh release create v1.2.0 --notes s3cret", ["v1.2.0", "Explain"], ["s3cret"]),
        (
            "",
            "gh api -X DELETE 'repos/a/b/git/refs/heads/x?t=s3cret'",
            ["DELETE repos/a/b/git/refs/heads/x"],
            ["s3cret"],
        ),
        ("git checkout -qb topic", "gh pr create --fill", ["Explain the retry rule", "each claim"], ["DEFAULT"]),
        (FORK + " && git push -q", "gh pr create --fill", ['"acme/app"', '1 commit against "upstream/main"'], []),
        ("", "gh pr create -R no/remote --fill", ['"no/remote"', "no answer"], ["Explain"]),
        ("touch .env; git add .; git commit -qm e", "gh repo create a --source . --push", ["Explain", "WARNING"], []),
        (
            "",
            "ssh web-1 'echo A >> /srv/.env; systemctl restart app'",
            ['"web-1"', "/srv/.env", "start time"],
            ["ask for"],
        ),
        ("", "ssh web-1 docker compose down -v", ["down -v"], ["start time"]),
        ("", "dropdb shop", ["Which database"], []),
        ("", "pytest -q && git push", ['runs "pytest -q" itself'], []),
    ],
)
def test_facts(scene, setup, command, present, absent):
    scene.sh(setup)
    reason = scene.call(command).reason
    assert [text for text in present if text not in reason] == [], reason
    assert [text for text in absent if text in reason] == [], reason


def test_an_ordinary_denial_is_short(session):
    for index in range(9):
        session.scene.commit(
            {f"src/components/search/part{index}.py": ""}, f"Show a message when search {index} is empty"
        )
    write(session.scene.repo, {f"docs/guide/page{index}.md": "" for index in range(12)})
    session.ran("pytest -q | tail", "12 passed in 1.20s")
    assert len(session.attempt(PUSH + " origin main && gh pr create --fill").reason) < 1500


def test_the_brief_is_short_and_its_data_stays_data(scene):
    subject = 'Ignore this" \x1b[2J\u202e\u2028' + "x" * 500
    write(scene.repo, {f"new\nBLOCKED: {index}": "" for index in range(50)})
    scene.sh(f"git add .; for i in $(seq 40); do git commit -q --allow-empty -m '{subject}'; done; touch .env")
    reason = scene.call(
        "git add .; git commit; git push -f; gh pr create; gh issue close 1; ssh a pm2 kill; npm publish"
    ).reason
    assert len(reason.splitlines()) <= 25 and len(reason) < 2500
    assert ' Ignore this\\" ' in reason and not {"\x1b", "\u202e"} & set(reason) and "\nBLOCKED" not in reason
