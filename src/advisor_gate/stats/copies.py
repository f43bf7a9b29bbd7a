"""Find the copies that the gate made before a discard. It names each folder after its call."""

import os
import re
from contextlib import suppress
from functools import cache

from advisor_gate.base.files import config_folder, read_text
from advisor_gate.stats.records import SavedCopy

COPY_FOLDER_NAME = r"\d{8}-\d{6}-(.+)"
LOST_COMMIT_NOTE = r"(?m)^Commit: (.*)"
NOT_SAVED_NOTE = r"(?m)^Not saved: (.*)"


@cache
def copy_folders() -> dict[str, str]:
    """Return the folder of each saved copy, by the id of its call."""
    root = config_folder() + "/advisor-gate/saved"
    folders = {}
    with suppress(OSError):
        for name in sorted(os.listdir(root)):
            if found := re.fullmatch(COPY_FOLDER_NAME, name):
                folders[found[1]] = f"{root}/{name}"
    return folders


def saved_copy(call_id: str) -> SavedCopy | None:
    """Return what was saved before a call, if anything was and it is still there."""
    if not copy_folders():
        return None
    folder = copy_folders().get(re.sub(r"[^A-Za-z0-9_-]", "", call_id)[:100])
    if not folder:
        return None
    files = sorted(
        f"{parent}/{name}".removeprefix(folder + "/files")
        for parent, _, names in os.walk(folder + "/files")
        for name in names
    )
    notes = read_text(folder + "/notes.txt")
    commits, not_saved = re.findall(LOST_COMMIT_NOTE, notes), re.findall(NOT_SAVED_NOTE, notes)
    return SavedCopy(folder, tuple(files), tuple(commits), tuple(not_saved))
