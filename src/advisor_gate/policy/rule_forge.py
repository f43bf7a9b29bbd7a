"""The rules `forge` and `comment`: what a call to GitHub or GitLab posts, if anything."""

lazy import re

from advisor_gate.base.text import UNKNOWN, by_name, has_any, is_among, nth, split_at
from advisor_gate.policy.http import HttpCall
from advisor_gate.policy.posts import NOUNS, Post, literal_names, posted_files, repository_name
from advisor_gate.policy.tool_matching import tool_options
from advisor_gate.shell.invocations import Invocation
from advisor_gate.shell.options import Options, sure_operands
from advisor_gate.shell.parser import unescape
from advisor_gate.shell.walker import Walker

# Routes that only render, react, triage, rerun or draft.
QUIET_ROUTES = """*markdown */reactions */reactions/* */award_emoji */award_emoji/*
    */issues/*/labels* */issues/*/assignees */rerun */rerun-failed-jobs */draft_notes
    */discussions/*resolved=*"""
# An action is what an API call does: a GraphQL mutation, or a method and the end of a route.
QUIET_ACTIONS = set(
    """resolveReviewThread unresolveReviewThread addReaction removeReaction
    addPullRequestReviewThread""".split()
)
REVIEW_ACTIONS = {"POST reviews", "addPullRequestReview"}
# Each action's rule and verb. Any other action falls under `forge`.
API_ACTIONS = by_name(
    {
        """POST comments, POST replies, POST notes, POST discussions, addComment,
        addPullRequestReviewThreadReply, addPullRequestReviewComment,
        addDiscussionComment""": ("comment", "comment"),
        """POST issues, PATCH issues, PATCH comments, PUT issues, PUT notes, createIssue,
        updateIssue, closeIssue, reopenIssue, updateIssueComment,
        createDiscussion""": ("comment", "edit"),
        """PATCH pulls, PUT merge_requests, updatePullRequest, closePullRequest,
        markPullRequestReadyForReview""": ("forge", "edit"),
        "PUT merge, mergePullRequest": ("forge", "merge"),
    }
)
GRAPHQL_TOKEN = r'''(?sx)
    """.*?""" | "(?:\\.|[^"\\])*+"? | \#[^\n]* | \w++\s*+:   # skip strings, comments and labels
    | ( [\w\0]+ | [{}()] )
'''
# A mutated field is at depth 1. Parentheses count twice, so that nothing inside them is.
GRAPHQL_DEPTHS = {"{": 1, "}": -1, "(": 2, ")": -2}
# Options that say where a post goes or comes from. Their values are not posted.
PLACE_OPTIONS = "-R --repo -F --body-file --notes-file -B --base -H --head --source".split()
BODY_OPTIONS = """-b --body -t --title --notes -n -c --comment -m --message -d --description --desc
    --subject"""
VERB_ALIASES = {"new": "create", "note": "comment", "update": "edit", "accept": "merge"}


def command_post(step: Invocation, words: list[str], walker: Walker) -> Post:
    """Return what a call of gh or glab, other than `api`, posts. `words` are its subcommands."""
    options = tool_options(step)
    operands = options.operands[len(words) :]
    address = options.value("-R --repo") or step.scope.value("GH_REPO")
    if operands and ("://" in operands[0] or words[0] == "repo"):
        address = operands[0]
    verb = command_verb(step, words, options)
    values = [value for name, value in options.given if name not in PLACE_OPTIONS]
    text = "\n".join(
        [*values, *(word for word in operands if word != address or words[0] == "repo"), step.stdin]
    )
    file_names = options.values("-F --body-file --notes-file --env-file --add")
    bodies = options.values(BODY_OPTIONS)
    uploads = options.values("--attach") + uploaded_operands(step, words, operands)
    if "-" in file_names + uploads or (words[:2] == ["gist", "create"] and not uploads):
        bodies.append(step.stdin)
    is_comment = verb == "comment" or (
        is_among(words[0], "issue discussion") and is_among(verb, "create edit close reopen")
    )
    return Post(
        "comment" if is_comment else "forge",
        verb,
        text,
        noun=NOUNS.get(words[0], ""),
        repository=repository_name(address),
        bodies=bodies,
        files=posted_files(file_names, text, step, walker),
        attachments=uploads,
        literal_names=literal_names(bodies, step),
    )


def command_verb(step: Invocation, words: list[str], options: Options) -> str:
    """Return what a command does to a pull request, an issue or a discussion, or else ""."""
    verb = VERB_ALIASES.get(words[1], words[1])
    deletes = options.has("--delete-last --delete --delete-branch")
    if (deletes and verb != "merge") or (verb == "close" and "-d" in step.args):
        return "delete"
    if verb == "review" and not options.has("-a --approve -r --request-changes"):
        return "comment"
    return verb if words[0] in (*NOUNS, "discussion") else ""


def uploaded_operands(step: Invocation, words: list[str], operands: list[str]) -> list[str]:
    """Return the operands that name the files of a gist, a snippet or a release."""
    noun, verb = words[:2]
    if noun not in ("gist", "snippet", "release") or not is_among(verb, "create new upload edit"):
        return []
    if noun == "release" or verb == "edit":
        operands = operands[1:]  # after the tag or the id
    sure = sure_operands(step.args)
    return [word for word in operands if word in sure or (has_any(word, "./*") and " " not in word)]


def api_post(http: HttpCall, step: Invocation, walker: Walker) -> Post | None:
    """Return what a request to a forge's API posts, or None if it reads or notifies nobody."""
    route = http.forge_route()
    if not http.writes or is_among(route, QUIET_ROUTES):
        return None
    text = "\n".join([*http.fields, step.stdin])
    files = posted_files(http.files, text, step, walker)
    last_name = nth(list(filter(str.isidentifier, route.partition("?")[0].split("/"))), -1)
    actions = {f"{http.method} {last_name}"}
    if last_name == "graphql":
        inputs = "".join(walker.files.read(path, step.host) for path in files) + step.stdin
        actions = mutations_in(graphql_document(inputs, http))
    words = split_at('{}":=,()', text)
    is_body_in_file = (http.files and not http.fields) or text.startswith("@")
    if "event" not in words and not is_body_in_file:
        actions -= REVIEW_ACTIONS  # a review without an event stays a draft
    actions -= QUIET_ACTIONS
    if not actions or " ".join(words) in ("resolved true", "resolved false"):
        return None
    if actions <= REVIEW_ACTIONS and "event COMMENT" in " ".join(words):
        actions = {"addComment"}
    kinds = {API_ACTIONS.get(action, ("forge", "")) for action in actions}
    rule, verb = kinds.pop() if len(kinds) == 1 else ("forge", "")
    raw_values = (field.partition("=")[2] for field in http.raw_fields)
    return Post(
        rule,
        verb,
        text,
        repository=routed_repository(route),
        bodies=http.bodies,
        files=files,
        literal_names=literal_names(raw_values, step),
    )


def routed_repository(route: str) -> str:
    """Return the repository that an API route names, or "" for a placeholder such as `{owner}`."""
    github = route.partition("repos/")[2].split("/")[:2]
    gitlab = route.partition("projects/")[2].split("/")[0]
    name = ("/".join(github) or gitlab).lower().replace("%2f", "/")
    return "" if name.startswith(("{", ":")) else name


def graphql_document(inputs: str, http: HttpCall) -> str:
    """Return a request's query. It is a field or JSON, given inline or in the call's `inputs`."""
    text = nth([field for field in http.fields if field.startswith(("query=", "{"))])
    text = text.removeprefix("query=")
    if not text or text.startswith(("@", UNKNOWN + "file")):
        text = inputs
    if '"query"' in text:
        text = unescape(text.partition('"query"')[2].lstrip(' :"'))
    return text or UNKNOWN


def mutations_in(document: str) -> set[str]:
    """Return the fields that a GraphQL document mutates. UNKNOWN could be any of them."""
    if "mutation" not in document:
        return {UNKNOWN} if document.lstrip().startswith(UNKNOWN) else set()
    fields = set()
    operation = ""
    depth = 0
    for token in re.findall(GRAPHQL_TOKEN, document):
        depth += GRAPHQL_DEPTHS.get(token, 0)
        if not depth:
            operation = "" if token == "}" else operation or token
        elif depth == 1 and operation == "mutation":
            fields.add(token)
    return fields - {"", *GRAPHQL_DEPTHS}
