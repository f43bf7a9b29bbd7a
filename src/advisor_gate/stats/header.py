"""advisor-gate: what needs you, what went out, and what the gate's pauses changed.

It reads Claude Code's transcripts and the gate's saved copies. It writes only the page that
`--html` names.
"""

import sys
lazy import os  # advisor-gate needs Python 3.15 or later

HERE = os.path.dirname(os.path.realpath(__file__))
# This folder goes last, so that a neighbour in ~/.claude/hooks cannot shadow the standard library.
sys.path[:] = [*(folder for folder in sys.path if os.path.realpath(folder) != HERE), HERE]
if os.name != "posix":
    sys.exit("gate_stats.py: advisor-gate runs on Linux, macOS or WSL.")
if not os.path.isfile(os.path.join(HERE, "gate.py")):
    sys.exit(f"gate_stats.py: gate.py must be beside this file, in {HERE}.")
# Use the bytecode that the hook has cached, and write none: this may be a dotfiles repository.
sys.dont_write_bytecode = True
USUAL_CACHE, sys.pycache_prefix = sys.pycache_prefix, os.path.expanduser("~/.cache/advisor-gate")
try:
    import gate
except EOFError, ValueError:
    # A full disk has cut the bytecode short. The hook's next call will remove it.
    sys.pycache_prefix = USUAL_CACHE
    import gate  # noqa: F401
sys.pycache_prefix = USUAL_CACHE
