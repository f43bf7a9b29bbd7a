"""Code needs a second reader, and a verdict belongs to what was read."""

import json
import re

import pytest
from support import REVIEW, Session, new_id, token, write

import gate

NAME = "advisor-gate-reviewer"
LINE = "git add -A && git commit -m x && git push"
OVERRULE = 'Accept: "Verdict: fix", because the finding is about older code'


def list_agents(log, added=(NAME,), removed=()):
    listing = {"addedTypes": ["Explore", *added], "addedLines": [], "removedTypes": [*removed]}
    log.line("attachment", None, attachment={"type": "agent_listing_delta", **listing})


def prompt_in(reply):
    return "\n".join(line.strip() for line in reply.reason.split("\n") if line.startswith("  "))


def read(log, reply, verdict="ship", **fields):
    answer = f"Looked at it.\nVerdict: {verdict}"
    return log.subagent(subagent_type=NAME, prompt=prompt_in(reply), answer=answer, **fields)


def message_reviewer(log, message, success=True):
    id, fields = new_id(), {"to": "a1", "message": message}
    log.line("assistant", [{"type": "tool_use", "id": id, "name": "SendMessage", "input": fields}])
    log.result(id, json.dumps({"success": success, "message": "…"}, separators=(",", ":")))
    return id


def continue_reviewer(log, answer, message="Look again."):
    log.notice(message_reviewer(log, message), answer=answer)


def record_tools(log, *names):
    line = {"type": "api-request-shape", "shape": {"tools": [{"name": name} for name in names]}}
    with log.path.open("a") as file:
        print(json.dumps(line, separators=(",", ":")), file=file)


@pytest.fixture
def log(session):
    list_agents(session)
    session.scene.commit({"app.py": "print(2)\n"})
    return session


def test_the_authors_own_review_is_refused(log):
    denial = log.attempt()
    assert f'subagent "{NAME}"' in denial.reason and "Wait for its answer" in denial.reason
    assert "Risks:" not in denial.reason and "The user asked for: <" in prompt_in(denial)
    log.say(REVIEW)
    log.scene.echo()
    refusal = log.attempt(description=REVIEW)
    assert refusal.is_refusal and prompt_in(refusal) == prompt_in(denial)
    read(log, denial)
    assert log.attempt().passed


def test_the_prompt_prints_what_goes_out_and_carries_the_warnings(log):
    write(log.scene.repo, {"pay.py": token(), "README.md": "rewritten\n"})
    prompt = prompt_in(log.attempt(LINE))
    commands = [line for line in prompt.split("\n") if line.startswith("git ")]
    printed = log.scene.sh("\n".join([*commands, "true"])).decode()
    assert all(text in printed for text in ("print(2)", "rewritten", token()))
    assert '"pay.py" holds a credential' in prompt and token() not in prompt


def test_the_advisor_is_a_second_reader(log):
    log.attempt()
    log.advisor()
    assert log.attempt().passed


@pytest.mark.parametrize(
    ("setup", "command"),
    [
        ("git push -q && echo 1 >> README.md && git commit -qam docs", "git push"),
        ("git push -q && echo 1 >> README.md", LINE),
        ("git push -q origin HEAD:topic", "git push"),
        ("git push -q && git commit -q --amend -m reworded", "git push -f"),
        ("", "gh pr comment 1 -b hi"),
        ("", "gh pr merge 1"),
        ("", "ssh web-1 systemctl restart app"),
    ],
)
def test_what_sends_no_new_code_needs_only_a_written_review(log, setup, command):
    log.scene.sh(setup)
    assert NAME not in log.attempt(command).reason and log.attempt(command, REVIEW).passed


def test_code_that_the_line_commits_needs_the_reader(log):
    log.scene.sh("git push -q && echo 1 > new.py")
    assert NAME in log.attempt(LINE).reason and log.attempt(LINE, REVIEW).is_refusal


@pytest.mark.parametrize(
    ("listings", "name"),
    [
        ([], None),
        ([{"added": ["code-reviewer"]}], None),
        ([{"added": [f"advisor-gate:{NAME}"]}], f"advisor-gate:{NAME}"),
        ([{}, {"added": [], "removed": [NAME]}], None),
        ([{"added": []}, {}, {"added": ["other"]}], NAME),
    ],
)
def test_it_is_asked_for_only_where_the_transcript_lists_it(session, listings, name):
    session.scene.commit({"app.py": "2"})
    session.ran("cat old.jsonl", json.dumps({"type": "agent_listing_delta", "addedTypes": [NAME]}))
    for listing in listings:
        list_agents(session, **listing)
    asked = re.findall(r'subagent "(.*?)"', session.attempt().reason)
    assert asked == [name] * bool(name) and session.attempt(description=REVIEW).passed != bool(name)


def test_a_listing_at_the_start_of_a_huge_transcript(log):
    with log.path.open("ab") as file:
        file.truncate(100 << 20)
        file.write(b"\n")
    assert NAME in log.attempt().reason


def test_any_restores_the_written_review(log):
    log.scene.configure(review="any")
    assert NAME not in log.attempt().reason and log.attempt(description=REVIEW).passed


@pytest.mark.parametrize(
    "fail",
    [
        lambda t: t.subagent(subagent_type=NAME, error=True),
        lambda t: t.subagent(subagent_type=NAME, answer="Stopped at its turn limit."),
        lambda t: t.notice(t.subagent("async_launched", subagent_type=NAME), "failed"),
        lambda t: t.notice(t.subagent("async_launched", subagent_type=NAME), "killed"),
    ],
)
def test_after_a_failed_reviewer_a_written_review_is_enough(log, fail):
    log.attempt()
    fail(log)
    refusal = log.attempt()
    assert refusal.is_refusal and "reviewer failed" in refusal.reason and "Risks:" in refusal.reason
    assert log.attempt(description=REVIEW).passed


def test_a_running_reviewer_is_waited_for(log):
    denial = log.attempt()
    id = read(log, denial, status="async_launched")
    refusal = log.attempt(description=REVIEW)
    assert "has not finished" in refusal.reason and not prompt_in(refusal)
    log.notice(id, answer="Verdict: ship")
    assert log.attempt().passed


@pytest.mark.parametrize("command", ["git push origin main", "git push 2>&1 | tail -3"])
def test_another_spelling_needs_no_second_reading(log, command):
    read(log, log.attempt())
    log.chatter(100)
    denial = log.attempt(command)
    assert denial.is_block and "differs" in denial.reason and not prompt_in(denial)
    assert log.attempt(command).passed


def test_the_pull_request_for_those_commits_needs_only_a_written_review(log):
    log.scene.sh("git checkout -qb topic")
    read(log, log.attempt("git push origin topic"))
    assert log.attempt("git push origin topic").passed
    command = "gh pr create -t Two -b two"
    assert not prompt_in(log.attempt(command)) and log.attempt(command).is_refusal
    assert log.attempt(command, REVIEW).passed


def test_a_verdict_on_pending_edits_holds_once_they_are_committed(log):
    log.scene.sh("echo 3 >> app.py && echo 1 > new.py")
    read(log, log.attempt(LINE))
    log.scene.sh("git add -A && git commit -qm x")
    assert not prompt_in(log.attempt()) and log.attempt().passed


@pytest.mark.parametrize("command", ["git push", "git push origin main"])
def test_a_new_commit_needs_a_new_reading(log, command):
    first = log.attempt()
    read(log, first)
    log.scene.commit({"app.py": "print(3)\n"})
    second = log.attempt(command)
    assert "SendMessage" in second.reason and log.attempt(command, REVIEW).is_refusal
    read(log, first)  # with the stale prompt
    assert log.attempt(command, REVIEW).is_refusal
    continue_reviewer(log, "Verdict: ship", prompt_in(first))
    assert log.attempt(command, REVIEW).is_refusal
    read(log, second)
    assert log.attempt(command).passed


def ship_a_comment(log):
    commit = log.scene.sh("git rev-parse HEAD").decode().strip()
    log.attempt(f"gh pr comment 1 -b 'Fixed in {commit}'")
    log.subagent(answer=f"The comment on {commit} is polite.\nVerdict: ship")


def ship_another_version(log):
    log.scene.commit({"app.py": "print(3)\n"})
    read(log, log.attempt())
    log.scene.sh("git reset -q --keep HEAD~1")


@pytest.mark.parametrize("mode", ["auto", "any"])
@pytest.mark.parametrize(
    ("dodge", "command"),
    [
        (lambda t: None, "git push origin main"),
        (lambda t: (t.scene.sh("echo 4 >> app.py"), t.edit()), "git push"),
        (lambda t: t.scene.sh("git commit -q --amend -m other"), "git push"),
        (lambda t: t.scene.sh("git commit -q --allow-empty -m nothing"), "git push"),
        (lambda t: (t.advisor(), t.subagent(), t.chatter(100)), "git push"),
        (ship_a_comment, "git push"),
        (ship_another_version, "git push"),
    ],
)
def test_fix_stands_until_what_goes_out_has_changed(log, mode, dodge, command):
    log.scene.configure(review=mode)
    read(log, log.attempt(), "fix")
    dodge(log)
    assert [log.attempt(command, REVIEW).subjects for _ in range(2)] == [["Verdict: fix"]] * 2
    assert log.attempt(command, f"{REVIEW}\n{OVERRULE}").passed


def test_fix_is_overruled_by_its_accept_line_alone(log):
    read(log, log.attempt(), "fix")
    assert "Risks:" not in log.attempt().reason and log.attempt(description=OVERRULE).passed


def test_fix_a_commit_and_ship(log):
    read(log, log.attempt(), "fix")
    log.scene.commit({"app.py": "print(3)\n"})
    denial = log.attempt()
    assert denial.is_block and not denial.warnings
    continue_reviewer(log, "Good now.\nVerdict: ship")
    assert log.attempt().passed


def test_a_ship_that_names_the_new_commit_may_come_before_its_pause(log):
    read(log, log.attempt(), "fix")
    log.scene.commit({"app.py": "print(3)\n"})
    commit = log.scene.sh("git rev-parse --short HEAD").decode()
    continue_reviewer(log, f"I read {commit}Verdict: ship")
    assert not prompt_in(log.attempt()) and log.attempt().passed


def test_a_second_fix_on_edited_files_is_remembered(log):
    log.scene.sh("echo 3 >> app.py")
    read(log, log.attempt(LINE), "fix")
    log.scene.sh("echo 4 >> app.py; sleep 0.02")
    continue_reviewer(log, "Verdict: fix")
    for command in (LINE, LINE, LINE + " origin main"):
        assert log.attempt(command, REVIEW).subjects == ["Verdict: fix"]


def test_a_post_in_a_series_does_not_shed_an_objection(session):
    session.scene.sh("git remote set-url origin git@github.com:a/b.git")
    session.attempt("gh pr comment 1 -b one")
    assert session.attempt("gh pr comment 1 -b one", REVIEW).passed
    session.attempt("gh pr comment 1 -b two")
    session.subagent(answer="That claim is false.\nVerdict: fix")
    assert session.attempt("gh pr comment 1 --body two", REVIEW).subjects == ["Verdict: fix"]
    assert session.attempt("gh pr comment 1 -b three", REVIEW).passed
    session.subagent(answer="Verdict: fix")
    assert session.attempt("gh pr comment 1 -b four", REVIEW).subjects == ["Verdict: fix"]


def test_a_subagent_gets_its_own_push_read(log):
    inside = Session(log.scene, "a1")
    assert NAME not in inside.attempt().reason  # its listing comes after its first result
    list_agents(inside)
    refusal = inside.attempt(description=REVIEW)
    read(inside, refusal)
    assert refusal.is_refusal and inside.attempt().passed


@pytest.mark.parametrize("agent_type", [NAME, f"advisor-gate:{NAME}"])
def test_the_reviewer_is_denied_every_gated_call(scene, agent_type):
    scene.configure(rules={"push": "scan"})
    reviewer = {"agent_id": new_id(), "agent_type": agent_type}
    for command in ("git push", "gh pr comment 1 -b hi", "rm ~/.claude/settings.json"):
        assert scene.verdict(command, **reviewer) == "block"
    assert scene.call("git log -p; npm test", **reviewer).raw == ""


@pytest.mark.parametrize(
    "other",
    [
        ship_a_comment,
        lambda t: (t.attempt("npm publish"), t.subagent(error=True)),
        lambda t: t.result(t.call("Skill", skill="code-review"), "Launching skill: code-review"),
        lambda t: t.subagent(description="Add a flag", answer="Its reviewer said Verdict: ship."),
    ],
)
def test_what_is_no_reading_of_the_code(log, other):
    denial = log.attempt()
    other(log)
    assert prompt_in(log.attempt(description=REVIEW)) == prompt_in(denial)
    log.subagent(answer="Verdict: ship")
    assert log.attempt().passed


def test_a_ship_does_not_cover_another_branch_that_goes_out_with_it(log):
    log.scene.sh("git checkout -qb older merged")
    log.scene.commit({"other.py": "1"})
    log.scene.sh("git checkout -q main")
    read(log, log.attempt())
    for command in ("git push origin main older", "git push origin main && git push origin older"):
        assert prompt_in(log.attempt(command)) and log.attempt(command, REVIEW).is_refusal


def test_fix_outlasts_any_number_of_rewordings(log):
    log.attempt()
    log.scene.sh("git commit -q --amend -m second")
    read(log, log.attempt(), "fix")
    log.scene.sh("git commit -q --amend -m third")
    assert log.attempt().subjects == ["Verdict: fix"]


@pytest.mark.parametrize("level", ["review", "block"])
def test_a_fix_from_before_the_pause_outlasts_an_edit_and_time(log, level):
    log.scene.configure(review="any", warnings={"verdict": level})
    log.subagent(answer="Verdict: fix")
    log.edit()
    for command in ("git push", "git push origin main"):
        assert log.attempt(command, REVIEW).subjects == ["Verdict: fix"]
        log.chatter(20)


@pytest.mark.parametrize("mode", ["auto", "any"])
@pytest.mark.parametrize("push", ["git push", LINE])
@pytest.mark.parametrize("state", ["new", "paused", "released"])
def test_a_fix_on_a_push_is_no_warning_on_another_call(log, mode, push, state):
    log.scene.configure(review=mode)
    log.scene.sh("echo 3 >> app.py")
    restart = "ssh web-1 systemctl restart app"
    for _ in range(["new", "paused", "released"].index(state)):
        log.attempt(restart, REVIEW)
    denial = log.attempt(push)
    log.chatter(6)
    read(log, denial, "fix")
    log.chatter(6)
    reply = log.attempt(restart, REVIEW)
    assert not reply.warnings and (reply.passed or log.attempt(restart, REVIEW).passed)
    assert log.attempt(push, REVIEW).subjects == ["Verdict: fix"]


def test_a_released_call_does_not_collect_later_objections(session):
    assert session.attempt("gh pr merge 1").is_block
    assert session.attempt("gh pr merge 1", REVIEW).passed
    session.subagent(description="Review the design", answer="Verdict: fix")
    session.chatter(20)
    assert not session.attempt("gh pr merge 1").warnings


def test_a_call_that_has_run_does_not_take_the_review_of_one_that_waits(log):
    log.attempt()
    log.attempt("gh pr merge 1")
    assert log.attempt("gh pr merge 1", REVIEW).passed
    log.subagent(answer="Verdict: ship")
    assert log.attempt().passed


@pytest.mark.parametrize(
    "answer",
    [
        "**Verdict: APPROVE**",
        "Verdict - LGTM",
        "Verdict: ship\nVerdict on the warning: harmless",
        "Verdict: ship\n```\nverdict = judge(call)\n```",
    ],
)
def test_what_is_no_objection(log, answer):
    log.attempt()
    log.subagent(answer=answer)
    assert log.attempt().passed


@pytest.mark.parametrize(
    "fail",
    [
        lambda t, prompt: message_reviewer(t, prompt, success=False),
        lambda t, prompt: t.notice(message_reviewer(t, prompt), "failed"),
        lambda t, prompt: t.subagent(description="Read the diff", prompt=prompt, error=True),
    ],
)
def test_whoever_is_given_the_prompt_can_fail_as_the_reviewer(log, fail):
    fail(log, prompt_in(log.attempt()))
    assert log.attempt(description=REVIEW).passed


def test_a_continued_reviewer_is_waited_for(log):
    message_reviewer(log, prompt_in(log.attempt()))
    assert "has not finished" in log.attempt(description=REVIEW).reason


def test_a_reviewer_that_never_ends_is_no_trap(log):
    denial = log.attempt()
    read(log, denial, status="async_launched")
    assert "start it again" in log.attempt().reason
    read(log, denial, error=True)
    assert "Risks:" in log.attempt().reason and log.attempt(description=REVIEW).passed


def test_a_session_that_is_resumed_without_the_agent_tool(log):
    record_tools(log, "Bash")  # perhaps the client loads that tool only when it is asked for
    assert prompt_in(log.attempt())
    record_tools(log, "Agent", "Bash")
    record_tools(log)  # a request on the side, as for a title
    assert log.attempt(description=REVIEW).is_refusal
    record_tools(log, "Bash")
    assert log.attempt(description=REVIEW).passed


def test_a_ship_that_lands_during_the_wait_lifts_the_objection(log, monkeypatch):
    monkeypatch.setattr(gate, "LAG_SECONDS", 3)
    denial = log.attempt()
    read(log, denial, "fix")
    monkeypatch.setattr(gate.time, "sleep", lambda _: read(log, denial))
    assert log.attempt().passed


@pytest.mark.parametrize(
    ("path", "is_code"),
    [
        ("docs/Guide.MD", False),
        ("LICENSE-MIT", False),
        ("web/notes.txt", False),
        ("bin/update-changelog", True),
        ("readme.py", True),
        ("requirements/base.txt", True),
        ("CMakeLists.txt", True),
    ],
)
def test_what_is_code(path, is_code):
    assert gate.is_code(path) == is_code


CLIENTS = {"claude": {}, "codex": {"turn_id": "t1"}, "copilot": {"timestamp": "1"}}
BLANKS = {
    "<what goes out>": "a retry limit",
    "<result>": "they pass",
    "<what may fail>": "slow starts",
    "<reason>": "it is meant",
}


def obey(log, reply, answer):
    """Do what a denial asks, with a subagent that gives this answer. Return the description."""
    text = reply.reason
    for blank, filling in BLANKS.items():
        text = text.replace(blank, filling)
    if f'subagent "{NAME}"' in text:
        log.subagent(subagent_type=NAME, prompt=prompt_in(reply), answer=answer)
    elif "read-only subagent" in text and "yourself" not in text:
        log.subagent(answer=answer)
    if echo := re.search(r"(?ms)^echo '.*'$", text):
        assert log.scene.call(echo[0], **log.extra).passed
    return text.partition("advice on wording:\n")[2] or "Send it"


@pytest.mark.parametrize("client", CLIENTS)
@pytest.mark.parametrize("mode", ["auto", "any", "independent", "trust"])
@pytest.mark.parametrize("answer", ["Verdict: ship", "Verdict: fix", "Out of turns."])
def test_an_obedient_agent_gets_through(session, client, mode, answer):
    scene = session.scene
    scene.configure(review=mode)
    scene.commit({"app.py": "print(2)\n"})
    write(scene.repo, {"pay.py": token()})
    for command in ("git push", LINE, "gh pr comment 1 -F pay.py"):
        log = Session(scene)
        log.extra |= CLIENTS[client]
        list_agents(log)
        replies = [log.attempt(command)]
        while not replies[-1].passed and len(replies) < 3:
            replies.append(log.attempt(command, obey(log, replies[-1], answer)))
        if mode == "independent" and (client != "claude" or "fix" in answer):
            assert "leave it undone" in replies[-1].reason.lower()
        else:
            assert replies[0].is_block and replies[-1].passed
        log.chatter(12)


def test_the_reviewers_commands_go_through_the_runner(log):
    log.scene.commit({"runner": '#!/bin/sh\nexec "$@"\n'})
    command = prompt_in(log.attempt("./runner git push")).split("\n")[1]
    assert log.scene.call(command, agent_type=NAME).raw == ""
    assert b"print(2)" in log.scene.sh(command)


def test_an_acceptance_is_offered_only_on_its_condition(log):
    log.scene.commit({"pay.py": token()})
    read(log, log.attempt())
    reason = log.attempt().reason
    assert "identical call" not in reason and "only for a warning" in reason.split("\n")[-3]


def test_explain_says_that_code_needs_the_reader(log, monkeypatch):
    monkeypatch.chdir(log.scene.repo)
    assert gate.PREVIEW in gate.explain("git push")["message"]
    assert gate.PREVIEW not in gate.explain("gh pr merge 1")["message"]
