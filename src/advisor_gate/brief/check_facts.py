"""What the reviewer is shown of tests and of the project's other checks."""

lazy from collections.abc import Iterator

from advisor_gate.base.files import project_root
from advisor_gate.base.limits import MAX_STEPS
from advisor_gate.base.masking import quote
from advisor_gate.base.text import UNKNOWN, nth, split_at
from advisor_gate.brief.commits import COMMITS_FIRST, OUTGOING
from advisor_gate.brief.facts import Briefing, sends_commits
from advisor_gate.brief.kinds import Fact, FactKind, WarningKind
from advisor_gate.brief.push_facts import DELETES
from advisor_gate.policy.findings import shown_command
from advisor_gate.policy.steps import EDITS, MAY_EDIT, surely_ran
from advisor_gate.policy.tool_matching import tool_options
from advisor_gate.session.checks import performs, steps_of_check
from advisor_gate.session.outcomes import FAILED, PASSED, PENDING
from advisor_gate.session.runs import (
    Run,
    effect_on_code,
    is_forge_checks,
    is_test,
    past_runs,
    place_of,
)
from advisor_gate.shell.invocations import Invocation
from advisor_gate.shell.walker import Walker

LAST_TEST = FactKind("Tests: the last run was {items}{about}", renews_block=False)
NO_TEST = FactKind("Tests: no test command was seen for this repository.", renews_block=False)
TEST_IN_LINE = FactKind(
    "Tests: this command runs {items} itself, so there is no result yet.", renews_block=False
)
FORGE_CHECKS = FactKind("When last seen, by {items}, a check {about}.", renews_block=False)
CANNOT_TELL = FactKind(
    "With no transcript, the gate cannot tell whether these have passed: {items}",
    renews_block=False,
)
REQUIRED_CHECK = WarningKind(
    "checks",
    "must pass after the last edit to code, and {about}",
    "Run it, with no pipe after it, until it passes.",
)


class Checks:
    """What has run in a call's repository: earlier in its line, and in the transcript."""

    def __init__(self, step: Invocation, walker: Walker, transcript: str, own_call_id: str) -> None:
        self.walker = walker
        self.transcript = transcript
        self.own_call_id = own_call_id
        place = place_of(step)
        self.root = project_root(self.walker.folder) if UNKNOWN in place else place
        self.earlier = self.walker.before(step)
        self.runs: list[
            Run
        ] = []  # newest first: all since the last edit to code, and then as far as the last test
        self.tests: list[Run] = []
        for run in past_runs(transcript, own_call_id, self.root):
            self.runs.append(run)
            if is_test(run.step) and not any(
                map(is_test, run.step.with_callers()[1:])
            ):  # not what its task runs
                self.tests.append(run)
            if self.tests and run.effect_since == EDITS:
                break

    def test_facts(self, is_needed: bool) -> Iterator[Fact]:
        if in_line := list(filter(is_test, self.earlier)):
            yield Fact(TEST_IN_LINE, shown_command(in_line[0]))
        elif self.tests:
            run = self.tests[0]
            outcome, summary = run.outcome()
            about = f", and it {outcome}" + (
                f" ({quote(summary.strip('= '), 60)})." if summary else "."
            )
            edited = " Files may have been edited after it." if run.effect_since >= MAY_EDIT else ""
            yield Fact(LAST_TEST, shown_command(run.step), about + edited)
        elif is_needed and self.transcript:
            yield Fact(NO_TEST)

    def outcome_of(self, wanted: Invocation) -> str | None:
        """Of its last run since the last edit to code. One earlier in the line has passed if `&&` leads from it."""
        typed = [step for step in self.earlier if not step.scope.caller]
        for step in reversed(self.earlier):
            if performs(step, wanted):
                outermost = step.with_callers()[-1]
                is_sure = outermost not in typed or surely_ran(outermost, typed)
                return PASSED if is_sure else "may fail without stopping this line"
            if effect_on_code(step, self.root) == EDITS:
                return None
        fresh = (
            run for run in self.runs if run.effect_since < EDITS and performs(run.step, wanted)
        )
        return next((run.outcome()[0] for run in fresh), None)

    def required_facts(self, checks: list[str]) -> Iterator[Fact]:
        for check in checks:
            for outcome in map(self.outcome_of, steps_of_check(check, self.root)):
                if outcome is None and not self.transcript:
                    yield Fact(CANNOT_TELL, check)
                elif outcome != PASSED:
                    yield Fact(REQUIRED_CHECK, check, "it " + (outcome or "has not run"))

    def forge_facts(self, numbers: list[str]) -> Iterator[Fact]:
        """The last look at the checks of one of these pull requests, or at what may be one of them."""
        for run in past_runs(self.transcript, self.own_call_id, self.root):
            if is_forge_checks(run.step):
                asked = nth(tool_options(run.step).operands, 2)
                if asked in numbers or not asked.isdigit() or not numbers:
                    if (outcome := run.outcome()[0]) in (FAILED, PENDING):
                        yield Fact(FORGE_CHECKS, shown_command(run.step), outcome)
                    return


def check_facts(
    briefing: Briefing, facts: list[Fact], transcript: str, own_call_id: str
) -> Iterator[Fact]:
    """Yield what the transcript shows of tests and checks, for the call that has these facts."""
    findings = [finding for finding in briefing.findings[:MAX_STEPS] if finding.row.shows_tests]
    if not findings:
        return
    shipping = [finding for finding in findings if finding.row.sends or sends_commits(finding)]
    step = (shipping or findings)[-1].step
    checks = Checks(step, briefing.judge.walker, transcript, own_call_id)
    yield from checks.test_facts(is_needed=bool(shipping))
    for finding in findings[:10]:
        if finding.post and finding.post.verb == "merge":
            yield from checks.forge_facts(list(filter(str.isdigit, split_at("/", finding.target))))
    kinds = {fact.kind for fact in facts}
    only_deletes = (
        DELETES in kinds and kinds.isdisjoint((OUTGOING, COMMITS_FIRST)) and not shipping[1:]
    )
    if shipping and not only_deletes:
        yield from checks.required_facts(briefing.judge.config_for(step).checks)
