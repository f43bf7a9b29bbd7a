"""Throwaway homes and repositories, transcripts, and ways to call the gate."""

import json
import random
import re
import shlex
import string
import subprocess
import sys
import time
import uuid
from datetime import UTC, datetime
from pathlib import Path

import gate

ROOT = Path(__file__).resolve().parent.parent
PYTHON = str(Path(sys.executable).resolve())
REVIEW = "Changed: the README.\nTests: pytest passed.\nRisks: none."
FILES = {
    "app.py": "print(1)\n",
    "README.md": "hello\n",
    "web/index.js": "1\n",
    "Makefile": "test:\n\tpytest -q\ntag:\n\t@git push --tags\nrelease: test tag\n\t@echo done\n"
    "hint:\n\t@echo 'now run git push'\n",
    "package.json": json.dumps(
        {
            "scripts": {
                "test": "vitest",
                "sync": "git push origin main",
                "ship": "npm test && npm run sync",
            }
        }
    ),
    "scripts/release.sh": (
        '#!/bin/sh\nset -e\nif [ -z "$SKIP" ]; then\n  git push origin main\nfi\n'
    ),
    "scripts/lint.sh": "#!/bin/sh\n# run before git push\ngit diff --check\n",
    "tests/remote.sh": (
        '#!/bin/sh\ncd "$(mktemp -d)" && git init -q && git reset --hard && git push ../r\n'
    ),
}
RUNNER = '#!/bin/sh\nexec "$@"\n'
SCENES = {
    "clean": {},
    # app.py edited, notes.txt untracked, one stash, branch `spike` with its own commit
    "dirty": {},
    # app.py and new.py staged, .env ignored; branch `web` tracks extra.txt, here untracked
    "staged": {},
    "runner": {"runner": RUNNER, "scripts/committer": '#!/bin/sh\ngit commit -m "$1"\n'},
    "runner-subfolder": {"runner": RUNNER},  # the call starts in web/
    "runner-is-a-folder": {"runner/main.go": "package runner\n"},
    "named-hosts": {},  # prod_hosts is set, and ~/.ssh/config has aliases
}


def write(root, files):
    for name, content in files.items():
        path = root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        data = content if isinstance(content, bytes) else content.encode()
        path.write_bytes(data)
        if data.startswith(b"#!"):
            path.chmod(0o755)


def environment(home, **extra):
    """All that a program under test inherits. tests/bin has a stand-in for `claude`."""
    path = f"{ROOT}/tests/bin:/usr/local/bin:/usr/bin:/bin"
    return {"HOME": str(home), "TMPDIR": str(home), "PATH": path, "LANG": "C.UTF-8", **extra}


def token(prefix="sk_live_", length=24, seed=1, alphabet=string.ascii_letters + string.digits):
    """Made up when the tests run, so that this repository holds nothing like a credential."""
    return prefix + "".join(random.Random(seed).choices(alphabet, k=length))


class Reply:
    def __init__(self, output):
        self.raw = output
        reply = json.loads(output or "{}")
        self.notice = reply.get("systemMessage", "")
        self.decision = reply.get("hookSpecificOutput", {}).get("permissionDecision", "pass")
        self.reason = reply.get("hookSpecificOutput", {}).get("permissionDecisionReason", "")
        self.is_block = self.reason.startswith("Advisor gate: this command")
        self.is_refusal = self.reason.startswith("Advisor gate: no review")
        self.passed = self.decision == "pass"
        self.warnings = [line for line in self.reason.split("\n") if line.startswith("WARNING:")]
        self.is_split = self.reason.startswith("Advisor gate: split this line")
        self.subjects = [
            json.loads(re.match(r'WARNING: ("(\\.|[^"\\])*")', line)[1]) for line in self.warnings
        ]
        self.news = self.reason.partition("NEW")[2]  # what a renewed block adds

    def review(self):
        """A written review that accepts each warning, in the lines that the denial prints."""
        forms = re.findall(r"(?m)^(?:echo ')?(Accept: .*because )<reason>", self.reason)
        return "\n".join([REVIEW, *(form + "it is meant" for form in forms)])


class Scene:
    """A home folder, and in it a repository that is one commit ahead of its local remote."""

    def __init__(self, home, name="clean"):
        self.home, self.repo, self.session = home, home / "repo", str(uuid.uuid4())
        self.cwd = self.repo / "web" if name == "runner-subfolder" else self.repo
        self.state = home / ".claude/advisor-gate"
        aliases = "[alias]\nst=status\nup=push -u\nwipe=reset --hard\nsend=!git fetch && git push\n"
        write(home, {".gitconfig": "[user]\nname=Dev\nemail=dev@example.com\n" + aliases})
        write(self.repo, {**FILES, **SCENES[name]})
        self.sh(
            "git init -q --bare ../remote.git && git init -q -b main && "
            "git add . && git commit -qm first"
        )
        self.sh(
            "git remote add origin ../remote.git && git push -qu origin main && git branch merged"
        )
        self.sh("echo more >>README.md && git commit -qam 'Explain the retry rule'")
        if name == "dirty":
            self.sh(
                "git checkout -qb spike && git commit -q --allow-empty -m spike && "
                "git checkout -q main"
            )
            self.sh("echo 2 >>app.py && git stash -q && echo 3 >>app.py && echo todo >notes.txt")
        if name == "staged":
            self.sh(
                "git checkout -qb web && echo a >extra.txt && git add . && git commit -qm extra"
            )
            self.sh(
                "git checkout -q main && echo 3 >>app.py && echo 4 >new.py && "
                "git add . && echo b >extra.txt"
            )
            self.sh("echo .env >>.git/info/exclude && echo A=1 >.env")
        if name == "named-hosts":
            self.configure(prod_hosts=["prod-1", "*.prod.example.com"])
            hosts = (
                "Host live\n  HostName api.prod.example.com\nHost box\n  HostName dev.example.com\n"
            )
            write(home, {".ssh/config": hosts})

    def sh(self, command):
        env = environment(self.home)
        return subprocess.run(
            command, shell=True, cwd=self.repo, env=env, check=True, capture_output=True
        ).stdout

    def configure(self, **settings):
        write(self.home, {".claude/advisor-gate.json": json.dumps(settings, indent=1)})

    def payload(self, command=None, tool="Bash", fields=None, **extra):
        return {
            "session_id": self.session,
            "cwd": str(self.cwd),
            "hook_event_name": "PreToolUse",
            "tool_name": tool,
            "tool_use_id": new_id(),
            "tool_input": {**({} if command is None else {"command": command}), **(fields or {})},
            **extra,
        }

    def call(self, *args, **kwargs):
        """Ask the gate in this process, so that coverage sees it."""
        return Reply(gate.reply_to(self.payload(*args, **kwargs), time.time()))

    def start(self, argv=(PYTHON, "-IS", str(ROOT / "gate.py")), **env):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        return subprocess.Popen(argv, cwd=self.home, env=environment(self.home, **env), **pipes)

    def run(self, payload, *args, **env):
        """Ask the gate in a process of its own."""
        data = (
            payload
            if isinstance(payload, bytes)
            else json.dumps(payload, ensure_ascii=False).encode()
        )
        process = self.start(*args, **env)
        output, errors = process.communicate(data, timeout=30)
        assert (process.returncode, errors) == (0, b"")
        return Reply(output)

    def retry(self, command, review=REVIEW, **extra):
        return self.call(command, fields={"description": review}, **extra)

    def echo(self, review=REVIEW, **extra):
        assert self.call(f"echo {shlex.quote(review)}", **extra).passed

    def verdict(self, *args, **kwargs):
        """pass, ask, review (denied, then let through after a review) or block (denied twice)."""
        kwargs["session_id"] = str(uuid.uuid4())
        first = self.call(*args, **kwargs)
        assert "internal error" not in first.notice
        if first.decision != "deny":
            return first.decision
        self.call(f"echo {shlex.quote(first.review())}", session_id=kwargs["session_id"])
        return {"deny": "block", "pass": "review"}[self.call(*args, **kwargs).decision]

    def commit(self, files, message="work", author="Dev <dev@example.com>"):
        write(self.repo, files)
        self.sh(
            f"git add -f . && git commit -q --allow-empty -m {shlex.quote(message)} "
            f"--author {shlex.quote(author)}"
        )

    def colleague_pushes(self, branch="main"):
        self.sh(
            f"git clone -q -b {branch} ../remote.git ../theirs && "
            f"cd ../theirs && echo 1 >theirs.txt && git add ."
        )
        self.sh(
            "cd ../theirs && git commit -qm 'Their work' --author 'Kim "
            "Other <kim@example.com>' && git push -q"
        )


def read_cases(path):
    """A case is a verdict and a command. A line that starts with `|` continues it, and `@ name`
    picks a scene.
    """
    scene, cases = "clean", []
    for line in path.read_text(encoding="utf-8").split("\n"):
        if line.startswith("|"):
            cases[-1][2] += "\n" + line[1:]
        elif line.startswith("@ "):
            scene = line[2:]
        elif line and not line.startswith("#"):
            cases.append([scene, *line.split(" ", 1)])
    return cases


CASES = [
    case for path in sorted((ROOT / "tests/cases").glob("*.cases")) for case in read_cases(path)
]


def damage(rng, value):
    if rng.random() < 0.08:
        return rng.choice([None, 7, True, "", "x", [], {}, [None], [[]], {"type": []}])
    if isinstance(value, dict):
        return {key: damage(rng, item) for key, item in value.items()}
    return [damage(rng, item) for item in value] if isinstance(value, list) else value


def damaged_lines(rng, count):
    paths = sorted((ROOT / "tests/recorded").glob("*/*/projects/**/*.jsonl"))
    lines = rng.choice(paths).read_bytes().splitlines() * count
    odd = [
        b"",
        b"\xff\xfe}",
        b"[" * 5000 + b"}",
        b"null",
        b'{"type":"user","message":{"content":[{"type":"tool_r',
    ]
    return b"\n".join(
        rng.choice(odd)
        if rng.random() < 0.1
        else json.dumps(damage(rng, json.loads(line))).encode()
        for line in lines
    )


def new_id():
    return "toolu_" + uuid.uuid4().hex[:24]


class Transcript:
    """Appends lines shaped like those under tests/recorded."""

    def __init__(self, path, folder="/home/dev/proj", time=None):
        self.path, self.folder, self.time = path, str(folder), time
        path.parent.mkdir(parents=True, exist_ok=True)
        self.line("user", "Ship the change.")

    def line(self, role, content, message=None, **extra):
        moment = (self.time or datetime.now()).astimezone(UTC)
        entry = {
            "type": role,
            "message": {"id": message or new_id(), "role": role, "content": content},
            **extra,
        }
        entry.update(
            cwd=self.folder,
            timestamp=moment.isoformat(timespec="milliseconds").replace("+00:00", "Z"),
        )
        with self.path.open("a", encoding="utf-8") as file:
            file.write(json.dumps(entry, separators=(",", ":"), ensure_ascii=False) + "\n")

    def call(self, tool="Bash", id=None, message=None, **fields):
        id = id or new_id()
        self.line(
            "assistant", [{"type": "tool_use", "id": id, "name": tool, "input": fields}], message
        )
        return id

    def result(self, id, text="ok", error=False, **extra):
        self.line(
            "user",
            [{"type": "tool_result", "tool_use_id": id, "content": text, "is_error": error}],
            **extra,
        )

    def ran(self, command, text="ok", error=False, **fields):
        self.result(self.call(command=command, **fields), text, error)

    def denied(self, command, reason="Advisor gate: this command needs a review first.", **fields):
        self.ran(command, "PreToolUse:Bash hook error: " + reason, error=True, **fields)

    def edit(self, error=False):
        self.result(self.call("Edit", file_path=self.folder + "/app.py"), error=error)

    def say(self, text):
        self.line("assistant", [{"type": "text", "text": text}])

    def chatter(self, events):
        for _ in range(events):
            self.say("Thinking it over.")

    def advisor(self, outcome="advisor_redacted_result"):
        id = "srv" + new_id()
        self.line(
            "assistant", [{"type": "server_tool_use", "id": id, "name": "advisor", "input": {}}]
        )
        self.line(
            "assistant",
            [{"type": "advisor_tool_result", "tool_use_id": id, "content": {"type": outcome}}],
        )

    def subagent(
        self,
        status="completed",
        description="Review the change",
        error=False,
        answer="Done.",
        **fields,
    ):
        id = self.call(
            "Agent", description=description, **{"prompt": description + ", please.", **fields}
        )
        self.result(id, [{"type": "text", "text": answer}], error, toolUseResult={"status": status})
        return id

    def skill(self, name="code-review", answer="No findings."):
        details = {"success": True, "status": "forked", "commandName": name, "result": answer}
        self.result(self.call("Skill", skill=name), "Skill completed.", toolUseResult=details)

    def notice(
        self,
        id,
        status="completed",
        summary='Agent "Review the change" finished',
        mid_turn=False,
        answer="",
    ):
        fields = {"tool-use-id": id, "status": status, "summary": summary, "result": answer}
        text = (
            f"<task-notification>"
            f"{''.join(f'<{k}>{v}</{k}>' for k, v in fields.items())}</task-notification>"
        )
        if mid_turn:
            self.line("attachment", None, attachment={"type": "queued_command", "prompt": text})
        else:
            self.line("user", text)


class Session(Transcript):
    """A transcript that records the gate's answers, as the client would."""

    def __init__(self, scene, agent=None, folder="subagents"):
        main = scene.home / ".claude/projects/-repo" / f"{scene.session}.jsonl"
        super().__init__(
            main.with_suffix("") / f"{folder}/agent-{agent}.jsonl" if agent else main, scene.repo
        )
        self.scene, self.extra = (
            scene,
            {"transcript_path": str(main), **({"agent_id": agent} if agent else {})},
        )

    def ask(self, command="git push", description="Push", id=None):
        """Only the hook's part: nothing reaches the transcript."""
        fields = {"description": description}
        return self.scene.call(command, fields=fields, tool_use_id=id or new_id(), **self.extra)

    def attempt(self, command="git push", description="Push"):
        id = new_id()
        reply = self.ask(command, description, id)
        self.call(id=id, command=command, description=description)
        self.result(
            id,
            reply.reason and "PreToolUse:Bash hook error: " + reply.reason,
            error=bool(reply.reason),
        )
        return reply
