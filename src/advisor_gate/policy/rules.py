"""The rules with their properties, the verdicts that they can give, and the kinds of warning."""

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
