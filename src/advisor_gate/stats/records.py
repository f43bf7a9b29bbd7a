"""What the stats know of one gated call. The text in a record is not masked yet: whatever shows it must do that."""

from datetime import date, datetime
from typing import NamedTuple

from advisor_gate.stats.sentences import Warned

BUCKETS = {
    "after": "reviewed after the block",
    "before": "reviewed just before it",
    "none_with_tool": "no review, advisor used elsewhere",
    "none_no_tool": "no review, advisor never used",
}
OUTCOMES = {
    "ran": "retried and ran",
    "changed": "changed first",
    "reworded": "only reworded or split",
    "dropped": "dropped",
    "caught": "bare retry caught by the gate",
}
REVIEWERS = {"advisor": "the advisor", "subagent": "a subagent", "self": "the agent itself"}


class Action(NamedTuple):
    kind: str  # the rule, with pull requests and issues told apart from the rest of `forge`
    name: str
    target: str = ""
    title: str = ""  # of a post
    body: str = ""
    also: tuple[Action, ...] = ()  # the other gated actions of the same call

    def places(self) -> set[str]:
        return {word for word in self.target.split() if not word.startswith("-")} - {"HEAD"}

    def is_like(self, other: Action) -> bool:
        """Whether one may be a rewording of the other: the same action, and no other place."""
        return self.name == other.name and (
            self.places() <= other.places() or other.places() <= self.places()
        )


class Commits(NamedTuple):
    """Those that a push or a pull request holds, as far as the transcript shows."""

    number: int = 0
    subjects: tuple[str, ...] = ()
    added: int | None = None  # lines
    removed: int | None = None
    are_new: bool = False  # a renewed block names only those that came since the last one


class Acceptance(NamedTuple):
    warning: Warned
    reason: str  # "" where none was given, as under `trust`


class Ending(NamedTuple):
    """What came of a gated call."""

    ran: bool = False
    failed: bool = False
    changed: bool = False  # what goes out was edited or committed first
    reworded: bool = (
        False  # it came back in other words, or in parts; a new block then tells the rest
    )
    caught: bool = False  # a retry was sent back for want of a review
    edited: tuple[str, ...] = ()
    reviewer: str = ""
    reviews: tuple[str, ...] = ()  # what each reviewer said
    warnings: tuple[Warned, ...] = ()
    fixed: int = 0
    accepted: tuple[Acceptance, ...] = ()
    link: str = ""  # to the pull request or issue that it opened

    def is_dropped(self) -> bool:
        return not (self.ran or self.changed or self.reworded)

    def outcome(self) -> str:
        if self.failed:
            return "ran and failed"
        if self.changed:
            return "changed first"
        if self.ran:
            return "ran"
        return "reworded" if self.reworded else "dropped"

    def tallied(self) -> str:
        """The key in OUTCOMES."""
        if self.caught:
            return "caught"
        if self.changed:
            return "changed"
        if self.reworded:
            return "reworded"
        return "ran" if self.ran else "dropped"


class GatedCall(NamedTuple):
    id: str
    time: datetime | None
    project: str
    session: str
    action: Action
    # The gate's: "block", "hard block", "ask" or "split". Where it gave none: "series", "resend", "scan" or "no block".
    answer: str
    bucket: str = ""  # for a block
    ending: Ending = Ending()
    commits: Commits = Commits()
    retry: str = ""  # the id of the call with which it went out


class Period(NamedTuple):
    first: date | None
    last: date | None

    def holds(self, moment: datetime | None) -> bool:
        if moment is None:
            return self == (None, None)
        return (self.first or date.min) <= moment.date() <= (self.last or date.max)
