"""The search for gated actions in text that cannot be read exactly."""

from advisor_gate.base.files import at_home
from advisor_gate.base.text import SOME_OUTPUT
from advisor_gate.policy.tools import TOOLS
from advisor_gate.shell.invocations import Invocation, Scope, program_name
from advisor_gate.shell.programs import WRITERS
from advisor_gate.shell.wrappers import is_runnable


def loose_segments(text: str) -> list[list[str]]:
    """Words between separators, with no regard for quoting."""
    spelling = str.maketrans(";&|()`{}", "\n" * 8, "'\"\\")
    lines = [
        line for line in text.replace("\\\n", " ").split("\n") if not line.lstrip().startswith("#")
    ]
    return [
        line.split()
        for line in "\n".join(lines).replace(">", " tee ").translate(spelling).split("\n")
    ]


def mentioned_calls(text: str, scope: Scope) -> list[Invocation]:
    """In text that cannot be read exactly, take each name of a gated program as the start of a command."""
    calls: dict[object, Invocation] = {}
    for segment in loose_segments(text):
        for index, name in enumerate(map(program_name, segment)):
            words = list(map(at_home, segment[index : index + 24]))
            if name == "ssh" and not scope.host:
                scope = Invocation(words, scope).inner_scope(host=SOME_OUTPUT, folder=SOME_OUTPUT)
            elif (is_runnable(name, TOOLS) or name in WRITERS) and len(calls) < 10_000:
                calls[scope.host, " ".join(words)] = Invocation(words, scope, guessed=True)
    return list(calls.values())
