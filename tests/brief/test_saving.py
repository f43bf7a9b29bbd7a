"""What is copied aside before a discard, and what happens when that cannot be done."""

import json
import os
import resource
import signal
import time

import pytest
from support import Scene, write

import gate


def folders(scene):
    return sorted((scene.state / "saved").glob("*"), key=lambda path: path.stat().st_mtime_ns)


def copies(scene, index=-1):
    """The text of each file in a call's folder, by its path from the home folder."""
    if not folders(scene):
        return {}
    top = folders(scene)[index] / f"files{scene.home}"
    files = [path for path in top.rglob("*") if path.is_file()]
    return {str(path.relative_to(top)): path.read_text(errors="replace") for path in files}


def notes(scene):
    return (folders(scene)[-1] / "notes.txt").read_text()


def sparse(path, size=10**9):
    with path.open("wb") as file:
        file.truncate(size)


@pytest.fixture
def dirty(home):
    return Scene(home, "dirty")


def test_a_released_discard_is_saved_privately_and_not_before(dirty):
    denial = dirty.call("git restore .")
    assert "A copy will be kept" in denial.reason and not folders(dirty)
    before = dirty.sh("find . -printf '%p %T@\\n'")
    assert dirty.retry("git restore .", tool_use_id="../toolu_1").passed
    assert copies(dirty) == {"repo/app.py": "print(1)\n3\n"}
    (folder,) = folders(dirty)
    assert folder.name[15:] == "-toolu_1"
    assert not any(path.stat().st_mode & 0o077 for path in [folder, *folder.rglob("*")])
    assert dirty.sh("find . -printf '%p %T@\\n'") == before


@pytest.mark.parametrize(
    "command",
    [
        "git checkout -- README.md",
        "git checkout -p",
        "git restore --theirs app.py",
        "git checkout '[a]pp.py'",
        'git checkout "$NAME"',
        "git merge --abort",
        "git rebase --skip",
        "git cherry-pick --ab",
        "git revert --abort",
        "git am --skip",
        "git stash && git checkout .",
    ],
)
def test_every_tracked_edit_is_saved_without_a_pause(dirty, command):
    assert dirty.call(command).raw == ""
    assert list(copies(dirty)) == ["repo/app.py"]


@pytest.mark.parametrize(
    "command",
    [
        "git checkout merged",
        "git merge spike",
        "git rebase --continue",
        "git restore --staged .",
        "rm -rf node_modules web/node_modules/a .venv missing ''",
        "rm -rf dist dist/a scripts",
        "rm notes.txt",
        'rm -rf "$(mktemp -d)"',
        "find . -name __pycache__ -exec rm -rf {} +",
        "ssh box git rebase --abort",
        'cd "$THERE" && git merge --abort',
    ],
)
def test_nothing_to_save(dirty, command):
    dirty.configure(prod_hosts=["prod-1"])
    names = ["node_modules/a/b.js", "web/node_modules/a/b.js", ".venv/a", "dist/a/b.js"]
    write(dirty.repo, dict.fromkeys(names, "1") | {".git/info/exclude": "dist"})
    assert dirty.call(command).raw == ""
    assert not folders(dirty)


def test_a_clean_tree_and_a_cache_need_no_finding(scene, monkeypatch):
    assert scene.call("git checkout . && git rebase --abort && rm -r web").raw == ""
    write(scene.repo, {"node_modules/a": "1"})
    monkeypatch.setattr(gate.Git, "begin", None)
    assert scene.call("rm -rf node_modules; git checkout main").raw == ""
    assert not scene.state.exists()


def test_rm_takes_what_is_uncommitted_under_its_paths(dirty):
    kept = [
        "web/index.js",
        "web/new/a.js",
        "web/.env",
        "web/build/make.sh",
        "web/[id]/a",
        "data/a/1",
    ]
    left = [
        "web/new/node_modules/x",
        "web/dist/x",
        "web/new/a.pyc",
        "web/new/py/pyvenv.cfg",
        "data/b",
    ]
    write(dirty.repo, dict.fromkeys(kept + left, "2") | {".git/info/exclude": ".env\ndist\ndata"})
    assert dirty.call("rm -r web data/a").passed
    assert set(copies(dirty)) == {"repo/" + name for name in kept}
    assert dirty.call("cd web && rm -r '[id]' ne?").passed
    assert set(copies(dirty)) == {"repo/web/[id]/a", "repo/web/new/a.js"}


def test_clean_takes_only_what_it_removes(dirty):
    names = ['odd "é"\n.txt', ".env", "keep.txt", "dist/a", "node_modules/a"]
    write(dirty.repo, dict.fromkeys(names, "1") | {".git/info/exclude": ".env\ndist"})
    assert dirty.verdict("git clean -fd -e keep.txt") == "review"
    assert set(copies(dirty)) == {"repo/app.py", "repo/notes.txt", "repo/" + names[0]}
    assert dirty.verdict("git clean -fdX") == "review"
    assert set(copies(dirty)) == {"repo/app.py", "repo/.env"}


def test_submodules_and_files_that_git_does_not_watch(scene):
    scene.sh("""git -c protocol.file.allow=always submodule add -q -b main ~/remote.git web/lib
        git commit -qm lib; git update-index --assume-unchanged web/index.js
        echo 2 >> web/lib/app.py; echo 2 >> web/index.js; echo 2 > web/lib/new""")
    assert scene.call("git checkout --recurse-submodules -- .").passed
    assert set(copies(scene)) == {"repo/web/index.js", "repo/web/lib/app.py"}
    assert scene.verdict("git submodule deinit -f web/lib") == "review"
    assert set(copies(scene)) == {"repo/web/index.js", "repo/web/lib/app.py", "repo/web/lib/new"}


@pytest.mark.parametrize(
    "command", ["git worktree remove one", "rm -rf ../trees", 'git worktree remove "$TREE"']
)
def test_a_worktrees_ignored_files(scene, command):
    scene.sh("git worktree add -q ../trees/one merged; echo .env > .git/info/exclude")
    write(scene.home, {"trees/one/.env": "A=1"})
    assert scene.call(command).passed
    assert copies(scene) == {"trees/one/.env": "A=1"}


def test_another_clone_pauses_only_for_work_of_its_own(scene):
    scene.sh("git clone -q -b main ../remote.git ../clones/deep/other")
    assert scene.call("rm -rf ../clones").passed and not folders(scene)
    scene.sh("cd ../clones/deep/other && echo 2 > app.py")
    assert scene.verdict("rm -rf ../clones/*/other") == "review"
    scene.sh("cd ../clones/deep/other && git commit -qam 'Only here'")
    assert "Only here" in scene.call("rm -rf ../clones").reason
    assert scene.retry("rm -rf ../clones").passed
    scene.sh(f"rm -rf ../clones; cp -R {folders(scene)[-1]}/files$HOME/clones ..")
    assert scene.sh("cd ../clones/deep/other && git init -q && git show HEAD:app.py") == b"2\n"


def test_hashes_are_noted(dirty):
    dirty.sh("git add app.py && echo 4 > app.py")
    hashes = dirty.sh("git rev-parse spike stash :app.py").decode().split()
    assert dirty.verdict("git branch -D spike; git stash drop; git restore -SW .") == "review"
    assert all(name in notes(dirty) for name in hashes)
    assert f"Commit: {hashes[0][:8]} spike\n" in notes(dirty)


def test_a_popped_stash_is_noted(scene):
    scene.sh("echo 2 > web/index.js && git stash -q")
    assert scene.call("git stash pop && rm -r web").passed
    assert scene.sh("git rev-parse stash").decode().strip() in notes(scene)


def test_no_symlink_is_followed(scene):
    write(scene.home, {"private/index.js": "private"})
    scene.sh("git rm -rq --cached web; rm -r web; ln -s ../private web; mkfifo scripts/pipe")
    scene.sh("ln -s ../../private/index.js scripts/link; mkdir new; ln -s ../../private new/link")
    assert scene.verdict("git checkout -f; rm -r scripts new web") == "review"
    assert not copies(scene)
    assert f"Symlink: {scene.repo}/new/link -> ../../private\n" in notes(scene)


def test_a_hard_reset_in_a_script(dirty):
    write(dirty.repo, {"sync.sh": "git commit -qm x README.md; git reset --hard FETCH_HEAD"})
    assert dirty.verdict("sh sync.sh") == "review"
    assert "repo/app.py" in copies(dirty)


def test_the_config(dirty):
    dirty.configure(rules={"discard": "off"})
    assert dirty.call("git restore . && rm -r notes.txt").passed and not folders(dirty)
    dirty.configure(rules={"discard": "scan"}, prod_hosts=["prod-1"])
    assert dirty.call("git restore .").passed and list(copies(dirty)) == ["repo/app.py"]
    assert dirty.call("git restore -s $REV .").passed and "repo/notes.txt" in copies(dirty)
    for command in ("ssh box git restore .", 'git -C "$X" restore .'):
        assert dirty.call(command).subjects == ["git restore"]


def test_the_same_content_is_stored_once_and_outlives_its_first_copy(dirty):
    dirty.sh("echo 2 >> scripts/lint.sh")
    for _ in range(2):
        assert dirty.call("git rebase --abort", tool_use_id="same").passed
        dirty.sh("echo 3 >> scripts/lint.sh")
    first, second = (folder / f"files{dirty.repo}" for folder in folders(dirty))
    assert (first / "app.py").samefile(second / "app.py")
    assert not (first / "app.py").samefile(dirty.repo / "app.py")
    assert (first / "scripts/lint.sh").read_text().endswith("2\n")
    assert os.access(second / "scripts/lint.sh", os.X_OK)
    old = time.time() - 14.1 * 86_400
    os.utime(folders(dirty)[0], (old, old))
    gate.remove_old_copies()
    assert not first.exists() and (second / "app.py").read_text() == "print(1)\n3\n"


def test_the_oldest_copies_go_past_the_total_size(scene, monkeypatch):
    monkeypatch.setattr(gate, "MAX_KEPT_BYTES", 25_000)
    for name in "abccc":
        write(scene.repo, {"app.py": name * 10_000})
        assert scene.call("git merge --abort", tool_use_id="same").passed
        time.sleep(0.01)  # so that the folders' times differ
    texts = [copies(scene, index)["repo/app.py"][0] for index in range(len(folders(scene)))]
    assert sorted(texts) == list("bccc")


def test_a_huge_file_warns_only_where_it_is_at_stake(dirty):
    sparse(dirty.repo / "web/index.js")
    assert dirty.call("git checkout -- README.md").passed
    assert f"Not saved: {dirty.repo}/web/index.js" in notes(dirty)
    for command in ("git rebase --abort", "rm -r web app.py"):
        denial = dirty.call(command)
        assert denial.subjects == [f"{dirty.repo}/web/index.js"]
        assert not dirty.retry(command).passed
        assert dirty.retry(command, denial.review()).passed
        assert list(copies(dirty)) == ["repo/app.py"]


def test_too_many_files(scene, monkeypatch):
    monkeypatch.setattr(gate, "MAX_SAVED_FILES", 20)
    write(scene.repo, {f"web/data/{n}": "1" for n in range(30)} | {"web/new.js": "2"})
    denial = scene.call("rm -r web")
    assert denial.subjects == [f"{scene.repo}/web"] and "more than 20 files" in denial.reason
    assert scene.retry("rm -r web", denial.review()).passed
    assert len(copies(scene)) == 20 and "repo/web/new.js" in copies(scene)


def test_a_full_disk_pauses_and_damages_nothing(dirty):
    write(dirty.repo, {"README.md": "a" * 100_000})
    assert dirty.call("git merge --abort", tool_use_id="same").passed
    write(dirty.repo, {"README.md": "b" * 100_000, "web/index.js": "2"})
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    handler = signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, limits[1]))
    try:
        denial = dirty.call("git merge --abort", tool_use_id="same")
        retry = dirty.retry("git merge --abort", denial.review())
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        signal.signal(signal.SIGXFSZ, handler)
    assert denial.subjects == [str(dirty.repo)] and retry.passed
    assert copies(dirty, 0)["repo/README.md"] == "a" * 100_000
    assert set(copies(dirty)) == {"repo/app.py", "repo/web/index.js"}
    assert not list(dirty.state.rglob("partial"))


@pytest.mark.parametrize("fault", ["folder", "time", "git"])
def test_other_failures_pause(dirty, monkeypatch, fault):
    if fault == "folder":
        write(dirty.state, {"saved": ""})
    elif fault == "time":
        monkeypatch.setattr(gate, "SAVE_SECONDS", -1)
    else:
        write(dirty.repo, {".git/index": "damaged"})
    assert "cannot be saved first" in dirty.call("rm -r notes.txt").reason
    assert dirty.verdict("git merge --abort") == "review"


def test_calls_at_once_keep_their_own_copies(dirty):
    payload = json.dumps(dirty.payload("git rebase --abort", tool_use_id="")).encode()
    processes = [dirty.start() for _ in range(3)]
    for process in processes:
        process.stdin.write(payload)
        process.stdin.flush()
    assert [process.communicate(timeout=60) for process in processes] == [(b"", b"")] * 3
    assert [copies(dirty, index) for index in range(3)] == [{"repo/app.py": "print(1)\n3\n"}] * 3


def test_copies_stay_out_of_a_dotfiles_repository(dirty):
    dirty.sh("git init -q ..")
    assert dirty.call("git merge --abort").passed and copies(dirty)
    assert dirty.sh("git -C .. status --porcelain -uall .claude") == b""


def test_a_glob_with_very_many_matches(scene, monkeypatch):
    monkeypatch.setattr(gate, "MAX_SEARCHED", 2)
    names = {f"repo/{folder}{n}.txt": "1" for n in range(5) for folder in ("", "data/")}
    write(scene.home, names | {"repo/.git/info/exclude": "data"})
    assert scene.call("rm -rf data/*").passed and len(copies(scene)) == 5
    assert scene.call("rm -rf *.txt").passed and copies(scene).keys() >= {*names} - {
        *copies(scene, 0)
    }
    monkeypatch.setattr(gate, "MAX_SEARCHED", 0)
    assert '".git"' in scene.call("rm -rf ~/r*").reason


def test_many_discards_on_one_line_share_a_folder(dirty):
    line = "; ".join(["git checkout -- README.md", "rm -rf notes.txt", "git merge --abort"] * 30)
    assert dirty.call(line).raw == ""
    assert len(folders(dirty)) == 1 and set(copies(dirty)) == {"repo/app.py", "repo/notes.txt"}


def test_what_an_earlier_stash_would_wipe(scene):
    scene.sh("echo 2 > app.py && git update-index --assume-unchanged app.py && touch new")
    assert scene.call("git stash -u && rm -r web").passed
    assert copies(scene)["repo/app.py"] == "2\n"


def test_a_symlink_in_place_of_a_folder_is_not_entered(scene):
    write(scene.home, {"private/index.js": "private"})
    scene.sh("git update-index --assume-unchanged web/index.js; rm -r web; ln -s ../private web")
    assert scene.verdict("git add -A && git checkout .") == "review"
    assert not copies(scene)


def test_leaving_a_worktree_keeps_its_ignored_files(scene):
    scene.sh("git worktree add -qb work ../tree; echo .env > .git/info/exclude")
    write(scene.home, {"tree/.env": "A=1"})
    scene.cwd = scene.home / "tree"
    assert scene.call(tool="ExitWorktree", fields={"action": "remove"}).passed
    assert copies(scene) == {"tree/.env": "A=1"}


def test_names_outside_ascii_in_a_locale_without_them(scene):
    write(scene.repo, {"web/é/表示.txt": "1"})
    env = {"LC_ALL": "C", "PYTHONUTF8": "0"}
    for _ in range(2):
        assert scene.run(scene.payload("rm -r web"), **env).raw == b""
        assert copies(scene) == {"repo/web/é/表示.txt": "1"}


@pytest.mark.parametrize(
    ("command", "saved"),
    [
        ("rm --rec web", ["web/.env", "web/new.js"]),
        ("git mv web old && rm -r old", ["web/.env", "web/new.js"]),
        ("find web -name '.e*' -delete", ["web/.env", "web/new.js"]),
        ("git checkout merged && git clean -fd", ["web/.env", "web/new.js"]),
        ("rm .gitignore && git clean -fd", ["web/.env", "web/new.js"]),
        ("git checkout . && git clean -fd", ["web/new.js"]),
    ],
)
def test_an_ignored_file_is_saved_where_the_line_can_reach_it(scene, command, saved):
    scene.commit({".gitignore": ".env\ndist"})
    write(scene.repo, dict.fromkeys(["web/.env", "web/new.js", "web/dist/a"], "1"))
    assert scene.verdict(command) != "block"
    assert sorted(copies(scene)) == ["repo/" + name for name in saved]


def test_a_folder_that_has_replaced_a_file(scene):
    scene.sh("rm app.py && mkdir app.py && echo 2 > app.py/main.py")
    assert scene.verdict("git checkout -- .") == "review"
    assert copies(scene) == {"repo/app.py/main.py": "2\n"}


def test_build_output_inside_an_untracked_folder(scene):
    write(scene.repo, {"new/a.js": "1", "new/dist/b.js": "1", ".git/info/exclude": "dist"})
    assert scene.call("rm -r new").passed
    assert list(copies(scene)) == ["repo/new/a.js"]


def test_the_limits_hold_for_a_whole_call(scene, monkeypatch):
    monkeypatch.setattr(gate, "MAX_SAVED_BYTES", 15)
    write(scene.repo, {"a/1": "0123456789", "b/1": "0123456789"})
    denial = scene.call("rm -r a; rm -r b")
    assert denial.subjects == [f"{scene.repo}/b/1"]
    assert scene.retry("rm -r a; rm -r b", denial.review()).passed


def test_what_is_moved_out_first_is_not_at_stake(dirty):
    write(dirty.repo, {"new/a": "1"})
    assert dirty.call("mv new/* . && rm -r new").passed
    assert list(copies(dirty)) == ["repo/new/a"]
