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
from advisor_gate.stats.reading import shell_field
from advisor_gate.stats.records import MAX_TEXT, Commits
from advisor_gate.stats.sentences import (
    COMMIT_ITEM,
    COMMITS_IN_LINE,
    COMMITS_LINE,
    POSTED_TEXT_LINE,
    RENEWED,
    SIZE_LINES,
    unescaped,
)

TITLE_OPTIONS = "-t --title --subject"
BODY_OPTIONS = {"gh": "-b --body -c --comment -n --notes", "glab": "-m --message -d --description"}
BODY_FIELDS = ("body", "text", "message", "description")


def title_and_body(finding: Finding, event: Event) -> tuple[str, str]:
    """Return the title and the text of a post that is written for people to read.

    Any other call gives neither: the `--body` of `gh secret set` is the secret.
    """
    post, step = finding.post, finding.step
    is_release = finding.action[1:2] == ["release"]
    if not post or not (post.verb or is_release) or "secret" in " ".join(finding.action).lower():
        return "", ""
    if event.name not in SHELL_TOOLS:
        fields = event.input
    elif step.program in BODY_OPTIONS and finding.action[1:] != ["api"]:
        fields = option_fields(step, post.verb)
    else:
        fields = request_fields(post.text)
    bodies = [known_text(fields.get(name)) for name in BODY_FIELDS]
    # Outside a chat message, "content" holds a file.
    if post.verb == "message":
        bodies.append(known_text(fields.get("content")))
    return known_text(fields.get("title")), next(filter(None, bodies), "")


def option_fields(step: Invocation, verb: str) -> dict[str, Any]:
    """Return the title and the body that gh or glab is given as options."""
    args = step.command
    # `gh pr close --comment` takes a text, but `gh pr review --comment` does not.
    if "review" in args[:2]:
        args = [arg for arg in args if arg not in ("-c", "--comment")]
    options = Options(args, TOOLS[step.program].value_options)
    names = BODY_OPTIONS[step.program]
    # Outside a comment, glab's `-m` names a milestone.
    if verb != "comment":
        names = names.removeprefix("-m ")
    reads_stdin = options.value("-F --body-file --notes-file") == "-"
    body = step.stdin if reads_stdin else options.value(names)
    return {"title": options.value(TITLE_OPTIONS), "body": body}


def request_fields(text: str) -> dict[str, Any]:
    """Return the fields of an API call or a webhook, from `name=value` lines or a JSON object."""
    fields: dict[str, Any] = dict(re.findall(r"(?m)^(\w+)=(?!@)(.*)", text))
    return fields | json_object(text[text.find("{") : text.rfind("}") + 1])


def known_text(value: object) -> str:
    """Return the start of a text, or "" if only running the command would reveal it."""
    text = string(value).strip()
    return "" if text.startswith(UNKNOWN) else text[:MAX_TEXT]


def posted_text(reason: str) -> str:
    """Return the start of a posted file, as the denial quotes it."""
    found = re.search(POSTED_TEXT_LINE, reason)
    return unescaped(found[1]) if found else ""


def typed_subjects(event: Event) -> list[str]:
    """Return the subjects of the commits that a line makes before it pushes, newest first."""
    if "commit" not in shell_field(event, "command"):
        return []
    steps = event.steps()
    pushes = [index for index, step in enumerate(steps) if step.git_subcommand == "push"]
    commits = [step for step in steps[: max(pushes, default=0)] if step.git_subcommand == "commit"]
    messages = [
        known_text(nth(step.git_options().values("-m --message")) or step.stdin) for step in commits
    ]
    return [message.partition("\n")[0] for message in reversed(messages) if message]


def changed_lines(reason: str, side: str) -> int | None:
    """Return how many lines a denial says are "added" or "removed", or None if it does not say."""
    # A pull request on the same line repeats the push's commits, so each pattern counts once.
    sizes = [found.groupdict() for pattern in SIZE_LINES if (found := re.search(pattern, reason))]
    counts = [int(size[side]) for size in sizes if side in size]
    return sum(counts) if counts else None


def commits_in(event: Event, reason: str, is_changed: bool) -> Commits:
    """Return the commits that a call sends: those that it makes, and those in its denial."""
    subjects = typed_subjects(event)
    number = len(subjects)
    if listed := re.search(COMMITS_LINE, reason):
        number += int(listed["count"])
        subjects += map(unescaped, re.findall(COMMIT_ITEM, listed["commits"]))
    commits = Commits(number, tuple(subjects), are_new=bool(re.search(RENEWED, reason)))
    # An edit after the pause changes the size of a commit that was still to be made.
    if not number or commits.are_new or (is_changed and COMMITS_IN_LINE in reason):
        return commits
    return commits._replace(
        added=changed_lines(reason, "added"), removed=changed_lines(reason, "removed")
    )
