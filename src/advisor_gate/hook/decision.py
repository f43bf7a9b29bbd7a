"""Findings, facts, markers and reviews → an answer."""

from __future__ import annotations

import time
from typing import TYPE_CHECKING

from advisor_gate.base.files import base_name, is_file, is_folder, parent, project_root
from advisor_gate.base.limits import LAG_SECONDS, MAX_COMMAND, SERIES_SECONDS
from advisor_gate.base.masking import quote, tidy
from advisor_gate.base.sentences import say
from advisor_gate.base.stand_ins import digest, string
from advisor_gate.base.text import UNKNOWN, shell_quote
from advisor_gate.brief.facts import action_text, brief, facts_of, found_lines
from advisor_gate.brief.pushes import breaks
from advisor_gate.brief.scan import NOTES, Fact, is_named, warning_line, warnings_among
from advisor_gate.hook.markers import Marker, Markers, marker_of, state_folders
from advisor_gate.hook.requests import Answer, Request
from advisor_gate.policy.findings import Finding
from advisor_gate.policy.judge import Judge
from advisor_gate.policy.rules import PUSH_RULES, Setting
from advisor_gate.policy.unparsed import loose_segments, spells_hard_reset
from advisor_gate.session.history import History
from advisor_gate.session.reviews import Review, echoed_review, is_written_review, missing_findings, phrases_in
from advisor_gate.session.transcript import identity
from advisor_gate.shell.invocations import Invocation, Scope

if TYPE_CHECKING:
    from collections.abc import Callable, Iterator

CONSENT_SUBCOMMANDS = """reset checkout clean restore switch stash branch filter-branch fast-import push pull merge
    rebase cherry-pick""".split()
# After an internal error, a command with one of these in it pauses.
SUSPECT_WORDS = """push publish release ship deploy apply merge create comment api restore clean -D -f --force -- ssh
    scp rsync""".split()


def deciding_findings(judge: Judge) -> list[Finding]:
    """The strictest findings that hold. Approval lets lesser ones through too, and one is enough for a push."""
    deciding: dict[object, Finding] = {}
    verdicts = {"review", "ask", "block"}
    for finding in judge.findings:
        key = finding.call if finding.rule in PUSH_RULES else finding
        if finding.verdict in verdicts and key not in deciding and breaks(finding, judge.walker):
            verdicts = verdicts if deciding else {finding.verdict, finding.verdict.replace("ask", "review")}
            deciding[key] = finding
    return list(deciding.values())


def decide(request: Request, judge: Judge, review: Callable[[Pause], Answer]) -> Answer:
    """`review` answers a call that a review can release."""
    findings = deciding_findings(judge)
    verdict = findings[0].verdict if findings else "pass"
    if verdict == "pass":
        return Answer(verdict)
    if verdict == "block":
        return Answer(verdict, hard_block(findings, string(request.fields.get("command"))))
    facts = facts_of(findings, judge.walker, request.transcript, request.call)
    if verdict == "review":
        return review(Pause(request, findings, facts, judge.config.review))
    opening = [say("ask" if request.can_ask else "cannot ask"), *found_lines(findings)]
    warnings = list(map(warning_line, warnings_among(facts)))
    return Answer("ask" if request.can_ask else "block", brief(opening, facts, warnings))


def hard_block(findings: list[Finding], command: str) -> str:
    if findings[0].rule == "reset-hard":
        return say("hard reset", action=action_text(findings[0]))
    others = [finding for finding in findings if finding.rule != "runner"]
    advice = [line for finding in findings[:20] if finding.rule == "runner" for line in runner_advice(finding, command)]
    return "\n".join(dict.fromkeys([say("forbidden" if others else "runner only"), *found_lines(others), *advice[:8]]))


def runner_advice(finding: Finding, command: str) -> Iterator[str]:
    import posixpath

    call, folder = finding.call, parent(finding.items[0])
    path = folder if UNKNOWN in call.scope.folder else posixpath.relpath(folder, call.scope.folder)
    makes_commit = call.git_subcommand in ("add", "commit") and "--amend" not in call.args
    if makes_commit and is_file(folder + "/scripts/committer"):
        yield say("use committer", committer=tidy(shell_quote(path + "/scripts/committer")))
    else:
        yield say("use runner", runner=tidy(shell_quote(path + "/runner")), arguments=typed_arguments(call, command))
    if call.git_subcommand in CONSENT_SUBCOMMANDS:
        yield say("consent", subcommand=call.git_subcommand)


def typed_arguments(call: Invocation, command: str) -> str:
    """The arguments are repeated only as they were typed, since expanding them has changed their spelling."""
    for text in (" ".join(map(shell_quote, call.args)), " ".join(call.args)):
        if text in command and len(text) < 200:
            return tidy(text)
    return say("same arguments", subcommand=tidy(call.git_subcommand, 40))


class Pause:
    """A call that needs a review, with its facts as they are now."""

    def __init__(self, request: Request, findings: list[Finding], facts: list[Fact], mode: str) -> None:
        self.request = request
        self.findings = findings
        self.facts = facts
        self.mode = mode
        self.warnings = warnings_among(facts)
        self.series = ""  # the name of the marker that lets more comments follow, where this call only comments
        if mode == "any" and all(finding.post and finding.post.is_comment for finding in findings):
            places = {fact.subject for fact in facts if fact.kind == "repository"} or {project_root(request.folder)}
            self.series = "" if UNKNOWN in "".join(places) else "series-" + digest(*sorted(places))

    def instruction(self) -> str:
        delivery = say("by description" if self.request.has_description else "by echo")
        if self.mode == "independent" and self.warnings:
            return f"{say(self.mode)} {delivery}"
        return say(self.mode, delivery=delivery)

    def block(self, new_facts: list[Fact] | None = None) -> str:
        """The denial. A renewed one shows only what is new, and the warnings that stand."""
        opening = [say("block"), *found_lines(self.findings)]
        closing = list(map(warning_line, self.warnings))
        if new_facts:
            return brief([*opening, say("new facts")], new_facts, [*closing, self.instruction()])
        if any(finding.rule in (*PUSH_RULES, "forge", "publish") for finding in self.findings):
            closing.append(say("asked for"))
        if self.series:
            closing.append(say("series"))
        return brief(opening, self.facts, [*closing, self.instruction()])

    def refusal(self, causes: list[str]) -> str:
        return "\n".join([say("no review"), *dict.fromkeys(causes), self.instruction()])

    def answer(self) -> Answer:
        notices: list[str] = []
        for folder in state_folders():
            try:
                with Markers(folder, self.request) as markers:
                    reason = self.answer_with(markers)
                return Answer("review", reason and "\n".join([reason, *notices]), notices)
            except OSError as error:
                notices = notices or [say("no state", folder=quote(folder, 200), cause=error.strerror)]
        # With nowhere to note a block, a whole written review must show that the call was looked at.
        review = self.request.description
        passes = self.mode != "independent" and is_written_review(review) and not self.unnamed([review], Marker())
        return Answer("review", "" if passes else "\n".join([self.block(), *notices]), notices)

    def answer_with(self, markers: Markers) -> str:
        """The reason for a denial, or "" to let the call through."""
        now = marker_of(self.request)
        block, release = markers.get(now.key), markers.get("release")
        latest = release if release.key == now.key and not block.moment else block
        if now.call == latest.call and now.copy != latest.copy and now.moment - latest.moment < 10:
            return ""  # another install has answered this very call
        if self.request.started < latest.moment <= now.moment:
            return self.refusal([say("same message" if block.moment else "raced")])
        if not block.moment and self.continues_series(markers):
            return self.release(markers, "")
        return self.block_anew(markers, block) or self.check_review(markers, block, release)

    def block_anew(self, markers: Markers, block: Marker) -> str:
        """Block, unless the reviewer was shown every fact."""
        shown = set(block.hashes.split())
        new_facts = [fact for fact in self.facts if fact.key not in shown and fact.kind not in NOTES]
        if not new_facts:
            return ""
        markers.sweep()
        marker = marker_of(self.request, shown | {fact.key for fact in new_facts}, block.renewals + bool(shown))
        markers.put(marker.key, marker)
        return self.block(new_facts if shown else None)

    def continues_series(self, markers: Markers) -> bool:
        if not self.series or self.warnings or not markers.get(self.series, SERIES_SECONDS).moment:
            return False
        return is_written_review(self.request.description) or bool(markers.get("echo").moment)

    def release(self, markers: Markers, series: str) -> str:
        now = marker_of(self.request)
        markers.remove(now.key)
        markers.remove("echo")
        try:
            for name in filter(None, ("release", series)):
                markers.put(name, now)
        except OSError:
            pass  # a full disk must not take back a release that was earned
        return ""

    def check_review(self, markers: Markers, block: Marker, release: Marker) -> str:
        """It waits for the transcript only while in doubt."""
        request = self.request
        echo = markers.get("echo")
        while self.mode != "trust":
            history = History(request.transcript, block.call, block.offset, block.moment)
            if history.shares_message(request.call):
                return self.refusal([say("same message")])
            has_waited = time.time() - request.started > LAG_SECONDS
            is_final = has_waited or not request.transcript or history.is_settled(request.call)
            reviews = history.standing(history.at)
            if is_final and not block.renewals:
                reviews += history.unspoilt(identity(request.tool, request.fields), release.call, release.offset)
            causes = self.missing(block, echo if echo.moment > block.moment else Marker(), history, reviews)
            if not causes:
                break
            if is_final:
                return self.refusal(causes)
            time.sleep(0.03)
        return self.release(markers, self.series)

    def missing(self, block: Marker, echo: Marker, history: History, reviews: list[Review]) -> list[str]:
        request = self.request
        texts = [review.text for review in reviews if review.by == "self"]
        lacking = missing_findings(request.description)
        if not lacking and not self.may_be_twin(block, history):
            texts.append(request.description)
        is_independent = any(review.by != "self" for review in reviews)
        if is_independent or self.mode == "any" and (texts or echo.moment):
            if history.is_unheeded(request.call):
                return [say("verdict fix")]
            unnamed = self.unnamed(texts, echo)
            return unnamed and [say("unnamed"), *unnamed]
        return [*map(say, history.shortfalls()), self.lack(lacking)]

    def may_be_twin(self, block: Marker, history: History) -> bool:
        """An interactive client writes no part of a message while its hooks run, and other clients' files are not
        read. So the blocked call's own description may be that of its twin, sent before any denial was read."""
        is_unseen = not history.shows_block and bool(self.request.transcript or not self.request.can_ask)
        return is_unseen and not block.renewals and digest(self.request.description) == block.description

    def lack(self, lacking: list[str]) -> str:
        if self.mode == "independent":
            return say("not independent" if self.request.transcript else "no transcript")
        labels = ", ".join(f"`{name.title()}:`" for name in lacking)
        return say("lacks", labels=labels) if lacking else say("same message")

    def unnamed(self, texts: list[str], echo: Marker) -> list[str]:
        phrases = set(echo.hashes.split()) | phrases_in("\n".join(texts)) if self.warnings else set()
        return [warning_line(warning) for warning in self.warnings if not is_named(warning, phrases)]


def note_echoed_review(request: Request, judge: Judge) -> None:
    """Keep it for the retry, where a block has made a place for markers."""
    review = echoed_review(judge.walker.invocations)
    for folder in filter(is_folder, state_folders() if review else ()):
        try:
            with Markers(folder, request) as markers:
                markers.put("echo", marker_of(request, phrases_in(review)))
        except OSError:
            continue  # the retry will name the cause


def after_fault(request: Request) -> Answer:
    """Answer with as little of the gate's code as possible: a hook that crashes lets the command run."""
    text = string(request.fields.get("command"))[:MAX_COMMAND]
    if spells_hard_reset(text):
        return Answer("block", say("hard reset", action="`git reset --hard`"))
    words = {base_name(word) for segment in loose_segments(text) for word in segment}
    if words.isdisjoint(SUSPECT_WORDS) and ".claude" not in text and not request.tool.startswith("mcp__"):
        return Answer("pass")
    finding = Finding("limit", [say("fault")], Invocation([], Scope(request.folder, {})), Setting("review"))
    pause = Pause(request, [finding], [Fact("found")], "any" if request.has_description else "trust")
    try:
        return pause.answer()
    except Exception:
        return Answer("review", "" if is_written_review(request.description) else pause.block())
