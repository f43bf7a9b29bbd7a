"""What counts as a review: three written findings, the advisor's answer, or a reviewer's verdict."""

lazy from collections.abc import Iterator, Sequence
lazy from typing import Any

from advisor_gate.base.fast_stdlib import string
from advisor_gate.base.text import nth, split_at
from advisor_gate.policy.client_tools import SHELL_TOOLS
from advisor_gate.policy.mcp import McpCall
from advisor_gate.policy.steps import ONLY_READS, effect_of
from advisor_gate.session.transcript import READING_TOOLS, SUBAGENT_TOOLS, Event, tagged
from advisor_gate.session.written_reviews import (
    acceptances_in,
    echoed_text,
    is_written_review,
    subject_key,
)

__all__ = ["acceptances_in", "echoed_text", "is_written_review", "subject_key"]
REVIEW_WORDS = {"review", "reviewer", "reviewing", "critique", "critic", "opinion"}
ERRAND_WORDS = """fix address apply implement resolve write add update build refactor create remove fetch reply
    post""".split()


def verdict_in(answer: str) -> str:
    """The word after the last "Verdict" that starts a line, or else after the last `Verdict:`; "" for neither."""
    lines = [
        " ".join(split_at("#*`_:>-–—.,;!<\"'", line)) + " "
        for line in ["", *answer.lower().splitlines()]
    ]
    _, found, rest = "\n".join(lines).rpartition("\nverdict ")
    if not found:
        _, found, rest = answer.lower().replace("*", "").rpartition("verdict:")
    words = [word for word in split_at("`_.,;!<\"'", rest[:80]) if word.isalpha()]
    return nth([*words, "none"]) if found else ""


def names_a_review(fields: dict[str, Any]) -> bool:
    """Whether a subagent's type or title names a review. Its prompt never counts: any prompt may hold the word."""
    role = string(fields.get("subagent_type")) + " " + string(fields.get("skill"))
    title = string(fields.get("description"))
    for words in (split_at("-_:", role.lower()), split_at('-_:,."()', title.lower())):
        follows_up = {"comments", "findings", "feedback"} & set(words)
        is_errand = nth(words) in ERRAND_WORDS or follows_up or " and fix" in title
        if not REVIEW_WORDS.isdisjoint(words) and not is_errand:
            return True
    return False


class Review:
    def __init__(self, by: str, began: int, at: int, text: str, verdict: str = "") -> None:
        self.by = by  # "advisor", "subagent" or "self"
        self.began = began  # the index of the event that started it
        self.at = at  # and of the one where it counts as given
        self.text = text
        self.verdict = verdict  # a subagent's last word, if it gave one


def reviews_in(events: Sequence[Event]) -> Iterator[Review]:
    """Each answer of the advisor, each finished reviewer and each review that the agent wrote as text."""
    calls: dict[str, int] = {}
    for index, event in enumerate(events):
        if event.kind == "call":
            calls[event.id] = index
        elif event.kind == "text" and is_written_review(event.text):
            yield Review("self", index, index, event.text)
        elif event.kind in ("result", "notice") and not event.failed and not event.running:
            began = calls.get(event.id, index)
            if events[began].name == "advisor":
                yield Review("advisor", began, began, event.text)
            elif review := subagent_review(events[began], event, began, index):
                yield review


def subagent_review(call: Event, ending: Event, began: int, ended: int) -> Review | None:
    answer = tagged(ending.text, "result") if ending.kind == "notice" else ending.text
    fields = call.input
    if call.kind == "notice" and tagged(call.text, "summary").startswith(
        'Agent "'
    ):  # launched long ago
        fields = {"description": tagged(call.text, "summary")[7:]}
    elif call.name not in SUBAGENT_TOOLS or (
        call.name == "Skill" and not ending.is_forked and ending.kind != "notice"
    ):
        return None
    verdict = verdict_in(answer)
    if verdict in ("ship", "fix") or names_a_review(fields):
        return Review("subagent", began, ended, answer, verdict)
    return None


def only_reads(call: Event) -> bool:
    """Whether a call is known to change nothing."""
    if call.name in SHELL_TOOLS:
        return all(effect_of(step, "/") == ONLY_READS for step in call.steps())
    if call.name in SUBAGENT_TOOLS:
        return names_a_review(call.input) or call.input.get("subagent_type") in ("Explore", "Plan")
    return call.name in READING_TOOLS or McpCall(call.name, call.input).only_reads
