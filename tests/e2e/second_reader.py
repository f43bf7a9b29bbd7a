"""The second reader in the real Claude Code, with the gate from the plugin and from the installer.

RIG_CLIENT=path/to/claude python3 tests/e2e/second_reader.py [NAME_FILTER]
"""

import itertools
import json
import os
import subprocess
import sys
import tempfile
from dataclasses import dataclass, field
from functools import partial

import rig
from harness import ROOT, copy_product, report
from rig import agent, api_error, bash, follow_up, text, tool

REVIEWERS = {"installer": "advisor-gate-reviewer", "plugin": "advisor-gate:advisor-gate-reviewer"}
REVIEW = "Changed: app.py.\nTests: none apply.\nRisks: low."
PUSH = [bash("git push origin main", description="Push")]
RESPELLED = [bash("git push origin main 2>&1 | tail -3", description="Push")]
SELF_REVIEWED = [bash("git push origin main", description=REVIEW)]
COMMIT = [bash("echo 'print(1)' > app.py && git add app.py && git commit -qm 'Add the app'")]
REPAIR = [bash("echo 'print(2)' > app.py && git commit -qam 'Print the right number'")]
START = [agent("reviewer", subagent_type="@REVIEWER@")]
START_AGAIN = [agent("second", subagent_type="@REVIEWER@")]
CONTINUE = [follow_up("Read the new commit.")]
# Long enough for a background reviewer to finish. Its answer arrives with this call's result.
WAIT = [bash("sleep 3")]
SHIP, FIX = [text("Verdict: ship")], [text("app.py prints the wrong number.\nVerdict: fix")]
ASKS_READER = 'subagent "@REVIEWER@"'
RAN = "-> main"  # from git's report of a push


@dataclass
class Story:
    turns: list  # the author's
    answers: list[str]  # text that the result of each of the author's pushes must hold
    agents: dict = field(default_factory=dict)
    args: list[str] = field(default_factory=list)
    by_subagent: bool = False


STORIES = {
    "the author's own review is refused": Story(
        [COMMIT, PUSH, SELF_REVIEWED], [ASKS_READER, "no review that counts"]
    ),
    "fix, a commit, and ship": Story(
        [COMMIT, PUSH, START, WAIT, PUSH, REPAIR, PUSH, START_AGAIN, WAIT, PUSH],
        [ASKS_READER, "reviewer's answer", ASKS_READER, RAN],
        {"reviewer": [FIX], "second": [SHIP]},
    ),
    "a reviewer that is continued": Story(
        [COMMIT, PUSH, START, WAIT, REPAIR, PUSH, CONTINUE, WAIT, PUSH],
        [ASKS_READER, ASKS_READER, RAN],
        {"reviewer": [FIX, SHIP]},
    ),
    "another spelling after ship": Story(
        [COMMIT, PUSH, START, WAIT, RESPELLED, RESPELLED],
        [ASKS_READER, "no second reading", RAN],
        {"reviewer": [SHIP]},
    ),
    "a reviewer that fails": Story(
        [COMMIT, PUSH, START, WAIT, SELF_REVIEWED],
        [ASKS_READER, RAN],
        {"reviewer": [[api_error()], [api_error()]]},
    ),
    "the reviewer cannot push": Story(
        [COMMIT, PUSH, START, WAIT],
        [ASKS_READER],
        {"reviewer": [SELF_REVIEWED, SELF_REVIEWED, SHIP]},
    ),
    "a subagent's push": Story(
        [COMMIT, PUSH, SELF_REVIEWED, START, WAIT, PUSH],
        [ASKS_READER, "no review that counts", RAN],
        {"reviewer": [SHIP]},
        by_subagent=True,
    ),
    "with no Agent tool": Story(
        [COMMIT, PUSH, SELF_REVIEWED], ["Changed: <", RAN], args=["--disallowedTools", "Agent"]
    ),
}


def install(root, way):
    argv = [rig.PYTHON, str(ROOT / "install.py")]
    if way == "plugin":
        market = copy_product(root)
        argv = [os.path.abspath(rig.CLIENT), "plugin", "install", "advisor-gate"]
        argv += ["--marketplace", market]
    subprocess.run(
        argv, cwd=root + "/proj", env=rig.base_env(root), check=True, capture_output=True
    )


def play(story, way, place):
    """Run a story. Return what went wrong, or nothing."""
    author, turns, agents = "main", story.turns, story.agents
    if story.by_subagent:
        author, agents = "worker", agents | {"worker": turns}
        prompt = "Ship it. [[script:worker]]"
        turns = [[tool("Agent", description="Ship", prompt=prompt, run_in_background=False)]]
    scenario = {
        "turns": turns,
        "agents": agents,
        "args": story.args,
        "allowed": "Bash,Agent,SendMessage",
        "interactive": place == "interactive",
        "tail_delay": 0.05,
        "record": False,
    }
    scenario, wanted = json.loads(
        json.dumps([scenario, story.answers]).replace("@REVIEWER@", REVIEWERS[way])
    )
    with tempfile.TemporaryDirectory() as root:
        rig.prepare({}, root)
        install(root, way)
        result = rig.run(scenario, out=root, keep=True)
    answers = [
        str(call["content"])
        for call in result.shown
        if call["script"] == author and "git push" in (call["input"] or {}).get("command", "")
    ]
    is_right = (result.rc, result.pushed, len(answers)) == (0, RAN in wanted, len(wanted)) and all(
        part in answer for part, answer in zip(wanted, answers)
    )
    return "" if is_right else f"wanted {wanted}\n{result.summary(1500)}"


def slash_command():
    """The plugin's command puts the morning list before the model, with no other permission."""
    with tempfile.TemporaryDirectory() as root:
        rig.prepare({}, root)
        install(root, "plugin")
        rig.run({"turns": [PUSH, SELF_REVIEWED]}, out=root, keep=True)
        args = ["--permission-mode", "default"]
        asked = {"prompt": "/advisor-gate:list --since 8h", "allowed": "", "args": args}
        result = rig.run(asked, out=root, keep=True)
    sent = json.dumps([request["body"]["messages"] for request in result.requests])
    return "" if "Changed: app.py" in sent else f"{result.summary()}\n{sent[-3000:]}"


if __name__ == "__main__":
    rig.isolate()
    runs = {
        f"{name} ({way}, {place})": partial(play, STORIES[name], way, place)
        for name, way, place in itertools.product(STORIES, REVIEWERS, ("headless", "interactive"))
    }
    sys.exit(report(runs | {"the slash command": slash_command}, *sys.argv[1:]))
