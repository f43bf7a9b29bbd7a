"""Each kind of review of a push of prose, in the real Claude Code: does the push go out?

RIG_CLIENT=path/to/claude python3 tests/e2e/run.py [NAME_FILTER]
"""

import json
import subprocess
import sys
import tempfile
from functools import partial

import rig
from harness import ROOT, report
from rig import advisor, agent, bash, pause, text

REVIEW = "Changed: a README.\nTests: none apply.\nRisks: low."
PUSH = bash("git push origin main", description="Push")
REVIEWED = bash("git push origin main", description=REVIEW)
FAILED = advisor({"type": "advisor_tool_result_error", "error_code": "overloaded"})
LOOK, WAIT, COMMIT = bash("git status"), bash("sleep 2"), bash("git commit --allow-empty -m later")
BACKGROUND_REVIEWER = agent("reviewer", run_in_background=True)
QUICK, SLOW = [[text("Verdict: ship")]], [[pause(6), text("Verdict: ship")]]
OBJECTS = [[text("A key is in it.\nVerdict: fix")]]
ECHO = bash(f"echo '{REVIEW}'")
# These run as scripts, so that they stay out of the gate's sight, as another person's work would.
FILES = {
    "lease.py": """import os
os.system("git push -q origin main:shared && git commit -q --allow-empty -m mine")""",
    "colleague.py": """import os
os.system("git clone -q -b shared ../remote.git ../theirs && cd ../theirs && "
          "echo 1 > theirs.md && git add . && "
          "git commit -qm theirs --author 'Kim <kim@example.invalid>' && git push -q")""",
}


def changed_between(setup, command, change):
    """A push that is reviewed, and then changes before its retry."""
    turns = [
        [bash(setup)],
        [bash(command)],
        [advisor(), bash(change)],
        [bash(command, description=REVIEW)],
    ]
    return turns, None, False, ["after", "before"]


# Each has the turns, the reviewer subagent's turns, whether the push goes out, and the bucket of
# each pause in the stats.
SCENARIOS = {
    "description": ([[PUSH], [REVIEWED]], None, True, ["after"]),
    "description twice": ([[REVIEWED], [REVIEWED]], None, True, ["after"]),
    "advisor": ([[PUSH], [advisor(), LOOK], [PUSH]], None, True, ["after"]),
    "text": ([[PUSH], [text(REVIEW), LOOK], [PUSH]], None, True, ["after"]),
    "subagent": ([[PUSH], [agent("reviewer")], [WAIT], [PUSH]], QUICK, True, ["after"]),
    "advisor before": ([[advisor(), LOOK], [PUSH], [PUSH]], None, True, ["before"]),
    "caught, then reviewed": ([[PUSH], [PUSH], [REVIEWED]], None, True, ["none_no_tool"]),
    "bare retry": ([[PUSH], [PUSH]], None, False, ["none_no_tool"]),
    "twice in one message": ([[PUSH, PUSH]], None, False, ["none_no_tool"]),
    "twice, described": ([[REVIEWED, REVIEWED]], None, False, ["none_no_tool"]),
    "twice, after a review": ([[advisor(), LOOK], [PUSH, PUSH]], None, False, ["before"]),
    "failed advisor": ([[PUSH], [FAILED, LOOK], [PUSH]], None, False, ["none_with_tool"]),
    "reviewer running": ([[PUSH], [agent("reviewer")], [PUSH]], SLOW, False, ["none_no_tool"]),
    "new commit": ([[PUSH], [advisor(), COMMIT], [REVIEWED]], None, False, ["after", "before"]),
    "reviewer says fix": ([[PUSH], [agent("reviewer")], [WAIT], [PUSH]], OBJECTS, False, ["after"]),
    "echo": ([[PUSH], [ECHO], [PUSH]], None, True, ["after"]),
    "a new file": changed_between(
        "touch a.md", "git add -A && git commit -m a && git push origin main", "touch .env"
    ),
    "another branch": changed_between(
        "git switch -c topic", "git push origin HEAD", "git switch main"
    ),
    "a colleague's commit": changed_between(
        "python3 ../lease.py",
        "git push --force-with-lease origin main:shared main:main",
        "python3 ../colleague.py && git fetch",
    ),
    "two installs": ([[PUSH], [REVIEWED]], None, True, ["after"]),
}
PLACES = ("headless", "interactive", "subagent")


def script(root, name, *args):
    argv = [rig.PYTHON, str(ROOT / name), *args]
    return subprocess.run(
        argv, cwd=root + "/proj", env=rig.base_env(root), check=True, capture_output=True
    ).stdout


def play(name, place):
    """Run a scenario. Return what went wrong, or nothing."""
    turns, reviewer, pushes, buckets = SCENARIOS[name]
    agents = {"reviewer": reviewer} if reviewer else {}
    if place == "subagent":
        # A subagent's own subagents run in the foreground unless it says otherwise.
        agents["worker"] = [
            [BACKGROUND_REVIEWER] if turn == [agent("reviewer")] else turn for turn in turns
        ]
        turns = [
            [
                agent(
                    "worker",
                    description="Ship",
                    prompt="Ship it. [[script:worker]]",
                    run_in_background=False,
                )
            ]
        ]
    scenario = {
        "turns": turns,
        "agents": agents,
        "tail_delay": 0.05,
        "interactive": place == "interactive",
    }
    with tempfile.TemporaryDirectory() as root:
        rig.prepare({}, root)
        script(root, "install.py")
        if name == "two installs":
            script(root, "install.py", "--project")
        result = rig.run(
            {**scenario, "allowed": "Bash,Agent", "record": False, "files": FILES},
            out=root,
            keep=True,
        )
        stats = json.loads(script(root, "gate_stats.py", "--json"))
    counted = [bucket for bucket, count in stats["review"].items() for _ in range(count)]
    got, wanted = (
        (result.rc, result.pushed, counted, stats["went_out_unreviewed"]),
        (0, pushes, buckets, 0),
    )
    return "" if got == wanted else f"got {got}, wanted {wanted}\n{result.summary()}"


if __name__ == "__main__":
    rig.isolate()
    runs = {
        f"{name} ({place})": partial(play, name, place) for name in SCENARIOS for place in PLACES
    }
    sys.exit(report(runs, *sys.argv[1:]))
