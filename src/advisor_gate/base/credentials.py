"""Finds credentials in text: by an issuer's prefix, by the name they are given, or by their place.

A search that could fail after a long run of characters has a bound, so all of them take linear
time. Loading `re` and compiling take milliseconds, so a cheap test comes before each search.
"""

lazy import re
lazy from collections.abc import Iterator

from advisor_gate.base.text import has_any, split_at

SHORTEST_TOKEN = 20
KEY_HEADER = "PRIVATE KEY"

# Each group's name is the kind of credential, as a warning gives it.
ISSUED_TOKEN = r"""(?ax)
    (?<![A-Za-z0-9]) (?=[\w.=/+~:-]{20}) (?:  # only at the start of a long word
      (?P<AWS_key>        A(?:KIA|SIA|BIA|CCA) [A-Z0-9]{16}\b
                        | (?:ABSK|bedrock-api-key-) [\w+/]{60,})
    | (?P<Azure_key>      (?:AccountKey|(?:Shared)?AccessKey|accesskey|(?<=&)sig)= [\w+/%-]{40,}
                        | [\w~.]{3}\dQ~ [\w~.-]{31,})
    | (?P<Google_key>     (?:AIza|GOCSPX-) [\w-]{28,40}(?![\w-]) | (?:AQ|ya29)\. [\w-]{30,})
    | (?P<GitHub_token>   (?:gh[pousr]|github_pat)_ \w{30,})
    | (?P<GitLab_token>   (?:gl(?:pat|dt|rt|ptt|cbt|ft|ffct|imt|agent|oas|soat)-|GR1348941)
                          [\w-]{20,})
    | (?P<Stripe_key>     (?:[sr]k_live|[sr]k_prod|whsec)_ [A-Za-z0-9]{16,})
    | (?P<API_key>        (?:(?:sk|csk|xai|pplx|nvapi|tvly)- | (?:gsk|r8|pcsk|lsv2)_) [\w-]{30,}
                        | (?:hf|api_org)_ [A-Za-z0-9]{30,})
    | (?P<Supabase_key>   (?:sbp|sb_secret)_ [\w-]{28,})
    | (?P<Supabase_service_key>  # base64 spells the role "service_role" in three ways
                          eyJhbGci [\w.-]{0,250}?
                          (?:c2VydmljZV9yb2xl|NlcnZpY2Vfcm9sZ|zZXJ2aWNlX3JvbG) [\w.-]+)
    | (?P<Vault_token>    (?:hv[sbr]\.|AGE-SECRET-KEY-1|dp\.[sp]t\.|ops_eyJ) [\w.-]{24,})
    | (?P<Slack_token>    (?:xox[abeoprs]|xapp)- [\w-]{24,})
    | (?P<chat_webhook>   (?: hooks\.slack\.com/(?:services|triggers|workflows)
                            | discord(?:app)?\.com/api/webhooks
                            | webhook\.office\.com/webhookb2 )/ [\w/@-]{40,})
    | (?P<Telegram_token> (?:bot)?\d{6,12}:AA [\w-]{32,34}(?![\w-]))
    | (?P<Discord_token>  [MNO][DTjz][\w-]{22,26} \. [\w-]{6} \. [\w-]{27,})
    | (?P<SendGrid_key>   SG\. [\w.-]{60,})
    | (?P<npm_token>      (?:npm_|_authToken=|_auth=) [A-Za-z0-9+/-]{20,})
    | (?P<PyPI_token>     pypi-Ag [\w-]{48,})
    | (?P<access_token>
        (?: do[opr]_v1_ | f(?:m2|m1[ar]|o1)_ | HRKU- | nfp_ | tk-us- | sha256~   # hosting
          | pscale_(?:tkn|oauth|pw)_ | pul- | atlasv1\. | pnu_ | tskey-          # infrastructure
          | dckr_[po]at_ | rubygems_ | CLOJARS_ | AKCp | sgp_ | PMAK- | rdme_    # code, packages
          | sntry[su]_ | gl(?:sa|c)_ | eyJrIjoi | dt0c01\.                       # monitoring
          | lin_api_ | ntn_ | ATATT | xkeysib- | fio-u- | p8e-                   # teamwork, mail
          | shp(?:at|ca|pa|ss)_ | sq0(?:atp|csp)- | (?:shippo|duffel)_live_ | EZAK  # commerce
        ) [\w+/.-]{26,}
        # These prefixes are too short to go by, so the rest must fit exactly.
      | dapi[0-9a-f]{32}\b | SK[0-9a-f]{32}\b      # Databricks, Twilio
      | pat\w{14}\.[0-9a-f]{64} | LTAI\w{20}\b     # Airtable, Alibaba
      )
    )"""
# A notebook keeps its output as JSON, where a word may follow `\t` or a colour code.
ESCAPE_CODE = r"\\[nrt]|\[[0-9;]{1,20}m"
NAMED_VALUE = r"""(?ax)
    (?: (?P<ending> _KEY | [_-]key | Key | APIKEY | apikey | SECRET | [Ss]ecret | TOKEN | [Tt]oken
                  | PASSW(?:OR)?D | [Pp]assw(?:or)?d | _PASS | _pass | _PWD )
        (?:_BASE|_base|_?\d)?
        [\\"'`\])]{0,4} [ \t]{0,40}
        (?: (?::[ ]?[\w\[\]&|' ]{1,24} | string[ ]) =   # after a type: `api_key: str =`
          | [:?=]?=>? | :-? | \|\| | \?\? | or          # an assignment, or a fallback
          | (?<=["']), (?=\s{0,40}(?:default=)?["'])    # a default: `getenv("API_KEY", "`
        )
        (?: \s{0,40} (?:default=)? \\?(?P<quote>["'`]) | [ \t]{0,40} )
      | Bearer[ ]
    )
    (?= (?P<value> [\w+/.~-]{0,255})
        (?P<symbols> [^\s"'`\\]{0,64}) )  # the rest of a password"""
# A key or a token with such a name is a digest, an id, or meant to be seen.
PUBLIC_NAME = r"""(?ix)
    (?: publi[cs] | anon | docsearch | algolia.*search | search.?only ) .* (?:key|token) $
  | (?: pub | site | cache | hash | sha\d* | checksum | digest | gpg | fingerprint | idempotency
      | page | next | cursor | continuation | verification ) [_-]? (?:key|token) $"""
PUBLIC_STARTS = tuple("pk_ pk. sk_test_ rk_test_ sb_publishable_ phc_ sha md5 0x".split())
PRIVATE_KEY_BLOCK = r"PRIVATE KEY(?: BLOCK)?-----((?:(?!-----)[\s\S]){0,255})"
URL_LOGIN = r"://[\w.~%+@-]{0,100}:([\w.~%!&*+=:@^#-]{6,200})@(?!localhost|127\.)"

# The last line has GitHub's documented example, the issuer of every local Supabase's keys, and
# the three ways in which base64 spells the role "anon".
PLACEHOLDER_SIGNS = """... … example sample dummy fake your xxxx changeme placeholder redacted
    1234567 bcdefg abc123
    16c7e42f292c zdxbhymfzzs1kzw1v imfub24i jhbm9ui iyw5vbi""".split()
WEAK_PASSWORDS = (
    "pass pwd ssw0r secret token test postgres mysql root admin guest user foobar".split()
)


def looks_random(value: str) -> bool:
    """Tell whether a value is neither a placeholder, a documented example, nor a name of words."""
    words = split_at("_-./", value)
    has_only_words = all(word.isalpha() or len(word) < 4 for word in words)
    is_name = len(words) > 2 and has_only_words and value[1:].islower()
    is_filler = len(set(value[-16:])) < 4
    return not (is_name or is_filler or has_any(value.lower(), PLACEHOLDER_SIGNS))


def looks_generated(value: str) -> bool:
    """Tell whether a value with no known prefix is long, with scattered digits or mixed case."""
    if len(value) < SHORTEST_TOKEN or value.startswith(PUBLIC_STARTS):
        return False
    capitals = sum(map(str.isupper, value)) / len(value)
    numbers = len(re.findall(r"\d+", value))
    if capitals > 0.2 and not has_any(value, "_-.~"):  # base64, where a slash marks no path
        return numbers >= 3 or 0.3 < capitals < 0.7
    if value.startswith(("/", ".")) or max(map(len, split_at("_-./", value)), default=0) < 12:
        return False
    return numbers >= 3 or (numbers > 0 and 0.3 < capitals < 0.7)


def is_real_password(password: str) -> bool:
    """Tell whether a password is more than words, a variable, a format or a usual stand-in."""
    is_words = re.fullmatch(
        r"(?:[A-Z]?[a-z]++[_.-]?)++|[A-Z]*+_[A-Z0-9_]*+|[%*$<{\[/.].*", password
    )
    return not is_words and not has_any(password.lower(), WEAK_PASSWORDS) and looks_random(password)


def group_words(match: re.Match[str]) -> str:
    """Return the name of the group that matched, with spaces between its words."""
    return str(match.lastgroup).replace("_", " ")


def issued_tokens_in(text: str) -> Iterator[tuple[str, str]]:
    """Yield the kind and the value of each token that has its issuer's shape."""
    text = re.sub(ESCAPE_CODE, " ", text)
    for match in re.finditer(ISSUED_TOKEN, text):
        is_cut_short = text.startswith(("...", "…"), match.end())
        if looks_random(match[0]) and not is_cut_short:
            yield group_words(match), match[0]


def is_password_literal(match: re.Match[str]) -> bool:
    """Tell whether a match of NAMED_VALUE, with a name like DB_PASSWORD, holds a real password."""
    name, word = match[0], match["value"] + match["symbols"]
    # Without quotes it may be code, unless it is written as in a shell or a .env file.
    is_literal = match["quote"] or (name.isupper() and name.endswith("="))
    is_code = has_any(word, ("${", "{{", "$(", "()", "://"))
    is_list_item = "," in name and not match["ending"].isupper()
    if len(word) < 10 or not is_literal or is_code or is_list_item:
        return False
    # A form's label, in any language, has no digit and few capitals.
    is_label = not word.isascii() or not re.search(r"\d|.[A-Z].*[A-Z]", word)
    return not is_label and is_real_password(word)


def named_secrets_in(text: str) -> Iterator[tuple[str, str]]:
    """Yield each random value that is given to a name such as API_KEY, or that follows `Bearer`."""
    for match in re.finditer(NAMED_VALUE, text):
        value = match["value"]
        if looks_generated(value) and looks_random(value + match["symbols"][:1]):
            before = text[max(match.start() - 30, 0) : match.start()]
            name = re.split(r"[^\w-]", before)[-1] + (match["ending"] or "")
            has_issuer = any(issued_tokens_in(before + match[0] + value))
            if not has_issuer and not re.search(PUBLIC_NAME, name):
                yield "secret value", value
        elif has_any(match[0].lower(), ("pass", "pwd")) and is_password_literal(match):
            yield "password", value + match["symbols"]


def private_keys_in(text: str) -> Iterator[tuple[str, str]]:
    """Yield a line of each private key, by which it can be told from other keys."""
    for block in re.findall(PRIVATE_KEY_BLOCK, text):
        lines = re.findall(r"[A-Za-z0-9+/]{40,}", block.replace("\\n", " "))
        if lines and looks_random(block.replace("\\n", "").strip()):
            # On a tie take the last line, since the first is mostly a fixed header.
            yield "private key", max(reversed(lines), key=len)


def may_hold_token(text: str) -> bool:
    """Tell, without `re`, whether a text has a long word that is no path or name in lower case."""
    words = split_at("\"'`.,:;=()[]{}<>", text)
    return any(
        len(word) >= SHORTEST_TOKEN and (word[-12:].isalnum() or not word.islower())
        for word in words
    )


def credentials_in(text: str) -> Iterator[tuple[str, str]]:
    """Yield the kind and the value of each credential that looks real."""
    long_words = " ".join([word for word in text.split() if len(word) >= SHORTEST_TOKEN])
    has_long_word = may_hold_token(long_words)
    if has_long_word:
        yield from issued_tokens_in(long_words)
    if has_long_word or has_any(text.lower(), ("passw", "_pass", "_pwd")):
        yield from named_secrets_in(text)
    if KEY_HEADER in text:
        yield from private_keys_in(text)
    if "://" in long_words and "@" in long_words:
        for password in filter(is_real_password, re.findall(URL_LOGIN, long_words)):
            yield "password in a URL", password
