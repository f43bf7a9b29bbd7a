"""A seeded month of transcripts with known counts, for the tests and the benchmark.

The commands follow those of public transcripts: 70% are compound, half mention git, gh or ssh,
a tenth have a heredoc, and few are typed twice. Reads, edits and their results fill most bytes.
"""

import argparse
import inspect
import random
from collections import Counter
from datetime import datetime, timedelta

from support import Transcript

COMMANDS = {
    "push": "git push origin topic-{}",
    "pr": "gh pr create --title 'Change {}' --fill",
    "issue": "gh issue comment {} --body done",
    "prod": "ssh prod-1 systemctl restart app{}",
}
# Each `#` becomes a number.
GIT_STEPS = [
    "git status --short",
    "git log --oneline -#",
    "git diff HEAD~# --stat -- src/file#.py",
    "git show abc#:src/file#.py | sed -n '#,#p'",
    "git add src/file#.py tests/test_#.py",
    "git checkout -b topic-#",
    "git fetch origin && git rebase origin/topic-#",
    "git -C ../work# branch --show-current",
    "gh pr view # --json title,body --jq '.title | ascii_downcase'",
    "gh run view # --log-failed 2>&1 | tail -40",
    "gh api repos/acme/shop/pulls/#/comments --jq '.[] | {id, body}'",
    "ssh prod-1 'journalctl -u app# --since today | tail -50'",
]
OTHER_STEPS = [
    "cat src/file#.py | head -200",
    'grep -rn "name#\\|other(" src --include="*.py" | head -20',
    "find . -name 'file#*' -not -path './node_modules/*'",
    "ls -la build/# 2>/dev/null || echo none",
    "sed -n '#,#p' src/file#.py",
    'echo "--- step # ---"',
    "uv run pytest tests/test_#.py -x -q 2>&1 | tail -20",
    "npm run build 2>&1 | grep -c 'error TS#'",
    "mise run lint",
    "cargo test case_# -- --nocapture",
    "mkdir -p /tmp/out# && cp src/file#.py /tmp/out#/",
    "curl -s localhost:#/health | jq .",
    "python3 -c \"import json; print(json.load(open('data#.json'))['name'])\"",
    'for file in src/part#/*.py; do wc -l "$file"; done',
]
PROSE = "Explain why rule # doesn't apply (see `docs`), and what changes for “users”.\n" * 6
CODE = "rows = [line.split(',') for line in open('data#.csv')]\nprint(len(rows), rows[:3])\n" * 6
HEREDOCS = [
    *[f"git add -A && git commit -m \"$(cat <<'EOF'\n{PROSE}EOF\n)\""] * 7,
    f"python3 - <<'EOF'\n{CODE}EOF",
    f"cat > /tmp/try#.py <<'EOF'\n{CODE}EOF\npython3 /tmp/try#.py",
]
BUCKETS = {"after": 520, "before": 110, "none_with_tool": 180}
PROJECTS = ["chat-bot"] * 4 + ["approvals"] * 3 + ["probes"] * 2 + ["cleanup"]
SAMPLE = inspect.getsource(argparse)  # stands in for what tools print
# Some of what the client adds to each line.
BOOKKEEPING = {
    "parentUuid": "1de22e79-77ca-4b62-aefb-4ecca53a7cee",
    "uuid": "7eee4bc2-2640-4ff9-9949-5fe64a0e9c35",
    "isSidechain": False,
    "userType": "external",
    "version": "2.1.358",
    "gitBranch": "topic",
    "usage": {"input_tokens": 100, "cache_read_input_tokens": 9000, "output_tokens": 10},
}


class FullTranscript(Transcript):
    def line(self, role, content, message=None, **extra):
        super().line(role, content, message, **BOOKKEEPING, **extra)


def write_month(root, files=46, filler=0, seed=1):
    """Write 810 pauses on 23 of the last 28 days, and return the count of each kind.

    Half of the files have pauses. Each file gets about `filler` bytes of other work.
    """
    rng = random.Random(seed)
    noon = datetime.now().replace(hour=12)
    days = [noon - timedelta(days=ago) for ago in rng.sample(range(28), 23)]
    buckets = [bucket for bucket, count in BUCKETS.items() for _ in range(count)]
    rng.shuffle(buckets)
    busy = files // 2
    owners = [
        *range(busy),
        *rng.choices(range(busy), [rng.random() + 0.2 for _ in range(busy)], k=810 - busy),
    ]
    kinds = Counter()
    for index in range(files):
        project = rng.choice(PROJECTS)
        session = FullTranscript(
            root / f"-home-dev-{project}/{index}.jsonl", f"/home/dev/{project}", days[index % 23]
        )
        session.advisor()
        own = [bucket for bucket, owner in zip(buckets, owners) if owner == index]
        for bucket in own:
            other_work(session, rng, filler // (len(own) + 1))
            kind = rng.choices(list(COMMANDS), [5, 3, 2, 1])[0]
            kinds[kind] += 1
            write_pause(session, rng, COMMANDS[kind].format(rng.randrange(999)), bucket)
        other_work(session, rng, filler // (len(own) + 1))
    return kinds


def write_pause(session, rng, command, bucket):
    session.chatter(12)
    if bucket == "before":
        session.advisor()
    session.denied(command)
    if bucket == "after":
        session.ran("git diff --stat")
        session.advisor()
        if rng.random() < 0.2:
            session.edit()
    session.ran(command)


def some_command(rng):
    if rng.random() < 0.1:
        template = rng.choice(HEREDOCS)
    else:
        count = rng.choices([1, 2, 3, 4], [12, 5, 2, 1])[0]
        kinds = rng.choices([GIT_STEPS, OTHER_STEPS], [1, 2], k=count)
        steps = ["cd web"] * (rng.random() < 0.15) + [rng.choice(kind) for kind in kinds]
        template = rng.choice([" && ", "; "]).join(steps)
    return template.replace("#", str(rng.randrange(10_000)))


def some_output(rng, mean):
    start = rng.randrange(len(SAMPLE) - 60_000)
    return SAMPLE[start : start + int(rng.expovariate(1 / mean))]


def other_work(session, rng, size):
    """Append about `size` bytes of calls that pass. The client keeps each result twice."""
    end = session.path.stat().st_size + size
    while session.path.stat().st_size < end:
        tool = rng.choices(["Bash", "Read", "Edit"], [5, 3, 2])[0]
        path = f"{session.folder}/src/file{rng.randrange(300)}.py"
        if tool == "Bash":
            fields, output = {"command": some_command(rng)}, some_output(rng, 3000)
            details = {"stdout": output, "stderr": ""}
        elif tool == "Read":
            fields, output = {"file_path": path}, some_output(rng, 10_000)
            details = {"file": {"filePath": path, "content": output}}
        else:
            fields, output = {"file_path": path, "new_string": some_output(rng, 800)}, "Updated."
            details = {"originalFile": some_output(rng, 20_000)}
        session.line("assistant", [{"type": "thinking", "thinking": some_output(rng, 500)}])
        session.result(session.call(tool, **fields), output, toolUseResult=details)
