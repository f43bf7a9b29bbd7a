"""What the reviewer is shown of a pull request, a comment, a release or a message."""

lazy import glob
lazy import re
lazy from collections.abc import Iterator

from advisor_gate.base.credentials import credentials_in
from advisor_gate.base.files import base_name, file_status, resolve
from advisor_gate.base.git import Git
from advisor_gate.base.masking import quote
from advisor_gate.base.text import (
    ALPHANUMERICS,
    SOME_OUTPUT,
    UNKNOWN,
    has_any,
    leading,
    nth,
    words_of,
)
from advisor_gate.brief.kinds import Fact, FactKind, WarningKind
from advisor_gate.brief.outgoing import OutgoingCall
from advisor_gate.brief.pending import changes_on_disk
from advisor_gate.brief.push_facts import request_facts
from advisor_gate.brief.repository import remote_urls
from advisor_gate.brief.secrets import SECRET_FILE, looks_secret, private_words_in, scan_changes
from advisor_gate.policy.findings import Finding
from advisor_gate.policy.posts import Post, repository_name
from advisor_gate.policy.tool_matching import tool_options
from advisor_gate.shell.walker import GARBLED

REPOSITORY = FactKind("Repository: {items}")
POSTED_FILE = FactKind("Text to be posted, from {items}")
ATTACHED = FactKind("It uploads: {paths}")
TEXT_UNKNOWN = FactKind(
    "Some text, in {items}, is not known until the command runs, and was not scanned."
)
REPLACES_BODY = FactKind(
    "It REPLACES the whole body. Read the present one first, and keep what still holds."
)
CHECK_CLAIMS = FactKind("Check each claim in the text against the code.", renews_block=False)
MERGES = FactKind("As last seen, that branch or tag is at: {items}")
CHECKED_OUT = FactKind(
    "Checked out here, which may not be what it acts on: {items}", renews_block=False
)
POSTED_CREDENTIAL = WarningKind(
    "credential", "is a credential in the text to be posted", "Take it out."
)
POSTED_WORD = WarningKind("private", "is a private word in the text to be posted", "Take it out.")
BACKTICKS = WarningKind(
    "garbled",
    "in the text will be run by the shell, not posted",
    "Use single quotes, or a heredoc with a quoted delimiter.",
)
SECRET_VARIABLE = WarningKind(
    "credential",
    "will be replaced by its value in the posted text",
    "Put the text in single quotes.",
)
LITERAL_NAME = WarningKind(
    "garbled",
    "will be posted as that name, not as the file's text",
    "Use `--body-file`, or `-F body=@FILE`.",
)
UNPUSHED_FIX = WarningKind(
    "unpushed-fix",
    "says that something is fixed or pushed, but the branch has {about}",
    "Push the fix first.",
)
SECRET_WORDS = {"token", "secret", "password", "passwd", "pat", "apikey"}
CLAIM = r"""(?imx)
    ^(?!>) [^\n]*?                                                      # not in a quotation
    ( (^|[.!,:;=—–"*-]) \s* (resolved\ in|done\ in\ [0-9a-f]{7,}|fixed|pushed|addressed)    # a sentence starts so
    | (\b(I|we|have|has\ been|now|just|and|is|are)|'ve|'s) \ (fixed|pushed|addressed)
    | should\ be\ fixed\ now
    ) \b (?![- ](width|size|point)|\ by\ \#) (?![^.\n]*\?)              # but no compound, other request or question
"""


def forge_remote(git: Git, folder: str, repository: str) -> tuple[str, str]:
    """The remote, if there is one, and the repository that gh would work on."""
    settings = git.settings(folder)
    names = {remote: repository_name(url) for remote, url in remote_urls(settings).items()}
    chosen = [key[7:-12] for key, _ in settings if key.endswith(".gh-resolved")]
    for remote in (*chosen, "upstream", "github", "origin", *names):
        if remote in names and repository in ("", names[remote]):
            return remote, names[remote]
    return "", repository


def text_warnings(outgoing: OutgoingCall, post: Post, text: str) -> Iterator[Fact]:
    yield from (Fact(POSTED_CREDENTIAL, kind, detail=value) for kind, value in credentials_in(text))
    yield from (Fact(POSTED_WORD, word) for word in private_words_in(text, outgoing.private))
    yield from (Fact(LITERAL_NAME, "@" + name) for name in post.literal_names)
    if GARBLED in text:
        yield Fact(BACKTICKS, "backticks")
    for unknown in text.split(UNKNOWN)[1:]:
        name = leading(ALPHANUMERICS + "_", unknown)
        words = words_of(name)
        if nth(words, -1) in SECRET_WORDS or (
            nth(words[1:], -1) == "key" and words[-2] not in ("issue", "jira", "cache")
        ):
            yield Fact(SECRET_VARIABLE, "$" + name)


def claim_warning(outgoing: OutgoingCall, text: str) -> Iterator[Fact]:
    """An earlier push on the same line sends the commits, and what it commits first."""
    if not has_any(text.lower(), ("fixed", "pushed", "addressed", "resolved in", "done in")):
        return
    git, folder = outgoing.git, outgoing.folder
    pushes = bool(outgoing.earlier.doing("push"))
    if not re.search(CLAIM, text) or (pushes and outgoing.commits):
        return
    if not pushes and git.commits(folder, "HEAD", "--not", "--remotes"):
        yield Fact(UNPUSHED_FIX, "comment", "unpushed commits")
    elif git.status(folder, "-uno"):
        yield Fact(UNPUSHED_FIX, "comment", "uncommitted edits")


def text_facts(outgoing: OutgoingCall, post: Post, is_here: bool) -> Iterator[Fact]:
    step = outgoing.step
    texts = (
        {} if step.host else {path: outgoing.walker.files.read_fully(path) for path in post.files}
    )
    if nth(step.args) == "secret" or "/secrets/" in " ".join(
        step.args
    ):  # its value is meant to go out
        yield from (Fact(POSTED_FILE, base_name(path), detail=text) for path, text in texts.items())
        return
    for path in post.files:
        name, text = path.removeprefix(step.folder + "/"), texts.get(path, "")
        if not text or text.startswith(SOME_OUTPUT):
            yield Fact(TEXT_UNKNOWN, name)
        elif looks_secret(path, text):
            yield Fact(SECRET_FILE, name, detail=text)
        else:
            yield Fact(POSTED_FILE, f"{name}: {text}" if post.verb else name, detail=text)
    if SOME_OUTPUT in post.text:
        yield Fact(TEXT_UNKNOWN, "its arguments")
    text = "\n".join([post.text, *texts.values()])
    yield from text_warnings(outgoing, post, text)
    if is_here and post.verb in ("comment", "close"):
        yield from claim_warning(outgoing, text)


def attachment_facts(outgoing: OutgoingCall, post: Post) -> Iterator[Fact]:
    """Each file that a glob or a `file#label` names."""
    names = []
    for word in post.attachments:
        pattern = word if file_status(resolve(outgoing.folder, word)) else word.partition("#")[0]
        found = (
            glob.glob(resolve(glob.escape(outgoing.folder), pattern))
            if UNKNOWN not in outgoing.folder + word
            else []
        )
        names += [path.removeprefix(outgoing.folder + "/") for path in sorted(found)] or [pattern]
    names = [name for name in names if name != "-"]
    for change in (
        changes := list(changes_on_disk(outgoing.folder, dict.fromkeys(names, "R"), outgoing))
    ):
        is_known = (change.text or change.size) and not outgoing.step.host
        yield Fact(ATTACHED if is_known else TEXT_UNKNOWN, change.path, detail=change.content())
    yield from scan_changes(changes, outgoing)


def merge_facts(
    outgoing: OutgoingCall, remote: str, named: str, is_release: bool
) -> Iterator[Fact]:
    """What is merged or released, where the call names a branch or a tag. A pull request's number says nothing here."""
    repository, git = outgoing.repository(), outgoing.git
    branch = named or repository.branch()
    refs = [
        f"refs/remotes/{repository.usual_remote()}/{branch}",
        "refs/heads/" + branch,
        "refs/tags/" + branch,
    ]
    if known := [repository.refs[ref] for ref in refs if ref in repository.refs]:
        yield from (
            Fact(MERGES, commit) for commit in git.commits(outgoing.folder, "--no-walk", known[0])
        )
    elif is_release or repository.branch() not in repository.default_branches(remote):
        yield from (
            Fact(CHECKED_OUT, commit)
            for commit in git.commits(outgoing.folder, "--no-walk", "HEAD")
        )


def opens_request(finding: Finding) -> bool:
    return finding.step.program in ("gh", "glab") and bool(
        finding.post and (finding.post.noun, finding.post.verb) == ("pr", "create")
    )


def post_facts(outgoing: OutgoingCall, finding: Finding, post: Post) -> Iterator[Fact]:
    step, action = finding.step, finding.action[1:]
    remote, repository = forge_remote(outgoing.git, outgoing.folder, post.repository)
    if (
        repository
        and finding.rule == "forge"
        and nth(action) not in ("gist", "repo", "ssh-key", "gpg-key", "project")
    ):
        yield Fact(REPOSITORY, repository)
    yield from text_facts(outgoing, post, is_here=bool(remote) and finding.rule == "forge")
    if post.attachments:
        yield from attachment_facts(outgoing, post)
    if post.files or post.verb in ("comment", "message", "create", "edit", "review"):
        yield Fact(CHECK_CLAIMS)
    if (
        post.verb == "edit"
        and action[1:] == ["edit"]
        and tool_options(step).has("-b --body -F --body-file")
    ):
        yield Fact(REPLACES_BODY)
    is_release = action[:2] == ["release", "create"]
    if opens_request(finding):
        yield from request_facts(outgoing, remote)
    elif is_release or (
        post.verb == "merge" and step.program in ("gh", "glab") and action != ["api"]
    ):
        yield from merge_facts(outgoing, remote, nth(tool_options(step).operands, 2), is_release)
