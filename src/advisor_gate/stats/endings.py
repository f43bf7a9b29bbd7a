"""What came of one block: whether it went out, what was changed first, and which warnings were accepted."""

import os
import re
from collections.abc import Iterator

from advisor_gate.base.text import nth
from advisor_gate.session.outcomes import FAILED, summary_in
from advisor_gate.session.reviews import acceptances_in, echoed_text, subject_key
from advisor_gate.session.transcript import BLOCK_PREFIX, Event, took_effect
from advisor_gate.shell.invocations import Invocation
from advisor_gate.shell.writes import changed_paths
from advisor_gate.stats.actions import LEASE, PLAIN_READING, actions_of, has_failed, link_in
from advisor_gate.stats.reading import text_field
from advisor_gate.stats.records import Acceptance, Action, Ending
from advisor_gate.stats.sentences import ACCEPT_FORM_LINE, COMMITS_IN_LINE, Warned, warnings_in
from advisor_gate.stats.shipped import MAX_TEXT
from advisor_gate.stats.window import EVENTS_AFTER, Story

COMMITTING = {"commit", "merge", "rebase", "cherry-pick", "revert", "am", "pull", "reset", "apply"}
FORCING = {"--force", LEASE, "--delete", "--mirror", "--admin"}


class Attempt:
    """The last retry of a blocked call, or its rewording, and the work that was done before it."""

    def __init__(self, story: Story, index: int, reason: str) -> None:
        self.story = story
        self.index = index
        self.reason = reason  # of the block
        self.call = story.events[index]
        self.result = story.result_of(index)
        self.ran = took_effect(self.call, self.result)
        denial = story.denial_of(index)
        self.renewal = denial if BLOCK_PREFIX in denial else ""
        self.is_reworded = not story.is_retry(self.call)

    def work(self) -> Iterator[Invocation]:
        """The steps since the block. Where the line was split, its own steps are nothing new."""
        own = self.story.call.steps() if self.is_reworded else []
        for call, _ in self.story.calls_until(self.index):
            if not PLAIN_READING.fullmatch(text_field(call, "command")):
                yield from (
                    step
                    for step in call.steps()
                    if not any(is_same_step(step, other) for other in own)
                )

    def changes(self) -> tuple[tuple[str, ...], bool]:
        """The files that were edited since the block, and whether anything was changed at all."""
        blocked, steps = self.story.call, list(self.work())
        edited = {}
        for path in edited_files(steps):
            name = path.removeprefix(blocked.folder + "/")
            if (
                name != path or os.path.basename(path) in blocked.identity()
            ):  # as a body file in /tmp may be
                edited[path] = name
        has_committed = any(step.git_subcommand in COMMITTING for step in steps)
        # The very same call is blocked anew only for a new fact.
        differs = self.sends_something_else() if self.is_reworded else bool(self.renewal)
        return tuple(edited.values()), bool(edited) or has_committed or differs

    def sends_something_else(self) -> bool:
        """Whether a rewording has another text or another force than each blocked action that it is like."""
        blocked = actions_of(self.story.call)
        for action in actions_of(self.call):
            alike = [other for other in blocked if other.is_like(action)]
            if alike and all(differ_in_substance(action, other) for other in alike):
                return True
        return False

    def is_repaired(self, subject: str) -> bool:
        """Whether the failed command has passed since, or the file was changed before the line commits it."""
        for call, result in self.story.calls_until(self.index):
            steps = call.steps()
            if COMMITS_IN_LINE in self.reason and any(
                path.endswith("/" + subject) for path in edited_files(steps)
            ):
                return True
            is_rerun = any(" ".join(step.words) == subject for step in steps)
            if is_rerun and result and not result.failed and summary_in(result.text)[0] != FAILED:
                return True
        return False

    def accept_lines(self) -> dict[str, str]:
        """The key of each subject that was accepted since the block → the reason."""
        said = []
        for event in self.story.events[self.story.at + 1 : self.index]:
            if event.kind == "text":
                said.append(event.text)
            elif "accept" in text_field(event, "command").lower():
                said.append(echoed_text(event.steps()))
        said.append(text_field(self.call, "description"))
        return {
            subject_key(subject): reason
            for text in said
            for subject, reason in acceptances_in(text)
        }

    def acceptance(self, warning: Warned, review: str) -> Acceptance | None:
        """For a call that ran. None where the warning was fixed."""
        if warning.is_accepted_by_name:
            name = warning.subject.lower()
            naming = [
                sentence
                for sentence in re.split(r"\n|(?<=\.) ", review)
                if name in sentence.lower()
            ]
            is_taken_up = name in review.lower() or self.index == self.story.at + 1
            is_accepted = is_taken_up and not self.is_repaired(warning.subject)
            return Acceptance(warning, nth(naming, -1)) if is_accepted else None
        if reason := self.accept_lines().get(subject_key(warning.subject)):
            return Acceptance(warning, reason)
        # A gate that asks for the line lets the call go without it only once the warning is gone.
        if ACCEPT_FORM_LINE.search(self.reason) or self.is_repaired(warning.subject):
            return None
        return Acceptance(warning, "")

    def settled(
        self, warnings: tuple[Warned, ...], review: str
    ) -> tuple[int, tuple[Acceptance, ...]]:
        """How many warnings were fixed, and which were accepted. One that a new block repeats is counted there."""
        if self.renewal:
            return len(set(warnings) - set(warnings_in(self.renewal))), ()
        if not self.ran:
            return 0, ()
        accepted = tuple(filter(None, (self.acceptance(warning, review) for warning in warnings)))
        return len(warnings) - len(accepted), accepted


def is_same_step(step: Invocation, other: Invocation) -> bool:
    if step.git_subcommand:
        return step.git_subcommand == other.git_subcommand
    return (step.words, step.stdin, list(step.outputs)) == (
        other.words,
        other.stdin,
        list(other.outputs),
    )


def differ_in_substance(action: Action, other: Action) -> bool:
    """A text that only one of them shows may be the same text in a file."""
    texts = [(action.title, other.title), (action.body, other.body)]
    if any(ours and theirs and ours.split() != theirs.split() for ours, theirs in texts):
        return True
    return FORCING.intersection(action.target.split()) != FORCING.intersection(other.target.split())


def edited_files(steps: list[Invocation]) -> list[str]:
    """The local files that these are known to write or remove."""
    return [path for step in steps for host, path in changed_paths(step) if not host]


def with_reviews(ending: Ending, reviews: dict[str, str]) -> Ending:
    said = [
        text if name == "self" else f"{name}: {text or 'consulted'}"
        for name, text in reviews.items()
    ]
    return ending._replace(
        reviewer=next(iter(reviews), ""), reviews=tuple(text[:MAX_TEXT] for text in said)
    )


def reviews_of_dropped(story: Story, bucket: str, reviews: dict[str, str]) -> dict[str, str]:
    """A review that follows the next block is that one's."""
    for index in story.following(story.at, EVENTS_AFTER - 1) if bucket == "after" else ():
        if story.events[index].denial().startswith(BLOCK_PREFIX):
            return story.reviews(story.at + 1, index)
    return reviews


def ending_of(
    story: Story, reason: str, bucket: str, reviews: dict[str, str]
) -> tuple[Ending, Event | None]:
    """What came next, and the call with which it did."""
    index, refusals = story.next_attempt()
    told = "\n".join(
        [reason, *refusals]
    )  # a reviewer's unheeded `Verdict: fix` is a warning only in a refusal
    ending = Ending(caught=bool(refusals), warnings=tuple(warnings_in(told)))
    if index is None:
        ending = with_reviews(ending, reviews_of_dropped(story, bucket, reviews))
        # With no retry to use it, a review from before the block was most likely of something else.
        return ending._replace(reviews=()) if bucket == "before" else ending, None
    attempt = Attempt(story, index, told)
    went_on = attempt.ran or bool(attempt.renewal)
    edited, changed = attempt.changes()
    reviews = reviews | story.reviews(story.at + 1, index, retried=True)
    fixed, accepted = attempt.settled(ending.warnings, reviews.get("self", ""))
    ending = ending._replace(
        ran=attempt.ran,
        failed=attempt.ran and has_failed(attempt.call, attempt.result),
        changed=went_on and changed,
        reworded=went_on and attempt.is_reworded,
        edited=edited,
        fixed=fixed,
        accepted=accepted,
        link=link_in(attempt.result),
    )
    return with_reviews(ending, reviews), attempt.call
