"""Which row of TOOLS an invocation matches."""

lazy from collections.abc import Sequence

from advisor_gate.base.text import is_among, matches, nth
from advisor_gate.policy.hosts import is_this_machine
from advisor_gate.policy.rules import RULES
from advisor_gate.policy.tools import TOOLS, Cloud, Tool
from advisor_gate.policy.verbs import KNOWN_VERBS, verb_row
from advisor_gate.shell.invocations import Invocation
from advisor_gate.shell.options import Options
from advisor_gate.shell.ssh import bare_host
from advisor_gate.shell.wrappers import unwrap


def tool_options(step: Invocation) -> Options:
    """A tool's own arguments, without those of a command that it wraps."""
    wrapped = unwrap(step)
    args = step.command[: len(step.command) - len(wrapped[1].operands)] if wrapped else step.command
    switches = (
        ("-c", "--comment") if args[:2] == ["pr", "review"] else ()
    )  # elsewhere in gh, these take a value
    own = [
        arg for arg in args if not arg.startswith("+") and arg not in switches
    ]  # as in `cargo +nightly`
    return Options(own, TOOLS[step.program].value_options)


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
            found = options.has(" ".join(choices)) or any(
                matches(glob, text) for glob in choices for text in given
            )
        else:
            words.append(word)
            found = bool(word) and is_among(word, wanted)
        if not found:
            return None
    return words


def matched_rows(
    tool: Tool, options: Options, operands: list[str], skipped: Sequence[str]
) -> dict[str, list[str]]:
    rows: dict[str, list[str]] = {tool.always: []} if tool.always not in ("", *skipped) else {}
    group = 1 if nth(operands) in tool.groups else 0
    for start in range(len(operands[:20])) if tool.any_order else [group]:
        for keyword, patterns in tool.patterns.items():
            for pattern in () if keyword in skipped else patterns:
                if (words := matched_words(pattern, options, operands[start:])) is not None:
                    rows.setdefault(keyword, words if tool.any_order else operands[:start] + words)
    if isinstance(tool, Cloud) and "local" not in rows and "database" not in rows:
        rows = verb_row(operands[: options.dashes], group + (1 if tool.skips_first else 0)) or rows
    return {"quiet": []} if "quiet" in rows else rows


def only_looks(step: Invocation, tool: Tool, options: Options) -> bool:
    """Whether it asks for help, makes a dry run, or works on a stand-in on this machine."""
    last = nth(step.args, -1)  # anywhere else, a value follows these
    asks = (
        last in ("-h", "--version", "-help")
        or step.args == ["-v"]
        or (last == "help" and isinstance(tool, Cloud))
    )
    endpoint = options.value("--endpoint --endpoint-url --db-url") or (
        step.program == "aws" and step.scope.value("AWS_ENDPOINT_URL")
    )
    is_dry = options.has(tool.harmless) or not {"-help", "-dry-run"}.isdisjoint(step.args)
    return asks or is_dry or bool(endpoint and is_this_machine(bare_host(endpoint)))


def tool_rows(step: Invocation, skipped: Sequence[str] = ()) -> dict[str, list[str]]:
    """Each keyword of the program's row that matches → the operands that it matched. A rule wins in any reading."""
    tool = TOOLS.get(step.program)
    if not tool:
        return {}
    options = tool_options(step)
    if only_looks(step, tool, options) or (
        isinstance(tool, Cloud) and nth(options.operands) == "help"
    ):
        return {"reads": []}
    readings = [options.operands] if step.program == "git" else options.readings(KNOWN_VERBS)
    found = [matched_rows(tool, options, operands, skipped) for operands in readings]
    return next((rows for rows in found if rows.keys() & RULES), next(filter(None, found), {}))
