"""The recipes that a call of make could run."""

from advisor_gate.base.files import getenv, is_folder, parent, paths_in, resolve
from advisor_gate.base.limits import MAX_DEPTH
from advisor_gate.base.text import UNKNOWN, has_any, matches, nth, split_at
from advisor_gate.shell.expansion import assigned_name
from advisor_gate.shell.invocations import Invocation, Scope
from advisor_gate.shell.options import Options
from advisor_gate.shell.walker import Walker

MAKE_OPTIONS = "-C --directory -f --file --makefile -I --include-dir -o -W -E --eval"
MAKE_RUNS_NOTHING = """-n --dry-run --just-print --recon -q --question -t --touch -h --help -v
    --version"""


class Makefile:
    """The rules and variables that plain reading shows. Both sides of a conditional count."""

    def __init__(self, walker: Walker, folder: str) -> None:
        self.walker = walker
        self.folder = folder
        self.variables = {"MAKE": "make", "CURDIR": folder, "HOME": getenv("HOME")}
        self.prerequisites: dict[str, list[str]] = {}
        self.recipes: dict[str, list[str]] = {}

    def read(self, text: str) -> None:
        """Take in the statements of one file."""
        targets: list[str] = []
        macro = ""
        for line in joined_lines(text):
            statement = line.partition("#")[0].strip()
            statement = statement.removeprefix("export ").removeprefix("override ")
            keyword, _, rest = statement.partition(" ")
            if keyword in ("define", "endef"):
                macro = rest.strip(" :=")
            elif macro:
                self.variables[macro] = self.variables.get(macro, "") + line.lstrip("@+- \t") + "\n"
            elif line.startswith("\t"):
                for target in targets:
                    self.recipes[target].append(line)
            elif keyword in ("include", "-include", "sinclude"):
                self.include(rest)
            elif has_any(statement, ":=") and not keyword.startswith(("ifeq", "ifneq", "else")):
                targets = self.read_statement(statement)

    def include(self, names: str) -> None:
        """Read the files that an `include` line names."""
        for name in split_at(")", self.expand(names.replace("$(wildcard", ""))):
            if name.startswith(UNKNOWN):  # a folder that is not known is most likely this one
                name = name.partition("/")[2]
            pattern = resolve(self.folder, name)
            for path in sorted(paths_in(parent(pattern))) if "*" in name else [pattern]:
                if ("*" not in name or matches(pattern, path)) and self.walker.is_new(self, path):
                    self.read(self.walker.files.read(path))

    def read_statement(self, statement: str) -> list[str]:
        """Take in an assignment or a rule, and return the targets of the recipe below it."""
        head, equals, value = statement.partition("=")
        name = head.rstrip(":?+ \t")
        if equals and ":" not in name:
            earlier = self.variables.get(name, "")
            self.walker.budget.spend(len(earlier) // 64)
            if head.endswith("+"):
                self.variables[name] = f"{earlier} {value}"
            elif not (earlier and head.endswith("?")):
                self.variables[name] = value.strip()
            return []
        names, _, rest = statement.partition(":")
        prerequisites, _, recipe = rest.lstrip(":").partition(";")
        targets = self.expand(names).split()
        for target in targets:
            self.prerequisites.setdefault(target, []).extend(self.expand(prerequisites).split())
            self.recipes.setdefault(target, []).append(recipe)
        return targets

    def expand(self, text: str, scope: Scope | None = None, depth: int = 5) -> str:
        """Put in the file's variables and macros. In a recipe's scope, search each function."""
        self.walker.budget.spend(len(text))
        expanded, *references = text.replace("$$", "$_").split("$")
        for index, reference in enumerate(references):
            name, closing, rest = reference[:1], "", reference[1:]
            if closer := {"(": ")", "{": "}"}.get(name):
                name, closing, rest = rest.partition(closer)
            if scope and " " in name:  # a function; if it holds a reference, it goes on after it
                function = name if closing else " ".join(references[index:])
                self.walker.search(function.replace(",", " "), scope)
            if name.startswith(("call ", "shell which ", "shell command -v ")):
                name = nth(split_at(",", name), 1 if name.startswith("call") else -1)
            if name == "_":  # it stands for `$$`
                expanded += "$" + rest
            elif name in self.variables and depth:
                value = self.expand(self.variables[name], scope, depth - 1)
                if name not in ("MAKE", "@", "*"):
                    self.walker.files.assigned[value] = name
                expanded += value + rest
            else:
                is_prefix = not expanded.strip() and rest[:1].isalpha()  # as in `$(Q)git push`
                expanded += UNKNOWN + nth(name.split()) + (" " if is_prefix else "") + rest
        return expanded

    def pattern_rule(self, target: str) -> str:
        """Return the rule, such as `push-%`, that serves a target with no recipe of its own."""
        if not any(self.recipes.get(target, ())):
            for rule in self.recipes:
                # A lone `%` is a catch-all that does nothing.
                if "%" in rule and rule != "%" and matches(rule.replace("%", "*"), target):
                    return rule
        return ""

    def follow(self, target: str, scope: Scope) -> None:
        """Walk a target's prerequisites, then its recipe."""
        if len(scope.chain) > MAX_DEPTH or not self.walker.is_new(self, target):
            return
        pattern = self.pattern_rule(target)
        prefix, _, suffix = pattern.partition("%")
        stem = target.removeprefix(prefix).removesuffix(suffix)
        for name in self.prerequisites.get(target, []) + self.prerequisites.get(pattern, []):
            name = name.replace("%", stem)
            self.follow(name, scope.child(name))
        self.variables |= {"@": target, "*": stem}
        for line in filter(None, self.recipes.get(pattern or target, ())):
            self.walker.walk_file_text(self.expand(line, scope).lstrip("@+- \t"), scope.child())


def joined_lines(text: str) -> list[str]:
    """Split a text into lines. One that ends in a backslash goes on in the next."""
    return text.replace("\r\n", "\n").replace("\\\n", " ").split("\n")


def follow_make(walker: Walker, step: Invocation) -> None:
    options = Options(step.args, MAKE_OPTIONS)
    if options.has(MAKE_RUNS_NOTHING):
        return
    folder = resolve(step.folder, options.value("-C --directory"))
    overrides = list(filter(assigned_name, options.operands))
    goals = [word for word in options.operands if word not in overrides and not word.isdigit()]
    if step.host or not walker.files.reads_disk or not is_folder(folder):
        walker.note_unread(step, goals)
    makefile = Makefile(walker, folder)
    for name in options.values("-f --file --makefile") or ("GNUmakefile", "makefile", "Makefile"):
        makefile.read(walker.files.read(resolve(folder, name), step.host))
    makefile.read("\n".join(overrides))
    first = nth([target for target in makefile.recipes if not target.startswith(".")])
    scope = step.inner_scope(" ".join(["make", *goals]), folder=folder, in_file=True)
    for goal in goals or [makefile.variables.get(".DEFAULT_GOAL", first)]:
        makefile.follow(goal, scope)
