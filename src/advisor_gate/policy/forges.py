"""Where a call of gh or glab posts, and what; and which calls notify nobody."""

from __future__ import annotations

from typing import TYPE_CHECKING

from advisor_gate.base.files import base_name, resolve
from advisor_gate.base.masking import without_login
from advisor_gate.base.stand_ins import json_object, string
from advisor_gate.base.text import UNKNOWN, is_among, nth, split_at
from advisor_gate.policy.tool_matching import tool_options
from advisor_gate.shell.invocations import Invocation
from advisor_gate.shell.options import Options
from advisor_gate.shell.walker import Walker

if TYPE_CHECKING:
    from collections.abc import Sequence

API_FIELDS = "-f --raw-field -F --field --form"
API_OPTIONS = API_FIELDS + " -X --method -H --header --input -q --jq -t --template -p --preview --cache --hostname"


def api_method(call: Invocation) -> str:
    """The method of `gh api` or `glab api`, where a field implies POST."""
    options = Options(call.args, API_OPTIONS)
    return options.value("-X --method").upper() or ("POST" if options.has(API_FIELDS + " --input") else "GET")


NOUNS = {"pr": "pr", "mr": "pr", "issue": "issue"}
# Routes that only render, react, triage, rerun or draft.
QUIET_ROUTES = """*markdown|*/reactions|*/reactions/*|*/award_emoji|*/award_emoji/*|*/issues/*/labels*|\
*/issues/*/assignees|*/rerun|*/rerun-failed-jobs|*/draft_notes|*/discussions/*resolved=*"""
# What a call does: a GraphQL mutation, or a method and the end of a route.
QUIET_ACTIONS = {
    "resolveReviewThread",
    "unresolveReviewThread",
    "addReaction",
    "removeReaction",
    "addPullRequestReviewThread",
}
REVIEW_ACTIONS = {"POST reviews", "addPullRequestReview"}
COMMENT_ACTIONS = {
    "POST comments",
    "POST replies",
    "POST notes",
    "addComment",
    "addPullRequestReviewThreadReply",
    "addDiscussionComment",
}


class Post:
    def __init__(self, noun: str, repository: str, is_comment: bool, text: str, files: Sequence[str] = ()) -> None:
        self.noun = noun  # "pr", "issue", or "" for anything else
        self.repository = repository  # "" for that of the working folder
        self.is_comment = is_comment  # a new comment or reply, and nothing more
        self.text = text  # all that is given inline
        self.files = files  # whose text is posted


def repository_name(address: str) -> str:
    """`owner/name`, from that itself, a remote's URL, a page's URL or an API route."""
    names = split_at("/:", without_login(address).partition("/-/")[0].lower())
    for sign in ("pull", "pulls", "issues", "discussions"):
        names = names[: names.index(sign, 2)] if sign in names[2:] else names
    return "/".join(names[-2:]).removesuffix(".git")


def posted_files(names: list[str], text: str, call: Invocation, walker: Walker) -> list[str]:
    return [resolve(call.folder, name) for name in names if name not in ("", "-")] + walker.files_quoted_in(text)


def command_post(call: Invocation, words: list[str], walker: Walker) -> Post:
    """A call of gh or glab other than `api`."""
    options = tool_options(call)
    operands = options.operands[len(words) :]
    address = nth(operands) if "://" in nth(operands) else options.value("-R --repo") or call.scope.value("GH_REPO")
    names = options.values("-F --body-file --notes-file --env-file")
    if words[0] in ("gist", "snippet", "release"):
        names += [name for name in operands if walker.read(resolve(call.folder, name))]
    text = "\n".join([*call.args, call.stdin])
    files = posted_files(names, text, call, walker)
    is_comment = words[1] in ("comment", "note") and not options.has("--edit-last --delete-last --edit --delete")
    return Post(NOUNS.get(words[0], ""), repository_name(address), is_comment, text, files)


def api_route(call: Invocation) -> str:
    return nth(Options(call.args, API_OPTIONS).operands, 1).strip("/")


def api_post(call: Invocation, walker: Walker) -> Post | None:
    """None where a call of `gh api` or `glab api` only reads, or notifies nobody."""
    options = Options(call.args, API_OPTIONS)
    route, method = api_route(call), api_method(call)
    if method in ("GET", "HEAD", "OPTIONS") or is_among(route, QUIET_ROUTES):
        return None
    fields = options.values(API_FIELDS)
    names = options.values("--input") + [field.partition("=@")[2] for field in fields]
    text = "\n".join([*fields, call.stdin])
    files = posted_files(names, text, call, walker)
    # A new review with no event is not submitted.
    is_pending = "event=" not in text and "event:" not in text and not options.has("--input")
    actions = {f"{method} {base_name(route)}"}
    if base_name(route) == "graphql":
        actions = mutations_in(graphql_document(call, options, walker))
    actions -= QUIET_ACTIONS | (REVIEW_ACTIONS if is_pending else set())
    if not actions or text.strip() in ("resolved=true", "resolved=false"):
        return None
    place = route.partition("repos/")[2].split("/")[:2] + route.partition("projects/")[2].split("/")[:1]
    repository = "/".join(filter(None, place)).lower()
    return Post("", "" if repository.startswith(("{", ":")) else repository, actions <= COMMENT_ACTIONS, text, files)


def graphql_document(call: Invocation, options: Options, walker: Walker) -> str:
    body = options.value("--input")
    query = nth([field[6:] for field in options.values(API_FIELDS) if field.startswith("query=")])
    text = "@" + body if body else query
    text = call.stdin if text == "@-" else text
    for path in [resolve(call.folder, text[1:])] if text.startswith("@") else walker.files_quoted_in(text):
        text = walker.read(path, call.host)
    return (string(json_object(text).get("query")) if body else text) or UNKNOWN


def mutations_in(document: str) -> set[str]:
    """The fields that a GraphQL document mutates. UNKNOWN stands for a part that could be any mutation."""
    if "mutation" not in document:
        return {UNKNOWN} if document.lstrip().startswith(UNKNOWN) else set()
    import re

    fields = set()
    operation = ""
    depth = 0
    steps = {"{": 1, "}": -1, "(": 100, ")": -100}  # so that nothing in parentheses is at the depth of a field
    for token in re.findall(r'''(?s)""".*?"""|"(?:\\.|[^"\\])*"|#[^\n]*|\w+\s*:|([\w\0]+|[{}()])''', document):
        depth += steps.get(token, 0)
        if not depth:
            operation = "" if token == "}" else operation or token
        elif depth == 1 and operation == "mutation":
            fields.add(token)
    return fields - {"", *steps}
