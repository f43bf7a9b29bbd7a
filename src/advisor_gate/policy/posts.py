"""Text or files that a call sends to other people."""

lazy import re
lazy from collections.abc import Iterable, Sequence

from advisor_gate.base.files import is_file, resolve
from advisor_gate.base.masking import without_login
from advisor_gate.base.text import split_at
from advisor_gate.shell.invocations import Invocation
from advisor_gate.shell.walker import Walker

NOUNS = {"pr": "pr", "mr": "pr", "issue": "issue"}
SMALL_VERBS = ("comment", "message", "edit", "close", "ready")
BODY_FIELDS = tuple("body title subject text message description content note query".split())
RECIPIENT_FIELD = r"""(?ix)
    \b (?: to | b?cc | (?:to|b?cc)_?(?:address|email|recipient)\w{0,9} | recipient\w{0,12} )
    ["']? \ ? [:=] \s?                              # in JSON, a form or a mail's header
    ( \[ [^\]]* | "[^"]* | '[^']* | [^\n&]* )       # a list, a string, or the rest of the field
"""


class Post:
    """What one call sends, and to where."""

    def __init__(
        self,
        rule: str,
        verb: str,
        text: str,
        *,
        noun: str = "",
        repository: str = "",
        bodies: Sequence[str] = (),
        files: Sequence[str] = (),
        attachments: Sequence[str] = (),
        literal_names: Sequence[str] = (),
        recipients: Sequence[str] = (),
    ) -> None:
        self.rule = rule  # "forge", "comment" or "message"
        self.verb = verb  # what it does to a pull request, an issue or a conversation, or ""
        self.text = text  # all that is given inline
        self.noun = noun  # "pr", "issue", or "" for anything else
        self.repository = repository  # "" for that of the working folder
        self.bodies = bodies  # the parts of the text that people will read, such as a title
        self.files = files  # whose text is posted
        self.attachments = attachments  # files or globs that are uploaded
        self.literal_names = literal_names  # as in `@body.md`, where only the name is posted
        self.recipients = recipients  # the addresses of a mail
        self.is_small = verb in SMALL_VERBS or (noun, verb) == ("issue", "create")


def repository_name(address: str) -> str:
    """Return `owner/name`, given that itself, a remote's URL, a page's URL or an API route."""
    names = split_at("/:", without_login(address).partition("/-/")[0].lower())
    for page in ("pull", "pulls", "issues", "discussions"):
        if page in names[2:]:
            names = names[: names.index(page, 2)]
    return "/".join(names[-2:]).removesuffix(".git")


def posted_files(names: list[str], text: str, step: Invocation, walker: Walker) -> list[str]:
    """Return the paths of the named files, and of those that the text takes in by `$(cat …)`."""
    paths = [resolve(step.folder, name) for name in names if name not in ("", "-")]
    return paths + walker.files.quoted_in(text)


def literal_names(values: Iterable[str], step: Invocation) -> list[str]:
    """Return the names among the values that mean a file by `@file`, and not a person."""
    names = [value[1:] for value in values if value.startswith("@") and len(value.split()) == 1]
    return [
        name
        for name in names
        if name == "-" or "." in name.rstrip(".") or is_file(resolve(step.folder, name))
    ]


def recipients_in(text: str) -> list[str]:
    """Return the addresses and variables in a text's `to`, `cc`, `bcc` and `recipient` fields."""
    fields = " ".join(re.findall(RECIPIENT_FIELD, text))
    return re.findall(r"(?<![\w.+-])[\w.+-]+@[\w.-]+|\+\d{7,}|\0(?!file)\w+", fields)
