"""The rule `runner`: where a project has a `./runner`, git must go through it."""

lazy from collections.abc import Iterator

from advisor_gate.base.files import is_runnable_file, project_root, read_text, resolve
from advisor_gate.base.text import UNKNOWN
from advisor_gate.policy.findings import Context, Finding
from advisor_gate.shell.invocations import Invocation
from advisor_gate.shell.programs import GIT_BUILTINS


def runner_for(call: Invocation) -> str:
    """The project's runner, where this git command would go round it."""
    scope = call.scope
    is_assumed = (
        scope.caller and call.git_subcommand not in GIT_BUILTINS
    )  # as in `cargo-new git tools`
    via_runner = any(caller.program == "runner" for caller in call.with_callers())
    if scope.host or scope.in_file or call.guessed or via_runner or is_assumed:
        return ""
    start = scope.folder if UNKNOWN in call.folder else call.folder
    runner = next(
        filter(is_runnable_script, (start + "/runner", project_root(start) + "/runner")), ""
    )
    shim = resolve(scope.folder, call.words[0])
    return (
        ""
        if "/" in call.words[0] and is_runnable_script(shim) and "runner" in read_text(shim)
        else runner
    )


def is_runnable_script(path: str) -> bool:
    """Not a compiled program, which has a NUL near its start."""
    return is_runnable_file(path) and "\0" not in read_text(path, 512)


def runner_findings(context: Context, call: Invocation) -> Iterator[Finding]:
    if call.git_subcommand and context.walker.git and (runner := runner_for(call)):
        yield context.finding("runner", ["git", call.git_subcommand], call, paths=[runner])
