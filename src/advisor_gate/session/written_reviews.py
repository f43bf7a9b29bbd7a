"""What the agent itself writes: a review with three findings, and `Accept:` lines."""

lazy import itertools
lazy import re
lazy from collections.abc import Iterator, Sequence

from advisor_gate.base.fast_stdlib import digest
from advisor_gate.shell.invocations import Invocation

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
