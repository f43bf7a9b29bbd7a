"""The entry points: the command line, and the call from the launcher."""

import posix
import sys
lazy import json

from advisor_gate.base.files import hide_from_git, parent
from advisor_gate.base.limits import __version__
from advisor_gate.hook.clients import hook
from advisor_gate.hook.explain import explain, explanation_lines
from advisor_gate.hook.status import status_lines

HELP = """\
usage: gate.py explain [--json] COMMAND   show what the gate would say to a command, and why
       gate.py status                     show the settings in force here, and their files
       gate.py stats [OPTIONS]            run gate_stats.py; `stats --list` is the morning list
       gate.py --version
       gate.py < PAYLOAD                  run as a PreToolUse hook

advisor-gate pauses a push, a pull request, a comment or a production change once, asks for a
review, and lets the retry through. `explain` runs nothing and leaves no marker. The config is
~/.claude/advisor-gate.json."""


def main() -> int:
    """Do what the command line asks, and return the exit status."""
    sys.stdout.reconfigure(encoding="utf-8", errors="replace")  # type: ignore[union-attr]
    match [word for word in sys.argv[1:] if word != "--json"]:
        case [] if not posix.isatty(0):
            hook()
        case [] | ["-h" | "--help"] | ["explain" | "status", "-h" | "--help"]:
            print(HELP)
        case ["--version"]:
            print("advisor-gate", __version__)
        case ["status"]:
            print(*status_lines(), sep="\n")
        case ["stats", *_]:
            script = parent(__file__) + "/gate_stats.py"
            posix.execv(sys.executable, [sys.executable, "-IS", script, *sys.argv[2:]])
        case ["explain", *words] if words:
            report = explain(" ".join(words))
            if "--json" in sys.argv:
                print(json.dumps(report, indent=2))
            else:
                print(*explanation_lines(report), sep="\n")
        case _:
            print(HELP, file=sys.stderr)
            return 2
    return 0


def installed_main(usual_cache: str | None = None) -> None:
    """Run the gate for the launcher, which has just imported it with a bytecode cache of its own.

    The hook entries of earlier releases call this too.
    """
    cache, sys.pycache_prefix = sys.pycache_prefix, usual_cache
    try:
        if cache:
            hide_from_git(cache)
    except OSError:
        pass  # Without a cache each call is slower, but still right.
    # The launcher's own arguments are the gate's folder and the cache.
    del sys.argv[1:3]
    status = main()
    sys.stdout.flush()
    # Shutting the interpreter down would take longer than the gate did.
    posix._exit(status)


if __name__ == "__main__":
    sys.exit(main())
