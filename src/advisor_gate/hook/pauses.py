"""The decision on a call that a review can release. `Pause.decide` reads as the table in docs/reviews.md does."""

import time
lazy from collections.abc import Sequence

from advisor_gate.base.fast_stdlib import digest
from advisor_gate.base.files import modified_at
from advisor_gate.base.limits import SERIES_SECONDS
from advisor_gate.base.masking import quote
from advisor_gate.brief.commits import COMMITS_FIRST, OUTGOING
from advisor_gate.brief.kinds import (
    CONTENT,
    CUT_SHORT,
    FOUND,
    GUESS,
    LAST_COMMIT_DIGEST,
    UNANSWERED,
    UNSEEN_EDITS,
    Fact,
    FactKind,
    WarningKind,
)
from advisor_gate.brief.layout import brief, shown_subject, warning_line, warnings_among
from advisor_gate.brief.post_facts import POSTED_FILE, REPOSITORY
from advisor_gate.brief.push_facts import DESTINATION, NO_DESTINATION, TAGS
from advisor_gate.hook.denials import STILL_STAND, found_lines, instruction
from advisor_gate.hook.markers import Marker, Markers, marker_of, state_folders
from advisor_gate.hook.requests import RUNS, Answer, Request
from advisor_gate.hook.retries import SAME_MESSAGE, Retry
from advisor_gate.policy.findings import Finding
from advisor_gate.policy.rules import PUSH_RULES
from advisor_gate.session.transcript import BLOCK_PREFIX, NO_REVIEW_PREFIX
from advisor_gate.session.written_reviews import accepted_keys, is_written_review, subject_key

OBJECTION = WarningKind(
    "verdict", "was the reviewer's answer, and nothing has changed since", "Fix what it found."
)
SERIES = "Then, for ten minutes, small posts with their own review run at once."
UNREVIEWED = (
    NO_REVIEW_PREFIX + " that counts was seen since this call was blocked, so it did not run."
)
UNSETTLED = (
    NO_REVIEW_PREFIX
    + " releases this call while a warning is neither fixed nor accepted, so it did not run."
)
RACED = "Another call has just used the one release that its block allowed. It has probably run: check first."
DUPLICATE = "The very same post went out earlier, so this is likely a duplicate: check first."


class Pause:
    """A call that needs a review, with its facts as they are now."""

    def __init__(
        self,
        request: Request,
        findings: list[Finding],
        facts: list[Fact],
        mode: str,
        notes: list[str],
        places: set[str],
    ) -> None:
        self.request = request
        self.findings = findings
        self.facts = facts
        self.mode = mode
        self.notes = notes
        self.series = [
            "series-" + digest(place) for place in places
        ]  # a marker for each repository that it acts in
        self.warnings = warnings_among(facts)
        self.is_complete = not self.has(UNANSWERED, CUT_SHORT)
        self.is_small_post = all(finding.post and finding.post.is_small for finding in findings)
        self.now = marker_of(request)

    def has(self, *kinds: FactKind) -> bool:
        return any(fact.kind in kinds for fact in self.facts)

    def keys(self, *kinds: FactKind) -> list[str]:
        return [fact.key for fact in self.facts if fact.kind in kinds]

    def answer(self) -> Answer:
        notices: list[str] = []
        for folder in state_folders():
            try:
                with Markers(folder, self.request) as markers:
                    answer = self.decide(markers)
                return Answer(answer.verdict, "\n".join([answer.reason, *notices]), notices)
            except OSError as error:
                notices = notices or [
                    f"The gate cannot keep its markers in {quote(folder, 200)}: {error.strerror}."
                ]
        # With nowhere to note a block, a whole written review must show that the call was looked at.
        review = self.request.description
        if (
            self.mode != "independent"
            and is_written_review(review)
            and subject_keys(self.warnings) <= accepted_keys(review)
        ):
            return Answer("pass", notices=notices)
        return Answer("review", "\n".join([self.denial(), *notices]), notices)

    def decide(self, markers: Markers) -> Answer:
        now, block, release = self.now, markers.get(self.now.key), markers.get("release")
        last = block or (release if release and release.key == now.key else None)
        if (
            last
            and last.call == now.call
            and last.copy != now.copy
            and now.moment - last.moment < 10
        ):
            return RUNS  # another install has answered this very call
        if last and self.request.started < last.moment <= time.time():
            return self.refusal([SAME_MESSAGE if block else RACED])
        if not block and (self.continues_series(markers) or self.is_resent(markers)):
            return self.release(markers, is_reviewed=False)
        if not block or self.has_new_facts(block):
            return self.block(markers, block)
        if self.mode == "trust":
            return self.release(markers)
        while True:  # it waits for the transcript only while in doubt
            retry = Retry(self.request, block, markers, self.mode, self.edited_at(block))
            if retry.history.shares_message(self.request.call_id):
                return self.refusal([SAME_MESSAGE])
            if retry.is_final or (retry.is_reviewed() and not self.unaccepted(block, retry)):
                return self.decide_retry(markers, block, retry)
            time.sleep(0.03)

    def decide_retry(self, markers: Markers, block: Marker, retry: Retry) -> Answer:
        if not retry.is_reviewed():
            if retry.edited_at is not None:
                self.note_block(markers, block)
            return self.refusal(retry.why_unreviewed())
        if objection := retry.objection():
            warning = Fact(OBJECTION, "Verdict: fix", detail=objection.id)
            self.warnings.append(warning)
            if warning.key not in block.facts:
                block.facts += " " + warning.key
                markers.put(block.key, block)
                return self.refusal([warning_line(warning)], UNSETTLED)
        if unaccepted := self.unaccepted(block, retry):
            lines = [
                warning_line(warning)
                for warning in self.warnings
                if subject_keys([warning]) <= unaccepted
            ]
            return self.refusal(lines or [STILL_STAND], UNSETTLED)
        return self.release(markers)

    def has_new_facts(self, block: Marker) -> bool:
        shown = set(block.facts.split())
        return any(fact.kind.renews_block and fact.key not in shown for fact in self.facts)

    def edited_at(self, block: Marker) -> float | None:
        shown = set(block.facts.split())
        edited = [
            fact.subject for fact in self.facts if fact.kind is CONTENT and fact.key not in shown
        ]
        return max(map(modified_at, edited), default=None)

    def subjects_to_accept(self, block: Marker | None) -> set[str]:
        """A warning that was shown stands where git is too slow to confirm it."""
        earlier = block.subjects.split() if block and not self.is_complete else []
        return subject_keys(self.warnings).union(earlier)

    def unaccepted(self, block: Marker, retry: Retry) -> set[str]:
        subjects = self.subjects_to_accept(block)
        return subjects - retry.accepted() if subjects else subjects

    def post_marker(self) -> str:
        texts = [
            f"{finding.target} {finding.post.text}" for finding in self.findings if finding.post
        ]
        return "post-" + digest(*texts, *self.keys(REPOSITORY, POSTED_FILE))

    def continues_series(self, markers: Markers) -> bool:
        if (
            self.mode != "any"
            or not self.is_small_post
            or self.warnings
            or markers.get(self.post_marker())
        ):
            return False
        is_open = bool(self.series) and all(
            markers.get(name, SERIES_SECONDS) for name in self.series
        )
        return is_open and (
            is_written_review(self.request.description) or bool(markers.get("echo"))
        )

    def push_marker(self) -> str:
        return "push-" + digest(*sorted(self.series), *self.keys(DESTINATION))

    def is_resent(self, markers: Markers) -> bool:
        """Whether it only pushes what was just released to the same place."""
        only_pushes = all(finding.rule in PUSH_RULES for finding in self.findings)
        released = markers.get(self.push_marker(), SERIES_SECONDS)
        if (
            not released
            or not only_pushes
            or not self.is_complete
            or self.has(NO_DESTINATION, GUESS, UNSEEN_EDITS)
        ):
            return False
        known = set(released.facts.split())
        sent = {
            fact.key for fact in self.facts if fact.kind.renews_block and fact.kind is not FOUND
        }
        newest = self.keys(LAST_COMMIT_DIGEST)[-1:]
        if self.has(COMMITS_FIRST):
            sent.update(newest)
        elif known.issuperset(newest):  # the released line has committed it since
            known.update(self.keys(OUTGOING)[:1])
        return sent <= known

    def note_block(self, markers: Markers, earlier: Marker | None) -> None:
        """From here on, only later reviews count."""
        shown = {fact.key for fact in self.facts}.union(earlier.facts.split() if earlier else ())
        renewals = earlier.renewals + 1 if earlier else 0
        markers.put(
            self.now.key, marker_of(self.request, shown, self.subjects_to_accept(earlier), renewals)
        )

    def block(self, markers: Markers, earlier: Marker | None) -> Answer:
        markers.sweep()
        self.note_block(markers, earlier)
        remarks = [DUPLICATE] if self.is_small_post and markers.get(self.post_marker()) else []
        if self.subjects_to_accept(earlier) - subject_keys(self.warnings):
            remarks.append(STILL_STAND)
        return Answer("review", self.denial(earlier, remarks))

    def release(self, markers: Markers, is_reviewed: bool = True) -> Answer:
        """Only a reviewed release opens the ten minutes, so they never renew themselves."""
        for name in (self.now.key, "echo", "accepts"):
            markers.remove(name)
        names = ["release", *(self.series if is_reviewed else [])]
        if self.is_small_post:
            names.append(self.post_marker())
        try:
            for name in names:
                markers.put(name, marker_of(self.request))
            if is_reviewed and self.has(DESTINATION, TAGS):
                sent = [
                    fact.key for fact in self.facts if fact.kind is not LAST_COMMIT_DIGEST
                ] + self.keys(LAST_COMMIT_DIGEST)[-1:]
                markers.put(self.push_marker(), marker_of(self.request, sent))
        except OSError:
            pass  # a full disk must not take back a release that was earned
        return RUNS

    def denial(self, earlier: Marker | None = None, remarks: Sequence[str] = ()) -> str:
        """A renewed block shows only what is new, and the warnings that stand."""
        opening = [
            BLOCK_PREFIX + " needs a review first. No part of it ran.",
            *found_lines(self.findings),
            *remarks,
        ]
        closing = [*self.notes, *map(warning_line, self.warnings)]
        shown = set(earlier.facts.split() if earlier else ())
        if earlier:
            opening.append("This is NEW since the last block, so no earlier review covers it:")
        elif any(
            finding.rule in (*PUSH_RULES, "forge", "message", "publish")
            for finding in self.findings
        ):
            closing.append("Did the user ask for this? Is any of it private?")
        closing += instruction(self.request, self.mode, self.warnings)
        if self.mode == "any" and not earlier:
            closing.append(SERIES)
        is_ordinary = len(self.findings) == 1 and not self.warnings and not self.notes
        facts = [fact for fact in self.facts if fact.key not in shown]
        return brief(opening, facts, closing, 1000 if is_ordinary else 2000)

    def refusal(self, causes: list[str], opening: str = UNREVIEWED) -> Answer:
        lines = [
            opening,
            *dict.fromkeys(causes),
            *instruction(self.request, self.mode, self.warnings),
        ]
        return Answer("review", "\n".join(lines))


def subject_keys(warnings: list[Fact]) -> set[str]:
    return {subject_key(shown_subject(warning)) for warning in warnings}
