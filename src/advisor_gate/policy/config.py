"""The settings in force: the defaults, then the user's file, then each project's.

The user's file may tune all but the hard reset. A project's can only tighten.
"""

lazy from collections.abc import Collection, Iterable

from advisor_gate.base.files import config_folder, file_id
from advisor_gate.base.masking import masked_line, quote
from advisor_gate.base.text import UNKNOWN, literal_start, matches
from advisor_gate.policy.config_file import ConfigEntry, ConfigFile
from advisor_gate.policy.hosts import host_patterns, ssh_host_name
from advisor_gate.policy.patterns import pattern_covers, pattern_gates
from advisor_gate.policy.repos import names_any_folder, names_repository
from advisor_gate.policy.rules import ALL_RULES, REVIEW_MODES, RULES, VERDICTS, Setting
from advisor_gate.shell.invocations import Invocation

CONFIG_NAME = "advisor-gate.json"
LOOSE_VERDICTS = ("pass", "scan")  # a pattern with one of these replaces a rule's verdict
# Of two values that one key accepts, the later is the stricter.
STRICTNESS = ("off", *VERDICTS, *REVIEW_MODES)


class Config:
    """The settings in force. A new one holds the defaults, and `read_config` applies the files."""

    def __init__(self) -> None:
        self.review = "auto"
        self.rules: dict[str, Setting] = {}
        self.warnings: dict[str, str] = {}  # a warning's name → its level, where that is set
        self.commands: dict[tuple[str, ...], Setting] = {}  # by the words of the pattern
        self.notes: list[tuple[str, str]] = []  # a rule or a pattern, and the sentence to show
        self.prod_hosts: list[str] = []
        self.every_host_counts = True  # until the user's own file names some
        self.checks: list[str] = []
        self.private: list[str] = []
        self.projects: list[str] = []  # the folders whose files were looked for
        self.files: list[ConfigFile] = []
        self.applied: list[ConfigEntry] = []
        self.problems: list[str] = []
        self.ignored: list[str] = []  # a project's attempts to loosen

    def entries(self) -> list[ConfigEntry]:
        """Return the entries of all files, whether or not they are in force."""
        return [*file.entries for file in self.files]

    def unmatched_repos(self) -> list[str]:
        """Describe each key under `repos` that matches no folder. It may be another machine's."""
        places = {entry.repos: entry.place for entry in reversed(self.entries()) if entry.repos}
        return [
            masked_line(f'{place}: {quote(path)} in "repos" matches no folder on this machine', 400)
            for path, place in places.items()
            if not names_any_folder(path)
        ]

    def apply_file(self, file: ConfigFile, repositories: Collection[str]) -> None:
        """Apply a file's entries. Those under `repos` come last, the most exact path winning."""
        for entry in sorted(file.entries, key=lambda entry: len(literal_start(entry.repos))):
            is_named = [names_repository(entry.repos, root) for root in repositories if entry.repos]
            if entry.repos and not any(is_named):
                continue
            # An entry that names only some of the repositories may only tighten, as a project's.
            is_own = file.is_own and all(is_named)
            if is_own or self.tightens(entry):
                self.apply(entry, is_own)
            else:
                reason = "ignored, because a project's config can only tighten: "
                self.ignored.append(masked_line(reason + entry.source, 400))

    def tightens(self, entry: ConfigEntry) -> bool:
        """Whether an entry is at least as strict as what is in force. A list only adds."""
        match entry.key:
            case "review":
                current = self.review
            case "rules":
                current = self.setting(entry.name).verdict
            case "warnings":
                current = self.warnings.get(entry.name, "review")
            case "commands":
                current = self.commands.get(tuple(entry.name.split()), Setting("review")).verdict
                if entry.value in LOOSE_VERDICTS:
                    return False
            case _:
                return bool(entry.value)
        return STRICTNESS.index(entry.value) >= STRICTNESS.index(current)

    def apply(self, entry: ConfigEntry, is_own: bool) -> None:
        """Put one entry in force. A project's note may be a stranger's, so it is quoted."""
        self.applied.append(entry)
        name, value = entry.name, entry.value
        match entry.key:
            case "review":
                self.review = value
            case "rules":
                self.rules[name] = Setting(value.replace("off", "pass"), entry.source)
            case "warnings":
                self.warnings[name] = value
            case "commands":
                self.commands[tuple(name.split())] = Setting(value, entry.source)
            case "notes" if is_own:
                self.notes.append((name, masked_line(value, 500)))
            case "notes":
                self.notes.append((name, "This project's config says: " + quote(value, 500)))
            case "checks" | "private" | "prod_hosts":
                # A list adds to the earlier one, and an empty list clears it.
                earlier = getattr(self, name) if value else []
                setattr(self, name, [*earlier, *map(str.strip, value)])
        if entry.key == "prod_hosts" and is_own:
            # A slip in one entry must not leave that host unguarded.
            self.every_host_counts = not value or not all(map(host_patterns, self.prod_hosts))

    def setting(self, rule: str) -> Setting:
        """Return a rule's own setting, else that of the rule it follows, else its default."""
        row = ALL_RULES[rule]
        if rule in self.rules:
            return self.rules[rule]
        return self.setting(row.follows) if row.follows else Setting(row.default)

    def tightened(self, step: Invocation) -> list[Setting]:
        """Return the settings of the `review`, `ask` and `block` patterns that match a step."""
        return [
            setting
            for pattern, setting in self.commands.items()
            if setting.verdict not in LOOSE_VERDICTS and pattern_gates(pattern, step)
        ]

    def loosened(self, step: Invocation) -> Setting | None:
        """Return the strictest `pass` or `scan` pattern that covers a step, or what runs it."""
        covering = [
            setting
            for pattern, setting in self.commands.items()
            if setting.verdict in LOOSE_VERDICTS
            and any(pattern_covers(pattern, caller) for caller in step.with_callers())
        ]
        return max(covering, key=lambda setting: setting.verdict == "scan", default=None)

    def names_host(self, host: str) -> bool:
        """Whether `prod_hosts` names a host. One that cannot be worked out may be any of them."""
        globs = [*host_patterns(text) for text in self.prod_hosts]
        if UNKNOWN in host or not globs:
            return bool(globs)
        typed = host.lower().rstrip(".")
        names = {typed, ssh_host_name(typed).lower()}
        globs += [glob + ".*" for glob in globs if not glob.startswith("*")]
        return any(matches(glob, name) for glob in globs for name in names)

    def is_production(self, host: str) -> bool:
        """Whether a host is guarded: it is named, or the user has named none."""
        return bool(host) and (self.every_host_counts or self.names_host(host))


def read_config(projects: Iterable[str] = (), repositories: Collection[str] = ()) -> Config:
    """Read the user's config file, and then the file of each project folder.

    `repositories` are the roots of those that a step may act on. An entry under `repos` loosens
    only if it names them all, and tightens if it names any.
    """
    config = Config()
    config.projects = [folder for folder in projects if folder.startswith("/")]
    folders = [config_folder(), *(project + "/.claude" for project in config.projects)]
    # One file may have several names, as when ~/.claude links into a dotfiles repository.
    paths: dict[object, str] = {}
    for folder in folders:
        path = f"{folder}/{CONFIG_NAME}"
        paths.setdefault(file_id(path) or path, path)
    for path in paths.values():
        file = ConfigFile(path, is_own=not config.files)
        file.read()
        config.files.append(file)
        config.apply_file(file, repositories)
    # A note's key of one word that is neither a rule nor a pattern is most likely a slip.
    programs = [entry.name.split()[0] for entry in config.entries() if entry.key == "commands"]
    for file in config.files:
        for entry in file.entries:
            if entry.key == "notes" and len(entry.name.split()) == 1:
                file.is_one_of(entry.name, [*RULES, *programs], "rule")
        config.problems += file.problems
    return config


def default_settings() -> Config:
    """Return the settings of a user who has no config file."""
    return Config()
