"""Syntax → the invocations that could run, each with its folder and its host."""

import sys
lazy from collections.abc import Callable, Collection, Iterable, Sequence

from advisor_gate.base.files import getenv, parent, resolve
from advisor_gate.base.git import Git
from advisor_gate.base.limits import (
    MAX_CHAIN,
    MAX_COMMAND,
    MAX_DEPTH,
    MAX_FOLLOWED,
    MAX_SCRIPT,
    MAX_STEPS,
)
from advisor_gate.base.text import SOME_OUTPUT, UNKNOWN, matches, nth, split_at
from advisor_gate.shell.invocations import Invocation, Scope
from advisor_gate.shell.line_files import LineFiles
from advisor_gate.shell.parser import parse
from advisor_gate.shell.syntax import TOO_DEEP, LimitError, Node, Part, ShellError, Word

MIN_CONCEALED = 4  # a shorter value, such as "1", would turn up in many other words
MAX_LOOP_RUNS = 16  # a longer loop is walked once, with its variable unknown
FIRST_ARGUMENT = (
    "first argument"  # a variable that no script can name, and that `shift` leaves alone
)
GARBLED = (
    SOME_OUTPUT + "`"
)  # stands for backticks in double quotes, which were more often meant as text
DECLARERS = ("export", "local", "declare", "typeset", "readonly")
INHERITED_VARIABLES = (
    "HOME",
    "CLAUDE_CONFIG_DIR",
    "CLAUDE_PROJECT_DIR",
    "KUBECONFIG",
    "PGHOST",
    "AWS_ENDPOINT_URL",
)


class Walker:
    """Lists the invocations that a command could make, and runs none of them.

    It does not simulate a shell. Text that runs but cannot be read exactly goes into `unparsed`, to be searched.
    """

    def __init__(
        self,
        follow: Callable[[Walker, Invocation], str],
        tools: Collection[str],
        folder: str,
        git: Git | None = None,
        watched: Iterable[str] = (),
    ) -> None:
        self.follow = follow  # takes an invocation to whatever it runs, and returns what it prints
        self.tools = tools  # the programs that the policy has a table for
        self.folder = folder
        self.git = git or Git(seconds=0)
        self.watched = watched  # more programs to look for among an unknown program's arguments
        self.invocations: list[Invocation] = []
        self.unparsed: dict[str, Scope] = {}
        self.unread: dict[Invocation, list[str]] = {}
        self.functions: dict[str, Node] = {}
        self.uncalled: dict[str, Scope] = {}
        self.files = LineFiles(reads_disk=git is not None)
        self.followed: set[object] = set()
        self.depth = -1
        self.loop_runs = 1
        self.work_left = 1_000_000
        self.typed = folder  # what the agent knows already: the folder and the command
        self.file_values: dict[str, str] = {}  # a value that a file assigns → its variable

    def walk(self, command: str) -> list[Invocation]:
        """Raises LimitError for a command that is past a limit."""
        if len(command) > MAX_COMMAND:
            raise LimitError(f"a command past the limit of {MAX_COMMAND >> 20} MB")
        sys.setrecursionlimit(max(sys.getrecursionlimit(), 40 * MAX_DEPTH))
        self.work_left += 12 * len(command)
        self.typed += command
        self.code(
            command, Scope(self.folder, {name: [getenv(name)] for name in INHERITED_VARIABLES})
        )
        while (
            self.uncalled
        ):  # something unseen may call a function that the command took the trouble to define
            name, scope = self.uncalled.popitem()
            self.script(self.functions[name].body, scope)
        return self.invocations

    def spend(self, work: int) -> None:
        self.work_left -= work
        if self.work_left < 0:
            raise LimitError("a command that expands past the limit on work")
        if self.depth > MAX_DEPTH:
            raise LimitError(TOO_DEEP)

    def before(self, call: Invocation) -> list[Invocation]:
        """The steps that come earlier on the same host, less the programs through which this one is run."""
        end = self.invocations.index(call) if call in self.invocations else 0
        callers = call.with_callers()
        return [
            step
            for step in self.invocations[:end][-MAX_STEPS:]
            if step.host == call.host and step not in callers
        ]

    def starting_with(self, step: Invocation) -> list[Invocation]:
        return (
            self.invocations[self.invocations.index(step) :][:MAX_STEPS]
            if step in self.invocations
            else [step]
        )

    def search(self, text: str, scope: Scope) -> None:
        """Take in text that runs, but cannot be read exactly."""
        self.unparsed[text] = scope.child()

    def note_unread(self, step: Invocation, names: list[str]) -> None:
        """Take in the tasks or the script that a program runs, where they are known by name only."""
        self.unread[step] = names

    def conceal(self, text: str) -> str:
        """Return a text for display, with `$NAME` in place of each value that a file assigns.

        Any such value may be a secret. Its words are hidden too, since a shell may have split it.
        """
        names = {
            piece: name
            for value, name in self.file_values.items()
            for piece in [value, *split_at(UNKNOWN + "'\"`\\$;&|<>(){}", value)]
            if len(piece) >= MIN_CONCEALED and piece in text and piece not in self.typed
        }
        for piece in sorted(names, key=len, reverse=True):
            text = text.replace(piece, "$" + names[piece])
        return text

    # ---- Commands

    def code(self, source: str, scope: Scope) -> None:
        self.spend(len(source))
        try:
            nodes = parse(source)
        except ShellError:
            nodes = [Node("unparsed", [source])]
        self.script(nodes, scope)

    def script(self, nodes: Sequence[Node], scope: Scope) -> str:
        """Walk a list of commands, and return what they print, as far as the text shows."""
        self.depth += 1
        printed = []
        output = ""
        previous = Node("start")
        for node in nodes:
            if previous.then == "|":
                output = self.node(node, scope.child(stdin=output))
            elif node.then in ("|", "&"):
                output = self.node(node, scope.child())
            elif node.kind in ("if", "arm") or (is_condition(previous) and node.then == ";"):
                branch = scope.child()
                output = self.node(node, branch)
                scope.forget_changes(branch)
            else:
                output = self.node(node, scope)
            if node.then != "|" and previous.then != "||":
                printed.append(output)
            previous = node
        self.depth -= 1
        return "".join(printed)

    def node(self, node: Node, scope: Scope) -> str:
        inherited_stdin = scope.stdin
        targets = {redirect: self.text(redirect.target, scope) for redirect in node.redirects}
        outputs = {}
        for redirect, target in targets.items():
            if "<" in redirect.operator and redirect.descriptor in ("", "0"):
                scope.stdin = (
                    target if "<<" in redirect.operator else self.files.placeholder(target, scope)
                )
            elif ">" in redirect.operator and target.strip(
                "0123456789-" if redirect.operator == ">&" else ""
            ):
                outputs[redirect] = resolve(scope.folder, target)
        if node.kind == "simple":
            words, inner = self.command_words(node.words, scope)
            output = self.invoke(Invocation(words, inner, list(outputs.values()), node.then))
        else:
            self.invoke(Invocation([], scope, list(outputs.values()), node.then))
            output = self.compound(node, scope)
        scope.stdin = inherited_stdin
        for redirect, path in outputs.items():
            if redirect.descriptor in ("", "1"):
                self.files.write(path, scope.host, output, appends=">>" in redirect.operator)
                output = ""
        self.spend(16 + len(output))
        return output

    def compound(self, node: Node, scope: Scope) -> str:
        if node.kind == "for":
            return self.loop(node, scope)
        first = nth(
            [self.text(word, scope) for word in node.words]
        )  # substitutions in any of them do run
        if node.kind == "unparsed":
            self.search(first, scope)
        elif node.kind == "function":
            self.functions[first] = node
            if not scope.in_file:  # a library's functions wait to be called
                self.uncalled[first] = scope.child()
            return ""
        elif node.kind == "case":
            return self.script(self.possible_arms(first, node.body, scope), scope)
        return self.script(node.body, scope.child() if node.kind == "(" else scope)

    def possible_arms(self, subject: str, arms: Sequence[Node], scope: Scope) -> Sequence[Node]:
        """Every arm could run, unless a script is choosing by its own first argument, as in `./dev.sh lint`."""
        if (
            subject
            and subject == scope.value(FIRST_ARGUMENT)
            and not subject.startswith("-")
            and UNKNOWN not in subject
        ):
            for arm in arms:
                if any(matches(self.text(pattern, scope), subject) for pattern in arm.words):
                    return [arm] if arm.then in (";;", "esac") else arms
        return arms

    def loop(self, node: Node, scope: Scope) -> str:
        name = self.text(node.words[0], scope)
        values = self.all_fields(node.words[1:], scope)
        if not 0 < self.loop_runs * len(values) <= MAX_LOOP_RUNS:
            values = [UNKNOWN + name]
        self.loop_runs *= len(values)
        for value in values:
            scope.assign(name, value)
            self.script(node.body, scope)
        self.loop_runs //= len(values)
        return SOME_OUTPUT

    def invoke(self, step: Invocation) -> str:
        is_function = nth(step.words) in self.functions
        if step.outputs or (step.words and not is_function):
            self.invocations.append(step)
        if is_function:
            return self.call_function(step)
        return self.follow(self, step) if step.words else step.stdin  # as in `$(< file)`

    def run(self, words: list[str], scope: Scope) -> None:
        """Invoke words that another program hands on."""
        self.depth += 1
        self.spend(len(words))
        self.invoke(Invocation(words, scope, then=scope.caller.then if scope.caller else ";"))
        self.depth -= 1

    def call_function(self, step: Invocation) -> str:
        name = step.words[0]
        function = self.functions.pop(name)  # absent while it runs, which stops recursion
        self.uncalled.pop(name, None)
        outer_arguments = step.scope.variables.get("@", [SOME_OUTPUT])
        step.scope.assign("@", *step.args)
        output = self.script(function.body, step.scope)
        step.scope.assign("@", *outer_arguments)
        self.functions[name] = function
        return output

    # ---- Words

    def command_words(self, written: Sequence[Word], scope: Scope) -> tuple[list[str], Scope]:
        """Expand a simple command. Assignments before a program hold for that program only."""
        count = count_assignments(written)
        assignments, rest = written[:count], written[count:]
        if rest and rest[0] in DECLARERS:
            assignments, rest = list(filter(assigned_name, rest)), []
        words = self.all_fields(rest, scope)
        if assignments and words:
            scope = scope.child()
        for assignment in assignments:
            self.assign(assignment, scope)
        return words, scope

    def assign(self, word: Word, scope: Scope) -> None:
        name = assigned_name(word)
        if isinstance(word, list) and word[-1].kind == "array":
            values = self.all_fields(word[-1].words, scope)
        else:
            values = [self.text(word, scope).partition("=")[2]]
        if name.endswith("+"):
            name = name[:-1]
            values = scope.variables.get(name, []) + values
        self.spend(len(values))
        scope.assign(name, *values)
        if scope.in_file:
            self.file_values[" ".join(values)] = name

    def text(self, word: Word, scope: Scope) -> str:
        """Expand a word where the shell does not split it."""
        if isinstance(word, str):
            return word
        return "".join(" ".join(self.values(part, scope)) for part in word)

    def all_fields(self, words: Sequence[Word], scope: Scope) -> list[str]:
        """Expand words into the arguments that they become."""
        fields = []
        for word in words:
            fields += [word] if isinstance(word, str) else self.fields(word, scope)
        self.spend(sum(map(len, fields)))
        return fields

    def fields(self, parts: list[Part], scope: Scope) -> list[str]:
        fields: list[str] = []
        has_braces = False
        for part in parts:
            values = self.values(part, scope)
            if not part.quoted:
                has_braces |= "{" in part.text
                values = " ".join(values).split()
            if fields and values:
                fields[-1] += values[0]
                values = values[1:]
            fields += values
        if has_braces:
            return [choice for field in fields for choice in with_braces_expanded(field)]
        return fields

    def values(self, part: Part, scope: Scope) -> list[str]:
        if part.kind == "text":
            values = [part.text]
        elif part.kind == "output":
            output = self.script(part.body, scope.child()).rstrip("\n")
            is_garbled = part.operator and part.quoted and output in ("", SOME_OUTPUT)
            values = [GARBLED if is_garbled else output]
        elif part.kind == "pipe":
            output = self.script(part.body, scope.child())
            values = [f"/dev/fd/{len(self.files.texts) + 10}"]
            self.files.write(values[0], scope.host, output)
        else:
            operand = " ".join(self.text(word, scope) for word in part.words)
            values = variable_values(part, operand, scope)
        self.spend(sum(map(len, values)) + len(values))
        return values

    # ---- Files

    def file_code(self, source: str, scope: Scope) -> None:
        """Walk code from a file. Past a limit it is searched instead, so that its size alone blocks nothing."""
        key = (source, scope.folder, scope.host, scope.chain[0], scope.value("@"))
        if key in self.followed:
            return
        self.followed.add(key)
        saved = (self.depth, self.loop_runs, self.work_left)
        too_far = (
            len(source) > MAX_SCRIPT
            or len(scope.chain) > MAX_CHAIN
            or len(self.followed) > MAX_FOLLOWED
        )
        self.work_left = -1 if too_far else 500_000 + 4 * len(source)
        try:
            self.code(source, scope)
        except LimitError:
            self.search(source, scope)
        self.depth, self.loop_runs, self.work_left = saved


def git_for(step: Invocation, walker: Walker) -> Git:
    """On another host, or going by the text alone, git has no answers."""
    return Git(seconds=0) if step.host else walker.git


def is_condition(node: Node) -> bool:
    """Whether this is the test in `[ -n "$X" ] && …`."""
    is_test = node.kind == "data" or node.words[:1] in (["["], ["test"], ["false"])
    return is_test and node.then in ("&&", "||")


def assigned_name(word: Word) -> str:
    """The NAME of `NAME=value`, with the plus of `NAME+=value`; "" for any other word."""
    if isinstance(word, list):
        word = "".join(part.text for part in word[:1] if not part.quoted)
    name, equals, _ = word.partition("=")
    return name if equals and name.removesuffix("+").partition("[")[0].isidentifier() else ""


def count_assignments(words: Sequence[Word]) -> int:
    """How many words at the start are `NAME=value`."""
    for count, word in enumerate(words):
        if not assigned_name(word):
            return count
    return len(words)


def variable_values(part: Part, operand: str, scope: Scope) -> list[str]:
    values = scope.lookup(part.text)
    default = operand if part.operator in (":-", ":=", "-", "=") else ""
    if values is None:
        return [UNKNOWN + (default or part.text or "…")]
    if default:
        return values if any(values) else [default]
    if part.operator == "%/*":
        return list(map(parent, values))
    return [SOME_OUTPUT] if operand and "?" not in part.operator else values


def with_braces_expanded(field: str) -> list[str]:
    """`a{b,c}d` → abd, acd. Only the first list is expanded."""
    before, _, rest = field.partition("{")
    inside, closed, after = rest.partition("}")
    if not closed or "," not in inside:
        return [field]
    return [before + choice + after for choice in inside.split(",", 50)]
