"""A seeded month of transcripts with known counts, for the tests and the benchmark."""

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
OTHER_WORK = [
    "cat src/file{}.py | head -200",
    'grep -rn "name{}" src --include="*.py" | head -20',
    "git log --oneline -{} && git status --short",
    "cd web && ls -la build/{} 2>/dev/null || echo none",
]
BUCKETS = {"after": 520, "before": 110, "none_with_tool": 180}
PROJECTS = ["chat-bot"] * 4 + ["approvals"] * 3 + ["probes"] * 2 + ["cleanup"]
SAMPLE = inspect.getsource(argparse)  # stands in for what tools print


def write_month(root, files=46, filler=0, seed=1):
    """810 blocks on 23 of the last 28 days, in half of the files. Each file gets about `filler` bytes of other work.

    Returns the count of each kind.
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
        session = Transcript(
            root / f"-home-dev-{project}/{index}.jsonl", f"/home/dev/{project}", days[index % 23]
        )
        session.advisor()
        own = [bucket for bucket, owner in zip(buckets, owners) if owner == index]
        for bucket in own:
            other_work(session, rng, filler // (len(own) + 1))
            kind = rng.choices(list(COMMANDS), [5, 3, 2, 1])[0]
            kinds[kind] += 1
            write_block(session, rng, COMMANDS[kind].format(rng.randrange(999)), bucket)
        other_work(session, rng, filler // (len(own) + 1))
    return kinds


def write_block(session, rng, command, bucket):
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


def other_work(session, rng, size):
    end = session.path.stat().st_size + size
    while session.path.stat().st_size < end:
        start = rng.randrange(len(SAMPLE) - 20_000)
        command = rng.choice(OTHER_WORK).format(rng.randrange(10_000))
        session.ran(command, SAMPLE[start : start + int(rng.expovariate(1 / 3000))])
