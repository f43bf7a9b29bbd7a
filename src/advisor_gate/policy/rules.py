"""The rules, and the verdicts that they can give."""

VERDICTS = ("pass", "scan", "review", "ask", "block")  # each is stricter than the one before
REVIEW_MODES = ("trust", "any", "independent")  # likewise


class Rule:
    def __init__(self, effect: str, default: str = "review") -> None:
        self.effect = effect  # as a denial gives it
        self.default = default


RULES = {
    "reset-hard": Rule("destroys uncommitted work", "block"),
    "runner": Rule("must go through the project's runner", "block"),
    "push": Rule("sends commits"),
    "default-branch": Rule("lands on the default branch, or on one that git cannot name"),
    "force-push": Rule("forces an update, or one that git cannot foresee"),
    "forge": Rule("notifies people or cannot be undone"),
    "message": Rule("notifies people"),
    "prod": Rule("may change production host {host}"),
    "discard": Rule("may throw away work"),
    "publish": Rule("publishes what cannot be taken back"),
    "deploy": Rule("changes what is deployed"),
    "database": Rule(
        "can lose data. Which database will it reach? Check the URL or the config that it reads"
    ),
    "self": Rule("changes the gate, its state or the client's settings", "ask"),
}
# With those that the config's "rules" cannot name.
ALL_RULES = RULES | {
    "commands": Rule("the gate's configuration names"),
    "limit": Rule("was not read"),
}
FINER_PUSH_RULES = ("default-branch", "force-push")  # each follows `push` until it is set
PUSH_RULES = ("push", *FINER_PUSH_RULES)


class Setting:
    def __init__(self, verdict: str, source: str = "") -> None:
        self.verdict = verdict
        self.source = source  # the config line; "" for a default
