"""What one step of a line may do to a repository. git shows only the present, so this is all that the gate assumes."""

from advisor_gate.base.files import is_inside, real_path
from advisor_gate.base.text import UNKNOWN, by_name, nth
from advisor_gate.policy.effects import changes_only_paths
from advisor_gate.shell.invocations import Invocation
from advisor_gate.shell.writes import changed_paths

# Each effect is greater than the one before.
ONLY_READS = 0
KEEPS_FILES = 1  # it changes refs, or something elsewhere
STAGES = 2
MAY_EDIT = 3
EDITS = 4
GIT_EFFECTS = by_name(
    {
        "push, tag, branch, remote, config": KEEPS_FILES,
        "add, stage, commit": STAGES,
        "merge, rebase, cherry-pick, revert, am, apply, checkout, switch, stash": EDITS,
    }
)
NEW_BRANCH_OPTIONS = "-b -c --create"


def effect_of(step: Invocation, root: str) -> int:
    paths = changed_paths(step)
    if written_under(root, step):
        return EDITS
    if any(path.startswith(UNKNOWN) and not host for host, path in paths):
        return MAY_EDIT
    if changes_only_paths(step):
        return KEEPS_FILES if any(host for host, _ in paths) else ONLY_READS
    options = step.git_options()
    only_names_head = step.git_subcommand in ("checkout", "switch") and options.has(
        NEW_BRANCH_OPTIONS
    )
    is_post = step.program in ("gh", "glab") and not checks_out(step)
    if step.host or is_post or (only_names_head and not options.operands):
        return KEEPS_FILES
    return GIT_EFFECTS.get(step.git_subcommand, MAY_EDIT)


def written_under(root: str, step: Invocation) -> list[str]:
    """The files under a folder that a step writes or removes, by whichever name it reaches them."""
    paths = [real_path(path) for host, path in changed_paths(step) if not host]
    return [path for path in paths if is_inside(path, real_path(root))]


def checks_out(step: Invocation) -> bool:
    return step.program in ("gh", "glab") and (
        nth(step.args, 1) == "checkout" or nth(step.args) == "co"
    )


def surely_ran(step: Invocation, earlier: list[Invocation]) -> bool:
    """Whether what follows the `earlier` steps runs only if this one of them has run and succeeded."""
    index = earlier.index(step)
    return all(other.then == "&&" for other in earlier[index:]) and all(
        other.then != "||" for other in earlier[:index]
    )
