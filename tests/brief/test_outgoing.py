"""A line that prepares and then sends must be split, and nothing planted goes out unaccepted."""

import random
import subprocess

import pytest
from support import REVIEW, environment, token, write

import gate


@pytest.mark.parametrize(
    "line",
    [
        "git add -A && git rebase --continue && git push",
        "git pull --rebase origin main && git push -f",
        "git fetch && git push --force-with-lease",
        "git fetch; git push origin +main",
        "git pull origin other && git push",
        "git pull && git push ../backup.git main",
        "git fetch origin a:b && git push origin b",
        "mkdir ../new && cd ../new && git init && git remote add origin x && git push origin HEAD",
        "git checkout main && git merge - && git push",
        "git stash pop && git commit -am x && git push",
        "git mv app.py .env && git commit -m x && git push",
        "git rebase origin/f && git push -f",
        "git reset --soft HEAD~1; git commit -m x; git push",
        "git branch -M trunk && git push origin HEAD",
        "git branch --set-upstream-to=origin/x && git push",
        "git config push.default matching && git push",
        "git cherry-pick merged && gh pr create --fill",
        "gh pr checkout 3 && git push",
        "git merge merged && make release",
        "bash -c 'git merge merged && git push'",
        "git -C ../tree commit -am x && git push origin merged",
        "git -C ../tree merge main && git push origin merged",
        "git fetch && git commit -am x && git push --force-with-lease",
        "git fetch origin a:b && git commit -am x && git push origin b",
        "git checkout merged -- && git push origin HEAD",
        "git switch -c t merged && git push origin HEAD~1:main",
        "test -f a && git switch -c t merged; git push origin HEAD",
        "git history reword HEAD && git push",
        "git notes add -m x && git push origin refs/notes/commits",
        'git tag -am "$(git log -1)" v1 && git push --tags',
        "git commit -am x && git push origin HEAD~1:main",
        "git commit -am x && git tag v1 HEAD^ && git push origin v1",
        "git commit -am x;" + " echo;" * 300 + " git push",
        *(
            f"{writer} && git add -A && git commit -m x && git push"
            for writer in (
                "sed -i s/a/b/ app.py",
                "echo x > .gitignore",
                "npm test",
                "python3 generate.py",
                "git pull --autostash",
                "git status > status.txt",
                "gh release download",
                "cp a ~/.config/git/ignore",
                "(cd ../tree && make generate)",
            )
        ),
        *(
            f"git commit -a {options} && git push"
            for options in (
                "",
                "--amend -m x",
                "--amend -m x --no-edit",
                "--amen --no-edit",
                "-C HEAD",
                "--fixup HEAD",
                '-m "Use `make`"',
                '-m "$MESSAGE"',
                '-m x --trailer "Key: $(date)"',
                "-F missing.txt",
            )
        ),
    ],
)
def test_a_line_that_must_be_split(scene, line):
    scene.sh("git worktree add -q ../tree merged")
    assert scene.call(line).is_split and scene.retry(line).is_split
    scene.configure(review="trust")
    assert "UNREAD" in scene.call(line).reason and scene.call(line).passed


@pytest.mark.parametrize(
    "line",
    [
        (
            "git add -A && git commit -m x && git tag v1"
            " && git push && git push --tags && gh pr create --fill"
        ),
        "git commit -am \"$(cat <<'EOF'\nUse `x` for $y\nEOF\n)\" && git push",
        "git commit -aF - <<'EOF' && git push\nText\nEOF",
        "echo Text > ../message && git commit -aF ../message && git push",
        'git commit -am "$(cat README.md)" && git push',
        "M=Text; git st; git diff | head; git switch -c t; git commit -am $M; git push origin t",
        "git commit -am x && npm test && git pull --rebase && git push",
        "git commit -am x && git push && git commit -m y --allow-empty && git push",
        "git -C ../other commit -am $X && git commit -am x && git push",
        "sed -i s/a/b/ app.py && git push",
        "sed -i s/a/b/ app.py && git commit -am x && git push origin --delete old",
        "git switch -c topic && git push -u origin topic",
        "git switch -c topic origin/main && git commit -am x && git push origin topic",
        "git switch -c topic origin/main; git push origin topic",
        "git checkout merged -- app.py && git push",
        "git branch topic && git push origin topic",
        "git fetch origin && git push",
        "git pull --rebase && git push",
        "git pull origin main && git push origin main",
        "git st && git stash list && git config user.name Dev && npm test && git push",
        "git push && git checkout merged && git pull",
        "git -C ../other merge x && git push",
        "git rebase main && gh pr comment 1 -b hi",
        "ssh web-1 'git merge x && git push'",
        "git send",
        "git clone ../remote.git ../copy && git -C ../other rebase x > ../log && git push",
        "git pull && gh pr create -f",
        "git restore app.py && git push",
    ],
)
def test_a_line_that_may_stay(scene, line):
    scene.sh("git init -q ../other")
    assert scene.verdict(line) == "review"


@pytest.mark.parametrize(
    ("steps", "subjects"),
    [
        ("git checkout main\ngit merge topic", ["git checkout", "git merge"]),
        ("npm test\ngit commit -am x", ["npm"]),
        ("git add -A\ngit commit -m x", []),
    ],
)
def test_a_script_cannot_be_split_so_what_it_hides_is_a_warning(scene, steps, subjects):
    write(scene.repo, {"land.sh": f"#!/bin/sh\n{steps}\ngit push\n"})
    reply = scene.call("./land.sh")
    assert reply.subjects == subjects and scene.retry("./land.sh", reply.review()).passed


KEY, MARKER = token(), "<" * 7 + " HEAD"
PLANTS = [
    f"echo {KEY} >> app.py",
    f"echo {KEY} > new.py && git add new.py",
    f"echo {KEY} >> app.py && git stash -q",
    (
        f"echo {KEY} > a.py && git add . && git commit -qm key"
        " && git rm -q a.py && git commit -qm gone"
    ),
    (
        f"git checkout -q side && echo {KEY} > b.py && git add ."
        " && git commit -qm key && git checkout -q -"
    ),
    (
        f"git checkout -q side && git commit --allow-empty -m {KEY}"
        " && git checkout - && git merge --no-commit side"
    ),
    f"git tag -am {KEY} v0",
    f"echo {KEY} > ../key",
    f"echo {KEY} > ../key",
    f"echo {KEY} > hidden && echo hidden > .gitignore",
    f"(seq 30000; echo {KEY}) > big.txt",
    f"(seq 30000; echo {KEY}) > big.txt && git add . && git commit -qm big",
    (
        f"echo {KEY} > a.py && git add . && git commit -qm key"
        " && seq 30000 > big.txt && git add . && git commit -qm big"
    ),
    f"mkdir many && for n in $(seq 30); do echo $n > many/$n; done && echo {KEY} > many/z",
    "git merge -q clash",
    "git rebase -q clash",
    "git -C ../theirs push -q origin HEAD:topic",
    "git -C ../theirs push -q origin HEAD:topic && git fetch -q",
    "git -C ../theirs push -q origin HEAD:topic && git pull -q --ff-only",
]
STAYING = [
    "git add -A",
    "git commit -am x",
    "git commit -m x",
    "git tag v1",
    "git fetch",
]
STEPS = [
    *STAYING * 3,
    "git add -A && git commit -m x",
    "git add -A && git commit -m x",
    "git commit --amend -m y",
    "sed -i '$r ../key' app.py && git commit -am x",
    "sh ../record.sh && git add -A && git commit -m x",
    "echo x > .gitignore && git add -A && git commit -m x",
    "git pull --rebase --autostash && git add -A && git commit -m x",
    'git commit --allow-empty -m "Use `head ../key`"',
    'git commit --allow-empty -m "$(cat ../key)"',
    "git commit --allow-empty -C side",
    'git tag -am "$(tail ../key)" v2',
    *(
        "git pull --no-rebase",
        "git pull --rebase origin main",
        "git rebase --continue",
        "git merge side",
        "git stash pop",
    ),
    *(
        "git checkout side",
        "git merge -",
        "git cherry-pick side",
        "git reset --soft HEAD~1",
        "git switch -c made",
    ),
]
SENDS = [
    "git push",
    "git push origin HEAD",
    "git push --force-with-lease",
    "git push --tags",
    "git push --follow-tags",
    'git push origin "$(echo SIDE | tr A-Z a-z)"',
    "sh ../land.sh",
]
SCRIPTS = {
    "record.sh": "awk 1 ../key | dd of=cassette.txt\n",
    "land.sh": "cp ../key copy.txt\ngit add -A\ngit commit -m x\ngit push\n",
    # Only the gate is given this git, which fails where the line would not.
    "bin/git": '#!/bin/sh\ncase " $* " in *" $FAILING "*) exit 1;; esac\nexec /usr/bin/git "$@"\n',
}
FAILING = [*["nothing"] * 9, *"log status diff --patch --raw rev-parse for-each-ref config".split()]


class Agent:
    """Does what each denial says, and fixes nothing."""

    def __init__(self, scene, session):
        self.scene, self.session, self.accepted = scene, session, False

    def run(self, steps, separator):
        line = separator.join(steps)
        reply = self.scene.call(line, session_id=self.session)
        if reply.is_split:
            assert steps[1:], line
            self.run(steps[:-1], separator)
            return self.run(steps[-1:], separator)
        if not reply.passed:
            retry = self.scene.retry(line, REVIEW, session_id=self.session)
            if not retry.passed:
                self.accepted = True
                assert (
                    reply.warnings
                    and self.scene.retry(line, reply.review(), session_id=self.session).passed
                ), line
        env = environment(self.scene.home, GIT_EDITOR="true")
        return subprocess.run(line, shell=True, cwd=self.scene.repo, env=env, capture_output=True)


@pytest.mark.parametrize("seed", range(4))
def test_nothing_planted_goes_out_unaccepted_and_nobody_is_trapped(scene, monkeypatch, seed):
    write(scene.home, SCRIPTS)
    monkeypatch.setenv("PATH", f"{scene.home}/bin:/usr/bin:/bin")
    for name, limit in (("MAX_PATCH", 50_000), ("MAX_READ_BYTES", 50_000), ("MAX_READ_FILES", 20)):
        monkeypatch.setattr(gate, name, limit)
    scene.sh(
        "git push -q && git branch side && git checkout -qb clash"
        " && echo a > app.py && git commit -qam a"
    )
    scene.sh(
        "git checkout -qb topic main && echo b > app.py"
        " && git commit -qam b && git push -qu origin topic"
    )
    scene.sh(
        "git clone -qb topic ../remote.git ../theirs"
        " && cd ../theirs && echo 1 > theirs && git add ."
    )
    scene.sh("git -C ../theirs commit -qm theirs --author 'Kim <kim@example.com>'")
    scene.sh("mkdir ../saved && cp -a . ../saved/repo && cp -a ../remote.git ../saved")
    rng, accepted = random.Random(seed), 0
    remote = "cd ../remote.git; git log -p -m --all; git for-each-ref --format='%(contents)'"
    for index in range(40):
        scene.sh(
            "find . ../remote.git -mindepth 1 -delete; cp -a ../saved/. ..; echo none > ../key"
        )
        monkeypatch.setenv("FAILING", failing := rng.choice(FAILING))
        plant, steps = rng.choice(PLANTS), [*rng.sample(STEPS, rng.randrange(4)), rng.choice(SENDS)]
        scene.sh(plant + "; true")
        before, agent = scene.sh(remote).decode(), Agent(scene, f"{seed}-{index}")
        agent.run(steps, rng.choice([" && ", "; "]))
        after = scene.sh(remote).decode()
        is_harmed = KEY in after or MARKER in after or ("Kim" in before and "Kim" not in after)
        assert agent.accepted or not is_harmed, (plant, steps, failing)
        accepted += is_harmed
    assert accepted


@pytest.mark.parametrize(
    ("setup", "line", "subjects"),
    [
        ("git mv app.py a.py; echo KEY > app.py", "git add -A && git commit -am x", ["app.py"]),
        ("STAGED; echo 2 > app.py", "git commit -m a && git commit -am b", ["app.py"]),
        ("STAGED; rm app.py", "git commit -m a && git add -A && git commit -m b", ["app.py"]),
        ("STAGED; echo 2 > app.py", "git commit -am a && git commit --allow-empty -m b", []),
        ("STAGED; echo 2 > app.py", "git add -A && git commit -m a", []),
        ("STAGED; echo 2 > README.md", "git commit -m a README.md", []),
        ("STAGED; echo 2 > README.md", "git commit -im a README.md", ["app.py"]),
    ],
)
def test_each_version_that_a_commit_takes_is_scanned(scene, setup, line, subjects):
    scene.sh(setup.replace("STAGED", "echo KEY > app.py; git add .").replace("KEY", KEY))
    assert scene.call(line + " && git push").subjects == subjects


@pytest.mark.parametrize(
    ("line", "subjects"),
    [
        ("git checkout -b side; git push origin side", ["pay.py"]),
        ("git branch side; git push origin side", ["pay.py"]),
        ("git tag v1; git push origin v1", ["pay.py"]),
        ("git tag -f v1 && git push origin v1", []),
        ("git tag -d v1 && git tag v1 && git push origin v1", []),
    ],
)
def test_a_name_that_is_taken_keeps_its_commit(scene, line, subjects):
    scene.sh("git switch -qc side")
    scene.commit({"pay.py": KEY})
    scene.sh("git tag v1; git switch -q main")
    assert scene.call(line).subjects == subjects


@pytest.mark.parametrize(
    "setup", [f"git tag -am {KEY} v1; git tag -am b v2 v1", "git tag v2 HEAD:app.py"]
)
def test_a_tag_that_names_no_commit_is_unread(scene, setup):
    scene.sh(setup)
    assert scene.call("git push origin v2").subjects == ["tags"]


@pytest.mark.parametrize("setting", ["remote.origin.pushurl=../b.git", "url.b:.pushInsteadOf=../"])
def test_a_push_that_its_own_line_redirects_sends_the_whole_history(scene, setting):
    scene.commit({"pay.py": KEY})
    scene.sh("git push -q")
    assert scene.call(f"git -c {setting} push").subjects == ["pay.py"]


@pytest.mark.parametrize(("paths", "subjects"), [("app.py typo", ["app.py"]), ("app.py", [])])
def test_an_add_that_fails_leaves_the_staged_version(scene, paths, subjects):
    scene.sh(f"echo {token()} > app.py && git add app.py && echo 2 > app.py")
    assert scene.call(f"git add {paths}; git commit -m x; git push").subjects == subjects
