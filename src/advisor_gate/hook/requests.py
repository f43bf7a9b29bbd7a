"""A tool call and its answer, in the same terms for every client."""

lazy from collections.abc import Sequence
lazy from typing import Any

from advisor_gate.base.fast_stdlib import string
from advisor_gate.base.files import getenv, project_root, resolve
from advisor_gate.base.git import Git
from advisor_gate.base.limits import GIT_SECONDS
from advisor_gate.base.text import SOME_OUTPUT
from advisor_gate.policy.client_tools import SHELL_TOOLS
from advisor_gate.policy.config import read_config
from advisor_gate.policy.judge import Judge, judge_call
from advisor_gate.session.transcript import identity


class Request:
    """One tool call. The client's module fills in what it knows beyond the call itself."""

    session = ""
    agent = ""  # the id of the subagent that made the call
    agent_type = ""
    call_id = ""
    transcript = ""  # the path of one that the gate can read
    can_ask = True  # whether the verdict `ask` reaches the user
    is_preview = False  # `explain` only shows the answer, and writes nothing
    started = 0.0  # when the hook's process began

    def __init__(
        self, tool: str, fields: dict[str, Any], folder: str, has_description: bool = True
    ) -> None:
        self.tool = tool
        self.fields = fields
        self.folder = resolve("/", folder) if folder.startswith("/") else SOME_OUTPUT
        self.command = string(fields.get("command"))
        self.identity = identity(tool, fields)
        # Only a shell tool's description is a note to the user. An MCP tool would publish it.
        self.has_description = has_description and tool in SHELL_TOOLS
        self.description = string(fields.get("description")) if self.has_description else ""


class Answer:
    def __init__(self, verdict: str, reason: str = "", notices: Sequence[str] = ()) -> None:
        self.verdict = verdict
        self.reason = reason  # for the model
        self.notices = notices  # for the user

    def with_notices(self, notices: Sequence[str]) -> Answer:
        return Answer(self.verdict, self.reason, [*notices, *self.notices])


RUNS = Answer("pass")


def judge_request(request: Request) -> Judge:
    """Find what is gated in a call, under the user's config and the project's."""
    projects = [getenv("CLAUDE_PROJECT_DIR"), project_root(request.folder), request.folder]
    config = read_config(projects)
    return judge_call(request.tool, request.fields, request.folder, config, Git(GIT_SECONDS))
