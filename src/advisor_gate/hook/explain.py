"""What the gate makes of one command, for a person to read."""

lazy from collections.abc import Iterator
lazy from typing import Any

from advisor_gate.base.masking import masked_line
from advisor_gate.base.text import shell_quote
from advisor_gate.brief.facts import Briefing
from advisor_gate.hook.clients import working_folder
from advisor_gate.hook.decision import decide
from advisor_gate.hook.requests import Request, judge_request
from advisor_gate.policy.findings import shown_command
from advisor_gate.shell.invocations import Invocation
from advisor_gate.shell.walker import Walker


def explained(step: Invocation, walker: Walker) -> dict[str, Any]:
    """Describe one invocation, with no credential and no value that was read from a file."""

    def shown(text: str) -> str:
        return masked_line(walker.conceal(text), 4096)

    # A script may spell a password as an option's value, so there the values are left out.
    words = shown_command(step).split() if step.scope.in_file else step.words
    return {
        "words": list(map(shown, words)),
        "host": shown(step.host) or None,
        "folder": shown(step.folder),
        "chain": list(map(shown, step.scope.chain)),
    }


def explain(command: str) -> dict[str, Any]:
    """Judge a command as the hook would, and return the report. Nothing runs or is written."""
    request = Request("Bash", {"command": command}, working_folder())
    request.is_preview = True
    judge = judge_request(request)
    briefing = Briefing(judge)
    answer = decide(request, briefing)
    rows = [
        {
            "rule": finding.rule,
            "verdict": finding.verdict,
            "config": finding.source or None,
            **explained(finding.step, judge.walker),
        }
        for finding in judge.findings
        if briefing.is_confirmed(finding)
    ]
    deciding = rows[0] if rows else {}
    return {
        "verdict": answer.verdict,
        "rule": deciding.get("rule"),
        "config": deciding.get("config"),
        "message": judge.walker.conceal(answer.reason),
        "invocations": [
            explained(step, judge.walker) for step in judge.walker.invocations if step.words
        ],
        "findings": rows,
        "problems": judge.config.problems + judge.config.ignored,
    }


def explanation_lines(report: dict[str, Any]) -> Iterator[str]:
    """Lay out a report of `explain` for a terminal."""

    def step_line(row: dict[str, Any]) -> str:
        chain = " → ".join([*row["chain"], " ".join(map(shell_quote, row["words"]))])
        return "  " + masked_line(f"{chain}   (on {row['host']})" if row["host"] else chain)

    yield from map(masked_line, report["problems"])
    yield "Invocations:"
    yield from map(step_line, report["invocations"])
    for row in report["findings"]:
        yield f"Rule {row['rule']}: {row['verdict']} ({masked_line(row['config'] or 'default')})"
        yield step_line(row)
    yield "Verdict: " + report["verdict"]
    if report["message"]:
        yield "Message to the model:\n  " + report["message"].replace("\n", "\n  ")
