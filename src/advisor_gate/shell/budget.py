"""How much work the walk of one command may take."""

from advisor_gate.base.limits import MAX_DEPTH
from advisor_gate.shell.syntax import TOO_DEEP, LimitError


class Budget:
    """What is left of the limits on work and nesting. A few words can expand without end."""

    work = 1_000_000  # roughly, the characters that may still be read or produced
    depth = -1  # the lists and wrappers around the present command
    loop_runs = 1  # how often the loops around it repeat it

    def spend(self, work: int) -> None:
        """Count some work, and raise LimitError once a limit is passed."""
        self.work -= work
        if self.work < 0:
            raise LimitError("a command that expands past the limit on work")
        if self.depth > MAX_DEPTH:
            raise LimitError(TOO_DEEP)
