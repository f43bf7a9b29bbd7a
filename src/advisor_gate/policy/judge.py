"""One tool call → findings, by every rule."""

lazy from collections.abc import Iterator
lazy from typing import Any

from advisor_gate.base.files import is_file, resolve
from advisor_gate.base.git import Git
from advisor_gate.policy.client_tools import SHELL_TOOLS, shell_text, tool_paths
from advisor_gate.policy.clusters import is_local_cluster
from advisor_gate.policy.config import Config
from advisor_gate.policy.findings import Context, Finding, shown_action, shown_target
from advisor_gate.policy.http import http_call
from advisor_gate.policy.mcp import MCP_NUMBERS, McpCall
from advisor_gate.policy.rule_database import database_findings, is_test_database
from advisor_gate.policy.rule_discard import discard_findings
from advisor_gate.policy.rule_forge import api_findings, command_post
from advisor_gate.policy.rule_message import is_message, message_findings
from advisor_gate.policy.rule_prod import may_change_server, request_findings, upload_findings
from advisor_gate.policy.rule_publish_and_deploy import name_findings
from advisor_gate.policy.rule_push import push_findings
from advisor_gate.policy.rule_reset_hard import reset_findings, spelled_reset
from advisor_gate.policy.rule_runner import runner_findings
from advisor_gate.policy.rule_self import self_findings
from advisor_gate.policy.rules import RULES
from advisor_gate.policy.statements import database_host, statement_effect
from advisor_gate.policy.tool_matching import tool_rows
from advisor_gate.policy.tools import TOOLS
from advisor_gate.policy.unparsed import mentioned_calls
from advisor_gate.shell.dispatch import follow
from advisor_gate.shell.invocations import Invocation, Scope, program_name
from advisor_gate.shell.ssh import remote_daemon
from advisor_gate.shell.syntax import LimitError
from advisor_gate.shell.walker import Walker


def table_findings(context: Context, step: Invocation) -> Iterator[Finding]:
    """Those of any rule that a row of TOOLS gives."""
    if step.program not in TOOLS:
        return
    host = step.host or remote_daemon(step) or database_host(step)
    skipped = ("reads",) if context.config.is_production(host) else ("reads", "prod")
    for rule, words in tool_rows(step, skipped).items():
        if rule in RULES and not is_exempt(rule, step, context.walker):
            post = command_post(step, words, context.walker) if rule == "forge" else None
            yield context.finding(
                rule,
                shown_action(step, words),
                step,
                target=shown_target(step, words),
                host=host,
                post=post,
            )


def is_exempt(rule: str, step: Invocation, walker: Walker) -> bool:
    if rule == "self":  # another machine's gate, or another program's installer
        is_ours = step.program != "install.py" or is_file(
            resolve(step.folder, step.words[0] + "/../gate_stats.py")
        )
        return bool(step.host) or not is_ours
    return (rule == "deploy" and is_local_cluster(step, walker)) or (
        rule == "database" and is_test_database(step)
    )


def http_findings(context: Context, step: Invocation) -> Iterator[Finding]:
    """Where a request goes decides which one rule judges it."""
    http = http_call(step)
    if not http:
        return
    if http.forge_route():
        yield from api_findings(context, step, http)
    elif is_message(http):
        yield from message_findings(context, step, http)
    else:
        yield from request_findings(context, step, http)


FINDERS = (
    runner_findings,
    push_findings,
    reset_findings,
    discard_findings,
    table_findings,
    http_findings,
    database_findings,
    self_findings,
    upload_findings,
)


class Judge(Context):
    """Without git it goes by the text alone."""

    def __init__(
        self, tool: str, fields: dict[str, Any], folder: str, config: Config, git: Git | None = None
    ) -> None:
        watched = {program_name(pattern[0]) for pattern, _ in config.commands}
        super().__init__(config, Walker(follow, TOOLS, folder, git, watched))
        found = (
            self.command(shell_text(tool, fields))
            if tool in SHELL_TOOLS
            else self.other_tool(tool, fields)
        )
        # Strictest first. Those that the config lets pass come last, for `explain`.
        self.findings = sorted(found, key=Finding.rank)

    def other_tool(self, tool: str, fields: dict[str, Any]) -> Iterator[Finding]:
        step = Invocation(
            [tool], Scope(self.walker.folder, {}), tool_paths(tool, fields, self.walker.folder)
        )
        yield from self_findings(self, step)
        if (
            tool == "ExitWorktree"
            and fields.get("discard_changes")
            and fields.get("action") != "keep"
        ):
            yield from discard_findings(self, step)
        mcp = McpCall(tool, fields)
        action = ["MCP", mcp.name]
        target = " ".join(
            str(fields[key])
            for key in ("method", "branch", "channel", *MCP_NUMBERS)
            if key in fields
        )
        if post := mcp.forge_post():
            yield self.finding("forge", action, step, target=target, post=post)
        elif post := mcp.message_post():
            yield self.finding("message", action, step, target=target, post=post)
        elif statement_effect(mcp.statements()):
            yield self.finding("database", action, step)

    def command(self, command: str) -> Iterator[Finding]:
        try:
            calls = self.walker.walk(command)
        except LimitError as error:
            step = Invocation([], Scope(self.walker.folder, {}))
            yield self.finding("limit", [str(error)], step)
            yield from spelled_reset(command, step.scope)
            return
        for step in calls:
            yield from self.invocation(step)
        for text, scope in self.walker.unparsed.items():
            yield from spelled_reset(text, scope)
            for step in mentioned_calls(text, scope):
                yield from self.invocation(step)

    def invocation(self, step: Invocation) -> Iterator[Finding]:
        found = [finding for finder in FINDERS for finding in finder(self, step)] or list(
            name_findings(self, step)
        )
        yield from found
        if (
            step.host
            and "prod" not in [finding.rule for finding in found]
            and may_change_server(self, step, found)
        ):
            yield self.finding("prod", [step.program], step, host=step.host)
        for setting in self.config.tightened(step):
            yield Finding("commands", [step.program], step, self.setting("commands", step, setting))


def judge_call(
    tool: str, fields: dict[str, Any], folder: str, config: Config, git: Git | None = None
) -> Judge:
    """Apply every rule to one tool call. Without `git`, go by the call's text alone."""
    return Judge(tool, fields, folder, config, git)
