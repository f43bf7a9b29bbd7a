"""A limit or a failure of git loses only its own part, and that part is a warning."""

import pytest
from support import token, write

import gate

KEY = token()
PUSH = "git add -A && git commit -m x && git push"
STAGES = pytest.mark.parametrize("stage", ["pending", "staged", "committed"])


@pytest.fixture(autouse=True)
def small_limits(monkeypatch):
    monkeypatch.setattr(gate, "GIT_SECONDS", 20)
    monkeypatch.setattr(gate, "MAX_PATCH", 100_000)
    monkeypatch.setattr(gate, "MAX_READ_BYTES", 200_000)
    monkeypatch.setattr(gate, "MAX_READ_FILES", 100)


def attempt(scene, stage, files):
    """Return the subjects of the warnings, after checking that accepting them is enough."""
    write(scene.repo, files)
    scene.sh({"staged": "git add -A", "committed": "git add -A; git commit -qm x"}.get(stage, ""))
    command = "git push" if stage == "committed" else PUSH
    reply = scene.call(command)
    assert not scene.retry(command).passed or not reply.warnings
    assert not reply.warnings or scene.retry(command, reply.review()).passed
    return {(subject, "UNREAD" in line) for subject, line in zip(reply.subjects, reply.warnings)}


def break_git(scene, monkeypatch, word, action="exit 1"):
    script = f'#!/bin/sh\ncase " $* " in *" {word} "*) {action};; esac\nexec /usr/bin/git "$@"\n'
    write(scene.home, {"bin/git": script})
    monkeypatch.setenv("PATH", f"{scene.home}/bin:/usr/bin:/bin")


@STAGES
def test_a_crowded_folder_hides_no_other_file(scene, stage):
    files = {f"web/node_modules/p{n}/index.js": f"{n}\n" * 200 for n in range(400)}
    assert attempt(scene, stage, files | {".env": "A=1", "web/src/pay.js": KEY}) == {
        (".env", False),
        ("web/src/pay.js", False),
        ("web/node_modules/", False),
        ("web/node_modules/", True),
    }


@STAGES
def test_a_file_past_the_limit_is_named_and_hides_no_other(scene, stage):
    files = {"app.py": "a\n" * 200_000, "id_rsa": "b\n" * 200_000, "web/index.js": KEY}
    assert attempt(scene, stage, files) == {
        ("app.py", True),
        ("id_rsa", True),
        ("id_rsa", False),
        ("web/index.js", False),
    }


@STAGES
def test_a_line_added_to_a_large_file_is_read(scene, stage):
    text = "".join(f"row {n}\n" for n in range(300_000))
    scene.commit({"data.txt": text})
    scene.sh("git push -q")
    assert attempt(scene, stage, {"data.txt": text + KEY}) == {("data.txt", False)}


@STAGES
def test_a_file_that_git_takes_for_binary_is_read(scene, stage):
    files = {".gitattributes": "*.js -diff", "web/index.js": KEY, "a.bin": "\0" + KEY}
    assert attempt(scene, stage, files) == {("web/index.js", False), ("a.bin", False)}


def test_a_small_commit_is_not_crowded_out_by_a_large_one(scene):
    scene.commit({"pay.py": KEY}, f"Use {token(seed=2)}")
    assert attempt(scene, "committed", {"a.txt": "a\n" * 200_000}) == {
        ("pay.py", False),
        ("commit-message", False),
        ("a.txt", True),
    }


def test_many_unread_files_are_one_warning(scene):
    files = {f"{n}.txt": "a\n" * 110_000 for n in range(8)}
    assert attempt(scene, "committed", files) == {("many files", True)}


def test_commits_past_the_limit(scene, monkeypatch):
    monkeypatch.setattr(gate, "MAX_COMMITS", 2)
    scene.commit({"a.py": "1"})
    assert attempt(scene, "committed", {"b.py": "1"}) == {("older commits", True)}


def test_a_blob_that_a_partial_clone_lacks_costs_one_file(scene):
    scene.commit({"gone.py": "1", "pay.py": KEY})
    scene.sh(
        "git rm -q gone.py && git commit -qm gone && git push -q"
        " && git -C ../remote.git config uploadpack.allowFilter true"
        " && git clone -qb main --filter=blob:none file://$PWD/../remote.git ../thin"
    )
    subjects = scene.call("git -C ../thin push ../new.git main").subjects
    assert sorted(subjects) == ["README.md", "gone.py", "pay.py"]  # the first has an old version


@pytest.mark.parametrize(
    ("word", "stage", "unread"),
    [
        ("--patch", "committed", set()),
        ("--patch", "staged", set()),
        ("-uall --", "pending", set()),
        ("status", "pending", {"pending files"}),
        ("log", "committed", {"commits"}),
        ("--raw", "committed", {"older commits"}),
        ("--dry-run", "committed", {"commits"}),
        ("for-each-ref", "committed", {"commits"}),
        ("config", "committed", {"commits"}),
    ],
)
def test_where_one_question_fails(scene, monkeypatch, word, stage, unread):
    write(scene.repo, {"pay.py": KEY})
    break_git(scene, monkeypatch, word)
    found = attempt(scene, stage, {})
    assert {subject for subject, is_unread in found if is_unread} == unread
    assert (("pay.py", False) in found) == (word not in ("status", "log", "--raw"))


def test_a_slow_diff_leaves_time_to_read_the_files(scene, monkeypatch):
    scene.commit({"pay.py": KEY})
    break_git(scene, monkeypatch, "--patch", "exec sleep 60")
    monkeypatch.setattr(gate, "GIT_SECONDS", 2)
    assert scene.call("git push").subjects == ["pay.py"]


@pytest.mark.parametrize(
    ("setup", "command", "subjects"),
    [
        ("", 'git push origin "$BRANCH"', ["commits"]),
        ("", 'git push "$REMOTE" main', ["commits"]),
        ("", "cd $DIR && git push", ["commits"]),
        ("", "ssh web-1 git push", ["commits"]),
        ("", 'git push origin --delete "$BRANCH"', []),
        ("git switch -qc new", "git push", []),
        ("", "git push --tags", []),
        ("", "gt submit", []),
        ("git switch -qc other merged", "gt submit --stack", ["commits"]),
    ],
)
def test_an_unknown_destination(scene, setup, command, subjects):
    scene.sh(setup)
    assert scene.call(command).subjects == subjects


def test_calls_past_the_limit_on_steps(scene, monkeypatch):
    monkeypatch.setattr(gate, "MAX_STEPS", 2)
    assert scene.call("git push; git push; git push").subjects == ["the rest of the line"]


def test_a_pending_file_in_lfs_draws_no_warning(scene):
    files = {".gitattributes": "*.bin filter=lfs\n", "model.bin": b"\0" * 10_600_000}
    assert attempt(scene, "pending", files) == set()


def test_a_pending_link_is_not_followed(scene):
    scene.sh(f"echo {KEY} > ../key; ln -s ../key key; ln -s nowhere broken; ln -s web site")
    assert attempt(scene, "pending", {}) == set()


def test_a_new_file_in_the_place_of_a_moved_one(scene):
    scene.sh("git mv app.py old.py")
    assert attempt(scene, "pending", {"app.py": KEY}) == {("app.py", False)}


def test_a_few_commits_are_read_without_their_history(scene):
    scene.sh("git push -q origin main:other")
    log = gate.Log(gate.Git(20), str(scene.repo), gate.Push(["HEAD"], []))
    head = scene.sh("git rev-parse HEAD").decode().strip()
    log.read_named([head])
    assert list(log.commits) == [head]
