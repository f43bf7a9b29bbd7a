"""The counts as a page to share."""

import sys
from datetime import date
from typing import Any
lazy from html import escape

from advisor_gate.stats.screens import headlines, share, tables, timeline

PAGE_START = (
    '<!doctype html>\n<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">'
    "<title>Advisor gate</title>"
)


STYLE = """
:root { color-scheme: light dark; --page: #fbfaf8; --card: #fff; --ink: #1d2329; --soft: #5c6670; --line: #e2e0db;
  --bar: #2b6cb0 }
@media (prefers-color-scheme: dark) { :root { --page: #14181c; --card: #1d2329; --ink: #e8eaec; --soft: #9aa4ae;
  --line: #333c45; --bar: #6cb2f0 } }
body { font: 15px/1.5 system-ui, sans-serif; background: var(--page); color: var(--ink); max-width: 960px;
  margin: 2rem auto; padding: 0 1rem }
h1 { margin: 0 } h2 { font-size: 1rem; margin: 0 0 .6rem } p { margin: .2rem 0; color: var(--soft) }
p.lead { font-size: 1.15rem; color: var(--ink) }
main { display: grid; gap: 1rem; grid-template-columns: repeat(auto-fit, minmax(min(100%, 400px), 1fr));
  margin-top: 1rem }
section { background: var(--card); border: 1px solid var(--line); border-radius: 8px; padding: 1rem }
section:first-child { grid-column: 1 / -1 }
svg { width: 100%; display: block } rect { fill: var(--bar) } line { stroke: var(--line) }
text { fill: var(--soft); font-size: 11px; text-anchor: middle }
table { width: 100%; border-collapse: collapse } td { padding: .15rem .3rem; overflow-wrap: anywhere }
td.number { text-align: right; width: 2.6rem; white-space: nowrap; font-variant-numeric: tabular-nums }
td.bar { width: 15% } td.bar div { height: .7rem; background: var(--bar); border-radius: 2px }
"""


def chart(bars: list[tuple[date, int]]) -> str:
    peak, step = max((count for _, count in bars), default=0) or 1, 860 / max(len(bars), 7)
    shapes = ['<line x1="20" x2="880" y1="170" y2="170"/>']
    for index, (day, count) in enumerate(bars):
        middle, height = 20 + (index + 0.5) * step, 150 * count / peak
        box = f'x="{middle - step * 0.4:.1f}" y="{170 - height:.1f}" width="{step * 0.8:.1f}" height="{height:.1f}"'
        shapes.append(f'<rect {box} rx="2"><title>{day}: {count}</title></rect>')
        shapes.append(f'<text x="{middle:.1f}" y="{165 - height:.1f}">{count or ""}</text>')
        if index % (len(bars) // 10 + 1) == 0:
            shapes.append(f'<text x="{middle:.1f}" y="187">{day:%b %d}</text>')
    return f'<svg viewBox="0 0 900 195" role="img" aria-label="Blocks over time">{"".join(shapes)}</svg>'


def page(report: dict[str, Any]) -> str:
    """Counts, dates and project names only: commands and transcript text may be secret."""
    heading, bars = timeline(report, most=45)
    sections = {heading: chart(bars)}
    for title, rows in tables(report).items():
        shares = [
            (name, count, share(count, sum(count for _, count in rows))) for name, count in rows
        ]
        cells = (
            f'<tr><td>{escape(name)}<td class="bar"><div style="width:{part}"></div>'
            f'<td class="number">{count}<td class="number">{part}'
            for name, count, part in shares
        )
        sections[title] = f"<table>{''.join(cells)}</table>"
    dates = f"{report['since']} to {report['until']}" if report["since"] else ""
    lead = "".join(f'<p class="lead">{escape(line)}</p>' for line in headlines(report))
    return (
        f"{PAGE_START}<style>{STYLE}</style>\n<h1>Advisor gate</h1><p>{dates}</p>{lead}\n<main>"
        + "".join(
            f"<section><h2>{title}</h2>{body}</section>\n" for title, body in sections.items()
        )
        + "</main></html>\n"
    )


def is_own_page(path: str) -> bool:
    with open(path, "rb") as file:
        return file.read(len(PAGE_START)) in (b"", PAGE_START.encode())


def write_page(path: str, report: dict[str, Any]) -> None:
    if path:
        with open(path, "w", encoding="utf-8") as file:
            file.write(page(report))
        print(f"Wrote {path}", file=sys.stderr)
