"""What the reviewer is shown of a push."""

lazy from collections.abc import Iterator

from advisor_gate.base.files import git_folder, read_text
from advisor_gate.base.limits import MAX_STEPS
from advisor_gate.base.masking import listing, quote
from advisor_gate.base.text import UNKNOWN, nth
from advisor_gate.brief.branches import base_facts, erased_facts
from advisor_gate.brief.changes import Change, Log
from advisor_gate.brief.commits import OUTGOING, log_facts, log_warnings, pending_facts
from advisor_gate.brief.kinds import Fact, FactKind
from advisor_gate.brief.outgoing import OutgoingCall, step_name
from advisor_gate.brief.pushes import (
    Push,
    Update,
    deleted_names,
    forces_as_typed,
    push_switches,
    typed_remote,
)
from advisor_gate.brief.secrets import scan_changes
from advisor_gate.shell.invocations import Invocation

DESTINATION = FactKind("To {about}: {items}.")
TAGS = FactKind("Tags to {about}, of which it may already have some: {items}.")
NO_DESTINATION = FactKind(
    "git cannot say where this lands, so the commits below are a guess from HEAD."
)
NEW_PLACE = FactKind(
    "Nothing was fetched from that place, so the whole history counts as outgoing."
)
DEFAULT_BRANCH = FactKind("It lands on the DEFAULT branch: {items}.")
FORCES = FactKind("It FORCES the update of {items}.")
DELETES = FactKind("It DELETES {items} on the remote.")
NOTHING_OUTGOING = FactKind("The remote has all of it, as of the last fetch.", renews_block=False)
TAGGED = FactKind("Tagged: {items}", renews_block=False)
MAKES_TAG = FactKind("The same command first makes the tag {items}.")
SKIPS_HOOKS = FactKind("It skips git's hooks in: {items}")


def update_facts(outgoing: OutgoingCall, push: Push) -> Iterator[Fact]:
    repository = outgoing.repository()
    typed = typed_remote(outgoing.step, repository)
    urls = repository.push_urls(typed)
    label = f"{quote(typed)} ({listing(urls, 200)})" if urls else quote(typed)
    for update in sorted(push.updates, key=lambda update: update.ref, reverse=True):
        if update.new and update.ref.startswith("refs/tags/"):
            yield Fact(TAGS, update.name, label, update.new)
        else:
            yield Fact(DESTINATION, update.name, label)
        if update.is_default:  # among several refs, the commits alone do not say what lands there
            yield Fact(DEFAULT_BRANCH, update.name, detail=update.new if push.updates[1:] else "")
        if not update.new:
            yield Fact(DELETES, update.name, detail=update.old)
        elif update.forced:
            yield Fact(FORCES, update.name, detail=update.old)
    if not push.remote:
        yield Fact(NEW_PLACE)


def typed_facts(step: Invocation) -> Iterator[Fact]:
    """What the words of a push say, where git cannot."""
    yield Fact(NO_DESTINATION)
    options = step.git_options()
    if forces_as_typed(step):
        yield Fact(FORCES, " ".join(options.operands[1:]) or "its destination")
    if step.git_subcommand == "push":
        for name in deleted_names(push_switches(options), options.operands[1:]):
            yield Fact(DELETES, name)


def skips_hooks(step: Invocation) -> bool:
    switches = "--no-verify -n" if step.git_subcommand == "commit" else "--no-verify"
    is_set_aside = (
        "core.hookspath" in dict(step.git_settings)
        or step.scope.value("HUSKY") == "0"
        or step.scope.value("SKIP")
    )
    return step.git_subcommand in ("commit", "push") and bool(
        step.git_options().has(switches) or is_set_aside
    )


def outgoing_log(outgoing: OutgoingCall, push: Push, base: str) -> tuple[Log, list[str]]:
    """What is new to the refs that it updates. What came from the base is left out, unless that is all there is."""
    olds = [update.old for update in push.updates if update.new]
    since = list(dict.fromkeys(olds)) if olds and all(olds) else push.known_to_remote
    if (
        base
        and since != push.known_to_remote
        and not any(update.is_default for update in push.updates)
    ):
        log = Log(outgoing.git, outgoing.folder, push, [*since, base])
        if log.commits:
            return log, [*since, base]
    return Log(outgoing.git, outgoing.folder, push, since), since


def step_facts(outgoing: OutgoingCall) -> Iterator[Fact]:
    """What the line does on its way."""
    yield from outgoing.guesses()
    for step in [*outgoing.earlier, outgoing.step]:
        if skips_hooks(step):
            yield Fact(SKIPS_HOOKS, step_name(step))
        if step.git_subcommand == "tag" and not step.git_options().has("-d --delete"):
            yield Fact(MAKES_TAG, nth(step.git_options().operands))


def tag_facts(outgoing: OutgoingCall, tags: list[str], there: list[str]) -> Iterator[Fact]:
    """The commits that these tags name, and the scan of the tags' own messages."""
    git, folder = outgoing.git, outgoing.folder
    if not outgoing.commits:
        yield from (
            Fact(TAGGED, commit) for commit in git.commits(folder, "--no-walk", *tags[:MAX_STEPS])
        )
    form = "--format=%(if)%(taggerdate)%(then)%00%(objectname) %(contents)%(end)"
    entries, sent = git.ask(folder, "for-each-ref", form, "refs/tags").split("\0"), set(tags)
    messages = [
        Change("tag-message", entry) for entry in entries if entry.partition(" ")[0] in sent
    ]
    yield from scan_changes(messages, outgoing, folder, there)


def push_facts(outgoing: OutgoingCall, planned: Push) -> Iterator[Fact]:
    step = outgoing.step
    yield from update_facts(outgoing, planned) if planned.updates else typed_facts(step)
    yield from step_facts(outgoing)
    # A commit that concludes a merge takes the merged commits with it.
    merging = (
        read_text(git_folder(outgoing.folder) + "/MERGE_HEAD").split() if outgoing.commits else []
    )
    push = Push(planned.remote, planned.tips + merging, planned.updates, planned.paths)
    base = outgoing.repository().base(push.remote) if push.updates else ""
    tags = [
        update.new for update in push.updates if update.new and update.ref.startswith("refs/tags/")
    ]
    branches = [
        update for update in push.updates if update.new and update.ref.startswith("refs/heads/")
    ]

    log, since = outgoing_log(outgoing, push, base)
    if branches and not log.commits and not outgoing.earlier:
        yield Fact(NOTHING_OUTGOING)
    yield from log_facts(outgoing, log, since, OUTGOING)
    yield from log_warnings(outgoing, log)
    yield from pending_facts(outgoing, push.known_to_remote, nth(merging) or "HEAD")
    if tags:
        yield from tag_facts(outgoing, tags, push.known_to_remote)

    yield from erased_facts(outgoing, push, base)
    if forces_as_typed(step) and UNKNOWN in "".join(
        step.args
    ):  # most likely, it forces this branch
        likely = Update("", "@{upstream}", "HEAD", forced=True, is_default=False)
        yield from erased_facts(outgoing, Push("", [], [likely]), "")
    if base and len(branches) == 1 and not branches[0].is_default:
        yield from base_facts(outgoing.repository(), base, branches[0].new, branches[0].old)
