"""Decides what a call's findings lead to: a pass, a split, a block or a pause."""

lazy import re

from advisor_gate.base.files import base_name, project_root
from advisor_gate.base.limits import MAX_COMMAND, MAX_STEPS
from advisor_gate.base.text import UNKNOWN, has_any
from advisor_gate.brief.check_facts import check_facts
from advisor_gate.brief.facts import Briefing
from advisor_gate.brief.kinds import NEW_CODE, unread
from advisor_gate.brief.post_facts import forge_remote
from advisor_gate.hook.attempts import answer_attempt, answer_without_markers
from advisor_gate.hook.denials import (
    HARD_RESET,
    PREVIEW,
    REVIEWER_ONLY_READS,
    answer_without_review,
    hard_block,
    pause_denial,
    split_denial,
)
from advisor_gate.hook.markers import note_echo
from advisor_gate.hook.pauses import Pause
from advisor_gate.hook.requests import RUNS, Answer, Request
from advisor_gate.policy.findings import Finding
from advisor_gate.policy.rule_reset_hard import spells_hard_reset
from advisor_gate.policy.rules import FINER_PUSH_RULES, Setting
from advisor_gate.policy.unparsed import loose_segments
from advisor_gate.session.reviews import REVIEWER, listed_reviewer
from advisor_gate.shell.invocations import Invocation, Scope

# After an internal error, a command with one of these in it pauses.
SUSPECT_WORDS = """push publish release ship deploy apply merge create comment api restore clean -D
    -f --force -- -r -rf -fr --abort --skip ssh scp rsync""".split()


def decide(request: Request, briefing: Briefing) -> Answer:
    """Answer a call, given what is gated in it."""
    findings = briefing.findings
    if not findings:
        return RUNS
    configs = {briefing.judge.config_for(finding.step): None for finding in findings}
    pause = Pause(request, findings, list(configs))
    blocked = {finding.rule for finding in findings if finding.verdict == "block"}
    if request.agent_type.endswith(REVIEWER) and not blocked:
        return Answer("block", REVIEWER_ONLY_READS)
    # Until a line is split, git cannot say which of the finer rules its push breaks.
    may_run_if_split = blocked.issubset(FINER_PUSH_RULES) and pause.mode != "trust"
    if may_run_if_split and (steps := briefing.steps_to_split_off()):
        return split_denial(steps)
    if blocked:
        return hard_block(pause, request.command)
    pause.add(briefing.facts())
    pause.add(check_facts(briefing, pause.facts, request.transcript, request.call_id))
    if findings[0].verdict == "scan" and not pause.warnings() and pause.save():
        return RUNS
    if final := answer_without_review(pause):
        return final
    needs_reader = pause.mode == "auto" and pause.keys(NEW_CODE)
    if request.is_preview:
        return pause_denial(pause, remarks=[PREVIEW] if needs_reader else [])
    pause.places = places_of(briefing)
    if needs_reader:
        pause.reviewer = listed_reviewer(request.transcript)
    return answer_attempt(pause)


def places_of(briefing: Briefing) -> set[str]:
    """Return the repositories that a call acts in, by name or by folder; none if one is unknown."""
    places = set()
    for finding in briefing.findings[:MAX_STEPS]:
        step = finding.step.with_callers()[-1] if finding.step.host else finding.step
        named = finding.post.repository if finding.post else ""
        _, repository = forge_remote(briefing.judge.walker.git, step.folder, named)
        places.add(repository or project_root(step.folder))
    return set() if UNKNOWN in "".join(places) else places


def after_fault(request: Request) -> Answer:
    """Answer with as little of the gate's code as possible, after an internal error.

    A hook that crashes lets the command run.
    """
    text = request.command[:MAX_COMMAND]
    if echo := re.fullmatch(r"echo '([^']*)'\s*", text):
        note_echo(request, echo[1])
        return RUNS
    if spells_hard_reset(text):
        return Answer("block", HARD_RESET.format("`git reset --hard`"))
    words = {base_name(word) for segment in loose_segments(text) for word in segment}
    is_mcp_tool = has_any(request.tool, ("__", "-"))
    if words.isdisjoint(SUSPECT_WORDS) and ".claude" not in text and not is_mcp_tool:
        return RUNS
    action = ["a command that mentions a gated action, and made the gate fail"]
    step = Invocation([], Scope(request.folder, {}))
    pause = Pause(request, [Finding("limit", action, step, Setting("review"))], [])
    pause.add([unread("this command", "the gate failed", "Try it in smaller, simpler calls.")])
    try:
        return answer_attempt(pause)
    except Exception:
        return answer_without_markers(pause)
