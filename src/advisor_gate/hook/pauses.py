"""A call that needs a review, with its facts as they are now."""

lazy from collections.abc import Iterable

from advisor_gate.base.fast_stdlib import digest
from advisor_gate.base.text import nth
from advisor_gate.brief.kinds import (
    CONTENT,
    FOUND,
    NEW_CODE,
    NEW_PROSE,
    Fact,
    FactKind,
    WarningKind,
)
from advisor_gate.brief.layout import shown_subject, warnings_among
from advisor_gate.brief.saving import save_work
from advisor_gate.hook.requests import Request
from advisor_gate.policy.config import Config
from advisor_gate.policy.findings import Finding
from advisor_gate.policy.rules import REVIEW_MODES, WARNING_LEVELS
from advisor_gate.session.written_reviews import subject_key


class Pause:
    """A call that needs a review.

    `configs` are those of the repositories that it acts on. The strictest decides.
    """

    def __init__(self, request: Request, findings: list[Finding], configs: list[Config]) -> None:
        self.request = request
        self.findings = findings
        self.configs = configs
        self.mode = max(
            (config.review for config in configs), key=REVIEW_MODES.index, default="any"
        )
        # A discard that only has its work saved has no say in what kind of call this is.
        gated = [one for one in findings if (one.rule, one.verdict) != ("discard", "scan")]
        gated = gated or findings
        self.only_pushes = all(finding.row.sends == "commits" for finding in gated)
        self.is_small_post = all(finding.post and finding.post.is_small for finding in gated)
        self.facts: list[Fact] = []
        self.places: set[str] = set()  # the repositories that it acts in, if all are known
        self.reviewer = ""  # the agent that must read it, if one must
        self.has_tried_saving = False

    def allows_series(self) -> bool:
        """Whether a call like this may run at once after a reviewed one."""
        return self.is_small_post and self.mode in ("any", "auto")

    def save(self) -> bool:
        """Copy aside the work that the call may discard. Returns False if that adds a warning."""
        count = len(self.facts)
        if not self.has_tried_saving and not self.request.is_preview:
            self.has_tried_saving = True
            self.add(save_work(self.findings, self.request.call_id))
        return len(self.facts) == count

    def level(self, fact: Fact) -> str:
        """Return the level that the config gives a warning, or "" for any other fact."""
        if not isinstance(fact.kind, WarningKind):
            return ""
        levels = [config.warnings.get(fact.kind.name, "review") for config in self.configs]
        return max(levels, key=WARNING_LEVELS.index, default="review")

    def add(self, facts: Iterable[Fact]) -> None:
        """Take in more facts, less the warnings that are switched off."""
        known = {fact.key for fact in self.facts}
        self.facts += [
            fact for fact in facts if self.level(fact) != "off" and fact.key not in known
        ]

    def of_kind(self, *kinds: FactKind) -> list[Fact]:
        return [fact for fact in self.facts if fact.kind in kinds]

    def keys(self, *kinds: FactKind) -> list[str]:
        return [fact.key for fact in self.of_kind(*kinds)]

    def warnings(self) -> list[Fact]:
        return warnings_among(self.facts)

    def subjects(self) -> set[str]:
        """Return the keys of what the agent must fix or accept."""
        return {subject_key(shown_subject(warning)) for warning in self.warnings()}

    def newest_commit(self) -> str:
        """Return the short hash of the newest change that goes out; "" if it is not made yet."""
        return nth([fact.commit for fact in self.of_kind(NEW_CODE, NEW_PROSE)])

    def review_id(self) -> str:
        """Return the id by which a reviewer's prompt names exactly what goes out."""
        return self.content_key()[:6]

    def content_key(self) -> str:
        """Hash what goes out, so that it is the same however the command is spelled.

        Where there are new commits, only their changes count, so that a push and its pull request
        share one verdict.
        """
        if commits := self.keys(NEW_CODE, NEW_PROSE):
            return digest(*sorted(commits))
        parts = [
            fact.key
            for fact in self.facts
            if fact.kind is CONTENT
            or (fact.kind.renews_block and fact.kind is not FOUND and not self.level(fact))
        ]
        for finding in self.findings:
            if finding.post:
                parts += [*finding.action, finding.target.partition(" -")[0], finding.post.text]
            elif finding.row.sends != "commits":
                parts += [finding.host, finding.step.stdin, *finding.step.words]
        return digest(*parts)
