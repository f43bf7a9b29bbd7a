"""What the reviewer is shown of tests and of the project's other checks."""

from __future__ import annotations

from typing import TYPE_CHECKING

from advisor_gate.base.masking import listing, quote
from advisor_gate.base.text import nth
from advisor_gate.brief.kinds import Fact, FactKind, WarningKind
from advisor_gate.policy.client_tools import invocations_in
from advisor_gate.policy.effects import changes_only_paths
from advisor_gate.policy.findings import shown_command
from advisor_gate.policy.steps import EDITS, MAY_EDIT, surely_ran
from advisor_gate.policy.tool_matching import tool_options
from advisor_gate.session.checks import check_tasks, performs, steps_of_check
from advisor_gate.session.outcomes import FAILED, PASSED, PENDING
from advisor_gate.session.runs import Run, is_forge_checks, is_test, past_runs
from advisor_gate.shell.invocations import Invocation, Scope
from advisor_gate.shell.walker import Walker

if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator

LAST_TEST = FactKind("Tests: the last run was {items}{about}", binds=False)
NO_TEST = FactKind("Tests: no test command was seen for this repository.", binds=False)
TEST_IN_LINE = FactKind("Tests: this command runs {items} itself, so there is no result yet.", binds=False)
NOT_RUN = FactKind("Not run since the last edit to code: {about}", binds=False)
CHECK_FAILED = FactKind("FAILED when last run: {items}", binds=False)
FORGE_CHECKS = FactKind("When last seen, by {items}, a check {about}.", binds=False)
CANNOT_TELL = FactKind("With no transcript, the gate cannot tell whether these have passed: {items}", binds=False)
REQUIRED_CHECK = WarningKind(
    "must pass after the last edit to code, and {about}", "Run it, with no pipe after it, until it passes."
)


def recent_runs(transcript: str, own_call: str, root: str) -> list[Run]:
    """Newest first: all since the last edit to code, and then as far as the last test."""
    runs = []
    has_test = False
    for run in past_runs(transcript, own_call, root):
        runs.append(run)
        has_test |= is_test(run.step)
        if has_test and run.effect_since == EDITS:
            break
    return runs


def last_test_facts(runs: list[Run], earlier: list[Invocation]) -> Iterator[Fact]:
    """A test is named as it was typed, and not by what its task runs."""
    if tests := list(filter(is_test, earlier)):
        yield Fact(TEST_IN_LINE, shown_command(tests[0]))
    elif tests_run := [run for run in runs if is_test(run.step)]:
        run = next(
            (run for run in tests_run if not run.step.scope.in_file and run.line is tests_run[0].line), tests_run[0]
        )
        outcome, summary = run.outcome()
        about = f", and it {outcome}" + (f" ({quote(summary.strip('= '), 100)})." if summary else ".")
        edited = " Files may have been edited after it." if run.effect_since >= MAY_EDIT else ""
        yield Fact(LAST_TEST, shown_command(run.step), about + edited)


def check_outcome(wanted: Invocation, runs: list[Run], earlier: list[Invocation]) -> str | None:
    """Of its last run since the last edit to code. One earlier in the line has passed if `&&` leads from it."""
    for step in earlier:
        if performs(step, wanted):
            typed = [other for other in earlier if not other.scope.caller]
            is_sure = step.with_callers()[-1] not in typed or surely_ran(step.with_callers()[-1], typed)
            return PASSED if is_sure else "may fail without stopping this line"
    return next((run.outcome()[0] for run in runs if run.effect_since < EDITS and performs(run.step, wanted)), None)


def task_facts(walker: Walker, root: str, runs: list[Run], earlier: list[Invocation]) -> Iterator[Fact]:
    unrun = []
    for task in check_tasks(walker, root):
        first, *inner = invocations_in(task, root, opens_files=True)
        directly = [Invocation(step.words, Scope(root, {})) for step in inner[-1:] if not changes_only_paths(step)]
        outcomes = [check_outcome(step, runs, earlier) for step in [first, *directly]]
        if not any(outcomes):
            unrun.append(task)
        elif FAILED in outcomes and not is_test(first):
            yield Fact(CHECK_FAILED, task)
    if unrun:
        yield Fact(NOT_RUN, about=listing(unrun, 200))


def required_facts(checks: list[str], root: str, runs: list[Run], earlier: list[Invocation]) -> Iterator[Fact]:
    for check in checks:
        for step in steps_of_check(check, root):
            outcome = check_outcome(step, runs, earlier)
            if outcome != PASSED:
                yield Fact(REQUIRED_CHECK, check, "it " + outcome if outcome else "it has not run")


def forge_check_facts(numbers: list[str], runs: Iterable[Run]) -> Iterator[Fact]:
    """The last look at the checks of one of these pull requests, or at what may be one of them."""
    for run in runs:
        asked = nth(tool_options(run.step).operands, 2) if is_forge_checks(run.step) else None
        if asked is not None and (asked in numbers or not asked.isdigit() or not numbers):
            if (outcome := run.outcome()[0]) in (FAILED, PENDING):
                yield Fact(FORGE_CHECKS, shown_command(run.step), outcome)
            return
