"""Reviews: a written review, a reviewer's verdict, and which of them stand for a block"""

from __future__ import annotations

import time
from advisor_gate.header import TYPE_CHECKING, EVENTS_BEFORE, MAX_TEST_SEARCH, MAX_TRANSCRIPT, SHELL_TOOLS
from advisor_gate.base.basics import ALPHANUMERICS, digest, item, leading, split_at, string
from advisor_gate.base.wording import BLOCK_PREFIX
from advisor_gate.shell.walker import Invocation
from advisor_gate.shell.effects import may_change
from advisor_gate.policy.forges import mcp_reads, mcp_words
from advisor_gate.review.transcript import (
    Event,
    READING_TOOLS,
    SUBAGENT_TOOLS,
    events_in,
    last_lines,
    tagged,
    took_effect,
)

if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence
    from typing import Any

REVIEW_LABELS = ("changed", "tests", "risks")
PLACEHOLDERS = "todo tbd tba xxx fixme placeholder fillin whatgoesout whatwasrunandtheresult whatcouldgowrong".split()
REVIEW_WORDS = {"review", "reviewer", "reviewing", "critique", "critic", "opinion"}
ERRAND_WORDS = """fix address apply implement resolve write add update build refactor create remove fetch reply
    post""".split()
LONGEST_NAME = 6  # the words of a warning's subject that a review must repeat


def missing_findings(text: str) -> list[str]:
    """The labels of a written review that the text lacks, or has with no finding after them."""
    bare = text.lower().replace("\\n", "\n").translate(str.maketrans("_：", " :", "*`"))
    lines = [line.lstrip("0123456789.) ") if ":" in line else line for line in bare.split("\n")]  # a numbered list
    lines = [line + ":" if line.startswith("#") or line.strip() in REVIEW_LABELS else line for line in lines]
    sections = dict.fromkeys(("", *REVIEW_LABELS), "")
    label = ""
    *pieces, last = "\n".join(lines).split(":")
    for piece in map(str.rstrip, pieces):
        word = leading(ALPHANUMERICS, piece[::-1])[::-1]
        is_label = word in REVIEW_LABELS
        sections[label] += (piece.removesuffix(word) if is_label else piece)[:200]
        label = word if is_label else label
    sections[label] += last[:200]
    return [name for name in REVIEW_LABELS if not is_finding(sections[name])]


def is_finding(text: str) -> bool:
    letters = "".join(char for char in text if char.isalnum() or char > "\u2600")
    is_lone_letter = len(letters) == 1 and letters.isascii() and letters.isalpha()
    is_blank_form = text.strip(" \n.;,'")[:1] + text.strip(" \n.;,'")[-1:] == "<>" and text.count("<") == 1
    return bool(letters) and letters not in PLACEHOLDERS and not is_lone_letter and not is_blank_form


def is_written_review(text: str) -> bool:
    """Whether a text has the three findings."""
    return "risks" in text.lower() and not missing_findings(text)


def echoed_review(calls: Sequence[Invocation]) -> str:
    """The review in `echo 'Changed: … Tests: … Risks: …'`. Text that goes to a file or a program is none."""
    if not all(call.program in ("echo", "printf", "cd") and not call.outputs for call in calls):
        return ""
    text = "\n".join(" ".join(call.args) for call in calls)
    return text if is_written_review(text) else ""


def name_words(text: str) -> list[str]:
    """Words as they are compared with a warning's subject: case, quotes and punctuation make no difference."""
    spaced = (char if char in ALPHANUMERICS + "._-/" else f" {char} " * char.isalnum() or " " for char in text.lower())
    words = "".join(spaced).split()
    return [word.rstrip(".").removeprefix("./") for word in words if word.strip(".")]


def phrases_in(review: str) -> set[str]:
    """The hash of each run of words that could be a subject. A marker keeps these, and not the text."""
    words = name_words(review.replace("\\n", "\n"))[:5000]
    return {digest(*words[start : start + size]) for start in range(len(words)) for size in range(LONGEST_NAME + 1)}


def verdict_in(answer: str) -> str:
    """The word after the last "Verdict" that starts a line, or else after the last `Verdict:`; "" for neither."""
    lines = [" ".join(split_at("#*`_:>-–—.,;!<\"'", line)) + " " for line in ["", *answer.lower().splitlines()]]
    _, found, rest = "\n".join(lines).rpartition("\nverdict ")
    if not found:
        _, found, rest = answer.lower().replace("*", "").rpartition("verdict:")
    words = [word for word in split_at("`_.,;!<\"'", rest[:80]) if word.isalpha()]
    return item([*words, "none"]) if found else ""


def names_a_review(fields: dict[str, Any]) -> bool:
    """Whether a subagent's type or title names a review. Its prompt never counts: any prompt may hold the word."""
    role = string(fields.get("subagent_type")) + " " + string(fields.get("skill"))
    title = string(fields.get("description"))
    for words in (split_at("-_:", role.lower()), split_at('-_:,."()', title.lower())):
        follows_up = {"comments", "findings", "feedback"} & set(words)
        is_errand = item(words) in ERRAND_WORDS or follows_up or " and fix" in title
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
    if call.kind == "notice" and tagged(call.text, "summary").startswith('Agent "'):  # launched long ago
        fields = {"description": tagged(call.text, "summary")[7:]}
    elif call.name not in SUBAGENT_TOOLS or call.name == "Skill" and not ending.is_forked and ending.kind != "notice":
        return None
    verdict = verdict_in(answer)
    if verdict in ("ship", "fix") or names_a_review(fields):
        return Review("subagent", began, ended, answer, verdict)
    return None


def window_start(events: Sequence[Event], index: int) -> int:
    """The index of the earliest event that is within EVENTS_BEFORE of the one at `index`."""
    counting = [earlier for earlier in range(index) if events[earlier].counts]
    return counting[-EVENTS_BEFORE] if len(counting) >= EVENTS_BEFORE else 0


def only_reads(call: Event) -> bool:
    """Whether a call is known to change nothing."""
    if call.name in SHELL_TOOLS:
        return not any(may_change(step, "/") for step in call.steps())
    if call.name in SUBAGENT_TOOLS:
        return names_a_review(call.input) or call.input.get("subagent_type") in ("Explore", "Plan")
    return call.name in READING_TOOLS or mcp_reads(mcp_words(call.name, call.input))


class History:
    """What the transcript shows around one block, which was noted at this call, offset and moment."""

    def __init__(self, path: str, call: str, offset: int, moment: float) -> None:
        self.blocked = call
        self.events: list[Event] = []
        earlier = 0
        for line, position in last_lines(path, MAX_TRANSCRIPT):
            found = events_in(line, position)
            self.events += reversed(found)
            earlier += len(found) if position < offset else 0
            if earlier > 60 or position < offset - MAX_TEST_SEARCH:  # far enough to see a reviewer's launch
                break
        self.events.reverse()
        self.calls = {event.id: event for event in self.events if event.kind == "call"}
        self.results = {event.id: event for event in self.events if event.kind == "result"}
        self.reviews = list(reviews_in(self.events))
        self.objected = max((review.at for review in self.reviews if review.verdict not in ("", "ship")), default=-1)
        own = self.find_block(offset)
        self.shows_block = bool(own)
        self.at = own[-1] if own else self.count_before(offset, moment) - 1

    def find_block(self, offset: int) -> list[int]:
        """The indices of the blocked call and its denial, as far as they are on disk."""
        own = [index for index, event in enumerate(self.events) if event.id and event.id == self.blocked]
        later = [index for index, event in enumerate(self.events) if event.offset >= offset]
        return own or [index for index in later if self.events[index].denial().startswith(BLOCK_PREFIX)][:1]

    def count_before(self, offset: int, moment: float) -> int:
        """A line that was queued just before the block can land after it."""
        earliest, latest = (time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(moment - ago)) for ago in (60, 0))
        latest += f".{int(moment % 1 * 1000):03}"
        return sum(event.offset < offset or earliest <= event.time < latest for event in self.events)

    def shares_message(self, call: str) -> bool:
        retry, blocked = self.calls.get(call), self.calls.get(self.blocked)
        return bool(retry and blocked and retry is not blocked and retry.message and retry.message == blocked.message)

    def is_settled(self, call: str) -> bool:
        """Whether all that came before the call is on disk. In an interactive session that cannot be told."""
        since = [event.id for event in self.events[self.at + 1 :] if event.kind == "call"]
        return call in self.calls and set(since) <= {call, *self.results}

    def standing(self, start: int) -> list[Review]:
        """The reviews that began after an index, less those that a later objection has overtaken."""
        return [review for review in self.reviews if review.began > max(start, self.objected)]

    def just_before(self) -> list[Review]:
        first = window_start(self.events, self.at) if self.shows_block else len(self.events)
        return [review for review in self.reviews if review.began <= self.at and review.at >= first]

    def unspoilt(self, retried: str, released_call: str, released_offset: int) -> list[Review]:
        """Of the reviews just before the block, those that no release has used, and after which nothing changed."""
        reviews = self.just_before()
        spoilt = -1
        for index, event in enumerate(self.events if reviews else ()):
            is_used = event.offset < released_offset or event.id == released_call != ""
            is_other_call = event.kind == "call" and event.identity() != retried
            if is_used or is_other_call and took_effect(event, self.results.get(event.id)) and not only_reads(event):
                spoilt = index
        return [review for review in self.standing(spoilt) if review in reviews]

    def is_unheeded(self, retry: str) -> bool:
        """Whether a reviewer has just objected, and nothing was done or heard since."""
        later = [event for event in self.events[self.objected + 1 :] if event.kind == "call" and event.id != retry]
        return self.objected > self.at and not self.standing(self.at) and all(map(only_reads, later))

    def shortfalls(self) -> Iterator[str]:
        """The keys of the sentences that say why an attempt at a review did not count."""
        since = self.events[self.at + 1 :]
        endings = {event.id: event for event in since if event.kind in ("result", "notice") and not event.running}
        for event in since:
            if event.name == "advisor" and endings.get(event.id, event).failed:
                yield "advisor failed"
            elif event.name in SUBAGENT_TOOLS and names_a_review(event.input) and event.id not in endings:
                yield "reviewer running"
        if self.objected > self.at:
            yield "verdict fix"
        elif self.just_before():
            yield "outdated"
