"""Other people's text, made safe to show: short, on one line, and with no credentials."""

lazy from collections.abc import Sequence

from advisor_gate.base.credentials import KEY_HEADER, credentials_in
from advisor_gate.base.text import UNKNOWN


def without_login(word: str) -> str:
    """Take the user, the password and the query out of a URL or a `user:password@host:path`."""
    scheme, slashes, rest = word.partition("://")
    if slashes:
        return scheme + slashes + rest.rpartition("@")[2].partition("?")[0]
    login, _, place = word.rpartition("@")
    return place if ":" in login and ":" in place else word


def masked_line(text: str, limit: int = 200) -> str:
    """Return a text as one short line, with no control characters and no credentials."""
    words = text.replace(UNKNOWN, "$").partition(KEY_HEADER)[0].split(" ", limit)
    # Keep more than is shown, so that a credential at the end is still recognized.
    line = " ".join(map(without_login, words[:limit]))[: limit + 1000]
    for _, value in list(credentials_in(line)):
        line = line.replace(value, "[masked]")
    if len(line) > limit:
        line = line[: limit - 1] + "…"
    if line.isprintable():
        return line
    return "".join(char if char.isprintable() else " " for char in line)


def shortened_path(path: str, limit: int) -> str:
    """Mask a path, and leave out its middle if it is too long."""
    line = masked_line(path, 4096)
    if len(line) <= limit:
        return line
    start = limit // 3
    return f"{line[:start]}…{line[start + 1 - limit :]}"


def quote(text: str, limit: int = 72) -> str:
    """Mask a text and put it in double quotes, which it cannot close."""
    return '"' + masked_line(text, limit).replace("\\", "\\\\").replace('"', '\\"') + '"'


def listing(items: Sequence[str], width: int, counts: Sequence[int] = ()) -> str:
    """Quote the first item and as many more as fit the width, and count the rest.

    `counts` says how many things each item stands for, where that is not always one.
    """
    text = quote(items[0], min(width, 100))
    for index in range(1, len(items)):
        longer = f"{text}, {quote(items[index])}"
        if len(longer) > width:
            return f"{text} and {sum(counts[index:]) or len(items) - index} more"
        text = longer
    return text
