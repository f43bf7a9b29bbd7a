"""What the gate says that a push does, against what git does."""

import random
import subprocess

import pytest
from support import environment

import gate

SETTINGS = [
    *(f"push.default {value}" for value in ("upstream", "matching", "current", "simple")),
    "push.followTags true",
    "push.autoSetupRemote true",
    "--add remote.origin.push refs/heads/feat:refs/heads/other",
    "--add remote.origin.push +refs/heads/fix:refs/heads/main",
    "remote.pushDefault backup",
    "branch.feat.pushRemote backup",
    "branch.feat.merge refs/heads/main",
]
SWITCHES = [
    "",
    "",
    "",
    "-f",
    "-u",
    "--all",
    "--tags",
    "--follow-tags",
    "--prune",
    "--force-with-lease",
    "--mirror",
]
TARGETS = [
    *(
        "",
        "",
        "origin",
        "backup",
        "origin HEAD",
        "origin feat",
        "origin feat:main",
        "origin +fix:main",
        "backup main",
    ),
    *(
        "origin :old",
        "origin --delete old",
        "origin v1",
        "origin tag v1",
        "origin HEAD~0:refs/heads/new",
        "origin :",
    ),
    *("origin main feat", "origin 'refs/heads/f*:refs/heads/x/f*'", "origin @"),
]


def planned(scene, command):
    judge = gate.judge_call(
        "Bash", {"command": command}, str(scene.repo), gate.read_config(), gate.Git(20)
    )
    return gate.Briefing(judge).plan(judge.findings[0].step)


def remote_refs(scene):
    listing = scene.sh(
        "for r in remote backup; do git -C ../$r.git for-each-ref"
        " --format=$r' %(refname) %(objectname)'; done"
    )
    return {tuple(line.split()[:2]): line.split()[2] for line in listing.decode().splitlines()}


@pytest.mark.parametrize("seed", range(4))
def test_agrees_with_real_pushes(scene, seed):
    scene.sh(
        "git init -q --bare ../backup.git && git remote add backup ../backup.git"
        " && git push -q backup merged:main"
    )
    scene.sh(
        "git push -q origin main main:old && git checkout -qb fix merged"
        " && git commit -q --allow-empty -m fix"
    )
    scene.sh(
        "git checkout -qb feat main && git push -qu origin feat"
        " && git commit -q --allow-empty -m feat"
    )
    scene.sh("git tag -am v1 v1 && git checkout -q main && git commit -q --allow-empty -m more")
    scene.sh("mkdir ../saved && cp -a .git ../remote.git ../backup.git ../saved")
    rng, landed = random.Random(seed), 0
    for _ in range(25):
        scene.sh(
            "rm -rf .git ../remote.git ../backup.git"
            " && cp -a ../saved/.git . && cp -a ../saved/*.git .."
        )
        setup = [f"git config {setting}" for setting in rng.sample(SETTINGS, rng.randrange(3))]
        scene.sh(
            " && ".join([*setup, "git checkout -qf " + rng.choice(["main", "feat", "feat", "fix"])])
        )
        first = rng.choice(
            ["", "", "", "git fetch -q && ", "git switch -qc made && ", "git tag v2 && "]
        )
        command = f"{first}git push {rng.choice(SWITCHES)} {rng.choice(TARGETS)}"
        push, before = planned(scene, command), remote_refs(scene)
        done = subprocess.run(
            command, shell=True, cwd=scene.repo, env=environment(scene.home), capture_output=True
        )
        after = remote_refs(scene)
        changed = {
            (*key, after.get(key, ""))
            for key in {*before, *after}
            if before.get(key) != after.get(key)
        }
        if first == "git fetch -q && " and not push.updates:
            continue  # before a force, or from another remote, it must be split off
        remote = push.remote.replace("origin", "remote")
        foreseen = {(remote, update.ref, update.new) for update in push.updates if update.is_change}
        assert changed == foreseen if done.returncode == 0 else changed <= foreseen, (
            setup,
            command,
        )
        landed += bool(changed)
    assert landed > 8


@pytest.mark.parametrize(
    ("setup", "command", "refs"),
    [
        (
            (
                "git remote rename origin sole; git branch --unset-upstream;"
                " git config push.default current"
            ),
            "git push",
            ["main"],
        ),
        ("git checkout -q --detach", "git push origin HEAD:refs/heads/x", ["x"]),
        ("git worktree add -q ../tree merged", "git -C ../tree push origin HEAD", ["merged"]),
        (
            "git push -q; git clone -q --depth 1 -b main file://$PWD/../remote.git ../thin",
            "git -C ../thin push",
            ["main"],
        ),
        (
            (
                "git init -qb main --object-format=sha256 ../long"
                " && git -C ../long commit -q --allow-empty -m a"
            ),
            "git -C ../long push ../none.git main",
            ["main"],
        ),
        ("git config push.default upstream", "git checkout -b a origin/main && git push", ["main"]),
        ("git tag v1", "git push origin :v1", ["refs/tags/v1"]),
        ("", "git -c remote.origin.push=HEAD:refs/heads/y push", ["y"]),
        ("", "git branch -M trunk && git push origin HEAD", []),
        ("", "git checkout - && git push", []),
        ("", "gh pr checkout 3 && git push", []),
        ("", "git remote set-url origin x && git push", []),
    ],
)
def test_awkward_places(scene, setup, command, refs):
    scene.sh(setup)
    assert [
        update.ref.removeprefix("refs/heads/") for update in planned(scene, command).updates
    ] == refs


@pytest.mark.parametrize(
    ("rules", "command", "verdict"),
    [
        ({"default-branch": "block"}, "git push", "block"),
        ({"default-branch": "block"}, "git push origin merged:main", "block"),
        ({"default-branch": "block"}, "git push origin :main", "block"),
        ({"default-branch": "block"}, "git push origin HEAD:topic", "review"),
        (
            {"default-branch": "block"},
            "git switch -c t && git commit -m x && git push -u origin HEAD",
            "review",
        ),
        ({"default-branch": "block"}, "git tag v1 && git push origin v1", "review"),
        ({"default-branch": "block"}, "cd $X && git push origin topic", "block"),
        ({"default-branch": "ask"}, 'git push origin "$B"', "ask"),
        ({"force-push": "block"}, "git push", "review"),
        ({"force-push": "block"}, "git push --force-with-lease", "block"),
        ({"force-push": "block"}, "git push origin +merged:main; git push -f", "block"),
        ({"push": "off"}, "git push -f", "pass"),
        ({"push": "off", "default-branch": "review"}, "git push", "review"),
        ({"push": "off", "default-branch": "review"}, "git push origin merged", "pass"),
        ({"default-branch": "off"}, "git push", "review"),
    ],
)
def test_policy_by_meaning(scene, rules, command, verdict):
    scene.configure(rules=rules)
    assert scene.verdict(command) == verdict
