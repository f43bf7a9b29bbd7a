"""The list of each gated call."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import chain, groupby
from typing import Any

from advisor_gate.base.masking import tidy
from advisor_gate.brief.layout import WARNING_PREFIX
from advisor_gate.stats.records import GatedCall


def list_rows(calls: list[GatedCall]) -> list[dict[str, Any]]:
    return [
        {
            "time": call.time and call.time.isoformat(timespec="seconds"),
            "project": call.project,
            "session": call.session,
            "action": call.action.name,
            "target": call.action.target,
            "also": list(call.action.also),
            "link": call.ending.link,
            "gate": call.answer,
            "warnings": list(call.warnings),
            "review": call.ending.review,
            "outcome": call.ending.outcome(),
            "ran": call.ending.ran,
            "edited": list(call.ending.edited),
        }
        for call in sorted(calls, key=lambda call: call.time.timestamp() if call.time else 0)
    ]


def row_lines(row: dict[str, Any]) -> Iterator[str]:
    notes = {
        "block": "",
        "hard block": " after a hard block",
        "series": " as part of a series",
        "no block": " with no block",
    }
    outcome = row["outcome"] + notes[row["gate"]]
    if row["outcome"] == "changed first" and row["ran"]:
        outcome += ", then ran"
    action = f"{row['action']} {row['target']}".strip()
    yield f"  {(row['time'] or '')[11:16]:5}  {action}: {outcome}"
    details = [f"Also: {other}" for other in row["also"]]
    details += [f"{WARNING_PREFIX} {warning}" for warning in row["warnings"]]
    if row["link"]:
        details.append("At: " + row["link"])
    if row["edited"]:
        details.append(tidy("Edited: " + ", ".join(row["edited"]), 300))
    if row["review"] or row["ran"]:
        details.append("Review: " + (row["review"] or "none"))
    for detail in details:
        yield " " * 9 + detail


def list_screen(rows: list[dict[str, Any]]) -> str:
    def heading(row: dict[str, Any]) -> str:
        return f"{(row['time'] or 'undated')[:10]}  {row['project']}"

    groups = groupby(sorted(rows, key=heading), heading)
    return "\n\n".join("\n".join([title, *chain.from_iterable(map(row_lines, group))]) for title, group in groups)
