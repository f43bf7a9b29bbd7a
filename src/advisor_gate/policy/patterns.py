"""How a pattern in the config's `commands` matches an invocation."""

lazy from collections.abc import Sequence

from advisor_gate.base.text import UNKNOWN, matches
from advisor_gate.shell.invocations import Invocation, program_name


def pattern_gates(pattern: Sequence[str], step: Invocation) -> bool:
    """Match a `review`, `ask` or `block` pattern. These match even with extra arguments."""
    program, *globs = pattern
    if globs[-1:] == ["*"]:
        globs.pop()
    if not step.words or not matches(program_name(program), step.program):
        return False
    first_words = step.args[:1] + step.command[:1]
    if step.program == "git" and globs and not any(matches(globs[0], word) for word in first_words):
        return False  # `git push` does not mean `git stash push`
    remaining = iter(step.args)
    return all(any(matches(glob, word) for word in remaining) for glob in globs)


def pattern_covers(pattern: Sequence[str], step: Invocation) -> bool:
    """Match a `pass` or `scan` pattern. These must account for each word, or end in a lone `*`."""
    program, *globs = pattern
    args = step.command
    if step.git_subcommand == "push":
        args = [arg for arg in args if arg in globs or arg not in ("-u", "--set-upstream", "-q")]
    if globs[-1:] == ["*"]:
        globs.pop()
        args = args[: len(globs)]
    return (
        matches(program_name(program), step.program)
        and len(globs) == len(args)
        and all(map(glob_covers, globs, args))
    )


def glob_covers(glob: str, word: str) -> bool:
    """Match one word. `wip/*` covers neither `wip/x:main`, which lands on main, nor `wip/$X`."""
    is_plain = UNKNOWN not in word and (":" in glob or ":" not in word)
    return glob == "*" or (is_plain and matches(glob, word))
