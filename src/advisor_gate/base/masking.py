"""Other people's text, made safe to show: short, on one line, and with no credentials."""

lazy from collections.abc import Sequence

from advisor_gate.base.credentials import KEY_HEADER, credentials_in
from advisor_gate.base.text import UNKNOWN


def without_login(word: str) -> str:
    scheme, slashes, rest = word.partition("://")
    if slashes:
        return scheme + slashes + rest.rpartition("@")[2].partition("?")[0]
    login, _, place = word.rpartition("@")
    return place if ":" in login and ":" in place else word  # user:password@host:path


def masked_line(text: str, limit: int = 200) -> str:
    """One short line, with no control characters and no credentials."""
    words = text.replace(UNKNOWN, "$").partition(KEY_HEADER)[0].split(" ", limit)
    line = " ".join(map(without_login, words[:limit]))[: limit + 1000]
    for _, value in list(credentials_in(line)):
        line = line.replace(value, "[masked]")
    if len(line) > limit:
        line = line[: limit - 1] + "…"
    return (
        line
        if line.isprintable()
        else "".join(char if char.isprintable() else " " for char in line)
    )


def quote(text: str, limit: int = 72) -> str:
    return '"' + masked_line(text, limit).replace("\\", "\\\\").replace('"', '\\"') + '"'


def listing(items: Sequence[str], width: int) -> str:
    """The first item, as many more as fit the width, and a count of the rest."""
    text = quote(items[0], min(width, 100))
    for index in range(1, len(items)):
        longer = f"{text}, {quote(items[index])}"
        if len(longer) > width:
            return f"{text} and {len(items) - index} more"
        text = longer
    return text
