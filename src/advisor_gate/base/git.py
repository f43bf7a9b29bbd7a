"""Read-only questions to git, under one deadline."""

import posix
import time
lazy import select
lazy import tempfile
lazy from collections.abc import Sequence
lazy from typing import IO, Any

from advisor_gate.base.fast_stdlib import kill_group
from advisor_gate.base.limits import LARGE_FILE, MAX_COMMITS
from advisor_gate.base.text import UNKNOWN, decode, encode

MAX_ANSWER = 32 << 20  # bytes read from one git process
# No index lock, no network, and none of the programs that a repository's config can name.
GIT_ENVIRONMENT = {
    b"GIT_OPTIONAL_LOCKS": b"0",
    b"GIT_ALLOW_PROTOCOL": b"",
    b"GIT_NO_LAZY_FETCH": b"1",
    b"GIT_NO_REPLACE_OBJECTS": b"1",  # a push ignores them too
    b"GIT_ALLOC_LIMIT": b"32m",  # so that it fails where it would load a huge file
    b"GIT_FLUSH": b"0",  # or it writes to the pipe once for each commit
    b"LC_ALL": b"C",
}
GIT_SETTINGS = f"""-c core.fsmonitor= -c core.hooksPath=/dev/null -c log.showSignature=false
    -c log.showRoot=true -c log.follow=false -c diff.relative=false -c diff.autoRefreshIndex=false
    -c core.quotePath=false -c core.bigFileThreshold={LARGE_FILE}"""
CONFIG_QUESTION = ("config", "-z", "--list")
# A patch in one form, whatever the user's config says.
PATCH_OPTIONS = """--patch --unified=0 --no-renames --no-ext-diff --no-textconv --no-color
    --no-prefix --full-index --submodule=short""".split()


class NoAnswer(Exception):
    """git failed, is missing, took too long, or would have needed a guess."""


class Status:
    """A path's two letters in `git status`: " " unchanged, "?" untracked, "!" ignored, etc."""

    def __init__(self, index: str, tree: str) -> None:
        self.index = index  # the index against HEAD
        self.tree = tree  # the file on disk against the index


class GitProcess:
    """A running git, and what it has printed so far."""

    def __init__(self, pid: int, pipe: int, limit: int) -> None:
        self.pid = pid
        self.pipe = pipe
        self.limit = limit  # bytes of output, after which it is stopped
        self.output = bytearray()


class Git:
    """Asks git each question once. Several questions can be under way at the same time."""

    def __init__(self, seconds: float) -> None:
        self.seconds_left = seconds
        self.running: dict[tuple[str, ...], GitProcess] = {}
        self.answers: dict[tuple[str, ...], tuple[str, bool]] = {}

    def begin(
        self,
        folder: str,
        *args: str,
        stdin: str = "",
        environment: dict[bytes, bytes] | None = None,
        limit: int = MAX_ANSWER,
    ) -> None:
        """Start git on a question and return at once. `run` gives the answer."""
        question = (folder, stdin, *args)
        if question in self.answers or question in self.running or self.seconds_left <= 0:
            return
        pipe, child_output = posix.pipe()
        words = ["git", "-C", folder, *GIT_SETTINGS.split(), *args]
        try:
            with open(child_output, "wb"), input_stream(encode(stdin)) as child_input:
                streams: list[tuple[Any, ...]] = [
                    (posix.POSIX_SPAWN_DUP2, child_input.fileno(), 0),
                    (posix.POSIX_SPAWN_DUP2, child_output, 1),
                    (posix.POSIX_SPAWN_OPEN, 2, "/dev/null", posix.O_WRONLY, 0),
                ]
                pid = posix.posix_spawnp(
                    "git",
                    list(map(encode, words)),
                    environment or posix.environ | GIT_ENVIRONMENT,
                    file_actions=streams,
                    setpgroup=0,
                )
            self.running[question] = GitProcess(pid, pipe, limit)
        except OSError, ValueError:  # ValueError: a word holds UNKNOWN
            posix.close(pipe)

    def collect(self) -> None:
        """Wait for all running questions. A slow one leaves a third of the time to later ones."""
        started = time.monotonic()
        deadline = started + self.seconds_left * 2 / 3
        unfinished = {process.pipe: process for process in self.running.values()}
        while (seconds := deadline - time.monotonic()) > 0 and (
            pipes := [pipe for pipe, each in unfinished.items() if len(each.output) < each.limit]
        ):
            for pipe in select.select(pipes, [], [], seconds)[0]:
                if chunk := posix.read(pipe, 1 << 16):
                    unfinished[pipe].output += chunk
                else:
                    del unfinished[pipe]
        self.seconds_left -= time.monotonic() - started
        while self.running:
            question, process = self.running.popitem()
            is_cut = process.pipe in unfinished
            if is_cut:
                kill_group(process.pid)
            posix.close(process.pipe)
            _, exit_status = posix.waitpid(process.pid, 0)
            self.answers[question] = decode(process.output), not exit_status and not is_cut

    def run(
        self,
        folder: str,
        *args: str,
        stdin: str = "",
        environment: dict[bytes, bytes] | None = None,
        limit: int = MAX_ANSWER,
    ) -> tuple[str, bool]:
        """Return git's output, and whether git finished with success within the limits."""
        self.begin(folder, *args, stdin=stdin, environment=environment, limit=limit)
        question = (folder, stdin, *args)
        if question in self.running:
            self.collect()
        return self.answers.get(question, ("", False))

    def ask(self, folder: str, *args: str, stdin: str = "") -> str:
        """Return git's whole output, or raise NoAnswer."""
        output, is_whole = self.run(folder, *args, stdin=stdin)
        if not is_whole:
            raise NoAnswer
        return output

    def lines(self, folder: str, *args: str, stdin: str = "") -> list[str]:
        """Like `ask`, but return the lines that are not empty."""
        return list(filter(None, self.ask(folder, *args, stdin=stdin).split("\n")))

    def settings(self, folder: str) -> list[tuple[str, str]]:
        """Return each key and value of the config, in order. A key with no value is true."""
        output, _ = self.run(folder, *CONFIG_QUESTION)
        entries = (entry.partition("\n") for entry in output.split("\0"))
        return [(key, value if has_value else "true") for key, has_value, value in entries]

    def without_filters(self, folder: str) -> list[str]:
        """Return the options that keep git from running a repository's filters on its files."""
        filters = [key for key, _ in self.settings(folder) if key.startswith("filter.")]
        if "=" in "".join(filters):
            raise NoAnswer  # `-c` cannot spell such a key
        return [*("-c", key + "=") for key in filters]

    def commits(self, folder: str, *revisions: str, paths: Sequence[str] = ()) -> list[str]:
        """Return the short hash and the subject of each commit in a range, newest first."""
        options = ("--ignore-missing", "--abbrev=8", "--format=%h %s", f"--max-count={MAX_COMMITS}")
        return self.lines(folder, "log", *options, *revisions, "--", *paths)

    def statuses(self, folder: str, *options: str, paths: Sequence[str] = ()) -> dict[str, Status]:
        """Return the status of each changed path, by its name from the repository's root."""
        usual = "status --porcelain -z --no-renames --ignore-submodules=dirty -uall".split()
        output = self.ask(
            folder, *self.without_filters(folder), *usual, *options, "--", *known_paths(paths)
        )
        return {entry[3:]: Status(entry[0], entry[1]) for entry in output.split("\0")[:-1]}


def input_stream(data: bytes) -> IO[bytes]:
    """Return an open file from which a process can read the data.

    Writing to a pipe that is full would block the gate, so more than a page goes into a file.
    """
    if len(data) > 4096:
        file = tempfile.TemporaryFile()
        file.write(data)
        file.seek(0)
        return file
    reader, writer = posix.pipe()
    posix.write(writer, data)
    posix.close(writer)
    return open(reader, "rb")


def known_paths(paths: Sequence[str]) -> Sequence[str]:
    """Return the paths, or none, which git takes as all, if any of them is not known."""
    return () if UNKNOWN in "".join(paths) else paths
