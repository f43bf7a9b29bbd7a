"""What git itself runs: aliases, and the commands given to its subcommands."""

from advisor_gate.base.files import is_folder, project_root
from advisor_gate.base.text import SOME_OUTPUT
from advisor_gate.shell.invocations import Invocation
from advisor_gate.shell.options import Options
from advisor_gate.shell.programs import GIT_BUILTINS
from advisor_gate.shell.walker import Walker, git_for
from advisor_gate.shell.wrappers import follow_arguments


def follow_git(walker: Walker, call: Invocation) -> None:
    name = call.git_subcommand
    args = call.command[1:]
    if name == "submodule" and "foreach" in args:
        words = Options(args[args.index("foreach") + 1 :], stop_at_operand=True).operands
        walker.code(" ".join(words), call.inner_scope(folder=SOME_OUTPUT))
    elif name == "bisect":
        follow_arguments(walker, call)
    elif name == "rebase":
        for code in call.git_options().values("-x --exec"):
            walker.code(code, call.inner_scope(folder=call.folder))
    elif name and name not in GIT_BUILTINS and f"git {name}" not in call.scope.chain:
        follow_git_alias(walker, call)


def follow_git_alias(walker: Walker, call: Invocation) -> None:
    settings = (
        git_for(call, walker).settings(call.folder if is_folder(call.folder) else "/")
        + call.git_settings
    )
    if alias := dict(settings).get("alias." + call.git_subcommand.lower()):
        is_shell = alias.startswith("!")
        folder = project_root(call.folder) if is_shell else call.folder
        scope = call.inner_scope(f"git {call.git_subcommand}", folder=folder)
        scope.assign("@", *call.command[1:])
        walker.code((alias[1:] if is_shell else f"git {alias}") + ' "$@"', scope)
