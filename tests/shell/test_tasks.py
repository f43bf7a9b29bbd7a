"""What a command names: Makefiles, package scripts and script files."""

import fnmatch
import json
import os

import pytest
from support import write

import gate

PUSH = "#!/bin/bash\ngit push\n"
POLYGLOT = '#!/bin/sh\n""":"\n{}\n"""\nprint("git push")\n'
DISPATCH = """#!/bin/bash
ship() { git push; }
cmd=$1; shift
case "$cmd" in
 lint|fmt) ruff ;;
 rel*) ship ;;
esac
"""


def package(**scripts):
    return {"package.json": json.dumps({"scripts": scripts})}


@pytest.mark.parametrize(
    ("files", "command", "verdict"),
    [
        ({"Makefile": "GIT := git\nDO = $(GIT) push\nall: a\na: ; -${DO}\n"}, "make", "review"),
        ({"Makefile": "V ?= status\nV ?= push\na:\n\tgit $(V)\n"}, "make a", "pass"),
        ({"Makefile": "V ?= status\na:\n\tgit $(V)\n"}, "make a V=push", "review"),
        ({"Makefile": "V = git\nV += push\na:\n\t$V\n"}, "make a", "review"),
        ({"Makefile": "a:\n\t$(MAKE) b\nb: a\n\tcd web && \\\n\t  git push\n"}, "make a", "review"),
        ({"Makefile": "\ufeffa:\r\n\tgit push\r\n"}, "make a", "review"),
        ({"Makefile": "include x.mk x.mk\n", "x.mk": "push:\n\tgit $@\n"}, "make push", "review"),
        (
            {"Makefile": "define ship\n@git push $(1)\nendef\na:\n\t$(call ship,origin)\n"},
            "make a",
            "review",
        ),
        ({"Makefile": "ship-%:\n\techo $(shell git push)\n"}, "make ship-web", "review"),
        ({"Makefile": "a:\n\ttrue\nifdef CI\n\tgit push\nendif\n"}, "make a", "review"),
        (
            {"Makefile": ".DEFAULT_GOAL := b\na:\n\tgit push\nb: X=a\nb: # a\n\t# git push\n"},
            "make",
            "pass",
        ),
        ({"Makefile": "deploy:\n\techo built\n"}, "make deploy", "pass"),
        ({"deploy.sh": "#!/bin/sh\necho built\n"}, "./deploy.sh", "pass"),
        (package(release="tsc"), "npm run release", "pass"),
        (package(postpublish="git push --tags"), "npm publish --dry-run", "review"),
        (package(pretest="prisma migrate reset -f", test="vitest"), "npm test", "pass"),
        ({"Makefile": "A = $(A)$(A)\na:\n\techo $(A) $$HOME $(wildcard *) $(\n"}, "make a", "pass"),
        ({"Makefile": "D := $(shell which docker)\na:\n\t$(D) push x\n"}, "make a", "review"),
        ({"Makefile": "a:\n\t$(foreach r,x y,git push $(r);)\n"}, "make a", "review"),
        ({"b/a": '#!/bin/sh\n"${0%/*}/c"\n', "b/c": PUSH}, "b/a", "review"),
        ({"Makefile": "a:\n\t./ship $(shell date)\n", "ship": PUSH}, "make a", "review"),
        ({"Makefile": "a:\n\t$(if $(CI),git push)\n"}, "make a", "review"),
        ({"Makefile": "a:\n\techo 'then git push $(TAG)'\n"}, "make a", "pass"),
        (
            {"Makefile": "include $(wildcard mk/*.mk)\n", "mk/a.mk": "a:\n\tgit push\n"},
            "make a",
            "review",
        ),
        ({"Makefile": "up-%: push-%\n\ttrue\npush-prod:\n\tgit push\n"}, "make up-prod", "review"),
        ({"Makefile": "tf-apply: b\ntf-%:\n\tterraform $*\n"}, "make tf-apply", "review"),
        (
            {"Makefile": "a:\nifneq ($(shell git status --a=1),)\n\t$(Q)git push\nendif\n"},
            "make a",
            "review",
        ),
        ({"Makefile": "run = $(1)\na:\n\t$(call run,git push)\n"}, "make a", "review"),
        (
            {"Makefile": "define b\ngit commit -m '#1' && git push\nendef\na:\n\t$(b)\n"},
            "make a",
            "review",
        ),
        (
            {"Makefile": "V=$(shell git describe)\na:\n\t@echo '$(V). Now: git push'\n"},
            "make a",
            "pass",
        ),
        ({"ci.mk": "a:\n\tgit reset --hard\n"}, "make -f ci.mk a", "review"),
        (package(build="tsc", postbuild="git push"), "npm run build", "review"),
        (package(postversion="git push"), "npm version patch", "review"),
        (package(postversion="git push"), "npm version", "pass"),
        (package(a="npm run b", b="npm run a", c=7), "npm run a; npm run c", "pass"),
        (package(test="git push"), "npm t", "review"),
        (package(test="git push"), "bun test", "pass"),
        ({"package.json": '\ufeff{"scripts": {"a": "git push"}}\r\n'}, "yarn a", "review"),
        ({"package.json": "{"}, "npm run sync", "pass"),
        ({"dev.sh": DISPATCH}, "./dev.sh lint", "pass"),
        ({"dev.sh": DISPATCH}, "./dev.sh release", "review"),
        ({"dev.sh": DISPATCH}, './dev.sh "$TASK"', "review"),
        (
            {"a.sh": 'while [ "$1" ]; do case $1 in -p) git push;; esac; shift; done'},
            "sh a.sh -v -p",
            "review",
        ),
        ({"lib.sh": "ship() { git push; }\nV=push\n"}, ". ./lib.sh", "pass"),
        ({"lib.sh": "ship() { git push; }\nV=push\n"}, ". ./lib.sh; ship", "review"),
        ({"lib.sh": "ship() { git push; }\nV=push\n"}, ". ./lib.sh; git $V", "review"),
        ({"b/a": '#!/usr/bin/env bash\n"$(dirname "$0")/c"\n', "b/c": PUSH}, "b/a", "review"),
        ({"a.sh": "\ufeff#!/bin/sh\r\ngit push\r\n"}, "./a.sh", "review"),
        ({"a.sh": b"echo caf\xe9\ngit push\n"}, "./a.sh", "review"),
        ({"a": "#!/usr/bin/python3\ngit = push\ngit push\n"}, "./a", "pass"),
        ({"a.sh": "#!/bin/sh\n./a.sh x$1; ./a.sh y$1\n"}, "./a.sh", "pass"),
        ({"a.sh": "(" * 5000 + " git push"}, "sh a.sh", "review"),
        ({"a.sh": "true\n" * 60_000}, "sh a.sh", "pass"),
        ({"a.sh": "true\n" * 60_000 + "git reset --hard\n"}, "sh a.sh", "review"),
        ({"a.sh": "rm ~/.claude/settings.json\n"}, "sh a.sh", "review"),
        ({"a": POLYGLOT.format("exec python3 a")}, "./a", "pass"),
        ({"a": POLYGLOT.format("git push")}, "./a", "review"),
        ({"web/__tests__/a.sh": PUSH}, "web/__tests__/a.sh", "pass"),
    ],
)
def test_files_that_a_command_names(scene, files, command, verdict):
    write(scene.repo, files)
    assert scene.verdict(command) == verdict


def test_the_reason_shows_the_chain(scene):
    assert "make release → tag → git push --tags" in scene.call("make release").reason
    assert "npm run ship → npm run sync → git push origin main" in scene.call("npm run ship").reason
    assert "git send → git push" in scene.call("git send").reason


def test_a_repository_under_a_tests_folder_is_still_followed(home, scene):
    (home / "tests").mkdir()
    scene.cwd = scene.repo.rename(home / "tests/repo")
    assert scene.verdict("./scripts/release.sh") == "review"


def test_only_regular_files_are_opened(scene):
    os.mkfifo(scene.repo / "pipe.sh")
    assert (
        scene.verdict("./pipe.sh; bash pipe.sh; . /dev/zero; sh web; make -f pipe.sh; git push")
        == "review"
    )


def test_repeats_do_not_use_up_the_reading_budget(scene):
    write(scene.repo, {"big.sh": "#" * 200_000})
    assert scene.verdict("sh big.sh; " * 300 + "make release") == "review"


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("echo " + "$(" * 3000 + ")" * 3000, "100 levels"),
        ("env " * 5000 + "true", "100 levels"),
        ("f() { " + "env " * 500 + "true; }", "100 levels"),
        ("echo " + "x" * gate.MAX_COMMAND, "1 MB"),
        ("A=x; " + "A=$A$A; " * 60, "limit on work"),
    ],
    ids=["nesting", "wrapping", "in a function", "length", "expansion"],
)
def test_past_a_limit(scene, command, cause):
    assert cause in scene.call(command).reason
    assert scene.verdict(command) == "review"
    assert scene.verdict(command + "; git reset -q --hard") == "block"


@pytest.mark.parametrize(
    "wrap",
    [
        lambda c: "env " * 100 + c,
        lambda c: "echo $(" * 100 + c + ")" * 100,
        lambda c: "eval " * 100 + c,
    ],
)
def test_at_the_limit(scene, wrap):
    assert (scene.verdict(wrap("true")), scene.verdict(wrap("git reset --hard"))) == (
        "pass",
        "block",
    )


def test_a_large_heredoc_is_data(scene):
    assert scene.verdict("cat > notes <<'EOF'\n" + "git reset --hard\n" * 53_000 + "EOF") == "pass"


def test_a_project_under_dev_is_read():
    walker = gate.Walker(gate.follow, gate.TOOLS, "/dev/shm/project")
    command = "echo 'git push' >a.sh; sh a.sh </dev/null; cat notes.md"
    assert ["git", "push"] in [step.words for step in walker.walk(command)]
    assert list(walker.files.quoted.values()) == ["/dev/shm/project/notes.md"]


@pytest.mark.parametrize(
    ("files", "command"),
    [
        ({".env": "PW='open sesame'"}, "source .env && mysql -p$PW"),
        ({".env": "export PW='open;sesame'"}, '. ./.env; ssh db "mysql -p$PW"'),
        ({"a.sh": "PW=${PW:-sesame}\nmysql -p$PW"}, "sh a.sh"),
        ({".env": "PW=sesame", "Makefile": "include .env\na:\n\tmysql -p$(PW)"}, "make a"),
        ({"justfile": "PW := 'sesame'\na:\n  mysql -p{{PW}}"}, "just a"),
        ({"mise.toml": "[env]\nPW = 'sesame'\n[tasks]\na = 'mysql -p$PW'"}, "mise a"),
    ],
)
def test_a_value_from_a_file_is_judged_but_shown_by_name(home, files, command):
    write(home, files)
    walker = gate.Walker(gate.follow, gate.TOOLS, str(home), gate.Git(seconds=0))
    words = [word for step in walker.walk(command) for word in step.words]
    shown = " ".join(map(walker.invocations[-1].scope.conceal, words))
    assert "sesame" in "".join(words) and "sesame" not in shown and "$PW" in shown


@pytest.mark.parametrize("pattern", ["*:*", "a*b*a", "a**", "*", "a*a", "ab", "?b*", "*b[a:]", ""])
def test_globs_match_as_in_fnmatch(pattern):
    for text in ["", "a", "ab", "aa", "aba", "a:b", "bab:", "abab"]:
        assert gate.matches(pattern, text) == fnmatch.fnmatchcase(text, pattern), text


@pytest.mark.parametrize(
    "command", ["docker push $PW", "ssh $PW reboot", "scp a web:/$PW", "fly -a $PW deploy"]
)
def test_neither_explain_nor_a_denial_shows_a_value_from_a_file(scene, monkeypatch, command):
    write(scene.repo, {"settings": "PW=sesame"})
    monkeypatch.chdir(scene.repo)
    report = gate.explain("source ./settings && " + command)
    assert "$PW" in report["message"] and "sesame" not in json.dumps(report)
