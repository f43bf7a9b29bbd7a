"""The events around one block: its call, its reviews and its retries."""

from collections.abc import Iterator
from itertools import chain, islice
from typing import BinaryIO

from advisor_gate.base.limits import EVENTS_BEFORE
from advisor_gate.session.history import window_start
from advisor_gate.session.reviews import reviews_in
from advisor_gate.session.transcript import NO_REVIEW_PREFIX, SPLIT_PREFIX, Event, took_effect
from advisor_gate.stats.actions import actions_of, review_echoed_by, written_review
from advisor_gate.stats.reading import (
    MAX_WAIT,
    events_after,
    events_before,
    events_in_line,
    lines_with,
    spellings,
    text_field,
)
from advisor_gate.stats.records import REVIEWERS, Action

EVENTS_AFTER = 60  # how far after a block a review counts for its bucket
MAX_CALLS_AT_ONCE = 200  # events between a call and its result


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
        return (
            event.kind == "call"
            and event.name == self.call.name
            and event.identity() == self.call.identity()
        )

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
        return next(
            (
                event
                for event in later
                if event.kind == "result" and event.id == self.events[index].id
            ),
            None,
        )

    def denial_of(self, index: int) -> str:
        result = self.result_of(index)
        return result.denial() if result else ""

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
        for text in filter(
            None, [*map(review_echoed_by, self.events[first : last + 1]), description]
        ):
            said["self"] = text
        return {name: said[name] for name in REVIEWERS if name in said}

    def first_reviews(self) -> tuple[str, dict[str, str]]:
        """The bucket, "" where there was no review, and the reviews that decide it."""
        if reviews := self.reviews(self.at + 1, *self.next_retry(self.at)):
            return "after", reviews
        missing = EVENTS_BEFORE - sum(event.counts for event in self.events[: self.at])
        # A result at the window's edge may be a reviewer's, so go on to its call.
        while (
            (missing > 0 or self.events[0].kind == "result")
            and self.at < MAX_CALLS_AT_ONCE
            and self.look_back()
        ):
            missing -= self.events[0].counts
        reviews = self.reviews(window_start(self.events, self.at), max(self.at - 1, 0))
        return "before" if reviews else "", reviews

    def runs_late(self, index: int) -> bool:
        """Whether the identical command ran beyond the window, as after a long fix. It searches the bytes."""
        command = text_field(self.call, "command")
        if not command:
            return False
        for line, start, end in lines_with(
            self.file, spellings(command), self.events[index].offset, MAX_WAIT
        ):
            for call in filter(self.is_retry, events_in_line(line, start)):
                later = islice(events_after(self.file, end), EVENTS_AFTER)
                return took_effect(
                    call, next((event for event in later if event.id == call.id), None)
                )
        return False

    def last_attempt(self) -> tuple[int, bool, list[str]]:
        """The retry that was not sent back for a review, whether there is one, and the refusals before it."""
        index, retried = (
            (self.events.index(self.twin), True) if self.twin else self.next_retry(self.at)
        )
        refusals = []
        while retried and (reason := self.denial_of(index)).startswith(NO_REVIEW_PREFIX):
            refusals.append(reason)
            index, retried = self.next_retry(max(index, self.at))
        if not retried and self.runs_late(index):
            index, retried = self.next_retry(index, most=10_000)
        return index, retried, refusals

    def is_rewording(self, index: int, blocked: list[Action]) -> bool:
        """A line that had to be split, or a refused retry, is followed by another try."""
        if self.events[index].kind != "call" or not blocked:
            return False
        is_alike = any(
            action.is_like(other) for action in actions_of(self.events[index]) for other in blocked
        )
        return is_alike and not self.denial_of(index).startswith((SPLIT_PREFIX, NO_REVIEW_PREFIX))

    def next_attempt(self) -> tuple[int | None, list[str]]:
        """The index of the last identical retry, or else of a reworded one; and the refusals before it."""
        index, retried, refusals = self.last_attempt()
        if retried:
            return index, refusals
        blocked = actions_of(self.call)
        return next(
            (at for at in range(self.at + 1, index + 1) if self.is_rewording(at, blocked)), None
        ), refusals

    def calls_until(self, attempt: int) -> Iterator[tuple[Event, Event | None]]:
        """The calls that took effect since the block, each with its result."""
        for index in range(self.at + 1, attempt):
            call = self.events[index]
            if call.kind == "call" and took_effect(call, result := self.result_of(index)):
                yield call, result
