"""The gate's section of CLAUDE.md."""

import re
from pathlib import Path

from advisor_gate.installer.documents import Refusal

SECTION_START, SECTION_END = "<!-- advisor-gate:start -->", "<!-- advisor-gate:end -->"
# The kind of review depends on the call and on the config, so the details are left to the denial.
SECTION = f"""{SECTION_START}
## Advisor gate

A hook pauses the first attempt at a push, a pull request, a comment, a release, a production
change or a discard of uncommitted work. Its denial starts with `Advisor gate:`. Do what it says.

- It names the review that the call needs. For a push of code, that is usually the advisor or a
  reviewer subagent: wait for the verdict, and fix what it finds. Then retry the same command.
- Fix the cause of each `WARNING:` line. Accept one only if it is meant to go out as it is.
- A retry without the review is denied again. Anything new that would go out needs a new review.
- Edit files, merge, rebase and switch branches in a call of their own, before the call that pushes.
- No review releases a denial that starts with `BLOCKED:`. Do what it says, and do not look for
  another way around it.
- Leave the gate's own files alone.
{SECTION_END}
"""
SECTION_MARK = re.compile(
    rf"""(?mx)
    (?: ^ | (?<=\A\xef\xbb\xbf) )  # the start of a line, which may follow a BOM
    ({re.escape(SECTION_START)} | {re.escape(SECTION_END)})
    [ \t]* (?: \r?\n | \Z )
    """.encode()
)


def section_span(path: Path, data: bytes) -> tuple[int, int] | None:
    """Find where the section starts and ends, if the file has one."""
    if b"\0" in data:
        raise Refusal(f"{path}, line 1: not UTF-8 text. Save it as UTF-8, or use --no-claude-md.")
    marks = list(SECTION_MARK.finditer(data))
    if not marks:
        return None
    if [mark[1].decode() for mark in marks] != [SECTION_START, SECTION_END]:
        line = data.count(b"\n", 0, marks[-1].start()) + 1
        raise Refusal(
            f"{path}, line {line}: the advisor-gate markers are not one pair. Remove the stray one."
        )
    return marks[0].start(), marks[1].end()


def with_section(path: Path, data: bytes | None) -> bytes:
    """Replace the section in a file's text, or append it after a blank line."""
    if not data:
        return SECTION.encode()
    newline = b"\r\n" if b"\r\n" in data else b"\n"
    section = SECTION.encode().replace(b"\n", newline)
    if span := section_span(path, data):
        start, end = span
        return data[:start] + section + data[end:]
    if not data.endswith(b"\n"):
        data += newline
    return data + newline + section


def without_section(path: Path, data: bytes) -> bytes:
    """Cut the section, and the blank line before it, out of a file's text."""
    start, end = section_span(path, data) or (0, 0)
    return re.sub(rb"(?<=\n)\r?\n\Z", b"", data[:start]) + data[end:]
