"""The rule `reset-hard`, which no config can loosen."""

lazy import re
lazy from collections.abc import Iterator

from advisor_gate.base.git import NoAnswer
from advisor_gate.base.text import nth
from advisor_gate.policy.findings import Context, Finding, is_dry_run_or_help
from advisor_gate.policy.losses import Discard, checkout_root
from advisor_gate.policy.rules import Setting
from advisor_gate.policy.steps import earlier_steps
from advisor_gate.shell.invocations import Invocation, Scope
from advisor_gate.shell.walker import Walker

HARD_RESET_PATTERN = r"""(?x)
    reset\b
    # The rest of the command, across continued lines. To stop at the next `reset` keeps it linear.
    (?: \\\n | (?!reset) [^;&|\n] ){0,400}?
    [\s'"] --h(a(rd?)?)? (?![\w-])  # --hard, or as much of it as git needs
"""


def hard_reset(step: Invocation, is_blocked: bool) -> Finding:
    verdict = "block" if is_blocked else "review"
    return Finding("reset-hard", ["git", "reset", "--hard"], step, Setting(verdict))


def reset_findings(context: Context, step: Invocation) -> Iterator[Finding]:
    """Block a hard reset. One in a script only pauses, unless git shows that it loses work."""
    if (
        step.git_subcommand == "reset"
        and not is_dry_run_or_help(step)
        and step.git_options().has("--hard", abbreviated=True)
    ):
        is_blocked = not step.scope.in_file or loses_work_here(step, context.walker)
        yield hard_reset(step, is_blocked)


def loses_work_here(reset: Invocation, walker: Walker) -> bool:
    """Say whether a script's reset would lose uncommitted work in the session's own repository."""
    sets_work_aside = any(
        nth(step.command, 1) not in ("list", "show", "pop", "apply", "drop")
        for step in earlier_steps(reset, walker).doing("stash", "commit")
    )
    is_here = checkout_root(reset.folder) == checkout_root(walker.folder)
    if sets_work_aside or reset.guessed or not is_here:
        return False
    try:
        return bool(Discard(reset, walker, Setting("block")).changes("-uno"))
    except NoAnswer:
        return False


def spelled_reset(text: str, scope: Scope) -> Iterator[Finding]:
    """Find a hard reset in text that cannot be read exactly."""
    if spells_hard_reset(text):
        yield hard_reset(Invocation([], scope), is_blocked=not scope.in_file)


def spells_hard_reset(text: str) -> bool:
    """Say whether a line of the text has `git`, then `reset`, then `--hard`."""
    if "reset" not in text:  # this keeps `re` from loading
        return False
    for found in re.finditer(HARD_RESET_PATTERN, text):
        before = text[max(0, found.start() - 400) : found.start()].replace("\\\n", "")
        if "git" in before.rpartition("\n")[2].lower():
            return True
    return False
