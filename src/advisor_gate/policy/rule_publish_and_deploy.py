"""The rules `publish` and `deploy`, for a task or a script that is known by its name only."""

lazy from collections.abc import Iterator

from advisor_gate.base.files import base_name, resolve
from advisor_gate.base.text import by_name, nth, split_at
from advisor_gate.policy.findings import Context, Finding
from advisor_gate.shell.invocations import Invocation
from advisor_gate.shell.programs import TASK_RUNNERS
from advisor_gate.shell.scripts import in_test_folder

SHIPPING_NAMES = by_name({"deploy, redeploy, ship": "deploy", "release, publish": "publish"})
# With one of these in its name or as its first argument, a task or a script does not ship.
IDLE_NAMES = set(
    """test tests spec check typecheck lint verify validate notes changelog dry dryrun preview plan
    diff status list show logs info help local os summary utils prep prepare""".split()
)
IDLE_OPTIONS = """-h --dry --dry-run --dryrun --help --list --show --summary --plan --check
    --pretend""".split()


def is_idle(name: str, parts: list[str], step: Invocation) -> bool:
    """Whether a task only checks, lists or prepares. `parts` are the words of its name."""
    first_argument = step.args[:1] if name == step.words[0] else []
    asks = any(arg in IDLE_OPTIONS for arg in step.args)
    is_listing = step.program in TASK_RUNNERS and nth(step.args) in ("-n", "-s", "-l")
    is_build = {"build", "release"} <= set(parts) and "and" not in parts  # a release build
    return asks or is_listing or is_build or not IDLE_NAMES.isdisjoint(parts + first_argument)


def name_findings(context: Context, step: Invocation) -> Iterator[Finding]:
    """Find the tasks and scripts that could not be read, and whose names say that they ship."""
    for name in context.walker.unread.get(step, ()):
        parts = split_at(":._-#/", base_name(name).lower())
        rule = nth([SHIPPING_NAMES[part] for part in parts if part in SHIPPING_NAMES])
        ships = rule and not is_idle(name, parts, step)
        if ships and not in_test_folder(resolve(step.folder, name), context.walker.folder):
            action = [name] if name == step.words[0] else [step.program, name]
            yield context.finding(rule, action, step, host=step.host)
