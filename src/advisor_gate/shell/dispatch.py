"""Two tables by program: how to find what it runs, and what it prints into a pipe or `$( )`."""

lazy from collections.abc import Callable

from advisor_gate.base.files import folder_holding, parent, resolve
from advisor_gate.base.text import SHORT_OUTPUT, SOME_OUTPUT, by_name, nth
from advisor_gate.shell.git_aliases import follow_git
from advisor_gate.shell.inline_code import follow_interpreter
from advisor_gate.shell.invocations import Invocation
from advisor_gate.shell.just import follow_just
from advisor_gate.shell.make import follow_make
from advisor_gate.shell.mise import follow_mise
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


def echo_output(walker: Walker, step: Invocation) -> str:
    if nth(step.args) in ("-n", "-e", "-ne", "-en"):
        return unescape(" ".join(step.args[1:])) + "\n"
    return " ".join(step.args) + "\n"


def printf_output(walker: Walker, step: Invocation) -> str:
    """Fill in a template that has one `%s` at most. With more, give each value a line."""
    template, *values = step.args or [""]
    pieces = unescape(template).split("%s")
    walker.budget.spend(len(template) * len(values))
    if len(pieces) > 2:
        return "\n".join(values)
    return "".join(value.join(pieces) for value in values or [""])


def cat_output(walker: Walker, step: Invocation) -> str:
    names = Options(step.args).operands or ["-"]
    return "".join(
        step.stdin if name == "-" else walker.files.placeholder(name, step.scope) for name in names
    )


def tee_output(walker: Walker, step: Invocation) -> str:
    options = Options(step.args)
    for name in options.operands:
        path = resolve(step.folder, name)
        walker.files.write(path, step.host, step.stdin, appends=options.has("-a --append"))
    return step.stdin


def copy_output(walker: Walker, step: Invocation) -> str:
    """Note what the copy of one file holds, in case the line goes on to run or post it."""
    options = Options(step.args)
    if len(options.operands) == 2 and not step.host:
        source = resolve(step.folder, options.operands[0])
        _, target = copied_paths(step, options)[0]
        text = walker.files.texts.get(("", source)) or walker.files.placeholder(source, step.scope)
        walker.files.write(target, "", text)
    return ""


def git_output(walker: Walker, step: Invocation) -> str:
    """Answer the questions whose answers go into other commands, without running git."""
    match " ".join(step.command):
        case "rev-parse --show-toplevel" if not step.host:
            return folder_holding(".git", step.folder) or SOME_OUTPUT
        case "branch --show-current" | "rev-parse --abbrev-ref HEAD" | "symbolic-ref --short HEAD":
            return "HEAD"  # as good as the branch's name in a refspec
    match step.git_subcommand:
        case "diff" | "ls-files":
            # A glob, so that `git checkout $(git diff --name-only)` names no branch.
            return SOME_OUTPUT + "*\n"
        case "rev-parse" | "describe" | "rev-list" | "merge-base":
            return SHORT_OUTPUT + "\n"
    return SOME_OUTPUT + "\n"


FOLLOWERS: dict[str, Callable[[Walker, Invocation], None]] = by_name(
    {
        ", ".join(SHELLS): follow_shell,
        "cd, pushd, popd, set-location": follow_cd,
        "read, unset": follow_read,
        "eval, trap, watch, invoke-expression, iex": follow_eval,
        "source, .": lambda walker, step: follow_script(walker, step, step.args),
        "pwsh, powershell, cmd": follow_powershell,
        "ssh, autossh, mosh": follow_ssh,
        "make, gmake": follow_make,
        ", ".join(PACKAGE_MANAGERS): follow_package_script,
        ", ".join(TASK_RUNNERS + ONE_TASK_RUNNERS): follow_task_runner,
        ", ".join(INTERPRETERS): follow_interpreter,
        "just": follow_just,
        "mise": follow_mise,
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
        "date, wc, whoami, uname, nproc": lambda walker, step: SHORT_OUTPUT + "\n",
        "cd, true, :": lambda walker, step: "",
        "which, command, realpath, readlink": lambda walker, step: step.words[-1],
        "dirname": lambda walker, step: parent(step.words[-1]),
        "pwd": lambda walker, step: step.folder,
        "mktemp": lambda walker, step: "/tmp/" + SOME_OUTPUT,
    }
)


def follow(walker: Walker, step: Invocation) -> str:
    """Walk whatever a program runs, and return what it prints."""
    FOLLOWERS.get(step.program, follow_other)(walker, step)
    printer = PRINTERS.get(step.program)
    return printer(walker, step) if printer else SOME_OUTPUT + "\n"
