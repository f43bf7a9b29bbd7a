"""The recipes that a call of make could run."""

from __future__ import annotations

from typing import TYPE_CHECKING

from advisor_gate.base.files import getenv, is_folder, resolve
from advisor_gate.base.limits import MAX_DEPTH
from advisor_gate.base.text import SOME_OUTPUT, UNKNOWN, matches, nth, split_at
from advisor_gate.shell.invocations import Invocation, Scope
from advisor_gate.shell.options import Options
from advisor_gate.shell.walker import Walker, assigned_name

if TYPE_CHECKING:
    from collections.abc import Sequence

MAKE_FUNCTION = SOME_OUTPUT + "function "  # marks where a recipe calls one of make's functions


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
        for line in text.replace("\r\n", "\n").replace("\\\n", " ").split("\n"):
            statement = line.partition("#")[0].strip().removeprefix("export ").removeprefix("override ")
            keyword, _, rest = statement.partition(" ")
            if keyword in ("define", "endef"):
                macro = rest.strip(" :=")
            elif macro:
                self.variables[macro] = self.variables.get(macro, "") + statement.lstrip("@") + "\n"
            elif line.startswith("\t"):
                for target in targets:
                    self.recipes[target].append(line)
            elif keyword in ("include", "-include", "sinclude"):
                for path in {resolve(self.folder, name) for name in self.expand(rest).split()} - self.seen:
                    self.seen.add(path)
                    self.read(self.walker.read(path))
            elif ":" in statement or "=" in statement:
                targets = self.read_statement(statement)

    def read_statement(self, statement: str) -> list[str]:
        """Take in an assignment or a rule, and return the targets that a recipe below it belongs to."""
        head, equals, value = statement.partition("=")
        name = head.rstrip(":?+ \t")
        if equals and ":" not in name:
            earlier = self.variables.get(name, "")
            self.walker.spend(len(earlier) // 64)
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

    def expand(self, text: str, depth: int = 5) -> str:
        """Put in the variables and macros that the file defines. Functions are only marked."""
        self.walker.spend(len(text))
        expanded, *references = text.replace("$$", "$_").split("$")
        for reference in references:
            name, rest = reference[:1], reference[1:]
            if closer := {"(": ")", "{": "}"}.get(name):
                name, _, rest = rest.partition(closer)
            if name.startswith("call "):
                name = nth(split_at(",", name), 1)
            if name == "_":
                expanded += "$" + rest
            elif name in self.variables and depth:
                expanded += self.expand(self.variables[name], depth - 1) + rest
            else:
                expanded += (MAKE_FUNCTION if " " in name else UNKNOWN) + name + rest
        return expanded

    def follow(self, target: str, scope: Scope) -> None:
        """A target's prerequisites, then its recipe. A lone `%` rule is a catch-all that does nothing."""
        if target in self.seen or len(scope.chain) > MAX_DEPTH:
            return
        self.seen.add(target)
        patterns = (rule for rule in self.recipes if "%" in rule and rule != "%")
        like = (rule for rule in patterns if matches(rule.replace("%", "*"), target))
        rule = target if target in self.recipes else next(like, "")
        for name in self.prerequisites.get(rule, ()):
            self.follow(name, scope.child(name))
        self.variables["@"] = target
        for line in filter(None, self.recipes.get(rule, ())):
            code = self.expand(line).lstrip("@+- \t")
            self.walker.file_code(code, scope.child())
            if MAKE_FUNCTION in code:
                self.walker.search(code.partition(MAKE_FUNCTION)[2].replace(",", " "), scope)


def makefile_in(walker: Walker, folder: str, names: Sequence[str] = (), overrides: Sequence[str] = ()) -> Makefile:
    texts = [walker.read(resolve(folder, name)) for name in names or ("GNUmakefile", "makefile", "Makefile")]
    return Makefile(walker, folder, "\n".join([*texts, *overrides]))


def follow_make(walker: Walker, call: Invocation) -> None:
    options = Options(call.args, "-C --directory -f --file --makefile -I --include-dir -o -W -E --eval")
    if options.has("-n --dry-run --just-print --recon -q --question -t --touch -h --help -v --version"):
        return
    folder = resolve(call.folder, options.value("-C --directory"))
    overrides = list(filter(assigned_name, options.operands))
    goals = [word for word in options.operands if word not in overrides and not word.isdigit()]
    if call.host or not walker.git or not is_folder(folder):
        walker.note_unread(call, goals)
    if not call.host:
        makefile = makefile_in(walker, folder, options.values("-f --file --makefile"), overrides)
        first = nth([target for target in makefile.recipes if not target.startswith(".")])
        for goal in goals or [makefile.variables.get(".DEFAULT_GOAL", first)]:
            makefile.follow(goal, call.inner_scope(" ".join(["make", *goals]), folder=folder, in_file=True))
