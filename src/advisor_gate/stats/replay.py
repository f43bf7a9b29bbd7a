"""What today's gate would have said to past calls, and which of them ran without a denial."""

import re
from collections.abc import Iterator
from datetime import datetime
from typing import BinaryIO, NamedTuple

from advisor_gate.base.limits import SERIES_SECONDS
from advisor_gate.policy.client_tools import EDIT_TOOLS, SHELL_TOOLS
from advisor_gate.policy.findings import Finding
from advisor_gate.policy.rules import FINER_PUSH_RULES, PUSH_RULES
from advisor_gate.session.transcript import BLOCK_PREFIX, Event
from advisor_gate.stats.actions import action_of
from advisor_gate.stats.judging import config_in, findings_of
from advisor_gate.stats.periods import Period
from advisor_gate.stats.reading import lines_with, local_time, result_after, shell_field
from advisor_gate.stats.records import Action
from advisor_gate.stats.showing import shown_name
from advisor_gate.stats.window import described_review, echoed_review

UNSURE_RULES = ("discard", *FINER_PUSH_RULES)  # only git can say whether they apply
JUDGED_TOOL = "|".join([*SHELL_TOOLS, *EDIT_TOOLS, "ExitWorktree", r"mcp__[^\"]*"])


class ReplayedCall(NamedTuple):
    """What `--replay` counts of one call."""

    call_id: str
    rule: str = ""  # the strictest; "" if the gate would let the call pass
    verdict: str = ""
    example: str = ""  # the step that the rule applies to, safe to show
    ran_unpaused: bool = False


class PastCall(NamedTuple):
    """A call with today's findings, and what happened to it then."""

    event: Event
    findings: list[Finding]
    result: Event | None = None
    review: str = ""  # the written review that came with it
    why_unpaused: str = ""  # if it was gated and ran at once, a value of `GatedCall.answer`


def sure_findings(findings: list[Finding]) -> list[Finding]:
    """Keep the findings that the text alone proves."""
    return [finding for finding in findings if finding.rule not in UNSURE_RULES]


def is_soon_after(earlier: datetime | None, moment: datetime | None) -> bool:
    return bool(earlier and moment and (moment - earlier).total_seconds() <= SERIES_SECONDS)


def judged_calls(file: BinaryIO) -> Iterator[Event]:
    """Yield the calls of the tools that the gate judges. Other lines are not decoded."""
    names_tool = re.compile(f'"name": *"({JUDGED_TOOL})"'.encode()).search
    is_judged = re.compile(JUDGED_TOOL).fullmatch
    for line in lines_with(file, ['"tool_use"']):
        if names_tool(line.data):
            for event in line.events():
                if event.kind == "call" and is_judged(event.name):
                    yield event


class Replay:
    """Goes through one transcript, and remembers what the gate's markers would have held."""

    def __init__(self, file: BinaryIO) -> None:
        self.file = file
        self.paused: set[str] = set()  # the identities of the calls that await their retry
        self.echo = ""  # the echoed review that the next gated call may use
        self.released_at: datetime | None = None
        # The pushes that were released since the last commit, with their times.
        self.pushes: list[tuple[datetime | None, Action]] = []

    def past_call(self, event: Event) -> PastCall:
        """Judge the next call of the transcript."""
        self.echo = echoed_review(event) or self.echo
        findings = findings_of(event, config_in(event.folder))
        if not findings:
            if "commit" in shell_field(event, "command"):
                self.pushes.clear()
            return PastCall(event, findings)
        review, self.echo = described_review(event) or self.echo, ""
        result = result_after(self.file, event)
        past = PastCall(event, findings, result, review)
        if result and BLOCK_PREFIX in result.denial():
            self.paused.add(event.identity())
        elif not result or result.refused or result.denial():
            return past
        elif event.identity() in self.paused:
            self.note_release(event, findings, local_time(result))
        else:
            return past._replace(why_unpaused=self.why_unpaused(past))
        return past

    def note_release(self, event: Event, findings: list[Finding], moment: datetime | None) -> None:
        self.paused.remove(event.identity())
        self.released_at = moment
        pushes = [finding for finding in findings if finding.rule == "push"]
        self.pushes = [push for push in self.pushes if is_soon_after(push[0], moment)]
        self.pushes += [(moment, action_of(finding, event)) for finding in pushes]

    def why_unpaused(self, past: PastCall) -> str:
        """Return the likely reason why the gate let a call run at once."""
        findings = sure_findings(past.findings) or past.findings
        moment = local_time(past.event)
        if findings[0].verdict in ("scan", "ask"):
            return findings[0].verdict
        is_small = all(finding.post and finding.post.is_small for finding in findings)
        if is_small and past.review and is_soon_after(self.released_at, moment):
            return "series"
        if all(finding.rule in PUSH_RULES for finding in findings):
            action = action_of(findings[0], past.event)
            for released_at, push in self.pushes:
                if is_soon_after(released_at, moment) and push.is_like(action):
                    return "resend"
        return "no block"


def replayed_call(past: PastCall) -> ReplayedCall:
    if not past.findings:
        return ReplayedCall(past.event.id)
    strictest = past.findings[0]
    return ReplayedCall(
        past.event.id,
        strictest.rule,
        strictest.verdict,
        example=shown_name(action_of(strictest, past.event)),
        ran_unpaused=past.why_unpaused in ("no block", "ask"),
    )


def replayed_calls_in(period: Period, path: str) -> list[ReplayedCall]:
    """Return a transcript's commands and gated edits. Other edits would swamp the share."""
    with open(path, "rb") as file:
        replay = Replay(file)
        events = (event for event in judged_calls(file) if period.holds(local_time(event)))
        return [
            replayed_call(past)
            for past in map(replay.past_call, events)
            if past.findings or past.event.name not in EDIT_TOOLS
        ]
