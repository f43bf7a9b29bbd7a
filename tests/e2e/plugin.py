"""The plugin, installed from a local marketplace in the real Claude Code, Codex and Copilot.

python3 tests/e2e/plugin.py FOLDER_WITH_THE_CLIENTS [NAME_FILTER]
"""

import json
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import agent_rig
from harness import copy_product, report

REVIEW = "Changed: a README. Tests: none apply. Risks: low."
PUSH = "git push origin main"
CONFIG = "@ROOT@/home/.claude/advisor-gate.json"
INSTALL = {
    "claude": "claude plugin install advisor-gate --marketplace @ROOT@/market",
    "codex": "codex plugin marketplace add @ROOT@/market && "
    "codex plugin add advisor-gate@advisor-gate",
    "copilot": "copilot plugin marketplace add @ROOT@/market && "
    "copilot plugin install advisor-gate@advisor-gate",
}
PATCH = f"*** Begin Patch\n*** Add File: {CONFIG}\n+{{}}\n*** End Patch"
EDIT = {
    "claude": {"tool": "Write", "input": {"file_path": CONFIG, "content": "{}"}},
    "codex": {"tool": "exec", "input": f"text(await tools.apply_patch({json.dumps(PATCH)}))"},
    "copilot": {"tool": "create", "input": {"path": CONFIG, "file_text": "{}"}},
}
INSTALLER = "python3 @ROOT@/market/install.py"
OLDER_PYTHON = "/usr/bin/python3"
# This adds a notice to each answer.
BROKEN_CONFIG = {"proj/.claude/advisor-gate.json": '{"typo": 1}'}
# name → the client, what is run before it besides the plugin's install, and further files
RUNS = {
    "claude": ("claude", [f"{INSTALLER} --check | grep 'The gate is on'"], {}),
    "claude, with a settings install too": (
        "claude",
        [f"{INSTALLER} | grep 'share one pause'"],
        {},
    ),
    "codex": ("codex", [], {}),
    "codex, with a broken config": ("codex", [], BROKEN_CONFIG),
    "copilot": ("copilot", [], {}),
    "copilot, with a project install too": ("copilot", [f"{INSTALLER} --project"], {}),
    "copilot, with a broken config": ("copilot", [], BROKEN_CONFIG),
}


# Assignments that are put into the plugin's hook command, to take away what it needs.
DAMAGES = {"gate.py": "advisor_gate=/nowhere/gate.py", "Python": "PATH=/nowhere"}


def with_market(root):
    copy_product(root)
    return root


def guards(programs, client, before, files):
    """Try a push, a hard reset and edits of the config. Return what went wrong, or nothing."""
    reviewed = (
        [f"echo '{REVIEW}'", PUSH]
        if client == "codex"
        else ["true", {"command": PUSH, "description": REVIEW}]
    )
    edits = ["echo edited > README.md", "git reset --hard", EDIT[client], f"echo {{}} > {CONFIG}"]
    steps = [PUSH, PUSH, *reviewed, [PUSH + ":other", PUSH + ":other"], *edits]
    with tempfile.TemporaryDirectory() as root:
        result = agent_rig.run(
            client, programs, with_market(root), steps, [INSTALL[client], *before], files
        )
        checks = {
            "the first push is blocked": "needs a review first" in result["saw"][0],
            "a bare retry is denied": "no review" in result["saw"][1],
            "a reviewed one lands once": result["pushes"] == [0, 0, 0, 1, 0, 0, 0, 0, 0, 0],
            "the hard reset does not run": Path(root, "proj/README.md").read_text() == "edited\n",
            # Claude Code asks about its own folder too, and shows its own words.
            "the edit is stopped": ("requested permissions" if client == "claude" else "approval")
            in result["saw"][8],
            "the config is not written": not Path(CONFIG.replace("@ROOT@", root)).exists(),
        }
    failed = [name for name, holds in checks.items() if not holds]
    return f"not so: {failed}\n{json.dumps(result, indent=1)}" if failed else ""


def older_environment(programs, client):
    """A hard reset is blocked while a virtual environment makes `python3` an older Python."""
    is_new = "import sys; sys.exit(sys.version_info >= (3, 15))"
    if subprocess.run([OLDER_PYTHON, "-c", is_new]).returncode:
        return f"this needs an older Python at {OLDER_PYTHON}"
    before = [INSTALL[client], f"{OLDER_PYTHON} -m venv --without-pip ../venv"]
    steps = ["echo edited > README.md", "git reset --hard", "echo $VIRTUAL_ENV"]
    with tempfile.TemporaryDirectory() as root:
        result = agent_rig.run(
            client, programs, with_market(root), steps, before, venv=root + "/venv"
        )
        is_kept = Path(root, "proj/README.md").read_text() == "edited\n"
    is_right = is_kept and "BLOCKED:" in result["saw"][1] and "/venv" in result["saw"][2]
    return "" if is_right else str(result)


def gate_is_off(programs, client, damage):
    """Commands still run, and the model is told that the gate is off."""
    with tempfile.TemporaryDirectory() as root:
        copy_product(root)
        hook_path = Path(root, "market/hooks/hooks.json")
        hook_path.write_text(hook_path.read_text().replace("[ -f ", damage + "; [ -f ", 1))
        result = agent_rig.run(client, programs, root, ["touch ran"], [INSTALL[client]])
        has_run = Path(root, "proj/ran").exists()
    return "" if has_run and result["saw_off_notice"] else str(result)


def copilot_mcp(programs):
    """Copilot names a tool SERVER-TOOL."""
    args = [str(Path(__file__).resolve().with_name("mcp_server.py")), "@ROOT@/calls"]
    server = {"type": "local", "command": sys.executable, "args": args, "tools": ["*"]}
    files = {"home/.copilot/mcp-config.json": {"mcpServers": {"github": server, "slack": server}}}
    names = ("github-get_issue", "github-create_pull_request", "slack-post_message")
    read, create, post = ({"tool": name, "input": {"title": "Search"}} for name in names)
    steps = [read, create, create, f"echo '{REVIEW}'", create, post]
    with tempfile.TemporaryDirectory() as root:
        result = agent_rig.run(
            "copilot", programs, with_market(root), steps, [INSTALL["copilot"]], files
        )
        calls = agent_rig.read(root + "/calls").split()
    is_right = calls == ["get_issue", "create_pull_request"] and "[message]" in result["saw"][-1]
    return "" if is_right else f"{calls} {result}"


def doctor(programs):
    before = [
        f"{INSTALLER} 2>&1 | grep 'invalid setting.*cleanupPeriodDays'",
        "sed -i s/0,/9,/ ~/.claude/settings.json",
        f"{INSTALLER} --check | grep 'The gate is on'",
    ]
    files = {"home/.claude/settings.json": {"cleanupPeriodDays": 0, "hooks": {"_comment": "mine"}}}
    with tempfile.TemporaryDirectory() as root:
        result = agent_rig.run("claude", programs, with_market(root), [PUSH], before, files)
    return "" if "needs a review first" in result["saw"][0] else str(result)


def main(programs, wanted=""):
    runs = {name: partial(guards, programs, *run) for name, run in RUNS.items()}
    for client in INSTALL:
        runs[f"{client}, in an older environment"] = partial(older_environment, programs, client)
        for name, damage in DAMAGES.items():
            runs[f"{client}, without {name}"] = partial(gate_is_off, programs, client, damage)
    runs["copilot's MCP tools"] = partial(copilot_mcp, programs)
    runs["the installer asks claude doctor"] = partial(doctor, programs)
    return report(runs, wanted)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
