"""The blocks in a transcript, and their counts."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cache
from operator import attrgetter
from typing import Any, BinaryIO

from advisor_gate.session.transcript import HARD_PREFIX, Event
from advisor_gate.stats.actions import blocked_action, is_hard_block, warnings_in
from advisor_gate.stats.projects import project_name, session_of
from advisor_gate.stats.reading import events_in_line, lines_with, local_time, spellings
from advisor_gate.stats.records import BUCKETS, OUTCOMES, REVIEWERS, Ending, GatedCall, Period
from advisor_gate.stats.story import Story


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
