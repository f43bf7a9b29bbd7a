"""advisor-gate: install the hook for Claude Code, check that it is on, or remove it.

Every change is planned and validated before the first file is written. A second run changes
nothing.
"""

import sys
lazy import os  # advisor-gate needs Python 3.15 or later

HERE = os.path.dirname(os.path.realpath(__file__))
# This folder goes last, so that a neighbour in ~/.claude/hooks cannot shadow the standard library.
sys.path[:] = [*(folder for folder in sys.path if os.path.realpath(folder) != HERE), HERE]
# This folder may be part of a dotfiles repository.
sys.dont_write_bytecode = True


def is_our_script(path: str | os.PathLike[str]) -> bool:
    """Tell whether a file is one of this product's scripts, of any release."""
    if not os.path.isfile(path):
        return False
    with open(path, "rb") as file:
        start = file.read(200)
    return b'"""advisor-gate:' in start or b"\n# advisor-gate: a Claude Code hook" in start


if os.name != "posix":
    sys.exit("install.py: advisor-gate runs on Linux, macOS or WSL.")
if not is_our_script(os.path.join(HERE, "gate.py")):
    sys.exit(f"install.py: advisor-gate's gate.py must be beside this file, in {HERE}.")
