"""What the transcript, the markers and the call itself show of a paused call's review."""

lazy import time

from advisor_gate.base.fast_stdlib import digest
from advisor_gate.base.files import project_root
from advisor_gate.base.limits import LAG_SECONDS
from advisor_gate.hook.markers import Marker, Markers
from advisor_gate.hook.pauses import Pause
from advisor_gate.policy.client_tools import EDIT_TOOLS
from advisor_gate.session.history import History, events_around
from advisor_gate.session.reviews import REVIEW_REQUEST, Review, only_reads, starts_reviewer
from advisor_gate.session.runs import may_change
from advisor_gate.session.transcript import Event
from advisor_gate.session.written_reviews import accepted_keys, is_written_review

# In the gate's prompt, this comes before the id of the commits that are to be read.
ID_LABEL = ", review id "


class Evidence:
    """The reviews of one call.

    `paused` notes this command's pause, and `first` when its content was first paused. The two
    differ where the same content was paused under another spelling, or was edited since.
    """

    def __init__(self, pause: Pause, markers: Markers, paused: Marker, first: Marker) -> None:
        self.pause = pause
        self.request = pause.request
        self.markers = markers
        self.paused = paused
        self.first = first
        offset = min(paused.offset, first.offset)
        self.history = History(events_around(self.request.transcript, offset))
        self.paused_at = self.index_of(paused)
        self.first_at = self.index_of(first)
        self.shows_pause = self.history.index_of_pause(paused.call_id, paused.offset) is not None
        self.reviews = self.reviews_of_content()

    def index_of(self, marker: Marker) -> int:
        """Return the index of the last event as of a marker."""
        return self.history.index_at(marker.call_id, marker.offset, marker.moment)

    def reviews_of_content(self) -> list[Review]:
        """Return the reviews that saw what goes out now.

        One from just before the first pause counts if only reads followed it. An objection from
        there counts until something may have changed what it objects to.
        """
        history, commit = self.history, self.pause.newest_commit()
        approvals_from = objections_from = self.first_at + 1
        if history.reviews and not self.first.renewals:
            place = (self.first_at, self.first.call_id)
            approvals_from = history.quiet_start(*place, lambda call: not only_reads(call))
            objections_from = history.quiet_start(*place, self.may_change_content)
        reviews = []
        for review in history.reviews:
            start = objections_from if review.objects() else approvals_from
            # The gate's own prompt may cover more or less than the commits that the answer names.
            own_words = "" if REVIEW_REQUEST in review.prompt else review.prompt + review.text
            names_commit = commit and review.verdict and commit[:7] in own_words
            has_id = ID_LABEL in review.prompt
            if review.began < start and not names_commit and not has_id:
                continue
            if review.by != "subagent" or self.is_for_this(review.began):
                reviews.append(review)
            elif not has_id and not review.objects():
                # It may have looked at this call too, but its `ship` was for another.
                reviews.append(Review(review.by, review.began, review.at, review.text))
        return reviews

    def may_change_content(self, call: Event) -> bool:
        """Whether a call may have changed what goes out. An edit changes no commit."""
        if self.pause.newest_commit() and call.name in EDIT_TOOLS:
            return False
        return may_change(call, project_root(self.request.folder))

    def is_for_this(self, began: int) -> bool:
        """Whether the subagent that was started at an event was to review this call's content.

        The id in the gate's prompt decides. Without one, it reviews what had just been denied.
        """
        _, label, review_id = self.history.events[began].prompt().partition(ID_LABEL)
        if label:
            return review_id.startswith(self.pause.review_id())
        waiting = self.history.waiting_calls(began)
        return not waiting or any(map(self.is_attempt, waiting))

    def is_attempt(self, call: Event) -> bool:
        """Whether a denied call tried to send this content, or an earlier version of it."""
        if call.id in self.first.attempts.split():
            return True
        is_earlier = call in self.history.events[: self.first_at + 1]
        is_push = self.pause.only_pushes and "push" in call.identity().split()
        return is_earlier and (is_push or call.identity() == self.request.identity)

    def is_final(self) -> bool:
        """Whether to stop waiting for the client to write more of the transcript."""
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
        endings = []
        for index, call in enumerate(self.history.events):
            if index > self.first_at and starts_reviewer(call) and self.is_for_this(index):
                ending = self.history.endings.get(call.id)
                # A message's own result only says that it was delivered.
                if ending and ending.text.startswith('{"success":true'):
                    ending = None
                endings.append(ending)
        return endings

    def needs_reader(self) -> bool:
        """Whether code still waits for a second reader. One that failed is not asked for again."""
        return bool(self.pause.reviewer) and not (self.was_read() or any(self.reviewer_endings()))

    def approvals(self) -> list[Review]:
        """Return the reviews that can release this very command."""
        start = self.paused_at
        # A review from before the pause counts too, unless an earlier release has used it.
        if self.shows_pause and not self.paused.renewals:
            release = self.markers.get("release")
            start = min(start, self.index_of(release)) if release else -1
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
