"""The recipes that a call of just could run."""

from advisor_gate.base.files import folders_upwards, is_file, parent, resolve
from advisor_gate.base.text import leading, nth, shell_quote, split_at
from advisor_gate.shell.invocations import Invocation, Scope
from advisor_gate.shell.make import joined_lines
from advisor_gate.shell.options import Options, partition_list
from advisor_gate.shell.recipes import (
    NAME_CHARACTERS,
    expression_value,
    filled_in,
    follow_task_script,
    last_string,
    tokens_of,
)
from advisor_gate.shell.tasks import follow_task_runner
from advisor_gate.shell.walker import Walker

JUSTFILE_NAMES = "justfile Justfile .justfile .Justfile JUSTFILE JustFile".split()
MODULE_ENDINGS = ",.just,/mod.just,/justfile,/Justfile".split(",")
JUST_OPTIONS = """-f --justfile -d --working-directory -E --dotenv-path --dotenv-filename --shell
    --shell-arg --color --command-color --tempdir --timestamp-format --ceiling --set"""
JUST_RUNS_NOTHING = """-n --dry-run -l --list -s --show --summary --usage --groups --variables
    --evaluate --dump --json --fmt --init -e --edit -h --help -V --version --completions"""

# A recipe's attributes, the tokens after its name (`env="qa": build && notify`), and its lines.
type Recipe = tuple[dict[str, str], list[str], list[str]]


class Justfile:
    """A justfile with its imports. Its variables are kept in a `Scope`."""

    def __init__(self, walker: Walker, step: Invocation, overrides: dict[str, str]) -> None:
        self.walker = walker
        self.step = step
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
                    tokens = [token for token in tokens if token != ":"]
                    for name, value in zip(tokens, tokens[1:]):
                        attributes[name] = " ".join(split_at("(),'\"]", value))
                case ["alias", name, ":=", target]:
                    self.aliases[name] = target
                case ["set" | "export", name, ":=", *tokens] | [name, ":=", *tokens]:
                    value = self.overrides.get(name, expression_value(tokens, scope))
                    self.walker.expander.set_variable(scope, name, value)
                case [name, *header] if ":" in header:
                    # Where a recipe has a form for each system, the lines of all forms count.
                    _, _, lines = self.recipes.setdefault(name, (attributes, header, []))
                    if "default" in attributes or path not in self.aliases:
                        self.aliases[path] = name
                    attributes = {}
                case ["import" | "import?", name] if self.walker.is_new(self, path, name):
                    self.read(resolve(parent(path), last_string(name)), scope)
                case ["mod" | "mod?", name, *_]:
                    # A module is a recipe that hands its arguments to the module's own file.
                    start = resolve(parent(path), last_string(line) or name)
                    files = filter(is_file, (start + ending for ending in MODULE_ENDINGS))
                    calls = [f'just -f {shell_quote(file)} "$@"' for file in files]
                    self.recipes[name] = ({}, tokens_of("*args:"), calls)

    def run(self, words: list[str], scope: Scope) -> list[str]:
        """Follow the recipe that the first word names, and return the words that it leaves."""
        name, *args = self.aliases.get(words[0], words[0]).split(".") + words[1:]
        self.walker.budget.spend(len(args))
        if name not in self.recipes:
            self.walker.note_unread(self.step, [name])
            return args
        scope = scope.child("just " + name)
        attributes, header, lines = self.recipes[name]
        parameters, dependencies = partition_list(header, ":")
        rest = self.bind(parameters, args, scope)
        if self.walker.is_new(self, *words):
            before, after = partition_list(dependencies, "&&")
            for token in [*before, "", *after]:
                if not token:
                    self.run_body(attributes, lines, scope.child())
                elif call := tokens_of(token.strip("()")):  # `build`, or `(push "origin" branch)`
                    self.run(call[:1] + [expression_value([arg], scope) for arg in call[1:]], scope)
        return rest

    def bind(self, parameters: list[str], args: list[str], scope: Scope) -> list[str]:
        """Give each parameter its argument or its default, and return the arguments left over."""
        scope.assign("@", *args)
        tokens = ["", *parameters, "", ""]
        for before, name, sign, default in zip(tokens, parameters, tokens[2:], tokens[3:]):
            if name[0] in NAME_CHARACTERS and before != "=":
                count = len(args) if before in ("*", "+") else 1
                values, args = args[:count], args[count:]
                if sign == "=" and default and not values:
                    values = [expression_value([default], scope)]
                self.walker.expander.set_variable(scope, name, *values)
        return args

    def run_body(self, attributes: dict[str, str], lines: list[str], scope: Scope) -> None:
        """Walk a recipe's lines: each in a shell of its own, unless they make up a script."""
        scope.change_folder(scope.value("working-directory"))
        scope.change_folder(attributes.get("working-directory", ""))
        if "no-cd" in attributes:
            scope.folder = self.step.folder
        indent = leading(" \t", nth(lines))
        lines = [filled_in(self.walker, line.removeprefix(indent), scope) for line in lines]
        if "script" in attributes:
            lines.insert(0, "#!" + (attributes["script"] or "sh"))
        if nth(lines).startswith("#!"):
            lines = ["\n".join(lines)]
        for line in lines:
            follow_task_script(self.walker, self.step, line.lstrip("@-"), scope)


def take_overrides(walker: Walker, options: Options) -> dict[str, str]:
    """Take each `name=value` and `--set name value` from before the first recipe's name."""
    overrides = {}
    while options.operands:
        walker.budget.spend(len(options.operands) + len(options.given))
        name, equals, value = options.operands[0].partition("=")
        if options.has("--set"):  # its second value was taken for an operand
            name, value = options.given.pop()[1], options.operands[0]
        elif not equals:
            break
        overrides[name] = value
        options.skip_operand(JUST_OPTIONS)
    return overrides


def follow_just(walker: Walker, step: Invocation) -> None:
    options = Options(step.args, JUST_OPTIONS, stop_at_operand=True)
    overrides = take_overrides(walker, options)
    if options.has(JUST_RUNS_NOTHING):
        return
    if options.has("-c --command"):
        walker.run(options.operands, step.inner_scope())
        return
    subfolder, _, first = nth(options.operands).rpartition("/")  # as in `just web/build`
    paths = [resolve(step.folder, name) for name in options.values("-f --justfile")] or (
        f"{folder}/{name}"
        for folder in folders_upwards(resolve(step.folder, subfolder))
        for name in JUSTFILE_NAMES
    )
    chosen = options.value("-d --working-directory")
    for path in filter(walker.files.read, () if step.host else paths):
        scope = step.inner_scope(folder=parent(path), in_file=True)
        scope.assign("working-directory", chosen and resolve(step.folder, chosen))
        # The values of just's own functions.
        scope.assign("just_executable", "just")
        scope.assign("justfile", path)
        scope.assign("justfile_directory", scope.folder)
        justfile = Justfile(walker, step, overrides)
        justfile.read(path, scope)
        words = [first.replace("::", ".") or path, *options.operands[1:]]
        while words:
            words = justfile.run(words, scope)
        # With `set fallback`, just looks further up for a recipe that this file lacks.
        if step not in walker.unread or "set fallback" not in walker.files.read(path):
            return
    follow_task_runner(walker, step)
