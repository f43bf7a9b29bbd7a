"""The keys of a config file, and the checks that turn its text into entries or problems."""

import posix
lazy import difflib
lazy from collections.abc import Collection, Iterable
lazy from typing import Any

from advisor_gate.base.fast_stdlib import from_json, mapping, string, to_json
from advisor_gate.base.files import file_size, file_status, is_file, read_text
from advisor_gate.base.limits import MAX_SCRIPT
from advisor_gate.base.masking import masked_line, quote
from advisor_gate.base.text import encode
from advisor_gate.policy.hosts import INVALID_HOST, host_patterns
from advisor_gate.policy.rules import REVIEW_MODES, RULES, VERDICTS, WARNING_LEVELS, WARNING_NAMES

WHOLE_FILE = "the whole file"


class ConfigKey:
    """What one key of the config accepts. tools/schema.py builds the JSON schema from these."""

    def __init__(self, shape: type, values: Collection[str] = (), names: Collection[str] = ()):
        self.shape = shape  # str, list or dict
        self.values = values  # the choices for a value; none if any text will do
        self.names = names  # the choices for the names in a dict; none if any will do


CONFIG_KEYS = {
    "$schema": ConfigKey(str),
    "review": ConfigKey(str, REVIEW_MODES),
    "rules": ConfigKey(dict, ("off", *VERDICTS[1:], "pass"), RULES),
    "warnings": ConfigKey(dict, WARNING_LEVELS, WARNING_NAMES),
    "commands": ConfigKey(dict, VERDICTS),
    "notes": ConfigKey(dict),
    "prod_hosts": ConfigKey(list),
    "checks": ConfigKey(list),
    "private": ConfigKey(list),
    "repos": ConfigKey(dict),  # each value holds these same keys
}


class ConfigEntry:
    """One valid value in a config file, such as `"push": "scan"` under `rules`."""

    def __init__(self, key: str, name: str, value: Any, place: str, repos: str) -> None:
        self.key = key
        self.name = name  # the rule, warning or pattern; the key again where it has no members
        self.value = value
        self.place = place  # as `path:line`
        self.repos = repos  # the path or glob under `repos` that holds it, if any
        self.source = f"{place}: {to_json(name)}: {to_json(value)}"


class ConfigFile:
    """A config file. `read` fills in its valid entries, and a problem for each other part."""

    def __init__(self, path: str, is_own: bool) -> None:
        self.path = path
        self.is_own = is_own  # the user's file, not a project's
        self.entries: list[ConfigEntry] = []
        self.problems: list[str] = []
        self.text = ""
        self.position = 0  # of the last name that was read

    def read(self) -> None:
        """Read the file, if there is one."""
        path = self.path
        if not file_status(path):
            return
        self.text = read_text(path, MAX_SCRIPT)
        is_readable = is_file(path) and posix.access(encode(path), posix.R_OK)
        if not is_readable or file_size(path) > MAX_SCRIPT:
            self.report(f"not a readable file of at most {MAX_SCRIPT >> 10} KB", WHOLE_FILE)
        elif "\0" in self.text:
            self.report("not UTF-8 text (it looks like UTF-16); save it as UTF-8", WHOLE_FILE)
        elif self.text.strip():
            try:
                self.read_keys(from_json(self.text))
            except (ValueError, RecursionError) as error:
                self.report(f"not valid JSON: {error}", WHOLE_FILE)

    def read_keys(self, settings: object, repos: str = "") -> None:
        """Read the top of the file, or the keys that `repos` holds for one path."""
        for key, value in self.members(settings, quote(repos) if repos else WHOLE_FILE):
            if not self.is_one_of(key, CONFIG_KEYS, "key"):
                continue
            if CONFIG_KEYS[key].shape is dict:
                members = self.members(value, quote(key))
            else:
                members = [(key, value)]
            for name, member in members:
                self.position = max(self.position, self.text.find(f'"{name}"', self.position + 1))
                if key == "repos":
                    self.read_repos(name, member, is_nested=bool(repos))
                elif self.is_valid(key, name, member):
                    line = self.text.count("\n", 0, self.position) + 1
                    self.entries.append(
                        ConfigEntry(key, name, member, f"{self.path}:{line}", repos)
                    )

    def read_repos(self, glob: str, settings: object, is_nested: bool) -> None:
        if is_nested or not self.is_own:
            self.report('"repos" works only at the top of the config in your home folder')
        elif glob != "~" and not glob.startswith(("/", "~/")):
            self.report(f'{quote(glob)} in "repos" must start with / or ~/')
        else:
            self.read_keys(settings, glob)

    def is_valid(self, key: str, name: str, value: Any) -> bool:
        """Check one value, and report what is wrong with it."""
        accepts = CONFIG_KEYS[key]
        if accepts.shape is list:
            return self.is_valid_list(key, value)
        if not name.strip():
            return self.report(f'a name in "{key}" is empty')
        if accepts.names and not self.is_one_of(name, accepts.names, f'name in "{key}"'):
            return False
        if (key, name) == ("rules", "reset-hard") and value != "block":
            return self.report('"reset-hard" cannot be configured')
        if accepts.values:
            return self.is_one_of(value, accepts.values, f"value for {quote(name)}")
        return bool(string(value).strip()) or self.report(f"{quote(name)} must be given some text")

    def is_valid_list(self, key: str, texts: Any) -> bool:
        if not isinstance(texts, list) or not all(string(text).strip() for text in texts):
            return self.report(f'"{key}" must be a list of strings that are not empty')
        for text in texts:
            if key == "prod_hosts" and not host_patterns(text):
                self.report(INVALID_HOST.format(quote(text)))
        return True

    def members(self, value: object, name: str) -> Iterable[tuple[str, Any]]:
        """Return the members of a JSON object, or report that the value is not one."""
        if not isinstance(value, dict):
            self.report(f"{name} must be a JSON object", name)
        return mapping(value).items()

    def is_one_of(self, value: object, choices: Collection[str], role: str) -> bool:
        """Check that a value is among the choices. If not, report it with the nearest choice."""
        if string(value) in choices:
            return True
        close = difflib.get_close_matches(str(value).lower()[:40], choices, 1, 0.5)
        advice = f'did you mean "{close[0]}"?' if close else "use one of: " + ", ".join(choices)
        return self.report(f"unknown {role}: {quote(str(value))}; {advice}")

    def report(self, cause: str, ignored: str = "that part") -> bool:
        """Note a problem for the user. Returns False, which is the answer of a failed check."""
        self.problems.append(
            f"advisor-gate: {masked_line(self.path)}: {cause} "
            f"({ignored} is ignored, and the defaults stay in force)"
        )
        return False
