"""The config's `repos`, and the config of the repository that a call acts on."""

import json

import pytest
from support import Scene, write

import gate

FREE = {"rules": dict.fromkeys(("push", "forge", "publish", "prod", "discard"), "off")}


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    """Beside ~/repo: ~/notes, with a worktree, a nested clone and symlinks both in and out."""
    scene = Scene(tmp_path_factory.mktemp("repos").resolve())
    scene.sh("git clone -q . ../notes && git clone -q . ../notes/vendor && ln -s notes ../link")
    scene.sh("git clone -q . ../notes-old && git worktree add -q ../notes/theirs")
    scene.sh("cd ../notes && git worktree add -q ../tree && ln -s ../repo/web out")
    scene.sh("cd ../notes && git remote set-url origin git@example.com:me/notes.git")
    return scene


@pytest.fixture
def verdict(folders, monkeypatch):
    monkeypatch.setenv("HOME", str(folders.home))

    def verdict(repos, folder, command):
        folders.configure(repos=repos)
        request = gate.Request("Bash", {"command": command}, str(folders.home / folder))
        return gate.judge_request(request).findings[0].verdict

    return verdict


@pytest.mark.parametrize(
    ("folder", "command", "is_free"),
    [
        ("notes", "git push", True),
        ("notes/web", "git push > /tmp/log", True),
        ("notes", "make release", True),
        ("tree", "git push", True),
        ("link", "git push", True),
        ("repo", "git -C ../notes push", True),
        ("repo", "cd ~/notes/web && npm publish", True),
        ("notes", "ssh web-1 sudo systemctl restart app", True),
        ("notes", "gh pr merge 1", True),
        ("notes", "gh pr merge 1 -R Me/Notes", True),
        ("notes", "gh api repos/{owner}/{repo}/issues -f title=x", True),
        ("repo", "git push", False),
        ("notes-old", "git push", False),
        ("notes/vendor", "git push", False),
        ("notes/theirs", "git push", False),
        ("notes/out", "git push", False),
        ("notes", "git push && git -C ../repo push", False),
        ("notes", "cd $DIR && git push", False),
        ("notes", "GIT_DIR=../repo/.git git push", False),
        ("notes", "git clone ../repo new && cd new && git push", False),
        ("notes", "ssh web-1 git push", False),
        ("notes", "npm publish ../repo", False),
        ("notes", "gh pr merge 1 -R other/app", False),
        ("notes", "GH_REPO=other/app gh pr merge 1", False),
        ("notes", "gh pr merge https://github.com/other/app/pull/1", False),
        ("notes", "gh repo delete other/app --yes", False),
        ("notes", "gh api repos/other/app/issues -f title=x", False),
    ],
)
def test_it_goes_by_the_repository_that_a_call_acts_on(verdict, folder, command, is_free):
    assert verdict({"~/notes": FREE}, folder, command) == ("pass" if is_free else "review")


@pytest.mark.parametrize(
    ("glob", "free"),
    [
        ("~/notes/", "notes tree"),
        ("~/link", "notes tree"),
        ("~/tree", "tree"),
        ("~/n*", "notes tree notes-old"),
        ("~/notes/*", "notes/vendor"),
        ("~/**", "notes tree notes-old notes/vendor"),
        ("~", ""),
    ],
)
def test_paths_and_globs(verdict, glob, free):
    folders = "notes tree notes-old notes/vendor".split()
    found = [folder for folder in folders if verdict({glob: FREE}, folder, "git push") == "pass"]
    assert found == free.split()


def test_the_most_exact_path_wins(verdict):
    repos = {"~/notes": {"rules": {"push": "ask"}}, "~/*": FREE}
    assert [verdict(repos, folder, "git push") for folder in ("notes", "repo")] == ["ask", "pass"]


def test_what_tightens_holds_where_the_repository_is_in_doubt(verdict):
    repos = {"~/notes": {"rules": {"push": "block"}, "commands": {"seed wipe": "ask"}}}
    assert verdict(repos, "notes", "cd $DIR && git push") == "block"
    assert verdict(repos, "repo", "cd ../notes && retry 3 seed wipe") == "ask"


def test_lists_add_and_an_empty_one_clears(scene):
    own = {"checks": ["make lint"], "private": [], "prod_hosts": ["b"]}
    scene.configure(checks=["make"], private=["initech"], prod_hosts=["a"], repos={"~/repo": own})
    config = gate.read_config([], [str(scene.repo)])
    assert (config.checks, config.private) == (["make", "make lint"], [])
    commands = ("ssh a ./rotate", "ssh b ./rotate", "cd ~ && ssh b ./rotate")
    assert list(map(scene.verdict, commands)) == ["review", "review", "pass"]


def test_notes_warnings_and_words_reach_the_denial(scene):
    own = {"notes": {"push": "Tell Sam."}, "private": ["initech"], "warnings": {"private": "block"}}
    scene.configure(repos={"~/repo": own})
    scene.cwd = scene.home
    assert "Tell Sam." in scene.call("git -C repo push").reason
    scene.commit({"a.md": "For Initech"})
    assert scene.verdict("git -C repo push") == "block"


def test_a_projects_config_holds_from_another_folder_and_only_tightens(scene):
    project = {"rules": {"push": "block", "forge": "off"}, "repos": {"~/repo": FREE}}
    write(scene.repo, {".claude/advisor-gate.json": json.dumps(project)})
    scene.configure(repos={"~/repo": {"rules": {"push": "scan"}}})
    scene.cwd = scene.home
    commands = ("git -C repo push", "cd repo/web && gh pr merge")
    assert list(map(scene.verdict, commands)) == ["block", "review"]
    assert '"repos" works only' in scene.call("git -C repo push").notice


def test_the_users_config_may_live_in_the_repository(scene):
    write(scene.repo, {".claude/advisor-gate.json": json.dumps({"repos": {"~/repo": FREE}})})
    (scene.home / ".claude").symlink_to(scene.repo / ".claude")
    assert scene.call("git push").raw == ""


def test_status_mentions_a_key_that_matches_no_folder(folders, monkeypatch):
    monkeypatch.setenv("HOME", str(folders.home))
    found = ["~", "~/notes", "~/link/", "~/note*", "~/notes/**", "~/**/vendor"]
    missing = ["~/note", "~/work/*", "~/work/**", "~/notes/.git/HEAD", "~/nul\0/*"]
    folders.configure(repos=dict.fromkeys(found + missing, FREE))
    lines = [line for line in gate.status_lines() if "matches no folder" in line]
    assert len(lines) == len(missing)
    assert all(any(gate.quote(path) in line for line in lines) for path in missing)
    assert folders.call("ls").notice == ""


@pytest.mark.parametrize(
    ("rules", "command", "answer"),
    [
        ({"comment": "scan"}, "gh issue create -t a -b b", "pass"),
        ({"comment": "scan"}, "gh issue close 3", "pass"),
        ({"push": "scan"}, "git push -f origin HEAD:topic", "pass"),
        ({"push": "scan", "force-push": "review"}, "git push -f origin HEAD:topic", "Advisor gate"),
        ({"push": "scan"}, "sed -i s/a/b/ app.py && git commit -am x && git push", "split"),
    ],
)
def test_what_the_manuals_recipes_let_through(scene, rules, command, answer):
    scene.configure(repos={str(scene.repo): {"rules": rules}})
    reply = scene.call(command)
    assert answer in (reply.reason or reply.decision)
