"""Whether the gate is really on."""

import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from advisor_gate.base.fast_stdlib import mapping
from advisor_gate.base.files import config_folder
from advisor_gate.hook.markers import state_folders
from advisor_gate.installer.changes import contents
from advisor_gate.installer.copies import (
    REVIEWER_PATH,
    edited_reviewer_note,
    reviewer_state,
    script_problems,
)
from advisor_gate.installer.documents import Refusal, object_in
from advisor_gate.installer.entry import START_LAUNCHER, Target, current_project
from advisor_gate.installer.proof import Hook, ask_doctor, prove
from advisor_gate.installer.settings import (
    Settings,
    covers_bash,
    is_malformed_group,
    original_in,
    timeout_of,
)
from advisor_gate.policy.config import Config, read_config

MANAGED_SETTINGS = ("/etc/claude-code", "/Library/Application Support/ClaudeCode")
PLUGIN_PREFIX = "advisor-gate@"  # followed by the name of the marketplace
# python3.0 to python3.14, as the last part of a path or on its own.
OLDER_PYTHON = r"""[^\s;=]*\bpython3\.(?:\d|1[0-4])(?![\w./])"""


def plugin_hooks(target: Target) -> Iterator[Hook]:
    """Yield the hook of each copy of the plugin that the client has installed."""
    registry = object_in(contents(Path(config_folder(), "plugins/installed_plugins.json")))
    for name, installs in mapping(registry.get("plugins")).items():
        if not (name.startswith(PLUGIN_PREFIX) and isinstance(installs, list)):
            continue
        for install in installs:
            root = str(mapping(install).get("installPath"))
            path = Path(root, "hooks/hooks.json")
            environment = target.environment() | {"CLAUDE_PLUGIN_ROOT": root}
            for handler in Settings(path, contents(path), target).handlers():
                yield Hook(handler.command, environment, "the plugin")


def settings_in_force(target: Target) -> dict[Path, Target]:
    """Map each settings file that the client reads here to its owner. Later files override."""
    user = Target(Path(config_folder()))
    owners = {user.folder / "settings.json": user}
    roots = [target.project] if target.project else [current_project(), Path.cwd()]
    for root in roots:
        for name in ("settings.json", "settings.local.json"):
            owners.setdefault(root / ".claude" / name, Target(root / ".claude", root))
    for folder in MANAGED_SETTINGS:
        owners[Path(folder, "managed-settings.json")] = user
    return {path: owner for path, owner in owners.items() if os.path.exists(path)}


def cure_for(target: Target) -> str:
    return "Run install.py --project" if target.project else "Run install.py"


def settings_problems(settings: Settings) -> Iterator[str]:
    """Yield what is wrong with the gate's entry in a file, or with the scripts that it runs."""
    path, cure = settings.path, cure_for(settings.target)
    if any(map(is_malformed_group, settings.groups())):
        yield (
            f'{path} has a {{"tool": …, "command": […]}} entry, '
            f"so the client ignores the whole file. {cure}."
        )
    for handler in settings.original_handlers():
        yield (
            f"Double install: {path} also runs {original_in(handler.command)}. "
            f"{cure}, or take it out of its command."
        )
    own = settings.own_handlers()
    if not own:
        return
    if len({handler.command for handler in own}) > 1:
        yield f"Double install: {path} runs the gate twice. {cure} to keep one entry."
    handler = own[0]
    yield from script_problems(settings.target.gate_of(handler.command) or Path(), cure)
    if older := re.search(OLDER_PYTHON, handler.command):
        yield (
            f"The entry in {path} names an older Python, {older[0]}, "
            f"and the gate needs Python 3.15 or later. {cure}."
        )
    if is_narrowed(handler.element.value) or not covers_bash(handler.group):
        yield (
            f"The entry in {path} cannot stop every Bash call: "
            f"see its matcher, type and timeout. {cure}."
        )


def is_narrowed(handler: dict[str, Any]) -> bool:
    """Tell whether a handler's keys keep it from stopping some calls."""
    return (
        handler.get("type") != "command"
        or bool(handler.get("if") or handler.get("async"))
        or timeout_of(handler) < 1
    )


class Check:
    """Finds out whether the gate is on. After an install, trouble elsewhere is only a note."""

    def __init__(self, target: Target, after_install: bool) -> None:
        self.target = target
        self.after_install = after_install
        self.problems: list[str] = []
        self.notes: list[str] = []
        self.hooks: list[Hook] = []
        # The owners of the settings files that run the gate.
        self.installs: list[Target] = []
        # Each key that turns hooks off, and the file that set it.
        self.off_switches: dict[str, Path] = {}
        # From the settings' "env", which a hook inherits.
        self.variables: dict[str, str] = {}
        self.enabled_plugins: dict[str, object] = {}

    def report(self, owner: Target, problems: Iterable[str]) -> None:
        if self.after_install and owner != self.target:
            self.notes += problems
        else:
            self.problems += problems

    def read_settings(self, settings: Settings) -> None:
        """Collect one file's problems, its hooks, and the keys that affect other files' hooks."""
        owner, values = settings.target, settings.root().value
        self.report(owner, settings_problems(settings))
        self.enabled_plugins |= mapping(values.get("enabledPlugins"))
        for key, value in mapping(values.get("env")).items():
            if key in ("HOME", "PATH", "CLAUDE_CONFIG_DIR") and not owner.project:
                self.variables[key] = str(value)
        for key in ("disableAllHooks", "allowManagedHooksOnly"):
            if values.get(key):
                self.off_switches[key] = settings.path
            elif key in values:
                self.off_switches.pop(key, None)
        checks_every_owner = not (self.target.project or self.after_install)
        if owner != self.target and not checks_every_owner:
            return
        for handler in settings.own_handlers():
            if owner not in self.installs:
                self.installs.append(owner)
            place = "the project" if owner.project else "the user"
            self.hooks.append(Hook(handler.command, owner.environment(), place))
            if START_LAUNCHER not in handler.command:
                self.notes.append(
                    f"the entry in {settings.path} does not look for Python 3.15 by itself, "
                    f"so an older one can switch the gate off. {cure_for(owner)}."
                )

    def read_files(self) -> None:
        for path, owner in settings_in_force(self.target).items():
            try:
                self.read_settings(Settings(path, contents(path), owner))
            except (Refusal, OSError) as error:
                self.report(owner, [str(error)])
        plugins = [name for name, is_on in self.enabled_plugins.items() if is_on]
        if any(name.startswith(PLUGIN_PREFIX) for name in plugins):
            self.hooks += plugin_hooks(self.target)
        for key, path in self.off_switches.items():
            self.problems.append(f'"{key}" in {path} turns the gate off. Remove that key.')

    def read_state(self, config: Config) -> None:
        """Look at the config, the folder for markers, and the number of installs."""
        self.problems += config.problems
        self.notes += config.ignored + config.unmatched_repos()
        state = Path(state_folders()[0])
        if state.exists() and not (state.is_dir() and os.access(state, os.W_OK)):
            self.problems.append(
                f"{state} is not a writable folder, so markers go to a temporary one. Remove it."
            )
        if not self.hooks and not self.problems:
            path = self.target.folder / "settings.json"
            self.problems.append(
                f"The gate is not installed: no entry in {path}, and no enabled plugin. "
                f"{cure_for(self.target)}."
            )
        places = sorted({hook.place for hook in self.hooks})
        if len(places) > 1:
            self.notes.append(
                f"a double install, for {' and '.join(places)}. That is fine: they share one pause."
            )

    def read_reviewers(self, config: Config) -> None:
        """Look at each install's reviewer. The plugin brings its own."""
        for owner in self.installs:
            path, cure = owner.folder / REVIEWER_PATH, cure_for(owner)
            match reviewer_state(owner):
                case "missing" if config.review == "auto":
                    self.problems.append(
                        f"{path} is missing, so a push of code gets no second reader. {cure}."
                    )
                case "outdated":
                    self.problems.append(f"{path} is a stale copy, from another version. {cure}.")
                case "edited" if not self.after_install:
                    self.notes.append(edited_reviewer_note(owner))

    def read_doctor(self) -> bool:
        """Collect what the client finds invalid in its settings. Return whether it answered."""
        invalid = ask_doctor(self.target.project_folder())
        for line in invalid or ():
            is_elsewhere = line.startswith("/") and not line.startswith(f"{self.target.folder}/")
            loses_one_value = re.search(r"(was|were|entry) (ignored|skipped|removed)", line)
            if loses_one_value or (self.after_install and is_elsewhere):
                self.notes.append(f"`claude doctor` says: {line}")
            else:
                self.problems.append(
                    "Claude Code ignores a whole file for an invalid setting. "
                    f"`claude doctor` says: {line}"
                )
        return invalid is not None

    def run(self) -> list[str]:
        """Print the notes and what works, and return the problems."""
        config = read_config([self.target.project_folder()])
        self.read_files()
        self.read_state(config)
        self.read_reviewers(config)
        is_confirmed = bool(self.hooks) and self.read_doctor()
        for note in self.notes:
            print(f"Note: {note}")
        try:
            proofs = [
                prove(replace(hook, environment=hook.environment | self.variables), config)
                for hook in self.hooks
            ]
        except Refusal as error:
            self.problems.append(str(error))
        if self.problems:
            return self.problems
        if is_confirmed:
            print(f"The gate is on: {proofs[0]}.")
        else:
            print(f"The hook works: {proofs[0]}.")
            print(
                "Not checked: whether Claude Code accepts its settings, "
                "as `claude doctor` is missing or silent."
            )
        return []
