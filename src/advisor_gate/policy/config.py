"""Config files → policy. The user's file may tune all but the hard reset; a project's can only tighten."""

import posix
lazy import difflib
lazy from collections.abc import Callable, Iterable
lazy from typing import Any

from advisor_gate.base.fast_stdlib import from_json, mapping, string, to_json
from advisor_gate.base.files import config_folder, file_size, file_status, is_file, read_text
from advisor_gate.base.limits import MAX_SCRIPT
from advisor_gate.base.masking import masked_line, quote
from advisor_gate.base.text import UNKNOWN, encode, matches
from advisor_gate.policy.hosts import host_patterns, ssh_host_name
from advisor_gate.policy.patterns import lets_pass, pattern_gates
from advisor_gate.policy.rules import (
    ALL_RULES,
    FINER_PUSH_RULES,
    REVIEW_MODES,
    RULES,
    VERDICTS,
    WARNING_LEVELS,
    WARNING_NAMES,
    Setting,
)
from advisor_gate.shell.invocations import Invocation

CONFIG_NAME = "advisor-gate.json"
NOT_A_HOST = '{} can never match a host; use a name or a glob, such as "prod-*"'


class Config:
    """The policy: the defaults, then the user's file if `own`, then the file of each project folder."""

    def __init__(self, projects: Iterable[str] = (), own: bool = True) -> None:
        self.prod_hosts: list[str] = []
        self.every_host_counts = True  # until the user's own file names some
        self.review = "auto"
        self.rules: dict[str, Setting] = {}
        self.commands: list[tuple[list[str], Setting]] = []
        self.warnings: dict[str, str] = {}  # a warning's name → its level, where that is set
        self.checks: list[str] = []
        self.private: list[str] = []
        self.notes: list[tuple[str, str]] = []  # a rule or a pattern, and the sentence to show
        self.problems: list[str] = []
        self.ignored: list[str] = []  # a project's attempts to loosen
        self.path = self.text = ""  # of the file that is being read
        self.own_path = f"{config_folder()}/{CONFIG_NAME}"
        paths = [self.own_path] if own else []
        paths += [f"{folder}/.claude/{CONFIG_NAME}" for folder in projects if folder]
        for path in filter(file_status, dict.fromkeys(paths)):
            self.load(path)

    def load(self, path: str) -> None:
        self.path = path
        self.text = read_text(path, MAX_SCRIPT)
        if (
            not is_file(path)
            or file_size(path) > MAX_SCRIPT
            or not posix.access(encode(path), posix.R_OK)
        ):
            return self.report(f"not a readable file of at most {MAX_SCRIPT >> 10} KB")
        if "\0" in self.text:
            return self.report("not UTF-8 text (it looks like UTF-16); save it as UTF-8")
        try:
            settings = from_json(self.text) if self.text.strip() else {}
        except (ValueError, RecursionError) as error:
            return self.report(f"not valid JSON: {error}")
        readers: dict[str, Callable[[Any], None]] = {
            "prod_hosts": self.read_hosts,
            "review": self.read_mode,
            "rules": self.read_rules,
            "commands": self.read_commands,
            "checks": lambda value: self.checks.extend(self.texts(value, "checks", "npm test")),
            "private": lambda value: self.private.extend(self.texts(value, "private", "initech")),
            "notes": self.read_notes,
            "warnings": self.read_warnings,
        }
        for key, value in sorted(
            self.members(settings, "the file")
        ):  # so that the commands come before their notes
            if self.is_one_of(key, tuple(readers), "key"):
                readers[key](value)
        return None

    def report(self, cause: str) -> None:
        ending = "that part is ignored, and the defaults stay in force"
        self.problems.append(f"advisor-gate: {masked_line(self.path)}: {cause} ({ending})")

    def members(self, value: object, name: str) -> Iterable[tuple[str, Any]]:
        if not isinstance(value, dict):
            self.report(f"{name} must be a JSON object")
        return mapping(value).items()

    def texts(self, value: object, key: str, example: str) -> list[str]:
        if isinstance(value, list) and all(string(text).strip() for text in value):
            return [text.strip() for text in value]
        self.report(f'"{key}" must be a list of strings that are not empty, such as ["{example}"]')
        return []

    def is_one_of(self, value: object, choices: tuple[str, ...], role: str) -> bool:
        if value not in choices:
            close = difflib.get_close_matches(str(value).lower()[:40], choices, 1, 0.5)
            advice = f'did you mean "{close[0]}"?' if close else "use one of: " + ", ".join(choices)
            self.report(f"unknown {role} {quote(str(value))}; {advice}")
        return value in choices

    def line(self, key: str, value: object) -> str:
        number = self.text.partition(f'"{key}"')[0].count("\n") + 1
        return f"{self.path}:{number}: {to_json(key)}: {to_json(value)}"

    def may_set(self, tightens: bool, key: str, value: object) -> bool:
        if tightens or self.path == self.own_path:
            return True
        self.ignored.append(
            masked_line(
                "ignored, because a project's config can only tighten: " + self.line(key, value),
                400,
            )
        )
        return False

    def read_hosts(self, value: object) -> None:
        hosts = self.texts(value, "prod_hosts", "prod-*")
        for text in hosts:
            self.prod_hosts += host_patterns(text)
            if not host_patterns(text):
                self.report(NOT_A_HOST.format(quote(text)))
        if self.path == self.own_path:  # a slip must not switch the rule off
            self.every_host_counts = not hosts or not all(map(host_patterns, hosts))

    def read_mode(self, mode: Any) -> None:
        if self.is_one_of(mode, REVIEW_MODES, "review mode"):
            if self.may_set(
                REVIEW_MODES.index(mode) >= REVIEW_MODES.index(self.review), "review", mode
            ):
                self.review = mode

    def read_rules(self, rules: Any) -> None:
        for name, value in self.members(rules, "rules"):
            verdict = "pass" if value == "off" else value
            if not self.is_one_of(name, tuple(RULES), "rule"):
                continue
            if verdict not in VERDICTS:
                self.is_one_of(value, ("off", *VERDICTS[1:]), "verdict")
            elif name == "reset-hard" and verdict != "block":
                self.report('"reset-hard" cannot be configured')
            elif self.may_set(
                VERDICTS.index(verdict) >= VERDICTS.index(self.setting(name).verdict), name, value
            ):
                self.rules[name] = Setting(verdict, self.line(name, value))

    def read_warnings(self, levels: Any) -> None:
        for name, level in self.members(levels, "warnings"):
            if self.is_one_of(name, tuple(WARNING_NAMES), "warning") and self.is_one_of(
                level, WARNING_LEVELS, "level"
            ):
                current = self.warnings.get(name, "review")
                tightens = WARNING_LEVELS.index(level) >= WARNING_LEVELS.index(current)
                if self.may_set(tightens, name, level):
                    self.warnings[name] = level

    def read_notes(self, notes: Any) -> None:
        """A key of several words is a pattern. A single word that names nothing is more likely a slip."""
        names = (*RULES, *(pattern[0] for pattern, _ in self.commands))
        for key, note in self.members(notes, "notes"):
            if not string(note).strip():
                self.report(f"the note for {quote(key)} must be a sentence")
            elif key.split()[1:] or self.is_one_of(key, names, "rule"):
                is_own = self.path == self.own_path
                self.notes.append(
                    (
                        key,
                        masked_line(note, 500)
                        if is_own
                        else "This project's config says: " + quote(note, 500),
                    )
                )

    def read_commands(self, commands: Any) -> None:
        for pattern, verdict in self.members(commands, "commands"):
            if not pattern.split():
                self.report('a pattern in "commands" is empty')
            elif self.is_one_of(
                verdict, ("pass", "review", "ask", "block"), "verdict"
            ) and self.may_set(verdict != "pass", pattern, verdict):
                self.commands.append(
                    (pattern.split(), Setting(verdict, self.line(pattern, verdict)))
                )

    def setting(self, rule: str) -> Setting:
        if rule in self.rules:
            return self.rules[rule]
        return (
            self.setting("push") if rule in FINER_PUSH_RULES else Setting(ALL_RULES[rule].default)
        )

    def tightened(self, step: Invocation) -> list[Setting]:
        """The `commands` patterns that gate an invocation."""
        return [
            setting
            for pattern, setting in self.commands
            if setting.verdict != "pass" and pattern_gates(pattern, step)
        ]

    def loosened(self, step: Invocation) -> Setting | None:
        """The `commands` pattern that lets an invocation pass. One for `make release` covers what that runs."""
        for pattern, setting in self.commands:
            if setting.verdict == "pass" and any(
                lets_pass(pattern, caller) for caller in step.with_callers()
            ):
                return setting
        return None

    def names(self, host: str) -> bool:
        """Whether `prod_hosts` names a host. One that cannot be worked out may be any of them."""
        if UNKNOWN in host or not self.prod_hosts:
            return bool(self.prod_hosts)
        typed = host.lower().rstrip(".")
        names = {typed, ssh_host_name(typed).lower()}
        patterns = self.prod_hosts + [
            pattern + ".*" for pattern in self.prod_hosts if not pattern.startswith("*")
        ]
        return any(matches(pattern, name) for pattern in patterns for name in names)

    def is_production(self, host: str) -> bool:
        return bool(host) and (self.every_host_counts or self.names(host))


def read_config(projects: Iterable[str] = ()) -> Config:
    """Read the user's config file, and then the file of each project folder."""
    return Config(projects)


def default_settings() -> Config:
    """Return the settings of a user who has no config file."""
    return Config(own=False)
