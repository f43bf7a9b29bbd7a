"""What the transcript, the markers and the call itself show of a paused call's review."""

lazy import re
lazy import time

from advisor_gate.base.fast_stdlib import digest
from advisor_gate.base.files import project_root
from advisor_gate.base.limits import LAG_SECONDS
from advisor_gate.hook.markers import Marker, Markers
from advisor_gate.hook.pauses import Pause
from advisor_gate.session.history import History, events_around
from advisor_gate.session.reviews import Review, names_a_review, only_reads
from advisor_gate.session.runs import may_change
from advisor_gate.session.transcript import SUBAGENT_TOOLS, Event
from advisor_gate.session.written_reviews import accepted_keys, is_written_review

PROMPTED_COMMIT = r"about to be pushed \(commit (\w+)"  # as the gate's own prompt names it


class Evidence:
    """`paused` notes this command's pause, and `first` when its content was first paused.

    The two differ where the same content was paused under another spelling, or was edited since.
    """

    def __init__(self, pause: Pause, markers: Markers, paused: Marker, first: Marker) -> None:
        self.pause = pause
        self.request = pause.request
        self.markers = markers
        self.paused = paused
        self.first = first
        offset = min(paused.offset, first.offset)
        self.history = history = History(events_around(self.request.transcript, offset))
        self.paused_at = history.index_at(paused.call_id, paused.offset, paused.moment)
        self.first_at = history.index_at(first.call_id, first.offset, first.moment)
        self.shows_pause = history.index_of_pause(paused.call_id, paused.offset) is not None
        self.reviews = self.reviews_of_content()

    def reviews_of_content(self) -> list[Review]:
        """Return the reviews that saw what goes out now.

        One from just before the first pause counts if only reads followed it. An objection from
        there also outlasts runs of checks.
        """
        history, root = self.history, project_root(self.request.folder)
        approvals_from = objections_from = self.first_at + 1
        if history.reviews and not self.first.renewals:
            place = (self.first_at, self.first.call_id)
            approvals_from = history.quiet_start(*place, lambda call: not only_reads(call))
            objections_from = history.quiet_start(*place, lambda call: may_change(call, root))
        commit = self.pause.newest_commit()
        reviews = []
        for review in history.reviews:
            start = objections_from if review.objects() else approvals_from
            prompted = re.search(PROMPTED_COMMIT, review.prompt)
            is_for_another = prompted and prompted[1] != self.first.commit
            names_commit = commit and review.verdict and commit[:7] in review.prompt + review.text
            if names_commit or (review.began >= start and not is_for_another):
                reviews.append(review)
        return reviews

    def is_final(self) -> bool:
        """Whether it is no use to wait for more of the transcript."""
        has_waited = time.time() - self.request.started > LAG_SECONDS
        is_settled = self.history.is_settled(self.request.call_id, self.paused_at)
        return has_waited or is_settled or not self.request.transcript

    def objection(self) -> Review | None:
        """Return the last verdict on this content, unless it is `ship`."""
        verdicts = [review for review in self.reviews if review.verdict]
        return verdicts[-1] if verdicts and verdicts[-1].objects() else None

    def was_shipped(self) -> bool:
        """Whether the last verdict on this content is `ship`."""
        return any(review.verdict for review in self.reviews) and not self.objection()

    def was_read(self) -> bool:
        """Whether the advisor has answered, or a subagent has given a verdict."""
        return any(review.verdict or review.by == "advisor" for review in self.reviews)

    def reviewer_endings(self) -> list[Event | None]:
        """Return how each reviewer that was started for this content ended; None while it runs."""
        return [
            self.history.endings.get(event.id)
            for event in self.history.events[self.first_at + 1 :]
            if event.name in SUBAGENT_TOOLS and names_a_review(event.input)
        ]

    def needs_reader(self) -> bool:
        """Whether code still waits for a second reader. One that failed is not asked for again."""
        return (
            bool(self.pause.reviewer) and not self.was_read() and not any(self.reviewer_endings())
        )

    def approvals(self) -> list[Review]:
        """Return the reviews that can release this very command."""
        start = self.paused_at
        if self.shows_pause and not self.paused.renewals:  # an earlier one, if no release used it
            release = self.markers.get("release")
            used = (
                self.history.index_at(release.call_id, release.offset, release.moment)
                if release
                else -1
            )
            start = min(start, used)
        approvals: list[Review] = []
        for review in self.reviews:
            is_for_these_commits = review.verdict and self.pause.only_pushes and self.shows_pause
            lacks_verdict = self.pause.reviewer and review.by == "subagent" and not review.verdict
            if review.objects():
                approvals = []
            elif (review.began > start or is_for_these_commits) and not lacks_verdict:
                approvals.append(review)
        return approvals

    def has_own_review(self) -> bool:
        """Whether the agent has written a review in the call's description, or in an `echo`."""
        request, paused = self.request, self.paused
        # An edit voids an echo only once, since a file that keeps growing would void them all.
        since = paused.moment if paused.renewals else max(paused.moment, self.first.moment)
        echo = self.markers.get("echo")
        # An interactive client writes no part of a message while its hooks run. So the same
        # description may be that of a twin, which was sent before any denial was read.
        is_unseen = request.transcript and not self.shows_pause and not paused.renewals
        may_be_twin = is_unseen and digest(request.description) == paused.description
        is_echoed = echo is not None and echo.moment > since
        return is_echoed or (is_written_review(request.description) and not may_be_twin)

    def is_reviewed(self) -> bool:
        """Whether there is a review of the kind that the config asks for."""
        if self.needs_reader():
            return False
        if self.pause.mode == "independent":
            return any(review.by != "self" for review in self.approvals())
        # Where a reading is required, `fix` is one too. It stands as a warning.
        is_read = self.pause.reviewer and self.objection()
        return bool(self.approvals() or is_read or self.has_own_review())

    def accepted(self) -> set[str]:
        """Return the keys of the subjects of the `Accept:` lines written after the pause."""
        events = self.history.events[self.paused_at + 1 :]
        said = [event.text for event in events if event.kind == "text"]
        keys = accepted_keys("\n".join([*said, self.request.description]))
        echo = self.markers.get("accepts")
        if echo and echo.moment > self.paused.moment:
            keys.update(echo.subjects.split())
        return keys
