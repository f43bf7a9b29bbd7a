"""The last test run before a call, from its denial or from the transcript."""

import os
import re
from bisect import bisect_left
from typing import BinaryIO

from advisor_gate.base.files import project_root
from advisor_gate.policy.findings import shown_command
from advisor_gate.session.outcomes import HIDDEN
from advisor_gate.session.runs import Run
from advisor_gate.session.step_kinds import is_test, place_of
from advisor_gate.session.transcript import Event, took_effect
from advisor_gate.stats.judging import plainly_reads
from advisor_gate.stats.reading import result_after, shell_field
from advisor_gate.stats.records import Evidence, LastTests
from advisor_gate.stats.sentences import EDITED_AFTER_TESTS, NO_TESTS_LINE, TESTS_LINE, unescaped
from advisor_gate.stats.showing import without_values

# Only a command with one of these words is worth parsing.
TEST_WORD = r"test|check\b|spec\b|[tn]ox\b|jest|mocha|unit\b|bats\b|prove\b|verify\b|npm t\b"
MAX_CANDIDATES = 200  # such commands are looked at before each call


def tests_in_denial(reason: str) -> LastTests | None:
    """Return what a denial says of the last test run, if it says anything."""
    if found := re.search(TESTS_LINE, reason):
        return LastTests(
            command=without_values(unescaped(found["command"][1:-1])),
            outcome=found["outcome"] or HIDDEN,
            summary=unescaped((found["summary"] or "")[1:-1]),
            edited_since=EDITED_AFTER_TESTS in found["rest"],
        )
    return LastTests() if re.search(NO_TESTS_LINE, reason) else None


def is_same_repository(root: str, other: str) -> bool:
    """Compare two repositories. Of one that is gone, only folders inside it may be known."""
    outer, inner = sorted([root, other], key=len)
    is_inside = inner.startswith(outer + "/") and "worktrees/" not in inner.removeprefix(outer)
    return root == other or (is_inside and not os.path.exists(inner + "/.git"))


class TestLog:
    """The calls of one transcript that may run tests. Each is parsed only when it is needed."""

    def __init__(self, file: BinaryIO) -> None:
        self.file = file
        self.events: list[Event] = []
        self.runs: dict[Event, list[tuple[str, LastTests]]] = {}

    def note(self, event: Event) -> None:
        if re.search(TEST_WORD, shell_field(event, "command")):
            self.events.append(event)

    def runs_in(self, event: Event) -> list[tuple[str, LastTests]]:
        """Return the test runs of one call, newest first, each with its repository."""
        if event in self.runs:
            return self.runs[event]
        runs = self.runs[event] = []
        steps = [] if plainly_reads(shell_field(event, "command")) else event.steps()
        tests = list(filter(is_test, reversed(steps)))
        if tests and took_effect(event, result := result_after(self.file, event)):
            for step in tests:
                outcome, summary = Run(step, steps, result, 0).outcome()
                run = LastTests(shown_command(step), outcome, summary.strip("= "))
                runs.append((place_of(step), run))
        return runs

    def last_run(self, root: str, start: int, end: int) -> LastTests | None:
        """Return the last run in a repository, among the calls from offset `start` to `end`."""
        count = bisect_left(self.events, end + 1, key=lambda event: event.offset)
        for event in reversed(self.events[max(count - MAX_CANDIDATES, 0) : count]):
            if event.offset < start:
                break
            for place, run in self.runs_in(event):
                if is_same_repository(place, root):
                    return run
        return None

    def before(self, evidence: Evidence, folder: str) -> LastTests | None:
        """Return the last run before a call, or on the call's own line.

        The denial is trusted up to its own moment, because the gate also read scripts and tasks.
        """
        told = tests_in_denial(evidence.reason)
        start = evidence.denial_offset if told else 0
        return self.last_run(project_root(folder), start, evidence.event.offset) or told
