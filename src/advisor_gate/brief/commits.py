"""Facts on the commits that go out, and on those that the line will make."""

lazy from collections.abc import Iterator

from advisor_gate.base.fast_stdlib import digest
from advisor_gate.base.files import file_status, project_root
from advisor_gate.base.git import NoAnswer
from advisor_gate.base.limits import MAX_COMMITS
from advisor_gate.base.masking import quote
from advisor_gate.base.text import nth
from advisor_gate.brief.changes import MESSAGE, SUBMODULE, Change, changes_digest, unread_files
from advisor_gate.brief.commit_log import Log
from advisor_gate.brief.kinds import (
    CONTENT,
    LAST_COMMIT_DIGEST,
    NEW_CODE,
    NEW_PROSE,
    Fact,
    FactKind,
    WarningKind,
    unread,
)
from advisor_gate.brief.outgoing import OutgoingCall
from advisor_gate.brief.pending import pending_changes, pending_files, typed_messages
from advisor_gate.brief.pushes import Push
from advisor_gate.brief.secrets import scan_changes
from advisor_gate.brief.sentences import (
    COMMITS_FIRST,
    FILES,
    IN_SUBMODULE,
    LINE_COUNTS,
    PENDING_FILES,
)
from advisor_gate.brief.show_commands import show_commits, show_fact, show_pending
from advisor_gate.brief.strays import stray_warnings
from advisor_gate.session.step_kinds import is_code

GIT_FAILED = "git failed, took too long, or cannot be asked there"
RECURSING_MODES = "on-demand only true yes on 1".split()


def size_facts(changes: list[Change], kinds: dict[str, FactKind], label: str) -> Iterator[Fact]:
    """Yield the counts of lines, if all are known, and the files. The changes are newest first."""
    added = removed = 0
    statuses: dict[str, str] = {}
    for change in reversed(changes):
        if change.hunks:
            added += change.hunks.count("\n+")
            removed += change.hunks.count("\n-")
        elif change.status == "A" and not change.is_binary:
            added += len(change.text.splitlines())
        if change.status == "D" or statuses.get(change.path) != "A":
            statuses[change.path] = change.status if change.status in kinds else "M"
    if label and (added or removed):
        yield Fact(LINE_COUNTS, about=f"{label}: {added} added, {removed} removed.")
    for status, kind in kinds.items():
        yield from (Fact(kind, path) for path in sorted(statuses) if statuses[path] == status)


def new_work_fact(changes: list[Change], commit: str = "") -> Fact:
    """Return NEW_CODE or NEW_PROSE for the changes of one commit."""
    paths = [*(change.path, change.old_path) for change in changes]
    kind = NEW_CODE if any(map(is_code, paths)) else NEW_PROSE
    return Fact(kind, detail=changes_digest(changes), commit=commit)


def new_work_facts(log: Log, names: list[str]) -> Iterator[Fact]:
    """Yield a fact for each of these commits that brings changes which the remote lacks."""
    published = log.published_digests([log.commits[name] for name in names])
    for name in names:
        changes = log.commits[name].changes
        if log.commits[name].parents[1:]:  # only what the merge itself wrote
            changes = [
                change
                for change in changes
                if change.text or change.is_unread or "\n--" in change.hunks
            ]
        if changes and not (published and changes_digest(changes) in published):
            yield new_work_fact(changes, name[:8])


def change_warnings(
    outgoing: OutgoingCall, folder: str, changes: list[Change], published: list[str], before: str
) -> Iterator[Fact]:
    """Scan changes that come after the commit `before`, and the submodules that go with them."""
    yield from scan_changes(changes, outgoing, folder, published)
    yield from stray_warnings(changes, outgoing.git, project_root(folder), before)
    yield from unread_files(changes)
    yield from submodule_facts(outgoing, folder, changes)


def log_facts(
    outgoing: OutgoingCall, log: Log, since: list[str], kind: FactKind, about: str = ""
) -> Iterator[Fact]:
    """List the commits that `since` lacks in a sentence of this kind, and scan the new ones."""
    tips = log.push.tips
    unread_code = Fact(NEW_CODE, detail=digest(*tips), commit=tips[0][:8])
    show = show_commits(outgoing, log.folder, log.push, since)
    try:
        subjects = log.subjects(since)
        new = log.read_new()
    except NoAnswer:
        yield from (unread_code, show, unread("commits", GIT_FAILED, "See that `git log` works."))
        return
    log.read_named(subjects)
    for name, subject in subjects.items():
        yield Fact(kind, f"{name[:8]} {subject}", about)
    if subjects:
        newest, subject = next(iter(subjects.items()))
        yield Fact(LAST_COMMIT_DIGEST, subject, detail=changes_digest(log.changes([newest])))
        yield from size_facts(log.changes(subjects), FILES, "Lines" if log.has_all_diffs else "")
        yield show
    names = [name for name in new if name in log.commits]
    yield from new_work_facts(log, names)
    if names:
        messages = [Change(MESSAGE, log.commits[name].message, name[:8]) for name in names]
        changes, before = log.changes(names) + messages, nth(log.commits[names[-1]].parents)
        yield from change_warnings(outgoing, log.folder, changes, log.push.published, before)
    if len(names) < len(new) or len(new) == MAX_COMMITS:
        cause = f"git did not print them in time, or they lie past the newest {MAX_COMMITS}"
        yield from (unread_code, unread("older commits", cause, "Push fewer at a time."))


def submodule_facts(outgoing: OutgoingCall, folder: str, changes: list[Change]) -> Iterator[Fact]:
    """Yield the facts of the submodules' commits, if the push sends them too."""
    step = outgoing.step
    config = dict(outgoing.git.settings(outgoing.folder) + step.git_settings)
    mode = step.git_options().value("--recurse-submodules") or config.get("push.recursesubmodules")
    if (mode or config.get("submodule.recurse")) not in RECURSING_MODES:
        return
    for path in {change.path.rstrip("/") for change in changes if change.mode == SUBMODULE}:
        inner = f"{project_root(folder)}/{path}"
        if file_status(inner + "/.git"):
            tips = [change.blob for change in changes if change.path == path]
            log = Log(outgoing.git, inner, Push(["HEAD", *tips], ["--remotes"]))
            for fact in log_facts(outgoing, log, log.push.published, IN_SUBMODULE, quote(path)):
                if isinstance(fact.kind, WarningKind):
                    fact = Fact(
                        fact.kind, f"{path}/{fact.subject}", fact.about, fact.key, fact.commit
                    )
                yield fact


def pending_facts(outgoing: OutgoingCall, published: list[str], before: str) -> Iterator[Fact]:
    """Yield the facts of what the line commits and tags, on top of the commit `before`."""
    root = outgoing.root
    yield from scan_changes(list(typed_messages(outgoing)), outgoing, root, published)
    if not outgoing.commits:
        return
    yield Fact(COMMITS_FIRST)
    try:
        staged, on_disk = pending_files(outgoing)
        changes = pending_changes(outgoing.git, root, staged, on_disk)
    except NoAnswer:
        yield Fact(NEW_CODE)
        yield show_fact(outgoing, root, "{git} status --short && {git} diff-index -p HEAD")
        yield unread("pending files", GIT_FAILED, "Commit them in an earlier call.")
        return
    is_counted = all(change.hunks or change.status == "A" or change.is_binary for change in changes)
    is_counted &= not any(unread_files(changes))
    yield from size_facts(changes, PENDING_FILES, "Pending lines" if is_counted else "")
    for change in changes:
        if not change.is_unread or change.size:
            yield Fact(CONTENT, f"{root}/{change.path}", detail=change.content())
    subject = outgoing.message_of(outgoing.commits[0]).partition("\n")[0]
    yield Fact(LAST_COMMIT_DIGEST, subject, detail=changes_digest(changes))
    if changes:
        yield new_work_fact(changes)
    yield from show_pending(outgoing, staged, on_disk)
    yield from change_warnings(outgoing, root, changes, published, before)
