"""Which reviews in a transcript stand for a block."""

from __future__ import annotations

import time
from typing import TYPE_CHECKING

from advisor_gate.base.limits import EVENTS_BEFORE, MAX_TEST_SEARCH, MAX_TRANSCRIPT
from advisor_gate.base.sentences import BLOCK_PREFIX
from advisor_gate.policy.client_tools import SHELL_TOOLS
from advisor_gate.policy.mcp import mcp_reads, mcp_words
from advisor_gate.policy.steps import ONLY_READS, effect_of
from advisor_gate.session.reviews import Review, names_a_review, reviews_in
from advisor_gate.session.transcript import READING_TOOLS, SUBAGENT_TOOLS, Event, events_in, last_lines, took_effect

if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence


def window_start(events: Sequence[Event], index: int) -> int:
    """The index of the earliest event that is within EVENTS_BEFORE of the one at `index`."""
    counting = [earlier for earlier in range(index) if events[earlier].counts]
    return counting[-EVENTS_BEFORE] if len(counting) >= EVENTS_BEFORE else 0


def only_reads(call: Event) -> bool:
    """Whether a call is known to change nothing."""
    if call.name in SHELL_TOOLS:
        return all(effect_of(step, "/") == ONLY_READS for step in call.steps())
    if call.name in SUBAGENT_TOOLS:
        return names_a_review(call.input) or call.input.get("subagent_type") in ("Explore", "Plan")
    return call.name in READING_TOOLS or mcp_reads(mcp_words(call.name, call.input))


class History:
    """What the transcript shows around one block, which was noted at this call, offset and moment."""

    def __init__(self, path: str, call: str, offset: int, moment: float) -> None:
        self.blocked = call
        self.events: list[Event] = []
        earlier = 0
        for line, position in last_lines(path, MAX_TRANSCRIPT):
            found = events_in(line, position)
            self.events += reversed(found)
            earlier += len(found) if position < offset else 0
            if earlier > 60 or position < offset - MAX_TEST_SEARCH:  # far enough to see a reviewer's launch
                break
        self.events.reverse()
        self.calls = {event.id: event for event in self.events if event.kind == "call"}
        self.results = {event.id: event for event in self.events if event.kind == "result"}
        self.reviews = list(reviews_in(self.events))
        self.objected = max((review.at for review in self.reviews if review.verdict not in ("", "ship")), default=-1)
        own = self.find_block(offset)
        self.shows_block = bool(own)
        self.at = own[-1] if own else self.count_before(offset, moment) - 1

    def find_block(self, offset: int) -> list[int]:
        """The indices of the blocked call and its denial, as far as they are on disk."""
        own = [index for index, event in enumerate(self.events) if event.id and event.id == self.blocked]
        later = [index for index, event in enumerate(self.events) if event.offset >= offset]
        return own or [index for index in later if self.events[index].denial().startswith(BLOCK_PREFIX)][:1]

    def count_before(self, offset: int, moment: float) -> int:
        """A line that was queued just before the block can land after it."""
        earliest, latest = (time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(moment - ago)) for ago in (60, 0))
        latest += f".{int(moment % 1 * 1000):03}"
        return sum(event.offset < offset or earliest <= event.time < latest for event in self.events)

    def shares_message(self, call: str) -> bool:
        retry, blocked = self.calls.get(call), self.calls.get(self.blocked)
        return bool(retry and blocked and retry is not blocked and retry.message and retry.message == blocked.message)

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

    def unspoilt(self, retried: str, released_call: str, released_offset: int) -> list[Review]:
        """Of the reviews just before the block, those that no release has used, and after which nothing changed."""
        reviews = self.just_before()
        spoilt = -1
        for index, event in enumerate(self.events if reviews else ()):
            is_used = event.offset < released_offset or event.id == released_call != ""
            is_other_call = event.kind == "call" and event.identity() != retried
            if is_used or is_other_call and took_effect(event, self.results.get(event.id)) and not only_reads(event):
                spoilt = index
        return [review for review in self.standing(spoilt) if review in reviews]

    def is_unheeded(self, retry: str) -> bool:
        """Whether a reviewer has just objected, and nothing was done or heard since."""
        later = [event for event in self.events[self.objected + 1 :] if event.kind == "call" and event.id != retry]
        return self.objected > self.at and not self.standing(self.at) and all(map(only_reads, later))

    def shortfalls(self) -> Iterator[str]:
        """The keys of the sentences that say why an attempt at a review did not count."""
        since = self.events[self.at + 1 :]
        endings = {event.id: event for event in since if event.kind in ("result", "notice") and not event.running}
        for event in since:
            if event.name == "advisor" and endings.get(event.id, event).failed:
                yield "advisor failed"
            elif event.name in SUBAGENT_TOOLS and names_a_review(event.input) and event.id not in endings:
                yield "reviewer running"
        if self.objected > self.at:
            yield "verdict fix"
        elif self.just_before():
            yield "outdated"
