"""How a run of a check ended, going by the summary in its output."""

lazy import re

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
