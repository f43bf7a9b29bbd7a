"""What lets a retry through."""

import errno
import mmap
import random
import threading
import time
from datetime import datetime, timedelta

import pytest
from support import REVIEW, Session, damaged_lines, new_id

import gate


@pytest.mark.parametrize(
    "text",
    [
        REVIEW,
        "changed: docs. TESTS: pytest: 12 passed; risks: 0",
        "- **Changed:** docs\n- __Tests__: n/a\n- `Risks:` ✅",
        "## What changed\ndocs\n## Tests\nok\n### Risks:\n\n无",
        "**Changed**\ndocs\\n**Tests**\nok\n**Risks**\nnone",
        "1. Risks: low\n2. Tests: ok\n3. Changed: docs",
        "Changed: <Header> and <Footer>\nTests: the TODO list's tests pass\nRisks: none",
    ],
)
def test_a_written_review(text):
    assert gate.missing_findings(text) == []


@pytest.mark.parametrize(
    ("text", "missing"),
    [
        ("Push to origin", ["changed", "tests", "risks"]),
        ("Changed: Tests: Risks:", ["changed", "tests", "risks"]),
        ("1. **Changed:**\n2. **Tests:** ...\n3. **Risks:** low", ["changed", "tests"]),
        ("Unchanged: docs\nTests: ok\nRisks: low", ["changed"]),
        (
            "Changed: ok\nTests: OK.\nRisks: ok\nAccept: a, because it is meant",
            ["changed", "tests", "risks"],
        ),
        ("Changed: x Tests: y Risks: z", ["changed", "tests", "risks"]),
        (
            "Changed: TODO\nTests: <fill this in>\nRisks: what could go wrong",
            ["changed", "tests", "risks"],
        ),
        (gate.BY_DESCRIPTION.format(gate.REVIEW_FORM), ["changed", "tests", "risks"]),
        (gate.BY_ECHO.format(gate.REVIEW_FORM), ["changed", "tests", "risks"]),
    ],
)
def test_not_a_written_review(text, missing):
    assert gate.missing_findings(text) == missing


SINCE = {  # what happens after the block → whether `any` and `independent` accept it
    "advisor": (lambda t: t.advisor(), True, True),
    "advisor, then a fix": (
        lambda t: (t.advisor("advisor_result"), t.edit(), t.chatter(100)),
        True,
        True,
    ),
    "subagent": (lambda t: t.subagent(), True, True),
    "background subagent": (lambda t: t.notice(t.subagent("async_launched")), True, True),
    "notice in mid-turn": (
        lambda t: t.notice(t.subagent("async_launched"), mid_turn=True),
        True,
        True,
    ),
    "launched long ago": (lambda t: t.notice("gone"), True, True),
    "says ship": (
        lambda t: t.subagent(description="Look", answer="Fine.\n  **Verdict:** ship"),
        True,
        True,
    ),
    "says ship in the background": (
        lambda t: t.notice("x", summary='Agent "Look"', answer="Verdict: ship"),
        True,
        True,
    ),
    "a reviewer by type": (
        lambda t: t.subagent(description="Look", subagent_type="code-reviewer"),
        True,
        True,
    ),
    "a forked skill": (lambda t: t.skill(), True, True),
    "fix, then ship": (
        lambda t: (t.subagent(answer="Verdict: fix"), t.subagent(answer="Verdict: ship")),
        True,
        True,
    ),
    "ship, then fix": (
        lambda t: (t.subagent(answer="Verdict: ship"), t.subagent(answer="Verdict: fix")),
        False,
        False,
    ),
    "says fix": (
        lambda t: t.subagent(answer="No `Verdict: ship` yet.\nVerdict: fix"),
        False,
        False,
    ),
    "says ship under a heading": (
        lambda t: t.subagent(description="Look", answer="## Verdict\nShip."),
        True,
        True,
    ),
    "says fix, and mentions ship": (
        lambda t: t.subagent(answer="Verdict: fix\nAfter that I would say `Verdict: ship`."),
        False,
        False,
    ),
    "says not to ship": (lambda t: t.subagent(answer="Verdict: do not ship"), False, False),
    "says fix in the background": (
        lambda t: t.notice(t.subagent("async_launched"), answer="Verdict: fix"),
        False,
        False,
    ),
    "a skill that says fix": (lambda t: t.skill(answer="Verdict: fix"), False, False),
    "another skill": (lambda t: t.skill("simplify"), False, False),
    "a loaded skill": (
        lambda t: t.result(t.call("Skill", skill="code-review"), "Launching skill"),
        False,
        False,
    ),
    "the author": (
        lambda t: t.subagent(description="Search page", prompt="Write it, then review it."),
        False,
        False,
    ),
    "own text": (lambda t: t.say(REVIEW), True, False),
    "nothing": (lambda t: None, False, False),
    "advisor error": (lambda t: t.advisor("advisor_tool_result_error"), False, False),
    "reviewer running": (lambda t: t.subagent("async_launched"), False, False),
    "reviewer killed": (lambda t: t.notice(t.subagent("async_launched"), "killed"), False, False),
    "reviewer not started": (lambda t: t.subagent(error=True), False, False),
    "another errand": (lambda t: t.subagent(description="Build the preview"), False, False),
    "an audit tool": (
        lambda t: t.subagent(description="Run npm audit, it is critical"),
        False,
        False,
    ),
    "a fetcher": (lambda t: t.subagent(description="Fetch the review comments"), False, False),
    "a fixer": (lambda t: t.subagent(description="Fix the review findings"), False, False),
    "background command": (
        lambda t: t.notice("b1", summary='Background command "review" completed'),
        False,
        False,
    ),
    "user's text": (lambda t: t.line("user", REVIEW), False, False),
    "a tool's output": (lambda t: t.ran("cat notes", REVIEW), False, False),
    "repeated in a blob": (
        lambda t: t.line("api-request-blob", [{"type": "text", "text": REVIEW}]),
        False,
        False,
    ),
}


@pytest.mark.parametrize("mode", ["any", "independent"])
@pytest.mark.parametrize("name", SINCE)
def test_evidence_since_the_block(session, name, mode):
    happen, *accepted = SINCE[name]
    session.scene.configure(review=mode)
    assert session.attempt().is_block
    happen(session)
    reply = session.attempt()
    assert reply.decision == "pass" if accepted[mode == "independent"] else reply.is_refusal


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("advisor error", "returned an error"),
        ("reviewer running", "has not finished"),
        ("says fix", "was the reviewer's answer"),
    ],
)
def test_a_refusal_says_what_is_missing_and_keeps_the_marker(session, name, cause):
    session.attempt()
    SINCE[name][0](session)
    reply = session.attempt(description="Changed: docs\nTests: ok")
    reason = reply.reason
    assert cause in reason and "lacks: `Risks:`" in reason and gate.BLOCK_PREFIX not in reason
    assert session.attempt(description=reply.review()).decision == "pass"


def test_each_mode_asks_only_for_what_it_accepts(session):
    session.scene.configure(review="independent")
    assert "description" not in session.attempt().reason
    assert "does not count" in session.attempt(description=REVIEW).reason
    session.scene.configure(review="trust")
    assert session.attempt().decision == "pass"
    assert "description" not in session.attempt("npm publish").reason


@pytest.mark.parametrize(
    ("between", "passes"),
    [
        (lambda t: t.ran("git status"), True),
        (lambda t: t.chatter(9), True),
        (lambda t: t.chatter(10), False),
        (lambda t: t.edit(), False),
        (lambda t: t.edit(error=True), True),
        (lambda t: t.ran("echo x >> app.py"), False),
        (lambda t: t.ran("git -C . commit -am x"), False),
        (lambda t: t.ran("ruff format ."), False),
        (lambda t: t.subagent(description="Fix the findings"), False),
        (lambda t: t.result(t.call("Write", file_path="/tmp/body.md")), False),
        (lambda t: t.ran("black app.py"), False),
        (lambda t: t.ran("git diff | head; gh pr view 1; grep -r x . 2>/dev/null"), True),
        (lambda t: t.result(t.call("Read", file_path="app.py")), True),
        (lambda t: t.result(t.call("mcp__files__write", path="app.py")), False),
    ],
)
def test_a_review_just_before_the_block(session, between, passes):
    session.advisor()
    between(session)
    assert session.attempt("git commit -am x; git push").is_block
    assert (session.attempt("git commit -am x; git push").decision == "pass") == passes


@pytest.mark.parametrize("description", ["Push", REVIEW])
def test_one_review_releases_one_block(session, description):
    session.attempt()
    session.advisor()
    assert session.attempt(description=description).decision == "pass"
    assert session.attempt("gh pr create").is_block
    assert "released another" in session.attempt("gh pr create").reason


@pytest.mark.parametrize("description", ["Push", REVIEW])
@pytest.mark.parametrize("on_disk", [True, False], ids=["headless", "interactive"])
def test_twins_in_one_message_do_not_release_each_other(session, on_disk, description):
    ids = new_id(), new_id()
    assert session.ask(description=description, id=ids[0]).is_block
    session.time = datetime.now() - timedelta(seconds=1)
    session.advisor()  # came before the twins, and lands only now
    for id in ids * on_disk:
        session.call(id=id, message="one", command="git push")
    assert session.ask(description=description, id=ids[1]).is_refusal


def test_a_description_needs_nothing_from_the_transcript(session):
    session.ask()
    assert session.ask(description=REVIEW).decision == "pass"


def test_the_gate_waits_for_a_lagging_transcript(session, monkeypatch):
    monkeypatch.setattr(gate, "LAG_SECONDS", 3)
    session.attempt()
    threading.Timer(0.1, session.advisor).start()
    assert session.attempt().decision == "pass"


@pytest.mark.parametrize("folder", ["subagents", "subagents/workflows/wf_1"])
def test_a_subagent_has_its_own_transcript_and_marker(session, folder):
    inside = Session(session.scene, "a1", folder)
    assert session.attempt().is_block and inside.attempt().is_block
    session.advisor()
    assert inside.attempt().is_refusal
    inside.say(REVIEW)
    assert inside.attempt().decision == "pass"


def test_with_no_transcript_only_a_written_review_counts(session):
    session.path.unlink()
    assert (
        session.ask().is_block
        and session.ask().is_refusal
        and session.ask(description=REVIEW).passed
    )
    session.scene.configure(review="independent")
    assert (
        session.ask("npm publish").is_block
        and "no transcript" in session.ask("npm publish", REVIEW).reason
    )


def test_a_bare_retry_never_passes_by_waiting(session, monkeypatch):
    assert session.ask().is_block
    monkeypatch.setattr(time, "time", lambda now=time.time: now() + 60)
    assert session.ask().is_refusal and session.ask(description=REVIEW).passed


def test_a_huge_transcript_is_read_from_its_end(session, monkeypatch):
    with session.path.open("ab") as file:
        file.truncate(500 << 20)
        file.write(b"\n")
    session.chatter(80)
    session.ran("pytest")
    session.edit()
    session.ran("pytest")
    session.attempt()
    session.advisor()
    sizes, pread = [], gate.posix.pread
    monkeypatch.setattr(gate.posix, "pread", lambda *args: sizes.append(args[1]) or pread(*args))
    assert session.attempt().decision == "pass" and sum(sizes) < 2 * gate.MAX_TEST_SEARCH


def test_a_damaged_transcript_raises_nothing(session, monkeypatch):
    monkeypatch.setattr(gate, "LAG_SECONDS", 0)
    rng = random.Random(4)
    for index in range(150):
        session.path.write_bytes(damaged_lines(rng, 1))
        first = session.ask(f"npm publish {index}")
        with session.path.open("ab") as file:
            file.write(b"\n" + damaged_lines(rng, 1))
        assert first.is_block and first.notice == session.ask(f"npm publish {index}").notice == ""


def test_an_unreadable_transcript_raises_nothing(session, monkeypatch):
    def refuse(*_, **__):
        raise OSError(errno.EIO, "Input/output error")

    session.scene.commit({"app.py": "2"})
    monkeypatch.setattr(gate.posix, "pread", refuse)
    monkeypatch.setattr(mmap, "mmap", refuse)
    replies = [session.attempt(description=text) for text in ("Push", "Push", REVIEW)]
    assert [reply.decision for reply in replies] == ["deny", "deny", "pass"]
    assert not any(reply.notice for reply in replies)
