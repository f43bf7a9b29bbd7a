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
from advisor_gate.hook.pauses import Pause
from advisor_gate.hook.requests import Answer, Request, judge_request
from advisor_gate.hook.retries import note_echo


class Client:
    """How a client differs. All of them read the same denial, and take silence as consent."""

    def __init__(
        self, sign: str, *, has_description: bool, has_transcript: bool, can_ask: bool
    ) -> None:
        self.sign = sign  # a key that only its payloads have
        self.has_description = has_description  # on its shell tool
        self.has_transcript = has_transcript  # in the format that the gate reads
        self.can_ask = can_ask  # whether `ask` reaches the user


CLAUDE_CODE = Client("", has_description=True, has_transcript=True, can_ask=True)
OTHER_CLIENTS = {
    "Codex": Client("turn_id", has_description=False, has_transcript=False, can_ask=False),
    "Copilot": Client("timestamp", has_description=True, has_transcript=False, can_ask=False),
}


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
    """A subagent has a file of its own, and a Workflow's agent has it one folder further down."""
    path = string(payload.get("transcript_path"))
    paths = [path]
    if agent := string(payload.get("agent_id")):
        folder = path.removesuffix(".jsonl") + "/subagents"
        paths = [
            f"{place}/agent-{agent}.jsonl" for place in (folder, *paths_in(folder + "/workflows"))
        ]
    return next(filter(is_file, paths), "")


def request_from(payload: dict[str, Any], started: float) -> Request:
    client = next(
        (client for client in OTHER_CLIENTS.values() if client.sign in payload), CLAUDE_CODE
    )
    given = payload.get("tool_input")
    fields = {"patch": given} if isinstance(given, str) else mapping(given)
    return Request(
        string(payload.get("tool_name", "Bash")),
        fields,
        string(payload.get("cwd")) or working_folder(),
        session=string(payload.get("session_id")),
        agent=string(payload.get("agent_id")),
        call_id=string(payload.get("tool_use_id")),
        transcript=transcript_of(payload) if client.has_transcript else "",
        has_description=client.has_description,
        can_ask=client.can_ask,
        started=started,
    )


def answer_to(request: Request) -> Answer:
    set_alarm(JUDGE_SECONDS)
    judge = judge_request(request)
    if has_any(string(request.fields.get("command")).lower(), ("risks", "accept")):
        note_echo(request, judge)
    answer = decide(request, Briefing(judge), Pause.answer)
    return Answer(answer.verdict, answer.reason, [*judge.config.problems[:5], *answer.notices])


def reply_to(payload: dict[str, Any], started: float) -> str:
    """Passing is silence: an `allow` would skip the user's own prompts."""
    if payload.get("hook_event_name", "PreToolUse") != "PreToolUse" or "tool_input" not in payload:
        return ""
    request = request_from(payload, started)
    try:
        answer = answer_to(request)
    except Exception as error:
        set_alarm(0)
        answer = after_fault(request)
        notice = f"advisor-gate: internal error ({masked_line(repr(error))}). What mentions a gated action pauses for review."
        answer = Answer(answer.verdict, answer.reason, [notice])
    set_alarm(0)
    reply: dict[str, object] = (
        {"systemMessage": "\n".join(answer.notices)} if answer.notices else {}
    )
    if answer.verdict != "pass":
        reply["hookSpecificOutput"] = {
            "hookEventName": "PreToolUse",
            "permissionDecision": "ask" if answer.verdict == "ask" else "deny",
            "permissionDecisionReason": answer.reason,
        }
    return to_json(reply) + "\n" if reply else ""


def hook() -> None:
    started = time.time() - time.process_time()  # no earlier than this process began
    sys.stdout.write(reply_to(read_payload(), started))
    sys.stdout.flush()
