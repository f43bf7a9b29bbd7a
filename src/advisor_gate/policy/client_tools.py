"""The clients' tools that run shell text or edit files."""

lazy from typing import Any

from advisor_gate.base.fast_stdlib import string
from advisor_gate.base.files import at_home, resolve
from advisor_gate.base.git import Git
from advisor_gate.base.limits import MAX_COMMAND
from advisor_gate.base.text import SOME_OUTPUT
from advisor_gate.policy.tools import KNOWN_TOOLS
from advisor_gate.shell.dispatch import follow
from advisor_gate.shell.invocations import Invocation
from advisor_gate.shell.parser import powershell_as_shell
from advisor_gate.shell.syntax import LimitError
from advisor_gate.shell.walker import Walker
from advisor_gate.shell.writes import patched_files

SHELL_TOOLS = ("Bash", "Monitor", "PowerShell")
EDIT_TOOLS = ("Edit", "MultiEdit", "Write", "NotebookEdit", "apply_patch")


def shell_text(tool: str, fields: dict[str, Any]) -> str:
    """Return the command of a shell tool's call, in the syntax of bash."""
    command = string(fields.get("command"))
    if tool == "PowerShell" and len(command) <= MAX_COMMAND:
        return powershell_as_shell(command)
    return command


def tool_paths(tool: str, fields: dict[str, Any], folder: str) -> list[str]:
    """Return the files that a client's edit tool writes."""
    if tool not in EDIT_TOOLS:
        return []
    names = [string(fields.get(key)) for key in ("file_path", "path", "notebook_path")]
    if not any(names):
        names = patched_files("\n".join(map(string, fields.values())))
    return [resolve(folder, at_home(name)) for name in names if name]


def invocations_in(command: str, folder: str, opens_files: bool = False) -> list[Invocation]:
    """Return what a command could run, without asking git. Past a limit: one unknown program."""
    git = Git(seconds=0) if opens_files else None
    try:
        return Walker(follow, KNOWN_TOOLS, folder, git).walk(command)
    except LimitError:
        return invocations_in(SOME_OUTPUT, folder)
