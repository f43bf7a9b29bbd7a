"""What a real credential looks like."""

from __future__ import annotations

from typing import TYPE_CHECKING

from advisor_gate.base.text import ALPHANUMERICS, leading, split_at

if TYPE_CHECKING:
    from collections.abc import Iterator


class TokenShape:
    """A kind of credential: one of its prefixes, then a body of letters, digits and `extra` characters."""

    def __init__(self, prefixes: str, *, shortest: int, longest: int = 255, extra: str = "") -> None:
        self.prefixes = prefixes.split()
        self.lengths = range(shortest, longest + 1)
        self.alphabet = ALPHANUMERICS + extra


TOKEN_SHAPES = {
    "AWS key": TokenShape("AKIA ASIA", shortest=16, longest=16),
    "GitHub token": TokenShape("ghp_ gho_ ghu_ ghs_ ghr_ github_pat_", shortest=30, extra="_"),
    "GitLab token": TokenShape("glpat- gldt- glrt-", shortest=20, extra="_-"),
    "Slack token": TokenShape("xoxb- xoxp- xoxa- xoxs- xapp- hooks.slack.com/services/", shortest=24, extra="-/"),
    "Stripe key": TokenShape("sk_live_ rk_live_", shortest=16),
    "API key": TokenShape("sk-", shortest=32, extra="_-"),
    "Google key": TokenShape("AIza GOCSPX-", shortest=28, longest=40, extra="_-"),
    "SendGrid key": TokenShape("SG.", shortest=60, longest=70, extra="_-."),
    "npm token": TokenShape("npm_ _authToken= _auth=", shortest=20, extra="-+/"),
    "PyPI token": TokenShape("pypi-Ag", shortest=48, extra="_-"),
    "access token": TokenShape("hf_ dop_v1_ shpat_ dckr_pat_", shortest=26, extra="-"),
}
PLACEHOLDER_SIGNS = "example sample dummy fake your xxxx changeme placeholder redacted 1234567 abcdefg 16c7e42f292c"
WEAK_PASSWORDS = "pass pwd secret token test postgres mysql root admin guest user foobar"
KEY_HEADER = "PRIVATE KEY"


def texts_after(needle: str, text: str) -> Iterator[tuple[str, str]]:
    """For each occurrence: the two characters before it, and the start of what follows it."""
    start = -1
    while (start := text.find(needle, start + 1)) >= 0:
        end = start + len(needle)
        yield text[max(start - 2, 0) : start], text[end : end + 255]


def looks_random(body: str) -> bool:
    """Not a placeholder, a documented example, or a name made of words."""
    words = split_at("_-./", body)
    is_name = len(words) > 1 and all(word.isalpha() or len(word) < 4 for word in words) and body[1:].islower()
    return len(set(body)) > 3 and not is_name and not any(map(body.lower().count, PLACEHOLDER_SIGNS.split()))


def tokens_in(text: str) -> Iterator[tuple[str, str]]:
    for kind, shape in TOKEN_SHAPES.items():
        for prefix in filter(text.__contains__, shape.prefixes):
            for before, after in texts_after(prefix, text):
                starts_word = not before[-1:].isalnum() or before == "\\n"
                body = leading(shape.alphabet, after)
                if starts_word and len(body) in shape.lengths and looks_random(body):
                    yield kind, prefix + body


def is_real_password(password: str) -> bool:
    """Not a plain word, a variable's name, a format or a usual stand-in."""
    is_word = password.isalpha() and password[1:].islower()
    is_variable = password.startswith(("%", "*")) or password.isupper() and "_" in password
    is_usual = password.lower().startswith(tuple(WEAK_PASSWORDS.split()))
    return len(password) >= 6 and looks_random(password) and not (is_word or is_variable or is_usual)


def credentials_in(text: str) -> Iterator[tuple[str, str]]:
    """The kind and the value of each credential that looks real."""
    yield from tokens_in(text)
    for _, after in texts_after(KEY_HEADER, text):
        lines = split_at("\"',", after.partition("-----")[2].partition("-----")[0].replace("\\n", " "))
        body = max((leading(ALPHANUMERICS + "+/", line) for line in lines[::-1]), key=len, default="")
        if len(body) >= 40 and looks_random(body):
            yield "private key", body
    for _, after in texts_after("://", text):
        login, _, host = leading(ALPHANUMERICS + "-._~%!&*+=:@^#", after).rpartition("@")
        password = login.partition(":")[2]
        if is_real_password(password) and not host.startswith(("localhost", "127.")):
            yield "password in a URL", password
