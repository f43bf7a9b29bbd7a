"""Collect a transcript's calls for the list, with the particulars that only the list shows."""

import os
import re
import shlex
from datetime import timedelta
from typing import BinaryIO

from advisor_gate.base.text import UNKNOWN
from advisor_gate.policy.rule_discard import DISCARDS
from advisor_gate.session.transcript import HARD_PREFIX, Event
from advisor_gate.stats.actions import action_of, actions_of, other_actions
from advisor_gate.stats.copies import saved_copy
from advisor_gate.stats.denied import denials_in
from advisor_gate.stats.judging import plainly_reads
from advisor_gate.stats.last_tests import TestLog, tests_in_denial
from advisor_gate.stats.outputs import has_failed, link_in, package_in, pushed_refs, shows_success
from advisor_gate.stats.periods import Period
from advisor_gate.stats.projects import (
    first_field,
    project_folder,
    project_name,
    session_of,
    start_folder,
)
from advisor_gate.stats.reading import entry_field, local_time, result_after, shell_field
from advisor_gate.stats.records import (
    MAX_TEXT,
    Action,
    Ending,
    Evidence,
    GatedCall,
    Particulars,
    places_in,
)
from advisor_gate.stats.replay import PastCall, Replay, judged_calls, sure_findings
from advisor_gate.stats.sentences import (
    DEFAULT_BRANCH_SENTENCE,
    LEAVE_UNDONE,
    LOST_LINE,
    PACKAGE_LINE,
    RECIPIENTS_LINE,
    TARGET_LINE,
    items_in,
)
from advisor_gate.stats.shipped import commits_in, posted_text
from advisor_gate.stats.showing import shown_path
from advisor_gate.stats.targets import typed_words

# Calls this long before and after the period are read too, to find pauses and later tries.
CONTEXT_MARGIN = timedelta(hours=6)
# With no denial to say which branch is the default, it is known by its name.
USUAL_DEFAULT_BRANCHES = {"main", "master", "trunk"}
MAY_CHANGE_BRANCH = r"\b(checkout|switch|worktree)\b"
KIND_DESTINATIONS = {"publish": "a registry", "deploy": "production", "prod": "production"}


def is_merge(action: Action) -> bool:
    return action.kind == "pr" and bool(re.search(r"(?<![a-z])merge(?![ _]request)", action.name))


def pushed_branches(action: Action) -> set[str]:
    """Return the branches that a push names, from refspecs such as `+HEAD:refs/heads/main`."""
    refspecs = places_in(action.label.replace(",", " "))
    return {re.sub(r"^\+?(.*:)?(refs/heads/)?", "", refspec) for refspec in refspecs}


def went_through(gated: GatedCall, evidence: Evidence) -> bool:
    """Whether all gated steps succeeded, as the push may have in `git push && gh pr checks`."""
    if not gated.ending.failed or not evidence.result:
        return gated.ending.ran
    return all(shows_success(action, evidence.result.text) for action in gated.actions())


def went_to(gated: GatedCall, evidence: Evidence) -> str:
    """Say whether a call reached the default branch, a registry or production."""
    # A push may have gone through although a later step of its line failed.
    if evidence.result and USUAL_DEFAULT_BRANCHES.intersection(pushed_refs(evidence.result.text)):
        return "the default branch"
    if not went_through(gated, evidence):
        return ""
    if re.search(DEFAULT_BRANCH_SENTENCE, evidence.reason):
        return "the default branch"
    for action in gated.actions():
        is_default = action.kind == "push" and USUAL_DEFAULT_BRANCHES & pushed_branches(action)
        if is_default or is_merge(action):
            return "the default branch"
        if action.kind in KIND_DESTINATIONS:
            return KIND_DESTINATIONS[action.kind]
    return ""


def discard_actions(event: Event) -> list[Action]:
    """Name the steps of a call that may discard work. Only git could say which of them did."""
    steps = [step for step in event.steps() if step.program not in ("", "cd")]
    discarding = [
        step for step in steps if f"{step.program} {step.git_subcommand}".strip() in DISCARDS
    ]
    # A discard may also be inside a script or a task, which the stats do not open.
    others = [step for step in steps if not plainly_reads(shlex.join(step.words))]
    actions = []
    for step in [step for step in discarding if step in others] or others[:1]:
        name = f"{step.program} {step.git_subcommand}".strip()
        label = " ".join(typed_words(step)[len(name.split()) :])
        actions.append(Action("discard", name, label=label, folder=step.folder))
    return actions or [Action("discard", event.name, folder=event.folder)]


class Lister:
    """Makes the list's records for one transcript."""

    def __init__(self, root: str, path: str, file: BinaryIO) -> None:
        self.root = root
        self.path = path
        self.file = file
        self.tests = TestLog(file)

    def unpaused_call(self, past: PastCall) -> tuple[GatedCall, Evidence] | None:
        """Return the record of a call that ran at once, if it was surely gated or saved work."""
        event, findings = past.event, sure_findings(past.findings)
        if findings and past.why_unpaused:
            answer, result = past.why_unpaused, past.result
            action = action_of(findings[0], event)
            others = [
                action_of(other, event) for other in findings if other.step != findings[0].step
            ]
        elif (copy := saved_copy(event.id)) and (copy.files or copy.commits):
            answer, result = "saved", result_after(self.file, event)
            action, *others = discard_actions(event)
            if not result or result.refused:
                return None
        else:
            return None
        reviews = (("self", past.review[:MAX_TEXT]),) if past.review else ()
        gated = GatedCall(
            call_id=event.id,
            time=local_time(event),
            project=project_name(self.root, self.path, event.folder),
            session=session_of(self.path),
            action=action,
            also=other_actions(action, others),
            answer=answer,
            ending=Ending(ran=True, failed=has_failed(event, result), reviews=reviews),
        )
        return gated, Evidence(event, result)

    def branch_of(self, action: Action, event: Event) -> str:
        """Return the branch that the client noted for a call, if the step surely ran on it."""
        may_have_moved = re.search(MAY_CHANGE_BRANCH, shell_field(event, "command"))
        if may_have_moved or action.folder != event.folder:
            return ""
        return entry_field(self.file, event.offset, "gitBranch").removesuffix("HEAD")

    def object_of(self, action: Action, evidence: Evidence) -> str:
        """Return what an action acts on, where its own words leave that open."""
        output = evidence.result.text if evidence.result else ""
        places = places_in(action.label)
        if action.name == "git push" and len(places) < 2:
            names = pushed_refs(output)[:3]
            if not names and not re.search("--(tags|all|mirror)", action.label):
                names = [self.branch_of(action, evidence.event)]
            return " ".join(names)
        if action.kind == "publish":
            return package_in(output) or ", ".join(items_in(PACKAGE_LINE, evidence.reason))
        if action.kind == "message" and (people := items_in(RECIPIENTS_LINE, evidence.reason)):
            return "to " + ", ".join(people)
        if places or action.title or action.body:
            return ""
        if action.kind == "deploy" and (targets := items_in(TARGET_LINE, evidence.reason)):
            return f"({', '.join(targets)})"
        if action.kind == "pr" and (branch := self.branch_of(action, evidence.event)):
            return "for " + branch
        return ""

    def with_object(self, action: Action, evidence: Evidence) -> Action:
        """Complete an action's label from its output, its denial or the client's notes."""
        if UNKNOWN in action.folder:
            action = action._replace(folder=evidence.event.folder)
        named = self.object_of(action, evidence)
        return action._replace(label=f"{action.label} {named}".strip())

    def resume_command(self, working_folder: str) -> str:
        """Return the command that reopens the session. The client needs its starting folder."""
        session = session_of(self.path)
        # Older clients keep a subagent's transcript beside its session's.
        if os.path.basename(self.path).startswith("agent-") and "/subagents/" not in self.path:
            session = first_field(self.path, "sessionId") or session
        folder = start_folder(project_folder(self.root, self.path), working_folder)
        folder = folder or first_field(self.path, "cwd")
        command = "claude --resume " + shlex.quote(session)
        if not folder:
            return command
        shown = shown_path(folder)
        if shown.startswith("~/"):
            return f"cd ~/{shlex.quote(shown[2:])} && {command}"
        return f"cd {shlex.quote(folder)} && {command}"

    def completed(self, gated: GatedCall, evidence: Evidence) -> GatedCall:
        """Add to a call's record what only the list shows."""
        event, reason, ending = evidence.event, evidence.reason, gated.ending
        action = gated.action
        if action.kind == "discard" and not action.label:
            # The denial's name for `rm -r` leaves out its paths.
            action = next(
                (own for own in discard_actions(event) if own.name == action.name), action
            )
        elif reason and action.kind != "push":
            # The text that went out may not be the one that was paused.
            sent = next((other for other in actions_of(event) if other.is_like(action)), action)
            body = sent.body or ("" if ending.changed else posted_text(reason))
            action = action._replace(title=sent.title, body=body)
        gated = gated._replace(
            action=self.with_object(action, evidence),
            also=tuple(self.with_object(other, evidence) for other in gated.also),
        )
        destination = went_to(gated, evidence)
        tests = None
        if destination or action.kind == "push" or tests_in_denial(reason):
            tests = self.tests.before(evidence, gated.action.folder)
        is_left = gated.answer in ("ask", "hard block") or re.search(LEAVE_UNDONE, reason)
        particulars = Particulars(
            last_try=local_time(event),
            commits=commits_in(event, reason, ending.changed),
            link=link_in(evidence.result.text) if evidence.result else "",
            tests=tests,
            went_through=went_through(gated, evidence),
            went_to=destination,
            lost=tuple(items_in(LOST_LINE, reason)),
            copy=saved_copy(event.id) if ending.ran else None,
            command=shell_field(event, "command")[:MAX_TEXT] if is_left and not ending.ran else "",
            folder=event.folder,
            resume=self.resume_command(event.folder),
        )
        return gated._replace(particulars=particulars)


def is_tried_again(joined: GatedCall, evidence: Evidence, tries: list[Event]) -> bool:
    """Whether a line that had to be split was followed by another try, which has its own row."""
    later = (event for event in tries if event.offset > evidence.denial_offset)
    return any(action.is_like(joined.action) for event in later for action in actions_of(event))


def listed_calls_in(root: str, mark: str, period: Period, path: str) -> list[GatedCall]:
    """Return a transcript's denied calls, and the gated calls that ran with no denial."""
    # Every denial of the gate starts in one of these two ways.
    denials = denials_in(root, mark, period, ["Advisor gate: ", HARD_PREFIX], path)
    listed_ids = {evidence.event.id for _, evidence in denials}
    with open(path, "rb") as file:
        lister, replay = Lister(root, path, file), Replay(file)
        tries, unpaused = [], []
        for event in judged_calls(file):
            lister.tests.note(event)
            if not period.holds(local_time(event)):
                continue
            past = replay.past_call(event)
            if past.findings:
                tries.append(event)
            if event.id not in listed_ids and (found := lister.unpaused_call(past)):
                unpaused.append(found)
        return [
            lister.completed(gated, evidence)
            for gated, evidence in denials + unpaused
            if gated.answer != "split" or not is_tried_again(gated, evidence, tries)
        ]
