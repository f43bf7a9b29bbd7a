"""Search a transcript's bytes, and decode only the lines that are needed."""

import json
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import datetime
from math import inf
from typing import Any, BinaryIO, NamedTuple

from advisor_gate.base.fast_stdlib import json_object, string
from advisor_gate.policy.client_tools import SHELL_TOOLS
from advisor_gate.session.transcript import Event, events_in, lines_before

CHUNK = 256 << 10  # small enough to stay in the processor's cache between searches
MAX_LINE = 8 << 20  # a longer line is counted as one event, and not decoded
MAX_DISTANCE = 24 << 20  # bytes between a call and its result
MAX_LOOKAHEAD = 2 << 20  # bytes that are searched for a late retry


class Line(NamedTuple):
    data: bytes  # empty for a line that is longer than MAX_LINE
    start: int
    end: int

    def events(self) -> list[Event]:
        return events_in_line(self.data, self.start)


def lines_from(file: BinaryIO, offset: int) -> Iterator[Line]:
    """Yield the lines from an offset on. Other readers may move the file's position in between."""
    while True:
        file.seek(offset)
        data = piece = file.readline(MAX_LINE)
        while len(piece) == MAX_LINE and not piece.endswith(b"\n"):
            data, piece = b"", file.readline(MAX_LINE)
        if not data and not piece:
            return
        start, offset = offset, file.tell()
        yield Line(data, start, offset)


def line_starts(buffer: bytearray, size: int, needles: list[bytes]) -> list[int]:
    """Return where the lines that hold a needle start, among the first `size` bytes."""
    starts = set()
    for needle in needles:
        # On transcripts, `rfind` is two to four times as fast as `find`.
        position = size
        while (position := buffer.rfind(needle, 0, position)) >= 0:
            position = buffer.rfind(b"\n", 0, position) + 1
            starts.add(position)
    return sorted(starts)


def lines_with(
    file: BinaryIO, texts: Iterable[str], start: int = 0, limit: float = inf
) -> Iterator[Line]:
    """Yield the lines that hold any of these pieces of JSON text, within `limit` bytes."""
    needles = [text.encode("utf-8", "replace") for text in texts if text]
    buffer = bytearray(CHUNK)
    offset = file.seek(start)
    while offset < start + limit and (size := file.readinto(buffer)):  # type: ignore[attr-defined]
        whole_lines = buffer.rfind(b"\n", 0, size) + 1
        for first in line_starts(buffer, whole_lines, needles):
            last = buffer.find(b"\n", first) + 1
            yield Line(bytes(buffer[first:last]), offset + first, offset + last)
        offset += whole_lines
        # A line that is longer than the buffer, or the last line if it has no line break.
        if not whole_lines and (line := next(lines_from(file, offset), None)):
            if any(needle in line.data for needle in needles):
                yield line
            offset = line.end
        file.seek(offset)


def json_spellings(text: str) -> set[str]:
    """Return the ways in which the start of a text can be written inside a JSON string."""
    return {json.dumps(text[:100], ensure_ascii=escapes)[1:-1] for escapes in (True, False)}


def events_in_line(data: bytes, offset: int) -> list[Event]:
    """Decode one line. Long strings are cut, since a window of long lines would fill the memory."""
    if not 0 < len(data) <= MAX_LINE:
        return [Event({}, {}, offset)]
    if len(data) > CHUNK:
        with suppress(ValueError, RecursionError):
            data = json.dumps(json.loads(data, object_hook=with_short_strings)).encode()
    return events_in(data, offset)


def with_short_strings(members: dict[str, Any]) -> dict[str, Any]:
    return {
        key: value[:CHUNK] if isinstance(value, str) else value for key, value in members.items()
    }


def events_after(file: BinaryIO, offset: int) -> Iterator[Event]:
    for line in lines_from(file, offset):
        yield from line.events()


def events_before(file: BinaryIO, offset: int) -> Iterator[Event]:
    """Yield the events before an offset, newest first."""
    for data, start in lines_before(file, offset, MAX_DISTANCE):
        if data:
            yield from reversed(events_in_line(data, start))


def result_after(file: BinaryIO, event: Event) -> Event | None:
    """Find the result of a call. Of the lines after it, only those that name it are decoded."""
    for line in lines_from(file, event.offset):
        if line.start > event.offset + MAX_DISTANCE:
            break
        if line.start > event.offset and event.id.encode("utf-8", "replace") in line.data:
            for later in line.events():
                if later.kind == "result" and later.id == event.id:
                    return later
    return None


def entry_field(file: BinaryIO, offset: int, name: str) -> str:
    """Return a field that the client adds to a line and that events lack, such as "gitBranch"."""
    line = next(lines_from(file, offset), Line(b"", offset, offset))
    return string(json_object(line.data.decode("utf-8", "replace")).get(name))


def local_time(event: Event) -> datetime | None:
    try:
        return datetime.fromisoformat(event.time).astimezone()
    except ValueError, OverflowError:
        return None


def shell_field(event: Event, name: str) -> str:
    """Return a shell call's "command" or "description", or "" for any other event."""
    return string(event.input.get(name)) if event.name in SHELL_TOOLS else ""
