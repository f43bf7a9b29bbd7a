"""The sentences that the stats read, as each release of the gate wrote them.

Transcripts outlive an upgrade, so a pattern here may gain a form but must not lose one. For the
same reason they are not imported from the gate. tests/releases holds a night of each release.
"""

import re
from typing import NamedTuple

ASKED = "Advisor gate: this needs the user's approval"
CANNOT_ASK_HERE = "BLOCKED: this needs the user's approval"
TOLD_TO_SPLIT = "Advisor gate: split this line"
# Other hooks also start their denials with "BLOCKED:".
HARD_BLOCK = r"""(?x) BLOCKED:\ (?:
      in\ this\ project,\ git\ goes
    | the\ gate's\ configuration
    | the\ gate\ has\ failed
    | a\ reviewer\ changes\ nothing
    | .*\ destroys\ uncommitted\ work,\ and
)"""
GATE_FAILED = "BLOCKED: the gate has failed"
REVIEWER_BLOCKED = "BLOCKED: a reviewer changes nothing"
RENEWED = r"This is NEW since the last"
COMMITS_IN_LINE = "The same command commits first."
LEAVE_UNDONE = r"(?i)leave it undone"
# A refused retry that had a review, and lacked only the answer to a warning.
WARNING_STANDS = r"Advisor gate: no review releases this call while a warning"
WARNINGS_UNCONFIRMED = "Less could be read this time"
OLDER_WARNING_STANDS = "These warnings are neither fixed nor named"  # 0.2.0

QUOTED = r'"(?:\\.|[^"\\\n])*"'
# 0.1.0 named no rule, and the original hook had no such line.
FOUND_LINE = r"(?m)^Found (.*?) \[(.*?)\], which "
OLDER_SIGNS = "(?m)^Found .*|a production|its runner"

# 0.1.0 put these four on one line, and named no ref in the last three.
DESTINATION_LINE = rf"(?m)^To (.*?): ({QUOTED}(?:, {QUOTED})*(?: and \d+ more)?)\."
DEFAULT_BRANCH_SENTENCE = r"(?m)(?:^|\. )It lands on the DEFAULT branch"
FORCE_SENTENCE = r"(?m)(?:^|\. )It FORCES the update(?: of (.*))?\."
DELETION_SENTENCE = r"(?m)(?:^|\. )It DELETES (.*?) on the remote\."

COMMITS_LINE = r"""(?mx) ^(?:
      Outgoing,\ as\ last\ fetched,
    | Outgoing\ to\ .*?\ \(as\ last\ fetched\),    # 0.2.0
    | Outgoing,\ as\ of\ the\ last\ fetch:         # 0.1.0, with an indented line for each commit
    | The\ request\ holds
)\ (?P<count>\d+)\ commit(?P<commits>.*(?:\n\ \ .*)*)"""
COMMIT_ITEM = r'(?:"[0-9a-f]{7,} |\n  [0-9a-f]{7,} ")((?:\\.|[^"\\\n])*)"'
SIZE_LINES = (
    r"(?m)^Lines: (?P<added>\d+) added, (?P<removed>\d+) removed\.",
    r"(?m)^Pending lines: (?P<added>\d+) added, (?P<removed>\d+) removed\.",
    # 0.2.0
    r"(?m)^New to the remote: (?P<added>\d+) insertion",
    # 0.1.0
    r"(?m)^Outgoing, as of .* (?P<added>\d+) insertions?\(\+\), (?P<removed>\d+) deletion",
)
POSTED_TEXT_LINE = r'(?m)^Text to be posted, from "[^":\n]*: ((?:\\.|[^"\\\n])*)"'
PACKAGE_LINE = r"(?m)^Package: (.*)"
RECIPIENTS_LINE = r"(?m)^Recipients: (.*)"
TARGET_LINE = r"(?m)^Its target: (.*)"
LOST_LINE = r"(?m)^It would lose: (.*)"

# 0.1.0 wrote "and that command FAILED", and another sentence for a run with no outcome.
TESTS_LINE = rf"""(?mx) ^Tests:\ the\ last\ run\ was\ (?P<command>{QUOTED})
    (?: ,\ and\ (?:it|that\ command)\ (?P<outcome>[a-zA-Z\ ]*\w) (?:\ \((?P<summary>{QUOTED})\))? )?
    (?P<rest>.*)"""
EDITED_AFTER_TESTS = "edited after it"
NO_TESTS_LINE = r"(?m)^Tests: no test command was seen"

# The last group is 0.2.0's, where naming the subject in a review accepted the warning.
WARNING_LINE = rf"(?m)^WARNING: ({QUOTED}) (.*?)\.(?: (Fix that, or name )?|$)"
# The warnings whose subject is a command.
ABOUT_A_COMMAND = ("FAILED when it last ran", "must pass after")
OBJECTION_SUBJECT = "Verdict: fix"
OBJECTION_UNHEEDED = ", and what goes out has not changed since"
# Under `trust` a denial has no such line.
ACCEPT_FORM_LINE = r"(?m)^(echo ')?Accept: .*because <reason>"
# From 0.4.0 on.
ASKS_SECOND_READER = "so a second reader must review it"
ALREADY_READ_SENTENCE = "A second reader has read these commits"
# In the reviewer's prompt. Files that are not committed yet get no id.
REVIEW_ID = r"\bcommit (?P<commit>[0-9a-f]{7,}), review id (?P<id>[0-9a-f]+)"


class Warned(NamedTuple):
    """A warning, as a denial gave it."""

    subject: str  # without the quotes around it
    trouble: str
    is_accepted_by_name: bool = False  # as in 0.2.0


def warnings_in(reason: str) -> list[Warned]:
    warnings = (
        Warned(subject[1:-1], trouble, bool(older_form))
        for subject, trouble, older_form in re.findall(WARNING_LINE, reason)
    )
    return list(dict.fromkeys(warnings))


def answer_in(reason: str, mark: str) -> str:
    """Say which of the gate's answers a denial is, or "" for a refused retry or another hook's."""
    if mark in reason:
        return "block"
    if re.match(HARD_BLOCK, reason):
        return "hard block"
    if reason.startswith((ASKED, CANNOT_ASK_HERE)):
        return "ask"
    return "split" if reason.startswith(TOLD_TO_SPLIT) else ""


def unescaped(text: str) -> str:
    """Undo the escapes in text that a denial quotes."""
    return re.sub(r"\\(.)", r"\1", text)


def items_in(line_pattern: str, reason: str) -> list[str]:
    """Return the quoted items in one line of a denial. Its count of the rest is the last item."""
    text = ", ".join(re.findall(line_pattern, reason))
    items = [unescaped(item[1:-1]) for item in re.findall(QUOTED, text)]
    return items + re.findall(r'" and (\d+ more)\b[^"]*$', text)
