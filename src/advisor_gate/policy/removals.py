"""The commands that remove folders: `rm -r`, and those for worktrees and submodules."""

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
    real_path,
    resolve,
)
from advisor_gate.base.git import NoAnswer
from advisor_gate.base.text import UNKNOWN, literal_start, nth
from advisor_gate.policy.losses import Discard, checkout_root, is_cache
from advisor_gate.policy.lost_commits import move_branches, unpushed_work
from advisor_gate.shell.options import Options

MAX_SEARCHED = 500  # paths that are looked at one by one: matches of a glob, and possible clones
# These are not saved where git ignores them. Elsewhere they may hold source.
BUILD_NAMES = """build _build .build dist out .output target obj _site storybook-static coverage
    test-results playwright-report vendor deps Pods bin cache cdk.out dist-newstyle zig-out
    cmake-build-debug cmake-build-release""".split()


def is_build_output(path: str, root: str) -> bool:
    """Say whether an ignored path is a folder of build output, or a folder inside one."""
    return not set(BUILD_NAMES).isdisjoint(path.removeprefix(root).split("/")) and is_folder(path)


def work_under(call: Discard, root: str, targets: list[str]) -> list[str]:
    """List all that is uncommitted under these paths of a checkout, ignored files included."""
    work = []
    pathspecs = [":(literal)" + path for path in targets]
    for path, status in call.search(root, "--ignored=matching", pathspecs).items():
        if status.tree != "!" or not is_folder(path):
            work.append(path)
        elif is_build_output(path, root):
            call.build_output.append(path)
        else:
            # git names a whole ignored folder, even when asked about a part of it.
            work += [target for target in targets if is_inside(target, path)] or [path]
    return [path for path in work if not is_cache(base_name(path))]


def remove_checkout(call: Discard, root: str, is_forced: bool) -> None:
    """Add what goes with a checkout's files. Unless forced, git lets only ignored ones go."""
    if is_forced:
        call.lost_files += call.changes(root=root)
    call.at_risk += work_under(call, root, [root])


def judge_worktree(call: Discard) -> None:
    """Judge `worktree remove`, and `worktree add -B`, which moves a branch."""
    name = nth(call.operands, 1)
    if nth(call.operands) == "add":
        move_branches(call, call.options.values("-B"), kept=call.operands[2:] or ["HEAD"])
    elif nth(call.operands) == "remove":
        listing, _ = call.git.run(call.folder, "worktree", "list", "--porcelain")
        # The first entry is the main checkout, which git never removes.
        paths = [entry.partition("\n")[0] for entry in listing.split("\nworktree ")[1:]]
        # git also takes the end of a worktree's path for its name.
        roots = [path for path in paths if UNKNOWN in name or path.endswith("/" + name)]
        for root in roots or [real_path(resolve(call.folder, name))]:
            if call.is_local and file_status(root + "/.git"):
                remove_checkout(call, root, call.is_forced)
        if UNKNOWN in name and call.is_forced:
            call.is_unsure = True


def judge_exit_worktree(call: Discard) -> None:
    """Judge the client's ExitWorktree tool, which removes the folder and its branch."""
    is_forced = "--keep-changes" not in call.step.args
    if is_forced:
        move_branches(call, call.git.lines(call.folder, "branch", "--show-current"), kept=[])
    if call.root:
        remove_checkout(call, call.root, is_forced)


def judge_submodule(call: Discard) -> None:
    """Judge a forced `submodule update` or `submodule deinit`."""
    if call.is_forced and {"update", "deinit"} & set(call.operands):
        if not call.root:
            raise NoAnswer
        call.save_edits()
        # That search went through this checkout first, and then through its submodules.
        for root in call.checkouts[1:]:
            remove_checkout(call, root, is_forced=True)


def expanded_glob(glob: str) -> list[str]:
    """List the paths that a shell glob names. As for `rm`, a symlink at the end is not followed."""
    name = "/" + base_name(glob)
    if literal_start(glob) == glob:
        return [real_path(parent(glob)).rstrip("/") + name]
    return [
        path
        for folder in expanded_glob(parent(glob))
        for path in paths_in(real_path(folder))
        # A quoted name such as `[id]` stands for itself.
        if reaches(name, "/" + base_name(path)) or path.endswith(name)
    ]


def clones_in(paths: list[str]) -> Iterator[str]:
    """Find the checkouts at or under these paths, those nearest to the top first."""
    queue = list(paths)
    for path in queue:
        if is_folder(path) and not is_cache(base_name(path)) and real_path(path) == path:
            if file_status(path + "/.git"):
                yield path
            if len(queue) < MAX_SEARCHED:
                queue += paths_in(path)[:MAX_SEARCHED]


def remove_history(call: Discard, root: str, is_in_use: bool) -> None:
    """Add what goes with a checkout's `.git`. For a worktree or a submodule it is just a file."""
    call.checkouts.append(root)
    edits = call.changes(root=root)
    call.lost_files += edits
    if is_folder(root + "/.git"):
        commits = unpushed_work(call.git, root)
        call.lost_commits += commits
        if commits or edits or is_in_use:
            call.lost_files.append(root + "/.git")


def remove_paths(call: Discard, targets: list[str], in_use: set[str]) -> None:
    """Add what goes with these paths. `in_use` holds the roots of the session's own checkouts."""
    removed = {root for root in in_use for target in targets if is_inside(root, target)}
    # Past the limit, search the rest as the contents of their folders.
    targets[MAX_SEARCHED:] = {parent(path) + "/." for path in targets[MAX_SEARCHED:]}
    removed.update(clones_in(targets))
    by_root = {root: [root] for root in removed}
    for target in targets:
        root = checkout_root(parent(target))
        name = target.removeprefix(root + "/")
        if name in (".git", ".git/objects", ".git/refs"):
            removed.add(root)
        elif root and not any(part == ".git" or is_cache(part) for part in name.split("/")):
            by_root.setdefault(root, []).append(target)
    for root in sorted(removed):
        remove_history(call, root, root in in_use)
    for root, paths in by_root.items():
        call.at_risk += work_under(call, root, paths)


def remove_unknown(call: Discard, glob: str) -> None:
    """Save what an `rm -r` may reach whose path is not fully known, as when `find` runs it."""
    folder = real_path(glob.partition(UNKNOWN)[0].rpartition("/")[0] or call.folder)
    words = [*step.args for step in call.step.with_callers()]
    # What a script removes in this way is mostly a scratch folder of its own.
    is_routine = call.step.scope.in_file or any(map(is_cache, words))
    if not is_routine and (root := checkout_root(folder)):
        # Ignored folders are left out: they can be huge, and are seldom what is meant.
        found = call.search(root, "--ignored=matching", [":(literal)" + folder])
        call.nearby += [path for path in found if found[path].tree != "!" or is_file(path)]


def moved_into(call: Discard, glob: str) -> Iterator[str]:
    """Yield the paths that earlier steps move to where a glob reaches."""
    for record in call.earlier().records:
        # The target is the first path that `mv` writes, and the last that `git mv` does.
        target = nth(record.written, -1 if record.action == "mv" else 0)
        if "mv" in record.step.words and reaches(glob, target):
            for source in record.written:
                yield from expanded_glob(source)


def judge_rm(call: Discard) -> None:
    """Judge `rm -r`. It pauses for a whole checkout, for its `.git`, or for all of its files."""
    options = Options(call.step.args)
    is_recursive = options.has("-r -R --recursive", abbreviated=True)
    if not call.is_local or (call.step.program == "rm" and not is_recursive):
        return
    in_use = {checkout_root(call.walker.folder), call.root} - {""}
    targets: list[str] = []
    for name in filter(None, options.operands):
        glob = resolve(call.folder, name)
        if UNKNOWN in glob:
            remove_unknown(call, glob)
            continue
        paths = expanded_glob(glob)
        if name.endswith(("/", ".")):  # then `rm` does follow a symlink
            paths = list(map(real_path, paths))
        paths += moved_into(call, real_path(glob))
        targets += filter(file_status, paths)
        folder = real_path(parent(glob))
        if base_name(glob) in ("*", "**") and folder in in_use:
            call.lost_files += call.changes(root=folder)
            if folder == call.root:
                call.lost_files += call.work_in()
    remove_paths(call, targets, in_use)
