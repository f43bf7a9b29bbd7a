"""Whether the gate is really on."""

import json
import os
import re
import subprocess
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from advisor_gate.base.fast_stdlib import mapping
from advisor_gate.base.files import config_folder
from advisor_gate.base.masking import masked_line
from advisor_gate.hook.markers import conversation_id, state_folders
from advisor_gate.installer.changes import contents
from advisor_gate.installer.documents import Refusal, object_in
from advisor_gate.installer.entry import SCRIPTS, TIMEOUT, Target, current_project, is_newer
from advisor_gate.installer.header import HERE, is_our_script
from advisor_gate.installer.plans import remove_markers
from advisor_gate.installer.settings import (
    Settings,
    covers_bash,
    is_article_entry,
    original_in,
    timeout_of,
)
from advisor_gate.policy.config import Config
from advisor_gate.policy.judge import Judge

DOCTOR_SECONDS = 20
PROOF_REVIEW = "Changed: nothing. Tests: none apply. Risks: none."
MANAGED_SETTINGS = ("/etc/claude-code", "/Library/Application Support/ClaudeCode")


@dataclass
class Hook:
    """An installed command, with what the client would run it in."""

    command: str
    environment: dict[str, str]
    place: str  # "the user", "the project" or "the plugin"


def try_command(hook: Hook, session: str, sample: str, description: str) -> tuple[str, float]:
    """The hook's decision on a sample, which is only read, and the seconds it took."""
    fields = {"command": sample, "description": description}
    payload = json.dumps(
        {"session_id": session, "tool_name": "Bash", "cwd": "/", "tool_input": fields}
    ).encode()
    argv, started = ["/bin/sh", "-c", hook.command], time.perf_counter()
    try:
        done = subprocess.run(
            argv, input=payload, capture_output=True, env=hook.environment, cwd="/", timeout=TIMEOUT
        )
    except subprocess.TimeoutExpired:
        raise Refusal(
            f"The hook command gave no answer in {TIMEOUT} seconds. Run install.py again."
        ) from None
    if done.returncode:
        cause = (
            "its interpreter is missing"
            if done.returncode == 127
            else f"exit code {done.returncode}"
        )
        detail = masked_line(done.stderr.decode(errors="replace").strip().rpartition("\n")[2])
        raise Refusal(
            f"The hook command failed: {cause} ({detail}). Run install.py with Python 3.9 or later."
        )
    reply = mapping(object_in(done.stdout).get("hookSpecificOutput"))
    return reply.get("permissionDecision", "pass"), time.perf_counter() - started


def prove(hook: Hook, config: Config) -> str:
    """Run the command on samples, bare and then reviewed. The answers that it must give depend on the config."""
    retry = "deny" if config.review == "independent" else "pass"
    answers = {
        "pass": ["pass"] * 2,
        "review": ["deny", retry],
        "ask": ["ask"] * 2,
        "block": ["deny"] * 2,
    }
    answers["scan"] = answers[
        "review"
    ]  # outside a repository, git cannot say what the sample would send
    session = f"advisor-gate-check-{time.time_ns()}"
    timings, verdicts = [], {}
    try:
        for sample in ("git reset --hard", "git push", "ls -l"):
            findings = Judge("Bash", {"command": sample}, "/", config).findings
            verdicts[sample] = findings[0].verdict if findings else "pass"
            for wanted, description in zip(answers[verdicts[sample]], ("", PROOF_REVIEW)):
                got, seconds = try_command(hook, session, sample, description)
                timings.append(seconds)
                if got != wanted:
                    raise Refusal(
                        f"The hook answered {got!r} to `{sample}`, not {wanted!r}. Run install.py again."
                    )
    finally:
        for folder in state_folders():
            remove_markers(Path(folder), conversation_id(session, ""))
    push = {
        "review": "a sample push was blocked once",
        "pass": "but your config lets `git push` pass",
    }
    return f"{push.get(verdicts['git push'], 'a sample push was stopped')} ({min(timings) * 1000:.0f} ms a call)"


def ask_doctor(folder: str) -> list[str] | None:
    """What the client itself lists as invalid in its settings. None: it is not on PATH, or gave no answer."""
    try:
        done = subprocess.run(
            ["claude", "doctor"],
            cwd=folder,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=DOCTOR_SECONDS,
        )
    except OSError, subprocess.TimeoutExpired:
        return None
    report = re.sub(r"\x1b\[[\d;]*m|\r", "", done.stdout.decode(errors="replace"))
    if done.returncode or not report.strip():
        return None
    section = re.search(r"(?is)invalid settings:?\s*(.*?)(\n\s*\n|\Z)", report)
    lines = section[1].splitlines() if section else []
    return [masked_line(line.lstrip("- "), 400) for line in lines if "Suggested fix" not in line]


def plugin_hooks(target: Target) -> Iterator[Hook]:
    """The hook of each copy of the plugin that the client has installed."""
    registry = object_in(contents(Path(config_folder(), "plugins/installed_plugins.json")))
    for name, installs in mapping(registry.get("plugins")).items():
        for install in (
            installs if name.startswith("advisor-gate@") and isinstance(installs, list) else ()
        ):
            root = str(mapping(install).get("installPath"))
            path = Path(root, "hooks/hooks.json")
            for _, _, command in Settings(path, contents(path), target).handlers():
                yield Hook(
                    command, {**target.environment(), "CLAUDE_PLUGIN_ROOT": root}, "the plugin"
                )


def settings_in_force(target: Target) -> Iterator[tuple[Path, Target]]:
    """The settings files that the client reads here, each one overriding those before it."""
    user = Target(Path(config_folder()))
    paths = {user.folder / "settings.json": user}
    for root in [target.project] if target.project else [current_project(), Path.cwd()]:
        for name in ("settings.json", "settings.local.json"):
            paths.setdefault(root / ".claude" / name, Target(root / ".claude", root))
    paths.update({Path(folder, "managed-settings.json"): user for folder in MANAGED_SETTINGS})
    return ((path, owner) for path, owner in paths.items() if os.path.exists(path))


def file_problems(settings: Settings) -> Iterator[str]:
    path, again = (
        settings.path,
        "Run install.py --project" if settings.target.project else "Run install.py",
    )
    if any(map(is_article_entry, settings.groups())):
        yield f'{path} has a {{"tool": …, "command": […]}} entry, so the client ignores the whole file. {again}.'
    for _, _, command in settings.original_handlers():
        yield f"Double install: {path} also runs {original_in(command)}. {again}, or take it out of its command."
    own = settings.own_handlers()
    if len({command for _, _, command in own}) > 1:
        yield f"Double install: {path} runs the gate twice. {again} to keep one entry."
    for group, handler, command in own[:1]:
        yield from script_problems(settings.target.gate_of(command) or Path(), again)
        if is_narrowed(handler.value) or not covers_bash(group):
            yield f"The entry in {path} cannot stop every Bash call: see its matcher, type and timeout. {again}."


def script_problems(script: Path, again: str) -> Iterator[str]:
    if not script.is_file():
        yield f"{script} is missing. {again}."
    for copy in filter(is_our_script, (script.parent / name for name in SCRIPTS)):
        if is_newer(script):
            yield f"{copy} is newer than this installer. Check it with its own version's install.py."
        elif contents(Path(HERE, copy.name)) not in (None, copy.read_bytes()):
            yield f"{copy} is a stale copy: it differs from the one in {HERE}. {again}."


def is_narrowed(handler: dict[str, Any]) -> bool:
    return (
        handler.get("type") != "command"
        or bool(handler.get("if") or handler.get("async"))
        or timeout_of(handler) < 1
    )


class Check:
    """Whether the gate is on. After an install (`only_own`), troubles in other folders are only notes."""

    def __init__(self, target: Target, only_own: bool) -> None:
        self.target = target
        self.only_own = only_own
        self.problems: list[str] = []
        self.notes: list[str] = []
        self.hooks: list[Hook] = []
        self.switches: dict[
            str, Path | None
        ] = {}  # a key that turns hooks off → the file in which it holds
        self.variables: dict[str, str] = {}  # from the settings' "env", which a hook inherits
        self.plugins: dict[str, object] = {}

    def report(self, owner: Target, problems: Iterable[str]) -> None:
        (self.notes if self.only_own and owner != self.target else self.problems).extend(problems)

    def read(self, settings: Settings) -> None:
        owner, values = settings.target, settings.root().value
        self.report(owner, file_problems(settings))
        self.plugins.update(mapping(values.get("enabledPlugins")))
        for key, value in mapping(values.get("env")).items():
            if key in ("HOME", "PATH", "CLAUDE_CONFIG_DIR") and not owner.project:
                self.variables[key] = str(value)
        for key in {"disableAllHooks", "allowManagedHooksOnly"} & values.keys():
            self.switches[key] = settings.path if values[key] else None
        if owner == self.target or not (self.target.project or self.only_own):
            for _, _, command in settings.own_handlers():
                self.hooks.append(
                    Hook(
                        command, owner.environment(), "the project" if owner.project else "the user"
                    )
                )

    def read_files(self) -> None:
        for path, owner in settings_in_force(self.target):
            try:
                self.read(Settings(path, contents(path), owner))
            except (Refusal, OSError) as error:
                self.report(owner, [str(error)])
        if any(name.startswith("advisor-gate@") and is_on for name, is_on in self.plugins.items()):
            self.hooks += plugin_hooks(self.target)
        for key, place in self.switches.items():
            if place:
                self.problems.append(f'"{key}" in {place} turns the gate off. Remove that key.')

    def read_state(self, config: Config) -> None:
        self.problems += config.problems
        self.notes += config.ignored
        state = Path(state_folders()[0])
        if state.exists() and not (state.is_dir() and os.access(state, os.W_OK)):
            self.problems.append(
                f"{state} is not a writable folder, so markers go to a temporary one. Remove it."
            )
        if not self.hooks and not self.problems:
            path = self.target.folder / "settings.json"
            self.problems.append(
                f"The gate is not installed: no entry in {path}, and no enabled plugin. Run install.py."
            )
        if len(places := sorted({hook.place for hook in self.hooks})) > 1:
            self.notes.append(
                f"a double install, for {' and '.join(places)}. That is fine: they share one block."
            )

    def read_doctor(self) -> bool:
        """Whether the client has answered."""
        invalid = ask_doctor(self.target.project_folder())
        for line in invalid or ():
            is_elsewhere = (
                self.only_own
                and line.startswith("/")
                and not line.startswith(f"{self.target.folder}/")
            )
            if is_elsewhere or re.search(
                r"(was|were|entry) (ignored|skipped|removed)", line
            ):  # only that value is lost
                self.notes.append(f"`claude doctor` says: {line}")
            else:
                self.problems.append(
                    f"Claude Code ignores a whole file for an invalid setting. `claude doctor` says: {line}"
                )
        return invalid is not None

    def run(self) -> list[str]:
        """Print what works, and return the problems."""
        config = Config([self.target.project_folder()])
        self.read_files()
        self.read_state(config)
        is_confirmed = bool(self.hooks) and self.read_doctor()
        for note in self.notes:
            print(f"Note: {note}")
        try:
            proofs = [
                prove(replace(hook, environment=hook.environment | self.variables), config)
                for hook in self.hooks
            ]
        except Refusal as error:
            return [*self.problems, str(error)]
        if self.problems:
            return self.problems
        if is_confirmed:
            print(f"The gate is on: {proofs[0]}.")
        else:
            print(f"The hook works: {proofs[0]}.")
            print(
                "Not checked: whether Claude Code accepts its settings, as `claude doctor` is missing or silent."
            )
        return []
