"""Which commits bring new code, and the commands that print what goes out."""

import subprocess

import pytest
from support import environment, write

import gate

PUSH = "git add -A && git commit -m x && git push"
TOPIC = "git switch -qc t; echo 2 >> app.py; git commit -qam two; git push -qu origin t; "
MAIN_MOVES = "git switch -q main; echo 1 > b.py; git add .; git commit -qm b; git push -q; "
ON_MOVED_MAIN = TOPIC + MAIN_MOVES + "git switch -q t; "


def facts_of(scene, command, *kinds):
    fields = {"command": command}
    judge = gate.judge_call("Bash", fields, str(scene.repo), gate.read_config(), gate.Git(20))
    return [fact for fact in gate.Briefing(judge).facts() if fact.kind in kinds]


def new_work(scene, command):
    return facts_of(scene, command, gate.NEW_CODE, gate.NEW_PROSE)


@pytest.mark.parametrize(
    ("setup", "command", "kinds"),
    [
        ("echo 1 >> README.md; git commit -qam a", "git push", ["prose"]),
        ("git mv app.py a.md; git commit -qm a", "git push", ["code"]),
        ("git commit -q --allow-empty -m a", "git push", []),
        ("echo 1 >> README.md; git commit -qam a; touch a.py", PUSH, ["code", "prose"]),
        ("touch a.py", "git add . && git commit -m x && gh pr create -f", ["code"]),
        ("touch a.py", "git add . && git commit -m x && git push origin :old", []),
        (TOPIC, "gh pr create -f", []),
        (TOPIC, "git push origin t:main", []),
        (TOPIC + "git commit -q --amend -m reworded", "git push -f", []),
        (TOPIC + "echo 3 >> app.py; git commit -qa --amend -m two", "git push -f", ["code"]),
        (
            TOPIC + "printf '2\nprint(1)\n' >app.py; git commit -qam a --amend",
            "git push -f",
            ["code"],
        ),
        (ON_MOVED_MAIN + "git rebase -q main", "git push -f", []),
        (ON_MOVED_MAIN + "git rebase -q main", "git push origin t:other", []),
        (ON_MOVED_MAIN + "git merge -q main", "git push", []),
        (
            ON_MOVED_MAIN + "git merge -n main --no-commit; echo 3 >>b.py; git commit -qam m",
            "git push",
            ["code"],
        ),
        (
            TOPIC + "git revert --no-edit @; git push -q; git revert --no-edit @",
            "git push",
            ["code"],
        ),
        ("", "cd $DIR && git push", ["code"]),
    ],
)
def test_what_is_new_to_the_remote(scene, setup, command, kinds):
    scene.sh("git push -q; " + setup)
    assert [fact.kind.sentence for fact in new_work(scene, command)] == [f"new {k}" for k in kinds]


def test_a_clean_merge_within_one_file_is_not_new(scene):
    scene.commit({"a.py": "".join(f"{n}\n" for n in range(6))})
    scene.sh("git push -q; git switch -qc t; sed -i s/1/x/ a.py; git commit -qam x")
    scene.sh("git push -qu origin t; git switch -q main; sed -i s/3/y/ a.py; git commit -qam y")
    scene.sh("git push -q; git merge -q t")
    assert new_work(scene, "git push") == []


@pytest.mark.parametrize(
    "edit",
    [
        "echo 2 >> app.py; printf 'no newline' > web/index.js",
        "printf '\\357\\273\\277a\\r\\n' > 'new é.py'; touch empty.py; rm app.py",
        "git config core.autocrlf input; printf 'a\\r\\n' > new.py; printf 'b\\r\\n' >> app.py",
        "printf 'a\\0b' > app.py; printf '\\0' > a.png",
        "mv Makefile web; git mv app.py web; echo 2 >> web/app.py",
        "echo 1 > a.sh; chmod +x a.sh app.py",
        "echo 2 >> app.py; echo 1 > a.py; git add .; echo 3 >> app.py; echo 2 >> a.py",
    ],
)
def test_pending_changes_have_the_digest_of_their_commit(scene, edit):
    scene.sh("git push -q; " + edit)
    (pending,) = new_work(scene, PUSH)
    scene.sh("git add -A && git commit -qm x")
    (made,) = new_work(scene, "git push")
    assert (pending.key, pending.commit) == (made.key, "")
    assert scene.sh("git rev-parse HEAD").decode()[:8] == made.commit


@pytest.mark.parametrize(
    ("setup", "command", "shown"),
    [
        ("", "git push", "more"),
        ("", "git push origin HEAD:topic", "more"),
        ("", "gh pr create --fill", "more"),
        ("for n in $(seq 40); do git tag -am a v$n; done", "git push --tags", "more"),
        ("", PUSH, "more edit other new odd"),
        ("git push -q", "git commit -am x && git push", "edit other"),
        ("git push -q", "git add app.py new.py && git commit -m x && git push", "edit new"),
        ("git push -q", "git add -f ignored && git commit -m x && git push", "secret"),
        ("git push -q; git add app.py; echo later >> app.py", "git commit -m x; git push", "edit"),
        ("git push -q; git add app.py", "cd web; git commit -m x index.js; git push", "other"),
    ],
)
def test_the_commands_print_exactly_what_goes_out(scene, setup, command, shown):
    files = {"new.py": "new", "web/a `b`\n'.py": "odd", "ignored": "secret"}
    write(scene.repo, files | {".git/info/exclude": "ignored"})
    scene.sh("echo edit >> app.py; echo other >> web/index.js; touch Makefile; " + setup)
    index = (scene.repo / ".git/index").stat().st_mtime_ns
    lines = []
    for fact in facts_of(scene, command, gate.SHOW_COMMAND):
        assert scene.call(fact.about).passed
        env = environment(scene.home)
        lines += subprocess.check_output(fact.about, shell=True, cwd="/", env=env).splitlines()
    added = [line[1:].decode() for line in lines if line[:1] == b"+" and line[:3] != b"+++"]
    assert sorted(added) == sorted(shown.split())
    assert (scene.repo / ".git/index").stat().st_mtime_ns == index
