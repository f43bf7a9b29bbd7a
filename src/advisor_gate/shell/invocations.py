"""One program with its words, and the scope in which it would run."""

lazy from collections.abc import Callable, Sequence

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

MAX_FOLDER_DEPTH = 64
MAX_VARIABLES = 200  # further ones stay unknown, so that copying a scope is cheap


class Scope:
    """Where a command runs, and what its shell knows. It changes as the walk goes on."""

    host = ""  # web-1 under `ssh web-1 …`; "" is this machine
    stdin = ""  # the text of a heredoc or a pipe
    caller: Invocation | None = None  # the `sudo` of `sudo git push`
    chain: tuple[str, ...] = ()  # the aliases, tasks and scripts that led here
    in_file = False  # the command stands in a file, and the agent did not type it
    loop_runs = 1  # how often the loops around the command repeat it
    conceal: Callable[[str], str] = str  # the walk's `Walker.conceal`, for words that are shown

    def __init__(self, folder: str, variables: dict[str, list[str]]) -> None:
        self.folder = folder
        self.variables = variables  # an array has several values; "@" holds the arguments

    def child(self, *steps: str, stdin: str | None = None) -> Scope:
        """Return the scope of a subshell, whose changes do not come back. `steps` lead there."""
        child = Scope("", {})
        vars(child).update(vars(self), variables=dict(self.variables), chain=self.chain + steps)
        if stdin is not None:
            child.stdin = stdin
        return child

    def lookup(self, name: str) -> list[str] | None:
        """Return the values of `$name`, or None if they are not known."""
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
        """Do what `cd` does. A folder past the limit on depth counts as unknown."""
        is_too_deep = self.folder.count("/") >= MAX_FOLDER_DEPTH
        self.folder = SOME_OUTPUT if is_too_deep else resolve(self.folder, path)

    def forget_changes(self, branch: Scope) -> None:
        """Mark as unknown whatever a branch changed, since it may not have run."""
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
        self.words = words  # /usr/bin/git, -C, web, push
        self.program = program_name(nth(words))  # git
        self.args = words[1:]
        if self.program.startswith("git-") and self.program[4:] in GIT_BUILTINS:
            self.program, self.args = "git", [self.program[4:], *self.args]  # git-filter-repo
        self.scope = scope
        self.host = scope.host
        self.stdin = scope.stdin
        self.outputs = outputs  # the files that its redirects write
        self.then = then  # the operator that follows it
        self.guessed = guessed  # found by searching text that could not be read exactly
        self.command = self.args  # the arguments from the subcommand on
        self.folder = scope.folder  # where it works, which git's own options can change
        self.git_settings: list[tuple[str, str]] = []  # from `git -c`
        self.git_subcommand = ""
        if self.program == "git":
            self.read_git_options()

    def read_git_options(self) -> None:
        """Read the options that stand before git's subcommand."""
        options = Options(
            without_option_variables(self.args[:1]) + self.args[1:],
            GIT_OPTIONS,
            stop_at_operand=True,
        )
        words = [] if options.has("-h --help -v --version") else options.operands
        self.command = [word.lstrip(UNKNOWN) for word in words[:1]] + words[1:]
        self.git_subcommand = nth(self.command)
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
        """Return the options that follow git's subcommand."""
        return Options(self.command[1:], GIT_VALUED.get(self.git_subcommand, ""), abbreviated=True)

    def inner_scope(
        self, *steps: str, folder: str = "", host: str = "", in_file: bool = False
    ) -> Scope:
        """Return the scope of what this program runs. `steps` are added to the chain."""
        scope = self.scope.child(*steps, stdin=self.stdin)
        scope.caller = self
        scope.folder = folder or scope.folder
        scope.host = host or self.host
        scope.in_file |= in_file
        return scope

    def with_callers(self) -> list[Invocation]:
        """Return this invocation, then the one that runs it, and so on outwards."""
        return [self, *self.scope.caller.with_callers()] if self.scope.caller else [self]


def program_name(word: str) -> str:
    """Return the name by which the tables know a program: `python` for `/bin/python3.12`.

    An unset `$GIT` is taken at its word.
    """
    if "/init.d/" in word:
        return "init.d"
    name = base_name(word.replace("\\", "/")).lstrip(UNKNOWN).lower()
    name = name.partition("@")[0].removesuffix(".exe")
    if name.startswith(("python", "pip", "php")):
        name = name.rstrip("0123456789.")
    if word.startswith(UNKNOWN) and "/" not in word and name in READERS:
        return UNKNOWN  # `$RUN` may be echo, or nothing
    return PACKAGE_NAMES.get(word.partition("/")[0].lower()) or PACKAGE_NAMES.get(name, name)
