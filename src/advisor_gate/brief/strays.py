"""Warns of new files that nobody means to commit, such as caches, logs and screenshots."""

lazy import re
lazy from collections.abc import Iterator

from advisor_gate.base.credentials import group_words
from advisor_gate.base.files import base_name, parent
from advisor_gate.base.git import Git
from advisor_gate.base.text import has_any, nth
from advisor_gate.brief.changes import EXECUTABLE, SUBMODULE, Change
from advisor_gate.brief.kinds import Fact
from advisor_gate.brief.secrets import lines_holding
from advisor_gate.brief.sentences import STRAY

# In the next two expressions, each group's name says what a stray looks like.
# This one matches a path as far as the outermost folder that makes it a stray.
STRAY_FOLDER = r"""(?x)
    (?:[^/]*/)*?
    (?: (?P<a_cache> __pycache__ | htmlcov | DerivedData
          | \.(?: (?:pytest_|mypy_|ruff_|parcel-)?cache | turbo | next | nuxt | gradle | svelte-kit
                | astro | tox | nyc_output | ipynb_checkpoints | build ) )
      | (?P<a_folder_of_dependencies>
            node_modules | bower_components | \.?venv | site-packages | \.terraform )
      | (?P<local_tool_state>
            xcuserdata | \.idea | \.wrangler | \.playwright-mcp | playwright-report | ~ )
    ) /
    # Code has folders with the next names too, so they count only for data outside the sources.
  | (?! (?:.*/)? (?:src|docs|templates)/ )
    (?= (?:.*/)? (?!package|tsconfig) [^/]*
        \.(?i:jsonl?|txt|csv|db|sqlite3?|bin|dat|pkl|out|log|html|xml|info|png|gz) $ )
    # In a monorepo, the folder after one of these is a package, whatever its name.
    (?: (?:(?:packages|apps|libs|crates|modules|services)/)*+ [^/]*/ )*?
    (?P<temporary_data> \.?tmp | temp | cache | logs | coverage | test-results ) /"""
# This one matches a whole path, in lower case.
STRAY_FILE = r"""(?x)
    (?P<a_cache> .* (?: \.(?:py[co]|ds_store|eslintcache|tsbuildinfo|coverage) | thumbs\.db ) )
  | (?! (?:.*/)? (?:tests?|__tests__|specs?|e2e)/ )             # no test's input
    (?! .* (?:example|sample|template|dist|defaults) [^/]* $ )  # and no template
    (?: (?P<a_backup> .* (?: \.(?:bak|backup|orig|rej|old|new|swp|tmp|pending-snap) | ~ ) )
      | (?! (?:.*/)? (?:dockerfile|containerfile|docker-compose) [^/]* $ )  # as in Dockerfile.db
        (?: (?P<a_log_or_runtime_state> .* (?: \.(?:log|pid|db-wal|db-shm|bun-build) | nohup\.out ))
          | (?P<local_settings> .* (?: \.local (?:\.(?:json|md|ya?ml|toml))? | local\.properties ) )
          | (?P<a_local_database> .* \.(?:db|sqlite3?) )
          | (?P<a_compiled_program> .* \.(?:exe|o|class) )
          # A lock that is hidden, or in a hidden folder, pins no versions.
          | (?P<a_process_lock> (?:.*/)? (?=\.) (?:[^/]*/)? [^/]* \.lock )
          | (?P<a_screenshot>  # at the root, and not one of the project's own pictures
              (?! .* (?:logo|icon|banner|cover|social|demo|diagram|architecture|og[-_.]|share) )
              [^/]* \.(?:png|jpe?g) )
        )
    )"""
# Loading `re` takes milliseconds. A source file with none of these signs fits neither expression.
SOURCE_ENDINGS = "py js jsx mjs ts tsx go rs rb java kt swift c h cpp cs php sh css md".split()
STRAY_SIGNS = """/. ~ .local __pycache__ htmlcov deriveddata node_modules bower_components venv
    site-packages xcuserdata playwright-report""".split()
FIXTURE_FOLDERS = "fixtures __fixtures__ fixture testdata test-data test_data snapshots".split()
LFS_POINTER = "version https://git-lfs"
PROGRAM_STARTS = ("\x7fELF", "\udccf\udcfa\udced\udcfe")  # Linux and macOS


def stray_place(change: Change) -> tuple[str, str]:
    """Return the folder or the file to warn of, and what it looks like ("" if it is no stray)."""
    path = change.path
    if change.text.startswith(LFS_POINTER) or set(path.split("/")).intersection(FIXTURE_FOLDERS):
        return "", ""
    is_source = ending_of(path) in SOURCE_ENDINGS and change.mode != SUBMODULE
    if is_source and not has_any("/" + path.lower(), STRAY_SIGNS):
        return "", ""
    if folder := re.match(STRAY_FOLDER, path):
        return folder[0], group_words(folder)
    if change.mode == SUBMODULE:
        return path, "an embedded repository"
    is_runnable = change.is_binary and not change.is_unread and change.mode == EXECUTABLE
    if change.text.startswith(PROGRAM_STARTS) or (is_runnable and not ending_of(path)):
        path += ".exe"  # it is judged as if its name said so
    file = re.fullmatch(STRAY_FILE, path.lower())
    return change.path, group_words(file) if file else ""


def ending_of(path: str) -> str:
    """Return a file's extension in lower case, without its dot."""
    return nth(base_name(path).lower().split(".")[1:], -1)


def place_and_ending(path: str) -> tuple[str, str]:
    """Return the folder and the extension by which a file is compared with tracked ones."""
    folder = re.match(STRAY_FOLDER, path)
    return folder[0] if folder else parent(path), ending_of(path)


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
    pictures = {path for path, (_, kind) in strays.items() if kind == "a screenshot"}
    texts = [change.text for change in changes]
    texts.append(lines_holding(pictures, git, root, before.split()))
    tracked = git.run(root, "ls-tree", "-r", "-z", "--name-only", before)[0].split("\0")
    endings = tuple({"." + ending_of(path) for path in strays})
    usual = {place_and_ending(path) for path in tracked if path.lower().endswith(endings)}
    groups: dict[str, dict[str, str]] = {}  # the strays of one folder share a warning
    for path, (place, kind) in strays.items():
        is_in_use = path in pictures and any(path in text for text in texts)
        if not is_in_use and place_and_ending(path) not in usual:
            folder = place.rpartition("/")[0] + "/" if "/" in place else place
            groups.setdefault(folder, {})[place] = kind
    for folder, kinds in groups.items():
        first, *others = kinds
        yield Fact(STRAY, folder if others else first, kinds[first], " ".join(kinds))
