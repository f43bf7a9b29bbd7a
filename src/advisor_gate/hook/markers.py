"""The notes by which the gate pauses once and releases once."""

import posix
import sys
import time
lazy from collections.abc import Iterable

from advisor_gate.base.fast_stdlib import digest, json_object, to_json
from advisor_gate.base.files import (
    config_folder,
    file_size,
    getenv,
    hide_from_git,
    is_file,
    is_folder,
    open_private,
    parent,
    temporary_folder,
    write_text,
)
from advisor_gate.base.limits import MARKER_SECONDS
from advisor_gate.base.text import decode, encode
from advisor_gate.brief.saving import remove_old_copies
from advisor_gate.brief.scratch import sweep_scratch
from advisor_gate.hook.requests import Request
from advisor_gate.session.written_reviews import accepted_keys, is_written_review


class Marker:
    """A note of a pause, a release or an echoed review. Lists of keys have spaces between them."""

    key = ""  # the hash of the command and its folder
    call_id = ""
    copy = ""  # tells apart two installs that are both asked about the call
    moment = 0.0
    offset = 0  # the size of the transcript at that moment
    description = ""  # its hash
    attempts = ""  # the ids of the calls that have tried to send this content
    facts = ""  # the keys of those that were shown
    subjects = ""  # the keys of what was warned of, or of what an echo accepts
    unconfirmed = ""  # the keys of earlier warnings that the gate could not check again
    renewals = 0  # how often the earlier reviews have been set aside

    def __init__(self, **fields: object) -> None:
        vars(self).update(fields)


def marker_of(request: Request, facts: Iterable[str] = (), subjects: Iterable[str] = ()) -> Marker:
    """Make a marker for a call as of now."""
    return Marker(
        key=digest(request.folder, request.identity),
        call_id=request.call_id or digest(to_json(request.fields)),  # Copilot gives no id
        copy=digest(__file__, sys.executable),
        moment=time.time(),
        offset=file_size(request.transcript),
        description=digest(request.description),
        facts=" ".join(facts),
        subjects=" ".join(subjects),
    )


def conversation_id(session: str, agent: str) -> str:
    """Return how the names of a conversation's markers start."""
    return digest(session, agent)


def state_folders() -> list[str]:
    """Return the folder for markers, and a stand-in for when that folder cannot be used."""
    own = config_folder() + "/advisor-gate"
    stand_in = f"{temporary_folder()}/advisor-gate-{digest(own, str(posix.getuid()))}"
    return [own, stand_in] if getenv("HOME") or getenv("CLAUDE_CONFIG_DIR") else [stand_in]


def make_private_folder(folder: str) -> None:
    """Make a folder that only the user can read, or check that the one there is the user's."""
    if not is_folder(parent(folder)):
        make_private_folder(parent(folder))
    try:
        posix.mkdir(encode(folder), 0o700)
    except FileExistsError:
        if posix.stat(encode(folder + "/.")).st_uid != posix.getuid():
            raise PermissionError(1, "it belongs to another user") from None


class Markers:
    """One conversation's markers, locked while in use, so that its calls take turns."""

    def __init__(self, folder: str, request: Request) -> None:
        self.folder = folder
        self.conversation = conversation_id(request.session, request.agent)
        make_private_folder(folder)
        self.lock = open_private(self.path("lock"))

    def __enter__(self) -> Markers:
        posix.lockf(self.lock, posix.F_LOCK, 0)
        return self

    def __exit__(self, *_: object) -> None:
        posix.close(self.lock)

    def path(self, name: str) -> str:
        return f"{self.folder}/{self.conversation}.{name}"

    def get(self, name: str, seconds: float = MARKER_SECONDS) -> Marker | None:
        """Return a marker, unless it is missing or older than that."""
        path = self.path(name)
        if not is_file(path) or time.time() - posix.lstat(encode(path)).st_mtime > seconds:
            return None
        with open(posix.open(encode(path), posix.O_RDONLY | posix.O_NOFOLLOW), "rb") as file:
            fields = json_object(decode(file.read()))
        return Marker(**fields) if fields else None

    def put(self, name: str, marker: Marker) -> None:
        write_text(self.path(name), to_json(vars(marker)))
        hide_from_git(self.folder)

    def remove(self, name: str) -> None:
        if is_file(self.path(name)):
            posix.unlink(encode(self.path(name)))

    def sweep(self) -> None:
        """Remove expired files. A backlog takes several pauses, so that no single one is slow."""
        sweep_scratch()
        remove_old_copies()
        with posix.scandir(encode(self.folder)) as entries:
            for _, entry in zip(range(300), entries):
                try:
                    if time.time() - entry.stat(follow_symlinks=False).st_mtime > MARKER_SECONDS:
                        posix.unlink(entry.path)
                except OSError:
                    pass  # another call swept it first


def note_echo(request: Request, text: str) -> None:
    """Keep an echoed review and its `Accept:` lines for the retry, if anything has been paused."""
    for folder in filter(is_folder, state_folders() if text else ()):
        try:
            with Markers(folder, request) as markers:
                if is_written_review(text):
                    markers.put("echo", marker_of(request))
                if keys := accepted_keys(text):
                    markers.put("accepts", marker_of(request, subjects=keys))
        except OSError:
            continue  # the retry will name the cause
