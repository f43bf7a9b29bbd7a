"""A program's arguments, split into options and operands."""

lazy from collections.abc import Container, Iterator, Sequence

from advisor_gate.base.text import UNKNOWN, nth

KNOWN_SWITCHES = (
    "--",
    "-",
    "-y",
    "--yes",
    "-q",
    "--quiet",
    "--silent",
    "--verbose",
    "--debug",
    "--force",
)


class Options:
    """A program's arguments, split as getopt does. `value_options` lists the options that take a value."""

    def __init__(
        self,
        args: Sequence[str],
        value_options: str = "",
        stop_at_operand: bool = False,
        abbreviated: bool = False,
    ) -> None:
        self.given: list[tuple[str, str]] = []
        self.operands: list[str] = []
        self.dashes: int | None = None  # how many operands came before `--`
        self.doubtful: list[
            int
        ] = []  # the operands that would be a value, if an unknown option takes one
        takes_value = value_options.split()
        is_open = False
        remaining = iter(args)
        for arg in remaining:
            if arg == "--":
                self.dashes = len(self.operands)
                self.operands += remaining
            elif arg.startswith("--"):
                name, equals, value = arg.partition("=")
                if abbreviated and name not in (
                    *takes_value,
                    "--force",
                ):  # which is not short for `--force-create`
                    name = next((whole for whole in takes_value if whole.startswith(name)), name)
                if name in takes_value and not equals:
                    value = next(remaining, "")
                self.given.append((name, value))
            elif arg.startswith("-") and arg != "-":
                self.read_bundle(arg, takes_value, remaining)
            else:
                self.doubtful += [len(self.operands)] if is_open else []
                self.operands.append(arg)
                if stop_at_operand:
                    self.operands += remaining
            is_open = (
                arg.startswith("-")
                and arg not in KNOWN_SWITCHES
                and "=" not in arg
                and bool(self.given)
                and not self.given[-1][1]
            )

    def read_bundle(self, bundle: str, takes_value: list[str], remaining: Iterator[str]) -> None:
        for end, letter in enumerate(bundle[1:], 2):
            name = "-" + letter
            if name in takes_value:
                self.given.append((name, bundle[end:].removeprefix("=") or next(remaining, "")))
                return
            self.given.append((name, ""))

    def skip_operand(self, value_options: str) -> None:
        """Go on reading options after the first operand."""
        later = Options(self.operands[1:], value_options, stop_at_operand=True)
        self.given += later.given
        self.operands = later.operands

    def values(self, names: str) -> list[str]:
        wanted = names.split()
        return [value for name, value in self.given if name in wanted]

    def value(self, names: str) -> str:
        return nth(self.values(names), -1)

    def has(self, names: str, abbreviated: bool = False) -> bool:
        """Whether a switch is on; its last mention decides. git lets long options be `abbreviated`."""
        wanted = names.split()
        is_on = False
        for name, value in self.given:
            positive = name if name in wanted else name.replace("--no-", "--", 1)
            if positive in wanted or (
                abbreviated and positive[1] == "-" and f" {positive}" in f" {names}"
            ):
                is_on = positive == name and not (
                    name in ("--dry-run", "--push") and value in ("false", "none")
                )
        return is_on

    def readings(self, verbs: Container[str] = ()) -> list[list[str]]:
        """The operands, then each way to read them if unknown options take values. A verb or a URL is no value."""
        doubtful = [
            at
            for at in self.doubtful
            if self.operands[at] not in verbs and "://" not in self.operands[at]
        ]
        readings = [self.operands]
        for index in reversed(doubtful[:5]):
            readings += [operands[:index] + operands[index + 1 :] for operands in readings]
        if doubtful[5:]:
            readings.append(
                [word for index, word in enumerate(self.operands) if index not in doubtful]
            )
        return readings


def without_option_variables(args: list[str]) -> list[str]:
    """So that `ssh $SSH_OPTS host` does not take the options for the host."""
    endings = ("OPT", "OPTION", "ARG", "FLAG")
    return [
        arg
        for arg in args
        if not (arg.startswith(UNKNOWN) and arg.upper().rstrip("S").endswith(endings))
    ]


def sure_operands(args: Sequence[str]) -> list[str]:
    """The words that cannot be an option's value, whichever options take one."""
    free = [
        word
        for before, word in zip(["", *args], args)
        if "=" in before or not before.startswith("-")
    ]
    return [word for word in free if not word.startswith("-")]
