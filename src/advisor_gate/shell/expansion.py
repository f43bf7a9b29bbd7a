"""Words as they are written → the arguments that they become."""

lazy from collections.abc import Callable, Sequence

from advisor_gate.base.files import parent
from advisor_gate.base.text import BACKTICK_OUTPUT, SOME_OUTPUT, UNKNOWN
from advisor_gate.shell.budget import Budget
from advisor_gate.shell.invocations import Scope
from advisor_gate.shell.line_files import LineFiles
from advisor_gate.shell.syntax import Node, Part, Word

DECLARERS = "export local declare typeset readonly".split()


class Expander:
    """Expands variables, substitutions and braces, as far as the text shows their values."""

    def __init__(
        self, budget: Budget, files: LineFiles, output_of: Callable[[Sequence[Node], Scope], str]
    ) -> None:
        self.budget = budget
        self.files = files
        self.output_of = output_of  # walks the commands in `$( )`, and returns what they print

    def command(self, written: Sequence[Word], scope: Scope) -> tuple[list[str], Scope]:
        """Return a simple command's words and scope. In `A=1 cmd`, only cmd sees the variable."""
        count = count_assignments(written)
        assignments, rest = written[:count], written[count:]
        if rest and rest[0] in DECLARERS:
            assignments, rest = list(filter(assigned_name, rest)), []
        words = self.arguments(rest, scope)
        if assignments and words:
            scope = scope.child()
        for assignment in assignments:
            self.assign(assignment, scope)
        return words, scope

    def assign(self, word: Word, scope: Scope) -> None:
        """Carry out `NAME=value`, `NAME+=value` or `NAME=(a b)`."""
        name = assigned_name(word)
        if isinstance(word, list) and word[-1].kind == "array":
            values = self.arguments(word[-1].words, scope)
        else:
            values = [self.text(word, scope).partition("=")[2]]
        if name.endswith("+"):
            name = name[:-1]
            values = scope.variables.get(name, []) + values
        self.set_variable(scope, name, *values)

    def set_variable(self, scope: Scope, name: str, *values: str) -> None:
        """Set a variable. If a file sets it, note that its value must not be shown."""
        whole = " ".join(values)
        self.budget.spend(len(whole))
        scope.assign(name, *values)
        if scope.in_file:
            self.files.assigned[whole] = name

    def text(self, word: Word, scope: Scope) -> str:
        """Expand a word where the shell does not split it, as in a redirect."""
        if isinstance(word, str):
            return word
        return "".join(" ".join(self.values(part, scope)) for part in word)

    def arguments(self, words: Sequence[Word], scope: Scope) -> list[str]:
        """Expand words into the arguments that they become."""
        arguments = [*self.fields(word, scope) for word in words]
        self.budget.spend(sum(map(len, arguments)))
        return arguments

    def fields(self, word: Word, scope: Scope) -> list[str]:
        """Expand one word, and split it at white space that is not quoted."""
        if isinstance(word, str):
            return [word]
        fields: list[str] = []
        has_braces = False
        is_open = False  # whether the last field goes on in the next part
        for part in word:
            values = self.values(part, scope)
            text = " ".join(values)
            if not part.quoted:
                has_braces |= "{" in part.text
                is_open &= not text[:1].isspace()
                values = text.split()
            if values:
                fields += [fields.pop() + values[0], *values[1:]] if is_open else values
                is_open = part.quoted or not text[-1].isspace()
        if has_braces:
            return [*with_braces_expanded(field) for field in fields]
        return fields

    def values(self, part: Part, scope: Scope) -> list[str]:
        """Expand one part of a word. Only an array or `$@` gives more than one value."""
        match part.kind:
            case "text":
                values = [part.text]
            case "output" | "backticks":
                values = [self.output_of(part.body, scope.child()).rstrip("\n")]
                if part.kind == "backticks" and part.quoted and values[0] in ("", SOME_OUTPUT):
                    values = [BACKTICK_OUTPUT]
            case "pipe":
                output = self.output_of(part.body, scope.child())
                values = [f"/dev/fd/{len(self.files.texts) + 10}"]
                self.files.write(values[0], scope.host, output)
            case _:
                operand = " ".join(self.text(word, scope) for word in part.words)
                values = variable_values(part, operand, scope)
        self.budget.spend(sum(map(len, values)) + len(values))
        return values


def assigned_name(word: Word) -> str:
    """Return the NAME of `NAME=value`, or `NAME+` for `NAME+=value`, or "" for any other word."""
    if isinstance(word, list):
        word = "".join(part.text for part in word[:1] if not part.quoted)
    name, equals, _ = word.partition("=")
    if equals and name.removesuffix("+").partition("[")[0].isidentifier():
        return name
    return ""


def count_assignments(words: Sequence[Word]) -> int:
    """Count the words at the start that are `NAME=value`."""
    for count, word in enumerate(words):
        if not assigned_name(word):
            return count
    return len(words)


def variable_values(part: Part, operand: str, scope: Scope) -> list[str]:
    """Expand `$NAME` or `${NAME:-operand}`. An unknown one keeps its default or name as a hint."""
    values = scope.lookup(part.text)
    default = operand if part.operator in (":-", ":=", "-", "=") else ""
    if values is None:
        return [UNKNOWN + (default or part.text or "…")]
    if default and not any(values):
        return [default]
    if part.operator == "%/*":
        return list(map(parent, values))
    if operand and not default and "?" not in part.operator:
        return [SOME_OUTPUT]  # an operation that is not worked out, such as `${NAME#prefix}`
    return values


def with_braces_expanded(field: str) -> list[str]:
    """Expand `a{b,c}d` to abd and acd. Only the first list is expanded."""
    before, _, rest = field.partition("{")
    inside, closed, after = rest.partition("}")
    if not closed or "," not in inside:
        return [field]
    return [before + choice + after for choice in inside.split(",", 50)]
