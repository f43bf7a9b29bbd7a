"""The command line."""

import argparse
import json
import os
import sys
from collections.abc import Iterable, Iterator
from datetime import date, timedelta
from functools import partial
from typing import Any

from advisor_gate.base.files import config_folder
from advisor_gate.base.limits import __version__
from advisor_gate.base.masking import masked_line
from advisor_gate.base.text import counted
from advisor_gate.session.transcript import BLOCK_PREFIX, HARD_PREFIX
from advisor_gate.stats.blocks import blocks_in, distinct, summary
from advisor_gate.stats.morning import list_rows, list_screen
from advisor_gate.stats.page import is_own_page, write_page
from advisor_gate.stats.projects import describe, of_project, transcripts
from advisor_gate.stats.reading import scan
from advisor_gate.stats.records import GatedCall, Period
from advisor_gate.stats.replay import Replayed, config_in, listed_in, replay_in, replay_summary
from advisor_gate.stats.screens import nothing_found, plain, replay_screen, screen


def day(text: str) -> date:
    try:
        return date.fromisoformat(text)
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text!r} is not a date such as 2027-01-31") from None


def argument_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        description="What went out, and what the gate changed. It only reads transcripts."
    )
    parser.add_argument(
        "mark", nargs="?", default=BLOCK_PREFIX, help="a number of days, or text in a denial"
    )
    start = parser.add_mutually_exclusive_group()
    start.add_argument(
        "--days",
        type=int,
        default=28,
        metavar="N",
        help="the last N days, in local time (default: 28)",
    )
    start.add_argument("--since", type=day, metavar="DATE", help="from this day on")
    start.add_argument("--all", action="store_true", help="every transcript")
    parser.add_argument("--until", type=day, metavar="DATE", help="up to and including this day")
    parser.add_argument("--project", default="", metavar="NAME", help="only this project")
    parser.add_argument(
        "--projects", metavar="DIR", help="where the transcripts are (default: ~/.claude/projects)"
    )
    form = parser.add_mutually_exclusive_group()
    form.add_argument("--plain", action="store_true", help="three lines of counts")
    form.add_argument("--json", action="store_true", help="the report as JSON")
    parser.add_argument(
        "--list",
        action="store_true",
        help="what needs you, then each gated call and what it shipped",
    )
    parser.add_argument(
        "--html", default="", metavar="FILE", help="write a page to share, with no command text"
    )
    parser.add_argument(
        "--replay", action="store_true", help="what today's gate would have said to past commands"
    )
    parser.add_argument("--version", action="version", version=f"advisor-gate {__version__}")
    return parser


def misuse(options: argparse.Namespace, last: date) -> Iterator[str]:
    if not 0 < options.days <= last.toordinal():
        yield "--days must be at least 1, and reach no further back than the calendar"
    if options.since and options.since > last:
        yield f"--since {options.since} is after {last}"
    if not options.mark:
        yield "the text to look for is empty"
    if options.replay and (options.plain or options.list or options.html):
        yield "--replay goes only with --json"
    if options.list and options.plain:
        yield "--list does not go with --plain"
    if os.path.isfile(options.html) and not is_own_page(options.html):
        yield f"--html would overwrite {options.html}, which is not a page of this script's. Choose another name"


def parse_arguments(argv: list[str] | None) -> tuple[argparse.Namespace, Period]:
    parser = argument_parser()
    options = parser.parse_args(argv)
    if options.mark.isdecimal():
        options.days, options.mark = int(options.mark), BLOCK_PREFIX
    elif options.mark != BLOCK_PREFIX:
        print(
            f"Counting only denials that hold {options.mark!r}. For a project, use --project.",
            file=sys.stderr,
        )
    last = options.until or date.today()
    for problem in misuse(options, last):
        parser.error(problem)
    if options.all:
        return options, Period(None, options.until)
    return options, Period(options.since or last - timedelta(options.days - 1), last)


def replay_text(options: argparse.Namespace, records: Iterable[Replayed]) -> tuple[str, bool]:
    for problem in config_in("").problems:
        print(problem, file=sys.stderr)
    report = replay_summary(records)
    return json.dumps(report, indent=2) if options.json else replay_screen(report), bool(
        report["commands"]
    )


def calls_text(options: argparse.Namespace, calls: list[GatedCall], report: dict[str, Any]) -> str:
    if options.list:
        rows = list_rows(calls)
        return json.dumps(rows, indent=2) if options.json else list_screen(rows)
    if options.json:
        return json.dumps(report, indent=2)
    if options.plain:
        return plain(calls, report)
    return screen(report, colour=sys.stdout.isatty() and not os.environ.get("NO_COLOR"))


def report_text(options: argparse.Namespace, period: Period, skipped: list[str]) -> str:
    root = os.path.abspath(os.path.expanduser(options.projects or config_folder() + "/projects"))
    files = transcripts(root, period, skipped) if os.path.exists(root) else []
    if options.project:
        files = of_project(root, files, options.project)
    if options.replay:
        text, has_any = replay_text(options, scan(partial(replay_in, root, period), files, skipped))
    else:
        shows_hard_blocks = options.html or not options.plain
        counter = partial(blocks_in, others=[HARD_PREFIX] if shows_hard_blocks else [])
        reader = listed_in if options.list else counter
        calls = distinct(scan(partial(reader, root, options.mark, period), files, skipped))
        report = {**summary(calls, period), "skipped_files": len(skipped)}
        text = calls_text(options, calls, report)
        has_any = bool(calls if options.list else report["blocks"] + report["hard_blocks"])
        write_page(options.html, report)
    if has_any:
        return text
    nothing = nothing_found(root, len(files), period, options.mark)
    if options.json or options.plain:
        print(nothing, file=sys.stderr)
        return text
    return nothing


def main(argv: list[str] | None = None) -> int:
    options, period = parse_arguments(argv)
    skipped: list[str] = []
    sys.stdout.reconfigure(errors="replace")  # type: ignore[union-attr]
    try:
        print(report_text(options, period, skipped), flush=True)
    except BrokenPipeError:
        os.dup2(
            os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno()
        )  # or the flush at exit would complain
    except OSError as error:
        print(f"gate_stats.py: {describe(error)}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    if skipped:
        lines = [
            f"Skipped {counted(len(skipped), 'file')}:",
            *(masked_line(line, 300) for line in skipped[:10]),
        ]
        print("\n  ".join(lines), file=sys.stderr)
    return 0


if __name__ == "__main__":
    sys.exit(main())
