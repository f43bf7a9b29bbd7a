"""What a push does: git's own answer, from a dry run between two scratch repositories."""

from __future__ import annotations

import posix
from typing import TYPE_CHECKING

from advisor_gate.base.files import (
    file_status,
    getenv,
    project_root,
    real_path,
    remove_tree,
    resolve,
    temporary_folder,
    write_text,
)
from advisor_gate.base.git import Git, NoAnswer
from advisor_gate.base.masking import listing, quote
from advisor_gate.base.text import SOME_OUTPUT, UNKNOWN, encode, is_among, matches, nth
from advisor_gate.policy.findings import Finding
from advisor_gate.policy.rules import FINER_PUSH_RULES
from advisor_gate.policy.steps import ONLY_READS, effect_of
from advisor_gate.policy.tool_matching import matched_words
from advisor_gate.shell.invocations import Invocation
from advisor_gate.shell.options import Options
from advisor_gate.shell.walker import Walker, git_for

if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence

DRY_RUN = ("push", "--dry-run", "--porcelain")
# All that the dry run is given of the command and of the config. None of it names a program or a place.
PUSH_SWITCHES = ("--all", "--mirror", "--tags", "--follow-tags", "--no-follow-tags", "--prune", "--delete")
PUSH_SPELLINGS = {"-d": "--delete", "--branches": "--all", "-f --force --force-with-lease --mirror": "--force"}
PUSH_SETTINGS = """push.default|push.followtags|push.autosetupremote|remote.pushdefault|remote.*.push|remote.*.fetch|\
remote.*.mirror|branch.*.remote|branch.*.pushremote|branch.*.merge"""
# After one of these steps, a push may go somewhere else than git says now.
REDIRECTING = (
    "remote",
    "config push.*|remote.*|branch.*|url.*",
    "branch -m|-M|--move|-u|--set-upstream-to",
    "gh checkout",
)


class Update:
    """One ref of the remote. `old` is "" where it is new or was never fetched, and `new` is "" for a deletion."""

    def __init__(self, ref: str, old: str, new: str, forced: bool, is_default: bool) -> None:
        self.ref = ref
        self.old = old
        self.new = new
        self.forced = forced
        self.is_default = is_default
        self.is_change = old != new or not new


class Push:
    """What a push sends. With no updates git could not say, and the tips are a guess."""

    def __init__(self, remote: str, label: str, tips: list[str], updates: Sequence[Update] = ()) -> None:
        self.remote = remote  # whose tracking refs show what is there already; "*" for every remote
        self.label = label  # for the reader
        self.tips = tips
        self.updates = updates


class Repository:
    """The refs, HEAD and settings, with the branches and tags that earlier steps of the line will make."""

    def __init__(self, git: Git, folder: str) -> None:
        self.git = git
        self.folder = folder
        where = ("rev-parse", "--git-common-dir", "--show-object-format", "HEAD", "--symbolic-full-name", "HEAD")
        refs = ("for-each-ref", "--format=%(refname) %(objectname) %(symref)")
        git.begin(folder, *where)
        git.begin(folder, *refs)
        self.settings = git.settings(folder)
        common, self.object_format, commit, branch = git.lines(folder, *where)
        self.common_folder = resolve(real_path(folder), common)
        self.head = commit if branch == "HEAD" else branch
        self.refs: dict[str, str] = {}
        self.pointers: dict[str, str] = {}
        for line in git.lines(folder, *refs):
            ref, commit, pointed = line.split(" ")
            if pointed:
                self.pointers[ref] = pointed
            else:
                self.refs[ref] = commit

    def commit(self, name: str) -> str:
        name = self.head if name in ("", "HEAD", "@") else name
        known = self.refs.get(name) or self.refs.get("refs/heads/" + name)
        return known or nth(self.git.lines(self.folder, "rev-parse", "--verify", "--end-of-options", name))

    def take_step(self, step: Invocation) -> None:
        options = step.git_options()
        name, first = step.git_subcommand, nth(options.operands)
        if name in ("checkout", "switch") and options.dashes is None:
            self.switch(options.value("-b -B -c -C --create"), first)
        elif any(matched_words(pattern, options, [name or step.program, first]) for pattern in REDIRECTING):
            raise NoAnswer
        elif name == "reset" and not file_status(resolve(step.folder, first)) and self.head in self.refs:
            self.refs[self.head] = self.commit(first)
        elif name in ("tag", "branch") and not options.has("-d -D --delete"):
            folder = "refs/tags/" if name == "tag" else "refs/heads/"
            self.refs[folder + first] = self.commit(nth(options.operands, 1))

    def switch(self, created: str, start: str) -> None:
        if created:
            self.refs["refs/heads/" + created] = self.commit(start)
            if "refs/remotes/" + start in self.refs:
                remote, _, upstream = start.partition("/")
                self.settings += [
                    (f"branch.{created}.remote", remote),
                    (f"branch.{created}.merge", "refs/heads/" + upstream),
                ]
        if "refs/heads/" + (created or start) in self.refs:
            self.head = "refs/heads/" + (created or start)
        elif not file_status(resolve(self.folder, start)):
            raise NoAnswer

    def usual_remote(self) -> str:
        config = dict(self.settings)
        branch = self.head.removeprefix("refs/heads/")
        names = list(remote_urls(self.settings))
        keys = (f"branch.{branch}.pushremote", "remote.pushdefault", f"branch.{branch}.remote")
        return next(filter(None, map(config.get, keys)), names[0] if len(names) == 1 else "origin")

    def remote_name(self, typed: str) -> str:
        """A URL stands for the remote that has it. Any other place gets a name that has no tracking refs."""
        return next((name for name, url in remote_urls(self.settings).items() if typed in (name, url)), "unnamed")

    def default_branches(self, remote: str) -> list[str]:
        prefix = f"refs/remotes/{remote}/"
        pointed = self.pointers.get(prefix + "HEAD")
        return [pointed.removeprefix(prefix)] if pointed else ["main", "master"]

    def updates(self, remote: str, switches: list[str], refspecs: list[str]) -> Iterator[Update]:
        prefix = f"refs/remotes/{remote}/"
        there = {ref.replace(prefix, "refs/heads/"): self.refs[ref] for ref in self.refs if ref.startswith(prefix)}
        # So that git can say which ref a deletion means, even one that was never fetched.
        unfetched = dict.fromkeys(map(self.full_name, deleted_names(switches, refspecs)), self.commit("HEAD"))
        for line in self.dry_run(remote, unfetched | there, [*switches, "--", remote, *refspecs]).split("\n"):
            if line[1:2] == "\t":
                source, _, ref = line.split("\t")[1].rpartition(":")
                new = "" if source in ("", "(delete)") else self.commit(source)
                is_default = ref.removeprefix("refs/heads/") in self.default_branches(remote)
                forced = line[0] == "+" or is_forced(ref, switches, refspecs)
                yield Update(ref, there.get(ref, ""), new, forced, is_default)

    def full_name(self, name: str) -> str:
        if name.startswith("refs/"):
            return name
        return "refs/tags/" + name if "refs/tags/" + name in self.refs else "refs/heads/" + name

    def label(self, remote: str) -> str:
        """A remote with the places that a push to it really goes to."""
        urls = [value for key, value in self.settings if key == f"remote.{remote}.url"]
        if urls and any(key.startswith("url.") or key.endswith(".pushurl") for key, _ in self.settings):
            urls = self.git.lines(self.folder, "remote", "get-url", "--push", "--all", "--", remote)
        return f"{quote(remote)} ({listing(urls, 200)})" if urls else quote(remote)

    def dry_run(self, remote: str, there: dict[str, str], args: list[str]) -> str:
        scratch = f"{temporary_folder()}/advisor-gate-{posix.urandom(8).hex()}"
        settings = [f"{key}={value}" for key, value in self.settings if "=" not in key and is_among(key, PUSH_SETTINGS)]
        options = [word for setting in [*settings, f"remote.{remote}.url={scratch}/there"] for word in ("-c", setting)]
        environment = {
            b"PATH": encode(getenv("PATH")),
            b"GIT_DIR": b".",
            b"GIT_OBJECT_DIRECTORY": encode(self.common_folder + "/objects"),  # which a dry run only reads
            b"GIT_SHALLOW_FILE": encode(self.common_folder + "/shallow"),
            b"GIT_CONFIG_NOSYSTEM": b"1",
            b"GIT_ALLOW_PROTOCOL": b"file",
            b"GIT_REF_PARANOIA": b"1",  # so that the stand-in for the remote needs no objects
        }
        try:
            self.write_copy(scratch, self.refs)
            self.write_copy(scratch + "/there", there)
            posix.mkdir(encode(scratch + "/there/objects"))
            report, _ = self.git.run(scratch, *options, *DRY_RUN, *args, environment=environment)
            return report
        except OSError:
            raise NoAnswer from None
        finally:
            remove_tree(scratch)

    def write_copy(self, folder: str, refs: dict[str, str]) -> None:
        for name in ("", "/refs"):
            posix.mkdir(encode(folder + name), 0o700)
        if self.object_format != "sha1":
            config = f"[core]repositoryformatversion=1\n[extensions]objectformat={self.object_format}"
            write_text(folder + "/config", config)
        write_text(folder + "/HEAD", f"ref: {self.head}" if "/" in self.head else self.head)
        write_text(folder + "/packed-refs", "".join(f"{commit} {ref}\n" for ref, commit in refs.items()))


def remote_urls(settings: list[tuple[str, str]]) -> dict[str, str]:
    return {key[7:-4]: url for key, url in settings if matches("remote.*.url", key)}


def push_switches(options: Options) -> list[str]:
    switches = [switch for switch in PUSH_SWITCHES if options.has(switch, abbreviated=True)]
    return switches + [switch for names, switch in PUSH_SPELLINGS.items() if options.has(names, abbreviated=True)]


def is_forced(ref: str, switches: list[str], refspecs: list[str]) -> bool:
    """Even where no force is needed as of the last fetch, since the remote may have moved on."""
    names = [spec[1:].rpartition(":")[2] for spec in refspecs if spec.startswith("+")]
    return "--force" in switches or any(ref.endswith(name) or name in ("HEAD", "@") or "*" in name for name in names)


def deleted_names(switches: list[str], refspecs: list[str]) -> list[str]:
    return [spec.lstrip("+:") for spec in refspecs if "--delete" in switches or spec.lstrip("+")[:1] == ":" != spec]


def own_steps(call: Invocation, walker: Walker) -> list[Invocation]:
    """The earlier steps of the line that may change the repository in which this one works."""
    root = project_root(call.folder)
    steps = [step for step in walker.before(call) if project_root(step.folder) in (root, SOME_OUTPUT)]
    return [step for step in steps if effect_of(step, root) > ONLY_READS]


def merged_revisions(steps: list[Invocation]) -> Iterator[str]:
    """What earlier steps may bring into HEAD. What a reset takes off it may be committed again."""
    for step in steps:
        if step.git_subcommand == "reset":
            yield "HEAD"
        elif step.git_subcommand in ("merge", "cherry-pick", "rebase"):
            yield from step.git_options().operands


def planned_push(call: Invocation, walker: Walker) -> Push:
    """For any command that pushes. Only `git push` can be put to git."""
    steps = own_steps(call, walker)
    merged = list(merged_revisions(steps))
    if call.git_subcommand != "push":
        return Push("*", "any remote", ["HEAD", *merged])
    try:
        return asked_push(call, Repository(git_for(call, walker), call.folder), steps, merged)
    except NoAnswer:
        remote, *refspecs = call.git_options().operands or [SOME_OUTPUT]
        tips = ["HEAD", *(spec.lstrip("+").partition(":")[0] for spec in refspecs), *merged]
        return Push("*", "any remote", tips) if UNKNOWN in remote else Push(remote, quote(remote), tips)


def asked_push(call: Invocation, repository: Repository, steps: list[Invocation], merged: list[str]) -> Push:
    repository.settings += call.git_settings
    for step in steps:
        repository.take_step(step)
    options = call.git_options()
    typed, *refspecs = options.operands or [options.value("--repo") or repository.usual_remote()]
    remote = repository.remote_name(typed)
    updates = list(repository.updates(remote, push_switches(options), refspecs))
    if not updates or UNKNOWN in typed:
        raise NoAnswer
    if not steps:  # then a ref that is up to date stays so
        updates = [update for update in updates if update.is_change] or updates
    return Push(remote, repository.label(typed), [update.new for update in updates] + merged, updates)


def breaks(finding: Finding, walker: Walker) -> bool:
    """Whether a finding holds. Where git cannot say where a push lands, it may break either of the finer rules."""
    if finding.rule not in FINER_PUSH_RULES:
        return True
    updates = planned_push(finding.call, walker).updates
    broken = [update.forced if finding.rule == "force-push" else update.is_default for update in updates]
    return any(broken) or not updates
