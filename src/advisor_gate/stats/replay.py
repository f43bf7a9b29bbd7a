"""What today's gate would have said to past calls, and which of them ran without a denial."""

from collections.abc import Iterable
from datetime import datetime
from functools import cache, partial
from itertools import dropwhile
from typing import Any, NamedTuple

from advisor_gate.base.files import project_root
from advisor_gate.base.limits import SERIES_SECONDS
from advisor_gate.policy.client_tools import EDIT_TOOLS, SHELL_TOOLS
from advisor_gate.policy.config import Config
from advisor_gate.policy.findings import Finding
from advisor_gate.policy.rules import FINER_PUSH_RULES, PUSH_RULES
from advisor_gate.session.transcript import (
    BLOCK_PREFIX,
    HARD_PREFIX,
    SPLIT_PREFIX,
    Event,
    events_in,
)
from advisor_gate.stats.actions import (
    action_of,
    findings_of,
    has_failed,
    link_in,
    review_echoed_by,
    with_others,
    written_review,
)
from advisor_gate.stats.blocks import blocks_in
from advisor_gate.stats.projects import project_name, session_of
from advisor_gate.stats.reading import CHUNK, MAX_LINE, local_time, text_field
from advisor_gate.stats.records import Action, Ending, GatedCall, Period
from advisor_gate.stats.sentences import ASKED
from advisor_gate.stats.shipped import MAX_TEXT, commits_in
from advisor_gate.stats.showing import shown_name

UNSURE_RULES = ("discard", *FINER_PUSH_RULES)  # only git can say whether they hold
MAX_WAITING = 20  # some calls never get a result


class Replayed(NamedTuple):
    id: str
    rule: str = ""  # the strictest; "" where the gate would pass it
    verdict: str = ""
    example: str = ""  # of that rule, and safe to show
    call: GatedCall | None = None
    is_sure: bool = False  # whether the text alone shows that it is gated


@cache
def config_in(folder: str) -> Config:
    return Config([project_root(folder), folder] if folder.startswith("/") else [])


def is_soon_after(earlier: datetime | None, moment: datetime | None) -> bool:
    return bool(earlier and moment and (moment - earlier).total_seconds() <= SERIES_SECONDS)


class Replay:
    """One transcript's shell calls, MCP calls and edits, each with today's verdict and with what happened to it."""

    def __init__(self, root: str, period: Period, path: str) -> None:
        self.root = root
        self.period = period
        self.path = path
        self.records: list[Replayed] = []
        self.waiting: dict[
            str, tuple[int, Event]
        ] = {}  # a gated call's id → its record's index, and the call
        self.blocked: set[str] = set()
        self.echo = ""  # the review that the next gated call may use
        self.released_at: datetime | None = None
        self.pushes: list[
            tuple[datetime | None, Action]
        ] = []  # those released since the last commit

    def read(self) -> list[Replayed]:
        with open(self.path, "rb", buffering=CHUNK) as file:
            for line in iter(partial(file.readline, MAX_LINE), b""):
                if b'"tool_use"' in line or (self.waiting and self.is_awaited(line)):
                    for event in events_in(line, 0):
                        self.take(event)
        return self.records

    def is_awaited(self, line: bytes) -> bool:
        """Results are most of a transcript's bytes, and only those of gated calls are decoded."""
        return any(id.encode("utf-8", "replace") in line for id in self.waiting)

    def take(self, event: Event) -> None:
        if event.kind == "result" and event.id in self.waiting:
            self.finish(event, *self.waiting.pop(event.id))
        elif event.kind == "call" and (
            event.name in SHELL_TOOLS + EDIT_TOOLS or event.name.startswith("mcp__")
        ):
            self.echo = review_echoed_by(event) or self.echo
            findings = findings_of(event, config_in(event.folder))
            if self.pushes and not findings and "commit" in text_field(event, "command"):
                self.pushes.clear()
            moment = local_time(event)
            if findings and self.period.holds(moment):
                self.start(event, moment, findings)
            elif event.name not in EDIT_TOOLS and self.period.holds(
                moment
            ):  # other edits would swamp the share
                self.records.append(Replayed(event.id))

    def why_unblocked(
        self, findings: list[Finding], action: Action, review: str, moment: datetime | None
    ) -> str:
        """Why the gate may have let a call run at once, if it did."""
        if findings[0].verdict in ("scan", "ask"):
            return findings[0].verdict
        is_small = all(finding.post and finding.post.is_small for finding in findings)
        if is_small and review and is_soon_after(self.released_at, moment):
            return "series"
        only_pushes = all(finding.rule in PUSH_RULES for finding in findings)
        if only_pushes and any(
            is_soon_after(at, moment) and push.is_like(action) for at, push in self.pushes
        ):
            return "resend"
        return "no block"

    def start(self, call: Event, moment: datetime | None, findings: list[Finding]) -> None:
        sure = [finding for finding in findings if finding.rule not in UNSURE_RULES]
        shown = sure or findings
        others = [action_of(finding, call) for finding in shown if finding.step != shown[0].step]
        action = with_others(action_of(shown[0], call), others)
        review, self.echo = written_review(call) or self.echo, ""
        where = (moment, project_name(self.root, self.path, call.folder), session_of(self.path))
        answer = self.why_unblocked(shown, action, review, moment)
        ending = Ending(reviews=(review[:MAX_TEXT],) if review else ())
        gated = GatedCall(call.id, *where, action, answer, ending=ending, commits=commits_in(call))
        self.waiting[call.id] = len(self.records), call
        if len(self.waiting) > MAX_WAITING:
            del self.waiting[next(iter(self.waiting))]
        strictest = findings[0]
        example = shown_name(action_of(strictest, call))
        self.records.append(
            Replayed(call.id, strictest.rule, strictest.verdict, example, gated, bool(sure))
        )

    def finish(self, result: Event, index: int, call: Event) -> None:
        record = self.records[index]
        assert record.call
        if BLOCK_PREFIX in result.denial():
            self.blocked.add(call.identity())
        elif result.refused or result.denial():
            return
        elif call.identity() in self.blocked:
            self.blocked.remove(call.identity())
            self.released_at = local_time(result)
            actions = (record.call.action, *record.call.action.also)
            self.pushes += [
                (self.released_at, action) for action in actions if action.kind in PUSH_RULES
            ]
        else:
            ending = record.call.ending._replace(
                ran=True, failed=has_failed(call, result), link=link_in(result)
            )
            self.records[index] = record._replace(call=record.call._replace(ending=ending))


def replay_in(root: str, period: Period, path: str) -> list[Replayed]:
    return Replay(root, period, path).read()


def listed_in(root: str, mark: str, period: Period, path: str) -> list[GatedCall]:
    """The denials, and the gated calls that ran without one."""
    denied = blocks_in(root, mark, period, path, (HARD_PREFIX, ASKED, SPLIT_PREFIX), for_list=True)
    records = replay_in(root, period, path)
    retries = {block.retry for block in denied}
    unblocked = [
        record.call
        for record in records
        if record.call and record.is_sure and record.id not in retries
    ]
    tries = [record.call for record in records if record.call]
    rows = [call for call in denied if call.answer != "split" or not is_tried_again(call, tries)]
    return rows + [call for call in unblocked if call.ending.ran]


def is_tried_again(joined: GatedCall, tries: list[GatedCall]) -> bool:
    """A line that had to be split needs no row where a later try has one."""
    later = list(dropwhile(lambda call: call.id != joined.id, tries))[1:]
    return any(
        action.is_like(joined.action)
        for call in later
        for action in (call.action, *call.action.also)
    )


def replay_summary(records: Iterable[Replayed]) -> dict[str, Any]:
    seen: set[int] = set()  # hashes take less memory than a month of ids
    rules: dict[str, dict[str, Any]] = {}
    for record in records:
        if record.call and hash(record.id) not in seen:
            empty = {
                "verdict": record.verdict,
                "commands": 0,
                "ran_unblocked": 0,
                "examples": [],
                "unblocked": [],
            }
            rule = rules.setdefault(record.rule, empty)
            is_unblocked = record.call.ending.ran and record.call.answer in ("no block", "ask")
            rule["commands"] += 1
            rule["ran_unblocked"] += is_unblocked
            examples = rule["unblocked" if is_unblocked else "examples"]
            if len(examples) < 3 and record.example not in examples:
                examples.append(record.example)
        seen.add(hash(record.id))
    return {
        "commands": len(seen),
        "rules": dict(sorted(rules.items(), key=lambda entry: -entry[1]["commands"])),
    }
