"""Something gated in a call, and the words of it that are safe to show."""

from __future__ import annotations

from typing import TYPE_CHECKING

from advisor_gate.base.text import split_at
from advisor_gate.policy.forges import Post
from advisor_gate.policy.rules import VERDICTS, Setting
from advisor_gate.policy.tool_matching import tool_options
from advisor_gate.policy.tools import TOOLS
from advisor_gate.shell.invocations import Invocation
from advisor_gate.shell.options import sure_operands

if TYPE_CHECKING:
    from collections.abc import Sequence

SHOWN_VALUES = ("--visibility", "--context", "--kube-context", "--namespace", "--tag", "--base", "--target", "--app")


class Finding:
    """Something gated in a call, with the verdict that the config gives it."""

    def __init__(
        self,
        rule: str,
        action: Sequence[str],
        call: Invocation,
        setting: Setting,
        target: str = "",
        host: str = "",
        items: Sequence[str] = (),
        post: Post | None = None,
    ) -> None:
        self.rule = rule
        self.action = list(action)  # the words that name it, as in gh, pr, merge
        self.call = call
        self.verdict = setting.verdict
        self.source = setting.source
        self.target = target  # the operands and switches that are safe to show
        self.host = host
        self.items = items  # the paths or commits that it loses, changes or must go through
        self.post = post

    def rank(self) -> tuple[int, bool]:
        return -VERDICTS.index(self.verdict), self.rule != "reset-hard"


def shown_action(call: Invocation, words: list[str]) -> list[str]:
    """The program and its verbs. A word that only a glob matched may be the value of an option."""
    verbs = split_at("|", " ".join(sum(TOOLS[call.program].patterns.values(), ())))
    safe = {*verbs, *sure_operands(call.command)}
    return [call.program, *(word.partition("=")[0] if word in safe else "…" for word in words)]


def shown_target(call: Invocation, words: list[str]) -> str:
    """What the action is aimed at, and its switches. Anything that may be the value of an option is left out."""
    options = tool_options(call)
    sure = sure_operands(call.command)
    if any(word.startswith(("secret", "var", "env", "config")) for word in words):  # a name, then its value
        sure = call.command[call.command.index(words[-1]) + 1 :][:1]
    else:
        sure += filter(str.isdigit, options.operands)
    most = 3 if call.program in ("systemctl", "kubectl", "docker") and "run" not in words else 1
    shown = [word.partition("=")[0] for word in options.operands[len(words) :][:most] if word in sure]
    for name, value in options.given:
        if name in SHOWN_VALUES:
            shown.append(f"{name}={value}")
        elif len(name) > 2 or name in call.args and name != "--":
            shown.append(name)
    return " ".join(shown)
