"""What an install and an uninstall change."""

import argparse
import contextlib
import json
import os
import shlex
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any

from advisor_gate.base.limits import __version__
from advisor_gate.installer.changes import BACKUPS, Plan, contents
from advisor_gate.installer.documents import Document, Refusal
from advisor_gate.installer.entry import CACHE, ENTRY_POINT, SCRIPTS, Target, is_newer, version_of
from advisor_gate.installer.header import HERE, is_our_script
from advisor_gate.installer.instructions import (
    SECTION,
    SECTION_START,
    section_span,
    with_section,
    without_section,
)
from advisor_gate.installer.settings import ORIGINALS, Settings, original_hosts
from advisor_gate.policy.config import CONFIG_NAME, NOT_A_HOST
from advisor_gate.policy.hosts import host_patterns


def merged_settings(
    path: Path, data: bytes | None, target: Target, entry: dict[str, Any] | None
) -> tuple[bytes, list[str]]:
    settings = Settings(path, data, target)
    done = settings.retire_originals()
    before = settings.text
    if entry:
        settings.register(entry)
    if settings.text != before:
        done.append("Registered the hook in")
    return settings.data(), done


def refuse_downgrade(target: Target) -> None:
    path = target.folder / "settings.json"
    commands = [command for _, _, command in Settings(path, contents(path), target).own_handlers()]
    for script in filter(None, [target.folder / "hooks/gate.py", *map(target.gate_of, commands)]):
        if is_newer(script):
            version = ".".join(map(str, version_of(script)))
            raise Refusal(
                f"{script} is version {version}, newer than this {__version__}. To go back, add --downgrade."
            )


def plan_scripts(plan: Plan) -> None:
    for name in SCRIPTS:
        source, copy = Path(HERE, name), plan.target.folder / "hooks" / name
        if not is_our_script(source):
            plan.notes.append(f"Skipped {name}: advisor-gate's is not in {HERE}")
        elif not os.path.lexists(copy) or contents(copy) == b"" or is_our_script(copy):
            plan.change(
                copy, source.read_bytes(), "Updated" if copy.exists() else "Installed", mode=0o755
            )
        elif name == "gate.py":
            raise Refusal(
                f"{copy} is somebody else's. Rename it, or use --link to run the gate from {HERE}."
            )
        else:
            plan.notes.append(
                f"Left {copy} alone, as it is somebody else's. The stats are at {source}"
            )


def plan_settings(plan: Plan, name: str, entry: dict[str, Any] | None) -> list[str]:
    """Returns the production hosts of the advisor-gate.sh that the entry replaces."""
    path = plan.target.folder / name
    data = contents(path)
    if not entry and not any(sign.encode() in (data or b"") for sign in (*ORIGINALS, '"tool"')):
        return []
    merged, done = merged_settings(path, data, plan.target, entry)
    added = json.dumps({"hooks": {"PreToolUse": [entry]}}, indent=2) if entry else ""
    plan.change(path, merged, *done, mode=0o644 if plan.target.project else 0o600, added=added)
    carried = []
    for _, _, command in Settings(path, data, plan.target).original_handlers():
        hosts = original_hosts(plan.target, command) if ORIGINALS[0] in command else []
        if hosts is None:
            plan.notes.append(
                f"Note: no plain host name was found in {ORIGINALS[0]}. Name yours with --prod-host."
            )
        elif hosts:
            wider = shlex.quote(f"*{hosts[0]}*")
            plan.notes.append(
                f"prod_hosts matches whole names, where {ORIGINALS[0]} matched any part of one. "
                f"To cover longer names too, add --prod-host {wider}."
            )
        carried += hosts or []
    return carried


def note_old_instructions(plan: Plan) -> None:
    for path in filter(
        None,
        (
            plan.target.folder / "CLAUDE.md",
            plan.target.project and plan.target.project / "CLAUDE.md",
        ),
    ):
        before, found, _ = (path.read_bytes() if path.is_file() else b"").partition(
            ORIGINALS[0].encode()
        )
        if found:
            line = before.count(b"\n") + 1
            plan.notes.append(
                f"Note: {path}, line {line}: the section on {ORIGINALS[0]} contradicts the new one, since "
                "a retry now needs a review that the gate can see. Remove it."
            )


def plan_install(plan: Plan, options: argparse.Namespace) -> None:
    target = plan.target
    if not options.downgrade:
        refuse_downgrade(target)
    if not options.link:
        plan_scripts(plan)
    elif target.project and not Path(HERE).is_relative_to(target.project):
        plan.notes.append(
            f"Note: {HERE} is outside the project, so the gate runs only where that folder exists."
        )
    hosts = plan_settings(plan, "settings.json", target.entry(options.link))
    hosts += plan_settings(plan, "settings.local.json", None)
    note_old_instructions(plan)
    if not options.no_claude_md:
        path = target.folder / "CLAUDE.md"
        plan.change(
            path,
            with_section(path, contents(path)),
            "Wrote the advisor-gate section of",
            added=SECTION,
        )
    for text in options.prod_host:
        if not host_patterns(text):
            raise Refusal("--prod-host: " + NOT_A_HOST.format(repr(text)) + ".")
        hosts += host_patterns(text)
    if hosts:
        path = target.folder / CONFIG_NAME
        plan.change(
            path, with_hosts(path, hosts), f"Added {', '.join(hosts)} to the production hosts in"
        )


def with_hosts(path: Path, hosts: list[str]) -> bytes:
    config = Document(path, contents(path))
    for host in hosts:
        present = config.find("prod_hosts")
        config.require(present, list)
        if not (present and host in present.value):
            config.add(("prod_hosts",), host)
    return config.data()


def plan_uninstall(plan: Plan) -> None:
    target = plan.target
    for path in (target.folder / "settings.json", target.folder / "settings.local.json"):
        if (data := contents(path)) and (b"gate" in data or plan.backups(path)):
            plan_unregister(plan, Settings(path, data, target))
    path = target.folder / "CLAUDE.md"
    if (data := contents(path)) and b"\0" not in data and section_span(path, data):
        plan_restore(plan, path, without_section(path, data), lambda old: with_section(path, old))
    for name in SCRIPTS:
        copy = target.folder / "hooks" / name
        if is_our_script(copy) and not copy.is_symlink() and copy.resolve() != Path(HERE, name):
            plan.change(copy, None, "Removed", backup=contents(copy) != contents(Path(HERE, name)))


def plan_unregister(plan: Plan, settings: Settings) -> None:
    entries = [
        {"matcher": group.value.get("matcher"), "hooks": [own.value]}
        for group, own, _ in settings.own_handlers()
    ]
    entry = entries[0] if entries else None
    settings.unregister()
    path = settings.path
    plan_restore(
        plan, path, settings.data(), lambda old: merged_settings(path, old, plan.target, entry)[0]
    )


def plan_restore(
    plan: Plan, path: Path, stripped: bytes, merge: Callable[[bytes | None], bytes]
) -> None:
    """Put back the file as it was if installing into that would give today's file. Otherwise cut out only our part."""
    current = contents(path)
    for backup in plan.backups(path):
        old = backup.read_bytes()
        with contextlib.suppress(Refusal):
            if (
                ENTRY_POINT.encode() not in old
                and SECTION_START.encode() not in old
                and merge(old) == current
            ):
                plan.change(path, old, "Restored", backup=False)
                return plan.change(backup, None, backup=False)
    if stripped != current and merge(None) == current and not path.is_symlink():
        return plan.change(path, None, "Removed", backup=False)
    return plan.change(path, stripped, "Removed the gate from")


def remove_markers(folder: Path, conversation: str = "[0-9a-f]" * 24) -> None:
    with contextlib.suppress(OSError):
        for marker in folder.glob(conversation + "*"):
            marker.unlink()
        if [file.name for file in folder.iterdir()] in ([], [".gitignore"]):
            shutil.rmtree(folder)


def tidy_up(target: Target) -> None:
    if not target.project:
        shutil.rmtree(Path.home() / CACHE, ignore_errors=True)
        remove_markers(target.folder / "advisor-gate")
    backups = target.folder / BACKUPS
    if [file.name for file in backups.glob("*")] == [".gitignore"]:
        shutil.rmtree(backups)
    with contextlib.suppress(OSError):
        (target.folder / "hooks").rmdir()
