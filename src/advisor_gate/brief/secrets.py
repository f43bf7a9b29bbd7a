"""Scans what goes out for credentials, private words, secret files, conflicts and large files."""

lazy import re
lazy from collections.abc import Iterator, Sequence

from advisor_gate.base.credentials import KEY_HEADER, credentials_in
from advisor_gate.base.files import base_name
from advisor_gate.base.git import Git
from advisor_gate.base.limits import LARGE_FILE
from advisor_gate.base.masking import quote
from advisor_gate.base.text import has_any, split_at
from advisor_gate.brief.changes import MESSAGE, Change
from advisor_gate.brief.kinds import Fact
from advisor_gate.brief.outgoing import OutgoingCall
from advisor_gate.brief.sentences import CONFLICT, CREDENTIAL, LARGE, PRIVATE_WORD, SECRET_FILE

SECRET_NAMES = """.netrc .pypirc .pgpass .git-credentials .htpasswd .dockercfg kubeconfig
    credentials credentials.json secrets.json secrets.yml secrets.yaml
    id_rsa id_dsa id_ecdsa id_ed25519""".split()
# A tracked file with such an ending was meant to be there, so these count only for a new one.
SECRET_SUFFIXES = tuple(
    ".env .p12 .pfx .jks .keystore .ppk .tfstate .tfstate.backup .tfvars .tfvars.json".split()
)
# git's markers have seven characters or more. The others are a banner, or an agent's edit format.
CONFLICT_MARKER = r"(?m)^(?:<{7,}|>{7,}) (?!SEARCH|REPLACE)(?![^\n]*(?:<<<|>>>))"
TEMPLATE_NAMES = set("example sample template dist defaults".split())
# A word starts where no letter or digit precedes, after an escape such as `\n`, or at a capital.
WORD_START = r"(?:(?<![^\W_])|(?<=\\[nrt])|(?=[A-Z]))"
TEST_PATH = r"(?i)(?<![a-z])(?:tests?|specs?|e2e|fixtures?)(?![a-z])"
# A variant such as .env.test or .env.docker often holds only settings, and is meant to be shared.
SHARED_ENV_FILE = r"\.env\.(?!.*(?:local|prod|live|secret|bak|backup|old)).*"
SECRET_SETTING = (
    r"(?im)(?:key|secret|token|pass|pwd|auth|credential)\w{0,40} ?= ?[\"']?[^\s\"']|://\S{1,200}@"
)
UTF16_STARTS = ("\udcff\udcfe", "\udcfe\udcff")  # its two byte order marks
LOCK_ENDINGS = (".lock", "-lock.json", "-lock.yaml", ".sum")


def looks_secret(path: str, text: str, is_new: bool = True) -> bool:
    """Tell whether a file is named like one that holds secrets, and is no template."""
    name = base_name(path).lower()
    if name in SECRET_NAMES:
        return True
    if not is_new or TEMPLATE_NAMES.intersection(split_at("._-", name)):
        return False
    if name.endswith((".pem", ".key")):  # unless it is a certificate or a public key
        return KEY_HEADER in text or "-----BEGIN " not in text
    if name.startswith(".env."):
        is_shared = text and re.fullmatch(SHARED_ENV_FILE, name)
        return not is_shared or bool(re.search(SECRET_SETTING, text))
    return name.endswith(SECRET_SUFFIXES)


def private_words_in(text: str, words: list[str]) -> Iterator[str]:
    """Yield each of the words that starts a word of the text, or a part of one in camelCase."""
    lowered = text.lower() if words else ""
    for word in words:
        if word.lower() in lowered and re.search(f"{WORD_START}(?i:{re.escape(word)})", text):
            yield word


def secrets_in(change: Change, private: list[str]) -> Iterator[tuple[str, Fact]]:
    """Yield each credential and private word in a change, with its warning."""
    text = change.text
    if text.startswith(UTF16_STARTS):
        text = text.replace("\0", "")  # which leaves its ASCII characters
    for kind, value in credentials_in(text):
        is_digest = kind == "secret value" and change.path.endswith(LOCK_ENDINGS)
        is_test_login = kind == "password" and re.search(TEST_PATH, change.path)
        if not (is_digest or is_test_login):
            yield value, Fact(CREDENTIAL, change.path, kind, value, change.commit)
    for word in private_words_in(f"{change.path}\n{text}", private):
        yield word, Fact(PRIVATE_WORD, change.path, quote(word), commit=change.commit)


def file_warnings(change: Change) -> Iterator[Fact]:
    """Warn of a file's name, its conflict markers or its size."""
    if looks_secret(change.path, change.text, change.has_new_name):
        yield Fact(SECRET_FILE, change.path, detail=change.text, commit=change.commit)
    if has_any(change.text, ("<<<<<<< ", ">>>>>>> ")) and re.search(CONFLICT_MARKER, change.text):
        yield Fact(CONFLICT, change.path, commit=change.commit)
    if change.status == "A" and change.size > LARGE_FILE:
        yield Fact(LARGE, change.path, commit=change.commit)


def scan_changes(
    changes: list[Change], outgoing: OutgoingCall, folder: str = "", there: Sequence[str] = ()
) -> Iterator[Fact]:
    """Yield the warnings for some changes, except for values that the destination has already.

    `there` are the revisions that it has.
    """
    changes = [change for change in changes if change.status != "D"]
    found = [secret for change in changes for secret in secrets_in(change, outgoing.private)]
    known = lines_holding({value for value, _ in found}, outgoing.git, folder, there)
    known_words = list(private_words_in(known, outgoing.private))
    for value, warning in found:
        if value not in (known_words if warning.kind is PRIVATE_WORD else known):
            yield warning
    for change in changes:
        if change.path != MESSAGE:
            yield from file_warnings(change)


def lines_holding(values: set[str], git: Git, folder: str, there: Sequence[str]) -> str:
    """Return the lines of the ten newest of these revisions that hold any of the values."""
    if not there or not values:
        return ""
    tips = git.run(folder, "rev-list", "--no-walk", *there)[0].split()[:10]
    search = ("grep", "--no-color", "-IFih", "-f", "-", *tips, "--", ":/")
    return git.run(folder, *search, stdin="\n".join(values))[0] if tips else ""
