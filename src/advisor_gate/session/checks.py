"""Which of a project's checks have run since the last edit to code."""

from __future__ import annotations

from typing import TYPE_CHECKING

from advisor_gate.base.files import is_inside, project_root, resolve
from advisor_gate.base.limits import MAX_TEST_SEARCH
from advisor_gate.base.text import UNKNOWN, encode, nth, split_at
from advisor_gate.policy.client_tools import EDIT_TOOLS, SHELL_TOOLS, tool_paths
from advisor_gate.policy.effects import changes_only_paths
from advisor_gate.policy.mcp import mcp_words
from advisor_gate.policy.steps import MAY_EDIT, effect_of
from advisor_gate.policy.tool_matching import tool_options
from advisor_gate.session.history import only_reads
from advisor_gate.session.outcomes import summary_in
from advisor_gate.session.transcript import Event, events_in, last_lines, took_effect
from advisor_gate.shell.invocations import Invocation
from advisor_gate.shell.options import Options
from advisor_gate.shell.programs import READERS, RUN_WORDS, TASK_OPTIONS, TASK_RUNNERS, WRITERS

if TYPE_CHECKING:
    from collections.abc import Callable, Iterator, Sequence

TEST_NAMES = set(
    "test tests runtests pytest unittest nextest tox nox jest vitest mocha rspec phpunit ctest bats prove".split()
)
TEST_TOOLS = """npm pnpm yarn bun deno go cargo dotnet mix swift flutter dart rails bazel playwright manage.py artisan
    coverage composer zig hatch pdm rye""".split()  # the first operand says what they do
BUILD_TOOLS = "make mvn mvnw gradle gradlew mise nx lerna poe".split() + TASK_RUNNERS  # any operand may
CHORE_NAMES = set("up down setup prepare clean build install seed data fixtures start stop env deps reset lint".split())
RUNS_NO_TESTS = set("--help --version -V --co --collect-only --no-run --list --dry-run --listTests".split())
TEST_HINTS = (*b"test check spec tox nox jest mocha unit bats prove verify".split(), b"npm t")


def is_test(call: Invocation) -> bool:
    if not RUNS_NO_TESTS.isdisjoint(call.args) or call.program in READERS or call.program in WRITERS:
        return False
    operands = [word for word in Options(call.args, TASK_OPTIONS + " --prefix -x").operands if word not in RUN_WORDS]
    if call.program in BUILD_TOOLS:
        return any(map(is_test_name, operands)) or not {"check", "verify", "spec"}.isdisjoint(operands)
    if call.program in TEST_TOOLS:
        return is_test_name(nth(operands[2:] if nth(operands) == "workspace" else operands)) or nth(operands) == "t"
    return is_test_name(call.program) or nth(call.args) == "--test"


def is_test_name(name: str) -> bool:
    parts = split_at(":._-", name)
    return not TEST_NAMES.isdisjoint(parts) and CHORE_NAMES.isdisjoint(parts) and "=" not in name


def is_checks(call: Invocation, numbers: Sequence[str] = ()) -> bool:
    """Whether this asks for the checks of one of these pull requests, or may do."""
    operands = tool_options(call).operands if call.program == "gh" else []
    asked = nth(operands, 2)
    return operands[:2] == ["pr", "checks"] and (asked in numbers or not asked.isdigit() or not numbers)


def shown_command(call: Invocation) -> str:
    """The words up to the first that is named like a secret."""
    for index, word in enumerate(call.words):
        is_secret_option = word.startswith("-") and any(map(word.lower().count, ("passw", "token", "secret", "key")))
        if is_secret_option or "PASSW" in word:
            return " ".join(call.words[:index])
    return " ".join(call.words)


class TestRun:
    def __init__(self, command: str, outcome: str, summary: str, is_stale: bool) -> None:
        self.command = command
        self.outcome = outcome  # "passed", "failed", "hidden" or "unfinished"
        self.summary = summary  # the line of its output that says so, if there is one
        self.is_stale = is_stale


def operators_after(run: Invocation, steps: list[Invocation]) -> set[str]:
    """What stands between a run and the end of its line."""
    *middle, last = [step for step in steps[steps.index(run) :] if run not in step.with_callers()[1:]]
    return {step.then for step in middle} | ({last.then} - {";"})


def outcome_of(run: Invocation, steps: list[Invocation], result: Event | None) -> tuple[str, str]:
    """The exit status decides where it is the run's own. A pipe or another command hides it."""
    if result is None or result.running:
        return "unfinished", ""
    said, summary = summary_in(result.text)
    outcome = said or "hidden"
    operators = operators_after(run, steps)
    is_alone = not operators and all(map(changes_only_paths, set(steps[: steps.index(run)]) - set(run.with_callers())))
    if operators <= {"&&"} and not result.failed:
        outcome = "passed"
    elif result.failed and is_alone and not is_checks(run):  # checks that are only pending fail too
        outcome = "failed"
    return outcome, summary if said == outcome else ""


def place_of(call: Invocation) -> str:
    """The repository in which a test runs. One in a container or on a server counts for where it was started."""
    known = [step for step in call.with_callers() if UNKNOWN not in step.folder] or [call]
    elsewhere = Options(call.args, "-C --prefix --cwd --manifest-path").value("-C --prefix --cwd --manifest-path")
    return project_root(resolve(known[0].folder, elsewhere))


def step_may_edit(step: Invocation, root: str) -> bool:
    return effect_of(step, root) >= MAY_EDIT and not is_test(step)


def may_edit(call: Event, root: str) -> bool:
    """Whether a call could have changed the files under a folder."""
    if call.name in SHELL_TOOLS:
        return any(step_may_edit(step, root) for step in call.steps())
    if call.name in EDIT_TOOLS:
        return any(is_inside(path, root) for path in tool_paths(call.name, call.input, call.folder))
    return not (only_reads(call) or mcp_words(call.name, call.input))


def calls_in_line(line: bytes, results: list[bytes], own_call: str) -> Iterator[tuple[Event, Event | None]]:
    """The calls that took effect, newest first, each with its result."""
    for call in reversed(events_in(line, 0)):
        answers = (event for later in results if encode(call.id) in later for event in events_in(later, 0))
        result = next((event for event in answers if event.kind == "result" and event.id == call.id), None)
        if call.kind == "call" and call.id != own_call and took_effect(call, result):
            yield call, result


def may_run_tests(line: bytes) -> bool:
    command = line.partition(b'"command"')[2][:4000].partition(b'"}')[0]
    return any(map(command.count, TEST_HINTS))


def last_run(path: str, own_call: str, root: str, is_wanted: Callable[[Invocation], bool]) -> TestRun | None:
    """Search back from the end, decoding only the calls that may matter and their results."""
    results: list[bytes] = []
    later_lines: list[tuple[bytes, list[bytes]]] = []
    for line, _ in last_lines(path, MAX_TEST_SEARCH):
        if b'"tool_result"' in line:
            results = [line, *results[:40]]
        elif b'"tool_use"' in line:
            for call, result in calls_in_line(line, results, own_call) if may_run_tests(line) else ():
                steps = call.steps()
                if runs := [step for step in filter(is_wanted, steps) if place_of(step) == root]:
                    later = (calls_in_line(*entry, own_call) for entry in later_lines)
                    is_stale = any(may_edit(event, root) for calls in later for event, _ in calls)
                    outcome, summary = outcome_of(runs[-1], steps, result)
                    return TestRun(shown_command(runs[-1]), outcome, summary, is_stale)
            later_lines.append((line, results))
    return None
