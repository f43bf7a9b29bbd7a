"""How a run of a check ended."""

from __future__ import annotations

from advisor_gate.base.text import nth, split_at

# Parts of a summary line, in which N stands for a number above zero, and ^ and $ for the line's ends.
FAILURE_SIGNS = """^ fail N $|failed: N|failures: N|errors: N|N tests failed|^ FAILED|^ FAIL|^ FAIL:|^ FAILURES|\
BUILD FAILED|BUILD FAILURE|error: test failed|error: could not compile|Error N $""".split("|")
FAILURE_SIGNS += [
    f"N {word} {after}"  # what follows tells a count from a test's title, such as "locks after 3 failed logins"
    for word in ("failed", "failing", "fail", "failure", "failures", "error", "errors")
    for after in ("$", "N", "0", "in", "occurred")
]
SUCCESS_SIGNS = """N passed|N passing|N pass $|^ pass N $|0 failures|failures: 0|failed: 0|0 tests failed|^ OK $|\
^ OK skipped|^ OK N tests|^ PASS $|^ ok|BUILD SUCCESSFUL|BUILD SUCCESS|tests passed|checks were successful""".split("|")


def summary_in(output: str) -> tuple[str, str]:
    """The outcome and the line that gives it; nothing where the output does not say."""
    first, *coloured = output[-20_000:].split("\x1b[")
    lines = (first + "".join(piece.lstrip("0123456789;")[1:] for piece in coloured)).splitlines()[-150:]
    passed = ("", "")
    for line in reversed(lines):
        words = split_at(",.;|()[]=!#ℹ*-", line[:200])
        shape = " ".join([" ^", *("N" if word.isdecimal() and word.strip("0") else word for word in words), "$ "])
        is_other = nth(words) in ("✓", "✔", "✖", "ok", "Found")  # a test's own title, or a linter
        is_failed_check = "\tfail\t" in line  # a row of `gh pr checks`
        if is_failed_check or not is_other and has_sign(shape, FAILURE_SIGNS):
            return "failed", line
        if not passed[0] and has_sign(shape, SUCCESS_SIGNS):
            passed = ("passed", line)
    return passed


def has_sign(shape: str, signs: list[str]) -> bool:
    """A sign in lower case matches any case."""
    lower = shape.lower().replace(" n ", " N ")
    is_worth_a_look = any(map(lower.count, ("fail", "error", "pass", "ok", "success")))
    return is_worth_a_look and any(f" {sign} " in shape or f" {sign} " in lower for sign in signs)
