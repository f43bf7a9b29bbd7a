"""The gate's place in settings.json, and the hooks that it replaces."""

import contextlib
import os
import re
import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from advisor_gate.base.fast_stdlib import mapping
from advisor_gate.installer.documents import Document, Element
from advisor_gate.installer.entry import TIMEOUT, Target
from advisor_gate.policy.client_tools import invocations_in

ORIGINALS = ("advisor-gate.sh", "pre_bash.py")
RESET_KEYS = ("type", "command", "args", "if", "async")


class Settings(Document):
    def __init__(self, path: Path, data: bytes | None, target: Target) -> None:
        """Only the shape that an edit needs is required. What else the client accepts is for the client to say."""
        super().__init__(path, data)
        self.target = target
        self.require(self.find("hooks"), dict)
        self.require(self.find("hooks", "PreToolUse"), list)

    def groups(self) -> list[Element]:
        return [
            group for event in self.children(self.find("hooks")) for group in self.children(event)
        ]

    def handlers(self) -> Iterator[tuple[Element, Element, str]]:
        """Each PreToolUse group and handler, with the handler's command."""
        for group in self.children(self.find("hooks", "PreToolUse")):
            for handler in self.children(self.find("hooks", within=group)):
                fields = mapping(handler.value)
                args = fields["args"] if isinstance(fields.get("args"), list) else []
                yield group, handler, " ".join(map(str, [fields.get("command", ""), *args]))

    def own_handlers(self) -> list[tuple[Element, Element, str]]:
        return [found for found in self.handlers() if self.target.gate_of(found[2])]

    def original_handlers(self) -> list[tuple[Element, Element, str]]:
        return [
            found for found in self.handlers() if original_in(found[2]) and covers_bash(found[0])
        ]

    def drop(self, group: Element, handler: Element) -> None:
        """Remove a handler, and each container that this leaves empty."""
        path = [
            self.root(),
            self.find("hooks"),
            self.find("hooks", "PreToolUse"),
            group,
            self.find("hooks", within=group),
        ]
        element = handler
        for parent in filter(None, reversed(path)):
            if parent is not group and (len(parent.value) > 1 or parent is path[0]):
                return self.remove(parent, element)
            element = parent
        return None

    def retire_originals(self) -> list[str]:
        done = []
        while group := next(filter(is_article_entry, self.groups()), None):
            handler = {"type": "command", **group.value}
            if isinstance(handler["command"], list):
                handler["command"] = " ".join(anchored(str(word)) for word in handler["command"])
            self.replace(group, {"matcher": handler.pop("tool"), "hooks": [handler]})
            done.append(
                'Mended a {"tool": …, "command": […]} entry, which made the client ignore all of'
            )
        while originals := [
            found for found in self.original_handlers() if not re.search(r"[;&|\n]", found[2])
        ]:
            self.drop(*originals[0][:2])
            done.append(
                f"Replaced the entry of {original_in(originals[0][2])} (the script itself is left alone) in"
            )
        return done

    def register(self, entry: dict[str, Any]) -> None:
        while len(own := self.own_handlers()) > 1:
            self.drop(*own[-1][:2])
        if not own:
            return self.add(("hooks", "PreToolUse"), entry)
        group, old, command = own[0]
        # The user's own keys stay, such as "onFailure", but not those that would narrow or break the gate.
        handler = {
            **entry["hooks"][0],
            **{key: value for key, value in old.value.items() if key not in RESET_KEYS},
        }
        handler["timeout"] = max(timeout_of(handler), TIMEOUT)
        if self.target.project and without_interpreter(command) == without_interpreter(
            handler["command"]
        ):
            handler["command"] = command  # a teammate's run must not rewrite the shared file
        if len(group.value["hooks"]) == 1:
            return self.replace(group, {**entry, "hooks": [handler]})
        if group.value.get("matcher") == entry["matcher"]:
            return self.replace(old, handler)
        self.drop(group, old)  # the matcher belongs to somebody else's hook too
        return self.add(("hooks", "PreToolUse"), {**entry, "hooks": [handler]})

    def unregister(self) -> None:
        while own := self.own_handlers():
            self.drop(*own[0][:2])


def timeout_of(handler: dict[str, Any]) -> float:
    timeout = handler.get("timeout", TIMEOUT)
    return timeout if isinstance(timeout, (int, float)) else 0


def is_article_entry(group: Element) -> bool:
    entry = mapping(group.value)
    return (
        isinstance(entry.get("tool"), str)
        and isinstance(entry.get("command"), (list, str))
        and "hooks" not in entry
    )


def anchored(word: str) -> str:
    """A shell word for an argument. A relative script would fail, and so block every call, after the first `cd`."""
    if rooted := re.fullmatch(r"(~|\$\{?(HOME|CLAUDE_PROJECT_DIR)\}?)/(.*)", word):
        return f'"${rooted[2] or "HOME"}"/{shlex.quote(rooted[3])}'
    relative = re.match(r"[\w.][\w. -]*/", word)
    return f'"$CLAUDE_PROJECT_DIR"/{shlex.quote(word)}' if relative else shlex.quote(word)


def original_in(command: str) -> str:
    """The original that a command runs. A `pre_bash.py` outside a hooks folder is somebody else's."""
    found = re.search(r"(?<![\w.-])(advisor-gate\.sh|(?<=hooks/)pre_bash\.py)(?![\w.-])", command)
    return found[1] if found else ""


def original_hosts(target: Target, command: str) -> list[str] | None:
    """The production hosts in the advisor-gate.sh that a command runs. None: they are not plain names."""
    calls = invocations_in(
        f"CLAUDE_PROJECT_DIR={shlex.quote(target.project_folder())}; {command}", str(target.folder)
    )
    scripts = [
        Path(call.folder, word)
        for call in calls
        for word in call.words
        if word.endswith(ORIGINALS[0])
    ]
    text = "".join(
        script.read_text("utf-8-sig", "replace") for script in scripts if os.path.isfile(script)
    )
    found = re.search(r"""(?m)^prod=(['"])ssh\[\^\|;&\]\*\(?((?:[\w.|-]|\\\.)+)\)?\1""", text)
    return found[2].replace("\\", "").split("|") if found else None


def covers_bash(group: Element) -> bool:
    matcher = str(group.value.get("matcher", ""))
    if re.fullmatch(r"[\w|,]*|\*", matcher):
        return matcher in ("", "*") or "Bash" in re.split("[|,]", matcher)
    with contextlib.suppress(re.error):
        return bool(re.search(matcher, "Bash"))
    return False


def without_interpreter(command: str) -> str:
    return re.sub(r"; p=.*; exec ", "; exec ", command)
