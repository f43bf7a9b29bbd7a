"""What commits put into each file, as git lists and prints it."""

lazy from collections.abc import Iterable, Sequence

from advisor_gate.base.fast_stdlib import digest
from advisor_gate.base.files import base_name
from advisor_gate.base.git import PATCH_OPTIONS, Git
from advisor_gate.base.limits import MAX_COMMITS, MAX_SCANNED_FILE
from advisor_gate.base.text import UNKNOWN, nth
from advisor_gate.brief.pushes import Push
from advisor_gate.shell.parser import unescape

LISTING_FORM = ("--raw", "--numstat", "-c", "--no-abbrev", "--format=%x00%H %P%x00%s%x00%B%x00")
PATCH_FORM = (*PATCH_OPTIONS, "--cc", "--irreversible-delete", "--format=commit %H")
RENAME_OPTIONS = ("-M", "-l200")
MEDIA_ENDINGS = tuple(
    ".png .jpg .jpeg .gif .webp .ico .pdf .mp4 .mov .woff .woff2 .ttf .zip .gz .pyc".split()
)
MESSAGE = "commit-message"
EXECUTABLE, SUBMODULE = "100755", "160000"


class Change:
    """One file in one commit, or on disk where the commit is "". A message is scanned as if it were a file."""

    def __init__(
        self,
        path: str,
        text: str,
        commit: str = "",
        status: str = "M",
        lines: tuple[str, str] = ("0", "0"),
        size: int = 0,
        mode: str = "",
        blob: str = "",
    ) -> None:
        self.path = path
        self.text = text  # what it adds
        self.commit = commit
        self.status = status  # git's letter: "A" added, "D" deleted, "R" renamed, "M" changed
        self.lines = lines  # added and removed; "-" for a binary file
        self.size = size  # of the file, where that was asked
        self.mode = mode
        self.blob = blob  # what tells its versions apart

    def content(self) -> str:
        """The same before and after it is committed, if it is text."""
        is_text = self.lines[0] != "-" and self.mode != SUBMODULE
        return digest(self.path, self.text.strip(), *self.lines, "" if is_text else self.blob)


class Commit:
    def __init__(
        self, name: str, parent: str, subject: str, changes: list[Change], message: Change | None
    ) -> None:
        self.name = name  # its hash, shortened
        self.parent = parent
        self.subject = subject
        self.changes = changes
        self.message = message  # None where the remote has the commit already, on another branch


def revisions(names: Iterable[str]) -> str:
    """For `--stdin`, since there may be more of them than a command line holds."""
    usable = [
        name
        for name in dict.fromkeys(names)
        if name and UNKNOWN not in name and not name.startswith("-")
    ]
    return "".join(name + "\n" for name in usable)


def unquoted(path: str) -> str:
    return unescape(path[1:-1]) if path.startswith('"') else path


def new_name(listed: str) -> str:
    """git lists a move as `old => new`, or as `src/{old => new}/a.py`."""
    old, arrow, new = listed.partition(" => ")
    if arrow and "{" in old:
        new = (old.rpartition("{")[0] + new.replace("}", "", 1)).replace("//", "/").lstrip("/")
    return unquoted(new or old)


def line_counts(numstat: str) -> dict[str, tuple[str, str]]:
    rows = (line.split("\t") for line in numstat.split("\n") if not line.startswith(":"))
    return {new_name(row[2]): (row[0], row[1]) for row in rows if len(row) == 3}


def added_texts(patch: str) -> dict[str, str]:
    """Each path in one commit's patch → the lines that it adds."""
    texts = {}
    for section in patch.replace("\n\\ No newline at end of file", "").split("\ndiff --")[1:]:
        header, *hunks = section.split("\n@@")
        plus = (
            "\n++" if header.startswith("cc ") else "\n+"
        )  # in a merge, from the first line that neither parent has
        if hunks:
            path = unquoted(header.rpartition("\n+++ ")[2].removesuffix("\t"))
            texts[path] = "\n".join(
                hunk.partition(plus)[2] for hunk in hunks if plus in hunk
            ).replace(plus, "\n")
    return texts


class Log:
    """The commits that a push's tips have and `since` lacks. Only those that are new to the remote are read."""

    def __init__(self, git: Git, folder: str, push: Push, since: list[str]) -> None:
        self.git = git
        self.folder = folder
        self.push = push
        self.is_whole = True
        self.texts: dict[str, dict[str, str]] = {}  # a commit → its added texts
        git.begin(
            *self.question(PATCH_FORM, push.known_to_remote, push.paths), stdin=revisions(push.tips)
        )
        listing = git.ask(
            *self.question(LISTING_FORM, since, push.paths), stdin=revisions(push.tips)
        ).split("\0")
        self.read_patches(PATCH_FORM, push.paths)
        self.sizes: dict[str, int] = {}  # of the blobs that git takes for binary
        entries = [listing[start : start + 4] for start in range(1, len(listing), 4)]
        if "\n-\t-\t" in "\0".join(listing):
            self.read_binaries(
                [change for entry in entries for change in self.commit(*entry).changes]
            )
        self.commits = [self.commit(*entry) for entry in entries]

    def question(
        self, form: Sequence[str], since: list[str], paths: Sequence[str]
    ) -> tuple[str, ...]:
        which = (
            "--full-history",
            *RENAME_OPTIONS,
            "--ignore-missing",
            f"--max-count={MAX_COMMITS}",
            "--stdin",
        )
        return (self.folder, "log", *form, *which, "--not", *since, "--", *paths)

    def read_patches(self, form: Sequence[str], paths: Sequence[str]) -> None:
        log, is_whole = self.git.run(
            *self.question(form, self.push.known_to_remote, paths), stdin=revisions(self.push.tips)
        )
        self.is_whole &= is_whole
        for patch in ("\n" + log).split("\ncommit ")[1:]:
            self.texts.setdefault(patch[:8], {}).update(added_texts(patch))

    def read_binaries(self, changes: list[Change]) -> None:
        """git takes a file for binary if it is large, or if an attribute says so. Read those that are only small."""
        binaries = [change for change in changes if change.lines[0] == "-" and change.status != "D"]
        for start in range(0, len(binaries), 1000):  # so that git's answer fits its pipe
            blobs = [change.blob for change in binaries[start : start + 1000]]
            sizes = self.git.lines(
                self.folder, "cat-file", "--batch-check=%(objectsize)", stdin=revisions(blobs)
            )
            self.sizes.update(
                (blob, int(size))
                for blob, size in zip(dict.fromkeys(blobs), sizes)
                if size.isdigit()
            )
        large = {
            change.path for change in binaries if self.sizes.get(change.blob, 0) > MAX_SCANNED_FILE
        }
        if large and not self.is_whole:  # git gave up at one of them
            self.is_whole = True
            self.read_patches(
                PATCH_FORM, [*self.push.paths, *map(":(exclude,literal,top){}".format, large)]
            )
        if (
            small := {
                change.path
                for change in binaries
                if not change.path.lower().endswith(MEDIA_ENDINGS)
            }
            - large
        ):
            self.read_patches((*PATCH_FORM, "--text"), list(map(":(literal,top){}".format, small)))

    def commit(self, hashes: str, subject: str, message: str, files: str) -> Commit:
        name, counts = hashes[:8], line_counts(files)
        texts = self.texts.get(name, {})
        changes = []
        for line in files.split("\n"):
            if line.startswith(":"):
                fields, *moved_from, path = line.split("\t")
                *modes_and_blobs, status = fields.split()
                mode, blob, path = (
                    modes_and_blobs[len(modes_and_blobs) // 2 - 1],
                    modes_and_blobs[-1],
                    unquoted(path),
                )
                if moved_from and base_name(moved_from[0]) == base_name(path):
                    status = "M"  # its name says nothing new
                file = (counts.get(path, ("0", "0")), self.sizes.get(blob, 0), mode, blob)
                changes.append(Change(path, texts.get(path, ""), name, status[0], *file))
        is_new = name in self.texts or not self.is_whole
        return Commit(
            name,
            nth(hashes.split(), 1),
            subject,
            changes,
            Change(MESSAGE, message, name) if is_new else None,
        )
