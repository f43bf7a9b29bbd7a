"""Something gated in a call, and the words of it that are safe to show."""

lazy from collections.abc import Iterator, Sequence
lazy from typing import Any

from advisor_gate.base.files import project_root, real_path
from advisor_gate.base.text import UNKNOWN, has_any, matches, split_at
from advisor_gate.policy.config import Config, read_config
from advisor_gate.policy.posts import Post, repository_name
from advisor_gate.policy.repos import repositories_of
from advisor_gate.policy.rules import ALL_RULES, VERDICTS, Setting
from advisor_gate.policy.tool_matching import tool_options
from advisor_gate.policy.tools import TOOLS
from advisor_gate.policy.verbs import KNOWN_VERBS
from advisor_gate.shell.invocations import Invocation
from advisor_gate.shell.options import Options, sure_operands
from advisor_gate.shell.walker import Walker

# Options whose values say where an action lands, and are never secret.
SHOWN_VALUES = (
    "--visibility --context --kube-context --namespace --tag --base --target --app".split()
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
        self.source = setting.source  # the config line; "" for a default
        self.target = target  # the operands and switches that are safe to show
        self.host = host
        self.paths = paths  # the files that it changes
        self.post = post

    def rank(self) -> tuple[int, bool]:
        """Sort the strictest first, and a hard reset before any other block."""
        return -VERDICTS.index(self.verdict), self.rule != "reset-hard"


def shown_action(step: Invocation, words: list[str]) -> list[str]:
    """Return the program and its verbs, with `…` for a word that may be an option's value."""
    verbs = split_at("|,", " ".join(TOOLS[step.program].patterns.values()))
    safe = {*verbs, *KNOWN_VERBS, *sure_operands(step.command)}
    return [step.program, *(word.partition("=")[0] if word in safe else "…" for word in words)]


def shown_target(step: Invocation, words: list[str]) -> str:
    """Return what an action is aimed at, and its switches, less what may be an option's value."""
    options = tool_options(step)
    sure = sure_operands(step.command)
    if has_any(" ".join(words), ("secret", "var", "env", "config")):  # a name, then its value
        sure = step.command[step.command.index(words[-1]) + 1 :][:1]
    else:
        sure += filter(str.isdigit, options.operands)
    most = 3 if step.program in ("systemctl", "kubectl", "docker") and "run" not in words else 1
    operands = [word for word in options.operands if word not in words][:most]
    names = [word.partition("=")[0] for word in operands if word in sure]
    return " ".join([*names, *shown_switches(step, options)])


def shown_switches(step: Invocation, options: Options) -> Iterator[str]:
    """Yield the options' names, less bundled letters, which may be a value as in `-psecret`."""
    for name, value in options.given:
        if name in SHOWN_VALUES:
            yield f"{name}={value}"
        elif len(name) > 2 or name in step.args or step.program == "git":
            yield name


def shown_command(step: Invocation) -> str:
    """Return any command, less what may be an option's value."""
    if step.program == "git":  # whose options are known
        options = step.git_options()
        words = [step.git_subcommand, *shown_switches(step, options), *options.operands]
    else:
        words = [*sure_operands(step.args), *shown_switches(step, Options(step.args))]
    return " ".join([step.program, *(word.partition("=")[0] for word in words)])


class Context:
    """What every rule works with: the config, and the walk of one tool call."""

    def __init__(self, config: Config, walker: Walker) -> None:
        self.config = config  # without what `repos` sets; rules use `config_for`
        self.walker = walker
        self.has_repos = any(entry.repos for entry in config.entries())
        self.configs: dict[frozenset[str], Config] = {}  # by the roots of the repositories
        self.folder_configs = {walker.folder: config}
        self.posts_elsewhere: set[Invocation] = set()  # to a repository that is not the folder's

    def config_for(self, step: Invocation) -> Config:
        """Return the settings that are in force for the repository that a step acts on."""
        if not self.config.files:  # the defaults alone, with which nothing is read from disk
            return self.config
        roots = repositories_of(step)
        if UNKNOWN in roots or step in self.posts_elsewhere:
            # It may be the working folder's all the same, so what tightens that one holds.
            roots += [UNKNOWN, project_root(real_path(self.walker.folder))]
        key = frozenset(roots)
        if key not in self.configs:
            self.configs[key] = read_config(self.config.projects + roots, key)
            problems = self.config.problems + self.configs[key].problems
            self.config.problems = list(dict.fromkeys(problems))
        return self.configs[key]

    def gating_patterns(self, step: Invocation) -> list[Setting]:
        """Return the settings of the `review`, `ask` and `block` patterns that match a step."""
        # Every step asks this, so without `repos` the config is worked out once for each folder.
        if self.has_repos or step.folder not in self.folder_configs:
            self.folder_configs[step.folder] = self.config_for(step)
        return self.folder_configs[step.folder].tightened(step)

    def setting(self, rule: str, step: Invocation, chosen: Setting | None = None) -> Setting:
        """Return a rule's setting for a step. A step in a file, or a guess, can only pause."""
        config = self.config_for(step)
        setting = chosen or config.loosened(step) or config.setting(rule)
        if (step.scope.in_file or step.guessed) and setting.verdict in ("ask", "block"):
            return Setting("review", setting.source)
        return setting

    def finding(
        self,
        rule: str,
        action: Sequence[str],
        step: Invocation,
        post: Post | None = None,
        **details: Any,
    ) -> Finding:
        """Make a finding with the verdict that the config gives. A post knows its own rule."""
        if post:
            rule = post.rule
            if self.has_repos and post.repository and post.repository not in self.remotes(step):
                self.posts_elsewhere.add(step)
        return Finding(rule, action, step, self.setting(rule, step), post=post, **details)

    def remotes(self, step: Invocation) -> list[str]:
        """Return `owner/name` for each remote of the repository that a step runs in."""
        settings = self.walker.git.settings(step.folder)
        return [repository_name(url) for key, url in settings if matches("remote.*.url", key)]


def is_dry_run_or_help(step: Invocation) -> bool:
    """Whether a git command only prints its help, or what it would do."""
    options = step.git_options()
    is_dry = step.git_subcommand in ("push", "clean", "rm", "mv") and options.has(
        "-n --dry-run", abbreviated=True
    )
    return is_dry or options.has("-h --help")
