"""The gate's section of CLAUDE.md."""

import re
from pathlib import Path

from advisor_gate.brief.layout import WARNING_PREFIX
from advisor_gate.hook.denials import ACCEPT_FORM, BY_DESCRIPTION, INSTRUCTIONS, REVIEW_FORM
from advisor_gate.installer.documents import Refusal
from advisor_gate.session.transcript import BLOCK_PREFIX, HARD_PREFIX

SECTION_START, SECTION_END = "<!-- advisor-gate:start -->", "<!-- advisor-gate:end -->"
SECTION = f"""{SECTION_START}
## Advisor gate

A hook blocks the first attempt at a push, a pull request, a comment, a release or a production change. Its denial
starts with `{BLOCK_PREFIX}` and lists the facts to check. When that happens:

{INSTRUCTIONS["any"]}
{BY_DESCRIPTION.format(REVIEW_FORM)}

Fix each `{WARNING_PREFIX}` line. Only if it is meant to go out as it is, add a line of its own to the review:
{ACCEPT_FORM.format("<its subject>")}

Run a merge, a rebase or a switch of branch in a call of its own, before the push. A bare retry is denied again, and
anything new that would go out means a new review. For ten minutes after a reviewed call, a comment or a reply that
carries such a `description` runs at once. Where a denial asks for something else, follow it.
`{HARD_PREFIX}` is final: do what it says, and do not reach for an equivalent. Leave the gate's files alone.
{SECTION_END}
"""


def section_span(path: Path, data: bytes) -> tuple[int, int] | None:
    if b"\0" in data:
        raise Refusal(f"{path}, line 1: not UTF-8 text. Save it as UTF-8, or use --no-claude-md.")
    marks = re.compile(
        rf"(?m)(?:^|(?<=\A\xef\xbb\xbf))({SECTION_START}|{SECTION_END})[ \t]*(?:\r?\n|\Z)".encode()
    )
    found = list(marks.finditer(data))
    if found and [mark[1].decode() for mark in found] != [SECTION_START, SECTION_END]:
        line = data.count(b"\n", 0, found[-1].start()) + 1
        raise Refusal(
            f"{path}, line {line}: the advisor-gate markers are not one pair. Remove the stray one."
        )
    return (found[0].start(), found[1].end()) if found else None


def with_section(path: Path, data: bytes | None) -> bytes:
    data = data or b""
    newline = b"\r\n" if b"\r\n" in data else b"\n"
    section = SECTION.encode().replace(b"\n", newline)
    if span := section_span(path, data):
        return data[: span[0]] + section + data[span[1] :]
    if data and not data.endswith(b"\n"):
        data += newline
    return data + newline + section if data else section


def without_section(path: Path, data: bytes) -> bytes:
    start, end = section_span(path, data) or (0, 0)
    return re.sub(rb"(?<=\n)\r?\n\Z", b"", data[:start]) + data[end:]
