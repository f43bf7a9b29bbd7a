"""The rule `discard`: find what a command may throw away, so that it can be saved first.

The command also pauses where git shows that it would lose work, or cannot show that it would not.
"""

lazy from collections.abc import Callable, Iterator, Sequence

from advisor_gate.base.files import (
    base_name,
    file_status,
    is_file,
    is_folder,
    project_root,
    reaches,
    real_path,
    resolve,
)
from advisor_gate.base.git import NoAnswer, known_paths
from advisor_gate.base.text import UNKNOWN, by_name, decode, encode, has_any, leading, nth
from advisor_gate.policy.findings import Context, Finding, is_dry_run_or_help
from advisor_gate.policy.losses import (
    STASH_LOG,
    DiscardFinding,
    Loss,
    changes_in,
    checkout_root,
    is_cache,
    uncommitted,
    unpushed_work,
    unwatched,
)
from advisor_gate.policy.lost_commits import lost_commits
from advisor_gate.policy.removals import (
    expanded,
    is_build_output,
    remove_paths,
    work_under,
    worktrees,
)
from advisor_gate.policy.rules import Setting
from advisor_gate.policy.steps import STAGES, checks_out, effect_of, surely_ran, written_under
from advisor_gate.shell.invocations import Invocation
from advisor_gate.shell.options import Options
from advisor_gate.shell.walker import Walker, git_for
from advisor_gate.shell.writes import changed_paths, copied_paths


def adds_no_work(step: Invocation) -> bool:
    """Say whether a step can only take work out of the files, and never bring any in."""
    first = nth(step.command, 1)
    if step.git_subcommand == "checkout":
        return first in ("--", ".") or is_file(resolve(step.folder, first))
    if step.git_subcommand in ("restore", "rm"):
        return not step.git_options().has("--cached -S --staged -s --source")
    return step.git_subcommand == "clean" or step.program == "mkdir"


class Discard:
    """Works out the `loss` of one command. A method raises NoAnswer where git does not answer."""

    def __init__(self, step: Invocation, walker: Walker) -> None:
        self.step = step
        self.walker = walker
        self.folder = step.folder
        self.root = checkout_root(step.folder)
        self.git = git_for(step, walker)
        self.loss = Loss(self.git)
        self.options = step.git_options()
        self.operands = self.options.operands
        self.is_forced = self.options.has("-f --force --discard-changes", abbreviated=True)
        self.is_local = not step.host and walker.files.reads_disk
        self.has_checkout = self.is_local and bool(self.root) and is_folder(step.folder)

    # ---- Earlier steps. git shows only the present, so what they do has to be added.

    def earlier_changes(self) -> list[Invocation]:
        """List the earlier steps that could bring work into the files, or stage or unstage it."""
        return [
            step
            for step in self.walker.before(self.step)
            if effect_of(step, self.root) >= STAGES and not adds_no_work(step)
        ]

    def follows(self, step: Invocation) -> bool:
        """Say whether this command runs only after that step has succeeded, in this repository."""
        is_plain = not step.scope.caller and checkout_root(step.folder) == self.root
        return is_plain and surely_ran(step, self.walker.before(self.step))

    def is_whole_stash(self, step: Invocation) -> bool:
        """Say whether a step has surely set all edits aside."""
        options = step.git_options()
        # After `save` comes a message, not a path.
        names_no_path = options.operands in ([], ["push"]) or options.operands[0] == "save"
        leaves_some = options.has("-p --patch -S --staged -k --keep-index")
        return (
            step.git_subcommand == "stash"
            and names_no_path
            and not leaves_some
            and self.follows(step)
        )

    def work_in(self, paths: Sequence[str] = (), untracked: str = "-uno") -> list[str]:
        """List the work that these paths may hold once the earlier steps have run."""
        places = [
            real_path(resolve(self.folder, path))
            for path in known_paths(paths)
            if not path.startswith(":")
        ]
        written = []
        for step in self.earlier_changes():
            first = nth(step.git_options().operands)
            only_unstages = first == "HEAD" or file_status(resolve(step.folder, first))
            moves_head = step.git_subcommand == "reset" and not only_unstages
            if moves_head or {"pop", "apply", "mv"} & set(step.words[:3]):
                self.loss.is_unsure = True  # it brings in work that is not there now
            if step.git_subcommand in ("add", "stage"):
                untracked = "-unormal"
            if step.program != "rm":
                written += written_under(self.root, step)
        if places:
            written = [path for path in written if any(reaches(place, path) for place in places)]
        return uncommitted(self.git, self.folder, untracked, paths=paths) + written

    # ---- What is saved

    def save_edits(self) -> None:
        """Add every edit to a tracked file, whichever paths the command names."""
        if not self.has_checkout:
            return
        loss, checkouts = self.loss, [self.root]
        for root in checkouts:
            files, submodules = unwatched(self.git, root)
            loss.nearby += uncommitted(self.git, root, "-uno") + files
            checkouts += submodules
        loss.checkouts += checkouts
        # An earlier step can put an untracked file within the command's reach.
        for step in self.walker.before(self.step):
            name, options = step.git_subcommand, step.git_options()
            if "mv" in (name, step.program):
                loss.nearby += written_under(self.root, step)
            elif (name == "stash" and options.has("-a --all")) or (
                name == "add" and options.has("-f --force")
            ):
                loss.nearby += work_under(loss, self.root, [self.root])
            elif name in ("add", "stage") or options.has("-u --include-untracked"):
                loss.nearby += uncommitted(self.git, self.root)

    def lose(self, files: list[str]) -> None:
        """Add the files that would be lost. With none, the other edits are still saved."""
        self.loss.files += files
        self.save_edits()

    def risk(self, paths: Sequence[str] = ()) -> None:
        """Save the edits that a command may overwrite, without a pause."""
        if self.has_checkout:
            self.loss.at_risk += uncommitted(self.git, self.folder, "-uno", paths=paths)
            self.save_edits()

    # ---- Commands that overwrite files

    def shadowed(self, source: str, paths: Sequence[str] = ()) -> list[str]:
        """List the untracked files that a checkout from this revision would write over."""
        compare = "diff-index --cached --name-only -z --diff-filter=D --end-of-options".split()
        names = self.git.ask(self.folder, *compare, source, "--", *known_paths(paths))
        absent = [f"{self.root}/{name}" for name in names.split("\0")[:-1]]
        return list(filter(file_status, absent))

    def overwrite(self, paths: Sequence[str] = (), source: str = "HEAD") -> None:
        """Add what a checkout of these paths replaces. The source "" is the index."""
        lost = self.shadowed(source, paths) if source else []
        earlier = self.earlier_changes()
        if not earlier:
            changes = changes_in(self.git, self.folder, "-uno", paths=paths)
            for path, status in changes.items():
                if status.tree not in " D" or (source and status.index not in " D"):
                    lost.append(path)
        elif len(earlier) > 1 or not self.is_whole_stash(earlier[0]):
            lost += self.work_in(paths)
        self.lose(lost)

    def checkout(self) -> None:
        """Judge `checkout` and `switch`."""
        if self.options.has("-p --patch --ours --theirs -2 -3"):
            self.choose_edits()
            return
        source, paths = self.source_and_paths()
        self.move_branches(self.options.values("-B -C --force-create"), kept=[source or "HEAD"])
        if paths:
            self.overwrite(paths, source)
        elif self.is_forced:
            self.overwrite(source=source or "HEAD")
        elif has_any(source, (UNKNOWN, "?", "[")):  # it may turn out to be a path
            self.save_edits()

    def source_and_paths(self) -> tuple[str, list[str]]:
        """Split a checkout's operands into a revision and paths.

        Without `--`, git is asked only if a file has the first one's name. Most calls need no git.
        """
        options, first = self.options, nth(self.operands)
        if options.has("--pathspec-from-file"):
            return first, [UNKNOWN]
        if options.dashes is not None:
            return nth(self.operands[: options.dashes]), self.operands[options.dashes :]
        if self.step.git_subcommand == "switch" or options.has(
            "-b -B --orphan --detach -t --track"
        ):
            return first, []
        is_path = first.startswith((".", ":")) or "*" in first
        if (
            first
            and not is_path
            and not self.step.host
            and file_status(resolve(self.folder, first))
        ):
            _, is_revision = self.git.run(self.folder, "rev-parse", "--verify", first + "^{commit}")
            is_path = not is_revision
        if is_path:
            return "", self.operands
        return first, self.operands[1:]

    def choose_edits(self) -> None:
        """Judge `--patch`, `--ours` and `--theirs`. A side, taken for a folder, drops other edits."""
        folders = [path for path in self.operands if is_folder(resolve(self.folder, path))]
        if folders and not self.options.has("-p --patch"):
            changes = changes_in(self.git, self.folder, "-uno", paths=folders)
            self.loss.files += [path for path, status in changes.items() if status.tree in "MT"]
        self.risk(self.operands)

    def restore(self) -> None:
        options = self.options
        is_staged = options.has("-S --staged", abbreviated=True)
        if is_staged and not options.has("-W --worktree", abbreviated=True):
            return
        if options.has("-p --patch --ours --theirs"):
            self.choose_edits()
        else:
            default = "HEAD" if is_staged else ""
            self.overwrite(self.operands, options.value("-s --source") or default)

    def reset(self) -> None:
        """Judge `reset`, `read-tree` and `checkout-index`."""
        if self.options.has("--hard", abbreviated=True):
            self.hard_reset()
        elif self.options.has("--merge") and not self.earlier_changes():
            # It keeps unstaged edits, and drops what is staged.
            changes = changes_in(self.git, self.folder, "-uno")
            self.lose([path for path, status in changes.items() if status.index not in " D"])
        elif self.is_forced or self.options.has("--merge --reset"):
            self.overwrite()

    def hard_reset(self) -> None:
        """Save for a hard reset. Its own rule stops it, and releases only one in a script."""
        if self.step.scope.in_file:
            self.risk()
            try:
                self.loss.at_risk += self.shadowed(nth(self.operands) or "HEAD")
            except NoAnswer:
                pass  # the script has yet to fetch or name the revision

    def abort(self) -> None:
        """Save for giving up a merge, a rebase or the like, which also wipes unrelated edits."""
        if self.options.has("--abort --skip", abbreviated=True):
            self.risk()

    def remove(self) -> None:
        if self.is_forced and not self.options.has("--cached"):
            self.lose(self.work_in(self.operands))

    def replace(self, paths: list[str]) -> None:
        """Add what is lost where these files are written over, whether git tracks them or not."""
        if paths:
            others = uncommitted(self.git, self.folder, "-uall", "--ignored", paths=paths)
            self.lose(self.work_in(paths) + others)

    def move(self) -> None:
        if self.is_forced:
            self.replace([path for _, path in copied_paths(self.step, self.options)])

    def show(self) -> None:
        """Judge `git show REV:file > file`, a checkout by another name, also through a pipe."""
        shown = {base_name(word.partition(":")[2]) for word in self.operands} - {""}
        if not shown:
            return
        written = []
        for step in self.walker.starting_with(self.step):
            written += written_under(project_root(self.step.scope.folder), step)
            if step.then != "|":
                break
        self.replace([path for path in written if base_name(path) in shown])

    def apply(self) -> None:
        """Judge `git diff | git apply -R`, which takes back edits and keeps no patch of them."""
        options = Options(self.step.args)
        if not options.has("-R --reverse") or options.has("--check --stat --cached --dry-run"):
            return
        for diff in self.walker.before(self.step)[-1:]:
            is_fed = diff.then == "|" or nth(options.operands, -1).startswith("/dev/fd/")
            operands = diff.git_options().operands
            paths = [word for word in operands if file_status(resolve(self.folder, word))]
            revisions = " ".join(word for word in operands if word not in paths)
            # A diff between two revisions shows no uncommitted work.
            if diff.git_subcommand == "diff" and is_fed and not has_any(revisions, (" ", "..")):
                self.lose(self.work_in(paths))

    def clean(self) -> None:
        """Judge `git clean` by its own dry run."""
        loss, earlier = self.loss, self.earlier_changes()
        switches = [name for name, _ in self.options.given if name in "-d -x -X -f --force".split()]
        switches += ["-e" + glob for glob in self.options.values("-e --exclude")]
        takes_ignored = self.options.has("-x -X")
        lost = self.work_in(untracked="-unormal") if earlier else []
        if self.walker.before(self.step):
            # A step that takes back an edit to .gitignore lays open the files that it protects.
            if ".gitignore" in map(base_name, uncommitted(self.git, self.folder)):
                loss.nearby += work_under(loss, self.root, [self.root])
            elif (
                earlier
                and self.is_whole_stash(earlier[-1])
                and earlier[-1].git_options().has("-u --include-untracked -a --all")
            ):
                if not takes_ignored:
                    self.save_edits()
                    return
                switches, lost = ["-d", "-X"], []
        dry_run = ("clean", "--dry-run", *switches, "--", *known_paths(self.operands))
        folder = real_path(self.folder)
        for line in self.git.lines(folder, *dry_run):
            if line.startswith("Would remove "):
                lost.append(resolve(folder, unquoted_path(line.removeprefix("Would remove "))))
        if takes_ignored:
            loss.build_output += [path for path in lost if is_build_output(path, self.root)]
        self.lose(lost)

    # ---- Commands that drop commits

    def stash(self) -> None:
        if nth(self.operands) not in ("drop", "clear"):
            return
        for step in self.earlier_changes():
            if "stash" in step.args and nth(step.command, 1) not in ("drop", "clear"):
                self.loss.is_unsure = True  # it may have added to the list
        stashes = self.git.lines(self.folder, *STASH_LOG)
        number = leading("0123456789", (nth(self.operands, 1) or "0").removeprefix("stash@{"))
        if self.operands[0] == "drop" and number:
            stashes = stashes[int(number) :][:1]
        self.loss.commits += stashes

    def branch(self) -> None:
        options, names = self.options, self.operands
        if options.has("-r --remotes") or not (self.is_forced or options.has("-D -M -C")):
            return
        if options.has("-D -d --delete"):
            self.move_branches(names, kept=[])
        elif options.has("-M -m --move -C -c --copy"):
            self.move_branches(names[-1:], kept=names[:-1] or ["HEAD"])
        else:
            self.move_branches(names[:1], kept=names[1:] or ["HEAD"])

    def fetch(self) -> None:
        """Judge a fetch, whose forced refspec can move a local branch."""
        branches = []
        for refspec in self.operands[1:]:
            name = refspec.partition(":")[2].removeprefix("refs/heads/")
            if name and not name.startswith("refs/") and (self.is_forced or refspec[0] == "+"):
                branches.append(name)
        self.move_branches(branches, kept=[])

    def move_branches(self, branches: list[str], kept: list[str]) -> None:
        """Add the commits that only these branches hold. `kept` are more revisions that stay."""
        if not branches:
            return
        steps = self.walker.before(self.step)
        subcommands = {step.git_subcommand for step in steps}
        if subcommands & {"init", "clone"} and not (is_folder(self.folder) and self.root):
            return  # a repository that the line itself makes holds nobody's work
        leaves_branch = subcommands & {"checkout", "switch"} or (
            self.step.git_subcommand != "branch" and kept != ["HEAD"]
        )
        if "commit" in subcommands and leaves_branch:  # the new commit may be left behind
            self.loss.files += uncommitted(self.git, self.folder)
        # A branch that the line may remove cannot vouch for another.
        going = list(branches)
        for step in steps:
            options = step.git_options()
            if (
                step.git_subcommand == "merge"
                and not options.has("--squash")
                and self.follows(step)
            ):
                kept = kept + options.operands
            elif options.has("-D -d --delete -f --force -B -C -M"):
                going += step.args
        if has_any("".join(going + kept), [UNKNOWN]) or "*" in "".join(branches):
            self.loss.is_unsure = True
            return
        others = [*map("--exclude={}".format, going), "--branches", "--remotes", "--tags", *kept]
        for branch in branches:
            self.loss.commits += lost_commits(self.git, self.folder, f"refs/heads/{branch}", others)

    def filter_repo(self) -> None:
        if self.is_forced:
            self.loss.commits += unpushed_work(self.git, self.folder)
            self.lose(uncommitted(self.git, self.folder))
            # It also prunes the old commits, so their hashes would bring nothing back.
            self.loss.at_risk += [self.root + "/.git"] if self.loss.commits else []

    def pull_request_checkout(self) -> None:
        """Judge `gh pr checkout --force`, which resets a branch that only the forge can name."""
        if checks_out(self.step) and self.is_forced:
            branches = ("--exclude=main", "--exclude=master", "--branches")
            self.loss.commits += self.git.commits(self.folder, *branches, "--not", "--remotes")
            self.overwrite()

    # ---- Commands that remove folders

    def remove_checkout(self, root: str, is_forced: bool) -> None:
        """Add what goes with a worktree. Unforced, it goes only if all that it holds is ignored."""
        if is_forced:
            self.loss.files += uncommitted(self.git, root)
        if self.is_local:
            self.loss.at_risk += work_under(self.loss, root, [root])

    def worktree(self) -> None:
        name = nth(self.operands, 1)
        if nth(self.operands) == "add":
            self.move_branches(self.options.values("-B"), kept=self.operands[2:] or ["HEAD"])
        elif nth(self.operands) == "remove":
            # git also takes the last part of a worktree's path for its name.
            roots = [real_path(resolve(self.folder, name))]
            roots += [path for path in worktrees(self.root) if path.endswith("/" + name)]
            for root in [root for root in roots if file_status(root + "/.git")][:1]:
                self.remove_checkout(root, self.is_forced)
            if UNKNOWN in name and self.is_forced:
                raise NoAnswer

    def leave_worktree(self) -> None:
        """Judge the client's ExitWorktree tool, which removes the folder and its branch."""
        is_forced = "--keep-changes" not in self.step.args
        if is_forced:
            self.move_branches(self.git.lines(self.folder, "branch", "--show-current"), kept=[])
        if self.root:
            self.remove_checkout(self.root, is_forced)

    def submodule(self) -> None:
        if self.is_forced and {"update", "deinit"} & set(self.operands):
            if not self.has_checkout:
                raise NoAnswer
            self.save_edits()
            for root in self.loss.checkouts[1:]:
                if "deinit" in self.operands:
                    self.remove_checkout(root, is_forced=True)
                else:
                    self.loss.files += uncommitted(self.git, root)

    def remove_folders(self) -> None:
        """Judge `rm -r`. It pauses for a whole checkout, for its `.git`, or for all of its files."""
        options = Options(self.step.args)
        is_recursive = options.has("-r -R --recursive") or self.step.program == "rimraf"
        if not self.is_local or not is_recursive:
            return
        in_use = {checkout_root(self.walker.folder), self.root} - {""}
        globs = []
        targets: list[str] = []
        for name in filter(None, options.operands):
            glob = resolve(self.folder, name)
            if UNKNOWN in glob:
                self.remove_unknown(glob)
                continue
            globs.append(glob)
            paths = expanded(glob)
            targets += map(real_path, paths) if name.endswith(("/", ".")) else paths
            folder = real_path(glob.rstrip("*").removesuffix("/"))
            if glob.endswith(("/*", "/**")) and folder in in_use:
                if folder == self.root:
                    self.loss.files += self.work_in(untracked="-unormal")
                else:
                    self.loss.files += uncommitted(self.git, folder)
        for step in self.walker.before(self.step):
            moved = [path for _, path in changed_paths(step)] if step.program == "mv" else []
            if moved and any(reaches(glob, moved[0]) for glob in globs):  # the first is a target
                targets += [path for glob in moved for path in expanded(glob)]
        remove_paths(self.loss, list(filter(file_status, targets)), in_use)

    def remove_unknown(self, glob: str) -> None:
        """Save what an `rm -r` may reach whose path is known only in part, as from `find`."""
        start = glob.partition(UNKNOWN)[0].rpartition("/")[0]
        folder = real_path(start or self.folder)
        words = [word for step in self.step.with_callers() for word in step.args]
        # Scripts mostly remove scratch folders of their own, and `find` mostly caches.
        is_routine = self.step.scope.in_file or any(map(is_cache, words))
        if not is_routine and is_folder(folder) and (root := checkout_root(folder)):
            self.loss.nearby += uncommitted(self.git, folder, paths=["."])
            self.loss.checkouts.append(root)


def unquoted_path(name: str) -> str:
    """Undo the C-style quotes that git puts around a path with unusual characters."""
    if not name.startswith('"'):
        return name
    return decode(encode(name[1:-1]).decode("unicode_escape").encode("latin-1"))


DISCARDS: dict[str, Callable[[Discard], None]] = by_name(
    {
        "git checkout, git switch": Discard.checkout,
        "git restore": Discard.restore,
        "git reset, git read-tree, git checkout-index": Discard.reset,
        "git merge, git rebase, git cherry-pick, git revert, git am": Discard.abort,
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
    """Yield a finding if the command has something to pause for, or to save."""
    name = f"{step.program} {step.git_subcommand}".strip()
    if name not in DISCARDS or is_dry_run_or_help(step):
        return
    setting = context.setting("discard", step)
    if setting.verdict == "pass":
        return
    discard = Discard(step, context.walker)
    loss = discard.loss
    try:
        try:
            DISCARDS[name](discard)
        except NoAnswer:
            loss.is_unsure = True
            # A known folder that is no checkout yet holds nobody's work.
            loss.is_unlisted = bool(discard.has_checkout or step.host or UNKNOWN in step.folder)
        pauses = loss.files or loss.commits or loss.is_unsure
        if pauses and not loss.checkouts:
            discard.save_edits()
    except NoAnswer:
        loss.is_unlisted = True
    if loss.is_unsure:
        loss.at_risk += loss.nearby
    if not pauses:
        setting = Setting("scan")
    # After `git stash pop`, only the stash's hash leads back to the work.
    follows_pop = loss.checkouts and any("pop" in s.args for s in context.walker.before(step))
    if pauses or loss.at_risk or loss.nearby or follows_pop:
        action = ["gh", "pr", "checkout"] if name == "gh" else name.split()
        yield DiscardFinding(action, step, setting, loss)
