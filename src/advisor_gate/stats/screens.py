"""The counts as text for a terminal."""

from __future__ import annotations

from collections import Counter
from datetime import date, timedelta
from typing import Any

from advisor_gate.base.masking import tidy
from advisor_gate.base.text import counted
from advisor_gate.session.transcript import BLOCK_PREFIX
from advisor_gate.stats.records import BUCKETS, OUTCOMES, REVIEWERS, GatedCall, Period
from advisor_gate.stats.replay import UNSURE_RULES


def share(count: int, total: int) -> str:
    return f"{count / max(total, 1):.0%}"


def headlines(report: dict[str, Any]) -> list[str]:
    """What the gate did."""
    blocks, days, unreviewed = report["blocks"], report["days"], report["went_out_unreviewed"]
    changed = report["changed_or_dropped"]
    lines = [
        f"{changed} of {counted(blocks, 'block')} led to a change or a drop ({share(changed, blocks)}).",
        f"{counted(report['warnings_fixed'], 'warning')} fixed, {report['warnings_accepted']} accepted.",
        f"{unreviewed} went out unreviewed ({share(unreviewed, blocks)}).",
    ]
    if (held := report["review"]["none_with_tool"] + report["review"]["none_no_tool"] - unreviewed) > 0:
        lines.append(f'Also under "no review": {held} dropped, or held back until reviewed.')
    rate = f"{counted(blocks, 'block')} on {counted(days, 'active day')}, {blocks / max(days, 1):.1f} a day."
    return [*lines, f"{rate} Hard blocks: {report['hard_blocks']}."]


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
    def top(counts: dict[str, int]) -> list[tuple[str, int]]:
        rows = list(counts.items())
        return rows if len(rows) <= 6 else [*rows[:5], (f"{len(rows) - 5} others", sum(count for _, count in rows[5:]))]

    return {
        "Review": [(BUCKETS[key], count) for key, count in report["review"].items()],
        "What came next": [(OUTCOMES[key], count) for key, count in report["outcomes"].items()],
        "Who reviewed": [(REVIEWERS[key], count) for key, count in report["reviewers"].items()],
        "Kinds": top(report["by_type"]),
        "Projects": top(report["by_project"]),
    }


def screen(report: dict[str, Any], colour: bool) -> str:
    """The days on the left and the tables on the right, in 80 columns."""

    def paint(text: str, code: int) -> str:
        return f"\033[{code}m{text}\033[0m" if colour else text

    heading, bars = timeline(report, most=31)
    peak = max((count for _, count in bars), default=0) or 1
    left = [paint(heading.ljust(32), 1)]
    for day, count in bars:
        left.append(f"{day:%a %b %d} {count or '':>4} " + paint(("█" * -(-count * 14 // peak)).ljust(16), 36))
    right = []
    for title, rows in tables(report).items():
        total = sum(count for _, count in rows)
        right += [paint(title, 1), *(f"  {tidy(name, 34):<34}{n:>6} {share(n, total):>4}" for name, n in rows)]
    left += [" " * 32] * (len(right) - len(left))
    right += [""] * (len(left) - len(right))
    title = "Advisor gate" + (f", {report['since']} to {report['until']}" if report["since"] else "")
    body = [(day + row).rstrip() for day, row in zip(left, right)]
    return "\n".join([paint(title, 1), *headlines(report), "", *body])


def plain(blocks: list[GatedCall], report: dict[str, Any]) -> str:
    counted = [block for block in blocks if block.bucket]
    kinds, buckets = Counter(block.action.kind for block in counted), Counter(block.bucket for block in counted)
    return f"blocks {report['blocks']} days {report['days']}\nby type {dict(kinds)}\nreview {dict(buckets)}"


def replay_screen(report: dict[str, Any]) -> str:
    gated = sum(rule["commands"] for rule in report["rules"].values())
    commands = counted(report["commands"], "command")
    lines = [f"Of {commands}, today's gate would stop {gated} ({share(gated, report['commands'])}), retries included."]
    for name, rule in report["rules"].items():
        lines += [
            "",
            f"{name} ({rule['verdict']}): {rule['commands']}, of which {rule['ran_unblocked']} ran with no block",
        ]
        if name in UNSURE_RULES:
            lines.append("  (an upper bound: the gate asks git before it stops these)")
        lines += [f"  {example}" for example in rule["examples"]]
        lines += [f"  {example}   <- ran with no block" for example in rule["unblocked"]]
    return "\n".join([*lines, "", "Only the text was judged: no scripts, aliases, runners or repositories were read."])


def nothing_found(root: str, files: int, period: Period, mark: str) -> str:
    dates = f" from {period.first or 'the start'} to {period.last or 'today'}" if any(period) else ""
    if not files:
        return f"No transcripts{dates} in {root}.\nTry --all, --projects DIR, or another --project."
    place = f"{dates} in {counted(files, 'transcript')} under {root}"
    if mark != BLOCK_PREFIX:
        return f"No denial holds {mark!r}{place}.\nFor a period use --days N, and for a project --project NAME."
    return (
        f"No blocks{place}.\n"
        "Try --all, --replay to see what the gate would stop, or `install.py --check` to see whether it is on."
    )
