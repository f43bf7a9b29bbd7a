"""How a pattern in the config's `commands` matches an invocation."""

from advisor_gate.base.text import UNKNOWN, matches, nth
from advisor_gate.shell.invocations import Invocation, program_name


def pattern_gates(pattern: list[str], step: Invocation) -> bool:
    """A pattern that tightens may skip words."""
    program, *globs = pattern[:-1] if nth(pattern[1:], -1) == "*" else pattern
    if not step.words or not matches(program_name(program), step.program):
        return False
    first_words = step.args[:1] + step.command[:1]
    if step.program == "git" and globs and not any(matches(globs[0], word) for word in first_words):
        return False  # `git push` does not mean `git stash push`
    remaining = iter(step.args)
    return all(any(matches(glob, word) for word in remaining) for glob in globs)


def lets_pass(pattern: list[str], step: Invocation) -> bool:
    """A pattern that loosens must account for each word, or end in a lone `*`."""
    program, *globs = pattern
    unspoken = (
        {"-u", "--set-upstream", "-q"} - set(globs) if step.git_subcommand == "push" else set()
    )
    args = [arg for arg in step.command if arg not in unspoken]
    if globs[-1:] == ["*"]:
        globs = globs[:-1]
        args = args[: len(globs)]
    return (
        matches(program_name(program), step.program)
        and len(globs) == len(args)
        and all(map(glob_allows, globs, args))
    )


def glob_allows(glob: str, word: str) -> bool:
    """`wip/*` must not cover `wip/x:main`, which lands on main, nor a word that could be anything."""
    is_plain = UNKNOWN not in word and (":" in glob or ":" not in word)
    return glob == "*" or (is_plain and matches(glob, word))
