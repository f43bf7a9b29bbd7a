"""What git itself runs: aliases, and the commands given to its subcommands."""

from advisor_gate.base.files import is_folder, project_root
from advisor_gate.base.text import SOME_OUTPUT
from advisor_gate.shell.invocations import Invocation
from advisor_gate.shell.options import Options, partition_list
from advisor_gate.shell.programs import GIT_BUILTINS
from advisor_gate.shell.walker import Walker, git_for
from advisor_gate.shell.wrappers import follow_arguments


def follow_git(walker: Walker, step: Invocation) -> None:
    name = step.git_subcommand
    if name == "submodule":
        words = Options(partition_list(step.command, "foreach")[1], stop_at_operand=True).operands
        walker.walk_text(" ".join(words), step.inner_scope(folder=SOME_OUTPUT))
    elif name == "bisect":
        follow_arguments(walker, step)
    elif name == "rebase":
        for code in step.git_options().values("-x --exec"):
            walker.walk_text(code, step.inner_scope(folder=step.folder))
    elif name and name not in GIT_BUILTINS and f"git {name}" not in step.scope.chain:
        follow_git_alias(walker, step)


def follow_git_alias(walker: Walker, step: Invocation) -> None:
    folder = step.folder if is_folder(step.folder) else "/"  # the user's aliases hold anywhere
    settings = git_for(step, walker).settings(folder) + step.git_settings
    if alias := dict(settings).get("alias." + step.git_subcommand.lower()):
        is_shell = alias.startswith("!")
        folder = project_root(step.folder) if is_shell else step.folder
        scope = step.inner_scope(f"git {step.git_subcommand}", folder=folder)
        scope.assign("@", *step.command[1:])
        walker.walk_text((alias[1:] if is_shell else f"git {alias}") + ' "$@"', scope)
