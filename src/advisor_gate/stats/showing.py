"""A record's text, made safe to show. Beyond what a denial masks, it leaves out the values of options."""

import re
from itertools import takewhile

from advisor_gate.base.masking import masked_line
from advisor_gate.stats.records import Action
from advisor_gate.stats.sentences import ABOUT_A_COMMAND, Warned

# In a review, an option's value cannot be told from the next word of the sentence. These surely are values.
VALUE_IN_PROSE = re.compile(
    r"""(?ix) (?<![\w-])
    ( --?[a-z][\w.-]*=                                        # --name=value
    | --?[a-z][\w-]*\ [\w.-]+=                                # -o name=value
    | --[\w-]*(?:pass|pw|secret|token|key|auth|body)[\w-]*\   # --db-pass value
    ) (?: '[^']*' | "[^"]*" | \S+ )"""
)


def without_values(command: str) -> str:
    """A command that a denial quotes, perhaps after those that led to it. Older versions left the values in."""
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
    return masked_line(VALUE_IN_PROSE.sub(r"\1…", " ".join(text.split())), limit)


def shown_warning(warning: Warned) -> str:
    is_command = warning.trouble.startswith(ABOUT_A_COMMAND)
    return masked_line(
        f'"{without_values(warning.subject) if is_command else warning.subject}" {warning.trouble}',
        300,
    )


def shown_title(action: Action) -> str:
    """A post's title, or else its first words."""
    return shown_prose(action.title, 100) if action.title else shown_prose(action.body, 60)


def shown_name(action: Action) -> str:
    return f"{masked_line(action.name, 100)} {masked_line(action.target)}".strip()


def shown_in_full(action: Action) -> str:
    title = shown_title(action)
    return f'{shown_name(action)} "{title}"' if title else shown_name(action)
