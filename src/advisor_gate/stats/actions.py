"""What a gated call does, going by its text and its denial."""

import re

from advisor_gate.policy.findings import Finding
from advisor_gate.policy.rules import FINER_PUSH_RULES, PUSH_RULES
from advisor_gate.session.transcript import Event
from advisor_gate.stats.judging import (
    PLAIN_PIECE,
    default_config,
    findings_of,
    without_harmless_steps,
)
from advisor_gate.stats.reading import shell_field
from advisor_gate.stats.records import Action
from advisor_gate.stats.sentences import (
    DELETION_SENTENCE,
    DESTINATION_LINE,
    FORCE_SENTENCE,
    FOUND_LINE,
    OLDER_SIGNS,
)
from advisor_gate.stats.shipped import title_and_body
from advisor_gate.stats.showing import without_values
from advisor_gate.stats.targets import LEASE, label_of, target_of

# A call with several gated steps is counted under the first of these kinds that it has.
KIND_ORDER = ("reset-hard", "push", "pr", "issue", "prod")
# The words by which the original script tells the kinds apart.
KIND_SIGNS = {
    "push": "git push",
    "pr": "gh pr",
    "issue": "gh issue",
    "prod": "production",
    "runner": "runner",
}
# One step, perhaps after `cd`. The name of the group that matches is its kind.
OBVIOUS_COMMAND = rf"""(?x) (?: cd\ [\w./~-]+\n )?
    (?: (?P<push>git\ push)
      | (?: (?P<pr>gh\ pr) | (?P<issue>gh\ issue) ) \ (?:create|comment|merge) )
    (?: \ {PLAIN_PIECE}*+ )?"""
MAX_OTHER_ACTIONS = 20


def kind_of_rule(rule: str) -> str:
    """Comments are counted under `forge`, as they were before they had a rule of their own."""
    return "forge" if rule == "comment" else rule


def action_of(finding: Finding, event: Event) -> Action:
    kind = (finding.post and finding.post.noun) or kind_of_rule(finding.rule)
    target = target_of(finding)
    title, body = title_and_body(finding, event)
    label = label_of(finding, target)
    return Action(kind, " ".join(finding.action), target, label, finding.step.folder, title, body)


def actions_of(event: Event) -> list[Action]:
    """Return the steps of a call that the default settings gate."""
    findings = findings_of(event, default_config())
    return [
        action_of(finding, event) for finding in findings if finding.rule not in FINER_PUSH_RULES
    ]


def other_actions(main_action: Action, actions: list[Action]) -> tuple[Action, ...]:
    others = dict.fromkeys(action for action in actions if action != main_action)
    return tuple(others)[:MAX_OTHER_ACTIONS]


def named_actions(event: Event, reason: str) -> list[Action]:
    """Return the actions that a denial names.

    They are read from the command where its text shows them. Only the denial knows what a script
    or a task runs.
    """
    found = [
        Action(kind_of_rule(rule), without_values(name.strip("`")), folder=event.folder)
        for name, rule in re.findall(FOUND_LINE, reason)
    ]
    if not found:
        return actions_of(event)
    kinds = {action.kind for action in found}
    if "forge" in kinds:
        kinds |= {"pr", "issue"}
    if kinds.intersection(FINER_PUSH_RULES):
        kinds.add("push")
    return [action for action in actions_of(event) if action.kind in kinds] or found


def guessed_action(event: Event, reason: str) -> Action:
    """Name the action in an older hook's denial of a command whose text shows nothing gated."""
    text = shell_field(event, "command") + "".join(re.findall(OLDER_SIGNS, reason))
    for kind, sign in KIND_SIGNS.items():
        if sign in text:
            return Action(kind, sign, folder=event.folder)
    return Action("other", "other", folder=event.folder)


def kind_rank(action: Action) -> int:
    return KIND_ORDER.index(action.kind) if action.kind in KIND_ORDER else len(KIND_ORDER)


def denied_actions(event: Event, reason: str) -> tuple[Action, tuple[Action, ...]]:
    """Return the most important action of a denied call, and its other ones."""
    actions = named_actions(event, reason) or [guessed_action(event, reason)]
    action = min(actions, key=kind_rank)
    others = other_actions(action, actions)
    if action.kind in PUSH_RULES and (target := destination_in(reason, actions)):
        action = action._replace(kind="push", target=target, label=target)
    return action, others


def obvious_action(event: Event, reason: str) -> Action | None:
    """Return the kind of a paused line that plainly does one of the commonest things.

    That is all that the counts need, and it saves them from parsing the line.
    """
    found = re.fullmatch(OBVIOUS_COMMAND, without_harmless_steps(shell_field(event, "command")))
    if not found or not found.lastgroup:
        return None
    rules = {kind_of_rule(rule) for _, rule in re.findall(FOUND_LINE, reason)}
    if rules <= ({"push"} if found.lastgroup == "push" else {"forge"}):
        return Action(found.lastgroup, found[found.lastgroup])
    return None


def destination_in(reason: str, actions: list[Action]) -> str:
    """Return where a push lands, as git told the gate. A bare `git push` does not say."""
    destinations = re.findall(DESTINATION_LINE, reason)
    if not destinations:
        return ""
    words = [", ".join(f"{remote.partition(' (')[0]} {refs}" for remote, refs in destinations)]
    typed = [*f"{action.name} {action.target}".split() for action in actions]
    if LEASE in typed and "--force" not in typed and "-f" not in typed:
        words.append(LEASE)
    else:
        words += [f"(FORCES {refs}".strip() + ")" for refs in re.findall(FORCE_SENTENCE, reason)]
    words += [f"(DELETES {refs})" for refs in re.findall(DELETION_SENTENCE, reason)]
    return " ".join(words).replace('"', "")
