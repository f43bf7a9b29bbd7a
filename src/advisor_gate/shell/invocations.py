"""One program with its words, and the scope in which it would run."""

lazy from collections.abc import Sequence

from advisor_gate.base.files import base_name, resolve
from advisor_gate.base.text import SOME_OUTPUT, UNKNOWN, nth
from advisor_gate.shell.options import Options, without_option_variables
from advisor_gate.shell.programs import (
    GIT_BUILTINS,
    GIT_OPTIONS,
    GIT_VALUED,
    PACKAGE_NAMES,
    READERS,
)

MAX_VARIABLES = 200  # further ones stay unknown, so that copying a scope is cheap


class Scope:
    """Where a command runs, how the gate got there, and what its shell knows. It changes as the walk goes on."""

    def __init__(
        self,
        folder: str,
        variables: dict[str, list[str]],
        host: str = "",
        stdin: str = "",
        caller: Invocation | None = None,
        chain: tuple[str, ...] = (),
        in_file: bool = False,
    ) -> None:
        self.folder = folder
        self.variables = variables
        self.host = host  # "" is this machine
        self.stdin = stdin
        self.caller = caller
        self.chain = chain  # the aliases, targets and scripts that led here
        self.in_file = in_file

    def child(self, *steps: str, stdin: str | None = None) -> Scope:
        """The scope of a subshell: nothing that it does comes back. `steps` name the way there."""
        stdin = self.stdin if stdin is None else stdin
        return Scope(
            self.folder,
            dict(self.variables),
            self.host,
            stdin,
            self.caller,
            self.chain + steps,
            self.in_file,
        )

    def lookup(self, name: str) -> list[str] | None:
        if name == "PWD":
            return [self.folder]
        if name.isdecimal() and name != "0" and "@" in self.variables:
            return self.variables["@"][int(name) - 1 :][:1]
        return self.variables.get("@" if name == "*" else name)

    def value(self, name: str) -> str:
        return " ".join(self.variables.get(name, ()))

    def assign(self, name: str, *values: str) -> None:
        if name in self.variables or len(self.variables) < MAX_VARIABLES:
            self.variables[name] = list(values)

    def change_folder(self, path: str) -> None:
        self.folder = resolve(self.folder, path) if self.folder.count("/") < 64 else SOME_OUTPUT

    def forget_changes(self, branch: Scope) -> None:
        """A branch may not have run, so whatever it changed is unknown after it."""
        for name, values in branch.variables.items():
            if values != self.variables.get(name):
                self.assign(name, *(UNKNOWN + value.lstrip(UNKNOWN) for value in values))
        if branch.folder != self.folder:
            self.folder = SOME_OUTPUT


class Invocation:
    """One program with its expanded words, and where it would run."""

    def __init__(
        self,
        words: list[str],
        scope: Scope,
        outputs: Sequence[str] = (),
        then: str = ";",
        guessed: bool = False,
    ) -> None:
        self.words = words
        self.program = program_name(nth(words))
        self.args = words[1:]
        if (
            self.program.startswith("git-") and self.program[4:] in GIT_BUILTINS
        ):  # as in `git-filter-repo`
            self.program, self.args = "git", [self.program[4:], *self.args]
        self.scope = scope
        self.host = scope.host
        self.stdin = scope.stdin
        self.outputs = outputs  # the files that its redirects write
        self.then = then  # the operator that follows it
        self.guessed = guessed  # found by searching text that could not be read exactly
        self.command = self.args  # the arguments from the subcommand on
        self.folder = scope.folder  # where it works, which git's own options can change
        self.git_settings: list[tuple[str, str]] = []  # from `git -c`
        if self.program == "git":
            self.read_git_options()
        self.git_subcommand = nth(self.command) if self.program == "git" else ""

    def read_git_options(self) -> None:
        options = Options(
            without_option_variables(self.args[:1]) + self.args[1:],
            GIT_OPTIONS,
            stop_at_operand=True,
        )
        words = [] if options.has("-h --help -v --version") else options.operands
        self.command = [word.lstrip(UNKNOWN) for word in words[:1]] + words[1:]
        for setting in options.values("-c"):
            key, has_value, value = setting.partition("=")
            self.git_settings.append((key.lower(), value if has_value else "true"))
        for folder in options.values("-C"):
            self.folder = resolve(self.folder, folder)
        if (
            options.has("--git-dir --work-tree")
            or self.scope.value("GIT_DIR")
            or self.scope.value("GIT_WORK_TREE")
        ):
            self.folder = SOME_OUTPUT

    def git_options(self) -> Options:
        return Options(self.command[1:], GIT_VALUED.get(self.git_subcommand, ""), abbreviated=True)

    def inner_scope(
        self, *steps: str, folder: str = "", host: str = "", in_file: bool = False
    ) -> Scope:
        """The scope of what this program runs. `steps` name the way there."""
        outer = self.scope
        place = (folder or outer.folder, dict(outer.variables), host or self.host)
        return Scope(*place, self.stdin, self, outer.chain + steps, in_file or outer.in_file)

    def with_callers(self) -> list[Invocation]:
        return [self, *self.scope.caller.with_callers()] if self.scope.caller else [self]


def program_name(word: str) -> str:
    """The base name, less the version in `npm@10` or `python3.12`. An unset `$GIT` is taken at its word."""
    if "/init.d/" in word:
        return "init.d"
    name = (
        base_name(word.replace("\\", "/"))
        .lstrip(UNKNOWN)
        .lower()
        .partition("@")[0]
        .removesuffix(".exe")
    )
    if name.startswith(("python", "pip", "php")):
        name = name.rstrip("0123456789.")
    if (
        word.startswith(UNKNOWN) and "/" not in word and name in READERS
    ):  # `$RUN` may be echo, or nothing
        return UNKNOWN
    return PACKAGE_NAMES.get(word.partition("/")[0].lower()) or PACKAGE_NAMES.get(name, name)
