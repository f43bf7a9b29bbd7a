"""The recipes that a call of just could run."""

from advisor_gate.base.files import folders_upwards, parent, resolve
from advisor_gate.base.text import leading, nth, shell_quote
from advisor_gate.shell.invocations import Invocation, Scope
from advisor_gate.shell.make import joined_lines
from advisor_gate.shell.options import Options
from advisor_gate.shell.recipes import (
    NAME_CHARACTERS,
    TaskFile,
    expression_value,
    last_string,
    partition_list,
    tokens_of,
)
from advisor_gate.shell.tasks import follow_task_runner
from advisor_gate.shell.walker import Walker

JUSTFILE_NAMES = "justfile Justfile .justfile .Justfile JUSTFILE".split()
JUST_OPTIONS = """-f --justfile -d --working-directory -E --dotenv-path --dotenv-filename --shell
    --shell-arg --color --command-color --tempdir --timestamp-format --ceiling --set"""
JUST_RUNS_NOTHING = """-n --dry-run -l --list -s --show --summary --usage --groups --variables
    --evaluate --dump --json --fmt --init -e --edit -h --help -V --version --completions"""


class Recipe:
    """One recipe of a justfile, as it is written."""

    def __init__(self, header: list[str], attributes: dict[str, str]) -> None:
        self.header = header  # the tokens after its name, as in `env="qa": build && notify`
        self.attributes = attributes  # `[script("python")]` gives script → python
        self.lines: list[str] = []


class Justfile(TaskFile):
    """A justfile with its imports."""

    def __init__(self, walker: Walker, step: Invocation, overrides: dict[str, str]) -> None:
        super().__init__(walker, step)
        self.overrides = overrides  # from `just name=value`
        self.recipes: dict[str, Recipe] = {}
        self.aliases: dict[str, str] = {}  # a file's path stands for its default recipe

    def read(self, path: str, scope: Scope) -> None:
        """Take in the statements of one file."""
        lines: list[str] = []
        attributes: dict[str, str] = {}
        for line in filter(str.strip, joined_lines(self.walker.files.read(path))):
            if line[0] in " \t":
                lines.append(line)
                continue
            lines = []
            match tokens_of(line.lstrip("@").replace("::", ".")):
                case ["[", *tokens]:
                    attributes |= {name: last_string(line) for name in tokens}
                case ["alias", name, ":=", target]:
                    self.aliases[name] = target
                case ["set" | "export", name, ":=", *tokens] | [name, ":=", *tokens]:
                    value = self.overrides.get(name, expression_value(tokens, scope))
                    self.walker.expander.set_variable(scope, name, value)
                case [name, *header] if ":" in header:
                    # Where a recipe has a form for each system, the lines of all forms count.
                    lines = self.recipes.setdefault(name, Recipe(header, attributes)).lines
                    if "default" in attributes or path not in self.aliases:
                        self.aliases[path] = name
                    attributes = {}
                case ["import" | "import?", name] if self.starts([path, name]):
                    self.read(resolve(parent(path), last_string(name)), scope)
                case ["mod" | "mod?", name, *_]:
                    self.add_module(name, resolve(parent(path), last_string(line) or name))

    def add_module(self, name: str, start: str) -> None:
        """Take in a module, as a recipe that hands its arguments to the module's own justfile."""
        for ending in ",.just,/mod.just,/justfile,/Justfile".split(","):
            if self.walker.files.read(start + ending):
                self.recipes[name] = Recipe(tokens_of("*args:"), {})
                self.recipes[name].lines.append(f'just -f {shell_quote(start + ending)} "$@"')

    def run(self, words: list[str], scope: Scope) -> list[str]:
        """Follow the recipe that the first word names, and return the words that it leaves."""
        name, *args = self.aliases.get(words[0], words[0]).split(".") + words[1:]
        if name not in self.recipes:
            self.walker.note_unread(self.step, [name])
            return args
        scope = scope.child("just " + name)
        parameters, dependencies = partition_list(self.recipes[name].header, ":")
        rest = self.bind(parameters, args, scope)
        if self.starts(words):
            before, after = partition_list(dependencies, "&&")
            self.run_dependencies(before, scope)
            self.run_body(name, self.recipes[name], scope.child())
            self.run_dependencies(after, scope)
        return rest

    def bind(self, parameters: list[str], args: list[str], scope: Scope) -> list[str]:
        """Give each parameter its argument or its default, and return the arguments left over."""
        scope.assign("@", *args)
        tokens = ["", *(token for token in parameters if token != "$"), "", ""]
        for before, name, sign, default in zip(tokens, tokens[1:], tokens[2:], tokens[3:]):
            if name[0] in NAME_CHARACTERS and before != "=":
                count = len(args) if before in ("*", "+") else 1
                values, args = args[:count], args[count:]
                if sign == "=" and default and not values:
                    values = [expression_value([default], scope)]
                self.walker.expander.set_variable(scope, name, *values)
        return args

    def run_dependencies(self, tokens: list[str], scope: Scope) -> None:
        """Follow each dependency: `build`, or `(push "origin" branch)` with arguments."""
        for token in tokens:
            name, *args = tokens_of(token.strip("()")) or [token]
            self.run([name, *(expression_value([arg], scope) for arg in args)], scope)

    def run_body(self, name: str, recipe: Recipe, scope: Scope) -> None:
        """Walk a recipe's lines: each in a shell of its own, unless they make up a script."""
        scope.change_folder(scope.value("working-directory"))
        scope.change_folder(recipe.attributes.get("working-directory", ""))
        if "no-cd" in recipe.attributes:
            scope.folder = self.step.folder
        indent = leading(" \t", nth(recipe.lines))
        lines = [self.filled_in(line.removeprefix(indent), scope) for line in recipe.lines]
        if "script" in recipe.attributes:
            lines.insert(0, "#!" + (recipe.attributes["script"] or "sh"))
        if nth(lines).startswith("#!"):
            lines = ["\n".join(lines)]
        for line in lines:
            self.run_script(name, line.lstrip("@-"), scope)


def follow_just(walker: Walker, step: Invocation) -> None:
    options = Options(step.args, JUST_OPTIONS, stop_at_operand=True)
    overrides = {}
    while "=" in nth(options.operands):
        name, _, value = options.operands[0].partition("=")
        overrides[name] = value
        options.skip_operand(JUST_OPTIONS)
    subfolder, _, first = nth(options.operands).rpartition("/")  # as in `just web/build`
    paths = [resolve(step.folder, name) for name in options.values("-f --justfile")] or (
        f"{folder}/{name}"
        for folder in folders_upwards(resolve(step.folder, subfolder))
        for name in JUSTFILE_NAMES
    )
    path = next(filter(walker.files.read, paths), "")
    if step.host or not path:
        follow_task_runner(walker, step)
    elif not options.has(JUST_RUNS_NOTHING):
        scope = step.inner_scope(folder=parent(path), in_file=True)
        scope.assign("justfile_directory", scope.folder)
        scope.assign("just_executable", "just")
        chosen = options.value("-d --working-directory")
        scope.assign("working-directory", chosen and resolve(step.folder, chosen))
        justfile = Justfile(walker, step, overrides)
        justfile.read(path, scope)
        words = [first.replace("::", ".") or path, *options.operands[1:]]
        while words:
            words = justfile.run(words, scope)
