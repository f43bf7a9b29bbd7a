"""The rule `discard`: a command that can throw work away passes only where git shows that it loses nothing."""

lazy from collections.abc import Callable, Iterator, Sequence

from advisor_gate.base.files import (
    base_name,
    file_status,
    folder_holding,
    is_file,
    is_folder,
    parent,
    paths_in,
    project_root,
    reaches,
    read_text,
    real_path,
    resolve,
)
from advisor_gate.base.git import NoAnswer, known_paths
from advisor_gate.base.text import UNKNOWN, by_name, has_any, leading, nth
from advisor_gate.policy.findings import Context, Finding, is_dry_run_or_help
from advisor_gate.policy.lost_commits import lost_commits
from advisor_gate.policy.steps import STAGES, checks_out, effect_of, surely_ran, written_under
from advisor_gate.shell.invocations import Invocation
from advisor_gate.shell.options import Options
from advisor_gate.shell.walker import Walker, git_for
from advisor_gate.shell.writes import copied_paths


def adds_no_work(step: Invocation) -> bool:
    first = nth(step.command, 1)
    if step.git_subcommand == "checkout":
        return first in ("--", ".") or is_file(resolve(step.folder, first))
    if step.git_subcommand in ("restore", "rm"):
        return not step.git_options().has("--cached -S --staged -s --source")
    return step.git_subcommand == "clean" or step.program == "mkdir"


class Discard:
    """One command, with the steps that the line takes before it. git shows only the present, so those matter.

    Each method returns what would be lost, or raises NoAnswer.
    """

    def __init__(self, step: Invocation, walker: Walker) -> None:
        self.call = step
        self.walker = walker
        self.folder = step.folder
        self.root = project_root(step.folder)
        self.git = git_for(step, walker)
        self.options = step.git_options()
        self.operands = self.options.operands
        self.forced = self.options.has("-f --force --discard-changes", abbreviated=True)

    def steps(self) -> list[Invocation]:
        """The earlier steps that could bring work into the files or move it about in the index."""
        earlier = self.walker.before(self.call)
        return [
            step
            for step in earlier
            if effect_of(step, self.root) >= STAGES and not adds_no_work(step)
        ]

    def follows(self, step: Invocation) -> bool:
        """Whether this command runs only after that step has succeeded, in the same repository."""
        is_plain = not step.scope.caller and project_root(step.folder) == self.root
        return is_plain and surely_ran(step, self.walker.before(self.call))

    def stashed(self) -> Options | None:
        """The options of a stash that has just set all edits aside. After `save` comes a message, not a path."""
        for step in self.steps()[-1:]:
            options = step.git_options()
            is_whole = options.operands in ([], ["push"]) or options.operands[0] == "save"
            leaves_some = options.has("-p --patch -S --staged -k --keep-index")
            if (
                step.git_subcommand == "stash"
                and is_whole
                and not leaves_some
                and self.follows(step)
            ):
                return options
        return None

    def at_stake(self, paths: Sequence[str] = (), untracked_too: bool = False) -> list[str]:
        """The work in these paths after earlier steps, which may have staged, unstaged or written any of it."""
        places = [
            real_path(resolve(self.folder, path))
            for path in known_paths(paths)
            if not path.startswith(":")
        ]
        written = []
        for step in self.steps():
            first = nth(step.git_options().operands)
            unstages_only = first == "HEAD" or file_status(resolve(step.folder, first))
            if (step.git_subcommand == "reset" and not unstages_only) or {
                "pop",
                "apply",
                "mv",
            } & set(step.words[:3]):
                raise NoAnswer  # it brings in work that is not in the tree now
            untracked_too |= step.git_subcommand in ("add", "stage")
            written += written_under(self.root, step) if step.program != "rm" else []
        hit = [
            path for path in written if not places or any(reaches(place, path) for place in places)
        ]
        return (
            self.uncommitted(self.folder, "-uall" if untracked_too else "-uno", paths=paths) + hit
        )

    def uncommitted(self, folder: str, *options: str, paths: Sequence[str] = ()) -> list[str]:
        """Bringing back a deleted file loses nothing."""
        status = self.git.status(folder, *options, paths=paths)
        return [path for path, letters in status.items() if letters.strip(" D")]

    def overwritten(self, paths: Sequence[str], source: str, staged_too: bool) -> list[str]:
        """What a checkout of these paths replaces: edits, and untracked files that its source also has."""
        untracked = []
        if source:
            compare = (
                "diff-index",
                "--cached",
                "--name-only",
                "--diff-filter=D",
                "--end-of-options",
                source,
                "--",
            )
            absent = self.git.lines(self.folder, *compare, *known_paths(paths))
            untracked = [path for path in absent if file_status(f"{self.root}/{path}")]
        if self.stashed() and len(self.steps()) == 1:
            return untracked
        if self.steps():
            return self.at_stake(paths) + untracked
        status = self.git.status(self.folder, "-uno", paths=paths)
        return [
            path
            for path, letters in status.items()
            if letters[0 if staged_too else 1 :].strip(" D")
        ] + untracked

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
        return (
            lost + self.overwritten([], source or "HEAD", staged_too=True) if self.forced else lost
        )

    def source_and_paths(self) -> tuple[str, list[str]]:
        """Without `--`, the first operand is a revision unless it looks like a path. That keeps git off most calls."""
        options, first = self.options, nth(self.operands)
        if options.has("--pathspec-from-file"):
            return first, [UNKNOWN]
        if options.dashes is not None:
            return nth(self.operands[: options.dashes]), self.operands[options.dashes :]
        if self.call.git_subcommand == "switch" or options.has(
            "-b -B --orphan --detach -t --track"
        ):
            return first, []
        is_path = first.startswith((".", ":")) or "*" in first
        if (
            first
            and not is_path
            and not self.call.host
            and file_status(resolve(self.folder, first))
        ):
            is_path = not self.git.run(
                self.folder, "rev-parse", "--verify", "--quiet", first + "^{commit}"
            )[1]
        return ("", self.operands) if is_path else (first, self.operands[1:])

    def resolution(self) -> list[str]:
        """`--ours` and `--theirs` settle a conflict, but a whole folder may hold other edits too."""
        folders = [path for path in self.operands if is_folder(resolve(self.folder, path))]
        status = self.git.status(self.folder, "-uno", paths=folders) if folders else {}
        return [path for path, letters in status.items() if letters[1] in "MT"]

    def restore(self) -> list[str]:
        options = self.options
        staged = options.has("-S --staged", abbreviated=True)
        if options.has("-p --patch") or (
            staged and not options.has("-W --worktree", abbreviated=True)
        ):
            return []
        if options.has("--ours --theirs"):
            return self.resolution()
        return self.overwritten(
            self.operands, options.value("-s --source") or ("HEAD" if staged else ""), staged
        )

    def reset(self) -> list[str]:
        """Also `read-tree` and `checkout-index`. `reset --merge` keeps unstaged edits, and drops what is staged."""
        if self.options.has("--merge") and not self.steps():
            return [
                path
                for path, letters in self.git.status(self.folder, "-uno").items()
                if letters[0] not in " D"
            ]
        drops = self.forced or self.options.has("--merge --reset")
        return self.overwritten([], "", staged_too=True) if drops else []

    def remove(self) -> list[str]:
        return (
            self.at_stake(self.operands) if self.forced and not self.options.has("--cached") else []
        )

    def replaced(self, paths: list[str]) -> list[str]:
        """What is lost where these files are written over, whether git tracks them or not."""
        return (
            self.at_stake(paths) + self.uncommitted(self.folder, "--ignored", paths=paths)
            if paths
            else []
        )

    def move(self) -> list[str]:
        targets = [path for _, path in copied_paths(self.call, self.options)]
        return self.replaced(targets) if self.forced else []

    def show(self) -> list[str]:
        """`git show REV:file > file` is a checkout by another name, and so is one through a pipe."""
        shown = {base_name(word.partition(":")[2]) for word in self.operands} - {""}
        written = []
        for step in self.walker.starting_with(self.call) if shown else []:
            written += written_under(project_root(self.call.scope.folder), step)
            if step.then != "|":
                break
        return self.replaced([path for path in written if base_name(path) in shown])

    def apply(self) -> list[str]:
        """`git diff | git apply -R` takes back the edits that the diff shows, and keeps no copy of them."""
        options = Options(self.call.args)
        if not options.has("-R --reverse") or options.has("--check --stat --cached --dry-run"):
            return []
        for diff in self.walker.before(self.call)[-1:]:
            is_fed = diff.then == "|" or nth(options.operands, -1).startswith("/dev/fd/")
            operands = diff.git_options().operands
            paths = [word for word in operands if file_status(resolve(self.folder, word))]
            commits = " ".join(word for word in operands if word not in paths)
            if diff.git_subcommand == "diff" and is_fed and not has_any(commits, (" ", "..")):
                return self.at_stake(paths)
        return []

    def fetch(self) -> list[str]:
        """A forced refspec can move a local branch."""
        forced = [
            spec
            for spec in self.operands[1:]
            if ":" in spec and (self.forced or spec.startswith("+"))
        ]
        names = [spec.partition(":")[2].removeprefix("refs/heads/") for spec in forced]
        branches = [name for name in names if not name.startswith("refs/")]
        if has_any("".join(branches), ("*", UNKNOWN)):
            raise NoAnswer
        return self.commits_only_on(branches, kept=[])

    def clean(self) -> list[str]:
        switches = [name for name, _ in self.options.given if name in ("-d", "-x", "-X", "-f")]
        switches += ["-e" + glob for glob in self.options.values("-e --exclude")]
        stash = self.stashed()
        at_stake = self.at_stake(untracked_too=True) if self.steps() else []
        # A stash also takes back edits to .gitignore, and so lays open what they protect.
        if (
            stash
            and stash.has("-u --include-untracked -a --all")
            and ".gitignore" not in "".join(at_stake)
        ):
            if not self.options.has("-x -X"):
                return []
            switches, at_stake = ["-d", "-X"], []
        lines = self.git.lines(
            self.folder, "clean", "--dry-run", *switches, "--", *known_paths(self.operands)
        )
        return [
            line.removeprefix("Would remove ") for line in lines if line.startswith("Would remove ")
        ] + at_stake

    def stash(self) -> list[str]:
        if nth(self.operands) not in ("drop", "clear"):
            return []
        if any(
            step.command[1:2] not in (["drop"], ["clear"]) and "stash" in step.args
            for step in self.steps()
        ):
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
        """The commits that would be lost with these branches. Refs that the line may remove cannot vouch for them."""
        if not branches:
            return []
        steps = self.walker.before(self.call)
        names = {step.git_subcommand for step in steps}
        if names & {"init", "clone"} and not (
            is_folder(self.folder) and folder_holding(".git", self.folder)
        ):
            return []  # a repository that the line itself makes holds nobody's work
        leaves = names & {"checkout", "switch"} or (
            self.call.git_subcommand != "branch" and kept != ["HEAD"]
        )
        lost = self.uncommitted(self.folder) if "commit" in names and leaves else []
        going = list(branches)
        for step in steps:
            if (
                step.git_subcommand == "merge"
                and self.follows(step)
                and "--squash" not in step.args
            ):
                kept = kept + step.git_options().operands
            elif step.git_options().has("-D -d --delete -f --force -B -C -M"):
                going += step.args
        others = [*map("--exclude={}".format, going), "--branches", "--remotes", "--tags", *kept]
        for branch in branches:
            lost += lost_commits(self.git, self.folder, f"refs/heads/{branch}", others)
        return lost

    def worktree(self) -> list[str]:
        name = nth(self.operands, 1)
        if nth(self.operands) == "add":
            return self.commits_only_on(
                self.options.values("-B"), kept=self.operands[2:] or ["HEAD"]
            )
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
        return self.in_submodules(self.root)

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
        if not checks_out(self.call) or not self.forced:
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
        if self.call.host or not self.walker.files.reads_disk or not is_recursive:
            return []
        in_use = (folder_holding(".git", self.walker.folder), folder_holding(".git", self.folder))
        roots = {real_path(root) for root in in_use if root}
        lost = []
        for name in options.operands:
            path = resolve(self.folder, name)
            path = (
                real_path(path)
                if name.endswith(("/", "."))
                else resolve(real_path(parent(path)), base_name(path))
            )
            for root in roots:
                lost += self.removed_from(root, path)
        return lost

    def removed_from(self, root: str, glob: str) -> list[str]:
        if reaches(glob, root + "/.git/objects") or reaches(glob, root + "/.git/refs"):
            is_linked = is_file(root + "/.git")  # its commits are kept by the main repository
            return self.uncommitted(root) if is_linked else [glob, *self.local_work(root)]
        lost = []
        if glob.rstrip("*") == root + "/":
            lost = (
                self.at_stake(untracked_too=True)
                if root == real_path(self.root)
                else self.uncommitted(root)
            )
        for worktree in filter(is_folder, worktrees(root)):
            if reaches(glob, worktree):
                lost += self.uncommitted(worktree)
        return lost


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
        "git mv": Discard.move,
        "git apply, patch": Discard.apply,
        "git fetch, git pull": Discard.fetch,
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


def discard_findings(context: Context, step: Invocation) -> Iterator[Finding]:
    name = f"{step.program} {step.git_subcommand}".strip()
    if (
        name not in DISCARDS
        or is_dry_run_or_help(step)
        or context.setting("discard", step).verdict == "pass"
    ):
        return
    action = ["gh", "pr", "checkout"] if name == "gh" else name.split()
    try:
        if lost := DISCARDS[name](Discard(step, context.walker)):
            yield context.finding("discard", action, step, paths=list(dict.fromkeys(lost)))
    except NoAnswer:
        yield context.finding("discard", action, step)
