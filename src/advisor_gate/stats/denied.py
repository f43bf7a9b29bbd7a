"""Find the calls that the gate denied in a transcript."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from typing import BinaryIO

from advisor_gate.session.transcript import Event
from advisor_gate.stats.actions import denied_actions, obvious_action
from advisor_gate.stats.endings import EARLIER_READING, final_ending, pause_ending
from advisor_gate.stats.periods import Period
from advisor_gate.stats.projects import project_name, session_of
from advisor_gate.stats.reading import json_spellings, lines_with, local_time
from advisor_gate.stats.records import Evidence, GatedCall
from advisor_gate.stats.sentences import (
    ALREADY_READ_SENTENCE,
    ASKED,
    DEFAULT_BRANCH_SENTENCE,
    DESTINATION_LINE,
    RENEWED,
    answer_in,
)
from advisor_gate.stats.window import Window


def uses_advisor(path: str) -> bool:
    """Whether a session ever called the advisor. A subagent's session includes its parent's."""
    parent_path = path.rpartition("/subagents/")[0] + ".jsonl"
    for own_path in filter(os.path.isfile, {path, parent_path}):
        with open(own_path, "rb") as file:
            for line in lines_with(file, ['"advisor"']):
                if b'"name"' in line.data and "advisor" in (event.name for event in line.events()):
                    return True
    return False


def denial_windows(
    file: BinaryIO, mark: str, period: Period, other_starts: Sequence[str]
) -> Iterator[tuple[Window, str]]:
    """Yield the window and the text of each denial that holds `mark`, or starts in another way."""
    for line in lines_with(file, {*json_spellings(mark), *other_starts}):
        if b'"is_error"' not in line.data and b"hook_blocking_error" not in line.data:
            continue
        events = line.events()
        for index, denial in enumerate(events):
            reason = denial.denial(mark, ASKED)
            if answer_in(reason, mark) and period.holds(local_time(denial)):
                window = Window(file, events, index, line.end)
                window.find_denied_call()
                yield window, reason


def with_destination(reason: str, event: Event, destinations: dict[str, list[str]]) -> str:
    """Add to a renewed pause the lines on where it lands, since it shows only new facts.

    `destinations` keeps those lines from the last pause of each command.
    """
    lines = [
        line
        for line in reason.split("\n")
        if re.search(DESTINATION_LINE, line) or re.search(DEFAULT_BRANCH_SENTENCE, line)
    ]
    if lines or not re.search(RENEWED, reason):
        destinations[event.identity()] = lines
        return reason
    return "\n".join([reason, *destinations.get(event.identity(), [])])


def denials_in(
    root: str,
    mark: str,
    period: Period,
    other_starts: Sequence[str],
    path: str,
    only_for_counts: bool = False,
) -> list[tuple[GatedCall, Evidence]]:
    """Return each denied call of a transcript, with what came of it."""
    found = {}
    destinations: dict[str, list[str]] = {}
    has_advisor = cache(uses_advisor)
    with open(path, "rb") as file:
        for window, reason in denial_windows(file, mark, period, other_starts):
            denial, answer, bucket = window.denial, answer_in(reason, mark), ""
            if not only_for_counts:
                reason = with_destination(reason, window.denied, destinations)
            obvious = obvious_action(window.denied, reason) if only_for_counts else None
            action, others = (obvious, ()) if obvious else denied_actions(window.denied, reason)
            if answer == "block":
                bucket, reviews = window.bucket_and_reviews()
                if ALREADY_READ_SENTENCE in reason:
                    bucket, reviews = bucket or "before", EARLIER_READING | reviews
                bucket = bucket or ("none_with_tool" if has_advisor(path) else "none_no_tool")
                ending, evidence = pause_ending(window, reason, bucket, reviews)
            else:
                ending = final_ending(window, reason, action.kind)
                evidence = Evidence(window.denied, None, reason, denial.offset)
            gated = GatedCall(
                call_id=denial.id or f"{path}:{denial.offset}",
                time=local_time(denial),
                project=project_name(root, path, denial.folder),
                session=session_of(path),
                action=action,
                also=others,
                answer=answer,
                bucket=bucket,
                ending=ending,
            )
            found[gated.call_id] = gated, evidence
    return list(found.values())


def denied_calls_in(
    root: str, mark: str, period: Period, other_starts: Sequence[str], path: str
) -> list[GatedCall]:
    """Return a transcript's denied calls, with as much as the counts need of them."""
    denials = denials_in(root, mark, period, other_starts, path, only_for_counts=True)
    return [gated for gated, _ in denials]


def without_copies(gated_calls: Iterable[GatedCall]) -> list[GatedCall]:
    """Keep one of each call. A forked session repeats its history, so keep the one that went on."""

    def progress(gated: GatedCall) -> tuple[bool, bool]:
        return gated.ending.outcome_key() != "dropped", gated.bucket == "after"

    kept: dict[str, GatedCall] = {}
    for gated in gated_calls:
        kept[gated.call_id] = max(kept.get(gated.call_id, gated), gated, key=progress)
    return list(kept.values())
