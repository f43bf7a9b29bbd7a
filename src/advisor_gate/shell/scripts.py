"""Shells, their builtins, and the scripts that they run."""

lazy from collections.abc import Sequence

from advisor_gate.base.files import base_name, is_inside, parent, project_root, read_text, resolve
from advisor_gate.base.text import SOME_OUTPUT, nth, split_at
from advisor_gate.shell.invocations import Invocation, Scope
from advisor_gate.shell.line_files import STREAMS
from advisor_gate.shell.options import Options
from advisor_gate.shell.parser import powershell_as_shell
from advisor_gate.shell.programs import SHELLS, TEST_FOLDERS
from advisor_gate.shell.walker import FIRST_ARGUMENT, Walker


def follow_cd(walker: Walker, step: Invocation) -> None:
    target = nth(Options(step.args).operands) or step.scope.value("HOME")
    previous = step.scope.value("OLDPWD") or SOME_OUTPUT
    step.scope.assign("OLDPWD", step.folder)
    if step.program == "popd":
        target = SOME_OUTPUT
    step.scope.change_folder(previous if target == "-" else target)


def follow_read(walker: Walker, step: Invocation) -> None:
    """Forget the variables that `read` or `unset` names."""
    for name in step.args:
        step.scope.variables.pop(name, None)


def follow_shift(walker: Walker, step: Invocation) -> None:
    """Drop the first argument. After any other shift, the arguments are unknown."""
    arguments = step.scope.variables.pop("@", [SOME_OUTPUT])
    if arguments != [SOME_OUTPUT] and step.args in ([], ["1"]):
        step.scope.assign("@", *arguments[1:])


def follow_eval(walker: Walker, step: Invocation) -> None:
    """Follow `eval`, `watch` and `trap`, which run their arguments as shell text."""
    words = Options(step.args, "-n --interval", stop_at_operand=True).operands
    if step.program == "trap":
        walker.walk_text(nth(words), step.inner_scope())
    else:
        walker.walk_text(" ".join(words), step.scope)


def follow_shell(walker: Walker, step: Invocation) -> None:
    """Follow what a shell runs: the text after `-c`, a script, or its input."""
    args = [arg for arg in step.args if arg not in ("-", "+e", "+x", "+u")]
    options = Options(args, "-o -O --rcfile --init-file", stop_at_operand=True)
    operands = options.operands
    if options.has("-n --version --help"):
        return
    if options.has("-c"):
        scope = with_arguments(step.inner_scope(), operands[1:] or [step.program])
        walker.walk_text(nth(operands), scope)
    elif operands and not options.has("-s"):
        follow_script(walker, step, operands)
    else:
        follow_script(walker, step, ["/dev/stdin", *operands])


def is_shell_script(walker: Walker, step: Invocation) -> bool:
    path = resolve(step.folder, step.words[0])
    on_disk = ""
    if walker.files.reads_disk and not step.host:
        on_disk = read_text(path, 200)  # only the start, since it may be a compiled program
    first_line = walker.files.texts.get((step.host, path), on_disk).partition("\n")[0]
    if first_line.startswith("#!"):
        return names_shell(first_line)
    return bool(first_line) and path.endswith((".sh", ".bash", ".zsh"))


def names_shell(shebang: str) -> bool:
    return not set(split_at("#!/", shebang)).isdisjoint(SHELLS)


def in_test_folder(path: str, folder: str) -> bool:
    """Whether a script is a test, whose pushes and resets go to repositories of its own."""
    root = project_root(folder)
    own_part = parent(path).removeprefix(root) if is_inside(path, root) else base_name(parent(path))
    return not TEST_FOLDERS.isdisjoint(own_part.lower().split("/"))


def follow_script(walker: Walker, step: Invocation, words: list[str]) -> None:
    """Follow the script that the first word names, or go by its name if it cannot be read."""
    name = nth(words)
    path = resolve(step.folder, name)
    is_sourced = step.program in ("source", ".")
    if path.startswith(STREAMS):
        scope = with_arguments(step.inner_scope(), words).child(stdin="")
        walker.walk_text(walker.files.texts.get((step.host, path), step.stdin), scope)
    elif not in_test_folder(path, walker.folder) and (source := walker.files.read(path, step.host)):
        if '\n""":"\n' in source:  # Python that sh can start too: only its first string is shell
            source = source.partition('\n"""\n')[0]
        scope = step.inner_scope(name, in_file=True)
        walker.walk_file_text(source, scope if is_sourced else with_arguments(scope, words))
        if is_sourced:
            step.scope.variables = scope.variables
    elif words != step.words and (name.endswith(".sh") or not is_sourced):
        walker.run(words, step.inner_scope())  # as a program that the gate cannot read


def with_arguments(scope: Scope, words: Sequence[str]) -> Scope:
    """Make this the scope of a new shell that runs the script `words[0]`."""
    scope.assign("@", *words[1:])
    scope.assign(FIRST_ARGUMENT, nth(words, 1))
    for name in ("0", "BASH_SOURCE"):
        scope.assign(name, resolve(scope.folder, words[0]))
    return scope


def follow_powershell(walker: Walker, step: Invocation) -> None:
    for index, arg in enumerate(step.args, 1):
        if arg.lower() in ("-c", "-command", "/c"):
            walker.walk_text(powershell_as_shell(" ".join(step.args[index:])), step.inner_scope())
            return
    walker.note_unread(step, [arg for arg in step.args if arg.endswith(".ps1")])
