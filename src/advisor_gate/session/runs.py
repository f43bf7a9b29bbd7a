"""What the transcript shows was run in a repository, how it ended, and whether code was edited after it."""

lazy from collections.abc import Iterator

from advisor_gate.base.fast_stdlib import string
from advisor_gate.base.files import project_root, real_path, resolve
from advisor_gate.base.limits import MAX_TEST_SEARCH
from advisor_gate.base.text import UNKNOWN, encode, has_any, nth, split_at
from advisor_gate.policy.client_tools import EDIT_TOOLS, SHELL_TOOLS
from advisor_gate.policy.effects import changes_only_paths
from advisor_gate.policy.mcp import McpCall
from advisor_gate.policy.steps import EDITS, MAY_EDIT, ONLY_READS, STAGES, effect_of, written_under
from advisor_gate.policy.tool_matching import tool_options
from advisor_gate.session.outcomes import FAILED, HIDDEN, PASSED, PENDING, UNFINISHED, summary_in
from advisor_gate.session.reviews import only_reads, verdict_in
from advisor_gate.session.transcript import Event, events_in, last_lines, took_effect
from advisor_gate.shell.invocations import Invocation, Scope
from advisor_gate.shell.options import Options
from advisor_gate.shell.programs import READERS, RUN_WORDS, TASK_OPTIONS, TASK_RUNNERS, WRITERS

TEST_NAMES = set(
    "test tests runtests pytest unittest nextest tox nox jest vitest mocha rspec phpunit ctest bats prove".split()
)
TEST_TOOLS = """npm pnpm yarn bun deno go cargo dotnet mix swift flutter dart rails bazel playwright manage.py artisan
    coverage composer zig hatch pdm rye""".split()  # the first operand says what they do
BUILD_TOOLS = (
    "make mvn mvnw gradle gradlew mise nx lerna poe".split() + TASK_RUNNERS
)  # any operand may
CHORE_NAMES = set(
    "up down setup prepare clean build install seed data fixtures start stop env deps reset lint".split()
)
RUNS_NO_TESTS = set(
    "--help --version -V --co --collect-only --no-run --list --dry-run --listTests".split()
)
TEST_HINTS = (*b"test check spec tox nox jest mocha unit bats prove verify".split(), b"npm t")
CHECKING_WORDS = set(
    "check lint typecheck types clippy vet diff tsc mypy pyright eslint flake8 shellcheck".split()
)
FORMATTING_WORDS = set("fix write format fmt black isort".split())
PROSE_ENDINGS = tuple(
    ".md .mdx .markdown .rst .adoc .txt .log license changelog readme authors".split()
)
CODE_ENDINGS = ("requirements.txt", "-dev.txt", "cmakelists.txt")
NO_CODE_FOLDERS = set(".git node_modules dist build target coverage tmp .venv __pycache__".split())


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
        """With the line that says so. The exit status decides where it is the run's own."""
        step, result = self.step, self.result
        if result is None or result.running:
            return UNFINISHED, ""
        operators = self.operators()
        has_succeeded = operators <= {"&&"} and not result.failed
        if has_succeeded and not step.scope.in_file:  # a task may ignore a failure
            return PASSED, ""
        output = result.text.rpartition("Refreshing checks")[
            2
        ]  # the last screen of `gh pr checks --watch`
        said, summary = summary_in(output)
        if summary.startswith(("PASS", "ok")) and any(
            other.program in ("grep", "head") for other in self.line
        ):
            said, summary = (
                HIDDEN,
                "",
            )  # it speaks of one file or package, and the failures may be cut
        if (
            is_forge_checks(step)
            and said != FAILED
            and has_any(output, ("\tpending\t", "still pending"))
        ):
            return PENDING, ""
        if has_succeeded and said != FAILED:
            return PASSED, ""
        before = [
            other
            for other in self.line[: self.line.index(step)]
            if other not in step.with_callers()
        ]
        if result.failed and not operators and all(map(changes_only_paths, before)):
            return FAILED, summary if said == FAILED else ""
        return (said, summary) if is_test(step) or is_forge_checks(step) else (HIDDEN, "")

    def operators(self) -> set[str]:
        """What stands between the run and the exit status of its line, at each level on the way to it."""
        operators = set()
        for step in self.step.with_callers():
            caller = step.scope.caller
            *middle, last = [
                other.then
                for other in self.line[self.line.index(step) :]
                if other.scope.caller is caller
            ]
            stops_at_a_failure = caller and caller.program == "make"
            operators |= {then for then in middle if then != ";" or not stops_at_a_failure} | (
                {last} - {";"}
            )
        return operators


def is_test(call: Invocation) -> bool:
    if (
        not RUNS_NO_TESTS.isdisjoint(call.args)
        or call.program in READERS
        or call.program in WRITERS
    ):
        return False
    operands = [
        word
        for word in Options(call.args, TASK_OPTIONS + " --prefix -x").operands
        if word not in RUN_WORDS
    ]
    if call.program in BUILD_TOOLS:
        return any(map(is_test_name, operands)) or not {"check", "verify", "spec"}.isdisjoint(
            operands
        )
    if call.program in TEST_TOOLS:
        return (
            is_test_name(nth(operands[2:] if nth(operands) == "workspace" else operands))
            or nth(operands) == "t"
        )
    return is_test_name(call.program) or nth(call.args) == "--test"


def is_test_name(name: str) -> bool:
    parts = split_at(":._-", name)
    return not TEST_NAMES.isdisjoint(parts) and CHORE_NAMES.isdisjoint(parts) and "=" not in name


def place_of(call: Invocation) -> str:
    """The repository in which a test runs. One in a container or on a server counts for where it was started."""
    known = [step for step in call.with_callers() if UNKNOWN not in step.folder] or [call]
    elsewhere = Options(call.args, "-C --prefix --cwd --manifest-path").value(
        "-C --prefix --cwd --manifest-path"
    )
    return project_root(resolve(known[0].folder, elsewhere))


def may_run_tests(line: bytes) -> bool:
    command = line.partition(b'"command"')[2][:4000].partition(b'"}')[0]
    return any(hint in command for hint in TEST_HINTS)


def is_forge_checks(call: Invocation) -> bool:
    return call.program == "gh" and tool_options(call).operands[:2] == ["pr", "checks"]


def is_code(path: str) -> bool:
    """The path is from the repository's root."""
    is_prose = path.lower().endswith(PROSE_ENDINGS) and not path.lower().endswith(CODE_ENDINGS)
    return not is_prose and NO_CODE_FOLDERS.isdisjoint(path.split("/"))


def effect_on_code(step: Invocation, root: str) -> int:
    """To run a check or to write prose is no edit. What a task does inside is judged by the task's name."""
    if step.scope.in_file:
        return ONLY_READS
    if written := written_under(root, step):
        is_edit = any(is_code(path.removeprefix(real_path(root))) for path in written)
        return EDITS if is_edit and step.program != "mkdir" else ONLY_READS
    effect = effect_of(step, root) if place_of(step) == root else ONLY_READS
    if effect != MAY_EDIT or step.git_subcommand:
        return effect
    words = set() if is_test(step) else words_in_call(step)
    if "fix" in words or (words & FORMATTING_WORDS and words.isdisjoint(("check", "diff"))):
        return EDITS
    return ONLY_READS if is_check(step) else effect


def calls_in_line(
    line: bytes, results: list[bytes], own_call_id: str
) -> Iterator[tuple[Event, Event | None]]:
    """The calls that took effect, newest first, each with its result."""
    for call in reversed(events_in(line, 0)):
        answers = (
            event for later in results if encode(call.id) in later for event in events_in(later, 0)
        )
        result = next(
            (event for event in answers if event.kind == "result" and event.id == call.id), None
        )
        if call.kind == "call" and call.id != own_call_id and took_effect(call, result):
            yield call, result


def past_runs(path: str, own_call_id: str, root: str) -> Iterator[Run]:
    """Newest first. Past the last edit to code, it decodes only the calls that may run tests."""
    results: list[bytes] = []
    effect = ONLY_READS
    for line, _ in last_lines(path, MAX_TEST_SEARCH):
        if b'"tool_result"' in line:
            results = [line, *results[:40]]
        elif b'"tool_use"' in line and (effect < EDITS or may_run_tests(line)):
            for call, result in calls_in_line(line, results, own_call_id):
                steps = call.steps(opens_files=True)
                for step in reversed(steps):
                    if place_of(step) == root:
                        yield Run(step, steps, result, effect)
                    effect = max(effect, effect_on_code(step, root))
                effect = max(effect, tool_effect(call, result))
    yield Run(
        Invocation([], Scope(root, {})), [], None, effect
    )  # the start, which shows an edit with no run before it


def tool_effect(call: Event, result: Event | None) -> int:
    """What a call that has no steps may do to the code. A subagent is taken to edit, unless it reviews or explores."""
    if (
        call.name in (*SHELL_TOOLS, *EDIT_TOOLS)
        or only_reads(call)
        or McpCall(call.name, call.input).forge_post()
    ):
        return ONLY_READS
    if call.name not in ("Agent", "Task"):
        return MAY_EDIT
    gives_verdict = "verdict" in string(call.input.get("prompt")).lower() or (
        result and verdict_in(result.text)
    )
    return ONLY_READS if gives_verdict else EDITS


def words_in_call(step: Invocation) -> set[str]:
    return {
        word for arg in [step.program, *step.args] if "/" not in arg for word in split_at("-:", arg)
    }


def is_check(step: Invocation) -> bool:
    """Whether a step is a test, a linter or the like, or is run by one."""
    return any(
        is_test(call) or words_in_call(call) & CHECKING_WORDS for call in step.with_callers()
    )


def may_edit(call: Event, root: str) -> bool:
    """Whether a call may have edited or committed code in a repository."""
    effects = [effect_on_code(step, root) for step in call.steps()]
    return max([tool_effect(call, None), *effects]) >= STAGES
