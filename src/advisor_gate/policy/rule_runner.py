"""The rule `runner`: where a project has a `./runner`, git must go through it."""

lazy from collections.abc import Iterator

from advisor_gate.base.files import is_runnable_file, project_root, read_text, resolve
from advisor_gate.base.text import UNKNOWN
from advisor_gate.policy.findings import Context, Finding
from advisor_gate.shell.invocations import Invocation
from advisor_gate.shell.programs import GIT_BUILTINS


def runner_for(step: Invocation) -> str:
    """The project's runner, where this git command would go round it."""
    scope = step.scope
    is_assumed = (
        scope.caller and step.git_subcommand not in GIT_BUILTINS
    )  # as in `cargo-new git tools`
    via_runner = any(caller.program == "runner" for caller in step.with_callers())
    if scope.host or scope.in_file or step.guessed or via_runner or is_assumed:
        return ""
    start = scope.folder if UNKNOWN in step.folder else step.folder
    runner = next(
        filter(is_runnable_script, (start + "/runner", project_root(start) + "/runner")), ""
    )
    shim = resolve(scope.folder, step.words[0])
    return (
        ""
        if "/" in step.words[0] and is_runnable_script(shim) and "runner" in read_text(shim)
        else runner
    )


def is_runnable_script(path: str) -> bool:
    """Not a compiled program, which has a NUL near its start."""
    return is_runnable_file(path) and "\0" not in read_text(path, 512)


def runner_findings(context: Context, step: Invocation) -> Iterator[Finding]:
    if step.git_subcommand and context.walker.files.reads_disk and (runner := runner_for(step)):
        yield context.finding("runner", ["git", step.git_subcommand], step, paths=[runner])
