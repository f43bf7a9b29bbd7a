"""The words of the list, and its layout in a terminal."""

from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import Any, NamedTuple

from advisor_gate.base.text import counted
from advisor_gate.stats.rows import Row
from advisor_gate.stats.sentences import OBJECTION_UNHEEDED
from advisor_gate.stats.showing import headline_of, shown_path

INDENT = " " * 9
# Both are by the gate's answer.
NEVER_RAN = {
    "hard block": "hard block",
    "ask": "left for you",
    "split": "dropped when told to split the line",
}
RAN_AT_ONCE = {
    "series": " as part of a series",
    "resend": " as a resend",
    "scan": " after a scan",
    "saved": " after a copy was saved",
    "ask": " under a rule that asks you",
    "no block": " with no pause",
}
# The other reasons for needing the user are told by a row's outcome and its warnings.
PROBLEMS = {
    "gate failed": "The gate itself failed, so it blocked this call without judging it.",
    "failing tests": "It went to {went_to} while the last test run had failed.",
    "overruled": "It went out unchanged although the second reader said `Verdict: fix`.",
    "reviewer failed": "The second reader failed, so only the agent itself reviewed this.",
}
MAX_NAMES = 8


class Detail(NamedTuple):
    """One line under a call."""

    label: str
    text: str


def call_name(row: Row) -> str:
    return headline_of(row["action"], row["target"], row["title"])


def outcome_words(row: Row) -> str:
    outcome: str = row["outcome"]
    if not row["ran"] and outcome in ("changed first", "reworded"):
        outcome += ", then paused again"
    elif not row["ran"]:
        outcome = NEVER_RAN.get(row["gate"], outcome)
    elif outcome == "changed first":
        outcome += ", then ran"
    else:
        outcome += RAN_AT_ONCE.get(row["gate"], "")
    if row["outcome"] == "ran and failed" and row["went_through"]:
        outcome += "; only another step of the line failed"
    return outcome + "; a later try ran" if row["ran_later"] else outcome


def some_names(names: list[str], count: int) -> str:
    """Join the first few of `count` names, and say how many more there are."""
    shown = names[:MAX_NAMES]
    rest = f" and {count - len(shown)} more" if count > len(shown) else ""
    return ", ".join(shown) + rest


def commits_line(commits: dict[str, Any]) -> str:
    line = counted(commits["count"], "new commit" if commits["only_new"] else "commit")
    if commits["added"] is not None:
        line += f", +{commits['added']}"
    if commits["removed"] is not None:
        line += f" -{commits['removed']}"
    if subjects := [f'"{subject}"' for subject in commits["subjects"]]:
        line += ": " + some_names(subjects, commits["count"])
    return line


def tests_line(tests: dict[str, Any]) -> str:
    if not tests["command"]:
        return "no test run"
    line = f'the last test run, "{tests["command"]}", {tests["outcome"]}'
    if tests["summary"]:
        line += f" ({tests['summary']})"
    if tests["edited_since"]:
        line += "; files may have been edited after it"
    return line


def reading_line(reading: dict[str, Any]) -> str:
    if reading["failed"]:
        return "was asked for, but gave no verdict"
    line = "Verdict: " + ", then ".join(reading["verdicts"])
    return f"{line}. It found: {reading['objection']}" if reading["objection"] else line


def review_details(row: Row) -> Iterator[Detail]:
    """Yield what the gate saw, what the agent claimed, and what others said, in that order."""
    reviews = row["reviews"]
    if row["tests"]:
        yield Detail("Seen" if row["gate"] == "no block" else "Gate saw", tests_line(row["tests"]))
    if "self" in reviews:
        yield Detail("Review", reviews["self"])
    if row["second_reader"]:
        yield Detail("Second reader", reading_line(row["second_reader"]))
    elif "subagent" in reviews:
        yield Detail("Second reader", reviews["subagent"])
    if "advisor" in reviews:
        yield Detail("Advisor", reviews["advisor"])
    # No other call is meant to have a review.
    if not reviews and row["ran"] and row["gate"] in ("block", "no block"):
        yield Detail("Review", "none")


def discard_details(row: Row) -> Iterator[Detail]:
    if row["lost"]:
        yield Detail("Discarded" if row["ran"] else "At stake", ", ".join(row["lost"]))
    if saved := row["saved"]:
        if saved["files"]:
            yield Detail("Saved first", some_names(saved["files"], saved["count"]))
        for label, key in (("Noted commits", "commits"), ("Not saved", "not_saved")):
            if saved[key]:
                yield Detail(label, some_names(saved[key], len(saved[key])))
        yield Detail("Copy", shown_path(saved["folder"]))
    elif row["lost"] and row["ran"]:
        yield Detail("Copy", "none was found")


def call_details(row: Row) -> Iterator[Detail]:
    """Yield the lines under a call in the full list."""
    if row["commits"]:
        yield Detail("", commits_line(row["commits"]))
    yield from (Detail("Also", other) for other in row["also"])
    accepted = [acceptance["warning"] for acceptance in row["accepted"]]
    for warning in row["warnings"]:
        if warning in accepted:
            yield Detail("Accepted", warning)
        elif warning in row["fixed"]:
            yield Detail("Fixed", warning.removesuffix(OBJECTION_UNHEEDED))
        else:
            yield Detail("Warning", warning)
    if row["link"]:
        yield Detail("At", row["link"])
    if row["edited"]:
        yield Detail("Edited", some_names(row["edited"], len(row["edited"])))
    yield from discard_details(row)
    yield from review_details(row)


def need_details(row: Row) -> Iterator[Detail]:
    """Yield the lines under a call in "Needs you": what is wrong, and how to take it up."""
    for need in row["needs_you"]:
        if need in PROBLEMS:
            yield Detail("Problem", PROBLEMS[need].format(went_to=row["went_to"]))
    if row["commits"]:
        yield Detail("", commits_line(row["commits"]))
    yield from (Detail("Also", other) for other in row["also"])
    for acceptance in row["accepted"]:
        yield Detail("Accepted", acceptance["warning"])
        yield Detail("Because", acceptance["reason"] or "No reason was given.")
    if not row["ran"]:
        yield from (Detail("Warning", warning) for warning in row["warnings"])
    yield from discard_details(row)
    if row["second_reader"] or any(need in PROBLEMS for need in row["needs_you"]):
        yield from review_details(row)
    if row["command"]:
        yield Detail("Command", row["command"])
        yield Detail("Folder", row["folder"])
    yield Detail("Resume", row["resume"])


def day_and_clock(row: Row) -> tuple[str, str]:
    day, _, clock = (row["time"] or "undated").partition("T")
    return day, clock[:5]


def by_day_and_project(rows: list[Row]) -> Iterator[tuple[str, Iterable[Row]]]:
    """Yield each heading of the full list, with its rows."""

    def heading(row: Row) -> str:
        return f"{day_and_clock(row)[0]}  {row['project']}"

    return groupby(sorted(rows, key=heading), heading)


def call_lines(start: str, row: Row, details: Iterable[Detail]) -> Iterator[str]:
    yield f"  {start}  {call_name(row)}: {outcome_words(row)}"
    for label, text in details:
        # A command keeps its line breaks.
        text = text.replace("\n", "\n" + INDENT + "  ")
        yield f"{INDENT}{label}: {text}" if label else INDENT + text


def list_screen(rows: list[Row]) -> str:
    needing = [row for row in rows if row["needs_you"]]
    lines = ["Needs you" if needing else "Nothing needs you."]
    for row in needing:
        day, clock = day_and_clock(row)
        lines += call_lines(f"{day} {clock}  {row['project']}", row, need_details(row))
    for heading, group in by_day_and_project(rows):
        lines += ["", heading]
        for row in group:
            lines += call_lines(f"{day_and_clock(row)[1]:5}", row, call_details(row))
    return "\n".join(lines)
