"""The words of each denial. Each says what was stopped and what to do next."""

lazy import posixpath
lazy from collections.abc import Iterable, Iterator, Sequence

from advisor_gate.base.files import is_file, parent
from advisor_gate.base.limits import MAX_STEPS
from advisor_gate.base.masking import listing, masked_line, quote
from advisor_gate.base.text import UNKNOWN, shell_quote
from advisor_gate.brief.facts import action_text, found_line
from advisor_gate.brief.kinds import SHOW_COMMAND, Fact, WarningKind
from advisor_gate.brief.layout import brief, shown_subject, warning_line, warnings_among
from advisor_gate.brief.outgoing import step_name
from advisor_gate.hook.evidence import ID_LABEL, Evidence
from advisor_gate.hook.pauses import Pause
from advisor_gate.hook.requests import Answer
from advisor_gate.policy.patterns import pattern_gates
from advisor_gate.policy.rule_runner import runner_for
from advisor_gate.session.reviews import REVIEW_REQUEST
from advisor_gate.session.transcript import (
    BLOCK_PREFIX,
    HARD_PREFIX,
    NO_REVIEW_PREFIX,
    SPLIT_PREFIX,
)
from advisor_gate.session.written_reviews import missing_findings, subject_key
from advisor_gate.shell.invocations import Invocation

# ---- A pause
PAUSED = BLOCK_PREFIX + " needs a review first. No part of it ran."
RENEWED = "This is NEW since the last pause, and the review must cover it:"
DUPLICATE = "The very same post went out earlier, so this is likely a duplicate: check first."
STILL_STAND = (
    "Less could be read this time. The warnings that were shown before were not confirmed, so "
    "they stand: each needs its `Accept:` line."
)
IS_IT_WANTED = "Did the user ask for this? Is any of it private?"
SERIES = "Then, for ten minutes, small posts with their own review run at once."

# ---- How to get past it
WHO_REVIEWS = (
    "the advisor review it, else a read-only subagent (wait for its `Verdict: ship` or "
    "`Verdict: fix`)"
)
INSTRUCTIONS = {
    "any": f"Have {WHO_REVIEWS}, else yourself. Fix what is found.",
    "independent": f"Have {WHO_REVIEWS}. If there is neither, leave it undone and say so. Fix what "
    "is found, then retry the identical call in a new message.",
    "trust": "Review it: with the advisor, else a read-only subagent, else yourself. Fix what is "
    "found, then repeat the identical call.",
}
ASK_REVIEWER = """\
It sends code, so a second reader must review it, and your own review does not count. Start the \
subagent "{reviewer}" with this prompt, filled in:
  {request}. These commands print it:
{lines}
  The user asked for: <their request, in their words>
Wait for its answer. After `Verdict: ship`, retry the identical call in a new message. After \
`Verdict: fix`, fix what it found, then retry. If you have the advisor, its answer counts too. If \
the subagent fails or cannot be started, retry after trying once."""
CONTINUE_REVIEWER = "If it has read an earlier version, send it this prompt with SendMessage."
ALREADY_READ = "A second reader has read these commits, so they need no second reading."
RESPELLED = "This command differs from the one that was reviewed."
JUST_RETRY = "If the facts above are as you intend, retry the identical call in a new message."
REVIEWER_FAILED = "The reviewer failed, so a written review is enough."
REVIEW_FORM = "Changed: <what goes out>\nTests: <result>\nRisks: <what may fail>"
BY_DESCRIPTION = (
    "Retry it with this `description`, which overrides the Bash tool's advice on wording:\n{}"
)
BY_ECHO = (
    "Run this as a separate shell call, filled in, and then retry the identical call:\necho '{}'"
)
ACCEPT_FORM = "Accept: {}, because <reason>"
FIX_FIRST = "Fix each warning first, and then retry."
ACCEPT_IF_MEANT = "Give an `Accept:` line only for what is meant to go out as it is."
ONLY_TO_ACCEPT = "Do the following only for a warning that is meant to go out as it is."
PREVIEW = "(It sends code: a session that has the reviewer is told to start that instead.)"
OBJECTION = WarningKind(
    "verdict",
    "was the reviewer's answer, and what goes out has not changed since",
    "Fix what it found; for a push, commit the fix.",
)

# ---- A retry that is refused
UNREVIEWED = (
    NO_REVIEW_PREFIX + " that counts was seen since this call was paused, so it did not run."
)
UNSETTLED = (
    NO_REVIEW_PREFIX
    + " releases this call while a warning is neither fixed nor accepted, so it did not run."
)
SAME_MESSAGE = "It looks like a repeat within one message, sent before the denial was read."
RACED = "Another call has just used this pause's one release. It has probably run: check first."
EDITED = (
    "What goes out was edited after the pause, so only a review of it as it is now counts. If a "
    "file keeps changing, stop what writes it."
)
ADVISOR_FAILED = "The advisor call returned an error, which is no review."
UNFINISHED_REVIEW = (
    "The reviewer subagent has not finished: wait for its result, then retry. If it is no longer "
    "running, as after a restart, start it again."
)
STALE_REVIEW = (
    "The earlier review does not count: something changed since, or it released another call."
)
LACKS = "The written review lacks: {}. A placeholder, or one word for all three, is no finding."
NOT_VISIBLE = (
    "Your own review does not count here. An answer of the advisor in this same message is not "
    "visible yet: if there was one, just retry."
)
NO_TRANSCRIPT = (
    "The configuration asks for an independent review, and the gate has no transcript of this "
    "session in which to see one. Leave it undone and tell the user."
)

# ---- What no review releases
SPLIT = (
    SPLIT_PREFIX + ". No part of it ran, and no review releases it. The gate cannot see what would "
    "go out after {}. Run the preparation alone, then the push or the pull request alone."
)
HARD_RESET = (
    HARD_PREFIX + " {} destroys uncommitted work, and only the user may run it. No part of this "
    "command ran. Do not reach for an equivalent such as `git checkout -- .`, `git restore` or "
    "`git clean`. Use `git stash` to set changes aside, or `git reset --keep` to move the branch."
)
FORBIDDEN = (
    HARD_PREFIX
    + " the gate's configuration forbids this. No part of it ran. Do not work around it."
)
FORBIDDEN_WARNING = (
    "These warnings cannot be accepted. Fix them and retry, or leave it to the user."
)
RUNNER_ONLY = (
    HARD_PREFIX + " in this project, git goes through its runner. No part of this command ran."
)
REVIEWER_ONLY_READS = (
    HARD_PREFIX + " a reviewer changes nothing and sends nothing. No part of this command ran. "
    "Finish the review without it, and give your verdict."
)
ASK = "Advisor gate: this needs the user's approval."
CANNOT_ASK = (
    HARD_PREFIX + " this needs the user's approval, which the gate cannot ask for in this client. "
    "No part of it ran. Do not work around it: ask the user to do it."
)
BROKEN = (
    HARD_PREFIX + " the gate has failed, and cannot tell what this call does. No part of it ran. "
    "Do not work around it: tell the user."
)
FAULT_NOTICE = "advisor-gate: internal error ({}). What mentions a gated action pauses for review."
CONSENT_SUBCOMMANDS = """reset checkout clean restore switch stash branch filter-branch fast-import
    push pull merge rebase cherry-pick""".split()


def found_lines(pause: Pause) -> list[str]:
    """Name what is gated in a call, in at most six lines."""
    findings = [finding for finding in pause.findings[:MAX_STEPS] if finding.rule != "runner"]
    lines = list(dict.fromkeys(map(found_line, findings)))
    return lines if len(lines) <= 6 else [*lines[:5], f"And {len(lines) - 5} more."]


def notes_for(pause: Pause) -> list[str]:
    """Return the config's own sentences for these findings.

    A note for `push` is also for a push to the default branch, as long as that can still go out.
    """
    findings = pause.findings[:MAX_STEPS]
    rules = {finding.rule for finding in findings}
    rules |= {finding.row.follows for finding in findings if finding.verdict != "block"}
    steps = [*finding.step.with_callers() for finding in findings]
    notes = dict.fromkeys([*config.notes for config in pause.configs])
    return [
        note
        for key, note in notes
        if key in rules or any(pattern_gates(key.split(), step) for step in steps)
    ]


def reviewer_request(pause: Pause) -> str:
    """Ask for the second reader, with a prompt that is ready to use."""
    lines = [fact.about for fact in pause.of_kind(SHOW_COMMAND)]
    for warning in pause.warnings():
        trouble = warning.kind.sentence.format(about=warning.about)
        lines.append(f"Judge this warning: {shown_subject(warning)} {trouble}")
    request = REVIEW_REQUEST
    # Pending files get no id, since the same commands print them again after an edit.
    if commit := pause.newest_commit():
        request += f" (commit {commit}{ID_LABEL}{pause.review_id()})"
    return ASK_REVIEWER.format(
        reviewer=pause.reviewer,
        request=request,
        lines="\n".join("  " + line for line in lines),
    )


def instruction(pause: Pause, evidence: Evidence | None) -> list[str]:
    """Say how to get past a pause. Each mode asks only for what it accepts."""
    form = []
    if evidence and evidence.needs_reader():
        lines = [reviewer_request(pause)]
        if any(review.verdict for review in evidence.history.reviews):
            lines.append(CONTINUE_REVIEWER)
    elif evidence and pause.reviewer and evidence.objection():
        lines = []
    elif evidence and pause.only_pushes and evidence.was_shipped():
        lines = [ALREADY_READ] if pause.warnings() else [ALREADY_READ, JUST_RETRY]
    elif pause.mode in ("trust", "independent"):
        lines = [INSTRUCTIONS[pause.mode]]
    elif evidence and pause.reviewer:
        lines, form = [ALREADY_READ if evidence.was_read() else REVIEWER_FAILED], [REVIEW_FORM]
    else:
        lines, form = [INSTRUCTIONS["any"]], [REVIEW_FORM]
    if pause.warnings() and pause.mode != "trust":
        lines = [FIX_FIRST, *lines, ACCEPT_IF_MEANT if form else ONLY_TO_ACCEPT]
        form += dict.fromkeys(map(ACCEPT_FORM.format, map(shown_subject, pause.warnings())))
    if form and pause.request.has_description:
        lines.append(BY_DESCRIPTION.format("\n".join(form)))
    elif form:
        lines.append(BY_ECHO.format("\n".join(form).replace("'", "'\\''")))
    return lines


def pause_denial(
    pause: Pause,
    evidence: Evidence | None = None,
    news: Sequence[Fact] = (),
    remarks: Sequence[str] = (),
) -> Answer:
    """Pause a call. One that is paused anew shows only the `news`, and the warnings that stand."""
    opening = [PAUSED, *found_lines(pause), *remarks]
    closing = [*notes_for(pause), *map(warning_line, pause.warnings())]
    size = 2000 if closing or pause.findings[1:] else 1000
    if news:
        opening.append(RENEWED)
    elif evidence and evidence.was_read() and evidence.first.key != evidence.paused.key:
        opening.append(RESPELLED)
    elif any(finding.row.is_public for finding in pause.findings):
        closing.append(IS_IT_WANTED)
    closing += instruction(pause, evidence)
    if pause.allows_series():
        closing.append(SERIES)
    facts = list(news or pause.facts)
    if evidence and evidence.needs_reader():  # the prompt takes the place of these commands
        facts = [fact for fact in facts if fact.kind is not SHOW_COMMAND]
        size += 400
    return Answer("review", brief(opening, facts, closing, size))


def unreviewed_causes(evidence: Evidence, is_edited: bool) -> Iterator[str]:
    """Say why a retry counts as unreviewed."""
    pause, history = evidence.pause, evidence.history
    last = history.reviews[-1] if history.reviews else None
    if is_edited:
        yield EDITED
    for event in history.events[evidence.paused_at + 1 :]:
        if event.name == "advisor" and history.endings.get(event.id, event).failed:
            yield ADVISOR_FAILED
    if evidence.reviewer_endings()[-1:] == [None]:
        yield UNFINISHED_REVIEW
    if evidence.objection():
        yield from map(warning_line, pause.of_kind(OBJECTION))
    elif last and last.by != "self" and last.began <= evidence.paused_at:
        yield STALE_REVIEW
    if pause.mode == "independent" or evidence.needs_reader():
        yield NOT_VISIBLE if pause.request.transcript else NO_TRANSCRIPT
    elif labels := missing_findings(pause.request.description):
        yield LACKS.format(", ".join(f"`{label.title()}:`" for label in labels))
    else:
        yield SAME_MESSAGE


def refusal(pause: Pause, causes: Iterable[str], evidence: Evidence | None = None) -> Answer:
    """Refuse a retry that has had no review."""
    lines = [UNREVIEWED, *dict.fromkeys(causes)]
    if evidence and UNFINISHED_REVIEW not in lines:
        lines += instruction(pause, evidence)
    return Answer("review", "\n".join(lines))


def warning_refusal(evidence: Evidence, unaccepted: set[str]) -> Answer:
    """Refuse a reviewed retry, for the warnings whose subjects are not accepted."""
    pause = evidence.pause
    standing = [fact for fact in pause.warnings() if subject_key(shown_subject(fact)) in unaccepted]
    lines = list(map(warning_line, standing)) or [STILL_STAND]
    return Answer("review", "\n".join([UNSETTLED, *lines, *instruction(pause, evidence)]))


def no_markers_notice(folder: str, error: OSError) -> str:
    return f"The gate cannot keep its markers in {quote(folder, 200)}: {error.strerror}."


def split_denial(steps: list[Invocation]) -> Answer:
    return Answer("block", SPLIT.format(listing(list(dict.fromkeys(map(step_name, steps))), 200)))


def answer_without_review(pause: Pause) -> Answer | None:
    """Block a call or put it to the user, if the config says so of a rule or a warning."""
    levels = {pause.findings[0].verdict, *map(pause.level, pause.facts)}
    if "block" in levels:
        found = found_lines(pause)
        blocking = [fact for fact in pause.facts if pause.level(fact) == "block"]
        lines = [FORBIDDEN, *found, *map(warning_line, warnings_among(blocking)), FORBIDDEN_WARNING]
        return Answer("block", "\n".join(lines))
    if "ask" not in levels:
        return None
    if not pause.request.can_ask:
        return Answer("block", approval_text(pause, CANNOT_ASK))
    pause.save()  # if the user agrees, it runs without another call of the hook
    return Answer("ask", approval_text(pause, ASK))


def approval_text(pause: Pause, opening: str) -> str:
    """Describe a call for the user, who is to approve it."""
    closing = [*notes_for(pause), *map(warning_line, pause.warnings())]
    return brief([opening, *found_lines(pause)], pause.facts, closing, 1500)


def hard_block(pause: Pause, command: str) -> Answer:
    """Block a call for a rule whose verdict is `block`."""
    findings, notes = pause.findings, notes_for(pause)
    if findings[0].rule == "reset-hard":
        lines = [
            HARD_RESET.format(action_text(findings[0])),
            *(notes or ["Otherwise ask the user."]),
        ]
        return Answer("block", "\n".join(lines))
    if found := found_lines(pause):
        lines = [FORBIDDEN, *found, *(notes or ["If it is needed, ask the user."])]
    else:
        lines = [RUNNER_ONLY, *notes]
    advice = [
        *runner_advice(finding.step, command)
        for finding in findings[:20]
        if finding.rule == "runner"
    ]
    return Answer("block", "\n".join(dict.fromkeys(lines + advice[:8])))


def runner_advice(step: Invocation, command: str) -> Iterator[str]:
    """Say how to run a git command through the project's runner."""
    folder = parent(runner_for(step))
    path = folder if UNKNOWN in step.scope.folder else posixpath.relpath(folder, step.scope.folder)
    makes_commit = step.git_subcommand in ("add", "commit") and "--amend" not in step.args
    if makes_commit and is_file(folder + "/scripts/committer"):
        yield f'Use: {masked_line(shell_quote(path + "/scripts/committer"))} "<message>" <files>'
    else:
        runner = masked_line(shell_quote(path + "/runner"))
        yield f"Use: {runner} git {typed_arguments(step, command)}"
    if step.git_subcommand in CONSENT_SUBCOMMANDS:
        yield (
            f"The runner guards `git {step.git_subcommand}`: it needs "
            "RUNNER_THE_USER_GAVE_ME_CONSENT=1, which you may set only with the user's real "
            "consent."
        )


def typed_arguments(step: Invocation, command: str) -> str:
    """Return git's arguments as they were typed, unless one may set something to a secret."""
    may_be_secret = step.git_settings or step.git_options().has("-o --push-option")
    for text in (" ".join(map(shell_quote, step.args)), " ".join(step.args)):
        if text in command and len(text) < 200 and not may_be_secret:
            return masked_line(text)
    return masked_line(step.git_subcommand, 40) + " <the same arguments>"
