"""What goes out is what was reviewed; a series of comments; reviews by `echo`."""

import os
import re
import time

import pytest
from support import REVIEW, token, write

import gate

COMMIT_AND_PUSH = "git add -A && git commit -m x && git push"
COMMIT = "git commit -q --allow-empty -m later"
COMMENT = {
    "tool": "mcp__github__add_issue_comment",
    "fields": {"owner": "a", "repo": "b", "body": "Done."},
}


@pytest.mark.parametrize(
    ("setup", "command", "change", "news"),
    [
        ("echo 1 >> app.py", COMMIT_AND_PUSH, "echo A=1 > .env", '".env"'),
        ("echo 1 >> app.py", COMMIT_AND_PUSH, "echo 1 >> web/index.js", '"web/index.js"'),
        (
            "git checkout -qb topic",
            "git push origin HEAD",
            "git checkout -q main && git merge -q topic",
            "DEFAULT",
        ),
        ("", "git push", COMMIT, "later"),
        ("git tag v1", "make release", COMMIT + " && git tag v2", "later"),
        ("git tag v1", "git push --tags", "git tag v2", '"v2"'),
        ("git tag v1", "git push --tags", "git tag -f v1 merged", '"v1"'),
        ("", "git push", "git remote set-url origin ../public.git", "public.git"),
        ("", "gh pr create --fill", COMMIT, "later"),
        ("echo a > b.md", "gh pr comment 1 --body-file b.md", "echo rewritten > b.md", "rewritten"),
        ("echo a > b.md", 'gh issue create -b "$(cat b.md)"', "echo rewritten > b.md", "rewritten"),
        ("git checkout -qb topic", "gh pr merge", COMMIT, "later"),
        ("echo 1 > a.py", "gh gist create *.py", "echo 2 > b.py", "b.py"),
        ("echo 1 > a.zip", "gh release create v1 'a.zip#App'", "echo 2 > a.zip", "a.zip"),
        (
            "git push -q",
            "git push -f origin merged:main",
            "git update-ref refs/remotes/origin/main merged",
            "FORCES",
        ),
        ("", "gh pr merge merged", "git branch -f merged main", "Explain"),
        ("", "npm publish", COMMIT, "later"),
        ("", "npm publish", "echo 1 > extra.js", "extra.js"),
        ("echo 1 >> app.py", "git checkout .", "echo 1 >> README.md", "README.md"),
    ],
)
def test_a_new_fact_is_a_new_block(session, setup, command, change, news):
    session.scene.sh(setup)
    assert session.attempt(command).is_block
    session.advisor()
    session.scene.sh(change)
    reply = session.attempt(command, REVIEW)
    assert reply.is_block and news in reply.news and '"app.py"' not in reply.news
    assert session.attempt(command).is_refusal
    assert session.attempt(command, reply.review()).passed


def test_a_colleagues_commit_that_a_fetch_puts_under_the_lease(scene):
    scene.call("git push --force-with-lease")
    scene.colleague_pushes()
    scene.sh("git fetch -q")
    reply = scene.retry("git push --force-with-lease")
    assert reply.is_block and "Their work" in reply.news and "Kim Other" in reply.warnings[0]


def test_a_script_that_gains_a_step(scene):
    scene.call("./scripts/release.sh")
    scene.sh("echo npm publish >> scripts/release.sh")
    assert scene.retry("./scripts/release.sh").is_block


@pytest.mark.parametrize(
    ("command", "change"),
    [
        (COMMIT_AND_PUSH, "echo fixed >> app.py"),
        (COMMIT_AND_PUSH, "git checkout app.py"),
        ("git add app.py && git commit -m x && git push", "echo 1 >> README.md; touch notes"),
        ("git push", "echo 1 >> README.md; git add .; git tag v1"),
        ("git commit -m x app.py && git push", "touch a && git add a"),
        ("git push origin merged", COMMIT),
        ("gh pr comment 1 -b ok", COMMIT),
        ("gh pr merge 7", COMMIT + " && git update-ref refs/remotes/origin/main HEAD"),
        ("kubectl rollout restart deploy/web", "touch debug.out; " + COMMIT),
        ("kubectl apply -f app.py", "touch other.yml"),
        ("fly deploy", "touch server.log"),
    ],
)
def test_what_is_not_new(scene, command, change):
    scene.sh("echo 1 >> app.py")
    scene.call(command)
    scene.sh(change)
    assert scene.retry(command).passed


def test_trust_is_bound_to_the_facts(scene):
    scene.configure(review="trust")
    scene.call("git push")
    scene.sh(COMMIT)
    assert [scene.call("git push").decision for _ in range(2)] == ["deny", "pass"]


def test_thirty_thousand_tags(scene, monkeypatch):
    monkeypatch.setattr(gate, "GIT_SECONDS", 60)
    monkeypatch.setattr(gate, "JUDGE_SECONDS", 60)
    head = scene.sh("git rev-parse HEAD").decode().strip()
    write(
        scene.repo,
        {".git/packed-refs": "".join(f"{head} refs/tags/t{index:05}\n" for index in range(30_000))},
    )
    reply = scene.call("git push --tags")
    assert (
        len(reply.reason) < 1500
        and '"t29999"' in reply.reason
        and scene.retry("git push --tags").passed
    )


def test_more_commits_than_are_listed(scene, monkeypatch):
    monkeypatch.setattr(gate, "MAX_COMMITS", 3)
    scene.sh("; ".join([COMMIT] * 6))
    denial = scene.call("git push")
    assert "UNREAD" in denial.warnings[0] and scene.retry("git push").is_refusal
    assert scene.retry("git push", denial.review()).passed


def test_a_call_with_no_description_is_reviewed_by_echo(scene):
    scene.echo()
    assert "echo 'Changed:" in scene.call(**COMMENT).reason
    assert scene.call(**COMMENT).is_refusal
    assert scene.call(tool=COMMENT["tool"], fields={"description": REVIEW}).is_block
    scene.echo()
    assert scene.call(**COMMENT).passed


def test_one_echo_releases_one_blocked_command(scene):
    scene.call("git push")
    scene.call("npm publish")
    scene.echo(agent_id="another")
    for no_review in (
        "echo 'Changed: x Tests: y Risks: z'",
        f"echo '{REVIEW}' > body.md",
        f"echo '{REVIEW}' | pbcopy",
    ):
        scene.call(no_review)
    assert scene.call("git push").is_refusal
    scene.echo()
    assert scene.call("git push").passed and scene.call("npm publish").is_refusal


def test_a_review_in_comment_lines_is_none(scene):
    command = "# Changed: a README\n# Tests: none\n# Risks: low\ngit push"
    assert scene.call(command).is_block and scene.call(command).is_refusal


@pytest.fixture
def series(scene):
    scene.sh("git remote set-url origin git@github.com:a/b.git")
    assert "ten minutes" in scene.call("gh pr comment 1 -b one").reason
    assert scene.retry("gh pr comment 1 -b one").passed
    return scene


@pytest.mark.parametrize(
    ("command", "passes"),
    [
        ("gh pr comment 1 -b two", True),
        ("gh issue comment https://github.com/A/B/issues/3 -b two", True),
        ("gh api repos/a/b/pulls/1/comments/9/replies -f body=two", True),
        ("gh api 'repos/{owner}/{repo}/issues/1/comments' -f body=two", True),
        (
            (
                "gh api graphql -f query='mutation { "
                "addPullRequestReviewThreadReply(input: {}) { a } }'"
            ),
            True,
        ),
        ("gh pr comment 1 -R a/other -b two", False),
        ("gh pr comment 1 -R $REPO -b two", False),
        ("gh pr comment 1 --delete-last", False),
        ("gh api -X PATCH repos/a/b/issues/comments/9 -f body=two", True),
        ("gh api -X DELETE repos/a/b/issues/comments/9", False),
        ("gh issue create -t Slow -b two", True),
        ("gh pr edit 1 -t Faster && gh pr ready 1 && gh issue close 2", True),
        ("gh pr close 1 --delete-branch", False),
        ("gh pr create --fill", False),
        ("gh repo edit --visibility public", False),
        ("gh release edit v1 --draft=false", False),
        ("gh pr comment 1 -b one", False),
        ("gh pr comment 1 -b two && gh pr merge 1", False),
        ("gh pr review 1 --approve", False),
        ("gh pr comment 1 -F .env", False),
        ("git push", False),
    ],
)
def test_what_continues_a_series(series, command, passes):
    write(series.repo, {".env": "A=1"})
    assert series.retry(command).passed == passes


def test_each_comment_of_a_series_needs_its_own_review(series):
    assert series.call("gh pr comment 1 -b two").is_block
    assert series.retry("gh pr comment 1 -b three", session_id="other").is_block
    series.echo()
    assert series.call(**COMMENT).passed and series.call(**COMMENT).is_block


def test_a_series_ends(series):
    for path in series.state.iterdir():
        os.utime(path, (0, time.time() - 11 * 60))
    assert series.retry("gh pr comment 1 -b two").is_block


def test_only_any_mode_has_a_series(series):
    series.configure(review="trust")
    reply = series.retry("gh pr comment 1 -b two")
    assert reply.is_block and "ten minutes" not in reply.reason


def test_a_series_does_not_renew_itself(series):
    for passes in (True, False):
        for path in series.state.iterdir():
            os.utime(path, (0, path.stat().st_mtime - 6 * 60))
        assert series.retry(f"gh pr comment 1 -b {passes}").passed == passes


def test_any_release_opens_a_series(scene):
    scene.sh("git remote set-url origin git@github.com:a/b.git")
    assert "ten minutes" not in scene.call("git push").reason and scene.retry("git push").passed
    assert scene.retry("gh pr comment 1 -b one").passed
    assert "duplicate" in scene.retry("gh pr comment 1 -b one").reason


def test_the_same_command_with_another_text_is_no_duplicate(series):
    for text, passes in (("two", True), ("three", True), ("two", False)):
        write(series.repo, {"body.md": text})
        assert series.retry("gh pr comment 1 -F body.md").passed == passes


@pytest.mark.parametrize(
    ("change", "command", "passes"),
    [
        ("", "git push origin topic", True),
        ("", "git push -u origin HEAD 2>&1 | tail -3", True),
        ("git reset -q --keep HEAD~1", "git push origin topic", True),
        (COMMIT, "git push origin topic", False),
        ("git commit -q --amend -m other", "git push origin topic", False),
        ("echo 3 >> app.py && git commit -qa --amend --no-edit", "git push origin topic", False),
        ("", "git push origin topic:main", False),
        ("", "git push -f origin topic", False),
        ("", "git push --no-verify origin topic", False),
        ("git remote add other ../other.git", "git push other topic", False),
        ("echo 3 >> app.py", "git commit -am more && git push origin topic", False),
        ("", "git push origin topic && npm publish", False),
        ("", "git commit --allow-empty -m more && git push origin topic", False),
        ("", "git tag -am one v1 && git push --follow-tags origin topic", False),
    ],
)
@pytest.mark.parametrize("commits_first", [False, True])
def test_a_push_that_sends_only_what_was_released(scene, commits_first, change, command, passes):
    scene.sh("git checkout -qb topic && echo 2 >> app.py && echo 1 > new.py")
    commit = "git add -A && git commit -m 'Count to two'"
    scene.sh("" if commits_first else commit)
    first = (commit + " && " if commits_first else "") + "git push origin topic"
    assert scene.call(first).is_block and scene.retry(first).passed
    scene.sh(commit if commits_first else "")
    scene.sh(change)
    assert scene.call(command).passed == passes


def test_a_released_push_is_remembered_for_ten_minutes(scene):
    assert scene.call("git push").is_block and scene.retry("git push").passed
    for path in scene.state.iterdir():
        os.utime(path, (0, time.time() - 11 * 60))
    assert scene.call("git push").is_block


def test_scan_passes_until_there_is_a_warning(scene):
    scene.configure(rules={"push": "scan", "default-branch": "review"})
    assert scene.call("git push origin HEAD:topic").raw == "" and scene.call("git push").is_block
    assert (
        scene.call('git push origin "$B"').is_block
        and scene.call("git merge x && git push origin HEAD:a").is_split
    )
    line = " && git commit -am x && git push origin HEAD:topic"
    assert scene.call("git add -A" + line).passed
    assert scene.call("sed -i s/1/2/ app.py" + line).is_split
    scene.commit({"pay.py": token()})
    denial = scene.call("git push origin HEAD:topic")
    assert denial.subjects == ["pay.py"] and scene.retry("git push origin HEAD:topic").is_refusal
    assert scene.retry("git push origin HEAD:topic", denial.review()).passed


def test_an_echo_from_before_the_block_is_no_review(scene):
    scene.call("npm publish")
    scene.echo()
    assert scene.call("git push").is_block and scene.call("git push").is_refusal


def test_a_push_after_an_unseen_edit_is_no_resend(scene):
    scene.sh("echo 2 >> app.py")
    line = "git commit -am x && git push"
    assert scene.call(line).is_block and scene.retry(line).passed
    assert scene.call("codegen && " + line).is_split


def test_a_series_covers_only_the_reviewed_repository(scene):
    scene.sh("git remote set-url origin git@github.com:a/b.git")
    assert (
        scene.call("gh pr comment 1 -b one").is_block
        and scene.retry("gh pr comment 1 -b one").passed
    )
    assert scene.retry("gh pr comment 1 -b two && gh pr comment 1 -R a/other -b two").is_block


def test_scan_pauses_for_text_that_it_cannot_read(scene):
    scene.configure(rules={"forge": "scan"})
    assert scene.call("gh pr comment 1 -b fine").passed
    assert scene.call('gh pr comment 1 -b "$(./notes)"').is_block


def test_a_denial_shows_no_value_from_a_file(scene):
    write(scene.repo, {".env": "BRANCH=hush-hush"})
    denial = scene.call("source .env && git push origin HEAD:$BRANCH && gh pr merge $BRANCH")
    assert denial.is_block and "hush-hush" not in "".join(re.findall("Found .*", denial.reason))
