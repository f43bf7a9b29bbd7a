"""The settings in force in the working folder, for a person to read."""

import sys
lazy from collections.abc import Iterator

from advisor_gate.base.files import file_status, getenv, project_root, real_path
from advisor_gate.base.limits import __version__
from advisor_gate.base.masking import masked_line, quote
from advisor_gate.hook.clients import working_folder
from advisor_gate.policy.config import Config, read_config
from advisor_gate.policy.rules import RULES, WARNING_NAMES


def settings_in_force(config: Config) -> dict[str, list[str]]:
    """Return each setting's name, with its values and where each came from."""
    rows = {"review": [f"{config.review} (default)"]}
    for name, rule in RULES.items():
        origin = f"follows {rule.follows}" if rule.follows else "default"
        verdict = config.setting(name).verdict.replace("pass", "off")
        rows["rules." + name] = [f"{verdict} ({origin})"]
    rows |= {"warnings." + name: ["review (default)"] for name in WARNING_NAMES}
    rows |= {"prod_hosts": [], "checks": [], "private": []}
    for entry in config.applied:
        origin = f"{entry.place}, under repos {entry.repos}" if entry.repos else entry.place
        name = entry.key if entry.name == entry.key else f"{entry.key}.{entry.name}"
        is_list = isinstance(entry.value, list)
        value = ", ".join(map(quote, entry.value)) if is_list else entry.value
        # Lists and notes add to what came before. Any other value replaces it.
        adds = entry.value and (entry.key == "notes" or is_list)
        earlier = rows.get(name, []) if adds else []
        rows[name] = [*earlier, f"{value or 'none'} ({origin})"]
    if config.every_host_counts:
        rows["prod_hosts"].append("every host counts, until your own config names some")
    return rows


def status_lines() -> Iterator[str]:
    """Describe the gate, its interpreter, its config files and each setting."""
    folder = working_folder()
    root = project_root(real_path(folder))
    config = read_config([getenv("CLAUDE_PROJECT_DIR"), root, folder], [root])
    lines = [
        f"advisor-gate {__version__} ({__file__})",
        f"Python {sys.version.split()[0]} ({sys.executable})",
        f"Folder: {root}",
    ]
    for file in config.files:
        lines.append(f"Config: {file.path}" + ("" if file_status(file.path) else " (no such file)"))
    lines += [*config.problems, *config.ignored, *config.unmatched_repos(), ""]
    for name, values in settings_in_force(config).items():
        lines += [f"{name + ':':24} {value}" for value in values or ["none (default)"]]
    return (masked_line(line, 4096) for line in lines)
