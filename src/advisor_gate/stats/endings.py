"""What came of one denial: whether the call went out, and who reviewed it."""

import re

from advisor_gate.base.text import nth
from advisor_gate.session.reviews import Review
from advisor_gate.session.transcript import BLOCK_PREFIX, Event
from advisor_gate.stats.attempts import Attempt
from advisor_gate.stats.outputs import has_failed
from advisor_gate.stats.reading import shell_field
from advisor_gate.stats.records import MAX_TEXT, Ending, Evidence, SecondReading
from advisor_gate.stats.sentences import (
    ALREADY_READ_SENTENCE,
    ASKS_SECOND_READER,
    GATE_FAILED,
    OBJECTION_SUBJECT,
    OLDER_WARNING_STANDS,
    REVIEWER_BLOCKED,
    WARNING_STANDS,
    Warned,
    warnings_in,
)
from advisor_gate.stats.verdicts import own_reviews, subagent_reviews
from advisor_gate.stats.window import EVENTS_AFTER, Reviews, Window

# Ways to do the job of a hard reset that lose no work.
RESET_ALTERNATIVE = r"""(?x) \bgit\b .{0,200} \b
    (?: stash(?!\ (?:list|show|drop|clear))
      | reset\ (?:[^\s;&|]+\ ){0,3}--(?:keep|soft|mixed|merge) )\b"""
GIT_ERROR = r"(?m)^(?:fatal|error): "
EARLIER_READING = {"subagent": "had already read these commits"}
OVERRULED = Warned(OBJECTION_SUBJECT, "was the reviewer's answer")


def with_reviews(ending: Ending, reviews: Reviews, own: list[Review], told: str) -> Ending:
    """Add who reviewed a call and what they said.

    The counts go by all `reviews` near the pause. The list shows only the subagents in `own`.
    """
    shown = dict(reviews)
    if own:
        shown["subagent"] = f"Verdict: {own[-1].verdict}" if own[-1].verdict else own[-1].text
    elif ALREADY_READ_SENTENCE in told:
        shown |= EARLIER_READING
    else:
        shown.pop("subagent", None)
    said = tuple((name, text[:MAX_TEXT]) for name, text in shown.items())
    return ending._replace(reviewer=next(iter(reviews), ""), reviews=said)


def second_reading(reviews: list[Review]) -> SecondReading:
    """Return the verdicts of these reviews, and the last objection."""
    objections = [review.text for review in reviews if review.objects()]
    return SecondReading(
        verdicts=tuple(review.verdict for review in reviews if review.verdict),
        objection=nth(objections, -1)[:MAX_TEXT],
    )


def is_bare_retry(window: Window, index: int) -> bool:
    """Whether a retry was refused for lack of a review, and not only because a warning stood."""
    refusal = window.denial_of(index)
    if OLDER_WARNING_STANDS in refusal:
        return not window.reviews(window.denial_index + 1, index, ends_in_retry=True)
    return not re.match(WARNING_STANDS, refusal)


def dropped_ending(
    window: Window, ending: Ending, bucket: str, reviews: Reviews, told: str
) -> Ending:
    """Add the reviews to the ending of a call that was not tried again."""
    if bucket == "before":
        # With no retry to use it, an earlier review was most likely of something else.
        return ending._replace(reviewer=next(iter(reviews), ""))
    first = last = window.denial_index + 1
    for last in window.following(window.denial_index, EVENTS_AFTER - 1):
        # A review that follows the next pause belongs to that one.
        if window.events[last].denial().startswith(BLOCK_PREFIX):
            reviews = window.reviews(first, last) if bucket == "after" else reviews
            break
    own = own_reviews(window, subagent_reviews(window, first, last), told, ran=False)
    return with_reviews(ending._replace(second_reading=second_reading(own)), reviews, own, told)


def pause_ending(
    window: Window, reason: str, bucket: str, reviews: Reviews
) -> tuple[Ending, Evidence]:
    """Return what came of a pause, given its bucket and the reviews that decided that."""
    first = window.start_of_before() if bucket == "before" else window.denial_index + 1
    index, refused = window.next_attempt()
    # A reviewer's `Verdict: fix` becomes a warning only when a retry is refused.
    told = "\n".join([reason, *map(window.denial_of, refused)])
    warnings = warnings_in(told)
    ending = Ending(
        caught=any(is_bare_retry(window, retry) for retry in refused), warnings=tuple(warnings)
    )
    evidence = Evidence(window.denied, None, reason, window.denial.offset)
    if index is None:
        return dropped_ending(window, ending, bucket, reviews, told), evidence

    attempt = Attempt(window, index, told)
    ran, result = attempt.has_run(), window.result_of(index)
    went_on = ran or bool(attempt.renewal())
    edited, is_changed = attempt.changes()
    reviews = reviews | window.reviews(window.denial_index + 1, index, ends_in_retry=True)
    fixed, accepted = attempt.fixed_and_accepted(warnings, reviews.get("self", ""))
    nearby = subagent_reviews(window, first, index) if "subagent" in reviews else []
    own = own_reviews(window, nearby, told, ran)
    reading = second_reading(own)
    # The gate drops its demand for a second reader only when that reader has failed.
    later_verdicts = [
        review for review in nearby if review.verdict and review.at > window.denial_index
    ]
    may_be_read = reading.verdicts or later_verdicts or "advisor" in reviews
    if ran and ASKS_SECOND_READER in told and not may_be_read:
        reading = reading._replace(failed=True)
    # An agent that expects the refusal may write its `Accept:` line at once.
    is_unwarned = ran and OBJECTION_SUBJECT not in (warning.subject for warning in warnings)
    if is_unwarned and reading.objection and attempt.accept_reason(OBJECTION_SUBJECT):
        warnings.append(OVERRULED)
        accepted += tuple(filter(None, [attempt.acceptance(OVERRULED, "")]))
    ending = ending._replace(
        ran=ran,
        failed=ran and has_failed(attempt.event, result),
        changed=went_on and is_changed,
        reworded=went_on and attempt.is_reworded(),
        edited=edited,
        second_reading=reading,
        warnings=tuple(warnings),
        fixed=fixed,
        accepted=accepted,
    )
    if ran:
        evidence = evidence._replace(event=attempt.event, result=result)
    return with_reviews(ending, reviews, own, told), evidence


def reset_arguments(event: Event) -> list[list[str]]:
    """Return the arguments of each `git reset` in a call, without their options."""
    resets = [step for step in event.steps() if step.git_subcommand == "reset"]
    return [[word for word in step.args if not word.startswith("-")] for step in resets]


def replaced_hard_reset(window: Window) -> bool:
    """Whether the agent went on with a stash, or with a reset that keeps the work."""
    end = max(window.following(window.denial_index, EVENTS_AFTER), default=0) + 1
    blocked = reset_arguments(window.denied)
    for event, result in window.calls_until(end):
        if result and result.failed and re.search(GIT_ERROR, result.text):
            continue
        command = shell_field(event, "command")
        if re.search(RESET_ALTERNATIVE, command):
            return True
        # With no mode, a reset is `--mixed`. One with other arguments may only unstage a file.
        if "reset" in command and any(words in blocked for words in reset_arguments(event)):
            return True
    return False


def final_ending(window: Window, reason: str, kind: str) -> Ending:
    """Return what came of a denial that no review releases."""
    if reason.startswith(GATE_FAILED):
        return Ending(gate_failed=True)
    if reason.startswith(REVIEWER_BLOCKED):
        return Ending(by_reviewer=True)
    # A runner's denial gives the command to use, so the agent needs nobody's help.
    took_advice = kind == "runner" or (kind == "reset-hard" and replaced_hard_reset(window))
    return Ending(took_advice=took_advice, warnings=tuple(warnings_in(reason)))
