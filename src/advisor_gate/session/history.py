"""The end of a transcript: its events, its reviews, and where a pause lies among them."""

lazy import itertools
lazy import time
lazy from collections.abc import Callable, Sequence

from advisor_gate.base.fast_stdlib import string
from advisor_gate.base.limits import EVENTS_BEFORE, MARKER_SECONDS, MAX_TEST_SEARCH, MAX_TRANSCRIPT
from advisor_gate.session.reviews import reviews_in
from advisor_gate.session.transcript import (
    BLOCK_PREFIX,
    NO_REVIEW_PREFIX,
    Event,
    events_in,
    last_lines,
    took_effect,
)
from advisor_gate.session.written_reviews import is_written_review


def window_start(events: Sequence[Event], index: int) -> int:
    """Return the index of the earliest event that is within EVENTS_BEFORE of the given one."""
    counting = (earlier for earlier in reversed(range(index)) if events[earlier].counts)
    return next(itertools.islice(counting, EVENTS_BEFORE - 1, None), 0)


def timestamp(moment: float) -> str:
    """Write a time as the transcript does, so that the two compare as text."""
    seconds = time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(moment))
    return f"{seconds}.{int(moment % 1 * 1000):03}Z"


def events_around(path: str, offset: int) -> list[Event]:
    """Read the events from a little before a byte offset to the end of a transcript."""
    events: list[Event] = []
    earlier = 0
    for line, position in last_lines(path, MAX_TRANSCRIPT):
        found = events_in(line, position)
        events += reversed(found)
        if position < offset:
            earlier += len(found)
        # This is far enough back to see the launch of a reviewer that answers later.
        if earlier > 60 or position < offset - MAX_TEST_SEARCH:
            break
    return events[::-1]


class History:
    """A stretch of events, with the reviews among them and each call's ending."""

    def __init__(self, events: list[Event]) -> None:
        self.events = events
        self.calls = {event.id: event for event in events if event.kind == "call"}
        self.endings = {event.id: event for event in events if event.is_ending()}
        self.reviews = list(reviews_in(events))

    def index_of_pause(self, call_id: str, offset: int) -> int | None:
        """Return the index of a paused call or its denial, if the transcript has it yet."""
        own = [index for index, event in enumerate(self.events) if event.id == call_id]
        if own and call_id:
            return own[-1]
        for index, event in enumerate(self.events):
            if call_id and event.offset >= offset and event.denial().startswith(BLOCK_PREFIX):
                return index
        return None

    def index_at(self, call_id: str, offset: int, moment: float) -> int:
        """Return the index of the last event as of a call, a size of the file and a time.

        The time matters because a line that was queued just before can land after the offset.
        """
        if (index := self.index_of_pause(call_id, offset)) is not None:
            return index
        earliest, latest = timestamp(moment - MARKER_SECONDS), timestamp(moment)
        before = (event.offset < offset or earliest <= event.time < latest for event in self.events)
        return sum(before) - 1

    def quiet_start(self, end: int, call_id: str, disturbs: Callable[[Event], bool]) -> int:
        """Return where the stretch before a call starts in which no other call `disturbs`.

        It is empty if another call was paused there, since its reviews were then for that call.
        """
        start = window_start(self.events, end)
        for index in range(end, start - 1, -1):
            event = self.events[index]
            if event.id == call_id:
                continue
            if event.denial().startswith(BLOCK_PREFIX):
                return end + 1
            if (
                event.kind == "call"
                and took_effect(event, self.endings.get(event.id))
                and disturbs(event)
            ):
                return index
        return start

    def waiting_calls(self, index: int) -> list[Event]:
        """Return the calls that the gate had just sent for review, as of an event.

        They are those of the last message with such a denial, unless a gated call has run since.
        """
        waiting: list[Event] = []
        for event in self.events[window_start(self.events, index) : index]:
            call = self.calls.get(event.id)
            if call and event.denial().startswith((BLOCK_PREFIX, NO_REVIEW_PREFIX)):
                waiting.append(call)
            elif call and event.kind == "result" and not event.refused:
                is_retry = call.identity() in map(Event.identity, waiting)
                if is_retry or is_written_review(string(call.input.get("description"))):
                    waiting = []
        return [call for call in waiting if call.message == waiting[-1].message]

    def shares_message(self, call_id: str, other_id: str) -> bool:
        """Whether two different calls were sent in one message."""
        call, other = self.calls.get(call_id), self.calls.get(other_id)
        return bool(
            call and other and call is not other and call.message and call.message == other.message
        )

    def is_settled(self, call_id: str, start: int) -> bool:
        """Whether a call is on disk, with the results of all calls between an index and it."""
        answered = {event.id for event in self.events if event.kind == "result"}
        since = {event.id for event in self.events[start + 1 :] if event.kind == "call"}
        return call_id in self.calls and since <= {call_id, *answered}
