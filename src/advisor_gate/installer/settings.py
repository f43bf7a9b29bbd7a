"""The gate's place in settings.json, and the published hooks that it replaces."""

import contextlib
import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from advisor_gate.base.fast_stdlib import mapping
from advisor_gate.installer.documents import Document, Element
from advisor_gate.installer.entry import TIMEOUT, Target, without_python_folder

# The two published hooks that this product follows, called "the originals" below.
SHELL_ORIGINAL, PYTHON_ORIGINAL = "advisor-gate.sh", "pre_bash.py"
# An upgrade keeps the user's own keys on the gate's handler, such as "onFailure", but not these,
# which could narrow or break the gate.
RESET_KEYS = ("type", "command", "args", "if", "async")


@dataclass
class Handler:
    """One PreToolUse hook of a settings file."""

    group: Element  # {"matcher": …, "hooks": […]}
    element: Element  # {"type": "command", "command": …}, inside the group
    command: str  # with its "args", if it has any


class Settings(Document):
    """A settings file. Only the shape that an edit needs is required of it."""

    def __init__(self, path: Path, data: bytes | None, target: Target) -> None:
        super().__init__(path, data)
        self.target = target
        self.require(self.find("hooks"), dict)
        self.require(self.find("hooks", "PreToolUse"), list)

    def groups(self) -> list[Element]:
        """Return the groups of every hook event."""
        return [*self.children(event) for event in self.children(self.find("hooks"))]

    def handlers(self) -> Iterator[Handler]:
        for group in self.children(self.find("hooks", "PreToolUse")):
            for element in self.children(self.find("hooks", within=group)):
                fields = mapping(element.value)
                words = [fields.get("command", "")]
                if isinstance(fields.get("args"), list):
                    words += fields["args"]
                yield Handler(group, element, " ".join(map(str, words)))

    def own_handlers(self) -> list[Handler]:
        """Return the handlers that run this product's gate.py."""
        return [handler for handler in self.handlers() if self.target.gate_of(handler.command)]

    def original_handlers(self) -> list[Handler]:
        """Return the handlers that run one of the originals on Bash calls."""
        return [
            handler
            for handler in self.handlers()
            if original_in(handler.command) and covers_bash(handler.group)
        ]

    def drop(self, handler: Handler) -> None:
        """Remove a handler, and each container that this leaves empty."""
        siblings = self.find("hooks", within=handler.group)
        events = self.find("hooks")
        groups = self.find("hooks", "PreToolUse")
        assert siblings and events and groups  # The handler was found through them.
        if len(siblings.value) > 1:
            self.remove(siblings, handler.element)
        elif len(groups.value) > 1:
            self.remove(groups, handler.group)
        elif len(events.value) > 1:
            self.remove(events, groups)
        else:
            self.remove(self.root(), events)

    def mend_malformed_groups(self) -> Iterator[str]:
        """Rewrite each {"tool": …, "command": […]} group. Yield a line of report for each."""
        while group := next(filter(is_malformed_group, self.groups()), None):
            handler = {"type": "command", **group.value}
            if isinstance(handler["command"], list):
                handler["command"] = " ".join(anchored(str(word)) for word in handler["command"])
            self.replace(group, {"matcher": handler.pop("tool"), "hooks": [handler]})
            yield 'Mended a {"tool": …, "command": […]} entry, which made the client ignore all of'

    def drop_originals(self) -> Iterator[str]:
        """Remove each handler that only runs an original. Yield a line of report for each."""
        while handler := next(filter(runs_one_command, self.original_handlers()), None):
            self.drop(handler)
            name = original_in(handler.command)
            yield f"Replaced the entry of {name} (the script itself is left alone) in"

    def register(self, entry: dict[str, Any]) -> None:
        """Add the gate's entry, or update it in place. Exactly one is left."""
        while len(own := self.own_handlers()) > 1:
            self.drop(own[-1])
        if not own:
            self.add(("hooks", "PreToolUse"), entry)
            return
        old = own[0]
        kept = {key: value for key, value in old.element.value.items() if key not in RESET_KEYS}
        new = entry["hooks"][0] | kept
        new["timeout"] = max(timeout_of(new), TIMEOUT)
        is_same = without_python_folder(old.command) == without_python_folder(new["command"])
        if self.target.project and is_same:
            # A teammate's run must not rewrite the shared file.
            new["command"] = old.command
        if len(old.group.value["hooks"]) == 1:
            self.replace(old.group, entry | {"hooks": [new]})
        elif old.group.value.get("matcher") == entry["matcher"]:
            self.replace(old.element, new)
        else:
            # The old matcher belongs to somebody else's hook too, so it must stay as it is.
            self.drop(old)
            self.add(("hooks", "PreToolUse"), entry | {"hooks": [new]})

    def unregister(self) -> None:
        while own := self.own_handlers():
            self.drop(own[0])


def timeout_of(handler: dict[str, Any]) -> float:
    """Return a handler's timeout, or 0 if it is not a number."""
    timeout = handler.get("timeout", TIMEOUT)
    return timeout if isinstance(timeout, int | float) else 0


def runs_one_command(handler: Handler) -> bool:
    return not re.search(r"[;&|\n]", handler.command)


def is_malformed_group(group: Element) -> bool:
    """Recognise the form that pre_bash.py was published with, which voids its settings file."""
    fields = mapping(group.value)
    return (
        isinstance(fields.get("tool"), str)
        and isinstance(fields.get("command"), list | str)
        and "hooks" not in fields
    )


def anchored(word: str) -> str:
    """Quote an argument for the shell, and make a relative path start from the project.

    After the first `cd`, a relative script would not be found, which denies every call.
    """
    rooted = re.fullmatch(r"(?:~|\$\{?(?P<variable>HOME|CLAUDE_PROJECT_DIR)\}?)/(?P<rest>.*)", word)
    if rooted:
        return f'"${rooted["variable"] or "HOME"}"/{shlex.quote(rooted["rest"])}'
    if re.match(r"[\w.][\w. -]*/", word):
        return f'"$CLAUDE_PROJECT_DIR"/{shlex.quote(word)}'
    return shlex.quote(word)


def original_in(command: str) -> str:
    """Name the original that a command runs, if any. A pre_bash.py counts only in `hooks/`."""
    found = re.search(r"(?<![\w.-])(advisor-gate\.sh|(?<=hooks/)pre_bash\.py)(?![\w.-])", command)
    return found[1] if found else ""


def original_hosts(target: Target, command: str) -> list[str]:
    """Read the production hosts from the advisor-gate.sh that a command runs, if they are plain."""
    setting = r"""(?mx)
        ^prod=(?P<quote>['"]) ssh \[\^\|;&\]\*      # prod='ssh[^|;&]*
        \(? (?P<hosts> (?: [\w.|-] | \\\. )+ ) \)?  # prod-1, or (web\.example|db)
        (?P=quote)
    """
    for path, _ in target.paths_in(command):
        if path.name == SHELL_ORIGINAL and path.is_file():
            if found := re.search(setting, path.read_text("utf-8-sig", "replace")):
                return found["hosts"].replace("\\", "").split("|")
    return []


def covers_bash(group: Element) -> bool:
    """Tell whether a group's matcher, a list of names or a regular expression, matches Bash."""
    matcher = str(group.value.get("matcher", ""))
    if matcher in ("", "*"):
        return True
    if re.fullmatch(r"[\w|,]*", matcher):
        return "Bash" in re.split("[|,]", matcher)
    with contextlib.suppress(re.error):
        return bool(re.search(matcher, "Bash"))
    return False
