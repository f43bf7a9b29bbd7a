"""The rules `push`, `default-branch` and `force-push`. Other tools that push are in TOOLS."""

lazy from collections.abc import Iterator

from advisor_gate.policy.findings import Context, Finding, is_dry_run_or_help
from advisor_gate.policy.rules import PUSH_RULES
from advisor_gate.shell.invocations import Invocation


def push_findings(context: Context, step: Invocation) -> Iterator[Finding]:
    """Find a `git push` under all three rules. The briefing asks git which of them hold."""
    if step.git_subcommand == "push" and not is_dry_run_or_help(step):
        target = " ".join(step.git_options().operands).partition("=")[0]
        for rule in PUSH_RULES:
            yield context.finding(rule, ["git", "push"], step, target=target)
