"""What the reviewer is shown of a push, and of the commits of a new pull request."""

lazy from collections.abc import Iterator

from advisor_gate.base.files import folder_holding, git_folder, read_text
from advisor_gate.base.git import NoAnswer
from advisor_gate.base.limits import MAX_STEPS
from advisor_gate.base.masking import listing, quote
from advisor_gate.base.text import nth
from advisor_gate.brief.branches import base_facts, erased_facts
from advisor_gate.brief.changes import Change
from advisor_gate.brief.commit_log import Log
from advisor_gate.brief.commits import GIT_FAILED, log_facts, pending_facts
from advisor_gate.brief.kinds import Fact, WarningKind, unread
from advisor_gate.brief.outgoing import OutgoingCall, step_name
from advisor_gate.brief.pushes import (
    Push,
    deleted_names,
    is_forced,
    refspecs_of,
    typed_remote,
)
from advisor_gate.brief.secrets import scan_changes
from advisor_gate.brief.sentences import (
    DEFAULT_BRANCH,
    DELETES,
    DESTINATION,
    FORCES,
    GUESS,
    MAKES_TAG,
    NEW_PLACE,
    NO_DESTINATION,
    NOTHING_OUTGOING,
    OUTGOING,
    REQUESTED,
    SKIPS_HOOKS,
    TAGGED,
    TAGS,
)
from advisor_gate.policy.steps import MAY_EDIT
from advisor_gate.policy.tool_matching import tool_options
from advisor_gate.session.step_kinds import is_check
from advisor_gate.shell.invocations import Invocation


def update_facts(outgoing: OutgoingCall, push: Push) -> Iterator[Fact]:
    """Say which refs a push changes, and where."""
    repository = outgoing.repository()
    typed = typed_remote(outgoing.step, repository)
    conceal, words = outgoing.step.scope.conceal, " ".join(outgoing.step.args)
    place = quote(conceal(typed))
    if urls := repository.push_urls(typed):
        place += f" ({listing(urls, 200)})"
    for update in sorted(push.updates, key=lambda update: update.ref, reverse=True):
        name = conceal(update.name) if update.name in words else update.name
        if update.new and update.ref.startswith("refs/tags/"):
            yield Fact(TAGS, name, place, update.new)
        else:
            yield Fact(DESTINATION, name, place)
        if update.is_default:  # among several refs, the commits alone do not say what lands there
            yield Fact(DEFAULT_BRANCH, name, detail=update.new if push.updates[1:] else "")
        if not update.new:
            yield Fact(DELETES, name, detail=update.old)
        elif update.forced:
            yield Fact(FORCES, name, detail=update.old)
    if not push.remote and push.tips:
        yield Fact(NEW_PLACE)


def typed_facts(outgoing: OutgoingCall, push: Push) -> Iterator[Fact]:
    """Say what the words of a push show, where git cannot say what it does."""
    step, conceal = outgoing.step, outgoing.step.scope.conceal
    yield Fact(NO_DESTINATION)
    if is_forced(step):
        yield Fact(FORCES, conceal(" ".join(refspecs_of(step))) or "its destination")
    yield from (Fact(DELETES, conceal(name)) for name in deleted_names(step))
    if push.may_send_more and not push.unforeseen:
        yield unread(
            "commits",
            "git cannot say which of them go where",
            "Use `git push` with the folder, the remote and the branch spelled out.",
        )


def skips_hooks(step: Invocation) -> bool:
    """Whether a commit or a push switches off git's hooks, Husky, or some of pre-commit's."""
    if step.git_subcommand not in ("commit", "push"):
        return False
    switches = "--no-verify -n" if step.git_subcommand == "commit" else "--no-verify"
    return (
        step.git_options().has(switches)
        or "core.hookspath" in dict(step.git_settings)
        or step.scope.value("HUSKY") == "0"
        or bool(step.scope.value("SKIP"))
    )


def step_facts(outgoing: OutgoingCall, unforeseen: list[Invocation]) -> Iterator[Fact]:
    """Say what the line does on its way, and warn of the steps that the gate cannot see past."""
    for step in unforeseen:
        yield unread(
            step_name(step),
            "what this step adds to the push shows only after it has run",
            "Run the steps up to the push in an earlier call.",
        )
    for record in outgoing.earlier.records:  # another program may even make a commit
        if record.effect >= MAY_EDIT and not unforeseen and not is_check(record.step):
            yield Fact(GUESS, step_name(record.step))
    for step in [*outgoing.earlier.steps, outgoing.step]:
        if skips_hooks(step):
            yield Fact(SKIPS_HOOKS, step_name(step))
        if step.git_subcommand == "tag" and not step.git_options().has("-d --delete"):
            yield Fact(MAKES_TAG, step.scope.conceal(nth(step.git_options().operands)))


def listed_since(outgoing: OutgoingCall, log: Log, base: str) -> list[str]:
    """Return the revisions whose commits are left out of the list of what a push sends.

    Those are the remote's old tips. Commits that were only merged in from the base, or from the
    project that was forked, are left out too, unless no others remain.
    """
    push = log.push
    olds = [update.old for update in push.updates if update.new]
    if not olds or not all(olds):
        return push.published
    olds = list(dict.fromkeys(olds))
    brought = outgoing.repository().parent_remotes(push.remote)
    if base and not any(update.is_default for update in push.updates):
        brought.append(base)
    try:
        return olds + brought if brought and log.subjects(olds + brought) else olds
    except NoAnswer:
        return olds


def tag_facts(outgoing: OutgoingCall, tags: list[str], published: list[str]) -> Iterator[Fact]:
    """Scan the messages of these tags, and list the commits that they name."""
    git, folder = outgoing.git, outgoing.folder
    # Each entry holds the ref's hash, the type of what it names, and an annotated tag's message.
    form = "%00%(objectname) %(if)%(type)%(then)%(type) %(contents)%(else)%(objecttype)%(end)"
    output, is_whole = git.run(folder, "for-each-ref", "--format=" + form, "refs/tags")
    if not is_whole:
        yield unread("tag-message", GIT_FAILED, "See that `git tag -n` works.")
    sent = set(tags)
    entries = (entry.partition(" ") for entry in output.split("\0"))
    messages = [Change("tag-message", text) for name, _, text in entries if name in sent]
    yield from scan_changes(messages, outgoing, folder, published)
    if not all(message.text.startswith("commit") for message in messages):
        yield unread("tags", "one names another tag, a file or a tree", "Tag a commit instead.")
    if is_whole and not outgoing.commits:
        commits = git.commits(folder, "--no-walk", *tags[:MAX_STEPS])
        yield from (Fact(TAGGED, commit) for commit in commits)


def sent_facts(outgoing: OutgoingCall, push: Push, base: str) -> Iterator[Fact]:
    """List and scan the commits that a push sends, and what the line commits first."""
    merged = []
    if outgoing.commits:  # a commit that concludes a merge takes the merged commits with it
        merged = read_text(git_folder(outgoing.folder) + "/MERGE_HEAD").split()
    push.tips += merged
    log = Log(outgoing.git, outgoing.folder, push)
    facts = list(log_facts(outgoing, log, listed_since(outgoing, log, base), OUTGOING))
    sends_branch = any(update.ref.startswith("refs/heads/") for update in push.updates)
    if sends_branch and not facts and not outgoing.earlier.steps:
        yield Fact(NOTHING_OUTGOING)
    yield from facts
    yield from pending_facts(outgoing, push.published, nth(merged) or "HEAD")


def push_facts(outgoing: OutgoingCall, push: Push) -> Iterator[Fact]:
    """Yield all facts of a push. It raises NoAnswer only after all warnings are out."""
    yield from update_facts(outgoing, push) if push.updates else typed_facts(outgoing, push)
    yield from step_facts(outgoing, push.unforeseen)
    base = outgoing.repository().base(push.remote) if push.updates else ""
    if push.tips:
        yield from sent_facts(outgoing, push, base)
    sent = [update for update in push.updates if update.new]
    if tags := [update.new for update in sent if update.ref.startswith("refs/tags/")]:
        yield from tag_facts(outgoing, tags, push.published)
    try:
        yield from erased_facts(outgoing, push, base)
    except NoAnswer:
        yield unread("overwritten commits", GIT_FAILED, "Fetch first, or do not force.")
    branches = [update for update in sent if update.ref.startswith("refs/heads/")]
    if base and len(branches) == 1 and not branches[0].is_default:
        yield from base_facts(outgoing.repository(), base, branches[0].new, branches[0].old)


def request_facts(outgoing: OutgoingCall, remote: str) -> Iterator[Fact]:
    """Yield the facts of a new pull request's commits, against its base on this remote.

    gh offers to push what is not pushed yet, so that is scanned too.
    """
    options = tool_options(outgoing.step)
    name = options.value("-H --head -s --source-branch").rpartition(":")[2]
    base_options = "-B --base" if outgoing.step.program == "gh" else "-b --target-branch"
    try:
        repository = outgoing.repository()
    except NoAnswer:
        if folder_holding(".git", outgoing.folder):
            yield from sent_facts(outgoing, Push(["HEAD"], ["--remotes"]), "")
        raise
    base = repository.base(remote, options.values(base_options))
    own_remote, tip = repository.usual_remote(), repository.commit(name)
    published = [f"--remotes={own_remote}", *repository.parent_remotes(own_remote)]
    log = Log(outgoing.git, outgoing.folder, Push([tip], published))
    if not outgoing.earlier.doing("push"):  # else that push has the facts of the earlier steps
        yield from step_facts(outgoing, outgoing.unforeseen(own_remote, forces=False))
        yield from pending_facts(outgoing, published, "HEAD")
    if not base:
        for fact in log_facts(outgoing, log, published, OUTGOING):
            if remote or isinstance(fact.kind, WarningKind):  # else it may be another project
                yield fact
        raise NoAnswer
    yield from log_facts(outgoing, log, [base], REQUESTED, quote(base))
    pushed = repository.refs.get(f"refs/remotes/{own_remote}/{name or repository.branch()}", "")
    yield from base_facts(repository, base, tip, pushed)
