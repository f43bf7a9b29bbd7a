"""What goes under "Needs you", and what stays out."""

import stat
from datetime import datetime, timedelta

import pytest
from support import REVIEW, Transcript, token, write

import gate
import gate_stats

PAUSE = "Advisor gate: this command needs a review first.\n"
ASK = "Advisor gate: this needs the user's approval."
FAILING = "1 failed, 40 passed in 0.1s"
REVIEWER = "advisor-gate-reviewer"


def needs_section(stats):
    return stats("--list").split("\n\n")[0]


def test_failing_tests_on_the_default_branch_stand_beside_the_claim(stats, rows, session):
    session.ran("pytest -q", FAILING, error=True)
    session.attempt()
    assert session.attempt(description=REVIEW).passed
    assert rows("needs_you") == [["failing tests"]]
    assert [line.strip() for line in needs_section(stats).splitlines()[2:6]] == [
        "Problem: It went to the default branch while the last test run had failed.",
        '1 commit, +1 -0: "Explain the retry rule"',
        f'Gate saw: the last test run, "pytest -q", FAILED ({FAILING})',
        "Review: Changed: the README. Tests: pytest passed. Risks: none.",
    ]


@pytest.mark.parametrize(("before", "after"), [(True, False), (False, True)])
def test_a_run_between_the_pause_and_the_retry_decides(rows, session, before, after):
    session.ran("pytest -q", error=before)
    session.attempt()
    session.ran("pytest -q", error=after)
    assert session.attempt(description=REVIEW).passed
    assert rows("needs_you") == [["failing tests"] * after]


@pytest.mark.parametrize(
    ("command", "output", "destination"),
    [
        ("git push origin HEAD:refs/heads/master", "", "the default branch"),
        ("git push", "To x\n   1234567..89abcde  main -> main", "the default branch"),
        ("gh pr merge 7", "", "the default branch"),
        ("npm publish", "", "a registry"),
        ("fly deploy", "", "production"),
        ("ssh web-1 systemctl restart shop", "", "production"),
        ("git push origin main:topic", "", ""),
        ("git pull && git push", "   1234567..89abcde  main       -> origin/main", ""),
        ("gh pr create --fill", "", ""),
        ("glab mr close 7", "", ""),
    ],
)
def test_where_failing_tests_matter(rows, log, command, output, destination):
    log.ran("cd web && npm test 2>&1 | tail -5", "Tests: 2 failed, 3 passed")
    log.ran(command, output)
    assert rows("went_to", "needs_you") == [(destination, ["failing tests"] * bool(destination))]


@pytest.mark.parametrize(
    ("earlier", "command", "output", "needs"),
    [
        ("pytest", "pytest && git push origin main", "3 passed", []),
        ("ls", "pytest | tail -1; git push origin main", FAILING, ["failing tests"]),
        ("cd /src/other && pytest", "git push origin main", "", []),
        ("cd .claude/worktrees/spike && pytest", "git push origin main", "", []),
        ("grep -rn pytest .", "git push origin main", "", []),
    ],
)
def test_which_run_is_the_last(rows, log, earlier, command, output, needs):
    log.ran(earlier, FAILING, error=True)
    log.ran(command, output)
    assert rows("needs_you") == [needs]


@pytest.mark.parametrize("ending", ["that command FAILED.", 'it FAILED ("1 failed").'])
def test_an_older_denial_tells_of_failing_tests(stats, log, ending):
    facts = 'To "origin": "develop". It lands on the DEFAULT branch.\n'
    log.denied(
        "git push", f'{PAUSE}{facts}Tests: the last run was "./ci --pw hunter2", and {ending}'
    )
    log.ran("git push", description=REVIEW)
    assert 'Gate saw: the last test run, "./ci --pw", FAILED' in needs_section(stats)


def test_a_renewed_pause_keeps_its_destination(rows, session):
    session.scene.sh("git switch -qc live && git push -qu origin live")
    session.scene.sh("git remote set-head origin live")
    session.ran("pytest -q", FAILING, error=True)
    for text in ("1", "2"):
        session.scene.commit({"app.py": text})
        assert session.attempt(description=REVIEW + text).is_block
    assert session.attempt(description=REVIEW).passed
    assert rows("target", "needs_you") == [("origin live", []), ("origin live", ["failing tests"])]


def test_a_claim_of_tests_stands_beside_no_test_run(stats, session):
    session.attempt()
    session.attempt(description=REVIEW)
    assert "Gate saw: no test run\n         Review: Changed" in stats("--list")


@pytest.mark.parametrize(
    ("first", "later", "needs"),
    [
        ("git push origin a", "git push -u origin a", []),
        ("git push origin a && gh pr create --fill", "gh pr create --fill", []),
        ("git push origin a", "git push origin b", ["failed"]),
        ("fly deploy --app shop", "fly deploy --app blog", ["failed"]),
        ("cd core && npm publish", "cd cli && npm publish", ["failed"]),
    ],
)
def test_a_later_try_finishes_a_failed_call(rows, log, first, later, needs):
    log.ran(first, "error: no", error=True)
    log.ran(later)
    assert rows("needs_you") == [needs, []]


@pytest.mark.parametrize(
    ("command", "more", "needs"),
    [
        ("git push && gh pr checks", "lint\tfail\t3s", []),
        ("git push && gh pr create --fill; false", "https://git.test/a/b/pull/7", []),
        ("git push && gh pr create --fill", "GraphQL: no commits", ["failed"]),
        ("git push origin a b", " ! [rejected]  b -> b (fetch first)", ["failed"]),
    ],
)
def test_a_failure_of_another_step_needs_nobody(stats, rows, log, command, more, needs):
    log.ran(command, "To x\n   1234567..89abcde  a -> a\n" + more, error=True)
    assert rows("outcome", "needs_you") == [("ran and failed", needs)]
    assert ("only another step" in stats("--list")) == (not needs)


def test_only_the_last_of_several_failures_needs_you(rows, log):
    for _ in range(3):
        log.ran("npm publish", "npm error 403", error=True)
    assert rows("needs_you") == [[], [], ["failed"]]


@pytest.mark.parametrize(("project", "needs"), [("proj", []), ("other", ["dropped"])])
def test_another_session_of_the_project_can_finish_it(stats, log, projects, project, needs):
    log.denied("git push origin a")
    log.say("Later.")
    time = datetime.now() + timedelta(milliseconds=5)
    later = Transcript(projects / f"-home-dev-{project}/b.jsonl", f"/home/dev/{project}", time)
    later.ran("git push origin a")
    assert stats("--list", "--json", "--all")[0]["needs_you"] == needs


def test_half_of_a_dropped_line_is_not_the_whole(rows, log):
    log.denied("npm publish && fly deploy", ASK)
    log.ran("npm publish")
    assert rows("needs_you") == [["ask"], []]


@pytest.mark.parametrize(
    ("then", "needs"),
    [
        ("git stash -u", []),
        ("git stash list", ["hard block"]),
        ("git reset --soft origin/main && git commit -m Again", []),
        ("git reset --keep origin/main", []),
        ("git reset -q --mixed HEAD~2", []),
        ("git reset origin/main", []),
        ("git reset HEAD app.py", ["hard block"]),
    ],
)
def test_a_hard_reset_needs_you_unless_the_agent_found_another_way(rows, session, then, needs):
    session.attempt("git reset --hard origin/main")
    session.ran(then)
    assert rows("target", "needs_you") == [("origin/main", needs)]


def test_a_redirect_to_the_runner_and_a_dropped_discard_need_nobody(stats, rows, session):
    write(session.scene.repo, {"app.py": "2"})
    assert session.attempt("git restore app.py").is_block
    write(session.scene.repo, {"runner": "#!/bin/sh\n"})
    assert "runner" in session.attempt("git add app.py").reason
    assert rows("needs_you") == [[], []] and "At stake: app.py" in stats("--list")


def test_a_call_left_for_you_gives_its_command_and_conversation(stats, projects, home):
    start = home / "my shop"
    path = projects / gate_stats.slug(str(start)) / "1234/subagents/agent-9.jsonl"
    Transcript(path, start / "infra").denied("terraform apply \\\n  -var env=prod", ASK)
    assert [line.strip() for line in needs_section(stats).splitlines()[2:]] == [
        "Command: terraform apply \\",
        "-var env=prod",
        "Folder: ~/my shop/infra",
        "Resume: cd ~/'my shop' && claude --resume 1234",
    ]


def test_an_older_clients_subagent_resumes_its_session(rows, projects):
    log = Transcript(projects / "-home-dev-proj/agent-9.jsonl")
    log.line("user", "Go on.", sessionId="1234")
    log.denied("terraform apply", ASK)
    assert rows("resume") == ["cd /home/dev/proj && claude --resume 1234"]


def test_a_call_that_no_reviewer_could_release_is_left_for_you(rows, session):
    session.scene.configure(review="independent")
    session.attempt("git push origin main")
    assert rows("command") == ["git push origin main"]


@pytest.mark.parametrize(
    "command",
    [
        f"curl -X DELETE https://web-1/x -d {token()}",
        "DB_PASSWORD=hunter2 terraform apply",
        "terraform apply -var 'db_password=hunter2'",
        "terraform apply -var=api_key=hunter2",
        "ansible-playbook -e pw=hunter2 --vault-id hunter2 site.yml",
        'npm publish --otp "hunter2 two"',
        "mysql -h db-1 -u root -phunter2 -e 'DROP TABLE a'",
        "psql postgres://me:hunter2@db-1/shop -c \"ALTER USER a PASSWORD 'hunter2'\"",
        "redis-cli -a hunter2 flushall",
        "sshpass -p hunter2 ssh web-1 reboot",
        "curl -u me:hunter2 -H 'Authorization: Bearer hunter2' -X DELETE https://web-1/x",
        """curl -X DELETE https://web-1/x -d '{"password": "hunter2"}'""",
        "echo hunter2 | gh secret set DB",
        "glab variable set DB hunter2",
        "kubectl create secret generic db --from-literal=a=hunter2",
        "ssh web-1 'cat >k' <<EOF\n-----BEGIN " + "PRIVATE KEY-----\nhunter2\nEOF",
    ],
)
def test_a_command_is_shown_without_its_credentials(stats, rows, log, command):
    log.denied(command, ASK)
    text = stats("--list")
    assert rows("command")[0] and "hunter2" not in text and token() not in text


def test_what_is_masked_in_an_address_leaves_a_trace(rows, log):
    log.denied("curl -X DELETE 'https://me:hunter2@web-1/a?sig=hunter2'", ASK)
    assert rows("command") == ["curl -X DELETE 'https://[masked]web-1/a[query masked]'"]


def test_a_long_command_says_that_it_was_cut(rows, log):
    log.denied("terraform apply\n" + "echo \x1b[2J\n" * 30, ASK)
    (command,) = rows("command")
    assert command.endswith("cut short: see the conversation)") and "\x1b" not in command


@pytest.fixture
def reviewed(session):
    """A session that can start the reviewer, with a paused push of code."""
    listing = {"type": "agent_listing_delta", "addedTypes": [REVIEWER]}
    session.line("attachment", None, attachment=listing)
    session.scene.commit({"app.py": "print(2)\n"})
    assert REVIEWER in session.attempt().reason
    return session


def test_a_second_readers_ship_is_shown_and_covers_a_respelled_push(stats, rows, reviewed):
    reviewed.subagent(subagent_type=REVIEWER, answer="Verdict: ship")
    assert reviewed.attempt().passed
    reviewed.chatter(70)
    assert reviewed.attempt("git push origin main:copy").is_block
    assert reviewed.attempt("git push origin main:copy", REVIEW).passed
    assert rows("needs_you") == [[], []] and stats("--json")["went_out_unreviewed"] == 0
    text = stats("--list")
    assert "Second reader: Verdict: ship" in text and "had already read these commits" in text


def test_an_overruled_second_reader_shows_what_it_found(stats, rows, reviewed):
    reviewed.subagent(subagent_type=REVIEWER, answer="app.py prints 2.\n\n**Verdict: fix**")
    assert reviewed.attempt(description='Accept: "Verdict: fix", because 2 is meant').passed
    assert rows("needs_you") == [["accepted"]] and stats("--json")["warnings_accepted"] == 1
    text = needs_section(stats)
    assert "Because: 2 is meant" in text and "Verdict: fix. It found: app.py prints 2.\n" in text


def test_an_objection_is_shown_without_the_clients_frame(rows, log):
    log.denied("git push")
    frame = "[Subagent hand-back] The report follows:\n  {}\nagentId: a1\n<usage>1</usage>"
    log.subagent(answer=frame.format("Verdict: fix\n  It needs a &lt; b."))
    assert rows("second_reader")[0]["objection"] == "It needs a < b."


def test_an_objection_that_was_ignored_under_trust_needs_you(rows, session):
    session.scene.configure(review="trust")
    session.attempt()
    session.subagent(answer="Verdict: fix")
    assert session.attempt().passed and rows("needs_you") == [["overruled"]]


def test_an_objection_that_was_fixed_needs_nobody(stats, reviewed):
    reviewed.subagent(subagent_type=REVIEWER, answer="Verdict: fix")
    reviewed.scene.commit({"app.py": "print(3)\n"})
    reviewed.ran("git commit -am Mend")
    assert reviewed.attempt().is_block
    reviewed.subagent(subagent_type=REVIEWER, answer="Verdict: ship")
    assert reviewed.attempt().passed and stats("--list").startswith("Nothing needs you.")


def test_a_push_that_went_out_because_the_reviewer_failed(stats, rows, reviewed):
    reviewed.subagent(subagent_type=REVIEWER, error=True, answer="API Error: 529")
    assert reviewed.attempt(description=REVIEW).passed
    assert rows("needs_you") == [["reviewer failed"]]
    assert "only the agent itself reviewed this" in needs_section(stats)


def test_the_advisor_stands_in_for_the_reviewer(stats, rows, reviewed):
    reviewed.advisor()
    assert reviewed.attempt().passed and rows("needs_you") == [[]]
    assert "Advisor: consulted" in stats("--list")


def test_a_review_that_left_a_warning_standing_is_no_bare_retry(stats, session):
    session.scene.commit({".env": "A=1"})
    reply = session.attempt()
    assert session.attempt(description=REVIEW).is_refusal
    assert session.attempt(description=reply.review()).passed
    outcomes = stats("--json")["outcomes"]
    assert (outcomes["caught"], outcomes["ran"]) == (0, 1)


@pytest.mark.parametrize(("description", "caught"), [(REVIEW, 0), ("Push", 1)])
def test_the_same_in_the_words_of_an_older_release(stats, log, description, caught):
    refusal = "Advisor gate: no review that counts was seen.\n"
    refusal += "These warnings are neither fixed nor named in a written review:"
    log.denied("git push")
    log.denied("git push", refusal, description=description)
    assert stats("--json")["outcomes"]["caught"] == caught


def test_the_page_has_needs_you_first_and_escapes_all_text(stats, projects, home):
    attack = "<script>alert(1)</script>"
    log = Transcript(projects / "<i>/a.jsonl", "/src/<b>")
    log.ran(f"gh issue create -t '{attack}'", 'https://git.test/"><img>/issues/7')
    log.denied(f"terraform apply '{attack}'", f'{ASK}\nWARNING: "{attack}" is odd. Fix it.')
    stats("--list", "--html", "~/list.html")
    page = (home / "list.html").read_text()
    assert page.index("Needs you") < page.index("terraform") < page.index("gh issue create")
    assert page.count("&lt;script&gt;") >= 4 and 'href="https://git.test/&quot;&gt;' in page
    assert not any(tag in page for tag in ("<script", "<img", "<i>", "/<b>"))
    assert stat.S_IMODE((home / "list.html").stat().st_mode) == 0o600
    stats("--list", "--html", home / "list.html", "--project", "none")
    assert "Nothing needs you." in (home / "list.html").read_text()


def verdicts(rows):
    return [reading and reading["verdicts"] for reading in rows("second_reader")]


@pytest.mark.parametrize("has_id", [True, False])
def test_a_verdict_is_not_shown_on_the_next_push(stats, rows, reviewed, has_id):
    prompt = reviewed.attempt().reason if has_id else "Review it."
    reviewed.subagent(subagent_type=REVIEWER, answer="Verdict: ship", prompt=prompt)
    assert reviewed.attempt().passed
    reviewed.scene.sh("git push -q")
    write(reviewed.scene.repo, {"settings.py": f"KEY = '{token()}'\n"})
    assert reviewed.attempt("git add -A && git commit -m Settings && git push").is_block
    reviewed.scene.commit({})
    assert reviewed.attempt().is_block
    assert verdicts(rows) == [["ship"], None, None] and rows("review")[1:] == ["", ""]
    assert stats("--json")["review"]["before"] == 2


def test_each_version_of_a_push_shows_its_own_verdict(stats, rows, reviewed):
    reviewed.subagent(subagent_type=REVIEWER, answer="Verdict: fix")
    assert reviewed.attempt().is_refusal
    reviewed.scene.commit({"app.py": "print(3)\n"})
    reviewed.ran("git commit -am Mend")
    commit = reviewed.scene.sh("git rev-parse HEAD")
    reviewed.subagent(subagent_type=REVIEWER, answer=f"I read {commit}\nVerdict: ship")
    assert reviewed.attempt().is_block and reviewed.attempt().passed
    assert verdicts(rows) == [["fix"], ["ship"]]
    assert 'Fixed: "Verdict: fix" was the reviewer\'s answer\n' in stats("--list")


@pytest.mark.parametrize(("review_id", "shown"), [("aaaaaa", 0), ("bbbbbb", 1)])
def test_the_review_id_says_which_of_two_pauses_was_read(rows, log, review_id, shown):
    prompt = "Review what is about to be pushed (commit 1234abcd, review id {})."
    log.denied("git push origin a", PAUSE + prompt.format("aaaaaa"))
    log.denied("git push origin b", PAUSE + prompt.format("bbbbbb"))
    log.subagent(answer="Verdict: ship", prompt=prompt.format(review_id))
    log.ran("git push origin a")
    log.ran("git push origin b")
    assert verdicts(rows)[shown] == ["ship"] and verdicts(rows)[1 - shown] is None


def test_a_key_that_was_rewritten_out_is_shown_as_fixed(stats, rows, session):
    session.scene.commit({"settings.py": f"KEY = '{token()}'\n"})
    assert session.attempt().is_block
    session.scene.commit({"settings.py": "KEY = None\n"})
    assert session.attempt().is_block
    session.scene.sh("git reset -q --soft HEAD~2 && git commit -qm Settings")
    assert session.attempt().is_block and session.attempt(description=REVIEW).passed
    assert [len(fixed) for fixed in rows("fixed")] == [0, 1, 0]
    text = stats("--list")
    assert text.index('Warning: "settings.py"') < text.index('Fixed: "settings.py"')
    assert text.count("changed first, then paused again") == 2
    assert "1 warning fixed" in stats()


def test_a_warning_that_the_gate_could_not_check_again_is_not_fixed(rows, log):
    log.denied("git push", PAUSE + 'WARNING: "a.py" holds a credential. Take it out.')
    log.denied("git push", PAUSE + gate.STILL_STAND)
    assert rows("fixed") == [[], []]


def test_a_gentler_reset_that_failed_leaves_the_hard_one_for_you(rows, session):
    session.attempt("git reset --hard origin/main")
    session.ran("git reset --keep origin/main", "Exit code 128\nfatal: Could not reset", error=True)
    assert rows("needs_you") == [["hard block"]]


def test_a_failure_of_the_gate_needs_you_even_after_a_later_try(stats, rows, log):
    log.denied("./ship.sh", gate.BROKEN)
    log.denied("git push", gate.BROKEN)
    log.ran("git push")
    assert rows("needs_you") == [["gate failed", "hard block"], ["gate failed"], []]
    assert "Problem: The gate itself failed" in needs_section(stats)
    assert "Command: ./ship.sh" in needs_section(stats)


def test_a_reviewers_blocked_call_needs_nobody_and_finishes_nothing(rows, log):
    earlier = Transcript(log.path, "/home/dev/proj", datetime.now() - timedelta(seconds=5))
    earlier.ran("git push", "error: no", error=True)
    log.denied("git push", gate.REVIEWER_ONLY_READS)
    assert rows("gate", "needs_you") == [("no block", ["failed"]), ("hard block", [])]
