"""What a push does: git's own answer, from a dry run between two scratch repositories."""

lazy import re
lazy from collections.abc import Sequence

from advisor_gate.base.credentials import ISSUED_TOKEN
from advisor_gate.base.files import resolve
from advisor_gate.base.git import NoAnswer
from advisor_gate.base.text import UNKNOWN, nth
from advisor_gate.brief.outgoing import OutgoingCall
from advisor_gate.brief.repository import REFS_QUESTION, Repository, remote_urls
from advisor_gate.brief.scratch import Scratch
from advisor_gate.shell.invocations import Invocation
from advisor_gate.shell.options import Options

# All that the dry run is given of the command and the config. None of it names a program or place.
PUSH_SWITCHES = "--all --mirror --tags --follow-tags --no-follow-tags --prune --delete".split()
PUSH_SPELLINGS = {
    "-d": "--delete",
    "--branches": "--all",
    "-f --force --force-with-lease --mirror": "--force",
}
# Each setting is named by its section and its last word, as in remote.origin.push.
PUSH_SETTINGS = """push.default push.followtags push.autosetupremote remote.pushdefault remote.push
    remote.fetch remote.mirror branch.remote branch.pushremote branch.merge""".split()


class Update:
    """What a push does to one ref of the remote."""

    def __init__(self, ref: str, old: str, new: str, forced: bool, is_default: bool) -> None:
        self.ref = ref
        self.name = ref.removeprefix("refs/heads/").removeprefix("refs/tags/")
        self.old = old  # "" where the ref is new, or was never fetched
        self.new = new  # "" for a deletion
        self.forced = forced
        self.is_default = is_default
        self.is_change = old != new or not new


class Push:
    """What a call sends. With no updates, git could not say, and the tips are a guess."""

    def __init__(self, tips: list[str], published: list[str], paths: Sequence[str] = ()) -> None:
        self.tips = tips  # the revisions that go out, with their ancestors
        self.published = published  # revisions that the destination's readers can see already
        self.paths = paths  # if there are any, only these go out
        self.updates: list[Update] = []
        self.remote = ""  # the remote whose tracking refs describe the destination, if one does
        self.may_send_more = False  # whether it may send commits that the tips do not reach
        self.unforeseen: list[Invocation] = []  # the earlier steps that keep git from saying


def push_switches(options: Options) -> list[str]:
    """Return the switches of `git push` that decide which refs it changes, in one spelling."""
    spellings = {switch: switch for switch in PUSH_SWITCHES} | PUSH_SPELLINGS
    return [switch for names, switch in spellings.items() if options.has(names, abbreviated=True)]


def refspecs_of(step: Invocation) -> list[str]:
    """Return the refspecs of `git push`. Any other command has none."""
    return step.git_options().operands[1:] if step.git_subcommand == "push" else []


def is_forced(step: Invocation, ref: str = "") -> bool:
    """Whether the words of `git push` force this ref, or any ref if none is given.

    That counts even where no force is needed as of the last fetch: the remote may have moved on.
    """
    names = [spec[1:].rpartition(":")[2] for spec in refspecs_of(step) if spec.startswith("+")]
    if step.git_subcommand == "push" and "--force" in push_switches(step.git_options()):
        return True
    return any(
        not ref or ref.endswith(name) or name in ("HEAD", "@") or "*" in name for name in names
    )


def deleted_names(step: Invocation) -> list[str]:
    """Return the refs that the words of `git push` delete."""
    specs = [spec.lstrip("+") for spec in refspecs_of(step)]
    if "--delete" in push_switches(step.git_options()):
        return specs
    return [spec[1:] for spec in specs if spec.startswith(":") and spec != ":"]


def typed_remote(step: Invocation, repository: Repository) -> str:
    """Return the name or the URL that a push is given, or else the remote that git would pick."""
    options = step.git_options()
    return nth(options.operands) or options.value("--repo") or repository.usual_remote()


def dry_run(
    step: Invocation, repository: Repository, remote: str, remote_refs: dict[str, str]
) -> tuple[str, bool]:
    """Try the push from a copy of the repository's refs to a stand-in for the remote.

    Return git's report, and whether git would accept the push.
    """
    # So that git can say which ref a deletion means, even one that was never fetched.
    for name in deleted_names(step):
        folder = "refs/tags/" if "refs/tags/" + name in repository.refs else "refs/heads/"
        ref = name if name.startswith("refs/") else folder + name
        remote_refs = {ref: repository.commit("HEAD")} | remote_refs
    question = ["-c", f"remote.{remote}.url=remote"]
    for key, value in repository.settings:
        words = key.split(".")
        if "=" not in key and f"{words[0]}.{words[-1]}" in PUSH_SETTINGS:
            question += ["-c", f"{key}={value}"]
    question += ["push", "--dry-run", "--porcelain", *push_switches(step.git_options())]
    question += ["--", remote, *refspecs_of(step)]
    with Scratch(repository.git, repository.folder) as scratch:
        scratch.make(repository.refs, repository.head)
        scratch.make(remote_refs, repository.head, "/remote")
        scratch.begin(*question)
        # Most pushes need this for the scan, and compiling it takes as long as git does here.
        re.compile(ISSUED_TOKEN)
        return scratch.run(*question)


def asked_push(outgoing: OutgoingCall) -> Push:
    """Ask git what `git push` will do. Raises NoAnswer."""
    step, repository = outgoing.step, outgoing.repository()
    typed = typed_remote(step, repository)
    if UNKNOWN in typed:
        raise NoAnswer
    remote = repository.remote_name(typed)
    push = Push([], repository.parent_remotes(remote))
    remote_refs = {}
    if remote in remote_urls(repository.settings) and not repository.has_moved(remote):
        push.remote = remote
        push.published.insert(0, f"--remotes={remote}")
        prefix = f"refs/remotes/{remote}/"
        remote_refs = {
            ref.replace(prefix, "refs/heads/"): commit
            for ref, commit in repository.refs.items()
            if ref.startswith(prefix)
        }
    output, succeeded = dry_run(step, repository, remote, remote_refs)
    for line in output.split("\n"):
        if line.count("\t") == 2:
            flag, refspec, _ = line.split("\t")
            source, _, ref = refspec.rpartition(":")
            new = "" if source in ("", "(delete)") else repository.commit(source)
            forced = flag == "+" or is_forced(step, ref)
            is_default = ref.removeprefix("refs/heads/") in repository.default_branches(remote)
            push.updates.append(Update(ref, remote_refs.get(ref, ""), new, forced, is_default))
    # git refuses a bare push of a branch with no upstream. That is no failure to answer.
    lacks_upstream = not (
        refspecs_of(step) or push_switches(step.git_options()) or repository.upstream()[0]
    )
    if not (push.updates or succeeded or lacks_upstream):
        raise NoAnswer
    if not outgoing.earlier.steps:  # then a ref that is up to date stays so
        push.updates = [update for update in push.updates if update.is_change] or push.updates
    push.tips = [update.new for update in push.updates if update.new]
    return push


def guessed_push(outgoing: OutgoingCall) -> Push:
    """Work out what a call sends from its words alone."""
    step, options = outgoing.step, outgoing.step.git_options()
    if step.git_subcommand == "subtree":
        folder = resolve(outgoing.root, options.value("-P --prefix"))
        return Push(["HEAD"], ["--remotes=" + nth(options.operands, 1)], [folder])
    if step.program == "gh" and "--push" in step.args:  # to a repository that it creates
        return Push(["HEAD"], [])
    # Where it names a remote, the refs of the others prove nothing.
    remote = nth(options.operands) if step.git_subcommand == "push" else ""
    published = [f"--remotes={remote}" if remote and UNKNOWN not in remote else "--remotes"]
    specs = refspecs_of(step)
    if specs and len(specs) == len(deleted_names(step)):
        return Push([], published)
    return Push(["HEAD", *(spec.lstrip("+").partition(":")[0] for spec in specs)], published)


def planned_push(outgoing: OutgoingCall) -> Push:
    """Return what a call sends: by git's answer where it is `git push`, else by a guess."""
    step, git = outgoing.step, outgoing.git
    push = guess = guessed_push(outgoing)
    try:
        if step.git_subcommand == "push":
            push = asked_push(outgoing)
            remote = push.remote
        else:
            remote = outgoing.repository().usual_remote()
            if step.program != "gh" and not guess.paths:  # such a tool may push any branch
                others = git.commits(outgoing.folder, "--branches", "--not", "HEAD", "--remotes")
                guess.may_send_more = bool(others)
    except NoAnswer:
        remote = ""
        has_no_commit = git.run(outgoing.folder, *REFS_QUESTION) == ("", True)
        guess.may_send_more = bool(guess.tips) and not has_no_commit
    forces = is_forced(step) or any(update.forced for update in push.updates)
    guess.unforeseen = outgoing.unforeseen(remote, forces) if push.tips or guess.tips else []
    return push if push.updates and not guess.unforeseen else guess
