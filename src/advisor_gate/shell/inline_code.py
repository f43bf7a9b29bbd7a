"""The commands that inline Python or Node starts, and the files that it writes."""

lazy import re

from advisor_gate.base.files import at_home
from advisor_gate.base.limits import MAX_STEPS
from advisor_gate.base.text import SOME_OUTPUT, has_any, nth, shell_quote, split_at
from advisor_gate.shell.invocations import Invocation
from advisor_gate.shell.options import Options
from advisor_gate.shell.parser import unescape
from advisor_gate.shell.walker import Walker

# A string in any of the quotes of Python and JavaScript.
CODE_STRING = r"""'''.*?'''|\"\"\".*?\"\"\"|'(?:\\.|[^'\\\n])*'|"(?:\\.|[^"\\\n])*"|`[^`]*`"""
# A call's arguments, up to its closing parenthesis.
CODE_ARGUMENTS = rf"""((?:{CODE_STRING}|[^'"`);]){{0,400}})"""
# A call that starts a program. `/a/.exec(text)` is a search, and starts none.
SPAWNING_CALL = r"(?<!/\.)\b(?:system|[Pp]open|run|call|check_\w+|get\w*output|exec\w*|spawn\w*)\("
# A call that writes or removes a file. `open` counts with a mode such as "w".
WRITING_CALL = (
    r"""\b(?:open(?=\([^\n;]{0,200}?['"][wa]\+?b?['"])"""
    r"|write_\w+|(?:write|append)File\w*|unlink\w*|remove)\("
)
# One piece of a call's arguments: a comment, a string, the start of the keywords, or a name.
CODE_TOKEN = rf"(?s)#[^\n]*|[rf]?({CODE_STRING})|(\w+=|\{{)|(?<![.\w])(\w+)"
INTERPRETER_OPTIONS = "-c -e --eval -W -X -r --require --import --input-type"


def follow_interpreter(walker: Walker, step: Invocation) -> None:
    """Follow what Python, Node or the like runs: inline code, a module or a script."""
    options = Options(step.args, INTERPRETER_OPTIONS, stop_at_operand=True)
    code = options.value("-c -e --eval")
    if not code and options.has("-p --print"):
        code = nth(options.operands)
    if options.has("--run"):
        walker.run(["npm", "run", *options.operands], step.inner_scope())
    elif code or nth(options.operands) in ("", "-"):
        follow_inline_code(walker, step, code or step.stdin)
    elif not options.has("--check --test -l"):
        walker.run(options.operands, step.inner_scope())  # a module or a script, as a program


def calls_in(code: str, call_pattern: str) -> list[str]:
    """Return the arguments of each such call that is not in a string or a comment."""
    found = re.finditer(rf"(?s){CODE_STRING}|(?:#|//)[^\n]*|{call_pattern}{CODE_ARGUMENTS}", code)
    return [match[1].strip().removeprefix("args=") for match in found if match[1] is not None]


def words_in(arguments: str) -> list[str]:
    """Turn a call's arguments into shell text, up to the first keyword.

    A string in a list is one word, and a name is an unknown one.
    """
    words = []
    for match in re.finditer(CODE_TOKEN, arguments):
        literal, keyword, name = match.groups()
        if keyword:
            break
        if literal:
            quotes = 3 if literal.startswith(('"""', "'''")) else 1
            text = unescape(literal[quotes:-quotes])
            words.append(shell_quote(text) if "[" in arguments[: match.start()] else text)
        elif name:
            words.append(SOME_OUTPUT)
    return words


def follow_inline_code(walker: Walker, step: Invocation, code: str) -> None:
    """Follow the commands that code starts, and its writes to a server or a client's folder."""
    if has_any(code, ("subprocess", "system(", "popen", "child_process")):
        for arguments in list(dict.fromkeys(calls_in(code, SPAWNING_CALL)))[:MAX_STEPS]:
            name = arguments.partition(",")[0]
            if name.isidentifier():
                arguments = nth(calls_in(code, rf"\b{name}(?: ?= ?| in )")).partition("]")[0]
            if f"for {name} in" in code:  # then each string is a command of its own
                walker.search("\n".join(words_in(arguments)), step.inner_scope())
            walker.walk_text(" ".join(words_in(arguments)), step.inner_scope())
    if step.host or has_any(code, (".claude", ".codex", ".copilot")):
        for arguments in calls_in(code, WRITING_CALL)[:MAX_STEPS]:
            walker.run(["tee", written_path(arguments, code)], step.inner_scope())


def written_path(arguments: str, code: str) -> str:
    """Return the path that a call writes: a literal, or else a client's file in the code."""
    if literal := re.match(r"""['"]([\w./~-]+)['"] ?(,|$)""", arguments):
        return at_home(literal[1])
    mention = re.search(r"""\.(claude|codex|copilot)(['"/, ]+hooks)?['"/, ]+[\w.-]+""", code)
    return at_home("~/" + "/".join(split_at("'\"/,", mention[0]))) if mention else SOME_OUTPUT
