"""Throwaway repositories, in which git can answer without a real one's config, hooks or remotes."""

import posix
import time
lazy import shutil

from advisor_gate.base.files import (
    base_name,
    file_status,
    getenv,
    is_folder,
    paths_in,
    temporary_folder,
    write_text,
)
from advisor_gate.base.git import GIT_ENVIRONMENT, NoAnswer
from advisor_gate.base.text import encode

SCRATCH_PREFIX = "advisor-gate-"
SCRATCH_SECONDS = 60  # far longer than any call lasts


class Scratch:
    """It reads the objects of a real repository, and writes its own. Any failure to make it is no answer."""

    def __init__(self, common_folder: str, object_format: str) -> None:
        self.folder = f"{temporary_folder()}/{SCRATCH_PREFIX}{posix.urandom(8).hex()}"
        self.object_format = object_format
        self.environment = GIT_ENVIRONMENT | {
            b"PATH": encode(getenv("PATH")),
            b"GIT_DIR": b".",
            b"GIT_OBJECT_DIRECTORY": encode(self.folder),
            b"GIT_ALTERNATE_OBJECT_DIRECTORIES": encode(f'"{common_folder}/objects"'),
            b"GIT_SHALLOW_FILE": encode(common_folder + "/shallow"),
            b"GIT_CONFIG_NOSYSTEM": b"1",
            b"GIT_ALLOW_PROTOCOL": b"file",
            b"GIT_REF_PARANOIA": b"1",  # so that the stand-in for a remote needs no objects
        }

    def __enter__(self) -> Scratch:
        return self

    def __exit__(self, _: object, error: object, __: object) -> None:
        remove_tree(self.folder)
        if isinstance(error, OSError):
            raise NoAnswer

    def make(self, name: str, head: str, refs: dict[str, str]) -> None:
        folder = self.folder + name
        for inner in (
            ("", "/refs", "/objects") if name else ("", "/refs")
        ):  # each folder is slow to remove
            posix.mkdir(encode(folder + inner), 0o700)
        if self.object_format != "sha1":
            config = (
                f"[core]repositoryformatversion=1\n[extensions]objectformat={self.object_format}"
            )
            write_text(folder + "/config", config)
        write_text(folder + "/HEAD", f"ref: {head}" if "/" in head else head)
        write_text(
            folder + "/packed-refs", "".join(f"{commit} {ref}\n" for ref, commit in refs.items())
        )


def remove_tree(path: str) -> None:
    """Only for a call's own scratch folder, which holds no symlinks. `shutil` is slower to load than git to answer."""
    for inner in paths_in(path):
        remove_tree(inner)
    if file_status(path):
        (posix.rmdir if is_folder(path) else posix.unlink)(encode(path))


def sweep_scratch() -> None:
    """Remove what a killed call has left."""
    for path in paths_in(temporary_folder()):
        name = base_name(path)
        status = (
            file_status(path)
            if name.startswith(SCRATCH_PREFIX) and len(name) == len(SCRATCH_PREFIX) + 16
            else None
        )
        if (
            status
            and status.st_uid == posix.getuid()
            and time.time() - status.st_mtime > SCRATCH_SECONDS
        ):
            shutil.rmtree(path, ignore_errors=True)
