"""What a gated call does, going by its text and its denial."""

import re
from functools import cache, lru_cache

from advisor_gate.brief.pushes import push_switches
from advisor_gate.policy.client_tools import SHELL_TOOLS
from advisor_gate.policy.config import Config
from advisor_gate.policy.findings import Finding
from advisor_gate.policy.judge import Judge
from advisor_gate.policy.rules import FINER_PUSH_RULES, PUSH_RULES
from advisor_gate.policy.tool_matching import tool_options
from advisor_gate.policy.tools import TOOLS
from advisor_gate.session.reviews import echoed_text, is_written_review
from advisor_gate.session.transcript import Event
from advisor_gate.shell.invocations import Invocation
from advisor_gate.stats.reading import text_field
from advisor_gate.stats.records import Action
from advisor_gate.stats.sentences import (
    DELETION_SENTENCE,
    DESTINATION_LINE,
    FAILED_TIDYING,
    FAILURE,
    FORCE_SENTENCE,
    FOUND_LINE,
    NEW_PAGE,
    OLDER_SIGNS,
)
from advisor_gate.stats.shipped import title_and_body
from advisor_gate.stats.showing import without_values

FIRST_KINDS = {
    "push": "git push",
    "pr": "gh pr",
    "issue": "gh issue",
    "prod": "production",
}  # in order of precedence
LEASE = "--force-with-lease"

# Lines of the commonest readers, with no expansion and no redirect to a file, need no parsing.
READER = (
    r"(cd|ls|cat|head|tail|grep|rg|wc|echo|pwd|git (status|log|diff|show))"
    r"( [^;&|<>`$()\n]*)?((?<= 2)>(&1|/dev/null) ?)?"
)
PLAIN_READING = re.compile(rf"{READER}((;|&&|\|\|?) ?{READER})*")


@cache
def default_config() -> Config:
    """The kind of a past block must not depend on today's settings."""
    return Config(own=False)


@lru_cache(maxsize=2000)
def command_findings(tool: str, command: str, folder: str, config: Config) -> list[Finding]:
    """Agents repeat their commands."""
    if not config.commands and PLAIN_READING.fullmatch(command):
        return []
    return Judge(tool, {"command": command}, folder, config).findings


def findings_of(call: Event, config: Config) -> list[Finding]:
    if call.name in SHELL_TOOLS:
        findings = command_findings(call.name, text_field(call, "command"), call.folder, config)
    else:
        findings = Judge(call.name, call.input, call.folder, config).findings
    return [finding for finding in findings if finding.verdict != "pass"]


def typed_switches(push: Invocation) -> list[str]:
    """The gate takes a lease for any other force. A `--force` or a `+` beside it does override it."""
    options = push.git_options()
    overrides = options.has("-f --force --mirror") or any(
        spec.startswith("+") for spec in options.operands
    )
    return [
        LEASE if switch == "--force" and not overrides else switch
        for switch in push_switches(options)
    ]


def target_of(finding: Finding) -> str:
    """No more than the gate itself would show, since other operands may be secret, and no option's value."""
    words = [
        word.partition("=")[0] if word.startswith("-") else word for word in finding.target.split()
    ]
    call = finding.step
    if call.git_subcommand == "push":
        words += typed_switches(call)
    if finding.post and call.program in TOOLS:  # `--title` says nothing without its value
        value_options = {name for name, value in tool_options(call).given if value}
        words = [word for word in words if word not in value_options]
    if finding.rule != "runner":
        words += finding.paths[:2]
    if finding.post and finding.post.repository:
        words += ["in", finding.post.repository]
    if finding.host:
        words += ["on", finding.host]
    return " ".join(words)


def action_of(finding: Finding, call: Event) -> Action:
    kind = finding.post.noun if finding.post and finding.post.noun else finding.rule
    return Action(
        kind, " ".join(finding.action), target_of(finding), *title_and_body(finding, call)
    )


def actions_of(call: Event) -> list[Action]:
    findings = findings_of(call, default_config())
    return [
        action_of(finding, call) for finding in findings if finding.rule not in FINER_PUSH_RULES
    ]


def with_others(action: Action, actions: list[Action]) -> Action:
    others = dict.fromkeys(other for other in actions if other != action)
    return action._replace(also=tuple(others)[:20])


def named_actions(call: Event, reason: str) -> list[Action]:
    """From the command where its text shows them. The denial adds what a script runs."""
    found = [
        Action(rule, without_values(name.strip("`"))) for name, rule in FOUND_LINE.findall(reason)
    ]
    if not found:
        return actions_of(call)
    kinds = {action.kind for action in found}
    if "forge" in kinds:
        kinds |= {"pr", "issue"}
    if kinds.intersection(FINER_PUSH_RULES):
        kinds.add("push")
    return [action for action in actions_of(call) if action.kind in kinds] or found


def guessed_action(call: Event, reason: str) -> Action:
    """For an older hook's denial of a command whose text shows nothing that is gated."""
    text = text_field(call, "command") + "".join(OLDER_SIGNS.findall(reason))
    for kind, sign in (*FIRST_KINDS.items(), ("runner", "runner")):
        if sign in text:
            return Action(kind, sign)
    return Action("other", "other")


def precedence(action: Action) -> int:
    order = ["reset-hard", *FIRST_KINDS]
    return order.index(action.kind) if action.kind in order else len(order)


def blocked_action(call: Event, reason: str) -> Action:
    actions = named_actions(call, reason) or [guessed_action(call, reason)]
    return with_place(with_others(min(actions, key=precedence), actions), reason)


def with_place(action: Action, reason: str) -> Action:
    """A push's destination as git told it to the gate, which says more than a bare `git push`."""
    places = DESTINATION_LINE.findall(reason)
    if action.kind not in PUSH_RULES or not places:
        return action
    words = [", ".join(f"{remote.partition(' (')[0]} {refs}" for remote, refs in places)]
    typed = [
        word for other in (action, *action.also) for word in f"{other.name} {other.target}".split()
    ]
    if LEASE in typed and "--force" not in typed and "-f" not in typed:
        words.append(LEASE)
    else:
        words += [
            f"(FORCES {refs})" if refs else "(FORCES)" for refs in FORCE_SENTENCE.findall(reason)
        ]
    words += [f"(DELETES {refs})" for refs in DELETION_SENTENCE.findall(reason)]
    return action._replace(kind="push", target=" ".join(words).replace('"', ""))


def has_failed(call: Event, result: Event | None) -> bool:
    if not result:
        return False
    if FAILED_TIDYING.search(result.text):
        actions = actions_of(call)
        if (
            actions and actions[-1].name == "gh pr merge"
        ):  # so the exit status kept nothing else from going out
            return bool(FAILURE.search(FAILED_TIDYING.sub("", result.text)))
    return result.failed or bool(FAILURE.search(result.text))


def link_in(result: Event | None) -> str:
    found = NEW_PAGE.search(result.text[-2000:]) if result else None
    return found[1] if found else ""


def written_review(call: Event) -> str:
    """The review in a call's description."""
    description = text_field(call, "description")
    return description if is_written_review(description) else ""


def review_echoed_by(call: Event) -> str:
    text = echoed_text(call.steps()) if "risks" in text_field(call, "command").lower() else ""
    return text.strip() if is_written_review(text) else ""
