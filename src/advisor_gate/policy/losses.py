"""What a command may throw away, and the means of finding it that all kinds of discard share."""

lazy from collections.abc import Sequence

from advisor_gate.base.files import (
    file_status,
    folder_holding,
    is_file,
    is_folder,
    reaches,
    real_path,
    resolve,
)
from advisor_gate.base.git import Status, known_paths
from advisor_gate.base.text import nth
from advisor_gate.policy.findings import Finding
from advisor_gate.policy.rules import Setting
from advisor_gate.policy.steps import STAGES, EarlierSteps, StepRecord, earlier_steps
from advisor_gate.shell.invocations import Invocation
from advisor_gate.shell.walker import Walker, git_for

# A tool can make these again, so they are never saved.
CACHE_NAMES = """node_modules bower_components .pnpm-store .venv venv site-packages .terraform
    __pycache__ .cache .pytest_cache .mypy_cache .ruff_cache .parcel-cache .tox .nox .hypothesis
    htmlcov .nyc_output .turbo .next .nuxt .svelte-kit .astro .vite .gradle .dart_tool
    DerivedData .DS_Store""".split()
# In `git status`, the letters for a file that is unchanged or deleted, and so holds no work.
NO_WORK = " D"


class Discard:
    """One command, and what it may throw away. Paths are absolute; a folder stands for its files.

    A question to git raises NoAnswer where git does not answer.
    """

    def __init__(self, step: Invocation, walker: Walker) -> None:
        self.step = step
        self.walker = walker
        self.folder = step.folder
        self.root = checkout_root(step.folder)
        self.git = git_for(step, walker)
        self.options = step.git_options()
        self.operands = self.options.operands
        self.is_forced = self.options.has("-f --force --discard-changes", abbreviated=True)
        self.is_local = not step.host and walker.files.reads_disk
        self.has_checkout = self.is_local and bool(self.root) and is_folder(step.folder)
        # Each of these three makes the command pause.
        self.lost_files: list[str] = []
        self.lost_commits: list[str] = []  # and stashes, each as a line to show
        self.is_unsure = False  # it may lose more than the gate can name
        # The rest only shape the copy.
        self.is_unlisted = False  # git could not say what there is to save
        self.at_risk: list[str] = []  # work that it may lose
        self.nearby: list[str] = []  # work that it should leave alone, saved if there is room
        self.build_output: list[str] = []  # lost folders that are not worth saving
        self.checkouts: list[str] = []  # those that were searched for work

    def changes(
        self, *options: str, paths: Sequence[str] = (), root: str = ""
    ) -> dict[str, Status]:
        """Return git's status of the edited and the new files, here or in the checkout at `root`.

        A folder with no tracked file in it is one entry.
        """
        statuses = self.git.statuses(root or self.folder, "-unormal", *options, paths=paths)
        return {
            f"{root or self.root}/{path.rstrip('/')}": status
            for path, status in statuses.items()
            if status.index not in NO_WORK or status.tree not in NO_WORK
        }

    def search(self, root: str, option: str, paths: Sequence[str] = ()) -> dict[str, Status]:
        """Return a checkout's `changes`, with those that `git status` does not look for.

        These are the `assume-unchanged` files, and the changes in submodules.
        """
        self.checkouts.append(root)
        question = ("ls-files", "-z", "-v", "--stage", "--", *paths)
        self.git.begin(root, *question)
        found = self.changes(option, paths=paths, root=root)
        for entry in self.git.ask(root, *question).split("\0"):
            # An entry starts with a tag and a mode. These are of an ordinary, watched file.
            if entry and not entry.startswith(("H 100", "H 120")):
                path = root + "/" + entry.partition("\t")[2]
                if is_file(path):
                    found[path] = Status(" ", "M")
                elif file_status(path + "/.git") and real_path(path) == path:
                    found |= self.search(path, option)
        return found

    # git shows only the present, so what the line does first has to be added.

    def earlier(self) -> EarlierSteps:
        """Return the steps before this one. Most commands never need them."""
        return earlier_steps(self.step, self.walker)

    def earlier_changes(self) -> list[StepRecord]:
        """List the earlier steps that could bring work into the files, or stage or unstage it."""
        records = self.earlier().with_effect(STAGES, self.root)
        return [record for record in records if not adds_no_work(record.step)]

    def follows(self, step: Invocation) -> bool:
        """Say whether this command runs only after that step has succeeded, in this repository."""
        is_plain = not step.scope.caller and checkout_root(step.folder) == self.root
        return is_plain and self.earlier().surely_ran(step)

    def is_whole_stash(self, step: Invocation) -> bool:
        """Say whether a step has surely set all edits aside."""
        options = step.git_options()
        # After `save` comes a message, not a path.
        names_no_path = options.operands in ([], ["push"]) or options.operands[0] == "save"
        return (
            step.git_subcommand == "stash"
            and names_no_path
            and not options.has("-p --patch -S --staged -k --keep-index")
            and self.follows(step)
        )

    def work_in(self, paths: Sequence[str] = (), untracked: str = "-uno") -> list[str]:
        """List the work that these paths may hold once the earlier steps have run."""
        written = []
        for record in self.earlier_changes():
            step = record.step
            first = nth(step.git_options().operands)
            only_unstages = first == "HEAD" or file_status(resolve(step.folder, first))
            moves_head = record.action == "reset" and not only_unstages
            if moves_head or {"pop", "apply", "mv"} & set(step.words[:3]):
                self.is_unsure = True  # it brings in work that is not there now
            if record.action == "add":
                untracked = "-unormal"
            if step.program != "rm":
                written += record.written_under(self.root)
        # A pathspec that starts with a colon may mean any file.
        if places := [path for path in known_paths(paths) if not path.startswith(":")]:
            globs = [real_path(resolve(self.folder, place)) for place in places]
            written = [path for path in written if any(reaches(glob, path) for glob in globs)]
        return [*self.changes(untracked, paths=paths), *written]

    def save_edits(self) -> None:
        """Have every edit to a tracked file saved, whichever paths the command names."""
        if not self.has_checkout:
            return
        self.nearby += self.search(self.root, "-uno")
        # An earlier step can put an untracked or ignored file within the command's reach.
        earlier = self.earlier()
        for record in earlier.records:
            if "mv" in record.step.words:
                self.nearby += record.written_under(self.root)
        for step in earlier.doing("add", "stash"):
            if step.git_options().has("-f --force -a --all"):
                self.nearby += self.changes("--ignored=matching")
            elif "stash" not in step.args or step.git_options().has("-u --include-untracked"):
                self.nearby += self.changes()

    def lose(self, files: list[str]) -> None:
        """Add the files that would be lost. Even with none, the other edits are saved."""
        self.lost_files += files
        self.save_edits()

    def risk(self, paths: Sequence[str] = ()) -> None:
        """Have the edits that a command may overwrite saved, without a pause."""
        if self.has_checkout:
            self.at_risk += self.changes("-uno", paths=paths)
            self.save_edits()


class DiscardFinding(Finding):
    """A command whose work is saved before it runs."""

    def __init__(self, action: list[str], setting: Setting, discard: Discard) -> None:
        super().__init__("discard", action, discard.step, setting)
        self.discard = discard


def checkout_root(folder: str) -> str:
    """Return the real path of the checkout that holds a folder, or "" if there is none."""
    return folder_holding(".git", real_path(folder))


def is_cache(name: str) -> bool:
    """Recognize the name of a cache, or of a folder of dependencies."""
    return name in CACHE_NAMES or name.endswith((".pyc", ".egg-info"))


def adds_no_work(step: Invocation) -> bool:
    """Say whether a step can only take work out of the files, and never bring any in."""
    first = nth(step.command, 1)
    if step.git_subcommand == "checkout":
        return first in ("--", ".") or is_file(resolve(step.folder, first))
    if step.git_subcommand in ("restore", "rm"):
        return not step.git_options().has("--cached -S --staged -s --source")
    return step.git_subcommand == "clean" or step.program == "mkdir"
