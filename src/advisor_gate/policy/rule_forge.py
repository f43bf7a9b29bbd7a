"""The rule `forge`: what a call to GitHub or GitLab posts, and which calls notify nobody."""

lazy import re
lazy from collections.abc import Iterator

from advisor_gate.base.text import UNKNOWN, by_name, has_any, is_among, nth, split_at
from advisor_gate.policy.findings import Context, Finding
from advisor_gate.policy.http import HttpCall
from advisor_gate.policy.posts import NOUNS, Post, literal_names, posted_files, repository_name
from advisor_gate.policy.tool_matching import tool_options
from advisor_gate.shell.invocations import Invocation
from advisor_gate.shell.options import sure_operands
from advisor_gate.shell.parser import unescape
from advisor_gate.shell.walker import Walker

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
PLACE_OPTIONS = (
    "-R --repo -F --body-file --notes-file -B --base -H --head --source".split()
)  # they are not posted
VERB_ALIASES = {"new": "create", "note": "comment", "update": "edit", "accept": "merge"}


def command_post(step: Invocation, words: list[str], walker: Walker) -> Post:
    """A call of gh or glab other than `api`."""
    options = tool_options(step)
    operands = options.operands[len(words) :]
    address = (
        nth(operands)
        if "://" in nth(operands)
        else options.value("-R --repo") or step.scope.value("GH_REPO")
    )
    noun = NOUNS.get(words[0], "")
    verb = VERB_ALIASES.get(words[1], words[1]) if noun or words[0] == "discussion" else ""
    if verb == "review" and not options.has("-a --approve -r --request-changes"):
        verb = "comment"
    if (verb != "merge" and options.has("--delete-last --delete --delete-branch")) or (
        verb == "close" and "-d" in step.args
    ):
        verb = "delete"
    attachments = []
    if words[0] in ("gist", "snippet", "release") and words[1] in (
        "create",
        "new",
        "upload",
        "edit",
    ):
        sure = sure_operands(step.args)
        given = (
            operands[1:] if words[0] == "release" or words[1] == "edit" else operands
        )  # after the tag or id
        attachments = [
            word for word in given if word in sure or (has_any(word, "./*") and " " not in word)
        ]
    values = [value for name, value in options.given if name not in PLACE_OPTIONS]
    text = "\n".join([*values, *(word for word in operands if word != address), step.stdin])
    files = posted_files(
        options.values("-F --body-file --notes-file --env-file --add"), text, step, walker
    )
    names = literal_names(options.values("-b --body --notes -n -c --comment -m --message"), step)
    return Post(noun, verb, repository_name(address), text, files, attachments, names)


def api_post(http: HttpCall, step: Invocation, walker: Walker) -> Post | None:
    """None where a request to a forge only reads, or notifies nobody."""
    route = http.forge_route()
    text = "\n".join([*http.fields, step.stdin])
    files = posted_files(http.files, text, step, walker)
    last_name = nth(
        [name for name in route.partition("?")[0].split("/") if name.isidentifier()], -1
    )
    if last_name == "graphql":
        actions = mutations_in(
            graphql_document(
                [*(walker.files.read(path, step.host) for path in files), step.stdin], http
            )
        )
    else:
        actions = set() if is_among(route, QUIET_ROUTES) else {f"{http.method} {last_name}"}
    words = split_at('{}":=,(', text)
    is_pending = "event" not in words and not (
        (http.files and not http.fields) or text.startswith("@")
    )  # a review
    actions -= QUIET_ACTIONS | (REVIEW_ACTIONS if is_pending else set())
    if not actions or words in (["resolved", "true"], ["resolved", "false"]):
        return None
    place = (
        route.partition("repos/")[2].split("/")[:2] + route.partition("projects/")[2].split("/")[:1]
    )
    repository = "/".join(filter(None, place)).lower()
    verbs = {API_VERBS.get(action, "") for action in actions}
    verb = verbs.pop() if len(verbs) == 1 else ""
    names = literal_names((field.partition("=")[2] for field in http.raw_fields), step)
    return Post(
        "",
        verb,
        "" if repository.startswith(("{", ":")) else repository,
        text,
        files,
        literal_names=names,
    )


def graphql_document(inputs: list[str], http: HttpCall) -> str:
    """The query, from a field or from JSON, either of which may come from the call's files or its input."""
    text = nth([field for field in http.fields if field.startswith(("query=", "{"))]).removeprefix(
        "query="
    )
    if not text or text.startswith(("@", UNKNOWN + "file")):
        text = "".join(inputs)
    _, is_json, query = text.partition('"query"')
    return (unescape(query.lstrip(' :"')) if is_json else text) or UNKNOWN


def mutations_in(document: str) -> set[str]:
    """The fields that a GraphQL document mutates. UNKNOWN stands for a part that could be any mutation."""
    if "mutation" not in document:
        return {UNKNOWN} if document.lstrip().startswith(UNKNOWN) else set()
    fields = set()
    operation = ""
    depth = 0
    steps = {
        "{": 1,
        "}": -1,
        "(": 2,
        ")": -2,
    }  # a field is at depth 1, and nothing in parentheses can be
    for token in re.findall(
        r'''(?s)""".*?"""|"(?:\\.|[^"\\])*"|#[^\n]*|\w+\s*:|([\w\0]+|[{}()])''', document
    ):
        depth += steps.get(token, 0)
        if not depth:
            operation = "" if token == "}" else operation or token
        elif depth == 1 and operation == "mutation":
            fields.add(token)
    return fields - {"", *steps}


def api_findings(context: Context, step: Invocation, http: HttpCall) -> Iterator[Finding]:
    if http.writes and (post := api_post(http, step, context.walker)):
        action = [step.program, "api"] if http.is_api else [step.program]
        target = f"{http.method} {http.forge_route().partition('?')[0]}"
        yield context.finding("forge", action, step, target=target, post=post)
