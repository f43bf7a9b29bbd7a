"""Changes to files: planned first, then written atomically after a backup, all or none."""

import contextlib
import fcntl
import os
import shutil
import stat
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from advisor_gate.installer.documents import Refusal
from advisor_gate.installer.entry import CACHE, Target

BACKUPS = "advisor-gate-backups"


def contents(path: Path) -> bytes | None:
    """Read a regular file. Return None if it does not exist."""
    try:
        # `exists` would hide the cause of a failure, such as a loop of symlinks.
        mode = path.stat().st_mode
    except FileNotFoundError:
        return None
    if not stat.S_ISREG(mode):
        raise Refusal(f"{path} is not a regular file. Move it away, then try again.")
    return path.read_bytes()


def write_atomically(path: Path, data: bytes | None, mode: int) -> None:
    """Replace a file in one step, keeping its owner and any symlink to it. None removes it."""
    if data is None:
        path.unlink(missing_ok=True)
        return
    real = path.resolve()
    real.parent.mkdir(parents=True, exist_ok=True)
    descriptor, temporary = tempfile.mkstemp(dir=real.parent, prefix=f".{real.name}.")
    try:
        with open(descriptor, "wb") as file:
            file.write(data)
            file.flush()
            os.fsync(descriptor)
        if real.exists():
            with contextlib.suppress(PermissionError):
                os.chown(temporary, real.stat().st_uid, real.stat().st_gid)
        os.chmod(temporary, mode)
        os.replace(temporary, real)
    finally:
        Path(temporary).unlink(missing_ok=True)


def require_writable(path: Path) -> None:
    """Refuse a file that is read-only, or that lies in a read-only folder."""
    folder = next(folder for folder in path.resolve().parents if folder.exists())
    other_way = "install by hand from settings.example.json"
    if path.name == "CLAUDE.md":
        other_way = "use --no-claude-md"
    for place in filter(Path.exists, (path, folder)):
        # The mode is looked at too, because root may write to anything.
        if not (place.stat().st_mode & 0o222 and os.access(place, os.W_OK)):
            raise Refusal(f"{place} is read-only. Make it writable, or {other_way}.")


@dataclass
class Change:
    """One file to write or remove. None stands for a file that does not exist."""

    path: Path
    old: bytes | None
    new: bytes | None
    mode: int
    report: list[str]  # the lines to print once it is done
    needs_backup: bool
    added: str  # the gate's own text; a dry run shows no more, since the rest may hold API keys


@dataclass
class Plan:
    """All that one run will change, and the notes to print about it."""

    target: Target
    changes: list[Change] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def change(
        self,
        path: Path,
        new: bytes | None,
        *report: str,
        mode: int = 0o644,
        backup: bool = True,
        added: str = "",
    ) -> None:
        """Plan new contents for a file, unless it has them already.

        Each `report` line is printed with the path at its end. `mode` is for a new file. An
        existing one keeps its own, except that a script becomes runnable by its owner.
        """
        old = contents(path)
        old_mode = mode if old is None else stat.S_IMODE(path.stat().st_mode)
        mode = old_mode | (mode & stat.S_IXUSR)
        if new == old and (mode == old_mode or not os.access(path, os.W_OK)):
            return
        require_writable(path)
        lines = [f"{line} {path}" for line in report]
        self.changes.append(Change(path, old, new, mode, lines, backup and old is not None, added))

    def backups(self, path: Path) -> list[Path]:
        """List a file's backups, newest first."""
        found = (self.target.folder / BACKUPS).glob(path.name + ".*")
        return sorted(filter(backup_number, found), key=backup_number, reverse=True)

    def back_up(self, change: Change) -> Path:
        """Copy a file's old contents to a backup that is private, since settings hold secrets."""
        number = max(map(backup_number, self.backups(change.path)), default=0) + 1
        backup = self.target.folder / BACKUPS / f"{change.path.name}.{number}"
        write_atomically(backup.with_name(".gitignore"), b"*\n", 0o644)
        write_atomically(backup, change.old, change.mode & 0o600)
        return backup

    def show(self) -> None:
        """Print what `apply` would do."""
        for change in self.changes:
            verb = "remove" if change.new is None else "write"
            print(f"Would {verb} {change.path}")
            for line in change.report:
                print(f"  and report: {line}")
            for line in change.added.splitlines():
                print(f"+{line}")

    def apply(self) -> None:
        """Make every change. If one fails, undo those before it."""
        lines = []
        with contextlib.ExitStack() as undo:
            for change in self.changes:
                if contents(change.path) != change.old:
                    raise Refusal(f"{change.path} changed while the installer ran. Try again.")
                if change.needs_backup:
                    backup = self.back_up(change)
                    undo.callback(backup.unlink)
                    lines.append(f"Backed up {change.path.name} to {backup}")
                write_atomically(change.path, change.new, change.mode)
                undo.callback(write_atomically, change.path, change.old, change.mode)
                lines += change.report
            undo.pop_all()
        for line in lines:
            print(line)
        if any(change.path.name == "gate.py" for change in self.changes):
            forget_bytecode(self.target.folder / "hooks")


def backup_number(backup: Path) -> int:
    """Return the 3 of settings.json.3, or 0 for a name without a number."""
    digits = backup.suffix.removeprefix(".")
    return int(digits) if digits.isdecimal() else 0


@contextlib.contextmanager
def install_lock(folder: Path) -> Iterator[None]:
    """Make installers take turns. The lock is on an existing folder, so it leaves no file."""
    descriptor = os.open(next(parent for parent in folder.parents if parent.is_dir()), os.O_RDONLY)
    try:
        # Some network file systems cannot lock a folder.
        with contextlib.suppress(OSError):
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


def forget_bytecode(folder: Path) -> None:
    """Remove a folder's cached bytecode.

    Python trusts its cache while a file's size and time in seconds are the same, which can happen
    after a quick upgrade.
    """
    shutil.rmtree(Path.home() / CACHE / folder.relative_to("/"), ignore_errors=True)
