"""Copy work aside before a command discards it. Each call gets a folder of plain files."""

import time
lazy import os
lazy import shutil
lazy import stat

from advisor_gate.base.files import (
    base_name,
    config_folder,
    file_status,
    hide_from_git,
    open_private,
    parent,
    paths_in,
    write_text,
)
from advisor_gate.base.git import NoAnswer
from advisor_gate.base.text import ALPHANUMERICS
from advisor_gate.brief.kinds import Fact, WarningKind
from advisor_gate.policy.findings import Finding
from advisor_gate.policy.losses import STASH_LOG, DiscardFinding, Loss, is_cache

MAX_SAVED_BYTES = 200_000_000  # for one command
MAX_SAVED_FILES = 5000
MAX_KEPT_BYTES = 2_000_000_000  # of all copies together
KEPT_DAYS = 14
SAVE_SECONDS = 2.5
UNSAVED = WarningKind(
    "unsaved",
    "cannot be saved first: {about}",
    "Commit or move what must be kept, in a call of its own.",
)
NOTED_HASHES = {
    "Branches": ("log", "--ignore-missing", "--no-walk", "--format=%H %D", "HEAD", "--branches"),
    "Stashes": STASH_LOG,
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


class Selection:
    """The files that one command's copy will hold, within the limits."""

    def __init__(self, loss: Loss) -> None:
        # git lists the work in another checkout, so its folder is not copied whole.
        self.seen = {*loss.checkouts, *loss.build_output}
        self.files: list[str] = []
        self.symlinks: list[str] = []
        self.bytes_left = MAX_SAVED_BYTES

    def add(self, paths: list[str]) -> list[Fact]:
        """Take the files at and under these paths. Return a warning for each that does not fit."""
        warnings: list[Fact] = []
        queue = list(paths)
        for path in queue:
            if path in self.seen or is_cache(base_name(path)):
                continue
            self.seen.add(path)
            if len(self.files) >= MAX_SAVED_FILES or len(self.seen) > 4 * MAX_SAVED_FILES:
                reason = f"more than {MAX_SAVED_FILES:,} files are at stake there"
                return [*warnings, Fact(UNSAVED, os.path.commonpath(paths), reason)]
            try:
                status = os.lstat(path)
                # A tracked folder may have been replaced by a symlink.
                if parent(path) not in self.seen and os.path.realpath(parent(path)) != parent(path):
                    continue
                if stat.S_ISDIR(status.st_mode):
                    names = sorted(os.listdir(path))
                    if "CACHEDIR.TAG" not in names and "pyvenv.cfg" not in names:
                        queue += [f"{path}/{name}" for name in names]
                elif stat.S_ISLNK(status.st_mode):
                    self.symlinks.append(f"{path} -> {os.readlink(path)}")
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
    os.makedirs(saved_root(), 0o700, exist_ok=True, parent_mode=0o700)
    moment = time.time()
    while True:
        stamp = time.strftime("%Y%m%d-%H%M%S", time.localtime(moment))
        folder = f"{saved_root()}/{stamp}{saved_suffix(call_id or 'call')}"
        try:
            os.mkdir(folder, 0o700)
            return folder
        except FileExistsError:
            moment += 1


def copy_file(path: str, folder: str, earlier: list[str]) -> None:
    """Copy one file into a call's folder, or link it to the last copy if that is the same."""
    with open(os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as source:
        content = source.read()
    copy = f"{folder}/files{path}"
    os.makedirs(parent(copy), 0o700, exist_ok=True, parent_mode=0o700)
    try:
        last = next(filter(os.path.isfile, (f"{other}/files{path}" for other in earlier)))
        with open(last, "rb") as file:
            if file.read() == content:
                os.link(last, copy)
                return
    except StopIteration, OSError:
        pass  # there is no such copy, or the file system has no hard links
    # A copy gets its name only once it is whole.
    partial = folder + "/partial"
    try:
        with open(open_private(partial), "wb") as target:
            target.write(content)
        os.chmod(partial, 0o600 | (os.stat(path).st_mode & 0o100))
        os.rename(partial, copy)
    except OSError:
        os.unlink(partial)
        raise


def noted_hashes(findings: list[DiscardFinding]) -> list[str]:
    """Ask git for the hashes that lead back to branches, stashes and staged versions."""
    git = findings[0].loss.git
    roots = dict.fromkeys(root for finding in findings for root in finding.loss.checkouts)
    lines = []
    for root in roots:
        for question in NOTED_HASHES.values():
            git.begin(root, *question)
        for title, question in NOTED_HASHES.items():
            if answer := git.lines(root, *question):
                lines += ["", f"{title} in {root}:", *answer]
    return lines


def write_copies(findings: list[DiscardFinding], folder: str, warnings: list[Fact]) -> None:
    """Fill a call's folder, and add a warning for each file that could not be copied."""
    deadline = time.monotonic() + SAVE_SECONDS
    earlier = saved_folders()[:20]
    hide_from_git(folder)
    notes = [f"Commit: {line}" for finding in findings for line in finding.loss.commits]
    copied = set()
    try:
        for finding in findings:
            loss, selection = finding.loss, Selection(finding.loss)
            left_out = selection.add(loss.files + loss.at_risk) + selection.add(loss.nearby)
            notes += [f"Not saved: {fact.subject} ({fact.about})" for fact in left_out]
            notes += [f"Symlink: {line}" for line in selection.symlinks]
            for path in selection.files:
                if time.monotonic() > deadline:
                    raise TimeoutError(0, "copying took too long")
                try:
                    if path not in copied:
                        copy_file(path, folder, earlier)
                except PermissionError, FileNotFoundError:
                    warnings.append(Fact(UNSAVED, path, "it could not be read"))
                copied.add(path)
    finally:
        lines = [*dict.fromkeys(notes), *noted_hashes(findings), ""]
        write_text(folder + "/notes.txt", "\n".join(lines))


def remove_old_copies() -> None:
    """Remove the copies that have expired, and the oldest ones past the total size."""
    sizes = {}  # by inode, so that hard links count once
    total = 0
    for folder in saved_folders():
        try:
            is_expired = time.time() - os.stat(folder).st_mtime > KEPT_DAYS * 24 * 60 * 60
            for inner, _, names in os.walk(folder):
                for name in names:
                    status = os.lstat(f"{inner}/{name}")
                    total += 0 if status.st_ino in sizes else status.st_size
                    sizes[status.st_ino] = status.st_size
            if is_expired or total > MAX_KEPT_BYTES:
                shutil.rmtree(folder)
        except OSError:
            pass  # another call is removing it


def save_work(findings: list[Finding], call_id: str) -> list[Fact]:
    """Make the copies for a call that is about to run. Return a warning for what failed.

    What is past a limit is left out with no warning here, since `discard_facts` has given one.
    """
    discards = [
        finding
        for finding in findings
        if isinstance(finding, DiscardFinding) and finding.loss.checkouts
    ]
    warnings: list[Fact] = []
    if not discards:
        return warnings
    subject = discards[0].loss.checkouts[0]
    try:
        write_copies(discards, make_call_folder(call_id), warnings)
    except OSError as error:
        warnings.append(Fact(UNSAVED, subject, f"saving failed ({error.strerror})"))
    except NoAnswer:
        warnings.append(Fact(UNSAVED, subject, "git did not give the hashes of its branches"))
    remove_old_copies()
    return warnings
