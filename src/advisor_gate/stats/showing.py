"""Make a record's text safe to show. Beyond what a denial masks, options' values are left out."""

import os
import re
from itertools import takewhile

from advisor_gate.base.masking import masked_line
from advisor_gate.stats.records import MAX_TEXT, Action, places_in
from advisor_gate.stats.sentences import ABOUT_A_COMMAND, Warned

SHELL_VALUE = r"""(?: '[^']*+' | "(?:\\.|[^"\\])*+" | [^\s'";&|]++ )++"""
# In prose, an option's value cannot be told from the next word. These are surely values.
VALUE_IN_PROSE = r"""(?ix) (?<![\w-])
    ( --?[a-z][\w.-]*=                                        # --name=value
    | --?[a-z][\w-]*\ [\w.-]+=                                # -o name=value
    | --[\w-]*(?:pass|pw|secret|token|key|auth|body)[\w-]*\   # --db-pass value
    ) (?: '[^']*' | "[^"]*" | \S+ )"""
SECRET_NAME = (
    r"[\w.-]{0,40}?(?:pass|pw|secret|token|key|auth|cred|otp|pin\b|vault|cookie)[\w.-]{0,40}"
)
# In a command, what comes before a value that may be a credential of any shape.
SECRET_IN_COMMAND = rf"""(?ix) (?<![\w-])
    ( {SECRET_NAME}=                                          # DB_PASSWORD=value, --token=value
    | -{SECRET_NAME}\ +(?!-)                                  # --db-pass value
    | (?:-u|--user)[ =]*['"]?[\w.@-]{{0,80}}:                 # curl -u name:value
    | (?:mysql\w*|mariadb|mongo\w*|sshpass|login)\b[^;&|\n]{{0,300}}?\ -p\ ?
    | (?:redis|valkey)-cli\b[^;&|\n]{{0,300}}?\ -a\ ?
    | (?:identified\ by|password)\ +(?=['"])                  # SQL
    ) {SHELL_VALUE}"""
# A header or a JSON member, whose value ends at the quote around it.
SECRET_IN_FIELD = rf"""(?ix) (?<![\w-])
    ( (?<=['"]) {SECRET_NAME} \\?['"]? :\ * \\?['"]? ) [^'"\\\n]+"""
# `masked_line` drops these two without a trace, which would make a different command.
SECRET_IN_URL = r"(://)[^\s/]{1,500}@"
URL_QUERY = r"""(://[^\s?'"]{1,500})\?[^\s'"]*"""
# The secret may be anywhere in such a line: an operand, a pipe or a heredoc.
STORES_A_SECRET = r"""(?ix)
      \b(?:secrets?|variables?|vars?|env|config|kv)[ :]+(?:set|add|put|create|update)\b
    | \b(?:create|put|update)[ -](?:secret|parameter) | /secrets/ | kind:\ *Secret
    | --password-stdin | --with-token | chpasswd | htpasswd | sudo\ -S"""
MAX_COMMAND_LINES = 20
MAX_COMMAND_WIDTH = 1000


def without_values(command: str) -> str:
    """Remove options' values from a command that a denial quotes. Older releases left them in."""
    steps = []
    for step in command.split(" → "):
        words = [word.partition("=")[0] for word in step.split()]
        start = list(takewhile(lambda word: not word.startswith("-"), words))
        options = [
            word if word.startswith("--") else word[:2] for word in words if word.startswith("-")
        ]
        steps.append(" ".join(start + options))
    return " → ".join(steps)


def shown_prose(text: str, limit: int) -> str:
    return masked_line(re.sub(VALUE_IN_PROSE, r"\1…", " ".join(text.split())), limit)


def masked_command(command: str) -> str:
    """Return a command as it was typed, with whatever may be a credential masked."""
    if re.search(STORES_A_SECRET, command):
        return "(not shown, because it may hold a secret: see the conversation)"
    is_cut = len(command) >= MAX_TEXT
    for pattern in (SECRET_IN_FIELD, SECRET_IN_COMMAND, SECRET_IN_URL):
        command = re.sub(pattern, r"\1[masked]", command)
    command = re.sub(URL_QUERY, r"\1[query masked]", command)
    # The lines of a private key do not look like credentials when each is seen alone.
    command = re.sub(r"(?s)PRIVATE KEY.*", "[masked]", command)
    lines = [masked_line(line, MAX_COMMAND_WIDTH) for line in command.strip().split("\n")]
    if is_cut or len(lines) > MAX_COMMAND_LINES:
        lines[MAX_COMMAND_LINES:] = ["… (cut short: see the conversation)"]
    return "\n".join(lines)


def shown_path(path: str) -> str:
    """Write the home folder as `~`."""
    home = os.path.expanduser("~")
    if path == home or path.startswith(home + "/"):
        path = "~" + path.removeprefix(home)
    return masked_line(path, 300)


def shown_warning(warning: Warned) -> str:
    subject = warning.subject
    if warning.trouble.startswith(ABOUT_A_COMMAND):
        subject = without_values(subject)
    return masked_line(f'"{subject}" {warning.trouble}', 300)


def shown_title(action: Action) -> str:
    """Return a post's title, or else its first words."""
    if action.title:
        return shown_prose(action.title, 100)
    return shown_prose(action.body, 60)


def shown_label(action: Action) -> str:
    """Return what an action acts on. Where nothing else names that, its folder does."""
    # In `--access public`, the second word is a value and not the object.
    operands = places_in(re.sub(r"--(access|tag|visibility) \S+", "", action.label)) - {"."}
    if operands or action.title or action.body or not action.folder.startswith("/"):
        return masked_line(action.label)
    return f"{masked_line(action.label)} in {shown_path(action.folder)}".strip()


def shown_name(action: Action) -> str:
    """Return an action with no folder or title, as an example of its rule."""
    return f"{masked_line(action.name, 100)} {masked_line(action.label)}".strip()


def headline_of(name: str, label: str, title: str) -> str:
    """Join the three parts that name a call. Each must be masked already."""
    return " ".join(filter(None, [name, label, title and f'"{title}"']))


def shown_in_full(action: Action) -> str:
    return headline_of(masked_line(action.name, 100), shown_label(action), shown_title(action))
