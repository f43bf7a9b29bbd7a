"""Whether an invocation only reads."""

from advisor_gate.base.text import split_at
from advisor_gate.policy.http import http_call
from advisor_gate.policy.statements import database_effect
from advisor_gate.policy.tool_matching import tool_rows
from advisor_gate.shell.invocations import Invocation
from advisor_gate.shell.programs import INTERPRETERS, READERS, WRITERS
from advisor_gate.shell.wrappers import unwrap


def is_filter(step: Invocation) -> bool:
    """Whether inline code reads its input, and names nothing that could change anything."""
    words = set(split_at("\"'().,;", " ".join(step.args)))
    writing_names = "os open subprocess shutil pathlib require system unlink".split()
    return bool(words & {"stdin", "-ne"}) and words.isdisjoint(writing_names)


def changes_only_paths(step: Invocation) -> bool:
    """Whether a program is known to change nothing but its `changed_paths`.

    What it runs is judged on its own.
    """
    if http := http_call(step):
        return not http.writes
    rows = tool_rows(step)
    if rows or database_effect(step):
        return list(rows) == ["reads"]
    if wrapped := unwrap(step):
        wrapper, options = wrapped
        return bool(options.operands) or not wrapper.in_container
    if step.program in (*INTERPRETERS, "perl"):
        # A script is judged as a program of its own, but inline code can do anything.
        has_script = bool(step.args) and not step.args[0].startswith("-")
        return is_filter(step) or (has_script and step.program != "perl")
    return not step.words or step.program in READERS or step.program in WRITERS
