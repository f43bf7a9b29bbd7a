#!/usr/bin/env python3
"""advisor-gate: install the hook for Claude Code, check that it is on, or remove it.

Every change is planned and validated before the first file is written. Running it again changes nothing.
"""

from __future__ import annotations

import os
import sys

HERE = os.path.dirname(os.path.realpath(__file__))
# This folder goes last, so that a neighbour in ~/.claude/hooks cannot shadow the standard library.
sys.path[:] = [*(folder for folder in sys.path if os.path.realpath(folder) != HERE), HERE]
sys.dont_write_bytecode = True  # this may be a dotfiles repository

import argparse
import contextlib
import difflib
import json
import re
import shlex
import shutil
import stat
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any


def is_our_script(path: Path) -> bool:
    return path.is_file() and b'"""advisor-gate:' in path.read_bytes()[:200]  # how the scripts' docstrings start


if os.name != "posix" or sys.version_info < (3, 9):  # noqa: UP036
    sys.exit("install.py: advisor-gate needs Python 3.9 or later, on Linux, macOS or WSL.")
if not is_our_script(Path(HERE, "gate.py")):
    sys.exit(f"install.py: advisor-gate's gate.py must be beside this file, in {HERE}.")

import gate

SCRIPTS = ("gate.py", "gate_stats.py")
ORIGINALS = ("advisor-gate.sh", "pre_bash.py")
MATCHER = "Bash|PowerShell|Monitor|Edit|MultiEdit|Write|mcp__.*[Gg][Ii][Tt]([Hh][Uu]|[Ll][Aa])[Bb].*"
TIMEOUT = 15  # seconds; the gate keeps a shorter clock of its own
RESET_KEYS = ("type", "command", "args", "if", "async")
ENTRY_POINT = "gate.installed_main()"
USER_HOOKS = '"${CLAUDE_CONFIG_DIR:-$HOME/.claude}/hooks"'
CACHE = ".cache/advisor-gate"  # under the home folder
PROOF_SESSION = f"advisor-gate-check-{os.getpid()}"
BACKUPS = "advisor-gate-backups"
MANAGED_SETTINGS = ("/etc/claude-code", "/Library/Application Support/ClaudeCode")
# With a wrong type on one of these, the client drops the whole file without a word.
SETTING_TYPES: dict[str, type] = {
    **dict.fromkeys(("hooks", "permissions", "env", "statusLine", "enabledPlugins", "sandbox"), dict),
    **dict.fromkeys(
        ("disableAllHooks", "includeCoAuthoredBy", "enableAllProjectMcpServers", "alwaysThinkingEnabled"), bool
    ),
    **dict.fromkeys(("model", "apiKeyHelper", "outputStyle"), str),
    "cleanupPeriodDays": int,
}
TYPE_NAMES = {dict: "an object", list: "a list", bool: "true or false", str: "a string", int: "a number"}
SECTION_START, SECTION_END = "<!-- advisor-gate:start -->", "<!-- advisor-gate:end -->"
SECTION = f"""{SECTION_START}
## Advisor gate

A hook blocks the first attempt at a push, a pull request, a comment, a release or a production change. Its denial
starts with `{gate.BLOCK_PREFIX}` and lists the facts to check. When that happens:

{gate.say("any")}

A bare retry is denied again, and a new commit means a new review. Where a denial asks for something else, follow it.
`{gate.HARD_PREFIX}` is final: do what it says, and do not reach for an equivalent. Leave the gate's files alone.
{SECTION_END}
"""


class Refusal(Exception):
    """Something that the user must put right first. The message gives the cause and the cure."""


# ======================================================================================================================
# The hook entry
# ======================================================================================================================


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
    return next((path for path in candidates if path.is_file() and not (path.parents[1] / "pyvenv.cfg").exists()), None)


def hook_entry(folder: str, interpreter: str | None) -> dict[str, Any]:
    """The settings entry. Importing `gate` uses cached bytecode, where running it would compile it on every call."""
    launcher = "import gc,sys;gc.disable();sys.path.append(sys.argv[1]);sys.pycache_prefix=sys.argv[2];import gate;"
    steps = [
        f"d={folder}",
        '[ -f "$d/gate.py" ] || { echo "advisor-gate is off: $d/gate.py is missing" >&2; exit 1; }',  # 2 would block
        f'p={interpreter}; [ -x "$p" ] || p=python3' if interpreter else "p=python3",
        f'exec "$p" -IS -c \'{launcher}{ENTRY_POINT}\' "$d" "$HOME/{CACHE}"',
    ]
    return {"matcher": MATCHER, "hooks": [{"type": "command", "command": "; ".join(steps), "timeout": TIMEOUT}]}


@dataclass
class Target:
    """Where an install goes: the user's config folder, or a project's `.claude`."""

    folder: Path
    project: Path | None = None

    def project_folder(self) -> str:
        """What the client would set CLAUDE_PROJECT_DIR to."""
        return str(self.project or project_root())

    def environment(self) -> dict[str, str]:
        return {**os.environ, "CLAUDE_PROJECT_DIR": self.project_folder()}

    def entry(self, link: bool) -> dict[str, Any]:
        scripts = Path(HERE) if link else self.folder / "hooks"
        if self.project and scripts.is_relative_to(self.project):
            folder = portable(scripts, self.project, "{CLAUDE_PROJECT_DIR:-.}")
        else:
            folder = portable(scripts, Path.home(), "HOME") if link else USER_HOOKS
        interpreter = base_interpreter()
        return hook_entry(folder, portable(interpreter, Path.home(), "HOME") if interpreter else None)

    def gate_of(self, command: str) -> Path | None:
        """The gate.py that a hook command runs, if it is this product's."""
        assignments = f"CLAUDE_PROJECT_DIR={shlex.quote(self.project_folder())}; "
        assignments += f"CLAUDE_CONFIG_DIR={shlex.quote(gate.config_folder())}; "
        with contextlib.suppress(gate.LimitError):
            for call in gate.Walker(str(self.project or self.folder), None).walk(assignments + command).invocations:
                for path in (Path(gate.resolve(call.folder, word)) for word in call.words if word.endswith("/gate.py")):
                    lost = path == self.folder / "hooks/gate.py" and not os.path.lexists(path)
                    lost = lost and call.words[-1].endswith("/gate.py")  # ours takes no arguments
                    if ENTRY_POINT in command or lost or is_our_script(path):
                        return path
        return None


def project_root() -> Path:
    return Path(gate.folder_holding(".git", gate.working_folder() or "/") or gate.working_folder() or "/")


# ======================================================================================================================
# JSON, edited in place: all text outside an edit keeps its bytes
# ======================================================================================================================


@dataclass
class Item:
    """A JSON value and where it stands. `start` includes its key, if it has one."""

    key: str
    value: Any
    start: int
    value_start: int
    end: int


class Document:
    def __init__(self, path: Path, data: bytes | None) -> None:
        self.path = path
        try:
            self.text = (data or b"").decode("utf-8")
        except UnicodeDecodeError as error:
            line = error.object.count(b"\n", 0, error.start) + 1
            raise Refusal(f"{path}, line {line}: not UTF-8 text. Save it as UTF-8.") from None
        self.newline = "\r\n" if "\r\n" in self.text else "\n"
        if not self.text.lstrip("\ufeff").strip():
            self.text = self.text.rstrip() + "{}" + self.newline
        try:
            json.loads(
                self.text.replace("\ufeff", " ", self.text.startswith("\ufeff")), parse_constant=self.refuse_constant
            )
        except json.JSONDecodeError as error:
            raise self.syntax_refusal(error) from None
        self.require(self.root(), dict, "the file")

    def refuse_constant(self, name: str) -> None:
        raise self.refusal(self.text.find(name), f"{name} is not JSON")

    def syntax_refusal(self, error: json.JSONDecodeError) -> Refusal:
        before, after = self.text[: error.pos].rstrip(), self.text[error.pos :]
        if after.startswith(("//", "/*", "#")):
            return self.refusal(error.pos, "a comment, which JSON does not allow")
        if re.match(r",\s*[]}]", before[-1:] + after) or re.match(r",\s*[]}]", after):
            return self.refusal(len(before) - 1, "a trailing comma, which JSON does not allow")
        return self.refusal(error.pos, f"not valid JSON ({error.msg})")

    def refusal(self, position: int, cause: str) -> Refusal:
        line = self.text.count("\n", 0, position) + 1
        return Refusal(
            f"{self.path}, line {line}: {cause}. Such a file is not read as written: fix it, then try again."
        )

    def require(self, item: Item | None, kind: type, name: str = "") -> None:
        if item and (int if type(item.value) is float else type(item.value)) is not kind:
            raise self.refusal(item.start, f"{name or json.dumps(item.key)} must be {TYPE_NAMES[kind]}")

    def skip(self, position: int) -> int:
        while self.text[position] in " \t\r\n,:\ufeff":
            position += 1
        return position

    def item_at(self, start: int, keyed: bool) -> Item:
        key, position = json.JSONDecoder().raw_decode(self.text, start) if keyed else ("", start)
        value, end = json.JSONDecoder().raw_decode(self.text, self.skip(position))
        return Item(key, value, start, self.skip(position), end)

    def root(self) -> Item:
        return self.item_at(self.skip(0), keyed=False)

    def children(self, parent: Item | None) -> list[Item]:
        items: list[Item] = []
        if parent and isinstance(parent.value, (dict, list)):
            position = self.skip(parent.value_start + 1)
            while position < parent.end - 1:
                items.append(self.item_at(position, keyed=isinstance(parent.value, dict)))
                position = self.skip(items[-1].end)
        return items

    def find(self, *keys: str, within: Item | None = None) -> Item | None:
        item: Item | None = within or self.root()
        for key in keys:
            item = next((child for child in reversed(self.children(item)) if child.key == key), None)
        return item

    def indent_at(self, position: int) -> str:
        line = self.text[self.text.rfind("\n", 0, position) + 1 : position]
        return line[: len(line) - len(line.lstrip(" \t"))]

    def step(self) -> str | None:
        """One level of the file's indentation; None for a file on one line."""
        members = self.children(self.root())
        if members and "\n" not in self.text.strip():
            return None
        return (members and self.indent_at(members[0].start)) or "  "

    def render(self, value: object, indent: str) -> str:
        return json.dumps(value, indent=self.step(), ensure_ascii=False).replace("\n", self.newline + indent)

    def splice(self, start: int, end: int, text: str) -> None:
        self.text = self.text[:start] + text + self.text[end:]

    def replace(self, item: Item, value: object) -> None:
        if item.value != value:
            self.splice(item.value_start, item.end, self.render(value, self.indent_at(item.start)))

    def add(self, keys: tuple[str, ...], value: object) -> None:
        """Append a value to the list at these keys, creating what is missing on the way."""
        parent, key = self.find(*keys), ""
        while parent is None:
            keys, key, value = keys[:-1], keys[-1], {key: value} if key else [value]
            parent = self.find(*keys)
        siblings = self.children(parent)
        if not siblings:
            return self.replace(parent, {key: value} if key else [value])
        last = siblings[-1]
        gap = self.text[len(self.text[: last.start].rstrip()) : last.start]
        member = (f"{json.dumps(key)}: " if key else "") + self.render(value, self.indent_at(last.start))
        return self.splice(last.end, last.end, "," + gap + member)

    def remove(self, parent: Item, item: Item) -> None:
        siblings = self.children(parent)
        index = siblings.index(item)
        if index:
            self.splice(siblings[index - 1].end, item.end, "")
        elif siblings[1:]:
            self.splice(item.start, siblings[1].start, "")
        else:
            self.splice(parent.value_start + 1, parent.end - 1, "")

    def data(self) -> bytes:
        return self.text.encode("utf-8")


# ======================================================================================================================
# settings.json and CLAUDE.md
# ======================================================================================================================


class Settings(Document):
    def __init__(self, path: Path, data: bytes | None, target: Target) -> None:
        super().__init__(path, data)
        self.target = target
        for key, kind in SETTING_TYPES.items():
            self.require(self.find(key), kind)
        for key in ("allow", "deny", "ask"):
            self.require(self.find("permissions", key), list)
        for event in self.children(self.find("hooks")):
            self.require(event, list)
        for group in self.groups():
            self.require(group, dict, "a hook entry")
            if not is_article_entry(group):
                self.validate(group)

    def validate(self, group: Item) -> None:
        self.require(self.find("matcher", within=group), str)
        handlers = self.find("hooks", within=group)
        if not handlers:
            raise self.refusal(group.start, 'a hook entry needs a "hooks" list')
        self.require(handlers, list)
        for handler in self.children(handlers):
            self.require(handler, dict, "a hook")
            self.require(self.find("command", within=handler), str)
            self.require(self.find("args", within=handler), list)
            self.require(self.find("timeout", within=handler), int)
            if "type" not in handler.value:
                raise self.refusal(handler.start, 'a hook needs a "type"')

    def groups(self) -> list[Item]:
        return [group for event in self.children(self.find("hooks")) for group in self.children(event)]

    def handlers(self) -> Iterator[tuple[Item, Item, str]]:
        """Each PreToolUse group and handler, with the handler's command."""
        for group in self.children(self.find("hooks", "PreToolUse")):
            for handler in self.children(self.find("hooks", within=group)):
                yield (
                    group,
                    handler,
                    " ".join([handler.value.get("command", ""), *map(str, handler.value.get("args", ()))]),
                )

    def own_handlers(self) -> list[tuple[Item, Item, str]]:
        return [found for found in self.handlers() if self.target.gate_of(found[2])]

    def original_handlers(self) -> list[tuple[Item, Item, str]]:
        return [found for found in self.handlers() if original_in(found[2]) and covers_bash(found[0])]

    def drop(self, group: Item, handler: Item) -> None:
        """Remove a handler, and each container that this leaves empty."""
        path = [
            self.root(),
            self.find("hooks"),
            self.find("hooks", "PreToolUse"),
            group,
            self.find("hooks", within=group),
        ]
        item = handler
        for parent in filter(None, reversed(path)):
            if parent is not group and (len(parent.value) > 1 or parent is path[0]):
                return self.remove(parent, item)
            item = parent
        return None

    def retire_originals(self) -> list[str]:
        done = []
        while group := next(filter(is_article_entry, self.groups()), None):
            handler = {"type": "command", **group.value}
            if isinstance(handler["command"], list):
                handler["command"] = " ".join(anchored(str(word)) for word in handler["command"])
            self.replace(group, {"matcher": handler.pop("tool"), "hooks": [handler]})
            done.append('Mended a {"tool": …, "command": […]} entry, which made the client ignore all of')
        while originals := [found for found in self.original_handlers() if not re.search(r"[;&|\n]", found[2])]:
            self.drop(*originals[0][:2])
            done.append(f"Replaced the entry of {original_in(originals[0][2])} (the script itself is left alone) in")
        return done

    def register(self, entry: dict[str, Any]) -> None:
        while len(own := self.own_handlers()) > 1:
            self.drop(*own[-1][:2])
        if not own:
            return self.add(("hooks", "PreToolUse"), entry)
        group, old, command = own[0]
        # The user's own keys stay, such as "onFailure", but not those that would narrow or break the gate.
        handler = {**entry["hooks"][0], **{key: value for key, value in old.value.items() if key not in RESET_KEYS}}
        handler["timeout"] = max(handler["timeout"], TIMEOUT)
        if self.target.project and without_interpreter(command) == without_interpreter(handler["command"]):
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


def is_article_entry(group: Item) -> bool:
    entry = gate.mapping(group.value)
    return isinstance(entry.get("tool"), str) and isinstance(entry.get("command"), (list, str)) and "hooks" not in entry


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


def covers_bash(group: Item) -> bool:
    matcher = group.value.get("matcher", "")
    if re.fullmatch(r"[\w|,]*|\*", matcher):
        return matcher in ("", "*") or "Bash" in re.split("[|,]", matcher)
    with contextlib.suppress(re.error):
        return bool(re.search(matcher, "Bash"))
    return False


def without_interpreter(command: str) -> str:
    return re.sub(r"; p=.*; exec ", "; exec ", command)


def section_span(path: Path, data: bytes) -> tuple[int, int] | None:
    if b"\0" in data:
        raise Refusal(f"{path}, line 1: not UTF-8 text. Save it as UTF-8, or use --no-claude-md.")
    marks = re.compile(rf"(?m)(?:^|(?<=\A\xef\xbb\xbf))({SECTION_START}|{SECTION_END})[ \t]*(?:\r?\n|\Z)".encode())
    found = list(marks.finditer(data))
    if found and [mark[1].decode() for mark in found] != [SECTION_START, SECTION_END]:
        line = data.count(b"\n", 0, found[-1].start()) + 1
        raise Refusal(f"{path}, line {line}: the advisor-gate markers are not one pair. Remove the stray one.")
    return (found[0].start(), found[1].end()) if found else None


def with_section(path: Path, data: bytes | None) -> bytes:
    data = data or b""
    newline = b"\r\n" if b"\r\n" in data else b"\n"
    section = SECTION.encode().replace(b"\n", newline)
    if span := section_span(path, data):
        return data[: span[0]] + section + data[span[1] :]
    return data + newline * (0 if not data else 1 if data.endswith(b"\n") else 2) + section


def without_section(path: Path, data: bytes) -> bytes:
    start, end = section_span(path, data) or (0, 0)
    return re.sub(rb"(?<=\n)\r?\n\Z", b"", data[:start]) + data[end:]


# ======================================================================================================================
# Changes: planned first, then written atomically after a backup, all or none
# ======================================================================================================================


def contents(path: Path) -> bytes | None:
    try:
        mode = path.stat().st_mode  # names the cause, where `exists` would hide a loop of symlinks
    except FileNotFoundError:
        return None
    if not stat.S_ISREG(mode):
        raise Refusal(f"{path} is not a regular file. Move it away, then try again.")
    return path.read_bytes()


def write_atomically(path: Path, data: bytes | None, mode: int) -> None:
    if data is None:
        return path.unlink(missing_ok=True)
    real = path.resolve()  # a symlink stays one
    real.parent.mkdir(parents=True, exist_ok=True)
    descriptor, temporary = tempfile.mkstemp(dir=real.parent, prefix=f".{real.name}.")
    try:
        with open(descriptor, "wb") as file:
            file.write(data)
            file.flush()
            os.fsync(descriptor)
        if real.exists():
            with contextlib.suppress(PermissionError):
                os.chown(temporary, real.stat().st_uid, real.stat().st_gid)
        os.chmod(temporary, mode)
        return os.replace(temporary, real)
    finally:
        Path(temporary).unlink(missing_ok=True)


@dataclass
class Change:
    path: Path
    old: bytes | None
    new: bytes | None
    mode: int
    lines: list[str]
    needs_backup: bool


@dataclass
class Plan:
    target: Target
    changes: list[Change] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def change(self, path: Path, new: bytes | None, *done: str, mode: int = 0o644, backup: bool = True) -> None:
        old = contents(path)
        if new == old:
            return
        mode = mode if old is None else stat.S_IMODE(path.stat().st_mode)
        folder = next(folder for folder in path.resolve().parents if folder.exists())
        other_way = "use --no-claude-md" if path.suffix == ".md" else "install by hand from settings.example.json"
        for place in [folder] if old is None else [path, folder]:
            if not (place.stat().st_mode & 0o222 and os.access(place, os.W_OK)):
                raise Refusal(f"{place} is read-only. Make it writable, or {other_way}.")
        self.changes.append(
            Change(path, old, new, mode, [f"{line} {path}" for line in done], backup and old is not None)
        )

    def backups(self, path: Path) -> list[Path]:
        """A file's backups, newest first."""
        found = (self.target.folder / BACKUPS).glob(path.name + ".*")
        return sorted((file for file in found if file.suffix[1:].isdigit()), key=lambda file: -int(file.suffix[1:]))

    def back_up(self, change: Change) -> Path:
        number = max((int(file.suffix[1:]) for file in self.backups(change.path)), default=0) + 1
        backup = self.target.folder / BACKUPS / f"{change.path.name}.{number}"
        write_atomically(backup.with_name(".gitignore"), b"*\n", 0o644)  # settings can hold secrets
        write_atomically(backup, change.old, change.mode & 0o600)
        return backup

    def show(self) -> None:
        for change in self.changes:
            if change.path.suffix == ".py" or change.path.parent.name == BACKUPS:
                print(f"Would {'remove' if change.new is None else 'write'} {change.path}")
                continue
            # No context lines: settings can hold API keys.
            old, new = ((data or b"").decode("utf-8", "replace").splitlines() for data in (change.old, change.new))
            print(*difflib.unified_diff(old, new, str(change.path), str(change.path), lineterm="", n=0), sep="\n")

    def apply(self) -> None:
        lines = []
        with contextlib.ExitStack() as undo:
            for change in self.changes:
                if contents(change.path) != change.old:
                    raise Refusal(f"{change.path} changed while the installer ran. Try again.")
                if change.needs_backup:
                    backup = self.back_up(change)
                    undo.callback(backup.unlink)
                    lines.append(f"Backed up {change.path.name} to {backup}")
                write_atomically(change.path, change.new, change.mode)
                undo.callback(write_atomically, change.path, change.old, change.mode)
                lines += change.lines
            undo.pop_all()
        for line in lines:
            print(line)
        if any(change.path.name == "gate.py" for change in self.changes):
            forget_bytecode(self.target.folder / "hooks")


def forget_bytecode(folder: Path) -> None:
    """Python trusts its cache if the size and the second are the same, which a quick upgrade can arrange."""
    shutil.rmtree(Path.home() / CACHE / folder.relative_to("/"), ignore_errors=True)


# ======================================================================================================================
# Install and uninstall
# ======================================================================================================================


def merged_settings(
    path: Path, data: bytes | None, target: Target, entry: dict[str, Any] | None
) -> tuple[bytes, list[str]]:
    settings = Settings(path, data, target)
    done = settings.retire_originals()
    before = settings.text
    if entry:
        settings.register(entry)
    return settings.data(), done + ["Registered the hook in"] * (settings.text != before)


def plan_install(plan: Plan, options: argparse.Namespace) -> None:
    target = plan.target
    for name in () if options.link else SCRIPTS:
        source, copy = Path(HERE, name), target.folder / "hooks" / name
        if not is_our_script(source):
            plan.notes.append(f"Skipped {name}: advisor-gate's is not in {HERE}")
        elif not os.path.lexists(copy) or contents(copy) == b"" or is_our_script(copy):
            plan.change(copy, source.read_bytes(), "Updated" if copy.exists() else "Installed", mode=0o755)
        elif name == "gate.py":
            raise Refusal(f"{copy} is somebody else's. Rename it, or use --link to run the gate from {HERE}.")
        else:
            plan.notes.append(f"Left {copy} alone, as it is somebody else's. The stats are at {source}")
    if options.link and target.project and not Path(HERE).is_relative_to(target.project):
        plan.notes.append(f"Note: {HERE} is outside the project, so the gate is on only where that folder exists.")
    for name, entry in (("settings.json", target.entry(options.link)), ("settings.local.json", None)):
        path = target.folder / name
        data = contents(path)
        if entry or any(original.encode() in (data or b"") for original in (*ORIGINALS, '"tool"')):
            merged, done = merged_settings(path, data, target, entry)
            plan.change(path, merged, *done, mode=0o644 if target.project else 0o600)
    if not options.no_claude_md:
        path = target.folder / "CLAUDE.md"
        plan.change(path, with_section(path, contents(path)), "Wrote the advisor-gate section of")
    if options.prod_host:
        path = target.folder / gate.CONFIG_NAME
        plan.change(path, with_hosts(path, options.prod_host), "Added production hosts to")


def with_hosts(path: Path, hosts: list[str]) -> bytes:
    config = Document(path, contents(path))
    for host in hosts:
        present = config.find("prod_hosts")
        config.require(present, list)
        if not host.strip():
            raise Refusal("--prod-host needs a host name or a glob, such as 'prod-*'.")
        if not (present and host in present.value):
            config.add(("prod_hosts",), host)
    return config.data()


def plan_uninstall(plan: Plan) -> None:
    target = plan.target
    for path in (target.folder / "settings.json", target.folder / "settings.local.json"):
        if (data := contents(path)) and (b"gate" in data or plan.backups(path)):
            plan_unregister(plan, Settings(path, data, target))
    path = target.folder / "CLAUDE.md"
    if (data := contents(path)) and b"\0" not in data and section_span(path, data):
        plan_restore(plan, path, without_section(path, data), lambda old: with_section(path, old))
    for name in SCRIPTS:
        copy = target.folder / "hooks" / name
        if is_our_script(copy) and not copy.is_symlink() and copy.resolve() != Path(HERE, name):
            plan.change(copy, None, "Removed", backup=contents(copy) != contents(Path(HERE, name)))


def plan_unregister(plan: Plan, settings: Settings) -> None:
    entries = [
        {"matcher": group.value.get("matcher"), "hooks": [own.value]} for group, own, _ in settings.own_handlers()
    ]
    entry = entries[0] if entries else None
    settings.unregister()
    path = settings.path
    plan_restore(plan, path, settings.data(), lambda old: merged_settings(path, old, plan.target, entry)[0])


def plan_restore(plan: Plan, path: Path, stripped: bytes, merge: Callable[[bytes | None], bytes]) -> None:
    """Put back the file as it was if installing into that would give today's file. Otherwise cut out only our part."""
    current = contents(path)
    for backup in plan.backups(path):
        old = backup.read_bytes()
        with contextlib.suppress(Refusal):
            if ENTRY_POINT.encode() not in old and SECTION_START.encode() not in old and merge(old) == current:
                plan.change(path, old, "Restored", backup=False)
                return plan.change(backup, None, backup=False)
    if stripped != current and merge(None) == current and not path.is_symlink():
        return plan.change(path, None, "Removed", backup=False)
    return plan.change(path, stripped, "Removed the gate from")


def tidy_up(target: Target) -> None:
    if not target.project:
        shutil.rmtree(Path.home() / CACHE, ignore_errors=True)
        for marker in (target.folder / "advisor-gate").glob("[0-9a-f]" * 64 + "*"):
            with contextlib.suppress(OSError):
                marker.unlink()
    backups = target.folder / BACKUPS
    if [file.name for file in backups.glob("*")] == [".gitignore"]:
        shutil.rmtree(backups)
    for folder in (target.folder / "advisor-gate", target.folder / "hooks"):
        with contextlib.suppress(OSError):
            folder.rmdir()


# ======================================================================================================================
# Is the gate really on?
# ======================================================================================================================


def try_command(hook: str, environment: dict[str, str], sample: str) -> tuple[str, float]:
    """The hook's decision on a sample, which is only read, and the seconds it took."""
    payload = {"session_id": PROOF_SESSION, "tool_name": "Bash", "cwd": "/", "tool_input": {"command": sample}}
    argv, data, started = ["/bin/sh", "-c", hook], json.dumps(payload).encode(), time.perf_counter()
    try:
        done = subprocess.run(argv, input=data, capture_output=True, env=environment, cwd="/", timeout=TIMEOUT)
    except subprocess.TimeoutExpired:
        raise Refusal(f"The hook command gave no answer in {TIMEOUT} seconds. Run install.py again.") from None
    if done.returncode:
        cause = "its interpreter is missing" if done.returncode == 127 else f"exit code {done.returncode}"
        detail = gate.tidy(gate.decode(done.stderr).strip().rpartition("\n")[2])
        raise Refusal(f"The hook command failed: {cause} ({detail}). Run install.py with Python 3.9 or later.")
    reply = gate.mapping(gate.json_object(gate.decode(done.stdout)).get("hookSpecificOutput"))
    return reply.get("permissionDecision", "pass"), time.perf_counter() - started


def prove(hook: str, environment: dict[str, str], config: gate.Config) -> str:
    """Run the installed command on samples. The answers that it must give depend on the config."""
    answers = {"pass": ["pass"] * 2, "review": ["deny", "pass"], "ask": ["ask"] * 2, "block": ["deny"] * 2}
    timings, verdicts = [], {}
    try:
        for sample in ("git reset --hard", "git push", "ls -l"):
            findings = gate.Judge("/", config, None).tool_call("Bash", {"command": sample})
            verdicts[sample] = findings[0].verdict if findings else "pass"
            for wanted in answers[verdicts[sample]]:
                got, seconds = try_command(hook, environment, sample)
                timings.append(seconds)
                if got != wanted:
                    raise Refusal(f"The hook answered {got!r} to `{sample}`, not {wanted!r}. Run install.py again.")
    finally:
        for folder in map(Path, gate.state_folders()):
            with contextlib.suppress(OSError):
                (folder / f"{gate.digest(PROOF_SESSION, '')}.released").unlink()
                folder.rmdir()
    push = {"review": "a sample push was blocked once", "pass": "but your config lets `git push` pass"}
    proof = push.get(verdicts["git push"], "a sample push was stopped")
    return f"The gate is on: {proof} ({min(timings) * 1000:.0f} ms a call)."


def settings_in_force(target: Target) -> Iterator[tuple[Path, Target]]:
    """The settings files that the client reads here, each one overriding those before it."""
    user = Target(Path(gate.config_folder()))
    paths = {user.folder / "settings.json": user}
    for root in [target.project] if target.project else [project_root(), Path(gate.working_folder())]:
        for name in ("settings.json", "settings.local.json"):
            paths.setdefault(root / ".claude" / name, Target(root / ".claude", root))
    paths.update({Path(folder, "managed-settings.json"): user for folder in MANAGED_SETTINGS})
    return ((path, owner) for path, owner in paths.items() if os.path.exists(path))


def file_problems(settings: Settings) -> Iterator[str]:
    path, again = settings.path, "Run install.py" + " --project" * bool(settings.target.project)
    if any(map(is_article_entry, settings.groups())):
        yield f'{path} has a {{"tool": …, "command": […]}} entry, so the client ignores the whole file. {again}.'
    for _, _, command in settings.original_handlers():
        yield f"Double install: {path} also runs {original_in(command)}. {again}, or take it out of its command."
    own = settings.own_handlers()
    if len({command for _, _, command in own}) > 1:
        yield f"Double install: {path} runs the gate twice. {again} to keep one entry."
    for group, handler, command in own[:1]:
        script = settings.target.gate_of(command) or Path()
        if not script.is_file():
            yield f"{script} is missing. {again}."
        for copy in filter(is_our_script, (script.parent / name for name in SCRIPTS)):
            if contents(Path(HERE, copy.name)) not in (None, copy.read_bytes()):
                yield f"{copy} is a stale copy, or a newer one: it differs from the one in {HERE}. {again}."
        fields = handler.value
        narrowed = (
            fields["type"] != "command" or fields.get("if") or fields.get("async") or fields.get("timeout", 9) < 1
        )
        if narrowed or not covers_bash(group):
            yield f"The entry in {path} cannot stop every Bash call: see its matcher, type and timeout. {again}."


def check(target: Target, only_own: bool = False) -> list[str]:
    """Print what works, and return the problems. After an install, other folders' troubles are only printed."""
    problems: list[str] = []
    notes: list[str] = []
    hooks: dict[str, Target] = {}
    switches: dict[str, Path | None] = {}
    extra: dict[str, str] = {}  # the settings' "env", which a hook inherits
    for path, owner in settings_in_force(target):
        try:
            settings = Settings(path, contents(path), owner)
        except (Refusal, OSError) as error:
            found = [str(error)]
        else:
            found = list(file_problems(settings))
            variables = settings.root().value.get("env", {}) if not owner.project else {}
            extra.update(
                {key: str(variables[key]) for key in ("HOME", "PATH", "CLAUDE_CONFIG_DIR") if key in variables}
            )
            if owner == target or not (target.project or only_own):
                hooks.update({command: owner for _, _, command in settings.own_handlers()})
            for key in {"disableAllHooks", "allowManagedHooksOnly"} & settings.root().value.keys():
                switches[key] = path if settings.root().value[key] else None
        if only_own and owner != target:
            notes += found
        else:
            problems += found
    problems += [f'"{key}" in {path} turns the gate off. Remove that key.' for key, path in switches.items() if path]
    config = gate.Config([target.project_folder()])
    problems += config.problems
    notes += [gate.say("ignored", line=gate.tidy(line)) for line in config.ignored]
    state = Path(gate.state_folders()[0])
    if state.exists() and not (state.is_dir() and os.access(state, os.W_OK)):
        problems.append(f"{state} is not a writable folder, so markers go to a temporary one. Remove it.")
    if not hooks and not problems:
        problems.append(f"The gate is not installed: no entry in {target.folder / 'settings.json'}. Run install.py.")
    if len({owner.folder for owner in hooks.values()}) > 1:
        notes.append("a double install, for the user and the project. That is fine: the two share one block.")
    for note in notes:
        print(f"Note: {note}")
    try:
        proofs = [prove(hook, {**owner.environment(), **extra}, config) for hook, owner in hooks.items()]
    except Refusal as error:
        return [*problems, str(error)]
    if not problems:
        print(proofs[0])
    return problems


# ======================================================================================================================
# Entry
# ======================================================================================================================


def parse_arguments(argv: list[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    action = parser.add_mutually_exclusive_group()
    action.add_argument("--check", action="store_true", help="exit 0 only if the gate is really on")
    action.add_argument("--uninstall", action="store_true", help="remove the gate, and keep its config")
    parser.add_argument("--prod-host", action="append", metavar="GLOB", help="a production host (repeatable)")
    parser.add_argument("--project", nargs="?", const="", metavar="DIR", help="use a repository's .claude folder")
    parser.add_argument("--link", action="store_true", help="run the scripts from where they are")
    parser.add_argument("--no-claude-md", action="store_true", help="leave CLAUDE.md alone")
    parser.add_argument("--dry-run", action="store_true", help="show a diff, and write nothing")
    parser.add_argument("--version", action="version", version=f"advisor-gate {gate.__version__}")
    options = parser.parse_args(argv)
    if options.prod_host and (options.check or options.uninstall):
        parser.error("--prod-host goes only with an install")
    return options


def choose_target(project: str | None) -> Target:
    if not os.path.isabs(os.environ.get("CLAUDE_CONFIG_DIR") or os.environ.get("HOME", "")):
        raise Refusal("CLAUDE_CONFIG_DIR, or else HOME, must be an absolute path.")
    if project is None:
        return Target(Path(gate.config_folder()))
    root = Path(project).resolve() if project else project_root()
    if not root.is_dir():
        raise Refusal(f"{root} is not a folder.")
    if (root / ".claude").resolve() == Path(gate.config_folder()).resolve():
        raise Refusal(f"{root / '.claude'} holds the user's own settings. Leave out --project.")
    return Target(root / ".claude", root)


def run(options: argparse.Namespace) -> list[str]:
    target = choose_target(options.project)
    if options.check:
        return check(target)
    plan = Plan(target)
    try:
        if options.uninstall:
            plan_uninstall(plan)
        else:
            plan_install(plan, options)
        for note in plan.notes if plan.changes else [*plan.notes, "Nothing to change."]:
            print(note)
        if options.dry_run:
            plan.show()
            return []
        plan.apply()
    except (Refusal, OSError) as error:
        return [f"{error} Nothing was changed."]
    if options.uninstall:
        tidy_up(target)
        return []
    return check(target, only_own=True)


def main(argv: list[str] | None = None) -> int:
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    try:
        problems = run(parse_arguments(argv))
    except (Refusal, OSError) as error:
        problems = [str(error)]
    for problem in problems:
        print(f"install.py: {problem}", file=sys.stderr)
    return 1 if problems else 0


if __name__ == "__main__":
    sys.exit(main())
