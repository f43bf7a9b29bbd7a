"""What a denial says of the agent's own work, going by the transcript: tests, checks and edits."""

lazy from collections.abc import Iterator

from advisor_gate.base.files import project_root, real_path
from advisor_gate.base.git import NoAnswer
from advisor_gate.base.limits import MAX_STEPS
from advisor_gate.base.masking import quote
from advisor_gate.base.text import UNKNOWN, nth, split_at
from advisor_gate.brief.facts import Briefing, sends_commits
from advisor_gate.brief.kinds import CONTENT, Fact
from advisor_gate.brief.sentences import (
    CANNOT_TELL,
    COMMITS_FIRST,
    DELETES,
    FAILING_CHECKS,
    LAST_TEST,
    LEFT_OUT,
    NO_TEST,
    OUTGOING,
    PENDING_CHECKS,
    REQUIRED_CHECK,
    TEST_IN_LINE,
)
from advisor_gate.policy.findings import shown_command
from advisor_gate.policy.steps import EDITS, MAY_EDIT, EarlierSteps, earlier_steps
from advisor_gate.policy.tool_matching import tool_options
from advisor_gate.session.checks import performs, steps_of_check
from advisor_gate.session.outcomes import FAILED, PASSED, PENDING
from advisor_gate.session.runs import Run, edited_paths, past_runs
from advisor_gate.session.step_kinds import (
    effect_on_code,
    is_forge_checks,
    is_test,
    narrowing_options,
    place_of,
)
from advisor_gate.shell.invocations import Invocation
from advisor_gate.shell.walker import Walker


class Checks:
    """What has run in a step's repository: earlier in its line, and in the transcript."""

    def __init__(self, step: Invocation, walker: Walker, transcript: str, own_call_id: str) -> None:
        self.git = walker.git
        self.transcript = transcript
        self.own_call_id = own_call_id
        place = place_of(step)
        self.root = project_root(walker.folder) if UNKNOWN in place else place
        self.earlier = earlier_steps(step, walker)

    def runs(self) -> Iterator[Run]:
        return past_runs(self.transcript, self.own_call_id, self.root)

    def test_facts(self, is_needed: bool) -> Iterator[Fact]:
        """Yield the last test run. That there was none is said only if it `is_needed`."""
        for step in filter(is_test, self.earlier.steps):
            yield Fact(TEST_IN_LINE, shown_command(step))
            return
        for run in self.runs():
            # Of a task and what it runs, name the task.
            if is_test(run.step) and not any(map(is_test, run.step.with_callers()[1:])):
                yield Fact(LAST_TEST, shown_command(run.step), described_run(run))
                return
        if is_needed and self.transcript:
            yield Fact(NO_TEST)

    def outcome_of(self, wanted: Invocation) -> str | None:
        """Return how a check last ended since the last edit to code, or None if it has not run."""
        # Only the line's own steps show whether a failure would stop it.
        typed = EarlierSteps([one for one in self.earlier.records if not one.step.scope.caller])
        for step in reversed(self.earlier.steps):
            if performs(step, wanted):
                outermost = step.with_callers()[-1]
                is_sure = outermost not in typed.steps or typed.surely_ran(outermost)
                return PASSED if is_sure else "may fail without stopping this line"
            if effect_on_code(step, self.root) == EDITS:
                return None
        for run in self.runs():
            if run.effect_since == EDITS:
                break
            if performs(run.step, wanted):
                return run.outcome()[0]
        return None

    def required_facts(self, checks: list[str]) -> Iterator[Fact]:
        """Warn of each of the config's `checks` that has not passed."""
        for check in checks:
            for outcome in map(self.outcome_of, steps_of_check(check, self.root)):
                if outcome is None and not self.transcript:
                    yield Fact(CANNOT_TELL, check)
                elif outcome != PASSED:
                    yield Fact(REQUIRED_CHECK, check, "it " + (outcome or "has not run"))

    def forge_facts(self, numbers: list[str]) -> Iterator[Fact]:
        """Yield the last look at the checks of one of these pull requests, unless they passed."""
        for run in self.runs():
            asked = nth(tool_options(run.step).operands, 2) if is_forge_checks(run.step) else None
            if asked is not None and (asked in numbers or not asked.isdigit() or not numbers):
                outcome, summary = run.outcome()
                if outcome == FAILED and summary:  # gh also fails if there are no checks
                    yield Fact(FAILING_CHECKS, shown_command(run.step))
                elif outcome == PENDING:
                    yield Fact(PENDING_CHECKS, shown_command(run.step))
                return

    def left_out_facts(self, sent: list[str]) -> Iterator[Fact]:
        """Yield the files that the agent edited, and that are neither committed nor `sent`."""
        edited = edited_paths(self.transcript, self.own_call_id, self.root)
        paths = sorted(edited.difference(map(real_path, sent)))
        try:
            for path in self.git.statuses(self.root, paths=paths) if paths else ():
                if f"{real_path(self.root)}/{path}" in paths:  # not what lies in an edited folder
                    yield Fact(LEFT_OUT, path)
        except NoAnswer:
            pass  # these files do not go out, so nothing goes unread


def described_run(run: Run) -> str:
    """Finish the sentence on the last test run."""
    outcome, summary = run.outcome()
    text = f", and it {outcome}"
    if summary:
        text += f" ({quote(summary.strip('= '), 60)})"
    if narrowing := narrowing_options(run.step):
        text += f". It was narrowed by {min(narrowing)}, so it ran only some of the tests"
    if run.effect_since >= MAY_EDIT:
        text += ". Files may have been edited after it"
    return text + "."


def check_facts(
    briefing: Briefing, facts: list[Fact], transcript: str, own_call_id: str
) -> Iterator[Fact]:
    """Yield what the transcript adds to the other facts of a call."""
    findings = [finding for finding in briefing.findings[:MAX_STEPS] if finding.row.shows_tests]
    if not findings:
        return
    shipping = [finding for finding in findings if finding.row.sends or sends_commits(finding)]
    step = (shipping or findings)[-1].step
    checks = Checks(step, briefing.judge.walker, transcript, own_call_id)
    kinds = {fact.kind for fact in facts}
    if has_commits := kinds & {OUTGOING, COMMITS_FIRST}:
        yield from checks.left_out_facts([fact.subject for fact in facts if fact.kind is CONTENT])
    yield from checks.test_facts(is_needed=bool(shipping))
    for finding in findings[:10]:
        if finding.post and finding.post.verb == "merge":
            yield from checks.forge_facts(list(filter(str.isdigit, split_at("/", finding.target))))
    only_deletes = DELETES in kinds and not has_commits and not shipping[1:]
    if shipping and not only_deletes:
        yield from checks.required_facts(briefing.judge.config_for(step).checks)
