"""The reviews in a transcript: the advisor's answers, subagents' verdicts, and written ones."""

lazy import mmap
lazy import re
lazy from collections.abc import Iterator, Sequence
lazy from typing import Any

from advisor_gate.base.fast_stdlib import string
from advisor_gate.base.files import file_size
from advisor_gate.base.limits import MAX_LISTING_SEARCH
from advisor_gate.base.text import decode, encode, nth, split_at
from advisor_gate.policy.client_tools import SHELL_TOOLS
from advisor_gate.policy.mcp import McpCall
from advisor_gate.policy.steps import ONLY_READS, read_step
from advisor_gate.session.transcript import READING_TOOLS, SUBAGENT_TOOLS, Event, tagged
from advisor_gate.session.written_reviews import (
    is_written_review,
)

REVIEWER = "advisor-gate-reviewer"  # the agent that ships with the gate; a plugin adds a prefix
LISTING_SIGN = b'"agent_listing_delta"'
REVIEW_WORDS = {"review", "reviewer", "reviewing", "critique", "critic", "opinion"}
ERRAND_WORDS = """fix address apply implement resolve write add update build refactor create remove
    fetch reply post""".split()
VERDICT_LINE = r"(?m)^[^a-z\n]*verdict(?![a-z])[^a-z]*([a-z]*)"  # as in "## Verdict\n**Ship**"
VERDICT_IN_SENTENCE = r"verdict\**:[^a-z]*([a-z]*)"


class Review:
    def __init__(
        self, by: str, began: int, at: int, text: str, verdict: str = "", prompt: str = ""
    ) -> None:
        self.by = by  # "advisor", "subagent" or "self"
        self.began = began  # the index of the event that started it
        self.at = at  # the index of the event where it counts as given
        self.text = text
        self.verdict = verdict  # a subagent's, if it gave one; any word but "ship" objects
        self.prompt = prompt  # what a subagent was asked

    def objects(self) -> bool:
        return self.verdict not in ("", "ship")


def listed_reviewer(path: str) -> str:
    """Return the reviewer's name as a transcript last listed it, or "" if it cannot be started.

    The client lists its agents near the start, and again when they change or after a compaction.
    """
    if not file_size(path):
        return ""
    with open(encode(path), "rb") as file, mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as data:
        for end in (len(data), 1 << 20):
            start = max(0, end - MAX_LISTING_SEARCH)
            while (end := data.rfind(LISTING_SIGN, start, end)) >= 0:
                line = decode(data[end : data.find(b"\n", end)])
                if found := re.search(rf'"(added|removed)Types":[^]]*"([\w:.-]*{REVIEWER})"', line):
                    return found[2] if found[1] == "added" else ""
    return ""


def verdict_in(answer: str) -> str:
    """Return the word after the last "Verdict", or "" if there is none.

    One that starts a line comes first, since a sentence may only mention a verdict.
    """
    text = answer.lower()
    words = re.findall(VERDICT_LINE, text) or re.findall(VERDICT_IN_SENTENCE, text)
    return nth(words, -1)


def names_a_review(fields: dict[str, Any]) -> bool:
    """Whether a subagent's type or title names a review. Any prompt may hold the word."""
    role = string(fields.get("subagent_type")) + " " + string(fields.get("skill"))
    for name in (role, string(fields.get("description"))):
        words = split_at('-_:,."()', name.lower())
        follows_up = {"comments", "findings", "feedback"} & set(words)
        is_errand = nth(words) in ERRAND_WORDS or follows_up or " and fix" in name
        if not REVIEW_WORDS.isdisjoint(words) and not is_errand:
            return True
    return False


def reviews_in(events: Sequence[Event]) -> Iterator[Review]:
    """Yield each answer of the advisor, each finished reviewer, and each review in plain text."""
    calls: dict[str, int] = {}
    for index, event in enumerate(events):
        if event.kind == "call":
            calls[event.id] = index
        elif event.kind == "text" and is_written_review(event.text):
            yield Review("self", index, index, event.text)
        elif event.is_ending() and not event.failed:
            began = calls.get(event.id, index)
            if events[began].name == "advisor":
                yield Review("advisor", began, began, event.text)
            elif review := subagent_review(events[began], event, began, index):
                yield review


def subagent_review(call: Event, ending: Event, began: int, ended: int) -> Review | None:
    """Return the review that a subagent gave, if it gave a verdict or was started as a reviewer."""
    fields, answer = call.input, ending.text
    if ending.kind == "notice":
        # The notice names the subagent, even if it was launched long ago or by `SendMessage`.
        kind, _, title = tagged(ending.text, "summary").partition(" ")
        if kind != "Agent" and call.name not in SUBAGENT_TOOLS:
            return None
        fields, answer = {"description": title} | fields, tagged(ending.text, "result")
    elif call.name not in ("Agent", "Task") and not ending.is_forked:
        return None
    verdict = verdict_in(answer)
    if verdict in ("ship", "fix") or names_a_review(fields):
        return Review("subagent", began, ended, answer, verdict, string(fields.get("prompt")))
    return None


def only_reads(call: Event) -> bool:
    """Whether a call is known to change nothing."""
    if call.name in SHELL_TOOLS:
        return all(read_step(step).effect_on("/") == ONLY_READS for step in call.steps())
    if call.name in SUBAGENT_TOOLS:
        return names_a_review(call.input) or call.input.get("subagent_type") in ("Explore", "Plan")
    return call.name in READING_TOOLS or McpCall(call.name, call.input).only_reads
