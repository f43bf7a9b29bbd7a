"""The blocks in a transcript, and their counts."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from typing import Any, BinaryIO

from advisor_gate.session.transcript import Event
from advisor_gate.stats.actions import actions_of, blocked_action
from advisor_gate.stats.endings import ending_of
from advisor_gate.stats.projects import project_name, session_of
from advisor_gate.stats.reading import events_in_line, lines_with, local_time, spellings
from advisor_gate.stats.records import BUCKETS, OUTCOMES, REVIEWERS, Ending, GatedCall, Period
from advisor_gate.stats.sentences import ASKED, answer_in, warnings_in
from advisor_gate.stats.shipped import commits_in, posted_text
from advisor_gate.stats.window import Story


def calls_advisor(path: str) -> bool:
    """Whether the session used the advisor. A subagent's session is its parent's too."""
    for file_path in filter(os.path.isfile, {path, path.rpartition("/subagents/")[0] + ".jsonl"}):
        with open(file_path, "rb") as file:
            lines = (found for found in lines_with(file, ['"advisor"']) if b'"name"' in found[0])
            if any(
                event.name == "advisor"
                for line, start, _ in lines
                for event in events_in_line(line, start)
            ):
                return True
    return False


def denials_in(
    file: BinaryIO, mark: str, needles: set[str], period: Period
) -> Iterator[tuple[Story, Event, str]]:
    for line, start, end in lines_with(file, needles):
        events = (
            events_in_line(line, start)
            if b'"is_error"' in line or b"hook_blocking_error" in line
            else []
        )
        for index, denial in enumerate(events):
            reason = denial.denial(mark, ASKED)
            if answer_in(reason, mark) and period.holds(local_time(denial)):
                yield Story(file, events, index, end), denial, reason


def blocks_in(
    root: str,
    mark: str,
    period: Period,
    path: str,
    others: Sequence[str] = (),
    for_list: bool = False,
) -> list[GatedCall]:
    """The blocks, and the denials that start in these `others` ways. Each costs one more search of every byte."""
    needles = {*spellings(mark), *others}
    blocks: dict[str, GatedCall] = {}
    has_advisor = cache(calls_advisor)
    with open(path, "rb") as file:
        for story, denial, reason in denials_in(file, mark, needles, period):
            where = (local_time(denial), project_name(root, path, denial.folder), session_of(path))
            action = blocked_action(story.call, reason)
            block = GatedCall(
                denial.id or f"{path}:{denial.offset}", *where, action, answer_in(reason, mark)
            )
            last_call = story.call
            if block.answer == "block":
                bucket, reviews = story.first_reviews()
                bucket = bucket or ("none_with_tool" if has_advisor(path) else "none_no_tool")
                ending, retry = ending_of(story, reason, bucket, reviews)
                block = block._replace(
                    bucket=bucket, ending=ending, retry=retry.id if retry else ""
                )
                last_call = retry if retry and ending.ran else story.call
            else:
                block = block._replace(ending=Ending(warnings=tuple(warnings_in(reason))))
            blocks[block.id] = with_cargo(block, last_call, reason) if for_list else block
    return list(blocks.values())


def with_cargo(block: GatedCall, call: Event, reason: str) -> GatedCall:
    """What shipped, by the call that went out: its words may not be those that were blocked."""
    action = block.action
    sent = next((other for other in actions_of(call) if other.is_like(action)), action)
    body = sent.body or ("" if block.ending.changed else posted_text(reason))
    return block._replace(
        action=action._replace(title=sent.title, body=body),
        commits=commits_in(call, reason, block.ending.changed),
    )


def distinct(calls: Iterable[GatedCall]) -> list[GatedCall]:
    """A forked session copies its history. Keep the copy that shows most of what came next."""
    kept: dict[str, GatedCall] = {}
    for call in calls:
        copies = (kept.get(call.id, call), call)
        kept[call.id] = max(
            copies, key=lambda copy: (copy.ending.tallied() != "dropped", copy.bucket == "after")
        )
    return list(kept.values())


def tally(values: Iterable[str], keys: Iterable[str] = ()) -> dict[str, int]:
    """The count of each of the keys, or with no keys, of each value, the commonest first."""
    counts = Counter(values)
    return {key: counts[key] for key in keys} if keys else dict(counts.most_common())


def effects(endings: list[Ending]) -> dict[str, int]:
    """What the gate did."""
    return {
        "changed_or_dropped": sum(ending.changed or ending.is_dropped() for ending in endings),
        "warnings_fixed": sum(ending.fixed for ending in endings),
        "warnings_accepted": sum(len(ending.accepted) for ending in endings),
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
        "hard_blocks": sum(call.answer == "hard block" for call in everything),
        "by_type": tally(block.action.kind for block in blocks),
        "review": tally((block.bucket for block in blocks), BUCKETS),
        "reviewers": tally((ending.reviewer for ending in endings), REVIEWERS),
        "outcomes": tally((ending.tallied() for ending in endings), OUTCOMES),
        "by_project": tally(block.project for block in blocks),
        "by_day": dict(sorted(days.items())),
        "since": str(period.first) if period.first else min(days, default=None),
        "until": str(period.last) if period.last else max(days, default=None),
    }
