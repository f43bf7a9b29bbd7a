"""Tell which of the subagents' reviews near a pause were given for its call."""

import re

from advisor_gate.session.history import History
from advisor_gate.session.reviews import Review, only_reads, reviews_in
from advisor_gate.session.transcript import took_effect
from advisor_gate.stats.attempts import COMMITTING, edited_files
from advisor_gate.stats.sentences import (
    ALREADY_READ_SENTENCE,
    ASKS_SECOND_READER,
    OBJECTION_SUBJECT,
    REVIEW_ID,
    warnings_in,
)
from advisor_gate.stats.window import Window


def follows_a_change(window: Window, review: Review) -> bool:
    """Whether something was edited or committed between the pause and the start of a review."""
    steps = [*event.steps() for event, _ in window.calls_until(review.began)]
    return bool(edited_files(steps)) or any(step.git_subcommand in COMMITTING for step in steps)


def is_still_current(window: Window, review: Review) -> bool:
    """Whether only reads came between an earlier review and the pause."""
    return all(
        only_reads(event) or not took_effect(event, window.result_of(index))
        for index, event in enumerate(window.events[: window.denial_index])
        if index > review.began and event.kind == "call"
    )


def is_for_call(window: Window, review: Review, told: str) -> bool:
    """Whether a review was given for the paused call. `told` is what the gate said of that call.

    The id in the gate's prompt decides. Without one, a reviewer reads what was last denied.
    """
    if named := re.search(REVIEW_ID, review.prompt):
        if own_ids := [own["id"] for own in re.finditer(REVIEW_ID, told)]:
            return named["id"] in own_ids
        # The gate gives no id for commits on which it already has a verdict.
        is_objected_to = any(warning.subject == OBJECTION_SUBJECT for warning in warnings_in(told))
        return (ALREADY_READ_SENTENCE in told or is_objected_to) and named["commit"] in told
    is_earlier = review.began < window.denial_index
    if is_earlier and (ASKS_SECOND_READER in told or not is_still_current(window, review)):
        return False
    waiting = History(window.events).waiting_calls(review.began)
    return not waiting or any(map(window.is_retry, waiting))


def subagent_reviews(window: Window, first: int, last: int) -> list[Review]:
    """Return the reviews that subagents gave between two indices, for whatever call."""
    reviews = reviews_in(window.events)
    return [review for review in reviews if review.by == "subagent" and first <= review.at <= last]


def own_reviews(window: Window, reviews: list[Review], told: str, ran: bool) -> list[Review]:
    """Keep the reviews of the paused call. Unless it ran, one of changed content is not its own."""
    return [
        review
        for review in reviews
        if is_for_call(window, review, told) and (ran or not follows_a_change(window, review))
    ]
