"""What kind of step something is: a test, another check, or an edit to code."""

from advisor_gate.base.files import base_name, project_root, real_path, resolve
from advisor_gate.base.text import UNKNOWN, has_any, nth, split_at
from advisor_gate.policy.steps import EDITS, MAY_EDIT, ONLY_READS, read_step
from advisor_gate.policy.tool_matching import tool_options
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
PROSE_ENDINGS = (".md", ".mdx", ".markdown", ".rst", ".adoc", ".txt", ".log")
PROSE_NAMES = "license licence license-mit license-apache changelog readme authors".split()
CODE_TEXT_NAMES = ("requirements", "constraints", "cmakelists", "-dev")  # of `.txt` files
GENERATED_FOLDERS = set(
    ".git node_modules dist build target coverage tmp .venv __pycache__".split()
)


def is_test(step: Invocation) -> bool:
    """Whether a step runs tests, going by the name of its program or its task."""
    if RUNS_NO_TESTS.intersection(step.args) or step.program in READERS or step.program in WRITERS:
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
    """Whether a program or a task is named as tests: `test:unit` is, and `test-db-up` is not."""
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
    """Whether a step is `gh pr checks`."""
    return step.program == "gh" and tool_options(step).operands[:2] == ["pr", "checks"]


def words_in_step(step: Invocation) -> set[str]:
    """Return the words in a step's program, options and tasks. Paths are left out."""
    return {*split_at("-:", word) for word in [step.program, *step.args] if "/" not in word}


def place_of(step: Invocation) -> str:
    """Return the repository in which a step runs. In a container, that is where it was started."""
    known = [caller for caller in step.with_callers() if UNKNOWN not in caller.folder] or [step]
    folder_options = "-C --prefix --cwd --manifest-path"
    elsewhere = Options(step.args, folder_options).value(folder_options)
    return project_root(resolve(known[0].folder, elsewhere))


def is_code(path: str) -> bool:
    """Whether a file is anything but prose."""
    name = base_name(path).lower()
    if name.endswith(".txt"):
        return has_any(name, CODE_TEXT_NAMES) or "requirements/" in path
    return not name.endswith(PROSE_ENDINGS) and name not in PROSE_NAMES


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
