"""Basics: paths, files and JSON"""

from __future__ import annotations

import _json
import posix
from advisor_gate.header import TYPE_CHECKING, MAX_FILE, UNKNOWN

if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

ALPHANUMERICS = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"


def encode(text: str) -> bytes:
    return text.encode("utf-8", "surrogateescape")


def decode(data: bytes | bytearray) -> str:
    return data.decode("utf-8", "surrogateescape").removeprefix("\ufeff")


def getenv(name: str) -> str:
    return decode(posix.environ.get(encode(name), b""))


def config_folder() -> str:
    """~/.claude, or what CLAUDE_CONFIG_DIR puts in its place."""
    return resolve(getenv("HOME"), getenv("CLAUDE_CONFIG_DIR") or ".claude")


def temporary_folder() -> str:
    return resolve("/", getenv("TMPDIR") or "/tmp")


def item(words: Sequence[str], index: int = 0) -> str:
    """The word at an index, or "" past the end."""
    return "".join(words[index : index + 1])


def split_at(separators: str, text: str) -> list[str]:
    """The words of a text, where these characters count as spaces."""
    return text.translate(str.maketrans(separators, " " * len(separators))).split()


def leading(allowed: str, text: str) -> str:
    """The start of a text, as far as it keeps to these characters."""
    return text.removesuffix(text.lstrip(allowed))


def base_name(path: str) -> str:
    return path.rstrip("/").rpartition("/")[2]


def parent(path: str) -> str:
    return path.rstrip("/").rpartition("/")[0] or ("/" if path.startswith("/") else ".")


def resolve(folder: str, path: str) -> str:
    """Join and tidy a path as `cd` does. A path that starts with something unknown may be absolute."""
    whole = path if path.startswith(("/", UNKNOWN)) else f"{folder}/{path}"
    kept: list[str] = []
    for name in whole.split("/"):
        if name == ".." and UNKNOWN not in "".join(kept[-1:]):
            del kept[-1:]
        elif name not in ("", "."):
            kept.append(name)
    return ("" if whole.startswith(UNKNOWN) else "/") + "/".join(kept)


def real_path(path: str) -> str:
    """A folder's path with its symlinks followed. Any other path stays as it is."""
    if path == "/" or not path.startswith("/") or not is_folder(path):
        return path
    folder = real_path(parent(path))
    try:
        return real_path(resolve(folder, decode(posix.readlink(encode(path)))))
    except OSError:
        return resolve(folder, base_name(path))


def at_home(path: str) -> str:
    return getenv("HOME") + path[1:] if path.startswith("~/") else path


def is_inside(path: str, folder: str) -> bool:
    return (path + "/").startswith(folder.rstrip("/") + "/")


def file_status(path: str) -> posix.stat_result | None:
    try:
        return posix.stat(encode(path))
    except (OSError, ValueError):
        return None


def file_size(path: str) -> int:
    status = file_status(path)
    return status.st_size if status else 0


def is_file(path: str) -> bool:
    status = file_status(path)
    return status is not None and status.st_mode & 0o170000 == 0o100000


def is_folder(path: str) -> bool:
    return file_status(path + "/.") is not None


def paths_in(folder: str) -> list[str]:
    try:
        return [f"{folder}/{decode(name)}" for name in posix.listdir(encode(folder))]
    except (OSError, ValueError):
        return []


def read_text(path: str, limit: int = MAX_FILE) -> str:
    """The start of a regular file, or nothing. A FIFO or a device is never opened: it could hang the hook."""
    if not is_file(path):
        return ""
    try:
        with open(encode(path), "rb") as file:
            return decode(file.read(min(limit, file_size(path))))
    except OSError:
        return ""


def open_private(path: str) -> int:
    """Open an empty file to write, which only the user can read, and never through a symlink."""
    return posix.open(encode(path), posix.O_WRONLY | posix.O_CREAT | posix.O_TRUNC | posix.O_NOFOLLOW, 0o600)


def write_text(path: str, text: str) -> None:
    with open(open_private(path), "wb") as file:
        file.write(encode(text))


def hide_from_git(folder: str) -> None:
    """The home folder may be a dotfiles repository."""
    if not file_size(folder + "/.gitignore"):
        write_text(folder + "/.gitignore", "*\n")


def folder_holding(name: str, start: str) -> str:
    """The nearest folder, from `start` upwards, with an entry of that name; "" if there is none."""
    if UNKNOWN in start or len(start) > 4096:
        return ""
    while not file_status(f"{start}/{name}"):
        if start in ("/", "."):
            return ""
        start = parent(start)
    return start


def project_root(folder: str) -> str:
    return folder_holding(".git", folder) or folder


def literal_start(pattern: str) -> str:
    return pattern.partition("*")[0].partition("?")[0].partition("[")[0]


def matches(pattern: str, text: str) -> bool:
    """Match a glob, loading `fnmatch` only for a pattern with more than one `*` in it, or a `?` or `[`."""
    literal = literal_start(pattern)
    if literal == pattern or not text.startswith(literal):
        return text == pattern
    ending = pattern[len(literal) :].removeprefix("*")
    if literal_start(ending) == ending:
        return text[len(literal) :].endswith(ending)
    import fnmatch

    return fnmatch.fnmatchcase(text, pattern)


def digest(*fields: str) -> str:
    from _blake2 import blake2b  # `hashlib` loads OpenSSL, which takes as long as two calls to git

    return blake2b(ascii(fields).encode(), digest_size=12).hexdigest()


class JsonSettings:
    strict = True
    object_hook = object_pairs_hook = None
    parse_float = parse_constant = float
    parse_int = int


scan_json = _json.make_scanner(JsonSettings)  # type: ignore[arg-type]


def from_json(text: str) -> Any:
    """Like `json.loads`, which is loaded only to explain what is wrong."""
    bare = text.strip()
    try:
        value, end = scan_json(bare, 0)
        if end == len(bare):
            return value
    except (StopIteration, ValueError, SystemError):  # SystemError: the scanner's own error class is not loaded
        pass
    import json

    return json.loads(text)


def json_object(text: str) -> dict[str, Any]:
    """The object that the text holds, or an empty one."""
    try:
        return mapping(from_json(text or "{}"))
    except (ValueError, RecursionError):
        return {}


def to_json(value: object) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{to_json(key)}: {to_json(value[key])}" for key in sorted(value)) + "}"
    return _json.encode_basestring_ascii(value) if isinstance(value, str) else repr(value)


def mapping(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def string(value: object) -> str:
    return value if isinstance(value, str) else ""
