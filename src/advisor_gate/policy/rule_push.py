"""The rules `push`, `default-branch` and `force-push`, for `git push`. Other tools that push are in TOOLS."""

lazy from collections.abc import Iterator

from advisor_gate.policy.findings import Context, Finding, is_dry_run_or_help
from advisor_gate.policy.rules import PUSH_RULES
from advisor_gate.shell.invocations import Invocation


def push_findings(context: Context, step: Invocation) -> Iterator[Finding]:
    """Any push may break the finer rules too. The briefing asks git, and drops those that it does not."""
    if step.git_subcommand == "push" and not is_dry_run_or_help(step):
        target = " ".join(step.git_options().operands).partition("=")[0]
        for rule in PUSH_RULES:
            yield context.finding(rule, ["git", "push"], step, target=target)
