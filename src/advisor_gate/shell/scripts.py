"""Shells, their builtins, and the scripts that they run."""

lazy from collections.abc import Sequence

from advisor_gate.base.files import base_name, is_inside, parent, project_root, read_text, resolve
from advisor_gate.base.text import SOME_OUTPUT, nth, split_at
from advisor_gate.shell.invocations import Invocation, Scope
from advisor_gate.shell.options import Options
from advisor_gate.shell.parser import powershell_as_shell
from advisor_gate.shell.programs import SHELLS, TEST_FOLDERS
from advisor_gate.shell.walker import FIRST_ARGUMENT, Walker


def follow_cd(walker: Walker, call: Invocation) -> None:
    target = nth(Options(call.args).operands) or call.scope.value("HOME")
    previous = call.scope.value("OLDPWD") or SOME_OUTPUT
    call.scope.assign("OLDPWD", call.folder)
    if call.program == "popd":
        target = SOME_OUTPUT
    call.scope.change_folder(previous if target == "-" else target)


def follow_read(walker: Walker, call: Invocation) -> None:
    for name in call.args:
        call.scope.variables.pop(name, None)


def follow_shift(walker: Walker, call: Invocation) -> None:
    arguments = call.scope.variables.pop("@", [SOME_OUTPUT])
    if arguments != [SOME_OUTPUT] and call.args in ([], ["1"]):
        call.scope.assign("@", *arguments[1:])


def follow_eval(walker: Walker, call: Invocation) -> None:
    """Also `watch` and `trap`, whose own words before and after the code do no harm."""
    words = Options(call.args, "-n --interval", stop_at_operand=True).operands
    if call.program == "trap":
        walker.code(nth(words), call.inner_scope())
    else:
        walker.code(" ".join(words), call.scope)


def follow_shell(walker: Walker, call: Invocation) -> None:
    args = [arg for arg in call.args if arg not in ("-", "+e", "+x", "+u")]
    options = Options(args, "-o -O --rcfile --init-file", stop_at_operand=True)
    operands = options.operands
    if options.has("-n --version --help"):
        return
    if options.has("-c"):
        walker.code(
            nth(operands), with_arguments(call.inner_scope(), operands[1:] or [call.program])
        )
    elif operands and not options.has("-s"):
        follow_script(walker, call, operands)
    else:
        follow_script(walker, call, ["/dev/stdin", *operands])


def is_shell_script(walker: Walker, call: Invocation) -> bool:
    path = resolve(call.folder, call.words[0])
    on_disk = (
        read_text(path, 200) if walker.git and not call.host else ""
    )  # only the start: it may be a binary
    first_line = walker.files.get((call.host, path), on_disk).partition("\n")[0]
    if first_line.startswith("#!"):
        return not set(split_at("/", first_line)).isdisjoint(SHELLS)
    return bool(first_line) and path.endswith((".sh", ".bash", ".zsh"))


def in_test_folder(path: str, folder: str) -> bool:
    """A test's pushes and resets go to repositories of its own."""
    root = project_root(folder)
    own_part = parent(path).removeprefix(root) if is_inside(path, root) else base_name(parent(path))
    return not TEST_FOLDERS.isdisjoint(own_part.lower().split("/"))


def follow_script(walker: Walker, call: Invocation, words: list[str]) -> None:
    """Follow the script `words[0]`."""
    name = nth(words)
    path = resolve(call.folder, name)
    is_sourced = call.program in ("source", ".")
    if path.startswith("/dev/"):
        scope = with_arguments(call.inner_scope(), words).child(stdin="")
        walker.code(walker.files.get((call.host, path), call.stdin), scope)
    elif not in_test_folder(path, walker.folder) and (source := walker.read(path, call.host)):
        scope = call.inner_scope(name, in_file=True)
        walker.file_code(source, scope if is_sourced else with_arguments(scope, words))
        if is_sourced:
            call.scope.variables = scope.variables
    elif words != call.words and (name.endswith(".sh") or not is_sourced):
        walker.run(words, call.inner_scope())  # as a program that the gate cannot read


def with_arguments(scope: Scope, words: Sequence[str]) -> Scope:
    """Make this the scope of a new shell that runs the script `words[0]`."""
    scope.assign("@", *words[1:])
    scope.assign(FIRST_ARGUMENT, nth(words, 1))
    for name in ("0", "BASH_SOURCE"):
        scope.assign(name, resolve(scope.folder, words[0]))
    return scope


def follow_powershell(walker: Walker, call: Invocation) -> None:
    for index, arg in enumerate(call.args, 1):
        if arg.lower() in ("-c", "-command", "/c"):
            return walker.code(powershell_as_shell(" ".join(call.args[index:])), call.inner_scope())
    walker.note_unread(call, [arg for arg in call.args if arg.endswith(".ps1")])
    return None
