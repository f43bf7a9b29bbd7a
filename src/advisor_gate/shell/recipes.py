"""What the task files of just and mise have in common: `{{ }}` expressions, and scripts."""

from advisor_gate.base.text import ALPHANUMERICS, UNKNOWN, leading, nth, shell_quote
from advisor_gate.shell.invocations import Invocation, Scope
from advisor_gate.shell.scripts import names_shell
from advisor_gate.shell.walker import Walker

NAME_CHARACTERS = ALPHANUMERICS + "_-.?"
MAX_EXPRESSION = 2000  # characters of one statement or expression that are read


def filled_in(walker: Walker, template: str, scope: Scope) -> str:
    """Replace each `{{ expression }}` by its value."""
    text, *pieces = template.split("{{")
    for piece in pieces:
        expression, _, rest = piece.partition("}}")
        if "{" in expression:  # as in `if ci { "git push" } else { "" }`
            walker.search(expression, scope)
        value = expression_value(tokens_of(expression), scope)
        walker.budget.spend(len(value))
        text += value + rest
    return text


def follow_task_script(walker: Walker, step: Invocation, script: str, scope: Scope) -> None:
    """Walk a task's script. One in another language than shell also goes by the task's name."""
    first_line = script.partition("\n")[0]
    if script.startswith("#!") and not names_shell(first_line):
        walker.note_unread(step, scope.chain[-1].split()[-1:])
        walker.run(first_line[2:].split(), scope.child(stdin=script))
    else:
        walker.walk_file_text(script, scope.child())


def tokens_of(text: str) -> list[str]:
    """Split a line into names, strings and signs. All that is in parentheses is one token."""
    text = text[:MAX_EXPRESSION]
    tokens: list[str] = []
    depth = 0
    while (text := text.lstrip(" \t$")) and text[0] != "#":
        token = (
            leading(NAME_CHARACTERS, text) or leading(":=", text) or leading("&", text) or text[0]
        )
        if token in "'\"`":
            token += text[1:].partition(token)[0] + token
        if depth:
            tokens[-1] += " " + token
        else:
            tokens.append(token)
        depth += (token == "(") - (token == ")")
        text = text[len(token) :]
    return tokens


def expression_value(tokens: list[str], scope: Scope) -> str:
    """Work out `quote( )`, and strings and variables that `+` or `/` join.

    Anything else is unknown, with its last string as a hint: the default in `env("TAG", "v1")`.
    """
    if nth(tokens) == "quote":
        return shell_quote(expression_value(tokens[1:], scope))
    value = ""
    remaining = iter(tokens)
    for token in remaining:
        name = token.rpartition(".")[2]  # mise writes `vars.name` and `env.NAME`
        if token[0] in "'\"":
            value += token[1:-1]
        elif token[0] == "(":
            value += expression_value(tokens_of(token[1:-1]), scope)
        elif token == "/":
            value += token
        elif name in scope.variables:
            value += scope.value(name)
        elif token != "+":
            return value + UNKNOWN + (last_string(" ".join(remaining)) or name)
    return value


def last_string(text: str) -> str:
    """Return what stands between the last two quotes."""
    return nth(text.replace("'", '"').split('"'), -2)
