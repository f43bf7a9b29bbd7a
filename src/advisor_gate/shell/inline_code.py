"""The commands that inline Python or Node starts, and the files that it writes."""

lazy import re

from advisor_gate.base.files import at_home
from advisor_gate.base.limits import MAX_STEPS
from advisor_gate.base.text import SOME_OUTPUT, has_any, nth, shell_quote, split_at
from advisor_gate.shell.invocations import Invocation
from advisor_gate.shell.options import Options
from advisor_gate.shell.parser import unescape
from advisor_gate.shell.walker import Walker

CODE_STRING = r"""'''.*?'''|\"\"\".*?\"\"\"|'(?:\\.|[^'\\\n])*'|"(?:\\.|[^"\\\n])*"|`[^`]*`"""
CODE_ARGUMENTS = rf"""((?:{CODE_STRING}|[^'"`);]){{0,400}})"""
SPAWNING_CALL = r"(?<!/\.)\b(?:system|[Pp]open|run|call|check_\w+|get\w*output|exec\w*|spawn\w*)\("
WRITING_CALL = r"""\b(?:open(?=\([^\n;]{0,200}?['"][wa]\+?b?['"])|write_\w+|(?:write|append)File\w*|unlink\w*|remove)\("""


def follow_interpreter(walker: Walker, step: Invocation) -> None:
    options = Options(
        step.args, "-c -e --eval -W -X -r --require --import --input-type", stop_at_operand=True
    )
    code = options.value("-c -e --eval") or (
        nth(options.operands) if options.has("-p --print") else ""
    )
    if options.has("--run"):
        walker.run(["npm", "run", *options.operands], step.inner_scope())
    elif code or nth(options.operands) in ("", "-"):
        follow_inline_code(walker, step, code or step.stdin)
    elif not options.has("--check --test -l"):
        walker.run(options.operands, step.inner_scope())  # a module or a script, as a program


def calls_in(code: str, call_pattern: str) -> list[str]:
    """The arguments of each such call that is not in a string or a comment."""
    found = re.finditer(rf"(?s){CODE_STRING}|(?:#|//)[^\n]*|{call_pattern}{CODE_ARGUMENTS}", code)
    return [match[1].strip().removeprefix("args=") for match in found if match[1] is not None]


def words_in(arguments: str) -> list[str]:
    """Shell text for each string or name, up to the first keyword. Strings in a list are single words."""
    words = []
    for match in re.finditer(
        rf"(?s)#[^\n]*|[rf]?({CODE_STRING})|(\w+=|\{{)|(?<![.\w])(\w+)", arguments
    ):
        if match[2]:
            break
        if match[1]:
            text = unescape(
                match[1][1:-1] if match[1][:3] not in ('"""', "'''") else match[1][3:-3]
            )
            words.append(shell_quote(text) if "[" in arguments[: match.start()] else text)
        elif match[3]:
            words.append(SOME_OUTPUT)
    return words


def follow_inline_code(walker: Walker, step: Invocation, code: str) -> None:
    """Find the commands that Python or Node starts, and the files that it writes where that could matter."""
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
    """A literal path as it stands. For any other, the file in a client's folder that the code mentions."""
    if literal := re.match(r"""['"]([\w./~-]+)['"] ?(,|$)""", arguments):
        return at_home(literal[1])
    mention = re.search(r"""\.(claude|codex|copilot)(['"/, ]+hooks)?['"/, ]+[\w.-]+""", code)
    return at_home("~/" + "/".join(split_at("'\"/,", mention[0]))) if mention else SOME_OUTPUT
