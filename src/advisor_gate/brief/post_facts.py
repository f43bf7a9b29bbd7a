"""What the reviewer is shown of a pull request, a comment, a release or a message."""

lazy import re
lazy from collections.abc import Iterator

from advisor_gate.base.credentials import credentials_in
from advisor_gate.base.files import base_name, is_file, modified_at, resolve
from advisor_gate.base.git import Git
from advisor_gate.base.text import (
    BACKTICK_OUTPUT,
    SHORT_OUTPUT,
    UNKNOWN,
    has_any,
    is_among,
    nth,
    words_of,
)
from advisor_gate.brief.kinds import Fact, unread
from advisor_gate.brief.outgoing import OutgoingCall
from advisor_gate.brief.push_facts import request_facts
from advisor_gate.brief.repository import remote_urls
from advisor_gate.brief.secrets import looks_secret, private_words_in
from advisor_gate.brief.sentences import (
    ATTACHED,
    BACKTICKS,
    CHECK_CLAIMS,
    CHECKED_OUT,
    LITERAL_NAME,
    LITERAL_NEWLINE,
    MERGES,
    POSTED_CREDENTIAL,
    POSTED_FILE,
    POSTED_WORD,
    RECIPIENTS,
    REPLACES_BODY,
    REPOSITORY,
    SECRET_FILE,
    SECRET_VARIABLE,
    UNPUSHED_COMMITS,
    UNPUSHED_FIX,
)
from advisor_gate.brief.uploads import matching_paths, unseen_writes, upload_warnings
from advisor_gate.policy.findings import Finding
from advisor_gate.policy.posts import Post, repository_name
from advisor_gate.policy.tool_matching import tool_options

WRITE_IT_FIRST = "Write the text to a file in an earlier call, and post that file"
# Letters between NULs are no variables, but a file in UTF-16.
UNKNOWN_NAME = r"\0(\w{2,100}|\w(?!\0)|)"
# These two match a variable's name, in lower case with spaces between its words.
SECRET_NAME = r"(.* )?(token|secret|password|passwd|pat|apikey)|.*(?<!issue)(?<!jira)(?<!cache) key"
LABEL_NAME = r"file\d+|(.* )?(version|tag|sha|commit|branch|date|number|id|(issue|jira) key)"
# Where `\n` is meant as it stands: in code, in a Windows path, or as a word of its own.
QUOTED_NEWLINE = (
    r"""(?s)```.*?(?:```|\Z)|`[^`]*`|\b[A-Z]:\\\S*|(?<=[ "'(])(?:\\r)?\\n(?=[ "'),.]|\Z)"""
)
JSON_OR_GRAPHQL = r'\{ ?["\n]|\A\s*mutation\b'
SECRET_ROUTES = """*/actions/secrets/* */codespaces/secrets/* */dependabot/secrets/*
    */environments/*/secrets/*"""
CLAIM_WORDS = ("fixed", "pushed", "addressed", "resolved in", "done in")
CLAIM = r"""(?imx)
    ^(?!>) [^\n]*?                                  # not in a quotation
    ( (^|[.!,:;=—–"*-]) [ \t]*+                     # a sentence starts with the claim
      (resolved\ in | done\ in\ [0-9a-f]{7,} | fixed | pushed | addressed)
    | (\b(I|we|have|has\ been|now|just|and|is|are)|'ve|'s) \ (fixed|pushed|addressed)
    | should\ be\ fixed\ now
    ) \b
    (?![- ](width|size|point) | \ by\ \#)           # no compound, and no other request
    (?![^.\n]{0,300}\?)                             # no question
"""


def forge_remote(git: Git, folder: str, repository: str) -> tuple[str, str]:
    """Return the remote, if there is one, and the repository that gh would work on."""
    settings = git.settings(folder)
    names = {remote: repository_name(url) for remote, url in remote_urls(settings).items()}
    chosen = [remote for remote in names if f"remote.{remote}.gh-resolved" in dict(settings)]
    for remote in (*chosen, "upstream", "github", "origin", *names):
        if remote in names and repository in ("", names[remote]):
            return remote, names[remote]
    return "", repository


def unknown_text_warnings(text: str) -> Iterator[Fact]:
    """Warn of each part of a text that the shell fills in only when the command runs."""
    if UNKNOWN not in text:
        return
    if BACKTICK_OUTPUT in text:
        yield Fact(BACKTICKS, "backticks")
    text = text.replace(BACKTICK_OUTPUT, "").replace(SHORT_OUTPUT, "")
    for name in re.findall(UNKNOWN_NAME, text):
        words = " ".join(words_of(name))
        if re.fullmatch(SECRET_NAME, words):
            yield Fact(SECRET_VARIABLE, "$" + name)
        elif not re.fullmatch(LABEL_NAME, words):
            subject = "$" + name if name else "command output"
            yield unread(subject, "its text is not known until the line runs", WRITE_IT_FIRST)


def has_literal_newline(body: str) -> bool:
    """Tell whether a body has `\\n` where its writer meant a line break."""
    if "\\n" not in body or re.search(JSON_OR_GRAPHQL, body):
        return False
    # Whoever uses real line breaks too is more likely to quote a single one on purpose.
    sign = "\\n\\n" if "\n" in body.strip() else "\\n"
    return sign in re.sub(QUOTED_NEWLINE, "", body)


def claim_facts(outgoing: OutgoingCall, text: str) -> Iterator[Fact]:
    """Point out a comment that says "fixed" while the fix may still be only here."""
    if not has_any(text.lower(), CLAIM_WORDS) or not re.search(CLAIM, text):
        return
    git, folder = outgoing.git, outgoing.folder
    if not outgoing.commits and git.statuses(folder, "-uno"):
        yield Fact(UNPUSHED_FIX, "comment")
    elif not outgoing.earlier.doing("push") and git.commits(folder, "HEAD", "--not", "--remotes"):
        yield Fact(UNPUSHED_COMMITS)


def posted_file_facts(outgoing: OutgoingCall, path: str, shows_text: bool) -> Iterator[Fact]:
    """Show a file whose text is posted, or warn that the gate has not read all of it."""
    files = outgoing.walker.files
    name = outgoing.step.scope.conceal(path.removeprefix(outgoing.step.folder + "/"))
    text = files.read_fully(path)
    for source in [path, *files.quoted_in(files.read(path))]:
        yield from unseen_writes(outgoing, source, name, is_text=True)
        if outgoing.step.host or not (files.read(source) or is_file(source)):
            yield unread(name, "the gate cannot find that file", WRITE_IT_FIRST)
        elif files.is_cut(source):
            yield unread(name, "it is too long to read in full", "Post a shorter text")
    if looks_secret(path, text):
        yield Fact(SECRET_FILE, name, detail=text)
    else:
        shown = f"{name}: {outgoing.step.scope.conceal(text)}" if shows_text else name
        yield Fact(POSTED_FILE, shown, detail=text)


def text_facts(
    outgoing: OutgoingCall, post: Post, paths: list[str], is_here: bool
) -> Iterator[Fact]:
    """Scan a post's text, which is given inline and in the files at these paths."""
    step = outgoing.step
    texts = list(map(outgoing.walker.files.read_fully, paths))
    is_secret_route = not post.bodies and any(is_among(arg, SECRET_ROUTES) for arg in step.args)
    if nth(step.args) == "secret" or is_secret_route:
        # A secret's value is meant to go out.
        for path, text in zip(paths, texts):
            yield Fact(POSTED_FILE, base_name(path), detail=text)
        return
    for path in paths:
        yield from posted_file_facts(outgoing, path, shows_text=bool(post.verb))
    yield from unknown_text_warnings("\n".join([*post.bodies, *texts]))
    text = "\n".join([post.text, *texts])
    yield from (Fact(POSTED_CREDENTIAL, kind, detail=value) for kind, value in credentials_in(text))
    yield from (Fact(POSTED_WORD, word) for word in private_words_in(text, outgoing.private))
    yield from (Fact(LITERAL_NAME, "@" + name) for name in post.literal_names)
    if any(map(has_literal_newline, post.bodies)):
        yield Fact(LITERAL_NEWLINE, "backslash-n")
    if is_here and post.verb in ("comment", "close"):
        yield from claim_facts(outgoing, text)


def attached_paths(outgoing: OutgoingCall, post: Post) -> Iterator[str]:
    """Yield each file that an attachment names, as a path, a glob or `file#label`."""
    folder = outgoing.folder
    for word in post.attachments:
        name = word.partition("#")[0]
        if name != "-":
            found = matching_paths(folder, word) or matching_paths(folder, name)
            yield from found or [resolve(folder, name)]


def merge_facts(
    outgoing: OutgoingCall, remote: str, named: str, is_release: bool
) -> Iterator[Fact]:
    """Show the commit that is merged or released. A pull request's number names none here."""
    repository = outgoing.repository()
    branch = named or repository.branch()
    folders = (f"remotes/{repository.usual_remote()}", "heads", "tags")
    tips = [repository.refs.get(f"refs/{folder}/{branch}") for folder in folders]
    tip = next(filter(None, tips), "")
    if remote and (tip or is_release):  # with no remote, it acts on another repository
        for commit in outgoing.git.commits(outgoing.folder, "--no-walk", tip or "HEAD"):
            yield Fact(MERGES if tip else CHECKED_OUT, commit)


def opens_request(finding: Finding) -> bool:
    """Tell whether a call of gh or glab opens a pull request."""
    post = finding.post
    creates = post is not None and (post.noun, post.verb) == ("pr", "create")
    return creates and finding.step.program in ("gh", "glab")


def post_facts(outgoing: OutgoingCall, finding: Finding, post: Post) -> Iterator[Fact]:
    """Yield the facts and the warnings of anything that is posted or sent to people."""
    step, action = finding.step, finding.action[1:]
    is_forge = "forge" in (finding.rule, finding.row.follows)
    remote, repository = forge_remote(outgoing.git, outgoing.folder, post.repository)
    if is_forge and repository and nth(action) not in "gist repo ssh-key gpg-key project".split():
        yield Fact(REPOSITORY, step.scope.conceal(repository))
    yield from (Fact(RECIPIENTS, step.scope.conceal(name)) for name in post.recipients)
    attached = list(attached_paths(outgoing, post))
    # The text of an attachment that the line writes is known from the line, not from the disk.
    outputs = {path for earlier in outgoing.walker.before(step) for path in earlier.outputs}
    written = [path for path in attached if path in outputs]
    yield from text_facts(outgoing, post, [*post.files, *written], bool(remote) and is_forge)
    on_disk = [path for path in attached if path not in outputs]
    for path in on_disk:
        name = path.removeprefix(outgoing.folder + "/")
        yield Fact(ATTACHED, name, detail=str(modified_at(path)))
        yield from unseen_writes(outgoing, path, "attachments")
    yield from upload_warnings(outgoing, on_disk)
    if post.files or post.verb in ("comment", "message", "create", "edit", "review"):
        yield Fact(CHECK_CLAIMS)
    if action[1:] == ["edit"] and post.noun and tool_options(step).has("-b --body -F --body-file"):
        yield Fact(REPLACES_BODY)
    is_release = action[:2] == ["release", "create"]
    is_merge = post.verb == "merge" and step.program in ("gh", "glab") and action != ["api"]
    if opens_request(finding):
        yield from request_facts(outgoing, remote)
    elif is_release or is_merge:
        yield from merge_facts(outgoing, remote, nth(tool_options(step).operands, 2), is_release)
