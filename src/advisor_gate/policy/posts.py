"""Text or files that a call sends to other people."""

lazy from collections.abc import Iterable, Sequence

from advisor_gate.base.files import is_file, resolve
from advisor_gate.base.masking import without_login
from advisor_gate.base.text import split_at
from advisor_gate.shell.invocations import Invocation
from advisor_gate.shell.walker import Walker

NOUNS = {"pr": "pr", "mr": "pr", "issue": "issue"}
SMALL_VERBS = ("comment", "message", "edit", "close", "ready")


class Post:
    def __init__(
        self,
        noun: str,
        verb: str,
        repository: str,
        text: str,
        files: Sequence[str] = (),
        attachments: Sequence[str] = (),
        literal_names: Sequence[str] = (),
    ) -> None:
        self.noun = noun  # "pr", "issue", or "" for anything else
        self.verb = verb  # what it does to a pull request, an issue or a conversation; "" for any other call
        self.repository = repository  # "" for that of the working folder
        self.text = text  # all that is given inline
        self.files = files  # whose text is posted
        self.attachments = attachments  # files or globs that are uploaded
        self.literal_names = (
            literal_names  # as in `@body.md`, where the name is posted in place of the file
        )
        self.recipients: Sequence[str] = ()  # the addresses of a mail
        self.is_small = verb in SMALL_VERBS or (noun, verb) == ("issue", "create")


def repository_name(address: str) -> str:
    """`owner/name`, from that itself, a remote's URL, a page's URL or an API route."""
    names = split_at("/:", without_login(address).partition("/-/")[0].lower())
    for sign in ("pull", "pulls", "issues", "discussions"):
        names = names[: names.index(sign, 2)] if sign in names[2:] else names
    return "/".join(names[-2:]).removesuffix(".git")


def posted_files(names: list[str], text: str, step: Invocation, walker: Walker) -> list[str]:
    return [
        resolve(step.folder, name) for name in names if name not in ("", "-")
    ] + walker.files.quoted_in(text)


def literal_names(values: Iterable[str], step: Invocation) -> list[str]:
    """The values that name a file as `@file`, and not a person."""
    names = [value[1:] for value in values if value.startswith("@") and len(value.split()) == 1]
    return [
        name
        for name in names
        if name == "-" or "." in name.rstrip(".") or is_file(resolve(step.folder, name))
    ]
