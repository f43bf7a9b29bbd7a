"""What today's gate would have said to past commands."""

from __future__ import annotations

import re
from collections.abc import Iterable
from functools import cache, lru_cache, partial
from typing import Any, NamedTuple

from advisor_gate.base.files import project_root
from advisor_gate.policy.client_tools import SHELL_TOOLS
from advisor_gate.policy.config import Config
from advisor_gate.policy.findings import Finding
from advisor_gate.policy.rules import FINER_PUSH_RULES
from advisor_gate.session.transcript import Event, events_in
from advisor_gate.stats.actions import (
    action_of,
    findings_of,
    has_failed,
    link_in,
    one_line,
    review_echoed_by,
    with_others,
    written_review,
)
from advisor_gate.stats.blocks import blocks_in
from advisor_gate.stats.projects import project_name, session_of
from advisor_gate.stats.reading import CHUNK, MAX_LINE, local_time, text_field
from advisor_gate.stats.records import Ending, GatedCall, Period

UNSURE_RULES = ("discard", *FINER_PUSH_RULES)  # only git can say whether they hold


# Lines of the commonest readers, with no expansion and no redirect to a file, need no parsing.
READER = (
    r"(cd|ls|cat|head|tail|grep|rg|wc|echo|pwd|git (status|log|diff|show))"
    r"( [^;&|<>`$()\n]*)?((?<= 2)>(&1|/dev/null) ?)?"
)
PLAIN_READING = re.compile(rf"{READER}((;|&&|\|\|?) ?{READER})*")


class Replayed(NamedTuple):
    id: str
    rule: str = ""  # "" where the gate would pass it
    verdict: str = ""
    call: GatedCall | None = None


@cache
def config_in(folder: str) -> Config:
    return Config([project_root(folder), folder] if folder.startswith("/") else [])


@lru_cache(maxsize=2000)
def command_findings(tool: str, command: str, folder: str) -> list[Finding]:
    """Agents repeat their commands."""
    config = config_in(folder)
    if PLAIN_READING.fullmatch(command) and not config.commands:
        return []
    return findings_of(tool, {"command": command}, folder, config)


class Replay:
    """One transcript's shell and MCP calls, each with today's verdict and with what happened to it."""

    def __init__(self, root: str, period: Period, path: str) -> None:
        self.root = root
        self.period = period
        self.path = path
        self.records: list[Replayed] = []
        self.waiting: dict[bytes, tuple[int, str]] = {}  # a gated call's id → its record's index, and its command
        self.blocked: set[str] = set()
        self.echo = ""  # the review that the next gated call may use

    def read(self) -> list[Replayed]:
        with open(self.path, "rb", buffering=CHUNK) as file:
            for line in iter(partial(file.readline, MAX_LINE), b""):
                if b'"tool_use"' in line or self.waiting and any(map(line.count, self.waiting)):
                    for event in events_in(line, 0):
                        self.take(event)
        return self.records

    def take(self, event: Event) -> None:
        if event.kind == "result" and (waiting := self.waiting.pop(event.id.encode("utf-8", "replace"), None)):
            self.finish(event, *waiting)
        elif event.kind == "call" and event.name in SHELL_TOOLS:
            self.echo = review_echoed_by(event) or self.echo
            self.start(event, command_findings(event.name, text_field(event, "command"), event.folder))
        elif event.kind == "call" and event.name.startswith("mcp__"):
            self.start(event, findings_of(event.name, event.input, event.folder, config_in(event.folder)))

    def start(self, call: Event, findings: list[Finding]) -> None:
        moment = local_time(call)
        if not self.period.holds(moment):
            return
        if not findings:
            self.records.append(Replayed(call.id))
            return
        finding = findings[0]
        action = with_others(action_of(finding), [action_of(other) for other in findings if other.call != finding.call])
        review, self.echo = one_line(written_review(call) or self.echo), ""
        answer = "series" if review and finding.post and finding.post.is_small else "no block"
        where = (moment, project_name(self.root, self.path, call.folder), session_of(self.path))
        gated = GatedCall(call.id, *where, action, answer, ending=Ending(review=review))
        self.waiting[call.id.encode("utf-8", "replace")] = len(self.records), call.identity()
        self.waiting = dict(list(self.waiting.items())[-20:])  # some calls never get a result
        self.records.append(Replayed(call.id, finding.rule, finding.verdict, gated))

    def finish(self, result: Event, index: int, command: str) -> None:
        record = self.records[index]
        if result.denial():
            self.blocked.add(command)
        elif command in self.blocked:
            self.blocked -= set() if result.refused else {command}
        elif record.call and not result.refused:
            ending = record.call.ending._replace(ran=True, failed=has_failed(result), link=link_in(result))
            self.records[index] = record._replace(call=record.call._replace(ending=ending))


def replay_in(root: str, period: Period, path: str) -> list[Replayed]:
    return Replay(root, period, path).read()


def listed_in(root: str, mark: str, period: Period, path: str) -> list[GatedCall]:
    """The blocks, and the gated calls that ran without one."""
    blocks = blocks_in(root, mark, period, path)
    retries = {block.retry for block in blocks}
    records = [record for record in replay_in(root, period, path) if record.rule not in UNSURE_RULES]
    return blocks + [
        record.call for record in records if record.call and record.call.ending.ran and record.id not in retries
    ]


def replay_summary(records: Iterable[Replayed]) -> dict[str, Any]:
    seen: set[int] = set()
    rules: dict[str, dict[str, Any]] = {}
    for record in records:
        if record.call and hash(record.id) not in seen:
            empty = {"verdict": record.verdict, "commands": 0, "ran_unblocked": 0, "examples": [], "unblocked": []}
            rule = rules.setdefault(record.rule, empty)
            is_unblocked = record.call.ending.ran and record.call.answer == "no block"
            rule["commands"] += 1
            rule["ran_unblocked"] += is_unblocked
            examples = rule["unblocked" if is_unblocked else "examples"]
            example = record.call.action.text()
            if len(examples) < 3 and example not in examples:
                examples.append(example)
        seen.add(hash(record.id))
    return {"commands": len(seen), "rules": dict(sorted(rules.items(), key=lambda item: -item[1]["commands"]))}
