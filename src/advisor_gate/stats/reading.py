"""Search a transcript's bytes, and decode only what is near a hit."""

import json
import os
import re
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from datetime import datetime
from functools import partial
from math import inf
from typing import Any, BinaryIO
lazy import multiprocessing

from advisor_gate.policy.client_tools import SHELL_TOOLS
from advisor_gate.session.transcript import Event, events_in, lines_before

CHUNK = 256 << 10  # small enough to stay in the processor's cache between searches
MAX_LINE = 8 << 20  # a longer line is counted as one event, and not decoded
MAX_LOOKBACK = 24 << 20  # bytes before a denial
MAX_WAIT = 2 << 20  # bytes after a block's window in which a late retry is looked for
PARALLEL_FROM = 64 << 20  # bytes of transcripts


def hits(file: BinaryIO, needles: list[bytes], start: int, end: float) -> Iterator[int]:
    """The offset of each occurrence of a needle, in order."""
    overlap, buffer = max(map(len, needles)) - 1, bytearray(CHUNK)
    while start < end:
        file.seek(start)
        size = file.readinto(buffer)  # type: ignore[attr-defined]
        found = []
        for needle in needles:
            position = -1
            while (position := buffer.find(needle, position + 1, size)) >= 0:
                found.append(start + position)
        yield from sorted(found)
        if size < CHUNK:
            return
        start += size - overlap


def lines_from(file: BinaryIO, offset: int) -> Iterator[tuple[bytes, int, int]]:
    """Each line with its start and end. Other readers may move the file's position in between."""
    while True:
        file.seek(offset)
        line = piece = file.readline(MAX_LINE)
        while len(piece) == MAX_LINE and not piece.endswith(b"\n"):
            line, piece = b"", file.readline(MAX_LINE)
        if not line and not piece:
            return
        start, offset = offset, file.tell()
        yield line, start, offset


def lines_with(
    file: BinaryIO, text: Iterable[str], start: int = 0, limit: float = inf
) -> Iterator[tuple[bytes, int, int]]:
    """The lines that hold any of these pieces of JSON text."""
    end = 0
    for hit in hits(
        file, [piece.encode("utf-8", "replace") for piece in text], start, start + limit
    ):
        if hit >= end:
            line_start = next(lines_before(file, hit, MAX_LINE), (b"", hit))[1]
            line, line_start, end = next(lines_from(file, line_start), (b"", hit, hit))
            yield line, line_start, end


def spellings(text: str) -> set[str]:
    """How the start of a string can stand in JSON."""
    return {json.dumps(text[:100], ensure_ascii=ascii)[1:-1] for ascii in (True, False)}


def events_in_line(line: bytes, offset: int) -> list[Event]:
    if not 0 < len(line) <= MAX_LINE:
        return [Event({}, {}, offset)]
    if len(line) > CHUNK:  # a window of such lines would fill the memory
        with suppress(ValueError, RecursionError):
            line = json.dumps(json.loads(line, object_hook=with_short_strings)).encode()
    return events_in(line, offset)


def with_short_strings(members: dict[str, Any]) -> dict[str, Any]:
    return {
        key: value[:CHUNK] if isinstance(value, str) else value for key, value in members.items()
    }


def events_after(file: BinaryIO, offset: int) -> Iterator[Event]:
    return (
        event
        for line, start, _ in lines_from(file, offset)
        for event in events_in_line(line, start)
    )


def events_before(file: BinaryIO, offset: int) -> Iterator[Event]:
    lines = lines_before(file, offset, MAX_LOOKBACK)
    return (
        event for line, start in lines if line for event in reversed(events_in_line(line, start))
    )


def scan[Record](
    reader: Callable[[str], list[Record]], files: list[tuple[str, int]], skipped: list[str]
) -> Iterator[Record]:
    """Read every file, on several processors when there is enough to read."""
    total, done, started = sum(size for _, size in files), 0, time.monotonic()
    paths, attempt = [path for path, _ in files], partial(read_or_skip, reader)
    shows_progress = False
    for (_, size), (records, trouble) in zip(
        files, (in_parallel if total > PARALLEL_FROM else map)(attempt, paths)
    ):
        skipped += trouble
        yield from records
        done += size
        if shows_progress := sys.stderr.isatty() and time.monotonic() - started > 0.5:
            print(
                f"\rReading transcripts: {done >> 20} of {total >> 20} MB", end="", file=sys.stderr
            )
    if shows_progress:
        print("\r\033[K", end="", file=sys.stderr)


def in_parallel[Record](function: Callable[[str], Record], paths: list[str]) -> Iterator[Record]:
    try:
        pool = multiprocessing.get_context("fork").Pool(min(os.cpu_count() or 1, 4))
    except OSError:  # some sandboxes have no semaphores
        yield from map(function, paths)
        return
    with pool:
        yield from pool.imap(function, paths, chunksize=len(paths) // 64 + 1)


def read_or_skip[Record](
    reader: Callable[[str], list[Record]], path: str
) -> tuple[list[Record], list[str]]:
    try:
        return reader(path), []
    except OSError as error:
        return [], [f"{path}: {error.strerror}"]


def local_time(event: Event) -> datetime | None:
    """Before Python 3.11, `fromisoformat` takes no Z, and only some lengths of a second's fraction."""
    text = event.time.replace("Z", "+00:00")
    try:
        try:
            return datetime.fromisoformat(text).astimezone()
        except ValueError:
            return datetime.fromisoformat(re.sub(r"\.\d+", "", text)).astimezone()
    except ValueError, OverflowError:
        return None


def text_field(call: Event, name: str) -> str:
    value = call.input.get(name)
    return value if isinstance(value, str) and call.name in SHELL_TOOLS else ""
