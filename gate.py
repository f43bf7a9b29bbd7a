#!/usr/bin/env python3
"""advisor-gate: a Claude Code hook that asks for a review before anything irreversible leaves the machine.

    payload → shell syntax → invocations → findings → decision → reply

The sections below follow that order. `python3 gate.py explain 'COMMAND'` shows each step for one command.
"""

from __future__ import annotations

# This file loads before every shell call. `json`, `re` and `subprocess` would each double that cost and `os` would
# add a tenth, so it uses the C modules beneath them. Paths that are not on every call import what they need.
import _json
import _signal  # type: ignore[import-not-found]
import posix
import sys
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Iterator, Sequence
    from typing import Any, BinaryIO, Union

    Word = Union[str, list["Part"]]  # a str where there is nothing to expand

__version__ = "0.1.0"

MAX_COMMAND = 1 << 20  # characters
MAX_DEPTH = 100  # levels of nesting or wrapping
MAX_SCRIPT = 256 << 10  # bytes of a named file that are parsed; a larger file is only searched
MAX_FILE, MAX_FILES = 1 << 20, 4 << 20  # bytes read from one named file, and from all that a command names
MAX_CHAIN, MAX_FOLLOWED = 24, 200  # steps in a row through aliases, targets and scripts; files followed in all
MAX_TRANSCRIPT = 64 << 20  # bytes read back from the end, in search of a review
MAX_TEST_SEARCH = 4 << 20  # the same, in search of a test run
EVENTS_BEFORE, EVENTS_AFTER = 12, 60  # how far from a block a review may lie; only the stats limit the second
MARKER_SECONDS = 2 * 60 * 60
INPUT_SECONDS, JUDGE_SECONDS, GIT_SECONDS, LAG_SECONDS = 3.0, 6.0, 2.5, 0.8

SHELL_TOOLS, SUBAGENT_TOOLS = ("Bash", "Monitor", "PowerShell"), ("Agent", "Task")
EDIT_TOOLS = ("Edit", "MultiEdit", "Write", "NotebookEdit")
UNKNOWN = "\0"  # marks text that only running the command would reveal; no real word or path can hold it


# ======================================================================================================================
# Basics: paths, files and JSON
# ======================================================================================================================


def encode(text: str) -> bytes:
    return text.encode("utf-8", "surrogateescape")


def decode(data: bytes | bytearray) -> str:
    return data.decode("utf-8", "surrogateescape").removeprefix("\ufeff")


def getenv(name: str) -> str:
    return decode(posix.environ.get(encode(name), b""))


def config_folder() -> str:
    return resolve(getenv("HOME"), getenv("CLAUDE_CONFIG_DIR") or ".claude")


def working_folder() -> str:
    try:
        return decode(posix.getcwdb())
    except OSError:
        return ""


def base_name(path: str) -> str:
    return path.rstrip("/").rpartition("/")[2]


def parent(path: str) -> str:
    return path.rstrip("/").rpartition("/")[0] or ("/" if path.startswith("/") else ".")


def resolve(folder: str, path: str) -> str:
    """Join and tidy a path as `cd` does. A path that starts with something unknown may be absolute."""
    whole = path if path.startswith(("/", UNKNOWN)) else f"{folder}/{path}"
    kept: list[str] = []
    for name in whole.split("/"):
        if name == ".." and not (kept and UNKNOWN in kept[-1]):
            del kept[-1:]
        elif name not in ("", "."):
            kept.append(name)
    return ("" if whole.startswith(UNKNOWN) else "/") + "/".join(kept)


def at_home(path: str) -> str:
    return getenv("HOME") + path[1:] if path.startswith("~/") else path


def is_inside(path: str, folder: str) -> bool:
    return (path + "/").startswith(folder.rstrip("/") + "/")


def file_status(path: str) -> posix.stat_result | None:
    try:
        return posix.stat(encode(path))
    except (OSError, ValueError):
        return None


def is_file(path: str) -> bool:
    status = file_status(path)
    return status is not None and status.st_mode & 0o170000 == 0o100000


def is_folder(path: str) -> bool:
    return file_status(path + "/.") is not None


def read_text(path: str, limit: int = MAX_FILE) -> str | None:
    """The start of a regular file. A FIFO or a device is never opened: it could hang the hook."""
    if not is_file(path):
        return None
    try:
        with open(encode(path), "rb", buffering=0) as file:
            return decode(file.read(limit) or b"")
    except OSError:
        return None


def folder_holding(name: str, start: str) -> str:
    """The nearest folder, from `start` upwards, with an entry of that name; "" if there is none."""
    if UNKNOWN in start or len(start) > 4096:
        return ""
    while not file_status(f"{start}/{name}"):
        if start in ("/", "."):
            return ""
        start = parent(start)
    return start


def literal_start(pattern: str) -> str:
    return pattern.partition("*")[0].partition("?")[0].partition("[")[0]


def matches(pattern: str, text: str) -> bool:
    """Match a glob, loading `fnmatch` only for a pattern with more than one `*` in it, or a `?` or `[`."""
    literal = literal_start(pattern)
    if literal == pattern or not text.startswith(literal):
        return text == pattern
    ending = pattern[len(literal) + 1 :]
    if pattern[len(literal)] == "*" and not any(char in ending for char in "*?["):
        return text[len(literal) :].endswith(ending)
    import fnmatch

    return fnmatch.fnmatchcase(text, pattern)


class JsonSettings:
    strict, object_hook, object_pairs_hook = True, None, None
    parse_float, parse_int, parse_constant = float, int, float


scan_json = _json.make_scanner(JsonSettings)  # type: ignore[arg-type]


def from_json(text: str) -> Any:
    """Like `json.loads`, which is loaded only to explain what is wrong."""
    bare = text.strip()
    try:
        value, end = scan_json(bare, 0)
        if end == len(bare):
            return value
    except (StopIteration, ValueError, SystemError):  # SystemError: the scanner's own error class is not loaded
        pass
    import json

    return json.loads(text)


def json_object(text: str | None) -> dict[str, Any]:
    """The object that the text holds, or an empty one."""
    try:
        return mapping(from_json(text or "{}"))
    except (ValueError, RecursionError):
        return {}


def to_json(value: object) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{to_json(key)}: {to_json(value[key])}" for key in sorted(value)) + "}"
    return _json.encode_basestring_ascii(value) if isinstance(value, str) else repr(value)


def mapping(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def string(value: object) -> str:
    return value if isinstance(value, str) else ""


# ======================================================================================================================
# Shell: text → simple commands with their words, redirects and input
# ======================================================================================================================

METACHARACTERS = frozenset(" \t\n;&|()<>")
NAME_CHARACTERS = frozenset("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_")
# The characters that interrupt plain text, for each place where text can stand.
IN_HEREDOC = frozenset("\\$`")
IN_QUOTES = IN_HEREDOC | {'"'}
IN_BRACES = IN_QUOTES | {"'", "}"}
IN_PARENTHESES = IN_QUOTES | {"'", "(", ")"}
IN_WORD = IN_QUOTES | {"'"} | METACHARACTERS

OPERATORS = (";;&", ";;", ";&", "&&", "||", "|&", ";", "&", "|", "(", ")")
REDIRECTS = ("<<<", "<<-", "&>>", "<<", "<&", "<>", ">>", ">&", ">|", "&>", "<", ">")
OPENERS = {"(": ")", "{": "}", "if": "fi", "while": "done", "until": "done"}
COMPOUNDS = (*OPENERS, "for", "select", "case", "function", "[[")
CLOSERS = ("", ")", "}", "fi", "done", "esac", ";;", ";&", ";;&")
ESCAPES = {"n": "\n", "t": "\t", "r": "\r", "\\": "\\", "'": "'", '"': '"'}


class ShellError(Exception):
    """The text is not shell that this parser knows."""


class LimitError(Exception):
    """The command is past a stated limit. The argument is the key of the sentence that says which."""


class Part:
    """A piece of a word: "text", a "variable", a command's "output", a `<( )` "pipe" or an "array"."""

    operator = ""  # what follows a variable's name in braces
    words: Sequence[Word] = ()  # that operator's operand, or an array's items
    body: Sequence[Node] = ()

    def __init__(self, kind: str, text: str = "", quoted: bool = False) -> None:
        self.kind, self.text, self.quoted = kind, text, quoted


class Redirect:
    def __init__(self, descriptor: str, operator: str, target: Word) -> None:
        self.descriptor, self.operator, self.target = descriptor, operator, target


class Node:
    """A "simple" command, or a compound one whose kind is its opening word."""

    then = ";"  # the operator that follows it
    redirects: Sequence[Redirect] = ()

    def __init__(self, kind: str, words: Sequence[Word] = (), body: Sequence[Node] = ()) -> None:
        self.kind, self.words, self.body = kind, words, body


def parse(source: str) -> list[Node]:
    return Parser(source.replace("\r\n", "\n")).script("")


def unescape(text: str) -> str:
    """Interpret backslashes as `$'…'`, `printf` and `echo -e` do."""
    pieces, start = [], 0
    while 0 <= (slash := text.find("\\", start)) < len(text) - 1:
        pieces.append(text[start:slash])
        letter = text[slash + 1]
        first, base, width = (slash + 2, 16, 2 if letter == "x" else 4) if letter in "xu" else (slash + 1, 8, 3)
        digits = text[first : first + width]
        digits = digits[: len(digits) - len(digits.lower().lstrip("0123456789abcdef"[:base]))]
        pieces.append(chr(int(digits, base)) if digits else ESCAPES.get(letter, "\\" + letter))
        start = first + len(digits) if digits else slash + 2
    return "".join(pieces) + text[start:]


class Parser:
    """Recursive descent that keeps only what can run. It accepts some text that bash would refuse."""

    def __init__(self, source: str, depth: int = 0) -> None:
        self.source, self.pos, self.depth = source, 0, depth
        self.closer = ""  # the token that ended the last script
        self.heredocs: list[Redirect] = []  # their bodies start after the current line
        self.not_arithmetic: set[int] = set()  # without this, nested `((` would be retried exponentially often

    def descend(self) -> None:
        self.depth += 1
        if self.depth > MAX_DEPTH:
            raise LimitError("too deep")

    def take(self, text: str) -> bool:
        found = self.source.startswith(text, self.pos)
        self.pos += len(text) if found else 0
        return found

    def expect(self, text: str) -> None:
        if not self.take(text):
            raise ShellError(text)

    def end_of_run(self, stops: frozenset[str]) -> int:
        source, pos, end = self.source, self.pos, len(self.source)
        while pos < end and source[pos] not in stops:
            pos += 1
        return pos

    def skip_blanks(self, newlines: bool = False) -> str:
        """Move past blanks, continuations and comments, and return the next character."""
        while True:
            char = self.source[self.pos : self.pos + 1]
            if char in (" ", "\t"):
                self.pos += 1
            elif char == "#":
                self.pos = self.end_of_line()
            elif char == "\n" and newlines:
                self.pos += 1
                for redirect in self.heredocs:
                    self.heredoc(redirect)
                self.heredocs = []
            elif char != "\\" or not self.take("\\\n"):
                return char

    def end_of_line(self) -> int:
        end = self.source.find("\n", self.pos)
        return len(self.source) if end < 0 else end

    def token(self) -> str:
        """The operator or reserved word that comes next, if any; otherwise some text that is neither."""
        ahead = self.source[self.pos : self.pos + 9]
        for length, char in enumerate(ahead):
            if char in METACHARACTERS and length:
                return ahead[:length]
            if char in METACHARACTERS:
                return next(token for token in (*REDIRECTS, *OPERATORS, char) if ahead.startswith(token))
        return ahead

    def script(self, *closers: str) -> list[Node]:
        nodes: list[Node] = []
        while True:
            self.skip_blanks(newlines=True)
            token = self.token()
            if token in closers:
                self.expect(token)
                self.closer = token
                return nodes
            if token in CLOSERS:
                raise ShellError(token)
            if token in (";", "&", "&&", "||", "|", "|&"):
                self.expect(token)
                if nodes:
                    nodes[-1].then = "|" if token == "|&" else token
            elif token in ("then", "elif", "else", "do", "!"):
                self.expect(token)
            else:
                nodes.append(self.command(token))

    def nested_script(self, *closers: str) -> list[Node]:
        self.descend()
        nodes = self.script(*closers)
        self.depth -= 1
        return nodes

    def command(self, token: str) -> Node:
        if token not in COMPOUNDS:
            return self.simple_command()
        if self.source.startswith("((", self.pos) and (expression := self.arithmetic()):
            node = Node("data", [[expression]])
        else:
            self.expect(token)
            node = self.compound(token)
        while self.skip_blanks() and self.redirect(node):
            pass
        return node

    def compound(self, opener: str) -> Node:
        if opener in OPENERS:
            return Node(opener, body=self.nested_script(OPENERS[opener]))
        if opener == "[[":
            return Node("data", self.words_until("]]"))
        self.skip_blanks()
        if opener in ("for", "select"):
            return self.for_loop()
        return self.case() if opener == "case" else self.function(self.word())

    def simple_command(self) -> Node:
        words: list[Word] = []
        node = Node("simple", words)
        while char := self.skip_blanks():
            if char in "<>&{0123456789" and self.redirect(node):
                continue
            if words and words[0] in ("time", "coproc") and len(words) < 3 and self.token() in (*COMPOUNDS, "!"):
                return Node("data")  # a keyword here, not a program: the script goes on with what it prefixes
            if char == "(" and len(words) == 1:
                return self.function(words[0])
            if char in "\n;&|)":
                break
            words.append(self.word())
        return node

    def function(self, name: Word) -> Node:
        self.skip_blanks()
        if self.take("(") and self.skip_blanks():
            self.expect(")")
        self.skip_blanks(newlines=True)
        if self.token() not in COMPOUNDS or self.token() == "function":
            raise ShellError("a function body")
        return Node("function", [name], [self.command(self.token())])

    def for_loop(self) -> Node:
        counter = self.source.startswith("((", self.pos) and self.arithmetic()
        words: list[Word] = ["", [counter]] if counter else [self.word()]
        if self.skip_blanks(newlines=True) and self.take("in"):
            while self.skip_blanks() not in ";\n":
                words.append(self.word())
        else:
            words.append([Part("variable", "@", quoted=True)])
        return Node("for", words, self.nested_script("done"))

    def case(self) -> Node:
        subject = self.word()
        self.skip_blanks(newlines=True)
        self.expect("in")
        arms: list[Node] = []
        while self.skip_blanks(newlines=True) and self.token() != "esac":
            arm = Node("arm", self.words_until(")"), self.nested_script(";;", ";&", ";;&", "esac"))
            arm.then = self.closer
            arms.append(arm)
            if self.closer == "esac":
                return Node("case", [subject], arms)
        self.expect("esac")
        return Node("case", [subject], arms)

    def words_until(self, closer: str) -> list[Word]:
        """The words of an array, a case pattern or `[[ ]]`, where operators start no command."""
        words: list[Word] = []
        while self.skip_blanks(newlines=True) and self.token() != closer:
            if self.source[self.pos] in METACHARACTERS and not self.source.startswith(("<(", ">("), self.pos):
                self.pos += 2 if self.source.startswith("#", self.pos + 1) and closer == "]]" else 1
            else:
                words.append(self.word())
        self.expect(closer)
        return words

    def redirect(self, node: Node) -> bool:
        start, self.pos = self.pos, self.end_of_run(IN_WORD)
        descriptor, operator = self.source[start : self.pos], self.token()
        numbered = descriptor.isdigit() or (descriptor[:1] + descriptor[-1:] == "{}")
        if operator not in REDIRECTS or self.source.startswith(("<(", ">("), self.pos) or (descriptor and not numbered):
            self.pos = start
            return False
        self.expect(operator)
        self.skip_blanks()
        start = self.pos
        redirect = Redirect(descriptor, operator, self.word())
        if operator in ("<<", "<<-"):
            redirect.target = self.source[start : self.pos]
            self.heredocs.append(redirect)
        if not isinstance(node.redirects, list):
            node.redirects = []
        node.redirects.append(redirect)
        return True

    def heredoc(self, redirect: Redirect) -> None:
        """Replace the delimiter by the body. As in bash, a body that is never closed runs to the end."""
        written = string(redirect.target)
        delimiter = written.replace("'", "").replace('"', "").replace("\\", "")
        lines: list[str] = []
        while self.pos < len(self.source):
            end = self.end_of_line()
            line = self.source[self.pos : end]
            line = line.lstrip("\t") if redirect.operator == "<<-" else line
            if self.depth and line.startswith(delimiter + ")"):
                self.pos = end - len(line) + len(delimiter)
                break
            self.pos = min(end + 1, len(self.source))
            if line == delimiter:
                break
            lines.append(line)
        body = "\n".join([*lines, ""])
        redirect.target = body if written != delimiter else Parser(body, self.depth).parts(IN_HEREDOC, quoted=True)

    def word(self) -> Word:
        start, end = self.pos, self.end_of_run(IN_WORD)
        plain = self.source[start:end]
        if plain and self.source[end : end + 1] in " \t\n;&|)" and "~" not in plain and "{" not in plain:
            self.pos = end
            return plain
        parts = self.parts(IN_WORD)
        while group := self.group_in_word(start):
            parts += [group, *self.parts(IN_WORD)]
        if self.pos == start:
            raise ShellError("a word")
        if "~" in plain:
            before, _, after = plain.partition("~")
            if before[-1:] in ("", "=") and after[:1] in ("", "/"):
                parts[:1] = [Part("text", before), Part("variable", "HOME", quoted=True), Part("text", after)]
        return parts

    def group_in_word(self, start: int) -> Part | None:
        """Parentheses that belong to a word: `<(list)`, `name=(array)` or an extended glob."""
        previous = self.source[self.pos - 1] if self.pos > start else " "
        if self.take("<(") or self.take(">("):
            part = Part("pipe", self.source[self.pos - 2])
            part.body = self.nested_script(")")
        elif previous in "=?*+@!" and self.take("("):
            self.descend()
            part = Part("array" if previous == "=" else "variable")
            part.words = self.words_until(")") if previous == "=" else [self.until_parenthesis()]
            self.depth -= 1
        else:
            return None
        return part

    def parts(self, stops: frozenset[str], quoted: bool = False) -> list[Part]:
        """Read text, quotes and expansions up to the first of `stops` that is none of them."""
        parts: list[Part] = []
        while True:
            start, self.pos = self.pos, self.end_of_run(stops)
            if self.pos > start:
                parts.append(Part("text", self.source[start : self.pos], quoted))
            char = self.source[self.pos : self.pos + 1]
            if not char or char not in "\\$`'\"" or (char == '"' and stops is IN_QUOTES):
                return parts
            self.pos += 1
            if char == "$":
                parts += self.dollar(quoted)
            elif char == "`":
                parts.append(self.backticks(quoted, stops is IN_QUOTES))
            elif char == '"':
                parts += self.parts(IN_QUOTES, quoted=True) or [Part("text", "", quoted=True)]
                self.expect('"')
            elif char == "'":
                text = self.until_quote("'", escapes=False)
                expands = quoted and "$(" in text  # inside "${name:-…}", single quotes do not stop expansion
                parts += Parser(text, self.depth).parts(IN_HEREDOC, True) if expands else [Part("text", text, True)]
            elif not self.take("\n"):
                escaped = self.source[self.pos : self.pos + 1]
                self.pos += len(escaped)
                parts.append(Part("text", "\\" + escaped if quoted and escaped not in stops else escaped, True))

    def until_quote(self, quote: str, escapes: bool) -> str:
        start, stops = self.pos, frozenset((quote, "\\") if escapes else quote)
        self.pos = self.end_of_run(stops)
        while self.take("\\"):
            self.pos += 1
            self.pos = self.end_of_run(stops)
        self.expect(quote)
        return self.source[start : self.pos - 1]

    def backticks(self, quoted: bool, in_double_quotes: bool) -> Part:
        pieces = self.until_quote("`", escapes=True).split("\\\\")
        for char in '`$"' if in_double_quotes else "`$":
            pieces = [piece.replace("\\" + char, char) for piece in pieces]
        part, inner = Part("output", quoted=quoted), "\\".join(pieces)
        try:
            part.body = Parser(inner, self.depth).nested_script("")
        except ShellError:  # bash parses backticks late, so an error there spoils nothing around them
            part.body = [Node("unparsed", [inner])]
        return part

    def dollar(self, quoted: bool) -> list[Part]:
        if self.source.startswith("((", self.pos) and (expression := self.arithmetic()):
            return [expression]
        if self.take("("):
            waiting, self.heredocs = self.heredocs, []  # a newline in here does not start the outer line's heredoc
            part = Part("output", quoted=quoted)
            part.body = self.nested_script(")")
            waiting += self.heredocs
            self.heredocs = waiting
            return [part]
        if self.take("{"):
            return [self.braced_variable(quoted)]
        if not quoted and self.take("'"):
            return [Part("text", unescape(self.until_quote("'", escapes=True)), quoted=True)]
        if not quoted and self.source.startswith('"', self.pos):
            return []
        name = self.variable_name()
        return [Part("variable", name, quoted) if name else Part("text", "$", quoted)]

    def variable_name(self) -> str:
        start = self.pos
        if self.source.startswith(tuple("@*#?-$!0123456789"), start):
            self.pos += 1
        else:
            while self.source[self.pos : self.pos + 1] in NAME_CHARACTERS:
                self.pos += 1
        return self.source[start : self.pos]

    def braced_variable(self, quoted: bool) -> Part:
        self.descend()
        part = Part("variable", self.variable_name(), quoted)
        known = ("[@]", "[*]", "[0]", "%/*", ":-", ":=", ":?", "-", "=", "?")
        part.operator = next((operator for operator in known if self.take(operator)), "")
        part.words = [self.parts(IN_BRACES, quoted)]
        self.expect("}")
        self.depth -= 1
        return part

    def arithmetic(self) -> Part | None:
        """Read `(( … ))`, or nothing if the two parentheses turn out to open subshells."""
        start, waiting = self.pos, len(self.heredocs)
        if start in self.not_arithmetic:
            return None
        self.descend()
        self.expect("((")
        part = Part("variable")  # has no name, so its value is unknown, but substitutions in it do run
        part.words = [self.until_parenthesis()]
        self.depth -= 1
        if self.take(")"):
            return part
        self.not_arithmetic.add(start)
        self.pos = start
        del self.heredocs[waiting:]
        return None

    def until_parenthesis(self) -> list[Part]:
        parts, still_open = [], 1
        while still_open:
            parts += self.parts(IN_PARENTHESES)
            if self.take("("):
                still_open += 1
            else:
                self.expect(")")
                still_open -= 1
        return parts


def powershell_as_shell(source: str) -> str:
    """Respell what PowerShell's plain commands write differently: here-strings, blocks, escapes and paths."""
    for quote in "'\"":
        first, *rest = source.replace("\r\n", "\n").split(f"@{quote}\n")
        bodies = [piece.partition(f"\n{quote}@") for piece in rest]
        source = first + "".join("'" + body.replace("'", "") + "'" + after for body, _, after in bodies)
    for opener in ("if (", "if(", "while (", "foreach (", "for ("):
        source = source.replace(opener, "; (")
    source = source.replace(" {", " ;").replace("}", ";")
    return source.replace("\\", "/").replace("`", "\\").replace("$env:", "$").replace(" = ", "; ")


def shell_quote(word: str) -> str:
    plain = word and all(char in NAME_CHARACTERS or char in "@%+=:,./-" for char in word)
    return word if plain else "'" + word.replace("'", "'\\''") + "'"


# ======================================================================================================================
# Invocations: look through wrappers, `sh -c`, ssh, aliases and scripts; carry the folder and the host along
# ======================================================================================================================

SOME_OUTPUT = UNKNOWN + "…"
FIELD_BREAK, BRACE_CHOICE = "\1", "\2"  # stand between fields, and for `{a,b}`, while a word is put together
TEST_FOLDERS = ("test", "tests", "__tests__", "spec", "specs", "e2e", "testdata", "fixtures")


class Options:
    """A program's arguments, split as getopt does. `valued` lists the options that take a value."""

    def __init__(self, args: Sequence[str], valued: str = "", stop_at_operand: bool = False) -> None:
        self.given: list[tuple[str, str]] = []
        self.operands: list[str] = []
        self.dashes: int | None = None  # how many operands came before `--`
        takes_value, remaining = valued.split(), iter(args)
        for arg in remaining:
            if arg == "--":
                self.dashes = len(self.operands)
                self.operands += remaining
            elif arg.startswith("--"):
                name, equals, value = arg.partition("=")
                self.given.append((name, next(remaining, "") if name in takes_value and not equals else value))
            elif arg.startswith("-") and len(arg) > 1:
                for index, letter in enumerate(arg[1:], 2):
                    if "-" + letter in takes_value:
                        self.given.append(("-" + letter, arg[index:].removeprefix("=") or next(remaining, "")))
                        break
                    self.given.append(("-" + letter, ""))
            else:
                self.operands += [arg, *remaining] if stop_at_operand else [arg]

    def values(self, names: str) -> list[str]:
        wanted = names.split()
        return [value for name, value in self.given if name in wanted]

    def value(self, names: str) -> str:
        return ["", *self.values(names)][-1]

    def has(self, names: str, abbreviated: bool = False) -> bool:
        """Whether a switch is on; its last mention decides. git lets long options be `abbreviated`."""
        wanted, on = names.split(), False
        for name, value in self.given:
            positive = name if name in wanted else name.replace("--no-", "--", 1)
            if positive in wanted or (abbreviated and name[1] == "-" and any(w.startswith(positive) for w in wanted)):
                on = positive == name and not (name in ("--dry-run", "--push") and value in ("false", "none"))
        return on


class Scope:
    """What a shell knows at one point, and how the command got there."""

    host = ""  # "" is this machine
    stdin = SOME_OUTPUT
    chain: tuple[str, ...] = ()  # the aliases, targets and scripts that led here
    caller: Invocation | None = None
    in_file = via_runner = guessed = False
    script_arguments: Sequence[str] = ()

    def __init__(self, folder: str, variables: dict[str, list[str]]) -> None:
        self.folder = folder
        self.frames = [variables]  # innermost first; stacked, so that a subshell costs no copy

    def child(self, **changes: object) -> Scope:
        child = Scope(self.folder, {})
        vars(child).update({**vars(self), "frames": [{}, *self.frames], **changes})
        return child

    def lookup(self, name: str) -> list[str] | None:
        if name == "PWD":
            return [self.folder]
        if name.isdigit() and name != "0":
            arguments = self.lookup("@")
            return None if arguments is None else arguments[int(name) - 1 : int(name)]
        return next((frame[name] for frame in self.frames if name in frame), None)

    def assign(self, name: str, *values: str) -> None:
        self.frames[0][name] = list(values)

    def join(self, branch: Scope) -> None:
        """Take over what a branch did, marked as unknown because the branch may not have run."""
        for name, values in branch.frames[0].items():
            if values != self.lookup(name):
                self.assign(name, *(value if name == "@" else UNKNOWN + value.lstrip(UNKNOWN) for value in values))
        self.folder = self.folder if branch.folder == self.folder else SOME_OUTPUT
        self.script_arguments = branch.script_arguments


class Invocation:
    """One program with its expanded words, and where it would run."""

    outputs: Sequence[str] = ()  # files that its redirects write
    then = ";"

    def __init__(self, words: list[str], scope: Scope) -> None:
        self.words, self.scope, self.folder, self.stdin = words, scope, scope.folder, scope.stdin
        self.program = program_name(words[0]) if words else ""
        self.args = words[1:]  # for git, from the subcommand on
        self.repository = scope.folder  # for git, where `-C` leads

    def git_subcommand(self) -> str:
        return self.args[0] if self.program == "git" and self.args else ""


def program_name(word: str) -> str:
    """The base name, less the version in `npx npm@10`. An unset `$GIT` or `$SSH` is taken at its word."""
    return base_name(word.replace("\\", "/")).lstrip(UNKNOWN).lower().partition("@")[0].removesuffix(".exe")


class Walker:
    """Goes through a command as a shell would, but lists the invocations and runs none of them.

    Each step returns what it would print, as far as the text shows: that is how `echo … | sh` is read.
    """

    def __init__(self, folder: str, git: Git | None) -> None:
        self.folder, self.git = folder, git  # without git it also opens no file, and judges the text alone
        self.invocations: list[Invocation] = []
        self.unparsed: dict[str, Scope] = {}
        self.functions: dict[str, Node] = {}
        self.uncalled: dict[str, Scope] = {}
        self.written: dict[tuple[str, str], str] = {}  # (host, path) → what the command itself puts there
        self.replaced: set[tuple[str, str]] = set()  # the others are only appended to
        self.file_texts: dict[str, str] = {}  # a stand-in word → the file that `cat` or `<` would read
        self.aliases: dict[str, str] = {}
        self.running: set[str] = set()  # the functions being followed, to stop at recursion
        self.followed: set[object] = set()
        self.files: dict[str, str] = {}
        self.depth, self.repeats = -1, 1
        self.work_left, self.bytes_left = 1_000_000, MAX_FILES

    def walk(self, command: str) -> Walker:
        if len(command) > MAX_COMMAND:
            raise LimitError("too long")
        sys.setrecursionlimit(max(sys.getrecursionlimit(), 40 * MAX_DEPTH))
        self.work_left += 12 * len(command)
        names = ("HOME", "CLAUDE_CONFIG_DIR", "CLAUDE_PROJECT_DIR")
        self.code(command, Scope(self.folder, {name: [getenv(name)] for name in names}))
        while self.uncalled:  # something unseen may call a function that the command took the trouble to define
            name, scope = self.uncalled.popitem()
            self.script(self.functions[name].body, scope)
        return self

    def spend(self, work: int) -> None:
        self.work_left -= work
        if self.work_left < 0:
            raise LimitError("too much work")
        if self.depth > MAX_DEPTH:
            raise LimitError("too deep")

    def code(self, source: str, scope: Scope) -> str:
        self.spend(len(source))
        try:
            nodes = parse(source)
        except ShellError:
            nodes = [Node("unparsed", [source])]
        return self.script(nodes, scope)

    def script(self, nodes: Sequence[Node], scope: Scope) -> str:
        self.depth += 1
        printed, piped = [], None
        after_test = is_fallback = False  # `[ -n "$X" ] && …` and `… || …`
        for node in nodes:
            if piped is not None or node.then in ("|", "&"):
                output = self.node(node, scope.child(stdin=scope.stdin if piped is None else piped))
            elif node.kind == "if" or (after_test and node.then == ";"):
                output = self.node(node, branch := scope.child())
                scope.join(branch)
            else:
                output = self.node(node, scope)
            tests = node.kind == "data" or node.words[:1] in (["["], ["test"])
            after_test = (after_test or tests) and node.then in ("&&", "||")
            piped = output if node.then == "|" else None
            if piped is None:
                printed.append("" if is_fallback else output)
                is_fallback = node.then == "||"
        self.depth -= 1
        return "".join(printed)

    def node(self, node: Node, scope: Scope) -> str:
        inherited = scope.stdin
        outputs, stdout = self.redirects(node.redirects, scope) if node.redirects else ((), None)
        words, inner = self.command_words(node, scope) if node.kind == "simple" else ([], scope)
        call = Invocation(words, inner)
        call.outputs, call.then = outputs, node.then
        output = self.invoke(call) if words or outputs else ""
        if node.kind != "simple":
            output = self.compound(node, scope)
        scope.stdin = inherited
        if stdout:
            appends, path = stdout
            self.write(path, scope.host, output, appends)
            output = ""
        self.spend(16 + len(output))
        return output

    def redirects(self, redirects: Sequence[Redirect], scope: Scope) -> tuple[list[str], tuple[bool, str] | None]:
        """Set the scope's input. Return the files written, and the one that takes the standard output."""
        outputs, stdout = [], None
        for redirect in redirects:
            operator, target = redirect.operator, self.text(redirect.target, scope)
            if ">" in operator and not (operator == ">&" and (target.isdigit() or target == "-")):
                outputs.append(resolve(scope.folder, target))
                if redirect.descriptor in ("", "1"):
                    stdout = ">>" in operator, outputs[-1]
            elif "<" in operator and redirect.descriptor in ("", "0"):
                scope.stdin = target if "<<" in operator else self.file_text(target, scope)
        return outputs, stdout

    def compound(self, node: Node, scope: Scope) -> str:
        name = self.text(node.words[0], scope) if node.kind in ("unparsed", "function", "for", "case") else ""
        if node.kind == "unparsed":
            self.unparsed[name] = scope.child()
        elif node.kind == "function":
            if name in self.uncalled:
                self.script(self.functions[name].body, self.uncalled.pop(name))
            self.functions[name] = node
            if not scope.in_file:
                self.uncalled[name] = scope.child()
        elif node.kind == "for":
            return self.loop(name, [item for word in node.words[1:] for item in self.fields(word, scope)], node, scope)
        elif node.kind == "case":
            return self.case(name, node.body, scope)
        else:
            if node.kind in ("while", "until"):
                scope.script_arguments = ()  # it may shift them any number of times
            for word in node.words:
                self.text(word, scope)
            return self.script(node.body, scope.child() if node.kind == "(" else scope)
        return ""

    def loop(self, name: str, items: list[str], node: Node, scope: Scope) -> str:
        if not items or self.repeats * len(items) > 16:
            items = [UNKNOWN + name]
        self.repeats *= len(items)
        printed = []
        for item in items:
            scope.assign(name, item)
            printed.append(self.script(node.body, scope))
        self.repeats //= len(items)
        return "".join(printed)

    def case(self, subject: str, arms: Sequence[Node], scope: Scope) -> str:
        """Every arm could run, unless a script is choosing by its own argument, as in `./dev.sh lint`."""
        known = subject in scope.script_arguments and UNKNOWN not in subject
        printed = []
        for arm in arms:
            patterns = [self.text(word, scope) for word in arm.words]
            chosen = known and any(matches(pattern, subject) for pattern in patterns)
            if chosen:
                printed.append(self.script(arm.body, scope))
            elif not known or UNKNOWN in "".join(patterns):
                printed.append(self.script(arm.body, branch := scope.child()))
                scope.join(branch)
            if chosen and arm.then == ";;":
                break
            known = known and not chosen
        return "".join(printed)

    def command_words(self, node: Node, scope: Scope) -> tuple[list[str], Scope]:
        """Expand a simple command. Assignments before a program hold for that program only."""
        count = next((index for index, word in enumerate(node.words) if not assigned_name(word)), len(node.words))
        assignments, rest = list(node.words[:count]), node.words[count:]
        if rest and rest[0] in ("export", "local", "declare", "typeset", "readonly"):
            assignments += [word for word in rest if assigned_name(word)]
            rest = [word for word in rest if not assigned_name(word)]
            count = 0
        words = [field for word in rest for field in self.fields(word, scope)]
        inner = scope.child() if count and words else scope
        for word in assignments:
            name = assigned_name(word)
            if isinstance(word, list) and word[-1].kind == "array":
                values = [field for item in word[-1].words for field in self.fields(item, inner)]
            else:
                values = [self.text(word, inner).partition("=")[2]]
            if name.endswith("+"):
                name, values = name[:-1], [*(inner.lookup(name[:-1]) or ()), *values]
                self.spend(len(values))
            inner.assign(name, *values)
        return words, inner

    def text(self, word: Word, scope: Scope) -> str:
        """Expand a word where the shell does not split it."""
        return word if isinstance(word, str) else "".join(" ".join(self.values(part, scope)) for part in word)

    def fields(self, word: Word, scope: Scope) -> list[str]:
        if isinstance(word, str):
            self.spend(len(word))
            return [word]
        pieces, keeps_empty, choices = [], False, [""]
        for part in word:
            values = self.values(part, scope)
            keeps_empty |= part.quoted and bool(values)
            if part.kind != "text" and not part.quoted:
                values = " ".join(values).split()
            elif not part.quoted and len(choices) == 1 and (braces := brace_choices(part.text)):
                values, choices = [braces[0] + BRACE_CHOICE + braces[-1]], braces[1:-1]
            pieces.append(FIELD_BREAK.join(values))
        joined = "".join(pieces)
        self.spend(len(joined) * (len(choices) - 1))
        fields = FIELD_BREAK.join(joined.replace(BRACE_CHOICE, choice) for choice in choices).split(FIELD_BREAK)
        return list(filter(None, fields)) or ([""] if keeps_empty else [])

    def values(self, part: Part, scope: Scope) -> list[str]:
        if part.kind == "text":
            values = [part.text]
        elif part.kind == "output":
            values = [self.script(part.body, scope.child()).rstrip("\n")]
        elif part.kind == "pipe":
            output = self.script(part.body, scope.child())
            values = [f"/dev/fd/{len(self.written) + 10}"]
            self.written[scope.host, values[0]] = output
        else:
            values = self.variable(part, scope)
        self.spend(sum(map(len, values)) + len(values))
        return values

    def variable(self, part: Part, scope: Scope) -> list[str]:
        operand = " ".join(self.text(word, scope) for word in part.words)
        values = scope.lookup("@" if part.text == "*" else part.text) if part.text else None
        if part.operator in (":-", ":=", "-", "=") and not any(values or ()):
            return [UNKNOWN + (operand or part.text)] if values is None else [operand]
        if values and part.operator == "%/*":
            return [parent(values[0])]
        if values is None or (operand and part.operator in ("", "[@]", "[*]", "[0]")):
            return [UNKNOWN + (part.text if part.text.isidentifier() else "…")]
        return values if part.text == "@" or part.operator == "[@]" else [" ".join(values)]

    def invoke(self, call: Invocation) -> str:
        self.invocations.append(call)
        first = call.words[0] if call.words else ""
        if first in self.functions and first not in self.running:
            return self.call_function(call)
        if first in self.file_texts:
            return self.run_file(self.file_texts[first], call, call.scope.child(), host="")
        if first.startswith(UNKNOWN) and call.program not in TOOLS and call.program not in ("git", "ssh"):
            if call.args and program_name(call.args[0]) in ("git", "ssh", *TOOLS):  # a wrapper or nothing: `$RUN git`
                return self.run(call.args, call.scope.child(caller=call))
        if call.program in WRAPPERS and (output := unwrap(self, call)) is not None:
            return output
        follow = FOLLOWERS.get(call.program) or FOLLOWERS.get(call.program.rstrip("0123456789."))
        if follow:
            return follow(self, call)
        if "/" in first and call.program not in TOOLS and self.is_shell_script(resolve(call.folder, first), call):
            return self.run_file(first, call, script_scope(call, call.words))
        return SOME_OUTPUT + "\n" if first else ""

    def run(self, words: list[str], scope: Scope) -> str:
        """Invoke words that another program hands on."""
        self.depth += 1
        self.spend(len(words))
        call = Invocation(words, scope)
        call.then = scope.caller.then if scope.caller else ";"
        output = self.invoke(call) if words else ""
        self.depth -= 1
        return output

    def call_function(self, call: Invocation) -> str:
        name, scope = call.words[0], call.scope
        self.uncalled.pop(name, None)
        self.running.add(name)
        outer = scope.lookup("@")
        scope.assign("@", *call.args)
        output = self.script(self.functions[name].body, scope)
        scope.assign("@", *([SOME_OUTPUT] if outer is None else outer))
        self.running.discard(name)
        return output

    def write(self, path: str, host: str, text: str, appends: bool) -> None:
        """Note what the command puts in a file, for a later part of it that runs the file."""
        if not appends:
            self.replaced.add((host, path))
        self.written[host, path] = (self.written.get((host, path), "") if appends else "") + text

    def read(self, path: str, host: str = "") -> str:
        if (host, path) in self.replaced or host or not self.git:
            return self.written.get((host, path), "")
        if path not in self.files:
            self.files[path] = read_text(path, min(MAX_FILE, self.bytes_left)) or ""
            self.bytes_left -= len(self.files[path])
        return self.files[path] + self.written.get((host, path), "")

    def file_text(self, name: str, scope: Scope) -> str:
        """What reading a file gives. A file on disk is not opened until something runs that text."""
        path = resolve(scope.folder, name)
        if scope.host or path.startswith("/dev/fd/"):
            return self.written.get((scope.host, path), SOME_OUTPUT)
        stand_in = f"{UNKNOWN}file{len(self.file_texts)}"
        self.file_texts[stand_in] = path
        return stand_in + "\n"

    def is_shell_script(self, path: str, call: Invocation) -> bool:
        on_disk = read_text(path, 200) if self.git and not call.scope.host else ""  # only the start: it may be a binary
        first_line = (on_disk or self.written.get((call.scope.host, path), "")).partition("\n")[0]
        if first_line.startswith("#!"):
            return any(base_name(word) in SHELLS for word in first_line[2:].split()[:3])
        return path.endswith((".sh", ".bash", ".zsh"))

    def run_file(self, name: str, call: Invocation, scope: Scope, host: str | None = None) -> str:
        path, host = resolve(call.folder, name), call.scope.host if host is None else host
        if path.startswith("/dev/fd/") or path == "/dev/stdin":
            return self.code(self.written.get((host, path), call.stdin), scope.child(stdin=""))
        root = folder_holding(".git", self.folder) or self.folder
        own_folders = parent(path).removeprefix(root if is_inside(path, root) else parent(parent(path)))
        if any(folder in TEST_FOLDERS for folder in own_folders.lower().split("/")):
            return SOME_OUTPUT
        text = self.read(path, host)
        label = name if name in call.words else base_name(path)
        inner = scope.child(in_file=True, chain=(*scope.chain, label), caller=scope.caller or call)
        self.within_file((path, *call.args), text, inner, lambda: self.code(text, inner))
        if scope is call.scope:  # a sourced file shares its caller's state
            scope.folder = inner.folder
            scope.frames[0].update(inner.frames[0])
        return SOME_OUTPUT

    def within_file(self, key: object, text: str, scope: Scope, follow: Callable[[], object]) -> None:
        """Follow a file's content. One that is past a limit is searched, so its size alone blocks nothing."""
        key = (key, text, scope.folder, scope.host, scope.chain[0])
        if key in self.followed:
            return
        self.followed.add(key)
        state = self.depth, self.repeats, self.work_left, set(self.running)
        self.work_left = 500_000 + 4 * len(text)
        try:
            if len(text) > MAX_SCRIPT or len(scope.chain) > MAX_CHAIN or len(self.followed) > MAX_FOLLOWED:
                raise LimitError("too much work")
            follow()
        except LimitError:
            self.unparsed[text] = scope
        self.depth, self.repeats, self.work_left, self.running = state


def assigned_name(word: Word) -> str:
    """The NAME of `NAME=value`, with the plus of `NAME+=value`; "" for any other word."""
    text = word if isinstance(word, str) else word[0].text if word and not word[0].quoted else ""
    name, equals, _ = text.partition("=")
    return name if equals and name.removesuffix("+").partition("[")[0].isidentifier() else ""


def brace_choices(text: str) -> list[str]:
    """`a{b,c}d` → [a, b, c, d]; nothing where the text has no such list."""
    before, _, rest = text.partition("{")
    inside, closed, after = rest.partition("}")
    return [before, *inside.split(","), after] if closed and "," in inside else []


def without_option_variables(args: list[str]) -> list[str]:
    """So that `ssh $SSH_OPTS host` does not take the options for the host."""
    endings = ("OPT", "OPTION", "ARG", "FLAG")
    return [arg for arg in args if not (arg.startswith(UNKNOWN) and arg.upper().rstrip("S").endswith(endings))]


def script_scope(call: Invocation, words: Sequence[str]) -> Scope:
    """The scope of a new shell that runs the script `words[0]`."""
    scope = call.scope.child(caller=call, script_arguments=words[1:])
    scope.assign("@", *words[1:])
    for name in ("0", "BASH_SOURCE"):
        scope.assign(name, resolve(call.folder, words[0]))
    return scope


# ---- Builtins and programs whose output the text shows ---------------------------------------------------------------


def follow_cd(walker: Walker, call: Invocation) -> str:
    scope, operands = call.scope, Options(call.args).operands
    stack = scope.lookup("DIRSTACK") or []
    name = "DIRSTACK" if call.program == "popd" else "OLDPWD" if operands == ["-"] else "" if operands else "HOME"
    target = (scope.lookup(name) or [SOME_OUTPUT])[0] if name else operands[0]
    if call.program in ("pushd", "popd"):
        scope.assign("DIRSTACK", *(stack[1:] if call.program == "popd" else [scope.folder, *stack[:20]]))
    scope.assign("OLDPWD", scope.folder)
    scope.folder = resolve(scope.folder, target) if scope.folder.count("/") < 64 else SOME_OUTPUT
    return ""


def follow_variables(walker: Walker, call: Invocation) -> str:
    scope, options = call.scope, Options(call.args, "-o -d -p -t")
    arguments = scope.lookup("@")
    if call.program in ("read", "unset"):
        whole_input = options.values("-d") == [""]  # `read -d ''` is how scripts load a heredoc
        for name in options.operands:
            scope.assign(name, "" if call.program == "unset" else call.stdin if whole_input else UNKNOWN + name)
    elif call.program == "set" and options.operands:
        scope.assign("@", *options.operands)
    elif call.program == "shift" and arguments and arguments != [SOME_OUTPUT]:
        count = "".join(call.args)
        walker.spend(len(arguments))
        scope.assign("@", *arguments[int(count) if count.isdecimal() and len(count) < 4 else 1 :])
    return ""


def follow_echo(walker: Walker, call: Invocation) -> str:
    switches = call.args[0] if call.args and call.args[0] in ("-n", "-e", "-ne", "-en", "-E") else ""
    text = " ".join(call.args[bool(switches) :]) + ("" if "n" in switches else "\n")
    return unescape(text) if "e" in switches else text


def follow_printf(walker: Walker, call: Invocation) -> str:
    template, *values = Options(call.args, stop_at_operand=True).operands or [""]
    pieces = unescape(template).replace("%b", "%s").split("%s")
    width, printed = len(pieces) - 1, []
    for start in range(0, len(values) or 1, width) if width else [0]:
        walker.spend(len(template))
        row = values[start : start + width]
        printed += [piece + value for piece, value in zip(pieces, row + [""] * len(pieces))]
    return "".join(printed)


def follow_cat(walker: Walker, call: Invocation) -> str:
    options = Options(call.args)
    names = options.operands
    if call.program == "tee":
        for name in names:
            walker.write(resolve(call.folder, name), call.scope.host, call.stdin, options.has("-a --append"))
        return call.stdin
    return "".join(call.stdin if name == "-" else walker.file_text(name, call.scope) for name in names or ["-"])


def follow_path_query(walker: Walker, call: Invocation) -> str:
    path = call.args[-1] if call.args else "."
    answers = {"pwd": call.folder, "dirname": parent(path), "which": path}
    return answers.get(call.program, resolve(call.folder, path)) + "\n"


# ---- Wrappers and shells ---------------------------------------------------------------------------------------------

SHELLS = ("sh", "bash", "zsh", "dash", "ksh", "ash", "fish")
DOCKER_OPTIONS = """-H --host -c --context --config -l --log-level --tlscacert --tlscert --tlskey -f --file -p
    --project-name --project-directory --env-file --profile --ansi --progress --parallel"""
CONTAINER_EXEC = "-e --env --env-file -u --user -w --workdir --index --detach-keys CONTAINER"
PACKAGE_OPTIONS = "-C --prefix --dir --cwd -F --filter --workspace --registry --userconfig --tag --access --otp"
UV_OPTIONS = """--directory --project -p --python -w --with --with-editable --with-requirements --from --extra --group
    --no-extra --only-group --no-group --package --env-file --config-file --cache-dir --color -i --index --index-url
    --default-index --extra-index-url -f --find-links --resolution --prerelease --exclude-newer --link-mode -P -C"""
# A program that runs its operands → its options that take a value. In capitals: an operand that comes before the
# command. SUBCOMMAND: the program is a wrapper only with a subcommand that has a row of its own.
WRAPPERS = {
    **dict.fromkeys(("command", "builtin", "nohup", "setsid", "noglob", "nocorrect", "coproc", "busybox"), ""),
    **dict.fromkeys(("chronic", "unbuffer", "arch", "xcrun", "ssh-agent", "cross-env", "corepack"), ""),
    **dict.fromkeys(("runner", "rtk", "rtk proxy", "rtk err", "rtk test"), ""),
    **dict.fromkeys(("pipenv", "pdm", "hatch", "rye", "pixi", "pipx", "bundle", "conda", "direnv"), "SUBCOMMAND"),
    **dict.fromkeys(("mise", "asdf", "pyenv", "rbenv", "devbox"), "SUBCOMMAND"),
    **dict.fromkeys(("doppler", "op", "aws-vault", "dotenvx"), "SUBCOMMAND"),
    **dict.fromkeys(("poetry run", "pipenv run", "pdm run", "hatch run", "rye run", "bundle exec"), ""),
    **dict.fromkeys(("asdf exec", "pyenv exec", "rbenv exec", "mise exec", "mise x", "devbox run"), ""),
    **dict.fromkeys(("npm", "pnpm", "yarn", "bun"), PACKAGE_OPTIONS + " SUBCOMMAND"),
    **dict.fromkeys(("npx", "bunx", "npm exec", "npm x", "bun x"), "-p --package -c --call"),
    **dict.fromkeys(("pnpm exec", "pnpm dlx", "yarn exec", "yarn dlx"), "-p --package"),
    **dict.fromkeys(("uv run", "uvx", "uv tool run"), UV_OPTIONS),
    **dict.fromkeys(("uv", "uv tool"), UV_OPTIONS + " SUBCOMMAND"),
    **dict.fromkeys(("docker", "docker compose", "docker-compose", "podman"), DOCKER_OPTIONS + " SUBCOMMAND"),
    **dict.fromkeys(("docker exec", "docker compose exec", "docker-compose exec", "podman exec"), CONTAINER_EXEC),
    **dict.fromkeys(("timeout", "gtimeout"), "-s --signal -k --kill-after DURATION"),
    **dict.fromkeys(("proxychains", "proxychains4", "torsocks"), "-f"),
    "env": "-u --unset -C --chdir -S --split-string -P",
    "sudo": "-u --user -g --group -h --host -p --prompt -C --close-from -D --chdir -R --chroot -T -U -r --role -t",
    "doas": "-u -C",
    "su": "-c --command -s --shell -g --group -G -w USER",
    "runuser": "-c --command -s --shell -u --user -g --group -G -w",
    "exec": "-a",
    "time": "-f --format -o --output",
    "repeat": "COUNT",
    "nice": "-n --adjustment",
    "ionice": "-c --class -n --classdata",
    "stdbuf": "-i --input -o --output -e --error",
    "caffeinate": "-t -w",
    "flock": "-w --timeout -E --conflict-exit-code -c --command FILE",
    "script": "-c --command -B -E -I -O -T -m -o FILE",
    "strace": "-e -o -p -s -u",
    "watch": "-n --interval -q --equexit",
    "xargs": "-a --arg-file -d --delimiter -E -I -J -L -n --max-args -P --max-procs -s --max-chars",
    "parallel": "-j --jobs -n -N -I",
    "sshpass": "-p -f -d -P",
    "nix-shell": "-p -I -A --run --command FILE",
    **dict.fromkeys(("dotenv", "dotenvx run"), "-e -f -v"),
    "kubectl": "-n --namespace --context SUBCOMMAND",
    "kubectl exec": "-n --namespace --context -c --container CONTAINER",
    "poetry": "-C --directory -P --project SUBCOMMAND",
    "pipx run": "--spec --python",
    "pixi run": "-e --environment",
    "conda run": "-n --name -p --prefix --cwd",
    "direnv exec": "FOLDER",
    "doppler run": "-p --project -c --config",
    "op run": "--env-file",
    "aws-vault exec": "PROFILE",
}
CODE_OPTIONS = {  # options whose value is shell text
    **dict.fromkeys(("su", "runuser", "flock", "script"), "-c --command"),
    **dict.fromkeys(("npx", "npm exec"), "-c --call"),
    "env": "-S --split-string",
    "nix-shell": "--run --command",
}
FOLDER_OPTIONS = {"env": "-C --chdir", "sudo": "-D --chdir", "uv run": "--directory", "conda run": "--cwd"}
RUNS_NOTHING = {"sudo": "-l --list -v --validate -V -K", "command": "-v -V"}


def wrapped_command(call: Invocation) -> tuple[str, Options]:
    """The wrapper's row, and its options with the wrapped command as their operands."""
    name, options = call.program, Options(call.args, WRAPPERS[call.program], stop_at_operand=True)
    while options.operands and f"{name} {options.operands[0]}" in WRAPPERS:
        name = f"{name} {options.operands[0]}"
        options = after_operand(options, WRAPPERS[name])
    if options.operands[:1] == ["-"]:  # `env -` and `su -`
        options = after_operand(options, WRAPPERS[name])
    if WRAPPERS[name].endswith(("DURATION", "USER", "COUNT", "FILE", "FOLDER", "PROFILE", "CONTAINER")):
        options = after_operand(options, WRAPPERS[name])
    if name.startswith("mise ") and options.dashes is None and "--" in options.operands:
        del options.operands[: options.operands.index("--") + 1]
    return name, options


def after_operand(options: Options, valued: str) -> Options:
    later = Options(options.operands[1:], valued, stop_at_operand=True)
    later.given[:0] = options.given
    return later


def unwrap(walker: Walker, call: Invocation) -> str | None:
    """Follow a wrapper to what it runs. None: used in this way, the program is no wrapper."""
    name, options = wrapped_command(call)
    words = options.operands
    if WRAPPERS[name].endswith("SUBCOMMAND"):
        return None
    if options.has("--help --version " + RUNS_NOTHING.get(name, "")):
        return "".join(words) + "\n"  # `$(command -v git)` names git
    scope = call.scope if name in ("command", "builtin", "time") else call.scope.child(caller=call)
    if name == "runner":
        scope.via_runner = True
    folder = SOME_OUTPUT if "CONTAINER" in WRAPPERS[name] else options.value(FOLDER_OPTIONS.get(name, ""))
    scope.folder = resolve(scope.folder, folder)
    count = next((index for index, word in enumerate(words) if not assigned_name(word)), len(words))
    for word in words[:count]:
        scope.assign(assigned_name(word), word.partition("=")[2])
    words = words[count:]
    if name in ("xargs", "parallel"):
        words, scope.stdin = with_input_words(words, options, call.stdin), ""
    code = options.value(CODE_OPTIONS.get(name, ""))
    if code or name in ("watch", "parallel"):
        return walker.code(" ".join([code, *words]), scope)
    opens_shell = name == "su" or (name in ("sudo", "doas") and options.has("-i -s --login --shell"))
    return walker.run(["sh"] if opens_shell and not words else words, scope)


def with_input_words(words: list[str], options: Options, stdin: str) -> list[str]:
    """The command that xargs builds. An input of one line is used as it is."""
    line = stdin.strip() if "\n" not in stdin.strip() and len(stdin) < 200 else SOME_OUTPUT
    placeholder = options.value("-I -J") or "{}"
    if any(placeholder in word for word in words):
        return [word.replace(placeholder, line) for word in words]
    return words + line.split() if words else []


FIND_NEGATIONS = {"!", "-not", "-prune"}


def follow_find(walker: Walker, call: Invocation) -> str:
    tests = zip(["", *call.args], call.args, call.args[1:], [*call.args[2:], ""])
    wanted = (glob for before, test, glob, after in tests if test == "-name" and not {before, after} & FIND_NEGATIONS)
    pattern = next(wanted, "")
    start = call.args[0] if call.args and not call.args[0].startswith("-") else "."
    found = f"{start}/{pattern or '*'}"
    remaining = (";" if arg == "+" else arg for arg in call.args)
    for arg in remaining:
        if arg == "-delete":
            walker.run(["rm", found], call.scope.child(caller=call))
        elif arg in ("-exec", "-execdir", "-ok", "-okdir"):
            words = [word.replace("{}", found) for word in iter(remaining.__next__, ";")]
            walker.run(words, call.scope.child(caller=call, folder=SOME_OUTPUT if "dir" in arg else call.folder))
    return SOME_OUTPUT + "\n"


def follow_shell(walker: Walker, call: Invocation) -> str:
    args = ["-" + arg[1:] if arg in ("+o", "+e", "+x", "+u") else arg for arg in call.args if arg != "-"]
    options = Options(args, "-o -O --rcfile --init-file", stop_at_operand=True)
    operands = options.operands
    if options.has("-n --version --help"):
        return SOME_OUTPUT
    if options.has("-c"):
        return walker.code("".join(operands[:1]), script_scope(call, operands[1:] or [call.program]))
    if operands and not options.has("-s"):
        return walker.run_file(operands[0], call, script_scope(call, operands))
    return walker.run_file("/dev/stdin", call, script_scope(call, [call.program, *operands]))


def follow_powershell(walker: Walker, call: Invocation) -> str:
    start = next((index for index, arg in enumerate(call.args, 1) if arg.lower() in ("-c", "-command", "/c")), None)
    return walker.code(powershell_as_shell(" ".join(call.args[start:])) if start else "", call.scope.child(caller=call))


def follow_eval(walker: Walker, call: Invocation) -> str:
    args = call.args[1:] if call.args[:1] == ["--"] else call.args
    if call.program == "trap":
        return walker.code("".join(args[:1]), call.scope.child(caller=call))
    return walker.code(" ".join(args), call.scope)


def follow_source(walker: Walker, call: Invocation) -> str:
    return walker.run_file(call.args[0], call, call.scope) if call.args else ""


SSH_OPTIONS = "-B -b -c -D -E -e -F -I -i -J -L -l -m -O -o -P -p -Q -R -S -W -w"


def host_name(destination: str, options: Options) -> str:
    """The host as typed, followed by the one that `-o HostName` puts in its place."""
    host = destination.split("://")[-1].partition("/")[0].rpartition("@")[2]
    if host.startswith("[") or "://" in destination:  # a port may follow
        host = host[1:].partition("]")[0] if host.startswith("[") else host.partition(":")[0]
    other_config = options.value("-F") not in ("", "none", "/dev/null", at_home("~/.ssh/config"))
    return f"{host} {UNKNOWN + 'HOST' if other_config else ssh_setting(options, 'hostname')}".strip() or UNKNOWN


def ssh_setting(options: Options, name: str) -> str:
    settings = (setting.replace("=", " ", 1).partition(" ") for setting in options.values("-o"))
    return next((value.strip() for key, _, value in settings if key.lower() == name), "")


def follow_ssh(walker: Walker, call: Invocation) -> str:
    before = Options(without_option_variables(call.args), SSH_OPTIONS, stop_at_operand=True)
    options = after_operand(before, SSH_OPTIONS)  # ssh reads options on both sides of the destination
    if not before.operands or options.has("-G -V -N -O -Q -W"):
        return SOME_OUTPUT
    home = UNKNOWN + "HOME"
    scope = call.scope.child(caller=call, host=host_name(before.operands[0], options), folder=home)
    scope.frames = [{"HOME": [home]}]
    scope.stdin = "" if options.has("-n") else call.stdin
    command = " ".join(options.operands) or ssh_setting(options, "remotecommand")
    return walker.code(command or "sh", scope)


# ---- git, make, package scripts and inline code ----------------------------------------------------------------------

GIT_OPTIONS = "-C -c --git-dir --work-tree --namespace --config-env --super-prefix --attr-source"
# An alias cannot replace these, so they need no look at git's config.
GIT_BUILTINS = """add am apply archive bisect blame branch bundle cat-file check-attr check-ignore checkout cherry
    cherry-pick clean clone commit config count-objects describe diff diff-files diff-index diff-tree fetch for-each-ref
    format-patch fsck gc grep hash-object help init log ls-files ls-remote ls-tree merge merge-base merge-tree mv
    name-rev notes pull push range-diff rebase reflog remote reset restore rev-list rev-parse revert rm shortlog show
    show-branch show-ref sparse-checkout stash status submodule subtree switch symbolic-ref tag update-index update-ref
    version worktree""".split()


def read_git_options(call: Invocation) -> Options:
    """Take git's own options off the arguments, and note which repository they lead to."""
    args = without_option_variables(call.args[:1]) + call.args[1:]
    options, scope = Options(args, GIT_OPTIONS, stop_at_operand=True), call.scope
    words = [] if options.has("-h --help -v --version") else options.operands
    call.args = [word.lstrip(UNKNOWN) for word in words[:1]] + words[1:]
    for folder in options.values("-C"):
        call.repository = resolve(call.repository, folder)
    if options.has("--git-dir --work-tree") or scope.lookup("GIT_DIR") or scope.lookup("GIT_WORK_TREE"):
        call.repository = SOME_OUTPUT
    return options


def follow_git(walker: Walker, call: Invocation) -> str:
    options, scope = read_git_options(call), call.scope
    name, *args = call.args or ["help"]
    if name not in GIT_BUILTINS:
        return follow_git_alias(walker, call, options.values("-c"))
    if name == "config" and len(setting := Options(args).operands[-2:]) == 2:
        walker.aliases[setting[0].lower()] = setting[1]
    elif name == "submodule" and "foreach" in args:
        words = Options(args[args.index("foreach") + 1 :], stop_at_operand=True).operands
        code = words[0] if len(words) == 1 else " ".join(map(shell_quote, words))
        walker.code(code, scope.child(caller=call, folder=SOME_OUTPUT))
    elif name == "bisect" and args[:1] == ["run"]:
        walker.run(args[1:], scope.child(caller=call, folder=call.repository))
    elif name == "rebase":
        for code in Options(args, "-x --exec").values("-x --exec"):
            walker.code(code, scope.child(caller=call, folder=call.repository))
    elif call.args == ["rev-parse", "--show-toplevel"] and walker.git and not scope.host:
        return folder_holding(".git", call.repository) or SOME_OUTPUT
    elif " ".join(call.args) in ("branch --show-current", "rev-parse --abbrev-ref HEAD", "symbolic-ref --short HEAD"):
        return "HEAD\n"  # as good as the branch's name in a refspec
    elif name in ("diff", "ls-files"):
        return SOME_OUTPUT + "*\n"  # reads as a glob, so `git checkout $(git diff --name-only)` is not a branch
    return SOME_OUTPUT + "\n"


def follow_git_alias(walker: Walker, call: Invocation, settings: list[str]) -> str:
    name, *args = call.args
    inline = {key.lower(): value for key, _, value in (setting.partition("=") for setting in settings)}
    key = "alias." + name.lower()
    alias = inline.get(key) or walker.aliases.get(key)
    if not alias and walker.git and not call.scope.host:
        alias = walker.git.config(call.repository if is_folder(call.repository) else "/").get(key)
    if not alias or f"git {name}" in call.scope.chain:
        return SOME_OUTPUT
    scope = call.scope.child(caller=call, folder=call.repository, chain=(*call.scope.chain, f"git {name}"))
    scope.assign("@", *args)
    if alias.startswith("!"):
        scope.folder = folder_holding(".git", call.repository) or call.repository
        return walker.code(alias[1:] + ' "$@"' * bool(args), scope)
    return walker.code(f'git {" ".join("-c " + shell_quote(setting) for setting in settings)} {alias} "$@"', scope)


class Makefile:
    """Rules and variables, as far as plain reading shows them. Both sides of a conditional count."""

    def __init__(self, walker: Walker, folder: str, overrides: dict[str, str]) -> None:
        self.walker, self.folder, self.overrides = walker, folder, overrides
        self.variables = {"MAKE": "make", "CURDIR": folder, "HOME": getenv("HOME")}
        self.rules: dict[str, tuple[list[str], list[str]]] = {}  # target → prerequisites, recipe
        self.included: set[str] = set()

    def read(self, text: str) -> None:
        targets: list[str] = []
        lines = iter(text.replace("\r\n", "\n").replace("\\\n", " ").split("\n"))
        for line in lines:
            if line.startswith("\t") and targets:
                for target in targets:
                    self.rules[target][1].append(line)
                continue
            statement = line.partition("#")[0].strip().removeprefix("export ").removeprefix("override ")
            keyword, _, rest = statement.partition(" ")
            if keyword == "define":
                self.variables[rest.strip(" :=")] = "\n".join(iter(map(str.strip, lines).__next__, "endef"))
            elif keyword in ("include", "-include", "sinclude"):
                self.include(self.expand(rest).split())
            elif statement and keyword not in ("ifeq", "ifneq", "ifdef", "ifndef", "else", "endif"):
                targets = self.statement(statement)

    def include(self, names: list[str]) -> None:
        for path in (resolve(self.folder, name) for name in names):
            if path not in self.included:
                self.included.add(path)
                self.read(self.walker.read(path))

    def statement(self, statement: str) -> list[str]:
        """Take in an assignment or a rule, and return the targets that a recipe below it belongs to."""
        head, equals, value = statement.partition("=")
        name = head.rstrip(":?+! \t")
        if equals and ":" not in name:
            if head.endswith("+"):
                value = f"{self.variables.get(name, '')} {value}"
                self.walker.spend(len(value) // 64)
            if not (head.endswith("?") and name in self.variables):
                self.variables[name] = (self.expand(value).replace("$", "$$") if head.endswith(":") else value).strip()
            return []
        names, colon, rest = statement.partition(":")
        prerequisites, _, recipe = rest.lstrip(":").partition(";")
        targets = self.expand(names).split() if colon else []
        for target in targets:
            rule = self.rules.setdefault(target, ([], []))
            rule[0].append("" if "=" in prerequisites else prerequisites)
            rule[1].append(recipe)
        return targets

    def expand(self, text: str, depth: int = 0) -> str:
        pieces, start = [], 0
        while 0 <= (dollar := text.find("$", start)) < len(text) - 1:
            opener, end = text[dollar + 1], dollar + 2
            steps = {"(": 1, ")": -1} if opener == "(" else {"{": 1, "}": -1}
            still_open = steps.get(opener, 0)
            while still_open > 0 and end < len(text):
                still_open += steps.get(text[end], 0)
                end += 1
            reference = text[dollar + 2 : end - 1] if opener in "({" else opener
            pieces += [text[start:dollar], "$" if opener == "$" else self.value(reference, depth + 1)]
            self.walker.spend(end - dollar + len(pieces[-1]))
            start = end
        return "".join(pieces) + text[start:]

    def value(self, reference: str, depth: int) -> str:
        if depth > 10:
            return SOME_OUTPUT
        if reference.startswith("foreach "):
            return self.expand(reference.split(",", 2)[-1], depth)
        name = self.expand(reference, depth)
        if name.startswith("shell "):
            return f"$({name[6:]})"
        if name.startswith("call "):
            name, *arguments = name[5:].strip().split(",")
            self.variables.update({str(number): argument for number, argument in enumerate(arguments, 1)})
        value = self.overrides.get(name, self.variables.get(name))
        if value is None:
            return UNKNOWN + name if name.isidentifier() else SOME_OUTPUT
        return self.expand(value, depth)

    def default_goal(self) -> str:
        first = next((target for target in self.rules if not target.startswith(".") and "%" not in target), "")
        return self.expand(self.variables.get(".DEFAULT_GOAL", first))

    def build(self, goals: list[str], scope: Scope) -> None:
        pending = [(goal, scope.chain) for goal in reversed(goals or [self.default_goal()])]
        patterns = {target: target.replace("%", "*") for target in self.rules if target.strip("%") and "%" in target}
        seen = set()
        while pending:
            target, chain = pending.pop()
            if target in seen:
                continue
            seen.add(target)
            self.walker.spend(len(patterns) + len(chain))
            like = (self.rules[rule] for rule, glob in patterns.items() if matches(glob, target))
            prerequisites, recipe = self.rules.get(target) or next(like, ([], []))
            pending += [(name, (*chain, name)) for name in reversed(self.expand(" ".join(prerequisites)).split())]
            self.variables["@"] = target
            lines = [line.lstrip("@+- \t") for step in recipe for line in self.expand(step).split("\n")]
            for code in ["\n".join(lines)] if ".ONESHELL" in self.rules else filter(None, lines):
                self.walker.code(code, scope.child(chain=chain))


def follow_make(walker: Walker, call: Invocation) -> str:
    options = Options(call.args, "-C --directory -f --file --makefile -I --include-dir -o -W -E --eval")
    if options.has("-n --dry-run --just-print --recon -q --question -t --touch -h --help -v --version"):
        return SOME_OUTPUT
    folder = call.folder
    for step in options.values("-C --directory"):
        folder = resolve(folder, step)
    names = options.values("-f --file --makefile") or ["GNUmakefile", "makefile", "Makefile"]
    text = next(filter(None, (walker.read(resolve(folder, name), call.scope.host) for name in names)), "")
    overrides = {assigned_name(word): word.partition("=")[2] for word in options.operands if assigned_name(word)}
    goals = [word for word in options.operands if not assigned_name(word) and not word.isdigit()]
    label = " ".join(["make", *goals])
    scope = call.scope.child(caller=call, folder=folder, in_file=True, chain=(*call.scope.chain, label))
    makefile = Makefile(walker, folder, overrides)

    def build() -> None:
        makefile.read(text)
        makefile.build(goals, scope)

    walker.within_file((folder, *names, *call.args), text, scope, build)
    return SOME_OUTPUT


def script_and_arguments(call: Invocation, operands: list[str]) -> tuple[str, list[str]]:
    name, *args = operands or [""]
    if name in ("run", "run-script"):
        name, *args = args or [""]
    elif call.program == "npm":
        name = {"t": "test", "tst": "test"}.get(name, name)
        name = name if name in ("test", "start", "stop", "restart") or (name == "version" and args) else ""
    elif name in ("install", "add", "remove", "publish") or (call.program == "bun" and name in ("test", "build")):
        name = ""
    if name and call.program != "npm":  # the others hand on options too, with no `--`
        args = [arg for arg in call.args[call.args.index(name) + 1 :] if arg != "--"]
    return name, args


def follow_package_script(walker: Walker, call: Invocation) -> str:
    options = Options(call.args, PACKAGE_OPTIONS + " -w" * (call.program == "npm"))
    name, args = script_and_arguments(call, options.operands)
    start = resolve(call.folder, options.value("-C --prefix --dir --cwd -w --workspace -F --filter"))
    folder = folder_holding("package.json", start) if name and walker.git and is_folder(start) else ""
    manifest = walker.read(f"{folder}/package.json", call.scope.host) if folder else ""
    scripts = mapping(json_object(manifest).get("scripts"))
    if name not in scripts and name in TOOLS and call.program != "npm":  # `yarn lerna publish`
        return walker.run([name, *args], call.scope.child(caller=call))
    label = f"{call.program} run {name}" if options.operands[:1] == ["run"] else f"{call.program} {name}"

    def follow(script: str, words: Sequence[str]) -> None:
        code = " ".join([string(scripts[script]), *map(shell_quote, words)])
        chain = (*call.scope.chain, label) if script == name else (*call.scope.chain, label, script)
        scope = call.scope.child(caller=call, folder=folder, in_file=True, chain=chain)
        walker.within_file(script, code, scope, lambda: walker.code(code, scope))

    for script in ("pre" + name, name, "post" + name):
        if script in scripts and (name in scripts or name == "version"):
            follow(script, args if script == name else ())
    return SOME_OUTPUT


def follow_task_list(walker: Walker, call: Invocation) -> str:
    for task in Options(call.args, "-n --names -c").operands:
        walker.code(task if call.program == "concurrently" else f"npm run {task}", call.scope.child(caller=call))
    return SOME_OUTPUT


SPAWNING_CALLS = """system popen Popen run call check_call check_output getoutput getstatusoutput
    create_subprocess_shell exec execSync execFile execFileSync spawn spawnSync"""
WRITING_CALLS = "write_text write_bytes writeFile writeFileSync appendFileSync unlink unlinkSync remove rmSync rmtree"


def follow_inline_code(walker: Walker, call: Invocation) -> str:
    """Python or Node: find the literal commands that the code starts, and the literal files that it writes."""
    python, scope = call.program.startswith("py"), call.scope.child(caller=call)
    switches = call.args[: call.args.index("-m")] if python and "-m" in call.args else [""]
    if all(switch.startswith("-") for switch in switches):
        return walker.run(call.args[len(switches) + 1 :], scope)
    code = inline_code(call)
    spawns = any(module in code for module in ("subprocess", "system", "popen", "child_process"))
    if not (spawns or scope.host or ".claude" in code + call.folder):
        return SOME_OUTPUT
    outputs = list(call.outputs)
    for tokens in statements(code, "#" if python else "//"):
        for index, (name, following) in enumerate(zip(tokens, tokens[1:])):
            if following != "(":
                continue
            if spawns and name in SPAWNING_CALLS.split() and not is_namesake(tokens, index, code):
                first, second = first_two_arguments(tokens, index)
                words = first if python else first + second  # Node takes the arguments in a list of their own
                walker.code(words[0] if len(words) == 1 else " ".join(map(shell_quote, words)), scope.child())
            elif name == "open" or name in WRITING_CALLS.split():
                outputs += written_paths(tokens, index, call)
    call.outputs = outputs
    return SOME_OUTPUT


def inline_code(call: Invocation) -> str:
    """The code that an interpreter gets in its arguments or on its input; "" where it runs a file."""
    options = Options(call.args, "-c -e --eval -W -X -r --require --import --input-type", stop_at_operand=True)
    operand = "".join(options.operands[:1])
    if code := options.value("-c -e --eval"):
        return code
    if options.has("-p --print"):
        return operand
    return call.stdin if operand in ("", "-") else ""


def is_namesake(tokens: list[str], index: int, code: str) -> bool:
    """Whether the call is to a regular expression's `exec`, or to a function that the code itself defines."""
    own = tokens[index - 1] != "." and f"def {tokens[index]}(" in code[:5000]
    return own or tokens[index - 2 : index] == ["/", "."]


def first_two_arguments(tokens: list[str], index: int) -> list[list[str]]:
    return [*call_arguments(tokens[index + 2 : index + 200]), []][:2]


def written_paths(tokens: list[str], index: int, call: Invocation) -> list[str]:
    """The file that the call at `index` writes: its first argument, or the path object that it is a method of."""
    name, (words, mode) = tokens[index], first_two_arguments(tokens, index)
    if name == "open" and not set("".join(mode)) & set("wa+"):
        return []
    if name.startswith("write_") or not words:
        words = call_arguments(tokens[max(0, index - 200) : index])[-1]
    path = "/".join(word.replace(SOME_OUTPUT, "") for word in words if word != SOME_OUTPUT)
    return [resolve(call.folder, at_home("~" + path if path.startswith("/.claude") else path) or SOME_OUTPUT)]


def statements(code: str, comment: str) -> Iterator[list[str]]:
    """The tokens of each statement, with a variable that was assigned earlier replaced by its short value."""
    assigned: dict[str, list[str]] = {}
    tokens: list[str] = []
    depth = 0
    for token in [*code_tokens(code, comment), ";"]:
        depth += (token in ("(", "[")) - (token in (")", "]"))
        if token not in (";", "\n"):
            tokens.append(token)
        elif depth <= 0:
            start = tokens.index("=", 1) + 1 if "=" in tokens[1:3] else 0
            pairs = zip(["", *tokens[start:]], tokens[start:])
            value = [part for before, name in pairs for part in (before != "." and assigned.get(name) or [name])]
            if start and len(value) < 50:
                assigned[tokens[start - 2]] = value
            yield value
            tokens = []


def code_tokens(code: str, comment: str) -> list[str]:
    """Names, punctuation, line ends and string literals. A literal is its value behind one double quote."""
    tokens, pos = [], 0
    while pos < len(code):
        char, end = code[pos], pos + 1
        if code.startswith(comment, pos):
            end = (code.find("\n", pos) + 1 or len(code) + 1) - 1
        elif char in "'\"`":
            quote = char * 3 if code.startswith(char * 3, pos) else char
            end = pos + len(quote)
            while end < len(code) and not code.startswith(quote, end):
                end += 2 if code[end] == "\\" else 1
            tokens.append('"' + unescape(code[pos + len(quote) : end]))
            end += len(quote)
        elif char == "\n" or not char.isspace():
            while char in NAME_CHARACTERS and code[end : end + 1] in NAME_CHARACTERS:
                end += 1
            tokens.append(code[pos:end])
        pos = end
    return tokens


def call_arguments(tokens: list[str]) -> list[list[str]]:
    """The words in each argument of a call: one for a string, several for a list, none for anything else."""
    arguments: list[list[str]] = [[]]
    brackets: list[str] = []
    in_method = False  # after a literal's `.split` or `.format`
    for before, previous, token in zip(["", "", *tokens], ["(", *tokens], tokens):
        words = arguments[-1]
        in_method |= token == "." and previous.startswith('"')
        listed = brackets[-1:] in (["["], ["("]) and previous in ("[", "(", ",")
        starts_item = listed or previous == "/" or (before, previous) == ("]", "+")
        if token in (")", "]", "}"):
            if not brackets:
                break
            brackets.pop()
        elif token in ("(", "[", "{"):
            brackets.append(token)
        elif token == "," and not brackets:
            arguments.append([])
            in_method = False
        elif not in_method and "{" not in brackets and (token.startswith('"') or starts_item or previous == "+"):
            text = token[1:] if token.startswith('"') else "" if token in ("f", "r") else SOME_OUTPUT
            words.append(words.pop() + text if words and not starts_item else text)
    return arguments


FOLLOWERS: dict[str, Callable[[Walker, Invocation], str]] = {
    **dict.fromkeys(SHELLS, follow_shell),
    **dict.fromkeys(("cd", "pushd", "popd", "set-location"), follow_cd),
    **dict.fromkeys(("read", "unset", "set", "shift"), follow_variables),
    **dict.fromkeys(("pwd", "dirname", "realpath", "readlink", "which"), follow_path_query),
    **dict.fromkeys(("cat", "tee"), follow_cat),
    **dict.fromkeys(("eval", "trap", "invoke-expression", "iex"), follow_eval),
    **dict.fromkeys(("source", "."), follow_source),
    **dict.fromkeys(("pwsh", "powershell", "cmd"), follow_powershell),
    **dict.fromkeys(("ssh", "autossh"), follow_ssh),
    **dict.fromkeys(("make", "gmake"), follow_make),
    **dict.fromkeys(("npm", "pnpm", "yarn", "bun"), follow_package_script),
    **dict.fromkeys(("python", "py", "pypy", "node", "nodejs"), follow_inline_code),
    **dict.fromkeys(("run-s", "run-p", "npm-run-all", "concurrently"), follow_task_list),
    "echo": follow_echo,
    "printf": follow_printf,
    "find": follow_find,
    "git": follow_git,
}


# ======================================================================================================================
# Config: the user's file may tune everything but the hard reset; a project's file can only tighten
# ======================================================================================================================

VERDICTS = ("pass", "review", "ask", "block")  # each is stricter than the one before
REVIEW_MODES = ("trust", "any", "independent")  # likewise
RULES = {
    **dict.fromkeys(("reset-hard", "runner"), "block"),
    **dict.fromkeys(("push", "forge", "prod", "discard", "publish"), "review"),
    "deploy": "pass",
    "self": "ask",
}
CONFIG_NAME = "advisor-gate.json"


class Config:
    def __init__(self, projects: Iterable[str] = ()) -> None:
        self.prod_hosts: list[str] = []
        self.review = "any"
        self.rules = {rule: (verdict, "") for rule, verdict in RULES.items()}  # the verdict and the line that set it
        self.commands: list[tuple[list[str], str, str]] = []  # pattern, verdict, line
        self.problems: list[str] = []
        self.ignored: list[str] = []  # a project's attempts to loosen
        own = f"{config_folder()}/{CONFIG_NAME}"
        for path in dict.fromkeys([own, *(f"{folder}/.claude/{CONFIG_NAME}" for folder in projects if folder)]):
            if file_status(path):
                text = read_text(path, MAX_SCRIPT + 1)
                self.path, self.text, self.trusted = path, text or "", path == own
                if text is None or len(text) > MAX_SCRIPT:
                    self.report("unreadable")
                else:
                    self.load()

    def load(self) -> None:
        try:
            settings = from_json(self.text) if self.text.strip() else {}
        except (ValueError, RecursionError) as error:
            self.report("not utf-8" if "\0" in self.text else "not json", error=error)
            return
        if not isinstance(settings, dict):
            self.report("not an object", name="the file")
            return
        readers = {"prod_hosts": self.hosts, "review": self.mode, "rules": self.rule, "commands": self.command}
        for key, value in settings.items():
            if not self.is_one_of(key, tuple(readers), "key"):
                continue
            if key in ("prod_hosts", "review"):
                readers[key](key, value)
            elif isinstance(value, dict):
                for name, verdict in value.items():
                    readers[key](name, verdict)
            else:
                self.report("not an object", name=key)

    def report(self, cause: str, **details: object) -> None:
        self.problems.append(say("bad config", path=tidy(self.path), cause=say(cause, **details)))

    def is_one_of(self, value: object, choices: tuple[str, ...], role: str) -> bool:
        if value not in choices:
            self.report("unknown", role=role, value=quote(str(value)), advice=nearest(str(value), choices))
        return value in choices

    def line(self, key: str, value: object) -> str:
        before = self.text.partition(f'"{key}"')[0]
        return f"{self.path}:{before.count(chr(10)) + 1}: {to_json(key)}: {to_json(value)}"

    def may_set(self, tightens: bool, key: str, value: object) -> bool:
        if not (self.trusted or tightens):
            self.ignored.append(self.line(key, value))
        return self.trusted or tightens

    def hosts(self, key: str, hosts: Any) -> None:
        if not isinstance(hosts, list) or not all(string(host).strip() for host in hosts):
            self.report("not a list", name=key)
        elif self.may_set(bool(self.prod_hosts), key, hosts):  # with none set, every host counts already
            self.prod_hosts += [host.strip().lower() for host in hosts]

    def mode(self, key: str, mode: Any) -> None:
        valid = self.is_one_of(mode, REVIEW_MODES, "review mode")
        if valid and self.may_set(REVIEW_MODES.index(mode) >= REVIEW_MODES.index(self.review), key, mode):
            self.review = mode

    def rule(self, name: str, value: Any) -> None:
        if self.is_one_of(name, tuple(RULES), "rule") and self.is_one_of(value, ("off", *VERDICTS[1:]), "verdict"):
            verdict = "pass" if value == "off" else value
            if name == "reset-hard" and verdict != "block":
                self.report("fixed rule")
            elif self.may_set(VERDICTS.index(verdict) >= VERDICTS.index(self.rules[name][0]), name, value):
                self.rules[name] = verdict, self.line(name, value)

    def command(self, pattern: str, verdict: Any) -> None:
        if not pattern.split():
            self.report("empty pattern")
        elif self.is_one_of(verdict, VERDICTS, "verdict") and self.may_set(verdict != "pass", pattern, verdict):
            self.commands.append((pattern.split(), verdict, self.line(pattern, verdict)))

    def patterns_for(self, call: Invocation) -> list[tuple[str, str]]:
        """The verdict and config line of each `commands` pattern that covers the invocation."""
        return [(verdict, line) for pattern, verdict, line in self.commands if covers(pattern, call, verdict)]

    def is_production(self, host: str) -> bool:
        if not self.prod_hosts or UNKNOWN in host:
            return True
        typed = [name.rstrip(".") for name in host.lower().split()]
        names = (*typed, ssh_host_name(typed[0]).lower())
        return any(matches(pattern, name) for pattern in self.prod_hosts for name in names)


def covers(pattern: list[str], call: Invocation, verdict: str) -> bool:
    """A pattern that tightens may skip words. One that loosens must account for each, or end in a lone `*`."""
    program, *globs = pattern
    if not (call.words and matches(program_name(program), call.program)):
        return False
    open_ended = globs[-1:] == ["*"]
    globs = globs[:-1] if open_ended else globs
    if verdict != "pass":
        if call.program == "git" and globs and not any(matches(globs[0], w) for w in call.words[1:2] + call.args[:1]):
            return False  # `git push` does not mean `git stash push`
        remaining = iter(call.words[1:])
        return all(any(matches(glob, word) for word in remaining) for glob in globs)
    pushes = call.git_subcommand() == "push"
    args = [arg for arg in call.args if arg in globs or not (pushes and arg in ("-u", "--set-upstream", "-q"))]
    args = args[: len(globs)] if open_ended else args
    # `wip/*` must not cover `wip/x:main`, which lands on main, nor a word that could be anything.
    plain = all(g == "*" or (UNKNOWN not in arg and (":" in g or ":" not in arg)) for g, arg in zip(globs, args))
    return len(globs) == len(args) and plain and all(map(matches, globs, args))


def ssh_host_name(alias: str) -> str:
    """The first `HostName` that ~/.ssh/config gives a destination."""
    folder = getenv("HOME") + "/.ssh"
    lines, applies, files = (read_text(folder + "/config") or "").splitlines()[::-1], True, 0
    while lines:
        keyword, *values = lines.pop().replace("=", " ", 1).replace('"', "").partition(" #")[0].split() or [""]
        keyword = keyword.lower()
        if keyword == "match":
            named = [value for test, value in zip(values, values[1:]) if test.lower() in ("host", "originalhost")]
            keyword, values = "host", named[0].split(",") if named else ["*"] * (values == ["all"])
        if keyword == "host":
            hits = [value for value in values if matches(value.lstrip("!").lower(), alias)]
            applies = bool(hits) and not any(hit.startswith("!") for hit in hits)
        elif applies and keyword == "hostname" and values:
            return values[0].replace("%h", alias)
        elif applies and keyword == "include" and (files := files + 1) < 100:
            import glob

            paths = [path for value in values for path in sorted(glob.glob(resolve(folder, at_home(value))))]
            lines += [line for path in paths for line in [*(read_text(path) or "").splitlines(), "Host *"]][::-1]
    return alias


# ======================================================================================================================
# Rules: one invocation → a finding
# ======================================================================================================================

FORGE_OPTIONS = "-R --repo -b --body -t --title -F --body-file"
COMPOSE_CHANGES = "up|down|start|stop|restart|kill|rm|pause|unpause|scale"
CONTAINER_CHANGES = "start|stop|restart|kill|rm|pause|unpause|update"
DOCKER_RUN_OPTIONS = """-e --env --env-file -p --publish -v --volume --mount -w --workdir -u --user -l --label
    -m --memory -h --hostname --name --network --entrypoint --platform --add-host --cpus"""
DOCKER_ROWS = f"""publish: push; image|manifest|compose push; build|buildx --push; compose build --push
    publish: buildx imagetools create
    prod: {CONTAINER_CHANGES}; container {CONTAINER_CHANGES}; run -d|--detach; compose {COMPOSE_CHANGES}
    prod: service create|update|scale|rollback|rm; stack deploy|up|rm|down"""
UNIT_CHANGES = "start|stop|restart|reload|force-reload|try-restart|condrestart"
PM2_CHANGES = "start|stop|restart|reload|delete|del|kill|scale|resurrect|update|sendSignal|startOrRestart|startOrReload"
# program → (options that take a value, switches that make it harmless, rows).
# A row is a rule, a colon and patterns with `;` between them. A pattern lists the first operands, with `|` between
# choices and `*` for any; a word that starts with `-` is an option that must be there.
TOOLS = {
    "gh": (
        FORGE_OPTIONS + " --notes -c --comment -l --label --add-label --remove-label",
        "--dry-run --undo",
        """forge: pr|issue create|new|merge|comment|review|close|reopen|delete|ready|revert|transfer|update-branch
        forge: pr|issue edit -t|--title|-b|--body|-F|--body-file; discussion create|comment|edit
        forge: release|gist create|new|edit|upload|rename|delete|delete-asset; workflow run; run delete
        forge: repo create|new|edit|rename|delete|archive|unarchive|fork; repo sync *
        forge: repo deploy-key|autolink add|create|new|delete; secret|variable set|delete|remove""",
    ),
    "glab": (
        FORGE_OPTIONS + " -m --message -d --description",
        "",
        """forge: mr|issue|incident create|new|for|merge|accept|approve|revoke|rebase|close|reopen|open|delete|del
        forge: mr|issue|incident note|comment -m|--message; mr note create; mr|issue update -t|--title|-d|--description
        forge: release|snippet create|new|upload|delete; ci|pipe|pipeline run|create|run-trig|trigger|delete
        forge: repo|project create|delete|archive|fork|mirror|transfer|update|publish
        forge: variable|var set|new|create|update|delete|remove""",
    ),
    **dict.fromkeys(
        ("npm", "pnpm", "yarn", "bun"),
        (PACKAGE_OPTIONS, "--dry-run", "publish: publish|pub|unpublish|deprecate; npm|recursive publish"),
    ),
    **dict.fromkeys(("uv", "poetry", "pdm", "hatch", "flit"), (UV_OPTIONS, "--dry-run", "publish: publish")),
    **dict.fromkeys(("lerna", "changeset", "vsce", "jsr", "maturin"), ("", "", "publish: publish")),
    "cargo": ("-C -Z --config --color", "-n --dry-run", "publish: publish|yank"),
    "twine": ("", "", "publish: upload"),
    "gem": ("", "", "publish: push|yank"),
    **dict.fromkeys(("docker", "podman"), (DOCKER_OPTIONS + " --builder", "--dry-run", DOCKER_ROWS)),
    "docker-compose": (DOCKER_OPTIONS, "--dry-run", f"publish: push; build --push\n prod: {COMPOSE_CHANGES}"),
    "systemctl": (
        "-H --host -M --machine -t --type -p --property -P -s --signal -n --lines -o --output --state --job-mode",
        "--dry-run",
        f"""prod: {UNIT_CHANGES}|reload-or-restart|try-reload-or-restart|reload-or-try-restart|kill|isolate|edit
        prod: enable|disable|reenable|mask|unmask|revert|set-property|daemon-reload|daemon-reexec
        prod: reboot|poweroff|halt""",
    ),
    **dict.fromkeys(("service", "rc-service"), ("", "", f"prod: * {UNIT_CHANGES}")),
    "init.d": ("", "", f"prod: {UNIT_CHANGES}"),
    "pm2": ("-n --name", "", f"prod: {PM2_CHANGES}"),
    "supervisorctl": ("-c -s -u -p", "", "prod: start|stop|restart|reload|update|signal|shutdown|add|remove"),
    "nginx": ("-s", "", "prod: -s"),
    **dict.fromkeys(("reboot", "shutdown", "poweroff"), ("", "-c", "prod: ")),
    **dict.fromkeys(("terraform", "tofu", "terragrunt"), ("", "", "deploy: apply|destroy")),
    "kubectl": (
        "-n --namespace --context --kubeconfig --cluster -s --server --user --as --token --request-timeout -f -l",
        "--dry-run",
        """deploy: apply|create|delete|patch|replace|scale|edit|set|label|annotate|expose|run|drain|cordon|taint
        deploy: rollout restart|undo|pause|resume""",
    ),
    "helm": (
        "-n --namespace --kube-context --kubeconfig",
        "--dry-run",
        "deploy: install|upgrade|uninstall|delete|rollback\n publish: push",
    ),
    **dict.fromkeys(
        ("fly", "flyctl", "netlify", "wrangler", "firebase", "serverless", "sls", "cdk", "sam", "kamal", "vercel"),
        ("", "--dry-run", "deploy: deploy|destroy; pages deploy; --prod"),
    ),
    **dict.fromkeys(("pulumi", "railway"), ("-C --cwd -s --stack", "", "deploy: up|destroy")),
    **dict.fromkeys(("gcloud", "aws"), ("--project --profile --region", "", "deploy: * deploy")),
    "ansible-playbook": ("", "-C --check --syntax-check --list-tasks --list-hosts", "deploy: *"),
}

COPY_OPTIONS = "-t --target-directory -S --suffix -m --mode -o --owner -g --group"
RSYNC_OPTIONS = """-e --rsh -f --filter -T -B -M --exclude --include --exclude-from --include-from --files-from --chmod
    --chown --rsync-path --port --timeout --bwlimit --link-dest --backup-dir --suffix --log-file --max-size --info"""
# program → (options that take a value, what it changes, the option without which it changes nothing).
# It changes "all" its operands, the "rest" after the first, the "last" one, or the values of the options named.
WRITERS = {
    **dict.fromkeys(("rm", "rmdir", "unlink", "trash", "remove-item", "tee", "sponge", "mkdir"), ("-m", "all", "")),
    **dict.fromkeys(("set-content", "add-content", "out-file"), ("", "all", "")),
    **dict.fromkeys(("touch", "truncate", "shred"), ("-s --size -r --reference -d -t -n", "all", "")),
    **dict.fromkeys(("vi", "vim", "nano", "ed", "ex", "sudoedit", "dos2unix"), ("-c", "all", "")),
    **dict.fromkeys(("cp", "mv", "ln", "install"), (COPY_OPTIONS, "last", "")),
    **dict.fromkeys(("sed", "gsed"), ("-e --expression -f --file", "rest", "-i --in-place")),
    **dict.fromkeys(("chmod", "chown", "chgrp", "chattr"), ("", "all", "")),
    "scp": ("-c -D -F -i -J -l -o -P -S -X", "last", ""),
    "rsync": (RSYNC_OPTIONS, "last", ""),
    "perl": ("-e -E -I -M", "all", "-i"),
    "yq": ("", "rest", "-i --inplace"),
    "awk": ("-i -v -F -f", "rest", "-i"),
    "patch": ("-p -i -d", "all", ""),
    "curl": ("-o --output -H -X -d -u", "-o --output", ""),
    "wget": ("-O --output-document", "-O --output-document", ""),
    "tar": ("-C --directory -f", "-C --directory", "-x --extract"),
    "unzip": ("-d", "-d", ""),
}
TAKES_FOLDERS = ("rm", "trash", "remove-item", "mv")
GUARDED_FILES = ("settings.json", "settings.local.json", CONFIG_NAME, "hooks/gate.py")
MCP_READS = {"get", "list", "search", "read", "download", "label", "labels", "rerun", "retry", "assignees"}
MCP_WRITES = """create update edit delete remove add write push merge submit approve unapprove fork close reopen reply
    publish upload trigger run request promote"""
MCP_QUIET_FIELDS = "owner repo project_id method issue_number issue_iid pullNumber labels assignees milestone"


class Finding:
    source = ""  # the config line that set the verdict
    verdict = "review"

    def __init__(self, rule: str, action: str, call: Invocation, details: Sequence[str] = (), host: str = "") -> None:
        self.rule, self.action, self.call, self.host = rule, action, call, host
        self.details = details  # what would be lost or changed; for the runner rule, the runner's folder

    def kind(self) -> str:
        """The rule, with pull requests and issues told apart from the rest of `forge`."""
        noun = [*self.action.split(), ""][1] if self.rule == "forge" else ""
        return {"pr": "pr", "mr": "pr", "issue": "issue"}.get(noun, self.rule)


class Judge:
    """Applies the rules to one tool call. Without git it touches no file, and judges the text alone."""

    def __init__(self, folder: str, config: Config, git: Git | None) -> None:
        self.folder, self.config, self.git = folder, config, git
        self.walker = Walker(folder, git)
        self.answers: dict[tuple[object, ...], Any] = {}
        self.earlier: dict[tuple[str, str], Options] = {}  # (repository, "stash" or "merge") → the last such call

    def once(self, question: Callable[..., Any], *args: str) -> Any:
        """A line can hold thousands of invocations, and they mostly raise the same few questions."""
        if (question, *args) not in self.answers:
            self.answers[(question, *args)] = question(*args)
        return self.answers[(question, *args)]

    def tool_call(self, tool: str, fields: dict[str, Any]) -> list[Finding]:
        """The findings, strictest first. Those that the config lets pass come last, for `explain`."""
        nothing = Invocation([], Scope(self.folder, {}))
        if tool in SHELL_TOOLS:
            findings = self.command(shell_text(tool, fields), nothing)
        elif tool in EDIT_TOOLS:
            nothing.outputs = [resolve(self.folder, at_home(string(fields.get("file_path"))))]
            findings = self.invocation(nothing)
        else:
            findings = [self.weigh(Finding("forge", action, nothing)) for action in mcp_write(tool, fields)]
        return sorted(findings, key=lambda found: (-VERDICTS.index(found.verdict), found.rule != "reset-hard"))

    def command(self, command: str, nothing: Invocation) -> list[Finding]:
        try:
            self.walker.walk(command)
            findings = [finding for call in self.walker.invocations for finding in self.invocation(call)]
        except (LimitError, RecursionError) as error:
            findings = [Finding("limit", error.args[0] if isinstance(error, LimitError) else "too deep", nothing)]
            return findings + self.spelled_reset(command, nothing.scope)
        return findings + [found for unparsed in self.walker.unparsed.items() for found in self.mentions(*unparsed)]

    def spelled_reset(self, text: str, scope: Scope) -> list[Finding]:
        call = Invocation([], scope)
        return [self.weigh(Finding("reset-hard", "git reset --hard", call))] if spells_hard_reset(text) else []

    def mentions(self, text: str, scope: Scope) -> list[Finding]:
        """In text that does not parse, take each name of a gated program as the start of a command."""
        findings, scope = self.spelled_reset(text, scope), scope.child(guessed=True)
        seen = set()
        for segment in loose_segments(text):
            for index, name in enumerate(map(program_name, segment)):
                if name == "ssh" and not scope.host:
                    scope = scope.child(host=SOME_OUTPUT, folder=SOME_OUTPUT)
                if name not in TOOLS and name not in WRITERS and name not in ("git", ">"):
                    continue
                call = Invocation(segment[index : index + 24], scope)
                if name == ">":
                    call.outputs = [resolve(scope.folder, at_home(path)) for path in call.args[:1]]
                if (key := (scope.host, *call.words)) not in seen and len(findings) < 20:
                    seen.add(key)
                    if name == "git":
                        read_git_options(call)
                    findings += self.invocation(call)
        return findings

    def invocation(self, call: Invocation) -> list[Finding]:
        found = [*self.git_rules(call), *self.tool_rules(call), *self.file_rules(call), *uninstalls(call)]
        findings = [self.weigh(finding) for finding in found]
        for verdict, line in self.config.patterns_for(call):
            if verdict != "pass":
                findings.append(self.weigh(Finding("commands", call.program, call), verdict, line))
        return findings

    def weigh(self, finding: Finding, verdict: str = "", source: str = "") -> Finding:
        finding.verdict, finding.source = (verdict, source) if verdict else self.config.rules[finding.rule]
        call: Invocation | None = finding.call
        while call and self.config.commands and finding.rule not in ("reset-hard", "commands"):
            for line in (line for verdict, line in self.config.patterns_for(call) if verdict == "pass"):
                finding.verdict, finding.source = "pass", line
            call = call.scope.caller  # a pass for `make release` covers what that runs
        scope = finding.call.scope
        if finding.verdict != "pass" and (scope.in_file or (scope.guessed and finding.rule != "reset-hard")):
            finding.verdict = "review"
        return finding

    def git_rules(self, call: Invocation) -> Iterator[Finding]:
        if call.program != "git" or not call.args:
            return
        name, scope = call.args[0], call.scope
        if self.git and not (scope.host or scope.via_runner or scope.in_file or scope.guessed):
            folder = self.once(runner_folder, call.folder if UNKNOWN in call.repository else call.repository)
            if folder:
                yield Finding("runner", f"git {name}", call, [folder])
        if name not in GIT_RULE_OPTIONS:
            return
        options = Options(call.args[1:], GIT_RULE_OPTIONS[name])
        if options.has("-h --help") or (name in ("push", "clean") and options.has("-n --dry-run", abbreviated=True)):
            return
        if name == "reset" and options.has("--hard", abbreviated=True):
            yield Finding("reset-hard", "git reset --hard", call)
        elif name in ("push", "send-pack") or (name == "subtree" and options.operands[:1] == ["push"]):
            yield Finding("push", "git subtree push" if name == "subtree" else f"git {name}", call)
        elif self.config.rules["discard"][0] != "pass":
            lost = self.work_at_stake(call, options)
            if lost != []:
                yield Finding("discard", f"git {name}", call, lost or ())
        if name == "merge" or (name == "stash" and options.operands in ([], ["push"], ["save"])):
            self.earlier[call.repository, name] = options
        elif name == "stash" and options.operands[:1] in (["pop"], ["apply"]):  # the work is in the tree again
            self.earlier.pop((call.repository, name), None)

    def work_at_stake(self, call: Invocation, options: Options) -> list[str] | None:
        """git shows the present, so allow for a stash or a merge that comes earlier in the same command."""
        name = call.args[0]
        stash, merge = (self.earlier.get((call.repository, step)) for step in ("stash", "merge"))
        if stash and not stash.has("-p --patch -S --staged"):  # these leave some edits behind
            if name in ("checkout", "restore", "switch") or (name == "clean" and stash.has("-u -a")):
                return []
        if merge and name == "branch" and set(options.operands) <= set(merge.operands):
            return []
        blind = call.scope.host or (stash and name == "stash")
        return lost_work(call, options, self.git if self.git and not blind else Git(seconds=0))

    def tool_rules(self, call: Invocation) -> Iterator[Finding]:
        program = "init.d" if call.words and "/init.d/" in call.words[0] else call.program
        if program not in TOOLS:
            return
        valued, harmless, rows = TOOLS[program]
        options = tool_options(call, valued)
        if options.has("--help " + harmless) or call.args[-1:] in (["-h"], ["-help"]):  # elsewhere -h may take a value
            return
        if program in ("gh", "glab") and options.operands[:1] == ["api"] and self.is_api_write(call):
            yield Finding("forge", f"{program} api", call)
        for rule, pattern in self.once(table_rows, rows):
            words = matched_words(pattern, options)
            if words is not None:
                host = call.scope.host or remote_daemon(call, options)
                if rule != "prod" or (host and self.once(self.config.is_production, host)):
                    services = options.operands[len(words) :] if rule == "prod" and "run" not in words else ()
                    yield Finding(rule, " ".join([call.program, *words]), call, services, host)
                return

    def is_api_write(self, call: Invocation) -> bool:
        field_options = "-f --raw-field -F --field --form"
        options = Options(
            call.args,
            field_options + " -X --method -H --header --input -q --jq -t --template -p --preview --cache --hostname",
        )
        route = [*options.operands, ""][1].rstrip("/")
        endpoint, of_issue = base_name(route), route.partition("/issues/")[2].split("/")[1:2]
        if of_issue in (["labels"], ["assignees"]) or endpoint in ("rerun", "rerun-failed-jobs"):
            return False
        if endpoint != "graphql":
            implied = "POST" if options.has(field_options + " --input") and endpoint != "markdown" else "GET"
            return (options.value("-X --method") or implied).upper() not in ("GET", "HEAD", "OPTIONS")
        queries = [field[6:] for field in options.values(field_options) if field.startswith("query=")]
        if body := options.value("--input"):
            queries.append(string(json_object(self.contents("@" + body, call)).get("query")) or UNKNOWN)
        return any(may_mutate(self.contents(query, call)) for query in queries)

    def contents(self, value: str, call: Invocation) -> str:
        """A field's text, where `@file`, `@-` or `$(cat file)` may stand for it."""
        value = call.stdin if value == "@-" else value
        path = resolve(call.folder, value[1:]) if value.startswith("@") else self.walker.file_texts.get(value.strip())
        return (self.walker.read(path, call.scope.host) or UNKNOWN) if path else value

    def file_rules(self, call: Invocation) -> Iterator[Finding]:
        action = call.program if call.program in WRITERS or call.program == "dd" else "a write"
        recursive = call.program == "rm" and Options(call.args).has("-r -R --recursive")
        for host, path in changed_paths(call):
            name = base_name(path)
            if host:
                sensitive = name.startswith((".env.", ".env*")) or name.endswith(".env") or is_inside(path, "/etc")
                if sensitive and self.once(self.config.is_production, host):
                    yield Finding("prod", action, call, [path], host)
            elif self.is_guarded(path, with_contents=call.program in TAKES_FOLDERS):
                yield Finding("self", action, call, [path])
            elif recursive and self.git:
                root = path.removesuffix("/.git")
                if root in (self.once(folder_holding, ".git", folder) for folder in (self.folder, call.folder)):
                    yield Finding("discard", "rm -r", call, [path, *self.git.local_work(root)])

    def is_guarded(self, path: str, with_contents: bool) -> bool:
        """Whether changing this path, which may be a glob, changes the gate, its state or the client's settings."""
        if path.startswith(UNKNOWN):
            return False
        guarded, identities = self.once(guarded_paths)
        project, found, _ = path.rpartition("/.claude")
        in_project = [f"{project}/.claude/{name}" for name in GUARDED_FILES if found]
        if path in in_project or path.endswith("/managed-settings.json") or is_inside(path, guarded[0]):
            return True
        start = literal_start(path)
        candidates = [own for own in (*guarded, *filter(is_file, in_project)) if own.startswith(start)]
        if any(reaches(path, own, with_contents) for own in candidates):
            return True
        status = file_status(path) if self.git else None  # the same file under another name, as in dotfiles
        return status is not None and (status.st_dev, status.st_ino) in identities


def reaches(pattern: str, path: str, with_contents: bool) -> bool:
    """Whether a shell glob names the path, or `with_contents` a folder above it. `*` skips names with a dot first."""
    globs, names = pattern.rstrip("/").split("/"), path.split("/")
    deep_enough = len(globs) == len(names) or (with_contents and len(globs) < len(names))
    return deep_enough and all(matches(g, name) and (g[:1] == "." or name[:1] != ".") for g, name in zip(globs, names))


def uninstalls(call: Invocation) -> list[Finding]:
    if "--uninstall" not in call.args or "--dry-run" in call.args or call.scope.host:
        return []
    scripts = [resolve(call.folder, word) for word in call.words if base_name(word) == "install.py"]
    ours = call.program == "advisor-gate-install" or any(is_file(parent(path) + "/gate_stats.py") for path in scripts)
    return [Finding("self", "--uninstall", call)] if ours else []


def shell_text(tool: str, fields: dict[str, Any]) -> str:
    command = string(fields.get("command"))
    return powershell_as_shell(command) if tool == "PowerShell" and len(command) <= MAX_COMMAND else command


def guarded_paths() -> tuple[list[str], set[tuple[int, int]]]:
    """The state folder, then the gate's files; and the identities of those that exist."""
    paths = [f"{config_folder()}/{name}" for name in ("advisor-gate", *GUARDED_FILES)] + [resolve("", __file__)]
    return paths, {(status.st_dev, status.st_ino) for status in map(file_status, paths) if status}


def runner_folder(folder: str) -> str:
    for place in (folder, folder_holding(".git", folder)):
        if place and is_file(place + "/runner") and posix.access(encode(place + "/runner"), posix.X_OK):
            return place
    return ""


def tool_options(call: Invocation, valued: str) -> Options:
    """The arguments, with each tool's other spellings reduced to the one in its row."""
    args = call.args
    if call.program == "cargo":
        args = [arg for arg in args if not arg.startswith("+")]
    elif call.program in ("docker", "podman"):
        args = ["--push" if "type=registry" in arg or "push=true" in arg else arg for arg in args]
        if args[:1] == ["run"] and "--rm" in args:  # likely a one-off, so a `-d` after the image is its command's
            inner = Options(args[1:], DOCKER_RUN_OPTIONS, stop_at_operand=True).operands
            args = args[: len(args) - len(inner)]
    options = Options(args, valued + " -w" if call.program == "npm" else valued)
    if call.program == "yarn" and options.operands[:1] in (["workspace"], ["workspaces"]):
        del options.operands[:2]
    return options


def table_rows(rows: str) -> list[tuple[str, list[str]]]:
    lines = (line.strip().partition(":") for line in rows.split("\n"))
    return [(rule, pattern.split()) for rule, _, patterns in lines for pattern in patterns.split(";")]


def matched_words(pattern: list[str], options: Options) -> list[str] | None:
    words, operands = [], iter(options.operands)
    for wanted in pattern:
        choices = wanted.split("|")
        if wanted.startswith("-"):
            word = next((choice for choice in choices if options.has(choice)), None)
        else:
            word = next(operands, None)
        if word is None or (word not in choices and wanted != "*"):
            return None
        words.append(word)
    return words


def remote_daemon(call: Invocation, options: Options) -> str:
    """The host of `systemctl -H host` or `docker -H ssh://host`, which reach it by ssh."""
    address = options.value("-H --host")
    if call.program != "systemctl":
        address = address or "".join(call.scope.lookup("DOCKER_HOST") or ())
        address = address if address.startswith("ssh://") else ""
    return address and host_name(address, options)


def may_mutate(document: str) -> bool:
    """Whether a GraphQL document has a mutation, or an unknown part where one could start."""
    depth, starts_operation = 0, True
    for token in filter(str.strip, code_tokens(document, "#")):
        if starts_operation and token in ("mutation", UNKNOWN):
            return True
        depth += (token == "{") - (token == "}")
        starts_operation = token == "}" and not depth
    return False


def mcp_write(tool: str, fields: dict[str, Any]) -> list[str]:
    """The action, if this is a write tool of a GitHub or GitLab server."""
    server, _, name = tool.rpartition("__")
    if not (server.startswith("mcp__") and ("github" in server.lower() or "gitlab" in server.lower())):
        return []
    spaced = "".join("_" + char.lower() if char.isupper() else char for char in name).replace("-", "_")
    words = set(spaced.replace("merge_request", "pr").replace("pull_request", "pr").split("_"))
    only_triage = bool(fields.keys() & {"labels", "assignees"}) and fields.keys() <= set(MCP_QUIET_FIELDS.split())
    reruns = string(fields.get("method")).startswith("rerun")
    if words & MCP_READS or not words & set(MCP_WRITES.split()) or only_triage or reruns:
        return []
    return [f"MCP {'pr' if 'pr' in words else 'issue' if 'issue' in words else 'tool'} {name}"]


def changed_paths(call: Invocation) -> list[tuple[str, str]]:
    """The host and path of each file that the invocation writes or removes."""
    here = [(call.scope.host, path) for path in call.outputs if not path.startswith("/dev/")]
    names = [arg[3:] for arg in call.args if arg.startswith("of=")] if call.program == "dd" else []
    if call.git_subcommand() in ("rm", "mv") and "--cached" not in call.args:
        return here + [(call.scope.host, resolve(call.repository, name)) for name in Options(call.args[1:]).operands]
    if call.program in WRITERS:
        valued, which, needed = WRITERS[call.program]
        bundled = call.program == "tar" and call.args[:1] != [] and not call.args[0].startswith("-")  # `tar xzf`
        options = Options(["-" + call.args[0], *call.args[1:]] if bundled else call.args, valued)
        if (needed and not options.has(needed)) or options.has("--help --dry-run" + " -n" * (call.program == "rsync")):
            return here
        if which == "last":
            return here + copied_paths(call, options)
        skipped = which == "rest" and not options.has("-e --expression -f --file")
        names = options.values(which) if which.startswith("-") else list(filter(None, options.operands))[skipped:]
    return here + [(call.scope.host, resolve(call.folder, name)) for name in names if name != "-"]


def copied_paths(call: Invocation, options: Options) -> list[tuple[str, str]]:
    over_ssh = call.program in ("scp", "rsync")
    folder = "" if over_ssh else options.value("-t --target-directory")
    *sources, target = [*options.operands, folder + "/"] if folder else options.operands or [""]
    if not sources:
        return [(call.scope.host, resolve(call.folder, target))] if options.has("-d") else []
    host, path = copy_target(target, options) if over_ssh else ("", target)
    if call.program == "scp" and UNKNOWN in target[:1] and not host and not any(":" in name for name in sources):
        host = SOME_OUTPUT  # one end of scp is remote, so `$DEST` holds host:path
    host, target, path = host or call.scope.host, path, resolve(UNKNOWN + "HOME" if host else call.folder, path)
    unlike_file = "." not in base_name(target).strip(".") and parent(path) != "/tmp"  # a remote disk cannot be seen
    may_be_folder = (over_ssh or unlike_file) if host else is_folder(path)
    paths = [path] if host or not may_be_folder else []
    if may_be_folder or target.endswith("/") or len(sources) > 1:
        paths += [f"{path}/{base_name(source.rpartition(':')[2])}" for source in sources]
    moved = [(host, resolve(call.folder, source)) for source in sources if call.program == "mv"]
    return [(host, path) for path in paths] + moved


def copy_target(target: str, options: Options) -> tuple[str, str]:
    """The host and path in the last operand of scp or rsync."""
    if "://" in target:
        return host_name(target, options), target.split("/", 3)[-1]
    colon = target.find(":", target.find("]:") + 1)
    if colon > 0 and "/" not in target[:colon]:
        return host_name(target[:colon], options), target[colon + 1 :]
    return "", target


GIT_RULE_OPTIONS = {  # the subcommands that a rule looks at → their options that take a value
    **dict.fromkeys(("reset", "send-pack", "branch", "worktree"), ""),
    "push": "-o --push-option --repo --receive-pack --exec --recurse-submodules",
    "subtree": "-P --prefix -m --message -b --branch",
    "checkout": "-b -B --orphan --conflict --pathspec-from-file",
    "switch": "-c -C --create --force-create --orphan",
    "restore": "-s --source --conflict --pathspec-from-file",
    "clean": "-e --exclude",
    **dict.fromkeys(("stash", "merge"), "-m --message"),
}


def lost_work(call: Invocation, options: Options, git: Git) -> list[str] | None:
    """What a git command would throw away. None: it can, and git cannot say what."""
    name, folder, operands = call.args[0], call.repository, options.operands
    forced = options.has("-f --force --discard-changes", abbreviated=True)
    if name == "clean" and forced:
        switches = [switch for switch, _ in options.given if switch in ("-d", "-x", "-X", "-f")]
        return git.cleaned_files(folder, switches + ["-e" + glob for glob in options.values("-e --exclude")], operands)
    if name == "stash" and operands[:1] in (["drop"], ["clear"]):
        return git.stashes(folder, [*operands, "0"][1] if operands[0] == "drop" else "all")
    if name == "branch" and (options.has("-D") or (forced and options.has("-d --delete"))) and not options.has("-r"):
        return git.commits_only_on(folder, operands)
    if name == "worktree" and forced and operands[:1] == ["remove"] and operands[1:]:
        return git.worktree_changes(folder, operands[1])
    if name not in ("checkout", "switch", "restore") or options.has("-p --patch"):
        return []
    if options.has("--ours --theirs -2 -3"):  # resolves a conflict, but a whole folder may hold other edits too
        folders = [path for path in operands if is_folder(resolve(folder, path))]
        return git.changes(folder, folders, staged=False, conflicts=False) if folders else []
    if (moved := options.value("-B -C --force-create")) and operands:
        if lost := git.commits_only_on(folder, [moved], *operands):
            return lost
    if name == "restore":
        staged = options.has("-S --staged", abbreviated=True)
        touches_files = not staged or options.has("-W --worktree", abbreviated=True)
        return git.changes(folder, operands, staged) if touches_files else []
    paths = checkout_paths(call, options) if name == "checkout" else []
    from_commit = paths != operands or not paths  # then what is staged goes too
    return git.changes(folder, paths, staged=from_commit) if paths or forced else []


def checkout_paths(call: Invocation, options: Options) -> list[str]:
    """Without `--`, the first operand is a branch unless it looks like a path. That keeps git off the common case."""
    if options.has("--pathspec-from-file"):
        return [UNKNOWN]
    if options.dashes is not None or not options.operands:
        return options.operands[options.dashes :]
    if options.has("-b -B --orphan --detach -t --track"):
        return []
    first = options.operands[0]
    on_disk = not call.scope.host and file_status(resolve(call.repository, first))
    return options.operands if on_disk or first.startswith((".", ":")) or "*" in first else options.operands[1:]


def loose_segments(text: str) -> list[list[str]]:
    """Words between separators, with no regard for quoting."""
    spelling = str.maketrans({**dict.fromkeys(";&|()`{}", "\n"), **dict.fromkeys("'\"\\", ""), ">": " > "})
    code = "\n".join(line for line in text.replace("\\\n", " ").split("\n") if not line.lstrip().startswith("#"))
    return [line.split() for line in code.replace(">>", ">").translate(spelling).split("\n")]


def spells_hard_reset(text: str) -> bool:
    import re

    # A scan ends at the next `reset`, so the time stays linear.
    for found in re.finditer(r"reset\b(?:\\\n|(?!reset)[^;&|\n]){0,400}?[\s'\"]--h(a(rd?)?)?(?![\w-])", text):
        if "git" in text[max(0, found.start() - 400) : found.start()].replace("\\\n", "").rpartition("\n")[2].lower():
            return True
    return False


def names_gated_action(text: str) -> bool:
    """The last resort after a fault of the gate's own. It shares only the tables with the code that failed."""
    words = {base_name(word.partition("=")[0]) for segment in loose_segments(text[:MAX_COMMAND]) for word in segment}
    patterns = [pattern for name in words & TOOLS.keys() for _, pattern in table_rows(TOOLS[name][2])]
    by_table = any(all(word == "*" or words & set(word.split("|")) for word in pattern) for pattern in patterns)
    by_git = "git" in words and words & set("push restore clean drop clear -D -f --force -- .".split())
    by_path = (".claude" in text or ".git" in words) and words & {">", *WRITERS}
    return bool(by_table or by_git or by_path or {"gh", "api"} <= words or words & {"ssh", "scp", "rsync"})


# ======================================================================================================================
# Repository: the few questions asked of git, read-only and under one deadline
# ======================================================================================================================

# No index lock, no network, and none of the programs that a repository's config can name.
GIT_ENVIRONMENT = {b"GIT_OPTIONAL_LOCKS": b"0", b"GIT_ALLOW_PROTOCOL": b"", b"GIT_NO_LAZY_FETCH": b"1", b"LC_ALL": b"C"}
GIT_SETTINGS = (
    "core.fsmonitor= core.hooksPath=/dev/null log.showSignature=false diff.relative=false core.quotePath=false"
)
SECRET_NAMES = """.netrc .pypirc .pgpass credentials credentials.json secrets.json secrets.yml secrets.yaml id_rsa
    id_dsa id_ecdsa id_ed25519"""
SECRET_ENDINGS = (".env", ".pem", ".key", ".p12", ".pfx", ".jks", ".keystore", ".ppk", ".tfstate")


def looks_secret(path: str) -> bool:
    name = base_name(path).lower()
    filled_in = name.startswith(".env.") and not name.endswith((".example", ".sample", ".template", ".dist"))
    return filled_in or name in SECRET_NAMES.split() or name.endswith(SECRET_ENDINGS)


class Outgoing:
    """What a push or a new pull request sends, as far as the local refs show."""

    remote = url = ""
    forces = to_default = guessed = False
    overwritten = 0
    diffstat: tuple[int, int] | None = None  # lines added and removed

    def __init__(self, folder: str) -> None:
        self.folder = folder
        self.refspecs: list[tuple[str, str]] = []  # source and destination; no source means a deletion
        self.tips: list[str] = []
        self.commits: list[str] | None = None
        self.files: dict[str, bool] = {}  # path → whether some commit adds or changes it


class Git:
    def __init__(self, seconds: float = GIT_SECONDS) -> None:
        self.seconds_left = seconds
        self.answers: dict[tuple[str, ...], str | None] = {}

    def ask(self, folder: str, *args: str) -> str | None:
        """git's output, or None where it fails, is missing, takes too long or would need a guess."""
        words = ("git", "-C", folder, *(word for setting in GIT_SETTINGS.split() for word in ("-c", setting)), *args)
        if words not in self.answers and self.seconds_left > 0:
            started = time.monotonic()
            try:
                self.answers[words] = output_of(words, started + self.seconds_left)
            except (OSError, ValueError):  # ValueError: a word holds UNKNOWN
                self.answers[words] = None
            self.seconds_left -= time.monotonic() - started
        return self.answers.get(words)

    def lines(self, folder: str, *args: str) -> list[str] | None:
        output = self.ask(folder, *args)
        return None if output is None else [line for line in output.split("\n") if line]

    def config(self, folder: str) -> dict[str, str]:
        entries = (entry.partition("\n") for entry in (self.ask(folder, "config", "-z", "--list") or "").split("\0"))
        return {key: value for key, _, value in entries}

    def commits(self, folder: str, *revisions: str) -> list[str] | None:
        return self.lines(folder, "log", "--ignore-missing", "--format=%h %s", "--max-count=500", *revisions, "--")

    def status(self, folder: str, paths: Sequence[str] = (), untracked: bool = False) -> list[str] | None:
        """Lines of `git status --short`. A path that is not known stands for every path."""
        filters = [key for key in self.config(folder) if key.startswith("filter.")]  # status would run them
        if any("=" in key for key in filters):
            return None
        settings = [word for key in filters for word in ("-c", key + "=")]
        switches = ("--porcelain", "-z", "--no-renames", "--ignore-submodules=all", "-uall" if untracked else "-uno")
        output = self.ask(folder, *settings, "status", *switches, "--", *known_paths(paths))
        return None if output is None else output.split("\0")[:-1]

    def changes(self, folder: str, paths: Sequence[str], staged: bool, conflicts: bool = True) -> list[str] | None:
        """The files whose edits a checkout would overwrite. Bringing back a deleted file loses nothing."""
        entries = self.status(folder, paths)
        edited = [entry for entry in entries or () if entry[1] not in " D" or (staged and entry[0] not in " D")]
        return entries and [entry[3:] for entry in edited if conflicts or not ("U" in entry[:2] or entry[:2] == "AA")]

    def cleaned_files(self, folder: str, switches: list[str], paths: list[str]) -> list[str] | None:
        lines = self.lines(folder, "clean", "--dry-run", *switches, "--", *known_paths(paths))
        return lines and [line.removeprefix("Would remove ") for line in lines if line.startswith("Would remove ")]

    def stashes(self, folder: str, which: str) -> list[str] | None:
        lines = self.lines(folder, "log", "--ignore-missing", "--walk-reflogs", "--format=%gd %gs", "refs/stash", "--")
        number = which.removeprefix("stash@{").removesuffix("}")
        return lines and [line for line in lines if not number.isdigit() or line.startswith(f"stash@{{{number}}}")]

    def commits_only_on(self, folder: str, branches: list[str], *kept: str) -> list[str] | None:
        others = [*(f"--exclude={branch}" for branch in branches), "--branches", "--remotes", "--tags", *kept]
        return self.commits(folder, *(f"refs/heads/{branch}" for branch in branches), "--not", *others)

    def worktree_changes(self, folder: str, name: str) -> list[str] | None:
        lines = None if UNKNOWN in name else self.lines(folder, "worktree", "list", "--porcelain")
        named = [line[9:] for line in lines or () if line.startswith("worktree ") and line.endswith("/" + name)]
        path = next(filter(is_folder, [resolve(folder, name), *named]), "")
        entries = self.status(path, untracked=True) if path else lines and []
        return entries and [entry[3:] for entry in entries if entry[1] != "D"]

    def local_work(self, folder: str) -> list[str]:
        unpushed = self.commits(folder, "--branches", "--not", "--remotes") or []
        edited = [entry[3:] for entry in self.status(folder, untracked=True) or ()]
        return [*unpushed, *(self.stashes(folder, "all") or ()), *edited]

    def outgoing(self, finding: Finding, earlier: list[Invocation]) -> Outgoing | None:
        """Where a push or a new pull request goes, and the commits at its tips."""
        call = finding.call
        opens_request = finding.kind() == "pr" and finding.action.endswith((" create", " new"))
        if not (finding.rule == "push" or opens_request) or call.scope.host:
            return None
        out = Outgoing(call.repository)
        branch, head, merged = planned_head(earlier)
        if finding.action == "git push":
            self.read_push(Options(call.args[1:], GIT_RULE_OPTIONS["push"]), out, branch)
        else:
            options = Options(call.args, FORGE_OPTIONS + " -H --head -B --base")
            out.remote = "origin" if opens_request else ""
            out.refspecs = [(options.value("-H --head").rpartition(":")[2] or "HEAD", options.value("-B --base"))]
        sources = {head if source in ("HEAD", "@", branch) else source for source, _ in out.refspecs if source}
        out.tips = self.tips(out.folder, sources)
        if sources and not out.tips and not any("*" in source for source in sources):
            out.guessed, out.tips = True, self.tips(out.folder, ["HEAD"])
        out.tips = sorted({*out.tips, *self.tips(out.folder, merged if sources else [])})
        return out

    def tips(self, folder: str, names: Iterable[str]) -> list[str]:
        revisions = ["--glob=" + name if "*" in name else name for name in names if not name.startswith("-")]
        return (revisions and self.lines(folder, "rev-list", "--no-walk", "--ignore-missing", *revisions, "--")) or []

    def read_push(self, options: Options, out: Outgoing, branch: str) -> None:
        spelled_out = options.operands[1:] and not any("HEAD" in word or "@" in word for word in options.operands)
        if not (branch or spelled_out):
            branch = (self.ask(out.folder, "branch", "--show-current") or "").strip()
        config = self.config(out.folder)
        keys = (f"branch.{branch}.pushremote", "remote.pushdefault", f"branch.{branch}.remote")
        usual = options.value("--repo") or next((config[key] for key in keys if key in config), "origin")
        out.remote, *refspecs = options.operands or [usual if is_folder(out.folder) else ""]
        out.url = config.get(f"remote.{out.remote}.pushurl") or config.get(f"remote.{out.remote}.url", "")
        if refspecs[:1] == ["tag"]:
            refspecs = refspecs[1:]
        if options.has("--all --branches --mirror"):
            refspecs.append("refs/heads/*")
        if options.has("--tags"):
            refspecs.append("refs/tags/*")
        upstream = config.get(f"branch.{branch}.merge") if config.get("push.default") == "upstream" else ""
        for refspec in refspecs or [config.get(f"remote.{out.remote}.push") or f"HEAD:{upstream or ''}"]:
            source, _, destination = refspec.lstrip("+").partition(":")
            destination = destination or ((branch or source) if source in ("HEAD", "@") else source)
            out.refspecs.append(("" if options.has("-d --delete") else source, destination.removeprefix("refs/heads/")))
            out.forces |= refspec.startswith("+") or options.has("-f --force --force-with-lease --mirror", True)

    def describe(self, out: Outgoing) -> None:
        """Add the commits, files and line counts. Only a new block needs them."""
        prefix = f"refs/remotes/{out.remote}/"
        listed = self.lines(out.folder, "for-each-ref", "--format=%(refname) %(symref)", prefix) or []
        refs = dict(line.removeprefix(prefix).split(" ", 1) for line in listed)
        default = [refs["HEAD"].removeprefix(prefix)] if refs.get("HEAD") else ["main", "master"]
        destinations = [destination for _, destination in out.refspecs]
        out.to_default = any(name in (*default, "*") for name in destinations)
        destinations = [name or next((name for name in default if name in refs), "") for name in destinations]
        known = [prefix + name for name in destinations if name in refs]
        whole_remote = "--remotes" if UNKNOWN in out.remote else f"--glob={prefix}*"
        there = known if len(known) == len(destinations) else [whole_remote]
        if not (out.tips and out.remote):  # a subtree push sends commits that do not exist yet
            return
        if out.forces and len(known) == len(destinations) == 1:
            out.overwritten = len(self.commits(out.folder, *known, "--not", *out.tips) or ())
        log = ("log", "--root", "--no-renames", "--no-ext-diff", "--no-textconv", "--no-color", "--format=@%h %s")
        revisions = (*out.tips[:1000], "--not", *there, "--")
        lines = self.lines(out.folder, *log, "--name-status", *revisions)
        out.commits = lines and [line[1:] for line in lines if line.startswith("@")]
        for line in lines or ():
            if not line.startswith("@"):
                out.files[line[2:]] = out.files.get(line[2:], False) or not line.startswith("D")
        if lines and len(lines) < 2000:  # counting lines reads every blob
            rows = [line.split("\t") for line in self.lines(out.folder, *log, "--numstat", *revisions) or ()]
            counts = [(int(row[0]), int(row[1])) for row in rows if row[0].isdigit()]
            out.diffstat = (sum(added for added, _ in counts), sum(removed for _, removed in counts)) if rows else None


def planned_head(earlier: list[Invocation]) -> tuple[str, str, list[str]]:
    """The branch that earlier parts of a command switch to, the revision that it starts from, and what they merge."""
    branch, head, merged = "", "HEAD", []
    for call in earlier:
        name = call.git_subcommand()
        options = Options(call.args[1:], GIT_RULE_OPTIONS.get(name, ""))
        if name == "merge":
            merged += options.operands
        elif name == "switch" or (name == "checkout" and not checkout_paths(call, options)):
            start = "".join(options.operands[:1])
            branch, head = options.value("-b -B -c -C --create") or start or branch, start or head
    return branch, head, merged


def known_paths(paths: Sequence[str]) -> Sequence[str]:
    return () if any(UNKNOWN in path for path in paths) else paths


def output_of(words: Sequence[str], deadline: float) -> str | None:
    import select

    reader, writer = posix.pipe()
    streams = [(posix.POSIX_SPAWN_OPEN, stream, "/dev/null", posix.O_RDWR, 0) for stream in (0, 2)]
    actions: list[tuple[Any, ...]] = [(posix.POSIX_SPAWN_DUP2, writer, 1), *streams]
    with open(reader, "rb", buffering=0) as pipe:
        try:
            argv, environment = list(map(encode, words)), {**posix.environ, **GIT_ENVIRONMENT}
            child = posix.posix_spawnp(words[0], argv, environment, file_actions=actions, setpgroup=0)
        finally:
            posix.close(writer)
        output = bytearray()
        while len(output) < 16 << 20 and select.select([pipe], [], [], max(0, deadline - time.monotonic()))[0]:
            if not (chunk := pipe.read(1 << 16)):
                return None if posix.waitpid(child, 0)[1] else decode(output)
            output += chunk
    posix.killpg(child, _signal.SIGKILL)
    posix.waitpid(child, 0)
    return None


# ======================================================================================================================
# Transcript: lines → events; what counts as a review
# ======================================================================================================================

REVIEW_LABELS = ("changed", "tests", "risks")
REVIEW_REQUESTS = ("review", "reviewer", "reviewing", "critique", "second opinion", "audit the", "audit this")
BUILDING_WORDS = ("fix", "address", "apply", "implement", "resolve", "write", "add", "update", "build", "refactor")
BLOCK_PREFIX, NO_REVIEW_PREFIX, HARD_PREFIX = "Advisor gate: this command", "Advisor gate: no review", "BLOCKED:"
REFUSALS = ("Advisor gate:", HARD_PREFIX, "PreToolUse:", "Hook ", "Permission to", "The user doesn't", "<tool_use_")
COMMITTING = ("commit", "merge", "rebase", "cherry-pick", "revert", "am", "pull")
TEST_PROGRAMS = "pytest py.test unittest tox nox jest vitest mocha rspec phpunit ctest bats prove"
TEST_RUNNERS = """npm pnpm yarn bun deno node playwright make just task cargo go mvn mvnw gradle gradlew bazel dotnet
    mix swift flutter rake rails php coverage"""
TEST_HINTS = (b"test", b"check", b"spec", b"tox", b"nox", b"jest", b"mocha", b"unit", b"bats", b"prove", b"verify")


class Event:
    """One content block: a "call", its "result", the assistant's "text", a subagent's "notice", or "other"."""

    id = name = text = ""
    failed = running = refused = False  # refused: the call never ran
    counts = True  # towards the windows around a block; notices and attachments do not
    reviewer = ""  # "advisor", "subagent" or "self", once `mark_reviews` has seen a finished review here
    began = 0  # the index at which that review started

    def __init__(self, kind: str, entry: dict[str, Any], offset: int) -> None:
        self.kind, self.offset = kind, offset
        self.message, self.time = string(mapping(entry.get("message")).get("id")), string(entry.get("timestamp"))
        self.folder = string(entry.get("cwd"))
        self.input: dict[str, Any] = {}

    def denial(self, *other_starts: str) -> str:
        """The hook's reason, if this result is one. Newer clients put a prefix before it."""
        text = self.text if self.kind == "result" and self.failed else ""
        if text.startswith("PreToolUse:") and " hook error: " in text[:200]:
            text = text.partition(" hook error: ")[2]
            return (text.partition("]: ")[2] or text) if text.startswith("[") else text
        return text if text.startswith((BLOCK_PREFIX, NO_REVIEW_PREFIX, HARD_PREFIX, *other_starts)) else ""

    def repeats(self, tool: str, fields: dict[str, Any]) -> bool:
        return self.kind == "call" and self.name == tool and identity(tool, self.input) == identity(tool, fields)


def identity(tool: str, fields: dict[str, Any]) -> str:
    """What must stay the same in a retry."""
    return string(fields.get("command")) if tool in SHELL_TOOLS else tool + to_json(fields)


def events_in(line: bytes, offset: int) -> list[Event]:
    entry = json_object(decode(line)) if line.rstrip().endswith(b"}") else {}
    role, content = entry.get("type"), mapping(entry.get("message")).get("content")
    if role == "attachment":
        return attached_events(mapping(entry.get("attachment")), entry, offset)
    if role not in ("user", "assistant") or not isinstance(content, (str, list)):  # other types repeat these blocks
        return []
    blocks = content if isinstance(content, list) else [{"type": "text", "text": content}]
    events = [block_event(block, entry, offset) for block in blocks if isinstance(block, dict)]
    if isinstance(content, str):
        events[0].counts = False
    return events


def attached_events(attachment: dict[str, Any], entry: dict[str, Any], offset: int) -> list[Event]:
    block: dict[str, Any] = {"type": "text", "text": text_of(attachment.get("prompt"))}
    if attachment.get("type") == "hook_blocking_error":  # all that some clients keep of the reason
        block = {"type": "tool_result", "tool_use_id": attachment.get("toolUseID"), "is_error": True}
        block["content"] = mapping(attachment.get("blockingError")).get("blockingError")
    elif attachment.get("type") != "queued_command":
        return []
    event = block_event(block, entry, offset)
    event.counts = False
    return [event]


def block_event(block: dict[str, Any], entry: dict[str, Any], offset: int) -> Event:
    event, kind = Event("other", entry, offset), block.get("type")
    if kind in ("tool_use", "server_tool_use"):
        event.kind, event.id, event.name = "call", string(block.get("id")), string(block.get("name"))
        event.input = mapping(block.get("input"))
    elif kind in ("tool_result", "advisor_tool_result"):
        event.kind, event.id, event.text = "result", string(block.get("tool_use_id")), text_of(block.get("content"))
        outcome, details = mapping(block.get("content")).get("type"), mapping(entry.get("toolUseResult"))
        advised = outcome in (None, "advisor_result", "advisor_redacted_result")
        event.failed = block.get("is_error") is True or not advised
        event.refused = event.failed and ("toolDenialKind" in entry or event.text.startswith(REFUSALS))
        event.running = details.get("status", "completed") != "completed" or "backgroundTaskId" in details
        event.running |= event.text.startswith(("Async agent launched", "Command running in background"))
    elif kind == "text":
        event.text = string(block.get("text"))
        if entry.get("type") == "assistant":
            event.kind = "text"
        elif "<task-notification>" in event.text[:1000]:
            event.kind, event.id = "notice", tagged(event.text, "tool-use-id")
            event.failed = tagged(event.text, "status") != "completed"
    return event


def text_of(content: object) -> str:
    if isinstance(content, list):
        return "\n".join(string(mapping(block).get("text")) for block in content)
    return string(content)


def tagged(text: str, tag: str) -> str:
    return text.partition(f"<{tag}>")[2].partition(f"</{tag}>")[0].strip()


def lines_before(file: BinaryIO, end: int, limit: int) -> Iterator[tuple[bytes, int]]:
    """Each whole line with its offset, newest first, going back at most `limit` bytes from `end`."""
    start, floor, head = end, max(0, end - limit), b""
    while start > floor:
        size = min(start - floor, max(1 << 16, len(head)))  # growing with a long line keeps the copying linear
        start -= size
        data = posix.pread(file.fileno(), size, start) + head
        stop = len(data)
        while (newline := data.rfind(b"\n", 0, stop)) >= 0:
            yield data[newline + 1 : stop], start + newline + 1
            stop = newline
        head = data[:stop]
    if not start:
        yield head, 0


def events_since(path: str, offset: int) -> tuple[list[Event], bool]:
    """The events from a little before an offset to the end, and whether reading got back that far."""
    events: list[Event] = []
    earlier, position = 0, 0
    with open(encode(path), "rb") as file:
        for line, position in lines_before(file, file.seek(0, 2), MAX_TRANSCRIPT):
            found = events_in(line, position)
            events += reversed(found)
            earlier += len(found) * (position < offset)
            if earlier > EVENTS_AFTER or position < offset - MAX_TEST_SEARCH:  # far enough to see a reviewer's launch
                break
    return mark_reviews(events[::-1]), position <= offset


def missing_findings(text: str) -> list[str]:
    """The labels of a written review that the text lacks, or has with nothing after them."""
    bare = text.lower().replace("\\n", "\n").replace("*", "").replace("_", " ").replace("`", "").replace("：", ":")
    is_heading = (line.startswith("#") or line.strip() in REVIEW_LABELS for line in bare.split("\n"))
    plain = "\n".join(line + ":" if heading else line for line, heading in zip(bare.split("\n"), is_heading))
    sections: dict[str, str] = {}
    label = ""
    *pieces, last = plain.split(":")
    for piece in pieces:
        piece = piece.rstrip()
        ending = next((name for name in REVIEW_LABELS if piece.endswith(name)), "")
        ending = "" if piece.removesuffix(ending)[-1:].isalpha() else ending
        before = piece.removesuffix(ending)
        if ending and before.rpartition("\n")[2].strip().endswith(("1.", "2.", "3.")):  # a numbered list
            before = before.rstrip()[:-2]
        sections[label] = sections.get(label, "") + before[:200]
        label = ending or label
    sections[label] = sections.get(label, "") + last
    return [name for name in REVIEW_LABELS if not says_something(sections.get(name, ""))]


def says_something(text: str) -> bool:
    text = text.strip()
    placeholder = text.startswith("<") and text.partition("\n")[0].rstrip(" .;,").endswith(">")
    return not placeholder and any(char.isalnum() or char > "\u2600" for char in text)


def asks_for_review(fields: dict[str, Any]) -> bool:
    title, role, prompt = (string(fields.get(key)).lower() for key in ("description", "subagent_type", "prompt"))
    if "review" in role:
        return True
    words = "".join(char if char.isalpha() else " " for char in f" {title} {prompt} ")
    for other_sense in ("review comment", "review finding", "review feedback", "self review"):
        words = words.replace(other_sense, "")
    return not builds(fields) and any(f" {request} " in words for request in REVIEW_REQUESTS)


def builds(fields: dict[str, Any]) -> bool:
    """Whether a subagent is sent to change things, whatever its prompt goes on to say."""
    return string(fields.get("description")).lower().partition(" ")[0] in BUILDING_WORDS


def mark_reviews(events: list[Event]) -> list[Event]:
    """Set `reviewer` on each advisor call that was answered, each reviewer's finish and each written review."""
    calls: dict[str, int] = {}
    for index, event in enumerate(events):
        event.began = calls.get(event.id, index)
        call = events[event.began]
        if event.kind == "call":
            calls[event.id] = event.began = index
        elif event.kind == "text":
            event.began = index
            event.reviewer = "self" if "risks" in event.text.lower() and not missing_findings(event.text) else ""
        elif event.kind == "other" or event.failed or event.running:
            call.failed |= event.failed and call.name == "advisor"
        elif call.name == "advisor":
            call.reviewer = "advisor"
        elif call.name in SUBAGENT_TOOLS:
            event.reviewer = "subagent" if asks_for_review(call.input) else ""
        elif event.kind == "notice" and (summary := tagged(event.text, "summary")).startswith('Agent "'):
            event.reviewer = "subagent" if asks_for_review({"description": summary[7:]}) else ""  # launched long ago
    return events


def window_start(events: list[Event], index: int) -> int:
    """The index of the earliest event that is within EVENTS_BEFORE of the one at `index`."""
    counted = [earlier for earlier in range(index) if events[earlier].counts]
    return counted[-EVENTS_BEFORE] if len(counted) >= EVENTS_BEFORE else 0


class Effect:
    """What a tool call in the transcript does to the project, going by its text."""

    def __init__(self, event: Event) -> None:
        folder, self.calls = event.folder or "/project", []
        try:
            if event.kind == "call" and event.name in SHELL_TOOLS:
                self.calls = Walker(folder, None).walk(shell_text(event.name, event.input)).invocations
        except (LimitError, RecursionError):
            pass
        steps = subcommands(self.calls)
        paths = [path for call in self.calls if call.program != "mkdir" for _, path in changed_paths(call)]
        in_project = any(is_inside(path, folder) and not path.endswith(".log") for path in paths)
        words = {word for call in self.calls for word in call.args[:4]}
        formats = bool(words & {"--fix", "--write", "format", "fmt"}) and "--check" not in words
        edits = event.name in EDIT_TOOLS and parent(string(event.input.get("file_path"))) != "/tmp"
        delegates = event.name in SUBAGENT_TOOLS and builds(event.input)
        self.edits = edits or delegates or in_project or formats or bool(steps & {"patch", "apply"})
        self.commits = bool(steps & {"committer", *COMMITTING})


def subcommands(calls: Iterable[Invocation]) -> set[str]:
    """The git subcommands and other programs among these."""
    return {call.git_subcommand() or call.program for call in calls}


def took_effect(call: Event, result: Event | None) -> bool:
    """A shell command that fails may have done part of its work; a refused call or a failed edit has not."""
    return not (result and (result.refused or (result.failed and call.name in EDIT_TOOLS)))


def is_test(call: Invocation) -> bool:
    runs_none = {"--help", "--version", "-V", "--co", "--collect-only", "--no-run", "--list"} & set(call.args)
    if runs_none or call.args[:1] in (["install"], ["add"], ["i"]) or call.program == "test":
        return False
    if call.program in TEST_RUNNERS.split():
        names = {"test", "tests", "t", "nextest", "verify", *TEST_PROGRAMS.split()}
        return bool(names & name_parts(call.args[:4])) or (call.program == "make" and "check" in call.args)
    script = call.args[:2] if call.program.startswith("python") or call.program in SHELLS else call.words[:1]
    runs_script = not {"-c", "-m"} & set(script) and bool({"test", "tests", "runtests"} & name_parts(script))
    return runs_script or call.program in TEST_PROGRAMS.split()


def name_parts(words: list[str]) -> set[str]:
    return set(
        "".join(char if char.isalnum() else " " for word in words for char in base_name(word[:200]) + " ").split()
    )


class TestRun:
    """The last test command in a transcript. `outcome` is the key of a sentence."""

    def __init__(self, calls: list[Invocation], result: Event | None, edited: bool) -> None:
        index = max(index for index, call in enumerate(calls) if is_test(call))
        self.words, self.edited = calls[index].words, edited
        if result is None or result.running:
            self.outcome = "tests unfinished"
        elif result.failed:
            self.outcome = "tests failed"
        elif calls[-1].then == "&" or any(call.then != "&&" for call in calls[index:-1]):
            self.outcome = "tests hidden"
        else:
            self.outcome = "tests passed"


def last_test_run(path: str, own_call: str) -> TestRun | None:
    """Search back from the end, decoding only the calls that may matter and their results."""
    results: list[bytes] = []
    candidates: list[tuple[bytes, list[bytes]]] = []  # the later calls, each with the results that follow it
    with open(encode(path), "rb") as file:
        for line, _ in lines_before(file, file.seek(0, 2), MAX_TEST_SEARCH):
            if b'"tool_result"' in line:
                results = [line, *results[:40]]
            elif b'"tool_use"' in line:
                command = line.partition(b'"command"')[2][:2000].partition(b'"}')[0]
                for effect, result in (
                    effects_in(line, results, own_call) if any(map(command.count, TEST_HINTS)) else ()
                ):
                    if any(map(is_test, effect.calls)):
                        edited = any(later.edits for call in candidates for later, _ in effects_in(*call, own_call))
                        return TestRun(effect.calls, result, edited)
                candidates.append((line, results))
    return None


def effects_in(line: bytes, results: list[bytes], own_call: str) -> Iterator[tuple[Effect, Event | None]]:
    for call in reversed(events_in(line, 0)):
        answers = (event for later in results if encode(call.id) in later for event in events_in(later, 0))
        result = next((event for event in answers if event.kind == "result" and event.id == call.id), None)
        if call.kind == "call" and call.id != own_call and took_effect(call, result):
            yield Effect(call), result


class Evidence:
    """What the transcript shows around one block. `block` and `release` are the notes that the markers keep."""

    def __init__(self, path: str, block: dict[str, Any], release: dict[str, Any]) -> None:
        self.block, self.release = block, release
        self.events, complete = events_since(path, block["offset"])
        self.calls = {event.id: event for event in self.events if event.kind == "call"}
        self.results = {event.id: event for event in self.events if event.kind == "result"}
        at = self.find_block() if complete else -1
        self.shows_block = at is not None
        self.at = sum(map(self.predates_block, self.events)) - 1 if at is None else at
        self.since = self.events[self.at + 1 :]

    def find_block(self) -> int | None:
        """The index of the denial, or of the blocked call while its result is not on disk."""
        own = [index for index, event in enumerate(self.events) if event.id and event.id == self.block["call"]]
        later = (index for index, event in enumerate(self.events) if event.offset >= self.block["offset"])
        return own[-1] if own else next((i for i in later if self.events[i].denial().startswith(BLOCK_PREFIX)), None)

    def predates_block(self, event: Event) -> bool:
        """A line that was queued just before the block can land after it."""
        moment = self.block["time"]
        earliest, latest = (time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(moment - ago)) for ago in (60, 0))
        return event.offset < self.block["offset"] or earliest <= event.time < f"{latest}.{int(moment % 1 * 1000):03}"

    def shares_message(self, call: str) -> bool:
        retry, blocked = self.calls.get(call), self.calls.get(self.block["call"])
        return bool(retry and blocked and retry is not blocked and retry.message and retry.message == blocked.message)

    def is_settled(self, call: str) -> bool:
        """Whether all that came before the call is on disk. In an interactive session that cannot be told."""
        return call in self.calls and all(e.id in self.results for e in self.since if e.kind == "call" and e.id != call)

    def reviewers_since(self) -> set[str]:
        return {event.reviewer for event in self.since if event.reviewer and event.began > self.at}

    def reviews_before(self) -> list[Event]:
        window = self.events[window_start(self.events, self.at) :] if self.shows_block else []
        return [event for event in window if event.reviewer and event.began <= self.at]

    def reviewers_before(self, call: str) -> set[str]:
        """Of the reviews just before the block, those that no change has outdated and no release has used."""
        reviews, outdated, committed = self.reviews_before(), -1, False
        for index, event in enumerate(self.events if reviews else ()):
            retries = event.id == call or (event.id not in self.results and event.name in SHELL_TOOLS)
            if event.offset < self.release.get("offset", 0) or (event.id and event.id == self.release.get("call")):
                outdated = index
            elif event.kind == "call" and not retries and took_effect(event, self.results.get(event.id)):
                effect = Effect(event)
                outdated = index if effect.edits or effect.commits else outdated
                committed |= effect.commits and event.offset >= self.block.get("renews", 0)
        if "renews" in self.block and not committed:  # the new commit is not in here, so it may postdate any review
            return set()
        return {event.reviewer for event in reviews if event.began > outdated}

    def shortfalls(self) -> list[str]:
        """The keys of the sentences that say why an attempt at a review did not count."""
        finished = {e.id for e in self.since if e.kind == "notice" or (e.kind == "result" and not e.running)}
        launched = {e.id for e in self.since if e.name in SUBAGENT_TOOLS and asks_for_review(e.input)}
        shortfalls = {
            "advisor failed": any(event.name == "advisor" and event.failed for event in self.since),
            "reviewer running": launched - finished,
            "outdated": self.reviews_before(),
        }
        return [key for key, holds in shortfalls.items() if holds]


# ======================================================================================================================
# Markers: block once, release once
# ======================================================================================================================


def digest(*fields: str) -> str:
    try:  # `hashlib` loads OpenSSL, which takes as long as two calls to git
        module = __import__("_sha2" if sys.version_info >= (3, 12) else "_sha256")
    except ImportError:
        module = __import__("hashlib")
    return str(module.sha256(" ".join(map(to_json, fields)).encode()).hexdigest())


def state_folders() -> list[str]:
    """Where markers live, and a stand-in for when that folder cannot be used."""
    own = config_folder() + "/advisor-gate"
    stand_in = resolve("/", getenv("TMPDIR") or "/tmp") + "/advisor-gate-" + digest(own, str(posix.getuid()))[:16]
    return [own, stand_in] if getenv("HOME") or getenv("CLAUDE_CONFIG_DIR") else [stand_in]


def make_private_folder(folder: str) -> None:
    if not is_folder(parent(folder)):
        make_private_folder(parent(folder))
    try:
        posix.mkdir(encode(folder), 0o700)
    except FileExistsError:
        if posix.stat(encode(folder + "/.")).st_uid != posix.getuid():
            raise PermissionError(1, say("not yours")) from None


class Marker:
    """One command's marker, locked while in use, so that calls for the same command take turns.

    Beside it lies a note of the conversation's last release. Both hold ids, offsets and hashes, never a command.
    """

    def __init__(self, folder: str, conversation: str, key: str) -> None:
        self.folder, self.key = folder, key
        self.path, self.release_path = encode(f"{folder}/{key}"), f"{folder}/{conversation}.released"

    def __enter__(self) -> Marker:
        make_private_folder(self.folder)
        while True:
            self.descriptor = posix.open(self.path, posix.O_RDWR | posix.O_CREAT | posix.O_NOFOLLOW, 0o600)
            posix.lockf(self.descriptor, posix.F_LOCK, 0)
            status = posix.fstat(self.descriptor)
            if status.st_nlink:
                break
            posix.close(self.descriptor)  # consumed while this call waited for the lock
        fresh = time.time() - status.st_mtime < MARKER_SECONDS
        self.block = json_object(decode(posix.read(self.descriptor, 1 << 20))) if fresh else {}
        self.last_release = json_object(read_text(self.release_path))
        return self

    def __exit__(self, *_: object) -> None:
        if not self.block:
            posix.unlink(self.path)
        posix.close(self.descriptor)

    def set(self, block: dict[str, Any]) -> None:
        self.block = {}
        replace_contents(self.descriptor, to_json(block))
        self.block = block
        sweep(self.folder)

    def release(self, note: dict[str, Any]) -> None:
        self.block = {}
        try:
            descriptor = posix.open(encode(self.release_path), posix.O_WRONLY | posix.O_CREAT | posix.O_NOFOLLOW, 0o600)
            replace_contents(descriptor, to_json({**note, "key": self.key}))
            posix.close(descriptor)
        except OSError:
            pass  # a full disk must not take back a release that was earned


def replace_contents(descriptor: int, text: str) -> None:
    posix.ftruncate(descriptor, 0)
    written = 0
    while written < len(text):  # on a full disk the first write is short, and the second says why
        written += posix.pwrite(descriptor, encode(text[written:]), written)


def sweep(folder: str) -> None:
    """Remove expired files. A backlog is worked off over several blocks, so that no single one is slow."""
    effort = 0
    with posix.scandir(encode(folder)) as entries:
        for entry in entries:
            try:
                expired = time.time() - entry.stat(follow_symlinks=False).st_mtime > MARKER_SECONDS
                if expired:
                    posix.unlink(entry.path)
            except OSError:  # another call swept it first
                expired = False
            effort += 1 if expired else 2
            if effort > 400:
                break


# ======================================================================================================================
# Messages: every sentence that the model or the user reads
# ======================================================================================================================

FINDINGS_FORM = "Changed: <what goes out>\nTests: <what was run, and the result>\nRisks: <what could go wrong>"
SENTENCES = {
    # The block, and how to get past it
    "block": BLOCK_PREFIX + " needs a review first. No part of it ran.",
    "any": "Review it with the advisor if you have one, else with a read-only reviewer subagent (wait for its result), "
    "else yourself. Fix what the review finds. Then retry the identical command with the three findings in its "
    "`description` field:\n" + FINDINGS_FORM,
    "independent": "Have it reviewed by the advisor if you have one, else by a read-only reviewer subagent, and wait "
    "for the result. Fix what the review finds, then retry the identical command in a new message. If neither is "
    "available, leave the command undone and say so.",
    "trust": "Review the change, the test evidence and the risks: with the advisor if you have one, else with a "
    "read-only reviewer subagent, else yourself. Fix what the review finds, then repeat the identical call.",
    "no review": NO_REVIEW_PREFIX + " was seen since this command was blocked, so it did not run.",
    "same message": "It was sent before the first denial could be read, as a repeat within one message.",
    "raced": "Another call has just used the one release that its block allowed. It has probably run: check first.",
    "lacks": "The description lacks: {labels}.",
    "advisor failed": "The advisor call returned an error, which is no review.",
    "reviewer running": "The reviewer subagent has not finished: wait for its result.",
    "own review": "Your own review does not count under this configuration.",
    "outdated": "The earlier review does not count: files changed after it, or it already released another command.",
    "not visible": 'A subagent counts only if its prompt asks it to "review". A review in this same message is not '
    "visible yet: if there was one, just retry.",
    "new commits": "The commits changed since the last block, so an earlier review does not cover them. New: {commits}",
    # What was found
    "push": "Found {action}, which sends commits to a remote.",
    "forge": "Found {action}, which notifies people or cannot be undone.",
    "prod": "Found {action}, which changes production host {host}.",
    "discard": "Found {action}, which throws away work.",
    "publish": "Found {action}, which publishes an artifact that cannot be taken back.",
    "deploy": "Found {action}, which changes deployed infrastructure.",
    "self": "Found {action}, which changes the gate, its state or Claude Code's settings.",
    "commands": "Found {action}, which the gate's configuration names.",
    "reset-hard": "Found {action}, which destroys uncommitted work. Only the user may ask for that.",
    "too long": f"It is longer than the gate's limit of {MAX_COMMAND >> 20} MB, so it was not read.",
    "too deep": f"It nests or wraps commands past the gate's limit of {MAX_DEPTH} levels, so it was not read.",
    "too much work": "It expands past the gate's limit on work, so it was not read.",
    "fault": "The gate failed while reading it, and it mentions a gated action.",
    "guessed": "The gate could not parse this text, and went by the words that it mentions.",
    "more findings": "And {count} more.",
    # The brief
    "destination": "To {remote}: {refs}.",
    "forces": "It FORCES the update.",
    "overwrites": "It overwrites {commits} on the remote.",
    "deletes": "It DELETES {refs} on the remote.",
    "default": "It lands on the DEFAULT branch.",
    "head": "The ref is not known yet, so this shows HEAD.",
    "outgoing": "Outgoing, as of the last fetch: {commits}{files}",
    "secrets": "Named like SECRETS: {files}",
    "pending": "The same command commits first. Pending changes: {files}",
    "moves": "An earlier part of the command moves HEAD, so what goes out may differ.",
    "lost": "It would lose: {items}",
    "lost unknown": "The gate cannot tell what would be lost: look before you retry.",
    "paths": "It changes: {items}",
    "text advice": "Check each claim in the text against the code: that is what reviews catch most. Several related "
    "writes can go in one command and be reviewed once.",
    "prod advice": "Before a restart, compare the service's start time with its config's modification time, so that no "
    "forgotten edit goes live.",
    "no tests": "Tests: no test command was seen in the recent transcript.",
    "tests here": "Tests: this command runs {command} itself, so there is no result yet.",
    "tests passed": "Tests: the last run was {command}, and it passed.",
    "tests failed": "Tests: the last run was {command}, and that command FAILED.",
    "tests hidden": "Tests: the last run was {command}. Its exit status is hidden by a pipe or a later command.",
    "tests unfinished": "Tests: the last run was {command}. The transcript shows no result for it.",
    "edited": " Files were edited after it.",
    # Hard blocks and questions
    "hard reset": HARD_PREFIX + " {action} destroys uncommitted work, and only the user may run it. No part of this "
    "command ran. Do not reach for an equivalent such as `git checkout -- .`, `git restore` or `git clean`. Use "
    "`git stash` to set changes aside, or `git reset --keep` to move the branch; otherwise ask the user.",
    "runner": HARD_PREFIX + " in this project, git goes through its runner. No part of this command ran.",
    "use runner": "Use: {runner} git {arguments}",
    "use committer": 'Use: {committer} "<message>" <files>',
    "same arguments": "{subcommand} <the same arguments>",
    "consent": "The runner guards {action}: it needs RUNNER_THE_USER_GAVE_ME_CONSENT=1, which you may set only with "
    "the user's real consent.",
    "forbidden": HARD_PREFIX + " the gate's configuration forbids this. No part of it ran. Do not work around it: ask "
    "the user.",
    "ask": "Advisor gate: this needs the user's approval.",
    # To the user
    "bad config": "advisor-gate: {path}: {cause}. That part is ignored, and the defaults stay in force.",
    "not json": "not valid JSON: {error}",
    "not utf-8": "not UTF-8 text (it looks like UTF-16); save it as UTF-8",
    "unreadable": f"not a readable file of at most {MAX_SCRIPT >> 10} KB",
    "not an object": "{name} must be a JSON object",
    "not a list": '{name} must be a list of host patterns, such as ["prod-*"]',
    "unknown": "unknown {role} {value}; {advice}",
    "fixed rule": '"reset-hard" cannot be configured',
    "empty pattern": 'a pattern in "commands" is empty',
    "ignored": "ignored, because a project's config can only tighten: {line}",
    "no state": "The gate cannot keep its markers in {folder}: {cause}.",
    "not yours": "it belongs to another user",
    "internal error": "advisor-gate: internal error ({error}). Commands that mention a gated action pause for review.",
}
CONSENT_SUBCOMMANDS = """reset checkout clean restore switch stash branch filter-branch fast-import push pull merge
    rebase cherry-pick"""
HELP = """\
usage: gate.py explain [--json] COMMAND   show what the gate finds in a command, and what it would answer
       gate.py --version
       gate.py < PAYLOAD                  run as a Claude Code PreToolUse hook

advisor-gate blocks a push, a pull request, a comment or a production change once, asks for a review, and lets the
retry through. `explain` runs nothing and leaves no marker. The config is ~/.claude/advisor-gate.json.
"""


def say(key: str, **details: object) -> str:
    return SENTENCES[key].format(**details)


def tidy(text: str, limit: int = 200) -> str:
    """One short line with no control characters and no credentials in a URL."""
    words = text[: 20 * limit].replace(UNKNOWN, "$").split(" ")
    for index, word in enumerate(words):
        scheme, slashes, rest = word.partition("://")
        if slashes:
            words[index] = scheme + slashes + rest.rpartition("@")[2].partition("?")[0]
        elif ":" in word.rpartition("@")[0] and ":" in word.rpartition("@")[2]:  # user:password@host:path
            words[index] = word.rpartition("@")[2]
    line = "".join(char if char.isprintable() else " " for char in " ".join(words))
    return line if len(line) <= limit else line[: limit - 1] + "…"


def quote(text: str, limit: int = 72) -> str:
    return '"' + tidy(text, limit).replace("\\", "\\\\").replace('"', '\\"') + '"'


def listing(items: Sequence[str], most: int = 6) -> str:
    rest = f" and {len(items) - most} more" if len(items) > most else ""
    return ", ".join(map(quote, items[:most])) + rest if items else "none"


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'s' * (number != 1)}"


def nearest(word: str, choices: Sequence[str]) -> str:
    import difflib

    close = difflib.get_close_matches(word.lower()[:40], choices, 1, 0.5)
    return f'did you mean "{close[0]}"?' if close else "use one of: " + ", ".join(choices)


def action_text(finding: Finding) -> str:
    """The action behind the chain that leads to it. Only git's arguments are shown: others may hold secrets."""
    call = finding.call
    action = " ".join(["git", *call.args]) if call.program == "git" else finding.action
    steps = [*call.scope.chain, action]
    if len(steps) > 6:
        steps[2:-4] = ["…"]
    return "`" + " → ".join(tidy(step, 100) for step in steps).replace("`", "'") + "`"


def found_lines(finding: Finding) -> list[str]:
    if finding.rule == "limit":
        return [say(finding.action)]
    line = say(finding.rule, action=action_text(finding), host=quote(finding.host))
    if finding.rule == "discard":
        line += " " + (say("lost", items=listing(finding.details, 10)) if finding.details else say("lost unknown"))
    elif finding.details:
        line += " " + say("paths", items=listing(finding.details))
    return [f"{line} {say('guessed')}" if finding.call.scope.guessed else line]


def all_found_lines(findings: list[Finding]) -> list[str]:
    lines = list(dict.fromkeys(line for finding in findings[:200] for line in found_lines(finding)))
    return lines if len(lines) <= 4 else [*lines[:3], say("more findings", count=len(lines) - 3)]


def outgoing_lines(out: Outgoing, most_commits: int) -> list[str]:
    deleted = [destination for source, destination in out.refspecs if not source]
    sent = [destination for source, destination in out.refspecs if source and destination]
    remote = quote(out.remote) + (f" ({quote(out.url)})" if out.url else "")
    notes = [
        say("destination", remote=remote, refs=listing(sent or deleted)) if out.remote and (sent or deleted) else "",
        say("forces") * out.forces,
        say("overwrites", commits=counted(out.overwritten, "commit")) * bool(out.overwritten),
        say("deletes", refs=listing(deleted)) * bool(deleted),
        say("default") * out.to_default,
        say("head") * (out.guessed and bool(out.tips)),
    ]
    lines = [" ".join(filter(None, notes))]
    if out.commits is not None:
        files = f", {counted(len(out.files), 'file')} changed" * bool(out.files)
        if out.files and out.diffstat:
            files += f", {counted(out.diffstat[0], 'insertion')}(+), {counted(out.diffstat[1], 'deletion')}(-)"
        lines.append(say("outgoing", commits=counted(len(out.commits), "commit"), files=files))
        shown = (commit.partition(" ") for commit in out.commits[:most_commits])
        lines += [f"  {short_id} {quote(subject)}" for short_id, _, subject in shown]
        lines += ["  Files: " + listing(list(out.files), 8)] * bool(out.files)
    return lines + secret_lines([path for path, present in out.files.items() if present])


def secret_lines(paths: list[str]) -> list[str]:
    secrets = list(filter(looks_secret, paths))
    return [say("secrets", files=listing(secrets))] if secrets else []


def pending_lines(entries: list[str] | None) -> list[str]:
    files = "not known" if entries is None else listing([entry.strip() for entry in entries], 8)
    return [say("pending", files=files), *secret_lines([entry[3:] for entry in entries or () if "D" not in entry[:2]])]


def test_line(run: TestRun | None) -> str:
    if run is None:
        return say("no tests")
    return say(run.outcome, command=quote(" ".join(run.words))) + (say("edited") if run.edited else "")


def block_reason(findings: list[Finding], facts: list[str], mode: str) -> str:
    rules = {finding.rule for finding in findings}
    advice = [say("text advice") * ("forge" in rules), say("prod advice") * ("prod" in rules)]
    return "\n".join(filter(None, [say("block"), *all_found_lines(findings), *facts, *advice, say(mode)]))


def no_review_reason(causes: list[str], mode: str) -> str:
    return "\n".join([say("no review"), *causes, say(mode)])


def runner_lines(finding: Finding, command: str, has_committer: bool) -> list[str]:
    import posixpath

    call, folder = finding.call, finding.details[0]
    path = folder if UNKNOWN in call.folder else posixpath.relpath(folder, call.folder)
    if has_committer and call.args[0] in ("add", "commit") and "--amend" not in call.args:
        return [say("use committer", committer=tidy(shell_quote(path + "/scripts/committer")))]
    # The arguments are repeated only as they were typed, since expanding them has changed their spelling.
    spellings = (" ".join(map(shell_quote, call.words[1:])), " ".join(call.words[1:]))
    typed = next((text for text in spellings if text in command and len(text) < 200), "")
    arguments = tidy(typed) or say("same arguments", subcommand=tidy(call.args[0], 40))
    lines = [say("use runner", runner=tidy(shell_quote(path + "/runner")), arguments=arguments)]
    return lines + [say("consent", action=f"`git {call.args[0]}`")] * (call.args[0] in CONSENT_SUBCOMMANDS.split())


def explanation_text(report: dict[str, Any]) -> str:
    def step(item: dict[str, Any]) -> str:
        chain = " → ".join([*item["chain"], " ".join(map(shell_quote, item["words"]))])
        return tidy(chain + (f"   (on {item['host']})" if item["host"] else ""))

    lines = [*map(tidy, report["problems"]), "Invocations:", *(f"  {step(item)}" for item in report["invocations"])]
    for item in report["findings"]:
        lines += [f"Rule {item['rule']}: {item['verdict']} ({tidy(item['config'] or 'default')})", f"  {step(item)}"]
    lines += [f"Verdict: {report['verdict']}", *["Message to the model:"] * bool(report["message"])]
    return "\n".join([*lines, *(f"  {line}" for line in report["message"].splitlines()), ""])


# ======================================================================================================================
# Decision: findings, markers and evidence → a verdict and its reason
# ======================================================================================================================


class Request:
    """One tool call, with the config and the git that are used to answer it."""

    def __init__(self, payload: dict[str, Any], started: float) -> None:
        self.payload, self.started = payload, started
        self.tool, self.fields = string(payload.get("tool_name", "Bash")), mapping(payload.get("tool_input"))
        folder = string(payload.get("cwd")) or working_folder()
        self.folder = resolve("/", folder) if folder.startswith("/") else SOME_OUTPUT
        self.call, self.description = string(payload.get("tool_use_id")), string(self.fields.get("description"))
        self.git = Git()
        self.mode, self.gated = "any", False
        self.notices: list[str] = []  # for the user
        self.invocations: list[Invocation] = []

    def judge(self) -> tuple[Config, list[Finding]]:
        config = Config([getenv("CLAUDE_PROJECT_DIR"), folder_holding(".git", self.folder), self.folder])
        self.notices += config.problems[:5]
        # Only a shell tool's description is a note to the user. An MCP tool would publish it.
        self.mode = config.review if self.tool in SHELL_TOOLS else "trust"
        judge = Judge(self.folder, config, self.git)
        self.invocations = judge.walker.invocations
        return config, judge.tool_call(self.tool, self.fields)

    def calls_before(self, call: Invocation) -> list[Invocation]:
        """The invocations that come earlier in the command and work in the same repository."""
        earlier = self.invocations[: self.invocations.index(call)][-50:] if call in self.invocations else []
        root = folder_holding(".git", call.repository) or call.repository
        return [other for other in earlier if is_inside(other.repository, root) and not other.scope.host]

    def transcript(self) -> str:
        path, agent = string(self.payload.get("transcript_path")), string(self.payload.get("agent_id"))
        return f"{path.removesuffix('.jsonl')}/subagents/agent-{agent}.jsonl" if path and agent else path

    def has_transcript(self) -> bool:
        return is_file(self.transcript()) and posix.access(encode(self.transcript()), posix.R_OK)

    def transcript_size(self) -> int:
        status = file_status(self.transcript())
        return status.st_size if status else 0

    def stamp(self) -> dict[str, Any]:
        """What a marker keeps of this call. `copy` tells apart two installs that are both asked about it."""
        copy = digest(__file__, sys.executable)
        return {"call": self.call, "copy": copy, "time": time.time(), "offset": self.transcript_size()}

    def is_twin_of(self, stamp: dict[str, Any]) -> bool:
        return bool(self.call) and stamp.get("call") == self.call and stamp.get("copy") != self.stamp()["copy"]

    def began_before(self, stamp: dict[str, Any]) -> bool:
        return bool(self.started < stamp.get("time", 0) <= time.time())


def decide(
    request: Request, findings: list[Finding], review: Callable[[Request, list[Finding]], str]
) -> tuple[str, str]:
    """The verdict and its reason. `review` words a block that a review can lift, or returns "" to lift it."""
    verdict = findings[0].verdict if findings else "pass"
    strictest = [finding for finding in findings if finding.verdict == verdict]
    if verdict in ("pass", "review"):
        return verdict, review(request, strictest) if verdict == "review" else ""
    if verdict == "block" and strictest[0].rule == "reset-hard":
        return verdict, say("hard reset", action=action_text(strictest[0]))
    if verdict == "ask":
        strictest = [finding for finding in findings if finding.verdict != "pass"]  # approval lets these through too
    others = [finding for finding in strictest if finding.rule != "runner"]
    opening = say("ask" if verdict == "ask" else "forbidden" if others else "runner")
    advice = runner_advice(strictest, string(request.fields.get("command")))
    return verdict, "\n".join([opening, *all_found_lines(others), *advice])


def runner_advice(findings: list[Finding], command: str) -> list[str]:
    found = [finding for finding in findings if finding.rule == "runner"][:4]
    lines = (runner_lines(finding, command, is_file(finding.details[0] + "/scripts/committer")) for finding in found)
    return list(dict.fromkeys(line for group in lines for line in group))


def outgoing_of(request: Request, findings: list[Finding]) -> list[Outgoing]:
    found = (request.git.outgoing(finding, request.calls_before(finding.call)) for finding in findings[:20])
    return list(filter(None, found))


def brief(request: Request, findings: list[Finding], news: Sequence[str] = ()) -> str:
    """The first denial: what was found, and the facts that a reviewer needs."""
    distinct: dict[tuple[str, ...], Outgoing] = {}
    for out in outgoing_of(request, findings):
        distinct.setdefault((out.folder, out.remote, *out.tips), out)
    facts, shown = list(news), list(distinct.values())[:2]
    for out in shown:
        request.git.describe(out)
        facts += outgoing_lines(out, most_commits=5 if len(shown) == 1 else 1)
    before = request.calls_before(findings[-1].call)
    steps = subcommands(before) if shown else set()
    if steps & {"commit", "committer"}:
        facts += pending_lines(pending_changes(request.git, shown[0].folder, before))
    if steps & {"reset", *COMMITTING} - {"commit"}:
        facts.append(say("moves"))
    if tests := list(filter(is_test, before)):
        facts.append(say("tests here", command=quote(" ".join(tests[0].words))))
    elif any(finding.rule not in ("discard", "limit", "self") for finding in findings):
        facts.append(test_line(last_test_run(request.transcript(), request.call) if request.has_transcript() else None))
    return block_reason(findings, facts, request.mode)


def pending_changes(git: Git, folder: str, before: list[Invocation]) -> list[str] | None:
    """The changed files, and of the untracked ones those that the command adds."""
    adding = [call for call in before if subcommands([call]) & {"add", "committer"}]
    added = [(call, name) for call in adding for name in Options(call.args[1:]).operands or ["/"]]
    starts = tuple(literal_start(resolve(call.repository, name).partition(UNKNOWN)[0]) for call, name in added)
    entries, root = git.status(folder, untracked=bool(adding)), folder_holding(".git", folder)
    return entries and [entry for entry in entries if entry[0] != "?" or f"{root}/{entry[3:]}".startswith(starts)]


def block_once(request: Request, findings: list[Finding]) -> str:
    conversation = (string(request.payload.get("session_id")), string(request.payload.get("agent_id")))
    key = digest(*conversation, request.folder, identity(request.tool, request.fields))
    trouble: list[str] = []
    for folder in state_folders():
        try:
            with Marker(folder, digest(*conversation), key) as marker:
                return answer_with_marker(request, findings, marker, trouble)
        except OSError as error:
            if not trouble:
                trouble.append(say("no state", folder=quote(folder, 200), cause=error.strerror))
                request.notices += trouble
    return answer_without_marker(request, findings, trouble)


def answer_with_marker(request: Request, findings: list[Finding], marker: Marker, news: list[str]) -> str:
    block, release = marker.block, marker.last_release
    released = release if release.get("key") == marker.key else {}
    if request.is_twin_of(block or released):
        return ""  # the other install has answered
    if request.began_before(block or released):
        return no_review_reason([say("same message" if block else "raced")], request.mode)
    outgoing = outgoing_of(request, findings)
    tips, reviewed = " ".join(sorted({tip for out in outgoing for tip in out.tips})), string(block.get("tips"))
    renewal = {}
    if tips and reviewed and tips != reviewed:
        added = (request.git.commits(out.folder, *out.tips, "--not", *reviewed.split()) for out in outgoing)
        news = [*news, say("new commits", commits=listing(next(filter(None, added), [])))]
        renewal = {"renews": block["offset"]}
    elif block:
        if causes := missing_review(request, block, release):
            return no_review_reason(causes, request.mode)
        marker.release(request.stamp())
        return ""
    reason = brief(request, findings, news)
    marker.set({**request.stamp(), **renewal, "tips": tips, "description": digest(request.description)})
    return reason


def answer_without_marker(request: Request, findings: list[Finding], news: list[str]) -> str:
    """With nowhere to note a block, the description or the transcript must show that there was one."""
    if request.tool in SHELL_TOOLS and not missing_findings(request.description):
        return ""
    events = events_since(request.transcript(), request.transcript_size())[0] if request.has_transcript() else []
    denied = {event.id for event in events if event.denial().startswith(BLOCK_PREFIX)}
    attempts = [event for event in events if event.repeats(request.tool, request.fields) and event.id != request.call]
    if attempts and attempts[-1].id in denied:
        block = {"call": attempts[-1].id, "offset": attempts[-1].offset, "time": time.time()}
        if not missing_review(request, block, {}):
            return ""
    return block_reason(findings, news, "any" if request.tool in SHELL_TOOLS else "trust")


def missing_review(request: Request, block: dict[str, Any], release: dict[str, Any]) -> list[str]:
    """Why the retry cannot go through; nothing if it can. It waits for the transcript only while in doubt."""
    if request.mode == "trust" or not request.transcript():
        return []
    size, evidence = -1, None
    while True:
        if size != request.transcript_size() and request.has_transcript():
            size, evidence = request.transcript_size(), Evidence(request.transcript(), block, release)
        waited = time.time() - request.started > LAG_SECONDS
        about_to_appear = time.time() - block["time"] < 0.3 and is_inside(request.transcript(), config_folder())
        if evidence is None and (waited or not about_to_appear):
            return []  # this session keeps no transcript
        if evidence and (causes := weigh_evidence(request, evidence, waited)) is not None:
            return causes
        time.sleep(0.02)


def weigh_evidence(request: Request, evidence: Evidence, waited: bool) -> list[str] | None:
    """As `missing_review`, or None while lines that are on their way could change the answer."""
    independent, lacking = request.mode == "independent", missing_findings(request.description)
    accepted = {"advisor", "subagent"} if independent else {"advisor", "subagent", "self"}
    # An interactive client writes no part of a message while its hooks run. So where the block is not on disk, the
    # blocked call's own description may be that of its twin, written before any denial was read.
    answers_block = evidence.shows_block or digest(request.description) != evidence.block.get("description")
    if evidence.shares_message(request.call):
        return [say("same message")]
    if (not independent and not lacking and answers_block) or accepted & evidence.reviewers_since():
        return []
    if not evidence.shows_block and time.time() - evidence.block["time"] > 30:
        return []  # this file does not record the conversation, so it will never show a review
    if not (waited or evidence.is_settled(request.call)):
        return None
    if accepted & evidence.reviewers_before(request.call):
        return []
    causes = [say(key) for key in evidence.shortfalls()]
    if independent:
        return [*causes, say("own review" if not lacking or evidence.reviewers_since() else "not visible")]
    labels = ", ".join(f"`{name.title()}:`" for name in lacking)
    return [*causes, say("lacks", labels=labels) if lacking else say("same message")]


def after_fault(request: Request, error: Exception) -> tuple[str, str]:
    """Answer with as little of the gate's code as possible: a hook that crashes lets the command run."""
    request.notices.append(say("internal error", error=tidy(repr(error))))
    nothing, text = Invocation([], Scope(request.folder, {})), string(request.fields.get("command"))
    if spells_hard_reset(text):
        return "block", say("hard reset", action="`git reset --hard`")
    if not (request.gated or names_gated_action(text)):
        return "pass", ""
    findings = [Finding("limit", "fault", nothing)]
    try:
        return "review", block_once(request, findings)
    except Exception:
        reviewed = not missing_findings(request.description)
        return "review", "" if reviewed else block_reason(findings, [], "any")


# ======================================================================================================================
# Entry: the hook protocol and `explain`
# ======================================================================================================================


class OutOfTime(Exception):
    """The client lets a command run when its hook times out, so the gate keeps a shorter clock of its own."""


def set_alarm(seconds: float) -> None:
    def ring(*_: object) -> None:
        raise OutOfTime

    _signal.signal(_signal.SIGALRM, ring)
    _signal.setitimer(_signal.ITIMER_REAL, seconds)


def read_payload() -> dict[str, Any]:
    """Read until the JSON is whole, so that a stdin that stays open costs nothing."""
    data = bytearray()
    try:
        set_alarm(INPUT_SECONDS)
        while chunk := posix.read(0, 1 << 16):
            data += chunk
            may_be_whole = len(chunk) < 1 << 16 and chunk.rstrip().endswith(b"}")
            if may_be_whole and (payload := json_object(decode(data))):
                return payload
    except (OSError, OutOfTime):
        pass
    finally:
        set_alarm(0)
    return json_object(decode(data))


def reply_to(payload: dict[str, Any], started: float) -> str:
    """Passing is silence: an `allow` would skip the user's own prompts."""
    request = Request(payload, started)
    if payload.get("hook_event_name", "PreToolUse") != "PreToolUse" or not request.fields:
        return ""
    try:
        set_alarm(JUDGE_SECONDS)
        findings = request.judge()[1]
        request.gated = any(finding.verdict != "pass" for finding in findings)
        verdict, reason = decide(request, findings, block_once)
    except Exception as error:
        set_alarm(0)
        verdict, reason = after_fault(request, error)
    set_alarm(0)
    reply: dict[str, object] = {"systemMessage": "\n".join(request.notices)} if request.notices else {}
    if reason:
        decision = {"permissionDecision": "ask" if verdict == "ask" else "deny", "permissionDecisionReason": reason}
        reply["hookSpecificOutput"] = {"hookEventName": "PreToolUse", **decision}
    return to_json(reply) + "\n" if reply else ""


def hook() -> None:
    started = time.time() - time.process_time()  # no earlier than this process began
    sys.stdout.write(reply_to(read_payload(), started))
    sys.stdout.flush()


def explain(command: str) -> dict[str, Any]:
    request = Request({"tool_input": {"command": command}}, time.time())
    config, findings = request.judge()
    verdict, message = decide(request, findings, brief)

    def place(call: Invocation) -> dict[str, Any]:
        host, folder, *words = (text.replace(UNKNOWN, "$") for text in (call.scope.host, call.folder, *call.words))
        return {"words": words, "host": host or None, "folder": folder, "chain": list(call.scope.chain)}

    rows = [{"rule": f.rule, "verdict": f.verdict, "config": f.source or None, **place(f.call)} for f in findings]
    return {
        "verdict": verdict,
        "rule": rows[0]["rule"] if rows else None,
        "config": rows[0]["config"] if rows else None,
        "message": message,
        "invocations": [place(call) for call in request.invocations if call.words],
        "findings": rows,
        "problems": [*config.problems, *(say("ignored", line=line) for line in config.ignored)],
    }


def command_line(args: list[str]) -> int:
    words = [decode(arg.encode(sys.getfilesystemencoding(), "surrogateescape")) for arg in args if arg != "--json"]
    if words == ["--version"]:
        output = f"advisor-gate {__version__}\n"
    elif words in ([], ["-h"], ["--help"], ["explain", "-h"], ["explain", "--help"]):
        output = HELP
    elif len(words) < 2 or words[0] != "explain":
        sys.stderr.write(HELP)
        return 2
    elif "--json" in args:
        import json

        output = json.dumps(explain(" ".join(words[1:])), indent=2) + "\n"
    else:
        output = explanation_text(explain(" ".join(words[1:])))
    sys.stdout.buffer.write(output.encode("utf-8", "replace"))
    return 0


def main() -> int:
    if sys.argv[1:] or posix.isatty(0):
        return command_line(sys.argv[1:])
    hook()
    return 0


def installed_main() -> None:
    """The entry of the installed command, which imports this file and keeps its bytecode in a cache folder."""
    cache, sys.pycache_prefix = sys.pycache_prefix, None
    if cache and posix.access(cache, posix.W_OK) and not posix.access(cache + "/.gitignore", posix.F_OK):
        try:
            with open(cache + "/.gitignore", "w") as file:  # the home folder itself may be a dotfiles repository
                file.write("*\n")
        except OSError:
            pass
    hook()
    posix._exit(0)  # tearing the interpreter down would take longer than the gate did


if __name__ == "__main__":
    sys.path[:] = [folder for folder in sys.path if not is_file(folder + "/gate.py")]  # a neighbour is no json.py
    sys.exit(main())
