#!/usr/bin/env python3
"""advisor-gate: how often the gate fired, whether a review followed, and whether anything went out unreviewed.

It only reads Claude Code's transcripts.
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
sys.dont_write_bytecode, sys.pycache_prefix = True, os.path.expanduser("~/.cache/advisor-gate")
import gate

sys.pycache_prefix = None

import argparse
import json
import re
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from datetime import date, datetime, timedelta
from functools import cache, partial
from itertools import chain, islice, takewhile
from math import inf
from typing import Any, BinaryIO, NamedTuple, TypeVar

Record = TypeVar("Record")

CHUNK = 256 << 10  # small enough to stay in the processor's cache between searches
MAX_LINE = 8 << 20  # a longer line is counted as one event, and not decoded
MAX_LOOKBACK = 24 << 20  # bytes before a denial
MAX_WAIT = 2 << 20  # bytes after a block's window in which a late retry is looked for
MAX_CALLS_AT_ONCE = 200  # events between a call and its result
PARALLEL_FROM = 64 << 20  # bytes of transcripts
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
FIRST_KINDS = {"push": "git push", "pr": "gh pr", "issue": "gh issue", "prod": "production"}  # in order of precedence


class Block(NamedTuple):
    id: str
    time: datetime | None
    project: str
    kind: str
    action: str
    bucket: str = ""  # "" for a hard block
    reviewer: str = ""
    outcome: str = ""
    ran: bool = False


class Period(NamedTuple):
    first: date | None
    last: date | None

    def holds(self, moment: datetime | None) -> bool:
        if moment is None:
            return self == (None, None)
        return (self.first or date.min) <= moment.date() <= (self.last or date.max)


# ======================================================================================================================
# Files: search the bytes, and decode only what is near a hit
# ======================================================================================================================


def slug(path: str) -> str:
    """A folder's path as the client spells it in the name of a project's folder."""
    return re.sub("[^A-Za-z0-9]", "-", path)


def transcripts(root: str, project: str, period: Period, skipped: list[str]) -> list[tuple[str, int]]:
    """Each transcript's path and size. One last written before the period cannot hold anything from it."""
    found = []
    for folder, _, names in os.walk(root, onerror=lambda error: skipped.append(describe(error)), followlinks=True):
        for path in (os.path.join(folder, name) for name in names if name.endswith(".jsonl")):
            status = gate.file_status(path)
            if not status or not gate.is_file(path):
                skipped.append(f"{path}: not a readable file")
            elif not period.first or date.fromtimestamp(status.st_mtime) >= period.first:
                found.append((path, status.st_size))
    wanted = slug(os.path.abspath(project) if project == "." else project.rstrip("/")).lower()
    named = [(file, slug(project_folder(root, file[0])).lower()) for file in found]
    exact = [file for file, name in named if project and f"-{name}".endswith("-" + wanted.lstrip("-"))]
    return exact or [file for file, name in named if wanted in name]


def project_folder(root: str, path: str) -> str:
    first, nested, _ = path.removeprefix(root).lstrip("/").partition("/")
    return (first if nested else os.path.basename(root)).partition("--claude-worktrees-")[0]


def describe(error: OSError) -> str:
    return f"{error.filename}: {error.strerror}"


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
            line_start = next(gate.lines_before(file, hit, MAX_LINE), (b"", hit))[1]
            line, line_start, end = next(lines_from(file, line_start), (b"", hit, hit))
            yield line, line_start, end


def spellings(text: str) -> set[str]:
    """How the start of a string can stand in JSON."""
    return {json.dumps(text[:100], ensure_ascii=ascii)[1:-1] for ascii in (True, False)}


def events_in(line: bytes, offset: int) -> list[gate.Event]:
    events = gate.events_in(line, offset) if 0 < len(line) <= MAX_LINE else [gate.Event("other", {}, offset)]
    for event in events if len(line) > CHUNK else ():  # a window of such lines would fill the memory
        event.text = event.text[:CHUNK]
        event.input = {key: value[:CHUNK] if isinstance(value, str) else value for key, value in event.input.items()}
    return events


def events_after(file: BinaryIO, offset: int) -> Iterator[gate.Event]:
    return (event for line, start, _ in lines_from(file, offset) for event in events_in(line, start))


def events_before(file: BinaryIO, offset: int) -> Iterator[gate.Event]:
    lines = gate.lines_before(file, offset, MAX_LOOKBACK)
    return (event for line, start in lines if line for event in reversed(events_in(line, start)))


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


# ======================================================================================================================
# Blocks: what each one stopped, and what came next
# ======================================================================================================================


def local_time(event: gate.Event) -> datetime | None:
    try:
        return datetime.fromisoformat(re.sub(r"\.\d+", "", event.time).replace("Z", "+00:00")).astimezone()
    except (ValueError, OverflowError):
        return None


@cache
def project_name(folder_name: str, working_folder: str) -> str:
    path = working_folder
    while path.count("/") > 1 and slug(path) != folder_name:
        path = gate.parent(path)
    name = gate.base_name(path) if slug(path) == folder_name else re.sub("^-(home|Users)-[^-]+-", "", folder_name)
    return gate.tidy(name, 60)


@cache
def default_config() -> gate.Config:
    """The kind of a past block must not depend on today's settings."""
    config = gate.Config()
    config.prod_hosts, config.commands = [], []
    config.rules = dict.fromkeys(gate.RULES, ("review", ""))
    return config


def findings_of(call: gate.Event, config: gate.Config) -> list[gate.Finding]:
    findings = gate.Judge(call.folder or gate.SOME_OUTPUT, config, None).tool_call(call.name, call.input)
    return [finding for finding in findings if finding.verdict != "pass"]


def kinds_of(call: gate.Event) -> dict[str, str]:
    """Each kind of gated action in a call → the first action of that kind."""
    return {finding.kind(): finding.action for finding in reversed(findings_of(call, default_config()))}


def kind_and_action(call: gate.Event, reason: str) -> tuple[str, str]:
    """From the command where its text shows that; else from the denial, which may name what a script runs."""
    actions = kinds_of(call)
    if "reset-hard" in actions and reason.startswith(gate.HARD_PREFIX):
        return "reset-hard", actions["reset-hard"]
    if actions:
        kind = next(kind for kind in (*FIRST_KINDS, *reversed(actions)) if kind in actions)
        return kind, gate.tidy(actions[kind], 40)
    text = gate.string(call.input.get("command")) + "".join(re.findall("(?m)^Found .*|a production", reason))
    sentences = {rule: gate.SENTENCES.get(rule, "").partition(", which")[2] for rule in gate.RULES}
    signs = [*FIRST_KINDS.items(), *sentences.items(), ("runner", "runner")]
    kind = next((kind for kind, sign in signs if sign and sign in text + reason[:80]), "other")
    return kind, FIRST_KINDS.get(kind, kind)


def calls_advisor(path: str) -> bool:
    """Whether the session used the advisor. A subagent's session is its parent's too."""
    for file_path in filter(gate.is_file, {path, path.rpartition("/subagents/")[0] + ".jsonl"}):
        with open(file_path, "rb") as file:
            lines = (found for found in lines_with(file, ['"advisor"']) if b'"name"' in found[0])
            if any(event.name == "advisor" for line, start, _ in lines for event in events_in(line, start)):
                return True
    return False


class Story:
    """The events around one denial, read only as far as they are needed."""

    def __init__(self, file: BinaryIO, line: list[gate.Event], index: int, end: int) -> None:
        """The denial is event `index` of a line that ends at offset `end`."""
        denial, self.file = line[index], file
        self.earlier = chain(reversed(line[:index]), events_before(file, denial.offset))
        self.later = chain(line[index + 1 :], events_after(file, end))
        self.events, self.at = [denial], 0  # `at` is the index of the denial
        self.call = gate.Event("other", {}, 0)
        while self.at < MAX_CALLS_AT_ONCE and self.call.kind != "call" and self.look_back():
            if self.events[0].kind == "call" and self.events[0].id == denial.id:
                self.call = self.events[0]
        # The same call again in the same message comes before the denial.
        twins = (event for event in self.events[1 : self.at] if event.repeats(self.call.name, self.call.input))
        self.twin = next(twins, None)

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

    def next_retry(self, start: int, most: int = gate.EVENTS_AFTER - 1) -> tuple[int, bool]:
        """The index of the identical retry, or of the end of the window; and whether it is a retry."""
        index = start
        for index in self.following(start, most):
            if self.events[index].repeats(self.call.name, self.call.input):
                return index, True
        return index, False

    def result_of(self, index: int) -> gate.Event | None:
        later = (self.events[position] for position in self.following(index, gate.EVENTS_AFTER))
        return next((event for event in later if event.kind == "result" and event.id == self.events[index].id), None)

    def reviewer(self, first: int, last: int, retried: bool = False) -> str:
        """The most independent reviewer among these events, the retry's description included."""
        if self.events[last].name == "advisor":
            self.result_of(last)  # whether it failed stands just outside the window
        events = gate.mark_reviews(self.events)[first : last + 1]
        found = {"advisor" if event.name == "advisor" and not event.failed else event.reviewer for event in events}
        description = gate.string(self.events[last].input.get("description"))
        if retried and self.call.name in gate.SHELL_TOOLS and not gate.missing_findings(description):
            found.add("self")
        return next((name for name in REVIEWERS if name in found), "")

    def review(self) -> tuple[str, str]:
        """The bucket, "" where there was no review, and the reviewer."""
        if reviewer := self.reviewer(self.at + 1, *self.next_retry(self.at)):
            return "after", reviewer
        missing = gate.EVENTS_BEFORE - sum(event.counts for event in self.events[: self.at])
        # A result at the window's edge may be a reviewer's, so go on to its call.
        while (missing > 0 or self.events[0].kind == "result") and self.at < MAX_CALLS_AT_ONCE and self.look_back():
            missing -= self.events[0].counts
        reviewer = self.reviewer(gate.window_start(self.events, self.at), max(self.at - 1, 0))
        return "before" if reviewer else "", reviewer

    def runs_late(self, index: int) -> bool:
        """Whether the identical command ran beyond the window, as after a long fix. It searches the bytes."""
        command = gate.string(self.call.input.get("command"))
        for line, start, end in (
            lines_with(self.file, spellings(command), self.events[index].offset, MAX_WAIT) if command else ()
        ):
            for call in (event for event in events_in(line, start) if event.repeats(self.call.name, self.call.input)):
                later = islice(events_after(self.file, end), gate.EVENTS_AFTER)
                return gate.took_effect(call, next((event for event in later if event.id == call.id), None))
        return False

    def last_attempt(self) -> tuple[int, bool, bool]:
        """The retry that was not sent back for a review, whether there is one, and whether any was sent back."""
        index, retried = (self.events.index(self.twin), True) if self.twin else self.next_retry(self.at)
        caught = False
        while retried and (result := self.result_of(index)) and result.denial().startswith(gate.NO_REVIEW_PREFIX):
            caught = True
            index, retried = self.next_retry(max(index, self.at))
        if not retried and self.runs_late(index):
            index, retried = self.next_retry(index, most=10_000)
        return index, retried, caught

    def outcome(self, kind: str) -> tuple[str, bool, str]:
        """What came next, whether the action went out, and who had reviewed it since the block by then."""
        index, retried, caught = self.last_attempt()
        calls = [at for at in range(self.at + 1, index + (not retried)) if self.events[at].kind == "call"]
        reworded = (at for at in calls if kind in kinds_of(self.events[at]))
        attempt = index if retried else next(reworded, None)
        result = None if attempt is None else self.result_of(attempt)
        ran = attempt is not None and gate.took_effect(self.events[attempt], result)
        if retried and ran:
            changed = any(effect.edits or effect.commits for effect in (gate.Effect(self.events[at]) for at in calls))
        else:  # reworded, or blocked anew for a new commit
            changed = attempt is not None and (not retried or bool(result and gate.BLOCK_PREFIX in result.denial()))
        outcome = "caught" if caught else "changed" if changed else "ran" if ran else "dropped"
        return outcome, ran, self.reviewer(self.at + 1, attempt, retried=True) if ran and attempt else ""


def is_hard_block(reason: str) -> bool:
    """Other hooks start their denials in the same way."""
    return reason.startswith(gate.HARD_PREFIX) and bool(re.search(r"\b(git|gate|runner)\b", reason))


def blocks_in(root: str, mark: str, period: Period, path: str) -> list[Block]:
    blocks: dict[str, Block] = {}
    has_advisor = cache(calls_advisor)
    with open(path, "rb") as file:
        for line, start, end in lines_with(file, {*spellings(mark), gate.HARD_PREFIX}):
            events = events_in(line, start) if b'"is_error"' in line or b"hook_blocking_error" in line else []
            for index, denial in enumerate(events):
                reason, moment = denial.denial(mark), local_time(denial)
                if not ((mark in reason or is_hard_block(reason)) and period.holds(moment)):
                    continue
                story = Story(file, events, index, end)
                project = project_name(project_folder(root, path), denial.folder)
                block = Block(denial.id or f"{path}:{start}", moment, project, *kind_and_action(story.call, reason))
                if mark in reason:
                    bucket, reviewer = story.review()
                    outcome, ran, late_reviewer = story.outcome(block.kind)
                    bucket = bucket or ("none_with_tool" if has_advisor(path) else "none_no_tool")
                    block = Block(*block[:5], bucket, reviewer or late_reviewer, outcome, ran)
                blocks[block.id] = block
    return list(blocks.values())


def distinct(blocks: Iterable[Block]) -> list[Block]:
    """A forked session copies its history. Keep the copy that shows most of what came next."""
    kept: dict[str, Block] = {}
    for block in blocks:
        copies = (kept.get(block.id, block), block)
        kept[block.id] = max(copies, key=lambda copy: (copy.outcome != "dropped", copy.bucket == "after"))
    return list(kept.values())


def summary(everything: list[Block], period: Period) -> dict[str, Any]:
    blocks = [block for block in everything if block.bucket]
    days = Counter(block.time.date() for block in blocks if block.time)

    def tally(field: str, keys: Iterable[str] = ()) -> dict[str, int]:
        counts = Counter(filter(None, (getattr(block, field) for block in blocks)))
        return {key: counts[key] for key in keys} or dict(counts.most_common())

    first, last = period.first or min(days, default=None), period.last or max(days, default=None)
    return {
        "blocks": len(blocks),
        "days": len(days),
        "by_type": tally("kind"),
        "review": tally("bucket", BUCKETS),
        "went_out_unreviewed": sum(block.ran and not block.reviewer for block in blocks),
        "hard_blocks": len(everything) - len(blocks),
        "reviewers": tally("reviewer", REVIEWERS),
        "outcomes": tally("outcome", OUTCOMES),
        "by_project": tally("project"),
        "by_day": {str(day): count for day, count in sorted(days.items())},
        "since": first and str(first),
        "until": last and str(last),
    }


# ======================================================================================================================
# Replay: what today's gate would have said
# ======================================================================================================================


class Replayed(NamedTuple):
    id: str
    rule: str = ""  # "" where the gate would pass it
    verdict: str = ""
    example: str = ""
    unblocked: bool = False  # it ran, and no block came first


def replay_in(period: Period, path: str) -> list[Replayed]:
    records: list[Replayed] = []
    waiting: dict[str, tuple[int, str]] = {}  # a gated call's id → its record and its command
    blocked: set[str] = set()
    with open(path, "rb") as file:
        for line, start, _ in lines_from(file, 0):
            wanted = b'"tool_use"' in line or any(gate.encode(call) in line for call in waiting)
            for event in events_in(line, start) if wanted else ():
                if event.kind == "result" and event.id in waiting:
                    index, command = waiting.pop(event.id)
                    ran = gate.took_effect(event, event)
                    records[index] = records[index]._replace(unblocked=ran and command not in blocked)
                    if ran:
                        blocked.discard(command)
                    elif event.denial():
                        blocked.add(command)
                elif event.kind == "call" and (event.name in gate.SHELL_TOOLS or event.name.startswith("mcp__")):
                    if period.holds(local_time(event)):
                        records.append(replayed(event))
                        if records[-1].rule:
                            waiting[event.id] = len(records) - 1, gate.identity(event.name, event.input)
                            waiting = dict(list(waiting.items())[-20:])  # some calls never get a result
    return records


@cache
def config_in(folder: str) -> gate.Config:
    return gate.Config([gate.folder_holding(".git", folder), folder] if folder.startswith("/") else [])


def replayed(call: gate.Event) -> Replayed:
    for finding in findings_of(call, config_in(call.folder)):
        # Up to the first option only: option values are where tokens and passwords stand.
        words = finding.call.words
        shown = words if finding.call.program == "git" else list(takewhile(lambda word: word[:1] != "-", words))
        shown = [finding.action, *finding.details] if finding.details or not shown else shown
        example = " ".join(word.partition("=")[0] for word in shown) + (f" (on {finding.host})" if finding.host else "")
        return Replayed(call.id, finding.rule, finding.verdict, gate.tidy(example, 100))
    return Replayed(call.id)


def replay_summary(records: Iterable[Replayed]) -> dict[str, Any]:
    seen: set[int] = set()
    rules: dict[str, dict[str, Any]] = {}
    for record in records:
        if hash(record.id) not in seen and record.rule:
            empty = {"verdict": record.verdict, "commands": 0, "ran_unblocked": 0, "examples": [], "unblocked": []}
            rule = rules.setdefault(record.rule, empty)
            rule["commands"] += 1
            rule["ran_unblocked"] += record.unblocked
            examples = rule["unblocked" if record.unblocked else "examples"]
            examples += [record.example] * (len(examples) < 3 and record.example not in examples)
        seen.add(hash(record.id))
    return {"commands": len(seen), "rules": dict(sorted(rules.items(), key=lambda item: -item[1]["commands"]))}


# ======================================================================================================================
# Reports
# ======================================================================================================================


def share(count: int, total: int) -> str:
    return f"{count / max(total, 1):.0%}"


def headline(report: dict[str, Any]) -> str:
    blocks, days = report["blocks"], report["days"]
    rate = f"{gate.counted(blocks, 'block')} on {gate.counted(days, 'active day')}, {blocks / max(days, 1):.1f} a day."
    return (
        f"{rate} {report['went_out_unreviewed']} went out unreviewed ({share(report['went_out_unreviewed'], blocks)})."
    )


def timeline(report: dict[str, Any], most: int) -> tuple[str, list[tuple[date, int]]]:
    """The chart's title and its bars. A period of more than `most` days is grouped."""
    if not report["by_day"]:
        return "Blocks a day", []
    first, last = date.fromisoformat(report["since"]), date.fromisoformat(report["until"])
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


def hard_blocks_line(report: dict[str, Any]) -> str:
    return f"Hard blocks (reset --hard, runner, config): {report['hard_blocks']}"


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
        right += [paint(title, 1), *(f"  {gate.tidy(name, 34):<34}{n:>6} {share(n, total):>4}" for name, n in rows)]
    left += [" " * 32] * (len(right) - len(left))
    right += [""] * (len(left) - len(right))
    title = "Advisor gate" + (f", {report['since']} to {report['until']}" if report["since"] else "")
    body = [(day + row).rstrip() for day, row in zip(left, right)]
    return "\n".join([paint(title, 1), headline(report), hard_blocks_line(report), "", *body])


def plain(blocks: list[Block], report: dict[str, Any]) -> str:
    counted = [block for block in blocks if block.bucket]
    kinds, buckets = Counter(block.kind for block in counted), Counter(block.bucket for block in counted)
    return f"blocks {report['blocks']} days {report['days']}\nby type {dict(kinds)}\nreview {dict(buckets)}"


def block_list(blocks: list[Block]) -> str:
    lines = []
    for block in sorted(blocks, key=lambda block: block.time.timestamp() if block.time else 0):
        when = block.bucket if block.bucket in ("after", "before") else "later"
        review = f"reviewed {when} by {REVIEWERS[block.reviewer]}" if block.reviewer else "no review"
        ending = ", then ran" if block.ran and block.outcome != "ran" else ""
        outcome = f"{OUTCOMES[block.outcome]}, {review}{ending}" if block.bucket else "hard block"
        moment = f"{block.time:%Y-%m-%d %H:%M}" if block.time else "undated"
        lines.append(f"{moment:<16}  {block.project:<16}  {block.action:<20}  {outcome}")
    return "\n".join(lines)


def replay_screen(report: dict[str, Any]) -> str:
    gated = sum(rule["commands"] for rule in report["rules"].values())
    commands = gate.counted(report["commands"], "command")
    lines = [f"Of {commands}, today's gate would stop {gated} ({share(gated, report['commands'])}), retries included."]
    for name, rule in report["rules"].items():
        lines += [
            "",
            f"{name} ({rule['verdict']}): {rule['commands']}, of which {rule['ran_unblocked']} ran with no block",
        ]
        lines += ["  (an upper bound: the gate stops these only when work would be lost)"] * (name == "discard")
        lines += [f"  {example}" for example in rule["examples"]]
        lines += [f"  {example}   <- ran with no block" for example in rule["unblocked"]]
    return "\n".join([*lines, "", "Only the text was judged: no scripts, aliases, runners or repositories were read."])


STYLE = """
:root { color-scheme: light dark; --page: #fbfaf8; --card: #fff; --ink: #1d2329; --soft: #5c6670; --line: #e2e0db;
  --bar: #2b6cb0 }
@media (prefers-color-scheme: dark) { :root { --page: #14181c; --card: #1d2329; --ink: #e8eaec; --soft: #9aa4ae;
  --line: #333c45; --bar: #6cb2f0 } }
body { font: 15px/1.5 system-ui, sans-serif; background: var(--page); color: var(--ink); max-width: 960px;
  margin: 2rem auto; padding: 0 1rem }
h1 { margin: 0 } h2 { font-size: 1rem; margin: 0 0 .6rem } p { margin: .2rem 0; color: var(--soft) }
p.lead { font-size: 1.25rem; color: var(--ink); margin-top: 1rem }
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
    return (
        '<!doctype html>\n<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">'
        f"<title>Advisor gate</title><style>{STYLE}</style>\n<h1>Advisor gate</h1><p>{dates}</p>"
        f'<p class="lead">{headline(report)}</p><p>{hard_blocks_line(report)}</p>\n<main>'
        + "".join(f"<section><h2>{title}</h2>{body}</section>\n" for title, body in sections.items())
        + "</main></html>\n"
    )


def nothing_found(root: str, files: int, period: Period) -> str:
    dates = f" from {period.first or 'the start'} to {period.last or 'today'}" * any(period)
    if not files:
        return f"No transcripts{dates} in {root}.\nTry --all, --projects DIR, or another --project."
    return (
        f"No blocks{dates} in {gate.counted(files, 'transcript')} under {root}.\n"
        "Try --all, --replay to see what the gate would stop, or `install.py --check` to see whether it is on."
    )


# ======================================================================================================================
# Entry
# ======================================================================================================================


def day(text: str) -> date:
    try:
        return date.fromisoformat(text)
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text!r} is not a date such as 2027-01-31") from None


def parse_arguments(argv: list[str] | None) -> tuple[argparse.Namespace, Period]:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("mark", nargs="?", default=gate.BLOCK_PREFIX, help="how the denial's reason starts")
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
    form.add_argument("--list", action="store_true", help="a line per block")
    parser.add_argument("--html", metavar="FILE", help="write a page to share, with no command text")
    parser.add_argument("--replay", action="store_true", help="what today's gate would have said to past commands")
    parser.add_argument("--version", action="version", version=f"advisor-gate {gate.__version__}")
    options = parser.parse_args(argv)
    last = options.until or date.today()
    if not 0 < options.days <= last.toordinal():
        parser.error("--days must be at least 1, and reach no further back than the calendar")
    if options.since and options.since > last:
        parser.error(f"--since {options.since} is after {last}")
    if not options.mark or (options.replay and (options.plain or options.list or options.html)):
        parser.error("--replay goes only with --json" if options.mark else "the start of the reason is empty")
    if (options.html or "").endswith(".jsonl"):
        parser.error(f"--html would overwrite {options.html}, which looks like a transcript")
    if options.all:
        return options, Period(None, options.until)
    return options, Period(options.since or last - timedelta(options.days - 1), last)


def report_text(options: argparse.Namespace, period: Period, skipped: list[str]) -> str:
    root = os.path.abspath(os.path.expanduser(options.projects or gate.config_folder() + "/projects"))
    files = transcripts(root, options.project, period, skipped) if os.path.exists(root) else []
    nothing = nothing_found(root, len(files), period)
    if options.replay:
        for problem in config_in("").problems:
            print(problem, file=sys.stderr)
        report = replay_summary(scan(partial(replay_in, period), files, skipped))
        return json.dumps(report, indent=2) if options.json else replay_screen(report) if files else nothing
    blocks = distinct(scan(partial(blocks_in, root, options.mark, period), files, skipped))
    report = {**summary(blocks, period), "skipped_files": len(skipped)}
    if options.html:
        with open(options.html, "w", encoding="utf-8") as file:
            file.write(page(report))
        print(f"Wrote {options.html}", file=sys.stderr)
    if options.json or options.plain:
        if not blocks:
            print(nothing, file=sys.stderr)
        return json.dumps(report, indent=2) if options.json else plain(blocks, report)
    if not blocks:
        return nothing
    return (
        block_list(blocks) if options.list else screen(report, sys.stdout.isatty() and not os.environ.get("NO_COLOR"))
    )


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
        lines = [f"Skipped {gate.counted(len(skipped), 'file')}:", *(gate.tidy(line, 300) for line in skipped[:10])]
        print("\n  ".join(lines), file=sys.stderr)
    return 0


if __name__ == "__main__":
    sys.exit(main())
