"""What the reviewer is shown of a publish or a deploy: what it sends from here, and where it goes."""

lazy from collections.abc import Iterator

from advisor_gate.base.files import (
    file_status,
    folder_holding,
    is_file,
    is_inside,
    modified_at,
    project_root,
    resolve,
)
from advisor_gate.base.text import by_name, nth, split_at, words_of
from advisor_gate.brief.changes import Change
from advisor_gate.brief.kinds import CONTENT, Fact, FactKind
from advisor_gate.brief.outgoing import OutgoingCall
from advisor_gate.brief.pending import changes_on_disk
from advisor_gate.brief.secrets import CONFLICT, SECRET_FILE, scan_changes
from advisor_gate.brief.strays import stray_place
from advisor_gate.policy.clusters import CLUSTER_TOOLS, current_context
from advisor_gate.policy.findings import Finding
from advisor_gate.policy.tool_matching import tool_options
from advisor_gate.policy.tools import TOOLS
from advisor_gate.shell.options import Options, sure_operands
from advisor_gate.shell.programs import PACKAGE_MANAGERS

SHIPPED = FactKind("It goes by what is checked out here: {items}")
UNCOMMITTED = FactKind("Uncommitted, and may be part of it: {paths}")
TARGET = FactKind("Its target: {items}")
WHICH_TARGET = FactKind(
    "Which project and environment does it reach? The line does not say, so check.",
    renews_block=False,
)
# With one of these, a tool sends files from the working folder, unless it names some.
SENDING_VERBS = set(
    "deploy publish pub release up apply upload submit launch sync upgrade install push ship build".split()
)
TARGET_OPTIONS = """--context --kube-context --namespace --project --project-ref --app --stack --stack-name --env
    --environment --stage --profile --site --subscription --resource-group --scope --service"""
TARGET_VARIABLES = ("AWS_PROFILE", "TF_WORKSPACE", "FLY_APP", "HEROKU_APP", "CLOUDSDK_CORE_PROJECT")


class TargetNote:
    """Where a tool's target is given, other than by TARGET_OPTIONS: by short options, or after a key in a file."""

    def __init__(self, options: str = "", files: str = "", key: str = "") -> None:
        self.options = options
        self.files = files.split()
        self.key = key  # with none, the file holds only the name


TARGET_NOTES = by_name(
    {
        "fly, flyctl": TargetNote("-a", "fly.toml", "app"),
        "wrangler": TargetNote("-e", "wrangler.toml wrangler.jsonc wrangler.json", "name"),
        "firebase": TargetNote("-P", ".firebaserc", "default"),
        "vercel, vc": TargetNote("", ".vercel/project.json", "projectName"),
        "netlify, ntl": TargetNote("", ".netlify/state.json", "siteId"),
        "terraform, tofu": TargetNote("", ".terraform/environment"),
        "supabase": TargetNote("", "supabase/.temp/project-ref"),
        "heroku": TargetNote("-a"),
        "pulumi, serverless, sls": TargetNote("-s"),
        "kubectl, helm": TargetNote("-n"),
    }
)


def deploy_targets(outgoing: OutgoingCall) -> Iterator[str]:
    step, walker = outgoing.step, outgoing.walker
    note = TARGET_NOTES.get(step.program, TargetNote())
    names = f"{TARGET_OPTIONS} {note.options}"
    options = Options(step.args, names)
    typed = [
        f"{name} {value}"
        for name, value in options.given
        if name in names.split() and "=" not in value
    ]
    typed += [
        f"{name} {step.scope.value(name)}" for name in TARGET_VARIABLES if step.scope.value(name)
    ]
    yield from typed
    if step.program in CLUSTER_TOOLS and not options.has(
        "--context --kube-context --server --cluster"
    ):
        yield from (
            "context " + name for name in current_context(step, tool_options(step), walker).split()
        )
    is_elsewhere = options.has("-c --config --cwd") or nth(step.args).startswith("-chdir")
    for name in [] if typed or is_elsewhere else note.files:
        words = split_at("=:,\"'{}", walker.files.read(resolve(step.folder, name), step.host))
        if note.key:
            words = words[words.index(note.key) + 1 :] if note.key in words else []
        if words:
            yield f"{words[0]}, from {name}"


def sent_paths(finding: Finding) -> list[str]:
    """The files that a call names, or else the working folder if it sends that. A restart or a deletion sends none."""
    step = finding.step
    verbs = {word for name in finding.action[1:] for word in words_of(name)}
    if step.program not in TOOLS or not verbs:
        return ["."]
    words = (
        sure_operands(step.args)
        if finding.rule == "publish"
        else [arg.rpartition("=")[2] for arg in step.args]
    )
    named = [
        word for word in words if word not in finding.action and is_project_file(word, step.folder)
    ]
    if step.program in (*CLUSTER_TOOLS, "aws"):
        return named
    is_image = step.program in ("docker", "podman") and "push" in verbs
    if is_image or verbs.isdisjoint(SENDING_VERBS):
        return []
    return named if named and finding.rule == "publish" else ["."]


def is_project_file(name: str, folder: str) -> bool:
    path = resolve(folder, name)
    return bool(name and is_inside(path, project_root(folder)) and file_status(path))


def unignored_warnings(outgoing: OutgoingCall, paths: list[str]) -> Iterator[Fact]:
    """A package may hold any file that the project's own .gitignore lets by. npm knows no global ignore."""
    is_npm = outgoing.step.program in PACKAGE_MANAGERS and is_file(outgoing.folder + "/.npmignore")
    ignore = ".npmignore" if is_npm else ".gitignore"  # the one replaces the other
    listed = (
        "ls-files",
        "-z",
        "--others",
        "--exclude-per-directory=" + ignore,
        "-xnode_modules",
        "-x.venv",
        "--",
    )
    names = outgoing.git.ask(outgoing.folder, *listed, *paths).split("\0")[:-1]
    for fact in scan_changes(
        list(changes_on_disk(outgoing.folder, dict.fromkeys(names, "R"), outgoing)), outgoing
    ):
        if fact.kind is not CONFLICT:
            yield fact
    yield from (Fact(SECRET_FILE, name) for name in names if name.endswith("settings.local.json"))


def shipping_facts(outgoing: OutgoingCall, finding: Finding) -> Iterator[Fact]:
    git, folder = outgoing.git, outgoing.folder
    if finding.rule == "deploy":
        yield from [Fact(TARGET, target) for target in deploy_targets(outgoing)] or [
            Fact(WHICH_TARGET)
        ]
    paths = sent_paths(finding) if folder_holding(".git", folder) and not finding.step.host else []
    if not paths:
        return
    yield from outgoing.guesses()
    if finding.rule == "publish":
        yield from unignored_warnings(outgoing, paths)
    last = git.commits(folder, "-1", "HEAD", paths=paths if paths != ["."] else [])
    yield from (Fact(SHIPPED, commit) for commit in last)
    for path in git.status(folder, paths=paths):
        if finding.rule == "publish" or not stray_place(Change(path, ""))[1]:
            yield Fact(UNCOMMITTED, path)
            yield Fact(
                CONTENT,
                f"{outgoing.root}/{path}",
                detail=str(modified_at(f"{outgoing.root}/{path}")),
            )
