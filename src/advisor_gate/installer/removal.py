"""What an uninstall changes."""

import contextlib
import shutil
from collections.abc import Callable
from pathlib import Path

from advisor_gate.brief.saving import saved_folders, saved_root
from advisor_gate.installer.changes import BACKUPS, Plan, contents
from advisor_gate.installer.copies import plan_copies_removal
from advisor_gate.installer.documents import Refusal
from advisor_gate.installer.entry import CACHE, Target, is_installed_entry
from advisor_gate.installer.instructions import (
    SECTION_START,
    section_span,
    with_section,
    without_section,
)
from advisor_gate.installer.plans import merged_settings
from advisor_gate.installer.settings import Settings

# A marker's name starts with the id of its conversation.
ANY_CONVERSATION = "[0-9a-f]" * 24


def plan_uninstall(plan: Plan) -> None:
    target = plan.target
    for path in (target.folder / "settings.json", target.folder / "settings.local.json"):
        data = contents(path)
        if data and (b"gate" in data or plan.backups(path)):
            plan_unregister(plan, Settings(path, data, target))
    path = target.folder / "CLAUDE.md"
    data = contents(path)
    if data and b"\0" not in data and section_span(path, data):
        plan_restore(plan, path, without_section(path, data), lambda old: with_section(path, old))
    plan_copies_removal(plan)
    if not plan.changes and not target.project:
        plan.notes.append("Note: for a project's install, add --project.")
    if saved_folders():
        plan.notes.append(
            f"Saved copies of discarded work stay in {saved_root()}. "
            "Only the gate removes old ones, so delete them when you no longer need them."
        )


def plan_unregister(plan: Plan, settings: Settings) -> None:
    """Take the gate's entry out of a settings file."""
    entry = None
    if own := settings.own_handlers():
        entry = {"matcher": own[0].group.value.get("matcher"), "hooks": [own[0].element.value]}

    def install_into(old: bytes | None) -> bytes:
        merged, _ = merged_settings(settings.path, old, plan.target, entry)
        return merged

    settings.unregister()
    plan_restore(plan, settings.path, settings.data(), install_into)


def plan_restore(
    plan: Plan, path: Path, stripped: bytes, install_into: Callable[[bytes | None], bytes]
) -> None:
    """Undo the install in one file.

    If installing into a backup, or into no file, gives today's file, then nothing else has changed
    and that state is put back. Otherwise the file becomes `stripped`, which lacks only our part.
    """
    current = contents(path)
    for backup in plan.backups(path):
        old = backup.read_bytes()
        text = old.decode(errors="replace")
        if is_installed_entry(text) or SECTION_START in text:
            continue
        with contextlib.suppress(Refusal):
            if install_into(old) == current:
                plan.change(path, old, "Restored", backup=False)
                plan.change(backup, None, backup=False)
                return
    if stripped != current and install_into(None) == current and not path.is_symlink():
        plan.change(path, None, "Removed", backup=False)
    else:
        plan.change(path, stripped, "Removed the gate from")


def remove_markers(folder: Path, conversation: str = ANY_CONVERSATION) -> None:
    """Remove a conversation's markers, and their folder if it then holds nothing of the user's."""
    with contextlib.suppress(OSError):
        for marker in folder.glob(conversation + "*"):
            marker.unlink()
        if [file.name for file in folder.iterdir()] in ([], [".gitignore"]):
            shutil.rmtree(folder)


def tidy_up(target: Target) -> None:
    """Remove the bytecode, the markers, and the folders that the uninstall has left empty."""
    if not target.project:
        shutil.rmtree(Path.home() / CACHE, ignore_errors=True)
        remove_markers(target.folder / "advisor-gate")
    backups = target.folder / BACKUPS
    if [file.name for file in backups.glob("*")] == [".gitignore"]:
        shutil.rmtree(backups)
    for name in ("hooks", "agents"):
        with contextlib.suppress(OSError):
            (target.folder / name).rmdir()
