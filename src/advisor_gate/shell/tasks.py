"""Package scripts, and runners whose tasks are known by name only."""

from advisor_gate.base.fast_stdlib import json_object, mapping, string
from advisor_gate.base.files import folder_holding, resolve
from advisor_gate.base.text import SOME_OUTPUT, nth, shell_quote
from advisor_gate.shell.invocations import Invocation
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
    """Return the script or program that a package manager is asked for, or "" for its own verbs."""
    name = nth(operands)
    if name in RUN_WORDS:
        return nth(operands, 1)
    if program != "npm":
        is_own = name in DATA_SUBCOMMANDS or (program == "bun" and name in ("test", "build"))
        return "" if is_own else name
    if name in ("t", "tst"):
        return "test"
    if name in ("test", "start", "publish") or (name == "version" and operands[1:]):
        return name
    return ""


def package_folder(step: Invocation, options: Options) -> str:
    """Return the folder of the package.json. That of a workspace chosen by name is not found."""
    start = resolve(step.folder, options.value("-C --prefix --dir --cwd"))
    if nth(options.operands).startswith("workspace") or options.has("-r --recursive --workspaces"):
        return SOME_OUTPUT
    member = options.value("-w --workspace -F --filter")
    return resolve(start, member) if member else folder_holding("package.json", start)


def follow_package_script(walker: Walker, step: Invocation) -> None:
    """Follow a script of package.json, with those that run before and after it."""
    options = Options(step.args, PACKAGE_OPTIONS + (" -w" if step.program == "npm" else ""))
    operands = options.operands
    if nth(operands).startswith("workspace"):  # as in `yarn workspace web build`
        operands = operands[2:]
    name = package_script(step.program, operands)
    if follow_wrapper(walker, step) or not name:
        return
    folder = package_folder(step, options)
    manifest = json_object(walker.files.read(f"{folder}/package.json", step.host))
    scripts = mapping(manifest.get("scripts"))
    args = [arg for arg in step.args[step.args.index(operands[0]) :][1:] if arg not in ("--", name)]
    if name not in scripts and (step.program, operands[0]) == ("pnpm", "deploy"):
        return  # its own command, which copies a package into a folder
    if name not in scripts and step.program != "npm" and name != "publish":
        walker.run([name, *args], step.inner_scope())  # as in `yarn lerna publish`
    elif not manifest:
        walker.note_unread(step, [name])
    label = " ".join(dict.fromkeys([step.program, operands[0], name]))
    for script in (f"pre{name}Only", f"pre{name}", name, f"post{name}"):
        if code := string(scripts.get(script)):
            if script == name:
                code = " ".join([code, *map(shell_quote, args)])
            walker.walk_file_text(code, step.inner_scope(label, folder=folder, in_file=True))


def task_names(step: Invocation) -> list[str]:
    """Return the tasks that a runner is asked for."""
    options = Options(step.args, TASK_OPTIONS)
    names = [
        name
        for name in options.operands[: options.dashes]
        if name not in RUN_WORDS and "=" not in name
    ]
    if step.program in ONE_TASK_RUNNERS:
        return names[:1] + options.values("--target --targets")
    # After the first name, "release" is more likely a build profile.
    return names[:1] + [
        name for name in names[1:] if name != "release" or step.program == "fastlane"
    ]


def follow_task_runner(walker: Walker, step: Invocation) -> None:
    """Record the tasks of a runner whose file the gate does not read, to be judged by name."""
    walker.note_unread(step, task_names(step))
    if "--" in step.args:  # as in `devbox run -- …`
        follow_arguments(walker, step)
