"""What the stats know of one gated call. Text in a record is masked only when it is shown."""

from datetime import datetime
from typing import NamedTuple

from advisor_gate.session.transcript import Event
from advisor_gate.stats.sentences import Warned

# The keys of three tables of counts, with their words on the screen.
BUCKETS = {
    "after": "reviewed after the pause",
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
MAX_TEXT = 4000  # characters of a post, a review or a command that a record keeps


def places_in(target: str) -> set[str]:
    """Return the words of a target that say where an action goes."""
    return {word for word in target.split() if not word.startswith("-")} - {"HEAD"}


def may_be_same_place(target: str, other: str) -> bool:
    """Whether one target only adds detail to the other, as `origin main` does to `origin`."""
    return places_in(target) <= places_in(other) or places_in(other) <= places_in(target)


class Action(NamedTuple):
    """One gated step of a call."""

    kind: str  # the rule; but "pr" or "issue" for what acts on one
    name: str  # as in "gh pr merge"
    target: str = ""  # as in "7 --squash"; the counts compare it to recognize a reworded retry
    label: str = ""  # the target as the list shows it, with whatever else names the object
    folder: str = ""  # where it runs
    title: str = ""  # of a post
    body: str = ""

    def is_like(self, other: Action) -> bool:
        """Whether one of the two may be a rewording of the other."""
        return self.name == other.name and may_be_same_place(self.target, other.target)


class Commits(NamedTuple):
    """The commits of a push or a pull request, as far as the transcript shows them."""

    number: int = 0
    subjects: tuple[str, ...] = ()
    added: int | None = None  # lines
    removed: int | None = None
    are_new: bool = False  # a renewed pause names only those that came since the last one


class Acceptance(NamedTuple):
    warning: Warned
    reason: str  # "" where none was given, as under `trust`


class SecondReading(NamedTuple):
    """What the subagents that reviewed a call said."""

    verdicts: tuple[str, ...] = ()  # in order, as in ("fix", "ship")
    objection: str = ""  # the last answer that ended in `Verdict: fix`
    failed: bool = False  # the gate asked for one, and the call ran with no verdict


class LastTests(NamedTuple):
    """The last test run before a call. With no command, the gate saw none."""

    command: str = ""
    outcome: str = ""  # as in "passed" or "FAILED"
    summary: str = ""  # the line of its output that says so
    edited_since: bool = False


class SavedCopy(NamedTuple):
    """The work that the gate copied aside before a call ran."""

    folder: str
    files: tuple[str, ...]  # the paths of the originals
    commits: tuple[str, ...]  # those that the call left on no branch
    not_saved: tuple[str, ...]  # each path with the reason


class Ending(NamedTuple):
    """What came of a gated call."""

    ran: bool = False
    failed: bool = False
    changed: bool = False  # what goes out was edited or committed first
    reworded: bool = False  # it came back in other words, or in parts
    caught: bool = False  # a retry was refused because it had no review
    took_advice: bool = False  # after a hard block, the agent used the way that the denial names
    gate_failed: bool = False  # it was blocked because the gate itself broke down
    by_reviewer: bool = False  # it was blocked because a reviewer may only read
    edited: tuple[str, ...] = ()
    reviews: tuple[tuple[str, str], ...] = ()  # each key of REVIEWERS that spoke, and what it said
    reviewer: str = ""  # the first of them
    second_reading: SecondReading = SecondReading()
    warnings: tuple[Warned, ...] = ()
    fixed: tuple[Warned, ...] = ()
    accepted: tuple[Acceptance, ...] = ()

    def is_dropped(self) -> bool:
        return not (self.ran or self.changed or self.reworded)

    def outcome(self) -> str:
        """Return the outcome in the words of the list."""
        if self.failed:
            return "ran and failed"
        if self.changed:
            return "changed first"
        if self.ran:
            return "ran"
        return "reworded" if self.reworded else "dropped"

    def outcome_key(self) -> str:
        """Return the key of OUTCOMES under which the call is counted."""
        if self.caught:
            return "caught"
        if self.changed:
            return "changed"
        if self.reworded:
            return "reworded"
        return "ran" if self.ran else "dropped"


class Particulars(NamedTuple):
    """What only the list shows of a call."""

    last_try: datetime | None = None
    commits: Commits = Commits()
    link: str = ""  # to the pull request or issue that it opened
    tests: LastTests | None = None
    went_through: bool = False  # every gated step succeeded, even if another step failed
    went_to: str = ""  # "the default branch", "a registry", "production", or ""
    lost: tuple[str, ...] = ()  # what a discard would lose, by its denial
    copy: SavedCopy | None = None
    command: str = ""  # of a call that was left for the user
    folder: str = ""  # in which that command was to start
    resume: str = ""  # the command that reopens the conversation


class GatedCall(NamedTuple):
    call_id: str
    time: datetime | None
    project: str
    session: str
    action: Action  # the most important one
    also: tuple[Action, ...]  # the call's other gated steps
    # The gate's answer: "block" (a pause), "hard block", "ask" or "split". For a call that ran at
    # once, the likely reason: "series", "resend", "scan", "saved", "ask" or "no block".
    answer: str
    bucket: str = ""  # for a pause, a key of BUCKETS
    ending: Ending = Ending()
    particulars: Particulars = Particulars()

    def actions(self) -> list[Action]:
        return [self.action, *self.also]


class Evidence(NamedTuple):
    """The parts of the transcript from which a call's particulars are read."""

    event: Event  # the try that ran, or else the denied call
    result: Event | None = None  # of the try that ran
    reason: str = ""  # the denial's text
    denial_offset: int = 0
