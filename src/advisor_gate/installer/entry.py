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

SCRIPTS = ("gate.py", "gate_stats.py")
# The last two are the tools of MCP servers, as Claude Code and Codex name them, and as Copilot does.
MATCHER = "Bash|PowerShell|Monitor|Edit|MultiEdit|Write|apply_patch|ExitWorktree|mcp__.*|.+-.+"
TIMEOUT = 15  # seconds; the gate keeps a shorter clock of its own
ENTRY_POINT = "gate.installed_main("
# Importing `gate` uses cached bytecode, where running it would compile it on every call. A full disk can leave that
# cache cut off, which would fail every import from then on.
LAUNCHER = f"""import gc,sys
gc.disable();sys.path.append(sys.argv[1]);usual=sys.pycache_prefix;sys.pycache_prefix=sys.argv[2]
try:import gate
except Exception:
 sys.pycache_prefix=usual;sys.dont_write_bytecode=True;import shutil;shutil.rmtree(sys.argv[2],True);import gate
{ENTRY_POINT}usual)"""
USER_HOOKS = '"${CLAUDE_CONFIG_DIR:-$HOME/.claude}/hooks"'
CACHE = ".cache/advisor-gate"  # under the home folder


def version_of(script: Path) -> tuple[int, ...]:
    found = (
        re.search(rb'(?m)^__version__ = "([\d.]+)', script.read_bytes())
        if is_our_script(script)
        else None
    )
    return tuple(map(int, re.findall(rb"\d+", found[1]))) if found else ()


def is_newer(script: Path) -> bool:
    return version_of(script) > version_of(Path(HERE, "gate.py"))


def portable(path: Path, root: Path, variable: str) -> str:
    """A shell word for a path, written from a variable where the path lies under that variable's folder."""
    for candidate in (root, root.resolve()):
        if path.is_relative_to(candidate) and candidate != Path("/"):
            return f'"${variable}"/' + shlex.quote(str(path.relative_to(candidate)))
    return shlex.quote(str(path))


def base_interpreter() -> Path | None:
    """The real Python behind this one: a pyenv shim is slow, and a virtual environment may vanish."""
    versioned = Path(sys.base_prefix, "bin", "python{}.{}".format(*sys.version_info))
    candidates = (versioned, Path(sys.executable).resolve())
    return next(
        (
            path
            for path in candidates
            if path.is_file() and not (path.parents[1] / "pyvenv.cfg").exists()
        ),
        None,
    )


def hook_entry(folder: str, interpreter: str | None) -> dict[str, Any]:
    """The entry of settings.json and of the plugin."""
    # Exit 1 shows the message and blocks nothing, except in Copilot. Python's own 2 would block everywhere.
    missing = (
        '{ echo "advisor-gate is off: $d/gate.py is missing" >&2; [ -n "$COPILOT_CLI" ]; exit; }'
    )
    no_python = '{ echo "advisor-gate is off: $p is missing" >&2; exit 0; }'
    steps = [
        f"d={folder}",
        f'[ -f "$d/gate.py" ] || {missing}',
        f'p={interpreter}; [ -x "$p" ] || p=python3' if interpreter else "p=python3",
        f'[ -z "$COPILOT_CLI" ] || command -v "$p" >/dev/null || {no_python}',
        "export LC_ALL=C",
        f'exec "$p" -IS -c \'{LAUNCHER}\' "$d" "$HOME/{CACHE}"',
    ]
    return {
        "matcher": MATCHER,
        "hooks": [{"type": "command", "command": "; ".join(steps), "timeout": TIMEOUT}],
    }


@dataclass
class Target:
    """Where an install goes: the user's config folder, or a project's `.claude`."""

    folder: Path
    project: Path | None = None

    def project_folder(self) -> str:
        """What the client would set CLAUDE_PROJECT_DIR to."""
        return str(self.project or current_project())

    def environment(self) -> dict[str, str]:
        return {**os.environ, "CLAUDE_PROJECT_DIR": self.project_folder()}

    def entry(self, link: bool) -> dict[str, Any]:
        scripts = Path(HERE) if link else self.folder / "hooks"
        if self.project and scripts.is_relative_to(self.project):
            folder = portable(scripts, self.project, "{CLAUDE_PROJECT_DIR:-.}")
        else:
            folder = portable(scripts, Path.home(), "HOME") if link else USER_HOOKS
        interpreter = base_interpreter()
        return hook_entry(
            folder, portable(interpreter, Path.home(), "HOME") if interpreter else None
        )

    def gate_of(self, command: str) -> Path | None:
        """The gate.py that a hook command runs, if it is this product's."""
        assignments = f"CLAUDE_PROJECT_DIR={shlex.quote(self.project_folder())}; "
        assignments += f"CLAUDE_CONFIG_DIR={shlex.quote(config_folder())}; "
        for call in invocations_in(assignments + command, str(self.project or self.folder)):
            for word in call.words:
                path = Path(os.path.normpath(os.path.join(call.folder, word)))
                # A missing file is ours if it stands where ours would, and takes no arguments.
                is_lost = (
                    path == self.folder / "hooks/gate.py"
                    and not os.path.lexists(path)
                    and word == call.words[-1]
                )
                if word.endswith("/gate.py") and (
                    ENTRY_POINT in command or is_lost or is_our_script(path)
                ):
                    return path
        return None


def current_project() -> Path:
    return Path(project_root(os.getcwd()))
