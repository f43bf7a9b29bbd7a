"""Print the warnings that each commit of real repositories would draw if it were pushed alone.

    python3 tests/history.py GIT_FOLDER... > warnings.tsv

Each row is a folder, a commit and a warning. Merges and root commits are left out.
The totals go to stderr.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

sys.path.insert(1, str(Path(__file__).resolve().parent.parent))
from support import environment

import gate


def warnings_of(folder, commit, parent):
    judge = gate.judge_call(
        "Bash", {"command": "git push"}, folder, gate.default_settings(), gate.Git(20)
    )
    outgoing = gate.OutgoingCall(judge.findings[0].step, judge)
    log = gate.Log(outgoing.git, folder, gate.Push([commit], [parent]))
    return gate.warnings_among(list(gate.log_facts(outgoing, log, [parent], gate.OUTGOING)))


def scan(folder):
    listing = subprocess.check_output(
        ["git", "-C", folder, "log", "--no-merges", "--min-parents=1", "--format=%H %P"]
    )
    scanned = warned = 0
    for line in listing.decode().splitlines():
        commit, parent = line.split()
        try:
            warnings = warnings_of(folder, commit, parent)
        except gate.NoAnswer:
            continue  # a partial copy lacks its files
        scanned += 1
        warned += bool(warnings)
        for warning in warnings:
            print(folder, commit, gate.warning_line(warning), sep="\t")
    print(f"{folder}: {warned} of {scanned} commits drew a warning", file=sys.stderr)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home:
        os.environ.clear()
        os.environ.update(environment(home))
        for given in sys.argv[1:]:
            scan(os.path.abspath(given))
