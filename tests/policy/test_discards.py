"""Which discards pause. tests/brief/test_saving.py has what is saved."""

import random
import subprocess

import pytest
from support import Scene, environment, write


def lines(text):
    return [line.strip() for line in text.strip().split("\n")]


STATES = lines("""
    git merge -q clash; echo WORK-resolved > scripts/lint.sh
    git rebase -q clash; echo WORK-rebased > scripts/lint.sh
    git cherry-pick clash; echo WORK-picked >> scripts/lint.sh
    echo WORK-edit >> app.py
    echo WORK-staged >> README.md && git add README.md
    echo WORK-hidden >> tests/remote.sh && git update-index --assume-unchanged tests/remote.sh
    echo WORK-new > new.py && git add new.py
    echo WORK-untracked > notes.txt
    echo WORK-shadow > extra.txt
    echo WORK-ignored > .env
    echo WORK-web >> web/index.js
    mkdir web/lib && echo WORK-source > web/lib/a.js && echo WORK-local > web/.env
    echo key.txt > .gitignore && echo WORK-key > key.txt
    echo WORK-stash >> Makefile && git stash -q -- Makefile
    git worktree add -qd ../tree && echo WORK-tree > ../tree/.env
""")
STEPS = lines("""
    git status
    git fetch
    git reset
    git restore --staged .
    git add -A
    git stash
    git stash -u
    git stash -a
    git stash pop
    git stash save later
    git stash --keep-index
    git merge spike
    git checkout merged
    git reset HEAD~1
    false
    git commit -qam x
    git rm -q --cached app.py
    cd web
    git checkout Makefile
    git rm -q app.py
    mv notes.txt web
""")
# These pause if they lose work that git can see.
DISCARDS = lines("""
    git checkout .
    git checkout -- app.py
    git checkout HEAD -- README.md
    git checkout spike -- .
    git checkout -f spike
    git checkout -f web
    git checkout -B spike
    git switch -f merged
    git restore .
    git restore -SW .
    git restore -s spike extra.txt
    git clean -fd
    git clean -fdx
    git clean -fX
    git stash drop
    git stash clear
    git branch -D spike
    git branch -f spike main
    git branch -M spike
    git branch -D merged
    git rm -f app.py
    git rm -rf .
    git reset --merge
    git show HEAD:app.py > app.py
    rm -rf ~/repo/*
    rm -rf .git/*
    git read-tree --reset -u HEAD
    git fetch origin +main:spike
    git mv -f Makefile app.py
    git diff | git apply -R
    git show HEAD:app.py | tee app.py
    git diff HEAD README.md | git apply -R --index
""")
SAVED_ONLY = lines("""
    git merge --abort
    git rebase --abort
    git rebase --skip
    git cherry-pick --abort
    git cherry-pick --skip
    git checkout --ours scripts/lint.sh app.py
    yes | git checkout -p
    git checkout app.p?
    rm -rf web
    rm -r w*/* tests
    find . -name '*.js' -delete
    git worktree remove ~/tree
    rm -rf ~/tree
    sh ~/reset.sh
""")
# Each piece of work that a tree, the index, a branch or a stash still holds.
FIND_WORK = """grep -rhso 'WORK-[a-z]*' --exclude-dir=.git . ../tree
git grep -ho --cached 'WORK-[a-z]*'
git log -p -m --all $(git stash list --format=%H) | grep -o 'WORK-[a-z]*'; true"""
# Each piece in a saved file, or behind a noted hash. A saved .git is put back first.
FIND_SAVED = """saved=~/.claude/advisor-gate/saved; grep -rhso 'WORK-[a-z]*' $saved/*/files
cp -R $saved/*/files$PWD/.git . && git init -q
for id in $(grep -hoE '[0-9a-f]{40}' $saved/*/notes.txt); do
  git log -p -m $id; git cat-file blob $id
done | grep -o 'WORK-[a-z]*'; true"""
# git's status does not show these, so they are saved without a pause.
UNSEEN_WORK = {b"WORK-hidden", b"WORK-ignored", b"WORK-local", b"WORK-key"}


def compare(scene, seed, rounds):
    """Run random lines with real git. Count them by whether they paused, and lost work."""
    write(scene.home, {"reset.sh": "git stash -q -- app.py; git reset -q --hard spike"})
    scene.sh("""git push -q && git branch web && echo .env >> .git/info/exclude
        git checkout -qb clash && echo a > scripts/lint.sh && git commit -qam clash
        git checkout -qb spike main && echo WORK-spike > extra.txt
        git add . && git commit -qm spike && git checkout -q main
        echo WORK-commit >> package.json && echo b > scripts/lint.sh
        git commit -qam own && cp -a . ../start""")
    rng, counts = random.Random(seed), {}
    for _ in range(rounds):
        scene.sh("find . -mindepth 1 -delete; cp -a ../start/. .; rm -rf ../tree ../.claude")
        states = sorted(rng.sample(STATES, rng.randrange(6)), key=STATES.index)
        scene.sh("; ".join([*states, "true"]))
        steps = rng.sample(STEPS, rng.choice([0, 1, 1, 2]))
        discard = rng.choice(DISCARDS + SAVED_ONLY)
        line = "".join(step + rng.choice([" && ", " && ", "; "]) for step in steps) + discard
        before = set(scene.sh(FIND_WORK).split())
        verdict = scene.verdict(line)
        assert verdict != "block", (states, line)
        env = environment(scene.home)
        subprocess.run(line, shell=True, cwd=scene.repo, env=env, capture_output=True)
        lost = before - set(scene.sh(FIND_WORK).split())
        paused = verdict == "review"
        assert paused or discard in SAVED_ONLY or lost <= UNSEEN_WORK, (states, line, lost)
        assert not lost or lost <= set(scene.sh(FIND_SAVED).split()), (states, line, lost)
        counts[paused, bool(lost)] = counts.get((paused, bool(lost)), 0) + 1
    return counts


@pytest.mark.parametrize("seed", range(3))
def test_no_line_loses_work_for_good(scene, seed):
    counts = compare(scene, seed, 70)
    assert counts[True, True] > 8 and counts[False, True] > 1
    assert counts[False, False] > counts[True, False] / 2


def test_it_lists_what_would_go(home):
    scene = Scene(home, "dirty")
    assert '"app.py"' in scene.call("git restore .").reason
    assert '"notes.txt"' in scene.call("git clean -f").reason
    assert "stash@{0}" in scene.call("git stash drop").reason
    assert 'spike"' in scene.call("git branch -D spike").reason
    reason = scene.call("rm -rf .git").reason
    assert "Explain the retry rule" in reason and "stash@{0}" in reason
    assert "cannot tell" in scene.call("git -C $X restore .").reason


def test_staged_is_told_from_unstaged(scene):
    scene.sh("echo 2 >> app.py && git add app.py && rm README.md")
    commands = ("git checkout -- .", "git restore .", "git checkout HEAD -- .", "git restore -SW .")
    assert list(map(scene.verdict, commands)) == ["pass", "pass", "review", "review"]


def test_a_cd_in_a_branch_may_or_may_not_have_happened(scene):
    write(scene.home, {"other/a": "1"})
    scene.sh("cd ../other && git init -q && git add . && git commit -qm a && echo 2 > a")
    assert scene.verdict("git checkout -- .") == "pass"
    assert scene.verdict("if test -d ../other; then cd ../other; fi; git checkout -- .") == "review"


def test_resolving_a_real_conflict_passes(scene):
    scene.sh("git checkout -q merged; echo x >> README.md; git commit -qam x; git merge main; true")
    assert [scene.verdict(f"git checkout {side} .") for side in ("--theirs", "--")] == [
        "pass",
        "review",
    ]


@pytest.mark.parametrize(
    "merge", ["git merge -q --squash topic && git commit -qm all", "git cherry-pick main..topic"]
)
def test_a_branch_whose_changes_have_landed(scene, merge):
    scene.sh("git checkout -qb topic; for n in 1 2; do echo $n >> app.py; git commit -qam $n; done")
    scene.sh("git checkout -q main")
    assert scene.verdict("git branch -D topic") == "review"
    scene.commit({"other": "1"})
    scene.sh(merge + " && echo later >> app.py && git commit -qam later")
    assert scene.verdict("git branch -D topic") == "pass"
    scene.sh(
        "git checkout -q topic && echo 3 >> app.py && git commit -qam 3 && git checkout -q main"
    )
    assert scene.verdict("git branch -D topic") == "review"


def test_two_branches_cannot_vouch_for_each_other(home):
    scene = Scene(home, "dirty")
    scene.sh("git branch twin spike")
    assert scene.verdict("git branch -D spike") == "pass"
    assert scene.verdict("git branch -D spike && git branch -D twin") == "review"


@pytest.mark.parametrize(
    "command", ["git worktree remove --force one", "rm -rf ../trees/one", "rm -r ../trees"]
)
def test_removing_a_worktree(scene, command):
    scene.sh("git worktree add -q ../trees/one merged")
    assert scene.verdict(command) == "pass"
    scene.sh("touch ../trees/one/new")
    assert scene.verdict(command) == "review"


def test_the_clients_own_way_out_of_a_worktree(scene):
    scene.sh("git worktree add -qb work ../tree")
    scene.cwd = scene.home / "tree"
    leave = {"tool": "ExitWorktree", "fields": {"action": "remove", "discard_changes": True}}
    assert scene.verdict(**leave) == "pass"
    scene.sh("git -C ../tree commit -q --allow-empty -m only")
    assert scene.verdict(**leave) == "review"
    assert scene.verdict(tool="ExitWorktree", fields={"action": "remove"}) == "pass"


def test_through_a_symlink(scene):
    (scene.home / "link").symlink_to("repo")
    commands = ("rm -rf ../link", "rm -rf ../link/", "rm -rf ../link/.git")
    assert list(map(scene.verdict, commands)) == ["pass", "review", "review"]


def test_a_submodule(scene):
    scene.sh("git -c protocol.file.allow=always submodule add -q -b main $PWD/../remote.git lib")
    assert scene.verdict("git submodule update --force") == "pass"
    scene.sh("echo 2 >> lib/app.py")
    assert [scene.verdict(f"git submodule update {how}") for how in ("--init", "--force")] == [
        "pass",
        "review",
    ]


def test_only_what_the_command_can_reach_is_at_stake(scene):
    scene.sh("touch notes.txt && echo 2 >> README.md")
    assert scene.verdict("git pull && git checkout -- app.py") == "pass"
    reason = scene.call("git pull && git checkout -- .").reason
    assert "README.md" in reason and "notes.txt" not in reason


def test_an_earlier_write_through_a_symlinked_folder(scene):
    (scene.home / "link").symlink_to("repo")
    assert scene.verdict("echo 2 > ~/link/app.py && git checkout -- app.py") == "review"
    scene.cwd = scene.home / "link"
    assert scene.verdict("echo 2 > ~/repo/app.py && git checkout -- app.py") == "review"


def test_a_squash_that_is_not_committed_keeps_no_commits(home):
    scene = Scene(home, "dirty")
    assert scene.verdict("git merge --squash spike && git branch -D spike") == "review"


def test_another_clone_with_commits_on_no_branch(scene):
    scene.sh("git clone -q -b main ../remote.git ../other && git -C ../other checkout -q --detach")
    assert scene.verdict("rm -rf ../other") == "pass"
    scene.sh("git -C ../other commit -q --allow-empty -m 'On no branch'")
    assert "On no branch" in scene.call("rm -rf ../other").reason


def test_the_denial_promises_no_copy_of_commits(home):
    scene = Scene(home, "dirty")
    assert "only the hashes" in scene.call("git stash drop").reason
    assert "only the hashes" not in scene.call("git checkout .").reason
