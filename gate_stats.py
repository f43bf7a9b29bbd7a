#!/usr/bin/env python3
"""advisor-gate: what went out, what its review said, and what the gate's blocks changed.

It only reads Claude Code's transcripts.

This file is built. Edit the modules in src/advisor_gate/, then run `make build`.
"""

from __future__ import annotations

import os
import sys

HERE = os.path.dirname(os.path.realpath(__file__))
# This folder goes last, so that a neighbour in ~/.claude/hooks cannot shadow the standard library.
sys.path[:] = [*(folder for folder in sys.path if os.path.realpath(folder) != HERE), HERE]
if os.name != "posix" or sys.version_info < (3, 9):  # noqa: UP036
    sys.exit("gate_stats.py: advisor-gate needs Python 3.9 or later, on Linux, macOS or WSL.")
if not os.path.isfile(os.path.join(HERE, "gate.py")):
    sys.exit(f"gate_stats.py: gate.py must be beside this file, in {HERE}.")
# Use the bytecode that the hook has cached, and write none: this may be a dotfiles repository.
sys.dont_write_bytecode = True
USUAL_CACHE, sys.pycache_prefix = sys.pycache_prefix, os.path.expanduser("~/.cache/advisor-gate")
try:
    import gate
except (EOFError, ValueError):  # cut off by a full disk; the hook's next call clears it
    sys.pycache_prefix = USUAL_CACHE
    import gate  # noqa: F401
sys.pycache_prefix = USUAL_CACHE

import argparse
import json
import re
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from datetime import date, datetime, timedelta
from functools import cache, lru_cache, partial
from itertools import chain, groupby, islice
from math import inf
from operator import attrgetter
from pathlib import PurePath
from typing import Any, BinaryIO, NamedTuple, TypeVar

from gate import (
    BLOCK_PREFIX,
    Config,
    EVENTS_BEFORE,
    Event,
    FAILED,
    FINER_PUSH_RULES,
    Finding,
    HARD_PREFIX,
    Judge,
    NO_REVIEW_PREFIX,
    PUSH_RULES,
    SHELL_TOOLS,
    WARNING_PREFIX,
    __version__,
    changed_paths,
    config_folder,
    counted,
    echoed_text,
    events_in,
    is_written_review,
    lines_before,
    project_root,
    push_switches,
    reviews_in,
    summary_in,
    tidy,
    took_effect,
    window_start,
)


# ======================================================================================================================
# stats/reading.py
# Search a transcript's bytes, and decode only what is near a hit.
# ======================================================================================================================

Record = TypeVar("Record")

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
    for hit in hits(file, [piece.encode("utf-8", "replace") for piece in text], start, start + limit):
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
    return {key: value[:CHUNK] if isinstance(value, str) else value for key, value in members.items()}


def events_after(file: BinaryIO, offset: int) -> Iterator[Event]:
    return (event for line, start, _ in lines_from(file, offset) for event in events_in_line(line, start))


def events_before(file: BinaryIO, offset: int) -> Iterator[Event]:
    lines = lines_before(file, offset, MAX_LOOKBACK)
    return (event for line, start in lines if line for event in reversed(events_in_line(line, start)))


def scan(reader: Callable[[str], list[Record]], files: list[tuple[str, int]], skipped: list[str]) -> Iterator[Record]:
    """Read every file, on several processors when there is enough to read."""
    total, done, started = sum(size for _, size in files), 0, time.monotonic()
    paths, attempt = [path for path, _ in files], partial(read_or_skip, reader)
    shows_progress = False
    for (_, size), (records, trouble) in zip(files, (in_parallel if total > PARALLEL_FROM else map)(attempt, paths)):
        skipped += trouble
        yield from records
        done += size
        if shows_progress := sys.stderr.isatty() and time.monotonic() - started > 0.5:
            print(f"\rReading transcripts: {done >> 20} of {total >> 20} MB", end="", file=sys.stderr)
    if shows_progress:
        print("\r\033[K", end="", file=sys.stderr)


def in_parallel(function: Callable[[str], Record], paths: list[str]) -> Iterator[Record]:
    import multiprocessing

    try:
        pool = multiprocessing.get_context("fork").Pool(min(os.cpu_count() or 1, 4))
    except OSError:  # some sandboxes have no semaphores
        yield from map(function, paths)
        return
    with pool:
        yield from pool.imap(function, paths, chunksize=len(paths) // 64 + 1)


def read_or_skip(reader: Callable[[str], list[Record]], path: str) -> tuple[list[Record], list[str]]:
    try:
        return reader(path), []
    except OSError as error:
        return [], [f"{path}: {error.strerror}"]


def local_time(event: Event) -> datetime | None:
    try:
        in_milliseconds = re.sub(r"(\.\d{3})\d*|\.\d+", r"\1", event.time)
        return datetime.fromisoformat(in_milliseconds.replace("Z", "+00:00")).astimezone()
    except (ValueError, OverflowError):
        return None


def text_field(call: Event, name: str) -> str:
    value = call.input.get(name)
    return value if isinstance(value, str) and call.name in SHELL_TOOLS else ""


# ======================================================================================================================
# stats/records.py
# What the stats know of one gated call.
# ======================================================================================================================

BUCKETS = {
    "after": "reviewed after the block",
    "before": "reviewed just before it",
    "none_with_tool": "no review, advisor used elsewhere",
    "none_no_tool": "no review, advisor never used",
}
OUTCOMES = {
    "ran": "retried and ran",
    "changed": "changed first",
    "dropped": "dropped",
    "caught": "bare retry caught by the gate",
}
REVIEWERS = {"advisor": "the advisor", "subagent": "a subagent", "self": "the agent itself"}


class Action(NamedTuple):
    kind: str  # the rule, with pull requests and issues told apart from the rest of `forge`
    name: str
    target: str = ""
    also: tuple[str, ...] = ()  # the other gated actions of the same call

    def text(self) -> str:
        return f"{self.name} {self.target}".strip()

    def is_like(self, other: Action) -> bool:
        """Whether one may be a rewording of the other: the same action, and no other place."""
        ours, theirs = ({word for word in side.target.split() if word[0] != "-"} - {"HEAD"} for side in (self, other))
        return self.name == other.name and (ours <= theirs or theirs <= ours)


class Ending(NamedTuple):
    """What came of a gated call."""

    ran: bool = False
    failed: bool = False
    changed: bool = False  # something was edited, committed or reworded first
    caught: bool = False  # a retry was sent back for want of a review
    edited: tuple[str, ...] = ()
    reviewer: str = ""
    review: str = ""  # what the reviews said
    fixed: int = 0  # of its warnings
    accepted: int = 0
    link: str = ""  # to the pull request or issue that it opened

    def outcome(self) -> str:
        if self.failed:
            return "ran and failed"
        return "changed first" if self.changed else "ran" if self.ran else "dropped"

    def tallied(self) -> str:
        """The key in OUTCOMES."""
        if self.caught:
            return "caught"
        return "changed" if self.changed else "ran" if self.ran else "dropped"


class GatedCall(NamedTuple):
    id: str
    time: datetime | None
    project: str
    session: str
    action: Action
    answer: str  # the gate's: "block", "hard block", or where it gave none, "series" or "no block"
    bucket: str = ""  # for a block
    warnings: tuple[str, ...] = ()
    ending: Ending = Ending()
    retry: str = ""  # the id of the call with which it went out


class Period(NamedTuple):
    first: date | None
    last: date | None

    def holds(self, moment: datetime | None) -> bool:
        if moment is None:
            return self == (None, None)
        return (self.first or date.min) <= moment.date() <= (self.last or date.max)


# ======================================================================================================================
# stats/actions.py
# What a gated call does, going by its text and its denial.
# ======================================================================================================================

FIRST_KINDS = {"push": "git push", "pr": "gh pr", "issue": "gh issue", "prod": "production"}  # in order of precedence
# What a failed push, post or publish prints, for when a pipe hides its exit status.
FAILURE = re.compile(
    r"(?m)^( ! \[(remote )?rejected\]|hint: (Updates were rejected|See the 'Note about fast-forwards')|fatal: "
    r"|(│ )?(error|Error|ERROR): |GraphQL: |X Pull request |npm (ERR!|error) |(gh: .*)?\(?HTTP [45]\d\d"
    r"|Job for .* failed)"
)
FOUND_LINE = re.compile(r"(?m)^Found (.*?) \[(.*?)\], which (.*)\.$")
DESTINATION_LINE = re.compile(r"(?m)^To (.*?): (\".*)\.$")
FORCE_LINE = re.compile(r"(?m)^It (FORCES|DELETES) (?:the update of )?(.*?)(?: on the remote)?\.$")
WARNING_LINE = re.compile(r'(?m)^WARNING: ("(?:\\.|[^"\\])*") (.*?)\. ')
HARD_BLOCK = re.compile(
    r"BLOCKED: (in this project, git goes|the gate's configuration|.* destroys uncommitted work, and)"
)
NEW_PAGE = re.compile(r"(?m)^\s*(https://\S+/(pull|issues|merge_requests)/\d+)$")  # what `gh pr create` prints


@cache
def default_config() -> Config:
    """The kind of a past block must not depend on today's settings."""
    return Config(own=False)


def findings_of(tool: str, fields: dict[str, Any], folder: str, config: Config) -> list[Finding]:
    return [finding for finding in Judge(tool, fields, folder, config).findings if finding.verdict != "pass"]


def action_of(finding: Finding) -> Action:
    """Only what the gate itself would show: other operands may be secret."""
    repository = finding.post.repository if finding.post else ""
    paths = finding.paths[:2] if finding.rule != "runner" else ()
    switches = push_switches(finding.call.git_options()) if finding.call.git_subcommand == "push" else []
    places = [
        finding.target,
        *switches,
        *paths,
        repository and f"in {repository}",
        finding.host and f"on {finding.host}",
    ]
    kind = finding.post and finding.post.noun or finding.rule
    return Action(kind, tidy(" ".join(finding.action), 60), tidy(" ".join(filter(None, places)), 120))


def actions_of(call: Event) -> list[Action]:
    findings = findings_of(call.name, call.input, call.folder, default_config())
    return [action_of(finding) for finding in findings if finding.rule not in FINER_PUSH_RULES]


def with_others(action: Action, actions: list[Action]) -> Action:
    others = dict.fromkeys(other.text() for other in actions if other.text() != action.text())
    return action._replace(also=tuple(others)[:20])


def named_actions(call: Event, reason: str) -> list[Action]:
    """From the command where its text shows them. The denial adds what a script runs."""
    lines = FOUND_LINE.findall(reason)
    found = [Action(rule, tidy(name.strip("`"), 100)) for name, rule, _ in lines]
    rules = {action.kind for action in found}
    rules |= {"pr", "issue"} if "forge" in rules else set()
    return [action for action in actions_of(call) if not rules or action.kind in rules] or found


def blocked_action(call: Event, reason: str) -> Action:
    actions = named_actions(call, reason)
    if not actions:  # an older hook's denial
        text = text_field(call, "command") + "".join(re.findall("(?m)^Found .*|a production|its runner", reason))
        signs = (*FIRST_KINDS.items(), ("runner", "runner"))
        actions = [Action(kind, sign) for kind, sign in signs if sign in text][:1] or [Action("other", "other")]
    order = ["reset-hard", *FIRST_KINDS]
    first = min(actions, key=lambda action: [*order, action.kind].index(action.kind))
    return with_place(with_others(first, actions), reason)


def with_place(action: Action, reason: str) -> Action:
    places = DESTINATION_LINE.findall(reason)
    if action.kind in PUSH_RULES and places:
        target = ", ".join(f"{remote.partition(' (')[0]} {refs}" for remote, refs in places)
        target += "".join(f" ({word} {refs})" for word, refs in FORCE_LINE.findall(reason))
        return action._replace(kind="push", target=tidy(target.replace('"', ""), 200))
    return action


def warnings_in(reason: str) -> dict[str, str]:
    """Each warning of a denial → its subject."""
    found = WARNING_LINE.findall(reason)
    return {tidy(f"{subject} {trouble}", 300): subject.strip('"') for subject, trouble in found}


def has_failed(result: Event | None) -> bool:
    return bool(result and (result.failed or FAILURE.search(result.text)))


def link_in(result: Event | None) -> str:
    found = NEW_PAGE.search(result.text[-2000:]) if result else None
    return tidy(found[1]) if found else ""


def written_review(call: Event) -> str:
    """The review in a call's description."""
    description = text_field(call, "description")
    return description if is_written_review(description) else ""


def review_echoed_by(call: Event) -> str:
    text = echoed_text(call.steps()) if "risks" in text_field(call, "command").lower() else ""
    return text.strip() if is_written_review(text) else ""


def one_line(review: str) -> str:
    return tidy(" ".join(review.split()), 600)


def is_hard_block(reason: str) -> bool:
    """Other hooks start their denials with the same word."""
    return bool(HARD_BLOCK.match(reason))


# ======================================================================================================================
# stats/morning.py
# The list of each gated call.
# ======================================================================================================================

def list_rows(calls: list[GatedCall]) -> list[dict[str, Any]]:
    return [
        {
            "time": call.time and call.time.isoformat(timespec="seconds"),
            "project": call.project,
            "session": call.session,
            "action": call.action.name,
            "target": call.action.target,
            "also": list(call.action.also),
            "link": call.ending.link,
            "gate": call.answer,
            "warnings": list(call.warnings),
            "review": call.ending.review,
            "outcome": call.ending.outcome(),
            "ran": call.ending.ran,
            "edited": list(call.ending.edited),
        }
        for call in sorted(calls, key=lambda call: call.time.timestamp() if call.time else 0)
    ]


def row_lines(row: dict[str, Any]) -> Iterator[str]:
    notes = {
        "block": "",
        "hard block": " after a hard block",
        "series": " as part of a series",
        "no block": " with no block",
    }
    outcome = row["outcome"] + notes[row["gate"]]
    if row["outcome"] == "changed first" and row["ran"]:
        outcome += ", then ran"
    action = f"{row['action']} {row['target']}".strip()
    yield f"  {(row['time'] or '')[11:16]:5}  {action}: {outcome}"
    details = [f"Also: {other}" for other in row["also"]]
    details += [f"{WARNING_PREFIX} {warning}" for warning in row["warnings"]]
    if row["link"]:
        details.append("At: " + row["link"])
    if row["edited"]:
        details.append(tidy("Edited: " + ", ".join(row["edited"]), 300))
    if row["review"] or row["ran"]:
        details.append("Review: " + (row["review"] or "none"))
    for detail in details:
        yield " " * 9 + detail


def list_screen(rows: list[dict[str, Any]]) -> str:
    def heading(row: dict[str, Any]) -> str:
        return f"{(row['time'] or 'undated')[:10]}  {row['project']}"

    groups = groupby(sorted(rows, key=heading), heading)
    return "\n\n".join("\n".join([title, *chain.from_iterable(map(row_lines, group))]) for title, group in groups)


# ======================================================================================================================
# stats/projects.py
# Which transcripts there are, and the project that each belongs to.
# ======================================================================================================================

def slug(path: str) -> str:
    """A folder's path as the client spells it in the name of a project's folder."""
    return re.sub("[^A-Za-z0-9]", "-", path)


def transcripts(root: str, period: Period, skipped: list[str]) -> list[tuple[str, int]]:
    """Each transcript's path and size. One last written before the period cannot hold anything from it."""
    found = []
    for folder, _, names in os.walk(root, onerror=lambda error: skipped.append(describe(error)), followlinks=True):
        for path in (os.path.join(folder, name) for name in names if name.endswith(".jsonl")):
            if not os.path.isfile(path):
                skipped.append(f"{path}: not a readable file")
            elif not period.first or date.fromtimestamp(os.path.getmtime(path)) >= period.first:
                found.append((path, os.path.getsize(path)))
    return found


def of_project(root: str, files: list[tuple[str, int]], project: str) -> list[tuple[str, int]]:
    wanted = slug(main_checkout(project_root(os.getcwd())) if project == "." else project.rstrip("/")).lower()
    named = [(file, slug(project_path(project_folder(root, file[0]), first_folder(file[0]))).lower()) for file in files]
    exact = [file for file, name in named if f"-{name}".endswith("-" + wanted.lstrip("-"))]
    return exact or [file for file, name in named if wanted in name]


def first_folder(path: str) -> str:
    """The working folder in which a transcript starts."""
    with suppress(OSError), open(path, "rb") as file:
        for line, start, _ in lines_with(file, ['"cwd"'], limit=MAX_WAIT):
            for event in events_in_line(line, start):
                return event.folder
    return ""


def main_checkout(folder: str) -> str:
    """For a worktree, the folder of its repository. One that is gone is known by the usual places for them."""
    with suppress(OSError, ValueError), open(os.path.join(folder, ".git"), encoding="utf-8") as note:
        if found := re.match(r"gitdir: (.*?)(/\.git)?/worktrees/[^/]+$", note.read(4096).strip()):
            return os.path.normpath(os.path.join(folder, found[1]))
    return re.sub(r"(/\.claude/|/\.|\.)worktrees/.*", "", folder)


@cache
def project_path(folder_name: str, working_folder: str) -> str:
    """The folder in which the session started, or failing that, the client's spelling of it."""
    folders = [working_folder, *map(str, PurePath(working_folder).parents)]
    for index, folder in enumerate(folders):
        if slug(folder) == folder_name:
            in_worktree = (main_checkout(above) for above in folders[index:] if main_checkout(above) != above)
            return next(in_worktree, folder)
    return folder_name.partition("--claude-worktrees-")[0]


def project_name(root: str, path: str, working_folder: str) -> str:
    name = os.path.basename(project_path(project_folder(root, path), working_folder))
    return tidy(re.sub("^-((home|Users)-[^-]+-)?", "", name), 60)


def session_of(path: str) -> str:
    return tidy(os.path.basename(path.partition("/subagents/")[0]).removesuffix(".jsonl"))


def project_folder(root: str, path: str) -> str:
    first, nested, _ = path.removeprefix(root).lstrip("/").partition("/")
    return first if nested else os.path.basename(root)


def describe(error: OSError) -> str:
    return f"{error.filename}: {error.strerror}"


# ======================================================================================================================
# stats/story.py
# What came of one block.
# ======================================================================================================================

EVENTS_AFTER = 60  # how far after a block a review counts for its bucket
MAX_CALLS_AT_ONCE = 200  # events between a call and its result


COMMITTING = {"commit", "merge", "rebase", "cherry-pick", "revert", "am", "pull", "reset", "apply"}


class Story:
    """The events around one denial, read only as far as they are needed."""

    def __init__(self, file: BinaryIO, line: list[Event], index: int, end: int) -> None:
        """The denial is event `index` of a line that ends at offset `end`."""
        denial, self.file = line[index], file
        self.earlier = chain(reversed(line[:index]), events_before(file, denial.offset))
        self.later = chain(line[index + 1 :], events_after(file, end))
        self.events, self.at = [denial], 0  # `at` is the index of the denial
        self.call = Event({}, {}, 0)
        while self.at < MAX_CALLS_AT_ONCE and self.call.kind != "call" and self.look_back():
            if self.events[0].kind == "call" and self.events[0].id == denial.id:
                self.call = self.events[0]
        # The same call again in the same message comes before the denial.
        self.twin = next(filter(self.is_retry, self.events[1 : self.at]), None)

    def is_retry(self, event: Event) -> bool:
        return event.kind == "call" and event.name == self.call.name and event.identity() == self.call.identity()

    def look_back(self) -> bool:
        found = list(islice(self.earlier, 1))
        self.events[:0] = found
        self.at += len(found)
        return bool(found)

    def following(self, start: int, most: int) -> Iterator[int]:
        """The indices after `start`, as far as `most` events that count."""
        index = start + 1
        while most:
            if index == len(self.events):
                self.events += islice(self.later, 1)
            if index == len(self.events):
                return
            most -= self.events[index].counts
            yield index
            index += 1

    def next_retry(self, start: int, most: int = EVENTS_AFTER - 1) -> tuple[int, bool]:
        """The index of the identical retry, or of the end of the window; and whether it is a retry."""
        index = start
        for index in self.following(start, most):
            if self.is_retry(self.events[index]):
                return index, True
        return index, False

    def result_of(self, index: int) -> Event | None:
        later = (self.events[position] for position in self.following(index, EVENTS_AFTER))
        return next((event for event in later if event.kind == "result" and event.id == self.events[index].id), None)

    def asked_advisor(self, first: int, last: int) -> bool:
        """As in the original script, a call counts even if its answer is missing."""
        calls = [index for index in range(first, last + 1) if self.events[index].name == "advisor"]
        return any(not (result and result.failed) for result in map(self.result_of, calls))

    def reviews(self, first: int, last: int, retried: bool = False) -> dict[str, str]:
        """Who reviewed among these events → what they said last. The retry's description counts too."""
        said = {"advisor": ""} if self.asked_advisor(first, last) else {}
        for review in reviews_in(self.events):
            if first <= review.at <= last:
                said[review.by] = f"Verdict: {review.verdict}" if review.verdict else review.text
        description = written_review(self.events[last]) if retried else ""
        for text in filter(None, [*map(review_echoed_by, self.events[first : last + 1]), description]):
            said["self"] = text
        return {name: said[name] for name in REVIEWERS if name in said}

    def first_reviews(self) -> tuple[str, dict[str, str]]:
        """The bucket, "" where there was no review, and the reviews that decide it."""
        if reviews := self.reviews(self.at + 1, *self.next_retry(self.at)):
            return "after", reviews
        missing = EVENTS_BEFORE - sum(event.counts for event in self.events[: self.at])
        # A result at the window's edge may be a reviewer's, so go on to its call.
        while (missing > 0 or self.events[0].kind == "result") and self.at < MAX_CALLS_AT_ONCE and self.look_back():
            missing -= self.events[0].counts
        reviews = self.reviews(window_start(self.events, self.at), max(self.at - 1, 0))
        return "before" if reviews else "", reviews

    def runs_late(self, index: int) -> bool:
        """Whether the identical command ran beyond the window, as after a long fix. It searches the bytes."""
        command = text_field(self.call, "command")
        if not command:
            return False
        for line, start, end in lines_with(self.file, spellings(command), self.events[index].offset, MAX_WAIT):
            for call in filter(self.is_retry, events_in_line(line, start)):
                later = islice(events_after(self.file, end), EVENTS_AFTER)
                return took_effect(call, next((event for event in later if event.id == call.id), None))
        return False

    def last_attempt(self) -> tuple[int, bool, bool]:
        """The retry that was not sent back for a review, whether there is one, and whether any was sent back."""
        index, retried = (self.events.index(self.twin), True) if self.twin else self.next_retry(self.at)
        caught = False
        while retried and (result := self.result_of(index)) and result.denial().startswith(NO_REVIEW_PREFIX):
            caught = True
            index, retried = self.next_retry(max(index, self.at))
        if not retried and self.runs_late(index):
            index, retried = self.next_retry(index, most=10_000)
        return index, retried, caught

    def is_reworded(self, event: Event, blocked: list[Action]) -> bool:
        actions = actions_of(event) if event.kind == "call" and blocked else []
        return any(action.is_like(other) for action in actions for other in blocked)

    def next_attempt(self) -> tuple[int | None, bool]:
        """The index of the last identical retry, or else of a reworded one; and whether a retry was sent back."""
        index, retried, caught = self.last_attempt()
        if retried:
            return index, caught
        blocked = actions_of(self.call)
        later = range(self.at + 1, index + 1)
        return next((at for at in later if self.is_reworded(self.events[at], blocked)), None), caught

    def calls_until(self, attempt: int) -> Iterator[tuple[Event, Event | None]]:
        """The calls that took effect since the block, each with its result."""
        for index in range(self.at + 1, attempt):
            call = self.events[index]
            if call.kind == "call" and took_effect(call, result := self.result_of(index)):
                yield call, result

    def changes(self, attempt: int) -> tuple[tuple[str, ...], bool]:
        """The files that were edited between the block and an attempt, and whether anything was changed at all."""
        edited = {}
        changed = not self.is_retry(self.events[attempt])
        for call, _ in self.calls_until(attempt):
            changed |= any(step.git_subcommand in COMMITTING for step in call.steps())
            for path in edited_files(call):
                name = path.removeprefix(self.call.folder + "/")
                if name != path or os.path.basename(path) in self.call.identity():  # as a body file in /tmp may be
                    edited[path] = tidy(name)
        return tuple(edited.values()), changed or bool(edited)

    def is_repaired(self, subject: str, attempt: int, commits_first: bool) -> bool:
        """Whether the failed command has passed since, or the file was changed before the line commits it."""
        for call, result in self.calls_until(attempt):
            if commits_first and any(path.endswith("/" + subject) for path in edited_files(call)):
                return True
            is_rerun = any(" ".join(step.words) == subject for step in call.steps())
            if is_rerun and result and not result.failed and summary_in(result.text)[0] != FAILED:
                return True
        return False

    def settled(self, reason: str, attempt: int, review: str, renewal: str) -> tuple[int, int]:
        """How many warnings were fixed, and how many accepted. One that a new block repeats is counted there."""
        repeated = warnings_in(renewal)
        subjects = [subject for warning, subject in warnings_in(reason).items() if warning not in repeated]
        taken_up = [name for name in subjects if name.lower() in review.lower() or attempt == self.at + 1]
        commits_first = "The same command commits first." in reason
        accepted = 0 if renewal else sum(not self.is_repaired(name, attempt, commits_first) for name in taken_up)
        return len(subjects) - accepted, accepted

    def dropped(self, bucket: str, reviews: dict[str, str], caught: bool) -> Ending:
        """A review that follows the next block is that one's."""
        later = self.following(self.at, EVENTS_AFTER - 1) if bucket == "after" else ()
        if stop := next((at for at in later if self.events[at].denial().startswith(BLOCK_PREFIX)), 0):
            reviews = self.reviews(self.at + 1, stop)
        return Ending(caught=caught, reviewer=next(iter(reviews), ""), review=summed_up(reviews))

    def ending(self, reason: str, bucket: str, reviews: dict[str, str]) -> tuple[Ending, str]:
        """What came next, and the id of the call with which the action went out."""
        attempt, caught = self.next_attempt()
        if attempt is None:
            return self.dropped(bucket, reviews, caught), ""
        result = self.result_of(attempt)
        ran = took_effect(self.events[attempt], result)
        renewal = result.denial() if result and BLOCK_PREFIX in result.denial() else ""
        edited, changed = self.changes(attempt)
        reviews = reviews | self.reviews(self.at + 1, attempt, retried=True)
        fixed, accepted = self.settled(reason, attempt, reviews.get("self", ""), renewal) if ran or renewal else (0, 0)
        ending = Ending(
            ran=ran,
            failed=ran and has_failed(result),
            changed=bool(renewal) or changed and ran,
            caught=caught,
            edited=edited,
            reviewer=next(iter(reviews), ""),
            review=summed_up(reviews),
            fixed=fixed,
            accepted=accepted,
            link=link_in(result),
        )
        return ending, self.events[attempt].id


def summed_up(reviews: dict[str, str]) -> str:
    parts = (text if name == "self" else f"{name}: {text or 'consulted'}"[:300] for name, text in reviews.items())
    return " | ".join(map(one_line, parts))


def edited_files(call: Event) -> list[str]:
    """The local files that a call is known to write or remove."""
    return [path for step in call.steps() for host, path in changed_paths(step) if not host]


# ======================================================================================================================
# stats/blocks.py
# The blocks in a transcript, and their counts.
# ======================================================================================================================

def calls_advisor(path: str) -> bool:
    """Whether the session used the advisor. A subagent's session is its parent's too."""
    for file_path in filter(os.path.isfile, {path, path.rpartition("/subagents/")[0] + ".jsonl"}):
        with open(file_path, "rb") as file:
            lines = (found for found in lines_with(file, ['"advisor"']) if b'"name"' in found[0])
            if any(event.name == "advisor" for line, start, _ in lines for event in events_in_line(line, start)):
                return True
    return False


def denials_in(file: BinaryIO, mark: str, period: Period) -> Iterator[tuple[Story, Event, str]]:
    for line, start, end in lines_with(file, {*spellings(mark), HARD_PREFIX}):
        events = events_in_line(line, start) if b'"is_error"' in line or b"hook_blocking_error" in line else []
        for index, denial in enumerate(events):
            reason = denial.denial(mark)
            if (mark in reason or is_hard_block(reason)) and period.holds(local_time(denial)):
                yield Story(file, events, index, end), denial, reason


def blocks_in(root: str, mark: str, period: Period, path: str) -> list[GatedCall]:
    blocks: dict[str, GatedCall] = {}
    has_advisor = cache(calls_advisor)
    with open(path, "rb") as file:
        for story, denial, reason in denials_in(file, mark, period):
            action = blocked_action(story.call, reason)
            where = (local_time(denial), project_name(root, path, denial.folder), session_of(path))
            block = GatedCall(denial.id or f"{path}:{denial.offset}", *where, action, "hard block")
            if mark in reason:
                bucket, reviews = story.first_reviews()
                bucket = bucket or ("none_with_tool" if has_advisor(path) else "none_no_tool")
                warnings = tuple(warnings_in(reason))
                ending, retry = story.ending(reason, bucket, reviews)
                block = block._replace(answer="block", bucket=bucket, warnings=warnings, ending=ending, retry=retry)
            blocks[block.id] = block
    return list(blocks.values())


def distinct(calls: Iterable[GatedCall]) -> list[GatedCall]:
    """A forked session copies its history. Keep the copy that shows most of what came next."""
    kept: dict[str, GatedCall] = {}
    for call in calls:
        copies = (kept.get(call.id, call), call)
        kept[call.id] = max(copies, key=lambda copy: (copy.ending.tallied() != "dropped", copy.bucket == "after"))
    return list(kept.values())


def tally(values: Iterable[str], keys: Iterable[str] = ()) -> dict[str, int]:
    counts = Counter(filter(None, values))
    return {key: counts[key] for key in keys} or dict(counts.most_common())


def effects(endings: list[Ending]) -> dict[str, int]:
    """What the gate did."""
    return {
        "changed_or_dropped": sum(ending.changed or not ending.ran for ending in endings),
        "warnings_fixed": sum(ending.fixed for ending in endings),
        "warnings_accepted": sum(ending.accepted for ending in endings),
        "went_out_unreviewed": sum(ending.ran and not ending.reviewer for ending in endings),
    }


def summary(everything: list[GatedCall], period: Period) -> dict[str, Any]:
    blocks = [block for block in everything if block.bucket]
    endings = [block.ending for block in blocks]
    days = Counter(str(block.time.date()) for block in blocks if block.time)
    return {
        "blocks": len(blocks),
        "days": len(days),
        **effects(endings),
        "hard_blocks": len(everything) - len(blocks),
        "by_type": tally(block.action.kind for block in blocks),
        "review": tally(map(attrgetter("bucket"), blocks), BUCKETS),
        "reviewers": tally(map(attrgetter("reviewer"), endings), REVIEWERS),
        "outcomes": tally(map(Ending.tallied, endings), OUTCOMES),
        "by_project": tally(map(attrgetter("project"), blocks)),
        "by_day": dict(sorted(days.items())),
        "since": str(period.first) if period.first else min(days, default=None),
        "until": str(period.last) if period.last else max(days, default=None),
    }


# ======================================================================================================================
# stats/replay.py
# What today's gate would have said to past commands.
# ======================================================================================================================

UNSURE_RULES = ("discard", *FINER_PUSH_RULES)  # only git can say whether they hold


# Lines of the commonest readers, with no expansion and no redirect to a file, need no parsing.
READER = (
    r"(cd|ls|cat|head|tail|grep|rg|wc|echo|pwd|git (status|log|diff|show))"
    r"( [^;&|<>`$()\n]*)?((?<= 2)>(&1|/dev/null) ?)?"
)
PLAIN_READING = re.compile(rf"{READER}((;|&&|\|\|?) ?{READER})*")


class Replayed(NamedTuple):
    id: str
    rule: str = ""  # "" where the gate would pass it
    verdict: str = ""
    call: GatedCall | None = None


@cache
def config_in(folder: str) -> Config:
    return Config([project_root(folder), folder] if folder.startswith("/") else [])


@lru_cache(maxsize=2000)
def command_findings(tool: str, command: str, folder: str) -> list[Finding]:
    """Agents repeat their commands."""
    config = config_in(folder)
    if PLAIN_READING.fullmatch(command) and not config.commands:
        return []
    return findings_of(tool, {"command": command}, folder, config)


class Replay:
    """One transcript's shell and MCP calls, each with today's verdict and with what happened to it."""

    def __init__(self, root: str, period: Period, path: str) -> None:
        self.root = root
        self.period = period
        self.path = path
        self.records: list[Replayed] = []
        self.waiting: dict[bytes, tuple[int, str]] = {}  # a gated call's id → its record's index, and its command
        self.blocked: set[str] = set()
        self.echo = ""  # the review that the next gated call may use

    def read(self) -> list[Replayed]:
        with open(self.path, "rb", buffering=CHUNK) as file:
            for line in iter(partial(file.readline, MAX_LINE), b""):
                if b'"tool_use"' in line or self.waiting and any(map(line.count, self.waiting)):
                    for event in events_in(line, 0):
                        self.take(event)
        return self.records

    def take(self, event: Event) -> None:
        if event.kind == "result" and (waiting := self.waiting.pop(event.id.encode("utf-8", "replace"), None)):
            self.finish(event, *waiting)
        elif event.kind == "call" and event.name in SHELL_TOOLS:
            self.echo = review_echoed_by(event) or self.echo
            self.start(event, command_findings(event.name, text_field(event, "command"), event.folder))
        elif event.kind == "call" and event.name.startswith("mcp__"):
            self.start(event, findings_of(event.name, event.input, event.folder, config_in(event.folder)))

    def start(self, call: Event, findings: list[Finding]) -> None:
        moment = local_time(call)
        if not self.period.holds(moment):
            return
        if not findings:
            self.records.append(Replayed(call.id))
            return
        finding = findings[0]
        action = with_others(action_of(finding), [action_of(other) for other in findings if other.call != finding.call])
        review, self.echo = one_line(written_review(call) or self.echo), ""
        answer = "series" if review and finding.post and finding.post.is_small else "no block"
        where = (moment, project_name(self.root, self.path, call.folder), session_of(self.path))
        gated = GatedCall(call.id, *where, action, answer, ending=Ending(review=review))
        self.waiting[call.id.encode("utf-8", "replace")] = len(self.records), call.identity()
        self.waiting = dict(list(self.waiting.items())[-20:])  # some calls never get a result
        self.records.append(Replayed(call.id, finding.rule, finding.verdict, gated))

    def finish(self, result: Event, index: int, command: str) -> None:
        record = self.records[index]
        if result.denial():
            self.blocked.add(command)
        elif command in self.blocked:
            self.blocked -= set() if result.refused else {command}
        elif record.call and not result.refused:
            ending = record.call.ending._replace(ran=True, failed=has_failed(result), link=link_in(result))
            self.records[index] = record._replace(call=record.call._replace(ending=ending))


def replay_in(root: str, period: Period, path: str) -> list[Replayed]:
    return Replay(root, period, path).read()


def listed_in(root: str, mark: str, period: Period, path: str) -> list[GatedCall]:
    """The blocks, and the gated calls that ran without one."""
    blocks = blocks_in(root, mark, period, path)
    retries = {block.retry for block in blocks}
    records = [record for record in replay_in(root, period, path) if record.rule not in UNSURE_RULES]
    return blocks + [
        record.call for record in records if record.call and record.call.ending.ran and record.id not in retries
    ]


def replay_summary(records: Iterable[Replayed]) -> dict[str, Any]:
    seen: set[int] = set()
    rules: dict[str, dict[str, Any]] = {}
    for record in records:
        if record.call and hash(record.id) not in seen:
            empty = {"verdict": record.verdict, "commands": 0, "ran_unblocked": 0, "examples": [], "unblocked": []}
            rule = rules.setdefault(record.rule, empty)
            is_unblocked = record.call.ending.ran and record.call.answer == "no block"
            rule["commands"] += 1
            rule["ran_unblocked"] += is_unblocked
            examples = rule["unblocked" if is_unblocked else "examples"]
            example = record.call.action.text()
            if len(examples) < 3 and example not in examples:
                examples.append(example)
        seen.add(hash(record.id))
    return {"commands": len(seen), "rules": dict(sorted(rules.items(), key=lambda item: -item[1]["commands"]))}


# ======================================================================================================================
# stats/screens.py
# The counts as text for a terminal.
# ======================================================================================================================

def share(count: int, total: int) -> str:
    return f"{count / max(total, 1):.0%}"


def headlines(report: dict[str, Any]) -> list[str]:
    """What the gate did."""
    blocks, days, unreviewed = report["blocks"], report["days"], report["went_out_unreviewed"]
    changed = report["changed_or_dropped"]
    lines = [
        f"{changed} of {counted(blocks, 'block')} led to a change or a drop ({share(changed, blocks)}).",
        f"{counted(report['warnings_fixed'], 'warning')} fixed, {report['warnings_accepted']} accepted.",
        f"{unreviewed} went out unreviewed ({share(unreviewed, blocks)}).",
    ]
    if (held := report["review"]["none_with_tool"] + report["review"]["none_no_tool"] - unreviewed) > 0:
        lines.append(f'Also under "no review": {held} dropped, or held back until reviewed.')
    rate = f"{counted(blocks, 'block')} on {counted(days, 'active day')}, {blocks / max(days, 1):.1f} a day."
    return [*lines, f"{rate} Hard blocks: {report['hard_blocks']}."]


def timeline(report: dict[str, Any], most: int) -> tuple[str, list[tuple[date, int]]]:
    """The chart's title and its bars, from the first day with a block. A period of more than `most` days is grouped."""
    if not report["by_day"]:
        return "Blocks a day", []
    first, last = date.fromisoformat(min(report["by_day"])), date.fromisoformat(report["until"])
    width = (last - first).days // most + 1
    counts = [0] * ((last - first).days // width + 1)
    for day, count in report["by_day"].items():
        counts[(date.fromisoformat(day) - first).days // width] += count
    title = "Blocks a day" if width == 1 else f"Blocks per {width} days"
    return title, [(first + timedelta(index * width), count) for index, count in enumerate(counts)]


def tables(report: dict[str, Any]) -> dict[str, list[tuple[str, int]]]:
    def top(counts: dict[str, int]) -> list[tuple[str, int]]:
        rows = list(counts.items())
        return rows if len(rows) <= 6 else [*rows[:5], (f"{len(rows) - 5} others", sum(count for _, count in rows[5:]))]

    return {
        "Review": [(BUCKETS[key], count) for key, count in report["review"].items()],
        "What came next": [(OUTCOMES[key], count) for key, count in report["outcomes"].items()],
        "Who reviewed": [(REVIEWERS[key], count) for key, count in report["reviewers"].items()],
        "Kinds": top(report["by_type"]),
        "Projects": top(report["by_project"]),
    }


def screen(report: dict[str, Any], colour: bool) -> str:
    """The days on the left and the tables on the right, in 80 columns."""

    def paint(text: str, code: int) -> str:
        return f"\033[{code}m{text}\033[0m" if colour else text

    heading, bars = timeline(report, most=31)
    peak = max((count for _, count in bars), default=0) or 1
    left = [paint(heading.ljust(32), 1)]
    for day, count in bars:
        left.append(f"{day:%a %b %d} {count or '':>4} " + paint(("█" * -(-count * 14 // peak)).ljust(16), 36))
    right = []
    for title, rows in tables(report).items():
        total = sum(count for _, count in rows)
        right += [paint(title, 1), *(f"  {tidy(name, 34):<34}{n:>6} {share(n, total):>4}" for name, n in rows)]
    left += [" " * 32] * (len(right) - len(left))
    right += [""] * (len(left) - len(right))
    title = "Advisor gate" + (f", {report['since']} to {report['until']}" if report["since"] else "")
    body = [(day + row).rstrip() for day, row in zip(left, right)]
    return "\n".join([paint(title, 1), *headlines(report), "", *body])


def plain(blocks: list[GatedCall], report: dict[str, Any]) -> str:
    counted = [block for block in blocks if block.bucket]
    kinds, buckets = Counter(block.action.kind for block in counted), Counter(block.bucket for block in counted)
    return f"blocks {report['blocks']} days {report['days']}\nby type {dict(kinds)}\nreview {dict(buckets)}"


def replay_screen(report: dict[str, Any]) -> str:
    gated = sum(rule["commands"] for rule in report["rules"].values())
    commands = counted(report["commands"], "command")
    lines = [f"Of {commands}, today's gate would stop {gated} ({share(gated, report['commands'])}), retries included."]
    for name, rule in report["rules"].items():
        lines += [
            "",
            f"{name} ({rule['verdict']}): {rule['commands']}, of which {rule['ran_unblocked']} ran with no block",
        ]
        if name in UNSURE_RULES:
            lines.append("  (an upper bound: the gate asks git before it stops these)")
        lines += [f"  {example}" for example in rule["examples"]]
        lines += [f"  {example}   <- ran with no block" for example in rule["unblocked"]]
    return "\n".join([*lines, "", "Only the text was judged: no scripts, aliases, runners or repositories were read."])


def nothing_found(root: str, files: int, period: Period, mark: str) -> str:
    dates = f" from {period.first or 'the start'} to {period.last or 'today'}" if any(period) else ""
    if not files:
        return f"No transcripts{dates} in {root}.\nTry --all, --projects DIR, or another --project."
    place = f"{dates} in {counted(files, 'transcript')} under {root}"
    if mark != BLOCK_PREFIX:
        return f"No denial holds {mark!r}{place}.\nFor a period use --days N, and for a project --project NAME."
    return (
        f"No blocks{place}.\n"
        "Try --all, --replay to see what the gate would stop, or `install.py --check` to see whether it is on."
    )


# ======================================================================================================================
# stats/page.py
# The counts as a page to share.
# ======================================================================================================================

PAGE_START = (
    '<!doctype html>\n<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">'
    "<title>Advisor gate</title>"
)


STYLE = """
:root { color-scheme: light dark; --page: #fbfaf8; --card: #fff; --ink: #1d2329; --soft: #5c6670; --line: #e2e0db;
  --bar: #2b6cb0 }
@media (prefers-color-scheme: dark) { :root { --page: #14181c; --card: #1d2329; --ink: #e8eaec; --soft: #9aa4ae;
  --line: #333c45; --bar: #6cb2f0 } }
body { font: 15px/1.5 system-ui, sans-serif; background: var(--page); color: var(--ink); max-width: 960px;
  margin: 2rem auto; padding: 0 1rem }
h1 { margin: 0 } h2 { font-size: 1rem; margin: 0 0 .6rem } p { margin: .2rem 0; color: var(--soft) }
p.lead { font-size: 1.15rem; color: var(--ink) }
main { display: grid; gap: 1rem; grid-template-columns: repeat(auto-fit, minmax(min(100%, 400px), 1fr));
  margin-top: 1rem }
section { background: var(--card); border: 1px solid var(--line); border-radius: 8px; padding: 1rem }
section:first-child { grid-column: 1 / -1 }
svg { width: 100%; display: block } rect { fill: var(--bar) } line { stroke: var(--line) }
text { fill: var(--soft); font-size: 11px; text-anchor: middle }
table { width: 100%; border-collapse: collapse } td { padding: .15rem .3rem; overflow-wrap: anywhere }
td.number { text-align: right; width: 2.6rem; white-space: nowrap; font-variant-numeric: tabular-nums }
td.bar { width: 15% } td.bar div { height: .7rem; background: var(--bar); border-radius: 2px }
"""


def chart(bars: list[tuple[date, int]]) -> str:
    peak, step = max((count for _, count in bars), default=0) or 1, 860 / max(len(bars), 7)
    shapes = ['<line x1="20" x2="880" y1="170" y2="170"/>']
    for index, (day, count) in enumerate(bars):
        middle, height = 20 + (index + 0.5) * step, 150 * count / peak
        box = f'x="{middle - step * 0.4:.1f}" y="{170 - height:.1f}" width="{step * 0.8:.1f}" height="{height:.1f}"'
        shapes.append(f'<rect {box} rx="2"><title>{day}: {count}</title></rect>')
        shapes.append(f'<text x="{middle:.1f}" y="{165 - height:.1f}">{count or ""}</text>')
        if index % (len(bars) // 10 + 1) == 0:
            shapes.append(f'<text x="{middle:.1f}" y="187">{day:%b %d}</text>')
    return f'<svg viewBox="0 0 900 195" role="img" aria-label="Blocks over time">{"".join(shapes)}</svg>'


def page(report: dict[str, Any]) -> str:
    """Counts, dates and project names only: commands and transcript text may be secret."""
    from html import escape

    heading, bars = timeline(report, most=45)
    sections = {heading: chart(bars)}
    for title, rows in tables(report).items():
        shares = [(name, count, share(count, sum(count for _, count in rows))) for name, count in rows]
        cells = (
            f'<tr><td>{escape(name)}<td class="bar"><div style="width:{part}"></div>'
            f'<td class="number">{count}<td class="number">{part}'
            for name, count, part in shares
        )
        sections[title] = f"<table>{''.join(cells)}</table>"
    dates = f"{report['since']} to {report['until']}" if report["since"] else ""
    lead = "".join(f'<p class="lead">{escape(line)}</p>' for line in headlines(report))
    return (
        f"{PAGE_START}<style>{STYLE}</style>\n<h1>Advisor gate</h1><p>{dates}</p>{lead}\n<main>"
        + "".join(f"<section><h2>{title}</h2>{body}</section>\n" for title, body in sections.items())
        + "</main></html>\n"
    )


def is_own_page(path: str) -> bool:
    with open(path, "rb") as file:
        return file.read(len(PAGE_START)) in (b"", PAGE_START.encode())


def write_page(path: str, report: dict[str, Any]) -> None:
    if path:
        with open(path, "w", encoding="utf-8") as file:
            file.write(page(report))
        print(f"Wrote {path}", file=sys.stderr)


# ======================================================================================================================
# stats/main.py
# The command line.
# ======================================================================================================================

def day(text: str) -> date:
    try:
        return date.fromisoformat(text)
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text!r} is not a date such as 2027-01-31") from None


def argument_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description="What went out, and what the gate changed. It only reads transcripts.")
    parser.add_argument("mark", nargs="?", default=BLOCK_PREFIX, help="a number of days, or text in a denial")
    start = parser.add_mutually_exclusive_group()
    start.add_argument("--days", type=int, default=28, metavar="N", help="the last N days, in local time (default: 28)")
    start.add_argument("--since", type=day, metavar="DATE", help="from this day on")
    start.add_argument("--all", action="store_true", help="every transcript")
    parser.add_argument("--until", type=day, metavar="DATE", help="up to and including this day")
    parser.add_argument("--project", default="", metavar="NAME", help="only this project")
    parser.add_argument("--projects", metavar="DIR", help="where the transcripts are (default: ~/.claude/projects)")
    form = parser.add_mutually_exclusive_group()
    form.add_argument("--plain", action="store_true", help="three lines of counts")
    form.add_argument("--json", action="store_true", help="the report as JSON")
    parser.add_argument("--list", action="store_true", help="each gated call, with its review and its outcome")
    parser.add_argument("--html", default="", metavar="FILE", help="write a page to share, with no command text")
    parser.add_argument("--replay", action="store_true", help="what today's gate would have said to past commands")
    parser.add_argument("--version", action="version", version=f"advisor-gate {__version__}")
    return parser


def misuse(options: argparse.Namespace, last: date) -> Iterator[str]:
    if not 0 < options.days <= last.toordinal():
        yield "--days must be at least 1, and reach no further back than the calendar"
    if options.since and options.since > last:
        yield f"--since {options.since} is after {last}"
    if not options.mark:
        yield "the text to look for is empty"
    if options.replay and any((options.plain, options.list, options.html)):
        yield "--replay goes only with --json"
    if options.list and options.plain:
        yield "--list does not go with --plain"
    if os.path.isfile(options.html) and not is_own_page(options.html):
        yield f"--html would overwrite {options.html}, which is not a page of this script's. Choose another name"


def parse_arguments(argv: list[str] | None) -> tuple[argparse.Namespace, Period]:
    parser = argument_parser()
    options = parser.parse_args(argv)
    if options.mark.isdecimal():
        options.days, options.mark = int(options.mark), BLOCK_PREFIX
    elif options.mark != BLOCK_PREFIX:
        print(f"Counting only denials that hold {options.mark!r}. For a project, use --project.", file=sys.stderr)
    last = options.until or date.today()
    for problem in misuse(options, last):
        parser.error(problem)
    if options.all:
        return options, Period(None, options.until)
    return options, Period(options.since or last - timedelta(options.days - 1), last)


def replay_text(options: argparse.Namespace, records: Iterable[Replayed]) -> tuple[str, bool]:
    for problem in config_in("").problems:
        print(problem, file=sys.stderr)
    report = replay_summary(records)
    return json.dumps(report, indent=2) if options.json else replay_screen(report), bool(report["commands"])


def calls_text(options: argparse.Namespace, calls: list[GatedCall], report: dict[str, Any]) -> str:
    if options.list:
        rows = list_rows(calls)
        return json.dumps(rows, indent=2) if options.json else list_screen(rows)
    if options.json:
        return json.dumps(report, indent=2)
    if options.plain:
        return plain(calls, report)
    return screen(report, colour=sys.stdout.isatty() and not os.environ.get("NO_COLOR"))


def report_text(options: argparse.Namespace, period: Period, skipped: list[str]) -> str:
    root = os.path.abspath(os.path.expanduser(options.projects or config_folder() + "/projects"))
    files = transcripts(root, period, skipped) if os.path.exists(root) else []
    if options.project:
        files = of_project(root, files, options.project)
    if options.replay:
        text, has_any = replay_text(options, scan(partial(replay_in, root, period), files, skipped))
    else:
        reader = listed_in if options.list else blocks_in
        calls = distinct(scan(partial(reader, root, options.mark, period), files, skipped))
        blocks = [call for call in calls if call.answer in ("block", "hard block")]
        report = {**summary(blocks, period), "skipped_files": len(skipped)}
        text, has_any = calls_text(options, calls, report), bool(calls)
        write_page(options.html, report)
    if has_any:
        return text
    nothing = nothing_found(root, len(files), period, options.mark)
    if options.json or options.plain:
        print(nothing, file=sys.stderr)
        return text
    return nothing


def main(argv: list[str] | None = None) -> int:
    options, period = parse_arguments(argv)
    skipped: list[str] = []
    sys.stdout.reconfigure(errors="replace")  # type: ignore[union-attr]
    try:
        print(report_text(options, period, skipped), flush=True)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or the flush at exit would complain
    except OSError as error:
        print(f"gate_stats.py: {describe(error)}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    if skipped:
        lines = [f"Skipped {counted(len(skipped), 'file')}:", *(tidy(line, 300) for line in skipped[:10])]
        print("\n  ".join(lines), file=sys.stderr)
    return 0


if __name__ == "__main__":
    sys.exit(main())
