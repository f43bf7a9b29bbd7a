"""Findings → an answer."""

lazy from collections.abc import Callable

from advisor_gate.base.fast_stdlib import string
from advisor_gate.base.files import base_name, project_root
from advisor_gate.base.limits import MAX_COMMAND, MAX_STEPS
from advisor_gate.base.text import UNKNOWN, has_any
from advisor_gate.brief.check_facts import check_facts
from advisor_gate.brief.facts import Briefing
from advisor_gate.brief.kinds import GAPS, UNANSWERED, Fact
from advisor_gate.brief.layout import brief, warning_line, warnings_among
from advisor_gate.brief.post_facts import TEXT_UNKNOWN, forge_remote
from advisor_gate.brief.push_facts import NO_DESTINATION
from advisor_gate.hook.denials import (
    ASK,
    CANNOT_ASK,
    HARD_RESET,
    found_lines,
    hard_block,
    notes_for,
    split_denial,
)
from advisor_gate.hook.pauses import Pause
from advisor_gate.hook.requests import RUNS, Answer, Request
from advisor_gate.policy.findings import Finding
from advisor_gate.policy.rule_reset_hard import spells_hard_reset
from advisor_gate.policy.rules import FINER_PUSH_RULES, Setting
from advisor_gate.policy.unparsed import loose_segments
from advisor_gate.session.written_reviews import is_written_review
from advisor_gate.shell.invocations import Invocation, Scope

# After an internal error, a command with one of these in it pauses.
SUSPECT_WORDS = """push publish release ship deploy apply merge create comment api restore clean -D -f --force -- ssh
    scp rsync""".split()


def decide(request: Request, briefing: Briefing, review: Callable[[Pause], Answer]) -> Answer:
    """`review` answers a call that a review can release."""
    findings, config = briefing.findings, briefing.judge.config
    if not findings:
        return RUNS
    verdict = findings[0].verdict
    # Where a line must be split, git cannot say which of the finer rules its push breaks.
    is_surely_blocked = any(
        finding.verdict == "block" and finding.rule not in FINER_PUSH_RULES for finding in findings
    )
    if (
        not is_surely_blocked
        and config.review != "trust"
        and (steps := briefing.steps_to_split_off())
    ):
        return Answer("block", split_denial(steps))
    if verdict == "block":
        return Answer("block", hard_block(findings, string(request.fields.get("command")), config))
    facts, notes = briefing.facts(), notes_for(findings, config)
    facts += check_facts(briefing, facts, request.transcript, request.call_id)
    if verdict == "ask":
        opening = [ASK if request.can_ask else CANNOT_ASK, *found_lines(findings)]
        reason = brief(opening, facts, [*notes, *map(warning_line, warnings_among(facts))], 1500)
        return Answer("ask" if request.can_ask else "block", reason)
    pause = Pause(request, findings, facts, config.review, notes, places_of(briefing))
    if (
        verdict == "scan"
        and not pause.warnings
        and not pause.has(*GAPS, NO_DESTINATION, TEXT_UNKNOWN)
    ):
        return RUNS
    return review(pause)


def places_of(briefing: Briefing) -> set[str]:
    """The repositories in which a call acts, by their names on the forge or else by their folders, if all are known."""
    places = set()
    for finding in briefing.findings[:MAX_STEPS]:
        folder = (
            finding.step.with_callers()[-1].folder if finding.step.host else finding.step.folder
        )
        named = finding.post.repository if finding.post else ""
        places.add(
            forge_remote(briefing.judge.walker.git, folder, named)[1] or project_root(folder)
        )
    return set() if UNKNOWN in "".join(places) else places


def after_fault(request: Request) -> Answer:
    """Answer with as little of the gate's code as possible: a hook that crashes lets the command run."""
    text = string(request.fields.get("command"))[:MAX_COMMAND]
    if spells_hard_reset(text):
        return Answer("block", HARD_RESET.format("`git reset --hard`"))
    words = {base_name(word) for segment in loose_segments(text) for word in segment}
    if (
        words.isdisjoint(SUSPECT_WORDS)
        and ".claude" not in text
        and not has_any(request.tool, ("__", "-"))
    ):
        return RUNS
    action = "a command that mentions a gated action, and made the gate fail"
    finding = Finding(
        "limit", [action], Invocation([], Scope(request.folder, {})), Setting("review")
    )
    pause = Pause(
        request,
        [finding],
        [Fact(UNANSWERED, about="The gate failed")],
        "any" if request.has_description else "trust",
        [],
        set(),
    )
    try:
        return pause.answer()
    except Exception:
        return RUNS if is_written_review(request.description) else Answer("review", pause.denial())
