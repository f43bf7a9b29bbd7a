"""What a denial says of a command that may throw away work."""

lazy from collections.abc import Iterator

from advisor_gate.brief.kinds import Fact, FactKind
from advisor_gate.policy.findings import Finding

LOST = FactKind("It would lose: {items}")
LOST_UNKNOWN = FactKind("The gate cannot tell what would be lost: look before you retry.")


def discard_facts(finding: Finding) -> Iterator[Fact]:
    yield from [Fact(LOST, name) for name in finding.paths] or [Fact(LOST_UNKNOWN)]
