"""The morning list, mostly against the gate's own denials."""

import json
from datetime import datetime, timedelta

import pytest
from support import REVIEW, Transcript, token, write

import gate_stats

ACCEPT = "Accept: .env, because it is a sample"
LINE = "git add -A && git commit -m 'Add a sample' && git push"


def reasons(rows):
    return [acceptance["reason"] for accepted in rows("accepted") for acceptance in accepted]


def test_a_quiet_night_says_so_in_one_line(stats, session):
    session.attempt()
    session.attempt(description=REVIEW)
    lines = stats("--list").splitlines()
    assert lines[:2] == ["Nothing needs you.", ""]
    assert lines[4].strip() == '1 commit, +1 -0: "Explain the retry rule"'


@pytest.mark.parametrize("place", ["description", "echo", "text"])
def test_an_accept_line_counts_wherever_the_gate_takes_it(stats, rows, session, place):
    session.scene.commit({".env": "A=1"})
    session.attempt()
    if place == "echo":
        session.attempt(f"echo '{ACCEPT}'")
    if place == "text":
        session.say(ACCEPT)
    assert session.attempt(
        description=f"{REVIEW}\n{ACCEPT}" if place == "description" else REVIEW
    ).passed
    assert reasons(rows) == ["it is a sample"] and rows("needs_you") == [["accepted"]]
    assert "Because: it is a sample" in stats("--list").split("\n\n")[0]


def test_naming_a_warning_no_longer_accepts_it(stats, session):
    write(session.scene.repo, {".env": "A=1"})
    session.attempt(LINE)
    session.scene.sh("rm .env")  # where the transcript does not show it
    assert session.attempt(LINE, REVIEW + " The .env is gone.").passed
    assert "1 warning fixed, 0 accepted." in stats() and stats("--list").startswith(
        "Nothing needs you."
    )


def test_under_trust_a_warning_goes_out_with_no_reason(stats, rows, session):
    session.scene.configure(review="trust")
    session.scene.commit({".env": "A=1"})
    session.attempt()
    session.chatter(1)
    assert session.attempt().passed
    assert reasons(rows) == [""] and "No reason was given." in stats("--list")


def test_an_overruled_reviewer_needs_you(stats, rows, session):
    session.attempt()
    session.subagent(answer="Verdict: fix")
    assert session.attempt(description=REVIEW).is_refusal
    assert session.attempt(
        description=REVIEW + "\nAccept: Verdict: fix, because it misread the test"
    ).passed
    assert (
        reasons(rows) == ["it misread the test"]
        and '"Verdict: fix"' in stats("--list").split("\n\n")[0]
    )
    assert stats("--json")["warnings_accepted"] == 1


def test_a_split_line_is_no_block_and_no_drop(stats, rows, session):
    assert session.attempt("git rebase origin/main && git push").is_split
    assert stats("--json")["blocks"] == stats("--json")["hard_blocks"] == 0 and rows(
        "needs_you"
    ) == [["dropped"]]
    session.ran("git rebase origin/main")
    session.attempt()
    session.attempt(description=REVIEW)
    assert rows("gate", "outcome", "needs_you") == [("block", "ran", [])]


@pytest.mark.parametrize(("edits", "outcome"), [(False, "reworded"), (True, "changed first")])
def test_splitting_a_blocked_line_is_no_change(stats, rows, session, edits, outcome):
    write(session.scene.repo, {"app.py": "2"})
    session.attempt(LINE)
    if edits:
        session.edit()
    session.ran("git add -A && git commit -m 'Add a sample'")
    assert session.attempt("git rebase origin/main && git push").is_split
    assert session.attempt().is_block and session.attempt(description=REVIEW).passed
    assert rows("outcome") == [outcome, "ran"] and stats("--json")["changed_or_dropped"] == edits
    assert stats("--list").startswith("Nothing needs you.")


def test_a_renewed_block_names_only_the_new_commits(stats, session):
    session.attempt()
    session.scene.commit({"b.py": "1"}, "Mend the test")
    assert session.attempt(description=REVIEW).is_block
    assert '1 new commit: "Mend the test"' in stats("--list")


@pytest.mark.parametrize("reason", [gate_stats.gate.ASK, gate_stats.gate.CANNOT_ASK])
@pytest.mark.parametrize("prefix", ["", "PreToolUse:Bash hook error: "])
def test_what_is_left_for_the_user(stats, rows, log, prefix, reason):
    log.ran("terraform apply", prefix + reason, error=True)
    assert rows("gate", "needs_you") == [
        ("ask", ["ask"])
    ] and "terraform apply in /home/dev/proj: left for you" in stats("--list")
    assert stats("--json")["blocks"] == stats("--json")["hard_blocks"] == 0


def test_a_resend_is_no_miss(stats, rows, session):
    session.attempt()
    session.ran("git push", "fatal: unable to access the remote", error=True, description=REVIEW)
    session.ran("git push origin main")
    assert rows("gate", "ran_later") == [("block", True), ("resend", False)]
    assert "ran and failed; a later try ran" in stats("--list")
    assert "no pause" not in stats("--list") + stats("--replay") and "Review: none" not in stats(
        "--list"
    )
    session.ran("git commit -m more")
    session.ran("git push")
    assert rows("gate")[-1] == "no block"


def test_a_scanned_push_is_no_miss(stats, rows, session):
    session.scene.configure(rules={"push": "scan", "default-branch": "review"})
    assert session.attempt("git push origin HEAD:topic").passed
    assert rows("gate", "needs_you") == [("scan", [])] and "no pause" not in stats(
        "--list"
    ) + stats("--replay")


def test_a_series_follows_any_release_for_ten_minutes(rows, projects):
    log = Transcript(projects / "p/a.jsonl", time=datetime.now() - timedelta(hours=1))
    log.denied("git push")
    log.ran("git push", description=REVIEW)
    for minutes, command in (
        (1, "gh issue create -t Slow -b x"),
        (1, "gh pr merge 7"),
        (9, "gh pr close 8"),
    ):
        log.time += timedelta(minutes=minutes)
        log.ran(command, description=REVIEW)
    assert rows("gate") == ["block", "series", "no block", "no block"]


def test_an_unproved_discard_stays_out_of_the_list(stats, rows, session):
    assert session.attempt("git checkout -- app.py").passed
    assert rows("action") == [] and "discard (review): 1" in stats("--replay")
    session.ran("git checkout -- app.py && npm publish && git clean -fd")
    assert rows("action", "also") == [("npm publish", [])]


@pytest.mark.parametrize(
    ("command", "title"),
    [
        ("gh issue create --title 'Slow login' --body 'It takes 9 s'", "Slow login"),
        ("gh pr review 7 -c -b 'Looks right'", "Looks right"),
        ("gh pr comment 7 -F - <<'EOF'\nOne\n\ntwo\nEOF", "One two"),
        ("gh pr comment 7 -b \"$(cat <<'EOF'\nOne\nEOF\n)\"", "One"),
        ('gh pr comment 7 -b "$(cat reply.md)"', ""),
        ("gh pr comment 7 -b '" + "word " * 30 + "'", ("word " * 12)[:59] + "…"),
        (f"gh pr comment 7 -b 'Use {token()}'", "Use [masked]"),
        ("gh api repos/a/b/issues/7/comments -f body='On it'", "On it"),
        ("gh release create v1 --title 'First light'", "First light"),
        ("glab mr note 7 -m 'On it'", "On it"),
    ],
)
def test_a_post_shows_its_title_or_first_words(rows, log, command, title):
    log.ran(command)
    assert rows("title") == [title]


def test_a_blocked_post_from_a_file_or_an_mcp_tool(rows, session):
    write(session.scene.repo, {"reply.md": 'It is "safe" now.\n'})
    session.attempt("gh pr comment 7 -F reply.md")
    session.result(
        session.call(
            "mcp__github__add_issue_comment", owner="a", repo="b", issue_number=7, body="On it"
        )
    )
    assert rows("title") == ['It is "safe" now.', "On it"]


def test_a_webhook_shows_its_text():
    assert (
        gate_stats.request_fields('-d\n{"text": "Deployed"}\nhttps://chat.test/hook')["text"]
        == "Deployed"
    )


@pytest.mark.parametrize(
    "command",
    [
        "git push -o ci.variable=PASSWORD=hunter2",
        "git push --push-option hunter2 origin main",
        "gh secret set DB --body hunter2",
        "gh variable set DB -b hunter2",
        "gh api -X PUT repos/a/b/actions/secrets/DB -f body=hunter2",
        "kubectl --context=hunter2 delete pod web",
    ],
)
def test_no_option_shows_its_value(stats, session, command):
    review = REVIEW + " Ran pytest --db-pass hunter2, and -o ci.variable=PASSWORD=hunter2 is meant."
    assert session.attempt(command).is_block and session.attempt(command, review).passed
    session.ran(command + " ")
    assert "hunter2" not in stats("--list") + stats("--replay") + json.dumps(
        stats("--list", "--json")
    )


def test_an_older_denial_of_a_script_shows_no_value(rows, log):
    command = "./sync → git push -o ci.variable=PASSWORD=hunter2 -ohunter2"
    found = f"Found `{command}` [push], which sends commits."
    log.denied("./sync", "Advisor gate: this command needs a review first.\n" + found)
    assert rows("action") == ["./sync → git push -o -o"]


@pytest.mark.parametrize(
    ("options", "blocked", "unblocked"),
    [
        (
            "--force-with-lease=main:abc origin main",
            "--force-with-lease",
            "main --force-with-lease",
        ),
        ("--force-with-lease --force origin main", "(FORCES main)", "main --force"),
        ("--force-with-lease origin +main", "(FORCES main)", "+main --force"),
    ],
)
def test_a_lease_is_told_from_a_force(rows, session, options, blocked, unblocked):
    session.attempt("git push " + options)
    session.chatter(60)
    session.ran("git  push " + options)
    assert rows("target") == ["origin main " + blocked, "origin " + unblocked]


@pytest.mark.parametrize(
    ("command", "output", "outcome"),
    [
        (
            "gh pr merge 7 -d",
            "failed to delete local branch x: failed to run git: error: cannot delete",
            "ran",
        ),
        (
            "gh pr merge 7 -d",
            "failed to run git: fatal: 'main' is already used by worktree at '/a'",
            "ran",
        ),
        ("gh pr merge 7 -d", "GraphQL: Pull Request is not mergeable", "ran and failed"),
        (
            "gh pr merge 7 -d && npm publish",
            "failed to delete local branch x: in use",
            "ran and failed",
        ),
    ],
)
def test_a_merge_that_left_its_local_branch_did_not_fail(rows, log, command, output, outcome):
    log.ran(command, "Exit code 1\n" + output, error=True)
    assert rows("outcome") == [outcome]


def test_the_replay_has_the_edits_that_self_asks_about(stats, log, home):
    log.edit()
    log.result(log.call("Write", file_path=f"{home}/.claude/settings.json", content="{}"))
    log.result(log.call("Edit", file_path="/home/dev/proj/.claude/advisor-gate.json"))
    report = stats("--replay", "--json")
    assert (report["commands"], list(report["rules"]), report["rules"]["self"]["commands"]) == (
        2,
        ["self"],
        2,
    )
    assert "advisor-gate.json: ran under a rule that asks you" in stats("--list")


def test_a_busy_first_day_fits_the_screen(stats, projects):
    commands = [
        "git push",
        "gh pr close 1",
        "gh issue close 1",
        "npm publish",
        "terraform apply",
        "ssh a reboot",
        "x",
    ]
    for index, command in enumerate(commands):
        log = Transcript(projects / f"project-number-{index}/a.jsonl")
        if index == 0:
            log.advisor()
        log.denied(command)
        if index == 1:
            log.subagent(answer="Verdict: ship")
        if index == 2:
            log.edit()
        if index == 3:
            log.denied(command, "Advisor gate: no review")
        if index < 5:
            log.ran(command, description=REVIEW if index == 2 else "")
    lines = stats().splitlines()
    assert len(lines) <= 24 and max(map(len, lines)) <= 80
    assert "Projects" in "".join(lines) and not any(" 0 " in f" {line}" for line in lines)


def test_an_mcp_tools_secret_is_not_shown(stats, log):
    log.result(log.call("mcp__github__create_secret", owner="a", repo="b", body="hunter2"))
    assert "create_secret" in stats("--list") and "hunter2" not in stats("--list")


def test_another_title_is_no_later_try(stats, log):
    log.denied("gh issue create -t One -b x")
    log.chatter(70)
    log.ran("gh issue create -t Two -b y")
    assert [row["ran_later"] for row in stats("--list", "--json")] == [False, False]


def test_a_rerun_that_fails_is_no_repair(stats, log):
    warning = 'WARNING: "pytest" FAILED when it last ran. Fix that, or name it.'
    log.denied("git push", "Advisor gate: this command needs a review first.\n" + warning)
    log.ran("pytest", "1 failed", error=True)
    log.ran("git push", description=REVIEW + " pytest still fails.")
    assert stats("--json")["warnings_accepted"] == 1
