"""Reads the lines of a Claude Code transcript as events."""

import posix
lazy from collections.abc import Iterator
lazy from typing import Any, BinaryIO

from advisor_gate.base.fast_stdlib import json_object, mapping, string, to_json
from advisor_gate.base.files import file_size, is_file
from advisor_gate.base.text import SOME_OUTPUT, decode, encode
from advisor_gate.policy.client_tools import (
    EDIT_TOOLS,
    SHELL_TOOLS,
    invocations_in,
    shell_text,
    tool_paths,
)
from advisor_gate.shell.invocations import Invocation, Scope

# How the gate's own denials start.
BLOCK_PREFIX = "Advisor gate: this command"
NO_REVIEW_PREFIX = "Advisor gate: no review"
SPLIT_PREFIX = "Advisor gate: split this line"
HARD_PREFIX = "BLOCKED:"
SUBAGENT_TOOLS = ("Agent", "Task", "Skill")
READING_TOOLS = """Read Grep Glob LS LSP WebFetch WebSearch ToolSearch TodoWrite TaskCreate
    TaskUpdate TaskGet TaskList TaskOutput BashOutput AskUserQuestion advisor""".split()
ADVISOR_ANSWERS = ("advisor_result", "advisor_redacted_result")
REFUSALS = (
    "Advisor gate:",
    HARD_PREFIX,
    "PreToolUse:",
    "Hook ",
    "Permission to",
    "The user doesn't",
    "<tool_use_",
)
LAUNCH_NOTES = ("Async agent launched", "Command running in background")
BLOCK_KINDS = {
    "tool_use": "call",
    "server_tool_use": "call",
    "tool_result": "result",
    "advisor_tool_result": "result",
    "text": "text",
}


class Event:
    """One block of a message. `entry` is the line that holds it, at the byte `offset`.

    Its kind is a "call", its "result", the assistant's "text", a subagent's "notice", or "other".
    """

    def __init__(
        self, block: dict[str, Any], entry: dict[str, Any], offset: int, counts: bool = True
    ) -> None:
        self.offset = offset
        self.counts = counts  # towards the window before a pause; notices and attachments do not
        self.message = string(mapping(entry.get("message")).get("id"))
        self.time = string(entry.get("timestamp"))
        self.folder = string(entry.get("cwd")) or SOME_OUTPUT
        self.kind = BLOCK_KINDS.get(string(block.get("type")), "other")
        self.id = string(block.get("id") or block.get("tool_use_id"))  # of its call
        self.name = string(block.get("name"))
        self.input = mapping(block.get("input"))
        details = mapping(entry.get("toolUseResult"))
        self.is_forked = details.get("status") == "forked"  # a skill that ran as a subagent
        content = block.get("content", block.get("text"))
        self.text = text_of(details.get("result") if self.is_forked else content)
        advisor_failed = mapping(content).get("type") not in (None, *ADVISOR_ANSWERS)
        self.failed = (
            block.get("is_error") is True or details.get("success") is False or advisor_failed
        )
        # A refused call never ran.
        self.refused = self.failed and ("toolDenialKind" in entry or self.text.startswith(REFUSALS))
        self.running = is_running(details, self.text)
        if self.kind == "text" and entry.get("type") != "assistant":
            self.kind = "notice" if "<task-notification>" in self.text[:1000] else "other"
            self.id = tagged(self.text, "tool-use-id")
            self.failed = tagged(self.text, "status") != "completed"

    def denial(self, *other_starts: str) -> str:
        """Return a hook's reason, if this result is one, without the prefix that a client adds."""
        text = self.text if self.kind == "result" and self.failed else ""
        if text.startswith("PreToolUse:") and " hook error: " in text[:200]:
            text = text.partition(" hook error: ")[2]
            if text.startswith("["):  # the command of a hook that exited with 2
                return text.partition("]: ")[2] or text
            return text
        starts = (BLOCK_PREFIX, NO_REVIEW_PREFIX, SPLIT_PREFIX, HARD_PREFIX, *other_starts)
        return text if text.startswith(starts) else ""

    def identity(self) -> str:
        return identity(self.name, self.input)

    def prompt(self) -> str:
        """Return what a call asks of a subagent, whether it starts one or continues one."""
        return string(self.input.get("message" if self.name == "SendMessage" else "prompt"))

    def is_ending(self) -> bool:
        """Whether this ends a call. A background call's first result does not."""
        return self.kind in ("result", "notice") and not self.running

    def steps(self, opens_files: bool = False) -> list[Invocation]:
        """Return what a call runs. An edit is one step that writes its file."""
        if self.name in SHELL_TOOLS:
            return invocations_in(shell_text(self.name, self.input), self.folder, opens_files)
        return [
            Invocation([], Scope(self.folder, {}), tool_paths(self.name, self.input, self.folder))
        ]


def identity(tool: str, fields: dict[str, Any]) -> str:
    """Return what must stay the same in a retry of a call."""
    return string(fields.get("command")) if tool in SHELL_TOOLS else tool + to_json(fields)


def is_running(details: dict[str, Any], text: str) -> bool:
    """Whether a result only says that its call goes on in the background."""
    has_ended = details.get("status", "completed") in ("completed", "forked")
    is_detached = details.get("background") is True or "backgroundTaskId" in details
    return not has_ended or is_detached or text.startswith(LAUNCH_NOTES)


def text_of(content: object) -> str:
    """Return the text in a string, a block or a list of blocks."""
    if isinstance(content, list):
        return "\n".join(string(mapping(block).get("text")) for block in content)
    return string(content) or string(mapping(content).get("text"))


def tagged(text: str, tag: str) -> str:
    """Return the text inside the first XML element of that name."""
    return text.partition(f"<{tag}>")[2].partition(f"</{tag}>")[0].strip()


def events_in(line: bytes, offset: int) -> list[Event]:
    """Return the events in one line of a transcript. Lines of other types only repeat them."""
    entry = json_object(decode(line)) if line.rstrip().endswith(b"}") else {}
    content = None
    if entry.get("type") in ("user", "assistant"):
        content = mapping(entry.get("message")).get("content")
    if isinstance(content, list):
        return [Event(block, entry, offset) for block in content if isinstance(block, dict)]
    attachment = mapping(entry.get("attachment"))
    if attachment.get("type") == "queued_command":
        content = text_of(attachment.get("prompt"))
    elif attachment.get("type") == "hook_blocking_error":  # all that some clients keep of a denial
        reason = mapping(attachment.get("blockingError")).get("blockingError")
        block = {
            "type": "tool_result",
            "id": attachment.get("toolUseID"),
            "is_error": True,
            "content": reason,
        }
        return [Event(block, entry, offset, counts=False)]
    if isinstance(content, str):
        return [Event({"type": "text", "text": content}, entry, offset, counts=False)]
    return []


def lines_before(file: BinaryIO, end: int, limit: int) -> Iterator[tuple[bytes, int]]:
    """Yield each whole line with its offset, newest first, for `limit` bytes back from `end`."""
    start = end
    floor = max(0, end - limit)
    head = b""
    while start > floor:
        # Growing with a long line keeps the copying linear.
        size = min(start - floor, max(1 << 16, len(head)))
        start -= size
        data = posix.pread(file.fileno(), size, start) + head
        stop = len(data)
        while (newline := data.rfind(b"\n", 0, stop)) >= 0:
            yield data[newline + 1 : stop], start + newline + 1
            stop = newline
        head = data[:stop]
    if not start:
        yield head, 0


def last_lines(path: str, limit: int) -> Iterator[tuple[bytes, int]]:
    """Yield a transcript's lines from its end, as far as it can be read."""
    try:
        if is_file(path):
            with open(encode(path), "rb") as file:
                yield from lines_before(file, file_size(path), limit)
    except OSError:
        return


def took_effect(call: Event, result: Event | None) -> bool:
    """Whether a call did anything. Unlike an edit, a shell command that fails may have."""
    return not (result and (result.refused or (result.failed and call.name in EDIT_TOOLS)))
