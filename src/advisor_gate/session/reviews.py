"""What counts as a review: three written findings, the advisor's answer, or a reviewer's verdict."""

from __future__ import annotations

from typing import TYPE_CHECKING

from advisor_gate.base.stand_ins import digest, string
from advisor_gate.base.text import ALPHANUMERICS, leading, nth, split_at
from advisor_gate.session.transcript import SUBAGENT_TOOLS, Event, tagged
from advisor_gate.shell.invocations import Invocation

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
    if call.kind == "notice" and tagged(call.text, "summary").startswith('Agent "'):  # launched long ago
        fields = {"description": tagged(call.text, "summary")[7:]}
    elif call.name not in SUBAGENT_TOOLS or call.name == "Skill" and not ending.is_forked and ending.kind != "notice":
        return None
    verdict = verdict_in(answer)
    if verdict in ("ship", "fix") or names_a_review(fields):
        return Review("subagent", began, ended, answer, verdict)
    return None
