"""What the gate makes of one command, for a person to read."""

lazy from collections.abc import Iterator
lazy from typing import Any

from advisor_gate.base.masking import masked_line
from advisor_gate.base.text import shell_quote
from advisor_gate.brief.facts import Briefing
from advisor_gate.hook.clients import working_folder
from advisor_gate.hook.decision import decide
from advisor_gate.hook.requests import Answer, Request, judge_request
from advisor_gate.shell.invocations import Invocation


def explained(call: Invocation) -> dict[str, Any]:
    return {
        "words": [masked_line(word, 2000) for word in call.words],
        "host": masked_line(call.host) or None,
        "folder": masked_line(call.folder, 4096),
        "chain": list(map(masked_line, call.scope.chain)),
    }


def explain(command: str) -> dict[str, Any]:
    request = Request("Bash", {"command": command}, working_folder())
    judge = judge_request(request)
    briefing = Briefing(judge)
    answer = decide(request, briefing, lambda pause: Answer("review", pause.denial()))
    rows = [
        {
            "rule": finding.rule,
            "verdict": finding.verdict,
            "config": finding.source or None,
            **explained(finding.step),
        }
        for finding in judge.findings
        if briefing.is_confirmed(finding)
    ]
    deciding = rows[0] if rows else {}
    return {
        "verdict": answer.verdict,
        "rule": deciding.get("rule"),
        "config": deciding.get("config"),
        "message": answer.reason,
        "invocations": [explained(call) for call in judge.walker.invocations if call.words],
        "findings": rows,
        "problems": judge.config.problems + judge.config.ignored,
    }


def explanation_lines(report: dict[str, Any]) -> Iterator[str]:
    def step(row: dict[str, Any]) -> str:
        chain = " → ".join([*row["chain"], " ".join(map(shell_quote, row["words"]))])
        return "  " + masked_line(f"{chain}   (on {row['host']})" if row["host"] else chain)

    yield from map(masked_line, report["problems"])
    yield "Invocations:"
    yield from map(step, report["invocations"])
    for row in report["findings"]:
        yield f"Rule {row['rule']}: {row['verdict']} ({masked_line(row['config'] or 'default')})"
        yield step(row)
    yield "Verdict: " + report["verdict"]
    if report["message"]:
        yield "Message to the model:\n  " + report["message"].replace("\n", "\n  ")
