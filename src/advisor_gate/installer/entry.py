"""The hook's entry in a settings file, and the scripts that it runs."""

import os
import re
import shlex
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from advisor_gate.base.files import config_folder, project_root
from advisor_gate.installer.header import HERE, is_our_script
from advisor_gate.policy.client_tools import invocations_in

# The last two patterns are MCP tools: first as Claude Code and Codex name them, then as Copilot.
MATCHER = "Bash|PowerShell|Monitor|Edit|MultiEdit|Write|apply_patch|ExitWorktree|mcp__.*|.+-.+"
TIMEOUT = 15  # seconds; the gate has a shorter limit of its own
USER_HOOKS = '"${CLAUDE_CONFIG_DIR:-$HOME/.claude}/hooks"'
CACHE = ".cache/advisor-gate"  # under the home folder

# The launcher at the top of gate.py never returns. The first line is checked because sh would
# fail on a gate.py of an earlier release, or with CRLF or a BOM, and that would deny every call.
START_LAUNCHER = (
    '[ -f "$advisor_gate" ] && read -r line <"$advisor_gate" && [ "$line" = "#!/bin/sh" ]'
    ' && . "$advisor_gate"'
)
OFF_PREFIX = "advisor-gate is OFF"
# A headless client shows no systemMessage, so the model is told too.
REPORT_MISSING = (
    f"off='{OFF_PREFIX}: gate.py is missing, too old, or saved with CRLF or a BOM. "
    "Install it again.'; "
    """printf '{"systemMessage":"%s","hookSpecificOutput":{"hookEventName":"PreToolUse","""
    """"additionalContext":"Tell the user once: %s"}}' "$off" "$off\""""
)
# Text that only an entry written by an installer holds: since 0.4.0, and before it.
ENTRY_SIGNS = ('. "$advisor_gate"', "gate.installed_main(")


def is_installed_entry(text: str) -> bool:
    """Tell whether a command, or the JSON that holds it, has an entry from any release."""
    return any(sign in text.replace('\\"', '"') for sign in ENTRY_SIGNS)


def version_of(script: Path) -> tuple[int, ...]:
    """Read the version from a gate.py. A missing or foreign file gives an empty tuple."""
    if not is_our_script(script):
        return ()
    found = re.search(rb'(?m)^__version__ = "(\d+(?:\.\d+)*)', script.read_bytes())
    if not found:
        return ()
    return tuple(map(int, found[1].split(b".")))


def is_newer(script: Path) -> bool:
    """Tell whether a gate.py is of a later release than this installer."""
    return version_of(script) > version_of(Path(HERE, "gate.py"))


def portable(path: Path, root: Path, variable: str) -> str:
    """Write a path as a shell word. Under `root`, it starts from the variable that names `root`."""
    for candidate in (root, root.resolve()):
        if path.is_relative_to(candidate) and candidate != Path("/"):
            return f'"${variable}"/' + shlex.quote(str(path.relative_to(candidate)))
    return shlex.quote(str(path))


def base_interpreter() -> Path | None:
    """Find the real Python behind this one, since a virtual environment may be deleted."""
    name = f"python{sys.version_info.major}.{sys.version_info.minor}"
    for folder in (Path(sys.base_prefix, "bin"), Path(sys.executable).resolve().parent):
        if (folder / name).is_file() and not (folder.parent / "pyvenv.cfg").exists():
            return folder / name
    return None


def hook_entry(scripts: str, python_folder: str | None = None) -> dict[str, Any]:
    """Make the entry for settings.json or the plugin. Both folders are given as shell words."""
    steps = [f"advisor_gate={scripts}/gate.py"]
    if python_folder:
        steps.append(f"advisor_gate_bin={python_folder}")
    command = "; ".join([*steps, START_LAUNCHER, REPORT_MISSING])
    return {
        "matcher": MATCHER,
        "hooks": [{"type": "command", "command": command, "timeout": TIMEOUT}],
    }


def without_python_folder(command: str) -> str:
    """Remove the one part of an entry's command that differs from machine to machine."""
    return re.sub(r"; advisor_gate_bin=.*?(?=; \[ -f )", "", command)


def current_project() -> Path:
    return Path(project_root(os.getcwd()))


@dataclass
class Target:
    """Where an install goes: the user's config folder, or a project's `.claude`."""

    folder: Path
    project: Path | None = None

    def project_folder(self) -> str:
        """Return what the client would set CLAUDE_PROJECT_DIR to."""
        return str(self.project or current_project())

    def environment(self) -> dict[str, str]:
        """Return the variables that the client would give to a hook."""
        return {**os.environ, "CLAUDE_PROJECT_DIR": self.project_folder()}

    def scripts(self, link: bool) -> Path:
        """Return the folder from which the installed gate runs."""
        return Path(HERE) if link else self.folder / "hooks"

    def entry(self, link: bool) -> dict[str, Any]:
        """Make this target's entry, in a form that still works after its folder has moved."""
        scripts = self.scripts(link)
        if self.project and scripts.is_relative_to(self.project):
            folder = portable(scripts, self.project, "{CLAUDE_PROJECT_DIR:-.}")
        elif link:
            folder = portable(scripts, Path.home(), "HOME")
        else:
            folder = USER_HOOKS
        if interpreter := base_interpreter():
            return hook_entry(folder, portable(interpreter.parent, Path.home(), "HOME"))
        return hook_entry(folder)

    def paths_in(self, command: str) -> list[tuple[Path, bool]]:
        """Expand a hook command's words into paths. The flag says that no argument follows."""
        assignments = (
            f"CLAUDE_PROJECT_DIR={shlex.quote(self.project_folder())}; "
            f"CLAUDE_CONFIG_DIR={shlex.quote(config_folder())}; "
        )
        return [
            (Path(os.path.normpath(os.path.join(step.folder, word))), word == step.words[-1])
            for step in invocations_in(assignments + command, str(self.project or self.folder))
            for word in step.words
        ]

    def gate_of(self, command: str) -> Path | None:
        """Return the gate.py that a hook command runs, if it is this product's."""
        for path, is_last in self.paths_in(command):
            if path.name != "gate.py":
                continue
            if is_installed_entry(command) or is_our_script(path):
                return path
            # A missing file is ours if it stands where ours would, and takes no arguments.
            if path == self.folder / "hooks/gate.py" and is_last and not os.path.lexists(path):
                return path
        return None
