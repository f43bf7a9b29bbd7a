#!/usr/bin/env python3
"""advisor-gate: what went out, what its review said, and what the gate's blocks changed.

It only reads Claude Code's transcripts.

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
except EOFError, ValueError:  # cut off by a full disk; the hook's next call clears it
    sys.pycache_prefix = USUAL_CACHE
    import gate  # noqa: F401
sys.pycache_prefix = USUAL_CACHE

import argparse
import json
import os
import re
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import date, datetime, timedelta
from functools import cache, lru_cache, partial
from itertools import chain, dropwhile, groupby, islice, takewhile, zip_longest
from math import ceil, inf
from pathlib import PurePath
from typing import Any, BinaryIO, NamedTuple
lazy import multiprocessing
lazy from html import escape

try:
    from gate import (
        BLOCK_PREFIX,
        Config,
        EDIT_TOOLS,
        EVENTS_BEFORE,
        Event,
        FAILED,
        FINER_PUSH_RULES,
        Finding,
        HARD_PREFIX,
        Invocation,
        Judge,
        NO_REVIEW_PREFIX,
        Options,
        PUSH_RULES,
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
        echoed_text,
        events_in,
        is_written_review,
        json_object,
        lines_before,
        masked_line,
        nth,
        project_root,
        push_switches,
        reviews_in,
        string,
        subject_key,
        summary_in,
        took_effect,
        tool_options,
        window_start,
    )
except ImportError:
    sys.exit(f"The gate.py in {HERE} is of another version. Copy all the scripts anew.")


# ==================================================================================================
# stats/reading.py
# Search a transcript's bytes, and decode only what is near a hit.
# ==================================================================================================

CHUNK = 256 << 10  # small enough to stay in the processor's cache between searches
MAX_LINE = 8 << 20  # a longer line is counted as one event, and not decoded
MAX_LOOKBACK = 24 << 20  # bytes before a denial
MAX_WAIT = 2 << 20  # bytes after a block's window in which a late retry is looked for
PARALLEL_FROM = 64 << 20  # bytes of transcripts


def hits(file: BinaryIO, needles: list[bytes], start: int, end: float) -> Iterator[int]:
    """The offset of each occurrence of a needle, in order."""
    overlap, buffer = max(map(len, needles)) - 1, bytearray(CHUNK)
    while start < end:
        file.seek(start)
        size = file.readinto(buffer)  # type: ignore[attr-defined]
        found = []
        for needle in needles:
            position = -1
            while (position := buffer.find(needle, position + 1, size)) >= 0:
                found.append(start + position)
        yield from sorted(found)
        if size < CHUNK:
            return
        start += size - overlap


def lines_from(file: BinaryIO, offset: int) -> Iterator[tuple[bytes, int, int]]:
    """Each line with its start and end. Other readers may move the file's position in between."""
    while True:
        file.seek(offset)
        line = piece = file.readline(MAX_LINE)
        while len(piece) == MAX_LINE and not piece.endswith(b"\n"):
            line, piece = b"", file.readline(MAX_LINE)
        if not line and not piece:
            return
        start, offset = offset, file.tell()
        yield line, start, offset


def lines_with(
    file: BinaryIO, text: Iterable[str], start: int = 0, limit: float = inf
) -> Iterator[tuple[bytes, int, int]]:
    """The lines that hold any of these pieces of JSON text."""
    end = 0
    for hit in hits(
        file, [piece.encode("utf-8", "replace") for piece in text], start, start + limit
    ):
        if hit >= end:
            line_start = next(lines_before(file, hit, MAX_LINE), (b"", hit))[1]
            line, line_start, end = next(lines_from(file, line_start), (b"", hit, hit))
            yield line, line_start, end


def spellings(text: str) -> set[str]:
    """How the start of a string can stand in JSON."""
    return {json.dumps(text[:100], ensure_ascii=ascii)[1:-1] for ascii in (True, False)}


def events_in_line(line: bytes, offset: int) -> list[Event]:
    if not 0 < len(line) <= MAX_LINE:
        return [Event({}, {}, offset)]
    if len(line) > CHUNK:  # a window of such lines would fill the memory
        with suppress(ValueError, RecursionError):
            line = json.dumps(json.loads(line, object_hook=with_short_strings)).encode()
    return events_in(line, offset)


def with_short_strings(members: dict[str, Any]) -> dict[str, Any]:
    return {
        key: value[:CHUNK] if isinstance(value, str) else value for key, value in members.items()
    }


def events_after(file: BinaryIO, offset: int) -> Iterator[Event]:
    return (
        event
        for line, start, _ in lines_from(file, offset)
        for event in events_in_line(line, start)
    )


def events_before(file: BinaryIO, offset: int) -> Iterator[Event]:
    lines = lines_before(file, offset, MAX_LOOKBACK)
    return (
        event for line, start in lines if line for event in reversed(events_in_line(line, start))
    )


def scan[Record](
    reader: Callable[[str], list[Record]], files: list[tuple[str, int]], skipped: list[str]
) -> Iterator[Record]:
    """Read every file, on several processors when there is enough to read."""
    total, done, started = sum(size for _, size in files), 0, time.monotonic()
    paths, attempt = [path for path, _ in files], partial(read_or_skip, reader)
    shows_progress = False
    for (_, size), (records, trouble) in zip(
        files, (in_parallel if total > PARALLEL_FROM else map)(attempt, paths)
    ):
        skipped += trouble
        yield from records
        done += size
        if shows_progress := sys.stderr.isatty() and time.monotonic() - started > 0.5:
            print(
                f"\rReading transcripts: {done >> 20} of {total >> 20} MB", end="", file=sys.stderr
            )
    if shows_progress:
        print("\r\033[K", end="", file=sys.stderr)


def in_parallel[Record](function: Callable[[str], Record], paths: list[str]) -> Iterator[Record]:
    try:
        pool = multiprocessing.get_context("fork").Pool(min(os.cpu_count() or 1, 4))
    except OSError:  # some sandboxes have no semaphores
        yield from map(function, paths)
        return
    with pool:
        yield from pool.imap(function, paths, chunksize=len(paths) // 64 + 1)


def read_or_skip[Record](
    reader: Callable[[str], list[Record]], path: str
) -> tuple[list[Record], list[str]]:
    try:
        return reader(path), []
    except OSError as error:
        return [], [f"{path}: {error.strerror}"]


def local_time(event: Event) -> datetime | None:
    """Before Python 3.11, `fromisoformat` takes no Z, and only some lengths of a second's fraction."""
    text = event.time.replace("Z", "+00:00")
    try:
        try:
            return datetime.fromisoformat(text).astimezone()
        except ValueError:
            return datetime.fromisoformat(re.sub(r"\.\d+", "", text)).astimezone()
    except ValueError, OverflowError:
        return None


def text_field(call: Event, name: str) -> str:
    value = call.input.get(name)
    return value if isinstance(value, str) and call.name in SHELL_TOOLS else ""


# ==================================================================================================
# stats/sentences.py
# The sentences that the stats read, as each version of the gate wrote them, and as git and the forges' tools do.
#
# Transcripts outlive an upgrade, so a pattern here may gain a form but not lose one. tests/releases pins them.
# ==================================================================================================

ASKED = "Advisor gate: this needs the user's approval"
CANNOT_ASK_HERE = "BLOCKED: this needs the user's approval"
# Other hooks start their denials with the same word.
HARD_BLOCK = re.compile(
    r"BLOCKED: (in this project, git goes|the gate's configuration|.* destroys uncommitted work, and)"
)
RENEWED = "This is NEW since the last block"
COMMITS_IN_LINE = "The same command commits first."

QUOTED = r'"(?:\\.|[^"\\\n])*"'
FOUND_LINE = re.compile(r"(?m)^Found (.*?) \[(.*?)\], which ")  # 0.1.0 named no rule
OLDER_SIGNS = re.compile(
    "(?m)^Found .*|a production|its runner"
)  # 0.1.0's, and the original hook's
# 0.1.0 put these three on one line, and named no ref that it forces.
DESTINATION_LINE = re.compile(rf"(?m)^To (.*?): ({QUOTED}(?:, {QUOTED})*(?: and \d+ more)?)\.")
FORCE_SENTENCE = re.compile(r"(?m)(?:^|\. )It FORCES the update(?: of (.*))?\.")
DELETION_SENTENCE = re.compile(r"(?m)(?:^|\. )It DELETES (.*?) on the remote\.")
COMMITS_LINE = re.compile(
    r"""(?mx) ^(?:
        Outgoing,\ as\ last\ fetched,
      | Outgoing\ to\ .*?\ \(as\ last\ fetched\),    # 0.2.0
      | Outgoing,\ as\ of\ the\ last\ fetch:         # 0.1.0, with an indented line for each commit
      | The\ request\ holds
    )\ (?P<count>\d+)\ commit(?P<commits>.*(?:\n\ \ .*)*)"""
)
COMMIT_ITEM = re.compile(r'(?:"[0-9a-f]{7,} |\n  [0-9a-f]{7,} ")((?:\\.|[^"\\\n])*)"')
SIZE_LINES = (
    re.compile(r"(?m)^Lines: (?P<added>\d+) added, (?P<removed>\d+) removed\."),
    re.compile(r"(?m)^Pending lines: (?P<added>\d+) added, (?P<removed>\d+) removed\."),
    re.compile(r"(?m)^New to the remote: (?P<added>\d+) insertion"),  # 0.2.0
    re.compile(
        r"(?m)^Outgoing, as of .* (?P<added>\d+) insertions?\(\+\), (?P<removed>\d+) deletion"
    ),  # 0.1.0
)
POSTED_TEXT_LINE = re.compile(r'(?m)^Text to be posted, from "[^":\n]*: ((?:\\.|[^"\\\n])*)"')
WARNING_LINE = re.compile(
    rf"(?m)^WARNING: ({QUOTED}) (.*?)\. (Fix that, or name )?"
)  # the last part is 0.2.0's
ABOUT_A_COMMAND = (
    "FAILED when it last ran",
    "must pass after",
)  # warnings whose subject is a command
ACCEPT_FORM_LINE = re.compile(r"(?m)^(echo ')?Accept: .*because <reason>")  # `trust` asks for none

# What a failed push, post or publish prints, for when a pipe hides its exit status.
FAILURE = re.compile(
    r"""(?mx) ^(
        \ !\ \[(remote\ )?rejected\] | hint:\ (Updates\ were\ rejected|See\ the\ 'Note\ about\ fast-forwards')
      | fatal:\  | (│\ )?(error|Error|ERROR):\                       # git, terraform and many more
      | GraphQL:\  | X\ Pull\ request\  | (gh:\ .*)?\(?HTTP\ [45]\d\d  # gh
      | npm\ (ERR!|error)\  | Job\ for\ .*\ failed                   # npm, systemctl
    )"""
)
# gh tidies up after the merge is done, and exits 1 where a worktree has that branch, or the base, checked out.
FAILED_TIDYING = re.compile(
    r"(?m)^(failed to delete local branch .*|failed to run git: .* already (used by worktree|checked out) .*)"
)
NEW_PAGE = re.compile(
    r"(?m)^\s*(https://\S+/(pull|issues|merge_requests)/\d+)$"
)  # what `gh pr create` prints


class Warned(NamedTuple):
    subject: str  # as it was printed, without the quotes around it
    trouble: str
    is_accepted_by_name: bool  # as 0.2.0 had it


def warnings_in(reason: str) -> list[Warned]:
    found = WARNING_LINE.findall(reason)
    return list(
        dict.fromkeys(
            Warned(subject[1:-1], trouble, bool(older)) for subject, trouble, older in found
        )
    )


def answer_in(reason: str, mark: str) -> str:
    """Which of the gate's answers a denial is; "" for a refused retry, or for another hook's."""
    if mark in reason:
        return "block"
    if HARD_BLOCK.match(reason):
        return "hard block"
    if reason.startswith((ASKED, CANNOT_ASK_HERE)):
        return "ask"
    return "split" if reason.startswith(SPLIT_PREFIX) else ""


def unescaped(quoted: str) -> str:
    return re.sub(r"\\(.)", r"\1", quoted)


# ==================================================================================================
# stats/records.py
# What the stats know of one gated call. The text in a record is not masked yet: whatever shows it must do that.
# ==================================================================================================

BUCKETS = {
    "after": "reviewed after the block",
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


class Action(NamedTuple):
    kind: str  # the rule, with pull requests and issues told apart from the rest of `forge`
    name: str
    target: str = ""
    title: str = ""  # of a post
    body: str = ""
    also: tuple[Action, ...] = ()  # the other gated actions of the same call

    def places(self) -> set[str]:
        return {word for word in self.target.split() if not word.startswith("-")} - {"HEAD"}

    def is_like(self, other: Action) -> bool:
        """Whether one may be a rewording of the other: the same action, and no other place."""
        return self.name == other.name and (
            self.places() <= other.places() or other.places() <= self.places()
        )


class Commits(NamedTuple):
    """Those that a push or a pull request holds, as far as the transcript shows."""

    number: int = 0
    subjects: tuple[str, ...] = ()
    added: int | None = None  # lines
    removed: int | None = None
    are_new: bool = False  # a renewed block names only those that came since the last one


class Acceptance(NamedTuple):
    warning: Warned
    reason: str  # "" where none was given, as under `trust`


class Ending(NamedTuple):
    """What came of a gated call."""

    ran: bool = False
    failed: bool = False
    changed: bool = False  # what goes out was edited or committed first
    reworded: bool = (
        False  # it came back in other words, or in parts; a new block then tells the rest
    )
    caught: bool = False  # a retry was sent back for want of a review
    edited: tuple[str, ...] = ()
    reviewer: str = ""
    reviews: tuple[str, ...] = ()  # what each reviewer said
    warnings: tuple[Warned, ...] = ()
    fixed: int = 0
    accepted: tuple[Acceptance, ...] = ()
    link: str = ""  # to the pull request or issue that it opened

    def is_dropped(self) -> bool:
        return not (self.ran or self.changed or self.reworded)

    def outcome(self) -> str:
        if self.failed:
            return "ran and failed"
        if self.changed:
            return "changed first"
        if self.ran:
            return "ran"
        return "reworded" if self.reworded else "dropped"

    def tallied(self) -> str:
        """The key in OUTCOMES."""
        if self.caught:
            return "caught"
        if self.changed:
            return "changed"
        if self.reworded:
            return "reworded"
        return "ran" if self.ran else "dropped"


class GatedCall(NamedTuple):
    id: str
    time: datetime | None
    project: str
    session: str
    action: Action
    # The gate's: "block", "hard block", "ask" or "split". Where it gave none: "series", "resend", "scan" or "no block".
    answer: str
    bucket: str = ""  # for a block
    ending: Ending = Ending()
    commits: Commits = Commits()
    retry: str = ""  # the id of the call with which it went out


class Period(NamedTuple):
    first: date | None
    last: date | None

    def holds(self, moment: datetime | None) -> bool:
        if moment is None:
            return self == (None, None)
        return (self.first or date.min) <= moment.date() <= (self.last or date.max)


# ==================================================================================================
# stats/projects.py
# Which transcripts there are, and the project that each belongs to.
# ==================================================================================================

def slug(path: str) -> str:
    """A folder's path as the client spells it in the name of a project's folder."""
    return re.sub("[^A-Za-z0-9]", "-", path)


def transcripts(root: str, period: Period, skipped: list[str]) -> list[tuple[str, int]]:
    """Each transcript's path and size. One last written before the period cannot hold anything from it."""
    found = []
    for folder, _, names in os.walk(
        root, onerror=lambda error: skipped.append(describe(error)), followlinks=True
    ):
        for path in (os.path.join(folder, name) for name in names if name.endswith(".jsonl")):
            if not os.path.isfile(path):
                skipped.append(f"{path}: not a readable file")
            elif not period.first or date.fromtimestamp(os.path.getmtime(path)) >= period.first:
                found.append((path, os.path.getsize(path)))
    return found


def of_project(root: str, files: list[tuple[str, int]], project: str) -> list[tuple[str, int]]:
    wanted = slug(
        main_checkout(project_root(os.getcwd())) if project == "." else project.rstrip("/")
    ).lower()
    named = [
        (file, slug(project_path(project_folder(root, file[0]), first_folder(file[0]))).lower())
        for file in files
    ]
    exact = [file for file, name in named if f"-{name}".endswith("-" + wanted.lstrip("-"))]
    return exact or [file for file, name in named if wanted in name]


def first_folder(path: str) -> str:
    """The working folder in which a transcript starts."""
    with suppress(OSError), open(path, "rb") as file:
        for line, start, _ in lines_with(file, ['"cwd"'], limit=MAX_WAIT):
            for event in events_in_line(line, start):
                return event.folder
    return ""


def main_checkout(folder: str) -> str:
    """For a worktree, the folder of its repository. One that is gone is known by the usual places for them."""
    with (
        suppress(OSError, ValueError),
        open(os.path.join(folder, ".git"), encoding="utf-8") as note,
    ):
        if found := re.match(r"gitdir: (.*?)(/\.git)?/worktrees/[^/]+$", note.read(4096).strip()):
            return os.path.normpath(os.path.join(folder, found[1]))
    return re.sub(r"(/\.claude/|/\.|\.)worktrees/.*", "", folder)


@cache
def project_path(folder_name: str, working_folder: str) -> str:
    """The folder in which the session started, or failing that, the client's spelling of it."""
    folders = [working_folder, *map(str, PurePath(working_folder).parents)]
    for index, folder in enumerate(folders):
        if slug(folder) == folder_name:
            in_worktree = (
                main_checkout(above) for above in folders[index:] if main_checkout(above) != above
            )
            return next(in_worktree, folder)
    return folder_name.partition("--claude-worktrees-")[0]


@cache
def project_name(root: str, path: str, working_folder: str) -> str:
    name = os.path.basename(project_path(project_folder(root, path), working_folder))
    return masked_line(re.sub("^-((home|Users)-[^-]+-)?", "", name), 60)


@cache
def session_of(path: str) -> str:
    return masked_line(os.path.basename(path.partition("/subagents/")[0]).removesuffix(".jsonl"))


def project_folder(root: str, path: str) -> str:
    first, nested, _ = path.removeprefix(root).lstrip("/").partition("/")
    return first if nested else os.path.basename(root)


def describe(error: OSError) -> str:
    return f"{error.filename}: {error.strerror}"


# ==================================================================================================
# stats/shipped.py
# What a call ships: its commits, or a post's title and text.
# ==================================================================================================

MAX_TEXT = 4000  # characters of a post or a review that a record keeps
TITLE_OPTIONS = "-t --title --subject"
BODY_OPTIONS = {"gh": "-b --body -c --comment -n --notes", "glab": "-m --message -d --description"}
BODY_FIELDS = ("body", "text", "message", "description")


def title_and_body(finding: Finding, call: Event) -> tuple[str, str]:
    """Only of what is written for people to read. The `--body` of `gh secret set` is the secret."""
    post, step = finding.post, finding.step
    is_release = finding.action[1:2] == ["release"]
    if not post or not (post.verb or is_release) or "secret" in " ".join(finding.action).lower():
        return "", ""
    if call.name not in SHELL_TOOLS:
        fields = call.input
    elif step.program in BODY_OPTIONS and finding.action[1:] != ["api"]:
        fields = option_fields(step, post.verb)
    else:
        fields = request_fields(post.text)
    names = (
        (*BODY_FIELDS, "content") if post.verb == "message" else BODY_FIELDS
    )  # elsewhere, that is a file's
    bodies = [known_text(fields.get(name)) for name in names]
    return known_text(fields.get("title")), next(filter(None, bodies), "")


def option_fields(step: Invocation, verb: str) -> dict[str, Any]:
    switches = (
        ("-c", "--comment") if "review" in step.command[:2] else ()
    )  # for `close` they take a text
    options = Options(
        [arg for arg in step.command if arg not in switches], TOOLS[step.program].value_options
    )
    names = BODY_OPTIONS[step.program]
    if verb != "comment":
        names = names.removeprefix("-m ")  # a milestone
    body = (
        step.stdin if options.value("-F --body-file --notes-file") == "-" else options.value(names)
    )
    return {"title": options.value(TITLE_OPTIONS), "body": body}


def request_fields(text: str) -> dict[str, Any]:
    """The fields of an API call or a webhook: `name=value` lines, or a JSON object."""
    fields: dict[str, Any] = dict(re.findall(r"(?m)^(\w+)=(?!@)(.*)", text))
    return fields | json_object(text[text.find("{") : text.rfind("}") + 1])


def known_text(value: object) -> str:
    text = string(value).strip()
    return "" if text.startswith(UNKNOWN) else text[:MAX_TEXT]


def posted_text(reason: str) -> str:
    """The start of a file whose text is posted. The stats open no file, but the denial quotes it."""
    found = POSTED_TEXT_LINE.search(reason)
    return unescaped(found[1]) if found else ""


def typed_subjects(call: Event) -> list[str]:
    """Of the commits that a line makes before it pushes, newest first. No denial has them."""
    steps = call.steps() if "commit" in text_field(call, "command") else []
    pushes = [index for index, step in enumerate(steps) if step.git_subcommand == "push"]
    commits = [step for step in steps[: max(pushes, default=0)] if step.git_subcommand == "commit"]
    messages = [
        known_text(nth(step.git_options().values("-m --message")) or step.stdin) for step in commits
    ]
    return [message.partition("\n")[0] for message in reversed(messages) if message]


def commits_in(call: Event, reason: str = "", is_changed: bool = False) -> Commits:
    """A denial tells the size as it was at the block, so that of a commit still to be made is lost by an edit."""
    subjects = typed_subjects(call)
    number = len(subjects)
    if listed := COMMITS_LINE.search(reason):
        number += int(listed["count"])
        subjects += map(unescaped, COMMIT_ITEM.findall(listed["commits"]))
    commits = Commits(number, tuple(subjects), are_new=RENEWED in reason)
    if not number or commits.are_new or (is_changed and COMMITS_IN_LINE in reason):
        return commits
    # A pull request on the same line holds the push's commits again, so only the first of each kind counts.
    sizes = [found.groupdict() for pattern in SIZE_LINES if (found := pattern.search(reason))]
    added, removed = (
        [int(size[side]) for size in sizes if side in size] for side in ("added", "removed")
    )
    return commits._replace(
        added=sum(added) if added else None, removed=sum(removed) if removed else None
    )


# ==================================================================================================
# stats/showing.py
# A record's text, made safe to show. Beyond what a denial masks, it leaves out the values of options.
# ==================================================================================================

# In a review, an option's value cannot be told from the next word of the sentence. These surely are values.
VALUE_IN_PROSE = re.compile(
    r"""(?ix) (?<![\w-])
    ( --?[a-z][\w.-]*=                                        # --name=value
    | --?[a-z][\w-]*\ [\w.-]+=                                # -o name=value
    | --[\w-]*(?:pass|pw|secret|token|key|auth|body)[\w-]*\   # --db-pass value
    ) (?: '[^']*' | "[^"]*" | \S+ )"""
)


def without_values(command: str) -> str:
    """A command that a denial quotes, perhaps after those that led to it. Older versions left the values in."""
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
    return masked_line(VALUE_IN_PROSE.sub(r"\1…", " ".join(text.split())), limit)


def shown_warning(warning: Warned) -> str:
    is_command = warning.trouble.startswith(ABOUT_A_COMMAND)
    return masked_line(
        f'"{without_values(warning.subject) if is_command else warning.subject}" {warning.trouble}',
        300,
    )


def shown_title(action: Action) -> str:
    """A post's title, or else its first words."""
    return shown_prose(action.title, 100) if action.title else shown_prose(action.body, 60)


def shown_name(action: Action) -> str:
    return f"{masked_line(action.name, 100)} {masked_line(action.target)}".strip()


def shown_in_full(action: Action) -> str:
    title = shown_title(action)
    return f'{shown_name(action)} "{title}"' if title else shown_name(action)


# ==================================================================================================
# stats/actions.py
# What a gated call does, going by its text and its denial.
# ==================================================================================================

FIRST_KINDS = {
    "push": "git push",
    "pr": "gh pr",
    "issue": "gh issue",
    "prod": "production",
}  # in order of precedence
LEASE = "--force-with-lease"

# Lines of the commonest readers, with no expansion and no redirect to a file, need no parsing.
READER = (
    r"(cd|ls|cat|head|tail|grep|rg|wc|echo|pwd|git (status|log|diff|show))"
    r"( [^;&|<>`$()\n]*)?((?<= 2)>(&1|/dev/null) ?)?"
)
PLAIN_READING = re.compile(rf"{READER}((;|&&|\|\|?) ?{READER})*")


@cache
def default_config() -> Config:
    """The kind of a past block must not depend on today's settings."""
    return Config(own=False)


@lru_cache(maxsize=2000)
def command_findings(tool: str, command: str, folder: str, config: Config) -> list[Finding]:
    """Agents repeat their commands."""
    if not config.commands and PLAIN_READING.fullmatch(command):
        return []
    return Judge(tool, {"command": command}, folder, config).findings


def findings_of(call: Event, config: Config) -> list[Finding]:
    if call.name in SHELL_TOOLS:
        findings = command_findings(call.name, text_field(call, "command"), call.folder, config)
    else:
        findings = Judge(call.name, call.input, call.folder, config).findings
    return [finding for finding in findings if finding.verdict != "pass"]


def typed_switches(push: Invocation) -> list[str]:
    """The gate takes a lease for any other force. A `--force` or a `+` beside it does override it."""
    options = push.git_options()
    overrides = options.has("-f --force --mirror") or any(
        spec.startswith("+") for spec in options.operands
    )
    return [
        LEASE if switch == "--force" and not overrides else switch
        for switch in push_switches(options)
    ]


def target_of(finding: Finding) -> str:
    """No more than the gate itself would show, since other operands may be secret, and no option's value."""
    words = [
        word.partition("=")[0] if word.startswith("-") else word for word in finding.target.split()
    ]
    call = finding.step
    if call.git_subcommand == "push":
        words += typed_switches(call)
    if finding.post and call.program in TOOLS:  # `--title` says nothing without its value
        value_options = {name for name, value in tool_options(call).given if value}
        words = [word for word in words if word not in value_options]
    if finding.rule != "runner":
        words += finding.paths[:2]
    if finding.post and finding.post.repository:
        words += ["in", finding.post.repository]
    if finding.host:
        words += ["on", finding.host]
    return " ".join(words)


def action_of(finding: Finding, call: Event) -> Action:
    kind = finding.post.noun if finding.post and finding.post.noun else finding.rule
    return Action(
        kind, " ".join(finding.action), target_of(finding), *title_and_body(finding, call)
    )


def actions_of(call: Event) -> list[Action]:
    findings = findings_of(call, default_config())
    return [
        action_of(finding, call) for finding in findings if finding.rule not in FINER_PUSH_RULES
    ]


def with_others(action: Action, actions: list[Action]) -> Action:
    others = dict.fromkeys(other for other in actions if other != action)
    return action._replace(also=tuple(others)[:20])


def named_actions(call: Event, reason: str) -> list[Action]:
    """From the command where its text shows them. The denial adds what a script runs."""
    found = [
        Action(rule, without_values(name.strip("`"))) for name, rule in FOUND_LINE.findall(reason)
    ]
    if not found:
        return actions_of(call)
    kinds = {action.kind for action in found}
    if "forge" in kinds:
        kinds |= {"pr", "issue"}
    if kinds.intersection(FINER_PUSH_RULES):
        kinds.add("push")
    return [action for action in actions_of(call) if action.kind in kinds] or found


def guessed_action(call: Event, reason: str) -> Action:
    """For an older hook's denial of a command whose text shows nothing that is gated."""
    text = text_field(call, "command") + "".join(OLDER_SIGNS.findall(reason))
    for kind, sign in (*FIRST_KINDS.items(), ("runner", "runner")):
        if sign in text:
            return Action(kind, sign)
    return Action("other", "other")


def precedence(action: Action) -> int:
    order = ["reset-hard", *FIRST_KINDS]
    return order.index(action.kind) if action.kind in order else len(order)


def blocked_action(call: Event, reason: str) -> Action:
    actions = named_actions(call, reason) or [guessed_action(call, reason)]
    return with_place(with_others(min(actions, key=precedence), actions), reason)


def with_place(action: Action, reason: str) -> Action:
    """A push's destination as git told it to the gate, which says more than a bare `git push`."""
    places = DESTINATION_LINE.findall(reason)
    if action.kind not in PUSH_RULES or not places:
        return action
    words = [", ".join(f"{remote.partition(' (')[0]} {refs}" for remote, refs in places)]
    typed = [
        word for other in (action, *action.also) for word in f"{other.name} {other.target}".split()
    ]
    if LEASE in typed and "--force" not in typed and "-f" not in typed:
        words.append(LEASE)
    else:
        words += [
            f"(FORCES {refs})" if refs else "(FORCES)" for refs in FORCE_SENTENCE.findall(reason)
        ]
    words += [f"(DELETES {refs})" for refs in DELETION_SENTENCE.findall(reason)]
    return action._replace(kind="push", target=" ".join(words).replace('"', ""))


def has_failed(call: Event, result: Event | None) -> bool:
    if not result:
        return False
    if FAILED_TIDYING.search(result.text):
        actions = actions_of(call)
        if (
            actions and actions[-1].name == "gh pr merge"
        ):  # so the exit status kept nothing else from going out
            return bool(FAILURE.search(FAILED_TIDYING.sub("", result.text)))
    return result.failed or bool(FAILURE.search(result.text))


def link_in(result: Event | None) -> str:
    found = NEW_PAGE.search(result.text[-2000:]) if result else None
    return found[1] if found else ""


def written_review(call: Event) -> str:
    """The review in a call's description."""
    description = text_field(call, "description")
    return description if is_written_review(description) else ""


def review_echoed_by(call: Event) -> str:
    text = echoed_text(call.steps()) if "risks" in text_field(call, "command").lower() else ""
    return text.strip() if is_written_review(text) else ""


# ==================================================================================================
# stats/morning.py
# The list: what needs the user, then each gated call.
# ==================================================================================================

DETAIL = " " * 9
NEVER_RAN = {
    "hard block": "hard block",
    "ask": "left for you",
    "split": "dropped when told to split the line",
}
RAN_AT_ONCE = {
    "series": " as part of a series",
    "resend": " as a resend",
    "scan": " after a scan",
    "ask": " under a rule that asks you",
    "no block": " with no block",
}


def needs_of(call: GatedCall) -> list[str]:
    """Why the user should look at a call."""
    needs = ["accepted"] if call.ending.accepted else []
    if call.ending.failed:
        needs.append("failed")
    elif call.ending.is_dropped():
        needs.append(call.answer if call.answer in ("hard block", "ask") else "dropped")
    return needs


def ran_later(call: GatedCall, later: list[GatedCall]) -> bool:
    """Whether the same session sent the same thing after all."""
    if not call.ending.failed and not call.ending.is_dropped():
        return False
    sent = (other.action for other in later if other.ending.ran and not other.ending.failed)
    return any(action.is_like(call.action) and action.title == call.action.title for action in sent)


def shown_review(call: GatedCall) -> str:
    """Without its `Accept:` lines, which are shown with their warnings."""
    reviews = call.ending.reviews
    if call.ending.accepted:
        reviews = tuple(re.sub(r"(?im)^\W*accept\W*:.*", "", review) for review in reviews)
    return " | ".join(shown_prose(review, 600 if len(reviews) == 1 else 300) for review in reviews)


def commits_row(commits: Commits) -> dict[str, Any] | None:
    if not commits.number:
        return None
    subjects = [shown_prose(subject, 72) for subject in commits.subjects[:5]]
    sizes = {"added": commits.added, "removed": commits.removed}
    return {"count": commits.number, "subjects": subjects, **sizes, "only_new": commits.are_new}


def list_row(call: GatedCall, later: list[GatedCall]) -> dict[str, Any]:
    """All text from the transcript is masked here."""
    ending = call.ending
    return {
        "time": call.time and call.time.isoformat(timespec="seconds"),
        "project": call.project,
        "session": call.session,
        "action": masked_line(call.action.name, 100),
        "target": masked_line(call.action.target),
        "title": shown_title(call.action),
        "commits": commits_row(call.commits),
        "also": [shown_in_full(action) for action in call.action.also],
        "link": masked_line(ending.link),
        "gate": call.answer,
        "warnings": [shown_warning(warning) for warning in ending.warnings],
        "accepted": [
            {"warning": shown_warning(warning), "reason": shown_prose(reason, 300)}
            for warning, reason in ending.accepted
        ],
        "review": shown_review(call),
        "outcome": ending.outcome(),
        "ran": ending.ran,
        "ran_later": ran_later(call, later),
        "edited": [masked_line(name) for name in ending.edited],
        "needs_you": needs_of(call),
    }


def list_rows(calls: list[GatedCall]) -> list[dict[str, Any]]:
    rows = []
    later: dict[str, list[GatedCall]] = {}  # by session
    in_order = sorted(calls, key=lambda call: call.time.timestamp() if call.time else 0)
    for call in reversed(in_order):
        rows.append(list_row(call, later.setdefault(call.session, [])))
        later[call.session].append(call)
    rows.reverse()
    return rows


def headline(row: dict[str, Any]) -> str:
    outcome: str = row["outcome"]
    if row["ran"]:
        outcome += ", then ran" if outcome == "changed first" else RAN_AT_ONCE.get(row["gate"], "")
    else:
        outcome = NEVER_RAN.get(row["gate"], outcome)
    if row["ran_later"]:
        outcome += "; a later try ran"
    title = f'"{row["title"]}"' if row["title"] else ""
    return " ".join(filter(None, [row["action"], row["target"], title])) + ": " + outcome


def commits_line(commits: dict[str, Any]) -> str:
    line = counted(commits["count"], "new commit" if commits["only_new"] else "commit")
    if commits["added"] is not None:
        line += f", +{commits['added']}"
    if commits["removed"] is not None:
        line += f" -{commits['removed']}"
    if subjects := commits["subjects"]:
        line += ": " + ", ".join(f'"{subject}"' for subject in subjects)
        if commits["count"] > len(subjects):
            line += f" and {commits['count'] - len(subjects)} more"
    return line


def details(row: dict[str, Any]) -> Iterator[str]:
    if row["commits"]:
        yield commits_line(row["commits"])
    yield from (f"Also: {other}" for other in row["also"])
    accepted = [acceptance["warning"] for acceptance in row["accepted"]]
    for warning in row["warnings"]:
        label = "Fixed" if row["ran"] else "Warning"
        yield f"{'Accepted' if warning in accepted else label}: {warning}"
    if row["link"]:
        yield "At: " + row["link"]
    if row["edited"]:
        yield masked_line("Edited: " + ", ".join(row["edited"]), 300)
    if row["review"]:
        yield "Review: " + row["review"]
    elif row["ran"] and row["gate"] in ("block", "no block"):  # no other call is meant to have one
        yield "Review: none"


def needs_you(rows: list[dict[str, Any]]) -> Iterator[str]:
    wanting = [row for row in rows if row["needs_you"]]
    yield "Needs you" if wanting else "Nothing needs you."
    for row in wanting:
        yield f"  {(row['time'] or 'undated')[:16].replace('T', ' ')}  {row['project']}  {headline(row)}"
        for acceptance in row["accepted"]:
            yield f"{DETAIL}Accepted: {acceptance['warning']}"
            yield (
                f"{DETAIL}Because: {acceptance['reason']}"
                if acceptance["reason"]
                else f"{DETAIL}No reason was given."
            )
        if not row["ran"]:
            yield from (f"{DETAIL}Warning: {warning}" for warning in row["warnings"])


def list_screen(rows: list[dict[str, Any]]) -> str:
    def heading(row: dict[str, Any]) -> str:
        return f"{(row['time'] or 'undated')[:10]}  {row['project']}"

    lines = list(needs_you(rows))
    for title, group in groupby(sorted(rows, key=heading), heading):
        lines += ["", title]
        for row in group:
            lines.append(f"  {(row['time'] or '')[11:16]:5}  {headline(row)}")
            lines += [DETAIL + detail for detail in details(row)]
    return "\n".join(lines)


# ==================================================================================================
# stats/window.py
# The events around one block: its call, its reviews and its retries.
# ==================================================================================================

EVENTS_AFTER = 60  # how far after a block a review counts for its bucket
MAX_CALLS_AT_ONCE = 200  # events between a call and its result


class Story:
    """The events around one denial, read only as far as they are needed."""

    def __init__(self, file: BinaryIO, line: list[Event], index: int, end: int) -> None:
        """The denial is event `index` of a line that ends at offset `end`."""
        denial, self.file = line[index], file
        self.earlier = chain(reversed(line[:index]), events_before(file, denial.offset))
        self.later = chain(line[index + 1 :], events_after(file, end))
        self.events, self.at = [denial], 0  # `at` is the index of the denial
        self.call = Event({}, {}, 0)
        while self.at < MAX_CALLS_AT_ONCE and self.call.kind != "call" and self.look_back():
            if self.events[0].kind == "call" and self.events[0].id == denial.id:
                self.call = self.events[0]
        # The same call again in the same message comes before the denial.
        self.twin = next(filter(self.is_retry, self.events[1 : self.at]), None)

    def is_retry(self, event: Event) -> bool:
        return (
            event.kind == "call"
            and event.name == self.call.name
            and event.identity() == self.call.identity()
        )

    def look_back(self) -> bool:
        found = list(islice(self.earlier, 1))
        self.events[:0] = found
        self.at += len(found)
        return bool(found)

    def following(self, start: int, most: int) -> Iterator[int]:
        """The indices after `start`, as far as `most` events that count."""
        index = start + 1
        while most:
            if index == len(self.events):
                self.events += islice(self.later, 1)
            if index == len(self.events):
                return
            most -= self.events[index].counts
            yield index
            index += 1

    def next_retry(self, start: int, most: int = EVENTS_AFTER - 1) -> tuple[int, bool]:
        """The index of the identical retry, or of the end of the window; and whether it is a retry."""
        index = start
        for index in self.following(start, most):
            if self.is_retry(self.events[index]):
                return index, True
        return index, False

    def result_of(self, index: int) -> Event | None:
        later = (self.events[position] for position in self.following(index, EVENTS_AFTER))
        return next(
            (
                event
                for event in later
                if event.kind == "result" and event.id == self.events[index].id
            ),
            None,
        )

    def denial_of(self, index: int) -> str:
        result = self.result_of(index)
        return result.denial() if result else ""

    def asked_advisor(self, first: int, last: int) -> bool:
        """As in the original script, a call counts even if its answer is missing."""
        calls = [index for index in range(first, last + 1) if self.events[index].name == "advisor"]
        return any(not (result and result.failed) for result in map(self.result_of, calls))

    def reviews(self, first: int, last: int, retried: bool = False) -> dict[str, str]:
        """Who reviewed among these events → what they said last. The retry's description counts too."""
        said = {"advisor": ""} if self.asked_advisor(first, last) else {}
        for review in reviews_in(self.events):
            if first <= review.at <= last:
                said[review.by] = f"Verdict: {review.verdict}" if review.verdict else review.text
        description = written_review(self.events[last]) if retried else ""
        for text in filter(
            None, [*map(review_echoed_by, self.events[first : last + 1]), description]
        ):
            said["self"] = text
        return {name: said[name] for name in REVIEWERS if name in said}

    def first_reviews(self) -> tuple[str, dict[str, str]]:
        """The bucket, "" where there was no review, and the reviews that decide it."""
        if reviews := self.reviews(self.at + 1, *self.next_retry(self.at)):
            return "after", reviews
        missing = EVENTS_BEFORE - sum(event.counts for event in self.events[: self.at])
        # A result at the window's edge may be a reviewer's, so go on to its call.
        while (
            (missing > 0 or self.events[0].kind == "result")
            and self.at < MAX_CALLS_AT_ONCE
            and self.look_back()
        ):
            missing -= self.events[0].counts
        reviews = self.reviews(window_start(self.events, self.at), max(self.at - 1, 0))
        return "before" if reviews else "", reviews

    def runs_late(self, index: int) -> bool:
        """Whether the identical command ran beyond the window, as after a long fix. It searches the bytes."""
        command = text_field(self.call, "command")
        if not command:
            return False
        for line, start, end in lines_with(
            self.file, spellings(command), self.events[index].offset, MAX_WAIT
        ):
            for call in filter(self.is_retry, events_in_line(line, start)):
                later = islice(events_after(self.file, end), EVENTS_AFTER)
                return took_effect(
                    call, next((event for event in later if event.id == call.id), None)
                )
        return False

    def last_attempt(self) -> tuple[int, bool, list[str]]:
        """The retry that was not sent back for a review, whether there is one, and the refusals before it."""
        index, retried = (
            (self.events.index(self.twin), True) if self.twin else self.next_retry(self.at)
        )
        refusals = []
        while retried and (reason := self.denial_of(index)).startswith(NO_REVIEW_PREFIX):
            refusals.append(reason)
            index, retried = self.next_retry(max(index, self.at))
        if not retried and self.runs_late(index):
            index, retried = self.next_retry(index, most=10_000)
        return index, retried, refusals

    def is_rewording(self, index: int, blocked: list[Action]) -> bool:
        """A line that had to be split, or a refused retry, is followed by another try."""
        if self.events[index].kind != "call" or not blocked:
            return False
        is_alike = any(
            action.is_like(other) for action in actions_of(self.events[index]) for other in blocked
        )
        return is_alike and not self.denial_of(index).startswith((SPLIT_PREFIX, NO_REVIEW_PREFIX))

    def next_attempt(self) -> tuple[int | None, list[str]]:
        """The index of the last identical retry, or else of a reworded one; and the refusals before it."""
        index, retried, refusals = self.last_attempt()
        if retried:
            return index, refusals
        blocked = actions_of(self.call)
        return next(
            (at for at in range(self.at + 1, index + 1) if self.is_rewording(at, blocked)), None
        ), refusals

    def calls_until(self, attempt: int) -> Iterator[tuple[Event, Event | None]]:
        """The calls that took effect since the block, each with its result."""
        for index in range(self.at + 1, attempt):
            call = self.events[index]
            if call.kind == "call" and took_effect(call, result := self.result_of(index)):
                yield call, result


# ==================================================================================================
# stats/endings.py
# What came of one block: whether it went out, what was changed first, and which warnings were accepted.
# ==================================================================================================

COMMITTING = {"commit", "merge", "rebase", "cherry-pick", "revert", "am", "pull", "reset", "apply"}
FORCING = {"--force", LEASE, "--delete", "--mirror", "--admin"}


class Attempt:
    """The last retry of a blocked call, or its rewording, and the work that was done before it."""

    def __init__(self, story: Story, index: int, reason: str) -> None:
        self.story = story
        self.index = index
        self.reason = reason  # of the block
        self.call = story.events[index]
        self.result = story.result_of(index)
        self.ran = took_effect(self.call, self.result)
        denial = story.denial_of(index)
        self.renewal = denial if BLOCK_PREFIX in denial else ""
        self.is_reworded = not story.is_retry(self.call)

    def work(self) -> Iterator[Invocation]:
        """The steps since the block. Where the line was split, its own steps are nothing new."""
        own = self.story.call.steps() if self.is_reworded else []
        for call, _ in self.story.calls_until(self.index):
            if not PLAIN_READING.fullmatch(text_field(call, "command")):
                yield from (
                    step
                    for step in call.steps()
                    if not any(is_same_step(step, other) for other in own)
                )

    def changes(self) -> tuple[tuple[str, ...], bool]:
        """The files that were edited since the block, and whether anything was changed at all."""
        blocked, steps = self.story.call, list(self.work())
        edited = {}
        for path in edited_files(steps):
            name = path.removeprefix(blocked.folder + "/")
            if (
                name != path or os.path.basename(path) in blocked.identity()
            ):  # as a body file in /tmp may be
                edited[path] = name
        has_committed = any(step.git_subcommand in COMMITTING for step in steps)
        # The very same call is blocked anew only for a new fact.
        differs = self.sends_something_else() if self.is_reworded else bool(self.renewal)
        return tuple(edited.values()), bool(edited) or has_committed or differs

    def sends_something_else(self) -> bool:
        """Whether a rewording has another text or another force than each blocked action that it is like."""
        blocked = actions_of(self.story.call)
        for action in actions_of(self.call):
            alike = [other for other in blocked if other.is_like(action)]
            if alike and all(differ_in_substance(action, other) for other in alike):
                return True
        return False

    def is_repaired(self, subject: str) -> bool:
        """Whether the failed command has passed since, or the file was changed before the line commits it."""
        for call, result in self.story.calls_until(self.index):
            steps = call.steps()
            if COMMITS_IN_LINE in self.reason and any(
                path.endswith("/" + subject) for path in edited_files(steps)
            ):
                return True
            is_rerun = any(" ".join(step.words) == subject for step in steps)
            if is_rerun and result and not result.failed and summary_in(result.text)[0] != FAILED:
                return True
        return False

    def accept_lines(self) -> dict[str, str]:
        """The key of each subject that was accepted since the block → the reason."""
        said = []
        for event in self.story.events[self.story.at + 1 : self.index]:
            if event.kind == "text":
                said.append(event.text)
            elif "accept" in text_field(event, "command").lower():
                said.append(echoed_text(event.steps()))
        said.append(text_field(self.call, "description"))
        return {
            subject_key(subject): reason
            for text in said
            for subject, reason in acceptances_in(text)
        }

    def acceptance(self, warning: Warned, review: str) -> Acceptance | None:
        """For a call that ran. None where the warning was fixed."""
        if warning.is_accepted_by_name:
            name = warning.subject.lower()
            naming = [
                sentence
                for sentence in re.split(r"\n|(?<=\.) ", review)
                if name in sentence.lower()
            ]
            is_taken_up = name in review.lower() or self.index == self.story.at + 1
            is_accepted = is_taken_up and not self.is_repaired(warning.subject)
            return Acceptance(warning, nth(naming, -1)) if is_accepted else None
        if reason := self.accept_lines().get(subject_key(warning.subject)):
            return Acceptance(warning, reason)
        # A gate that asks for the line lets the call go without it only once the warning is gone.
        if ACCEPT_FORM_LINE.search(self.reason) or self.is_repaired(warning.subject):
            return None
        return Acceptance(warning, "")

    def settled(
        self, warnings: tuple[Warned, ...], review: str
    ) -> tuple[int, tuple[Acceptance, ...]]:
        """How many warnings were fixed, and which were accepted. One that a new block repeats is counted there."""
        if self.renewal:
            return len(set(warnings) - set(warnings_in(self.renewal))), ()
        if not self.ran:
            return 0, ()
        accepted = tuple(filter(None, (self.acceptance(warning, review) for warning in warnings)))
        return len(warnings) - len(accepted), accepted


def is_same_step(step: Invocation, other: Invocation) -> bool:
    if step.git_subcommand:
        return step.git_subcommand == other.git_subcommand
    return (step.words, step.stdin, list(step.outputs)) == (
        other.words,
        other.stdin,
        list(other.outputs),
    )


def differ_in_substance(action: Action, other: Action) -> bool:
    """A text that only one of them shows may be the same text in a file."""
    texts = [(action.title, other.title), (action.body, other.body)]
    if any(ours and theirs and ours.split() != theirs.split() for ours, theirs in texts):
        return True
    return FORCING.intersection(action.target.split()) != FORCING.intersection(other.target.split())


def edited_files(steps: list[Invocation]) -> list[str]:
    """The local files that these are known to write or remove."""
    return [path for step in steps for host, path in changed_paths(step) if not host]


def with_reviews(ending: Ending, reviews: dict[str, str]) -> Ending:
    said = [
        text if name == "self" else f"{name}: {text or 'consulted'}"
        for name, text in reviews.items()
    ]
    return ending._replace(
        reviewer=next(iter(reviews), ""), reviews=tuple(text[:MAX_TEXT] for text in said)
    )


def reviews_of_dropped(story: Story, bucket: str, reviews: dict[str, str]) -> dict[str, str]:
    """A review that follows the next block is that one's."""
    for index in story.following(story.at, EVENTS_AFTER - 1) if bucket == "after" else ():
        if story.events[index].denial().startswith(BLOCK_PREFIX):
            return story.reviews(story.at + 1, index)
    return reviews


def ending_of(
    story: Story, reason: str, bucket: str, reviews: dict[str, str]
) -> tuple[Ending, Event | None]:
    """What came next, and the call with which it did."""
    index, refusals = story.next_attempt()
    told = "\n".join(
        [reason, *refusals]
    )  # a reviewer's unheeded `Verdict: fix` is a warning only in a refusal
    ending = Ending(caught=bool(refusals), warnings=tuple(warnings_in(told)))
    if index is None:
        ending = with_reviews(ending, reviews_of_dropped(story, bucket, reviews))
        # With no retry to use it, a review from before the block was most likely of something else.
        return ending._replace(reviews=()) if bucket == "before" else ending, None
    attempt = Attempt(story, index, told)
    went_on = attempt.ran or bool(attempt.renewal)
    edited, changed = attempt.changes()
    reviews = reviews | story.reviews(story.at + 1, index, retried=True)
    fixed, accepted = attempt.settled(ending.warnings, reviews.get("self", ""))
    ending = ending._replace(
        ran=attempt.ran,
        failed=attempt.ran and has_failed(attempt.call, attempt.result),
        changed=went_on and changed,
        reworded=went_on and attempt.is_reworded,
        edited=edited,
        fixed=fixed,
        accepted=accepted,
        link=link_in(attempt.result),
    )
    return with_reviews(ending, reviews), attempt.call


# ==================================================================================================
# stats/blocks.py
# The blocks in a transcript, and their counts.
# ==================================================================================================

def calls_advisor(path: str) -> bool:
    """Whether the session used the advisor. A subagent's session is its parent's too."""
    for file_path in filter(os.path.isfile, {path, path.rpartition("/subagents/")[0] + ".jsonl"}):
        with open(file_path, "rb") as file:
            lines = (found for found in lines_with(file, ['"advisor"']) if b'"name"' in found[0])
            if any(
                event.name == "advisor"
                for line, start, _ in lines
                for event in events_in_line(line, start)
            ):
                return True
    return False


def denials_in(
    file: BinaryIO, mark: str, needles: set[str], period: Period
) -> Iterator[tuple[Story, Event, str]]:
    for line, start, end in lines_with(file, needles):
        events = (
            events_in_line(line, start)
            if b'"is_error"' in line or b"hook_blocking_error" in line
            else []
        )
        for index, denial in enumerate(events):
            reason = denial.denial(mark, ASKED)
            if answer_in(reason, mark) and period.holds(local_time(denial)):
                yield Story(file, events, index, end), denial, reason


def blocks_in(
    root: str,
    mark: str,
    period: Period,
    path: str,
    others: Sequence[str] = (),
    for_list: bool = False,
) -> list[GatedCall]:
    """The blocks, and the denials that start in these `others` ways. Each costs one more search of every byte."""
    needles = {*spellings(mark), *others}
    blocks: dict[str, GatedCall] = {}
    has_advisor = cache(calls_advisor)
    with open(path, "rb") as file:
        for story, denial, reason in denials_in(file, mark, needles, period):
            where = (local_time(denial), project_name(root, path, denial.folder), session_of(path))
            action = blocked_action(story.call, reason)
            block = GatedCall(
                denial.id or f"{path}:{denial.offset}", *where, action, answer_in(reason, mark)
            )
            last_call = story.call
            if block.answer == "block":
                bucket, reviews = story.first_reviews()
                bucket = bucket or ("none_with_tool" if has_advisor(path) else "none_no_tool")
                ending, retry = ending_of(story, reason, bucket, reviews)
                block = block._replace(
                    bucket=bucket, ending=ending, retry=retry.id if retry else ""
                )
                last_call = retry if retry and ending.ran else story.call
            else:
                block = block._replace(ending=Ending(warnings=tuple(warnings_in(reason))))
            blocks[block.id] = with_cargo(block, last_call, reason) if for_list else block
    return list(blocks.values())


def with_cargo(block: GatedCall, call: Event, reason: str) -> GatedCall:
    """What shipped, by the call that went out: its words may not be those that were blocked."""
    action = block.action
    sent = next((other for other in actions_of(call) if other.is_like(action)), action)
    body = sent.body or ("" if block.ending.changed else posted_text(reason))
    return block._replace(
        action=action._replace(title=sent.title, body=body),
        commits=commits_in(call, reason, block.ending.changed),
    )


def distinct(calls: Iterable[GatedCall]) -> list[GatedCall]:
    """A forked session copies its history. Keep the copy that shows most of what came next."""
    kept: dict[str, GatedCall] = {}
    for call in calls:
        copies = (kept.get(call.id, call), call)
        kept[call.id] = max(
            copies, key=lambda copy: (copy.ending.tallied() != "dropped", copy.bucket == "after")
        )
    return list(kept.values())


def tally(values: Iterable[str], keys: Iterable[str] = ()) -> dict[str, int]:
    """The count of each of the keys, or with no keys, of each value, the commonest first."""
    counts = Counter(values)
    return {key: counts[key] for key in keys} if keys else dict(counts.most_common())


def effects(endings: list[Ending]) -> dict[str, int]:
    """What the gate did."""
    return {
        "changed_or_dropped": sum(ending.changed or ending.is_dropped() for ending in endings),
        "warnings_fixed": sum(ending.fixed for ending in endings),
        "warnings_accepted": sum(len(ending.accepted) for ending in endings),
        "went_out_unreviewed": sum(ending.ran and not ending.reviewer for ending in endings),
    }


def summary(everything: list[GatedCall], period: Period) -> dict[str, Any]:
    blocks = [block for block in everything if block.bucket]
    endings = [block.ending for block in blocks]
    days = Counter(str(block.time.date()) for block in blocks if block.time)
    return {
        "blocks": len(blocks),
        "days": len(days),
        **effects(endings),
        "hard_blocks": sum(call.answer == "hard block" for call in everything),
        "by_type": tally(block.action.kind for block in blocks),
        "review": tally((block.bucket for block in blocks), BUCKETS),
        "reviewers": tally((ending.reviewer for ending in endings), REVIEWERS),
        "outcomes": tally((ending.tallied() for ending in endings), OUTCOMES),
        "by_project": tally(block.project for block in blocks),
        "by_day": dict(sorted(days.items())),
        "since": str(period.first) if period.first else min(days, default=None),
        "until": str(period.last) if period.last else max(days, default=None),
    }


# ==================================================================================================
# stats/replay.py
# What today's gate would have said to past calls, and which of them ran without a denial.
# ==================================================================================================

UNSURE_RULES = ("discard", *FINER_PUSH_RULES)  # only git can say whether they hold
MAX_WAITING = 20  # some calls never get a result


class Replayed(NamedTuple):
    id: str
    rule: str = ""  # the strictest; "" where the gate would pass it
    verdict: str = ""
    example: str = ""  # of that rule, and safe to show
    call: GatedCall | None = None
    is_sure: bool = False  # whether the text alone shows that it is gated


@cache
def config_in(folder: str) -> Config:
    return Config([project_root(folder), folder] if folder.startswith("/") else [])


def is_soon_after(earlier: datetime | None, moment: datetime | None) -> bool:
    return bool(earlier and moment and (moment - earlier).total_seconds() <= SERIES_SECONDS)


class Replay:
    """One transcript's shell calls, MCP calls and edits, each with today's verdict and with what happened to it."""

    def __init__(self, root: str, period: Period, path: str) -> None:
        self.root = root
        self.period = period
        self.path = path
        self.records: list[Replayed] = []
        self.waiting: dict[
            str, tuple[int, Event]
        ] = {}  # a gated call's id → its record's index, and the call
        self.blocked: set[str] = set()
        self.echo = ""  # the review that the next gated call may use
        self.released_at: datetime | None = None
        self.pushes: list[
            tuple[datetime | None, Action]
        ] = []  # those released since the last commit

    def read(self) -> list[Replayed]:
        with open(self.path, "rb", buffering=CHUNK) as file:
            for line in iter(partial(file.readline, MAX_LINE), b""):
                if b'"tool_use"' in line or (self.waiting and self.is_awaited(line)):
                    for event in events_in(line, 0):
                        self.take(event)
        return self.records

    def is_awaited(self, line: bytes) -> bool:
        """Results are most of a transcript's bytes, and only those of gated calls are decoded."""
        return any(id.encode("utf-8", "replace") in line for id in self.waiting)

    def take(self, event: Event) -> None:
        if event.kind == "result" and event.id in self.waiting:
            self.finish(event, *self.waiting.pop(event.id))
        elif event.kind == "call" and (
            event.name in SHELL_TOOLS + EDIT_TOOLS or event.name.startswith("mcp__")
        ):
            self.echo = review_echoed_by(event) or self.echo
            findings = findings_of(event, config_in(event.folder))
            if self.pushes and not findings and "commit" in text_field(event, "command"):
                self.pushes.clear()
            moment = local_time(event)
            if findings and self.period.holds(moment):
                self.start(event, moment, findings)
            elif event.name not in EDIT_TOOLS and self.period.holds(
                moment
            ):  # other edits would swamp the share
                self.records.append(Replayed(event.id))

    def why_unblocked(
        self, findings: list[Finding], action: Action, review: str, moment: datetime | None
    ) -> str:
        """Why the gate may have let a call run at once, if it did."""
        if findings[0].verdict in ("scan", "ask"):
            return findings[0].verdict
        is_small = all(finding.post and finding.post.is_small for finding in findings)
        if is_small and review and is_soon_after(self.released_at, moment):
            return "series"
        only_pushes = all(finding.rule in PUSH_RULES for finding in findings)
        if only_pushes and any(
            is_soon_after(at, moment) and push.is_like(action) for at, push in self.pushes
        ):
            return "resend"
        return "no block"

    def start(self, call: Event, moment: datetime | None, findings: list[Finding]) -> None:
        sure = [finding for finding in findings if finding.rule not in UNSURE_RULES]
        shown = sure or findings
        others = [action_of(finding, call) for finding in shown if finding.step != shown[0].step]
        action = with_others(action_of(shown[0], call), others)
        review, self.echo = written_review(call) or self.echo, ""
        where = (moment, project_name(self.root, self.path, call.folder), session_of(self.path))
        answer = self.why_unblocked(shown, action, review, moment)
        ending = Ending(reviews=(review[:MAX_TEXT],) if review else ())
        gated = GatedCall(call.id, *where, action, answer, ending=ending, commits=commits_in(call))
        self.waiting[call.id] = len(self.records), call
        if len(self.waiting) > MAX_WAITING:
            del self.waiting[next(iter(self.waiting))]
        strictest = findings[0]
        example = shown_name(action_of(strictest, call))
        self.records.append(
            Replayed(call.id, strictest.rule, strictest.verdict, example, gated, bool(sure))
        )

    def finish(self, result: Event, index: int, call: Event) -> None:
        record = self.records[index]
        assert record.call
        if BLOCK_PREFIX in result.denial():
            self.blocked.add(call.identity())
        elif result.refused or result.denial():
            return
        elif call.identity() in self.blocked:
            self.blocked.remove(call.identity())
            self.released_at = local_time(result)
            actions = (record.call.action, *record.call.action.also)
            self.pushes += [
                (self.released_at, action) for action in actions if action.kind in PUSH_RULES
            ]
        else:
            ending = record.call.ending._replace(
                ran=True, failed=has_failed(call, result), link=link_in(result)
            )
            self.records[index] = record._replace(call=record.call._replace(ending=ending))


def replay_in(root: str, period: Period, path: str) -> list[Replayed]:
    return Replay(root, period, path).read()


def listed_in(root: str, mark: str, period: Period, path: str) -> list[GatedCall]:
    """The denials, and the gated calls that ran without one."""
    denied = blocks_in(root, mark, period, path, (HARD_PREFIX, ASKED, SPLIT_PREFIX), for_list=True)
    records = replay_in(root, period, path)
    retries = {block.retry for block in denied}
    unblocked = [
        record.call
        for record in records
        if record.call and record.is_sure and record.id not in retries
    ]
    tries = [record.call for record in records if record.call]
    rows = [call for call in denied if call.answer != "split" or not is_tried_again(call, tries)]
    return rows + [call for call in unblocked if call.ending.ran]


def is_tried_again(joined: GatedCall, tries: list[GatedCall]) -> bool:
    """A line that had to be split needs no row where a later try has one."""
    later = list(dropwhile(lambda call: call.id != joined.id, tries))[1:]
    return any(
        action.is_like(joined.action)
        for call in later
        for action in (call.action, *call.action.also)
    )


def replay_summary(records: Iterable[Replayed]) -> dict[str, Any]:
    seen: set[int] = set()  # hashes take less memory than a month of ids
    rules: dict[str, dict[str, Any]] = {}
    for record in records:
        if record.call and hash(record.id) not in seen:
            empty = {
                "verdict": record.verdict,
                "commands": 0,
                "ran_unblocked": 0,
                "examples": [],
                "unblocked": [],
            }
            rule = rules.setdefault(record.rule, empty)
            is_unblocked = record.call.ending.ran and record.call.answer in ("no block", "ask")
            rule["commands"] += 1
            rule["ran_unblocked"] += is_unblocked
            examples = rule["unblocked" if is_unblocked else "examples"]
            if len(examples) < 3 and record.example not in examples:
                examples.append(record.example)
        seen.add(hash(record.id))
    return {
        "commands": len(seen),
        "rules": dict(sorted(rules.items(), key=lambda entry: -entry[1]["commands"])),
    }


# ==================================================================================================
# stats/screens.py
# The counts as text for a terminal.
# ==================================================================================================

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


# ==================================================================================================
# stats/page.py
# The counts as a page to share.
# ==================================================================================================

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


# ==================================================================================================
# stats/main.py
# The command line.
# ==================================================================================================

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
