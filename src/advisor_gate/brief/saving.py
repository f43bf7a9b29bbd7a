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
from advisor_gate.base.text import ALPHANUMERICS, decode, encode
from advisor_gate.brief.kinds import Fact, WarningKind
from advisor_gate.policy.findings import Finding
from advisor_gate.policy.losses import Discard, DiscardFinding, is_cache
from advisor_gate.policy.lost_commits import STASH_LOG

MAX_SAVED_BYTES = 200_000_000  # for one command
MAX_SAVED_FILES = 5000
MAX_KEPT_BYTES = 2_000_000_000  # of all copies together
KEPT_DAYS = 14
SAVE_SECONDS = 2.0
UNSAVED = WarningKind(
    "unsaved",
    "cannot be saved first: {about}",
    "Commit or move what must be kept, in a call of its own.",
)
NOTED_HASHES = {
    "Branches": ("log", "--ignore-missing", "--no-walk", "--format=%H %D", "HEAD", "--branches"),
    "Stashes": (*STASH_LOG, "--format=%H %gd %gs"),
    "Staged versions": ("diff", "--cached", "--raw", "--no-abbrev", "--no-renames"),
}


def saved_root() -> str:
    return config_folder() + "/advisor-gate/saved"


def saved_folders() -> list[str]:
    """List the folders of saved copies, newest first."""
    times = {
        folder: status.st_mtime_ns
        for folder in paths_in(saved_root())
        if base_name(folder)[:8].isdecimal() and (status := file_status(folder))
    }
    return sorted(times, key=times.__getitem__, reverse=True)


def saved_suffix(call_id: str) -> str:
    """Return how the name of a call's folder ends, after its date and time."""
    return "-" + "".join(char for char in call_id if char in ALPHANUMERICS + "_-")[:100]


def at_stake(call: Discard) -> list[str]:
    """List the paths that a command would or may lose."""
    paths = call.lost_files + call.at_risk
    return paths + call.nearby if call.is_unsure else paths


class Selection:
    """The files that one command's copy will hold, within the limits."""

    def __init__(self, call: Discard) -> None:
        # git lists the work in another checkout, so its folder is not copied whole.
        self.seen = {*call.checkouts, *call.build_output}
        self.files: list[str] = []
        self.symlinks: list[str] = []
        self.bytes_left = MAX_SAVED_BYTES

    def add(self, paths: list[str]) -> list[Fact]:
        """Take the files at and under these paths. Return a warning for each that does not fit."""
        warnings: list[Fact] = []
        # A tracked folder may have been replaced by a symlink.
        folders = {folder for folder in set(map(parent, paths)) if real_path(folder) == folder}
        queue = [path for path in paths if parent(path) in folders]
        for path in queue:
            if path in self.seen or is_cache(base_name(path)):
                continue
            self.seen.add(path)
            if len(self.files) >= MAX_SAVED_FILES or len(self.seen) > 4 * MAX_SAVED_FILES:
                reason = f"more than {MAX_SAVED_FILES:,} files are at stake there"
                return [*warnings, Fact(UNSAVED, os.path.commonpath(paths), reason)]
            try:
                status = os.lstat(encode(path))
                if stat.S_ISDIR(status.st_mode):
                    names = sorted(map(decode, os.listdir(encode(path))))
                    if "CACHEDIR.TAG" not in names and "pyvenv.cfg" not in names:
                        queue += [f"{path}/{name}" for name in names]
                elif stat.S_ISLNK(status.st_mode):
                    self.symlinks.append(f"{path} -> {decode(os.readlink(encode(path)))}")
                elif status.st_size > self.bytes_left:
                    reason = f"the copy would pass its limit of {MAX_SAVED_BYTES // 10**6} MB"
                    warnings.append(Fact(UNSAVED, path, reason))
                elif stat.S_ISREG(status.st_mode):
                    self.files.append(path)
                    self.bytes_left -= status.st_size
            except FileNotFoundError, NotADirectoryError, ValueError:
                pass  # it was deleted, or the line has yet to write it
            except OSError as error:
                warnings.append(Fact(UNSAVED, path, str(error.strerror)))
        return warnings


def make_call_folder(call_id: str) -> str:
    """Make a folder that no other call has, moving on by a second where the name is taken."""
    os.makedirs(encode(saved_root()), 0o700, exist_ok=True, parent_mode=0o700)
    moment = time.time()
    while True:
        stamp = time.strftime("%Y%m%d-%H%M%S", time.localtime(moment))
        folder = f"{saved_root()}/{stamp}{saved_suffix(call_id or 'call')}"
        try:
            os.mkdir(encode(folder), 0o700)
            return folder
        except FileExistsError:
            moment += 1


def copy_file(path: str, folder: str, earlier_folders: list[str]) -> None:
    """Copy one file into a call's folder, or link it to its last copy if that is the same."""
    original, copy = encode(path), encode(f"{folder}/files{path}")
    os.makedirs(os.path.dirname(copy), 0o700, exist_ok=True, parent_mode=0o700)
    try:
        last = next(filter(is_file, (f"{other}/files{path}" for other in earlier_folders)))
        if filecmp.cmp(encode(last), original, shallow=False):
            os.link(encode(last), copy)
            return
    except StopIteration, OSError:
        pass  # there is no such copy, or the file system has no hard links
    # A copy gets its name only once it is whole.
    partial = folder + "/partial"
    try:
        with open(open_private(partial), "wb") as target, open(original, "rb") as source:
            while chunk := source.read(1 << 20):
                target.write(chunk)
            if is_runnable_file(path):
                os.chmod(target.fileno(), 0o700)
        os.rename(encode(partial), copy)
    except OSError:
        os.unlink(encode(partial))
        raise


def noted_hashes(git: Git, root: str) -> Iterator[str]:
    """Yield the lines that lead back to a checkout's branches, stashes and staged versions."""
    for question in NOTED_HASHES.values():
        git.begin(root, *question)
    for title, question in NOTED_HASHES.items():
        if lines := git.lines(root, *question):
            yield "\n".join([f"\n{title} in {root}:", *lines])


def write_copies(discards: list[Discard], folder: str) -> list[str]:
    """Fill a call's folder with all that can be saved. Return the cause of each failure."""
    deadline = time.monotonic() + SAVE_SECONDS
    earlier_folders = saved_folders()[:20]
    hide_from_git(folder)
    notes, failures = [], []
    copied: set[str] = set()
    for call in discards:
        selection = Selection(call)
        left_out = selection.add(at_stake(call)) + selection.add(sorted({*call.nearby} - copied))
        notes += ["Commit: " + line for line in call.lost_commits]
        notes += [f"Not saved: {fact.subject} ({fact.about})" for fact in left_out]
        notes += ["Symlink: " + line for line in selection.symlinks]
        for path in selection.files:
            try:
                if time.monotonic() > deadline:
                    raise TimeoutError(0, "it took too long")
                if path not in copied:
                    copy_file(path, folder, earlier_folders)
            except OSError as error:
                failures.append(str(error.strerror))
                notes.append(f"Not saved: {path} ({error.strerror})")
        copied.update(selection.files)
    try:
        for root in dict.fromkeys([*call.checkouts for call in discards]):
            notes += noted_hashes(discards[0].git, root)
    except NoAnswer:
        if not any(call.is_unlisted for call in discards):  # which has drawn a warning already
            failures.append("git did not list its hashes")
    write_text(folder + "/notes.txt", "\n".join(dict.fromkeys(notes)) + "\n")
    return failures


def remove_old_copies() -> None:
    """Remove the copies that have expired."""
    for folder in saved_folders():
        status = file_status(folder)
        if status and time.time() - status.st_mtime > KEPT_DAYS * 86_400:
            shutil.rmtree(encode(folder), ignore_errors=True)


def remove_excess_copies() -> None:
    """Remove the oldest copies, until the rest are within the total size."""
    sizes = {}  # by inode, so that hard links count once
    for folder in saved_folders():
        for inner, _, names in os.walk(encode(folder)):
            for name in names:
                if status := file_status(decode(inner + b"/" + name)):
                    sizes[status.st_ino] = status.st_size
        if sum(sizes.values()) > MAX_KEPT_BYTES:
            shutil.rmtree(encode(folder), ignore_errors=True)


def save_work(findings: list[Finding], call_id: str) -> list[Fact]:
    """Make the copies for a call that is about to run. Return a warning if any of them failed.

    What is past a limit gets no warning here, since `discard_facts` has given one.
    """
    discards = [
        finding.discard
        for finding in findings
        if isinstance(finding, DiscardFinding) and finding.discard.checkouts
    ]
    if not discards:
        return []
    remove_old_copies()
    try:
        failures = write_copies(discards, make_call_folder(call_id))
    except OSError as error:
        failures = [str(error.strerror)]
    remove_excess_copies()
    # A retry may fail on other files, so the subject is the checkout.
    subject = discards[0].checkouts[0]
    return [Fact(UNSAVED, subject, f"saving failed ({cause})") for cause in failures[:1]]
