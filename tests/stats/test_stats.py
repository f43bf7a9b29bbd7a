import json
import os
import random
import shutil
import subprocess
import sys
from datetime import date, datetime, timedelta

import month
import pytest
from support import (
    CASES,
    PYTHON,
    REVIEW,
    ROOT,
    Transcript,
    damaged_lines,
    environment,
    token,
    write,
)

import gate
import gate_stats

NO_REVIEW = "Advisor gate: no review was seen."
RECORDED = {
    "after": """after-advisor after-background-agent after-subagent after-text
        background-agent-midturn interactive-after-advisor interactive-review-in-description""",
    "before": "before-advisor",
    "none_with_tool": "after-advisor-error",
    "none_no_tool": """abandoned after-skill background-agent-unfinished inside-subagent none
        none-with-second-hook subagent-error twice-in-one-message""",
}


def only(counts):
    (key,) = (key for key, count in counts.items() if count)
    return key


@pytest.mark.parametrize(
    "case",
    sorted((ROOT / "tests/recorded").glob("*/*")),
    ids=lambda path: "/".join(path.parts[-2:]),
)
def test_recorded_cases(stats, case):
    report = stats("--json", "--all", "--projects", case / "projects")
    assert (report["blocks"], report["by_type"], report["by_project"]) == (
        1,
        {"push": 1},
        {"proj": 1},
    )
    assert case.name in RECORDED[only(report["review"])].split()
    assert report["went_out_unreviewed"] == (
        only(report["review"]).startswith("none") and case.name != "abandoned"
    )


def test_the_generated_month(stats, projects, monkeypatch):
    kinds = month.write_month(projects, filler=20_000)
    report = stats("--json")
    assert (report["blocks"], report["days"], report["went_out_unreviewed"], report["by_type"]) == (
        810,
        23,
        180,
        kinds,
    )
    assert report["review"] == {**month.BUCKETS, "none_no_tool": 0}
    assert stats("--plain").startswith("blocks 810 days 23\nby type {'")
    screen = stats().splitlines()
    assert (
        "led to a change or a drop" in screen[1] and screen[2] == "180 went out unreviewed (22%)."
    )
    assert len(screen) <= 36 and max(map(len, screen)) <= 80
    monkeypatch.setattr(gate_stats, "PARALLEL_FROM", 0)
    monkeypatch.setattr(gate_stats, "CHUNK", 1000)
    assert stats("--json") == report


@pytest.mark.parametrize(
    ("before", "after", "bucket"),
    [
        (9, None, "before"),
        (10, None, "none_with_tool"),
        (None, 58, "after"),
        (None, 59, "none_with_tool"),
    ],
)
def test_the_edges_of_the_windows(stats, log, before, after, bucket):
    if before:
        log.advisor()
        log.chatter(before)
        log.line("api-request-blob", [{"type": "text", "text": "no event"}] * 9)
    log.denied("git push")
    if after:
        log.chatter(after)
        log.advisor()
    assert only(stats("--json")["review"]) == bucket


@pytest.mark.parametrize(
    ("then", "bucket", "outcome", "unreviewed"),
    [
        (lambda t: (t.ran("git push"), t.advisor()), "none_with_tool", "ran", 1),
        (lambda t: t.ran("git push", "Exit code 1", error=True), "none_no_tool", "ran", 1),
        (
            lambda t: t.ran("git push", "The user doesn't want to proceed", error=True),
            "none_no_tool",
            "dropped",
            0,
        ),
        (lambda t: (t.edit(), t.ran("git push", description=REVIEW)), "after", "changed", 0),
        (lambda t: (t.advisor(), t.ran("git push -u origin a")), "after", "reworded", 0),
        (lambda t: t.ran("git -C . push"), "none_no_tool", "reworded", 1),
        (lambda t: t.ran("git push --dry-run"), "none_no_tool", "dropped", 0),
        (lambda t: (t.chatter(90), t.ran("git push")), "none_no_tool", "ran", 1),
        (lambda t: (t.chatter(90), t.advisor(), t.ran("git push")), "none_with_tool", "ran", 0),
        (lambda t: t.denied("git push", NO_REVIEW), "none_no_tool", "caught", 0),
        (
            lambda t: (t.denied("git push", NO_REVIEW), t.ran("git push", description=REVIEW)),
            "none_no_tool",
            "caught",
            0,
        ),
    ],
)
def test_what_came_next(stats, log, then, bucket, outcome, unreviewed):
    log.denied("git push")
    then(log)
    report = stats("--json")
    assert (report["blocks"], only(report["review"]), only(report["outcomes"])) == (
        1,
        bucket,
        outcome,
    )
    assert report["went_out_unreviewed"] == unreviewed


def test_kinds_of_real_denials(stats, session):
    for command in (
        "git -C . push",
        "make release",
        "gh pr view; gh issue close 1",
        "npm publish",
        "rm -rf .git",
    ):
        session.attempt(command)
    session.attempt("git reset --hard")
    session.denied("git push --dry-run")
    session.denied("mystery")
    report = stats("--json")
    assert report["by_type"] == {"push": 3, "issue": 1, "publish": 1, "discard": 1, "other": 1}
    assert report["hard_blocks"] == 1 and "hard block" in stats("--list")


def test_what_is_a_block(stats, log, projects):
    reason = "Advisor gate: this command is a push"
    log.ran("cat log", "PreToolUse:Bash hook error: " + reason)
    log.ran("pytest", "Exit code 1\n" + reason, error=True)
    log.say(reason)
    log.denied("rm -rf /", "BLOCKED: dangerous rm")
    log.denied("git commit -n", "BLOCKED: git commit must go through the gate of another runner")
    assert stats("--json")["blocks"] == stats("--json")["hard_blocks"] == 0
    log.result(
        log.call("Monitor", command="git push"),
        "PreToolUse:Monitor hook error: " + reason,
        error=True,
    )
    log.denied("gh pr merge", "[hook.sh]: " + reason)
    id = log.call(command="git push a")
    attachment = {
        "type": "hook_blocking_error",
        "toolUseID": id,
        "blockingError": {"blockingError": reason},
    }
    log.line("attachment", None, attachment=attachment)
    log.result(id, "Hook PreToolUse:Bash denied this tool", error=True)
    log.ran("git push b", 'Halte "là"', error=True)
    shutil.copy(log.path, projects / "-home-dev-proj/fork.jsonl")
    log.advisor()
    assert stats("--json")["review"]["after"] == stats("--json")["blocks"] == 3
    assert stats("--json", 'Halte "là')["blocks"] == 1


def test_periods_and_projects(stats, projects, monkeypatch):
    for name, ago in (("api", 0), ("api-docs", 27), ("web", 28), ("web", 400)):
        moment = datetime.now() - timedelta(days=ago)
        Transcript(projects / f"-src-{name}/{ago}.jsonl", f"/src/{name}/lib", moment).denied(
            "git push"
        )
    yesterday = date.today() - timedelta(days=1)
    choices = [
        (),
        ("--days", 1),
        ("--all",),
        ("--until", yesterday),
        ("--since", yesterday),
        ("--project", "API"),
    ]
    assert [stats("--json", *args)["blocks"] for args in choices] == [2, 1, 4, 2, 1, 1]
    assert stats("--json", "--project", "doc")["by_project"] == {"api-docs": 1}
    assert "Pauses per 13 days" in stats("--all")
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(projects / "elsewhere"))
    assert (
        f"No transcripts from {date.today()} to {date.today()} in {projects}/elsewhere/projects"
        in stats("--days", 1)
    )


@pytest.mark.parametrize(
    "args",
    [
        ["--days", "0"],
        ["--since", "soon"],
        ["--since", "2999-01-01"],
        ["--replay", "--list"],
        [""],
        ["--html", str(ROOT / "README.md")],
        ["--list", "--plain"],
    ],
)
def test_bad_arguments(args, capsys):
    with pytest.raises(SystemExit):
        gate_stats.main(args)
    assert "error:" in capsys.readouterr().err


def test_no_blocks_says_what_to_try(stats, log):
    assert "No pauses" in stats() and "--replay" in stats()


def test_the_page_holds_no_transcript_text(stats, projects, home):
    for index in range(8):
        Transcript(projects / f"<b>{index}/a.jsonl").denied("git push s3cret", description="s3cret")
    stats("--html", home / "page.html")
    page = (home / "page.html").read_text()
    assert "8 pauses" in page and "&lt;b&gt;" in page and "3 others" in page
    assert not any(text in page for text in ("s3cret", "<b>", "http", "<script"))
    assert "led to a change" in page and stats("--html", home / "page.html")
    assert gate_stats.main(["--html", str(home / "missing/page.html")]) == 1


def test_replay(stats, log, projects, home):
    log.denied("git push")
    log.ran("git push")
    log.ran("gh pr merge 1 --body s3cret")
    log.ran(f"touch {home}/ran; ls")
    log.ran("make lint")
    shutil.copy(log.path, projects / "-home-dev-proj/fork.jsonl")
    write(home, {".claude/advisor-gate.json": '{"commands": {"make lint": "ask"}, "typo": 1}'})
    report = stats("--replay", "--json")
    counts = {
        name: (rule["commands"], rule["ran_unblocked"]) for name, rule in report["rules"].items()
    }
    assert (report["commands"], counts) == (
        5,
        {"push": (2, 0), "forge": (1, 1), "commands": (1, 1)},
    )
    assert (
        "gh pr merge 1   <- ran with no pause" in stats("--replay") and "typo" in stats.output.err
    )
    assert not (home / "ran").exists()


def test_damage_never_stops_the_run(stats, log, projects, monkeypatch):
    rng = random.Random(5)
    write(projects, {f"damaged/{index}.jsonl": damaged_lines(rng, 2) for index in range(200)})
    log.say("x" * 9000)
    log.denied("npm publish")
    log.say("x" * 9000)
    log.advisor()
    monkeypatch.setattr(gate_stats, "MAX_LINE", 4000)
    os.mkfifo(projects / "pipe.jsonl")
    (projects / "gone.jsonl").symlink_to("nowhere")
    (projects / "unreadable.jsonl").symlink_to("/proc/self/mem")
    report = stats("--json", "--all")
    assert report["by_type"]["publish"] == 1 and "Skipped 3 files" in stats.output.err
    assert "undated" in stats("--list", "--all") and "push" in stats("--replay", "--all")


def test_colour_and_progress_only_on_a_terminal(stats, log, monkeypatch):
    log.denied("git push")
    assert "\033" not in stats()
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    monkeypatch.setattr(gate_stats, "monotonic", iter(range(99)).__next__)
    assert "\033[1m" in stats() and "Reading transcripts" in stats.output.err
    monkeypatch.setenv("NO_COLOR", "1")
    assert "\033" not in stats()


def test_a_closed_pipe_is_quiet(log, home):
    log.denied("git push")
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run(
        [PYTHON, "-I", ROOT / "gate_stats.py"],
        stdout=writer,
        stderr=subprocess.PIPE,
        env=environment(home),
    )
    os.close(writer)
    assert (done.returncode, done.stderr) == (0, b"")


@pytest.mark.parametrize("names", ["ab", "ba"])
def test_of_a_forks_copies_the_one_that_went_on_is_kept(log, projects, names):
    log.denied("git push")
    shutil.copy(log.path, projects / "-home-dev-proj/b.jsonl")
    log.ran("git push", description=REVIEW)
    paths = [f"{projects}/-home-dev-proj/{name}.jsonl" for name in names]
    read = [
        gate_stats.denied_calls_in(str(projects), "Advisor gate", gate_stats.Period(), [], path)[0]
        for path in paths
    ]
    assert [block.ending.outcome() for block in gate_stats.without_copies(read)] == ["ran"]


@pytest.fixture
def night(session):
    """A fixed and an accepted warning, a rejected push, a series, a drop and an unpaused call."""
    scene, line = session.scene, "git add -A && git commit -m x && git push"
    write(scene.repo, {"app.py": token(), ".env": "A=1"})
    session.attempt(line)
    write(scene.repo, {"app.py": ""})
    session.edit()
    assert session.attempt(
        line, REVIEW + f"\nAccept: .env, because .env holds no {token()}\x1b[2J"
    ).passed
    session.attempt("git push origin HEAD:topic | tail")
    session.subagent(answer="Verdict: ship")
    session.ran("git push origin HEAD:topic | tail", " ! [rejected]  HEAD -> topic (fetch first)")
    for path in scene.state.iterdir():
        path.unlink()
    for number in (7, 7, 8):
        session.attempt(f"gh pr comment {number} -b done", REVIEW + str(number))
    session.chatter(12)
    session.attempt("ssh web-1 systemctl restart app")
    session.ran("glab variable set DB_PASSWORD hunter2")
    return session


def test_the_list(stats, night):
    rows = stats("--list", "--json")
    assert [(row["action"], row["target"], row["gate"], row["outcome"]) for row in rows] == [
        ("git push", "origin main", "block", "changed first"),
        ("git push", "origin topic", "block", "ran and failed"),
        ("gh pr comment", "7", "block", "ran"),
        ("gh pr comment", "8", "series", "ran"),
        ("systemctl restart", "app on web-1", "block", "dropped"),
        ("glab variable set", "DB_PASSWORD", "no block", "ran"),
    ]
    assert (
        rows[0]["edited"] == ["app.py"]
        and len(rows[0]["warnings"]) == 2
        and "Accept" not in rows[0]["review"]
    )
    assert [acceptance["reason"] for acceptance in rows[0]["accepted"]] == [
        ".env holds no [masked] [2J"
    ]
    assert (
        rows[1]["review"] == "subagent: Verdict: ship" and rows[0]["session"] == night.scene.session
    )
    text = stats("--list") + stats("--replay") + json.dumps(rows)
    assert f"\n\n{date.today()}  repo\n" in text and "Edited: app.py" in text
    assert not any(secret in text for secret in (token(), "hunter2", "\x1b"))


def test_the_screen_leads_with_what_the_gate_did(stats, night):
    lines = stats().splitlines()
    assert lines[1:4] == [
        "2 of 4 pauses led to a change or a drop (50%).",
        "1 warning fixed, 1 accepted.",
        "The gate held back 1 that had no review.",
    ]
    assert sum(line[:3] in "Mon Tue Wed Thu Fri Sat Sun".split() for line in lines) == 1


def test_an_echo_is_a_review(stats, log):
    log.denied("git push")
    log.ran(f"echo '{REVIEW}'")
    log.ran("git push")
    assert only(stats("--json")["review"]) == "after" and "Risks: none" in stats("--list")


def test_a_worktree_counts_with_its_project(stats, scene, projects):
    scene.sh("git worktree add -q ../elsewhere/tree merged")
    for folder in (
        scene.repo,
        scene.home / "elsewhere/tree",
        scene.repo / ".claude/worktrees/gone",
    ):
        Transcript(projects / gate_stats.slug(str(folder)) / "a.jsonl", folder).denied("git push")
    assert (
        stats("--json")["by_project"]
        == stats("--json", "--project", "repo")["by_project"]
        == {"repo": 3}
    )


def test_a_bare_number_is_a_period(stats, log):
    log.denied("git push")
    assert stats("--json", 7) == stats("--json", "--days", 7) and "--days N" in stats("week")


@pytest.mark.parametrize("frame", ["{}", "git status && {} | tail -5", "ls 2>&1\n{}\npytest -q"])
def test_removing_harmless_steps_hides_no_finding(frame):
    def is_gated(command):
        judge = gate.judge_call("Bash", {"command": command}, "/src/app", gate.default_settings())
        return bool(judge.findings)

    lines = [frame.format(command) for _, _, command in CASES]
    shortened = {line: gate_stats.without_harmless_steps(line) for line in lines}
    shortened = {line: rest for line, rest in shortened.items() if rest != line}
    assert len(shortened) > 50
    assert [line for line, rest in shortened.items() if not is_gated(rest) and is_gated(line)] == []


@pytest.mark.parametrize(
    "command",
    [
        "glab variable set -m PW hunter2",
        "glab variable set -m PIN 24680",
        "netlify env:set --secret PW hunter2",
        "ansible-playbook -e pw=hunter2 site.yml",
        "ansible-playbook --vault-id hunter2 site.yml",
        "ssh web-1 sysctl key=hunter2",
    ],
)
def test_no_value_is_shown(stats, session, command):
    reply = session.attempt(command)
    session.ran(command + " ")
    text = reply.reason + stats("--list") + stats("--replay")
    assert reply.is_block and "hunter2" not in text and "24680" not in text


@pytest.mark.parametrize(
    "output",
    [
        "hint: Updates were rejected because the remote contains work",
        "X Pull request #7 is not mergeable: the merge commit cannot be cleanly created.",
        "│ Error: creating S3 Bucket",
    ],
)
def test_a_failure_behind_a_pipe(stats, log, output):
    log.ran("git push 2>&1 | tail -5", output)
    assert [row["outcome"] for row in stats("--list", "--json")] == ["ran and failed"]


def test_each_action_of_a_line_is_listed(stats, session):
    line = "git push origin main && gh pr merge 7 && ssh web-1 systemctl restart shop"
    session.attempt(line)
    session.attempt(line, REVIEW)
    session.ran(line + " ")
    assert [row["also"] for row in stats("--list", "--json")] == [
        ["gh pr merge 7", "systemctl restart shop on web-1"]
    ] * 2
    assert "Also: gh pr merge 7" in stats("--list")


def test_a_force_and_a_deletion_stand_out(stats, session):
    session.attempt("git push --force origin main:z")
    session.attempt("git push origin --delete y")
    session.ran("git push -f origin x")
    targets = [row["target"] for row in stats("--list", "--json")]
    assert targets == ["origin z (FORCES z)", "origin y (DELETES y)", "origin x --force"]


@pytest.mark.parametrize(
    ("blocked", "later", "outcome"),
    [
        ("ssh web-1 systemctl restart shop", "ssh web-2 systemctl restart worker", "dropped"),
        ("gh pr create --fill", "gh pr comment 3 -b x", "dropped"),
        ("git push origin leak", "git push origin main", "dropped"),
        ("git push", "git push -u origin topic", "ran"),
        ("gh pr comment 3 -b x", "gh pr comment 3 -F reply.md", "ran"),
        ("gh pr comment 3 -b 'It is fixed'", "gh pr comment 3 -b 'It is not'", "changed first"),
        ("git push --force", "git push --force-with-lease", "changed first"),
    ],
)
def test_only_the_same_action_is_a_rewording(stats, log, blocked, later, outcome):
    log.denied(blocked)
    log.ran(later)
    assert stats("--list", "--json")[0]["outcome"] == outcome


def test_a_dropped_call_keeps_its_own_verdict(stats, log):
    for command, verdict in (("terraform apply", "fix"), ("npm publish", "ship")):
        log.denied(command)
        log.subagent(answer="Verdict: " + verdict)
    log.denied("git push")
    assert [row["review"][-4:] for row in stats("--list", "--json")] == [" fix", "ship", ""]


def test_a_repaired_warning_is_fixed_though_the_review_names_it(stats, session):
    line = "git add -A && git commit -m x && git push"
    write(session.scene.repo, {".env": "A=1"})
    session.scene.configure(checks=["pytest -q"])
    session.ran("pytest -q", "1 failed in 0.1s", error=True)
    assert len(session.attempt(line).warnings) == 2
    session.scene.sh("rm .env")
    session.ran("rm .env")
    session.ran("pytest -q", "1 passed in 0.1s")
    assert session.attempt(line, REVIEW + " Removed .env, and pytest -q passes now.").passed
    assert "2 warnings fixed, 0 accepted." in stats()


def test_the_current_project_from_a_subfolder(stats, session, monkeypatch):
    Transcript(
        session.path.parents[1] / gate_stats.slug(session.folder) / "a.jsonl", session.folder
    ).denied("git push")
    monkeypatch.chdir(session.scene.repo / "web")
    assert stats("--json", "--project", ".")["blocks"] == 1


def test_a_new_pull_request_is_linked(stats, log):
    log.denied("gh pr create --fill")
    log.ran(
        "gh pr create --fill",
        "Creating pull request\n\nhttps://git.test/a/b/pull/7\n",
        description=REVIEW,
    )
    assert "At: https://git.test/a/b/pull/7\n" in stats("--list")


def test_the_manual_starts_no_command_with_a_python_that_may_be_too_old():
    manual = (ROOT / "docs/stats.md").read_text()
    assert "~/.claude/hooks/gate.py stats --list" in manual and "python3 " not in manual
