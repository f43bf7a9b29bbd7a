"""Whether a retry has had its review, and has fixed or accepted each warning."""

import time

from advisor_gate.base.fast_stdlib import digest
from advisor_gate.base.files import is_folder, project_root
from advisor_gate.base.limits import LAG_SECONDS
from advisor_gate.hook.markers import Marker, Markers, marker_of, state_folders
from advisor_gate.hook.requests import Request
from advisor_gate.policy.judge import Judge
from advisor_gate.session.history import History, window_start
from advisor_gate.session.reviews import Review
from advisor_gate.session.transcript import Event
from advisor_gate.session.written_reviews import (
    accepted_keys,
    echoed_text,
    is_written_review,
    missing_findings,
)

SAME_MESSAGE = "It looks like a repeat within one message, sent before the denial was read. Write the review now."
EDITED = "What goes out was edited after the block, so only a review of it as it is now counts."


class Retry:
    """What the transcript, the markers and the call itself show since a block."""

    def __init__(
        self, request: Request, block: Marker, markers: Markers, mode: str, edited_at: float | None
    ) -> None:
        """`edited_at` is the time of the last edit, where a file that goes out is not as it was at the block."""
        self.request = request
        self.block = block
        self.mode = mode
        self.edited_at = edited_at
        root = project_root(request.folder)
        self.history = History(
            request.transcript, block.call, block.offset, block.moment, request.identity, root
        )
        has_waited = time.time() - request.started > LAG_SECONDS
        self.is_final = (
            has_waited or not request.transcript or self.history.is_settled(request.call_id)
        )
        self.release, self.echo, self.echoed_accepts = map(
            markers.get, ("release", "echo", "accepts")
        )

    def may_be_twin(self) -> bool:
        """An interactive client writes no part of a message while its hooks run, and other clients' files are not
        read. So the blocked call's own description may be that of its twin, sent before any denial was read."""
        request = self.request
        is_unseen = not self.history.shows_block and bool(request.transcript or not request.can_ask)
        return (
            is_unseen
            and not self.block.renewals
            and digest(request.description) == self.block.description
        )

    def reviews(self) -> list[Review]:
        """Those in the transcript that count."""
        history = self.history
        if self.edited_at is not None:
            return history.standing(max(history.at, history.last_edit(self.edited_at)))
        reviews = history.standing(history.at)
        if self.is_final and not self.block.renewals:
            reviews += history.unused_before(
                *((self.release.call, self.release.offset) if self.release else ("", 0))
            )
        return reviews

    def is_reviewed(self) -> bool:
        reviews = self.reviews()
        if self.mode == "independent":
            return any(review.by != "self" for review in reviews)
        is_echoed = self.echo and self.echo.moment > max(
            self.block.moment, (self.edited_at or 0) + 0.005
        )
        return bool(
            reviews
            or is_echoed
            or (is_written_review(self.request.description) and not self.may_be_twin())
        )

    def why_unreviewed(self) -> list[str]:
        causes = [EDITED] if self.edited_at is not None else []
        causes += self.history.failed_attempts()
        labels = ", ".join(
            f"`{name.title()}:`" for name in missing_findings(self.request.description)
        )
        if self.mode == "any":
            lacks = f"The written review lacks: {labels}. A placeholder, or one word for all three, is no finding."
            return [*causes, lacks if labels else SAME_MESSAGE]
        if self.request.transcript:
            own = "Your own review does not count under this configuration. One in this same message is not visible yet"
            return [*causes, own + ": if there was one, just retry."]
        return [
            "The configuration asks for an independent review, and the gate has no transcript of this session in which "
            "to see one. Leave it undone and tell the user."
        ]

    def objection(self) -> Event | None:
        """A reviewer's `Verdict: fix` after which nothing was changed."""
        history = self.history
        first = window_start(history.events, history.at)
        # An objection from before the block may be to another call, if one was blocked in between.
        earlier_blocks = [event for event in history.events[first : history.at] if event.denial()]
        start = history.at if self.block.renewals or earlier_blocks else first - 1
        return history.unheeded_objection(start) if self.edited_at is None else None

    def accepted(self) -> set[str]:
        """The keys of the subjects of the `Accept:` lines that were written after the block."""
        said = [
            event.text
            for event in self.history.events[self.history.at + 1 :]
            if event.kind == "text"
        ]
        keys = accepted_keys("\n".join([*said, self.request.description]))
        if self.echoed_accepts and self.echoed_accepts.moment > self.block.moment:
            keys.update(self.echoed_accepts.subjects.split())
        return keys


def note_echo(request: Request, judge: Judge) -> None:
    """Keep an echoed review, and its `Accept:` lines, for the retry, where a block has made a place for markers."""
    text = echoed_text(judge.walker.invocations)
    for folder in filter(is_folder, state_folders() if text else ()):
        try:
            with Markers(folder, request) as markers:
                if is_written_review(text):
                    markers.put("echo", marker_of(request))
                if keys := accepted_keys(text):
                    markers.put("accepts", marker_of(request, subjects=keys))
        except OSError:
            continue  # the retry will name the cause
