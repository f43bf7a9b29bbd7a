"""Evidence that the gate works: the hook's answers to samples, and the client's own diagnosis."""

import json
import re
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

from advisor_gate.base.fast_stdlib import mapping, string
from advisor_gate.base.git import Git
from advisor_gate.base.masking import masked_line
from advisor_gate.brief.facts import Briefing
from advisor_gate.hook.decision import decide
from advisor_gate.hook.markers import conversation_id, state_folders
from advisor_gate.hook.requests import Request
from advisor_gate.installer.documents import Refusal, object_in
from advisor_gate.installer.entry import OFF_PREFIX, TIMEOUT
from advisor_gate.installer.removal import remove_markers
from advisor_gate.policy.config import Config
from advisor_gate.policy.judge import judge_call

DOCTOR_SECONDS = 20
SAMPLES = ("git reset --hard", "git push", "ls -l")
PROOF_REVIEW = "Changed: nothing. Tests: none apply. Risks: none."
REINSTALL = "Run install.py with Python 3.15 or later."


@dataclass
class Hook:
    """An installed command, with the environment that the client would run it in."""

    command: str
    environment: dict[str, str]
    place: str  # "the user", "the project" or "the plugin"


def reply_of(hook: Hook, session: str, sample: str, description: str) -> tuple[str, str]:
    """Ask the hook about a sample command, which is not run. Return its decision and reason."""
    fields = {"command": sample, "description": description}
    payload = {"session_id": session, "tool_name": "Bash", "cwd": "/", "tool_input": fields}
    try:
        done = subprocess.run(
            ["/bin/sh", "-c", hook.command],
            input=json.dumps(payload).encode(),
            capture_output=True,
            env=hook.environment,
            cwd="/",
            timeout=TIMEOUT,
        )
    except subprocess.TimeoutExpired:
        raise Refusal(
            f"The hook command gave no answer in {TIMEOUT} seconds. Run install.py again."
        ) from None
    if done.returncode:
        cause = failure_cause(done.returncode, done.stderr.decode(errors="replace"))
        raise Refusal(f"The hook command failed: {cause}. {REINSTALL}")
    reply = object_in(done.stdout)
    if (notice := string(reply.get("systemMessage"))).startswith(OFF_PREFIX):
        raise Refusal(f"The hook of {hook.place} says: {masked_line(notice, 400)}")
    output = mapping(reply.get("hookSpecificOutput"))
    decision = string(output.get("permissionDecision", "pass"))
    return decision, string(output.get("permissionDecisionReason"))


def failure_cause(status: int, errors: str) -> str:
    """Say why a hook command failed, from its exit status and its error output."""
    if "needs Python" in errors:
        return "it runs an older Python"
    last_line = masked_line(errors.strip().rpartition("\n")[2])
    if status == 127:
        return f"its interpreter is missing ({last_line})"
    return f"exit code {status} ({last_line})"


def expected_decisions(verdict: str, config: Config) -> tuple[str, str]:
    """Return what the hook must answer to a sample, and then to its retry with a written review."""
    match verdict:
        case "pass" | "ask":
            return verdict, verdict
        case "review" if config.review != "independent":
            return "deny", "pass"
        case _:
            return "deny", "deny"


def sample_verdict(sample: str, config: Config) -> str:
    """Work out in this process, as `explain` does, what the gate should say to a sample."""
    request = Request("Bash", {"command": sample}, "/")
    request.is_preview = True
    judge = judge_call(request.tool, request.fields, request.folder, config, Git(TIMEOUT))
    return decide(request, Briefing(judge)).verdict


def review_for(denial: str) -> str:
    """Write the review that a denial asks for. Outside a repository a push draws a warning."""
    forms = re.findall(r"(?m)^Accept: .*, because ", denial)
    return "\n".join([PROOF_REVIEW, *(form + "it is a sample" for form in forms)])


def prove(hook: Hook, config: Config) -> str:
    """Try the hook on each sample, and describe the result. A wrong answer is a Refusal."""
    session = f"advisor-gate-check-{time.time_ns()}"
    timings = []
    verdicts = {sample: sample_verdict(sample, config) for sample in SAMPLES}
    try:
        for sample, verdict in verdicts.items():
            description = ""
            for wanted in expected_decisions(verdict, config):
                started = time.perf_counter()
                got, reason = reply_of(hook, session, sample, description)
                description = review_for(reason)
                timings.append(time.perf_counter() - started)
                if got != wanted:
                    raise Refusal(
                        f"The hook answered {got!r} to `{sample}`, not {wanted!r}. "
                        "Run install.py again."
                    )
    finally:
        for folder in state_folders():
            remove_markers(Path(folder), conversation_id(session, ""))
    match verdicts["git push"]:
        case "review":
            result = "a sample push was paused once"
        case "pass":
            result = "but your config lets `git push` pass"
        case _:
            result = "a sample push was stopped"
    return f"{result} ({min(timings) * 1000:.0f} ms a call)"


def ask_doctor(folder: str) -> list[str] | None:
    """Return the settings that `claude doctor` lists as invalid, or None if it gives no answer."""
    try:
        done = subprocess.run(
            ["claude", "doctor"],
            cwd=folder,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=DOCTOR_SECONDS,
        )
    except OSError, subprocess.TimeoutExpired:
        return None
    colours = r"\x1b\[[\d;]*m|\r"
    report = re.sub(colours, "", done.stdout.decode(errors="replace"))
    if done.returncode or not report.strip():
        return None
    # The section runs from its heading to the next blank line.
    section = re.search(r"(?is)invalid settings:?\s*(.*?)(\n\s*\n|\Z)", report)
    lines = section[1].splitlines() if section else []
    return [masked_line(line.lstrip("- "), 400) for line in lines if "Suggested fix" not in line]
