"""What an install changes."""

import argparse
import json
import shlex
import sys
from pathlib import Path
from typing import Any

from advisor_gate.base.limits import __version__
from advisor_gate.installer.changes import Plan, contents
from advisor_gate.installer.copies import plan_copies
from advisor_gate.installer.documents import Document, Refusal
from advisor_gate.installer.entry import Target, is_newer, version_of
from advisor_gate.installer.header import HERE
from advisor_gate.installer.instructions import SECTION, with_section
from advisor_gate.installer.settings import (
    PYTHON_ORIGINAL,
    SHELL_ORIGINAL,
    Settings,
    original_hosts,
)
from advisor_gate.policy.config import CONFIG_NAME
from advisor_gate.policy.hosts import INVALID_HOST, host_patterns


def merged_settings(
    path: Path, data: bytes | None, target: Target, entry: dict[str, Any] | None
) -> tuple[bytes, list[str]]:
    """Return a settings file without the originals and with the entry, and a report of that."""
    settings = Settings(path, data, target)
    report = [*settings.mend_malformed_groups(), *settings.drop_originals()]
    before = settings.text
    if entry:
        settings.register(entry)
    if settings.text != before:
        report.append("Registered the hook in")
    return settings.data(), report


def refuse_downgrade(target: Target) -> None:
    """Stop if the installed gate, copied or linked, is of a later release."""
    path = target.folder / "settings.json"
    handlers = Settings(path, contents(path), target).own_handlers()
    registered = [target.gate_of(handler.command) for handler in handlers]
    for script in [target.folder / "hooks/gate.py", *registered]:
        if script and is_newer(script):
            version = ".".join(map(str, version_of(script)))
            raise Refusal(
                f"{script} is version {version}, newer than this {__version__}. "
                "To go back, add --downgrade."
            )


def note_fragile_link(plan: Plan) -> None:
    """Say so if `--link` points at a folder that will not always be there."""
    project = plan.target.project
    if sys.prefix != sys.base_prefix and Path(HERE).is_relative_to(Path(sys.prefix).resolve()):
        plan.notes.append(
            f"Note: {HERE} is in a virtual environment, so the gate stops when that is removed, "
            "as one made by uvx soon is. Leave out --link to copy the scripts."
        )
    elif project and not Path(HERE).is_relative_to(project):
        plan.notes.append(
            f"Note: {HERE} is outside the project, so the gate runs only where that folder exists."
        )


def plan_settings(plan: Plan, name: str, entry: dict[str, Any] | None) -> list[str]:
    """Put the entry, if one is given, in a settings file, and take the originals out of it.

    Return the production hosts that the originals named.
    """
    path = plan.target.folder / name
    data = contents(path)
    signs = (SHELL_ORIGINAL, PYTHON_ORIGINAL, '"tool"')
    if not entry and not any(sign.encode() in (data or b"") for sign in signs):
        return []
    merged, report = merged_settings(path, data, plan.target, entry)
    added = json.dumps({"hooks": {"PreToolUse": [entry]}}, indent=2) if entry else ""
    mode = 0o644 if plan.target.project else 0o600
    plan.change(path, merged, *report, mode=mode, added=added)
    return [
        *carried_hosts(plan, handler.command)
        for handler in Settings(path, data, plan.target).original_handlers()
        if SHELL_ORIGINAL in handler.command
    ]


def carried_hosts(plan: Plan, command: str) -> list[str]:
    """Return the production hosts of the advisor-gate.sh that a command runs, with a note."""
    hosts = original_hosts(plan.target, command)
    if hosts:
        wider = shlex.quote(f"*{hosts[0]}*")
        plan.notes.append(
            f"prod_hosts matches whole names, where {SHELL_ORIGINAL} matched any part of one. "
            f"To cover longer names too, add --prod-host {wider}."
        )
    else:
        plan.notes.append(
            f"Note: no plain host name was found in {SHELL_ORIGINAL}. Name yours with --prod-host."
        )
    return hosts


def note_old_instructions(plan: Plan) -> None:
    """Point out the section of CLAUDE.md that advisor-gate.sh asked its users to add."""
    for folder in filter(None, (plan.target.folder, plan.target.project)):
        path = folder / "CLAUDE.md"
        if not path.is_file():
            continue
        before, found, _ = path.read_bytes().partition(SHELL_ORIGINAL.encode())
        if found:
            line = before.count(b"\n") + 1
            plan.notes.append(
                f"Note: {path}, line {line}: the section on {SHELL_ORIGINAL} contradicts the new "
                "one, since a retry now needs a review that the gate can see. Remove it."
            )


def plan_hosts(plan: Plan, hosts: list[str]) -> None:
    """Add the hosts that are not there yet to `prod_hosts` in the config."""
    path = plan.target.folder / CONFIG_NAME
    config = Document(path, contents(path))
    for host in hosts:
        present = config.find("prod_hosts")
        config.require(present, list)
        if not (present and host in present.value):
            config.add(("prod_hosts",), host)
    plan.change(path, config.data(), f"Added {', '.join(hosts)} to the production hosts in")


def plan_install(plan: Plan, options: argparse.Namespace) -> None:
    target = plan.target
    if not options.downgrade:
        refuse_downgrade(target)
    if options.link:
        note_fragile_link(plan)
    plan_copies(plan, options.link)
    hosts = plan_settings(plan, "settings.json", target.entry(options.link))
    hosts += plan_settings(plan, "settings.local.json", None)
    note_old_instructions(plan)
    if not options.no_claude_md:
        path = target.folder / "CLAUDE.md"
        text = with_section(path, contents(path))
        plan.change(path, text, "Wrote the advisor-gate section of", added=SECTION)
    for given in options.prod_host:
        if not host_patterns(given):
            raise Refusal(f"--prod-host: {INVALID_HOST.format(repr(given))}.")
        hosts += host_patterns(given)
    if hosts:
        plan_hosts(plan, hosts)
