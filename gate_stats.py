#!/usr/bin/env python3
"""advisor-gate: what needs you, what went out, and what the gate's pauses changed.

It reads Claude Code's transcripts and the gate's saved copies. It writes only the page that
`--html` names.

This file is built. Edit the modules in src/advisor_gate/, then run `make build`.
"""

import sys
lazy import os  # advisor-gate needs Python 3.15 or later

HERE = os.path.dirname(os.path.realpath(__file__))
# This folder goes last, so that a neighbour in ~/.claude/hooks cannot shadow the standard library.
sys.path[:] = [*(folder for folder in sys.path if os.path.realpath(folder) != HERE), HERE]
if os.name != "posix":
    sys.exit("gate_stats.py: advisor-gate runs on Linux, macOS or WSL.")
if not os.path.isfile(os.path.join(HERE, "gate.py")):
    sys.exit(f"gate_stats.py: gate.py must be beside this file, in {HERE}.")
# Use the bytecode that the hook has cached, and write none: this may be a dotfiles repository.
sys.dont_write_bytecode = True
USUAL_CACHE, sys.pycache_prefix = sys.pycache_prefix, os.path.expanduser("~/.cache/advisor-gate")
try:
    import gate
except EOFError, ValueError:
    # A full disk has cut the bytecode short. The hook's next call will remove it.
    sys.pycache_prefix = USUAL_CACHE
    import gate  # noqa: F401
sys.pycache_prefix = USUAL_CACHE

import argparse
import json
import os
import re
import shlex
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta
from functools import cache, lru_cache, partial
from itertools import chain, groupby, islice, pairwise, takewhile, zip_longest
from math import ceil, inf
from time import monotonic
from typing import Any, BinaryIO, NamedTuple
lazy import multiprocessing
lazy from html import escape, unescape

try:
    from gate import (
        BLOCK_PREFIX,
        Config,
        DISCARDS,
        EDIT_TOOLS,
        EVENTS_BEFORE,
        Event,
        FAILED,
        FINER_PUSH_RULES,
        Finding,
        HARD_PREFIX,
        HIDDEN,
        History,
        Invocation,
        NO_REVIEW_PREFIX,
        Options,
        PUSH_RULES,
        Review,
        Run,
        SERIES_SECONDS,
        SHELL_TOOLS,
        SPLIT_PREFIX,
        TOOLS,
        UNKNOWN,
        __version__,
        acceptances_in,
        changed_paths,
        config_folder,
        counted,
        default_settings,
        echoed_text,
        events_in,
        is_test,
        is_written_review,
        json_object,
        judge_call,
        lines_before,
        masked_line,
        nth,
        only_reads,
        place_of,
        project_root,
        read_config,
        read_text,
        reviews_in,
        shown_command,
        string,
        subject_key,
        summary_in,
        sure_operands,
        took_effect,
        tool_options,
        window_start,
    )
except ImportError:
    sys.exit(f"The gate.py in {HERE} is of another version. Copy all the scripts anew.")


# ==================================================================================================
# stats/reading.py
# Search a transcript's bytes, and decode only the lines that are needed.
# ==================================================================================================

CHUNK = 256 << 10  # small enough to stay in the processor's cache between searches
MAX_LINE = 8 << 20  # a longer line is counted as one event, and not decoded
MAX_DISTANCE = 24 << 20  # bytes between a call and its result
MAX_LOOKAHEAD = 2 << 20  # bytes that are searched for a late retry


class Line(NamedTuple):
    data: bytes  # empty for a line that is longer than MAX_LINE
    start: int
    end: int

    def events(self) -> list[Event]:
        return events_in_line(self.data, self.start)


def lines_from(file: BinaryIO, offset: int) -> Iterator[Line]:
    """Yield the lines from an offset on. Other readers may move the file's position in between."""
    while True:
        file.seek(offset)
        data = piece = file.readline(MAX_LINE)
        while len(piece) == MAX_LINE and not piece.endswith(b"\n"):
            data, piece = b"", file.readline(MAX_LINE)
        if not data and not piece:
            return
        start, offset = offset, file.tell()
        yield Line(data, start, offset)


def line_starts(buffer: bytearray, size: int, needles: list[bytes]) -> list[int]:
    """Return where the lines that hold a needle start, among the first `size` bytes."""
    starts = set()
    for needle in needles:
        # On transcripts, `rfind` is two to four times as fast as `find`.
        position = size
        while (position := buffer.rfind(needle, 0, position)) >= 0:
            position = buffer.rfind(b"\n", 0, position) + 1
            starts.add(position)
    return sorted(starts)


def lines_with(
    file: BinaryIO, texts: Iterable[str], start: int = 0, limit: float = inf
) -> Iterator[Line]:
    """Yield the lines that hold any of these pieces of JSON text, within `limit` bytes."""
    needles = [text.encode("utf-8", "replace") for text in texts if text]
    buffer = bytearray(CHUNK)
    offset = file.seek(start)
    while offset < start + limit and (size := file.readinto(buffer)):  # type: ignore[attr-defined]
        whole_lines = buffer.rfind(b"\n", 0, size) + 1
        for first in line_starts(buffer, whole_lines, needles):
            last = buffer.find(b"\n", first) + 1
            yield Line(bytes(buffer[first:last]), offset + first, offset + last)
        offset += whole_lines
        # A line that is longer than the buffer, or the last line if it has no line break.
        if not whole_lines and (line := next(lines_from(file, offset), None)):
            if any(needle in line.data for needle in needles):
                yield line
            offset = line.end
        file.seek(offset)


def json_spellings(text: str) -> set[str]:
    """Return the ways in which the start of a text can be written inside a JSON string."""
    return {json.dumps(text[:100], ensure_ascii=escapes)[1:-1] for escapes in (True, False)}


def events_in_line(data: bytes, offset: int) -> list[Event]:
    """Decode one line. Long strings are cut, since a window of long lines would fill the memory."""
    if not 0 < len(data) <= MAX_LINE:
        return [Event({}, {}, offset)]
    if len(data) > CHUNK:
        with suppress(ValueError, RecursionError):
            data = json.dumps(json.loads(data, object_hook=with_short_strings)).encode()
    return events_in(data, offset)


def with_short_strings(members: dict[str, Any]) -> dict[str, Any]:
    return {
        key: value[:CHUNK] if isinstance(value, str) else value for key, value in members.items()
    }


def events_after(file: BinaryIO, offset: int) -> Iterator[Event]:
    for line in lines_from(file, offset):
        yield from line.events()


def events_before(file: BinaryIO, offset: int) -> Iterator[Event]:
    """Yield the events before an offset, newest first."""
    for data, start in lines_before(file, offset, MAX_DISTANCE):
        if data:
            yield from reversed(events_in_line(data, start))


def result_after(file: BinaryIO, event: Event) -> Event | None:
    """Find the result of a call. Of the lines after it, only those that name it are decoded."""
    for line in lines_from(file, event.offset):
        if line.start > event.offset + MAX_DISTANCE:
            break
        if line.start > event.offset and event.id.encode("utf-8", "replace") in line.data:
            for later in line.events():
                if later.kind == "result" and later.id == event.id:
                    return later
    return None


def entry_field(file: BinaryIO, offset: int, name: str) -> str:
    """Return a field that the client adds to a line and that events lack, such as "gitBranch"."""
    line = next(lines_from(file, offset), Line(b"", offset, offset))
    return string(json_object(line.data.decode("utf-8", "replace")).get(name))


def local_time(event: Event) -> datetime | None:
    try:
        return datetime.fromisoformat(event.time).astimezone()
    except ValueError, OverflowError:
        return None


def shell_field(event: Event, name: str) -> str:
    """Return a shell call's "command" or "description", or "" for any other event."""
    return string(event.input.get(name)) if event.name in SHELL_TOOLS else ""


# ==================================================================================================
# stats/sentences.py
# The sentences that the stats read, as each release of the gate wrote them.
#
# Transcripts outlive an upgrade, so a pattern here may gain a form but must not lose one. For the
# same reason they are not imported from the gate. tests/releases holds a night of each release.
# ==================================================================================================

ASKED = "Advisor gate: this needs the user's approval"
CANNOT_ASK_HERE = "BLOCKED: this needs the user's approval"
TOLD_TO_SPLIT = "Advisor gate: split this line"
# Other hooks also start their denials with "BLOCKED:".
HARD_BLOCK = r"""(?x) BLOCKED:\ (?:
      in\ this\ project,\ git\ goes
    | the\ gate's\ configuration
    | the\ gate\ has\ failed
    | a\ reviewer\ changes\ nothing
    | .*\ destroys\ uncommitted\ work,\ and
)"""
GATE_FAILED = "BLOCKED: the gate has failed"
REVIEWER_BLOCKED = "BLOCKED: a reviewer changes nothing"
RENEWED = r"This is NEW since the last"
COMMITS_IN_LINE = "The same command commits first."
LEAVE_UNDONE = r"(?i)leave it undone"
# A refused retry that had a review, and lacked only the answer to a warning.
WARNING_STANDS = r"Advisor gate: no review releases this call while a warning"
WARNINGS_UNCONFIRMED = "Less could be read this time"
OLDER_WARNING_STANDS = "These warnings are neither fixed nor named"  # 0.2.0

QUOTED = r'"(?:\\.|[^"\\\n])*"'
# 0.1.0 named no rule, and the original hook had no such line.
FOUND_LINE = r"(?m)^Found (.*?) \[(.*?)\], which "
OLDER_SIGNS = "(?m)^Found .*|a production|its runner"

# 0.1.0 put these four on one line, and named no ref in the last three.
DESTINATION_LINE = rf"(?m)^To (.*?): ({QUOTED}(?:, {QUOTED})*(?: and \d+ more)?)\."
DEFAULT_BRANCH_SENTENCE = r"(?m)(?:^|\. )It lands on the DEFAULT branch"
FORCE_SENTENCE = r"(?m)(?:^|\. )It FORCES the update(?: of (.*))?\."
DELETION_SENTENCE = r"(?m)(?:^|\. )It DELETES (.*?) on the remote\."

COMMITS_LINE = r"""(?mx) ^(?:
      Outgoing,\ as\ last\ fetched,
    | Outgoing\ to\ .*?\ \(as\ last\ fetched\),    # 0.2.0
    | Outgoing,\ as\ of\ the\ last\ fetch:         # 0.1.0, with an indented line for each commit
    | The\ request\ holds
)\ (?P<count>\d+)\ commit(?P<commits>.*(?:\n\ \ .*)*)"""
COMMIT_ITEM = r'(?:"[0-9a-f]{7,} |\n  [0-9a-f]{7,} ")((?:\\.|[^"\\\n])*)"'
SIZE_LINES = (
    r"(?m)^Lines: (?P<added>\d+) added, (?P<removed>\d+) removed\.",
    r"(?m)^Pending lines: (?P<added>\d+) added, (?P<removed>\d+) removed\.",
    # 0.2.0
    r"(?m)^New to the remote: (?P<added>\d+) insertion",
    # 0.1.0
    r"(?m)^Outgoing, as of .* (?P<added>\d+) insertions?\(\+\), (?P<removed>\d+) deletion",
)
POSTED_TEXT_LINE = r'(?m)^Text to be posted, from "[^":\n]*: ((?:\\.|[^"\\\n])*)"'
PACKAGE_LINE = r"(?m)^Package: (.*)"
RECIPIENTS_LINE = r"(?m)^Recipients: (.*)"
TARGET_LINE = r"(?m)^Its target: (.*)"
LOST_LINE = r"(?m)^It would lose: (.*)"

# 0.1.0 wrote "and that command FAILED", and another sentence for a run with no outcome.
TESTS_LINE = rf"""(?mx) ^Tests:\ the\ last\ run\ was\ (?P<command>{QUOTED})
    (?: ,\ and\ (?:it|that\ command)\ (?P<outcome>[a-zA-Z\ ]*\w) (?:\ \((?P<summary>{QUOTED})\))? )?
    (?P<rest>.*)"""
EDITED_AFTER_TESTS = "edited after it"
NO_TESTS_LINE = r"(?m)^Tests: no test command was seen"

# The last group is 0.2.0's, where naming the subject in a review accepted the warning.
WARNING_LINE = rf"(?m)^WARNING: ({QUOTED}) (.*?)\.(?: (Fix that, or name )?|$)"
# The warnings whose subject is a command.
ABOUT_A_COMMAND = ("FAILED when it last ran", "must pass after")
OBJECTION_SUBJECT = "Verdict: fix"
OBJECTION_UNHEEDED = ", and what goes out has not changed since"
# Under `trust` a denial has no such line.
ACCEPT_FORM_LINE = r"(?m)^(echo ')?Accept: .*because <reason>"
# From 0.4.0 on.
ASKS_SECOND_READER = "so a second reader must review it"
ALREADY_READ_SENTENCE = "A second reader has read these commits"
# In the reviewer's prompt. Files that are not committed yet get no id.
REVIEW_ID = r"\bcommit (?P<commit>[0-9a-f]{7,}), review id (?P<id>[0-9a-f]+)"


class Warned(NamedTuple):
    """A warning, as a denial gave it."""

    subject: str  # without the quotes around it
    trouble: str
    is_accepted_by_name: bool = False  # as in 0.2.0


def warnings_in(reason: str) -> list[Warned]:
    warnings = (
        Warned(subject[1:-1], trouble, bool(older_form))
        for subject, trouble, older_form in re.findall(WARNING_LINE, reason)
    )
    return list(dict.fromkeys(warnings))


def answer_in(reason: str, mark: str) -> str:
    """Say which of the gate's answers a denial is, or "" for a refused retry or another hook's."""
    if mark in reason:
        return "block"
    if re.match(HARD_BLOCK, reason):
        return "hard block"
    if reason.startswith((ASKED, CANNOT_ASK_HERE)):
        return "ask"
    return "split" if reason.startswith(TOLD_TO_SPLIT) else ""


def unescaped(text: str) -> str:
    """Undo the escapes in text that a denial quotes."""
    return re.sub(r"\\(.)", r"\1", text)


def items_in(line_pattern: str, reason: str) -> list[str]:
    """Return the quoted items in one line of a denial. Its count of the rest is the last item."""
    text = ", ".join(re.findall(line_pattern, reason))
    items = [unescaped(item[1:-1]) for item in re.findall(QUOTED, text)]
    return items + re.findall(r'" and (\d+ more)\b[^"]*$', text)


# ==================================================================================================
# stats/targets.py
# The words that say what a gated step acts on. Other operands and values may be secret.
# ==================================================================================================

LEASE = "--force-with-lease"
FORCE_OPTIONS = "-f --force --mirror"
PUSH_SWITCHES = {
    "--delete": "-d --delete",
    "--mirror": "--mirror",
    "--all": "--all --branches",
    "--tags": "--tags",
    "--follow-tags": "--follow-tags",
    "--prune": "--prune",
}
# The options whose value names what is published, deployed or wiped, and is no secret.
OBJECT_OPTIONS = """--access --app --base --bucket --cluster --database --dbname --env --environment
    --filename --filter --function-name --name --namespace --package --project --project-name
    --service --site --stack --stack-name --stage --tag --target --visibility --workspace""".split()
SHORT_OBJECT_OPTIONS = {"deploy": ("-a", "-f", "-k", "-n"), "database": ("-d",)}


def typed_switches(push: Invocation) -> list[str]:
    """Return the options of a push that widen or force it. `--force` and `+` override a lease."""
    options = push.git_options()
    switches = [name for name, spellings in PUSH_SWITCHES.items() if options.has(spellings, True)]
    if options.has(FORCE_OPTIONS) or any(refspec.startswith("+") for refspec in options.operands):
        return ["--force", *switches]
    if options.has(LEASE, abbreviated=True):
        return [LEASE, *switches]
    return switches


def options_with_values(step: Invocation) -> set[str]:
    """Return the options of a known tool that were given a value."""
    if step.program not in TOOLS:
        return set()
    return {name for name, value in tool_options(step).given if value}


def target_of(finding: Finding) -> str:
    """Return no more than the gate itself shows of a step, and no option's value."""
    step = finding.step
    words = [
        word.partition("=")[0] if word.startswith("-") else word for word in finding.target.split()
    ]
    if step.git_subcommand == "push":
        words += typed_switches(step)
    if finding.post:
        # `--title` says nothing without its value.
        valued = options_with_values(step)
        words = [word for word in words if word not in valued]
    if finding.rule != "runner":
        words += finding.paths[:2]
    if finding.post and finding.post.repository:
        words += ["in", finding.post.repository]
    if finding.host:
        words += ["on", finding.host]
    return " ".join(words)


def object_options(finding: Finding) -> dict[str, str]:
    """Return the options of a step that name its object, with their values."""
    names = [*OBJECT_OPTIONS, *SHORT_OBJECT_OPTIONS.get(finding.rule, ())]
    found = {}
    for word, following in pairwise([*finding.step.args, ""]):
        name, has_value, value = word.partition("=")
        value = value if has_value else following
        # A value such as `PASSWORD=…` sets something, and names nothing.
        if name in names and value and "=" not in value and not value.startswith("-"):
            found[name] = value
    return found


def typed_words(step: Invocation) -> list[str]:
    """Return a step's words, without any that may be an option's value. `rm` takes no values."""
    return step.words if step.program == "rm" else shown_command(step).split()


def label_of(finding: Finding, target: str) -> str:
    """Return a step's target, with the operands and values that name its object."""
    step = finding.step
    if finding.post or finding.row.sends == "commits":
        return target
    if finding.rule in ("discard", "reset-hard", "runner"):
        return " ".join(word for word in typed_words(step)[1:] if word not in finding.action)
    if finding.rule == "self" and target in step.outputs:
        return "> " + target
    named = object_options(finding)
    hidden = options_with_values(step) | set(named)
    words = [word for word in target.split() if word not in hidden]
    if not target and step.program not in TOOLS:
        # As in `./deploy.sh staging` and `sqlite3 shop.db`.
        operands = [word for word in sure_operands(step.args) if word not in finding.action]
        words = [word for word in operands[:1] if "=" not in word and " " not in word]
    return " ".join([*(f"{name} {value}" for name, value in named.items()), *words])


# ==================================================================================================
# stats/periods.py
# The period that a report covers, and the ways to write its ends on the command line.
# ==================================================================================================

TIME_AGO = r"""(?x) (?P<number>\d+(?:\.\d+)?) \ ?
    (?P<unit> m|mins?|minutes? | h|hrs?|hours? | d|days? | w|weeks? ) (?:\ ago)?"""
UNIT_MINUTES = frozendict(m=1, h=60, d=24 * 60, w=7 * 24 * 60)
# A bare number is no time of day: "8" could as well mean eight hours or eight days.
TIME_OF_DAY = r"(?P<hour>\d\d?)(?=\D)(?::(?P<minute>\d\d)(?::\d\d)?)? ?(?P<half>am|pm)?"
DAYS_AGO = frozendict(today=0, yesterday=1)
TIME_EXAMPLES = "8h, 2d, yesterday, 18:30, 6pm, 2027-01-31 or 'yesterday 18:30'"


class Period(NamedTuple):
    """Both ends are included. None leaves an end open."""

    start: datetime | None = None
    end: datetime | None = None

    def holds(self, moment: datetime | None) -> bool:
        """Whether a moment is in the period. Only a period with no ends holds an unknown one."""
        if moment is None:
            return not self.start and not self.end
        return (self.start or moment) <= moment <= (self.end or moment)

    def widened(self, margin: timedelta) -> Period:
        return Period(self.start and self.start - margin, self.end and self.end + margin)


def shown_moment(moment: datetime | None) -> str:
    """Write an end of a period. The first and the last moment of a day are written as that day."""
    if not moment:
        return ""
    if moment.time() in (time.min, time.max):
        return str(moment.date())
    return f"{moment:%Y-%m-%d %H:%M}"


def period_words(period: Period) -> str:
    return f"{shown_moment(period.start) or 'the start'} to {shown_moment(period.end) or 'today'}"


def local_moment(day: date, clock: time) -> datetime:
    return datetime.combine(day, clock).astimezone()


def day_from(text: str) -> date:
    if text in DAYS_AGO:
        return datetime.now().date() - timedelta(DAYS_AGO[text])
    return date.fromisoformat(text)


def clock_from(text: str) -> time | None:
    """Read a time of day, such as 18:30 or 6pm. Return None for any other text."""
    found = re.fullmatch(TIME_OF_DAY, text)
    if not found:
        return None
    hour = int(found["hour"])
    if found["half"] == "am" and hour == 12:
        hour = 0
    elif found["half"] == "pm" and hour < 12:
        hour += 12
    return time(hour, int(found["minute"] or 0))


def moment_from(text: str, default_clock: time) -> datetime:
    """Read one end of a period. A day with no time of day gets `default_clock`."""
    now = datetime.now(UTC).astimezone()
    if ago := re.fullmatch(TIME_AGO, text):
        minutes = float(ago["number"]) * UNIT_MINUTES[ago["unit"][0]]
        return (now - timedelta(minutes=minutes)).astimezone()
    if clock := clock_from(text):
        # In the morning, 18:30 means yesterday evening.
        return local_moment(day_from("today" if clock <= now.time() else "yesterday"), clock)
    day, _, rest = text.partition(" ")
    if clock := clock_from(rest):
        return local_moment(day_from(day), clock)
    if ":" in text:
        return datetime.fromisoformat(text.upper()).astimezone()
    return local_moment(day_from(text), default_clock)


def moment_argument(text: str, default_clock: time) -> datetime:
    """Read the value of `--since` or `--until`, with an error that argparse can show."""
    try:
        return moment_from(" ".join(text.lower().split()), default_clock)
    except ValueError, OverflowError:
        message = f"{text!r} is not a time such as {TIME_EXAMPLES}"
        raise argparse.ArgumentTypeError(message) from None


def chosen_period(options: argparse.Namespace) -> Period:
    """Return the period that the options ask for. Raise ValueError if there is no such period."""
    if options.all:
        return Period(None, options.until)
    end = options.until or local_moment(day_from("today"), time.max)
    if options.since and options.since > end:
        raise ValueError(f"--since {shown_moment(options.since)} is after {shown_moment(end)}")
    if options.since:
        return Period(options.since, end)
    if not 0 < options.days < end.toordinal() - 2:
        raise ValueError("--days must be at least 1, and reach no further back than the calendar")
    return Period(local_moment(end.date() - timedelta(options.days - 1), time.min), end)


# ==================================================================================================
# stats/judging.py
# Ask today's gate about a past call, by its text alone.
#
# Parsing is most of the cost of a month of commands. So the steps that are plainly harmless are
# removed first. What remains is often nothing, or a line that has been judged before.
# ==================================================================================================

# A piece of a command that runs nothing by itself and writes no file.
PLAIN_PIECE = r"""(?:
      [^\n;&|<>`$(){}'"\\\#\d]++
    | \d?>(?: &\d | \ ?/dev/null(?![^\s;&|]) )
    | \d
    | '[^']*+'
    | "(?: [^"\\`$]++ | \\. )*+"
    | "\$\(cat\ <<'EOF'\n (?: (?!EOF).*+\n )*+ EOF\n\s*+\)"      # a commit message
    | <<\ ?'EOF'\n (?: (?!EOF).*+\n )*+ EOF(?=\n|\Z)
)"""
PLAIN_STEP = rf"(?x) (?P<words>{PLAIN_PIECE}*+) (?P<operator> && | \|\|? | [;\n] | \Z )"
# Steps that change no file of the project.
READING_STEP = r"""(?x) \s* (?:
      ls|cat|head|tail|grep|rg|wc|echo|pwd|cut|tr|jq|diff|stat|file|du|which|date|sleep|true
    | (?: sort|uniq ) (?:\ -[a-np-z\d]+)* \s*$
    | sed\ -n\ '?[\d,$]+p'?(?!.*\ -)
    | find(?![\s\S]*-(?:delete|exec|ok|f[pl]))
    | git\ (?:-C\ [\w./~-]+\ )? (?: status|log|diff|show|blame|rev-parse|ls-files|grep
                                  | branch\ --show-current )
    | gh\ (?:pr|issue|run)\ (?:view|list|diff|checks|watch)
    | gh\ api\ [\w/?=.-]+ (?: \ --paginate | \ (?:--jq|-q)\ '[^']*' )* \s* (?:2>\S+\s*)? $
    | curl\ (?:-[sSfi]+\ )* (?:http://)? localhost:[\w/.-]+ \s*$
) (?:\s|$)"""
# Steps that may change files, but that no rule pauses.
UNGATED_STEP = r"""(?x) \s* (?:
      git\ (?: add|commit )
    | git\ (?: fetch|pull|merge|rebase|checkout\ -b|switch\ -c ) (?:\ \w[\w./-]*)* \s*$
    | (?: uv\ run\ | poetry\ run\ | npx\ | python3?\ -m\ )?
      (?: pytest|ruff|mypy|jest|vitest|eslint|prettier|tsc )
    | (?: cargo|go )\ (?: test|build|check|clippy|vet )
    # Inline Python that starts no program, and names none of the clients' folders.
    | python3?\ -c? (?! [\s\S]*? (?: process|system|popen|exec|spawn
                                  | \.claude|\.codex|\.copilot|\.git ) )
) (?:\s|$)"""
PATH_FIELDS = ("file_path", "notebook_path")


@cache
def config_in(folder: str) -> Config:
    """Return today's settings for a working folder."""
    return read_config([project_root(folder), folder] if folder.startswith("/") else [])


@cache
def default_config() -> Config:
    """Return the default settings. The kind of a past pause must not depend on today's."""
    return default_settings()


@cache
def step_pattern(pattern: str) -> re.Pattern[str]:
    """Compile a pattern once. The lookup in `re`'s own cache would cost more than the match."""
    return re.compile(pattern)


def plain_steps(command: str) -> list[tuple[str, str]] | None:
    """Split a line into steps, each with the operator after it. None: it needs the real parser."""
    steps, position = [], 0
    while position < len(command):
        found = step_pattern(PLAIN_STEP).match(command, position)
        if not found:
            return None
        steps.append((found["words"], found["operator"]))
        position = found.end()
    return steps


def plainly_reads(command: str) -> bool:
    """Whether a line can be seen to change nothing, without parsing it."""
    steps = plain_steps(command)
    reading = step_pattern(READING_STEP)
    return bool(steps) and all(reading.match(words) for words, _ in steps or ())


def without_harmless_steps(command: str) -> str:
    """Remove the harmless steps of a line, except those that are piped into a step that stays."""
    steps = plain_steps(command)
    if steps is None:
        return command
    reading, ungated = step_pattern(READING_STEP), step_pattern(UNGATED_STEP)
    kept: list[str] = []
    feeds_kept_step = False
    for words, operator in reversed(steps):
        feeds_kept_step = feeds_kept_step and (operator == "|" or not words.strip())
        if feeds_kept_step:
            kept.append(words + operator)
        elif words.strip() and not reading.match(words) and not ungated.match(words):
            kept.append(words.strip() + "\n")
            feeds_kept_step = True
    return "".join(reversed(kept)).strip()


@lru_cache(maxsize=4000)
def field_findings(tool: str, name: str, value: str, folder: str, config: Config) -> list[Finding]:
    """Judge a call by one field. Agents repeat their commands, and edit the same files again."""
    return judge_call(tool, {name: value}, folder, config).findings


@cache
def has_patterns(config: Config) -> bool:
    """Whether a config has `commands`, which can gate steps that are otherwise harmless."""
    return any(entry.key == "commands" for entry in config.entries())


def command_findings(tool: str, command: str, folder: str, config: Config) -> list[Finding]:
    if tool != "PowerShell" and not has_patterns(config):
        rest = without_harmless_steps(command)
        if not rest or not field_findings(tool, "command", rest, folder, config):
            return []
    return field_findings(tool, "command", command, folder, config)


def all_findings(event: Event, config: Config) -> list[Finding]:
    if event.name in SHELL_TOOLS:
        return command_findings(event.name, shell_field(event, "command"), event.folder, config)
    for name in PATH_FIELDS:
        if name in event.input and not event.name.startswith("mcp__"):
            return field_findings(event.name, name, string(event.input[name]), event.folder, config)
    return judge_call(event.name, event.input, event.folder, config).findings


def findings_of(event: Event, config: Config) -> list[Finding]:
    """Return what the gate would act on in a call. A discard that it only saves is left out."""
    return [
        finding
        for finding in all_findings(event, config)
        if finding.verdict != "pass" and (finding.rule, finding.verdict) != ("discard", "scan")
    ]


# ==================================================================================================
# stats/records.py
# What the stats know of one gated call. Text in a record is masked only when it is shown.
# ==================================================================================================

# The keys of three tables of counts, with their words on the screen.
BUCKETS = {
    "after": "reviewed after the pause",
    "before": "reviewed just before it",
    "none_with_tool": "no review, advisor used elsewhere",
    "none_no_tool": "no review, advisor never used",
}
OUTCOMES = {
    "ran": "retried and ran",
    "changed": "changed first",
    "reworded": "only reworded or split",
    "dropped": "dropped",
    "caught": "bare retry caught by the gate",
}
REVIEWERS = {"advisor": "the advisor", "subagent": "a subagent", "self": "the agent itself"}
MAX_TEXT = 4000  # characters of a post, a review or a command that a record keeps


def places_in(target: str) -> set[str]:
    """Return the words of a target that say where an action goes."""
    return {word for word in target.split() if not word.startswith("-")} - {"HEAD"}


def may_be_same_place(target: str, other: str) -> bool:
    """Whether one target only adds detail to the other, as `origin main` does to `origin`."""
    return places_in(target) <= places_in(other) or places_in(other) <= places_in(target)


class Action(NamedTuple):
    """One gated step of a call."""

    kind: str  # the rule; but "pr" or "issue" for what acts on one
    name: str  # as in "gh pr merge"
    target: str = ""  # as in "7 --squash"; the counts compare it to recognize a reworded retry
    label: str = ""  # the target as the list shows it, with whatever else names the object
    folder: str = ""  # where it runs
    title: str = ""  # of a post
    body: str = ""

    def is_like(self, other: Action) -> bool:
        """Whether one of the two may be a rewording of the other."""
        return self.name == other.name and may_be_same_place(self.target, other.target)


class Commits(NamedTuple):
    """The commits of a push or a pull request, as far as the transcript shows them."""

    number: int = 0
    subjects: tuple[str, ...] = ()
    added: int | None = None  # lines
    removed: int | None = None
    are_new: bool = False  # a renewed pause names only those that came since the last one


class Acceptance(NamedTuple):
    warning: Warned
    reason: str  # "" where none was given, as under `trust`


class SecondReading(NamedTuple):
    """What the subagents that reviewed a call said."""

    verdicts: tuple[str, ...] = ()  # in order, as in ("fix", "ship")
    objection: str = ""  # the last answer that ended in `Verdict: fix`
    failed: bool = False  # the gate asked for one, and the call ran with no verdict


class LastTests(NamedTuple):
    """The last test run before a call. With no command, the gate saw none."""

    command: str = ""
    outcome: str = ""  # as in "passed" or "FAILED"
    summary: str = ""  # the line of its output that says so
    edited_since: bool = False


class SavedCopy(NamedTuple):
    """The work that the gate copied aside before a call ran."""

    folder: str
    files: tuple[str, ...]  # the paths of the originals
    commits: tuple[str, ...]  # those that the call left on no branch
    not_saved: tuple[str, ...]  # each path with the reason


class Ending(NamedTuple):
    """What came of a gated call."""

    ran: bool = False
    failed: bool = False
    changed: bool = False  # what goes out was edited or committed first
    reworded: bool = False  # it came back in other words, or in parts
    caught: bool = False  # a retry was refused because it had no review
    took_advice: bool = False  # after a hard block, the agent used the way that the denial names
    gate_failed: bool = False  # it was blocked because the gate itself broke down
    by_reviewer: bool = False  # it was blocked because a reviewer may only read
    edited: tuple[str, ...] = ()
    reviews: tuple[tuple[str, str], ...] = ()  # each key of REVIEWERS that spoke, and what it said
    reviewer: str = ""  # the first of them
    second_reading: SecondReading = SecondReading()
    warnings: tuple[Warned, ...] = ()
    fixed: tuple[Warned, ...] = ()
    accepted: tuple[Acceptance, ...] = ()

    def is_dropped(self) -> bool:
        return not (self.ran or self.changed or self.reworded)

    def outcome(self) -> str:
        """Return the outcome in the words of the list."""
        if self.failed:
            return "ran and failed"
        if self.changed:
            return "changed first"
        if self.ran:
            return "ran"
        return "reworded" if self.reworded else "dropped"

    def outcome_key(self) -> str:
        """Return the key of OUTCOMES under which the call is counted."""
        if self.caught:
            return "caught"
        if self.changed:
            return "changed"
        if self.reworded:
            return "reworded"
        return "ran" if self.ran else "dropped"


class Particulars(NamedTuple):
    """What only the list shows of a call."""

    last_try: datetime | None = None
    commits: Commits = Commits()
    link: str = ""  # to the pull request or issue that it opened
    tests: LastTests | None = None
    went_through: bool = False  # every gated step succeeded, even if another step failed
    went_to: str = ""  # "the default branch", "a registry", "production", or ""
    lost: tuple[str, ...] = ()  # what a discard would lose, by its denial
    copy: SavedCopy | None = None
    command: str = ""  # of a call that was left for the user
    folder: str = ""  # in which that command was to start
    resume: str = ""  # the command that reopens the conversation


class GatedCall(NamedTuple):
    call_id: str
    time: datetime | None
    project: str
    session: str
    action: Action  # the most important one
    also: tuple[Action, ...]  # the call's other gated steps
    # The gate's answer: "block" (a pause), "hard block", "ask" or "split". For a call that ran at
    # once, the likely reason: "series", "resend", "scan", "saved", "ask" or "no block".
    answer: str
    bucket: str = ""  # for a pause, a key of BUCKETS
    ending: Ending = Ending()
    particulars: Particulars = Particulars()

    def actions(self) -> list[Action]:
        return [self.action, *self.also]


class Evidence(NamedTuple):
    """The parts of the transcript from which a call's particulars are read."""

    event: Event  # the try that ran, or else the denied call
    result: Event | None = None  # of the try that ran
    reason: str = ""  # the denial's text
    denial_offset: int = 0


# ==================================================================================================
# stats/projects.py
# Which transcripts there are, and the project and conversation that each belongs to.
# ==================================================================================================

class TranscriptFile(NamedTuple):
    path: str
    size: int


def slug(path: str) -> str:
    """Spell a path as the client does when it names a project's folder of transcripts."""
    return re.sub("[^A-Za-z0-9]", "-", path)


def error_line(error: OSError) -> str:
    return f"{error.filename}: {error.strerror}"


def transcript_files(root: str, period: Period, skipped: list[str]) -> list[TranscriptFile]:
    """List the transcripts under a folder, except those last written before the period."""
    found = []
    tree = os.walk(root, onerror=lambda error: skipped.append(error_line(error)), followlinks=True)
    for folder, _, names in tree:
        for path in (os.path.join(folder, name) for name in names if name.endswith(".jsonl")):
            if not os.path.isfile(path):
                skipped.append(f"{path}: not a readable file")
            elif not period.start or os.path.getmtime(path) >= period.start.timestamp():
                found.append(TranscriptFile(path, os.path.getsize(path)))
    return found


def files_of_project(root: str, files: list[TranscriptFile], project: str) -> list[TranscriptFile]:
    """Keep the projects whose path ends in a name, or if there are none, those that contain it."""
    if project == ".":
        project = main_checkout(project_root(os.getcwd()))
    wanted = slug(project.rstrip("/")).lower()
    names = {}
    for file in files:
        path = project_path(project_folder(root, file.path), first_field(file.path, "cwd"))
        names[file] = slug(path).lower()
    exact = [file for file in files if f"-{names[file]}".endswith("-" + wanted.lstrip("-"))]
    return exact or [file for file in files if wanted in names[file]]


@cache
def first_field(path: str, name: str) -> str:
    """Return the first value that a transcript gives for a field of its lines, such as "cwd"."""
    with suppress(OSError), open(path, "rb") as file:
        for line in lines_with(file, [f'"{name}"'], limit=MAX_LOOKAHEAD):
            if value := entry_field(file, line.start, name):
                return value
    return ""


def main_checkout(folder: str) -> str:
    """Return the repository of a worktree, or any other folder as it is.

    A worktree that has been removed is recognized by the usual places for worktrees.
    """
    with suppress(OSError, ValueError), open(folder + "/.git", encoding="utf-8") as link:
        if found := re.match(r"gitdir: (.*?)(/\.git)?/worktrees/[^/]+$", link.read(4096).strip()):
            return os.path.normpath(os.path.join(folder, found[1]))
    return re.sub(r"(/\.claude/|/\.|\.)worktrees/.*", "", folder)


def with_parents(folder: str) -> list[str]:
    """Return a folder and each folder above it, innermost first."""
    names = folder.split("/")
    return ["/".join(names[:length]) for length in range(len(names), 1, -1)]


def start_folder(folder_name: str, working_folder: str) -> str:
    """Return the folder in which a session started, if it is at or above the working folder."""
    return next((path for path in with_parents(working_folder) if slug(path) == folder_name), "")


@cache
def project_path(folder_name: str, working_folder: str) -> str:
    """Return the repository in which a session started, or else the client's spelling of it."""
    start = start_folder(folder_name, working_folder)
    for folder in with_parents(start):
        if main_checkout(folder) != folder:
            return main_checkout(folder)
    return start or folder_name.partition("--claude-worktrees-")[0]


@cache
def project_name(root: str, path: str, working_folder: str) -> str:
    """Return the short name of a transcript's project, safe to show."""
    name = os.path.basename(project_path(project_folder(root, path), working_folder))
    return masked_line(re.sub("^-((home|Users)-[^-]+-)?", "", name), 60)


@cache
def session_of(path: str) -> str:
    """Return the id of a transcript's session. A subagent belongs to its parent's session."""
    return masked_line(os.path.basename(path.partition("/subagents/")[0]).removesuffix(".jsonl"))


def project_folder(root: str, path: str) -> str:
    """Return the name of the client's folder for the project that a transcript belongs to."""
    first, is_nested, _ = path.removeprefix(root).lstrip("/").partition("/")
    return first if is_nested else os.path.basename(root)


# ==================================================================================================
# stats/copies.py
# Find the copies that the gate made before a discard. It names each folder after its call.
# ==================================================================================================

COPY_FOLDER_NAME = r"\d{8}-\d{6}-(.+)"
LOST_COMMIT_NOTE = r"(?m)^Commit: (.*)"
NOT_SAVED_NOTE = r"(?m)^Not saved: (.*)"


@cache
def copy_folders() -> dict[str, str]:
    """Return the folder of each saved copy, by the id of its call."""
    root = config_folder() + "/advisor-gate/saved"
    folders = {}
    with suppress(OSError):
        for name in sorted(os.listdir(root)):
            if found := re.fullmatch(COPY_FOLDER_NAME, name):
                folders[found[1]] = f"{root}/{name}"
    return folders


def saved_copy(call_id: str) -> SavedCopy | None:
    """Return what was saved before a call, if anything was and it is still there."""
    if not copy_folders():
        return None
    folder = copy_folders().get(re.sub(r"[^A-Za-z0-9_-]", "", call_id)[:100])
    if not folder:
        return None
    files = sorted(
        f"{parent}/{name}".removeprefix(folder + "/files")
        for parent, _, names in os.walk(folder + "/files")
        for name in names
    )
    notes = read_text(folder + "/notes.txt")
    commits, not_saved = re.findall(LOST_COMMIT_NOTE, notes), re.findall(NOT_SAVED_NOTE, notes)
    return SavedCopy(folder, tuple(files), tuple(commits), tuple(not_saved))


# ==================================================================================================
# stats/needs.py
# Which calls need the user, and why.
# ==================================================================================================

MAX_LATER_TRIES = 500  # of one kind of action, compared with each unfinished call


class LaterTries:
    """The calls that came after the one at hand, by project and action."""

    def __init__(self) -> None:
        self.tries: dict[tuple[str, str], list[tuple[GatedCall, Action]]] = defaultdict(list)

    def add(self, gated: GatedCall) -> None:
        """Add a call that is earlier than all others so far. A reviewer's call is no try."""
        if gated.ending.by_reviewer:
            return
        for action in gated.actions():
            self.tries[gated.project, action.name].append((gated, action))

    def of_action(self, gated: GatedCall, action: Action) -> list[GatedCall]:
        return [
            later
            for later, other in self.tries[gated.project, action.name][-MAX_LATER_TRIES:]
            if is_same_work(action, other, in_one_session=later.session == gated.session)
        ]

    def of_call(self, gated: GatedCall) -> list[GatedCall]:
        """Return the later tries of a call that failed or never ran."""
        if gated.particulars.went_through or not (gated.ending.failed or gated.ending.is_dropped()):
            return []
        tries = [self.of_action(gated, action) for action in gated.actions()]
        # Of a line that failed, only the failed step is repeated. Of any other, all steps must be.
        if gated.ending.failed or all(tries):
            return [*later for later in tries]
        return []


def is_same_work(action: Action, other: Action, in_one_session: bool) -> bool:
    """Whether two actions of the same name send the same thing to the same place."""
    if action.title != other.title:
        return False
    # One repository may hold several packages or stacks.
    if action.kind in ("publish", "deploy") and action.folder != other.folder:
        return False
    if in_one_session:
        return may_be_same_place(action.label, other.label)
    is_named = bool(places_in(action.label) or action.title) or action.kind != "push"
    is_same_text = action.body == other.body
    return is_named and is_same_text and places_in(action.label) == places_in(other.label)


def reasons_to_check(gated: GatedCall) -> list[str]:
    """Return why the user should check what a call sent."""
    ending, reading, tests = gated.ending, gated.ending.second_reading, gated.particulars.tests
    accepted = [acceptance.warning.subject for acceptance in ending.accepted]
    objection_stands = nth(reading.verdicts, -1) not in ("", "ship") and not ending.changed
    conditions = {
        "gate failed": ending.gate_failed,
        "accepted": accepted,
        "overruled": ending.ran and objection_stands and OBJECTION_SUBJECT not in accepted,
        "reviewer failed": ending.ran and reading.failed,
        "failing tests": gated.particulars.went_to and tests and tests.outcome == FAILED,
    }
    return [reason for reason, holds in conditions.items() if holds]


def reason_to_finish(gated: GatedCall) -> str:
    """Return why a call's work is left undone for the user, or "" if it is not."""
    if gated.particulars.went_through or gated.ending.by_reviewer:
        return ""
    if gated.answer in ("ask", "hard block") and not gated.ending.ran:
        return "" if gated.ending.took_advice else gated.answer
    # A discard that did not happen has lost nothing.
    if all(action.kind == "discard" for action in gated.actions()):
        return ""
    if gated.ending.failed:
        return "failed"
    return "dropped" if gated.ending.is_dropped() else ""


def needs_of(gated: GatedCall, later_tries: list[GatedCall]) -> list[str]:
    """Return why a call needs the user. If it was tried again, the last try speaks for it."""
    unfinished = "" if later_tries else reason_to_finish(gated)
    return reasons_to_check(gated) + ([unfinished] if unfinished else [])


# ==================================================================================================
# stats/shipped.py
# What a call ships: its commits, or a post's title and text.
# ==================================================================================================

TITLE_OPTIONS = "-t --title --subject"
BODY_OPTIONS = {"gh": "-b --body -c --comment -n --notes", "glab": "-m --message -d --description"}
BODY_FIELDS = ("body", "text", "message", "description")


def title_and_body(finding: Finding, event: Event) -> tuple[str, str]:
    """Return the title and the text of a post that is written for people to read.

    Any other call gives neither: the `--body` of `gh secret set` is the secret.
    """
    post, step = finding.post, finding.step
    is_release = finding.action[1:2] == ["release"]
    if not post or not (post.verb or is_release) or "secret" in " ".join(finding.action).lower():
        return "", ""
    if event.name not in SHELL_TOOLS:
        fields = event.input
    elif step.program in BODY_OPTIONS and finding.action[1:] != ["api"]:
        fields = option_fields(step, post.verb)
    else:
        fields = request_fields(post.text)
    bodies = [known_text(fields.get(name)) for name in BODY_FIELDS]
    # Outside a chat message, "content" holds a file.
    if post.verb == "message":
        bodies.append(known_text(fields.get("content")))
    return known_text(fields.get("title")), next(filter(None, bodies), "")


def option_fields(step: Invocation, verb: str) -> dict[str, Any]:
    """Return the title and the body that gh or glab is given as options."""
    args = step.command
    # `gh pr close --comment` takes a text, but `gh pr review --comment` does not.
    if "review" in args[:2]:
        args = [arg for arg in args if arg not in ("-c", "--comment")]
    options = Options(args, TOOLS[step.program].value_options)
    names = BODY_OPTIONS[step.program]
    # Outside a comment, glab's `-m` names a milestone.
    if verb != "comment":
        names = names.removeprefix("-m ")
    reads_stdin = options.value("-F --body-file --notes-file") == "-"
    body = step.stdin if reads_stdin else options.value(names)
    return {"title": options.value(TITLE_OPTIONS), "body": body}


def request_fields(text: str) -> dict[str, Any]:
    """Return the fields of an API call or a webhook, from `name=value` lines or a JSON object."""
    fields: dict[str, Any] = dict(re.findall(r"(?m)^(\w+)=(?!@)(.*)", text))
    return fields | json_object(text[text.find("{") : text.rfind("}") + 1])


def known_text(value: object) -> str:
    """Return the start of a text, or "" if only running the command would reveal it."""
    text = string(value).strip()
    return "" if text.startswith(UNKNOWN) else text[:MAX_TEXT]


def posted_text(reason: str) -> str:
    """Return the start of a posted file, as the denial quotes it."""
    found = re.search(POSTED_TEXT_LINE, reason)
    return unescaped(found[1]) if found else ""


def typed_subjects(event: Event) -> list[str]:
    """Return the subjects of the commits that a line makes before it pushes, newest first."""
    if "commit" not in shell_field(event, "command"):
        return []
    steps = event.steps()
    pushes = [index for index, step in enumerate(steps) if step.git_subcommand == "push"]
    commits = [step for step in steps[: max(pushes, default=0)] if step.git_subcommand == "commit"]
    messages = [
        known_text(nth(step.git_options().values("-m --message")) or step.stdin) for step in commits
    ]
    return [message.partition("\n")[0] for message in reversed(messages) if message]


def changed_lines(reason: str, side: str) -> int | None:
    """Return how many lines a denial says are "added" or "removed", or None if it does not say."""
    # A pull request on the same line repeats the push's commits, so each pattern counts once.
    sizes = [found.groupdict() for pattern in SIZE_LINES if (found := re.search(pattern, reason))]
    counts = [int(size[side]) for size in sizes if side in size]
    return sum(counts) if counts else None


def commits_in(event: Event, reason: str, is_changed: bool) -> Commits:
    """Return the commits that a call sends: those that it makes, and those in its denial."""
    subjects = typed_subjects(event)
    number = len(subjects)
    if listed := re.search(COMMITS_LINE, reason):
        number += int(listed["count"])
        subjects += map(unescaped, re.findall(COMMIT_ITEM, listed["commits"]))
    commits = Commits(number, tuple(subjects), are_new=bool(re.search(RENEWED, reason)))
    # An edit after the pause changes the size of a commit that was still to be made.
    if not number or commits.are_new or (is_changed and COMMITS_IN_LINE in reason):
        return commits
    return commits._replace(
        added=changed_lines(reason, "added"), removed=changed_lines(reason, "removed")
    )


# ==================================================================================================
# stats/showing.py
# Make a record's text safe to show. Beyond what a denial masks, options' values are left out.
# ==================================================================================================

SHELL_VALUE = r"""(?: '[^']*+' | "(?:\\.|[^"\\])*+" | [^\s'";&|]++ )++"""
# In prose, an option's value cannot be told from the next word. These are surely values.
VALUE_IN_PROSE = r"""(?ix) (?<![\w-])
    ( --?[a-z][\w.-]*=                                        # --name=value
    | --?[a-z][\w-]*\ [\w.-]+=                                # -o name=value
    | --[\w-]*(?:pass|pw|secret|token|key|auth|body)[\w-]*\   # --db-pass value
    ) (?: '[^']*' | "[^"]*" | \S+ )"""
SECRET_NAME = (
    r"[\w.-]{0,40}?(?:pass|pw|secret|token|key|auth|cred|otp|pin\b|vault|cookie)[\w.-]{0,40}"
)
# In a command, what comes before a value that may be a credential of any shape.
SECRET_IN_COMMAND = rf"""(?ix) (?<![\w-])
    ( {SECRET_NAME}=                                          # DB_PASSWORD=value, --token=value
    | -{SECRET_NAME}\ +(?!-)                                  # --db-pass value
    | (?:-u|--user)[ =]*['"]?[\w.@-]{{0,80}}:                 # curl -u name:value
    | (?:mysql\w*|mariadb|mongo\w*|sshpass|login)\b[^;&|\n]{{0,300}}?\ -p\ ?
    | (?:redis|valkey)-cli\b[^;&|\n]{{0,300}}?\ -a\ ?
    | (?:identified\ by|password)\ +(?=['"])                  # SQL
    ) {SHELL_VALUE}"""
# A header or a JSON member, whose value ends at the quote around it.
SECRET_IN_FIELD = rf"""(?ix) (?<![\w-])
    ( (?<=['"]) {SECRET_NAME} \\?['"]? :\ * \\?['"]? ) [^'"\\\n]+"""
# `masked_line` drops these two without a trace, which would make a different command.
SECRET_IN_URL = r"(://)[^\s/]{1,500}@"
URL_QUERY = r"""(://[^\s?'"]{1,500})\?[^\s'"]*"""
# The secret may be anywhere in such a line: an operand, a pipe or a heredoc.
STORES_A_SECRET = r"""(?ix)
      \b(?:secrets?|variables?|vars?|env|config|kv)[ :]+(?:set|add|put|create|update)\b
    | \b(?:create|put|update)[ -](?:secret|parameter) | /secrets/ | kind:\ *Secret
    | --password-stdin | --with-token | chpasswd | htpasswd | sudo\ -S"""
MAX_COMMAND_LINES = 20
MAX_COMMAND_WIDTH = 1000


def without_values(command: str) -> str:
    """Remove options' values from a command that a denial quotes. Older releases left them in."""
    steps = []
    for step in command.split(" → "):
        words = [word.partition("=")[0] for word in step.split()]
        start = list(takewhile(lambda word: not word.startswith("-"), words))
        options = [
            word if word.startswith("--") else word[:2] for word in words if word.startswith("-")
        ]
        steps.append(" ".join(start + options))
    return " → ".join(steps)


def shown_prose(text: str, limit: int) -> str:
    return masked_line(re.sub(VALUE_IN_PROSE, r"\1…", " ".join(text.split())), limit)


def masked_command(command: str) -> str:
    """Return a command as it was typed, with whatever may be a credential masked."""
    if re.search(STORES_A_SECRET, command):
        return "(not shown, because it may hold a secret: see the conversation)"
    is_cut = len(command) >= MAX_TEXT
    for pattern in (SECRET_IN_FIELD, SECRET_IN_COMMAND, SECRET_IN_URL):
        command = re.sub(pattern, r"\1[masked]", command)
    command = re.sub(URL_QUERY, r"\1[query masked]", command)
    # The lines of a private key do not look like credentials when each is seen alone.
    command = re.sub(r"(?s)PRIVATE KEY.*", "[masked]", command)
    lines = [masked_line(line, MAX_COMMAND_WIDTH) for line in command.strip().split("\n")]
    if is_cut or len(lines) > MAX_COMMAND_LINES:
        lines[MAX_COMMAND_LINES:] = ["… (cut short: see the conversation)"]
    return "\n".join(lines)


def shown_path(path: str) -> str:
    """Write the home folder as `~`."""
    home = os.path.expanduser("~")
    if path == home or path.startswith(home + "/"):
        path = "~" + path.removeprefix(home)
    return masked_line(path, 300)


def shown_warning(warning: Warned) -> str:
    subject = warning.subject
    if warning.trouble.startswith(ABOUT_A_COMMAND):
        subject = without_values(subject)
    return masked_line(f'"{subject}" {warning.trouble}', 300)


def shown_title(action: Action) -> str:
    """Return a post's title, or else its first words."""
    if action.title:
        return shown_prose(action.title, 100)
    return shown_prose(action.body, 60)


def shown_label(action: Action) -> str:
    """Return what an action acts on. Where nothing else names that, its folder does."""
    # In `--access public`, the second word is a value and not the object.
    operands = places_in(re.sub(r"--(access|tag|visibility) \S+", "", action.label)) - {"."}
    if operands or action.title or action.body or not action.folder.startswith("/"):
        return masked_line(action.label)
    return f"{masked_line(action.label)} in {shown_path(action.folder)}".strip()


def shown_name(action: Action) -> str:
    """Return an action with no folder or title, as an example of its rule."""
    return f"{masked_line(action.name, 100)} {masked_line(action.label)}".strip()


def headline_of(name: str, label: str, title: str) -> str:
    """Join the three parts that name a call. Each must be masked already."""
    return " ".join(filter(None, [name, label, title and f'"{title}"']))


def shown_in_full(action: Action) -> str:
    return headline_of(masked_line(action.name, 100), shown_label(action), shown_title(action))


# ==================================================================================================
# stats/workers.py
# Read many transcripts, on several processors when there is enough to read.
# ==================================================================================================

PARALLEL_FROM = 32 << 20  # bytes of transcripts
MAX_WORKERS = 8


def read_all[Record](
    reader: Callable[[str], list[Record]], files: list[TranscriptFile], skipped: list[str]
) -> Iterator[Record]:
    """Yield what `reader` finds in each file. Files that cannot be read are added to `skipped`."""
    total = sum(file.size for file in files)
    apply = in_parallel if total > PARALLEL_FROM else map
    results = apply(partial(read_or_skip, reader), [file.path for file in files])
    done, started, shows_progress = 0, monotonic(), False
    for file, (records, errors) in zip(files, results):
        skipped += errors
        yield from records
        done += file.size
        shows_progress = sys.stderr.isatty() and monotonic() - started > 0.5
        if shows_progress:
            progress = f"Reading transcripts: {done >> 20} of {total >> 20} MB"
            print("\r" + progress, end="", file=sys.stderr)
    if shows_progress:
        print("\r\033[K", end="", file=sys.stderr)


def in_parallel[Record](function: Callable[[str], Record], paths: list[str]) -> Iterator[Record]:
    """Like `map`, in several processes."""
    try:
        workers = min(os.process_cpu_count() or 1, MAX_WORKERS)
        pool = multiprocessing.get_context("fork").Pool(workers)
    except OSError:  # some sandboxes have no semaphores
        yield from map(function, paths)
        return
    with pool:
        yield from pool.imap(function, paths, chunksize=len(paths) // 64 + 1)


def read_or_skip[Record](
    reader: Callable[[str], list[Record]], path: str
) -> tuple[list[Record], list[str]]:
    """Return a file's records, and the error if it cannot be read."""
    try:
        return reader(path), []
    except OSError as error:
        return [], [f"{path}: {error.strerror}"]


# ==================================================================================================
# stats/actions.py
# What a gated call does, going by its text and its denial.
# ==================================================================================================

# A call with several gated steps is counted under the first of these kinds that it has.
KIND_ORDER = ("reset-hard", "push", "pr", "issue", "prod")
# The words by which the original script tells the kinds apart.
KIND_SIGNS = {
    "push": "git push",
    "pr": "gh pr",
    "issue": "gh issue",
    "prod": "production",
    "runner": "runner",
}
# One step, perhaps after `cd`. The name of the group that matches is its kind.
OBVIOUS_COMMAND = rf"""(?x) (?: cd\ [\w./~-]+\n )?
    (?: (?P<push>git\ push)
      | (?: (?P<pr>gh\ pr) | (?P<issue>gh\ issue) ) \ (?:create|comment|merge) )
    (?: \ {PLAIN_PIECE}*+ )?"""
MAX_OTHER_ACTIONS = 20


def kind_of_rule(rule: str) -> str:
    """Comments are counted under `forge`, as they were before they had a rule of their own."""
    return "forge" if rule == "comment" else rule


def action_of(finding: Finding, event: Event) -> Action:
    kind = (finding.post and finding.post.noun) or kind_of_rule(finding.rule)
    target = target_of(finding)
    title, body = title_and_body(finding, event)
    label = label_of(finding, target)
    return Action(kind, " ".join(finding.action), target, label, finding.step.folder, title, body)


def actions_of(event: Event) -> list[Action]:
    """Return the steps of a call that the default settings gate."""
    findings = findings_of(event, default_config())
    return [
        action_of(finding, event) for finding in findings if finding.rule not in FINER_PUSH_RULES
    ]


def other_actions(main_action: Action, actions: list[Action]) -> tuple[Action, ...]:
    others = dict.fromkeys(action for action in actions if action != main_action)
    return tuple(others)[:MAX_OTHER_ACTIONS]


def named_actions(event: Event, reason: str) -> list[Action]:
    """Return the actions that a denial names.

    They are read from the command where its text shows them. Only the denial knows what a script
    or a task runs.
    """
    found = [
        Action(kind_of_rule(rule), without_values(name.strip("`")), folder=event.folder)
        for name, rule in re.findall(FOUND_LINE, reason)
    ]
    if not found:
        return actions_of(event)
    kinds = {action.kind for action in found}
    if "forge" in kinds:
        kinds |= {"pr", "issue"}
    if kinds.intersection(FINER_PUSH_RULES):
        kinds.add("push")
    return [action for action in actions_of(event) if action.kind in kinds] or found


def guessed_action(event: Event, reason: str) -> Action:
    """Name the action in an older hook's denial of a command whose text shows nothing gated."""
    text = shell_field(event, "command") + "".join(re.findall(OLDER_SIGNS, reason))
    for kind, sign in KIND_SIGNS.items():
        if sign in text:
            return Action(kind, sign, folder=event.folder)
    return Action("other", "other", folder=event.folder)


def kind_rank(action: Action) -> int:
    return KIND_ORDER.index(action.kind) if action.kind in KIND_ORDER else len(KIND_ORDER)


def denied_actions(event: Event, reason: str) -> tuple[Action, tuple[Action, ...]]:
    """Return the most important action of a denied call, and its other ones."""
    actions = named_actions(event, reason) or [guessed_action(event, reason)]
    action = min(actions, key=kind_rank)
    others = other_actions(action, actions)
    if action.kind in PUSH_RULES and (target := destination_in(reason, actions)):
        action = action._replace(kind="push", target=target, label=target)
    return action, others


def obvious_action(event: Event, reason: str) -> Action | None:
    """Return the kind of a paused line that plainly does one of the commonest things.

    That is all that the counts need, and it saves them from parsing the line.
    """
    found = re.fullmatch(OBVIOUS_COMMAND, without_harmless_steps(shell_field(event, "command")))
    if not found or not found.lastgroup:
        return None
    rules = {kind_of_rule(rule) for _, rule in re.findall(FOUND_LINE, reason)}
    if rules <= ({"push"} if found.lastgroup == "push" else {"forge"}):
        return Action(found.lastgroup, found[found.lastgroup])
    return None


def destination_in(reason: str, actions: list[Action]) -> str:
    """Return where a push lands, as git told the gate. A bare `git push` does not say."""
    destinations = re.findall(DESTINATION_LINE, reason)
    if not destinations:
        return ""
    words = [", ".join(f"{remote.partition(' (')[0]} {refs}" for remote, refs in destinations)]
    typed = [*f"{action.name} {action.target}".split() for action in actions]
    if LEASE in typed and "--force" not in typed and "-f" not in typed:
        words.append(LEASE)
    else:
        words += [f"(FORCES {refs}".strip() + ")" for refs in re.findall(FORCE_SENTENCE, reason)]
    words += [f"(DELETES {refs})" for refs in re.findall(DELETION_SENTENCE, reason)]
    return " ".join(words).replace('"', "")


# ==================================================================================================
# stats/last_tests.py
# The last test run before a call, from its denial or from the transcript.
# ==================================================================================================

# Only a command with one of these words is worth parsing.
TEST_WORD = r"test|check\b|spec\b|[tn]ox\b|jest|mocha|unit\b|bats\b|prove\b|verify\b|npm t\b"
MAX_CANDIDATES = 200  # such commands are looked at before each call


def tests_in_denial(reason: str) -> LastTests | None:
    """Return what a denial says of the last test run, if it says anything."""
    if found := re.search(TESTS_LINE, reason):
        return LastTests(
            command=without_values(unescaped(found["command"][1:-1])),
            outcome=found["outcome"] or HIDDEN,
            summary=unescaped((found["summary"] or "")[1:-1]),
            edited_since=EDITED_AFTER_TESTS in found["rest"],
        )
    return LastTests() if re.search(NO_TESTS_LINE, reason) else None


def is_same_repository(root: str, other: str) -> bool:
    """Compare two repositories. Of one that is gone, only folders inside it may be known."""
    outer, inner = sorted([root, other], key=len)
    is_inside = inner.startswith(outer + "/") and "worktrees/" not in inner.removeprefix(outer)
    return root == other or (is_inside and not os.path.exists(inner + "/.git"))


class TestLog:
    """The calls of one transcript that may run tests. Each is parsed only when it is needed."""

    def __init__(self, file: BinaryIO) -> None:
        self.file = file
        self.events: list[Event] = []
        self.runs: dict[Event, list[tuple[str, LastTests]]] = {}

    def note(self, event: Event) -> None:
        if re.search(TEST_WORD, shell_field(event, "command")):
            self.events.append(event)

    def runs_in(self, event: Event) -> list[tuple[str, LastTests]]:
        """Return the test runs of one call, newest first, each with its repository."""
        if event in self.runs:
            return self.runs[event]
        runs = self.runs[event] = []
        steps = [] if plainly_reads(shell_field(event, "command")) else event.steps()
        tests = list(filter(is_test, reversed(steps)))
        if tests and took_effect(event, result := result_after(self.file, event)):
            for step in tests:
                outcome, summary = Run(step, steps, result, 0).outcome()
                run = LastTests(shown_command(step), outcome, summary.strip("= "))
                runs.append((place_of(step), run))
        return runs

    def last_run(self, root: str, start: int, end: int) -> LastTests | None:
        """Return the last run in a repository, among the calls from offset `start` to `end`."""
        count = bisect_left(self.events, end + 1, key=lambda event: event.offset)
        for event in reversed(self.events[max(count - MAX_CANDIDATES, 0) : count]):
            if event.offset < start:
                break
            for place, run in self.runs_in(event):
                if is_same_repository(place, root):
                    return run
        return None

    def before(self, evidence: Evidence, folder: str) -> LastTests | None:
        """Return the last run before a call, or on the call's own line.

        The denial is trusted up to its own moment, because the gate also read scripts and tasks.
        """
        told = tests_in_denial(evidence.reason)
        start = evidence.denial_offset if told else 0
        return self.last_run(project_root(folder), start, evidence.event.offset) or told


# ==================================================================================================
# stats/rows.py
# The rows of the list, as `--json` prints them. All text from a transcript is masked here.
# ==================================================================================================

type Row = dict[str, Any]

# What the client puts before and after the answer of a subagent.
ANSWER_FRAME = r"\A\[Subagent hand-back\].*|\nagentId: [\s\S]*"
MAX_SUBJECTS = 5
MAX_SAVED_NAMES = 100


def shown_reviews(ending: Ending) -> dict[str, str]:
    """Return what each reviewer said. `Accept:` lines are shown with their warnings instead."""
    limit = 600 if len(ending.reviews) == 1 else 300
    shown = {}
    for name, text in ending.reviews:
        if ending.accepted:
            text = re.sub(r"(?im)^[^\w\n]*accept[^\w\n]*:.*", "", text)
        shown[name] = shown_prose(text, limit) or "consulted"
    return shown


def commits_field(commits: Commits) -> dict[str, Any] | None:
    if not commits.number:
        return None
    return {
        "count": commits.number,
        "subjects": [shown_prose(subject, 72) for subject in commits.subjects[:MAX_SUBJECTS]],
        "added": commits.added,
        "removed": commits.removed,
        "only_new": commits.are_new,
    }


def tests_field(tests: LastTests | None) -> dict[str, Any] | None:
    if tests is None:
        return None
    return {
        "command": masked_line(tests.command, 100),
        "outcome": tests.outcome,
        "summary": masked_line(tests.summary, 100),
        "edited_since": tests.edited_since,
    }


def reading_field(reading: SecondReading) -> dict[str, Any] | None:
    if not reading.verdicts and not reading.failed:
        return None
    # The client escapes the answer of a subagent that ran in the background as XML.
    answer = unescape(re.sub(ANSWER_FRAME, "", reading.objection))
    parts = re.split(r"(?i)[*#_`]{0,3}verdict\W{1,6}fix\b\W{0,3}", answer)
    return {
        "verdicts": [masked_line(verdict, 20) for verdict in reading.verdicts],
        "objection": shown_prose(next((part for part in parts if part.strip()), ""), 400),
        "failed": reading.failed,
    }


def saved_field(gated: GatedCall) -> dict[str, Any] | None:
    copy = gated.particulars.copy
    if not copy:
        return None
    names = [path.removeprefix(gated.particulars.folder + "/") for path in copy.files]
    return {
        "folder": masked_line(copy.folder, 1000),
        "count": len(names),
        "files": [shown_path(name) for name in names[:MAX_SAVED_NAMES]],
        "commits": [masked_line(commit, 100) for commit in copy.commits[:MAX_SAVED_NAMES]],
        "not_saved": [shown_path(path) for path in copy.not_saved[:MAX_SAVED_NAMES]],
    }


def list_row(gated: GatedCall, later_tries: list[GatedCall]) -> Row:
    ending, particulars = gated.ending, gated.particulars
    reviews = shown_reviews(ending)
    labelled = [text if name == "self" else f"{name}: {text}" for name, text in reviews.items()]
    needs = needs_of(gated, later_tries)
    return {
        "time": gated.time and gated.time.isoformat(timespec="seconds"),
        "project": gated.project,
        "session": gated.session,
        "action": masked_line(gated.action.name, 100),
        "target": shown_label(gated.action),
        "title": shown_title(gated.action),
        "commits": commits_field(particulars.commits),
        "also": [shown_in_full(action) for action in gated.also],
        "link": masked_line(particulars.link),
        "gate": gated.answer,
        "warnings": [shown_warning(warning) for warning in ending.warnings],
        "fixed": [shown_warning(warning) for warning in ending.fixed],
        "accepted": [
            {"warning": shown_warning(warning), "reason": shown_prose(reason, 300)}
            for warning, reason in ending.accepted
        ],
        "review": " | ".join(labelled),
        "reviews": reviews,
        "second_reader": reading_field(ending.second_reading),
        "tests": tests_field(particulars.tests),
        "outcome": ending.outcome(),
        "ran": ending.ran,
        "ran_later": any(later.particulars.went_through for later in later_tries),
        "went_through": particulars.went_through,
        "went_to": particulars.went_to,
        "edited": [masked_line(name) for name in ending.edited],
        "lost": [masked_line(name) for name in particulars.lost],
        "saved": saved_field(gated),
        "needs_you": needs,
        "command": masked_command(particulars.command) if particulars.command else "",
        "folder": shown_path(particulars.folder),
        "resume": masked_line(particulars.resume, 1000) if needs else "",
    }


def list_rows(gated_calls: list[GatedCall], period: Period) -> list[Row]:
    """Return a row for each call that was paused or went out in the period, oldest first."""
    rows = []
    later = LaterTries()
    in_order = sorted(gated_calls, key=lambda gated: gated.time.timestamp() if gated.time else 0)
    for gated in reversed(in_order):
        if period.holds(gated.time) or period.holds(gated.particulars.last_try):
            rows.append(list_row(gated, later.of_call(gated)))
        later.add(gated)
    return rows[::-1]


# ==================================================================================================
# stats/outputs.py
# What the output of git, gh and the package managers says about a call that ran.
# ==================================================================================================

# A pipe often hides the exit status of a failed push, post or publish.
FAILURE_OUTPUT = r"""(?mx) ^(
      \ !\ \[(remote\ )?rejected\]                                       # git push
    | hint:\ (Updates\ were\ rejected|See\ the\ 'Note\ about\ fast-forwards')
    | fatal:\  | (│\ )?(error|Error|ERROR):\                             # git, terraform and more
    | GraphQL:\  | X\ Pull\ request\  | (gh:\ .*)?\(?HTTP\ [45]\d\d      # gh
    | npm\ (ERR!|error)\  | Job\ for\ .*\ failed                         # npm, systemctl
)"""
# After a merge, gh exits 1 if a worktree has the merged branch or the base checked out.
FAILED_CLEANUP = r"""(?mx) ^(
      failed\ to\ delete\ local\ branch\ .*
    | failed\ to\ run\ git:\ .*\ already\ (used\ by\ worktree|checked\ out)\ .*
)"""
FAILED_PUSH = r"rejected\]|failed to push|fatal: "
# What `gh pr create` and `gh issue create` print.
NEW_PAGE = r"(?m)^ *(https://\S+/(pull|issues|merge_requests)/\d+)$"
UPDATED_REF = r"""(?mx) ^[ +*]{0,4} (?: \[new\ \w+\] | [0-9a-f]{7,}\.\.\.?[0-9a-f]{7,} )
    \ +(?P<source>\S+)\ +->\ (?P<destination>\S+)"""
PUBLISHED_PACKAGE = r"""(?mx) ^\ {0,12} (?:
      \+\ (\S+@\d\S*)$                              # npm, pnpm
    | Uploading\ (\S+\ v\d\S* | \S+\.(?:whl|gz))    # cargo, twine, uv
    | Successfully\ registered\ gem:\ (.*)
)"""


def has_failed(event: Event, result: Event | None) -> bool:
    """Whether a call's exit status or its output shows a failure."""
    if not result:
        return False
    output, cleanup_failures = re.subn(FAILED_CLEANUP, "", result.text)
    # If the merge is the last gated step, its exit status kept nothing else from going out.
    if cleanup_failures and [action.name for action in actions_of(event)][-1:] == ["gh pr merge"]:
        return bool(re.search(FAILURE_OUTPUT, output))
    return result.failed or bool(re.search(FAILURE_OUTPUT, result.text))


def link_in(output: str) -> str:
    """Return the address of the pull request or issue that a call opened, or ""."""
    found = re.search(NEW_PAGE, output[-2000:])
    return found[1] if found else ""


def pushed_refs(output: str) -> list[str]:
    """Return the refs that a push updated. A fetch prints such lines too: `main -> origin/main`."""
    return [
        destination
        for source, destination in re.findall(UPDATED_REF, output)
        if not destination.endswith(("/" + source, "FETCH_HEAD"))
    ]


def package_in(output: str) -> str:
    """Return the name and version of the package that a call published, or ""."""
    # An install earlier in the line lists packages in the same way, so the last one counts.
    return nth(["".join(groups) for groups in re.findall(PUBLISHED_PACKAGE, output)], -1)


def shows_success(action: Action, output: str) -> bool:
    """Whether a line's output proves that one of its steps succeeded."""
    if action.kind == "push":
        return bool(pushed_refs(output)) and not re.search(FAILED_PUSH, output)
    if action.kind == "publish":
        return bool(package_in(output)) and not re.search(FAILURE_OUTPUT, output)
    # gh also prints an address when the pull request "already exists", which is as good.
    return action.name.endswith(" create") and bool(re.search(NEW_PAGE, output))


# ==================================================================================================
# stats/window.py
# The events around one denial: its call, its reviews and its retries.
# ==================================================================================================

EVENTS_AFTER = 60  # how far after a pause a review counts for its bucket
MAX_EVENTS_BACK = 200  # between a call and its denial
MAX_EVENTS_TO_RETRY = 10_000

type Reviews = dict[str, str]  # a key of REVIEWERS → what that reviewer said last


def described_review(event: Event) -> str:
    """Return the written review in a call's description, or ""."""
    description = shell_field(event, "description")
    return description if is_written_review(description) else ""


def echoed_review(event: Event) -> str:
    """Return the written review that a call prints with `echo`, or ""."""
    if "risks" not in shell_field(event, "command").lower():
        return ""
    text = echoed_text(event.steps())
    return text.strip() if is_written_review(text) else ""


class Window:
    """The events around one denial. They are read in both directions only as far as needed.

    An index into `events` is valid until the next `look_back`, which shifts them all.
    """

    def __init__(self, file: BinaryIO, line: list[Event], index: int, end: int) -> None:
        """The denial is event `index` of a line that ends at offset `end`."""
        self.file = file
        self.denial = line[index]
        self.events = [self.denial]
        self.denial_index = 0
        self.unread_before = chain(reversed(line[:index]), events_before(file, self.denial.offset))
        self.unread_after = chain(line[index + 1 :], events_after(file, end))
        # The call that was denied. It stays empty if the transcript lacks it.
        self.denied = Event({}, {}, 0)

    def find_denied_call(self) -> None:
        while self.look_back():
            if self.events[0].kind == "call" and self.events[0].id == self.denial.id:
                self.denied = self.events[0]
                return

    def look_back(self) -> bool:
        """Read one earlier event, and say whether there was one."""
        if self.denial_index >= MAX_EVENTS_BACK or not (event := next(self.unread_before, None)):
            return False
        self.events.insert(0, event)
        self.denial_index += 1
        return True

    def following(self, start: int, most: int) -> Iterator[int]:
        """Yield the indices after `start`, until `most` events that count have been passed."""
        index = start + 1
        while most:
            if index == len(self.events):
                self.events += islice(self.unread_after, 1)
            if index == len(self.events):
                return
            most -= self.events[index].counts
            yield index
            index += 1

    def result_of(self, index: int) -> Event | None:
        for later in self.following(index, EVENTS_AFTER):
            event = self.events[later]
            if event.kind == "result" and event.id == self.events[index].id:
                return event
        return None

    def denial_of(self, index: int) -> str:
        """Return the hook's reason, if the call at an index was denied."""
        result = self.result_of(index)
        return result.denial() if result else ""

    def calls_until(self, end: int) -> Iterator[tuple[Event, Event | None]]:
        """Yield the calls that took effect between the denial and an index, with their results."""
        for index in range(self.denial_index + 1, end):
            event = self.events[index]
            if event.kind == "call" and took_effect(event, result := self.result_of(index)):
                yield event, result

    # ---- Reviews

    def asked_advisor(self, first: int, last: int) -> bool:
        """Whether the advisor was called with no error. As in the original, no answer is needed."""
        indices = [
            index for index in range(first, last + 1) if self.events[index].name == "advisor"
        ]
        return any(not (result and result.failed) for result in map(self.result_of, indices))

    def reviews(self, first: int, last: int, ends_in_retry: bool = False) -> Reviews:
        """Return the reviews between two indices, including the one in a retry's description."""
        said = {"advisor": ""} if self.asked_advisor(first, last) else {}
        for review in reviews_in(self.events):
            if first <= review.at <= last:
                said[review.by] = f"Verdict: {review.verdict}" if review.verdict else review.text
        written = [echoed_review(event) for event in self.events[first : last + 1]]
        if ends_in_retry:
            written.append(described_review(self.events[last]))
        for text in filter(None, written):
            said["self"] = text
        return {name: said[name] for name in REVIEWERS if name in said}

    def start_of_before(self) -> int:
        """Return the index of the first event that counts as just before the denial."""
        missing = EVENTS_BEFORE - sum(event.counts for event in self.events[: self.denial_index])
        # A result at the window's edge may be a reviewer's, so go on to its call.
        while (missing > 0 or self.events[0].kind == "result") and self.look_back():
            missing -= self.events[0].counts
        return window_start(self.events, self.denial_index)

    def bucket_and_reviews(self) -> tuple[str, Reviews]:
        """Return "after", "before" or "" for no review, with the reviews that decide it."""
        end, is_retry = self.next_retry(self.denial_index)
        if reviews := self.reviews(self.denial_index + 1, end, is_retry):
            return "after", reviews
        first = self.start_of_before()
        reviews = self.reviews(first, max(self.denial_index - 1, 0))
        return "before" if reviews else "", reviews

    # ---- Retries

    def is_retry(self, event: Event) -> bool:
        """Whether an event is the denied call again, word for word."""
        return (
            event.kind == "call"
            and event.name == self.denied.name
            and event.identity() == self.denied.identity()
        )

    def next_retry(self, start: int, most: int = EVENTS_AFTER - 1) -> tuple[int, bool]:
        """Return the index of the next retry and True, or of the window's end and False."""
        index = start
        for index in self.following(start, most):
            if self.is_retry(self.events[index]):
                return index, True
        return index, False

    def first_retry(self) -> tuple[int, bool]:
        """Like `next_retry`. A repeat within the denied call's message comes before the denial."""
        if self.denied.kind == "call":
            for index in range(self.events.index(self.denied) + 1, self.denial_index):
                if self.is_retry(self.events[index]):
                    return index, True
        return self.next_retry(self.denial_index)

    def runs_late(self, index: int) -> bool:
        """Whether the same command ran beyond the window, as it does after a long fix."""
        spellings = json_spellings(shell_field(self.denied, "command"))
        for line in lines_with(self.file, spellings, self.events[index].offset, MAX_LOOKAHEAD):
            for retry in filter(self.is_retry, line.events()):
                return took_effect(retry, result_after(self.file, retry))
        return False

    def is_rewording(self, index: int, paused: list[Action]) -> bool:
        """Whether an event does what was paused, and was not sent back to be split or reviewed."""
        if self.events[index].kind != "call" or not paused:
            return False
        actions = actions_of(self.events[index])
        is_alike = any(action.is_like(other) for action in actions for other in paused)
        return is_alike and not self.denial_of(index).startswith((SPLIT_PREFIX, NO_REVIEW_PREFIX))

    def next_attempt(self) -> tuple[int | None, list[int]]:
        """Return the index of the last retry or else of a rewording, and of each refused retry."""
        index, is_retry = self.first_retry()
        refused = []
        while is_retry and self.denial_of(index).startswith(NO_REVIEW_PREFIX):
            refused.append(index)
            index, is_retry = self.next_retry(max(index, self.denial_index))
        if not is_retry and self.runs_late(index):
            index, is_retry = self.next_retry(index, MAX_EVENTS_TO_RETRY)
        if is_retry:
            return index, refused
        paused = actions_of(self.denied)
        for later in range(self.denial_index + 1, index + 1):
            if self.is_rewording(later, paused):
                return later, refused
        return None, refused


# ==================================================================================================
# stats/morning.py
# The words of the list, and its layout in a terminal.
# ==================================================================================================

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


# ==================================================================================================
# stats/attempts.py
# The last try of a paused call: what was changed first, and which warnings it accepted.
# ==================================================================================================

COMMITTING = {"commit", "merge", "rebase", "cherry-pick", "revert", "am", "pull", "reset", "apply"}
FORCING = {"--force", LEASE, "--delete", "--mirror", "--admin"}


class Attempt:
    """The last retry or the rewording of a paused call, at `index` in its window."""

    def __init__(self, window: Window, index: int, reason: str) -> None:
        self.window = window
        self.index = index
        self.reason = reason  # the denial, and the refusals that followed it
        self.event = window.events[index]

    def has_run(self) -> bool:
        return took_effect(self.event, self.window.result_of(self.index))

    def is_reworded(self) -> bool:
        return not self.window.is_retry(self.event)

    def renewal(self) -> str:
        """Return the denial, if this try was paused anew."""
        denial = self.window.denial_of(self.index)
        return denial if BLOCK_PREFIX in denial else ""

    def steps_since_pause(self) -> Iterator[Invocation]:
        """Yield the work since the pause. If the line was split, its own steps are no new work."""
        own_steps = self.window.denied.steps() if self.is_reworded() else []
        for event, _ in self.window.calls_until(self.index):
            if not plainly_reads(shell_field(event, "command")):
                for step in event.steps():
                    if not any(is_same_step(step, own) for own in own_steps):
                        yield step

    def changes(self) -> tuple[tuple[str, ...], bool]:
        """Return the files that were edited since the pause, and whether anything changed."""
        paused, steps = self.window.denied, list(self.steps_since_pause())
        edited = {}
        for path in edited_files(steps):
            name = path.removeprefix(paused.folder + "/")
            # A file outside the project counts if the call names it, as with a post's body.
            if name != path or os.path.basename(path) in paused.identity():
                edited[path] = name
        has_committed = any(step.git_subcommand in COMMITTING for step in steps)
        if self.is_reworded():
            differs = self.sends_something_else()
        else:
            # The very same call is paused anew only for a new fact.
            differs = bool(self.renewal())
        return tuple(edited.values()), bool(edited) or has_committed or differs

    def sends_something_else(self) -> bool:
        """Whether a rewording posts another text, or forces differently, than what was paused."""
        paused = actions_of(self.window.denied)
        for action in actions_of(self.event):
            alike = [other for other in paused if other.is_like(action)]
            if alike and all(differ_in_substance(action, other) for other in alike):
                return True
        return False

    def is_repaired(self, subject: str) -> bool:
        """Whether a failed command has passed since, or a file was edited before its commit."""
        for event, result in self.window.calls_until(self.index):
            steps = event.steps()
            is_edited = any(path.endswith("/" + subject) for path in edited_files(steps))
            if is_edited and COMMITS_IN_LINE in self.reason:
                return True
            is_rerun = any(" ".join(step.words) == subject for step in steps)
            if is_rerun and result and not result.failed and summary_in(result.text)[0] != FAILED:
                return True
        return False

    def accept_reason(self, subject: str) -> str:
        """Return the reason in the last `Accept:` line for a subject, or "" if there is none."""
        said = []
        for event in self.window.events[self.window.denial_index + 1 : self.index]:
            if event.kind == "text":
                said.append(event.text)
            elif "accept" in shell_field(event, "command").lower():
                said.append(echoed_text(event.steps()))
        said.append(shell_field(self.event, "description"))
        lines = [*acceptances_in(text) for text in said]
        key = subject_key(subject)
        return nth([reason for accepted, reason in lines if subject_key(accepted) == key], -1)

    def acceptance_by_name(self, warning: Warned, review: str) -> Acceptance | None:
        """Apply 0.2.0's rule, by which a review accepted a warning by naming its subject."""
        name = warning.subject.lower()
        is_immediate = self.index == self.window.denial_index + 1
        if not (name in review.lower() or is_immediate) or self.is_repaired(warning.subject):
            return None
        sentences = re.split(r"\n|(?<=\.) ", review)
        return Acceptance(warning, nth([text for text in sentences if name in text.lower()], -1))

    def acceptance(self, warning: Warned, review: str) -> Acceptance | None:
        """Return how a call that ran accepted a warning, or None if the warning was fixed."""
        if warning.is_accepted_by_name:
            return self.acceptance_by_name(warning, review)
        if reason := self.accept_reason(warning.subject):
            return Acceptance(warning, reason)
        # A gate that asks for an `Accept:` line goes without it only once the warning is gone.
        if re.search(ACCEPT_FORM_LINE, self.reason) or self.is_repaired(warning.subject):
            return None
        return Acceptance(warning, "")

    def fixed_and_accepted(
        self, warnings: list[Warned], review: str
    ) -> tuple[tuple[Warned, ...], tuple[Acceptance, ...]]:
        """Return which warnings were fixed, and which were accepted.

        A warning that a new pause repeats is counted there.
        """
        if renewal := self.renewal():
            standing = warnings if WARNINGS_UNCONFIRMED in renewal else warnings_in(renewal)
            return tuple(warning for warning in warnings if warning not in standing), ()
        if not self.has_run():
            return (), ()
        accepted = tuple(filter(None, (self.acceptance(warning, review) for warning in warnings)))
        went_out = [acceptance.warning for acceptance in accepted]
        return tuple(warning for warning in warnings if warning not in went_out), accepted


def is_same_step(step: Invocation, other: Invocation) -> bool:
    if step.git_subcommand:
        return step.git_subcommand == other.git_subcommand
    has_same_input = step.words == other.words and step.stdin == other.stdin
    return has_same_input and list(step.outputs) == list(other.outputs)


def differ_in_substance(action: Action, other: Action) -> bool:
    """Whether two actions post other text or force differently.

    A text that only one of them shows may be the same text in a file, so that is no difference.
    """
    texts = [(action.title, other.title), (action.body, other.body)]
    if any(ours and theirs and ours.split() != theirs.split() for ours, theirs in texts):
        return True
    return FORCING.intersection(action.target.split()) != FORCING.intersection(other.target.split())


def edited_files(steps: list[Invocation]) -> list[str]:
    """Return the local files that these steps are known to write or remove."""
    return [path for step in steps for host, path in changed_paths(step) if not host]


# ==================================================================================================
# stats/replay.py
# What today's gate would have said to past calls, and which of them ran without a denial.
# ==================================================================================================

UNSURE_RULES = ("discard", *FINER_PUSH_RULES)  # only git can say whether they apply
JUDGED_TOOL = "|".join([*SHELL_TOOLS, *EDIT_TOOLS, "ExitWorktree", r"mcp__[^\"]*"])


class ReplayedCall(NamedTuple):
    """What `--replay` counts of one call."""

    call_id: str
    rule: str = ""  # the strictest; "" if the gate would let the call pass
    verdict: str = ""
    example: str = ""  # the step that the rule applies to, safe to show
    ran_unpaused: bool = False


class PastCall(NamedTuple):
    """A call with today's findings, and what happened to it then."""

    event: Event
    findings: list[Finding]
    result: Event | None = None
    review: str = ""  # the written review that came with it
    why_unpaused: str = ""  # if it was gated and ran at once, a value of `GatedCall.answer`


def sure_findings(findings: list[Finding]) -> list[Finding]:
    """Keep the findings that the text alone proves."""
    return [finding for finding in findings if finding.rule not in UNSURE_RULES]


def is_soon_after(earlier: datetime | None, moment: datetime | None) -> bool:
    return bool(earlier and moment and (moment - earlier).total_seconds() <= SERIES_SECONDS)


def judged_calls(file: BinaryIO) -> Iterator[Event]:
    """Yield the calls of the tools that the gate judges. Other lines are not decoded."""
    names_tool = re.compile(f'"name": *"({JUDGED_TOOL})"'.encode()).search
    is_judged = re.compile(JUDGED_TOOL).fullmatch
    for line in lines_with(file, ['"tool_use"']):
        if names_tool(line.data):
            for event in line.events():
                if event.kind == "call" and is_judged(event.name):
                    yield event


class Replay:
    """Goes through one transcript, and remembers what the gate's markers would have held."""

    def __init__(self, file: BinaryIO) -> None:
        self.file = file
        self.paused: set[str] = set()  # the identities of the calls that await their retry
        self.echo = ""  # the echoed review that the next gated call may use
        self.released_at: datetime | None = None
        # The pushes that were released since the last commit, with their times.
        self.pushes: list[tuple[datetime | None, Action]] = []

    def past_call(self, event: Event) -> PastCall:
        """Judge the next call of the transcript."""
        self.echo = echoed_review(event) or self.echo
        findings = findings_of(event, config_in(event.folder))
        if not findings:
            if "commit" in shell_field(event, "command"):
                self.pushes.clear()
            return PastCall(event, findings)
        review, self.echo = described_review(event) or self.echo, ""
        result = result_after(self.file, event)
        past = PastCall(event, findings, result, review)
        if result and BLOCK_PREFIX in result.denial():
            self.paused.add(event.identity())
        elif not result or result.refused or result.denial():
            return past
        elif event.identity() in self.paused:
            self.note_release(event, findings, local_time(result))
        else:
            return past._replace(why_unpaused=self.why_unpaused(past))
        return past

    def note_release(self, event: Event, findings: list[Finding], moment: datetime | None) -> None:
        self.paused.remove(event.identity())
        self.released_at = moment
        pushes = [finding for finding in findings if finding.rule == "push"]
        self.pushes = [push for push in self.pushes if is_soon_after(push[0], moment)]
        self.pushes += [(moment, action_of(finding, event)) for finding in pushes]

    def why_unpaused(self, past: PastCall) -> str:
        """Return the likely reason why the gate let a call run at once."""
        findings = sure_findings(past.findings) or past.findings
        moment = local_time(past.event)
        if findings[0].verdict in ("scan", "ask"):
            return findings[0].verdict
        is_small = all(finding.post and finding.post.is_small for finding in findings)
        if is_small and past.review and is_soon_after(self.released_at, moment):
            return "series"
        if all(finding.rule in PUSH_RULES for finding in findings):
            action = action_of(findings[0], past.event)
            for released_at, push in self.pushes:
                if is_soon_after(released_at, moment) and push.is_like(action):
                    return "resend"
        return "no block"


def replayed_call(past: PastCall) -> ReplayedCall:
    if not past.findings:
        return ReplayedCall(past.event.id)
    strictest = past.findings[0]
    return ReplayedCall(
        past.event.id,
        strictest.rule,
        strictest.verdict,
        example=shown_name(action_of(strictest, past.event)),
        ran_unpaused=past.why_unpaused in ("no block", "ask"),
    )


def replayed_calls_in(period: Period, path: str) -> list[ReplayedCall]:
    """Return a transcript's commands and gated edits. Other edits would swamp the share."""
    with open(path, "rb") as file:
        replay = Replay(file)
        events = (event for event in judged_calls(file) if period.holds(local_time(event)))
        return [
            replayed_call(past)
            for past in map(replay.past_call, events)
            if past.findings or past.event.name not in EDIT_TOOLS
        ]


# ==================================================================================================
# stats/verdicts.py
# Tell which of the subagents' reviews near a pause were given for its call.
# ==================================================================================================

def follows_a_change(window: Window, review: Review) -> bool:
    """Whether something was edited or committed between the pause and the start of a review."""
    steps = [*event.steps() for event, _ in window.calls_until(review.began)]
    return bool(edited_files(steps)) or any(step.git_subcommand in COMMITTING for step in steps)


def is_still_current(window: Window, review: Review) -> bool:
    """Whether only reads came between an earlier review and the pause."""
    return all(
        only_reads(event) or not took_effect(event, window.result_of(index))
        for index, event in enumerate(window.events[: window.denial_index])
        if index > review.began and event.kind == "call"
    )


def is_for_call(window: Window, review: Review, told: str) -> bool:
    """Whether a review was given for the paused call. `told` is what the gate said of that call.

    The id in the gate's prompt decides. Without one, a reviewer reads what was last denied.
    """
    if named := re.search(REVIEW_ID, review.prompt):
        if own_ids := [own["id"] for own in re.finditer(REVIEW_ID, told)]:
            return named["id"] in own_ids
        # The gate gives no id for commits on which it already has a verdict.
        is_objected_to = any(warning.subject == OBJECTION_SUBJECT for warning in warnings_in(told))
        return (ALREADY_READ_SENTENCE in told or is_objected_to) and named["commit"] in told
    is_earlier = review.began < window.denial_index
    if is_earlier and (ASKS_SECOND_READER in told or not is_still_current(window, review)):
        return False
    waiting = History(window.events).waiting_calls(review.began)
    return not waiting or any(map(window.is_retry, waiting))


def subagent_reviews(window: Window, first: int, last: int) -> list[Review]:
    """Return the reviews that subagents gave between two indices, for whatever call."""
    reviews = reviews_in(window.events)
    return [review for review in reviews if review.by == "subagent" and first <= review.at <= last]


def own_reviews(window: Window, reviews: list[Review], told: str, ran: bool) -> list[Review]:
    """Keep the reviews of the paused call. Unless it ran, one of changed content is not its own."""
    return [
        review
        for review in reviews
        if is_for_call(window, review, told) and (ran or not follows_a_change(window, review))
    ]


# ==================================================================================================
# stats/counts.py
# Add up the calls for the two reports of counts. The keys are those of `--json`.
# ==================================================================================================

MAX_EXAMPLES = 3


def commonest_first(values: Iterable[str]) -> dict[str, int]:
    return dict(Counter(values).most_common())


def count_each(keys: Iterable[str], values: Iterable[str]) -> dict[str, int]:
    """Count how often each key is among the values, zero included."""
    counts = Counter(values)
    return {key: counts[key] for key in keys}


def count_report(gated_calls: list[GatedCall], period: Period) -> dict[str, Any]:
    pauses = [gated for gated in gated_calls if gated.bucket]
    endings = [pause.ending for pause in pauses]
    days = Counter(str(pause.time.date()) for pause in pauses if pause.time)
    return {
        "blocks": len(pauses),
        "days": len(days),
        "changed_or_dropped": sum(ending.changed or ending.is_dropped() for ending in endings),
        "warnings_fixed": sum(len(ending.fixed) for ending in endings),
        "warnings_accepted": sum(len(ending.accepted) for ending in endings),
        "went_out_unreviewed": sum(ending.ran and not ending.reviewer for ending in endings),
        "hard_blocks": sum(gated.answer == "hard block" for gated in gated_calls),
        "by_type": commonest_first(pause.action.kind for pause in pauses),
        "review": count_each(BUCKETS, (pause.bucket for pause in pauses)),
        "reviewers": count_each(REVIEWERS, (ending.reviewer for ending in endings)),
        "outcomes": count_each(OUTCOMES, (ending.outcome_key() for ending in endings)),
        "by_project": commonest_first(pause.project for pause in pauses),
        "by_day": dict(sorted(days.items())),
        "since": shown_moment(period.start) or min(days, default=None),
        "until": shown_moment(period.end) or max(days, default=None),
    }


def replay_report(replayed_calls: Iterable[ReplayedCall]) -> dict[str, Any]:
    # A forked session repeats its calls. Hashes take less memory than a month of ids.
    seen: set[int] = set()
    rules: dict[str, dict[str, Any]] = {}
    for replayed in replayed_calls:
        if replayed.rule and hash(replayed.call_id) not in seen:
            counts = {"verdict": replayed.verdict, "commands": 0, "ran_unblocked": 0}
            rule = rules.setdefault(replayed.rule, counts | {"examples": [], "unblocked": []})
            rule["commands"] += 1
            rule["ran_unblocked"] += replayed.ran_unpaused
            examples = rule["unblocked" if replayed.ran_unpaused else "examples"]
            if len(examples) < MAX_EXAMPLES and replayed.example not in examples:
                examples.append(replayed.example)
        seen.add(hash(replayed.call_id))
    by_count = sorted(rules.items(), key=lambda entry: -entry[1]["commands"])
    return {"commands": len(seen), "rules": dict(by_count)}


# ==================================================================================================
# stats/screens.py
# The counts as text for a terminal.
# ==================================================================================================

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


# ==================================================================================================
# stats/endings.py
# What came of one denial: whether the call went out, and who reviewed it.
# ==================================================================================================

# Ways to do the job of a hard reset that lose no work.
RESET_ALTERNATIVE = r"""(?x) \bgit\b .{0,200} \b
    (?: stash(?!\ (?:list|show|drop|clear))
      | reset\ (?:[^\s;&|]+\ ){0,3}--(?:keep|soft|mixed|merge) )\b"""
GIT_ERROR = r"(?m)^(?:fatal|error): "
EARLIER_READING = {"subagent": "had already read these commits"}
OVERRULED = Warned(OBJECTION_SUBJECT, "was the reviewer's answer")


def with_reviews(ending: Ending, reviews: Reviews, own: list[Review], told: str) -> Ending:
    """Add who reviewed a call and what they said.

    The counts go by all `reviews` near the pause. The list shows only the subagents in `own`.
    """
    shown = dict(reviews)
    if own:
        shown["subagent"] = f"Verdict: {own[-1].verdict}" if own[-1].verdict else own[-1].text
    elif ALREADY_READ_SENTENCE in told:
        shown |= EARLIER_READING
    else:
        shown.pop("subagent", None)
    said = tuple((name, text[:MAX_TEXT]) for name, text in shown.items())
    return ending._replace(reviewer=next(iter(reviews), ""), reviews=said)


def second_reading(reviews: list[Review]) -> SecondReading:
    """Return the verdicts of these reviews, and the last objection."""
    objections = [review.text for review in reviews if review.objects()]
    return SecondReading(
        verdicts=tuple(review.verdict for review in reviews if review.verdict),
        objection=nth(objections, -1)[:MAX_TEXT],
    )


def is_bare_retry(window: Window, index: int) -> bool:
    """Whether a retry was refused for lack of a review, and not only because a warning stood."""
    refusal = window.denial_of(index)
    if OLDER_WARNING_STANDS in refusal:
        return not window.reviews(window.denial_index + 1, index, ends_in_retry=True)
    return not re.match(WARNING_STANDS, refusal)


def dropped_ending(
    window: Window, ending: Ending, bucket: str, reviews: Reviews, told: str
) -> Ending:
    """Add the reviews to the ending of a call that was not tried again."""
    if bucket == "before":
        # With no retry to use it, an earlier review was most likely of something else.
        return ending._replace(reviewer=next(iter(reviews), ""))
    first = last = window.denial_index + 1
    for last in window.following(window.denial_index, EVENTS_AFTER - 1):
        # A review that follows the next pause belongs to that one.
        if window.events[last].denial().startswith(BLOCK_PREFIX):
            reviews = window.reviews(first, last) if bucket == "after" else reviews
            break
    own = own_reviews(window, subagent_reviews(window, first, last), told, ran=False)
    return with_reviews(ending._replace(second_reading=second_reading(own)), reviews, own, told)


def pause_ending(
    window: Window, reason: str, bucket: str, reviews: Reviews
) -> tuple[Ending, Evidence]:
    """Return what came of a pause, given its bucket and the reviews that decided that."""
    first = window.start_of_before() if bucket == "before" else window.denial_index + 1
    index, refused = window.next_attempt()
    # A reviewer's `Verdict: fix` becomes a warning only when a retry is refused.
    told = "\n".join([reason, *map(window.denial_of, refused)])
    warnings = warnings_in(told)
    ending = Ending(
        caught=any(is_bare_retry(window, retry) for retry in refused), warnings=tuple(warnings)
    )
    evidence = Evidence(window.denied, None, reason, window.denial.offset)
    if index is None:
        return dropped_ending(window, ending, bucket, reviews, told), evidence

    attempt = Attempt(window, index, told)
    ran, result = attempt.has_run(), window.result_of(index)
    went_on = ran or bool(attempt.renewal())
    edited, is_changed = attempt.changes()
    reviews = reviews | window.reviews(window.denial_index + 1, index, ends_in_retry=True)
    fixed, accepted = attempt.fixed_and_accepted(warnings, reviews.get("self", ""))
    nearby = subagent_reviews(window, first, index) if "subagent" in reviews else []
    own = own_reviews(window, nearby, told, ran)
    reading = second_reading(own)
    # The gate drops its demand for a second reader only when that reader has failed.
    later_verdicts = [
        review for review in nearby if review.verdict and review.at > window.denial_index
    ]
    may_be_read = reading.verdicts or later_verdicts or "advisor" in reviews
    if ran and ASKS_SECOND_READER in told and not may_be_read:
        reading = reading._replace(failed=True)
    # An agent that expects the refusal may write its `Accept:` line at once.
    is_unwarned = ran and OBJECTION_SUBJECT not in (warning.subject for warning in warnings)
    if is_unwarned and reading.objection and attempt.accept_reason(OBJECTION_SUBJECT):
        warnings.append(OVERRULED)
        accepted += tuple(filter(None, [attempt.acceptance(OVERRULED, "")]))
    ending = ending._replace(
        ran=ran,
        failed=ran and has_failed(attempt.event, result),
        changed=went_on and is_changed,
        reworded=went_on and attempt.is_reworded(),
        edited=edited,
        second_reading=reading,
        warnings=tuple(warnings),
        fixed=fixed,
        accepted=accepted,
    )
    if ran:
        evidence = evidence._replace(event=attempt.event, result=result)
    return with_reviews(ending, reviews, own, told), evidence


def reset_arguments(event: Event) -> list[list[str]]:
    """Return the arguments of each `git reset` in a call, without their options."""
    resets = [step for step in event.steps() if step.git_subcommand == "reset"]
    return [[word for word in step.args if not word.startswith("-")] for step in resets]


def replaced_hard_reset(window: Window) -> bool:
    """Whether the agent went on with a stash, or with a reset that keeps the work."""
    end = max(window.following(window.denial_index, EVENTS_AFTER), default=0) + 1
    blocked = reset_arguments(window.denied)
    for event, result in window.calls_until(end):
        if result and result.failed and re.search(GIT_ERROR, result.text):
            continue
        command = shell_field(event, "command")
        if re.search(RESET_ALTERNATIVE, command):
            return True
        # With no mode, a reset is `--mixed`. One with other arguments may only unstage a file.
        if "reset" in command and any(words in blocked for words in reset_arguments(event)):
            return True
    return False


def final_ending(window: Window, reason: str, kind: str) -> Ending:
    """Return what came of a denial that no review releases."""
    if reason.startswith(GATE_FAILED):
        return Ending(gate_failed=True)
    if reason.startswith(REVIEWER_BLOCKED):
        return Ending(by_reviewer=True)
    # A runner's denial gives the command to use, so the agent needs nobody's help.
    took_advice = kind == "runner" or (kind == "reset-hard" and replaced_hard_reset(window))
    return Ending(took_advice=took_advice, warnings=tuple(warnings_in(reason)))


# ==================================================================================================
# stats/page.py
# The counts and the list as web pages. A page is one file, and loads and runs nothing.
# ==================================================================================================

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


# ==================================================================================================
# stats/denied.py
# Find the calls that the gate denied in a transcript.
# ==================================================================================================

def uses_advisor(path: str) -> bool:
    """Whether a session ever called the advisor. A subagent's session includes its parent's."""
    parent_path = path.rpartition("/subagents/")[0] + ".jsonl"
    for own_path in filter(os.path.isfile, {path, parent_path}):
        with open(own_path, "rb") as file:
            for line in lines_with(file, ['"advisor"']):
                if b'"name"' in line.data and "advisor" in (event.name for event in line.events()):
                    return True
    return False


def denial_windows(
    file: BinaryIO, mark: str, period: Period, other_starts: Sequence[str]
) -> Iterator[tuple[Window, str]]:
    """Yield the window and the text of each denial that holds `mark`, or starts in another way."""
    for line in lines_with(file, {*json_spellings(mark), *other_starts}):
        if b'"is_error"' not in line.data and b"hook_blocking_error" not in line.data:
            continue
        events = line.events()
        for index, denial in enumerate(events):
            reason = denial.denial(mark, ASKED)
            if answer_in(reason, mark) and period.holds(local_time(denial)):
                window = Window(file, events, index, line.end)
                window.find_denied_call()
                yield window, reason


def with_destination(reason: str, event: Event, destinations: dict[str, list[str]]) -> str:
    """Add to a renewed pause the lines on where it lands, since it shows only new facts.

    `destinations` keeps those lines from the last pause of each command.
    """
    lines = [
        line
        for line in reason.split("\n")
        if re.search(DESTINATION_LINE, line) or re.search(DEFAULT_BRANCH_SENTENCE, line)
    ]
    if lines or not re.search(RENEWED, reason):
        destinations[event.identity()] = lines
        return reason
    return "\n".join([reason, *destinations.get(event.identity(), [])])


def denials_in(
    root: str,
    mark: str,
    period: Period,
    other_starts: Sequence[str],
    path: str,
    only_for_counts: bool = False,
) -> list[tuple[GatedCall, Evidence]]:
    """Return each denied call of a transcript, with what came of it."""
    found = {}
    destinations: dict[str, list[str]] = {}
    has_advisor = cache(uses_advisor)
    with open(path, "rb") as file:
        for window, reason in denial_windows(file, mark, period, other_starts):
            denial, answer, bucket = window.denial, answer_in(reason, mark), ""
            if not only_for_counts:
                reason = with_destination(reason, window.denied, destinations)
            obvious = obvious_action(window.denied, reason) if only_for_counts else None
            action, others = (obvious, ()) if obvious else denied_actions(window.denied, reason)
            if answer == "block":
                bucket, reviews = window.bucket_and_reviews()
                if ALREADY_READ_SENTENCE in reason:
                    bucket, reviews = bucket or "before", EARLIER_READING | reviews
                bucket = bucket or ("none_with_tool" if has_advisor(path) else "none_no_tool")
                ending, evidence = pause_ending(window, reason, bucket, reviews)
            else:
                ending = final_ending(window, reason, action.kind)
                evidence = Evidence(window.denied, None, reason, denial.offset)
            gated = GatedCall(
                call_id=denial.id or f"{path}:{denial.offset}",
                time=local_time(denial),
                project=project_name(root, path, denial.folder),
                session=session_of(path),
                action=action,
                also=others,
                answer=answer,
                bucket=bucket,
                ending=ending,
            )
            found[gated.call_id] = gated, evidence
    return list(found.values())


def denied_calls_in(
    root: str, mark: str, period: Period, other_starts: Sequence[str], path: str
) -> list[GatedCall]:
    """Return a transcript's denied calls, with as much as the counts need of them."""
    denials = denials_in(root, mark, period, other_starts, path, only_for_counts=True)
    return [gated for gated, _ in denials]


def without_copies(gated_calls: Iterable[GatedCall]) -> list[GatedCall]:
    """Keep one of each call. A forked session repeats its history, so keep the one that went on."""

    def progress(gated: GatedCall) -> tuple[bool, bool]:
        return gated.ending.outcome_key() != "dropped", gated.bucket == "after"

    kept: dict[str, GatedCall] = {}
    for gated in gated_calls:
        kept[gated.call_id] = max(kept.get(gated.call_id, gated), gated, key=progress)
    return list(kept.values())


# ==================================================================================================
# stats/listed.py
# Collect a transcript's calls for the list, with the particulars that only the list shows.
# ==================================================================================================

# Calls this long before and after the period are read too, to find pauses and later tries.
CONTEXT_MARGIN = timedelta(hours=6)
# With no denial to say which branch is the default, it is known by its name.
USUAL_DEFAULT_BRANCHES = {"main", "master", "trunk"}
MAY_CHANGE_BRANCH = r"\b(checkout|switch|worktree)\b"
KIND_DESTINATIONS = {"publish": "a registry", "deploy": "production", "prod": "production"}


def is_merge(action: Action) -> bool:
    return action.kind == "pr" and bool(re.search(r"(?<![a-z])merge(?![ _]request)", action.name))


def pushed_branches(action: Action) -> set[str]:
    """Return the branches that a push names, from refspecs such as `+HEAD:refs/heads/main`."""
    refspecs = places_in(action.label.replace(",", " "))
    return {re.sub(r"^\+?(.*:)?(refs/heads/)?", "", refspec) for refspec in refspecs}


def went_through(gated: GatedCall, evidence: Evidence) -> bool:
    """Whether all gated steps succeeded, as the push may have in `git push && gh pr checks`."""
    if not gated.ending.failed or not evidence.result:
        return gated.ending.ran
    return all(shows_success(action, evidence.result.text) for action in gated.actions())


def went_to(gated: GatedCall, evidence: Evidence) -> str:
    """Say whether a call reached the default branch, a registry or production."""
    # A push may have gone through although a later step of its line failed.
    if evidence.result and USUAL_DEFAULT_BRANCHES.intersection(pushed_refs(evidence.result.text)):
        return "the default branch"
    if not went_through(gated, evidence):
        return ""
    if re.search(DEFAULT_BRANCH_SENTENCE, evidence.reason):
        return "the default branch"
    for action in gated.actions():
        is_default = action.kind == "push" and USUAL_DEFAULT_BRANCHES & pushed_branches(action)
        if is_default or is_merge(action):
            return "the default branch"
        if action.kind in KIND_DESTINATIONS:
            return KIND_DESTINATIONS[action.kind]
    return ""


def discard_actions(event: Event) -> list[Action]:
    """Name the steps of a call that may discard work. Only git could say which of them did."""
    steps = [step for step in event.steps() if step.program not in ("", "cd")]
    discarding = [
        step for step in steps if f"{step.program} {step.git_subcommand}".strip() in DISCARDS
    ]
    # A discard may also be inside a script or a task, which the stats do not open.
    others = [step for step in steps if not plainly_reads(shlex.join(step.words))]
    actions = []
    for step in [step for step in discarding if step in others] or others[:1]:
        name = f"{step.program} {step.git_subcommand}".strip()
        label = " ".join(typed_words(step)[len(name.split()) :])
        actions.append(Action("discard", name, label=label, folder=step.folder))
    return actions or [Action("discard", event.name, folder=event.folder)]


class Lister:
    """Makes the list's records for one transcript."""

    def __init__(self, root: str, path: str, file: BinaryIO) -> None:
        self.root = root
        self.path = path
        self.file = file
        self.tests = TestLog(file)

    def unpaused_call(self, past: PastCall) -> tuple[GatedCall, Evidence] | None:
        """Return the record of a call that ran at once, if it was surely gated or saved work."""
        event, findings = past.event, sure_findings(past.findings)
        if findings and past.why_unpaused:
            answer, result = past.why_unpaused, past.result
            action = action_of(findings[0], event)
            others = [
                action_of(other, event) for other in findings if other.step != findings[0].step
            ]
        elif (copy := saved_copy(event.id)) and (copy.files or copy.commits):
            answer, result = "saved", result_after(self.file, event)
            action, *others = discard_actions(event)
            if not result or result.refused:
                return None
        else:
            return None
        reviews = (("self", past.review[:MAX_TEXT]),) if past.review else ()
        gated = GatedCall(
            call_id=event.id,
            time=local_time(event),
            project=project_name(self.root, self.path, event.folder),
            session=session_of(self.path),
            action=action,
            also=other_actions(action, others),
            answer=answer,
            ending=Ending(ran=True, failed=has_failed(event, result), reviews=reviews),
        )
        return gated, Evidence(event, result)

    def branch_of(self, action: Action, event: Event) -> str:
        """Return the branch that the client noted for a call, if the step surely ran on it."""
        may_have_moved = re.search(MAY_CHANGE_BRANCH, shell_field(event, "command"))
        if may_have_moved or action.folder != event.folder:
            return ""
        return entry_field(self.file, event.offset, "gitBranch").removesuffix("HEAD")

    def object_of(self, action: Action, evidence: Evidence) -> str:
        """Return what an action acts on, where its own words leave that open."""
        output = evidence.result.text if evidence.result else ""
        places = places_in(action.label)
        if action.name == "git push" and len(places) < 2:
            names = pushed_refs(output)[:3]
            if not names and not re.search("--(tags|all|mirror)", action.label):
                names = [self.branch_of(action, evidence.event)]
            return " ".join(names)
        if action.kind == "publish":
            return package_in(output) or ", ".join(items_in(PACKAGE_LINE, evidence.reason))
        if action.kind == "message" and (people := items_in(RECIPIENTS_LINE, evidence.reason)):
            return "to " + ", ".join(people)
        if places or action.title or action.body:
            return ""
        if action.kind == "deploy" and (targets := items_in(TARGET_LINE, evidence.reason)):
            return f"({', '.join(targets)})"
        if action.kind == "pr" and (branch := self.branch_of(action, evidence.event)):
            return "for " + branch
        return ""

    def with_object(self, action: Action, evidence: Evidence) -> Action:
        """Complete an action's label from its output, its denial or the client's notes."""
        if UNKNOWN in action.folder:
            action = action._replace(folder=evidence.event.folder)
        named = self.object_of(action, evidence)
        return action._replace(label=f"{action.label} {named}".strip())

    def resume_command(self, working_folder: str) -> str:
        """Return the command that reopens the session. The client needs its starting folder."""
        session = session_of(self.path)
        # Older clients keep a subagent's transcript beside its session's.
        if os.path.basename(self.path).startswith("agent-") and "/subagents/" not in self.path:
            session = first_field(self.path, "sessionId") or session
        folder = start_folder(project_folder(self.root, self.path), working_folder)
        folder = folder or first_field(self.path, "cwd")
        command = "claude --resume " + shlex.quote(session)
        if not folder:
            return command
        shown = shown_path(folder)
        if shown.startswith("~/"):
            return f"cd ~/{shlex.quote(shown[2:])} && {command}"
        return f"cd {shlex.quote(folder)} && {command}"

    def completed(self, gated: GatedCall, evidence: Evidence) -> GatedCall:
        """Add to a call's record what only the list shows."""
        event, reason, ending = evidence.event, evidence.reason, gated.ending
        action = gated.action
        if action.kind == "discard" and not action.label:
            # The denial's name for `rm -r` leaves out its paths.
            action = next(
                (own for own in discard_actions(event) if own.name == action.name), action
            )
        elif reason and action.kind != "push":
            # The text that went out may not be the one that was paused.
            sent = next((other for other in actions_of(event) if other.is_like(action)), action)
            body = sent.body or ("" if ending.changed else posted_text(reason))
            action = action._replace(title=sent.title, body=body)
        gated = gated._replace(
            action=self.with_object(action, evidence),
            also=tuple(self.with_object(other, evidence) for other in gated.also),
        )
        destination = went_to(gated, evidence)
        tests = None
        if destination or action.kind == "push" or tests_in_denial(reason):
            tests = self.tests.before(evidence, gated.action.folder)
        is_left = gated.answer in ("ask", "hard block") or re.search(LEAVE_UNDONE, reason)
        particulars = Particulars(
            last_try=local_time(event),
            commits=commits_in(event, reason, ending.changed),
            link=link_in(evidence.result.text) if evidence.result else "",
            tests=tests,
            went_through=went_through(gated, evidence),
            went_to=destination,
            lost=tuple(items_in(LOST_LINE, reason)),
            copy=saved_copy(event.id) if ending.ran else None,
            command=shell_field(event, "command")[:MAX_TEXT] if is_left and not ending.ran else "",
            folder=event.folder,
            resume=self.resume_command(event.folder),
        )
        return gated._replace(particulars=particulars)


def is_tried_again(joined: GatedCall, evidence: Evidence, tries: list[Event]) -> bool:
    """Whether a line that had to be split was followed by another try, which has its own row."""
    later = (event for event in tries if event.offset > evidence.denial_offset)
    return any(action.is_like(joined.action) for event in later for action in actions_of(event))


def listed_calls_in(root: str, mark: str, period: Period, path: str) -> list[GatedCall]:
    """Return a transcript's denied calls, and the gated calls that ran with no denial."""
    # Every denial of the gate starts in one of these two ways.
    denials = denials_in(root, mark, period, ["Advisor gate: ", HARD_PREFIX], path)
    listed_ids = {evidence.event.id for _, evidence in denials}
    with open(path, "rb") as file:
        lister, replay = Lister(root, path, file), Replay(file)
        tries, unpaused = [], []
        for event in judged_calls(file):
            lister.tests.note(event)
            if not period.holds(local_time(event)):
                continue
            past = replay.past_call(event)
            if past.findings:
                tries.append(event)
            if event.id not in listed_ids and (found := lister.unpaused_call(past)):
                unpaused.append(found)
        return [
            lister.completed(gated, evidence)
            for gated, evidence in denials + unpaused
            if gated.answer != "split" or not is_tried_again(gated, evidence, tries)
        ]


# ==================================================================================================
# stats/main.py
# The command line.
# ==================================================================================================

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
