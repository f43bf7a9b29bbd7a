"""A command that can throw work away passes only where git shows that it loses nothing."""

from __future__ import annotations

from typing import TYPE_CHECKING

from advisor_gate.base.files import (
    base_name,
    file_status,
    folder_holding,
    is_file,
    is_folder,
    is_inside,
    parent,
    paths_in,
    project_root,
    reaches,
    read_text,
    real_path,
    resolve,
)
from advisor_gate.base.git import PATCH_OPTIONS, NoAnswer, known_paths
from advisor_gate.base.text import UNKNOWN, by_name, leading, nth
from advisor_gate.policy.effects import may_change
from advisor_gate.shell.invocations import Invocation
from advisor_gate.shell.options import Options
from advisor_gate.shell.walker import Walker, git_for
from advisor_gate.shell.writes import changed_paths

if TYPE_CHECKING:
    from collections.abc import Callable, Sequence

KEEPS_FILES = ("fetch", "push", "tag", "branch", "remote", "config")  # git subcommands that leave the tree alone


def adds_no_work(step: Invocation) -> bool:
    first = nth(step.command, 1)
    undoes = step.git_subcommand == "checkout" and (first in ("--", ".") or is_file(resolve(step.folder, first)))
    undoes |= step.git_subcommand == "restore" and not step.git_options().given
    undoes |= step.git_subcommand == "rm" and "--cached" not in step.args
    return undoes or step.git_subcommand in (*KEEPS_FILES, "clean") or step.program == "mkdir"


class Discard:
    """One command, with the steps that the line takes before it. git shows only the present, so those matter.

    Each method returns what would be lost, or raises NoAnswer.
    """

    def __init__(self, call: Invocation, walker: Walker) -> None:
        self.call = call
        self.walker = walker
        self.folder = call.folder
        self.git = git_for(call, walker)
        self.options = call.git_options()
        self.operands = self.options.operands
        self.forced = self.options.has("-f --force --discard-changes", abbreviated=True)

    def steps(self) -> list[Invocation]:
        """The earlier steps that could bring work into the files or move it about in the index."""
        root = project_root(self.folder)
        return [step for step in self.walker.before(self.call) if may_change(step, root) and not adds_no_work(step)]

    def surely_ran(self, step: Invocation) -> bool:
        """Whether this command runs only if that step has run and succeeded, in the same repository."""
        earlier = self.walker.before(self.call)
        index = earlier.index(step)
        is_chained = all(other.then == "&&" for other in earlier[index:])
        is_plain = all(other.then != "||" for other in earlier[:index]) and not step.scope.caller
        return is_chained and is_plain and project_root(step.folder) == project_root(self.folder)

    def stashed(self) -> Options | None:
        """The options of a stash that has just set all edits aside."""
        for step in self.steps()[-1:]:
            options = step.git_options()
            leaves_some = options.has("-p --patch -S --staged -k --keep-index")
            is_whole = options.operands in ([], ["push"], ["save"]) and not leaves_some
            if step.git_subcommand == "stash" and is_whole and self.surely_ran(step):
                return options
        return None

    def uncommitted(self, folder: str, *options: str, paths: Sequence[str] = ()) -> list[str]:
        """Bringing back a deleted file loses nothing."""
        status = self.git.status(folder, *options, paths=paths)
        return [path for path, letters in status.items() if letters.strip(" D")]

    def everything(self) -> list[str]:
        """What is at stake after steps that the gate does not understand."""
        written = []
        for step in self.steps():
            first = nth(step.git_options().operands)
            unstages_only = first == "HEAD" or file_status(resolve(step.folder, first))
            if step.git_subcommand == "reset" and not unstages_only or {"pop", "apply", "mv"} & set(step.words[:3]):
                raise NoAnswer  # it brings in work that is not in the tree now
            if step.program != "rm":
                written += [path for _, path in changed_paths(step) if is_inside(path, project_root(self.folder))]
        return self.uncommitted(self.folder) + written

    def overwritten(self, paths: Sequence[str], source: str, staged_too: bool) -> list[str]:
        """What a checkout of these paths replaces: edits, and untracked files that its source also has."""
        untracked = []
        if source:
            compare = ("diff-index", "--cached", "--name-only", "--diff-filter=D", "--end-of-options", source, "--")
            root = project_root(self.folder)
            absent = self.git.lines(self.folder, *compare, *known_paths(paths))
            untracked = [path for path in absent if file_status(f"{root}/{path}")]
        if self.stashed() and len(self.steps()) == 1:
            return untracked
        if self.steps():
            return self.everything() + untracked
        status = self.git.status(self.folder, "-uno", paths=paths)
        return [path for path, letters in status.items() if letters[0 if staged_too else 1 :].strip(" D")] + untracked

    def checkout(self) -> list[str]:
        """Also `switch`."""
        options = self.options
        if options.has("-p --patch"):
            return []
        if options.has("--ours --theirs -2 -3"):
            return self.resolution()
        source, paths = self.source_and_paths()
        lost = self.commits_only_on(options.values("-B -C --force-create"), kept=[source or "HEAD"])
        if paths:
            return lost + self.overwritten(paths, source, staged_too=bool(source))
        return lost + self.overwritten([], source or "HEAD", staged_too=True) if self.forced else lost

    def source_and_paths(self) -> tuple[str, list[str]]:
        """Without `--`, the first operand is a revision unless it looks like a path. That keeps git off most calls."""
        options, first = self.options, nth(self.operands)
        if options.has("--pathspec-from-file"):
            return first, [UNKNOWN]
        if options.dashes is not None:
            return nth(self.operands[: options.dashes]), self.operands[options.dashes :]
        if self.call.git_subcommand == "switch" or options.has("-b -B --orphan --detach -t --track"):
            return first, []
        is_path = first.startswith((".", ":")) or "*" in first
        if first and not is_path and not self.call.host and file_status(resolve(self.folder, first)):
            is_path = not self.git.run(self.folder, "rev-parse", "--verify", "--quiet", first + "^{commit}")[1]
        return ("", self.operands) if is_path else (first, self.operands[1:])

    def resolution(self) -> list[str]:
        """`--ours` and `--theirs` settle a conflict, but a whole folder may hold other edits too."""
        folders = [path for path in self.operands if is_folder(resolve(self.folder, path))]
        status = self.git.status(self.folder, "-uno", paths=folders) if folders else {}
        return [path for path, letters in status.items() if letters[1] in "MT"]

    def restore(self) -> list[str]:
        options = self.options
        staged = options.has("-S --staged", abbreviated=True)
        if options.has("-p --patch") or staged and not options.has("-W --worktree", abbreviated=True):
            return []
        if options.has("--ours --theirs"):
            return self.resolution()
        return self.overwritten(self.operands, options.value("-s --source") or ("HEAD" if staged else ""), staged)

    def reset(self) -> list[str]:
        """Also `read-tree` and `checkout-index`. `reset --merge` keeps unstaged edits, and drops what is staged."""
        if self.options.has("--merge") and not self.steps():
            return [path for path, letters in self.git.status(self.folder, "-uno").items() if letters[0] not in " D"]
        drops = self.forced or self.options.has("--merge --reset")
        return self.overwritten([], "", staged_too=True) if drops else []

    def remove(self) -> list[str]:
        if not self.forced or self.options.has("--cached"):
            return []
        return self.everything() if self.steps() else self.uncommitted(self.folder, "-uno", paths=self.operands)

    def show(self) -> list[str]:
        """`git show REV:file > file` is a checkout by another name."""
        shown = [base_name(word.partition(":")[2]) for word in self.operands]
        root = project_root(self.call.scope.folder)
        paths = [path for path in self.call.outputs if base_name(path) in shown and is_inside(path, root)]
        if not paths:
            return []
        return self.everything() if self.steps() else self.uncommitted(root, "--ignored", paths=paths)

    def clean(self) -> list[str]:
        switches = [name for name, _ in self.options.given if name in ("-d", "-x", "-X", "-f")]
        switches += ["-e" + glob for glob in self.options.values("-e --exclude")]
        stash = self.stashed()
        at_stake = self.everything() if self.steps() else []
        # A stash also takes back edits to .gitignore, and so lays open what they protect.
        if stash and stash.has("-u --include-untracked") and ".gitignore" not in "".join(at_stake):
            if not self.options.has("-x -X"):
                return []
            switches, at_stake = ["-d", "-X"], []
        lines = self.git.lines(self.folder, "clean", "--dry-run", *switches, "--", *known_paths(self.operands))
        return [line.removeprefix("Would remove ") for line in lines if line.startswith("Would remove ")] + at_stake

    def stash(self) -> list[str]:
        if nth(self.operands) not in ("drop", "clear"):
            return []
        if any(step.command[1:2] not in (["drop"], ["clear"]) and "stash" in step.args for step in self.steps()):
            raise NoAnswer  # it may have added to the list
        stashes = self.stashes(self.folder)
        number = leading("0123456789", (nth(self.operands, 1) or "0").removeprefix("stash@{"))
        return stashes[int(number) :][:1] if self.operands[0] == "drop" and number else stashes

    def stashes(self, folder: str) -> list[str]:
        log = ("log", "--ignore-missing", "--walk-reflogs", "--format=%gd %gs")
        return self.git.lines(folder, *log, "refs/stash", "--")

    def branch(self) -> list[str]:
        options, names = self.options, self.operands
        if options.has("-r --remotes") or not (self.forced or options.has("-D -M -C")):
            return []
        if options.has("-D -d --delete"):
            return self.commits_only_on(names, kept=[])
        if options.has("-M -m --move -C -c --copy"):
            return self.commits_only_on(names[-1:], kept=names[:-1] or ["HEAD"])
        return self.commits_only_on(names[:1], kept=names[1:] or ["HEAD"])

    def commits_only_on(self, branches: list[str], kept: list[str]) -> list[str]:
        """The commits that nothing would reach without these branches, unless their changes have landed."""
        if not branches:
            return []
        steps = self.walker.before(self.call)
        names = {step.git_subcommand for step in steps}
        if names & {"init", "clone"} and not (is_folder(self.folder) and folder_holding(".git", self.folder)):
            return []  # a repository that the line itself makes holds nobody's work
        leaves = names & {"checkout", "switch"} or self.call.git_subcommand != "branch" and kept != ["HEAD"]
        lost = self.uncommitted(self.folder) if "commit" in names and leaves else []
        return lost + self.unreached(branches, self.other_refs(branches, kept, steps))

    def other_refs(self, branches: list[str], kept: list[str], steps: list[Invocation]) -> list[str]:
        """What keeps a commit. Refs that the line may remove cannot vouch for each other."""
        going = list(branches)
        for step in steps:
            if step.git_subcommand == "merge" and self.surely_ran(step) and "--squash" not in step.args:
                kept = kept + step.git_options().operands
            elif step.git_options().has("-D -d --delete -f --force -B -C -M"):
                going += step.args
        return [*map("--exclude={}".format, going), "--branches", "--remotes", "--tags", *kept]

    def unreached(self, branches: list[str], others: list[str]) -> list[str]:
        lost = []
        for branch in branches:
            commits = self.git.commits(self.folder, f"refs/heads/{branch}", "--not", *others)
            if commits and not self.has_landed(f"refs/heads/{branch}", others):
                lost += commits
        return lost

    def has_landed(self, branch: str, others: list[str]) -> bool:
        """Whether commits elsewhere make the branch's very changes: one after a squash, one each after a rebase."""
        edges = self.git.lines(self.folder, "rev-list", "--boundary", "--ignore-missing", branch, "--not", *others)
        base = nth([edge[1:] for edge in edges if edge.startswith("-")])
        log = ("log", *PATCH_OPTIONS, "--binary", "--format=%x00", "--max-count=300", "--ignore-missing")
        elsewhere = changes_in(self.git.run(self.folder, *log, *others, "--not", branch, "--")[0])
        whole = changes_in(self.git.run(self.folder, "diff-tree", *PATCH_OPTIONS, "--binary", base, branch, "--")[0])
        each = changes_in(self.git.ask(self.folder, *log, "--cc", branch, "--not", *others, "--"))
        return any(changes and changes <= elsewhere for changes in (whole, each))

    def worktree(self) -> list[str]:
        name = nth(self.operands, 1)
        if nth(self.operands) != "remove" or not self.forced:
            return []
        if UNKNOWN in name:
            raise NoAnswer
        named = [path for path in worktrees(self.folder) if path.endswith("/" + name)]
        paths = list(filter(is_folder, [resolve(self.folder, name), *named]))
        return self.uncommitted(paths[0]) if paths else []

    def submodule(self) -> list[str]:
        if not self.forced or not {"update", "deinit"} & set(self.operands):
            return []
        return self.in_submodules(project_root(self.folder))

    def in_submodules(self, root: str) -> list[str]:
        lost = []
        for line in self.git.lines(root, "ls-files", "--stage"):
            folder = root + "/" + line.partition("\t")[2]
            if line.startswith("160000") and file_status(folder + "/.git"):
                lost += self.uncommitted(folder) + self.in_submodules(folder)
        return lost

    def local_work(self, folder: str) -> list[str]:
        """All that only this repository holds."""
        unpushed = self.git.commits(folder, "--branches", "--not", "--remotes")
        return unpushed + self.stashes(folder) + self.uncommitted(folder)

    def filter_repo(self) -> list[str]:
        return self.local_work(self.folder) if self.forced else []

    def pull_request_checkout(self) -> list[str]:
        """`gh pr checkout --force` resets a branch that only the forge can name."""
        if self.call.command[:2] != ["pr", "checkout"] and nth(self.call.command) != "co" or not self.forced:
            return []
        branches = ("--exclude=main", "--exclude=master", "--branches")
        unpushed = self.git.commits(self.folder, *branches, "--not", "--remotes")
        return unpushed + self.overwritten([], "", staged_too=True)

    def leave_worktree(self) -> list[str]:
        """The client's ExitWorktree tool removes the folder and its branch."""
        branch = self.git.lines(self.folder, "branch", "--show-current")
        return self.uncommitted(self.folder) + self.commits_only_on(branch, kept=[])

    def remove_folders(self) -> list[str]:
        """`rm -r` of a repository in use, of the heart of its .git, of all its files, or of a worktree."""
        options = Options(self.call.args)
        is_recursive = options.has("-r -R --recursive") or self.call.program == "rimraf"
        if self.call.host or not self.walker.git or not is_recursive:
            return []
        in_use = (folder_holding(".git", self.walker.folder), folder_holding(".git", self.folder))
        roots = {real_path(root) for root in in_use if root}
        lost = []
        for name in options.operands:
            path = resolve(self.folder, name)
            path = real_path(path) if name.endswith(("/", ".")) else resolve(real_path(parent(path)), base_name(path))
            for root in roots:
                lost += self.removed_from(root, path)
        return lost

    def removed_from(self, root: str, glob: str) -> list[str]:
        if reaches(glob, root + "/.git/objects") or reaches(glob, root + "/.git/refs"):
            is_linked = is_file(root + "/.git")  # its commits are kept by the main repository
            return self.uncommitted(root) if is_linked else [glob, *self.local_work(root)]
        lost = self.uncommitted(root) if glob.rstrip("*") == root + "/" else []
        for worktree in filter(is_folder, worktrees(root)):
            if reaches(glob, worktree):
                lost += self.uncommitted(worktree)
        return lost


def changes_in(patches: str) -> set[str]:
    """What each patch does, whatever the line numbers. A NUL stands between patches."""
    lines = [line for line in patches.split("\n") if line and not line.startswith(("@@", "index "))]
    return {patch.strip() for patch in "\n".join(lines).split("\0")} - {""}


def worktrees(folder: str) -> list[str]:
    """The repository's linked worktrees, as its .git notes them."""
    notes = paths_in(project_root(folder) + "/.git/worktrees")
    return [parent(resolve(note, read_text(note + "/gitdir").strip())) for note in notes]


DISCARDS: dict[str, Callable[[Discard], list[str]]] = by_name(
    {
        "git checkout, git switch": Discard.checkout,
        "git restore": Discard.restore,
        "git reset, git read-tree, git checkout-index": Discard.reset,
        "git rm": Discard.remove,
        "git show, git cat-file": Discard.show,
        "git clean": Discard.clean,
        "git stash": Discard.stash,
        "git branch": Discard.branch,
        "git worktree": Discard.worktree,
        "git submodule": Discard.submodule,
        "git filter-repo": Discard.filter_repo,
        "gh": Discard.pull_request_checkout,
        "rm, rimraf": Discard.remove_folders,
        "exitworktree": Discard.leave_worktree,
    }
)
