"""The tree that the parser makes of shell text."""

lazy from collections.abc import Sequence
lazy from typing import Literal

type Word = str | list[Part]  # a str where there is nothing to expand
# `2>>log` is ("2", ">>", "log"). The target of a heredoc is its body.
type Redirect = tuple[str, str, Word]
type PartKind = Literal[
    "text",  # abc, 'a b'
    "variable",  # $NAME, ${NAME:-x}; $((1 + 2)) is one with no name
    "output",  # $(date)
    "backticks",  # `date`
    "pipe",  # <(git diff)
    "array",  # the (a b) of NAME=(a b)
]
type NodeKind = Literal[
    "simple",  # git push
    "data",  # [[ -f x ]], ((n++)): only the substitutions in it run
    "subshell",  # ( … )
    "group",  # { …; }, while …; done
    "if",  # if …; fi, with all its branches as one body
    "for",  # for NAME in a b; do …; done
    "case",  # case $1 in … esac
    "arm",  # a|b) …;;
    "function",  # NAME() { …; }
    "unparsed",  # text that is not valid shell
]


class LimitError(Exception):
    """The command is past a stated limit. The message says which."""


class Part:
    """A piece of a word. `a"$B"` has two."""

    def __init__(
        self,
        kind: PartKind,
        text: str = "",
        quoted: bool = False,
        operator: str = "",
        words: Sequence[Word] = (),
        body: Sequence[Node] = (),
    ) -> None:
        self.kind = kind
        self.text = text  # abc, or the NAME of $NAME
        self.quoted = quoted  # true in "$NAME", whose value is not split
        self.operator = operator  # the :- of ${NAME:-x}
        self.words = words  # the x of ${NAME:-x}, or the a and b of (a b)
        self.body = body  # the date of $(date)


class Node:
    """A command, simple or compound."""

    redirects: Sequence[Redirect] = ()  # the >log of `make >log`
    then = ";"  # the && of `make && …`, or the ;; that ends an arm

    def __init__(
        self, kind: NodeKind, words: Sequence[Word] = (), body: Sequence[Node] = ()
    ) -> None:
        self.kind = kind
        self.words = words  # git, push; a loop's NAME, a, b; an arm's patterns; a function's name
        self.body = body  # the commands inside it, or the arms of a case
