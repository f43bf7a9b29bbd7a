"""Where a call of gh or glab posts, and what; and which calls notify nobody."""

from __future__ import annotations

from advisor_gate.base.files import base_name, resolve
from advisor_gate.base.stand_ins import json_object, string
from advisor_gate.base.text import UNKNOWN, by_name, is_among, nth
from advisor_gate.policy.posts import NOUNS, Post, literal_names, posted_files, repository_name
from advisor_gate.policy.tool_matching import tool_options
from advisor_gate.shell.invocations import Invocation
from advisor_gate.shell.options import Options
from advisor_gate.shell.walker import Walker

API_FIELDS = "-f --raw-field -F --field --form"
API_OPTIONS = API_FIELDS + " -X --method -H --header --input -q --jq -t --template -p --preview --cache --hostname"


def api_method(call: Invocation) -> str:
    """The method of `gh api` or `glab api`, where a field implies POST."""
    options = Options(call.args, API_OPTIONS)
    return options.value("-X --method").upper() or ("POST" if options.has(API_FIELDS + " --input") else "GET")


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


API_VERBS = by_name(
    {
        """POST comments, POST replies, POST notes, addComment, addPullRequestReviewThreadReply,
        addDiscussionComment""": "comment",
        """POST issues, PATCH issues, PATCH pulls, PATCH comments, PUT issues, PUT merge_requests, PUT notes,
        createIssue, updateIssue, closeIssue, updateIssueComment, updatePullRequest, closePullRequest,
        markPullRequestReadyForReview""": "edit",
        "PUT merge, mergePullRequest": "merge",
    }
)
VERB_ALIASES = {"new": "create", "note": "comment", "update": "edit", "accept": "merge"}


def command_post(call: Invocation, words: list[str], walker: Walker) -> Post:
    """A call of gh or glab other than `api`."""
    options = tool_options(call)
    operands = options.operands[len(words) :]
    address = nth(operands) if "://" in nth(operands) else options.value("-R --repo") or call.scope.value("GH_REPO")
    noun = NOUNS.get(words[0], "")
    verb = VERB_ALIASES.get(words[1], words[1]) if noun or words[0] == "discussion" else ""
    if verb == "review" and not options.has("-a --approve -r --request-changes"):
        verb = "comment"
    if (
        verb != "merge"
        and options.has("--delete-last --delete --delete-branch")
        or verb == "close"
        and "-d" in call.args
    ):
        verb = "delete"
    attachments = []
    if words[0] in ("gist", "snippet", "release") and words[1] in ("create", "new", "upload"):
        attachments = operands[1:] if words[0] == "release" else operands  # after the tag
    text = "\n".join([*call.args, call.stdin])
    files = posted_files(options.values("-F --body-file --notes-file --env-file --add"), text, call, walker)
    names = literal_names(options.values("-b --body --notes -n -c --comment -m --message"), call)
    return Post(noun, verb, repository_name(address), text, files, attachments, names)


def api_route(call: Invocation) -> str:
    return nth(Options(call.args, API_OPTIONS).operands, 1).strip("/")


def api_post(call: Invocation, walker: Walker) -> Post | None:
    """None where a call of `gh api` or `glab api` only reads, or notifies nobody."""
    options = Options(call.args, API_OPTIONS)
    route, method = api_route(call), api_method(call)
    if method in ("GET", "HEAD", "OPTIONS") or is_among(route, QUIET_ROUTES):
        return None
    fields = options.values(API_FIELDS)
    names = options.values("--input") + [field.partition("=@")[2] for field in options.values("-F --field --form")]
    text = "\n".join([*fields, call.stdin])
    files = posted_files(names, text, call, walker)
    # A new review with no event is not submitted.
    is_pending = "event=" not in text and "event:" not in text and not options.has("--input")
    last_name = nth([name for name in route.partition("?")[0].split("/") if name.isidentifier()], -1)
    actions = {f"{method} {last_name}"}
    if base_name(route) == "graphql":
        actions = mutations_in(graphql_document(call, options, walker))
    actions -= QUIET_ACTIONS | (REVIEW_ACTIONS if is_pending else set())
    if not actions or text.strip() in ("resolved=true", "resolved=false"):
        return None
    place = route.partition("repos/")[2].split("/")[:2] + route.partition("projects/")[2].split("/")[:1]
    repository = "/".join(filter(None, place)).lower()
    verb = min(API_VERBS.get(action, "") for action in actions)
    raw = literal_names((field.partition("=")[2] for field in options.values("-f --raw-field")), call)
    return Post("", verb, "" if repository.startswith(("{", ":")) else repository, text, files, literal_names=raw)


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
