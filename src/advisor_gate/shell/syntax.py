"""The tree that the parser makes of shell text."""

lazy from collections.abc import Sequence

from advisor_gate.base.limits import MAX_DEPTH

type Word = str | list[Part]  # a str where there is nothing to expand


class ShellError(Exception):
    """The text is not shell that this parser knows."""


class LimitError(Exception):
    """The command is past a stated limit. The message says which."""


TOO_DEEP = f"a command nested past the limit of {MAX_DEPTH} levels"


class Part:
    """A piece of a word: "text", a "variable", a command's "output", a `<( )` "pipe" or an "array"."""

    def __init__(
        self,
        kind: str,
        text: str = "",
        quoted: bool = False,
        operator: str = "",
        words: Sequence[Word] = (),
        body: Sequence[Node] = (),
    ) -> None:
        self.kind = kind
        self.text = text  # for a variable, its name
        self.quoted = quoted
        self.operator = operator  # what follows a variable's name in braces; for output, a backtick if it has them
        self.words = words  # that operator's operand, or an array's items
        self.body = body


class Redirect:
    def __init__(self, descriptor: str, operator: str, target: Word) -> None:
        self.descriptor = descriptor
        self.operator = operator
        self.target = target  # for a heredoc, its body


class Node:
    """A "simple" command, or a compound one whose kind is its opening word."""

    def __init__(
        self,
        kind: str,
        words: Sequence[Word] = (),
        body: Sequence[Node] = (),
        redirects: Sequence[Redirect] = (),
        then: str = ";",
    ) -> None:
        self.kind = kind
        self.words = words
        self.body = body
        self.redirects = redirects
        self.then = then  # the operator that follows it
