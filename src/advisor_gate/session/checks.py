"""A project's own checks, and whether a run is one of them."""

lazy from collections.abc import Iterator

from advisor_gate.base.fast_stdlib import json_object, mapping, string
from advisor_gate.base.files import folder_holding
from advisor_gate.base.text import split_at
from advisor_gate.policy.client_tools import invocations_in
from advisor_gate.session.runs import RUNS_NO_TESTS
from advisor_gate.shell.invocations import Invocation
from advisor_gate.shell.make import makefile_in
from advisor_gate.shell.options import Options
from advisor_gate.shell.programs import PACKAGE_MANAGERS, RUN_WORDS, TASK_OPTIONS
from advisor_gate.shell.walker import Walker

# Without their separators, as in `format:check` and `type-check`.
CHECK_TASKS = "lint formatcheck checkformat fmtcheck checkfmt prettiercheck typecheck checktypes tsc mypy test".split()


def check_tasks(walker: Walker, root: str) -> Iterator[str]:
    """The commands for the lint, format-check, type-check and test tasks of package.json and the Makefile."""
    scripts = mapping(json_object(walker.files.read(root + "/package.json")).get("scripts"))
    names = [name for name, code in scripts.items() if "no test specified" not in string(code)]
    for program, tasks in (("npm run", names), ("make", list(makefile_in(walker, root).recipes))):
        for task in tasks:
            if "".join(split_at(":_-", task)) in CHECK_TASKS:
                yield f"{program} {task}".replace("run test", "test")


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
