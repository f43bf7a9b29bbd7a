"""Rules whose cases need more than a command: other tools, the cluster, the runner's advice."""

import re

import pytest
from support import ROOT, Scene, write

import gate


@pytest.mark.parametrize(
    ("tool", "fields", "verdict"),
    [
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
    assert all(
        words in reason
        for words in ("only the user", "equivalent", "git stash", "git reset --keep")
    )


def test_the_examples_in_the_docs(home, monkeypatch):
    rows = re.findall(
        r"(?m)^\| `(.+?)` \| (\w+) \| `(.+?)` \| `(.+?)` \|$",
        (ROOT / "docs/rules.md").read_text("utf-8"),
    )
    assert {rule: default.replace("off", "pass") for rule, default, _, _ in rows} == {
        name: rule.default for name, rule in gate.RULES.items()
    }
    for rule, _, stopped, let_by in rows:
        monkeypatch.chdir(Scene(home / rule, "runner" if rule == "runner" else "dirty").repo)
        found = [
            [row["rule"] for row in gate.explain(command)["findings"]]
            for command in (stopped, let_by)
        ]
        assert rule in found[0] and rule not in found[1]


def test_a_runner_is_a_script_and_its_shim_is_allowed(home):
    scene = Scene(home, "runner")
    write(
        scene.repo,
        {
            "git": '#!/bin/sh\nexec "$(dirname "$0")/runner" git "$@"\n',
            "bin/git": "#!/bin/sh\ngit $@",
        },
    )
    assert [scene.verdict(c) for c in ("./git status", "./git push", "bin/git status")] == [
        "pass",
        "review",
        "block",
    ]
    (scene.repo / "runner").write_bytes(b"\x7fELF\2\1\1\0\0")
    assert scene.verdict("git status") == "pass"


def test_the_current_context_decides_for_a_cluster(scene):
    write(
        scene.home,
        {
            ".kube/config": 'kind: Config\r\ncurrent-context: "kind-dev"\r\n',
            "prod": "current-context: prod",
        },
    )
    commands = (
        "kubectl delete ns a",
        "KUBECONFIG=~/prod helm un a",
        "kubectl -s https://a delete ns a",
        "ssh a helm un a",
    )
    assert list(map(scene.verdict, commands)) == ["pass", "review", "review", "review"]


def test_the_plugins_folder_is_guarded_wherever_it_is(scene, monkeypatch):
    monkeypatch.setenv("CLAUDE_PLUGIN_ROOT", str(scene.home / "clone"))
    assert scene.verdict("echo {} > ~/clone/hooks/hooks.json") == "ask"


@pytest.mark.parametrize(
    "form",
    [
        "psql -h db.test -f {}",
        "psql -h db.test < {}",
        "cat {} | mysql -h db.test",
        "psql -h db.test -c '\\i {}'",
    ],
)
def test_sql_in_a_file_is_read(scene, form):
    write(
        scene.repo,
        {
            "look.sql": "\ufeff-- delete later\r\nSELECT 1;\r\n",
            "fix.sql": "BEGIN;\nUPDATE a SET b = 1;",
        },
    )
    assert [scene.verdict(form.format(name)) for name in ("look.sql", "fix.sql", "gone.sql")] == [
        "pass",
        "review",
        "review",
    ]


@pytest.mark.parametrize(
    ("setup", "script", "verdict"),
    [
        ("touch notes", "git reset --hard", "review"),
        ("echo 2 >> app.py", "git fetch\ngit reset --hard origin/main", "block"),
        ("echo 2 >> app.py", "git stash list\ngit reset --hard", "block"),
        ("echo 2 >> app.py", "git stash\ngit reset --hard", "review"),
        ("echo 2 >> app.py", 'cd "$(mktemp -d)"\ngit reset --hard', "review"),
        ("echo 2 >> app.py", "ssh web-1 git reset --hard", "review"),
    ],
)
def test_a_hard_reset_in_a_script(scene, setup, script, verdict):
    scene.sh(setup)
    write(scene.repo, {"sync.sh": f"#!/bin/sh\n{script}\n"})
    assert scene.verdict("./sync.sh") == verdict


def test_a_test_database_on_a_named_host_is_guarded(scene):
    scene.configure(prod_hosts=["prod-1"])
    assert scene.verdict("psql -h prod-1 -d app_test -c 'drop table users'") == "review"


@pytest.mark.parametrize(
    ("command", "rule"),
    [
        ("gh pr comment 1 -b x", "comment"),
        ("gh pr review 1 --comment -b x", "comment"),
        ("gh issue create -t x -b y", "comment"),
        ("gh issue close 1", "comment"),
        ("glab mr note 1 -m x", "comment"),
        ("gh api repos/a/b/pulls/1/comments/2/replies -f body=x", "comment"),
        ("gh api -X PATCH repos/a/b/issues/comments/2 -f body=x", "comment"),
        ("gh api repos/a/b/pulls/1/reviews -f event=COMMENT", "comment"),
        ("gh api graphql -f query='mutation { addComment(input: $i) { id } }'", "comment"),
        ("gh api graphql -f query='mutation { addComment(i: 1) deleteIssue(i: 1) }'", "forge"),
        ("gh api repos/a/b/pulls/1/reviews -f event=APPROVE -f body=COMMENT", "forge"),
        ("gh api -X DELETE repos/a/b/issues/comments/2", "forge"),
        ("gh pr review 1 --approve", "forge"),
        ("gh pr comment 1 --delete-last", "forge"),
        ("gh pr close 1 -c x", "forge"),
        ("gh issue delete 1", "forge"),
    ],
)
def test_which_posts_are_comments(command, rule):
    judge = gate.judge_call("Bash", {"command": command}, "/nowhere", gate.default_settings())
    assert [finding.rule for finding in judge.findings] == [rule]


@pytest.mark.parametrize(
    "command",
    [
        "php artisan migrate:fresh --env=testing",
        "APP_ENV=testing php artisan db:wipe",
        "docker compose exec app php artisan migrate:fresh --env testing",
    ],
)
def test_laravels_test_environment_needs_its_own_file(scene, command):
    assert scene.verdict(command) == "review"
    write(scene.repo, {".env.testing": "DB_DATABASE=shop_test\n"})
    assert scene.verdict(command) == "pass"


def test_a_migration_goes_by_the_env_file_on_a_named_host(scene):
    write(scene.repo, {".env": '\ufeffexport DATABASE_URL = "postgres://a:hunter2@prod-1/b"\r\n'})
    assert scene.verdict("npx prisma migrate deploy") == "pass"
    scene.configure(prod_hosts=["prod-1"])
    reply = scene.call("npx prisma migrate deploy")
    assert "[prod]" in reply.reason and "hunter2" not in reply.raw
    assert "$DATABASE_URL" in reply.reason and "prod-1" not in reply.raw
    assert scene.verdict("DATABASE_URL=sqlite:///a.db npx prisma migrate deploy") == "pass"


@pytest.mark.parametrize(
    "form", ["DATABASE_URL=postgres://db.test/a {}", "ssh web-1 {}"], ids=["url", "ssh"]
)
def test_a_migration_through_a_runner_is_found_once(scene, form):
    reason = scene.call(form.format("pnpm prisma migrate deploy")).reason
    assert reason.count("Found ") == 1 and "prisma" in reason


def test_explain_hides_a_files_values_in_the_message_too(scene, monkeypatch):
    write(scene.repo, {".env": "BRANCH=hunter2\n"})
    monkeypatch.chdir(scene.repo)
    report = gate.explain("source .env && git push origin HEAD:$BRANCH")
    assert "$BRANCH" in report["message"] and "hunter2" not in str(report)


def test_a_graphql_string_that_is_never_closed_is_read_once():
    """A new search from each of its quotes would take many minutes here."""
    assert gate.mutations_in('mutation { deleteIssue(id: "' + '\\"' * 200_000) == {"deleteIssue"}


def test_sql_that_is_too_long_to_read_counts_as_a_write(scene):
    write(scene.repo, {"long.sql": "SELECT 1;\n" * 110_000})
    commands = ("psql -h db.test -f long.sql", "psql -f long.sql")
    assert list(map(scene.verdict, commands)) == ["review", "pass"]


@pytest.mark.parametrize("filler", ["-- a\n", "/* a */\n", "/* ", "\n", ";\n"])
def test_a_write_is_found_after_a_long_run_of_comments(filler):
    """Work that grew with the square of the run would take many minutes here."""
    assert gate.statement_effect(filler * 100_000 + "; delete from a") == gate.WRITES
    assert gate.statement_effect(filler * 100_000 + "select a_delete, replace(a)") == gate.NO_WRITE


@pytest.mark.parametrize(
    "command", ["source .env && mysql -h db.test -p$PW -e 'drop table a'", "./db.sh"]
)
def test_explain_prints_no_value_from_a_file(scene, monkeypatch, command):
    script = "#!/bin/sh\nmysql -h db.test -phunter2 --password hunter2 -e 'drop table a'\n"
    write(scene.repo, {".env": "PW=hunter2\n", "db.sh": script})
    monkeypatch.chdir(scene.repo)
    report = gate.explain(command)
    assert report["rule"] == "database" and "hunter2" not in str(report)
