"""What a denial says of a command that may throw away work."""

lazy from collections.abc import Iterator

from advisor_gate.base.text import UNKNOWN
from advisor_gate.brief.kinds import Fact
from advisor_gate.brief.saving import KEPT_DAYS, Selection, at_stake, saved_root
from advisor_gate.brief.sentences import COPY_KEPT, HASHES_KEPT, LOST, LOST_UNKNOWN, UNSAVED
from advisor_gate.policy.findings import Finding
from advisor_gate.policy.losses import Discard


def discard_facts(call: Finding) -> Iterator[Fact]:
    """Say what would be lost, that a copy will be kept, and what cannot be saved. Write nothing."""
    assert isinstance(call, Discard)
    action = " ".join(call.action)
    for name in dict.fromkeys(call.lost_files + call.lost_commits):
        yield Fact(LOST, name.removeprefix(call.root + "/") if call.root else name)
    if call.is_unsure:
        yield Fact(LOST_UNKNOWN)
    if call.step.host:
        yield Fact(UNSAVED, action, "it runs on another host")
    elif UNKNOWN in call.folder and not call.checkouts:
        yield Fact(UNSAVED, action, "its folder is not known until it runs")
    elif call.is_unlisted:
        yield Fact(UNSAVED, call.root or action, "git could not list the work at stake")
    elif call.checkouts:
        yield Fact(COPY_KEPT, about=f"{KEPT_DAYS} days in {saved_root()}")
        if call.lost_commits:
            yield Fact(HASHES_KEPT)
    yield from Selection([call]).add(at_stake(call))
