"""The rows of the list, as `--json` prints them. All text from a transcript is masked here."""

import re
from typing import Any
lazy from html import unescape

from advisor_gate.base.masking import masked_line
from advisor_gate.stats.needs import LaterTries, needs_of
from advisor_gate.stats.periods import Period
from advisor_gate.stats.records import Commits, Ending, GatedCall, LastTests, SecondReading
from advisor_gate.stats.showing import (
    masked_command,
    shown_in_full,
    shown_label,
    shown_path,
    shown_prose,
    shown_title,
    shown_warning,
)

type Row = dict[str, Any]

# What the client puts before and after the answer of a subagent.
ANSWER_FRAME = r"\A\[Subagent hand-back\].*|\nagentId: [\s\S]*"
MAX_SUBJECTS = 5
MAX_SAVED_NAMES = 100


def shown_reviews(ending: Ending) -> dict[str, str]:
    """Return what each reviewer said. `Accept:` lines are shown with their warnings instead."""
    limit = 600 if len(ending.reviews) == 1 else 300
    shown = {}
    for name, text in ending.reviews:
        if ending.accepted:
            text = re.sub(r"(?im)^[^\w\n]*accept[^\w\n]*:.*", "", text)
        shown[name] = shown_prose(text, limit) or "consulted"
    return shown


def commits_field(commits: Commits) -> dict[str, Any] | None:
    if not commits.number:
        return None
    return {
        "count": commits.number,
        "subjects": [shown_prose(subject, 72) for subject in commits.subjects[:MAX_SUBJECTS]],
        "added": commits.added,
        "removed": commits.removed,
        "only_new": commits.are_new,
    }


def tests_field(tests: LastTests | None) -> dict[str, Any] | None:
    if tests is None:
        return None
    return {
        "command": masked_line(tests.command, 100),
        "outcome": tests.outcome,
        "summary": masked_line(tests.summary, 100),
        "edited_since": tests.edited_since,
    }


def reading_field(reading: SecondReading) -> dict[str, Any] | None:
    if not reading.verdicts and not reading.failed:
        return None
    # The client escapes the answer of a subagent that ran in the background as XML.
    answer = unescape(re.sub(ANSWER_FRAME, "", reading.objection))
    parts = re.split(r"(?i)[*#_`]{0,3}verdict\W{1,6}fix\b\W{0,3}", answer)
    return {
        "verdicts": [masked_line(verdict, 20) for verdict in reading.verdicts],
        "objection": shown_prose(next((part for part in parts if part.strip()), ""), 400),
        "failed": reading.failed,
    }


def saved_field(gated: GatedCall) -> dict[str, Any] | None:
    copy = gated.particulars.copy
    if not copy:
        return None
    names = [path.removeprefix(gated.particulars.folder + "/") for path in copy.files]
    return {
        "folder": masked_line(copy.folder, 1000),
        "count": len(names),
        "files": [shown_path(name) for name in names[:MAX_SAVED_NAMES]],
        "commits": [masked_line(commit, 100) for commit in copy.commits[:MAX_SAVED_NAMES]],
        "not_saved": [shown_path(path) for path in copy.not_saved[:MAX_SAVED_NAMES]],
    }


def list_row(gated: GatedCall, later_tries: list[GatedCall]) -> Row:
    ending, particulars = gated.ending, gated.particulars
    reviews = shown_reviews(ending)
    labelled = [text if name == "self" else f"{name}: {text}" for name, text in reviews.items()]
    needs = needs_of(gated, later_tries)
    return {
        "time": gated.time and gated.time.isoformat(timespec="seconds"),
        "project": gated.project,
        "session": gated.session,
        "action": masked_line(gated.action.name, 100),
        "target": shown_label(gated.action),
        "title": shown_title(gated.action),
        "commits": commits_field(particulars.commits),
        "also": [shown_in_full(action) for action in gated.also],
        "link": masked_line(particulars.link),
        "gate": gated.answer,
        "warnings": [shown_warning(warning) for warning in ending.warnings],
        "fixed": [shown_warning(warning) for warning in ending.fixed],
        "accepted": [
            {"warning": shown_warning(warning), "reason": shown_prose(reason, 300)}
            for warning, reason in ending.accepted
        ],
        "review": " | ".join(labelled),
        "reviews": reviews,
        "second_reader": reading_field(ending.second_reading),
        "tests": tests_field(particulars.tests),
        "outcome": ending.outcome(),
        "ran": ending.ran,
        "ran_later": any(later.particulars.went_through for later in later_tries),
        "went_through": particulars.went_through,
        "went_to": particulars.went_to,
        "edited": [masked_line(name) for name in ending.edited],
        "lost": [masked_line(name) for name in particulars.lost],
        "saved": saved_field(gated),
        "needs_you": needs,
        "command": masked_command(particulars.command) if particulars.command else "",
        "folder": shown_path(particulars.folder),
        "resume": masked_line(particulars.resume, 1000) if needs else "",
    }


def list_rows(gated_calls: list[GatedCall], period: Period) -> list[Row]:
    """Return a row for each call that was paused or went out in the period, oldest first."""
    rows = []
    later = LaterTries()
    in_order = sorted(gated_calls, key=lambda gated: gated.time.timestamp() if gated.time else 0)
    for gated in reversed(in_order):
        if period.holds(gated.time) or period.holds(gated.particulars.last_try):
            rows.append(list_row(gated, later.of_call(gated)))
        later.add(gated)
    return rows[::-1]
