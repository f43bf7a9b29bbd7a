"""What a commit does to each file, read from git's diffs or else from the files' contents."""

lazy from collections import Counter
lazy from collections.abc import Iterator

from advisor_gate.base.fast_stdlib import digest
from advisor_gate.base.files import base_name
from advisor_gate.base.git import PATCH_OPTIONS, Git, NoAnswer
from advisor_gate.base.limits import LARGE_FILE
from advisor_gate.brief.kinds import Fact, unread
from advisor_gate.brief.scratch import Scratch
from advisor_gate.shell.parser import unescape

MAX_PATCH = 8 << 20  # bytes of one diff; past that, the files are read one by one
MAX_READ_FILES = 10_000  # read one by one
MAX_READ_BYTES = 16 << 20
# This form opens no file, so neither a huge file nor a missing one can make it fail.
NAMES_FORM = ("--raw", "--no-abbrev", "-M100%")
# One line of context tells apart the same edit in two places.
PATCH_FORM = (*PATCH_OPTIONS, "--unified=1", "--raw", "--no-abbrev", "-M", "-l200")
MEDIA_ENDINGS = tuple(
    ".png .jpg .jpeg .gif .webp .ico .pdf .mp4 .mov .woff .woff2 .ttf .zip .gz .pyc".split()
)
MESSAGE = "commit-message"
REGULAR, EXECUTABLE, SYMLINK, SUBMODULE = "100644", "100755", "120000", "160000"
EMPTY_BLOBS = ("e69de29bb2d1", "473a0f4c3be8")  # how its hash starts, in SHA-1 and SHA-256


class Change:
    """One file in one commit, or on disk. A message is scanned as if it were a file."""

    def __init__(
        self, path: str, text: str, commit: str = "", status: str = "M", size: int = 0
    ) -> None:
        self.path = path
        self.text = text  # the lines that it adds
        self.commit = commit  # the short hash, or "" if it is not committed yet
        self.status = status  # git's letter: "A" added, "D" deleted, "R" renamed, "M" changed
        self.size = size  # of the whole file; 0 where the diff was enough
        self.mode = REGULAR
        self.blob = ""  # git's hash of the new content, if that is known
        self.old_blobs: list[str] = []  # of the content before: one for each parent that has it
        self.old_path = path
        self.hunks = ""  # its part of the diff
        self.is_unread = False

    @property
    def is_binary(self) -> bool:
        """Whether it holds a NUL, or is a file that was not opened."""
        return "\0" in self.text or (self.size > 0 and not self.text)

    @property
    def has_new_name(self) -> bool:
        return self.status == "A" or base_name(self.old_path) != base_name(self.path)

    def content(self) -> str:
        """Return a digest of the change, which committing it or rebasing it leaves the same."""
        if self.status == "D":
            return digest(self.path)
        if self.status == "M" and self.hunks:
            lines = [line for line in self.hunks.split("\n") if not line.startswith("@@")]
            return digest(self.path, self.mode, *lines)
        return digest(self.path, self.mode, self.blob or f"{self.size} {self.text}")


def changes_digest(changes: list[Change]) -> str:
    """Return a digest of a commit's changes. A move counts as a deletion and a new file."""
    moved = [digest(change.old_path) for change in changes if change.status == "R"]
    return digest(*sorted({*moved, *map(Change.content, changes)}))


def unquoted(path: str) -> str:
    """Undo git's quoting of a path with odd characters."""
    return unescape(path[1:-1]) if path.startswith('"') else path


def parse_diff(diff: str, commit: str = "") -> list[Change]:
    """Read one commit's diff, in PATCH_FORM or NAMES_FORM."""
    listing, *sections = diff.split("\ndiff --")
    hunks = {}
    for section in sections:
        header, start, rest = section.partition("\n@@")
        old_name, _, new_name = header.rpartition("\n--- ")[2].partition("\n+++ ")
        name = old_name if new_name == "/dev/null" else new_name
        hunks[unquoted(name.removesuffix("\t"))] = start + rest.rstrip("\n")
    changes = []
    for line in listing.split("\n"):
        if line.startswith(":"):
            # As in ":100644 100644 OLD NEW R90\told.py\tnew.py", with a colon for each parent.
            fields, *paths = line.split("\t")
            parents = fields.count(":")
            mode, *old_blobs, blob, status = fields.split()[parents:]
            change = Change(unquoted(paths[-1]), "", commit, status[0])
            change.mode = mode
            change.blob = blob if blob.strip("0") else ""
            change.old_blobs = [old for old in old_blobs if old.strip("0")]
            change.old_path = unquoted(paths[0])
            change.hunks = hunks.get(change.path, "")
            # A merge adds only the lines that none of its parents has.
            plus, rows = "+" * parents, change.hunks.split("\n")
            change.text = "\n".join([row[parents:] for row in rows if row.startswith(plus)])
            changes.append(change)
    return changes


def leading_folders(path: str, depth: int) -> str:
    """Cut a path after some of its folders: "a/b/c" at depth 1 is "a/"."""
    *_, rest = path.split("/", depth)
    return path.removesuffix(rest) if path.count("/") >= depth else path


def in_reading_order(changes: list[Change]) -> list[Change]:
    """Put small files first, and those of crowded folders last. Drop what is past the limit."""
    places = {
        change: [change.commit + leading_folders(change.path, depth) for depth in (1, 2)]
        for change in changes
    }
    crowds = Counter([*folders for folders in places.values()])

    def rank(change: Change) -> tuple[int, int]:
        return sum(crowds[folder] for folder in places[change]) // 200, change.size

    return sorted(changes, key=rank)[:MAX_READ_FILES]


def files_to_read(changes: list[Change]) -> list[Change]:
    """Mark as unread each change whose new content no diff has shown, and return those to read."""
    for change in changes:
        adds_nothing = change.blob in change.old_blobs or change.blob.startswith(EMPTY_BLOBS)
        is_shown = change.hunks or adds_nothing
        change.is_unread = not is_shown and change.status != "D" and change.mode != SUBMODULE
    return in_reading_order([change for change in changes if change.is_unread])


def within_limits(changes: list[Change]) -> Iterator[Change]:
    """Yield the changes whose files fit the limit on bytes. Media files are never read."""
    bytes_left = MAX_READ_BYTES
    for change in in_reading_order(changes):
        cost = change.size * (1 + len(change.old_blobs))
        if change.size <= LARGE_FILE and cost <= bytes_left and not is_media(change):
            bytes_left -= cost
            yield change


def is_media(change: Change) -> bool:
    return change.path.lower().endswith(MEDIA_ENDINGS)


def read_blobs(git: Git, folder: str, changes: list[Change]) -> None:
    """Fill in the size and the added lines of each change that git's diff has not shown."""
    files = files_to_read(changes)
    if not files:
        return
    try:
        # In a partial clone git stops at the first blob that it lacks. Here it goes on.
        with Scratch(git, folder) as scratch:
            scratch.make({})
            blobs = [change.blob for change in files]
            sizes = ask_of_blobs(scratch, "--batch-check={}%(objectname)\n%(objectsize)", blobs)
            for change in files:
                change.size = int(sizes.get(change.blob, "0").partition("\n")[0])
            files = list(within_limits(files))
            blobs = [*[change.blob, *change.old_blobs] for change in files]
            texts = ask_of_blobs(scratch, "--batch={}%(objectname)", blobs)
    except NoAnswer:
        return
    for change in files:
        if change.blob in texts:
            old_lines = {*texts.get(blob, "").split("\n") for blob in change.old_blobs}
            lines = texts[change.blob].split("\n")
            change.text = "\n".join([line for line in lines if line not in old_lines])
            change.is_unread = False


def ask_of_blobs(scratch: Scratch, option: str, blobs: list[str]) -> dict[str, str]:
    """Return what `git cat-file` prints of each blob, less those it lacks or has no time for.

    The option's `{}` is filled with a mark that starts each entry.
    """
    mark = base_name(scratch.folder)  # random, so no file holds it
    names = "\n".join(dict.fromkeys(blobs))
    output, is_whole = scratch.run("cat-file", "--buffer", option.format(mark), stdin=names)
    _, *entries = output.split(mark)
    if not is_whole:
        del entries[-1:]
    return {blob: rest for blob, _, rest in (entry.partition("\n") for entry in entries)}


def unread_files(changes: list[Change]) -> Iterator[Fact]:
    """Warn of the files that were not read, by their folders if they are many."""
    names = {
        change.path
        for change in changes
        # A large new file has a warning of its own.
        if change.is_unread
        and not is_media(change)
        and not (change.status == "A" and change.size > LARGE_FILE)
    }
    for depth in (2, 1):
        if len(names) > 3:
            names = {leading_folders(name, depth) for name in names}
    for name in sorted(names) if len(names) <= 6 else ["many files"]:
        yield unread(
            name,
            "it is past the limits on size and time, or git lacks its content",
            "Leave it out, or send less at a time.",
        )
