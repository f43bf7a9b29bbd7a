"""What the steps of a line do to a repository, and which of them come before a call.

git shows only the present, so this is all that the gate assumes about steps that have not run.
"""

from advisor_gate.base.files import is_inside, real_path
from advisor_gate.base.text import UNKNOWN, by_name, nth
from advisor_gate.policy.effects import changes_only_paths
from advisor_gate.shell.invocations import Invocation
from advisor_gate.shell.walker import Walker
from advisor_gate.shell.writes import changed_paths

# Each effect is greater than the one before.
ONLY_READS = 0
KEEPS_FILES = 1  # it changes refs, or something elsewhere
STAGES = 2
MAY_EDIT = 3
EDITS = 4
ACTION_EFFECTS = by_name(
    {
        "push, tag, branch, remote, config": KEEPS_FILES,
        "add, commit": STAGES,
        "merge, rebase, cherry-pick, revert, am, apply, checkout, switch, stash": EDITS,
    }
)
NEW_BRANCH_OPTIONS = "-b -c --create"


class StepRecord:
    """What one step does."""

    def __init__(self, step: Invocation, action: str, effect: int, written: list[str]) -> None:
        self.step = step
        # The git subcommand that it amounts to, or "": `committer` is a "commit".
        self.action = action
        self.effect = effect  # apart from the files that it writes by name
        self.written = written  # the real paths of the local files that it writes or removes

    def written_under(self, root: str) -> list[str]:
        return [path for path in self.written if is_inside(path, real_path(root))]

    def effect_on(self, root: str) -> int:
        """Return the step's effect on the repository in a folder."""
        return EDITS if self.written_under(root) else self.effect


class EarlierSteps:
    """The steps that a line takes before a call, on the same host, in order."""

    def __init__(self, records: list[StepRecord]) -> None:
        self.records = records
        self.steps = [record.step for record in records]

    def doing(self, *actions: str) -> list[Invocation]:
        """Return the steps that amount to one of these git subcommands."""
        return [record.step for record in self.records if record.action in actions]

    def with_effect(self, least: int, root: str) -> list[StepRecord]:
        """Return the steps that have at least this effect on the repository in a folder."""
        return [record for record in self.records if record.effect_on(root) >= least]

    def surely_ran(self, step: Invocation) -> bool:
        """Whether the call runs only after this step has run and succeeded."""
        index = self.steps.index(step)
        operators = [other.then for other in self.steps]
        return set(operators[index:]) == {"&&"} and "||" not in operators[:index]


def earlier_steps(call: Invocation, walker: Walker) -> EarlierSteps:
    """Return the steps before a call, as far back as MAX_STEPS. Each is read only once."""
    steps, records = walker.before(call), walker.step_records
    records.update((step, read_step(step)) for step in steps if step not in records)
    return EarlierSteps([records[step] for step in steps])


def read_step(step: Invocation) -> StepRecord:
    """Work out what a step does."""
    action = {"stage": "add"}.get(step.git_subcommand, step.git_subcommand)
    if step.program == "committer":
        action = "commit"
    elif checks_out(step):
        action = "checkout"
    paths = changed_paths(step)
    local = [path for host, path in paths if not host]
    is_post = step.program in ("gh", "glab") and not action
    only_names_head = starts_branch(step) and not step.git_options().operands
    if any(path.startswith(UNKNOWN) for path in local):
        effect = MAY_EDIT
    elif changes_only_paths(step):
        effect = ONLY_READS if len(local) == len(paths) else KEEPS_FILES
    elif step.host or is_post or only_names_head:
        effect = KEEPS_FILES
    else:
        effect = ACTION_EFFECTS.get(action, MAY_EDIT)
    return StepRecord(step, action, effect, list(map(real_path, local)))


def starts_branch(step: Invocation) -> bool:
    """Whether a step makes a new branch and switches to it."""
    is_switch = step.git_subcommand in ("checkout", "switch")
    return is_switch and step.git_options().has(NEW_BRANCH_OPTIONS)


def checks_out(step: Invocation) -> bool:
    """Whether a step is `gh pr checkout`, or the like."""
    return step.program in ("gh", "glab") and (
        nth(step.args, 1) == "checkout" or nth(step.args) == "co"
    )
