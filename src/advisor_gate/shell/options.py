"""A program's arguments, split into options and operands."""

lazy from collections.abc import Container, Iterator, Sequence

from advisor_gate.base.text import UNKNOWN, nth

KNOWN_SWITCHES = "-- - -y --yes -q --quiet --silent --verbose --debug --force".split()


class Options:
    """A program's arguments, split as getopt does.

    `value_options` lists the options that take a value. Each list of options is one string, as in
    "-m --message". With `abbreviated`, the start of a long option stands for it, as in git.
    """

    def __init__(
        self,
        args: Sequence[str],
        value_options: str = "",
        stop_at_operand: bool = False,
        abbreviated: bool = False,
    ) -> None:
        self.given: list[tuple[str, str]] = []  # each option, with its value or ""
        self.operands: list[str] = []
        self.dashes: int | None = None  # how many operands came before `--`
        # The places of the operands that would be a value, if an unknown option takes one.
        self.doubtful: list[int] = []
        takes_value = value_options.split()
        may_take_value = False
        remaining = iter(args)
        for arg in remaining:
            if arg == "--":
                self.dashes = len(self.operands)
                self.operands += remaining
            elif arg.startswith("--"):
                name, equals, value = arg.partition("=")
                # `--force` is an option of its own, and not short for `--force-create`.
                if abbreviated and name not in (*takes_value, "--force"):
                    name = next((whole for whole in takes_value if whole.startswith(name)), name)
                if name in takes_value and not equals:
                    value = next(remaining, "")
                self.given.append((name, value))
            elif arg.startswith("-") and arg != "-":
                self.read_bundle(arg, takes_value, remaining)
            else:
                if may_take_value:
                    self.doubtful.append(len(self.operands))
                self.operands.append(arg)
                if stop_at_operand:
                    self.operands += remaining
            is_unknown = arg.startswith("-") and arg not in KNOWN_SWITCHES and "=" not in arg
            may_take_value = is_unknown and not self.given[-1][1]

    def read_bundle(self, bundle: str, takes_value: list[str], remaining: Iterator[str]) -> None:
        """Read short options that share one dash, as in `-am text`."""
        for end, letter in enumerate(bundle[1:], 2):
            name = "-" + letter
            if name in takes_value:
                self.given.append((name, bundle[end:].removeprefix("=") or next(remaining, "")))
                return
            self.given.append((name, ""))

    def skip_operand(self, value_options: str) -> None:
        """Drop the first operand, and go on reading options after it."""
        later = Options(self.operands[1:], value_options, stop_at_operand=True)
        self.given += later.given
        self.operands = later.operands

    def values(self, names: str) -> list[str]:
        wanted = names.split()
        return [value for name, value in self.given if name in wanted]

    def value(self, names: str) -> str:
        """Return the value that one of these options was last given, or an empty one."""
        return nth(self.values(names), -1)

    def has(self, names: str, abbreviated: bool = False) -> bool:
        """Whether one of these switches is on. Its last mention decides, as in `--no-force`."""
        wanted = names.split()
        is_on = False
        for name, value in self.given:
            positive = name if name in wanted else name.replace("--no-", "--", 1)
            is_short_form = abbreviated and positive[1] == "-" and f" {positive}" in f" {names}"
            if positive in wanted or is_short_form:
                is_denied = name in ("--dry-run", "--push") and value in ("false", "none")
                is_on = positive == name and not is_denied
        return is_on

    def readings(self, verbs: Container[str] = ()) -> list[list[str]]:
        """Return the operands, then each way to read them if unknown options take values.

        One of the `verbs`, or a URL, is never taken for a value.
        """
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


def partition_list(words: list[str], separators: str) -> tuple[list[str], list[str]]:
    """Return the words before the first of these separators, and those after it."""
    for index, word in enumerate(words):
        if word in separators.split():
            return words[:index], words[index + 1 :]
    return words, []


def without_option_variables(args: list[str]) -> list[str]:
    """Leave out unknown variables that hold options, so that in `ssh $OPTS web` the host is web."""
    endings = ("OPT", "OPTION", "ARG", "FLAG")
    return [
        arg
        for arg in args
        if not (arg.startswith(UNKNOWN) and arg.upper().rstrip("S").endswith(endings))
    ]


def sure_operands(args: Sequence[str]) -> list[str]:
    """Return the words that cannot be an option's value, whichever options take one."""
    return [
        word
        for before, word in zip(["", *args], args)
        if ("=" in before or not before.startswith("-")) and not word.startswith("-")
    ]
