"""Warns of new files that nobody means to commit, such as caches, logs and screenshots."""

lazy from collections.abc import Iterator

from advisor_gate.base.files import base_name, parent
from advisor_gate.base.git import Git
from advisor_gate.base.text import by_name, has_any, nth
from advisor_gate.brief.changes import EXECUTABLE, SUBMODULE, Change
from advisor_gate.brief.kinds import Fact, WarningKind
from advisor_gate.brief.secrets import TEMPLATE_NAMES, lines_holding
from advisor_gate.shell.programs import TEST_FOLDERS

STRAY = WarningKind(
    "stray",
    "looks like {about}, which nobody means to commit",
    "Untrack it, and have git ignore it.",
)
STRAY_FOLDERS = by_name(
    {
        """__pycache__, .pytest_cache, .mypy_cache, .ruff_cache, .cache, .parcel-cache, .turbo,
        .next, .nuxt, .gradle, .svelte-kit, .astro, .tox, .nyc_output, htmlcov, .ipynb_checkpoints,
        .build, DerivedData""": "a cache",
        """node_modules, bower_components, .venv, venv, site-packages,
        .terraform""": "a folder of dependencies",
        """xcuserdata, .idea, .wrangler, .playwright-mcp, playwright-report,
        ~""": "a tool's local state",
    }
)
STRAY_ENDINGS = by_name(
    {
        ".pyc, .pyo, .ds_store, thumbs.db, .eslintcache, .tsbuildinfo, .coverage": "a cache",
        ".log, nohup.out, .pid, .db-wal, .db-shm, .bun-build": "a log or a process's state",
        ".bak, .backup, .orig, .rej, .old, .new, .swp, .tmp, .pending-snap, ~": "a backup",
        """.local, .local.json, .local.md, .local.yml, .local.yaml, .local.toml,
        local.properties""": "local settings",
        ".db, .sqlite, .sqlite3": "a local database",
        ".exe, .o, .class": "a compiled program",
    }
)
# Code has such folders too, so these count only for files with one of DATA_ENDINGS.
DATA_FOLDERS = "tmp .tmp temp cache logs coverage test-results".split()
DATA_ENDINGS = (
    "json jsonl txt csv db sqlite sqlite3 bin dat pkl out log html xml info png gz".split()
)
FIXTURE_FOLDERS = "fixtures __fixtures__ fixture testdata test-data test_data snapshots".split()
# In a monorepo, each folder in one of these is a package, whatever its name.
PACKAGE_FOLDERS = "packages apps libs crates modules services".split()
SCREENSHOT = "a screenshot"
LFS_POINTER = "version https://git-lfs"
PROGRAM_STARTS = ("\x7fELF", "\udccf\udcfa\udced\udcfe")  # Linux and macOS
PROJECT_IMAGES = "logo icon banner cover social demo diagram architecture og- og_ og. share".split()


def ending_of(path: str) -> str:
    """Return a file's extension in lower case, without its dot."""
    return nth(base_name(path).lower().split(".")[1:], -1)


def stray_folder(path: str) -> tuple[str, str]:
    """Return the outermost folder that makes a file a stray, and what that looks like."""
    *folders, name = path.split("/")
    is_loose = {"src", "docs", "templates"}.isdisjoint(folders)
    is_data = (
        ending_of(name) in DATA_ENDINGS
        and not name.startswith(("package", "tsconfig"))
        and is_loose
    )
    for depth, folder in enumerate(folders, 1):
        is_package = nth(folders[: depth - 1], -1) in PACKAGE_FOLDERS
        if folder in STRAY_FOLDERS or (folder in DATA_FOLDERS and is_data and not is_package):
            return "/".join(folders[:depth]) + "/", STRAY_FOLDERS.get(folder, "temporary data")
    return "", ""


def stray_file(change: Change) -> str:
    """Return what a stray file looks like by its name, mode or content, or "" if it seems meant."""
    *folders, name = change.path.lower().split("/")
    kind = nth([kind for ending, kind in STRAY_ENDINGS.items() if name.endswith(ending)])
    if change.mode == SUBMODULE:
        return "an embedded repository"
    if kind != "a cache" and (TEST_FOLDERS.intersection(folders) or has_any(name, TEMPLATE_NAMES)):
        return ""
    if change.text.startswith(PROGRAM_STARTS) or (
        change.is_binary and not change.is_unread and change.mode == EXECUTABLE and "." not in name
    ):
        return "a compiled program"
    if name.startswith(("dockerfile", "containerfile", "docker-compose")) and kind != "a backup":
        return ""  # the ending names a variant, as in Dockerfile.db
    is_hidden = name.startswith(".") or nth(folders, -1).startswith(".")
    if ending_of(name) == "lock" and is_hidden:  # such a one pins no versions
        return "a process's lock"
    if (
        not folders
        and ending_of(name) in ("png", "jpg", "jpeg")
        and not has_any(name, PROJECT_IMAGES)
    ):
        return SCREENSHOT
    return kind


def stray_place(change: Change) -> tuple[str, str]:
    """Return the folder or the file to warn of, and what it looks like ("" if it is no stray)."""
    is_fixture = any(name in FIXTURE_FOLDERS for name in change.path.split("/"))
    if is_fixture or change.text.startswith(LFS_POINTER):
        return "", ""
    folder, kind = stray_folder(change.path)
    return folder or change.path, kind or stray_file(change)


def place_and_ending(path: str) -> tuple[str, str]:
    """Return the folder and the extension by which a file is compared with tracked ones."""
    return stray_folder(path)[0] or parent(path), ending_of(path)


def stray_warnings(changes: list[Change], git: Git, root: str, before: str) -> Iterator[Fact]:
    """Warn of the strays that some changes add, which are listed newest first.

    A kind of file that the commit `before` has in the same place is meant, and so is a picture
    that a file refers to.
    """
    newest = {change.path: change.status for change in reversed(changes)}
    added = [change for change in changes if change.status == "A" and newest[change.path] != "D"]
    if ".gitmodules" in newest:
        added = [change for change in added if change.mode != SUBMODULE]
    strays = {change.path: found for change in added if (found := stray_place(change))[1]}
    if not strays:
        return
    if pictures := {path for path, (_, kind) in strays.items() if kind == SCREENSHOT}:
        texts = [
            lines_holding(pictures, git, root, before.split()),
            *(change.text for change in changes),
        ]
        for path in pictures:
            if any(path in text for text in texts):
                del strays[path]
    tracked = git.run(root, "ls-tree", "-r", "-z", "--name-only", before)[0].split("\0")
    endings = tuple({"." + ending_of(path) for path in strays})
    usual = {place_and_ending(path) for path in tracked if path.lower().endswith(endings)}
    kinds = {
        place: kind for path, (place, kind) in strays.items() if place_and_ending(path) not in usual
    }
    groups: dict[str, list[str]] = {}
    for place in kinds:
        stands_alone = place.endswith("/") or "/" not in place
        groups.setdefault(place if stands_alone else parent(place) + "/", []).append(place)
    for folder, places in groups.items():
        yield Fact(STRAY, folder if places[1:] else places[0], kinds[places[0]], " ".join(places))
