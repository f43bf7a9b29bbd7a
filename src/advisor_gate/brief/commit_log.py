"""The commits that a push sends, read from `git log` so that a failure loses only its own part."""

lazy from collections.abc import Iterable, Sequence

from advisor_gate.base.git import MAX_ANSWER, Git
from advisor_gate.base.limits import MAX_COMMITS
from advisor_gate.base.text import UNKNOWN
from advisor_gate.brief.changes import (
    MAX_PATCH,
    NAMES_FORM,
    PATCH_FORM,
    Change,
    changes_digest,
    parse_diff,
    read_blobs,
)
from advisor_gate.brief.pushes import Push

# No line of a diff starts with a NUL, and the space keeps a message from ending its line with one.
COMMIT_FORMAT = "--format=%n%x00%H%x00%at %ct %P%x00%B %x00"


class Commit:
    """One commit, as `git log` prints it in COMMIT_FORMAT."""

    def __init__(self, header: str, message: str, changes: list[Change]) -> None:
        # The dates are in seconds since 1970. A rebase keeps the first, and renews the second.
        self.authored, self.committed, *self.parents = header.split()
        self.message = message
        self.changes = changes


class Log:
    """Reads the commits that the tips of a push reach. Commits go by their full hashes."""

    def __init__(self, git: Git, folder: str, push: Push) -> None:
        self.git = git
        self.folder = folder
        self.push = push
        self.commits: dict[str, Commit] = {}  # all that have been read
        self.has_all_diffs = True

    def question(self, *options: str, since: Sequence[str] = ()) -> list[str]:
        """Return the arguments for `git log`, which takes its revisions from its input."""
        usual = ("--full-history", "--ignore-missing", f"--max-count={MAX_COMMITS}", "--stdin")
        # `--max-count` would cancel a `--no-walk` that came before it.
        return ["log", *usual, *options, "--not", *since, "--", *self.push.paths]

    def subjects(self, since: list[str]) -> dict[str, str]:
        """Return the subject of each commit that `since` lacks, newest first. Raises NoAnswer."""
        tips = revisions(self.push.tips)
        # `read_new` will ask this next, so both run at once.
        self.git.begin(self.folder, *self.new_question(), stdin=tips, limit=MAX_PATCH)
        lines = self.git.lines(
            self.folder, *self.question("--format=%H %s", since=since), stdin=tips
        )
        return dict(line.split(" ", 1) for line in lines)

    def new_question(self) -> list[str]:
        """Return the arguments that print the unpublished commits, with their diffs."""
        return self.question(COMMIT_FORMAT, "--cc", *PATCH_FORM, since=self.push.published)

    def read(self, question: list[str], names: Iterable[str], limit: int) -> bool:
        """Take in each commit that git prints in full. Return whether it printed all."""
        stdin = revisions(names)
        if not stdin:
            return True
        output, is_whole = self.git.run(self.folder, *question, stdin=stdin, limit=limit)
        _, *entries = output.split("\n\0")
        for entry in entries if is_whole else entries[:-1]:
            name, header, message, diff = entry.split("\0", 3)
            self.commits[name] = Commit(header, message, parse_diff(diff, name[:8]))
        return is_whole

    def read_named(self, names: Iterable[str]) -> None:
        """Read these commits: with their diffs until one has failed, and then only their names."""
        if self.has_all_diffs:
            question = self.question(COMMIT_FORMAT, "--no-walk", "--cc", *PATCH_FORM)
            self.has_all_diffs = self.read(question, names - self.commits.keys(), MAX_PATCH)
        question = self.question(COMMIT_FORMAT, "--no-walk", "-c", *NAMES_FORM)
        self.read(question, names - self.commits.keys(), MAX_ANSWER)

    def read_new(self) -> list[str]:
        """Read the commits that are not published yet, and return them, newest first.

        Call it first. One that git could not print is returned, but is not among `commits`.
        """
        self.has_all_diffs = self.read(self.new_question(), self.push.tips, MAX_PATCH)
        names = list(self.commits if self.has_all_diffs else self.subjects(self.push.published))
        self.read_named(names)
        read_blobs(self.git, self.folder, self.changes(names))
        return names

    def changes(self, names: Iterable[str]) -> list[Change]:
        """Return the changes of those of these commits that have been read."""
        return [*self.commits[name].changes for name in names if name in self.commits]

    def published_digests(self, new: list[Commit]) -> set[str]:
        """Return the digests of the published commits of which new ones may be rewritten copies."""
        dates = {commit.authored for commit in new}
        # Commits that were never rewritten, on top of the remote's, need no further question.
        updates = self.push.updates
        only_extends = updates and all(update.old and not update.forced for update in updates)
        are_fresh = only_extends and all(commit.authored == commit.committed for commit in new)
        if are_fresh or not dates or not self.push.published:
            return set()
        question = self.question("--format=%H %at", f"--max-age={min(dates)}", *self.push.published)
        excluded = "".join("^" + line for line in revisions(self.push.tips).splitlines(True))
        output, _ = self.git.run(self.folder, *question, stdin=excluded)
        rows = (line.partition(" ") for line in output.split("\n"))
        names = [name for name, _, authored in rows if authored in dates]
        self.read_named(names)
        return {changes_digest(self.changes([name])) for name in names}


def revisions(names: Iterable[str]) -> str:
    """Return revisions as git's `--stdin` takes them, less any that are unknown or options."""
    usable = [name for name in names if name and UNKNOWN not in name and not name.startswith("-")]
    return "".join(name + "\n" for name in dict.fromkeys(usable))
