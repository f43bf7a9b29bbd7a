"""What draws a warning, what must not, and what takes one up."""

import json
import string

import pytest
from support import REVIEW, token, write

import gate

KEY = token()
BODY = "\n".join(token("", 64, seed) for seed in range(4))
DASHES = "-----"
PRIVATE_KEY = f"{DASHES}BEGIN RSA PRIVATE KEY{DASHES}\n{BODY}\n{DASHES}END RSA PRIVATE KEY{DASHES}\n"
CONFLICT = "<" * 7 + " HEAD\na\n=======\nb\n" + ">" * 7 + " topic\n"
COMMIT_AND_PUSH = "git add -A && git commit -m x && git push"
WARNED = {
    "payment key": {"a.py": f'KEY = "{KEY}"'},
    "aws": {"a.py": token("AKIA", 16, alphabet=string.ascii_uppercase + "234567")},
    "github": {"a b/é.txt": token("ghp_", 36)},
    "gitlab": {"a.py": token("glpat-", 20)},
    "anthropic": {"a.py": token("sk-ant-api03-", 93)},
    "slack": {"a.py": token("xoxb-2958173046-8271946350-", 24)},
    "private key": {"a.txt": PRIVATE_KEY},
    "key in json": {"a.json": json.dumps({"private_key": PRIVATE_KEY})},
    "url": {"a.yml": f"url: postgres://app:{token('', 14)}@db.internal/app"},
    "npmrc": {".npmrc": f"//registry.test/:_authToken={token('', 36)}"},
    "name": {"config/.env": "A=1"},
    "tfvars": {"prod.tfvars": "a = 1"},
    "git credentials": {".git-credentials": "x"},
    "conflict": {"a.py": CONFLICT},
    "large": {"a.bin": b"\0" * 10_600_000},
    "large text": {"a.csv": "1,2\n" * 2_700_000},
}
QUIET = {
    "placeholders": {"a.md": "sk_live_" + "x" * 24 + " ghp_" + "0" * 36 + " xoxb-your-bot-token-goes-right-here"},
    "documented": {"a.md": "AKIA" + "IOSFODNN7EXAMPLE"},
    "test key": {"a.py": token("sk_test_")},
    "names": {
        "a.py": "npm_config_registry_address_value task-" + token("", 40) + " sk-learn-is-a-library-for-learning-things"
    },
    "header alone": {"a.py": f'HEADER = "{DASHES}BEGIN PRIVATE KEY{DASHES}"'},
    "urls": {"a.md": "redis://u:password@h postgres://u:${PW}@h http://h:8080/a@b amqp://guest:guest@h s://u:<pw>@h"},
    "npmrc": {".npmrc": "//registry.test/:_authToken=${NPM_TOKEN}"},
    "template": {".env.example": "A=", "example.tfvars": "a = 1"},
    "certificate": {"ca.pem": f"{DASHES}BEGIN CERTIFICATE{DASHES}\n{BODY}\n"},
    "heading": {"a.rst": "Title\n=======\n"},
    "not so large": {"a.bin": b"\0" * 9_000_000},
}


@pytest.mark.parametrize("committed", [True, False], ids=["committed", "pending"])
@pytest.mark.parametrize("name", [*WARNED, *(name + "?" for name in QUIET)])
def test_what_is_warned_about(scene, name, committed):
    files = WARNED.get(name) or QUIET[name[:-1]]
    scene.commit(files) if committed else write(scene.repo, files)
    reply = scene.call("git push" if committed else COMMIT_AND_PUSH)
    subjects = [line.split('"')[1] for line in reply.warnings]
    assert subjects == (list(files) if name in WARNED else [])


def test_a_warning_must_be_named_or_fixed(scene):
    write(scene.repo, {"pay.py": KEY, ".env": "A=1"})
    assert len(scene.call(COMMIT_AND_PUSH).warnings) == 2
    for review in (REVIEW, REVIEW + " repay.py and .env.example are fine", "pay.py .env"):
        assert scene.retry(COMMIT_AND_PUSH, review).is_refusal
    reply = scene.retry(COMMIT_AND_PUSH, REVIEW + " `.ENV` is harmless.")
    assert reply.is_refusal and len(reply.warnings) == 1 and "pay.py" in reply.warnings[0]
    write(scene.repo, {"pay.py": "KEY = environ['KEY']"})
    assert scene.retry(COMMIT_AND_PUSH, REVIEW + " It is only ./.env.").passed


@pytest.mark.parametrize(("mode", "without_naming"), [("any", False), ("independent", False), ("trust", True)])
def test_whoever_else_reviewed(session, mode, without_naming):
    session.scene.configure(review=mode)
    session.scene.commit({".env": "A=1"})
    denial = session.attempt()
    session.advisor()
    assert session.attempt().passed == without_naming
    assert without_naming or session.attempt(description=denial.review()).passed


def test_a_new_warning_is_a_new_block(scene):
    write(scene.repo, {"pay.py": "1"})
    scene.call(COMMIT_AND_PUSH)
    write(scene.repo, {"pay.py": KEY})
    reply = scene.retry(COMMIT_AND_PUSH, REVIEW + " pay.py")
    assert reply.is_block and reply.warnings


def test_a_key_that_a_later_commit_removes(scene):
    scene.commit({"pay.py": KEY})
    scene.commit({"pay.py": ""})
    assert "pay.py" in scene.call("git push").warnings[0]
    scene.sh("git reset -q --keep HEAD~2")
    assert scene.retry("git push").passed


def test_a_key_that_a_merge_adds(scene):
    scene.sh("git checkout -q merged && git commit -q --allow-empty -m side && git merge -q --no-commit main")
    scene.commit({"pay.py": KEY}, "merge")
    reply = scene.call("git push origin HEAD")
    assert "pay.py" in reply.warnings[0] and '"pay.py"' in reply.reason.split("changed:")[1].split("\n")[0]


def test_attributes_hide_nothing(scene):
    scene.commit({".gitattributes": "*.py -diff\n", "pay.py": KEY})
    assert "pay.py" in scene.call("git push").warnings[0]


def test_what_is_staged_goes_out_and_what_is_not_does_not(scene):
    write(scene.repo, {"pay.py": KEY})
    scene.sh("git add pay.py && echo clean > pay.py")
    write(scene.repo, {"other.py": KEY})
    assert [line.split('"')[1] for line in scene.call("git commit -m x && git push").warnings] == ["pay.py"]
    assert scene.call("git commit -am x && git push").warnings == []


def test_what_the_remote_already_has(scene):
    scene.commit({"pay.py": KEY + "\n"})
    scene.sh("git push -q && git mv pay.py moved.py && git commit -qm move && echo 1 >> moved.py")
    assert scene.call(COMMIT_AND_PUSH).warnings == []
    assert scene.call("git push ../elsewhere.git main").warnings


@pytest.mark.parametrize(
    "command",
    [
        f"gh pr comment 1 --body 'use {KEY}'",
        "gh pr comment 1 --body-file body.md",
        'gh issue create -t x -b "$(cat body.md)"',
        'gh issue create -t x -b "$(< body.md)"',
        "gh pr edit 1 -F - < body.md",
        "cat body.md | gh pr comment 1 -F -",
        f"cat > /tmp/b.md <<EOF\n{KEY}\nEOF\ngh pr comment 1 -F /tmp/b.md",
        "gh api repos/a/b/issues -F body=@body.md",
        "gh gist create body.md",
        'glab mr note 1 -m "$(cat body.md)"',
    ],
    ids=range(10),
)
def test_a_key_in_text_to_be_posted(scene, command):
    write(scene.repo, {"body.md": f"Use {KEY} for now."})
    reply = scene.call(command)
    assert "Stripe key" in reply.warnings[0] and KEY[8:] not in reply.raw
    assert scene.retry(command).is_refusal and scene.retry(command, REVIEW + " The stripe key is revoked.").passed


def test_a_key_in_an_mcp_post_or_a_secret(scene):
    assert scene.call(tool="mcp__github__add_issue_comment", fields={"body": "a\n" + KEY}).warnings
    assert scene.call(f"gh secret set STRIPE --body {KEY}").warnings == []


def test_no_value_reaches_a_denial_a_marker_or_explain(scene, monkeypatch):
    long_token = token("", 9000)
    scene.commit({"pay.py": KEY, KEY + ".txt": ""}, f"Add {KEY}")
    command = f"git push https://{long_token}@git.test/a main; git push -o {KEY}; gh pr comment -b '{PRIVATE_KEY}'"
    seen = scene.call(command, fields={"description": KEY}).raw
    scene.echo(REVIEW + KEY)
    monkeypatch.chdir(scene.repo)
    seen += json.dumps(gate.explain(command)) + "".join(path.read_text() for path in scene.state.iterdir())
    assert not any(secret in seen for secret in (KEY[8:], long_token[:20], BODY[:20], BODY[-20:]))


@pytest.mark.parametrize(
    ("setup", "command", "warns"),
    [
        ("", "git push -f", True),
        ("", "git push origin +main", True),
        ("", "git push origin :main", True),
        ("", "git push", False),
        ("git push -q origin origin/main:refs/heads/kept", "git push origin :kept", False),
        ("git cherry-pick origin/main", "git push -f", False),
        ("git config user.email KIM@example.com", "git push -f", False),
    ],
)
def test_erasing_somebody_elses_commits(scene, setup, command, warns):
    scene.colleague_pushes()
    scene.sh("git fetch -q; " + setup)
    assert ["Kim Other" in line for line in scene.call(command).warnings] == [True] * warns


def test_many_warnings_are_no_trap(scene):
    scene.commit({f"keys/{index}.pem": "x" for index in range(400)})
    reply = scene.call("git push")
    assert len(reply.warnings) == 13 and "388 more" in reply.warnings[-1]
    assert scene.retry("git push", reply.review()).passed


def test_the_scan_says_when_it_stops(scene, monkeypatch):
    scene.commit({"big.txt": "a\n" * 2_200_000})
    assert 'not all was scanned: "big.txt"' in scene.call("git push").reason
    monkeypatch.setattr(gate, "MAX_SCAN", 100_000)
    scene.commit({"long.txt": "b\n" * 200_000})
    assert "the rest of the commits" in scene.call("git push origin main").reason
    write(scene.repo, {"pending.txt": "c\n" * 200_000})
    assert '"pending.txt"' in scene.call(COMMIT_AND_PUSH).reason.split("not all was scanned")[1]


@pytest.mark.parametrize(
    ("command", "subject"),
    [
        (f"echo {KEY} > new.py && {COMMIT_AND_PUSH}", "new.py"),
        (f"echo A=1 > .env && {COMMIT_AND_PUSH}", ".env"),
        (f"git commit -am 'Use {KEY}' && git push", "commit-message"),
    ],
    ids=range(3),
)
def test_what_the_line_itself_writes(scene, command, subject):
    assert [line.split('"')[1] for line in scene.call(command).warnings] == [subject]


def test_a_key_in_a_commits_message(scene):
    scene.commit({}, f"Rotate\n\nThe new key is {KEY}.")
    assert '"commit-message" holds a credential' in scene.call("git push").warnings[0]


def test_a_secret_file_that_is_posted_is_not_quoted(scene):
    write(scene.repo, {".env": "DB=hunter2"})
    reply = scene.call("gh issue create -t x -F .env")
    assert '".env"' in reply.warnings[0] and "hunter2" not in reply.raw


def test_a_renamed_file_is_not_new(scene):
    scene.commit({"a.bin": b"\0" * 10_600_000, "conflict.txt": CONFLICT})
    scene.sh("git push -q && git mv a.bin b.bin && git mv conflict.txt sample.txt && git commit -qm move")
    assert scene.call("git push").warnings == []


def test_a_reset_before_a_force_erases_what_it_drops(scene):
    scene.colleague_pushes()
    scene.sh("git pull -q --rebase && git push -q")
    assert "Kim Other" in scene.call("git reset --keep HEAD~2 && git push -f").warnings[0]


def test_deleting_a_secret_file_draws_no_warning(scene):
    scene.commit({".env": "A=1", "id_rsa": b"\0"})
    scene.sh("git push -q && git rm -q .env id_rsa && git commit -qm gone")
    assert scene.call("git push").warnings == []
