"""Which reviews in a transcript stand for a block."""

import time
lazy from collections.abc import Iterator, Sequence

from advisor_gate.base.files import base_name
from advisor_gate.base.limits import EVENTS_BEFORE, MAX_TEST_SEARCH, MAX_TRANSCRIPT
from advisor_gate.policy.steps import EDITS, MAY_EDIT, STAGES, written_under
from advisor_gate.session.reviews import Review, names_a_review, only_reads, reviews_in
from advisor_gate.session.runs import effect_on_code, tool_effect
from advisor_gate.session.transcript import (
    BLOCK_PREFIX,
    SUBAGENT_TOOLS,
    Event,
    events_in,
    last_lines,
    took_effect,
)


def window_start(events: Sequence[Event], index: int) -> int:
    """The index of the earliest event that is within EVENTS_BEFORE of the one at `index`."""
    counting = [earlier for earlier in range(index) if events[earlier].counts]
    return counting[-EVENTS_BEFORE] if len(counting) >= EVENTS_BEFORE else 0


def timestamp(moment: float) -> str:
    """A time as the transcript writes it, so that the two compare as text."""
    return (
        time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(moment)) + f".{int(moment % 1 * 1000):03}Z"
    )


class History:
    """What the transcript shows around one block, which was noted at this call, offset and moment."""

    def __init__(
        self, path: str, call: str, offset: int, moment: float, retried: str, root: str
    ) -> None:
        self.blocked = call
        self.moment = moment
        self.retried = retried  # the call's identity
        self.root = root
        self.events: list[Event] = []
        earlier = 0
        for line, position in last_lines(path, MAX_TRANSCRIPT):
            found = events_in(line, position)
            self.events += reversed(found)
            earlier += len(found) if position < offset else 0
            if (
                earlier > 60 or position < offset - MAX_TEST_SEARCH
            ):  # far enough to see a reviewer's launch
                break
        self.events.reverse()
        self.calls = {event.id: event for event in self.events if event.kind == "call"}
        self.results = {event.id: event for event in self.events if event.kind == "result"}
        self.reviews = list(reviews_in(self.events))
        self.objected = max(
            (review.at for review in self.reviews if review.verdict not in ("", "ship")), default=-1
        )
        own = self.find_block(offset)
        self.shows_block = bool(own)
        self.at = own[-1] if own else self.count_before(offset, moment) - 1

    def find_block(self, offset: int) -> list[int]:
        """The indices of the blocked call and its denial, as far as they are on disk."""
        own = [
            index
            for index, event in enumerate(self.events)
            if event.id and event.id == self.blocked
        ]
        later = [index for index, event in enumerate(self.events) if event.offset >= offset]
        return (
            own
            or [index for index in later if self.events[index].denial().startswith(BLOCK_PREFIX)][
                :1
            ]
        )

    def count_before(self, offset: int, moment: float) -> int:
        """A line that was queued just before the block can land after it."""
        earliest, latest = timestamp(moment - 60), timestamp(moment)
        return sum(
            event.offset < offset or earliest <= event.time < latest for event in self.events
        )

    def calls_since(self, start: int) -> Iterator[tuple[int, Event]]:
        """The calls after an index that took effect, other than the blocked one and its retries."""
        for index, event in enumerate(self.events):
            is_other_call = (
                index > start and event.kind == "call" and event.identity() != self.retried
            )
            if is_other_call and took_effect(event, self.results.get(event.id)):
                yield index, event

    def edits_since(self, start: int, least: int) -> list[int]:
        """The indices of the calls with at least this effect on the repository, or on a file that the call names."""
        edits = []
        for index, call in self.calls_since(start):
            effects = [tool_effect(call, self.results.get(call.id))]
            for step in call.steps():
                is_named = any(base_name(path) in self.retried for path in written_under("/", step))
                effects.append(
                    EDITS
                    if is_named or written_under(self.root, step)
                    else effect_on_code(step, self.root)
                )
            if max(effects) >= least:
                edits.append(index)
        return edits

    def last_edit(self, moment: float) -> int:
        """The index at which a file was edited, given its time. Where nothing shows that, it was just now."""
        earliest, latest = (
            timestamp(self.moment),
            timestamp(moment + 0.005),
        )  # a file's clock ticks coarsely
        before = [
            index for index, event in enumerate(self.events) if earliest <= event.time <= latest
        ]
        return max(before + self.edits_since(self.at, MAY_EDIT), default=len(self.events))

    def unused_before(self, released_call: str, released_offset: int) -> list[Review]:
        """Of the reviews just before the block, those that no release has used, and after which nothing changed."""
        reviews = self.just_before()
        if not reviews:
            return []
        changes = [
            index for index, call in self.calls_since(reviews[0].began) if not only_reads(call)
        ]
        for index, event in enumerate(self.events):
            if event.offset < released_offset or (event.id and event.id == released_call):
                changes.append(index)
        return [review for review in self.standing(max(changes, default=-1)) if review in reviews]

    def unheeded_objection(self, start: int) -> Event | None:
        """A reviewer's objection after an index, where nothing was changed since and no other reviewer has answered."""
        if self.objected <= start or any(
            review.by != "self" for review in self.standing(self.objected)
        ):
            return None
        # After the block, a new commit would have been a new block.
        commits = [index for index in self.edits_since(self.objected, STAGES) if index < self.at]
        return (
            None
            if commits or self.edits_since(self.objected, EDITS)
            else self.events[self.objected]
        )

    def failed_attempts(self) -> Iterator[str]:
        """Why an attempt at a review did not count."""
        since = self.events[self.at + 1 :]
        endings = {
            event.id: event
            for event in since
            if event.kind in ("result", "notice") and not event.running
        }
        for event in since:
            if event.name == "advisor" and endings.get(event.id, event).failed:
                yield "The advisor call returned an error, which is no review."
            elif (
                event.name in SUBAGENT_TOOLS
                and names_a_review(event.input)
                and event.id not in endings
            ):
                yield "The reviewer subagent has not finished: wait for its result."
        if self.objected > self.at:
            yield "The reviewer did not say `Verdict: ship`. Fix what it found."
        elif self.just_before():
            yield "The earlier review does not count: something may have changed since, or it released another call."

    def shares_message(self, call: str) -> bool:
        retry, blocked = self.calls.get(call), self.calls.get(self.blocked)
        return bool(
            retry
            and blocked
            and retry is not blocked
            and retry.message
            and retry.message == blocked.message
        )

    def is_settled(self, call: str) -> bool:
        """Whether all that came before the call is on disk. In an interactive session that cannot be told."""
        since = [event.id for event in self.events[self.at + 1 :] if event.kind == "call"]
        return call in self.calls and set(since) <= {call, *self.results}

    def standing(self, start: int) -> list[Review]:
        """The reviews that began after an index, less those that a later objection has overtaken."""
        return [review for review in self.reviews if review.began > max(start, self.objected)]

    def just_before(self) -> list[Review]:
        first = window_start(self.events, self.at) if self.shows_block else len(self.events)
        return [review for review in self.reviews if review.began <= self.at and review.at >= first]
