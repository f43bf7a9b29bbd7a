"""Rules: one invocation → findings"""

from __future__ import annotations

import posix
from advisor_gate.header import TYPE_CHECKING, EDIT_TOOLS, MAX_COMMAND, SHELL_TOOLS, SOME_OUTPUT, UNKNOWN
from advisor_gate.base.basics import (
    at_home,
    base_name,
    config_folder,
    encode,
    file_status,
    getenv,
    is_file,
    is_inside,
    item,
    project_root,
    read_text,
    resolve,
    split_at,
    string,
)
from advisor_gate.base.wording import say
from advisor_gate.base.git import Git, NoAnswer
from advisor_gate.shell.shell import LimitError, powershell_as_shell
from advisor_gate.shell.programs import DATA_PROGRAMS, GIT_BUILTINS, Options, TASK_RUNNERS, WRITERS, by_name
from advisor_gate.shell.tools import TOOLS
from advisor_gate.shell.walker import Invocation, Scope, Walker, program_name
from advisor_gate.shell.followers import RUNNABLE, in_test_folder, remote_daemon
from advisor_gate.shell.dispatch import follow
from advisor_gate.shell.effects import (
    DATA_WIPES,
    api_method,
    changed_paths,
    changes_only_paths,
    database_write,
    is_among,
    patched_files,
    sure_operands,
    tool_options,
    tool_rows,
)
from advisor_gate.policy.config import CONFIG_NAME, Config, PUSH_RULES, RULES, Setting, VERDICTS
from advisor_gate.policy.discards import DISCARDS, Discard, reaches
from advisor_gate.policy.forges import MCP_NUMBERS, Post, api_post, api_route, command_post, mcp_post, mcp_words

if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence
    from typing import Any

TEMPORARY_FOLDERS = ("/tmp", "/var/tmp", "/private/tmp", "/dev/shm", UNKNOWN + "TMPDIR")
SHIPPING_NAMES = by_name({"deploy, redeploy, ship": "deploy", "release, publish": "publish"})
# With one of these in its name or as its first argument, a task or a script is about shipping, but does not ship.
IDLE_NAMES = set(
    """test tests spec check typecheck lint verify validate notes changelog dry dryrun preview plan diff status list
    show logs info help local os summary utils""".split()
)
MIGRATION_WORDS = {"migrate", "migration", "migrations", "upgrade", "downgrade"}
LOCAL_CLUSTERS = """kind-*|k3d-*|minikube|docker-desktop|docker-for-desktop|rancher-desktop|orbstack|colima|colima-*|\
microk8s|crc-*"""
SHOWN_VALUES = ("--visibility", "--context", "--kube-context", "--namespace", "--tag", "--base", "--target", "--app")
CLIENT_FILES = {  # under each client's folder, whether the user's or a project's
    ".claude": f"""settings.json settings.local.json {CONFIG_NAME} hooks/gate.py advisor-gate
        plugins/installed_plugins.json plugins/*/advisor-gate*""",
    ".codex": "hooks.json config.toml plugins/*/advisor-gate*",
    ".copilot": "hooks config.json settings.json installed-plugins/advisor-gate*",
    ".github": "hooks/*.json copilot/settings*.json",
}


class Finding:
    """Something gated in a call, with the verdict that the config gives it."""

    def __init__(
        self,
        rule: str,
        action: Sequence[str],
        call: Invocation,
        setting: Setting,
        target: str = "",
        host: str = "",
        items: Sequence[str] = (),
        post: Post | None = None,
    ) -> None:
        self.rule = rule
        self.action = list(action)  # the words that name it, as in gh, pr, merge
        self.call = call
        self.verdict = setting.verdict
        self.source = setting.source
        self.target = target  # the operands and switches that are safe to show
        self.host = host
        self.items = items  # the paths or commits that it loses, changes or must go through
        self.post = post

    def rank(self) -> tuple[int, bool]:
        return -VERDICTS.index(self.verdict), self.rule != "reset-hard"


class Judge:
    """Applies the rules to one tool call. Without git it goes by the text alone."""

    def __init__(self, tool: str, fields: dict[str, Any], folder: str, config: Config, git: Git | None = None) -> None:
        self.config = config
        self.walker = Walker(follow, folder, git, {program_name(pattern[0]) for pattern, _ in config.commands})
        found = self.command(shell_text(tool, fields)) if tool in SHELL_TOOLS else self.other_tool(tool, fields)
        # Strictest first. Those that the config lets pass come last, for `explain`.
        self.findings = sorted(found, key=Finding.rank)

    def setting(self, rule: str, call: Invocation, chosen: Setting | None = None) -> Setting:
        loosened = None if rule == "reset-hard" else self.config.loosened(call)
        setting = chosen or loosened or self.config.setting(rule)
        is_unsure = call.scope.in_file or call.scope.guessed and rule != "reset-hard"
        return Setting("review", setting.source) if is_unsure and setting.verdict != "pass" else setting

    def finding(self, rule: str, action: Sequence[str], call: Invocation, **details: Any) -> Finding:
        return Finding(rule, action, call, self.setting(rule, call), **details)

    def other_tool(self, tool: str, fields: dict[str, Any]) -> Iterator[Finding]:
        call = Invocation([tool], Scope(self.walker.folder, {}), tool_paths(tool, fields, self.walker.folder))
        yield from self.file_rules(call)
        if tool == "ExitWorktree" and fields.get("discard_changes") and fields.get("action") != "keep":
            yield from self.discard_rule(call)
        if post := mcp_post(mcp_words(tool, fields), fields):
            target = " ".join(str(fields[key]) for key in ("method", "branch", *MCP_NUMBERS) if key in fields)
            yield self.finding("forge", ["MCP", tool.rpartition("__")[2]], call, target=target, post=post)

    def command(self, command: str) -> Iterator[Finding]:
        try:
            calls = self.walker.walk(command)
        except LimitError as error:
            call = Invocation([], Scope(self.walker.folder, {}))
            yield self.finding("limit", [say(error.args[0])], call)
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
            *self.api_rule(call),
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
            yield self.finding("runner", ["git", name], call, items=[runner])
        if name == "push" and not is_trial(call):
            for rule in PUSH_RULES:
                yield self.finding(rule, ["git", name], call, target=" ".join(call.git_options().operands))
        if name == "reset" and not is_trial(call) and call.git_options().has("--hard", abbreviated=True):
            yield self.finding("reset-hard", ["git", "reset", "--hard"], call)

    def discard_rule(self, call: Invocation) -> Iterator[Finding]:
        name = f"{call.program} {call.git_subcommand}".strip()
        if name not in DISCARDS or is_trial(call) or self.setting("discard", call).verdict == "pass":
            return
        action = ["gh", "pr", "checkout"] if name == "gh" else name.split()
        try:
            if lost := DISCARDS[name](Discard(call, self.walker)):
                yield self.finding("discard", action, call, items=list(dict.fromkeys(lost)))
        except NoAnswer:
            yield self.finding("discard", action, call)

    def tool_rules(self, call: Invocation) -> Iterator[Finding]:
        if call.program not in TOOLS:
            return
        host = call.host or remote_daemon(call)
        skipped = ("reads",) if self.config.is_production(host) else ("reads", "prod")
        for rule, words in tool_rows(call, skipped).items():
            if rule in RULES and not is_exempt(rule, call, self.walker):
                post = command_post(call, words, self.walker) if rule == "forge" else None
                action, target = shown_action(call, words), shown_target(call, words)
                yield self.finding(rule, action, call, target=target, host=host, post=post)

    def api_rule(self, call: Invocation) -> Iterator[Finding]:
        is_api = call.program in ("gh", "glab") and item(call.command) == "api" and not is_trial(call)
        if is_api and (post := api_post(call, self.walker)):
            target = f"{api_method(call)} {api_route(call).partition('?')[0]}"
            yield self.finding("forge", [call.program, "api"], call, target=target, post=post)

    def database_rule(self, call: Invocation) -> Iterator[Finding]:
        word = database_write(call)
        if word in DATA_WIPES and not is_test_database(call):
            yield self.finding("database", [call.program, word.strip("; ()").upper()], call, host=call.host)

    def file_rules(self, call: Invocation) -> Iterator[Finding]:
        changed: dict[str, list[str]] = {}
        removes = call.program in ("rm", "trash", "remove-item", "mv")
        for host, path in changed_paths(call):
            if host and not any(is_inside(path, folder) for folder in TEMPORARY_FOLDERS):
                changed.setdefault(host, []).append(path)
            elif not host and path[0] != UNKNOWN and is_guarded(path, with_contents=removes):
                yield self.finding("self", [call.program or ">"], call, items=[path])
        for host, paths in changed.items():
            if self.config.is_production(host):
                yield self.finding("prod", [call.program or ">"], call, host=host, items=paths)

    def name_rule(self, call: Invocation) -> Iterator[Finding]:
        """A task or a script that the gate cannot read is judged by its name."""
        for name in self.walker.unread.get(call, ()):
            parts = split_at(":._-#/", base_name(name).lower())
            rule = item([SHIPPING_NAMES[part] for part in parts if part in SHIPPING_NAMES])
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
        return any((migrates, ships, database_write(call), self.config.names(call.host)))


def shell_text(tool: str, fields: dict[str, Any]) -> str:
    command = string(fields.get("command"))
    return powershell_as_shell(command) if tool == "PowerShell" and len(command) <= MAX_COMMAND else command


def tool_paths(tool: str, fields: dict[str, Any], folder: str) -> list[str]:
    """The files that a client's edit tool writes."""
    names = [string(fields.get(key)) for key in ("file_path", "path", "notebook_path")]
    if tool not in EDIT_TOOLS:
        return []
    if not any(names):
        names = patched_files("\n".join(map(string, fields.values())))
    return [resolve(folder, at_home(name)) for name in names if name]


def is_trial(call: Invocation) -> bool:
    """Whether a git command only prints its help, or what it would do."""
    options = call.git_options()
    is_dry = call.git_subcommand in ("push", "clean", "rm") and options.has("-n --dry-run", abbreviated=True)
    return is_dry or options.has("-h --help")


def is_exempt(rule: str, call: Invocation, walker: Walker) -> bool:
    if rule == "self":  # another machine's gate, or another program's installer
        is_ours = call.program != "install.py" or is_file(resolve(call.folder, call.words[0] + "/../gate_stats.py"))
        return bool(call.host) or not is_ours
    return rule == "deploy" and is_local_cluster(call, walker) or rule == "database" and is_test_database(call)


def is_test_database(call: Invocation) -> bool:
    """Going by the task that leads here, the environment, or the database's name."""
    names = [word for before, word in zip(call.words, call.args) if " " not in word and before.lower() != "-u"]
    names += [*call.scope.chain[:1], *map(call.scope.value, ("RAILS_ENV", "MIX_ENV", "NODE_ENV"))]
    return not {"test", "testing", "memory"}.isdisjoint(split_at(":=_", " ".join(names)))


def is_idle(name: str, parts: list[str], call: Invocation) -> bool:
    first_argument = call.args[:1] if name == call.words[0] else []
    switches = [arg.lstrip("-").removesuffix("-run") for arg in call.args if arg.startswith("--")]
    asks = {"dry", "dryrun", "help", "list", "show", "summary", "plan", "check"} & set(switches) or "-h" in call.args
    is_listing = call.program in TASK_RUNNERS and item(call.args) in ("-n", "-s", "-l")
    is_build = {"build", "release"} <= set(parts) and "and" not in parts  # a release build
    return any((asks, is_listing, is_build, IDLE_NAMES.intersection(parts + first_argument)))


def shown_action(call: Invocation, words: list[str]) -> list[str]:
    """The program and its verbs. A word that only a glob matched may be the value of an option."""
    verbs = split_at("|", " ".join(sum(TOOLS[call.program].patterns.values(), ())))
    safe = {*verbs, *sure_operands(call.command)}
    return [call.program, *(word.partition("=")[0] if word in safe else "…" for word in words)]


def shown_target(call: Invocation, words: list[str]) -> str:
    """What the action is aimed at, and its switches. Anything that may be the value of an option is left out."""
    options = tool_options(call)
    sure = sure_operands(call.command)
    if any(word.startswith(("secret", "var", "env", "config")) for word in words):  # a name, then its value
        sure = call.command[call.command.index(words[-1]) + 1 :][:1]
    else:
        sure += filter(str.isdigit, options.operands)
    most = 3 if call.program in ("systemctl", "kubectl", "docker") and "run" not in words else 1
    shown = [word.partition("=")[0] for word in options.operands[len(words) :][:most] if word in sure]
    for name, value in options.given:
        if name in SHOWN_VALUES:
            shown.append(f"{name}={value}")
        elif len(name) > 2 or name in call.args and name != "--":
            shown.append(name)
    return " ".join(shown)


def runner_for(call: Invocation) -> str:
    """The project's runner, where this git command would go round it."""
    scope = call.scope
    is_assumed = scope.caller and call.git_subcommand not in GIT_BUILTINS  # as in `cargo-new git tools`
    if any((scope.host, scope.via_runner, scope.in_file, scope.guessed, is_assumed)):
        return ""
    start = scope.folder if UNKNOWN in call.folder else call.folder
    runner = next(filter(is_runnable_script, (start + "/runner", project_root(start) + "/runner")), "")
    shim = resolve(scope.folder, call.words[0])
    return "" if "/" in call.words[0] and is_runnable_script(shim) and "runner" in read_text(shim) else runner


def is_runnable_script(path: str) -> bool:
    """Not a compiled program, which has a NUL near its start."""
    return is_file(path) and posix.access(encode(path), posix.X_OK) and "\0" not in read_text(path, 512)


def is_local_cluster(call: Invocation, walker: Walker) -> bool:
    options = tool_options(call)
    names_server = options.has("-s --server --cluster --kube-apiserver")
    if names_server or call.program not in ("kubectl", "helm", "helmfile", "skaffold"):
        return False
    if context := options.value("--context --kube-context") or call.scope.value("HELM_KUBECONTEXT"):
        return is_among(context, LOCAL_CLUSTERS)
    return is_among(current_context(call, options, walker), LOCAL_CLUSTERS)


def current_context(call: Invocation, options: Options, walker: Walker) -> str:
    switches = {"use-context", "use", "kubectx", "get-credentials", "update-kubeconfig", "kubeconfig", "login"}
    for step in reversed(walker.before(call) + call.with_callers()):
        if step.program in ("kind", "k3d", "minikube", "microk8s") and {"create", "start", "kubectl"} & set(step.args):
            return "minikube"
        if not switches.isdisjoint(step.words):
            return step.words[-1]
    paths = options.value("--kubeconfig") or call.scope.value("KUBECONFIG") or "~/.kube/config"
    text = "\n".join(walker.read(resolve(call.folder, at_home(path)), call.host) for path in paths.split(":"))
    return item(split_at("\"':,", text.partition("current-context")[2][:200]))


def guarded_paths(folders: dict[str, str]) -> list[str]:
    return [f"{folder}/{name}" for client, folder in folders.items() for name in CLIENT_FILES[client].split()]


def own_guarded_paths() -> list[str]:
    homes = {
        ".claude": config_folder(),
        ".codex": getenv("CODEX_HOME") or at_home("~/.codex"),
        ".copilot": getenv("COPILOT_HOME") or at_home("~/.copilot"),
    }
    return [*guarded_paths(homes), resolve("", __file__), getenv("CLAUDE_PLUGIN_ROOT") or __file__]


def is_guarded(path: str, with_contents: bool) -> bool:
    """Whether changing this path, which may be a glob, changes the gate, its state or a client's settings."""
    own = own_guarded_paths()
    folders = {name: f"{path.rpartition('/' + name)[0]}/{name}" for name in CLIENT_FILES if "/" + name in path}
    in_project = guarded_paths(folders)
    if path.endswith("/managed-settings.json") or any(reaches(guarded, path) for guarded in own + in_project):
        return True
    for guarded in own + list(filter(file_status, in_project)):
        if reaches(path, guarded) and (with_contents or path.count("/") == guarded.count("/")):
            return True
    return is_file(path) and file_id(path) in map(file_id, own)  # the same file under another name, as in dotfiles


def file_id(path: str) -> object:
    status = file_status(path)
    return status and (status.st_dev, status.st_ino)


def loose_segments(text: str) -> list[list[str]]:
    """Words between separators, with no regard for quoting."""
    spelling = str.maketrans(";&|()`{}", "\n" * 8, "'\"\\")
    lines = [line for line in text.replace("\\\n", " ").split("\n") if not line.lstrip().startswith("#")]
    return [line.split() for line in "\n".join(lines).replace(">", " tee ").translate(spelling).split("\n")]


def mentioned_calls(text: str, scope: Scope) -> list[Invocation]:
    """In text that cannot be read exactly, take each name of a gated program as the start of a command."""
    scope = scope.child(guessed=True)
    calls: dict[object, Invocation] = {}
    for segment in loose_segments(text):
        for index, name in enumerate(map(program_name, segment)):
            words = list(map(at_home, segment[index : index + 24]))
            if name == "ssh" and not scope.host:
                scope = scope.child(host=SOME_OUTPUT, folder=SOME_OUTPUT)
            elif (name in RUNNABLE or name in WRITERS) and len(calls) < 10_000:
                calls[scope.host, " ".join(words)] = Invocation(words, scope)
    return list(calls.values())


def spells_hard_reset(text: str) -> bool:
    import re

    # A scan ends at the next `reset`, so the time stays linear.
    for found in re.finditer(r"reset\b(?:\\\n|(?!reset)[^;&|\n]){0,400}?[\s'\"]--h(a(rd?)?)?(?![\w-])", text):
        line = text[max(0, found.start() - 400) : found.start()].replace("\\\n", "").rpartition("\n")[2]
        if "git" in line.lower():
            return True
    return False
