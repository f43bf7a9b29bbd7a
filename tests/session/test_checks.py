"""Tests and other checks: which have run, how they ended, and whether code was edited since."""

import json

import pytest
from support import REVIEW, write

OUTPUTS = [  # a passing and a failing end for each runner
    (
        "\x1b[32m==== 12 passed, 1 xfailed in 0.3s ====\x1b[0m",
        "==== \x1b[31m1 failed\x1b[0m, 11 passed in 0.3s ====",
    ),
    (
        "test_locks after 3 failed logins PASSED\n1 passed in 0.1s",
        "ERROR test_a.py\n1 passed, 1 error in 0.1s",
    ),
    ("5 passed, 2 warnings in 1.02s", "2 errors in 0.12s"),
    ("Ran 3 tests in 0.001s\n\nOK (skipped=1)", "Ran 3 tests in 0.001s\n\nFAILED (failures=1)"),
    (
        "ok  \texample.test/a\t0.01s\n?   \texample.test/b\t[no test files]",
        "FAIL\texample.test/a\t0.01s\nok  \tb\t0.1s",
    ),
    (
        "test result: ok. 3 passed; 0 failed; 0 ignored",
        "test result: FAILED. 2 passed; 1 failed\ntest result: ok. 1 passed",
    ),
    (
        "Tests:       4 passed, 4 total\nTime: 1 s",
        "Tests:       1 failed, 3 passed, 4 total\nTime: 1 s",
    ),
    (
        " Test Files  1 passed (1)\n      Tests  4 passed (4)",
        " Test Files  1 failed (1)\n      Tests  4 passed (4)",
    ),
    (
        " 4 pass\n 0 fail\nRan 4 tests across 1 files.",
        " 3 pass\n 1 fail\nRan 4 tests across 1 files.",
    ),
    (
        "  ✔ reports 2 failed logins\n  4 passing (9ms)",
        "  3 passing (9ms)\n  1 failing\n\n  1) a:\n   Error: no",
    ),
    (
        "ℹ tests 4\nℹ pass 4\nℹ fail 0\nℹ cancelled 0",
        "# tests 4\n# pass 3\n# fail 1\n# cancelled 0",
    ),
    (
        "INFO sync done failed=9\n4 passed in 1s",
        'Tests: 4 passed\nJest: "global" coverage threshold for lines (90%) not met: 80%',
    ),
    ("# pass 4\n# fail 0\n# cancelled 0", "# pass 3\n# fail 0\n# cancelled 1"),
    (
        "4 passed in 1s\n  py311: OK (1 seconds)",
        "4 passed in 1s\n  py39: FAIL code 1 (1 seconds)\n  py311: OK (1 seconds)",
    ),
    (
        "Tests: 4 passed, 4 total",
        "npm error Lifecycle script `test` failed with error:\nTests: 4 passed, 4 total",
    ),
    ("web test: Tests 4 passed (4)", "web test: Tests 4 passed (4)\n ELIFECYCLE  Test failed."),
    ("3 passed in 1s", "!!!!!!!! KeyboardInterrupt !!!!!!!!\n3 passed in 1s"),
    ("4 examples, 0 failures", "4 examples, 1 failure"),
    (
        "4 runs, 9 assertions, 0 failures, 0 errors, 0 skips",
        "4 runs, 9 assertions, 0 failures, 1 errors, 0 skips",
    ),
    (
        "Tests run: 4, Failures: 0, Errors: 0\n[INFO] BUILD SUCCESS",
        "Tests run: 4, Failures: 1, Errors: 0",
    ),
    ("Passed!  - Failed:     0, Passed:     4", "Failed!  - Failed:     1, Passed:     3"),
    ("OK (4 tests, 9 assertions)", "FAILURES!\nTests: 4, Assertions: 9, Failures: 1."),
    ("100% tests passed, 0 tests failed out of 4", "75% tests passed, 1 tests failed out of 4"),
]


def line_about_tests(session, command="git push"):
    return next(
        line for line in session.attempt(command).reason.split("\n") if line.startswith("Tests: ")
    )


@pytest.mark.parametrize(("passing", "failing"), OUTPUTS, ids=range(len(OUTPUTS)))
def test_the_outcome_comes_from_the_output_when_the_status_is_hidden(session, passing, failing):
    session.ran("make test 2>&1 | tail -20", passing)
    assert 'it passed ("' in line_about_tests(session)
    session.ran("make test 2>&1 | tail -20", failing)
    line = line_about_tests(session, "gh pr comment 1 -b 'All tests pass'")
    assert 'it FAILED ("' in line and "[3" not in line


@pytest.mark.parametrize(
    ("command", "is_test"),
    [
        *(
            (command, True)
            for command in (
                "mise run test:ci",
                "just check",
                "turbo test",
                "npm t",
                "pnpm vitest run",
            )
        ),
        *(
            (command, True)
            for command in (
                "python3 tests/test_a.py -k add",
                "make -j4 lint test-unit",
                "node --test",
            )
        ),
        *(
            (command, True)
            for command in ("./gradlew :app:test", "python3 manage.py test", "pnpm -F web test")
        ),
        *(
            (command, True)
            for command in ("docker compose exec app pytest", "bundle exec rspec", "go test ./...")
        ),
        *(
            (command, False)
            for command in (
                "npm ls jest",
                "make test-db-up",
                "cat tests/test_a.py",
                "npm install test",
            )
        ),
        *(
            (command, False)
            for command in (
                "python fetch_latest.py",
                "pytest --co",
                "cargo test --no-run",
                "cargo check",
            )
        ),
        *(
            (command, False)
            for command in ("test -f a", "pip install pytest", "git checkout test", "which pytest")
        ),
    ],
)
def test_what_is_a_test_run(session, command, is_test):
    session.ran(command)
    assert ("it passed" if is_test else "no test command was seen") in line_about_tests(session)


@pytest.mark.parametrize(
    ("history", "ending"),
    [
        (
            lambda t: t.ran("cd web && uv run python -m pytest -q", ""),
            '"pytest -q", and it passed.',
        ),
        (
            lambda t: (t.ran("pytest"), t.ran("npm run test:unit", "Exit code 1", error=True)),
            "FAILED.",
        ),
        (lambda t: t.ran("pytest", "3 passed\nCoverage is too low", error=True), "FAILED."),
        (
            lambda t: t.ran("pytest && ruff check", "3 passed\nFound 2 errors.", error=True),
            'passed ("3 passed").',
        ),
        (lambda t: t.ran("cargo test 2>&1 | tail -1", "done"), "showed no outcome."),
        (lambda t: t.ran("pytest | grep FAILED", "Exit code 1", error=True), "showed no outcome."),
        (lambda t: t.ran("go test ./...", "Command running in background"), "has no result yet."),
        (lambda t: t.denied("pytest && gh pr merge"), "for this repository."),
        (
            lambda t: (t.ran("pytest", "", error=True), t.ran("cd ../other && pytest", "")),
            "FAILED.",
        ),
        (
            lambda t: (t.ran("pytest", "", error=True), t.ran("make -C ../other test", "")),
            "FAILED.",
        ),
        (lambda t: (t.ran("pytest"), t.edit()), "edited after it."),
        (
            lambda t: (t.ran("make test"), t.edit()),
            '"make test", and it passed. Files may have been edited after it.',
        ),
        (lambda t: (t.ran("pytest"), t.ran("sed -i s/a/b/ app.py")), "edited after it."),
        (lambda t: (t.ran("pytest"), t.ran("git rebase main")), "edited after it."),
        (lambda t: (t.ran("pytest"), t.ran("black app.py")), "edited after it."),
        (
            lambda t: (
                t.ran("pytest", ""),
                t.edit(error=True),
                t.ran("git commit -am x; ls > /tmp/x"),
            ),
            "it passed.",
        ),
        (
            lambda t: (
                t.ran("pytest", ""),
                t.result(t.call("Write", file_path="/home/dev/body.md")),
            ),
            "it passed.",
        ),
    ],
)
def test_evidence(session, history, ending):
    history(session)
    assert line_about_tests(session).endswith(ending)


def test_a_failed_run_is_a_fact(session):
    session.ran("pytest -q | tail -1", "1 failed, 2 passed in 1s")
    reply = session.attempt()
    assert (
        "FAILED" in reply.reason
        and not reply.warnings
        and session.attempt(description=REVIEW).passed
    )


@pytest.mark.parametrize(
    ("output", "error", "fact"),
    [
        (
            "lint\tpass\t3s\nbuild\tfail\t1m\t",
            True,
            'WARNING: "gh pr checks 7" showed that a check FAILED',
        ),
        ("no checks reported on the 'main' branch", True, None),
        ("build\tpending\t0", True, "a check was still pending"),
        ("build\tpass\t1m", False, None),
    ],
)
def test_the_forges_checks_before_a_merge(session, output, error, fact):
    session.ran("gh pr checks 7", output, error)
    session.ran("gh pr checks 8", "build\tpass\t1m")
    reason = session.attempt("gh pr merge 7").reason
    assert fact in reason if fact else "a check" not in reason
    assert (
        "a check"
        not in session.attempt("gh pr merge 8").reason
        + session.attempt("gh pr comment 7 -b hi").reason
    )


LINT, TEST = "npm run lint", "npm test"
SCRIPTS = {
    "lint": "eslint .",
    "format:check": "prettier -c .",
    "test": "vitest",
    "all": "npm run lint && npm test",
}


@pytest.fixture
def project(session):
    makefile = "typecheck:\n\tmypy\nci: typecheck\n\techo done\n"
    write(
        session.scene.repo, {"package.json": json.dumps({"scripts": SCRIPTS}), "Makefile": makefile}
    )
    return session


def edit_prose(log):
    log.result(log.call("Write", file_path=log.folder + "/docs/guide.md"))


def test_tasks_that_the_config_does_not_name_are_left_to_the_reviewer(project):
    project.edit()
    assert LINT not in project.attempt().reason


@pytest.mark.parametrize(
    ("history", "command", "warned"),
    [
        (lambda t: None, "git push", [LINT, TEST]),
        (lambda t: None, "gh pr create --fill", [LINT, TEST]),
        (lambda t: None, "npm publish", [LINT, TEST]),
        (lambda t: None, "fly deploy", [LINT, TEST]),
        (lambda t: None, "gh pr comment 1 -b hi", []),
        (lambda t: None, "npm run lint && npm test && git push", []),
        (lambda t: None, "npm run lint | tail; npm test && git push", [LINT]),
        (lambda t: (t.edit(), t.ran(LINT), t.ran("npm run test"), edit_prose(t)), "git push", []),
        (lambda t: (t.ran("npm run all"), t.ran("npm run build; ls > /tmp/a")), "git push", []),
        (lambda t: (t.ran(LINT), t.edit(), t.ran(TEST)), "git push", [LINT]),
        (lambda t: (t.ran("npm run all"), t.ran("sed -i s/a/b/ app.py")), "git push", [LINT, TEST]),
        (
            lambda t: (t.ran("npm run all"), t.subagent(description="Add search")),
            "git push",
            [LINT, TEST],
        ),
        (lambda t: (t.ran("npm run all"), t.subagent()), "git push", []),
        (lambda t: (t.ran("npm run all"), t.ran(TEST, error=True)), "git push", [TEST]),
        (lambda t: (t.ran(LINT), t.ran("npm test -- one.test.js")), "git push", [TEST]),
        (lambda t: t.ran("npm run lint | tail; npm test | tail", "4 passed"), "git push", [LINT]),
        (lambda t: t.ran("npm run all | tail", "done"), "git push", [LINT, TEST]),
        (
            lambda t: t.ran(
                "npm run lint && npm run format:check && npm test && git status", "done"
            ),
            "git push",
            [],
        ),
        (lambda t: t.ran("npm run all && git status", "done"), "git push", []),
        (
            lambda t: (
                t.ran("npm run all"),
                t.subagent(description="Look", answer="Verdict: ship"),
            ),
            "git push",
            [],
        ),
        (
            lambda t: t.ran("npm run all"),
            "sed -i s/a/b/ app.py && git push",
            [LINT, TEST],
        ),
        (lambda t: (t.ran("npm run all"), t.ran("git stash pop")), "git push", [LINT, TEST]),
        (
            lambda t: (t.ran(LINT), t.ran("npm test | grep PASS", "PASS a.test.js")),
            "git push",
            [TEST],
        ),
        (lambda t: None, "git push origin --delete old", []),
        (lambda t: t.ran("npm run lint || true; npm test"), "git push", [LINT]),
    ],
)
def test_required_checks(project, history, command, warned):
    project.scene.configure(checks=[LINT, TEST])
    history(project)
    assert project.attempt(command).subjects == warned


def test_required_checks_with_no_transcript(scene):
    write(scene.repo, {".claude/advisor-gate.json": '{"checks": ["touch ran"]}'})
    reply = scene.call("git push")
    assert (
        "cannot tell" in reply.reason and not reply.warnings and not (scene.repo / "ran").exists()
    )


def test_a_script_that_goes_on_after_a_failure_has_not_passed(session):
    write(session.scene.repo, {"ci.sh": "#!/bin/sh\npytest\necho done\n"})
    session.ran("./ci.sh", "1 failed, 2 passed in 1s\ndone")
    assert "FAILED" in line_about_tests(session)


def test_a_deletion_beside_new_commits_still_needs_the_checks(session):
    session.scene.configure(checks=["make test"])
    session.scene.sh("git push -q origin merged")
    assert "make test" in session.attempt("git push origin main :merged").subjects


@pytest.mark.parametrize(
    ("command", "is_narrowed"),
    [
        ("go test -run TestLogin ./...", True),
        ("python -m pytest -k login", True),
        ("npm test -- --grep=login", True),
        ("python -m pytest -q", False),
        ("make -k test", False),
    ],
)
def test_a_narrowed_run_says_so(session, command, is_narrowed):
    session.ran(command)
    assert ("only some of the tests" in line_about_tests(session)) == is_narrowed


def test_a_narrowed_run_is_not_the_required_check(session):
    session.scene.configure(checks=["go test ./..."])
    session.ran("go test -run=TestLogin ./...")
    assert session.attempt().subjects == ["go test ./..."]


@pytest.mark.parametrize(
    ("command", "left_out"),
    [
        ("git push", ["app.py", "docs/guide.md", "new.py"]),
        ("git commit -am x && git push", ["docs/guide.md", "new.py"]),
        ("git add -A && git commit -m x && git push", []),
        ("gh pr comment 1 -b hi", []),
    ],
)
def test_edits_that_a_push_leaves_out(session, command, left_out):
    names = ("app.py", "docs/guide.md", "new.py", "the-users.txt", "out.log")
    write(session.scene.repo, dict.fromkeys(names, "2") | {".git/info/exclude": "*.log"})
    session.edit()
    edit_prose(session)
    session.ran("cat > new.py <<EOF\n2\nEOF\necho 1 > out.log; echo 1 > README.md")
    reply = session.attempt(command)
    line = reply.reason.partition("NOT in this push: ")[2].partition("\n")[0]
    assert sorted(json.loads(f"[{line}]")) == left_out and not reply.warnings
