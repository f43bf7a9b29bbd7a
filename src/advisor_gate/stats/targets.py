"""The words that say what a gated step acts on. Other operands and values may be secret."""

from itertools import pairwise

from advisor_gate.policy.findings import Finding, shown_command
from advisor_gate.policy.tool_matching import tool_options
from advisor_gate.policy.tools import TOOLS
from advisor_gate.shell.invocations import Invocation
from advisor_gate.shell.options import sure_operands

LEASE = "--force-with-lease"
FORCE_OPTIONS = "-f --force --mirror"
PUSH_SWITCHES = {
    "--delete": "-d --delete",
    "--mirror": "--mirror",
    "--all": "--all --branches",
    "--tags": "--tags",
    "--follow-tags": "--follow-tags",
    "--prune": "--prune",
}
# The options whose value names what is published, deployed or wiped, and is no secret.
OBJECT_OPTIONS = """--access --app --base --bucket --cluster --database --dbname --env --environment
    --filename --filter --function-name --name --namespace --package --project --project-name
    --service --site --stack --stack-name --stage --tag --target --visibility --workspace""".split()
SHORT_OBJECT_OPTIONS = {"deploy": ("-a", "-f", "-k", "-n"), "database": ("-d",)}


def typed_switches(push: Invocation) -> list[str]:
    """Return the options of a push that widen or force it. `--force` and `+` override a lease."""
    options = push.git_options()
    switches = [name for name, spellings in PUSH_SWITCHES.items() if options.has(spellings, True)]
    if options.has(FORCE_OPTIONS) or any(refspec.startswith("+") for refspec in options.operands):
        return ["--force", *switches]
    if options.has(LEASE, abbreviated=True):
        return [LEASE, *switches]
    return switches


def options_with_values(step: Invocation) -> set[str]:
    """Return the options of a known tool that were given a value."""
    if step.program not in TOOLS:
        return set()
    return {name for name, value in tool_options(step).given if value}


def target_of(finding: Finding) -> str:
    """Return no more than the gate itself shows of a step, and no option's value."""
    step = finding.step
    words = [
        word.partition("=")[0] if word.startswith("-") else word for word in finding.target.split()
    ]
    if step.git_subcommand == "push":
        words += typed_switches(step)
    if finding.post:
        # `--title` says nothing without its value.
        valued = options_with_values(step)
        words = [word for word in words if word not in valued]
    if finding.rule != "runner":
        words += finding.paths[:2]
    if finding.post and finding.post.repository:
        words += ["in", finding.post.repository]
    if finding.host:
        words += ["on", finding.host]
    return " ".join(words)


def object_options(finding: Finding) -> dict[str, str]:
    """Return the options of a step that name its object, with their values."""
    names = [*OBJECT_OPTIONS, *SHORT_OBJECT_OPTIONS.get(finding.rule, ())]
    found = {}
    for word, following in pairwise([*finding.step.args, ""]):
        name, has_value, value = word.partition("=")
        value = value if has_value else following
        # A value such as `PASSWORD=…` sets something, and names nothing.
        if name in names and value and "=" not in value and not value.startswith("-"):
            found[name] = value
    return found


def typed_words(step: Invocation) -> list[str]:
    """Return a step's words, without any that may be an option's value. `rm` takes no values."""
    return step.words if step.program == "rm" else shown_command(step).split()


def label_of(finding: Finding, target: str) -> str:
    """Return a step's target, with the operands and values that name its object."""
    step = finding.step
    if finding.post or finding.row.sends == "commits":
        return target
    if finding.rule in ("discard", "reset-hard", "runner"):
        return " ".join(word for word in typed_words(step)[1:] if word not in finding.action)
    if finding.rule == "self" and target in step.outputs:
        return "> " + target
    named = object_options(finding)
    hidden = options_with_values(step) | set(named)
    words = [word for word in target.split() if word not in hidden]
    if not target and step.program not in TOOLS:
        # As in `./deploy.sh staging` and `sqlite3 shop.db`.
        operands = [word for word in sure_operands(step.args) if word not in finding.action]
        words = [word for word in operands[:1] if "=" not in word and " " not in word]
    return " ".join([*(f"{name} {value}" for name, value in named.items()), *words])
