"""One attempt at a call that needs a review. It follows the table in docs/reviews.md."""

lazy import time

from advisor_gate.base.files import modified_at
from advisor_gate.brief.kinds import CONTENT, NEW_CODE, NEW_PROSE, UNREAD, Fact
from advisor_gate.hook.denials import (
    DUPLICATE,
    OBJECTION,
    RACED,
    SAME_MESSAGE,
    STILL_STAND,
    answer_without_review,
    no_markers_notice,
    pause_denial,
    refusal,
    unreviewed_causes,
    warning_refusal,
)
from advisor_gate.hook.evidence import Evidence
from advisor_gate.hook.markers import Marker, Markers, marker_of, state_folders
from advisor_gate.hook.pauses import Pause
from advisor_gate.hook.requests import RUNS, Answer
from advisor_gate.hook.series import continues_series, is_resent, note_release, was_posted
from advisor_gate.session.written_reviews import accepted_keys, is_written_review

CLOCK_TICK = 0.005  # seconds by which a file's time may lag


class Attempt:
    """Keeps two markers: one for the exact command, and one for the content that it sends."""

    def __init__(self, pause: Pause, markers: Markers) -> None:
        self.pause = pause
        self.markers = markers
        self.now = marker_of(pause.request)
        self.content_name = "content-" + pause.content_key()

    def answer(self) -> Answer:
        """Pause, refuse or release the call."""
        now, paused = self.now, self.markers.get(self.now.key)
        last = paused or self.markers.get("release")
        if last and last.key == now.key:
            is_same_call = last.call_id == now.call_id and now.moment - last.moment < 10
            if is_same_call and last.copy != now.copy:
                return RUNS  # another install has answered it
            if self.pause.request.started < last.moment <= time.time():
                return refusal(self.pause, [SAME_MESSAGE if paused else RACED])
        if not paused or any(fact.kind.renews_block for fact in self.unseen(paused)):
            return self.first_answer(paused)
        if self.pause.mode == "trust":
            return self.release()
        return self.retry_answer(paused)

    def unseen(self, paused: Marker) -> list[Fact]:
        """Return the facts that were not there at the pause."""
        known = set(paused.facts.split())
        return [fact for fact in self.pause.facts if fact.key not in known]

    def evidence(self, paused: Marker, first: Marker) -> Evidence:
        """Read the transcript, and add a reviewer's standing objection to the warnings."""
        pause = self.pause
        evidence = Evidence(pause, self.markers, paused, first)
        # A `ship` may have reached the transcript since it was last read.
        pause.facts = [fact for fact in pause.facts if fact.kind is not OBJECTION]
        if evidence.objection() and pause.mode != "trust":
            pause.add([Fact(OBJECTION, "Verdict: fix")])
        return evidence

    def note_attempt(self, first: Marker) -> None:
        """Add this call to the marker of its content, so that a review after it is known as its."""
        first.attempts += " " + self.now.call_id
        try:
            self.markers.put(self.content_name, first)
        except OSError:
            pass  # a full disk must not take back a release that was earned

    def first_answer(self, earlier: Marker | None) -> Answer:
        """Pause a command that is new, or that sends something new since its `earlier` pause."""
        pause, markers = self.pause, self.markers
        first = markers.get(self.content_name) or self.pause_marker(earlier)
        evidence = self.evidence(self.now, first)
        self.note_attempt(first)
        if final := answer_without_review(pause):
            return final
        if not earlier and (continues_series(pause, markers) or is_resent(pause, markers)):
            return self.release(is_reviewed=False)
        markers.sweep()
        markers.put(self.now.key, paused := self.pause_marker(earlier))
        remarks = [DUPLICATE] if was_posted(pause, markers) else []
        if paused.unconfirmed:
            remarks.append(STILL_STAND)
        return pause_denial(pause, evidence, self.unseen(earlier) if earlier else [], remarks)

    def pause_marker(self, earlier: Marker | None) -> Marker:
        """Make the marker of a pause now. If it renews one, then only later reviews count."""
        pause = self.pause
        marker = marker_of(pause.request, [fact.key for fact in pause.facts], pause.subjects())
        if earlier:
            marker.facts = " ".join({*marker.facts.split(), *earlier.facts.split()})
            marker.renewals = earlier.renewals + 1
            # A warning that was shown stands if it is gone only because less can be read now.
            standing = earlier.unconfirmed.split() if pause.keys(UNREAD) else []
            if any(fact.kind is UNREAD for fact in self.unseen(earlier)):
                standing += earlier.subjects.split()
            marker.unconfirmed = " ".join(set(standing) - pause.subjects())
        return marker

    def edit_marker(self, paused: Marker) -> Marker:
        """Make the marker of content that was edited after the pause, as of the last edit."""
        times = [modified_at(fact.subject) for fact in self.unseen(paused) if fact.kind is CONTENT]
        edited_at = max(times, default=0) + CLOCK_TICK
        marker = self.pause_marker(paused)
        if edited_at > paused.moment:  # otherwise no file shows when it happened, so take now
            marker.offset, marker.moment = paused.offset, edited_at
        marker.call_id = ""
        return marker

    def retry_answer(self, paused: Marker) -> Answer:
        """Release a paused command if it has been reviewed and its warnings are accepted."""
        pause = self.pause
        known = self.markers.get(self.content_name)
        first = known or self.edit_marker(paused)
        unconfirmed = paused.unconfirmed.split() if pause.keys(UNREAD) else []
        while True:  # it waits for the transcript only while in doubt
            evidence = self.evidence(paused, first)
            if evidence.history.shares_message(pause.request.call_id, paused.call_id):
                return refusal(pause, [SAME_MESSAGE], evidence)
            unaccepted = pause.subjects().union(unconfirmed) - evidence.accepted()
            is_reviewed = evidence.is_reviewed()
            if evidence.is_final() or (is_reviewed and not unaccepted):
                break
            time.sleep(0.03)
        self.note_attempt(first)
        if final := answer_without_review(pause):
            return final
        if is_reviewed:
            return warning_refusal(evidence, unaccepted) if unaccepted else self.release()
        if not known:
            self.markers.put(self.now.key, self.pause_marker(paused))
        return refusal(pause, unreviewed_causes(evidence, is_edited=not known), evidence)

    def release(self, is_reviewed: bool = True) -> Answer:
        """Let the call run, once any work that it may discard has been copied aside."""
        if not self.pause.save():
            return answer_without_review(self.pause) or self.answer()
        for name in (self.now.key, "echo", "accepts"):
            self.markers.remove(name)
        # A verdict on commits outlasts their release. Anything else is reviewed afresh.
        if not self.pause.keys(NEW_CODE, NEW_PROSE):
            self.markers.remove(self.content_name)
        try:
            note_release(self.pause, self.markers, is_reviewed)
        except OSError:
            pass  # a full disk must not take back a release that was earned
        return RUNS


def answer_attempt(pause: Pause) -> Answer:
    """Answer a call that needs a review, with the first folder that can hold markers."""
    notices: list[str] = []
    for folder in state_folders():
        try:
            with Markers(folder, pause.request) as markers:
                return Attempt(pause, markers).answer().with_notices(notices)
        except OSError as error:
            notices = notices or [no_markers_notice(folder, error)]
    return answer_without_markers(pause).with_notices(notices)


def answer_without_markers(pause: Pause) -> Answer:
    """With nowhere to note a pause, a whole written review must show that it was looked at."""
    review = pause.request.description
    pause.reviewer = ""
    is_reviewed = pause.mode != "independent" and is_written_review(review)
    if is_reviewed:
        pause.save()
    if is_reviewed and pause.subjects() <= accepted_keys(review):
        return answer_without_review(pause) or RUNS
    return pause_denial(pause)
