"""Throwaway repositories, in which git answers without a real one's config, hooks or remotes."""

import posix
import time
lazy import shutil

from advisor_gate.base.files import (
    base_name,
    file_status,
    getenv,
    is_folder,
    paths_in,
    real_path,
    resolve,
    temporary_folder,
    write_text,
)
from advisor_gate.base.git import GIT_ENVIRONMENT, Git, NoAnswer
from advisor_gate.base.text import encode

SCRATCH_PREFIX = "advisor-gate-"
SCRATCH_SECONDS = 60  # far longer than any call lasts
# It prints four lines. In a repository with no commit it fails after the first two.
WHERE_QUESTION = (
    "rev-parse --git-common-dir --show-object-format HEAD --symbolic-full-name HEAD".split()
)


class Scratch:
    """A repository that reads the objects of a real one, and writes only its own.

    Use it in a `with` statement, which removes it and turns an OSError into NoAnswer.
    """

    def __init__(self, git: Git, real_folder: str) -> None:
        self.git = git
        self.folder = f"{temporary_folder()}/{SCRATCH_PREFIX}{posix.urandom(8).hex()}"
        place = git.run(real_folder, *WHERE_QUESTION)[0].splitlines()
        if len(place) < 2:
            raise NoAnswer
        common_folder, self.object_format, *_ = place
        common_folder = resolve(real_path(real_folder), common_folder)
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

    def make(self, refs: dict[str, str], head: str = "refs/heads/main", inner: str = "") -> None:
        """Create the repository with these refs, or a second one in its folder `inner`."""
        folder = self.folder + inner
        posix.mkdir(encode(folder), 0o700)
        posix.mkdir(encode(folder + "/refs"))
        if inner:
            posix.mkdir(encode(folder + "/objects"))
        if self.object_format != "sha1":
            config = "[core]repositoryformatversion=1\n[extensions]objectformat="
            write_text(folder + "/config", config + self.object_format)
        write_text(folder + "/HEAD", f"ref: {head}" if "/" in head else head)
        lines = [f"{commit} {ref}\n" for ref, commit in refs.items()]
        write_text(folder + "/packed-refs", "".join(lines))

    def begin(self, *args: str) -> None:
        self.git.begin(self.folder, *args, environment=self.environment)

    def run(self, *args: str, stdin: str = "") -> tuple[str, bool]:
        return self.git.run(self.folder, *args, stdin=stdin, environment=self.environment)


def remove_tree(path: str) -> None:
    """Remove a call's own scratch folder, which holds no symlinks. `shutil` is slow to load."""
    for inner in paths_in(path):
        remove_tree(inner)
    if is_folder(path):
        posix.rmdir(encode(path))
    elif file_status(path):
        posix.unlink(encode(path))


def sweep_scratch() -> None:
    """Remove the scratch folders that killed calls have left."""
    for path in paths_in(temporary_folder()):
        name = base_name(path)
        is_scratch = name.startswith(SCRATCH_PREFIX) and len(name) == len(SCRATCH_PREFIX) + 16
        if is_scratch and (status := file_status(path)):
            is_old = time.time() - status.st_mtime > SCRATCH_SECONDS
            if is_old and status.st_uid == posix.getuid():
                shutil.rmtree(path, ignore_errors=True)
