"""Which files npm, pnpm, yarn and bun would pack, worked out without running them.

git cannot do the matching: npm chooses between two ignore files in each folder, lets `!` bring a
file back from an ignored folder, ignores letter case, and also packs outside a repository.
"""

lazy import glob
lazy import os
lazy import re
lazy from collections.abc import Iterable, Iterator
lazy from typing import Any

from advisor_gate.base.fast_stdlib import json_object, mapping, string
from advisor_gate.base.files import folder_holding, is_file, parent, read_text, resolve
from advisor_gate.base.text import matches
from advisor_gate.brief.uploads import matching_paths

NPM_IGNORE_FILES = (".npmignore", ".gitignore")
NEVER_PACKED = """.npmignore .gitignore .svn .hg CVS npm-debug.log .*.swp .DS_Store ._* *.orig
    .npmrc /node_modules /package-lock.json /yarn.lock /pnpm-lock.yaml /bun.lockb""".split()
ALWAYS_PACKED = """package.json readme readme.* copying copying.* licen[cs]e licen[cs]e.*""".split()


def rule_patterns(folder: str, lines: Iterable[str]) -> Iterator[str]:
    """Turn the lines of an ignore file into regular expressions for whole paths.

    A folder's path is matched with a slash at its end. A rule that keeps files is a capture group.
    """
    for line in map(str.strip, lines):
        rule = line.lstrip("!")
        if braces := re.fullmatch(r"([^{]*)\{([^{}]*)\}(.*)", line):
            start, choices, end = braces.groups()
            yield from rule_patterns(folder, [start + one + end for one in choices.split(",")])
        elif rule and not line.startswith("#"):
            is_anchored = "/" in rule.rstrip("/")
            names = [name for name in rule.split("/") if name]
            globs = [rule.lstrip("/") if is_anchored else "**/" + rule]
            globs.append(globs[0].rstrip("/") + "/")
            if rule != line:  # to reach what it keeps, npm enters each folder on the way
                globs += ["/".join(names[:depth]) + "/" for depth in range(1, len(names))]
            for each in globs:
                pattern = glob.translate(each, recursive=True, include_hidden=True)
                pattern = re.escape(folder + "/") + pattern
                yield pattern if rule == line else f"({pattern})"


def ignore_patterns(folder: str, ignore_files: Iterable[str]) -> list[str]:
    """Read the first of these ignore files that a folder has."""
    for name in ignore_files:
        if is_file(f"{folder}/{name}"):
            return list(rule_patterns(folder, read_text(f"{folder}/{name}").splitlines()))
    return []


def inherited_patterns(folder: str, root: str, ignore_files: Iterable[str]) -> list[str]:
    """Read the ignore files of each folder from the root down to this one."""
    above = (
        inherited_patterns(parent(folder), root, ignore_files) if len(folder) > len(root) else []
    )
    return above + ignore_patterns(folder, ignore_files)


def kept_files(
    folder: str, patterns: list[str], ignore_files: Iterable[str] = (), final: Iterable[str] = ()
) -> Iterator[str]:
    """Walk a folder and yield the files that no rule leaves out. The last rule that matches wins.

    Each subfolder's ignore file adds to the patterns. The `final` ones come after all of those.
    """
    rules = re.compile("|".join(reversed([*patterns, *final, r".*/\.git/?\Z"])), re.IGNORECASE)
    for entry in os.scandir(folder) if os.access(folder + "/", os.R_OK) else ():
        is_subfolder = entry.is_dir(follow_symlinks=False)
        match = rules.match(entry.path + "/" * is_subfolder)
        if match and not match.lastindex:
            continue
        if is_subfolder:
            inner = patterns + ignore_patterns(entry.path, ignore_files)
            yield from kept_files(entry.path, inner, ignore_files, final)
        elif entry.is_file(follow_symlinks=False):
            yield entry.path


def manifest_in(folder: str) -> dict[str, Any]:
    return json_object(read_text(folder + "/package.json"))


def strings_of(value: object) -> list[str]:
    """Return the strings of a manifest's field, which may be one string, a list or an object."""
    items = value if isinstance(value, list) else [value, *mapping(value).values()]
    return list(filter(None, map(string, items)))


def packed_files(folder: str) -> list[str]:
    """Return the paths of the files that a publish of the package in a folder would send."""
    manifest = manifest_in(folder)
    required = [
        name for key in ("main", "browser", "bin") for name in strings_of(manifest.get(key))
    ]
    if isinstance(manifest.get("files"), list):
        lines = ["*"]
        for entry in strings_of(manifest["files"]):
            name = re.sub(r"^!*(?:\.(?=/))?", "", entry)
            sign = "" if entry.startswith("!") else "!"
            lines += [sign + name, f"{sign}{name.rstrip('/')}/**"]
            if sign and is_file(f"{folder}/{name}"):
                required.append(name)
        patterns = list(rule_patterns(folder, lines))
    else:
        root = workspace_root(folder)
        top = root if folder in workspace_members(root) else folder
        patterns = inherited_patterns(folder, top, NPM_IGNORE_FILES)
    keeps = [f"!/{name.removeprefix('./')}" for name in ALWAYS_PACKED + required]
    final = list(rule_patterns(folder, NEVER_PACKED + keeps))
    return sorted(kept_files(folder, patterns, NPM_IGNORE_FILES, final))


def workspace_globs(root: str) -> list[str]:
    """Return the globs by which package.json or pnpm-workspace.yaml names a workspace's members."""
    listed = manifest_in(root).get("workspaces")
    pnpm_list = re.findall(r"(?m)^ *- +['\"]?([^\s'\"]+)", read_text(root + "/pnpm-workspace.yaml"))
    return strings_of(mapping(listed).get("packages", listed)) + pnpm_list


def workspace_root(folder: str) -> str:
    """Return the nearest folder, from this one upwards, that declares workspaces, or ""."""
    while folder and not workspace_globs(folder):
        folder = folder_holding("package.json", parent(folder)) if folder != "/" else ""
    return folder


def workspace_members(root: str) -> list[str]:
    """Return the folders of a workspace's packages."""
    # Two levels stand in for `**`, which would walk through node_modules.
    patterns = {
        name.replace("**", depth) for name in workspace_globs(root) for depth in ("*", "*/*")
    }
    found = [path for name in patterns for path in matching_paths(root, name + "/package.json")]
    return sorted(map(parent, found))


def chosen_packages(start: str, selectors: list[str]) -> list[str]:
    """Return the public workspace members that these names or folders select, or else all."""
    members = [
        path
        for path in workspace_members(workspace_root(start))
        if not manifest_in(path).get("private")
    ]
    chosen = [
        member
        for member in members
        for selector in selectors
        if matches(selector, string(manifest_in(member).get("name")))
        or matches(resolve(start, selector), member)
    ]
    return chosen or members or [start]
