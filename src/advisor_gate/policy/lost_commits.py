"""The git commands that drop commits, by moving a branch or deleting a stash."""

lazy import re

from advisor_gate.base.git import PATCH_OPTIONS, Git
from advisor_gate.base.text import UNKNOWN, leading, nth
from advisor_gate.policy.losses import Discard

STASH_LOG = "log --ignore-missing --walk-reflogs refs/stash".split()


def list_stashes(git: Git, folder: str) -> list[str]:
    """Return the name, the hash and the subject of each stash."""
    return git.lines(folder, *STASH_LOG, "--abbrev=8", "--format=%gd %h %gs")


def unpushed_work(git: Git, folder: str) -> list[str]:
    """List the commits and stashes that only this repository holds."""
    unpushed = git.commits(folder, "--branches", "--not", "--remotes")
    # A clone that a tool has pinned to a tag, or to a fetched commit, holds no work.
    detached = git.commits(folder, *"HEAD --not --branches --remotes --tags FETCH_HEAD".split())
    return unpushed + detached + list_stashes(git, folder)


def judge_stash(call: Discard) -> None:
    """Judge `stash drop` and `stash clear`."""
    if nth(call.operands) not in ("drop", "clear"):
        return
    # An earlier `git stash` command may have added to the list, or renumbered it.
    call.is_unsure = any(record.action == "stash" for record in call.earlier_changes())
    stashes = list_stashes(call.git, call.folder)
    number = leading("0123456789", (nth(call.operands, 1) or "0").removeprefix("stash@{"))
    if call.operands[0] == "drop" and number:
        stashes = stashes[int(number) :][:1]
    call.lost_commits += stashes


def judge_branch(call: Discard) -> None:
    """Judge a `git branch` that deletes, replaces or moves a branch by force."""
    options, names = call.options, call.operands
    if options.has("-r --remotes") or not (call.is_forced or options.has("-D -M -C")):
        return
    if options.has("-D -d --delete"):
        move_branches(call, names, kept=[])
    elif options.has("-M -m --move -C -c --copy"):
        move_branches(call, names[-1:], kept=names[:-1] or ["HEAD"])
    else:
        move_branches(call, names[:1], kept=names[1:] or ["HEAD"])


def judge_fetch(call: Discard) -> None:
    """Judge a fetch or a pull, whose forced refspec can move a local branch."""
    for refspec in call.operands[1:]:
        name = refspec.partition(":")[2].removeprefix("refs/heads/")
        if name and not name.startswith("refs/") and (call.is_forced or refspec.startswith("+")):
            call.is_unsure |= "*" in name
            move_branches(call, [name], kept=[])


def judge_filter_repo(call: Discard) -> None:
    """Judge `filter-repo --force`, which rewrites every commit and resets the files."""
    if call.is_forced:
        call.lost_commits += unpushed_work(call.git, call.folder)
        call.lose(call.changes())
        # It also prunes the old commits, so their hashes would bring nothing back.
        if call.lost_commits:
            call.at_risk.append(call.root + "/.git")


def move_branches(call: Discard, branches: list[str], kept: list[str]) -> None:
    """Add the commits that only these branches hold. `kept` names more revisions that stay."""
    if not branches:
        return
    earlier = call.earlier()
    if earlier.doing("init", "clone") and not call.root:
        return  # a repository that the line itself makes holds nobody's work
    leaves_branch = earlier.doing("checkout", "switch") or (
        call.step.git_subcommand != "branch" and kept != ["HEAD"]
    )
    if earlier.doing("commit") and leaves_branch:  # the new commit may be left behind
        call.lost_files += call.changes()
    # A branch that the line may remove cannot vouch for another.
    going = list(branches)
    for step in earlier.steps:
        options = step.git_options()
        if step.git_subcommand == "merge" and not options.has("--squash") and call.follows(step):
            kept = kept + options.operands
        elif options.has("-D -d --delete -f --force -B -C -M"):
            going += step.args
    others = [*map("--exclude={}".format, going), "--branches", "--remotes", "--tags", *kept]
    if UNKNOWN in "".join(others):
        call.is_unsure = True
        return
    for branch in branches:
        call.lost_commits += lost_commits(call.git, call.folder, "refs/heads/" + branch, others)


def lost_commits(git: Git, folder: str, tip: str, others: list[str]) -> list[str]:
    """List the commits of a tip that the `others` lack, unless they hold the same changes."""
    commits = git.commits(folder, tip, "--not", *others)
    return commits if commits and not has_landed(git, folder, tip, others) else []


def has_landed(git: Git, folder: str, tip: str, others: list[str]) -> bool:
    """Say whether the `others` hold the same changes as a branch, after a squash or a rebase."""
    edges = git.lines(folder, "rev-list", "--boundary", "--ignore-missing", tip, "--not", *others)
    # git marks with a dash the commits from which the branch forked.
    base = nth([edge[1:] for edge in edges if edge.startswith("-")])
    log = "log --binary --format=%x00 --max-count=300 --ignore-missing".split() + PATCH_OPTIONS
    elsewhere, _ = git.run(folder, *log, *others, "--not", tip, "--")
    squashed, _ = git.run(folder, "diff-tree", *PATCH_OPTIONS, "--binary", base, tip, "--")
    one_by_one = git.ask(folder, *log, "--cc", tip, "--not", *others, "--")
    landed = patches_in(elsewhere)
    return any(patches and patches <= landed for patches in map(patches_in, (squashed, one_by_one)))


def patches_in(log: str) -> set[str]:
    """Split a log at its NULs into patches, less their line numbers and hashes."""
    patches = re.sub(r"(?m)^(@@|index ).*", "", log).split("\0")
    return set(map(str.strip, patches)) - {""}
