"""Something gated in a call, and the words of it that are safe to show."""

lazy from collections.abc import Iterator, Sequence
lazy from typing import Any

from advisor_gate.base.text import has_any, split_at
from advisor_gate.policy.config import Config
from advisor_gate.policy.posts import Post
from advisor_gate.policy.rules import ALL_RULES, VERDICTS, Setting
from advisor_gate.policy.tool_matching import tool_options
from advisor_gate.policy.tools import TOOLS
from advisor_gate.policy.verbs import KNOWN_VERBS
from advisor_gate.shell.invocations import Invocation
from advisor_gate.shell.options import Options, sure_operands
from advisor_gate.shell.walker import Walker

SHOWN_VALUES = (
    "--visibility",
    "--context",
    "--kube-context",
    "--namespace",
    "--tag",
    "--base",
    "--target",
    "--app",
)


class Finding:
    """Something gated in a call, with the verdict that the config gives it."""

    def __init__(
        self,
        rule: str,
        action: Sequence[str],
        step: Invocation,
        setting: Setting,
        target: str = "",
        host: str = "",
        paths: Sequence[str] = (),
        post: Post | None = None,
    ) -> None:
        self.rule = rule
        self.row = ALL_RULES[rule]
        self.action = list(action)  # the words that name it, as in gh, pr, merge
        self.step = step
        self.verdict = setting.verdict
        self.source = setting.source
        self.target = target  # the operands and switches that are safe to show
        self.host = host
        self.paths = paths  # the files, or for a discard also the commits, that it loses, changes or must go through
        self.post = post

    def rank(self) -> tuple[int, bool]:
        return -VERDICTS.index(self.verdict), self.rule != "reset-hard"


def shown_action(step: Invocation, words: list[str]) -> list[str]:
    """The program and its verbs. A word that only a glob matched may be the value of an option."""
    verbs = split_at("|", " ".join(sum(TOOLS[step.program].patterns.values(), ())))
    safe = {*verbs, *KNOWN_VERBS, *sure_operands(step.command)}
    return [step.program, *(word.partition("=")[0] if word in safe else "…" for word in words)]


def shown_target(step: Invocation, words: list[str]) -> str:
    """What the action is aimed at, and its switches. Anything that may be the value of an option is left out."""
    options = tool_options(step)
    sure = sure_operands(step.command)
    if has_any(" ".join(words), ("secret", "var", "env", "config")):  # a name, then its value
        sure = step.command[step.command.index(words[-1]) + 1 :][:1]
    else:
        sure += filter(str.isdigit, options.operands)
    most = 3 if step.program in ("systemctl", "kubectl", "docker") and "run" not in words else 1
    operands = [word for word in options.operands if word not in words][:most]
    return " ".join(
        [
            *(word.partition("=")[0] for word in operands if word in sure),
            *shown_switches(step, options),
        ]
    )


def shown_switches(step: Invocation, options: Options) -> Iterator[str]:
    """The names of the options. Letters after the first in a word may be a value, as in `-psecret`."""
    for name, value in options.given:
        if name in SHOWN_VALUES:
            yield f"{name}={value}"
        elif len(name) > 2 or name in step.args or step.program == "git":
            yield name


def shown_command(step: Invocation) -> str:
    """Any command, without what may be an option's value. For git, the options that take one are known."""
    if step.program == "git":
        options = step.git_options()
        words = [step.git_subcommand, *shown_switches(step, options), *options.operands]
    else:
        words = [*sure_operands(step.args), *shown_switches(step, Options(step.args))]
    return " ".join([step.program, *(word.partition("=")[0] for word in words)])


class Context:
    """What every rule works with: the config, and the walk of one tool call."""

    def __init__(self, config: Config, walker: Walker) -> None:
        self.config = config
        self.walker = walker

    def config_for(self, step: Invocation) -> Config:
        """Return the settings that are in force for the repository that a step acts on."""
        return self.config

    def setting(self, rule: str, step: Invocation, chosen: Setting | None = None) -> Setting:
        """What a file or a guess shows gets no more than a review."""
        setting = chosen or self.config.loosened(step) or self.config.setting(rule)
        is_unsure = step.scope.in_file or step.guessed
        return (
            Setting("review", setting.source)
            if is_unsure and setting.verdict in ("ask", "block")
            else setting
        )

    def finding(
        self, rule: str, action: Sequence[str], step: Invocation, **details: Any
    ) -> Finding:
        return Finding(rule, action, step, self.setting(rule, step), **details)


def is_dry_run_or_help(step: Invocation) -> bool:
    """Whether a git command only prints its help, or what it would do."""
    options = step.git_options()
    is_dry = step.git_subcommand in ("push", "clean", "rm", "mv") and options.has(
        "-n --dry-run", abbreviated=True
    )
    return is_dry or options.has("-h --help")
