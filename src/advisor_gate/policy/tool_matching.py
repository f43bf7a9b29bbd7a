"""Which row of TOOLS an invocation matches."""

from __future__ import annotations

from typing import TYPE_CHECKING

from advisor_gate.base.text import is_among, matches, nth
from advisor_gate.policy.tools import TOOLS, Tool
from advisor_gate.shell.invocations import Invocation
from advisor_gate.shell.options import Options, sure_operands
from advisor_gate.shell.wrappers import unwrap

if TYPE_CHECKING:
    from collections.abc import Sequence


def tool_options(call: Invocation) -> Options:
    """A tool's own arguments, without those of a command that it wraps."""
    wrapped = unwrap(call)
    args = call.command[: len(call.command) - len(wrapped[1].operands)] if wrapped else call.command
    return Options([arg for arg in args if not arg.startswith("+")], TOOLS[call.program].valued)  # as `cargo +nightly`


def matched_words(pattern: str, options: Options, operands: list[str]) -> list[str] | None:
    """The operands that a pattern of TOOLS names; None where it does not match."""
    words: list[str] = []
    for wanted in pattern.split():
        choices = wanted.split("|")
        word = nth(operands, len(words))
        if wanted == "$":
            found = not word
        elif wanted.startswith("-"):
            given = [f"{name}={value}" for name, value in options.given]
            found = options.has(" ".join(choices)) or any(matches(glob, text) for glob in choices for text in given)
        else:
            words.append(word)
            found = bool(word) and is_among(word, wanted)
        if not found:
            return None
    return words


def matched_rows(tool: Tool, options: Options, operands: list[str], skipped: Sequence[str]) -> dict[str, list[str]]:
    rows: dict[str, list[str]] = {tool.always: []} if tool.always not in ("", *skipped) else {}
    for start in range(len(operands[:20]) if tool.any_order else 1):
        for keyword, patterns in tool.patterns.items():
            for pattern in () if keyword in skipped else patterns:
                if (words := matched_words(pattern, options, operands[start:])) is not None:
                    rows.setdefault(keyword, words)
    return {"quiet": []} if "quiet" in rows else rows


def tool_rows(call: Invocation, skipped: Sequence[str] = ()) -> dict[str, list[str]]:
    """Each keyword of the program's row that matches → the operands that it matched."""
    tool = TOOLS.get(call.program)
    if not tool:
        return {}
    options = tool_options(call)
    asks_only = call.args[-1:] in (["-h"], ["--version"])  # anywhere else, a value follows them
    if asks_only or {"-help", "-dry-run"} & set(call.args) or options.has(tool.harmless):
        return {"reads": []}
    rows = matched_rows(tool, options, options.operands, skipped)
    if rows or not nth(call.command).startswith("-") or unwrap(call):
        return rows
    # An option before the verb, which the row does not know, may take a value.
    return matched_rows(tool, options, sure_operands(call.command) or options.operands, skipped)
