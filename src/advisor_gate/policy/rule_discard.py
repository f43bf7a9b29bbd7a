"""The rule `discard`: find what a command may throw away, so that it can be saved first.

The command also pauses where git shows that it would lose work, or cannot show that it would not.
"""

lazy from collections.abc import Iterator

from advisor_gate.base.git import NoAnswer
from advisor_gate.base.text import by_name
from advisor_gate.policy.findings import Context, Finding, is_dry_run_or_help
from advisor_gate.policy.losses import Discard
from advisor_gate.policy.lost_commits import (
    judge_branch,
    judge_fetch,
    judge_filter_repo,
    judge_stash,
)
from advisor_gate.policy.overwrites import (
    judge_abort,
    judge_apply,
    judge_checkout,
    judge_clean,
    judge_git_mv,
    judge_git_rm,
    judge_request_checkout,
    judge_reset,
    judge_show,
)
from advisor_gate.policy.removals import (
    judge_exit_worktree,
    judge_rm,
    judge_submodule,
    judge_worktree,
)
from advisor_gate.shell.invocations import Invocation

# Each function fills in what a `Discard` may throw away.
DISCARDS = by_name(
    {
        "git checkout, git switch, git restore": judge_checkout,
        "git reset, git read-tree, git checkout-index": judge_reset,
        "git merge, git rebase, git cherry-pick, git revert, git am": judge_abort,
        "git rm": judge_git_rm,
        "git mv": judge_git_mv,
        "git show, git cat-file": judge_show,
        "git apply, patch": judge_apply,
        "git clean": judge_clean,
        "gh": judge_request_checkout,
        "git fetch, git pull": judge_fetch,
        "git stash": judge_stash,
        "git branch": judge_branch,
        "git filter-repo": judge_filter_repo,
        "git worktree": judge_worktree,
        "git submodule": judge_submodule,
        "rm, rimraf": judge_rm,
        "exitworktree": judge_exit_worktree,
    }
)


def discard_findings(context: Context, step: Invocation) -> Iterator[Finding]:
    """Yield a finding if the command has something to pause for, or to save."""
    name = f"{step.program} {step.git_subcommand}".strip()
    if name not in DISCARDS or is_dry_run_or_help(step):
        return
    setting = context.setting("discard", step)
    if setting.verdict == "pass":
        return
    call = Discard(step, context.walker, setting)
    try:
        DISCARDS[name](call)
        # A stash moves work out of the files or into them, and wipes `assume-unchanged` edits.
        if call.checkouts and call.earlier().doing("stash"):
            call.needs_hashes = True
        if call.needs_hashes or (call.pauses() and not call.checkouts):
            call.save_edits()
    except NoAnswer:
        call.is_unsure = True
        # A known folder that is no checkout yet holds nobody's work.
        call.is_unlisted = bool(call.root or call.checkouts)
    if not call.pauses():
        call.verdict = "scan"
    if call.pauses() or call.at_risk or call.nearby or call.needs_hashes:
        yield call
