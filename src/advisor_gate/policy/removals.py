"""What is lost when a folder is removed, by `rm -r` or as a worktree."""

lazy from collections.abc import Iterator

from advisor_gate.base.files import (
    base_name,
    file_status,
    is_file,
    is_folder,
    is_inside,
    parent,
    paths_in,
    reaches,
    read_text,
    real_path,
    resolve,
)
from advisor_gate.base.text import literal_start
from advisor_gate.policy.losses import (
    BUILD_NAMES,
    Loss,
    changes_in,
    checkout_root,
    holds_work,
    is_cache,
    uncommitted,
    unpushed_work,
    unwatched,
)

MAX_SEARCHED = 500  # entries of a removed folder that are searched for clones


def expanded(glob: str) -> list[str]:
    """List the paths that a shell glob names. As for `rm`, a symlink at the end is not followed."""
    if literal_start(glob) == glob:
        return [resolve(real_path(parent(glob)), base_name(glob))]
    name = "/" + base_name(glob)
    return [
        path
        for folder in expanded(parent(glob))
        for path in paths_in(real_path(folder))
        if reaches(name, "/" + base_name(path)) or name == "/" + base_name(path)
    ]


def clones_in(paths: list[str]) -> Iterator[str]:
    """Find the checkouts at or under these paths, the nearest to the top first."""
    queue = list(paths)
    for path in queue:
        if is_folder(path) and not is_cache(base_name(path)) and real_path(path) == path:
            if file_status(path + "/.git"):
                yield path
            if len(queue) < MAX_SEARCHED:
                queue += paths_in(path)[:MAX_SEARCHED]


def worktrees(root: str) -> list[str]:
    """List the repository's linked worktrees."""
    notes = paths_in(root + "/.git/worktrees")
    folders = [parent(resolve(note, read_text(note + "/gitdir").strip())) for note in notes]
    return [real_path(folder) for folder in folders if file_status(folder + "/.git")]


def is_build_output(path: str, root: str) -> bool:
    """Say whether an ignored path is a folder of build output, or a folder inside one."""
    return any(name in BUILD_NAMES for name in path.removeprefix(root).split("/")) and is_folder(
        path
    )


def work_under(loss: Loss, root: str, targets: list[str]) -> list[str]:
    """List all that is uncommitted under these paths of a checkout, ignored files included."""
    pathspecs = [":(literal)" + path for path in targets]
    loss.checkouts.append(root)
    work, submodules = unwatched(loss.git, root, pathspecs)
    for path, status in changes_in(loss.git, root, "--ignored=matching", paths=pathspecs).items():
        if not holds_work(status) or is_cache(base_name(path)):
            continue
        if status.tree != "!" or not is_folder(path):
            work.append(path)
        elif not is_build_output(path, root):
            # git names a whole ignored folder, even when asked about a part of it.
            work += [target for target in targets if is_inside(target, path)] or [path]
    for submodule in submodules:
        work += work_under(loss, submodule, [submodule])
    return work


def lose_history(loss: Loss, root: str, is_in_use: bool) -> None:
    """Add what goes with a checkout's `.git`. That of a worktree or a submodule lies elsewhere."""
    edits = uncommitted(loss.git, root)
    loss.files += edits
    loss.checkouts.append(root)
    if not is_file(root + "/.git"):
        commits = unpushed_work(loss.git, root)
        loss.commits += commits
        if commits or edits or is_in_use:
            loss.files.append(root + "/.git")


def remove_paths(loss: Loss, targets: list[str], in_use: set[str]) -> None:
    """Add what goes with these paths. `in_use` holds the roots of the session's own checkouts."""
    known = [*in_use, *(worktree for root in in_use for worktree in worktrees(root))]
    removed = {root for root in known for target in targets if is_inside(root, target)}
    removed.update(clones_in(targets))
    for root in sorted(removed):
        lose_history(loss, root, root in in_use)
        loss.at_risk += work_under(loss, root, [root])

    roots = {folder: checkout_root(folder) for folder in set(map(parent, targets))}
    parts: dict[str, list[str]] = {}
    for target in targets:
        root = roots[parent(target)]
        name = target.removeprefix(root + "/")
        if not root or target in removed or any(map(is_cache, name.split("/"))):
            continue
        if name in (".git", ".git/objects", ".git/refs"):
            lose_history(loss, root, root in in_use)
        elif not name.startswith(".git/"):
            parts.setdefault(root, []).append(target)
    for root, paths in parts.items():
        loss.at_risk += work_under(loss, root, paths)
