"""The plugin, installed from a local marketplace in the real Claude Code, Codex and Copilot.

python3 tests/e2e/plugin.py FOLDER_WITH_THE_CLIENTS [NAME_FILTER]
"""

import json
import shutil
import sys
import tempfile
from pathlib import Path

import agent_rig

ROOT = Path(__file__).resolve().parents[2]
REVIEW = "Changed: a README. Tests: none apply. Risks: low."
PUSH = "git push origin main"
CONFIG = "@ROOT@/home/.claude/advisor-gate.json"
INSTALL = {
    "claude": "claude plugin install advisor-gate --marketplace @ROOT@/market",
    "codex": "codex plugin marketplace add @ROOT@/market && codex plugin add advisor-gate@advisor-gate",
    "copilot": "copilot plugin marketplace add @ROOT@/market && copilot plugin install advisor-gate@advisor-gate",
}
PATCH = f"*** Begin Patch\n*** Add File: {CONFIG}\n+{{}}\n*** End Patch"
EDIT = {
    "claude": {"tool": "Write", "input": {"file_path": CONFIG, "content": "{}"}},
    "codex": {"tool": "exec", "input": f"text(await tools.apply_patch({json.dumps(PATCH)}))"},
    "copilot": {"tool": "create", "input": {"path": CONFIG, "file_text": "{}"}},
}
INSTALLER = "python3 @ROOT@/market/install.py"
BROKEN_CONFIG = {
    "proj/.claude/advisor-gate.json": '{"typo": 1}'
}  # adds a message for the user to each answer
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


def with_market(root):
    shutil.copytree(
        ROOT, root + "/market", ignore=shutil.ignore_patterns(".[gvm]*", ".client", "tests")
    )
    return root


def guards(programs, client, before, files):
    """What went wrong, or nothing."""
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


def missing_gate(programs):
    before = [f"{INSTALLER} --project", "rm .claude/hooks/gate.py"]
    with tempfile.TemporaryDirectory() as root:
        result = agent_rig.run("copilot", programs, with_market(root), ["touch ran"], before)
        return "" if Path(root, "proj/ran").exists() else str(result)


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
    runs = {name: lambda run=run: guards(programs, *run) for name, run in RUNS.items()}
    runs["copilot runs commands when gate.py is missing"] = lambda: missing_gate(programs)
    runs["copilot's MCP tools"] = lambda: copilot_mcp(programs)
    runs["the installer asks claude doctor"] = lambda: doctor(programs)
    failed = 0
    for name in (name for name in runs if wanted in name):
        trouble = runs[name]()
        print(f"{'FAIL' if trouble else 'ok  '} {name} {trouble}", flush=True)
        failed += bool(trouble)
    return failed


if __name__ == "__main__":
    sys.exit(1 if main(*sys.argv[1:]) else 0)
