"""Copy work aside before a command discards it. Each call gets a folder of plain files."""

import time
lazy import filecmp
lazy import os
lazy import shutil
lazy import stat
lazy from collections.abc import Iterator

from advisor_gate.base.files import (
    base_name,
    config_folder,
    file_status,
    hide_from_git,
    is_file,
    is_runnable_file,
    open_private,
    parent,
    paths_in,
    real_path,
    write_text,
)
from advisor_gate.base.git import Git, NoAnswer
from advisor_gate.base.text import ALPHANUMERICS, UNKNOWN
from advisor_gate.brief.kinds import Fact
from advisor_gate.brief.sentences import UNSAVED
from advisor_gate.policy.findings import Finding
from advisor_gate.policy.losses import Discard, is_cache
from advisor_gate.policy.lost_commits import STASH_LOG

MAX_SAVED_BYTES = 200_000_000  # for one call
MAX_SAVED_FILES = 5000
MAX_KEPT_BYTES = 2_000_000_000  # of all copies together
KEPT_DAYS = 14
SAVE_SECONDS = 2.0
NOTED_HASHES = {
    "Branches": ("log", "--ignore-missing", "--no-walk", "--format=%H %D", "HEAD", "--branches"),
    "Stashes": (*STASH_LOG, "--format=%H %gd %gs"),
    "Staged versions": ("diff", "--cached", "--raw", "--no-abbrev", "--no-renames"),
}


def saved_root() -> str:
    """Return the folder that holds all saved copies."""
    return config_folder() + "/advisor-gate/saved"


def saved_folders() -> list[tuple[float, str]]:
    """List the time and the path of each folder of saved copies, newest first."""
    folders = [
        (status.st_mtime, folder)
        for folder in paths_in(saved_root())
        if base_name(folder)[:8].isdecimal() and (status := file_status(folder))
    ]
    return sorted(folders, reverse=True)


def at_stake(call: Discard) -> list[str]:
    """List the paths that a command would or may lose."""
    paths = call.lost_files + call.at_risk
    return paths + call.nearby if call.is_unsure else paths


class Selection:
    """The files that one call's copy will hold, within the limits, and the lines of its notes."""

    def __init__(self, discards: list[Discard]) -> None:
        # git lists the work in another checkout, so its folder is not copied whole.
        self.seen = {*(call.checkouts + call.build_output) for call in discards}
        self.files: list[str] = []
        self.notes = ["Commit: " + line for call in discards for line in call.lost_commits]
        self.bytes_left = MAX_SAVED_BYTES

    def add(self, paths: list[str]) -> list[Fact]:
        """Take the files at and under these paths. Return a warning for each that does not fit."""
        warnings: list[Fact] = []
        # A tracked folder may have been replaced by a symlink.
        folders = {folder for folder in set(map(parent, paths)) if real_path(folder) == folder}
        queue = [path for path in paths if parent(path) in folders and UNKNOWN not in path]
        for path in queue:
            if path in self.seen or is_cache(base_name(path)):
                continue
            self.seen.add(path)
            if len(self.files) >= MAX_SAVED_FILES or len(self.seen) > 4 * MAX_SAVED_FILES:
                reason = f"more than {MAX_SAVED_FILES:,} files are at stake there"
                return [*warnings, Fact(UNSAVED, os.path.commonpath(paths), reason)]
            try:
                status = os.lstat(path)
                if stat.S_ISDIR(status.st_mode):
                    names = sorted(os.listdir(path))
                    if "CACHEDIR.TAG" not in names and "pyvenv.cfg" not in names:
                        queue += [f"{path}/{name}" for name in names]
                elif stat.S_ISLNK(status.st_mode):
                    self.notes.append(f"Symlink: {path} -> {os.readlink(path)}")
                elif status.st_size > self.bytes_left:
                    reason = f"the copy would pass its limit of {MAX_SAVED_BYTES // 10**6} MB"
                    warnings.append(Fact(UNSAVED, path, reason))
                elif stat.S_ISREG(status.st_mode):
                    self.files.append(path)
                    self.bytes_left -= status.st_size
            except FileNotFoundError, NotADirectoryError:
                pass  # it was deleted, or the line has yet to write it
            except OSError as error:
                warnings.append(Fact(UNSAVED, path, str(error.strerror)))
        return warnings


def make_call_folder(call_id: str) -> str:
    """Make a folder that no other call has, moving on by a second where the name is taken."""
    os.makedirs(saved_root(), 0o700, exist_ok=True, parent_mode=0o700)
    safe_id = "".join(char for char in call_id if char in ALPHANUMERICS + "_-")[:100]
    moment = time.time()
    while True:
        folder = saved_root() + time.strftime("/%Y%m%d-%H%M%S-", time.localtime(moment)) + safe_id
        try:
            os.mkdir(folder, 0o700)
            return folder
        except FileExistsError:
            moment += 1


def copy_file(path: str, folder: str, earlier: list[str]) -> None:
    """Copy one file into a call's folder, or link it to its last copy if that is the same.

    `earlier` holds the `files` folders of earlier calls, newest first.
    """
    copy = f"{folder}/files{path}"
    os.makedirs(parent(copy), 0o700, exist_ok=True, parent_mode=0o700)
    try:
        last = next(filter(is_file, (files + path for files in earlier)))
        if filecmp.cmp(last, path, shallow=False):
            os.link(last, copy)
            return
    except StopIteration, OSError:
        pass  # there is no such copy, or the file system has no hard links
    # A copy gets its name only once it is whole.
    partial = folder + "/partial"
    try:
        with open(open_private(partial), "wb") as target, open(path, "rb") as source:
            while chunk := source.read(1 << 20):
                target.write(chunk)
            if is_runnable_file(path):
                os.chmod(target.fileno(), 0o700)
        os.rename(partial, copy)
    except OSError:
        os.unlink(partial)
        raise


def noted_hashes(git: Git, root: str) -> Iterator[str]:
    """Yield the lines that lead back to a checkout's branches, stashes and staged versions."""
    for question in NOTED_HASHES.values():
        git.begin(root, *question)
    for title, question in NOTED_HASHES.items():
        if lines := git.lines(root, *question):
            yield "\n".join([f"\n{title} in {root}:", *lines])


def write_copies(selection: Selection, folder: str) -> list[str]:
    """Fill a call's folder with the selected files and the notes. Return each failure's cause."""
    deadline = time.monotonic() + SAVE_SECONDS
    earlier = [f"{other}/files" for _, other in saved_folders()[:20]]
    hide_from_git(folder)
    failures = []
    for path in selection.files:
        try:
            if time.monotonic() > deadline:
                raise TimeoutError(0, "it took too long")
            copy_file(path, folder, earlier)
        except OSError as error:
            failures.append(str(error.strerror))
            selection.notes.append(f"Not saved: {path} ({error.strerror})")
    write_text(folder + "/notes.txt", "\n".join(dict.fromkeys(selection.notes)) + "\n")
    return failures


def remove_old_copies() -> None:
    """Remove the copies that have expired."""
    for saved_at, folder in saved_folders():
        if time.time() - saved_at > KEPT_DAYS * 86_400:
            shutil.rmtree(folder, ignore_errors=True)


def remove_excess_copies() -> None:
    """Remove the oldest copies, until the rest are within the total size."""
    inodes, total = set(), 0
    for _, folder in saved_folders():
        for inner, _, names in os.walk(folder):
            for name in names:
                status = file_status(f"{inner}/{name}")
                if status and status.st_ino not in inodes:  # hard links count once
                    inodes.add(status.st_ino)
                    total += status.st_size
        if total > MAX_KEPT_BYTES:
            shutil.rmtree(folder, ignore_errors=True)


def save_work(findings: list[Finding], call_id: str) -> list[Fact]:
    """Make the copies for a call that is about to run. Return the warnings for what is missing."""
    discards = [call for call in findings if isinstance(call, Discard) and call.checkouts]
    if not discards:
        return []
    selection = Selection(discards)
    warnings = [*selection.add(at_stake(call)) for call in discards]
    for fact in warnings + selection.add(sorted({*call.nearby for call in discards})):
        selection.notes.append(f"Not saved: {fact.subject} ({fact.about})")
    roots = list(dict.fromkeys([*call.checkouts for call in discards]))
    failures = []
    try:
        for root in roots:
            selection.notes += noted_hashes(discards[0].git, root)
    except NoAnswer:
        failures.append("git did not list its hashes")
    remove_old_copies()
    try:
        failures += write_copies(selection, make_call_folder(call_id))
    except OSError as error:
        failures.append(str(error.strerror))
    remove_excess_copies()
    # A retry may fail on other files, so the subject is the checkout.
    return warnings + [Fact(UNSAVED, roots[0], f"saving failed ({why})") for why in failures[:1]]
