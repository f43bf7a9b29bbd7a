"""The ways in: the command line, and the installed hook command."""

import posix
import sys
lazy import json

from advisor_gate.base.files import hide_from_git
from advisor_gate.base.limits import __version__
from advisor_gate.base.text import decode
from advisor_gate.hook.clients import hook
from advisor_gate.hook.explain import explain, explanation_lines

HELP = """\
usage: gate.py explain [--json] COMMAND   show what the gate finds in a command, and what it would answer
       gate.py --version
       gate.py < PAYLOAD                  run as a PreToolUse hook

advisor-gate blocks a push, a pull request, a comment or a production change once, asks for a review, and lets the
retry through. `explain` runs nothing and leaves no marker. The config is ~/.claude/advisor-gate.json.
"""


def command_line(args: list[str]) -> int:
    words = [
        decode(arg.encode(sys.getfilesystemencoding(), "surrogateescape"))
        for arg in args
        if arg != "--json"
    ]
    if words == ["--version"]:
        output = f"advisor-gate {__version__}\n"
    elif words in ([], ["-h"], ["--help"], ["explain", "-h"], ["explain", "--help"]):
        output = HELP
    elif len(words) < 2 or words[0] != "explain":
        sys.stderr.write(HELP)
        return 2
    elif "--json" in args:
        output = json.dumps(explain(" ".join(words[1:])), indent=2) + "\n"
    else:
        output = "\n".join(explanation_lines(explain(" ".join(words[1:])))) + "\n"
    sys.stdout.buffer.write(output.encode("utf-8", "replace"))
    return 0


def main() -> int:
    if sys.argv[1:] or posix.isatty(0):
        return command_line(sys.argv[1:])
    hook()
    return 0


def installed_main(usual_cache: str | None = None) -> None:
    """The entry of the installed command, which imports this file and keeps its bytecode in a cache folder."""
    cache, sys.pycache_prefix = sys.pycache_prefix, usual_cache
    try:
        if cache:
            hide_from_git(cache)
    except OSError:
        pass  # there is no cache, so each call is slower, and no less right
    hook()
    posix._exit(0)  # tearing the interpreter down would take longer than the gate did


if __name__ == "__main__":
    sys.exit(main())
