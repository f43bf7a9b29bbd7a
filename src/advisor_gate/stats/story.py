"""What came of one block."""

from __future__ import annotations

import os
from collections.abc import Iterator
from itertools import chain, islice
from typing import BinaryIO

from advisor_gate.base.limits import EVENTS_BEFORE
from advisor_gate.base.masking import tidy
from advisor_gate.session.history import window_start
from advisor_gate.session.outcomes import FAILED, summary_in
from advisor_gate.session.reviews import reviews_in
from advisor_gate.session.transcript import BLOCK_PREFIX, NO_REVIEW_PREFIX, Event, took_effect
from advisor_gate.shell.writes import changed_paths
from advisor_gate.stats.actions import (
    actions_of,
    has_failed,
    link_in,
    one_line,
    review_echoed_by,
    warnings_in,
    written_review,
)
from advisor_gate.stats.reading import (
    MAX_WAIT,
    events_after,
    events_before,
    events_in_line,
    lines_with,
    spellings,
    text_field,
)
from advisor_gate.stats.records import REVIEWERS, Action, Ending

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
