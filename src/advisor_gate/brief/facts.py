"""Findings → the facts that the reviewer is shown."""

lazy from collections.abc import Iterator

from advisor_gate.base.git import NoAnswer
from advisor_gate.base.limits import MAX_STEPS
from advisor_gate.base.masking import masked_line, quote
from advisor_gate.brief.discard_facts import discard_facts
from advisor_gate.brief.kinds import FOUND, GUESS, UNANSWERED, Fact, FactKind
from advisor_gate.brief.outgoing import OutgoingCall, can_be_split, step_name
from advisor_gate.brief.post_facts import opens_request, post_facts
from advisor_gate.brief.push_facts import push_facts
from advisor_gate.brief.pushes import Push, planned_push
from advisor_gate.brief.shipping import shipping_facts
from advisor_gate.policy.findings import Finding, shown_command
from advisor_gate.policy.judge import Judge
from advisor_gate.policy.rules import FINER_PUSH_RULES, PUSH_RULES
from advisor_gate.shell.invocations import Invocation

CHANGED_PATHS = FactKind("It changes: {items}")
RESTART_ADVICE = FactKind(
    "Compare the service's start time with its config's, so that no forgotten edit goes live.",
    renews_block=False,
)


class Briefing:
    """The findings of one tool call that hold, and their facts. git is asked about each push once."""

    def __init__(self, judge: Judge) -> None:
        self.judge = judge
        self.outgoing_calls: dict[Invocation, OutgoingCall] = {}
        self.plans: dict[Invocation, tuple[Push, list[Invocation]]] = {}
        self.findings = self.deciding_findings()

    def outgoing(self, step: Invocation) -> OutgoingCall:
        if step not in self.outgoing_calls:
            self.outgoing_calls[step] = OutgoingCall(step, self.judge)
        return self.outgoing_calls[step]

    def plan(self, step: Invocation) -> tuple[Push, list[Invocation]]:
        if step not in self.plans:
            self.plans[step] = planned_push(self.outgoing(step))
        return self.plans[step]

    def is_confirmed(self, finding: Finding) -> bool:
        """Where git cannot say where a push lands, it may break either of the finer rules."""
        if finding.rule not in FINER_PUSH_RULES:
            return True
        updates = self.plan(finding.step)[0].updates
        broken = [
            update.forced if finding.rule == "force-push" else update.is_default
            for update in updates
        ]
        return any(broken) or not updates

    def deciding_findings(self) -> list[Finding]:
        """Strictest first, and one for each push. Beside a block, nothing milder matters."""
        deciding: dict[object, Finding] = {}
        is_blocked = False
        for finding in self.judge.findings:
            key = finding.step if finding.rule in PUSH_RULES else finding
            matters = finding.verdict == "block" or (finding.verdict != "pass" and not is_blocked)
            if matters and key not in deciding and self.is_confirmed(finding):
                deciding[key] = finding
                is_blocked = finding.verdict == "block"
        return list(deciding.values())

    def steps_to_split_off(self) -> list[Invocation]:
        """The preparation that the agent must run alone, before a push or a pull request."""
        calls = [finding.step for finding in self.findings[:MAX_STEPS] if sends_commits(finding)]
        prepared = [call for call in calls if self.outgoing(call).earlier]
        return [
            step for call in prepared for step in self.plan(call)[1] if can_be_split(step, call)
        ]

    def finding_facts(self, finding: Finding) -> Iterator[Fact]:
        if finding.rule == "discard":
            yield from discard_facts(finding)
            return
        outgoing = self.outgoing(finding.step)
        if finding.post:
            yield from post_facts(outgoing, finding, finding.post)
        if sends_commits(finding) and not opens_request(finding):
            push, unforeseen = self.plan(finding.step)
            yield from (Fact(GUESS, step_name(step)) for step in unforeseen)
            yield from push_facts(outgoing, push)
        elif finding.row.sends == "files":
            yield from shipping_facts(outgoing, finding)
        elif finding.rule == "prod" and {"restart", "reload", "up"} & set(finding.action):
            yield Fact(RESTART_ADVICE)
        yield from (Fact(CHANGED_PATHS, path) for path in finding.paths)

    def facts(self) -> list[Fact]:
        """Return the facts of all findings. Where git cannot answer, that is the fact."""
        findings = self.findings[:MAX_STEPS]
        facts = [Fact(FOUND, found_line(finding)) for finding in findings]
        for finding in findings:
            try:
                for fact in self.finding_facts(finding):
                    facts.append(fact)  # one by one, to keep those that came before a failure
            except NoAnswer:
                action = masked_line(" ".join(finding.action))
                facts.append(Fact(UNANSWERED, about=f"git gave no answer about `{action}`"))
        return list({fact.key: fact for fact in facts}.values())


def sends_commits(finding: Finding) -> bool:
    makes_repository = finding.action[1:2] == ["repo"] and "--push" in finding.step.args
    return finding.rule in PUSH_RULES or makes_repository or opens_request(finding)


def action_text(finding: Finding) -> str:
    """The action behind the chain that leads to it."""
    call = finding.step
    steps = [
        *call.scope.chain,
        shown_command(call)
        if call.program == "git"
        else " ".join([*finding.action, finding.target]),
    ]
    if len(steps) > 6:
        steps[2:-4] = ["…"]
    return (
        "`" + " → ".join(masked_line(step.strip(), 120) for step in steps).replace("`", "'") + "`"
    )


def found_line(finding: Finding) -> str:
    effect = finding.row.effect.format(host=quote(finding.host))
    guessed = (
        " The gate could not read this text exactly, and went by the words in it."
        if finding.step.guessed
        else ""
    )
    return f"Found {action_text(finding)} [{finding.rule}], which {effect}.{guessed}"
