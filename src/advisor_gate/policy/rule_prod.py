"""The rule `prod`: what may change a production host. The programs known to do so are in TOOLS."""

lazy from collections.abc import Iterator

from advisor_gate.base.files import is_inside
from advisor_gate.base.text import UNKNOWN
from advisor_gate.policy.effects import changes_only_paths
from advisor_gate.policy.findings import Context, Finding
from advisor_gate.policy.http import HttpCall
from advisor_gate.policy.rule_database import is_migration
from advisor_gate.policy.statements import database_effect
from advisor_gate.shell.invocations import Invocation
from advisor_gate.shell.writes import changed_paths

TEMPORARY_FOLDERS = ("/tmp", "/var/tmp", "/private/tmp", "/dev/shm", UNKNOWN + "TMPDIR")


def upload_findings(context: Context, step: Invocation) -> Iterator[Finding]:
    """Find writes to files on a production host, outside its temporary folders."""
    changed: dict[str, list[str]] = {}
    for host, path in changed_paths(step):
        if host and not any(is_inside(path, folder) for folder in TEMPORARY_FOLDERS):
            changed.setdefault(host, []).append(path)
    for host, paths in changed.items():
        if context.config_for(step).is_production(host):
            yield context.finding("prod", [step.program or ">"], step, host=host, paths=paths)


def request_findings(context: Context, step: Invocation, http: HttpCall) -> Iterator[Finding]:
    """Find a request that writes. Many a POST only reads, so one counts only on a named host."""
    config = context.config_for(step)
    if http.writes and config.is_production(http.host):
        if http.method == "DELETE" or config.names_host(http.host):
            yield context.finding("prod", [step.program], step, target=http.method, host=http.host)


def may_change_server(context: Context, step: Invocation, found: list[Finding]) -> bool:
    """Judge a remote command that no `prod` pattern in TOOLS matches.

    On a host in `prod_hosts`, anything but a known read counts. `found` are its other findings.
    """
    config = context.config_for(step)
    if not config.is_production(step.host) or changes_only_paths(step):
        return False
    return bool(
        is_migration(step)
        or any(finding.row.changes_server for finding in found)
        or database_effect(step, context.walker)
        or config.names_host(step.host)
    )
