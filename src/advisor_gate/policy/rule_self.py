"""The rule `self`: the files of the gate and of the clients."""

lazy from collections.abc import Iterator

from advisor_gate.base.files import (
    at_home,
    config_folder,
    file_id,
    file_status,
    getenv,
    is_file,
    reaches,
    resolve,
)
from advisor_gate.base.text import UNKNOWN
from advisor_gate.policy.config import CONFIG_NAME
from advisor_gate.policy.findings import Context, Finding
from advisor_gate.shell.invocations import Invocation
from advisor_gate.shell.writes import changed_paths

# The guarded files under each client's folder, whether the user's or a project's.
CLIENT_FILES = {
    ".claude": f"""settings.json settings.local.json {CONFIG_NAME} hooks/gate.py advisor-gate
        agents/advisor-gate-reviewer.md plugins/installed_plugins.json plugins/*/advisor-gate*""",
    ".codex": "hooks.json config.toml plugins/*/advisor-gate*",
    ".copilot": "hooks config.json settings.json installed-plugins/advisor-gate*",
    ".github": "hooks/*.json copilot/settings*.json",
}


def guarded_paths(client: str, folder: str) -> list[str]:
    """Return the guarded paths, as globs, in one folder of a client."""
    return [f"{folder}/{name}" for name in CLIENT_FILES[client].split()]


def own_guarded_paths() -> list[str]:
    """Return the guarded paths in the user's own folders, and those of the gate itself."""
    return [
        *guarded_paths(".claude", config_folder()),
        *guarded_paths(".codex", getenv("CODEX_HOME") or at_home("~/.codex")),
        *guarded_paths(".copilot", getenv("COPILOT_HOME") or at_home("~/.copilot")),
        resolve("", __file__),
        getenv("CLAUDE_PLUGIN_ROOT") or __file__,
    ]


def is_guarded(path: str, with_contents: bool) -> bool:
    """Whether changing a path or a glob changes the gate, its state or a client's settings.

    `with_contents` means that all beneath the path changes too, as when it is removed.
    """
    own = own_guarded_paths()
    in_project = [
        *guarded_paths(client, f"{path.rpartition('/' + client)[0]}/{client}")
        for client in CLIENT_FILES
        if "/" + client in path
    ]
    if path.endswith("/managed-settings.json") or any(
        reaches(guarded, path) for guarded in own + in_project
    ):
        return True
    for guarded in own + list(filter(file_status, in_project)):
        if reaches(path, guarded) and (with_contents or path.count("/") == guarded.count("/")):
            return True
    # The same file may have another name, as in a dotfiles repository.
    return is_file(path) and file_id(path) in map(file_id, own)


def self_findings(context: Context, step: Invocation) -> Iterator[Finding]:
    """Find the guarded files that a step changes on this machine."""
    removes = step.program in ("rm", "trash", "remove-item", "mv")
    for host, path in changed_paths(step):
        if not host and not path.startswith(UNKNOWN) and is_guarded(path, with_contents=removes):
            yield context.finding("self", [step.program or ">"], step, paths=[path])
