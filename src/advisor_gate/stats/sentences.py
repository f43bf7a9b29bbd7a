"""The sentences that the stats read, as each version of the gate wrote them, and as git and the forges' tools do.

Transcripts outlive an upgrade, so a pattern here may gain a form but not lose one. tests/releases pins them.
"""

import re
from typing import NamedTuple

from advisor_gate.session.transcript import SPLIT_PREFIX

ASKED = "Advisor gate: this needs the user's approval"
CANNOT_ASK_HERE = "BLOCKED: this needs the user's approval"
# Other hooks start their denials with the same word.
HARD_BLOCK = re.compile(
    r"BLOCKED: (in this project, git goes|the gate's configuration|.* destroys uncommitted work, and)"
)
RENEWED = "This is NEW since the last block"
COMMITS_IN_LINE = "The same command commits first."

QUOTED = r'"(?:\\.|[^"\\\n])*"'
FOUND_LINE = re.compile(r"(?m)^Found (.*?) \[(.*?)\], which ")  # 0.1.0 named no rule
OLDER_SIGNS = re.compile(
    "(?m)^Found .*|a production|its runner"
)  # 0.1.0's, and the original hook's
# 0.1.0 put these three on one line, and named no ref that it forces.
DESTINATION_LINE = re.compile(rf"(?m)^To (.*?): ({QUOTED}(?:, {QUOTED})*(?: and \d+ more)?)\.")
FORCE_SENTENCE = re.compile(r"(?m)(?:^|\. )It FORCES the update(?: of (.*))?\.")
DELETION_SENTENCE = re.compile(r"(?m)(?:^|\. )It DELETES (.*?) on the remote\.")
COMMITS_LINE = re.compile(
    r"""(?mx) ^(?:
        Outgoing,\ as\ last\ fetched,
      | Outgoing\ to\ .*?\ \(as\ last\ fetched\),    # 0.2.0
      | Outgoing,\ as\ of\ the\ last\ fetch:         # 0.1.0, with an indented line for each commit
      | The\ request\ holds
    )\ (?P<count>\d+)\ commit(?P<commits>.*(?:\n\ \ .*)*)"""
)
COMMIT_ITEM = re.compile(r'(?:"[0-9a-f]{7,} |\n  [0-9a-f]{7,} ")((?:\\.|[^"\\\n])*)"')
SIZE_LINES = (
    re.compile(r"(?m)^Lines: (?P<added>\d+) added, (?P<removed>\d+) removed\."),
    re.compile(r"(?m)^Pending lines: (?P<added>\d+) added, (?P<removed>\d+) removed\."),
    re.compile(r"(?m)^New to the remote: (?P<added>\d+) insertion"),  # 0.2.0
    re.compile(
        r"(?m)^Outgoing, as of .* (?P<added>\d+) insertions?\(\+\), (?P<removed>\d+) deletion"
    ),  # 0.1.0
)
POSTED_TEXT_LINE = re.compile(r'(?m)^Text to be posted, from "[^":\n]*: ((?:\\.|[^"\\\n])*)"')
WARNING_LINE = re.compile(
    rf"(?m)^WARNING: ({QUOTED}) (.*?)\. (Fix that, or name )?"
)  # the last part is 0.2.0's
ABOUT_A_COMMAND = (
    "FAILED when it last ran",
    "must pass after",
)  # warnings whose subject is a command
ACCEPT_FORM_LINE = re.compile(r"(?m)^(echo ')?Accept: .*because <reason>")  # `trust` asks for none

# What a failed push, post or publish prints, for when a pipe hides its exit status.
FAILURE = re.compile(
    r"""(?mx) ^(
        \ !\ \[(remote\ )?rejected\] | hint:\ (Updates\ were\ rejected|See\ the\ 'Note\ about\ fast-forwards')
      | fatal:\  | (│\ )?(error|Error|ERROR):\                       # git, terraform and many more
      | GraphQL:\  | X\ Pull\ request\  | (gh:\ .*)?\(?HTTP\ [45]\d\d  # gh
      | npm\ (ERR!|error)\  | Job\ for\ .*\ failed                   # npm, systemctl
    )"""
)
# gh tidies up after the merge is done, and exits 1 where a worktree has that branch, or the base, checked out.
FAILED_TIDYING = re.compile(
    r"(?m)^(failed to delete local branch .*|failed to run git: .* already (used by worktree|checked out) .*)"
)
NEW_PAGE = re.compile(
    r"(?m)^\s*(https://\S+/(pull|issues|merge_requests)/\d+)$"
)  # what `gh pr create` prints


class Warned(NamedTuple):
    subject: str  # as it was printed, without the quotes around it
    trouble: str
    is_accepted_by_name: bool  # as 0.2.0 had it


def warnings_in(reason: str) -> list[Warned]:
    found = WARNING_LINE.findall(reason)
    return list(
        dict.fromkeys(
            Warned(subject[1:-1], trouble, bool(older)) for subject, trouble, older in found
        )
    )


def answer_in(reason: str, mark: str) -> str:
    """Which of the gate's answers a denial is; "" for a refused retry, or for another hook's."""
    if mark in reason:
        return "block"
    if HARD_BLOCK.match(reason):
        return "hard block"
    if reason.startswith((ASKED, CANNOT_ASK_HERE)):
        return "ask"
    return "split" if reason.startswith(SPLIT_PREFIX) else ""


def unescaped(quoted: str) -> str:
    return re.sub(r"\\(.)", r"\1", quoted)
