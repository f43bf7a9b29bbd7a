"""advisor-gate: a Claude Code hook that asks for a review before anything irreversible leaves the machine.

Reads   the tool call on stdin; its config files; ~/.ssh/config and the kubeconfig; the session's transcript; the
        scripts, Makefiles and package.json files that a command names; the files that it would commit, post or publish.
Writes  its answer to stdout; markers in ~/.claude/advisor-gate (ids, times and sha256 hashes, never text); scratch
        repositories in $TMPDIR while it asks git; its own bytecode, in ~/.cache/advisor-gate.
Runs    git and nothing else: read-only, offline, and with none of the programs that a repository can configure.

A command goes down this table once. Each section below is one module, and uses only those before it.

    base/      paths, JSON, masking, questions to git
    shell/     text → syntax → what could run, and where
    policy/    the config and the rules → findings
    session/   the transcript → events, reviews, runs of checks
    brief/     findings → facts and warnings about what goes out
    hook/      markers, the decision, each client's protocol

`python3 gate.py explain 'COMMAND'` shows the steps for one command.
"""

import sys
lazy import posix  # advisor-gate needs Python 3.15 or later

if __name__ == "__main__":  # a neighbour of this file is no json.py
    sys.path[:] = [
        folder for folder in sys.path if not posix.access(folder + "/gate.py", posix.F_OK)
    ]
