"""Rules whose cases need more than a command: other tools, the config, the runner's advice."""

import json
import re

import pytest
from support import ROOT, Scene, write

import gate


@pytest.mark.parametrize(
    ("tool", "fields", "verdict"),
    [
        ("mcp__github__create_pull_request", {"title": "x"}, "review"),
        ("mcp__github__push_files", {"branch": "main"}, "review"),
        ("mcp__plugin_x_GitHub__issue_write", {"method": "create", "title": "x", "labels": []}, "review"),
        ("mcp__gitlab__merge_merge_request", {"iid": 1}, "review"),
        ("mcp__gitlab__createIssue", {"description": "text"}, "review"),
        ("mcp__gitlab__get_merge_request", {"iid": 1}, "pass"),
        ("mcp__gitlab__merge_request_diffs", {"iid": 1}, "pass"),
        ("mcp__github__pull_request_read", {"method": "get"}, "pass"),
        ("mcp__github__update_issue", {"owner": "a", "labels": ["bug"]}, "pass"),
        ("mcp__github__actions_run_trigger", {"method": "rerun_failed_jobs"}, "pass"),
        ("mcp__notes__create_page", {"title": "x"}, "pass"),
        ("Monitor", {"command": "git push"}, "review"),
        ("Monitor", {"ws": "x"}, "pass"),
        ("Write", {"file_path": "~/.claude/settings.json"}, "ask"),
        ("Edit", {"file_path": "web/../.claude/settings.local.json"}, "ask"),
        ("Edit", {"file_path": "/etc/claude-code/managed-settings.json"}, "ask"),
        ("Edit", {"file_path": "app.py", "new_string": "git reset --hard"}, "pass"),
        ("Edit", {"file_path": "~/.claude/skills/x/settings.json"}, "pass"),
        ("Read", {"file_path": "~/.claude/settings.json"}, "pass"),
    ],
)
def test_other_tools(scene, tool, fields, verdict):
    assert scene.verdict(tool=tool, fields=fields) == verdict


def test_settings_are_guarded_under_their_dotfiles_name(scene):
    write(scene.home, {"dotfiles/claude.json": "{}", ".claude/x": ""})
    (scene.home / ".claude/settings.json").symlink_to("../dotfiles/claude.json")
    assert scene.verdict("echo {} > ~/dotfiles/claude.json") == "ask"


def test_a_project_folder_is_guarded_only_with_settings_in_it(scene):
    assert scene.verdict("rm -rf .claude") == "pass"
    write(scene.repo, {".claude/settings.json": "{}"})
    assert scene.verdict("rm -rf .claude") == "ask"


def test_the_config_folder_can_move(scene, monkeypatch):
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(scene.home / "other"))
    write(scene.home, {"other/advisor-gate.json": '{"rules": {"forge": "off"}}'})
    assert [scene.verdict(c) for c in ("gh pr merge", "git push", "rm ~/other/settings.json")] == [
        "pass",
        "review",
        "ask",
    ]
    assert (scene.home / "other/advisor-gate").is_dir() and not scene.state.exists()


WIP = {"commands": {"git push origin wip/*": "pass"}}


@pytest.mark.parametrize(
    ("config", "command", "verdict"),
    [
        ({"rules": {"push": "off"}}, "git push", "pass"),
        ({"rules": {"push": "ask"}}, "git push", "ask"),
        ({"rules": {"push": "block"}}, "git push", "block"),
        ({"rules": {"push": "block"}}, "make release", "review"),
        ({"rules": {"discard": "off"}}, "git -C $X clean -f", "pass"),
        ({"rules": {"reset-hard": "off"}}, "git reset --hard", "block"),
        ({"rules": {"deploy": "review"}}, "terraform -chdir=infra apply -auto-approve", "review"),
        ({"rules": {"deploy": "review"}}, "kubectl -n web rollout restart deploy/app", "review"),
        ({"rules": {"deploy": "review"}}, "npx vercel --prod", "review"),
        ({"rules": {"deploy": "review"}}, "kubectl apply --dry-run=client -f x; tofu plan; helm list", "pass"),
        ({"commands": {"make deploy": "review"}}, "sudo make -j2 deploy ENV=prod", "review"),
        ({"commands": {"make deploy": "review"}}, "echo make deploy; make deployment", "pass"),
        ({"commands": {"git push * --force": "block"}}, "git -C . push origin --force", "block"),
        ({"commands": {"git push": "block"}}, "git stash push", "pass"),
        ({"commands": {"./db.sh m?grate *": "ask"}}, "./db.sh migrate", "ask"),
        (WIP, "git -C . push -u origin wip/a", "pass"),
        (WIP, "git push -f origin wip/a", "review"),
        (WIP, "git push origin wip/a && git push origin main", "review"),
        (WIP, "git push origin wip/a main", "review"),
        (WIP, "git push origin wip/a:main", "review"),
        (WIP, "git push origin wip/$X", "review"),
        (WIP, "git push origin wip/a$(gh pr merge)", "review"),
        ({"commands": {"gh pr comment *": "pass"}}, "gh pr comment 1 -b 'a: b'", "pass"),
        ({"commands": {"make release": "pass"}}, "make release", "pass"),
        ({"commands": {"make release": "pass"}}, "make release tag", "review"),
        ({"commands": {"git *": "pass"}}, "git reset --hard", "block"),
        ({"commands": {"git push *": "pass", "git push * main": "ask"}}, "git push origin main", "ask"),
    ],
)
def test_config(scene, config, command, verdict):
    scene.configure(**config)
    assert scene.verdict(command) == verdict


def test_a_project_can_only_tighten(scene):
    loose = {
        "rules": {"push": "off", "forge": "block"},
        "commands": {"git *": "pass", "ls": "ask"},
        "prod_hosts": ["a"],
    }
    write(scene.repo, {".claude/advisor-gate.json": json.dumps(loose)})
    scene.cwd = scene.repo / "web"
    commands = ("git push", "gh pr merge", "ls", "ssh b pm2 kill")
    assert list(map(scene.verdict, commands)) == ["review", "block", "ask", "review"]
    scene.configure(prod_hosts=["c"])
    assert [scene.verdict(f"ssh {host} pm2 kill") for host in "abc"] == ["review", "pass", "review"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('{"rules": {"push": "off"},\n}', "line"),
        ("[]", "must be a JSON object"),
        ('{"prod_host": ["a"]}', 'did you mean "prod_hosts"'),
        ('{"prod_hosts": "a"}', "must be a list"),
        ('{"prod_hosts": ["a", 1]}', "must be a list"),
        ('{"review": "Trust"}', 'did you mean "trust"'),
        ('{"rules": ["push"]}', "must be a JSON object"),
        ('{"rules": {"psuh": "off"}}', 'did you mean "push"'),
        ('{"rules": {"push": 0}}', "use one of: off, review"),
        ('{"commands": {" ": "pass"}}', "empty"),
        ('{"rules": {"reset-hard": "ask"}}', "cannot be configured"),
        ('{"rules": {"push": "off"}}'.encode("utf-16"), "UTF-16"),
        (" " * 300_000, "at most 256 KB"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_broken_config_is_reported_and_the_defaults_hold(scene, content, cause):
    write(scene.home, {".claude/advisor-gate.json": content})
    reply = scene.call("ls")
    assert reply.decision == "pass" and cause in reply.notice and ".claude/advisor-gate.json" in reply.notice
    assert scene.verdict("git push") == scene.verdict("ssh b pm2 kill") == "review"


@pytest.mark.parametrize(("content", "decision"), [("", "deny"), ('\ufeff{"rules":\r\n{"push": "off"}}\r\n', "pass")])
def test_a_config_as_editors_save_it(scene, content, decision):
    write(scene.home, {".claude/advisor-gate.json": content})
    reply = scene.call("git push")
    assert (reply.decision, reply.notice) == (decision, "")


def test_hosts_resolve_as_ssh_would(scene):
    scene.configure(prod_hosts=["*.PROD.test", "db[0-9]"])
    config = 'Include conf.d/*\r\nHost w* !wiki\r\n  hostname="%h.prod.test"\r\nMatch host m1,m2\r\n HostName db1\r\n'
    write(scene.home, {".ssh/config": config, ".ssh/conf.d/a": "Host inc\nHostName db2 # x\nHost web9\nHostName dev\n"})
    hosts = {"web": "review", "wiki": "pass", "m2": "review", "inc": "review", "web9": "pass", "db3": "review"}
    assert {host: scene.verdict(f"ssh {host} pm2 kill") for host in hosts} == hosts


def test_the_runner_reason_gives_the_command(home):
    scene = Scene(home, "runner")
    assert "Use: ./runner git log --grep 'a b'" in scene.call("git log --grep 'a b'").reason
    assert "Use: ./runner git log <the same arguments>" in scene.call("git log $(cat refs)").reason
    assert "Use: ../runner git diff" in scene.call("cd web && git diff").reason
    assert "Use: ./scripts/committer" in scene.call("git add . && git commit -m x").reason
    assert "RUNNER_THE_USER_GAVE_ME_CONSENT=1" in scene.call("git rebase main").reason
    assert "CONSENT" not in scene.call("git status").reason
    (scene.repo / "runner").chmod(0o644)
    assert scene.verdict("git status") == "pass"


def test_the_hard_reset_reason(home):
    reason = Scene(home, "runner").call("git status; git reset --hard").reason
    assert reason.startswith("BLOCKED:")
    assert all(words in reason for words in ("only the user", "equivalent", "git stash", "git reset --keep"))


def test_discard_lists_what_would_go(home):
    scene = Scene(home, "dirty")
    assert '"app.py"' in scene.call("git restore .").reason
    assert '"notes.txt"' in scene.call("git clean -f").reason
    assert "stash@{0}" in scene.call("git stash drop").reason
    assert 'spike"' in scene.call("git branch -D spike").reason
    assert "Explain the retry rule" in scene.call("rm -rf .git").reason
    assert "cannot tell" in scene.call("git -C $X restore .").reason


def test_discard_tells_staged_from_unstaged(scene):
    scene.sh("echo 2 >> app.py && git add app.py && rm README.md")
    commands = ("git checkout -- .", "git restore .", "git checkout HEAD -- .", "git restore -SW .")
    assert list(map(scene.verdict, commands)) == ["pass", "pass", "review", "review"]


def test_resolving_a_real_conflict_passes(scene):
    scene.sh("git checkout -q merged && echo other >> README.md && git commit -qam other; git merge main; true")
    assert [scene.verdict(f"git checkout {side} .") for side in ("--theirs", "--")] == ["pass", "review"]


def test_forced_worktree_removal(scene):
    scene.sh("git worktree add -q ../trees/one merged")
    assert scene.verdict("git worktree remove --force one") == "pass"
    scene.sh("touch ../trees/one/new")
    assert scene.verdict("git worktree remove --force one") == "review"


def test_the_examples_in_the_docs(home, monkeypatch):
    rows = re.findall(
        r"(?m)^\| `(.+?)` \| (\w+) \| `(.+?)` \| `(.+?)` \|$", (ROOT / "docs/rules.md").read_text("utf-8")
    )
    assert {rule: default.replace("off", "pass") for rule, default, _, _ in rows} == gate.RULES
    for rule, _, stopped, let_by in rows:
        monkeypatch.chdir(Scene(home / rule, "runner" if rule == "runner" else "dirty").repo)
        assert (gate.explain(stopped)["rule"], gate.explain(let_by)["rule"]) == (rule, None)
