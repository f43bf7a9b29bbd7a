"""A warning holds until it is fixed or accepted, and a review counts for what it saw."""

import time

import pytest
from support import REVIEW, token, write

import gate

LINE = "git add -A && git commit -m x && git push"
CODEX = {"turn_id": "t1"}


@pytest.mark.parametrize(
    ("text", "passes"),
    [
        ("Accept: pay.py, because it is revoked", True),
        ('Accept: "pay.py" because it is revoked', True),
        ("- **Accept:** `./Pay.py`,because it is revoked", True),
        ("Changed: pay.py gets a timeout", False),
        ("Accept: pay.py", False),
        ("Accept: pay.py, because", False),
        ("Accept: pay.py, because <reason>", False),
        ("Accept: repay.py, because it is revoked", False),
        ("Accept: everything, because pay.py is fine", False),
        ("I do not Accept: pay.py, because it is live", False),
    ],
)
def test_the_accept_line(scene, text, passes):
    scene.commit({"pay.py": token()})
    assert 'Accept: "pay.py", because <reason>' in scene.call("git push").reason
    assert scene.retry("git push", f"{REVIEW}\n{text}").passed == passes


@pytest.mark.parametrize(
    "name",
    [
        "src\\new.py",
        "it's, because of.py",
        'a "b".py',
        "é\n表.py",
        "__init__.py",
        "x" * 250,
        "*.py",
    ],
)
@pytest.mark.parametrize("client", [{}, CODEX], ids=["description", "echo"])
def test_every_subject_can_be_accepted_as_it_is_printed(scene, name, client):
    scene.commit({name: token()})
    reply = scene.call("git push", **client)
    if client:
        form = "echo " + reply.reason.partition("\necho ")[2].partition("\nThen, for")[0]
        for blank in ("what goes out", "result", "what may fail", "reason"):
            form = form.replace(f"<{blank}>", f"see the {blank}")
        scene.call(form, **client)
    assert len(reply.warnings) == 1 and scene.retry("git push", reply.review(), **client).passed


def test_each_warning_needs_a_fix_or_its_line(scene):
    write(scene.repo, {"pay.py": token(), ".env": "A=1"})
    scene.call(LINE)
    review = REVIEW + "\nAccept: .env, because it holds no secret"
    assert scene.retry(LINE, review).subjects == ["pay.py"]
    write(scene.repo, {"pay.py": "KEY = environ['KEY']"})
    assert scene.retry(LINE, review).passed


def test_an_acceptance_counts_only_after_the_warning(session):
    session.scene.commit({".env": "A=1"})
    accept = "Accept: .env, because it holds no secret"
    session.attempt("npm publish")
    session.say(f"{REVIEW}\n{accept}")
    session.scene.echo(accept)
    assert session.attempt().is_block and session.attempt(description=REVIEW).is_refusal
    session.say(accept)
    assert session.attempt(description=REVIEW).passed


@pytest.mark.parametrize("later", [{"pay.py": token() + "\n" + token(seed=2)}, {".env": "A=2"}])
def test_a_second_key_or_a_rewritten_secret_file_is_new(scene, later):
    write(scene.repo, {"pay.py": token(), ".env": "A=1"})
    review = scene.call(LINE).review()
    write(scene.repo, later)
    assert scene.retry(LINE, review).is_block


def test_a_warning_stands_when_git_is_too_slow_to_confirm_it(scene, monkeypatch):
    scene.commit({"pay.py": token()})
    review = scene.call("git push").review()
    monkeypatch.setattr(gate, "GIT_SECONDS", 0)
    unread = scene.retry("git push").review()
    assert all("they stand" in scene.retry("git push", unread).reason for _ in range(3))
    assert scene.retry("git push", f"{unread}\n{review}").passed


@pytest.mark.parametrize("before_the_block", [False, True])
def test_an_objection_is_a_warning(session, before_the_block):
    steps = [session.attempt, lambda: session.subagent(answer="Verdict: fix")]
    for step in reversed(steps) if before_the_block else steps:
        step()
    session.say(REVIEW)
    session.ran("pytest -q > /tmp/out.txt; npm run build; git status")
    replies = [session.attempt(description=REVIEW) for _ in range(3)]
    assert all(reply.is_refusal and reply.subjects == ["Verdict: fix"] for reply in replies)
    assert session.attempt(description=replies[0].review()).passed


def test_a_later_ship_lifts_an_objection(session):
    session.attempt()
    session.subagent(answer="Verdict: fix")
    session.subagent(answer="Verdict: ship")
    assert session.attempt(description=REVIEW).passed


@pytest.mark.parametrize("is_recorded", [True, False])
@pytest.mark.parametrize("mode", ["any", "independent"])
def test_an_edit_voids_the_reviews_before_it(session, mode, is_recorded):
    session.scene.configure(review=mode)
    session.scene.sh("echo 1 >> app.py")
    session.attempt(LINE)
    session.subagent(answer="Verdict: ship")
    session.scene.sh("seq 500 >> app.py")
    if is_recorded:
        session.edit()
    reply = session.attempt(LINE)
    assert reply.is_refusal and "edited" in reply.reason
    if mode == "independent":
        session.subagent(answer="Verdict: ship")
    assert session.attempt(LINE, REVIEW).passed


def test_a_review_after_the_edit_counts(session):
    session.scene.sh("echo 1 >> app.py")
    session.attempt(LINE)
    session.scene.sh("seq 500 >> app.py")
    session.edit()
    time.sleep(0.02)
    session.subagent(answer="Verdict: ship")
    session.ran("pytest")
    assert session.attempt(LINE).passed


def test_an_edit_voids_an_echo_before_it(scene):
    scene.sh("echo 1 >> app.py")
    scene.call(LINE, **CODEX)
    scene.echo(**CODEX)
    scene.sh("seq 500 >> app.py")
    assert scene.call(LINE, **CODEX).is_refusal
    scene.echo(**CODEX)
    assert scene.call(LINE, **CODEX).passed


def test_a_file_that_keeps_growing_is_no_trap(scene):
    decisions = []
    for _ in range(3):
        scene.sh("echo 1 >> app.py")
        decisions.append(scene.call(LINE, **CODEX).decision)
        scene.echo(**CODEX)
    assert decisions == ["deny", "deny", "pass"]
