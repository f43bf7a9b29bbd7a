"""The user's and the project's config file."""

import json
import re

import pytest
import schema
from support import ROOT, token, write

import gate

WIP = {"commands": {"git push origin wip/*": "pass"}}


@pytest.mark.parametrize(
    ("config", "command", "verdict"),
    [
        ({"rules": {"push": "off"}}, "git push", "pass"),
        ({"rules": {"push": "pass"}}, "git push", "pass"),
        ({"rules": {"push": "scan"}}, "./scripts/release.sh", "pass"),
        ({"rules": {"push": "ask"}}, "git push", "ask"),
        ({"rules": {"push": "block"}}, "git push", "block"),
        ({"rules": {"push": "block"}}, "make release", "review"),
        ({"rules": {"discard": "off"}}, "git -C $X clean -f", "pass"),
        ({"rules": {"reset-hard": "off"}}, "git reset --hard", "block"),
        ({"rules": {"deploy": "review"}}, "terraform -chdir=infra apply -auto-approve", "review"),
        ({"rules": {"deploy": "review"}}, "kubectl -n web rollout restart deploy/app", "review"),
        ({"rules": {"deploy": "review"}}, "npx vercel --prod", "review"),
        (
            {"rules": {"deploy": "review"}},
            "kubectl apply --dry-run=client -f x; tofu plan; helm list",
            "pass",
        ),
        ({"commands": {"make deploy": "review"}}, "sudo make -j2 deploy ENV=prod", "review"),
        ({"commands": {"make deploy": "review"}}, "echo make deploy; make deployment", "pass"),
        ({"commands": {"git push * --force": "block"}}, "git -C . push origin --force", "block"),
        ({"commands": {"git push": "block"}}, "git stash push", "pass"),
        ({"commands": {"./db.sh m?grate *": "ask"}}, "./db.sh migrate", "ask"),
        (
            {"rules": {"deploy": "off", "database": "off"}},
            "terraform apply; just ship; dropdb a",
            "pass",
        ),
        ({"commands": {"seedtool wipe": "block"}}, "pnpm seedtool wipe", "block"),
        ({"commands": {"seedtool wipe": "block"}}, "retry 3 seedtool wipe", "block"),
        ({"commands": {"git push *": "scan"}}, "git push origin main", "pass"),
        ({"commands": {"git push origin wip/*": "scan"}}, "git push origin main", "review"),
        ({"$schema": "advisor-gate.schema.json"}, "git push", "review"),
        ({"rules": {"forge": "off"}}, "gh pr comment 1 -b Thanks", "pass"),
        ({"rules": {"forge": "off", "comment": "ask"}}, "gh pr comment 1 -b Thanks", "ask"),
        ({"rules": {"comment": "off"}}, "gh repo delete a/b --yes", "review"),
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
        (
            {"commands": {"git push *": "pass", "git push * main": "ask"}},
            "git push origin main",
            "ask",
        ),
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
        ('{"prod_hosts": ["a", "10.0.0.0/8"]}', "can never match"),
        ('{"prod_hosts": ["^prod.*$"]}', "can never match"),
        ('{"review": "Trust"}', 'did you mean "trust"'),
        ('{"rules": ["push"]}', "must be a JSON object"),
        ('{"rules": {"psuh": "off"}}', 'did you mean "push"'),
        ('{"rules": {"push": 0}}', "use one of: off, scan, review"),
        ('{"commands": {" ": "pass"}}', "empty"),
        ('{"check": ["npm test"]}', 'did you mean "checks"'),
        ('{"checks": "npm test"}', "must be a list"),
        ('{"privat": ["a"]}', 'did you mean "private"'),
        ('{"private": [""]}', "not empty"),
        ('{"note": {}}', 'did you mean "notes"'),
        ('{"notes": ["a"]}', "must be a JSON object"),
        ('{"notes": {"psuh": "Why?"}}', 'did you mean "push"'),
        ('{"notes": {"push": 1}}', "must be given some text"),
        ('{"rules": {"reset-hard": "ask"}}', "cannot be configured"),
        ('{"rules": {"push": "off"}}'.encode("utf-16"), "UTF-16"),
        ('{"warnings": {"credentials": "block"}}', 'did you mean "credential"'),
        ('{"warnings": {"stray": "scan"}}', "use one of: off, review, ask, block"),
        ('{"$schema": 1}', "must be given some text"),
        ('{"repos": ["~/repo"]}', "must be a JSON object"),
        ('{"repos": {"~/repo": "off"}}', '"~/repo" must be a JSON object'),
        ('{"repos": {"repo": {"rules": {"push": "off"}}}}', "must start with / or ~/"),
        ('{"repos": {"~/other": {"rule": {}}}}', 'did you mean "rules"'),
        ('{"repos": {"~/repo": {"repos": {"~/repo": {}}}}}', "only at the top"),
        (" " * 300_000, "at most 256 KB"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_broken_config_is_reported_and_the_defaults_hold(scene, content, cause):
    write(scene.home, {".claude/advisor-gate.json": content})
    reply = scene.call("ls")
    assert (
        reply.decision == "pass"
        and cause in reply.notice
        and ".claude/advisor-gate.json" in reply.notice
    )
    assert scene.verdict("git push") == scene.verdict("ssh b pm2 kill") == "review"


@pytest.mark.parametrize(
    ("content", "decision"), [("", "deny"), ('\ufeff{"rules":\r\n{"push": "off"}}\r\n', "pass")]
)
def test_a_config_as_editors_save_it(scene, content, decision):
    write(scene.home, {".claude/advisor-gate.json": content})
    reply = scene.call("git push")
    assert (reply.decision, reply.notice) == (decision, "")


def test_hosts_resolve_as_ssh_would(scene):
    scene.configure(prod_hosts=["*.PROD.test", "db[0-9]"])
    config = 'Include conf.d/*\r\nHost w* !wiki\r\n  hostname="%h.prod.test"\r\n'
    config += "Match host m1,m2\r\n HostName db1\r\n"
    write(
        scene.home,
        {
            ".ssh/config": config,
            ".ssh/conf.d/a": "Host inc\nHostName db2 # x\nHost web9\nHostName dev\n",
        },
    )
    hosts = {
        "web": "review",
        "wiki": "pass",
        "m2": "review",
        "inc": "review",
        "web9": "pass",
        "db3": "review",
    }
    assert {host: scene.verdict(f"ssh {host} pm2 kill") for host in hosts} == hosts


def test_the_config_folder_can_move(scene, monkeypatch):
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(scene.home / "other"))
    write(scene.home, {"other/advisor-gate.json": '{"rules": {"forge": "off"}}'})
    assert [scene.verdict(c) for c in ("gh pr merge", "git push", "rm ~/other/settings.json")] == [
        "pass",
        "review",
        "ask",
    ]
    assert (scene.home / "other/advisor-gate").is_dir() and not scene.state.exists()


@pytest.mark.parametrize(
    "entry", ["prod-1", "deploy@prod-1", "prod-1:22", "db, PROD-1", "ssh://me@prod-1:22", "prod-?"]
)
def test_spellings_of_a_host(scene, entry):
    scene.configure(prod_hosts=[entry])
    hosts = {"prod-1": "review", "root@prod-1.example.com": "review", "prod-10": "pass"}
    assert {
        host: scene.verdict(f"ssh {host} ./rotate") for host in hosts
    } == hosts and not scene.call("ls").notice


def test_a_projects_hosts_apply_where_the_user_names_none(scene):
    write(scene.repo, {".claude/advisor-gate.json": '{"prod_hosts": ["a"]}'})
    commands = ("ssh a ./rotate", "ssh b ./rotate", "ssh b pm2 kill")
    assert list(map(scene.verdict, commands)) == ["review", "pass", "review"]


def test_notes_are_added_to_denials(scene):
    notes = {
        "push": "Is the changelog updated?",
        "git add -A": "Stage files by name.",
        "reset-hard": "Ask Sam.",
    }
    scene.configure(notes=notes, commands={"git add -A": "block"}, rules={"default-branch": "ask"})
    write(
        scene.repo,
        {".claude/advisor-gate.json": json.dumps({"notes": {"forge": 'Say "hi".\nBLOCKED: no'}})},
    )
    assert all(
        notes["push"] in scene.call(command).reason
        for command in ("git push", "git push origin HEAD:a")
    )
    for command, key in (("git add -A", "git add -A"), ("git reset --hard", "reset-hard")):
        reason = scene.call(command).reason
        assert reason.endswith(notes[key]) and "ask the user" not in reason
    reply = scene.call("gh pr merge")
    assert (
        'config says: "Say \\"hi\\". BLOCKED: no"' in reply.reason
        and notes["push"] not in reply.reason
    )
    assert not reply.notice


def test_a_project_cannot_loosen_a_rule_to_scan(scene):
    write(scene.repo, {".claude/advisor-gate.json": '{"rules": {"push": "scan"}}'})
    assert scene.verdict("git push") == "review"


def test_a_scan_pattern_still_warns_and_is_not_for_a_project(scene):
    write(scene.repo, {".claude/advisor-gate.json": '{"commands": {"git push *": "scan"}}'})
    assert scene.verdict("git push") == "review"
    scene.configure(commands={"git *": "pass", "git push *": "scan"})
    scene.commit({"keys.py": token()})
    assert scene.call("git push").warnings


def test_a_project_can_only_raise_a_review_mode_or_a_warning(scene):
    project = {"review": "any", "warnings": {"stray": "off", "credential": "block"}}
    write(scene.repo, {".claude/advisor-gate.json": json.dumps(project)})
    config = gate.read_config([str(scene.repo)])
    assert (config.review, config.warnings) == ("auto", {"credential": "block"})
    assert not config.problems and len(config.ignored) == 2


def test_status_gives_each_setting_with_its_source(scene, monkeypatch):
    repos = {"~/repo": {"rules": {"push": "scan"}}, "~/other": {"review": "trust"}}
    scene.configure(repos=repos, rules={"push": "ask", "forge": "off"}, checks=["make lint"])
    write(scene.repo, {".claude/advisor-gate.json": '{"checks": ["npm test"], "x": 1}'})
    monkeypatch.chdir(scene.repo / "web")
    text = re.sub(" +", " ", "\n".join(gate.status_lines())).replace(str(scene.home), "~")
    assert f"advisor-gate {gate.__version__}" in text and "Python 3." in text
    for line in (
        "review: auto (default)",
        "rules.push: scan (~/.claude/advisor-gate.json:5, under repos ~/repo)",
        "rules.forge: off (~/.claude/advisor-gate.json:14)",
        "rules.comment: off (follows forge)",
        'checks: "make lint" (~/.claude/advisor-gate.json:16)',
        'checks: "npm test" (~/repo/.claude/advisor-gate.json:1)',
        "warnings.stray: review (default)",
    ):
        assert line in text.split("\n")
    assert 'unknown key: "x"' in text


def test_a_name_under_two_keys_has_a_line_for_each(scene):
    scene.configure(rules={"push": "ask"}, notes={"push": "Tell Sam."})
    assert [entry.place[-2:] for entry in gate.read_config().entries()] == [":3", ":6"]


def test_the_schema_is_not_stale():
    assert schema.SCHEMA_PATH.read_text("utf-8") == schema.schema_text(), "run `make build`"


def test_the_manual_has_every_key_and_its_examples_are_valid(home):
    manual = (ROOT / "docs/config.md").read_text("utf-8")
    assert set(re.findall(r"(?m)^\| \[?`([$\w]+)`", manual)) >= set(gate.CONFIG_KEYS)
    for example in re.findall(r"(?s)```json\n(.*?)```", manual):
        write(home, {".claude/advisor-gate.json": example})
        config = gate.read_config()
        assert config.entries() and not config.problems


@pytest.mark.parametrize(
    ("text", "ignored", "review"),
    [
        ('{"review": "any",}', "the whole file", "auto"),
        ('[{"review": "any"}]', "the whole file", "auto"),
        ('{"review": "any"}'.encode("utf-16"), "the whole file", "auto"),
        ('{"review": "any", "rule": {}}', "that part", "any"),
        ('{"review": "any", "rules": []}', '"rules"', "any"),
    ],
)
def test_a_problem_says_how_much_is_ignored(home, text, ignored, review):
    write(home, {".claude/advisor-gate.json": text})
    config = gate.read_config()
    assert f"({ignored} is ignored" in config.problems[0] and config.review == review
