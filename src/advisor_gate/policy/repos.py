"""Which repositories a step acts on, and which of them a path under the config's `repos` names."""

lazy import glob

from advisor_gate.base.files import (
    at_home,
    folder_holding,
    git_folder,
    is_folder,
    parent,
    project_root,
    reaches,
    real_path,
    resolve,
)
from advisor_gate.base.limits import MAX_STEPS
from advisor_gate.base.text import UNKNOWN, matches
from advisor_gate.shell.invocations import Invocation
from advisor_gate.shell.writes import changed_paths


def repositories_of(step: Invocation) -> list[str]:
    """Return the root of each repository that a step may act on, with symlinks followed.

    That is the one it runs in, and any other whose folder it names or whose files it changes.
    A command on a server goes by the folder from which the server is reached, unless it works
    on a repository there.
    """
    if step.host and step.scope.caller and step.program not in ("git", "gh", "glab"):
        return repositories_of(step.scope.caller)
    if step.host:
        return [UNKNOWN]
    named = [resolve(step.folder, word.rpartition("=")[2]) for word in step.command[:MAX_STEPS]]
    changed = [path for host, path in changed_paths(step)[:MAX_STEPS] if not host]
    # A folder that the line has yet to make may become a repository of its own.
    roots = [project_root(real_path(step.folder)) if is_folder(step.folder) else UNKNOWN]
    for path in [*filter(is_folder, named), *changed]:
        roots.append(
            UNKNOWN if path.startswith(UNKNOWN) else folder_holding(".git", real_path(path))
        )
    return list(filter(None, roots))


def main_checkout(root: str) -> str:
    """Return the folder of the repository that a worktree belongs to, or else the root itself."""
    worktrees = parent(git_folder(root))
    if not worktrees.endswith("/worktrees"):
        return root
    return real_path(parent(worktrees).removesuffix("/.git").removesuffix("/.bare"))


def names_any_folder(pattern: str) -> bool:
    """Whether a path or glob names a folder that exists. For speed, `**` is read one level deep."""
    if "\0" in pattern:
        return False
    path = at_home(pattern + "/")
    start, stars, _ = path.partition("**")
    return is_folder(path) or any(map(is_folder, glob.iglob(start + stars)))


def names_repository(glob: str, root: str) -> bool:
    """Whether a path or glob names a repository. `*` stays within one folder, and `**` does not."""
    if root == UNKNOWN:
        return False
    glob = real_path(resolve("/", at_home(glob + "/")))
    folders = (root, main_checkout(root))
    if "**" in glob:
        return any(matches(glob, folder) for folder in folders)
    return glob in folders or any(
        reaches(glob, folder) and glob.count("/") == folder.count("/") for folder in folders
    )
