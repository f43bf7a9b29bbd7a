"""Small operations on text, and the mark for text that is not known."""

lazy import fnmatch
lazy from collections.abc import Iterable, Sequence

# Marks text that only running the command would reveal. No real word or path can hold it.
UNKNOWN = "\0"
SOME_OUTPUT = UNKNOWN + "…"
SHORT_OUTPUT = SOME_OUTPUT + "#"  # a date, a count or a ref, which can hold no secret
BACKTICK_OUTPUT = SOME_OUTPUT + "`"  # in double quotes, they were more often meant as text

ALPHANUMERICS = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"


def encode(text: str) -> bytes:
    return text.encode("utf-8", "surrogateescape")


def decode(data: bytes | bytearray) -> str:
    """Decode UTF-8, dropping a byte order mark. Invalid bytes survive a later `encode`."""
    return data.decode("utf-8", "surrogateescape").removeprefix("\ufeff")


def nth(words: Sequence[str], index: int = 0) -> str:
    """Return the word at an index, or "" where there is none."""
    return words[index] if -len(words) <= index < len(words) else ""


def has_any(text: str, parts: Iterable[str]) -> bool:
    return any(part in text for part in parts)


def split_at(separators: str, text: str) -> list[str]:
    """Split a text into words, at white space and at each of these characters."""
    return text.translate(str.maketrans(separators, " " * len(separators))).split()


def words_of(name: str) -> list[str]:
    """Split a name in snake_case, camelCase or the like into lower-case words."""
    spaced = (
        " " + char if before.islower() and char.isupper() else char
        for before, char in zip(" " + name, name)
    )
    return split_at("_-:./", "".join(spaced).lower())


def leading(allowed: str, text: str) -> str:
    """Return the start of a text, as far as it keeps to these characters."""
    return text.removesuffix(text.lstrip(allowed))


def literal_start(pattern: str) -> str:
    """Return the part of a glob before its first wildcard."""
    return pattern.partition("*")[0].partition("?")[0].partition("[")[0]


def matches(pattern: str, text: str) -> bool:
    """Match a glob. `fnmatch` loads `re`, so it is used only for `?` and `[`."""
    if pattern == literal_start(pattern) or not text.startswith(literal_start(pattern)):
        return text == pattern
    if has_any(pattern, "?["):
        return fnmatch.fnmatchcase(text, pattern)
    *pieces, ending = pattern.split("*")
    for piece in filter(None, pieces):
        _, found, text = text.partition(piece)
        if not found:
            return False
    return text.endswith(ending)


def is_among(word: str, choices: str) -> bool:
    """Whether a word matches one of some globs, which have `|` or white space between them."""
    globs = choices.replace("|", " ").split()
    return word in globs or any(matches(glob, word) for glob in globs if "*" in glob)


def by_name[Row](rows: dict[str, Row]) -> dict[str, Row]:
    """Expand a table whose keys list several names, with commas between them."""
    return {name.strip(): row for names, row in rows.items() for name in names.split(",")}


def counted(number: int, noun: str) -> str:
    """Return a number with its noun, as in "1 commit" and "2 commits"."""
    return f"{number} {noun}" if number == 1 else f"{number} {noun}s"


def shell_quote(word: str) -> str:
    if word and not word.strip(ALPHANUMERICS + "_@%+=:,./-"):
        return word
    return "'" + word.replace("'", "'\\''") + "'"
