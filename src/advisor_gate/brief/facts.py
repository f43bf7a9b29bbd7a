"""Findings → the facts that the reviewer is shown."""

lazy from collections.abc import Iterator

from advisor_gate.base.git import NoAnswer
from advisor_gate.base.limits import MAX_STEPS
from advisor_gate.base.masking import masked_line, quote
from advisor_gate.brief.discard_facts import discard_facts
from advisor_gate.brief.kinds import FOUND, NEW_CODE, NEW_PROSE, UNANSWERED, Fact, unread
from advisor_gate.brief.outgoing import OutgoingCall, can_be_split
from advisor_gate.brief.post_facts import opens_request, post_facts
from advisor_gate.brief.push_facts import push_facts
from advisor_gate.brief.pushes import Push, planned_push
from advisor_gate.brief.sentences import CHANGED_PATHS, RESTART_ADVICE
from advisor_gate.brief.shipping import shipping_facts
from advisor_gate.policy.findings import Finding, shown_command
from advisor_gate.policy.judge import Judge
from advisor_gate.policy.rules import FINER_PUSH_RULES, PUSH_RULES
from advisor_gate.shell.invocations import Invocation


class Briefing:
    """The findings that decide one tool call, and their facts. git is asked of each push once."""

    def __init__(self, judge: Judge) -> None:
        self.judge = judge
        self.outgoing_calls: dict[Invocation, OutgoingCall] = {}
        self.plans: dict[Invocation, Push] = {}
        self.findings = self.deciding_findings()

    def outgoing(self, step: Invocation) -> OutgoingCall:
        if step not in self.outgoing_calls:
            self.outgoing_calls[step] = OutgoingCall(step, self.judge)
        return self.outgoing_calls[step]

    def plan(self, step: Invocation) -> Push:
        if step not in self.plans:
            self.plans[step] = planned_push(self.outgoing(step))
        return self.plans[step]

    def is_confirmed(self, finding: Finding) -> bool:
        """Whether a finding holds. Where git cannot say what a push does, each finer rule holds."""
        if finding.rule not in FINER_PUSH_RULES:
            return True
        updates = self.plan(finding.step).updates
        if finding.rule == "force-push":
            return not updates or any(update.forced for update in updates)
        return not updates or any(update.is_default for update in updates)

    def deciding_findings(self) -> list[Finding]:
        """Return the findings that hold, strictest first, and only one for each push.

        Beside a block, nothing milder matters.
        """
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
        """Return the steps that the agent must run alone, before a push or a pull request."""
        steps = []
        for finding in filter(sends_commits, self.findings[:MAX_STEPS]):
            call = finding.step
            steps += [step for step in self.plan(call).unforeseen if can_be_split(step, call)]
        return steps

    def finding_facts(self, finding: Finding) -> Iterator[Fact]:
        """Yield the facts of one finding, by what it sends or changes. Raises NoAnswer."""
        if finding.rule == "discard":
            yield from discard_facts(finding)
            return
        outgoing = self.outgoing(finding.step)
        if finding.post:
            yield from post_facts(outgoing, finding, finding.post)
        if sends_commits(finding) and not opens_request(finding):
            yield from push_facts(outgoing, self.plan(finding.step))
        if finding.row.sends == "files" or finding.step.program in ("gh-pages", "np", "release-it"):
            yield from shipping_facts(outgoing, finding)
        elif finding.rule == "prod" and {"restart", "reload", "up"} & set(finding.action):
            yield Fact(RESTART_ADVICE)
        yield from (Fact(CHANGED_PATHS, finding.step.scope.conceal(path)) for path in finding.paths)

    def facts(self) -> list[Fact]:
        """Return the facts of all findings, each once. A failure of git is a fact too."""
        findings = self.findings[:MAX_STEPS]
        facts = [Fact(FOUND, found_line(finding)) for finding in findings]
        for finding in findings:
            try:
                for fact in self.finding_facts(finding):
                    facts.append(fact)  # one by one, to keep those that came before a failure
            except NoAnswer:
                action = masked_line(" ".join(finding.action))
                facts.append(Fact(UNANSWERED, about=f"git gave no answer about `{action}`"))
        if any(finding.post or finding.row.sends for finding in self.findings[MAX_STEPS:]):
            cause = f"only its first {MAX_STEPS} gated steps are read"
            facts.append(unread("the rest of the line", cause, "Send them in several calls."))
        # What the line itself commits is the newest work.
        facts.sort(key=lambda fact: fact.kind not in (NEW_CODE, NEW_PROSE) or bool(fact.commit))
        return list({fact.key: fact for fact in facts}.values())


def sends_commits(finding: Finding) -> bool:
    """Whether a finding is a push, or a call to the forge that pushes. gh-pages sends a folder."""
    pushes = finding.rule in PUSH_RULES and finding.step.program != "gh-pages"
    makes_repository = finding.action[1:2] == ["repo"] and "--push" in finding.step.args
    return pushes or makes_repository or opens_request(finding)


def action_text(finding: Finding) -> str:
    """Return a finding's action, after the aliases, tasks and scripts that lead to it."""
    step = finding.step
    action = " ".join([*finding.action, finding.target])
    if step.program == "git":
        action = shown_command(step)
    chain = [*step.scope.chain, action]
    if len(chain) > 6:
        chain[2:-4] = ["…"]
    text = " → ".join(masked_line(step.scope.conceal(link).strip(), 120) for link in chain)
    return "`" + text.replace("`", "'") + "`"


def found_line(finding: Finding) -> str:
    """Return the sentence that names a finding."""
    effect = finding.row.effect.format(host=quote(finding.step.scope.conceal(finding.host)))
    line = f"Found {action_text(finding)} [{finding.rule}], which {effect}."
    if finding.step.guessed:
        line += " The gate could not read this text exactly, and went by the words in it."
    return line
