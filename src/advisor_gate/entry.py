"""Entry: each client's protocol, and the command line"""

from __future__ import annotations

import _signal  # type: ignore[import-not-found]
import marshal
import posix
import sys
import time
from advisor_gate.header import TYPE_CHECKING, INPUT_SECONDS, JUDGE_SECONDS, __version__
from advisor_gate.base.basics import (
    decode,
    hide_from_git,
    is_file,
    json_object,
    mapping,
    paths_in,
    read_text,
    string,
    to_json,
)
from advisor_gate.base.wording import say, shell_quote, tidy
from advisor_gate.shell.walker import Invocation
from advisor_gate.policy.requests import Answer, Request, judge_request
from advisor_gate.review.pushes import breaks
from advisor_gate.review.decision import Pause, after_fault, decide, note_echoed_review

if TYPE_CHECKING:
    from collections.abc import Iterator
    from types import CodeType
    from typing import Any
    __cached__ = ""


class Client:
    """How a client differs. All of them read the same denial, and take silence as consent."""

    def __init__(self, sign: str, *, has_description: bool, has_transcript: bool, can_ask: bool) -> None:
        self.sign = sign  # a key that only its payloads have
        self.has_description = has_description  # on its shell tool
        self.has_transcript = has_transcript  # in the format that the gate reads
        self.can_ask = can_ask  # whether `ask` reaches the user


CLAUDE_CODE = Client("", has_description=True, has_transcript=True, can_ask=True)
OTHER_CLIENTS = {
    "Codex": Client("turn_id", has_description=False, has_transcript=False, can_ask=False),
    "Copilot": Client("timestamp", has_description=True, has_transcript=False, can_ask=False),
}


class OutOfTime(Exception):
    """The client lets a command run when its hook times out, so the gate keeps a shorter clock of its own."""


def set_alarm(seconds: float) -> None:
    def ring(*_: object) -> None:
        raise OutOfTime

    _signal.signal(_signal.SIGALRM, ring)
    _signal.setitimer(_signal.ITIMER_REAL, seconds)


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
    except (OSError, OutOfTime):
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
        paths = [f"{place}/agent-{agent}.jsonl" for place in (folder, *paths_in(folder + "/workflows"))]
    return next(filter(is_file, paths), "")


def request_from(payload: dict[str, Any], started: float) -> Request:
    client = next((client for client in OTHER_CLIENTS.values() if client.sign in payload), CLAUDE_CODE)
    given = payload.get("tool_input")
    fields = {"patch": given} if isinstance(given, str) else mapping(given)
    return Request(
        string(payload.get("tool_name", "Bash")),
        fields,
        string(payload.get("cwd")) or working_folder(),
        session=string(payload.get("session_id")),
        agent=string(payload.get("agent_id")),
        call=string(payload.get("tool_use_id")),
        transcript=transcript_of(payload) if client.has_transcript else "",
        has_description=client.has_description,
        can_ask=client.can_ask,
        started=started,
    )


def answer_to(request: Request) -> Answer:
    set_alarm(JUDGE_SECONDS)
    judge = judge_request(request)
    answer = Answer("pass")
    if judge.findings or "risks" in string(request.fields.get("command")).lower():
        load_later_sections()
        note_echoed_review(request, judge)
        answer = decide(request, judge, Pause.answer)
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
        load_later_sections()
        answer = after_fault(request)
        answer = Answer(answer.verdict, answer.reason, [say("internal error", error=tidy(repr(error)))])
    set_alarm(0)
    reply: dict[str, object] = {"systemMessage": "\n".join(answer.notices)} if answer.notices else {}
    if answer.reason:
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


def explained(call: Invocation) -> dict[str, Any]:
    return {
        "words": [tidy(word, 2000) for word in call.words],
        "host": tidy(call.host) or None,
        "folder": tidy(call.folder, 4096),
        "chain": list(map(tidy, call.scope.chain)),
    }


def explain(command: str) -> dict[str, Any]:
    request = Request("Bash", {"command": command}, working_folder())
    judge = judge_request(request)
    answer = decide(request, judge, lambda pause: Answer("review", pause.block()))
    rows = [
        {"rule": finding.rule, "verdict": finding.verdict, "config": finding.source or None, **explained(finding.call)}
        for finding in judge.findings
        if breaks(finding, judge.walker)
    ]
    deciding = rows[0] if rows else {}
    return {
        "verdict": answer.verdict,
        "rule": deciding.get("rule"),
        "config": deciding.get("config"),
        "message": answer.reason,
        "invocations": [explained(call) for call in judge.walker.invocations if call.words],
        "findings": rows,
        "problems": judge.config.problems + [say("ignored", line=line) for line in judge.config.ignored],
    }


def explanation_lines(report: dict[str, Any]) -> Iterator[str]:
    def step(row: dict[str, Any]) -> str:
        chain = " → ".join([*row["chain"], " ".join(map(shell_quote, row["words"]))])
        return "  " + tidy(f"{chain}   (on {row['host']})" if row["host"] else chain)

    yield from map(tidy, report["problems"])
    yield "Invocations:"
    yield from map(step, report["invocations"])
    for row in report["findings"]:
        yield f"Rule {row['rule']}: {row['verdict']} ({tidy(row['config'] or 'default')})"
        yield step(row)
    yield "Verdict: " + report["verdict"]
    if report["message"]:
        yield "Message to the model:\n  " + report["message"].replace("\n", "\n  ")


def command_line(args: list[str]) -> int:
    words = [decode(arg.encode(sys.getfilesystemencoding(), "surrogateescape")) for arg in args if arg != "--json"]
    if words == ["--version"]:
        output = f"advisor-gate {__version__}\n"
    elif words in ([], ["-h"], ["--help"], ["explain", "-h"], ["explain", "--help"]):
        output = say("help")
    elif len(words) < 2 or words[0] != "explain":
        sys.stderr.write(say("help"))
        return 2
    elif "--json" in args:
        import json

        output = json.dumps(explain(" ".join(words[1:])), indent=2) + "\n"
    else:
        output = "\n".join(explanation_lines(explain(" ".join(words[1:])))) + "\n"
    sys.stdout.buffer.write(output.encode("utf-8", "replace"))
    return 0


def main() -> int:
    if sys.argv[1:] or posix.isatty(0):
        return command_line(sys.argv[1:])
    hook()
    return 0


def without_line_numbers(code: CodeType) -> CodeType:
    """They are a quarter of the bytecode, and the hook prints no traceback."""
    inner = tuple(without_line_numbers(const) if type(const) is type(code) else const for const in code.co_consts)
    table: dict[str, Any] = {"co_linetable" if hasattr(code, "co_linetable") else "co_lnotab": b""}
    return code.replace(co_consts=inner, **table)


def compiled(later: bool) -> CodeType:
    """This file's sections from Pushes to Decision, or all the others."""
    source = read_text(__file__).replace("\nfrom __future__ import", "\n#")  # `compile` inherits it
    start, end = source.index("\n# Pushes:"), source.index("\n# Entry:")
    part = source[start:end] if later else source[:start] + source[end:] + "IS_SPLIT = True"
    return without_line_numbers(compile(part, __file__, "exec", optimize=2))


def split_bytecode() -> None:
    """Cache this file in two parts. Loading is most of what a passing call costs, and it needs only the first."""
    with open(__cached__, "rb") as file:
        header = file.read(16)  # by which Python tells whether this file has changed
    for path, later in ((__cached__ + ".later", True), (__cached__, False)):
        with open(f"{path}.{posix.getpid()}", "wb") as part:
            part.write(header + marshal.dumps(compiled(later)))
        posix.rename(part.name, path)


def load_later_sections() -> None:
    """Complete this module, where it came from the first part of a split cache."""
    if globals().pop("IS_SPLIT", False):
        try:
            with open(__cached__ + ".later", "rb") as file:
                code = marshal.loads(file.read()[16:])
        except (OSError, EOFError, ValueError):
            code = compiled(later=True)
        exec(code, globals())


def installed_main(usual_cache: str | None = None) -> None:
    """The entry of the installed command, which imports this file and keeps its bytecode in a cache folder."""
    cache, sys.pycache_prefix = sys.pycache_prefix, usual_cache
    try:
        if cache and "IS_SPLIT" not in globals():
            hide_from_git(cache)
            split_bytecode()
    except OSError:
        pass  # then the next call is slower, and no less right
    hook()
    posix._exit(0)  # tearing the interpreter down would take longer than the gate did


if __name__ == "__main__":
    sys.path[:] = [folder for folder in sys.path if not is_file(folder + "/gate.py")]  # a neighbour is no json.py
    sys.exit(main())
