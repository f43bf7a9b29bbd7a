"""Which transcripts there are, and the project and conversation that each belongs to."""

import os
import re
from contextlib import suppress
from functools import cache
from typing import NamedTuple

from advisor_gate.base.files import project_root
from advisor_gate.base.masking import masked_line
from advisor_gate.stats.periods import Period
from advisor_gate.stats.reading import MAX_LOOKAHEAD, entry_field, lines_with


class TranscriptFile(NamedTuple):
    path: str
    size: int


def slug(path: str) -> str:
    """Spell a path as the client does when it names a project's folder of transcripts."""
    return re.sub("[^A-Za-z0-9]", "-", path)


def error_line(error: OSError) -> str:
    return f"{error.filename}: {error.strerror}"


def transcript_files(root: str, period: Period, skipped: list[str]) -> list[TranscriptFile]:
    """List the transcripts under a folder, except those last written before the period."""
    found = []
    tree = os.walk(root, onerror=lambda error: skipped.append(error_line(error)), followlinks=True)
    for folder, _, names in tree:
        for path in (os.path.join(folder, name) for name in names if name.endswith(".jsonl")):
            if not os.path.isfile(path):
                skipped.append(f"{path}: not a readable file")
            elif not period.start or os.path.getmtime(path) >= period.start.timestamp():
                found.append(TranscriptFile(path, os.path.getsize(path)))
    return found


def files_of_project(root: str, files: list[TranscriptFile], project: str) -> list[TranscriptFile]:
    """Keep the projects whose path ends in a name, or if there are none, those that contain it."""
    if project == ".":
        project = main_checkout(project_root(os.getcwd()))
    wanted = slug(project.rstrip("/")).lower()
    names = {}
    for file in files:
        path = project_path(project_folder(root, file.path), first_field(file.path, "cwd"))
        names[file] = slug(path).lower()
    exact = [file for file in files if f"-{names[file]}".endswith("-" + wanted.lstrip("-"))]
    return exact or [file for file in files if wanted in names[file]]


@cache
def first_field(path: str, name: str) -> str:
    """Return the first value that a transcript gives for a field of its lines, such as "cwd"."""
    with suppress(OSError), open(path, "rb") as file:
        for line in lines_with(file, [f'"{name}"'], limit=MAX_LOOKAHEAD):
            if value := entry_field(file, line.start, name):
                return value
    return ""


def main_checkout(folder: str) -> str:
    """Return the repository of a worktree, or any other folder as it is.

    A worktree that has been removed is recognized by the usual places for worktrees.
    """
    with suppress(OSError, ValueError), open(folder + "/.git", encoding="utf-8") as link:
        if found := re.match(r"gitdir: (.*?)(/\.git)?/worktrees/[^/]+$", link.read(4096).strip()):
            return os.path.normpath(os.path.join(folder, found[1]))
    return re.sub(r"(/\.claude/|/\.|\.)worktrees/.*", "", folder)


def with_parents(folder: str) -> list[str]:
    """Return a folder and each folder above it, innermost first."""
    names = folder.split("/")
    return ["/".join(names[:length]) for length in range(len(names), 1, -1)]


def start_folder(folder_name: str, working_folder: str) -> str:
    """Return the folder in which a session started, if it is at or above the working folder."""
    return next((path for path in with_parents(working_folder) if slug(path) == folder_name), "")


@cache
def project_path(folder_name: str, working_folder: str) -> str:
    """Return the repository in which a session started, or else the client's spelling of it."""
    start = start_folder(folder_name, working_folder)
    for folder in with_parents(start):
        if main_checkout(folder) != folder:
            return main_checkout(folder)
    return start or folder_name.partition("--claude-worktrees-")[0]


@cache
def project_name(root: str, path: str, working_folder: str) -> str:
    """Return the short name of a transcript's project, safe to show."""
    name = os.path.basename(project_path(project_folder(root, path), working_folder))
    return masked_line(re.sub("^-((home|Users)-[^-]+-)?", "", name), 60)


@cache
def session_of(path: str) -> str:
    """Return the id of a transcript's session. A subagent belongs to its parent's session."""
    return masked_line(os.path.basename(path.partition("/subagents/")[0]).removesuffix(".jsonl"))


def project_folder(root: str, path: str) -> str:
    """Return the name of the client's folder for the project that a transcript belongs to."""
    first, is_nested, _ = path.removeprefix(root).lstrip("/").partition("/")
    return first if is_nested else os.path.basename(root)
