"""The reviews in a transcript: the advisor's answers, subagents' verdicts, and written ones."""

lazy import mmap
lazy import re
lazy from collections.abc import Iterator, Sequence
lazy from typing import Any

from advisor_gate.base.fast_stdlib import json_object, mapping, string
from advisor_gate.base.limits import MAX_LISTING_SEARCH
from advisor_gate.base.text import decode, encode, nth, split_at
from advisor_gate.policy.client_tools import SHELL_TOOLS
from advisor_gate.policy.mcp import McpCall
from advisor_gate.policy.steps import ONLY_READS, read_step
from advisor_gate.session.transcript import READING_TOOLS, SUBAGENT_TOOLS, Event, tagged
from advisor_gate.session.written_reviews import is_written_review

REVIEWER = "advisor-gate-reviewer"  # the agent that ships with the gate; a plugin adds a prefix
REVIEW_REQUEST = "Review what is about to be pushed"  # how the gate's prompt for it starts
TITLE_MARKS = '-_:,."()'
REVIEW_WORDS = {"review", "reviewer", "reviewing", "critique", "critic", "opinion"}
ERRAND_WORDS = """fix address apply implement resolve write add update build refactor create remove
    fetch reply post""".split()
VERDICT_LINE = r"""(?mx) ^[^a-z\n]* verdict
    (?= [^a-z]*(?:ship|fix)\b | [*_`\ ]*[-:–—\n] )    # not "Verdict on it" or "verdict = x"
    [^a-z]* ([a-z]*)                                # the word may be on the next line, or in bold
"""
VERDICT_IN_SENTENCE = r"verdict\**:[^a-z]*([a-z]*)"
# With these, a reviewer that was not given the gate's two words says that it has no objection.
APPROVING_WORDS = ("approve", "approved", "lgtm", "pass")


class Review:
    """One review. `began` and `at` are indices into the events that it was found in."""

    def __init__(
        self, by: str, began: int, at: int, text: str, verdict: str = "", prompt: str = ""
    ) -> None:
        self.by = by  # "advisor", "subagent" or "self"
        self.began = began  # where it was started
        self.at = at  # where it counts as given
        self.text = text
        self.verdict = verdict  # a subagent's, if it gave one; any word but "ship" objects
        self.prompt = prompt  # what a subagent was asked

    def objects(self) -> bool:
        return self.verdict not in ("", "ship")


def lines_with(data: mmap.mmap, sign: bytes) -> Iterator[bytes]:
    """Yield the lines with a sign in them, newest first, near a transcript's end and its start."""
    for end in (len(data), 1 << 20):
        start = max(0, end - MAX_LISTING_SEARCH)
        while (found := data.rfind(sign, start, end)) >= 0:
            end = max(start, data.rfind(b"\n", start, found))
            yield data[end : data.find(b"\n", found)]


def reviewer_in(data: mmap.mmap) -> str:
    """Return the reviewer's name, going by the last list of agents that adds or removes it.

    The client lists its agents near the start, and again when they change or after a compaction.
    A session that is resumed without the Agent tool keeps its old list, but records its new tools.
    """
    requests = lines_with(data, b'{"type":"api-request-shape"')
    has_agent = (b'"name":"Agent"' in line for line in requests if b'"name":"Bash"' in line)
    if not next(has_agent, True) and any(has_agent):
        return ""
    for line in lines_with(data, b'"agent_listing_delta"'):
        listing = mapping(json_object(decode(line)).get("attachment"))
        for name in split_at("[]',", str(listing.get("addedTypes"))):
            if name.endswith(REVIEWER):
                return name
        if REVIEWER in str(listing.get("removedTypes")):
            break
    return ""


def listed_reviewer(path: str) -> str:
    """Return the reviewer's name as a transcript spells it, or "" if it cannot be started."""
    try:
        with open(encode(path), "rb") as file:
            return reviewer_in(mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ))
    except OSError, ValueError:  # it is missing, unreadable or empty
        return ""


def verdict_in(answer: str, may_be_in_sentence: bool = True) -> str:
    """Return the word after the last "Verdict", or "" if there is none.

    One that starts a line comes first, since a sentence may only mention a verdict.
    """
    text = answer.lower()
    if "verdict" not in text:
        return ""
    words = re.findall(VERDICT_LINE, text)
    if not words and may_be_in_sentence:
        words = re.findall(VERDICT_IN_SENTENCE, text)
    return nth(words, -1)


def is_errand(title: str) -> bool:
    """Whether a subagent's title asks for work, as in "Fix the review findings"."""
    return nth(split_at(TITLE_MARKS, title.lower())) in ERRAND_WORDS or " and fix" in title


def names_a_review(fields: dict[str, Any]) -> bool:
    """Whether a subagent's type or title names a review. Any prompt may hold the word."""
    role = string(fields.get("subagent_type")) + " " + string(fields.get("skill"))
    for name in (role, string(fields.get("description"))):
        words = set(split_at(TITLE_MARKS, name.lower()))
        follows_up = words & {"comments", "findings", "feedback"}
        if words & REVIEW_WORDS and not follows_up and not is_errand(name):
            return True
    return False


def starts_reviewer(call: Event) -> bool:
    """Whether a call starts a subagent as a reviewer, or gives one the gate's prompt."""
    is_named = call.name in ("Agent", "Task") and names_a_review(call.input)
    return is_named or REVIEW_REQUEST in call.prompt()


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
    is_named = names_a_review(fields) or REVIEW_REQUEST in call.prompt()
    # One that was sent to do work may well mention the verdict that led to it.
    verdict = verdict_in(answer, is_named or not is_errand(string(fields.get("description"))))
    if verdict not in ("ship", "fix") and not is_named:
        return None
    if verdict in APPROVING_WORDS:
        verdict = "ship"
    return Review("subagent", began, ended, answer, verdict, call.prompt())


def only_reads(call: Event) -> bool:
    """Whether a call is known to change nothing."""
    if call.name in SHELL_TOOLS:
        return all(read_step(step).effect_on("/") == ONLY_READS for step in call.steps())
    if call.name in SUBAGENT_TOOLS:
        return names_a_review(call.input) or call.input.get("subagent_type") in ("Explore", "Plan")
    return call.name in READING_TOOLS or McpCall(call.name, call.input).only_reads
