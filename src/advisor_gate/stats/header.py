"""advisor-gate: what went out, what its review said, and what the gate's blocks changed.

It only reads Claude Code's transcripts.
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
except EOFError, ValueError:  # cut off by a full disk; the hook's next call clears it
    sys.pycache_prefix = USUAL_CACHE
    import gate  # noqa: F401
sys.pycache_prefix = USUAL_CACHE
