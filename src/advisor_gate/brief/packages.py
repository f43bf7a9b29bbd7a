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
from advisor_gate.base.files import folders_upwards, is_file, is_inside, parent, read_text, resolve
from advisor_gate.base.text import matches
from advisor_gate.brief.uploads import matching_paths

NPM_IGNORE_FILES = (".npmignore", ".gitignore")
NEVER_PACKED = """.npmignore .gitignore .svn .hg CVS npm-debug.log .*.swp .DS_Store ._* *.orig
    .npmrc /node_modules /package-lock.json /yarn.lock /pnpm-lock.yaml /bun.lockb""".split()
ALWAYS_PACKED = """package.json readme readme.* copying copying.* licen[cs]e licen[cs]e.*""".split()
# As in `!(*.test).js`. It is read as `*`, so that too much is scanned and never too little.
EXTENDED_GLOB = r"[@!+*?]\([^()]*\)"
YAML_ITEM = r"(?m)^ *- +['\"]?([^\s'\"]+)"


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
    folders = [above for above in folders_upwards(folder) if is_inside(above, root)]
    return [*ignore_patterns(above, ignore_files) for above in reversed(folders)]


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
    """Return the fields of a folder's package.json, or none if it is missing or damaged."""
    return json_object(read_text(folder + "/package.json"))


def is_public(folder: str) -> bool:
    """Tell whether npm would publish the package in a folder."""
    return not manifest_in(folder).get("private")


def strings_of(value: object) -> list[str]:
    """Return the strings of a manifest's field, which may be one string, a list or an object."""
    items = value if isinstance(value, list) else [value, *mapping(value).values()]
    return list(filter(None, map(string, items)))


def packed_files(folder: str) -> list[str]:
    """Return the paths of the files that a publish of the package in a folder would send."""
    manifest = manifest_in(folder)
    required = [*strings_of(manifest.get(key)) for key in ("main", "browser", "bin")]
    if isinstance(manifest.get("files"), list):
        lines = ["*"]  # `files` is an ignore file in reverse
        for entry in strings_of(manifest["files"]):
            name = re.sub(r"^!*(?:\.(?=/))?", "", entry).rstrip("/")
            if entry.startswith("!"):
                lines += [name, name + "/**"]
                continue
            name = re.sub(EXTENDED_GLOB, "*", name)
            lines += [f"!{name}", f"!{name}/**"]
            if is_file(f"{folder}/{name}"):
                required.append(name)
        patterns = list(rule_patterns(folder, lines))
    else:
        root, members = workspace_of(folder)
        top = root if folder in members else folder
        patterns = inherited_patterns(folder, top, NPM_IGNORE_FILES)
    keeps = [f"!/{name.removeprefix('./')}" for name in ALWAYS_PACKED + required]
    final = list(rule_patterns(folder, NEVER_PACKED + keeps))
    return sorted(kept_files(folder, patterns, NPM_IGNORE_FILES, final))


def workspace_of(folder: str) -> tuple[str, list[str]]:
    """Return the root of the nearest workspace from a folder upwards, and its packages' folders."""
    for root in folders_upwards(folder):
        listed = manifest_in(root).get("workspaces")
        globs = strings_of(mapping(listed).get("packages", listed))
        globs += re.findall(YAML_ITEM, read_text(root + "/pnpm-workspace.yaml"))
        if globs:
            # Two levels stand in for `**`, which would walk through node_modules.
            names = {name.replace("**", depth) for name in globs for depth in ("*", "*/*")}
            manifests = [*matching_paths(root, name + "/package.json") for name in names]
            return root, sorted(map(parent, manifests))
    return folder, []


def chosen_packages(start: str, selectors: list[str]) -> list[str]:
    """Return the workspace members that these names or folders select, or else all."""
    _, members = workspace_of(start)
    chosen = [
        member
        for member in members
        for selector in selectors
        if matches(selector, string(manifest_in(member).get("name")))
        or matches(resolve(start, selector), member)
    ]
    return chosen or members or [start]
