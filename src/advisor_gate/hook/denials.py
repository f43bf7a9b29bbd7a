"""The words of each denial."""

lazy import posixpath
lazy from collections.abc import Iterator

from advisor_gate.base.files import is_file, parent
from advisor_gate.base.limits import MAX_STEPS
from advisor_gate.base.masking import listing, masked_line
from advisor_gate.base.text import UNKNOWN, shell_quote
from advisor_gate.brief.facts import action_text, found_line
from advisor_gate.brief.kinds import Fact
from advisor_gate.brief.layout import shown_subject
from advisor_gate.brief.outgoing import step_name
from advisor_gate.hook.requests import Request
from advisor_gate.policy.config import Config
from advisor_gate.policy.findings import Finding
from advisor_gate.policy.patterns import pattern_gates
from advisor_gate.policy.rules import PUSH_RULES
from advisor_gate.session.transcript import HARD_PREFIX, SPLIT_PREFIX
from advisor_gate.shell.invocations import Invocation

WHO_REVIEWS = "the advisor review it, else a read-only subagent (wait for its `Verdict: ship` or `Verdict: fix`)"
INSTRUCTIONS = {
    "any": f"Have {WHO_REVIEWS}, else yourself. Fix what is found.",
    "independent": f"Have {WHO_REVIEWS}. If there is neither, leave it undone and say so. Fix what is found, then "
    "retry the identical call in a new message.",
    "trust": "Review it: with the advisor, else a read-only subagent, else yourself. Fix what is found, then repeat "
    "the identical call.",
}
REVIEW_FORM = "Changed: <what goes out>\nTests: <result>\nRisks: <what may fail>"
BY_DESCRIPTION = "Retry it with this `description`:\n{}"
BY_ECHO = (
    "Run this as a separate shell call, filled in, and then retry the identical call:\necho '{}'"
)
ACCEPT_FORM = "Accept: {}, because <reason>"
FIX_OR_ACCEPT = "Fix each warning. Add its `Accept:` line only if it is meant to go out as it is."
STILL_STAND = "git did not confirm the warnings that were shown before, so they stand: each needs its `Accept:` line."
HARD_RESET = (
    HARD_PREFIX
    + " {} destroys uncommitted work, and only the user may run it. No part of this command ran. Do not "
    "reach for an equivalent such as `git checkout -- .`, `git restore` or `git clean`. Use `git stash` to set changes "
    "aside, or `git reset --keep` to move the branch."
)
FORBIDDEN = (
    HARD_PREFIX
    + " the gate's configuration forbids this. No part of it ran. Do not work around it."
)
RUNNER_ONLY = (
    HARD_PREFIX + " in this project, git goes through its runner. No part of this command ran."
)
ASK = "Advisor gate: this needs the user's approval."
CANNOT_ASK = (
    HARD_PREFIX
    + " this needs the user's approval, which the gate cannot ask for in this client. No part of it ran. Do "
    "not work around it: ask the user to do it."
)
CONSENT_SUBCOMMANDS = """reset checkout clean restore switch stash branch filter-branch fast-import push pull merge
    rebase cherry-pick""".split()


def found_lines(findings: list[Finding]) -> list[str]:
    lines = list(dict.fromkeys(map(found_line, findings[:MAX_STEPS])))
    return lines if len(lines) <= 6 else [*lines[:5], f"And {len(lines) - 5} more."]


def notes_for(findings: list[Finding], config: Config) -> list[str]:
    """The config's own sentences for these findings. One for `push` is for any push that can still go out."""
    findings = findings[:MAX_STEPS]
    rules = {finding.rule for finding in findings} | {
        "push" for finding in findings if finding.rule in PUSH_RULES and finding.verdict != "block"
    }
    calls = [call for finding in findings for call in finding.step.with_callers()]
    return [
        note
        for key, note in config.notes
        if key in rules or any(pattern_gates(key.split(), call) for call in calls)
    ]


def instruction(request: Request, mode: str, warnings: list[Fact]) -> list[str]:
    """How to get past a block. Each mode asks only for what it accepts."""
    form = [REVIEW_FORM] if mode == "any" else []
    lines = [INSTRUCTIONS[mode]]
    if warnings and mode != "trust":
        form += dict.fromkeys(ACCEPT_FORM.format(shown_subject(warning)) for warning in warnings)
        lines.insert(0, FIX_OR_ACCEPT)
    if form and request.has_description:
        lines.append(BY_DESCRIPTION.format("\n".join(form)))
    elif form:
        lines.append(BY_ECHO.format("\n".join(form).replace("'", "'\\''")))
    return lines


def split_denial(steps: list[Invocation]) -> str:
    names = listing(list(dict.fromkeys(map(step_name, steps))), 200)
    return (
        f"{SPLIT_PREFIX}. No part of it ran, and no review releases it. The gate cannot see what would go out after "
        f"{names}. Run the preparation alone, then the push or the pull request alone."
    )


def hard_block(findings: list[Finding], command: str, config: Config) -> str:
    notes = notes_for(findings, config)
    if findings[0].rule == "reset-hard":
        return "\n".join(
            [HARD_RESET.format(action_text(findings[0])), *(notes or ["Otherwise ask the user."])]
        )
    others = [finding for finding in findings if finding.rule != "runner"]
    advice = [
        line
        for finding in findings[:20]
        if finding.rule == "runner"
        for line in runner_advice(finding, command)
    ]
    opening = (
        [FORBIDDEN, *found_lines(others), *(notes or ["If it is needed, ask the user."])]
        if others
        else [RUNNER_ONLY, *notes]
    )
    return "\n".join(dict.fromkeys(opening + advice[:8]))


def runner_advice(finding: Finding, command: str) -> Iterator[str]:
    call, folder = finding.step, parent(finding.paths[0])
    path = folder if UNKNOWN in call.scope.folder else posixpath.relpath(folder, call.scope.folder)
    makes_commit = call.git_subcommand in ("add", "commit") and "--amend" not in call.args
    if makes_commit and is_file(folder + "/scripts/committer"):
        yield f'Use: {masked_line(shell_quote(path + "/scripts/committer"))} "<message>" <files>'
    else:
        yield f"Use: {masked_line(shell_quote(path + '/runner'))} git {typed_arguments(call, command)}"
    if call.git_subcommand in CONSENT_SUBCOMMANDS:
        yield (
            f"The runner guards `git {call.git_subcommand}`: it needs RUNNER_THE_USER_GAVE_ME_CONSENT=1, which you may "
            "set only with the user's real consent."
        )


def typed_arguments(call: Invocation, command: str) -> str:
    """The arguments are repeated only as they were typed, and not where one may set something to a secret."""
    for text in (" ".join(map(shell_quote, call.args)), " ".join(call.args)):
        if (
            text in command
            and len(text) < 200
            and not call.git_settings
            and not call.git_options().has("-o --push-option")
        ):
            return masked_line(text)
    return masked_line(call.git_subcommand, 40) + " <the same arguments>"
