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
    try:
        mode = path.stat().st_mode  # names the cause, where `exists` would hide a loop of symlinks
    except FileNotFoundError:
        return None
    if not stat.S_ISREG(mode):
        raise Refusal(f"{path} is not a regular file. Move it away, then try again.")
    return path.read_bytes()


def write_atomically(path: Path, data: bytes | None, mode: int) -> None:
    if data is None:
        return path.unlink(missing_ok=True)
    real = path.resolve()  # a symlink stays one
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
        return os.replace(temporary, real)
    finally:
        Path(temporary).unlink(missing_ok=True)


@dataclass
class Change:
    path: Path
    old: bytes | None
    new: bytes | None
    mode: int
    lines: list[str]
    needs_backup: bool
    added: str  # the gate's own text, which is all that a dry run shows: the rest may hold API keys


@dataclass
class Plan:
    target: Target
    changes: list[Change] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def change(
        self,
        path: Path,
        new: bytes | None,
        *done: str,
        mode: int = 0o644,
        backup: bool = True,
        added: str = "",
    ) -> None:
        old = contents(path)
        if new == old:
            return
        mode = mode if old is None else stat.S_IMODE(path.stat().st_mode)
        folder = next(folder for folder in path.resolve().parents if folder.exists())
        other_way = (
            "use --no-claude-md"
            if path.suffix == ".md"
            else "install by hand from settings.example.json"
        )
        for place in [folder] if old is None else [path, folder]:
            if not (place.stat().st_mode & 0o222 and os.access(place, os.W_OK)):
                raise Refusal(f"{place} is read-only. Make it writable, or {other_way}.")
        self.changes.append(
            Change(
                path,
                old,
                new,
                mode,
                [f"{line} {path}" for line in done],
                backup and old is not None,
                added,
            )
        )

    def backups(self, path: Path) -> list[Path]:
        """A file's backups, newest first."""
        found = (self.target.folder / BACKUPS).glob(path.name + ".*")
        return sorted(
            (file for file in found if file.suffix[1:].isdigit()),
            key=lambda file: -int(file.suffix[1:]),
        )

    def back_up(self, change: Change) -> Path:
        number = max((int(file.suffix[1:]) for file in self.backups(change.path)), default=0) + 1
        backup = self.target.folder / BACKUPS / f"{change.path.name}.{number}"
        write_atomically(backup.with_name(".gitignore"), b"*\n", 0o644)  # settings can hold secrets
        write_atomically(backup, change.old, change.mode & 0o600)
        return backup

    def show(self) -> None:
        for change in self.changes:
            print(f"Would {'remove' if change.new is None else 'write'} {change.path}")
            for line in change.lines:
                print(f"  and report: {line}")
            for line in change.added.splitlines():
                print(f"+{line}")

    def apply(self) -> None:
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
                lines += change.lines
            undo.pop_all()
        for line in lines:
            print(line)
        if any(change.path.name == "gate.py" for change in self.changes):
            forget_bytecode(self.target.folder / "hooks")


@contextlib.contextmanager
def turn_at(folder: Path) -> Iterator[None]:
    """Make installers take turns. The lock is on a folder that is there already, so it leaves no file."""
    descriptor = os.open(next(parent for parent in folder.parents if parent.is_dir()), os.O_RDONLY)
    try:
        with contextlib.suppress(OSError):  # some network file systems lock no folders
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


def forget_bytecode(folder: Path) -> None:
    """Python trusts its cache if the size and the second are the same, which a quick upgrade can arrange."""
    shutil.rmtree(Path.home() / CACHE / folder.relative_to("/"), ignore_errors=True)
