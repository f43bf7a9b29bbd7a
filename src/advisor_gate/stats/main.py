"""The command line."""

import argparse
import json
import os
import sys
from collections.abc import Iterator
from datetime import time
from functools import partial
from typing import NamedTuple

from advisor_gate.base.files import config_folder
from advisor_gate.base.limits import __version__
from advisor_gate.base.masking import masked_line
from advisor_gate.base.text import counted
from advisor_gate.session.transcript import BLOCK_PREFIX, HARD_PREFIX
from advisor_gate.stats.counts import count_report, replay_report
from advisor_gate.stats.denied import denied_calls_in, without_copies
from advisor_gate.stats.judging import config_in
from advisor_gate.stats.listed import CONTEXT_MARGIN, listed_calls_in
from advisor_gate.stats.morning import list_screen
from advisor_gate.stats.page import counts_page, is_own_page, list_page, write_page
from advisor_gate.stats.periods import TIME_EXAMPLES, Period, chosen_period, moment_argument
from advisor_gate.stats.projects import (
    TranscriptFile,
    error_line,
    files_of_project,
    transcript_files,
)
from advisor_gate.stats.replay import replayed_calls_in
from advisor_gate.stats.rows import list_rows
from advisor_gate.stats.screens import counts_screen, nothing_found, plain_counts, replay_screen
from advisor_gate.stats.workers import read_all


class Source(NamedTuple):
    """What a report is made from."""

    root: str  # the folder of transcripts
    files: list[TranscriptFile]
    period: Period
    skipped: list[str]  # gains a line for each file that cannot be read


class Output(NamedTuple):
    text: str
    is_empty: bool


def argument_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        description="What went out, and what the gate changed. It reads the client's transcripts.",
        epilog=f"WHEN is a time such as {TIME_EXAMPLES}.",
    )
    parser.add_argument(
        "mark", nargs="?", default=BLOCK_PREFIX, help="a number of days, or text in a denial"
    )
    parser.add_argument("--list", action="store_true", help="what needs you, then each gated call")
    parser.add_argument(
        "--replay", action="store_true", help="what today's gate would have said to past commands"
    )
    start = parser.add_mutually_exclusive_group()
    start.add_argument(
        "--days", type=int, default=28, metavar="N", help="the last N days (default: 28)"
    )
    since = partial(moment_argument, default_clock=time.min)
    until = partial(moment_argument, default_clock=time.max)
    start.add_argument("--since", type=since, metavar="WHEN", help="from this time on")
    start.add_argument("--all", action="store_true", help="every transcript")
    parser.add_argument("--until", type=until, metavar="WHEN", help="up to and including this time")
    parser.add_argument("--project", default="", metavar="NAME", help="only this project")
    parser.add_argument(
        "--projects", metavar="DIR", help="where the transcripts are (default: ~/.claude/projects)"
    )
    form = parser.add_mutually_exclusive_group()
    form.add_argument("--plain", action="store_true", help="three lines of counts")
    form.add_argument("--json", action="store_true", help="the report as JSON")
    parser.add_argument(
        "--html",
        type=os.path.expanduser,
        default="",
        metavar="FILE",
        help="also write the counts, or the list, as a page",
    )
    parser.add_argument("--version", action="version", version=f"advisor-gate {__version__}")
    return parser


def option_errors(options: argparse.Namespace) -> Iterator[str]:
    if not options.mark:
        yield "the text to look for is empty"
    if options.replay and (options.plain or options.list or options.html):
        yield "--replay goes only with --json"
    if options.list and options.plain:
        yield "--list does not go with --plain"
    if os.path.isfile(options.html) and not is_own_page(options.html):
        yield f"--html would overwrite {options.html}, which this script did not write"


def parse_arguments(argv: list[str] | None) -> tuple[argparse.Namespace, Period]:
    parser = argument_parser()
    options = parser.parse_args(argv)
    if options.mark.isdecimal():
        options.days, options.mark = int(options.mark), BLOCK_PREFIX
    elif options.mark != BLOCK_PREFIX:
        notice = f"Counting only denials that hold {options.mark!r}. For a project, use --project."
        print(notice, file=sys.stderr)
    for error in option_errors(options):
        parser.error(error)
    try:
        return options, chosen_period(options)
    except ValueError as error:
        parser.error(str(error))


def replay_output(options: argparse.Namespace, source: Source) -> Output:
    for problem in config_in("").problems:
        print(problem, file=sys.stderr)
    reader = partial(replayed_calls_in, source.period)
    report = replay_report(read_all(reader, source.files, source.skipped))
    text = json.dumps(report, indent=2) if options.json else replay_screen(report)
    return Output(text, is_empty=not report["commands"])


def list_output(options: argparse.Namespace, source: Source) -> Output:
    context = source.period.widened(CONTEXT_MARGIN)
    reader = partial(listed_calls_in, source.root, options.mark, context)
    gated_calls = without_copies(read_all(reader, source.files, source.skipped))
    rows = list_rows(gated_calls, source.period)
    if options.html:
        write_page(options.html, list_page(rows, source.period), is_private=True)
    text = json.dumps(rows, indent=2) if options.json else list_screen(rows)
    return Output(text, is_empty=not rows)


def counts_output(options: argparse.Namespace, source: Source) -> Output:
    # Each further kind of denial costs one more search of every byte, and --plain shows none.
    other_starts = [HARD_PREFIX] if options.html or not options.plain else []
    reader = partial(denied_calls_in, source.root, options.mark, source.period, other_starts)
    gated_calls = without_copies(read_all(reader, source.files, source.skipped))
    report = count_report(gated_calls, source.period) | {"skipped_files": len(source.skipped)}
    if options.html:
        write_page(options.html, counts_page(report))
    if options.json:
        text = json.dumps(report, indent=2)
    elif options.plain:
        text = plain_counts(gated_calls, report)
    else:
        text = counts_screen(report, colour=sys.stdout.isatty() and not os.environ.get("NO_COLOR"))
    return Output(text, is_empty=not report["blocks"] and not report["hard_blocks"])


def report_text(options: argparse.Namespace, period: Period, skipped: list[str]) -> str:
    """Make the report that the options ask for. If it is empty, say what to try."""
    root = os.path.abspath(os.path.expanduser(options.projects or config_folder() + "/projects"))
    files = transcript_files(root, period, skipped) if os.path.exists(root) else []
    if options.project:
        files = files_of_project(root, files, options.project)
    source = Source(root, files, period, skipped)
    if options.replay:
        output = replay_output(options, source)
    elif options.list:
        output = list_output(options, source)
    else:
        output = counts_output(options, source)
    if output.is_empty:
        advice = nothing_found(root, len(files), period, options.mark)
        if not options.json and not options.plain:
            return advice
        print(advice, file=sys.stderr)
    return output.text


def main(argv: list[str] | None = None) -> int:
    skipped: list[str] = []
    sys.stdout.reconfigure(errors="replace")  # type: ignore[union-attr]
    try:
        options, period = parse_arguments(argv)
        print(report_text(options, period, skipped), flush=True)
    except BrokenPipeError:
        # Otherwise Python would fail again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except OSError as error:
        print(f"gate_stats.py: {error_line(error)}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    if skipped:
        print(f"Skipped {counted(len(skipped), 'file')}:", file=sys.stderr)
        for line in skipped[:10]:
            print("  " + masked_line(line, 300), file=sys.stderr)
    return 0


if __name__ == "__main__":
    sys.exit(main())
