"""What a command may throw away, and the questions to git that find it. All paths are absolute."""

lazy from collections.abc import Sequence

from advisor_gate.base.files import file_status, folder_holding, real_path
from advisor_gate.base.git import Git, Status
from advisor_gate.policy.findings import Finding
from advisor_gate.policy.rules import Setting
from advisor_gate.shell.invocations import Invocation

# A tool can make these again, so they are never saved.
CACHE_NAMES = """node_modules bower_components .pnpm-store .venv venv site-packages .terraform
    __pycache__ .cache .pytest_cache .mypy_cache .ruff_cache .parcel-cache .tox .nox .hypothesis
    htmlcov .nyc_output .turbo .next .nuxt .svelte-kit .astro .vite .gradle .dart_tool
    DerivedData .DS_Store""".split()
# The same holds for these folders where git ignores them. Elsewhere they may hold source.
BUILD_NAMES = "build _build .build dist out target obj coverage vendor deps Pods".split()
STASH_LOG = ("log", "--ignore-missing", "--walk-reflogs", "--format=%gd %H %gs", "refs/stash", "--")


class Loss:
    """What one command may throw away. A path to a folder stands for the files in it."""

    def __init__(self, git: Git) -> None:
        self.git = git
        # Each of these makes the command pause.
        self.files: list[str] = []  # work that it would lose
        self.commits: list[str] = []  # and stashes, each as a line to show
        self.is_unsure = False  # it may lose more than the gate can name
        self.is_unlisted = False  # git could not say what there is to save
        # These only shape the copy.
        self.at_risk: list[str] = []  # work that it may lose
        self.nearby: list[str] = []  # work that it should leave alone, saved if there is room
        self.build_output: list[str] = []  # folders among `files` that are not worth saving
        self.checkouts: list[str] = []  # those that git was asked about


class DiscardFinding(Finding):
    """A command whose work is saved before it runs."""

    def __init__(self, action: list[str], step: Invocation, setting: Setting, loss: Loss) -> None:
        super().__init__("discard", action, step, setting)
        self.loss = loss


def checkout_root(folder: str) -> str:
    """Return the real path of the checkout that holds a folder, or "" if there is none."""
    return folder_holding(".git", real_path(folder))


def is_cache(name: str) -> bool:
    """Recognize the name of a cache, or of a folder of dependencies."""
    return name in CACHE_NAMES or name.endswith((".pyc", ".egg-info"))


def changes_in(
    git: Git, folder: str, *options: str, paths: Sequence[str] = ()
) -> dict[str, Status]:
    """Return git's status by absolute path. A folder with no tracked file is one entry."""
    root = checkout_root(folder)
    statuses = git.statuses(folder, "-unormal", *options, paths=paths)
    return {f"{root}/{path.rstrip('/')}": status for path, status in statuses.items()}


def holds_work(status: Status) -> bool:
    """Say whether a file is edited or new. Bringing back a deleted one loses nothing."""
    return status.index not in " D" or status.tree not in " D"


def uncommitted(git: Git, folder: str, *options: str, paths: Sequence[str] = ()) -> list[str]:
    """List the edited and the new files."""
    changes = changes_in(git, folder, *options, paths=paths)
    return [path for path, status in changes.items() if holds_work(status)]


def unwatched(git: Git, root: str, paths: Sequence[str] = ()) -> tuple[list[str], list[str]]:
    """List what `git status` does not look into: `assume-unchanged` files, and submodules."""
    files, submodules = [], []
    for entry in git.run(root, "ls-files", "-z", "-v", "--stage", "--", *paths)[0].split("\0")[:-1]:
        if entry.startswith("H 100"):  # an ordinary file
            continue
        fields, _, name = entry.partition("\t")
        tag, mode, *_ = fields.split()
        path = f"{root}/{name}"
        if mode == "160000" and file_status(path + "/.git") and real_path(path) == path:
            submodules.append(path)
        elif mode != "160000" and tag != "H" and file_status(path):
            files.append(path)
    return files, submodules


def unpushed_work(git: Git, folder: str) -> list[str]:
    """List the commits and stashes that only this repository holds."""
    return git.commits(folder, "--branches", "--not", "--remotes") + git.lines(folder, *STASH_LOG)
