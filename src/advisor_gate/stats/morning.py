"""The list: what needs the user, then each gated call."""

import re
from collections.abc import Iterator
from itertools import groupby
from typing import Any

from advisor_gate.base.masking import masked_line
from advisor_gate.base.text import counted
from advisor_gate.stats.records import Commits, GatedCall
from advisor_gate.stats.showing import shown_in_full, shown_prose, shown_title, shown_warning

DETAIL = " " * 9
NEVER_RAN = {
    "hard block": "hard block",
    "ask": "left for you",
    "split": "dropped when told to split the line",
}
RAN_AT_ONCE = {
    "series": " as part of a series",
    "resend": " as a resend",
    "scan": " after a scan",
    "ask": " under a rule that asks you",
    "no block": " with no block",
}


def needs_of(call: GatedCall) -> list[str]:
    """Why the user should look at a call."""
    needs = ["accepted"] if call.ending.accepted else []
    if call.ending.failed:
        needs.append("failed")
    elif call.ending.is_dropped():
        needs.append(call.answer if call.answer in ("hard block", "ask") else "dropped")
    return needs


def ran_later(call: GatedCall, later: list[GatedCall]) -> bool:
    """Whether the same session sent the same thing after all."""
    if not call.ending.failed and not call.ending.is_dropped():
        return False
    sent = (other.action for other in later if other.ending.ran and not other.ending.failed)
    return any(action.is_like(call.action) and action.title == call.action.title for action in sent)


def shown_review(call: GatedCall) -> str:
    """Without its `Accept:` lines, which are shown with their warnings."""
    reviews = call.ending.reviews
    if call.ending.accepted:
        reviews = tuple(re.sub(r"(?im)^\W*accept\W*:.*", "", review) for review in reviews)
    return " | ".join(shown_prose(review, 600 if len(reviews) == 1 else 300) for review in reviews)


def commits_row(commits: Commits) -> dict[str, Any] | None:
    if not commits.number:
        return None
    subjects = [shown_prose(subject, 72) for subject in commits.subjects[:5]]
    sizes = {"added": commits.added, "removed": commits.removed}
    return {"count": commits.number, "subjects": subjects, **sizes, "only_new": commits.are_new}


def list_row(call: GatedCall, later: list[GatedCall]) -> dict[str, Any]:
    """All text from the transcript is masked here."""
    ending = call.ending
    return {
        "time": call.time and call.time.isoformat(timespec="seconds"),
        "project": call.project,
        "session": call.session,
        "action": masked_line(call.action.name, 100),
        "target": masked_line(call.action.target),
        "title": shown_title(call.action),
        "commits": commits_row(call.commits),
        "also": [shown_in_full(action) for action in call.action.also],
        "link": masked_line(ending.link),
        "gate": call.answer,
        "warnings": [shown_warning(warning) for warning in ending.warnings],
        "accepted": [
            {"warning": shown_warning(warning), "reason": shown_prose(reason, 300)}
            for warning, reason in ending.accepted
        ],
        "review": shown_review(call),
        "outcome": ending.outcome(),
        "ran": ending.ran,
        "ran_later": ran_later(call, later),
        "edited": [masked_line(name) for name in ending.edited],
        "needs_you": needs_of(call),
    }


def list_rows(calls: list[GatedCall]) -> list[dict[str, Any]]:
    rows = []
    later: dict[str, list[GatedCall]] = {}  # by session
    in_order = sorted(calls, key=lambda call: call.time.timestamp() if call.time else 0)
    for call in reversed(in_order):
        rows.append(list_row(call, later.setdefault(call.session, [])))
        later[call.session].append(call)
    rows.reverse()
    return rows


def headline(row: dict[str, Any]) -> str:
    outcome: str = row["outcome"]
    if row["ran"]:
        outcome += ", then ran" if outcome == "changed first" else RAN_AT_ONCE.get(row["gate"], "")
    else:
        outcome = NEVER_RAN.get(row["gate"], outcome)
    if row["ran_later"]:
        outcome += "; a later try ran"
    title = f'"{row["title"]}"' if row["title"] else ""
    return " ".join(filter(None, [row["action"], row["target"], title])) + ": " + outcome


def commits_line(commits: dict[str, Any]) -> str:
    line = counted(commits["count"], "new commit" if commits["only_new"] else "commit")
    if commits["added"] is not None:
        line += f", +{commits['added']}"
    if commits["removed"] is not None:
        line += f" -{commits['removed']}"
    if subjects := commits["subjects"]:
        line += ": " + ", ".join(f'"{subject}"' for subject in subjects)
        if commits["count"] > len(subjects):
            line += f" and {commits['count'] - len(subjects)} more"
    return line


def details(row: dict[str, Any]) -> Iterator[str]:
    if row["commits"]:
        yield commits_line(row["commits"])
    yield from (f"Also: {other}" for other in row["also"])
    accepted = [acceptance["warning"] for acceptance in row["accepted"]]
    for warning in row["warnings"]:
        label = "Fixed" if row["ran"] else "Warning"
        yield f"{'Accepted' if warning in accepted else label}: {warning}"
    if row["link"]:
        yield "At: " + row["link"]
    if row["edited"]:
        yield masked_line("Edited: " + ", ".join(row["edited"]), 300)
    if row["review"]:
        yield "Review: " + row["review"]
    elif row["ran"] and row["gate"] in ("block", "no block"):  # no other call is meant to have one
        yield "Review: none"


def needs_you(rows: list[dict[str, Any]]) -> Iterator[str]:
    wanting = [row for row in rows if row["needs_you"]]
    yield "Needs you" if wanting else "Nothing needs you."
    for row in wanting:
        yield f"  {(row['time'] or 'undated')[:16].replace('T', ' ')}  {row['project']}  {headline(row)}"
        for acceptance in row["accepted"]:
            yield f"{DETAIL}Accepted: {acceptance['warning']}"
            yield (
                f"{DETAIL}Because: {acceptance['reason']}"
                if acceptance["reason"]
                else f"{DETAIL}No reason was given."
            )
        if not row["ran"]:
            yield from (f"{DETAIL}Warning: {warning}" for warning in row["warnings"])


def list_screen(rows: list[dict[str, Any]]) -> str:
    def heading(row: dict[str, Any]) -> str:
        return f"{(row['time'] or 'undated')[:10]}  {row['project']}"

    lines = list(needs_you(rows))
    for title, group in groupby(sorted(rows, key=heading), heading):
        lines += ["", title]
        for row in group:
            lines.append(f"  {(row['time'] or '')[11:16]:5}  {headline(row)}")
            lines += [DETAIL + detail for detail in details(row)]
    return "\n".join(lines)
