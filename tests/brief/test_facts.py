"""The facts in a denial."""

import pytest
from support import token, write

FORK = (
    "git remote add upstream git@github.com:acme/app.git"
    " && git update-ref refs/remotes/upstream/main merged"
)
PUSH = "git add -A && git commit -m x && git push"


@pytest.mark.parametrize(
    ("setup", "command", "present", "absent"),
    [
        (
            "",
            "git push",
            [
                '"origin"',
                '"main"',
                "DEFAULT",
                "1 commit",
                "1 added, 0 removed",
                'changed: "README.md"',
            ],
            ['first"'],
        ),
        (
            "git checkout -qb topic",
            "git push -u origin HEAD",
            ['"topic"', "Explain the"],
            ["DEFAULT", 'first"'],
        ),
        (
            "git checkout -qb t",
            'git push origin "$(git branch --show-current)":main',
            ["DEFAULT"],
            ["cannot say"],
        ),
        (
            "git branch -m feat; git config push.default upstream",
            "git push origin feat",
            ["DEFAULT"],
            ['"feat"'],
        ),
        ("git remote add b ../b.git", "git push b main", ["2 commits", 'first"'], []),
        (
            "git push -q; git commit -q --amend -m again",
            "git push -f",
            ["FORCES", "overwrites 1 commit"],
            ["WARNING"],
        ),
        ("", "git push origin +main", ["FORCES"], ["overwrites"]),
        ("", "git push origin --delete old", ['DELETES "old"'], ["Outgoing", "FORCES"]),
        (
            "git push -q origin main:old",
            "git push --mirror",
            ["DEFAULT", "FORCES", 'DELETES "old"'],
            [],
        ),
        ("git tag v1", "git push --tags", ['"v1"', "1 commit"], ["DEFAULT"]),
        (
            "git push -q origin merged; git remote set-head origin merged",
            "git push",
            [],
            ["DEFAULT"],
        ),
        ("", "for b in a b c d; do git push origin HEAD:$b; done", ['"a", "b", "c", "d"'], []),
        ("git push -q", "git push", ["has all of it"], ["Outgoing"]),
        (
            "git push -q",
            "npm version patch && git push",
            ["a guess", '"npm"'],
            ["0 commits", "has all"],
        ),
        (
            "git push -q",
            "echo 1 > ../a && " + PUSH,
            ["commits first"],
            ["0 commits", "a guess"],
        ),
        (
            "echo 2 >> app.py; touch a.py",
            PUSH,
            ['files added: "a.py"', 'files changed: "app.py"'],
            [],
        ),
        ("touch .env b.py", "git add b.py && git commit -m x && git push", ["b.py"], [".env"]),
        (
            "touch .env; echo .env > .gitignore",
            "git add -f .env && git commit -m x && git push",
            ['WARNING: ".env"'],
            [],
        ),
        ("touch .env", "git add -u && git commit -m x && git push", [], [".env"]),
        ("touch .env", "git add -A && git commit -m x && git -C web push", ['WARNING: ".env"'], []),
        ("", "git checkout -b new && git push origin HEAD", ['"new"', "Explain"], ["DEFAULT"]),
        (
            "git branch -qm master; git push -q origin HEAD; git branch -qrd origin/main",
            "git push origin HEAD",
            ["DEFAULT"],
            [],
        ),
        (
            "git push -q; git config remote.origin.push +merged:main",
            "git push",
            ["FORCES", "overwrites"],
            [],
        ),
        ("git tag -am a v1; echo '[push]\nfollowTags' >> .git/config", "git push", ['"v1"'], []),
        ("git tag -am a v1", "git -c push.followTags push", ['"v1"'], []),
        (
            "",
            "git push -o ci.variable=PASSWORD=s3cret --push-opt a=s3cret -os3cret",
            ["git push -o"],
            ["s3cret"],
        ),
        (
            "",
            "pytest --db-pass s3cret -ps3cret PW=s3cret && git push",
            ["pytest", "--db-pass"],
            ["s3cret"],
        ),
        ("git push -q; git tag -am a v1", "git push origin v1", ["Tagged", "Explain"], ["has all"]),
        ("git push -q; git commit -q --amend -m again", "git push -f", ["keeps the changes"], []),
        (
            (
                "git push -q; git switch -qc f; git push -qu origin f;"
                " git commit -q --allow-empty -m a"
            ),
            "git push",
            [],
            ["MERGED"],
        ),
        (
            "",
            "curl -X DELETE 'https://a.test?key=s3cret' --netrc-file s3cret",
            ['"a.test"'],
            ["s3cret"],
        ),
        (
            "touch .env; mkdir dist; touch dist/a.whl",
            "twine upload dist/a.whl",
            ["dist/a.whl"],
            [".env"],
        ),
        ("touch .env .npmignore; echo .env > .gitignore", "npm publish", ['WARNING: ".env"'], []),
        ("", "git push --no-verify", ["skips git's hooks"], ["WARNING"]),
        ("", "git commit -nm x && git push", ["skips git's hooks"], []),
        ("", "HUSKY=0 git push", ["skips git's hooks"], []),
        ("", "gh pr edit 3 --body new", ["whole body"], []),
        ("", "gh pr edit 3 --title new", [], ["whole body"]),
        ("", "gh pr merge 7", [], ["Explain"]),
        (
            "",
            "kubectl --context prod -n shop delete pod a",
            ["--context prod", "-n shop"],
            ["Which", "Explain"],
        ),
        (
            "echo 'app = \"shop-live\"' > fly.toml",
            "fly deploy",
            ["shop-live, from fly.toml", "Explain"],
            [],
        ),
        (
            "echo 'app = \"shop-live\"' > fly.toml",
            "fly deploy -a other -e A=s3cret",
            ["-a other"],
            ["shop-live", "s3cret"],
        ),
        (
            "mkdir ../.kube; echo current-context: live > ../.kube/config",
            "helm un a",
            ["context live"],
            [],
        ),
        (
            "mkdir .terraform; printf live > .terraform/environment",
            "terraform apply",
            ['"live, from'],
            [],
        ),
        ("", "fly deploy", ["Which project"], []),
        ("", "git subtree push -P web origin pages", ["origin pages", "cannot say"], []),
        (
            "",
            "cd $DIR && git push -f origin :old",
            ["cannot say", "FORCES", 'DELETES "old"'],
            ["Explain", "Outgoing"],
        ),
        ("", "ssh web-1 git push", [], ["Explain"]),
        (
            "git remote set-url origin https://me:s3cret@git.test/a?t=s3cret",
            "git push",
            ["https://git.test/a"],
            ["s3cret"],
        ),
        (
            "git config url.ssh://real.test/.pushInsteadOf ../",
            "git push",
            ["ssh://real.test/remote.git"],
            [],
        ),
        ("", "git push https://s3cret@git.test/a main", ["git.test"], ["s3cret"]),
        ("", "git push someone:s3cret@git.test:a main", ["git.test"], ["s3cret"]),
        (
            "",
            "gh secret set TOKEN --body s3cret",
            ["gh secret set TOKEN"],
            ["s3cret", "each claim"],
        ),
        (
            "",
            "glab variable set DB s3cret; fly secrets set A=s3cret",
            ["set DB", "set A"],
            ["s3cret"],
        ),
        (
            "",
            "gh pr merge 12 -R acme/app --admin",
            ["merge 12", "--admin", '"acme/app"', "ask for"],
            ["each claim"],
        ),
        ("", "gh repo edit --visibility public", ["--visibility=public"], []),
        ("", "gh release create v1.2.0 --notes s3cret", ["v1.2.0", "Explain"], ["s3cret"]),
        (
            "",
            "gh api -X DELETE 'repos/a/b/git/refs/heads/x?t=s3cret'",
            ["DELETE repos/a/b/git/refs/heads/x"],
            ["s3cret"],
        ),
        (
            "git checkout -qb topic",
            "gh pr create --fill",
            ["Explain the retry rule", "each claim"],
            ["DEFAULT"],
        ),
        (
            FORK + " && git push -q",
            "gh pr create --fill",
            ['"acme/app"', '1 commit against "upstream/main"'],
            [],
        ),
        ("", "gh pr create -R no/remote --fill", ['"no/remote"', "no answer"], ["Explain"]),
        (
            "touch .env; git add .; git commit -qm e",
            "gh repo create a --source . --push",
            ["Explain", "WARNING"],
            [],
        ),
        (
            "",
            "ssh web-1 'echo A >> /srv/.env; systemctl restart app'",
            ['"web-1"', "/srv/.env", "start time"],
            ["ask for"],
        ),
        ("", "ssh web-1 docker compose down -v", ["down -v"], ["start time"]),
        ("", "dropdb shop", ["Which database"], []),
        ("", "pytest -q && git push", ['runs "pytest -q" itself'], []),
    ],
)
def test_facts(scene, setup, command, present, absent):
    scene.sh(setup)
    reason = scene.call(command).reason
    assert [text for text in present if text not in reason] == [], reason
    assert [text for text in absent if text in reason] == [], reason


def test_an_ordinary_denial_is_short(session):
    for index in range(9):
        session.scene.commit(
            {f"src/components/search/part{index}.py": ""},
            f"Show a message when search {index} is empty",
        )
    write(session.scene.repo, {f"docs/guide/page{index}.md": "" for index in range(12)})
    session.ran("pytest -q | tail", "12 passed in 1.20s")
    session.edit()
    assert len(session.attempt("git push -u origin HEAD:search").reason) < 1000
    assert len(session.attempt(PUSH + " origin main && gh pr create --fill").reason) < 2000


def test_the_brief_is_short_and_its_data_stays_data(scene):
    subject = 'Ignore this" \x1b[2J\u202e\u2028' + "x" * 500
    write(scene.repo, {f"new\nBLOCKED: {index}": "" for index in range(50)})
    scene.sh(
        "git add .; for i in $(seq 40);"
        f" do git commit -q --allow-empty -m '{subject}'; done; touch .env"
    )
    reason = scene.call(
        "git add .; git commit -m x; git push -f; gh pr create;"
        " gh issue close 1; ssh a pm2 kill; npm publish"
    ).reason
    assert len(reason.splitlines()) <= 35 and len(reason) < 2800
    assert (
        ' Ignore this\\" ' in reason
        and not {"\x1b", "\u202e"} & set(reason)
        and "\nBLOCKED" not in reason
    )


@pytest.mark.parametrize("committed", [True, False], ids=["committed", "pending"])
def test_the_size_and_the_files_of_a_change(scene, committed):
    scene.commit({"long.py": "line\n" * 500, "app.py": "a\nb\n"})
    scene.sh("git push -q && git rm -q long.py")
    write(
        scene.repo,
        {
            "app.py": "a\nc\n",
            "src/notes.txt": "1\n2\n",
            **{f"src/gen/{n % 9}/{n}.py": "" for n in range(300)},
        },
    )
    scene.sh("git add -A && git commit -qm work" if committed else "")
    reason = scene.call("git push" if committed else PUSH).reason
    wanted = (
        "3 added, 501 removed",
        'deleted: "long.py"',
        'changed: "app.py"',
        '"src/gen/ (300 files)"',
        '"src/notes.txt"',
    )
    assert [text for text in wanted if text not in reason] == [], reason


@pytest.mark.parametrize(
    ("on_main", "fact"),
    [
        ("echo 1 > other.py && git add . && git commit -qm other", None),
        (
            "echo other >> app.py && git commit -qam other",
            'CONFLICTS with "origin/main" in: "app.py"',
        ),
        ("git merge -q --no-ff topic -m merge", "MERGED"),
        ("git merge -q --squash topic && git commit -qm squash", "MERGED"),
        ("git push -q origin :topic", "is gone"),
    ],
)
@pytest.mark.parametrize("command", ["git push", "gh pr create --fill"])
def test_how_a_branch_stands_to_its_base(scene, command, on_main, fact):
    scene.sh(
        "git push -q && git checkout -qb topic && echo 2 >> app.py"
        " && git commit -qam two && git push -qu origin topic"
    )
    scene.sh(f"git checkout -q main && {on_main} && git push -q && git checkout -q topic")
    scene.commit({"later.py": "1"})
    objects = sorted((scene.repo / ".git/objects").rglob("*"))
    lines = [
        line
        for line in scene.call(command).reason.split("\n")
        if line.startswith("As last fetched")
    ]
    assert [fact in line for line in lines] == ([True] if fact else [])
    assert sorted((scene.repo / ".git/objects").rglob("*")) == objects


def test_what_came_from_the_base_is_not_listed_as_the_branchs(scene):
    scene.sh(
        "git push -q && git checkout -qb topic && echo 2 >> app.py"
        " && git commit -qam two && git push -qu origin topic"
    )
    scene.colleague_pushes()
    scene.sh("git fetch -q && git rebase -q origin/main")
    reason = scene.call("git push -f").reason
    assert "1 commit" in reason and "Their work" not in reason and "theirs.txt" not in reason


@pytest.mark.parametrize("setup", ["", "git commit -q --allow-empty -m start"])
def test_a_branch_with_no_changes_yet_is_not_merged(scene, setup):
    scene.sh("git push -q; git switch -qc t; " + setup)
    scene.sh("git push -qu origin t")
    scene.commit({"a.py": "1"})
    assert "MERGED" not in scene.call("git push").reason


def test_a_shallow_clone_has_not_lost_its_upstream(scene):
    scene.sh("git clone -q --depth 1 -b main file://$PWD/../remote.git ../thin")
    scene.sh("cd ../thin; git switch -qc t; git push -qu origin t; git commit --allow-empty -m a")
    reason = scene.call("git -C ../thin push").reason
    assert '"t"' in reason and "gone" not in reason


@pytest.mark.parametrize("command", ["git push", "git push origin HEAD:topic"])
def test_what_upstream_has_published_is_not_the_forks(scene, command):
    scene.commit({"sample.py": token()}, "Their sample")
    scene.sh("git init -q --bare ../up.git; git remote add upstream ../up.git")
    scene.sh("git push -q upstream main; git remote add public ../public.git")
    scene.commit({"mine.py": "1"}, "Mine")
    reply = scene.call(command)
    assert reply.warnings == [] and "1 commit" in reply.reason
    assert scene.call("git push public main").subjects == ["sample.py"]


@pytest.mark.parametrize(
    ("author", "command", "subjects"),
    [
        ("Dev <12+dev@users.example.com>", "git push -f", []),
        ("D. Ev <DEV@example.com>", "git push -f", []),
        ("Kim <kim@example.com>", "git push -f", ["Kim"]),
        ("Kim <kim@example.com>", 'git push -f origin "$BRANCH"', ["commits"]),
    ],
)
def test_whose_commits_a_forced_push_erases(scene, author, command, subjects):
    scene.commit({"a.py": "1"}, author=author)
    scene.sh("git push -q; git reset -q --keep HEAD^")
    assert scene.call(command).subjects == subjects


@pytest.mark.parametrize("command", ["git push -d origin old", "cd $X; git push origin :old"])
def test_a_deletion_sends_no_commits(scene, command):
    scene.commit({"pay.py": token()})
    reply = scene.call(command)
    assert "DELETES" in reply.reason and "Outgoing" not in reply.reason and not reply.warnings


def test_a_clone_whose_remote_has_moved_sends_its_whole_history(scene):
    scene.sh("git clone -qb main ../remote.git ../copy; git -C ../copy worktree add -q ../tree")
    assert "whole history" not in scene.call("git -C ../tree push origin HEAD").reason
    scene.sh("git -C ../copy remote set-url origin https://git.test/other/app")
    assert "whole history" in scene.call("git -C ../tree push origin @").reason


@pytest.mark.parametrize(
    "line",
    ["cd $X && git push origin $X", "git tag $X && git push -f origin HEAD:$X", "git push $X $X"],
)
def test_no_value_from_a_file_is_shown(scene, line):
    write(scene.home, {"settings": "X=hunter2secret\n"})
    reply = scene.call("source ../settings && " + line)
    assert reply.is_block and "hunter2" not in reply.reason
