"""Which calls need the user, and why."""

from collections import defaultdict

from advisor_gate.base.text import nth
from advisor_gate.session.outcomes import FAILED
from advisor_gate.stats.records import Action, GatedCall, may_be_same_place, places_in
from advisor_gate.stats.sentences import OBJECTION_SUBJECT

MAX_LATER_TRIES = 500  # of one kind of action, compared with each unfinished call


class LaterTries:
    """The calls that came after the one at hand, by project and action."""

    def __init__(self) -> None:
        self.tries: dict[tuple[str, str], list[tuple[GatedCall, Action]]] = defaultdict(list)

    def add(self, gated: GatedCall) -> None:
        """Add a call that is earlier than all others so far. A reviewer's call is no try."""
        if gated.ending.by_reviewer:
            return
        for action in gated.actions():
            self.tries[gated.project, action.name].append((gated, action))

    def of_action(self, gated: GatedCall, action: Action) -> list[GatedCall]:
        return [
            later
            for later, other in self.tries[gated.project, action.name][-MAX_LATER_TRIES:]
            if is_same_work(action, other, in_one_session=later.session == gated.session)
        ]

    def of_call(self, gated: GatedCall) -> list[GatedCall]:
        """Return the later tries of a call that failed or never ran."""
        if gated.particulars.went_through or not (gated.ending.failed or gated.ending.is_dropped()):
            return []
        tries = [self.of_action(gated, action) for action in gated.actions()]
        # Of a line that failed, only the failed step is repeated. Of any other, all steps must be.
        if gated.ending.failed or all(tries):
            return [*later for later in tries]
        return []


def is_same_work(action: Action, other: Action, in_one_session: bool) -> bool:
    """Whether two actions of the same name send the same thing to the same place."""
    if action.title != other.title:
        return False
    # One repository may hold several packages or stacks.
    if action.kind in ("publish", "deploy") and action.folder != other.folder:
        return False
    if in_one_session:
        return may_be_same_place(action.label, other.label)
    is_named = bool(places_in(action.label) or action.title) or action.kind != "push"
    is_same_text = action.body == other.body
    return is_named and is_same_text and places_in(action.label) == places_in(other.label)


def reasons_to_check(gated: GatedCall) -> list[str]:
    """Return why the user should check what a call sent."""
    ending, reading, tests = gated.ending, gated.ending.second_reading, gated.particulars.tests
    accepted = [acceptance.warning.subject for acceptance in ending.accepted]
    objection_stands = nth(reading.verdicts, -1) not in ("", "ship") and not ending.changed
    conditions = {
        "gate failed": ending.gate_failed,
        "accepted": accepted,
        "overruled": ending.ran and objection_stands and OBJECTION_SUBJECT not in accepted,
        "reviewer failed": ending.ran and reading.failed,
        "failing tests": gated.particulars.went_to and tests and tests.outcome == FAILED,
    }
    return [reason for reason, holds in conditions.items() if holds]


def reason_to_finish(gated: GatedCall) -> str:
    """Return why a call's work is left undone for the user, or "" if it is not."""
    if gated.particulars.went_through or gated.ending.by_reviewer:
        return ""
    if gated.answer in ("ask", "hard block") and not gated.ending.ran:
        return "" if gated.ending.took_advice else gated.answer
    # A discard that did not happen has lost nothing.
    if all(action.kind == "discard" for action in gated.actions()):
        return ""
    if gated.ending.failed:
        return "failed"
    return "dropped" if gated.ending.is_dropped() else ""


def needs_of(gated: GatedCall, later_tries: list[GatedCall]) -> list[str]:
    """Return why a call needs the user. If it was tried again, the last try speaks for it."""
    unfinished = "" if later_tries else reason_to_finish(gated)
    return reasons_to_check(gated) + ([unfinished] if unfinished else [])
