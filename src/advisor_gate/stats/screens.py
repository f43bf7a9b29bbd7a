"""The counts as text for a terminal."""

from collections import Counter
from collections.abc import Iterable, Iterator
from datetime import date, timedelta
from itertools import zip_longest
from math import ceil
from typing import Any

from advisor_gate.base.masking import masked_line
from advisor_gate.base.text import counted
from advisor_gate.session.transcript import BLOCK_PREFIX
from advisor_gate.stats.records import BUCKETS, OUTCOMES, REVIEWERS, GatedCall, Period
from advisor_gate.stats.replay import UNSURE_RULES

SCREEN_LINES = 24
LEFT_WIDTH = 32


def share(count: int, total: int) -> str:
    return f"{count / max(total, 1):.0%}"


def headlines(report: dict[str, Any]) -> list[str]:
    """What the gate did. After the first line, what is zero is left out."""
    blocks, days, unreviewed = report["blocks"], report["days"], report["went_out_unreviewed"]
    changed, fixed, accepted = (
        report["changed_or_dropped"],
        report["warnings_fixed"],
        report["warnings_accepted"],
    )
    lines = [
        f"{changed} of {counted(blocks, 'block')} led to a change or a drop ({share(changed, blocks)})."
    ]
    if fixed or accepted:
        lines.append(f"{counted(fixed, 'warning')} fixed, {accepted} accepted.")
    if unreviewed:
        lines.append(f"{unreviewed} went out unreviewed ({share(unreviewed, blocks)}).")
    if (
        held := report["review"]["none_with_tool"] + report["review"]["none_no_tool"] - unreviewed
    ) > 0:
        lines.append(f'Also under "no review": {held} dropped, or held back until reviewed.')
    rate = f"{counted(blocks, 'block')} on {counted(days, 'active day')}, {blocks / max(days, 1):.1f} a day."
    hard_blocks = f" Hard blocks: {report['hard_blocks']}." if report["hard_blocks"] else ""
    return [*lines, rate + hard_blocks]


def timeline(report: dict[str, Any], most: int) -> tuple[str, list[tuple[date, int]]]:
    """The chart's title and its bars, from the first day with a block. A period of more than `most` days is grouped."""
    if not report["by_day"]:
        return "Blocks a day", []
    first, last = date.fromisoformat(min(report["by_day"])), date.fromisoformat(report["until"])
    width = (last - first).days // most + 1
    counts = [0] * ((last - first).days // width + 1)
    for day, count in report["by_day"].items():
        counts[(date.fromisoformat(day) - first).days // width] += count
    title = "Blocks a day" if width == 1 else f"Blocks per {width} days"
    return title, [(first + timedelta(index * width), count) for index, count in enumerate(counts)]


def tables(report: dict[str, Any]) -> dict[str, list[tuple[str, int]]]:
    """Each table's title → its rows, without those that are zero."""

    def top(counts: dict[str, int]) -> list[tuple[str, int]]:
        rows = list(counts.items())
        return (
            rows
            if len(rows) <= 6
            else [*rows[:5], (f"{len(rows) - 5} others", sum(count for _, count in rows[5:]))]
        )

    found = {
        "Review": [(BUCKETS[key], count) for key, count in report["review"].items() if count],
        "What came next": [
            (OUTCOMES[key], count) for key, count in report["outcomes"].items() if count
        ],
        "Who reviewed": [
            (REVIEWERS[key], count) for key, count in report["reviewers"].items() if count
        ],
        "Kinds": top(report["by_type"]),
        "Projects": top(report["by_project"]),
    }
    return {title: rows for title, rows in found.items() if rows}


def screen(report: dict[str, Any], colour: bool) -> str:
    """The days on the left and the tables on the right, in 80 columns."""

    def paint(text: str, code: int) -> str:
        return f"\033[{code}m{text}\033[0m" if colour else text

    def table_lines(titles: Iterable[str], name_width: int) -> Iterator[str]:
        for title in titles:
            total = sum(count for _, count in rows[title])
            yield paint(title.ljust(LEFT_WIDTH), 1)
            for name, count in rows[title]:
                yield f"  {masked_line(name, name_width):<{name_width}}{count:>6} {share(count, total):>4}  "

    dates = f", {report['since']} to {report['until']}" if report["since"] else ""
    top = [paint("Advisor gate" + dates, 1), *headlines(report), ""]
    heading, bars = timeline(report, most=31)
    peak = max((count for _, count in bars), default=0) or 1
    left = [paint(heading.ljust(LEFT_WIDTH), 1)]
    for day, count in bars:
        left.append(
            f"{day:%a %b %d} {count or '':>4} "
            + paint(("█" * ceil(count * 14 / peak)).ljust(16), 36)
        )
    rows = tables(report)
    right = list(table_lines(rows, 34))
    if (
        len(top + right) > SCREEN_LINES
    ):  # a short chart leaves room under it for the last two tables
        moved = list(table_lines(list(rows)[-2:], 17))
        if len(left + moved) < len(right):
            left, right = left + moved, right[: -len(moved)]
    body = [(day or " " * LEFT_WIDTH) + row for day, row in zip_longest(left, right, fillvalue="")]
    return "\n".join(line.rstrip() for line in top + body)


def plain(blocks: list[GatedCall], report: dict[str, Any]) -> str:
    kinds = Counter(block.action.kind for block in blocks if block.bucket)
    buckets = Counter(block.bucket for block in blocks if block.bucket)
    return f"blocks {report['blocks']} days {report['days']}\nby type {dict(kinds)}\nreview {dict(buckets)}"


def replay_screen(report: dict[str, Any]) -> str:
    gated = sum(rule["commands"] for rule in report["rules"].values() if rule["verdict"] != "scan")
    commands = counted(report["commands"], "command")
    lines = [
        f"Of {commands}, today's gate would stop {gated} ({share(gated, report['commands'])}), retries included."
    ]
    for name, rule in report["rules"].items():
        unblocked = (
            f", of which {rule['ran_unblocked']} ran with no block" if rule["ran_unblocked"] else ""
        )
        lines += ["", f"{name} ({rule['verdict']}): {rule['commands']}{unblocked}"]
        if rule["verdict"] == "scan":
            lines.append("  (not counted above: the gate stops these only for a warning)")
        if name in UNSURE_RULES:
            lines.append("  (an upper bound: the gate asks git before it stops these)")
        lines += [f"  {example}" for example in rule["examples"]]
        lines += [f"  {example}   <- ran with no block" for example in rule["unblocked"]]
    return "\n".join(
        [
            *lines,
            "",
            "Only the text was judged: no scripts, aliases, runners or repositories were read.",
        ]
    )


def nothing_found(root: str, files: int, period: Period, mark: str) -> str:
    dates = (
        f" from {period.first or 'the start'} to {period.last or 'today'}" if any(period) else ""
    )
    if not files:
        return f"No transcripts{dates} in {root}.\nTry --all, --projects DIR, or another --project."
    place = f"{dates} in {counted(files, 'transcript')} under {root}"
    if mark != BLOCK_PREFIX:
        return f"No denial holds {mark!r}{place}.\nFor a period use --days N, and for a project --project NAME."
    return (
        f"No blocks{place}.\n"
        "Try --all, --replay to see what the gate would stop, or `install.py --check` to see whether it is on."
    )
