"""What a real credential looks like. It uses no `re`, since every block and every retry comes through here."""

lazy from collections.abc import Iterator

from advisor_gate.base.text import ALPHANUMERICS, has_any, is_among, leading, split_at, words_of


class TokenShape:
    """A kind of credential: one of its prefixes, then a body of letters, digits and `extra` characters."""

    def __init__(
        self, prefixes: str, shortest: int, extra: str = "_-", longest: int = 255, body: str = "*"
    ) -> None:
        self.prefixes = prefixes.split()
        self.lengths = range(shortest, longest + 1)
        self.alphabet = ALPHANUMERICS + extra
        self.body = body  # globs, one of which it must match


TOKEN_SHAPES = {
    "AWS key": TokenShape("AKIA ASIA", 16, "", longest=16),
    "Azure key": TokenShape(
        "AccountKey= SharedAccessKey= AccessKey= accesskey= &sig=", 40, "+/%_-"
    ),
    "Google key": TokenShape("AIza GOCSPX-", 28, longest=40),
    "GitHub token": TokenShape("ghp_ gho_ ghu_ ghs_ ghr_ github_pat_", 30, "_"),
    "GitLab token": TokenShape("glpat- gldt- glrt- glptt-", 20),
    "Stripe key": TokenShape("sk_live_ rk_live_ whsec_", 16, ""),
    "API key": TokenShape(
        "sk- gsk_ xai- pplx- r8_ hf_ nvapi- csk- tvly- pcsk_ lsv2_pt_ lsv2_sk_", 30
    ),
    "Supabase key": TokenShape("sbp_ sb_secret_", 28),
    # The three ways in which base64 can spell "service_role". The "anon" key is meant to be public.
    "Supabase service key": TokenShape(
        "eyJhbGci", 80, "_-.", body="*c2VydmljZV9yb2xl* *NlcnZpY2Vfcm9sZ* *zZXJ2aWNlX3JvbG*"
    ),
    "Vault token": TokenShape("hvs. hvb. hvr. AGE-SECRET-KEY-1 dp.st. dp.pt.", 24, "_-."),
    "Slack token": TokenShape("xoxb- xoxp- xoxa- xoxs- xoxe- xapp-", 24),
    "chat webhook": TokenShape(
        """hooks.slack.com/services/ hooks.slack.com/triggers/ hooks.slack.com/workflows/ discord.com/api/webhooks/
        discordapp.com/api/webhooks/ webhook.office.com/webhookb2/""",
        40,
        "_-/@",
    ),
    "Telegram token": TokenShape(":AA", 32, longest=34),
    "Discord token": TokenShape(
        "MT Mj Mz ND NT Nj Nz OD OT", 57, "_-.", longest=75, body="*.??????.*"
    ),
    "SendGrid key": TokenShape("SG.", 60, "_-.", longest=70),
    "npm token": TokenShape("npm_ _authToken= _auth=", 20, "-+/"),
    "PyPI token": TokenShape("pypi-Ag", 48),
    "access token": TokenShape(
        "dop_v1_ doo_v1_ shpat_ dckr_pat_ dckr_oat_ lin_api_ ntn_ nfp_ sntrys_ sntryu_ tskey- ATATT fm2_ ya29. glsa_",
        26,
    ),
}
SHORTEST_TOKEN = 20
SECRET_ENDINGS = "_KEY _key -key Key SECRET secret Secret TOKEN token Token Bearer".split()
# In a name, these say that its value is a digest or an id, or is meant to be seen. So do these starts of a value.
PUBLIC_NAMES = set(
    """pub public publishable anon site cache hash sha sha1 sha256 checksum digest gpg fingerprint idempotency page next
    cursor continuation verification search""".split()
)
PUBLIC_STARTS = tuple("pk_ pk. sk_test_ rk_test_ sb_publishable_ phc_ sha md5 0x / .".split())
# The last two are from GitHub's documented example, and from the keys of every local Supabase.
PLACEHOLDER_SIGNS = """example sample dummy fake your xxxx changeme placeholder redacted 1234567 abcdefg abc123
    16c7e42f292c zdxbhymfzzs1kzw1v""".split()
WEAK_PASSWORDS = tuple(
    "pass pwd secret token test postgres mysql root admin guest user foobar".split()
)
KEY_HEADER = "PRIVATE KEY"


def texts_around(needle: str, text: str) -> Iterator[tuple[str, str]]:
    """For each occurrence: the end of what comes before it, and the start of what follows it."""
    start = -1
    while (start := text.find(needle, start + 1)) >= 0:
        end = start + len(needle)
        yield text[max(start - 30, 0) : start], text[end : end + 255]


def ends_a_word(before: str) -> bool:
    """A notebook keeps its output as JSON, where a word may follow `\\t` or a colour code such as `[32m`."""
    is_colour = before.endswith("m") and before[:-1].rstrip("0123456789;").endswith("[")
    return not before[-1:].isalnum() or before.endswith(("\\n", "\\t", "\\r")) or is_colour


def looks_random(body: str) -> bool:
    """Not a placeholder, a documented example, or a name made of words."""
    words = split_at("_-./", body)
    is_name = (
        len(words) > 1
        and all(word.isalpha() or len(word) < 4 for word in words)
        and body[1:].islower()
    )
    return len(set(body)) > 3 and not is_name and not has_any(body.lower(), PLACEHOLDER_SIGNS)


def looks_generated(value: str) -> bool:
    """Where no prefix vouches for a value: it is long, and has scattered digits or as many capitals as not."""
    if (
        len(value) < 24
        or max(map(len, split_at("_-./", value)), default=0) < 12
        or not looks_random(value)
    ):
        return False
    capitals = sum(map(str.isupper, value)) / len(value)
    numbers = "".join(char if char.isdigit() else " " for char in value).split()
    return len(numbers) >= 3 or (0.3 < capitals < 0.7 and (value.isalnum() or bool(numbers)))


def tokens_in(text: str) -> Iterator[tuple[str, str]]:
    """The kind and the value of each credential that has its issuer's shape."""
    text = " ".join(
        [word for word in text.split() if len(word) >= SHORTEST_TOKEN]
    )  # far less to search
    for kind, shape in TOKEN_SHAPES.items() if text else ():
        for prefix in filter(text.__contains__, shape.prefixes):
            for before, after in texts_around(prefix, text):
                body = leading(shape.alphabet, after)
                is_whole = ends_a_word(before) or not prefix[0].isalnum()
                if (
                    is_whole
                    and len(body) in shape.lengths
                    and is_among(body, shape.body)
                    and looks_random(body)
                ):
                    yield kind, prefix + body


def named_secrets_in(text: str) -> Iterator[tuple[str, str]]:
    """A long random value that is given to a name such as API_KEY, or that follows `Bearer`."""
    for ending in filter(text.__contains__, SECRET_ENDINGS):
        for before, after in texts_around(ending, text):
            gap = leading(" \t\"'`\\]:=>", after)
            if not has_any(gap, " " if ending == "Bearer" else ":="):
                continue
            value = leading(ALPHANUMERICS + "_-+/.~", after.removeprefix(gap))
            name = before.removeprefix(before.rstrip(ALPHANUMERICS + "_-"))
            is_public = PUBLIC_NAMES.intersection(words_of(name)) or value.startswith(PUBLIC_STARTS)
            if (
                not is_public
                and looks_generated(value)
                and not any(tokens_in(name + ending + gap + value))
            ):
                yield "secret value", value


def is_real_password(password: str) -> bool:
    """Not a plain word, a variable's name, a format or a usual stand-in."""
    is_word = password.isalpha() and password[1:].islower()
    is_variable = password.startswith(("%", "*")) or (password.isupper() and "_" in password)
    is_usual = password.lower().startswith(WEAK_PASSWORDS)
    return (
        len(password) >= 6 and looks_random(password) and not (is_word or is_variable or is_usual)
    )


def credentials_in(text: str) -> Iterator[tuple[str, str]]:
    """The kind and the value of each credential that looks real."""
    yield from tokens_in(text)
    yield from named_secrets_in(text)
    for _, after in texts_around(KEY_HEADER, text):
        lines = split_at(
            "\"',", after.partition("-----")[2].partition("-----")[0].replace("\\n", " ")
        )
        # Of equal lines, the last: the first is much the same in every key of its type.
        body = max(
            (leading(ALPHANUMERICS + "+/", line) for line in reversed(lines)), key=len, default=""
        )
        if len(body) >= 40 and looks_random(body):
            yield "private key", body
    for _, after in texts_around("://", text):
        login, _, host = leading(ALPHANUMERICS + "-._~%!&*+=:@^#", after).rpartition("@")
        password = login.partition(":")[2]
        if is_real_password(password) and not host.startswith(("localhost", "127.")):
            yield "password in a URL", password
