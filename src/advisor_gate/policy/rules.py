"""The rules, and the verdicts that they can give."""

from __future__ import annotations

VERDICTS = ("pass", "review", "ask", "block")  # each is stricter than the one before
REVIEW_MODES = ("trust", "any", "independent")  # likewise
RULES = {
    "reset-hard": "block",
    "runner": "block",
    "push": "review",
    "default-branch": "review",
    "force-push": "review",
    "forge": "review",
    "prod": "review",
    "discard": "review",
    "publish": "review",
    "deploy": "review",
    "database": "review",
    "self": "ask",
}
FINER_PUSH_RULES = ("default-branch", "force-push")  # each follows `push` until it is set
PUSH_RULES = ("push", *FINER_PUSH_RULES)


class Setting:
    def __init__(self, verdict: str, source: str = "") -> None:
        self.verdict = verdict
        self.source = source  # the config line; "" for a default
