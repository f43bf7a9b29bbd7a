"""The files that an install copies: the three scripts, and the reviewer subagent."""

import hashlib
import os
from collections.abc import Iterator
from pathlib import Path

from advisor_gate.installer.changes import Plan, contents
from advisor_gate.installer.documents import Refusal
from advisor_gate.installer.entry import Target, is_newer
from advisor_gate.installer.header import HERE, is_our_script

SCRIPTS = ("gate.py", "gate_stats.py", "install.py")
# These two paths start from the target's folder.
REVIEWER_PATH = "agents/advisor-gate-reviewer.md"
# The hash of each copy as it was written. It tells an outdated copy from one that the user edited.
RECORD_PATH = "advisor-gate.sha256"

REVIEWER_TEXT = ""  # built from agents/advisor-gate-reviewer.md


def with_unix_newlines(data: bytes) -> bytes:
    return data.replace(b"\r\n", b"\n")


def checksum(data: bytes) -> str:
    """Hash a file's contents. A BOM and CRLF line ends, which tools add unasked, do not count."""
    return hashlib.sha256(with_unix_newlines(data).removeprefix(b"\xef\xbb\xbf")).hexdigest()


def read_record(target: Target) -> dict[str, str]:
    """Map each copy's path to its hash. The file has the format of sha256sum."""
    record = {}
    for line in (
        (contents(target.folder / RECORD_PATH) or b"").decode(errors="replace").splitlines()
    ):
        hashed, _, name = line.partition("  ")
        if name:
            record[name] = hashed
    return record


def reviewer_state(target: Target) -> str:
    """Say whether the installed reviewer is missing, current, outdated or edited."""
    data = contents(target.folder / REVIEWER_PATH)
    if not data:
        return "missing"
    if checksum(data) == checksum(REVIEWER_TEXT.encode()):
        return "current"
    if checksum(data) == read_record(target).get(REVIEWER_PATH):
        return "outdated"
    return "edited"


def edited_reviewer_note(target: Target) -> str:
    return (
        f"{target.folder / REVIEWER_PATH} has your own edits, so it is left as it is. "
        "For this version's text, remove it and install again."
    )


def plan_copies(plan: Plan, link: bool) -> None:
    """Copy the reviewer and, unless they are linked, the scripts. Record what was copied."""
    target = plan.target
    record = read_record(target)
    if not link:
        record |= plan_scripts(plan)
    state = reviewer_state(target)
    if state == "edited":
        plan.notes.append("Note: " + edited_reviewer_note(target))
    else:
        record[REVIEWER_PATH] = checksum(REVIEWER_TEXT.encode())
    if state in ("missing", "outdated"):
        verb = "Installed" if state == "missing" else "Updated"
        plan.change(target.folder / REVIEWER_PATH, REVIEWER_TEXT.encode(), verb, backup=False)
    if record != read_record(target):
        lines = [f"{hashed}  {name}\n" for name, hashed in sorted(record.items())]
        plan.change(target.folder / RECORD_PATH, "".join(lines).encode(), backup=False)


def plan_scripts(plan: Plan) -> dict[str, str]:
    """Copy the scripts, but never over somebody else's file. Return their lines of the record."""
    record = {}
    for name in SCRIPTS:
        source, copy = Path(HERE, name), plan.target.folder / "hooks" / name
        if not is_our_script(source):
            plan.notes.append(f"Skipped {name}: advisor-gate's is not in {HERE}")
        elif not os.path.lexists(copy) or contents(copy) == b"" or is_our_script(copy):
            verb = "Updated" if copy.exists() else "Installed"
            # With CRLF line ends, sh could not run the launcher.
            plan.change(copy, with_unix_newlines(source.read_bytes()), verb, mode=0o755)
            if copy.resolve() != source:
                record[f"hooks/{name}"] = checksum(source.read_bytes())
        elif name == "gate.py":
            raise Refusal(
                f"{copy} is somebody else's. Rename it, or use --link to run the gate from {HERE}."
            )
        else:
            plan.notes.append(f"Left {copy} alone, as it is somebody else's. Ours is {source}")
    return record


def plan_copies_removal(plan: Plan) -> None:
    """Remove the copies. Symlinks stay, as do files that the user put there or edited."""
    target = plan.target
    record = read_record(target)
    for name in SCRIPTS:
        source, copy = Path(HERE, name), target.folder / "hooks" / name
        if not is_our_script(copy) or copy.is_symlink():
            continue
        is_as_copied = checksum(copy.read_bytes()) == record.get(f"hooks/{name}")
        if is_as_copied:
            plan.change(copy, None, "Removed", backup=False)
        elif copy.resolve() != source:
            plan.change(copy, None, "Removed", backup=contents(copy) != contents(source))
    reviewer, state = target.folder / REVIEWER_PATH, reviewer_state(target)
    if state == "edited":
        plan.notes.append(f"Left {reviewer}, as it has your own edits.")
    elif state != "missing" and not reviewer.is_symlink():
        plan.change(reviewer, None, "Removed", backup=False)
    plan.change(target.folder / RECORD_PATH, None, backup=False)


def script_problems(gate: Path, cure: str) -> Iterator[str]:
    """Compare an installed gate.py, and the scripts beside it, with this installer's own."""
    if not gate.is_file():
        yield f"{gate} is missing. {cure}."
    elif is_newer(gate):
        yield f"{gate} is newer than this installer. Check it with its own version's install.py."
        return
    for copy in filter(is_our_script, (gate.parent / name for name in SCRIPTS)):
        source = contents(Path(HERE, copy.name))
        if source and checksum(source) != checksum(copy.read_bytes()):
            yield f"{copy} is a stale copy: it differs from the one in {HERE}. {cure}."
