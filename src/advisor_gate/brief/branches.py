"""How a branch stands to its base, and what a push takes off the remote, as of the last fetch."""

lazy from collections.abc import Iterator

from advisor_gate.base.files import getenv
from advisor_gate.base.limits import MAX_COMMITS
from advisor_gate.base.masking import quote
from advisor_gate.base.text import nth
from advisor_gate.brief.changes import unquoted
from advisor_gate.brief.kinds import Fact
from advisor_gate.brief.outgoing import OutgoingCall
from advisor_gate.brief.pushes import Push
from advisor_gate.brief.repository import Repository
from advisor_gate.brief.scratch import Scratch
from advisor_gate.brief.sentences import CONFLICTS, ERASES, MERGED, OVERWRITES, UPSTREAM_GONE
from advisor_gate.policy.lost_commits import lost_commits

OWN_SETTINGS = "user.name user.email author.name author.email".split()


def base_facts(repository: Repository, base: str, tip: str, pushed: str) -> Iterator[Fact]:
    """Say whether a branch is merged into its base, or conflicts with it.

    `pushed` is the branch's commit on the remote, if it has one.
    """
    git, folder = repository.git, repository.folder
    remote, upstream = repository.upstream()
    lacks_upstream = remote and f"refs/remotes/{remote}/{upstream}" not in repository.refs
    # A clone of one branch never has tracking refs for the others, so only git can tell.
    question = ("for-each-ref", "--format=%(upstream:track)", repository.head)
    if lacks_upstream and tip == repository.commit("HEAD") and "gone" in git.ask(folder, *question):
        yield Fact(UPSTREAM_GONE, f"{remote}/{upstream}")
        pushed = tip
    start = repository.refs["refs/remotes/" + base]
    merge = ("merge-tree", "--write-tree", "--name-only", "--no-messages", start)
    questions: list[tuple[str, ...]] = [(*merge, tip)]
    if pushed:
        questions += [(*merge, pushed), ("rev-parse", start + "^{tree}")]
    # In a scratch repository the merge writes nothing here, and runs no merge driver.
    with Scratch(git, folder) as scratch:
        scratch.make({})
        for arguments in questions:
            scratch.begin(*arguments)
        merged, *trees = [scratch.run(*arguments)[0].splitlines() for arguments in questions]
    if any(trees) and trees[0] == trees[1] and has_own_work(repository, start, pushed):
        yield Fact(MERGED, base)
    for path in merged[1:]:
        yield Fact(CONFLICTS, unquoted(path), quote(base))


def has_own_work(repository: Repository, base: str, commit: str) -> bool:
    """Whether the current branch had changed anything by this commit."""
    git, folder = repository.git, repository.folder
    reflog = git.lines(folder, "log", "--walk-reflogs", "--format=%H %gs", repository.head, "--")
    first_commit, _, how_made = nth(reflog, -1).partition(" ")
    # A branch that was checked out from the remote began earlier than its reflog.
    if not first_commit or how_made.endswith("/" + repository.branch()):
        first_commit = "" if git.commits(folder, commit, "--not", base) else commit + "^"
    span = f"{first_commit or base}...{commit}"
    return bool(git.ask(folder, "diff", "--raw", "--no-renames", span, "--"))


def erased_rows(outgoing: OutgoingCall, push: Push, base: str) -> Iterator[str]:
    """Yield a row for each commit that a push takes off the remote.

    A row holds a mark ("=" if the push brings a copy), the author, and the commit.
    """
    git, folder = outgoing.git, outgoing.folder
    form = "--format=%m\t%aE\t%aN\t%h %s"
    log = ("log", form, "--ignore-missing", "--abbrev=8", f"--max-count={MAX_COMMITS}")
    going = ["HEAD", *(update.name for update in push.updates if not update.new)]
    kept = [*(f"--exclude={push.remote}/{name}" for name in going), *push.published]
    for update in push.updates:
        if update.old and not update.new and lost_commits(git, folder, update.old, kept):
            yield from git.lines(folder, *log, update.old, "--not", *kept, "--")
        elif update.old and update.new and update.forced:
            elsewhere = outgoing.repository().parent_remotes(push.remote)
            if base and not update.is_default:
                elsewhere.append(base)
            span = ("--left-only", "--cherry-mark", f"{update.old}...{update.new}")
            yield from git.lines(folder, *log, *span, "--not", *elsewhere, "--")


def erased_facts(outgoing: OutgoingCall, push: Push, base: str) -> Iterator[Fact]:
    """List the commits that a push takes off the remote, and warn of other people's."""
    # People keep their name when they commit under another address.
    own = [value for key, value in outgoing.git.settings(outgoing.folder) if key in OWN_SETTINGS]
    own += map(getenv, ("GIT_AUTHOR_NAME", "GIT_AUTHOR_EMAIL"))
    own_names = {name.lower() for name in own if name}
    for row in erased_rows(outgoing, push, base):
        mark, email, author, commit = row.split("\t", 3)
        if mark == "=":  # it lives on, rebased
            yield Fact(OVERWRITES, commit, ", and keeps the changes")
            continue
        yield Fact(OVERWRITES, commit)
        if own_names.isdisjoint((email.lower(), author.lower())):
            yield Fact(ERASES, author or email)
