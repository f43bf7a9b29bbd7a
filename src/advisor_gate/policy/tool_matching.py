"""Which row of TOOLS an invocation matches."""

lazy from collections.abc import Sequence

from advisor_gate.base.text import is_among, nth
from advisor_gate.policy.hosts import is_this_machine
from advisor_gate.policy.rules import RULES
from advisor_gate.policy.tools import TOOLS, Cloud, Tool
from advisor_gate.policy.verbs import KNOWN_VERBS, verb_row
from advisor_gate.shell.invocations import Invocation
from advisor_gate.shell.options import Options
from advisor_gate.shell.ssh import bare_host
from advisor_gate.shell.wrappers import unwrap


def tool_options(step: Invocation) -> Options:
    """Read a tool's own arguments, without those of a command that it wraps."""
    args = step.command
    if wrapped := unwrap(step):
        args = args[: len(args) - len(wrapped[1].operands)]
    if nth(args).startswith("+"):  # as in `cargo +nightly`
        args = args[1:]
    if args[:2] == ["pr", "review"]:  # elsewhere in gh, these two take a value
        args = [arg for arg in args if arg not in ("-c", "--comment")]
    return Options(args, TOOLS[step.program].value_options)


def patterns_in(text: str) -> list[str]:
    """Split the text of one keyword in TOOLS into its patterns."""
    return " ".join(text.split()).replace("| ", "|").split(", ")


def matched_words(pattern: str, options: Options, operands: list[str]) -> list[str] | None:
    """Return the operands that a pattern of TOOLS names, or None if it does not match."""
    words: list[str] = []
    for wanted in pattern.split():
        word = nth(operands, len(words))
        if wanted == "$":
            found = not word
        elif wanted.startswith("-"):
            given = [f"{name}={value}" for name, value in options.given]
            found = options.has(wanted.replace("|", " ")) or any(
                is_among(text, wanted) for text in given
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
    """Match one reading of the operands. Returns each keyword with the words that it matched."""
    rows: dict[str, list[str]] = {}
    if tool.always not in ("", *skipped):
        rows[tool.always] = []
    group = 1 if nth(operands) in tool.groups else 0
    starts = range(len(operands[:20])) if tool.any_order else range(group, -1, -1)
    for keyword, text in tool.patterns.items():
        if keyword in skipped:
            continue
        for start, pattern in [(at, pattern) for at in starts for pattern in patterns_in(text)]:
            if (words := matched_words(pattern, options, operands[start:])) is not None:
                rows.setdefault(keyword, words if tool.any_order else operands[:start] + words)
    if isinstance(tool, Cloud) and "local" not in rows and "database" not in rows:
        rows = verb_row(operands[: options.dashes], group + int(tool.skips_first)) or rows
    return {"quiet": []} if "quiet" in rows else rows


def only_looks(step: Invocation, tool: Tool, options: Options) -> bool:
    """Whether it asks for help, makes a dry run, or works on a stand-in on this machine."""
    asks = (
        nth(step.args, -1) in ("-h", "--version", "-help")  # anywhere else, a value follows these
        or step.args == ["-v"]
        or (isinstance(tool, Cloud) and "help" in (nth(step.args, -1), nth(options.operands)))
    )
    endpoint = options.value("--endpoint --endpoint-url --db-url")
    if step.program == "aws":
        endpoint = endpoint or step.scope.value("AWS_ENDPOINT_URL")
    is_dry = options.has(tool.harmless) or not {"-help", "-dry-run"}.isdisjoint(step.args)
    return asks or is_dry or bool(endpoint and is_this_machine(bare_host(endpoint)))


def tool_rows(step: Invocation, skipped: Sequence[str] = ()) -> dict[str, list[str]]:
    """Return each keyword of the program's row that matches, with the operands that it matched.

    Unknown options allow several readings of the operands. One that gives a rule wins.
    """
    tool = TOOLS.get(step.program)
    if not tool:
        return {}
    options = tool_options(step)
    if only_looks(step, tool, options):
        return {"reads": []}
    readings = [options.operands] if step.program == "git" else options.readings(KNOWN_VERBS)
    found = [matched_rows(tool, options, operands, skipped) for operands in readings]
    return next((rows for rows in found if rows.keys() & RULES), next(filter(None, found), {}))
