"""What a gated call does, going by its text and its denial."""

from __future__ import annotations

import re
from functools import cache
from typing import Any

from advisor_gate.base.masking import tidy
from advisor_gate.brief.pushes import push_switches
from advisor_gate.policy.config import Config
from advisor_gate.policy.findings import Finding
from advisor_gate.policy.judge import Judge
from advisor_gate.policy.rules import FINER_PUSH_RULES, PUSH_RULES
from advisor_gate.session.reviews import echoed_text, is_written_review
from advisor_gate.session.transcript import Event
from advisor_gate.stats.reading import text_field
from advisor_gate.stats.records import Action

FIRST_KINDS = {"push": "git push", "pr": "gh pr", "issue": "gh issue", "prod": "production"}  # in order of precedence
# What a failed push, post or publish prints, for when a pipe hides its exit status.
FAILURE = re.compile(
    r"(?m)^( ! \[(remote )?rejected\]|hint: (Updates were rejected|See the 'Note about fast-forwards')|fatal: "
    r"|(│ )?(error|Error|ERROR): |GraphQL: |X Pull request |npm (ERR!|error) |(gh: .*)?\(?HTTP [45]\d\d"
    r"|Job for .* failed)"
)
FOUND_LINE = re.compile(r"(?m)^Found (.*?) \[(.*?)\], which (.*)\.$")
DESTINATION_LINE = re.compile(r"(?m)^To (.*?): (\".*)\.$")
FORCE_LINE = re.compile(r"(?m)^It (FORCES|DELETES) (?:the update of )?(.*?)(?: on the remote)?\.$")
WARNING_LINE = re.compile(r'(?m)^WARNING: ("(?:\\.|[^"\\])*") (.*?)\. ')
HARD_BLOCK = re.compile(
    r"BLOCKED: (in this project, git goes|the gate's configuration|.* destroys uncommitted work, and)"
)
NEW_PAGE = re.compile(r"(?m)^\s*(https://\S+/(pull|issues|merge_requests)/\d+)$")  # what `gh pr create` prints


@cache
def default_config() -> Config:
    """The kind of a past block must not depend on today's settings."""
    return Config(own=False)


def findings_of(tool: str, fields: dict[str, Any], folder: str, config: Config) -> list[Finding]:
    return [finding for finding in Judge(tool, fields, folder, config).findings if finding.verdict != "pass"]


def action_of(finding: Finding) -> Action:
    """Only what the gate itself would show: other operands may be secret."""
    repository = finding.post.repository if finding.post else ""
    paths = finding.paths[:2] if finding.rule != "runner" else ()
    switches = push_switches(finding.call.git_options()) if finding.call.git_subcommand == "push" else []
    places = [
        finding.target,
        *switches,
        *paths,
        repository and f"in {repository}",
        finding.host and f"on {finding.host}",
    ]
    kind = finding.post and finding.post.noun or finding.rule
    return Action(kind, tidy(" ".join(finding.action), 60), tidy(" ".join(filter(None, places)), 120))


def actions_of(call: Event) -> list[Action]:
    findings = findings_of(call.name, call.input, call.folder, default_config())
    return [action_of(finding) for finding in findings if finding.rule not in FINER_PUSH_RULES]


def with_others(action: Action, actions: list[Action]) -> Action:
    others = dict.fromkeys(other.text() for other in actions if other.text() != action.text())
    return action._replace(also=tuple(others)[:20])


def named_actions(call: Event, reason: str) -> list[Action]:
    """From the command where its text shows them. The denial adds what a script runs."""
    lines = FOUND_LINE.findall(reason)
    found = [Action(rule, tidy(name.strip("`"), 100)) for name, rule, _ in lines]
    rules = {action.kind for action in found}
    rules |= {"pr", "issue"} if "forge" in rules else set()
    return [action for action in actions_of(call) if not rules or action.kind in rules] or found


def blocked_action(call: Event, reason: str) -> Action:
    actions = named_actions(call, reason)
    if not actions:  # an older hook's denial
        text = text_field(call, "command") + "".join(re.findall("(?m)^Found .*|a production|its runner", reason))
        signs = (*FIRST_KINDS.items(), ("runner", "runner"))
        actions = [Action(kind, sign) for kind, sign in signs if sign in text][:1] or [Action("other", "other")]
    order = ["reset-hard", *FIRST_KINDS]
    first = min(actions, key=lambda action: [*order, action.kind].index(action.kind))
    return with_place(with_others(first, actions), reason)


def with_place(action: Action, reason: str) -> Action:
    places = DESTINATION_LINE.findall(reason)
    if action.kind in PUSH_RULES and places:
        target = ", ".join(f"{remote.partition(' (')[0]} {refs}" for remote, refs in places)
        target += "".join(f" ({word} {refs})" for word, refs in FORCE_LINE.findall(reason))
        return action._replace(kind="push", target=tidy(target.replace('"', ""), 200))
    return action


def warnings_in(reason: str) -> dict[str, str]:
    """Each warning of a denial → its subject."""
    found = WARNING_LINE.findall(reason)
    return {tidy(f"{subject} {trouble}", 300): subject.strip('"') for subject, trouble in found}


def has_failed(result: Event | None) -> bool:
    return bool(result and (result.failed or FAILURE.search(result.text)))


def link_in(result: Event | None) -> str:
    found = NEW_PAGE.search(result.text[-2000:]) if result else None
    return tidy(found[1]) if found else ""


def written_review(call: Event) -> str:
    """The review in a call's description."""
    description = text_field(call, "description")
    return description if is_written_review(description) else ""


def review_echoed_by(call: Event) -> str:
    text = echoed_text(call.steps()) if "risks" in text_field(call, "command").lower() else ""
    return text.strip() if is_written_review(text) else ""


def one_line(review: str) -> str:
    return tidy(" ".join(review.split()), 600)


def is_hard_block(reason: str) -> bool:
    """Other hooks start their denials with the same word."""
    return bool(HARD_BLOCK.match(reason))
