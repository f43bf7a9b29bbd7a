"""The config's `warnings`, and the warning for work that could not be saved."""

import pytest
from support import REVIEW, token, write

import gate


@pytest.mark.parametrize("mode", ["auto", "trust"])
@pytest.mark.parametrize(
    ("level", "verdict"),
    [("off", "pass"), ("review", "review"), ("ask", "ask"), ("block", "block")],
)
def test_each_level(scene, mode, level, verdict):
    scene.configure(review=mode, rules={"push": "scan"}, warnings={"credential": level})
    scene.commit({"pay.py": token()})
    assert scene.verdict("git push") == verdict
    assert scene.call("git push").subjects == ["pay.py"] * (level != "off")


def test_a_blocking_warning_ends_with_its_cause(scene):
    scene.configure(warnings={"credential": "block"})
    write(scene.repo, {"pay.py": token()})
    line = "git add -A && git commit -m x && git push"
    denial = scene.call(line)
    assert denial.reason.startswith("BLOCKED:") and "Accept:" not in denial.reason
    write(scene.repo, {"pay.py": "KEY = None"})
    assert scene.verdict(line) == "review"


def test_a_warning_that_is_not_shown_still_has_its_level(scene):
    scene.configure(warnings={"stray": "block"})
    scene.commit({f"k{index}.py": token(seed=index) for index in range(13)} | {"debug.log": "1"})
    assert scene.call("git push").subjects == ["debug.log"]


@pytest.mark.parametrize(
    ("level", "decision"), [("off", "pass"), ("ask", "ask"), ("block", "deny")]
)
def test_the_level_of_a_reviewers_objection(session, level, decision):
    session.scene.configure(warnings={"verdict": level})
    session.attempt()
    session.subagent(answer="Verdict: fix")
    accepting = REVIEW + '\nAccept: "Verdict: fix", because it is wrong'
    assert session.attempt(description=accepting).decision == decision


def test_every_warning_has_a_documented_name():
    kinds = [kind for kind in vars(gate).values() if isinstance(kind, gate.WarningKind)]
    assert {kind.name for kind in kinds} == set(gate.WARNING_NAMES)


@pytest.mark.parametrize("verdict", ["review", "scan"])
def test_a_discard_whose_copy_fails_needs_an_acceptance(scene, verdict):
    scene.configure(rules={"discard": verdict})
    write(scene.repo, {"app.py": "edited"})
    write(scene.state, {"saved": "a file in the way"})
    scene.call("git checkout .")
    denial = scene.retry("git checkout .")
    assert denial.warnings and not scene.retry("git checkout .").passed
    assert scene.retry("git checkout .", denial.review()).passed
