"""The recipes that a call of make could run."""

lazy from collections.abc import Sequence

from advisor_gate.base.files import getenv, is_folder, parent, paths_in, resolve
from advisor_gate.base.limits import MAX_DEPTH
from advisor_gate.base.text import UNKNOWN, has_any, matches, nth, split_at
from advisor_gate.shell.expansion import assigned_name
from advisor_gate.shell.invocations import Invocation, Scope
from advisor_gate.shell.options import Options
from advisor_gate.shell.walker import Walker


class Makefile:
    """Rules and variables, as far as plain reading shows them. Both sides of a conditional count."""

    def __init__(self, walker: Walker, folder: str, text: str) -> None:
        self.walker = walker
        self.folder = folder
        self.variables = {"MAKE": "make", "CURDIR": folder, "HOME": getenv("HOME")}
        self.prerequisites: dict[str, list[str]] = {}
        self.recipes: dict[str, list[str]] = {}
        self.seen: set[str] = set()  # included files, and targets
        self.read(text)

    def read(self, text: str) -> None:
        targets: list[str] = []
        macro = ""
        for line in joined_lines(text):
            statement = (
                line.partition("#")[0].strip().removeprefix("export ").removeprefix("override ")
            )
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
        """A folder that is not known is most likely this one."""
        for name in split_at(")", self.expand(names.replace("$(wildcard", ""))):
            path = resolve(
                self.folder, name.partition("/")[2] if name.startswith(UNKNOWN) else name
            )
            paths = (
                [found for found in paths_in(parent(path)) if matches(path, found)]
                if "*" in path
                else [path]
            )
            for file in sorted(set(paths) - self.seen):
                self.seen.add(file)
                self.read(self.walker.files.read(file))

    def read_statement(self, statement: str) -> list[str]:
        """Take in an assignment or a rule, and return the targets that a recipe below it belongs to."""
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

    def expand(self, text: str, functions: list[str] | None = None, depth: int = 5) -> str:
        """Put in the variables and macros that the file defines. The text of each function goes into `functions`."""
        self.walker.budget.spend(len(text))
        functions = [] if functions is None else functions
        expanded, *references = text.replace("$$", "$_").split("$")
        for index, reference in enumerate(references):
            name, closing, rest = reference[:1], "", reference[1:]
            if closer := {"(": ")", "{": "}"}.get(name):
                name, closing, rest = rest.partition(closer)
            if " " in name:  # one that holds a reference runs on into the next pieces
                functions.append(name if closing else " ".join(references[index:]))
            if name.startswith(("call ", "shell which ", "shell command -v ")):
                name = nth(split_at(",", name), 1 if name.startswith("call") else -1)
            if name == "_":
                expanded += "$" + rest
            elif name in self.variables and depth:
                value = self.expand(self.variables[name], functions, depth - 1)
                if name not in ("MAKE", "@", "*"):
                    self.walker.files.assigned[value] = name
                expanded += value + rest
            else:
                is_prefix = not expanded.strip() and rest[:1].isalpha()  # as in `$(Q)git push`
                expanded += UNKNOWN + nth(name.split()) + (" " if is_prefix else "") + rest
        return expanded

    def follow(self, target: str, scope: Scope) -> None:
        """A target's prerequisites, then its recipe. A lone `%` rule is a catch-all that does nothing."""
        if target in self.seen or len(scope.chain) > MAX_DEPTH:
            return
        self.seen.add(target)
        patterns = [
            rule
            for rule in self.recipes
            if "%" in rule and rule != "%" and not any(self.recipes.get(target, ()))
        ]
        like = nth([rule for rule in patterns if matches(rule.replace("%", "*"), target)])
        stem = target.removeprefix(like.partition("%")[0]).removesuffix(like.partition("%")[2])
        for name in self.prerequisites.get(target, []) + self.prerequisites.get(like, []):
            self.follow(name.replace("%", stem), scope.child(name.replace("%", stem)))
        self.variables |= {"@": target, "*": stem}
        for line in filter(None, self.recipes.get(like or target, ())):
            functions: list[str] = []
            self.walker.walk_file_text(self.expand(line, functions).lstrip("@+- \t"), scope.child())
            for text in functions:
                self.walker.search(text.replace(",", " "), scope)


def joined_lines(text: str) -> list[str]:
    """Split a text into lines. One that ends in a backslash goes on in the next."""
    return text.replace("\r\n", "\n").replace("\\\n", " ").split("\n")


def makefile_in(
    walker: Walker, folder: str, names: Sequence[str] = (), overrides: Sequence[str] = ()
) -> Makefile:
    texts = [
        walker.files.read(resolve(folder, name))
        for name in names or ("GNUmakefile", "makefile", "Makefile")
    ]
    return Makefile(walker, folder, "\n".join([*texts, *overrides]))


def follow_make(walker: Walker, step: Invocation) -> None:
    options = Options(
        step.args, "-C --directory -f --file --makefile -I --include-dir -o -W -E --eval"
    )
    if options.has(
        "-n --dry-run --just-print --recon -q --question -t --touch -h --help -v --version"
    ):
        return
    folder = resolve(step.folder, options.value("-C --directory"))
    overrides = list(filter(assigned_name, options.operands))
    goals = [word for word in options.operands if word not in overrides and not word.isdigit()]
    if step.host or not walker.files.reads_disk or not is_folder(folder):
        walker.note_unread(step, goals)
    if not step.host:
        makefile = makefile_in(walker, folder, options.values("-f --file --makefile"), overrides)
        first = nth([target for target in makefile.recipes if not target.startswith(".")])
        for goal in goals or [makefile.variables.get(".DEFAULT_GOAL", first)]:
            makefile.follow(
                goal, step.inner_scope(" ".join(["make", *goals]), folder=folder, in_file=True)
            )
