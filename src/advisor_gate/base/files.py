"""Paths, files and the environment, without loading `os`."""

import posix
lazy from collections.abc import Iterator

from advisor_gate.base.limits import MAX_FILE
from advisor_gate.base.text import UNKNOWN, decode, encode, literal_start, matches, nth

MAX_FOLDERS = 200  # in one path; a deeper path is not looked up


def getenv(name: str) -> str:
    return decode(posix.environ.get(encode(name), b""))


def config_folder() -> str:
    """Return ~/.claude, or the folder that CLAUDE_CONFIG_DIR puts in its place."""
    return resolve(getenv("HOME"), getenv("CLAUDE_CONFIG_DIR") or ".claude")


def temporary_folder() -> str:
    return resolve("/", getenv("TMPDIR") or "/tmp")


def base_name(path: str) -> str:
    return path.rstrip("/").rpartition("/")[2]


def parent(path: str) -> str:
    return path.rstrip("/").rpartition("/")[0] or ("/" if path.startswith("/") else ".")


def resolve(folder: str, path: str) -> str:
    """Join and tidy a path as `cd` does. One that starts with unknown text may be absolute."""
    whole = path if path.startswith(("/", UNKNOWN)) else f"{folder}/{path}"
    kept: list[str] = []
    for name in whole.split("/"):
        if name == ".." and UNKNOWN not in nth(kept, -1):
            del kept[-1:]
        elif name not in ("", "."):
            kept.append(name)
    return ("" if whole.startswith(UNKNOWN) else "/") + "/".join(kept)


def real_path(path: str) -> str:
    """Return a path with the symlinks among its folders followed."""
    if path == "/" or not path.startswith("/") or path.count("/") > MAX_FOLDERS:
        return path
    folder = real_path(parent(path))
    try:
        target = decode(posix.readlink(encode(path)))
        if is_folder(path):
            return real_path(resolve(folder, target))
    except OSError, ValueError:
        pass  # it is no link
    return resolve(folder, base_name(path))


def at_home(path: str) -> str:
    """Expand a `~/` at the start of a path."""
    return getenv("HOME") + path[1:] if path.startswith("~/") else path


def is_inside(path: str, folder: str) -> bool:
    """Whether a path is this folder, or lies under it."""
    return (path + "/").startswith(folder.rstrip("/") + "/")


def file_status(path: str) -> posix.stat_result | None:
    try:
        return posix.stat(encode(path))
    except OSError, ValueError:
        return None


def file_size(path: str) -> int:
    status = file_status(path)
    return status.st_size if status else 0


def is_file(path: str) -> bool:
    status = file_status(path)
    return status is not None and status.st_mode & 0o170000 == 0o100000  # stat.S_ISREG


def is_folder(path: str) -> bool:
    return file_status(path + "/.") is not None


def paths_in(folder: str) -> list[str]:
    """Return the path of each entry in a folder, or none if it cannot be listed."""
    try:
        return [f"{folder}/{decode(name)}" for name in posix.listdir(encode(folder))]
    except OSError, ValueError:
        return []


def read_text(path: str, limit: int = MAX_FILE) -> str:
    """Return the start of a regular file, or "". A FIFO or a device could hang the hook."""
    if not is_file(path):
        return ""
    try:
        with open(encode(path), "rb") as file:
            return decode(file.read(min(limit, file_size(path))))
    except OSError:
        return ""


def open_private(path: str) -> int:
    """Open an empty file to write, which only the user can read, and never through a symlink."""
    flags = posix.O_WRONLY | posix.O_CREAT | posix.O_TRUNC | posix.O_NOFOLLOW
    return posix.open(encode(path), flags, 0o600)


def write_text(path: str, text: str) -> None:
    with open(open_private(path), "wb") as file:
        file.write(encode(text))


def hide_from_git(folder: str) -> None:
    """Make git ignore a folder, since the home folder may be a dotfiles repository."""
    if not file_size(folder + "/.gitignore"):
        write_text(folder + "/.gitignore", "*\n")


def folders_upwards(folder: str) -> Iterator[str]:
    """Yield a folder and each one above it. An unknown folder yields nothing."""
    if UNKNOWN not in folder and folder.count("/") <= MAX_FOLDERS:
        yield folder
        while folder not in ("/", "."):
            folder = parent(folder)
            yield folder


def folder_holding(name: str, start: str) -> str:
    """Return the nearest folder, from `start` upwards, with an entry of that name, or ""."""
    return next((up for up in folders_upwards(start) if file_status(f"{up}/{name}")), "")


def project_root(folder: str) -> str:
    """Return the top of the checkout that holds a folder, or else the folder itself."""
    return folder_holding(".git", folder) or folder


def git_folder(folder: str) -> str:
    """Return a checkout's own .git, which for a worktree or a submodule lies elsewhere."""
    root = project_root(folder)
    return resolve(root, read_text(root + "/.git").removeprefix("gitdir:").strip() or ".git")


def modified_at(path: str) -> float:
    """Return when a file or its metadata last changed, or 0 if it is missing."""
    status = file_status(path)
    return status.st_ctime if status else 0


def reaches(glob: str, path: str) -> bool:
    """Whether a shell glob names a path or a folder above it. `*` skips names with a dot first."""
    start = literal_start(glob)
    if start == glob or not path.startswith(start):
        return is_inside(path, glob)
    parts, names = glob.split("/"), path.split("/")
    is_hidden = any(
        name.startswith(".") and not part.startswith(".") for part, name in zip(parts, names)
    )
    return len(parts) <= len(names) and not is_hidden and all(map(matches, parts, names))


def file_id(path: str) -> object:
    """Return what identifies a file under all its names, or None if it is missing."""
    status = file_status(path)
    return status and (status.st_dev, status.st_ino)


def is_runnable_file(path: str) -> bool:
    return is_file(path) and posix.access(encode(path), posix.X_OK)
