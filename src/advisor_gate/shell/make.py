"""The recipes that a call of make could run."""

from __future__ import annotations

from advisor_gate.base.files import getenv, is_folder, resolve
from advisor_gate.base.limits import MAX_DEPTH
from advisor_gate.base.text import UNKNOWN, item, matches, split_at
from advisor_gate.shell.invocations import Invocation, Scope
from advisor_gate.shell.options import Options
from advisor_gate.shell.walker import Walker, assigned_name


class Makefile:
    """Rules and variables, as far as plain reading shows them. Both sides of a conditional count."""

    def __init__(self, walker: Walker, folder: str) -> None:
        self.walker = walker
        self.folder = folder
        self.variables = {"MAKE": "make", "CURDIR": folder, "HOME": getenv("HOME")}
        self.prerequisites: dict[str, list[str]] = {}
        self.recipes: dict[str, list[str]] = {}
        self.included: set[str] = set()
        self.built: set[str] = set()

    def read(self, text: str) -> None:
        targets: list[str] = []
        lines = iter(text.replace("\r\n", "\n").replace("\\\n", " ").split("\n"))
        for line in lines:
            statement = line.partition("#")[0].strip().removeprefix("export ").removeprefix("override ")
            keyword, _, rest = statement.partition(" ")
            if line.startswith("\t"):
                for target in targets:
                    self.recipes[target].append(line)
            elif keyword == "define":
                body = iter(lambda: next(lines, "endef").strip().lstrip("@"), "endef")
                self.variables[rest.strip(" :=")] = "\n".join(body)
            elif keyword in ("include", "-include", "sinclude"):
                for name in set(self.expand(rest).split()) - self.included:
                    self.included.add(name)
                    self.read(self.walker.read(resolve(self.folder, name)))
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
        self.walker.spend(len(text))
        first, *pieces = text.replace("$$", "$_").split("$")
        return first + "".join(self.reference(piece, depth) for piece in pieces)

    def reference(self, text: str, depth: int) -> str:
        """Expand what follows a `$`. A function becomes a command substitution, whose output is unknown."""
        closer = {"(": ")", "{": "}"}.get(text[:1])
        name, rest = text[1:].partition(closer)[::2] if closer else (text[:1], text[1:])
        function, _, arguments = text[1:].partition(" ")
        if name == "_":
            return "$" + rest
        if name in self.variables and depth:
            return self.expand(self.variables[name], depth - 1) + rest
        if function == "call" and depth:
            macro = self.variables.get(item(split_at(",)", arguments)), "")
            return f"$({self.expand(macro, depth - 1)}\n: {arguments}"
        return "$(" + arguments.replace(",", ";") if " " in name else UNKNOWN + name + rest

    def default_goal(self) -> str:
        first = item([target for target in self.recipes if not target.startswith(".")])
        return self.variables.get(".DEFAULT_GOAL", first)

    def build(self, target: str, scope: Scope) -> None:
        """Follow a target's prerequisites, then its recipe. A lone `%` rule is a catch-all that does nothing."""
        if target in self.built or len(scope.chain) > MAX_DEPTH:
            return
        self.built.add(target)
        like = (rule for rule in self.recipes if "%" in rule != "%" and matches(rule.replace("%", "*"), target))
        rule = target if target in self.recipes else next(like, "")
        for name in self.prerequisites.get(rule, ()):
            self.build(name, scope.child(chain=(*scope.chain, name)))
        self.variables["@"] = target
        for line in filter(None, self.recipes.get(rule, ())):
            self.walker.file_code(self.expand(line).lstrip("@+- \t"), scope.child())


def follow_make(walker: Walker, call: Invocation) -> None:
    options = Options(call.args, "-C --directory -f --file --makefile -I --include-dir -o -W -E --eval")
    if options.has("-n --dry-run --just-print --recon -q --question -t --touch -h --help -v --version"):
        return
    folder = resolve(call.folder, options.value("-C --directory"))
    names = options.values("-f --file --makefile") or ["GNUmakefile", "makefile", "Makefile"]
    texts = [walker.read(resolve(folder, name), call.host) for name in names]
    overrides = list(filter(assigned_name, options.operands))
    goals = [word for word in options.operands if word not in overrides and not word.isdigit()]
    if call.host or not walker.git or not is_folder(folder):
        walker.unread[call] = goals
    makefile = Makefile(walker, folder)
    makefile.read("\n".join(texts + overrides))
    for goal in goals or [makefile.default_goal()]:
        makefile.build(goal, call.inner_scope(" ".join(["make", *goals]), folder=folder, in_file=True))
