"""One tool call → findings."""

from __future__ import annotations

from typing import TYPE_CHECKING

from advisor_gate.base.files import base_name, is_file, is_inside, project_root, resolve
from advisor_gate.base.git import Git, NoAnswer
from advisor_gate.base.text import UNKNOWN, nth, split_at
from advisor_gate.policy.client_tools import SHELL_TOOLS, shell_text, tool_paths
from advisor_gate.policy.clusters import is_local_cluster
from advisor_gate.policy.config import Config
from advisor_gate.policy.databases import WIPES, database_effect, database_host, is_test_database, statement_effect
from advisor_gate.policy.discards import DISCARDS, Discard
from advisor_gate.policy.effects import changes_only_paths
from advisor_gate.policy.findings import Finding, shown_action, shown_target
from advisor_gate.policy.forges import api_post, command_post
from advisor_gate.policy.http import http_call, message_post
from advisor_gate.policy.mcp import MCP_NUMBERS, McpCall
from advisor_gate.policy.own_files import is_guarded
from advisor_gate.policy.rules import PUSH_RULES, RULES, Setting
from advisor_gate.policy.runner import runner_for
from advisor_gate.policy.task_names import SHIPPING_NAMES, is_idle
from advisor_gate.policy.tool_matching import tool_rows
from advisor_gate.policy.tools import TOOLS
from advisor_gate.policy.unparsed import mentioned_calls, spells_hard_reset
from advisor_gate.shell.dispatch import follow
from advisor_gate.shell.invocations import Invocation, Scope, program_name
from advisor_gate.shell.options import Options
from advisor_gate.shell.programs import DATA_PROGRAMS
from advisor_gate.shell.scripts import in_test_folder
from advisor_gate.shell.ssh import remote_daemon
from advisor_gate.shell.syntax import LimitError
from advisor_gate.shell.walker import Walker
from advisor_gate.shell.writes import changed_paths

if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence
    from typing import Any

TEMPORARY_FOLDERS = ("/tmp", "/var/tmp", "/private/tmp", "/dev/shm", UNKNOWN + "TMPDIR")
MIGRATION_WORDS = {"migrate", "migration", "migrations", "upgrade", "downgrade"}


class Judge:
    """Applies the rules to one tool call. Without git it goes by the text alone."""

    def __init__(self, tool: str, fields: dict[str, Any], folder: str, config: Config, git: Git | None = None) -> None:
        self.config = config
        self.walker = Walker(follow, TOOLS, folder, git, {program_name(pattern[0]) for pattern, _ in config.commands})
        found = self.command(shell_text(tool, fields)) if tool in SHELL_TOOLS else self.other_tool(tool, fields)
        # Strictest first. Those that the config lets pass come last, for `explain`.
        self.findings = sorted(found, key=Finding.rank)

    def setting(self, rule: str, call: Invocation, chosen: Setting | None = None) -> Setting:
        loosened = None if rule == "reset-hard" else self.config.loosened(call)
        setting = chosen or loosened or self.config.setting(rule)
        is_unsure = call.scope.in_file or call.guessed
        if rule == "reset-hard":
            is_unsure = call.scope.in_file and not self.loses_work_here(call)
        return Setting("review", setting.source) if is_unsure and setting.verdict in ("ask", "block") else setting

    def loses_work_here(self, reset: Invocation) -> bool:
        """Whether git shows that a hard reset would lose uncommitted work in the session's own repository."""
        saved_first = {"stash", "commit"} & {step.git_subcommand for step in self.walker.before(reset)}
        if saved_first or reset.guessed or project_root(reset.folder) != project_root(self.walker.folder):
            return False
        try:
            return bool(reset.words and Discard(reset, self.walker).uncommitted(reset.folder, "-uno"))
        except NoAnswer:
            return False

    def finding(self, rule: str, action: Sequence[str], call: Invocation, **details: Any) -> Finding:
        return Finding(rule, action, call, self.setting(rule, call), **details)

    def other_tool(self, tool: str, fields: dict[str, Any]) -> Iterator[Finding]:
        call = Invocation([tool], Scope(self.walker.folder, {}), tool_paths(tool, fields, self.walker.folder))
        yield from self.file_rules(call)
        if tool == "ExitWorktree" and fields.get("discard_changes") and fields.get("action") != "keep":
            yield from self.discard_rule(call)
        mcp = McpCall(tool, fields)
        action = ["MCP", mcp.name]
        target = " ".join(str(fields[key]) for key in ("method", "branch", "channel", *MCP_NUMBERS) if key in fields)
        if post := mcp.forge_post():
            yield self.finding("forge", action, call, target=target, post=post)
        elif post := mcp.message_post():
            yield self.finding("message", action, call, target=target, post=post)
        elif statement_effect(mcp.statements()):
            yield self.finding("database", action, call)

    def http_rules(self, call: Invocation) -> Iterator[Finding]:
        http = http_call(call)
        if not http:
            return
        action = [call.program, "api"] if http.is_api else [call.program]
        if http.is_message():
            yield self.finding("message", action, call, target=http.host, post=message_post(http, call, self.walker))
        elif http.writes and (route := http.forge_route()):
            if post := api_post(http, call, self.walker):
                yield self.finding("forge", action, call, target=f"{http.method} {route.partition('?')[0]}", post=post)
        elif http.writes and self.config.is_production(http.host):
            if http.method == "DELETE" or self.config.names(http.host):
                yield self.finding("prod", action, call, target=http.method, host=http.host)

    def command(self, command: str) -> Iterator[Finding]:
        try:
            calls = self.walker.walk(command)
        except LimitError as error:
            call = Invocation([], Scope(self.walker.folder, {}))
            yield self.finding("limit", [str(error)], call)
            yield from self.spelled_reset(command, call.scope)
            return
        for call in calls:
            yield from self.invocation(call)
        for text, scope in self.walker.unparsed.items():
            yield from self.spelled_reset(text, scope)
            for call in mentioned_calls(text, scope):
                yield from self.invocation(call)

    def spelled_reset(self, text: str, scope: Scope) -> Iterator[Finding]:
        if spells_hard_reset(text):
            yield self.finding("reset-hard", ["git", "reset", "--hard"], Invocation([], scope))

    def invocation(self, call: Invocation) -> Iterator[Finding]:
        found = [
            *self.git_rules(call),
            *self.discard_rule(call),
            *self.tool_rules(call),
            *self.http_rules(call),
            *self.database_rule(call),
            *self.file_rules(call),
        ]
        found = found or list(self.name_rule(call))
        yield from found
        if call.host and "prod" not in [finding.rule for finding in found] and self.may_change_server(call, found):
            yield self.finding("prod", [call.program], call, host=call.host)
        for setting in self.config.tightened(call):
            yield Finding("commands", [call.program], call, self.setting("commands", call, setting))

    def git_rules(self, call: Invocation) -> Iterator[Finding]:
        """Any push may break the finer rules too. The decision asks git, and drops those that it does not."""
        name = call.git_subcommand
        if name and self.walker.git and (runner := runner_for(call)):
            yield self.finding("runner", ["git", name], call, paths=[runner])
        if name == "push" and not is_trial(call):
            for rule in PUSH_RULES:
                yield self.finding(
                    rule, ["git", name], call, target=" ".join(call.git_options().operands).partition("=")[0]
                )
        if name == "reset" and not is_trial(call) and call.git_options().has("--hard", abbreviated=True):
            yield self.finding("reset-hard", ["git", "reset", "--hard"], call)

    def discard_rule(self, call: Invocation) -> Iterator[Finding]:
        name = f"{call.program} {call.git_subcommand}".strip()
        if name not in DISCARDS or is_trial(call) or self.setting("discard", call).verdict == "pass":
            return
        action = ["gh", "pr", "checkout"] if name == "gh" else name.split()
        try:
            if lost := DISCARDS[name](Discard(call, self.walker)):
                yield self.finding("discard", action, call, paths=list(dict.fromkeys(lost)))
        except NoAnswer:
            yield self.finding("discard", action, call)

    def tool_rules(self, call: Invocation) -> Iterator[Finding]:
        if call.program not in TOOLS:
            return
        host = call.host or remote_daemon(call) or database_host(call)
        skipped = ("reads",) if self.config.is_production(host) else ("reads", "prod")
        for rule, words in tool_rows(call, skipped).items():
            if rule in RULES and not is_exempt(rule, call, self.walker):
                post = command_post(call, words, self.walker) if rule == "forge" else None
                action, target = shown_action(call, words), shown_target(call, words)
                yield self.finding(rule, action, call, target=target, host=host, post=post)

    def database_rule(self, call: Invocation) -> Iterator[Finding]:
        if not (effect := database_effect(call, self.walker)):
            return
        host = database_host(call)
        if is_test_database(call) and not (host and self.config.names(host)):
            return
        if effect == WIPES:
            yield self.finding("database", [call.program], call, host=host or call.host)
        if self.config.is_production(host):
            yield self.finding("prod", [call.program], call, host=host)

    def file_rules(self, call: Invocation) -> Iterator[Finding]:
        changed: dict[str, list[str]] = {}
        removes = call.program in ("rm", "trash", "remove-item", "mv")
        for host, path in changed_paths(call):
            if host and not any(is_inside(path, folder) for folder in TEMPORARY_FOLDERS):
                changed.setdefault(host, []).append(path)
            elif not host and path[0] != UNKNOWN and is_guarded(path, with_contents=removes):
                yield self.finding("self", [call.program or ">"], call, paths=[path])
        for host, paths in changed.items():
            if self.config.is_production(host):
                yield self.finding("prod", [call.program or ">"], call, host=host, paths=paths)

    def name_rule(self, call: Invocation) -> Iterator[Finding]:
        """A task or a script that the gate cannot read is judged by its name."""
        for name in self.walker.unread.get(call, ()):
            parts = split_at(":._-#/", base_name(name).lower())
            rule = nth([SHIPPING_NAMES[part] for part in parts if part in SHIPPING_NAMES])
            ships = rule and not is_idle(name, parts, call)
            if ships and not in_test_folder(resolve(call.folder, name), self.walker.folder):
                action = [name] if name == call.words[0] else [call.program, name]
                yield self.finding(rule, action, call, host=call.host)

    def may_change_server(self, call: Invocation, found: list[Finding]) -> bool:
        """What no row names. On a host that the config names, all counts that is not known to only read."""
        if not self.config.is_production(call.host) or changes_only_paths(call):
            return False
        parts = split_at(":._-/", " ".join([call.program, *Options(call.args).operands[:2]]))
        migrates = MIGRATION_WORDS & set(parts) and not is_idle("", parts, call) and call.program not in DATA_PROGRAMS
        ships = any(finding.rule in ("deploy", "publish", "database") for finding in found)
        return bool(migrates or ships or database_effect(call, self.walker) or self.config.names(call.host))


def is_trial(call: Invocation) -> bool:
    """Whether a git command only prints its help, or what it would do."""
    options = call.git_options()
    is_dry = call.git_subcommand in ("push", "clean", "rm", "mv") and options.has("-n --dry-run", abbreviated=True)
    return is_dry or options.has("-h --help")


def is_exempt(rule: str, call: Invocation, walker: Walker) -> bool:
    if rule == "self":  # another machine's gate, or another program's installer
        is_ours = call.program != "install.py" or is_file(resolve(call.folder, call.words[0] + "/../gate_stats.py"))
        return bool(call.host) or not is_ours
    return rule == "deploy" and is_local_cluster(call, walker) or rule == "database" and is_test_database(call)
