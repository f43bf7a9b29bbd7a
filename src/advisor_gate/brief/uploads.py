"""Reads and scans the files that a publish or a post sends from the disk, archives included."""

lazy import glob
lazy import gzip
lazy import io
lazy import tarfile
lazy import zipfile
lazy from collections import defaultdict
lazy from collections.abc import Iterable, Iterator

from advisor_gate.base.files import (
    file_size,
    is_file,
    is_folder,
    is_inside,
    reaches,
    real_path,
    resolve,
)
from advisor_gate.base.masking import quote
from advisor_gate.base.text import UNKNOWN, counted, decode, nth
from advisor_gate.brief.changes import MEDIA_ENDINGS, Change
from advisor_gate.brief.kinds import Fact, unread
from advisor_gate.brief.outgoing import OutgoingCall
from advisor_gate.brief.secrets import scan_changes
from advisor_gate.brief.sentences import SECRET_FILE
from advisor_gate.policy.findings import shown_command
from advisor_gate.policy.steps import MAY_EDIT, StepRecord
from advisor_gate.session.step_kinds import is_check
from advisor_gate.shell.invocations import Invocation

MAX_UPLOAD = 8 << 20  # bytes that are read for one call, once unpacked
CLOSED_ARCHIVES = tuple(".7z .rar .xz .bz2 .zst .dmg .deb .rpm".split())
# These programs, and these subcommands of any, put nothing new into what goes out.
UPKEEP_PROGRAMS = ("rm", "mkdir", "chmod")
UPKEEP_SUBCOMMANDS = "version ci install login whoami view config".split()
# Why a file was not read, and how to make it readable.
MISSING = "not found. Make what is missing in an earlier call"
TOO_LARGE = f"past the limit of {MAX_UPLOAD >> 20} MB for one call. Send less at a time"
CLOSED = "that the gate cannot open. Send plain files, or an intact zip or tar archive"


def matching_paths(folder: str, pattern: str) -> list[str]:
    """Return the paths that a word names, as it is or as a shell glob."""
    path = resolve(folder, pattern)
    if UNKNOWN in path:
        return []
    return [path] if is_file(path) else sorted(glob.glob(resolve(glob.escape(folder), pattern)))


def may_write(record: StepRecord, path: str) -> bool:
    """Tell whether a step may put new content into a file, or anywhere under a folder."""
    step = record.step
    if step.program in UPKEEP_PROGRAMS or nth(step.args) in UPKEEP_SUBCOMMANDS:
        return False
    for name in record.written:
        # A login for the registry and a log are often written just before a publish.
        if reaches(name, path) or (is_inside(name, path) and not name.endswith((".npmrc", ".log"))):
            return True
    if record.action not in ("", "archive") and not is_folder(path):
        return False  # git leaves a post's own file alone
    compiles = step.program == "tsc" and not step.scope.caller and "--noEmit" not in step.args
    return compiles or (record.effect >= MAY_EDIT and not is_check(step))


def unseen_writes(
    outgoing: OutgoingCall, path: str, subject: str, is_text: bool = False
) -> Iterator[Fact]:
    """Warn if the line may give a file or a folder content that the gate cannot see now.

    With `is_text`, a redirect or `tee` does not count: the line itself shows what those write.
    """
    writers: list[Invocation] = []
    for record in outgoing.line:
        step = record.step
        is_followed = path in step.outputs or (step.program == "tee" and record.written_under(path))
        if is_text and is_followed:
            writers.clear()
        elif may_write(record, real_path(path)):
            writers.append(step)
    if is_text:  # the walk keeps only the last text of each file
        later = outgoing.walker.starting_with(outgoing.step)
        writers += [step for step in later if path in step.outputs]
    for step in writers[:1]:
        cause = f"{quote(step.scope.conceal(shown_command(step)))} on the same line may write it"
        yield unread(subject, cause, "Run that step and the one that sends in separate calls")


def unpacked(name: str, file: io.Reader[bytes]) -> Iterator[tuple[str, bytes]]:
    """Yield the name and the content of a file, or of each file in it if it is an archive.

    Raises OverflowError for one that is too large, and another error if it cannot be opened.
    """
    data = file.read(MAX_UPLOAD + 1)
    stream = io.BytesIO(data)
    if len(data) > MAX_UPLOAD:
        raise OverflowError
    if name.lower().endswith(CLOSED_ARCHIVES):
        raise ValueError
    if data.startswith(b"\x1f\x8b"):
        yield from unpacked(name, gzip.open(stream))
    elif data.startswith(b"PK\3\4"):
        archive = zipfile.ZipFile(stream)
        for member in archive.namelist():
            yield from unpacked(f"{name}/{member}", archive.open(member))
    elif data.startswith(b"ustar", 257):
        tar = tarfile.open(fileobj=stream)
        for entry in tar:
            if entry.isfile() and (content := tar.extractfile(entry)):
                yield from unpacked(f"{name}/{entry.name}", content)
    else:
        yield name, data


def upload_warnings(outgoing: OutgoingCall, paths: Iterable[str]) -> Iterator[Fact]:
    """Scan files on disk. The small ones come first, so that a large one crowds out none."""
    changes: list[Change] = []
    skipped: dict[str, list[str]] = defaultdict(list)  # the names of the unread files, by cause
    bytes_left = MAX_UPLOAD
    for path in sorted(paths, key=file_size):
        name = path.removeprefix(outgoing.folder + "/")
        contents = []
        if outgoing.step.host or not is_file(path):
            skipped[MISSING].append(name)
        elif not name.lower().endswith(MEDIA_ENDINGS) or name.lower().endswith((".zip", ".gz")):
            try:
                if file_size(path) > bytes_left:
                    raise OverflowError
                with open(path, "rb") as file:
                    for member, data in unpacked(name, file):
                        bytes_left -= len(data) + 200  # so that their number has a limit too
                        if bytes_left < 0:
                            raise OverflowError
                        contents.append(Change(member, decode(data), status="A"))
            except OverflowError:
                skipped[TOO_LARGE].append(name)
            except Exception:  # each format's library has errors of its own
                skipped[CLOSED].append(name)
        changes += contents or [Change(name, "", status="A")]  # its name is judged in any case
    yield from scan_changes(changes, outgoing)
    for change in changes:
        if change.path.endswith("settings.local.json"):  # it records commands, tokens and all
            yield Fact(SECRET_FILE, change.path)
    for cause, names in skipped.items():
        yield unread(names[-1], f"{counted(len(names), 'file')} {cause}", "Or check it yourself")
