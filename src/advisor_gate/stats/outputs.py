"""What the output of git, gh and the package managers says about a call that ran."""

import re

from advisor_gate.base.text import nth
from advisor_gate.session.transcript import Event
from advisor_gate.stats.actions import actions_of
from advisor_gate.stats.records import Action

# A pipe often hides the exit status of a failed push, post or publish.
FAILURE_OUTPUT = r"""(?mx) ^(
      \ !\ \[(remote\ )?rejected\]                                       # git push
    | hint:\ (Updates\ were\ rejected|See\ the\ 'Note\ about\ fast-forwards')
    | fatal:\  | (│\ )?(error|Error|ERROR):\                             # git, terraform and more
    | GraphQL:\  | X\ Pull\ request\  | (gh:\ .*)?\(?HTTP\ [45]\d\d      # gh
    | npm\ (ERR!|error)\  | Job\ for\ .*\ failed                         # npm, systemctl
)"""
# After a merge, gh exits 1 if a worktree has the merged branch or the base checked out.
FAILED_CLEANUP = r"""(?mx) ^(
      failed\ to\ delete\ local\ branch\ .*
    | failed\ to\ run\ git:\ .*\ already\ (used\ by\ worktree|checked\ out)\ .*
)"""
FAILED_PUSH = r"rejected\]|failed to push|fatal: "
# What `gh pr create` and `gh issue create` print.
NEW_PAGE = r"(?m)^ *(https://\S+/(pull|issues|merge_requests)/\d+)$"
UPDATED_REF = r"""(?mx) ^[ +*]{0,4} (?: \[new\ \w+\] | [0-9a-f]{7,}\.\.\.?[0-9a-f]{7,} )
    \ +(?P<source>\S+)\ +->\ (?P<destination>\S+)"""
PUBLISHED_PACKAGE = r"""(?mx) ^\ {0,12} (?:
      \+\ (\S+@\d\S*)$                              # npm, pnpm
    | Uploading\ (\S+\ v\d\S* | \S+\.(?:whl|gz))    # cargo, twine, uv
    | Successfully\ registered\ gem:\ (.*)
)"""


def has_failed(event: Event, result: Event | None) -> bool:
    """Whether a call's exit status or its output shows a failure."""
    if not result:
        return False
    output, cleanup_failures = re.subn(FAILED_CLEANUP, "", result.text)
    # If the merge is the last gated step, its exit status kept nothing else from going out.
    if cleanup_failures and [action.name for action in actions_of(event)][-1:] == ["gh pr merge"]:
        return bool(re.search(FAILURE_OUTPUT, output))
    return result.failed or bool(re.search(FAILURE_OUTPUT, result.text))


def link_in(output: str) -> str:
    """Return the address of the pull request or issue that a call opened, or ""."""
    found = re.search(NEW_PAGE, output[-2000:])
    return found[1] if found else ""


def pushed_refs(output: str) -> list[str]:
    """Return the refs that a push updated. A fetch prints such lines too: `main -> origin/main`."""
    return [
        destination
        for source, destination in re.findall(UPDATED_REF, output)
        if not destination.endswith(("/" + source, "FETCH_HEAD"))
    ]


def package_in(output: str) -> str:
    """Return the name and version of the package that a call published, or ""."""
    # An install earlier in the line lists packages in the same way, so the last one counts.
    return nth(["".join(groups) for groups in re.findall(PUBLISHED_PACKAGE, output)], -1)


def shows_success(action: Action, output: str) -> bool:
    """Whether a line's output proves that one of its steps succeeded."""
    if action.kind == "push":
        return bool(pushed_refs(output)) and not re.search(FAILED_PUSH, output)
    if action.kind == "publish":
        return bool(package_in(output)) and not re.search(FAILURE_OUTPUT, output)
    # gh also prints an address when the pull request "already exists", which is as good.
    return action.name.endswith(" create") and bool(re.search(NEW_PAGE, output))
