"""The hook protocol, faults of the gate's own, and the command line."""

import json
import os
import pty
import shutil
import signal
import subprocess
import sys
import time

import pytest
from support import PYTHON, ROOT, Reply, environment, write

import gate


@pytest.fixture
def main(monkeypatch, capsys):
    """Run `gate.main` in this process, with these bytes on a stdin that stays open unless told
    otherwise.
    """

    def run(*args, stdin=b"", close=True):
        reader, writer = os.pipe()
        saved = os.dup(0)
        os.write(writer, stdin)
        os.dup2(reader, 0)
        monkeypatch.setattr(sys, "argv", ["gate.py", *args])
        try:
            if close:
                os.close(writer)
            return gate.main(), capsys.readouterr().out
        finally:
            os.dup2(saved, 0)
            for descriptor in (reader, saved, *[writer] * (not close)):
                os.close(descriptor)

    return run


@pytest.mark.parametrize(
    "payload",
    [
        b"",
        b"\xff not json",
        b"[]",
        b'{"tool_input": "git push"}',
        b'{"tool_name": "Bash", "tool_input": {"command": ["git", "push"]}, "cwd": 7}',
        b'{"tool_name": "run_shell_command", "tool_input": {"command": "git push"}}',
        (
            b'{"hook_event_name": "PostToolUse", "tool_name": "Bash", '
            b'"tool_input": {"command": "git push"}}'
        ),
        b'{"command": "git push", "conversation_id": "x"}',
        b"[" * 5000 + b"}",
    ],
    ids=lambda payload: str(payload[:40]),
)
def test_a_foreign_payload_passes_in_silence(main, payload):
    assert main(stdin=payload) == (0, "")


def test_a_stdin_that_stays_open(main, scene, monkeypatch):
    assert Reply(
        main(stdin=json.dumps(scene.payload("git push")).encode(), close=False)[1]
    ).is_block
    monkeypatch.setattr(gate, "INPUT_SECONDS", 0.05)
    read = os.read

    def read_under_alarm(descriptor, size):
        assert signal.getitimer(signal.ITIMER_REAL)[0], "nothing would end this wait"
        return read(descriptor, size)

    monkeypatch.setattr(gate.posix, "read", read_under_alarm)
    assert main(stdin=b'{"tool_input": {', close=False) == (0, "")


def test_a_lone_executable_copy_with_bad_neighbours_and_locale(scene):
    write(
        scene.home,
        {f"hooks/{name}.py": "raise SystemExit(9)" for name in ("json", "hashlib", "select")},
    )
    copy = [shutil.copy(ROOT / "gate.py", scene.home / "hooks")]
    scene.sh("git commit -q --amend -m 表示")
    scene.cwd = scene.repo.rename(scene.home / "répo")
    env = {
        "LC_ALL": "C",
        "PYTHONUTF8": "0",
        "PYTHONCOERCECLOCALE": "0",
        "PATH": f"{os.path.dirname(PYTHON)}:/usr/bin",
    }
    assert "表示" in scene.run(scene.payload("echo é && git push"), copy, **env).reason
    assert scene.run(scene.payload("echo é"), copy, **env).raw == b""


@pytest.mark.parametrize(
    "command", ["git status | head", "npm test", "make test", "cat > a <<EOF\né\nEOF", "rm -r dist"]
)
def test_the_passing_path_loads_almost_nothing(scene, command):
    scene.configure(prod_hosts=["a"], commands={"make deploy*": "ask"})
    code = (
        f"import sys; old = {{*sys.modules}}; sys.path.append({str(ROOT)!r}); "
        f"import gate; gate.hook(); "
    )
    process = scene.start([PYTHON, "-IBS", "-c", code + "print(*sorted({*sys.modules} - old))"])
    assert process.communicate(json.dumps(scene.payload(command)).encode())[0] == b"_json gate\n"


@pytest.mark.parametrize("broken", ["parse", "changed_paths", "Config"])
def test_a_fault_pauses_what_mentions_a_gated_action(scene, monkeypatch, broken):
    monkeypatch.setattr(gate, broken, None)
    for command in ("git push", "gh pr merge 1", "npm publish"):
        reply = scene.call(command)
        assert reply.is_block and "internal error" in reply.notice
        assert reply.subjects == ["this command"] and scene.retry(command).is_refusal
        assert scene.retry(command, reply.review()).passed
    scene.echo(scene.call("npm publish", **CODEX).review(), **CODEX)
    assert scene.call("npm publish", **CODEX).passed
    assert scene.call("git reset --hard").reason.startswith("BLOCKED:")
    assert scene.call("git status; gh pr view; npm test").decision == "pass"


def test_a_fault_in_the_markers_traps_nobody(scene, monkeypatch):
    monkeypatch.setattr(gate, "Markers", None)
    reply = scene.call("make release")
    assert reply.is_block and scene.retry("make release", reply.review()).passed


def test_a_broken_config_is_told_to_the_user_and_the_model(scene):
    write(scene.home, {".claude/advisor-gate.json": "{"})
    for command, decision in (("ls", "pass"), ("git push", "deny")):
        reply = scene.call(command)
        assert reply.decision == decision and "not valid JSON" in reply.notice
        assert reply.notice in json.loads(reply.raw)["hookSpecificOutput"]["additionalContext"]


def test_the_gate_answers_before_the_client_gives_up(scene, monkeypatch):
    monkeypatch.setattr(gate, "JUDGE_SECONDS", 0.05)
    monkeypatch.setattr(gate, "parse", lambda source: time.sleep(20))
    reply = scene.call("git push")
    assert reply.is_block and "OutOfTime" in reply.notice


CODEX = {"turn_id": "t1", "transcript_path": "/nowhere/rollout.jsonl"}
COPILOT = {"timestamp": "2027-01-02T19:15:55.384Z", "tool_use_id": None}
PATCH = (
    "*** Begin Patch\n*** Add File: a.txt\n+x\n"
    "*** Update File: ../.codex/config.toml\n+x\n*** End Patch"
)


def test_codex_is_asked_for_an_echo(scene):
    reason = scene.call("npm publish", **CODEX).reason
    assert "echo 'Changed:" in reason and "description" not in reason
    assert scene.call("npm publish", **CODEX).is_refusal
    scene.echo(**CODEX)
    assert scene.call("npm publish", **CODEX).passed and scene.call("npm publish", **CODEX).is_block


def test_copilot_needs_a_review_that_follows_the_block(scene):
    assert (
        scene.call("npm publish", **COPILOT).is_block
        and scene.call("npm publish", **COPILOT).is_refusal
    )
    assert scene.retry("npm publish", **COPILOT).passed
    assert scene.retry("npm publish", **COPILOT).is_block
    assert scene.retry("npm publish", **COPILOT).passed  # with the same review as at first


@pytest.mark.parametrize(
    "call",
    [
        {"tool": "apply_patch", "command": PATCH, **CODEX},
        {"command": f"apply_patch <<'EOF'\n{PATCH}\nEOF", **CODEX},
        {"tool": "apply_patch", "tool_input": PATCH, **COPILOT},
        {
            "tool": "Write",
            "fields": {"path": "~/.claude/advisor-gate.json", "file_text": "{}"},
            **COPILOT,
        },
    ],
)
def test_a_client_that_cannot_ask_sends_the_agent_to_the_user(scene, call):
    assert scene.verdict(**call) == "block" and "ask the user" in scene.call(**call).reason


def test_explain(main, scene, monkeypatch):
    scene.configure(rules={"forge": "off"}, commands={"make release": "review"})
    write(scene.repo, {".claude/advisor-gate.json": '{"review": "trust"}'})
    monkeypatch.chdir(scene.repo)
    status, text = main("explain", "make release; ssh a ls '\x1b'")
    wanted = (
        "make release → tag → git push --tags",
        'json:6: "make release": "review"',
        "Verdict: review",
        "only tighten",
    )
    assert (
        status == 0
        and all(words in text for words in (*wanted, gate.BLOCK_PREFIX))
        and "\x1b" not in text
    )
    report = json.loads(main("explain", "--json", "cd web; gh pr merge $N")[1])
    assert (report["verdict"], report["rule"], report["message"]) == ("pass", "forge", "")
    assert report["invocations"][1] == {
        "words": ["gh", "pr", "merge", "$N"],
        "host": None,
        "folder": f"{scene.repo}/web",
        "chain": [],
    }
    assert not scene.state.exists()


def test_help_and_version(main):
    assert main("--version") == (0, f"advisor-gate {gate.__version__}\n")
    assert main("--help") == (0, gate.HELP + "\n")
    assert main("explain") == main("nonsense", "x") == (2, "")


def test_bare_in_a_terminal_it_prints_help(home):
    master, terminal = pty.openpty()
    done = subprocess.run(
        [PYTHON, ROOT / "gate.py"],
        stdin=terminal,
        capture_output=True,
        env=environment(home),
        timeout=20,
    )
    os.close(master)
    os.close(terminal)
    assert done.stdout.decode() == gate.HELP + "\n"


@pytest.mark.parametrize("broken", [("judge_request", "loose_segments"), ("request_from",)])
def test_a_fault_while_handling_a_fault_still_denies(scene, monkeypatch, broken):
    for name in broken:
        monkeypatch.setattr(gate, name, None)
    reply = scene.call("git push")
    assert reply.decision == "deny" and "tell the user" in reply.reason
