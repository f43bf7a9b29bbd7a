"""Findings → what the reviewer is shown."""

from __future__ import annotations

from typing import TYPE_CHECKING

from advisor_gate.base.credentials import credentials_in
from advisor_gate.base.files import base_name, file_status, folder_holding, is_inside, project_root, resolve
from advisor_gate.base.git import Git, NoAnswer
from advisor_gate.base.limits import MAX_COMMITS, MAX_STEPS
from advisor_gate.base.masking import listing, quote, tidy
from advisor_gate.base.sentences import SENTENCES, say
from advisor_gate.base.stand_ins import digest
from advisor_gate.base.text import SOME_OUTPUT, UNKNOWN, counted, nth, split_at
from advisor_gate.brief.pushes import (
    Push,
    Repository,
    deleted_names,
    own_steps,
    planned_push,
    push_switches,
    remote_urls,
)
from advisor_gate.brief.scan import (
    WARNINGS,
    Addition,
    Fact,
    commit_warnings,
    erased_commits,
    looks_secret,
    pending_additions,
    pending_files,
    revisions,
    scan_question,
    warnings_in,
)
from advisor_gate.policy.findings import Finding
from advisor_gate.policy.forges import Post, repository_name
from advisor_gate.policy.rules import PUSH_RULES
from advisor_gate.policy.tool_matching import tool_options
from advisor_gate.session.checks import is_checks, is_test, last_run, place_of, shown_command
from advisor_gate.shell.invocations import Invocation
from advisor_gate.shell.walker import Walker, git_for

if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator

BRIEF_SIZE = 1500  # characters that a denial keeps to, by listing fewer items


def update_facts(push: Push) -> Iterator[Fact]:
    for update in sorted(push.updates, key=lambda update: update.ref, reverse=True):
        name = update.ref.removeprefix("refs/heads/").removeprefix("refs/tags/")
        if update.new and update.ref.startswith("refs/tags/"):
            yield Fact("tags", name, push.label, update.new)
        else:
            yield Fact("destination", name, push.label)
        if update.is_default:  # among several refs, the commits alone do not say what lands there
            yield Fact("default", name, detail=update.new if push.updates[1:] else "")
        if not update.new:
            yield Fact("deletes", name, detail=update.old)
        elif update.forced:
            yield Fact("forces", name, detail=update.old)


def typed_facts(call: Invocation) -> Iterator[Fact]:
    """What the words of a push say, where git cannot."""
    yield Fact("no destination")
    options = call.git_options()
    switches, refspecs = push_switches(options), options.operands[1:]
    if call.git_subcommand == "push":
        if "--force" in switches or " +" in " ".join(options.operands):
            yield Fact("forces", " ".join(refspecs) or "its destination")
        for name in deleted_names(switches, refspecs):
            yield Fact("deletes", name)


def commit_facts(kind: str, push: Push, there: list[str], git: Git, folder: str) -> Iterator[Fact]:
    """The commits and files that the tips have, and that `there` lacks."""
    wanted = revisions(push.tips + ["^" + commit for commit in there])
    rest = ("--ignore-missing", "--stdin", *([] if there else ["--not", f"--remotes={push.remote}"]), "--")
    log = ("log", "-c", "--name-only", "--no-renames", "--abbrev=8", "--format=%x00%h %s", f"--max-count={MAX_COMMITS}")
    lines = git.lines(folder, *log, *rest, stdin=wanted)
    commits = [line[1:] for line in lines if line.startswith("\0")]
    for commit in commits:
        yield Fact(kind, commit, push.label.partition(" (")[0])
    for path in dict.fromkeys(line for line in lines if not line.startswith("\0")):
        yield Fact("files", path)
    if len(commits) == MAX_COMMITS:
        yield Fact("too many", about=git.ask(folder, "rev-list", "--count", *rest, stdin=wanted).strip())


def written_additions(steps: list[Invocation], walker: Walker, root: str) -> Iterator[Addition]:
    """What the line itself writes: its commit messages, and files that it then adds."""
    adds = [step for step in steps if step.git_subcommand == "add"]
    places = [resolve(step.folder, name) for step in adds for name in step.git_options().operands or [root]]
    for step in steps:
        if step.git_subcommand == "commit":
            yield Addition("commit-message", "\n".join([*step.args, step.stdin]), 0, False)
        for path in step.outputs:
            if any(is_inside(path, place) for place in places):
                yield Addition(path.removeprefix(root + "/"), walker.read(path), 0, not file_status(path))


def step_facts(steps: list[Invocation], remote: str, walker: Walker, call: Invocation) -> Iterator[Fact]:
    """What the line does before it pushes."""
    git, folder = git_for(call, walker), call.folder
    commits = False
    for step in steps:
        commits |= step.git_subcommand == "commit" or step.program == "committer"
        if step.git_subcommand not in ("add", "commit", "push") and not is_test(step):
            yield Fact("moves", f"{step.program} {step.git_subcommand}".strip() or ">")
    if commits:
        yield Fact("commits first")
        yield from warnings_in(written_additions(steps, walker, project_root(folder)), git, folder, remote)
        files = pending_files(steps, git, folder)
        for path in files:
            yield Fact("pending", path)
        yield from warnings_in(pending_additions(files, git, folder), git, folder, remote)


def push_facts(call: Invocation, walker: Walker, git: Git) -> Iterator[Fact]:
    push = planned_push(call, walker)
    steps = own_steps(call, walker)
    yield from update_facts(push) if push.updates else typed_facts(call)
    git.begin(*scan_question(push, call.folder), stdin=revisions(push.tips))
    olds = [update.old for update in push.updates if update.new]
    commits = list(commit_facts("outgoing", push, olds if all(olds) else [], git, call.folder))
    if any(push.tips) and not commits and not steps:
        yield Fact("nothing outgoing", about=push.label)
    yield from commits
    yield from commit_warnings(push, git, call.folder)
    if "pull" not in [step.git_subcommand for step in steps]:  # which brings in what would be erased now
        yield from erased_commits(push, git, call.folder)
    yield from step_facts(steps, push.remote, walker, call)


def forge_remote(call: Invocation, repository: str, git: Git) -> tuple[str, str]:
    """The remote, if there is one, and the repository that gh would work on."""
    settings = git.settings(call.folder)
    names = {remote: repository_name(url) for remote, url in remote_urls(settings).items()}
    chosen = [key[7:-12] for key, _ in settings if key.endswith(".gh-resolved")]
    for remote in (*chosen, "upstream", "github", "origin", *names):
        if remote in names and repository in ("", names[remote]):
            return remote, names[remote]
    return "", repository


def request_facts(call: Invocation, remote: str, walker: Walker, git: Git) -> Iterator[Fact]:
    """A new pull request, against the repository that it targets."""
    options = tool_options(call)
    repository = Repository(git, call.folder)
    for step in own_steps(call, walker):
        repository.take_step(step)
    head = repository.commit(options.value("-H --head -s --source-branch").rpartition(":")[2])
    named = options.values("-B --base --target-branch" if call.program == "gh" else "-b --target-branch")
    bases = [f"{remote}/{name}" for name in named or repository.default_branches(remote)]
    base = nth([name for name in bases if "refs/remotes/" + name in repository.refs])
    if not base:
        raise NoAnswer
    yield from commit_facts("request", Push(remote, quote(base), [head]), ["refs/remotes/" + base], git, call.folder)
    yield from commit_warnings(Push(repository.usual_remote(), "", [head]), git, call.folder)


def file_facts(path: str, name: str, text: str, is_prose: bool) -> Iterator[Fact]:
    if not text or UNKNOWN in text[:2]:
        yield Fact("text unknown", name)
    elif looks_secret(path, text):
        yield Fact("secret name", name, detail=digest(text))
    else:
        yield Fact("text", f"{name}: {text}" if is_prose else name, detail=digest(text))


def text_facts(post: Post, call: Invocation, walker: Walker) -> Iterator[Fact]:
    texts = {path: walker.read(path, call.host) for path in post.files}
    if nth(call.args) == "secret" or "/secrets/" in nth(call.args, 1):  # its value is meant to go out
        yield from (Fact("text", base_name(path), detail=digest(text)) for path, text in texts.items())
        return
    for path, text in texts.items():
        yield from file_facts(path, path.removeprefix(call.folder + "/"), text, bool(post.noun) or post.is_comment)
    if SOME_OUTPUT in post.text:
        yield Fact("text unknown", "its arguments")
    for kind, value in credentials_in("\n".join([post.text, *texts.values()])):
        yield Fact("posted credential", kind, detail=value)


def post_facts(finding: Finding, post: Post, walker: Walker, git: Git) -> Iterator[Fact]:
    call, action = finding.call, finding.action[1:]
    remote, repository = forge_remote(call, post.repository, git)
    if repository and action[0] not in ("gist", "repo", "ssh-key", "gpg-key", "project"):
        yield Fact("repository", repository)
    yield from text_facts(post, call, walker)
    if post.files or post.is_comment or action[-1] in ("create", "edit", "review"):
        yield Fact("text advice")
    if action in (["pr", "create"], ["pr", "new"], ["mr", "create"], ["mr", "new"]):
        yield from request_facts(call, remote, walker, git)
    elif action[0] == "repo" and "--push" in call.args:
        yield from push_facts(call, walker, git)
    elif is_merge(finding) or action[:2] == ["release", "create"]:
        yield from merge_facts(call, git, nth(finding.target.split()))


def is_merge(finding: Finding) -> bool:
    words = split_at("_/", f"{finding.action[-1]} {finding.target}")
    return finding.rule == "forge" and ("merge" in words or "accept" in words)


def merge_facts(call: Invocation, git: Git, named: str) -> Iterator[Fact]:
    """The commit that is merged or released, as far as it can be seen from here: a branch, here and on the remotes."""
    repository = Repository(git, call.folder)
    prefixes = ("refs/heads/", *(f"refs/remotes/{remote}/" for remote in remote_urls(repository.settings)))
    is_branch = any(prefix + named in repository.refs for prefix in prefixes)
    branch = named if is_branch else repository.head.removeprefix("refs/heads/")
    for prefix in prefixes:
        for commit in git.commits(call.folder, "--no-walk", prefix + branch):
            yield Fact("checked out", commit, detail=prefix)


def shipping_facts(call: Invocation, git: Git) -> Iterator[Fact]:
    for commit in git.commits(call.folder, "--no-walk", "HEAD"):
        yield Fact("checked out", commit)
    for path in git.status(call.folder, paths=["."]):
        yield Fact("uncommitted", path)


def finding_facts(finding: Finding, walker: Walker) -> Iterable[Fact]:
    call = finding.call
    git = git_for(call, walker)
    if finding.rule == "discard":
        return [Fact("lost", name) for name in finding.items] or [Fact("lost unknown")]
    if finding.rule in PUSH_RULES:
        return push_facts(call, walker, git)
    if finding.post:
        return post_facts(finding, finding.post, walker, git)
    if finding.rule in ("publish", "deploy") and folder_holding(".git", call.folder) and not call.host:
        return shipping_facts(call, git)
    if finding.rule == "prod" and {"restart", "reload", "up"} & set(finding.action):
        return [Fact("restart advice")]
    return [Fact("paths", path) for path in finding.items]


def test_facts(findings: list[Finding], walker: Walker, transcript: str, own_call: str) -> Iterator[Fact]:
    call = findings[-1].call
    root = place_of(call) if UNKNOWN not in place_of(call) else project_root(walker.folder)
    if runs := list(filter(is_test, walker.before(call))):
        yield Fact("tests here", shown_command(runs[0]))
    elif run := last_run(transcript, own_call, root, is_test):
        outcome = say(run.outcome, summary=f" ({quote(run.summary.strip('= '), 100)})" if run.summary else "")
        yield Fact("tests", run.command, outcome + (say("edited") if run.is_stale else ""))
        if run.outcome == "failed":
            yield Fact("run failed", run.command)
    elif transcript:
        yield Fact("no tests")
    for merge in filter(is_merge, findings[:10]):
        yield from failed_checks(merge, transcript, own_call, root)


def failed_checks(merge: Finding, transcript: str, own_call: str, root: str) -> Iterator[Fact]:
    numbers = list(filter(str.isdigit, split_at("/", merge.target)))
    checks = last_run(transcript, own_call, root, lambda call: is_checks(call, numbers))
    if checks and checks.outcome == "failed":
        yield Fact("run failed", checks.command)


def facts_of(findings: list[Finding], walker: Walker, transcript: str, own_call: str) -> list[Fact]:
    """Where git cannot answer, that is the fact."""
    facts = [Fact("found", found_line(finding)) for finding in findings[:MAX_STEPS]]
    for finding in findings[:MAX_STEPS]:
        try:
            for fact in finding_facts(finding, walker):
                facts.append(fact)  # one by one, to keep those that came before a failure
        except NoAnswer:
            facts.append(Fact("unanswered", about=f"`{tidy(' '.join(finding.action))}`"))
    if any(finding.rule not in ("discard", "limit", "self", "database") for finding in findings):
        facts += test_facts(findings, walker, transcript, own_call)
    return list({fact.key: fact for fact in facts}.values())


def action_text(finding: Finding) -> str:
    """The action behind the chain that leads to it. Only git's arguments are shown whole: others may hold secrets."""
    call = finding.call
    words = ["git", *call.command] if call.program == "git" else [*finding.action, finding.target]
    steps = [*call.scope.chain, " ".join(words).strip()]
    if len(steps) > 6:
        steps[2:-4] = ["…"]
    return "`" + " → ".join(tidy(step, 120) for step in steps).replace("`", "'") + "`"


def found_line(finding: Finding) -> str:
    effect = say(finding.rule, host=quote(finding.host))
    line = say("found", action=action_text(finding), rule=finding.rule, effect=effect)
    return line + " " + say("guessed") if finding.call.guessed else line


def found_lines(findings: list[Finding]) -> list[str]:
    lines = list(dict.fromkeys(map(found_line, findings[:MAX_STEPS])))
    return lines if len(lines) <= 6 else [*lines[:5], say("more findings", count=len(lines) - 5)]


def fact_lines(facts: list[Fact], width: int) -> list[str]:
    """One sentence for each kind of fact, in the order of SENTENCES."""
    groups: dict[tuple[str, str], dict[str, None]] = {}
    order = {key: index for index, key in enumerate(SENTENCES)}
    for fact in sorted(facts, key=lambda fact: order[fact.kind]):
        if fact.kind not in WARNINGS and fact.kind != "found":
            groups.setdefault((fact.kind, fact.about), {})[fact.subject] = None
    lines = []
    for (kind, about), subjects in list(groups.items())[:40]:
        counts = {"commits": counted(len(subjects), "commit"), "files": counted(len(subjects), "file")}
        lines.append(say(kind, about=about, items=listing(list(subjects), width), **counts))
    return lines


def brief(opening: list[str], facts: list[Fact], closing: list[str]) -> str:
    for width in (500, 250, 130, 60):
        text = "\n".join([*opening, *fact_lines(facts, width), *closing])
        if len(text) < BRIEF_SIZE:
            break
    return text
