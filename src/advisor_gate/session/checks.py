"""A project's own checks, and whether a run is one of them."""

from advisor_gate.base.files import folder_holding
from advisor_gate.policy.client_tools import invocations_in
from advisor_gate.session.runs import RUNS_NO_TESTS
from advisor_gate.shell.invocations import Invocation
from advisor_gate.shell.options import Options
from advisor_gate.shell.programs import PACKAGE_MANAGERS, RUN_WORDS, TASK_OPTIONS


def spellings_of(step: Invocation) -> set[str]:
    """What a step is asked to do, whichever package manager runs it. make does each of its goals."""
    operands = [word for word in Options(step.args, TASK_OPTIONS).operands if word not in RUN_WORDS]
    if step.program == "make":
        return {"make " + goal for goal in operands or [""]}
    if step.program in PACKAGE_MANAGERS:
        return {" ".join(["npm", *(["test"] if operands == ["t"] else operands)])}
    return {" ".join([step.program, *operands]), *("make " + target for target in step.scope.chain)}


def performs(step: Invocation, wanted: Invocation) -> bool:
    """More options are fine. More operands would make it a run of only a part."""
    switches = {arg for arg in wanted.args if arg.startswith("-")}
    is_dry_run_or_help = not RUNS_NO_TESTS.isdisjoint(step.args)
    package = (
        folder_holding("package.json", wanted.folder) if wanted.program in PACKAGE_MANAGERS else ""
    )
    if (
        package
        and step.program in PACKAGE_MANAGERS
        and folder_holding("package.json", step.folder) != package
    ):
        return False
    return (
        spellings_of(wanted) <= spellings_of(step)
        and switches <= set(step.args)
        and not is_dry_run_or_help
    )


def steps_of_check(command: str, root: str) -> list[Invocation]:
    return [
        step
        for step in invocations_in(command, root)
        if not step.scope.caller and step.program not in ("", "cd")
    ]
