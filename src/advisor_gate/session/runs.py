"""What a transcript shows was run in a repository, how it ended, and what was edited."""

lazy import itertools
lazy import re
lazy from collections.abc import Callable, Iterator

from advisor_gate.base.fast_stdlib import string
from advisor_gate.base.files import project_root, real_path, resolve
from advisor_gate.base.limits import MAX_TEST_SEARCH
from advisor_gate.base.text import UNKNOWN, encode, has_any, nth, split_at
from advisor_gate.policy.client_tools import EDIT_TOOLS, SHELL_TOOLS
from advisor_gate.policy.effects import changes_only_paths
from advisor_gate.policy.mcp import McpCall
from advisor_gate.policy.steps import EDITS, MAY_EDIT, ONLY_READS, read_step
from advisor_gate.policy.tool_matching import tool_options
from advisor_gate.session.outcomes import FAILED, HIDDEN, PASSED, PENDING, UNFINISHED, summary_in
from advisor_gate.session.reviews import only_reads, verdict_in
from advisor_gate.session.transcript import Event, events_in, last_lines, took_effect
from advisor_gate.shell.invocations import Invocation
from advisor_gate.shell.options import Options
from advisor_gate.shell.programs import READERS, RUN_WORDS, TASK_OPTIONS, TASK_RUNNERS, WRITERS

TEST_NAMES = """test tests runtests pytest unittest nextest tox nox jest vitest mocha rspec phpunit
    ctest bats prove""".split()
# The first operand says what these do. With the build tools, any operand may.
TEST_TOOLS = """npm pnpm yarn bun deno go cargo dotnet mix swift flutter dart rails bazel playwright
    manage.py artisan coverage composer zig hatch pdm rye""".split()
BUILD_TOOLS = "make mvn mvnw gradle gradlew mise nx lerna poe".split() + TASK_RUNNERS
CHORE_NAMES = """up down setup prepare clean build install seed data fixtures start stop env deps
    reset lint""".split()
RUNS_NO_TESTS = set(
    "--help --version -V --co --collect-only --no-run --list --dry-run --listTests".split()
)
NARROWING_OPTIONS = """-k -m -t -g -run --grep --filter --testNamePattern --test-name-pattern --lf
    --last-failed --deselect --tests -Dtest""".split()
CHECKING_WORDS = set(
    "check lint typecheck types clippy vet diff tsc mypy pyright eslint flake8 shellcheck".split()
)
FORMATTING_WORDS = set("fix write format fmt black isort".split())
PROSE_PATH = r"(?i)(\.(mdx?|markdown|rst|adoc|txt|log)|license|changelog|readme|authors)$"
CODE_TEXT_FILE = r"(?i)(requirements|constraints|cmakelists|-dev)[^/]*\.txt$|requirements/"
GENERATED_FOLDERS = set(
    ".git node_modules dist build target coverage tmp .venv __pycache__".split()
)
# Decoding a call is slow, so these pick out the lines of a transcript that are worth it.
TEST_HINT = rb'"command":.{0,4000}?(test|check|spec|[tn]ox|jest|mocha|unit|bats|prove|verify|npm t)'
EDIT_HINT = rb'"name": ?"(Edit|MultiEdit|Write)"|"command":.{0,300}?(sed -i|tee | >>? ?\w)'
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
        if (
            said != FAILED
            and is_forge_checks(step)
            and has_any(output, ("\tpending\t", "still pending"))
        ):
            return PENDING, ""
        if said != FAILED and has_succeeded:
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


def is_test(step: Invocation) -> bool:
    """Whether a step runs tests, going by the name of its program or its task."""
    if (
        not RUNS_NO_TESTS.isdisjoint(step.args)
        or step.program in READERS
        or step.program in WRITERS
    ):
        return False
    options = Options(step.args, TASK_OPTIONS + " --prefix -x")
    operands = [word for word in options.operands if word not in RUN_WORDS]
    if step.program in BUILD_TOOLS:
        return any(is_test_name(word) or word in ("check", "verify", "spec") for word in operands)
    if step.program in TEST_TOOLS:
        task = nth(operands, 2 if nth(operands) == "workspace" else 0)
        return is_test_name(task) or task == "t"
    return is_test_name(step.program) or nth(step.args) == "--test"


def is_test_name(name: str) -> bool:
    parts = set(split_at(":._-", name))
    return not parts.isdisjoint(TEST_NAMES) and parts.isdisjoint(CHORE_NAMES) and "=" not in name


def narrowing_options(step: Invocation) -> set[str]:
    """Return the options with which a run leaves out some of the tests."""
    names = {arg.partition("=")[0] for arg in step.args}
    if step.program in ("make", "pnpm", "turbo", "nx"):  # they have options of the same names
        names -= {"-k", "-t", "--filter"}
    return names.intersection(NARROWING_OPTIONS)


def is_check(step: Invocation) -> bool:
    """Whether a step is a test, a linter or the like, or is run by one."""
    return any(is_test(one) or words_in_step(one) & CHECKING_WORDS for one in step.with_callers())


def is_forge_checks(step: Invocation) -> bool:
    return step.program == "gh" and tool_options(step).operands[:2] == ["pr", "checks"]


def words_in_step(step: Invocation) -> set[str]:
    return {*split_at("-:", word) for word in [step.program, *step.args] if "/" not in word}


def place_of(step: Invocation) -> str:
    """Return the repository in which a step runs. In a container, that is where it was started."""
    known = [caller for caller in step.with_callers() if UNKNOWN not in caller.folder] or [step]
    folder_options = "-C --prefix --cwd --manifest-path"
    elsewhere = Options(step.args, folder_options).value(folder_options)
    return project_root(resolve(known[0].folder, elsewhere))


def is_code(path: str) -> bool:
    """Whether a file is anything but prose."""
    return not re.search(PROSE_PATH, path) or bool(re.search(CODE_TEXT_FILE, path))


def effect_on_code(step: Invocation, root: str) -> int:
    """Return a step's effect on a repository's code. To run a check or to write prose is none."""
    if step.scope.in_file:  # a task is judged by its name
        return ONLY_READS
    record = read_step(step)
    if written := record.written_under(root):
        paths = [path.removeprefix(real_path(root)) for path in written]
        is_edit = any(
            is_code(path) and GENERATED_FOLDERS.isdisjoint(path.split("/")) for path in paths
        )
        return EDITS if is_edit and step.program != "mkdir" else ONLY_READS
    if place_of(step) != root:
        return ONLY_READS
    if record.effect != MAY_EDIT or step.git_subcommand:
        return record.effect
    words = set() if is_test(step) else words_in_step(step)
    if "fix" in words or (words & FORMATTING_WORDS and words.isdisjoint(("check", "diff"))):
        return EDITS
    return ONLY_READS if is_check(step) else MAY_EDIT


def tool_effect(call: Event, result: Event | None) -> int:
    """Return the effect on code of a call that has no steps.

    A subagent is taken to edit, unless it reviews or explores.
    """
    has_steps = call.name in (*SHELL_TOOLS, *EDIT_TOOLS)
    if has_steps or only_reads(call) or McpCall(call.name, call.input).forge_post():
        return ONLY_READS
    if call.name not in ("Agent", "Task"):
        return MAY_EDIT
    is_asked_for_verdict = "verdict" in string(call.input.get("prompt")).lower()
    return ONLY_READS if is_asked_for_verdict or (result and verdict_in(result.text)) else EDITS


def may_change(call: Event, root: str) -> bool:
    """Whether a call may have done more than read, run checks or write prose."""
    effects = [effect_on_code(step, root) for step in call.steps()]
    return max([tool_effect(call, None), *effects]) > ONLY_READS


def past_calls(
    path: str, own_call_id: str, is_wanted: Callable[[bytes], object]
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
    """Yield a repository's runs, newest first. Before its last edit, only those of tests count."""
    effect = ONLY_READS

    def is_wanted(line: bytes) -> object:
        return effect < EDITS or re.search(TEST_HINT, line)

    for call, result in past_calls(path, own_call_id, is_wanted):
        steps = call.steps(opens_files=True)
        for step in reversed(steps):
            if place_of(step) == root:
                yield Run(step, steps, result, effect)
            effect = max(effect, effect_on_code(step, root))
        effect = max(effect, tool_effect(call, result))


def edited_paths(path: str, own_call_id: str, root: str) -> set[str]:
    """Return the real paths of the files in a repository that the agent has lately written."""
    calls = past_calls(path, own_call_id, lambda line: re.search(EDIT_HINT, line))
    steps = [*call.steps() for call, _ in itertools.islice(calls, MAX_EDITS_SEARCHED)]
    return {*read_step(step).written_under(root) for step in steps}
