"""A tool call and its answer, in the same terms for every client."""

lazy from collections.abc import Sequence
lazy from typing import Any

from advisor_gate.base.fast_stdlib import string
from advisor_gate.base.files import getenv, project_root, resolve
from advisor_gate.base.git import Git
from advisor_gate.base.limits import GIT_SECONDS
from advisor_gate.base.text import SOME_OUTPUT
from advisor_gate.policy.client_tools import SHELL_TOOLS
from advisor_gate.policy.config import Config
from advisor_gate.policy.judge import Judge
from advisor_gate.session.transcript import identity


class Request:
    """One tool call, in the same terms whichever client sent it."""

    def __init__(
        self,
        tool: str,
        fields: dict[str, Any],
        folder: str,
        *,
        session: str = "",
        agent: str = "",
        call_id: str = "",
        transcript: str = "",
        has_description: bool = True,
        can_ask: bool = True,
        started: float = 0,
    ) -> None:
        self.tool = tool
        self.fields = fields
        self.folder = resolve("/", folder) if folder.startswith("/") else SOME_OUTPUT
        self.identity = identity(tool, fields)
        self.session = session
        self.agent = agent
        self.call_id = call_id
        self.transcript = transcript  # "" where there is none that the gate can read
        # Only a shell tool's description is a note to the user. An MCP tool would publish it.
        self.has_description = has_description and tool in SHELL_TOOLS
        self.description = string(fields.get("description")) if self.has_description else ""
        self.can_ask = can_ask
        self.started = started


class Answer:
    def __init__(self, verdict: str, reason: str = "", notices: Sequence[str] = ()) -> None:
        self.verdict = verdict
        self.reason = reason  # for the model
        self.notices = notices  # for the user


RUNS = Answer("pass")


def judge_request(request: Request) -> Judge:
    config = Config([getenv("CLAUDE_PROJECT_DIR"), project_root(request.folder), request.folder])
    return Judge(request.tool, request.fields, request.folder, config, Git(GIT_SECONDS))
