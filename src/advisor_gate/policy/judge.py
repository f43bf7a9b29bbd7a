"""Applies every rule to one tool call."""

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
from advisor_gate.policy.rule_database import (
    database_findings,
    is_test_database,
    migration_findings,
)
from advisor_gate.policy.rule_discard import discard_findings
from advisor_gate.policy.rule_forge import api_post, command_post
from advisor_gate.policy.rule_message import is_message, mail_post, request_message
from advisor_gate.policy.rule_prod import may_change_server, request_findings, upload_findings
from advisor_gate.policy.rule_publish_and_deploy import name_findings
from advisor_gate.policy.rule_push import push_findings
from advisor_gate.policy.rule_reset_hard import reset_findings, spelled_reset
from advisor_gate.policy.rule_runner import runner_findings
from advisor_gate.policy.rule_self import self_findings
from advisor_gate.policy.rules import RULES
from advisor_gate.policy.statements import database_host, statement_effect
from advisor_gate.policy.tool_matching import tool_rows
from advisor_gate.policy.tools import KNOWN_TOOLS, TOOLS
from advisor_gate.policy.unparsed import mentioned_calls
from advisor_gate.shell.dispatch import follow
from advisor_gate.shell.invocations import Invocation, Scope, program_name
from advisor_gate.shell.ssh import remote_daemon
from advisor_gate.shell.syntax import LimitError
from advisor_gate.shell.walker import Walker

POST_READERS = {"forge": command_post, "message": mail_post}
SHOWN_MCP_FIELDS = "method branch channel branch_id".split() + MCP_NUMBERS


def table_findings(context: Context, step: Invocation) -> Iterator[Finding]:
    """Find what the program's row in TOOLS gates, under any rule."""
    if step.program not in TOOLS:
        return
    host = step.host or remote_daemon(step) or database_host(step)
    is_production = host and context.config_for(step).is_production(host)
    for rule, words in tool_rows(step, ["reads"] if is_production else ["reads", "prod"]).items():
        if rule not in RULES or is_exempt(rule, step, context.walker):
            continue
        action, target = shown_action(step, words), shown_target(step, words)
        post = POST_READERS[rule](step, words, context.walker) if rule in POST_READERS else None
        yield context.finding(rule, action, step, post, target=target, host=host)


def is_exempt(rule: str, step: Invocation, walker: Walker) -> bool:
    """Whether a command that TOOLS gates is aimed at something that needs no guard."""
    match rule:
        case "deploy":
            return is_local_cluster(step, walker)
        case "database":
            return is_test_database(step)
        case "self":  # another machine's gate, or another program's installer
            sibling = resolve(step.folder, step.words[0] + "/../gate.py")
            return bool(step.host) or (step.program == "install.py" and not is_file(sibling))
    return False


def http_findings(context: Context, step: Invocation) -> Iterator[Finding]:
    """Hand a request to one rule, by where it goes."""
    http = http_call(step)
    if not http:
        return
    action = [step.program, "api"] if http.is_api else [step.program]
    if route := http.forge_route():
        if post := api_post(http, step, context.walker):
            target = f"{http.method} {route.partition('?')[0]}"
            yield context.finding("forge", action, step, post, target=target)
    elif is_message(http):
        post = request_message(http, step, context.walker)
        yield context.finding("message", action, step, post, target=http.host)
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
    migration_findings,
    self_findings,
    upload_findings,
)


def step_findings(context: Context, step: Invocation) -> list[Finding]:
    """Apply every rule, and the config's patterns, to one invocation."""
    found = [*finder(context, step) for finder in FINDERS] or list(name_findings(context, step))
    is_prod = any(finding.rule == "prod" for finding in found)
    if step.host and not is_prod and may_change_server(context, step, found):
        found.append(context.finding("prod", [step.program], step, host=step.host))
    for chosen in context.gating_patterns(step):
        setting = context.setting("commands", step, chosen)
        found.append(Finding("commands", [step.program], step, setting))
    return found


def shell_findings(context: Context, command: str) -> Iterator[Finding]:
    """Judge each program that a command could run, and search the text that cannot be parsed."""
    walker = context.walker
    try:
        steps = walker.walk(command)
    except LimitError as error:
        step = Invocation([], Scope(walker.folder, {}))
        yield context.finding("limit", [str(error)], step)
        yield from spelled_reset(command, step.scope)
        return
    found = [*step_findings(context, step) for step in steps]
    # `pnpm prisma migrate deploy` is one change to a host, so only the inner command is named.
    runners = {(each.step.scope.caller, each.verdict) for each in found if each.rule == "prod"}
    for each in found:
        if each.rule != "prod" or each.paths or (each.step, each.verdict) not in runners:
            yield each
    for text, scope in walker.unparsed.items():
        yield from spelled_reset(text, scope)
        for step in mentioned_calls(text, scope):
            yield from step_findings(context, step)


def other_tool_findings(context: Context, tool: str, fields: dict[str, Any]) -> Iterator[Finding]:
    """Judge a call of an edit tool, of ExitWorktree or of an MCP server's tool."""
    folder = context.walker.folder
    step = Invocation([tool], Scope(folder, {}), tool_paths(tool, fields, folder))
    yield from self_findings(context, step)
    if tool == "ExitWorktree" and fields.get("action") != "keep":
        words = [tool] if fields.get("discard_changes") else [tool, "--keep-changes"]
        yield from discard_findings(context, Invocation(words, step.scope))
    mcp = McpCall(tool, fields)
    action = ["MCP", mcp.name]
    target = " ".join(str(fields[key]) for key in SHOWN_MCP_FIELDS if key in fields)
    if post := mcp.forge_post() or mcp.message_post():
        yield context.finding(post.rule, action, step, post, target=target)
    elif statement_effect(mcp.statements()):
        yield context.finding("database", action, step)
    elif mcp.changes_deployment():
        yield context.finding("deploy", action, step, target=target)


class Judge(Context):
    """A tool call's findings, with the config and the walk that they came from."""

    findings: list[Finding]  # strictest first; those that the config lets pass are for `explain`


def judge_call(
    tool: str, fields: dict[str, Any], folder: str, config: Config, git: Git | None = None
) -> Judge:
    """Apply every rule to one tool call. Without `git`, go by the call's text alone."""
    patterns = [entry.name for entry in config.entries() if entry.key == "commands"]
    watched = {program_name(pattern.split()[0]) for pattern in patterns}
    judge = Judge(config, Walker(follow, KNOWN_TOOLS, folder, git, watched))
    if tool in SHELL_TOOLS:
        found = shell_findings(judge, shell_text(tool, fields))
    else:
        found = other_tool_findings(judge, tool, fields)
    judge.findings = sorted(found, key=Finding.rank)
    return judge
