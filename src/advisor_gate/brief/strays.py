"""New files that nobody means to commit."""

from __future__ import annotations

from typing import TYPE_CHECKING

from advisor_gate.base.files import base_name, parent, read_text
from advisor_gate.base.git import Git
from advisor_gate.base.text import by_name, has_any, nth
from advisor_gate.brief.changes import EXECUTABLE, SUBMODULE, Change
from advisor_gate.brief.kinds import Fact, WarningKind
from advisor_gate.brief.secrets import TEMPLATE_NAMES
from advisor_gate.shell.programs import TEST_FOLDERS

if TYPE_CHECKING:
    from collections.abc import Iterator

STRAY = WarningKind("looks like {about}, which nobody means to commit", "Untrack it, and have git ignore it.")
STRAY_FOLDERS = by_name(
    {
        """__pycache__, .pytest_cache, .mypy_cache, .ruff_cache, .cache, .parcel-cache, .turbo, .next, .nuxt, .gradle,
        .svelte-kit, .tox, .nyc_output, htmlcov, .ipynb_checkpoints, .build, DerivedData""": "a cache",
        "node_modules, bower_components, .venv, venv, site-packages, .terraform": "a folder of dependencies",
        "xcuserdata, .idea, .wrangler, .playwright-mcp": "a tool's local state",
    }
)
STRAY_ENDINGS = by_name(
    {
        ".pyc, .pyo, .ds_store, thumbs.db, .eslintcache, .tsbuildinfo, .coverage": "a cache",
        ".log, nohup.out, .pid, -wal, -shm": "a log or a process's state",
        ".bak, .backup, .orig, .rej, .old, .swp, .tmp, ~": "a backup",
        ".local, .local.json, .local.md, .local.yml, .local.yaml, .local.toml, local.properties": "local settings",
        ".exe, .o, .class": "a compiled program",
    }
)
SCRATCH_FOLDERS = ("tmp", ".tmp", "temp", "cache", "logs")  # stray only for data, since code has such folders too
DATA_ENDINGS = tuple(".json .jsonl .txt .csv .db .sqlite .sqlite3 .bin .dat .pkl .out .log .html .xml .png .gz".split())
FIXTURE_FOLDERS = {"fixtures", "__fixtures__", "fixture", "testdata", "test-data", "test_data", "snapshots"}
PROGRAM_STARTS = ("\x7fELF", "\udccf\udcfa\udced\udcfe")  # Linux and macOS
PROJECT_IMAGES = ("logo", "icon", "banner", "cover", "social", "demo", "diagram", "architecture", "og-", "og.")


def stray_place(path: str) -> tuple[str, str]:
    """The folder or the file to warn of, and what it looks like. Nothing where its name seems meant."""
    *folders, name = path.split("/")
    name = name.lower()
    if not FIXTURE_FOLDERS.isdisjoint(folders):
        return "", ""
    for depth, folder in enumerate(folders, 1):
        is_data = (
            folder in SCRATCH_FOLDERS and name.endswith(DATA_ENDINGS) and not name.startswith(("package", "tsconfig"))
        )
        if kind := STRAY_FOLDERS.get(folder) or ("temporary data" if is_data and "src" not in folders else ""):
            return "/".join(folders[:depth]) + "/", kind
    kind = nth([kind for ending, kind in STRAY_ENDINGS.items() if name.endswith(ending)])
    if not folders and name.endswith((".png", ".jpg", ".jpeg")) and not has_any(name, PROJECT_IMAGES):
        kind = "a screenshot"
    is_sample = not TEST_FOLDERS.isdisjoint(folders) and kind != "a cache" or has_any(name, TEMPLATE_NAMES)
    return (path, kind) if kind and not is_sample else ("", "")


def stray_change(change: Change, root: str) -> tuple[str, str]:
    """As `stray_place`, and by what the file holds."""
    is_binary = change.lines[0] == "-" and ("\0" in change.text or not change.text)
    is_program = (
        change.text.startswith(PROGRAM_STARTS) or is_binary and change.mode == EXECUTABLE and not ending_of(change.path)
    )
    if change.mode == SUBMODULE and change.path.rstrip("/") not in read_text(root + "/.gitmodules"):
        return change.path, "an embedded repository"
    place, kind = stray_place(change.path)
    if not place and is_program and (TEST_FOLDERS | FIXTURE_FOLDERS).isdisjoint(change.path.split("/")):
        return change.path, "a compiled program"
    return place, kind


def ending_of(path: str) -> str:
    return base_name(path).rpartition(".")[2] if "." in base_name(path) else ""


def stray_warnings(changes: list[Change], git: Git, root: str, before: str) -> Iterator[Fact]:
    """The changes are newest first. `before` is the commit that shows which kinds the project tracks already."""
    newest = {change.path: change.status for change in reversed(changes)}
    added = [change for change in changes if change.status == "A" and newest[change.path] != "D"]
    strays = {change.path: found for change in added if (found := stray_change(change, root))[0]}
    if not strays:
        return
    tracked = git.run(root, "ls-tree", "-r", "-z", "--name-only", before)[0].split("\0") if before else []
    endings = set(map(ending_of, strays))
    usual = {kind_there(path) for path in tracked if ending_of(path) in endings - {""}}
    places = {place: kind for path, (place, kind) in strays.items() if kind_there(path) not in usual}
    in_folder: dict[str, list[str]] = {}
    for place in places:
        in_folder.setdefault(place if place.endswith("/") or "/" not in place else parent(place) + "/", []).append(
            place
        )
    for folder, group in in_folder.items():
        yield Fact(STRAY, folder if group[1:] else group[0], places[group[0]], " ".join(group))


def kind_there(path: str) -> tuple[str, str]:
    place = stray_place(path)[0]
    return place if place.endswith("/") else parent(path), ending_of(path)
