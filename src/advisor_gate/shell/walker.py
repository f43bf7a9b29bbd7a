"""Syntax → the invocations that could run, each with its folder and its host."""

lazy from collections.abc import Callable, Collection, Iterable, Sequence
lazy from typing import Any

from advisor_gate.base.files import getenv, resolve
from advisor_gate.base.git import Git
from advisor_gate.base.limits import (
    MAX_CHAIN,
    MAX_COMMAND,
    MAX_FOLLOWED,
    MAX_SCRIPT,
    MAX_STEPS,
)
from advisor_gate.base.text import SOME_OUTPUT, UNKNOWN, matches, nth, split_at
from advisor_gate.shell.budget import Budget
from advisor_gate.shell.expansion import Expander
from advisor_gate.shell.invocations import Invocation, Scope
from advisor_gate.shell.line_files import LineFiles
from advisor_gate.shell.parser import parse
from advisor_gate.shell.syntax import LimitError, Node

MAX_LOOP_RUNS = 16  # a longer loop is walked once, with its variable unknown
MIN_CONCEALED = 4  # a shorter value, such as "1", would turn up in many other words
# A variable that no script can name, and that `shift` leaves alone.
FIRST_ARGUMENT = "first argument"
INHERITED_VARIABLES = """HOME CLAUDE_CONFIG_DIR CLAUDE_PROJECT_DIR KUBECONFIG PGHOST
    AWS_ENDPOINT_URL""".split()


class Walker:
    """Lists the invocations that a command could make, and runs none of them.

    It does not simulate a shell: every branch counts. Without `git`, it also opens no file.
    """

    def __init__(
        self,
        follow: Callable[[Walker, Invocation], str],
        tools: Collection[str],
        folder: str,
        git: Git | None = None,
        watched: Iterable[str] = (),
    ) -> None:
        self.follow = follow  # walks whatever an invocation runs, and returns what it prints
        self.tools = tools  # the programs that the policy has a table for
        self.folder = folder
        self.git = git or Git(seconds=0)
        self.watched = watched  # more programs to look for among an unknown program's arguments
        self.files = LineFiles(reads_disk=git is not None)
        self.budget = Budget()
        self.expander = Expander(self.budget, self.files, self.walk_nodes)
        self.typed = folder  # what the agent knows already: the folder and the command
        self.functions: dict[str, Node] = {}
        self.uncalled: dict[str, Scope] = {}  # the functions that nothing has called so far
        self.followed: set[object] = set()  # the keys that `is_new` has seen
        self.file_texts = 0  # how many texts from files have been walked

        # The policy keeps here what it has read of each step, so that it reads none twice.
        self.step_records: dict[Invocation, Any] = {}

        # The results: what runs, what must be searched, and tasks that are known by name only.
        self.invocations: list[Invocation] = []
        self.positions: dict[Invocation, int] = {}  # each one's index in that list
        self.unparsed: dict[str, Scope] = {}
        self.unread: dict[Invocation, list[str]] = {}

    def walk(self, command: str) -> list[Invocation]:
        """Return a command's invocations in order. Raise LimitError if it is past a limit."""
        if len(command) > MAX_COMMAND:
            raise LimitError(f"a command past the limit of {MAX_COMMAND >> 20} MB")
        self.budget.work += 12 * len(command)
        self.typed += command
        scope = Scope(self.folder, {name: [getenv(name)] for name in INHERITED_VARIABLES})
        scope.conceal = self.conceal
        try:
            self.walk_text(command, scope)
            # Something unseen may call a function that the command took the trouble to define.
            while self.uncalled:
                name, scope = self.uncalled.popitem()
                self.walk_nodes(self.functions[name].body, scope)
        except RecursionError:  # a level takes up to 9 of Python's 1,000 frames
            raise LimitError("a command nested past the limit of about 100 levels") from None
        return self.invocations

    def before(self, step: Invocation) -> list[Invocation]:
        """Return the earlier steps on the same host, less the programs that run this one."""
        end = self.positions.get(step, 0)
        callers = step.with_callers()
        return [
            earlier
            for earlier in self.invocations[max(0, end - MAX_STEPS) : end]
            if earlier.host == step.host and earlier not in callers
        ]

    def starting_with(self, step: Invocation) -> list[Invocation]:
        """Return a step and those that follow it."""
        start = self.positions.get(step, len(self.invocations))
        return [step, *self.invocations[start + 1 : start + MAX_STEPS]]

    def search(self, text: str, scope: Scope) -> None:
        """Record text that runs but cannot be read exactly, to be searched for gated actions."""
        self.unparsed[text] = scope.child()

    def note_unread(self, step: Invocation, names: list[str]) -> None:
        """Record tasks or scripts that a program runs, and that are known by name only."""
        self.unread.setdefault(step, []).extend(names)

    def conceal(self, text: str) -> str:
        """Return a text for display, with `$NAME` in place of each value that a file assigns.

        Any such value may be a secret. Its words are hidden too, since a shell may have split it.
        """
        names = {
            piece: name
            for value, name in self.files.assigned.items()
            for piece in [value, *split_at(UNKNOWN + "'\"`\\$;&|<>(){}=", value)]
            if len(piece) >= MIN_CONCEALED and piece in text and piece not in self.typed
        }
        for piece in sorted(names, key=len, reverse=True):
            text = text.replace(piece, "$" + names[piece])
        return text

    def walk_text(self, source: str, scope: Scope) -> None:
        """Parse shell text, and walk it. Text that does not parse is searched."""
        self.budget.spend(len(source))
        try:
            self.walk_nodes(parse(source), scope)
        except SyntaxError:
            self.search(source, scope)

    def is_new(self, *key: object) -> bool:
        """Whether a task or a file's text comes up for the first time. Each is followed once."""
        is_new = key not in self.followed
        self.followed.add(key)
        return is_new

    def walk_file_text(self, source: str, scope: Scope) -> None:
        """Walk shell text from a file, once. Past a limit it is searched, and does not pause."""
        if not self.is_new(source, scope.folder, scope.host, scope.chain[0], scope.value("@")):
            return
        self.file_texts += 1
        is_too_far = len(scope.chain) > MAX_CHAIN or self.file_texts > MAX_FOLLOWED
        if is_too_far or len(source) > MAX_SCRIPT:
            self.search(source, scope)
            return
        work_left = self.budget.work
        self.budget.work = 500_000 + 4 * len(source)
        try:
            self.walk_text(source, scope)
        except LimitError, RecursionError:
            self.search(source, scope)
        self.budget.work = work_left

    def walk_nodes(self, nodes: Sequence[Node], scope: Scope) -> str:
        """Walk a list of commands, and return what they print, as far as the text shows."""
        printed = []
        output = ""
        previous = Node("simple")
        for node in nodes:
            if previous.then == "|":
                output = self.walk_node(node, scope.child(stdin=output))
            elif node.then in ("|", "&"):
                output = self.walk_node(node, scope.child())
            elif node.kind in ("if", "arm") or (is_condition(previous) and node.then == ";"):
                branch = scope.child()
                output = self.walk_node(node, branch)
                scope.forget_changes(branch)
            else:
                output = self.walk_node(node, scope)
            if node.then != "|" and previous.then != "||":
                printed.append(output)
            previous = node
        return "".join(printed)

    def walk_node(self, node: Node, scope: Scope) -> str:
        """Walk one command with its redirects, and return what it prints."""
        inherited_stdin = scope.stdin
        paths = []
        stdout_files = {}  # a path → whether it is appended to
        for descriptor, operator, word in node.redirects:
            target = self.expander.text(word, scope)
            names_descriptor = operator == ">&" and not target.strip("0123456789-")
            if "<" in operator and descriptor in ("", "0"):
                scope.stdin = target if "<<" in operator else self.files.placeholder(target, scope)
            elif ">" in operator and target and not names_descriptor:
                paths.append(resolve(scope.folder, target))
                if descriptor in ("", "1"):
                    stdout_files[paths[-1]] = ">>" in operator
        if node.kind == "simple":
            words, inner = self.expander.command(node.words, scope)
            output = self.invoke(Invocation(words, inner, paths, node.then))
        else:
            self.invoke(Invocation([], scope, paths, node.then))
            output = self.walk_compound(node, scope)
        scope.stdin = inherited_stdin
        for path, appends in stdout_files.items():
            self.files.write(path, scope.host, output, appends)
            output = ""
        self.budget.spend(16 + len(output))
        return output

    def walk_compound(self, node: Node, scope: Scope) -> str:
        if node.kind == "for":
            return self.walk_loop(node, scope)
        # Only the first word is needed, but a substitution in any of them runs.
        first = nth([self.expander.text(word, scope) for word in node.words])
        match node.kind:
            case "unparsed":
                self.search(first, scope)
            case "function":
                self.functions[first] = node
                if not scope.in_file:  # a library's functions wait to be called
                    self.uncalled[first] = scope.child()
                return ""
            case "case":
                return self.walk_nodes(self.possible_arms(first, node.body, scope), scope)
            case "subshell":
                scope = scope.child()
        return self.walk_nodes(node.body, scope)

    def possible_arms(self, subject: str, arms: Sequence[Node], scope: Scope) -> Sequence[Node]:
        """Return the arms of a `case` that could run.

        That is all of them, unless a script chooses by its first argument, as in `./dev.sh lint`.
        """
        is_known_word = subject and not subject.startswith("-") and UNKNOWN not in subject
        if is_known_word and subject == scope.value(FIRST_ARGUMENT):
            for arm in arms:
                if any(matches(self.expander.text(word, scope), subject) for word in arm.words):
                    return [arm] if arm.then == ";;" else arms
        return arms

    def walk_loop(self, node: Node, scope: Scope) -> str:
        """Walk the body of a `for` loop once for each of its values."""
        name = self.expander.text(node.words[0], scope)
        values = self.expander.arguments(node.words[1:], scope)
        if not 0 < scope.loop_runs * len(values) <= MAX_LOOP_RUNS:
            values = [UNKNOWN + name]
        scope.loop_runs *= len(values)
        for value in values:
            scope.assign(name, value)
            self.walk_nodes(node.body, scope)
        scope.loop_runs //= len(values)
        return SOME_OUTPUT

    def invoke(self, step: Invocation) -> str:
        """Record an invocation, walk whatever it runs, and return what it prints."""
        is_function = nth(step.words) in self.functions
        if step.outputs or (step.words and not is_function):
            self.positions[step] = len(self.invocations)
            self.invocations.append(step)
        if is_function:
            return self.call_function(step)
        if step.words:
            return self.follow(self, step)
        return step.stdin  # as in `$(< file)`

    def run(self, words: list[str], scope: Scope) -> None:
        """Invoke words that another program hands on, as `sudo` does."""
        self.budget.spend(len(words))
        self.invoke(Invocation(words, scope, then=scope.caller.then if scope.caller else ";"))

    def call_function(self, step: Invocation) -> str:
        name = step.words[0]
        function = self.functions.pop(name)  # absent while it runs, which stops recursion
        self.uncalled.pop(name, None)
        outer_arguments = step.scope.variables.get("@", [SOME_OUTPUT])
        step.scope.assign("@", *step.args)
        output = self.walk_nodes(function.body, step.scope)
        step.scope.assign("@", *outer_arguments)
        self.functions[name] = function
        return output


def git_for(step: Invocation, walker: Walker) -> Git:
    """Return the git to ask about a step. For a step on another host, it gives no answers."""
    return Git(seconds=0) if step.host else walker.git


def is_condition(node: Node) -> bool:
    """Whether this is the test in `[ -n "$X" ] && …`."""
    is_test = node.kind == "data" or node.words[:1] in (["["], ["test"], ["false"])
    return is_test and node.then in ("&&", "||")
