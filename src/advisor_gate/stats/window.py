"""The events around one denial: its call, its reviews and its retries."""

from collections.abc import Iterator
from itertools import chain, islice
from typing import BinaryIO

from advisor_gate.base.limits import EVENTS_BEFORE
from advisor_gate.session.history import window_start
from advisor_gate.session.reviews import reviews_in
from advisor_gate.session.transcript import NO_REVIEW_PREFIX, SPLIT_PREFIX, Event, took_effect
from advisor_gate.session.written_reviews import echoed_text, is_written_review
from advisor_gate.stats.actions import actions_of
from advisor_gate.stats.reading import (
    MAX_LOOKAHEAD,
    events_after,
    events_before,
    json_spellings,
    lines_with,
    result_after,
    shell_field,
)
from advisor_gate.stats.records import REVIEWERS, Action

EVENTS_AFTER = 60  # how far after a pause a review counts for its bucket
MAX_EVENTS_BACK = 200  # between a call and its denial
MAX_EVENTS_TO_RETRY = 10_000

type Reviews = dict[str, str]  # a key of REVIEWERS → what that reviewer said last


def described_review(event: Event) -> str:
    """Return the written review in a call's description, or ""."""
    description = shell_field(event, "description")
    return description if is_written_review(description) else ""


def echoed_review(event: Event) -> str:
    """Return the written review that a call prints with `echo`, or ""."""
    if "risks" not in shell_field(event, "command").lower():
        return ""
    text = echoed_text(event.steps())
    return text.strip() if is_written_review(text) else ""


class Window:
    """The events around one denial. They are read in both directions only as far as needed.

    An index into `events` is valid until the next `look_back`, which shifts them all.
    """

    def __init__(self, file: BinaryIO, line: list[Event], index: int, end: int) -> None:
        """The denial is event `index` of a line that ends at offset `end`."""
        self.file = file
        self.denial = line[index]
        self.events = [self.denial]
        self.denial_index = 0
        self.unread_before = chain(reversed(line[:index]), events_before(file, self.denial.offset))
        self.unread_after = chain(line[index + 1 :], events_after(file, end))
        # The call that was denied. It stays empty if the transcript lacks it.
        self.denied = Event({}, {}, 0)

    def find_denied_call(self) -> None:
        while self.look_back():
            if self.events[0].kind == "call" and self.events[0].id == self.denial.id:
                self.denied = self.events[0]
                return

    def look_back(self) -> bool:
        """Read one earlier event, and say whether there was one."""
        if self.denial_index >= MAX_EVENTS_BACK or not (event := next(self.unread_before, None)):
            return False
        self.events.insert(0, event)
        self.denial_index += 1
        return True

    def following(self, start: int, most: int) -> Iterator[int]:
        """Yield the indices after `start`, until `most` events that count have been passed."""
        index = start + 1
        while most:
            if index == len(self.events):
                self.events += islice(self.unread_after, 1)
            if index == len(self.events):
                return
            most -= self.events[index].counts
            yield index
            index += 1

    def result_of(self, index: int) -> Event | None:
        for later in self.following(index, EVENTS_AFTER):
            event = self.events[later]
            if event.kind == "result" and event.id == self.events[index].id:
                return event
        return None

    def denial_of(self, index: int) -> str:
        """Return the hook's reason, if the call at an index was denied."""
        result = self.result_of(index)
        return result.denial() if result else ""

    def calls_until(self, end: int) -> Iterator[tuple[Event, Event | None]]:
        """Yield the calls that took effect between the denial and an index, with their results."""
        for index in range(self.denial_index + 1, end):
            event = self.events[index]
            if event.kind == "call" and took_effect(event, result := self.result_of(index)):
                yield event, result

    # ---- Reviews

    def asked_advisor(self, first: int, last: int) -> bool:
        """Whether the advisor was called with no error. As in the original, no answer is needed."""
        indices = [
            index for index in range(first, last + 1) if self.events[index].name == "advisor"
        ]
        return any(not (result and result.failed) for result in map(self.result_of, indices))

    def reviews(self, first: int, last: int, ends_in_retry: bool = False) -> Reviews:
        """Return the reviews between two indices, including the one in a retry's description."""
        said = {"advisor": ""} if self.asked_advisor(first, last) else {}
        for review in reviews_in(self.events):
            if first <= review.at <= last:
                said[review.by] = f"Verdict: {review.verdict}" if review.verdict else review.text
        written = [echoed_review(event) for event in self.events[first : last + 1]]
        if ends_in_retry:
            written.append(described_review(self.events[last]))
        for text in filter(None, written):
            said["self"] = text
        return {name: said[name] for name in REVIEWERS if name in said}

    def start_of_before(self) -> int:
        """Return the index of the first event that counts as just before the denial."""
        missing = EVENTS_BEFORE - sum(event.counts for event in self.events[: self.denial_index])
        # A result at the window's edge may be a reviewer's, so go on to its call.
        while (missing > 0 or self.events[0].kind == "result") and self.look_back():
            missing -= self.events[0].counts
        return window_start(self.events, self.denial_index)

    def bucket_and_reviews(self) -> tuple[str, Reviews]:
        """Return "after", "before" or "" for no review, with the reviews that decide it."""
        end, is_retry = self.next_retry(self.denial_index)
        if reviews := self.reviews(self.denial_index + 1, end, is_retry):
            return "after", reviews
        first = self.start_of_before()
        reviews = self.reviews(first, max(self.denial_index - 1, 0))
        return "before" if reviews else "", reviews

    # ---- Retries

    def is_retry(self, event: Event) -> bool:
        """Whether an event is the denied call again, word for word."""
        return (
            event.kind == "call"
            and event.name == self.denied.name
            and event.identity() == self.denied.identity()
        )

    def next_retry(self, start: int, most: int = EVENTS_AFTER - 1) -> tuple[int, bool]:
        """Return the index of the next retry and True, or of the window's end and False."""
        index = start
        for index in self.following(start, most):
            if self.is_retry(self.events[index]):
                return index, True
        return index, False

    def first_retry(self) -> tuple[int, bool]:
        """Like `next_retry`. A repeat within the denied call's message comes before the denial."""
        if self.denied.kind == "call":
            for index in range(self.events.index(self.denied) + 1, self.denial_index):
                if self.is_retry(self.events[index]):
                    return index, True
        return self.next_retry(self.denial_index)

    def runs_late(self, index: int) -> bool:
        """Whether the same command ran beyond the window, as it does after a long fix."""
        spellings = json_spellings(shell_field(self.denied, "command"))
        for line in lines_with(self.file, spellings, self.events[index].offset, MAX_LOOKAHEAD):
            for retry in filter(self.is_retry, line.events()):
                return took_effect(retry, result_after(self.file, retry))
        return False

    def is_rewording(self, index: int, paused: list[Action]) -> bool:
        """Whether an event does what was paused, and was not sent back to be split or reviewed."""
        if self.events[index].kind != "call" or not paused:
            return False
        actions = actions_of(self.events[index])
        is_alike = any(action.is_like(other) for action in actions for other in paused)
        return is_alike and not self.denial_of(index).startswith((SPLIT_PREFIX, NO_REVIEW_PREFIX))

    def next_attempt(self) -> tuple[int | None, list[int]]:
        """Return the index of the last retry or else of a rewording, and of each refused retry."""
        index, is_retry = self.first_retry()
        refused = []
        while is_retry and self.denial_of(index).startswith(NO_REVIEW_PREFIX):
            refused.append(index)
            index, is_retry = self.next_retry(max(index, self.denial_index))
        if not is_retry and self.runs_late(index):
            index, is_retry = self.next_retry(index, MAX_EVENTS_TO_RETRY)
        if is_retry:
            return index, refused
        paused = actions_of(self.denied)
        for later in range(self.denial_index + 1, index + 1):
            if self.is_rewording(later, paused):
                return later, refused
        return None, refused
