#!/usr/bin/env python3
"""advisor-gate: a Claude Code hook that asks for a review before anything irreversible leaves the machine.

Reads   the tool call on stdin; its config files; ~/.ssh/config and the kubeconfig; the session's transcript; the
        scripts, Makefiles and package.json files that a command names; the files that it would commit or post.
Writes  its answer to stdout; markers in ~/.claude/advisor-gate (ids, times and hashes, never text); scratch
        repositories in $TMPDIR while it asks about a push; its own bytecode, in ~/.cache/advisor-gate.
Runs    git and nothing else: read-only, offline, and with none of the programs that a repository can configure.

Each section uses only those before it:

    Basics      paths, files and JSON                 Rules       one invocation → findings
    Wording     sentences, masking, quoting           Requests    a call and its answer
    Git         questions under one deadline          Pushes      what git says a push would do
    Shell       text → syntax                         Transcript  lines → events
    Programs    options; wrappers, writers, readers   Reviews     what counts as one
    Tools       the table of gated commands           Test runs   the last one, and its outcome
    Walker      syntax → what could run, and where    Warnings    a look inside what goes out
    Followers   programs that run other programs      Facts       findings → what the reviewer is shown
    Tasks       Makefiles and package scripts         Markers     block once, release once
    Dispatch    each program → its follower           Decision    all that → an answer
    Effects     what an invocation changes            Entry       the clients' protocols, and `explain`
    Config      files → policy
    Discards    what a command would lose
    Forges      gh, glab and MCP calls → posts

`python3 gate.py explain 'COMMAND'` shows the steps for one command.
"""

from __future__ import annotations

# This file loads before every shell call. `json`, `re` and `subprocess` would each double that cost and `os` would
# add a tenth, so it uses the C modules beneath them. Paths that are not on every call import what they need.
import _json
import _signal  # type: ignore[import-not-found]
import marshal
import posix
import sys
import time

if sys.version_info < (3, 9):  # noqa: UP036
    print("advisor-gate is off: it needs Python 3.9 or later.", file=sys.stderr)
    sys.exit(b"COPILOT_CLI" not in posix.environ)  # Copilot would take a failure for a denial

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Iterator, Sequence
    from types import CodeType
    from typing import Any, BinaryIO, TypeVar, Union

    Word = Union[str, list["Part"]]  # a str where there is nothing to expand
    Row = TypeVar("Row")
    __cached__ = ""  # Python sets it: where this file's bytecode is kept

__version__ = "0.2.0"
__all__ = [
    "BLOCK_PREFIX",
    "CONFIG_NAME",
    "EVENTS_BEFORE",
    "FINER_PUSH_RULES",
    "HARD_PREFIX",
    "NO_REVIEW_PREFIX",
    "PUSH_RULES",
    "SHELL_TOOLS",
    "WARNING_PREFIX",
    "Config",
    "Event",
    "Finding",
    "Judge",
    "__version__",
    "config_folder",
    "conversation_id",
    "counted",
    "echoed_review",
    "edited_files",
    "events_in",
    "host_patterns",
    "invocations_in",
    "is_written_review",
    "lines_before",
    "load_later_sections",
    "mapping",
    "project_root",
    "push_switches",
    "reviews_in",
    "say",
    "state_folders",
    "summary_in",
    "tidy",
    "took_effect",
    "window_start",
]

MAX_COMMAND = 1 << 20  # characters
MAX_COMMANDS = 100_000  # in one list
MAX_DEPTH = 100  # levels of nesting or wrapping
MAX_SCRIPT = 256 << 10  # bytes of a named file that are parsed; a larger file is only searched
MAX_FILE = 1 << 20  # bytes read from one named file
MAX_FILES = 4 << 20  # and from all that a command names
MAX_CHAIN = 24  # steps in a row through aliases, targets and scripts
MAX_FOLLOWED = 200  # files followed in all
MAX_STEPS = 200  # invocations looked back on, and findings whose facts are worked out
MAX_COMMITS = 5000  # listed and scanned for one push
MAX_SCAN = 8 << 20  # bytes of one answer from git, and of files to be committed
MAX_SCANNED_FILE = 2 << 20
LARGE_FILE = 10_000_000  # bytes; a new file past this draws a warning
MAX_TRANSCRIPT = 64 << 20  # bytes read back from the end, in search of a review
MAX_TEST_SEARCH = 4 << 20  # the same, in search of a test run
EVENTS_BEFORE = 12  # how far before a block a review may lie
MARKER_SECONDS = 2 * 60 * 60
SERIES_SECONDS = 10 * 60  # in which further comments need no block
INPUT_SECONDS = 3.0
JUDGE_SECONDS = 6.0
GIT_SECONDS = 2.5
LAG_SECONDS = 0.8  # how long a retry waits for the transcript

SHELL_TOOLS = ("Bash", "Monitor", "PowerShell")
EDIT_TOOLS = ("Edit", "MultiEdit", "Write", "NotebookEdit", "apply_patch")
UNKNOWN = "\0"  # marks text that only running the command would reveal; no real word or path can hold it
SOME_OUTPUT = UNKNOWN + "…"
