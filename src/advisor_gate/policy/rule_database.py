"""The rule `database`, for statements that wipe one. Tools that do so are in TOOLS."""

lazy from collections.abc import Iterator

from advisor_gate.base.text import split_at
from advisor_gate.policy.findings import Context, Finding
from advisor_gate.policy.statements import DATABASE_CLIENTS, WIPES, database_effect, database_host
from advisor_gate.shell.invocations import Invocation


def is_test_database(step: Invocation) -> bool:
    """Going by the task that leads here, the environment, or the database's name."""
    names = [
        word
        for before, word in zip(step.words, step.args)
        if " " not in word and before.lower() != "-u"
    ]
    if step.program.endswith("-cli") and step.program in DATABASE_CLIENTS:  # its operands are keys
        names = []
    names += [*step.scope.chain[:1], *map(step.scope.value, ("RAILS_ENV", "MIX_ENV", "NODE_ENV"))]
    return not {"test", "testing", "memory"}.isdisjoint(split_at(":=_", " ".join(names)))


def database_findings(context: Context, step: Invocation) -> Iterator[Finding]:
    """Any other write counts where it goes to a production host."""
    if not (effect := database_effect(step, context.walker)):
        return
    host = database_host(step)
    if is_test_database(step) and not (host and context.config.names(host)):
        return
    if effect == WIPES:
        yield context.finding("database", [step.program], step, host=host or step.host)
    if context.config.is_production(host):
        yield context.finding("prod", [step.program], step, host=host)
