"""The counts as text for a terminal."""

from collections import Counter
from collections.abc import Iterator
from datetime import date, timedelta
from itertools import zip_longest
from math import ceil
from typing import Any

from advisor_gate.base.masking import masked_line
from advisor_gate.base.text import counted
from advisor_gate.session.transcript import BLOCK_PREFIX
from advisor_gate.stats.periods import Period, period_words
from advisor_gate.stats.records import BUCKETS, OUTCOMES, REVIEWERS, GatedCall
from advisor_gate.stats.replay import UNSURE_RULES

type Table = list[tuple[str, int]]

SCREEN_LINES = 24
LEFT_WIDTH = 32
BAR_WIDTH = 14
MAX_TABLE_ROWS = 6
BOLD, CYAN = 1, 36


def share(count: int, total: int) -> str:
    return f"{count / max(total, 1):.0%}"


def headlines(report: dict[str, Any]) -> list[str]:
    """Say what the gate did. Between the first and the last line, what is zero is left out."""
    pauses, changed = report["blocks"], report["changed_or_dropped"]
    fixed, accepted = report["warnings_fixed"], report["warnings_accepted"]
    unreviewed = report["went_out_unreviewed"]
    held = report["review"]["none_with_tool"] + report["review"]["none_no_tool"] - unreviewed
    total = counted(pauses, "pause")
    lines = [f"{changed} of {total} led to a change or a drop ({share(changed, pauses)})."]
    if fixed or accepted:
        lines.append(f"{counted(fixed, 'warning')} fixed, {accepted} accepted.")
    if unreviewed:
        lines.append(f"{unreviewed} went out unreviewed ({share(unreviewed, pauses)}).")
    if held > 0:
        lines.append(f"The gate held back {held} that had no review.")
    days = report["days"]
    rate = f"{total} on {counted(days, 'active day')}, {pauses / max(days, 1):.1f} a day."
    if report["hard_blocks"]:
        rate += f" Hard blocks: {report['hard_blocks']}."
    return [*lines, rate]


def timeline(report: dict[str, Any], most_bars: int) -> tuple[str, list[tuple[date, int]]]:
    """Return the chart's title and its bars. In a long period, a bar covers several days."""
    if not report["by_day"]:
        return "Pauses a day", []
    first = date.fromisoformat(min(report["by_day"]))
    last = date.fromisoformat(report["until"][:10])
    days_per_bar = (last - first).days // most_bars + 1
    counts = [0] * ((last - first).days // days_per_bar + 1)
    for day, count in report["by_day"].items():
        counts[(date.fromisoformat(day) - first).days // days_per_bar] += count
    title = "Pauses a day" if days_per_bar == 1 else f"Pauses per {days_per_bar} days"
    bars = [(first + timedelta(index * days_per_bar), count) for index, count in enumerate(counts)]
    return title, bars


def top_rows(counts: dict[str, int]) -> Table:
    """Return the first rows of a long table, and one row for all others."""
    rows = list(counts.items())
    if len(rows) <= MAX_TABLE_ROWS:
        return rows
    others = rows[MAX_TABLE_ROWS - 1 :]
    last_row = f"{len(others)} others", sum(count for _, count in others)
    return [*rows[: MAX_TABLE_ROWS - 1], last_row]


def worded_rows(counts: dict[str, int], words: dict[str, str]) -> Table:
    return [(words[key], count) for key, count in counts.items() if count]


def tables(report: dict[str, Any]) -> dict[str, Table]:
    """Return each table by its title, without the rows that are zero."""
    found = {
        "Review": worded_rows(report["review"], BUCKETS),
        "What came next": worded_rows(report["outcomes"], OUTCOMES),
        "Who reviewed": worded_rows(report["reviewers"], REVIEWERS),
        "Kinds": top_rows(report["by_type"]),
        "Projects": top_rows(report["by_project"]),
    }
    return {title: rows for title, rows in found.items() if rows}


def counts_screen(report: dict[str, Any], colour: bool) -> str:
    """Lay out the days on the left and the tables on the right, in 80 columns."""

    def paint(text: str, code: int) -> str:
        return f"\033[{code}m{text}\033[0m" if colour else text

    def table_lines(titled_tables: list[tuple[str, Table]], width: int) -> Iterator[str]:
        for title, rows in titled_tables:
            total = sum(count for _, count in rows)
            yield paint(title.ljust(LEFT_WIDTH), BOLD)
            for name, count in rows:
                yield f"  {masked_line(name, width):<{width}}{count:>6} {share(count, total):>4}  "

    dates = f", {report['since']} to {report['until']}" if report["since"] else ""
    top = [paint("Advisor gate" + dates, BOLD), *headlines(report), ""]
    heading, bars = timeline(report, most_bars=31)
    peak = max((count for _, count in bars), default=1)
    left = [paint(heading.ljust(LEFT_WIDTH), BOLD)]
    for day, count in bars:
        bar = "█" * ceil(count * BAR_WIDTH / peak)
        left.append(f"{day:%a %b %d} {count or '':>4} " + paint(bar.ljust(BAR_WIDTH + 2), CYAN))
    titled_tables = list(tables(report).items())
    right = list(table_lines(titled_tables, 34))
    # A short chart leaves room under it for the last two tables.
    moved = list(table_lines(titled_tables[-2:], 17))
    if len(top + right) > SCREEN_LINES and len(left + moved) < len(right):
        left, right = left + moved, right[: -len(moved)]
    body = [(day or " " * LEFT_WIDTH) + row for day, row in zip_longest(left, right, fillvalue="")]
    return "\n".join(line.rstrip() for line in top + body)


def plain_counts(gated_calls: list[GatedCall], report: dict[str, Any]) -> str:
    """Return the three lines that the original script prints."""
    pauses = [gated for gated in gated_calls if gated.bucket]
    kinds = dict(Counter(pause.action.kind for pause in pauses))
    buckets = dict(Counter(pause.bucket for pause in pauses))
    return f"blocks {report['blocks']} days {report['days']}\nby type {kinds}\nreview {buckets}"


def replay_screen(report: dict[str, Any]) -> str:
    rules, total = report["rules"], report["commands"]
    stopped = sum(rule["commands"] for rule in rules.values() if rule["verdict"] != "scan")
    lines = [
        f"Of {counted(total, 'command')}, today's gate would stop {stopped} "
        f"({share(stopped, total)}), retries included."
    ]
    for name, rule in rules.items():
        heading = f"{name} ({rule['verdict']}): {rule['commands']}"
        if rule["ran_unblocked"]:
            heading += f", of which {rule['ran_unblocked']} ran with no pause"
        lines += ["", heading]
        if rule["verdict"] == "scan":
            lines.append("  (not counted above: the gate stops these only for a warning)")
        if name in UNSURE_RULES:
            lines.append("  (an upper bound: the gate asks git before it stops these)")
        lines += [f"  {example}" for example in rule["examples"]]
        lines += [f"  {example}   <- ran with no pause" for example in rule["unblocked"]]
    lines += ["", "Only the text was judged: no scripts, aliases or repositories were read."]
    return "\n".join(lines)


def nothing_found(root: str, file_count: int, period: Period, mark: str) -> str:
    """Explain an empty report, and say what to try."""
    dates = " from " + period_words(period) if any(period) else ""
    if not file_count:
        return f"No transcripts{dates} in {root}.\nTry --all, --projects DIR, or another --project."
    place = f"{dates} in {counted(file_count, 'transcript')} under {root}"
    if mark != BLOCK_PREFIX:
        advice = "For a period use --days N, and for a project --project NAME."
        return f"No denial holds {mark!r}{place}.\n{advice}"
    return (
        f"No pauses{place}.\nTry --all, --replay to see what the gate would stop, "
        "or `install.py --check` to see whether it is on."
    )
