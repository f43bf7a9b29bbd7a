#!/bin/sh
# advisor-gate: a Claude Code hook that asks for a review before anything irreversible.
#
# Reads   the tool call on stdin; its config files; ~/.ssh/config and the kubeconfig; the session's
#         transcript; the scripts and task files that a command names; the files that the command
#         would commit, post, publish or discard.
# Writes  its answer to stdout; markers in ~/.claude/advisor-gate (ids, times and sha256 hashes, but
#         no text); copies of uncommitted files that a command is about to discard, in
#         ~/.claude/advisor-gate/saved (only you can read them; kept for 14 days, 2 GB in all);
#         scratch repositories in $TMPDIR while it asks git; its bytecode and the folder of its
#         Python, in ~/.cache/advisor-gate.
# Runs    git and nothing else: read-only, offline, and with none of the programs that a repository
#         can configure.
#
# After the launcher, each section below is one module, and uses only those before it.
#
#     base/      paths, JSON, masking, questions to git
#     shell/     text -> syntax -> what could run, and where
#     policy/    the config and the rules -> findings
#     session/   the transcript -> events, reviews, runs of checks
#     brief/     findings -> facts and warnings about what goes out
#     hook/      markers, the decision, each client's protocol
#
# `./gate.py explain 'COMMAND'` shows the steps for one command.
#
# This file is built. Edit the modules in src/advisor_gate/, then run `make build`.

""":"
# The launcher: find Python 3.15 or later, and run the gate with it. The project's own `python3`
# may be older. To sh this part of gate.py is a script, and to Python it is a string.
#
# A hook entry sets $advisor_gate to the path of gate.py, may set $advisor_gate_bin to the folder
# of a Python to try first, and then sources the file. `./gate.py ARGUMENTS` starts here too.

# Some clients run hooks in the user's login shell.
if [ -n "${ZSH_VERSION-}" ]; then emulate sh; fi

gate=${advisor_gate:-$(readlink -f -- "$0")}

# Set $python to an interpreter in one of the given folders. The usual name goes first, because
# a pattern has to list each folder.
find_python() {
  for name in python3.15 'python3.1[6-9]' 'python3.[2-9][0-9]'; do
    for folder in "$@"; do
      # A shim is slow, and fails in a project that pins another version.
      case $folder in */shims | */shims/ | [!/]* | '') continue ;; esac
      for python in "$folder"/$name; do
        if [ -f "$python" ] && [ -x "$python" ]; then return 0; fi
      done
    done
  done
  return 1
}

# Look where pyenv, mise and asdf keep the real interpreters behind the given folders of shims.
find_python_behind() {
  for shims in "$@"; do
    case $shims in */shims | */shims/) root=${shims%/shims*} ;; *) continue ;; esac
    if find_python "$root"/versions/3.*/bin "$root"/installs/python/3.*/bin; then return 0; fi
  done
  return 1
}

# Only the hook's entry names the installer's Python, so the hook notes it for the command line.
find_installers_python() {
  note=$HOME/.cache/advisor-gate/python-folder
  read -r noted 2>/dev/null <"$note" || noted=
  if [ -z "${advisor_gate-}" ]; then
    find_python "$noted"
    return
  fi
  find_python "${advisor_gate_bin-}" || return 1
  if [ "$noted" != "$advisor_gate_bin" ]; then
    printf '%s\n' "$advisor_gate_bin" 2>/dev/null >"$note" || :
  fi
}

IFS=:
data=${XDG_DATA_HOME:-$HOME/.local/share}
# shellcheck disable=SC2086  # $PATH is split at its colons
if ! {
  find_installers_python ||
    find_python $PATH ||
    find_python_behind $PATH "${PYENV_ROOT:-$HOME/.pyenv}/shims" "$data/mise/shims" \
      "$HOME/.asdf/shims" ||
    find_python "$HOME/.local/bin" "${UV_PYTHON_INSTALL_DIR:-$data/uv/python}"/cpython-3.*/bin \
      /opt/homebrew/bin /usr/local/opt/python@3.*/bin \
      /Library/Frameworks/Python.framework/Versions/3.*/bin
}; then
  if [ $# -gt 0 ] || [ -t 0 ]; then
    echo 'gate.py needs Python 3.15 or later, and found none from this shell.' >&2
    echo 'Put python3.15 on PATH, or run: /path/to/python3.15 /path/to/gate.py ARGUMENTS' >&2
    exit 1
  fi
  off='advisor-gate is OFF: it needs Python 3.15 or later, and found none. Put python3.15 on PATH.'
  # A headless client shows no systemMessage, so the model is told too. Copilot would deny every
  # call on any other exit status.
  printf '{"systemMessage": "%s", "hookSpecificOutput": ' "$off"
  printf '{"hookEventName": "PreToolUse", "additionalContext": "Tell the user once: %s"}}' "$off"
  exit 0
fi

# Running gate.py would compile it each time, while importing it uses cached bytecode. A full
# disk can leave that cache cut off, which would fail every import until it is cleared.
# -IS keeps the project's packages out, and LC_ALL=C saves loading a locale.
LC_ALL=C exec "$python" -IS -c '
import gc, sys
gc.disable()
sys.path.append(sys.argv[1])
usual_cache, sys.pycache_prefix = sys.pycache_prefix, sys.argv[2]
try:
    import gate
except Exception:
    sys.pycache_prefix, sys.dont_write_bytecode = usual_cache, True
    import shutil
    shutil.rmtree(sys.argv[2], ignore_errors=True)
    import gate
gate.installed_main(usual_cache)' "${gate%/*}" "$HOME/.cache/advisor-gate" "$@"
"""

import sys
lazy import posix  # advisor-gate needs Python 3.15 or later

if __name__ == "__main__":
    # Drop this folder from the path, so that a neighbour such as json.py cannot shadow the library.
    sys.path[:] = [
        folder for folder in sys.path if not posix.access(folder + "/gate.py", posix.F_OK)
    ]

import posix
import time
lazy import ast
lazy import difflib
lazy import filecmp
lazy import fnmatch
lazy import glob
lazy import gzip
lazy import hashlib
lazy import io
lazy import itertools
lazy import json
lazy import mmap
lazy import os
lazy import posixpath
lazy import re
lazy import select
lazy import shutil
lazy import stat
lazy import tarfile
lazy import tempfile
lazy import tomllib
lazy import zipfile
lazy from collections import Counter, defaultdict
lazy from collections.abc import Callable, Collection, Container, Iterable, Iterator, Sequence
lazy from typing import Any, BinaryIO, IO, Literal


# ==================================================================================================
# base/text.py
# Small operations on text, and the mark for text that is not known.
# ==================================================================================================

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


# ==================================================================================================
# base/fast_stdlib.py
# JSON, sha256 and signals, straight from the C modules beneath the standard library's own.
#
# Each public module takes longer to load than the whole gate. The C modules are private, so where
# one has changed or is gone, the public one takes over, and only speed is lost.
# ==================================================================================================

try:
    from _signal import ITIMER_REAL, SIGALRM, SIGKILL, setitimer, signal  # type: ignore[import-not-found]
except ImportError:
    from signal import ITIMER_REAL, SIGALRM, SIGKILL, setitimer, signal


class OutOfTime(Exception):
    """The gate's own time is up. It is shorter than the client's, after which a command runs."""


def set_alarm(seconds: float) -> None:
    """Raise OutOfTime after so many seconds. Zero cancels the alarm."""

    def ring(*_: object) -> None:
        raise OutOfTime

    signal(SIGALRM, ring)
    setitimer(ITIMER_REAL, seconds)


def kill_group(leader: int) -> None:
    """Kill a process and its children."""
    try:
        posix.killpg(leader, SIGKILL)
    except PermissionError, ProcessLookupError:
        pass  # it has just ended, which macOS reports as EPERM


def digest(*fields: str) -> str:
    """Return the sha256 of some fields, in hexadecimal."""
    data = ascii(fields).encode()
    try:
        return str(__import__("_sha2").sha256(data).hexdigest())
    except ImportError, AttributeError, TypeError:
        return hashlib.sha256(data).hexdigest()


class JsonSettings:
    """What the scanner asks of a `json.JSONDecoder`."""

    strict = True
    object_hook = object_pairs_hook = array_hook = None
    parse_float = parse_constant = float
    parse_int = int


def from_json(text: str) -> Any:
    """Parse JSON. Text that is not valid goes to `json.loads`, whose error names the cause."""
    bare = text.strip()
    try:
        from _json import make_scanner

        value, end = make_scanner(JsonSettings)(bare, 0)  # type: ignore[arg-type]
        if end == len(bare):
            return value
    except OutOfTime:
        raise
    except Exception:  # bad JSON, or a scanner that has changed
        pass
    return json.loads(text)


def json_object(text: str) -> dict[str, Any]:
    """Return the object that a text holds, or an empty one."""
    try:
        return mapping(from_json(text or "{}"))
    except ValueError, RecursionError:
        return {}


def to_json(value: object) -> str:
    """Write dicts, strings and numbers as JSON, with the keys sorted."""
    if isinstance(value, dict):
        members = (f"{to_json(key)}: {to_json(value[key])}" for key in sorted(value))
        return "{" + ", ".join(members) + "}"
    if not isinstance(value, str):
        return repr(value)
    try:
        from _json import encode_basestring_ascii

        return encode_basestring_ascii(value)
    except ImportError, TypeError:
        return json.dumps(value)


def mapping(value: object) -> dict[str, Any]:
    """Return a value from JSON if it is an object, and else an empty one."""
    return value if isinstance(value, dict) else {}


def string(value: object) -> str:
    """Return a value from JSON if it is a string, and else an empty one."""
    return value if isinstance(value, str) else ""


# ==================================================================================================
# base/limits.py
# The version, and the limits on size and time that the manual states.
# ==================================================================================================

__version__ = "0.4.0"

MAX_COMMAND = 1 << 20  # characters
MAX_COMMANDS = 100_000  # in one list
MAX_DEPTH = 100  # levels of nesting or wrapping
MAX_SCRIPT = 256 << 10  # bytes of a named file that are parsed; a larger file is only searched
MAX_FILE = 1 << 20  # bytes read from one named file
MAX_FILES = 4 << 20  # and from all that a command names
MAX_CHAIN = 24  # steps in a row through aliases, targets and scripts
MAX_FOLLOWED = 200  # files followed in all
MAX_STEPS = 200  # invocations looked back on, and findings whose facts are worked out
MAX_COMMITS = 5000  # listed and scanned for one push
LARGE_FILE = 10_000_000  # bytes; a new file past this draws a warning
MAX_TRANSCRIPT = 64 << 20  # bytes read back from the end, in search of a review
MAX_TEST_SEARCH = 4 << 20  # the same, in search of a test run
MAX_LISTING_SEARCH = 16 << 20  # the same, in search of the list of agents
EVENTS_BEFORE = 12  # how far before a pause a review may lie
MARKER_SECONDS = 2 * 60 * 60
SERIES_SECONDS = 10 * 60  # in which small posts and a repeated push need no pause
INPUT_SECONDS = 3.0
JUDGE_SECONDS = 6.0
GIT_SECONDS = 2.5
LAG_SECONDS = 0.8  # how long a retry waits for the transcript


# ==================================================================================================
# base/credentials.py
# Finds credentials in text: by an issuer's prefix, by the name they are given, or by their place.
#
# A search that could fail after a long run of characters has a bound, so all of them take linear
# time. Loading `re` and compiling take milliseconds, so a cheap test comes before each search.
# ==================================================================================================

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


# ==================================================================================================
# base/files.py
# Paths, files and the environment, without loading `os`.
# ==================================================================================================

MAX_FOLDERS = 200  # in one path; a deeper path is not looked up


def getenv(name: str) -> str:
    return decode(posix.environ.get(encode(name), b""))


def config_folder() -> str:
    """Return ~/.claude, or the folder that CLAUDE_CONFIG_DIR puts in its place."""
    return resolve(getenv("HOME"), getenv("CLAUDE_CONFIG_DIR") or ".claude")


def temporary_folder() -> str:
    return resolve("/", getenv("TMPDIR") or "/tmp")


def base_name(path: str) -> str:
    return path.rstrip("/").rpartition("/")[2]


def parent(path: str) -> str:
    return path.rstrip("/").rpartition("/")[0] or ("/" if path.startswith("/") else ".")


def resolve(folder: str, path: str) -> str:
    """Join and tidy a path as `cd` does. One that starts with unknown text may be absolute."""
    whole = path if path.startswith(("/", UNKNOWN)) else f"{folder}/{path}"
    kept: list[str] = []
    for name in whole.split("/"):
        if name == ".." and UNKNOWN not in nth(kept, -1):
            del kept[-1:]
        elif name not in ("", "."):
            kept.append(name)
    return ("" if whole.startswith(UNKNOWN) else "/") + "/".join(kept)


def real_path(path: str) -> str:
    """Return a path with the symlinks among its folders followed."""
    if path == "/" or not path.startswith("/") or path.count("/") > MAX_FOLDERS:
        return path
    folder = real_path(parent(path))
    try:
        target = decode(posix.readlink(encode(path)))
        if is_folder(path):
            return real_path(resolve(folder, target))
    except OSError, ValueError:
        pass  # it is no link
    return resolve(folder, base_name(path))


def at_home(path: str) -> str:
    """Expand a `~/` at the start of a path."""
    return getenv("HOME") + path[1:] if path.startswith("~/") else path


def is_inside(path: str, folder: str) -> bool:
    """Whether a path is this folder, or lies under it."""
    return (path + "/").startswith(folder.rstrip("/") + "/")


def file_status(path: str) -> posix.stat_result | None:
    try:
        return posix.stat(encode(path))
    except OSError, ValueError:
        return None


def file_size(path: str) -> int:
    status = file_status(path)
    return status.st_size if status else 0


def is_file(path: str) -> bool:
    status = file_status(path)
    return status is not None and status.st_mode & 0o170000 == 0o100000  # stat.S_ISREG


def is_folder(path: str) -> bool:
    return file_status(path + "/.") is not None


def paths_in(folder: str) -> list[str]:
    """Return the path of each entry in a folder, or none if it cannot be listed."""
    try:
        return [f"{folder}/{decode(name)}" for name in posix.listdir(encode(folder))]
    except OSError, ValueError:
        return []


def read_text(path: str, limit: int = MAX_FILE) -> str:
    """Return the start of a regular file, or "". A FIFO or a device could hang the hook."""
    if not is_file(path):
        return ""
    try:
        with open(encode(path), "rb") as file:
            return decode(file.read(min(limit, file_size(path))))
    except OSError:
        return ""


def open_private(path: str) -> int:
    """Open an empty file to write, which only the user can read, and never through a symlink."""
    flags = posix.O_WRONLY | posix.O_CREAT | posix.O_TRUNC | posix.O_NOFOLLOW
    return posix.open(encode(path), flags, 0o600)


def write_text(path: str, text: str) -> None:
    with open(open_private(path), "wb") as file:
        file.write(encode(text))


def hide_from_git(folder: str) -> None:
    """Make git ignore a folder, since the home folder may be a dotfiles repository."""
    if not file_size(folder + "/.gitignore"):
        write_text(folder + "/.gitignore", "*\n")


def folders_upwards(folder: str) -> Iterator[str]:
    """Yield a folder and each one above it. An unknown folder yields nothing."""
    if UNKNOWN not in folder and folder.count("/") <= MAX_FOLDERS:
        yield folder
        while folder not in ("/", "."):
            folder = parent(folder)
            yield folder


def folder_holding(name: str, start: str) -> str:
    """Return the nearest folder, from `start` upwards, with an entry of that name, or ""."""
    return next((up for up in folders_upwards(start) if file_status(f"{up}/{name}")), "")


def project_root(folder: str) -> str:
    """Return the top of the checkout that holds a folder, or else the folder itself."""
    return folder_holding(".git", folder) or folder


def git_folder(folder: str) -> str:
    """Return a checkout's own .git, which for a worktree or a submodule lies elsewhere."""
    root = project_root(folder)
    return resolve(root, read_text(root + "/.git").removeprefix("gitdir:").strip() or ".git")


def modified_at(path: str) -> float:
    """Return when a file or its metadata last changed, or 0 if it is missing."""
    status = file_status(path)
    return status.st_ctime if status else 0


def reaches(glob: str, path: str) -> bool:
    """Whether a shell glob names a path or a folder above it. `*` skips names with a dot first."""
    start = literal_start(glob)
    if start == glob or not path.startswith(start):
        return is_inside(path, glob)
    parts, names = glob.split("/"), path.split("/")
    is_hidden = any(
        name.startswith(".") and not part.startswith(".") for part, name in zip(parts, names)
    )
    return len(parts) <= len(names) and not is_hidden and all(map(matches, parts, names))


def file_id(path: str) -> object:
    """Return what identifies a file under all its names, or None if it is missing."""
    status = file_status(path)
    return status and (status.st_dev, status.st_ino)


def is_runnable_file(path: str) -> bool:
    return is_file(path) and posix.access(encode(path), posix.X_OK)


# ==================================================================================================
# base/git.py
# Read-only questions to git, under one deadline.
# ==================================================================================================

MAX_ANSWER = 32 << 20  # bytes read from one git process
# No index lock, no network, and none of the programs that a repository's config can name.
GIT_ENVIRONMENT = {
    b"GIT_OPTIONAL_LOCKS": b"0",
    b"GIT_ALLOW_PROTOCOL": b"",
    b"GIT_NO_LAZY_FETCH": b"1",
    b"GIT_NO_REPLACE_OBJECTS": b"1",  # a push ignores them too
    b"GIT_ALLOC_LIMIT": b"32m",  # so that it fails where it would load a huge file
    b"GIT_FLUSH": b"0",  # or it writes to the pipe once for each commit
    b"LC_ALL": b"C",
}
GIT_SETTINGS = f"""-c core.fsmonitor= -c core.hooksPath=/dev/null -c log.showSignature=false
    -c log.showRoot=true -c log.follow=false -c diff.relative=false -c diff.autoRefreshIndex=false
    -c core.quotePath=false -c core.bigFileThreshold={LARGE_FILE}"""
CONFIG_QUESTION = ("config", "-z", "--list")
# A patch in one form, whatever the user's config says.
PATCH_OPTIONS = """--patch --unified=0 --no-renames --no-ext-diff --no-textconv --no-color
    --no-prefix --full-index --submodule=short""".split()


class NoAnswer(Exception):
    """git failed, is missing, took too long, or would have needed a guess."""


class Status:
    """A path's two letters in `git status`: " " unchanged, "?" untracked, "!" ignored, etc."""

    def __init__(self, index: str, tree: str) -> None:
        self.index = index  # the index against HEAD
        self.tree = tree  # the file on disk against the index


class GitProcess:
    """A running git, and what it has printed so far."""

    def __init__(self, pid: int, pipe: int, limit: int) -> None:
        self.pid = pid
        self.pipe = pipe
        self.limit = limit  # bytes of output, after which it is stopped
        self.output = bytearray()


class Git:
    """Asks git each question once. Several questions can be under way at the same time."""

    def __init__(self, seconds: float) -> None:
        self.seconds_left = seconds
        self.running: dict[tuple[str, ...], GitProcess] = {}
        self.answers: dict[tuple[str, ...], tuple[str, bool]] = {}

    def begin(
        self,
        folder: str,
        *args: str,
        stdin: str = "",
        environment: dict[bytes, bytes] | None = None,
        limit: int = MAX_ANSWER,
    ) -> None:
        """Start git on a question and return at once. `run` gives the answer."""
        question = (folder, stdin, *args)
        if question in self.answers or question in self.running or self.seconds_left <= 0:
            return
        pipe, child_output = posix.pipe()
        words = ["git", "-C", folder, *GIT_SETTINGS.split(), *args]
        try:
            with open(child_output, "wb"), input_stream(encode(stdin)) as child_input:
                streams: list[tuple[Any, ...]] = [
                    (posix.POSIX_SPAWN_DUP2, child_input.fileno(), 0),
                    (posix.POSIX_SPAWN_DUP2, child_output, 1),
                    (posix.POSIX_SPAWN_OPEN, 2, "/dev/null", posix.O_WRONLY, 0),
                ]
                pid = posix.posix_spawnp(
                    "git",
                    list(map(encode, words)),
                    environment or posix.environ | GIT_ENVIRONMENT,
                    file_actions=streams,
                    setpgroup=0,
                )
            self.running[question] = GitProcess(pid, pipe, limit)
        except OSError, ValueError:  # ValueError: a word holds UNKNOWN
            posix.close(pipe)

    def collect(self) -> None:
        """Wait for all running questions. A slow one leaves a third of the time to later ones."""
        started = time.monotonic()
        deadline = started + self.seconds_left * 2 / 3
        unfinished = {process.pipe: process for process in self.running.values()}
        while (seconds := deadline - time.monotonic()) > 0 and (
            pipes := [pipe for pipe, each in unfinished.items() if len(each.output) < each.limit]
        ):
            for pipe in select.select(pipes, [], [], seconds)[0]:
                if chunk := posix.read(pipe, 1 << 16):
                    unfinished[pipe].output += chunk
                else:
                    del unfinished[pipe]
        self.seconds_left -= time.monotonic() - started
        while self.running:
            question, process = self.running.popitem()
            is_cut = process.pipe in unfinished
            if is_cut:
                kill_group(process.pid)
            posix.close(process.pipe)
            _, exit_status = posix.waitpid(process.pid, 0)
            self.answers[question] = decode(process.output), not exit_status and not is_cut

    def run(
        self,
        folder: str,
        *args: str,
        stdin: str = "",
        environment: dict[bytes, bytes] | None = None,
        limit: int = MAX_ANSWER,
    ) -> tuple[str, bool]:
        """Return git's output, and whether git finished with success within the limits."""
        self.begin(folder, *args, stdin=stdin, environment=environment, limit=limit)
        question = (folder, stdin, *args)
        if question in self.running:
            self.collect()
        return self.answers.get(question, ("", False))

    def ask(self, folder: str, *args: str, stdin: str = "") -> str:
        """Return git's whole output, or raise NoAnswer."""
        output, is_whole = self.run(folder, *args, stdin=stdin)
        if not is_whole:
            raise NoAnswer
        return output

    def lines(self, folder: str, *args: str, stdin: str = "") -> list[str]:
        """Like `ask`, but return the lines that are not empty."""
        return list(filter(None, self.ask(folder, *args, stdin=stdin).split("\n")))

    def settings(self, folder: str) -> list[tuple[str, str]]:
        """Return each key and value of the config, in order. A key with no value is true."""
        output, _ = self.run(folder, *CONFIG_QUESTION)
        entries = (entry.partition("\n") for entry in output.split("\0"))
        return [(key, value if has_value else "true") for key, has_value, value in entries]

    def without_filters(self, folder: str) -> list[str]:
        """Return the options that keep git from running a repository's filters on its files."""
        filters = [key for key, _ in self.settings(folder) if key.startswith("filter.")]
        if "=" in "".join(filters):
            raise NoAnswer  # `-c` cannot spell such a key
        return [*("-c", key + "=") for key in filters]

    def commits(self, folder: str, *revisions: str, paths: Sequence[str] = ()) -> list[str]:
        """Return the short hash and the subject of each commit in a range, newest first."""
        options = ("--ignore-missing", "--abbrev=8", "--format=%h %s", f"--max-count={MAX_COMMITS}")
        return self.lines(folder, "log", *options, *revisions, "--", *paths)

    def statuses(self, folder: str, *options: str, paths: Sequence[str] = ()) -> dict[str, Status]:
        """Return the status of each changed path, by its name from the repository's root."""
        usual = "status --porcelain -z --no-renames --ignore-submodules=dirty -uall".split()
        output = self.ask(
            folder, *self.without_filters(folder), *usual, *options, "--", *known_paths(paths)
        )
        return {entry[3:]: Status(entry[0], entry[1]) for entry in output.split("\0")[:-1]}


def input_stream(data: bytes) -> IO[bytes]:
    """Return an open file from which a process can read the data.

    Writing to a pipe that is full would block the gate, so more than a page goes into a file.
    """
    if len(data) > 4096:
        file = tempfile.TemporaryFile()
        file.write(data)
        file.seek(0)
        return file
    reader, writer = posix.pipe()
    posix.write(writer, data)
    posix.close(writer)
    return open(reader, "rb")


def known_paths(paths: Sequence[str]) -> Sequence[str]:
    """Return the paths, or none, which git takes as all, if any of them is not known."""
    return () if UNKNOWN in "".join(paths) else paths


# ==================================================================================================
# base/masking.py
# Other people's text, made safe to show: short, on one line, and with no credentials.
# ==================================================================================================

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


# ==================================================================================================
# shell/syntax.py
# The tree that the parser makes of shell text.
# ==================================================================================================

type Word = str | list[Part]  # a str where there is nothing to expand
# `2>>log` is ("2", ">>", "log"). The target of a heredoc is its body.
type Redirect = tuple[str, str, Word]
type PartKind = Literal[
    "text",  # abc, 'a b'
    "variable",  # $NAME, ${NAME:-x}; $((1 + 2)) is one with no name
    "output",  # $(date)
    "backticks",  # `date`
    "pipe",  # <(git diff)
    "array",  # the (a b) of NAME=(a b)
]
type NodeKind = Literal[
    "simple",  # git push
    "data",  # [[ -f x ]], ((n++)): only the substitutions in it run
    "subshell",  # ( … )
    "group",  # { …; }, while …; done
    "if",  # if …; fi, with all its branches as one body
    "for",  # for NAME in a b; do …; done
    "case",  # case $1 in … esac
    "arm",  # a|b) …;;
    "function",  # NAME() { …; }
    "unparsed",  # text that is not valid shell
]


class LimitError(Exception):
    """The command is past a stated limit. The message says which."""


class Part:
    """A piece of a word. `a"$B"` has two."""

    def __init__(
        self,
        kind: PartKind,
        text: str = "",
        quoted: bool = False,
        operator: str = "",
        words: Sequence[Word] = (),
        body: Sequence[Node] = (),
    ) -> None:
        self.kind = kind
        self.text = text  # abc, or the NAME of $NAME
        self.quoted = quoted  # true in "$NAME", whose value is not split
        self.operator = operator  # the :- of ${NAME:-x}
        self.words = words  # the x of ${NAME:-x}, or the a and b of (a b)
        self.body = body  # the date of $(date)


class Node:
    """A command, simple or compound."""

    redirects: Sequence[Redirect] = ()  # the >log of `make >log`
    then = ";"  # the && of `make && …`, or the ;; that ends an arm

    def __init__(
        self, kind: NodeKind, words: Sequence[Word] = (), body: Sequence[Node] = ()
    ) -> None:
        self.kind = kind
        self.words = words  # git, push; a loop's NAME, a, b; an arm's patterns; a function's name
        self.body = body  # the commands inside it, or the arms of a case


# ==================================================================================================
# shell/options.py
# A program's arguments, split into options and operands.
# ==================================================================================================

KNOWN_SWITCHES = "-- - -y --yes -q --quiet --silent --verbose --debug --force".split()


class Options:
    """A program's arguments, split as getopt does.

    `value_options` lists the options that take a value. Each list of options is one string, as in
    "-m --message". With `abbreviated`, the start of a long option stands for it, as in git.
    """

    def __init__(
        self,
        args: Sequence[str],
        value_options: str = "",
        stop_at_operand: bool = False,
        abbreviated: bool = False,
    ) -> None:
        self.given: list[tuple[str, str]] = []  # each option, with its value or ""
        self.operands: list[str] = []
        self.dashes: int | None = None  # how many operands came before `--`
        # The places of the operands that would be a value, if an unknown option takes one.
        self.doubtful: list[int] = []
        takes_value = value_options.split()
        may_take_value = False
        remaining = iter(args)
        for arg in remaining:
            if arg == "--":
                self.dashes = len(self.operands)
                self.operands += remaining
            elif arg.startswith("--"):
                name, equals, value = arg.partition("=")
                # `--force` is an option of its own, and not short for `--force-create`.
                if abbreviated and name not in (*takes_value, "--force"):
                    name = next((whole for whole in takes_value if whole.startswith(name)), name)
                if name in takes_value and not equals:
                    value = next(remaining, "")
                self.given.append((name, value))
            elif arg.startswith("-") and arg != "-":
                self.read_bundle(arg, takes_value, remaining)
            else:
                if may_take_value:
                    self.doubtful.append(len(self.operands))
                self.operands.append(arg)
                if stop_at_operand:
                    self.operands += remaining
            is_unknown = arg.startswith("-") and arg not in KNOWN_SWITCHES and "=" not in arg
            may_take_value = is_unknown and not self.given[-1][1]

    def read_bundle(self, bundle: str, takes_value: list[str], remaining: Iterator[str]) -> None:
        """Read short options that share one dash, as in `-am text`."""
        for end, letter in enumerate(bundle[1:], 2):
            name = "-" + letter
            if name in takes_value:
                self.given.append((name, bundle[end:].removeprefix("=") or next(remaining, "")))
                return
            self.given.append((name, ""))

    def skip_operand(self, value_options: str) -> None:
        """Drop the first operand, and go on reading options after it."""
        later = Options(self.operands[1:], value_options, stop_at_operand=True)
        self.given += later.given
        self.operands = later.operands

    def values(self, names: str) -> list[str]:
        wanted = names.split()
        return [value for name, value in self.given if name in wanted]

    def value(self, names: str) -> str:
        """Return the value that one of these options was last given, or an empty one."""
        return nth(self.values(names), -1)

    def has(self, names: str, abbreviated: bool = False) -> bool:
        """Whether one of these switches is on. Its last mention decides, as in `--no-force`."""
        wanted = names.split()
        is_on = False
        for name, value in self.given:
            positive = name if name in wanted else name.replace("--no-", "--", 1)
            is_short_form = abbreviated and positive[1] == "-" and f" {positive}" in f" {names}"
            if positive in wanted or is_short_form:
                is_denied = name in ("--dry-run", "--push") and value in ("false", "none")
                is_on = positive == name and not is_denied
        return is_on

    def readings(self, verbs: Container[str] = ()) -> list[list[str]]:
        """Return the operands, then each way to read them if unknown options take values.

        One of the `verbs`, or a URL, is never taken for a value.
        """
        doubtful = [
            at
            for at in self.doubtful
            if self.operands[at] not in verbs and "://" not in self.operands[at]
        ]
        readings = [self.operands]
        for index in reversed(doubtful[:5]):
            readings += [operands[:index] + operands[index + 1 :] for operands in readings]
        if doubtful[5:]:
            readings.append(
                [word for index, word in enumerate(self.operands) if index not in doubtful]
            )
        return readings


def partition_list(words: list[str], separators: str) -> tuple[list[str], list[str]]:
    """Return the words before the first of these separators, and those after it."""
    for index, word in enumerate(words):
        if word in separators.split():
            return words[:index], words[index + 1 :]
    return words, []


def without_option_variables(args: list[str]) -> list[str]:
    """Leave out unknown variables that hold options, so that in `ssh $OPTS web` the host is web."""
    endings = ("OPT", "OPTION", "ARG", "FLAG")
    return [
        arg
        for arg in args
        if not (arg.startswith(UNKNOWN) and arg.upper().rstrip("S").endswith(endings))
    ]


def sure_operands(args: Sequence[str]) -> list[str]:
    """Return the words that cannot be an option's value, whichever options take one."""
    return [
        word
        for before, word in zip(["", *args], args)
        if ("=" in before or not before.startswith("-")) and not word.startswith("-")
    ]


# ==================================================================================================
# shell/programs.py
# The programs that wrap others, write files or only read, and their options.
# ==================================================================================================

class Wrapper:
    """A program that runs its operands. Each string lists options, as its help spells them."""

    def __init__(
        self,
        value_options: str = "",
        *,
        own_operands: int = 0,
        code: str = "",
        folder: str = "",
        runs_nothing: str = "",
        in_container: bool = False,
    ) -> None:
        self.value_options = f"{value_options} {code} {folder}"  # options that take a value
        self.own_operands = own_operands  # before the command, as the duration in `timeout 5 …`
        self.code = code  # options whose value is shell text
        self.folder = folder  # options whose value is the working folder
        self.runs_nothing = runs_nothing + " --help --version"
        self.in_container = in_container


DOCKER_OPTIONS = """-H --host -c --context --config -l --log-level -f --file -p --project-name
    --project-directory --env-file --profile --progress --ansi --builder -o --output"""
CONTAINER_OPTIONS = """-e --env --env-file -p --publish -v --volume --mount -w --workdir -u --user
    -l --label -m --memory -h --hostname --name --network --entrypoint --platform --add-host
    --restart --cpus --index"""
KUBE_OPTIONS = """-n --namespace --context --kube-context --kubeconfig --cluster -s --server --user
    --as --token -f -l -o -c --container --set --values"""
PACKAGE_OPTIONS = (
    "-C --prefix --dir --cwd -F --filter --workspace --registry --userconfig --tag --access --otp"
)
UV_OPTIONS = """--directory --project -p --python -w --with --from --extra --group --package
    --env-file --index"""
SSH_OPTIONS = """-B -b -c -D -E -e -F -I -i -J -L -l -m -O -o -P -p -Q -R -S -W -w --command --zone
    --project --ssh-flag"""
# These need a row because what they run may be a script or an unknown program. Any other wrapper
# is covered by the rule that a program may run its arguments.
WRAPPERS = by_name(
    {
        """builtin, nohup, setsid, noglob, coproc, busybox, k3s, cross-env, corepack, runner, rtk,
        rtk proxy, rtk err, rtk test, poetry run, pipenv run, pdm run, hatch run, pipx run,
        pixi run, bundle exec, pnpm exec, pnpm dlx, yarn exec, yarn dlx, op run, doppler run,
        railway run, heroku run, conda run""": Wrapper("-p -c -a -e -s -n --app --env-file"),
        "npx, bunx, npm exec, npm x, bun x": Wrapper("-p --package", code="-c --call"),
        "uv run, uvx, uv tool run": Wrapper(UV_OPTIONS, folder="--directory"),
        "timeout, gtimeout": Wrapper("-s --signal -k --kill-after", own_operands=1),
        "su, flock, script": Wrapper("-s -g -w --timeout -E", own_operands=1, code="-c --command"),
        "caffeinate, unbuffer, chronic, strace, ltrace, torsocks": Wrapper("-t -w -o -e -p"),
        "arch": Wrapper("-h"),  # `-arch NAME` reads as four short options
        "taskset, chrt, chroot, ip netns exec": Wrapper(own_operands=1),
        "nice, ionice, stdbuf, doas, exec, sshpass": Wrapper("-n -c -i -o -u -a -p -f"),
        "xargs, parallel": Wrapper("-a -d -E -I -J -L -n --max-args -P --max-procs -s -j --jobs"),
        """docker exec, docker run, docker container exec, docker container run,
    docker compose exec, docker compose run, docker-compose exec,
    docker-compose run, podman exec, podman run""": Wrapper(
            CONTAINER_OPTIONS, own_operands=1, in_container=True
        ),
        "kubectl exec": Wrapper(KUBE_OPTIONS, own_operands=1, in_container=True),
        "command": Wrapper(runs_nothing="-v -V"),
        "env": Wrapper("-u --unset -P", code="-S --split-string", folder="-C --chdir"),
        "nix-shell, runuser": Wrapper("-u --user", code="--run -c --command"),
        "sudo": Wrapper(
            "-u --user -g --group -h --host -p -C -R -T -U -r -t",
            folder="-D --chdir",
            runs_nothing="-l -v",
        ),
        "time": Wrapper("-f --format -o --output"),
    }
)
# The options that come before the subcommand with which one of these wraps.
LEADING_OPTIONS = by_name(
    {
        "docker, podman, docker-compose": DOCKER_OPTIONS,
        "kubectl": KUBE_OPTIONS,
        "npm, pnpm, yarn, bun": PACKAGE_OPTIONS,
        "uv, poetry, pdm, hatch, pipx, bundle, conda": UV_OPTIONS,
        "heroku, railway": "-a --app -e",
    }
)
WRAPPER_STARTS = {*WRAPPERS, "docker compose", "docker container", "uv tool", "ip netns"}
WRAPPING_PROGRAMS = {name.partition(" ")[0] for name in WRAPPERS}


# Which operands a program writes. "rest" is all but the first, as in `sed -i SCRIPT FILE…`.
type WrittenOperands = Literal["all", "rest", "second", "last"]


class Writer:
    """A program that changes nothing but files."""

    def __init__(
        self,
        value_options: str = "",
        *,
        operands: WrittenOperands = "all",
        targets: str = "",
        needs: str = "",
        harmless: str = "",
        here: str = "",
    ) -> None:
        self.value_options = f"{value_options} {targets}"  # options that take a value
        self.operands = operands
        self.targets = targets  # options whose value it writes, in place of its operands
        self.needs = needs  # options without which it changes nothing
        self.harmless = harmless + " --help --dry-run"  # options with which it changes nothing
        # Options with which it writes into the working folder if it has no target; "*" for always.
        self.here = here


WRITERS = by_name(
    {
        """rm, rmdir, unlink, trash, remove-item, tee, sponge, mkdir, set-content, add-content,
        out-file, vi, vim, nano, ed, ex, sudoedit, dos2unix""": Writer("-m -c"),
        "touch, truncate, shred": Writer("-s --size -r --reference -d -t -n"),
        "cp, mv, ln, install": Writer("-t --target-directory -S -m -o -g", operands="last"),
        "sed, gsed, yq": Writer(
            "-e --expression -f", operands="rest", needs="-i --in-place --inplace"
        ),
        "chmod, chown, chgrp, chattr": Writer(operands="rest"),
        "gzip, gunzip, xz, bzip2, zstd": Writer(harmless="-c --stdout -l -t"),
        "scp": Writer("-c -D -F -i -J -l -o -P -S -X", operands="last"),
        "rsync": Writer(
            """-e --rsh -f --filter -T -B -M --exclude --include --exclude-from --include-from
            --files-from --chmod --chown --rsync-path --port --timeout --bwlimit --link-dest
            --backup-dir --suffix --log-file --info""",
            operands="last",
            harmless="-n --list-only",
        ),
        "perl": Writer("-e -E -I -M", needs="-i"),
        "awk": Writer("-i -v -F -f", operands="rest", needs="-i"),
        "patch": Writer(targets="-d", here="*"),
        "sort, tree, base64, sar": Writer("-t -k", targets="-o --output"),
        "pg_dump": Writer("-d -U -h -F -t -n", targets="-f --file"),
        "mysqldump": Writer("-u -h -p", targets="-r --result-file"),
        "uniq, xxd": Writer("-f -s -w -c -g -l -o", operands="second"),
        "curl": Writer("-H -X -d -u -w -A", targets="-o --output", here="-O --remote-name"),
        "wget": Writer(targets="-O --output-document -P", harmless="--spider", here="*"),
        "tar": Writer(
            "-f",
            targets="-C --directory",
            needs="-x --extract",
            harmless="-O",
            here="*",
        ),
        "unzip": Writer(targets="-d", harmless="-l -p -t", here="*"),
    }
)
# Other programs, with the options whose value is a file that they write.
WRITING_OPTIONS = by_name(
    {
        "openssl": "-out -keyout",
        "find": "-fprint -fprint0 -fprintf -fls",
        "dd": "of",
        "redis-cli": "--rdb",
        "psql": "-o --output",
    }
)
SHELLS = "sh bash zsh dash ksh ash fish".split()
# Programs that change nothing themselves, unless a row of TOOLS says when. What they run is
# judged on its own.
READERS = {
    *SHELLS,
    *""". : [ true false test cd pushd popd pwd read set unset shift wait exit return break continue
    trap eval source sleep echo printf cat tac head tail less more nl wc cut tr sort paste join comm
    column fold fmt rev seq expr bc grep egrep fgrep zgrep zegrep rg ag zcat zless xzcat bzcat jq
    diff cmp strings od hexdump base64 md5sum sha1sum sha256sum sha512sum cksum numfmt ls ll tree
    find fd locate stat file du df readlink realpath dirname basename namei getfacl lsattr mktemp
    which whereis type command man tldr help date cal uptime uname arch hostname hostnamectl
    timedatectl whoami id groups who w last lastb lastlog getent env printenv locale ulimit history
    lsb_release nproc free ps pgrep pidof pstree top htop iotop vmstat iostat mpstat pidstat sar
    lscpu lsblk lsmod lspci lsusb lsof blkid findmnt mountpoint nvidia-smi sensors dmesg journalctl
    systemd-analyze systemd-cgls systemd-cgtop ss netstat ip ifconfig arp ping traceroute tracepath
    mtr dig nslookup host nc openssl sysctl getenforce sestatus dpkg-query apt-cache ldd pg_isready
    pg_lsclusters pg_dump mysqldump psql mysql mariadb sqlite3 mongosh mongo redis-cli valkey-cli
    clickhouse-client watch ssh sudo json.tool nvm.sh""".split(),
}
# The words after these are data, whatever they spell.
DATA_PROGRAMS = """notify-send say logger banner figlet cowsay info whatis apropos hash alias
    apply_patch pytest jest vitest mocha rspec ruff black mypy eslint prettier tsc shellcheck shfmt
    codespell go gcc code open bat ncu npm-check-updates depcheck""".split()
DATA_SUBCOMMANDS = """install i ci add remove uninstall update upgrade up list ls search info view
    show why help explain use pin link init new create outdated audit pack echo printf grep
    man""".split()
# Runners that take any number of tasks, and those that take one.
TASK_RUNNERS = (
    "just task turbo moon rake invoke inv fab cap mage fastlane run-s run-p npm-run-all".split()
)
ONE_TASK_RUNNERS = "mise nx lerna poe dep devbox deno composer nox tox".split()
PACKAGE_MANAGERS = ("npm", "pnpm", "yarn", "bun")
RUN_WORDS = ("run", "r", "run-script", "run-many", "affected", "task")
TASK_OPTIONS = """-f --justfile --taskfile -d --dir --working-directory -F --filter -p --projects
    --scope -C --cwd"""
# Packages whose program has another name, for `npx firebase-tools deploy`.
PACKAGE_NAMES = {
    "firebase-tools": "firebase",
    "netlify-cli": "netlify",
    "aws-cdk": "cdk",
    "eas-cli": "eas",
    "@changesets": "changeset",
    "@railway": "railway",
    "graphite-cli": "gt",
    "python-semantic-release": "semantic-release",
    "awscli": "aws",
    "huggingface-cli": "hf",
    "django-admin": "manage.py",
    "django": "manage.py",
}
GIT_OPTIONS = "-C -c --git-dir --work-tree --namespace --config-env --super-prefix --attr-source"
# An alias cannot replace these, so they need no look at git's config.
GIT_BUILTINS = """add am apply archive bisect blame branch bundle cat-file check-attr check-ignore
    checkout cherry cherry-pick clean clone commit config count-objects describe diff diff-files
    diff-index diff-tree fetch for-each-ref format-patch fsck gc grep hash-object help init log
    ls-files ls-remote ls-tree merge merge-base merge-tree mv name-rev notes pull push range-diff
    rebase reflog remote reset restore rev-list rev-parse revert rm shortlog show show-branch
    show-ref sparse-checkout stash status submodule subtree switch symbolic-ref tag update-index
    update-ref version worktree filter-branch filter-repo fast-import replace stage""".split()
# The options that take a value, for each of git's subcommands.
GIT_VALUED = by_name(
    {
        "push": "-o --push-option --repo --receive-pack --exec --recurse-submodules",
        "commit": """-m --message -F --file -C --reuse-message -c --reedit-message --author --date
            --fixup --squash --trailer --cleanup -t --template --pathspec-from-file""",
        "worktree": "-b -B --reason",
        "fetch, pull": "--depth -j --jobs -s --strategy -X --strategy-option",
        "checkout": "-b -B --orphan --conflict --pathspec-from-file",
        "switch": "-c -C --create --force-create --orphan",
        "restore": "-s --source --conflict --pathspec-from-file",
        "clean": "-e --exclude",
        "rebase": "-x --exec",
        "subtree": "-P --prefix -m --message -b --branch",
        "stash, merge": "-m --message -F --file",
        "tag": "-m --message -F --file -u --local-user --cleanup --trailer",
    }
)


TEST_FOLDERS = set("test tests __tests__ spec specs e2e testdata fixtures".split())
INTERPRETERS = "python py pypy node nodejs tsx ts-node ruby php".split()


# ==================================================================================================
# shell/budget.py
# How much work the walk of one command may take.
# ==================================================================================================

class Budget:
    """What is left of the limit on work. A few words can expand without end."""

    work = 1_000_000  # roughly, the characters that may still be read or produced

    def spend(self, work: int) -> None:
        """Count some work, and raise LimitError once the limit is passed."""
        self.work -= work
        if self.work < 0:
            raise LimitError("a command that expands past the limit on work")


# ==================================================================================================
# shell/parser.py
# Shell text → simple commands with their words, redirects and input.
# ==================================================================================================

METACHARACTERS = frozenset(" \t\n;&|()<>")
# The characters that interrupt plain text, for each place where text can stand.
IN_HEREDOC = frozenset("\\$`")
IN_QUOTES = IN_HEREDOC | {'"'}
IN_BRACES = IN_QUOTES | {"'", "}"}
IN_PARENTHESES = IN_QUOTES | {"'", "(", ")"}
IN_WORD = IN_QUOTES | {"'"} | METACHARACTERS

# Of two signs that start alike, the longer comes first.
OPERATORS = ";;& ;; ;& && || |& ; & | ( )".split()
REDIRECTS = "<<< <<- &>> << <& <> >> >& >| &> < >".split()
OPENERS = "( { if while until for select case function [[".split()
CLOSERS = ") } fi done esac ;; ;& ;;&".split()
# What stands between commands, and changes nothing about which of them could run.
SEPARATORS = "; & && || | |& then elif else do !".split()
ESCAPES = {"n": "\n", "t": "\t", "r": "\r", "'": "'", '"': '"'}


def parse(source: str) -> list[Node]:
    """Parse shell text. Raise SyntaxError if it is not valid, and LimitError if it is too long."""
    parser = Parser(source.replace("\r\n", "\n"))
    nodes = parser.script()
    if parser.peek():
        raise SyntaxError(parser.token())
    return nodes


def unescape(text: str) -> str:
    """Interpret backslashes as `$'…'`, `printf` and `echo -e` do."""
    first, *escaped = text.replace("\\\\", "\\x5c").split("\\")  # 5c is the backslash itself
    return first + "".join(map(after_backslash, escaped))


def after_backslash(text: str) -> str:
    """Return the text that follows a backslash, with its escape interpreted."""
    if digits := leading("01234567", text[:3]):
        return chr(int(digits, 8)) + text.removeprefix(digits)
    letter, rest = text[:1], text[1:]
    if letter == "x" and (digits := leading("0123456789abcdefABCDEF", rest[:2])):
        return chr(int(digits, 16)) + rest.removeprefix(digits)
    return ESCAPES.get(letter, "\\" + letter) + rest


class Parser:
    """A recursive descent parser that keeps only what can run. It is laxer than bash."""

    def __init__(self, source: str) -> None:
        self.source = source
        self.pos = 0
        # The heredocs whose bodies start on the next line: operator, delimiter and body.
        self.heredocs: list[tuple[str, str, list[Part]]] = []
        # Where `((` opened subshells. Nested ones would otherwise be retried exponentially often.
        self.not_arithmetic: set[int] = set()

    def peek(self) -> str:
        return self.source[self.pos : self.pos + 1]

    def sees(self, *texts: str) -> bool:
        return self.source.startswith(texts, self.pos)

    def take(self, text: str) -> bool:
        """Move past a text if it comes next, and say whether it did."""
        found = self.source.startswith(text, self.pos)
        if found:
            self.pos += len(text)
        return found

    def expect(self, text: str) -> None:
        if not self.take(text):
            raise SyntaxError(text)

    def take_until(self, stops: frozenset[str]) -> str:
        source, start = self.source, self.pos
        pos, end = start, len(source)
        while pos < end and source[pos] not in stops:
            pos += 1
        self.pos = pos
        return source[start:pos]

    def take_line(self) -> str:
        start = self.pos
        newline = self.source.find("\n", start)
        self.pos = newline if newline >= 0 else len(self.source)
        return self.source[start : self.pos]

    def skip_blanks(self, newlines: bool = False) -> str:
        """Move past blanks, continuations and comments, and return the next character."""
        while True:
            char = self.peek()
            if char in (" ", "\t"):
                self.pos += 1
            elif char == "#":
                self.take_line()
            elif char == "\n" and newlines:
                self.pos += 1
                for operator, delimiter, body in self.heredocs:
                    body += self.heredoc(operator, delimiter)
                self.heredocs = []
            elif char != "\\" or not self.take("\\\n"):
                return char

    def token(self) -> str:
        """Return the operator or reserved word that comes next, or else some other text."""
        ahead = self.source[self.pos : self.pos + 9]
        for length, char in enumerate(ahead):
            if char in METACHARACTERS:
                return ahead[:length] or next(filter(self.sees, REDIRECTS + OPERATORS), char)
        return ahead

    def script(self, closer: str = "") -> list[Node]:
        """Read commands up to a closing token or the end of the text, and then expect `closer`."""
        nodes: list[Node] = []
        while self.skip_blanks(newlines=True) and (token := self.token()) not in CLOSERS:
            if token in SEPARATORS:
                self.expect(token)
            else:
                nodes.append(self.command(token))
            if len(nodes) > MAX_COMMANDS:
                raise LimitError(f"a line past the limit of {MAX_COMMANDS:,} commands")
        self.expect(closer)
        return nodes

    def command(self, token: str) -> Node:
        """Read one command that starts with this token, and its redirects."""
        if token in OPENERS:
            node = self.compound(token)
            node.redirects = self.redirects()
        else:
            node = self.simple_command()
        node.then = next(filter(self.sees, ("&&", "||", "|", "&")), ";")
        return node

    def compound(self, opener: str) -> Node:
        if expression := self.arithmetic():
            return Node("data", [[expression]])
        self.expect(opener)
        self.skip_blanks()
        match opener:
            case "(":
                return Node("subshell", body=self.script(")"))
            case "if":
                return Node("if", body=self.script("fi"))
            case "[[":
                return Node("data", self.words_until("]]"))
            case "for" | "select":
                return self.for_loop()
            case "case":
                return self.case()
            case "function":
                return self.function(self.word())
        return Node("group", body=self.script("}" if opener == "{" else "done"))

    def simple_command(self) -> Node:
        """Read words, and the redirects among them, up to an operator."""
        words: list[Word] = []
        redirects = self.redirects()
        while self.peek() not in "\n;&|)":
            if words in (["time"], ["time", "-p"], ["coproc"]) and self.token() in (*OPENERS, "!"):
                return Node("data")  # the script goes on with the command after the keyword
            if self.sees("(") and len(words) == 1:
                return self.function(words[0])
            words.append(self.word())
            redirects += self.redirects()
        node = Node("simple", words)
        node.redirects = redirects
        return node

    def function(self, name: Word) -> Node:
        """Read a function's definition, from after its name."""
        if self.skip_blanks() == "(":
            self.words_until(")")
        self.skip_blanks(newlines=True)
        if self.token() not in OPENERS:
            raise SyntaxError("a function body")
        return Node("function", [name], [self.command(self.token())])

    def for_loop(self) -> Node:
        counter = self.arithmetic()
        words: list[Word] = ["", [counter]] if counter else [self.word()]
        if self.skip_blanks(newlines=True) and self.take("in"):
            while self.skip_blanks() not in ";\n":
                words.append(self.word())
        else:
            words.append([Part("variable", "@", quoted=True)])
        return Node("for", words, self.script("done"))

    def case(self) -> Node:
        subject = self.word()
        self.skip_blanks(newlines=True)
        self.expect("in")
        arms: list[Node] = []
        while self.skip_blanks(newlines=True) and self.token() != "esac":
            arm = Node("arm", self.words_until(")"), self.script())
            arm.then = next(filter(self.take, (";;&", ";;", ";&")), ";;")
            arms.append(arm)
        self.expect("esac")
        return Node("case", [subject], arms)

    def words_until(self, closer: str) -> list[Word]:
        """Read the words of an array, a case pattern or `[[ ]]`, where no command can start."""
        words: list[Word] = []
        while self.skip_blanks(newlines=True) and self.token() != closer:
            if self.peek() in METACHARACTERS and not self.sees("<(", ">("):
                self.pos += 1
                if closer == "]]":
                    self.take("#")  # part of a regular expression, not a comment
            else:
                words.append(self.word())
        self.expect(closer)
        return words

    def redirects(self) -> list[Redirect]:
        """Read blanks and any redirects that come next. A heredoc's body is filled in later."""
        found: list[Redirect] = []
        while self.skip_blanks() in "<>&{0123456789" and not self.sees("<(", ">("):
            start = self.pos
            descriptor = self.take_until(IN_WORD)
            operator = self.token()
            is_descriptor = not descriptor or descriptor.isdigit() or matches("{*}", descriptor)
            if operator not in REDIRECTS or not is_descriptor:
                self.pos = start
                break
            self.expect(operator)
            self.skip_blanks()
            start = self.pos
            target = self.word()
            if operator in ("<<", "<<-"):
                target = []
                self.heredocs.append((operator, self.source[start : self.pos], target))
            found.append((descriptor, operator, target))
        return found

    def heredoc(self, operator: str, written: str) -> list[Part]:
        """Read a heredoc's body. As in bash, one that is never closed runs to the end."""
        delimiter = written.replace("'", "").replace('"', "").replace("\\", "")
        lines = []
        while self.peek():
            line = self.take_line().lstrip("\t" if operator == "<<-" else "")
            if line.startswith(delimiter + ")"):  # it ends a `$( )` too
                self.pos -= len(line) - len(delimiter)
                break
            self.take("\n")
            if line == delimiter:
                break
            lines.append(line + "\n")
        if written != delimiter:
            return [Part("text", "".join(lines), quoted=True)]
        return Parser("".join(lines)).parts(IN_HEREDOC, quoted=True)

    def word(self) -> Word:
        start = self.pos
        plain = self.take_until(IN_WORD)
        if plain and self.peek() in " \t\n;&|)" and "~" not in plain and "{" not in plain:
            return plain
        self.pos = start
        parts = self.parts(IN_WORD)
        while group := self.group_in_word(start):
            parts += [group, *self.parts(IN_WORD)]
        if self.pos == start:
            raise SyntaxError("a word")
        before, tilde, after = plain.partition("~")
        if tilde and before[-1:] in ("", "=") and after[:1] in ("", "/"):
            parts[:1] = [
                Part("text", before),
                Part("variable", "HOME", quoted=True),
                Part("text", after),
            ]
        return parts

    def group_in_word(self, start: int) -> Part | None:
        """Read parentheses that belong to a word: `<(list)`, `name=(array)` or an extended glob."""
        if self.take("<(") or self.take(">("):
            return Part("pipe", body=self.script(")"))
        previous = self.source[self.pos - 1]
        if self.pos == start or previous not in "=?*+@!" or not self.take("("):
            return None
        if previous == "=":
            return Part("array", words=self.words_until(")"))
        return Part("variable", words=[self.until_parenthesis()])

    def parts(self, stops: frozenset[str], quoted: bool = False) -> list[Part]:
        """Read text, quotes and expansions up to the first of `stops` that is none of them."""
        parts: list[Part] = []
        while True:
            if text := self.take_until(stops):
                parts.append(Part("text", text, quoted))
            char = self.peek()
            if not char or char not in "\\$`'\"" or (char == '"' and stops is IN_QUOTES):
                return parts
            self.pos += 1
            parts += self.special(char, stops, quoted)

    def special(self, char: str, stops: frozenset[str], quoted: bool) -> list[Part]:
        """Read what a quote, a dollar sign or a backslash starts."""
        if char == "$":
            return self.dollar(quoted)
        if char == "`":
            return [self.backticks(quoted, stops is IN_QUOTES)]
        if char == '"':
            parts = self.parts(IN_QUOTES, quoted=True)
            self.expect('"')
            return parts or [Part("text", quoted=True)]
        if char == "'":
            text = self.until_quote("'")
            if quoted and "$(" in text:  # inside "${name:-…}", single quotes do not stop expansion
                return Parser(text).parts(IN_HEREDOC, quoted)
            return [Part("text", text, quoted=True)]
        if self.take("\n"):
            return []
        escaped = self.peek()
        self.take(escaped)
        if quoted and escaped not in stops:
            escaped = char + escaped  # in quotes, a backslash before a plain character stays
        return [Part("text", escaped, quoted=True)]

    def until_quote(self, quote: str, escape: str = "") -> str:
        start = self.pos
        stops = frozenset(quote + escape)
        self.take_until(stops)
        while self.take("\\"):
            self.pos += 1
            self.take_until(stops)
        self.expect(quote)
        return self.source[start : self.pos - 1]

    def backticks(self, quoted: bool, in_double_quotes: bool) -> Part:
        pieces = self.until_quote("`", escape="\\").split("\\\\")
        for char in '`$"' if in_double_quotes else "`$":
            pieces = [piece.replace("\\" + char, char) for piece in pieces]
        inner = "\\".join(pieces)
        try:
            body = parse(inner)
        except SyntaxError:
            # bash parses backticks late, so an error there spoils nothing around them.
            body = [Node("unparsed", [inner])]
        return Part("backticks", quoted=quoted, body=body)

    def dollar(self, quoted: bool) -> list[Part]:
        """Read what follows a dollar sign."""
        if expression := self.arithmetic():
            return [expression]
        if self.take("("):
            # A newline in here does not start a heredoc of the outer line.
            waiting, self.heredocs = self.heredocs, []
            body = self.script(")")
            waiting += self.heredocs
            self.heredocs = waiting
            return [Part("output", quoted=quoted, body=body)]
        if self.take("{"):
            return [self.braced_variable(quoted)]
        if not quoted and self.take("'"):
            return [Part("text", unescape(self.until_quote("'", escape="\\")), quoted=True)]
        if not quoted and self.sees('"'):
            return []
        name = self.variable_name()
        return [Part("variable", name, quoted) if name else Part("text", "$", quoted)]

    def variable_name(self) -> str:
        if self.sees(*"@*#?-$!0123456789"):
            name = self.peek()
        else:
            name = leading(ALPHANUMERICS + "_", self.source[self.pos : self.pos + 200])
        self.take(name)
        return name

    def braced_variable(self, quoted: bool) -> Part:
        name = self.variable_name()
        operator = next(filter(self.take, "[@] [*] [0] %/* :- := :? - = ?".split()), "")
        operand = self.parts(IN_BRACES, quoted)
        self.expect("}")
        return Part("variable", name, quoted, operator, [operand])

    def arithmetic(self) -> Part | None:
        """Read `(( … ))`, or nothing if the two parentheses turn out to open subshells."""
        start = self.pos
        waiting = len(self.heredocs)
        if start in self.not_arithmetic or not self.take("(("):
            return None
        expression = self.until_parenthesis()
        if self.take(")"):
            # With no name its value is unknown, but the substitutions in it do run.
            return Part("variable", words=[expression])
        self.not_arithmetic.add(start)
        self.pos = start
        del self.heredocs[waiting:]
        return None

    def until_parenthesis(self) -> list[Part]:
        """Read up to the parenthesis that closes an open one."""
        parts = self.parts(IN_PARENTHESES)
        while self.take("("):
            parts += self.until_parenthesis() + self.parts(IN_PARENTHESES)
        self.expect(")")
        return parts


def powershell_as_shell(source: str) -> str:
    """Rewrite PowerShell's plain commands as shell: here-strings, blocks, escapes and paths."""
    for quote in "'\"":
        source, *rest = source.replace("\r\n", "\n").split(f"@{quote}\n")
        for piece in rest:
            here_string, _, after = piece.partition(f"\n{quote}@")
            source += "'" + here_string.replace("'", "") + "'" + after
    for keyword in "if (,if(,while (,foreach (,for (".split(","):
        source = source.replace(keyword, "; (")
    source = source.replace(" {", " ;").replace("}", ";")
    return source.replace("\\", "/").replace("`", "\\").replace("$env:", "$").replace(" = ", "; ")


# ==================================================================================================
# shell/invocations.py
# One program with its words, and the scope in which it would run.
# ==================================================================================================

MAX_FOLDER_DEPTH = 64
MAX_VARIABLES = 200  # further ones stay unknown, so that copying a scope is cheap


class Scope:
    """Where a command runs, and what its shell knows. It changes as the walk goes on."""

    host = ""  # web-1 under `ssh web-1 …`; "" is this machine
    stdin = ""  # the text of a heredoc or a pipe
    caller: Invocation | None = None  # the `sudo` of `sudo git push`
    chain: tuple[str, ...] = ()  # the aliases, tasks and scripts that led here
    in_file = False  # the command stands in a file, and the agent did not type it
    loop_runs = 1  # how often the loops around the command repeat it
    conceal: Callable[[str], str] = str  # the walk's `Walker.conceal`, for words that are shown

    def __init__(self, folder: str, variables: dict[str, list[str]]) -> None:
        self.folder = folder
        self.variables = variables  # an array has several values; "@" holds the arguments

    def child(self, *steps: str, stdin: str | None = None) -> Scope:
        """Return the scope of a subshell, whose changes do not come back. `steps` lead there."""
        child = Scope("", {})
        vars(child).update(vars(self), variables=dict(self.variables), chain=self.chain + steps)
        if stdin is not None:
            child.stdin = stdin
        return child

    def lookup(self, name: str) -> list[str] | None:
        """Return the values of `$name`, or None if they are not known."""
        if name == "PWD":
            return [self.folder]
        if name.isdecimal() and name != "0" and "@" in self.variables:
            return self.variables["@"][int(name) - 1 :][:1]
        return self.variables.get("@" if name == "*" else name)

    def value(self, name: str) -> str:
        return " ".join(self.variables.get(name, ()))

    def assign(self, name: str, *values: str) -> None:
        if name in self.variables or len(self.variables) < MAX_VARIABLES:
            self.variables[name] = list(values)

    def change_folder(self, path: str) -> None:
        """Do what `cd` does. A folder past the limit on depth counts as unknown."""
        is_too_deep = self.folder.count("/") >= MAX_FOLDER_DEPTH
        self.folder = SOME_OUTPUT if is_too_deep else resolve(self.folder, path)

    def forget_changes(self, branch: Scope) -> None:
        """Mark as unknown whatever a branch changed, since it may not have run."""
        for name, values in branch.variables.items():
            if values != self.variables.get(name):
                self.assign(name, *(UNKNOWN + value.lstrip(UNKNOWN) for value in values))
        if branch.folder != self.folder:
            self.folder = SOME_OUTPUT


class Invocation:
    """One program with its expanded words, and where it would run."""

    def __init__(
        self,
        words: list[str],
        scope: Scope,
        outputs: Sequence[str] = (),
        then: str = ";",
        guessed: bool = False,
    ) -> None:
        self.words = words  # /usr/bin/git, -C, web, push
        self.program = program_name(nth(words))  # git
        self.args = words[1:]
        if self.program.startswith("git-") and self.program[4:] in GIT_BUILTINS:
            self.program, self.args = "git", [self.program[4:], *self.args]  # git-filter-repo
        self.scope = scope
        self.host = scope.host
        self.stdin = scope.stdin
        self.outputs = outputs  # the files that its redirects write
        self.then = then  # the operator that follows it
        self.guessed = guessed  # found by searching text that could not be read exactly
        self.command = self.args  # the arguments from the subcommand on
        self.folder = scope.folder  # where it works, which git's own options can change
        self.git_settings: list[tuple[str, str]] = []  # from `git -c`
        self.git_subcommand = ""
        if self.program == "git":
            self.read_git_options()

    def read_git_options(self) -> None:
        """Read the options that stand before git's subcommand."""
        options = Options(
            without_option_variables(self.args[:1]) + self.args[1:],
            GIT_OPTIONS,
            stop_at_operand=True,
        )
        words = [] if options.has("-h --help -v --version") else options.operands
        self.command = [word.lstrip(UNKNOWN) for word in words[:1]] + words[1:]
        self.git_subcommand = nth(self.command)
        for setting in options.values("-c"):
            key, has_value, value = setting.partition("=")
            self.git_settings.append((key.lower(), value if has_value else "true"))
        for folder in options.values("-C"):
            self.folder = resolve(self.folder, folder)
        if (
            options.has("--git-dir --work-tree")
            or self.scope.value("GIT_DIR")
            or self.scope.value("GIT_WORK_TREE")
        ):
            self.folder = SOME_OUTPUT

    def git_options(self) -> Options:
        """Return the options that follow git's subcommand."""
        return Options(self.command[1:], GIT_VALUED.get(self.git_subcommand, ""), abbreviated=True)

    def inner_scope(
        self, *steps: str, folder: str = "", host: str = "", in_file: bool = False
    ) -> Scope:
        """Return the scope of what this program runs. `steps` are added to the chain."""
        scope = self.scope.child(*steps, stdin=self.stdin)
        scope.caller = self
        scope.folder = folder or scope.folder
        scope.host = host or self.host
        scope.in_file |= in_file
        return scope

    def with_callers(self) -> list[Invocation]:
        """Return this invocation, then the one that runs it, and so on outwards."""
        return [self, *self.scope.caller.with_callers()] if self.scope.caller else [self]


def program_name(word: str) -> str:
    """Return the name by which the tables know a program: `python` for `/bin/python3.12`.

    An unset `$GIT` is taken at its word.
    """
    if "/init.d/" in word:
        return "init.d"
    name = base_name(word.replace("\\", "/")).lstrip(UNKNOWN).lower()
    name = name.partition("@")[0].removesuffix(".exe")
    if name.startswith(("python", "pip", "php")):
        name = name.rstrip("0123456789.")
    if word.startswith(UNKNOWN) and "/" not in word and name in READERS:
        return UNKNOWN  # `$RUN` may be echo, or nothing
    return PACKAGE_NAMES.get(word.partition("/")[0].lower()) or PACKAGE_NAMES.get(name, name)


# ==================================================================================================
# shell/line_files.py
# The files that a line names, as each of its steps will find them.
# ==================================================================================================

# Other paths under /dev may be ordinary files, as in /dev/shm.
STREAMS = ("/dev/null", "/dev/std", "/dev/fd/", "/dev/tty")


class LineFiles:
    """The text of each file: what the line has written into it, or else what is on disk."""

    def __init__(self, reads_disk: bool) -> None:
        self.reads_disk = reads_disk  # without this, the gate goes by the command's text alone
        self.texts: dict[tuple[str, str], str] = {}  # by host and path
        self.quoted: dict[str, str] = {}  # the placeholder that `cat` prints → the file's path
        self.assigned: dict[str, str] = {}  # a value that a file assigns → its variable's name
        self.bytes_left = MAX_FILES

    def read(self, path: str, host: str = "") -> str:
        """Return a file's text as the command will find it, or "" if it cannot be read."""
        if self.reads_disk and not host and (host, path) not in self.texts:
            text = read_text(path, max(0, min(MAX_FILE, self.bytes_left)))
            self.texts[host, path] = text
            self.bytes_left -= len(text)
        return self.texts.get((host, path), "")

    def is_cut(self, path: str) -> bool:
        """Whether a limit kept `read` from returning all of a local file."""
        return file_size(path) > MAX_FILE or self.bytes_left <= 0

    def write(self, path: str, host: str, text: str, appends: bool = False) -> None:
        """Note what the command puts in a file, for a later step that runs or posts it."""
        self.texts[host, path] = self.read(path, host) + text if appends else text

    def read_fully(self, path: str) -> str:
        """Return a local file's text, and that of the files from which the command fills it."""
        text = self.read(path)
        return "\n".join([text, *map(self.read, self.quoted_in(text))])

    def placeholder(self, name: str, scope: Scope) -> str:
        """Stand in for a file's text. It may be secret, so it is opened only if it is needed."""
        path = resolve(scope.folder, name)
        if scope.host or path.startswith(STREAMS):
            return self.texts.get((scope.host, path), "" if path == "/dev/null" else SOME_OUTPUT)
        text = f"{UNKNOWN}file{len(self.quoted)}."
        self.quoted[text] = path
        return text + "\n"

    def quoted_in(self, text: str) -> list[str]:
        """Return the paths of the files whose placeholders stand in a text."""
        return [path for placeholder, path in self.quoted.items() if placeholder in text]


# ==================================================================================================
# shell/expansion.py
# Words as they are written → the arguments that they become.
# ==================================================================================================

DECLARERS = "export local declare typeset readonly".split()


class Expander:
    """Expands variables, substitutions and braces, as far as the text shows their values."""

    def __init__(
        self, budget: Budget, files: LineFiles, output_of: Callable[[Sequence[Node], Scope], str]
    ) -> None:
        self.budget = budget
        self.files = files
        self.output_of = output_of  # walks the commands in `$( )`, and returns what they print

    def command(self, written: Sequence[Word], scope: Scope) -> tuple[list[str], Scope]:
        """Return a simple command's words and scope. In `A=1 cmd`, only cmd sees the variable."""
        count = count_assignments(written)
        assignments, rest = written[:count], written[count:]
        if rest and rest[0] in DECLARERS:
            assignments, rest = list(filter(assigned_name, rest)), []
        words = self.arguments(rest, scope)
        if assignments and words:
            scope = scope.child()
        for assignment in assignments:
            self.assign(assignment, scope)
        return words, scope

    def assign(self, word: Word, scope: Scope) -> None:
        """Carry out `NAME=value`, `NAME+=value` or `NAME=(a b)`."""
        name = assigned_name(word)
        if isinstance(word, list) and word[-1].kind == "array":
            values = self.arguments(word[-1].words, scope)
        else:
            values = [self.text(word, scope).partition("=")[2]]
        if name.endswith("+"):
            name = name[:-1]
            values = scope.variables.get(name, []) + values
        self.set_variable(scope, name, *values)

    def set_variable(self, scope: Scope, name: str, *values: str) -> None:
        """Set a variable. If a file sets it, note that its value must not be shown."""
        whole = " ".join(values)
        self.budget.spend(len(whole))
        scope.assign(name, *values)
        if scope.in_file:
            self.files.assigned[whole] = name

    def text(self, word: Word, scope: Scope) -> str:
        """Expand a word where the shell does not split it, as in a redirect."""
        if isinstance(word, str):
            return word
        return "".join(" ".join(self.values(part, scope)) for part in word)

    def arguments(self, words: Sequence[Word], scope: Scope) -> list[str]:
        """Expand words into the arguments that they become."""
        arguments = [*self.fields(word, scope) for word in words]
        self.budget.spend(sum(map(len, arguments)))
        return arguments

    def fields(self, word: Word, scope: Scope) -> list[str]:
        """Expand one word, and split it at white space that is not quoted."""
        if isinstance(word, str):
            return [word]
        fields: list[str] = []
        has_braces = False
        is_open = False  # whether the last field goes on in the next part
        for part in word:
            values = self.values(part, scope)
            text = " ".join(values)
            if not part.quoted:
                has_braces |= "{" in part.text
                is_open &= not text[:1].isspace()
                values = text.split()
            if values:
                fields += [fields.pop() + values[0], *values[1:]] if is_open else values
                is_open = part.quoted or not text[-1].isspace()
        if has_braces:
            return [*with_braces_expanded(field) for field in fields]
        return fields

    def values(self, part: Part, scope: Scope) -> list[str]:
        """Expand one part of a word. Only an array or `$@` gives more than one value."""
        match part.kind:
            case "text":
                values = [part.text]
            case "output" | "backticks":
                values = [self.output_of(part.body, scope.child()).rstrip("\n")]
                if part.kind == "backticks" and part.quoted and values[0] in ("", SOME_OUTPUT):
                    values = [BACKTICK_OUTPUT]
            case "pipe":
                output = self.output_of(part.body, scope.child())
                values = [f"/dev/fd/{len(self.files.texts) + 10}"]
                self.files.write(values[0], scope.host, output)
            case _:
                operand = " ".join(self.text(word, scope) for word in part.words)
                values = variable_values(part, operand, scope)
        self.budget.spend(sum(map(len, values)) + len(values))
        return values


def assigned_name(word: Word) -> str:
    """Return the NAME of `NAME=value`, or `NAME+` for `NAME+=value`, or "" for any other word."""
    if isinstance(word, list):
        word = "".join(part.text for part in word[:1] if not part.quoted)
    name, equals, _ = word.partition("=")
    if equals and name.removesuffix("+").partition("[")[0].isidentifier():
        return name
    return ""


def count_assignments(words: Sequence[Word]) -> int:
    """Count the words at the start that are `NAME=value`."""
    for count, word in enumerate(words):
        if not assigned_name(word):
            return count
    return len(words)


def variable_values(part: Part, operand: str, scope: Scope) -> list[str]:
    """Expand `$NAME` or `${NAME:-operand}`. An unknown one keeps its default or name as a hint."""
    values = scope.lookup(part.text)
    default = operand if part.operator in (":-", ":=", "-", "=") else ""
    if values is None:
        return [UNKNOWN + (default or part.text or "…")]
    if default and not any(values):
        return [default]
    if part.operator == "%/*":
        return list(map(parent, values))
    if operand and not default and "?" not in part.operator:
        return [SOME_OUTPUT]  # an operation that is not worked out, such as `${NAME#prefix}`
    return values


def with_braces_expanded(field: str) -> list[str]:
    """Expand `a{b,c}d` to abd and acd. Only the first list is expanded."""
    before, _, rest = field.partition("{")
    inside, closed, after = rest.partition("}")
    if not closed or "," not in inside:
        return [field]
    return [before + choice + after for choice in inside.split(",", 50)]


# ==================================================================================================
# shell/walker.py
# Syntax → the invocations that could run, each with its folder and its host.
# ==================================================================================================

MAX_LOOP_RUNS = 16  # a longer loop is walked once, with its variable unknown
MIN_CONCEALED = 4  # a shorter value, such as "1", would turn up in many other words
# A variable that no script can name, and that `shift` leaves alone.
FIRST_ARGUMENT = "first argument"
INHERITED_VARIABLES = """HOME CLAUDE_CONFIG_DIR CLAUDE_PROJECT_DIR KUBECONFIG PGHOST
    AWS_ENDPOINT_URL""".split()


class Walker:
    """Lists the invocations that a command could make, and runs none of them.

    It does not simulate a shell: every branch counts. Without `git`, it also opens no file.
    """

    def __init__(
        self,
        follow: Callable[[Walker, Invocation], str],
        tools: Collection[str],
        folder: str,
        git: Git | None = None,
        watched: Iterable[str] = (),
    ) -> None:
        self.follow = follow  # walks whatever an invocation runs, and returns what it prints
        self.tools = tools  # the programs that the policy has a table for
        self.folder = folder
        self.git = git or Git(seconds=0)
        self.watched = watched  # more programs to look for among an unknown program's arguments
        self.files = LineFiles(reads_disk=git is not None)
        self.budget = Budget()
        self.expander = Expander(self.budget, self.files, self.walk_nodes)
        self.typed = folder  # what the agent knows already: the folder and the command
        self.functions: dict[str, Node] = {}
        self.uncalled: dict[str, Scope] = {}  # the functions that nothing has called so far
        self.followed: set[object] = set()  # the keys that `is_new` has seen
        self.file_texts = 0  # how many texts from files have been walked

        # The policy keeps here what it has read of each step, so that it reads none twice.
        self.step_records: dict[Invocation, Any] = {}

        # The results: what runs, what must be searched, and tasks that are known by name only.
        self.invocations: list[Invocation] = []
        self.positions: dict[Invocation, int] = {}  # each one's index in that list
        self.unparsed: dict[str, Scope] = {}
        self.unread: dict[Invocation, list[str]] = {}

    def walk(self, command: str) -> list[Invocation]:
        """Return a command's invocations in order. Raise LimitError if it is past a limit."""
        if len(command) > MAX_COMMAND:
            raise LimitError(f"a command past the limit of {MAX_COMMAND >> 20} MB")
        self.budget.work += 12 * len(command)
        self.typed += command
        scope = Scope(self.folder, {name: [getenv(name)] for name in INHERITED_VARIABLES})
        scope.conceal = self.conceal
        try:
            self.walk_text(command, scope)
            # Something unseen may call a function that the command took the trouble to define.
            while self.uncalled:
                name, scope = self.uncalled.popitem()
                self.walk_nodes(self.functions[name].body, scope)
        except RecursionError:  # a level takes up to 9 of Python's 1,000 frames
            raise LimitError("a command nested past the limit of about 100 levels") from None
        return self.invocations

    def before(self, step: Invocation) -> list[Invocation]:
        """Return the earlier steps on the same host, less the programs that run this one."""
        end = self.positions.get(step, 0)
        callers = step.with_callers()
        return [
            earlier
            for earlier in self.invocations[max(0, end - MAX_STEPS) : end]
            if earlier.host == step.host and earlier not in callers
        ]

    def starting_with(self, step: Invocation) -> list[Invocation]:
        """Return a step and those that follow it."""
        start = self.positions.get(step, len(self.invocations))
        return [step, *self.invocations[start + 1 : start + MAX_STEPS]]

    def search(self, text: str, scope: Scope) -> None:
        """Record text that runs but cannot be read exactly, to be searched for gated actions."""
        self.unparsed[text] = scope.child()

    def note_unread(self, step: Invocation, names: list[str]) -> None:
        """Record tasks or scripts that a program runs, and that are known by name only."""
        self.unread.setdefault(step, []).extend(names)

    def conceal(self, text: str) -> str:
        """Return a text for display, with `$NAME` in place of each value that a file assigns.

        Any such value may be a secret. Its words are hidden too, since a shell may have split it.
        """
        names = {
            piece: name
            for value, name in self.files.assigned.items()
            for piece in [value, *split_at(UNKNOWN + "'\"`\\$;&|<>(){}=", value)]
            if len(piece) >= MIN_CONCEALED and piece in text and piece not in self.typed
        }
        for piece in sorted(names, key=len, reverse=True):
            text = text.replace(piece, "$" + names[piece])
        return text

    def walk_text(self, source: str, scope: Scope) -> None:
        """Parse shell text, and walk it. Text that does not parse is searched."""
        self.budget.spend(len(source))
        try:
            self.walk_nodes(parse(source), scope)
        except SyntaxError:
            self.search(source, scope)

    def is_new(self, *key: object) -> bool:
        """Whether a task or a file's text comes up for the first time. Each is followed once."""
        is_new = key not in self.followed
        self.followed.add(key)
        return is_new

    def walk_file_text(self, source: str, scope: Scope) -> None:
        """Walk shell text from a file, once. Past a limit it is searched, and does not pause."""
        if not self.is_new(source, scope.folder, scope.host, scope.chain[0], scope.value("@")):
            return
        self.file_texts += 1
        is_too_far = len(scope.chain) > MAX_CHAIN or self.file_texts > MAX_FOLLOWED
        if is_too_far or len(source) > MAX_SCRIPT:
            self.search(source, scope)
            return
        work_left = self.budget.work
        self.budget.work = 500_000 + 4 * len(source)
        try:
            self.walk_text(source, scope)
        except LimitError, RecursionError:
            self.search(source, scope)
        self.budget.work = work_left

    def walk_nodes(self, nodes: Sequence[Node], scope: Scope) -> str:
        """Walk a list of commands, and return what they print, as far as the text shows."""
        printed = []
        output = ""
        previous = Node("simple")
        for node in nodes:
            if previous.then == "|":
                output = self.walk_node(node, scope.child(stdin=output))
            elif node.then in ("|", "&"):
                output = self.walk_node(node, scope.child())
            elif node.kind in ("if", "arm") or (is_condition(previous) and node.then == ";"):
                branch = scope.child()
                output = self.walk_node(node, branch)
                scope.forget_changes(branch)
            else:
                output = self.walk_node(node, scope)
            if node.then != "|" and previous.then != "||":
                printed.append(output)
            previous = node
        return "".join(printed)

    def walk_node(self, node: Node, scope: Scope) -> str:
        """Walk one command with its redirects, and return what it prints."""
        inherited_stdin = scope.stdin
        paths = []
        stdout_files = {}  # a path → whether it is appended to
        for descriptor, operator, word in node.redirects:
            target = self.expander.text(word, scope)
            names_descriptor = operator == ">&" and not target.strip("0123456789-")
            if "<" in operator and descriptor in ("", "0"):
                scope.stdin = target if "<<" in operator else self.files.placeholder(target, scope)
            elif ">" in operator and target and not names_descriptor:
                paths.append(resolve(scope.folder, target))
                if descriptor in ("", "1"):
                    stdout_files[paths[-1]] = ">>" in operator
        if node.kind == "simple":
            words, inner = self.expander.command(node.words, scope)
            output = self.invoke(Invocation(words, inner, paths, node.then))
        else:
            self.invoke(Invocation([], scope, paths, node.then))
            output = self.walk_compound(node, scope)
        scope.stdin = inherited_stdin
        for path, appends in stdout_files.items():
            self.files.write(path, scope.host, output, appends)
            output = ""
        self.budget.spend(16 + len(output))
        return output

    def walk_compound(self, node: Node, scope: Scope) -> str:
        if node.kind == "for":
            return self.walk_loop(node, scope)
        # Only the first word is needed, but a substitution in any of them runs.
        first = nth([self.expander.text(word, scope) for word in node.words])
        match node.kind:
            case "unparsed":
                self.search(first, scope)
            case "function":
                self.functions[first] = node
                if not scope.in_file:  # a library's functions wait to be called
                    self.uncalled[first] = scope.child()
                return ""
            case "case":
                return self.walk_nodes(self.possible_arms(first, node.body, scope), scope)
            case "subshell":
                scope = scope.child()
        return self.walk_nodes(node.body, scope)

    def possible_arms(self, subject: str, arms: Sequence[Node], scope: Scope) -> Sequence[Node]:
        """Return the arms of a `case` that could run.

        That is all of them, unless a script chooses by its first argument, as in `./dev.sh lint`.
        """
        is_known_word = subject and not subject.startswith("-") and UNKNOWN not in subject
        if is_known_word and subject == scope.value(FIRST_ARGUMENT):
            for arm in arms:
                if any(matches(self.expander.text(word, scope), subject) for word in arm.words):
                    return [arm] if arm.then == ";;" else arms
        return arms

    def walk_loop(self, node: Node, scope: Scope) -> str:
        """Walk the body of a `for` loop once for each of its values."""
        name = self.expander.text(node.words[0], scope)
        values = self.expander.arguments(node.words[1:], scope)
        if not 0 < scope.loop_runs * len(values) <= MAX_LOOP_RUNS:
            values = [UNKNOWN + name]
        scope.loop_runs *= len(values)
        for value in values:
            scope.assign(name, value)
            self.walk_nodes(node.body, scope)
        scope.loop_runs //= len(values)
        return SOME_OUTPUT

    def invoke(self, step: Invocation) -> str:
        """Record an invocation, walk whatever it runs, and return what it prints."""
        is_function = nth(step.words) in self.functions
        if step.outputs or (step.words and not is_function):
            self.positions[step] = len(self.invocations)
            self.invocations.append(step)
        if is_function:
            return self.call_function(step)
        if step.words:
            return self.follow(self, step)
        return step.stdin  # as in `$(< file)`

    def run(self, words: list[str], scope: Scope) -> None:
        """Invoke words that another program hands on, as `sudo` does."""
        self.budget.spend(len(words))
        self.invoke(Invocation(words, scope, then=scope.caller.then if scope.caller else ";"))

    def call_function(self, step: Invocation) -> str:
        name = step.words[0]
        function = self.functions.pop(name)  # absent while it runs, which stops recursion
        self.uncalled.pop(name, None)
        outer_arguments = step.scope.variables.get("@", [SOME_OUTPUT])
        step.scope.assign("@", *step.args)
        output = self.walk_nodes(function.body, step.scope)
        step.scope.assign("@", *outer_arguments)
        self.functions[name] = function
        return output


def git_for(step: Invocation, walker: Walker) -> Git:
    """Return the git to ask about a step. For a step on another host, it gives no answers."""
    return Git(seconds=0) if step.host else walker.git


def is_condition(node: Node) -> bool:
    """Whether this is the test in `[ -n "$X" ] && …`."""
    is_test = node.kind == "data" or node.words[:1] in (["["], ["test"], ["false"])
    return is_test and node.then in ("&&", "||")


# ==================================================================================================
# shell/inline_code.py
# The commands that inline Python or Node starts, and the files that it writes.
# ==================================================================================================

# A string in any of the quotes of Python and JavaScript.
CODE_STRING = r"""'''.*?'''|\"\"\".*?\"\"\"|'(?:\\.|[^'\\\n])*'|"(?:\\.|[^"\\\n])*"|`[^`]*`"""
# A call's arguments, up to its closing parenthesis.
CODE_ARGUMENTS = rf"""((?:{CODE_STRING}|[^'"`);]){{0,400}})"""
# A call that starts a program. `/a/.exec(text)` is a search, and starts none.
SPAWNING_CALL = r"(?<!/\.)\b(?:system|[Pp]open|run|call|check_\w+|get\w*output|exec\w*|spawn\w*)\("
# A call that writes or removes a file. `open` counts with a mode such as "w".
WRITING_CALL = (
    r"""\b(?:open(?=\([^\n;]{0,200}?['"][wa]\+?b?['"])"""
    r"|write_\w+|(?:write|append)File\w*|unlink\w*|remove)\("
)
# One piece of a call's arguments: a comment, a string, the start of the keywords, or a name.
CODE_TOKEN = rf"(?s)#[^\n]*|[rf]?({CODE_STRING})|(\w+=|\{{)|(?<![.\w])(\w+)"
INTERPRETER_OPTIONS = "-c -e --eval -W -X -r --require --import --input-type"


def follow_interpreter(walker: Walker, step: Invocation) -> None:
    """Follow what Python, Node or the like runs: inline code, a module or a script."""
    options = Options(step.args, INTERPRETER_OPTIONS, stop_at_operand=True)
    code = options.value("-c -e --eval")
    if not code and options.has("-p --print"):
        code = nth(options.operands)
    if options.has("--run"):
        walker.run(["npm", "run", *options.operands], step.inner_scope())
    elif code or nth(options.operands) in ("", "-"):
        follow_inline_code(walker, step, code or step.stdin)
    elif not options.has("--check --test -l"):
        walker.run(options.operands, step.inner_scope())  # a module or a script, as a program


def calls_in(code: str, call_pattern: str) -> list[str]:
    """Return the arguments of each such call that is not in a string or a comment."""
    found = re.finditer(rf"(?s){CODE_STRING}|(?:#|//)[^\n]*|{call_pattern}{CODE_ARGUMENTS}", code)
    return [match[1].strip().removeprefix("args=") for match in found if match[1] is not None]


def words_in(arguments: str) -> list[str]:
    """Turn a call's arguments into shell text, up to the first keyword.

    A string in a list is one word, and a name is an unknown one.
    """
    words = []
    for match in re.finditer(CODE_TOKEN, arguments):
        literal, keyword, name = match.groups()
        if keyword:
            break
        if literal:
            quotes = 3 if literal.startswith(('"""', "'''")) else 1
            text = unescape(literal[quotes:-quotes])
            words.append(shell_quote(text) if "[" in arguments[: match.start()] else text)
        elif name:
            words.append(SOME_OUTPUT)
    return words


def follow_inline_code(walker: Walker, step: Invocation, code: str) -> None:
    """Follow the commands that code starts, and its writes to a server or a client's folder."""
    if has_any(code, ("subprocess", "system(", "popen", "child_process")):
        for arguments in list(dict.fromkeys(calls_in(code, SPAWNING_CALL)))[:MAX_STEPS]:
            name = arguments.partition(",")[0]
            if name.isidentifier():
                arguments = nth(calls_in(code, rf"\b{name}(?: ?= ?| in )")).partition("]")[0]
            if f"for {name} in" in code:  # then each string is a command of its own
                walker.search("\n".join(words_in(arguments)), step.inner_scope())
            walker.walk_text(" ".join(words_in(arguments)), step.inner_scope())
    if step.host or has_any(code, (".claude", ".codex", ".copilot")):
        for arguments in calls_in(code, WRITING_CALL)[:MAX_STEPS]:
            walker.run(["tee", written_path(arguments, code)], step.inner_scope())


def written_path(arguments: str, code: str) -> str:
    """Return the path that a call writes: a literal, or else a client's file in the code."""
    if literal := re.match(r"""['"]([\w./~-]+)['"] ?(,|$)""", arguments):
        return at_home(literal[1])
    mention = re.search(r"""\.(claude|codex|copilot)(['"/, ]+hooks)?['"/, ]+[\w.-]+""", code)
    return at_home("~/" + "/".join(split_at("'\"/,", mention[0]))) if mention else SOME_OUTPUT


# ==================================================================================================
# shell/make.py
# The recipes that a call of make could run.
# ==================================================================================================

MAKE_OPTIONS = "-C --directory -f --file --makefile -I --include-dir -o -W -E --eval"
MAKE_RUNS_NOTHING = """-n --dry-run --just-print --recon -q --question -t --touch -h --help -v
    --version"""


class Makefile:
    """The rules and variables that plain reading shows. Both sides of a conditional count."""

    def __init__(self, walker: Walker, folder: str) -> None:
        self.walker = walker
        self.folder = folder
        self.variables = {"MAKE": "make", "CURDIR": folder, "HOME": getenv("HOME")}
        self.prerequisites: dict[str, list[str]] = {}
        self.recipes: dict[str, list[str]] = {}

    def read(self, text: str) -> None:
        """Take in the statements of one file."""
        targets: list[str] = []
        macro = ""
        for line in joined_lines(text):
            statement = line.partition("#")[0].strip()
            statement = statement.removeprefix("export ").removeprefix("override ")
            keyword, _, rest = statement.partition(" ")
            if keyword in ("define", "endef"):
                macro = rest.strip(" :=")
            elif macro:
                self.variables[macro] = self.variables.get(macro, "") + line.lstrip("@+- \t") + "\n"
            elif line.startswith("\t"):
                for target in targets:
                    self.recipes[target].append(line)
            elif keyword in ("include", "-include", "sinclude"):
                self.include(rest)
            elif has_any(statement, ":=") and not keyword.startswith(("ifeq", "ifneq", "else")):
                targets = self.read_statement(statement)

    def include(self, names: str) -> None:
        """Read the files that an `include` line names."""
        for name in split_at(")", self.expand(names.replace("$(wildcard", ""))):
            if name.startswith(UNKNOWN):  # a folder that is not known is most likely this one
                name = name.partition("/")[2]
            pattern = resolve(self.folder, name)
            for path in sorted(paths_in(parent(pattern))) if "*" in name else [pattern]:
                if ("*" not in name or matches(pattern, path)) and self.walker.is_new(self, path):
                    self.read(self.walker.files.read(path))

    def read_statement(self, statement: str) -> list[str]:
        """Take in an assignment or a rule, and return the targets of the recipe below it."""
        head, equals, value = statement.partition("=")
        name = head.rstrip(":?+ \t")
        if equals and ":" not in name:
            earlier = self.variables.get(name, "")
            self.walker.budget.spend(len(earlier) // 64)
            if head.endswith("+"):
                self.variables[name] = f"{earlier} {value}"
            elif not (earlier and head.endswith("?")):
                self.variables[name] = value.strip()
            return []
        names, _, rest = statement.partition(":")
        prerequisites, _, recipe = rest.lstrip(":").partition(";")
        targets = self.expand(names).split()
        for target in targets:
            self.prerequisites.setdefault(target, []).extend(self.expand(prerequisites).split())
            self.recipes.setdefault(target, []).append(recipe)
        return targets

    def expand(self, text: str, scope: Scope | None = None, depth: int = 5) -> str:
        """Put in the file's variables and macros. In a recipe's scope, search each function."""
        self.walker.budget.spend(len(text))
        expanded, *references = text.replace("$$", "$_").split("$")
        for index, reference in enumerate(references):
            name, closing, rest = reference[:1], "", reference[1:]
            if closer := {"(": ")", "{": "}"}.get(name):
                name, closing, rest = rest.partition(closer)
            if scope and " " in name:  # a function; if it holds a reference, it goes on after it
                function = name if closing else " ".join(references[index:])
                self.walker.search(function.replace(",", " "), scope)
            if name.startswith(("call ", "shell which ", "shell command -v ")):
                name = nth(split_at(",", name), 1 if name.startswith("call") else -1)
            if name == "_":  # it stands for `$$`
                expanded += "$" + rest
            elif name in self.variables and depth:
                value = self.expand(self.variables[name], scope, depth - 1)
                if name not in ("MAKE", "@", "*"):
                    self.walker.files.assigned[value] = name
                expanded += value + rest
            else:
                is_prefix = not expanded.strip() and rest[:1].isalpha()  # as in `$(Q)git push`
                expanded += UNKNOWN + nth(name.split()) + (" " if is_prefix else "") + rest
        return expanded

    def pattern_rule(self, target: str) -> str:
        """Return the rule, such as `push-%`, that serves a target with no recipe of its own."""
        if not any(self.recipes.get(target, ())):
            for rule in self.recipes:
                # A lone `%` is a catch-all that does nothing.
                if "%" in rule and rule != "%" and matches(rule.replace("%", "*"), target):
                    return rule
        return ""

    def follow(self, target: str, scope: Scope) -> None:
        """Walk a target's prerequisites, then its recipe."""
        if len(scope.chain) > MAX_DEPTH or not self.walker.is_new(self, target):
            return
        pattern = self.pattern_rule(target)
        prefix, _, suffix = pattern.partition("%")
        stem = target.removeprefix(prefix).removesuffix(suffix)
        for name in self.prerequisites.get(target, []) + self.prerequisites.get(pattern, []):
            name = name.replace("%", stem)
            self.follow(name, scope.child(name))
        self.variables |= {"@": target, "*": stem}
        for line in filter(None, self.recipes.get(pattern or target, ())):
            self.walker.walk_file_text(self.expand(line, scope).lstrip("@+- \t"), scope.child())


def joined_lines(text: str) -> list[str]:
    """Split a text into lines. One that ends in a backslash goes on in the next."""
    return text.replace("\r\n", "\n").replace("\\\n", " ").split("\n")


def follow_make(walker: Walker, step: Invocation) -> None:
    options = Options(step.args, MAKE_OPTIONS)
    if options.has(MAKE_RUNS_NOTHING):
        return
    folder = resolve(step.folder, options.value("-C --directory"))
    overrides = list(filter(assigned_name, options.operands))
    goals = [word for word in options.operands if word not in overrides and not word.isdigit()]
    if step.host or not walker.files.reads_disk or not is_folder(folder):
        walker.note_unread(step, goals)
    makefile = Makefile(walker, folder)
    for name in options.values("-f --file --makefile") or ("GNUmakefile", "makefile", "Makefile"):
        makefile.read(walker.files.read(resolve(folder, name), step.host))
    makefile.read("\n".join(overrides))
    first = nth([target for target in makefile.recipes if not target.startswith(".")])
    scope = step.inner_scope(" ".join(["make", *goals]), folder=folder, in_file=True)
    for goal in goals or [makefile.variables.get(".DEFAULT_GOAL", first)]:
        makefile.follow(goal, scope)


# ==================================================================================================
# shell/scripts.py
# Shells, their builtins, and the scripts that they run.
# ==================================================================================================

def follow_cd(walker: Walker, step: Invocation) -> None:
    target = nth(Options(step.args).operands) or step.scope.value("HOME")
    previous = step.scope.value("OLDPWD") or SOME_OUTPUT
    step.scope.assign("OLDPWD", step.folder)
    if step.program == "popd":
        target = SOME_OUTPUT
    step.scope.change_folder(previous if target == "-" else target)


def follow_read(walker: Walker, step: Invocation) -> None:
    """Forget the variables that `read` or `unset` names."""
    for name in step.args:
        step.scope.variables.pop(name, None)


def follow_shift(walker: Walker, step: Invocation) -> None:
    """Drop the first argument. After any other shift, the arguments are unknown."""
    arguments = step.scope.variables.pop("@", [SOME_OUTPUT])
    if arguments != [SOME_OUTPUT] and step.args in ([], ["1"]):
        step.scope.assign("@", *arguments[1:])


def follow_eval(walker: Walker, step: Invocation) -> None:
    """Follow `eval`, `watch` and `trap`, which run their arguments as shell text."""
    words = Options(step.args, "-n --interval", stop_at_operand=True).operands
    if step.program == "trap":
        walker.walk_text(nth(words), step.inner_scope())
    else:
        walker.walk_text(" ".join(words), step.scope)


def follow_shell(walker: Walker, step: Invocation) -> None:
    """Follow what a shell runs: the text after `-c`, a script, or its input."""
    args = [arg for arg in step.args if arg not in ("-", "+e", "+x", "+u")]
    options = Options(args, "-o -O --rcfile --init-file", stop_at_operand=True)
    operands = options.operands
    if options.has("-n --version --help"):
        return
    if options.has("-c"):
        scope = with_arguments(step.inner_scope(), operands[1:] or [step.program])
        walker.walk_text(nth(operands), scope)
    elif operands and not options.has("-s"):
        follow_script(walker, step, operands)
    else:
        follow_script(walker, step, ["/dev/stdin", *operands])


def is_shell_script(walker: Walker, step: Invocation) -> bool:
    path = resolve(step.folder, step.words[0])
    on_disk = ""
    if walker.files.reads_disk and not step.host:
        on_disk = read_text(path, 200)  # only the start, since it may be a compiled program
    first_line = walker.files.texts.get((step.host, path), on_disk).partition("\n")[0]
    if first_line.startswith("#!"):
        return names_shell(first_line)
    return bool(first_line) and path.endswith((".sh", ".bash", ".zsh"))


def names_shell(shebang: str) -> bool:
    return not set(split_at("#!/", shebang)).isdisjoint(SHELLS)


def in_test_folder(path: str, folder: str) -> bool:
    """Whether a script is a test, whose pushes and resets go to repositories of its own."""
    root = project_root(folder)
    own_part = parent(path).removeprefix(root) if is_inside(path, root) else base_name(parent(path))
    return not TEST_FOLDERS.isdisjoint(own_part.lower().split("/"))


def follow_script(walker: Walker, step: Invocation, words: list[str]) -> None:
    """Follow the script that the first word names, or go by its name if it cannot be read."""
    name = nth(words)
    path = resolve(step.folder, name)
    is_sourced = step.program in ("source", ".")
    if path.startswith(STREAMS):
        scope = with_arguments(step.inner_scope(), words).child(stdin="")
        walker.walk_text(walker.files.texts.get((step.host, path), step.stdin), scope)
    elif not in_test_folder(path, walker.folder) and (source := walker.files.read(path, step.host)):
        if '\n""":"\n' in source:  # Python that sh can start too: only its first string is shell
            source = source.partition('\n"""\n')[0]
        scope = step.inner_scope(name, in_file=True)
        walker.walk_file_text(source, scope if is_sourced else with_arguments(scope, words))
        if is_sourced:
            step.scope.variables = scope.variables
    elif words != step.words and (name.endswith(".sh") or not is_sourced):
        walker.run(words, step.inner_scope())  # as a program that the gate cannot read


def with_arguments(scope: Scope, words: Sequence[str]) -> Scope:
    """Make this the scope of a new shell that runs the script `words[0]`."""
    scope.assign("@", *words[1:])
    scope.assign(FIRST_ARGUMENT, nth(words, 1))
    for name in ("0", "BASH_SOURCE"):
        scope.assign(name, resolve(scope.folder, words[0]))
    return scope


def follow_powershell(walker: Walker, step: Invocation) -> None:
    for index, arg in enumerate(step.args, 1):
        if arg.lower() in ("-c", "-command", "/c"):
            walker.walk_text(powershell_as_shell(" ".join(step.args[index:])), step.inner_scope())
            return
    walker.note_unread(step, [arg for arg in step.args if arg.endswith(".ps1")])


# ==================================================================================================
# shell/ssh.py
# The hosts that a command reaches by ssh, and what it runs there.
# ==================================================================================================

def bare_host(destination: str) -> str:
    """Return the host in `user@host`, `host:22`, `[::1]:22` or `ssh://host/path`."""
    host = destination.rpartition("://")[2].partition("/")[0].rpartition("@")[2]
    if host.startswith("[") and ":" in host.partition("]")[0]:
        return host[1:].partition("]")[0]
    return host.partition(":")[0] if host.count(":") == 1 else host


def ssh_host(destination: str, options: Options) -> str:
    """Return the host as typed. It is unknown if an option may send the connection elsewhere."""
    is_redirected = "hostname" in "".join(options.values("-o")).lower()
    if is_redirected or options.value("-F") not in ("", "/dev/null", at_home("~/.ssh/config")):
        return UNKNOWN + destination
    return bare_host(destination) or SOME_OUTPUT


def follow_ssh(walker: Walker, step: Invocation) -> None:
    options = Options(without_option_variables(step.args), SSH_OPTIONS, stop_at_operand=True)
    destination = nth(options.operands)
    options.skip_operand(SSH_OPTIONS)  # ssh reads options on both sides of the destination
    if not destination or options.has("-G -V -N -O -Q -W"):
        return
    home = UNKNOWN + "HOME"
    scope = step.inner_scope(folder=home, host=ssh_host(destination, options))
    scope.variables = {"HOME": [home]}
    if options.has("-n"):
        scope.stdin = ""
    walker.walk_text(" ".join(options.operands) or options.value("--command") or "sh", scope)


def remote_daemon(step: Invocation) -> str:
    """Return the host of `systemctl -H host` or `docker -H ssh://host`, which reach it by ssh."""
    if step.program not in ("systemctl", "docker", "docker-compose", "podman"):
        return ""
    address = Options(step.args, "-H --host").value("-H --host") or step.scope.value("DOCKER_HOST")
    if step.program == "systemctl" or address.startswith("ssh://"):
        return bare_host(address)
    return ""


# ==================================================================================================
# shell/recipes.py
# What the task files of just and mise have in common: `{{ }}` expressions, and scripts.
# ==================================================================================================

NAME_CHARACTERS = ALPHANUMERICS + "_-.?"
MAX_EXPRESSION = 2000  # characters of one statement or expression that are read


def filled_in(walker: Walker, template: str, scope: Scope) -> str:
    """Replace each `{{ expression }}` by its value."""
    text, *pieces = template.split("{{")
    for piece in pieces:
        expression, _, rest = piece.partition("}}")
        if "{" in expression:  # as in `if ci { "git push" } else { "" }`
            walker.search(expression, scope)
        value = expression_value(tokens_of(expression), scope)
        walker.budget.spend(len(value))
        text += value + rest
    return text


def follow_task_script(walker: Walker, step: Invocation, script: str, scope: Scope) -> None:
    """Walk a task's script. One in another language than shell also goes by the task's name."""
    first_line = script.partition("\n")[0]
    if script.startswith("#!") and not names_shell(first_line):
        walker.note_unread(step, scope.chain[-1].split()[-1:])
        walker.run(first_line[2:].split(), scope.child(stdin=script))
    else:
        walker.walk_file_text(script, scope.child())


def tokens_of(text: str) -> list[str]:
    """Split a line into names, strings and signs. All that is in parentheses is one token."""
    text = text[:MAX_EXPRESSION]
    tokens: list[str] = []
    depth = 0
    while (text := text.lstrip(" \t$")) and text[0] != "#":
        token = (
            leading(NAME_CHARACTERS, text) or leading(":=", text) or leading("&", text) or text[0]
        )
        if token in "'\"`":
            token += text[1:].partition(token)[0] + token
        if depth:
            tokens[-1] += " " + token
        else:
            tokens.append(token)
        depth += (token == "(") - (token == ")")
        text = text[len(token) :]
    return tokens


def expression_value(tokens: list[str], scope: Scope) -> str:
    """Work out `quote( )`, and strings and variables that `+` or `/` join.

    Anything else is unknown, with its last string as a hint: the default in `env("TAG", "v1")`.
    """
    if nth(tokens) == "quote":
        return shell_quote(expression_value(tokens[1:], scope))
    value = ""
    remaining = iter(tokens)
    for token in remaining:
        name = token.rpartition(".")[2]  # mise writes `vars.name` and `env.NAME`
        if token[0] in "'\"":
            value += token[1:-1]
        elif token[0] == "(":
            value += expression_value(tokens_of(token[1:-1]), scope)
        elif token == "/":
            value += token
        elif name in scope.variables:
            value += scope.value(name)
        elif token != "+":
            return value + UNKNOWN + (last_string(" ".join(remaining)) or name)
    return value


def last_string(text: str) -> str:
    """Return what stands between the last two quotes."""
    return nth(text.replace("'", '"').split('"'), -2)


# ==================================================================================================
# shell/wrappers.py
# Programs that run their arguments: known wrappers, `find`, and any that no table names.
# ==================================================================================================

RUNNABLE = {*WRAPPING_PROGRAMS, *SHELLS, *"ssh scp rsync rm make just psql mysql redis-cli".split()}
# Programs whose names are more often plain words.
PLAIN_WORDS = "np gs gh-pages console date hostname script time command exec env runner".split()
RUNNING_VERBS = {"run", "exec", "shell", "ssh"}
RUN_OWN_CODE = ("cargo", "dotnet", "gh")  # their `run` starts no program that its words name
FIND_ANYTHING = "-mindepth -maxdepth -delete -exec -rf".split()  # these do not narrow a search


def is_runnable(name: str, tools: Collection[str]) -> bool:
    """Whether a name among other words is a program that is worth following."""
    return (name in RUNNABLE or name in tools) and name not in PLAIN_WORDS


def unwrap(step: Invocation) -> tuple[Wrapper, Options] | None:
    """Return a wrapper's row and its options, whose operands are the wrapped command.

    Return None if the program, used in this way, is no wrapper.
    """
    name = step.program
    if name not in WRAPPING_PROGRAMS:
        return None
    value_options = LEADING_OPTIONS.get(name, "")
    if name in WRAPPERS:
        value_options = WRAPPERS[name].value_options
    args = [arg for arg in step.args[:2] if arg != "-"] + step.args[2:]  # as in `su - root`
    options = Options(args, value_options, stop_at_operand=True)
    while (longer := f"{name} {nth(options.operands)}") in WRAPPER_STARTS:
        name = longer
        options.skip_operand(WRAPPERS[name].value_options if name in WRAPPERS else value_options)
    wrapper = WRAPPERS.get(name)
    if not wrapper or options.has(wrapper.runs_nothing):
        return None
    for _ in range(wrapper.own_operands):
        options.skip_operand(wrapper.value_options)
    return wrapper, options


def follow_wrapper(walker: Walker, step: Invocation) -> bool:
    """Follow what a wrapper such as `sudo` runs. Return False if the step is no wrapper."""
    found = unwrap(step)
    if not found:
        return False
    wrapper, options = found
    folder = SOME_OUTPUT if wrapper.in_container else options.value(wrapper.folder)
    scope = step.inner_scope(folder=resolve(step.folder, folder), host=remote_daemon(step))
    count = count_assignments(options.operands)
    for word in options.operands[:count]:
        walker.expander.assign(word, scope)
    words = options.operands[count:]
    if code := options.value(wrapper.code):
        walker.walk_text(" ".join([code, *words]), scope)
    elif step.program in ("xargs", "parallel"):
        words = with_input(words, options.value("-I -J") or "{}", step.stdin.strip())
        walker.run(words, scope.child(stdin=""))
    elif not words and step.program in ("su", "sudo"):
        walker.run(["sh"], scope)
    else:
        walker.run(words, scope)
    return True


def with_input(words: list[str], placeholder: str, line: str) -> list[str]:
    """Return the command that xargs builds. An input of one short line is used as it is."""
    if "\n" in line or UNKNOWN in line or not 0 < len(line) < 200:
        line = SOME_OUTPUT + "*"  # any number of paths
    if placeholder in "".join(words):
        return [word.replace(placeholder, line) for word in words]
    return words + line.split() if words else []


def follow_other(walker: Walker, step: Invocation) -> None:
    """Follow a program that has no follower of its own: a wrapper, a script or an unknown one."""
    first = step.words[0]
    takes_data = step.program in READERS or step.program in WRITERS or step.program in DATA_PROGRAMS
    if path := walker.files.quoted.get(first):  # a file's text, run as a command
        scope = step.inner_scope(base_name(path), in_file=True)
        walker.walk_file_text(walker.files.read(path), scope)
    elif follow_wrapper(walker, step) or takes_data:
        return
    elif "/" in first and step.program not in walker.tools and is_shell_script(walker, step):
        follow_script(walker, step, step.words)
    elif step.program not in walker.tools:
        walker.note_unread(step, [first, shipping_verb(step)])
        follow_arguments(walker, step)
    elif RUNNING_VERBS.intersection(step.args[:2]) and step.program not in RUN_OWN_CODE:
        follow_arguments(walker, step)  # as in `gcloud compute ssh`


def shipping_verb(step: Invocation) -> str:
    """Return the verb of `mkdocs gh-deploy`, but not the folder in `yamllint deploy`."""
    word = nth(step.args)
    if word in ("deploy", "gh-deploy", "publish") and not file_status(resolve(step.folder, word)):
        return word
    return ""


def follow_arguments(walker: Walker, step: Invocation) -> None:
    """Follow a known program among the arguments of an unknown one, as in `retry 3 git push`."""
    guesses = 0
    for index, word in enumerate(step.args[:40]):
        before = step.words[index]
        may_be_value = before.startswith("-") and before != "--"
        if word in DATA_SUBCOMMANDS and not may_be_value and "--" not in step.args[index:]:
            return
        if starts_command(before, word, walker) or word in walker.watched:
            walker.run(step.args[index:], step.inner_scope())
            guesses += 1
            # After an option, the name may be its value, so one more guess is made.
            is_only_wrapper = word in WRAPPING_PROGRAMS and word not in walker.tools
            if not may_be_value or guesses > 1 or is_only_wrapper:
                return


def starts_command(before: str, word: str, walker: Walker) -> bool:
    """Whether an argument names a program. A path is data, unless it stands where one would."""
    if word.endswith(".sh") or word in ("task", "turbo"):
        return before in ("--", "-c") or before.isdigit()
    return is_runnable(program_name(word), walker.tools) and ("/bin/" in word or "/" not in word)


def follow_find(walker: Walker, step: Invocation) -> None:
    """Follow `-delete` and `-exec`. They act on a whole folder, unless a test narrows it."""
    args = step.args
    first_test = next((at for at, arg in enumerate(args) if arg.startswith(("-", "(", "!"))), None)
    is_narrowed = any(arg.startswith("-") and arg not in FIND_ANYTHING for arg in args)
    folder = SOME_OUTPUT if "-execdir" in args or "-okdir" in args else step.folder
    for start in args[:first_test][:MAX_LOOP_RUNS] or ["."]:
        found = f"{start}/{SOME_OUTPUT if is_narrowed else '*'}"
        rest = [arg.replace("{}", found) for arg in args]
        while rest := partition_list(rest, "-exec -execdir -ok -okdir")[1]:
            walker.budget.spend(len(rest))
            words, rest = partition_list(rest, "; +")
            walker.run(words, step.inner_scope(folder=folder))
        if "-delete" in args:
            walker.run(["rm", "-r", found], step.inner_scope())


def follow_fd(walker: Walker, step: Invocation) -> None:
    _, words = partition_list(step.args, "-x --exec -X --exec-batch")
    walker.run(with_input(words, "{}", ""), step.inner_scope())


# ==================================================================================================
# shell/writes.py
# The files that an invocation writes or removes.
# ==================================================================================================

def changed_paths(step: Invocation) -> list[tuple[str, str]]:
    """Return the host and path of each file that an invocation writes or removes."""
    names = list(step.outputs)
    if step.program in WRITING_OPTIONS:
        options = WRITING_OPTIONS[step.program].split()
        words = [word for arg in step.args for word in arg.split("=", 1)]
        names += [
            word for before, word in zip(words, words[1:]) if before in options and word != "-"
        ]
    elif step.program == "apply_patch":
        names += patched_files(step.stdin + nth(step.args))
    elif step.git_subcommand in ("rm", "mv") and "--cached" not in step.args:
        names += step.git_options().operands
    paths = [(step.host, resolve(step.folder, name)) for name in names]
    if step.program in WRITERS:
        paths += writer_paths(step, WRITERS[step.program])
    return [(host, path) for host, path in paths if not path.startswith(STREAMS)]


def patched_files(patch: str) -> list[str]:
    """Return the files that a patch in the format of Codex's `apply_patch` names."""
    return [
        line.partition(": ")[2].strip()
        for line in patch.split("\n")
        if line.startswith("*** ") and ": " in line
    ]


def writer_paths(step: Invocation, writer: Writer) -> list[tuple[str, str]]:
    """Return the host and path of each file that a program in WRITERS changes."""
    args = list(step.args)
    if step.program == "tar" and args and not args[0].startswith("-"):
        args[0] = "-" + args[0]  # as in `tar xzf`
    options = Options(args, writer.value_options)
    if (writer.needs and not options.has(writer.needs)) or options.has(writer.harmless):
        return []
    if writer.operands == "last":
        return uploaded_paths(step, options) or copied_paths(step, options)
    return [
        (step.host, resolve(step.folder, name))
        for name in written_names(writer, options)
        if name != "-"
    ]


def written_names(writer: Writer, options: Options) -> list[str]:
    """Return the arguments that name the files which a writer changes."""
    if writer.targets:
        names = options.values(writer.targets)
        if not names and (writer.here == "*" or options.has(writer.here)):
            return ["…"]  # some file in the working folder
        return names
    names = list(filter(None, options.operands))
    if writer.operands == "second":
        return names[1:2]
    if writer.operands == "rest" and not options.has("-e --expression -f"):
        return names[1:] or names
    return names


def uploaded_paths(step: Invocation, options: Options) -> list[tuple[str, str]]:
    """Return the host and path of the target of scp or rsync, if it is on another host."""
    if step.program not in ("scp", "rsync"):
        return []
    for operands in options.readings():
        target = nth(operands[1:], -1)
        address, colon, path = target.partition("]:" if "]:" in target else ":")
        if "://" in target:
            address, path = target, target.split("/", 3)[-1]
        elif (
            step.program == "scp"
            and target.startswith(UNKNOWN)
            and ":" not in "".join(options.operands)
        ):
            address, path = SOME_OUTPUT, target  # one end is remote, so `$DEST` holds host:path
        elif not colon or not address or "/" in address:
            continue
        return [(ssh_host(address, options), resolve(UNKNOWN + "HOME", path))]
    return []


def copied_paths(step: Invocation, options: Options) -> list[tuple[str, str]]:
    """Return the host and path of each file that a copy makes, and that a move removes."""
    *sources, target = options.operands or [""]
    if folder := options.value("-t --target-directory"):
        sources, target = options.operands, folder + "/"
    paths = [target]
    is_local_folder = not step.host and is_folder(resolve(step.folder, target))
    if sources and (target.endswith("/") or is_local_folder):
        paths = [f"{target}/{base_name(source.rpartition(':')[2])}" for source in sources]
    if step.program == "mv":
        paths += sources
    return [(step.host, resolve(step.folder, path)) for path in paths]


# ==================================================================================================
# shell/git_aliases.py
# What git itself runs: aliases, and the commands given to its subcommands.
# ==================================================================================================

def follow_git(walker: Walker, step: Invocation) -> None:
    name = step.git_subcommand
    if name == "submodule":
        words = Options(partition_list(step.command, "foreach")[1], stop_at_operand=True).operands
        walker.walk_text(" ".join(words), step.inner_scope(folder=SOME_OUTPUT))
    elif name == "bisect":
        follow_arguments(walker, step)
    elif name == "rebase":
        for code in step.git_options().values("-x --exec"):
            walker.walk_text(code, step.inner_scope(folder=step.folder))
    elif name and name not in GIT_BUILTINS and f"git {name}" not in step.scope.chain:
        follow_git_alias(walker, step)


def follow_git_alias(walker: Walker, step: Invocation) -> None:
    folder = step.folder if is_folder(step.folder) else "/"  # the user's aliases hold anywhere
    settings = git_for(step, walker).settings(folder) + step.git_settings
    if alias := dict(settings).get("alias." + step.git_subcommand.lower()):
        is_shell = alias.startswith("!")
        folder = project_root(step.folder) if is_shell else step.folder
        scope = step.inner_scope(f"git {step.git_subcommand}", folder=folder)
        scope.assign("@", *step.command[1:])
        walker.walk_text((alias[1:] if is_shell else f"git {alias}") + ' "$@"', scope)


# ==================================================================================================
# shell/mise.py
# The tasks that a call of mise could run.
# ==================================================================================================

MISE_OPTIONS = "-C --cd -E --env -j --jobs -o --output -s --shell -t --tool --timeout"
# `mise NAME` runs a task only if mise has no command of that name.
MISE_COMMANDS = """activate alias backends cache completion config deactivate doctor edit en env e
    exec x fmt generate help install i latest link list lock ls outdated plugins prepare prune
    registry search set settings shell sync task tasks t tool trust uninstall unset unuse upgrade up
    use u version where which""".split()
# Of the files in one folder, a later one overrides an earlier one.
MISE_STEMS = ".config/mise/config .config/mise .mise/config mise/config mise .mise".split()
MISE_TASK_FOLDERS = ".config/mise/tasks mise/tasks .mise/tasks .mise-tasks mise-tasks".split()


class MiseTasks:
    """The tasks of a folder and of those above it."""

    def __init__(self, walker: Walker, step: Invocation) -> None:
        self.walker = walker
        self.step = step
        self.tasks: dict[str, dict[str, Any]] = {}  # each one's TOML table, with its "root" folder

    def read(self, root: str, names: list[str], scope: Scope) -> None:
        """Take in the tasks and variables of one folder, over those that were read before."""
        tasks: dict[str, Any] = {}
        task_config = {"includes": MISE_TASK_FOLDERS}
        paths = paths_in(root + "/.config/mise/conf.d") + [f"{root}/{name}" for name in names]
        for text in filter(None, map(self.walker.files.read, paths)):
            config = toml_table(text)
            self.set_variables(config, scope)
            tasks |= mapping(config.get("tasks"))
            task_config |= mapping(config.get("task_config"))
        included: dict[str, Any] = {}
        for name in items_of(task_config["includes"]):
            if file_status(path := f"{root}/{name}"):
                included |= toml_table(self.walker.files.read(path)) | self.file_tasks(path, "")
        for name, task in (included | tasks).items():
            defaults = task_config | mapping(included.get(name)) | {"root": root}
            self.tasks[name] = defaults | (mapping(task) or {"run": task})

    def file_tasks(self, folder: str, prefix: str) -> dict[str, Any]:
        """List the scripts in a folder as tasks: `db/reset.sh` is `db:reset`."""
        tasks: dict[str, Any] = {}
        for path in paths_in(folder):
            self.walker.budget.spend(len(path))
            name = prefix + base_name(path)
            if is_folder(path):
                tasks |= self.file_tasks(path, name + ":")
            else:
                tasks[(name.rpartition(".")[0] or name).removesuffix(":_default")] = {"file": path}
        return tasks

    def set_variables(self, table: dict[str, Any], scope: Scope) -> None:
        for name, value in (mapping(table.get("vars")) | mapping(table.get("env"))).items():
            if isinstance(value, str):
                self.walker.expander.set_variable(scope, name, filled_in(self.walker, value, scope))

    def settings(self, name: str) -> dict[str, Any]:
        """Return a task's table, with its file's text as "script" and that file's `#MISE` lines."""
        task = self.tasks[name]
        script = self.walker.files.read(resolve(task["root"], string(task.get("file"))))
        comments = script.replace("[MISE]", "MISE").replace("# MISE", "#MISE").split("#MISE ")
        header = "\n".join(comment.partition("\n")[0] for comment in comments[1:])
        return toml_table(header) | task | {"script": script}

    def run(self, words: list[str], scope: Scope) -> None:
        """Follow the tasks that the first word names, by name, glob or alias."""
        asked, *args = words or [""]
        names = [name for name in self.tasks if matches(asked, name)] or [
            name for name in self.tasks if asked in items_of(self.settings(name).get("alias"))
        ]
        if not names:
            self.walker.note_unread(self.step, [asked])
        for name in names:
            if self.walker.is_new(self, name, *args):
                self.run_task(name, args, scope.child("mise run " + name))

    def run_task(self, name: str, args: list[str], scope: Scope) -> None:
        task = self.settings(name)
        scope.variables |= {"config_root": [task["root"]], "cwd": [self.step.folder]}
        self.run_others(task.get("depends"), scope)
        inner = with_arguments(scope.child(), [string(task.get("file")), *args])
        inner.folder = resolve(task["root"], filled_in(self.walker, string(task.get("dir")), scope))
        self.set_variables(task, inner)
        if task["script"]:
            follow_task_script(self.walker, self.step, task["script"], inner)
        elif "file" in task or "extends" in task:
            self.walker.note_unread(self.step, [name])
        commands = items_of(task.get("run"))
        for command in commands:
            if isinstance(command, dict):
                self.run_others(command.get("tasks", command), scope)
                continue
            text = filled_in(self.walker, string(command).strip(), inner)
            # The last command gets the arguments, unless it reads them by name or as a script.
            reads_arguments = "usage" in task or "{{arg" in string(command) or text.startswith("#!")
            if command is commands[-1] and not reads_arguments:
                text = " ".join([text, *map(shell_quote, args)])
            follow_task_script(self.walker, self.step, text, inner)
        self.run_others(task.get("depends_post"), scope)

    def run_others(self, listed: object, scope: Scope) -> None:
        """Follow the tasks in a list, each as `"CI=1 build -v"`, a list or `{task = "build"}`."""
        for item in items_of(listed):
            table = mapping(item) or {"task": item}
            text = " ".join(map(string, items_of(table.get("task")) + items_of(table.get("args"))))
            words = filled_in(self.walker, text, scope).split()
            self.run(words[count_assignments(words) :], scope)


def items_of(value: object) -> list[Any]:
    """Return a setting as a list, where mise takes either a list or a single item."""
    if isinstance(value, list):
        return value
    return [value] if value else []


def toml_table(text: str) -> dict[str, Any]:
    """Parse TOML. Text that is not valid gives an empty table."""
    lines = text.replace("\r", "").split("\n")
    # No task needs a number, and tomllib loads `re` to read one, which would double a call's time.
    kept = [line for line in lines if not line.partition(" = ")[2].isdigit()]
    try:
        return tomllib.loads("\n".join(kept)) if text else {}
    except ValueError, RecursionError:
        return {}


def follow_mise(walker: Walker, step: Invocation) -> None:
    options = Options(step.args, MISE_OPTIONS, stop_at_operand=True)
    if nth(options.operands) in ("tasks", "task", "t") and nth(options.operands, 1) in ("run", "r"):
        options.skip_operand(MISE_OPTIONS)
    if nth(options.operands) in ("run", "r", "watch", "w"):
        options.skip_operand(MISE_OPTIONS)
    elif nth(options.operands) in ("", *MISE_COMMANDS):
        if "--" in step.args:  # as in `mise exec -- …`
            follow_arguments(walker, step)
        else:
            _, code = partition_list(step.args, "-c --command")
            walker.walk_text(nth(code), step.inner_scope())
        return
    own_words, _ = partition_list(options.operands, "--")
    if options.has("-n --dry-run -h --help") or "--help" in own_words:
        return
    scope = step.inner_scope(in_file=True)
    scope.change_folder(options.value("-C --cd"))
    tasks = MiseTasks(walker, step)
    environment = options.value("-E --env") or scope.value("MISE_ENV")
    variants = dict.fromkeys(["", "local.", environment and environment + "."])
    names = [f"{stem}.{variant}toml" for variant in variants for stem in MISE_STEMS]
    if walker.files.reads_disk and not step.host:
        for root in reversed(dict.fromkeys([*folders_upwards(scope.folder), getenv("HOME")])):
            tasks.read(root, names, scope)
    rest = [word for word in options.operands if word != "--"] or ["default"]
    while rest:
        walker.budget.spend(len(rest))
        words, rest = partition_list(rest, ":::")
        tasks.run(words, scope)


# ==================================================================================================
# shell/tasks.py
# Package scripts, and runners whose tasks are known by name only.
# ==================================================================================================

def package_script(program: str, operands: list[str]) -> str:
    """Return the script or program that a package manager is asked for, or "" for its own verbs."""
    name = nth(operands)
    if name in RUN_WORDS:
        return nth(operands, 1)
    if program != "npm":
        is_own = name in DATA_SUBCOMMANDS or (program == "bun" and name in ("test", "build"))
        return "" if is_own else name
    if name in ("t", "tst"):
        return "test"
    if name in ("test", "start", "publish") or (name == "version" and operands[1:]):
        return name
    return ""


def package_folder(step: Invocation, options: Options) -> str:
    """Return the folder of the package.json. That of a workspace chosen by name is not found."""
    start = resolve(step.folder, options.value("-C --prefix --dir --cwd"))
    if nth(options.operands).startswith("workspace") or options.has("-r --recursive --workspaces"):
        return SOME_OUTPUT
    member = options.value("-w --workspace -F --filter")
    return resolve(start, member) if member else folder_holding("package.json", start)


def follow_package_script(walker: Walker, step: Invocation) -> None:
    """Follow a script of package.json, with those that run before and after it."""
    options = Options(step.args, PACKAGE_OPTIONS + (" -w" if step.program == "npm" else ""))
    operands = options.operands
    if nth(operands).startswith("workspace"):  # as in `yarn workspace web build`
        operands = operands[2:]
    name = package_script(step.program, operands)
    if follow_wrapper(walker, step) or not name:
        return
    folder = package_folder(step, options)
    manifest = json_object(walker.files.read(f"{folder}/package.json", step.host))
    scripts = mapping(manifest.get("scripts"))
    args = [arg for arg in step.args[step.args.index(operands[0]) :][1:] if arg not in ("--", name)]
    if name not in scripts and (step.program, operands[0]) == ("pnpm", "deploy"):
        return  # its own command, which copies a package into a folder
    if name not in scripts and step.program != "npm" and name != "publish":
        walker.run([name, *args], step.inner_scope())  # as in `yarn lerna publish`
    elif not manifest:
        walker.note_unread(step, [name])
    label = " ".join(dict.fromkeys([step.program, operands[0], name]))
    for script in (f"pre{name}Only", f"pre{name}", name, f"post{name}"):
        if code := string(scripts.get(script)):
            if script == name:
                code = " ".join([code, *map(shell_quote, args)])
            walker.walk_file_text(code, step.inner_scope(label, folder=folder, in_file=True))


def task_names(step: Invocation) -> list[str]:
    """Return the tasks that a runner is asked for."""
    options = Options(step.args, TASK_OPTIONS)
    names = [
        name
        for name in options.operands[: options.dashes]
        if name not in RUN_WORDS and "=" not in name
    ]
    if step.program in ONE_TASK_RUNNERS:
        return names[:1] + options.values("--target --targets")
    # After the first name, "release" is more likely a build profile.
    return names[:1] + [
        name for name in names[1:] if name != "release" or step.program == "fastlane"
    ]


def follow_task_runner(walker: Walker, step: Invocation) -> None:
    """Record the tasks of a runner whose file the gate does not read, to be judged by name."""
    walker.note_unread(step, task_names(step))
    if "--" in step.args:  # as in `devbox run -- …`
        follow_arguments(walker, step)


# ==================================================================================================
# shell/just.py
# The recipes that a call of just could run.
# ==================================================================================================

JUSTFILE_NAMES = "justfile Justfile .justfile .Justfile JUSTFILE JustFile".split()
MODULE_ENDINGS = ",.just,/mod.just,/justfile,/Justfile".split(",")
JUST_OPTIONS = """-f --justfile -d --working-directory -E --dotenv-path --dotenv-filename --shell
    --shell-arg --color --command-color --tempdir --timestamp-format --ceiling --set"""
JUST_RUNS_NOTHING = """-n --dry-run -l --list -s --show --summary --usage --groups --variables
    --evaluate --dump --json --fmt --init -e --edit -h --help -V --version --completions"""

# A recipe's attributes, the tokens after its name (`env="qa": build && notify`), and its lines.
type Recipe = tuple[dict[str, str], list[str], list[str]]


class Justfile:
    """A justfile with its imports. Its variables are kept in a `Scope`."""

    def __init__(self, walker: Walker, step: Invocation, overrides: dict[str, str]) -> None:
        self.walker = walker
        self.step = step
        self.overrides = overrides  # from `just name=value`
        self.recipes: dict[str, Recipe] = {}
        self.aliases: dict[str, str] = {}  # a file's path stands for its default recipe

    def read(self, path: str, scope: Scope) -> None:
        """Take in the statements of one file."""
        lines: list[str] = []
        attributes: dict[str, str] = {}
        for line in filter(str.strip, joined_lines(self.walker.files.read(path))):
            if line[0] in " \t":
                lines.append(line)
                continue
            lines = []
            match tokens_of(line.lstrip("@").replace("::", ".")):
                case ["[", *tokens]:
                    tokens = [token for token in tokens if token != ":"]
                    for name, value in zip(tokens, tokens[1:]):
                        attributes[name] = " ".join(split_at("(),'\"]", value))
                case ["alias", name, ":=", target]:
                    self.aliases[name] = target
                case ["set" | "export", name, ":=", *tokens] | [name, ":=", *tokens]:
                    value = self.overrides.get(name, expression_value(tokens, scope))
                    self.walker.expander.set_variable(scope, name, value)
                case [name, *header] if ":" in header:
                    # Where a recipe has a form for each system, the lines of all forms count.
                    _, _, lines = self.recipes.setdefault(name, (attributes, header, []))
                    if "default" in attributes or path not in self.aliases:
                        self.aliases[path] = name
                    attributes = {}
                case ["import" | "import?", name] if self.walker.is_new(self, path, name):
                    self.read(resolve(parent(path), last_string(name)), scope)
                case ["mod" | "mod?", name, *_]:
                    # A module is a recipe that hands its arguments to the module's own file.
                    start = resolve(parent(path), last_string(line) or name)
                    files = filter(is_file, (start + ending for ending in MODULE_ENDINGS))
                    calls = [f'just -f {shell_quote(file)} "$@"' for file in files]
                    self.recipes[name] = ({}, tokens_of("*args:"), calls)

    def run(self, words: list[str], scope: Scope) -> list[str]:
        """Follow the recipe that the first word names, and return the words that it leaves."""
        name, *args = self.aliases.get(words[0], words[0]).split(".") + words[1:]
        self.walker.budget.spend(len(args))
        if name not in self.recipes:
            self.walker.note_unread(self.step, [name])
            return args
        scope = scope.child("just " + name)
        attributes, header, lines = self.recipes[name]
        parameters, dependencies = partition_list(header, ":")
        rest = self.bind(parameters, args, scope)
        if self.walker.is_new(self, *words):
            before, after = partition_list(dependencies, "&&")
            for token in [*before, "", *after]:
                if not token:
                    self.run_body(attributes, lines, scope.child())
                elif call := tokens_of(token.strip("()")):  # `build`, or `(push "origin" branch)`
                    self.run(call[:1] + [expression_value([arg], scope) for arg in call[1:]], scope)
        return rest

    def bind(self, parameters: list[str], args: list[str], scope: Scope) -> list[str]:
        """Give each parameter its argument or its default, and return the arguments left over."""
        scope.assign("@", *args)
        tokens = ["", *parameters, "", ""]
        for before, name, sign, default in zip(tokens, parameters, tokens[2:], tokens[3:]):
            if name[0] in NAME_CHARACTERS and before != "=":
                count = len(args) if before in ("*", "+") else 1
                values, args = args[:count], args[count:]
                if sign == "=" and default and not values:
                    values = [expression_value([default], scope)]
                self.walker.expander.set_variable(scope, name, *values)
        return args

    def run_body(self, attributes: dict[str, str], lines: list[str], scope: Scope) -> None:
        """Walk a recipe's lines: each in a shell of its own, unless they make up a script."""
        scope.change_folder(scope.value("working-directory"))
        scope.change_folder(attributes.get("working-directory", ""))
        if "no-cd" in attributes:
            scope.folder = self.step.folder
        indent = leading(" \t", nth(lines))
        lines = [filled_in(self.walker, line.removeprefix(indent), scope) for line in lines]
        if "script" in attributes:
            lines.insert(0, "#!" + (attributes["script"] or "sh"))
        if nth(lines).startswith("#!"):
            lines = ["\n".join(lines)]
        for line in lines:
            follow_task_script(self.walker, self.step, line.lstrip("@-"), scope)


def take_overrides(walker: Walker, options: Options) -> dict[str, str]:
    """Take each `name=value` and `--set name value` from before the first recipe's name."""
    overrides = {}
    while options.operands:
        walker.budget.spend(len(options.operands) + len(options.given))
        name, equals, value = options.operands[0].partition("=")
        if options.has("--set"):  # its second value was taken for an operand
            name, value = options.given.pop()[1], options.operands[0]
        elif not equals:
            break
        overrides[name] = value
        options.skip_operand(JUST_OPTIONS)
    return overrides


def follow_just(walker: Walker, step: Invocation) -> None:
    options = Options(step.args, JUST_OPTIONS, stop_at_operand=True)
    overrides = take_overrides(walker, options)
    if options.has(JUST_RUNS_NOTHING):
        return
    if options.has("-c --command"):
        walker.run(options.operands, step.inner_scope())
        return
    subfolder, _, first = nth(options.operands).rpartition("/")  # as in `just web/build`
    paths = [resolve(step.folder, name) for name in options.values("-f --justfile")] or (
        f"{folder}/{name}"
        for folder in folders_upwards(resolve(step.folder, subfolder))
        for name in JUSTFILE_NAMES
    )
    chosen = options.value("-d --working-directory")
    for path in filter(walker.files.read, () if step.host else paths):
        scope = step.inner_scope(folder=parent(path), in_file=True)
        scope.assign("working-directory", chosen and resolve(step.folder, chosen))
        # The values of just's own functions.
        scope.assign("just_executable", "just")
        scope.assign("justfile", path)
        scope.assign("justfile_directory", scope.folder)
        justfile = Justfile(walker, step, overrides)
        justfile.read(path, scope)
        words = [first.replace("::", ".") or path, *options.operands[1:]]
        while words:
            words = justfile.run(words, scope)
        # With `set fallback`, just looks further up for a recipe that this file lacks.
        if step not in walker.unread or "set fallback" not in walker.files.read(path):
            return
    follow_task_runner(walker, step)


# ==================================================================================================
# shell/dispatch.py
# Two tables by program: how to find what it runs, and what it prints into a pipe or `$( )`.
# ==================================================================================================

def echo_output(walker: Walker, step: Invocation) -> str:
    if nth(step.args) in ("-n", "-e", "-ne", "-en"):
        return unescape(" ".join(step.args[1:])) + "\n"
    return " ".join(step.args) + "\n"


def printf_output(walker: Walker, step: Invocation) -> str:
    """Fill in a template that has one `%s` at most. With more, give each value a line."""
    template, *values = step.args or [""]
    pieces = unescape(template).split("%s")
    walker.budget.spend(len(template) * len(values))
    if len(pieces) > 2:
        return "\n".join(values)
    return "".join(value.join(pieces) for value in values or [""])


def cat_output(walker: Walker, step: Invocation) -> str:
    names = Options(step.args).operands or ["-"]
    return "".join(
        step.stdin if name == "-" else walker.files.placeholder(name, step.scope) for name in names
    )


def tee_output(walker: Walker, step: Invocation) -> str:
    options = Options(step.args)
    for name in options.operands:
        path = resolve(step.folder, name)
        walker.files.write(path, step.host, step.stdin, appends=options.has("-a --append"))
    return step.stdin


def copy_output(walker: Walker, step: Invocation) -> str:
    """Note what the copy of one file holds, in case the line goes on to run or post it."""
    options = Options(step.args)
    if len(options.operands) == 2 and not step.host:
        source = resolve(step.folder, options.operands[0])
        _, target = copied_paths(step, options)[0]
        text = walker.files.texts.get(("", source)) or walker.files.placeholder(source, step.scope)
        walker.files.write(target, "", text)
    return ""


def git_output(walker: Walker, step: Invocation) -> str:
    """Answer the questions whose answers go into other commands, without running git."""
    match " ".join(step.command):
        case "rev-parse --show-toplevel" if not step.host:
            return folder_holding(".git", step.folder) or SOME_OUTPUT
        case "branch --show-current" | "rev-parse --abbrev-ref HEAD" | "symbolic-ref --short HEAD":
            return "HEAD"  # as good as the branch's name in a refspec
    match step.git_subcommand:
        case "diff" | "ls-files":
            # A glob, so that `git checkout $(git diff --name-only)` names no branch.
            return SOME_OUTPUT + "*\n"
        case "rev-parse" | "describe" | "rev-list" | "merge-base":
            return SHORT_OUTPUT + "\n"
    return SOME_OUTPUT + "\n"


FOLLOWERS: dict[str, Callable[[Walker, Invocation], None]] = by_name(
    {
        ", ".join(SHELLS): follow_shell,
        "cd, pushd, popd, set-location": follow_cd,
        "read, unset": follow_read,
        "eval, trap, watch, invoke-expression, iex": follow_eval,
        "source, .": lambda walker, step: follow_script(walker, step, step.args),
        "pwsh, powershell, cmd": follow_powershell,
        "ssh, autossh, mosh": follow_ssh,
        "make, gmake": follow_make,
        ", ".join(PACKAGE_MANAGERS): follow_package_script,
        ", ".join(TASK_RUNNERS + ONE_TASK_RUNNERS): follow_task_runner,
        ", ".join(INTERPRETERS): follow_interpreter,
        "just": follow_just,
        "mise": follow_mise,
        "find": follow_find,
        "fd, fdfind": follow_fd,
        "git": follow_git,
        "shift": follow_shift,
    }
)
PRINTERS: dict[str, Callable[[Walker, Invocation], str]] = by_name(
    {
        "echo": echo_output,
        "printf": printf_output,
        "cat": cat_output,
        "tee": tee_output,
        "cp, mv": copy_output,
        "git": git_output,
        "date, wc, whoami, uname, nproc": lambda walker, step: SHORT_OUTPUT + "\n",
        "cd, true, :": lambda walker, step: "",
        "which, command, realpath, readlink": lambda walker, step: step.words[-1],
        "dirname": lambda walker, step: parent(step.words[-1]),
        "pwd": lambda walker, step: step.folder,
        "mktemp": lambda walker, step: "/tmp/" + SOME_OUTPUT,
    }
)


def follow(walker: Walker, step: Invocation) -> str:
    """Walk whatever a program runs, and return what it prints."""
    FOLLOWERS.get(step.program, follow_other)(walker, step)
    printer = PRINTERS.get(step.program)
    return printer(walker, step) if printer else SOME_OUTPUT + "\n"


# ==================================================================================================
# policy/tools.py
# The table of commands that each rule gates, and of those that are known to only read.
# ==================================================================================================

class Tool:
    """A program with subcommands. Each further keyword is a rule with its patterns, or one of:

    quiet    changes something, but needs no review, whatever the other patterns say
    reads    changes nothing
    local    its verb changes only this machine, or makes a preview

    Commas separate the patterns. A pattern lists the first operands as globs, with `|` between
    choices, and may go on in the next line after a `|`. A word that starts with `-` is an option
    that must be there, as in `--push` or `-X=PUT`, and `$` means that no operand follows.
    """

    def __init__(
        self,
        /,
        value_options: str = "",
        *,
        harmless: str = "",
        always: str = "",
        any_order: bool = False,
        groups: str = "",
        **patterns: str,
    ) -> None:
        self.value_options = value_options  # options that take a value
        self.harmless = harmless + " --help"  # options with which it changes nothing
        self.always = always  # the rule for a program that needs no subcommand
        self.any_order = any_order  # each operand is a task of its own, as in `mvn clean deploy`
        self.groups = groups.split()  # optional first words, as in `docker container stop`
        self.patterns = patterns


class Cloud(Tool):
    """A tool whose changes are deploys, known by their verb. Its patterns are the exceptions."""

    def __init__(self, skips_first: bool = False, **patterns: str) -> None:
        super().__init__(
            """--profile --project --region -a --app -c --config -e --env -s --stack --stage --token
                --scope --cwd --target --endpoint --endpoint-url --db-url --output --format --query
                --exclude --include --name""",
            harmless="""--local --dry-run --dryrun --what-if --preview-only --build-only --export
                --no-execute-changeset --validate-only --generate-cli-skeleton""",
            groups="alpha beta",
        )
        self.skips_first = skips_first  # its first word is a service, as in `gcloud deploy`
        self.patterns = patterns


TOOLS = by_name(
    {
        # ---- Version control and forges. Pushes, resets and discards have modules of their own
        "git": Tool(
            "-P --prefix -m --to --cc --bcc --from --subject",
            harmless="--dry-run",
            push="""send-pack,
                subtree|lfs push,
                svn dcommit,
                town sync|ship|propose,
                flow * publish,
                flow * finish -p|--push,
                stack --push,
                review|spr,
                branchless submit""",
            message="send-email",
            quiet="config --unset, branch --set-upstream-to|--unset-upstream",
            prod="""pull|checkout|switch|restore|reset|merge|rebase|revert|cherry-pick|am|apply|
                    clean|clone|commit|rm|mv,
                submodule update,
                stash $,
                stash push|save|pop|apply""",
            reads="""status|log|diff|diff-*|show|show-*|blame|grep|describe|shortlog|fetch|
                    rev-*|ls-*|cat-file|merge-base,
                for-each-ref|fsck|merge-tree|name-rev|check-*|count-objects|cherry|range-diff|
                    version|help,
                branch|tag|remote|reflog $,
                branch|tag|config -l|--list|--contains|--merged|--no-merged|--points-at|--get|
                    --get-all|--get-regexp,
                stash|worktree|remote|reflog|submodule list|show|get-url|status,
                config|symbolic-ref * $""",
        ),
        "gh": Tool(
            """-R --repo -b --body -t --title -F --body-file --notes --notes-file -c --comment
                -l --label --add-label --remove-label -B --base -H --head --visibility --target
                --env-file --source --desc --filename --add -n --subject --match-head-commit
                --attach""",
            harmless="--dry-run --undo",
            forge="""pr|issue create|new|merge|comment|review|close|reopen|delete|ready|revert|
                    transfer|update-branch|lock,
                pr|issue edit -t|--title|-b|--body|-F|--body-file|--add-reviewer|-B|--base|
                    --attach,
                discussion create|comment|edit,
                release|gist create|new|edit|upload|rename|delete|delete-asset,
                repo create|new|edit|rename|delete|archive|unarchive|fork,
                repo sync *,
                repo sync --force,
                repo deploy-key|autolink add|create|new|delete,
                secret|variable set|delete|remove,
                ssh-key|gpg-key add|delete,
                label|run|codespace|cs delete,
                project delete|field-delete|item-delete,
                workflow run|disable,
                agent-task|agent-tasks|agent|agents create,
                stack push|submit|sync""",
            publish="skill|skills publish",
            reads="* view|list|ls|status|diff|checks|watch|get, search|status",
        ),
        "glab": Tool(
            """-R --repo -t --title -F --notes-file --notes -m --message -d --description -v
                --value -b --target-branch --attach""",
            forge="""mr|issue|incident create|new|for|merge|accept|approve|revoke|rebase|close|
                    reopen|open|delete|del,
                mr|issue|incident note|comment -m|--message|--attach,
                mr note create|update,
                mr|issue update -t|--title|-d|--description|--reviewer|--ready|-r|-f|--fill|
                    --attach|--target-branch,
                work-items create|update|delete,
                release|snippet create|new|upload|delete,
                ci|pipe|pipeline run|create|run-trig|trigger|delete,
                repo|project create|delete|fork|mirror|transfer|update|publish,
                repo|project members add|remove,
                variable|var set|new|create|update|delete|remove,
                *-key|securefile|token|schedule add|create|run|update|delete|remove|revoke|
                    rotate,
                label|milestone|runner delete,
                opentofu state delete""",
            push="stack sync",
            reads="* view|list|ls|status|diff|trace|get",
        ),
        "jj": Tool("-R --repository", harmless="--dry-run", push="git push, gerrit upload"),
        "gt": Tool(
            "--cwd",
            harmless="--dry-run",
            push="submit|s|ss|merge, stack|branch|downstack|upstack submit",
        ),
        "hub, spr, gs, git-spice": Tool(
            harmless="--dry-run", push="push|pull-request|submit|ship|propose|land, * submit"
        ),
        # ---- Mail
        "mail, mailx, s-nail, mutt, neomutt": Tool(
            "-s --subject -c -b -r -a -A -S -f -F -e -u", message=f"*@*|{UNKNOWN}*, -s|--subject|-t"
        ),
        "sendmail, msmtp, ssmtp": Tool(
            "-f -F -C -a --account --from --file",
            harmless="-b -P -S --pretend --serverinfo --configure",
            message="*, -t|--read-recipients",
        ),
        "gog, gws, himalaya, swaks": Tool(
            """--account -s --subject --body --body-file --body-html --to --cc --bcc --from --attach
                --params --auth-user""",
            harmless="--dry-run --draft --dump-mail --quit-after",
            groups="gmail mail email chat",
            quiet="drafts|draft create|update|reply*|forward, search|list|get|+triage",
            message="""send|reply*|forward|fwd|+send|+reply*|+forward,
                message|messages|template|draft|drafts|dm send,
                message reply|forward,
                users messages|drafts send,
                --to $""",
        ),
        # ---- Releases and registries
        "bumpp, release-it, np, ghstack, gh-pages": Tool(
            harmless="--dry-run --dry --no-push --preview --changelog --release-version",
            always="push",
        ),
        "semantic-release": Tool(
            harmless="-d --dry-run --noop --print --no-push", publish="version|publish, $"
        ),
        "goreleaser": Tool(
            "-f --config --skip",
            harmless="--snapshot",
            quiet="--skip=*publish*",
            publish="release|publish, $",
        ),
        "npm, pnpm, yarn, bun": Tool(
            PACKAGE_OPTIONS,
            harmless="--dry-run",
            publish="""publish|pub|unpublish|deprecate,
                npm|recursive|stage publish|approve,
                dist-tag|dist-tags|owner|access add|set|rm|remove|del|grant|revoke""",
            prod="""install|i|ci|add|remove|rm|uninstall|update|upgrade|prune|rebuild|build,
                run build,
                $""",
            reads="ls|list|view|info|outdated|why",
        ),
        "uv, poetry, pdm, hatch, flit, rye, pip, pipx, bundle, composer, conda": Tool(
            UV_OPTIONS,
            harmless="--dry-run",
            publish="publish",
            prod="""install|uninstall|sync|add|remove|update|upgrade|require,
                pip|tool install|uninstall|sync,
                $""",
            reads="list|show|freeze|check|tree, pip list|show|freeze",
        ),
        """changeset, vsce, ovsx, jsr, deno, maturin, twine, dart, flutter, release-plz, hf,
        pod""": Tool(
            harmless="--dry-run",
            publish="publish|unpublish|upload|release|release-pr, pub|trunk publish|push",
        ),
        "auto": Tool(harmless="-d --dry-run", publish="shipit|release|canary|next|latest"),
        "changelogen, ghp-import": Tool(push="-p|--push", publish="--publish"),
        "skopeo, crane, oras": Tool(publish="push|delete, copy|cp|sync * docker://*"),
        "lerna": Tool(harmless="--no-push", publish="publish", push="version"),
        "cargo": Tool(
            "-C -Z --config",
            harmless="-n --dry-run",
            publish="""publish|yank,
                release -x|--execute,
                xtask|make|workspaces release|publish|deploy""",
            prod="install",
        ),
        "gem": Tool(publish="push|yank", prod="install|uninstall|update", reads="list"),
        "dotnet": Tool(
            publish="nuget push|delete", database="ef database drop", prod="ef database update"
        ),
        "mvn, mvnw, gradle, gradlew": Tool(
            "-p -x --tests --projects",
            any_order=True,
            quiet="*MavenLocal",
            publish="deploy|publish|*:publish|publishTo*|release:*",
        ),
        # ---- Servers. `prod` applies only on a production host
        "docker, podman, nerdctl, docker-compose, podman-compose, sail": Tool(
            DOCKER_OPTIONS,
            harmless="--dry-run",
            groups="""container image builder buildx compose manifest volume network system
                service stack secret""",
            publish="""push|publish,
                build|b|bake --push|-o=*push=true*|--output=*push=true*|-o=type=registry*|
                    --output=type=registry*,
                imagetools create""",
            prod="""start|stop|restart|kill|rm|rmi|remove|prune|pause|unpause|update|rename|
                    create|pull|build|load|*connect,
                up|down|scale|rollback|deploy,
                run -d|--detach,
                cp * *:*""",
            # Elsewhere -f names a file, so it takes the word that follows it.
            database="""volume rm|remove|prune,
                down|rm -v|--volumes|-f=-v|-f=v|-f=sv|-f=vs,
                system prune --volumes|-f=--volumes,
                system reset""",
            deploy="deploy, up -c|--compose-file",
            reads="""ps|ls|list|logs|inspect|images|stats|top|port|events|info|version|history|
                    diff|df,
                config $,
                * ls|inspect""",
        ),
        "systemctl": Tool(
            """-H --host -M --machine -t --type -p --property -P -s --signal -n --lines -o
                --output --state""",
            prod="""start|stop|restart|reload|force-reload|try-restart|condrestart|graceful|
                    *reload-or-*|kill|isolate|edit|enable|disable|reenable|mask|unmask|revert|
                    set-*,
                daemon-reload|daemon-reexec|reboot|poweroff|halt""",
            reads="status|show|cat|is-*|list-*|get-*, $",
        ),
        """service, rc-service, init.d, apachectl, apache2ctl, caddy, pg_ctl, supervisorctl,
        pm2""": Tool(
            "-c -n --name",
            prod="""start|stop|restart|reload|force-reload|try-restart|condrestart|graceful|
                    delete|del|kill|scale|resurrect|update|startOr*|sendSignal|signal|shutdown|
                    flush,
                * start|stop|restart|reload|force-reload|try-restart|condrestart|graceful""",
            reads="""ls|list|inspect|show|status|info|l|jlist|describe|logs|tail|env|pid|
                    configtest|validate|version,
                * status,
                $""",
        ),
        "nginx": Tool("-s", prod="-s", reads="-t|-T|-v|-V"),
        "kill, pkill, killall": Tool(harmless="-0 -l", always="prod"),
        """reboot, shutdown, poweroff, halt, useradd, userdel, usermod, passwd, umount,
        swapoff, a2ensite, a2dissite, a2enmod, adduser, mongorestore, createdb, mkfs,
        mkfs.ext4, mkfs.xfs""": Tool(harmless="-l --list -S", always="prod"),
        "apt, apt-get, yum, dnf, apk, zypper, snap, brew": Tool(
            "-o -t",
            harmless="--dry-run --simulate -s",
            prod="install|reinstall|add|remove|del|purge|autoremove|*upgrade|update|refresh",
            reads="ls|list|inspect|show|status|info|search|policy",
        ),
        "dpkg": Tool(
            prod="-i|-r|-P|--install|--remove|--purge", reads="-l|-L|-s|-S|--list|--get-selections"
        ),
        "rpm": Tool(harmless="-q", prod="-i|-U|-e"),
        "ss, nvidia-smi": Tool(prod="-K|--kill|--gpu-reset"),
        "fuser": Tool(prod="-k", reads="*"),
        "date, dmesg": Tool("-d", prod="-s|--set|-C|--clear"),
        "hostname": Tool(prod="*"),
        "ifconfig": Tool(prod="* *"),
        """tmux, wg, rabbitmqctl, resolvectl, loginctl, chronyc, swapon, sshd, postqueue,
        zfs, zpool, tailscale""": Tool(
            "-t",
            harmless="-T -p --show",
            prod="kill-*|destroy|purge_queue",
            reads="ls|list|inspect|show|status|info|list*|capture-pane|tracking",
        ),
        "crontab": Tool(harmless="-l", always="prod"),
        "mount": Tool("-t", prod="*", reads="$"),
        "iptables, ip6tables": Tool(harmless="-L -S -C --list --list-rules", always="prod"),
        "ufw, nft, certbot, fail2ban-client, firewall-cmd, launchctl": Tool(
            harmless="--dry-run",
            prod="""allow|deny|delete|enable|disable|reload|reset|flush|add|set|renew|certonly|
                    revoke,
                load|unload|kickstart|bootout,
                --nginx|--apache|--permanent|--reload""",
            reads="ls|list|inspect|show|status|info|certificates",
        ),
        "journalctl": Tool(prod="--vacuum-size|--vacuum-time|--vacuum-files|--rotate"),
        "sysctl": Tool(prod="-w|-p|--system, *=*"),
        "ip": Tool(prod="* add|del|delete|set|flush|replace"),
        "hostnamectl, timedatectl": Tool(prod="set-*"),
        "python, node, php, ruby, java": Tool(reads="-m|-V|-v"),
        # ---- Deploys
        "terraform, tofu, terragrunt": Tool(
            harmless="--dry-run",
            deploy="""apply|destroy|refresh|import|taint|untaint|force-unlock|apply-all|
                    destroy-all,
                run|run-all|stack apply|destroy,
                stack run apply|destroy,
                state rm|mv|push|replace-provider,
                workspace|backend delete""",
            reads="plan|show|output|validate|version, state list|show",
        ),
        "kubectl, oc": Tool(
            KUBE_OPTIONS,
            harmless="--dry-run --local",
            quiet="apply view-last-applied",
            deploy="""apply|create|delete|patch|replace|scale|autoscale|edit|set|label|annotate|
                    expose|run|drain|cordon|taint,
                uncordon|certificate|debug,
                cp * *:*,
                rollout restart|undo|pause|resume""",
            reads="""get|describe|logs|top|events|diff|version|cluster-info|explain,
                rollout status|history""",
        ),
        "helm, helmfile, skaffold": Tool(
            KUBE_OPTIONS,
            harmless="--dry-run",
            deploy="install|upgrade|uninstall|un|delete|del|rollback|apply|sync|destroy|deploy|run",
            publish="push",
            reads="ls|list|inspect|show|status|info|get|history|template|diff",
        ),
        # ---- Clouds and hosts, which are judged by their verb
        "aws": Cloud(
            skips_first=True,
            local="configure|sso, * update-kubeconfig|start-query|stop-query|start-live-tail",
        ),
        "gcloud, az, doctl": Cloud(
            skips_first=True,
            local="""config|configure|auth|components|extension|emulators|bicep,
                account set|clear,
                * install-cli""",
        ),
        "vercel, vc": Cloud(
            local="deploy|upgrade", deploy="--prod|--target=production, alias *.* *"
        ),
        "netlify, ntl": Cloud(
            local="deploy|functions:*|logs:*|database|clone",
            deploy="deploy --prod|-p|--prod-if-unlocked",
        ),
        "wrangler": Cloud(
            local="versions upload, d1 execute|migrations", deploy="d1 migrations apply --remote"
        ),
        "firebase": Cloud(
            local="hosting:channel:deploy|emulators:*|target:*|use|experiments:*|login:*|setup:*"
        ),
        "heroku": Cloud(
            local="update|plugins*|git:*|local*|accounts:*", database="pg:reset|pg:backups:restore"
        ),
        "supabase": Cloud(
            local="start|stop|migration|seed, db start",
            database="db reset, migration down, stop --no-backup",
            deploy="migration|seed up|buckets --linked|--db-url, migration repair",
        ),
        "pulumi, azd": Cloud(
            local="config|env|plugin|install|extension|template|tool|restore, stack init",
            deploy="dn",
        ),
        "serverless, sls": Cloud(
            local="create|install|uninstall|upgrade|offline|plugin|invoke, deploy list"
        ),
        "gsutil, kamal, flux, argocd": Cloud(),
        "fly, flyctl, railway, cdk, cdktf, sam, sst, eas": Cloud(
            local="""local|plugin|agent|version|upgrade|context|provider|settings|install|
                    uninstall|add|*:configure|shell""",
        ),
        "ansible-playbook": Tool(
            "-e --extra-vars -i --inventory -l --limit -t --tags -u --user",
            harmless="-C --check --syntax-check --list-tasks --list-hosts --list-tags",
            deploy="*",
        ),
        # ---- Databases
        "dropdb": Tool(always="database"),
        "mysqladmin": Tool(
            "-u -h", database="drop", reads="status|ping|processlist|variables|version"
        ),
        "prisma": Tool(
            database="migrate reset, db push --force-reset|--accept-data-loss",
            prod="db push",
            reads="migrate status",
        ),
        "flyway, liquibase, sqlx, diesel, goose, turso, atlas": Tool(
            database="clean|drop-all|reset, database|db|schema drop|reset|destroy|clean",
            prod="up|down|update, * * up|down, schema apply",
        ),
        "pg_restore": Tool(harmless="-l --list", always="prod", database="-c|--clean"),
        "drizzle-kit": Tool(database="push|push:*"),
        """rails, rake, mix, artisan, sequelize, sequelize-cli, typeorm, mikro-orm, knex,
        alembic, dbmate, console""": Tool(
            "-c --config",
            any_order=True,
            database="""db:drop*|db:reset|db:purge*|db:schema:load|db:migrate:reset|
                    db:truncate_all|db:seed:replant|db:wipe,
                db:migrate:undo:all|ecto.drop|ecto.reset|migrate:fresh|migrate:refresh|
                    migrate:reset|schema:drop|drop,
                migrate:rollback --all,
                downgrade base,
                doctrine:*:drop|schema:fresh|migration:fresh""",
            publish="hex.publish",
            prod="""upgrade|downgrade|stamp|db:rollback|db:prepare|db:setup|db:seed|ecto.rollback|
                rollback|up|down""",
            reads="current|history|*:status",
        ),
        "manage.py": Tool(
            database="flush|reset_db|reset_schema, migrate * zero", reads="showmigrations|check"
        ),
        # ---- The gate itself
        "claude, codex, copilot": Tool(
            "-s --scope",
            self="""plugin|plugins disable|uninstall|remove|rm advisor-gate*,
                plugin|plugins disable -a|--all,
                plugin|plugins marketplace remove|rm advisor-gate""",
        ),
        "advisor-gate-install, install.py": Tool(harmless="--dry-run", self="--uninstall"),
    }
)
# The walker takes the arguments of these as data. Laravel's sail runs them, as in `sail artisan`.
KNOWN_TOOLS = TOOLS.keys() - {"sail"}


# ==================================================================================================
# policy/hosts.py
# How an entry of the config's `prod_hosts` matches a host.
# ==================================================================================================

INVALID_HOST = '{} can never match a host; use a name or a glob, such as "prod-*"'


def host_patterns(text: str) -> list[str]:
    """Return the globs in one entry of `prod_hosts`, such as `deploy@prod-1:22` or `a,b`.

    Returns none if any part can never match a host.
    """
    parts = split_at(",", text.lower())
    patterns = [bare_host(part).rstrip(".") for part in parts]
    has_path = any("/" in part.partition(":")[0] for part in parts)  # as in 10.0.0.0/8
    is_invalid = text.count("[") != text.count("]") or any(
        pattern.strip(ALPHANUMERICS + "-_.:*?[]!") or not pattern or pattern[0] in "!-."
        for pattern in patterns
    )
    return [] if has_path or is_invalid else patterns


def ssh_config_lines(path: str, depth: int = 3) -> Iterator[tuple[str, list[str]]]:
    """Yield each keyword of an ssh config with its values, and included files in their place."""
    for line in read_text(path).splitlines():
        keyword, *values = split_at('="', line.partition(" #")[0]) or [""]
        yield keyword.lower(), values
        if keyword.lower() == "include" and depth:
            for value in values:
                for included in sorted(glob.glob(resolve(at_home("~/.ssh"), at_home(value)))):
                    yield from ssh_config_lines(included, depth - 1)
                    yield "host", ["*"]  # which ends the included file's last block


def ssh_host_name(alias: str) -> str:
    """Return the first `HostName` that ~/.ssh/config gives an alias, or else the alias.

    Asking `ssh -G` would run the config's `Match exec` lines.
    """
    applies = True
    for keyword, values in ssh_config_lines(at_home("~/.ssh/config")):
        if keyword in ("host", "match"):
            globs = split_at(",", " ".join(values).lower())
            hits = [pattern for pattern in globs if matches(pattern.lstrip("!"), alias)]
            applies = bool(hits) and "!" not in "".join(hits)
        elif applies and keyword == "hostname" and values:
            return values[0].replace("%h", alias)
    return alias


def is_this_machine(host: str) -> bool:
    return not host or is_among(
        host, "localhost *.localhost 127.* ::1 0.0.0.0 host.docker.internal"
    )


# ==================================================================================================
# policy/patterns.py
# How a pattern in the config's `commands` matches an invocation.
# ==================================================================================================

def pattern_gates(pattern: Sequence[str], step: Invocation) -> bool:
    """Match a `review`, `ask` or `block` pattern. These match even with extra arguments."""
    program, *globs = pattern
    if globs[-1:] == ["*"]:
        globs.pop()
    if not step.words or not matches(program_name(program), step.program):
        return False
    first_words = step.args[:1] + step.command[:1]
    if step.program == "git" and globs and not any(matches(globs[0], word) for word in first_words):
        return False  # `git push` does not mean `git stash push`
    remaining = iter(step.args)
    return all(any(matches(glob, word) for word in remaining) for glob in globs)


def pattern_covers(pattern: Sequence[str], step: Invocation) -> bool:
    """Match a `pass` or `scan` pattern. These must account for each word, or end in a lone `*`."""
    program, *globs = pattern
    args = step.command
    if step.git_subcommand == "push":
        args = [arg for arg in args if arg in globs or arg not in ("-u", "--set-upstream", "-q")]
    if globs[-1:] == ["*"]:
        globs.pop()
        args = args[: len(globs)]
    return (
        matches(program_name(program), step.program)
        and len(globs) == len(args)
        and all(map(glob_covers, globs, args))
    )


def glob_covers(glob: str, word: str) -> bool:
    """Match one word. `wip/*` covers neither `wip/x:main`, which lands on main, nor `wip/$X`."""
    is_plain = UNKNOWN not in word and (":" in glob or ":" not in word)
    return glob == "*" or (is_plain and matches(glob, word))


# ==================================================================================================
# policy/repos.py
# Which repositories a step acts on, and which of them a path under the config's `repos` names.
# ==================================================================================================

def repositories_of(step: Invocation) -> list[str]:
    """Return the root of each repository that a step may act on, with symlinks followed.

    That is the one it runs in, and any other whose folder it names or whose files it changes.
    A command on a server goes by the folder from which the server is reached, unless it works
    on a repository there.
    """
    if step.host and step.scope.caller and step.program not in ("git", "gh", "glab"):
        return repositories_of(step.scope.caller)
    if step.host:
        return [UNKNOWN]
    named = [resolve(step.folder, word.rpartition("=")[2]) for word in step.command[:MAX_STEPS]]
    changed = [path for host, path in changed_paths(step)[:MAX_STEPS] if not host]
    # A folder that the line has yet to make may become a repository of its own.
    roots = [project_root(real_path(step.folder)) if is_folder(step.folder) else UNKNOWN]
    for path in [*filter(is_folder, named), *changed]:
        roots.append(
            UNKNOWN if path.startswith(UNKNOWN) else folder_holding(".git", real_path(path))
        )
    return list(filter(None, roots))


def main_checkout(root: str) -> str:
    """Return the folder of the repository that a worktree belongs to, or else the root itself."""
    worktrees = parent(git_folder(root))
    if not worktrees.endswith("/worktrees"):
        return root
    return real_path(parent(worktrees).removesuffix("/.git").removesuffix("/.bare"))


def names_any_folder(pattern: str) -> bool:
    """Whether a path or glob names a folder that exists. For speed, `**` is read one level deep."""
    if "\0" in pattern:
        return False
    path = at_home(pattern + "/")
    start, stars, _ = path.partition("**")
    return is_folder(path) or any(map(is_folder, glob.iglob(start + stars)))


def names_repository(glob: str, root: str) -> bool:
    """Whether a path or glob names a repository. `*` stays within one folder, and `**` does not."""
    if root == UNKNOWN:
        return False
    glob = real_path(resolve("/", at_home(glob + "/")))
    folders = (root, main_checkout(root))
    if "**" in glob:
        return any(matches(glob, folder) for folder in folders)
    return glob in folders or any(
        reaches(glob, folder) and glob.count("/") == folder.count("/") for folder in folders
    )


# ==================================================================================================
# policy/rules.py
# The rules with their properties, the verdicts that they can give, and the kinds of warning.
# ==================================================================================================

# In each of these, a later word is stricter than an earlier one.
VERDICTS = ("pass", "scan", "review", "ask", "block")
REVIEW_MODES = ("trust", "any", "auto", "independent")
WARNING_LEVELS = ("off", "review", "ask", "block")

# The names by which the config's `warnings` sets a level.
WARNING_NAMES = """credential private secret-file conflict large-file stray overwrite garbled
    unpushed-fix checks failing-ci verdict unread unsaved""".split()


class Rule:
    """A kind of action that the gate stops."""

    def __init__(
        self,
        effect: str,
        default: str = "review",
        *,
        follows: str = "",
        sends: str = "",
        is_public: bool = False,
        shows_tests: bool = True,
        changes_server: bool = False,
    ) -> None:
        self.effect = effect  # in the words of a denial
        self.default = default
        self.follows = follows  # the rule whose setting applies until this one is set
        self.sends = sends  # "commits", "files" from the working folder, or ""
        self.is_public = is_public  # whether other people see the result
        self.shows_tests = shows_tests  # whether its denial gives the last test run
        self.changes_server = changes_server  # whether it falls under `prod` too, if run on one


RULES = {
    "reset-hard": Rule("destroys uncommitted work", "block"),
    "runner": Rule("must go through the project's runner", "block"),
    "push": Rule("sends commits", sends="commits", is_public=True),
    "default-branch": Rule(
        "lands on the default branch, or on one that git cannot name",
        follows="push",
        sends="commits",
        is_public=True,
    ),
    "force-push": Rule(
        "forces an update, or one that git cannot foresee",
        follows="push",
        sends="commits",
        is_public=True,
    ),
    "forge": Rule("notifies people or cannot be undone", is_public=True),
    "comment": Rule("notifies people", follows="forge", is_public=True),
    "message": Rule("notifies people", is_public=True),
    "prod": Rule("may change production host {host}"),
    "discard": Rule("may throw away work", shows_tests=False),
    "publish": Rule(
        "publishes what cannot be taken back", sends="files", is_public=True, changes_server=True
    ),
    "deploy": Rule("changes what is deployed", sends="files", changes_server=True),
    "database": Rule(
        "can lose data. Which database will it reach? Check the URL or the config that it reads",
        shows_tests=False,
        changes_server=True,
    ),
    "self": Rule("changes the gate, its state or the client's settings", "ask", shows_tests=False),
}
# These two cannot be named under `rules` in the config.
ALL_RULES = RULES | {
    "commands": Rule("the gate's configuration names"),
    "limit": Rule("was not read", shows_tests=False),
}
FINER_PUSH_RULES = [name for name, rule in RULES.items() if rule.follows == "push"]
PUSH_RULES = ["push", *FINER_PUSH_RULES]


class Setting:
    """A verdict, and the line of the config that gave it."""

    def __init__(self, verdict: str, source: str = "") -> None:
        self.verdict = verdict
        self.source = source  # the config line; "" for a default


# ==================================================================================================
# policy/posts.py
# Text or files that a call sends to other people.
# ==================================================================================================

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


# ==================================================================================================
# policy/verbs.py
# The verb of a cloud or hosting tool, wherever it stands among the subcommands.
# ==================================================================================================

READING_VERBS = set(
    """list ls get describe show view info status inspect logs tail search check exists wait diff
    validate query scan lookup filter head help version whoami history preview plan read
    cat""".split()
)
LOCAL_VERBS = set(
    """login logout init new serve dev build pull download open ssh synth generate telemetry
    completion mcp skills""".split()
)
CHANGING_VERBS = set(
    """create add insert register provision allocate purchase invite grant authorize import upload
    put write push publish submit send deploy redeploy launch up apply sync install bootstrap
    release promote rollback revert restore update upgrade modify change edit patch set unset
    replace rename move resize scale migrate swap transfer rotate regenerate renew reset enable
    disable activate deactivate attach detach associate disassociate assign unassign tag untag lock
    unlock start stop restart reboot pause suspend resume cancel abort kill terminate failover
    reconcile execute approve reject accept revoke delete del remove rm rb mb destroy down drop
    purge clear flush uninstall deregister unregister deallocate undelete bulk cp copy mv rsync
    refresh clone subscribe unsubscribe complete confirm switchover recover bind unbind reimage
    shutdown power rebuild fork trigger retry rerun upsert prune boot setup buy ch distribute
    unpublish undeploy extend cordon invoke invalidate killall on off""".split()
)
KNOWN_VERBS = {*READING_VERBS, *LOCAL_VERBS, *CHANGING_VERBS, *RUN_WORDS, *DATA_SUBCOMMANDS}
KNOWN_VERBS -= {"dev", "preview"}  # more often the name of a stage
# These also name a group of commands, as in `scale show` and `logs delete`.
ALSO_NOUNS = """logs scale lock rollback promote release tag restore import upgrade migrate transfer
    query build preview plan trigger copy move set bulk""".split()


def verb_in(word: str) -> str:
    """Return the verb in a word such as `batch-delete-image` or `apps:destroy`, or else ""."""
    if has_any(word, "/.= "):
        return ""
    for segment in reversed(word.split(":")):
        name = segment.removeprefix("batch-").removeprefix("admin-").removeprefix("transact-")
        first, dash, _ = name.partition("-")
        if dash and first == "run":
            return "start"
        if first in READING_VERBS or first in CHANGING_VERBS or (first in LOCAL_VERBS and not dash):
            return first
    return ""


def verb_row(operands: list[str], start: int) -> dict[str, list[str]]:
    """Judge a command by its first verb from `start` on. Returns a row, as `tool_rows` does."""
    for index, word in enumerate(operands[start:8], start):
        verb, rest = verb_in(word), operands[index + 1 :]
        may_be_noun = word in ALSO_NOUNS or ("-" in word and ":" not in word)
        verb_follows = nth(rest) in READING_VERBS or nth(rest) in CHANGING_VERBS
        if not verb or (may_be_noun and verb_follows):
            continue
        uploads = len(rest) > 1 and "://" in rest[-1]
        downloads = verb in ("cp", "sync", "rsync") and "://" in "".join(rest) and not uploads
        if verb in LOCAL_VERBS or downloads:
            return {"quiet": []}
        return {"reads" if verb in READING_VERBS else "deploy": operands[: index + 1]}
    return {}


# ==================================================================================================
# policy/client_tools.py
# The clients' tools that run shell text or edit files.
# ==================================================================================================

SHELL_TOOLS = ("Bash", "Monitor", "PowerShell")
EDIT_TOOLS = ("Edit", "MultiEdit", "Write", "NotebookEdit", "apply_patch")


def shell_text(tool: str, fields: dict[str, Any]) -> str:
    """Return the command of a shell tool's call, in the syntax of bash."""
    command = string(fields.get("command"))
    if tool == "PowerShell" and len(command) <= MAX_COMMAND:
        return powershell_as_shell(command)
    return command


def tool_paths(tool: str, fields: dict[str, Any], folder: str) -> list[str]:
    """Return the files that a client's edit tool writes."""
    if tool not in EDIT_TOOLS:
        return []
    names = [string(fields.get(key)) for key in ("file_path", "path", "notebook_path")]
    if not any(names):
        names = patched_files("\n".join(map(string, fields.values())))
    return [resolve(folder, at_home(name)) for name in names if name]


def invocations_in(command: str, folder: str, opens_files: bool = False) -> list[Invocation]:
    """Return what a command could run, without asking git. Past a limit: one unknown program."""
    git = Git(seconds=0) if opens_files else None
    try:
        return Walker(follow, KNOWN_TOOLS, folder, git).walk(command)
    except LimitError:
        return invocations_in(SOME_OUTPUT, folder)


# ==================================================================================================
# policy/unparsed.py
# The search for gated actions in text that cannot be read exactly.
# ==================================================================================================

def loose_segments(text: str) -> list[list[str]]:
    """Split text into commands and their words, with no regard for quoting."""
    lines = text.replace("\\\n", " ").split("\n")
    code = "\n".join(line for line in lines if not line.lstrip().startswith("#"))
    separators_and_quotes = str.maketrans(";&|()`{}", "\n" * 8, "'\"\\")
    code = code.replace(">", " tee ").translate(separators_and_quotes)
    return [line.split() for line in code.split("\n")]


def mentioned_calls(text: str, scope: Scope) -> list[Invocation]:
    """Guess the commands in a text: each name of a gated program is taken to start one."""
    calls: dict[object, Invocation] = {}
    for segment in loose_segments(text):
        for index, name in enumerate(map(program_name, segment)):
            words = list(map(at_home, segment[index : index + 24]))
            if name == "ssh" and not scope.host:
                scope = Invocation(words, scope).inner_scope(host=SOME_OUTPUT, folder=SOME_OUTPUT)
            elif (is_runnable(name, TOOLS) or name in WRITERS) and len(calls) < 10_000:
                calls[scope.host, " ".join(words)] = Invocation(words, scope, guessed=True)
    return list(calls.values())


# ==================================================================================================
# policy/config_file.py
# The keys of a config file, and the checks that turn its text into entries or problems.
# ==================================================================================================

WHOLE_FILE = "the whole file"


class ConfigKey:
    """What one key of the config accepts. tools/schema.py builds the JSON schema from these."""

    def __init__(self, shape: type, values: Collection[str] = (), names: Collection[str] = ()):
        self.shape = shape  # str, list or dict
        self.values = values  # the choices for a value; none if any text will do
        self.names = names  # the choices for the names in a dict; none if any will do


CONFIG_KEYS = {
    "$schema": ConfigKey(str),
    "review": ConfigKey(str, REVIEW_MODES),
    "rules": ConfigKey(dict, ("off", *VERDICTS[1:], "pass"), RULES),
    "warnings": ConfigKey(dict, WARNING_LEVELS, WARNING_NAMES),
    "commands": ConfigKey(dict, VERDICTS),
    "notes": ConfigKey(dict),
    "prod_hosts": ConfigKey(list),
    "checks": ConfigKey(list),
    "private": ConfigKey(list),
    "repos": ConfigKey(dict),  # each value holds these same keys
}


class ConfigEntry:
    """One valid value in a config file, such as `"push": "scan"` under `rules`."""

    def __init__(self, key: str, name: str, value: Any, place: str, repos: str) -> None:
        self.key = key
        self.name = name  # the rule, warning or pattern; the key again where it has no members
        self.value = value
        self.place = place  # as `path:line`
        self.repos = repos  # the path or glob under `repos` that holds it, if any
        self.source = f"{place}: {to_json(name)}: {to_json(value)}"


class ConfigFile:
    """A config file. `read` fills in its valid entries, and a problem for each other part."""

    def __init__(self, path: str, is_own: bool) -> None:
        self.path = path
        self.is_own = is_own  # the user's file, not a project's
        self.entries: list[ConfigEntry] = []
        self.problems: list[str] = []
        self.text = ""
        self.position = 0  # of the last name that was read

    def read(self) -> None:
        """Read the file, if there is one."""
        path = self.path
        if not file_status(path):
            return
        self.text = read_text(path, MAX_SCRIPT)
        is_readable = is_file(path) and posix.access(encode(path), posix.R_OK)
        if not is_readable or file_size(path) > MAX_SCRIPT:
            self.report(f"not a readable file of at most {MAX_SCRIPT >> 10} KB", WHOLE_FILE)
        elif "\0" in self.text:
            self.report("not UTF-8 text (it looks like UTF-16); save it as UTF-8", WHOLE_FILE)
        elif self.text.strip():
            try:
                self.read_keys(from_json(self.text))
            except (ValueError, RecursionError) as error:
                self.report(f"not valid JSON: {error}", WHOLE_FILE)

    def read_keys(self, settings: object, repos: str = "") -> None:
        """Read the top of the file, or the keys that `repos` holds for one path."""
        for key, value in self.members(settings, quote(repos) if repos else WHOLE_FILE):
            if not self.is_one_of(key, CONFIG_KEYS, "key"):
                continue
            if CONFIG_KEYS[key].shape is dict:
                members = self.members(value, quote(key))
            else:
                members = [(key, value)]
            for name, member in members:
                self.position = max(self.position, self.text.find(f'"{name}"', self.position + 1))
                if key == "repos":
                    self.read_repos(name, member, is_nested=bool(repos))
                elif self.is_valid(key, name, member):
                    line = self.text.count("\n", 0, self.position) + 1
                    self.entries.append(
                        ConfigEntry(key, name, member, f"{self.path}:{line}", repos)
                    )

    def read_repos(self, glob: str, settings: object, is_nested: bool) -> None:
        if is_nested or not self.is_own:
            self.report('"repos" works only at the top of the config in your home folder')
        elif glob != "~" and not glob.startswith(("/", "~/")):
            self.report(f'{quote(glob)} in "repos" must start with / or ~/')
        else:
            self.read_keys(settings, glob)

    def is_valid(self, key: str, name: str, value: Any) -> bool:
        """Check one value, and report what is wrong with it."""
        accepts = CONFIG_KEYS[key]
        if accepts.shape is list:
            return self.is_valid_list(key, value)
        if not name.strip():
            return self.report(f'a name in "{key}" is empty')
        if accepts.names and not self.is_one_of(name, accepts.names, f'name in "{key}"'):
            return False
        if (key, name) == ("rules", "reset-hard") and value != "block":
            return self.report('"reset-hard" cannot be configured')
        if accepts.values:
            return self.is_one_of(value, accepts.values, f"value for {quote(name)}")
        return bool(string(value).strip()) or self.report(f"{quote(name)} must be given some text")

    def is_valid_list(self, key: str, texts: Any) -> bool:
        if not isinstance(texts, list) or not all(string(text).strip() for text in texts):
            return self.report(f'"{key}" must be a list of strings that are not empty')
        for text in texts:
            if key == "prod_hosts" and not host_patterns(text):
                self.report(INVALID_HOST.format(quote(text)))
        return True

    def members(self, value: object, name: str) -> Iterable[tuple[str, Any]]:
        """Return the members of a JSON object, or report that the value is not one."""
        if not isinstance(value, dict):
            self.report(f"{name} must be a JSON object", name)
        return mapping(value).items()

    def is_one_of(self, value: object, choices: Collection[str], role: str) -> bool:
        """Check that a value is among the choices. If not, report it with the nearest choice."""
        if string(value) in choices:
            return True
        close = difflib.get_close_matches(str(value).lower()[:40], choices, 1, 0.5)
        advice = f'did you mean "{close[0]}"?' if close else "use one of: " + ", ".join(choices)
        return self.report(f"unknown {role}: {quote(str(value))}; {advice}")

    def report(self, cause: str, ignored: str = "that part") -> bool:
        """Note a problem for the user. Returns False, which is the answer of a failed check."""
        self.problems.append(
            f"advisor-gate: {masked_line(self.path)}: {cause} "
            f"({ignored} is ignored, and the defaults stay in force)"
        )
        return False


# ==================================================================================================
# policy/http.py
# One HTTP request, whether curl, wget, `gh api` or `glab api` makes it.
# ==================================================================================================

FIELD_OPTIONS = """-d --data --data-raw --data-binary --data-urlencode --json -F --form
    --form-string --post-data --body-data --field --raw-field """
UPLOAD_OPTIONS = "-T --upload-file --post-file --body-file --input "
CURL_OPTIONS = """-X --request --method -H --header -u --user -o --output -w -A -m -b -c -e -x
    --proxy --oauth2-bearer --url --mail-from --mail-rcpt """
API_OPTIONS = "-f -X --method -H --header -q --jq -t --template -p --preview --cache --hostname "
FORGE_API_HOSTS = ("api.github.com", "uploads.github.com", "github_api", "ci_api_v4")


def address_among(operands: list[str]) -> str:
    """Pick the URL among a request's operands. The others are values of unknown options."""
    likely = [
        word
        for word in operands
        if word.startswith(UNKNOWN) or (has_any(word, ".:/") and word.strip("0123456789."))
    ]
    return nth([word for word in operands if "://" in word] or likely or operands)


class HttpCall:
    """The method, address and body that a command's arguments spell."""

    def __init__(self, step: Invocation) -> None:
        self.is_api = step.program in ("gh", "glab")
        if self.is_api:
            options = Options(step.args[1:], API_OPTIONS + FIELD_OPTIONS + UPLOAD_OPTIONS)
            self.url = nth(options.operands)
        else:
            options = Options(step.args, CURL_OPTIONS + FIELD_OPTIONS + UPLOAD_OPTIONS)
            self.url = options.value("--url") or address_among(options.operands)
        host = bare_host(self.url.partition("?")[0])
        self.host = "" if self.is_api or is_this_machine(host) else host
        # For curl, -f is a switch, and so has no value.
        self.fields = list(filter(None, options.values(FIELD_OPTIONS + "-f")))
        self.raw_fields = options.values("-f --raw-field")  # in which `@` reads no file
        files = [
            field[1:] if field.startswith("@") else field.partition("=@")[2]
            for field in self.fields
            if field not in self.raw_fields and "@" in field[:100]
        ]
        self.files = list(filter(None, options.values(UPLOAD_OPTIONS) + files))
        self.bodies = [
            field.partition("=")[2] if self.is_api else field
            for field in self.fields
            if not self.is_api or field.partition("=")[0].rstrip("]").endswith(BODY_FIELDS)
        ]
        if "-" in self.files:
            self.bodies.append(step.stdin)
        self.recipients = options.values("--mail-rcpt")
        has_body = options.has(FIELD_OPTIONS) or self.fields or self.files
        usual_method = "POST" if has_body and not options.has("-G --get") else "GET"
        self.method = options.value("-X --request --method").upper() or usual_method
        self.writes = self.method not in ("GET", "HEAD", "OPTIONS")

    def forge_route(self) -> str:
        """Return the route in GitHub's or GitLab's API, or "" if the request goes elsewhere."""
        if self.is_api:
            return self.url.strip("/")
        path = self.url.partition(self.host or "/")[2].partition("/")[2]
        is_api_host = has_any(self.host.lower(), FORGE_API_HOSTS)
        is_api_path = path.startswith(("api/v3/repos/", "api/v4/projects/")) or (
            "git" in self.host and path.startswith("api/")
        )
        return path.strip("/") if self.host and (is_api_host or is_api_path) else ""


def http_call(step: Invocation) -> HttpCall | None:
    """Return the request that a step makes, if it makes one."""
    is_api = step.program in ("gh", "glab") and nth(step.args) == "api"
    if (is_api or step.program in ("curl", "wget")) and "--help" not in step.args:
        return HttpCall(step)
    return None


# ==================================================================================================
# policy/mcp.py
# Which tools of an MCP server reach people, or change a deployment or a database.
# ==================================================================================================

# ---- Words in a tool's name
MCP_READS = "get list search read reader download compare diffs find view whoami fetch summarize"
MCP_SENDS = "send post reply forward create delete trash schedule invite "
MCP_WRITES = MCP_SENDS + "add update save remove submit publish write mark manage "
MCP_QUIET = """label labels assignees rerun retry reaction emoji authenticate resolve unresolve
    pending draftnote"""
FORGE_CHANGES = MCP_WRITES + "merge push fork accept approve close edit assign request trigger run"
HOSTING_CHANGES = """deploy redeploy reset delete destroy remove drop purge merge rebase rollback
    promote pause restore restart scale"""
# What a tool acts on, where its server's name does not say.
MESSAGE_NOUNS = """message messages email emails mail gmail sms dm issue issues ticket comment reply
    forward draft"""
HOSTED_NOUNS = """deploy redeploy deployment project site edge branch bucket database cluster
    namespace worker"""
# A tool whose name ends in one of these sets something up, as `create_email_template` does.
SETUP_NOUNS = "template filter rule type folder view queue"

# ---- Words in a server's name, or in a tool's where a gateway puts the service there
MESSAGE_SERVERS = """slack discord teams msteams telegram whatsapp mattermost zulip twilio imessage
    gmail mail email outlook resend sendgrid linear jira atlassian asana trello clickup shortcut
    youtrack monday zendesk intercom"""
HOSTING_SERVERS = """supabase neon planetscale vercel netlify cloudflare railway render heroku fly
    flyctl firebase aws awslabs azure gcloud gcp digitalocean kubernetes k8s kubectl helm"""
DATABASE_SERVERS = """pg db d1 postgres supabase neon database bigquery redshift snowflake
    clickhouse planetscale *sql*"""
# These keep their work on this machine, or in a document.
PRIVATE_SERVERS = """git commit memory filesystem ide beads serena browser playwright chrome
    confluence agent agents ollama"""

# ---- Names of a call's fields
MCP_NUMBERS = "pullNumber issue_number merge_request_iid issue_iid iid tag_name".split()
MCP_TRIAGE = "labels assignees reaction".split()
MCP_PLACES = "owner repo project_id id method branch milestone comment_id".split()


def names_any(words: list[str], choices: str) -> bool:
    return any(is_among(word, choices) for word in words)


def strings_in(value: object) -> list[str]:
    """Return the strings in a field that holds one, or a list of them."""
    return list(filter(None, map(string, value if isinstance(value, list) else [value])))


def split_tool_name(tool: str) -> tuple[str, str]:
    """Return a tool's server and its own name. The server is "" for a client's own tool.

    Claude Code and Codex write `mcp__SERVER__TOOL`, and Copilot `SERVER-TOOL`. Either part may
    hold a dash, so the last part is the name only if it has several words, as `create_issue` has.
    """
    server, _, name = tool.rpartition("__" if tool.startswith("mcp__") else "-")
    if server and "__" not in tool and len(words_of(name)) < 2:
        server, _, name = tool.partition("-")
    return server, name


class McpCall:
    """One call of a tool, judged by the words in the names of its server and of the tool."""

    def __init__(self, tool: str, fields: dict[str, Any]) -> None:
        server, self.name = split_tool_name(tool)
        self.fields = fields
        self.server = [*words_of(server), *words_of(server.lower())]  # `GitHub` is one word
        name = " ".join(words_of(f"{self.name}_{string(fields.get('method'))}"))
        name = name.replace("merge request", "pr").replace("pull request", "pr")
        name = name.replace("draft note", "draftnote").replace("create deployment", "deploy")
        self.phrase = name  # as in "create pr review"
        self.words = name.split() if server else []
        self.bodies = [string(fields[key]) for key in fields if key.lower().endswith(BODY_FIELDS)]
        is_write = is_among(nth(self.words), MCP_WRITES) or self.says("write")
        self.only_reads = self.says(MCP_READS) and not is_write

    def says(self, choices: str) -> bool:
        """Whether the tool's own name holds any of these words."""
        return names_any(self.words, choices)

    def is_on(self, services: str) -> bool:
        """Whether the server's name or the tool's holds any of these words."""
        return names_any(self.server + self.words, services)

    def forge_post(self) -> Post | None:
        """Return what a tool of GitHub or GitLab posts, unless it reads or notifies nobody."""
        if not self.is_forge() or self.only_reads or self.is_quiet():
            return None
        verb = nth([word for word in ("merge", "create", "update") if word in self.words])
        is_text = self.says("comment reply note") or self.fields.get("event") == "COMMENT"
        if is_text and self.says("add create save reply submit"):
            verb = "comment"
        is_comment = (is_text or self.says("issue discussion thread")) and not self.says(
            "delete remove merge transfer move copilot"
        )
        place = [self.fields[key] for key in ("owner", "repo", "project_id") if key in self.fields]
        return Post(
            "comment" if is_comment else "forge",
            verb.replace("update", "edit"),
            to_json(self.fields),
            noun=nth([NOUNS[word] for word in self.words if word in NOUNS]),
            bodies=self.bodies,
            repository="/".join(map(str, place)).lower(),
        )

    def is_forge(self) -> bool:
        """Whether the server is a forge's, or else the tool changes what a forge holds."""
        if self.is_on("*github* *gitlab*"):
            return True
        has_place = self.fields.keys() >= {"owner", "repo"} or "issue_iid" in self.fields
        is_forge_thing = has_place or self.says("pr gist repository") or self.phrase == "push files"
        return is_forge_thing and self.says(FORGE_CHANGES) and not self.is_on(PRIVATE_SERVERS)

    def is_quiet(self) -> bool:
        """Whether a forge's tool only triages, reacts, reruns or drafts."""
        if self.says("submit publish") or (self.says("delete") and self.says("label")):
            return False
        others = self.fields.keys() - {*MCP_PLACES, *MCP_NUMBERS}
        is_triage = bool(others) and others.issubset(MCP_TRIAGE)
        is_draft = self.phrase == "pr review write create" and not self.fields.get("event")
        return is_triage or is_draft or self.says(MCP_QUIET)

    def message_post(self) -> Post | None:
        """Return what a tool of a chat, mail or tracker service sends, creates or deletes."""
        is_draft = self.says("draft") and "send draft" not in self.phrase
        sends = self.says(MCP_SENDS) or (
            self.says("add save write") and self.says("comment message issue card")
        )
        if not sends or self.only_reads or is_draft or self.says(MCP_QUIET + " confluence"):
            return None
        is_setup = is_among(self.words[-1], SETUP_NOUNS) and not self.says("send")
        is_message = self.says(MESSAGE_NOUNS) and not is_setup and not self.is_on(PRIVATE_SERVERS)
        # A gateway puts the service first in a tool's name, and `send_slack_alert` has it later.
        service = self.words if self.says("send") else self.words[:1]
        if not is_message and not names_any(self.server + service, MESSAGE_SERVERS):
            return None
        envelope = {key: value for key, value in self.fields.items() if value not in self.bodies}
        return Post(
            "message",
            "delete" if self.says("delete trash") else "message",
            to_json(self.fields),
            bodies=self.bodies,
            attachments=strings_in(self.fields.get("attachments")),
            recipients=recipients_in(to_json(envelope)),
        )

    def changes_deployment(self) -> bool:
        """Whether a tool deploys, resets or deletes something at a hosting service."""
        if self.only_reads or self.says("status logs check plan preview docs"):
            return False
        is_hosted = self.says(HOSTED_NOUNS) and not self.is_on(PRIVATE_SERVERS)
        return self.says(HOSTING_CHANGES) and (is_hosted or self.is_on(HOSTING_SERVERS))

    def statements(self) -> str:
        """Return the SQL in the call's fields. A search's query is no SQL, whatever it spells."""
        is_database = self.is_on(DATABASE_SERVERS + " migration") and not self.is_on("search docs")
        texts: list[str] = []
        for key, value in (self.fields | mapping(self.fields.get("params"))).items():
            if "sql" in key.lower() or (is_database and key in ("query", "statement")):
                texts += strings_in(value)
        return ";".join(texts)


# ==================================================================================================
# policy/statements.py
# What a statement for a database client does, and which machine it reaches.
# ==================================================================================================

NO_WRITE, WRITES, WIPES = range(3)

DATABASE_CLIENTS = """psql mysql mariadb sqlite3 mongosh mongo redis-cli valkey-cli
    clickhouse-client""".split()
DATABASE_TOOLS = (*DATABASE_CLIENTS, "pg_restore", "createdb", "mongorestore")
CLIENT_OPTIONS = "-c --command -e --execute --eval --query -f --file -h --host -u -U -d --dbname"
# The words that make a hosting tool a client of the hosted database.
HOSTED_CLIENTS = {
    "wrangler": "d1 execute --remote",
    "heroku": "pg:psql",
    "supabase": "query --linked",
}
HOST_VARIABLES = by_name({"psql, pg_restore, createdb": "PGHOST", "mysql, mariadb": "MYSQL_HOST"})
# Parts of the name of a variable that holds a database's address.
ADDRESS_NAMES = "URL URI DSN CONN PROD SUPABASE".split()
DATABASE_SCHEMES = """postgres mysql mariadb redis mongodb sqlserver mssql cockroach ecto libsql
    clickhouse""".split()

# Words that start a statement that writes.
SQL_WRITES = """insert replace delete update alter create drop truncate rename grant revoke vacuum
    reindex merge call do kill source refresh load""".split()
REDIS_WRITES = """set setex setnx psetex mset getset getdel del unlink expire persist rename incr
    incrby decr decrby append hset hmset hdel hincrby lpush rpush lpop rpop lrem ltrim sadd srem
    zadd zrem xadd xdel xtrim publish eval restore shutdown bgsave kill""".split()
# Words that write wherever they stand.
OTHER_WRITES = r"""flushall flushdb dropdatabase pg_terminate_backend insertone insertmany updateone
    updatemany deleteone deletemany replaceone findoneanddelete findoneandupdate findoneandreplace
    bulkwrite createindex dropindex \i""".split()
NOT_CODE = r"'[^']*'|--[^\n]*|(?s:/\*.*?\*/)"  # strings and comments
WIPE = r"""(?x)
    \bdrop\s+(database|schema|table)\b | \.drop\(\) | \b(dropdatabase|flushall|flushdb)\b
    | (?<=;)\s*truncate\b                     # not the function
"""
WRITE = r"""(?xm)
    ( ; | ^[;\ \t]*[\\\#].*\n ) \s* ({starts}) [\s;]    # starts a statement, or follows `\set …`
    | ( [()] | \banalyze ) \s* (insert|update|delete|merge) \s    # inside or after a WITH
    | \bset\s+global\b | \bcopy\s+[\w."]+ \s*+ (\([^()]*\))? \s* from\b
    | \.(remove|update|insert)\( | (?<!\w)({others})\b
"""


def statement_effect(statements: str, starts: Sequence[str] = SQL_WRITES) -> int:
    """Return NO_WRITE, WRITES or WIPES. `starts` are the words that start a write."""
    words = split_at(";().,/", statements.lower())
    if {*starts, *OTHER_WRITES, "remove", "global", "copy", "\\copy"}.isdisjoint(words):
        return NO_WRITE  # most statements, so most calls load no `re`
    # A `/*` that is never closed starts no comment, and each would cost a search to the end.
    closed, end, rest = f";{statements.lower()}\n;".rpartition("*/")
    code = re.sub(NOT_CODE, " ", closed + end + rest.replace("/*", " "))
    if re.search(WIPE, code):
        return WIPES
    pattern = WRITE.format(starts="|".join(starts), others="|".join(map(re.escape, OTHER_WRITES)))
    return WRITES if re.search(pattern, code) else NO_WRITE


def client_options(step: Invocation) -> Options:
    """Read a client's options, less mysql's `-pPASSWORD`, whose letters would count as options."""
    return Options([arg for arg in step.args if not arg.startswith("-p")], CLIENT_OPTIONS)


def is_hosted_client(step: Invocation) -> bool:
    words = HOSTED_CLIENTS.get(step.program, "").split()
    return bool(words) and set(words) <= set(step.args)


def database_effect(step: Invocation, walker: Walker | None = None) -> int:
    """Return the effect of a client's statements, with those in files if there is a `walker`.

    A statement that cannot be read in full counts as a write.
    """
    if step.program not in DATABASE_CLIENTS and not is_hosted_client(step):
        return NO_WRITE
    options = client_options(step)
    given = [value for name, value in options.given if name not in ("-d", "--dbname", "-U")]
    texts = [*given, *options.operands, step.stdin]
    includes = [text for text in texts if text.startswith(("\\i ", "source ", ".read "))]
    files = [text.partition(" ")[2].strip("; \n") for text in includes]
    files += [word for word in options.operands if word.endswith(".js")]
    if step.program != "mysql":  # whose -f means --force
        files += options.values("-f --file")
    statements = [text for text in texts if text not in includes]
    inline = [*options.values("-c -e --command --eval"), step.stdin]
    is_unread = bool(files) or any(text.startswith(UNKNOWN) for text in inline)
    if walker and (paths := posted_files(files, "".join(texts), step, walker)):
        contents = [walker.files.read(path, step.host) for path in paths]
        statements += contents
        is_unread = not all(contents) or any(map(walker.files.is_cut, paths))
    starts = REDIS_WRITES if step.program.endswith("-cli") else SQL_WRITES
    effect = statement_effect("\n;".join(statements), starts)
    return effect or (WRITES if is_unread else NO_WRITE)


def url_host(word: str) -> str:
    """Return the host in a database's URL or connection string, or "" if the word is neither."""
    scheme, slashes, _ = word.partition("://")
    if "host=" in word.lower():
        return nth(split_at("&;", word.lower().partition("host=")[2]))
    is_variable = word.startswith(UNKNOWN) and has_any(word.upper(), ADDRESS_NAMES)
    if is_variable or (slashes and has_any(scheme, DATABASE_SCHEMES)):
        return bare_host(word.partition("?")[0]).partition(";")[0]
    return ""


def other_machine(host: str, step: Invocation) -> str:
    """Return the host, or "" if it is this machine, a socket, or a container beside the step's."""
    is_neighbour = UNKNOWN in step.folder and step.scope.caller and "." not in host
    return "" if is_this_machine(host) or is_neighbour else host


def database_host(step: Invocation) -> str:
    """Return the other machine that a client names by `-h`, a URL or a variable, or else ""."""
    if step.program not in DATABASE_TOOLS or step.program == "sqlite3":
        return SOME_OUTPUT if is_hosted_client(step) else ""
    options = client_options(step)
    urls = [*options.operands, *options.values("-d --dbname -u --uri")]
    host = (
        options.value("-h --host")
        or nth(list(filter(None, map(url_host, urls))), -1)
        or step.scope.value(HOST_VARIABLES.get(step.program, ""))
    )
    return other_machine(bare_host(host), step)


# ==================================================================================================
# policy/tool_matching.py
# Which row of TOOLS an invocation matches.
# ==================================================================================================

def tool_options(step: Invocation) -> Options:
    """Read a tool's own arguments, without those of a command that it wraps."""
    args = step.command
    if wrapped := unwrap(step):
        args = args[: len(args) - len(wrapped[1].operands)]
    if nth(args).startswith("+"):  # as in `cargo +nightly`
        args = args[1:]
    if args[:2] == ["pr", "review"]:  # elsewhere in gh, these two take a value
        args = [arg for arg in args if arg not in ("-c", "--comment")]
    return Options(args, TOOLS[step.program].value_options)


def patterns_in(text: str) -> list[str]:
    """Split the text of one keyword in TOOLS into its patterns."""
    return " ".join(text.split()).replace("| ", "|").split(", ")


def matched_words(pattern: str, options: Options, operands: list[str]) -> list[str] | None:
    """Return the operands that a pattern of TOOLS names, or None if it does not match."""
    words: list[str] = []
    for wanted in pattern.split():
        word = nth(operands, len(words))
        if wanted == "$":
            found = not word
        elif wanted.startswith("-"):
            given = [f"{name}={value}" for name, value in options.given]
            found = options.has(wanted.replace("|", " ")) or any(
                is_among(text, wanted) for text in given
            )
        else:
            words.append(word)
            found = bool(word) and is_among(word, wanted)
        if not found:
            return None
    return words


def matched_rows(
    tool: Tool, options: Options, operands: list[str], skipped: Sequence[str]
) -> dict[str, list[str]]:
    """Match one reading of the operands. Returns each keyword with the words that it matched."""
    rows: dict[str, list[str]] = {}
    if tool.always not in ("", *skipped):
        rows[tool.always] = []
    group = 1 if nth(operands) in tool.groups else 0
    starts = range(len(operands[:20])) if tool.any_order else range(group, -1, -1)
    for keyword, text in tool.patterns.items():
        if keyword in skipped:
            continue
        for start, pattern in [(at, pattern) for at in starts for pattern in patterns_in(text)]:
            if (words := matched_words(pattern, options, operands[start:])) is not None:
                rows.setdefault(keyword, words if tool.any_order else operands[:start] + words)
    if isinstance(tool, Cloud) and "local" not in rows and "database" not in rows:
        rows = verb_row(operands[: options.dashes], group + int(tool.skips_first)) or rows
    return {"quiet": []} if "quiet" in rows else rows


def only_looks(step: Invocation, tool: Tool, options: Options) -> bool:
    """Whether it asks for help, makes a dry run, or works on a stand-in on this machine."""
    asks = (
        nth(step.args, -1) in ("-h", "--version", "-help")  # anywhere else, a value follows these
        or step.args == ["-v"]
        or (isinstance(tool, Cloud) and "help" in (nth(step.args, -1), nth(options.operands)))
    )
    endpoint = options.value("--endpoint --endpoint-url --db-url")
    if step.program == "aws":
        endpoint = endpoint or step.scope.value("AWS_ENDPOINT_URL")
    is_dry = options.has(tool.harmless) or not {"-help", "-dry-run"}.isdisjoint(step.args)
    return asks or is_dry or bool(endpoint and is_this_machine(bare_host(endpoint)))


def tool_rows(step: Invocation, skipped: Sequence[str] = ()) -> dict[str, list[str]]:
    """Return each keyword of the program's row that matches, with the operands that it matched.

    Unknown options allow several readings of the operands. One that gives a rule wins.
    """
    tool = TOOLS.get(step.program)
    if not tool:
        return {}
    options = tool_options(step)
    if only_looks(step, tool, options):
        return {"reads": []}
    readings = [options.operands] if step.program == "git" else options.readings(KNOWN_VERBS)
    found = [matched_rows(tool, options, operands, skipped) for operands in readings]
    return next((rows for rows in found if rows.keys() & RULES), next(filter(None, found), {}))


# ==================================================================================================
# policy/config.py
# The settings in force: the defaults, then the user's file, then each project's.
#
# The user's file may tune all but the hard reset. A project's can only tighten.
# ==================================================================================================

CONFIG_NAME = "advisor-gate.json"
LOOSE_VERDICTS = ("pass", "scan")  # a pattern with one of these replaces a rule's verdict
# Of two values that one key accepts, the later is the stricter.
STRICTNESS = ("off", *VERDICTS, *REVIEW_MODES)


class Config:
    """The settings in force. A new one holds the defaults, and `read_config` applies the files."""

    def __init__(self) -> None:
        self.review = "auto"
        self.rules: dict[str, Setting] = {}
        self.warnings: dict[str, str] = {}  # a warning's name → its level, where that is set
        self.commands: dict[tuple[str, ...], Setting] = {}  # by the words of the pattern
        self.notes: list[tuple[str, str]] = []  # a rule or a pattern, and the sentence to show
        self.prod_hosts: list[str] = []
        self.every_host_counts = True  # until the user's own file names some
        self.checks: list[str] = []
        self.private: list[str] = []
        self.projects: list[str] = []  # the folders whose files were looked for
        self.files: list[ConfigFile] = []
        self.applied: list[ConfigEntry] = []
        self.problems: list[str] = []
        self.ignored: list[str] = []  # a project's attempts to loosen

    def entries(self) -> list[ConfigEntry]:
        """Return the entries of all files, whether or not they are in force."""
        return [*file.entries for file in self.files]

    def unmatched_repos(self) -> list[str]:
        """Describe each key under `repos` that matches no folder. It may be another machine's."""
        places = {entry.repos: entry.place for entry in reversed(self.entries()) if entry.repos}
        return [
            masked_line(f'{place}: {quote(path)} in "repos" matches no folder on this machine', 400)
            for path, place in places.items()
            if not names_any_folder(path)
        ]

    def apply_file(self, file: ConfigFile, repositories: Collection[str]) -> None:
        """Apply a file's entries. Those under `repos` come last, the most exact path winning."""
        for entry in sorted(file.entries, key=lambda entry: len(literal_start(entry.repos))):
            is_named = [names_repository(entry.repos, root) for root in repositories if entry.repos]
            if entry.repos and not any(is_named):
                continue
            # An entry that names only some of the repositories may only tighten, as a project's.
            is_own = file.is_own and all(is_named)
            if is_own or self.tightens(entry):
                self.apply(entry, is_own)
            else:
                reason = "ignored, because a project's config can only tighten: "
                self.ignored.append(masked_line(reason + entry.source, 400))

    def tightens(self, entry: ConfigEntry) -> bool:
        """Whether an entry is at least as strict as what is in force. A list only adds."""
        match entry.key:
            case "review":
                current = self.review
            case "rules":
                current = self.setting(entry.name).verdict
            case "warnings":
                current = self.warnings.get(entry.name, "review")
            case "commands":
                current = self.commands.get(tuple(entry.name.split()), Setting("review")).verdict
                if entry.value in LOOSE_VERDICTS:
                    return False
            case _:
                return bool(entry.value)
        return STRICTNESS.index(entry.value) >= STRICTNESS.index(current)

    def apply(self, entry: ConfigEntry, is_own: bool) -> None:
        """Put one entry in force. A project's note may be a stranger's, so it is quoted."""
        self.applied.append(entry)
        name, value = entry.name, entry.value
        match entry.key:
            case "review":
                self.review = value
            case "rules":
                self.rules[name] = Setting(value.replace("off", "pass"), entry.source)
            case "warnings":
                self.warnings[name] = value
            case "commands":
                self.commands[tuple(name.split())] = Setting(value, entry.source)
            case "notes" if is_own:
                self.notes.append((name, masked_line(value, 500)))
            case "notes":
                self.notes.append((name, "This project's config says: " + quote(value, 500)))
            case "checks" | "private" | "prod_hosts":
                # A list adds to the earlier one, and an empty list clears it.
                earlier = getattr(self, name) if value else []
                setattr(self, name, [*earlier, *map(str.strip, value)])
        if entry.key == "prod_hosts" and is_own:
            # A slip in one entry must not leave that host unguarded.
            self.every_host_counts = not value or not all(map(host_patterns, self.prod_hosts))

    def setting(self, rule: str) -> Setting:
        """Return a rule's own setting, else that of the rule it follows, else its default."""
        row = ALL_RULES[rule]
        if rule in self.rules:
            return self.rules[rule]
        return self.setting(row.follows) if row.follows else Setting(row.default)

    def tightened(self, step: Invocation) -> list[Setting]:
        """Return the settings of the `review`, `ask` and `block` patterns that match a step."""
        return [
            setting
            for pattern, setting in self.commands.items()
            if setting.verdict not in LOOSE_VERDICTS and pattern_gates(pattern, step)
        ]

    def loosened(self, step: Invocation) -> Setting | None:
        """Return the strictest `pass` or `scan` pattern that covers a step, or what runs it."""
        covering = [
            setting
            for pattern, setting in self.commands.items()
            if setting.verdict in LOOSE_VERDICTS
            and any(pattern_covers(pattern, caller) for caller in step.with_callers())
        ]
        return max(covering, key=lambda setting: setting.verdict == "scan", default=None)

    def names_host(self, host: str) -> bool:
        """Whether `prod_hosts` names a host. One that cannot be worked out may be any of them."""
        globs = [*host_patterns(text) for text in self.prod_hosts]
        if UNKNOWN in host or not globs:
            return bool(globs)
        typed = host.lower().rstrip(".")
        names = {typed, ssh_host_name(typed).lower()}
        globs += [glob + ".*" for glob in globs if not glob.startswith("*")]
        return any(matches(glob, name) for glob in globs for name in names)

    def is_production(self, host: str) -> bool:
        """Whether a host is guarded: it is named, or the user has named none."""
        return bool(host) and (self.every_host_counts or self.names_host(host))


def read_config(projects: Iterable[str] = (), repositories: Collection[str] = ()) -> Config:
    """Read the user's config file, and then the file of each project folder.

    `repositories` are the roots of those that a step may act on. An entry under `repos` loosens
    only if it names them all, and tightens if it names any.
    """
    config = Config()
    config.projects = [folder for folder in projects if folder.startswith("/")]
    folders = [config_folder(), *(project + "/.claude" for project in config.projects)]
    # One file may have several names, as when ~/.claude links into a dotfiles repository.
    paths: dict[object, str] = {}
    for folder in folders:
        path = f"{folder}/{CONFIG_NAME}"
        paths.setdefault(file_id(path) or path, path)
    for path in paths.values():
        file = ConfigFile(path, is_own=not config.files)
        file.read()
        config.files.append(file)
        config.apply_file(file, repositories)
    # A note's key of one word that is neither a rule nor a pattern is most likely a slip.
    programs = [entry.name.split()[0] for entry in config.entries() if entry.key == "commands"]
    for file in config.files:
        for entry in file.entries:
            if entry.key == "notes" and len(entry.name.split()) == 1:
                file.is_one_of(entry.name, [*RULES, *programs], "rule")
        config.problems += file.problems
    return config


def default_settings() -> Config:
    """Return the settings of a user who has no config file."""
    return Config()


# ==================================================================================================
# policy/effects.py
# Whether an invocation only reads.
# ==================================================================================================

def is_filter(step: Invocation) -> bool:
    """Whether inline code reads its input, and names nothing that could change anything."""
    words = set(split_at("\"'().,;", " ".join(step.args)))
    writing_names = "os open subprocess shutil pathlib require system unlink".split()
    return bool(words & {"stdin", "-ne"}) and words.isdisjoint(writing_names)


def changes_only_paths(step: Invocation) -> bool:
    """Whether a program is known to change nothing but its `changed_paths`.

    What it runs is judged on its own.
    """
    if http := http_call(step):
        return not http.writes
    rows = tool_rows(step)
    if rows or database_effect(step):
        return list(rows) == ["reads"]
    if wrapped := unwrap(step):
        wrapper, options = wrapped
        return bool(options.operands) or not wrapper.in_container
    if step.program in (*INTERPRETERS, "perl"):
        # A script is judged as a program of its own, but inline code can do anything.
        has_script = bool(step.args) and not step.args[0].startswith("-")
        return is_filter(step) or (has_script and step.program != "perl")
    return not step.words or step.program in READERS or step.program in WRITERS


# ==================================================================================================
# policy/rule_forge.py
# The rules `forge` and `comment`: what a call to GitHub or GitLab posts, if anything.
# ==================================================================================================

# Routes that only render, react, triage, rerun or draft.
QUIET_ROUTES = """*markdown */reactions */reactions/* */award_emoji */award_emoji/*
    */issues/*/labels* */issues/*/assignees */rerun */rerun-failed-jobs */draft_notes
    */discussions/*resolved=*"""
# An action is what an API call does: a GraphQL mutation, or a method and the end of a route.
QUIET_ACTIONS = set(
    """resolveReviewThread unresolveReviewThread addReaction removeReaction
    addPullRequestReviewThread""".split()
)
REVIEW_ACTIONS = {"POST reviews", "addPullRequestReview"}
# Each action's rule and verb. Any other action falls under `forge`.
API_ACTIONS = by_name(
    {
        """POST comments, POST replies, POST notes, POST discussions, addComment,
        addPullRequestReviewThreadReply, addPullRequestReviewComment,
        addDiscussionComment""": ("comment", "comment"),
        """POST issues, PATCH issues, PATCH comments, PUT issues, PUT notes, createIssue,
        updateIssue, closeIssue, reopenIssue, updateIssueComment,
        createDiscussion""": ("comment", "edit"),
        """PATCH pulls, PUT merge_requests, updatePullRequest, closePullRequest,
        markPullRequestReadyForReview""": ("forge", "edit"),
        "PUT merge, mergePullRequest": ("forge", "merge"),
    }
)
GRAPHQL_TOKEN = r'''(?sx)
    """.*?""" | "(?:\\.|[^"\\])*+"? | \#[^\n]* | \w++\s*+:   # skip strings, comments and labels
    | ( [\w\0]+ | [{}()] )
'''
# A mutated field is at depth 1. Parentheses count twice, so that nothing inside them is.
GRAPHQL_DEPTHS = {"{": 1, "}": -1, "(": 2, ")": -2}
# Options that say where a post goes or comes from. Their values are not posted.
PLACE_OPTIONS = "-R --repo -F --body-file --notes-file -B --base -H --head --source".split()
BODY_OPTIONS = """-b --body -t --title --notes -n -c --comment -m --message -d --description --desc
    --subject"""
VERB_ALIASES = {"new": "create", "note": "comment", "update": "edit", "accept": "merge"}


def command_post(step: Invocation, words: list[str], walker: Walker) -> Post:
    """Return what a call of gh or glab, other than `api`, posts. `words` are its subcommands."""
    options = tool_options(step)
    operands = options.operands[len(words) :]
    address = options.value("-R --repo") or step.scope.value("GH_REPO")
    if operands and ("://" in operands[0] or words[0] == "repo"):
        address = operands[0]
    verb = command_verb(step, words, options)
    values = [value for name, value in options.given if name not in PLACE_OPTIONS]
    text = "\n".join(
        [*values, *(word for word in operands if word != address or words[0] == "repo"), step.stdin]
    )
    file_names = options.values("-F --body-file --notes-file --env-file --add")
    bodies = options.values(BODY_OPTIONS)
    uploads = options.values("--attach") + uploaded_operands(step, words, operands)
    if "-" in file_names + uploads or (words[:2] == ["gist", "create"] and not uploads):
        bodies.append(step.stdin)
    is_comment = verb == "comment" or (
        is_among(words[0], "issue discussion") and is_among(verb, "create edit close reopen")
    )
    return Post(
        "comment" if is_comment else "forge",
        verb,
        text,
        noun=NOUNS.get(words[0], ""),
        repository=repository_name(address),
        bodies=bodies,
        files=posted_files(file_names, text, step, walker),
        attachments=uploads,
        literal_names=literal_names(bodies, step),
    )


def command_verb(step: Invocation, words: list[str], options: Options) -> str:
    """Return what a command does to a pull request, an issue or a discussion, or else ""."""
    verb = VERB_ALIASES.get(words[1], words[1])
    deletes = options.has("--delete-last --delete --delete-branch")
    if (deletes and verb != "merge") or (verb == "close" and "-d" in step.args):
        return "delete"
    if verb == "review" and not options.has("-a --approve -r --request-changes"):
        return "comment"
    return verb if words[0] in (*NOUNS, "discussion") else ""


def uploaded_operands(step: Invocation, words: list[str], operands: list[str]) -> list[str]:
    """Return the operands that name the files of a gist, a snippet or a release."""
    noun, verb = words[:2]
    if noun not in ("gist", "snippet", "release") or not is_among(verb, "create new upload edit"):
        return []
    if noun == "release" or verb == "edit":
        operands = operands[1:]  # after the tag or the id
    sure = sure_operands(step.args)
    return [word for word in operands if word in sure or (has_any(word, "./*") and " " not in word)]


def api_post(http: HttpCall, step: Invocation, walker: Walker) -> Post | None:
    """Return what a request to a forge's API posts, or None if it reads or notifies nobody."""
    route = http.forge_route()
    if not http.writes or is_among(route, QUIET_ROUTES):
        return None
    text = "\n".join([*http.fields, step.stdin])
    files = posted_files(http.files, text, step, walker)
    last_name = nth(list(filter(str.isidentifier, route.partition("?")[0].split("/"))), -1)
    actions = {f"{http.method} {last_name}"}
    if last_name == "graphql":
        inputs = "".join(walker.files.read(path, step.host) for path in files) + step.stdin
        actions = mutations_in(graphql_document(inputs, http))
    words = split_at('{}":=,()', text)
    is_body_in_file = (http.files and not http.fields) or text.startswith("@")
    if "event" not in words and not is_body_in_file:
        actions -= REVIEW_ACTIONS  # a review without an event stays a draft
    actions -= QUIET_ACTIONS
    if not actions or " ".join(words) in ("resolved true", "resolved false"):
        return None
    if actions <= REVIEW_ACTIONS and "event COMMENT" in " ".join(words):
        actions = {"addComment"}
    kinds = {API_ACTIONS.get(action, ("forge", "")) for action in actions}
    rule, verb = kinds.pop() if len(kinds) == 1 else ("forge", "")
    raw_values = (field.partition("=")[2] for field in http.raw_fields)
    return Post(
        rule,
        verb,
        text,
        repository=routed_repository(route),
        bodies=http.bodies,
        files=files,
        literal_names=literal_names(raw_values, step),
    )


def routed_repository(route: str) -> str:
    """Return the repository that an API route names, or "" for a placeholder such as `{owner}`."""
    github = route.partition("repos/")[2].split("/")[:2]
    gitlab = route.partition("projects/")[2].split("/")[0]
    name = ("/".join(github) or gitlab).lower().replace("%2f", "/")
    return "" if name.startswith(("{", ":")) else name


def graphql_document(inputs: str, http: HttpCall) -> str:
    """Return a request's query. It is a field or JSON, given inline or in the call's `inputs`."""
    text = nth([field for field in http.fields if field.startswith(("query=", "{"))])
    text = text.removeprefix("query=")
    if not text or text.startswith(("@", UNKNOWN + "file")):
        text = inputs
    if '"query"' in text:
        text = unescape(text.partition('"query"')[2].lstrip(' :"'))
    return text or UNKNOWN


def mutations_in(document: str) -> set[str]:
    """Return the fields that a GraphQL document mutates. UNKNOWN could be any of them."""
    if "mutation" not in document:
        return {UNKNOWN} if document.lstrip().startswith(UNKNOWN) else set()
    fields = set()
    operation = ""
    depth = 0
    for token in re.findall(GRAPHQL_TOKEN, document):
        depth += GRAPHQL_DEPTHS.get(token, 0)
        if not depth:
            operation = "" if token == "}" else operation or token
        elif depth == 1 and operation == "mutation":
            fields.add(token)
    return fields - {"", *GRAPHQL_DEPTHS}


# ==================================================================================================
# policy/rule_message.py
# The rule `message`: mail programs, and requests to chat and mail services. See also mcp.py.
# ==================================================================================================

# Parts of the addresses to which a request sends a chat message or a mail.
MESSAGE_ADDRESSES = """hooks.slack.com/ slack.com/api/files.upload slack.com/api/files.complete
    /hooks/ discord.com/api/ discordapp.com/api/ .webhook.office.com/ .logic.azure.com
    chat.googleapis.com/ ntfy.sh/ api.pushover.net/ api.sendgrid.com/v3/mail api.resend.com/emails
    api.mailgun.net/ api.postmarkapp.com/email /messages.json /send/m.room.message
    /messages/send /sendmail smtp:// smtps://""".split()
SENDING_METHODS = ("send", "post", "schedule", "edit", "update", "delete")


def is_message(http: HttpCall) -> bool:
    """Whether a request sends a chat message or a mail."""
    url = http.url.lower().partition("?")[0]
    if not http.host:
        return False
    if http.host == "api.telegram.org" or "slack.com/api/chat." in url:  # these send on a GET too
        return base_name(url).removeprefix("chat.").startswith(SENDING_METHODS)
    is_hook_variable = url.startswith(UNKNOWN) and has_any(
        http.host.lower(), ("hook", "slack", "discord", "teams")
    )
    return http.writes and (is_hook_variable or has_any(url, MESSAGE_ADDRESSES))


def request_message(http: HttpCall, step: Invocation, walker: Walker) -> Post:
    """Return what a request sends. A `token` field signs the sender in, so it is left out."""
    bodies = [body for body in http.bodies if not body.startswith("token=")]
    text = "\n".join([*bodies, http.url.partition("text=")[2], step.stdin])
    return Post(
        "message",
        "delete" if http.method == "DELETE" else "message",
        text,
        bodies=bodies,
        files=posted_files(http.files, text, step, walker),
        recipients=http.recipients + recipients_in(text),
    )


def mail_post(step: Invocation, words: list[str], walker: Walker) -> Post:
    """Return what a mail program sends. `words` are the subcommands that its row matched."""
    options = tool_options(step)
    bodies = [*options.values("-s --subject --body --body-html --json"), step.stdin]
    text = "\n".join(bodies)
    files = posted_files(options.values("--body-file"), text, step, walker)
    # For mail, -a adds a header on some systems and a file on others.
    attachments = [name for name in options.values("-a -A --attach") if ": " not in name]
    addresses = options.values("--to --cc --bcc -c -b")
    if step.program == "git":
        attachments += options.operands[len(words) :]
    else:
        addresses += options.operands
    # The mail's own header may name more, up to its first empty line.
    mail = step.stdin + "".join(map(walker.files.read_fully, files))
    header = mail.replace("\r", "").partition("\n\n")[0]
    recipients = recipients_in(f"to: {', '.join(addresses)}\n{header}")
    return Post(
        "message",
        "message",
        text,
        bodies=bodies,
        files=files,
        attachments=attachments,
        recipients=recipients,
    )


# ==================================================================================================
# policy/findings.py
# Something gated in a call, and the words of it that are safe to show.
# ==================================================================================================

# Options whose values say where an action lands, and are never secret.
SHOWN_VALUES = (
    "--visibility --context --kube-context --namespace --tag --base --target --app".split()
)


class Finding:
    """Something gated in a call, with the verdict that the config gives it."""

    def __init__(
        self,
        rule: str,
        action: Sequence[str],
        step: Invocation,
        setting: Setting,
        target: str = "",
        host: str = "",
        paths: Sequence[str] = (),
        post: Post | None = None,
    ) -> None:
        self.rule = rule
        self.row = ALL_RULES[rule]
        self.action = list(action)  # the words that name it, as in gh, pr, merge
        self.step = step
        self.verdict = setting.verdict
        self.source = setting.source  # the config line; "" for a default
        self.target = target  # the operands and switches that are safe to show
        self.host = host
        self.paths = paths  # the files that it changes
        self.post = post

    def rank(self) -> tuple[int, bool]:
        """Sort the strictest first, and a hard reset before any other block."""
        return -VERDICTS.index(self.verdict), self.rule != "reset-hard"


def shown_action(step: Invocation, words: list[str]) -> list[str]:
    """Return the program and its verbs, with `…` for a word that may be an option's value."""
    verbs = split_at("|,", " ".join(TOOLS[step.program].patterns.values()))
    safe = {*verbs, *KNOWN_VERBS, *sure_operands(step.command)}
    return [step.program, *(word.partition("=")[0] if word in safe else "…" for word in words)]


def shown_target(step: Invocation, words: list[str]) -> str:
    """Return what an action is aimed at, and its switches, less what may be an option's value."""
    options = tool_options(step)
    sure = sure_operands(step.command)
    if has_any(" ".join(words), ("secret", "var", "env", "config")):  # a name, then its value
        sure = step.command[step.command.index(words[-1]) + 1 :][:1]
    else:
        sure += filter(str.isdigit, options.operands)
    most = 3 if step.program in ("systemctl", "kubectl", "docker") and "run" not in words else 1
    operands = [word for word in options.operands if word not in words][:most]
    names = [word.partition("=")[0] for word in operands if word in sure]
    return " ".join([*names, *shown_switches(step, options)])


def shown_switches(step: Invocation, options: Options) -> Iterator[str]:
    """Yield the options' names, less bundled letters, which may be a value as in `-psecret`."""
    for name, value in options.given:
        if name in SHOWN_VALUES:
            yield f"{name}={value}"
        elif len(name) > 2 or name in step.args or step.program == "git":
            yield name


def shown_command(step: Invocation) -> str:
    """Return any command, less what may be an option's value."""
    if step.program == "git":  # whose options are known
        options = step.git_options()
        words = [step.git_subcommand, *shown_switches(step, options), *options.operands]
    else:
        words = [*sure_operands(step.args), *shown_switches(step, Options(step.args))]
    return " ".join([step.program, *(word.partition("=")[0] for word in words)])


class Context:
    """What every rule works with: the config, and the walk of one tool call."""

    def __init__(self, config: Config, walker: Walker) -> None:
        self.config = config  # without what `repos` sets; rules use `config_for`
        self.walker = walker
        self.has_repos = any(entry.repos for entry in config.entries())
        self.configs: dict[frozenset[str], Config] = {}  # by the roots of the repositories
        self.folder_configs = {walker.folder: config}
        self.posts_elsewhere: set[Invocation] = set()  # to a repository that is not the folder's

    def config_for(self, step: Invocation) -> Config:
        """Return the settings that are in force for the repository that a step acts on."""
        if not self.config.files:  # the defaults alone, with which nothing is read from disk
            return self.config
        roots = repositories_of(step)
        if UNKNOWN in roots or step in self.posts_elsewhere:
            # It may be the working folder's all the same, so what tightens that one holds.
            roots += [UNKNOWN, project_root(real_path(self.walker.folder))]
        key = frozenset(roots)
        if key not in self.configs:
            self.configs[key] = read_config(self.config.projects + roots, key)
            problems = self.config.problems + self.configs[key].problems
            self.config.problems = list(dict.fromkeys(problems))
        return self.configs[key]

    def gating_patterns(self, step: Invocation) -> list[Setting]:
        """Return the settings of the `review`, `ask` and `block` patterns that match a step."""
        # Every step asks this, so without `repos` the config is worked out once for each folder.
        if self.has_repos or step.folder not in self.folder_configs:
            self.folder_configs[step.folder] = self.config_for(step)
        return self.folder_configs[step.folder].tightened(step)

    def setting(self, rule: str, step: Invocation, chosen: Setting | None = None) -> Setting:
        """Return a rule's setting for a step. A step in a file, or a guess, can only pause."""
        config = self.config_for(step)
        setting = chosen or config.loosened(step) or config.setting(rule)
        if (step.scope.in_file or step.guessed) and setting.verdict in ("ask", "block"):
            return Setting("review", setting.source)
        return setting

    def finding(
        self,
        rule: str,
        action: Sequence[str],
        step: Invocation,
        post: Post | None = None,
        **details: Any,
    ) -> Finding:
        """Make a finding with the verdict that the config gives. A post knows its own rule."""
        if post:
            rule = post.rule
            if self.has_repos and post.repository and post.repository not in self.remotes(step):
                self.posts_elsewhere.add(step)
        return Finding(rule, action, step, self.setting(rule, step), post=post, **details)

    def remotes(self, step: Invocation) -> list[str]:
        """Return `owner/name` for each remote of the repository that a step runs in."""
        settings = self.walker.git.settings(step.folder)
        return [repository_name(url) for key, url in settings if matches("remote.*.url", key)]


def is_dry_run_or_help(step: Invocation) -> bool:
    """Whether a git command only prints its help, or what it would do."""
    options = step.git_options()
    is_dry = step.git_subcommand in ("push", "clean", "rm", "mv") and options.has(
        "-n --dry-run", abbreviated=True
    )
    return is_dry or options.has("-h --help")


# ==================================================================================================
# policy/steps.py
# What the steps of a line do to a repository, and which of them come before a call.
#
# git shows only the present, so this is all that the gate assumes about steps that have not run.
# ==================================================================================================

# Each effect is greater than the one before.
ONLY_READS = 0
KEEPS_FILES = 1  # it changes refs, or something elsewhere
STAGES = 2
MAY_EDIT = 3
EDITS = 4
ACTION_EFFECTS = by_name(
    {
        "push, tag, branch, remote, config": KEEPS_FILES,
        "add, commit": STAGES,
        "merge, rebase, cherry-pick, revert, am, apply, checkout, switch, stash": EDITS,
    }
)
NEW_BRANCH_OPTIONS = "-b -c --create"


class StepRecord:
    """What one step does."""

    def __init__(self, step: Invocation, action: str, effect: int, written: list[str]) -> None:
        self.step = step
        # The git subcommand that it amounts to, or "": `committer` is a "commit".
        self.action = action
        self.effect = effect  # apart from the files that it writes by name
        self.written = written  # the real paths of the local files that it writes or removes

    def written_under(self, root: str) -> list[str]:
        return [path for path in self.written if is_inside(path, real_path(root))]

    def effect_on(self, root: str) -> int:
        """Return the step's effect on the repository in a folder."""
        return EDITS if self.written_under(root) else self.effect


class EarlierSteps:
    """The steps that a line takes before a call, on the same host, in order."""

    def __init__(self, records: list[StepRecord]) -> None:
        self.records = records
        self.steps = [record.step for record in records]

    def doing(self, *actions: str) -> list[Invocation]:
        """Return the steps that amount to one of these git subcommands."""
        return [record.step for record in self.records if record.action in actions]

    def with_effect(self, least: int, root: str) -> list[StepRecord]:
        """Return the steps that have at least this effect on the repository in a folder."""
        return [record for record in self.records if record.effect_on(root) >= least]

    def surely_ran(self, step: Invocation) -> bool:
        """Whether the call runs only after this step has run and succeeded."""
        index = self.steps.index(step)
        operators = [other.then for other in self.steps]
        return set(operators[index:]) == {"&&"} and "||" not in operators[:index]


def earlier_steps(call: Invocation, walker: Walker) -> EarlierSteps:
    """Return the steps before a call, as far back as MAX_STEPS. Each is read only once."""
    steps, records = walker.before(call), walker.step_records
    records.update((step, read_step(step)) for step in steps if step not in records)
    return EarlierSteps([records[step] for step in steps])


def read_step(step: Invocation) -> StepRecord:
    """Work out what a step does."""
    action = {"stage": "add"}.get(step.git_subcommand, step.git_subcommand)
    if step.program == "committer":
        action = "commit"
    elif checks_out(step):
        action = "checkout"
    paths = changed_paths(step)
    local = [path for host, path in paths if not host]
    is_post = step.program in ("gh", "glab") and not action
    only_names_head = starts_branch(step) and not step.git_options().operands
    if any(path.startswith(UNKNOWN) for path in local):
        effect = MAY_EDIT
    elif changes_only_paths(step):
        effect = ONLY_READS if len(local) == len(paths) else KEEPS_FILES
    elif step.host or is_post or only_names_head:
        effect = KEEPS_FILES
    else:
        effect = ACTION_EFFECTS.get(action, MAY_EDIT)
    return StepRecord(step, action, effect, list(map(real_path, local)))


def starts_branch(step: Invocation) -> bool:
    """Whether a step makes a new branch and switches to it."""
    is_switch = step.git_subcommand in ("checkout", "switch")
    return is_switch and step.git_options().has(NEW_BRANCH_OPTIONS)


def checks_out(step: Invocation) -> bool:
    """Whether a step is `gh pr checkout`, or the like."""
    return step.program in ("gh", "glab") and (
        nth(step.args, 1) == "checkout" or nth(step.args) == "co"
    )


# ==================================================================================================
# policy/rule_publish_and_deploy.py
# The rules `publish` and `deploy`, for a task or a script that is known by its name only.
# ==================================================================================================

SHIPPING_NAMES = by_name({"deploy, redeploy, ship": "deploy", "release, publish": "publish"})
# With one of these in its name or as its first argument, a task or a script does not ship.
IDLE_NAMES = set(
    """test tests spec check typecheck lint verify validate notes changelog dry dryrun preview plan
    diff status list show logs info help local os summary utils prep prepare""".split()
)
IDLE_OPTIONS = """-h --dry --dry-run --dryrun --help --list --show --summary --plan --check
    --pretend""".split()


def is_idle(name: str, parts: list[str], step: Invocation) -> bool:
    """Whether a task only checks, lists or prepares. `parts` are the words of its name."""
    first_argument = step.args[:1] if name == step.words[0] else []
    asks = any(arg in IDLE_OPTIONS for arg in step.args)
    is_listing = step.program in TASK_RUNNERS and nth(step.args) in ("-n", "-s", "-l")
    is_build = {"build", "release"} <= set(parts) and "and" not in parts  # a release build
    return asks or is_listing or is_build or not IDLE_NAMES.isdisjoint(parts + first_argument)


def name_findings(context: Context, step: Invocation) -> Iterator[Finding]:
    """Find the tasks and scripts that could not be read, and whose names say that they ship."""
    for name in context.walker.unread.get(step, ()):
        parts = split_at(":._-#/", base_name(name).lower())
        rule = nth([SHIPPING_NAMES[part] for part in parts if part in SHIPPING_NAMES])
        ships = rule and not is_idle(name, parts, step)
        if ships and not in_test_folder(resolve(step.folder, name), context.walker.folder):
            action = [name] if name == step.words[0] else [step.program, name]
            yield context.finding(rule, action, step, host=step.host)


# ==================================================================================================
# policy/rule_push.py
# The rules `push`, `default-branch` and `force-push`. Other tools that push are in TOOLS.
# ==================================================================================================

def push_findings(context: Context, step: Invocation) -> Iterator[Finding]:
    """Find a `git push` under all three rules. The briefing asks git which of them hold."""
    if step.git_subcommand == "push" and not is_dry_run_or_help(step):
        target = " ".join(step.git_options().operands).partition("=")[0]
        for rule in PUSH_RULES:
            yield context.finding(rule, ["git", "push"], step, target=target)


# ==================================================================================================
# policy/rule_runner.py
# The rule `runner`: where a project has a `./runner`, git must go through it.
# ==================================================================================================

def runner_for(step: Invocation) -> str:
    """Return the path of the project's runner if a git command bypasses it, or else ""."""
    scope = step.scope
    # An unknown program may take the word as data, as in `cargo-new git tools`.
    is_assumed = scope.caller and step.git_subcommand not in GIT_BUILTINS
    via_runner = any(caller.program == "runner" for caller in step.with_callers())
    if scope.host or scope.in_file or step.guessed or via_runner or is_assumed:
        return ""
    shim = resolve(scope.folder, step.words[0])
    if "/" in step.words[0] and is_runnable_script(shim) and "runner" in read_text(shim):
        return ""  # a project's own `./git`, which calls the runner
    start = scope.folder if UNKNOWN in step.folder else step.folder
    return next(
        filter(is_runnable_script, (start + "/runner", project_root(start) + "/runner")), ""
    )


def is_runnable_script(path: str) -> bool:
    """Whether a file is an executable script. A compiled program has a NUL near its start."""
    return is_runnable_file(path) and "\0" not in read_text(path, 512)


def runner_findings(context: Context, step: Invocation) -> Iterator[Finding]:
    """Find a git command that bypasses the project's runner."""
    if step.git_subcommand and context.walker.files.reads_disk and runner_for(step):
        yield context.finding("runner", ["git", step.git_subcommand], step)


# ==================================================================================================
# policy/rule_self.py
# The rule `self`: the files of the gate and of the clients.
# ==================================================================================================

# The guarded files under each client's folder, whether the user's or a project's.
CLIENT_FILES = {
    ".claude": f"""settings.json settings.local.json {CONFIG_NAME} hooks/gate.py advisor-gate
        agents/advisor-gate-reviewer.md plugins/installed_plugins.json plugins/*/advisor-gate*""",
    ".codex": "hooks.json config.toml plugins/*/advisor-gate*",
    ".copilot": "hooks config.json settings.json installed-plugins/advisor-gate*",
    ".github": "hooks/*.json copilot/settings*.json",
}


def guarded_paths(client: str, folder: str) -> list[str]:
    """Return the guarded paths, as globs, in one folder of a client."""
    return [f"{folder}/{name}" for name in CLIENT_FILES[client].split()]


def own_guarded_paths() -> list[str]:
    """Return the guarded paths in the user's own folders, and those of the gate itself."""
    return [
        *guarded_paths(".claude", config_folder()),
        *guarded_paths(".codex", getenv("CODEX_HOME") or at_home("~/.codex")),
        *guarded_paths(".copilot", getenv("COPILOT_HOME") or at_home("~/.copilot")),
        resolve("", __file__),
        getenv("CLAUDE_PLUGIN_ROOT") or __file__,
    ]


def is_guarded(path: str, with_contents: bool) -> bool:
    """Whether changing a path or a glob changes the gate, its state or a client's settings.

    `with_contents` means that all beneath the path changes too, as when it is removed.
    """
    own = own_guarded_paths()
    in_project = [
        *guarded_paths(client, f"{path.rpartition('/' + client)[0]}/{client}")
        for client in CLIENT_FILES
        if "/" + client in path
    ]
    if path.endswith("/managed-settings.json") or any(
        reaches(guarded, path) for guarded in own + in_project
    ):
        return True
    for guarded in own + list(filter(file_status, in_project)):
        if reaches(path, guarded) and (with_contents or path.count("/") == guarded.count("/")):
            return True
    # The same file may have another name, as in a dotfiles repository.
    return is_file(path) and file_id(path) in map(file_id, own)


def self_findings(context: Context, step: Invocation) -> Iterator[Finding]:
    """Find the guarded files that a step changes on this machine."""
    removes = step.program in ("rm", "trash", "remove-item", "mv")
    for host, path in changed_paths(step):
        if not host and not path.startswith(UNKNOWN) and is_guarded(path, with_contents=removes):
            yield context.finding("self", [step.program or ">"], step, paths=[path])


# ==================================================================================================
# policy/clusters.py
# Whether a Kubernetes command stays on a local cluster.
# ==================================================================================================

CLUSTER_TOOLS = ("kubectl", "helm", "helmfile", "skaffold", "flux")
LOCAL_CLUSTERS = """kind-* k3d-* minikube docker-desktop docker-for-desktop rancher-desktop orbstack
    colima colima-* microk8s crc-*"""
# A command with one of these words changes the current context.
CONTEXT_SWITCHES = "use-context use kubectx get-credentials update-kubeconfig kubeconfig login"


def is_local_cluster(step: Invocation, walker: Walker) -> bool:
    """Whether a cluster tool's context is one of kind, minikube or the like."""
    options = tool_options(step)
    names_server = options.has("-s --server --cluster --kube-apiserver")
    if names_server or step.program not in CLUSTER_TOOLS:
        return False
    context = options.value("--context --kube-context") or step.scope.value("HELM_KUBECONTEXT")
    return is_among(context or current_context(step, options, walker), LOCAL_CLUSTERS)


def current_context(call: Invocation, options: Options, walker: Walker) -> str:
    """Return the context that an earlier step on the line chooses, or else the kubeconfig's."""
    for step in reversed(earlier_steps(call, walker).steps + call.with_callers()):
        words = set(step.words)
        is_local_tool = is_among(step.program, "kind k3d minikube microk8s")
        if is_local_tool and words & {"create", "start", "kubectl"}:
            return "minikube"
        if words.intersection(CONTEXT_SWITCHES.split()):
            return step.words[-1]
    paths = options.value("--kubeconfig") or call.scope.value("KUBECONFIG") or "~/.kube/config"
    text = "\n".join(
        walker.files.read(resolve(call.folder, at_home(path)), call.host)
        for path in paths.split(":")
    )
    return nth(split_at("\"':,", text.partition("current-context")[2][:200]))


# ==================================================================================================
# policy/losses.py
# What a command may throw away, and the means of finding it that all kinds of discard share.
# ==================================================================================================

# A tool can make these again, so they are never saved.
CACHE_NAMES = """node_modules bower_components .pnpm-store .venv venv site-packages .terraform
    __pycache__ .cache .pytest_cache .mypy_cache .ruff_cache .parcel-cache .tox .nox .hypothesis
    htmlcov .nyc_output .turbo .next .nuxt .svelte-kit .astro .vite .gradle .dart_tool
    .angular .docusaurus .expo .serverless .eggs .stack-work .zig-cache elm-stuff DerivedData
    .DS_Store""".split()
# Programs and git subcommands that can take work out of the files, but never bring any in.
ADD_NO_WORK = "checkout switch restore clean rm mkdir".split()
STASH_UNTRACKED = "-u --include-untracked -a --all"


class Discard(Finding):
    """One command, and what it may throw away. Paths are absolute; a folder stands for its files.

    A question to git raises NoAnswer where git does not answer.
    """

    def __init__(self, step: Invocation, walker: Walker, setting: Setting) -> None:
        super().__init__("discard", f"{step.program} {step.git_subcommand}".split(), step, setting)
        self.walker = walker
        self.git = git_for(step, walker)
        self.folder = step.folder
        self.is_local = not step.host and walker.files.reads_disk
        # The checkout that it runs in, or "" if there is none to look at.
        self.root = checkout_root(step.folder) if self.is_local and is_folder(step.folder) else ""
        self.options = step.git_options()
        self.operands = self.options.operands
        self.is_forced = self.options.has("-f --force --discard-changes", abbreviated=True)
        # What makes it pause.
        self.lost_files: list[str] = []
        self.lost_commits: list[str] = []  # and stashes, each as a line to show
        self.is_unsure = False  # it may lose more than the gate can name
        # The rest only shape the copy.
        self.is_unlisted = False  # git could not say what there is to save
        self.needs_hashes = False  # work may go that is in no file, such as a popped stash
        self.at_risk: list[str] = []  # work that it may lose
        self.nearby: list[str] = []  # work that it should leave alone, saved if there is room
        self.build_output: list[str] = []  # lost folders that are not worth saving
        self.checkouts: list[str] = []  # the roots of those that were searched for work

    def pauses(self) -> bool:
        """Say whether git shows that the command loses work, or cannot show that it does not."""
        return bool(self.lost_files or self.lost_commits or self.is_unsure)

    def changes(
        self, *options: str, paths: Sequence[str] = (), root: str = ""
    ) -> dict[str, Status]:
        """Return git's status of the edited and the new files, here or in the checkout at `root`.

        A folder with no tracked file in it is one entry.
        """
        statuses = self.git.statuses(root or self.folder, "-unormal", *options, paths=paths)
        found = {f"{root or self.root}/{name.rstrip('/')}": statuses[name] for name in statuses}
        # A deleted file holds no work, unless a folder has taken its place.
        return {
            path: status
            for path, status in found.items()
            if (status.index + status.tree).strip(" D") or is_folder(path)
        }

    def search(self, root: str, option: str, paths: Sequence[str] = ()) -> dict[str, Status]:
        """Return a checkout's `changes`, with those that `git status` does not look for.

        These are the `assume-unchanged` files, and the changes in submodules.
        """
        self.checkouts.append(root)
        question = ("ls-files", "-z", "-v", "--stage", "--", *paths)
        self.git.begin(root, *question)
        found = self.changes(option, paths=paths, root=root)
        for entry in self.git.ask(root, *question).split("\0"):
            # An entry starts with a tag and a mode. These are of an ordinary, watched file.
            if entry and not entry.startswith(("H 100", "H 120")):
                path = root + "/" + entry.partition("\t")[2]
                if is_file(path):
                    found[path] = Status(" ", "M")
                elif file_status(path + "/.git") and real_path(path) == path:
                    found |= self.search(path, option)
        return found

    # git shows only the present, so what the line does first has to be added.

    def earlier(self) -> EarlierSteps:
        """Return the steps before this one. Most commands never need them."""
        return earlier_steps(self.step, self.walker)

    def earlier_changes(self) -> list[StepRecord]:
        """List the earlier steps that could bring work into the files, or stage or unstage it."""
        return [
            record
            for record in self.earlier().with_effect(STAGES, self.root)
            if (record.action or record.step.program) not in ADD_NO_WORK
            or record.step.git_options().has("--cached -S --staged")
        ]

    def follows(self, step: Invocation) -> bool:
        """Say whether this command runs only after that step has succeeded, in this repository."""
        is_plain = not step.scope.caller and checkout_root(step.folder) == self.root
        return is_plain and self.earlier().surely_ran(step)

    def whole_stash(self) -> Options | None:
        """Return the options of a `git stash` that has just set all edits aside, if one has."""
        for record in self.earlier_changes()[-1:]:
            options = record.step.git_options()
            # After `save` comes a message, not a path.
            names_no_path = options.operands in ([], ["push"]) or options.operands[0] == "save"
            leaves_some = options.has("-p --patch -S --staged -k --keep-index")
            if record.action == "stash" and names_no_path and not leaves_some:
                return options if self.follows(record.step) else None
        return None

    def work_in(self, paths: Sequence[str] = (), untracked: str = "-uno") -> list[str]:
        """List the work that these paths may hold once the earlier steps have run."""
        # A pathspec that starts with a colon may mean any file.
        globs = [resolve(self.folder, path) for path in known_paths(paths) if path[:1] != ":"]
        written = []
        for record in self.earlier_changes():
            step = record.step
            first = nth(step.git_options().operands)
            only_unstages = first == "HEAD" or file_status(resolve(step.folder, first))
            moves_head = record.action == "reset" and not only_unstages
            if moves_head or {"pop", "apply", "mv"} & set(step.words[:3]):
                self.is_unsure = True  # it brings in work that is not there now
            if record.action == "add":
                untracked = "-unormal"
            written += [
                path
                for path in record.written_under(self.root)
                if any(reaches(real_path(glob), path) for glob in globs or ["/"])
            ]
        return [*self.changes(untracked, paths=paths), *written]

    def save_edits(self) -> None:
        """Have every edit to a tracked file saved, whichever paths the command names."""
        if not self.root:
            return
        self.nearby += self.search(self.root, "-uno")
        # An earlier step can put an untracked or ignored file within the command's reach.
        for record in self.earlier().records:
            if "mv" in record.step.words:
                self.nearby += record.written_under(self.root)
            elif record.action in ("add", "stash"):
                options = record.step.git_options()
                if options.has("-f --force -a --all"):
                    self.nearby += self.changes("--ignored=matching")
                elif record.action == "add" or options.has(STASH_UNTRACKED):
                    self.nearby += self.changes()

    def lose(self, files: Iterable[str]) -> None:
        """Add the files that would be lost. Even with none, the other edits are saved."""
        self.lost_files += files
        self.save_edits()

    def risk(self, paths: Sequence[str] = ()) -> None:
        """Have the edits that a command may overwrite saved, without a pause."""
        if self.root:
            self.at_risk += self.changes("-uno", paths=paths)
            self.save_edits()


def checkout_root(folder: str) -> str:
    """Return the real path of the checkout that holds a folder, or "" if there is none."""
    return folder_holding(".git", real_path(folder))


def is_cache(name: str) -> bool:
    """Recognize the name of a cache, or of a folder of dependencies."""
    return name in CACHE_NAMES or name.endswith((".pyc", ".egg-info"))


# ==================================================================================================
# policy/rule_database.py
# Statements that wipe a database, and writes or migrations that reach a production one.
#
# The tools that wipe a database are in TOOLS.
# ==================================================================================================

TEST_VARIABLES = "RAILS_ENV MIX_ENV NODE_ENV DB_DATABASE COMPOSE_PROJECT_NAME".split()
# The subcommands that remove volumes, and the switches that `rm -f` seems to take as a value.
VOLUME_COMMANDS = "compose container volume system down rm remove prune v -v sv vs"
# Any change that TOOLS lists for one of these is a migration.
MIGRATION_TOOLS = """alembic atlas dbmate diesel drizzle-kit flyway goose knex liquibase prisma sqlx
    rails rake mix artisan sequelize sequelize-cli typeorm mikro-orm manage.py dotnet""".split()
MIGRATION_WORDS = {"migrate", "migration", "migrations"}
# With one of these, a command writes a migration's file or reports on it.
DRAFTING_WORDS = set("create generate g make new add revision pending history current".split())
DATABASE_VARIABLES = """*DATABASE* DB_* *_DB_* PG* *POSTGRES* *SQL* MONGO* *DSN DIRECT_URL GOOSE*
    FLYWAY* LIQUIBASE*"""
IDLE_VARIABLES = "#* *TEST* *SHADOW*"  # commented out, or for another database


def removes_test_volumes(step: Invocation) -> bool:
    """Whether "test" is in the project's name, or else in each volume, container and file."""
    options = tool_options(step)
    words = options.operands + options.values("-f --file")
    targets = [word for word in words if not is_among(word, VOLUME_COMMANDS)]
    names = options.values("-p --project-name") or targets
    return bool(names) and all({"test", "tests"} & set(words_of(name)) for name in names)


def database_names(step: Invocation) -> list[str]:
    """Return the arguments that may name a command's database."""
    if step.program == "artisan":
        options = Options(step.args, "--env --database")
        names = options.values("--database")
        # Laravel falls back to .env where the environment has no file of its own.
        environment = options.value("--env") or step.scope.value("APP_ENV")
        if any(is_file(f"{caller.folder}/.env.{environment}") for caller in step.with_callers()):
            names.append(environment)
        return names
    if TOOLS.get(step.program) is TOOLS["docker"]:
        return ["test"] if removes_test_volumes(step) else []
    if step.program in ("redis-cli", "valkey-cli"):
        return []  # their operands are keys
    pairs = zip(step.words, step.args)
    return [word for before, word in pairs if " " not in word and before.lower() != "-u"]


def is_test_database(step: Invocation) -> bool:
    """Whether a database is for tests, going by its name, the environment or the task."""
    names = [*database_names(step), *step.scope.chain[:1], *map(step.scope.value, TEST_VARIABLES)]
    return not {"test", "testing", "memory"}.isdisjoint(split_at(":=_", " ".join(names)))


def is_migration(step: Invocation) -> bool:
    """Whether a step applies migrations, going by its row in TOOLS or else by its name."""
    if step.program in MIGRATION_TOOLS and tool_rows(step).keys() & {"prod", "database"}:
        return "--sql" not in step.args  # with which alembic only prints
    operands = split_at(":._-/", " ".join(Options(step.args).operands[:2]))
    words = split_at(":._-", step.program) + operands
    is_named = MIGRATION_WORDS.intersection(words) or (
        {"upgrade", "downgrade"} & set(words) and (step.host or "db" in words)
    )
    return bool(
        is_named
        and step.program not in (*DATA_PROGRAMS, "git", "gh")
        and DRAFTING_WORDS.isdisjoint(operands)
        and not is_among(nth(step.args, -1), "version status")
        and not is_idle("", words, step)
        and not changes_only_paths(step)
    )


def database_hosts(assignments: Iterable[str]) -> dict[str, str]:
    """Return the host in each `NAME=value` that says where the database is, by that name."""
    hosts = {}
    for assignment in assignments:
        name, _, rest = assignment.partition("=")
        name, value = name.strip(), nth(split_at("'\"", rest))
        if value and is_among(name, DATABASE_VARIABLES) and not is_among(name, IDLE_VARIABLES):
            hosts[name] = value if name.endswith("HOST") else url_host(value)
    return hosts


def migration_findings(context: Context, step: Invocation) -> Iterator[Finding]:
    """Find a migration that runs on this machine, and whose database is on a production host."""
    if step.host or not is_migration(step):
        return
    config, is_test = context.config_for(step), is_test_database(step)
    settings = [f"{name}={step.scope.value(name)}" for name in step.scope.variables]
    # A wrapper may set one too, as in `docker run -e NAME=value`.
    hosts = database_hosts(settings + [*caller.args for caller in step.with_callers()])
    if config.prod_hosts and not is_test:
        # Many a development database is hosted too, so a host in .env counts only if it is named.
        lines = context.walker.files.read(step.folder + "/.env").splitlines()
        in_file = database_hosts(line.removeprefix("export ") for line in lines)
        for name, host in in_file.items():
            if name not in hosts and config.names_host(host):
                hosts[name] = host
                context.walker.files.assigned[host] = name  # so that it is shown as `$NAME`
    for host in list(filter(None, map(url_host, step.args))) or dict.fromkeys(hosts.values()):
        counts = config.names_host(host) if is_test else config.is_production(host)
        # A URL that is not known counts only if the name of its variable says production.
        if counts and other_machine(host, step) and (UNKNOWN not in host or "PROD" in host.upper()):
            yield context.finding("prod", [step.program], step, target="(a migration)", host=host)


def database_findings(context: Context, step: Invocation) -> Iterator[Finding]:
    """Find statements that wipe a database, and any write that goes to a production host."""
    if not (effect := database_effect(step, context.walker)):
        return
    host, config = database_host(step), context.config_for(step)
    if is_test_database(step) and not (host and config.names_host(host)):
        return
    if effect == WIPES:
        yield context.finding("database", [step.program], step, host=host or step.host)
    if config.is_production(host):
        yield context.finding("prod", [step.program], step, host=host)


# ==================================================================================================
# policy/lost_commits.py
# The git commands that drop commits, by moving a branch or deleting a stash.
# ==================================================================================================

STASH_LOG = "log --ignore-missing --walk-reflogs refs/stash".split()


def list_stashes(git: Git, folder: str) -> list[str]:
    """Return the name, the hash and the subject of each stash."""
    return git.lines(folder, *STASH_LOG, "--abbrev=8", "--format=%gd %h %gs")


def unpushed_work(git: Git, folder: str) -> list[str]:
    """List the commits and stashes that only this repository holds."""
    unpushed = git.commits(folder, "--branches", "--not", "--remotes")
    # A clone that a tool has pinned to a tag, or to a fetched commit, holds no work.
    detached = git.commits(folder, *"HEAD --not --branches --remotes --tags FETCH_HEAD".split())
    return unpushed + detached + list_stashes(git, folder)


def judge_stash(call: Discard) -> None:
    """Judge `stash drop` and `stash clear`."""
    if nth(call.operands) not in ("drop", "clear"):
        return
    # An earlier `git stash` command may have added to the list, or renumbered it.
    call.is_unsure = any(record.action == "stash" for record in call.earlier_changes())
    stashes = list_stashes(call.git, call.folder)
    number = leading("0123456789", (nth(call.operands, 1) or "0").removeprefix("stash@{"))
    if call.operands[0] == "drop" and number:
        stashes = stashes[int(number) :][:1]
    call.lost_commits += stashes


def judge_branch(call: Discard) -> None:
    """Judge a `git branch` that deletes, replaces or moves a branch by force."""
    options, names = call.options, call.operands
    if options.has("-r --remotes") or not (call.is_forced or options.has("-D -M -C")):
        return
    if options.has("-D -d --delete"):
        move_branches(call, names, kept=[])
    elif options.has("-M -m --move -C -c --copy"):
        move_branches(call, names[-1:], kept=names[:-1] or ["HEAD"])
    else:
        move_branches(call, names[:1], kept=names[1:] or ["HEAD"])


def judge_fetch(call: Discard) -> None:
    """Judge a fetch or a pull, whose forced refspec can move a local branch."""
    for refspec in call.operands[1:]:
        name = refspec.partition(":")[2].removeprefix("refs/heads/")
        if name and not name.startswith("refs/") and (call.is_forced or refspec.startswith("+")):
            call.is_unsure |= "*" in name
            move_branches(call, [name], kept=[])


def judge_filter_repo(call: Discard) -> None:
    """Judge `filter-repo --force`, which rewrites every commit and resets the files."""
    if call.is_forced:
        call.lost_commits += unpushed_work(call.git, call.folder)
        call.lose(call.changes())
        # It also prunes the old commits, so their hashes would bring nothing back.
        if call.lost_commits:
            call.at_risk.append(call.root + "/.git")


def move_branches(call: Discard, branches: list[str], kept: list[str]) -> None:
    """Add the commits that only these branches hold. `kept` names more revisions that stay."""
    if not branches:
        return
    earlier = call.earlier()
    if earlier.doing("init", "clone") and not call.root:
        return  # a repository that the line itself makes holds nobody's work
    leaves_branch = earlier.doing("checkout", "switch") or (
        call.step.git_subcommand != "branch" and kept != ["HEAD"]
    )
    if earlier.doing("commit") and leaves_branch:  # the new commit may be left behind
        call.lost_files += call.changes()
    # A branch that the line may remove cannot vouch for another.
    going = list(branches)
    for step in earlier.steps:
        options = step.git_options()
        if step.git_subcommand == "merge" and not options.has("--squash") and call.follows(step):
            kept = kept + options.operands
        elif options.has("-D -d --delete -f --force -B -C -M"):
            going += step.args
    others = [*map("--exclude={}".format, going), "--branches", "--remotes", "--tags", *kept]
    if UNKNOWN in "".join(others):
        call.is_unsure = True
        return
    for branch in branches:
        call.lost_commits += lost_commits(call.git, call.folder, "refs/heads/" + branch, others)


def lost_commits(git: Git, folder: str, tip: str, others: list[str]) -> list[str]:
    """List the commits of a tip that the `others` lack, unless they hold the same changes."""
    commits = git.commits(folder, tip, "--not", *others)
    return commits if commits and not has_landed(git, folder, tip, others) else []


def has_landed(git: Git, folder: str, tip: str, others: list[str]) -> bool:
    """Say whether the `others` hold the same changes as a branch, after a squash or a rebase."""
    edges = git.lines(folder, "rev-list", "--boundary", "--ignore-missing", tip, "--not", *others)
    # git marks with a dash the commits from which the branch forked.
    base = nth([edge[1:] for edge in edges if edge.startswith("-")])
    log = "log --binary --format=%x00 --max-count=300 --ignore-missing".split() + PATCH_OPTIONS
    elsewhere, _ = git.run(folder, *log, *others, "--not", tip, "--")
    squashed, _ = git.run(folder, "diff-tree", *PATCH_OPTIONS, "--binary", base, tip, "--")
    one_by_one = git.ask(folder, *log, "--cc", tip, "--not", *others, "--")
    landed = patches_in(elsewhere)
    return any(patches and patches <= landed for patches in map(patches_in, (squashed, one_by_one)))


def patches_in(log: str) -> set[str]:
    """Split a log at its NULs into patches, less their line numbers and hashes."""
    patches = re.sub(r"(?m)^(@@|index ).*", "", log).split("\0")
    return set(map(str.strip, patches)) - {""}


# ==================================================================================================
# policy/rule_reset_hard.py
# The rule `reset-hard`, which no config can loosen.
# ==================================================================================================

HARD_RESET_PATTERN = r"""(?x)
    reset\b
    # The rest of the command, across continued lines. To stop at the next `reset` keeps it linear.
    (?: \\\n | (?!reset) [^;&|\n] ){0,400}?
    [\s'"] --h(a(rd?)?)? (?![\w-])  # --hard, or as much of it as git needs
"""


def hard_reset(step: Invocation, is_blocked: bool) -> Finding:
    verdict = "block" if is_blocked else "review"
    return Finding("reset-hard", ["git", "reset", "--hard"], step, Setting(verdict))


def reset_findings(context: Context, step: Invocation) -> Iterator[Finding]:
    """Block a hard reset. One in a script only pauses, unless git shows that it loses work."""
    if (
        step.git_subcommand == "reset"
        and not is_dry_run_or_help(step)
        and step.git_options().has("--hard", abbreviated=True)
    ):
        is_blocked = not step.scope.in_file or loses_work_here(step, context.walker)
        yield hard_reset(step, is_blocked)


def loses_work_here(reset: Invocation, walker: Walker) -> bool:
    """Say whether a script's reset would lose uncommitted work in the session's own repository."""
    sets_work_aside = any(
        nth(step.command, 1) not in ("list", "show", "pop", "apply", "drop")
        for step in earlier_steps(reset, walker).doing("stash", "commit")
    )
    is_here = checkout_root(reset.folder) == checkout_root(walker.folder)
    if sets_work_aside or reset.guessed or not is_here:
        return False
    try:
        return bool(Discard(reset, walker, Setting("block")).changes("-uno"))
    except NoAnswer:
        return False


def spelled_reset(text: str, scope: Scope) -> Iterator[Finding]:
    """Find a hard reset in text that cannot be read exactly."""
    if spells_hard_reset(text):
        yield hard_reset(Invocation([], scope), is_blocked=not scope.in_file)


def spells_hard_reset(text: str) -> bool:
    """Say whether a line of the text has `git`, then `reset`, then `--hard`."""
    if "reset" not in text:  # this keeps `re` from loading
        return False
    for found in re.finditer(HARD_RESET_PATTERN, text):
        before = text[max(0, found.start() - 400) : found.start()].replace("\\\n", "")
        if "git" in before.rpartition("\n")[2].lower():
            return True
    return False


# ==================================================================================================
# policy/rule_prod.py
# The rule `prod`: what may change a production host. The programs known to do so are in TOOLS.
# ==================================================================================================

TEMPORARY_FOLDERS = ("/tmp", "/var/tmp", "/private/tmp", "/dev/shm", UNKNOWN + "TMPDIR")


def upload_findings(context: Context, step: Invocation) -> Iterator[Finding]:
    """Find writes to files on a production host, outside its temporary folders."""
    changed: dict[str, list[str]] = {}
    for host, path in changed_paths(step):
        if host and not any(is_inside(path, folder) for folder in TEMPORARY_FOLDERS):
            changed.setdefault(host, []).append(path)
    for host, paths in changed.items():
        if context.config_for(step).is_production(host):
            yield context.finding("prod", [step.program or ">"], step, host=host, paths=paths)


def request_findings(context: Context, step: Invocation, http: HttpCall) -> Iterator[Finding]:
    """Find a request that writes. Many a POST only reads, so one counts only on a named host."""
    config = context.config_for(step)
    if http.writes and config.is_production(http.host):
        if http.method == "DELETE" or config.names_host(http.host):
            yield context.finding("prod", [step.program], step, target=http.method, host=http.host)


def may_change_server(context: Context, step: Invocation, found: list[Finding]) -> bool:
    """Judge a remote command that no `prod` pattern in TOOLS matches.

    On a host in `prod_hosts`, anything but a known read counts. `found` are its other findings.
    """
    config = context.config_for(step)
    if not config.is_production(step.host) or changes_only_paths(step):
        return False
    return bool(
        is_migration(step)
        or any(finding.row.changes_server for finding in found)
        or database_effect(step, context.walker)
        or config.names_host(step.host)
    )


# ==================================================================================================
# policy/removals.py
# The commands that remove folders: `rm -r`, and those for worktrees and submodules.
# ==================================================================================================

MAX_SEARCHED = 500  # paths that are looked at one by one: matches of a glob, and possible clones
# These are not saved where git ignores them. Elsewhere they may hold source.
BUILD_NAMES = """build _build .build dist out .output target obj _site storybook-static coverage
    test-results playwright-report vendor deps Pods bin cache cdk.out dist-newstyle zig-out
    cmake-build-debug cmake-build-release""".split()


def is_build_output(path: str, root: str) -> bool:
    """Say whether an ignored path is a folder of build output, or a folder inside one."""
    return not set(BUILD_NAMES).isdisjoint(path.removeprefix(root).split("/")) and is_folder(path)


def work_under(call: Discard, root: str, targets: list[str]) -> list[str]:
    """List all that is uncommitted under these paths of a checkout, ignored files included."""
    work = []
    pathspecs = [":(literal)" + path for path in targets]
    for path, status in call.search(root, "--ignored=matching", pathspecs).items():
        if status.tree != "!" or not is_folder(path):
            work.append(path)
        elif is_build_output(path, root):
            call.build_output.append(path)
        else:
            # git names a whole ignored folder, even when asked about a part of it.
            work += [target for target in targets if is_inside(target, path)] or [path]
    return [path for path in work if not is_cache(base_name(path))]


def remove_checkout(call: Discard, root: str, is_forced: bool) -> None:
    """Add what goes with a checkout's files. Unless forced, git lets only ignored ones go."""
    if is_forced:
        call.lost_files += call.changes(root=root)
    call.at_risk += work_under(call, root, [root])


def judge_worktree(call: Discard) -> None:
    """Judge `worktree remove`, and `worktree add -B`, which moves a branch."""
    name = nth(call.operands, 1)
    if nth(call.operands) == "add":
        move_branches(call, call.options.values("-B"), kept=call.operands[2:] or ["HEAD"])
    elif nth(call.operands) == "remove":
        listing, _ = call.git.run(call.folder, "worktree", "list", "--porcelain")
        # The first entry is the main checkout, which git never removes.
        paths = [entry.partition("\n")[0] for entry in listing.split("\nworktree ")[1:]]
        # git also takes the end of a worktree's path for its name.
        roots = [path for path in paths if UNKNOWN in name or path.endswith("/" + name)]
        for root in roots or [real_path(resolve(call.folder, name))]:
            if call.is_local and file_status(root + "/.git"):
                remove_checkout(call, root, call.is_forced)
        if UNKNOWN in name and call.is_forced:
            call.is_unsure = True


def judge_exit_worktree(call: Discard) -> None:
    """Judge the client's ExitWorktree tool, which removes the folder and its branch."""
    is_forced = "--keep-changes" not in call.step.args
    if is_forced:
        move_branches(call, call.git.lines(call.folder, "branch", "--show-current"), kept=[])
    if call.root:
        remove_checkout(call, call.root, is_forced)


def judge_submodule(call: Discard) -> None:
    """Judge a forced `submodule update` or `submodule deinit`."""
    if call.is_forced and {"update", "deinit"} & set(call.operands):
        if not call.root:
            raise NoAnswer
        call.save_edits()
        # That search went through this checkout first, and then through its submodules.
        for root in call.checkouts[1:]:
            remove_checkout(call, root, is_forced=True)


def expanded_glob(glob: str) -> list[str]:
    """List the paths that a shell glob names. As for `rm`, a symlink at the end is not followed."""
    name = "/" + base_name(glob)
    if literal_start(glob) == glob:
        return [real_path(parent(glob)).rstrip("/") + name]
    return [
        path
        for folder in expanded_glob(parent(glob))
        for path in paths_in(real_path(folder))
        # A quoted name such as `[id]` stands for itself.
        if reaches(name, "/" + base_name(path)) or path.endswith(name)
    ]


def clones_in(paths: list[str]) -> Iterator[str]:
    """Find the checkouts at or under these paths, those nearest to the top first."""
    queue = list(paths)
    for path in queue:
        if is_folder(path) and not is_cache(base_name(path)) and real_path(path) == path:
            if file_status(path + "/.git"):
                yield path
            if len(queue) < MAX_SEARCHED:
                queue += paths_in(path)[:MAX_SEARCHED]


def remove_history(call: Discard, root: str, is_in_use: bool) -> None:
    """Add what goes with a checkout's `.git`. For a worktree or a submodule it is just a file."""
    call.checkouts.append(root)
    edits = call.changes(root=root)
    call.lost_files += edits
    if is_folder(root + "/.git"):
        commits = unpushed_work(call.git, root)
        call.lost_commits += commits
        if commits or edits or is_in_use:
            call.lost_files.append(root + "/.git")


def remove_paths(call: Discard, targets: list[str], in_use: set[str]) -> None:
    """Add what goes with these paths. `in_use` holds the roots of the session's own checkouts."""
    removed = {root for root in in_use for target in targets if is_inside(root, target)}
    # Past the limit, search the rest as the contents of their folders.
    targets[MAX_SEARCHED:] = {parent(path) + "/." for path in targets[MAX_SEARCHED:]}
    removed.update(clones_in(targets))
    by_root = {root: [root] for root in removed}
    for target in targets:
        root = checkout_root(parent(target))
        name = target.removeprefix(root + "/")
        if name in (".git", ".git/objects", ".git/refs"):
            removed.add(root)
        elif root and not any(part == ".git" or is_cache(part) for part in name.split("/")):
            by_root.setdefault(root, []).append(target)
    for root in sorted(removed):
        remove_history(call, root, root in in_use)
    for root, paths in by_root.items():
        call.at_risk += work_under(call, root, paths)


def remove_unknown(call: Discard, glob: str) -> None:
    """Save what an `rm -r` may reach whose path is not fully known, as when `find` runs it."""
    folder = real_path(glob.partition(UNKNOWN)[0].rpartition("/")[0] or call.folder)
    words = [*step.args for step in call.step.with_callers()]
    # What a script removes in this way is mostly a scratch folder of its own.
    is_routine = call.step.scope.in_file or any(map(is_cache, words))
    if not is_routine and (root := checkout_root(folder)):
        # Ignored folders are left out: they can be huge, and are seldom what is meant.
        found = call.search(root, "--ignored=matching", [":(literal)" + folder])
        call.nearby += [path for path in found if found[path].tree != "!" or is_file(path)]


def moved_into(call: Discard, glob: str) -> Iterator[str]:
    """Yield the paths that earlier steps move to where a glob reaches."""
    for record in call.earlier().records:
        # The target is the first path that `mv` writes, and the last that `git mv` does.
        target = nth(record.written, -1 if record.action == "mv" else 0)
        if "mv" in record.step.words and reaches(glob, target):
            for source in record.written:
                yield from expanded_glob(source)


def judge_rm(call: Discard) -> None:
    """Judge `rm -r`. It pauses for a whole checkout, for its `.git`, or for all of its files."""
    options = Options(call.step.args)
    is_recursive = options.has("-r -R --recursive", abbreviated=True)
    if not call.is_local or (call.step.program == "rm" and not is_recursive):
        return
    in_use = {checkout_root(call.walker.folder), call.root} - {""}
    targets: list[str] = []
    for name in filter(None, options.operands):
        glob = resolve(call.folder, name)
        if UNKNOWN in glob:
            remove_unknown(call, glob)
            continue
        paths = expanded_glob(glob)
        if name.endswith(("/", ".")):  # then `rm` does follow a symlink
            paths = list(map(real_path, paths))
        paths += moved_into(call, real_path(glob))
        targets += filter(file_status, paths)
        folder = real_path(parent(glob))
        if base_name(glob) in ("*", "**") and folder in in_use:
            call.lost_files += call.changes(root=folder)
            if folder == call.root:
                call.lost_files += call.work_in()
    remove_paths(call, targets, in_use)


# ==================================================================================================
# policy/overwrites.py
# The git commands that write over uncommitted files, or remove them.
# ==================================================================================================

def shadowed_files(call: Discard, source: str, paths: Sequence[str] = ()) -> list[str]:
    """List the untracked files that a checkout from this revision would write over."""
    compare = "diff-index --cached --name-only -z --diff-filter=D --end-of-options".split()
    names, is_known = call.git.run(call.folder, *compare, source, "--", *known_paths(paths))
    if not is_known:  # the line may have yet to fetch or name the revision
        call.is_unsure = True
        return list(call.changes(paths=paths))
    return list(filter(file_status, [f"{call.root}/{name}" for name in names.split("\0")[:-1]]))


def overwrite(call: Discard, paths: Sequence[str] = (), source: str = "HEAD") -> None:
    """Add what a checkout of these paths replaces. The source "" is the index."""
    if source:
        call.lost_files += shadowed_files(call, source, paths)
    if not (source or call.earlier_changes()):
        # What is staged stays.
        changes = call.changes("-uno", paths=paths)
        call.lost_files += [path for path, status in changes.items() if status.tree != " "]
    elif not call.whole_stash():
        call.lost_files += call.work_in(paths)
    call.save_edits()


def source_and_paths(call: Discard) -> tuple[str, list[str]]:
    """Split a checkout's operands into a revision and paths.

    Without `--`, git is asked only if a file has the first one's name. So most calls need no git.
    """
    options, operands, first = call.options, call.operands, nth(call.operands)
    if options.has("--pathspec-from-file"):
        return first, [UNKNOWN]
    if options.dashes is not None:
        return nth(operands[: options.dashes]), operands[options.dashes :]
    if call.step.git_subcommand == "switch" or options.has("-b -B --orphan --detach -t --track"):
        return first, []
    is_path = first.startswith((".", ":")) or "*" in first
    if first and not is_path and not call.step.host and file_status(resolve(call.folder, first)):
        _, is_revision = call.git.run(call.folder, "rev-parse", "--verify", first + "^{commit}")
        is_path = not is_revision
    if is_path:
        return "", operands
    return first, operands[1:]


def judge_checkout(call: Discard) -> None:
    """Judge `checkout`, `switch` and `restore`."""
    options = call.options
    is_staged = options.has("-S --staged", abbreviated=True)
    if is_staged and not options.has("-W --worktree", abbreviated=True):
        return
    if options.has("-p --patch"):
        call.risk(call.operands)
    elif options.has("--ours --theirs -2 -3"):
        # These settle a conflict, but a whole folder may hold other edits too.
        if folders := [path for path in call.operands if is_folder(resolve(call.folder, path))]:
            changes = call.changes("-uno", paths=folders)
            call.lost_files += [path for path, status in changes.items() if status.tree in "MT"]
        call.risk(call.operands)
    elif call.step.git_subcommand == "restore":
        default = "HEAD" if is_staged else ""
        overwrite(call, call.operands, options.value("-s --source") or default)
    else:
        source, paths = source_and_paths(call)
        move_branches(call, options.values("-B -C --force-create"), kept=[source or "HEAD"])
        if paths:
            overwrite(call, paths, source)
        elif call.is_forced:
            overwrite(call, source=source or "HEAD")
        elif has_any(source, (UNKNOWN, "?", "[")):  # it may turn out to be a path
            call.save_edits()


def judge_request_checkout(call: Discard) -> None:
    """Judge `gh pr checkout --force`, which resets a branch that only the forge can name."""
    if checks_out(call.step) and call.is_forced:
        call.action += ["pr", "checkout"]
        unpushed = "--exclude=main --exclude=master --branches --not --remotes".split()
        call.lost_commits += call.git.commits(call.folder, *unpushed)
        overwrite(call)


def judge_reset(call: Discard) -> None:
    """Judge `reset`, `read-tree` and `checkout-index`."""
    if call.options.has("--hard", abbreviated=True):
        # Its own rule stops it, and releases only one that is in a script.
        if call.step.scope.in_file and call.root:
            call.needs_hashes = True
            call.risk()
            call.at_risk += shadowed_files(call, nth(call.operands) or "HEAD")
    elif call.is_forced or call.options.has("--merge --reset"):
        overwrite(call)


def judge_abort(call: Discard) -> None:
    """Judge giving up a merge, a rebase or the like, which also wipes unrelated edits."""
    if call.options.has("--abort --skip", abbreviated=True):
        call.risk()


def judge_git_rm(call: Discard) -> None:
    """Judge `git rm`, which removes an edited file only when forced."""
    if call.is_forced and not call.options.has("--cached"):
        call.lose(call.work_in(call.operands))


def replace_files(call: Discard, paths: list[str]) -> None:
    """Add what is lost where these files are written over, whether git tracks them or not."""
    if paths:
        call.lose([*call.work_in(paths), *call.changes("-uall", "--ignored", paths=paths)])


def judge_git_mv(call: Discard) -> None:
    """Judge `git mv`, which replaces a file only when forced."""
    if call.is_forced:
        replace_files(call, [path for _, path in copied_paths(call.step, call.options)])


def judge_show(call: Discard) -> None:
    """Judge `git show REV:file > file`, a checkout by another name, also through a pipe."""
    if shown := {base_name(word.partition(":")[2]) for word in call.operands} - {""}:
        written = []
        for step in call.walker.starting_with(call.step):
            written += read_step(step).written_under(project_root(call.step.scope.folder))
            if step.then != "|":
                break
        replace_files(call, [path for path in written if base_name(path) in shown])


def judge_apply(call: Discard) -> None:
    """Judge `git diff | git apply -R`, which takes back edits and keeps no patch of them."""
    options = Options(call.step.args)
    if not options.has("-R --reverse") or options.has("--check --stat --cached --dry-run"):
        return
    for diff in call.earlier().steps[-1:]:
        is_fed = diff.then == "|" or nth(options.operands, -1).startswith("/dev/fd/")
        operands = diff.git_options().operands
        paths = [word for word in operands if file_status(resolve(call.folder, word))]
        revisions = " ".join(word for word in operands if word not in paths)
        # A diff between two revisions shows no uncommitted work.
        if diff.git_subcommand == "diff" and is_fed and not has_any(revisions, (" ", "..")):
            call.lose(call.work_in(paths))


def may_expose_ignored(call: Discard) -> bool:
    """Say whether an earlier step may change .gitignore: by a write, a restore or a switch."""
    earlier = call.earlier()
    if any({"--", "."}.isdisjoint(step.args) for step in earlier.doing("checkout", "switch")):
        return True
    written = [*record.written for record in earlier.records]
    return bool(earlier.steps) and ".gitignore" in map(base_name, [*call.changes(), *written])


def judge_clean(call: Discard) -> None:
    """Judge `git clean` by its own dry run."""
    switches = [name for name, _ in call.options.given if name in "-d -x -X -f --force".split()]
    switches += ["-e" + glob for glob in call.options.values("-e --exclude")]
    call.save_edits()
    if may_expose_ignored(call):
        call.nearby += work_under(call, call.root, [call.root])
    stash = call.whole_stash()
    if stash and stash.has(STASH_UNTRACKED):
        if not call.options.has("-x -X"):
            return
        switches = ["-d", "-X"]  # only the ignored files are left
    elif call.earlier_changes():
        call.lost_files += call.work_in(call.operands, "-unormal")
    dry_run = "-c core.quotePath=true clean --dry-run".split() + switches
    for line in call.git.lines(call.folder, *dry_run, "--", *known_paths(call.operands)):
        if name := line.partition("Would remove ")[2]:
            if name.startswith('"'):  # git quotes an unusual name as Python does bytes
                name = decode(ast.literal_eval("b" + name))
            path = resolve(real_path(call.folder), name)
            call.lost_files.append(path)
            if call.options.has("-x -X") and is_build_output(path, call.root):
                call.build_output.append(path)


# ==================================================================================================
# policy/rule_discard.py
# The rule `discard`: find what a command may throw away, so that it can be saved first.
#
# The command also pauses where git shows that it would lose work, or cannot show that it would not.
# ==================================================================================================

# Each function fills in what a `Discard` may throw away.
DISCARDS = by_name(
    {
        "git checkout, git switch, git restore": judge_checkout,
        "git reset, git read-tree, git checkout-index": judge_reset,
        "git merge, git rebase, git cherry-pick, git revert, git am": judge_abort,
        "git rm": judge_git_rm,
        "git mv": judge_git_mv,
        "git show, git cat-file": judge_show,
        "git apply, patch": judge_apply,
        "git clean": judge_clean,
        "gh": judge_request_checkout,
        "git fetch, git pull": judge_fetch,
        "git stash": judge_stash,
        "git branch": judge_branch,
        "git filter-repo": judge_filter_repo,
        "git worktree": judge_worktree,
        "git submodule": judge_submodule,
        "rm, rimraf": judge_rm,
        "exitworktree": judge_exit_worktree,
    }
)


def discard_findings(context: Context, step: Invocation) -> Iterator[Finding]:
    """Yield a finding if the command has something to pause for, or to save."""
    name = f"{step.program} {step.git_subcommand}".strip()
    if name not in DISCARDS or is_dry_run_or_help(step):
        return
    setting = context.setting("discard", step)
    if setting.verdict == "pass":
        return
    call = Discard(step, context.walker, setting)
    try:
        DISCARDS[name](call)
        # A stash moves work out of the files or into them, and wipes `assume-unchanged` edits.
        if call.checkouts and call.earlier().doing("stash"):
            call.needs_hashes = True
        if call.needs_hashes or (call.pauses() and not call.checkouts):
            call.save_edits()
    except NoAnswer:
        call.is_unsure = True
        # A known folder that is no checkout yet holds nobody's work.
        call.is_unlisted = bool(call.root or call.checkouts)
    if not call.pauses():
        call.verdict = "scan"
    if call.pauses() or call.at_risk or call.nearby or call.needs_hashes:
        yield call


# ==================================================================================================
# policy/judge.py
# Applies every rule to one tool call.
# ==================================================================================================

POST_READERS = {"forge": command_post, "message": mail_post}
SHOWN_MCP_FIELDS = "method branch channel branch_id".split() + MCP_NUMBERS


def table_findings(context: Context, step: Invocation) -> Iterator[Finding]:
    """Find what the program's row in TOOLS gates, under any rule."""
    if step.program not in TOOLS:
        return
    host = step.host or remote_daemon(step) or database_host(step)
    is_production = host and context.config_for(step).is_production(host)
    for rule, words in tool_rows(step, ["reads"] if is_production else ["reads", "prod"]).items():
        if rule not in RULES or is_exempt(rule, step, context.walker):
            continue
        action, target = shown_action(step, words), shown_target(step, words)
        post = POST_READERS[rule](step, words, context.walker) if rule in POST_READERS else None
        yield context.finding(rule, action, step, post, target=target, host=host)


def is_exempt(rule: str, step: Invocation, walker: Walker) -> bool:
    """Whether a command that TOOLS gates is aimed at something that needs no guard."""
    match rule:
        case "deploy":
            return is_local_cluster(step, walker)
        case "database":
            return is_test_database(step)
        case "self":  # another machine's gate, or another program's installer
            sibling = resolve(step.folder, step.words[0] + "/../gate.py")
            return bool(step.host) or (step.program == "install.py" and not is_file(sibling))
    return False


def http_findings(context: Context, step: Invocation) -> Iterator[Finding]:
    """Hand a request to one rule, by where it goes."""
    http = http_call(step)
    if not http:
        return
    action = [step.program, "api"] if http.is_api else [step.program]
    if route := http.forge_route():
        if post := api_post(http, step, context.walker):
            target = f"{http.method} {route.partition('?')[0]}"
            yield context.finding("forge", action, step, post, target=target)
    elif is_message(http):
        post = request_message(http, step, context.walker)
        yield context.finding("message", action, step, post, target=http.host)
    else:
        yield from request_findings(context, step, http)


FINDERS = (
    runner_findings,
    push_findings,
    reset_findings,
    discard_findings,
    table_findings,
    http_findings,
    database_findings,
    migration_findings,
    self_findings,
    upload_findings,
)


def step_findings(context: Context, step: Invocation) -> list[Finding]:
    """Apply every rule, and the config's patterns, to one invocation."""
    found = [*finder(context, step) for finder in FINDERS] or list(name_findings(context, step))
    is_prod = any(finding.rule == "prod" for finding in found)
    if step.host and not is_prod and may_change_server(context, step, found):
        found.append(context.finding("prod", [step.program], step, host=step.host))
    for chosen in context.gating_patterns(step):
        setting = context.setting("commands", step, chosen)
        found.append(Finding("commands", [step.program], step, setting))
    return found


def shell_findings(context: Context, command: str) -> Iterator[Finding]:
    """Judge each program that a command could run, and search the text that cannot be parsed."""
    walker = context.walker
    try:
        steps = walker.walk(command)
    except LimitError as error:
        step = Invocation([], Scope(walker.folder, {}))
        yield context.finding("limit", [str(error)], step)
        yield from spelled_reset(command, step.scope)
        return
    found = [*step_findings(context, step) for step in steps]
    # `pnpm prisma migrate deploy` is one change to a host, so only the inner command is named.
    runners = {(each.step.scope.caller, each.verdict) for each in found if each.rule == "prod"}
    for each in found:
        if each.rule != "prod" or each.paths or (each.step, each.verdict) not in runners:
            yield each
    for text, scope in walker.unparsed.items():
        yield from spelled_reset(text, scope)
        for step in mentioned_calls(text, scope):
            yield from step_findings(context, step)


def other_tool_findings(context: Context, tool: str, fields: dict[str, Any]) -> Iterator[Finding]:
    """Judge a call of an edit tool, of ExitWorktree or of an MCP server's tool."""
    folder = context.walker.folder
    step = Invocation([tool], Scope(folder, {}), tool_paths(tool, fields, folder))
    yield from self_findings(context, step)
    if tool == "ExitWorktree" and fields.get("action") != "keep":
        words = [tool] if fields.get("discard_changes") else [tool, "--keep-changes"]
        yield from discard_findings(context, Invocation(words, step.scope))
    mcp = McpCall(tool, fields)
    action = ["MCP", mcp.name]
    target = " ".join(str(fields[key]) for key in SHOWN_MCP_FIELDS if key in fields)
    if post := mcp.forge_post() or mcp.message_post():
        yield context.finding(post.rule, action, step, post, target=target)
    elif statement_effect(mcp.statements()):
        yield context.finding("database", action, step)
    elif mcp.changes_deployment():
        yield context.finding("deploy", action, step, target=target)


class Judge(Context):
    """A tool call's findings, with the config and the walk that they came from."""

    findings: list[Finding]  # strictest first; those that the config lets pass are for `explain`


def judge_call(
    tool: str, fields: dict[str, Any], folder: str, config: Config, git: Git | None = None
) -> Judge:
    """Apply every rule to one tool call. Without `git`, go by the call's text alone."""
    patterns = [entry.name for entry in config.entries() if entry.key == "commands"]
    watched = {program_name(pattern.split()[0]) for pattern in patterns}
    judge = Judge(config, Walker(follow, KNOWN_TOOLS, folder, git, watched))
    if tool in SHELL_TOOLS:
        found = shell_findings(judge, shell_text(tool, fields))
    else:
        found = other_tool_findings(judge, tool, fields)
    judge.findings = sorted(found, key=Finding.rank)
    return judge


# ==================================================================================================
# session/step_kinds.py
# What kind of step something is: a test, another check, or an edit to code.
# ==================================================================================================

TEST_NAMES = """test tests runtests pytest unittest nextest tox nox jest vitest mocha rspec phpunit
    ctest bats prove""".split()
# The first operand says what these do. With the build tools, any operand may.
TEST_TOOLS = """npm pnpm yarn bun deno go cargo dotnet mix swift flutter dart rails bazel playwright
    manage.py artisan coverage composer zig hatch pdm rye""".split()
BUILD_TOOLS = "make mvn mvnw gradle gradlew mise nx lerna poe".split() + TASK_RUNNERS
CHORE_NAMES = """up down setup prepare clean build install seed data fixtures start stop env deps
    reset lint""".split()
RUNS_NO_TESTS = set(
    "--help --version -V --co --collect-only --no-run --list --dry-run --listTests".split()
)
NARROWING_OPTIONS = """-k -m -t -g -run --grep --filter --testNamePattern --test-name-pattern --lf
    --last-failed --deselect --tests -Dtest""".split()
CHECKING_WORDS = set(
    "check lint typecheck types clippy vet diff tsc mypy pyright eslint flake8 shellcheck".split()
)
FORMATTING_WORDS = set("fix write format fmt black isort".split())
PROSE_ENDINGS = (".md", ".mdx", ".markdown", ".rst", ".adoc", ".txt", ".log")
PROSE_NAMES = "license licence license-mit license-apache changelog readme authors".split()
CODE_TEXT_NAMES = ("requirements", "constraints", "cmakelists", "-dev")  # of `.txt` files
GENERATED_FOLDERS = set(
    ".git node_modules dist build target coverage tmp .venv __pycache__".split()
)


def is_test(step: Invocation) -> bool:
    """Whether a step runs tests, going by the name of its program or its task."""
    if RUNS_NO_TESTS.intersection(step.args) or step.program in READERS or step.program in WRITERS:
        return False
    options = Options(step.args, TASK_OPTIONS + " --prefix -x")
    operands = [word for word in options.operands if word not in RUN_WORDS]
    if step.program in BUILD_TOOLS:
        return any(is_test_name(word) or word in ("check", "verify", "spec") for word in operands)
    if step.program in TEST_TOOLS:
        task = nth(operands, 2 if nth(operands) == "workspace" else 0)
        return is_test_name(task) or task == "t"
    return is_test_name(step.program) or nth(step.args) == "--test"


def is_test_name(name: str) -> bool:
    """Whether a program or a task is named as tests: `test:unit` is, and `test-db-up` is not."""
    parts = set(split_at(":._-", name))
    return not parts.isdisjoint(TEST_NAMES) and parts.isdisjoint(CHORE_NAMES) and "=" not in name


def narrowing_options(step: Invocation) -> set[str]:
    """Return the options with which a run leaves out some of the tests."""
    names = {arg.partition("=")[0] for arg in step.args}
    if step.program in ("make", "pnpm", "turbo", "nx"):  # they have options of the same names
        names -= {"-k", "-t", "--filter"}
    return names.intersection(NARROWING_OPTIONS)


def is_check(step: Invocation) -> bool:
    """Whether a step is a test, a linter or the like, or is run by one."""
    return any(is_test(one) or words_in_step(one) & CHECKING_WORDS for one in step.with_callers())


def is_forge_checks(step: Invocation) -> bool:
    """Whether a step is `gh pr checks`."""
    return step.program == "gh" and tool_options(step).operands[:2] == ["pr", "checks"]


def words_in_step(step: Invocation) -> set[str]:
    """Return the words in a step's program, options and tasks. Paths are left out."""
    return {*split_at("-:", word) for word in [step.program, *step.args] if "/" not in word}


def place_of(step: Invocation) -> str:
    """Return the repository in which a step runs. In a container, that is where it was started."""
    known = [caller for caller in step.with_callers() if UNKNOWN not in caller.folder] or [step]
    folder_options = "-C --prefix --cwd --manifest-path"
    elsewhere = Options(step.args, folder_options).value(folder_options)
    return project_root(resolve(known[0].folder, elsewhere))


def is_code(path: str) -> bool:
    """Whether a file is anything but prose."""
    name = base_name(path).lower()
    if name.endswith(".txt"):
        return has_any(name, CODE_TEXT_NAMES) or "requirements/" in path
    return not name.endswith(PROSE_ENDINGS) and name not in PROSE_NAMES


def effect_on_code(step: Invocation, root: str) -> int:
    """Return a step's effect on a repository's code. To run a check or to write prose is none."""
    if step.scope.in_file:  # a task is judged by its name
        return ONLY_READS
    record = read_step(step)
    if written := record.written_under(root):
        paths = [path.removeprefix(real_path(root)) for path in written]
        is_edit = any(
            is_code(path) and GENERATED_FOLDERS.isdisjoint(path.split("/")) for path in paths
        )
        return EDITS if is_edit and step.program != "mkdir" else ONLY_READS
    if place_of(step) != root:
        return ONLY_READS
    if record.effect != MAY_EDIT or step.git_subcommand:
        return record.effect
    words = set() if is_test(step) else words_in_step(step)
    if "fix" in words or (words & FORMATTING_WORDS and words.isdisjoint(("check", "diff"))):
        return EDITS
    return ONLY_READS if is_check(step) else MAY_EDIT


# ==================================================================================================
# session/transcript.py
# Reads the lines of a Claude Code transcript as events.
# ==================================================================================================

# How the gate's own denials start.
BLOCK_PREFIX = "Advisor gate: this command"
NO_REVIEW_PREFIX = "Advisor gate: no review"
SPLIT_PREFIX = "Advisor gate: split this line"
HARD_PREFIX = "BLOCKED:"
SUBAGENT_TOOLS = ("Agent", "Task", "Skill")
READING_TOOLS = """Read Grep Glob LS LSP WebFetch WebSearch ToolSearch TodoWrite TaskCreate
    TaskUpdate TaskGet TaskList TaskOutput BashOutput AskUserQuestion advisor""".split()
ADVISOR_ANSWERS = ("advisor_result", "advisor_redacted_result")
REFUSALS = (
    "Advisor gate:",
    HARD_PREFIX,
    "PreToolUse:",
    "Hook ",
    "Permission to",
    "The user doesn't",
    "<tool_use_",
)
LAUNCH_NOTES = ("Async agent launched", "Command running in background")
BLOCK_KINDS = {
    "tool_use": "call",
    "server_tool_use": "call",
    "tool_result": "result",
    "advisor_tool_result": "result",
    "text": "text",
}


class Event:
    """One block of a message. `entry` is the line that holds it, at the byte `offset`.

    Its kind is a "call", its "result", the assistant's "text", a subagent's "notice", or "other".
    """

    def __init__(
        self, block: dict[str, Any], entry: dict[str, Any], offset: int, counts: bool = True
    ) -> None:
        self.offset = offset
        self.counts = counts  # towards the window before a pause; notices and attachments do not
        self.message = string(mapping(entry.get("message")).get("id"))
        self.time = string(entry.get("timestamp"))
        self.folder = string(entry.get("cwd")) or SOME_OUTPUT
        self.kind = BLOCK_KINDS.get(string(block.get("type")), "other")
        self.id = string(block.get("id") or block.get("tool_use_id"))  # of its call
        self.name = string(block.get("name"))
        self.input = mapping(block.get("input"))
        details = mapping(entry.get("toolUseResult"))
        self.is_forked = details.get("status") == "forked"  # a skill that ran as a subagent
        content = block.get("content", block.get("text"))
        self.text = text_of(details.get("result") if self.is_forked else content)
        advisor_failed = mapping(content).get("type") not in (None, *ADVISOR_ANSWERS)
        self.failed = (
            block.get("is_error") is True or details.get("success") is False or advisor_failed
        )
        # A refused call never ran.
        self.refused = self.failed and ("toolDenialKind" in entry or self.text.startswith(REFUSALS))
        self.running = is_running(details, self.text)
        if self.kind == "text" and entry.get("type") != "assistant":
            self.kind = "notice" if "<task-notification>" in self.text[:1000] else "other"
            self.id = tagged(self.text, "tool-use-id")
            self.failed = tagged(self.text, "status") != "completed"

    def denial(self, *other_starts: str) -> str:
        """Return a hook's reason, if this result is one, without the prefix that a client adds."""
        text = self.text if self.kind == "result" and self.failed else ""
        if text.startswith("PreToolUse:") and " hook error: " in text[:200]:
            text = text.partition(" hook error: ")[2]
            if text.startswith("["):  # the command of a hook that exited with 2
                return text.partition("]: ")[2] or text
            return text
        starts = (BLOCK_PREFIX, NO_REVIEW_PREFIX, SPLIT_PREFIX, HARD_PREFIX, *other_starts)
        return text if text.startswith(starts) else ""

    def identity(self) -> str:
        return identity(self.name, self.input)

    def prompt(self) -> str:
        """Return what a call asks of a subagent, whether it starts one or continues one."""
        return string(self.input.get("message" if self.name == "SendMessage" else "prompt"))

    def is_ending(self) -> bool:
        """Whether this ends a call. A background call's first result does not."""
        return self.kind in ("result", "notice") and not self.running

    def steps(self, opens_files: bool = False) -> list[Invocation]:
        """Return what a call runs. An edit is one step that writes its file."""
        if self.name in SHELL_TOOLS:
            return invocations_in(shell_text(self.name, self.input), self.folder, opens_files)
        return [
            Invocation([], Scope(self.folder, {}), tool_paths(self.name, self.input, self.folder))
        ]


def identity(tool: str, fields: dict[str, Any]) -> str:
    """Return what must stay the same in a retry of a call."""
    return string(fields.get("command")) if tool in SHELL_TOOLS else tool + to_json(fields)


def is_running(details: dict[str, Any], text: str) -> bool:
    """Whether a result only says that its call goes on in the background."""
    has_ended = details.get("status", "completed") in ("completed", "forked")
    is_detached = details.get("background") is True or "backgroundTaskId" in details
    return not has_ended or is_detached or text.startswith(LAUNCH_NOTES)


def text_of(content: object) -> str:
    """Return the text in a string, a block or a list of blocks."""
    if isinstance(content, list):
        return "\n".join(string(mapping(block).get("text")) for block in content)
    return string(content) or string(mapping(content).get("text"))


def tagged(text: str, tag: str) -> str:
    """Return the text inside the first XML element of that name."""
    return text.partition(f"<{tag}>")[2].partition(f"</{tag}>")[0].strip()


def events_in(line: bytes, offset: int) -> list[Event]:
    """Return the events in one line of a transcript. Lines of other types only repeat them."""
    entry = json_object(decode(line)) if line.rstrip().endswith(b"}") else {}
    content = None
    if entry.get("type") in ("user", "assistant"):
        content = mapping(entry.get("message")).get("content")
    if isinstance(content, list):
        return [Event(block, entry, offset) for block in content if isinstance(block, dict)]
    attachment = mapping(entry.get("attachment"))
    if attachment.get("type") == "queued_command":
        content = text_of(attachment.get("prompt"))
    elif attachment.get("type") == "hook_blocking_error":  # all that some clients keep of a denial
        reason = mapping(attachment.get("blockingError")).get("blockingError")
        block = {
            "type": "tool_result",
            "id": attachment.get("toolUseID"),
            "is_error": True,
            "content": reason,
        }
        return [Event(block, entry, offset, counts=False)]
    if isinstance(content, str):
        return [Event({"type": "text", "text": content}, entry, offset, counts=False)]
    return []


def lines_before(file: BinaryIO, end: int, limit: int) -> Iterator[tuple[bytes, int]]:
    """Yield each whole line with its offset, newest first, for `limit` bytes back from `end`."""
    start = end
    floor = max(0, end - limit)
    head = b""
    while start > floor:
        # Growing with a long line keeps the copying linear.
        size = min(start - floor, max(1 << 16, len(head)))
        start -= size
        data = posix.pread(file.fileno(), size, start) + head
        stop = len(data)
        while (newline := data.rfind(b"\n", 0, stop)) >= 0:
            yield data[newline + 1 : stop], start + newline + 1
            stop = newline
        head = data[:stop]
    if not start:
        yield head, 0


def last_lines(path: str, limit: int) -> Iterator[tuple[bytes, int]]:
    """Yield a transcript's lines from its end, as far as it can be read."""
    try:
        if is_file(path):
            with open(encode(path), "rb") as file:
                yield from lines_before(file, file_size(path), limit)
    except OSError:
        return


def took_effect(call: Event, result: Event | None) -> bool:
    """Whether a call did anything. Unlike an edit, a shell command that fails may have."""
    return not (result and (result.refused or (result.failed and call.name in EDIT_TOOLS)))


# ==================================================================================================
# session/written_reviews.py
# What the agent itself writes: a review with three findings, and `Accept:` lines.
# ==================================================================================================

REVIEW_LABELS = ("changed", "tests", "risks")
LABEL_PATTERN = r"""(?mx)
      \b (changed|tests|risks|accept) \ * [:：]       # "Tests:", anywhere in a line
    | ^ (?: \#.*\b | \ * ) (changed|tests|risks) \ *$   # or a heading, such as "## What changed"
"""
# The label may stand in a list, in a quotation or in bold.
ACCEPT_PATTERN = r"(?im)^[-*_>`\d. \t]*accept[*_` ]*:(.{0,1000})"
PLACEHOLDERS = """todo tbd tba xxx fixme placeholder fillin reason whatgoesout result
    whatwasrunandtheresult whatcouldgowrong whatmayfail""".split()


def finding_in(text: str) -> str:
    """Return the letters and emoji of a finding or a reason, or "" if it is a placeholder."""
    letters = re.sub(r"[^\w\u2601-\U0010ffff]|_", "", text.lower())
    is_blank_form = re.fullmatch(r"<[^<]*>", text.strip(" \n.;,'"))
    is_lone_letter = re.fullmatch("[a-z]", letters)
    return "" if letters in PLACEHOLDERS or is_lone_letter or is_blank_form else letters


def missing_findings(text: str) -> list[str]:
    """Return the labels of a written review that are absent, or have no finding after them."""
    plain = text.lower().replace("\\n", "\n").translate(str.maketrans("_", " ", "*`"))
    unnumbered = re.sub(r"(?m)^ *\d+[.)] ", "", plain)
    findings = dict.fromkeys(("accept", *REVIEW_LABELS), "")
    _, *sections = re.split(LABEL_PATTERN, unnumbered)
    for label, heading, finding in itertools.batched(sections, 3, strict=True):
        findings[label or heading] += finding_in(finding[:200])
    is_rote = len({findings[label] for label in REVIEW_LABELS}) == 1
    return [label for label in REVIEW_LABELS if is_rote or not findings[label]]


def is_written_review(text: str) -> bool:
    """Whether a text has the three findings."""
    return "risks" in text.lower() and not missing_findings(text)


def echoed_text(steps: Sequence[Invocation]) -> str:
    """Return what a call says by `echo`. Text that goes to a file or a program is no review."""
    if all(step.program in ("echo", "printf", "cd") and not step.outputs for step in steps):
        return "\n".join([*step.args for step in steps])
    return ""


def subject_key(subject: str) -> str:
    """Hash a warning's subject, so that case, quotes, escapes and markdown make no difference."""
    bare = subject.lower().translate(str.maketrans("", "", "\\\"'`*“”"))
    return digest(" ".join(bare.split()).strip(", ").removeprefix("./").rstrip("/"))


def acceptances_in(text: str) -> Iterator[tuple[str, str]]:
    """Yield the subject and the reason of each line `Accept: SUBJECT, because REASON`.

    A subject may itself hold `\\n` or "because", so every way to read a line is yielded.
    """
    if "accept" not in text.lower():  # which spares most retries the loading of `re`
        return
    for line in re.findall(ACCEPT_PATTERN, text + "\n" + text.replace("\\n", "\n")):
        for because in re.finditer(r"(?i)[\s,]because:?\s", line):
            if finding_in(reason := line[because.end() :].strip()):
                yield line[: because.start()].strip(), reason


def accepted_keys(text: str) -> set[str]:
    """Return the keys of the subjects that a text accepts."""
    return {subject_key(subject) for subject, _ in acceptances_in(text)}


# ==================================================================================================
# session/outcomes.py
# How a run of a check ended, going by the summary in its output.
# ==================================================================================================

PASSED = "passed"
FAILED = "FAILED"
PENDING = "was still pending"
HIDDEN = "showed no outcome"
UNFINISHED = "has no result yet"

FAILURE_LINE = r"""(?x)
    # A count. What follows it tells it from a test's title, such as "locks after 3 failed logins".
      \b[1-9]\d*\ (tests?\ )?(failed|failing|fail|failures?|errors?)
      \W*($|\d|in\b|out\b|occurred)
    | \b(Failed|Failures|Errors):\ +[1-9]              # maven, dotnet, phpunit
    | ^[ℹ\#]\ (fail|cancelled)\ [1-9]\d*$                  # node
    | ^\W*(FAIL|FAILED|FAILURES)\b | BUILD\ FAIL       # unittest, go, jest, gradle
    | :\ FAIL\ code | evaluation\ failed | commands\ failed      # one of tox's environments
    | [Cc]overage\b.*\b(not\ met|not\ meet|not\ reached)         # a threshold
    | KeyboardInterrupt | !\ Interrupted                         # pytest
    | error:\ (test\ failed|could\ not\ compile)                 # cargo
    # make or a package manager, after a task that failed, perhaps in one workspace of several
    | \*\*\*.*Error\ \d | ^npm\ (error|ERR!) | ELIFECYCLE | ERR_PNPM
    | :\ Failed$ | [Cc]ommand\ failed\ with\ exit
    | exited\ (with\ code\ |\()[1-9] | ^\W*Failed(\ tasks)?:(\ +\S+\#|$)
    | \tfail\t | checks\ were\ not\ successful           # `gh pr checks`
"""
SUCCESS_LINE = r"""(?x)
      \b[1-9]\d*\ (passed|passing|pass$) | ^[ℹ\#]\ pass\ [1-9]
    | \b0\ (failures|tests\ failed) | \b(Failures|Failed):\ +0
    | ^(OK|ok|PASS)\b | BUILD\ SUCCESS | tests\ passed | checks\ were\ successful
"""
OTHER_LINES = ("✓", "✔", "✖", "ok ", "Found ")  # a test's own title, or a linter


def summary_in(output: str) -> tuple[str, str]:
    """Return the outcome that an output shows, and the line that shows it."""
    lines = [
        line.strip()[:200]
        for line in re.sub(r"\x1b\[[\d;]*\w", "", output[-20_000:]).splitlines()[-150:]
    ]
    for line in reversed(lines):
        if not line.startswith(OTHER_LINES) and re.search(FAILURE_LINE, line):
            return FAILED, line
    for line in reversed(lines):
        if re.search(SUCCESS_LINE, line):
            return PASSED, line
    return HIDDEN, ""


# ==================================================================================================
# session/checks.py
# A project's own checks, and whether a run is one of them.
# ==================================================================================================

def spellings_of(step: Invocation) -> set[str]:
    """Return what a step is asked to do, in words that are the same for each package manager."""
    operands = [word for word in Options(step.args, TASK_OPTIONS).operands if word not in RUN_WORDS]
    if step.program == "make":
        return {"make " + goal for goal in operands or [""]}
    if step.program in PACKAGE_MANAGERS:
        return {" ".join(["npm", *(["test"] if operands == ["t"] else operands)])}
    return {" ".join([step.program, *operands]), *("make " + target for target in step.scope.chain)}


def performs(step: Invocation, wanted: Invocation) -> bool:
    """Whether a step performs a check in full. It may add options that leave no test out."""
    if RUNS_NO_TESTS.intersection(step.args) or narrowing_options(step) - narrowing_options(wanted):
        return False
    if step.program in PACKAGE_MANAGERS and wanted.program in PACKAGE_MANAGERS:
        package = folder_holding("package.json", wanted.folder)
        if package and folder_holding("package.json", step.folder) != package:
            return False
    switches = {arg for arg in wanted.args if arg.startswith("-")}
    return spellings_of(wanted) <= spellings_of(step) and switches <= set(step.args)


def steps_of_check(command: str, root: str) -> list[Invocation]:
    """Return the programs that a check's command itself names."""
    return [
        step
        for step in invocations_in(command, root)
        if not step.scope.caller and step.program not in ("", "cd")
    ]


# ==================================================================================================
# session/reviews.py
# The reviews in a transcript: the advisor's answers, subagents' verdicts, and written ones.
# ==================================================================================================

REVIEWER = "advisor-gate-reviewer"  # the agent that ships with the gate; a plugin adds a prefix
REVIEW_REQUEST = "Review what is about to be pushed"  # how the gate's prompt for it starts
TITLE_MARKS = '-_:,."()'
REVIEW_WORDS = {"review", "reviewer", "reviewing", "critique", "critic", "opinion"}
ERRAND_WORDS = """fix address apply implement resolve write add update build refactor create remove
    fetch reply post""".split()
VERDICT_LINE = r"""(?mx) ^[^a-z\n]* verdict
    (?= [^a-z]*(?:ship|fix)\b | [*_`\ ]*[-:–—\n] )    # not "Verdict on it" or "verdict = x"
    [^a-z]* ([a-z]*)                                # the word may be on the next line, or in bold
"""
VERDICT_IN_SENTENCE = r"verdict\**:[^a-z]*([a-z]*)"
# With these, a reviewer that was not given the gate's two words says that it has no objection.
APPROVING_WORDS = ("approve", "approved", "lgtm", "pass")


class Review:
    """One review. `began` and `at` are indices into the events that it was found in."""

    def __init__(
        self, by: str, began: int, at: int, text: str, verdict: str = "", prompt: str = ""
    ) -> None:
        self.by = by  # "advisor", "subagent" or "self"
        self.began = began  # where it was started
        self.at = at  # where it counts as given
        self.text = text
        self.verdict = verdict  # a subagent's, if it gave one; any word but "ship" objects
        self.prompt = prompt  # what a subagent was asked

    def objects(self) -> bool:
        return self.verdict not in ("", "ship")


def lines_with(data: mmap.mmap, sign: bytes) -> Iterator[bytes]:
    """Yield the lines with a sign in them, newest first, near a transcript's end and its start."""
    for end in (len(data), 1 << 20):
        start = max(0, end - MAX_LISTING_SEARCH)
        while (found := data.rfind(sign, start, end)) >= 0:
            end = max(start, data.rfind(b"\n", start, found))
            yield data[end : data.find(b"\n", found)]


def reviewer_in(data: mmap.mmap) -> str:
    """Return the reviewer's name, going by the last list of agents that adds or removes it.

    The client lists its agents near the start, and again when they change or after a compaction.
    A session that is resumed without the Agent tool keeps its old list, but records its new tools.
    """
    requests = lines_with(data, b'{"type":"api-request-shape"')
    has_agent = (b'"name":"Agent"' in line for line in requests if b'"name":"Bash"' in line)
    if not next(has_agent, True) and any(has_agent):
        return ""
    for line in lines_with(data, b'"agent_listing_delta"'):
        listing = mapping(json_object(decode(line)).get("attachment"))
        for name in split_at("[]',", str(listing.get("addedTypes"))):
            if name.endswith(REVIEWER):
                return name
        if REVIEWER in str(listing.get("removedTypes")):
            break
    return ""


def listed_reviewer(path: str) -> str:
    """Return the reviewer's name as a transcript spells it, or "" if it cannot be started."""
    try:
        with open(encode(path), "rb") as file:
            return reviewer_in(mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ))
    except OSError, ValueError:  # it is missing, unreadable or empty
        return ""


def verdict_in(answer: str, may_be_in_sentence: bool = True) -> str:
    """Return the word after the last "Verdict", or "" if there is none.

    One that starts a line comes first, since a sentence may only mention a verdict.
    """
    text = answer.lower()
    if "verdict" not in text:
        return ""
    words = re.findall(VERDICT_LINE, text)
    if not words and may_be_in_sentence:
        words = re.findall(VERDICT_IN_SENTENCE, text)
    return nth(words, -1)


def is_errand(title: str) -> bool:
    """Whether a subagent's title asks for work, as in "Fix the review findings"."""
    return nth(split_at(TITLE_MARKS, title.lower())) in ERRAND_WORDS or " and fix" in title


def names_a_review(fields: dict[str, Any]) -> bool:
    """Whether a subagent's type or title names a review. Any prompt may hold the word."""
    role = string(fields.get("subagent_type")) + " " + string(fields.get("skill"))
    for name in (role, string(fields.get("description"))):
        words = set(split_at(TITLE_MARKS, name.lower()))
        follows_up = words & {"comments", "findings", "feedback"}
        if words & REVIEW_WORDS and not follows_up and not is_errand(name):
            return True
    return False


def starts_reviewer(call: Event) -> bool:
    """Whether a call starts a subagent as a reviewer, or gives one the gate's prompt."""
    is_named = call.name in ("Agent", "Task") and names_a_review(call.input)
    return is_named or REVIEW_REQUEST in call.prompt()


def reviews_in(events: Sequence[Event]) -> Iterator[Review]:
    """Yield each answer of the advisor, each finished reviewer, and each review in plain text."""
    calls: dict[str, int] = {}
    for index, event in enumerate(events):
        if event.kind == "call":
            calls[event.id] = index
        elif event.kind == "text" and is_written_review(event.text):
            yield Review("self", index, index, event.text)
        elif event.is_ending() and not event.failed:
            began = calls.get(event.id, index)
            if events[began].name == "advisor":
                yield Review("advisor", began, began, event.text)
            elif review := subagent_review(events[began], event, began, index):
                yield review


def subagent_review(call: Event, ending: Event, began: int, ended: int) -> Review | None:
    """Return the review that a subagent gave, if it gave a verdict or was started as a reviewer."""
    fields, answer = call.input, ending.text
    if ending.kind == "notice":
        # The notice names the subagent, even if it was launched long ago or by `SendMessage`.
        kind, _, title = tagged(ending.text, "summary").partition(" ")
        if kind != "Agent" and call.name not in SUBAGENT_TOOLS:
            return None
        fields, answer = {"description": title} | fields, tagged(ending.text, "result")
    elif call.name not in ("Agent", "Task") and not ending.is_forked:
        return None
    is_named = names_a_review(fields) or REVIEW_REQUEST in call.prompt()
    # One that was sent to do work may well mention the verdict that led to it.
    verdict = verdict_in(answer, is_named or not is_errand(string(fields.get("description"))))
    if verdict not in ("ship", "fix") and not is_named:
        return None
    if verdict in APPROVING_WORDS:
        verdict = "ship"
    return Review("subagent", began, ended, answer, verdict, call.prompt())


def only_reads(call: Event) -> bool:
    """Whether a call is known to change nothing."""
    if call.name in SHELL_TOOLS:
        return all(read_step(step).effect_on("/") == ONLY_READS for step in call.steps())
    if call.name in SUBAGENT_TOOLS:
        return names_a_review(call.input) or call.input.get("subagent_type") in ("Explore", "Plan")
    return call.name in READING_TOOLS or McpCall(call.name, call.input).only_reads


# ==================================================================================================
# session/history.py
# The end of a transcript: its events, its reviews, and where a pause lies among them.
# ==================================================================================================

def window_start(events: Sequence[Event], index: int) -> int:
    """Return the index of the earliest event that is within EVENTS_BEFORE of the given one."""
    counting = (earlier for earlier in reversed(range(index)) if events[earlier].counts)
    return next(itertools.islice(counting, EVENTS_BEFORE - 1, None), 0)


def timestamp(moment: float) -> str:
    """Write a time as the transcript does, so that the two compare as text."""
    seconds = time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(moment))
    return f"{seconds}.{int(moment % 1 * 1000):03}Z"


def events_around(path: str, offset: int) -> list[Event]:
    """Read the events from a little before a byte offset to the end of a transcript."""
    events: list[Event] = []
    earlier = 0
    for line, position in last_lines(path, MAX_TRANSCRIPT):
        found = events_in(line, position)
        events += reversed(found)
        if position < offset:
            earlier += len(found)
        # This is far enough back to see the launch of a reviewer that answers later.
        if earlier > 60 or position < offset - MAX_TEST_SEARCH:
            break
    return events[::-1]


class History:
    """A stretch of events, with the reviews among them and each call's ending."""

    def __init__(self, events: list[Event]) -> None:
        self.events = events
        self.calls = {event.id: event for event in events if event.kind == "call"}
        self.endings = {event.id: event for event in events if event.is_ending()}
        self.reviews = list(reviews_in(events))

    def index_of_pause(self, call_id: str, offset: int) -> int | None:
        """Return the index of a paused call or its denial, if the transcript has it yet."""
        own = [index for index, event in enumerate(self.events) if event.id == call_id]
        if own and call_id:
            return own[-1]
        for index, event in enumerate(self.events):
            if call_id and event.offset >= offset and event.denial().startswith(BLOCK_PREFIX):
                return index
        return None

    def index_at(self, call_id: str, offset: int, moment: float) -> int:
        """Return the index of the last event as of a call, a size of the file and a time.

        The time matters because a line that was queued just before can land after the offset.
        """
        if (index := self.index_of_pause(call_id, offset)) is not None:
            return index
        earliest, latest = timestamp(moment - MARKER_SECONDS), timestamp(moment)
        before = (event.offset < offset or earliest <= event.time < latest for event in self.events)
        return sum(before) - 1

    def quiet_start(self, end: int, call_id: str, disturbs: Callable[[Event], bool]) -> int:
        """Return where the stretch before a call starts in which no other call `disturbs`.

        It is empty if another call was paused there, since its reviews were then for that call.
        """
        start = window_start(self.events, end)
        for index in range(end, start - 1, -1):
            event = self.events[index]
            if event.id == call_id:
                continue
            if event.denial().startswith(BLOCK_PREFIX):
                return end + 1
            if (
                event.kind == "call"
                and took_effect(event, self.endings.get(event.id))
                and disturbs(event)
            ):
                return index
        return start

    def waiting_calls(self, index: int) -> list[Event]:
        """Return the calls that the gate had just sent for review, as of an event.

        They are those of the last message with such a denial, unless a gated call has run since.
        """
        waiting: list[Event] = []
        for event in self.events[window_start(self.events, index) : index]:
            call = self.calls.get(event.id)
            if call and event.denial().startswith((BLOCK_PREFIX, NO_REVIEW_PREFIX)):
                waiting.append(call)
            elif call and event.kind == "result" and not event.refused:
                is_retry = call.identity() in map(Event.identity, waiting)
                if is_retry or is_written_review(string(call.input.get("description"))):
                    waiting = []
        return [call for call in waiting if call.message == waiting[-1].message]

    def shares_message(self, call_id: str, other_id: str) -> bool:
        """Whether two different calls were sent in one message."""
        call, other = self.calls.get(call_id), self.calls.get(other_id)
        return bool(
            call and other and call is not other and call.message and call.message == other.message
        )

    def is_settled(self, call_id: str, start: int) -> bool:
        """Whether a call is on disk, with the results of all calls between an index and it."""
        answered = {event.id for event in self.events if event.kind == "result"}
        since = {event.id for event in self.events[start + 1 :] if event.kind == "call"}
        return call_id in self.calls and since <= {call_id, *answered}


# ==================================================================================================
# session/runs.py
# What a transcript shows was run in a repository, how it ended, and what was edited.
# ==================================================================================================

# Parsing a call is slow, so these pick out the lines of a transcript that are worth it.
TEST_HINTS = "test,check,spec,tox,nox,jest,mocha,unit,bats,prove,verify,npm t".split(",")
EDIT_HINTS = ("sed -i", "tee ", " >")
MAX_EDITS_SEARCHED = 100


class Run:
    """One step of a past call."""

    def __init__(
        self, step: Invocation, line: list[Invocation], result: Event | None, effect_since: int
    ) -> None:
        self.step = step
        self.line = line  # all the steps of that call
        self.result = result
        self.effect_since = effect_since  # the greatest effect on the code of what came after it

    def outcome(self) -> tuple[str, str]:
        """Return how the run ended, and the line of output that says so.

        The exit status decides where it is the run's own. A pipe or a later command hides it.
        """
        step, result = self.step, self.result
        if result is None or result.running:
            return UNFINISHED, ""
        operators = self.operators()
        has_succeeded = operators <= {"&&"} and not result.failed
        if has_succeeded and not step.scope.in_file:  # a task may ignore a failure
            return PASSED, ""
        # `gh pr checks --watch` prints many screens, of which the last one counts.
        output = result.text.rpartition("Refreshing checks")[2]
        said, summary = summary_in(output)
        is_filtered = any(other.program in ("grep", "head") for other in self.line)
        if is_filtered and summary.startswith(("PASS", "ok")):
            said, summary = HIDDEN, ""  # it speaks of one package, and the failures may be cut
        if said != FAILED:
            if is_forge_checks(step) and has_any(output, ("\tpending\t", "still pending")):
                return PENDING, ""
            if has_succeeded:
                return PASSED, ""
        before = set(self.line[: self.line.index(step)]) - set(step.with_callers())
        if result.failed and not operators and all(map(changes_only_paths, before)):
            return FAILED, summary if said == FAILED else ""
        return (said, summary) if is_test(step) or is_forge_checks(step) else (HIDDEN, "")

    def operators(self) -> set[str]:
        """Return the operators between the run and its line's exit status, at every level."""
        operators = set()
        for step in self.step.with_callers():
            caller = step.scope.caller
            later = self.line[self.line.index(step) :]
            *middle, last = [other.then for other in later if other.scope.caller is caller]
            stops_at_a_failure = caller and caller.program == "make"
            operators |= {then for then in middle if then != ";" or not stops_at_a_failure}
            operators |= {last} - {";"}
        return operators


def tool_effect(call: Event, result: Event | None) -> int:
    """Return the effect on code of a call that has no steps.

    A subagent is taken to edit, unless it reviews or explores.
    """
    has_steps = call.name in (*SHELL_TOOLS, *EDIT_TOOLS)
    if has_steps or only_reads(call) or McpCall(call.name, call.input).forge_post():
        return ONLY_READS
    if call.name not in ("Agent", "Task"):
        return MAY_EDIT
    is_asked_for_verdict = "verdict" in call.prompt().lower()
    return ONLY_READS if is_asked_for_verdict or (result and verdict_in(result.text)) else EDITS


def may_change(call: Event, root: str) -> bool:
    """Whether a call may have done more than read, run checks or write prose."""
    effects = [effect_on_code(step, root) for step in call.steps()]
    return max([tool_effect(call, None), *effects]) > ONLY_READS


def raw_command(line: bytes) -> str:
    """Return roughly the command in a line of a transcript, without parsing the line."""
    return decode(line.partition(b'"command":')[2][:4000].partition(b'"}')[0])


def may_hold_a_write(line: bytes) -> bool:
    """Whether a line of a transcript may hold a call that writes a file."""
    return b'Edit"' in line or b'"Write"' in line or has_any(raw_command(line), EDIT_HINTS)


def past_calls(
    path: str, own_call_id: str, is_wanted: Callable[[bytes], bool]
) -> Iterator[tuple[Event, Event | None]]:
    """Yield the calls that took effect, newest first, each with its result."""
    results: list[bytes] = []
    for line, _ in last_lines(path, MAX_TEST_SEARCH):
        if b'"tool_result"' in line:
            results = [line, *results[:40]]
        elif b'"tool_use"' in line and is_wanted(line):
            for call in reversed(events_in(line, 0)):
                later = (*events_in(result, 0) for result in results if encode(call.id) in result)
                result = next((event for event in later if event.id == call.id), None)
                if call.kind == "call" and call.id != own_call_id and took_effect(call, result):
                    yield call, result


def past_runs(path: str, own_call_id: str, root: str) -> Iterator[Run]:
    """Yield a repository's runs, newest first. Past its last edit, only tests are looked for."""
    effect = ONLY_READS

    def is_wanted(line: bytes) -> bool:
        return effect < EDITS or has_any(raw_command(line), TEST_HINTS)

    for call, result in past_calls(path, own_call_id, is_wanted):
        steps = call.steps(opens_files=True)
        for step in reversed(steps):
            if place_of(step) == root:
                yield Run(step, steps, result, effect)
            effect = max(effect, effect_on_code(step, root))
        effect = max(effect, tool_effect(call, result))


def edited_paths(path: str, own_call_id: str, root: str) -> set[str]:
    """Return the real paths of the files in a repository that the agent has lately written."""
    calls = past_calls(path, own_call_id, may_hold_a_write)
    steps = [*call.steps() for call, _ in itertools.islice(calls, MAX_EDITS_SEARCHED)]
    return {*read_step(step).written_under(root) for step in steps}


# ==================================================================================================
# brief/kinds.py
# A fact is one thing that the reviewer is shown. A warning is a fact to be fixed or accepted.
# ==================================================================================================

class FactKind:
    """One sentence of a denial, for all facts of this kind.

    It may list their subjects as {items} or {paths}, count them as {commits}, and hold {about}.
    """

    def __init__(self, sentence: str, renews_block: bool = True) -> None:
        self.sentence = sentence
        # Whether the call sends this thing, so that a new one needs a new review.
        self.renews_block = renews_block


class WarningKind(FactKind):
    def __init__(self, name: str, trouble: str, fix: str) -> None:
        super().__init__(trouble)
        self.name = name  # one of WARNING_NAMES
        self.fix = fix


class Fact:
    """One thing about a call. `detail` is never shown, but a new one makes a new fact."""

    def __init__(
        self, kind: FactKind, subject: str = "", about: str = "", detail: str = "", commit: str = ""
    ) -> None:
        self.kind = kind
        self.subject = subject  # a ref, a commit or a path; what an `Accept:` line names
        self.about = about  # what it shares with the others in its sentence
        self.commit = commit  # the short hash of the commit that it is about, if there is one
        self.key = digest(kind.sentence, subject, about, detail)


# These have no sentence of their own. The decision reads them.
FOUND = FactKind("found")
# A file on disk that goes out. The subject is its whole path.
CONTENT = FactKind("content", renews_block=False)
# What the newest commit holds, before or after the line has made it.
LAST_COMMIT_DIGEST = FactKind("parcel", renews_block=False)
# One for each commit whose changes the remote lacks, newest first, and one for what the line itself
# commits. `detail` is a digest of the changes alone, and `commit` the short hash, if it has one.
NEW_CODE = FactKind("new code", renews_block=False)
NEW_PROSE = FactKind("new prose", renews_block=False)
UNSHOWN = (FOUND, CONTENT, LAST_COMMIT_DIGEST, NEW_CODE, NEW_PROSE)

# Together, the commands of this kind print exactly what goes out.
SHOW_COMMAND = FactKind("See it: `{about}`", renews_block=False)


UNREAD = WarningKind("unread", "would go out UNREAD: {about}", "")
UNANSWERED = FactKind("{about}, so facts are missing: look for yourself.")


def unread(subject: str, cause: str, fix: str) -> Fact:
    """Make the warning for something that goes out unread. `fix` says how to make it readable."""
    return Fact(UNREAD, subject, f"{cause}. {fix}")


# ==================================================================================================
# brief/scratch.py
# Throwaway repositories, in which git answers without a real one's config, hooks or remotes.
# ==================================================================================================

SCRATCH_PREFIX = "advisor-gate-"
SCRATCH_SECONDS = 60  # far longer than any call lasts
# It prints four lines. In a repository with no commit it fails after the first two.
WHERE_QUESTION = (
    "rev-parse --git-common-dir --show-object-format HEAD --symbolic-full-name HEAD".split()
)


class Scratch:
    """A repository that reads the objects of a real one, and writes only its own.

    Use it in a `with` statement, which removes it and turns an OSError into NoAnswer.
    """

    def __init__(self, git: Git, real_folder: str) -> None:
        self.git = git
        self.folder = f"{temporary_folder()}/{SCRATCH_PREFIX}{posix.urandom(8).hex()}"
        place = git.run(real_folder, *WHERE_QUESTION)[0].splitlines()
        if len(place) < 2:
            raise NoAnswer
        common_folder, self.object_format, *_ = place
        common_folder = resolve(real_path(real_folder), common_folder)
        self.environment = GIT_ENVIRONMENT | {
            b"PATH": encode(getenv("PATH")),
            b"GIT_DIR": b".",
            b"GIT_OBJECT_DIRECTORY": encode(self.folder),
            b"GIT_ALTERNATE_OBJECT_DIRECTORIES": encode(f'"{common_folder}/objects"'),
            b"GIT_SHALLOW_FILE": encode(common_folder + "/shallow"),
            b"GIT_CONFIG_NOSYSTEM": b"1",
            b"GIT_ALLOW_PROTOCOL": b"file",
            b"GIT_REF_PARANOIA": b"1",  # so that the stand-in for a remote needs no objects
        }

    def __enter__(self) -> Scratch:
        return self

    def __exit__(self, _: object, error: object, __: object) -> None:
        remove_tree(self.folder)
        if isinstance(error, OSError):
            raise NoAnswer

    def make(self, refs: dict[str, str], head: str = "refs/heads/main", inner: str = "") -> None:
        """Create the repository with these refs, or a second one in its folder `inner`."""
        folder = self.folder + inner
        posix.mkdir(encode(folder), 0o700)
        posix.mkdir(encode(folder + "/refs"))
        if inner:
            posix.mkdir(encode(folder + "/objects"))
        if self.object_format != "sha1":
            config = "[core]repositoryformatversion=1\n[extensions]objectformat="
            write_text(folder + "/config", config + self.object_format)
        write_text(folder + "/HEAD", f"ref: {head}" if "/" in head else head)
        lines = [f"{commit} {ref}\n" for ref, commit in refs.items()]
        write_text(folder + "/packed-refs", "".join(lines))

    def begin(self, *args: str) -> None:
        self.git.begin(self.folder, *args, environment=self.environment)

    def run(self, *args: str, stdin: str = "") -> tuple[str, bool]:
        return self.git.run(self.folder, *args, stdin=stdin, environment=self.environment)


def remove_tree(path: str) -> None:
    """Remove a call's own scratch folder, which holds no symlinks. `shutil` is slow to load."""
    for inner in paths_in(path):
        remove_tree(inner)
    if is_folder(path):
        posix.rmdir(encode(path))
    elif file_status(path):
        posix.unlink(encode(path))


def sweep_scratch() -> None:
    """Remove the scratch folders that killed calls have left."""
    for path in paths_in(temporary_folder()):
        name = base_name(path)
        is_scratch = name.startswith(SCRATCH_PREFIX) and len(name) == len(SCRATCH_PREFIX) + 16
        if is_scratch and (status := file_status(path)):
            is_old = time.time() - status.st_mtime > SCRATCH_SECONDS
            if is_old and status.st_uid == posix.getuid():
                shutil.rmtree(path, ignore_errors=True)


# ==================================================================================================
# brief/sentences.py
# The sentence for each kind of fact and warning. hook/denials.py has the words around them.
# ==================================================================================================

# ---- Any call
CHANGED_PATHS = FactKind("It changes: {items}")
RESTART_ADVICE = FactKind(
    "Compare the service's start time with its config's, so that no forgotten edit goes live.",
    renews_block=False,
)

# ---- Where a push goes
DESTINATION = FactKind("To {about}: {items}.")
TAGS = FactKind("Tags to {about}, of which it may already have some: {items}.")
NO_DESTINATION = FactKind("git cannot say where this lands, so the facts below are a guess.")
NEW_PLACE = FactKind(
    "Nothing was fetched from that place, so the whole history counts as outgoing."
)
DEFAULT_BRANCH = FactKind("It lands on the DEFAULT branch: {items}.")
FORCES = FactKind("It FORCES the update of {items}.")
DELETES = FactKind("It DELETES {items} on the remote.")
NOTHING_OUTGOING = FactKind("The remote has all of it, as of the last fetch.", renews_block=False)
TAGGED = FactKind("Tagged: {items}", renews_block=False)
MAKES_TAG = FactKind("The same command first makes the tag {items}.")
GUESS = FactKind(
    "Earlier steps may change what goes out, so these facts are a guess: {items}",
    renews_block=False,
)
SKIPS_HOOKS = FactKind("It skips git's hooks in: {items}")

# ---- The commits that go out
OUTGOING = FactKind("Outgoing, as last fetched, {commits}: {items}")
REQUESTED = FactKind("The request holds {commits} against {about}: {items}")
IN_SUBMODULE = FactKind("The submodule {about} sends {commits} too: {items}")
COMMITS_FIRST = FactKind("The same command commits first.", renews_block=False)
LINE_COUNTS = FactKind("{about}", renews_block=False)
STATUS_WORDS = {"A": "added", "D": "deleted", "M": "changed"}
FILES = {
    status: FactKind(f"Files {word}: {{paths}}", renews_block=False)
    for status, word in STATUS_WORDS.items()
}
PENDING_FILES = {
    status: FactKind(f"Pending files {word}: {{paths}}") for status, word in STATUS_WORDS.items()
}

# ---- A branch and its base
CONFLICTS = FactKind("As last fetched, it CONFLICTS with {about} in: {paths}", renews_block=False)
MERGED = FactKind("As last fetched, the branch is already MERGED into {items}.", renews_block=False)
UPSTREAM_GONE = FactKind(
    "As last fetched, its upstream {items} is gone from the remote.", renews_block=False
)
OVERWRITES = FactKind("It overwrites {commits} on the remote{about}: {items}")
ERASES = WarningKind(
    "overwrite",
    "wrote commits that this erases from the remote",
    "Bring those commits in first, or leave the ref.",
)

# ---- Tests, checks and edits
LAST_TEST = FactKind("Tests: the last run was {items}{about}", renews_block=False)
NO_TEST = FactKind("Tests: no test command was seen for this repository.", renews_block=False)
TEST_IN_LINE = FactKind(
    "Tests: this command runs {items} itself, so there is no result yet.", renews_block=False
)
LEFT_OUT = FactKind(
    "You edited these, and the edits are NOT in this push: {paths}", renews_block=False
)
PENDING_CHECKS = FactKind(
    "When last seen, by {items}, a check was still pending.", renews_block=False
)
FAILING_CHECKS = WarningKind(
    "failing-ci",
    "showed that a check FAILED when it last ran",
    "Fix that, and look at the checks again before you merge.",
)
CANNOT_TELL = FactKind(
    "With no transcript, the gate cannot tell whether these have passed: {items}",
    renews_block=False,
)
REQUIRED_CHECK = WarningKind(
    "checks",
    "must pass after the last edit to code, and {about}",
    "Run it, with no pipe after it, until it passes.",
)

# ---- Posts
REPOSITORY = FactKind("Repository: {items}")
RECIPIENTS = FactKind("Recipients: {items}")
POSTED_FILE = FactKind("Text to be posted, from {items}")
ATTACHED = FactKind("It uploads: {paths}")
REPLACES_BODY = FactKind(
    "It REPLACES the whole body. Read the present one first, and keep what still holds."
)
CHECK_CLAIMS = FactKind("Check each claim in the text against the code.", renews_block=False)
UNPUSHED_COMMITS = FactKind(
    "It says that something is fixed or pushed, and the branch has unpushed commits.",
    renews_block=False,
)
MERGES = FactKind("As last seen, that branch or tag is at: {items}")
CHECKED_OUT = FactKind(
    "Checked out here, which may not be what it acts on: {items}", renews_block=False
)
POSTED_CREDENTIAL = WarningKind(
    "credential", "is a credential in the text to be posted", "Take it out."
)
POSTED_WORD = WarningKind("private", "is a private word in the text to be posted", "Take it out.")
BACKTICKS = WarningKind(
    "garbled",
    "in the text will be run by the shell, not posted",
    "Use single quotes, or a heredoc with a quoted delimiter.",
)
SECRET_VARIABLE = WarningKind(
    "credential",
    "will be replaced by its value in the posted text",
    "Put the text in single quotes.",
)
LITERAL_NAME = WarningKind(
    "garbled",
    "will be posted as that name, not as the file's text",
    "Use `--body-file`, or `-F body=@FILE`.",
)
LITERAL_NEWLINE = WarningKind(
    "garbled", "will be posted as `\\n`, not as a line break", "Use real line breaks."
)
UNPUSHED_FIX = WarningKind(
    "unpushed-fix",
    "says that something is fixed or pushed, but the branch has uncommitted edits",
    "Commit and push the fix first.",
)

# ---- Publishes and deploys
PACKAGE = FactKind("Package: {items}")
PACKED = FactKind("It packs: {paths}", renews_block=False)
SHIPPED = FactKind("It goes by what is checked out here: {items}")
UNCOMMITTED = FactKind("Uncommitted, and may be part of it: {paths}")
TARGET = FactKind("Its target: {items}")
WHICH_TARGET = FactKind(
    "Which project and environment does it reach? The line does not say, so check.",
    renews_block=False,
)

# ---- What the scan finds
CREDENTIAL = WarningKind("credential", "holds a credential ({about})", "Take it out.")
PRIVATE_WORD = WarningKind("private", "holds the private word {about}", "Take it out.")
SECRET_FILE = WarningKind("secret-file", "is named like a file of SECRETS", "Leave it out.")
CONFLICT = WarningKind("conflict", "holds conflict markers", "Resolve the conflict.")
LARGE = WarningKind("large-file", "is a new file of more than 10 MB", "Leave it out.")
STRAY = WarningKind(
    "stray",
    "looks like {about}, which nobody means to commit",
    "Untrack it, and have git ignore it.",
)

# ---- Discards
LOST = FactKind("It would lose: {items}")
LOST_UNKNOWN = FactKind("The gate cannot tell what would be lost: look before you retry.")
COPY_KEPT = FactKind("A copy will be kept for {about}.", renews_block=False)
HASHES_KEPT = FactKind(
    "Of commits and stashes it keeps only the hashes, and `git gc` may remove them at any time.",
    renews_block=False,
)
UNSAVED = WarningKind(
    "unsaved",
    "cannot be saved first: {about}",
    "Commit or move what must be kept, in a call of its own.",
)

# ---- The list of warnings
REWRITE = (
    "It is in commit {}, and a later commit will not take it out: "
    "rewrite that one first, in a call of its own."
)
MORE_WARNINGS = WarningKind("unread", "are not shown", "Fix the others to see them.")


# ==================================================================================================
# brief/changes.py
# What a commit does to each file, read from git's diffs or else from the files' contents.
# ==================================================================================================

MAX_PATCH = 8 << 20  # bytes of one diff; past that, the files are read one by one
MAX_READ_FILES = 10_000  # read one by one
MAX_READ_BYTES = 16 << 20
# This form opens no file, so neither a huge file nor a missing one can make it fail.
NAMES_FORM = ("--raw", "--no-abbrev", "-M100%")
# One line of context tells apart the same edit in two places.
PATCH_FORM = (*PATCH_OPTIONS, "--unified=1", "--raw", "--no-abbrev", "-M", "-l200")
MEDIA_ENDINGS = tuple(
    ".png .jpg .jpeg .gif .webp .ico .pdf .mp4 .mov .woff .woff2 .ttf .zip .gz .pyc".split()
)
MESSAGE = "commit-message"
REGULAR, EXECUTABLE, SYMLINK, SUBMODULE = "100644", "100755", "120000", "160000"
EMPTY_BLOBS = ("e69de29bb2d1", "473a0f4c3be8")  # how its hash starts, in SHA-1 and SHA-256


class Change:
    """One file in one commit, or on disk. A message is scanned as if it were a file."""

    def __init__(
        self, path: str, text: str, commit: str = "", status: str = "M", size: int = 0
    ) -> None:
        self.path = path
        self.text = text  # the lines that it adds
        self.commit = commit  # the short hash, or "" if it is not committed yet
        self.status = status  # git's letter: "A" added, "D" deleted, "R" renamed, "M" changed
        self.size = size  # of the whole file; 0 where the diff was enough
        self.mode = REGULAR
        self.blob = ""  # git's hash of the new content, if that is known
        self.old_blobs: list[str] = []  # of the content before: one for each parent that has it
        self.old_path = path
        self.hunks = ""  # its part of the diff
        self.is_unread = False

    @property
    def is_binary(self) -> bool:
        """Whether it holds a NUL, or is a file that was not opened."""
        return "\0" in self.text or (self.size > 0 and not self.text)

    @property
    def has_new_name(self) -> bool:
        return self.status == "A" or base_name(self.old_path) != base_name(self.path)

    def content(self) -> str:
        """Return a digest of the change, which committing it or rebasing it leaves the same."""
        if self.status == "D":
            return digest(self.path)
        if self.status == "M" and self.hunks:
            lines = [line for line in self.hunks.split("\n") if not line.startswith("@@")]
            return digest(self.path, self.mode, *lines)
        return digest(self.path, self.mode, self.blob or f"{self.size} {self.text}")


def changes_digest(changes: list[Change]) -> str:
    """Return a digest of a commit's changes. A move counts as a deletion and a new file."""
    moved = [digest(change.old_path) for change in changes if change.status == "R"]
    return digest(*sorted({*moved, *map(Change.content, changes)}))


def unquoted(path: str) -> str:
    """Undo git's quoting of a path with odd characters."""
    return unescape(path[1:-1]) if path.startswith('"') else path


def parse_diff(diff: str, commit: str = "") -> list[Change]:
    """Read one commit's diff, in PATCH_FORM or NAMES_FORM."""
    listing, *sections = diff.split("\ndiff --")
    hunks = {}
    for section in sections:
        header, start, rest = section.partition("\n@@")
        old_name, _, new_name = header.rpartition("\n--- ")[2].partition("\n+++ ")
        name = old_name if new_name == "/dev/null" else new_name
        hunks[unquoted(name.removesuffix("\t"))] = start + rest.rstrip("\n")
    changes = []
    for line in listing.split("\n"):
        if line.startswith(":"):
            # As in ":100644 100644 OLD NEW R90\told.py\tnew.py", with a colon for each parent.
            fields, *paths = line.split("\t")
            parents = fields.count(":")
            mode, *old_blobs, blob, status = fields.split()[parents:]
            change = Change(unquoted(paths[-1]), "", commit, status[0])
            change.mode = mode
            change.blob = blob if blob.strip("0") else ""
            change.old_blobs = [old for old in old_blobs if old.strip("0")]
            change.old_path = unquoted(paths[0])
            change.hunks = hunks.get(change.path, "")
            # A merge adds only the lines that none of its parents has.
            plus, rows = "+" * parents, change.hunks.split("\n")
            change.text = "\n".join([row[parents:] for row in rows if row.startswith(plus)])
            changes.append(change)
    return changes


def leading_folders(path: str, depth: int) -> str:
    """Cut a path after some of its folders: "a/b/c" at depth 1 is "a/"."""
    *_, rest = path.split("/", depth)
    return path.removesuffix(rest) if path.count("/") >= depth else path


def in_reading_order(changes: list[Change]) -> list[Change]:
    """Put small files first, and those of crowded folders last. Drop what is past the limit."""
    places = {
        change: [change.commit + leading_folders(change.path, depth) for depth in (1, 2)]
        for change in changes
    }
    crowds = Counter([*folders for folders in places.values()])

    def rank(change: Change) -> tuple[int, int]:
        return sum(crowds[folder] for folder in places[change]) // 200, change.size

    return sorted(changes, key=rank)[:MAX_READ_FILES]


def files_to_read(changes: list[Change]) -> list[Change]:
    """Mark as unread each change whose new content no diff has shown, and return those to read."""
    for change in changes:
        adds_nothing = change.blob in change.old_blobs or change.blob.startswith(EMPTY_BLOBS)
        is_shown = change.hunks or adds_nothing
        change.is_unread = not is_shown and change.status != "D" and change.mode != SUBMODULE
    return in_reading_order([change for change in changes if change.is_unread])


def within_limits(changes: list[Change]) -> Iterator[Change]:
    """Yield the changes whose files fit the limit on bytes. Media files are never read."""
    bytes_left = MAX_READ_BYTES
    for change in in_reading_order(changes):
        cost = change.size * (1 + len(change.old_blobs))
        if change.size <= LARGE_FILE and cost <= bytes_left and not is_media(change):
            bytes_left -= cost
            yield change


def is_media(change: Change) -> bool:
    return change.path.lower().endswith(MEDIA_ENDINGS)


def read_blobs(git: Git, folder: str, changes: list[Change]) -> None:
    """Fill in the size and the added lines of each change that git's diff has not shown."""
    files = files_to_read(changes)
    if not files:
        return
    try:
        # In a partial clone git stops at the first blob that it lacks. Here it goes on.
        with Scratch(git, folder) as scratch:
            scratch.make({})
            blobs = [change.blob for change in files]
            sizes = ask_of_blobs(scratch, "--batch-check={}%(objectname)\n%(objectsize)", blobs)
            for change in files:
                change.size = int(sizes.get(change.blob, "0").partition("\n")[0])
            files = list(within_limits(files))
            blobs = [*[change.blob, *change.old_blobs] for change in files]
            texts = ask_of_blobs(scratch, "--batch={}%(objectname)", blobs)
    except NoAnswer:
        return
    for change in files:
        if change.blob in texts:
            old_lines = {*texts.get(blob, "").split("\n") for blob in change.old_blobs}
            lines = texts[change.blob].split("\n")
            change.text = "\n".join([line for line in lines if line not in old_lines])
            change.is_unread = False


def ask_of_blobs(scratch: Scratch, option: str, blobs: list[str]) -> dict[str, str]:
    """Return what `git cat-file` prints of each blob, less those it lacks or has no time for.

    The option's `{}` is filled with a mark that starts each entry.
    """
    mark = base_name(scratch.folder)  # random, so no file holds it
    names = "\n".join(dict.fromkeys(blobs))
    output, is_whole = scratch.run("cat-file", "--buffer", option.format(mark), stdin=names)
    _, *entries = output.split(mark)
    if not is_whole:
        del entries[-1:]
    return {blob: rest for blob, _, rest in (entry.partition("\n") for entry in entries)}


def unread_files(changes: list[Change]) -> Iterator[Fact]:
    """Warn of the files that were not read, by their folders if they are many."""
    names = {
        change.path
        for change in changes
        # A large new file has a warning of its own.
        if change.is_unread
        and not is_media(change)
        and not (change.status == "A" and change.size > LARGE_FILE)
    }
    for depth in (2, 1):
        if len(names) > 3:
            names = {leading_folders(name, depth) for name in names}
    for name in sorted(names) if len(names) <= 6 else ["many files"]:
        yield unread(
            name,
            "it is past the limits on size and time, or git lacks its content",
            "Leave it out, or send less at a time.",
        )


# ==================================================================================================
# brief/repository.py
# A repository's refs, remotes and settings, with the refs that earlier steps will make.
# ==================================================================================================

REFS_QUESTION = ("for-each-ref", "--format=%(refname) %(objectname) %(symref)")
CLONE_QUESTION = ("log", "--walk-reflogs", "--format=%gs", "main-worktree/HEAD", "--")
# A fork's usual name → the usual names of the project that it was forked from.
FORKED_FROM = {"origin": "upstream", "fork": "upstream origin"}


class Repository:
    """What git said of a repository when it was asked."""

    def __init__(self, git: Git, folder: str, head: str, settings: list[tuple[str, str]]) -> None:
        self.git = git
        self.folder = folder
        self.head = head  # the full name of the current branch, or a hash if there is none
        self.settings = settings
        self.refs: dict[str, str] = {}  # a ref's full name → its hash
        self.symbolic_refs: dict[str, str] = {}  # a ref's full name → the ref that it points to
        self.url_options: list[str] = []  # each `-c` of the push that may send it elsewhere

    def add_ref(self, step: Invocation) -> None:
        """Make or delete the ref that a step will. git refuses a name that is taken."""
        options = step.git_options()
        first, new_branch = nth(options.operands), options.value(NEW_BRANCH_OPTIONS)
        if step.git_subcommand in ("tag", "branch"):
            folder = "refs/tags/" if step.git_subcommand == "tag" else "refs/heads/"
            if options.has("-d -D --delete"):
                for name in options.operands:
                    self.refs.pop(folder + name, None)
            elif folder + first not in self.refs or options.has("-f --force"):
                self.refs[folder + first] = self.commit(nth(options.operands, 1))
        elif starts_branch(step) and "refs/heads/" + new_branch not in self.refs:
            self.refs["refs/heads/" + new_branch] = self.commit(first)
            self.head = "refs/heads/" + new_branch
            if "refs/remotes/" + first in self.refs and not options.has("--no-track"):
                remote, _, upstream = first.partition("/")
                self.settings += [
                    (f"branch.{new_branch}.remote", remote),
                    (f"branch.{new_branch}.merge", "refs/heads/" + upstream),
                ]

    def commit(self, name: str) -> str:
        """Return the hash of a revision. An empty name means HEAD."""
        name = {"": self.head, "HEAD": self.head, "@": self.head, "-": "@{-1}"}.get(name, name)
        if known := self.refs.get(name) or self.refs.get("refs/heads/" + name):
            return known
        return self.git.ask(self.folder, "rev-parse", "--verify", "--end-of-options", name).strip()

    def branch(self) -> str:
        return self.head.removeprefix("refs/heads/")

    def upstream(self) -> tuple[str, str]:
        """Return the remote and the branch that HEAD follows, or two empty strings."""
        config, prefix = dict(self.settings), "branch." + self.branch()
        branch = config.get(prefix + ".merge", "").removeprefix("refs/heads/")
        return config.get(prefix + ".remote", ""), branch

    def usual_remote(self) -> str:
        """Return the remote that a bare `git push` goes to."""
        config = dict(self.settings)
        names = list(remote_urls(self.settings))
        return (
            config.get(f"branch.{self.branch()}.pushremote")
            or config.get("remote.pushdefault")
            or self.upstream()[0]
            or (names[0] if len(names) == 1 else "origin")
        )

    def remote_name(self, typed: str) -> str:
        """Return the remote that has this name or URL, or a name that has no tracking refs."""
        remotes = remote_urls(self.settings).items()
        return next((name for name, url in remotes if typed in (name, url)), "unnamed")

    def parent_remotes(self, remote: str) -> list[str]:
        """Return revisions for what the project that a remote was forked from has published."""
        names = FORKED_FROM.get(remote, "").split()
        return [f"--remotes={name}" for name in names if name in remote_urls(self.settings)]

    def push_urls(self, remote: str) -> list[str]:
        """Return the places that a push to a remote really goes to."""
        urls = [value for key, value in self.settings if key == f"remote.{remote}.url"]
        keys = [key for key, _ in self.settings]
        if urls and any(key.startswith("url.") or key.endswith(".pushurl") for key in keys):
            question = (*self.url_options, "remote", "get-url", "--push", "--all", "--", remote)
            return self.git.lines(self.folder, *question)
        return urls

    def default_branches(self, remote: str) -> list[str]:
        """Return the remote's default branch, or the usual names where it is not known."""
        prefix = f"refs/remotes/{remote}/"
        target = self.symbolic_refs.get(prefix + "HEAD")
        return [target.removeprefix(prefix)] if target else ["main", "master"]

    def base(self, remote: str, named: Sequence[str] = ()) -> str:
        """Return the tracking branch of the named or the default branch, such as origin/main."""
        names = [f"{remote}/{name}" for name in named or self.default_branches(remote)]
        return nth([name for name in names if "refs/remotes/" + name in self.refs])

    def has_moved(self, remote: str) -> bool:
        """Whether a remote's tracking refs came from another place than a push would go to.

        git records where they came from only for the last fetch and for the clone.
        """
        urls, fetch_urls = self.push_urls(remote), remote_urls(self.settings)
        if any(is_empty_repository(resolve(project_root(self.folder), url)) for url in urls):
            return True
        if repository_name(fetch_urls[remote]) not in map(repository_name, urls):
            return True
        sources = []
        for line in last_fetch(self.folder).split("\n"):
            branch, _, url = line.partition("\tbranch '")[2].partition("' of ")
            if f"refs/remotes/{remote}/{branch}" in self.refs:
                sources.append(url)
        if not sources:
            reflog, _ = self.git.run(self.folder, *CLONE_QUESTION)
            sources = f"\n{reflog}".partition("\nclone: from ")[2].splitlines()[:1]
        known = set(map(place_name, [*urls, *fetch_urls.values()]))
        return bool(sources) and known.isdisjoint(map(place_name, sources))


def read_repository(git: Git, folder: str, typed_settings: list[tuple[str, str]]) -> Repository:
    """Ask git about the repository in a folder. `typed_settings` come from `git -c`."""
    for question in (WHERE_QUESTION, REFS_QUESTION, CONFIG_QUESTION):
        git.begin(folder, *question)
    if not last_fetch(folder):  # then `has_moved` will ask
        git.begin(folder, *CLONE_QUESTION)
    *_, head_hash, head_name = git.lines(folder, *WHERE_QUESTION)
    head = head_hash if head_name == "HEAD" else head_name
    git.ask(folder, *CONFIG_QUESTION)  # without the config, a push would be foreseen wrongly
    repository = Repository(git, folder, head, git.settings(folder) + typed_settings)
    for key, value in typed_settings:
        if key.startswith(("url.", "remote.")):
            repository.url_options += ["-c", f"{key}={value}"]
    for line in git.lines(folder, *REFS_QUESTION):
        ref, commit, target = line.split(" ")
        if target:
            repository.symbolic_refs[ref] = target
        else:
            repository.refs[ref] = commit
    return repository


def shared_git_folder(folder: str) -> str:
    """Return the .git folder that all worktrees of a repository share."""
    return real_path(git_folder(folder)).partition("/worktrees/")[0]


def last_fetch(folder: str) -> str:
    """Return the text of FETCH_HEAD, which git keeps as a file whatever its format for refs."""
    own = read_text(git_folder(folder) + "/FETCH_HEAD")
    return own or read_text(shared_git_folder(folder) + "/FETCH_HEAD")


def is_empty_repository(folder: str) -> bool:
    """Whether a folder is a bare repository with no objects: it has only `info` and `pack`."""
    folders = paths_in(folder + "/objects")
    return bool(folders) and not any(map(paths_in, folders))


def remote_urls(settings: list[tuple[str, str]]) -> dict[str, str]:
    """Return the URL of each remote, by its name."""
    return {
        key.removeprefix("remote.").removesuffix(".url"): url
        for key, url in settings
        if matches("remote.*.url", key)
    }


def place_name(url: str) -> str:
    """Return the end of an address, which is the same by ssh and https, or a path's last name."""
    names = split_at("/:@", url.lower().rstrip("/").removesuffix(".git"))
    is_remote = ":" in url and not url.startswith("file:")
    return "/".join(names[-3:] if is_remote else names[-1:])


# ==================================================================================================
# brief/saving.py
# Copy work aside before a command discards it. Each call gets a folder of plain files.
# ==================================================================================================

MAX_SAVED_BYTES = 200_000_000  # for one call
MAX_SAVED_FILES = 5000
MAX_KEPT_BYTES = 2_000_000_000  # of all copies together
KEPT_DAYS = 14
SAVE_SECONDS = 2.0
NOTED_HASHES = {
    "Branches": ("log", "--ignore-missing", "--no-walk", "--format=%H %D", "HEAD", "--branches"),
    "Stashes": (*STASH_LOG, "--format=%H %gd %gs"),
    "Staged versions": ("diff", "--cached", "--raw", "--no-abbrev", "--no-renames"),
}


def saved_root() -> str:
    """Return the folder that holds all saved copies."""
    return config_folder() + "/advisor-gate/saved"


def saved_folders() -> list[tuple[float, str]]:
    """List the time and the path of each folder of saved copies, newest first."""
    folders = [
        (status.st_mtime, folder)
        for folder in paths_in(saved_root())
        if base_name(folder)[:8].isdecimal() and (status := file_status(folder))
    ]
    return sorted(folders, reverse=True)


def at_stake(call: Discard) -> list[str]:
    """List the paths that a command would or may lose."""
    paths = call.lost_files + call.at_risk
    return paths + call.nearby if call.is_unsure else paths


class Selection:
    """The files that one call's copy will hold, within the limits, and the lines of its notes."""

    def __init__(self, discards: list[Discard]) -> None:
        # git lists the work in another checkout, so its folder is not copied whole.
        self.seen = {*(call.checkouts + call.build_output) for call in discards}
        self.files: list[str] = []
        self.notes = ["Commit: " + line for call in discards for line in call.lost_commits]
        self.bytes_left = MAX_SAVED_BYTES

    def add(self, paths: list[str]) -> list[Fact]:
        """Take the files at and under these paths. Return a warning for each that does not fit."""
        warnings: list[Fact] = []
        # A tracked folder may have been replaced by a symlink.
        folders = {folder for folder in set(map(parent, paths)) if real_path(folder) == folder}
        queue = [path for path in paths if parent(path) in folders and UNKNOWN not in path]
        for path in queue:
            if path in self.seen or is_cache(base_name(path)):
                continue
            self.seen.add(path)
            if len(self.files) >= MAX_SAVED_FILES or len(self.seen) > 4 * MAX_SAVED_FILES:
                reason = f"more than {MAX_SAVED_FILES:,} files are at stake there"
                return [*warnings, Fact(UNSAVED, os.path.commonpath(paths), reason)]
            try:
                status = os.lstat(path)
                if stat.S_ISDIR(status.st_mode):
                    names = sorted(os.listdir(path))
                    if "CACHEDIR.TAG" not in names and "pyvenv.cfg" not in names:
                        queue += [f"{path}/{name}" for name in names]
                elif stat.S_ISLNK(status.st_mode):
                    self.notes.append(f"Symlink: {path} -> {os.readlink(path)}")
                elif status.st_size > self.bytes_left:
                    reason = f"the copy would pass its limit of {MAX_SAVED_BYTES // 10**6} MB"
                    warnings.append(Fact(UNSAVED, path, reason))
                elif stat.S_ISREG(status.st_mode):
                    self.files.append(path)
                    self.bytes_left -= status.st_size
            except FileNotFoundError, NotADirectoryError:
                pass  # it was deleted, or the line has yet to write it
            except OSError as error:
                warnings.append(Fact(UNSAVED, path, str(error.strerror)))
        return warnings


def make_call_folder(call_id: str) -> str:
    """Make a folder that no other call has, moving on by a second where the name is taken."""
    os.makedirs(saved_root(), 0o700, exist_ok=True, parent_mode=0o700)
    safe_id = "".join(char for char in call_id if char in ALPHANUMERICS + "_-")[:100]
    moment = time.time()
    while True:
        folder = saved_root() + time.strftime("/%Y%m%d-%H%M%S-", time.localtime(moment)) + safe_id
        try:
            os.mkdir(folder, 0o700)
            return folder
        except FileExistsError:
            moment += 1


def copy_file(path: str, folder: str, earlier: list[str]) -> None:
    """Copy one file into a call's folder, or link it to its last copy if that is the same.

    `earlier` holds the `files` folders of earlier calls, newest first.
    """
    copy = f"{folder}/files{path}"
    os.makedirs(parent(copy), 0o700, exist_ok=True, parent_mode=0o700)
    try:
        last = next(filter(is_file, (files + path for files in earlier)))
        if filecmp.cmp(last, path, shallow=False):
            os.link(last, copy)
            return
    except StopIteration, OSError:
        pass  # there is no such copy, or the file system has no hard links
    # A copy gets its name only once it is whole.
    partial = folder + "/partial"
    try:
        with open(open_private(partial), "wb") as target, open(path, "rb") as source:
            while chunk := source.read(1 << 20):
                target.write(chunk)
            if is_runnable_file(path):
                os.chmod(target.fileno(), 0o700)
        os.rename(partial, copy)
    except OSError:
        os.unlink(partial)
        raise


def noted_hashes(git: Git, root: str) -> Iterator[str]:
    """Yield the lines that lead back to a checkout's branches, stashes and staged versions."""
    for question in NOTED_HASHES.values():
        git.begin(root, *question)
    for title, question in NOTED_HASHES.items():
        if lines := git.lines(root, *question):
            yield "\n".join([f"\n{title} in {root}:", *lines])


def write_copies(selection: Selection, folder: str) -> list[str]:
    """Fill a call's folder with the selected files and the notes. Return each failure's cause."""
    deadline = time.monotonic() + SAVE_SECONDS
    earlier = [f"{other}/files" for _, other in saved_folders()[:20]]
    hide_from_git(folder)
    failures = []
    for path in selection.files:
        try:
            if time.monotonic() > deadline:
                raise TimeoutError(0, "it took too long")
            copy_file(path, folder, earlier)
        except OSError as error:
            failures.append(str(error.strerror))
            selection.notes.append(f"Not saved: {path} ({error.strerror})")
    write_text(folder + "/notes.txt", "\n".join(dict.fromkeys(selection.notes)) + "\n")
    return failures


def remove_old_copies() -> None:
    """Remove the copies that have expired."""
    for saved_at, folder in saved_folders():
        if time.time() - saved_at > KEPT_DAYS * 86_400:
            shutil.rmtree(folder, ignore_errors=True)


def remove_excess_copies() -> None:
    """Remove the oldest copies, until the rest are within the total size."""
    inodes, total = set(), 0
    for _, folder in saved_folders():
        for inner, _, names in os.walk(folder):
            for name in names:
                status = file_status(f"{inner}/{name}")
                if status and status.st_ino not in inodes:  # hard links count once
                    inodes.add(status.st_ino)
                    total += status.st_size
        if total > MAX_KEPT_BYTES:
            shutil.rmtree(folder, ignore_errors=True)


def save_work(findings: list[Finding], call_id: str) -> list[Fact]:
    """Make the copies for a call that is about to run. Return the warnings for what is missing."""
    discards = [call for call in findings if isinstance(call, Discard) and call.checkouts]
    if not discards:
        return []
    selection = Selection(discards)
    warnings = [*selection.add(at_stake(call)) for call in discards]
    for fact in warnings + selection.add(sorted({*call.nearby for call in discards})):
        selection.notes.append(f"Not saved: {fact.subject} ({fact.about})")
    roots = list(dict.fromkeys([*call.checkouts for call in discards]))
    failures = []
    try:
        for root in roots:
            selection.notes += noted_hashes(discards[0].git, root)
    except NoAnswer:
        failures.append("git did not list its hashes")
    remove_old_copies()
    try:
        failures += write_copies(selection, make_call_folder(call_id))
    except OSError as error:
        failures.append(str(error.strerror))
    remove_excess_copies()
    # A retry may fail on other files, so the subject is the checkout.
    return warnings + [Fact(UNSAVED, roots[0], f"saving failed ({why})") for why in failures[:1]]


# ==================================================================================================
# brief/layout.py
# Lays out facts and warnings as the lines of a denial.
# ==================================================================================================

WARNING_PREFIX = "WARNING:"
MAX_WARNINGS = 12  # shown and to be accepted; one more stands for the rest
CROWD = 6  # a folder with more files than this may be folded into one item
MAX_FOLD_DEPTH = 4


def warnings_among(facts: list[Fact]) -> list[Fact]:
    """Return one warning for each subject and kind, credentials first, with its oldest commit."""
    distinct = {
        (fact.kind, fact.subject): fact for fact in facts if isinstance(fact.kind, WarningKind)
    }
    warnings = sorted(
        distinct.values(), key=lambda fact: fact.kind not in (CREDENTIAL, POSTED_CREDENTIAL)
    )
    if len(warnings) > MAX_WARNINGS:
        warnings[MAX_WARNINGS:] = [
            Fact(MORE_WARNINGS, counted(len(warnings) - MAX_WARNINGS, "more warning"))
        ]
    return warnings


def shown_subject(warning: Fact) -> str:
    """Return a warning's subject as the denial prints it, and as an `Accept:` line names it."""
    return quote(warning.subject, 200)


def warning_line(warning: Fact) -> str:
    """Write a warning as its subject, what is wrong with it, and how to fix that."""
    assert isinstance(warning.kind, WarningKind)
    fix = REWRITE.format(warning.commit) if warning.commit else warning.kind.fix
    trouble = warning.kind.sentence.format(about=warning.about).removesuffix(".")
    return f"{WARNING_PREFIX} {shown_subject(warning)} {trouble}. {fix}".rstrip()


def path_listing(paths: list[str], width: int) -> str:
    """List as many paths as fit, and count the files left over.

    Crowded folders become one item each, deep ones first, and the largest leads the list.
    """
    counts = Counter(paths)
    for depth in range(MAX_FOLD_DEPTH, 0, -1):
        if len('", "'.join(counts)) > width:
            folders = [leading_folders(path, depth) for path in paths]
            sizes = Counter(folders)
            counts = Counter(
                f"{folder} ({sizes[folder]} files)" if sizes[folder] > CROWD else path
                for folder, path in zip(folders, paths)
            )
    items = [shortened_path(item, min(width, 72)) for item, _ in counts.most_common(width)]
    return listing(items, width, sorted(counts.values(), reverse=True))


def brief(opening: list[str], facts: list[Fact], closing: list[str], size: int) -> str:
    """Write a sentence for each kind of fact, in order. To keep to the size, list fewer items."""
    groups: dict[tuple[FactKind, str], dict[str, None]] = {}
    for fact in facts:
        if not isinstance(fact.kind, WarningKind) and fact.kind not in UNSHOWN:
            groups.setdefault((fact.kind, fact.about), {})[fact.subject] = None
    for width in (500, 250, 160, 110, 80, 60):
        lines = [
            fact_line(kind, about, list(subjects), width)
            for (kind, about), subjects in groups.items()
        ]
        text = "\n".join([*opening, *lines[:40], *closing])
        if len(text) < size:
            break
    return text


def fact_line(kind: FactKind, about: str, subjects: list[str], width: int) -> str:
    """Fill in a kind's sentence, with as many of its subjects as fit the width."""
    lister = path_listing if "{paths}" in kind.sentence else listing
    items = lister(subjects, width)
    return kind.sentence.format(
        about=about, items=items, paths=items, commits=counted(len(subjects), "commit")
    )


# ==================================================================================================
# brief/outgoing.py
# A gated call with the steps that come before it, and which of those the gate can see past.
# ==================================================================================================

# After these git subcommands, the gate still knows what a push sends.
FORESEEN_BEFORE_PUSH = """add commit push archive bundle format-patch gc hash-object rm mv restore
    clean apply""".split()
# With these, a commit's message or its parent is not the one that the line shows.
HIDDEN_COMMIT_OPTIONS = """--amend -C --reuse-message -c --reedit-message --fixup --squash -e
    --edit""".split()
REDIRECTING_SETTINGS = ("push.", "remote.", "branch.", "url.", "alias.", "include.")


class OutgoingCall:
    """A gated call, the repository that it acts in, and the earlier steps that concern it."""

    def __init__(self, step: Invocation, judge: Judge) -> None:
        self.step = step
        self.walker = judge.walker
        self.private = judge.config_for(step).private
        self.git = git_for(step, judge.walker)
        self.folder = step.folder
        if step.program == "gh":  # as in `gh repo create --source`
            self.folder = resolve(step.folder, tool_options(step).value("--source"))
        self.root = project_root(self.folder)
        self.known_repository: Repository | None = None
        # `line` holds all the earlier steps, and `earlier` only those that concern the repository.
        self.line = without_duplicates(earlier_steps(step, judge.walker).records)
        self.earlier = EarlierSteps(list(filter(self.concerns, self.line)))
        self.commits = self.earlier.doing("commit")

    def concerns(self, record: StepRecord) -> bool:
        """Whether an earlier step may change this repository."""
        if record.action != "fetch" and record.effect_on(self.root) == ONLY_READS:
            return False
        if record.step.folder == self.step.folder:
            return True
        theirs = shared_git_folder(record.step.folder)
        makes_it = record.action in ("init", "clone") and not is_folder(self.folder)
        return theirs == shared_git_folder(self.step.folder) or UNKNOWN in theirs or makes_it

    def repository(self) -> Repository:
        """Return the repository as the call will find it. Raises NoAnswer."""
        if not self.known_repository:
            self.known_repository = read_repository(self.git, self.folder, self.step.git_settings)
            for record in self.earlier.records:
                self.known_repository.add_ref(record.step)
        return self.known_repository

    def unforeseen(self, remote: str, forces: bool) -> list[Invocation]:
        """Return the earlier steps whose effect on what goes out shows only once they have run."""
        steps: list[Invocation] = []
        is_before_commit = False
        for record in reversed(self.line):
            is_before_commit |= record.step in self.commits
            hides_commit = is_before_commit and not self.may_precede_commit(record)
            if hides_commit or not self.may_precede_push(record, remote, forces):
                steps.insert(0, record.step)
        if self.commits and names_ancestor(self.step):
            steps += self.commits
        # Steps too far back to be read matter where the line commits.
        too_far = self.walker.invocations[: self.walker.positions.get(self.step, 0)][:-MAX_STEPS]
        steps += [step for step in too_far if self.commits or step.git_subcommand == "commit"][:1]
        return [step for step in steps if step.scope.caller not in steps]

    def may_precede_commit(self, record: StepRecord) -> bool:
        """Whether a step leaves what a later commit takes just as git shows it now."""
        step, options = record.step, record.step.git_options()
        if record.written_under(self.root) or (record.written and not step.outputs):
            return False
        if record.effect == ONLY_READS or record.action == "push" or self.makes_ref(record):
            return True
        if record.action not in ("add", "commit"):
            return False
        root, own_root = real_path(project_root(step.folder)), real_path(self.root)
        if root != own_root:  # another worktree shares its refs, and a submodule is among its files
            return record not in self.earlier.records and not is_inside(root, own_root)
        if record.action == "add":
            return True
        message = self.message_of(step)
        is_hidden = any(options.has(name, abbreviated=True) for name in HIDDEN_COMMIT_OPTIONS)
        return bool(message) and UNKNOWN not in message and not is_hidden

    def may_precede_push(self, record: StepRecord, remote: str, forces: bool) -> bool:
        """Whether git can say now what a push will send after this step."""
        action, options = record.action, record.step.git_options()
        if not action or record not in self.earlier.records or self.makes_ref(record):
            return True
        if action in ("fetch", "pull"):
            return not forces and self.is_from_upstream(record.step, remote)
        if action == "checkout":
            return "--" in record.step.args[:-1]  # it restores files
        if action == "clone":
            return is_folder(self.folder)  # else the push is from the new clone
        if action == "config":
            return not has_any(" ".join(options.operands).lower(), REDIRECTING_SETTINGS)
        return record.effect == ONLY_READS or action in FORESEEN_BEFORE_PUSH

    def makes_ref(self, record: StepRecord) -> bool:
        """Whether a step only makes a tag or a new branch, in a way that the line spells out."""
        step, options = record.step, record.step.git_options()
        if self.commits and names_ancestor(step):
            return False
        if record.action == "tag":
            return UNKNOWN not in self.message_of(step)
        if record.action == "branch":
            return all(name in ("-q", "--no-track") for name, _ in options.given)
        if starts_branch(step) and options.operands:
            # It moves HEAD to another commit. If it fails, a push of HEAD sends the old one.
            is_named = options.value(NEW_BRANCH_OPTIONS) in self.step.args
            is_sure = is_named or EarlierSteps(self.line).surely_ran(step)
            return is_sure and not names_ancestor(self.step)
        return starts_branch(step)

    def message_of(self, step: Invocation) -> str:
        """Return the message of a commit or a tag, with UNKNOWN for what cannot be read now."""
        files, options = self.walker.files, step.git_options()
        texts = options.values("-m --message --trailer")
        if step.program == "committer":
            texts = options.operands[:1]
        for name in options.values("-F --file"):
            text = step.stdin if name == "-" else files.read(resolve(step.folder, name))
            texts.append(text or SOME_OUTPUT)
        message = "\n".join(texts)
        for placeholder, path in files.quoted.items():
            if placeholder in message:
                message = message.replace(placeholder, files.read(path) or SOME_OUTPUT)
        return message

    def is_from_upstream(self, step: Invocation, remote: str) -> bool:
        """Whether a fetch or a pull brings in only what the push's destination already has."""
        source, *branches = step.git_options().operands or [""]
        try:
            repository = self.repository()
        except NoAnswer:
            return not branches
        own_remote, own_branch = repository.upstream()
        is_own_branch = branches in ([], [own_branch or repository.branch()], ["HEAD"])
        moves_no_branch = step.git_subcommand == "fetch" and ":" not in "".join(branches)
        return (is_own_branch or moves_no_branch) and (source or own_remote or remote) == remote


def without_duplicates(records: list[StepRecord]) -> list[StepRecord]:
    """Drop each git alias, whose expansion follows it, and the steps inside `committer`."""
    callers = {record.step.scope.caller for record in records}
    return [
        record
        for record in records
        if not (record.step in callers and record.action and record.effect == MAY_EDIT)
        and all(caller.program != "committer" for caller in record.step.with_callers()[1:])
    ]


def names_ancestor(step: Invocation) -> bool:
    """Whether a git command names a commit such as HEAD~1, which a new commit shifts."""
    return has_any("".join(step.git_options().operands), "~^")


def can_be_split(step: Invocation, call: Invocation) -> bool:
    """Whether the agent can run a step apart from a call: not within one script, task or alias."""
    in_one_script = call.scope.chain and step.scope.chain[:1] == call.scope.chain[:1]
    return not call.host and not in_one_script


def step_name(step: Invocation) -> str:
    """Return a step's short name, such as "git merge". A bare redirect is ">"."""
    return f"{step.program} {step.git_subcommand}".strip() or ">"


# ==================================================================================================
# brief/discard_facts.py
# What a denial says of a command that may throw away work.
# ==================================================================================================

def discard_facts(call: Finding) -> Iterator[Fact]:
    """Say what would be lost, that a copy will be kept, and what cannot be saved. Write nothing."""
    assert isinstance(call, Discard)
    action = " ".join(call.action)
    for name in dict.fromkeys(call.lost_files + call.lost_commits):
        yield Fact(LOST, name.removeprefix(call.root + "/") if call.root else name)
    if call.is_unsure:
        yield Fact(LOST_UNKNOWN)
    if call.step.host:
        yield Fact(UNSAVED, action, "it runs on another host")
    elif UNKNOWN in call.folder and not call.checkouts:
        yield Fact(UNSAVED, action, "its folder is not known until it runs")
    elif call.is_unlisted:
        yield Fact(UNSAVED, call.root or action, "git could not list the work at stake")
    elif call.checkouts:
        yield Fact(COPY_KEPT, about=f"{KEPT_DAYS} days in {saved_root()}")
        if call.lost_commits:
            yield Fact(HASHES_KEPT)
    yield from Selection([call]).add(at_stake(call))


# ==================================================================================================
# brief/pending.py
# What the line's own `git add` and `git commit` steps will commit.
# ==================================================================================================

type Files = dict[str, Status]  # by their paths from the repository's root

MAX_HASHED = 1000  # files on disk; past that, the digest differs from the finished commit's


def pending_files(outgoing: OutgoingCall) -> tuple[Files, Files]:
    """Return the files that the line commits as they are staged, and those that it takes from disk.

    With two commits, one file can be among both. Raises NoAnswer.
    """
    git = outgoing.git
    tracked = git.statuses(outgoing.folder, "-uno")
    index = {path: status for path, status in tracked.items() if status.index != " "}
    added: Files = {}  # what replaces the index's versions, as the line goes on
    staged: Files = {}
    on_disk: Files = {}
    for step in outgoing.earlier.doing("add", "commit"):
        options = step.git_options()
        if step.git_subcommand != "commit":  # `committer` adds its files too
            added |= named_files(git, step)
            # One missing path fails the whole `add`, and what was staged is committed instead.
            paths = [resolve(step.folder, name) for name in options.operands]
            if step.then != "&&" and not all(map(file_status, paths)):
                staged |= index
        elif options.has(
            "-a --all -p --patch --interactive --pathspec-from-file", abbreviated=True
        ):
            added = tracked | added
        elif options.operands:
            named = named_files(git, step)
            named = {path: named[path] for path in named if path in tracked or path in added}
            added |= named
            on_disk |= named
            if not options.has("-i --include"):
                continue
        if step in outgoing.commits:
            staged |= {path: index[path] for path in index if path not in added}
            on_disk |= added
    # Where the disk has what the index has, the index is quicker to read.
    staged |= {path: status for path, status in on_disk.items() if status.tree == " "}
    return staged, {path: status for path, status in on_disk.items() if status.tree != " "}


def named_files(git: Git, step: Invocation) -> Files:
    """Return the status of the changed files in a step's paths."""
    options = step.git_options()
    switches = ["--ignored"] if options.has("-f --force", abbreviated=True) else []
    if step.git_subcommand != "commit" and options.has("-u --update"):
        switches = ["-uno"]
    try:
        return git.statuses(step.folder, *switches, paths=options.operands)
    except NoAnswer:  # they may be too many, so have each new folder listed as one
        return git.statuses(step.folder, "-unormal", *switches, paths=options.operands)


def diff_changes(git: Git, root: str, files: Files, against: str) -> list[Change]:
    """Return a change for each file: from `git diff`, or else with only its name and status."""
    tracked = {path for path, status in files.items() if status.index not in "?!"}
    output, is_whole = "", False
    if tracked:
        diff = (*git.without_filters(root), "diff", against)
        output, is_whole = git.run(root, *diff, *PATCH_FORM, "--", limit=MAX_PATCH)
        if not is_whole:
            output, is_whole = git.run(root, *diff, *NAMES_FORM, "--")
    changes = [
        change for change in parse_diff(output if is_whole else "") if change.path in tracked
    ]
    shown = tracked & {*(change.path, change.old_path) for change in changes}
    for path, status in files.items():
        if path not in shown:
            letter = "A" if status.index in "A?!" else "M"
            is_deleted = "D" in (status.index, status.tree)
            changes.append(Change(path, "", status="D" if is_deleted else letter))
    return changes


def pending_changes(git: Git, root: str, staged: Files, on_disk: Files) -> list[Change]:
    """Return the changes to the pending files, with their contents."""
    from_index = diff_changes(git, root, staged, "--cached")
    read_blobs(git, root, from_index)
    from_disk = diff_changes(git, root, on_disk, "HEAD")
    read_from_disk(git, root, from_disk)
    return from_index + from_disk


def read_from_disk(git: Git, root: str, changes: list[Change]) -> None:
    """Fill in the size, the mode, the text and the blob of the changes that need their files."""
    files = [change for change in files_to_read(changes) if inspect_file(root, change)]
    for change in within_limits(files):
        change.text = read_text(f"{root}/{change.path}", change.size)
        change.is_unread = change.size > 3 and not change.text  # a BOM alone reads as empty
    hashed = [
        change
        for change in changes
        if change.status != "D" and not (change.status == "M" and change.hunks)
        if is_file(f"{root}/{change.path}") and change.size <= MAX_PATCH
    ][:MAX_HASHED]
    if hashed:
        paths = "\n".join(change.path.replace("\n", " ") for change in hashed)
        question = (*git.without_filters(root), "hash-object", "--stdin-paths")
        for change, blob in zip(hashed, git.run(root, *question, stdin=paths)[0].split()):
            change.blob = blob
    # git commits only a pointer to a file in LFS, so its size does no harm.
    if large := {change.path: change for change in files if change.is_unread}:
        output, _ = git.run(root, "check-attr", "-z", "--stdin", "filter", stdin="\0".join(large))
        fields = output.split("\0")
        for path, value in zip(fields[::3], fields[2::3]):
            if value == "lfs":
                large[path].size, large[path].is_unread = 0, False


def inspect_file(root: str, change: Change) -> bool:
    """Fill in a change's size and mode from the disk. Return whether it is a file to be read."""
    path = f"{root}/{change.path}"
    try:
        change.text = decode(posix.readlink(encode(path)))
        change.mode, change.is_unread = SYMLINK, False
    except OSError:  # it is no link
        if file_status(path + "/.git"):
            change.mode, change.is_unread = SUBMODULE, False
        elif is_file(path):
            change.size = file_size(path)
            if is_runnable_file(path):
                change.mode = EXECUTABLE
            return True
    return False


def typed_messages(outgoing: OutgoingCall) -> Iterator[Change]:
    """Yield the messages of the commits and tags that the line makes, with their other words."""
    for action, name in (("commit", MESSAGE), ("tag", "tag-message")):
        for step in outgoing.earlier.doing(action):
            yield Change(name, "\n".join([*step.args, outgoing.message_of(step)]))


# ==================================================================================================
# brief/pushes.py
# What a push does: git's own answer, from a dry run between two scratch repositories.
# ==================================================================================================

# All that the dry run is given of the command and the config. None of it names a program or place.
PUSH_SWITCHES = "--all --mirror --tags --follow-tags --no-follow-tags --prune --delete".split()
PUSH_SPELLINGS = {
    "-d": "--delete",
    "--branches": "--all",
    "-f --force --force-with-lease --mirror": "--force",
}
# Each setting is named by its section and its last word, as in remote.origin.push.
PUSH_SETTINGS = """push.default push.followtags push.autosetupremote remote.pushdefault remote.push
    remote.fetch remote.mirror branch.remote branch.pushremote branch.merge""".split()


class Update:
    """What a push does to one ref of the remote."""

    def __init__(self, ref: str, old: str, new: str, forced: bool, is_default: bool) -> None:
        self.ref = ref
        self.name = ref.removeprefix("refs/heads/").removeprefix("refs/tags/")
        self.old = old  # "" where the ref is new, or was never fetched
        self.new = new  # "" for a deletion
        self.forced = forced
        self.is_default = is_default
        self.is_change = old != new or not new


class Push:
    """What a call sends. With no updates, git could not say, and the tips are a guess."""

    def __init__(self, tips: list[str], published: list[str], paths: Sequence[str] = ()) -> None:
        self.tips = tips  # the revisions that go out, with their ancestors
        self.published = published  # revisions that the destination's readers can see already
        self.paths = paths  # if there are any, only these go out
        self.updates: list[Update] = []
        self.remote = ""  # the remote whose tracking refs describe the destination, if one does
        self.may_send_more = False  # whether it may send commits that the tips do not reach
        self.unforeseen: list[Invocation] = []  # the earlier steps that keep git from saying


def push_switches(options: Options) -> list[str]:
    """Return the switches of `git push` that decide which refs it changes, in one spelling."""
    spellings = {switch: switch for switch in PUSH_SWITCHES} | PUSH_SPELLINGS
    return [switch for names, switch in spellings.items() if options.has(names, abbreviated=True)]


def refspecs_of(step: Invocation) -> list[str]:
    """Return the refspecs of `git push`. Any other command has none."""
    return step.git_options().operands[1:] if step.git_subcommand == "push" else []


def is_forced(step: Invocation, ref: str = "") -> bool:
    """Whether the words of `git push` force this ref, or any ref if none is given.

    That counts even where no force is needed as of the last fetch: the remote may have moved on.
    """
    names = [spec[1:].rpartition(":")[2] for spec in refspecs_of(step) if spec.startswith("+")]
    if step.git_subcommand == "push" and "--force" in push_switches(step.git_options()):
        return True
    return any(
        not ref or ref.endswith(name) or name in ("HEAD", "@") or "*" in name for name in names
    )


def deleted_names(step: Invocation) -> list[str]:
    """Return the refs that the words of `git push` delete."""
    specs = [spec.lstrip("+") for spec in refspecs_of(step)]
    if "--delete" in push_switches(step.git_options()):
        return specs
    return [spec[1:] for spec in specs if spec.startswith(":") and spec != ":"]


def typed_remote(step: Invocation, repository: Repository) -> str:
    """Return the name or the URL that a push is given, or else the remote that git would pick."""
    options = step.git_options()
    return nth(options.operands) or options.value("--repo") or repository.usual_remote()


def dry_run(
    step: Invocation, repository: Repository, remote: str, remote_refs: dict[str, str]
) -> tuple[str, bool]:
    """Try the push from a copy of the repository's refs to a stand-in for the remote.

    Return git's report, and whether git would accept the push.
    """
    # So that git can say which ref a deletion means, even one that was never fetched.
    for name in deleted_names(step):
        folder = "refs/tags/" if "refs/tags/" + name in repository.refs else "refs/heads/"
        ref = name if name.startswith("refs/") else folder + name
        remote_refs = {ref: repository.commit("HEAD")} | remote_refs
    question = ["-c", f"remote.{remote}.url=remote"]
    for key, value in repository.settings:
        words = key.split(".")
        if "=" not in key and f"{words[0]}.{words[-1]}" in PUSH_SETTINGS:
            question += ["-c", f"{key}={value}"]
    question += ["push", "--dry-run", "--porcelain", *push_switches(step.git_options())]
    question += ["--", remote, *refspecs_of(step)]
    with Scratch(repository.git, repository.folder) as scratch:
        scratch.make(repository.refs, repository.head)
        scratch.make(remote_refs, repository.head, "/remote")
        scratch.begin(*question)
        # Most pushes need this for the scan, and compiling it takes as long as git does here.
        re.compile(ISSUED_TOKEN)
        return scratch.run(*question)


def asked_push(outgoing: OutgoingCall) -> Push:
    """Ask git what `git push` will do. Raises NoAnswer."""
    step, repository = outgoing.step, outgoing.repository()
    typed = typed_remote(step, repository)
    if UNKNOWN in typed:
        raise NoAnswer
    remote = repository.remote_name(typed)
    push = Push([], repository.parent_remotes(remote))
    remote_refs = {}
    if remote in remote_urls(repository.settings) and not repository.has_moved(remote):
        push.remote = remote
        push.published.insert(0, f"--remotes={remote}")
        prefix = f"refs/remotes/{remote}/"
        remote_refs = {
            ref.replace(prefix, "refs/heads/"): commit
            for ref, commit in repository.refs.items()
            if ref.startswith(prefix)
        }
    output, succeeded = dry_run(step, repository, remote, remote_refs)
    for line in output.split("\n"):
        if line.count("\t") == 2:
            flag, refspec, _ = line.split("\t")
            source, _, ref = refspec.rpartition(":")
            new = "" if source in ("", "(delete)") else repository.commit(source)
            forced = flag == "+" or is_forced(step, ref)
            is_default = ref.removeprefix("refs/heads/") in repository.default_branches(remote)
            push.updates.append(Update(ref, remote_refs.get(ref, ""), new, forced, is_default))
    # git refuses a bare push of a branch with no upstream. That is no failure to answer.
    lacks_upstream = not (
        refspecs_of(step) or push_switches(step.git_options()) or repository.upstream()[0]
    )
    if not (push.updates or succeeded or lacks_upstream):
        raise NoAnswer
    if not outgoing.earlier.steps:  # then a ref that is up to date stays so
        push.updates = [update for update in push.updates if update.is_change] or push.updates
    push.tips = [update.new for update in push.updates if update.new]
    return push


def guessed_push(outgoing: OutgoingCall) -> Push:
    """Work out what a call sends from its words alone."""
    step, options = outgoing.step, outgoing.step.git_options()
    if step.git_subcommand == "subtree":
        folder = resolve(outgoing.root, options.value("-P --prefix"))
        return Push(["HEAD"], ["--remotes=" + nth(options.operands, 1)], [folder])
    if step.program == "gh" and "--push" in step.args:  # to a repository that it creates
        return Push(["HEAD"], [])
    # Where it names a remote, the refs of the others prove nothing.
    remote = nth(options.operands) if step.git_subcommand == "push" else ""
    published = [f"--remotes={remote}" if remote and UNKNOWN not in remote else "--remotes"]
    specs = refspecs_of(step)
    if specs and len(specs) == len(deleted_names(step)):
        return Push([], published)
    return Push(["HEAD", *(spec.lstrip("+").partition(":")[0] for spec in specs)], published)


def planned_push(outgoing: OutgoingCall) -> Push:
    """Return what a call sends: by git's answer where it is `git push`, else by a guess."""
    step, git = outgoing.step, outgoing.git
    push = guess = guessed_push(outgoing)
    try:
        if step.git_subcommand == "push":
            push = asked_push(outgoing)
            remote = push.remote
        else:
            remote = outgoing.repository().usual_remote()
            if step.program != "gh" and not guess.paths:  # such a tool may push any branch
                others = git.commits(outgoing.folder, "--branches", "--not", "HEAD", "--remotes")
                guess.may_send_more = bool(others)
    except NoAnswer:
        remote = ""
        has_no_commit = git.run(outgoing.folder, *REFS_QUESTION) == ("", True)
        guess.may_send_more = bool(guess.tips) and not has_no_commit
    forces = is_forced(step) or any(update.forced for update in push.updates)
    guess.unforeseen = outgoing.unforeseen(remote, forces) if push.tips or guess.tips else []
    return push if push.updates and not guess.unforeseen else guess


# ==================================================================================================
# brief/secrets.py
# Scans what goes out for credentials, private words, secret files, conflicts and large files.
# ==================================================================================================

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


# ==================================================================================================
# brief/branches.py
# How a branch stands to its base, and what a push takes off the remote, as of the last fetch.
# ==================================================================================================

OWN_SETTINGS = "user.name user.email author.name author.email".split()


def base_facts(repository: Repository, base: str, tip: str, pushed: str) -> Iterator[Fact]:
    """Say whether a branch is merged into its base, or conflicts with it.

    `pushed` is the branch's commit on the remote, if it has one.
    """
    git, folder = repository.git, repository.folder
    remote, upstream = repository.upstream()
    lacks_upstream = remote and f"refs/remotes/{remote}/{upstream}" not in repository.refs
    # A clone of one branch never has tracking refs for the others, so only git can tell.
    question = ("for-each-ref", "--format=%(upstream:track)", repository.head)
    if lacks_upstream and tip == repository.commit("HEAD") and "gone" in git.ask(folder, *question):
        yield Fact(UPSTREAM_GONE, f"{remote}/{upstream}")
        pushed = tip
    start = repository.refs["refs/remotes/" + base]
    merge = ("merge-tree", "--write-tree", "--name-only", "--no-messages", start)
    questions: list[tuple[str, ...]] = [(*merge, tip)]
    if pushed:
        questions += [(*merge, pushed), ("rev-parse", start + "^{tree}")]
    # In a scratch repository the merge writes nothing here, and runs no merge driver.
    with Scratch(git, folder) as scratch:
        scratch.make({})
        for arguments in questions:
            scratch.begin(*arguments)
        merged, *trees = [scratch.run(*arguments)[0].splitlines() for arguments in questions]
    if any(trees) and trees[0] == trees[1] and has_own_work(repository, start, pushed):
        yield Fact(MERGED, base)
    for path in merged[1:]:
        yield Fact(CONFLICTS, unquoted(path), quote(base))


def has_own_work(repository: Repository, base: str, commit: str) -> bool:
    """Whether the current branch had changed anything by this commit."""
    git, folder = repository.git, repository.folder
    reflog = git.lines(folder, "log", "--walk-reflogs", "--format=%H %gs", repository.head, "--")
    first_commit, _, how_made = nth(reflog, -1).partition(" ")
    # A branch that was checked out from the remote began earlier than its reflog.
    if not first_commit or how_made.endswith("/" + repository.branch()):
        first_commit = "" if git.commits(folder, commit, "--not", base) else commit + "^"
    span = f"{first_commit or base}...{commit}"
    return bool(git.ask(folder, "diff", "--raw", "--no-renames", span, "--"))


def erased_rows(outgoing: OutgoingCall, push: Push, base: str) -> Iterator[str]:
    """Yield a row for each commit that a push takes off the remote.

    A row holds a mark ("=" if the push brings a copy), the author, and the commit.
    """
    git, folder = outgoing.git, outgoing.folder
    form = "--format=%m\t%aE\t%aN\t%h %s"
    log = ("log", form, "--ignore-missing", "--abbrev=8", f"--max-count={MAX_COMMITS}")
    going = ["HEAD", *(update.name for update in push.updates if not update.new)]
    kept = [*(f"--exclude={push.remote}/{name}" for name in going), *push.published]
    for update in push.updates:
        if update.old and not update.new and lost_commits(git, folder, update.old, kept):
            yield from git.lines(folder, *log, update.old, "--not", *kept, "--")
        elif update.old and update.new and update.forced:
            elsewhere = outgoing.repository().parent_remotes(push.remote)
            if base and not update.is_default:
                elsewhere.append(base)
            span = ("--left-only", "--cherry-mark", f"{update.old}...{update.new}")
            yield from git.lines(folder, *log, *span, "--not", *elsewhere, "--")


def erased_facts(outgoing: OutgoingCall, push: Push, base: str) -> Iterator[Fact]:
    """List the commits that a push takes off the remote, and warn of other people's."""
    # People keep their name when they commit under another address.
    own = [value for key, value in outgoing.git.settings(outgoing.folder) if key in OWN_SETTINGS]
    own += map(getenv, ("GIT_AUTHOR_NAME", "GIT_AUTHOR_EMAIL"))
    own_names = {name.lower() for name in own if name}
    for row in erased_rows(outgoing, push, base):
        mark, email, author, commit = row.split("\t", 3)
        if mark == "=":  # it lives on, rebased
            yield Fact(OVERWRITES, commit, ", and keeps the changes")
            continue
        yield Fact(OVERWRITES, commit)
        if own_names.isdisjoint((email.lower(), author.lower())):
            yield Fact(ERASES, author or email)


# ==================================================================================================
# brief/commit_log.py
# The commits that a push sends, read from `git log` so that a failure loses only its own part.
# ==================================================================================================

# No line of a diff starts with a NUL, and the space keeps a message from ending its line with one.
COMMIT_FORMAT = "--format=%n%x00%H%x00%at %ct %P%x00%B %x00"


class Commit:
    """One commit, as `git log` prints it in COMMIT_FORMAT."""

    def __init__(self, header: str, message: str, changes: list[Change]) -> None:
        # The dates are in seconds since 1970. A rebase keeps the first, and renews the second.
        self.authored, self.committed, *self.parents = header.split()
        self.message = message
        self.changes = changes


class Log:
    """Reads the commits that the tips of a push reach. Commits go by their full hashes."""

    def __init__(self, git: Git, folder: str, push: Push) -> None:
        self.git = git
        self.folder = folder
        self.push = push
        self.commits: dict[str, Commit] = {}  # all that have been read
        self.has_all_diffs = True

    def question(self, *options: str, since: Sequence[str] = ()) -> list[str]:
        """Return the arguments for `git log`, which takes its revisions from its input."""
        usual = ("--full-history", "--ignore-missing", f"--max-count={MAX_COMMITS}", "--stdin")
        # `--max-count` would cancel a `--no-walk` that came before it.
        return ["log", *usual, *options, "--not", *since, "--", *self.push.paths]

    def subjects(self, since: list[str]) -> dict[str, str]:
        """Return the subject of each commit that `since` lacks, newest first. Raises NoAnswer."""
        tips = revisions(self.push.tips)
        # `read_new` will ask this next, so both run at once.
        self.git.begin(self.folder, *self.new_question(), stdin=tips, limit=MAX_PATCH)
        lines = self.git.lines(
            self.folder, *self.question("--format=%H %s", since=since), stdin=tips
        )
        return dict(line.split(" ", 1) for line in lines)

    def new_question(self) -> list[str]:
        """Return the arguments that print the unpublished commits, with their diffs."""
        return self.question(COMMIT_FORMAT, "--cc", *PATCH_FORM, since=self.push.published)

    def read(self, question: list[str], names: Iterable[str], limit: int) -> bool:
        """Take in each commit that git prints in full. Return whether it printed all."""
        stdin = revisions(names)
        if not stdin:
            return True
        output, is_whole = self.git.run(self.folder, *question, stdin=stdin, limit=limit)
        _, *entries = output.split("\n\0")
        for entry in entries if is_whole else entries[:-1]:
            name, header, message, diff = entry.split("\0", 3)
            self.commits[name] = Commit(header, message, parse_diff(diff, name[:8]))
        return is_whole

    def read_named(self, names: Iterable[str]) -> None:
        """Read these commits: with their diffs until one has failed, and then only their names."""
        if self.has_all_diffs:
            question = self.question(COMMIT_FORMAT, "--no-walk", "--cc", *PATCH_FORM)
            self.has_all_diffs = self.read(question, names - self.commits.keys(), MAX_PATCH)
        question = self.question(COMMIT_FORMAT, "--no-walk", "-c", *NAMES_FORM)
        self.read(question, names - self.commits.keys(), MAX_ANSWER)

    def read_new(self) -> list[str]:
        """Read the commits that are not published yet, and return them, newest first.

        Call it first. One that git could not print is returned, but is not among `commits`.
        """
        self.has_all_diffs = self.read(self.new_question(), self.push.tips, MAX_PATCH)
        names = list(self.commits if self.has_all_diffs else self.subjects(self.push.published))
        self.read_named(names)
        read_blobs(self.git, self.folder, self.changes(names))
        return names

    def changes(self, names: Iterable[str]) -> list[Change]:
        """Return the changes of those of these commits that have been read."""
        return [*self.commits[name].changes for name in names if name in self.commits]

    def published_digests(self, new: list[Commit]) -> set[str]:
        """Return the digests of the published commits of which new ones may be rewritten copies."""
        dates = {commit.authored for commit in new}
        # Commits that were never rewritten, on top of the remote's, need no further question.
        updates = self.push.updates
        only_extends = updates and all(update.old and not update.forced for update in updates)
        are_fresh = only_extends and all(commit.authored == commit.committed for commit in new)
        if are_fresh or not dates or not self.push.published:
            return set()
        question = self.question("--format=%H %at", f"--max-age={min(dates)}", *self.push.published)
        excluded = "".join("^" + line for line in revisions(self.push.tips).splitlines(True))
        output, _ = self.git.run(self.folder, *question, stdin=excluded)
        rows = (line.partition(" ") for line in output.split("\n"))
        names = [name for name, _, authored in rows if authored in dates]
        self.read_named(names)
        return {changes_digest(self.changes([name])) for name in names}


def revisions(names: Iterable[str]) -> str:
    """Return revisions as git's `--stdin` takes them, less any that are unknown or options."""
    usable = [name for name in names if name and UNKNOWN not in name and not name.startswith("-")]
    return "".join(name + "\n" for name in dict.fromkeys(usable))


# ==================================================================================================
# brief/strays.py
# Warns of new files that nobody means to commit, such as caches, logs and screenshots.
# ==================================================================================================

# In the next two expressions, each group's name says what a stray looks like.
# This one matches a path as far as the outermost folder that makes it a stray.
STRAY_FOLDER = r"""(?x)
    (?:[^/]*/)*?
    (?: (?P<a_cache> __pycache__ | htmlcov | DerivedData
          | \.(?: (?:pytest_|mypy_|ruff_|parcel-)?cache | turbo | next | nuxt | gradle | svelte-kit
                | astro | tox | nyc_output | ipynb_checkpoints | build ) )
      | (?P<a_folder_of_dependencies>
            node_modules | bower_components | \.?venv | site-packages | \.terraform )
      | (?P<local_tool_state>
            xcuserdata | \.idea | \.wrangler | \.playwright-mcp | playwright-report | ~ )
    ) /
    # Code has folders with the next names too, so they count only for data outside the sources.
  | (?! (?:.*/)? (?:src|docs|templates)/ )
    (?= (?:.*/)? (?!package|tsconfig) [^/]*
        \.(?i:jsonl?|txt|csv|db|sqlite3?|bin|dat|pkl|out|log|html|xml|info|png|gz) $ )
    # In a monorepo, the folder after one of these is a package, whatever its name.
    (?: (?:(?:packages|apps|libs|crates|modules|services)/)*+ [^/]*/ )*?
    (?P<temporary_data> \.?tmp | temp | cache | logs | coverage | test-results ) /"""
# This one matches a whole path, in lower case.
STRAY_FILE = r"""(?x)
    (?P<a_cache> .* (?: \.(?:py[co]|ds_store|eslintcache|tsbuildinfo|coverage) | thumbs\.db ) )
  | (?! (?:.*/)? (?:tests?|__tests__|specs?|e2e)/ )             # no test's input
    (?! .* (?:example|sample|template|dist|defaults) [^/]* $ )  # and no template
    (?: (?P<a_backup> .* (?: \.(?:bak|backup|orig|rej|old|new|swp|tmp|pending-snap) | ~ ) )
      | (?! (?:.*/)? (?:dockerfile|containerfile|docker-compose) [^/]* $ )  # as in Dockerfile.db
        (?: (?P<a_log_or_runtime_state> .* (?: \.(?:log|pid|db-wal|db-shm|bun-build) | nohup\.out ))
          | (?P<local_settings> .* (?: \.local (?:\.(?:json|md|ya?ml|toml))? | local\.properties ) )
          | (?P<a_local_database> .* \.(?:db|sqlite3?) )
          | (?P<a_compiled_program> .* \.(?:exe|o|class) )
          # A lock that is hidden, or in a hidden folder, pins no versions.
          | (?P<a_process_lock> (?:.*/)? (?=\.) (?:[^/]*/)? [^/]* \.lock )
          | (?P<a_screenshot>  # at the root, and not one of the project's own pictures
              (?! .* (?:logo|icon|banner|cover|social|demo|diagram|architecture|og[-_.]|share) )
              [^/]* \.(?:png|jpe?g) )
        )
    )"""
# Loading `re` takes milliseconds. A source file with none of these signs fits neither expression.
SOURCE_ENDINGS = "py js jsx mjs ts tsx go rs rb java kt swift c h cpp cs php sh css md".split()
STRAY_SIGNS = """/. ~ .local __pycache__ htmlcov deriveddata node_modules bower_components venv
    site-packages xcuserdata playwright-report""".split()
FIXTURE_FOLDERS = "fixtures __fixtures__ fixture testdata test-data test_data snapshots".split()
LFS_POINTER = "version https://git-lfs"
PROGRAM_STARTS = ("\x7fELF", "\udccf\udcfa\udced\udcfe")  # Linux and macOS


def stray_place(change: Change) -> tuple[str, str]:
    """Return the folder or the file to warn of, and what it looks like ("" if it is no stray)."""
    path = change.path
    if change.text.startswith(LFS_POINTER) or set(path.split("/")).intersection(FIXTURE_FOLDERS):
        return "", ""
    is_source = ending_of(path) in SOURCE_ENDINGS and change.mode != SUBMODULE
    if is_source and not has_any("/" + path.lower(), STRAY_SIGNS):
        return "", ""
    if folder := re.match(STRAY_FOLDER, path):
        return folder[0], group_words(folder)
    if change.mode == SUBMODULE:
        return path, "an embedded repository"
    is_runnable = change.is_binary and not change.is_unread and change.mode == EXECUTABLE
    if change.text.startswith(PROGRAM_STARTS) or (is_runnable and not ending_of(path)):
        path += ".exe"  # it is judged as if its name said so
    file = re.fullmatch(STRAY_FILE, path.lower())
    return change.path, group_words(file) if file else ""


def ending_of(path: str) -> str:
    """Return a file's extension in lower case, without its dot."""
    return nth(base_name(path).lower().split(".")[1:], -1)


def place_and_ending(path: str) -> tuple[str, str]:
    """Return the folder and the extension by which a file is compared with tracked ones."""
    folder = re.match(STRAY_FOLDER, path)
    return folder[0] if folder else parent(path), ending_of(path)


def stray_warnings(changes: list[Change], git: Git, root: str, before: str) -> Iterator[Fact]:
    """Warn of the strays that some changes add, which are listed newest first.

    A kind of file that the commit `before` has in the same place is meant, and so is a picture
    that a file refers to.
    """
    newest = {change.path: change.status for change in reversed(changes)}
    added = [change for change in changes if change.status == "A" and newest[change.path] != "D"]
    if ".gitmodules" in newest:
        added = [change for change in added if change.mode != SUBMODULE]
    strays = {change.path: found for change in added if (found := stray_place(change))[1]}
    if not strays:
        return
    pictures = {path for path, (_, kind) in strays.items() if kind == "a screenshot"}
    texts = [change.text for change in changes]
    texts.append(lines_holding(pictures, git, root, before.split()))
    tracked = git.run(root, "ls-tree", "-r", "-z", "--name-only", before)[0].split("\0")
    endings = tuple({"." + ending_of(path) for path in strays})
    usual = {place_and_ending(path) for path in tracked if path.lower().endswith(endings)}
    groups: dict[str, dict[str, str]] = {}  # the strays of one folder share a warning
    for path, (place, kind) in strays.items():
        is_in_use = path in pictures and any(path in text for text in texts)
        if not is_in_use and place_and_ending(path) not in usual:
            folder = place.rpartition("/")[0] + "/" if "/" in place else place
            groups.setdefault(folder, {})[place] = kind
    for folder, kinds in groups.items():
        first, *others = kinds
        yield Fact(STRAY, folder if others else first, kinds[first], " ".join(kinds))


# ==================================================================================================
# brief/uploads.py
# Reads and scans the files that a publish or a post sends from the disk, archives included.
# ==================================================================================================

MAX_UPLOAD = 8 << 20  # bytes that are read for one call, once unpacked
CLOSED_ARCHIVES = tuple(".7z .rar .xz .bz2 .zst .dmg .deb .rpm".split())
# These programs, and these subcommands of any, put nothing new into what goes out.
UPKEEP_PROGRAMS = ("rm", "mkdir", "chmod")
UPKEEP_SUBCOMMANDS = "version ci install login whoami view config".split()
# Why a file was not read, and how to make it readable.
MISSING = "not found. Make what is missing in an earlier call"
TOO_LARGE = f"past the limit of {MAX_UPLOAD >> 20} MB for one call. Send less at a time"
CLOSED = "that the gate cannot open. Send plain files, or an intact zip or tar archive"


def matching_paths(folder: str, pattern: str) -> list[str]:
    """Return the paths that a word names, as it is or as a shell glob."""
    path = resolve(folder, pattern)
    if UNKNOWN in path:
        return []
    return [path] if is_file(path) else sorted(glob.glob(resolve(glob.escape(folder), pattern)))


def may_write(record: StepRecord, path: str) -> bool:
    """Tell whether a step may put new content into a file, or anywhere under a folder."""
    step = record.step
    if step.program in UPKEEP_PROGRAMS or nth(step.args) in UPKEEP_SUBCOMMANDS:
        return False
    for name in record.written:
        # A login for the registry and a log are often written just before a publish.
        if reaches(name, path) or (is_inside(name, path) and not name.endswith((".npmrc", ".log"))):
            return True
    if record.action not in ("", "archive") and not is_folder(path):
        return False  # git leaves a post's own file alone
    compiles = step.program == "tsc" and not step.scope.caller and "--noEmit" not in step.args
    return compiles or (record.effect >= MAY_EDIT and not is_check(step))


def unseen_writes(
    outgoing: OutgoingCall, path: str, subject: str, is_text: bool = False
) -> Iterator[Fact]:
    """Warn if the line may give a file or a folder content that the gate cannot see now.

    With `is_text`, a redirect or `tee` does not count: the line itself shows what those write.
    """
    writers: list[Invocation] = []
    for record in outgoing.line:
        step = record.step
        is_followed = path in step.outputs or (step.program == "tee" and record.written_under(path))
        if is_text and is_followed:
            writers.clear()
        elif may_write(record, real_path(path)):
            writers.append(step)
    if is_text:  # the walk keeps only the last text of each file
        later = outgoing.walker.starting_with(outgoing.step)
        writers += [step for step in later if path in step.outputs]
    for step in writers[:1]:
        cause = f"{quote(step.scope.conceal(shown_command(step)))} on the same line may write it"
        yield unread(subject, cause, "Run that step and the one that sends in separate calls")


def unpacked(name: str, file: io.Reader[bytes]) -> Iterator[tuple[str, bytes]]:
    """Yield the name and the content of a file, or of each file in it if it is an archive.

    Raises OverflowError for one that is too large, and another error if it cannot be opened.
    """
    data = file.read(MAX_UPLOAD + 1)
    stream = io.BytesIO(data)
    if len(data) > MAX_UPLOAD:
        raise OverflowError
    if name.lower().endswith(CLOSED_ARCHIVES):
        raise ValueError
    if data.startswith(b"\x1f\x8b"):
        yield from unpacked(name, gzip.open(stream))
    elif data.startswith(b"PK\3\4"):
        archive = zipfile.ZipFile(stream)
        for member in archive.namelist():
            yield from unpacked(f"{name}/{member}", archive.open(member))
    elif data.startswith(b"ustar", 257):
        tar = tarfile.open(fileobj=stream)
        for entry in tar:
            if entry.isfile() and (content := tar.extractfile(entry)):
                yield from unpacked(f"{name}/{entry.name}", content)
    else:
        yield name, data


def upload_warnings(outgoing: OutgoingCall, paths: Iterable[str]) -> Iterator[Fact]:
    """Scan files on disk. The small ones come first, so that a large one crowds out none."""
    changes: list[Change] = []
    skipped: dict[str, list[str]] = defaultdict(list)  # the names of the unread files, by cause
    bytes_left = MAX_UPLOAD
    for path in sorted(paths, key=file_size):
        name = path.removeprefix(outgoing.folder + "/")
        contents = []
        if outgoing.step.host or not is_file(path):
            skipped[MISSING].append(name)
        elif not name.lower().endswith(MEDIA_ENDINGS) or name.lower().endswith((".zip", ".gz")):
            try:
                if file_size(path) > bytes_left:
                    raise OverflowError
                with open(path, "rb") as file:
                    for member, data in unpacked(name, file):
                        bytes_left -= len(data) + 200  # so that their number has a limit too
                        if bytes_left < 0:
                            raise OverflowError
                        contents.append(Change(member, decode(data), status="A"))
            except OverflowError:
                skipped[TOO_LARGE].append(name)
            except Exception:  # each format's library has errors of its own
                skipped[CLOSED].append(name)
        changes += contents or [Change(name, "", status="A")]  # its name is judged in any case
    yield from scan_changes(changes, outgoing)
    for change in changes:
        if change.path.endswith("settings.local.json"):  # it records commands, tokens and all
            yield Fact(SECRET_FILE, change.path)
    for cause, names in skipped.items():
        yield unread(names[-1], f"{counted(len(names), 'file')} {cause}", "Or check it yourself")


# ==================================================================================================
# brief/show_commands.py
# The commands with which a reviewer prints what goes out. They write nothing.
# ==================================================================================================

MAX_SHOWN_WORDS = 250  # characters, for one list of paths or revisions
EDITS_FORM = "{git} diff-index -p -M HEAD {words}"  # `git diff HEAD` may rewrite the index
PRINT_NEW = " {words} | xargs -0 -n1 {git} diff --no-index -- /dev/null || true"
# For untracked and ignored files, by the letter of their status.
NEW_FILE_FORMS = {
    "?": "{git} ls-files -oz --exclude-standard" + PRINT_NEW,
    "!": "{git} ls-files -oz" + PRINT_NEW,
}


def first_showable(outgoing: OutgoingCall, *choices: list[str]) -> str:
    """Return, quoted for the shell, the first list of words that a denial can show unchanged."""
    for words in choices:
        text = " ".join(map(shell_quote, words))
        if (
            text == masked_line(outgoing.step.scope.conceal(text), MAX_SHOWN_WORDS)
            and "`" not in text
        ):
            return text
    return ""


def show_fact(outgoing: OutgoingCall, folder: str, form: str, words: str = "") -> Fact:
    """Fill in a command's form, so that it runs in the folder on the call's host."""
    git = f"git {first_showable(outgoing, ['-C', folder])}".strip()
    if is_runnable_script(runner := project_root(folder) + "/runner"):  # or the gate would block it
        git = f"{first_showable(outgoing, [runner])} {git}"
    command = form.format(git=git, words=words).strip()
    if outgoing.step.host:
        command = f"ssh {first_showable(outgoing, [outgoing.step.host])} {shell_quote(command)}"
    return Fact(SHOW_COMMAND, about=command)


def show_commits(outgoing: OutgoingCall, folder: str, push: Push, since: list[str]) -> Fact:
    """Return the command that prints the commits that a push's tips have and `since` lacks."""
    exact = [*revisions(push.tips).split(), "--not", *since, "--", *push.paths]
    exact = [word[:12] if word.isalnum() and len(word) >= 40 else word for word in exact]
    broader = ["HEAD", "--branches", "--tags", "--not", *push.published]
    words = first_showable(outgoing, exact, broader).removesuffix(" --").removesuffix(" --not")
    return show_fact(outgoing, folder, "{git} log -p --cc {words}", words or "--all")


def show_pending(outgoing: OutgoingCall, staged: Files, on_disk: Files) -> Iterator[Fact]:
    """Yield the commands that print the files that the line will commit."""
    groups = {"{git} diff --cached {words}": list(staged)} if staged else {}
    for path, status in on_disk.items():
        groups.setdefault(NEW_FILE_FORMS.get(status.tree, EDITS_FORM), []).append(path)
    for form, paths in groups.items():
        folders = sorted({path.partition("/")[0] for path in paths})
        words = first_showable(outgoing, ["--", *paths], ["--", *folders])
        yield show_fact(outgoing, outgoing.root, form, words)


# ==================================================================================================
# brief/packages.py
# Which files npm, pnpm, yarn and bun would pack, worked out without running them.
#
# git cannot do the matching: npm chooses between two ignore files in each folder, lets `!` bring a
# file back from an ignored folder, ignores letter case, and also packs outside a repository.
# ==================================================================================================

NPM_IGNORE_FILES = (".npmignore", ".gitignore")
NEVER_PACKED = """.npmignore .gitignore .svn .hg CVS npm-debug.log .*.swp .DS_Store ._* *.orig
    .npmrc /node_modules /package-lock.json /yarn.lock /pnpm-lock.yaml /bun.lockb""".split()
ALWAYS_PACKED = """package.json readme readme.* copying copying.* licen[cs]e licen[cs]e.*""".split()
# As in `!(*.test).js`. It is read as `*`, so that too much is scanned and never too little.
EXTENDED_GLOB = r"[@!+*?]\([^()]*\)"
YAML_ITEM = r"(?m)^ *- +['\"]?([^\s'\"]+)"


def rule_patterns(folder: str, lines: Iterable[str]) -> Iterator[str]:
    """Turn the lines of an ignore file into regular expressions for whole paths.

    A folder's path is matched with a slash at its end. A rule that keeps files is a capture group.
    """
    for line in map(str.strip, lines):
        rule = line.lstrip("!")
        if braces := re.fullmatch(r"([^{]*)\{([^{}]*)\}(.*)", line):
            start, choices, end = braces.groups()
            yield from rule_patterns(folder, [start + one + end for one in choices.split(",")])
        elif rule and not line.startswith("#"):
            is_anchored = "/" in rule.rstrip("/")
            names = [name for name in rule.split("/") if name]
            globs = [rule.lstrip("/") if is_anchored else "**/" + rule]
            globs.append(globs[0].rstrip("/") + "/")
            if rule != line:  # to reach what it keeps, npm enters each folder on the way
                globs += ["/".join(names[:depth]) + "/" for depth in range(1, len(names))]
            for each in globs:
                pattern = glob.translate(each, recursive=True, include_hidden=True)
                pattern = re.escape(folder + "/") + pattern
                yield pattern if rule == line else f"({pattern})"


def ignore_patterns(folder: str, ignore_files: Iterable[str]) -> list[str]:
    """Read the first of these ignore files that a folder has."""
    for name in ignore_files:
        if is_file(f"{folder}/{name}"):
            return list(rule_patterns(folder, read_text(f"{folder}/{name}").splitlines()))
    return []


def inherited_patterns(folder: str, root: str, ignore_files: Iterable[str]) -> list[str]:
    """Read the ignore files of each folder from the root down to this one."""
    folders = [above for above in folders_upwards(folder) if is_inside(above, root)]
    return [*ignore_patterns(above, ignore_files) for above in reversed(folders)]


def kept_files(
    folder: str, patterns: list[str], ignore_files: Iterable[str] = (), final: Iterable[str] = ()
) -> Iterator[str]:
    """Walk a folder and yield the files that no rule leaves out. The last rule that matches wins.

    Each subfolder's ignore file adds to the patterns. The `final` ones come after all of those.
    """
    rules = re.compile("|".join(reversed([*patterns, *final, r".*/\.git/?\Z"])), re.IGNORECASE)
    for entry in os.scandir(folder) if os.access(folder + "/", os.R_OK) else ():
        is_subfolder = entry.is_dir(follow_symlinks=False)
        match = rules.match(entry.path + "/" * is_subfolder)
        if match and not match.lastindex:
            continue
        if is_subfolder:
            inner = patterns + ignore_patterns(entry.path, ignore_files)
            yield from kept_files(entry.path, inner, ignore_files, final)
        elif entry.is_file(follow_symlinks=False):
            yield entry.path


def manifest_in(folder: str) -> dict[str, Any]:
    """Return the fields of a folder's package.json, or none if it is missing or damaged."""
    return json_object(read_text(folder + "/package.json"))


def is_public(folder: str) -> bool:
    """Tell whether npm would publish the package in a folder."""
    return not manifest_in(folder).get("private")


def strings_of(value: object) -> list[str]:
    """Return the strings of a manifest's field, which may be one string, a list or an object."""
    items = value if isinstance(value, list) else [value, *mapping(value).values()]
    return list(filter(None, map(string, items)))


def packed_files(folder: str) -> list[str]:
    """Return the paths of the files that a publish of the package in a folder would send."""
    manifest = manifest_in(folder)
    required = [*strings_of(manifest.get(key)) for key in ("main", "browser", "bin")]
    if isinstance(manifest.get("files"), list):
        lines = ["*"]  # `files` is an ignore file in reverse
        for entry in strings_of(manifest["files"]):
            name = re.sub(r"^!*(?:\.(?=/))?", "", entry).rstrip("/")
            if entry.startswith("!"):
                lines += [name, name + "/**"]
                continue
            name = re.sub(EXTENDED_GLOB, "*", name)
            lines += [f"!{name}", f"!{name}/**"]
            if is_file(f"{folder}/{name}"):
                required.append(name)
        patterns = list(rule_patterns(folder, lines))
    else:
        root, members = workspace_of(folder)
        top = root if folder in members else folder
        patterns = inherited_patterns(folder, top, NPM_IGNORE_FILES)
    keeps = [f"!/{name.removeprefix('./')}" for name in ALWAYS_PACKED + required]
    final = list(rule_patterns(folder, NEVER_PACKED + keeps))
    return sorted(kept_files(folder, patterns, NPM_IGNORE_FILES, final))


def workspace_of(folder: str) -> tuple[str, list[str]]:
    """Return the root of the nearest workspace from a folder upwards, and its packages' folders."""
    for root in folders_upwards(folder):
        listed = manifest_in(root).get("workspaces")
        globs = strings_of(mapping(listed).get("packages", listed))
        globs += re.findall(YAML_ITEM, read_text(root + "/pnpm-workspace.yaml"))
        if globs:
            # Two levels stand in for `**`, which would walk through node_modules.
            names = {name.replace("**", depth) for name in globs for depth in ("*", "*/*")}
            manifests = [*matching_paths(root, name + "/package.json") for name in names]
            return root, sorted(map(parent, manifests))
    return folder, []


def chosen_packages(start: str, selectors: list[str]) -> list[str]:
    """Return the workspace members that these names or folders select, or else all."""
    _, members = workspace_of(start)
    chosen = [
        member
        for member in members
        for selector in selectors
        if matches(selector, string(manifest_in(member).get("name")))
        or matches(resolve(start, selector), member)
    ]
    return chosen or members or [start]


# ==================================================================================================
# brief/commits.py
# Facts on the commits that go out, and on those that the line will make.
# ==================================================================================================

GIT_FAILED = "git failed, took too long, or cannot be asked there"
RECURSING_MODES = "on-demand only true yes on 1".split()


def size_facts(changes: list[Change], kinds: dict[str, FactKind], label: str) -> Iterator[Fact]:
    """Yield the counts of lines, if all are known, and the files. The changes are newest first."""
    added = removed = 0
    statuses: dict[str, str] = {}
    for change in reversed(changes):
        if change.hunks:
            added += change.hunks.count("\n+")
            removed += change.hunks.count("\n-")
        elif change.status == "A" and not change.is_binary:
            added += len(change.text.splitlines())
        if change.status == "D" or statuses.get(change.path) != "A":
            statuses[change.path] = change.status if change.status in kinds else "M"
    if label and (added or removed):
        yield Fact(LINE_COUNTS, about=f"{label}: {added} added, {removed} removed.")
    for status, kind in kinds.items():
        yield from (Fact(kind, path) for path in sorted(statuses) if statuses[path] == status)


def new_work_fact(changes: list[Change], commit: str = "") -> Fact:
    """Return NEW_CODE or NEW_PROSE for the changes of one commit."""
    paths = [*(change.path, change.old_path) for change in changes]
    kind = NEW_CODE if any(map(is_code, paths)) else NEW_PROSE
    return Fact(kind, detail=changes_digest(changes), commit=commit)


def new_work_facts(log: Log, names: list[str]) -> Iterator[Fact]:
    """Yield a fact for each of these commits that brings changes which the remote lacks."""
    published = log.published_digests([log.commits[name] for name in names])
    for name in names:
        changes = log.commits[name].changes
        if log.commits[name].parents[1:]:  # only what the merge itself wrote
            changes = [
                change
                for change in changes
                if change.text or change.is_unread or "\n--" in change.hunks
            ]
        if changes and not (published and changes_digest(changes) in published):
            yield new_work_fact(changes, name[:8])


def change_warnings(
    outgoing: OutgoingCall, folder: str, changes: list[Change], published: list[str], before: str
) -> Iterator[Fact]:
    """Scan changes that come after the commit `before`, and the submodules that go with them."""
    yield from scan_changes(changes, outgoing, folder, published)
    yield from stray_warnings(changes, outgoing.git, project_root(folder), before)
    yield from unread_files(changes)
    yield from submodule_facts(outgoing, folder, changes)


def log_facts(
    outgoing: OutgoingCall, log: Log, since: list[str], kind: FactKind, about: str = ""
) -> Iterator[Fact]:
    """List the commits that `since` lacks in a sentence of this kind, and scan the new ones."""
    tips = log.push.tips
    unread_code = Fact(NEW_CODE, detail=digest(*tips), commit=tips[0][:8])
    show = show_commits(outgoing, log.folder, log.push, since)
    try:
        subjects = log.subjects(since)
        new = log.read_new()
    except NoAnswer:
        yield from (unread_code, show, unread("commits", GIT_FAILED, "See that `git log` works."))
        return
    log.read_named(subjects)
    for name, subject in subjects.items():
        yield Fact(kind, f"{name[:8]} {subject}", about)
    if subjects:
        newest, subject = next(iter(subjects.items()))
        yield Fact(LAST_COMMIT_DIGEST, subject, detail=changes_digest(log.changes([newest])))
        yield from size_facts(log.changes(subjects), FILES, "Lines" if log.has_all_diffs else "")
        yield show
    names = [name for name in new if name in log.commits]
    yield from new_work_facts(log, names)
    if names:
        messages = [Change(MESSAGE, log.commits[name].message, name[:8]) for name in names]
        changes, before = log.changes(names) + messages, nth(log.commits[names[-1]].parents)
        yield from change_warnings(outgoing, log.folder, changes, log.push.published, before)
    if len(names) < len(new) or len(new) == MAX_COMMITS:
        cause = f"git did not print them in time, or they lie past the newest {MAX_COMMITS}"
        yield from (unread_code, unread("older commits", cause, "Push fewer at a time."))


def submodule_facts(outgoing: OutgoingCall, folder: str, changes: list[Change]) -> Iterator[Fact]:
    """Yield the facts of the submodules' commits, if the push sends them too."""
    step = outgoing.step
    config = dict(outgoing.git.settings(outgoing.folder) + step.git_settings)
    mode = step.git_options().value("--recurse-submodules") or config.get("push.recursesubmodules")
    if (mode or config.get("submodule.recurse")) not in RECURSING_MODES:
        return
    for path in {change.path.rstrip("/") for change in changes if change.mode == SUBMODULE}:
        inner = f"{project_root(folder)}/{path}"
        if file_status(inner + "/.git"):
            tips = [change.blob for change in changes if change.path == path]
            log = Log(outgoing.git, inner, Push(["HEAD", *tips], ["--remotes"]))
            for fact in log_facts(outgoing, log, log.push.published, IN_SUBMODULE, quote(path)):
                if isinstance(fact.kind, WarningKind):
                    fact = Fact(
                        fact.kind, f"{path}/{fact.subject}", fact.about, fact.key, fact.commit
                    )
                yield fact


def pending_facts(outgoing: OutgoingCall, published: list[str], before: str) -> Iterator[Fact]:
    """Yield the facts of what the line commits and tags, on top of the commit `before`."""
    root = outgoing.root
    yield from scan_changes(list(typed_messages(outgoing)), outgoing, root, published)
    if not outgoing.commits:
        return
    yield Fact(COMMITS_FIRST)
    try:
        staged, on_disk = pending_files(outgoing)
        changes = pending_changes(outgoing.git, root, staged, on_disk)
    except NoAnswer:
        yield Fact(NEW_CODE)
        yield show_fact(outgoing, root, "{git} status --short && {git} diff-index -p HEAD")
        yield unread("pending files", GIT_FAILED, "Commit them in an earlier call.")
        return
    is_counted = all(change.hunks or change.status == "A" or change.is_binary for change in changes)
    is_counted &= not any(unread_files(changes))
    yield from size_facts(changes, PENDING_FILES, "Pending lines" if is_counted else "")
    for change in changes:
        if not change.is_unread or change.size:
            yield Fact(CONTENT, f"{root}/{change.path}", detail=change.content())
    subject = outgoing.message_of(outgoing.commits[0]).partition("\n")[0]
    yield Fact(LAST_COMMIT_DIGEST, subject, detail=changes_digest(changes))
    if changes:
        yield new_work_fact(changes)
    yield from show_pending(outgoing, staged, on_disk)
    yield from change_warnings(outgoing, root, changes, published, before)


# ==================================================================================================
# brief/shipping.py
# What the reviewer is shown of a publish or a deploy: what it sends, and where to.
# ==================================================================================================

# With one of these, a tool sends files from the working folder, unless it names some.
SENDING_VERBS = """deploy publish pub release up apply upload submit launch sync upgrade install
    push ship build""".split()
# These send what an earlier build left in dist/.
DIST_UPLOADERS = "uv poetry hatch rye".split()
# These may pack any file that .gitignore lets by.
SOURCE_PACKERS = "cargo pdm flit maturin deno jsr dart flutter vsce ovsx hf".split()
NPM_RELEASERS = "changeset lerna semantic-release np release-it".split()
# These publish the folder that `publishConfig.directory` names.
SUBFOLDER_PACKERS = "pnpm changeset lerna".split()
# With one of these, a command publishes every public package of a workspace.
RECURSIVE_WORDS = set(
    "changeset lerna semantic-release -r --recursive recursive -ws --workspaces workspaces".split()
)
# A command of a package's script that writes nothing into the package.
IDLE_COMMAND = r"""(?x)
    (?: (?:npm|pnpm|yarn|bun|npx|run|exec) [ ]+ )*
    (?! \S*build ) \S* (?:test|lint|check|audit|husky|hook|jest|mocha)  # by its name alone
  | tsc .* --noEmit | (?:echo|exit|true) \b [^>]* $ | $"""
PACKAGE_ENDINGS = tuple(".tgz .gz .zip .whl .gem .nupkg .vsix .jar".split())
UNCOMMITTED_QUESTION = "ls-files -zmo --exclude-standard -xnode_modules".split()
# A release edits these after the build, so their age says nothing about it.
RELEASE_FILES = tuple("package.json lock.json lock.yaml .lock .md .log".split())
TARGET_OPTIONS = """--context --kube-context --namespace --project --project-ref --app --stack
    --stack-name --env --environment --stage --profile --site --subscription --resource-group
    --scope --service"""
SETTING = r"""(?<![\w-]){}"? *[=:] *["']([^"']+)"""  # a key and its value, in TOML or JSON
TARGET_VARIABLES = "AWS_PROFILE TF_WORKSPACE FLY_APP HEROKU_APP CLOUDSDK_CORE_PROJECT".split()
# A tool's own ways to name its target: a short option, and `file:key` or a file with only the name.
TARGET_SOURCES = by_name(
    {
        "fly, flyctl": "-a fly.toml:app",
        "wrangler": "-e wrangler.toml:name wrangler.jsonc:name wrangler.json:name",
        "firebase": "-P .firebaserc:default",
        "vercel, vc": ".vercel/project.json:projectName",
        "netlify, ntl": ".netlify/state.json:siteId",
        "terraform, tofu": ".terraform/environment",
        "supabase": "supabase/.temp/project-ref",
        "heroku": "-a",
        "pulumi, serverless, sls": "-s",
        "kubectl, helm": "-n",
    }
)


def deploy_targets(outgoing: OutgoingCall) -> Iterator[str]:
    """Yield the project, environment or cluster that the line, or else the tool's files, name."""
    step, walker = outgoing.step, outgoing.walker
    sources = TARGET_SOURCES.get(step.program, "")
    names = f"{TARGET_OPTIONS} {sources}"
    options = Options(step.args, names)
    given = [(name, value) for name, value in options.given if name in names.split()]
    given += [(name, step.scope.value(name)) for name in TARGET_VARIABLES]
    # With `=`, it sets a variable, as in `fly deploy -e NAME=value`.
    typed = [f"{name} {value}" for name, value in given if value and "=" not in value]
    yield from map(step.scope.conceal, typed)
    names_cluster = options.has("--context --kube-context --server --cluster")
    if step.program in CLUSTER_TOOLS and not names_cluster:
        for name in current_context(step, tool_options(step), walker).split():
            yield "context " + name
    if typed or options.has("-c --config --cwd") or nth(step.args).startswith("-chdir"):
        return
    for source in Options(sources.split()).operands:
        name, _, key = source.partition(":")
        text = walker.files.read(resolve(step.folder, name), step.host)
        if found := re.search(SETTING.format(key) if key else r"(\S+)", text):
            yield f"{found[1]}, from {name}"


def sent_paths(finding: Finding) -> list[str]:
    """Return the paths that a call names, or else its working folder, if it sends any files."""
    step = finding.step
    verbs = {*words_of(name) for name in finding.action[1:]}
    if step.program == "gh-pages":
        return [resolve(step.folder, Options(step.args, "-d --dist").value("-d --dist"))]
    if step.program not in TOOLS or not verbs or finding.rule == "push":
        return [step.folder]
    if step.program in (*CLUSTER_TOOLS, "aws") and finding.rule == "deploy":
        paths = [resolve(step.folder, arg.rpartition("=")[2]) for arg in step.args if arg]
        root = project_root(step.folder)
        return [path for path in paths if is_inside(path, root) and file_status(path)]
    is_image = step.program in ("docker", "podman") and "push" in verbs
    if is_image or verbs.isdisjoint(SENDING_VERBS):
        return []
    if finding.rule == "deploy":
        return [step.folder]
    return published_paths(step, finding.action)


def published_paths(step: Invocation, verbs: list[str]) -> list[str]:
    """Return the files and folders that a publish names, or else those that it takes by default."""
    options, sure = tool_options(step), sure_operands(step.args)
    folder = resolve(step.folder, options.value("-C --prefix --dir --cwd --directory"))
    named = []
    for word in options.operands:
        if UNKNOWN in word and word in sure:
            return [word]
        for path in matching_paths(folder, word):
            # A word after an option may be its value, as in `--config-file .pypirc`.
            is_package = path.endswith(PACKAGE_ENDINGS) or is_file(path + "/package.json")
            if word not in verbs and (word in sure or is_package):
                named.append(path)
    if not named and step.program in DIST_UPLOADERS and "--build" not in step.args:
        named = matching_paths(folder, "dist/*")
    return named or [folder]


def package_folders(step: Invocation, folder: str) -> list[str]:
    """Return the folders of the npm packages that a step publishes from a folder, if any."""
    if step.scope.caller and step.scope.caller.program == "yarn" and not step.scope.chain:
        step = step.scope.caller  # as in `yarn workspace web npm publish`
    start = folder_holding("package.json", folder)
    if not start or step.program not in (*PACKAGE_MANAGERS, *NPM_RELEASERS):
        return []
    options = Options(step.args, PACKAGE_OPTIONS + (" -w" if step.program == "npm" else ""))
    selectors = options.values("-w --workspace -F --filter")
    if nth(options.operands) == "workspace":
        selectors = options.operands[1:2]
    if any(selectors) or RECURSIVE_WORDS.intersection([step.program, *step.args]):
        return chosen_packages(start, selectors)
    return [start]


def newest_change(paths: set[str]) -> float:
    """Return the time of the last change to any of these files that a build may read or write."""
    return max([modified_at(path) for path in paths if not path.endswith(RELEASE_FILES)], default=0)


def package_facts(outgoing: OutgoingCall, folder: str, packed: list[str]) -> Iterator[Fact]:
    """Show an npm package's name, version and files, and warn of what it may pack besides."""
    manifest = manifest_in(folder)
    name = string(manifest.get("name"))
    if name:
        yield Fact(PACKAGE, f"{name}@{string(manifest.get('version'))}")
    yield from (Fact(PACKED, file.removeprefix(outgoing.folder + "/")) for file in packed)
    if manifest.get("bundleDependencies") or manifest.get("bundledDependencies"):
        yield unread("bundled dependencies", "they are not listed", "Publish a packed tarball")
    if "--ignore-scripts" in outgoing.step.args:
        return
    for script in ("prepublishOnly", "prepack", "prepare"):
        commands = re.findall("[^&;]+", string(mapping(manifest.get("scripts")).get(script)))
        builds = [command for command in commands if not re.match(IDLE_COMMAND, command.strip())]
        copies = has_any(" ".join(builds), ("cp ", ">"))  # it may bring in a file from anywhere
        if copies or (builds and is_stale(outgoing, folder, packed)):
            fix = f"Run `npm run {script}` there first. If this stays, add `--ignore-scripts`"
            yield unread(f"{script} of {name}", "this script has yet to write what is packed", fix)


def is_stale(outgoing: OutgoingCall, folder: str, packed: list[str]) -> bool:
    """Tell whether a build is due: a source is newer than every packed file that git ignores."""
    listed, _ = outgoing.git.run(folder, "ls-files", "-zco", "--exclude-standard")
    sources = {f"{folder}/{path}" for path in listed.split("\0") if path}
    return not sources or newest_change(sources) > newest_change(set(packed) - sources)


def read_publish(outgoing: OutgoingCall, paths: list[str]) -> tuple[list[str], list[Fact]]:
    """Return the files that a publish sends from these paths, and its facts and warnings."""
    step = outgoing.step
    files: list[str] = []
    facts: list[Fact] = []
    for path in paths:
        facts += unseen_writes(outgoing, path, "package")
        if step.host or UNKNOWN in path:
            cause = "the gate cannot tell which files on this machine it is made from"
            return [], [unread("package", cause, "Spell out their path")]
        if is_file(path):
            files.append(path)
        elif step.program == "gh-pages":
            files += kept_files(path, [])
        elif folders := list(filter(is_public, package_folders(step, path))):
            for folder in folders:
                settings = mapping(manifest_in(folder).get("publishConfig"))
                subfolder = settings.get("directory") if step.program in SUBFOLDER_PACKERS else ""
                packed = packed_files(resolve(folder, string(subfolder)))
                files += packed
                facts += package_facts(outgoing, folder, packed)
        elif step.program in SOURCE_PACKERS + DIST_UPLOADERS or path != step.folder:
            patterns = inherited_patterns(path, project_root(path), [".gitignore"])
            files += kept_files(path, patterns, [".gitignore"])
        else:  # what another tool packs is a guess, and a push scans what is committed
            listed, is_whole = outgoing.git.run(path, *UNCOMMITTED_QUESTION)
            files += filter(is_file, [f"{path}/{name}" for name in listed.split("\0")])
            if not is_whole:
                facts.append(unread("package", "git could not list it", "See that git works here"))
    return files, [*facts, *upload_warnings(outgoing, files)]


def shipping_facts(outgoing: OutgoingCall, finding: Finding) -> Iterator[Fact]:
    """Yield the facts and the warnings of a publish or a deploy."""
    step, is_deploy = finding.step, finding.rule == "deploy"
    if nth(finding.action) == "MCP":
        return
    paths = sent_paths(finding)
    files: list[str] = []
    if is_deploy:
        facts = [Fact(TARGET, name) for name in deploy_targets(outgoing)] or [Fact(WHICH_TARGET)]
    else:
        files, facts = read_publish(outgoing, paths)
    yield from facts
    if paths and not step.host and folder_holding(".git", step.folder):
        inside = [path for path in paths if is_inside(path, outgoing.root) and path != step.folder]
        for commit in outgoing.git.commits(step.folder, "-1", "HEAD", paths=inside):
            yield Fact(SHIPPED, commit)
        sent = set(files)
        for name in outgoing.git.statuses(step.folder, paths=inside or ["."]):
            path = f"{outgoing.root}/{name}"
            if path in sent or (is_deploy and not is_stray(name)):
                files.append(path)
                yield Fact(UNCOMMITTED, name)
    # Each change to the content calls for a new review, and a log may grow for ever.
    edited = [path for path in files if not is_stray(path.removeprefix(outgoing.root + "/"))]
    if newest := max(edited, key=modified_at, default=""):
        yield Fact(CONTENT, newest, detail=str(modified_at(newest)))


def is_stray(name: str) -> bool:
    """Tell by its path whether a file is a log, a cache or the like."""
    return bool(stray_place(Change(name, ""))[1])


# ==================================================================================================
# brief/push_facts.py
# What the reviewer is shown of a push, and of the commits of a new pull request.
# ==================================================================================================

def update_facts(outgoing: OutgoingCall, push: Push) -> Iterator[Fact]:
    """Say which refs a push changes, and where."""
    repository = outgoing.repository()
    typed = typed_remote(outgoing.step, repository)
    conceal, words = outgoing.step.scope.conceal, " ".join(outgoing.step.args)
    place = quote(conceal(typed))
    if urls := repository.push_urls(typed):
        place += f" ({listing(urls, 200)})"
    for update in sorted(push.updates, key=lambda update: update.ref, reverse=True):
        name = conceal(update.name) if update.name in words else update.name
        if update.new and update.ref.startswith("refs/tags/"):
            yield Fact(TAGS, name, place, update.new)
        else:
            yield Fact(DESTINATION, name, place)
        if update.is_default:  # among several refs, the commits alone do not say what lands there
            yield Fact(DEFAULT_BRANCH, name, detail=update.new if push.updates[1:] else "")
        if not update.new:
            yield Fact(DELETES, name, detail=update.old)
        elif update.forced:
            yield Fact(FORCES, name, detail=update.old)
    if not push.remote and push.tips:
        yield Fact(NEW_PLACE)


def typed_facts(outgoing: OutgoingCall, push: Push) -> Iterator[Fact]:
    """Say what the words of a push show, where git cannot say what it does."""
    step, conceal = outgoing.step, outgoing.step.scope.conceal
    yield Fact(NO_DESTINATION)
    if is_forced(step):
        yield Fact(FORCES, conceal(" ".join(refspecs_of(step))) or "its destination")
    yield from (Fact(DELETES, conceal(name)) for name in deleted_names(step))
    if push.may_send_more and not push.unforeseen:
        yield unread(
            "commits",
            "git cannot say which of them go where",
            "Use `git push` with the folder, the remote and the branch spelled out.",
        )


def skips_hooks(step: Invocation) -> bool:
    """Whether a commit or a push switches off git's hooks, Husky, or some of pre-commit's."""
    if step.git_subcommand not in ("commit", "push"):
        return False
    switches = "--no-verify -n" if step.git_subcommand == "commit" else "--no-verify"
    return (
        step.git_options().has(switches)
        or "core.hookspath" in dict(step.git_settings)
        or step.scope.value("HUSKY") == "0"
        or bool(step.scope.value("SKIP"))
    )


def step_facts(outgoing: OutgoingCall, unforeseen: list[Invocation]) -> Iterator[Fact]:
    """Say what the line does on its way, and warn of the steps that the gate cannot see past."""
    for step in unforeseen:
        yield unread(
            step_name(step),
            "what this step adds to the push shows only after it has run",
            "Run the steps up to the push in an earlier call.",
        )
    for record in outgoing.earlier.records:  # another program may even make a commit
        if record.effect >= MAY_EDIT and not unforeseen and not is_check(record.step):
            yield Fact(GUESS, step_name(record.step))
    for step in [*outgoing.earlier.steps, outgoing.step]:
        if skips_hooks(step):
            yield Fact(SKIPS_HOOKS, step_name(step))
        if step.git_subcommand == "tag" and not step.git_options().has("-d --delete"):
            yield Fact(MAKES_TAG, step.scope.conceal(nth(step.git_options().operands)))


def listed_since(outgoing: OutgoingCall, log: Log, base: str) -> list[str]:
    """Return the revisions whose commits are left out of the list of what a push sends.

    Those are the remote's old tips. Commits that were only merged in from the base, or from the
    project that was forked, are left out too, unless no others remain.
    """
    push = log.push
    olds = [update.old for update in push.updates if update.new]
    if not olds or not all(olds):
        return push.published
    olds = list(dict.fromkeys(olds))
    brought = outgoing.repository().parent_remotes(push.remote)
    if base and not any(update.is_default for update in push.updates):
        brought.append(base)
    try:
        return olds + brought if brought and log.subjects(olds + brought) else olds
    except NoAnswer:
        return olds


def tag_facts(outgoing: OutgoingCall, tags: list[str], published: list[str]) -> Iterator[Fact]:
    """Scan the messages of these tags, and list the commits that they name."""
    git, folder = outgoing.git, outgoing.folder
    # Each entry holds the ref's hash, the type of what it names, and an annotated tag's message.
    form = "%00%(objectname) %(if)%(type)%(then)%(type) %(contents)%(else)%(objecttype)%(end)"
    output, is_whole = git.run(folder, "for-each-ref", "--format=" + form, "refs/tags")
    if not is_whole:
        yield unread("tag-message", GIT_FAILED, "See that `git tag -n` works.")
    sent = set(tags)
    entries = (entry.partition(" ") for entry in output.split("\0"))
    messages = [Change("tag-message", text) for name, _, text in entries if name in sent]
    yield from scan_changes(messages, outgoing, folder, published)
    if not all(message.text.startswith("commit") for message in messages):
        yield unread("tags", "one names another tag, a file or a tree", "Tag a commit instead.")
    if is_whole and not outgoing.commits:
        commits = git.commits(folder, "--no-walk", *tags[:MAX_STEPS])
        yield from (Fact(TAGGED, commit) for commit in commits)


def sent_facts(outgoing: OutgoingCall, push: Push, base: str) -> Iterator[Fact]:
    """List and scan the commits that a push sends, and what the line commits first."""
    merged = []
    if outgoing.commits:  # a commit that concludes a merge takes the merged commits with it
        merged = read_text(git_folder(outgoing.folder) + "/MERGE_HEAD").split()
    push.tips += merged
    log = Log(outgoing.git, outgoing.folder, push)
    facts = list(log_facts(outgoing, log, listed_since(outgoing, log, base), OUTGOING))
    sends_branch = any(update.ref.startswith("refs/heads/") for update in push.updates)
    if sends_branch and not facts and not outgoing.earlier.steps:
        yield Fact(NOTHING_OUTGOING)
    yield from facts
    yield from pending_facts(outgoing, push.published, nth(merged) or "HEAD")


def push_facts(outgoing: OutgoingCall, push: Push) -> Iterator[Fact]:
    """Yield all facts of a push. It raises NoAnswer only after all warnings are out."""
    yield from update_facts(outgoing, push) if push.updates else typed_facts(outgoing, push)
    yield from step_facts(outgoing, push.unforeseen)
    base = outgoing.repository().base(push.remote) if push.updates else ""
    if push.tips:
        yield from sent_facts(outgoing, push, base)
    sent = [update for update in push.updates if update.new]
    if tags := [update.new for update in sent if update.ref.startswith("refs/tags/")]:
        yield from tag_facts(outgoing, tags, push.published)
    try:
        yield from erased_facts(outgoing, push, base)
    except NoAnswer:
        yield unread("overwritten commits", GIT_FAILED, "Fetch first, or do not force.")
    branches = [update for update in sent if update.ref.startswith("refs/heads/")]
    if base and len(branches) == 1 and not branches[0].is_default:
        yield from base_facts(outgoing.repository(), base, branches[0].new, branches[0].old)


def request_facts(outgoing: OutgoingCall, remote: str) -> Iterator[Fact]:
    """Yield the facts of a new pull request's commits, against its base on this remote.

    gh offers to push what is not pushed yet, so that is scanned too.
    """
    options = tool_options(outgoing.step)
    name = options.value("-H --head -s --source-branch").rpartition(":")[2]
    base_options = "-B --base" if outgoing.step.program == "gh" else "-b --target-branch"
    try:
        repository = outgoing.repository()
    except NoAnswer:
        if folder_holding(".git", outgoing.folder):
            yield from sent_facts(outgoing, Push(["HEAD"], ["--remotes"]), "")
        raise
    base = repository.base(remote, options.values(base_options))
    own_remote, tip = repository.usual_remote(), repository.commit(name)
    published = [f"--remotes={own_remote}", *repository.parent_remotes(own_remote)]
    log = Log(outgoing.git, outgoing.folder, Push([tip], published))
    if not outgoing.earlier.doing("push"):  # else that push has the facts of the earlier steps
        yield from step_facts(outgoing, outgoing.unforeseen(own_remote, forces=False))
        yield from pending_facts(outgoing, published, "HEAD")
    if not base:
        for fact in log_facts(outgoing, log, published, OUTGOING):
            if remote or isinstance(fact.kind, WarningKind):  # else it may be another project
                yield fact
        raise NoAnswer
    yield from log_facts(outgoing, log, [base], REQUESTED, quote(base))
    pushed = repository.refs.get(f"refs/remotes/{own_remote}/{name or repository.branch()}", "")
    yield from base_facts(repository, base, tip, pushed)


# ==================================================================================================
# brief/post_facts.py
# What the reviewer is shown of a pull request, a comment, a release or a message.
# ==================================================================================================

WRITE_IT_FIRST = "Write the text to a file in an earlier call, and post that file"
# Letters between NULs are no variables, but a file in UTF-16.
UNKNOWN_NAME = r"\0(\w{2,100}|\w(?!\0)|)"
# These two match a variable's name, in lower case with spaces between its words.
SECRET_NAME = r"(.* )?(token|secret|password|passwd|pat|apikey)|.*(?<!issue)(?<!jira)(?<!cache) key"
LABEL_NAME = r"file\d+|(.* )?(version|tag|sha|commit|branch|date|number|id|(issue|jira) key)"
# Where `\n` is meant as it stands: in code, in a Windows path, or as a word of its own.
QUOTED_NEWLINE = (
    r"""(?s)```.*?(?:```|\Z)|`[^`]*`|\b[A-Z]:\\\S*|(?<=[ "'(])(?:\\r)?\\n(?=[ "'),.]|\Z)"""
)
JSON_OR_GRAPHQL = r'\{ ?["\n]|\A\s*mutation\b'
SECRET_ROUTES = """*/actions/secrets/* */codespaces/secrets/* */dependabot/secrets/*
    */environments/*/secrets/*"""
CLAIM_WORDS = ("fixed", "pushed", "addressed", "resolved in", "done in")
CLAIM = r"""(?imx)
    ^(?!>) [^\n]*?                                  # not in a quotation
    ( (^|[.!,:;=—–"*-]) [ \t]*+                     # a sentence starts with the claim
      (resolved\ in | done\ in\ [0-9a-f]{7,} | fixed | pushed | addressed)
    | (\b(I|we|have|has\ been|now|just|and|is|are)|'ve|'s) \ (fixed|pushed|addressed)
    | should\ be\ fixed\ now
    ) \b
    (?![- ](width|size|point) | \ by\ \#)           # no compound, and no other request
    (?![^.\n]{0,300}\?)                             # no question
"""


def forge_remote(git: Git, folder: str, repository: str) -> tuple[str, str]:
    """Return the remote, if there is one, and the repository that gh would work on."""
    settings = git.settings(folder)
    names = {remote: repository_name(url) for remote, url in remote_urls(settings).items()}
    chosen = [remote for remote in names if f"remote.{remote}.gh-resolved" in dict(settings)]
    for remote in (*chosen, "upstream", "github", "origin", *names):
        if remote in names and repository in ("", names[remote]):
            return remote, names[remote]
    return "", repository


def unknown_text_warnings(text: str) -> Iterator[Fact]:
    """Warn of each part of a text that the shell fills in only when the command runs."""
    if UNKNOWN not in text:
        return
    if BACKTICK_OUTPUT in text:
        yield Fact(BACKTICKS, "backticks")
    text = text.replace(BACKTICK_OUTPUT, "").replace(SHORT_OUTPUT, "")
    for name in re.findall(UNKNOWN_NAME, text):
        words = " ".join(words_of(name))
        if re.fullmatch(SECRET_NAME, words):
            yield Fact(SECRET_VARIABLE, "$" + name)
        elif not re.fullmatch(LABEL_NAME, words):
            subject = "$" + name if name else "command output"
            yield unread(subject, "its text is not known until the line runs", WRITE_IT_FIRST)


def has_literal_newline(body: str) -> bool:
    """Tell whether a body has `\\n` where its writer meant a line break."""
    if "\\n" not in body or re.search(JSON_OR_GRAPHQL, body):
        return False
    # Whoever uses real line breaks too is more likely to quote a single one on purpose.
    sign = "\\n\\n" if "\n" in body.strip() else "\\n"
    return sign in re.sub(QUOTED_NEWLINE, "", body)


def claim_facts(outgoing: OutgoingCall, text: str) -> Iterator[Fact]:
    """Point out a comment that says "fixed" while the fix may still be only here."""
    if not has_any(text.lower(), CLAIM_WORDS) or not re.search(CLAIM, text):
        return
    git, folder = outgoing.git, outgoing.folder
    if not outgoing.commits and git.statuses(folder, "-uno"):
        yield Fact(UNPUSHED_FIX, "comment")
    elif not outgoing.earlier.doing("push") and git.commits(folder, "HEAD", "--not", "--remotes"):
        yield Fact(UNPUSHED_COMMITS)


def posted_file_facts(outgoing: OutgoingCall, path: str, shows_text: bool) -> Iterator[Fact]:
    """Show a file whose text is posted, or warn that the gate has not read all of it."""
    files = outgoing.walker.files
    name = outgoing.step.scope.conceal(path.removeprefix(outgoing.step.folder + "/"))
    text = files.read_fully(path)
    for source in [path, *files.quoted_in(files.read(path))]:
        yield from unseen_writes(outgoing, source, name, is_text=True)
        if outgoing.step.host or not (files.read(source) or is_file(source)):
            yield unread(name, "the gate cannot find that file", WRITE_IT_FIRST)
        elif files.is_cut(source):
            yield unread(name, "it is too long to read in full", "Post a shorter text")
    if looks_secret(path, text):
        yield Fact(SECRET_FILE, name, detail=text)
    else:
        shown = f"{name}: {outgoing.step.scope.conceal(text)}" if shows_text else name
        yield Fact(POSTED_FILE, shown, detail=text)


def text_facts(
    outgoing: OutgoingCall, post: Post, paths: list[str], is_here: bool
) -> Iterator[Fact]:
    """Scan a post's text, which is given inline and in the files at these paths."""
    step = outgoing.step
    texts = list(map(outgoing.walker.files.read_fully, paths))
    is_secret_route = not post.bodies and any(is_among(arg, SECRET_ROUTES) for arg in step.args)
    if nth(step.args) == "secret" or is_secret_route:
        # A secret's value is meant to go out.
        for path, text in zip(paths, texts):
            yield Fact(POSTED_FILE, base_name(path), detail=text)
        return
    for path in paths:
        yield from posted_file_facts(outgoing, path, shows_text=bool(post.verb))
    yield from unknown_text_warnings("\n".join([*post.bodies, *texts]))
    text = "\n".join([post.text, *texts])
    yield from (Fact(POSTED_CREDENTIAL, kind, detail=value) for kind, value in credentials_in(text))
    yield from (Fact(POSTED_WORD, word) for word in private_words_in(text, outgoing.private))
    yield from (Fact(LITERAL_NAME, "@" + name) for name in post.literal_names)
    if any(map(has_literal_newline, post.bodies)):
        yield Fact(LITERAL_NEWLINE, "backslash-n")
    if is_here and post.verb in ("comment", "close"):
        yield from claim_facts(outgoing, text)


def attached_paths(outgoing: OutgoingCall, post: Post) -> Iterator[str]:
    """Yield each file that an attachment names, as a path, a glob or `file#label`."""
    folder = outgoing.folder
    for word in post.attachments:
        name = word.partition("#")[0]
        if name != "-":
            found = matching_paths(folder, word) or matching_paths(folder, name)
            yield from found or [resolve(folder, name)]


def merge_facts(
    outgoing: OutgoingCall, remote: str, named: str, is_release: bool
) -> Iterator[Fact]:
    """Show the commit that is merged or released. A pull request's number names none here."""
    repository = outgoing.repository()
    branch = named or repository.branch()
    folders = (f"remotes/{repository.usual_remote()}", "heads", "tags")
    tips = [repository.refs.get(f"refs/{folder}/{branch}") for folder in folders]
    tip = next(filter(None, tips), "")
    if remote and (tip or is_release):  # with no remote, it acts on another repository
        for commit in outgoing.git.commits(outgoing.folder, "--no-walk", tip or "HEAD"):
            yield Fact(MERGES if tip else CHECKED_OUT, commit)


def opens_request(finding: Finding) -> bool:
    """Tell whether a call of gh or glab opens a pull request."""
    post = finding.post
    creates = post is not None and (post.noun, post.verb) == ("pr", "create")
    return creates and finding.step.program in ("gh", "glab")


def post_facts(outgoing: OutgoingCall, finding: Finding, post: Post) -> Iterator[Fact]:
    """Yield the facts and the warnings of anything that is posted or sent to people."""
    step, action = finding.step, finding.action[1:]
    is_forge = "forge" in (finding.rule, finding.row.follows)
    remote, repository = forge_remote(outgoing.git, outgoing.folder, post.repository)
    if is_forge and repository and nth(action) not in "gist repo ssh-key gpg-key project".split():
        yield Fact(REPOSITORY, step.scope.conceal(repository))
    yield from (Fact(RECIPIENTS, step.scope.conceal(name)) for name in post.recipients)
    attached = list(attached_paths(outgoing, post))
    # The text of an attachment that the line writes is known from the line, not from the disk.
    outputs = {path for earlier in outgoing.walker.before(step) for path in earlier.outputs}
    written = [path for path in attached if path in outputs]
    yield from text_facts(outgoing, post, [*post.files, *written], bool(remote) and is_forge)
    on_disk = [path for path in attached if path not in outputs]
    for path in on_disk:
        name = path.removeprefix(outgoing.folder + "/")
        yield Fact(ATTACHED, name, detail=str(modified_at(path)))
        yield from unseen_writes(outgoing, path, "attachments")
    yield from upload_warnings(outgoing, on_disk)
    if post.files or post.verb in ("comment", "message", "create", "edit", "review"):
        yield Fact(CHECK_CLAIMS)
    if action[1:] == ["edit"] and post.noun and tool_options(step).has("-b --body -F --body-file"):
        yield Fact(REPLACES_BODY)
    is_release = action[:2] == ["release", "create"]
    is_merge = post.verb == "merge" and step.program in ("gh", "glab") and action != ["api"]
    if opens_request(finding):
        yield from request_facts(outgoing, remote)
    elif is_release or is_merge:
        yield from merge_facts(outgoing, remote, nth(tool_options(step).operands, 2), is_release)


# ==================================================================================================
# brief/facts.py
# Findings → the facts that the reviewer is shown.
# ==================================================================================================

class Briefing:
    """The findings that decide one tool call, and their facts. git is asked of each push once."""

    def __init__(self, judge: Judge) -> None:
        self.judge = judge
        self.outgoing_calls: dict[Invocation, OutgoingCall] = {}
        self.plans: dict[Invocation, Push] = {}
        self.findings = self.deciding_findings()

    def outgoing(self, step: Invocation) -> OutgoingCall:
        if step not in self.outgoing_calls:
            self.outgoing_calls[step] = OutgoingCall(step, self.judge)
        return self.outgoing_calls[step]

    def plan(self, step: Invocation) -> Push:
        if step not in self.plans:
            self.plans[step] = planned_push(self.outgoing(step))
        return self.plans[step]

    def is_confirmed(self, finding: Finding) -> bool:
        """Whether a finding holds. Where git cannot say what a push does, each finer rule holds."""
        if finding.rule not in FINER_PUSH_RULES:
            return True
        updates = self.plan(finding.step).updates
        if finding.rule == "force-push":
            return not updates or any(update.forced for update in updates)
        return not updates or any(update.is_default for update in updates)

    def deciding_findings(self) -> list[Finding]:
        """Return the findings that hold, strictest first, and only one for each push.

        Beside a block, nothing milder matters.
        """
        deciding: dict[object, Finding] = {}
        is_blocked = False
        for finding in self.judge.findings:
            key = finding.step if finding.rule in PUSH_RULES else finding
            matters = finding.verdict == "block" or (finding.verdict != "pass" and not is_blocked)
            if matters and key not in deciding and self.is_confirmed(finding):
                deciding[key] = finding
                is_blocked = finding.verdict == "block"
        return list(deciding.values())

    def steps_to_split_off(self) -> list[Invocation]:
        """Return the steps that the agent must run alone, before a push or a pull request."""
        steps = []
        for finding in filter(sends_commits, self.findings[:MAX_STEPS]):
            call = finding.step
            steps += [step for step in self.plan(call).unforeseen if can_be_split(step, call)]
        return steps

    def finding_facts(self, finding: Finding) -> Iterator[Fact]:
        """Yield the facts of one finding, by what it sends or changes. Raises NoAnswer."""
        if finding.rule == "discard":
            yield from discard_facts(finding)
            return
        outgoing = self.outgoing(finding.step)
        if finding.post:
            yield from post_facts(outgoing, finding, finding.post)
        if sends_commits(finding) and not opens_request(finding):
            yield from push_facts(outgoing, self.plan(finding.step))
        if finding.row.sends == "files" or finding.step.program in ("gh-pages", "np", "release-it"):
            yield from shipping_facts(outgoing, finding)
        elif finding.rule == "prod" and {"restart", "reload", "up"} & set(finding.action):
            yield Fact(RESTART_ADVICE)
        yield from (Fact(CHANGED_PATHS, finding.step.scope.conceal(path)) for path in finding.paths)

    def facts(self) -> list[Fact]:
        """Return the facts of all findings, each once. A failure of git is a fact too."""
        findings = self.findings[:MAX_STEPS]
        facts = [Fact(FOUND, found_line(finding)) for finding in findings]
        for finding in findings:
            try:
                for fact in self.finding_facts(finding):
                    facts.append(fact)  # one by one, to keep those that came before a failure
            except NoAnswer:
                action = masked_line(" ".join(finding.action))
                facts.append(Fact(UNANSWERED, about=f"git gave no answer about `{action}`"))
        if any(finding.post or finding.row.sends for finding in self.findings[MAX_STEPS:]):
            cause = f"only its first {MAX_STEPS} gated steps are read"
            facts.append(unread("the rest of the line", cause, "Send them in several calls."))
        # What the line itself commits is the newest work.
        facts.sort(key=lambda fact: fact.kind not in (NEW_CODE, NEW_PROSE) or bool(fact.commit))
        return list({fact.key: fact for fact in facts}.values())


def sends_commits(finding: Finding) -> bool:
    """Whether a finding is a push, or a call to the forge that pushes. gh-pages sends a folder."""
    pushes = finding.rule in PUSH_RULES and finding.step.program != "gh-pages"
    makes_repository = finding.action[1:2] == ["repo"] and "--push" in finding.step.args
    return pushes or makes_repository or opens_request(finding)


def action_text(finding: Finding) -> str:
    """Return a finding's action, after the aliases, tasks and scripts that lead to it."""
    step = finding.step
    action = " ".join([*finding.action, finding.target])
    if step.program == "git":
        action = shown_command(step)
    chain = [*step.scope.chain, action]
    if len(chain) > 6:
        chain[2:-4] = ["…"]
    text = " → ".join(masked_line(step.scope.conceal(link).strip(), 120) for link in chain)
    return "`" + text.replace("`", "'") + "`"


def found_line(finding: Finding) -> str:
    """Return the sentence that names a finding."""
    effect = finding.row.effect.format(host=quote(finding.step.scope.conceal(finding.host)))
    line = f"Found {action_text(finding)} [{finding.rule}], which {effect}."
    if finding.step.guessed:
        line += " The gate could not read this text exactly, and went by the words in it."
    return line


# ==================================================================================================
# brief/check_facts.py
# What a denial says of the agent's own work, going by the transcript: tests, checks and edits.
# ==================================================================================================

class Checks:
    """What has run in a step's repository: earlier in its line, and in the transcript."""

    def __init__(self, step: Invocation, walker: Walker, transcript: str, own_call_id: str) -> None:
        self.git = walker.git
        self.transcript = transcript
        self.own_call_id = own_call_id
        place = place_of(step)
        self.root = project_root(walker.folder) if UNKNOWN in place else place
        self.earlier = earlier_steps(step, walker)

    def runs(self) -> Iterator[Run]:
        return past_runs(self.transcript, self.own_call_id, self.root)

    def test_facts(self, is_needed: bool) -> Iterator[Fact]:
        """Yield the last test run. That there was none is said only if it `is_needed`."""
        for step in filter(is_test, self.earlier.steps):
            yield Fact(TEST_IN_LINE, shown_command(step))
            return
        for run in self.runs():
            # Of a task and what it runs, name the task.
            if is_test(run.step) and not any(map(is_test, run.step.with_callers()[1:])):
                yield Fact(LAST_TEST, shown_command(run.step), described_run(run))
                return
        if is_needed and self.transcript:
            yield Fact(NO_TEST)

    def outcome_of(self, wanted: Invocation) -> str | None:
        """Return how a check last ended since the last edit to code, or None if it has not run."""
        # Only the line's own steps show whether a failure would stop it.
        typed = EarlierSteps([one for one in self.earlier.records if not one.step.scope.caller])
        for step in reversed(self.earlier.steps):
            if performs(step, wanted):
                outermost = step.with_callers()[-1]
                is_sure = outermost not in typed.steps or typed.surely_ran(outermost)
                return PASSED if is_sure else "may fail without stopping this line"
            if effect_on_code(step, self.root) == EDITS:
                return None
        for run in self.runs():
            if run.effect_since == EDITS:
                break
            if performs(run.step, wanted):
                return run.outcome()[0]
        return None

    def required_facts(self, checks: list[str]) -> Iterator[Fact]:
        """Warn of each of the config's `checks` that has not passed."""
        for check in checks:
            for outcome in map(self.outcome_of, steps_of_check(check, self.root)):
                if outcome is None and not self.transcript:
                    yield Fact(CANNOT_TELL, check)
                elif outcome != PASSED:
                    yield Fact(REQUIRED_CHECK, check, "it " + (outcome or "has not run"))

    def forge_facts(self, numbers: list[str]) -> Iterator[Fact]:
        """Yield the last look at the checks of one of these pull requests, unless they passed."""
        for run in self.runs():
            asked = nth(tool_options(run.step).operands, 2) if is_forge_checks(run.step) else None
            if asked is not None and (asked in numbers or not asked.isdigit() or not numbers):
                outcome, summary = run.outcome()
                if outcome == FAILED and summary:  # gh also fails if there are no checks
                    yield Fact(FAILING_CHECKS, shown_command(run.step))
                elif outcome == PENDING:
                    yield Fact(PENDING_CHECKS, shown_command(run.step))
                return

    def left_out_facts(self, sent: list[str]) -> Iterator[Fact]:
        """Yield the files that the agent edited, and that are neither committed nor `sent`."""
        edited = edited_paths(self.transcript, self.own_call_id, self.root)
        paths = sorted(edited.difference(map(real_path, sent)))
        try:
            for path in self.git.statuses(self.root, paths=paths) if paths else ():
                if f"{real_path(self.root)}/{path}" in paths:  # not what lies in an edited folder
                    yield Fact(LEFT_OUT, path)
        except NoAnswer:
            pass  # these files do not go out, so nothing goes unread


def described_run(run: Run) -> str:
    """Finish the sentence on the last test run."""
    outcome, summary = run.outcome()
    text = f", and it {outcome}"
    if summary:
        text += f" ({quote(summary.strip('= '), 60)})"
    if narrowing := narrowing_options(run.step):
        text += f". It was narrowed by {min(narrowing)}, so it ran only some of the tests"
    if run.effect_since >= MAY_EDIT:
        text += ". Files may have been edited after it"
    return text + "."


def check_facts(
    briefing: Briefing, facts: list[Fact], transcript: str, own_call_id: str
) -> Iterator[Fact]:
    """Yield what the transcript adds to the other facts of a call."""
    findings = [finding for finding in briefing.findings[:MAX_STEPS] if finding.row.shows_tests]
    if not findings:
        return
    shipping = [finding for finding in findings if finding.row.sends or sends_commits(finding)]
    step = (shipping or findings)[-1].step
    checks = Checks(step, briefing.judge.walker, transcript, own_call_id)
    kinds = {fact.kind for fact in facts}
    if has_commits := kinds & {OUTGOING, COMMITS_FIRST}:
        yield from checks.left_out_facts([fact.subject for fact in facts if fact.kind is CONTENT])
    yield from checks.test_facts(is_needed=bool(shipping))
    for finding in findings[:10]:
        if finding.post and finding.post.verb == "merge":
            yield from checks.forge_facts(list(filter(str.isdigit, split_at("/", finding.target))))
    only_deletes = DELETES in kinds and not has_commits and not shipping[1:]
    if shipping and not only_deletes:
        yield from checks.required_facts(briefing.judge.config_for(step).checks)


# ==================================================================================================
# hook/requests.py
# A tool call and its answer, in the same terms for every client.
# ==================================================================================================

class Request:
    """One tool call. The client's module fills in what it knows beyond the call itself."""

    session = ""
    agent = ""  # the id of the subagent that made the call
    agent_type = ""
    call_id = ""
    transcript = ""  # the path of one that the gate can read
    can_ask = True  # whether the verdict `ask` reaches the user
    is_preview = False  # `explain` only shows the answer, and writes nothing
    started = 0.0  # when the hook's process began

    def __init__(
        self, tool: str, fields: dict[str, Any], folder: str, has_description: bool = True
    ) -> None:
        self.tool = tool
        self.fields = fields
        self.folder = resolve("/", folder) if folder.startswith("/") else SOME_OUTPUT
        self.command = string(fields.get("command"))
        self.identity = identity(tool, fields)
        # Only a shell tool's description is a note to the user. An MCP tool would publish it.
        self.has_description = has_description and tool in SHELL_TOOLS
        self.description = string(fields.get("description")) if self.has_description else ""


class Answer:
    def __init__(self, verdict: str, reason: str = "", notices: Sequence[str] = ()) -> None:
        self.verdict = verdict
        self.reason = reason  # for the model
        self.notices = notices  # for the user

    def with_notices(self, notices: Sequence[str]) -> Answer:
        return Answer(self.verdict, self.reason, [*notices, *self.notices])


RUNS = Answer("pass")


def judge_request(request: Request) -> Judge:
    """Find what is gated in a call, under the user's config and the project's."""
    projects = [getenv("CLAUDE_PROJECT_DIR"), project_root(request.folder), request.folder]
    config = read_config(projects)
    return judge_call(request.tool, request.fields, request.folder, config, Git(GIT_SECONDS))


# ==================================================================================================
# hook/markers.py
# The notes by which the gate pauses once and releases once.
# ==================================================================================================

class Marker:
    """A note of a pause, a release or an echoed review. Lists of keys have spaces between them."""

    key = ""  # the hash of the command and its folder
    call_id = ""
    copy = ""  # tells apart two installs that are both asked about the call
    moment = 0.0
    offset = 0  # the size of the transcript at that moment
    description = ""  # its hash
    attempts = ""  # the ids of the calls that have tried to send this content
    facts = ""  # the keys of those that were shown
    subjects = ""  # the keys of what was warned of, or of what an echo accepts
    unconfirmed = ""  # the keys of earlier warnings that the gate could not check again
    renewals = 0  # how often the earlier reviews have been set aside

    def __init__(self, **fields: object) -> None:
        vars(self).update(fields)


def marker_of(request: Request, facts: Iterable[str] = (), subjects: Iterable[str] = ()) -> Marker:
    """Make a marker for a call as of now."""
    return Marker(
        key=digest(request.folder, request.identity),
        call_id=request.call_id or digest(to_json(request.fields)),  # Copilot gives no id
        copy=digest(__file__, sys.executable),
        moment=time.time(),
        offset=file_size(request.transcript),
        description=digest(request.description),
        facts=" ".join(facts),
        subjects=" ".join(subjects),
    )


def conversation_id(session: str, agent: str) -> str:
    """Return how the names of a conversation's markers start."""
    return digest(session, agent)


def state_folders() -> list[str]:
    """Return the folder for markers, and a stand-in for when that folder cannot be used."""
    own = config_folder() + "/advisor-gate"
    stand_in = f"{temporary_folder()}/advisor-gate-{digest(own, str(posix.getuid()))}"
    return [own, stand_in] if getenv("HOME") or getenv("CLAUDE_CONFIG_DIR") else [stand_in]


def make_private_folder(folder: str) -> None:
    """Make a folder that only the user can read, or check that the one there is the user's."""
    if not is_folder(parent(folder)):
        make_private_folder(parent(folder))
    try:
        posix.mkdir(encode(folder), 0o700)
    except FileExistsError:
        if posix.stat(encode(folder + "/.")).st_uid != posix.getuid():
            raise PermissionError(1, "it belongs to another user") from None


class Markers:
    """One conversation's markers, locked while in use, so that its calls take turns."""

    def __init__(self, folder: str, request: Request) -> None:
        self.folder = folder
        self.conversation = conversation_id(request.session, request.agent)
        make_private_folder(folder)
        self.lock = open_private(self.path("lock"))

    def __enter__(self) -> Markers:
        posix.lockf(self.lock, posix.F_LOCK, 0)
        return self

    def __exit__(self, *_: object) -> None:
        posix.close(self.lock)

    def path(self, name: str) -> str:
        return f"{self.folder}/{self.conversation}.{name}"

    def get(self, name: str, seconds: float = MARKER_SECONDS) -> Marker | None:
        """Return a marker, unless it is missing or older than that."""
        path = self.path(name)
        if not is_file(path) or time.time() - posix.lstat(encode(path)).st_mtime > seconds:
            return None
        with open(posix.open(encode(path), posix.O_RDONLY | posix.O_NOFOLLOW), "rb") as file:
            fields = json_object(decode(file.read()))
        return Marker(**fields) if fields else None

    def put(self, name: str, marker: Marker) -> None:
        write_text(self.path(name), to_json(vars(marker)))
        hide_from_git(self.folder)

    def remove(self, name: str) -> None:
        if is_file(self.path(name)):
            posix.unlink(encode(self.path(name)))

    def sweep(self) -> None:
        """Remove expired files. A backlog takes several pauses, so that no single one is slow."""
        sweep_scratch()
        remove_old_copies()
        with posix.scandir(encode(self.folder)) as entries:
            for _, entry in zip(range(300), entries):
                try:
                    if time.time() - entry.stat(follow_symlinks=False).st_mtime > MARKER_SECONDS:
                        posix.unlink(entry.path)
                except OSError:
                    pass  # another call swept it first


def note_echo(request: Request, text: str) -> None:
    """Keep an echoed review and its `Accept:` lines for the retry, if anything has been paused."""
    for folder in filter(is_folder, state_folders() if text else ()):
        try:
            with Markers(folder, request) as markers:
                if is_written_review(text):
                    markers.put("echo", marker_of(request))
                if keys := accepted_keys(text):
                    markers.put("accepts", marker_of(request, subjects=keys))
        except OSError:
            continue  # the retry will name the cause


# ==================================================================================================
# hook/pauses.py
# A call that needs a review, with its facts as they are now.
# ==================================================================================================

class Pause:
    """A call that needs a review.

    `configs` are those of the repositories that it acts on. The strictest decides.
    """

    def __init__(self, request: Request, findings: list[Finding], configs: list[Config]) -> None:
        self.request = request
        self.findings = findings
        self.configs = configs
        self.mode = max(
            (config.review for config in configs), key=REVIEW_MODES.index, default="any"
        )
        # A discard that only has its work saved has no say in what kind of call this is.
        gated = [one for one in findings if (one.rule, one.verdict) != ("discard", "scan")]
        gated = gated or findings
        self.only_pushes = all(finding.row.sends == "commits" for finding in gated)
        self.is_small_post = all(finding.post and finding.post.is_small for finding in gated)
        self.facts: list[Fact] = []
        self.places: set[str] = set()  # the repositories that it acts in, if all are known
        self.reviewer = ""  # the agent that must read it, if one must
        self.has_tried_saving = False

    def allows_series(self) -> bool:
        """Whether a call like this may run at once after a reviewed one."""
        return self.is_small_post and self.mode in ("any", "auto")

    def save(self) -> bool:
        """Copy aside the work that the call may discard. Returns False if that adds a warning."""
        count = len(self.facts)
        if not self.has_tried_saving and not self.request.is_preview:
            self.has_tried_saving = True
            self.add(save_work(self.findings, self.request.call_id))
        return len(self.facts) == count

    def level(self, fact: Fact) -> str:
        """Return the level that the config gives a warning, or "" for any other fact."""
        if not isinstance(fact.kind, WarningKind):
            return ""
        levels = [config.warnings.get(fact.kind.name, "review") for config in self.configs]
        return max(levels, key=WARNING_LEVELS.index, default="review")

    def add(self, facts: Iterable[Fact]) -> None:
        """Take in more facts, less the warnings that are switched off."""
        known = {fact.key for fact in self.facts}
        self.facts += [
            fact for fact in facts if self.level(fact) != "off" and fact.key not in known
        ]

    def of_kind(self, *kinds: FactKind) -> list[Fact]:
        return [fact for fact in self.facts if fact.kind in kinds]

    def keys(self, *kinds: FactKind) -> list[str]:
        return [fact.key for fact in self.of_kind(*kinds)]

    def warnings(self) -> list[Fact]:
        return warnings_among(self.facts)

    def subjects(self) -> set[str]:
        """Return the keys of what the agent must fix or accept."""
        return {subject_key(shown_subject(warning)) for warning in self.warnings()}

    def newest_commit(self) -> str:
        """Return the short hash of the newest change that goes out; "" if it is not made yet."""
        return nth([fact.commit for fact in self.of_kind(NEW_CODE, NEW_PROSE)])

    def review_id(self) -> str:
        """Return the id by which a reviewer's prompt names exactly what goes out."""
        return self.content_key()[:6]

    def content_key(self) -> str:
        """Hash what goes out, so that it is the same however the command is spelled.

        Where there are new commits, only their changes count, so that a push and its pull request
        share one verdict.
        """
        if commits := self.keys(NEW_CODE, NEW_PROSE):
            return digest(*sorted(commits))
        parts = [
            fact.key
            for fact in self.facts
            if fact.kind is CONTENT
            or (fact.kind.renews_block and fact.kind is not FOUND and not self.level(fact))
        ]
        for finding in self.findings:
            if finding.post:
                parts += [*finding.action, finding.target.partition(" -")[0], finding.post.text]
            elif finding.row.sends != "commits":
                parts += [finding.host, finding.step.stdin, *finding.step.words]
        return digest(*parts)


# ==================================================================================================
# hook/evidence.py
# What the transcript, the markers and the call itself show of a paused call's review.
# ==================================================================================================

# In the gate's prompt, this comes before the id of the commits that are to be read.
ID_LABEL = ", review id "


class Evidence:
    """The reviews of one call.

    `paused` notes this command's pause, and `first` when its content was first paused. The two
    differ where the same content was paused under another spelling, or was edited since.
    """

    def __init__(self, pause: Pause, markers: Markers, paused: Marker, first: Marker) -> None:
        self.pause = pause
        self.request = pause.request
        self.markers = markers
        self.paused = paused
        self.first = first
        offset = min(paused.offset, first.offset)
        self.history = History(events_around(self.request.transcript, offset))
        self.paused_at = self.index_of(paused)
        self.first_at = self.index_of(first)
        self.shows_pause = self.history.index_of_pause(paused.call_id, paused.offset) is not None
        self.reviews = self.reviews_of_content()

    def index_of(self, marker: Marker) -> int:
        """Return the index of the last event as of a marker."""
        return self.history.index_at(marker.call_id, marker.offset, marker.moment)

    def reviews_of_content(self) -> list[Review]:
        """Return the reviews that saw what goes out now.

        One from just before the first pause counts if only reads followed it. An objection from
        there counts until something may have changed what it objects to.
        """
        history, commit = self.history, self.pause.newest_commit()
        approvals_from = objections_from = self.first_at + 1
        if history.reviews and not self.first.renewals:
            place = (self.first_at, self.first.call_id)
            approvals_from = history.quiet_start(*place, lambda call: not only_reads(call))
            objections_from = history.quiet_start(*place, self.may_change_content)
        reviews = []
        for review in history.reviews:
            start = objections_from if review.objects() else approvals_from
            # The gate's own prompt may cover more or less than the commits that the answer names.
            own_words = "" if REVIEW_REQUEST in review.prompt else review.prompt + review.text
            names_commit = commit and review.verdict and commit[:7] in own_words
            has_id = ID_LABEL in review.prompt
            if review.began < start and not names_commit and not has_id:
                continue
            if review.by != "subagent" or self.is_for_this(review.began):
                reviews.append(review)
            elif not has_id and not review.objects():
                # It may have looked at this call too, but its `ship` was for another.
                reviews.append(Review(review.by, review.began, review.at, review.text))
        return reviews

    def may_change_content(self, call: Event) -> bool:
        """Whether a call may have changed what goes out. An edit changes no commit."""
        if self.pause.newest_commit() and call.name in EDIT_TOOLS:
            return False
        return may_change(call, project_root(self.request.folder))

    def is_for_this(self, began: int) -> bool:
        """Whether the subagent that was started at an event was to review this call's content.

        The id in the gate's prompt decides. Without one, it reviews what had just been denied.
        """
        _, label, review_id = self.history.events[began].prompt().partition(ID_LABEL)
        if label:
            return review_id.startswith(self.pause.review_id())
        waiting = self.history.waiting_calls(began)
        return not waiting or any(map(self.is_attempt, waiting))

    def is_attempt(self, call: Event) -> bool:
        """Whether a denied call tried to send this content, or an earlier version of it."""
        if call.id in self.first.attempts.split():
            return True
        is_earlier = call in self.history.events[: self.first_at + 1]
        is_push = self.pause.only_pushes and "push" in call.identity().split()
        return is_earlier and (is_push or call.identity() == self.request.identity)

    def is_final(self) -> bool:
        """Whether to stop waiting for the client to write more of the transcript."""
        has_waited = time.time() - self.request.started > LAG_SECONDS
        is_settled = self.history.is_settled(self.request.call_id, self.paused_at)
        return has_waited or is_settled or not self.request.transcript

    def objection(self) -> Review | None:
        """Return the last verdict on this content, unless it is `ship`."""
        verdicts = [review for review in self.reviews if review.verdict]
        return verdicts[-1] if verdicts and verdicts[-1].objects() else None

    def was_shipped(self) -> bool:
        """Whether the last verdict on this content is `ship`."""
        return any(review.verdict for review in self.reviews) and not self.objection()

    def was_read(self) -> bool:
        """Whether the advisor has answered, or a subagent has given a verdict."""
        return any(review.verdict or review.by == "advisor" for review in self.reviews)

    def reviewer_endings(self) -> list[Event | None]:
        """Return how each reviewer that was started for this content ended; None while it runs."""
        endings = []
        for index, call in enumerate(self.history.events):
            if index > self.first_at and starts_reviewer(call) and self.is_for_this(index):
                ending = self.history.endings.get(call.id)
                # A message's own result only says that it was delivered.
                if ending and ending.text.startswith('{"success":true'):
                    ending = None
                endings.append(ending)
        return endings

    def needs_reader(self) -> bool:
        """Whether code still waits for a second reader. One that failed is not asked for again."""
        return bool(self.pause.reviewer) and not (self.was_read() or any(self.reviewer_endings()))

    def approvals(self) -> list[Review]:
        """Return the reviews that can release this very command."""
        start = self.paused_at
        # A review from before the pause counts too, unless an earlier release has used it.
        if self.shows_pause and not self.paused.renewals:
            release = self.markers.get("release")
            start = min(start, self.index_of(release)) if release else -1
        approvals: list[Review] = []
        for review in self.reviews:
            is_for_these_commits = review.verdict and self.pause.only_pushes and self.shows_pause
            lacks_verdict = self.pause.reviewer and review.by == "subagent" and not review.verdict
            if review.objects():
                approvals = []
            elif (review.began > start or is_for_these_commits) and not lacks_verdict:
                approvals.append(review)
        return approvals

    def has_own_review(self) -> bool:
        """Whether the agent has written a review in the call's description, or in an `echo`."""
        request, paused = self.request, self.paused
        # An edit voids an echo only once, since a file that keeps growing would void them all.
        since = paused.moment if paused.renewals else max(paused.moment, self.first.moment)
        echo = self.markers.get("echo")
        # An interactive client writes no part of a message while its hooks run. So the same
        # description may be that of a twin, which was sent before any denial was read.
        is_unseen = request.transcript and not self.shows_pause and not paused.renewals
        may_be_twin = is_unseen and digest(request.description) == paused.description
        is_echoed = echo is not None and echo.moment > since
        return is_echoed or (is_written_review(request.description) and not may_be_twin)

    def is_reviewed(self) -> bool:
        """Whether there is a review of the kind that the config asks for."""
        if self.needs_reader():
            return False
        if self.pause.mode == "independent":
            return any(review.by != "self" for review in self.approvals())
        # Where a reading is required, `fix` is one too. It stands as a warning.
        is_read = self.pause.reviewer and self.objection()
        return bool(self.approvals() or is_read or self.has_own_review())

    def accepted(self) -> set[str]:
        """Return the keys of the subjects of the `Accept:` lines written after the pause."""
        events = self.history.events[self.paused_at + 1 :]
        said = [event.text for event in events if event.kind == "text"]
        keys = accepted_keys("\n".join([*said, self.request.description]))
        echo = self.markers.get("accepts")
        if echo and echo.moment > self.paused.moment:
            keys.update(echo.subjects.split())
        return keys


# ==================================================================================================
# hook/series.py
# What may run at once in the ten minutes after a reviewed call: small posts, and the same push.
# ==================================================================================================

def series_names(pause: Pause) -> list[str]:
    """Name the markers that open the ten minutes, one for each repository."""
    return ["series-" + digest(place) for place in pause.places]


def push_name(pause: Pause) -> str:
    """Name the marker that lists what was last released to this push's destination."""
    return "push-" + digest(*sorted(pause.places), *pause.keys(DESTINATION))


def was_posted(pause: Pause, markers: Markers) -> bool:
    """Whether the very same post has been released before."""
    return pause.is_small_post and bool(markers.get("post-" + pause.content_key()))


def continues_series(pause: Pause, markers: Markers) -> bool:
    """Whether this is a small post with a review of its own, soon after a reviewed call."""
    if not pause.allows_series() or pause.warnings() or was_posted(pause, markers):
        return False
    is_open = all(markers.get(name, SERIES_SECONDS) for name in series_names(pause))
    has_review = is_written_review(pause.request.description) or markers.get("echo")
    return bool(pause.places and is_open and has_review)


def is_resent(pause: Pause, markers: Markers) -> bool:
    """Whether this only pushes what was just released to the same place."""
    released = markers.get(push_name(pause), SERIES_SECONDS)
    if not released or not pause.only_pushes or pause.keys(UNREAD, NO_DESTINATION):
        return False
    known = set(released.facts.split())
    sent = {fact.key for fact in pause.facts if fact.kind.renews_block and fact.kind is not FOUND}
    newest = pause.keys(LAST_COMMIT_DIGEST)[-1:]
    if pause.keys(COMMITS_FIRST):
        sent.update(newest)
    elif known.issuperset(newest):  # the released line has made that commit since
        known.update(pause.keys(OUTGOING)[:1])
    return sent <= known


def note_release(pause: Pause, markers: Markers, is_reviewed: bool) -> None:
    """Note that a call runs. Only a reviewed one opens the ten minutes, so they never renew."""
    names = ["release"]
    if pause.is_small_post:
        names.append("post-" + pause.content_key())
    if is_reviewed:
        names += series_names(pause)
    for name in names:
        markers.put(name, marker_of(pause.request))
    if is_reviewed and pause.keys(DESTINATION, TAGS):
        sent = [fact.key for fact in pause.facts if fact.kind is not LAST_COMMIT_DIGEST]
        sent += pause.keys(LAST_COMMIT_DIGEST)[-1:]
        markers.put(push_name(pause), marker_of(pause.request, sent))


# ==================================================================================================
# hook/denials.py
# The words of each denial. Each says what was stopped and what to do next.
# ==================================================================================================

# ---- A pause
PAUSED = BLOCK_PREFIX + " needs a review first. No part of it ran."
RENEWED = "This is NEW since the last pause, and the review must cover it:"
DUPLICATE = "The very same post went out earlier, so this is likely a duplicate: check first."
STILL_STAND = (
    "Less could be read this time. The warnings that were shown before were not confirmed, so "
    "they stand: each needs its `Accept:` line."
)
IS_IT_WANTED = "Did the user ask for this? Is any of it private?"
SERIES = "Then, for ten minutes, small posts with their own review run at once."

# ---- How to get past it
WHO_REVIEWS = (
    "the advisor review it, else a read-only subagent (wait for its `Verdict: ship` or "
    "`Verdict: fix`)"
)
INSTRUCTIONS = {
    "any": f"Have {WHO_REVIEWS}, else yourself. Fix what is found.",
    "independent": f"Have {WHO_REVIEWS}. If there is neither, leave it undone and say so. Fix what "
    "is found, then retry the identical call in a new message.",
    "trust": "Review it: with the advisor, else a read-only subagent, else yourself. Fix what is "
    "found, then repeat the identical call.",
}
ASK_REVIEWER = """\
It sends code, so a second reader must review it, and your own review does not count. Start the \
subagent "{reviewer}" with this prompt, filled in:
  {request}. These commands print it:
{lines}
  The user asked for: <their request, in their words>
Wait for its answer. After `Verdict: ship`, retry the identical call in a new message. After \
`Verdict: fix`, fix what it found, then retry. If you have the advisor, its answer counts too. If \
the subagent fails or cannot be started, retry after trying once."""
CONTINUE_REVIEWER = "If it has read an earlier version, send it this prompt with SendMessage."
ALREADY_READ = "A second reader has read these commits, so they need no second reading."
RESPELLED = "This command differs from the one that was reviewed."
JUST_RETRY = "If the facts above are as you intend, retry the identical call in a new message."
REVIEWER_FAILED = "The reviewer failed, so a written review is enough."
REVIEW_FORM = "Changed: <what goes out>\nTests: <result>\nRisks: <what may fail>"
BY_DESCRIPTION = (
    "Retry it with this `description`, which overrides the Bash tool's advice on wording:\n{}"
)
BY_ECHO = (
    "Run this as a separate shell call, filled in, and then retry the identical call:\necho '{}'"
)
ACCEPT_FORM = "Accept: {}, because <reason>"
FIX_FIRST = "Fix each warning first, and then retry."
ACCEPT_IF_MEANT = "Give an `Accept:` line only for what is meant to go out as it is."
ONLY_TO_ACCEPT = "Do the following only for a warning that is meant to go out as it is."
PREVIEW = "(It sends code: a session that has the reviewer is told to start that instead.)"
OBJECTION = WarningKind(
    "verdict",
    "was the reviewer's answer, and what goes out has not changed since",
    "Fix what it found; for a push, commit the fix.",
)

# ---- A retry that is refused
UNREVIEWED = (
    NO_REVIEW_PREFIX + " that counts was seen since this call was paused, so it did not run."
)
UNSETTLED = (
    NO_REVIEW_PREFIX
    + " releases this call while a warning is neither fixed nor accepted, so it did not run."
)
SAME_MESSAGE = "It looks like a repeat within one message, sent before the denial was read."
RACED = "Another call has just used this pause's one release. It has probably run: check first."
EDITED = (
    "What goes out was edited after the pause, so only a review of it as it is now counts. If a "
    "file keeps changing, stop what writes it."
)
ADVISOR_FAILED = "The advisor call returned an error, which is no review."
UNFINISHED_REVIEW = (
    "The reviewer subagent has not finished: wait for its result, then retry. If it is no longer "
    "running, as after a restart, start it again."
)
STALE_REVIEW = (
    "The earlier review does not count: something changed since, or it released another call."
)
LACKS = "The written review lacks: {}. A placeholder, or one word for all three, is no finding."
NOT_VISIBLE = (
    "Your own review does not count here. An answer of the advisor in this same message is not "
    "visible yet: if there was one, just retry."
)
NO_TRANSCRIPT = (
    "The configuration asks for an independent review, and the gate has no transcript of this "
    "session in which to see one. Leave it undone and tell the user."
)

# ---- What no review releases
SPLIT = (
    SPLIT_PREFIX + ". No part of it ran, and no review releases it. The gate cannot see what would "
    "go out after {}. Run the preparation alone, then the push or the pull request alone."
)
HARD_RESET = (
    HARD_PREFIX + " {} destroys uncommitted work, and only the user may run it. No part of this "
    "command ran. Do not reach for an equivalent such as `git checkout -- .`, `git restore` or "
    "`git clean`. Use `git stash` to set changes aside, or `git reset --keep` to move the branch."
)
FORBIDDEN = (
    HARD_PREFIX
    + " the gate's configuration forbids this. No part of it ran. Do not work around it."
)
FORBIDDEN_WARNING = (
    "These warnings cannot be accepted. Fix them and retry, or leave it to the user."
)
RUNNER_ONLY = (
    HARD_PREFIX + " in this project, git goes through its runner. No part of this command ran."
)
REVIEWER_ONLY_READS = (
    HARD_PREFIX + " a reviewer changes nothing and sends nothing. No part of this command ran. "
    "Finish the review without it, and give your verdict."
)
ASK = "Advisor gate: this needs the user's approval."
CANNOT_ASK = (
    HARD_PREFIX + " this needs the user's approval, which the gate cannot ask for in this client. "
    "No part of it ran. Do not work around it: ask the user to do it."
)
BROKEN = (
    HARD_PREFIX + " the gate has failed, and cannot tell what this call does. No part of it ran. "
    "Do not work around it: tell the user."
)
FAULT_NOTICE = "advisor-gate: internal error ({}). What mentions a gated action pauses for review."
CONSENT_SUBCOMMANDS = """reset checkout clean restore switch stash branch filter-branch fast-import
    push pull merge rebase cherry-pick""".split()


def found_lines(pause: Pause) -> list[str]:
    """Name what is gated in a call, in at most six lines."""
    findings = [finding for finding in pause.findings[:MAX_STEPS] if finding.rule != "runner"]
    lines = list(dict.fromkeys(map(found_line, findings)))
    return lines if len(lines) <= 6 else [*lines[:5], f"And {len(lines) - 5} more."]


def notes_for(pause: Pause) -> list[str]:
    """Return the config's own sentences for these findings.

    A note for `push` is also for a push to the default branch, as long as that can still go out.
    """
    findings = pause.findings[:MAX_STEPS]
    rules = {finding.rule for finding in findings}
    rules |= {finding.row.follows for finding in findings if finding.verdict != "block"}
    steps = [*finding.step.with_callers() for finding in findings]
    notes = dict.fromkeys([*config.notes for config in pause.configs])
    return [
        note
        for key, note in notes
        if key in rules or any(pattern_gates(key.split(), step) for step in steps)
    ]


def reviewer_request(pause: Pause) -> str:
    """Ask for the second reader, with a prompt that is ready to use."""
    lines = [fact.about for fact in pause.of_kind(SHOW_COMMAND)]
    for warning in pause.warnings():
        trouble = warning.kind.sentence.format(about=warning.about)
        lines.append(f"Judge this warning: {shown_subject(warning)} {trouble}")
    request = REVIEW_REQUEST
    # Pending files get no id, since the same commands print them again after an edit.
    if commit := pause.newest_commit():
        request += f" (commit {commit}{ID_LABEL}{pause.review_id()})"
    return ASK_REVIEWER.format(
        reviewer=pause.reviewer,
        request=request,
        lines="\n".join("  " + line for line in lines),
    )


def instruction(pause: Pause, evidence: Evidence | None) -> list[str]:
    """Say how to get past a pause. Each mode asks only for what it accepts."""
    form = []
    if evidence and evidence.needs_reader():
        lines = [reviewer_request(pause)]
        if any(review.verdict for review in evidence.history.reviews):
            lines.append(CONTINUE_REVIEWER)
    elif evidence and pause.reviewer and evidence.objection():
        lines = []
    elif evidence and pause.only_pushes and evidence.was_shipped():
        lines = [ALREADY_READ] if pause.warnings() else [ALREADY_READ, JUST_RETRY]
    elif pause.mode in ("trust", "independent"):
        lines = [INSTRUCTIONS[pause.mode]]
    elif evidence and pause.reviewer:
        lines, form = [ALREADY_READ if evidence.was_read() else REVIEWER_FAILED], [REVIEW_FORM]
    else:
        lines, form = [INSTRUCTIONS["any"]], [REVIEW_FORM]
    if pause.warnings() and pause.mode != "trust":
        lines = [FIX_FIRST, *lines, ACCEPT_IF_MEANT if form else ONLY_TO_ACCEPT]
        form += dict.fromkeys(map(ACCEPT_FORM.format, map(shown_subject, pause.warnings())))
    if form and pause.request.has_description:
        lines.append(BY_DESCRIPTION.format("\n".join(form)))
    elif form:
        lines.append(BY_ECHO.format("\n".join(form).replace("'", "'\\''")))
    return lines


def pause_denial(
    pause: Pause,
    evidence: Evidence | None = None,
    news: Sequence[Fact] = (),
    remarks: Sequence[str] = (),
) -> Answer:
    """Pause a call. One that is paused anew shows only the `news`, and the warnings that stand."""
    opening = [PAUSED, *found_lines(pause), *remarks]
    closing = [*notes_for(pause), *map(warning_line, pause.warnings())]
    size = 2000 if closing or pause.findings[1:] else 1000
    if news:
        opening.append(RENEWED)
    elif evidence and evidence.was_read() and evidence.first.key != evidence.paused.key:
        opening.append(RESPELLED)
    elif any(finding.row.is_public for finding in pause.findings):
        closing.append(IS_IT_WANTED)
    closing += instruction(pause, evidence)
    if pause.allows_series():
        closing.append(SERIES)
    facts = list(news or pause.facts)
    if evidence and evidence.needs_reader():  # the prompt takes the place of these commands
        facts = [fact for fact in facts if fact.kind is not SHOW_COMMAND]
        size += 400
    return Answer("review", brief(opening, facts, closing, size))


def unreviewed_causes(evidence: Evidence, is_edited: bool) -> Iterator[str]:
    """Say why a retry counts as unreviewed."""
    pause, history = evidence.pause, evidence.history
    last = history.reviews[-1] if history.reviews else None
    if is_edited:
        yield EDITED
    for event in history.events[evidence.paused_at + 1 :]:
        if event.name == "advisor" and history.endings.get(event.id, event).failed:
            yield ADVISOR_FAILED
    if evidence.reviewer_endings()[-1:] == [None]:
        yield UNFINISHED_REVIEW
    if evidence.objection():
        yield from map(warning_line, pause.of_kind(OBJECTION))
    elif last and last.by != "self" and last.began <= evidence.paused_at:
        yield STALE_REVIEW
    if pause.mode == "independent" or evidence.needs_reader():
        yield NOT_VISIBLE if pause.request.transcript else NO_TRANSCRIPT
    elif labels := missing_findings(pause.request.description):
        yield LACKS.format(", ".join(f"`{label.title()}:`" for label in labels))
    else:
        yield SAME_MESSAGE


def refusal(pause: Pause, causes: Iterable[str], evidence: Evidence | None = None) -> Answer:
    """Refuse a retry that has had no review."""
    lines = [UNREVIEWED, *dict.fromkeys(causes)]
    if evidence and UNFINISHED_REVIEW not in lines:
        lines += instruction(pause, evidence)
    return Answer("review", "\n".join(lines))


def warning_refusal(evidence: Evidence, unaccepted: set[str]) -> Answer:
    """Refuse a reviewed retry, for the warnings whose subjects are not accepted."""
    pause = evidence.pause
    standing = [fact for fact in pause.warnings() if subject_key(shown_subject(fact)) in unaccepted]
    lines = list(map(warning_line, standing)) or [STILL_STAND]
    return Answer("review", "\n".join([UNSETTLED, *lines, *instruction(pause, evidence)]))


def no_markers_notice(folder: str, error: OSError) -> str:
    return f"The gate cannot keep its markers in {quote(folder, 200)}: {error.strerror}."


def split_denial(steps: list[Invocation]) -> Answer:
    return Answer("block", SPLIT.format(listing(list(dict.fromkeys(map(step_name, steps))), 200)))


def answer_without_review(pause: Pause) -> Answer | None:
    """Block a call or put it to the user, if the config says so of a rule or a warning."""
    levels = {pause.findings[0].verdict, *map(pause.level, pause.facts)}
    if "block" in levels:
        found = found_lines(pause)
        blocking = [fact for fact in pause.facts if pause.level(fact) == "block"]
        lines = [FORBIDDEN, *found, *map(warning_line, warnings_among(blocking)), FORBIDDEN_WARNING]
        return Answer("block", "\n".join(lines))
    if "ask" not in levels:
        return None
    if not pause.request.can_ask:
        return Answer("block", approval_text(pause, CANNOT_ASK))
    pause.save()  # if the user agrees, it runs without another call of the hook
    return Answer("ask", approval_text(pause, ASK))


def approval_text(pause: Pause, opening: str) -> str:
    """Describe a call for the user, who is to approve it."""
    closing = [*notes_for(pause), *map(warning_line, pause.warnings())]
    return brief([opening, *found_lines(pause)], pause.facts, closing, 1500)


def hard_block(pause: Pause, command: str) -> Answer:
    """Block a call for a rule whose verdict is `block`."""
    findings, notes = pause.findings, notes_for(pause)
    if findings[0].rule == "reset-hard":
        lines = [
            HARD_RESET.format(action_text(findings[0])),
            *(notes or ["Otherwise ask the user."]),
        ]
        return Answer("block", "\n".join(lines))
    if found := found_lines(pause):
        lines = [FORBIDDEN, *found, *(notes or ["If it is needed, ask the user."])]
    else:
        lines = [RUNNER_ONLY, *notes]
    advice = [
        *runner_advice(finding.step, command)
        for finding in findings[:20]
        if finding.rule == "runner"
    ]
    return Answer("block", "\n".join(dict.fromkeys(lines + advice[:8])))


def runner_advice(step: Invocation, command: str) -> Iterator[str]:
    """Say how to run a git command through the project's runner."""
    folder = parent(runner_for(step))
    path = folder if UNKNOWN in step.scope.folder else posixpath.relpath(folder, step.scope.folder)
    makes_commit = step.git_subcommand in ("add", "commit") and "--amend" not in step.args
    if makes_commit and is_file(folder + "/scripts/committer"):
        yield f'Use: {masked_line(shell_quote(path + "/scripts/committer"))} "<message>" <files>'
    else:
        runner = masked_line(shell_quote(path + "/runner"))
        yield f"Use: {runner} git {typed_arguments(step, command)}"
    if step.git_subcommand in CONSENT_SUBCOMMANDS:
        yield (
            f"The runner guards `git {step.git_subcommand}`: it needs "
            "RUNNER_THE_USER_GAVE_ME_CONSENT=1, which you may set only with the user's real "
            "consent."
        )


def typed_arguments(step: Invocation, command: str) -> str:
    """Return git's arguments as they were typed, unless one may set something to a secret."""
    may_be_secret = step.git_settings or step.git_options().has("-o --push-option")
    for text in (" ".join(map(shell_quote, step.args)), " ".join(step.args)):
        if text in command and len(text) < 200 and not may_be_secret:
            return masked_line(text)
    return masked_line(step.git_subcommand, 40) + " <the same arguments>"


# ==================================================================================================
# hook/attempts.py
# One attempt at a call that needs a review. It follows the table in docs/reviews.md.
# ==================================================================================================

CLOCK_TICK = 0.005  # seconds by which a file's time may lag


class Attempt:
    """Keeps two markers: one for the exact command, and one for the content that it sends."""

    def __init__(self, pause: Pause, markers: Markers) -> None:
        self.pause = pause
        self.markers = markers
        self.now = marker_of(pause.request)
        self.content_name = "content-" + pause.content_key()

    def answer(self) -> Answer:
        """Pause, refuse or release the call."""
        now, paused = self.now, self.markers.get(self.now.key)
        last = paused or self.markers.get("release")
        if last and last.key == now.key:
            is_same_call = last.call_id == now.call_id and now.moment - last.moment < 10
            if is_same_call and last.copy != now.copy:
                return RUNS  # another install has answered it
            if self.pause.request.started < last.moment <= time.time():
                return refusal(self.pause, [SAME_MESSAGE if paused else RACED])
        if not paused or any(fact.kind.renews_block for fact in self.unseen(paused)):
            return self.first_answer(paused)
        if self.pause.mode == "trust":
            return self.release()
        return self.retry_answer(paused)

    def unseen(self, paused: Marker) -> list[Fact]:
        """Return the facts that were not there at the pause."""
        known = set(paused.facts.split())
        return [fact for fact in self.pause.facts if fact.key not in known]

    def evidence(self, paused: Marker, first: Marker) -> Evidence:
        """Read the transcript, and add a reviewer's standing objection to the warnings."""
        pause = self.pause
        evidence = Evidence(pause, self.markers, paused, first)
        # A `ship` may have reached the transcript since it was last read.
        pause.facts = [fact for fact in pause.facts if fact.kind is not OBJECTION]
        if evidence.objection() and pause.mode != "trust":
            pause.add([Fact(OBJECTION, "Verdict: fix")])
        return evidence

    def note_attempt(self, first: Marker) -> None:
        """Add this call to the marker of its content, so that a review after it is known as its."""
        first.attempts += " " + self.now.call_id
        try:
            self.markers.put(self.content_name, first)
        except OSError:
            pass  # a full disk must not take back a release that was earned

    def first_answer(self, earlier: Marker | None) -> Answer:
        """Pause a command that is new, or that sends something new since its `earlier` pause."""
        pause, markers = self.pause, self.markers
        first = markers.get(self.content_name) or self.pause_marker(earlier)
        evidence = self.evidence(self.now, first)
        self.note_attempt(first)
        if final := answer_without_review(pause):
            return final
        if not earlier and (continues_series(pause, markers) or is_resent(pause, markers)):
            return self.release(is_reviewed=False)
        markers.sweep()
        markers.put(self.now.key, paused := self.pause_marker(earlier))
        remarks = [DUPLICATE] if was_posted(pause, markers) else []
        if paused.unconfirmed:
            remarks.append(STILL_STAND)
        return pause_denial(pause, evidence, self.unseen(earlier) if earlier else [], remarks)

    def pause_marker(self, earlier: Marker | None) -> Marker:
        """Make the marker of a pause now. If it renews one, then only later reviews count."""
        pause = self.pause
        marker = marker_of(pause.request, [fact.key for fact in pause.facts], pause.subjects())
        if earlier:
            marker.facts = " ".join({*marker.facts.split(), *earlier.facts.split()})
            marker.renewals = earlier.renewals + 1
            # A warning that was shown stands if it is gone only because less can be read now.
            standing = earlier.unconfirmed.split() if pause.keys(UNREAD) else []
            if any(fact.kind is UNREAD for fact in self.unseen(earlier)):
                standing += earlier.subjects.split()
            marker.unconfirmed = " ".join(set(standing) - pause.subjects())
        return marker

    def edit_marker(self, paused: Marker) -> Marker:
        """Make the marker of content that was edited after the pause, as of the last edit."""
        times = [modified_at(fact.subject) for fact in self.unseen(paused) if fact.kind is CONTENT]
        edited_at = max(times, default=0) + CLOCK_TICK
        marker = self.pause_marker(paused)
        if edited_at > paused.moment:  # otherwise no file shows when it happened, so take now
            marker.offset, marker.moment = paused.offset, edited_at
        marker.call_id = ""
        return marker

    def retry_answer(self, paused: Marker) -> Answer:
        """Release a paused command if it has been reviewed and its warnings are accepted."""
        pause = self.pause
        known = self.markers.get(self.content_name)
        first = known or self.edit_marker(paused)
        unconfirmed = paused.unconfirmed.split() if pause.keys(UNREAD) else []
        while True:  # it waits for the transcript only while in doubt
            evidence = self.evidence(paused, first)
            if evidence.history.shares_message(pause.request.call_id, paused.call_id):
                return refusal(pause, [SAME_MESSAGE], evidence)
            unaccepted = pause.subjects().union(unconfirmed) - evidence.accepted()
            is_reviewed = evidence.is_reviewed()
            if evidence.is_final() or (is_reviewed and not unaccepted):
                break
            time.sleep(0.03)
        self.note_attempt(first)
        if final := answer_without_review(pause):
            return final
        if is_reviewed:
            return warning_refusal(evidence, unaccepted) if unaccepted else self.release()
        if not known:
            self.markers.put(self.now.key, self.pause_marker(paused))
        return refusal(pause, unreviewed_causes(evidence, is_edited=not known), evidence)

    def release(self, is_reviewed: bool = True) -> Answer:
        """Let the call run, once any work that it may discard has been copied aside."""
        if not self.pause.save():
            return answer_without_review(self.pause) or self.answer()
        for name in (self.now.key, "echo", "accepts"):
            self.markers.remove(name)
        # A verdict on commits outlasts their release. Anything else is reviewed afresh.
        if not self.pause.keys(NEW_CODE, NEW_PROSE):
            self.markers.remove(self.content_name)
        try:
            note_release(self.pause, self.markers, is_reviewed)
        except OSError:
            pass  # a full disk must not take back a release that was earned
        return RUNS


def answer_attempt(pause: Pause) -> Answer:
    """Answer a call that needs a review, with the first folder that can hold markers."""
    notices: list[str] = []
    for folder in state_folders():
        try:
            with Markers(folder, pause.request) as markers:
                return Attempt(pause, markers).answer().with_notices(notices)
        except OSError as error:
            notices = notices or [no_markers_notice(folder, error)]
    return answer_without_markers(pause).with_notices(notices)


def answer_without_markers(pause: Pause) -> Answer:
    """With nowhere to note a pause, a whole written review must show that it was looked at."""
    review = pause.request.description
    pause.reviewer = ""
    is_reviewed = pause.mode != "independent" and is_written_review(review)
    if is_reviewed:
        pause.save()
    if is_reviewed and pause.subjects() <= accepted_keys(review):
        return answer_without_review(pause) or RUNS
    return pause_denial(pause)


# ==================================================================================================
# hook/decision.py
# Decides what a call's findings lead to: a pass, a split, a block or a pause.
# ==================================================================================================

# After an internal error, a command with one of these in it pauses.
SUSPECT_WORDS = """push publish release ship deploy apply merge create comment api restore clean -D
    -f --force -- -r -rf -fr --abort --skip ssh scp rsync""".split()


def decide(request: Request, briefing: Briefing) -> Answer:
    """Answer a call, given what is gated in it."""
    findings = briefing.findings
    if not findings:
        return RUNS
    configs = {briefing.judge.config_for(finding.step): None for finding in findings}
    pause = Pause(request, findings, list(configs))
    blocked = {finding.rule for finding in findings if finding.verdict == "block"}
    if request.agent_type.endswith(REVIEWER) and not blocked:
        return Answer("block", REVIEWER_ONLY_READS)
    # Until a line is split, git cannot say which of the finer rules its push breaks.
    may_run_if_split = blocked.issubset(FINER_PUSH_RULES) and pause.mode != "trust"
    if may_run_if_split and (steps := briefing.steps_to_split_off()):
        return split_denial(steps)
    if blocked:
        return hard_block(pause, request.command)
    pause.add(briefing.facts())
    pause.add(check_facts(briefing, pause.facts, request.transcript, request.call_id))
    if findings[0].verdict == "scan" and not pause.warnings() and pause.save():
        return RUNS
    if final := answer_without_review(pause):
        return final
    needs_reader = pause.mode == "auto" and pause.keys(NEW_CODE)
    if request.is_preview:
        return pause_denial(pause, remarks=[PREVIEW] if needs_reader else [])
    pause.places = places_of(briefing)
    if needs_reader:
        pause.reviewer = listed_reviewer(request.transcript)
    return answer_attempt(pause)


def places_of(briefing: Briefing) -> set[str]:
    """Return the repositories that a call acts in, by name or by folder; none if one is unknown."""
    places = set()
    for finding in briefing.findings[:MAX_STEPS]:
        step = finding.step.with_callers()[-1] if finding.step.host else finding.step
        named = finding.post.repository if finding.post else ""
        _, repository = forge_remote(briefing.judge.walker.git, step.folder, named)
        places.add(repository or project_root(step.folder))
    return set() if UNKNOWN in "".join(places) else places


def after_fault(request: Request) -> Answer:
    """Answer with as little of the gate's code as possible, after an internal error.

    A hook that crashes lets the command run.
    """
    text = request.command[:MAX_COMMAND]
    if echo := re.fullmatch(r"echo '([^']*)'\s*", text):
        note_echo(request, echo[1])
        return RUNS
    if spells_hard_reset(text):
        return Answer("block", HARD_RESET.format("`git reset --hard`"))
    words = {base_name(word) for segment in loose_segments(text) for word in segment}
    is_mcp_tool = has_any(request.tool, ("__", "-"))
    if words.isdisjoint(SUSPECT_WORDS) and ".claude" not in text and not is_mcp_tool:
        return RUNS
    action = ["a command that mentions a gated action, and made the gate fail"]
    step = Invocation([], Scope(request.folder, {}))
    pause = Pause(request, [Finding("limit", action, step, Setting("review"))], [])
    pause.add([unread("this command", "the gate failed", "Try it in smaller, simpler calls.")])
    try:
        return answer_attempt(pause)
    except Exception:
        return answer_without_markers(pause)


# ==================================================================================================
# hook/clients.py
# Each client's protocol: a payload in, an answer out.
# ==================================================================================================

def read_payload() -> dict[str, Any]:
    """Read until the JSON is whole, so that a stdin that stays open costs nothing."""
    data = bytearray()
    try:
        set_alarm(INPUT_SECONDS)
        while chunk := posix.read(0, 1 << 16):
            data += chunk
            may_be_whole = len(chunk) < 1 << 16 and chunk.rstrip().endswith(b"}")
            if may_be_whole and (payload := json_object(decode(data))):
                return payload
    except OSError, OutOfTime:
        pass
    finally:
        set_alarm(0)
    return json_object(decode(data))


def working_folder() -> str:
    try:
        return decode(posix.getcwdb())
    except OSError:
        return ""


def transcript_of(payload: dict[str, Any]) -> str:
    """Return the path of the caller's own transcript. A Workflow's agent has it one level down."""
    path = string(payload.get("transcript_path"))
    paths = [path]
    if agent := string(payload.get("agent_id")):
        folder = path.removesuffix(".jsonl") + "/subagents"
        paths = [
            f"{place}/agent-{agent}.jsonl" for place in (folder, *paths_in(folder + "/workflows"))
        ]
    return next(filter(is_file, paths), "")


def request_from(payload: dict[str, Any], started: float) -> Request:
    """Read a payload of Claude Code, or of Codex or Copilot, which each have a telling key."""
    is_codex = "turn_id" in payload
    is_copilot = "timestamp" in payload
    given = payload.get("tool_input")
    request = Request(
        string(payload.get("tool_name", "Bash")),
        {"patch": given} if isinstance(given, str) else mapping(given),
        string(payload.get("cwd")) or working_folder(),
        has_description=not is_codex,
    )
    request.session = string(payload.get("session_id"))
    request.agent = string(payload.get("agent_id"))
    request.agent_type = string(payload.get("agent_type"))
    request.call_id = string(payload.get("tool_use_id"))
    request.started = started
    if is_codex or is_copilot:  # their transcripts have other formats
        request.can_ask = False
    else:
        request.transcript = transcript_of(payload)
    return request


def answer_to(request: Request) -> Answer:
    """Judge a call within the time limit. If it only echoes a review, keep that for the retry."""
    set_alarm(JUDGE_SECONDS)
    judge = judge_request(request)
    if has_any(request.command.lower(), ("risks", "accept")):
        note_echo(request, echoed_text(judge.walker.invocations))
    return decide(request, Briefing(judge)).with_notices(judge.config.problems[:5])


def reply_to(payload: dict[str, Any], started: float) -> str:
    """Return the hook's output. A pass is silent, as `allow` would skip the user's prompts."""
    if payload.get("hook_event_name", "PreToolUse") != "PreToolUse" or "tool_input" not in payload:
        return ""
    try:
        answer = answer_to(request_from(payload, started))
    except Exception as error:
        set_alarm(0)
        try:
            notice = FAULT_NOTICE.format(masked_line(repr(error)))
            answer = after_fault(request_from(payload, started)).with_notices([notice])
        except Exception:  # a hook that crashes would let the call run
            answer = Answer("block", BROKEN)
    set_alarm(0)
    output = {}
    reply: dict[str, object] = {}
    if answer.notices:  # a headless run shows no `systemMessage`, so the model passes it on
        reply["systemMessage"] = notice = "\n".join(answer.notices)
        output["additionalContext"] = "Tell the user once: " + notice
    if answer.verdict != "pass":
        output["permissionDecision"] = "ask" if answer.verdict == "ask" else "deny"
        output["permissionDecisionReason"] = answer.reason
    reply["hookSpecificOutput"] = {"hookEventName": "PreToolUse", **output}
    return to_json(reply) + "\n" if output else ""


def hook() -> None:
    """Answer the payload on stdin."""
    started = time.time() - time.process_time()  # no earlier than this process began
    sys.stdout.write(reply_to(read_payload(), started))
    sys.stdout.flush()


# ==================================================================================================
# hook/explain.py
# What the gate makes of one command, for a person to read.
# ==================================================================================================

def explained(step: Invocation, walker: Walker) -> dict[str, Any]:
    """Describe one invocation, with no credential and no value that was read from a file."""

    def shown(text: str) -> str:
        return masked_line(walker.conceal(text), 4096)

    # A script may spell a password as an option's value, so there the values are left out.
    words = shown_command(step).split() if step.scope.in_file else step.words
    return {
        "words": list(map(shown, words)),
        "host": shown(step.host) or None,
        "folder": shown(step.folder),
        "chain": list(map(shown, step.scope.chain)),
    }


def explain(command: str) -> dict[str, Any]:
    """Judge a command as the hook would, and return the report. Nothing runs or is written."""
    request = Request("Bash", {"command": command}, working_folder())
    request.is_preview = True
    judge = judge_request(request)
    briefing = Briefing(judge)
    answer = decide(request, briefing)
    rows = [
        {
            "rule": finding.rule,
            "verdict": finding.verdict,
            "config": finding.source or None,
            **explained(finding.step, judge.walker),
        }
        for finding in judge.findings
        if briefing.is_confirmed(finding)
    ]
    deciding = rows[0] if rows else {}
    return {
        "verdict": answer.verdict,
        "rule": deciding.get("rule"),
        "config": deciding.get("config"),
        "message": judge.walker.conceal(answer.reason),
        "invocations": [
            explained(step, judge.walker) for step in judge.walker.invocations if step.words
        ],
        "findings": rows,
        "problems": judge.config.problems + judge.config.ignored,
    }


def explanation_lines(report: dict[str, Any]) -> Iterator[str]:
    """Lay out a report of `explain` for a terminal."""

    def step_line(row: dict[str, Any]) -> str:
        chain = " → ".join([*row["chain"], " ".join(map(shell_quote, row["words"]))])
        return "  " + masked_line(f"{chain}   (on {row['host']})" if row["host"] else chain)

    yield from map(masked_line, report["problems"])
    yield "Invocations:"
    yield from map(step_line, report["invocations"])
    for row in report["findings"]:
        yield f"Rule {row['rule']}: {row['verdict']} ({masked_line(row['config'] or 'default')})"
        yield step_line(row)
    yield "Verdict: " + report["verdict"]
    if report["message"]:
        yield "Message to the model:\n  " + report["message"].replace("\n", "\n  ")


# ==================================================================================================
# hook/status.py
# The settings in force in the working folder, for a person to read.
# ==================================================================================================

def settings_in_force(config: Config) -> dict[str, list[str]]:
    """Return each setting's name, with its values and where each came from."""
    rows = {"review": [f"{config.review} (default)"]}
    for name, rule in RULES.items():
        origin = f"follows {rule.follows}" if rule.follows else "default"
        verdict = config.setting(name).verdict.replace("pass", "off")
        rows["rules." + name] = [f"{verdict} ({origin})"]
    rows |= {"warnings." + name: ["review (default)"] for name in WARNING_NAMES}
    rows |= {"prod_hosts": [], "checks": [], "private": []}
    for entry in config.applied:
        origin = f"{entry.place}, under repos {entry.repos}" if entry.repos else entry.place
        name = entry.key if entry.name == entry.key else f"{entry.key}.{entry.name}"
        is_list = isinstance(entry.value, list)
        value = ", ".join(map(quote, entry.value)) if is_list else entry.value
        # Lists and notes add to what came before. Any other value replaces it.
        adds = entry.value and (entry.key == "notes" or is_list)
        earlier = rows.get(name, []) if adds else []
        rows[name] = [*earlier, f"{value or 'none'} ({origin})"]
    if config.every_host_counts:
        rows["prod_hosts"].append("every host counts, until your own config names some")
    return rows


def status_lines() -> Iterator[str]:
    """Describe the gate, its interpreter, its config files and each setting."""
    folder = working_folder()
    root = project_root(real_path(folder))
    config = read_config([getenv("CLAUDE_PROJECT_DIR"), root, folder], [root])
    lines = [
        f"advisor-gate {__version__} ({__file__})",
        f"Python {sys.version.split()[0]} ({sys.executable})",
        f"Folder: {root}",
    ]
    for file in config.files:
        lines.append(f"Config: {file.path}" + ("" if file_status(file.path) else " (no such file)"))
    lines += [*config.problems, *config.ignored, *config.unmatched_repos(), ""]
    for name, values in settings_in_force(config).items():
        lines += [f"{name + ':':24} {value}" for value in values or ["none (default)"]]
    return (masked_line(line, 4096) for line in lines)


# ==================================================================================================
# hook/main.py
# The entry points: the command line, and the call from the launcher.
# ==================================================================================================

HELP = """\
usage: gate.py explain [--json] COMMAND   show what the gate would say to a command, and why
       gate.py status                     show the settings in force here, and their files
       gate.py stats [OPTIONS]            run gate_stats.py; `stats --list` is the morning list
       gate.py --version
       gate.py < PAYLOAD                  run as a PreToolUse hook

advisor-gate pauses a push, a pull request, a comment or a production change once, asks for a
review, and lets the retry through. `explain` runs nothing and leaves no marker. The config is
~/.claude/advisor-gate.json."""


def main() -> int:
    """Do what the command line asks, and return the exit status."""
    sys.stdout.reconfigure(encoding="utf-8", errors="replace")  # type: ignore[union-attr]
    match [word for word in sys.argv[1:] if word != "--json"]:
        case [] if not posix.isatty(0):
            hook()
        case [] | ["-h" | "--help"] | ["explain" | "status", "-h" | "--help"]:
            print(HELP)
        case ["--version"]:
            print("advisor-gate", __version__)
        case ["status"]:
            print(*status_lines(), sep="\n")
        case ["stats", *_]:
            script = parent(__file__) + "/gate_stats.py"
            posix.execv(sys.executable, [sys.executable, "-IS", script, *sys.argv[2:]])
        case ["explain", *words] if words:
            report = explain(" ".join(words))
            if "--json" in sys.argv:
                print(json.dumps(report, indent=2))
            else:
                print(*explanation_lines(report), sep="\n")
        case _:
            print(HELP, file=sys.stderr)
            return 2
    return 0


def installed_main(usual_cache: str | None = None) -> None:
    """Run the gate for the launcher, which has just imported it with a bytecode cache of its own.

    The hook entries of earlier releases call this too.
    """
    cache, sys.pycache_prefix = sys.pycache_prefix, usual_cache
    try:
        if cache:
            hide_from_git(cache)
    except OSError:
        pass  # Without a cache each call is slower, but still right.
    # The launcher's own arguments are the gate's folder and the cache.
    del sys.argv[1:3]
    status = main()
    sys.stdout.flush()
    # Shutting the interpreter down would take longer than the gate did.
    posix._exit(status)


if __name__ == "__main__":
    sys.exit(main())
