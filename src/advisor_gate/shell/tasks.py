"""Package scripts, and runners whose tasks are known by name only."""

lazy from typing import Any

from advisor_gate.base.fast_stdlib import json_object, mapping, string
from advisor_gate.base.files import folder_holding, resolve
from advisor_gate.base.text import SOME_OUTPUT, nth, shell_quote
from advisor_gate.shell.invocations import Invocation, Scope
from advisor_gate.shell.options import Options
from advisor_gate.shell.programs import (
    DATA_SUBCOMMANDS,
    ONE_TASK_RUNNERS,
    PACKAGE_OPTIONS,
    RUN_WORDS,
    TASK_OPTIONS,
)
from advisor_gate.shell.walker import Walker
from advisor_gate.shell.wrappers import follow_arguments, follow_wrapper


def package_script(program: str, operands: list[str]) -> str:
    """The script or the program that a package manager is asked for; "" for a command of its own."""
    name = nth(operands)
    if name in RUN_WORDS:
        return nth(operands, 1)
    if program == "npm":
        name = "test" if name in ("t", "tst") else name
        return (
            name
            if name in ("test", "start", "publish") or (name == "version" and operands[1:])
            else ""
        )
    return (
        "" if name in DATA_SUBCOMMANDS or (program == "bun" and name in ("test", "build")) else name
    )


def package_folder(step: Invocation, options: Options) -> str:
    """Where the package.json is. A workspace that is chosen by its package's name is not found."""
    start = resolve(step.folder, options.value("-C --prefix --dir --cwd"))
    if nth(options.operands) in ("workspace", "workspaces") or options.has(
        "-r --recursive --workspaces"
    ):
        return SOME_OUTPUT
    member = options.value("-w --workspace -F --filter")
    return resolve(start, member) if member else folder_holding("package.json", start)


def follow_package_script(walker: Walker, step: Invocation) -> None:
    options = Options(step.args, PACKAGE_OPTIONS + (" -w" if step.program == "npm" else ""))
    operands = (
        options.operands[2:] if nth(options.operands).startswith("workspace") else options.operands
    )
    name = package_script(step.program, operands)
    if follow_wrapper(walker, step) or not name:
        return
    folder = package_folder(step, options)
    manifest = json_object(walker.files.read(f"{folder}/package.json", step.host))
    scripts = mapping(manifest.get("scripts"))
    args = [arg for arg in step.args[step.args.index(operands[0]) :][1:] if arg not in ("--", name)]
    if name not in scripts and (step.program, operands[0]) == ("pnpm", "deploy"):
        return  # its own command, which copies a package into a folder
    if (
        name not in scripts and step.program != "npm" and name != "publish"
    ):  # as in `yarn lerna publish`
        walker.run([name, *args], step.inner_scope())
    elif not manifest:
        walker.note_unread(step, [name])
    label = " ".join(dict.fromkeys([step.program, operands[0], name]))
    run_scripts(walker, scripts, name, args, step.inner_scope(label, folder=folder, in_file=True))


def run_scripts(
    walker: Walker, scripts: dict[str, Any], name: str, args: list[str], scope: Scope
) -> None:
    for script in (f"pre{name}Only", f"pre{name}", name, f"post{name}"):
        if code := string(scripts.get(script)):
            words = map(shell_quote, args) if script == name else ()
            walker.walk_file_text(" ".join([code, *words]), scope.child())


def task_names(step: Invocation) -> list[str]:
    """The tasks that a runner is asked for. After the first, "release" is more likely a build profile."""
    options = Options(step.args, TASK_OPTIONS)
    names = [
        name
        for name in options.operands[: options.dashes]
        if name not in RUN_WORDS and "=" not in name
    ]
    if step.program in ONE_TASK_RUNNERS:
        return names[:1] + options.values("--target --targets")
    return names[:1] + [
        name for name in names[1:] if name != "release" or step.program == "fastlane"
    ]


def follow_task_runner(walker: Walker, step: Invocation) -> None:
    walker.note_unread(step, task_names(step))
    if "--" in step.args:  # as in `mise exec -- …`
        follow_arguments(walker, step)
