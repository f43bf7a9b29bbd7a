"""What the line's own `git add` and `git commit` steps will commit."""

import posix
lazy from collections.abc import Iterator

from advisor_gate.base.files import (
    file_size,
    file_status,
    is_file,
    is_runnable_file,
    read_text,
)
from advisor_gate.base.git import Git, NoAnswer, Status
from advisor_gate.base.text import decode, encode
from advisor_gate.brief.changes import (
    EXECUTABLE,
    MAX_PATCH,
    MESSAGE,
    NAMES_FORM,
    PATCH_FORM,
    SUBMODULE,
    SYMLINK,
    Change,
    in_reading_order,
    parse_diff,
    read_blobs,
    within_limits,
)
from advisor_gate.brief.outgoing import OutgoingCall
from advisor_gate.shell.invocations import Invocation

MAX_HASHED = 1000  # files on disk; past that, the digest differs from the finished commit's


def pending_files(outgoing: OutgoingCall) -> dict[str, Status]:
    """Return the status of each file that the line will commit. Raises NoAnswer.

    Where its `tree` letter is a space, the staged version goes out, and else the one on disk.
    """
    git = outgoing.git
    tracked = git.statuses(outgoing.folder, "-uno")
    index = {path: Status(each.index, " ") for path, each in tracked.items() if each.index != " "}
    taken: dict[str, Status] = {}
    for step in outgoing.earlier.doing("add", "commit"):
        options = step.git_options()
        if step.git_subcommand != "commit":  # `committer` adds its files too
            index |= named_files(git, step, tracked_only=options.has("-u --update"))
        if step not in outgoing.commits:
            continue
        if options.has("-a --all -p --patch --interactive --pathspec-from-file", abbreviated=True):
            taken |= index | tracked
        elif options.operands and step.git_subcommand:
            named = named_files(git, step, tracked_only=False)
            if options.has("-i --include"):
                taken |= index
            taken |= {path: named[path] for path in named if path in tracked or path in index}
        else:
            taken |= index
    return taken


def named_files(git: Git, step: Invocation, tracked_only: bool) -> dict[str, Status]:
    """Return the status of the changed files in a step's paths."""
    options = step.git_options()
    switches = ["--ignored"] if options.has("-f --force", abbreviated=True) else []
    if tracked_only:
        switches = ["-uno"]
    try:
        return git.statuses(step.folder, *switches, paths=options.operands)
    except NoAnswer:  # they may be too many, so have each new folder listed as one
        return git.statuses(step.folder, "-unormal", *switches, paths=options.operands)


def diff_changes(git: Git, root: str, paths: set[str], against: str) -> list[Change]:
    """Return what `git diff` shows of these paths: only their names if the patch fails."""
    if not paths:
        return []
    diff = (*git.without_filters(root), "diff", against)
    output, is_whole = git.run(root, *diff, *PATCH_FORM, "--", limit=MAX_PATCH)
    if not is_whole:
        output, is_whole = git.run(root, *diff, *NAMES_FORM, "--")
    return [change for change in parse_diff(output if is_whole else "") if change.path in paths]


def pending_changes(git: Git, root: str, files: dict[str, Status]) -> list[Change]:
    """Return the changes to the pending files: git's diffs where it has them, else whole files."""
    staged = {path for path, status in files.items() if status.tree == " "}
    edited = {path for path, status in files.items() if status.tree not in " ?!"}
    changes = diff_changes(git, root, staged, "--cached")
    read_blobs(git, root, changes)
    on_disk = diff_changes(git, root, edited, "HEAD")
    shown = {*(change.path, change.old_path) for change in changes + on_disk}
    for path, status in files.items():
        if path not in shown or status.tree in "?!":  # a new file may take a moved one's name
            change = Change(path, "", status="A" if status.index in "A?!" else "M")
            if "D" in (status.index, status.tree):
                change.status = "D"
            change.is_unread = path in staged
            (changes if path in staged else on_disk).append(change)
    read_from_disk(git, root, on_disk)
    return changes + on_disk


def read_from_disk(git: Git, root: str, changes: list[Change]) -> None:
    """Fill in the size, the mode, the text and the blob of the changes that need their files."""
    missing = [change for change in changes if change.is_missing_from_diff()]
    for change in missing:
        change.is_unread = True
    files = [change for change in in_reading_order(missing) if inspect_file(root, change)]
    for change in within_limits(files):
        change.text = read_text(f"{root}/{change.path}", change.size)
        change.is_unread = change.size > 3 and not change.text  # a BOM alone reads as empty
    hashed = [
        change
        for change in changes
        if change.status != "D" and not (change.status == "M" and change.hunks)
        if is_file(f"{root}/{change.path}") and change.size <= MAX_PATCH
    ][:MAX_HASHED]
    if hashed:
        paths = "\n".join(change.path.replace("\n", " ") for change in hashed)
        question = (*git.without_filters(root), "hash-object", "--stdin-paths")
        for change, blob in zip(hashed, git.run(root, *question, stdin=paths)[0].split()):
            change.blob = blob
    # git commits only a pointer to a file in LFS, so its size does no harm.
    if large := {change.path: change for change in files if change.is_unread}:
        output, _ = git.run(root, "check-attr", "-z", "--stdin", "filter", stdin="\0".join(large))
        fields = output.split("\0")
        for path, value in zip(fields[::3], fields[2::3]):
            if value == "lfs":
                large[path].size, large[path].is_unread = 0, False


def inspect_file(root: str, change: Change) -> bool:
    """Fill in a change's size and mode from the disk. Return whether it is a file to be read."""
    path = f"{root}/{change.path}"
    try:
        change.text = decode(posix.readlink(encode(path)))
        change.mode, change.is_unread = SYMLINK, False
    except OSError:  # it is no link
        if file_status(path + "/.git"):
            change.mode, change.is_unread = SUBMODULE, False
        elif is_file(path):
            change.size = file_size(path)
            if is_runnable_file(path):
                change.mode = EXECUTABLE
            return True
    return False


def typed_messages(outgoing: OutgoingCall) -> Iterator[Change]:
    """Yield the messages of the commits and tags that the line makes, with their other words."""
    for action, name in (("commit", MESSAGE), ("tag", "tag-message")):
        for step in outgoing.earlier.doing(action):
            yield Change(name, "\n".join([*step.args, outgoing.message_of(step)]))
