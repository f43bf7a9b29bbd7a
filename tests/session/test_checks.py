"""The last test run: which it was, how it ended, and whether it is stale."""

import pytest
from support import REVIEW

OUTPUTS = [  # a passing and a failing end for each runner
    ("\x1b[32m==== 12 passed, 1 xfailed in 0.3s ====\x1b[0m", "==== \x1b[31m1 failed\x1b[0m, 11 passed in 0.3s ===="),
    ("test_locks after 3 failed logins PASSED\n1 passed in 0.1s", "ERROR test_a.py\n1 passed, 1 error in 0.1s"),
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
    ("Tests:       4 passed, 4 total\nTime: 1 s", "Tests:       1 failed, 3 passed, 4 total\nTime: 1 s"),
    (" Test Files  1 passed (1)\n      Tests  4 passed (4)", " Test Files  1 failed (1)\n      Tests  4 passed (4)"),
    (" 4 pass\n 0 fail\nRan 4 tests across 1 files.", " 3 pass\n 1 fail\nRan 4 tests across 1 files."),
    ("  ✔ reports 2 failed logins\n  4 passing (9ms)", "  3 passing (9ms)\n  1 failing\n\n  1) a:\n   Error: no"),
    ("ℹ tests 4\nℹ pass 4\nℹ fail 0\nℹ cancelled 0", "# tests 4\n# pass 3\n# fail 1\n# cancelled 0"),
    ("4 examples, 0 failures", "4 examples, 1 failure"),
    ("4 runs, 9 assertions, 0 failures, 0 errors, 0 skips", "4 runs, 9 assertions, 0 failures, 1 errors, 0 skips"),
    ("Tests run: 4, Failures: 0, Errors: 0\n[INFO] BUILD SUCCESS", "Tests run: 4, Failures: 1, Errors: 0"),
    ("Passed!  - Failed:     0, Passed:     4", "Failed!  - Failed:     1, Passed:     3"),
    ("OK (4 tests, 9 assertions)", "FAILURES!\nTests: 4, Assertions: 9, Failures: 1."),
    ("100% tests passed, 0 tests failed out of 4", "75% tests passed, 1 tests failed out of 4"),
]


def line_about_tests(session, command="git push"):
    return next(line for line in session.attempt(command).reason.split("\n") if line.startswith("Tests: "))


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
        *((command, True) for command in ("mise run test:ci", "just check", "turbo test", "npm t", "pnpm vitest run")),
        *((command, True) for command in ("python3 tests/test_a.py -k add", "make -j4 lint test-unit", "node --test")),
        *((command, True) for command in ("./gradlew :app:test", "python3 manage.py test", "pnpm -F web test")),
        *((command, True) for command in ("docker compose exec app pytest", "bundle exec rspec", "go test ./...")),
        *(
            (command, False)
            for command in ("npm ls jest", "make test-db-up", "cat tests/test_a.py", "npm install test")
        ),
        *(
            (command, False)
            for command in ("python fetch_latest.py", "pytest --co", "cargo test --no-run", "cargo check")
        ),
        *((command, False) for command in ("test -f a", "pip install pytest", "git checkout test", "which pytest")),
    ],
)
def test_what_is_a_test_run(session, command, is_test):
    session.ran(command)
    assert ("it passed" if is_test else "no test command was seen") in line_about_tests(session)


@pytest.mark.parametrize(
    ("history", "ending"),
    [
        (lambda t: t.ran("cd web && uv run python -m pytest -q", ""), '"pytest -q", and it passed.'),
        (lambda t: (t.ran("pytest"), t.ran("npm run test:unit", "Exit code 1", error=True)), "FAILED."),
        (lambda t: t.ran("pytest", "3 passed\nCoverage is too low", error=True), "FAILED."),
        (lambda t: t.ran("pytest && ruff check", "3 passed\nFound 2 errors.", error=True), 'passed ("3 passed").'),
        (lambda t: t.ran("cargo test 2>&1 | tail -1", "done"), "shows no outcome."),
        (lambda t: t.ran("pytest | grep FAILED", "Exit code 1", error=True), "shows no outcome."),
        (lambda t: t.ran("go test ./...", "Command running in background"), "shows no result for it."),
        (lambda t: t.denied("pytest && gh pr merge"), "for this repository."),
        (lambda t: (t.ran("pytest", "", error=True), t.ran("cd ../other && pytest", "")), "FAILED."),
        (lambda t: (t.ran("pytest", "", error=True), t.ran("make -C ../other test", "")), "FAILED."),
        (lambda t: (t.ran("pytest"), t.edit()), "edited after it."),
        (lambda t: (t.ran("pytest"), t.ran("sed -i s/a/b/ app.py")), "edited after it."),
        (lambda t: (t.ran("pytest"), t.ran("git rebase main")), "edited after it."),
        (lambda t: (t.ran("pytest"), t.ran("black app.py")), "edited after it."),
        (lambda t: (t.ran("pytest", ""), t.edit(error=True), t.ran("git commit -am x; ls > /tmp/x")), "it passed."),
        (lambda t: (t.ran("pytest", ""), t.result(t.call("Write", file_path="/home/dev/body.md"))), "it passed."),
    ],
)
def test_evidence(session, history, ending):
    history(session)
    assert line_about_tests(session).endswith(ending)


def test_a_failed_run_is_a_warning_until_a_run_passes(session):
    session.ran("pytest -q | tail -1", "1 failed, 2 passed in 1s")
    assert '"pytest -q" FAILED' in session.attempt().warnings[0]
    assert session.attempt(description=REVIEW).is_refusal
    session.ran("pytest -q | tail -1", "3 passed in 1s")
    assert session.attempt(description=REVIEW).passed


@pytest.mark.parametrize(
    ("output", "error", "warns"),
    [
        ("lint\tpass\t3s\nbuild\tfail\t1m\t", True, True),
        ("build\tpending\t0", True, False),
        ("build\tpass\t1m", False, False),
    ],
)
def test_checks_before_a_merge(session, output, error, warns):
    session.ran("gh pr checks 7", output, error)
    assert session.attempt("gh pr comment 7 -b hi").warnings == []
    assert ["gh pr checks 7" in line for line in session.attempt("gh pr merge 7").warnings] == [True] * warns


def test_only_the_checks_of_the_merged_pull_request_count(session):
    session.ran("gh pr checks 7", "build\tfail\t1m\t", error=True)
    session.ran("gh pr checks 8", "build\tpass\t1m")
    assert [len(session.attempt(f"gh pr merge {number}").warnings) for number in (7, 8)] == [1, 0]
