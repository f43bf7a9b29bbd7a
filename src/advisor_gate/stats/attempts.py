"""The last try of a paused call: what was changed first, and which warnings it accepted."""

import os
import re
from collections.abc import Iterator

from advisor_gate.base.text import nth
from advisor_gate.session.outcomes import FAILED, summary_in
from advisor_gate.session.transcript import BLOCK_PREFIX, took_effect
from advisor_gate.session.written_reviews import acceptances_in, echoed_text, subject_key
from advisor_gate.shell.invocations import Invocation
from advisor_gate.shell.writes import changed_paths
from advisor_gate.stats.actions import actions_of
from advisor_gate.stats.judging import plainly_reads
from advisor_gate.stats.reading import shell_field
from advisor_gate.stats.records import Acceptance, Action
from advisor_gate.stats.sentences import (
    ACCEPT_FORM_LINE,
    COMMITS_IN_LINE,
    WARNINGS_UNCONFIRMED,
    Warned,
    warnings_in,
)
from advisor_gate.stats.targets import LEASE
from advisor_gate.stats.window import Window

COMMITTING = {"commit", "merge", "rebase", "cherry-pick", "revert", "am", "pull", "reset", "apply"}
FORCING = {"--force", LEASE, "--delete", "--mirror", "--admin"}


class Attempt:
    """The last retry or the rewording of a paused call, at `index` in its window."""

    def __init__(self, window: Window, index: int, reason: str) -> None:
        self.window = window
        self.index = index
        self.reason = reason  # the denial, and the refusals that followed it
        self.event = window.events[index]

    def has_run(self) -> bool:
        return took_effect(self.event, self.window.result_of(self.index))

    def is_reworded(self) -> bool:
        return not self.window.is_retry(self.event)

    def renewal(self) -> str:
        """Return the denial, if this try was paused anew."""
        denial = self.window.denial_of(self.index)
        return denial if BLOCK_PREFIX in denial else ""

    def steps_since_pause(self) -> Iterator[Invocation]:
        """Yield the work since the pause. If the line was split, its own steps are no new work."""
        own_steps = self.window.denied.steps() if self.is_reworded() else []
        for event, _ in self.window.calls_until(self.index):
            if not plainly_reads(shell_field(event, "command")):
                for step in event.steps():
                    if not any(is_same_step(step, own) for own in own_steps):
                        yield step

    def changes(self) -> tuple[tuple[str, ...], bool]:
        """Return the files that were edited since the pause, and whether anything changed."""
        paused, steps = self.window.denied, list(self.steps_since_pause())
        edited = {}
        for path in edited_files(steps):
            name = path.removeprefix(paused.folder + "/")
            # A file outside the project counts if the call names it, as with a post's body.
            if name != path or os.path.basename(path) in paused.identity():
                edited[path] = name
        has_committed = any(step.git_subcommand in COMMITTING for step in steps)
        if self.is_reworded():
            differs = self.sends_something_else()
        else:
            # The very same call is paused anew only for a new fact.
            differs = bool(self.renewal())
        return tuple(edited.values()), bool(edited) or has_committed or differs

    def sends_something_else(self) -> bool:
        """Whether a rewording posts another text, or forces differently, than what was paused."""
        paused = actions_of(self.window.denied)
        for action in actions_of(self.event):
            alike = [other for other in paused if other.is_like(action)]
            if alike and all(differ_in_substance(action, other) for other in alike):
                return True
        return False

    def is_repaired(self, subject: str) -> bool:
        """Whether a failed command has passed since, or a file was edited before its commit."""
        for event, result in self.window.calls_until(self.index):
            steps = event.steps()
            is_edited = any(path.endswith("/" + subject) for path in edited_files(steps))
            if is_edited and COMMITS_IN_LINE in self.reason:
                return True
            is_rerun = any(" ".join(step.words) == subject for step in steps)
            if is_rerun and result and not result.failed and summary_in(result.text)[0] != FAILED:
                return True
        return False

    def accept_reason(self, subject: str) -> str:
        """Return the reason in the last `Accept:` line for a subject, or "" if there is none."""
        said = []
        for event in self.window.events[self.window.denial_index + 1 : self.index]:
            if event.kind == "text":
                said.append(event.text)
            elif "accept" in shell_field(event, "command").lower():
                said.append(echoed_text(event.steps()))
        said.append(shell_field(self.event, "description"))
        lines = [*acceptances_in(text) for text in said]
        key = subject_key(subject)
        return nth([reason for accepted, reason in lines if subject_key(accepted) == key], -1)

    def acceptance_by_name(self, warning: Warned, review: str) -> Acceptance | None:
        """Apply 0.2.0's rule, by which a review accepted a warning by naming its subject."""
        name = warning.subject.lower()
        is_immediate = self.index == self.window.denial_index + 1
        if not (name in review.lower() or is_immediate) or self.is_repaired(warning.subject):
            return None
        sentences = re.split(r"\n|(?<=\.) ", review)
        return Acceptance(warning, nth([text for text in sentences if name in text.lower()], -1))

    def acceptance(self, warning: Warned, review: str) -> Acceptance | None:
        """Return how a call that ran accepted a warning, or None if the warning was fixed."""
        if warning.is_accepted_by_name:
            return self.acceptance_by_name(warning, review)
        if reason := self.accept_reason(warning.subject):
            return Acceptance(warning, reason)
        # A gate that asks for an `Accept:` line goes without it only once the warning is gone.
        if re.search(ACCEPT_FORM_LINE, self.reason) or self.is_repaired(warning.subject):
            return None
        return Acceptance(warning, "")

    def fixed_and_accepted(
        self, warnings: list[Warned], review: str
    ) -> tuple[tuple[Warned, ...], tuple[Acceptance, ...]]:
        """Return which warnings were fixed, and which were accepted.

        A warning that a new pause repeats is counted there.
        """
        if renewal := self.renewal():
            standing = warnings if WARNINGS_UNCONFIRMED in renewal else warnings_in(renewal)
            return tuple(warning for warning in warnings if warning not in standing), ()
        if not self.has_run():
            return (), ()
        accepted = tuple(filter(None, (self.acceptance(warning, review) for warning in warnings)))
        went_out = [acceptance.warning for acceptance in accepted]
        return tuple(warning for warning in warnings if warning not in went_out), accepted


def is_same_step(step: Invocation, other: Invocation) -> bool:
    if step.git_subcommand:
        return step.git_subcommand == other.git_subcommand
    has_same_input = step.words == other.words and step.stdin == other.stdin
    return has_same_input and list(step.outputs) == list(other.outputs)


def differ_in_substance(action: Action, other: Action) -> bool:
    """Whether two actions post other text or force differently.

    A text that only one of them shows may be the same text in a file, so that is no difference.
    """
    texts = [(action.title, other.title), (action.body, other.body)]
    if any(ours and theirs and ours.split() != theirs.split() for ours, theirs in texts):
        return True
    return FORCING.intersection(action.target.split()) != FORCING.intersection(other.target.split())


def edited_files(steps: list[Invocation]) -> list[str]:
    """Return the local files that these steps are known to write or remove."""
    return [path for step in steps for host, path in changed_paths(step) if not host]
