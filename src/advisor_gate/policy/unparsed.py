"""The search for gated actions in text that cannot be read exactly."""

from advisor_gate.base.files import at_home
from advisor_gate.base.text import SOME_OUTPUT
from advisor_gate.policy.tools import TOOLS
from advisor_gate.shell.invocations import Invocation, Scope, program_name
from advisor_gate.shell.programs import WRITERS
from advisor_gate.shell.wrappers import is_runnable


def loose_segments(text: str) -> list[list[str]]:
    """Split text into commands and their words, with no regard for quoting."""
    lines = text.replace("\\\n", " ").split("\n")
    code = "\n".join(line for line in lines if not line.lstrip().startswith("#"))
    separators_and_quotes = str.maketrans(";&|()`{}", "\n" * 8, "'\"\\")
    code = code.replace(">", " tee ").translate(separators_and_quotes)
    return [line.split() for line in code.split("\n")]


def mentioned_calls(text: str, scope: Scope) -> list[Invocation]:
    """Guess the commands in a text: each name of a gated program is taken to start one."""
    calls: dict[object, Invocation] = {}
    for segment in loose_segments(text):
        for index, name in enumerate(map(program_name, segment)):
            words = list(map(at_home, segment[index : index + 24]))
            if name == "ssh" and not scope.host:
                scope = Invocation(words, scope).inner_scope(host=SOME_OUTPUT, folder=SOME_OUTPUT)
            elif (is_runnable(name, TOOLS) or name in WRITERS) and len(calls) < 10_000:
                calls[scope.host, " ".join(words)] = Invocation(words, scope, guessed=True)
    return list(calls.values())
