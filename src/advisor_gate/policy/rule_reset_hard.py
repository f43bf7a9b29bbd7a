"""The rule `reset-hard`, which no config can loosen."""

lazy import re
lazy from collections.abc import Iterator

from advisor_gate.base.files import project_root
from advisor_gate.base.git import NoAnswer
from advisor_gate.base.text import nth
from advisor_gate.policy.findings import Context, Finding, is_dry_run_or_help
from advisor_gate.policy.losses import uncommitted
from advisor_gate.policy.rules import Setting
from advisor_gate.shell.invocations import Invocation, Scope
from advisor_gate.shell.walker import Walker, git_for


def hard_reset(step: Invocation, verdict: str) -> Finding:
    return Finding("reset-hard", ["git", "reset", "--hard"], step, Setting(verdict))


def reset_findings(context: Context, step: Invocation) -> Iterator[Finding]:
    if (
        step.git_subcommand == "reset"
        and not is_dry_run_or_help(step)
        and step.git_options().has("--hard", abbreviated=True)
    ):
        yield hard_reset(
            step,
            "block"
            if not step.scope.in_file or loses_work_here(step, context.walker)
            else "review",
        )


def loses_work_here(reset: Invocation, walker: Walker) -> bool:
    """Whether git shows that a script's reset would lose uncommitted work in the session's own repository."""
    steps = [
        step
        for step in walker.before(reset)
        if nth(step.command, 1) not in ("list", "show", "pop", "apply", "drop")
    ]
    saved_first = any(step.git_subcommand in ("stash", "commit") for step in steps)
    if saved_first or reset.guessed or project_root(reset.folder) != project_root(walker.folder):
        return False
    try:
        return bool(uncommitted(git_for(reset, walker), reset.folder, "-uno"))
    except NoAnswer:
        return False


def spelled_reset(text: str, scope: Scope) -> Iterator[Finding]:
    """In text that cannot be read exactly."""
    if spells_hard_reset(text):
        yield hard_reset(Invocation([], scope), "review" if scope.in_file else "block")


def spells_hard_reset(text: str) -> bool:
    if "reset" not in text:
        return False
    # A scan ends at the next `reset`, so the time stays linear.
    for found in re.finditer(
        r"reset\b(?:\\\n|(?!reset)[^;&|\n]){0,400}?[\s'\"]--h(a(rd?)?)?(?![\w-])", text
    ):
        line = (
            text[max(0, found.start() - 400) : found.start()]
            .replace("\\\n", "")
            .rpartition("\n")[2]
        )
        if "git" in line.lower():
            return True
    return False
