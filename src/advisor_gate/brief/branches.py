"""How a branch stands to its base, and what a push takes off the remote. All is as of the last fetch."""

lazy from collections.abc import Iterator

from advisor_gate.base.files import getenv, read_text
from advisor_gate.base.limits import MAX_COMMITS
from advisor_gate.base.masking import quote
from advisor_gate.brief.changes import unquoted
from advisor_gate.brief.kinds import Fact, FactKind, WarningKind
from advisor_gate.brief.outgoing import OutgoingCall
from advisor_gate.brief.pushes import Push
from advisor_gate.brief.repository import Repository
from advisor_gate.brief.scratch import Scratch
from advisor_gate.policy.lost_commits import lost_commits

CONFLICTS = FactKind("As last fetched, it CONFLICTS with {about} in: {paths}", renews_block=False)
MERGED = FactKind("As last fetched, the branch is already MERGED into {items}.", renews_block=False)
UPSTREAM_GONE = FactKind(
    "As last fetched, its upstream {items} is gone from the remote.", renews_block=False
)
OVERWRITES = FactKind("It overwrites {commits} on the remote{about}: {items}")
ERASES = WarningKind(
    "overwrite",
    "wrote commits that this erases from the remote",
    "Bring those commits in first, or leave the ref.",
)


def base_facts(repository: Repository, base: str, tip: str, pushed: str) -> Iterator[Fact]:
    """git merges in a scratch repository, so it runs no merge driver. `pushed` is the part that the remote has."""
    remote, upstream = repository.upstream()
    is_gone = remote not in ("", ".") and f"refs/remotes/{remote}/{upstream}" not in repository.refs
    if is_gone and tip == repository.commit("HEAD"):
        yield Fact(UPSTREAM_GONE, f"{remote}/{upstream}")
        pushed = tip
    origin = read_text(f"{repository.common_folder}/logs/{repository.head}", 1000).partition("\n")[
        0
    ]
    if pushed in origin and not origin.endswith("/" + repository.branch()):
        pushed = ""  # it was pushed where it began, with no commit of its own
    git, start = repository.git, repository.refs["refs/remotes/" + base]
    with Scratch(repository.common_folder, repository.object_format) as scratch:
        scratch.make("", start, {})
        merge = (
            scratch.folder,
            "merge-tree",
            "--write-tree",
            "--name-only",
            "--no-messages",
            start,
        )
        questions = [
            (*merge, tip),
            (*merge, pushed or tip),
            (scratch.folder, "rev-parse", start + "^{tree}"),
        ]
        for question in questions:
            git.begin(*question, environment=scratch.environment)
        merged_tip, merged_part, tree = (
            git.run(*question)[0].splitlines() for question in questions
        )
    if pushed and tree and merged_part == tree:
        yield Fact(MERGED, base)
    for path in merged_tip[1:]:
        yield Fact(CONFLICTS, unquoted(path), quote(base))


def erased_rows(outgoing: OutgoingCall, push: Push, base: str) -> Iterator[str]:
    """The commits that a forced update or a deletion takes off the remote. `=` marks one that lives on, rebased."""
    git, folder = outgoing.git, outgoing.folder
    log = (
        "log",
        "--ignore-missing",
        "--abbrev=8",
        "--format=%m\t%ae\t%an\t%h %s",
        f"--max-count={MAX_COMMITS}",
    )
    amends = any("--amend" in step.args for step in outgoing.commits)
    going = ["HEAD", *(update.name for update in push.updates if not update.new)]
    kept = [*(f"--exclude={push.remote}/{name}" for name in going), *push.known_to_remote]
    for update in push.updates:
        if update.old and not update.new and lost_commits(git, folder, update.old, kept):
            yield from git.lines(folder, *log, update.old, "--not", *kept, "--")
        elif update.old and update.new and update.forced:
            span = f"{update.old}...{update.new}^" if amends else f"{update.old}...{update.new}"
            on_base = ["--not", base] if base and not update.is_default else []
            yield from git.lines(folder, *log, "--left-only", "--cherry-mark", span, *on_base, "--")


def erased_facts(outgoing: OutgoingCall, push: Push, base: str) -> Iterator[Fact]:
    own_email = getenv("GIT_AUTHOR_EMAIL") or dict(outgoing.git.settings(outgoing.folder)).get(
        "user.email", ""
    )
    for row in erased_rows(outgoing, push, base):
        mark, email, author, commit = row.split("\t", 3)
        yield Fact(OVERWRITES, commit, ", and keeps the changes" if mark == "=" else "")
        if mark != "=" and email.lower() != own_email.lower():
            yield Fact(ERASES, author or email)
