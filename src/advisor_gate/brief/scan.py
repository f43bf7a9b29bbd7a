"""A look inside what goes out."""

from __future__ import annotations

from typing import TYPE_CHECKING

from advisor_gate.base.credentials import KEY_HEADER, credentials_in
from advisor_gate.base.files import base_name, file_size, getenv, project_root, read_text
from advisor_gate.base.git import PATCH_OPTIONS, Git
from advisor_gate.base.limits import LARGE_FILE, MAX_COMMITS, MAX_SCAN, MAX_SCANNED_FILE
from advisor_gate.base.masking import quote, tidy
from advisor_gate.base.sentences import say
from advisor_gate.base.stand_ins import digest
from advisor_gate.base.text import UNKNOWN, counted, is_among, split_at
from advisor_gate.brief.pushes import Push
from advisor_gate.session.reviews import LONGEST_NAME, name_words
from advisor_gate.shell.invocations import Invocation

if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator

WARNINGS = "credential|posted credential|secret name|conflict|large|erases|run failed|more warnings".split("|")
# These inform the reviewer, but a change in them is no reason for a new block.
NOTES = """lines|nothing outgoing|scan limit|moves|text advice|restart advice|no tests|tests here|tests""".split("|")
SECRET_NAMES = """.env|.env.*|*.env|.netrc|.pypirc|.pgpass|.git-credentials|.htpasswd|.dockercfg|credentials|\
credentials.json|secrets.json|secrets.yml|secrets.yaml|id_rsa|id_dsa|id_ecdsa|id_ed25519|*.pem|*.key|*.p12|*.pfx|*.jks|\
*.keystore|*.ppk|*.tfstate|*.tfstate.backup|*.tfvars|*.tfvars.json|kubeconfig"""
TEMPLATE_NAMES = {"example", "sample", "template", "dist", "defaults"}
# Each commit's message is printed as if it were a file's patch.
PATCH_FORM = (*PATCH_OPTIONS, "--cc", "--full-history", "--format=diff --git commit-message commit-message%n@@%n+%B")
MAX_WARNINGS = 12  # shown and to be named; one more stands for the rest


class Fact:
    """One thing that the reviewer is shown. Its kind is the key of a sentence."""

    def __init__(self, kind: str, subject: str = "", about: str = "", detail: str = "") -> None:
        self.kind = kind
        self.subject = subject  # a ref, a commit, a path; for a warning, what the review must name
        self.about = about  # what it shares with the others in its sentence
        self.key = digest(kind, subject, about, detail)  # `detail` is never shown: a new one makes a new fact


class Addition:
    """What a commit puts into one file."""

    def __init__(self, path: str, text: str, size: int, is_new: bool) -> None:
        self.path = path
        self.text = text
        self.size = size  # of the file, where that was asked; else 0
        self.is_new = is_new


def looks_secret(path: str, text: str, is_new: bool = True) -> bool:
    """A file of such a kind that is tracked already was meant to be, unless its whole name says otherwise."""
    name = base_name(path).lower()
    is_public = "-----BEGIN " in text and KEY_HEADER not in text  # a certificate or a public key
    is_named = is_among(name, SECRET_NAMES) if is_new else name in SECRET_NAMES.split("|")
    return is_named and TEMPLATE_NAMES.isdisjoint(split_at("._-", name)) and not is_public


def warnings_in(additions: Iterable[Addition], git: Git, folder: str, remote: str) -> Iterator[Fact]:
    credentials = []
    for addition in additions:
        path, text = addition.path, addition.text
        credentials += [(path, kind, value) for kind, value in credentials_in(text)]
        if looks_secret(path, text, addition.is_new):
            yield Fact("secret name", path)
        if "\n<<<<<<< " in "\n" + text or "\n>>>>>>> " in "\n" + text:
            yield Fact("conflict", path)
        if addition.is_new and addition.size > LARGE_FILE:
            yield Fact("large", path)
        elif addition.size > MAX_SCANNED_FILE:
            yield Fact("scan limit", path)
    known = already_there({value for _, _, value in credentials}, git, folder, remote)
    for path, kind, value in credentials:
        if value not in known:
            yield Fact("credential", path, kind, value)


def already_there(values: set[str], git: Git, folder: str, remote: str) -> str:
    """Text that holds each of these values that the newest branches of the remote have already."""
    tips = git.run(folder, "rev-list", "--no-walk", f"--remotes={remote}")[0].split()[:10] if values else []
    search = ("grep", "--full-name", "--no-color", "-I", "-F", "-o", "-h", "-f", "-", *tips, "--", ":/")
    return git.run(folder, *search, stdin="\n".join(values))[0] if tips else ""


def additions_in(patch: str) -> list[Addition]:
    """One for each file, however many commits add to it."""
    texts: dict[tuple[str, bool], list[str]] = {}
    for section in ("\n" + patch).split("\ndiff --")[1:]:
        header, *hunks = section.split("\n@@")
        form, _, names = header.partition("\n")[0].partition(" ")
        path = (names if form == "cc" else names[: len(names) // 2]).strip('"')
        plus = "\n++" if form == "cc" else "\n+"  # in a merge, from the first line that neither parent has
        if not any(map(header.count, ("\nrename from ", "\ndeleted file ", "\nBinary files "))):
            text = "\n".join(hunk.partition(plus)[2] for hunk in hunks).replace(plus, "\n")
            texts.setdefault((path, "\nnew file" in header), []).append(text)
    return [Addition(path, "\n".join(pieces), 0, is_new) for (path, is_new), pieces in texts.items()]


def files_with_sizes(push: Push, git: Git, folder: str) -> Iterator[Addition]:
    """Each file that the commits add or change, without its text."""
    question = scan_question(push, folder, "--raw", "-c", "--no-abbrev", "--format=")
    raw, _ = git.run(*question, stdin=revisions(push.tips))
    rows = [line.split("\t") for line in raw.split("\n") if "\t" in line and "R" not in line.partition("\t")[0]]
    for start in range(0, len(rows), 2000):  # so that git's answer fits its pipe
        batch = rows[start : start + 2000]
        blobs = "".join(row[0].split()[-2] + "\n" for row in batch)
        sizes = git.run(folder, "cat-file", "--batch-check=%(objectsize)", stdin=blobs)[0].split("\n")
        for (modes, path), size in zip(batch, sizes):
            if size.isdigit():
                yield Addition(path.strip('"'), "", int(size), modes.endswith("A"))


def revisions(names: Iterable[str]) -> str:
    """For `--stdin`, since there may be more of them than a command line holds."""
    usable = [name for name in dict.fromkeys(names) if name and UNKNOWN not in name and not name.startswith("-")]
    return "".join(name + "\n" for name in usable)


def scan_question(push: Push, folder: str, *form: str) -> tuple[str, ...]:
    """About each commit that the remote lacks. From outside the tree, no attribute can hide a file's text."""
    which = ("--ignore-missing", f"--max-count={MAX_COMMITS}", "--stdin", "--not", f"--remotes={push.remote}")
    log = ("/", f"--git-dir={project_root(folder)}/.git", "log", "--irreversible-delete")
    return (*log, *(form or PATCH_FORM), "-M100%", *which, "--")


def commit_warnings(push: Push, git: Git, folder: str) -> Iterator[Fact]:
    question, tips = scan_question(push, folder), revisions(push.tips)
    patch, is_whole = git.run(*question, stdin=tips)
    is_all_text = is_whole and "\nBinary files " not in patch
    files = [] if is_all_text else list(files_with_sizes(push, git, folder))
    large = {file.path for file in files if file.size > MAX_SCANNED_FILE}
    if large and not is_whole:
        patch, is_whole = git.run(*question, *map(":(exclude,literal,top){}".format, large), stdin=tips)
    additions = additions_in(patch)
    scanned = {addition.path for addition in additions} - large
    unscanned = [file for file in files if file.path not in scanned]
    yield from warnings_in(additions + unscanned, git, folder, push.remote)
    if not is_whole:
        yield Fact("scan limit", "the rest of the commits' text")
    elif added := patch.count("\n+") - patch.count("\n+++ ") - patch.count("\n@@\n+"):
        yield Fact("lines", about=counted(added, "insertion"))


def pending_files(steps: list[Invocation], git: Git, folder: str) -> dict[str, str]:
    """What a line's `git add` and `git commit` steps will take: each path → its two letters of status."""
    staged = {path: letters[0] + " " for path, letters in git.status(folder, "-uno").items() if letters[0] != " "}
    for step in steps:
        options = step.git_options()
        if step.git_subcommand == "commit" and (options.operands or options.has("-a --all")):
            staged |= git.status(step.folder, "-uno", paths=options.operands)
        elif step.git_subcommand in ("add", "stage") or step.program == "committer":
            tracked_only = ["-uno"] if options.has("-u --update") else []
            ignored_too = ["--ignored"] if options.has("-f --force") else []
            staged |= git.status(step.folder, *tracked_only, *ignored_too, paths=options.operands)
    return staged


def pending_additions(files: dict[str, str], git: Git, folder: str) -> Iterator[Addition]:
    root = project_root(folder)
    unstaged = git.status(folder, "-uno")
    bytes_left = MAX_SCAN
    for path, letters in files.items():
        size = file_size(f"{root}/{path}")
        text = ""
        if size > min(bytes_left, MAX_SCANNED_FILE):
            size = max(size, MAX_SCANNED_FILE + 1)  # past the limit for all of them, any file is too large
        elif letters[1] == " " and unstaged.get(path, "  ")[1] != " ":  # what goes out is not what is on disk
            text = git.run(root, "cat-file", "blob", ":0:" + path)[0]
        else:
            text = read_text(f"{root}/{path}", size)
        bytes_left -= len(text)
        if "D" not in letters:
            yield Addition(path, text, size, letters[0] in "A?!")


def erased_rows(push: Push, git: Git, folder: str) -> Iterator[str]:
    """The commits that a forced update or a deletion takes off the remote. `=` marks one that lives on, rebased."""
    log = ("log", "--ignore-missing", "--abbrev=8", "--format=%m\t%ae\t%an\t%h %s", f"--max-count={MAX_COMMITS}")
    deleted = {}
    for update in push.updates:
        if update.old and not update.new:
            deleted[f"--exclude={push.remote}/{update.ref.removeprefix('refs/heads/')}"] = update.old
        elif update.old and update.forced:
            yield from git.lines(folder, *log, "--left-only", "--cherry-mark", f"{update.old}...{update.new}", "--")
    if deleted:
        kept = ("--not", *deleted, f"--exclude={push.remote}/HEAD", f"--remotes={push.remote}")
        yield from git.lines(folder, *log, *deleted.values(), *kept, "--")


def erased_commits(push: Push, git: Git, folder: str) -> Iterator[Fact]:
    own_email = getenv("GIT_AUTHOR_EMAIL") or dict(git.settings(folder)).get("user.email", "")
    for row in erased_rows(push, git, folder):
        mark, email, author, commit = row.split("\t", 3)
        yield Fact("overwrites", commit)
        if mark != "=" and email.lower() != own_email.lower():
            yield Fact("erases", author)


def warnings_among(facts: list[Fact]) -> list[Fact]:
    """The warnings to show and to name, the gravest first."""
    distinct = {(WARNINGS.index(fact.kind), fact.subject): fact for fact in facts if fact.kind in WARNINGS}
    warnings = [distinct[key] for key in sorted(distinct)]
    if len(warnings) > MAX_WARNINGS:
        warnings[MAX_WARNINGS:] = [Fact("more warnings", counted(len(warnings) - MAX_WARNINGS, "more warning"))]
    return warnings


def warning_line(warning: Fact) -> str:
    return say("warning", subject=quote(warning.subject, 200), trouble=say(warning.kind, about=warning.about))


def is_named(warning: Fact, phrases: set[str]) -> bool:
    return digest(*name_words(tidy(warning.subject))[:LONGEST_NAME]) in phrases
