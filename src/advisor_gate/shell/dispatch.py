"""Each program → its follower, and what it prints, for `echo … | sh` and `$(…)`."""

lazy from collections.abc import Callable

from advisor_gate.base.files import folder_holding, parent, resolve
from advisor_gate.base.text import SOME_OUTPUT, by_name, nth
from advisor_gate.shell.git_aliases import follow_git
from advisor_gate.shell.inline_code import follow_interpreter
from advisor_gate.shell.invocations import Invocation
from advisor_gate.shell.make import follow_make
from advisor_gate.shell.options import Options
from advisor_gate.shell.parser import unescape
from advisor_gate.shell.programs import (
    INTERPRETERS,
    ONE_TASK_RUNNERS,
    PACKAGE_MANAGERS,
    SHELLS,
    TASK_RUNNERS,
)
from advisor_gate.shell.scripts import (
    follow_cd,
    follow_eval,
    follow_powershell,
    follow_read,
    follow_script,
    follow_shell,
    follow_shift,
)
from advisor_gate.shell.ssh import follow_ssh
from advisor_gate.shell.tasks import follow_package_script, follow_task_runner
from advisor_gate.shell.walker import Walker
from advisor_gate.shell.wrappers import follow_fd, follow_find, follow_other
from advisor_gate.shell.writes import copied_paths


def echo_output(walker: Walker, call: Invocation) -> str:
    if nth(call.args) in ("-n", "-e", "-ne", "-en"):
        return unescape(" ".join(call.args[1:])) + "\n"
    return " ".join(call.args) + "\n"


def printf_output(walker: Walker, call: Invocation) -> str:
    template, *values = call.args or [""]
    pieces = unescape(template).split("%s")
    walker.spend(len(template) * len(values))
    return (
        "".join(value.join(pieces) for value in values or [""])
        if len(pieces) < 3
        else "\n".join(values)
    )


def cat_output(walker: Walker, call: Invocation) -> str:
    names = Options(call.args).operands or ["-"]
    return "".join(
        call.stdin if name == "-" else walker.quote_file(name, call.scope) for name in names
    )


def tee_output(walker: Walker, call: Invocation) -> str:
    options = Options(call.args)
    for name in options.operands:
        walker.write(resolve(call.folder, name), call.host, call.stdin, options.has("-a --append"))
    return call.stdin


def copy_output(walker: Walker, call: Invocation) -> str:
    """A copy of one file holds what that file does, if the line goes on to run, commit or post it."""
    options = Options(call.args)
    if len(options.operands) == 2 and not call.host:
        source = resolve(call.folder, options.operands[0])
        text = walker.files.get(("", source)) or walker.quote_file(source, call.scope)
        walker.write(copied_paths(call, options)[0][1], "", text)
    return ""


def git_output(walker: Walker, call: Invocation) -> str:
    question = " ".join(call.command)
    if question == "rev-parse --show-toplevel" and not call.host:
        return folder_holding(".git", call.folder) or SOME_OUTPUT
    if question in (
        "branch --show-current",
        "rev-parse --abbrev-ref HEAD",
        "symbolic-ref --short HEAD",
    ):
        return "HEAD"  # as good as the branch's name in a refspec
    if call.git_subcommand in ("diff", "ls-files"):
        return (
            SOME_OUTPUT + "*\n"
        )  # a glob, so that `git checkout $(git diff --name-only)` names no branch
    return SOME_OUTPUT + "\n"


FOLLOWERS: dict[str, Callable[[Walker, Invocation], None]] = by_name(
    {
        ", ".join(SHELLS): follow_shell,
        "cd, pushd, popd, set-location": follow_cd,
        "read, unset": follow_read,
        "eval, trap, watch, invoke-expression, iex": follow_eval,
        "source, .": lambda walker, call: follow_script(walker, call, call.args),
        "pwsh, powershell, cmd": follow_powershell,
        "ssh, autossh, mosh": follow_ssh,
        "make, gmake": follow_make,
        ", ".join(PACKAGE_MANAGERS): follow_package_script,
        ", ".join(TASK_RUNNERS + ONE_TASK_RUNNERS): follow_task_runner,
        ", ".join(INTERPRETERS): follow_interpreter,
        "find": follow_find,
        "fd, fdfind": follow_fd,
        "git": follow_git,
        "shift": follow_shift,
    }
)
PRINTERS: dict[str, Callable[[Walker, Invocation], str]] = by_name(
    {
        "echo": echo_output,
        "printf": printf_output,
        "cat": cat_output,
        "tee": tee_output,
        "cp, mv": copy_output,
        "git": git_output,
        "cd, true, :": lambda walker, call: "",
        "which, command, realpath, readlink": lambda walker, call: call.words[-1],
        "dirname": lambda walker, call: parent(call.words[-1]),
        "pwd": lambda walker, call: call.folder,
        "mktemp": lambda walker, call: "/tmp/" + SOME_OUTPUT,
    }
)


def follow(walker: Walker, call: Invocation) -> str:
    FOLLOWERS.get(call.program, follow_other)(walker, call)
    return PRINTERS[call.program](walker, call) if call.program in PRINTERS else SOME_OUTPUT + "\n"
