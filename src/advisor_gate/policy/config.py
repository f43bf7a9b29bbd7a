"""Config: the user's file may tune everything but the hard reset; a project's file can only tighten"""

from __future__ import annotations

import posix
from advisor_gate.header import TYPE_CHECKING, MAX_SCRIPT, UNKNOWN
from advisor_gate.base.basics import (
    ALPHANUMERICS,
    at_home,
    config_folder,
    encode,
    file_size,
    file_status,
    from_json,
    is_file,
    mapping,
    matches,
    read_text,
    resolve,
    split_at,
    string,
    to_json,
)
from advisor_gate.base.wording import quote, say, tidy
from advisor_gate.shell.walker import Invocation, program_name
from advisor_gate.shell.followers import bare_host

if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator
    from typing import Any

VERDICTS = ("pass", "review", "ask", "block")  # each is stricter than the one before
REVIEW_MODES = ("trust", "any", "independent")  # likewise
RULES = {
    "reset-hard": "block",
    "runner": "block",
    "push": "review",
    "default-branch": "review",
    "force-push": "review",
    "forge": "review",
    "prod": "review",
    "discard": "review",
    "publish": "review",
    "deploy": "review",
    "database": "review",
    "self": "ask",
}
FINER_PUSH_RULES = ("default-branch", "force-push")  # each follows `push` until it is set
PUSH_RULES = ("push", *FINER_PUSH_RULES)
CONFIG_NAME = "advisor-gate.json"


class Setting:
    def __init__(self, verdict: str, source: str = "") -> None:
        self.verdict = verdict
        self.source = source  # the config line; "" for a default


class Config:
    """The policy: the defaults, then the user's file if `own`, then the file of each project folder."""

    def __init__(self, projects: Iterable[str] = (), own: bool = True) -> None:
        self.prod_hosts: list[str] = []
        self.every_host_counts = True  # until the user's own file names some
        self.review = "any"
        self.rules: dict[str, Setting] = {}
        self.commands: list[tuple[list[str], Setting]] = []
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
        if not is_file(path) or file_size(path) > MAX_SCRIPT or not posix.access(encode(path), posix.R_OK):
            return self.report("unreadable")
        try:
            settings = from_json(self.text) if self.text.strip() else {}
        except (ValueError, RecursionError) as error:
            return self.report("not utf-8" if "\0" in self.text else "not json", error=error)
        readers = {
            "prod_hosts": self.read_hosts,
            "review": self.read_mode,
            "rules": self.read_rules,
            "commands": self.read_commands,
        }
        for key, value in self.members(settings, "the file"):
            if self.is_one_of(key, tuple(readers), "key"):
                readers[key](value)
        return None

    def report(self, cause: str, **details: object) -> None:
        self.problems.append(say("bad config", path=tidy(self.path), cause=say(cause, **details)))

    def members(self, value: object, name: str) -> Iterable[tuple[str, Any]]:
        if not isinstance(value, dict):
            self.report("not an object", name=name)
        return mapping(value).items()

    def is_one_of(self, value: object, choices: tuple[str, ...], role: str) -> bool:
        if value not in choices:
            import difflib

            close = difflib.get_close_matches(str(value).lower()[:40], choices, 1, 0.5)
            advice = say("did you mean", word=close[0]) if close else say("one of", words=", ".join(choices))
            self.report("unknown", role=role, value=quote(str(value)), advice=advice)
        return value in choices

    def line(self, key: str, value: object) -> str:
        number = self.text.partition(f'"{key}"')[0].count("\n") + 1
        return f"{self.path}:{number}: {to_json(key)}: {to_json(value)}"

    def may_set(self, tightens: bool, key: str, value: object) -> bool:
        if tightens or self.path == self.own_path:
            return True
        self.ignored.append(self.line(key, value))
        return False

    def read_hosts(self, hosts: Any) -> None:
        if not isinstance(hosts, list) or not all(map(string, hosts)):
            return self.report("not a list")
        for text in hosts:
            self.prod_hosts += host_patterns(text)
            if not host_patterns(text):
                self.report("not a host", value=quote(text))
        if self.path == self.own_path:
            self.every_host_counts = bool(self.problems) or not hosts  # a slip must not switch the rule off
        return None

    def read_mode(self, mode: Any) -> None:
        if self.is_one_of(mode, REVIEW_MODES, "review mode"):
            if self.may_set(REVIEW_MODES.index(mode) >= REVIEW_MODES.index(self.review), "review", mode):
                self.review = mode

    def read_rules(self, rules: Any) -> None:
        for name, value in self.members(rules, "rules"):
            if self.is_one_of(name, tuple(RULES), "rule") and self.is_one_of(value, ("off", *VERDICTS[1:]), "verdict"):
                verdict = value.replace("off", "pass")
                if name == "reset-hard" and verdict != "block":
                    self.report("fixed rule")
                elif self.may_set(VERDICTS.index(verdict) >= VERDICTS.index(self.setting(name).verdict), name, value):
                    self.rules[name] = Setting(verdict, self.line(name, value))

    def read_commands(self, commands: Any) -> None:
        for pattern, verdict in self.members(commands, "commands"):
            if not pattern.split():
                self.report("empty pattern")
            elif self.is_one_of(verdict, VERDICTS, "verdict") and self.may_set(verdict != "pass", pattern, verdict):
                self.commands.append((pattern.split(), Setting(verdict, self.line(pattern, verdict))))

    def setting(self, rule: str) -> Setting:
        if rule in self.rules:
            return self.rules[rule]
        return self.setting("push") if rule in FINER_PUSH_RULES else Setting(RULES.get(rule, "review"))

    def tightened(self, call: Invocation) -> list[Setting]:
        """The `commands` patterns that gate an invocation."""
        return [setting for pattern, setting in self.commands if setting.verdict != "pass" and gates(pattern, call)]

    def loosened(self, call: Invocation) -> Setting | None:
        """The `commands` pattern that lets an invocation pass. One for `make release` covers what that runs."""
        for pattern, setting in self.commands:
            if setting.verdict == "pass" and any(lets_pass(pattern, caller) for caller in call.with_callers()):
                return setting
        return None

    def names(self, host: str) -> bool:
        """Whether `prod_hosts` names a host. One that cannot be worked out may be any of them."""
        if UNKNOWN in host or not self.prod_hosts:
            return bool(self.prod_hosts)
        typed = host.lower().rstrip(".")
        names = {typed, ssh_host_name(typed).lower()}
        patterns = self.prod_hosts + [pattern + ".*" for pattern in self.prod_hosts if not pattern.startswith("*")]
        return any(matches(pattern, name) for pattern in patterns for name in names)

    def is_production(self, host: str) -> bool:
        return bool(host) and (self.every_host_counts or self.names(host))


def host_patterns(text: str) -> list[str]:
    """The globs in one entry of `prod_hosts`, such as `deploy@prod-1:22` or `a,b`; none if a part can never match."""
    parts = split_at(",", text.lower())
    patterns = [bare_host(part).rstrip(".") for part in parts]
    has_path = any("/" in part.partition(":")[0] for part in parts)  # as in 10.0.0.0/8
    is_odd = any(pattern.strip(ALPHANUMERICS + "-_.:*?[]!") or pattern[:1] in "!-." for pattern in patterns)
    is_odd |= text.count("[") != text.count("]")
    return [] if has_path or is_odd else patterns


def gates(pattern: list[str], call: Invocation) -> bool:
    """A pattern that tightens may skip words."""
    program, *globs = pattern[:-1] if pattern[1:][-1:] == ["*"] else pattern
    if not call.words or not matches(program_name(program), call.program):
        return False
    first_words = call.args[:1] + call.command[:1]
    if call.program == "git" and globs and not any(matches(globs[0], word) for word in first_words):
        return False  # `git push` does not mean `git stash push`
    remaining = iter(call.args)
    return all(any(matches(glob, word) for word in remaining) for glob in globs)


def lets_pass(pattern: list[str], call: Invocation) -> bool:
    """A pattern that loosens must account for each word, or end in a lone `*`."""
    program, *globs = pattern
    unspoken = {"-u", "--set-upstream", "-q"} - set(globs) if call.git_subcommand == "push" else set()
    args = [arg for arg in call.command if arg not in unspoken]
    if globs[-1:] == ["*"]:
        globs = globs[:-1]
        args = args[: len(globs)]
    return matches(program_name(program), call.program) and len(globs) == len(args) and all(map(covers, globs, args))


def covers(glob: str, word: str) -> bool:
    """`wip/*` must not cover `wip/x:main`, which lands on main, nor a word that could be anything."""
    is_plain = UNKNOWN not in word and (":" in glob or ":" not in word)
    return glob == "*" or is_plain and matches(glob, word)


def ssh_config_lines(path: str, depth: int = 3) -> Iterator[tuple[str, list[str]]]:
    """Each keyword and its values, with included files in their place."""
    for line in read_text(path).splitlines():
        keyword, *values = split_at('="', line.partition(" #")[0]) or [""]
        yield keyword.lower(), values
        if keyword.lower() == "include" and depth:
            import glob

            for value in values:
                for included in sorted(glob.glob(resolve(at_home("~/.ssh"), at_home(value)))):
                    yield from ssh_config_lines(included, depth - 1)
                    yield "host", ["*"]


def ssh_host_name(alias: str) -> str:
    """The first `HostName` that ~/.ssh/config gives a destination. `ssh -G` would run its `Match exec` lines."""
    applies = True
    for keyword, values in ssh_config_lines(at_home("~/.ssh/config")):
        if keyword in ("host", "match"):
            hits = [glob for glob in split_at(",", " ".join(values).lower()) if matches(glob.lstrip("!"), alias)]
            applies = bool(hits) and "!" not in "".join(hits)
        elif applies and keyword == "hostname" and values:
            return values[0].replace("%h", alias)
    return alias
