"""What draws a warning, what must not, and what takes one up."""

import json
import string

import pytest
from support import PYTHON, REVIEW, ROOT, token, write

import gate

KEY = token()
BODY = "\n".join(token("", 64, seed) for seed in range(4))
DASHES = "-----"
PRIVATE_KEY = (
    f"{DASHES}BEGIN RSA PRIVATE KEY{DASHES}\n{BODY}\n{DASHES}END RSA PRIVATE KEY{DASHES}\n"
)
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
    "UTF-16": {"keys.txt": f"key: {KEY}\r\n".encode("utf-16")},
    "npmrc": {".npmrc": f"//registry.test/:_authToken={token('', 36)}"},
    "name": {"config/.env": "A=1"},
    "tfvars": {"prod.tfvars": "a = 1"},
    "git credentials": {".git-credentials": "x"},
    "conflict": {"a.py": CONFLICT},
    "lone marker": {"a.py": CONFLICT.splitlines()[-1]},
    "variant with a secret": {".env.docker": "DB_PASSWORD=hunter2"},
    "production settings": {".env.production": "A=1"},
    "long markers": {"a.py": "<" * 32 + " HEAD\na\n"},
    "env with a certificate": {".env": f"A=1\nCA={DASHES}BEGIN CERTIFICATE{DASHES}\n"},
    "odd name": {'src\\new "x".py': KEY},
    "bytecode": {"a.pyc": b"\0"},
    "log": {"web/server.log": "up"},
    "database": {"dev.sqlite3": b"SQLite format 3\0"},
    "lock": {".tool/daemon.lock": "7"},
    "backup": {"app.py.bak": "1"},
    "local settings": {".claude/settings.local.json": "{}"},
    "screenshot": {"after-login.png": b"\x89PNG\0"},
    "program": {"server": b"\x7fELF\2\0"},
    "large": {"a.bin": b"\0" * 10_600_000},
    "large text": {"a.csv": "1,2\n" * 2_700_000},
}
QUIET = {
    "placeholders": {
        "a.md": "sk_live_" + "x" * 24 + " ghp_" + "0" * 36 + " xoxb-your-bot-token-goes-right-here"
    },
    "documented": {"a.md": "AKIA" + "IOSFODNN7EXAMPLE"},
    "test key": {"a.py": token("sk_test_")},
    "names": {
        "a.py": "npm_config_registry_address_value task-"
        + token("", 40)
        + " sk-learn-is-a-library-for-learning-things"
    },
    "header alone": {"a.py": f'HEADER = "{DASHES}BEGIN PRIVATE KEY{DASHES}"'},
    "urls": {
        "a.md": (
            "redis://u:password@h postgres://u:${PW}@h http://h:8080/a@b "
            "amqp://guest:guest@h s://u:<pw>@h"
        )
    },
    "npmrc": {".npmrc": "//registry.test/:_authToken=${NPM_TOKEN}"},
    "template": {".env.example": "A=", "example.tfvars": "a = 1"},
    "certificate": {"ca.pem": f"{DASHES}BEGIN CERTIFICATE{DASHES}\n{BODY}\n"},
    "lock file": {"yarn.lock": "apiKey: " + token("", 40)},
    "scripts": {"tmp/fix.sh": "#!/bin/sh\n", "src/cache/index.js": "1", "bin/run": "#!/bin/sh\n"},
    "fixtures": {
        "tests/fixtures/node_modules/a.js": "1",
        "tests/a.log": "1",
        "docs/a.png": b"\0",
        "logo.png": b"\0",
    },
    "banners": {"a.txt": ">" * 20 + " Setup " + "<" * 20 + "\n" + "<" * 7 + " SEARCH\n"},
    "picture in use": {"dashboard.png": b"\x89PNG\0", "README.md": "![](dashboard.png)"},
    "package named cache": {"packages/cache/project.json": "{}"},
    "variant": {"Dockerfile.db": "FROM postgres", "docker-compose.local.yml": "a: 1"},
    "in LFS": {"seed.db": "version https://git-lfs.test/spec/v1\nsize 9\n"},
    "shared settings": {".env.docker": "AUTH_TOKEN=\nPORT=3000\n"},
    "login in a test": {"web/login.test.js": f'password: "{token("", 12)}"'},
    "heading": {"a.rst": "Title\n=======\n"},
    "not so large": {"a.bin": b"\0" * 9_000_000},
}


@pytest.mark.parametrize("committed", [True, False], ids=["committed", "pending"])
@pytest.mark.parametrize("name", [*WARNED, *(name + "?" for name in QUIET)])
def test_what_is_warned_about(scene, name, committed):
    files = WARNED.get(name) or QUIET[name[:-1]]
    scene.commit(files) if committed else write(scene.repo, files)
    reply = scene.call("git push" if committed else COMMIT_AND_PUSH)
    assert reply.subjects == (list(files) if name in WARNED else [])


@pytest.mark.parametrize(
    ("mode", "without_accepting"), [("any", False), ("independent", False), ("trust", True)]
)
def test_whoever_else_reviewed(session, mode, without_accepting):
    session.scene.configure(review=mode)
    session.scene.commit({".env": "A=1"})
    denial = session.attempt()
    session.advisor()
    assert session.attempt().passed == without_accepting
    assert without_accepting or session.attempt(description=denial.review()).passed


def test_a_new_warning_is_a_new_block(scene):
    write(scene.repo, {"pay.py": "1"})
    scene.call(COMMIT_AND_PUSH)
    write(scene.repo, {"pay.py": KEY})
    reply = scene.retry(COMMIT_AND_PUSH, REVIEW + "\nAccept: pay.py, because it is a test key")
    assert reply.is_block and reply.warnings


def test_a_key_that_a_later_commit_removes(scene):
    scene.commit({"pay.py": KEY})
    scene.commit({"pay.py": ""})
    (warning,) = scene.call("git push").warnings
    assert (
        scene.sh("git rev-parse HEAD~1").decode()[:8] in warning
        and "a later commit will not take it out" in warning
    )
    scene.sh("git reset -q --keep HEAD~2")
    assert scene.retry("git push").passed


def test_a_key_that_a_merge_adds(scene):
    scene.sh(
        "git checkout -q merged && git commit -q --allow-empty -m side && "
        "git merge -q --no-commit main"
    )
    scene.commit({"pay.py": KEY}, "merge")
    reply = scene.call("git push origin HEAD")
    assert (
        "pay.py" in reply.warnings[0]
        and '"pay.py"' in reply.reason.split("added:")[1].split("\n")[0]
    )


@pytest.mark.parametrize(
    "place", [".gitattributes", ".git/info/attributes", "../.config/git/attributes"]
)
@pytest.mark.parametrize("committed", [True, False], ids=["committed", "pending"])
def test_attributes_hide_nothing(scene, place, committed):
    write(scene.repo, {place: "*.py -diff\n", "app.py": KEY})
    scene.sh("git commit -qam key" if committed else "")
    assert scene.call("git push" if committed else COMMIT_AND_PUSH).subjects == ["app.py"]


@pytest.mark.parametrize(
    ("setup", "command", "subject"),
    [
        (f"git tag -am {KEY} v1", "git push origin v1", "tag-message"),
        (f"git tag -am {KEY} v1", "git push --follow-tags", "tag-message"),
        (f"echo {KEY} > ../m", "git commit --file ../m && git push", "commit-message"),
        (f"echo {KEY} > ../m", 'git commit -m "$(cat ../m)" && git push', "commit-message"),
        (f"echo {KEY} > app.py", "git commit -a --cleanup strip --mess x && git push", "app.py"),
        ("git push -q; git mv app.py .env; git commit -qm move", "git push", ".env"),
        ("git push -q; git mv app.py .env", "git commit -m move && git push", ".env"),
        (
            f"git checkout -q merged; echo {KEY} > a.py; git add .; git commit -qm a; "
            "git rm -q a.py; "
            "git commit -qm b; git checkout -q main; git merge -q --no-commit merged",
            "git commit -m merge && git push",
            "a.py",
        ),
        (f"echo {KEY} > a.py", "gh gist create *.py", "a.py"),
        (f"echo {KEY} > a.py", "gh gist edit 5b0e -a a.py", "a.py"),
        (f"echo {KEY} > k.py", COMMIT_AND_PUSH + " && echo 1 > k.py", "k.py"),
        (
            f"seq 99 > a.py; git add .; git commit -qm a; git push -q; mv a.py 'web/b c.py'; "
            f"echo {KEY} >> 'web/b c.py'; git add .; git commit -qm b",
            "git push",
            "web/b c.py",
        ),
        (f"mkdir dist; echo {KEY} > dist/a.js", "gh release create v1 dist/*", "dist/a.js"),
        (f"echo {KEY} > a.js", "gh release upload v1 'a.js#The app'", "a.js"),
        (f"echo {KEY} > a.js; echo a.js > .git/info/exclude", "npm publish", "a.js"),
        (
            "mkdir .claude; echo {} > .claude/settings.local.json",
            "npm publish",
            ".claude/settings.local.json",
        ),
        ("touch .env .pypirc; echo .env > .gitignore", "uv publish", ".pypirc"),
        ("git init -q lib; git -C lib commit -q --allow-empty -m a", COMMIT_AND_PUSH, "lib/"),
        (
            "git init -q lib; git -C lib commit -q --allow-empty -m a; git add .; git commit -qm a",
            "git push",
            "lib",
        ),
        ("mkdir -p .venv/a tmp; touch .venv/a/b.py .venv/c.txt", COMMIT_AND_PUSH, ".venv/"),
        ("mkdir tmp; touch tmp/a.json tmp/b.csv", COMMIT_AND_PUSH, "tmp/"),
        ("touch web/a.log web/b.log", COMMIT_AND_PUSH, "web/"),
    ],
    ids=lambda value: value[:40].replace(KEY[:12], ""),
)
def test_every_route_is_scanned(scene, setup, command, subject):
    scene.sh(setup)
    assert scene.call(command).subjects == [subject]


@pytest.mark.parametrize(
    ("setup", "command"),
    [
        ("", "git subtree push -P ./web ../public.git main"),
        ("git remote set-url --push origin git@git.test:a/public.git", "git push"),
        ("git remote add public ../public.git", "git subtree push --prefix web public main"),
        ("", "gh repo create shop --public --source . --push"),
        ("git fetch -q; git remote set-url origin git@git.test:a/public.git", "git push"),
        ("git init -q --bare ../public.git; git remote set-url origin ../public.git", "git push"),
        (
            (
                "git clone -qb main ../remote.git ../b; "
                "git -C ../b remote set-url origin git@git.test:a/b"
            ),
            "git -C ../b push",
        ),
    ],
)
def test_a_new_place_has_none_of_the_history(scene, setup, command):
    scene.commit({"web/pay.py": KEY})
    scene.sh("git push -q; " + setup)
    reply = scene.call(command)
    assert reply.subjects == ["web/pay.py"] and "has all of it" not in reply.reason


def test_a_subtree_sends_only_its_folder(scene):
    scene.commit({"pay.py": KEY})
    assert scene.call("git subtree push -P web ../public.git main").warnings == []


def test_submodules_that_the_push_sends_too(scene):
    scene.sh(
        "git -c protocol.file.allow=always submodule add -q -b main "
        "$PWD/../remote.git lib && git commit -qm lib"
    )
    scene.sh(f"cd lib && echo {KEY} > pay.py && git add . && git commit -qm key")
    assert scene.call(
        "git commit -am bump && git push --recurse-submodules=on-demand"
    ).subjects == ["lib/pay.py"]
    scene.sh("git commit -qam bump")
    assert scene.call("git push").warnings == []
    scene.sh("git config push.recurseSubmodules on-demand")
    assert scene.call("git push origin").subjects == ["lib/pay.py"]


@pytest.mark.parametrize(
    "merge", ["git merge -q --squash origin/f && git commit -qm all", "git cherry-pick ..origin/f"]
)
def test_deleting_a_branch_that_has_landed_erases_nothing(scene, merge):
    scene.sh("git push -q origin merged:f")
    scene.colleague_pushes("f")
    scene.sh("git fetch -q")
    assert scene.call("git push origin :f").subjects == ["Kim Other"]
    scene.sh(merge + " && git push -q")
    assert "overwrites" not in scene.call("git push origin --delete f").reason


def test_kinds_that_the_project_tracks_there_already(scene):
    scene.commit({"web/a.log": "1", "node_modules/a/b.js": "1"})
    scene.sh("git push -q")
    scene.commit({"web/b.log": "1", "node_modules/c/d.js": "1", "c.log": "1"})
    assert scene.call("git push").subjects == ["c.log"]
    scene.sh("git rm -q c.log && git commit -qm gone")
    assert scene.call("git push origin").warnings == []


def test_what_the_line_writes_and_git_ignores_does_not_go_out(scene):
    scene.commit({".gitignore": "*.log\n"})
    assert scene.call("pytest > out.log && " + COMMIT_AND_PUSH).warnings == []


@pytest.mark.parametrize(
    ("command", "subjects"),
    [
        ('gh pr comment 1 -b "Use `retry()` here"', ["backticks"]),
        ('gh pr comment 1 -b "$(cat <<EOF\nUse `retry` here\nEOF\n)"', ["backticks"]),
        ('gh issue create -t x -b "Set $GITHUB_TOKEN first"', ["$GITHUB_TOKEN"]),
        ('gh pr comment 1 -b "Set ${STRIPE_API_KEY}"', ["$STRIPE_API_KEY"]),
        ("gh api repos/a/b/issues/1/comments -f body=@README.md", ["@README.md"]),
        ("gh pr comment 1 --body @/tmp/body.md", ["@/tmp/body.md"]),
        ("gh pr comment 1 -b \"$(cat <<'EOF'\nUse `retry` and $GITHUB_TOKEN\nEOF\n)\"", []),
        ("gh pr comment 1 -b 'Use `retry` and $GITHUB_TOKEN'", []),
        ('gh pr comment $N -b "Use \\`retry\\` in $ISSUE_KEY, at $(date)"', []),
        ("gh api repos/a/b/issues/1/comments -F body=@README.md", []),
        ("gh pr comment 1 -b @sam && gh pr comment 1 -b '@dependabot rebase'", []),
        ('gh secret set A -b "$NPM_TOKEN"', []),
        (r'gh pr comment 1 -b "One\ntwo"', ["backslash-n"]),
        (r"gh api repos/a/b/issues/1/comments -f body='Done:\n\n- a'", ["backslash-n"]),
        (r'gh pr comment 1 -b "The mutation score\nis up"', ["backslash-n"]),
        ('gh api -X PUT repos/a/b/actions/secrets/A -f encrypted_value="$SEALED_KEY"', []),
        (r"gh pr comment 1 -b $'One\ntwo'", []),
        (r"gh pr comment 1 -b 'Split at `a\nb`, or at \n alone, in C:\new'", []),
        (r"""curl https://hooks.slack.com/a -d '{"text": "One\ntwo"}'""", []),
    ],
)
def test_a_post_that_will_be_garbled(scene, command, subjects):
    reply = scene.call(command)
    assert reply.subjects == subjects and ("hello" in reply.reason) == ("-F" in command)


@pytest.mark.parametrize(
    ("setup", "command", "warns"),
    [
        ("", "gh pr comment 1 -b 'Fixed in the last commit.'", True),
        (
            "",
            "gh api repos/{owner}/{repo}/pulls/1/comments/2/replies -f body='Good catch, pushed.'",
            True,
        ),
        ("git push -q; echo 2 >> app.py", "gh issue close 1 -c 'This is fixed.'", True),
        ("git push -q; touch notes", "gh pr comment 1 -b Fixed.", False),
        ("", "git push && gh pr comment 1 -b Fixed.", False),
        ("", "gh pr comment 1 -b 'It will be fixed later. Is it not fixed upstream?'", False),
        ("", "gh pr comment 1 -b 'We use a fixed seed, and fixed-width text.'", False),
        ("", "gh pr comment 1 -b 'It has not been fixed. The path is resolved at runtime.'", False),
        ("", "gh issue close 4 -c 'Fixed by #3'", False),
        ("echo 2 >> app.py", 'git push && gh pr comment 1 -b "I\'ve addressed this."', True),
        ("", "gh pr comment 1 -R other/repo -b Fixed.", False),
        ("", "gh pr create -t x -b Fixed.", False),
    ],
)
def test_a_comment_that_claims_a_fix_that_is_not_pushed(scene, setup, command, warns):
    scene.sh(setup)
    reply = scene.call(command)
    assert ("fixed or pushed" in reply.reason) == warns
    assert reply.subjects == (["comment"] if warns and "app.py" in setup else [])


def test_many_blank_lines_after_a_claim_are_searched_once(scene):
    write(scene.repo, {"b.md": "Not fixed" + "\n" * 300_000})
    reply = scene.call("gh pr comment 1 -F b.md")
    assert reply.is_block and not reply.notice and not reply.warnings


@pytest.mark.parametrize(
    ("command", "subjects"),
    [
        ('gh pr comment 1 -b "Log: $(tail -5 app.py)"', ["command output"]),
        ("pytest | gh pr comment 1 -F -", ["command output"]),
        ("pytest > o.md; gh pr comment 1 -F o.md", ["command output"]),
        ("pytest > o.md; gh gist create o.md", ["command output"]),
        ('gh issue create -t x -b "$REPORT"', ["$REPORT"]),
        ("gh pr comment 1 -F missing.md", ["missing.md"]),
        ("gh pr comment 1 -F long.md", ["long.md"]),
        ("cat long.md > b.md; gh pr comment 1 -F b.md", ["b.md"]),
        ("report --out README.md && gh pr comment 1 -F README.md", ["README.md"]),
        ("python3 make_notes.py && gh pr comment 1 -F README.md", ["README.md"]),
        ("sed -i s/a/b/ README.md && gh pr comment 1 -F README.md", ["README.md"]),
        ("echo a > b.md; gh pr comment 1 -F b.md; echo c > b.md", ["b.md"]),
        ("sed -i s/a/b/ README.md >/dev/null; gh pr comment 1 -F README.md", ["README.md"]),
        ("report; echo Done | tee b.md; gh pr comment 1 -F b.md", []),
        ("ssh box gh pr comment 1 -F README.md", ["README.md"]),
        ("gh release upload v1 missing.zip", ["missing.zip"]),
        ("make app && gh release upload v1 app.py", ["attachments"]),
        ("gh release upload v1 app.7z", ["app.7z"]),
        ("gh release upload v1 broken.zip", ["broken.zip"]),
        ('gh pr comment $(./number) -b "See $(git rev-parse --short HEAD), $VERSION"', []),
        ("npm test && git pull && gh pr comment 1 -F README.md", []),
        ("report; echo Done > b.md; gh pr comment 1 -F b.md", []),
        ("echo Done > b.md; gh gist create b.md", []),
    ],
)
def test_a_post_that_would_go_out_unread(scene, command, subjects):
    write(scene.repo, {"long.md": "a " * 600_000, "app.7z": "7z", "broken.zip": b"PK\3\4"})
    reply = scene.call(command)
    assert reply.subjects == subjects and all("UNREAD" in line for line in reply.warnings)
    assert scene.retry(command, reply.review()).passed


def test_a_post_in_utf16_is_unread_and_none_of_it_is_shown(scene):
    write(scene.repo, {"a.md": f"Use {KEY}\r\n".encode("utf-16")})
    assert scene.call("gh pr comment 1 -F a.md").subjects == ["command output"]


def test_an_attachment_is_scanned(scene):
    write(scene.repo, {"trace.txt": KEY})
    assert scene.call("gh issue create -t x -b y --attach trace.txt").subjects == ["trace.txt"]


def test_a_merge_by_number_shows_no_local_commit(scene):
    scene.sh("git checkout -qb topic")
    assert "Explain" not in scene.call("gh pr merge 7").reason


def test_an_edit_to_a_tracked_env_file(scene):
    scene.commit({".env": "A=1\n"})
    scene.sh("git push -q; echo B=2 >> .env")
    assert scene.call(COMMIT_AND_PUSH).warnings == []
    scene.sh(f"echo C={KEY} >> .env")
    assert scene.call(COMMIT_AND_PUSH).subjects == [".env"]


def test_a_picture_that_a_pushed_file_refers_to(scene):
    scene.commit({"README.md": "![](dashboard.png)"})
    scene.sh("git push -q")
    scene.commit({"dashboard.png": b"\0", "other.png": b"\0"})
    assert scene.call("git push").subjects == ["other.png"]


def test_a_long_list_keeps_its_largest_folder_and_counts_files():
    paths = [f"{name}/{index}.py" for name, size in (("a", 9), ("z", 82)) for index in range(size)]
    shown = gate.path_listing(["one.py", *paths], 34)
    assert shown == '"z/ (82 files)", "a/ (9 files)" and 1 more'
    assert gate.path_listing(["one.py", *paths], 20) == '"z/ (82 files)" and 10 more'
    shown = gate.path_listing(["src/" + "deep/" * 30 + "name.py"], 200)
    assert shown.startswith('"src/deep') and "…" in shown and shown.endswith('/name.py"')


def test_private_words(scene):
    scene.configure(private=["initech", "ace"])
    scene.commit({"a.py": "client = InitechClient()", "b.py": "replace(x)"}, "For INITECH")
    write(scene.repo, {"c.md": "See https://initech.test"})
    assert sorted(scene.call(COMMIT_AND_PUSH).subjects) == ["a.py", "c.md", "commit-message"]
    assert scene.call("gh issue create -t 'Slow at Initech'").subjects == ["initech"]
    assert (
        scene.call("gh pr comment https://git.test/initech/a/pull/1 -R initech/a -b hi").warnings
        == []
    )
    scene.sh("git push -q && echo Ace > d.py")
    assert scene.call(COMMIT_AND_PUSH + " origin").subjects == ["d.py"]


def test_what_is_staged_goes_out_and_what_is_not_does_not(scene):
    write(scene.repo, {"pay.py": KEY})
    scene.sh("git add pay.py && echo clean > pay.py")
    write(scene.repo, {"other.py": KEY})
    assert [line.split('"')[1] for line in scene.call("git commit -m x && git push").warnings] == [
        "pay.py"
    ]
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
        f"gh pr comment 1 --body 'config/secrets/pay.yml has {KEY}'",
        "gh pr comment 1 --body-file body.md",
        'gh issue create -t x -b "$(cat body.md)"',
        'gh issue create -t x -b "$(< body.md)"',
        "gh pr edit 1 -F - < body.md",
        "cat body.md | gh pr comment 1 -F -",
        f"cat > /tmp/b.md <<EOF\n{KEY}\nEOF\ngh pr comment 1 -F /tmp/b.md",
        "gh api repos/a/b/issues -F body=@body.md",
        "gh gist create -d 'A note' --public body.md",
        "gh pr review 1 --comment --body-file body.md",
        "gh pr create -f -F body.md",
        "gh release create --draft v1 body.md",
        'glab mr note 1 -m "$(cat body.md)"',
    ],
    ids=range(14),
)
def test_a_key_in_text_to_be_posted(scene, command):
    write(scene.repo, {"body.md": f"Use {KEY} for now."})
    reply = scene.call(command)
    assert "Stripe key" in reply.warnings[0] and KEY[8:] not in reply.raw
    assert scene.retry(command).is_refusal and scene.retry(command, reply.review()).passed


def test_a_key_in_an_mcp_post_or_a_secret(scene):
    assert scene.call(tool="mcp__github__add_issue_comment", fields={"body": "a\n" + KEY}).warnings
    assert scene.call(f"gh secret set STRIPE --body {KEY}").warnings == []


def test_no_value_reaches_a_denial_a_marker_or_explain(scene, monkeypatch):
    long_token = token("", 9000)
    scene.commit({"pay.py": KEY, KEY + ".txt": ""}, f"Add {KEY}")
    command = (
        f"git push https://{long_token}@git.test/a main; git push -o {KEY}; "
        f"gh pr comment -b '{PRIVATE_KEY}'"
    )
    seen = scene.call(command, fields={"description": KEY}).raw
    scene.echo(REVIEW + KEY)
    monkeypatch.chdir(scene.repo)
    seen += json.dumps(gate.explain(command)) + "".join(
        path.read_text() for path in scene.state.iterdir()
    )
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


@pytest.mark.parametrize(
    ("command", "subject"),
    [
        (f"git commit -am 'Use {KEY}' && git push", "commit-message"),
        (f"echo {KEY} > ../m && git commit -aF ../m && git push", "commit-message"),
        (f"git tag -am {KEY} v1 && git push --tags", "tag-message"),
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
    scene.sh(
        "git push -q && git mv a.bin b.bin && git mv conflict.txt sample.txt && git commit -qm move"
    )
    assert scene.call("git push").warnings == []


def test_deleting_a_secret_file_draws_no_warning(scene):
    scene.commit({".env": "A=1", "id_rsa": b"\0"})
    scene.sh("git push -q && git rm -q .env id_rsa && git commit -qm gone")
    assert scene.call("git push").warnings == []


def test_the_first_commit_of_a_new_repository(scene):
    scene.sh(
        f"git init -q ../new && cd ../new && echo {KEY} > pay.py && "
        "git remote add origin ../empty.git"
    )
    scene.cwd = scene.home / "new"
    reply = scene.call(COMMIT_AND_PUSH + " -u origin HEAD")
    assert reply.subjects == ["pay.py"] and "did not reach" not in reply.reason


def test_a_moved_file_counts_by_its_edit(scene):
    scene.commit({"certs/dev.key": "1", "docs/a.md": CONFLICT + "line\n" * 99})
    scene.sh(
        "git push -q && git mv certs tls && git mv docs/a.md docs/b.md && "
        "echo 1 >> docs/b.md && git commit -qam move"
    )
    reply = scene.call("git push")
    assert reply.warnings == [] and "1 added, 0 removed" in reply.reason


def test_a_credential_is_never_among_the_hidden_warnings(scene):
    scene.commit({f"a{index}/.env": "A=1" for index in range(13)})
    write(scene.repo, {"pay.py": token()})
    assert "pay.py" in scene.call("git add -A && git commit -m x && git push").subjects


def test_the_script_that_measures_warnings_on_a_history(scene):
    scene.commit({"pay.py": KEY})
    rows = scene.sh(f"{PYTHON} -B {ROOT}/tests/history.py .").decode().splitlines()
    assert ['"pay.py" holds a credential' in row for row in rows] == [True]
