"""What a push does: git's own answer, from a dry run between two scratch repositories that hold a copy of the refs."""

lazy from collections.abc import Iterator, Sequence

from advisor_gate.base.files import resolve
from advisor_gate.base.git import NoAnswer
from advisor_gate.base.text import SOME_OUTPUT, UNKNOWN, is_among, nth
from advisor_gate.brief.outgoing import OutgoingCall
from advisor_gate.brief.repository import Repository, remote_urls
from advisor_gate.brief.scratch import Scratch
from advisor_gate.shell.invocations import Invocation
from advisor_gate.shell.options import Options

DRY_RUN = ("push", "--dry-run", "--porcelain")

# All that the dry run is given of the command and of the config. None of it names a program or a place.
PUSH_SWITCHES = (
    "--all",
    "--mirror",
    "--tags",
    "--follow-tags",
    "--no-follow-tags",
    "--prune",
    "--delete",
)

PUSH_SPELLINGS = {
    "-d": "--delete",
    "--branches": "--all",
    "-f --force --force-with-lease --mirror": "--force",
}

PUSH_SETTINGS = """push.default|push.followtags|push.autosetupremote|remote.pushdefault|remote.*.push|remote.*.fetch|\
remote.*.mirror|branch.*.remote|branch.*.pushremote|branch.*.merge"""


class Update:
    """One ref of the remote. `old` is "" where it is new or was never fetched, and `new` is "" for a deletion."""

    def __init__(self, ref: str, old: str, new: str, forced: bool, is_default: bool) -> None:
        self.ref = ref
        self.name = ref.removeprefix("refs/heads/").removeprefix("refs/tags/")
        self.old = old
        self.new = new
        self.forced = forced
        self.is_default = is_default
        self.is_change = old != new or not new


class Push:
    """What a call sends. With no updates git could not say, and the tips are a guess."""

    def __init__(
        self,
        remote: str,
        tips: list[str],
        updates: Sequence[Update] = (),
        paths: Sequence[str] = (),
    ) -> None:
        self.remote = remote  # whose tracking refs show what is there already: "*" for every remote, "" for none
        self.tips = tips
        self.updates = updates
        self.paths = paths  # where only these go out
        self.known_to_remote = [f"--remotes={remote}"] if remote else []


def push_switches(options: Options) -> list[str]:
    switches = [switch for switch in PUSH_SWITCHES if options.has(switch, abbreviated=True)]
    return switches + [
        switch for names, switch in PUSH_SPELLINGS.items() if options.has(names, abbreviated=True)
    ]


def forces_as_typed(step: Invocation) -> bool:
    options = step.git_options()
    is_force = "--force" in push_switches(options) or any(
        spec.startswith("+") for spec in options.operands
    )
    return step.git_subcommand == "push" and is_force


def is_forced(ref: str, switches: list[str], refspecs: list[str]) -> bool:
    """Even where no force is needed as of the last fetch, since the remote may have moved on."""
    names = [spec[1:].rpartition(":")[2] for spec in refspecs if spec.startswith("+")]
    return "--force" in switches or any(
        ref.endswith(name) or name in ("HEAD", "@") or "*" in name for name in names
    )


def deleted_names(switches: list[str], refspecs: list[str]) -> list[str]:
    specs = [spec.lstrip("+") for spec in refspecs]
    return [
        spec.lstrip(":")
        for spec in specs
        if "--delete" in switches or (spec.startswith(":") and spec != ":")
    ]


def typed_remote(step: Invocation, repository: Repository) -> str:
    options = step.git_options()
    return nth(options.operands) or options.value("--repo") or repository.usual_remote()


def dry_run(step: Invocation, repository: Repository, remote: str, there: dict[str, str]) -> str:
    options = step.git_options()
    switches, refspecs = push_switches(options), options.operands[1:]
    # So that git can say which ref a deletion means, even one that was never fetched.
    for name in deleted_names(switches, refspecs):
        folder = "refs/tags/" if "refs/tags/" + name in repository.refs else "refs/heads/"
        there = {
            name if name.startswith("refs/") else folder + name: repository.commit("HEAD")
        } | there
    settings = [
        (key, value)
        for key, value in repository.settings
        if "=" not in key and is_among(key, PUSH_SETTINGS)
    ]
    config = [
        word
        for key, value in [*settings, (f"remote.{remote}.url", "there")]
        for word in ("-c", f"{key}={value}")
    ]
    with Scratch(repository.common_folder, repository.object_format) as scratch:
        scratch.make("", repository.head, repository.refs)
        scratch.make("/there", repository.head, there)
        question = (*config, *DRY_RUN, *switches, "--", remote, *refspecs)
        return repository.git.run(scratch.folder, *question, environment=scratch.environment)[0]


def updates_of(
    step: Invocation, repository: Repository, remote: str, is_new_place: bool
) -> Iterator[Update]:
    options = step.git_options()
    prefix = f"refs/remotes/{remote}/"
    tracked = {} if is_new_place else repository.refs
    there = {
        ref.replace(prefix, "refs/heads/"): commit
        for ref, commit in tracked.items()
        if ref.startswith(prefix)
    }
    switches = push_switches(options)
    for line in dry_run(step, repository, remote, there).split("\n"):
        if line[1:2] == "\t":
            source, _, ref = line.split("\t")[1].rpartition(":")
            new = "" if source in ("", "(delete)") else repository.commit(source)
            forced = line[0] == "+" or is_forced(ref, switches, options.operands[1:])
            is_default = ref.removeprefix("refs/heads/") in repository.default_branches(remote)
            yield Update(ref, there.get(ref, ""), new, forced, is_default)


def asked_push(outgoing: OutgoingCall) -> Push:
    step, repository = outgoing.step, outgoing.repository()
    typed = typed_remote(step, repository)
    remote = repository.remote_name(typed)
    is_new_place = remote not in remote_urls(repository.settings) or repository.has_moved(remote)
    updates = list(updates_of(step, repository, remote, is_new_place))
    if not outgoing.earlier:  # then a ref that is up to date stays so
        updates = [update for update in updates if update.is_change] or updates
    if UNKNOWN in typed:
        raise NoAnswer
    return Push("" if is_new_place else remote, [update.new for update in updates], updates)


def guessed_push(outgoing: OutgoingCall) -> Push:
    """By the command's words. Another remote's refs prove nothing about a place that it names."""
    step = outgoing.step
    options = step.git_options()
    if step.git_subcommand == "subtree":
        return Push(
            nth(options.operands, 1),
            ["HEAD"],
            paths=[resolve(outgoing.root, options.value("-P --prefix"))],
        )
    if step.git_subcommand != "push":
        return Push("" if step.program == "gh" else "*", ["HEAD"])
    remote, *refspecs = options.operands or [SOME_OUTPUT]
    return Push(
        "*" if UNKNOWN in remote else remote,
        ["HEAD", *(spec.lstrip("+").partition(":")[0] for spec in refspecs)],
    )


def planned_push(outgoing: OutgoingCall) -> tuple[Push, list[Invocation]]:
    """What goes out, and the earlier steps that keep git from saying so. Only `git push` can be put to git."""
    try:
        push = asked_push(outgoing) if outgoing.step.git_subcommand == "push" else None
        remote = push.remote if push else outgoing.repository().usual_remote()
    except NoAnswer:
        push, remote = None, ""
    forces = forces_as_typed(outgoing.step) or bool(
        push and any(update.forced for update in push.updates)
    )
    unforeseen = outgoing.unforeseen(remote, forces)
    return push if push and push.updates and not unforeseen else guessed_push(outgoing), unforeseen
