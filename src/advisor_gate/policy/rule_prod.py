"""The rule `prod`: what may change a production host. The programs that are known to are in TOOLS."""

lazy from collections.abc import Iterator

from advisor_gate.base.files import is_inside
from advisor_gate.base.text import UNKNOWN, split_at
from advisor_gate.policy.effects import changes_only_paths
from advisor_gate.policy.findings import Context, Finding
from advisor_gate.policy.http import HttpCall
from advisor_gate.policy.rule_publish_and_deploy import is_idle
from advisor_gate.policy.statements import database_effect
from advisor_gate.shell.invocations import Invocation
from advisor_gate.shell.options import Options
from advisor_gate.shell.programs import DATA_PROGRAMS
from advisor_gate.shell.writes import changed_paths

TEMPORARY_FOLDERS = ("/tmp", "/var/tmp", "/private/tmp", "/dev/shm", UNKNOWN + "TMPDIR")
MIGRATION_WORDS = {"migrate", "migration", "migrations", "upgrade", "downgrade"}


def upload_findings(context: Context, step: Invocation) -> Iterator[Finding]:
    changed: dict[str, list[str]] = {}
    for host, path in changed_paths(step):
        if host and not any(is_inside(path, folder) for folder in TEMPORARY_FOLDERS):
            changed.setdefault(host, []).append(path)
    for host, paths in changed.items():
        if context.config.is_production(host):
            yield context.finding("prod", [step.program or ">"], step, host=host, paths=paths)


def request_findings(context: Context, step: Invocation, http: HttpCall) -> Iterator[Finding]:
    """Many a POST only reads, so one counts only on a host that the config names."""
    if http.writes and context.config.is_production(http.host):
        if http.method == "DELETE" or context.config.names(http.host):
            yield context.finding("prod", [step.program], step, target=http.method, host=http.host)


def may_change_server(context: Context, step: Invocation, found: list[Finding]) -> bool:
    """What no row names. On a host that the config names, all counts that is not known to only read."""
    if not context.config.is_production(step.host) or changes_only_paths(step):
        return False
    parts = split_at(":._-/", " ".join([step.program, *Options(step.args).operands[:2]]))
    migrates = (
        MIGRATION_WORDS & set(parts)
        and not is_idle("", parts, step)
        and step.program not in DATA_PROGRAMS
    )
    ships = any(finding.rule in ("deploy", "publish", "database") for finding in found)
    return bool(
        migrates
        or ships
        or database_effect(step, context.walker)
        or context.config.names(step.host)
    )
