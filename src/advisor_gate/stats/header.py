"""advisor-gate: what went out, what its review said, and what the gate's blocks changed.

It only reads Claude Code's transcripts.
"""

from __future__ import annotations

import os
import sys
from types import TracebackType

VERSION = "0.2.0"  # of the gate.py that this script works with
HERE = os.path.dirname(os.path.realpath(__file__))
# This folder goes last, so that a neighbour in ~/.claude/hooks cannot shadow the standard library.
sys.path[:] = [*(folder for folder in sys.path if os.path.realpath(folder) != HERE), HERE]
if os.name != "posix" or sys.version_info < (3, 9):  # noqa: UP036
    sys.exit("gate_stats.py: advisor-gate needs Python 3.9 or later, on Linux, macOS or WSL.")
if not os.path.isfile(os.path.join(HERE, "gate.py")):
    sys.exit(f"gate_stats.py: gate.py must be beside this file, in {HERE}.")
# Use the bytecode that the hook has cached, and write none: this may be a dotfiles repository.
sys.dont_write_bytecode = True
USUAL_CACHE, sys.pycache_prefix = sys.pycache_prefix, os.path.expanduser("~/.cache/advisor-gate")
try:
    import gate
except (EOFError, ValueError):  # cut off by a full disk; the hook's next call clears it
    sys.pycache_prefix = USUAL_CACHE
    import gate
sys.pycache_prefix = USUAL_CACHE
MISMATCH = f"gate_stats.py: the gate.py in {HERE} is of another version. Run install.py again, or copy both files anew."
if getattr(gate, "__version__", "") != VERSION:
    sys.exit(MISMATCH)


def explain_crash(kind: type[BaseException], error: BaseException, trace: TracebackType | None) -> None:
    """Copies from between two releases share a number, but gate.py may lack a name that is imported below."""
    if isinstance(error, ImportError) and error.name == "gate":
        print(MISMATCH, file=sys.stderr)
    else:
        sys.__excepthook__(kind, error, trace)


sys.excepthook = explain_crash
