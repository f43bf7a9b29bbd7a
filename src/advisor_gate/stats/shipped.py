"""What a call ships: its commits, or a post's title and text."""

import re
from typing import Any

from advisor_gate.base.fast_stdlib import json_object, string
from advisor_gate.base.text import UNKNOWN, nth
from advisor_gate.policy.client_tools import SHELL_TOOLS
from advisor_gate.policy.findings import Finding
from advisor_gate.policy.tools import TOOLS
from advisor_gate.session.transcript import Event
from advisor_gate.shell.invocations import Invocation
from advisor_gate.shell.options import Options
from advisor_gate.stats.reading import text_field
from advisor_gate.stats.records import Commits
from advisor_gate.stats.sentences import (
    COMMIT_ITEM,
    COMMITS_IN_LINE,
    COMMITS_LINE,
    POSTED_TEXT_LINE,
    RENEWED,
    SIZE_LINES,
    unescaped,
)

MAX_TEXT = 4000  # characters of a post or a review that a record keeps
TITLE_OPTIONS = "-t --title --subject"
BODY_OPTIONS = {"gh": "-b --body -c --comment -n --notes", "glab": "-m --message -d --description"}
BODY_FIELDS = ("body", "text", "message", "description")


def title_and_body(finding: Finding, call: Event) -> tuple[str, str]:
    """Only of what is written for people to read. The `--body` of `gh secret set` is the secret."""
    post, step = finding.post, finding.step
    is_release = finding.action[1:2] == ["release"]
    if not post or not (post.verb or is_release) or "secret" in " ".join(finding.action).lower():
        return "", ""
    if call.name not in SHELL_TOOLS:
        fields = call.input
    elif step.program in BODY_OPTIONS and finding.action[1:] != ["api"]:
        fields = option_fields(step, post.verb)
    else:
        fields = request_fields(post.text)
    names = (
        (*BODY_FIELDS, "content") if post.verb == "message" else BODY_FIELDS
    )  # elsewhere, that is a file's
    bodies = [known_text(fields.get(name)) for name in names]
    return known_text(fields.get("title")), next(filter(None, bodies), "")


def option_fields(step: Invocation, verb: str) -> dict[str, Any]:
    switches = (
        ("-c", "--comment") if "review" in step.command[:2] else ()
    )  # for `close` they take a text
    options = Options(
        [arg for arg in step.command if arg not in switches], TOOLS[step.program].value_options
    )
    names = BODY_OPTIONS[step.program]
    if verb != "comment":
        names = names.removeprefix("-m ")  # a milestone
    body = (
        step.stdin if options.value("-F --body-file --notes-file") == "-" else options.value(names)
    )
    return {"title": options.value(TITLE_OPTIONS), "body": body}


def request_fields(text: str) -> dict[str, Any]:
    """The fields of an API call or a webhook: `name=value` lines, or a JSON object."""
    fields: dict[str, Any] = dict(re.findall(r"(?m)^(\w+)=(?!@)(.*)", text))
    return fields | json_object(text[text.find("{") : text.rfind("}") + 1])


def known_text(value: object) -> str:
    text = string(value).strip()
    return "" if text.startswith(UNKNOWN) else text[:MAX_TEXT]


def posted_text(reason: str) -> str:
    """The start of a file whose text is posted. The stats open no file, but the denial quotes it."""
    found = POSTED_TEXT_LINE.search(reason)
    return unescaped(found[1]) if found else ""


def typed_subjects(call: Event) -> list[str]:
    """Of the commits that a line makes before it pushes, newest first. No denial has them."""
    steps = call.steps() if "commit" in text_field(call, "command") else []
    pushes = [index for index, step in enumerate(steps) if step.git_subcommand == "push"]
    commits = [step for step in steps[: max(pushes, default=0)] if step.git_subcommand == "commit"]
    messages = [
        known_text(nth(step.git_options().values("-m --message")) or step.stdin) for step in commits
    ]
    return [message.partition("\n")[0] for message in reversed(messages) if message]


def commits_in(call: Event, reason: str = "", is_changed: bool = False) -> Commits:
    """A denial tells the size as it was at the block, so that of a commit still to be made is lost by an edit."""
    subjects = typed_subjects(call)
    number = len(subjects)
    if listed := COMMITS_LINE.search(reason):
        number += int(listed["count"])
        subjects += map(unescaped, COMMIT_ITEM.findall(listed["commits"]))
    commits = Commits(number, tuple(subjects), are_new=RENEWED in reason)
    if not number or commits.are_new or (is_changed and COMMITS_IN_LINE in reason):
        return commits
    # A pull request on the same line holds the push's commits again, so only the first of each kind counts.
    sizes = [found.groupdict() for pattern in SIZE_LINES if (found := pattern.search(reason))]
    added, removed = (
        [int(size[side]) for size in sizes if side in size] for side in ("added", "removed")
    )
    return commits._replace(
        added=sum(added) if added else None, removed=sum(removed) if removed else None
    )
