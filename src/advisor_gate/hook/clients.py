"""Each client's protocol: a payload in, an answer out."""

import posix
import sys
import time
lazy from typing import Any

from advisor_gate.base.fast_stdlib import (
    OutOfTime,
    json_object,
    mapping,
    set_alarm,
    string,
    to_json,
)
from advisor_gate.base.files import is_file, paths_in
from advisor_gate.base.limits import INPUT_SECONDS, JUDGE_SECONDS
from advisor_gate.base.masking import masked_line
from advisor_gate.base.text import decode, has_any
from advisor_gate.brief.facts import Briefing
from advisor_gate.hook.decision import after_fault, decide
from advisor_gate.hook.denials import BROKEN, FAULT_NOTICE
from advisor_gate.hook.markers import note_echo
from advisor_gate.hook.requests import Answer, Request, judge_request
from advisor_gate.session.written_reviews import echoed_text


def read_payload() -> dict[str, Any]:
    """Read until the JSON is whole, so that a stdin that stays open costs nothing."""
    data = bytearray()
    try:
        set_alarm(INPUT_SECONDS)
        while chunk := posix.read(0, 1 << 16):
            data += chunk
            may_be_whole = len(chunk) < 1 << 16 and chunk.rstrip().endswith(b"}")
            if may_be_whole and (payload := json_object(decode(data))):
                return payload
    except OSError, OutOfTime:
        pass
    finally:
        set_alarm(0)
    return json_object(decode(data))


def working_folder() -> str:
    try:
        return decode(posix.getcwdb())
    except OSError:
        return ""


def transcript_of(payload: dict[str, Any]) -> str:
    """Return the path of the caller's own transcript. A Workflow's agent has it one level down."""
    path = string(payload.get("transcript_path"))
    paths = [path]
    if agent := string(payload.get("agent_id")):
        folder = path.removesuffix(".jsonl") + "/subagents"
        paths = [
            f"{place}/agent-{agent}.jsonl" for place in (folder, *paths_in(folder + "/workflows"))
        ]
    return next(filter(is_file, paths), "")


def request_from(payload: dict[str, Any], started: float) -> Request:
    """Read a payload of Claude Code, or of Codex or Copilot, which each have a telling key."""
    is_codex = "turn_id" in payload
    is_copilot = "timestamp" in payload
    given = payload.get("tool_input")
    request = Request(
        string(payload.get("tool_name", "Bash")),
        {"patch": given} if isinstance(given, str) else mapping(given),
        string(payload.get("cwd")) or working_folder(),
        has_description=not is_codex,
    )
    request.session = string(payload.get("session_id"))
    request.agent = string(payload.get("agent_id"))
    request.agent_type = string(payload.get("agent_type"))
    request.call_id = string(payload.get("tool_use_id"))
    request.started = started
    if is_codex or is_copilot:  # their transcripts have other formats
        request.can_ask = False
    else:
        request.transcript = transcript_of(payload)
    return request


def answer_to(request: Request) -> Answer:
    """Judge a call within the time limit. If it only echoes a review, keep that for the retry."""
    set_alarm(JUDGE_SECONDS)
    judge = judge_request(request)
    if has_any(request.command.lower(), ("risks", "accept")):
        note_echo(request, echoed_text(judge.walker.invocations))
    return decide(request, Briefing(judge)).with_notices(judge.config.problems[:5])


def reply_to(payload: dict[str, Any], started: float) -> str:
    """Return the hook's output. A pass is silent, as `allow` would skip the user's prompts."""
    if payload.get("hook_event_name", "PreToolUse") != "PreToolUse" or "tool_input" not in payload:
        return ""
    try:
        answer = answer_to(request_from(payload, started))
    except Exception as error:
        set_alarm(0)
        try:
            notice = FAULT_NOTICE.format(masked_line(repr(error)))
            answer = after_fault(request_from(payload, started)).with_notices([notice])
        except Exception:  # a hook that crashes would let the call run
            answer = Answer("block", BROKEN)
    set_alarm(0)
    output = {}
    reply: dict[str, object] = {}
    if answer.notices:  # a headless run shows no `systemMessage`, so the model passes it on
        reply["systemMessage"] = notice = "\n".join(answer.notices)
        output["additionalContext"] = "Tell the user once: " + notice
    if answer.verdict != "pass":
        output["permissionDecision"] = "ask" if answer.verdict == "ask" else "deny"
        output["permissionDecisionReason"] = answer.reason
    reply["hookSpecificOutput"] = {"hookEventName": "PreToolUse", **output}
    return to_json(reply) + "\n" if output else ""


def hook() -> None:
    """Answer the payload on stdin."""
    started = time.time() - time.process_time()  # no earlier than this process began
    sys.stdout.write(reply_to(read_payload(), started))
    sys.stdout.flush()
