"""Which transcripts there are, and the project that each belongs to."""

import os
import re
from contextlib import suppress
from datetime import date
from functools import cache
from pathlib import PurePath

from advisor_gate.base.files import project_root
from advisor_gate.base.masking import masked_line
from advisor_gate.stats.reading import MAX_WAIT, events_in_line, lines_with
from advisor_gate.stats.records import Period


def slug(path: str) -> str:
    """A folder's path as the client spells it in the name of a project's folder."""
    return re.sub("[^A-Za-z0-9]", "-", path)


def transcripts(root: str, period: Period, skipped: list[str]) -> list[tuple[str, int]]:
    """Each transcript's path and size. One last written before the period cannot hold anything from it."""
    found = []
    for folder, _, names in os.walk(
        root, onerror=lambda error: skipped.append(describe(error)), followlinks=True
    ):
        for path in (os.path.join(folder, name) for name in names if name.endswith(".jsonl")):
            if not os.path.isfile(path):
                skipped.append(f"{path}: not a readable file")
            elif not period.first or date.fromtimestamp(os.path.getmtime(path)) >= period.first:
                found.append((path, os.path.getsize(path)))
    return found


def of_project(root: str, files: list[tuple[str, int]], project: str) -> list[tuple[str, int]]:
    wanted = slug(
        main_checkout(project_root(os.getcwd())) if project == "." else project.rstrip("/")
    ).lower()
    named = [
        (file, slug(project_path(project_folder(root, file[0]), first_folder(file[0]))).lower())
        for file in files
    ]
    exact = [file for file, name in named if f"-{name}".endswith("-" + wanted.lstrip("-"))]
    return exact or [file for file, name in named if wanted in name]


def first_folder(path: str) -> str:
    """The working folder in which a transcript starts."""
    with suppress(OSError), open(path, "rb") as file:
        for line, start, _ in lines_with(file, ['"cwd"'], limit=MAX_WAIT):
            for event in events_in_line(line, start):
                return event.folder
    return ""


def main_checkout(folder: str) -> str:
    """For a worktree, the folder of its repository. One that is gone is known by the usual places for them."""
    with (
        suppress(OSError, ValueError),
        open(os.path.join(folder, ".git"), encoding="utf-8") as note,
    ):
        if found := re.match(r"gitdir: (.*?)(/\.git)?/worktrees/[^/]+$", note.read(4096).strip()):
            return os.path.normpath(os.path.join(folder, found[1]))
    return re.sub(r"(/\.claude/|/\.|\.)worktrees/.*", "", folder)


@cache
def project_path(folder_name: str, working_folder: str) -> str:
    """The folder in which the session started, or failing that, the client's spelling of it."""
    folders = [working_folder, *map(str, PurePath(working_folder).parents)]
    for index, folder in enumerate(folders):
        if slug(folder) == folder_name:
            in_worktree = (
                main_checkout(above) for above in folders[index:] if main_checkout(above) != above
            )
            return next(in_worktree, folder)
    return folder_name.partition("--claude-worktrees-")[0]


@cache
def project_name(root: str, path: str, working_folder: str) -> str:
    name = os.path.basename(project_path(project_folder(root, path), working_folder))
    return masked_line(re.sub("^-((home|Users)-[^-]+-)?", "", name), 60)


@cache
def session_of(path: str) -> str:
    return masked_line(os.path.basename(path.partition("/subagents/")[0]).removesuffix(".jsonl"))


def project_folder(root: str, path: str) -> str:
    first, nested, _ = path.removeprefix(root).lstrip("/").partition("/")
    return first if nested else os.path.basename(root)


def describe(error: OSError) -> str:
    return f"{error.filename}: {error.strerror}"
