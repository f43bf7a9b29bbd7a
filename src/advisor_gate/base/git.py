"""Read-only questions to git, under one deadline."""

import posix
import time
lazy import select
lazy from collections.abc import Sequence
lazy from typing import Any

from advisor_gate.base.fast_stdlib import kill_group
from advisor_gate.base.limits import MAX_COMMITS, MAX_SCAN, MAX_SCANNED_FILE
from advisor_gate.base.text import UNKNOWN, decode, encode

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
GIT_SETTINGS = f"""-c core.fsmonitor= -c core.hooksPath=/dev/null -c log.showSignature=false -c log.showRoot=true
    -c log.follow=false -c diff.relative=false -c core.quotePath=false -c core.bigFileThreshold={MAX_SCANNED_FILE}"""
CONFIG_QUESTION = ("config", "-z", "--list")
PATCH_OPTIONS = """--patch --unified=0 --no-renames --no-ext-diff --no-textconv --no-color --no-prefix --full-index
    --submodule=short""".split()


class NoAnswer(Exception):
    """git failed, is missing, took too long, or would have needed a guess."""


class Git:
    def __init__(self, seconds: float) -> None:
        self.seconds_left = seconds
        self.running: dict[
            tuple[str, ...], tuple[int, int]
        ] = {}  # a question → the process and its output's pipe
        self.answers: dict[tuple[str, ...], tuple[str, bool]] = {}

    def begin(
        self,
        folder: str,
        *args: str,
        stdin: str = "",
        environment: dict[bytes, bytes] | None = None,
    ) -> None:
        """Start on a question, so that git works on it beside the next one."""
        question = (folder, stdin, *args)
        if question in self.answers or question in self.running or self.seconds_left <= 0:
            return
        child_input, writer = posix.pipe()
        reader, child_output = posix.pipe()
        streams: list[tuple[Any, ...]] = [
            (posix.POSIX_SPAWN_DUP2, child_input, 0),
            (posix.POSIX_SPAWN_DUP2, child_output, 1),
            (posix.POSIX_SPAWN_OPEN, 2, "/dev/null", posix.O_WRONLY, 0),
        ]
        environment = environment or posix.environ | GIT_ENVIRONMENT
        try:
            with open(writer, "wb") as feed:
                with open(child_input, "rb"), open(child_output, "wb"):
                    words = list(map(encode, ["git", "-C", folder, *GIT_SETTINGS.split(), *args]))
                    child = posix.posix_spawnp(
                        "git", words, environment, file_actions=streams, setpgroup=0
                    )
                self.running[question] = child, reader
                feed.write(encode(stdin))  # each question reads all of it before it has much to say
        except OSError, ValueError:  # ValueError: a word holds UNKNOWN
            if question not in self.running:
                posix.close(reader)

    def collect(self) -> None:
        """Read all the answers at once, so that no process waits on its pipe."""
        deadline = time.monotonic() + self.seconds_left
        outputs = {reader: bytearray() for _, reader in self.running.values()}
        unfinished = set(outputs)
        while self.seconds_left > 0 and (
            readers := [pipe for pipe in unfinished if len(outputs[pipe]) < MAX_SCAN]
        ):
            for reader in select.select(readers, [], [], self.seconds_left)[0]:
                if chunk := posix.read(reader, 1 << 16):
                    outputs[reader] += chunk
                else:
                    unfinished.remove(reader)
            self.seconds_left = deadline - time.monotonic()
        while self.running:
            question, (child, reader) = self.running.popitem()
            if reader in unfinished:
                kill_group(child)
            posix.close(reader)
            self.answers[question] = (
                decode(outputs[reader]),
                not posix.waitpid(child, 0)[1] and reader not in unfinished,
            )

    def run(
        self,
        folder: str,
        *args: str,
        stdin: str = "",
        environment: dict[bytes, bytes] | None = None,
    ) -> tuple[str, bool]:
        """git's output, up to the deadline and a size; and whether that is a whole answer."""
        self.begin(folder, *args, stdin=stdin, environment=environment)
        if (folder, stdin, *args) in self.running:
            self.collect()
        return self.answers.get((folder, stdin, *args), ("", False))

    def ask(self, folder: str, *args: str, stdin: str = "") -> str:
        output, is_whole = self.run(folder, *args, stdin=stdin)
        if not is_whole:
            raise NoAnswer
        return output

    def lines(self, folder: str, *args: str, stdin: str = "") -> list[str]:
        return list(filter(None, self.ask(folder, *args, stdin=stdin).split("\n")))

    def settings(self, folder: str) -> list[tuple[str, str]]:
        """Each key and value of the config, in order. A key may repeat, and one with no value is true."""
        entries = (
            entry.partition("\n") for entry in self.run(folder, *CONFIG_QUESTION)[0].split("\0")
        )
        return [(key, value if has_value else "true") for key, has_value, value in entries]

    def without_filters(self, folder: str) -> list[str]:
        """The options that keep git from running a repository's filters when it looks at the files."""
        filters = [key for key, _ in self.settings(folder) if key.startswith("filter.")]
        if "=" in "".join(filters):
            raise NoAnswer
        return [word for key in filters for word in ("-c", key + "=")]

    def commits(self, folder: str, *revisions: str, paths: Sequence[str] = ()) -> list[str]:
        options = ("--ignore-missing", "--abbrev=8", "--format=%h %s", f"--max-count={MAX_COMMITS}")
        return self.lines(folder, "log", *options, *revisions, "--", *paths)

    def status(self, folder: str, *options: str, paths: Sequence[str] = ()) -> dict[str, str]:
        """Each changed path, from the repository's root → its two letters. A path that is not known means all."""
        usual = (
            "status",
            "--porcelain",
            "-z",
            "--no-renames",
            "--ignore-submodules=dirty",
            "-uall",
        )
        output = self.ask(
            folder, *self.without_filters(folder), *usual, *options, "--", *known_paths(paths)
        )
        return {entry[3:]: entry[:2] for entry in output.split("\0")[:-1]}


def known_paths(paths: Sequence[str]) -> Sequence[str]:
    return () if UNKNOWN in "".join(paths) else paths
