"""Shell text → simple commands with their words, redirects and input."""

from advisor_gate.base.limits import MAX_COMMANDS
from advisor_gate.base.text import ALPHANUMERICS, leading, matches
from advisor_gate.shell.syntax import LimitError, Node, Part, Redirect, Word

METACHARACTERS = frozenset(" \t\n;&|()<>")
# The characters that interrupt plain text, for each place where text can stand.
IN_HEREDOC = frozenset("\\$`")
IN_QUOTES = IN_HEREDOC | {'"'}
IN_BRACES = IN_QUOTES | {"'", "}"}
IN_PARENTHESES = IN_QUOTES | {"'", "(", ")"}
IN_WORD = IN_QUOTES | {"'"} | METACHARACTERS

# Of two signs that start alike, the longer comes first.
OPERATORS = ";;& ;; ;& && || |& ; & | ( )".split()
REDIRECTS = "<<< <<- &>> << <& <> >> >& >| &> < >".split()
OPENERS = "( { if while until for select case function [[".split()
CLOSERS = ") } fi done esac ;; ;& ;;&".split()
# What stands between commands, and changes nothing about which of them could run.
SEPARATORS = "; & && || | |& then elif else do !".split()
ESCAPES = {"n": "\n", "t": "\t", "r": "\r", "'": "'", '"': '"'}


def parse(source: str) -> list[Node]:
    """Parse shell text. Raise SyntaxError if it is not valid, and LimitError if it is too long."""
    parser = Parser(source.replace("\r\n", "\n"))
    nodes = parser.script()
    if parser.peek():
        raise SyntaxError(parser.token())
    return nodes


def unescape(text: str) -> str:
    """Interpret backslashes as `$'…'`, `printf` and `echo -e` do."""
    first, *escaped = text.replace("\\\\", "\\x5c").split("\\")  # 5c is the backslash itself
    return first + "".join(map(after_backslash, escaped))


def after_backslash(text: str) -> str:
    """Return the text that follows a backslash, with its escape interpreted."""
    if digits := leading("01234567", text[:3]):
        return chr(int(digits, 8)) + text.removeprefix(digits)
    letter, rest = text[:1], text[1:]
    if letter == "x" and (digits := leading("0123456789abcdefABCDEF", rest[:2])):
        return chr(int(digits, 16)) + rest.removeprefix(digits)
    return ESCAPES.get(letter, "\\" + letter) + rest


class Parser:
    """A recursive descent parser that keeps only what can run. It is laxer than bash."""

    def __init__(self, source: str) -> None:
        self.source = source
        self.pos = 0
        # The heredocs whose bodies start on the next line: operator, delimiter and body.
        self.heredocs: list[tuple[str, str, list[Part]]] = []
        # Where `((` opened subshells. Nested ones would otherwise be retried exponentially often.
        self.not_arithmetic: set[int] = set()

    def peek(self) -> str:
        return self.source[self.pos : self.pos + 1]

    def sees(self, *texts: str) -> bool:
        return self.source.startswith(texts, self.pos)

    def take(self, text: str) -> bool:
        """Move past a text if it comes next, and say whether it did."""
        found = self.source.startswith(text, self.pos)
        if found:
            self.pos += len(text)
        return found

    def expect(self, text: str) -> None:
        if not self.take(text):
            raise SyntaxError(text)

    def take_until(self, stops: frozenset[str]) -> str:
        source, start = self.source, self.pos
        pos, end = start, len(source)
        while pos < end and source[pos] not in stops:
            pos += 1
        self.pos = pos
        return source[start:pos]

    def take_line(self) -> str:
        start = self.pos
        newline = self.source.find("\n", start)
        self.pos = newline if newline >= 0 else len(self.source)
        return self.source[start : self.pos]

    def skip_blanks(self, newlines: bool = False) -> str:
        """Move past blanks, continuations and comments, and return the next character."""
        while True:
            char = self.peek()
            if char in (" ", "\t"):
                self.pos += 1
            elif char == "#":
                self.take_line()
            elif char == "\n" and newlines:
                self.pos += 1
                for operator, delimiter, body in self.heredocs:
                    body += self.heredoc(operator, delimiter)
                self.heredocs = []
            elif char != "\\" or not self.take("\\\n"):
                return char

    def token(self) -> str:
        """Return the operator or reserved word that comes next, or else some other text."""
        ahead = self.source[self.pos : self.pos + 9]
        for length, char in enumerate(ahead):
            if char in METACHARACTERS:
                return ahead[:length] or next(filter(self.sees, REDIRECTS + OPERATORS), char)
        return ahead

    def script(self, closer: str = "") -> list[Node]:
        """Read commands up to a closing token or the end of the text, and then expect `closer`."""
        nodes: list[Node] = []
        while self.skip_blanks(newlines=True) and (token := self.token()) not in CLOSERS:
            if token in SEPARATORS:
                self.expect(token)
            else:
                nodes.append(self.command(token))
            if len(nodes) > MAX_COMMANDS:
                raise LimitError(f"a line past the limit of {MAX_COMMANDS:,} commands")
        self.expect(closer)
        return nodes

    def command(self, token: str) -> Node:
        """Read one command that starts with this token, and its redirects."""
        if token in OPENERS:
            node = self.compound(token)
            node.redirects = self.redirects()
        else:
            node = self.simple_command()
        node.then = next(filter(self.sees, ("&&", "||", "|", "&")), ";")
        return node

    def compound(self, opener: str) -> Node:
        if expression := self.arithmetic():
            return Node("data", [[expression]])
        self.expect(opener)
        self.skip_blanks()
        match opener:
            case "(":
                return Node("subshell", body=self.script(")"))
            case "if":
                return Node("if", body=self.script("fi"))
            case "[[":
                return Node("data", self.words_until("]]"))
            case "for" | "select":
                return self.for_loop()
            case "case":
                return self.case()
            case "function":
                return self.function(self.word())
        return Node("group", body=self.script("}" if opener == "{" else "done"))

    def simple_command(self) -> Node:
        """Read words, and the redirects among them, up to an operator."""
        words: list[Word] = []
        redirects = self.redirects()
        while self.peek() not in "\n;&|)":
            if words in (["time"], ["time", "-p"], ["coproc"]) and self.token() in (*OPENERS, "!"):
                return Node("data")  # the script goes on with the command after the keyword
            if self.sees("(") and len(words) == 1:
                return self.function(words[0])
            words.append(self.word())
            redirects += self.redirects()
        node = Node("simple", words)
        node.redirects = redirects
        return node

    def function(self, name: Word) -> Node:
        """Read a function's definition, from after its name."""
        if self.skip_blanks() == "(":
            self.words_until(")")
        self.skip_blanks(newlines=True)
        if self.token() not in OPENERS:
            raise SyntaxError("a function body")
        return Node("function", [name], [self.command(self.token())])

    def for_loop(self) -> Node:
        counter = self.arithmetic()
        words: list[Word] = ["", [counter]] if counter else [self.word()]
        if self.skip_blanks(newlines=True) and self.take("in"):
            while self.skip_blanks() not in ";\n":
                words.append(self.word())
        else:
            words.append([Part("variable", "@", quoted=True)])
        return Node("for", words, self.script("done"))

    def case(self) -> Node:
        subject = self.word()
        self.skip_blanks(newlines=True)
        self.expect("in")
        arms: list[Node] = []
        while self.skip_blanks(newlines=True) and self.token() != "esac":
            arm = Node("arm", self.words_until(")"), self.script())
            arm.then = next(filter(self.take, (";;&", ";;", ";&")), ";;")
            arms.append(arm)
        self.expect("esac")
        return Node("case", [subject], arms)

    def words_until(self, closer: str) -> list[Word]:
        """Read the words of an array, a case pattern or `[[ ]]`, where no command can start."""
        words: list[Word] = []
        while self.skip_blanks(newlines=True) and self.token() != closer:
            if self.peek() in METACHARACTERS and not self.sees("<(", ">("):
                self.pos += 1
                if closer == "]]":
                    self.take("#")  # part of a regular expression, not a comment
            else:
                words.append(self.word())
        self.expect(closer)
        return words

    def redirects(self) -> list[Redirect]:
        """Read blanks and any redirects that come next. A heredoc's body is filled in later."""
        found: list[Redirect] = []
        while self.skip_blanks() in "<>&{0123456789" and not self.sees("<(", ">("):
            start = self.pos
            descriptor = self.take_until(IN_WORD)
            operator = self.token()
            is_descriptor = not descriptor or descriptor.isdigit() or matches("{*}", descriptor)
            if operator not in REDIRECTS or not is_descriptor:
                self.pos = start
                break
            self.expect(operator)
            self.skip_blanks()
            start = self.pos
            target = self.word()
            if operator in ("<<", "<<-"):
                target = []
                self.heredocs.append((operator, self.source[start : self.pos], target))
            found.append((descriptor, operator, target))
        return found

    def heredoc(self, operator: str, written: str) -> list[Part]:
        """Read a heredoc's body. As in bash, one that is never closed runs to the end."""
        delimiter = written.replace("'", "").replace('"', "").replace("\\", "")
        lines = []
        while self.peek():
            line = self.take_line().lstrip("\t" if operator == "<<-" else "")
            if line.startswith(delimiter + ")"):  # it ends a `$( )` too
                self.pos -= len(line) - len(delimiter)
                break
            self.take("\n")
            if line == delimiter:
                break
            lines.append(line + "\n")
        if written != delimiter:
            return [Part("text", "".join(lines), quoted=True)]
        return Parser("".join(lines)).parts(IN_HEREDOC, quoted=True)

    def word(self) -> Word:
        start = self.pos
        plain = self.take_until(IN_WORD)
        if plain and self.peek() in " \t\n;&|)" and "~" not in plain and "{" not in plain:
            return plain
        self.pos = start
        parts = self.parts(IN_WORD)
        while group := self.group_in_word(start):
            parts += [group, *self.parts(IN_WORD)]
        if self.pos == start:
            raise SyntaxError("a word")
        before, tilde, after = plain.partition("~")
        if tilde and before[-1:] in ("", "=") and after[:1] in ("", "/"):
            parts[:1] = [
                Part("text", before),
                Part("variable", "HOME", quoted=True),
                Part("text", after),
            ]
        return parts

    def group_in_word(self, start: int) -> Part | None:
        """Read parentheses that belong to a word: `<(list)`, `name=(array)` or an extended glob."""
        if self.take("<(") or self.take(">("):
            return Part("pipe", body=self.script(")"))
        previous = self.source[self.pos - 1]
        if self.pos == start or previous not in "=?*+@!" or not self.take("("):
            return None
        if previous == "=":
            return Part("array", words=self.words_until(")"))
        return Part("variable", words=[self.until_parenthesis()])

    def parts(self, stops: frozenset[str], quoted: bool = False) -> list[Part]:
        """Read text, quotes and expansions up to the first of `stops` that is none of them."""
        parts: list[Part] = []
        while True:
            if text := self.take_until(stops):
                parts.append(Part("text", text, quoted))
            char = self.peek()
            if not char or char not in "\\$`'\"" or (char == '"' and stops is IN_QUOTES):
                return parts
            self.pos += 1
            parts += self.special(char, stops, quoted)

    def special(self, char: str, stops: frozenset[str], quoted: bool) -> list[Part]:
        """Read what a quote, a dollar sign or a backslash starts."""
        if char == "$":
            return self.dollar(quoted)
        if char == "`":
            return [self.backticks(quoted, stops is IN_QUOTES)]
        if char == '"':
            parts = self.parts(IN_QUOTES, quoted=True)
            self.expect('"')
            return parts or [Part("text", quoted=True)]
        if char == "'":
            text = self.until_quote("'")
            if quoted and "$(" in text:  # inside "${name:-…}", single quotes do not stop expansion
                return Parser(text).parts(IN_HEREDOC, quoted)
            return [Part("text", text, quoted=True)]
        if self.take("\n"):
            return []
        escaped = self.peek()
        self.take(escaped)
        if quoted and escaped not in stops:
            escaped = char + escaped  # in quotes, a backslash before a plain character stays
        return [Part("text", escaped, quoted=True)]

    def until_quote(self, quote: str, escape: str = "") -> str:
        start = self.pos
        stops = frozenset(quote + escape)
        self.take_until(stops)
        while self.take("\\"):
            self.pos += 1
            self.take_until(stops)
        self.expect(quote)
        return self.source[start : self.pos - 1]

    def backticks(self, quoted: bool, in_double_quotes: bool) -> Part:
        pieces = self.until_quote("`", escape="\\").split("\\\\")
        for char in '`$"' if in_double_quotes else "`$":
            pieces = [piece.replace("\\" + char, char) for piece in pieces]
        inner = "\\".join(pieces)
        try:
            body = parse(inner)
        except SyntaxError:
            # bash parses backticks late, so an error there spoils nothing around them.
            body = [Node("unparsed", [inner])]
        return Part("backticks", quoted=quoted, body=body)

    def dollar(self, quoted: bool) -> list[Part]:
        """Read what follows a dollar sign."""
        if expression := self.arithmetic():
            return [expression]
        if self.take("("):
            # A newline in here does not start a heredoc of the outer line.
            waiting, self.heredocs = self.heredocs, []
            body = self.script(")")
            waiting += self.heredocs
            self.heredocs = waiting
            return [Part("output", quoted=quoted, body=body)]
        if self.take("{"):
            return [self.braced_variable(quoted)]
        if not quoted and self.take("'"):
            return [Part("text", unescape(self.until_quote("'", escape="\\")), quoted=True)]
        if not quoted and self.sees('"'):
            return []
        name = self.variable_name()
        return [Part("variable", name, quoted) if name else Part("text", "$", quoted)]

    def variable_name(self) -> str:
        if self.sees(*"@*#?-$!0123456789"):
            name = self.peek()
        else:
            name = leading(ALPHANUMERICS + "_", self.source[self.pos : self.pos + 200])
        self.take(name)
        return name

    def braced_variable(self, quoted: bool) -> Part:
        name = self.variable_name()
        operator = next(filter(self.take, "[@] [*] [0] %/* :- := :? - = ?".split()), "")
        operand = self.parts(IN_BRACES, quoted)
        self.expect("}")
        return Part("variable", name, quoted, operator, [operand])

    def arithmetic(self) -> Part | None:
        """Read `(( … ))`, or nothing if the two parentheses turn out to open subshells."""
        start = self.pos
        waiting = len(self.heredocs)
        if start in self.not_arithmetic or not self.take("(("):
            return None
        expression = self.until_parenthesis()
        if self.take(")"):
            # With no name its value is unknown, but the substitutions in it do run.
            return Part("variable", words=[expression])
        self.not_arithmetic.add(start)
        self.pos = start
        del self.heredocs[waiting:]
        return None

    def until_parenthesis(self) -> list[Part]:
        """Read up to the parenthesis that closes an open one."""
        parts = self.parts(IN_PARENTHESES)
        while self.take("("):
            parts += self.until_parenthesis() + self.parts(IN_PARENTHESES)
        self.expect(")")
        return parts


def powershell_as_shell(source: str) -> str:
    """Rewrite PowerShell's plain commands as shell: here-strings, blocks, escapes and paths."""
    for quote in "'\"":
        source, *rest = source.replace("\r\n", "\n").split(f"@{quote}\n")
        for piece in rest:
            here_string, _, after = piece.partition(f"\n{quote}@")
            source += "'" + here_string.replace("'", "") + "'" + after
    for keyword in "if (,if(,while (,foreach (,for (".split(","):
        source = source.replace(keyword, "; (")
    source = source.replace(" {", " ;").replace("}", ";")
    return source.replace("\\", "/").replace("`", "\\").replace("$env:", "$").replace(" = ", "; ")
