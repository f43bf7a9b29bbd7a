"""The commits that go out, and those that the line will make: their size, their files, and their warnings."""

lazy from collections.abc import Iterator

from advisor_gate.base.fast_stdlib import digest
from advisor_gate.base.files import file_status, project_root
from advisor_gate.base.limits import MAX_COMMITS
from advisor_gate.base.masking import masked_line, quote
from advisor_gate.base.text import nth, shell_quote
from advisor_gate.brief.changes import SUBMODULE, Change, Log, revisions
from advisor_gate.brief.kinds import CONTENT, CUT_SHORT, LAST_COMMIT_DIGEST, Fact, FactKind
from advisor_gate.brief.outgoing import OutgoingCall
from advisor_gate.brief.pending import pending_changes, pending_files, typed_messages
from advisor_gate.brief.pushes import Push
from advisor_gate.brief.secrets import scan_changes
from advisor_gate.brief.strays import stray_warnings

OUTGOING = FactKind("Outgoing, as last fetched, {commits}: {items}")
REQUESTED = FactKind("The request holds {commits} against {about}: {items}")
TOO_MANY = FactKind(f"Only the newest {MAX_COMMITS} of {{about}} commits are listed and scanned.")
PLAIN = FactKind("{about}", renews_block=False)
STATUS_WORDS = {"A": "added", "D": "deleted", "M": "changed"}
FILES = {
    status: FactKind(f"Files {word}: {{paths}}", renews_block=False)
    for status, word in STATUS_WORDS.items()
}
PENDING_FILES = {
    status: FactKind(f"Pending files {word}: {{paths}}") for status, word in STATUS_WORDS.items()
}
COMMITS_FIRST = FactKind("The same command commits first.", renews_block=False)
IN_SUBMODULE = FactKind("The submodule {about} sends {commits} too: {items}")


def size_facts(changes: list[Change], kinds: dict[str, FactKind], label: str) -> Iterator[Fact]:
    """The changes are newest first."""
    added, removed = (
        sum(int(change.lines[side]) for change in changes if change.lines[0] != "-")
        for side in (0, 1)
    )
    if added or removed:
        yield Fact(PLAIN, about=f"{label}: {added} added, {removed} removed.")
    statuses: dict[str, str] = {}
    for change in reversed(changes):
        if change.status == "D" or statuses.get(change.path) != "A":
            statuses[change.path] = change.status if change.status in kinds else "M"
    for status, kind in kinds.items():
        yield from (Fact(kind, path) for path in sorted(statuses) if statuses[path] == status)


def command_fact(label: str, outgoing: OutgoingCall, folder: str, *words: str) -> Iterator[Fact]:
    """A git command to hand to the reviewer, unless it would have to be shortened."""
    place = [] if project_root(outgoing.walker.folder) == project_root(folder) else ["-C", folder]
    command = " ".join(map(shell_quote, ["git", *place, *words]))
    if command == masked_line(command, 300) and "`" not in command:
        yield Fact(PLAIN, about=f"{label}: `{command}`")


def parcel(subject: str, changes: list[Change]) -> Fact:
    return Fact(
        LAST_COMMIT_DIGEST, subject, detail=digest(*sorted(change.content() for change in changes))
    )


def log_facts(
    outgoing: OutgoingCall, log: Log, since: list[str], kind: FactKind, about: str = ""
) -> Iterator[Fact]:
    push, commits = log.push, log.commits
    if not commits:
        return
    yield from (Fact(kind, f"{commit.name} {commit.subject}", about) for commit in commits)
    yield parcel(commits[0].subject, commits[0].changes)
    if len(commits) == MAX_COMMITS:
        count = ("rev-list", "--count", "--ignore-missing", "--stdin", "--not", *since, "--")
        yield Fact(
            TOO_MANY,
            about=outgoing.git.ask(log.folder, *count, stdin=revisions(push.tips)).strip(),
        )
    yield from size_facts(
        [change for commit in commits for change in commit.changes], FILES, "Lines"
    )
    words = revisions(push.tips).split() + (["--not", *since] if since else [])
    words = [
        word[:8] if len(word) >= 40 and word.isalnum() else word for word in words
    ]  # a hash is shortened
    paths = ["--", *push.paths] if push.paths else []
    yield from command_fact("See it", outgoing, log.folder, "log", "-p", "-c", *words, *paths)


def log_warnings(outgoing: OutgoingCall, log: Log, prefix: str = "") -> Iterator[Fact]:
    """`prefix` is the path of a submodule, with its slash."""
    new = [commit for commit in log.commits if commit.message]
    changes = [change for commit in new for change in commit.changes]
    messages = [commit.message for commit in new if commit.message]
    warnings = list(
        scan_changes(changes + messages, outgoing, log.folder, log.push.known_to_remote)
    )
    if new:
        warnings += stray_warnings(changes, outgoing.git, project_root(log.folder), new[-1].parent)
    for fact in warnings:
        yield (
            Fact(fact.kind, prefix + fact.subject, fact.about, fact.key, fact.commit)
            if prefix
            else fact
        )
    if not log.is_whole:
        yield Fact(CUT_SHORT)
    yield from submodule_facts(outgoing, log.folder, changes, prefix)


def submodule_facts(
    outgoing: OutgoingCall, folder: str, changes: list[Change], prefix: str = ""
) -> Iterator[Fact]:
    """The commits of submodules, where the push sends them too."""
    step = outgoing.step
    config = dict(outgoing.git.settings(outgoing.folder) + step.git_settings)
    mode = step.git_options().value("--recurse-submodules") or config.get("push.recursesubmodules")
    if (mode or config.get("submodule.recurse")) not in (
        "on-demand",
        "only",
        "true",
        "yes",
        "on",
        "1",
    ):
        return
    for path in {change.path.rstrip("/") for change in changes if change.mode == SUBMODULE}:
        inner = f"{project_root(folder)}/{path}"
        if file_status(inner + "/.git"):
            push = Push(
                "*",
                [
                    "HEAD",
                    *(change.blob for change in changes if change.path == path and change.commit),
                ],
            )
            log = Log(outgoing.git, inner, push, push.known_to_remote)
            yield from log_facts(
                outgoing, log, push.known_to_remote, IN_SUBMODULE, quote(prefix + path)
            )
            yield from log_warnings(outgoing, log, f"{prefix}{path}/")


def pending_facts(outgoing: OutgoingCall, there: list[str], before: str) -> Iterator[Fact]:
    yield from scan_changes(list(typed_messages(outgoing)), outgoing, outgoing.folder, there)
    if not outgoing.commits:
        return
    yield Fact(COMMITS_FIRST)
    files = pending_files(outgoing)
    changes = list(pending_changes(files, outgoing))
    yield from size_facts(changes, PENDING_FILES, "Pending lines")
    for change in changes:
        yield Fact(CONTENT, f"{outgoing.root}/{change.path}", detail=change.content())
    yield parcel(
        nth(outgoing.commits[0].git_options().values("-m --message")).partition("\n")[0], changes
    )
    yield from diff_fact(outgoing, files)
    yield from scan_changes(changes, outgoing, outgoing.folder, there)
    yield from stray_warnings(changes, outgoing.git, outgoing.root, before)
    yield from submodule_facts(outgoing, outgoing.folder, changes)


def diff_fact(outgoing: OutgoingCall, files: dict[str, str]) -> Iterator[Fact]:
    """No git command prints a file that git does not track yet."""
    tracked = [path for path, letters in files.items() if letters[0] not in "?!"]
    if all(files[path][1] == " " for path in tracked):
        words = ["--cached"]
    elif outgoing.git.status(outgoing.folder, "-uno").keys() <= files.keys():
        words = ["HEAD"]
    else:
        words = ["HEAD", "--", *(":/" + path for path in tracked)]
    label = (
        "See the pending edits"
        if len(tracked) == len(files)
        else "Read the new files, and see the pending edits"
    )
    return command_fact(label, outgoing, outgoing.folder, "diff", *words) if tracked else iter(())
