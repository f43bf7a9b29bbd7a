"""How much work the walk of one command may take."""

from advisor_gate.shell.syntax import LimitError


class Budget:
    """What is left of the limit on work. A few words can expand without end."""

    work = 1_000_000  # roughly, the characters that may still be read or produced

    def spend(self, work: int) -> None:
        """Count some work, and raise LimitError once the limit is passed."""
        self.work -= work
        if self.work < 0:
            raise LimitError("a command that expands past the limit on work")
