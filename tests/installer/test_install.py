import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support import PYTHON, REVIEW, ROOT, Scene, environment, write

import gate
import install as installer

SCRIPTS = ("gate.py", "gate_stats.py", "install.py")
REVIEWER = "agents/advisor-gate-reviewer.md"
PACKAGE_INDEX = {
    name: value
    for name, value in os.environ.items()
    if name.upper().startswith(("UV_", "SSL_", "HTTP"))
}
OTHER = {"matcher": "Bash", "hooks": [{"type": "command", "command": "python3 ~/other/gate.py"}]}
ARTICLE = {"tool": "Bash", "command": ["python3", ".claude/hooks/pre_bash.py"]}


def hooks(*groups, **settings):
    return json.dumps({**settings, "hooks": {"PreToolUse": list(groups)}}, indent=2)


def group(*commands):
    return {
        "matcher": "Bash",
        "hooks": [{"type": "command", "command": command} for command in commands],
    }


def commands_in(path):
    groups = json.loads(path.read_bytes())["hooks"]["PreToolUse"]
    return [handler["command"] for group in groups for handler in group["hooks"]]


def snapshot(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def assert_gates(scene, settings, **env):
    hook = ["/bin/sh", "-c", commands_in(settings)[-1]]
    calls = [("ls", ""), ("gh pr merge", ""), ("gh pr merge", ""), ("gh pr merge", REVIEW)]
    replies = [
        scene.run(scene.payload(command, fields={"description": text}), hook, **env)
        for command, text in calls
    ]
    assert [(reply.decision, reply.notice) for reply in replies] == [
        ("pass", ""),
        ("deny", ""),
        ("deny", ""),
        ("pass", ""),
    ]


@pytest.fixture
def claude(home):
    return home / ".claude"


@pytest.fixture
def install(capsys):
    def run(*args, status=0):
        got, output = installer.main(list(map(str, args))), capsys.readouterr()
        assert got == status, output
        return output.out + output.err

    return run


def test_install_twice_then_uninstall(install, scene, claude):
    assert "The gate is on" in install("--prod-host", "prod-*", "--prod-host", "db")
    assert_gates(scene, claude / "settings.json")
    before = snapshot(claude)
    assert "Nothing to change" in install("--prod-host", "db") and snapshot(claude) == before
    assert "ms a call" in install("--check")
    install("--uninstall")
    assert list(claude.iterdir()) == [claude / "advisor-gate.json"]
    assert json.loads((claude / "advisor-gate.json").read_text()) == {
        "prod_hosts": ["prod-*", "db"]
    }
    assert "not installed" in install("--check", status=1)


def test_the_section_leaves_the_next_step_to_a_block(install, claude):
    install()
    section = (claude / "CLAUDE.md").read_text()
    assert "`BLOCKED:`. Do what it says" in section and "is final" not in section


def test_the_examples_are_what_the_installer_writes(install, claude, monkeypatch):
    monkeypatch.setattr(installer, "base_interpreter", lambda: None)
    install()
    assert (claude / "settings.json").read_bytes() == (ROOT / "settings.example.json").read_bytes()
    assert (claude / "CLAUDE.md").read_bytes() == (ROOT / "CLAUDE.md.example").read_bytes()


@pytest.mark.parametrize(
    "original",
    [
        "",
        "\ufeff",
        "{ }",
        '{"hooks":{}}',
        '{"hooks": {"PreToolUse": [ ]}}\n',
        '\ufeff{\r\n\t"z": "é \\u00e9",\r\n\t"a": [1.50, 1e3],\r\n'
        '\t"hooks": {\r\n\t\t"Stop": []\r\n\t}\r\n}',
        hooks(OTHER, model="opus"),
    ],
)
def test_nothing_is_lost(install, claude, original):
    write(claude, {"settings.json": original, "CLAUDE.md": "\ufeff# Mine\r\né"})
    (claude / "settings.json").chmod(0o640)
    before = snapshot(claude)
    install()
    merged = (claude / "settings.json").read_bytes().decode()
    remaining = iter(merged)
    assert all(char in remaining for char in original.replace(" ", ""))
    assert merged.count("\n") == merged.count("\r\n") or "\r" not in original
    assert (claude / "settings.json").stat().st_mode & 0o777 == 0o640
    assert (claude / "advisor-gate-backups/settings.json.1").stat().st_mode & 0o777 == 0o600
    assert b"\n" not in (claude / "CLAUDE.md").read_bytes().replace(b"\r\n", b"")
    install("--uninstall")
    assert snapshot(claude) == before


def test_uninstall_keeps_later_edits(install, claude):
    write(claude, {"settings.json": hooks(OTHER, model="a"), "CLAUDE.md": "one\n"})
    install()
    settings, notes = claude / "settings.json", claude / "CLAUDE.md"
    settings.write_text(settings.read_text().replace('"a"', '"b"'))
    notes.write_text(notes.read_text() + "two\n")
    install("--uninstall")
    assert (settings.read_text(), notes.read_text()) == (hooks(OTHER, model="b"), "one\ntwo\n")


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("settings.json", '{\n// why\n"a": 1}', "line 2: a comment"),
        ("settings.json", '{\n"a": 1,\n}', "line 2: a trailing comma"),
        ("settings.json", '{"a": [1,\n]}', "line 1: a trailing comma"),
        ("settings.json", '{"a":\n NaN}', "line 2: NaN"),
        ("settings.json", '{"a"', "not valid JSON"),
        ("settings.json", "[]", "must be an object"),
        ("settings.json", '{\n"hooks": []}', 'line 2: "hooks" must be an object'),
        ("settings.json", '{"hooks": {"PreToolUse": {}}}', "must be a list"),
        ("settings.json", "{}".encode("utf-16"), "Save it as UTF-8"),
        ("settings.json/x", "", "not a regular file"),
        ("CLAUDE.md", "a".encode("utf-16"), "Save it as UTF-8"),
        (
            "CLAUDE.md",
            "a\n" + installer.SECTION_START + "\nmine\n",
            "line 2: the advisor-gate markers",
        ),
        ("advisor-gate.json", '{"prod_hosts": "a"}', "must be a list"),
        ("hooks/gate.py", "print('mine')", "somebody else's"),
    ],
)
def test_bad_input_changes_nothing(install, claude, home, name, content, cause):
    write(claude, {name: content})
    before = snapshot(home)
    message = install("--prod-host", "a", status=1)
    assert (
        cause in message
        and str(claude / name.removesuffix("/x")) in message
        and snapshot(home) == before
    )


def test_a_read_only_file(install, claude, home):
    write(claude, {"CLAUDE.md": "mine"})
    (claude / "CLAUDE.md").chmod(0o444)
    assert "read-only" in install(status=1) and list(snapshot(home)) == [claude / "CLAUDE.md"]
    install("--no-claude-md")


def test_a_failed_write_is_rolled_back(install, claude, monkeypatch):
    write(claude, {"settings.json": "{}"})
    replace = os.replace
    monkeypatch.setattr(
        os,
        "replace",
        lambda old, new: replace(old, "/dev/null/x" if new.name == "CLAUDE.md" else new),
    )
    install(status=1)
    assert {path.name: data for path, data in snapshot(claude).items()} == {
        "settings.json": b"{}",
        ".gitignore": b"*\n",
    }


def test_dry_run(install, claude, home):
    assert '+        "matcher": "Bash|' in install("--dry-run") and list(home.iterdir()) == []
    write(claude, {"settings.json": '{"env": {"KEY": "s3cret"}}', "CLAUDE.md": "s3cret"})
    assert "s3cret" not in install("--dry-run")
    install()
    assert "s3cret" not in install("--dry-run", "--uninstall")


def test_the_client_says_whether_it_accepts_the_settings(install, claude, monkeypatch):
    write(claude, {"settings.json": '{"cleanupPeriodDays": 0, "hooks": {"_comment": "mine"}}'})
    for message in (install(status=1), install("--check", status=1)):
        assert "cleanupPeriodDays" in message and "The gate is on" not in message
    (claude / "settings.json").write_text(
        (claude / "settings.json").read_text().replace(": 0", ": 9")
    )
    assert "The gate is on" in install("--check")


@pytest.mark.parametrize(
    "program", ["#!/bin/sh\nexec sleep 20\n", "#!/bin/sh\nexit 3\n", "#!/nowhere\n"]
)
def test_without_the_clients_word_it_claims_only_what_it_proved(
    install, home, monkeypatch, program
):
    write(home, {"bin/claude": program})
    (home / "bin/sleep").symlink_to(shutil.which("sleep"))
    monkeypatch.setenv("PATH", str(home / "bin"))
    monkeypatch.setattr(installer, "DOCTOR_SECONDS", 0.2)
    message = install()
    assert (
        "The hook works" in message and "Not checked" in message and "The gate is on" not in message
    )


def test_an_edit_made_while_it_runs_is_not_overwritten(install, claude, monkeypatch):
    write(claude, {"settings.json": "{}"})
    apply = installer.Plan.apply
    monkeypatch.setattr(
        installer.Plan, "apply", lambda plan: (write(claude, {"settings.json": "{ }"}), apply(plan))
    )
    assert "changed while" in install(status=1) and snapshot(claude) == {
        claude / "settings.json": b"{ }"
    }


def test_installers_take_turns(scene, claude):
    runs = [scene.start([PYTHON, str(ROOT / "install.py")]) for _ in range(4)]
    outputs = [run.communicate()[0] for run in runs]
    assert [run.returncode for run in runs] == [0] * 4 and sum(
        b"Nothing to change" in text for text in outputs
    ) == 3
    assert_gates(scene, claude / "settings.json")


def test_it_does_not_go_back_without_being_told(install, claude):
    write(claude, {"hooks/gate.py": '"""advisor-gate: later"""\n__version__ = "0.10.0"\n'})
    assert "0.10.0, newer" in install(status=1) and "newer" in install("--link", status=1)
    assert "Updated" in install("--downgrade")


def test_spellings_of_a_host(install, claude):
    assert "can never match" in install("--prod-host", "10.0.0.0/8", status=1)
    install("--prod-host", "deploy@prod-1:22,db")
    assert json.loads((claude / "advisor-gate.json").read_text()) == {
        "prod_hosts": ["prod-1", "db"]
    }


@pytest.mark.parametrize(
    ("pattern", "hosts"), [("shop\\.example\\.com", ["shop.example.com"]), ("web-[0-9]+", None)]
)
def test_the_host_and_the_section_of_the_shell_hook(install, claude, pattern, hosts):
    write(claude, {"settings.json": hooks(group("~/.claude/hooks/advisor-gate.sh"))})
    write(
        claude,
        {
            "hooks/advisor-gate.sh": f"prod='ssh[^|;&]*{pattern}'\n",
            "CLAUDE.md": "# Mine\n\nadvisor-gate.sh blocks",
        },
    )
    message = install()
    assert "CLAUDE.md, line 3" in message and ("Name yours with --prod-host" in message) == (
        not hosts
    )
    assert ("--prod-host '*shop.example.com*'" in message) == bool(hosts)
    assert gate.read_config().prod_hosts == (hosts or [])


def test_the_hook_recovers_from_cut_off_bytecode(install, scene, claude):
    install()
    (cached,) = (scene.home / ".cache").rglob("gate.*.pyc")
    cached.write_bytes(cached.read_bytes()[:1000])
    assert_gates(scene, claude / "settings.json")


def test_the_interpreters_own_cache_folder_is_restored(install, scene, claude):
    install()
    payload = scene.payload("git push")
    scene.run(payload, ["/bin/sh", "-c", commands_in(claude / "settings.json")[0]])
    cached = {path.name.partition(".")[0] for path in (scene.home / ".cache").rglob("*.pyc")}
    assert cached == {"gate"}


@pytest.mark.parametrize("version", ["0.1.0", "0.2.0", "0.3.0"])
def test_an_install_of_an_earlier_release_works_and_upgrades(install, scene, claude, version):
    files = (ROOT / "tests/releases" / version).glob("*.*")
    write(claude, {path.name.removesuffix(".txt"): path.read_bytes() for path in files})
    write(claude, {"hooks/gate.py": (ROOT / "gate.py").read_bytes()})
    scene.configure(
        prod_hosts=["prod-*"],
        review="any",
        rules={"deploy": "review"},
        commands={"make deploy": "review"},
    )
    config = (claude / "advisor-gate.json").read_bytes()
    assert_gates(scene, claude / "settings.json", PATH=f"{os.path.dirname(PYTHON)}:/usr/bin:/bin")
    install()
    assert (
        len(commands_in(claude / "settings.json")) == 1
        and (claude / "advisor-gate.json").read_bytes() == config
    )
    assert (claude / "CLAUDE.md").read_text() == installer.SECTION
    assert_gates(scene, claude / "settings.json")


def test_the_plugin_is_what_the_installer_writes():
    entry = installer.hook_entry('"${CLAUDE_PLUGIN_ROOT}"', None)
    assert json.loads((ROOT / "hooks/hooks.json").read_text()) == {"hooks": {"PreToolUse": [entry]}}
    assert (
        json.loads((ROOT / ".claude-plugin/plugin.json").read_text())["version"] == gate.__version__
    )


def test_check_knows_the_plugin(install, claude, monkeypatch):
    root = claude / "plugins/cache/advisor-gate/advisor-gate/1"
    write(root, {name: (ROOT / name).read_bytes() for name in ("gate.py", "hooks/hooks.json")})
    registry = {"plugins": {"advisor-gate@advisor-gate": [{"installPath": str(root)}]}}
    write(claude, {"plugins/installed_plugins.json": json.dumps(registry)})
    monkeypatch.setenv("PATH", f"{ROOT}/tests/bin:{os.path.dirname(PYTHON)}:/usr/bin:/bin")
    assert "not installed" in install("--check", status=1)
    write(claude, {"settings.json": '{"enabledPlugins": {"advisor-gate@advisor-gate": true}}'})
    assert "The gate is on" in install("--check")
    assert "for the plugin and the user" in install()


def test_symlinks_are_written_through(install, claude, home):
    write(home, {"dotfiles/settings.json": "{}\n", ".claude/x": ""})
    (claude / "settings.json").symlink_to(home / "dotfiles/settings.json")
    install()
    assert (claude / "settings.json").is_symlink() and commands_in(home / "dotfiles/settings.json")
    install("--uninstall")
    assert snapshot(home / "dotfiles") == {home / "dotfiles/settings.json": b"{}\n"}


def test_upgrade_in_place(install, claude):
    write(
        claude,
        {
            "settings.json": hooks(
                group("python3 ~/.claude/hooks/gate.py", "true"), group("~/.claude/hooks/gate.py")
            )
        },
    )
    write(claude, {"hooks/gate.py": '"""advisor-gate: old"""', "hooks/gate_stats.py": "theirs"})
    write(claude, {"CLAUDE.md": f"a\n{installer.SECTION_START}\nold\n{installer.SECTION_END}\nb\n"})
    assert "Updated" in install()
    assert (
        len(commands_in(claude / "settings.json")) == 2
        and (claude / "hooks/gate_stats.py").read_text() == "theirs"
    )
    assert (claude / "CLAUDE.md").read_text() == f"a\n{installer.SECTION}b\n"


def test_coming_from_the_originals(install, claude):
    mine = {"tool": "Edit", "command": ["sh", ".claude/my hook.sh", "~/a"], "timeout": 5}
    write(
        claude,
        {"settings.json": hooks(group("~/.claude/hooks/advisor-gate.sh", "true"), ARTICLE, mine)},
    )
    write(claude, {"hooks/advisor-gate.sh": "theirs"})
    assert "ignores the whole file" in install("--check", status=1)
    message = install()
    assert all(words in message for words in ("advisor-gate.sh", "pre_bash.py", "Mended"))
    assert commands_in(claude / "settings.json")[:-1] == [
        "true",
        'sh "$CLAUDE_PROJECT_DIR"/\'.claude/my hook.sh\' "$HOME"/a',
    ]
    assert (claude / "hooks/advisor-gate.sh").read_text() == "theirs"


def edit_settings(change):
    def edit(claude):
        settings = json.loads((claude / "settings.json").read_text())
        change(settings, settings["hooks"]["PreToolUse"])
        (claude / "settings.json").write_text(json.dumps(settings))

    return edit


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda claude: (claude / "hooks/gate.py").unlink(), "gate.py is missing"),
        (
            lambda claude: write(
                claude, {"hooks/gate.py": '"""advisor-gate:"""\ndef installed_main(): pass'}
            ),
            "stale copy",
        ),
        (lambda claude: write(claude, {"settings.json": "{,}"}), "line 1"),
        (
            lambda claude: write(claude, {"advisor-gate.json": '{"rule": {}}'}),
            'did you mean "rules"',
        ),
        (lambda claude: write(claude, {"advisor-gate": ""}), "not a writable folder"),
        (
            edit_settings(lambda settings, _: settings.update(disableAllHooks=True)),
            "disableAllHooks",
        ),
        (
            edit_settings(
                lambda _, groups: groups.append(group("python3 $HOME/.claude/hooks/gate.py"))
            ),
            "Double install",
        ),
        (edit_settings(lambda _, groups: groups[0].update(matcher="bash")), "matcher"),
        (edit_settings(lambda _, groups: groups[0].update(matcher="Bash(git push *)")), "matcher"),
        (edit_settings(lambda _, groups: groups[0]["hooks"][0].update(timeout=0)), "timeout"),
        (
            edit_settings(lambda settings, _: settings.update(env={"HOME": "/nowhere"})),
            "is missing",
        ),
        (
            edit_settings(
                lambda _, groups: groups[0].update(group("python0 ~/.claude/hooks/gate.py"))
            ),
            "interpreter is missing",
        ),
    ],
)
def test_check_names_the_cause(install, claude, damage, cause):
    install()
    damage(claude)
    assert cause in install("--check", status=1)


def test_the_users_additions_to_our_entry_survive(install, claude):
    install()
    edit_settings(lambda _, groups: groups[0]["hooks"][0].update(onFailure="block"))(claude)
    edit_settings(
        lambda _, groups: groups[0]["hooks"].append({"type": "command", "command": "mine"})
    )(claude)
    settings, notes = claude / "settings.json", claude / "CLAUDE.md"
    settings.write_text(json.dumps(json.loads(settings.read_text()), indent=2) + "\n")
    assert "Nothing to change" in install()
    notes.write_text(notes.read_text().replace("## Advisor gate", "my words"))
    install("--uninstall")
    assert (
        commands_in(settings) == ["mine"]
        and b"my words" in (claude / "advisor-gate-backups/CLAUDE.md.1").read_bytes()
    )


def test_only_the_originals_themselves_are_replaced(install, claude):
    others = ["audit.sh && ~/.claude/hooks/advisor-gate.sh", "python3 ~/company/pre_bash.py"]
    write(claude, {"settings.json": hooks(group(*others))})
    assert "take it out of its command" in install(status=1)
    assert commands_in(claude / "settings.json")[:2] == others


def test_check_notes_a_repos_key_that_matches_no_folder(install, claude):
    write(claude, {"advisor-gate.json": '{"repos": {"~/note": {"rules": {"push": "scan"}}}}'})
    install()
    note = f'Note: {claude}/advisor-gate.json:1: "~/note" in "repos" matches no folder'
    assert note in install("--check")


def test_check_says_when_the_config_lets_pushes_pass(install, claude):
    write(claude, {"advisor-gate.json": '{"commands": {"git *": "pass", "ls *": "ask"}}'})
    assert "lets `git push` pass" in install()


@pytest.mark.parametrize(
    "config",
    [
        {"review": "independent"},
        {"review": "trust"},
        {"rules": {"push": "scan"}},
        {"rules": {"default-branch": "block"}},
        {"warnings": {"unread": "block"}},
        {"warnings": {"unread": "ask"}},
        {"warnings": {"unread": "off"}, "rules": {"push": "scan"}},
    ],
    ids=str,
)
def test_a_valid_config_does_not_fail_the_check(install, claude, config):
    write(claude, {"advisor-gate.json": json.dumps(config)})
    assert "The gate is on" in install()


def test_an_awkward_home_that_is_a_repository_and_then_moves(install, tmp_path, monkeypatch):
    scene = Scene(tmp_path / 'it\'s a "$HOME" `x`')
    monkeypatch.setenv("HOME", str(scene.home))
    write(
        scene.home,
        {
            f".claude/hooks/{name}.py": "raise SystemExit(2)"
            for name in ("json", "hashlib", "_json")
        },
    )
    scene.sh("git init -q ..")
    install()
    assert_gates(scene, scene.home / ".claude/settings.json")
    assert b".pyc" not in scene.sh("git -C .. status --short -uall") and list(
        scene.home.rglob("gate.*.pyc")
    )
    other = Scene(tmp_path / "other")
    shutil.move(scene.home / ".claude", other.home)
    assert_gates(other, other.home / ".claude/settings.json")


def test_the_config_folder_can_move(install, scene, monkeypatch):
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", "relative")
    assert "absolute" in install(status=1)
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(scene.home / "work"))
    install()
    assert_gates(
        scene, scene.home / "work/settings.json", CLAUDE_CONFIG_DIR=str(scene.home / "work")
    )
    assert not (scene.home / ".claude").exists()


def test_a_project_install_beside_a_user_install(install, scene, claude, monkeypatch):
    assert "Leave out --project" in install("--project", status=1)
    assert "not a folder" in install("--project", "missing", status=1)
    monkeypatch.chdir(scene.repo / "web")
    write(scene.repo, {".claude/settings.local.json": hooks(ARTICLE, model="a")})
    assert "Note:" in install()
    install("--project")
    assert json.loads((scene.repo / ".claude/settings.local.json").read_text()) == {"model": "a"}
    assert "share one pause" in install("--check")
    both = [
        ["/bin/sh", "-c", commands_in(folder / "settings.json")[0]]
        for folder in (claude, scene.repo / ".claude")
    ]
    for wanted in (["deny", "pass"], ["pass", "pass"]):
        payload = scene.payload("git push", fields={"description": REVIEW})
        assert [
            scene.run(payload, hook, CLAUDE_PROJECT_DIR=str(scene.repo)).decision for hook in both
        ] == wanted
    install("--project", scene.repo, "--uninstall")
    assert list(snapshot(scene.repo / ".claude")) == [scene.repo / ".claude/settings.local.json"]


def test_link(install, scene, claude):
    assert f"{ROOT}/gate.py stats --list" in install("--link")
    assert (claude / REVIEWER).read_bytes() == (ROOT / REVIEWER).read_bytes()
    assert_gates(scene, claude / "settings.json")
    install("--uninstall")
    assert list(claude.iterdir()) == []


@pytest.mark.parametrize("in_project", [False, True])
def test_the_reviewer_is_upgraded_checked_and_removed(
    install, scene, claude, monkeypatch, in_project
):
    args = ["--project", scene.repo] if in_project else []
    folder = scene.repo / ".claude" if in_project else claude
    with monkeypatch.context() as earlier:
        earlier.setattr(installer, "REVIEWER_TEXT", "An earlier\ntext.\n")
        install(*args)
    write(folder, {REVIEWER: "\ufeffAn earlier\r\ntext.\r\n", "agents/mine.md": "mine"})
    assert "reviewer.md is a stale copy" in install("--check", *args, status=1)
    assert f"Updated {folder / REVIEWER}" in install(*args)
    assert (folder / REVIEWER).read_bytes() == (ROOT / REVIEWER).read_bytes()
    (folder / REVIEWER).unlink()
    assert "no second reader" in install("--check", *args, status=1)
    install(*args)
    install("--uninstall", *args)
    assert snapshot(folder) == {folder / "agents/mine.md": b"mine"}


def test_an_edited_reviewer_is_the_users(install, claude):
    install()
    edited = (claude / REVIEWER).read_text() + "Also run `make docs`.\n"
    write(claude, {REVIEWER: edited})
    for args in ([], ["--check"], ["--uninstall"], []):
        assert "your own edits" in install(*args) and (claude / REVIEWER).read_text() == edited


def test_a_config_that_needs_no_reviewer(install, scene, claude):
    install()
    (claude / REVIEWER).unlink()
    scene.configure(review="any")
    assert "The gate is on" in install("--check")


def test_uninstall_leaves_saved_work_and_says_where(install, claude):
    install()
    saved = claude / "advisor-gate/saved"
    write(saved, {"20270101-120000-call/files/notes.md": "mine"})
    assert f"stay in {saved}" in install("--uninstall")
    assert list(snapshot(saved).values()) == [b"mine"]


def test_the_last_lines_name_commands_that_work_without_the_clone(install, scene, claude):
    lines = dict(line.split(":", 1) for line in install().splitlines()[-3:])
    assert lines["Config file"].strip() == "~/.claude/advisor-gate.json"
    assert lines["In the morning"].strip() == "~/.claude/hooks/gate.py stats --list"
    assert "No transcripts" in run(scene, "sh", "-c", lines["In the morning"])
    assert "The gate is on" in run(scene, "sh", "-c", lines["If in doubt"])
    assert "Nothing to change" in run(scene, sys.executable, claude / "hooks/install.py")
    run(scene, PYTHON, claude / "hooks/install.py", "--uninstall")
    assert list(claude.iterdir()) == []


def run(scene, *argv, **env):
    done = subprocess.run(
        argv, cwd=scene.home, env=environment(scene.home, **env), capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.parametrize(
    ("folder", "args"), [("downloads", []), (".claude/hooks", []), ("dot files/gate", ["--link"])]
)
def test_three_scripts_in_a_folder(scene, claude, folder, args):
    write(scene.home / folder, {name: (ROOT / name).read_bytes() for name in SCRIPTS})
    write(scene.home / folder, {"json.py": "raise SystemExit(2)"})
    before = snapshot(scene.home / folder)
    run(scene, PYTHON, f"{folder}/install.py", *args)
    assert_gates(scene, claude / "settings.json")
    assert "No transcripts" in run(scene, PYTHON, f"{folder}/gate_stats.py")
    run(scene, PYTHON, f"{folder}/install.py", "--uninstall")
    assert snapshot(scene.home / folder) == before and not (claude / "settings.json").exists()


def test_gate_alone_with_the_example(scene, claude):
    write(
        claude,
        {
            "hooks/gate.py": (ROOT / "gate.py").read_bytes(),
            "settings.json": (ROOT / "settings.example.json").read_bytes(),
        },
    )
    assert_gates(scene, claude / "settings.json", PATH=f"{os.path.dirname(PYTHON)}:/usr/bin:/bin")


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_as_a_uv_tool(scene, claude, source):
    uv = shutil.which("uv", path=str(Path(sys.executable).parent)) or pytest.skip(
        "uv is not in this environment"
    )
    clone, env = scene.home / "clone", {**PACKAGE_INDEX, "UV_PYTHON": PYTHON}
    write(
        clone,
        {name: (ROOT / name).read_bytes() for name in (*SCRIPTS, "pyproject.toml", "README.md")},
    )
    scene.sh("cd ../clone && git init -q && git add . && git commit -qm all")
    if source == "wheel":
        run(
            scene,
            sys.executable,
            "-m",
            "pip",
            "wheel",
            "-q",
            "--no-build-isolation",
            "--no-index",
            "./clone",
        )
    package = str(next(scene.home.glob("*.whl"))) if source == "wheel" else f"git+file://{clone}"
    run(scene, uv, "tool", "install", package, **env)
    assert "Verdict: review" in run(scene, ".local/bin/advisor-gate", "explain", "gh pr merge")
    assert "No transcripts" in run(scene, ".local/bin/advisor-gate-stats")
    assert "virtual environment" in run(
        scene, ".local/bin/advisor-gate-install", "--link", "--dry-run"
    )
    run(scene, uv, "tool", "uninstall", "advisor-gate")
    run(scene, uv, "tool", "run", "--from", package, "advisor-gate-install", **env)
    shutil.rmtree(scene.home / ".cache/uv")
    assert (claude / REVIEWER).read_bytes() == (ROOT / REVIEWER).read_bytes()
    assert "The gate is on" in run(scene, PYTHON, claude / "hooks/install.py", "--check")
    assert_gates(scene, claude / "settings.json")
