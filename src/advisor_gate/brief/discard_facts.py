"""What a denial says of a command that may throw away work."""

lazy from collections.abc import Iterator

from advisor_gate.base.text import UNKNOWN
from advisor_gate.brief.kinds import Fact, FactKind
from advisor_gate.brief.saving import KEPT_DAYS, UNSAVED, Selection, saved_root
from advisor_gate.policy.findings import Finding
from advisor_gate.policy.losses import DiscardFinding, checkout_root

LOST = FactKind("It would lose: {items}")
LOST_UNKNOWN = FactKind("The gate cannot tell what would be lost: look before you retry.")
COPY_KEPT = FactKind("A copy will be kept for {about}.", renews_block=False)


def discard_facts(finding: Finding) -> Iterator[Fact]:
    """Say what would be lost, that a copy will be kept, and what cannot be saved. Write nothing."""
    assert isinstance(finding, DiscardFinding)
    loss, step = finding.loss, finding.step
    root = checkout_root(step.folder)
    for name in dict.fromkeys(loss.files + loss.commits):
        yield Fact(LOST, name.removeprefix(root + "/") if root else name)
    if loss.is_unsure:
        yield Fact(LOST_UNKNOWN)
    if step.host:
        yield Fact(UNSAVED, step.host, "the work is on another host")
    elif UNKNOWN in step.folder and loss.is_unlisted:
        yield Fact(UNSAVED, " ".join(finding.action), "its folder is not known until it runs")
    elif loss.is_unlisted:
        yield Fact(UNSAVED, " ".join(finding.action), "git could not list the work at stake")
    elif loss.checkouts:
        yield Fact(COPY_KEPT, about=f"{KEPT_DAYS} days in {saved_root()}")
    yield from Selection(loss).add(loss.files + loss.at_risk)
