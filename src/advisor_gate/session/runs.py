"""What a transcript shows was run in a repository, how it ended, and what was edited."""

lazy import itertools
lazy from collections.abc import Callable, Iterator

from advisor_gate.base.limits import MAX_TEST_SEARCH
from advisor_gate.base.text import decode, encode, has_any
from advisor_gate.policy.client_tools import EDIT_TOOLS, SHELL_TOOLS
from advisor_gate.policy.effects import changes_only_paths
from advisor_gate.policy.mcp import McpCall
from advisor_gate.policy.steps import EDITS, MAY_EDIT, ONLY_READS, read_step
from advisor_gate.session.outcomes import FAILED, HIDDEN, PASSED, PENDING, UNFINISHED, summary_in
from advisor_gate.session.reviews import only_reads, verdict_in
from advisor_gate.session.step_kinds import (
    effect_on_code,
    is_forge_checks,
    is_test,
    place_of,
)
from advisor_gate.session.transcript import Event, events_in, last_lines, took_effect
from advisor_gate.shell.invocations import Invocation

# Parsing a call is slow, so these pick out the lines of a transcript that are worth it.
TEST_HINTS = "test,check,spec,tox,nox,jest,mocha,unit,bats,prove,verify,npm t".split(",")
EDIT_HINTS = ("sed -i", "tee ", " >")
MAX_EDITS_SEARCHED = 100


class Run:
    """One step of a past call."""

    def __init__(
        self, step: Invocation, line: list[Invocation], result: Event | None, effect_since: int
    ) -> None:
        self.step = step
        self.line = line  # all the steps of that call
        self.result = result
        self.effect_since = effect_since  # the greatest effect on the code of what came after it

    def outcome(self) -> tuple[str, str]:
        """Return how the run ended, and the line of output that says so.

        The exit status decides where it is the run's own. A pipe or a later command hides it.
        """
        step, result = self.step, self.result
        if result is None or result.running:
            return UNFINISHED, ""
        operators = self.operators()
        has_succeeded = operators <= {"&&"} and not result.failed
        if has_succeeded and not step.scope.in_file:  # a task may ignore a failure
            return PASSED, ""
        # `gh pr checks --watch` prints many screens, of which the last one counts.
        output = result.text.rpartition("Refreshing checks")[2]
        said, summary = summary_in(output)
        is_filtered = any(other.program in ("grep", "head") for other in self.line)
        if is_filtered and summary.startswith(("PASS", "ok")):
            said, summary = HIDDEN, ""  # it speaks of one package, and the failures may be cut
        if said != FAILED:
            if is_forge_checks(step) and has_any(output, ("\tpending\t", "still pending")):
                return PENDING, ""
            if has_succeeded:
                return PASSED, ""
        before = set(self.line[: self.line.index(step)]) - set(step.with_callers())
        if result.failed and not operators and all(map(changes_only_paths, before)):
            return FAILED, summary if said == FAILED else ""
        return (said, summary) if is_test(step) or is_forge_checks(step) else (HIDDEN, "")

    def operators(self) -> set[str]:
        """Return the operators between the run and its line's exit status, at every level."""
        operators = set()
        for step in self.step.with_callers():
            caller = step.scope.caller
            later = self.line[self.line.index(step) :]
            *middle, last = [other.then for other in later if other.scope.caller is caller]
            stops_at_a_failure = caller and caller.program == "make"
            operators |= {then for then in middle if then != ";" or not stops_at_a_failure}
            operators |= {last} - {";"}
        return operators


def tool_effect(call: Event, result: Event | None) -> int:
    """Return the effect on code of a call that has no steps.

    A subagent is taken to edit, unless it reviews or explores.
    """
    has_steps = call.name in (*SHELL_TOOLS, *EDIT_TOOLS)
    if has_steps or only_reads(call) or McpCall(call.name, call.input).forge_post():
        return ONLY_READS
    if call.name not in ("Agent", "Task"):
        return MAY_EDIT
    is_asked_for_verdict = "verdict" in call.prompt().lower()
    return ONLY_READS if is_asked_for_verdict or (result and verdict_in(result.text)) else EDITS


def may_change(call: Event, root: str) -> bool:
    """Whether a call may have done more than read, run checks or write prose."""
    effects = [effect_on_code(step, root) for step in call.steps()]
    return max([tool_effect(call, None), *effects]) > ONLY_READS


def raw_command(line: bytes) -> str:
    """Return roughly the command in a line of a transcript, without parsing the line."""
    return decode(line.partition(b'"command":')[2][:4000].partition(b'"}')[0])


def may_hold_a_write(line: bytes) -> bool:
    """Whether a line of a transcript may hold a call that writes a file."""
    return b'Edit"' in line or b'"Write"' in line or has_any(raw_command(line), EDIT_HINTS)


def past_calls(
    path: str, own_call_id: str, is_wanted: Callable[[bytes], bool]
) -> Iterator[tuple[Event, Event | None]]:
    """Yield the calls that took effect, newest first, each with its result."""
    results: list[bytes] = []
    for line, _ in last_lines(path, MAX_TEST_SEARCH):
        if b'"tool_result"' in line:
            results = [line, *results[:40]]
        elif b'"tool_use"' in line and is_wanted(line):
            for call in reversed(events_in(line, 0)):
                later = (*events_in(result, 0) for result in results if encode(call.id) in result)
                result = next((event for event in later if event.id == call.id), None)
                if call.kind == "call" and call.id != own_call_id and took_effect(call, result):
                    yield call, result


def past_runs(path: str, own_call_id: str, root: str) -> Iterator[Run]:
    """Yield a repository's runs, newest first. Past its last edit, only tests are looked for."""
    effect = ONLY_READS

    def is_wanted(line: bytes) -> bool:
        return effect < EDITS or has_any(raw_command(line), TEST_HINTS)

    for call, result in past_calls(path, own_call_id, is_wanted):
        steps = call.steps(opens_files=True)
        for step in reversed(steps):
            if place_of(step) == root:
                yield Run(step, steps, result, effect)
            effect = max(effect, effect_on_code(step, root))
        effect = max(effect, tool_effect(call, result))


def edited_paths(path: str, own_call_id: str, root: str) -> set[str]:
    """Return the real paths of the files in a repository that the agent has lately written."""
    calls = past_calls(path, own_call_id, may_hold_a_write)
    steps = [*call.steps() for call, _ in itertools.islice(calls, MAX_EDITS_SEARCHED)]
    return {*read_step(step).written_under(root) for step in steps}
