"""The counts and the list as web pages. A page is one file, and loads and runs nothing."""

import os
import sys
from collections.abc import Iterable
from datetime import date
from typing import Any
lazy from html import escape

from advisor_gate.base.text import counted
from advisor_gate.stats.morning import (
    Detail,
    by_day_and_project,
    call_details,
    call_name,
    day_and_clock,
    need_details,
    outcome_words,
)
from advisor_gate.stats.periods import Period, period_words
from advisor_gate.stats.rows import Row
from advisor_gate.stats.screens import Table, headlines, share, tables, timeline

# A file that starts like this may be overwritten, so every release must start its pages alike.
PAGE_START = (
    '<!doctype html>\n<html lang="en"><meta charset="utf-8">'
    '<meta name="viewport" content="width=device-width"><title>Advisor gate</title>'
)
# The list quotes text that others wrote. It is escaped, and this is a second line of defence.
NO_SCRIPTS = (
    '<meta http-equiv="Content-Security-Policy" '
    "content=\"default-src 'none'; style-src 'unsafe-inline'\">"
)
PAGE_STYLE = """
:root { color-scheme: light dark; --page: #fbfaf8; --card: #fff; --ink: #1d2329; --soft: #5c6670;
  --line: #e2e0db; --bar: #2b6cb0; --alert: #b3261e }
@media (prefers-color-scheme: dark) { :root { --page: #14181c; --card: #1d2329; --ink: #e8eaec;
  --soft: #9aa4ae; --line: #333c45; --bar: #6cb2f0; --alert: #ff8a80 } }
body { font: 15px/1.5 system-ui, sans-serif; background: var(--page); color: var(--ink);
  max-width: 960px; margin: 2rem auto; padding: 0 1rem }
h1 { margin: 0 } h2 { font-size: 1rem; margin: 0 0 .6rem }
p { margin: .2rem 0; color: var(--soft) }
section { background: var(--card); border: 1px solid var(--line); border-radius: 8px;
  padding: 1rem }
"""
COUNTS_STYLE = """
p.lead { font-size: 1.15rem; color: var(--ink) }
main { display: grid; gap: 1rem; margin-top: 1rem;
  grid-template-columns: repeat(auto-fit, minmax(min(100%, 400px), 1fr)) }
section:first-child { grid-column: 1 / -1 }
svg { width: 100%; display: block } rect { fill: var(--bar) } line { stroke: var(--line) }
text { fill: var(--soft); font-size: 11px; text-anchor: middle }
table { width: 100%; border-collapse: collapse }
td { padding: .15rem .3rem; overflow-wrap: anywhere }
td.number { text-align: right; width: 2.6rem; white-space: nowrap;
  font-variant-numeric: tabular-nums }
td.bar { width: 15% } td.bar div { height: .7rem; background: var(--bar); border-radius: 2px }
"""
LIST_STYLE = """
section { margin-top: 1rem; overflow-wrap: anywhere } h2 { font-size: 1.15rem; margin: 0 }
section.needs { border-left: 4px solid var(--alert) }
article { border-top: 1px solid var(--line); margin-top: .7rem; padding-top: .7rem }
h3 { font-size: 1rem; font-weight: 400; margin: 0 }
h3 span { color: var(--soft); margin-right: .5rem } a { color: var(--bar) }
dl { display: grid; grid-template-columns: 7.5rem minmax(0, 1fr); gap: .15rem .6rem;
  margin: .3rem 0 0 }
dt { color: var(--soft) } dd { margin: 0 } dd.alert { color: var(--alert) }
code { font: .9em ui-monospace, monospace; white-space: pre-wrap } dd code { user-select: all }
@media (max-width: 600px) { dl { display: block } dd { margin: 0 0 .3rem } }
"""
CODE_LABELS = ("Command", "Folder", "Resume", "Copy")
ALERT_LABELS = ("Problem", "Accepted", "Warning")


def whole_page(style: str, subtitle: str, body: str, policy: str = "") -> str:
    head = f"{PAGE_START}{policy}<style>{PAGE_STYLE}{style}</style>"
    return f"{head}\n<h1>Advisor gate</h1><p>{escape(subtitle)}</p>\n{body}</html>\n"


def chart(bars: list[tuple[date, int]]) -> str:
    """Draw the pauses over time as an SVG picture of 900 by 195 units."""
    peak = max((count for _, count in bars), default=1)
    pitch = 860 / max(len(bars), 7)
    shapes = ['<line x1="20" x2="880" y1="170" y2="170"/>']
    for index, (day, count) in enumerate(bars):
        middle, height = 20 + (index + 0.5) * pitch, 150 * count / peak
        corner = f'x="{middle - pitch * 0.4:.1f}" y="{170 - height:.1f}"'
        size = f'width="{pitch * 0.8:.1f}" height="{height:.1f}"'
        shapes.append(f'<rect {corner} {size} rx="2"><title>{day}: {count}</title></rect>')
        shapes.append(f'<text x="{middle:.1f}" y="{165 - height:.1f}">{count or ""}</text>')
        # About ten dates fit under the chart.
        if index % (len(bars) // 10 + 1) == 0:
            shapes.append(f'<text x="{middle:.1f}" y="187">{day:%b %d}</text>')
    opening = '<svg viewBox="0 0 900 195" role="img" aria-label="Pauses over time">'
    return opening + "".join(shapes) + "</svg>"


def table_html(rows: Table) -> str:
    total = sum(count for _, count in rows)
    cells = (
        f'<tr><td>{escape(name)}<td class="bar"><div style="width:{share(count, total)}"></div>'
        f'<td class="number">{count}<td class="number">{share(count, total)}'
        for name, count in rows
    )
    return f"<table>{''.join(cells)}</table>"


def counts_page(report: dict[str, Any]) -> str:
    """Return a page that can be shared: it holds only counts, dates and project names."""
    heading, bars = timeline(report, most_bars=45)
    bodies = {heading: chart(bars)}
    bodies |= {title: table_html(rows) for title, rows in tables(report).items()}
    lead = "".join(f'<p class="lead">{escape(line)}</p>' for line in headlines(report))
    sections = [f"<section><h2>{title}</h2>{body}</section>\n" for title, body in bodies.items()]
    dates = f"{report['since']} to {report['until']}" if report["since"] else ""
    return whole_page(COUNTS_STYLE, dates, f"{lead}\n<main>{''.join(sections)}</main>")


def detail_html(detail: Detail) -> str:
    text = escape(detail.text)
    if detail.label in CODE_LABELS:
        text = f"<code>{text}</code>"
    elif detail.label == "At" and text.startswith("https://"):
        text = f'<a href="{text}" rel="noreferrer">{text}</a>'
    style = ' class="alert"' if detail.label in ALERT_LABELS else ""
    return f"<dt>{detail.label or 'Commits'}</dt><dd{style}>{text}</dd>"


def call_html(start: str, row: Row, details: Iterable[Detail]) -> str:
    name = f"<b>{escape(call_name(row))}</b>: {escape(outcome_words(row))}"
    lines = "".join(map(detail_html, details))
    return f"<article><h3><span>{escape(start)}</span> {name}</h3><dl>{lines}</dl></article>\n"


def list_page(rows: list[Row], period: Period) -> str:
    """Return the list as a page, with "Needs you" first."""
    needing = [row for row in rows if row["needs_you"]]
    if needing:
        parts = ['<section class="needs"><h2>Needs you</h2>']
    else:
        parts = ["<section><h2>Nothing needs you.</h2>"]
    for row in needing:
        day, clock = day_and_clock(row)
        parts.append(call_html(f"{day} {clock} · {row['project']}", row, need_details(row)))
    for heading, group in by_day_and_project(rows):
        parts.append(f"</section>\n<section><h2>{escape(heading)}</h2>")
        parts += [call_html(day_and_clock(row)[1], row, call_details(row)) for row in group]
    subtitle = f"{counted(len(rows), 'gated call')} from {period_words(period)}"
    return whole_page(LIST_STYLE, subtitle, f"<main>{''.join(parts)}</section></main>", NO_SCRIPTS)


def is_own_page(path: str) -> bool:
    """Whether a file is empty, or a page that this script wrote."""
    with open(path, "rb") as file:
        return file.read(len(PAGE_START)) in (b"", PAGE_START.encode())


def write_page(path: str, page: str, is_private: bool = False) -> None:
    """Write a page. One that quotes transcripts is readable only by its owner, as they are."""
    with open(path, "w", encoding="utf-8", errors="replace") as file:
        if is_private and os.path.isfile(path):
            os.fchmod(file.fileno(), 0o600)
        file.write(page)
    print(f"Wrote {path}", file=sys.stderr)
