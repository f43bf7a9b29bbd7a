"""What a command may throw away, and the means of finding it that all kinds of discard share."""

lazy from collections.abc import Iterable, Sequence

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
from advisor_gate.shell.options import Options
from advisor_gate.shell.walker import Walker, git_for

# A tool can make these again, so they are never saved.
CACHE_NAMES = """node_modules bower_components .pnpm-store .venv venv site-packages .terraform
    __pycache__ .cache .pytest_cache .mypy_cache .ruff_cache .parcel-cache .tox .nox .hypothesis
    htmlcov .nyc_output .turbo .next .nuxt .svelte-kit .astro .vite .gradle .dart_tool
    .angular .docusaurus .expo .serverless .eggs .stack-work .zig-cache elm-stuff DerivedData
    .DS_Store""".split()
# Programs and git subcommands that can take work out of the files, but never bring any in.
ADD_NO_WORK = "checkout switch restore clean rm mkdir".split()
STASH_UNTRACKED = "-u --include-untracked -a --all"


class Discard(Finding):
    """One command, and what it may throw away. Paths are absolute; a folder stands for its files.

    A question to git raises NoAnswer where git does not answer.
    """

    def __init__(self, step: Invocation, walker: Walker, setting: Setting) -> None:
        super().__init__("discard", f"{step.program} {step.git_subcommand}".split(), step, setting)
        self.walker = walker
        self.git = git_for(step, walker)
        self.folder = step.folder
        self.is_local = not step.host and walker.files.reads_disk
        # The checkout that it runs in, or "" if there is none to look at.
        self.root = checkout_root(step.folder) if self.is_local and is_folder(step.folder) else ""
        self.options = step.git_options()
        self.operands = self.options.operands
        self.is_forced = self.options.has("-f --force --discard-changes", abbreviated=True)
        # What makes it pause.
        self.lost_files: list[str] = []
        self.lost_commits: list[str] = []  # and stashes, each as a line to show
        self.is_unsure = False  # it may lose more than the gate can name
        # The rest only shape the copy.
        self.is_unlisted = False  # git could not say what there is to save
        self.needs_hashes = False  # work may go that is in no file, such as a popped stash
        self.at_risk: list[str] = []  # work that it may lose
        self.nearby: list[str] = []  # work that it should leave alone, saved if there is room
        self.build_output: list[str] = []  # lost folders that are not worth saving
        self.checkouts: list[str] = []  # the roots of those that were searched for work

    def pauses(self) -> bool:
        """Say whether git shows that the command loses work, or cannot show that it does not."""
        return bool(self.lost_files or self.lost_commits or self.is_unsure)

    def changes(
        self, *options: str, paths: Sequence[str] = (), root: str = ""
    ) -> dict[str, Status]:
        """Return git's status of the edited and the new files, here or in the checkout at `root`.

        A folder with no tracked file in it is one entry.
        """
        statuses = self.git.statuses(root or self.folder, "-unormal", *options, paths=paths)
        found = {f"{root or self.root}/{name.rstrip('/')}": statuses[name] for name in statuses}
        # A deleted file holds no work, unless a folder has taken its place.
        return {
            path: status
            for path, status in found.items()
            if (status.index + status.tree).strip(" D") or is_folder(path)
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
        return [
            record
            for record in self.earlier().with_effect(STAGES, self.root)
            if (record.action or record.step.program) not in ADD_NO_WORK
            or record.step.git_options().has("--cached -S --staged")
        ]

    def follows(self, step: Invocation) -> bool:
        """Say whether this command runs only after that step has succeeded, in this repository."""
        is_plain = not step.scope.caller and checkout_root(step.folder) == self.root
        return is_plain and self.earlier().surely_ran(step)

    def whole_stash(self) -> Options | None:
        """Return the options of a `git stash` that has just set all edits aside, if one has."""
        for record in self.earlier_changes()[-1:]:
            options = record.step.git_options()
            # After `save` comes a message, not a path.
            names_no_path = options.operands in ([], ["push"]) or options.operands[0] == "save"
            leaves_some = options.has("-p --patch -S --staged -k --keep-index")
            if record.action == "stash" and names_no_path and not leaves_some:
                return options if self.follows(record.step) else None
        return None

    def work_in(self, paths: Sequence[str] = (), untracked: str = "-uno") -> list[str]:
        """List the work that these paths may hold once the earlier steps have run."""
        # A pathspec that starts with a colon may mean any file.
        globs = [resolve(self.folder, path) for path in known_paths(paths) if path[:1] != ":"]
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
            written += [
                path
                for path in record.written_under(self.root)
                if any(reaches(real_path(glob), path) for glob in globs or ["/"])
            ]
        return [*self.changes(untracked, paths=paths), *written]

    def save_edits(self) -> None:
        """Have every edit to a tracked file saved, whichever paths the command names."""
        if not self.root:
            return
        self.nearby += self.search(self.root, "-uno")
        # An earlier step can put an untracked or ignored file within the command's reach.
        for record in self.earlier().records:
            if "mv" in record.step.words:
                self.nearby += record.written_under(self.root)
            elif record.action in ("add", "stash"):
                options = record.step.git_options()
                if options.has("-f --force -a --all"):
                    self.nearby += self.changes("--ignored=matching")
                elif record.action == "add" or options.has(STASH_UNTRACKED):
                    self.nearby += self.changes()

    def lose(self, files: Iterable[str]) -> None:
        """Add the files that would be lost. Even with none, the other edits are saved."""
        self.lost_files += files
        self.save_edits()

    def risk(self, paths: Sequence[str] = ()) -> None:
        """Have the edits that a command may overwrite saved, without a pause."""
        if self.root:
            self.at_risk += self.changes("-uno", paths=paths)
            self.save_edits()


def checkout_root(folder: str) -> str:
    """Return the real path of the checkout that holds a folder, or "" if there is none."""
    return folder_holding(".git", real_path(folder))


def is_cache(name: str) -> bool:
    """Recognize the name of a cache, or of a folder of dependencies."""
    return name in CACHE_NAMES or name.endswith((".pyc", ".egg-info"))
