"""What the stats know of one gated call."""

from __future__ import annotations

from datetime import date, datetime
from typing import NamedTuple

BUCKETS = {
    "after": "reviewed after the block",
    "before": "reviewed just before it",
    "none_with_tool": "no review, advisor used elsewhere",
    "none_no_tool": "no review, advisor never used",
}
OUTCOMES = {
    "ran": "retried and ran",
    "changed": "changed first",
    "dropped": "dropped",
    "caught": "bare retry caught by the gate",
}
REVIEWERS = {"advisor": "the advisor", "subagent": "a subagent", "self": "the agent itself"}


class Action(NamedTuple):
    kind: str  # the rule, with pull requests and issues told apart from the rest of `forge`
    name: str
    target: str = ""
    also: tuple[str, ...] = ()  # the other gated actions of the same call

    def text(self) -> str:
        return f"{self.name} {self.target}".strip()

    def is_like(self, other: Action) -> bool:
        """Whether one may be a rewording of the other: the same action, and no other place."""
        ours, theirs = ({word for word in side.target.split() if word[0] != "-"} - {"HEAD"} for side in (self, other))
        return self.name == other.name and (ours <= theirs or theirs <= ours)


class Ending(NamedTuple):
    """What came of a gated call."""

    ran: bool = False
    failed: bool = False
    changed: bool = False  # something was edited, committed or reworded first
    caught: bool = False  # a retry was sent back for want of a review
    edited: tuple[str, ...] = ()
    reviewer: str = ""
    review: str = ""  # what the reviews said
    fixed: int = 0  # of its warnings
    accepted: int = 0
    link: str = ""  # to the pull request or issue that it opened

    def outcome(self) -> str:
        if self.failed:
            return "ran and failed"
        return "changed first" if self.changed else "ran" if self.ran else "dropped"

    def tallied(self) -> str:
        """The key in OUTCOMES."""
        if self.caught:
            return "caught"
        return "changed" if self.changed else "ran" if self.ran else "dropped"


class GatedCall(NamedTuple):
    id: str
    time: datetime | None
    project: str
    session: str
    action: Action
    answer: str  # the gate's: "block", "hard block", or where it gave none, "series" or "no block"
    bucket: str = ""  # for a block
    warnings: tuple[str, ...] = ()
    ending: Ending = Ending()
    retry: str = ""  # the id of the call with which it went out


class Period(NamedTuple):
    first: date | None
    last: date | None

    def holds(self, moment: datetime | None) -> bool:
        if moment is None:
            return self == (None, None)
        return (self.first or date.min) <= moment.date() <= (self.last or date.max)
