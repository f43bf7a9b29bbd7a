"""Time the installed hook command and the stats, interleaved with a bare Python and any peers.

A peer is a hook command. It runs in the same throwaway home folder, on the same payloads.
"""

import argparse
import json
import os
import random
import statistics
import sys
import tempfile
import time
import uuid
from pathlib import Path

sys.path.insert(1, str(Path(__file__).resolve().parent.parent))
import month
from support import PYTHON, REVIEW, ROOT, Reply, Scene, Session, environment, new_id, write

MESSAGE = (
    "Explain why the retry rule doesn't apply (see `docs`), and what changes for “users”.\n" * 36
)
TASKS = {
    "mise.toml": '[tasks.lint]\nrun = "ruff check ."\n\n'
    '[tasks.test]\ndepends = ["lint"]\nrun = "pytest -q"\n\n'
    '[tasks.release]\nrun = "git push --tags"\n',
    "justfile": "test: lint\n  pytest -q\nlint:\n  ruff check .\nrelease:\n  git push --tags\n",
}
ACCEPT = "\nAccept: .env, because it holds no secret"
PASSING = {
    "short": "git status",
    "compound": 'cd web && for f in *.js; do grep -c "TODO" "$f"; done | sort -n | tail -3; '
    "git log --oneline -5 2>&1",
    "3 KB commit heredoc": f"git add -A && git commit -m \"$(cat <<'EOF'\n{MESSAGE}EOF\n)\"",
    "npm test": "npm test",
    "mise run test": "mise run test",
    "just test": "just test",
    "kubectl cp, from a pod": "kubectl cp web-0:/var/log/app.log /tmp/app.log",
    "a redirect and rm -r": "rm -rf build && python3 -m build > /tmp/build.log 2>&1",
    "gh api, reading": "gh api repos/acme/app/pulls/7/comments --jq '.[].body' | head -40",
}


def timed(argv, home, stdin=os.devnull):
    """The seconds and the output of one process."""
    output = home / "output"
    streams = [
        (0, stdin, os.O_RDONLY),
        (1, output, os.O_WRONLY | os.O_CREAT | os.O_TRUNC),
        (2, os.devnull, os.O_WRONLY),
    ]
    actions = [
        (os.POSIX_SPAWN_OPEN, number, str(path), flags, 0o600) for number, path, flags in streams
    ]
    env = environment(home)
    started = time.perf_counter()
    os.waitpid(os.posix_spawn(argv[0], argv, env, file_actions=actions), 0)
    return time.perf_counter() - started, output.read_text()


class Bench:
    def __init__(self, scene, peers, rounds, plugin):
        self.scene, self.rounds = scene, rounds
        timed([PYTHON, str(ROOT / "install.py")], scene.home)
        settings = json.loads((scene.home / ".claude/settings.json").read_text())
        hooks = {"gate": settings["hooks"]["PreToolUse"][0]["hooks"][0]["command"], **peers}
        if plugin:
            entry = json.loads((ROOT / "hooks/hooks.json").read_text())["hooks"]["PreToolUse"][0]
            setup = f"CLAUDE_PLUGIN_ROOT={ROOT}; PATH={os.path.dirname(PYTHON)}:$PATH; "
            hooks["gate"] = setup + entry["hooks"][0]["command"]
        self.programs = {
            "bare": [PYTHON, "-IS", "-c", "pass"],
            **{n: ["/bin/sh", "-c", c] for n, c in hooks.items()},
        }
        print(f"{'':38}{'ms':>7}{'/ bare':>8}" + "".join(f"{name + ' /':>18}" for name in peers))

    def call(self, name, payload):
        path = self.scene.home / "payload.json"
        path.write_text(json.dumps(payload))
        return timed(self.programs[name], self.scene.home, path)

    def row(self, title, wanted, prepare):
        """`prepare` gets a program's name and returns the payload to time it on."""
        times = {name: [] for name in self.programs}
        for _ in range(self.rounds):
            for name in self.programs:
                self.scene.session = str(uuid.uuid4())
                seconds, output = self.call(name, prepare(name))
                times[name].append(seconds)
                assert name != "gate" or Reply(output).decision == wanted, output
        bare, own, *peers = (statistics.median(values) for values in times.values())
        print(
            f"{title:38}{own * 1000:7.1f}{own / bare:8.2f}"
            + "".join(f"{peer / own:18.2f}" for peer in peers)
        )


def passing_rows(bench, scene):
    scene.commit(TASKS)
    for title, command in PASSING.items():
        bench.row(title, "pass", lambda _, command=command: scene.payload(command))
    edit = {"file_path": str(scene.repo / "app.py"), "old_string": "1", "new_string": MESSAGE}
    bench.row("Edit", "pass", lambda _: scene.payload(tool="Edit", fields=edit))
    bench.row("git alias (asks git)", "pass", lambda _: scene.payload("git st"))
    bench.row(
        "checkout of a clean file (asks git)",
        "pass",
        lambda _: scene.payload("git checkout -- app.py"),
    )
    bench.row(
        "psql, reading",
        "pass",
        lambda _: scene.payload("psql -h db.test -c 'select updated_at from carts'"),
    )
    bench.row(
        "an MCP tool that passes",
        "pass",
        lambda _: scene.payload(tool="mcp__browser__click", fields={"id": 7}),
    )
    bench.row("hard block", "deny", lambda _: scene.payload("git reset --hard"))
    write(scene.repo, {"web/index.js": MESSAGE})
    bench.row("rm -r of edits, which are saved", "pass", lambda _: scene.payload("rm -r web"))
    scene.sh("git checkout -q web")
    gate = str(scene.home / ".claude/hooks/gate.py")
    for start in ([PYTHON, gate], ["/bin/sh", gate]):
        for words in (["explain", "git push"], ["status"]):
            seconds = statistics.median(timed(start + words, scene.home)[0] for _ in range(9))
            print(f"{Path(start[0]).name} gate.py {words[0]}: {seconds * 1000:.0f} ms")


def block_and_retry(
    bench, session, title, command="git push origin main", review=lambda: REVIEW + ACCEPT
):
    def first(_):
        return session.scene.payload(command, **session.extra)

    def retry(name):
        payload = first(name)
        bench.call(name, payload)
        session.call(id=payload["tool_use_id"], **payload["tool_input"])
        session.result(payload["tool_use_id"], "Advisor gate: this command", error=True)
        return {
            **payload,
            "tool_use_id": new_id(),
            "tool_input": {"command": command, "description": review()},
        }

    for name, wanted, prepare in (("block", "deny", first), ("retry", "pass", retry)):
        session.ran("pytest -q | tail -1", "214 passed in 3.10s")
        session.edit()
        bench.row(f"{name}: {title}", wanted, prepare)


def gated_rows(bench, scene):
    session = Session(scene)
    month.other_work(session, random.Random(1), 300_000)
    lines = month.SAMPLE.splitlines(keepends=True)
    scene.commit(
        {
            ".env": "A=1",
            **{f"part{index}.py": "".join(lines[index * 50 :][:50]) for index in range(4)},
        }
    )
    block_and_retry(bench, session, "a 200-line push, a warning")
    write(scene.repo, {"app.py": "".join(lines[:80])})
    block_and_retry(
        bench,
        session,
        "add, commit and push",
        "git add -A && git commit -m x && git push origin main",
    )
    block_and_retry(bench, session, "a pull request", "gh pr create --fill")
    scene.sh("git commit -qam more && git push -q && git checkout -qb topic")
    scene.sh("git commit -q --allow-empty -m start && git push -qu origin topic")
    scene.sh("git checkout -q main && git commit -q --allow-empty -m moved && git push -q")
    scene.sh("git checkout -q topic && echo 2 >> app.py && git commit -qam two")
    block_and_retry(bench, session, "a topic branch, behind", "git push")
    block_and_retry(
        bench, session, "a comment", "gh pr comment 7 --body 'Thanks, that reads better.'"
    )
    block_and_retry(bench, session, "a deploy", "fly deploy")
    scene.sh("git checkout -q main")
    scene.commit({"app.py": "".join(lines[:100])})
    listing = {"type": "agent_listing_delta", "addedTypes": ["advisor-gate-reviewer"]}
    reading = Session(scene)
    reading.line("attachment", None, attachment=listing)
    month.other_work(reading, random.Random(2), 300_000)
    block_and_retry(
        bench,
        reading,
        "a push for the second reader",
        review=lambda: reading.subagent(answer="Verdict: ship"),
    )
    work = session.path.read_bytes()
    with session.path.open("ab") as file:
        file.writelines([work] * ((500 << 20) // len(work)))
    block_and_retry(
        bench, session, "advisor, 500 MB transcript", review=lambda: session.advisor() or "Push"
    )
    scene.commit({"long.py": "".join((lines * 3)[:5000])})
    block_and_retry(bench, session, "a 5,000-line diff")
    bench.rounds = min(bench.rounds, 9)
    commit = "commit refs/heads/main\ncommitter Dev <dev@example.com> {0} +0000\n"
    commit += "data 4\nstep\n{1}M 644 inline f{2}\n"
    now = int(time.time())  # a commit that is older than its parent would make git walk all of them
    history = [
        commit.format(now, "from HEAD^0\n" * (index == 0), index % 50)
        + f"data <<END\n{index}\nEND\n"
        for index in range(3000)
    ]
    write(scene.home, {"history": "".join(history)})
    scene.sh("git push -q && git fast-import --quiet < ../history && git reset -q --hard")
    block_and_retry(bench, session, "3,000 commits")
    write(scene.repo, {f"many/{index // 200}/{index}": str(index) for index in range(50_000)})
    scene.sh("git add . && git -c gc.auto=0 commit -qm many && git push -q")
    scene.sh("echo 1 >> app.py && git -c gc.auto=0 commit -qam one")
    block_and_retry(bench, session, "a repository of 50,000 files")
    session.path.unlink()
    reading.path.unlink()


def stats_row(home, peer):
    month.write_month(home / ".claude/projects", files=200, filler=2_500_000)
    size = sum(path.stat().st_size for path in home.rglob("*.jsonl")) >> 20
    programs = [
        [PYTHON, str(home / ".claude/hooks/gate_stats.py"), "--plain"],
        *[[PYTHON, "-I", peer]] * bool(peer),
    ]
    runs = [[timed(argv, home) for argv in programs] for _ in range(3)]
    own, *peers = (statistics.median(seconds for seconds, _ in column) for column in zip(*runs))
    print(
        f"\nstats on {size} MB: {own:.2f} s"
        + "".join(f", peer / ours {other / own:.1f}" for other in peers)
    )
    print(*(output for _, output in runs[0]), sep="", end="")
    for option in ("--replay", "--list"):
        before = os.times()
        seconds, _ = timed([*programs[0][:2], option], home)
        print(f"{option}: {seconds:.1f} s, {sum(os.times()[2:4]) - sum(before[2:4]):.1f} s of CPU")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peer", action="append", default=[], metavar="NAME=COMMAND")
    parser.add_argument(
        "--stats-peer", metavar="SCRIPT", help="a Python script that reads ~/.claude/projects"
    )
    parser.add_argument(
        "--plugin", action="store_true", help="time the plugin's command, not the installed one"
    )
    parser.add_argument("--rounds", type=int, default=40)
    parser.add_argument("--only", choices=("passing", "gated", "stats"))
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        scene = Scene(Path(folder))
        os.chdir(scene.repo)
        bench = Bench(
            scene, dict(peer.split("=", 1) for peer in options.peer), options.rounds, options.plugin
        )
        if options.only in (None, "passing"):
            passing_rows(bench, scene)
        if options.only in (None, "gated"):
            gated_rows(bench, scene)
        if options.only in (None, "stats"):
            stats_row(scene.home, options.stats_peer)


if __name__ == "__main__":
    main()
