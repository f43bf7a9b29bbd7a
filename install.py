#!/usr/bin/env python3
"""advisor-gate: install the hook for Claude Code, check that it is on, or remove it.

Every change is planned and validated before the first file is written. Running it again changes nothing.

This file is built. Edit the modules in src/advisor_gate/, then run `make build`.
"""

import sys
lazy import os  # advisor-gate needs Python 3.15 or later

HERE = os.path.dirname(os.path.realpath(__file__))
# This folder goes last, so that a neighbour in ~/.claude/hooks cannot shadow the standard library.
sys.path[:] = [*(folder for folder in sys.path if os.path.realpath(folder) != HERE), HERE]
sys.dont_write_bytecode = True  # this may be a dotfiles repository


def is_our_script(path: str | os.PathLike[str]) -> bool:
    if not os.path.isfile(path):
        return False
    with open(path, "rb") as file:
        return b'"""advisor-gate:' in file.read(200)  # how the scripts' docstrings start


if os.name != "posix":
    sys.exit("install.py: advisor-gate runs on Linux, macOS or WSL.")
if not is_our_script(os.path.join(HERE, "gate.py")):
    sys.exit(f"install.py: advisor-gate's gate.py must be beside this file, in {HERE}.")

import argparse
import contextlib
import fcntl
import json
import os
import re
import shlex
import shutil
import stat
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

try:
    from gate import (
        ACCEPT_FORM,
        BLOCK_PREFIX,
        BY_DESCRIPTION,
        CONFIG_NAME,
        Config,
        HARD_PREFIX,
        INSTRUCTIONS,
        Judge,
        NOT_A_HOST,
        REVIEW_FORM,
        WARNING_PREFIX,
        __version__,
        config_folder,
        conversation_id,
        host_patterns,
        invocations_in,
        mapping,
        masked_line,
        project_root,
        state_folders,
    )
except ImportError:
    sys.exit(f"The gate.py in {HERE} is of another version. Copy all the scripts anew.")


# ==================================================================================================
# installer/documents.py
# JSON, edited in place: all text outside an edit keeps its bytes.
# ==================================================================================================

TYPE_NAMES: dict[type, str] = {dict: "an object", list: "a list"}


class Refusal(Exception):
    """Something that the user must put right first. The message gives the cause and the cure."""


def object_in(data: bytes | None) -> dict[str, Any]:
    """What a file or a reply holds, or nothing."""
    with contextlib.suppress(ValueError):
        return mapping(json.loads(data or b""))
    return {}


@dataclass
class Element:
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
                self.text.replace("\ufeff", " ", self.text.startswith("\ufeff")),
                parse_constant=self.refuse_constant,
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

    def require(self, element: Element | None, kind: type, name: str = "") -> None:
        if element and not isinstance(element.value, kind):
            raise self.refusal(
                element.start, f"{name or json.dumps(element.key)} must be {TYPE_NAMES[kind]}"
            )

    def skip(self, position: int) -> int:
        while self.text[position] in " \t\r\n,:\ufeff":
            position += 1
        return position

    def element_at(self, start: int, keyed: bool) -> Element:
        key, position = json.JSONDecoder().raw_decode(self.text, start) if keyed else ("", start)
        value, end = json.JSONDecoder().raw_decode(self.text, self.skip(position))
        return Element(key, value, start, self.skip(position), end)

    def root(self) -> Element:
        return self.element_at(self.skip(0), keyed=False)

    def children(self, parent: Element | None) -> list[Element]:
        found: list[Element] = []
        if parent and isinstance(parent.value, (dict, list)):
            position = self.skip(parent.value_start + 1)
            while position < parent.end - 1:
                found.append(self.element_at(position, keyed=isinstance(parent.value, dict)))
                position = self.skip(found[-1].end)
        return found

    def find(self, *keys: str, within: Element | None = None) -> Element | None:
        element: Element | None = within or self.root()
        for key in keys:
            element = next(
                (child for child in reversed(self.children(element)) if child.key == key), None
            )
        return element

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
        return json.dumps(value, indent=self.step(), ensure_ascii=False).replace(
            "\n", self.newline + indent
        )

    def splice(self, start: int, end: int, text: str) -> None:
        self.text = self.text[:start] + text + self.text[end:]

    def replace(self, element: Element, value: object) -> None:
        if element.value != value:
            self.splice(
                element.value_start, element.end, self.render(value, self.indent_at(element.start))
            )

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
        member = (f"{json.dumps(key)}: " if key else "") + self.render(
            value, self.indent_at(last.start)
        )
        return self.splice(last.end, last.end, "," + gap + member)

    def remove(self, parent: Element, element: Element) -> None:
        siblings = self.children(parent)
        index = siblings.index(element)
        if index:
            self.splice(siblings[index - 1].end, element.end, "")
        elif siblings[1:]:
            self.splice(element.start, siblings[1].start, "")
        else:
            self.splice(parent.value_start + 1, parent.end - 1, "")

    def data(self) -> bytes:
        return self.text.encode("utf-8")


# ==================================================================================================
# installer/entry.py
# The hook's entry in a settings file, and the scripts that it runs.
# ==================================================================================================

SCRIPTS = ("gate.py", "gate_stats.py")
# The last two are the tools of MCP servers, as Claude Code and Codex name them, and as Copilot does.
MATCHER = "Bash|PowerShell|Monitor|Edit|MultiEdit|Write|apply_patch|ExitWorktree|mcp__.*|.+-.+"
TIMEOUT = 15  # seconds; the gate keeps a shorter clock of its own
ENTRY_POINT = "gate.installed_main("
# Importing `gate` uses cached bytecode, where running it would compile it on every call. A full disk can leave that
# cache cut off, which would fail every import from then on.
LAUNCHER = f"""import gc,sys
gc.disable();sys.path.append(sys.argv[1]);usual=sys.pycache_prefix;sys.pycache_prefix=sys.argv[2]
try:import gate
except Exception:
 sys.pycache_prefix=usual;sys.dont_write_bytecode=True;import shutil;shutil.rmtree(sys.argv[2],True);import gate
{ENTRY_POINT}usual)"""
USER_HOOKS = '"${CLAUDE_CONFIG_DIR:-$HOME/.claude}/hooks"'
CACHE = ".cache/advisor-gate"  # under the home folder


def version_of(script: Path) -> tuple[int, ...]:
    found = (
        re.search(rb'(?m)^__version__ = "([\d.]+)', script.read_bytes())
        if is_our_script(script)
        else None
    )
    return tuple(map(int, re.findall(rb"\d+", found[1]))) if found else ()


def is_newer(script: Path) -> bool:
    return version_of(script) > version_of(Path(HERE, "gate.py"))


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
    return next(
        (
            path
            for path in candidates
            if path.is_file() and not (path.parents[1] / "pyvenv.cfg").exists()
        ),
        None,
    )


def hook_entry(folder: str, interpreter: str | None) -> dict[str, Any]:
    """The entry of settings.json and of the plugin."""
    # Exit 1 shows the message and blocks nothing, except in Copilot. Python's own 2 would block everywhere.
    missing = (
        '{ echo "advisor-gate is off: $d/gate.py is missing" >&2; [ -n "$COPILOT_CLI" ]; exit; }'
    )
    no_python = '{ echo "advisor-gate is off: $p is missing" >&2; exit 0; }'
    steps = [
        f"d={folder}",
        f'[ -f "$d/gate.py" ] || {missing}',
        f'p={interpreter}; [ -x "$p" ] || p=python3' if interpreter else "p=python3",
        f'[ -z "$COPILOT_CLI" ] || command -v "$p" >/dev/null || {no_python}',
        "export LC_ALL=C",
        f'exec "$p" -IS -c \'{LAUNCHER}\' "$d" "$HOME/{CACHE}"',
    ]
    return {
        "matcher": MATCHER,
        "hooks": [{"type": "command", "command": "; ".join(steps), "timeout": TIMEOUT}],
    }


@dataclass
class Target:
    """Where an install goes: the user's config folder, or a project's `.claude`."""

    folder: Path
    project: Path | None = None

    def project_folder(self) -> str:
        """What the client would set CLAUDE_PROJECT_DIR to."""
        return str(self.project or current_project())

    def environment(self) -> dict[str, str]:
        return {**os.environ, "CLAUDE_PROJECT_DIR": self.project_folder()}

    def entry(self, link: bool) -> dict[str, Any]:
        scripts = Path(HERE) if link else self.folder / "hooks"
        if self.project and scripts.is_relative_to(self.project):
            folder = portable(scripts, self.project, "{CLAUDE_PROJECT_DIR:-.}")
        else:
            folder = portable(scripts, Path.home(), "HOME") if link else USER_HOOKS
        interpreter = base_interpreter()
        return hook_entry(
            folder, portable(interpreter, Path.home(), "HOME") if interpreter else None
        )

    def gate_of(self, command: str) -> Path | None:
        """The gate.py that a hook command runs, if it is this product's."""
        assignments = f"CLAUDE_PROJECT_DIR={shlex.quote(self.project_folder())}; "
        assignments += f"CLAUDE_CONFIG_DIR={shlex.quote(config_folder())}; "
        for call in invocations_in(assignments + command, str(self.project or self.folder)):
            for word in call.words:
                path = Path(os.path.normpath(os.path.join(call.folder, word)))
                # A missing file is ours if it stands where ours would, and takes no arguments.
                is_lost = (
                    path == self.folder / "hooks/gate.py"
                    and not os.path.lexists(path)
                    and word == call.words[-1]
                )
                if word.endswith("/gate.py") and (
                    ENTRY_POINT in command or is_lost or is_our_script(path)
                ):
                    return path
        return None


def current_project() -> Path:
    return Path(project_root(os.getcwd()))


# ==================================================================================================
# installer/instructions.py
# The gate's section of CLAUDE.md.
# ==================================================================================================

SECTION_START, SECTION_END = "<!-- advisor-gate:start -->", "<!-- advisor-gate:end -->"
SECTION = f"""{SECTION_START}
## Advisor gate

A hook blocks the first attempt at a push, a pull request, a comment, a release or a production change. Its denial
starts with `{BLOCK_PREFIX}` and lists the facts to check. When that happens:

{INSTRUCTIONS["any"]}
{BY_DESCRIPTION.format(REVIEW_FORM)}

Fix each `{WARNING_PREFIX}` line. Only if it is meant to go out as it is, add a line of its own to the review:
{ACCEPT_FORM.format("<its subject>")}

Run a merge, a rebase or a switch of branch in a call of its own, before the push. A bare retry is denied again, and
anything new that would go out means a new review. For ten minutes after a reviewed call, a comment or a reply that
carries such a `description` runs at once. Where a denial asks for something else, follow it.
`{HARD_PREFIX}` is final: do what it says, and do not reach for an equivalent. Leave the gate's files alone.
{SECTION_END}
"""


def section_span(path: Path, data: bytes) -> tuple[int, int] | None:
    if b"\0" in data:
        raise Refusal(f"{path}, line 1: not UTF-8 text. Save it as UTF-8, or use --no-claude-md.")
    marks = re.compile(
        rf"(?m)(?:^|(?<=\A\xef\xbb\xbf))({SECTION_START}|{SECTION_END})[ \t]*(?:\r?\n|\Z)".encode()
    )
    found = list(marks.finditer(data))
    if found and [mark[1].decode() for mark in found] != [SECTION_START, SECTION_END]:
        line = data.count(b"\n", 0, found[-1].start()) + 1
        raise Refusal(
            f"{path}, line {line}: the advisor-gate markers are not one pair. Remove the stray one."
        )
    return (found[0].start(), found[1].end()) if found else None


def with_section(path: Path, data: bytes | None) -> bytes:
    data = data or b""
    newline = b"\r\n" if b"\r\n" in data else b"\n"
    section = SECTION.encode().replace(b"\n", newline)
    if span := section_span(path, data):
        return data[: span[0]] + section + data[span[1] :]
    if data and not data.endswith(b"\n"):
        data += newline
    return data + newline + section if data else section


def without_section(path: Path, data: bytes) -> bytes:
    start, end = section_span(path, data) or (0, 0)
    return re.sub(rb"(?<=\n)\r?\n\Z", b"", data[:start]) + data[end:]


# ==================================================================================================
# installer/changes.py
# Changes to files: planned first, then written atomically after a backup, all or none.
# ==================================================================================================

BACKUPS = "advisor-gate-backups"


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
    added: str  # the gate's own text, which is all that a dry run shows: the rest may hold API keys


@dataclass
class Plan:
    target: Target
    changes: list[Change] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def change(
        self,
        path: Path,
        new: bytes | None,
        *done: str,
        mode: int = 0o644,
        backup: bool = True,
        added: str = "",
    ) -> None:
        old = contents(path)
        if new == old:
            return
        mode = mode if old is None else stat.S_IMODE(path.stat().st_mode)
        folder = next(folder for folder in path.resolve().parents if folder.exists())
        other_way = (
            "use --no-claude-md"
            if path.suffix == ".md"
            else "install by hand from settings.example.json"
        )
        for place in [folder] if old is None else [path, folder]:
            if not (place.stat().st_mode & 0o222 and os.access(place, os.W_OK)):
                raise Refusal(f"{place} is read-only. Make it writable, or {other_way}.")
        self.changes.append(
            Change(
                path,
                old,
                new,
                mode,
                [f"{line} {path}" for line in done],
                backup and old is not None,
                added,
            )
        )

    def backups(self, path: Path) -> list[Path]:
        """A file's backups, newest first."""
        found = (self.target.folder / BACKUPS).glob(path.name + ".*")
        return sorted(
            (file for file in found if file.suffix[1:].isdigit()),
            key=lambda file: -int(file.suffix[1:]),
        )

    def back_up(self, change: Change) -> Path:
        number = max((int(file.suffix[1:]) for file in self.backups(change.path)), default=0) + 1
        backup = self.target.folder / BACKUPS / f"{change.path.name}.{number}"
        write_atomically(backup.with_name(".gitignore"), b"*\n", 0o644)  # settings can hold secrets
        write_atomically(backup, change.old, change.mode & 0o600)
        return backup

    def show(self) -> None:
        for change in self.changes:
            print(f"Would {'remove' if change.new is None else 'write'} {change.path}")
            for line in change.lines:
                print(f"  and report: {line}")
            for line in change.added.splitlines():
                print(f"+{line}")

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


@contextlib.contextmanager
def turn_at(folder: Path) -> Iterator[None]:
    """Make installers take turns. The lock is on a folder that is there already, so it leaves no file."""
    descriptor = os.open(next(parent for parent in folder.parents if parent.is_dir()), os.O_RDONLY)
    try:
        with contextlib.suppress(OSError):  # some network file systems lock no folders
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


def forget_bytecode(folder: Path) -> None:
    """Python trusts its cache if the size and the second are the same, which a quick upgrade can arrange."""
    shutil.rmtree(Path.home() / CACHE / folder.relative_to("/"), ignore_errors=True)


# ==================================================================================================
# installer/settings.py
# The gate's place in settings.json, and the hooks that it replaces.
# ==================================================================================================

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


# ==================================================================================================
# installer/plans.py
# What an install and an uninstall change.
# ==================================================================================================

def merged_settings(
    path: Path, data: bytes | None, target: Target, entry: dict[str, Any] | None
) -> tuple[bytes, list[str]]:
    settings = Settings(path, data, target)
    done = settings.retire_originals()
    before = settings.text
    if entry:
        settings.register(entry)
    if settings.text != before:
        done.append("Registered the hook in")
    return settings.data(), done


def refuse_downgrade(target: Target) -> None:
    path = target.folder / "settings.json"
    commands = [command for _, _, command in Settings(path, contents(path), target).own_handlers()]
    for script in filter(None, [target.folder / "hooks/gate.py", *map(target.gate_of, commands)]):
        if is_newer(script):
            version = ".".join(map(str, version_of(script)))
            raise Refusal(
                f"{script} is version {version}, newer than this {__version__}. To go back, add --downgrade."
            )


def plan_scripts(plan: Plan) -> None:
    for name in SCRIPTS:
        source, copy = Path(HERE, name), plan.target.folder / "hooks" / name
        if not is_our_script(source):
            plan.notes.append(f"Skipped {name}: advisor-gate's is not in {HERE}")
        elif not os.path.lexists(copy) or contents(copy) == b"" or is_our_script(copy):
            plan.change(
                copy, source.read_bytes(), "Updated" if copy.exists() else "Installed", mode=0o755
            )
        elif name == "gate.py":
            raise Refusal(
                f"{copy} is somebody else's. Rename it, or use --link to run the gate from {HERE}."
            )
        else:
            plan.notes.append(
                f"Left {copy} alone, as it is somebody else's. The stats are at {source}"
            )


def plan_settings(plan: Plan, name: str, entry: dict[str, Any] | None) -> list[str]:
    """Returns the production hosts of the advisor-gate.sh that the entry replaces."""
    path = plan.target.folder / name
    data = contents(path)
    if not entry and not any(sign.encode() in (data or b"") for sign in (*ORIGINALS, '"tool"')):
        return []
    merged, done = merged_settings(path, data, plan.target, entry)
    added = json.dumps({"hooks": {"PreToolUse": [entry]}}, indent=2) if entry else ""
    plan.change(path, merged, *done, mode=0o644 if plan.target.project else 0o600, added=added)
    carried = []
    for _, _, command in Settings(path, data, plan.target).original_handlers():
        hosts = original_hosts(plan.target, command) if ORIGINALS[0] in command else []
        if hosts is None:
            plan.notes.append(
                f"Note: no plain host name was found in {ORIGINALS[0]}. Name yours with --prod-host."
            )
        elif hosts:
            wider = shlex.quote(f"*{hosts[0]}*")
            plan.notes.append(
                f"prod_hosts matches whole names, where {ORIGINALS[0]} matched any part of one. "
                f"To cover longer names too, add --prod-host {wider}."
            )
        carried += hosts or []
    return carried


def note_old_instructions(plan: Plan) -> None:
    for path in filter(
        None,
        (
            plan.target.folder / "CLAUDE.md",
            plan.target.project and plan.target.project / "CLAUDE.md",
        ),
    ):
        before, found, _ = (path.read_bytes() if path.is_file() else b"").partition(
            ORIGINALS[0].encode()
        )
        if found:
            line = before.count(b"\n") + 1
            plan.notes.append(
                f"Note: {path}, line {line}: the section on {ORIGINALS[0]} contradicts the new one, since "
                "a retry now needs a review that the gate can see. Remove it."
            )


def plan_install(plan: Plan, options: argparse.Namespace) -> None:
    target = plan.target
    if not options.downgrade:
        refuse_downgrade(target)
    if not options.link:
        plan_scripts(plan)
    elif target.project and not Path(HERE).is_relative_to(target.project):
        plan.notes.append(
            f"Note: {HERE} is outside the project, so the gate runs only where that folder exists."
        )
    hosts = plan_settings(plan, "settings.json", target.entry(options.link))
    hosts += plan_settings(plan, "settings.local.json", None)
    note_old_instructions(plan)
    if not options.no_claude_md:
        path = target.folder / "CLAUDE.md"
        plan.change(
            path,
            with_section(path, contents(path)),
            "Wrote the advisor-gate section of",
            added=SECTION,
        )
    for text in options.prod_host:
        if not host_patterns(text):
            raise Refusal("--prod-host: " + NOT_A_HOST.format(repr(text)) + ".")
        hosts += host_patterns(text)
    if hosts:
        path = target.folder / CONFIG_NAME
        plan.change(
            path, with_hosts(path, hosts), f"Added {', '.join(hosts)} to the production hosts in"
        )


def with_hosts(path: Path, hosts: list[str]) -> bytes:
    config = Document(path, contents(path))
    for host in hosts:
        present = config.find("prod_hosts")
        config.require(present, list)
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
        {"matcher": group.value.get("matcher"), "hooks": [own.value]}
        for group, own, _ in settings.own_handlers()
    ]
    entry = entries[0] if entries else None
    settings.unregister()
    path = settings.path
    plan_restore(
        plan, path, settings.data(), lambda old: merged_settings(path, old, plan.target, entry)[0]
    )


def plan_restore(
    plan: Plan, path: Path, stripped: bytes, merge: Callable[[bytes | None], bytes]
) -> None:
    """Put back the file as it was if installing into that would give today's file. Otherwise cut out only our part."""
    current = contents(path)
    for backup in plan.backups(path):
        old = backup.read_bytes()
        with contextlib.suppress(Refusal):
            if (
                ENTRY_POINT.encode() not in old
                and SECTION_START.encode() not in old
                and merge(old) == current
            ):
                plan.change(path, old, "Restored", backup=False)
                return plan.change(backup, None, backup=False)
    if stripped != current and merge(None) == current and not path.is_symlink():
        return plan.change(path, None, "Removed", backup=False)
    return plan.change(path, stripped, "Removed the gate from")


def remove_markers(folder: Path, conversation: str = "[0-9a-f]" * 24) -> None:
    with contextlib.suppress(OSError):
        for marker in folder.glob(conversation + "*"):
            marker.unlink()
        if [file.name for file in folder.iterdir()] in ([], [".gitignore"]):
            shutil.rmtree(folder)


def tidy_up(target: Target) -> None:
    if not target.project:
        shutil.rmtree(Path.home() / CACHE, ignore_errors=True)
        remove_markers(target.folder / "advisor-gate")
    backups = target.folder / BACKUPS
    if [file.name for file in backups.glob("*")] == [".gitignore"]:
        shutil.rmtree(backups)
    with contextlib.suppress(OSError):
        (target.folder / "hooks").rmdir()


# ==================================================================================================
# installer/check.py
# Whether the gate is really on.
# ==================================================================================================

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


# ==================================================================================================
# installer/main.py
# The command line.
# ==================================================================================================

def parse_arguments(argv: list[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description="Install the hook for Claude Code, check that it is on, or remove it."
    )
    action = parser.add_mutually_exclusive_group()
    action.add_argument("--check", action="store_true", help="exit 0 only if the gate is really on")
    action.add_argument(
        "--uninstall", action="store_true", help="remove the gate, and keep its config"
    )
    parser.add_argument(
        "--prod-host",
        action="append",
        default=[],
        metavar="GLOB",
        help="a production host (repeatable)",
    )
    parser.add_argument(
        "--project", nargs="?", const="", metavar="DIR", help="use a repository's .claude folder"
    )
    parser.add_argument("--link", action="store_true", help="run the scripts from where they are")
    parser.add_argument("--no-claude-md", action="store_true", help="leave CLAUDE.md alone")
    parser.add_argument(
        "--dry-run", action="store_true", help="show what would change, and write nothing"
    )
    parser.add_argument("--downgrade", action="store_true", help="replace a newer version")
    parser.add_argument("--version", action="version", version=f"advisor-gate {__version__}")
    options = parser.parse_args(argv)
    if options.prod_host and (options.check or options.uninstall):
        parser.error("--prod-host goes only with an install")
    return options


def choose_target(project: str | None) -> Target:
    if not os.path.isabs(os.environ.get("CLAUDE_CONFIG_DIR") or os.environ.get("HOME", "")):
        raise Refusal("CLAUDE_CONFIG_DIR, or else HOME, must be an absolute path.")
    if project is None:
        return Target(Path(config_folder()))
    root = Path(project).resolve() if project else current_project()
    if not root.is_dir():
        raise Refusal(f"{root} is not a folder.")
    if (root / ".claude").resolve() == Path(config_folder()).resolve():
        raise Refusal(f"{root / '.claude'} holds the user's own settings. Leave out --project.")
    return Target(root / ".claude", root)


def run(options: argparse.Namespace) -> list[str]:
    target = choose_target(options.project)
    with turn_at(target.folder):
        return Check(target, only_own=False).run() if options.check else change(target, options)


def change(target: Target, options: argparse.Namespace) -> list[str]:
    plan = Plan(target)
    try:
        if options.uninstall:
            plan_uninstall(plan)
            plan.notes += (
                []
                if plan.changes or target.project
                else ["Note: for a project's install, add --project."]
            )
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
    return Check(target, only_own=True).run()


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
