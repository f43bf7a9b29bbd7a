"""A project's own checks, and whether a run is one of them."""

from advisor_gate.base.files import folder_holding
from advisor_gate.policy.client_tools import invocations_in
from advisor_gate.session.step_kinds import RUNS_NO_TESTS, narrowing_options
from advisor_gate.shell.invocations import Invocation
from advisor_gate.shell.options import Options
from advisor_gate.shell.programs import PACKAGE_MANAGERS, RUN_WORDS, TASK_OPTIONS


def spellings_of(step: Invocation) -> set[str]:
    """Return what a step is asked to do, in words that are the same for each package manager."""
    operands = [word for word in Options(step.args, TASK_OPTIONS).operands if word not in RUN_WORDS]
    if step.program == "make":
        return {"make " + goal for goal in operands or [""]}
    if step.program in PACKAGE_MANAGERS:
        return {" ".join(["npm", *(["test"] if operands == ["t"] else operands)])}
    return {" ".join([step.program, *operands]), *("make " + target for target in step.scope.chain)}


def performs(step: Invocation, wanted: Invocation) -> bool:
    """Whether a step performs a check in full. It may add options that leave no test out."""
    if RUNS_NO_TESTS.intersection(step.args) or narrowing_options(step) - narrowing_options(wanted):
        return False
    if step.program in PACKAGE_MANAGERS and wanted.program in PACKAGE_MANAGERS:
        package = folder_holding("package.json", wanted.folder)
        if package and folder_holding("package.json", step.folder) != package:
            return False
    switches = {arg for arg in wanted.args if arg.startswith("-")}
    return spellings_of(wanted) <= spellings_of(step) and switches <= set(step.args)


def steps_of_check(command: str, root: str) -> list[Invocation]:
    """Return the programs that a check's command itself names."""
    return [
        step
        for step in invocations_in(command, root)
        if not step.scope.caller and step.program not in ("", "cd")
    ]
