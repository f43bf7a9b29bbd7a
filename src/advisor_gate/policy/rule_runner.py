"""The rule `runner`: where a project has a `./runner`, git must go through it."""

lazy from collections.abc import Iterator

from advisor_gate.base.files import is_runnable_file, project_root, read_text, resolve
from advisor_gate.base.text import UNKNOWN
from advisor_gate.policy.findings import Context, Finding
from advisor_gate.shell.invocations import Invocation
from advisor_gate.shell.programs import GIT_BUILTINS


def runner_for(step: Invocation) -> str:
    """Return the path of the project's runner if a git command bypasses it, or else ""."""
    scope = step.scope
    # An unknown program may take the word as data, as in `cargo-new git tools`.
    is_assumed = scope.caller and step.git_subcommand not in GIT_BUILTINS
    via_runner = any(caller.program == "runner" for caller in step.with_callers())
    if scope.host or scope.in_file or step.guessed or via_runner or is_assumed:
        return ""
    shim = resolve(scope.folder, step.words[0])
    if "/" in step.words[0] and is_runnable_script(shim) and "runner" in read_text(shim):
        return ""  # a project's own `./git`, which calls the runner
    start = scope.folder if UNKNOWN in step.folder else step.folder
    return next(
        filter(is_runnable_script, (start + "/runner", project_root(start) + "/runner")), ""
    )


def is_runnable_script(path: str) -> bool:
    """Whether a file is an executable script. A compiled program has a NUL near its start."""
    return is_runnable_file(path) and "\0" not in read_text(path, 512)


def runner_findings(context: Context, step: Invocation) -> Iterator[Finding]:
    """Find a git command that bypasses the project's runner."""
    if step.git_subcommand and context.walker.files.reads_disk and runner_for(step):
        yield context.finding("runner", ["git", step.git_subcommand], step)
