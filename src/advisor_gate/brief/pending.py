"""What the line's own `git add` and `git commit` steps will commit."""

import posix
lazy from collections.abc import Iterator

from advisor_gate.base.files import (
    file_size,
    file_status,
    is_file,
    is_runnable_file,
    read_text,
    resolve,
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
    files_to_read,
    parse_diff,
    read_blobs,
    within_limits,
)
from advisor_gate.brief.outgoing import OutgoingCall
from advisor_gate.shell.invocations import Invocation

type Files = dict[str, Status]  # by their paths from the repository's root

MAX_HASHED = 1000  # files on disk; past that, the digest differs from the finished commit's


def pending_files(outgoing: OutgoingCall) -> tuple[Files, Files]:
    """Return the files that the line commits as they are staged, and those that it takes from disk.

    With two commits, one file can be among both. Raises NoAnswer.
    """
    git = outgoing.git
    tracked = git.statuses(outgoing.folder, "-uno")
    index = {path: status for path, status in tracked.items() if status.index != " "}
    added: Files = {}  # what replaces the index's versions, as the line goes on
    staged: Files = {}
    on_disk: Files = {}
    for step in outgoing.earlier.doing("add", "commit"):
        options = step.git_options()
        if step.git_subcommand != "commit":  # `committer` adds its files too
            added |= named_files(git, step)
            # One missing path fails the whole `add`, and what was staged is committed instead.
            paths = [resolve(step.folder, name) for name in options.operands]
            if step.then != "&&" and not all(map(file_status, paths)):
                staged |= index
        elif options.has(
            "-a --all -p --patch --interactive --pathspec-from-file", abbreviated=True
        ):
            added = tracked | added
        elif options.operands:
            named = named_files(git, step)
            named = {path: named[path] for path in named if path in tracked or path in added}
            added |= named
            on_disk |= named
            if not options.has("-i --include"):
                continue
        if step in outgoing.commits:
            staged |= {path: index[path] for path in index if path not in added}
            on_disk |= added
    # Where the disk has what the index has, the index is quicker to read.
    staged |= {path: status for path, status in on_disk.items() if status.tree == " "}
    return staged, {path: status for path, status in on_disk.items() if status.tree != " "}


def named_files(git: Git, step: Invocation) -> Files:
    """Return the status of the changed files in a step's paths."""
    options = step.git_options()
    switches = ["--ignored"] if options.has("-f --force", abbreviated=True) else []
    if step.git_subcommand != "commit" and options.has("-u --update"):
        switches = ["-uno"]
    try:
        return git.statuses(step.folder, *switches, paths=options.operands)
    except NoAnswer:  # they may be too many, so have each new folder listed as one
        return git.statuses(step.folder, "-unormal", *switches, paths=options.operands)


def diff_changes(git: Git, root: str, files: Files, against: str) -> list[Change]:
    """Return a change for each file: from `git diff`, or else with only its name and status."""
    tracked = {path for path, status in files.items() if status.index not in "?!"}
    output, is_whole = "", False
    if tracked:
        diff = (*git.without_filters(root), "diff", against)
        output, is_whole = git.run(root, *diff, *PATCH_FORM, "--", limit=MAX_PATCH)
        if not is_whole:
            output, is_whole = git.run(root, *diff, *NAMES_FORM, "--")
    changes = [
        change for change in parse_diff(output if is_whole else "") if change.path in tracked
    ]
    shown = tracked & {*(change.path, change.old_path) for change in changes}
    for path, status in files.items():
        if path not in shown:
            letter = "A" if status.index in "A?!" else "M"
            is_deleted = "D" in (status.index, status.tree)
            changes.append(Change(path, "", status="D" if is_deleted else letter))
    return changes


def pending_changes(git: Git, root: str, staged: Files, on_disk: Files) -> list[Change]:
    """Return the changes to the pending files, with their contents."""
    from_index = diff_changes(git, root, staged, "--cached")
    read_blobs(git, root, from_index)
    from_disk = diff_changes(git, root, on_disk, "HEAD")
    read_from_disk(git, root, from_disk)
    return from_index + from_disk


def read_from_disk(git: Git, root: str, changes: list[Change]) -> None:
    """Fill in the size, the mode, the text and the blob of the changes that need their files."""
    files = [change for change in files_to_read(changes) if inspect_file(root, change)]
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
